//! Comparisons, and their users other than branches.

use super::*;
use crate::backend::select::sign_test;
use crate::ir::FloatCond;
use crate::ir::Junction;

/// The test of the flags that gives the i1 result of an operation that has one.
fn outcome(op: Op) -> Option<Cond> {
    match op {
        Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow | Op::UMulOverflow => Some(Cond::Overflow),
        Op::UAddOverflow | Op::USubOverflow => Some(Cond::Below),
        Op::CmpXchg | Op::CmpXchgPair => Some(Cond::Equal),
        _ => None,
    }
}

/// The test of the flags for a float comparison, and whether its operands must change places. Unordered
/// operands set the zero, carry and parity flags, as if they were both equal and less.
pub fn float_test(cond: FloatCond) -> (Cond, bool) {
    let test = match cond {
        FloatCond::Ogt | FloatCond::Olt => Cond::Above,
        FloatCond::Oge | FloatCond::Ole => Cond::AboveOrEqual,
        FloatCond::Ult | FloatCond::Ugt => Cond::Below,
        FloatCond::Ule | FloatCond::Uge => Cond::BelowOrEqual,
        FloatCond::One => Cond::NotEqual,
        FloatCond::Ueq => Cond::Equal,
        FloatCond::Oeq => Cond::EqualAndOrdered,
        FloatCond::Une => Cond::NotEqualOrUnordered,
        FloatCond::Ord => Cond::NoParity,
        FloatCond::Uno => Cond::Parity,
        // A comparison clears the overflow flag.
        FloatCond::False => Cond::Overflow,
        FloatCond::True => Cond::NoOverflow,
    };
    (test, matches!(cond, FloatCond::Olt | FloatCond::Ole | FloatCond::Ugt | FloatCond::Uge))
}

impl Select<'_, X86> {
    /// Sets the flags, and returns the test of them that holds when `condition` does.
    #[inline]
    pub(super) fn flags(&mut self, condition: Condition) -> Cond {
        match condition {
            Condition::Int(cond, a, b) => self.compare(cond, a, b),
            Condition::Float(cond, a, b) => self.compare_floats(cond, a, b),
            Condition::Pair(cond, words) => self.compare_pairs(cond, words),
            Condition::Bit(value, wanted) => self.test_boolean(value).when(wanted),
        }
    }

    fn compare(&mut self, cond: IntCond, a: Value, b: Value) -> Cond {
        let (size, constant) = (Size::exact(self.ty(a)), self.immediate(b));
        let Some(constant) = constant else {
            let (cond, a, b) = if self.commuted(a, b).0 == a { (cond, a, b) } else { (cond.swapped(), b, a) };
            let source = self.exact_source(b, size);
            self.put_inline(Opcode::Cmp.sized(size), &[self.addressable(read(a), size)], source);
            return Cond::of(cond);
        };
        if cond.is_equality() && constant == 0 {
            return self.test_nonzero(a).when(cond == IntCond::Ne);
        }
        if let (IntCond::Slt | IntCond::Sgt, Some(is_negative)) = (cond, sign_test(cond, constant.into())) {
            self.test_zero(a, size);
            return Cond::Sign.when(is_negative);
        }
        let source = self.exact_source(a, size);
        let is_zero_test =
            matches!((cond, constant), (IntCond::Sgt | IntCond::Sle, 0) | (IntCond::Slt | IntCond::Sge, 1));
        if is_zero_test && !source.is_memory() {
            let operand = self.addressable(read(a), size);
            self.put(Opcode::Test.sized(size), &[operand], operand);
            return Cond::Greater.when(matches!(cond, IntCond::Sgt | IntCond::Sge));
        }
        if size == Size::Word && i8::try_from(constant).is_err() {
            // An immediate of 16 bits stalls the decoder.
            let (extend, constant) =
                if cond.is_signed() { (Opcode::Movsw, constant) } else { (Opcode::Movzw, constant & 0xffff) };
            let wide = self.computed(extend, Type::I32, source);
            self.put(Opcode::CmpImmediate.with(constant), &[], read(wide));
        } else {
            self.put_inline(Opcode::CmpImmediate.sized(size).with(constant), &[], source);
        }
        Cond::of(cond)
    }

    /// Makes the zero and sign flags describe `value`.
    fn test_zero(&mut self, value: Value, size: Size) {
        if let Some(load) = self.whole_load(value) {
            let memory = self.loaded_memory(value);
            self.put(Opcode::CmpImmediate.sized(Size::exact(load.ty)), &[], memory);
        } else {
            self.push(Instruction::TestZero(size), &[self.addressable(read_any(value), size)]);
        }
    }

    fn test_nonzero(&mut self, value: Value) -> Cond {
        let inst = self.inst(value);
        if inst.op == Op::And && self.pays_to_absorb(value, &inst) && inst.uses == 1 {
            return self.test_common_bits(&inst);
        }
        let size = if inst.ty.bits() < 32 && self.is_zero_extended(value) {
            Size::Long
        } else {
            Size::exact(inst.ty)
        };
        self.test_zero(value, size);
        Cond::NotEqual
    }

    /// The test that holds if the operands of an `And` have a bit in common.
    fn test_common_bits(&mut self, and: &Inst) -> Cond {
        let ((a, b), size) = (self.commuted(and.lhs(), and.rhs()), Size::exact(and.ty));
        if size >= Size::Long
            && let Some((bits, position)) = self.single_bit(a, b).or_else(|| self.single_bit(b, a))
        {
            self.put(Opcode::Bt.sized(size), &[read(self.shift_count(position, size))], read(bits));
            return Cond::Below;
        }
        match (self.function.unsigned(b), self.immediate(b)) {
            (Some(mask @ 0..=0xffff_ffff), _) => self.test_mask(a, mask as u32),
            (_, Some(mask)) => {
                let source = self.source(a);
                self.put(Opcode::TestImmediate.sized(size).with(mask), &[], source);
            }
            (Some(bit), _) if bit.is_power_of_two() => {
                self.put(Opcode::BtImmediate.sized(size).with(bit.ilog2() as i32), &[], read_any(a));
                return Cond::Below;
            }
            _ => {
                let size =
                    if and.ty == Type::I1 && self.folded_load(b).is_none() { Size::Long } else { size };
                let source = self.exact_source(b, size);
                self.put(Opcode::Test.sized(size), &[self.addressable(read(a), size)], source);
            }
        }
        Cond::NotEqual
    }

    /// If `a & b` is nonzero just when some value has a bit at a variable position, the value and the position.
    fn single_bit(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        let is_one = |value| self.function.unsigned(value) == Some(1);
        let (bits, position) = match (self.sole(a, Op::Shl), self.sole(a, Op::LShr)) {
            (Some(left), _) if is_one(left.lhs()) => (b, left.rhs()),
            (_, Some(right)) if is_one(b) => right.pair(),
            _ => return None,
        };
        (self.function[position].op != Op::Const).then_some((bits, position))
    }

    fn test_mask(&mut self, value: Value, mask: u32) {
        let byte = mask.checked_ilog2().unwrap_or(0) / 8;
        let byte_test = Opcode::TestImmediate.sized(Size::Byte).with((mask >> (8 * byte)) as i8 as i32);
        match self.folded_load(value) {
            Some(load) if mask.trailing_zeros() >= 8 * byte => {
                let memory = self.memory(load.address()).displaced(byte as i32);
                self.put(byte_test, &[], memory);
            }
            _ if byte == 0 => self.push(Instruction::TestLowBits(mask as u8), &[read_any(value)]),
            _ => {
                let is_long = self.ty(value).bits() >= 32;
                let source =
                    if is_long { self.exact_source(value, Size::Long) } else { read_any(value).into() };
                self.put(Opcode::TestImmediate.with(mask as i32), &[], source);
            }
        }
    }

    /// The test that holds if an i1 is true.
    fn test_boolean(&mut self, value: Value) -> Cond {
        let inst = self.inst(value);
        match inst.op {
            Op::Extra
                if self.flags_last_from(inst.owner())
                    && let Some(cond) = outcome(self.function[inst.owner()].op) =>
            {
                self.require(inst.owner());
                cond
            }
            Op::Trunc if self.pays_to_absorb(value, &inst) => {
                self.test_mask(inst.input(), 1);
                Cond::NotEqual
            }
            _ => self.test_nonzero(value),
        }
    }

    /// Whether the flags that the instruction of `value` leaves reach the current one.
    fn flags_last_from(&self, value: Value) -> bool {
        let current = self.current();
        let is_folded = |other: Value| {
            let inst = &self.function[other];
            inst.op == Op::Xor && inst.uses == 1 && current.inputs()[0] == other && !self.is_used(other)
        };
        self.earlier().find(|&other| !is_folded(other)) == Some(value)
    }

    /// Puts the outcome of `op`, which the last instruction left in the flags, in `value` if that is named.
    pub(super) fn keep_outcome(&mut self, value: Value, op: Op) {
        if let Some(cond) = outcome(op).filter(|_| self.is_used(value)) {
            self.set_from_flags(value, cond);
        }
    }

    fn compare_pairs(&mut self, cond: IntCond, [a_low, a_high, b_low, b_high]: [Value; 4]) -> Cond {
        // The zero flag describes only the high words, so it cannot be tested.
        if matches!(cond, IntCond::Ugt | IntCond::Ule | IntCond::Sgt | IntCond::Sle) {
            return self.compare_pairs(cond.swapped(), [b_low, b_high, a_low, a_high]);
        }
        let size = self.target.word();
        match self.immediate(b_low) {
            Some(constant) => self.put(Opcode::CmpImmediate.sized(size).with(constant), &[], read_any(a_low)),
            None => self.put(Opcode::Cmp.sized(size), &[read(a_low)], read_any(b_low)),
        }
        match self.immediate(b_high) {
            Some(constant) => self.modified(Opcode::SbbImmediate.sized(size).with(constant), a_high),
            None => self.combined(Opcode::Sbb.sized(size), a_high, read_any(b_high)),
        };
        Cond::of(cond)
    }

    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Cond {
        let (test, swapped) = float_test(cond);
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let b = if matches!(cond, FloatCond::Ord | FloatCond::Uno) && self.function.unsigned(b) == Some(0) {
            a
        } else {
            b
        };
        match self.ty(a) {
            ty if self.target.uses_x87_for(ty) => self.x87_compare(a, b),
            ty => {
                let source = if a == b { read(a).into() } else { self.float_source(b) };
                let [single, double] = match self.current().signals() {
                    true => [Opcode::Comiss, Opcode::Comisd],
                    false => [Opcode::Ucomiss, Opcode::Ucomisd],
                };
                self.put(if ty == Type::F32 { single } else { double }, &[read(a)], source);
            }
        }
        test
    }

    pub(super) fn set(&mut self, value: Value, condition: Condition) {
        if !self.target.is_64
            || !self.optimizes()
            || matches!(condition, Condition::Float(FloatCond::Oeq | FloatCond::Une, ..))
        {
            let cond = self.flags(condition);
            return self.set_from_flags(value, cond);
        }
        let zero = self.temporary(Type::I32);
        self.push(Instruction::Zero, &[write(zero)]);
        let cond = self.flags(condition);
        self.modify(Opcode::Set.with(cond as i32), value, zero);
    }

    pub(super) fn set_from_flags(&mut self, value: Value, cond: Cond) {
        if !cond.is_double() {
            let operands = [self.addressable(write(value), Size::Byte)];
            return self.push_with(Instruction::Set(cond), Traits::READS_FLAGS, &operands);
        }
        let (equal, ordered) = (self.temporary(Type::I1), self.temporary(Type::I1));
        let both = cond == Cond::EqualAndOrdered;
        self.set_from_flags(equal, Cond::Equal.when(both));
        self.set_from_flags(ordered, Cond::NoParity.when(both));
        self.combine(if both { Opcode::And } else { Opcode::Or }, value, equal, read_any(ordered));
    }

    /// `value` is `chosen` if the flags pass the test, else `otherwise`.
    pub(super) fn move_if(&mut self, cond: Cond, size: Size, value: Value, chosen: Value, otherwise: Value) {
        match cond {
            Cond::EqualAndOrdered => self.move_if(cond.inverse(), size, value, otherwise, chosen),
            Cond::NotEqualOrUnordered => {
                let partly = self.temporary(self.ty(value));
                self.move_if(Cond::NotEqual, size, partly, chosen, otherwise);
                self.move_if(Cond::Parity, size, value, chosen, partly);
            }
            _ => {
                // A value with other users may have to survive.
                let overwrites_chosen = self.function[otherwise].uses > 1 && self.function[chosen].uses <= 1;
                let near = write_near(value, if overwrites_chosen { 2 } else { 1 });
                let operands = [near, read_any(otherwise), read_any(chosen)];
                self.push_with(Instruction::Choose(size, cond), Traits::READS_FLAGS, &operands);
            }
        }
    }

    pub(super) fn choose(
        &mut self,
        value: Value,
        ty: Type,
        condition: Condition,
        chosen: Value,
        otherwise: Value,
    ) {
        if ty.is_int() {
            let cond = self.flags(condition);
            return self.move_if(cond, Size::full(ty), value, chosen, otherwise);
        }
        if let Condition::Float(cond, a, b) = condition
            && self.choose_without_flags(value, (cond, a, b), chosen, otherwise)
        {
            return;
        }
        let cond = self.flags(condition);
        let operands = [write_near(value, 1), read(otherwise), read(chosen)];
        self.push_with(Instruction::ChooseFloat(cond), Traits::READS_FLAGS, &operands);
    }

    /// Selects a choice by both or either of two comparisons as two choices, if it is one.
    pub(super) fn choose_twice(&mut self, value: Value, inst: &Inst) -> bool {
        let [condition, chosen, otherwise] = inst.inputs();
        let logic = self.inst(condition);
        let junction = self.function.junction(&logic).filter(|_| logic.uses == 1 && self.is_here(&logic));
        let Some(Junction { first, second, is_and }) = junction else { return false };
        if [first, second].iter().any(|&compare| self.sole(compare, Op::ICmp).is_none()) {
            return false;
        }
        let partly = self.temporary(inst.ty);
        self.choose(partly, inst.ty, self.condition(second), chosen, otherwise);
        let (chosen, otherwise) = if is_and { (partly, otherwise) } else { (chosen, partly) };
        self.choose(value, inst.ty, self.condition(first), chosen, otherwise);
        true
    }

    /// A minimum or maximum: the first operand if it relates so to the second.
    pub(super) fn extreme(&mut self, value: Value, inst: &Inst, cond: IntCond) {
        let (a, b) = self.commuted(inst.lhs(), inst.rhs());
        let size = Size::exact(inst.ty);
        // Both are read twice, so neither may be a folded load.
        match self.immediate(b).filter(|_| size != Size::Word) {
            Some(constant) => self.put(
                Opcode::CmpImmediate.sized(size).with(constant),
                &[],
                self.addressable(read(a), size),
            ),
            None => self.put(
                Opcode::Cmp.sized(size),
                &[self.addressable(read(a), size)],
                self.addressable(read(b), size),
            ),
        }
        self.move_if(Cond::of(cond), Size::full(inst.ty), value, a, b);
    }
}
