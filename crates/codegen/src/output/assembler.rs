//! The system's assembler, which makes the object of a module that holds assembly text of its own.

use std::fs;
use std::io::{self, ErrorKind, Seek};
use std::process::Command;

use super::{Assembler, File, Output};
use crate::error::{Result, bail, error};

/// How many lines of the assembler's complaints an error repeats.
const MAX_COMPLAINTS: usize = 10;

/// Turns `text` into an object.
pub fn assemble(assembler: &Assembler, text: &Output) -> Result<Output> {
    Ok(Output::new(File::Bytes(run(assembler, |file| text.write_to(file))?)))
}

/// The object that the assembler makes of what `write` puts in a file.
pub fn run(assembler: &Assembler, write: impl FnOnce(&fs::File) -> io::Result<()>) -> Result<Vec<u8>> {
    let program = assembler.program;
    let failed = |cause: io::Error| error!(System, "cannot run `{program}`: {cause}");
    let mut source = tempfile::tempfile().map_err(failed)?;
    write(&source).and_then(|()| source.rewind()).map_err(failed)?;
    let directory = tempfile::tempdir().map_err(failed)?;
    let object = directory.path().join("module.o");

    let result =
        match Command::new(program).args(assembler.flags).arg("-o").arg(&object).stdin(source).output() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                let package = program.trim_end_matches("-as").replace('_', "-");
                bail!(
                    System,
                    "inline assembly needs the assembler `{program}`; install the package binutils-{package}"
                );
            }
            result => result.map_err(failed)?,
        };
    if !result.status.success() {
        let complaints = String::from_utf8_lossy(&result.stderr);
        let complaints: Vec<_> = complaints.lines().take(MAX_COMPLAINTS).collect();
        bail!(Invalid, "`{program}` refused the inline assembly:\n{}", complaints.join("\n"));
    }
    fs::read(object).map_err(failed)
}
