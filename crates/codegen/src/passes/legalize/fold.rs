//! Folding of what the rules emit, and bounds on the bits of a value. Together they make the general rules give
//! good code where a limb is a constant or an extension.

use super::vector::{constant_lanes, uniform_constant};
use super::{Repr, Rewriter};
use crate::ir::{Inst, IntCond, Op, Type, Value};

/// How many instructions deep a bound looks.
const DEPTH: u32 = 4;

impl Rewriter<'_> {
    /// A value that exists already, or a constant, that equals `inst`.
    #[inline]
    pub(super) fn fold(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, c] = inst.inputs();
        match inst.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => {
                self.fold_binary(inst.op, inst.ty, a, b)
            }
            Op::Trunc | Op::ZExt | Op::SExt => self.fold_resize(inst.op, inst.ty, a),
            Op::ICmp if inst.ty == Type::I1 => {
                let outcome = self.fold_compare(inst.int_cond(), a, b)?;
                Some(self.f.constant(Type::I1, outcome.into()))
            }
            Op::Select if b == c => Some(b),
            Op::Select => self.f.unsigned(a).map(|condition| if condition != 0 { b } else { c }),
            Op::Bitcast => self.fold_bitcast(inst.ty, a),
            _ => None,
        }
    }

    /// The bits of a constant of at most 64 bits, or of each lane of one.
    #[inline]
    pub(super) fn small_constant(&self, value: Value) -> Option<u64> {
        let inst = &self.f[value];
        match inst.op {
            Op::Const if inst.ty.bits() <= 64 || inst.bits() == 0 => Some(inst.bits()),
            Op::WideConst | Op::Composite if inst.ty.is_vector() => uniform_constant(self.f, value),
            _ => None,
        }
    }

    pub(super) fn is_zero(&self, value: Value) -> bool {
        self.f.unsigned(value) == Some(0)
    }

    /// Operand `index` of `inst`, past any alias.
    #[inline]
    pub(super) fn operand(&self, inst: &Inst, index: usize) -> Value {
        self.f.resolve(inst.inputs()[index])
    }

    fn fold_binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (bits, ones) = (u64::from(ty.bits()), ty.mask());
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        let (other, constant, known) = match (self.small_constant(a), self.small_constant(b)) {
            (None, None) if a == b && matches!(op, Op::And | Op::Or) => return Some(a),
            (None, None) if a == b && matches!(op, Op::Xor | Op::Sub) => return Some(self.zero(ty)),
            (None, None) => return None,
            (_, Some(count)) if is_shift && count >= bits => return Some(self.zero(ty)),
            (Some(x), Some(y)) if bits <= 64 => return Some(self.constant(ty, op.evaluate(ty, x, y)?)),
            (_, Some(known)) => (a, b, known),
            (Some(0), _) if is_shift => return Some(a),
            (Some(_), _) if is_shift || op == Op::Sub => return None,
            (Some(known), _) => (b, a, known),
        };
        match op {
            Op::And | Op::Mul if known == 0 => Some(constant),
            _ if known == 0 => Some(other),
            Op::Mul if known == 1 => Some(other),
            Op::Or if known == ones => Some(constant),
            Op::And => {
                let needed = self.unsigned_bits(other);
                if known.trailing_zeros() >= needed {
                    return Some(self.zero(ty));
                }
                (known.trailing_ones() >= needed).then_some(other)
            }
            Op::LShr if known >= self.unsigned_bits(other).into() => Some(self.zero(ty)),
            Op::AShr if known >= self.unsigned_bits(other).into() => Some(self.zero(ty)),
            Op::AShr if self.signed_bits(other) == 1 => Some(other),
            _ => None,
        }
    }

    fn fold_resize(&mut self, op: Op, ty: Type, a: Value) -> Option<Value> {
        let source = self.f[a];
        match source.op {
            Op::Const if op != Op::SExt || source.bits() == 0 => Some(self.f.constant(ty, source.bits())),
            Op::Const if ty.bits() <= 64 => Some(self.f.constant(ty, source.ty.signed(source.bits()) as u64)),
            Op::ZExt | Op::SExt | Op::Trunc if self.ty(source.input()) == ty => {
                let original = self.operand(&source, 0);
                let needed = match op {
                    Op::Trunc => 0,
                    Op::ZExt => self.unsigned_bits(original),
                    _ => self.signed_bits(original),
                };
                (needed <= source.ty.bits()).then_some(original)
            }
            _ => None,
        }
    }

    fn fold_bitcast(&mut self, ty: Type, a: Value) -> Option<Value> {
        let source = self.f[a];
        match source.op {
            _ if source.ty == ty => Some(a),
            Op::Bitcast if self.ty(source.input()) == ty => Some(self.operand(&source, 0)),
            Op::Undef => Some(self.undef(ty)),
            Op::Const if source.bits() == 0 => Some(self.zero(ty)),
            Op::Const | Op::WideConst if !ty.is_vector() => Some(if ty.bits() <= 64 {
                self.f.constant(ty, self.constant_word(a, 0))
            } else {
                self.retype_constant(a, ty)
            }),
            Op::Const | Op::WideConst if self.repr(ty) == Repr::Register => {
                Some(self.vector_constant(ty, self.words_of(a)))
            }
            _ => None,
        }
    }

    fn fold_compare(&self, cond: IntCond, a: Value, b: Value) -> Option<bool> {
        use IntCond::*;
        let ty = self.ty(a);
        let (x, y) = match (self.small_constant(a), self.small_constant(b)) {
            _ if a == b => (0, 0),
            (Some(x), Some(y)) => (x, y),
            (None, Some(0)) if matches!(cond, Ult | Uge) => return Some(cond == Uge),
            (Some(0), None) if matches!(cond, Ugt | Ule) => return Some(cond == Ule),
            _ => return None,
        };
        Some(cond.holds(ty, x, y))
    }

    /// How many low bits of an integer, or of each lane, may be set.
    pub(super) fn unsigned_bits(&self, value: Value) -> u32 {
        self.unsigned_bound(value, DEPTH)
    }

    /// How many low bits of an integer, or of each lane, give the rest by sign extension.
    pub(super) fn signed_bits(&self, value: Value) -> u32 {
        self.signed_bound(value, DEPTH)
    }

    pub(super) fn significant_bits(&self, value: Value, signed: bool) -> u32 {
        if signed { self.signed_bits(value) } else { self.unsigned_bits(value) }
    }

    /// The count of a shift, if it is a constant in range.
    fn shift_count(&self, shift: &Inst) -> Option<u32> {
        let count = self.small_constant(self.operand(shift, 1))?;
        (count < shift.ty.bits().into()).then_some(count as u32)
    }

    /// The instruction that says most about `value`: a shuffle may stand in for an extension, say.
    #[inline]
    fn definition(&self, value: Value) -> Inst {
        let inst = self.f[value];
        if inst.ty.is_vector() && inst.op != Op::Composite { self.source(value) } else { inst }
    }

    fn unsigned_bound(&self, value: Value, depth: u32) -> u32 {
        let inst = &self.definition(value);
        let width = inst.ty.bits();
        let of = |index| self.unsigned_bound(self.operand(inst, index), depth - 1);
        let length = |bits: u64| u64::BITS - bits.leading_zeros();
        let bound = match inst.op {
            Op::Const => length(inst.bits()),
            Op::WideConst if inst.ty.is_vector() => {
                constant_lanes(self.f, inst).map(length).max().unwrap_or(0)
            }
            Op::Composite => match self.repr(inst.ty) {
                Repr::Limbs(count) => {
                    let top =
                        (0..count).rfind(|&index| !self.is_zero(self.item(inst.span(), index))).unwrap_or(0);
                    top * self.word.bits() + self.unsigned_bound(self.item(inst.span(), top), depth)
                }
                Repr::Widened(_) | Repr::Chunks(_) => {
                    self.widest_part(inst, |part| self.unsigned_bound(part, depth))
                }
                _ => width,
            },
            _ if depth == 0 => width,
            Op::ZExt | Op::ZExtLow | Op::ZExtHigh | Op::Trunc | Op::Splat | Op::LowHalf | Op::HighHalf => {
                of(0)
            }
            Op::And | Op::UMin => of(0).min(of(1)),
            Op::Or | Op::Xor | Op::UMax => of(0).max(of(1)),
            Op::Select => of(1).max(of(2)),
            Op::Add => of(0).max(of(1)) + 1,
            Op::Mul => of(0) + of(1),
            Op::LShr | Op::LShrAll => {
                self.shift_count(inst).map_or(width, |count| of(0).saturating_sub(count))
            }
            Op::Shl | Op::ShlAll => self.shift_count(inst).map_or(width, |count| of(0) + count),
            _ => width,
        };
        bound.min(width)
    }

    fn signed_bound(&self, value: Value, depth: u32) -> u32 {
        let inst = &self.definition(value);
        let width = inst.ty.bits();
        let of = |index| self.signed_bound(self.operand(inst, index), depth - 1);
        let length = |bits: u64| {
            let number = inst.ty.signed(bits);
            u64::BITS + 1 - (number ^ number >> 63).leading_zeros()
        };
        let bound = match inst.op {
            Op::Const if width <= 64 => length(inst.bits()),
            Op::WideConst if inst.ty.is_vector() => {
                constant_lanes(self.f, inst).map(length).max().unwrap_or(1)
            }
            Op::Composite if matches!(self.repr(inst.ty), Repr::Chunks(_)) => {
                self.widest_part(inst, |part| self.signed_bound(part, depth))
            }
            Op::Composite if matches!(self.repr(inst.ty), Repr::Limbs(_)) => {
                let limb = |index| self.item(inst.span(), index);
                let upper = 1..inst.span().len() as u32;
                let top =
                    upper.rev().find(|&index| !self.is_sign_of(limb(index), limb(index - 1))).unwrap_or(0);
                let extended = top * self.word.bits() + self.signed_bound(limb(top), depth);
                extended.min(self.unsigned_bound(value, depth) + 1)
            }
            Op::ICmp | Op::FCmp => 1,
            _ if depth == 0 => width,
            Op::SExt | Op::SExtLow | Op::SExtHigh | Op::Trunc | Op::Splat | Op::LowHalf | Op::HighHalf => {
                of(0)
            }
            Op::AShr | Op::AShrAll => {
                self.shift_count(inst).map_or(width, |count| of(0).saturating_sub(count).max(1))
            }
            Op::SMin | Op::SMax => of(0).max(of(1)),
            Op::Add | Op::Sub => of(0).max(of(1)) + 1,
            _ => self.unsigned_bound(value, depth) + 1,
        };
        bound.min(width)
    }

    fn widest_part(&self, composite: &Inst, bound: impl Fn(Value) -> u32) -> u32 {
        self.f.list(composite).iter().map(|&part| bound(self.f.resolve(part))).max().unwrap_or(0)
    }

    /// Whether every bit of the word `high` is known to equal the top bit of the word `low`.
    fn is_sign_of(&self, high: Value, low: Value) -> bool {
        let inst = &self.f[high];
        let top = self.word.bits() - 1;
        match inst.op {
            Op::AShr => self.shift_count(inst) == Some(top) && (high == low || self.operand(inst, 0) == low),
            Op::Const => self.f.signed(low).is_some_and(|low| self.f.signed(high) == Some(low >> top)),
            _ => false,
        }
    }
}
