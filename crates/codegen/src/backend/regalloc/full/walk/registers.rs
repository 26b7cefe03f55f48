//! What the registers hold at the walk's present point, and the edits that change it.

use super::super::liveness::Interval;
use super::{Available, Binding, Walker};
use crate::ir::Value;
use crate::machine::{Reg, Units};
use crate::support::Span;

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
        self.locations[value.index()]
    }

    /// Records that `value` is in the unoccupied `reg`.
    #[inline(always)]
    pub(super) fn occupy(&mut self, value: Value, reg: Reg, is_dirty: bool) {
        let units = self.units(value, reg);
        debug_assert!(units & self.occupied == 0 || self.edits.exhausted.is_some());
        self.uncache(units);
        self.bind(Binding { value, reg, is_dirty });
        if self.interval(value).is_constant() && self.preferred(value) == Reg::NONE {
            (self.cached, self.occupied) = (self.cached | units, self.occupied & !units);
        }
    }

    /// As [`Self::occupy`], where no constant is cached.
    #[inline(always)]
    pub(super) fn bind(&mut self, Binding { value, reg, is_dirty }: Binding) {
        let units = self.units(value, reg);
        self.occupied |= units;
        self.firsts |= reg.unit();
        self.dirty |= Units::from(is_dirty) << reg.index();
        self.holders[reg.index()] = value;
        if units != reg.unit() {
            Reg::each(units).for_each(|unit| self.holders[unit.index()] = value);
        }
        self.locations[value.index()] = reg;
    }

    /// Forgets the register of `value`, which has one.
    #[inline]
    pub(super) fn release(&mut self, value: Value) {
        let reg = std::mem::replace(&mut self.locations[value.index()], Reg::NONE);
        self.vacate(self.units(value, reg));
    }

    /// Forgets the values in `units`, which are all of theirs.
    #[inline]
    pub(super) fn release_units(&mut self, units: Units) {
        for reg in Reg::each(self.firsts & units) {
            self.locations[self.holders[reg.index()].index()] = Reg::NONE;
        }
        self.vacate(units);
    }

    #[inline]
    fn vacate(&mut self, units: Units) {
        self.occupied &= !units;
        self.cached &= !units;
        self.firsts &= !units;
        self.dirty &= !units;
    }

    /// Forgets the constants that are cached in `units`.
    #[inline]
    pub(super) fn uncache(&mut self, units: Units) {
        while self.cached & units != 0 {
            self.release(self.holder(self.cached & units));
        }
    }

    /// The value in the lowest of `units`.
    #[inline]
    pub(super) fn holder(&self, units: Units) -> Value {
        self.holders[Reg::first(units).index()]
    }

    #[inline]
    pub(super) fn is_dirty(&self, reg: Reg) -> bool {
        self.dirty & reg.unit() != 0
    }

    /// Notes what the registers hold, apart from cached constants.
    #[inline]
    pub(super) fn snapshot(&mut self) -> Span {
        let (holders, dirty) = (&self.holders, self.dirty);
        let binding =
            |reg: Reg| Binding { value: holders[reg.index()], reg, is_dirty: dirty & reg.unit() != 0 };
        Span::append(&mut self.assignment.bindings, Reg::each(self.firsts & self.occupied).map(binding))
    }

    /// Makes the slot of `value` right, if it is in a register.
    #[inline]
    pub(super) fn clean(&mut self, value: Value) {
        let reg = self.location(value);
        if reg != Reg::NONE && self.is_dirty(reg) {
            self.edits.store(&self.cx, value, reg);
            self.dirty &= !reg.unit();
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
