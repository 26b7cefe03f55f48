//! Comparisons, and the selects and branches that use them.

use super::super::opcodes::Opcode;
use super::super::{Mips32, inst};
use super::float::by_width;
use super::signed_half;
use crate::backend::select::{Condition, Select, sign_test};
use crate::ir::{FloatCond, Inst, IntCond, Op, Type, Value};

/// Where a condition is once it has been computed. It holds if that is nonzero and the flag is `true`, or if
/// that is zero and the flag is `false`.
#[derive(Clone, Copy)]
enum Test {
    Register(Value, bool),
    FloatCondition(bool),
}

/// The one `slt`, of some kind, that decides an ordering.
struct Less {
    opcode: Opcode,
    sources: [Value; 2],
    immediate: Option<u16>,
    /// The ordering holds if the result is 1, rather than 0.
    is_direct: bool,
}

impl Select<'_, Mips32> {
    /// The operands of an integer comparison, as words.
    #[inline]
    fn comparable(&mut self, cond: IntCond, a: Value, b: Value) -> (Value, Value) {
        if self.ty(a) == Type::I32 {
            return (a, b);
        }
        // Extending the signs of both keeps their unsigned order too.
        let signed = cond.is_signed()
            || (!self.is_zero_extended(a)
                && self.is_sign_extended(a)
                && (self.immediate(b).is_some() || self.is_sign_extended(b)));
        (self.extended(a, signed), self.extended(b, signed))
    }

    /// The value of a constant that [`Self::comparable`] gave.
    #[inline]
    fn word_constant(&self, value: Value) -> Option<i32> {
        self.function.unsigned(value).map(|bits| bits as i32)
    }

    /// A word that is zero exactly when `a` equals `b`.
    fn difference(&mut self, a: Value, b: Value) -> Value {
        match self.word_constant(b) {
            Some(0) => a,
            Some(constant @ 0..=0xffff) => self.make(Opcode::Xori, [a], constant as u16),
            Some(constant @ -0x7fff..0) => self.make(Opcode::Addiu, [a], -constant as u16),
            _ => self.make(Opcode::Xor, [a, b], 0),
        }
    }

    fn plan_ordering(&self, cond: IntCond, a: Value, b: Value) -> Less {
        use IntCond::*;
        let (by_register, by_constant) =
            if cond.is_signed() { (Opcode::Slt, Opcode::Slti) } else { (Opcode::Sltu, Opcode::Sltiu) };
        // These are `a < b` or its inverse; the others are `b < a` or its inverse.
        let keeps_order = matches!(cond, Slt | Sge | Ult | Uge);
        let bound =
            self.word_constant(b).filter(|&constant| constant != 0).and_then(|constant| match keeps_order {
                true => Some(constant),
                false => constant.checked_add(1).filter(|&next| cond.is_signed() || next != 0),
            });
        match bound.and_then(signed_half) {
            Some(low) => Less {
                opcode: by_constant,
                sources: [a, b],
                immediate: Some(low),
                is_direct: matches!(cond, Slt | Sle | Ult | Ule),
            },
            None => Less {
                opcode: by_register,
                sources: if keeps_order { [a, b] } else { [b, a] },
                immediate: None,
                is_direct: matches!(cond, Slt | Sgt | Ult | Ugt),
            },
        }
    }

    fn set_less(&mut self, value: Value, less: &Less) {
        match less.immediate {
            Some(low) => self.set(value, less.opcode, [less.sources[0]], low),
            None => self.set(value, less.opcode, less.sources, 0),
        }
    }

    fn make_less(&mut self, less: &Less) -> Value {
        let result = self.temporary(Type::I32);
        self.set_less(result, less);
        result
    }

    /// The high words decide, unless they are equal.
    fn order_pairs(&mut self, cond: IntCond, [a_low, a_high, b_low, b_high]: [Value; 4]) -> (Value, bool) {
        use IntCond::*;
        let (low, high) = match cond {
            Slt | Sge | Ult | Uge => ([a_low, b_low], [a_high, b_high]),
            _ => ([b_low, a_low], [b_high, a_high]),
        };
        let by_high =
            self.make_less(&self.plan_ordering(if cond.is_signed() { Slt } else { Ult }, high[0], high[1]));
        let by_low = self.make_less(&self.plan_ordering(Ult, low[0], low[1]));
        let difference = self.difference(a_high, b_high);
        let result = self.temporary(Type::I32);
        self.update(result, by_high, Opcode::Movz, [by_low, difference], 0);
        (result, matches!(cond, Slt | Sgt | Ult | Ugt))
    }

    /// Sets the float condition, and returns the state in which `cond` holds.
    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> bool {
        // The hardware has the conditions that exclude "greater", which are the inverses of the others.
        let (opcodes, is_direct) = match cond {
            FloatCond::Uno | FloatCond::Ord => ([Opcode::CUnS, Opcode::CUnD], cond == FloatCond::Uno),
            FloatCond::Oeq | FloatCond::Une => ([Opcode::CEqS, Opcode::CEqD], cond == FloatCond::Oeq),
            FloatCond::Ueq | FloatCond::One => ([Opcode::CUeqS, Opcode::CUeqD], cond == FloatCond::Ueq),
            FloatCond::Olt | FloatCond::Uge => ([Opcode::COltS, Opcode::COltD], cond == FloatCond::Olt),
            FloatCond::Ult | FloatCond::Oge => ([Opcode::CUltS, Opcode::CUltD], cond == FloatCond::Ult),
            FloatCond::Ole | FloatCond::Ugt => ([Opcode::COleS, Opcode::COleD], cond == FloatCond::Ole),
            FloatCond::Ule | FloatCond::Ogt => ([Opcode::CUleS, Opcode::CUleD], cond == FloatCond::Ule),
            FloatCond::False | FloatCond::True => unreachable!("legal IR has no constant comparison"),
        };
        if self.current().signals() {
            self.perform(by_width(self.ty(a), [Opcode::CSfS, Opcode::CSfD]), [a, b]);
        }
        self.perform(by_width(self.ty(a), opcodes), [a, b]);
        is_direct
    }

    fn test(&mut self, condition: Condition) -> Test {
        match condition {
            Condition::Bit(bit, wanted) => Test::Register(bit, wanted),
            Condition::Float(cond, a, b) => Test::FloatCondition(self.compare_floats(cond, a, b)),
            Condition::Pair(cond, words) => {
                let (result, is_direct) = self.order_pairs(cond, words);
                Test::Register(result, is_direct)
            }
            Condition::Int(cond, a, b) => {
                let (a, b) = self.comparable(cond, a, b);
                if cond.is_equality() {
                    return Test::Register(self.difference(a, b), cond == IntCond::Ne);
                }
                let less = self.plan_ordering(cond, a, b);
                Test::Register(self.make_less(&less), less.is_direct)
            }
        }
    }

    /// Defines the i1 `value` as `condition`.
    pub(super) fn compute_condition(&mut self, value: Value, mut condition: Condition) {
        if let Condition::Int(cond, a, b) = condition {
            let (a, b) = self.comparable(cond, a, b);
            if cond.is_equality() {
                let (difference, zero) = (self.difference(a, b), self.zero());
                return match cond {
                    IntCond::Eq => self.set(value, Opcode::Sltiu, [difference], 1),
                    _ => self.set(value, Opcode::Sltu, [zero, difference], 0),
                };
            }
            let less = self.plan_ordering(cond, a, b);
            if less.is_direct {
                return self.set_less(value, &less);
            }
            condition = Condition::Bit(self.make_less(&less), false);
        }
        match self.test(condition) {
            Test::Register(bit, true) => self.rename(value, bit),
            Test::Register(bit, false) => self.set(value, Opcode::Xori, [bit], 1),
            Test::FloatCondition(holds) => {
                let one = self.constant(Type::I32, 1);
                self.update(value, one, if holds { Opcode::Movf } else { Opcode::Movt }, [], 0);
            }
        }
    }

    /// What makes `bit` true. A comparison with other users is computed once, unless `is_free` to repeat.
    #[inline]
    fn shared_condition(&self, bit: Value, is_free: impl Fn(IntCond, Value) -> bool) -> Condition {
        match self.condition(bit) {
            condition if self.function[bit].uses <= 1 => condition,
            condition @ Condition::Int(cond, a, b) if self.ty(a) == Type::I32 && is_free(cond, b) => {
                condition
            }
            condition @ Condition::Float(..) if !self.is_used(bit) => condition,
            _ => Condition::Bit(bit, true),
        }
    }

    pub(super) fn choose(&mut self, value: Value, inst: &Inst) {
        let (mut moved, mut kept) = (inst.if_true(), inst.if_false());
        let mut condition =
            self.shared_condition(inst.condition(), |cond, b| cond.is_equality() && self.is_zero(b));
        if self.cost_of_overwriting(moved) < self.cost_of_overwriting(kept) {
            (moved, kept, condition) = (kept, moved, condition.inverse());
        }
        let pick = |integer, floats| if inst.ty.is_float() { by_width(inst.ty, floats) } else { integer };
        match self.test(condition) {
            Test::Register(test, nonzero) => {
                let opcode = match nonzero {
                    true => pick(Opcode::Movn, [Opcode::MovnS, Opcode::MovnD]),
                    false => pick(Opcode::Movz, [Opcode::MovzS, Opcode::MovzD]),
                };
                self.update(value, kept, opcode, [moved, test], 0);
            }
            Test::FloatCondition(holds) => {
                let opcode = match holds {
                    true => pick(Opcode::Movt, [Opcode::MovtS, Opcode::MovtD]),
                    false => pick(Opcode::Movf, [Opcode::MovfS, Opcode::MovfD]),
                };
                self.update(value, kept, opcode, [moved], 0);
            }
        }
    }

    /// Ranks the arms of a select by how likely it is that the result cannot just take their register.
    fn cost_of_overwriting(&self, arm: Value) -> u8 {
        let inst = &self.function[arm];
        match inst.op {
            _ if self.is_zero(arm) => 3,
            Op::Const => 1,
            _ if inst.uses == 1 && (self.is_here(inst) || !self.is_in_loop()) => 0,
            _ => 2,
        }
    }

    pub(super) fn branch(&mut self, inst: &Inst) {
        let condition = self.shared_condition(inst.condition(), |cond, b| {
            cond.is_equality() || self.sign_branch(cond, b).is_some()
        });
        if let Condition::Int(cond, a, b) = condition {
            if cond.is_equality() {
                let (a, b) = self.comparable(cond, a, b);
                return self.push_branch(if cond == IntCond::Eq { Opcode::Beq } else { Opcode::Bne }, [a, b]);
            }
            if let Some(opcode) = self.sign_branch(cond, b) {
                let a = self.extended(a, true);
                return self.push_branch(opcode, [a]);
            }
        }
        match self.test(condition) {
            Test::Register(test, nonzero) => {
                self.push_branch(if nonzero { Opcode::Bne } else { Opcode::Beq }, [test])
            }
            Test::FloatCondition(holds) => {
                self.push_branch(if holds { Opcode::Bc1t } else { Opcode::Bc1f }, [])
            }
        }
    }

    /// The branch that compares with `b` by testing a register against zero.
    fn sign_branch(&self, cond: IntCond, b: Value) -> Option<Opcode> {
        match (cond, self.immediate(b)?) {
            (IntCond::Sle, 0) | (IntCond::Slt, 1) => Some(Opcode::Blez),
            (IntCond::Sgt, 0) | (IntCond::Sge, 1) => Some(Opcode::Bgtz),
            (_, constant) => {
                Some(if sign_test(cond, constant.into())? { Opcode::Bltz } else { Opcode::Bgez })
            }
        }
    }

    fn push_branch<const N: usize>(&mut self, opcode: Opcode, sources: [Value; N]) {
        let operands = self.operands(None, sources);
        self.push(inst::Instruction::Branch { opcode, fields: operands.fields }, operands.as_slice());
    }
}
