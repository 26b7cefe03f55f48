//! What the outputs need to know about the machine, and its platforms.

use subzero_assembler::Machine;

use crate::machine::{Architecture, Assembler, Attributes, Isa, Platform};

pub static ARCHITECTURE: Architecture = Architecture {
    isa: Isa::AArch64,
    address_bytes: 8,
    nop: &[0x1f, 0x20, 0x03, 0xd5],
    code_alignment: 4,
    stack_pointer: 31,
    return_address: 30,
    return_address_bytes: 0,
    attributes: |_, _| Attributes::default(),
};

/// It admits every instruction that some function may use, and leaves no trace in an object.
const PREAMBLE: &[&str] = &[".arch armv8.6-a+crypto+sha3+sm4+fp16+rng"];

pub const LINUX: Platform = Platform::linux(&Assembler {
    built_in: Some(Machine::AArch64),
    comment: "//",
    preamble: PREAMBLE,
    ..Assembler::gnu("aarch64-linux-gnu-as")
});

pub const MACOS: Platform = Platform::macos(&Assembler {
    comment: ";",
    preamble: PREAMBLE,
    ..Assembler::apple(Machine::AArch64, &["--target=arm64-apple-macos11", "-c", "-x", "assembler", "-"])
});
