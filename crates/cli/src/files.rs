//! Reading inputs and writing outputs. `-` stands for standard input or output.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use subzero_codegen::Output;

use crate::report::Failure;
pub use crate::system::as_file;
use crate::{memory, system, temporary};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn name(path: &Path) -> Cow<'_, str> {
    if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy() }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let result = if is_standard_stream(path) {
        io::stdin().read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|mut file| {
            memory::prepare_for(file.metadata()?.len());
            file.read_to_end(&mut bytes)
        })
    };
    result.map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
    Ok(bytes)
}

/// Whether `output` is the regular file that `input` is read from.
pub fn is_input(input: &Path, output: &Path) -> bool {
    identity(output, io::stdout()).is_some_and(|output| identity(input, io::stdin()) == Some(output))
}

/// Fails if writing `output` would destroy `input`.
pub fn protect_input(input: &Path, output: &Path) -> Result<(), Failure> {
    if is_input(input, output) {
        return Err(Failure::new(format!("{} is the input; name another output", output_name(output))));
    }
    Ok(())
}

/// Whether two outputs lead to one regular file.
pub fn are_same_output(first: &Path, second: &Path) -> bool {
    identity(second, io::stdout()).is_some_and(|second| identity(first, io::stdout()) == Some(second))
}

/// `stream` is what `-` stands for.
fn identity(path: &Path, stream: impl system::Stream) -> Option<system::Identity> {
    system::identity(Some(path).filter(|path| !is_standard_stream(path)), stream)
}

/// Writes to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    write_with(Path::new("-"), |mut file| file.write_all(text.as_ref()))
}

/// Writes `output` so that a regular file is at all times either as it was or complete.
pub fn write(path: &Path, output: &Output) -> Result<(), Failure> {
    write_with(path, |file| output.write_to(file))
}

/// As [`write`], for whatever `fill` puts in the file.
pub fn write_with(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<(), Failure> {
    let result = if is_standard_stream(path) {
        as_file(io::stdout()).and_then(|file| fill(&file))
    } else {
        write_file(path, fill)
    };
    match result {
        // The reader has all that it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| cannot_write(path, &error)),
    }
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    let name = output_name(path);
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    Failure::new(match path.parent().filter(|_| error.kind() == ErrorKind::NotFound).filter(is_missing) {
        Some(folder) => format!("cannot write {name}: the folder {} is missing: {error}", folder.display()),
        None => format!("cannot write {name}: {error}"),
    })
}

fn output_name(path: &Path) -> Cow<'_, str> {
    if is_standard_stream(path) { "standard output".into() } else { path.to_string_lossy() }
}

fn write_file(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let Some(destination) = replaceable(path)? else {
        return fill(&File::options().append(true).open(path)?);
    };
    let temporary = temporary::file_in(destination.parent().unwrap_or(Path::new("")))?;
    fill(temporary.as_file())?;
    system::replace(temporary.path(), &destination)
}

/// The regular file, or free name, at the end of any symbolic links; or `None` for what can only be written
/// in place: a device, a pipe, or an open descriptor such as `/dev/stdout`.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
            // On macOS a descriptor looks like the file that it has open.
            Ok(file) if file.is_file() && !path.starts_with("/dev/fd") => return Ok(Some(path)),
            Ok(file) if !file.is_symlink() || path.starts_with("/proc") || path.starts_with("/dev/fd") => {
                break;
            }
            Ok(_) => path = path.with_file_name(fs::read_link(&path)?),
        }
    }
    Ok(None)
}
