//! What the registers hold: at the walk's present point, and in snapshots of the ends of blocks.
//!
//! Masks say which units are in use, so values are forgotten without being visited, and two states are compared 16 units
//! at a time.

use wide::u32x4;

use super::lanes::{GROUP, Lanes, agreement, load};
use crate::ir::Value;
use crate::machine::{Reg, Units};

#[derive(Clone, Copy, Default)]
pub struct Masks {
    /// The units of values that are still needed.
    pub occupied: Units,
    /// The units of constants that the plan has no register for, which anything may overwrite.
    pub cached: Units,
    /// The first units of both, and those of the values whose slots are not right.
    pub firsts: Units,
    pub dirty: Units,
}

impl Masks {
    /// Forgets the values outside `units`, which has all or none of the units of each.
    #[inline]
    pub fn keep(&mut self, units: Units) {
        let Self { occupied, cached, firsts, dirty } = self;
        [occupied, cached, firsts, dirty].into_iter().for_each(|mask| *mask &= units);
    }
}

/// The number of the value in each unit. It is stale where the masks say that there is none.
type Holders = Lanes;

#[derive(Clone, Copy)]
pub struct State<'a> {
    pub masks: &'a Masks,
    holders: &'a [Holders],
}

impl State<'_> {
    #[inline]
    pub fn holder(&self, unit: Reg) -> Value {
        Value(self.holders.as_flattened()[unit.index()])
    }

    /// The units in which both have the same value.
    #[inline(always)]
    pub fn agreement(&self, other: State) -> Units {
        let groups = self.holders.iter().zip(other.holders).rev();
        let same = groups.fold(0, |same, (own, other)| same << GROUP | agreement(load(own), load(other)));
        same & (self.masks.occupied & other.masks.occupied | self.masks.cached & other.masks.cached)
    }

    /// The register that `value` occupies, or none.
    #[inline(always)]
    pub fn find(&self, value: Value) -> Reg {
        let sought = [u32x4::splat(value.0); 4];
        let same = self.holders.iter().rfold(0, |same, own| same << GROUP | agreement(load(own), sought));
        let units = same & self.masks.occupied;
        std::hint::select_unpredictable(units == 0, Reg::NONE, Reg::first(units))
    }
}

#[derive(Default)]
pub struct Registers {
    pub masks: Masks,
    holders: [Holders; Units::BITS as usize / GROUP],
    /// The last register of each value; valid if that points back.
    locations: Vec<Reg>,
}

impl Registers {
    pub fn reset(&mut self, values: usize) {
        self.masks = Masks::default();
        self.locations.resize(values.max(self.locations.len()), Reg(0));
    }

    #[inline]
    pub fn holder(&self, unit: Reg) -> Value {
        Value(self.holders.as_flattened()[unit.index()])
    }

    #[inline]
    pub fn location(&self, value: Value) -> Reg {
        let reg = self.locations[value.index()];
        let is_there = (self.holder(reg) == value) & (self.masks.firsts & reg.unit() != 0);
        std::hint::select_unpredictable(is_there, reg, Reg::NONE)
    }

    /// Records that `value` occupies `units`, which are free and begin at `reg`.
    #[inline]
    pub fn bind(&mut self, value: Value, reg: Reg, units: Units, is_dirty: bool) {
        self.masks.occupied |= units;
        self.masks.firsts |= reg.unit();
        self.masks.dirty |= Units::from(is_dirty) << reg.index();
        self.locations[value.index()] = reg;
        let holders = self.holders.as_flattened_mut();
        holders[reg.index()] = value.0;
        if units != reg.unit() {
            Reg::each(units).for_each(|unit| holders[unit.index()] = value.0);
        }
    }

    /// Takes over `state`, with those units of each occupant that `kept` returns.
    #[inline(always)]
    pub fn restore(&mut self, state: State, kept: impl Fn(Value, Reg) -> Units) {
        self.holders[0] = state.holders[0];
        if let more @ [_, ..] = &state.holders[1..] {
            self.holders[1..=more.len()].copy_from_slice(more);
        }
        self.masks = *state.masks;
        let (mut units, locations) = (self.masks.cached, &mut self.locations[..]);
        for reg in Reg::each(self.masks.firsts & self.masks.occupied) {
            let value = Value(self.holders.as_flattened()[reg.index()]);
            locations[value.index()] = reg;
            units |= kept(value, reg);
        }
        self.masks.keep(units);
    }
}

#[derive(Default)]
pub struct Snapshots {
    /// With the span of each in `holders`, which leaves out the highest groups if they are not in use.
    masks: Vec<(Masks, u32, u32)>,
    holders: Vec<Holders>,
}

impl Snapshots {
    pub fn clear(&mut self) {
        self.masks.clear();
        self.holders.clear();
    }

    /// Returns the number of the snapshot.
    #[inline(always)]
    pub fn take(&mut self, registers: &Registers) -> u32 {
        let (start, masks) = (self.holders.len(), registers.masks);
        self.holders.push(registers.holders[0]);
        let mut higher = (masks.occupied | masks.cached) >> GROUP;
        for group in &registers.holders[1..] {
            if higher == 0 {
                break;
            }
            self.holders.push(*group);
            higher >>= GROUP;
        }
        self.masks.push((masks, start as u32, self.holders.len() as u32));
        self.masks.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, number: u32) -> State<'_> {
        let (masks, start, end) = &self.masks[number as usize];
        State { masks, holders: &self.holders[*start as usize..*end as usize] }
    }
}
