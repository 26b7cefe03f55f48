//! Integer arithmetic, logic, shifts and extensions.

use super::super::Arm32;
use super::super::inst::{Alu, Bitfield, Cond, Flexible, Immediate, Instruction, Shift};
use super::super::opcodes::Opcode;
use super::{Last, Operation, extra};
use crate::backend::select::{Select, run_of_ones};
use crate::ir::{Flags, Inst, Op, Type, Value};
use crate::machine::{read, write, write_tied};

/// The addition of `constant`, if one instruction does it.
#[inline]
fn adding(a: Value, constant: i32) -> Option<Operation> {
    let with = |op, bits: i32| {
        Immediate::new(bits as u32).map(|immediate| Operation::new(op, a, Last::immediate(immediate)))
    };
    with(Alu::Add, constant).or_else(|| with(Alu::Sub, constant.wrapping_neg()))
}

impl Select<'_, Arm32> {
    /// The one data-processing instruction that computes an `Add`, `Sub`, `And`, `Or`, `Xor` or `Offset`.
    #[inline]
    pub(super) fn operation(&self, inst: &Inst) -> Option<Operation> {
        if inst.op == Op::Offset {
            return adding(inst.base(), inst.displacement());
        }
        let (a, b) =
            if inst.op == Op::Sub { inst.pair() } else { self.constant_second(inst.lhs(), inst.rhs()) };
        let Some(bits) = self.bits_of(b) else {
            return Some(match inst.op {
                Op::Add => self.either_way(Alu::Add, Alu::Add, a, b),
                Op::Sub => self.either_way(Alu::Sub, Alu::Rsb, a, b),
                Op::Or => self.either_way(Alu::Orr, Alu::Orr, a, b),
                Op::Xor => self.either_way(Alu::Eor, Alu::Eor, a, b),
                _ => match (self.inverted(a), self.inverted(b)) {
                    (_, Some(cleared)) => Operation::new(Alu::Bic, a, self.flexible(cleared)),
                    (Some(cleared), _) => Operation::new(Alu::Bic, b, self.flexible(cleared)),
                    _ => self.either_way(Alu::And, Alu::And, a, b),
                },
            });
        };
        let with = |op, bits| {
            Immediate::new(bits).map(|immediate| Operation::new(op, a, Last::immediate(immediate)))
        };
        let signed = inst.ty.signed(bits.into()) as i32;
        match inst.op {
            Op::Add => adding(a, signed),
            Op::Sub => adding(a, signed.wrapping_neg()),
            Op::Or => with(Alu::Orr, bits),
            Op::Xor if signed == -1 && inst.ty != Type::I1 => {
                Some(Operation::moving(Alu::Mvn, self.flexible(a)))
            }
            Op::Xor => with(Alu::Eor, bits),
            _ => {
                // The mask may clear all that an extension would.
                let short = self
                    .sole(a, Op::ZExt)
                    .map(|extension| extension.input())
                    .filter(|&short| u64::from(bits) <= self.ty(short).mask());
                with(Alu::And, bits)
                    .map(|and| Operation { first: short.unwrap_or(a), ..and })
                    .or_else(|| with(Alu::Bic, !bits))
            }
        }
    }

    /// The `x` of a word `!x` that is worth folding.
    #[inline]
    fn inverted(&self, value: Value) -> Option<Value> {
        let inst = self.matching(value, Op::Xor)?;
        (self.bits_of(inst.rhs()) == Some(u32::MAX) && self.pays_to_absorb(value, &inst))
            .then_some(inst.lhs())
    }

    pub(super) fn add_constant(&mut self, value: Value, a: Value, constant: i32) {
        let base = self.inst(a);
        if base.op == Op::Slot {
            let address = self.slot_address(base.slot(), constant.wrapping_add(base.bits() as i32));
            return self.rename(value, address);
        }
        if constant == 0 {
            return self.rename(value, a);
        }
        if let Some(operation) = adding(a, constant) {
            return self.compute(value, operation);
        }
        let (op, size) = (if constant < 0 { Alu::Sub } else { Alu::Add }, constant.unsigned_abs());
        let low = Immediate::lowest_part(size);
        let operation = match Immediate::new(size - low.value()) {
            Some(high) => Operation::new(
                op,
                self.computed(Operation::new(op, a, Last::immediate(high))),
                Last::immediate(low),
            ),
            None => Operation::new(op, a, Last::register(self.constant(Type::I32, size.into()))),
        };
        self.compute(value, operation);
    }

    pub(super) fn index(&mut self, value: Value, inst: &Inst) {
        if inst.displacement() != 0 {
            // A slot's address takes any displacement for free.
            let (base, sum) =
                (self.temporary(Type::I32), Inst::indexed(inst.ty, inst.base(), inst.index(), inst.scale()));
            if self.function[inst.base()].op == Op::Slot {
                self.add_constant(base, inst.base(), inst.displacement());
                return self.index(value, &sum.with_inputs([base, inst.index()]));
            }
            self.index(base, &sum);
            return self.add_constant(value, base, inst.displacement());
        }
        if inst.scale() == 0 {
            return self.addition(value, inst);
        }
        let (index, shift) = match self.flexible(inst.index()) {
            Last { form: Flexible::Shifted(Shift::Lsl, bits), values } => {
                (values[0], inst.scale().saturating_add(bits))
            }
            _ => (inst.index(), inst.scale()),
        };
        if shift >= 32 {
            return self.rename(value, inst.base());
        }
        self.compute(value, Operation::new(Alu::Add, inst.base(), Last::shifted(index, Shift::Lsl, shift)));
    }

    pub(super) fn addition(&mut self, value: Value, inst: &Inst) {
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        if let Some(constant) = self.function.signed(b) {
            return self.add_constant(value, a, constant as i32);
        }
        if !(self.optimizes() && (self.accumulate(value, a, b) || self.accumulate(value, b, a))) {
            self.compute(value, self.either_way(Alu::Add, Alu::Add, a, b));
        }
    }

    /// Adds `term` to `sum` with the instruction that computes `term`, if there is one.
    #[inline]
    fn accumulate(&mut self, value: Value, sum: Value, term: Value) -> bool {
        let inst = self.inst(term);
        if inst.uses != 1 || !self.is_here(&inst) {
            return false;
        }
        let from = || self.ty(inst.input());
        let opcode = match inst.op {
            Op::Mul if !self.multiplies_by_shifting(&inst) => {
                self.push(
                    Instruction::Plain(Opcode::Mla),
                    &[write(value), read(inst.lhs()), read(inst.rhs()), read(sum)],
                );
                return true;
            }
            Op::Select => return self.add_if(value, sum, &inst),
            Op::ZExt | Op::SExt if from() == Type::I1 => return self.count_if(value, sum, &inst, Alu::Add),
            Op::ZExt | Op::SExt if self.function[inst.input()].op == Op::Load => return false,
            Op::ZExt if self.is_zero_extended(inst.input()) => return false,
            Op::ZExt if from() == Type::I8 => Opcode::Uxtab,
            Op::ZExt => Opcode::Uxtah,
            Op::SExt if from() == Type::I8 => Opcode::Sxtab,
            Op::SExt => Opcode::Sxtah,
            Op::And if self.function[inst.lhs()].op == Op::LShr => return false,
            Op::And if self.bits_of(inst.rhs()) == Some(0xff) => Opcode::Uxtab,
            Op::And if self.bits_of(inst.rhs()) == Some(0xffff) => Opcode::Uxtah,
            _ => return false,
        };
        self.binary(opcode, value, sum, inst.input());
        true
    }

    /// Adds a `choice` of which one side is 0.
    fn add_if(&mut self, value: Value, sum: Value, choice: &Inst) -> bool {
        let condition = self.condition(choice.condition());
        let (term, condition) = match (self.bits_of(choice.if_true()), self.bits_of(choice.if_false())) {
            (_, Some(0)) => (choice.if_true(), condition),
            (Some(0), _) => (choice.if_false(), condition.inverse()),
            _ => return false,
        };
        let constant = self.function.signed(term).and_then(|constant| adding(sum, constant as i32));
        let cond = self.set_flags(condition);
        let addition = constant.unwrap_or(Operation::new(Alu::Add, sum, Last::register(term)));
        self.compute_if(value, cond, addition, sum);
        true
    }

    /// Adds or subtracts the `extension` of a comparison.
    fn count_if(&mut self, value: Value, sum: Value, extension: &Inst, op: Alu) -> bool {
        let Some(condition) = self.sole_comparison(extension.input()) else { return false };
        let op = if (op == Alu::Add) == (extension.op == Op::ZExt) { Alu::Add } else { Alu::Sub };
        let cond = self.set_flags(condition);
        self.compute_if(value, cond, Operation::new(op, sum, Last::byte(1)), sum);
        true
    }

    pub(super) fn subtraction(&mut self, value: Value, inst: &Inst) {
        let (a, b) = inst.pair();
        if let Some(constant) = self.function.signed(b) {
            return self.add_constant(value, a, (constant as i32).wrapping_neg());
        }
        if let Some(product) = self.sole(b, Op::Mul).filter(|product| !self.multiplies_by_shifting(product)) {
            return self.push(
                Instruction::Plain(Opcode::Mls),
                &[write(value), read(product.lhs()), read(product.rhs()), read(a)],
            );
        }
        let flag = self.sole(b, Op::ZExt).filter(|extension| self.ty(extension.input()) == Type::I1);
        if !flag.is_some_and(|extension| self.count_if(value, a, &extension, Alu::Sub)) {
            self.compute(value, self.either_way(Alu::Sub, Alu::Rsb, a, b));
        }
    }

    /// The one shift and addition that multiplies `a` by `factor`.
    fn shifting_product(a: Value, factor: u32) -> Option<Operation> {
        let shifted =
            |power: u32| power.is_power_of_two().then(|| Last::shifted(a, Shift::Lsl, power.ilog2() as u8));
        (shifted(factor).map(|last| Operation::moving(Alu::Mov, last)))
            .or_else(|| shifted(factor.wrapping_sub(1)).map(|last| Operation::new(Alu::Add, a, last)))
            .or_else(|| shifted(factor.wrapping_add(1)).map(|last| Operation::new(Alu::Rsb, a, last)))
            .or_else(|| shifted(1u32.wrapping_sub(factor)).map(|last| Operation::new(Alu::Sub, a, last)))
    }

    fn multiplies_by_shifting(&self, product: &Inst) -> bool {
        self.bits_of(product.rhs())
            .is_some_and(|factor| Self::shifting_product(product.lhs(), factor).is_some())
    }

    pub(super) fn multiplication(&mut self, value: Value, inst: &Inst) {
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        match self.bits_of(b).and_then(|factor| Self::shifting_product(a, factor)) {
            Some(operation) => self.compute(value, operation),
            None => self.binary(Opcode::Mul, value, a, b),
        }
    }

    pub(super) fn division(&mut self, value: Value, inst: &Inst) {
        let opcode = if matches!(inst.op, Op::SDiv | Op::SRem) { Opcode::Sdiv } else { Opcode::Udiv };
        if matches!(inst.op, Op::SDiv | Op::UDiv) {
            return self.binary(opcode, value, inst.lhs(), inst.rhs());
        }
        let quotient = self.temporary(Type::I32);
        self.binary(opcode, quotient, inst.lhs(), inst.rhs());
        self.push(
            Instruction::Plain(Opcode::Mls),
            &[write(value), read(quotient), read(inst.rhs()), read(inst.lhs())],
        );
    }

    pub(super) fn logic(&mut self, value: Value, inst: &Inst) {
        if inst.ty == Type::I1 && self.logic_of_conditions(value, inst) {
            return;
        }
        let (a, b) = self.constant_second(inst.lhs(), inst.rhs());
        let constant = self.bits_of(b);
        if let (Op::And, Some(mask)) = (inst.op, constant)
            && mask.wrapping_add(1).is_power_of_two()
            && mask != 0
            && (Immediate::new(mask).is_none()
                || self.narrowable_load(a, mask.count_ones() as u8).is_some()
                || self.shifted_field(a, mask.count_ones() as u8).is_some())
        {
            return self.low_bits(value, a, mask.count_ones() as u8, false);
        }
        if let Some(operation) = self.operation(inst) {
            return self.compute(value, operation);
        }
        let (op, bits) = (inst.op, constant.unwrap_or_default());
        match run_of_ones(!bits).filter(|_| op == Op::And) {
            Some((lowest, width)) => {
                self.push(
                    Instruction::Bitfield { op: Bitfield::Clear, lowest: lowest as u8, width: width as u8 },
                    &[write_tied(value, 1), read(a)],
                );
            }
            None if op == Op::Or && inst.flags.has(Flags::DISJOINT) && self.flexible(a).is_register() => {
                self.add_constant(value, a, bits as i32);
            }
            None => {
                let op = if op == Op::And {
                    Alu::And
                } else if op == Op::Or {
                    Alu::Orr
                } else {
                    Alu::Eor
                };
                self.compute(value, self.either_way(op, op, a, b));
            }
        }
    }

    /// The value and the position from which a right shift takes the low `width` bits of `value`.
    fn shifted_field(&self, mut value: Value, width: u8) -> Option<(Value, u8)> {
        if let Some(truncation) = self.sole(value, Op::Trunc) {
            value = truncation.input();
        }
        let inst = &self.function[value];
        let count = matches!(inst.op, Op::LShr | Op::AShr).then(|| self.bits_of(inst.rhs()))??;
        (count.saturating_add(width.into()) <= inst.ty.bits() && self.pays_to_absorb(value, inst))
            .then_some((inst.input(), count as u8))
    }

    /// The load that gives `value`, if it may as well load just `width` bits.
    fn narrowable_load(&self, value: Value, width: u8) -> Option<Inst> {
        let loaded = self.sole(value, Op::Trunc).map_or(value, |truncation| truncation.input());
        matches!(width, 8 | 16).then(|| self.foldable_load(loaded))?
    }

    /// The low `width` bits of `a`, extended.
    fn low_bits(&mut self, value: Value, a: Value, width: u8, signed: bool) {
        if let Some(load) = self.narrowable_load(a, width) {
            return self.partial_load(value, &load, width, signed);
        }
        let (a, lowest) = self.shifted_field(a, width).unwrap_or((a, 0));
        self.field(value, a, lowest, width, signed);
    }

    fn field(&mut self, value: Value, a: Value, lowest: u8, width: u8, signed: bool) {
        match (lowest, width, signed) {
            (0, 8, false) => self.unary(Opcode::Uxtb, value, a),
            (0, 16, false) => self.unary(Opcode::Uxth, value, a),
            (0, 8, true) => self.unary(Opcode::Sxtb, value, a),
            (0, 16, true) => self.unary(Opcode::Sxth, value, a),
            _ if lowest + width == 32 => {
                let shift = if signed { Shift::Asr } else { Shift::Lsr };
                self.compute(value, Operation::moving(Alu::Mov, Last::shifted(a, shift, lowest)));
            }
            _ => {
                let op = if signed { Bitfield::ExtractSigned } else { Bitfield::Extract };
                self.push(Instruction::Bitfield { op, lowest, width }, &[write(value), read(a)]);
            }
        }
    }

    pub(super) fn extension(&mut self, value: Value, inst: &Inst) {
        let (a, signed) = (inst.input(), inst.op == Op::SExt);
        let from = self.ty(a);
        if if signed { self.is_sign_extended(a) } else { self.is_zero_extended(a) } {
            self.rename(value, a);
        } else if from == Type::I1 {
            match self.sole_comparison(a) {
                Some(condition) => {
                    let cond = self.set_flags(condition);
                    self.set_if(value, cond, u32::MAX);
                }
                None => self.compute(value, Operation::new(Alu::Rsb, a, Last::byte(0))),
            }
        } else if let Some(lane) = self.sole(a, Op::ExtractLane) {
            self.extract_lane(value, &lane, signed);
        } else {
            self.low_bits(value, a, from.bits() as u8, signed);
        }
    }

    /// A count in a register needs no extension, since only its low byte matters.
    pub(super) fn shift(&mut self, value: Value, inst: &Inst) {
        let (a, bits, signed) = (inst.lhs(), inst.ty.bits(), inst.op == Op::AShr);
        let Some(count) = self.bits_of(inst.rhs()) else {
            let (shift, a) = match inst.op {
                Op::Shl => (Shift::Lsl, a),
                _ => (if signed { Shift::Asr } else { Shift::Lsr }, self.extended(a, signed)),
            };
            let shifted = Last { form: Flexible::ShiftedBy(shift), values: [a, inst.rhs()] };
            return self.compute(value, Operation::moving(Alu::Mov, shifted));
        };
        let (count, bits) = ((count % bits) as u8, bits as u8);
        if inst.op == Op::Shl || count == 0 {
            return self.compute(value, Operation::moving(Alu::Mov, Last::shifted(a, Shift::Lsl, count)));
        }
        let raised = self.sole(a, Op::Shl).and_then(|left| Some((left.lhs(), self.bits_of(left.rhs())?)));
        match raised.filter(|&(_, left)| left <= count.into()) {
            Some((inner, left)) => self.field(value, inner, count - left as u8, bits - count, signed),
            None => self.field(value, a, count, bits - count, signed),
        }
    }

    pub(super) fn rotation(&mut self, value: Value, inst: &Inst) {
        let (a, count, left) = (inst.high(), inst.count(), inst.op == Op::Fshl);
        let last = match self.bits_of(count) {
            Some(bits) => {
                Last::shifted(a, Shift::Ror, (if left { bits.wrapping_neg() } else { bits } % 32) as u8)
            }
            None => {
                let count =
                    if left { self.computed(Operation::new(Alu::Rsb, count, Last::byte(0))) } else { count };
                Last { form: Flexible::ShiftedBy(Shift::Ror), values: [a, count] }
            }
        };
        self.compute(value, Operation::moving(Alu::Mov, last));
    }

    pub(super) fn bit_operation(&mut self, value: Value, inst: &Inst) {
        let a = inst.input();
        match inst.op {
            Op::Abs => {
                self.push(Instruction::TestZero, &[read(a)]);
                self.compute_if(value, Cond::Mi, Operation::new(Alu::Rsb, a, Last::byte(0)), a);
            }
            Op::Ctlz => self.unary(Opcode::Clz, value, a),
            Op::Cttz => {
                let reversed = self.build(Inst::unary(Op::BitReverse, inst.ty, a));
                self.unary(Opcode::Clz, value, reversed);
            }
            Op::BitReverse => self.unary(Opcode::Rbit, value, a),
            Op::Bswap => self.unary(if inst.ty == Type::I16 { Opcode::Rev16 } else { Opcode::Rev }, value, a),
            Op::SAddSat => self.binary(Opcode::Qadd, value, a, inst.rhs()),
            _ => self.binary(Opcode::Qsub, value, a, inst.rhs()),
        }
    }

    pub(super) fn checked(&mut self, value: Value, inst: &Inst) {
        let adds = matches!(inst.op, Op::SAddOverflow | Op::UAddOverflow);
        let overflows = Cond::of_overflow(inst.op).expect("it adds or subtracts");
        let operation = if adds {
            self.either_way(Alu::Add, Alu::Add, inst.lhs(), inst.rhs())
        } else {
            self.either_way(Alu::Sub, Alu::Rsb, inst.lhs(), inst.rhs())
        };
        if !self.is_used(extra(value, 1)) {
            return self.compute(value, operation);
        }
        self.push_operation(value, operation.data().setting_flags(), operation);
        self.set_if(extra(value, 1), overflows, 1);
    }

    pub(super) fn wide_product(&mut self, value: Value, inst: &Inst) {
        let (high, signed) = (extra(value, 1), inst.op == Op::SMulWide);
        if signed && !self.is_used(value) {
            return self.binary(Opcode::Smmul, high, inst.lhs(), inst.rhs());
        }
        let opcode = if signed { Opcode::Smull } else { Opcode::Umull };
        let (a, b) = inst.pair();
        self.push(Instruction::Plain(opcode), &[write(value), write(high), read(a), read(b)]);
    }

    /// The multiplication that gives both words, if nothing else uses it.
    fn sole_product(&self, low: Value, high: Value) -> Option<Inst> {
        let inst = self.inst(low);
        // The high word counts as a use of the low one.
        let is_sole = high == extra(low, 1) && inst.uses <= 2 && self.function[high].uses == 1;
        (matches!(inst.op, Op::SMulWide | Op::UMulWide) && is_sole && self.is_here(&inst)).then_some(inst)
    }

    pub(super) fn pair_arithmetic(&mut self, value: Value, inst: &Inst) {
        let [x_low, x_high, y_low, y_high] = std::array::from_fn(|index| self.function.list(inst)[index]);
        let (high, adds) = (extra(value, 1), inst.op == Op::AddPair);
        for ((low, upper), sum) in [((x_low, x_high), [y_low, y_high]), ((y_low, y_high), [x_low, x_high])] {
            if let Some(product) = self.sole_product(low, upper).filter(|_| adds && sum[0] != sum[1]) {
                let opcode = if product.op == Op::SMulWide { Opcode::Smlal } else { Opcode::Umlal };
                let [a, b, sum_low, sum_high] = [product.lhs(), product.rhs(), sum[0], sum[1]].map(read);
                return self.push(
                    Instruction::Plain(opcode),
                    &[write_tied(value, 4), write_tied(high, 5), a, b, sum_low, sum_high],
                );
            }
        }
        let [plain, reversed, carrying, carrying_reversed] = if adds {
            [Alu::Add, Alu::Add, Alu::Adc, Alu::Adc]
        } else {
            [Alu::Sub, Alu::Rsb, Alu::Sbc, Alu::Rsc]
        };
        // Adding a constant other than 0 leaves the same carry as subtracting its negation.
        let negated =
            self.bits_of(y_low).filter(|&bits| adds && bits != 0).and_then(|bits| adding(x_low, bits as i32));
        let first = negated.unwrap_or_else(|| self.either_way(plain, reversed, x_low, y_low));
        self.push_operation(value, first.data().setting_flags(), first);
        let second = match self.bits_of(y_high).and_then(|bits| Immediate::new(!bits)) {
            Some(inverse) => {
                Operation::new(if adds { Alu::Sbc } else { Alu::Adc }, x_high, Last::immediate(inverse))
            }
            None => self.either_way(carrying, carrying_reversed, x_high, y_high),
        };
        self.compute(high, second);
    }
}
