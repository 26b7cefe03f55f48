//! Resolution: makes the registers at the start of each edge into those that its target expects.
//!
//! Only edges into blocks where control merges need it. A value that the target has elsewhere is moved or reloaded, one
//! that it expects in its slot is stored, and each phi gets its argument. All of an edge's moves are one parallel move.

use super::Context;
use super::edits::Edits;
use super::liveness::IntervalFlags;
use super::moves::ParallelMove;
use super::walk::{Assignment, Binding};
use crate::ir::Value;
use crate::machine::{Reg, Units};
use crate::support::Span;

#[derive(Default)]
pub struct Resolver {
    /// Where each value is at the start of the current edge; all `Reg::NONE` between edges.
    locations: Vec<Reg>,
    moves: ParallelMove,
}

impl Resolver {
    pub(super) fn run(&mut self, cx: &Context, assignment: &Assignment, edits: &mut Edits) {
        self.locations.resize(cx.intervals.len().max(self.locations.len()), Reg::NONE);
        for (index, edge) in cx.mir.edges.iter().enumerate() {
            let differs =
                |entry| !cx.mir.phis(edge.to as usize).is_empty() || entry != assignment.exit(cx.mir, index);
            if assignment.entry(edge.to as usize).is_some_and(differs) {
                let first_edit = edits.list.len();
                edits.frequency = edge.frequency;
                self.resolve(cx, assignment, index, edits);
                edits.edges[index] = Span::new(first_edit, edits.list.len());
            }
        }
    }

    fn resolve(&mut self, cx: &Context, assignment: &Assignment, index: usize, edits: &mut Edits) {
        let (mir, locations) = (cx.mir, &mut self.locations[..cx.intervals.len()]);
        let edge = &mir.edges[index];
        let (block, exit) = (edge.to as usize, assignment.exit(mir, index));
        // By first unit at the edge's start: values that are not in their slots, and those that may stay so.
        let (mut dirty, mut excused) = (0, 0);
        for binding in exit {
            locations[binding.value.index()] = binding.reg;
            dirty |= Units::from(binding.is_dirty) << binding.reg.index();
        }
        let mut kept = if mir.blocks[block].is_landing_pad { cx.classes.exception } else { 0 };
        for &Binding { value, reg, is_dirty } in assignment.entry(block).unwrap_or_default() {
            let (interval, from) = (cx.interval(value), locations[value.index()]);
            let is_phi = (interval.block == edge.to) & interval.flags.has(IntervalFlags::PHI);
            excused |= Units::from(is_dirty & !is_phi).unbounded_shl(from.0.into());
            kept |= interval.units(reg) * Units::from((from == reg) & !is_phi);
            if (from != reg) & !is_phi {
                self.moves.add(value, reg, value, from);
            }
        }
        for &Binding { value, reg, .. } in if dirty & !excused == 0 { &[] } else { exit } {
            if dirty & !excused & reg.unit() != 0 && cx.liveness.is_live_into(mir, value, block) {
                edits.store(cx, value, reg);
            }
        }
        for (&phi, &argument) in mir.phis_after(edge).iter().zip(mir.arguments(edge)) {
            if argument == Value::NONE || cx.interval(phi).end == 0 {
                continue;
            }
            let (to, from) = (assignment.defined_in[phi.index()], locations[argument.index()]);
            if to == Reg::NONE && cx.web_leader(phi) == cx.web_leader(argument) {
                if from != Reg::NONE && dirty & from.unit() != 0 {
                    edits.store(cx, argument, from);
                }
            } else if to != Reg::NONE && to == from {
                kept |= cx.interval(phi).units(to);
            } else {
                self.moves.add(phi, to, argument, from);
            }
        }
        exit.iter().for_each(|binding| locations[binding.value.index()] = Reg::NONE);
        self.moves.emit(cx, edits, kept);
    }
}
