//! Reductions: by halves while the vector unit has the operation, then lane by lane.

use super::base_type;
use crate::ir::{Combine, Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::{Form, Query};
use crate::passes::legalize::build::plain_operation;
use crate::passes::legalize::{Repr, Rewriter};

impl Rewriter<'_> {
    pub(super) fn reduce(&mut self, how: Combine, mut vector: Value, flags: Flags) -> Value {
        if self.repr(self.ty(vector)) == Repr::Mask {
            return self.reduce_mask(how, vector);
        }
        while self.reduces_by_halves(how, self.ty(vector), flags) {
            let ty = self.ty(vector);
            if let Some(result) =
                self.try_emit(Inst::unary(Op::Reduce, ty.scalar(), vector).aux(how as u8).flags(flags))
            {
                return result;
            }
            let half = ty.lanes() / 2;
            // One lane would leave the vector unit, so the last step keeps a spare one.
            let [low, high] = [0, half].map(|start| self.subvector(vector, start, half.max(2)));
            vector = self.combine(how, low, high, flags);
            if half == 1 {
                return self.lane(vector, 0);
            }
        }
        let first = self.lane(vector, 0);
        self.combine_lanes(how, first, vector, 1, flags)
    }

    fn reduces_by_halves(&mut self, how: Combine, ty: Type, flags: Flags) -> bool {
        if !self.is_native(ty) || !ty.lanes().is_multiple_of(2) {
            return false;
        }
        // Minimum and maximum have expansions wherever there is arithmetic.
        let op = match plain_operation(how) {
            Some(Op::Mul) if ty.bits() == 64 => Op::Mul,
            Some(op @ (Op::FAdd | Op::FMul)) => op,
            Some(_) => Op::Add,
            None => Op::FMul,
        };
        let ty = base_type(ty);
        self.supports(Query { op, ty, from: ty, aux: 0, form: Form::FAST.when(flags.has(Flags::FAST)) })
    }

    pub(super) fn reduce_in_order(
        &mut self,
        how: Combine,
        start: Value,
        vector: Value,
        flags: Flags,
    ) -> Value {
        if !flags.has(Flags::REASSOCIATE) {
            return self.combine_lanes(how, start, vector, 0, flags);
        }
        let reduced = self.reduce(how, vector, flags);
        self.combine(how, start, reduced, flags)
    }

    /// Combines `start` with each lane from `first` on.
    fn combine_lanes(
        &mut self,
        how: Combine,
        start: Value,
        vector: Value,
        first: u32,
        flags: Flags,
    ) -> Value {
        (first..self.ty(vector).lanes()).fold(start, |total, index| {
            let lane = self.lane(vector, index);
            self.combine(how, total, lane, flags)
        })
    }

    fn reduce_mask(&mut self, how: Combine, mask: Value) -> Value {
        let how = match how {
            Combine::Or | Combine::UMax | Combine::SMin => Combine::UMax,
            Combine::Add | Combine::Xor => Combine::Add,
            _ => Combine::UMin,
        };
        if how != Combine::Add
            && let Some(bits) = self.mask_signs(mask)
        {
            let (cond, other) = match how {
                Combine::UMax => (IntCond::Ne, self.zero(self.ty(bits))),
                _ => (IntCond::Eq, self.all_ones(self.ty(bits))),
            };
            return self.icmp(cond, bits, other);
        }
        let form = self.mask_as(mask, self.mask_width(mask, mask));
        let reduced = self.reduce(how, form, Flags::NONE);
        self.cast(Op::Trunc, Type::I1, reduced)
    }
}
