//! Runs the system's tools on what Subzero has made.

use std::io;
use std::process::{Command, Stdio};

use crate::report::Failure;
use crate::temporary;

/// A machine's number in ELF, Rust's name for it, and the name of its gcc on other machines.
const MACHINES: [(u16, &str, &str); 5] = [
    (62, "x86_64", "x86_64-linux-gnu-gcc"),
    (3, "x86", "i686-linux-gnu-gcc"),
    (40, "arm", "arm-linux-gnueabihf-gcc"),
    (8, "mips", "mipsel-linux-gnu-gcc"),
    (183, "aarch64", "aarch64-linux-gnu-gcc"),
];
const MACHINE_OFFSET: usize = 18;

/// The gcc for the target of `object`, unless that is the host.
pub fn cross_compiler(object: &[u8]) -> Result<Option<&'static str>, Failure> {
    let machine =
        MACHINES.iter().find(|machine| object[MACHINE_OFFSET..].starts_with(&machine.0.to_le_bytes()));
    let &(_, architecture, gcc) = machine.ok_or_else(|| Failure::new("no gcc is known for this target"))?;
    Ok((architecture != std::env::consts::ARCH).then_some(gcc))
}

/// Runs a tool that must succeed. `purpose` says what it does, in case it is missing.
pub fn run(command: &mut Command, purpose: &str) -> Result<(), Failure> {
    let tool = command.get_program().display().to_string();
    let status = temporary::run(command.stdin(Stdio::null()))
        .map_err(cannot(&format!("run {tool}, which {purpose}")))?;
    if status.success() { Ok(()) } else { Err(Failure::new(format!("{tool} ended with {status}"))) }
}

pub fn cannot(action: &str) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::new(format!("cannot {action}: {error}"))
}
