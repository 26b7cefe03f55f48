//! Lowers phis, and reconciles the registers at the two ends of each edge, with one parallel move.

use super::Allocator;
use super::liveness::LifeFlags;
use super::state::Resident;
use crate::ir::Value;
use crate::machine::{Mir, Reg, Units};
use crate::support::{Span, refill};

impl Allocator {
    pub(super) fn resolve_edges(&mut self, mir: &Mir) {
        refill(&mut self.allocation.edges, mir.edges.len(), Span::default());
        for (index, edge) in mir.edges.iter().enumerate() {
            if self.walk.blocks[edge.to as usize].merges {
                let first_edit = self.edits.len();
                self.frequency = edge.frequency;
                self.resolve(mir, index);
                self.allocation.edges[index] = Span::new(first_edit, self.edits.len());
            }
        }
    }

    fn resolve(&mut self, mir: &Mir, index: usize) {
        let edge = &mir.edges[index];
        let (block, exit) = (edge.to as usize, self.walk.exit(mir, index));
        // By first unit at the edge's start: values that are not in their slots, and those that may stay so.
        let (mut dirty, mut excused) = (0, 0);
        for resident in &self.walk.residents[exit.range()] {
            self.lives[resident.value.index()].reg = resident.reg;
            self.registers.holders[resident.reg.index()] = resident.value;
            dirty |= Units::from(resident.is_dirty) << resident.reg.index();
        }
        let mut kept = if mir.blocks[block].is_landing_pad { self.classes.exception } else { 0 };
        self.moves.list.clear();
        for at in self.walk.blocks[block].entry.range() {
            let Resident { value, reg, is_dirty } = self.walk.residents[at];
            let life = self.life(value);
            let is_phi = (life.block == edge.to) & life.flags.has(LifeFlags::PHI);
            excused |= Units::from(is_dirty & !is_phi).unbounded_shl(life.reg.0.into());
            let stays = life.reg == reg;
            kept |= life.units(reg) * Units::from(stays & !is_phi);
            if !(stays | is_phi) {
                self.moves.add(value, reg, value, life.reg);
            }
        }
        for reg in Reg::each(dirty & !excused) {
            let value = self.registers.holders[reg.index()];
            if self.is_live_into(mir, value, block) {
                self.store(value, reg);
            }
        }
        for (&phi, &argument) in mir.phis(block).iter().zip(mir.arguments(edge)) {
            if argument == Value::NONE || self.life(phi).end == 0 {
                continue;
            }
            let (to, from) = (self.life(phi).first_reg, self.life(argument).reg);
            if to == Reg::NONE && self.slot_owner(phi) == self.slot_owner(argument) {
                if from != Reg::NONE && dirty & from.unit() != 0 {
                    self.store(argument, from);
                }
            } else if to != Reg::NONE && to == from {
                kept |= self.life(phi).units(to);
            } else {
                self.moves.add(phi, to, argument, from);
            }
        }
        for resident in &self.walk.residents[exit.range()] {
            self.lives[resident.value.index()].reg = Reg::NONE;
        }
        if !self.moves.list.is_empty() {
            self.run_moves(kept);
        }
    }
}
