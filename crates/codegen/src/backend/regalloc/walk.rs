//! The walk from block to block, and what each finds in registers.
//!
//! A block with one predecessor and no phi takes over that one's registers, so its edge needs no moves. The
//! first block of a loop finds the homes that are planned for it, and other blocks keep what their frequent
//! predecessors agree on.

use super::Allocator;
use super::state::Resident;
use crate::ir::Value;
use crate::machine::{MachineEdge, Mir, Reg, Units};
use crate::support::{Span, refill};

/// The share of the frequency into a block from which a value must come in a register to stay in one.
const QUORUM_WITH_HOME: f32 = 0.4;
const QUORUM_WITHOUT: f32 = 0.95;

/// Spans of [`Walk::residents`].
#[derive(Clone, Copy, Default)]
pub struct Boundaries {
    pub entry: Span,
    pub exit: Span,
    /// On the edges but the first, if the block has a side exit.
    pub side_exit: Option<Span>,
    /// Whether the entry was chosen, and not taken over.
    pub merges: bool,
}

#[derive(Default)]
pub struct Walk {
    pub residents: Vec<Resident>,
    pub blocks: Vec<Boundaries>,
    pub block_end: u32,
    pub side_exit: Span,
    /// Whether several successors of the current block lead to calls.
    pub forks: bool,
    leads_to_call: Vec<bool>,
    chosen: Vec<Resident>,
}

impl Walk {
    /// What the registers hold where edge number `index` begins.
    #[inline]
    pub fn exit(&self, mir: &Mir, index: usize) -> Span {
        let from = mir.edges[index].from as usize;
        let is_first = mir.blocks[from].successors.start as usize == index;
        self.blocks[from].side_exit.filter(|_| !is_first).unwrap_or(self.blocks[from].exit)
    }
}

fn takes_over(mir: &Mir, block: usize) -> bool {
    mir.blocks[block].predecessors.len() == 1 && mir.blocks[block].phis.is_empty()
}

impl Allocator {
    pub(super) fn walk(&mut self, mir: &mut Mir) {
        self.walk.residents.clear();
        refill(&mut self.walk.blocks, mir.blocks.len(), Boundaries::default());
        self.allocation.blocks.clear();

        self.plan_function(mir);
        self.find_paths_to_calls(mir);
        for number in 0..mir.blocks.len() {
            let block = mir.blocks[number];
            (self.position, self.frequency, self.walk.block_end) =
                (block.insts.start, block.frequency, block.insts.end);
            if number != 0 {
                self.leave_regions(mir, number as u32);
                self.enter(mir, number);
            }
            let first_edit = self.edits.len();
            self.walk.forks = self.forks_to_calls(mir, number);
            if self.walk.forks && number != 0 && !block.is_landing_pad {
                self.send_home(self.registers.firsts & self.registers.occupied);
            }
            let has_side_exit = self.assign_block(mir, block.insts);
            self.allocation.blocks.push(Span::new(first_edit, self.edits.len()));
            self.walk.blocks[number].side_exit = has_side_exit.then_some(self.walk.side_exit);
            let is_asked =
                |edge: &MachineEdge| edge.to as usize != number + 1 || !takes_over(mir, number + 1);
            if has_side_exit || mir.successors(number).iter().any(is_asked) {
                self.walk.blocks[number].exit = self.snapshot();
            }
        }
        self.release_units(Units::MAX);
    }

    fn find_paths_to_calls(&mut self, mir: &Mir) {
        let (leads, calls) = (&mut self.walk.leads_to_call, &self.liveness.calls_before);
        refill(leads, mir.blocks.len(), calls[mir.insts.len()] != 0.0);
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            leads[number] = calls[block.insts.start as usize] != calls[block.insts.end as usize]
                || mir.successors(number).iter().any(|edge| leads[edge.to as usize]);
        }
    }

    #[inline]
    fn forks_to_calls(&self, mir: &Mir, block: usize) -> bool {
        mir.successors(block).iter().filter(|edge| self.walk.leads_to_call[edge.to as usize]).nth(1).is_some()
    }

    /// A value that arrived elsewhere goes to a callee-saved home as late as it can, which leaves early exits
    /// without a frame; but before a fork, past which each way would have to move it.
    pub(super) fn send_home(&mut self, firsts: Units) {
        for reg in Reg::each(firsts & !self.classes.callee_saved) {
            let value = self.registers.holders[reg.index()];
            let (home, life) = (self.home(value), self.life(value));
            if home != Reg::NONE
                && life.end >= 2 * self.walk.block_end
                && life.units(home) & (self.registers.occupied | !self.classes.callee_saved) == 0
            {
                self.bring(value, home);
            }
        }
    }

    /// Returns whether the block has a side exit.
    #[inline]
    fn assign_block(&mut self, mir: &mut Mir, insts: Span) -> bool {
        let mut operands = std::mem::take(&mut mir.operands);

        let mut traits = crate::machine::Traits::NONE;
        for (position, inst) in (insts.start..).zip(&mir.insts[insts.range()]) {
            self.position = position;
            traits |= inst.traits;
            self.assign(mir, inst, &mut operands);
        }
        mir.operands = operands;
        traits.has(crate::machine::Traits::SIDE_EXIT)
    }

    #[inline]
    fn enter(&mut self, mir: &Mir, block: usize) {
        if takes_over(mir, block) {
            return self.take_over(mir, mir.predecessors(block)[0] as usize);
        }
        self.release_units(Units::MAX);
        self.walk.blocks[block].merges = true;
        self.merge(mir, block);
        self.walk.blocks[block].entry = self.snapshot();
        for &phi in mir.phis(block) {
            let life = self.life_mut(phi);
            life.first_reg = life.reg;
            if life.reg == Reg::NONE && life.end != 0 {
                self.need_slot(phi);
            }
        }
    }

    /// Whether a value that is in a register on the way into `block` is worth its place there.
    #[inline(always)]
    fn is_wanted_in(&self, mir: &Mir, value: Value, block: usize) -> bool {
        if self.life(value).is_constant() {
            self.home(value) != Reg::NONE
        } else {
            self.is_live_into(mir, value, block)
        }
    }

    #[inline]
    fn take_over(&mut self, mir: &Mir, edge: usize) {
        let (from, block) = (mir.edges[edge].from as usize, mir.edges[edge].to as usize);
        if from + 1 == block && self.walk.blocks[from].side_exit.is_none() {
            for reg in Reg::each(self.registers.firsts & self.registers.occupied) {
                let value = self.registers.holders[reg.index()];
                if !self.is_wanted_in(mir, value, block) {
                    self.release(value);
                }
            }
            return;
        }
        self.release_units(Units::MAX);
        for index in self.walk.exit(mir, edge).range() {
            let Resident { value, reg, is_dirty } = self.walk.residents[index];
            if self.is_wanted_in(mir, value, block) {
                self.occupy(value, reg, is_dirty);
            }
        }
    }

    fn merge(&mut self, mir: &Mir, block: usize) {
        let edges = mir.predecessors(block);
        let forward =
            &edges[..edges.partition_point(|&edge| (mir.edges[edge as usize].from as usize) < block)];
        let frequency = |edge: &&u32| mir.edges[**edge as usize].frequency.to_bits();
        let hottest = forward.iter().max_by_key(frequency).map_or(0, |&edge| edge as usize);
        let is_landing_pad = mir.blocks[block].is_landing_pad;
        self.walk.chosen.clear();
        if forward.len() == edges.len() || is_landing_pad || !self.choose_for_loop(mir, block, hottest) {
            self.choose_by_vote(mir, block, forward, hottest);
        }
        let barred = if is_landing_pad { self.classes.exception } else { 0 };
        for &phi in mir.phis(block) {
            let home = self.home(phi);
            if home != Reg::NONE && self.life(phi).end != 0 {
                self.admit(Resident { value: phi, reg: home, is_dirty: true }, barred);
            }
        }
        // Those that are going home have the first claim.
        let mut others = 0;
        for index in 0..self.walk.chosen.len() {
            let resident = self.walk.chosen[index];
            if resident.reg == self.home(resident.value) {
                self.admit(resident, barred);
            } else {
                self.walk.chosen[others] = resident;
                others += 1;
            }
        }
        for index in 0..others {
            self.admit(self.walk.chosen[index], barred);
        }
    }

    #[inline]
    fn admit(&mut self, Resident { value, mut reg, is_dirty }: Resident, barred: Units) {
        if self.life(value).units(reg) & (self.registers.occupied | barred) != 0 {
            reg = if self.home(value) == Reg::NONE { Reg::NONE } else { self.refuge(value, barred) };
        }
        if reg != Reg::NONE {
            self.allocation.written |= self.life(value).units(reg) & !self.arrival_units(value);
            self.occupy(value, reg, is_dirty);
        }
    }

    /// The units in which `value` was given to the function, and which it may keep without saving them.
    #[inline]
    fn arrival_units(&self, value: Value) -> Units {
        let life = self.life(value);
        if life.start == 1 && life.first_reg != Reg::NONE { life.units(life.first_reg) } else { 0 }
    }

    fn choose_for_loop(&mut self, mir: &Mir, block: usize, edge: usize) -> bool {
        for index in self.walk.exit(mir, edge).range() {
            let Resident { value, reg, is_dirty } = self.walk.residents[index];
            self.occupy(value, reg, is_dirty);
        }
        // The plan takes each phi to be where its argument is, and the registers of the dead to be vacant.
        let mut arriving = 0;
        for (&phi, &argument) in mir.phis(block).iter().zip(mir.arguments(&mir.edges[edge])) {
            if let Some(&life) = self.lives.get(argument.index()).filter(|life| life.reg != Reg::NONE) {
                self.life_mut(phi).reg = life.reg;
                arriving |= life.units(life.reg);
            }
        }
        for reg in Reg::each(self.registers.firsts & !arriving) {
            let value = self.registers.holders[reg.index()];
            if !self.is_wanted_in(mir, value, block) {
                self.release(value);
            }
        }
        let is_planned = self.plan_loop(mir, mir.blocks[block].innermost);
        mir.phis(block).iter().for_each(|&phi| self.life_mut(phi).reg = Reg::NONE);
        if is_planned {
            for &value in &self.plan.housed {
                let life = self.life(value);
                if life.is_constant() || self.is_live_into(mir, value, block) {
                    let is_dirty = life.reg != Reg::NONE && self.is_dirty(life.reg);
                    self.walk.chosen.push(Resident { value, reg: life.home, is_dirty });
                }
            }
        }
        self.release_units(Units::MAX);
        is_planned
    }

    fn choose_by_vote(&mut self, mir: &Mir, block: usize, edges: &[u32], hottest: usize) {
        for index in self.walk.exit(mir, hottest).range() {
            let resident = self.walk.residents[index];
            if self.is_wanted_in(mir, resident.value, block) {
                self.life_mut(resident.value).reg = resident.reg;
                self.walk.chosen.push(resident);
            }
        }
        // Each of these has a bit for the register in which the hottest edge brings a value.
        let (mut dirty, mut disputed, mut total) = (0, 0, 0.0);
        for &edge in edges {
            let frequency = mir.edges[edge as usize].frequency + f32::MIN_POSITIVE;
            let mut agreed = 0;
            for resident in &self.walk.residents[self.walk.exit(mir, edge as usize).range()] {
                let life = &mut self.lives[resident.value.index()];
                let unit = Units::unbounded_shl(1, life.reg.0.into());
                life.tally += f32::from_bits(frequency.to_bits() * u32::from(unit != 0));
                dirty |= unit * Units::from(resident.is_dirty);
                agreed |= unit * Units::from(resident.reg == life.reg);
            }
            disputed |= !agreed;
            total += frequency;
        }
        let mut chosen = std::mem::take(&mut self.walk.chosen);
        chosen.retain_mut(|resident| {
            let (home, unit) = (self.home(resident.value), resident.reg.unit());
            let life = self.life_mut(resident.value);
            life.reg = Reg::NONE;
            let share = std::mem::take(&mut life.tally) / total;
            resident.is_dirty = dirty & unit != 0;
            if disputed & unit != 0 && home != Reg::NONE {
                resident.reg = home;
            }
            disputed & unit == 0 || share >= if home == Reg::NONE { QUORUM_WITHOUT } else { QUORUM_WITH_HOME }
        });
        self.walk.chosen = chosen;
    }
}
