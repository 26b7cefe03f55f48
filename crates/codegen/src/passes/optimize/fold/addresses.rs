//! Addresses, whose constant parts gather in one displacement.

use super::{Fold, Folder, becomes, same};
use crate::ir::{Flags, Inst, Op, Value};

/// No target scales an index by more for free.
const MAX_SCALE: u64 = 3;

/// `inst` from `base`, and `by` more bytes.
fn moved(inst: Inst, base: Value, by: i64) -> Fold {
    let displacement = i32::try_from(by.checked_add(inst.displacement().into())?).ok()?;
    becomes(inst.with_inputs([base]).with_displacement(displacement))
}

fn scaled(inst: &Inst, count: i64) -> Option<i64> {
    count.checked_mul(2i64.checked_pow(inst.scale().into())?)
}

impl Folder<'_> {
    /// `value` as another and a constant distance from that.
    pub(super) fn displaced(&self, value: Value) -> (Value, i64) {
        let inst = self.inst(value);
        match self.split(&inst, Op::Add) {
            Some((base, bits)) => (base, inst.ty.signed(bits)),
            None if inst.op == Op::Offset => (inst.base(), inst.displacement().into()),
            None => (value, 0),
        }
    }

    pub(super) fn offset(&mut self, inst: &Inst) -> Fold {
        let base = self.inst(inst.base());
        match base.op {
            _ if inst.displacement() == 0 => same(inst.base()),
            Op::Const => self.constant(inst.ty, base.bits().wrapping_add_signed(inst.displacement().into())),
            Op::Offset => moved(*inst, base.base(), base.displacement().into()),
            Op::Index if base.uses == 1 && base.block == inst.block => {
                moved(base, base.base(), inst.displacement().into())
            }
            _ => None,
        }
    }

    pub(super) fn index(&mut self, inst: &Inst) -> Fold {
        let (base, index) = (self.inst(inst.base()), self.inst(inst.index()));
        let with_index = |index: Value| inst.with_inputs([inst.base(), index]);
        match index.op {
            Op::Const => {
                let bytes = scaled(inst, index.ty.signed(index.bits()))?;
                moved(Inst::offset(inst.ty, inst.base(), inst.displacement()), inst.base(), bytes)
            }
            _ if base.op == Op::Offset => moved(*inst, base.base(), base.displacement().into()),
            _ if index.uses > 1 => None,
            Op::Add => moved(
                with_index(index.lhs()),
                inst.base(),
                scaled(inst, self.function().signed(index.rhs())?)?,
            ),
            Op::Shl => {
                let scale = self.bits(index.rhs())?.saturating_add(inst.scale().into());
                becomes(with_index(index.lhs()).aux(scale as u8)).filter(|_| scale <= MAX_SCALE)
            }
            // A sum that does not wrap may be made after the extension.
            Op::SExt | Op::ZExt => {
                let sum = self.inst(index.input());
                let (count, step) = self.split(&sum, Op::Add).filter(|_| sum.uses == 1)?;
                let is_signed = index.op == Op::SExt || index.flags.has(Flags::NON_NEGATIVE);
                let (op, step) = match sum.flags {
                    flags if is_signed && flags.has(Flags::NO_SIGNED_WRAP) => (Op::SExt, sum.ty.signed(step)),
                    flags if index.op == Op::ZExt && flags.has(Flags::NO_UNSIGNED_WRAP) => {
                        (Op::ZExt, step as i64)
                    }
                    _ => return None,
                };
                let bytes = scaled(inst, step)?;
                moved(with_index(self.emit(Inst::unary(op, index.ty, count))), inst.base(), bytes)
            }
            _ => None,
        }
    }
}
