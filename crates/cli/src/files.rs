//! Reading inputs and writing outputs. `-` stands for standard input or output.

use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use subzero_codegen::Output;

use crate::memory;
use crate::report::Failure;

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

/// Whether both paths lead to one regular file.
pub fn are_same(first: &Path, second: &Path) -> bool {
    let identity = |path: &Path| {
        let file = fs::metadata(path).ok().filter(|file| file.is_file() && !is_standard_stream(path))?;
        Some((file.dev(), file.ino()))
    };
    identity(second).is_some_and(|second| identity(first) == Some(second))
}

/// Writes `output` so that a regular file is at all times either as it was or complete.
pub fn write(path: &Path, output: &Output) -> Result<(), Failure> {
    let result = if is_standard_stream(path) {
        output.write_to(io::stdout().lock()).and_then(|()| io::stdout().flush())
    } else {
        write_file(path, output)
    };
    match result {
        // The reader has all that it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display()))),
    }
}

fn write_file(path: &Path, output: &Output) -> io::Result<()> {
    let Some(destination) = replaceable(path)? else {
        return output.write_to(File::options().append(true).open(path)?);
    };
    let directory = destination.parent().unwrap_or(Path::new(""));
    // The mode is that of any new file, which the umask narrows.
    let mut builder = tempfile::Builder::new();
    let temporary =
        builder.prefix(".subzero").permissions(Permissions::from_mode(0o666)).tempfile_in(directory);
    // The error would name the temporary file, which means nothing to the user.
    let temporary = temporary.map_err(|error| error.kind())?;
    output.write_to(temporary.as_file())?;
    // Renaming over a file makes ext4 start writing the new one to disk, which costs about a
    // millisecond. An exchange does not, and leaves the old file to be removed with `temporary`.
    if renameat_with(CWD, temporary.path(), CWD, &destination, RenameFlags::EXCHANGE).is_err() {
        temporary.persist(destination)?;
    }
    Ok(())
}

/// The regular file, or free name, at the end of any symbolic links; or `None` for what can only be written
/// in place: a device, a pipe, or an open descriptor such as `/dev/stdout`.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
            Ok(file) if file.is_file() => return Ok(Some(path)),
            Ok(file) if !file.is_symlink() || path.starts_with("/proc") || path.starts_with("/dev/fd") => {
                break;
            }
            Ok(_) => path = path.with_file_name(fs::read_link(&path)?),
        }
    }
    Ok(None)
}
