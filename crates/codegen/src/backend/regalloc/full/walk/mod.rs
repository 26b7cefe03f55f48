//! The walk: one forward scan that gives every operand its register, and spills and reloads where it must.
//!
//! Within a block, [`assign`] meets the constraints of each instruction. A value takes the register that the plan prefers
//! for it if that can be had, or else one that [`choice`] finds. The walk is right whatever the plan says.
//!
//! A block with one predecessor and no phi takes over that one's registers, so its edge needs no moves. The
//! first block of a loop finds the registers that are planned for it, and other blocks keep what their frequent
//! predecessors agree on. What the registers hold at both ends of such edges is left for resolution.

mod assign;
mod choice;
mod registers;

use super::edits::Edits;
use super::moves::ParallelMove;
use super::plan::{Arrival, Plan};
use super::{Available, Context};
use crate::ir::Value;
use crate::machine::{MachineEdge, Mir, Operand, Reg, Traits, Units};
use crate::support::{Span, refill};

/// The share of the frequency into a block from which a value must come in a register to stay in one.
const QUORUM_IF_PLANNED: f32 = 0.4;
const QUORUM: f32 = 0.95;

/// A value in a register, at the start or end of a block.
#[derive(Clone, Copy, PartialEq)]
pub struct Binding {
    pub value: Value,
    pub reg: Reg,
    /// Its slot is not right.
    pub is_dirty: bool,
}

/// Spans of [`Assignment::bindings`].
#[derive(Clone, Copy, Default)]
struct Boundaries {
    /// Unless the block takes over its predecessor's.
    entry: Option<Span>,
    exit: Span,
    /// On the edges but the first, if the block has a side exit.
    side_exit: Option<Span>,
}

/// What the walk has decided, apart from operands and edits.
#[derive(Default)]
pub struct Assignment {
    bindings: Vec<Binding>,
    blocks: Vec<Boundaries>,
    /// The register of each value at its definition.
    pub defined_in: Vec<Reg>,
    /// Control may leave the definitions of these by a side exit, past a store that follows them.
    pub defined_at_exits: Vec<Value>,
}

impl Assignment {
    /// What the registers must hold where `block` begins, unless it takes over those of its predecessor.
    #[inline]
    pub fn entry(&self, block: usize) -> Option<&[Binding]> {
        self.blocks[block].entry.map(|span| &self.bindings[span.range()])
    }

    /// What the registers hold where edge number `index` begins.
    #[inline]
    pub fn exit(&self, mir: &Mir, index: usize) -> &[Binding] {
        &self.bindings[self.exit_span(mir, index).range()]
    }

    #[inline]
    fn exit_span(&self, mir: &Mir, index: usize) -> Span {
        let from = mir.edges[index].from as usize;
        let is_first = mir.blocks[from].successors.start as usize == index;
        self.blocks[from].side_exit.filter(|_| !is_first).unwrap_or(self.blocks[from].exit)
    }
}

/// The result, and buffers that last from one function to the next.
#[derive(Default)]
pub struct Walk {
    pub assignment: Assignment,
    locations: Vec<Reg>,
    leads_to_call: Vec<bool>,
    chosen: Vec<Binding>,
    moves: ParallelMove,
}

struct Walker<'a> {
    cx: Context<'a>,
    operands: &'a mut [Operand],
    plan: &'a mut Plan,
    edits: &'a mut Edits,
    assignment: &'a mut Assignment,
    moves: &'a mut ParallelMove,
    chosen: &'a mut Vec<Binding>,
    /// The register of each value, and the value in each unit that is occupied or cached.
    locations: &'a mut [Reg],
    holders: [Value; 64],
    /// The units of values that are still needed.
    occupied: Units,
    /// The units of constants that the plan has no register for, which anything may overwrite.
    cached: Units,
    /// The first units of both, and those of the values whose slots are not right.
    firsts: Units,
    dirty: Units,
    /// The operands of the current instruction, and its entry of `Liveness::kills`.
    own: std::ops::Range<usize>,
    kills: u32,
    block_end: u32,
    side_exit: Span,
    /// Whether several successors of the current block lead to calls.
    forks: bool,
}

fn takes_over(mir: &Mir, block: usize) -> bool {
    mir.blocks[block].predecessors.len() == 1 && mir.blocks[block].phis.is_empty()
}

impl Walk {
    pub fn run(&mut self, cx: Context, operands: &mut [Operand], plan: &mut Plan, edits: &mut Edits) {
        let Self { assignment, locations, leads_to_call, chosen, moves } = self;
        let (mir, calls) = (cx.mir, &cx.liveness.calls_before);
        refill(leads_to_call, mir.blocks.len(), calls[mir.insts.len()] != 0.0);
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            leads_to_call[number] = calls[block.insts.start as usize] != calls[block.insts.end as usize]
                || mir.successors(number).iter().any(|edge| leads_to_call[edge.to as usize]);
        }
        assignment.bindings.clear();
        assignment.defined_at_exits.clear();
        refill(&mut assignment.blocks, mir.blocks.len(), Boundaries::default());
        refill(&mut assignment.defined_in, cx.intervals.len(), Reg::NONE);
        refill(locations, cx.intervals.len(), Reg::NONE);
        let (occupied, cached, firsts, dirty, own, kills, block_end, side_exit, forks) = Default::default();
        let holders = [Value::NONE; 64];
        #[rustfmt::skip]
        let mut walker = Walker {
            cx, operands, plan, edits, assignment, moves, chosen, locations, holders, occupied, cached, firsts,
            dirty, own, kills, block_end, side_exit, forks,
        };
        walker.with_arrival(Plan::enter_function);
        (0..mir.blocks.len()).for_each(|number| walker.walk_block(number, leads_to_call));
    }
}

impl Walker<'_> {
    #[inline]
    fn walk_block(&mut self, number: usize, leads_to_call: &[bool]) {
        let mir = self.cx.mir;
        let block = &mir.blocks[number];
        (self.edits.position, self.edits.frequency, self.block_end) =
            (block.insts.start, block.frequency, block.insts.end);
        if number != 0 {
            self.plan.leave_loops(mir, number as u32);
            self.enter(number);
        }
        let first_edit = self.edits.list.len();
        self.forks =
            mir.successors(number).iter().filter(|edge| leads_to_call[edge.to as usize]).nth(1).is_some();
        if self.forks && number != 0 && !block.is_landing_pad {
            self.move_to_preferred(self.firsts & self.occupied);
        }
        let mut traits = Traits::NONE;
        let insts = mir.insts[block.insts.range()].iter().zip(&self.cx.liveness.kills[block.insts.range()]);
        for (position, (inst, &kills)) in (block.insts.start..).zip(insts) {
            (self.edits.position, self.kills) = (position, kills);
            traits |= inst.traits;
            self.assign(inst);
        }
        self.edits.blocks.push(Span::new(first_edit, self.edits.list.len()));
        let has_side_exit = traits.has(Traits::SIDE_EXIT);
        self.assignment.blocks[number].side_exit = has_side_exit.then_some(self.side_exit);
        let is_asked = |edge: &MachineEdge| edge.to as usize != number + 1 || !takes_over(mir, number + 1);
        if has_side_exit || mir.successors(number).iter().any(is_asked) {
            self.assignment.blocks[number].exit = self.snapshot();
        }
    }

    fn with_arrival<T>(&mut self, plan: impl FnOnce(&mut Plan, &Context, &Arrival) -> T) -> T {
        let (locations, holders, written) = (&*self.locations, &self.holders, self.edits.written);
        let (operands, firsts, occupied) = (&*self.operands, self.firsts & self.occupied, self.occupied);
        plan(self.plan, &self.cx, &Arrival { operands, locations, holders, firsts, occupied, written })
    }

    /// A value that arrived elsewhere goes to a preferred callee-saved register as late as it can, which leaves early
    /// exits without a frame; but before a fork, past which each way would have to move it.
    fn move_to_preferred(&mut self, firsts: Units) {
        for reg in Reg::each(firsts & !self.cx.classes.callee_saved) {
            let value = self.holders[reg.index()];
            let (preferred, interval) = (self.preferred(value), self.interval(value));
            if preferred != Reg::NONE
                && interval.end >= 2 * self.block_end
                && interval.units(preferred) & (self.occupied | !self.cx.classes.callee_saved) == 0
            {
                self.bring(value, preferred);
            }
        }
    }

    #[inline]
    fn enter(&mut self, block: usize) {
        let mir = self.cx.mir;
        if takes_over(mir, block) {
            return self.take_over(mir, mir.predecessors(block)[0] as usize);
        }
        self.release_units(Units::MAX);
        self.merge(mir, block);
        self.assignment.blocks[block].entry = Some(self.snapshot());
        for &phi in mir.phis(block) {
            self.assignment.defined_in[phi.index()] = self.location(phi);
            if self.location(phi) == Reg::NONE && self.interval(phi).end != 0 {
                self.edits.need_slot(&self.cx, phi);
            }
        }
    }

    /// Whether a value that is in a register on the way into `block` is worth its place there.
    #[inline(always)]
    fn is_wanted_in(&self, value: Value, block: usize) -> bool {
        if self.interval(value).is_constant() {
            self.preferred(value) != Reg::NONE
        } else {
            self.cx.liveness.is_live_into(self.cx.mir, value, block)
        }
    }

    #[inline(always)]
    fn release_unwanted(&mut self, firsts: Units, block: usize) {
        for reg in Reg::each(firsts) {
            if !self.is_wanted_in(self.holders[reg.index()], block) {
                self.release(self.holders[reg.index()]);
            }
        }
    }

    #[inline]
    fn take_over(&mut self, mir: &Mir, edge: usize) {
        let (from, block) = (mir.edges[edge].from as usize, mir.edges[edge].to as usize);
        if from + 1 == block && self.assignment.blocks[from].side_exit.is_none() {
            return self.release_unwanted(self.firsts & self.occupied, block);
        }
        self.release_units(Units::MAX);
        for index in self.assignment.exit_span(mir, edge).range() {
            let binding = self.assignment.bindings[index];
            if self.is_wanted_in(binding.value, block) {
                self.bind(binding);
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
        self.chosen.clear();
        let is_loop = forward.len() < edges.len() && !is_landing_pad;
        if !is_loop || !self.choose_for_loop(mir, block, hottest) {
            self.choose_by_vote(mir, block, forward, hottest);
        }
        let barred = if is_landing_pad { self.cx.classes.exception } else { 0 };
        for &phi in mir.phis(block) {
            let preferred = self.preferred(phi);
            if preferred != Reg::NONE && self.interval(phi).end != 0 {
                self.admit(Binding { value: phi, reg: preferred, is_dirty: true }, barred);
            }
        }
        // Those that get their preferred registers have the first claim.
        let mut others = 0;
        for index in 0..self.chosen.len() {
            let binding = self.chosen[index];
            if binding.reg == self.preferred(binding.value) {
                self.admit(binding, barred);
            } else {
                self.chosen[others] = binding;
                others += 1;
            }
        }
        for index in 0..others {
            self.admit(self.chosen[index], barred);
        }
    }

    #[inline(always)]
    fn admit(&mut self, Binding { value, mut reg, is_dirty }: Binding, barred: Units) {
        if self.units(value, reg) & (self.occupied | barred) != 0 {
            reg =
                if self.preferred(value) == Reg::NONE { Reg::NONE } else { self.alternative(value, barred) };
        }
        if reg != Reg::NONE {
            // A parameter may keep the register that it arrived in without saving it.
            let first = self.assignment.defined_in[value.index()];
            let is_parameter = self.interval(value).start == 1 && first != Reg::NONE;
            self.edits.written |=
                self.units(value, reg) & !if is_parameter { self.units(value, first) } else { 0 };
            self.bind(Binding { value, reg, is_dirty });
        }
    }

    fn choose_for_loop(&mut self, mir: &Mir, block: usize, edge: usize) -> bool {
        self.assignment
            .exit_span(mir, edge)
            .range()
            .for_each(|index| self.bind(self.assignment.bindings[index]));
        // The plan takes each phi to be where its argument is, and the registers of the dead to be vacant.
        let mut arriving = 0;
        for (&phi, &argument) in mir.phis(block).iter().zip(mir.arguments(&mir.edges[edge])) {
            if let Some(&reg) = self.locations.get(argument.index()).filter(|&&reg| reg != Reg::NONE) {
                self.locations[phi.index()] = reg;
                arriving |= self.units(argument, reg);
            }
        }
        self.release_unwanted(self.firsts & !arriving, block);
        let index = mir.blocks[block].innermost;
        let is_planned = self.with_arrival(|plan, cx, arrival| plan.enter_loop(cx, arrival, index));
        mir.phis(block).iter().for_each(|&phi| self.locations[phi.index()] = Reg::NONE);
        for &value in if is_planned { &self.plan.assigned[..] } else { &[] } {
            if self.is_wanted_in(value, block) {
                let is_dirty = self.location(value) != Reg::NONE && self.is_dirty(self.location(value));
                self.chosen.push(Binding { value, reg: self.preferred(value), is_dirty });
            }
        }
        self.release_units(Units::MAX);
        is_planned
    }

    fn choose_by_vote(&mut self, mir: &Mir, block: usize, edges: &[u32], hottest: usize) {
        for &binding in self.assignment.exit(mir, hottest) {
            if self.is_wanted_in(binding.value, block) {
                self.locations[binding.value.index()] = binding.reg;
                self.chosen.push(binding);
            }
        }
        // Each of these has a bit for the register in which the hottest edge brings a value.
        let (mut dirty, mut disputed, mut total, mut votes) = (0, 0, 0.0, [0.0; 64]);
        for &edge in edges {
            let frequency = mir.edges[edge as usize].frequency + f32::MIN_POSITIVE;
            let mut agreed = 0;
            for binding in self.assignment.exit(mir, edge as usize) {
                let reg = self.location(binding.value);
                let unit = Units::unbounded_shl(1, reg.0.into());
                votes[reg.index()] += f32::from_bits(frequency.to_bits() * u32::from(unit != 0));
                dirty |= unit * Units::from(binding.is_dirty);
                agreed |= unit * Units::from(binding.reg == reg);
            }
            disputed |= !agreed;
            total += frequency;
        }
        self.chosen.retain_mut(|binding| {
            let (preferred, unit) = (self.plan.preferred(binding.value), binding.reg.unit());
            self.locations[binding.value.index()] = Reg::NONE;
            let share = votes[binding.reg.index()] / total;
            binding.is_dirty = dirty & unit != 0;
            if disputed & unit != 0 && preferred != Reg::NONE {
                binding.reg = preferred;
            }
            disputed & unit == 0 || share >= if preferred == Reg::NONE { QUORUM } else { QUORUM_IF_PLANNED }
        });
    }
}
