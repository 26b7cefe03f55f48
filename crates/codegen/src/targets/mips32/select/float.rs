//! Float arithmetic and conversions.

use super::super::Mips32;
use super::super::opcodes::{Opcode, extracted, inserted, shift_by};
use crate::backend::select::Select;
use crate::ir::{Flags, Inst, Op, Type, Value};

const SIGN_BIT: u32 = 31;

#[inline]
pub(super) fn by_width(ty: Type, [single, double]: [Opcode; 2]) -> Opcode {
    if ty == Type::F32 { single } else { double }
}

impl Select<'_, Mips32> {
    pub(super) fn float_arithmetic(&mut self, value: Value, inst: &Inst) {
        let opcodes = match inst.op {
            Op::FAdd => [Opcode::AddS, Opcode::AddD],
            Op::FSub => [Opcode::SubS, Opcode::SubD],
            Op::FMul => [Opcode::MulS, Opcode::MulD],
            _ => [Opcode::DivS, Opcode::DivD],
        };
        self.set(value, by_width(inst.ty, opcodes), [inst.lhs(), inst.rhs()], 0);
    }

    /// The hardware's `neg` and `abs` are arithmetic, and do not keep a NaN's bits.
    pub(super) fn change_sign(&mut self, value: Value, inst: &Inst) {
        if inst.flags.has(Flags::NO_NANS) && inst.op != Op::CopySign {
            let opcodes =
                if inst.op == Op::FNeg { [Opcode::NegS, Opcode::NegD] } else { [Opcode::AbsS, Opcode::AbsD] };
            return self.set(value, by_width(inst.ty, opcodes), [inst.input()], 0);
        }
        let (old, new) = (self.top_word(inst.input()), self.temporary(Type::I32));
        match inst.op {
            Op::FAbs => self.set(new, Opcode::Ext, [old], extracted(0, SIGN_BIT)),
            Op::FNeg => {
                let sign = self.constant(Type::I32, 1 << SIGN_BIT);
                self.set(new, Opcode::Xor, [old, sign], 0);
            }
            _ => {
                let other = self.top_word(inst.rhs());
                let sign = self.make(Opcode::Srl, [other], shift_by(SIGN_BIT));
                self.update(new, old, Opcode::Ins, [sign], inserted(SIGN_BIT, 1));
            }
        }
        match inst.ty {
            Type::F32 => self.set(value, Opcode::Mtc1, [new], 0),
            _ => self.update(value, inst.input(), Opcode::Mthc1, [new], 0),
        }
    }

    fn top_word(&mut self, float: Value) -> Value {
        self.make(by_width(self.ty(float), [Opcode::Mfc1, Opcode::Mfhc1]), [float], 0)
    }

    pub(super) fn integer_to_float(&mut self, value: Value, inst: &Inst) {
        let moved = self.temporary(Type::F32);
        self.set(moved, Opcode::Mtc1, [inst.input()], 0);
        self.set(value, by_width(inst.ty, [Opcode::CvtSW, Opcode::CvtDW]), [moved], 0);
    }

    pub(super) fn float_to_integer(&mut self, value: Value, inst: &Inst) {
        let converted = self.temporary(Type::F32);
        let opcode = by_width(self.ty(inst.input()), [Opcode::TruncWS, Opcode::TruncWD]);
        self.set(converted, opcode, [inst.input()], 0);
        self.set(value, Opcode::Mfc1, [converted], 0);
    }

    pub(super) fn join_words(&mut self, value: Value, low: Value, high: Value) {
        let half = self.temporary(Type::F64);
        self.set(half, Opcode::Mtc1, [low], 0);
        self.update(value, half, Opcode::Mthc1, [high], 0);
    }

    pub(super) fn split_words(&mut self, value: Value, double: Value) {
        if self.is_used(value) {
            self.float_word(value, double, 0);
        }
        if let Some(high) = self.used_extra(value, 1) {
            self.float_word(high, double, 1);
        }
    }

    /// Defines `value` as word 0 or 1 of the bits of `float`.
    pub(super) fn float_word(&mut self, value: Value, float: Value, index: usize) {
        match self.function.unsigned(float) {
            Some(bits) => {
                let word = self.constant(Type::I32, bits >> (32 * index));
                self.rename(value, word);
            }
            None => self.set(value, [Opcode::Mfc1, Opcode::Mfhc1][index], [float], 0),
        }
    }
}
