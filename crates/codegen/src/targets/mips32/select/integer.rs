//! Integer arithmetic, bit fields and extensions.

use super::super::Mips32;
use super::super::opcodes::{Opcode, extracted, inserted, shift_by};
use super::signed_half;
use crate::backend::select::{Select, run_of_ones};
use crate::ir::{Inst, Op, Type, Value};

impl Select<'_, Mips32> {
    pub(super) fn sum(&mut self, value: Value, a: Value, b: Value) {
        let (a, b) = self.constant_second(a, b);
        match self.immediate(b).and_then(signed_half) {
            Some(0) => self.rename(value, a),
            Some(low) => self.set(value, Opcode::Addiu, [a], low),
            None => self.set(value, Opcode::Addu, [a, b], 0),
        }
    }

    pub(super) fn displace(&mut self, value: Value, base: Value, by: i32) {
        let inst = self.inst(base);
        match signed_half(by) {
            _ if inst.op == Op::Slot => {
                let address = self.slot_address(inst.slot(), by.wrapping_add(inst.bits() as i32));
                self.rename(value, address);
            }
            Some(0) => self.rename(value, base),
            Some(low) => self.set(value, Opcode::Addiu, [base], low),
            None => {
                let constant = self.constant(Type::I32, by as u64);
                self.set(value, Opcode::Addu, [base, constant], 0);
            }
        }
    }

    pub(super) fn subtract(&mut self, value: Value, inst: &Inst) {
        match self.immediate(inst.rhs()).and_then(|constant| signed_half(constant.wrapping_neg())) {
            Some(low) => self.set(value, Opcode::Addiu, [inst.lhs()], low),
            None => self.set(value, Opcode::Subu, [inst.lhs(), inst.rhs()], 0),
        }
    }

    pub(super) fn multiply(&mut self, value: Value, inst: &Inst) {
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        let factor = self.immediate(b).unwrap_or(0) as u32;
        let (combine, power) = match factor {
            0 => return self.set(value, Opcode::Mul, [a, b], 0),
            _ if factor.is_power_of_two() => {
                return self.set(value, Opcode::Sll, [a], shift_by(factor.ilog2()));
            }
            _ if (factor - 1).is_power_of_two() => (Opcode::Addu, factor - 1),
            _ if factor.wrapping_add(1).is_power_of_two() => (Opcode::Subu, factor + 1),
            _ => return self.set(value, Opcode::Mul, [a, b], 0),
        };
        let shifted = self.make(Opcode::Sll, [a], shift_by(power.ilog2()));
        self.set(value, combine, [shifted, a], 0);
    }

    pub(super) fn multiply_wide(&mut self, value: Value, inst: &Inst) {
        self.perform(
            if inst.op == Op::SMulWide { Opcode::Mult } else { Opcode::Multu },
            [inst.lhs(), inst.rhs()],
        );
        if self.is_used(value) {
            self.set(value, Opcode::Mflo, [], 0);
        }
        if let Some(high) = self.used_extra(value, 1) {
            self.set(high, Opcode::Mfhi, [], 0);
        }
    }

    pub(super) fn divide(&mut self, value: Value, inst: &Inst) {
        let (opcode, result, partner) = match inst.op {
            Op::SDiv => (Opcode::Div, Opcode::Mflo, Op::SRem),
            Op::SRem => (Opcode::Div, Opcode::Mfhi, Op::SDiv),
            Op::UDiv => (Opcode::Divu, Opcode::Mflo, Op::URem),
            _ => (Opcode::Divu, Opcode::Mfhi, Op::UDiv),
        };
        let is_partner = |other: &Inst| other.op == partner && other.pair() == inst.pair();
        let previous = self.earlier().next();
        if let Some(previous) = previous.filter(|&previous| is_partner(&self.function[previous])) {
            self.require(previous);
        } else {
            self.perform(opcode, [inst.lhs(), inst.rhs()]);
            // The hardware ignores a zero divisor, but programs for this system expect the signal.
            if self.immediate(inst.rhs()).is_none_or(|divisor| divisor == 0) {
                self.perform(Opcode::TrapZero, [inst.rhs()]);
            }
        }
        self.set(value, result, [], 0);
    }

    pub(super) fn pair_arithmetic(&mut self, value: Value, inst: &Inst) {
        let [a_low, a_high, b_low, b_high] = std::array::from_fn(|index| self.function.list(inst)[index]);
        let adds = inst.op == Op::AddPair;
        let word = |a, b| Inst::binary(if adds { Op::Add } else { Op::Sub }, Type::I32, a, b);
        if adds || self.is_used(value) {
            self.define(value, word(a_low, b_low));
        }
        if let Some(high) = self.used_extra(value, 1) {
            let (first, _) = self.constant_second(a_low, b_low);
            let carry = self.make(Opcode::Sltu, if adds { [value, first] } else { [a_low, b_low] }, 0);
            let partial = if self.is_zero(b_high) { a_high } else { self.build(word(a_high, b_high)) };
            self.define(high, word(partial, carry));
        }
    }

    pub(super) fn bitwise(&mut self, value: Value, inst: &Inst) {
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        let (by_register, by_constant) = match inst.op {
            Op::And => (Opcode::And, Opcode::Andi),
            Op::Or => (Opcode::Or, Opcode::Ori),
            _ => (Opcode::Xor, Opcode::Xori),
        };
        let Some(constant) = self.function.unsigned(b).map(|bits| bits as u32) else {
            return self.set(value, by_register, [a, b], 0);
        };
        match (inst.op, u16::try_from(constant)) {
            (Op::And, _) if self.mask_field(value, a, constant) => {}
            (_, Ok(low)) => self.set(value, by_constant, [a], low),
            (Op::Xor, _) if constant == u32::MAX => match self.sole(a, Op::Or) {
                Some(or) if self.immediate(or.rhs()).is_none() => {
                    self.set(value, Opcode::Nor, [or.lhs(), or.rhs()], 0)
                }
                _ => self.set(value, Opcode::Nor, [a], 0),
            },
            _ => self.set(value, by_register, [a, b], 0),
        }
    }

    /// Selects `source & mask` as a bit-field instruction, if one does better than `and`.
    fn mask_field(&mut self, value: Value, source: Value, mask: u32) -> bool {
        let is_short = mask <= u16::MAX.into();
        if let Some((0, size)) = run_of_ones(mask) {
            // A truncation keeps the bits that the mask wants.
            let wide = self.matching(source, Op::Trunc).map_or(source, |trunc| trunc.input());
            let shift = self.sole(wide, Op::LShr).or_else(|| self.sole(wide, Op::AShr));
            let field = shift.and_then(|shift| Some((shift, self.function.unsigned(shift.rhs())?)));
            match field.filter(|(shift, position)| position + u64::from(size) <= shift.ty.bits().into()) {
                Some((shift, position)) => {
                    self.set(value, Opcode::Ext, [shift.lhs()], extracted(position as u32, size))
                }
                None if is_short => return false,
                None => self.set(value, Opcode::Ext, [source], extracted(0, size)),
            }
            return true;
        }
        // Clearing in place needs a copy of a value that lives on, while a loop can keep the mask.
        match run_of_ones(!mask) {
            Some((position, size))
                if !is_short && (self.function[source].uses == 1 || !self.is_in_loop()) =>
            {
                self.update(value, source, Opcode::Ins, [], inserted(position, size));
                true
            }
            _ => false,
        }
    }

    pub(super) fn shift(&mut self, value: Value, inst: &Inst) {
        let (by_register, by_constant) = match inst.op {
            Op::Shl => (Opcode::Sllv, Opcode::Sll),
            Op::LShr => (Opcode::Srlv, Opcode::Srl),
            _ => (Opcode::Srav, Opcode::Sra),
        };
        let (bits, count) = (inst.ty.bits(), self.function.unsigned(inst.rhs()).map(|count| count as u32));
        match (inst.op, count) {
            (Op::LShr, Some(count)) if bits < 32 && count < bits => {
                return self.set(value, Opcode::Ext, [inst.lhs()], extracted(count, bits - count));
            }
            (Op::AShr, Some(count @ (16 | 24))) if bits == 32 => {
                if let Some(left) = self.matching(inst.lhs(), Op::Shl)
                    && self.function.unsigned(left.rhs()) == Some(count.into())
                {
                    let extend = if count == 16 { Opcode::Seh } else { Opcode::Seb };
                    return self.set(value, extend, [left.lhs()], 0);
                }
            }
            _ => {}
        }
        let source =
            if inst.op == Op::Shl { inst.lhs() } else { self.extended(inst.lhs(), inst.op == Op::AShr) };
        match count {
            Some(count) => self.set(value, by_constant, [source], shift_by(count)),
            None => self.set(value, by_register, [source, self.shift_count(inst.rhs())], 0),
        }
    }

    /// A value with the low five bits of `count`, which are all that a shift reads.
    fn shift_count(&self, count: Value) -> Value {
        let inst = &self.function[count];
        if self.keeps_low_bits(inst, 31) && inst.uses == 1 { inst.input() } else { count }
    }

    pub(super) fn rotate(&mut self, value: Value, inst: &Inst) {
        let leftwards = inst.op == Op::Fshl;
        if let Some(count) = self.immediate(inst.count()) {
            let count = if leftwards { count.wrapping_neg() } else { count };
            return self.set(value, Opcode::Rotr, [inst.high()], shift_by(count as u32));
        }
        let mut count = self.shift_count(inst.count());
        if leftwards {
            let zero = self.zero();
            count = self.make(Opcode::Subu, [zero, count], 0);
        }
        self.set(value, Opcode::Rotrv, [inst.high(), count], 0);
    }

    pub(super) fn swap_bytes(&mut self, value: Value, inst: &Inst) {
        if inst.ty == Type::I16 {
            return self.set(value, Opcode::Wsbh, [inst.input()], 0);
        }
        let halves = self.make(Opcode::Wsbh, [inst.input()], 0);
        self.set(value, Opcode::Rotr, [halves], shift_by(16));
    }

    pub(super) fn zero_extend(&mut self, value: Value, source: Value) {
        let (inst, mask) = (self.inst(source), self.ty(source).mask() as u32);
        // An `ext` does a narrow shift by a constant.
        let is_field = inst.op == Op::LShr
            && self.function.unsigned(inst.rhs()).is_some_and(|n| n < inst.ty.bits().into());
        if is_field || self.is_zero_extended(source) {
            self.rename(value, source);
        } else if !self.mask_field(value, source, mask) {
            self.set(value, Opcode::Andi, [source], mask as u16);
        }
    }

    pub(super) fn sign_extend(&mut self, value: Value, source: Value) {
        let (load, extend) = match self.ty(source) {
            Type::I1 => {
                let zero = self.zero();
                return self.set(value, Opcode::Subu, [zero, source], 0);
            }
            Type::I8 => (Opcode::Lb, Opcode::Seb),
            _ => (Opcode::Lh, Opcode::Seh),
        };
        if self.is_sign_extended(source) {
            self.rename(value, source);
        } else if let Some(inst) = self.foldable_load(source) {
            self.load_with(value, load, inst.address());
        } else {
            self.set(value, extend, [source], 0);
        }
    }
}
