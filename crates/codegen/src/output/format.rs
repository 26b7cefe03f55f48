//! What the outputs need to know about a target, as plain data. Every target is little-endian.

use object::elf::{FileFlags, GnuPropertyType, Machine, RelocationType, SectionFlags, SectionType};

use crate::ir::Module;
use crate::machine::{Settings, Unwind};

#[derive(Debug)]
pub struct Format {
    /// ELF64 with 8-byte addresses, or ELF32 with 4-byte ones.
    pub is_64: bool,
    pub machine: Machine,
    pub flags: FileFlags,
    /// RELA, not REL.
    pub explicit_addends: bool,
    /// The relocations that put `symbol + addend` in data.
    pub absolute: DataRelocations,
    /// The relocations that put `symbol + addend - place` in data. The one of 4 bytes must exist.
    pub relative: DataRelocations,
    /// Position-independent code finds even a `dso_local` symbol in the GOT, unless it has local linkage.
    pub reaches_globals_through_got: bool,
    pub unwinding: Unwinding,
    pub mapping_symbols: Option<MappingSymbols>,
    /// One instruction, repeated to fill the gaps between functions.
    pub code_padding: &'static [u8],
    pub protection: Option<ProtectionProperty>,
    /// What the module's processors (`Module::cpus`, `Settings::cpu`, `Settings::mattr`) add to the output.
    /// It is called once, before any function is translated.
    pub attributes: fn(&Module, &Settings) -> Attributes,
    pub dialect: Dialect,
    pub assembler: Assembler,
}

impl Format {
    pub fn address_bytes(&self) -> u8 {
        if self.is_64 { 8 } else { 4 }
    }

    /// The bytes that a call instruction pushes.
    pub fn return_address_bytes(&self) -> u32 {
        match self.unwinding {
            Unwinding::Dwarf(CommonFrame { initial: &[Unwind::Frame { offset, .. }, ..], .. }) => {
                offset as u32
            }
            _ => 0,
        }
    }
}

/// Relocation types by the size of their field.
#[derive(Debug)]
pub struct DataRelocations {
    pub byte: Option<RelocationType>,
    pub half: Option<RelocationType>,
    pub word: Option<RelocationType>,
    pub double: Option<RelocationType>,
}

impl DataRelocations {
    pub fn of_size(&self, bytes: u8) -> Option<RelocationType> {
        match bytes {
            1 => self.byte,
            2 => self.half,
            4 => self.word,
            8 => self.double,
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum Unwinding {
    /// `.eh_frame`. Pointers to code and to exception tables are 4 bytes and relative; those to
    /// personality routines and type information are also indirect. That suits every relocation model.
    Dwarf(CommonFrame),
    /// The tables of the Exception Handling ABI: an index of functions, and longer entries beside it.
    Indexed(IndexScheme),
}

#[derive(Debug)]
pub struct IndexScheme {
    pub index: (&'static str, SectionType),
    /// The section of the entries that do not fit in the index.
    pub table: &'static str,
    /// The personality routines that the ABI defines: for instructions that fit in the index, and for more.
    pub routines: [&'static str; 2],
    /// The relocations that change nothing, that put a distance in 31 bits, and that name type information.
    pub dependency: RelocationType,
    pub offset_31: RelocationType,
    pub type_reference: RelocationType,
    /// The instruction that pads a word.
    pub finish: u8,
    /// Turns the rows of `Code::unwind` into unwinding instructions, which hold for a whole function.
    pub derive: fn(&[(u32, Unwind)], &mut UnwindInstructions),
}

/// The result of [`IndexScheme::derive`], and its buffer.
#[derive(Default)]
pub struct UnwindInstructions {
    pub bytes: Vec<u8>,
    /// Offsets from the canonical frame address, with the register saved there.
    pub saved: Vec<(i64, u16)>,
}

impl Unwinding {
    pub fn index_scheme(&self) -> Option<&IndexScheme> {
        match self {
            Self::Dwarf(_) => None,
            Self::Indexed(scheme) => Some(scheme),
        }
    }
}

/// The facts of a DWARF common information entry. Registers have their DWARF numbers.
#[derive(Debug)]
pub struct CommonFrame {
    /// Divides the offset of every instruction.
    pub code_alignment: u8,
    /// Divides the offset of every saved register; negative, as stacks grow down.
    pub data_alignment: i8,
    pub return_address: u8,
    /// The rules at a function's first instruction, which start with an `Unwind::Frame` on the stack
    /// pointer. They must be those that the assembler's `.cfi_startproc` assumes.
    pub initial: &'static [Unwind],
}

/// The names of the symbols that mark where instructions and data start.
#[derive(Debug)]
pub struct MappingSymbols {
    pub instructions: &'static str,
    pub data: &'static str,
}

/// The entry of `.note.gnu.property` that declares control-flow protection.
#[derive(Debug)]
pub struct ProtectionProperty {
    pub kind: GnuPropertyType,
    /// The bit for `ModuleFlags::BRANCH_PROTECTION`.
    pub branches: u32,
    /// The bit for `ModuleFlags::RETURN_PROTECTION`.
    pub returns: u32,
    /// The bit for `ModuleFlags::GUARDED_STACK`, if there is one.
    pub guarded_stack: u32,
}

/// The same facts twice: as sections for an object, and as the directives from which an assembler makes them.
#[derive(Debug, Default)]
pub struct Attributes {
    /// Added to `Format::flags`.
    pub flags: u32,
    pub sections: Vec<AttributeSection>,
    /// The first lines of the text, without indentation.
    pub directives: Vec<String>,
}

impl Attributes {
    /// The `Format::attributes` of a target that has none.
    pub fn none(_: &Module, _: &Settings) -> Self {
        Self::default()
    }
}

#[derive(Debug)]
pub struct AttributeSection {
    pub name: &'static str,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub align_log2: u8,
    pub entry_size: u8,
    pub bytes: Vec<u8>,
}

/// How the GNU assembler's syntax differs between targets.
#[derive(Debug)]
pub struct Dialect {
    /// What starts a comment.
    pub comment: &'static str,
    /// The `@` of `@function` and `@progbits`.
    pub type_prefix: char,
    /// Whether the `.cfi` directives can make relative pointers. If not, the text spells `.eh_frame` out.
    pub relative_frames: bool,
    /// Lines that follow `Attributes::directives`, without indentation.
    pub preamble: &'static [&'static str],
    /// Lines before each function's label. `{}` stands for its name.
    pub function_start: &'static [&'static str],
    /// Lines after each function's last instruction. `{}` stands for its name.
    pub function_end: &'static [&'static str],
}

/// How to run the GNU assembler.
#[derive(Debug)]
pub struct Assembler {
    /// Debian's name for it, such as `x86_64-linux-gnu-as`.
    pub program: &'static str,
    pub flags: &'static [&'static str],
    /// What keeps it from choosing relocations that the linker may relax, where the text does not name them.
    pub without_relaxation: Option<&'static str>,
}
