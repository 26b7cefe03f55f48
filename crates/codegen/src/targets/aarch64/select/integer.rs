//! Integer arithmetic, and the shifts and extensions that fold into its last operand.

use super::super::inst::{Cond, Extend, Instruction, Shift, Word, register_bits};
use super::super::opcodes::Opcode;
use super::super::{AArch64, immediates};
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Traits, read, write};

/// How far an extended operand may be shifted.
const MAX_EXTENDED_SHIFT: u32 = 4;

/// The last operand of an addition, subtraction or comparison, and its bits in the word.
#[derive(Clone, Copy)]
pub enum Term {
    Immediate(u32),
    /// The immediate of the opposite operation.
    Negated(u32),
    Shifted(Value, u32),
    Extended(Value, u32),
}

/// One operation's opcodes, in the order of the kinds of `Term`.
pub struct Forms([Opcode; 4]);

const ADD: Forms = Forms([Opcode::AddImm, Opcode::SubImm, Opcode::Add, Opcode::AddExt]);
const SUB: Forms = Forms([Opcode::SubImm, Opcode::AddImm, Opcode::Sub, Opcode::SubExt]);
const ADDS: Forms = Forms([Opcode::AddsImm, Opcode::SubsImm, Opcode::Adds, Opcode::AddsExt]);
const SUBS: Forms = Forms([Opcode::SubsImm, Opcode::AddsImm, Opcode::Subs, Opcode::SubsExt]);
pub const CMP: Forms = Forms([Opcode::CmpImm, Opcode::CmnImm, Opcode::Cmp, Opcode::CmpExt]);

impl Term {
    #[inline]
    pub fn constant(constant: i64) -> Option<Self> {
        let bits = immediates::arithmetic(constant.unsigned_abs())?;
        Some(if constant < 0 { Self::Negated(bits) } else { Self::Immediate(bits) })
    }

    /// The instruction, and the register that it reads for this term.
    #[inline]
    pub fn word(self, Forms(forms): &Forms, ty: Type) -> (Word, Option<Value>) {
        let (opcode, bits, value) = match self {
            Self::Immediate(bits) => (forms[0], bits, None),
            Self::Negated(bits) => (forms[1], bits, None),
            Self::Shifted(value, bits) => (forms[2], bits, Some(value)),
            Self::Extended(value, bits) => (forms[3], bits, Some(value)),
        };
        (opcode.sized(ty).with(bits), value)
    }

    #[inline]
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Shifted(_, 0))
    }
}

impl Select<'_, AArch64> {
    /// The constant count of a shift, if it is in range.
    #[inline]
    pub(super) fn shift_count(&self, shift: &Inst) -> Option<u32> {
        self.function.unsigned(shift.rhs()).filter(|&count| count < shift.ty.bits().into()).map(|n| n as u32)
    }

    /// `value` as a shifted register, if it is a shift that nothing else needs.
    #[inline]
    pub(super) fn folded_shift(&self, value: Value) -> Option<(Value, Shift, u32)> {
        let inst = &self.function[value];
        let shift = match inst.op {
            Op::Shl => Shift::Lsl,
            Op::LShr if self.is_zero_extended(inst.lhs()) => Shift::Lsr,
            Op::AShr if self.is_sign_extended(inst.lhs()) => Shift::Asr,
            _ => return None,
        };
        Some((inst.input(), shift, self.shift_count(inst).filter(|_| inst.uses == 1 && self.is_here(inst))?))
    }

    /// `value` as an extended register, if it is an extension that would take an instruction.
    #[inline]
    pub(super) fn folded_extension(&self, value: Value) -> Option<(Value, Type, bool)> {
        let inst = &self.function[value];
        let from = match inst.op {
            Op::ZExt if !self.is_widened_already(inst) => self.ty(inst.input()),
            Op::SExt if self.sole(inst.input(), Op::Load).is_none() => self.ty(inst.input()),
            Op::And => match self.function.unsigned(inst.rhs())? {
                0xff => Type::I8,
                0xffff => Type::I16,
                0xffff_ffff => Type::I32,
                _ => return None,
            },
            _ => return None,
        };
        // `and` of a shift is one instruction as it is.
        let is_field = inst.op == Op::And && self.sole(inst.lhs(), Op::LShr).is_some();
        let folds = from != Type::I1 && !is_field && self.pays_to_absorb(value, inst);
        folds.then_some((inst.input(), from, inst.op == Op::SExt))
    }

    /// `value << shift`, as the last operand.
    #[inline]
    fn scaled_term(&self, value: Value, shift: u32) -> Term {
        match self.folded_extension(value).filter(|_| shift <= MAX_EXTENDED_SHIFT) {
            Some((source, from, signed)) => Term::Extended(source, Extend::from(from, signed).bits(shift)),
            None => Term::Shifted(value, Shift::Lsl.bits(shift)),
        }
    }

    #[inline]
    pub(super) fn term(&self, value: Value) -> Term {
        if let Some(constant) = self.function.signed(value) {
            return Term::constant(constant).unwrap_or(Term::Shifted(value, 0));
        }
        match self.folded_shift(value) {
            Some((source, Shift::Lsl, count)) => self.scaled_term(source, count),
            Some((source, shift, count)) => Term::Shifted(source, shift.bits(count)),
            None => self.scaled_term(value, 0),
        }
    }

    #[inline]
    fn arithmetic(&mut self, value: Value, ty: Type, forms: &Forms, a: Value, b: Term) {
        match b.word(forms, ty) {
            (word, None) => self.compute(value, word, [a]),
            (word, Some(b)) => self.compute(value, word, [a, b]),
        }
    }

    pub(super) fn add_constant(&mut self, value: Value, ty: Type, mut a: Value, mut constant: i64) {
        if let Some(slot) = self.matching(a, Op::Slot)
            && let Ok(offset) = i32::try_from((slot.bits() as i64).wrapping_add(constant))
        {
            let address = self.slot_address(slot.slot(), offset);
            return self.rename(value, address);
        }
        let high = constant - constant % 4096;
        if let Some(term) = Term::constant(high).filter(|_| high != 0 && high != constant) {
            let partial = self.temporary(ty);
            self.arithmetic(partial, ty, &ADD, a, term);
            (a, constant) = (partial, constant - high);
        }
        let term =
            Term::constant(constant).unwrap_or_else(|| Term::Shifted(self.constant(ty, constant as u64), 0));
        self.arithmetic(value, ty, &ADD, a, term);
    }

    pub(super) fn add_or_subtract(&mut self, value: Value, inst: &Inst) {
        let (ty, adds) = (inst.ty, inst.op == Op::Add);
        let (a, b) = if adds { self.constant_second(inst.lhs(), inst.rhs()) } else { inst.pair() };
        if let Some(constant) = self.function.signed(b) {
            return self.add_constant(value, ty, a, if adds { constant } else { constant.wrapping_neg() });
        }
        if !adds && self.is_zero(a) {
            let (source, bits) =
                self.folded_shift(b).map_or((b, 0), |(source, shift, n)| (source, shift.bits(n)));
            return self.compute(value, Opcode::Neg.sized(ty).with(bits), [source]);
        }
        if !self.optimizes() {
            return self.compute(value, if adds { Opcode::Add } else { Opcode::Sub }.sized(ty), [a, b]);
        }
        if self.accumulate(value, a, b, adds) || (adds && self.accumulate(value, b, a, true)) {
            return;
        }
        match self.term(b) {
            term if term.is_plain() && adds && !self.term(a).is_plain() => {
                self.arithmetic(value, ty, &ADD, b, self.term(a));
            }
            term => self.arithmetic(value, ty, if adds { &ADD } else { &SUB }, a, term),
        }
    }

    /// Adds or subtracts `b` in the same instruction that makes it, if it is a product or a condition.
    #[inline]
    fn accumulate(&mut self, value: Value, a: Value, b: Value, adds: bool) -> bool {
        if let Some(product) = self.sole(b, Op::Mul).filter(|product| self.target.accumulates(product.ty)) {
            let (opcode, [x, y]) = match (self.long_factors(&product), adds) {
                (Some((true, factors)), true) => (Opcode::Smaddl, factors),
                (Some((true, factors)), false) => (Opcode::Smsubl, factors),
                (Some((false, factors)), true) => (Opcode::Umaddl, factors),
                (Some((false, factors)), false) => (Opcode::Umsubl, factors),
                (None, true) => (Opcode::Madd, [product.lhs(), product.rhs()]),
                (None, false) => (Opcode::Msub, [product.lhs(), product.rhs()]),
            };
            self.compute(value, opcode.sized(product.ty), [x, y, a]);
            return true;
        }
        let Some(bit) =
            self.sole(b, Op::ZExt).filter(|bit| adds && self.sole(bit.input(), Op::ICmp).is_some())
        else {
            return false;
        };
        let increment = Opcode::Csinc.sized(bit.ty).when(self.test(bit.input()).inverse());
        self.push_with(Instruction::Plain(increment), Traits::READS_FLAGS, &[write(value), read(a), read(a)]);
        true
    }

    pub(super) fn index(&mut self, value: Value, inst: &Inst) {
        let sum = if inst.displacement() == 0 { value } else { self.temporary(inst.ty) };
        if inst.scale() != 0
            || self.sole(inst.index(), Op::Mul).is_none()
            || !self.accumulate(sum, inst.base(), inst.index(), true)
        {
            let (index, scale) = (inst.index(), inst.scale());
            let term = if scale == 0 { self.term(index) } else { self.scaled_term(index, scale.into()) };
            self.arithmetic(sum, inst.ty, &ADD, inst.base(), term);
        }
        if sum != value {
            self.add_constant(value, inst.ty, sum, inst.displacement().into());
        }
    }

    /// The factors of a 64-bit product that both have 32 bits, and whether they are signed.
    fn long_factors(&self, product: &Inst) -> Option<(bool, [Value; 2])> {
        let (a, b) = self.constant_second(product.lhs(), product.rhs());
        let (a, _, signed) =
            self.folded_extension(a).filter(|a| a.1 == Type::I32 && product.ty == Type::I64)?;
        let b = match self.function.signed(b) {
            Some(constant) if signed => i32::try_from(constant).ok().map(|_| b),
            Some(constant) => u32::try_from(constant).ok().map(|_| b),
            None => self.folded_extension(b).filter(|b| (b.1, b.2) == (Type::I32, signed)).map(|b| b.0),
        };
        Some((signed, [a, b?]))
    }

    pub(super) fn multiply(&mut self, value: Value, inst: &Inst) {
        let (ty, (a, b)) = (inst.ty, self.constant_second(inst.lhs(), inst.rhs()));
        match (self.function.unsigned(b), self.long_factors(inst)) {
            (_, Some((signed, factors))) => {
                self.compute(value, if signed { Opcode::Smull } else { Opcode::Umull }, factors);
            }
            (Some(factor), _) if factor.is_power_of_two() => self.shift_left(value, ty, a, factor.ilog2()),
            (Some(factor), _) if factor > 0 && (factor - 1).is_power_of_two() => {
                let add_shifted = Opcode::Add.sized(ty).with(Shift::Lsl.bits((factor - 1).ilog2()));
                self.compute(value, add_shifted, [a, a]);
            }
            _ => self.compute(value, Opcode::Mul.sized(ty), [a, b]),
        }
    }

    pub(super) fn divide(&mut self, value: Value, inst: &Inst) {
        let (ty, a, b) = (inst.ty, inst.lhs(), inst.rhs());
        let word = if matches!(inst.op, Op::SDiv | Op::SRem) { Opcode::Sdiv } else { Opcode::Udiv }.sized(ty);
        if matches!(inst.op, Op::SDiv | Op::UDiv) {
            return self.compute(value, word, [a, b]);
        }
        let quotient = self.computed(ty, word, [a, b]);
        if self.target.accumulates(ty) {
            return self.compute(value, Opcode::Msub.sized(ty), [quotient, b, a]);
        }
        let product = self.computed(ty, Opcode::Mul.sized(ty), [quotient, b]);
        self.compute(value, Opcode::Sub.sized(ty), [a, product]);
    }

    pub(super) fn multiply_wide(&mut self, value: Value, inst: &Inst) {
        let (signed, factors) = (inst.op == Op::SMulWide, [inst.lhs(), inst.rhs()]);
        if let Some(high) = self.used_extra(value, 1) {
            if inst.ty == Type::I64 {
                self.compute(high, if signed { Opcode::Smulh } else { Opcode::Umulh }, factors);
            } else {
                let product =
                    self.computed(Type::I64, if signed { Opcode::Smull } else { Opcode::Umull }, factors);
                self.compute(high, Opcode::LsrImm.extracting(Type::I64, 32, 32), [product]);
            }
        }
        if self.is_used(value) {
            self.compute(value, Opcode::Mul.sized(inst.ty), factors);
        }
    }

    /// It leaves the flags for a branch or select just after it.
    pub(super) fn overflowing(&mut self, value: Value, inst: &Inst) {
        let forms = if matches!(inst.op, Op::SAddOverflow | Op::UAddOverflow) { &ADDS } else { &SUBS };
        self.arithmetic(value, inst.ty, forms, inst.lhs(), self.term(inst.rhs()));
        if let (Some(overflowed), Some(cond)) = (self.used_extra(value, 1), Cond::of_overflow(inst.op)) {
            self.set_if(overflowed, cond);
        }
    }

    pub(super) fn add_pairs(&mut self, value: Value, inst: &Inst) {
        let [x_low, x_high, y_low, y_high] = self.listed(inst);
        let (forms, with_carry) =
            if inst.op == Op::AddPair { (&ADDS, Opcode::Adc) } else { (&SUBS, Opcode::Sbc) };
        self.arithmetic(value, Type::I64, forms, x_low, self.term(y_low));
        if let Some(high) = self.used_extra(value, 1) {
            let operands = [write(high), read(x_high), read(y_high)];
            self.op_with_zeros(with_carry.x(), Traits::READS_FLAGS, &operands);
        }
    }

    pub(super) fn shift_left(&mut self, value: Value, ty: Type, source: Value, count: u32) {
        self.compute(value, Opcode::LslImm.inserting(ty, count, register_bits(ty) - count), [source]);
    }
}
