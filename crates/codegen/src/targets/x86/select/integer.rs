//! Integer arithmetic and logic.

use super::super::registers::{AX, DX};
use super::*;
use crate::backend::select::{Address, Base};
use crate::ir::Flags;

/// How far back a division looks for the remainder of the same operands, or the reverse.
const DIVISION_REACH: usize = 16;

impl Select<'_, X86> {
    /// `value = a`, combined with `b` by the first opcode, or by the second if `b` is an immediate.
    #[inline]
    fn arithmetic(&mut self, [plain, immediate]: [Opcode; 2], size: Size, value: Value, a: Value, b: Value) {
        if let Some(constant) = self.immediate(b) {
            return self.modify(immediate.sized(size).with(constant), value, a);
        }
        let source = if size < Size::Long { self.exact_source(b, size) } else { self.source(b) };
        self.combine(plain.sized(size), value, a, source);
    }

    /// Defines `value` as the richest address that starts from `address`.
    #[inline]
    fn compute_address(&mut self, value: Value, ty: Type, address: Address) {
        let (size, address) = (Size::full(ty), self.extend_address(address, |address| self.accepts(address)));
        match address {
            Address { base: Base::Value(base), index: None, offset, .. } => {
                self.push(Instruction::SumImmediate(size, offset), &[write_near(value, 1), read(base)]);
            }
            Address { base: Base::Value(base), index: Some(index), shift: 0, offset: 0 } => {
                let operands = [write_near(value, 1), read(base), read_any(index)];
                self.push_with(Instruction::Sum(size), Traits::COMMUTES, &operands);
            }
            _ => {
                let source = self.at(address);
                self.put(Opcode::Lea.sized(size), &[write(value)], source);
            }
        }
    }

    #[inline]
    pub(super) fn offset(&mut self, value: Value, inst: &Inst) {
        let address = Address { offset: inst.displacement(), ..Address::of(inst.base()) };
        self.compute_address(value, inst.ty, address);
    }

    pub(super) fn index(&mut self, value: Value, inst: &Inst) {
        let (mut index, mut shift, offset) = (inst.index(), inst.scale(), inst.displacement());
        if shift > 3 {
            let scaled = self.temporary(inst.ty);
            self.shift_left_by(scaled, Size::full(inst.ty), index, shift.into());
            (index, shift) = (scaled, 0);
        }
        if shift == 0 && offset == 0 {
            return self.sum(value, inst.ty, inst.base(), index);
        }
        let address = Address { base: Base::Value(inst.base()), index: Some(index), shift, offset };
        self.compute_address(value, inst.ty, address);
    }

    #[inline]
    pub(super) fn add_integers(&mut self, value: Value, inst: &Inst) {
        self.sum(value, inst.ty, inst.lhs(), inst.rhs());
    }

    fn sum(&mut self, value: Value, ty: Type, a: Value, b: Value) {
        let (a, b) = self.commuted(a, b);
        if let Some(offset) = self.immediate(b) {
            return self.compute_address(value, ty, Address { offset, ..Address::of(a) });
        }
        if let Some(negation) =
            self.sole(b, Op::Sub).filter(|sub| self.function.unsigned(sub.lhs()) == Some(0))
        {
            let opcodes = [Opcode::Sub, Opcode::SubImmediate];
            return self.arithmetic(opcodes, Size::full(ty), value, a, negation.rhs());
        }
        let (base, index) = if self.is_scaled(a) { (b, a) } else { (a, b) };
        if !self.is_scaled(index) && ty.bits() >= 32 && self.whole_load(b).is_some() {
            let memory = self.loaded_memory(b);
            return self.combine(Opcode::Add.sized(Size::full(ty)), value, a, memory);
        }
        self.compute_address(value, ty, Address { index: Some(index), ..Address::of(base) });
    }

    /// Whether `value` is a shift that an address can do.
    #[inline]
    fn is_scaled(&self, value: Value) -> bool {
        self.sole(value, Op::Shl)
            .is_some_and(|shift| matches!(self.function.unsigned(shift.rhs()), Some(1..=3)))
    }

    pub(super) fn subtract(&mut self, value: Value, inst: &Inst) {
        let (a, b, size) = (inst.lhs(), inst.rhs(), Size::full(inst.ty));
        if let Some(offset) = self.immediate(b).and_then(i32::checked_neg) {
            self.compute_address(value, inst.ty, Address { offset, ..Address::of(a) });
        } else if self.function.unsigned(a) == Some(0) {
            self.modify(Opcode::Neg.sized(size), value, b);
        } else {
            self.arithmetic([Opcode::Sub, Opcode::SubImmediate], size, value, a, b);
        }
    }

    pub(super) fn multiply(&mut self, value: Value, inst: &Inst) {
        let ((a, b), size) = (self.commuted(inst.lhs(), inst.rhs()), Size::full(inst.ty));
        let Some(factor) = self.immediate(b) else {
            let source = self.source(b);
            return self.combine(Opcode::Imul.sized(size), value, a, source);
        };
        let (lea, shift) = (Opcode::Lea.sized(size), factor.trailing_zeros().min(31) as i32);
        let times = |factor: i32| Source::based(a, 0).with_index(a, (factor - 1).ilog2() as u8);
        match (factor >> shift, shift) {
            (1, _) => self.shift_left_by(value, size, a, shift),
            (3 | 5 | 9, 0) => self.put(lea, &[write(value)], times(factor)),
            (odd @ (3 | 5 | 9), _) => {
                let product = self.computed(lea, inst.ty, times(odd));
                self.shift_left_by(value, size, product, shift);
            }
            _ => {
                let source = self.source(a);
                self.put(Opcode::ImulImmediate.sized(size).with(factor), &[write(value)], source);
            }
        }
    }

    pub(super) fn and(&mut self, value: Value, inst: &Inst) {
        let ((a, b), size) = (self.commuted(inst.lhs(), inst.rhs()), Size::full(inst.ty));
        if let Some(mask) = self.function.unsigned(b) {
            return self.mask(value, a, b, mask);
        }
        if self.target.has(Features::BMI | Features::BMI2) {
            for (mask, other) in [(a, b), (b, a)] {
                if let Some((opcode, operand)) = self.masking_instruction(mask, size) {
                    let source = self.source(other);
                    return self.put_vex(opcode.sized(size), value, operand, source);
                }
            }
        }
        self.arithmetic([Opcode::And, Opcode::AndImmediate], size, value, a, b);
    }

    /// An instruction that does an `And` with `mask` from another operand, and that operand.
    fn masking_instruction(&self, mask: Value, size: Size) -> Option<(Opcode, Value)> {
        let with_all_ones = |op| {
            self.sole(mask, op).filter(|inst| self.immediate(inst.rhs()) == Some(-1)).map(|inst| inst.lhs())
        };
        let count_of = |value: Option<Value>, shifted| {
            self.sole(value?, Op::Shl)
                .filter(|shift| self.immediate(shift.lhs()) == Some(shifted))
                .map(|shift| shift.rhs())
        };
        let inverted = with_all_ones(Op::Xor);
        match count_of(inverted, -1).or_else(|| count_of(with_all_ones(Op::Add), 1)) {
            // Unlike a shift, this reads all eight low bits of its count.
            Some(count) if self.target.has(Features::BMI2) && size == Size::exact(self.ty(mask)) => {
                Some((Opcode::Bzhi, count))
            }
            _ => inverted.filter(|_| self.target.has(Features::BMI)).map(|operand| (Opcode::Andn, operand)),
        }
    }

    fn mask(&mut self, value: Value, a: Value, constant: Value, mask: u64) {
        let (opcode, kept) = match mask {
            0xff => (Opcode::Movzb, Size::Byte),
            0xffff => (Opcode::Movzw, Size::Word),
            0xffff_ffff => (Opcode::Mov, Size::Long),
            0..0xffff_ffff => return self.modify(Opcode::AndImmediate.with(mask as i32), value, a),
            _ if self.immediate(constant).is_none() && mask.count_zeros() == 1 => {
                let clear_bit = Opcode::BtrImmediate.sized(Size::Quad).with(mask.trailing_ones() as i32);
                return self.modify(clear_bit, value, a);
            }
            _ => return self.arithmetic([Opcode::And, Opcode::AndImmediate], Size::Quad, value, a, constant),
        };
        let source = self.exact_source(a, kept);
        self.put(opcode, &[write(value)], source);
    }

    /// `Or` and `Xor`.
    pub(super) fn or(&mut self, value: Value, inst: &Inst) {
        let ((a, b), size) = (self.commuted(inst.lhs(), inst.rhs()), Size::full(inst.ty));
        let (opcodes, single_bit) = match inst.op {
            Op::Or if inst.flags.has(Flags::DISJOINT) && inst.ty != Type::I1 => {
                return self.sum(value, inst.ty, a, b);
            }
            Op::Or => ([Opcode::Or, Opcode::OrImmediate], Opcode::BtsImmediate),
            _ if self.immediate(b) == Some(-1) => return self.modify(Opcode::Not.sized(size), value, a),
            _ => ([Opcode::Xor, Opcode::XorImmediate], Opcode::BtcImmediate),
        };
        match self.function.unsigned(b) {
            Some(bit) if bit.is_power_of_two() && self.immediate(b).is_none() => {
                self.modify(single_bit.sized(size).with(bit.ilog2() as i32), value, a);
            }
            _ => self.arithmetic(opcodes, size, value, a, b),
        }
    }

    pub(super) fn divide(&mut self, value: Value, inst: &Inst) {
        let (a, b, size) = (inst.lhs(), inst.rhs(), Size::full(inst.ty));
        let other = match self.state.shared_division.take_if(|(earlier, _)| *earlier == value) {
            Some((_, later)) => later,
            None if self.share_division(value, inst) => return,
            None => self.temporary(inst.ty),
        };
        let (quotient, remainder) =
            if matches!(inst.op, Op::UDiv | Op::SDiv) { (value, other) } else { (other, value) };
        let high = self.temporary(inst.ty);
        let opcode = if matches!(inst.op, Op::SDiv | Op::SRem) {
            let extend = if size == Size::Quad { Bare::Cqto } else { Bare::Cltd };
            self.push(Instruction::Bare(extend), &[write_fixed(high, DX), read_fixed(a, AX)]);
            Opcode::Idiv
        } else {
            self.push(Instruction::Zero, &[write_fixed(high, DX)]);
            Opcode::Div
        };
        let operands =
            [write_fixed(quotient, AX), write_fixed(remainder, DX), read_fixed(a, AX), read_fixed(high, DX)];
        self.put(opcode.sized(size), &operands, read_any(b));
    }

    /// Leaves `value` to an earlier instruction that divides the same operands, if there is one.
    fn share_division(&mut self, value: Value, inst: &Inst) -> bool {
        let counterpart = match inst.op {
            Op::UDiv => Op::URem,
            Op::URem => Op::UDiv,
            Op::SDiv => Op::SRem,
            _ => Op::SDiv,
        };
        let is_partner = |&other: &Value| {
            self.function[other].op == counterpart && self.function[other].pair() == inst.pair()
        };
        let partner = self.earlier().take(DIVISION_REACH).find(is_partner);
        let Some(partner) = partner.filter(|_| self.state.shared_division.is_none()) else { return false };
        self.require(partner);
        self.state.shared_division = Some((partner, value));
        true
    }

    pub(super) fn multiply_wide(&mut self, inst: &Inst, low: Value, high: Value) {
        let opcode = if inst.op == Op::SMulWide { Opcode::ImulWide } else { Opcode::MulWide };
        let (a, b) = self.commuted(inst.lhs(), inst.rhs());
        // A constant is made in the accumulator, which saves copying the other operand there.
        let (a, b) = if self.function[b].op == Op::Const { (b, a) } else { (a, b) };
        let source = self.source(b);
        let operands = [write_fixed(low, AX), write_fixed(high, DX), read_fixed(a, AX)];
        self.put(opcode.sized(Size::full(inst.ty)), &operands, source);
    }

    pub(super) fn pair_arithmetic(&mut self, value: Value, inst: &Inst) {
        let [a_low, a_high, b_low, b_high] = std::array::from_fn(|index| self.function.list(inst)[index]);
        let size = Size::full(inst.ty);
        let (low, high) = match inst.op {
            Op::AddPair => ([Opcode::Add, Opcode::AddImmediate], [Opcode::Adc, Opcode::AdcImmediate]),
            _ => ([Opcode::Sub, Opcode::SubImmediate], [Opcode::Sbb, Opcode::SbbImmediate]),
        };
        self.arithmetic(low, size, value, a_low, b_low);
        if self.is_used(extra(value, 1)) {
            self.arithmetic(high, size, extra(value, 1), a_high, b_high);
        }
    }

    pub(super) fn checked_sum(&mut self, value: Value, inst: &Inst) {
        let size = Size::exact(inst.ty);
        if matches!(inst.op, Op::SAddOverflow | Op::UAddOverflow) {
            let (a, b) = self.commuted(inst.lhs(), inst.rhs());
            self.arithmetic([Opcode::Add, Opcode::AddImmediate], size, value, a, b);
        } else {
            self.arithmetic([Opcode::Sub, Opcode::SubImmediate], size, value, inst.lhs(), inst.rhs());
        }
        self.keep_outcome(extra(value, 1), inst.op);
    }

    pub(super) fn checked_product(&mut self, value: Value, inst: &Inst) {
        if inst.op == Op::UMulOverflow {
            let high = self.temporary(inst.ty);
            self.multiply_wide(inst, value, high);
        } else {
            let ((a, b), size) = (self.commuted(inst.lhs(), inst.rhs()), Size::full(inst.ty));
            match self.immediate(b) {
                Some(factor) => {
                    self.put(Opcode::ImulImmediate.sized(size).with(factor), &[write(value)], read_any(a))
                }
                None => self.combine(Opcode::Imul.sized(size), value, a, read_any(b)),
            }
        }
        self.keep_outcome(extra(value, 1), inst.op);
    }

    pub(super) fn absolute(&mut self, value: Value, inst: &Inst) {
        let size = Size::full(inst.ty);
        let negated = self.modified(Opcode::Neg.sized(size), inst.input());
        self.move_if(Cond::Sign, size, value, inst.input(), negated);
    }
}
