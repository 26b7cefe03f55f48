//! Integer operations that a target lacks: in a wider type, or through simpler operations.

use super::build::sublist;
use super::vector::uniform_constant;
use super::{Repr, Rewriter};
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::{Form, Query};

impl Rewriter<'_> {
    pub(super) fn legalize_integer(&mut self, inst: Inst) -> Value {
        let ty = self.ty(self.f.operands(&inst)[0]);
        let result = match (inst.op, self.repr(ty)) {
            (Op::Trunc, _) => Some(self.truncate(inst.ty, inst.input())),
            (Op::ZExt | Op::SExt, _) => Some(self.extend(inst.ty, inst.input(), inst.op == Op::SExt)),
            (_, Repr::Widened(container)) => self.promote(inst, container),
            (_, Repr::Limbs(_)) => self.legalize_limbs(inst),
            _ if ty == Type::I1 => self.expand_boolean(inst).or_else(|| self.promote(inst, Type::I32)),
            _ if ty.bits() < 32 => self.promote(inst, Type::I32),
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, _) => Some(self.legalize_division(inst)),
            _ => None,
        };
        result.or_else(|| self.expand_integer(inst)).unwrap_or_else(|| self.refuse(inst))
    }

    fn truncate(&mut self, ty: Type, a: Value) -> Value {
        match (self.repr(ty), self.repr(self.ty(a))) {
            (_, Repr::Widened(_)) | (Repr::Register, _) => {
                let low = self.part(a, 0);
                self.cast(Op::Trunc, ty, low)
            }
            (Repr::Limbs(count), _) => {
                let limbs = self.parts(a);
                self.composite(ty, sublist(limbs, 0, count))
            }
            _ => self.map_parts(ty, |this, _| this.cast(Op::Trunc, this.part_type(ty, 0), a)),
        }
    }

    fn extend(&mut self, ty: Type, a: Value, signed: bool) -> Value {
        let from = self.ty(a);
        match (self.repr(ty), self.repr(from)) {
            (Repr::Widened(container), _) => self.map_parts(ty, |this, _| this.resize(container, a, signed)),
            (_, Repr::Widened(_)) => {
                let container = self.part(a, 0);
                let extended = self.extend_in_place(container, from.bits(), signed);
                self.resize(ty, extended, signed)
            }
            _ => {
                let a = if from.bits() < self.word.bits() { self.resize(self.word, a, signed) } else { a };
                let count = self.part_count(self.ty(a));
                let top = self.part(a, count - 1);
                let fill = if signed { self.sign_of(top) } else { self.zero(self.word) };
                self.map_parts(ty, |this, index| if index < count { this.part(a, index) } else { fill })
            }
        }
    }

    /// Extends the low `bits` of `a` over the rest. Among limbs, they reach into the last.
    pub(super) fn extend_in_place(&mut self, a: Value, bits: u32, signed: bool) -> Value {
        let ty = self.ty(a);
        if self.significant_bits(a, signed) <= bits {
            a
        } else if let Repr::Limbs(count) = self.repr(ty) {
            let top = self.part(a, count - 1);
            let top = self.extend_in_place(top, bits - (count - 1) * self.word.bits(), signed);
            self.replace_part(a, count - 1, top)
        } else if !signed {
            let low_bits = self.bit_range(ty, 0..bits);
            self.binary(Op::And, a, low_bits)
        } else if ty.is_int() && bits > 1 && self.rules.holds(Type::int(bits)) {
            let low = self.cast(Op::Trunc, Type::int(bits), a);
            self.cast(Op::SExt, ty, low)
        } else {
            let at_top = self.with_constant(Op::Shl, a, ty.bits() - bits);
            self.with_constant(Op::AShr, at_top, ty.bits() - bits)
        }
    }

    /// Truncates `a`, or extends it with whatever bits cost least.
    pub(super) fn resize_loosely(&mut self, ty: Type, a: Value) -> Value {
        let source = self.f[a];
        match self.repr(source.ty) {
            _ if source.ty == ty => a,
            Repr::Widened(_) => {
                let container = self.part(a, 0);
                self.resize(ty, container, false)
            }
            _ if source.op == Op::Trunc && self.ty(source.input()) == ty => self.operand(&source, 0),
            _ => self.resize(ty, a, false),
        }
    }

    /// The operations on i1, or on vectors of it, that are logic.
    pub(super) fn expand_boolean(&mut self, inst: Inst) -> Option<Value> {
        let op = match inst.op {
            Op::Add | Op::Sub => Op::Xor,
            Op::Mul | Op::UMin | Op::SMax => Op::And,
            Op::UMax | Op::SMin | Op::UAddSat | Op::SAddSat => Op::Or,
            Op::ICmp if inst.int_cond().is_equality() => {
                let differ = self.binary(Op::Xor, inst.lhs(), inst.rhs());
                return Some(if inst.int_cond() == IntCond::Ne { differ } else { self.not(differ) });
            }
            _ => return None,
        };
        Some(self.binary(op, inst.lhs(), inst.rhs()))
    }

    /// Does `inst` in the wider type `wide`, unless it is better expanded in its own.
    pub(super) fn promote(&mut self, inst: Inst, wide: Type) -> Option<Value> {
        let (op, [a, b, _]) = (inst.op, inst.inputs());
        let signed = match op {
            Op::ICmp => inst.int_cond().is_signed(),
            _ => matches!(
                op,
                Op::AShr | Op::SDiv | Op::SRem | Op::SMin | Op::SMax | Op::Abs | Op::SAddSat | Op::SSubSat
            ),
        };
        let result = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                let (a, b) = (self.resize_loosely(wide, a), self.resize_loosely(wide, b));
                self.binary(op, a, b)
            }
            Op::Shl => {
                let (a, b) = (self.resize_loosely(wide, a), self.resize(wide, b, false));
                self.binary(op, a, b)
            }
            Op::LShr | Op::AShr => {
                let (a, b) = (self.resize(wide, a, signed), self.resize(wide, b, false));
                self.binary(op, a, b)
            }
            Op::UDiv
            | Op::SDiv
            | Op::URem
            | Op::SRem
            | Op::SMin
            | Op::SMax
            | Op::UMin
            | Op::UMax
            | Op::Abs
            | Op::Ctpop
            | Op::USubSat
            | Op::ICmp => {
                let ty = if op == Op::ICmp { inst.ty } else { wide };
                let promoted =
                    self.map_operands(inst, ty, |this, operand| this.resize(wide, operand, signed));
                self.emit(promoted.flags(Flags::NONE))
            }
            Op::Ctlz => {
                let extended = self.resize(wide, a, false);
                let count = self.emit(Inst::unary(op, wide, extended).flags(inst.flags));
                self.with_constant(Op::Sub, count, wide.bits() - inst.ty.bits())
            }
            Op::Cttz => {
                let mut extended = self.resize_loosely(wide, a);
                if !inst.flags.has(Flags::NON_ZERO) {
                    let stop = self.bit_range(wide, inst.ty.bits()..inst.ty.bits() + 1);
                    extended = self.binary(Op::Or, extended, stop);
                }
                self.emit(Inst::unary(op, wide, extended).flags(Flags::NON_ZERO))
            }
            Op::Bswap if inst.ty == Type::I16 && !self.has(op, wide) => return None,
            Op::Bswap | Op::BitReverse => {
                let extended = self.resize_loosely(wide, a);
                let reversed = self.unary(op, extended);
                self.with_constant(Op::LShr, reversed, wide.bits() - inst.ty.bits())
            }
            Op::UAddSat | Op::SAddSat | Op::SSubSat => {
                let (a, b) = (self.resize(wide, a, signed), self.resize(wide, b, signed));
                let exact = self.binary(if op == Op::SSubSat { Op::Sub } else { Op::Add }, a, b);
                self.clamp(exact, inst.ty.bits(), signed)
            }
            _ => return None,
        };
        Some(self.cast(Op::Trunc, inst.ty, result))
    }

    /// The nearest value to `a` that has `bits` bits. Both are signed, or neither is.
    pub(super) fn clamp(&mut self, a: Value, bits: u32, signed: bool) -> Value {
        let ty = self.ty(a);
        let largest = self.bit_range(ty, 0..bits - u32::from(signed));
        if !signed {
            return self.binary(Op::UMin, a, largest);
        }
        let smallest = self.bit_range(ty, bits - 1..ty.bits());
        let capped = self.binary(Op::SMin, a, largest);
        self.binary(Op::SMax, capped, smallest)
    }

    /// Does `inst` by simpler operations of its own scalar or vector type.
    pub(super) fn expand_integer(&mut self, inst: Inst) -> Option<Value> {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        Some(match inst.op {
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let cond = if matches!(inst.op, Op::SMin | Op::SMax) { IntCond::Slt } else { IntCond::Ult };
                let less = self.icmp(cond, a, b);
                if matches!(inst.op, Op::SMin | Op::UMin) {
                    self.select(less, a, b)
                } else {
                    self.select(less, b, a)
                }
            }
            Op::Abs => {
                let sign = self.sign_of(a);
                self.apply_sign(a, sign)
            }
            Op::SCmp | Op::UCmp => {
                let cond = if inst.op == Op::SCmp { IntCond::Slt } else { IntCond::Ult };
                let (less, greater) = (self.icmp(cond, a, b), self.icmp(cond, b, a));
                let (less, greater) = (self.cast(Op::ZExt, ty, less), self.cast(Op::ZExt, ty, greater));
                self.binary(Op::Sub, greater, less)
            }
            Op::Ctlz | Op::Cttz => self.expand_zero_count(inst),
            Op::Ctpop => self.expand_population_count(a),
            Op::Bswap => {
                let half = self.constant(ty, (ty.bits() / 2).into());
                let rotated = self.funnel(Op::Fshl, a, a, half);
                [16, 8]
                    .into_iter()
                    .filter(|&group| group < ty.bits() / 2)
                    .fold(rotated, |a, group| self.swap_groups(a, group))
            }
            Op::BitReverse => {
                let bytes = if ty.bits() > 8 { self.unary(Op::Bswap, a) } else { a };
                [4, 2, 1].into_iter().fold(bytes, |a, group| self.swap_groups(a, group))
            }
            Op::Fshl | Op::Fshr => self.expand_funnel_shift(inst),
            Op::UAddSat => {
                let room = self.not(b);
                let fitting = self.binary(Op::UMin, a, room);
                self.binary(Op::Add, fitting, b)
            }
            Op::USubSat => {
                let larger = self.binary(Op::UMax, a, b);
                self.binary(Op::Sub, larger, b)
            }
            Op::SAddSat | Op::SSubSat => {
                let op = if inst.op == Op::SAddSat { Op::SAddOverflow } else { Op::SSubOverflow };
                let (wrapped, overflows) = self.overflowing(op, a, b);
                let limit = self.saturated(a);
                self.select(overflows, limit, wrapped)
            }
            Op::SShlSat | Op::UShlSat => {
                let signed = inst.op == Op::SShlSat;
                let shifted = self.binary(Op::Shl, a, b);
                let back = self.binary(if signed { Op::AShr } else { Op::LShr }, shifted, b);
                let limit = if signed { self.saturated(a) } else { self.all_ones(ty) };
                let fits = self.icmp(IntCond::Eq, back, a);
                self.select(fits, shifted, limit)
            }
            _ => return None,
        })
    }

    /// The smallest signed value if `a` is negative, else the largest.
    fn saturated(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let (sign, largest) = (self.sign_of(a), self.bit_range(ty, 0..ty.bits() - 1));
        self.binary(Op::Xor, sign, largest)
    }

    /// Exchanges each group of bits with its neighbour.
    fn swap_groups(&mut self, a: Value, group: u32) -> Value {
        let (low, high) = self.split_groups(a, group);
        self.merge_bits(high, low, group)
    }

    /// The even groups of bits, and the odd ones moved down to the same places.
    fn split_groups(&mut self, a: Value, group: u32) -> (Value, Value) {
        let shifted = self.with_constant(Op::LShr, a, group);
        (
            self.with_constant(Op::And, a, even_groups(group)),
            self.with_constant(Op::And, shifted, even_groups(group)),
        )
    }

    fn expand_population_count(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let shifted = self.with_constant(Op::LShr, a, 1u32);
        let odd_bits = self.with_constant(Op::And, shifted, even_groups(1));
        let pairs = self.binary(Op::Sub, a, odd_bits);
        let (low, high) = self.split_groups(pairs, 2);
        let nibbles = self.binary(Op::Add, low, high);
        let shifted = self.with_constant(Op::LShr, nibbles, 4u32);
        let sum = self.binary(Op::Add, nibbles, shifted);
        let bytes = self.with_constant(Op::And, sum, even_groups(4));
        self.sum_bytes(bytes, ty)
    }

    /// The sum of the bytes of each lane of `a`, if it fits in one.
    pub(super) fn sum_bytes(&mut self, mut a: Value, ty: Type) -> Value {
        if self.has(Op::Mul, ty) {
            a = self.with_constant(Op::Mul, a, u64::MAX / 0xff);
        } else {
            for shift in [8, 16, 32].into_iter().filter(|&shift| shift < ty.bits()) {
                let shifted = self.with_constant(Op::Shl, a, shift);
                a = self.binary(Op::Add, a, shifted);
            }
        }
        self.with_constant(Op::LShr, a, ty.bits() - 8)
    }

    fn expand_zero_count(&mut self, inst: Inst) -> Value {
        let (ty, a) = (inst.ty, inst.input());
        let width = self.constant(ty, ty.bits().into());
        if let Some(count) = self.try_emit(inst.flags(Flags::NON_ZERO)) {
            let is_zero = self.icmp_with(IntCond::Eq, a, 0);
            return self.select(is_zero, width, count);
        }
        if let Some(count) = self.try_emit(inst.flags(Flags::NONE)) {
            return count;
        }
        if inst.op == Op::Ctlz {
            let mut smeared = a;
            for step in 0..ty.bits().ilog2() {
                let shifted = self.with_constant(Op::LShr, smeared, 1u32 << step);
                smeared = self.binary(Op::Or, smeared, shifted);
            }
            let leading = self.not(smeared);
            return self.unary(Op::Ctpop, leading);
        }
        let counts_leading = self.has(Op::Ctlz, ty);
        if counts_leading && self.has(Op::BitReverse, ty) {
            let reversed = self.unary(Op::BitReverse, a);
            return self.unary(Op::Ctlz, reversed);
        }
        let (inverse, less_one) = (self.not(a), self.with_constant(Op::Add, a, u64::MAX));
        let trailing = self.binary(Op::And, less_one, inverse);
        if !counts_leading {
            return self.unary(Op::Ctpop, trailing);
        }
        let rest = self.unary(Op::Ctlz, trailing);
        self.binary(Op::Sub, width, rest)
    }

    fn expand_funnel_shift(&mut self, inst: Inst) -> Value {
        let (ty, [high, low, count]) = (inst.ty, inst.inputs());
        let (bits, left) = (ty.bits(), inst.op == Op::Fshl);
        let opposite = if left { Op::Fshr } else { Op::Fshl };
        let constant = if bits == 1 { Some(0) } else { uniform_constant(self.f, count) };
        if let Some(constant) = constant {
            let constant = (constant % u64::from(bits)) as u32;
            if constant == 0 {
                return if left { high } else { low };
            }
            let rest = self.constant(ty, (bits - constant).into());
            let takes_both = !self.is_zero(high) && !self.is_zero(low);
            if takes_both && let Some(result) = self.try_emit(Inst::new(opposite, ty, [high, low, rest])) {
                return result;
            }
            let up = if left { constant } else { bits - constant };
            let low = self.with_constant(Op::LShr, low, bits - up);
            return self.merge_bits(low, high, up);
        }
        let rotates = high == low && bits.is_power_of_two();
        if rotates && self.supports(Query { op: opposite, ty, from: ty, aux: 0, form: Form::ROTATE }) {
            let count = self.negate(count);
            return self.funnel(opposite, high, low, count);
        }
        let last = self.constant(ty, (bits - 1).into());
        let count = if bits.is_power_of_two() {
            self.binary(Op::And, count, last)
        } else {
            self.with_constant(Op::URem, count, bits)
        };
        let (toward, away) = if left { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
        let (kept, entering) = if left { (high, low) } else { (low, high) };
        let kept = self.binary(toward, kept, count);
        // The other operand moves by `bits - count`, which may be too far for one shift.
        let entering = if rotates {
            let negated = self.negate(count);
            let rest = self.binary(Op::And, negated, last);
            self.binary(away, entering, rest)
        } else {
            let rest = if bits.is_power_of_two() {
                self.binary(Op::Xor, count, last)
            } else {
                self.binary(Op::Sub, last, count)
            };
            let by_one = self.with_constant(away, entering, 1u32);
            self.binary(away, by_one, rest)
        };
        self.binary(Op::Or, kept, entering)
    }
}

/// Ones in every other group of `group` bits, from the lowest on.
const fn even_groups(group: u32) -> u64 {
    u64::MAX / ((1 << group) + 1)
}
