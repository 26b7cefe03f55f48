//! Runs the assemblers that this one is compared with.

use std::fs;
use std::process::Command;

use crate::Machine;

pub const LLVM_AARCH64: &str = "llvm-mc-22 -triple=aarch64-linux-gnu -mattr=+all -filetype=obj";

pub fn gnu(machine: Machine) -> &'static str {
    match machine {
        Machine::X86_64 => "x86_64-linux-gnu-as --64",
        Machine::X86_32 => "x86_64-linux-gnu-as --32",
        Machine::AArch64 => {
            "aarch64-linux-gnu-as -march=armv8.7-a+crypto+sha3+fp16+fp16fml+sm4+memtag+rng+tme+sme"
        }
    }
}

/// The object, or the complaints.
pub fn assemble(command: &str, text: &str) -> Result<Vec<u8>, String> {
    let (program, flags) = command.split_once(' ').unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), text).unwrap();
    let result = Command::new(program)
        .args(flags.split(' '))
        .args(["in.s", "-o", "out.o"])
        .current_dir(&folder)
        .output();
    let result = result.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
    if !result.status.success() {
        return Err(String::from_utf8_lossy(&result.stderr).into());
    }
    Ok(fs::read(folder.path().join("out.o")).unwrap())
}
