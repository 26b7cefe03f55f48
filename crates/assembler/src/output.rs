//! What the assembler makes: the contents of an ELF object, for the caller to merge with its own.

use object::elf::{RelocationType, SectionFlags, SectionType, SymbolBind, SymbolType, SymbolVisibility};

use crate::fixups::Field;

/// Sections and symbols, which name each other by their indices here.
#[derive(Debug)]
pub struct Object {
    /// In the order of first mention.
    pub sections: Vec<Section>,
    /// The section of each template. Its bytes belong in a function, at the section's alignment.
    pub templates: Vec<usize>,
    /// Also those that were only mentioned, which an object does not need.
    pub symbols: Vec<Symbol>,
    /// Each `.symver`: a symbol, and its name with the version.
    pub versions: Vec<(usize, Vec<u8>)>,
    /// The text of each `.warning`.
    pub warnings: Vec<String>,
}

/// A group of sections.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    /// Its signature.
    pub name: Vec<u8>,
    /// Whether a linker keeps only one group of this name.
    pub is_comdat: bool,
}

/// A section, with its subsections joined.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are those of ELF")]
pub struct Section {
    pub name: Vec<u8>,
    pub group: Option<Group>,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u8,
    pub align_log2: u8,
    pub size: u64,
    /// Empty for a section of zeros.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// What a template adds to its function's call frame information, by rising offset.
    pub frame_rules: Vec<(u32, FrameRule)>,
}

/// A field that is left to the caller. It holds no addend yet, also where the ABI keeps addends there.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are those of ELF")]
pub struct Relocation {
    pub offset: u32,
    /// The bytes of the field, or of the instruction that holds it.
    pub size: u8,
    pub kind: RelocationType,
    pub symbol: usize,
    pub addend: i64,
    /// A symbol to subtract, which only the caller can place. The kind is then an absolute one.
    pub minus: Option<usize>,
    pub(crate) distance_field: Option<Field>,
}

/// A symbol, with only those attributes that a directive has given it.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are those of ELF")]
pub struct Symbol {
    /// Empty for a numeric label and the like.
    pub name: Vec<u8>,
    pub definition: Definition,
    pub binding: Option<SymbolBind>,
    pub visibility: Option<SymbolVisibility>,
    pub kind: Option<SymbolType>,
    pub size: Option<u64>,
    /// Whether only `.weakref` names it, so that it is weak unless the caller uses it too.
    pub is_weakly_used: bool,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields explain themselves")]
pub enum Definition {
    Undefined,
    At {
        section: usize,
        offset: u64,
    },
    Absolute(i64),
    /// A place after a symbol that is undefined here.
    Alias {
        symbol: usize,
        offset: i64,
    },
    Common {
        align_log2: u8,
    },
}

/// A `.cfi` directive. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameRule {
    /// The canonical frame address is a register plus an offset.
    Frame(u16, i32),
    /// It is at a new offset from the same register.
    FrameOffset(i32),
    /// Its offset grows by this much.
    AdjustFrameOffset(i32),
    /// A register is saved at an offset from the canonical frame address.
    Saved(u16, i32),
    /// A register is saved at an offset from the register of the canonical frame address.
    SavedFromRegister(u16, i32),
    /// Pushes all rules on a stack.
    Remember,
    /// Pops them.
    Recall,
    /// One byte of any other instruction.
    Byte(u8),
}
