//! Products and quotients of fixed-point numbers, computed at twice their width.

use super::arithmetic::has_ints;
use super::{Builder, Cast, Predicate};
use crate::ir::{Flags, IntCond, Op, Type, Value};

#[derive(Clone, Copy, Debug)]
pub struct FixedPoint {
    is_signed: bool,
    divides: bool,
    saturates: bool,
}

impl FixedPoint {
    /// From a name such as `smul.fix.sat`.
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let (stem, saturates) = name.strip_suffix(b".sat").map_or((name, false), |stem| (stem, true));
        match stem {
            [sign @ (b's' | b'u'), rest @ ..] if matches!(rest, b"mul.fix" | b"div.fix") => {
                Some(Self { is_signed: *sign == b's', divides: rest == b"div.fix", saturates })
            }
            _ => None,
        }
    }
}

impl Builder<'_> {
    /// The arguments are two numbers and how many of their bits follow the point. It rounds down, as LLVM does.
    pub(super) fn fixed_point(&mut self, kind: FixedPoint, ty: Type, arguments: &[Value]) -> Option<Value> {
        let &[a, b, scale] = arguments else { return None };
        let scale = self.function.unsigned(scale).filter(|&scale| scale <= ty.bits().into())?;
        if !has_ints(ty) || [self.ty(a), self.ty(b)] != [ty; 2] || 2 * ty.bits() > Type::MAX_BITS {
            return None;
        }
        let wide = Type::int(2 * ty.bits()).with_lanes(ty.lanes());
        let (widen, shift, divide) =
            if kind.is_signed { (Cast::SExt, Op::AShr, Op::SDiv) } else { (Cast::ZExt, Op::LShr, Op::UDiv) };
        let ([a, b], scale) = ([a, b].map(|value| self.resize(value, wide, widen)), self.splat(wide, scale));
        let mut result = if kind.divides {
            let dividend = self.operation(Op::Shl, a, scale);
            let quotient = self.operation(divide, dividend, b);
            if kind.is_signed { self.rounded_down(quotient, dividend, b)? } else { quotient }
        } else {
            let product = self.operation(Op::Mul, a, b);
            self.operation(shift, product, scale)
        };
        if kind.saturates {
            let (one, digits) =
                (self.splat(wide, 1), self.splat(wide, u64::from(ty.bits()) - u64::from(kind.is_signed)));
            let limit = self.operation(Op::Shl, one, digits);
            let largest = self.operation(Op::Sub, limit, one);
            result = self.operation(if kind.is_signed { Op::SMin } else { Op::UMin }, result, largest);
            if kind.is_signed {
                let zero = self.scalar(wide, 0);
                let least = self.operation(Op::Sub, zero, limit);
                result = self.operation(Op::SMax, result, least);
            }
        }
        Some(self.resize(result, ty, widen))
    }

    /// A signed `quotient`, less one if it was rounded up to zero's side.
    fn rounded_down(&mut self, quotient: Value, dividend: Value, divisor: Value) -> Option<Value> {
        let ty = self.ty(quotient);
        let (zero, signs) = (self.scalar(ty, 0), self.operation(Op::Xor, dividend, divisor));
        let product = self.operation(Op::Mul, quotient, divisor);
        let is_negative = self.compare(Predicate::Int(IntCond::Slt), signs, zero, Flags::NONE).ok()?;
        let is_inexact = self.compare(Predicate::Int(IntCond::Ne), product, dividend, Flags::NONE).ok()?;
        let is_high = self.operation(Op::And, is_negative, is_inexact);
        let excess = self.resize(is_high, ty, Cast::ZExt);
        Some(self.operation(Op::Sub, quotient, excess))
    }
}
