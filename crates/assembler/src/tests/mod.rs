//! Compares with the GNU assembler, and tries bad text.

mod bad_text;
mod objects;
mod peers;
mod tables;

use crate::{Assembler, Machine, Object, Result};

/// The texts that use the directives, with the machines that each is for.
const TEXTS: [(&str, &[Machine], &str); 6] = [
    ("data", &[Machine::X86_64, Machine::X86_32, Machine::AArch64], include_str!("data.s")),
    ("macros", &[Machine::X86_64, Machine::X86_32, Machine::AArch64], include_str!("macros.s")),
    ("x86", &[Machine::X86_64, Machine::X86_32], include_str!("x86.s")),
    ("x86_64", &[Machine::X86_64], include_str!("x86_64.s")),
    ("x86_32", &[Machine::X86_32], include_str!("x86_32.s")),
    ("aarch64", &[Machine::AArch64], include_str!("aarch64.s")),
];

fn assemble(machine: Machine, text: impl AsRef<[u8]>) -> Result<Object> {
    let mut assembler = Assembler::new(machine);
    assembler.module(text.as_ref())?;
    assembler.finish()
}
