//! Float operations that a target lacks: on their bits, in f32, through other operations, or by a call.

use super::build::SCRATCH_ALIGN_LOG2;
use super::runtime::{arithmetic_helper, comparison_helper, math_helper, square_root_helper};
use super::{Repr, Rewriter};
use crate::ir::{Flags, FloatCond, Inst, IntCond, Kind, Math, Op, Type, Value};

/// The fields of a float. For x86_fp80 they are those that remain without its explicit integer bit.
#[derive(Clone, Copy)]
pub struct Format {
    pub fraction: u32,
    pub exponent: u32,
}

impl Format {
    pub const fn of(ty: Type) -> Self {
        let (fraction, exponent) = match ty.bits() {
            16 if matches!(ty.kind(), Kind::BFloat) => (7, 8),
            16 => (10, 5),
            32 => (23, 8),
            64 => (52, 11),
            80 => (63, 15),
            _ => (112, 15),
        };
        Self { fraction, exponent }
    }

    pub const fn bias(self) -> u32 {
        (1 << (self.exponent - 1)) - 1
    }

    pub const fn infinity(self) -> u128 {
        ((1 << self.exponent) - 1) << self.fraction
    }
}

impl Rewriter<'_> {
    pub(super) fn legalize_float(&mut self, inst: Inst) -> Value {
        let ty = self.ty(self.f.operands(&inst)[0]);
        let long_double = self.rules.machine().long_double;
        if let Some(result) = self.expand_float(inst) {
            return result;
        }
        if ty.bits() == 16 {
            // Wide enough that rounding twice does no harm.
            let wide = if inst.op == Op::Math && inst.math() == Math::Fma { Type::F64 } else { Type::F32 };
            let result_ty = if inst.ty == ty { wide } else { inst.ty };
            let promoted = self.map_operands(inst, result_ty, |this, operand| {
                if this.ty(operand) == ty { this.cast(Op::FpExt, wide, operand) } else { operand }
            });
            let result = self.emit(promoted);
            return self.cast(Op::FpTrunc, inst.ty, result);
        }
        match inst.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                self.call_helper(arithmetic_helper(inst.op, ty), ty, &[inst.lhs(), inst.rhs()])
            }
            Op::Sqrt => self.call_helper(square_root_helper(ty, long_double), ty, &[inst.input()]),
            Op::FCmp => self.compare_by_helper(inst.float_cond(), inst.lhs(), inst.rhs()),
            Op::Math => self.expand_math(inst).unwrap_or_else(|| self.call_math(inst, ty)),
            _ => self.refuse(inst),
        }
    }

    /// The rules that suit scalars and vectors alike.
    pub(super) fn expand_float(&mut self, inst: Inst) -> Option<Value> {
        let (ty, [a, b, c]) = (inst.ty, inst.inputs());
        Some(match inst.op {
            Op::FNeg | Op::FAbs | Op::CopySign => {
                let (bits, sign) = (self.as_int(a), self.sign_bit(ty.as_int()));
                let magnitude = self.bit_range(ty.as_int(), 0..ty.bits() - 1);
                let mut result = if inst.op == Op::FNeg {
                    self.binary(Op::Xor, bits, sign)
                } else {
                    self.binary(Op::And, bits, magnitude)
                };
                if inst.op == Op::CopySign {
                    let other = self.as_int(b);
                    let sign = self.binary(Op::And, other, sign);
                    result = self.binary(Op::Or, result, sign);
                }
                self.bitcast(ty, result)
            }
            Op::FMulAdd => {
                let product = self.emit(Inst::binary(Op::FMul, ty, a, b).flags(inst.flags));
                self.emit(Inst::binary(Op::FAdd, ty, product, c).flags(inst.flags))
            }
            Op::FCmp => self.compare_floats(inst)?,
            Op::IsFpClass => self.test_class(a, b.0),
            _ => return None,
        })
    }

    /// Does an `FCmp`, whose result is an i1 or a legal mask, by the conditions that the target has.
    pub(super) fn compare_floats(&mut self, inst: Inst) -> Option<Value> {
        let (cond, [a, b, _]) = (inst.float_cond(), inst.inputs());
        let direct = |this: &mut Self, cond: FloatCond, a, b| {
            let compare = |cond: FloatCond, a, b| Inst::fcmp(cond, inst.ty, a, b).flags(inst.flags);
            this.try_emit(compare(cond, a, b)).or_else(|| this.try_emit(compare(cond.swapped(), b, a)))
        };
        let in_two = |this: &mut Self, cond| {
            let (op, first, second) = match cond {
                FloatCond::False => return Some(this.zero(inst.ty)),
                FloatCond::One => {
                    (Op::Or, direct(this, FloatCond::Olt, a, b)?, direct(this, FloatCond::Olt, b, a)?)
                }
                FloatCond::Ord => {
                    (Op::And, direct(this, FloatCond::Oeq, a, a)?, direct(this, FloatCond::Oeq, b, b)?)
                }
                _ => return None,
            };
            Some(this.binary(op, first, second))
        };
        direct(self, cond, a, b)
            .or_else(|| direct(self, cond.inverse(), a, b).map(|inverse| self.not(inverse)))
            .or_else(|| in_two(self, cond))
            .or_else(|| in_two(self, cond.inverse()).map(|inverse| self.not(inverse)))
    }

    pub(super) fn compare_by_helper(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        let relation = |cond| match cond {
            FloatCond::Oeq => Some(IntCond::Eq),
            FloatCond::Olt => Some(IntCond::Slt),
            FloatCond::Ole => Some(IntCond::Sle),
            FloatCond::Ogt => Some(IntCond::Sgt),
            FloatCond::Oge => Some(IntCond::Sge),
            FloatCond::Uno => Some(IntCond::Ne),
            _ => None,
        };
        let (called, relation) = match (relation(cond), relation(cond.inverse())) {
            (Some(relation), _) => (cond, relation),
            (_, Some(relation)) => (cond.inverse(), relation.inverse()),
            _ => {
                let (op, first, second) = match cond {
                    FloatCond::One => (Op::And, FloatCond::Ord, FloatCond::Une),
                    _ => (Op::Or, FloatCond::Uno, FloatCond::Oeq),
                };
                let (first, second) = (self.fcmp(first, a, b), self.fcmp(second, a, b));
                return self.binary(op, first, second);
            }
        };
        let order = self.call_helper(comparison_helper(called, self.ty(a)), Type::I32, &[a, b]);
        self.icmp_with(relation, order, 0)
    }

    /// The exponent and fraction among the `bits` of a float, laid out as [`Format`] says.
    pub(super) fn magnitude_bits(&mut self, bits: Value) -> Value {
        let ty = self.ty(bits);
        let magnitude = self.bit_range(ty, 0..ty.bits() - 1);
        let bits = self.binary(Op::And, bits, magnitude);
        if ty.bits() != Type::F80.bits() {
            return bits;
        }
        let fraction = self.with_constant(Op::And, bits, u64::MAX >> 1);
        let exponent = self.with_constant(Op::LShr, bits, u64::BITS);
        self.merge_bits(fraction, exponent, u64::BITS - 1)
    }

    /// `classes` has LLVM's bits: signalling and quiet NaN, then from negative infinity up to positive.
    fn test_class(&mut self, a: Value, classes: u32) -> Value {
        let format = Format::of(self.ty(a));
        let bits = self.as_int(a);
        let (ty, magnitude) = (self.ty(bits), self.magnitude_bits(bits));
        let (infinity, normal) = (format.infinity(), 1 << format.fraction);
        let quiet = infinity | normal >> 1;
        // Each kind by rising magnitude: where it starts, and the bits of its negative and positive class.
        let kinds =
            [(0, 5, 6), (1, 4, 7), (normal, 3, 8), (infinity, 2, 9), (infinity + 1, 0, 0), (quiet, 1, 1)];
        let signs = |&(_, negative, positive): &(u128, u32, u32)| {
            (classes >> negative & 1 != 0, classes >> positive & 1 != 0)
        };
        let mut result = self.zero(Type::I1.with_lanes(ty.lanes()));
        let mut passed = 0;
        for run in kinds.chunk_by(|first, second| signs(first) == signs(second)) {
            passed += run.len();
            let (negative, positive) = signs(&run[0]);
            if !negative && !positive {
                continue;
            }
            let (start, end) = (run[0].0, kinds.get(passed).map_or(infinity + normal, |next| next.0));
            let (first, len) = (self.constant_128(ty, start), self.constant_128(ty, end - start));
            let offset = self.binary(Op::Sub, magnitude, first);
            let mut inside = self.icmp(IntCond::Ult, offset, len);
            if negative != positive {
                let has_sign = self.icmp_with(if negative { IntCond::Slt } else { IntCond::Sge }, bits, 0);
                inside = self.binary(Op::And, inside, has_sign);
            }
            result = self.binary(Op::Or, result, inside);
        }
        result
    }

    /// Plus or minus two to the `power`, or infinity if that is too large.
    pub(super) fn power_of_two(&mut self, ty: Type, power: u32, negative: bool) -> Value {
        let format = Format::of(ty);
        let mut bits = (u128::from(format.bias() + power.min(format.bias() + 1))) << format.fraction;
        if ty.scalar() == Type::F80 {
            bits = bits << 1 | 1 << format.fraction;
        }
        self.constant_128(ty, bits | u128::from(negative) << (ty.bits() - 1))
    }

    /// The `Math` functions that need no call, on scalars and vectors.
    pub(super) fn expand_math(&mut self, inst: Inst) -> Option<Value> {
        let (math, a) = (inst.math(), self.item(inst.span(), 0));
        let is_minimum = match math {
            Math::MinNum | Math::Minimum | Math::MinimumNum => true,
            Math::MaxNum | Math::Maximum | Math::MaximumNum => false,
            Math::Canonicalize => {
                let one = self.power_of_two(inst.ty, 0, false);
                return Some(self.binary(Op::FMul, a, one));
            }
            _ => return None,
        };
        let b = self.item(inst.span(), 1);
        let takes_a =
            if is_minimum { self.fcmp(FloatCond::Olt, a, b) } else { self.fcmp(FloatCond::Olt, b, a) };
        let mut result = self.select(takes_a, a, b);
        if !matches!(math, Math::MinNum | Math::MaxNum) && !inst.flags.has(Flags::NO_SIGNED_ZEROS) {
            // Equal operands differ in the sign of a zero at most.
            let (equal, x, y) = (self.fcmp(FloatCond::Oeq, a, b), self.as_int(a), self.as_int(b));
            let joined = self.binary(if is_minimum { Op::Or } else { Op::And }, x, y);
            let joined = self.bitcast(inst.ty, joined);
            result = self.select(equal, joined, result);
        }
        if !inst.flags.has(Flags::NO_NANS) {
            // So far any NaN gives `b`.
            let tested = if matches!(math, Math::Minimum | Math::Maximum) { a } else { b };
            let is_nan = self.fcmp(FloatCond::Uno, tested, tested);
            result = self.select(is_nan, a, result);
        }
        Some(result)
    }

    fn call_math(&mut self, inst: Inst, ty: Type) -> Value {
        let is_windows = self.target.has_windows_library();
        let long = if is_windows { Type::I32 } else { self.word };
        let is_long = inst.ty.bits() <= long.bits();
        let (math, result) = match inst.math() {
            Math::LRound | Math::LLRound => {
                if is_long {
                    (Math::LRound, long)
                } else {
                    (Math::LLRound, Type::I64)
                }
            }
            Math::LRint | Math::LLRint => {
                if is_long {
                    (Math::LRint, long)
                } else {
                    (Math::LLRint, Type::I64)
                }
            }
            Math::PowI if is_windows && ty != Type::F128 => {
                let (base, exponent) = (self.item(inst.span(), 0), self.item(inst.span(), 1));
                let operands = [base, self.cast(Op::SiToFp, ty, exponent)];
                let operands = self.list(&operands);
                return self.emit(Inst::listing(Op::Math, ty, operands).aux(Math::Pow as u8));
            }
            Math::Ldexp if is_windows && ty == Type::F32 => {
                let (narrow, exponent) = (self.item(inst.span(), 0), self.item(inst.span(), 1));
                let operands = [self.cast(Op::FpExt, Type::F64, narrow), exponent];
                let operands = self.list(&operands);
                let wide = self.emit(Inst::listing(Op::Math, Type::F64, operands).aux(Math::Ldexp as u8));
                return self.cast(Op::FpTrunc, ty, wide);
            }
            math => (math, ty),
        };
        let Some(name) = math_helper(math, ty, self.rules.machine().long_double) else {
            return self.refuse(inst);
        };
        let mut arguments = [Value::NONE; 3];
        let count = inst.span().len();
        for (index, argument) in (0..).zip(&mut arguments[..count]) {
            *argument = self.item(inst.span(), index);
            if self.ty(*argument).is_int() {
                let fitting =
                    if self.ty(*argument).bits() > 32 { self.clamp(*argument, 32, true) } else { *argument };
                *argument = self.resize(Type::I32, fitting, true);
            }
        }
        let value = self.call_helper(name, result, &arguments[..count]);
        if result.is_int() { self.resize(inst.ty, value, true) } else { value }
    }

    /// `frexp`, `modf` or `sincos` of `a`, whose second result is a `second`.
    pub(super) fn math_with_two_results(&mut self, math: Math, a: Value, second: Type) -> (Value, Value) {
        let ty = self.ty(a);
        if ty.is_vector() {
            let seconds = self.collect(ty.lanes(), |_, _| a);
            let firsts = self.collect(ty.lanes(), |this, index| {
                let lane = this.lane(a, index);
                let (first, second) = this.math_with_two_results(math, lane, second.scalar());
                this.set_item(seconds, index, second);
                first
            });
            return (self.vector_of(ty, firsts), self.vector_of(second, seconds));
        }
        if math == Math::SinCos {
            let operands = self.list(&[a]);
            let [sine, cosine] = [Math::Sin, Math::Cos]
                .map(|math| self.emit(Inst::listing(Op::Math, ty, operands).aux(math as u8)));
            return (sine, cosine);
        }
        let wide = match ty.bits() {
            ..=32 if math == Math::Frexp && self.target.has_windows_library() => Type::F64,
            16 => Type::F32,
            _ => ty,
        };
        let stored = if math == Math::Frexp { Type::I32 } else { wide };
        let name =
            math_helper(math, wide, self.rules.machine().long_double).expect("libm has frexp and modf");
        let align_log2 = (self.module.types.align(stored).ilog2() as u8).max(SCRATCH_ALIGN_LOG2);
        let (a, address) =
            (self.cast(Op::FpExt, wide, a), self.new_slot(self.module.types.size(stored), align_log2));
        let first = self.call_helper(name, wide, &[a, address]);
        let loaded = self.emit(Inst::load(stored, address, align_log2));
        let second = if stored.is_int() {
            self.resize(second, loaded, true)
        } else {
            self.cast(Op::FpTrunc, second, loaded)
        };
        (self.cast(Op::FpTrunc, ty, first), second)
    }

    pub(super) fn is_soft(&self, ty: Type) -> bool {
        self.repr(ty) == Repr::Soft
    }
}
