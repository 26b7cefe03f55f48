//! Constrained float operations, which round as the environment says and raise their own exceptions and no others.
//!
//! The usual rules rewrite them, except where those would compute speculatively or round in integers. Meanwhile each
//! instruction that may raise an exception is made volatile, so that it stays where it is, and its result is frozen, so
//! that no selector computes it again for a user.

use super::Rewriter;
use super::float::Format;
use crate::ir::{Flags, FloatCond, Inst, IntCond, Op, Type, Value};

const DOUBLE: Format = Format::of(Type::F64);
/// How many more bits an i64 has than the significand of an f64.
const EXCESS_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;

pub const fn may_raise(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FDiv | Sqrt | FMulAdd | FCmp | Math | FpTrunc | FpExt)
        || matches!(op, FpToSi | FpToUi | SiToFp | UiToFp | SiToFpPair | FpToSiPair)
}

/// The bits of two to the `power`, as an f64.
const fn double_power(power: i32) -> u64 {
    (DOUBLE.bias().wrapping_add_signed(power) as u64) << DOUBLE.fraction
}

impl Rewriter<'_> {
    pub(super) fn legalize_constrained(&mut self, wrapper: Inst) -> Value {
        let (op, ty, operands) = (wrapper.constrained(), wrapper.ty, self.f.list(&wrapper));
        let inst = match op {
            Op::Math => Inst::listing(op, ty, wrapper.span()),
            _ => Inst::new(op, ty, std::array::from_fn(|at| operands.get(at).copied().unwrap_or_default())),
        };
        let inst = inst.aux(wrapper.aux).flags(wrapper.flags);
        // A spare lane would raise exceptions of its own, and some vector units convert in one mode only.
        let fills_register = ty.lanes() > 1 && operands.iter().all(|&operand| self.ty(operand) == ty);
        self.is_constrained = true;
        let result = match ty.is_vector() {
            true => {
                fills_register.then(|| self.try_emit(inst)).flatten().unwrap_or_else(|| self.scalarize(inst))
            }
            false => self.emit(inst),
        };
        self.is_constrained = false;
        result
    }

    /// Schedules a legal instruction that [may raise](may_raise) an exception.
    #[cold]
    pub(super) fn pin(&mut self, inst: Inst) -> Value {
        let value = self.push(inst.flags(inst.flags | Flags::VOLATILE));
        self.push(Inst::unary(Op::Freeze, inst.ty, value))
    }

    /// Rewrites a scalar operation that is not legal, if the usual rule will not do.
    #[cold]
    pub(super) fn constrained_rule(&mut self, inst: Inst) -> Option<Value> {
        let (to, a) = (inst.ty, *self.f.operands(&inst).first()?);
        let from = self.ty(a);
        match inst.op {
            Op::FpExt if from.bits() == 16 && to == Type::F32 => {
                // The product makes a signaling NaN quiet.
                let (single, one) = (self.extend_short_float(a), self.power_of_two(to, 0, false));
                Some(self.binary(Op::FMul, single, one))
            }
            Op::FpTrunc if to.bits() == 16 && from.bits() > 64 => Some(self.refuse_conversion(inst)),
            Op::FpTrunc if to.bits() == 16 => Some(self.round_to_short_float(to, a)),
            Op::SiToFp | Op::UiToFp => self.round_integer(inst),
            Op::FpToSi | Op::FpToUi if from.bits() > 16 && to.bits().is_multiple_of(self.word.bits()) => {
                let is_usual = to == self.word
                    || to == self.double_word() && (from == Type::F128 || self.converts_signed(to, from));
                (!is_usual).then(|| self.truncate_to_long_integer(inst))
            }
            Op::FCmp if from == Type::F128 => Some(self.compare_quadruples(inst)),
            _ => None,
        }
    }

    fn refuse_conversion(&mut self, inst: Inst) -> Value {
        let (name, from, to) = (inst.op.name(), self.ty(inst.input()), inst.ty);
        self.error
            .get_or_insert(crate::support::error!(Unsupported, "a constrained `{name}` from {from} to {to}"));
        self.undef(to)
    }

    /// The helpers for less and greater signal on any NaN, and the others do not.
    fn compare_quadruples(&mut self, inst: Inst) -> Value {
        use FloatCond::*;
        let (cond, (a, b)) = (inst.float_cond(), inst.pair());
        let is_quiet = matches!(cond, Oeq | One | Ord | Uno | Ueq | Une);
        match (inst.flags.has(Flags::SIGNALING), is_quiet) {
            (true, true) => drop(self.compare_by_helper(Olt, a, b)),
            (false, false) => {
                let (is_unordered, zero) = (self.compare_by_helper(Uno, a, b), self.zero(Type::F128));
                let [a, b] = [a, b].map(|operand| self.select(is_unordered, zero, operand));
                let holds = self.compare_by_helper(cond, a, b);
                let otherwise = self.constant(Type::I1, u64::from(cond as u8 & Uno as u8 != 0));
                return self.select(is_unordered, otherwise, holds);
            }
            _ => {}
        }
        self.compare_by_helper(cond, a, b)
    }

    /// Converts an integer as the sum of its two words in f64, where no instruction does it and libgcc may know only
    /// one way to round.
    fn round_integer(&mut self, inst: Inst) -> Option<Value> {
        let (to, signed, bits) = (inst.ty, inst.op == Op::SiToFp, self.ty(inst.input()).bits());
        if bits > self.double_word().bits() || (to == Type::BF16 && bits > 64) {
            return Some(self.refuse_conversion(inst));
        }
        let lacks_instruction = matches!(to, Type::F32 | Type::F64)
            && (self.word.bits() + 1..=64).contains(&bits)
            && !self.converts_signed(to, Type::I64);
        if !lacks_instruction && to != Type::BF16 {
            return None;
        }
        let mut a = self.resize(Type::I64, inst.input(), signed);
        if to != Type::F64 {
            // The sum must be exact, so one bit of a large number stands for all those below it.
            let below = (1u64 << EXCESS_BITS) - 1;
            let low = self.with_constant(Op::And, a, below);
            let carried = self.with_constant(Op::Add, low, below);
            let marked = self.binary(Op::Or, a, carried);
            let odd = self.with_constant(Op::And, marked, !below);
            let top = self.with_constant(if signed { Op::AShr } else { Op::LShr }, a, f64::MANTISSA_DIGITS);
            let top = self.with_constant(Op::Add, top, signed);
            let is_large = self.icmp_with(IntCond::Ugt, top, signed.into());
            a = self.select(is_large, odd, a);
        }
        let high = self.with_constant(Op::LShr, a, 32u32);
        let [high, low] = [(inst.op, high), (Op::UiToFp, a)].map(|(op, word)| {
            let word = self.cast(Op::Trunc, Type::I32, word);
            self.cast(op, Type::F64, word)
        });
        let high = self.with_constant(Op::FMul, high, double_power(32));
        let sum = self.binary(Op::FAdd, high, low);
        Some(self.cast(Op::FpTrunc, to, sum))
    }

    /// Takes the integer from the fields of a float. A conversion of one word raises what this one should.
    fn truncate_to_long_integer(&mut self, inst: Inst) -> Value {
        let (to, a, signed) = (inst.ty, inst.input(), inst.op == Op::FpToSi);
        let (from, magnitude) = (self.ty(a), to.bits() - u32::from(signed));
        let result = self.decode_float(to, a);
        let upper = self.power_of_two(from, magnitude, false);
        let lower = self.power_of_two(from, if signed { magnitude } else { 0 }, true);
        let is_below = self.fcmp(FloatCond::Olt, a, upper);
        let is_above = self.fcmp(if signed { FloatCond::Oge } else { FloatCond::Ogt }, a, lower);
        let whole = self.encode_float(from, result, signed);
        let (is_exact, fits) =
            (self.fcmp(FloatCond::Oeq, whole, a), self.binary(Op::And, is_below, is_above));
        let [exact, inexact, invalid] =
            [0.0, 0.5, f32::INFINITY].map(|probe| self.constant(Type::F32, probe.to_bits().into()));
        let valid = self.select(is_exact, exact, inexact);
        let probe = self.select(fits, valid, invalid);
        self.cast(Op::FpToSi, Type::I32, probe);
        result
    }

    /// Rounds an f32 or f64 to a half or bfloat, by adding a number whose last bit is worth as much as the result's.
    fn round_to_short_float(&mut self, to: Type, a: Value) -> Value {
        let (format, a) = (Format::of(to), self.cast(Op::FpExt, Type::F64, a));
        let (bias, dropped) = (format.bias() as i32, DOUBLE.fraction - format.fraction);
        let bits = self.as_int(a);
        let exponent = self.with_constant(Op::And, bits, DOUBLE.infinity() as u64);
        let is_tiny = self.icmp_with(IntCond::Ult, exponent, double_power(1 - bias));
        let exponent = self.with_constant(Op::UMax, exponent, double_power(1 - bias));
        let exponent = self.with_constant(Op::UMin, exponent, double_power(bias + 1));
        let exponent = self.with_constant(Op::Add, exponent, u64::from(dropped) << DOUBLE.fraction);
        let sign = self.with_constant(Op::LShr, bits, 63u32);
        let addend_bits = self.merge_bits(exponent, sign, 63);
        let addend = self.bitcast(Type::F64, addend_bits);
        let sum = self.binary(Op::FAdd, a, addend);
        let rounded = self.binary(Op::FSub, sum, addend);

        // The first product overflows, and the second underflows, just when the result does.
        let scaled = self.with_constant(Op::FMul, rounded, double_power(DOUBLE.bias() as i32 - bias));
        let (is_inexact, zero) = (self.fcmp(FloatCond::Une, rounded, a), self.zero(Type::F64));
        let (underflows, tiny) = (
            self.binary(Op::And, is_tiny, is_inexact),
            self.constant(Type::F64, f64::MIN_POSITIVE.to_bits()),
        );
        let probe = self.select(underflows, tiny, zero);
        self.binary(Op::FMul, probe, probe);

        let (scaled, sum) = (self.as_int(scaled), self.as_int(sum));
        let magnitude = self.magnitude_bits(scaled);
        let kept = self.with_constant(Op::LShr, magnitude, dropped);
        let normal =
            self.with_constant(Op::Sub, kept, (2 * (DOUBLE.bias() - format.bias())) << format.fraction);
        let subnormal = self.binary(Op::Sub, sum, addend_bits);
        let magnitude = self.select(is_tiny, subnormal, normal);
        let bits = self.merge_bits(magnitude, sign, 15);
        let bits = self.cast(Op::Trunc, Type::I16, bits);
        self.bitcast(to, bits)
    }
}
