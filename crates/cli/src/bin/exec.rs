//! Hands the process over to another program.

use std::io;
use std::process::Command;

/// Returns only if the program cannot be started. Windows cannot replace a process, so there this one waits.
pub fn exec(command: &mut Command) -> io::Error {
    cfg_select! {
        unix => std::os::unix::process::CommandExt::exec(command),
        _ => match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(1)),
            Err(error) => error,
        },
    }
}
