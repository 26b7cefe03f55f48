//! The allocator of `-O2`. Each step keeps its own state, and reads only the results of those before it.
//!
//! 1. [`liveness`] finds the live ranges.
//! 2. [`webs`] coalesces phis with their arguments.
//! 3. [`plan`] gives the long-lived values preferred registers, for the function and again for each loop.
//! 4. [`walk`] assigns registers in one forward scan, and asks for each loop's plan as it gets there.
//! 5. [`resolve`] lowers phis, and reconciles the two ends of each edge.
//! 6. [`spills`] places the stores of spilled values, and shares slots.
//!
//! The walk and resolution add to one list of [`edits`], and both order their parallel [`moves`] alike.

mod edits;
mod lanes;
mod liveness;
mod moves;
mod plan;
mod registers;
mod resolve;
mod spills;
mod walk;
mod webs;

use liveness::Interval;

use super::allocation::Allocation;
use super::classes::{Available, Classes};
use crate::ir::Value;
use crate::machine::{Class, Mir, Reg, Units};

#[derive(Default)]
pub struct Full {
    liveness: liveness::Liveness,
    webs: webs::Webs,
    plan: plan::Plan,
    walk: walk::Walk,
    resolver: resolve::Resolver,
    edits: edits::Edits,
    spills: spills::Spills,
}

/// What is known of a function before any register is chosen.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Without its operands, which the walk is writing.
    mir: &'a Mir,
    classes: &'a Classes,
    liveness: &'a liveness::Liveness,
    intervals: &'a [Interval],
    webs: &'a webs::Webs,
}

impl<'a> Context<'a> {
    #[inline]
    fn interval(&self, value: Value) -> &'a Interval {
        &self.intervals[value.index()]
    }

    /// The value that stands for the slot of `value`.
    #[inline]
    fn slot_owner(&self, value: Value) -> Value {
        self.web_leader(value).map_or(value, |leader| self.liveness.tracked[leader as usize].value)
    }

    /// Every phi has one.
    #[inline]
    fn web_leader(&self, value: Value) -> Option<u32> {
        Some(self.webs.of.get(self.intervals.get(value.index())?.track as usize)?.leader)
    }
}

impl Full {
    /// Fails with a class that has too few registers.
    pub fn run(&mut self, mir: &mut Mir, classes: &Classes, result: &mut Allocation) -> Result<(), Class> {
        let Self { liveness, webs, plan, walk, resolver, edits, spills } = self;
        liveness.compute(mir, classes);
        webs.coalesce(mir, classes, liveness);
        edits.reset(mir);
        let (mut operands, mut values) = (std::mem::take(&mut mir.operands), std::mem::take(&mut mir.values));
        let cx = Context { mir, classes, liveness, intervals: &liveness.intervals[..values.len()], webs };
        walk.run(cx, &mut operands, plan, edits);
        resolver.run(&cx, &walk.assignment, edits);
        spills.place(&cx, &walk.assignment, edits, &mut values, result);
        (mir.operands, mir.values) = (operands, values);
        edits.exhausted.map_or(Ok(()), Err)
    }

    /// Where a phi is at the start of its block, unless nothing reads it.
    pub fn place_of_phi(&self, phi: Value) -> Option<Reg> {
        (self.liveness.intervals[phi.index()].end != 0).then(|| self.walk.assignment.defined_in[phi.index()])
    }
}

/// The first of `tiers` that is not empty, if any.
#[inline(always)]
fn first_of<const N: usize>(tiers: [Units; N]) -> Units {
    tiers.into_iter().rfold(0, |later, tier| std::hint::select_unpredictable(tier == 0, later, tier))
}
