//! Chooses a register during the walk, and makes room if none is free.

use super::super::first_of;
use super::super::liveness::NONE;
use super::Walker;
use crate::ir::Value;
use crate::machine::{Class, Reg, Units};
use crate::support::Span;

/// How many gaps ahead a choice looks for the plan's registers, and how many operands for the next uses.
const PLAN_REACH: u32 = 12;
const USE_REACH: usize = 48;
/// How many instructions that overwrite their input a hint is followed through.
const TIED_CHAIN: usize = 3;

/// The registers among which a value may be put.
#[derive(Clone, Copy)]
pub struct Request {
    pub value: Value,
    pub class: Class,
    /// Units that are out of the question.
    pub barred: Units,
    /// Units that the instruction has yet to read, so that nothing may be moved into them.
    pub unread: Units,
    /// Where the value is better off than elsewhere.
    pub near: Reg,
}

impl Walker<'_> {
    /// The registers that the class of `request` and that of its value both allow.
    #[inline]
    pub(super) fn allowed(&self, request: &Request) -> Units {
        let class = &self.cx.classes[request.class];
        class.members & self.class(request.value).members & class.avoiding(request.barred)
    }

    /// A register for the request that holds no needed value any more. Instruction `next` reads its inputs next.
    #[inline]
    pub(super) fn take_register(&mut self, request: Request, next: u32) -> Reg {
        let allowed = self.allowed(&request);
        let free = allowed & self.cx.classes[request.class].avoiding(self.occupied());
        let preferred = self.preferred(request.value);
        if preferred != Reg::NONE
            && allowed & preferred.unit() != 0
            && (free & preferred.unit() != 0 || self.clear_preferred(&request, preferred))
        {
            return preferred;
        }
        if free == 0 { self.evict(request, next) } else { self.best_of(free, request.value, request.near) }
    }

    /// The best of the registers `free` for a value that does not get a preferred one.
    #[inline]
    pub(super) fn best_of(&self, free: Units, value: Value, near: Reg) -> Reg {
        let interval = self.interval(value);
        let class = self.class(value);
        let is_in = |reg: Reg, set: Units| set.unbounded_shr(reg.0.into()) & 1 != 0;
        let (hint, is_preferred) = self.hint(value);
        if is_preferred && is_in(hint, free) && !is_in(near, free) {
            return hint;
        }
        let start = self.edits.position + 1;
        let last = (interval.end / 2).clamp(start, start + PLAN_REACH - 1).min(self.block_end);
        let planned = self.plan.planned(Span { start, end: last + 1 }, free);
        if is_in(hint, free & class.avoiding(planned)) && (is_in(interval.hint, free) || !is_in(near, free)) {
            return hint;
        }
        let unplanned = free & class.avoiding(planned);
        if is_in(near, unplanned) {
            return near;
        }
        let unsaved = self.cx.classes.callee_saved & !self.edits.written;
        let cheap = unplanned & class.avoiding(unsaved);
        let best = cheap & class.avoiding(self.registers.masks.cached);
        self.cx.classes.pick(first_of([best & !self.cx.classes.callee_saved, best, cheap, unplanned, free]))
    }

    /// Where the users of `value` would like it, and whether that is the preferred register of one.
    #[inline]
    fn hint(&self, mut value: Value) -> (Reg, bool) {
        for _ in 0..TIED_CHAIN {
            let interval = self.interval(value);
            if interval.hint != Reg::NONE
                || interval.tied_output == Value::NONE
                || self.interval(interval.tied_output).start != interval.end / 2 + 1
            {
                return (interval.hint, false);
            }
            value = interval.tied_output;
            if self.preferred(value) != Reg::NONE {
                return (self.preferred(value), true);
            }
        }
        (Reg::NONE, false)
    }

    /// Moves the one value that is in the way of a preferred register elsewhere, if a register is free for it.
    fn clear_preferred(&mut self, request: &Request, preferred: Reg) -> bool {
        let units = self.units(request.value, preferred);
        let occupant = self.holder(units & self.occupied());
        let (interval, reg) = (self.interval(occupant), self.location(occupant));
        if units & self.occupied() & !interval.units(reg) != 0 {
            return false;
        }
        let other = self.alternative(occupant, units | request.barred | request.unread);
        let is_planned = self.preferred(occupant) != Reg::NONE;
        if !is_planned && !self.is_dirty(reg) && interval.end > 2 * self.block_end {
            self.release(occupant);
        } else if other != Reg::NONE {
            self.bring(occupant, other);
        } else if !is_planned && interval.track != NONE {
            self.spill(occupant);
        }
        self.occupied() & units == 0
    }

    /// A free register outside `barred` to which `value` could move, or none.
    pub(super) fn alternative(&self, value: Value, barred: Units) -> Reg {
        let free = self.class(value).members & self.class(value).avoiding(barred | self.occupied());
        match self.preferred(value) {
            _ if free == 0 => Reg::NONE,
            preferred if preferred != Reg::NONE && free & preferred.unit() != 0 => preferred,
            _ => self.best_of(free, value, Reg::NONE),
        }
    }

    /// Frees the register whose values are needed least.
    #[inline(never)]
    fn evict(&mut self, request: Request, next: u32) -> Reg {
        let class = self.cx.classes[request.class];
        let mut allowed = self.allowed(&request);
        if allowed == 0 {
            allowed = class.reserve & self.class(request.value).reserve & class.avoiding(request.barred);
        }
        if allowed == 0 {
            self.edits.exhausted.get_or_insert(request.class);
            allowed = class.avoiding(0) & 1;
        }
        let mut costs = [0u32; 64];
        let mut unseen = self.occupied() & self.registers.masks.firsts;
        for reg in Reg::each(unseen) {
            let is_planned = self.preferred(self.registers.holder(reg)) != Reg::NONE;
            costs[reg.index()] = 1 + u32::from(self.is_dirty(reg)) + 2 * u32::from(is_planned);
        }
        let contested = allowed * Units::from(class.ones);
        let insts = &self.cx.mir.insts[next as usize..self.block_end as usize];
        let operands = insts.iter().take(USE_REACH).flat_map(|inst| &self.operands[inst.operands.range()]);
        for (distance, operand) in operands.filter(|operand| operand.is_input()).take(USE_REACH).enumerate() {
            let reg = self.location(operand.value);
            if reg != Reg::NONE && unseen & reg.unit() != 0 {
                unseen &= !reg.unit();
                costs[reg.index()] += 4 + (USE_REACH - distance) as u32;
                if unseen & contested == 0 {
                    break;
                }
            }
        }
        let cost = |reg: &Reg| -> u32 {
            let units = Reg::each(class.units(*reg) & self.occupied());
            units.map(|unit| costs[self.location(self.registers.holder(unit)).index()]).sum()
        };
        let reg = Reg::each(allowed).min_by_key(cost).unwrap_or(Reg(0));
        while self.occupied() & class.units(reg) != 0 {
            let victim = self.holder(self.occupied() & class.units(reg));
            // Only a request for a narrow class leaves other registers free.
            match self.alternative(victim, class.units(reg) | request.barred | request.unread) {
                Reg::NONE => self.spill(victim),
                other => self.bring(victim, other),
            }
        }
        reg
    }
}
