//! What the outputs need to know about the machine, its platform, and the build attributes of the EABI.

use super::{Features, unwind};
use crate::ir::{Cpu, Module};
use crate::machine::{Architecture, Assembler, Attributes, Isa, Platform, Settings, Unwinding};

pub const NOP: [u8; 4] = 0xe320_f000_u32.to_le_bytes();

pub static ARCHITECTURE: Architecture = Architecture {
    isa: Isa::Arm32,
    address_bytes: 4,
    nop: &NOP,
    code_alignment: 4,
    stack_pointer: unwind::STACK_POINTER,
    return_address: unwind::LINK_REGISTER as u8,
    return_address_bytes: 0,
    attributes,
};

pub const LINUX: Platform =
    Platform { unwinding: Unwinding::Ehabi(unwind::derive), ..Platform::linux(&ASSEMBLER) };

const ASSEMBLER: Assembler = Assembler {
    comment: "@",
    preamble: &[".syntax unified", ".arm"],
    ..Assembler::gnu("arm-linux-gnueabihf-as")
};

/// The tags of the "aeabi" attributes.
mod tag {
    pub const FILE: u8 = 1;
    pub const CPU_NAME: u8 = 5;
    pub const CPU_ARCH: u8 = 6;
    pub const CPU_PROFILE: u8 = 7;
    pub const ARM_ISA: u8 = 8;
    pub const THUMB_ISA: u8 = 9;
    pub const FP_ARCH: u8 = 10;
    pub const SIMD_ARCH: u8 = 12;
    pub const R9_USE: u8 = 14;
    pub const WCHAR_SIZE: u8 = 18;
    pub const FP_DENORMAL: u8 = 20;
    pub const FP_EXCEPTIONS: u8 = 21;
    pub const FP_NUMBER_MODEL: u8 = 23;
    pub const ALIGN_NEEDED: u8 = 24;
    pub const ALIGN_PRESERVED: u8 = 25;
    pub const ENUM_SIZE: u8 = 26;
    pub const VFP_ARGUMENTS: u8 = 28;
    pub const UNALIGNED_ACCESS: u8 = 34;
    pub const DIVIDE: u8 = 44;
}

/// The assembler's name for the floating-point unit, and its `FP_ARCH` and `SIMD_ARCH`.
fn float_unit(features: Features) -> (&'static str, u8, u8) {
    match (features.has(Features::NEON), features.has(Features::D32), features.has(Features::FUSED)) {
        _ if !features.has(Features::VFP2_SINGLE) => ("softvfp", 0, 0),
        _ if !features.has(Features::VFP3_SINGLE) => ("vfpv2", 2, 0),
        (true, _, true) => ("neon-vfpv4", 5, 2),
        (true, _, false) => ("neon", 3, 1),
        (false, true, true) => ("vfpv4", 5, 0),
        (false, true, false) => ("vfpv3", 3, 0),
        (false, false, true) => ("vfpv4-d16", 6, 0),
        (false, false, false) => ("vfpv3-d16", 4, 0),
    }
}

fn attributes(module: &Module, settings: &Settings) -> Attributes {
    const ARMV7: u8 = 10;
    const THUMB_2: u8 = 2;
    const R9_UNUSED: u8 = 3;
    const IEEE_754: u8 = 3;
    const DIVIDE_ALLOWED: u8 = 2;
    let features = (module.cpus.iter().map(|cpu| Features::of(cpu, settings)))
        .reduce(Features::with)
        .unwrap_or_else(|| Features::of(&Cpu::default(), settings));
    let (unit, fp_arch, simd_arch) = float_unit(features);
    let divides = features.has(Features::DIVIDE);
    // An assembler derives these from `.arch` and `.fpu`.
    let implied = [
        (tag::CPU_ARCH, ARMV7),
        (tag::CPU_PROFILE, b'A'),
        (tag::ARM_ISA, 1),
        (tag::THUMB_ISA, THUMB_2),
        (tag::FP_ARCH, fp_arch),
        (tag::SIMD_ARCH, simd_arch),
    ];
    let stated = [
        (tag::R9_USE, if features.has(Features::RESERVE_R9) { R9_UNUSED } else { 0 }),
        (tag::WCHAR_SIZE, module.abi.wchar_bytes),
        (tag::FP_DENORMAL, 1),
        (tag::FP_EXCEPTIONS, 1),
        (tag::FP_NUMBER_MODEL, IEEE_754),
        (tag::ALIGN_NEEDED, 1),
        (tag::ALIGN_PRESERVED, 1),
        // 1 stands for the smallest type that fits, and 2 for `int`.
        (tag::ENUM_SIZE, module.abi.enum_bytes.min(2)),
        (tag::VFP_ARGUMENTS, 1),
        (tag::UNALIGNED_ACCESS, u8::from(!features.has(Features::STRICT_ALIGN))),
        (tag::DIVIDE, if divides { DIVIDE_ALLOWED } else { 0 }),
    ];
    let mut directives = vec![".arch armv7-a".to_owned(), format!(".fpu {unit}")];
    directives.extend(divides.then(|| ".arch_extension idiv".to_owned()));
    directives.extend(stated.iter().map(|(tag, value)| format!(".eabi_attribute {tag}, {value}")));

    let mut tags = [&[tag::CPU_NAME][..], b"7-A\0"].concat();
    tags.extend(
        implied.iter().chain(&stated).filter(|pair| pair.1 != 0).flat_map(|&(tag, value)| [tag, value]),
    );
    Attributes { bytes: attribute_section(&tags), directives }
}

/// A version byte and one vendor's part, which holds the file's `tags`. Each length counts its own header.
fn attribute_section(tags: &[u8]) -> Vec<u8> {
    const VENDOR: &[u8] = b"aeabi\0";
    let file_length = 1 + 4 + tags.len() as u32;
    let vendor_length = 4 + VENDOR.len() as u32 + file_length;
    [b"A", &vendor_length.to_le_bytes()[..], VENDOR, &[tag::FILE], &file_length.to_le_bytes(), tags].concat()
}
