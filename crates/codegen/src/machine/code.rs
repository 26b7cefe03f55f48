//! A translated function: what the code generator hands to the outputs. Offsets count from its first byte.

use super::{Description, Mark, Reloc, Row};
use crate::ir::SymbolId;
use crate::support::Span;

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// A symbol of the module, never a helper.
    Symbol(SymbolId),
    /// A symbol that the module may or may not have: a runtime helper, or one that the linker defines.
    Named(&'static str),
    /// A word that holds the address of either, in a format without a GOT.
    Pointer(SymbolId),
    NamedPointer(&'static str),
    /// A constant, which the output shares between functions.
    Literal(Literal),
    /// Another, by its place in [`Code::long_literals`].
    LongLiteral(u32),
    Thunk(&'static Thunk),
    /// This function's own first byte, through a symbol that cannot be preempted.
    Start,
}

/// A hidden function that each object with a use for it defines, and of which the linker keeps one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Thunk {
    pub name: &'static str,
    pub code: &'static [u8],
}

/// A read-only constant of 4, 8 or 16 bytes, aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub size: u8,
    pub words: [u64; 2],
}

/// As a [`Literal`], of 32 or 64 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LongLiteral {
    pub size: u8,
    pub words: [u64; 8],
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub referent: Referent,
    /// Where the ABI has no explicit addends, the encoder has also put this in the instruction.
    pub addend: i64,
}

/// A change in how to unwind, in effect from its offset on. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The canonical frame address is `register + offset`.
    Frame {
        register: u16,
        offset: i32,
    },
    /// The canonical frame address is at a new offset from the same register.
    FrameOffset(i32),
    /// `register` is saved at `offset` from the canonical frame address.
    Saved {
        register: u16,
        offset: i32,
    },
    /// `register` holds the caller's value again.
    Restored(u16),
    Remember,
    Recall,
    /// The return address changes between signed and unsigned.
    ToggleReturnSigning,
    /// One byte of a DWARF instruction that inline assembly gives.
    Byte(u8),
    /// The same change as Windows knows it. DWARF has no use for it.
    Windows(PrologueStep),
}

/// What an instruction of a prologue has done. Registers have the numbers that encode them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrologueStep {
    /// The prologue of the funclet with this index follows.
    Funclet(u32),
    Push(u8),
    Allocate(u32),
    /// Offsets count from the stack pointer after the allocation.
    SetPointer {
        register: u8,
        offset: u8,
    },
    SaveVector {
        register: u8,
        offset: u32,
    },
    End,
}

/// A stretch of code from which an exception goes to a landing pad. Elsewhere it passes through.
#[derive(Clone, Copy, Debug)]
pub struct TryRange {
    pub start: u32,
    pub end: u32,
    pub landing: u32,
    /// A span of [`Exceptions::actions`], in the order in which to try them; empty for a plain cleanup.
    pub actions: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The selector, which is one more than an index into [`Exceptions::types`].
    Catch(u32),
    /// A span of [`Exceptions::filters`]. Its selector is negative.
    Filter(Span),
    Cleanup,
}

#[derive(Clone, Debug, Default)]
pub struct Exceptions {
    /// By rising offset.
    pub ranges: Vec<TryRange>,
    pub actions: Vec<Action>,
    /// Type information; `None` catches everything.
    pub types: Vec<Option<SymbolId>>,
    /// Selectors, as in [`Action::Catch`].
    pub filters: Vec<u32>,
    /// If it has these, it has none of the above.
    pub funclets: Option<Box<super::Funclets>>,
}

/// Whether the bytes from some offset on are instructions or data, for mapping symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Instructions,
    Data,
}

/// What a sandbox with bundles asks of the place between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seam {
    /// Both are in one bundle, with nothing between them.
    Tied,
    /// The first ends a bundle.
    BundleEnd,
    /// The first never goes on to the second, so padding between them costs no time.
    Unreached,
}

/// Where LFI keeps the thread pointer, from its context register.
pub const THREAD_POINTER_IN_CONTEXT: i32 = 16;

/// The code as assembly text.
///
/// Only an output knows what symbols and labels are called, so the text has holes: a NUL byte stands for
/// the next entry of `holes`.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub enabled: bool,
    /// Its lines are empty, and only tell where instructions start.
    pub is_mute: bool,
    /// Relocations are written as Apple's assembler wants them.
    pub is_apple: bool,
    /// Each line's offset in the code and span of `text`, without indentation or newline, by rising offset.
    pub lines: Vec<(u32, Span)>,
    pub text: Vec<u8>,
    pub holes: Vec<Hole>,
}

#[derive(Clone, Copy, Debug)]
pub enum Hole {
    Name(Referent),
    /// A label at this offset, which the output must also define.
    Label(u32),
}

#[derive(Clone, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub align_log2: u8,
    /// Data that precedes the first byte.
    pub prefix: Vec<u8>,
    /// Where the no-ops of a patchable entry would start.
    pub patch_offset: u32,
    /// In the order that the linker needs.
    pub relocations: Vec<Relocation>,
    pub long_literals: Vec<LongLiteral>,
    /// The offset of each of the header's `labels`.
    pub labels: Vec<u32>,
    /// By rising offset.
    pub unwind: Vec<(u32, Unwind)>,
    pub exceptions: Exceptions,
    /// By rising offset.
    pub stack_maps: Vec<super::StackMap>,
    /// By rising offset. The first, at 0, is where the function starts; there are none without debug information.
    pub locations: Vec<(u32, Row)>,
    /// By rising offset. There are none unless variables move.
    pub marks: Vec<(u32, Mark)>,
    /// See [`Code::description`]. It stays for its memory when a function has none.
    pub description: Option<Box<Description>>,
    /// By rising offset. The code starts with instructions.
    pub contents: Vec<(u32, Contents)>,
    /// Empty unless text was asked for.
    pub listing: Listing,
    /// It is a draft that needs guards. Those have a listing, so encoders ask this only off their quick paths.
    pub is_confined: bool,
    /// By rising offset. Only a confined draft has any.
    pub seams: Vec<(u32, Seam)>,
    /// By rising offset. Empty unless there is an observer.
    pub steps: Vec<(u32, crate::machine::Step)>,
    /// It holds inline assembly that only the listing can show, so an object must be made from text.
    pub needs_assembler: bool,
    /// The most bytes of stack that it uses, a return address included, before any dynamic `alloca`.
    pub frame_bytes: u32,
    pub has_dynamic_frame: bool,
    /// It writes a trampoline, so the stack must be executable.
    pub executes_stack: bool,
}

impl Code {
    /// What a debugger is told, if the function has debug information.
    #[inline]
    pub fn description(&self) -> Option<&Description> {
        self.description.as_deref().filter(|_| !self.locations.is_empty())
    }

    pub fn has_prologue_steps(&self) -> bool {
        self.unwind.iter().any(|row| matches!(row.1, Unwind::Windows(_)))
    }

    pub fn signs_return(&self) -> bool {
        self.unwind.iter().any(|row| row.1 == Unwind::ToggleReturnSigning)
    }
}
