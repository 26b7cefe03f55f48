//! Meets the constraints of one instruction: brings its inputs, frees what dies, and places its outputs.

use super::Allocator;
use super::choice::{Request, Upcoming};
use super::liveness::LifeFlags;
use crate::ir::Value;
use crate::machine::{Class, Constraint, MachineInst, Mir, Operand, Reg, Traits, Units};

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
    /// How many edits there were once the demands were met.
    edits: usize,
}

impl Allocator {
    /// `operands` are those of all instructions.
    #[inline]
    pub(super) fn assign(&mut self, mir: &Mir, inst: &MachineInst, operands: &mut [Operand]) {
        if inst.traits.has(Traits::COMMUTES) {
            self.commute(&mut operands[inst.operands.range()][..3]);
        }
        if inst.traits.has(Traits::DEMANDING)
            || !self.assign_quickly(inst, &mut operands[inst.operands.range()])
        {
            self.assign_fully(mir, inst, operands);
        }
    }

    /// The common case: the inputs are in registers, and a free one or a dying input takes the only output.
    /// Otherwise it returns false, and has changed nothing that matters.
    #[inline]
    fn assign_quickly(&mut self, inst: &MachineInst, operands: &mut [Operand]) -> bool {
        let (mut dying, mut output) = (0, None);
        for (index, operand) in operands.iter_mut().enumerate() {
            if !operand.is_input() {
                if output.replace(index).is_some() {
                    return false;
                }
                continue;
            }
            let life = self.life(operand.value);
            if life.reg == Reg::NONE || operand.detail != Class::NONE.0 {
                return false;
            }
            operand.reg = life.reg;
            dying |= life.units(life.reg) * Units::from(self.dies(operand));
        }
        let Some(index) = output else {
            self.release_units(dying);
            return true;
        };
        let output = operands[index];
        let near = if output.reuses_input() { operands[output.detail as usize].reg } else { Reg::NONE };
        let reg = if inst.traits.has(Traits::EARLY) {
            if near == Reg::NONE || dying & near.unit() == 0 {
                return false;
            }
            near
        } else {
            let class = &self.classes[self.life(output.value).class];
            let free = self.classes[self.class_of(&output)].members
                & class.members
                & class.avoiding(self.registers.occupied & !dying);
            match self.home(output.value) {
                Reg::NONE if free != 0 => self.best_of(free, output.value, near),
                home if home != Reg::NONE && free & home.unit() != 0 => home,
                _ => return false,
            }
        };
        operands[index].reg = reg;
        self.release_units(dying);
        self.define(output.value, reg, &mut Claims::default());
        if self.life(output.value).end == 0 {
            self.release(output.value);
        }
        true
    }

    #[inline(never)]
    fn assign_fully(&mut self, mir: &Mir, inst: &MachineInst, operands: &mut [Operand]) {
        let own = inst.operands.range();
        let mut claims = Claims::default();
        if inst.traits.has(Traits::DEMANDING) {
            claims = self.meet_demands(mir, inst, &operands[own.clone()]);
        }
        let (mut dying, mut has_plain_outputs) = (0, false);
        for index in own.clone() {
            if operands[index].is_input() {
                dying |= self.place_input(mir, inst, operands, index, &mut claims);
            }
            has_plain_outputs |=
                matches!(operands[index].constraint, Constraint::Write | Constraint::WriteNear);
        }
        if inst.traits.has(Traits::EARLY) {
            self.place_early_outputs(mir, inst, operands, dying, &mut claims);
        }
        self.release_units(dying & !claims.outputs);
        if inst.traits.has(Traits::DEMANDING) {
            self.finish_demands(inst, &operands[own.clone()], &mut claims);
        }
        for index in own.clone().filter(|_| has_plain_outputs) {
            let operand = operands[index];
            let near = match operand.constraint {
                Constraint::Write => Reg::NONE,
                Constraint::WriteNear => operands[own.start + operand.detail as usize].reg,
                _ => continue,
            };
            let barred = claims.outputs | claims.fixed_outputs;
            let request = Request {
                value: operand.value,
                class: self.class_of(&operand),
                barred,
                unread: claims.inputs,
                near,
            };
            operands[index].reg =
                self.take_register(request, Upcoming { mir, operands, first: self.position + 1 });
            self.define(operand.value, operands[index].reg, &mut claims);
        }
        self.release_units(claims.unread_outputs);
        if inst.traits.has(Traits::DEMANDING) && (claims.outputs != 0 || inst.traits.has(Traits::SIDE_EXIT)) {
            self.settle_outputs(inst, &operands[own]);
            if self.walk.forks && self.position < self.walk.block_end {
                self.send_home(claims.outputs & self.registers.firsts);
            }
        }
    }

    #[inline]
    fn class_of(&self, operand: &Operand) -> Class {
        if operand.detail == Class::NONE.0 || operand.reuses_input() {
            self.life(operand.value).class
        } else {
            Class(operand.detail)
        }
    }

    #[inline]
    fn dies(&self, operand: &Operand) -> bool {
        let life = self.life(operand.value);
        operand.dies | (life.end == 2 * self.position) & !life.is_constant()
    }

    #[inline]
    fn define(&mut self, value: Value, reg: Reg, claims: &mut Claims) {
        let units = self.life(value).units(reg);
        claims.outputs |= units;
        claims.unread_outputs |= if self.life(value).end == 0 { units } else { 0 };
        self.allocation.written |= units;
        self.life_mut(value).first_reg = reg;
        self.occupy(value, reg, true);
    }

    /// Puts first the input that is better overwritten.
    #[inline]
    fn commute(&self, operands: &mut [Operand]) {
        let home = self.home(operands[0].value);
        let merit = |operand: &Operand| match self.life(operand.value).reg {
            Reg::NONE => 1,
            reg if self.dies(operand) => 2 + u32::from(reg == home),
            _ => 0,
        };
        let (first, second) = (merit(&operands[1]), merit(&operands[2]));
        // A second input that may stay in its slot is as well off there.
        if second > first && (second > 1 || operands[2].constraint != Constraint::ReadAny) {
            let (a, b) = (operands[1], operands[2]);
            (operands[1].value, operands[1].dies) = (b.value, b.dies);
            (operands[2].value, operands[2].dies) = (a.value, a.dies);
        }
    }

    /// Returns the units of the input's register if its value dies.
    #[inline]
    fn place_input(
        &mut self,
        mir: &Mir,
        inst: &MachineInst,
        operands: &mut [Operand],
        index: usize,
        claims: &mut Claims,
    ) -> Units {
        let operand = operands[index];
        let mut reg = self.life(operand.value).reg;
        if matches!(operand.constraint, Constraint::Read | Constraint::ReadAny) {
            let class = self.class_of(&operand);
            if reg == Reg::NONE || self.classes[class].members & reg.unit() == 0 {
                reg = self.fetch_input(mir, inst, operands, index, claims);
            }
            operands[index].reg = reg;
            if reg != Reg::NONE {
                claims.inputs |= self.life(operand.value).units(reg);
            }
        }
        if reg != Reg::NONE && self.dies(&operand) { self.life(operand.value).units(reg) } else { 0 }
    }

    fn fetch_input(
        &mut self,
        mir: &Mir,
        inst: &MachineInst,
        operands: &[Operand],
        index: usize,
        claims: &Claims,
    ) -> Reg {
        let operand = operands[index];
        let (value, class, life) = (operand.value, self.class_of(&operand), *self.life(operand.value));
        let barred = claims.inputs | claims.barred;
        let home = self.home(value);
        if life.reg == Reg::NONE {
            let home_is_free =
                home != Reg::NONE && life.units(home) & (self.registers.occupied | barred) == 0;
            let goes_home = home_is_free && !self.dies(&operand);
            let own = &operands[inst.operands.range()];
            let is_overwritten = inst.traits.has(Traits::EARLY)
                && own.iter().any(|output| {
                    output.constraint == Constraint::WriteTied
                        && inst.operands.start as usize + output.detail as usize == index
                });
            // An input that is overwritten is loaded straight into its output's register.
            if !goes_home && is_overwritten {
                return Reg::NONE;
            }
            if !goes_home && operand.constraint == Constraint::ReadAny && !life.is_constant() {
                self.need_slot(value);
                return Reg::NONE;
            }
        } else if self.classes[class].reserve & life.reg.unit() != 0
            && self.classes[class].members & !barred == 0
        {
            return life.reg;
        }
        let barred = if life.reg == Reg::NONE { barred } else { barred | life.units(life.reg) };
        let reg = self.take_register(
            Request { value, class, barred, unread: barred, near: Reg::NONE },
            Upcoming { mir, operands, first: self.position },
        );
        let is_read_twice = operands[inst.operands.start as usize..index]
            .iter()
            .any(|earlier| earlier.value == value && earlier.is_input());
        if is_read_twice && self.life(value).reg != Reg::NONE {
            // An earlier operand has counted on the register that it is in, so this one gets a copy.
            self.uncache(life.units(reg));
            self.edit(value, reg, life.reg);
        } else {
            self.bring(value, reg);
        }
        reg
    }

    /// Places the outputs that must stay clear of inputs: tied and early ones.
    #[inline]
    fn place_early_outputs(
        &mut self,
        mir: &Mir,
        inst: &MachineInst,
        operands: &mut [Operand],
        dying: Units,
        claims: &mut Claims,
    ) {
        for index in inst.operands.range() {
            let (output, upcoming) = (operands[index], Upcoming { mir, operands, first: self.position + 1 });
            let barred = claims.inputs | claims.outputs | claims.barred | claims.fixed_outputs;
            let request = Request {
                value: output.value,
                class: self.class_of(&output),
                barred,
                unread: barred,
                near: Reg::NONE,
            };
            let reg = match output.constraint {
                Constraint::WriteEarly => self.take_register(request, upcoming),
                Constraint::WriteTied => {
                    let input = inst.operands.start as usize + output.detail as usize;
                    let reg = self.overwrite(operands[input], request, dying, claims, upcoming);
                    operands[input].reg = reg;
                    reg
                }
                _ => continue,
            };
            operands[index].reg = reg;
            self.define(output.value, reg, claims);
        }
    }

    /// A register that holds `input` and may be overwritten.
    #[inline]
    fn overwrite(
        &mut self,
        input: Operand,
        mut request: Request,
        dying: Units,
        claims: &mut Claims,
        upcoming: Upcoming,
    ) -> Reg {
        let life = *self.life(input.value);
        if input.detail != Class::NONE.0 {
            request.class = Class(input.detail);
        }
        if input.reg != Reg::NONE && life.units(input.reg) & (claims.outputs | claims.fixed_outputs) == 0 {
            if life.reg != input.reg {
                return input.reg;
            }
            if (dying | self.registers.cached) & input.reg.unit() != 0 {
                self.release(input.value);
                return input.reg;
            }
            let class = &self.classes[request.class];
            let others = self.allowed(&request);
            let is_crowded = others & class.avoiding(self.registers.occupied) == 0;
            let is_expendable = || !self.is_dirty(input.reg) && self.home(input.value) == Reg::NONE;
            if others == 0 || (is_crowded && is_expendable()) {
                self.spill(input.value);
                return input.reg;
            }
        }
        let reg = self.take_register(request, upcoming);
        claims.inputs |= life.units(reg);
        self.edit(
            input.value,
            reg,
            if input.reg == Reg::NONE { self.life(input.value).reg } else { input.reg },
        );
        reg
    }

    /// Clears the registers that the instruction fixes or destroys, and fills its fixed inputs.
    fn meet_demands(&mut self, mir: &Mir, inst: &MachineInst, operands: &[Operand]) -> Claims {
        let clobbers = mir.clobbers[inst.clobbers as usize];
        let mut claims = Claims { barred: clobbers, fixed_outputs: clobbers, ..Claims::default() };
        // The units of values that die here, that are where a fixed input wants them, and that need any register.
        let (mut dying, mut in_place, mut flexible) = (0, 0, 0);
        self.moves.list.clear();
        for operand in operands.iter() {
            let life = &self.lives[operand.value.index()];
            let present = if life.reg == Reg::NONE { 0 } else { life.units(life.reg) };
            match operand.constraint {
                Constraint::ReadFixed => {
                    claims.inputs |= life.units(operand.reg);
                    if life.reg == operand.reg {
                        in_place |= present;
                    } else {
                        // Making a constant again does not tie it to the order of the other moves.
                        let from = if life.is_constant() && self.home(operand.value) == Reg::NONE {
                            Reg::NONE
                        } else {
                            life.reg
                        };
                        self.moves.add(operand.value, operand.reg, operand.value, from);
                    }
                }
                Constraint::ReadSlot if life.is_constant() => {
                    self.lend_slot(operand.value);
                    self.moves.add(operand.value, Reg::NONE, operand.value, Reg::NONE);
                }
                Constraint::ReadSlot => {
                    self.clean(operand.value);
                    self.need_slot(operand.value);
                }
                Constraint::Read | Constraint::ReadAny => flexible |= present,
                Constraint::WriteFixed => claims.fixed_outputs |= life.units(operand.reg),
                Constraint::WriteFixedEarly => {
                    claims.fixed_outputs |= life.units(operand.reg);
                    claims.barred |= life.units(operand.reg);
                }
                _ => {}
            }
            if operand.is_input() && self.dies(operand) {
                dying |= present;
            }
        }
        let is_call = inst.traits.has(Traits::CALL);
        let overwritten = claims.inputs & !in_place;
        let sources = self.moves.sources(&self.lives);
        let barred = claims.inputs | claims.fixed_outputs | sources;
        self.uncache((overwritten | claims.barred) & !sources);
        if inst.traits.has(Traits::RETURNS) {
            dying = Units::MAX;
        }
        for reg in Reg::each(self.registers.firsts & self.registers.occupied) {
            let value = self.registers.holders[reg.index()];
            let life = self.life(value);
            let (units, preserved) = (life.units(reg), self.classes[life.class].preserved);
            let destroyed = overwritten | claims.fixed_outputs | if is_call { !preserved } else { 0 };
            let must_move = units & flexible != 0 && units & (overwritten | claims.barred) != 0;
            if units & dying == 0 && units & destroyed != 0 {
                self.shelter(value, barred | destroyed, is_call);
            } else if must_move {
                self.shelter(value, barred, false);
            } else if units & overwritten != 0 || units & dying & !flexible != 0 {
                self.release(value);
            }
        }
        if !self.moves.list.is_empty() {
            self.uncache(overwritten);
            self.run_moves(self.registers.occupied | self.registers.cached | claims.inputs);
        }
        self.allocation.written |= clobbers;
        Claims { edits: self.edits.len(), ..claims }
    }

    /// Moves `value` to a register outside `barred` if that is worth it, or else spills it.
    #[inline]
    fn shelter(&mut self, value: Value, mut barred: Units, crosses_call: bool) {
        let (life, home) = (*self.life(value), self.home(value));
        if crosses_call && (home == Reg::NONE || life.units(home) & (barred | self.registers.occupied) != 0) {
            // Another register is only borrowed if that costs no saving and takes no one's home.
            let ends_soon = life.end < 2 * self.walk.block_end && self.is_dirty(life.reg);
            let promised = self.plan.busy[self.position as usize + 1];
            barred |= if ends_soon || home != Reg::NONE && self.is_dirty(life.reg) {
                promised | !self.allocation.written
            } else {
                Units::MAX
            };
        }
        match self.refuge(value, barred) {
            Reg::NONE => self.spill(value),
            refuge => self.bring(value, refuge),
        }
    }

    /// Applies what the instruction destroys, and defines its outputs in fixed places.
    fn finish_demands(&mut self, inst: &MachineInst, operands: &[Operand], claims: &mut Claims) {
        let is_call = inst.traits.has(Traits::CALL);
        self.uncache(if is_call { Units::MAX } else { claims.fixed_outputs });
        // Placing the other inputs may have put values back in harm's way.
        let suspects =
            if self.edits.len() == claims.edits { 0 } else { self.registers.occupied & !claims.outputs };
        for reg in Reg::each(self.registers.firsts & suspects) {
            let value = self.registers.holders[reg.index()];
            let life = self.life(value);
            let destroyed =
                claims.fixed_outputs | if is_call { !self.classes[life.class].preserved } else { 0 };
            if life.units(reg) & destroyed != 0 {
                self.spill(value);
            }
        }
        if is_call {
            claims.inputs = Units::MAX;
        }
        if is_call && inst.traits.has(Traits::SIDE_EXIT) {
            self.walk.side_exit = self.snapshot();
        }
        for operand in operands {
            match operand.constraint {
                Constraint::WriteFixed | Constraint::WriteFixedEarly => {
                    // A parameter that arrives in a callee-saved register has not changed it.
                    let written = self.allocation.written;
                    self.define(operand.value, operand.reg, claims);
                    if self.position == 0 {
                        self.allocation.written = written;
                    }
                }
                Constraint::WriteSlot => self.need_slot(operand.value),
                _ => {}
            }
        }
    }

    /// Takes outputs out of fixed registers that may not be allocated.
    fn settle_outputs(&mut self, inst: &MachineInst, operands: &[Operand]) {
        let leaves_with_outputs = inst.traits.has(Traits::SIDE_EXIT) && !inst.traits.has(Traits::CALL);
        if leaves_with_outputs {
            self.walk.side_exit = self.snapshot();
        }
        self.position += 1;
        for operand in operands.iter().filter(|operand| !operand.is_input()) {
            let life = self.life_mut(operand.value);
            life.flags |= LifeFlags::DEFINED_AT_EXIT.when(leaves_with_outputs);
            let (reg, class) = (life.reg, life.class);
            if reg != Reg::NONE && self.classes[class].members & reg.unit() == 0 {
                self.shelter(operand.value, 0, false);
            }
        }
    }
}
