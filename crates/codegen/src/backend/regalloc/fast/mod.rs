//! The allocator of `-Om1`: one sweep from the last instruction to the first, without liveness.
//!
//! A value gets a register at its last use and gives it up at its definition. If it loses the register in
//! between, it is reloaded there, and stored where it is defined. Blocks start with empty registers, unless
//! they continue the block before them, and phis live in slots. No slot is shared.

mod constraints;
mod edges;

use std::mem::take;

use super::allocation::{Allocation, Edit};
use super::classes::{Available, Classes};
use crate::ir::Value;
use crate::machine::{
    Class, Constraint, MachineInst, Mir, Operand, Reg, Traits, Units, ValueFlags, ValueInfo,
};
use crate::support::{Random, Span, refill};

/// Where later code expects a value, and where it is best put.
#[derive(Clone, Copy)]
#[repr(align(2))]
struct Place {
    reg: Reg,
    hint: Reg,
}

/// Buffers that last from one function to the next.
#[derive(Default)]
pub struct Fast {
    places: Vec<Place>,
    backwards: Vec<Edit>,
    /// The phis whose slots the current edge writes.
    overwritten: Vec<bool>,
    /// Inputs that get a copy of their value, and where, once it is known from where.
    copies: Vec<(Value, Reg)>,
    spares: [Vec<Value>; Class::LIMIT],
}

/// `ALIASED` says whether some register covers several units.
struct Sweep<'a, const ALIASED: bool> {
    mir: &'a Mir,
    values: Vec<ValueInfo>,
    classes: &'a Classes,
    places: Vec<Place>,
    fast: &'a mut Fast,
    /// Until the sweep ends, it has only the edits of edges, and the `end` of a block is an index into `backwards`.
    allocation: Allocation,
    /// The edits within blocks, from the last to the first.
    backwards: Vec<Edit>,
    position: u32,
    /// The units in which later code expects a value, and those values.
    occupied: Units,
    holders: [Value; 64],
    exhausted: Option<Class>,
}

impl Fast {
    /// Fails with a class that has too few registers.
    pub fn run<const ALIASED: bool>(
        &mut self,
        mir: &mut Mir,
        classes: &Classes,
        result: &mut Allocation,
    ) -> Result<(), Class> {
        let (mut allocation, mut places, backwards) =
            (take(result), take(&mut self.places), take(&mut self.backwards));
        let (values, mut operands) = (take(&mut mir.values), take(&mut mir.operands));
        refill(&mut places, values.len(), Place { reg: Reg::NONE, hint: Reg(0) });
        allocation.edits.clear();
        allocation.blocks.resize(mir.blocks.len(), Span::default());
        refill(&mut allocation.edges, mir.edges.len(), Span::default());
        (allocation.written, allocation.spill_bytes) = (0, 0);
        self.spares.iter_mut().for_each(Vec::clear);
        let ((position, occupied, exhausted), holders) = (Default::default(), [Value::NONE; 64]);
        #[rustfmt::skip]
    let mut sweep = Sweep::<ALIASED> {
            mir, values, classes, places, fast: self, allocation, backwards, position, occupied, holders, exhausted,
        };
        sweep.run(&mut operands);
        let Sweep { values, places, allocation, backwards, exhausted, .. } = sweep;
        self.backwards = backwards;
        (mir.values, mir.operands, self.places, *result) = (values, operands, places, allocation);
        exhausted.map_or(Ok(()), Err)
    }
}

impl<const ALIASED: bool> Sweep<'_, ALIASED> {
    fn run(&mut self, operands: &mut [Operand]) {
        let mir = self.mir;
        for arrival in &operands[mir.insts[0].operands.range()] {
            if arrival.constraint == Constraint::WriteFixed {
                self.places[arrival.value.index()].hint = arrival.reg;
            }
        }
        if let Some(random) = self.classes.shuffle {
            self.hint_at_random(random);
        }
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            let has_side_exit = self.cross_into(number, operands);
            self.position = block.insts.end;
            for inst in mir.insts[block.insts.range()].iter().rev() {
                self.position -= 1;
                let operands = &mut operands[inst.operands.range()];
                if inst.traits.has(Traits::DEMANDING | Traits::UNUSUAL) {
                    self.assign_constrained(inst, operands);
                } else {
                    self.assign(inst, operands);
                }
            }
            if has_side_exit {
                self.store_on_side_edges(number, operands);
            }
        }
        let Allocation { edits, blocks, .. } = &mut self.allocation;
        let mut start = edits.len() as u32;
        edits.extend(self.backwards.drain(..).rev());
        for span in blocks {
            *span = Span { start, end: edits.len() as u32 - span.end };
            start = span.end;
        }
    }

    #[cold]
    fn hint_at_random(&mut self, mut random: Random) {
        for (info, place) in
            self.values.iter().zip(&mut self.places).filter(|(info, _)| info.class != Class::NONE)
        {
            let choices = self.classes[info.class].volatile;
            let rank = random.below(choices.count_ones().max(1) as usize);
            place.hint = Reg::each(choices).nth(rank).unwrap_or(place.hint);
        }
    }

    /// For an instruction whose only output, if any, is first, and whose operands take any register.
    #[inline(always)]
    fn assign(&mut self, inst: &MachineInst, operands: &mut [Operand]) {
        let Some(&first) = operands.first() else { return };
        if first.is_input() {
            return self.place_inputs(operands, 0);
        }
        let reg = self.define(first.value);
        operands[0].reg = reg;
        if !first.reuses_input() {
            return self.place_inputs(&mut operands[1..], 0);
        }
        let index = first.detail as usize;
        if inst.traits.has(Traits::COMMUTES)
            && !self.dies(operands[1].value)
            && self.dies(operands[2].value)
            && index == 1
        {
            (operands[1].value, operands[2].value) = (operands[2].value, operands[1].value);
        }
        let input = operands[index].value;
        if self.dies(input) && self.class(input).members & reg.unit() != 0 {
            self.occupy(input, reg);
            return self.place_inputs(&mut operands[1..], self.units(input, reg));
        } else if first.constraint == Constraint::WriteNear {
            return self.place_inputs(&mut operands[1..], 0);
        }
        let mut claimed = self.units(first.value, reg);
        for (other, operand) in operands.iter_mut().enumerate().skip(1) {
            operand.reg = if other == index { reg } else { self.place_input(operand, &mut claimed) };
        }
        self.copy_to(input, reg);
    }

    #[inline(always)]
    fn place_inputs(&mut self, inputs: &mut [Operand], mut claimed: Units) {
        for input in inputs {
            input.reg = self.place_input(input, &mut claimed);
        }
    }

    /// Adds the register to `claimed`, the units that the instruction has other inputs in.
    #[inline(always)]
    fn place_input(&mut self, input: &Operand, claimed: &mut Units) -> Reg {
        let Place { mut reg, hint } = self.places[input.value.index()];
        if reg == Reg::NONE {
            let info = self.values[input.value.index()];
            let is_constant = info.flags.has(ValueFlags::CONSTANT);
            if input.constraint == Constraint::ReadAny && info.has_slot() && !is_constant {
                return reg;
            }
            reg = self.take(info.class, hint, *claimed);
            if is_constant { self.copy_to(input.value, reg) } else { self.occupy(input.value, reg) }
        }
        *claimed |= self.units(input.value, reg);
        reg
    }

    /// Frees the register of an output, and returns it.
    #[inline(always)]
    fn define(&mut self, value: Value) -> Reg {
        let (info, place) = (self.values[value.index()], self.places[value.index()]);
        let reg = if place.reg == Reg::NONE { self.take(info.class, place.hint, 0) } else { place.reg };
        let units = self.units(value, reg);
        self.occupied &= !units;
        self.allocation.written |= units;
        if info.has_slot() {
            self.edit(self.position + 1, value, Reg::NONE, reg);
        }
        reg
    }

    /// Whether no later code expects `value` in a register, and it could be given one.
    #[inline(always)]
    fn dies(&self, value: Value) -> bool {
        self.location(value) == Reg::NONE && !self.values[value.index()].flags.has(ValueFlags::CONSTANT)
    }

    #[inline(always)]
    fn class(&self, value: Value) -> &Available {
        &self.classes[self.values[value.index()].class]
    }

    #[inline(always)]
    fn location(&self, value: Value) -> Reg {
        self.places[value.index()].reg
    }

    #[inline(always)]
    fn units(&self, value: Value, reg: Reg) -> Units {
        if ALIASED { self.class(value).units(reg) } else { reg.unit() }
    }

    #[inline(always)]
    fn avoiding(class: &Available, taken: Units) -> Units {
        if ALIASED { class.avoiding(taken) } else { !taken }
    }

    /// An unoccupied register of `class` outside `barred`.
    #[inline(always)]
    fn take(&mut self, class: Class, hint: Reg, barred: Units) -> Reg {
        let available = &self.classes[class];
        match available.volatile & Self::avoiding(available, self.occupied | barred) {
            0 => self.take_within(class, class, barred),
            free if free & hint.unit() != 0 => hint,
            free => Reg::first(free),
        }
    }

    /// As [`Self::take`], for a register of two classes.
    #[inline(never)]
    fn take_within(&mut self, own: Class, narrow: Class, barred: Units) -> Reg {
        let (own, class) = (&self.classes[own], &self.classes[narrow]);
        let mut allowed = own.members & class.members & class.avoiding(barred);
        if allowed == 0 {
            allowed = own.reserve & class.reserve & class.avoiding(barred);
        }
        let free = allowed & class.avoiding(self.occupied);
        if let Some(tier) = [free & class.volatile, free].into_iter().find(|&tier| tier != 0) {
            return Reg::first(tier);
        }
        // A value with a slot needs no further store, and a low number is likely to be defined far away.
        let cost = |reg: &Reg| {
            let holder = self.holders[Reg::first(class.units(*reg) & self.occupied).index()];
            (!self.values[holder.index()].has_slot(), holder.0)
        };
        let reg = Reg::each(allowed).min_by_key(cost).unwrap_or_else(|| {
            self.exhausted.get_or_insert(narrow);
            Reg(0)
        });
        self.evict(class.units(reg));
        reg
    }

    #[inline(always)]
    fn occupy(&mut self, value: Value, reg: Reg) {
        let units = self.units(value, reg);
        self.places[value.index()].reg = reg;
        self.occupied |= units;
        self.holders[reg.index()] = value;
        if ALIASED && units != reg.unit() {
            Reg::each(units).for_each(|unit| self.holders[unit.index()] = value);
        }
    }

    /// Takes the values out of `units`, and reloads them after the instruction.
    #[inline]
    fn evict(&mut self, units: Units) {
        while self.occupied & units != 0 {
            let reload = self.vacate(Reg::first(self.occupied & units), self.position + 1);
            let edits = &mut self.backwards;
            let own = edits.iter().rev().take_while(|edit| edit.before == self.position);
            edits.insert(edits.len() - own.count(), reload);
        }
    }

    /// Frees the register that covers `unit`, and returns the reload that fills it before instruction `before`.
    #[inline(always)]
    fn vacate(&mut self, unit: Reg, before: u32) -> Edit {
        let value = self.holders[unit.index()];
        let reg = std::mem::replace(&mut self.places[value.index()].reg, Reg::NONE);
        let units = self.units(value, reg);
        self.occupied &= !units;
        self.allocation.written |= units;
        self.need_slot(value);
        Edit { before, value, to: reg, from: Reg::NONE }
    }

    #[inline(always)]
    fn need_slot(&mut self, value: Value) {
        let info = &mut self.values[value.index()];
        if !info.has_slot() {
            let bytes = u32::from(self.classes[info.class].bytes);
            let offset = (self.allocation.spill_bytes + bytes - 1) & !(bytes - 1);
            info.set_slot(offset);
            self.allocation.spill_bytes = offset + bytes;
        }
    }

    /// Puts a copy of `value` in `reg` before the instruction, from wherever it is then.
    #[inline(always)]
    fn copy_to(&mut self, value: Value, reg: Reg) {
        if self.dies(value) {
            self.need_slot(value);
        }
        self.allocation.written |= self.units(value, reg);
        self.edit(self.position, value, reg, self.places[value.index()].reg);
    }

    #[inline(always)]
    fn edit(&mut self, before: u32, value: Value, to: Reg, from: Reg) {
        self.backwards.push(Edit { before, value, to, from });
    }
}
