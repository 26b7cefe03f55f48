//! Conversions of scalar floats, among themselves and to and from integers of any width.

use super::float::Format;
use super::runtime::conversion_helper;
use super::{Repr, Rewriter};
use crate::ir::{Flags, FloatCond, Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    pub(super) fn legalize_float_resize(&mut self, inst: Inst) -> Value {
        let (to, a) = (inst.ty, inst.input());
        let from = self.ty(a);
        if from.bits() == 16 && to != Type::F32 {
            let single = self.cast(Op::FpExt, Type::F32, a);
            self.cast(Op::FpExt, to, single)
        } else if from.bits() == 16 {
            self.extend_short_float(a)
        } else if to.bits() == 16 {
            self.truncate_to_short_float(to, a)
        } else {
            self.call_helper(conversion_helper(inst.op, to, from), to, &[a])
        }
    }

    /// Whether the target converts between a float and a signed integer, either way, without a call.
    pub(super) fn converts_signed(&mut self, to: Type, from: Type) -> bool {
        let double = self.double_word();
        match (to.is_int(), to == double || from == double) {
            (true, true) => self.converts(Op::FpToSiPair, self.word, from),
            (true, false) => self.converts(Op::FpToSi, to, from),
            (false, true) => self.converts(Op::SiToFpPair, to, self.word),
            (false, false) => self.converts(Op::SiToFp, to, from),
        }
    }

    pub(super) fn legalize_float_to_int(&mut self, inst: Inst) -> Value {
        let (to, a, signed) = (inst.ty, inst.input(), inst.op == Op::FpToSi);
        let from = self.ty(a);
        if from.bits() == 16 {
            let single = self.cast(Op::FpExt, Type::F32, a);
            return self.cast(inst.op, to, single);
        }
        // Every value of the result also fits a wider signed integer.
        let wider = match self.repr(to) {
            _ if to.bits() < 32 => Some(Type::I32),
            Repr::Widened(container) => Some(container),
            _ if !signed && to == Type::I32 && self.converts_signed(Type::I64, from) => Some(Type::I64),
            _ => None,
        };
        if let Some(wider) = wider {
            let wide = self.cast(Op::FpToSi, wider, a);
            return self.cast(Op::Trunc, to, wide);
        }
        if to.bits() > self.double_word().bits() {
            return self.decode_float(to, a);
        }
        if !self.converts_signed(to, from) {
            return self.call_helper(conversion_helper(inst.op, to, from), to, &[a]);
        }
        if signed {
            let pair =
                Inst::unary(Op::FpToSiPair, self.word, a).flags(Flags::VOLATILE.when(self.is_constrained));
            let low = self.push_with_extras(pair, &[self.word]);
            return self.double_word_result(low);
        }
        self.float_to_unsigned(to, a)
    }

    /// `FpToUi` by `FpToSi`, on scalars or vectors: the upper half of the range is moved down first.
    pub(super) fn float_to_unsigned(&mut self, to: Type, a: Value) -> Value {
        let middle = self.power_of_two(self.ty(a), to.bits() - 1, false);
        let is_upper = self.fcmp(FloatCond::Oge, a, middle);
        let in_range = if self.is_constrained {
            // The difference would be inexact in the lower half.
            let zero = self.zero(self.ty(a));
            let excess = self.select(is_upper, middle, zero);
            self.binary(Op::FSub, a, excess)
        } else {
            let lowered = self.binary(Op::FSub, a, middle);
            self.select(is_upper, lowered, a)
        };
        let (low, top) = (self.cast(Op::FpToSi, to, in_range), self.cast(Op::ZExt, to, is_upper));
        self.merge_bits(low, top, to.bits() - 1)
    }

    /// The integer part of `a`, from its fields.
    pub(super) fn decode_float(&mut self, to: Type, a: Value) -> Value {
        let format = Format::of(self.ty(a));
        let bits = self.as_int(a);
        let wide = Type::int(to.bits().max(self.ty(bits).bits()));
        let magnitude = self.magnitude_bits(bits);
        let biased = self.with_constant(Op::LShr, magnitude, format.fraction);
        let biased = self.resize(Type::I32, biased, false);
        let fraction = self.cast(Op::Trunc, Type::int(format.fraction), magnitude);
        let (fraction, one) = (self.cast(Op::ZExt, wide, fraction), self.constant(wide, 1));
        let significand = self.merge_bits(fraction, one, format.fraction);
        let up = self.with_constant(Op::Sub, biased, format.bias() + format.fraction);
        let down = self.negate(up);
        let [left, right] = [(Op::Shl, up), (Op::LShr, down)].map(|(op, count)| {
            let count = self.resize(wide, count, false);
            self.binary(op, significand, count)
        });
        let has_fraction = self.icmp_with(IntCond::Slt, up, 0);
        let whole = self.select(has_fraction, right, left);
        let (is_below_one, zero) =
            (self.icmp_with(IntCond::Ult, biased, format.bias().into()), self.zero(wide));
        let whole = self.select(is_below_one, zero, whole);
        let sign = self.sign_of(bits);
        let sign = self.resize(wide, sign, true);
        let result = self.apply_sign(whole, sign);
        self.cast(Op::Trunc, to, result)
    }

    /// On scalars or vectors.
    pub(super) fn expand_saturating_conversion(&mut self, inst: Inst) -> Value {
        let (to, mut a, signed) = (inst.ty, inst.input(), inst.op == Op::FpToSiSat);
        if self.ty(a).bits() == 16 {
            a = self.cast(Op::FpExt, Type::F32.with_lanes(to.lanes()), a);
        }
        let (from, magnitude) = (self.ty(a), to.bits() - u32::from(signed));
        let mut result = self.cast(if signed { Op::FpToSi } else { Op::FpToUi }, to, a);
        let mut replace = |this: &mut Self, cond, bound, by| {
            let applies = this.fcmp(cond, a, bound);
            result = this.select(applies, by, result);
        };
        let (upper, largest, zero) =
            (self.power_of_two(from, magnitude, false), self.bit_range(to, 0..magnitude), self.zero(to));
        replace(self, FloatCond::Oge, upper, largest);
        if signed {
            let (lower, smallest) = (self.power_of_two(from, magnitude, true), self.sign_bit(to));
            replace(self, FloatCond::Ole, lower, smallest);
            replace(self, FloatCond::Uno, a, zero);
        } else {
            let lower = self.zero(from);
            replace(self, FloatCond::Ult, lower, zero);
        }
        result
    }

    pub(super) fn legalize_int_to_float(&mut self, inst: Inst) -> Value {
        let (to, a, signed) = (inst.ty, inst.input(), inst.op == Op::SiToFp);
        let from = self.ty(a);
        if to == Type::F16 {
            // What f32 would round is too large for a half anyway.
            let single = self.cast(inst.op, Type::F32, a);
            return self.cast(Op::FpTrunc, to, single);
        }
        if to == Type::BF16 {
            return self.encode_float(to, a, signed);
        }
        // The narrowest integer that the usual conversions take, and that holds the value as a signed one.
        let is_small = inst.flags.has(Flags::NON_NEGATIVE) && !signed;
        let needed = if signed {
            self.signed_bits(a)
        } else {
            (self.unsigned_bits(a) + 1).min(from.bits() + u32::from(!is_small))
        };
        let fitting = Type::int(needed.next_power_of_two().clamp(32, 256));
        let is_usual =
            |ty: Type| ty.bits().is_power_of_two() && (32..=2 * self.word.bits()).contains(&ty.bits());
        let (usual_fitting, usual_from) = (is_usual(fitting), is_usual(from));
        let gains = !usual_from || fitting.bits() <= from.bits() || self.converts_signed(to, fitting);
        if usual_fitting && gains && (fitting != from || !signed) {
            let a = self.resize(fitting, a, signed);
            return self.cast(Op::SiToFp, to, a);
        }
        if !usual_from {
            return self.encode_float(to, a, signed);
        }
        if !self.converts_signed(to, from) {
            return self.call_helper(conversion_helper(inst.op, to, from), to, &[a]);
        }
        if signed {
            let [low, high] = self.words(a);
            return self.push_once(Inst::binary(Op::SiToFpPair, to, low, high));
        }
        self.unsigned_to_float(to, a)
    }

    /// `UiToFp` by `SiToFp`.
    fn unsigned_to_float(&mut self, to: Type, a: Value) -> Value {
        let from = self.ty(a);
        if Format::of(to).fraction + 1 >= from.bits() {
            // Exact, so the range can be moved down and up again.
            let (top, middle) = (self.sign_bit(from), self.power_of_two(to, from.bits() - 1, false));
            let lowered = self.binary(Op::Xor, a, top);
            let converted = self.cast(Op::SiToFp, to, lowered);
            let sum = self.binary(Op::FAdd, converted, middle);
            // A sum of zero is negative when it is rounded down.
            return if self.is_constrained { self.unary(Op::FAbs, sum) } else { sum };
        }
        // A large value is halved, with its last bit kept for the rounding, and doubled afterwards.
        let is_large = self.icmp_with(IntCond::Slt, a, 0);
        let (half, last) = (self.with_constant(Op::LShr, a, 1u32), self.with_constant(Op::And, a, 1u32));
        let half = self.binary(Op::Or, half, last);
        let in_range = self.select(is_large, half, a);
        let converted = self.cast(Op::SiToFp, to, in_range);
        let doubled = self.binary(Op::FAdd, converted, converted);
        self.select(is_large, doubled, converted)
    }

    /// The float nearest to `a`, field by field.
    pub(super) fn encode_float(&mut self, to: Type, a: Value, signed: bool) -> Value {
        let (format, int) = (Format::of(to), to.as_int());
        let precision = format.fraction + 1;
        let wide = Type::int(self.ty(a).bits().max(precision + 2).next_multiple_of(self.word.bits()));
        let a = self.resize(wide, a, signed);
        let sign = if signed { self.sign_of(a) } else { self.zero(wide) };
        let magnitude = self.apply_sign(a, sign);
        let zeros = self.unary(Op::Ctlz, magnitude);
        let normal = self.binary(Op::Shl, magnitude, zeros);
        let significand = self.with_constant(Op::LShr, normal, wide.bits() - precision);
        let odd = self.with_constant(Op::And, significand, 1u32);
        let (dropped, tie) = (self.merge_bits(odd, normal, precision), self.sign_bit(wide));
        let rounds_up = self.icmp(IntCond::Ugt, dropped, tie);

        // The leading one of the significand adds one to the exponent, and so may the rounding.
        let (zeros, top) = (
            self.cast(Op::Trunc, Type::I32, zeros),
            self.constant(Type::I32, (wide.bits() - 2 + format.bias()).into()),
        );
        let exponent = self.binary(Op::Sub, top, zeros);
        let overflows = self.icmp_with(IntCond::Uge, exponent, (2 * format.bias()).into());
        let exponent = self.resize(int, exponent, false);
        let mut bits = self.with_constant(Op::Shl, exponent, format.fraction);
        for addend in [significand, rounds_up] {
            let addend = self.resize(int, addend, false);
            bits = self.binary(Op::Add, bits, addend);
        }
        let infinity = self.constant_128(int, format.infinity());
        bits = self.select(overflows, infinity, bits);
        if to == Type::F80 {
            let exponent = self.with_constant(Op::LShr, bits, format.fraction);
            let fraction = self.with_constant(Op::And, bits, u64::MAX);
            let significand = self.with_constant(Op::Or, fraction, 1u64 << format.fraction);
            bits = self.merge_bits(significand, exponent, precision);
        }
        let (sign, top) = (self.resize(int, sign, true), self.sign_bit(int));
        let sign = self.binary(Op::And, sign, top);
        let bits = self.binary(Op::Or, bits, sign);
        let (is_zero, zero) = (self.icmp_with(IntCond::Eq, a, 0), self.zero(int));
        let bits = self.select(is_zero, zero, bits);
        self.bitcast(to, bits)
    }
}
