//! What the registers hold at the walk's present point, and the edits that change it.

use super::{Allocator, Edit};
use crate::ir::Value;
use crate::machine::{Reg, Units};
use crate::support::Span;

pub struct Registers {
    /// For each unit that is occupied or cached.
    pub holders: [Value; 64],
    /// The units of values that are still needed.
    pub occupied: Units,
    /// The units of constants without a home, which anything may overwrite.
    pub cached: Units,
    /// The first units of both.
    pub firsts: Units,
    /// The first units of the values whose slots are not right.
    pub dirty: Units,
}

impl Default for Registers {
    fn default() -> Self {
        Self { holders: [Value::NONE; 64], occupied: 0, cached: 0, firsts: 0, dirty: 0 }
    }
}

/// A value in a register, at the start or end of a block.
#[derive(Clone, Copy)]
pub struct Resident {
    pub value: Value,
    pub reg: Reg,
    pub is_dirty: bool,
}

impl Allocator {
    /// Records that `value` is in the unoccupied `reg`.
    #[inline]
    pub(super) fn occupy(&mut self, value: Value, reg: Reg, is_dirty: bool) {
        let (units, is_constant) = (self.life(value).units(reg), self.life(value).is_constant());
        debug_assert!(units & self.registers.occupied == 0 || self.exhausted.is_some());
        self.uncache(units);
        if is_constant && self.home(value) == Reg::NONE {
            self.registers.cached |= units;
        } else {
            self.registers.occupied |= units;
        }
        self.registers.firsts |= reg.unit();
        self.registers.dirty |= Units::from(is_dirty) << reg.index();
        self.registers.holders[reg.index()] = value;
        if units != reg.unit() {
            Reg::each(units).for_each(|unit| self.registers.holders[unit.index()] = value);
        }
        self.life_mut(value).reg = reg;
    }

    /// Forgets the register of `value`, which has one.
    #[inline]
    pub(super) fn release(&mut self, value: Value) {
        let life = &mut self.lives[value.index()];
        let kept = !life.units(life.reg);
        life.reg = Reg::NONE;
        let registers = &mut self.registers;
        registers.occupied &= kept;
        registers.cached &= kept;
        registers.firsts &= kept;
        registers.dirty &= kept;
    }

    /// Forgets the values in `units`, which are all of theirs.
    #[inline]
    pub(super) fn release_units(&mut self, units: Units) {
        let registers = &mut self.registers;
        for reg in Reg::each(registers.firsts & units) {
            self.lives[registers.holders[reg.index()].index()].reg = Reg::NONE;
        }
        registers.occupied &= !units;
        registers.cached &= !units;
        registers.firsts &= !units;
        registers.dirty &= !units;
    }

    /// Forgets the constants that are cached in `units`.
    #[inline]
    pub(super) fn uncache(&mut self, units: Units) {
        while self.registers.cached & units != 0 {
            self.release(self.holder(self.registers.cached & units));
        }
    }

    /// The value in the lowest of `units`.
    #[inline]
    pub(super) fn holder(&self, units: Units) -> Value {
        self.registers.holders[Reg::first(units).index()]
    }

    #[inline]
    pub(super) fn is_dirty(&self, reg: Reg) -> bool {
        self.registers.dirty & reg.unit() != 0
    }

    /// Notes what the registers hold, apart from cached constants.
    #[inline]
    pub(super) fn snapshot(&mut self) -> Span {
        let registers = &self.registers;
        let start = self.walk.residents.len();
        for reg in Reg::each(registers.firsts & registers.occupied) {
            let (value, is_dirty) = (registers.holders[reg.index()], registers.dirty & reg.unit() != 0);
            self.walk.residents.push(Resident { value, reg, is_dirty });
        }
        Span::new(start, self.walk.residents.len())
    }

    #[inline]
    pub(super) fn edit(&mut self, value: Value, to: Reg, from: Reg) {
        if to != Reg::NONE {
            self.allocation.written |= self.life(value).units(to);
        }
        if to == Reg::NONE || from == Reg::NONE {
            self.need_slot(value);
        }
        self.edits.push(Edit::new(self.position, value, to, from));
    }

    /// Makes the slot of `value`, which is in `reg`, right from here on.
    #[inline]
    pub(super) fn store(&mut self, value: Value, reg: Reg) {
        self.need_slot(value);
        self.spills.tentative.push((value, self.frequency));
        self.edits.push(Edit { is_tentative: true, ..Edit::new(self.position, value, Reg::NONE, reg) });
    }

    /// Makes the slot of `value` right, if it is in a register.
    #[inline]
    pub(super) fn clean(&mut self, value: Value) {
        let reg = self.life(value).reg;
        if reg != Reg::NONE && self.is_dirty(reg) {
            self.store(value, reg);
            self.registers.dirty &= !reg.unit();
        }
    }

    /// Leaves `value`, which is in a register, only in its slot.
    #[inline]
    pub(super) fn spill(&mut self, value: Value) {
        self.clean(value);
        self.release(value);
    }

    /// Brings `value` to the unoccupied `reg` from wherever it is.
    pub(super) fn bring(&mut self, value: Value, reg: Reg) {
        let from = self.life(value).reg;
        let is_dirty = from != Reg::NONE && self.is_dirty(from);
        if from != Reg::NONE {
            self.release(value);
        }
        self.edit(value, reg, from);
        self.occupy(value, reg, is_dirty);
    }
}
