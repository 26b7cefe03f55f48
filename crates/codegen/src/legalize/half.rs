//! Conversions to and from half and bfloat, by way of f32 and without a call: libgcc lacks the functions for
//! them on several targets.

use super::Rewriter;
use super::float::Format;
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

const SINGLE: Format = Format::of(Type::F32);
const HALF: Format = Format::of(Type::F16);
/// What the exponent field of an f32 has more than that of an equal half.
const EXTRA_BIAS: u32 = SINGLE.bias() - HALF.bias();
const SIGN: u32 = 1 << 15;

impl Rewriter<'_> {
    /// Extends a half or bfloat to f32.
    pub(super) fn extend_short_float(&mut self, a: Value) -> Value {
        let bits = self.as_int(a);
        let bits = self.cast(Op::ZExt, Type::I32, bits);
        if self.ty(a) == Type::BF16 {
            let high = self.with_constant(Op::Shl, bits, 16u32);
            return self.bitcast(Type::F32, high);
        }
        // With the fields in place, a product corrects the exponent and normalizes a subnormal number.
        let (magnitude, sign) =
            (self.with_constant(Op::And, bits, SIGN - 1), self.with_constant(Op::And, bits, SIGN));
        let moved = self.with_constant(Op::Shl, magnitude, SINGLE.fraction - HALF.fraction);
        let (small, scale) =
            (self.bitcast(Type::F32, moved), self.power_of_two(Type::F32, EXTRA_BIAS, false));
        let scaled = self.binary(Op::FMul, small, scale);
        let (finite, special) =
            (self.as_int(scaled), self.with_constant(Op::Or, moved, SINGLE.infinity() as u64));
        let is_finite = self.icmp_with(IntCond::Ult, magnitude, HALF.infinity() as u64);
        let magnitude = self.select(is_finite, finite, special);
        let bits = self.merge_bits(magnitude, sign, 16);
        self.bitcast(Type::F32, bits)
    }

    /// Rounds any wider float to a half or bfloat.
    pub(super) fn truncate_to_short_float(&mut self, to: Type, a: Value) -> Value {
        if self.ty(a) != Type::F32 {
            let single = self.round_to_odd(a);
            return self.cast(Op::FpTrunc, to, single);
        }
        let (format, bits) = (Format::of(to), self.as_int(a));
        let magnitude = self.with_constant(Op::And, bits, u32::MAX >> 1);
        let dropped = SINGLE.fraction - format.fraction;
        let extra_bias = u64::from(SINGLE.bias() - format.bias()) << SINGLE.fraction;
        // Just under half a unit, and the last kept bit, round a tie to even.
        let kept = self.with_constant(Op::LShr, magnitude, dropped);
        let odd = self.with_constant(Op::And, kept, 1u32);
        let rebiased =
            self.with_constant(Op::Add, magnitude, ((1u64 << (dropped - 1)) - 1).wrapping_sub(extra_bias));
        let rounded = self.binary(Op::Add, rebiased, odd);
        let mut result = self.with_constant(Op::LShr, rounded, dropped);
        if to == Type::F16 {
            result = self.with_constant(Op::UMin, result, HALF.infinity() as u64);
            // The last bit of one half as an f32 is worth as much as that of a subnormal half.
            let one_half = u64::from(SINGLE.bias() - 1) << SINGLE.fraction;
            let (positive, addend) = (self.bitcast(Type::F32, magnitude), self.constant(Type::F32, one_half));
            let sum = self.binary(Op::FAdd, positive, addend);
            let sum = self.as_int(sum);
            let subnormal = self.with_constant(Op::Sub, sum, one_half);
            let is_subnormal = self.icmp_with(IntCond::Ult, magnitude, extra_bias + (1 << SINGLE.fraction));
            result = self.select(is_subnormal, subnormal, result);
        }
        let is_nan = self.icmp_with(IntCond::Ugt, magnitude, SINGLE.infinity() as u64);
        let nan = self.constant_128(Type::I32, format.infinity() | 1 << (format.fraction - 1));
        let result = self.select(is_nan, nan, result);
        let sign = self.with_constant(Op::LShr, bits, 31u32);
        let result = self.merge_bits(result, sign, SIGN.ilog2());
        let result = self.cast(Op::Trunc, Type::I16, result);
        self.bitcast(to, result)
    }

    /// `a` as an f32, or else its neighbour with an odd last bit. That rounds again as `a` itself would.
    fn round_to_odd(&mut self, a: Value) -> Value {
        let nearest = self.cast(Op::FpTrunc, Type::F32, a);
        let back = self.cast(Op::FpExt, self.ty(a), nearest);
        let (size, rounded_size) = (self.unary(Op::FAbs, a), self.unary(Op::FAbs, back));
        let [went_up, is_inexact] = [FloatCond::Olt, FloatCond::One].map(|cond| {
            let holds = self.fcmp(cond, size, rounded_size);
            self.cast(Op::ZExt, Type::I32, holds)
        });
        let bits = self.as_int(nearest);
        let toward_zero = self.binary(Op::Sub, bits, went_up);
        let odd = self.binary(Op::Or, toward_zero, is_inexact);
        self.bitcast(Type::F32, odd)
    }
}
