//! The object formats of both widths.

use object::elf;

use super::registers::{SP, dwarf};
use crate::machine::Unwind;
use crate::output::*;

const DIALECT: Dialect = Dialect {
    comment: "#",
    type_prefix: '@',
    preamble: &[],
    function_start: &[],
    function_end: &[],
    relative_frames: true,
};

const PROTECTION: Option<ProtectionProperty> = Some(ProtectionProperty {
    kind: elf::GNU_PROPERTY_X86_FEATURE_1_AND,
    branches: elf::GNU_PROPERTY_X86_FEATURE_1_IBT,
    returns: elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
    guarded_stack: 0,
});

const NOP: &[u8] = &[0x90];

pub static FORMAT_64: Format = Format {
    is_64: true,
    machine: elf::EM_X86_64,
    flags: elf::FileFlags(0),
    explicit_addends: true,
    absolute: DataRelocations {
        byte: Some(elf::R_X86_64_8),
        half: Some(elf::R_X86_64_16),
        word: Some(elf::R_X86_64_32),
        double: Some(elf::R_X86_64_64),
    },
    relative: DataRelocations {
        byte: Some(elf::R_X86_64_PC8),
        half: Some(elf::R_X86_64_PC16),
        word: Some(elf::R_X86_64_PC32),
        double: Some(elf::R_X86_64_PC64),
    },
    reaches_globals_through_got: false,
    unwinding: Unwinding::Dwarf(CommonFrame {
        code_alignment: 1,
        data_alignment: -8,
        return_address: 16,
        initial: &[
            Unwind::Frame { register: dwarf(SP, true), offset: 8 },
            Unwind::Saved { register: 16, offset: -8 },
        ],
    }),
    mapping_symbols: None,
    code_padding: NOP,
    protection: PROTECTION,
    attributes: Attributes::none,
    dialect: DIALECT,
    assembler: Assembler {
        program: "x86_64-linux-gnu-as",
        flags: &["--64"],
        without_relaxation: Some("-mrelax-relocations=no"),
    },
};

pub static FORMAT_32: Format = Format {
    is_64: false,
    machine: elf::EM_386,
    flags: elf::FileFlags(0),
    explicit_addends: false,
    absolute: DataRelocations {
        byte: Some(elf::R_386_8),
        half: Some(elf::R_386_16),
        word: Some(elf::R_386_32),
        double: None,
    },
    relative: DataRelocations {
        byte: Some(elf::R_386_PC8),
        half: Some(elf::R_386_PC16),
        word: Some(elf::R_386_PC32),
        double: None,
    },
    reaches_globals_through_got: false,
    unwinding: Unwinding::Dwarf(CommonFrame {
        code_alignment: 1,
        data_alignment: -4,
        return_address: 8,
        initial: &[
            Unwind::Frame { register: dwarf(SP, false), offset: 4 },
            Unwind::Saved { register: 8, offset: -4 },
        ],
    }),
    mapping_symbols: None,
    code_padding: NOP,
    protection: PROTECTION,
    attributes: Attributes::none,
    dialect: DIALECT,
    assembler: Assembler {
        program: "i686-linux-gnu-as",
        flags: &["--32"],
        without_relaxation: Some("-mrelax-relocations=no"),
    },
};
