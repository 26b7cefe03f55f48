//! Starts the `subzero` beside this program, so that an installation holds the code generator only once.

use std::env;
use std::process::{Command, ExitCode};

/// Becomes `subzero COMMAND ARGUMENTS`, and returns only if that fails.
pub fn launch(command: &str) -> ExitCode {
    let error = match env::current_exe() {
        Ok(own) => super::exec::exec(
            Command::new(own.with_file_name("subzero")).arg(command).args(env::args_os().skip(1)),
        ),
        Err(error) => error,
    };
    eprintln!("subzero-{command}: error: cannot run `subzero`, which must be in the same folder: {error}");
    ExitCode::FAILURE
}
