//! ELF and assembly text for MIPS32.

use object::elf;

use super::registers::{RA, SP};
use crate::ir::Module;
use crate::machine::{RelocationModel, Settings, Unwind};
use crate::output::{
    Assembler, AttributeSection, Attributes, CommonFrame, DataRelocations, Dialect, Format, Unwinding,
};

const SHT_MIPS_ABIFLAGS: elf::SectionType = elf::SectionType(0x7000_002a);
/// The size of the one record in `.MIPS.abiflags`, and of that in `.reginfo`.
const RECORD_BYTES: u8 = 24;

pub static FORMAT: Format = Format {
    is_64: false,
    machine: elf::EM_MIPS,
    flags: elf::FileFlags(
        elf::EF_MIPS_NOREORDER.0 | elf::EF_MIPS_CPIC.0 | elf::EF_MIPS_ABI_O32.0 | elf::EF_MIPS_ARCH_32R2.0,
    ),
    explicit_addends: false,
    absolute: DataRelocations { byte: None, half: None, word: Some(elf::R_MIPS_32), double: None },
    relative: DataRelocations { byte: None, half: None, word: Some(R_MIPS_PC32), double: None },
    reaches_globals_through_got: true,
    unwinding: Unwinding::Dwarf(CommonFrame {
        code_alignment: 1,
        data_alignment: -4,
        return_address: RA.0,
        initial: &[Unwind::Frame { register: SP.0 as u16, offset: 0 }],
    }),
    mapping_symbols: None,
    code_padding: &[0; 4],
    protection: None,
    attributes,
    dialect: Dialect {
        comment: "#",
        type_prefix: '@',
        relative_frames: false,
        preamble: &[".set noreorder", ".set nomacro", ".set noat"],
        function_start: &[],
        function_end: &[],
    },
    assembler: Assembler {
        program: "mipsel-linux-gnu-as",
        flags: &["-EL", "-mabi=32", "-march=mips32r2", "-mno-fix-loongson3-llsc"],
        without_relaxation: None,
    },
};

const R_MIPS_PC32: elf::RelocationType = elf::RelocationType(248);

fn attributes(_: &Module, settings: &Settings) -> Attributes {
    let is_pic = settings.relocation_model != RelocationModel::Static;
    let directives =
        [".module arch=mips32r2", ".module fp=xx", ".module nooddspreg", ".nan legacy", ".abicalls"];
    let directives = directives.into_iter().chain((!is_pic).then_some(".option pic0"));
    Attributes {
        flags: if is_pic { elf::EF_MIPS_PIC.0 } else { 0 },
        sections: vec![
            record(".reginfo", elf::SHT_MIPS_REGINFO, 2, &register_usage()),
            record(".MIPS.abiflags", SHT_MIPS_ABIFLAGS, 3, &abi_flags()),
        ],
        directives: directives.map(String::from).collect(),
    }
}

/// A section of one record, which is zero after `start`.
fn record(name: &'static str, kind: elf::SectionType, align_log2: u8, start: &[u8]) -> AttributeSection {
    let mut bytes = start.to_vec();
    bytes.resize(RECORD_BYTES.into(), 0);
    AttributeSection { name, kind, flags: elf::SHF_ALLOC, align_log2, entry_size: RECORD_BYTES, bytes }
}

/// The masks of the registers that the code may use: the integer ones, and those of coprocessors 0 and 1.
fn register_usage() -> Vec<u8> {
    const ALL_BUT_ZERO_AND_KERNEL: u32 = 0xf3ff_fffe;
    [ALL_BUT_ZERO_AND_KERNEL, 0, u32::MAX].into_iter().flat_map(u32::to_le_bytes).collect()
}

fn abi_flags() -> [u8; 8] {
    const REGISTERS_OF_32_BITS: u8 = 1;
    const FPXX: u8 = 5;
    let (version, level, release, coprocessor_2) = ([0, 0], 32, 2, 0);
    [version[0], version[1], level, release, REGISTERS_OF_32_BITS, REGISTERS_OF_32_BITS, coprocessor_2, FPXX]
}
