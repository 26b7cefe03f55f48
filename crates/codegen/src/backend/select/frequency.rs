//! Estimates how often each block and edge runs.
//!
//! Each branch gets probabilities from its weights, or else from guesses. One sweep then spreads a unit of
//! *mass* through each loop from its first block. What leaves the loop tells how often it repeats, and is
//! scaled to the mass that entered it. A second sweep multiplies the nested scales.

use crate::ir::{CallFlags, Function, IntCond, Op};
use crate::machine::Mir;
use crate::support::refill;

/// The weight of an edge that leaves a loop, and of one that ends in failure, beside an ordinary edge's 1.
const EXIT: f32 = 1.0 / 15.0;
const FAILURE: f32 = 1.0 / 2048.0;
/// The weight of the side on which a value is equal to another, or negative.
const SPECIAL_CASE: f32 = 0.6;
const REPEATS: std::ops::RangeInclusive<f32> = 2.0..=64.0;
/// The mass that a jump into the middle of a loop adds there.
const SIDE_ENTRY: f32 = 0.05;
const FREQUENCIES: std::ops::RangeInclusive<f32> = 1e-6..=1e9;
/// An edge out of more loops than this at once is not scaled for the further ones.
const SCALED_LEVELS: u32 = 8;

fn within(value: f32, range: std::ops::RangeInclusive<f32>) -> f32 {
    value.clamp(*range.start(), *range.end())
}

#[derive(Default)]
pub struct Estimator {
    fails: Vec<bool>,
    /// The edges that leave the open loops, with how often each has been scaled.
    exits: Vec<(u32, u32)>,
    /// For each loop: where its exits start, and then how often it repeats.
    loops: Vec<(usize, f32)>,
}

impl Estimator {
    pub fn run(&mut self, function: &Function, mir: &mut Mir) {
        self.find_failures(function, mir);
        refill(&mut self.loops, mir.loops.len(), (0, 1.0));
        self.exits.clear();
        for block in 0..mir.blocks.len() {
            self.weigh_edges(function, mir, block);
            self.spread(mir, block);
            let mut closing = mir.blocks[block].innermost as usize;
            while closing != 0 && mir.loops[closing].end as usize == block + 1 {
                self.close_loop(mir, closing);
                closing = mir.loops[closing].parent as usize;
            }
        }
        for index in 1..mir.loops.len() {
            let this = &mut mir.loops[index];
            this.entries = within(this.entries * self.loops[this.parent as usize].1, FREQUENCIES);
            self.loops[index].1 *= this.entries;
        }
        for block in &mut mir.blocks {
            let scale = self.loops[block.innermost as usize].1;
            block.frequency = within(block.frequency * scale, FREQUENCIES);
        }
        for block in 0..mir.blocks.len() {
            let (edges, frequency) = (mir.blocks[block].successors, mir.blocks[block].frequency);
            let innermost = mir.blocks[block].innermost as usize;
            for edge in &mut mir.edges[edges.range()] {
                let leaves = edge.to >= mir.loops[innermost].end;
                let limit = if leaves { mir.loops[innermost].entries.min(frequency) } else { frequency };
                let scale =
                    self.loops[if leaves { mir.loops[innermost].parent as usize } else { innermost }].1;
                edge.frequency = (edge.frequency * scale).min(limit);
            }
        }
    }

    /// Marks the blocks from which every path soon meets `unreachable` or a cold call.
    fn find_failures(&mut self, function: &Function, mir: &Mir) {
        let is_cold = |site: &crate::ir::CallSite| site.flags.has(CallFlags::COLD);
        let has_cold_calls = function.calls.iter().any(is_cold);
        refill(&mut self.fails, mir.blocks.len(), false);
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            let calls_cold = || {
                let mut insts = function.insts_of(block.source).iter().map(|&value| &function[value]);
                insts.any(|inst| inst.op == Op::Call && is_cold(&function.calls[inst.site()]))
            };
            let leads_to_failure = match mir.successors(number) {
                [] => function.terminator(block.source).op == Op::Unreachable,
                edges => edges.iter().all(|edge| self.fails[edge.to as usize]),
            };
            self.fails[number] = leads_to_failure || block.is_landing_pad || (has_cold_calls && calls_cold());
        }
    }

    /// Gives the edges out of `block` weights, in their `frequency`.
    fn weigh_edges(&self, function: &Function, mir: &mut Mir, block: usize) {
        let block = mir.blocks[block];
        if block.successors.len() < 2 {
            return;
        }
        let sources = function[block.source].successors;
        let is_weighted = function.edges[sources.start as usize].weight != 0;
        let this = mir.loops[block.innermost as usize];
        let special = special_side(function, &block);
        mir.edges[block.successors.range()].iter_mut().for_each(|edge| edge.frequency = 0.0);
        for (side, index) in sources.range().enumerate() {
            let edge = &mut mir.edges[mir.edge_of[index] as usize];
            let given = function.edges[index].weight as f32;
            let leaves = !(this.first..this.end).contains(&edge.to);
            edge.frequency += match (self.fails[edge.to as usize], leaves) {
                (true, _) => FAILURE * given.clamp(1.0, 1000.0),
                (false, true) => EXIT * given.max(1.0),
                _ if is_weighted => given,
                _ if special == Some(side) => SPECIAL_CASE,
                _ => 1.0,
            };
        }
    }

    fn spread(&mut self, mir: &mut Mir, block: usize) {
        let innermost = mir.blocks[block].innermost as usize;
        let first = mir.loops[innermost].first;
        let mut mass = if block == 0 { 1.0 } else { 0.0 };
        for &edge in &mir.incoming[mir.blocks[block].predecessors.range()] {
            let edge = mir.edges[edge as usize];
            if edge.from < first && block as u32 != first {
                mir.loops[innermost].entries += edge.frequency;
                mass += SIDE_ENTRY;
            } else if edge.from < block as u32 {
                mass += edge.frequency;
            }
        }
        if block as u32 == first {
            mir.loops[innermost].entries = std::mem::replace(&mut mass, 1.0);
            self.loops[innermost].0 = self.exits.len();
        }
        mir.blocks[block].frequency = mass.clamp(*FREQUENCIES.start(), 1.0);
        let span = mir.blocks[block].successors;
        let share = mir.blocks[block].frequency
            / mir.edges[span.range()].iter().map(|edge| edge.frequency).sum::<f32>();
        for (index, edge) in (span.start..).zip(&mut mir.edges[span.range()]) {
            edge.frequency *= share;
            if !(first..mir.loops[innermost].end).contains(&edge.to) {
                self.exits.push((index, 0));
            }
        }
    }

    fn close_loop(&mut self, mir: &mut Mir, index: usize) {
        let (this, start) = (mir.loops[index], self.loops[index].0);
        let parent = mir.loops[this.parent as usize];
        let leaving: f32 =
            self.exits[start..].iter().map(|&(edge, _)| mir.edges[edge as usize].frequency).sum();
        self.loops[index].1 = within(leaving.recip(), REPEATS);
        let mut kept = start;
        for at in start..self.exits.len() {
            let (edge, levels) = self.exits[at];
            let exit = &mut mir.edges[edge as usize];
            exit.frequency *= this.entries / leaving.max(f32::MIN_POSITIVE);
            if !(parent.first..parent.end).contains(&exit.to) && levels < SCALED_LEVELS {
                self.exits[kept] = (edge, levels + 1);
                kept += 1;
            }
        }
        self.exits.truncate(kept);
    }
}

/// The successor of a two-way branch that is taken for one particular value, or for a negative one.
fn special_side(function: &Function, block: &crate::machine::MachineBlock) -> Option<usize> {
    let branch = function.terminator(block.source);
    let condition = (branch.op == Op::Branch).then(|| &function[branch.condition()]);
    let compare = condition.filter(|inst| inst.op == Op::ICmp)?;
    match (compare.int_cond(), function.signed(compare.rhs())) {
        (IntCond::Eq, _) | (IntCond::Slt, Some(0 | 1)) => Some(0),
        (IntCond::Ne, _) | (IntCond::Sgt, Some(0 | -1)) => Some(1),
        _ => None,
    }
}
