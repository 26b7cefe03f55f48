//! What the outputs need to know about the machine, and its platform.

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

pub const LINUX: Platform = Platform::linux(&Assembler {
    built_in: Some(Machine::AArch64),
    comment: "//",
    // It admits every instruction that some function may use, and leaves no trace in an object.
    preamble: &[".arch armv8.6-a+crypto+sha3+sm4+fp16+rng"],
    ..Assembler::gnu("aarch64-linux-gnu-as")
});
