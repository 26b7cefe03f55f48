//! What allocation adds to a function, apart from the registers that it writes into the operands, and the slots that
//! it writes into the values.

use crate::ir::Value;
use crate::machine::{Reg, Units};
use crate::support::Span;

/// A move, spill, reload or rematerialization. `Reg::NONE` is the stack slot of `value` or, as a source, the constant.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    /// The instruction that it precedes, unless it is on an edge.
    pub before: u32,
    pub value: Value,
    pub to: Reg,
    pub from: Reg,
}

#[derive(Debug, Default)]
pub struct Allocation {
    pub(super) edits: Vec<Edit>,
    pub(super) blocks: Vec<Span>,
    pub(super) edges: Vec<Span>,
    pub spill_bytes: u32,
    /// Every unit that an instruction or edit writes, other than by a call.
    pub written: Units,
    /// Every unit that it could have chosen.
    pub allocatable: Units,
}

impl Allocation {
    #[inline]
    pub fn block_edits(&self, block: usize) -> &[Edit] {
        &self.edits[self.blocks[block].range()]
    }

    #[inline]
    pub fn edge_edits(&self, edge: usize) -> &[Edit] {
        &self.edits[self.edges[edge].range()]
    }
}
