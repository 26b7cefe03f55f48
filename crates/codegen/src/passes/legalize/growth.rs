//! Keeps the cost of taking values apart in proportion to the input.

use super::Rewriter;
use crate::ir::build::limits::{FREE_GROWTH_FACTOR, MAX_EXCESS_GROWTH, MAX_FUNCTION_VALUES};
use crate::ir::{Function, Inst, Value};
use crate::support::{Result, bail};

/// So many entries of a list cost about as much as one instruction.
const ENTRIES_PER_INST: usize = size_of::<Inst>() / size_of::<Value>();

/// Refuses growth that would let a small input cost much time or memory.
pub fn check_growth(excess: usize) -> Result<()> {
    if excess > MAX_EXCESS_GROWTH {
        bail!(
            Unsupported,
            "operations on large integers, vectors or aggregates that expand to more than {MAX_EXCESS_GROWTH} \
             instructions"
        );
    }
    Ok(())
}

/// How much larger a function just read is than its `input_bytes` entitle it to. A few bytes can name a
/// constant with thousands of members, which each function that uses it spells out anew.
pub fn excess_of_constants(function: &Function, input_bytes: usize) -> usize {
    /// Nothing but reading has touched them yet.
    const MEMBERS_PER_INST: usize = 2 * ENTRIES_PER_INST;
    let members = function.lists.len() + function.masks.len() + function.words.len();
    let earned = function.schedule.len() * FREE_GROWTH_FACTOR + input_bytes;
    (function.insts.len() + members / MEMBERS_PER_INST).saturating_sub(earned)
}

impl Rewriter<'_> {
    /// A measure of the work so far and to come, in instructions. An argument or an operand of a phi will be a move.
    fn size(&self) -> usize {
        let f = &*self.f;
        let entries =
            f.lists.len() + self.buffers.patches.bytes() / size_of::<Value>() + self.visited_members;
        f.insts.len() + f.passings.len() + f.phi_blocks.len() + entries / ENTRIES_PER_INST
    }

    /// Starts to measure growth. Only instructions earn room, and constants do not.
    pub(super) fn start_budget(&mut self) {
        let earned = self.f.schedule.len().saturating_mul(FREE_GROWTH_FACTOR);
        self.free_size = self.size().saturating_add(earned).min(MAX_FUNCTION_VALUES);
    }

    /// How much the function has grown beyond its room, unless that is too much.
    pub(super) fn excess_growth(&self) -> Result<usize> {
        let excess = self.size().saturating_sub(self.free_size);
        check_growth(excess).map(|()| excess)
    }

    /// Refuses a list of parameters or operands that is too large to take apart, before any of it is.
    pub(super) fn check_budget_for(&self, values: impl Iterator<Item = Value>) -> Result<()> {
        let members: u64 = values.map(|value| self.module.types.extent(self.ty(value)).members).sum();
        let members = usize::try_from(members).unwrap_or(usize::MAX);
        check_growth(self.size().saturating_add(members).saturating_sub(self.free_size))
    }
}
