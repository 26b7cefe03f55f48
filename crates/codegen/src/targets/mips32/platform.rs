//! What the outputs need to know about the machine, and its platform.

use super::registers::{RA, SP};
use crate::ir::Module;
use crate::machine::{Architecture, Assembler, Attributes, Isa, Platform, RelocationModel, Settings};

pub static ARCHITECTURE: Architecture = Architecture {
    isa: Isa::Mips32,
    address_bytes: 4,
    nop: &[0; 4],
    code_alignment: 1,
    stack_pointer: SP.0 as u16,
    return_address: RA.0,
    return_address_bytes: 0,
    attributes,
};

pub const LINUX: Platform = Platform { reaches_globals_through_got: true, ..Platform::linux(&ASSEMBLER) };

const ASSEMBLER: Assembler = Assembler {
    flags: &["-EL", "-mabi=32", "-march=mips32r2", "-mno-fix-loongson3-llsc"],
    relative_frames: false,
    preamble: &[".set noreorder", ".set nomacro", ".set noat"],
    ..Assembler::gnu("mipsel-linux-gnu-as")
};

/// The bytes are the start of the record of ABI flags.
fn attributes(_: &Module, settings: &Settings) -> Attributes {
    const BITS_32: u8 = 1;
    const FPXX: u8 = 5;
    let (version, level, release, coprocessor_2) = ([0, 0], 32, 2, 0);
    let bytes = vec![version[0], version[1], level, release, BITS_32, BITS_32, coprocessor_2, FPXX];
    let directives =
        [".module arch=mips32r2", ".module fp=xx", ".module nooddspreg", ".nan legacy", ".abicalls"];
    let fixed = (settings.relocation_model == RelocationModel::Static).then_some(".option pic0");
    Attributes { bytes, directives: directives.into_iter().chain(fixed).map(String::from).collect() }
}
