//! The questions that the walk asks of values and registers, and the edits by which it changes them.

use super::super::liveness::Interval;
use super::{Available, Walker};
use crate::ir::Value;
use crate::machine::{Reg, Units};

impl<'a> Walker<'a> {
    #[inline]
    pub(super) fn interval(&self, value: Value) -> &'a Interval {
        self.cx.interval(value)
    }

    #[inline]
    pub(super) fn class(&self, value: Value) -> &'a Available {
        &self.cx.classes[self.interval(value).class]
    }

    #[inline]
    pub(super) fn units(&self, value: Value, reg: Reg) -> Units {
        self.interval(value).units(reg)
    }

    #[inline]
    pub(super) fn preferred(&self, value: Value) -> Reg {
        self.plan.preferred(value)
    }

    #[inline]
    pub(super) fn location(&self, value: Value) -> Reg {
        self.registers.location(value)
    }

    #[inline]
    pub(super) fn occupied(&self) -> Units {
        self.registers.masks.occupied
    }

    /// Records that `value` is in the unoccupied `reg`.
    #[inline(always)]
    pub(super) fn occupy(&mut self, value: Value, reg: Reg, is_dirty: bool) {
        let units = self.units(value, reg);
        debug_assert!(units & self.occupied() == 0 || self.edits.exhausted.is_some());
        self.uncache(units);
        self.registers.bind(value, reg, units, is_dirty);
        if self.interval(value).is_constant() && self.preferred(value) == Reg::NONE {
            self.registers.masks.occupied &= !units;
            self.registers.masks.cached |= units;
        }
    }

    /// Forgets the register of `value`, which has one.
    #[inline]
    pub(super) fn release(&mut self, value: Value) {
        self.release_units(self.units(value, self.location(value)));
    }

    /// Forgets the values in `units`, which are all of theirs.
    #[inline]
    pub(super) fn release_units(&mut self, units: Units) {
        self.registers.masks.keep(!units);
    }

    /// Forgets the constants that are cached in any of `units`.
    #[inline(always)]
    pub(super) fn uncache(&mut self, units: Units) {
        let mut lost = self.registers.masks.cached & units;
        if self.cx.classes.has_aliases && lost != 0 {
            let constants = Reg::each(self.registers.masks.cached & self.registers.masks.firsts);
            let constants = constants.map(|reg| self.units(self.registers.holder(reg), reg));
            lost = constants.filter(|own| own & units != 0).fold(0, |lost, own| lost | own);
        }
        self.registers.masks.cached &= !lost;
        self.registers.masks.firsts &= !lost;
    }

    /// The value in the lowest of `units`.
    #[inline]
    pub(super) fn holder(&self, units: Units) -> Value {
        self.registers.holder(Reg::first(units))
    }

    #[inline]
    pub(super) fn is_dirty(&self, reg: Reg) -> bool {
        self.registers.masks.dirty & reg.unit() != 0
    }

    #[inline(always)]
    pub(super) fn snapshot(&mut self) -> u32 {
        self.assignment.snapshots.take(&self.registers)
    }

    /// Makes the slot of `value` right, if it is in a register.
    #[inline]
    pub(super) fn clean(&mut self, value: Value) {
        let reg = self.location(value);
        if reg != Reg::NONE && self.is_dirty(reg) {
            self.edits.store(&self.cx, value, reg);
            self.registers.masks.dirty &= !reg.unit();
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
        let from = self.location(value);
        let is_dirty = from != Reg::NONE && self.is_dirty(from);
        if from != Reg::NONE {
            self.release(value);
        }
        self.edits.push(&self.cx, value, reg, from);
        self.occupy(value, reg, is_dirty);
    }
}
