//! Constants of `float` and `double`. No rule changes a result, and none touches a NaN.

use super::super::bits::is_small;
use super::{Fold, Folder, becomes, same};
use crate::ir::{Inst, Op, Type, Value};

impl Folder<'_> {
    fn number(&self, value: Value) -> Option<f64> {
        let bits = self.bits(value)?;
        let number = match self.function().ty(value) {
            Type::F32 => f32::from_bits(bits as u32).into(),
            Type::F64 => f64::from_bits(bits),
            _ => return None,
        };
        Some(number).filter(|number| !number.is_nan())
    }

    /// A double has so many more digits that one operation, rounded to it and then to a float, is rounded right.
    fn float_constant(&mut self, ty: Type, number: f64) -> Option<Value> {
        let bits = match ty {
            _ if number.is_nan() => return None,
            Type::F32 => (number as f32).to_bits().into(),
            Type::F64 => number.to_bits(),
            _ => return None,
        };
        Some(self.editor.function.constant(ty, bits))
    }

    pub(super) fn float(&mut self, inst: &Inst) -> Fold {
        let Some(x) = self.number(inst.input()) else { return self.by_reciprocal(inst) };
        let y = || self.number(inst.rhs());
        let number = match inst.op {
            Op::FAdd => x + y()?,
            Op::FSub => x - y()?,
            Op::FMul => x * y()?,
            Op::FDiv => x / y()?,
            Op::FNeg => -x,
            Op::FAbs => x.abs(),
            Op::FCmp => {
                let outcome = [x == y()?, x > y()?, true].iter().position(|&holds| holds)?;
                return self.constant(inst.ty, inst.float_cond() as u64 >> outcome & 1);
            }
            Op::FpToSi | Op::FpToUi if is_small(inst.ty) => return self.constant(inst.ty, x as i128 as u64),
            _ => x,
        };
        same(self.float_constant(inst.ty, number)?)
    }

    /// A division by a moderate power of two is a multiplication.
    fn by_reciprocal(&mut self, inst: &Inst) -> Fold {
        let divisor = if inst.op == Op::FDiv { self.number(inst.rhs())? } else { return None };
        let has_no_fraction = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        if !has_no_fraction || !(1e-30..1e30).contains(&divisor.abs()) {
            return None;
        }
        let factor = self.float_constant(inst.ty, divisor.recip())?;
        becomes(Inst { op: Op::FMul, ..inst.with_inputs([inst.lhs(), factor]) })
    }

    pub(super) fn integer_to_float(&mut self, inst: &Inst) -> Fold {
        let from = Some(self.function().ty(inst.input())).filter(|&from| is_small(from))?;
        let bits = self.bits(inst.input())?;
        let number: i128 = if inst.op == Op::SiToFp { from.signed(bits).into() } else { bits.into() };
        match inst.ty {
            Type::F32 => self.constant(inst.ty, (number as f32).to_bits().into()),
            Type::F64 => self.constant(inst.ty, (number as f64).to_bits()),
            _ => None,
        }
    }
}
