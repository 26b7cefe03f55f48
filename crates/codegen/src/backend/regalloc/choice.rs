//! Chooses a register during the walk, and makes room if none is free.

use super::liveness::NONE;
use super::{Allocator, runs};
use crate::ir::Value;
use crate::machine::{Class, Mir, Operand, Reg, Units};

/// How many gaps ahead a choice looks for the plan's promises, and how many operands for the next uses.
const PROMISE_REACH: u32 = 12;
const USE_REACH: usize = 48;
/// How many instructions that overwrite their input a wish is followed through.
const FEEDING_CHAIN: usize = 3;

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

/// The instructions of the block that have yet to read their inputs.
#[derive(Clone, Copy)]
pub struct Upcoming<'a> {
    pub mir: &'a Mir,
    /// In place of the MIR's own, which the walk has taken.
    pub operands: &'a [Operand],
    pub first: u32,
}

impl Allocator {
    /// The registers that the class of `request` and that of its value both allow.
    #[inline]
    pub(super) fn allowed(&self, request: &Request) -> Units {
        let class = &self.classes[request.class];
        class.members & self.classes[self.life(request.value).class].members & class.avoiding(request.barred)
    }

    /// A register for the request that holds no needed value any more.
    #[inline]
    pub(super) fn take_register(&mut self, request: Request, upcoming: Upcoming) -> Reg {
        let (class, life) = (&self.classes[request.class], self.life(request.value));
        let allowed = self.allowed(&request);
        let free = allowed & class.avoiding(self.registers.occupied);
        if life.track != NONE {
            let home = self.home(request.value);
            if home != Reg::NONE
                && allowed & home.unit() != 0
                && (free & home.unit() != 0 || self.clear_home(&request, home))
            {
                return home;
            }
        }
        if free == 0 {
            self.evict(request, upcoming)
        } else {
            self.best_of(free, request.value, request.near)
        }
    }

    /// The best of the registers `free` for a value that is not going home.
    #[inline]
    pub(super) fn best_of(&self, free: Units, value: Value, near: Reg) -> Reg {
        let life = self.life(value);
        let class = &self.classes[life.class];
        let is_in = |reg: Reg, set: Units| set.unbounded_shr(reg.0.into()) & 1 != 0;
        let (wish, is_home) = self.wish(value);
        if is_home && is_in(wish, free) && !is_in(near, free) {
            return wish;
        }
        let last =
            (life.end / 2).clamp(self.position + 1, self.position + PROMISE_REACH).min(self.walk.block_end);
        let promised = runs::union(&self.plan.busy, self.position as usize + 1..last as usize + 1);
        if is_in(wish, free & class.avoiding(promised)) && (is_in(life.hint, free) || !is_in(near, free)) {
            return wish;
        }
        let unpromised = free & class.avoiding(promised);
        if is_in(near, unpromised) {
            return near;
        }
        let unsaved = self.classes.callee_saved & !self.allocation.written;
        let cheap = unpromised & class.avoiding(unsaved);
        let best = cheap & class.avoiding(self.registers.cached);
        let tier = if best != 0 {
            let volatile = best & !self.classes.callee_saved;
            if volatile != 0 { volatile } else { best }
        } else {
            [cheap, unpromised, free].into_iter().find(|&tier| tier != 0).unwrap_or(free)
        };
        self.classes.pick(tier)
    }

    /// Where the users of `value` would like it, and whether that is the home of one.
    #[inline]
    fn wish(&self, mut value: Value) -> (Reg, bool) {
        for _ in 0..FEEDING_CHAIN {
            let life = self.life(value);
            if life.hint != Reg::NONE
                || life.feeds == Value::NONE
                || self.life(life.feeds).start != life.end / 2 + 1
            {
                return (life.hint, false);
            }
            value = life.feeds;
            if self.home(value) != Reg::NONE {
                return (self.home(value), true);
            }
        }
        (Reg::NONE, false)
    }

    /// Moves the one value that is in the way of a home elsewhere, if a register is free for it.
    fn clear_home(&mut self, request: &Request, home: Reg) -> bool {
        let units = self.life(request.value).units(home);
        let squatter = self.holder(units & self.registers.occupied);
        let life = *self.life(squatter);
        if units & self.registers.occupied & !life.units(life.reg) != 0 {
            return false;
        }
        let refuge = self.refuge(squatter, units | request.barred | request.unread);
        if self.home(squatter) == Reg::NONE && !self.is_dirty(life.reg) && life.end > 2 * self.walk.block_end
        {
            self.release(squatter);
        } else if refuge != Reg::NONE {
            self.bring(squatter, refuge);
        } else if self.home(squatter) == Reg::NONE && life.track != NONE {
            self.spill(squatter);
        }
        self.registers.occupied & units == 0
    }

    /// A free register outside `barred` to which `value` could move, or none.
    pub(super) fn refuge(&self, value: Value, barred: Units) -> Reg {
        let class = &self.classes[self.life(value).class];
        let free = class.members & class.avoiding(barred | self.registers.occupied);
        match self.home(value) {
            _ if free == 0 => Reg::NONE,
            home if home != Reg::NONE && free & home.unit() != 0 => home,
            _ => self.best_of(free, value, Reg::NONE),
        }
    }

    /// Frees the register whose values are needed least.
    #[inline(never)]
    fn evict(&mut self, request: Request, upcoming: Upcoming) -> Reg {
        let class = self.classes[request.class];
        let mut allowed = self.allowed(&request);
        if allowed == 0 {
            allowed = class.reserve
                & self.classes[self.life(request.value).class].reserve
                & class.avoiding(request.barred);
        }
        if allowed == 0 {
            self.exhausted.get_or_insert(request.class);
            allowed = class.avoiding(0) & 1;
        }
        let mut costs = [0u32; 64];
        let mut unseen = self.registers.occupied & self.registers.firsts;
        for reg in Reg::each(unseen) {
            let has_home = self.home(self.registers.holders[reg.index()]) != Reg::NONE;
            costs[reg.index()] = 1 + u32::from(self.is_dirty(reg)) + 2 * u32::from(has_home);
        }
        let contested = allowed * ((1 << class.width) - 1);
        let insts = &upcoming.mir.insts[upcoming.first as usize..self.walk.block_end as usize];
        let operands =
            insts.iter().take(USE_REACH).flat_map(|inst| &upcoming.operands[inst.operands.range()]);
        for (distance, operand) in operands.filter(|operand| operand.is_input()).take(USE_REACH).enumerate() {
            let reg = self.life(operand.value).reg;
            if reg != Reg::NONE && unseen & reg.unit() != 0 {
                unseen &= !reg.unit();
                costs[reg.index()] += 4 + (USE_REACH - distance) as u32;
                if unseen & contested == 0 {
                    break;
                }
            }
        }
        let cost = |reg: &Reg| -> u32 {
            let units = Reg::each(class.units(*reg) & self.registers.occupied);
            units.map(|unit| costs[self.life(self.registers.holders[unit.index()]).reg.index()]).sum()
        };
        let reg = Reg::each(allowed).min_by_key(cost).unwrap_or(Reg(0));
        while self.registers.occupied & class.units(reg) != 0 {
            let victim = self.holder(self.registers.occupied & class.units(reg));
            // Only a request for a narrow class leaves other registers free.
            match self.refuge(victim, class.units(reg) | request.barred | request.unread) {
                Reg::NONE => self.spill(victim),
                refuge => self.bring(victim, refuge),
            }
        }
        reg
    }
}
