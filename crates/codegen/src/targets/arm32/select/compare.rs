//! Comparisons, and what uses their flags: branches, selects and conditional arithmetic.

use super::super::Arm32;
use super::super::inst::{Alu, Bitfield, Cond, Data, Flexible, Immediate, Instruction, Shift, Source};
use super::super::opcodes::Opcode;
use super::super::registers::{CORE, SINGLE, class};
use super::{Last, Operation};
use crate::backend::select::{Condition, Select, sign_test};
use crate::ir::{FloatCond, Inst, IntCond, Op, Type, Value};
use crate::machine::{Traits, read, write, write_near};

/// One instruction that sets the flags, not yet pushed, and the condition that then says yes.
#[derive(Clone, Copy)]
struct Test {
    operation: Operation,
    cond: Cond,
}

impl Test {
    fn new(op: Alu, first: Value, last: Last, cond: Cond) -> Self {
        Self { operation: Operation::new(op, first, last), cond }
    }

    fn zero(value: Value, cond: Cond) -> Self {
        Self::new(Alu::Cmp, value, Last::byte(0), cond)
    }
}

/// The same comparison with the next constant, unless that would wrap.
fn neighbour(cond: IntCond, bits: u32) -> Option<(IntCond, u32)> {
    use IntCond::*;
    let signed = |step: i32| (bits as i32).checked_add(step).map(|next| next as u32);
    match cond {
        Ult => Some((Ule, bits.checked_sub(1)?)),
        Uge => Some((Ugt, bits.checked_sub(1)?)),
        Ule => Some((Ult, bits.checked_add(1)?)),
        Ugt => Some((Uge, bits.checked_add(1)?)),
        Slt => Some((Sle, signed(-1)?)),
        Sge => Some((Sgt, signed(-1)?)),
        Sle => Some((Slt, signed(1)?)),
        Sgt => Some((Sge, signed(1)?)),
        Eq | Ne => None,
    }
}

fn with_immediate(cond: IntCond, a: Value, bits: u32) -> Option<Test> {
    let with = |op, bits| {
        Immediate::new(bits)
            .map(|immediate| Test::new(op, a, Last::immediate(immediate), Cond::of_integers(cond)))
    };
    with(Alu::Cmp, bits).or_else(|| with(Alu::Cmn, bits.wrapping_neg()))
}

impl Select<'_, Arm32> {
    /// The comparison that computes the i1 `value`, if nothing else needs that.
    #[inline]
    pub(super) fn sole_comparison(&self, value: Value) -> Option<Condition> {
        let inst = &self.function[value];
        let compares = matches!(inst.op, Op::ICmp | Op::FCmp | Op::ICmpPair);
        (compares && inst.uses == 1 && self.is_here(inst)).then(|| self.comparison(inst))
    }

    /// Sets the flags, and returns the code that holds if `condition` does.
    #[inline]
    pub(super) fn set_flags(&mut self, condition: Condition) -> Cond {
        let test = match condition {
            Condition::Int(cond, a, b) => self.integer_test(cond, a, b),
            Condition::Bit(value, wanted) => self.bit_test(value, wanted),
            Condition::Float(cond, a, b) => return self.compare_floats(cond, a, b),
            Condition::Pair(cond, words) => return self.compare_pairs(cond, words),
        };
        self.push_test(test)
    }

    #[inline]
    fn push_test(&mut self, Test { operation, cond }: Test) -> Cond {
        let is_zero_test = operation.op == Alu::Cmp && operation.last.form == Flexible::byte(0);
        if is_zero_test && matches!(cond, Cond::Eq | Cond::Ne | Cond::Mi | Cond::Pl) {
            self.push(Instruction::TestZero, &[read(operation.first)]);
        } else {
            let (operands, end) = operation.operands();
            self.push(Instruction::Data(operation.data()), &operands[1..end]);
        }
        cond
    }

    fn bit_test(&mut self, value: Value, wanted: bool) -> Test {
        let inst = self.inst(value);
        let test = match inst.op {
            Op::Trunc if self.pays_to_absorb(value, &inst) => {
                Test::new(Alu::Tst, inst.input(), Last::byte(1), Cond::Ne)
            }
            Op::And if self.sole(value, Op::And).is_some() && self.logic_operands(&inst).is_none() => {
                Test::new(Alu::Tst, inst.lhs(), self.flexible(inst.rhs()), Cond::Ne)
            }
            Op::Extra => self.overflow_again(&self.inst(inst.owner())).unwrap_or(Test::zero(value, Cond::Ne)),
            _ => Test::zero(value, Cond::Ne),
        };
        Test { cond: test.cond.inverse_unless(wanted), ..test }
    }

    /// Repeats an overflow operation of this block, for its flags alone.
    fn overflow_again(&self, inst: &Inst) -> Option<Test> {
        let cond = Cond::of_overflow(inst.op).filter(|_| self.is_here(inst))?;
        let op = if matches!(inst.op, Op::SAddOverflow | Op::UAddOverflow) { Alu::Cmn } else { Alu::Cmp };
        Some(Test::new(op, inst.lhs(), self.flexible(inst.rhs()), cond))
    }

    /// Pushes only what extends the operands.
    #[inline]
    fn integer_test(&mut self, cond: IntCond, mut a: Value, mut b: Value) -> Test {
        let constant = self.function.signed(b);
        if let Some(test) = constant.and_then(|constant| self.zero_or_sign_test(cond, a, constant)) {
            return test;
        }
        let is_word = self.ty(a) == Type::I32;
        if !is_word {
            // Extending by the sign keeps the unsigned order too.
            let has_sign = |value| self.is_sign_extended(value) && !self.is_zero_extended(value);
            let signed = cond.is_signed() || (has_sign(a) && (constant.is_some() || has_sign(b)));
            (a, b) = (self.extended(a, signed), self.extended(b, signed));
        }
        if let Some(bits) = self.bits_of(b) {
            let near = || neighbour(cond, bits).and_then(|(cond, bits)| with_immediate(cond, a, bits));
            if let Some(test) = with_immediate(cond, a, bits).or_else(near) {
                return test;
            }
        }
        let operation = self.either_way(Alu::Cmp, Alu::Cmn, a, b);
        let cond = if operation.op == Alu::Cmp { cond } else { cond.swapped() };
        Test::new(Alu::Cmp, operation.first, operation.last, Cond::of_integers(cond))
    }

    #[inline]
    fn zero_or_sign_test(&mut self, cond: IntCond, a: Value, constant: i64) -> Option<Test> {
        let bits = self.ty(a).bits();
        let is_negative = match (cond, constant) {
            (IntCond::Eq | IntCond::Ne, 0) => return self.zero_test(a, Cond::of_integers(cond)),
            _ => sign_test(cond, constant)?,
        };
        Some(if bits == 32 {
            Test::zero(a, if is_negative { Cond::Mi } else { Cond::Pl })
        } else {
            let sign = Last::immediate(Immediate::lowest_part(1 << (bits - 1)));
            Test::new(Alu::Tst, a, sign, if is_negative { Cond::Ne } else { Cond::Eq })
        })
    }

    #[inline]
    fn zero_test(&mut self, a: Value, cond: Cond) -> Option<Test> {
        let inst = self.inst(a);
        if inst.op == Op::And && inst.uses == 1 && self.pays_to_absorb(a, &inst) && self.is_zero_extended(a) {
            let Operation { op, first, last } = self.either_way(Alu::Tst, Alu::Tst, inst.lhs(), inst.rhs());
            // A mask that needs a register may do without one as `bic` or `ubfx`.
            if !(last.is_register() && self.bits_of(inst.rhs()).is_some()) {
                return Some(Test::new(op, first, last, cond));
            }
        }
        if inst.op == Op::Xor && inst.ty == Type::I32 && inst.uses == 1 && self.is_here(&inst) {
            let operation = self.either_way(Alu::Teq, Alu::Teq, inst.lhs(), inst.rhs());
            return Some(Test { operation, cond });
        }
        (inst.ty == Type::I8 && !self.is_zero_extended(a))
            .then(|| Test::new(Alu::Tst, a, Last::byte(0xff), cond))
    }

    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Cond {
        let is_single = self.ty(a) == Type::F32;
        let unordered_is_equal = matches!(cond, FloatCond::Ueq | FloatCond::One);
        if self.current().signals() {
            let opcode = if is_single { Opcode::SignalingCmpS } else { Opcode::SignalingCmpD };
            self.push(Instruction::CompareFloats { opcode, unordered_is_equal }, &[read(a), read(b)]);
        } else if self.function.unsigned(b) == Some(0) {
            let opcode = if is_single { Opcode::CmpZeroS } else { Opcode::CmpZeroD };
            self.push(Instruction::CompareFloats { opcode, unordered_is_equal }, &[read(a)]);
        } else {
            let opcode = if is_single { Opcode::CmpS } else { Opcode::CmpD };
            self.push(Instruction::CompareFloats { opcode, unordered_is_equal }, &[read(a), read(b)]);
        }
        // With unordered operands made equal, `Ueq` and `One` are one test too.
        Cond::of_floats(cond).unwrap_or(Cond::Eq.inverse_unless(cond == FloatCond::Ueq))
    }

    /// A subtraction of two words leaves no useful Z flag, so it decides only "less" and "not less".
    fn compare_pairs(&mut self, cond: IntCond, [x_low, x_high, y_low, y_high]: [Value; 4]) -> Cond {
        use IntCond::*;
        let (cond, [x_low, x_high, y_low, y_high]) = match cond {
            Ugt | Ule | Sgt | Sle => (cond.swapped(), [y_low, y_high, x_low, x_high]),
            _ => (cond, [x_low, x_high, y_low, y_high]),
        };
        let low = self.either_way(Alu::Cmp, Alu::Rsb, x_low, y_low);
        if low.op == Alu::Cmp {
            self.push_test(Test { operation: low, cond: Cond::Hs });
        } else {
            let difference = self.temporary(Type::I32);
            self.push_operation(difference, low.data().setting_flags(), low);
        }
        let (high, difference) =
            (self.either_way(Alu::Sbc, Alu::Rsc, x_high, y_high), self.temporary(Type::I32));
        self.push_operation(difference, high.data().setting_flags(), high);
        Cond::of_integers(cond)
    }

    /// Defines `value` as `yes` if `cond` holds, and else as 0.
    pub(super) fn set_if(&mut self, value: Value, cond: Cond, yes: u32) {
        let [yes, no] =
            [yes, 0].map(|bits| Source::constant(bits).expect("0, 1 and -1 take one instruction"));
        self.push_with(Instruction::Choose { cond, yes, no }, Traits::READS_FLAGS, &[write(value)]);
    }

    fn choose(&mut self, value: Value, cond: Cond, yes: Value, no: Value) {
        let source = |value| self.bits_of(value).and_then(Source::constant).unwrap_or(Source::Register);
        let (yes_source, no_source) = (source(yes), source(no));
        let (inst, result) =
            (Instruction::Choose { cond, yes: yes_source, no: no_source }, write_near(value, 1));
        let mut push = |operands: &[_]| self.push_with(inst, Traits::READS_FLAGS, operands);
        match (yes_source, no_source) {
            (Source::Register, Source::Register) => push(&[result, read(yes), read(no)]),
            (Source::Register, _) => push(&[result, read(yes)]),
            (_, Source::Register) => push(&[result, read(no)]),
            _ => push(&[write(value)]),
        }
    }

    /// The one instruction that computes `value`, if only the current one uses it.
    fn predicable(&self, value: Value) -> Option<Operation> {
        let inst = &self.function[value];
        let is_simple = matches!(inst.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Offset);
        if !(is_simple && inst.uses == 1 && inst.ty != Type::I1 && self.is_here(inst) && self.optimizes()) {
            return None;
        }
        self.operation(inst).filter(|operation| operation.last.form.operand_count() < 2)
    }

    pub(super) fn choice(&mut self, value: Value, inst: &Inst) {
        let (yes, no, class) = (inst.if_true(), inst.if_false(), class(inst.ty));
        if let Some((first, second, is_or)) =
            self.short_circuit(inst.condition()).filter(|_| class == CORE && self.optimizes())
            && [first, second].iter().all(|&half| self.sole_comparison(half).is_some())
        {
            let (cond, partial) = (self.set_flags(self.condition(first)), self.temporary(inst.ty));
            self.choose(partial, cond, yes, no);
            let cond = self.set_flags(self.condition(second));
            return if is_or {
                self.choose(value, cond, yes, partial)
            } else {
                self.choose(value, cond, partial, no)
            };
        }
        let cond = self.set_flags(self.condition(inst.condition()));
        if class != CORE {
            let opcode = if class == SINGLE { Opcode::MoveS } else { Opcode::MoveD };
            let operands = [write_near(value, 1), read(yes), read(no)];
            self.push_with(Instruction::ChooseFloat(cond, opcode), Traits::READS_FLAGS, &operands);
        } else if let Some(operation) = self.predicable(yes) {
            self.compute_if(value, cond, operation, no);
        } else if let Some(operation) = self.predicable(no) {
            self.compute_if(value, cond.inverse(), operation, yes);
        } else {
            self.choose(value, cond, yes, no);
        }
    }

    /// What a minimum of a maximum, or the reverse, clamps to the range of a narrower integer, and how.
    fn saturation(&self, inst: &Inst) -> Option<(Value, Bitfield, u8)> {
        let inner = self.sole(inst.lhs(), if inst.op == Op::SMax { Op::SMin } else { Op::SMax })?;
        let (own, other) = (self.bits_of(inst.rhs())?, self.bits_of(inner.rhs())?);
        let (low, high) = if inst.op == Op::SMax { (own, other) } else { (other, own) };
        let bits = high.checked_add(1).filter(|limit| limit.is_power_of_two())?.ilog2() as u8;
        match inst.op {
            Op::UMax => None,
            _ if low == 0 => Some((inner.input(), Bitfield::Saturate, bits)),
            Op::SMin | Op::SMax if low == !high => Some((inner.input(), Bitfield::SaturateSigned, bits + 1)),
            _ => None,
        }
    }

    pub(super) fn extreme(&mut self, value: Value, inst: &Inst) {
        if let Some((input, op, width)) = self.saturation(inst) {
            let (input, lowest) = match self.flexible(input) {
                Last { form: Flexible::Shifted(Shift::Asr, bits), values } => (values[0], bits),
                _ => (input, 0),
            };
            return self.push(Instruction::Bitfield { op, lowest, width }, &[write(value), read(input)]);
        }
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        let keeps = match inst.op {
            Op::SMin => IntCond::Slt,
            Op::SMax => IntCond::Sgt,
            Op::UMin => IntCond::Ult,
            _ => IntCond::Ugt,
        };
        if let (Op::SMin | Op::SMax, Some(0)) = (inst.op, self.bits_of(b)) {
            let op = if inst.op == Op::SMin { Alu::And } else { Alu::Bic };
            return self.compute(value, Operation::new(op, a, Last::shifted(a, Shift::Asr, 31)));
        }
        // Both must be in registers for the move, so the comparison folds nothing.
        let test = self.bits_of(b).and_then(|bits| with_immediate(keeps, a, bits));
        let cond = self.push_test(test.unwrap_or(Test::new(
            Alu::Cmp,
            a,
            Last::register(b),
            Cond::of_integers(keeps),
        )));
        self.choose(value, cond, a, b);
    }

    /// For the "and" or "or" of two i1s of which one is a sole comparison: the other, and that comparison.
    fn logic_operands(&self, inst: &Inst) -> Option<(Value, Condition)> {
        (self.sole_comparison(inst.rhs()).map(|condition| (inst.lhs(), condition)))
            .or_else(|| self.sole_comparison(inst.lhs()).map(|condition| (inst.rhs(), condition)))
    }

    pub(super) fn logic_of_conditions(&mut self, value: Value, inst: &Inst) -> bool {
        let Some((other, condition)) = self.logic_operands(inst) else { return false };
        let cond = self.set_flags(condition);
        match (inst.op, self.bits_of(other)) {
            (Op::Xor, Some(1)) => self.set_if(value, cond.inverse(), 1),
            (Op::Xor, _) => {
                self.compute_if(value, cond, Operation::new(Alu::Eor, other, Last::byte(1)), other)
            }
            (op, _) => {
                let decided = self.constant(Type::I1, u64::from(op == Op::Or));
                self.choose(value, if op == Op::Or { cond } else { cond.inverse() }, decided, other);
            }
        }
        true
    }

    /// The two halves of a sole "and" or "or" of i1s, and whether it is an "or".
    fn short_circuit(&self, value: Value) -> Option<(Value, Value, bool)> {
        let inst = &self.function[value];
        let halves = self.function.junction(inst).map(|both| (both.first, both.second, !both.is_and))?;
        (inst.uses == 1 && self.is_here(inst)).then_some(halves)
    }

    #[inline]
    pub(super) fn branch(&mut self, value: Value) {
        if self.optimizes()
            && let Some((first, second, is_or)) = self.short_circuit(value)
        {
            match (self.condition(first), self.condition(second)) {
                (first, Condition::Int(cond, a, b)) | (Condition::Int(cond, a, b), first) => {
                    let second = self.integer_test(cond, a, b);
                    return self.branch_twice(first, second, is_or);
                }
                _ => {}
            }
        }
        let cond = self.set_flags(self.condition(value));
        self.push_with(Instruction::Branch(cond), Traits::READS_FLAGS, &[]);
    }

    fn branch_twice(&mut self, first: Condition, second: Test, is_or: bool) {
        let holds = self.set_flags(first);
        let (first, decided) = if is_or { (holds, 0) } else { (holds.inverse(), 1) };
        let (compare, (operands, end)): (Data, _) = (second.operation.data(), second.operation.operands());
        let inst = Instruction::BranchTwice { first, decided, compare, second: second.cond };
        self.push_with(inst, Traits::READS_FLAGS, &operands[1..end]);
    }
}
