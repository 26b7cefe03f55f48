//! Vectors whose lanes are all ones or all zeros, as integers and as conditions.

use super::super::AArch64;
use super::super::inst::QUAD;
use super::super::opcodes::Opcode;
use super::vector::recut;
use crate::backend::select::Select;
use crate::ir::{Combine, Inst, IntCond, Op, Type, Value};

/// Through how many instructions a mask is traced to its comparisons.
const MAX_DEPTH: u32 = 3;

impl Select<'_, AArch64> {
    fn is_mask(&self, value: Value, depth: u32) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::ICmp | Op::FCmp => true,
            Op::And | Op::Or | Op::Xor | Op::Narrow | Op::SNarrowSat if depth < MAX_DEPTH => {
                self.is_mask(inst.lhs(), depth + 1) && self.is_mask(inst.rhs(), depth + 1)
            }
            _ => false,
        }
    }

    /// Fills each lane with its sign.
    fn signs(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        if self.is_mask(a, 0) { a } else { self.computed(ty, Opcode::CmltZero.lanes(ty), [a]) }
    }

    /// Gives each lane's sign its own bit, and adds them up.
    pub(super) fn sign_mask(&mut self, value: Value, a: Value) {
        let (ty, signs) = (self.ty(a), self.signs(a));
        let weights = self.lanes_constant(ty, |lane| 1 << (lane % 8));
        let mut bits = self.computed(ty, Opcode::VAnd.lanes(ty), [signs, weights]);
        if ty.lanes() == 16 {
            let upper = self.build(Inst::unary(Op::HighHalf, ty.with_lanes(8), bits));
            bits = self.computed(recut(ty, Type::I16), Opcode::Zip1.lanes(ty), [bits, upper]);
        }
        self.reduce(value, Type::I32, Combine::Add, bits);
    }

    /// The operands of a comparison. If it asks whether no sign of a vector is set, or all are, these are two words
    /// that answer the same without a bit for each lane.
    #[inline]
    pub(super) fn without_sign_mask(&mut self, cond: IntCond, a: Value, b: Value) -> (Value, Value) {
        if self.ty(a).bits() < 32 && cond.is_equality() {
            self.sign_words(a, b).unwrap_or((a, b))
        } else {
            (a, b)
        }
    }

    fn sign_words(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        let (cut, kept) = match self.sole(a, Op::And) {
            Some(and) => (and.lhs(), self.function.unsigned(and.rhs())?),
            None => (a, self.ty(a).mask()),
        };
        let mut vector = self.sole(self.sole(cut, Op::Trunc)?.input(), Op::SignMask)?.input();
        if let Some(halves) =
            self.matching(vector, Op::Concat).filter(|_| kept < 1 << (self.ty(vector).lanes() / 2))
        {
            vector = halves.lhs();
        }
        let (ty, wanted) = (self.ty(vector), self.function.unsigned(b)?);
        if kept != (1 << ty.lanes()) - 1 || ![0, kept].contains(&wanted) {
            return None;
        }
        let (opcode, bits) = if wanted == 0 { (Opcode::Umaxp, 0) } else { (Opcode::Uminp, u64::MAX) };
        let mut signs = self.signs(vector);
        if ty.total_bits() == 128 {
            signs = self.computed(ty, opcode.lanes(recut(ty, Type::I32)), [signs, signs]);
        }
        let word = self.computed(Type::I64, Opcode::Umov.lane(Type::I64, 0).with(QUAD), [signs]);
        Some((word, self.constant(Type::I64, bits)))
    }
}
