//! The GNU assembler, which makes the object of a module whose assembly the built-in one does not take.

use std::io::{self, ErrorKind, Read, Seek};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::{File, Output};
use crate::machine::{Assembler, Settings};
use crate::support::{Error, Result, Warning, WarningKind, bail, error};

/// How many lines of the assembler's complaints an error or a warning repeats.
const MAX_COMPLAINTS: usize = 10;

/// The error when the options keep it from running for `reason`.
pub fn not_allowed(reason: Error) -> Error {
    reason.with_note(format_args!("`Options::allow_gnu_assembler` would let the GNU assembler try"))
}

/// If it could not run, tells why it was to.
pub fn with_reason(error: Error, reason: &Error) -> Error {
    if error.kind() == crate::support::ErrorKind::System {
        error.with_note(format_args!("{reason}"))
    } else {
        error
    }
}

/// Turns `text` into an object.
pub fn assemble(assembler: &Assembler, settings: &Settings, mut text: Output) -> Result<Output> {
    let mut remarks = std::mem::take(&mut text.remarks);
    let object = run(assembler, settings, &mut remarks.warnings, |file| text.write_to(file))?;
    Ok(Output { remarks, ..Output::new(File::Bytes(object)) })
}

/// A file, the path by which a tool can write it, and what must stay until then. On Unix it has no name, so nothing is
/// left of it however the process ends.
fn output_file() -> io::Result<(fs::File, PathBuf, impl Sized)> {
    cfg_select! {
        unix => {
            let file = tempfile::tempfile()?;
            let inherited = rustix::io::dup(&file)?;
            Ok((file, format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&inherited)).into(), inherited))
        }
        _ => tempfile::NamedTempFile::new().map(|file| file.into_parts()).map(|(file, path)| (file, path.to_path_buf(), path)),
    }
}

/// The object that the assembler makes of what `write` puts in a file.
pub fn run(
    assembler: &Assembler,
    settings: &Settings,
    warnings: &mut Vec<Warning>,
    write: impl FnOnce(&fs::File) -> io::Result<()>,
) -> Result<Vec<u8>> {
    let unusable = |cause: io::Error| {
        error!(System, "cannot use a temporary file in {} (TMPDIR): {cause}", env::temp_dir().display())
    };
    let mut source = tempfile::tempfile().map_err(unusable)?;
    write(&source).and_then(|()| source.rewind()).map_err(unusable)?;
    let (mut object, path, _kept) = output_file().map_err(unusable)?;

    let program = assembler.program;
    let mut command = Command::new(program);
    command.args(assembler.flags).args(assembler.without_relaxation.filter(|_| settings.forbids_relaxation));
    command.args(settings.compresses_debug.then_some("--compress-debug-sections=zlib"));
    command.args(&settings.assembler_flags).arg("-o").arg(path);
    let result = match command.stdin(source).output() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let binutils = || format!("binutils-{}", program.trim_end_matches("-as").replace('_', "-"));
            let package = assembler.package.map_or_else(binutils, String::from);
            bail!(System, "the assembler `{program}` is needed; install the package {package}");
        }
        result => result.map_err(|cause| error!(System, "cannot run `{program}`: {cause}"))?,
    };
    let complaints = String::from_utf8_lossy(&result.stderr);
    let complaints = complaints.lines().take(MAX_COMPLAINTS).collect::<Vec<_>>().join("\n");
    if result.status.code().is_none() {
        bail!(System, "`{program}` ended with {}", result.status);
    }
    if !result.status.success() {
        bail!(Invalid, "`{program}` refused the inline assembly:\n{complaints}");
    }
    if !complaints.is_empty() {
        let message = format!("`{program}` says:\n{complaints}");
        warnings.push(Warning { kind: WarningKind::Assembler, function: None, message });
    }
    let mut bytes = Vec::new();
    // On macOS the assembler has shared this descriptor's position.
    object.rewind().and_then(|()| object.read_to_end(&mut bytes)).map_err(unusable)?;
    Ok(bytes)
}
