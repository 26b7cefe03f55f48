//! Extensions, truncations and reinterpretations.

use std::cmp::Ordering;

use super::super::bits::{is_small, possible_ones};
use super::{Fold, Folder, becomes, same};
use crate::ir::{Flags, Inst, Op, Type, Value};

impl Folder<'_> {
    /// `value` as a `ty`, which is extended by `op` if that is wider.
    fn resized(&self, op: Op, value: Value, ty: Type) -> Fold {
        match self.function().ty(value).bits().cmp(&ty.bits()) {
            Ordering::Equal => same(value),
            Ordering::Less => becomes(Inst::unary(op, ty, value)),
            Ordering::Greater => becomes(Inst::unary(Op::Trunc, ty, value)),
        }
    }

    pub(super) fn extension(&mut self, inst: &Inst) -> Fold {
        let inner = self.inst(inst.input());
        match (inst.op, inner.op) {
            (Op::ZExt, Op::Const) => self.constant(inst.ty, inner.bits()),
            (Op::SExt, Op::Const) => self.constant(inst.ty, inner.ty.signed(inner.bits()) as u64),
            (_, Op::ZExt) | (Op::SExt, Op::SExt) => becomes(Inst { ty: inst.ty, ..inner }),
            (Op::ZExt, Op::Trunc) if is_small(self.function().ty(inner.input())) => {
                if possible_ones(self.function(), inner.input()) <= inner.ty.mask() {
                    return self.resized(Op::ZExt, inner.input(), inst.ty);
                }
                let masks = self.function().ty(inner.input()) == inst.ty && inner.ty != Type::I32;
                if masks {
                    becomes(self.with_constant(Op::And, inner.input(), inner.ty.mask()))
                } else {
                    None
                }
            }
            (Op::SExt, _) if inner.ty.signed(possible_ones(self.function(), inst.input())) >= 0 => {
                becomes(Inst::unary(Op::ZExt, inst.ty, inst.input()).flags(Flags::NON_NEGATIVE))
            }
            _ => None,
        }
    }

    pub(super) fn truncation(&mut self, inst: &Inst) -> Fold {
        let (ty, inner) = (inst.ty, self.inst(inst.input()));
        let from = |source| becomes(Inst::unary(Op::Trunc, ty, source));
        match inner.op {
            Op::Const => self.constant(ty, inner.bits()),
            Op::ZExt | Op::SExt | Op::Trunc => self.resized(inner.op, inner.input(), ty),
            // The high part of a packed pair of words, which its low part cannot see.
            Op::Or
                if self
                    .split(&self.inst(inner.rhs()), Op::Shl)
                    .is_some_and(|shift| shift.1 >= ty.bits().into()) =>
            {
                from(inner.lhs())
            }
            _ if !is_small(inner.ty) => None,
            _ if let Some(part) = self.only_part(inst.input(), ty.mask()) => from(part),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor if inner.uses == 1 && ty.bits() >= 8 => {
                // C computes on narrow values in a wider type.
                let is_widened = |value: Value| {
                    let operand = self.inst(value);
                    matches!(operand.op, Op::ZExt | Op::SExt) && self.function().ty(operand.input()) == ty
                };
                if !is_widened(inner.lhs()) && !is_widened(inner.rhs()) {
                    return None;
                }
                let [a, b] =
                    [inner.lhs(), inner.rhs()].map(|wide| self.emit(Inst::unary(Op::Trunc, ty, wide)));
                becomes(Inst::binary(inner.op, ty, a, b))
            }
            _ => None,
        }
    }

    pub(super) fn bitcast(&mut self, inst: &Inst) -> Fold {
        let inner = self.inst(inst.input());
        match inner.op {
            _ if inner.ty == inst.ty => same(inst.input()),
            Op::Bitcast => becomes(Inst::unary(Op::Bitcast, inst.ty, inner.input())),
            Op::Const if inner.bits() == 0 || !inst.ty.is_vector() => self.constant(inst.ty, inner.bits()),
            _ => None,
        }
    }

    /// What a load of `ty` gives where `contents` was stored, which has no fewer bytes.
    pub fn first_bytes(&mut self, contents: Value, ty: Type) -> Option<Value> {
        let whole = self.function().ty(contents);
        let fills_bytes = |ty: Type| !ty.is_aggregate() && ty.bits().is_multiple_of(8) && ty != Type::F80;
        let op = match whole {
            _ if whole == ty => return Some(contents),
            _ if !fills_bytes(whole) || !fills_bytes(ty) => return None,
            // An x87 register would quiet a NaN, so bits that have been through one say nothing of memory.
            _ if whole.is_float() && self.inst(contents).op == Op::Load => return None,
            _ if whole.total_bits() == ty.total_bits() => Op::Bitcast,
            _ if whole.is_int() && ty.is_int() => Op::Trunc,
            _ => return None,
        };
        Some(self.emit(Inst::unary(op, ty, contents)))
    }
}
