//! What a block finds in registers.
//!
//! A block with one predecessor and no phi takes over that one's registers, so its edge needs no moves. The first block
//! of a loop with a plan of its own finds the registers that are planned for it. Other blocks keep what their frequent
//! predecessors agree on.

use super::super::plan::Arrival;
use super::{Binding, Walker};
use crate::machine::{Reg, Units};

/// The share of the frequency into a block from which a value must come in a register to stay in one.
const QUORUM: f32 = 0.4;

impl Walker<'_> {
    #[inline(always)]
    pub(super) fn enter(&mut self, number: usize) {
        let (mir, block) = (self.cx.mir, &self.cx.mir.blocks[number]);
        if block.predecessors.len() == 1 && block.phis.is_empty() {
            self.take_over(mir.incoming[block.predecessors.start as usize] as usize, number);
        } else {
            self.merge(number);
        }
    }

    /// Takes those values from the start of `edge` that are worth their registers in `block`.
    #[inline(always)]
    fn take_over(&mut self, edge: usize, block: usize) {
        let (intervals, is_live) = (self.cx.intervals, self.cx.liveness.sets.live_into(self.cx.mir, block));
        self.registers.restore(self.assignment.exit(edge), |value, reg| {
            let interval = &intervals[value.index()];
            let is_wanted = if interval.is_constant() {
                self.plan.preferred(value) != Reg::NONE
            } else {
                is_live(interval)
            };
            interval.units(reg) * Units::from(is_wanted)
        });
    }

    #[inline(never)]
    fn merge(&mut self, number: usize) {
        let (mir, block) = (self.cx.mir, &self.cx.mir.blocks[number]);
        let (edges, mut forward, mut hottest) = (mir.predecessors(number), 0, 0);
        for &index in edges {
            let edge = &mir.edges[index as usize];
            if (edge.from as usize) < number {
                (forward, hottest) =
                    (forward + 1, hottest.max(u64::from(edge.frequency.to_bits()) << 32 | u64::from(index)));
            }
        }
        let (hottest, is_loop) = (hottest as u32 as usize, forward < edges.len());
        self.take_over(hottest, number);
        self.waiting.clear();
        if is_loop || block.is_landing_pad {
            self.uncache(Units::MAX);
        }
        if is_loop && !block.is_landing_pad && self.plan.is_region(block.innermost) {
            self.plan_loop(number, hottest);
        } else {
            self.vote(&edges[..forward], hottest);
            // What the loop's calls destroy would be reloaded in every round.
            if is_loop && self.plan.has_frequent_calls(block.innermost) {
                self.release_units(!self.cx.classes.preserved);
            }
        }
        // Phis have the first claim to their preferred registers, and then other values to theirs.
        let barred = if block.is_landing_pad { self.cx.classes.exception } else { 0 };
        let (mut claimed, voted, phis) = (barred, self.waiting.len(), mir.phis(number));
        self.displace(barred);
        for &value in phis {
            let reg = self.preferred(value);
            if reg != Reg::NONE && self.interval(value).end != 0 {
                self.claim(Binding { value, reg, is_dirty: true }, &mut claimed);
            }
        }
        for index in 0..voted {
            self.claim(self.waiting[index], &mut claimed);
        }
        for index in voted..self.waiting.len() {
            let binding = self.waiting[index];
            if self.preferred(binding.value) != Reg::NONE
                && let reg = self.alternative(binding.value, barred)
                && reg != Reg::NONE
            {
                self.admit(Binding { reg, ..binding });
            }
        }
        let snapshot = self.snapshot();
        self.assignment.entries.push((number as u32, snapshot));
        for &phi in phis {
            self.assignment.defined_in[phi.index()] = self.location(phi);
            if self.location(phi) == Reg::NONE && self.interval(phi).end != 0 {
                self.edits.need_slot(&self.cx, phi);
            }
        }
    }

    /// Makes the values in `units` wait for other registers.
    #[inline(always)]
    fn displace(&mut self, units: Units) {
        while self.occupied() & units != 0 {
            let value = self.holder(self.occupied() & units);
            let reg = self.location(value);
            self.waiting.push(Binding { value, reg, is_dirty: self.is_dirty(reg) });
            self.release(value);
        }
    }

    #[inline(always)]
    fn claim(&mut self, binding: Binding, claimed: &mut Units) {
        let units = self.units(binding.value, binding.reg);
        if units & *claimed != 0 {
            return self.waiting.push(binding);
        }
        *claimed |= units;
        self.displace(units);
        self.admit(binding);
    }

    #[inline(always)]
    fn admit(&mut self, Binding { value, reg, is_dirty }: Binding) {
        let interval = self.interval(value);
        // A parameter may keep the register that it arrived in without saving it.
        let is_untouched = (interval.start == 1) & (interval.fixed == reg);
        self.edits.written |= interval.units(reg) * Units::from(!is_untouched);
        self.uncache(interval.units(reg));
        self.registers.bind(value, reg, interval.units(reg), is_dirty);
    }

    /// Keeps only the values that the loop's plan leaves where they are, and makes its other invariants wait.
    fn plan_loop(&mut self, block: usize, edge: usize) {
        let (mir, exit, mut occupied) = (self.cx.mir, self.assignment.exit(edge), self.occupied());
        self.arrivals.clear();
        self.arrivals
            .extend(Reg::each(self.registers.masks.firsts).map(|reg| (self.registers.holder(reg), reg)));
        for (&phi, &argument) in mir.phis(block).iter().zip(mir.arguments(&mir.edges[edge])) {
            if let reg = exit.find(argument)
                && reg != Reg::NONE
            {
                self.arrivals.push((phi, reg));
                occupied |= self.cx.interval(argument).units(reg);
            }
        }
        let arrival =
            Arrival { operands: self.operands, values: self.arrivals, occupied, written: self.edits.written };
        self.plan.enter_loop(&self.cx, &arrival, mir.blocks[block].innermost);
        let (is_live, mut kept) = (self.cx.liveness.sets.live_into(mir, block), 0);
        for &value in &self.plan.invariants {
            let (interval, reg, from) = (self.interval(value), self.preferred(value), self.location(value));
            if from == reg {
                kept |= interval.units(reg);
            } else if interval.is_constant() || is_live(interval) {
                self.waiting.push(Binding { value, reg, is_dirty: from != Reg::NONE && self.is_dirty(from) });
            }
        }
        self.registers.masks.keep(kept);
    }

    /// Keeps what all `edges` have where the hottest has it. Another value waits for its preferred register if
    /// enough of them bring it in any.
    #[inline(always)]
    fn vote(&mut self, edges: &[u32], hottest: usize) {
        let (mut agreed, mut dirty) = (Units::MAX, 0);
        for &edge in edges.iter().filter(|&&edge| edge as usize != hottest) {
            let exit = self.assignment.exit(edge as usize);
            let same = exit.agreement(self.assignment.exit(hottest));
            (agreed, dirty) = (agreed & same, dirty | exit.masks.dirty & same);
        }
        let masks = &mut self.registers.masks;
        masks.keep(masks.occupied | agreed);
        masks.dirty |= dirty & masks.firsts;
        for reg in Reg::each(masks.firsts & !agreed) {
            let value = self.registers.holder(reg);
            self.release_units(self.units(value, reg));
            let (reg, mut votes, mut total, mut is_dirty) = (self.preferred(value), 0.0, 0.0, false);
            if reg == Reg::NONE {
                continue;
            }
            for &edge in edges {
                let frequency = self.cx.mir.edges[edge as usize].frequency + f32::MIN_POSITIVE;
                let exit = self.assignment.exit(edge as usize);
                let found = exit.find(value);
                votes += std::hint::select_unpredictable(found == Reg::NONE, 0.0, frequency);
                total += frequency;
                is_dirty |= exit.masks.dirty.unbounded_shr(found.0.into()) & 1 != 0;
            }
            if votes >= QUORUM * total {
                self.waiting.push(Binding { value, reg, is_dirty });
            }
        }
    }
}
