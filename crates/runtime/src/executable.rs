//! The executables of `subzero link`: a *runner*, which is this crate without the code generator, and a program after it.
//!
//! | Part | Bytes |
//! |---|---|
//! | the runner | any number |
//! | the grants and the program, in their [stored](crate::stored) form | any number |
//! | that number | 8, little-endian |
//! | the [`FORMAT`] | 4, little-endian |
//! | `subzero` and a zero | 8 |

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::ExitCode;

use subzero_image::Machine;
use subzero_image::stored::{Damaged, Reader, Writer};

use crate::{Grants, Program};

/// The version of the layout. It rises with each change to a stored form, or to what code expects of the runtime.
pub const FORMAT: u32 = 1;
const MAGIC: [u8; 8] = *b"subzero\0";
const TRAILER_BYTES: usize = 20;

/// The bytes by which a runner says what it can run.
const fn mark(machine: Machine) -> [u8; 64] {
    let parts = [
        b"Subzero's runner ",
        env!("CARGO_PKG_VERSION").as_bytes(),
        machine.name().as_bytes(),
        &FORMAT.to_le_bytes(),
    ];
    let (mut mark, mut end, mut index) = ([0; 64], 0, 0);
    while index < parts.len() {
        mark.split_at_mut(end).1.split_at_mut(parts[index].len()).0.copy_from_slice(parts[index]);
        end += parts[index].len() + 1;
        index += 1;
    }
    mark
}

/// Whether `file` is a runner of this version for `machine`, with no program yet.
pub fn is_runner(file: &[u8], machine: Machine) -> bool {
    let mark = mark(machine);
    !file.ends_with(&MAGIC) && file.windows(mark.len()).any(|window| window[0] == mark[0] && window == mark)
}

/// The bytes that make an executable of a runner, when they follow it.
pub fn appendix(program: &Program, grants: &Grants) -> Vec<u8> {
    let mut out = Writer::default();
    grants.write(&mut out);
    program.write(&mut out);
    let Writer(mut bytes) = out;
    bytes.extend((bytes.len() as u64).to_le_bytes().iter().chain(&FORMAT.to_le_bytes()).chain(&MAGIC));
    bytes
}

/// What [`appendix`] has stored at the end of `file`, or `None` if it ends otherwise.
pub fn read(mut file: impl Read + Seek) -> io::Result<Option<(Program, Grants)>> {
    let Some(end) = file.seek(SeekFrom::End(0))?.checked_sub(TRAILER_BYTES as u64) else { return Ok(None) };
    let (mut size, mut format, mut magic) = ([0; 8], [0; 4], [0; 8]);
    file.seek(SeekFrom::Start(end))?;
    [&mut size[..], &mut format, &mut magic].into_iter().try_for_each(|field| file.read_exact(field))?;
    let (size, format) = (u64::from_le_bytes(size), u32::from_le_bytes(format));
    if magic != MAGIC {
        return Ok(None);
    }
    if format != FORMAT {
        return Err(io::Error::other(format!(
            "the stored program has format {format}, and this version reads {FORMAT}"
        )));
    }
    file.seek(SeekFrom::Start(end.checked_sub(size).ok_or_else(|| io::Error::other(Damaged))?))?;
    let mut bytes = Vec::with_capacity(size.try_into().unwrap_or(0));
    file.take(size).read_to_end(&mut bytes)?;
    let input = &mut Reader(&bytes);
    let grants = Grants::read(input).map_err(io::Error::other)?;
    Ok(Some((Program::read(input).map_err(io::Error::other)?, grants)))
}

/// All that a runner does: it becomes the program at the end of its own file.
pub fn main() -> ExitCode {
    static MARK: Option<[u8; 64]> = match Machine::HOST {
        Some(machine) => Some(mark(machine)),
        None => None,
    };
    std::hint::black_box(&MARK);
    let arguments = Vec::from_iter(std::env::args_os().map(|word| word.into_encoded_bytes()));
    let name = String::from_utf8_lossy(arguments.first().map_or(&[], Vec::as_slice)).into_owned();
    let error = match std::env::current_exe().and_then(File::open).and_then(read) {
        // SAFETY: it is a part of this executable.
        Ok(Some((program, grants))) => unsafe { program.take_over(&grants, arguments) },
        Ok(None) => {
            io::Error::other("this runner holds no program; `subzero link` adds one, and `strip` removes it")
        }
        Err(error) => error,
    };
    eprintln!("{name}: error: {error}");
    ExitCode::FAILURE
}
