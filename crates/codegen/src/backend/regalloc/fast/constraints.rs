//! Instructions with fixed registers, clobbers, narrow classes or several outputs.

use super::Sweep;
use crate::machine::Constraint::*;
use crate::machine::{Class, MachineInst, Operand, Reg, Traits, Units, ValueFlags};

impl<const ALIASED: bool> Sweep<'_, ALIASED> {
    #[inline(never)]
    pub(super) fn assign_constrained(&mut self, inst: &MachineInst, operands: &mut [Operand]) {
        let clobbers = self.mir.clobbers[inst.clobbers as usize];
        let (mut fixed_inputs, mut outputs, mut constraints) = (0, 0, 0);
        for operand in operands.iter() {
            constraints |= operand.constraint.bit();
            match operand.constraint {
                ReadFixed => fixed_inputs |= self.units(operand.value, operand.reg),
                WriteFixed | WriteFixedEarly => {
                    let units = self.units(operand.value, operand.reg);
                    outputs |= units;
                    if self.location(operand.value) != operand.reg {
                        self.evict(units);
                    }
                }
                _ => {}
            }
        }
        let is_plain = constraints & !(ReadFixed.bit() | WriteFixed.bit()) == 0;
        if !is_plain {
            self.choose_outputs(operands, clobbers, fixed_inputs, &mut outputs);
        }
        if outputs != 0 {
            self.release_outputs(operands);
        }
        // A parameter that arrives in a callee-saved register has not changed it.
        self.allocation.written |= clobbers | if self.position == 0 { 0 } else { outputs };
        self.evict(if inst.traits.has(Traits::CALL) { Units::MAX } else { clobbers });

        for input in operands.iter().filter(|operand| operand.constraint == ReadFixed) {
            if self.location(input.value) != input.reg {
                self.evict(self.units(input.value, input.reg));
                self.bring(input);
            }
        }
        if !is_plain {
            self.place_flexible_inputs(operands, clobbers, fixed_inputs);
        }
        while let Some((value, reg)) = self.fast.copies.pop() {
            self.copy_to(value, reg);
        }
    }

    /// The class that the operand itself asks for.
    fn narrow_class(&self, operand: &Operand) -> Class {
        if operand.is_narrow() { Class(operand.detail) } else { self.values[operand.value.index()].class }
    }

    /// The register that the operand's value is in, if that is allowed; or else one that is not `claimed` either.
    fn choose(&mut self, operand: &Operand, narrow: Class, barred: Units, claimed: Units) -> Reg {
        let (info, reg) = (self.values[operand.value.index()], self.location(operand.value));
        let class = &self.classes[narrow];
        if reg != Reg::NONE && class.reserve & class.avoiding(barred) & reg.unit() != 0 {
            return reg;
        }
        self.take_within(info.class, narrow, barred | claimed)
    }

    /// Gives each output that is not fixed its register. Those in which later code expects them stay occupied.
    fn choose_outputs(&mut self, operands: &mut [Operand], clobbers: Units, fixed: Units, taken: &mut Units) {
        for index in 0..operands.len() {
            let output = operands[index];
            let (narrow, barred) = match output.constraint {
                Write | WriteNear => (self.narrow_class(&output), 0),
                WriteEarly => (self.narrow_class(&output), fixed),
                WriteTied if operands[output.detail as usize].is_narrow() => {
                    (self.narrow_class(&operands[output.detail as usize]), fixed)
                }
                WriteTied => (self.narrow_class(&output), fixed),
                WriteSlot => {
                    self.need_slot(output.value);
                    match self.location(output.value) {
                        Reg::NONE => {}
                        reg => self.evict(reg.unit()),
                    }
                    continue;
                }
                _ => continue,
            };
            operands[index].reg = self.choose(&output, narrow, barred | clobbers | *taken, 0);
            *taken |= self.units(output.value, operands[index].reg);
        }
    }

    /// Takes each output to its slot, and to the register in which later code expects it.
    #[inline(always)]
    fn release_outputs(&mut self, operands: &[Operand]) {
        for output in operands.iter().filter(|operand| !operand.is_input() && operand.reg != Reg::NONE) {
            let (info, reg) = (self.values[output.value.index()], self.location(output.value));
            if reg != Reg::NONE {
                let units = self.units(output.value, reg);
                self.occupied &= !units;
                if reg != output.reg {
                    self.allocation.written |= units;
                    self.edit(self.position + 1, output.value, reg, output.reg);
                }
            }
            if info.has_slot() {
                self.edit(self.position + 1, output.value, Reg::NONE, output.reg);
            }
        }
    }

    /// Sees that the value of `input` is in the operand's register, which is unoccupied.
    #[inline(always)]
    fn bring(&mut self, input: &Operand) {
        if self.dies(input.value) && self.class(input.value).reserve & input.reg.unit() != 0 {
            self.occupy(input.value, input.reg);
        } else {
            self.fast.copies.push((input.value, input.reg));
        }
    }

    fn place_flexible_inputs(&mut self, operands: &mut [Operand], mut barred: Units, mut claimed: Units) {
        for index in 0..operands.len() {
            let output = operands[index];
            if matches!(output.constraint, WriteTied | WriteEarly | WriteFixedEarly) {
                barred |= self.units(output.value, output.reg);
            }
            if output.constraint == WriteTied {
                operands[output.detail as usize].reg = output.reg;
                self.bring(&operands[output.detail as usize]);
            }
        }
        for input in operands.iter_mut().filter(|operand| operand.is_input() && operand.reg == Reg::NONE) {
            let (info, reg) = (self.values[input.value.index()], self.location(input.value));
            let is_constant = info.flags.has(ValueFlags::CONSTANT);
            let narrow = self.narrow_class(input);
            if input.constraint == ReadSlot {
                self.need_slot(input.value);
                if is_constant {
                    let reg = self.take_within(info.class, info.class, barred | claimed);
                    claimed |= self.units(input.value, reg);
                    self.edit(self.position, input.value, Reg::NONE, reg);
                    self.fast.copies.push((input.value, reg));
                }
            } else if input.constraint == ReadAny && reg == Reg::NONE && !is_constant {
                self.need_slot(input.value);
            } else {
                input.reg = self.choose(input, narrow, barred, claimed);
                claimed |= self.units(input.value, input.reg);
                if input.reg != reg {
                    self.bring(input);
                }
            }
        }
    }
}
