//! Runs the GNU assembler.

use std::fs;
use std::process::Command;

use crate::Machine;

/// The object, or the complaints.
pub fn assemble(machine: Machine, text: &str) -> Result<Vec<u8>, String> {
    let (program, flag) = match machine {
        Machine::X86_64 => ("x86_64-linux-gnu-as", "--64"),
        Machine::X86_32 => ("x86_64-linux-gnu-as", "--32"),
        Machine::AArch64 => {
            ("aarch64-linux-gnu-as", "-march=armv8.7-a+crypto+sha3+fp16+fp16fml+sm4+memtag+rng+tme+sme")
        }
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), text).unwrap();
    let result = Command::new(program).args([flag, "in.s", "-o", "out.o"]).current_dir(&folder).output();
    let result = result.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
    if !result.status.success() {
        return Err(String::from_utf8_lossy(&result.stderr).into());
    }
    Ok(fs::read(folder.path().join("out.o")).unwrap())
}
