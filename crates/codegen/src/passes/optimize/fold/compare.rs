//! Comparisons of integers, and selects.

use super::{Fold, Folder, becomes, negated, same};
use crate::ir::{Definition, Inst, IntCond, Op, Type, Value};

fn compare(cond: IntCond, a: Value, b: Value) -> Fold {
    becomes(Inst::icmp(cond, Type::I1, a, b))
}

fn unsigned(cond: IntCond) -> IntCond {
    use IntCond::*;
    match cond {
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        _ => cond,
    }
}

impl Folder<'_> {
    fn truth(&mut self, holds: bool) -> Fold {
        self.constant(Type::I1, holds.into())
    }

    fn compare_with(&mut self, cond: IntCond, a: Value, bits: u64) -> Fold {
        let ty = self.function().ty(a);
        compare(cond, a, self.editor.function.constant(ty, bits))
    }

    pub(super) fn comparison(&mut self, inst: &Inst) -> Fold {
        let (cond, (a, b)) = (inst.int_cond(), inst.pair());
        let (left, right) = (self.inst(a), self.inst(b));
        match (left.op, right.op) {
            (Op::Const, Op::Const) => return self.truth(cond.holds(left.ty, left.bits(), right.bits())),
            (Op::Const, _) => return compare(cond.swapped(), b, a),
            _ if a == b => return self.truth(cond.holds(left.ty, 0, 0)),
            _ => {}
        }
        if let Some(holds) = self.facts.decide(self.function(), cond, a, b) {
            return self.truth(holds);
        }
        match (left.op, right.op) {
            (_, Op::Const) => self.test(cond, a, right.bits()),
            (Op::ZExt, Op::ZExt) | (Op::SExt, Op::SExt)
                if self.function().ty(left.input()) == self.function().ty(right.input())
                    && self.function().ty(left.input()) != Type::I1 =>
            {
                compare(if left.op == Op::ZExt { unsigned(cond) } else { cond }, left.input(), right.input())
            }
            _ if cond.is_equality() => {
                let ((x, ahead), (y, behind)) = (self.displaced(a), self.displaced(b));
                let [ahead, behind] = [ahead, behind].map(|offset| offset as u64 & left.ty.mask());
                if x == y { self.truth(cond.holds(left.ty, ahead, behind)) } else { None }
            }
            _ => None,
        }
    }

    /// A comparison with a constant that the range of `a` does not decide.
    fn test(&mut self, cond: IntCond, a: Value, bits: u64) -> Fold {
        use IntCond::*;
        let left = self.inst(a);
        let holds = |value: u64| cond.holds(left.ty, value, bits);
        match (left.op, cond) {
            _ if left.ty == Type::I1 => self.boolean(a, [0, 1].map(holds)),
            (Op::ZExt, _) if self.function().ty(left.input()) == Type::I1 => {
                self.boolean(left.input(), [0, 1].map(holds))
            }
            (Op::Select, _)
                if let (Some(x), Some(y)) = (self.bits(left.if_false()), self.bits(left.if_true())) =>
            {
                self.boolean(left.condition(), [x, y].map(holds))
            }
            (_, Ule | Sle) => self.compare_with(if cond == Ule { Ult } else { Slt }, a, bits.wrapping_add(1)),
            (_, Uge | Sge) => self.compare_with(if cond == Uge { Ugt } else { Sgt }, a, bits.wrapping_sub(1)),
            (_, Ugt) if bits == 0 => self.compare_with(Ne, a, 0),
            (_, Ult) if bits == 1 => self.compare_with(Eq, a, 0),
            (Op::ZExt | Op::SExt, _) if left.uses == 1 => {
                let narrow = self.function().ty(left.input());
                let (restored, cond) = match left.op {
                    Op::ZExt => (bits & narrow.mask(), unsigned(cond)),
                    _ => (narrow.signed(bits) as u64 & left.ty.mask(), cond),
                };
                match restored == bits {
                    true => self.compare_with(cond, left.input(), bits),
                    false if cond.is_equality() => self.truth(cond == Ne),
                    false => None,
                }
            }
            (_, Eq | Ne) => self.equality(cond, a, bits),
            _ => None,
        }
    }

    fn equality(&mut self, cond: IntCond, a: Value, bits: u64) -> Fold {
        let left = self.inst(a);
        match left.op {
            Op::Slot | Op::Global if bits == 0 && self.is_object(&left) => self.truth(cond == IntCond::Ne),
            _ if left.uses > 1 => None,
            Op::Sub | Op::Xor if bits == 0 => compare(cond, left.lhs(), left.rhs()),
            Op::Add => self.compare_with(cond, left.lhs(), bits.wrapping_sub(self.bits(left.rhs())?)),
            Op::And => {
                // Flags in a narrow field are tested at its own width.
                let (wide, mask) = self.split(&left, Op::And).map(|(wide, mask)| (self.inst(wide), mask))?;
                if wide.op != Op::ZExt || wide.uses > 1 || self.inst(wide.input()).op != Op::Load {
                    return None;
                }
                let masked = self.with_constant(Op::And, wide.input(), mask);
                let masked = (bits <= masked.ty.mask()).then(|| self.emit(masked))?;
                self.compare_with(cond, masked, bits)
            }
            _ => None,
        }
    }

    /// Whether a slot's or a symbol's address is sure not to be null.
    fn is_object(&self, address: &Inst) -> bool {
        let is_defined = |definition| matches!(definition, Definition::Function(_) | Definition::Variable(_));
        address.bits() == 0
            && (address.op == Op::Slot || is_defined(self.module.symbol(address.symbol()).definition))
    }

    /// The i1 that has these values where `bit` is 0 and 1.
    fn boolean(&mut self, bit: Value, outcomes: [bool; 2]) -> Fold {
        match outcomes {
            [false, true] => same(bit),
            [true, false] => becomes(self.with_constant(Op::Xor, bit, 1)),
            [always, _] => self.truth(always),
        }
    }

    pub(super) fn select(&mut self, inst: &Inst) -> Fold {
        let [condition, chosen, other] = inst.inputs();
        if self.function().ty(condition) != Type::I1 {
            return None;
        }
        if let Some(holds) = self.facts.truth(self.function(), condition) {
            return same(if holds { chosen } else { other });
        }
        // A comparison is 0 or 1 whatever its operands, so it may be computed when it is not chosen.
        let is_test =
            |value: Value| matches!(self.inst(value).op, Op::ICmp | Op::FCmp) && inst.ty == Type::I1;
        match (self.bits(other), self.bits(chosen)) {
            _ if chosen == other => same(chosen),
            _ if let Some(opposite) = negated(self.function(), condition) => {
                becomes(inst.with_inputs([opposite, other, chosen]))
            }
            (Some(zero), Some(one)) if inst.ty == Type::I1 => self.boolean(condition, [zero != 0, one != 0]),
            (Some(0), Some(1)) if inst.ty.is_int() => becomes(Inst::unary(Op::ZExt, inst.ty, condition)),
            (Some(1), Some(0)) if inst.ty.is_int() => {
                let opposite = self.opposite(condition);
                becomes(Inst::unary(Op::ZExt, inst.ty, opposite))
            }
            (Some(0), _) if is_test(chosen) => becomes(Inst::binary(Op::And, inst.ty, condition, chosen)),
            (_, Some(1)) if is_test(other) => becomes(Inst::binary(Op::Or, inst.ty, condition, other)),
            (Some(_), _) if is_test(chosen) => {
                becomes(Inst::binary(Op::Or, inst.ty, self.opposite(condition), chosen))
            }
            (_, Some(_)) if is_test(other) => {
                becomes(Inst::binary(Op::And, inst.ty, self.opposite(condition), other))
            }
            _ => None,
        }
    }

    fn opposite(&mut self, bit: Value) -> Value {
        let flipped = self.with_constant(Op::Xor, bit, 1);
        self.emit(flipped)
    }
}
