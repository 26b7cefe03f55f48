//! Masks as integers with a bit for each lane.
//!
//! A target with [predicates](crate::machine::Legality::has_predicates) converts either way at no cost. There, a
//! mask that comes from an integer keeps that as its natural form, and masks change their shape as integers.

use super::chunks::{MAX_LANES, is_wide};
use super::{ANY_LANE, base_type, mask_carrier};
use crate::ir::{Combine, Flags, Inst, IntCond, Op, Type, Value};
use crate::passes::legalize::Rewriter;

/// The most lanes for which a mask and its bits are converted by a weight in each lane.
const MAX_WEIGHTED_LANES: u32 = 16;
/// The most shifts for which a shuffle of masks is done on their bits.
const MAX_RUNS: usize = 4;

/// The integer for `SignMask` and `SpreadBits` of the register `ty`.
fn bits_type(ty: Type) -> Type {
    Type::int(ty.lanes().max(32))
}

impl Rewriter<'_> {
    /// Whether a mask with the lane count of `ty` is best handled as an integer.
    pub(super) fn keeps_bits(&self, ty: Type) -> bool {
        self.target.has_predicates() && ty.lanes() as usize <= MAX_LANES
    }

    /// The integer with the top bit of each lane of a native vector, by `SignMask`.
    pub(super) fn signs_of(&mut self, form: Value) -> Option<Value> {
        let ty = self.ty(form);
        let full = self.chunk_types(ty).find(|&full| self.converts(Op::SignMask, bits_type(full), full))?;
        let int = Type::int(ty.lanes());
        let mut result = self.zero(int);
        for index in 0..ty.lanes().div_ceil(full.lanes()) {
            let piece = self.piece(form, full.total_bits(), index);
            let signs = match self.f[piece] {
                spread @ Inst { op: Op::SpreadBits, .. } if full.lanes() >= ty.lanes() => {
                    self.operand(&spread, 0)
                }
                _ => self.push_once(Inst::unary(Op::SignMask, bits_type(full), piece)),
            };
            let signs = self.resize(int, signs, false);
            result = self.merge_bits(result, signs, index * full.lanes());
        }
        Some(result)
    }

    /// The integer with a bit for each lane of `mask`, if that takes few steps.
    pub(super) fn mask_signs(&mut self, mask: Value) -> Option<Value> {
        let ty = self.ty(mask);
        if let Some(bits) = self.known_bits(mask) {
            return Some(bits);
        }
        let widths = [self.mask_width(mask, mask), mask_carrier(ty).bits(), 8];
        let bits = widths.into_iter().find(|&bits| {
            let form = Type::int(bits).with_lanes(ty.lanes());
            (bits == 8 || self.chunk_count(form) == 1 || self.keeps_bits(ty))
                && self.converts(Op::SignMask, Type::I32, base_type(form))
        })?;
        let form = self.mask_as(mask, bits);
        self.signs_of(form)
    }

    /// The bits of a mask that was made from them, or is constant.
    fn known_bits(&mut self, mask: Value) -> Option<Value> {
        let ty = Some(self.ty(mask)).filter(|&ty| self.keeps_bits(ty))?;
        if let Some(natural) = self.natural(mask) {
            return self.ty(natural).is_int().then_some(natural);
        }
        let bits = (0..ty.lanes()).fold(0, |bits, index| {
            let lane = self.mask_lane(mask, index);
            bits | self.f.unsigned(lane).unwrap_or(0) << index
        });
        Some(self.constant(Type::int(ty.lanes()), bits))
    }

    /// The legal mask `ty` for the integer `bits`, on a target with predicates.
    pub(super) fn spread_bits(&mut self, ty: Type, bits: Value) -> Value {
        if let Some(bits) = self.f.unsigned(bits) {
            return self
                .map_lanes(ty, |this, index| this.constant(ty.scalar(), (bits >> index & 1).wrapping_neg()));
        }
        let Some(full) =
            self.chunk_types(ty).find(|&full| self.converts(Op::SpreadBits, full, bits_type(full)))
        else {
            let wide = self.spread_bits(Type::I32.with_lanes(ty.lanes()), bits);
            return self.cast(Op::Trunc, ty, wide);
        };
        self.join_runs(ty, full.lanes(), &mut |this, start| {
            let shifted = this.with_constant(Op::LShr, bits, start);
            let own = this.resize_loosely(bits_type(full), shifted);
            this.push_once(Inst::unary(Op::SpreadBits, full, own))
        })
    }

    /// A vector for the mask `ty` with bit N set in lane N.
    fn weights(&mut self, ty: Type) -> Option<Value> {
        let wide = Type::int(mask_carrier(ty).bits().min(32).max(ty.lanes().next_power_of_two()))
            .with_lanes(ty.lanes());
        (ty.lanes() <= MAX_WEIGHTED_LANES && self.has(Op::And, base_type(wide)))
            .then(|| self.map_lanes(wide, |this, index| this.constant(wide.scalar(), 1 << index)))
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> Option<Value> {
        let ty = self.ty(mask);
        self.mask_signs(mask).or_else(|| {
            let weights = self.weights(ty)?;
            let form = self.mask_as(mask, self.ty(weights).bits());
            let weighted = self.binary(Op::And, form, weights);
            let sum = self.reduce(Combine::Add, weighted, Flags::NONE);
            Some(self.cast(Op::Trunc, Type::int(ty.lanes()), sum))
        })
    }

    pub(super) fn mask_with_bits(&mut self, ty: Type, bits: Value) -> Option<Value> {
        let (int, carrier) = (Type::int(ty.lanes()), mask_carrier(ty));
        if self.keeps_bits(ty) {
            let bits = self.bitcast(int, bits);
            let carrier = self.spread_bits(carrier, bits);
            return Some(self.mask_with_forms(ty, carrier, bits));
        }
        let (weights, everywhere) = if is_wide(carrier) && ty.lanes().is_multiple_of(8) {
            // Each byte goes to eight lanes.
            let bytes = self.bitcast(Type::I8.with_lanes(ty.lanes() / 8), bits);
            let weights = self.map_lanes(carrier, |this, index| this.constant(Type::I8, 1 << (index % 8)));
            (weights, self.shuffle(carrier, bytes, bytes, &|_, index| index / 8))
        } else {
            let weights = self.weights(ty)?;
            let bits = self.bitcast(int, bits);
            let bits = self.resize_loosely(self.ty(weights).scalar(), bits);
            (weights, self.splat(self.ty(weights), bits))
        };
        let own = self.binary(Op::And, everywhere, weights);
        Some(self.icmp(IntCond::Eq, own, weights))
    }

    /// Logic on masks whose bits are known.
    pub(super) fn combine_bits(&mut self, inst: Inst) -> Option<Value> {
        let (a, b) = (self.known_bits(inst.lhs())?, self.known_bits(inst.rhs())?);
        let bits = self.binary(inst.op, a, b);
        self.mask_with_bits(inst.ty, bits)
    }

    /// A shuffle of masks that moves a few runs of neighbouring lanes, and leaves zeros elsewhere.
    pub(super) fn move_runs_of_bits(
        &mut self,
        ty: Type,
        a: Value,
        b: Value,
        pick: &dyn Fn(&Self, u32) -> u32,
    ) -> Option<Value> {
        let lanes = self.ty(a).lanes();
        (self.keeps_bits(ty) && self.keeps_bits(self.ty(a))).then_some(())?;
        // The source, how far its bits move up, and the lanes that they go to.
        let (mut runs, mut count) = ([(a, 0, 0u64); MAX_RUNS], 0);
        let mut ignored = 0u64;
        for (index, pick) in (0..ty.lanes()).map(|index| (index, pick(self, index))) {
            let source = if pick < lanes { a } else { b };
            if pick == ANY_LANE {
                ignored |= 1 << index;
            } else if !matches!(self.f[source].op, Op::Const | Op::Undef) {
                let run = (source, index as i32 - (pick % lanes) as i32);
                let at = runs[..count].iter().position(|known| (known.0, known.1) == run).unwrap_or(count);
                let known = runs.get_mut(at)?;
                *known = (run.0, run.1, known.2 | 1 << index);
                count = count.max(at + 1);
            }
        }
        let (int, work) = (Type::int(ty.lanes()), Type::int(ty.lanes().max(lanes)));
        let mut result = self.zero(int);
        for &(source, distance, wanted) in &runs[..count] {
            let bits = self.mask_bits(source)?;
            let bits = self.resize(work, bits, false);
            let moved = self.with_constant(
                if distance < 0 { Op::LShr } else { Op::Shl },
                bits,
                distance.unsigned_abs(),
            );
            let moved = self.resize(int, moved, false);
            let kept = self.with_constant(Op::And, moved, if count == 1 { wanted | ignored } else { wanted });
            result = self.binary(Op::Or, result, kept);
        }
        self.mask_with_bits(ty, result)
    }
}
