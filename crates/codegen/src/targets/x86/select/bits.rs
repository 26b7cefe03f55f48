//! Shifts, rotations, and the operations that count or reorder bits.

use super::super::registers::CX;
use super::*;
use crate::ir::Flags;

impl Select<'_, X86> {
    /// A value with the same low bits as `count`, of which a shift of this size reads no more.
    pub(super) fn shift_count(&self, mut count: Value, size: Size) -> Value {
        let read_bits = u64::from(size.max(Size::Long).bits() - 1);
        for _ in 0..3 {
            let inst = &self.function[count];
            if !self.keeps_low_bits(inst, read_bits) || !self.pays_to_absorb(count, inst) {
                break;
            }
            count = inst.input();
        }
        count
    }

    /// Shifts by a constant that is below the size.
    fn shift_by(&mut self, opcode: Opcode, value: Value, size: Size, a: Value, count: i32) {
        match count {
            0 => self.put(Opcode::Mov.sized(size.max(Size::Long)), &[write(value)], read_any(a)),
            _ => self.modify(opcode.sized(size).with(count), value, a),
        }
    }

    pub(super) fn shift_left_by(&mut self, value: Value, size: Size, a: Value, count: i32) {
        if let Some((whole, position, mask)) = self.bit_field(a, count) {
            let moved = self.temporary(Type::I32);
            self.shift_by(Opcode::Shr, moved, Size::full(self.ty(whole)), whole, position - count);
            return self.modify(Opcode::AndImmediate.with(mask << count), value, moved);
        }
        match count {
            1 => self.push(Instruction::Sum(size), &[write_near(value, 1), read(a), read(a)]),
            _ => self.shift_by(Opcode::Shl, value, size, a, count),
        }
    }

    /// If `value` is a field of another value that starts above bit `count`: that value, the position and the
    /// mask. A shorter shift down then saves the shift up.
    #[inline]
    fn bit_field(&self, value: Value, count: i32) -> Option<(Value, i32, i32)> {
        let and = self.sole(self.sole(value, Op::ZExt).map_or(value, |extend| extend.input()), Op::And)?;
        let shift = self.sole(and.lhs(), Op::LShr).filter(|shift| shift.ty.bits() >= 32)?;
        let (position, mask) = (self.immediate(shift.rhs())?, self.immediate(and.rhs())?);
        let fits = mask > 0
            && mask.leading_zeros() as i32 > count
            && (count + 1..shift.ty.bits() as i32).contains(&position);
        fits.then_some((shift.lhs(), position, mask))
    }

    fn shift_by_cl(&mut self, opcode: Opcode, value: Value, size: Size, a: Value, count: Value) {
        let shifted = self.addressable(read(a), size);
        self.put(opcode.sized(size), &[write_tied(value, 2), read_fixed(count, CX)], shifted);
    }

    pub(super) fn shift(&mut self, value: Value, inst: &Inst) {
        let size = Size::full(inst.ty);
        let (a, [constant, by_cl, by_any]) = match inst.op {
            Op::Shl => (inst.lhs(), [Opcode::Shl, Opcode::ShlByCl, Opcode::Shlx]),
            Op::LShr => (self.extended(inst.lhs(), false), [Opcode::Shr, Opcode::ShrByCl, Opcode::Shrx]),
            _ => (self.extended(inst.lhs(), true), [Opcode::Sar, Opcode::SarByCl, Opcode::Sarx]),
        };
        if let Some(count) = self.function.unsigned(inst.rhs()) {
            let count = (count % u64::from(size.bits())) as i32;
            return match inst.op {
                Op::Shl => self.shift_left_by(value, size, a, count),
                _ => self.shift_by(constant, value, size, a, count),
            };
        }
        let count = self.shift_count(inst.rhs(), size);
        if self.target.has(Features::BMI2) {
            let source = self.source(a);
            self.put_vex(by_any.sized(size), value, count, source);
        } else {
            self.shift_by_cl(by_cl, value, size, a, count);
        }
    }

    pub(super) fn funnel_shift(&mut self, value: Value, inst: &Inst) {
        let size = Size::exact(inst.ty);
        let (kept, entering, [rotate, rotate_by_cl, double, double_by_cl]) = match inst.op {
            Op::Fshl => {
                (inst.high(), inst.low(), [Opcode::Rol, Opcode::RolByCl, Opcode::Shld, Opcode::ShldByCl])
            }
            _ => (inst.low(), inst.high(), [Opcode::Ror, Opcode::RorByCl, Opcode::Shrd, Opcode::ShrdByCl]),
        };
        let count = self.shift_count(inst.count(), size);
        match self.function.unsigned(inst.count()).map(|count| (count % u64::from(size.bits())) as i32) {
            Some(count) if kept == entering || count == 0 => self.shift_by(rotate, value, size, kept, count),
            Some(count) => {
                self.put(double.sized(size).with(count), &[read(entering), write_tied(value, 2)], read(kept))
            }
            None if kept == entering => self.shift_by_cl(rotate_by_cl, value, size, kept, count),
            None => self.put(
                double_by_cl.sized(size),
                &[read(entering), write_tied(value, 3), read_fixed(count, CX)],
                read(kept),
            ),
        }
    }

    pub(super) fn count_bits(&mut self, value: Value, inst: &Inst) {
        let (ty, size, may_be_zero) = (inst.ty, Size::full(inst.ty), !inst.flags.has(Flags::NON_ZERO));
        let direct = match inst.op {
            Op::Ctpop => Some(Opcode::Popcnt),
            Op::Ctlz => self.target.has(Features::LZCNT).then_some(Opcode::Lzcnt),
            // A processor without `tzcnt` runs it as `bsf`, which differs only at zero.
            _ => (self.target.has(Features::BMI) || !may_be_zero).then_some(Opcode::Tzcnt),
        };
        // These wait for the old contents of their destination, which is harmless if that is the input.
        if let Some(opcode) = direct {
            return self.put(opcode.sized(size), &[write_near(value, 1)], read(inst.input()));
        }
        let (mut position, top) = (self.temporary(ty), size.bits() - 1);
        let scan = if inst.op == Op::Cttz { Opcode::Bsf } else { Opcode::Bsr };
        self.put(scan.sized(size), &[write_near(position, 1)], read(inst.input()));
        if inst.op == Op::Cttz {
            let width = self.constant(ty, size.bits().into());
            return self.move_if(Cond::Equal, Size::Long, value, width, position);
        }
        if may_be_zero {
            let (found, at_zero) = (position, self.constant(ty, (size.bits() ^ top).into()));
            position = self.temporary(ty);
            self.move_if(Cond::Equal, Size::Long, position, at_zero, found);
        }
        self.modify(Opcode::XorImmediate.with(top as i32), value, position);
    }

    pub(super) fn swap_bytes(&mut self, value: Value, inst: &Inst) {
        match Size::exact(inst.ty) {
            Size::Word => self.modify(Opcode::Rol.sized(Size::Word).with(8), value, inst.input()),
            size => self.push(Instruction::ByteSwap(size), &[write_tied(value, 1), read(inst.input())]),
        }
    }
}
