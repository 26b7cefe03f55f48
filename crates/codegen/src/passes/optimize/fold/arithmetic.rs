//! Operations on integers of up to 64 bits.

use super::super::bits::{is_non_negative, possible_ones};
use super::{Fold, Folder, becomes, commutes, only, same};
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};

impl Folder<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Fold {
        let (op, ty, a, b) = (inst.op, inst.ty, inst.lhs(), inst.rhs());
        match (self.bits(a), self.bits(b)) {
            (Some(x), Some(y)) => self.constant(ty, op.evaluate(ty, x, y)?),
            (Some(_), None) if commutes(op) => becomes(inst.with_inputs([b, a])),
            (Some(0), None) if matches!(op, Op::Shl | Op::LShr | Op::AShr) => same(a),
            (None, Some(bits)) => match op {
                Op::Add | Op::Sub | Op::Mul => self.scale_or_step(inst, bits),
                Op::And | Op::Or | Op::Xor => self.mask(inst, bits),
                Op::Shl | Op::LShr | Op::AShr => self.shift(inst, bits),
                _ => self.division(inst, bits),
            },
            _ if a == b && matches!(op, Op::And | Op::Or) => same(a),
            _ if a == b && matches!(op, Op::Sub | Op::Xor) => self.constant(ty, 0),
            _ if op == Op::Add => self.sum(a, b).or_else(|| self.sum(b, a)),
            _ if op == Op::Sub => self.difference(inst),
            _ if op == Op::Or => self.rotation(a, b).or_else(|| self.rotation(b, a)),
            _ => None,
        }
    }

    fn scale_or_step(&mut self, inst: &Inst, bits: u64) -> Fold {
        let (op, ty, a) = (inst.op, inst.ty, inst.lhs());
        let (positive, inner) = (ty.mask() >> 1, self.inst(a));
        let signed_flag = only(inst.flags, Flags::NO_SIGNED_WRAP.when(bits != positive + 1));
        match (op, bits) {
            (Op::Mul, 0) => self.constant(ty, 0),
            (_, 0) | (Op::Mul, 1) => same(a),
            (Op::Sub, _) => becomes(self.with_constant(Op::Add, a, bits.wrapping_neg()).flags(signed_flag)),
            (Op::Mul, _) if bits.is_power_of_two() => {
                becomes(self.with_constant(Op::Shl, a, bits.ilog2().into()).flags(signed_flag))
            }
            (Op::Mul, _) if bits == ty.mask() => {
                becomes(Inst::binary(Op::Sub, ty, self.editor.function.constant(ty, 0), a))
            }
            _ if let Some((x, first)) = self.split(&inner, op)
                && (inner.uses == 1 || first.wrapping_add(bits) & ty.mask() == 0) =>
            {
                let both = op.evaluate(ty, first, bits)?;
                let is_exact =
                    op == Op::Add && ty.signed(first).checked_add(ty.signed(bits)) == Some(ty.signed(both));
                becomes(self.with_constant(op, x, both).flags(only(signed_flag, inner.flags).when(is_exact)))
            }
            // A counter that has just passed its test cannot wrap.
            (Op::Add, _) if !inst.flags.has(Flags::EXACT) && bits <= positive && self.facts.knows_of(a) => {
                let range = self.facts.range(self.function(), a);
                let flags = inst.flags
                    | (Flags::NO_SIGNED_WRAP | Flags::EXACT).when(range.has_room(true, bits))
                    | Flags::NO_UNSIGNED_WRAP.when(range.has_room(false, bits));
                becomes(inst.flags(flags)).filter(|_| flags != inst.flags)
            }
            _ => None,
        }
    }

    fn mask(&mut self, inst: &Inst, bits: u64) -> Fold {
        let (op, ty, a) = (inst.op, inst.ty, inst.lhs());
        let inner = self.inst(a);
        if op == Op::And {
            let ones = possible_ones(self.function(), a);
            if ones & !bits == 0 {
                return same(a);
            } else if ones & bits == 0 {
                return self.constant(ty, 0);
            } else if let Some(part) = self.only_part(a, bits) {
                return becomes(inst.with_inputs([part]));
            }
        }
        match op {
            _ if bits == 0 => same(a),
            Op::Or if bits == ty.mask() => same(inst.rhs()),
            Op::Xor if inner.op == Op::ICmp => becomes(inner.aux(inner.int_cond().inverse() as u8)),
            Op::Xor if inner.op == Op::FCmp && inner.uses == 1 && !inner.has_effect() => {
                becomes(inner.aux(inner.float_cond().inverse() as u8))
            }
            _ => {
                let (x, first) =
                    self.split(&inner, op).filter(|&(_, first)| inner.uses == 1 || first == bits)?;
                becomes(self.with_constant(op, x, op.evaluate(ty, first, bits)?))
            }
        }
    }

    /// A simpler value with the same `wanted` bits as `whole`, as where a field is read back from a packed word.
    pub(super) fn only_part(&self, whole: Value, wanted: u64) -> Option<Value> {
        let inst = self.inst(whole);
        let is_apart = |part| possible_ones(self.function(), part) & wanted == 0;
        match inst.op {
            Op::Or | Op::Xor if is_apart(inst.rhs()) => Some(inst.lhs()),
            Op::Or | Op::Xor if is_apart(inst.lhs()) => Some(inst.rhs()),
            _ => self.split(&inst, Op::And).filter(|&(_, mask)| wanted & !mask == 0).map(|split| split.0),
        }
    }

    fn shift(&mut self, inst: &Inst, count: u64) -> Fold {
        let (op, ty, a) = (inst.op, inst.ty, inst.lhs());
        let (inner, width) = (self.inst(a), u64::from(ty.bits()));
        if count == 0 {
            return same(a);
        } else if count >= width {
            return None;
        }
        let first_shift = |op| self.split(&inner, op).filter(|&(_, first)| first < width);
        match op {
            _ if let Some((x, first)) = first_shift(op)
                && first + count < width =>
            {
                becomes(self.with_constant(op, x, first + count))
            }
            Op::Shl
                if let Some((x, first)) = first_shift(Op::LShr).or(first_shift(Op::AShr))
                    && first == count =>
            {
                if inner.flags.has(Flags::EXACT) {
                    same(x)
                } else {
                    becomes(self.with_constant(Op::And, x, u64::MAX << count))
                }
            }
            Op::Shl => None,
            Op::AShr if is_non_negative(self.function(), a) => becomes(Inst { op: Op::LShr, ..*inst }),
            Op::AShr => None,
            _ if let Some((x, first)) = first_shift(Op::Shl)
                && first == count =>
            {
                becomes(self.with_constant(Op::And, x, ty.mask() >> count))
            }
            _ if possible_ones(self.function(), a) >> count == 0 => self.constant(ty, 0),
            _ => becomes(Inst::binary(op, ty, self.only_part(a, ty.mask() >> count << count)?, inst.rhs())),
        }
    }

    fn division(&mut self, inst: &Inst, bits: u64) -> Fold {
        let (op, ty, a) = (inst.op, inst.ty, inst.lhs());
        let (is_positive, exact) = (ty.signed(bits) > 0, only(inst.flags, Flags::EXACT));
        let log2 = bits.trailing_zeros().into();
        match op {
            Op::UDiv if bits.is_power_of_two() => becomes(self.with_constant(Op::LShr, a, log2).flags(exact)),
            Op::URem if bits.is_power_of_two() => becomes(self.with_constant(Op::And, a, bits - 1)),
            Op::SDiv if is_positive && bits.is_power_of_two() && (bits == 1 || exact != Flags::NONE) => {
                becomes(self.with_constant(Op::AShr, a, log2).flags(exact))
            }
            Op::SDiv | Op::SRem if is_positive && self.facts.range(self.function(), a).is_non_negative() => {
                becomes(Inst { op: if op == Op::SDiv { Op::UDiv } else { Op::URem }, ..*inst })
            }
            _ => None,
        }
    }

    fn sum(&mut self, a: Value, b: Value) -> Fold {
        let right = self.inst(b);
        match right.op {
            Op::Sub if right.rhs() == a => same(right.lhs()),
            Op::Sub if self.bits(right.lhs()) == Some(0) => {
                becomes(Inst::binary(Op::Sub, right.ty, a, right.rhs()))
            }
            _ => None,
        }
    }

    fn difference(&mut self, inst: &Inst) -> Fold {
        let (ty, (a, b)) = (inst.ty, inst.pair());
        let (left, right) = (self.inst(a), self.inst(b));
        let ((from, ahead), (start, behind)) = (self.displaced(a), self.displaced(b));
        match (left.op, right.op) {
            _ if from == start => self.constant(ty, ahead.wrapping_sub(behind) as u64),
            (Op::Add, _) if left.rhs() == b => same(left.lhs()),
            (Op::Add, _) if left.lhs() == b => same(left.rhs()),
            (Op::Index, _) if left.base() == b && left.displacement() == 0 => {
                becomes(self.with_constant(Op::Shl, left.index(), left.scale().into()))
            }
            (_, Op::Sub) if right.lhs() == a => same(right.rhs()),
            (_, Op::Sub) if self.bits(right.lhs()) == Some(0) => {
                becomes(Inst::binary(Op::Add, ty, a, right.rhs()))
            }
            _ => None,
        }
    }

    /// `high | low`, where these shift one value left and right by counts that add up to its width.
    fn rotation(&mut self, high: Value, low: Value) -> Fold {
        let (high, low) = (self.inst(high), self.inst(low));
        if (high.op, low.op) != (Op::Shl, Op::LShr)
            || high.lhs() != low.lhs()
            || ![Type::I32, Type::I64].contains(&high.ty)
        {
            return None;
        }
        let width = u64::from(high.ty.bits());
        // The count, apart from what does not change it modulo the width.
        let bare = |count: Value| {
            let inst = self.inst(count);
            let count = if inst.op == Op::ZExt && self.function().ty(inst.input()).bits() >= 8 {
                inst.input()
            } else {
                count
            };
            self.split(&self.inst(count), Op::And)
                .filter(|&(_, mask)| mask == width - 1)
                .map_or(count, |split| split.0)
        };
        let complements = |count: Value, rest: Value| {
            let rest = self.inst(bare(rest));
            rest.op == Op::Sub
                && self.bits(rest.lhs()).is_some_and(|bits| bits % width == 0)
                && bare(rest.rhs()) == bare(count)
        };
        let (op, count) = match (self.bits(high.rhs()), self.bits(low.rhs())) {
            (Some(left), Some(right)) if left.checked_add(right) == Some(width) => (Op::Fshl, high.rhs()),
            _ if complements(high.rhs(), low.rhs()) => (Op::Fshl, high.rhs()),
            _ if complements(low.rhs(), high.rhs()) => (Op::Fshr, low.rhs()),
            _ => return None,
        };
        becomes(Inst::new(op, high.ty, [high.lhs(), high.lhs(), count]))
    }

    pub(super) fn intrinsic(&mut self, inst: &Inst) -> Fold {
        let (ty, x) = (inst.ty, self.bits(inst.input())?);
        let choose = |cond: IntCond| self.bits(inst.rhs()).map(|y| if cond.holds(ty, x, y) { x } else { y });
        let bits = match inst.op {
            Op::SMin => choose(IntCond::Slt)?,
            Op::SMax => choose(IntCond::Sgt)?,
            Op::UMin => choose(IntCond::Ult)?,
            Op::UMax => choose(IntCond::Ugt)?,
            Op::Abs => ty.signed(x).unsigned_abs(),
            Op::Ctlz => (x.leading_zeros() - (64 - ty.bits())).into(),
            Op::Cttz => x.trailing_zeros().min(ty.bits()).into(),
            Op::Ctpop => x.count_ones().into(),
            _ => x.swap_bytes() >> (64 - ty.bits()),
        };
        self.constant(ty, bits)
    }
}
