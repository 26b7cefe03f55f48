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

/// The power of two that the last bit of a subnormal number is worth.
const fn unit_exponent(format: Format) -> i32 {
    1 - (format.bias() + format.fraction) as i32
}

const fn power_bits(format: Format, exponent: i32) -> u64 {
    (format.bias().wrapping_add_signed(exponent) as u64) << format.fraction
}

impl Rewriter<'_> {
    /// Extends a half or bfloat to f32.
    pub(super) fn extend_short_float(&mut self, a: Value) -> Value {
        let bits = self.as_int(a);
        let bits = self.cast(Op::ZExt, Type::I32, bits);
        if self.ty(a) == Type::BF16 {
            let high = self.with_constant(Op::Shl, bits, 16u32);
            return self.bitcast(Type::F32, high);
        }
        let (magnitude, sign) =
            (self.with_constant(Op::And, bits, SIGN - 1), self.with_constant(Op::And, bits, SIGN));
        let moved = self.with_constant(Op::Shl, magnitude, SINGLE.fraction - HALF.fraction);
        let normal = self.with_constant(Op::Add, moved, EXTRA_BIAS << SINGLE.fraction);
        // No f32 on this way is subnormal, so it does not matter whether the processor flushes those.
        let units = self.cast(Op::SiToFp, Type::F32, magnitude);
        let unit = self.constant(Type::F32, power_bits(SINGLE, unit_exponent(HALF)));
        let scaled = self.binary(Op::FMul, units, unit);
        let (subnormal, special) =
            (self.as_int(scaled), self.with_constant(Op::Or, moved, SINGLE.infinity() as u64));
        let is_subnormal = self.icmp_with(IntCond::Ult, magnitude, 1 << HALF.fraction);
        let finite = self.select(is_subnormal, subnormal, normal);
        let is_finite = self.icmp_with(IntCond::Ult, magnitude, HALF.infinity() as u64);
        let magnitude = self.select(is_finite, finite, special);
        let bits = self.merge_bits(magnitude, sign, 16);
        self.bitcast(Type::F32, bits)
    }

    /// Rounds any wider float to a half or bfloat.
    pub(super) fn truncate_to_short_float(&mut self, to: Type, a: Value) -> Value {
        if to == Type::BF16 && self.ty(a) == Type::F64 {
            return self.truncate_double_to_bfloat(a);
        } else if self.ty(a) != Type::F32 {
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
            let positive = self.bitcast(Type::F32, magnitude);
            let subnormal = self.subnormal_half_bits(positive);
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

    /// The bits of the half nearest to a positive f32 that is too small for a normal one.
    fn subnormal_half_bits(&mut self, positive: Value) -> Value {
        // The last bit of one half as an f32 is worth as much as that of a subnormal half.
        let one_half = power_bits(SINGLE, -1);
        let addend = self.constant(Type::F32, one_half);
        let sum = self.binary(Op::FAdd, positive, addend);
        let sum = self.as_int(sum);
        self.with_constant(Op::Sub, sum, one_half)
    }

    /// A subnormal bfloat is a subnormal f32, which the processor may flush to zero. So it is scaled to the half
    /// that has the same bits.
    fn truncate_double_to_bfloat(&mut self, a: Value) -> Value {
        let (double, bfloat) = (Format::of(Type::F64), Format::of(Type::BF16));
        let [smallest_normal, to_half, one] =
            [1 - bfloat.bias() as i32, unit_exponent(HALF) - unit_exponent(bfloat), 0]
                .map(|exponent| self.constant(Type::F64, power_bits(double, exponent)));
        let magnitude = self.unary(Op::FAbs, a);
        let is_subnormal = self.fcmp(FloatCond::Olt, magnitude, smallest_normal);
        let scale = self.select(is_subnormal, to_half, one);
        let scaled = self.binary(Op::FMul, a, scale);
        let single = self.round_to_odd(scaled);
        let (normal, positive) = (self.cast(Op::FpTrunc, Type::BF16, single), self.unary(Op::FAbs, single));
        let (normal, units) = (self.as_int(normal), self.subnormal_half_bits(positive));
        let (units, sign) =
            (self.cast(Op::Trunc, Type::I16, units), self.with_constant(Op::And, normal, SIGN));
        let subnormal = self.binary(Op::Or, units, sign);
        let bits = self.select(is_subnormal, subnormal, normal);
        self.bitcast(Type::BF16, bits)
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
