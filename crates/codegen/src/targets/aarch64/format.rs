//! The object format and the assembler's dialect.

use object::elf;

use crate::machine::Unwind;
use crate::output::{
    Assembler, Attributes, CommonFrame, DataRelocations, Dialect, Format, MappingSymbols, ProtectionProperty,
    Unwinding,
};

pub static FORMAT: Format = Format {
    is_64: true,
    machine: elf::EM_AARCH64,
    flags: elf::FileFlags(0),
    explicit_addends: true,
    absolute: DataRelocations {
        byte: None,
        half: Some(elf::R_AARCH64_ABS16),
        word: Some(elf::R_AARCH64_ABS32),
        double: Some(elf::R_AARCH64_ABS64),
    },
    relative: DataRelocations {
        byte: None,
        half: Some(elf::R_AARCH64_PREL16),
        word: Some(elf::R_AARCH64_PREL32),
        double: Some(elf::R_AARCH64_PREL64),
    },
    reaches_globals_through_got: false,
    unwinding: Unwinding::Dwarf(CommonFrame {
        code_alignment: 4,
        data_alignment: -8,
        return_address: 30,
        initial: &[Unwind::Frame { register: 31, offset: 0 }],
    }),
    mapping_symbols: Some(MappingSymbols { instructions: "$x", data: "$d" }),
    code_padding: &[0x1f, 0x20, 0x03, 0xd5],
    protection: Some(ProtectionProperty {
        kind: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        branches: elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI,
        returns: elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
        guarded_stack: 1 << 2,
    }),
    attributes: Attributes::none,
    dialect: Dialect {
        comment: "//",
        type_prefix: '@',
        relative_frames: true,
        // It admits every instruction that some function may use, and leaves no trace in an object.
        preamble: &[".arch armv8.5-a+crypto+dotprod"],
        function_start: &[],
        function_end: &[],
    },
    assembler: Assembler { program: "aarch64-linux-gnu-as", flags: &[], without_relaxation: None },
};
