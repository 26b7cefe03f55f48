//! Operations with two results: arithmetic with overflow, double-width products, and the dispatch of the rest.

use super::{Repr, Rewriter};
use crate::ir::{Inst, IntCond, Math, Op, Type, Value};

/// The widest integer whose double-width product still has a type.
const MAX_FACTOR_BITS: u32 = Type::MAX_BITS / 128 * 64;

pub fn has_two_results(inst: &Inst) -> bool {
    match inst.op {
        Op::SAddOverflow
        | Op::UAddOverflow
        | Op::SSubOverflow
        | Op::USubOverflow
        | Op::SMulOverflow
        | Op::UMulOverflow
        | Op::SMulWide
        | Op::UMulWide
        | Op::CmpXchg => true,
        Op::Math => matches!(inst.math(), Math::Frexp | Math::Modf | Math::SinCos),
        _ => false,
    }
}

impl Rewriter<'_> {
    pub(super) fn two_results(&mut self, inst: Inst) -> (Value, Value) {
        let [a, b, c] = inst.inputs();
        match inst.op {
            Op::CmpXchg => self.compare_exchange(inst, b, c),
            Op::Math => {
                self.math_with_two_results(inst.math(), self.item(inst.span(), 0), self.member(inst.ty, 1).0)
            }
            Op::SMulWide | Op::UMulWide => self.multiply_wide(a, b, inst.op == Op::SMulWide),
            op => self.overflowing(op, a, b),
        }
    }

    /// Schedules the scalar `op` with an `Extra`, if the target has it.
    fn try_with_extra(&mut self, op: Op, a: Value, b: Value, extra: Type) -> Option<(Value, Value)> {
        let ty = self.ty(a);
        (ty.is_int() && self.has(op, ty)).then(|| {
            let first = self.push_with_extras(Inst::binary(op, ty, a, b), &[extra]);
            (first, Value(first.0 + 1))
        })
    }

    /// The wrapped result of one of the overflow operations, and whether it overflowed.
    pub(super) fn overflowing(&mut self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let ty = self.ty(a);
        let (plain, signed) = match op {
            Op::SAddOverflow | Op::UAddOverflow => (Op::Add, op == Op::SAddOverflow),
            Op::SSubOverflow | Op::USubOverflow => (Op::Sub, op == Op::SSubOverflow),
            _ => (Op::Mul, op == Op::SMulOverflow),
        };
        if self.is_zero(b) || plain != Op::Sub && self.is_zero(a) {
            return (self.binary(plain, a, b), self.zero(Type::I1.with_lanes(ty.lanes())));
        }
        if let Some(results) = self.try_with_extra(op, a, b, Type::I1) {
            return results;
        }
        let exact_bits = if plain == Op::Mul { 2 * ty.bits() } else { ty.bits() + 1 };
        let is_short = ty.bits() < 32 || plain == Op::Mul;
        if ty.is_int() && is_short && exact_bits <= self.word.bits() {
            let wide = if exact_bits <= 32 { Type::I32 } else { self.word };
            let (a, b) = (self.resize(wide, a, signed), self.resize(wide, b, signed));
            let exact = self.binary(plain, a, b);
            let fitted = self.extend_in_place(exact, ty.bits(), signed);
            return (self.cast(Op::Trunc, ty, exact), self.icmp(IntCond::Ne, fitted, exact));
        }
        if plain == Op::Mul {
            let (low, high) = self.multiply_wide(a, b, signed);
            let expected = if signed { self.sign_of(low) } else { self.zero(ty) };
            return (low, self.icmp(IntCond::Ne, high, expected));
        }
        let result = self.binary(plain, a, b);
        let overflows = match op {
            Op::UAddOverflow => self.icmp(IntCond::Ult, result, a),
            Op::USubOverflow => self.icmp(IntCond::Ult, a, b),
            _ => {
                // The sign changed, although `b` pulled away from zero.
                let changed = self.binary(Op::Xor, result, a);
                let pulled = self.binary(Op::Xor, if plain == Op::Add { result } else { a }, b);
                let both = self.binary(Op::And, changed, pulled);
                self.icmp_with(IntCond::Slt, both, 0)
            }
        };
        (result, overflows)
    }

    /// The low and high half of a product.
    pub(super) fn multiply_wide(&mut self, a: Value, b: Value, signed: bool) -> (Value, Value) {
        let ty = self.ty(a);
        let op = if signed { Op::SMulWide } else { Op::UMulWide };
        let fits_low_half =
            ty.is_int() && !signed && self.unsigned_bits(a) + self.unsigned_bits(b) <= ty.bits();
        if fits_low_half || self.is_zero(a) || self.is_zero(b) {
            return (self.binary(Op::Mul, a, b), self.zero(ty));
        }
        if let Some(results) = self.try_with_extra(op, a, b, ty) {
            return results;
        }
        if ty.bits() > MAX_FACTOR_BITS {
            let failed = self.refuse(Inst::binary(op, ty, a, b));
            return (failed, failed);
        }
        if signed && (ty == self.word || matches!(self.repr(ty), Repr::Limbs(_))) {
            // Read as unsigned, a negative factor adds the other one to the high half.
            let (low, mut high) = self.multiply_wide(a, b, false);
            for (factor, other) in [(a, b), (b, a)] {
                let sign = self.sign_of(factor);
                let excess = self.binary(Op::And, sign, other);
                high = self.binary(Op::Sub, high, excess);
            }
            return (low, high);
        }
        if ty == self.word {
            return self.multiply_by_halves(a, b);
        }
        let wide = Type::int(2 * ty.bits()).with_lanes(ty.lanes());
        let (a, b) = (self.resize(wide, a, signed), self.resize(wide, b, signed));
        let product = self.binary(Op::Mul, a, b);
        let high = self.with_constant(Op::LShr, product, ty.bits());
        (self.cast(Op::Trunc, ty, product), self.cast(Op::Trunc, ty, high))
    }

    /// The unsigned double-width product of two words, from the four products of their halves.
    fn multiply_by_halves(&mut self, a: Value, b: Value) -> (Value, Value) {
        let half = self.word.bits() / 2;
        let halves = |this: &mut Self, value| {
            (this.extend_in_place(value, half, false), this.with_constant(Op::LShr, value, half))
        };
        let multiply_add = |this: &mut Self, x, y, addend| {
            let product = this.binary(Op::Mul, x, y);
            this.binary(Op::Add, product, addend)
        };
        let ((a_low, a_high), (b_low, b_high)) = (halves(self, a), halves(self, b));
        let lowest = self.binary(Op::Mul, a_low, b_low);
        let carry = self.with_constant(Op::LShr, lowest, half);
        let first = multiply_add(self, a_high, b_low, carry);
        let (first_low, first_high) = halves(self, first);
        let second = multiply_add(self, a_low, b_high, first_low);
        let second_high = self.with_constant(Op::LShr, second, half);
        let high = multiply_add(self, a_high, b_high, first_high);
        (self.binary(Op::Mul, a, b), self.binary(Op::Add, high, second_high))
    }
}
