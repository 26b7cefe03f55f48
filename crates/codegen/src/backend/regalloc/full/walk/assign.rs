//! Meets the constraints of one instruction: brings its inputs, frees what dies, and places its outputs.

use super::Walker;
use super::choice::Request;
use crate::ir::Value;
use crate::machine::{Class, Constraint, MachineInst, Operand, Reg, Traits, Units};
use crate::support::Span;

/// The units that the current instruction has laid claim to so far.
#[derive(Clone, Copy, Default)]
struct Claims {
    inputs: Units,
    outputs: Units,
    /// The outputs that nothing reads.
    unread_outputs: Units,
    /// No operand but a fixed one may be in these.
    barred: Units,
    /// Nor may an output be in these.
    fixed_outputs: Units,
    /// How many edits there were once the fixed inputs were in place.
    edits: usize,
}

impl Walker<'_> {
    #[inline]
    pub(super) fn assign(&mut self, inst: &MachineInst) {
        self.own = inst.operands.range();
        if inst.traits.has(Traits::COMMUTES) {
            self.commute();
        }
        if inst.traits.has(Traits::DEMANDING | Traits::UNUSUAL) || !self.assign_quickly(inst) {
            self.assign_fully(inst);
        }
    }

    /// The common case: the inputs are in registers, and a free one or a dying input takes the only output.
    /// Otherwise it returns false, and has changed nothing that matters.
    #[inline(always)]
    fn assign_quickly(&mut self, inst: &MachineInst) -> bool {
        let operands = &mut self.operands[inst.operands.range()];
        let Some(&output) = operands.first() else { return true };
        let outputs = usize::from(!output.is_input());
        let (mut dying, mut kills, last_use) = (0, self.kills >> outputs, 2 * self.edits.position);
        for input in &mut operands[outputs..] {
            input.reg = self.registers.location(input.value);
            if input.reg == Reg::NONE {
                return false;
            }
            let interval = self.cx.interval(input.value);
            dying |= interval.units(input.reg) * Units::from((kills & 1 != 0) | (interval.end == last_use));
            kills >>= 1;
        }
        if outputs == 0 {
            self.release_units(dying);
            return true;
        }
        let near = operands.get(output.detail as usize).map_or(Reg::NONE, |input| input.reg);
        let interval = self.interval(output.value);
        let reg = if inst.traits.has(Traits::EARLY) {
            if dying & near.unit() == 0 {
                return false;
            }
            near
        } else {
            let class = &self.cx.classes[interval.class];
            let free = class.members & class.avoiding(self.occupied() & !dying);
            match self.preferred(output.value) {
                Reg::NONE if free != 0 => self.best_of(free, output.value, near),
                preferred if free.unbounded_shr(preferred.0.into()) & 1 != 0 => preferred,
                _ => return false,
            }
        };
        let units = interval.units(reg);
        self.operands[inst.operands.start as usize].reg = reg;
        self.assignment.defined_in[output.value.index()] = reg;
        self.edits.written |= units;
        self.release_units(dying);
        self.uncache(units);
        if interval.end != 0 {
            self.registers.bind(output.value, reg, units, true);
        }
        true
    }

    #[inline(never)]
    fn assign_fully(&mut self, inst: &MachineInst) {
        let is_demanding = inst.traits.has(Traits::DEMANDING);
        let mut claims = if is_demanding { self.prepare_fixed(inst) } else { Claims::default() };
        let (mut dying, mut has_plain_outputs) = (0, false);
        for index in inst.operands.range() {
            if self.operands[index].is_input() {
                dying |= self.place_input(inst, index, &mut claims);
            }
            has_plain_outputs |=
                matches!(self.operands[index].constraint, Constraint::Write | Constraint::WriteNear);
        }
        if inst.traits.has(Traits::EARLY) {
            self.place_early_outputs(inst, dying, &mut claims);
        }
        self.release_units(dying & !claims.outputs);
        if is_demanding {
            self.finish_fixed(inst, &mut claims);
        }
        for index in inst.operands.range().filter(|_| has_plain_outputs) {
            let operand = self.operands[index];
            let near = match operand.constraint {
                Constraint::Write => Reg::NONE,
                Constraint::WriteNear => self.operands[self.own.start + operand.detail as usize].reg,
                _ => continue,
            };
            let barred = claims.outputs | claims.fixed_outputs;
            let (value, class) = (operand.value, self.class_of(&operand));
            let request = Request { value, class, barred, unread: claims.inputs, near };
            self.operands[index].reg = self.take_register(request, self.edits.position + 1);
            self.define(operand.value, self.operands[index].reg, &mut claims);
        }
        self.release_units(claims.unread_outputs);
        if is_demanding && (claims.outputs != 0 || inst.traits.has(Traits::SIDE_EXIT)) {
            self.settle_outputs(inst);
            if self.forks && self.edits.position < self.block_end {
                self.move_to_preferred(claims.outputs & self.registers.masks.firsts);
            }
        }
    }

    #[inline]
    fn class_of(&self, operand: &Operand) -> Class {
        if operand.is_narrow() { Class(operand.detail) } else { self.interval(operand.value).class }
    }

    #[inline]
    fn reused_input(&self, output: Operand) -> Option<usize> {
        output.reuses_input().then(|| self.own.start + output.detail as usize)
    }

    /// Whether `value`, the input at `index`, is dead after the current instruction.
    #[inline]
    fn dies(&self, value: Value, index: usize) -> bool {
        let is_killed = self.kills.unbounded_shr((index - self.own.start) as u32) & 1 != 0;
        is_killed | (self.interval(value).end == 2 * self.edits.position)
    }

    #[inline]
    fn define(&mut self, value: Value, reg: Reg, claims: &mut Claims) {
        let units = self.units(value, reg);
        claims.outputs |= units;
        claims.unread_outputs |= if self.interval(value).end == 0 { units } else { 0 };
        self.edits.written |= units;
        self.assignment.defined_in[value.index()] = reg;
        self.occupy(value, reg, true);
    }

    /// Puts first the input that is better overwritten.
    #[inline]
    fn commute(&mut self) {
        let (output, operands) = (self.own.start, &self.operands[self.own.clone()][..3]);
        let merit = |index: usize| match (operands[index].value, self.location(operands[index].value)) {
            (_, Reg::NONE) => 1,
            (value, reg) if self.dies(value, output + index) => {
                2 + u32::from(reg == self.preferred(operands[0].value))
            }
            _ => 0,
        };
        let (first, second) = (merit(1), merit(2));
        // A second input that may stay in its slot is as well off there.
        if second > first && (second > 1 || operands[2].constraint != Constraint::ReadAny) {
            let swapped = (operands[2].value, operands[1].value);
            (self.operands[output + 1].value, self.operands[output + 2].value) = swapped;
            self.kills = self.kills & !6 | (self.kills & 2) << 1 | (self.kills & 4) >> 1;
        }
    }

    /// Returns the units of the input's register if its value dies.
    #[inline]
    fn place_input(&mut self, inst: &MachineInst, index: usize, claims: &mut Claims) -> Units {
        let operand = self.operands[index];
        let mut reg = self.location(operand.value);
        if matches!(operand.constraint, Constraint::Read | Constraint::ReadAny) {
            let class = self.class_of(&operand);
            if reg == Reg::NONE || self.cx.classes[class].members & reg.unit() == 0 {
                reg = self.fetch_input(inst, index, claims);
            }
            self.operands[index].reg = reg;
            if reg != Reg::NONE {
                claims.inputs |= self.units(operand.value, reg);
            }
        }
        if reg != Reg::NONE && self.dies(operand.value, index) { self.units(operand.value, reg) } else { 0 }
    }

    fn fetch_input(&mut self, inst: &MachineInst, index: usize, claims: &Claims) -> Reg {
        let operand = self.operands[index];
        let (value, class, barred) = (operand.value, self.class_of(&operand), claims.inputs | claims.barred);
        let (interval, from, preferred) = (self.interval(value), self.location(value), self.preferred(value));
        if from == Reg::NONE {
            let is_free =
                preferred != Reg::NONE && interval.units(preferred) & (self.occupied() | barred) == 0;
            let is_loaded = is_free && !self.dies(value, index);
            let overwrites = |output: &Operand| {
                output.constraint == Constraint::WriteTied && self.reused_input(*output) == Some(index)
            };
            let own = &self.operands[inst.operands.range()];
            // An input that is overwritten is loaded straight into its output's register.
            if !is_loaded && inst.traits.has(Traits::EARLY) && own.iter().any(overwrites) {
                return Reg::NONE;
            }
            if !is_loaded && operand.constraint == Constraint::ReadAny && !interval.is_constant() {
                self.edits.need_slot(&self.cx, value);
                return Reg::NONE;
            }
        } else if self.cx.classes[class].reserve & from.unit() != 0
            && self.cx.classes[class].members & !barred == 0
        {
            return from;
        }
        let barred = if from == Reg::NONE { barred } else { barred | interval.units(from) };
        let request = Request { value, class, barred, unread: barred, near: Reg::NONE };
        let reg = self.take_register(request, self.edits.position);
        let mut earlier = self.operands[self.own.start..index].iter();
        if self.location(value) != Reg::NONE && earlier.any(|other| other.value == value && other.is_input())
        {
            // An earlier operand has counted on the register that it is in, so this one gets a copy.
            self.uncache(interval.units(reg));
            self.edits.push(&self.cx, value, reg, from);
        } else {
            self.bring(value, reg);
        }
        reg
    }

    /// Places the outputs that must stay clear of inputs: tied and early ones.
    #[inline]
    fn place_early_outputs(&mut self, inst: &MachineInst, dying: Units, claims: &mut Claims) {
        for index in inst.operands.range() {
            let output = self.operands[index];
            let barred = claims.inputs | claims.outputs | claims.barred | claims.fixed_outputs;
            let (value, class) = (output.value, self.class_of(&output));
            let request = Request { value, class, barred, unread: barred, near: Reg::NONE };
            let reg = match output.constraint {
                Constraint::WriteEarly => self.take_register(request, self.edits.position + 1),
                Constraint::WriteTied => {
                    let input = inst.operands.start as usize + output.detail as usize;
                    let reg = self.overwrite(self.operands[input], request, dying, claims);
                    self.operands[input].reg = reg;
                    reg
                }
                _ => continue,
            };
            self.operands[index].reg = reg;
            self.define(output.value, reg, claims);
        }
    }

    /// A register that holds `input` and may be overwritten.
    #[inline]
    fn overwrite(&mut self, input: Operand, mut request: Request, dying: Units, claims: &mut Claims) -> Reg {
        let interval = self.interval(input.value);
        if input.detail != Class::NONE.0 {
            request.class = Class(input.detail);
        }
        if input.reg != Reg::NONE && interval.units(input.reg) & (claims.outputs | claims.fixed_outputs) == 0
        {
            if self.location(input.value) != input.reg {
                return input.reg;
            }
            if (dying | self.registers.masks.cached) & input.reg.unit() != 0 {
                self.release(input.value);
                return input.reg;
            }
            let (class, others) = (&self.cx.classes[request.class], self.allowed(&request));
            let is_crowded = others & class.avoiding(self.occupied()) == 0;
            let is_expendable = || !self.is_dirty(input.reg) && self.preferred(input.value) == Reg::NONE;
            if others == 0 || (is_crowded && is_expendable()) {
                self.spill(input.value);
                return input.reg;
            }
        }
        let reg = self.take_register(request, self.edits.position + 1);
        claims.inputs |= interval.units(reg);
        let from = if input.reg == Reg::NONE { self.location(input.value) } else { input.reg };
        self.edits.push(&self.cx, input.value, reg, from);
        reg
    }

    /// Clears the registers that the instruction fixes or destroys, and fills its fixed inputs.
    fn prepare_fixed(&mut self, inst: &MachineInst) -> Claims {
        let clobbers = self.cx.mir.clobbers[inst.clobbers as usize];
        let mut claims = Claims { barred: clobbers, fixed_outputs: clobbers, ..Claims::default() };
        // The units of values that die here, that are where a fixed input wants them, and that need any register.
        let (mut dying, mut in_place, mut flexible, mut sources) = (0, 0, 0, 0);
        for index in inst.operands.range() {
            let operand = self.operands[index];
            let (interval, reg) = (self.interval(operand.value), self.location(operand.value));
            let present = Units::from(interval.ones).unbounded_shl(reg.0.into());
            match operand.constraint {
                Constraint::ReadFixed => {
                    claims.inputs |= interval.units(operand.reg);
                    if reg == operand.reg {
                        in_place |= present;
                    } else {
                        // Rematerializing a constant does not tie it to the order of the other moves.
                        let is_cached = present & self.registers.masks.cached != 0;
                        let from = if is_cached { Reg::NONE } else { reg };
                        self.moves.add(operand.value, operand.reg, operand.value, from);
                        sources |= if is_cached { 0 } else { present };
                    }
                }
                Constraint::ReadSlot if interval.is_constant() => {
                    // It gets a slot for the whole function.
                    self.edits.spilled.push(operand.value);
                    self.moves.add(operand.value, Reg::NONE, operand.value, Reg::NONE);
                }
                Constraint::ReadSlot => {
                    self.clean(operand.value);
                    self.edits.need_slot(&self.cx, operand.value);
                }
                Constraint::Read | Constraint::ReadAny => flexible |= present,
                Constraint::WriteFixed => claims.fixed_outputs |= interval.units(operand.reg),
                Constraint::WriteFixedEarly => {
                    claims.fixed_outputs |= interval.units(operand.reg);
                    claims.barred |= interval.units(operand.reg);
                }
                _ => {}
            }
            if operand.is_input() && self.dies(operand.value, index) {
                dying |= present;
            }
        }
        let (is_call, overwritten) = (inst.traits.has(Traits::CALL), claims.inputs & !in_place);

        let barred = claims.inputs | claims.fixed_outputs | sources;
        self.uncache((overwritten | claims.barred) & !sources);
        if inst.traits.has(Traits::RETURNS) {
            dying = Units::MAX;
        }
        self.release_units(self.occupied() & dying & !flexible);
        let is_usual = !self.cx.classes.has_aliases && self.cx.mir.unusual_calls.is_empty();
        let safe = if is_call { self.cx.classes.preserved } else { Units::MAX }
            & !(claims.fixed_outputs | overwritten);
        let threatened = if is_usual { !safe } else { Units::MAX };
        for reg in Reg::each(self.registers.masks.firsts & self.occupied() & threatened) {
            let value = self.registers.holder(reg);
            let units = self.units(value, reg);
            let destroyed = overwritten | claims.fixed_outputs | self.destroyed_by_call(inst, value);
            let must_move = units & flexible != 0 && units & (overwritten | claims.barred) != 0;
            if units & dying == 0 && units & destroyed != 0 {
                self.move_or_spill(value, barred | destroyed, is_call);
            } else if must_move {
                self.move_or_spill(value, barred, false);
            } else if units & overwritten != 0 {
                self.release(value);
            }
        }
        if !self.moves.is_empty() {
            self.uncache(overwritten);
            self.moves.emit(
                &self.cx,
                self.edits,
                self.occupied() | self.registers.masks.cached | claims.inputs,
            );
        }
        self.edits.written |= clobbers;
        Claims { edits: self.edits.list.len(), ..claims }
    }

    /// The units in which `value` would not survive `inst`, if that is a call.
    #[inline]
    fn destroyed_by_call(&self, inst: &MachineInst, value: Value) -> Units {
        if inst.traits.has(Traits::CALL) {
            !self.cx.mir.preserved_by(inst).keeping(self.class(value).bytes)
        } else {
            0
        }
    }

    /// Moves `value` to a register outside `barred` if that is worth it, or else spills it.
    #[inline]
    fn move_or_spill(&mut self, value: Value, mut barred: Units, crosses_call: bool) {
        let (interval, preferred) = (self.interval(value), self.preferred(value));
        if crosses_call
            && (preferred == Reg::NONE || interval.units(preferred) & (barred | self.occupied()) != 0)
        {
            // Another register is only borrowed if that costs no saving and takes no one's preferred one.
            let is_worth_it = (interval.end < 2 * self.block_end || preferred != Reg::NONE)
                && self.is_dirty(self.location(value));
            let next = Span { start: self.edits.position + 1, end: self.edits.position + 2 };
            barred |= if is_worth_it {
                self.plan.planned(next, self.class(value).members) | !self.edits.written
            } else {
                Units::MAX
            };
        }
        match self.alternative(value, barred) {
            Reg::NONE => self.spill(value),
            other => self.bring(value, other),
        }
    }

    /// Applies what the instruction destroys, and defines its outputs in fixed places.
    fn finish_fixed(&mut self, inst: &MachineInst, claims: &mut Claims) {
        let is_call = inst.traits.has(Traits::CALL);
        self.uncache(if is_call { Units::MAX } else { claims.fixed_outputs });
        // Placing the other inputs may have put values back in harm's way.
        let suspects =
            if self.edits.list.len() == claims.edits { 0 } else { self.occupied() & !claims.outputs };
        for reg in Reg::each(self.registers.masks.firsts & suspects) {
            let value = self.registers.holder(reg);
            let destroyed = claims.fixed_outputs | self.destroyed_by_call(inst, value);
            if self.units(value, reg) & destroyed != 0 {
                self.spill(value);
            }
        }
        if is_call {
            claims.inputs = Units::MAX;
        }
        if is_call && inst.traits.has(Traits::SIDE_EXIT) {
            self.side_exit = Some(self.snapshot());
        }
        for index in inst.operands.range() {
            let operand = self.operands[index];
            match operand.constraint {
                Constraint::WriteFixed | Constraint::WriteFixedEarly => {
                    // A parameter that arrives in a callee-saved register has not changed it.
                    let written = self.edits.written;
                    self.define(operand.value, operand.reg, claims);
                    if self.edits.position == 0 {
                        self.edits.written = written;
                    }
                }
                Constraint::WriteSlot => self.edits.need_slot(&self.cx, operand.value),
                _ => {}
            }
        }
    }

    /// Takes outputs out of fixed registers that may not be allocated.
    fn settle_outputs(&mut self, inst: &MachineInst) {
        let leaves_with_outputs = inst.traits.has(Traits::SIDE_EXIT) && !inst.traits.has(Traits::CALL);
        if leaves_with_outputs {
            self.side_exit = Some(self.snapshot());
        }
        self.edits.position += 1;
        for index in inst.operands.range() {
            let operand = self.operands[index];
            if operand.is_input() {
                continue;
            }
            if leaves_with_outputs {
                self.assignment.defined_at_exits.push(operand.value);
            }
            let reg = self.location(operand.value);
            if reg != Reg::NONE && self.class(operand.value).members & reg.unit() == 0 {
                self.move_or_spill(operand.value, 0, false);
            }
        }
    }
}
