//! `subzero validate`: proves that the code of files keeps the rules of the sandbox.

use std::io::Cursor;
use std::path::Path;
use std::time::Instant;

use annotate_snippets::Level;
use subzero_runtime::{Image, Program, executable};
use subzero_validator::{Report, validate_elf};

use crate::arguments::Validate;
use crate::files;
use crate::report::{self, Failure};

pub fn run(arguments: &Validate) -> Result<(), Failure> {
    let mut result = Ok(());
    for path in &arguments.files {
        match check(path, arguments.timing) {
            Ok(verdict) => files::print(verdict)?,
            Err(Failure::Message { text, .. }) => {
                report::diagnose("subzero", Level::ERROR, &text);
                result = Err(Failure::Reported(1));
            }
            Err(failure) => return Err(failure),
        }
    }
    result
}

fn check(path: &Path, is_timed: bool) -> Result<String, Failure> {
    let (name, bytes, start) = (files::name(path), files::read(path)?, Instant::now());
    let failed = |error| Failure::new(format!("{name}: {error}"));
    // The runner is the host's code. Only the program after it is confined.
    if let Some((program, _)) = executable::read(Cursor::new(&bytes)).map_err(failed)? {
        return match program {
            Program::Pexe(pexe) if pexe.is_confined() => {
                pexe.validate().map_err(failed)?;
                let Image { machine, code, .. } = pexe.image();
                Ok(format!(
                    "{name}: valid, {} bytes of {} code after a runner, which is not checked\n",
                    code.size,
                    machine.name()
                ))
            }
            _ => Err(Failure::new(format!("{name}: its program was not translated for the sandbox"))),
        };
    }
    let Report { machine, code_bytes, is_linked, open_branches, .. } =
        validate_elf(&bytes).map_err(|error| Failure::new(format!("{name}: {error}")))?;
    let seconds = start.elapsed().as_secs_f64();
    let mut verdict = format!("{name}: valid, {code_bytes} bytes of {machine} code");
    if !is_linked {
        verdict += &format!("; not linked yet, with {open_branches} of its branches open");
    }
    if is_timed {
        verdict += &format!("; {:.3} ms, {:.0} MB/s", seconds * 1e3, code_bytes as f64 / seconds / 1e6);
    }
    Ok(verdict + "\n")
}
