//! WASI's numbers of errors.

use crate::files::{Errno, Result};

/// Those that files, memory and clocks can give.
const NUMBERS: &[(Errno, u16)] = &[
    (Errno::TOOBIG, 1),
    (Errno::ACCESS, 2),
    (Errno::AGAIN, 6),
    (Errno::BADF, 8),
    (Errno::BUSY, 10),
    (Errno::CONNRESET, 15),
    (Errno::DEADLK, 16),
    (Errno::DQUOT, 19),
    (Errno::EXIST, 20),
    (Errno::FAULT, 21),
    (Errno::FBIG, 22),
    (Errno::ILSEQ, 25),
    (Errno::INTR, 27),
    (Errno::INVAL, 28),
    (Errno::ISDIR, 31),
    (Errno::LOOP, 32),
    (Errno::MFILE, 33),
    (Errno::MLINK, 34),
    (Errno::NAMETOOLONG, 37),
    (Errno::NFILE, 41),
    (Errno::NODEV, 43),
    (Errno::NOENT, 44),
    (Errno::NOMEM, 48),
    (Errno::NOSPC, 51),
    (Errno::NOSYS, 52),
    (Errno::NOTDIR, 54),
    (Errno::NOTEMPTY, 55),
    (Errno::NOTSOCK, 57),
    (Errno::NOTSUP, 58),
    (Errno::NOTTY, 59),
    (Errno::NXIO, 60),
    (Errno::OVERFLOW, 61),
    (Errno::PERM, 63),
    (Errno::PIPE, 64),
    (Errno::RANGE, 68),
    (Errno::ROFS, 69),
    (Errno::SPIPE, 70),
    (Errno::STALE, 72),
    (Errno::TIMEDOUT, 73),
    (Errno::TXTBSY, 74),
    (Errno::XDEV, 75),
];
/// Stands for all others.
const IO: u16 = 29;

pub fn number(result: Result<()>) -> u16 {
    result.err().map_or(0, |error| NUMBERS.iter().find(|row| row.0 == error).map_or(IO, |row| row.1))
}
