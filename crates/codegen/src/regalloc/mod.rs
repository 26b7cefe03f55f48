//! Register allocation.

use crate::error::Result;
use crate::ir::{Span, Value};
use crate::mir::{Mir, Reg, RegisterFile, Units};
use crate::options::Options;

/// A move that the allocator adds. `Reg::NONE` is the stack slot of `value` or, as a source, the constant.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    /// The instruction that it precedes, unless it is on an edge.
    pub before: u32,
    pub value: Value,
    pub to: Reg,
    pub from: Reg,
}

/// The allocator's result, apart from the registers that it writes into the operands.
#[derive(Debug, Default)]
pub struct Allocation {
    edits: Vec<Edit>,
    blocks: Vec<Span>,
    edges: Vec<Span>,
    slots: Vec<u32>,
    pub spill_bytes: u32,
    /// Every unit that an instruction or edit writes, other than by a call.
    pub written: Units,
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

    /// The offset of a value's stack slot among the spills.
    #[inline]
    pub fn slot(&self, value: Value) -> u32 {
        self.slots[value.index()]
    }
}

#[derive(Default)]
pub struct Allocator {
    pub allocation: Allocation,
}

impl Allocator {
    pub fn run(
        &mut self,
        _mir: &mut Mir,
        _registers: &'static RegisterFile,
        _reserved: Units,
        _options: &Options,
    ) -> Result<()> {
        crate::error::bail!(Unsupported, "register allocation")
    }
}
