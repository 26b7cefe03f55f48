//! Finds the comparison behind an i1, for a branch or a select to do itself.

use super::Select;
use crate::backend::Target;
use crate::ir::{FloatCond, Inst, IntCond, Op, Type, Value};

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// If either operand is a constant, the second is.
    Int(IntCond, Value, Value),
    Float(FloatCond, Value, Value),
    /// An `ICmpPair` of `[x.low, x.high, y.low, y.high]`.
    Pair(IntCond, [Value; 4]),
    /// The i1 in a register is `true`, or is `false`.
    Bit(Value, bool),
}

impl Condition {
    pub fn inverse(self) -> Self {
        match self {
            Self::Int(cond, a, b) => Self::Int(cond.inverse(), a, b),
            Self::Float(cond, a, b) => Self::Float(cond.inverse(), a, b),
            Self::Pair(cond, words) => Self::Pair(cond.inverse(), words),
            Self::Bit(value, wanted) => Self::Bit(value, !wanted),
        }
    }
}

/// If `x cond constant` asks only for the sign of `x`: whether it holds when `x` is negative.
#[inline]
pub fn sign_test(cond: IntCond, constant: i64) -> Option<bool> {
    match (cond, constant) {
        (IntCond::Slt, 0) | (IntCond::Sle, -1) => Some(true),
        (IntCond::Sge, 0) | (IntCond::Sgt, -1) => Some(false),
        _ => None,
    }
}

impl<T: Target> Select<'_, T> {
    /// What makes the scalar i1 `value` true.
    #[inline]
    pub fn condition(&self, mut value: Value) -> Condition {
        let mut wanted = true;
        let mut inst = &self.function[value];
        if inst.op == Op::Xor && self.function.unsigned(inst.rhs()) == Some(1) {
            (value, wanted) = (inst.lhs(), false);
            inst = &self.function[value];
        }
        let repeats = match inst.op {
            // A comparison that was hoisted out of a loop stays there, unless it is as cheap as a test.
            Op::ICmp => {
                self.is_here(inst)
                    || self.function[inst.rhs()].op == Op::Const
                    || self.is_no_hotter_than(inst)
            }
            Op::FCmp | Op::ICmpPair => self.is_here(inst) || (inst.uses == 1 && self.is_no_hotter_than(inst)),
            _ => false,
        };
        match (repeats, wanted) {
            (false, _) => Condition::Bit(value, wanted),
            (true, true) => self.comparison(inst),
            (true, false) => self.comparison(inst).inverse(),
        }
    }

    /// The condition that a scalar `ICmp`, `FCmp` or `ICmpPair` computes.
    #[inline]
    pub fn comparison(&self, inst: &Inst) -> Condition {
        debug_assert_eq!(inst.ty, Type::I1);
        match inst.op {
            Op::FCmp => Condition::Float(inst.float_cond(), inst.lhs(), inst.rhs()),
            Op::ICmpPair => {
                Condition::Pair(inst.int_cond(), std::array::from_fn(|i| self.function.list(inst)[i]))
            }
            _ if self.function[inst.lhs()].op == Op::Const => {
                Condition::Int(inst.int_cond().swapped(), inst.rhs(), inst.lhs())
            }
            _ => Condition::Int(inst.int_cond(), inst.lhs(), inst.rhs()),
        }
    }
}
