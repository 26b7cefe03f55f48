//! A host without a runtime. Nothing can be reserved or caught here, so the rest is never reached.

use std::io;
use std::ops::Range;

use crate::region::Access;

pub fn unsupported() -> io::Error {
    let message = "pexes and WebAssembly run only on Linux; `subzero link` makes an executable for it";
    io::Error::new(io::ErrorKind::Unsupported, message)
}

/// Fails on a host where no program can run.
pub fn check_host() -> io::Result<()> {
    Err(unsupported())
}

pub fn die_of_broken_pipes() {}

pub fn reserve(_: usize, _: usize) -> io::Result<usize> {
    Err(unsupported())
}

pub fn prepare_for_faults() -> io::Result<()> {
    Err(unsupported())
}

pub unsafe fn protect(_: Range<usize>, _: Access) -> io::Result<()> {
    Err(unsupported())
}

pub unsafe fn clear(_: Range<usize>) {}

pub unsafe fn release(_: Range<usize>) {}

pub fn flush_code(_: &[u8]) {}

pub unsafe fn switch(_: *mut (), _: unsafe extern "C" fn(*mut ()), _: usize, _: *mut usize) {
    unreachable!("{}", unsupported())
}

pub unsafe fn resume(_: usize) -> ! {
    unreachable!("{}", unsupported())
}
