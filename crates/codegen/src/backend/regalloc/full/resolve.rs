//! Resolution: makes the registers at the start of each edge into those that its target expects.
//!
//! Only edges into blocks where control merges need it. A value that the target has elsewhere is moved or reloaded, one
//! that it expects in its slot is stored, and each phi gets its argument. All of an edge's moves are one parallel move.

use super::Context;
use super::edits::Edits;
use super::moves::ParallelMove;
use super::registers::State;
use super::walk::Assignment;
use crate::ir::Value;
use crate::machine::{Reg, Units};
use crate::support::Span;

#[derive(Default)]
pub struct Resolver {
    moves: ParallelMove,
}

impl Resolver {
    pub fn run(&mut self, cx: &Context, assignment: &Assignment, edits: &mut Edits) {
        for (block, entry) in assignment.entries() {
            for &index in cx.mir.predecessors(block) {
                let first_edit = edits.list.len();
                self.resolve(cx, assignment, index as usize, entry, edits);
                edits.edges[index as usize] = Span::new(first_edit, edits.list.len());
            }
        }
    }

    #[inline(always)]
    fn resolve(&mut self, cx: &Context, walk: &Assignment, index: usize, entry: State, edits: &mut Edits) {
        let (edge, exit) = (&cx.mir.edges[index], walk.exit(index));
        let block = &cx.mir.blocks[edge.to as usize];
        edits.frequency = edge.frequency;
        // The units of the phis, and those that keep what they hold.
        let (mut phis, mut kept) = (0, 0);

        for (&phi, &argument) in cx.mir.phis_after(edge).iter().zip(cx.mir.arguments(edge)) {
            let (interval, to) = (cx.interval(phi), walk.defined_in[phi.index()]);
            let units = Units::from(interval.ones).unbounded_shl(to.0.into());
            phis |= units;
            if exit.masks.occupied & exit.masks.firsts & units & to.unit() != 0 && exit.holder(to) == argument
            {
                kept |= units;
            } else if argument != Value::NONE && interval.end != 0 {
                let from = exit.find(argument);
                if to != Reg::NONE || cx.web_leader(phi) != cx.web_leader(argument) {
                    self.moves.add(phi, to, argument, from);
                } else if from != Reg::NONE && exit.masks.dirty & from.unit() != 0 {
                    edits.store(cx, argument, from);
                }
            }
        }
        let same = entry.agreement(exit) & !phis;
        // The values that are not in their slots, although the target would expect that of any that it needs.
        let mut unstored = exit.masks.dirty & !(same & entry.masks.dirty);
        for reg in Reg::each(entry.masks.firsts & !same & !phis) {
            let value = entry.holder(reg);
            let from = exit.find(value);
            unstored &= !(entry.masks.dirty >> reg.index() & 1).unbounded_shl(from.0.into());
            self.moves.add(value, reg, value, from);
        }
        let is_live = cx.liveness.sets.live_into(cx.mir, edge.to as usize);
        for reg in Reg::each(unstored).filter(|&reg| is_live(cx.interval(exit.holder(reg)))) {
            edits.store(cx, exit.holder(reg), reg);
        }
        self.moves.emit(cx, edits, kept | same | if block.is_landing_pad { cx.classes.exception } else { 0 });
    }
}
