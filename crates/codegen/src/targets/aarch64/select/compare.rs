//! Comparisons, and the branches and selects that use them.
//!
//! Only comparisons change the flags here, so operands may be prepared between one and its use.

use super::super::inst::{Cond, Extend, Instruction, Word};
use super::super::opcodes::Opcode;
use super::super::{AArch64, immediates};
use super::integer::{CMP, Term};
use crate::backend::select::{Condition, Select, sign_test};
use crate::ir::{FloatCond, Inst, IntCond, Junction, Op, Type, Value};
use crate::machine::{Traits, read, write};
use crate::support::error;

/// The most conditional comparisons that follow one comparison.
const MAX_CHAIN: u32 = 6;

impl Select<'_, AArch64> {
    /// Sets the flags, and returns what they say if the i1 `value` is true.
    #[inline]
    pub(super) fn test(&mut self, value: Value) -> Cond {
        self.set_flags(self.condition(value), 0)
    }

    fn set_flags(&mut self, condition: Condition, depth: u32) -> Cond {
        match condition {
            Condition::Int(cond, a, b) => {
                let (a, b) = self.without_sign_mask(cond, a, b);
                self.compare(cond, a, b)
            }
            Condition::Float(cond, a, b) => {
                if self.current().signals() {
                    self.op(Opcode::Fcmpe.float(self.ty(a)), &[read(a), read(b)]);
                } else if self.is_zero(b) {
                    self.op(Opcode::FcmpZero.float(self.ty(a)), &[read(a)]);
                } else {
                    self.op(Opcode::Fcmp.float(self.ty(a)), &[read(a), read(b)]);
                }
                self.float_condition(cond)
            }
            Condition::Pair(cond, words) => self.compare_pairs(cond, words),
            Condition::Bit(value, wanted) => {
                let cond = self.flags_behind(value, depth).unwrap_or_else(|| {
                    self.test_mask(Type::I32, self.bit_holder(value), 1);
                    Cond::Ne
                });
                cond.inverse_unless(wanted)
            }
        }
    }

    /// A value whose lowest bit is the i1 `value`.
    fn bit_holder(&self, value: Value) -> Value {
        self.sole(value, Op::Trunc).map_or(value, |cut| cut.input())
    }

    fn float_condition(&mut self, cond: FloatCond) -> Cond {
        Cond::of_floats(cond).unwrap_or_else(|| {
            self.refuse(error!(Internal, "`fcmp {}` was not legalized", cond.name()));
            Cond::Eq
        })
    }

    /// Gets an i1 that is no plain comparison into the flags, if that is cheaper than making it.
    fn flags_behind(&mut self, value: Value, depth: u32) -> Option<Cond> {
        let inst = self.inst(value);
        if inst.op == Op::Extra && self.follows(inst.owner()) {
            let cond = Cond::of_overflow(self.inst(inst.owner()).op)?;
            self.require(inst.owner());
            return Some(cond);
        }
        (inst.uses == 1 && self.is_here(&inst) && self.optimizes()).then(|| self.chain(&inst, depth))?
    }

    /// Selects an `and` or `or` of conditions as a conditional comparison, if one of them is a comparison.
    pub(super) fn chain(&mut self, inst: &Inst, depth: u32) -> Option<Cond> {
        let Junction { first: a, second: b, is_and: needs_both } = self.function.junction(inst)?;
        // A test of bits has no conditional form, so it does better as the first.
        let fitness = |condition| match condition {
            Condition::Int(_, a, b) if self.is_zero(b) && self.sole(a, Op::And).is_some() => 1,
            Condition::Int(..) | Condition::Float(..) => 2,
            Condition::Pair(..) | Condition::Bit(..) => 0,
        };
        let (a, b) = (self.condition(a), self.condition(b));
        let (first, last) = if fitness(b) >= fitness(a) { (a, b) } else { (b, a) };
        if fitness(last) == 0 || depth == MAX_CHAIN {
            return None;
        }
        let undecided = self.set_flags(first, depth + 1).inverse_unless(needs_both);
        let (word, cond, a, b) = match last {
            Condition::Float(cond, a, b) => {
                (Opcode::Fccmp.float(self.ty(a)), self.float_condition(cond), a, Some(b))
            }
            Condition::Int(cond, a, b) => {
                let (ty, signed) = (self.ty(a), self.compares_signed(cond, a, b));
                let (a, b) = (self.extended(a, signed), self.extended(b, signed));
                let (word, b) = match self.function.signed(b) {
                    Some(small @ 0..32) => (Opcode::CcmpImm.sized(ty).with((small as u32) << 16), None),
                    Some(small @ -31..0) => (Opcode::CcmnImm.sized(ty).with((-small as u32) << 16), None),
                    _ => (Opcode::Ccmp.sized(ty), Some(b)),
                };
                (word, Cond::of_integers(cond), a, b)
            }
            Condition::Pair(..) | Condition::Bit(..) => unreachable!("their fitness is 0"),
        };
        let word = word.when(undecided).with(cond.inverse_unless(!needs_both).satisfying_flags());
        let operands = [read(a), read(b.unwrap_or(a))];
        self.push_with(
            Instruction::Plain(word),
            Traits::READS_FLAGS,
            &operands[..1 + usize::from(b.is_some())],
        );
        Some(cond)
    }

    /// Which extension of narrow operands to compare. Equality can use whichever is there.
    fn compares_signed(&self, cond: IntCond, a: Value, b: Value) -> bool {
        let is_negative = self.function.signed(b).is_some_and(|constant| constant < 0);
        let prefers_signed = || self.is_sign_extended(a) || (is_negative && self.ty(a).bits() > 8);
        cond.is_signed() || (cond.is_equality() && !self.is_zero_extended(a) && prefers_signed())
    }

    /// `mask` must fit the instruction.
    fn test_mask(&mut self, ty: Type, value: Value, mask: u64) {
        let bits = immediates::logical(mask, ty).expect("a run of ones");
        self.op(Opcode::TstImm.sized(ty).with(bits), &[read(value)]);
    }

    /// Compares with zero by `tst`, where that saves an instruction.
    fn compare_by_test(&mut self, cond: IntCond, a: Value) -> bool {
        let ty = self.ty(a);
        if !(cond.is_equality() || (cond.is_signed() && ty.bits() >= 32)) {
            return false;
        }
        let Some(and) = self.sole(a, Op::And) else {
            let is_narrow = !self.is_zero_extended(a);
            if is_narrow {
                self.test_mask(ty, a, ty.mask());
            }
            return is_narrow;
        };
        match self.function.unsigned(and.rhs()) {
            Some(mask) if immediates::logical(mask, ty).is_some() => self.test_mask(ty, and.lhs(), mask),
            _ if self.is_zero_extended(and.lhs()) || self.is_zero_extended(and.rhs()) => {
                self.op(Opcode::Tst.sized(ty), &[read(and.lhs()), read(and.rhs())]);
            }
            _ => self.test_mask(ty, a, ty.mask()),
        }
        true
    }

    fn compare(&mut self, mut cond: IntCond, mut a: Value, b: Value) -> Cond {
        let ty = self.ty(a);
        if self.is_zero(b) && self.compare_by_test(cond, a) {
            return Cond::of_integers(cond);
        }
        let mut term;
        if ty.bits() < 32 {
            let signed = self.compares_signed(cond, a, b);
            a = self.extended(a, signed);
            term = Term::Extended(b, Extend::from(ty, signed).bits(0));
            if self.function[b].op == Op::Const || (!signed && self.is_zero_extended(b)) {
                let b = self.extended(b, signed);
                term = self.function.signed(b).and_then(Term::constant).unwrap_or(Term::Shifted(b, 0));
            }
        } else {
            term = self.term(b);
            if term.is_plain() && self.optimizes() && !self.term(a).is_plain() {
                (cond, term, a) = (cond.swapped(), self.term(a), b);
            }
        }
        match term.word(&CMP, ty) {
            (word, None) => self.op(word, &[read(a)]),
            (word, Some(b)) => self.op(word, &[read(a), read(b)]),
        }
        Cond::of_integers(cond)
    }

    /// A subtraction with carry tells less from not less, but nothing about equality.
    fn compare_pairs(&mut self, cond: IntCond, [x_low, x_high, y_low, y_high]: [Value; 4]) -> Cond {
        if matches!(cond, IntCond::Ugt | IntCond::Ule | IntCond::Sgt | IntCond::Sle) {
            return self.compare_pairs(cond.swapped(), [y_low, y_high, x_low, x_high]);
        }
        self.op_with_zeros(Opcode::Cmp.x(), Traits::NONE, &[read(x_low), read(y_low)]);
        if cond.is_equality() {
            let word = Opcode::Ccmp.x().when(Cond::Eq).with(Cond::Ne.satisfying_flags());
            self.op_with_zeros(word, Traits::READS_FLAGS, &[read(x_high), read(y_high)]);
        } else {
            let nowhere = self.constant(Type::I64, 0);
            let operands = [write(nowhere), read(x_high), read(y_high)];
            self.op_with_zeros(Opcode::Sbcs.x(), Traits::READS_FLAGS, &operands);
        }
        Cond::of_integers(cond)
    }

    pub(super) fn set_if(&mut self, value: Value, cond: Cond) {
        let word = Word::from(Opcode::Cset).when(cond.inverse());
        self.push_with(Instruction::Plain(word), Traits::READS_FLAGS, &[write(value)]);
    }

    pub(super) fn comparison_value(&mut self, value: Value, inst: &Inst) {
        let cond = self.set_flags(self.comparison(inst), 0);
        self.set_if(value, cond);
    }

    /// A value and its bit, and whether that is set when the condition holds, if it tests only one.
    fn tested_bit(&self, cond: IntCond, a: Value, constant: i64) -> Option<(Value, u32, bool)> {
        match (cond, constant) {
            (IntCond::Eq | IntCond::Ne, 0) => {
                let and = self.matching(a, Op::And).filter(|and| self.pays_to_absorb(a, and))?;
                let mask = self.function.unsigned(and.rhs()).filter(|mask| mask.is_power_of_two())?;
                Some((and.lhs(), mask.ilog2(), cond == IntCond::Ne))
            }
            _ => sign_test(cond, constant).map(|is_negative| (a, self.ty(a).bits() - 1, is_negative)),
        }
    }

    fn branch_on_bit(&mut self, value: Value, bit: u32, is_set: bool) {
        let opcode = if is_set { Opcode::Tbnz } else { Opcode::Tbz };
        self.push(Instruction::Branch(opcode.with((bit / 32) << 31 | (bit % 32) << 19)), &[read(value)]);
    }

    pub(super) fn branch(&mut self, value: Value) {
        let cond = match self.condition(value) {
            Condition::Int(cond, a, b) => {
                let (a, b) = self.without_sign_mask(cond, a, b);
                let constant = self.function.signed(b);
                if let Some((value, bit, is_set)) = constant.and_then(|c| self.tested_bit(cond, a, c)) {
                    return self.branch_on_bit(value, bit, is_set);
                }
                if constant == Some(0) && cond.is_equality() {
                    let opcode = if cond == IntCond::Eq { Opcode::Cbz } else { Opcode::Cbnz };
                    let (word, tested) = match self.folded_extension(a) {
                        Some((low_word, Type::I32, _)) => (opcode.into(), low_word),
                        _ => (opcode.sized(self.ty(a)), self.extended(a, false)),
                    };
                    return self.push(Instruction::Branch(word), &[read(tested)]);
                }
                self.compare(cond, a, b)
            }
            Condition::Bit(value, wanted) => match self.flags_behind(value, 0) {
                Some(cond) => cond.inverse_unless(wanted),
                None => return self.branch_on_bit(self.bit_holder(value), 0, wanted),
            },
            condition => self.set_flags(condition, 0),
        };
        self.push_with(Instruction::Branch(Opcode::BCond.with(cond as u32)), Traits::READS_FLAGS, &[]);
    }

    /// The select that makes `value` as its second choice, and from what.
    fn modified_choice(&mut self, value: Value) -> Option<(Opcode, Value)> {
        let inst = self.inst(value);
        match inst.op {
            Op::Const if inst.bits() == 1 => Some((Opcode::Csinc, self.constant(inst.ty, 0))),
            Op::Const if inst.bits() == inst.ty.mask() => Some((Opcode::Csinv, self.constant(inst.ty, 0))),
            _ if inst.uses != 1 || !self.is_here(&inst) => None,
            Op::Add if self.function.unsigned(inst.rhs()) == Some(1) => Some((Opcode::Csinc, inst.lhs())),
            Op::Sub if self.is_zero(inst.lhs()) => Some((Opcode::Csneg, inst.rhs())),
            _ => self.complemented(value).map(|source| (Opcode::Csinv, source)),
        }
    }

    pub(super) fn choose(&mut self, value: Value, inst: &Inst) {
        let (ty, yes, no) = (inst.ty, inst.if_true(), inst.if_false());
        if self.ty(inst.condition()).is_vector() {
            return self.update(value, inst.condition(), Opcode::Bsl.lanes(ty), [yes, no]);
        }
        if let Some(cond) = (ty == Type::I1 && self.optimizes()).then(|| self.chain(inst, 0)).flatten() {
            return self.set_if(value, cond);
        }
        let cond = self.test(inst.condition());
        if ty.total_bits() == 128 {
            let (mask, lanes) = (self.temporary(Type::I64), Type::I64.with_lanes(2));
            self.op_with_zeros(Opcode::Csetm.x().when(cond.inverse()), Traits::READS_FLAGS, &[write(mask)]);
            let mask = self.build(Inst::unary(Op::Splat, lanes, mask));
            return self.update(value, mask, Opcode::Bsl.lanes(ty), [yes, no]);
        }
        if !ty.is_int() {
            let word = Opcode::Fcsel.float(Type::float(ty.total_bits().max(32))).when(cond);
            let operands = [write(value), read(yes), read(no)];
            return self.push_with(Instruction::Plain(word), Traits::READS_FLAGS, &operands);
        }
        let (opcode, cond, first, second) = match (self.modified_choice(no), self.modified_choice(yes)) {
            (Some((opcode, source)), _) => (opcode, cond, yes, source),
            (None, Some((opcode, source))) => (opcode, cond.inverse(), no, source),
            (None, None) => (Opcode::Csel, cond, yes, no),
        };
        let operands = [write(value), read(first), read(second)];
        self.op_with_zeros(opcode.sized(ty).when(cond), Traits::READS_FLAGS, &operands);
    }

    pub(super) fn extreme(&mut self, value: Value, inst: &Inst) {
        let (a, b) = if inst.op == Op::Abs {
            (inst.input(), self.constant(inst.ty, 0))
        } else {
            self.constant_second(inst.lhs(), inst.rhs())
        };
        let cond = match inst.op {
            Op::SMin => IntCond::Slt,
            Op::UMin => IntCond::Ult,
            Op::UMax => IntCond::Ugt,
            _ => IntCond::Sgt,
        };
        let (opcode, other) = match inst.op {
            Op::Abs => (Opcode::Csneg, a),
            _ if self.function[b].op == Op::Const => self.modified_choice(b).unwrap_or((Opcode::Csel, b)),
            _ => (Opcode::Csel, b),
        };
        let word = opcode.sized(inst.ty).when(self.compare(cond, a, b));
        self.op_with_zeros(word, Traits::READS_FLAGS, &[write(value), read(a), read(other)]);
    }
}
