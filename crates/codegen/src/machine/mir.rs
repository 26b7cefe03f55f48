//! Machine IR: a function's selected instructions, in SSA, as far as they are the same on every target.
//!
//! Virtual registers are the IR's own [`Value`]s, with temporaries appended. What an instruction does is in a
//! table of the target's, which only the target reads.
//!
//! Condition flags may live from one instruction to the next within a block: the allocator's moves, spills
//! and reloads keep them, and so do its constants before an instruction marked `READS_FLAGS`.

use super::{AsmArgument, AsmUse, Class, Operand, Preserved, Staged, Units};
use crate::ir::{Block, SymbolId, Value};
use crate::support::{Span, flag_set};

flag_set! {
    Traits: u8 {
        /// Destroys every register that [`Mir::preserved_by`] leaves out, after it has read its inputs.
        CALL = 0,
        /// Operands 1 and 2 may change places. Each keeps its constraint.
        COMMUTES = 1,
        /// The flags that an earlier instruction set must reach it.
        READS_FLAGS = 2,
        /// Control may go from here to any successor of the block but the first.
        SIDE_EXIT = 3,
        /// It leaves the function.
        RETURNS = 4,
        /// It has clobbers, or an operand in a fixed register or in its slot.
        DEMANDING = 5,
        /// It has an early or a tied output.
        EARLY = 6,
        /// It has an operand of a narrow class, an early output, or an output that is not first.
        UNUSUAL = 7,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstKind {
    /// One of the target's own.
    Target,
    /// Inline assembly, whose payload is an index into [`Mir::asms`].
    Assembly,
    /// It has a stack map, in [`Mir::mapped_calls`]. If it is a `CALL`, its payload is the target's.
    Mapped,
    /// To the first successor.
    Jump,
    /// Emits nothing. It defines values that arrive in fixed places or are copies, or ends an unreachable block.
    Marker,
}

#[derive(Clone, Copy, Debug)]
pub struct MachineInst {
    /// A span of [`Mir::operands`].
    pub operands: Span,
    /// An index into the target's table of instructions.
    pub payload: u32,
    /// The IR instruction that it came from.
    pub source: Value,
    pub kind: InstKind,
    pub traits: Traits,
    /// An index into [`Mir::clobbers`]; entry 0 is empty. Only fixed operands are put in those registers.
    pub clobbers: u16,
}

/// Blocks are numbered in an order in which definitions precede their uses and each loop is one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct MachineBlock {
    pub source: Block,
    /// A span of [`Mir::insts`], never empty. Only the last one branches.
    pub insts: Span,
    /// A span of [`Mir::phis`].
    pub phis: Span,
    /// A span of [`Mir::edges`], with each successor once.
    pub successors: Span,
    /// A span of [`Mir::incoming`], by rising source.
    pub predecessors: Span,
    /// Runs for each run of the entry. Always 1 at `-Om1`.
    pub frequency: f32,
    /// The innermost of [`Mir::loops`] around it.
    pub innermost: u32,
    pub is_landing_pad: bool,
    /// Selection gave it addresses in the frame that the IR does not show.
    pub makes_slots: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MachineEdge {
    pub from: u32,
    pub to: u32,
    /// The phis of `to`. That block may lie far away, and many passes need nothing else of it.
    pub phis: Span,
    /// Where its value for each of them starts in [`Mir::arguments`]; `Value::NONE` if undefined.
    pub arguments: u32,
    pub frequency: f32,
}

/// The blocks `first..end`, which hold every cycle that passes `first` and no earlier block. Loop 0 is the
/// whole function. Loops nest, and are sorted by `first`.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub first: u32,
    pub end: u32,
    pub parent: u32,
    pub depth: u32,
    /// How often it is entered.
    pub entries: f32,
}

flag_set! {
    ValueFlags: u8 {
        /// Its instruction must be selected.
        REQUIRED = 0,
        /// No instruction defines it: the target can make it in a register at any point.
        CONSTANT = 1,
        /// It shares the register of [`ValueInfo::same`].
        RENAMED = 2,
        /// Its stack slot is among the caller's arguments, not among the spills.
        PINNED = 3,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// [`Class::NONE`] until an operand names it.
    pub class: Class,
    pub flags: ValueFlags,
    /// The value that it is renamed to, or else the offset of its stack slot.
    link: u32,
}

impl ValueInfo {
    pub const UNUSED: Self = Self::of(Class::NONE);

    pub const fn of(class: Class) -> Self {
        Self { class, flags: ValueFlags::NONE, link: u32::MAX }
    }

    #[inline]
    pub fn renamed(class: Class, same: Value) -> Self {
        Self { flags: ValueFlags::RENAMED, link: same.0, ..Self::of(class) }
    }

    #[inline]
    pub fn same(&self) -> Value {
        Value(self.link)
    }

    #[inline]
    pub fn has_slot(&self) -> bool {
        self.link != u32::MAX
    }

    #[inline]
    pub fn slot(&self) -> u32 {
        self.link
    }

    #[inline]
    pub fn set_slot(&mut self, offset: u32) {
        self.link = offset;
    }
}

#[derive(Debug, Default)]
pub struct Mir {
    pub values: Vec<ValueInfo>,
    /// The values that are `CONSTANT`.
    pub constants: Vec<Value>,
    pub insts: Vec<MachineInst>,
    pub operands: Vec<Operand>,
    pub clobbers: Vec<Units>,
    pub blocks: Vec<MachineBlock>,
    /// The number of each of the IR's blocks, or `u32::MAX`.
    pub numbers: Vec<u32>,
    pub edges: Vec<MachineEdge>,
    /// The machine edge for each of the IR's edges.
    pub edge_of: Vec<u32>,
    /// Indices into `edges`.
    pub incoming: Vec<u32>,
    pub phis: Vec<Value>,
    /// In the order of `incoming`.
    pub arguments: Vec<Value>,
    /// Empty at `-Om1`.
    pub loops: Vec<Loop>,
    pub asms: Vec<AsmUse>,
    pub asm_arguments: Vec<AsmArgument>,
    pub asm_staged: Vec<Staged>,
    /// By the source of their instructions.
    pub mapped_calls: rustc_hash::FxHashMap<Value, super::MappedCall>,
    /// The type information that landing pads catch. A selector is one more than an index.
    pub caught_types: Vec<Option<SymbolId>>,
    pub selectors: rustc_hash::FxHashMap<Option<SymbolId>, u32>,
    /// A call may return again, so a stack slot must never hold a second value.
    pub returns_twice: bool,
    /// Its landing pads are [those of funclets](crate::ir::Pad), where no register holds anything.
    pub has_funclets: bool,
    /// A bit for each class whose registers the allocator should ignore, as no value has it.
    pub absent_classes: u16,
    /// The units that the function must restore if it writes them.
    pub callee_saved: Units,
    /// What a call by the C convention preserves.
    pub preserved: Preserved,
    /// The calls that preserve anything else, by rising payload.
    pub unusual_calls: Vec<(u32, Preserved)>,
}

impl Mir {
    #[inline]
    pub fn preserved_by(&self, call: &MachineInst) -> Preserved {
        let found = self.unusual_calls.binary_search_by_key(&call.payload, |entry| entry.0);
        found.map_or(self.preserved, |index| self.unusual_calls[index].1)
    }

    #[inline]
    pub fn operands(&self, inst: &MachineInst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }

    #[inline]
    pub fn phis(&self, block: usize) -> &[Value] {
        &self.phis[self.blocks[block].phis.range()]
    }

    /// What `edge` gives the phis of its target.
    #[inline]
    pub fn arguments(&self, edge: &MachineEdge) -> &[Value] {
        &self.arguments[edge.arguments as usize..][..edge.phis.len()]
    }

    /// The phis of the target of `edge`.
    #[inline]
    pub fn phis_after(&self, edge: &MachineEdge) -> &[Value] {
        &self.phis[edge.phis.range()]
    }

    #[inline]
    pub fn successors(&self, block: usize) -> &[MachineEdge] {
        &self.edges[self.blocks[block].successors.range()]
    }

    /// The edges into `block`, as indices into `edges`.
    #[inline]
    pub fn predecessors(&self, block: usize) -> &[u32] {
        &self.incoming[self.blocks[block].predecessors.range()]
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self.values[value.index()].flags.has(ValueFlags::CONSTANT)
    }

    /// The selector of an exception of this type.
    pub fn selector(&self, ty: Option<SymbolId>) -> Option<u32> {
        self.selectors.get(&ty).copied()
    }
}
