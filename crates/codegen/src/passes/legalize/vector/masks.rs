//! Vectors of i1 in vector registers, the comparisons that make them and the selections that use them.
//!
//! A mask is a `Composite` of two integer vectors with 0 or all ones in each lane: its *carrier*, whose lane
//! width follows from the type, so that phis agree, and the *natural* form, as it was computed. The carrier is
//! usually dead or the same. A constant mask lists its lanes instead, and is made in the width that is wanted.

use super::{ANY_LANE, REGISTER_BITS, chunk_type};
use crate::ir::{Combine, Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::{Form, Query};
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// The `aux` of a mask that is not constant.
const COMPUTED: u8 = 1;

/// The most lanes for which a mask and its bits are converted by a weight in each lane.
const MAX_WEIGHTED_LANES: u32 = 16;

/// The integer vector that fills a register with the lanes of the mask `ty`, as nearly as it can.
pub fn mask_carrier(ty: Type) -> Type {
    Type::int((REGISTER_BITS / ty.lanes().next_power_of_two()).clamp(8, 64)).with_lanes(ty.lanes())
}

impl Rewriter<'_> {
    pub(in crate::passes::legalize) fn mask_from(&mut self, natural: Value) -> Value {
        let ty = Type::I1.with_lanes(self.ty(natural).lanes());
        let carrier = self.resize_mask(natural, mask_carrier(ty).bits());
        let forms = self.list(&[carrier, natural]);
        self.f.add(Inst::listing(Op::Composite, ty, forms).aux(COMPUTED))
    }

    pub(super) fn mask_of(&mut self, ty: Type, lanes: Span) -> Value {
        if (0..ty.lanes()).all(|index| matches!(self.f[self.item(lanes, index)].op, Op::Const | Op::Undef)) {
            return self.f.add(Inst::listing(Op::Composite, ty, lanes));
        }
        let carrier = self.spread_lanes(mask_carrier(ty), lanes);
        self.mask_from(carrier)
    }

    /// The integer vector for these i1s.
    fn spread_lanes(&mut self, ty: Type, lanes: Span) -> Value {
        let mut previous = None;
        self.map_lanes(ty, |this, index| {
            let lane = this.item(lanes, index);
            let spread = match previous {
                Some((same, spread)) if same == lane => spread,
                _ if this.f[lane].op == Op::Undef => this.zero(ty.scalar()),
                _ => this.cast(Op::SExt, ty.scalar(), lane),
            };
            previous = Some((lane, spread));
            spread
        })
    }

    fn natural(&self, mask: Value) -> Option<Value> {
        let inst = &self.f[mask];
        (inst.op == Op::Composite && inst.aux == COMPUTED).then(|| self.item(inst.span(), 1))
    }

    /// The lane width in which it is cheapest to work on these masks.
    pub(super) fn mask_width(&self, a: Value, b: Value) -> u32 {
        let widths =
            [a, b].into_iter().filter_map(|mask| self.natural(mask)).map(|natural| self.ty(natural).bits());
        widths.min().unwrap_or(mask_carrier(self.ty(a)).bits())
    }

    /// `mask` in integer lanes of this width. For the carrier's this schedules nothing.
    pub(in crate::passes::legalize) fn mask_as(&mut self, mask: Value, bits: u32) -> Value {
        let inst = self.f[mask];
        let ty = Type::int(bits).with_lanes(inst.ty.lanes());
        match self.natural(mask) {
            Some(natural) => {
                let distance = |form: &Value| self.ty(*form).bits().ilog2().abs_diff(bits.ilog2());
                let nearest = std::cmp::min_by_key(natural, self.item(inst.span(), 0), distance);
                self.resize_mask(nearest, bits)
            }
            None if inst.op == Op::Composite => self.spread_lanes(ty, inst.span()),
            None => self.zero(ty),
        }
    }

    fn resize_mask(&mut self, form: Value, bits: u32) -> Value {
        let from = self.ty(form);
        let ty = Type::int(bits).with_lanes(from.lanes());
        let native = match bits.cmp(&from.bits()) {
            std::cmp::Ordering::Less => self.truncate_vector(ty, form, Flags::NO_SIGNED_WRAP),
            std::cmp::Ordering::Equal => Some(form),
            std::cmp::Ordering::Greater => self.repeat_lanes(ty, form),
        };
        native.unwrap_or_else(|| self.resize(ty, form, true))
    }

    /// Widens the lanes of a mask by repeating them, where that beats an extension.
    fn repeat_lanes(&mut self, ty: Type, form: Value) -> Option<Value> {
        let from = self.ty(form);
        let lanes = 2 * from.lanes();
        (!self.has_short_vectors() && lanes <= Type::MAX_LANES).then(|| {
            let repeated = self.shuffle(from.with_lanes(lanes), form, form, &|_, index| index / 2);
            let doubled = self.bitcast(Type::int(2 * from.bits()).with_lanes(from.lanes()), repeated);
            self.resize_mask(doubled, ty.bits())
        })
    }

    pub(super) fn mask_lane(&mut self, mask: Value, index: u32) -> Value {
        let inst = self.f[mask];
        match self.natural(mask) {
            Some(natural) => {
                let lane = self.lane(natural, index);
                self.cast(Op::Trunc, Type::I1, lane)
            }
            None if inst.op == Op::Composite => self.item(inst.span(), index),
            None => self.zero(Type::I1),
        }
    }

    pub(super) fn shuffle_masks(
        &mut self,
        ty: Type,
        a: Value,
        b: Value,
        pick: &dyn Fn(&Self, u32) -> u32,
    ) -> Value {
        let bits = self.mask_width(a, b);
        let (a, b) = (self.mask_as(a, bits), self.mask_as(b, bits));
        // Even a lane that does not matter must be 0 or all ones.
        let first =
            (0..ty.lanes()).map(|index| pick(self, index)).find(|&lane| lane != ANY_LANE).unwrap_or(0);
        let definite =
            |this: &Self, index| Some(pick(this, index)).filter(|&lane| lane != ANY_LANE).unwrap_or(first);
        let shuffled = self.shuffle(Type::int(bits).with_lanes(ty.lanes()), a, b, &definite);
        self.mask_from(shuffled)
    }

    /// Logic on masks.
    pub(super) fn combine_masks(&mut self, inst: Inst) -> Option<Value> {
        if !matches!(inst.op, Op::And | Op::Or | Op::Xor) {
            return self.expand_boolean(inst);
        }
        let bits = self.mask_width(inst.lhs(), inst.rhs());
        let (a, b) = (self.mask_as(inst.lhs(), bits), self.mask_as(inst.rhs(), bits));
        let result = self.binary(inst.op, a, b);
        Some(self.mask_from(result))
    }

    pub(super) fn compare_vectors(&mut self, inst: Inst) -> Option<Value> {
        let from = self.ty(inst.input());
        if self.repr(from) == Repr::Mask {
            return self.expand_boolean(inst);
        }
        if self.repr(inst.ty) != Repr::Mask || !self.is_native(from) {
            return None;
        }
        let natural = self.register_by_register(inst, from.as_int(), |this, compare| match inst.op {
            Op::ICmp => this.compare_integers(compare.int_cond(), compare.lhs(), compare.rhs()),
            _ => this.compare_floats(compare),
        })?;
        Some(self.mask_from(natural))
    }

    /// Whether the target compares `ty` by `cond` or its mirror image.
    fn compares(&mut self, cond: IntCond, ty: Type) -> bool {
        [cond, cond.swapped()].into_iter().any(|cond| {
            self.supports(Query { op: Op::ICmp, ty, from: ty, aux: cond as u8, form: Form::NONE })
        })
    }

    /// The legal mask for a comparison of two registers.
    pub(super) fn compare_integers(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        use IntCond::*;
        let ty = self.ty(a);
        if self.compares(cond, ty) {
            let compare = |cond: IntCond, a, b| Inst::icmp(cond, ty, a, b);
            return self
                .try_emit(compare(cond, a, b))
                .or_else(|| self.try_emit(compare(cond.swapped(), b, a)));
        }
        let has_equality = self.compares(Eq, ty);
        match cond {
            Ugt | Uge | Sgt | Sge => self.compare_integers(cond.swapped(), b, a),
            Ule if has_equality && self.has(Op::UMin, ty) => {
                let smaller = self.binary(Op::UMin, a, b);
                self.compare_integers(Eq, smaller, a)
            }
            Ule if has_equality && self.has(Op::USubSat, ty) => {
                let (excess, zero) = (self.binary(Op::USubSat, a, b), self.zero(ty));
                self.compare_integers(Eq, excess, zero)
            }
            Ne | Ule | Sle => self.compare_integers(cond.inverse(), a, b).map(|inverse| self.not(inverse)),
            Ult => {
                let fit = self.unsigned_bits(a).max(self.unsigned_bits(b)) < ty.bits();
                let bias = if fit { self.zero(ty) } else { self.sign_bit(ty) };
                let (a, b) = (self.binary(Op::Xor, a, bias), self.binary(Op::Xor, b, bias));
                self.compare_integers(Slt, a, b)
            }
            _ if ty.bits() < 64 || !self.has(Op::Sub, ty) => None,
            Eq => {
                let halves = Type::I32.with_lanes(2 * ty.lanes());
                let (a, b) = (self.bitcast(halves, a), self.bitcast(halves, b));
                let equal = self.compare_integers(Eq, a, b)?;
                let neighbours = self.shuffle(halves, equal, equal, &|_, index| index ^ 1);
                let both = self.binary(Op::And, equal, neighbours);
                Some(self.bitcast(ty, both))
            }
            Slt if self.is_zero(b) => Some(self.sign_of(a)),
            Slt => {
                // The sign of the difference, corrected where that overflows.
                let difference = self.binary(Op::Sub, a, b);
                let (unlike, changed) = (self.binary(Op::Xor, a, b), self.binary(Op::Xor, difference, a));
                let overflows = self.binary(Op::And, unlike, changed);
                let less = self.binary(Op::Xor, difference, overflows);
                Some(self.sign_of(less))
            }
        }
    }

    pub(super) fn select_vectors(&mut self, inst: Inst) -> Option<Value> {
        let (ty, [condition, a, b]) = (inst.ty, inst.inputs());
        if self.repr(ty) == Repr::Mask {
            let bits = self.mask_width(a, if self.ty(condition).is_vector() { condition } else { b });
            let (a, b) = (self.mask_as(a, bits), self.mask_as(b, bits));
            let selected = self.select(condition, a, b);
            return Some(self.mask_from(selected));
        }
        let register = if self.repr(ty) == Repr::Register { ty } else { chunk_type(ty) };
        if !self.is_native(ty) {
            return None;
        }
        let mask = match self.repr(self.ty(condition)) {
            Repr::Mask => self.mask_as(condition, ty.bits()),
            Repr::Register if self.converts(Op::Select, register, Type::I1) => {
                return self.register_by_register(inst, ty, |this, select| this.try_emit(select));
            }
            Repr::Register if self.ty(condition) == Type::I1 => {
                let lane = self.cast(Op::SExt, Type::int(ty.bits()), condition);
                self.splat(ty.as_int(), lane)
            }
            _ => return None,
        };
        self.register_by_register(inst.with_inputs([mask, a, b]), ty, |this, select| {
            this.blend(select.condition(), select.if_true(), select.if_false())
        })
    }

    /// The lanes of register `a` where the legal `mask` is set, and those of `b` elsewhere.
    pub(super) fn blend(&mut self, mask: Value, a: Value, b: Value) -> Option<Value> {
        let (ty, source) = (self.ty(a), self.f[mask]);
        let is_full = |this: &Self, value| this.small_constant(value) == Some(ty.mask());
        if source.op == Op::Xor && is_full(self, self.operand(&source, 1)) {
            return self.blend(self.operand(&source, 0), b, a);
        }
        let is_logic = self.is_zero(a) || self.is_zero(b) || is_full(self, a);
        let select = Inst::new(Op::Select, ty, [mask, a, b]);
        if !self.has(Op::And, ty.as_int()) {
            return self.try_emit(select);
        }
        if !is_logic && let Some(selected) = self.try_emit(select) {
            return Some(selected);
        }
        let (a, b) = (self.as_int(a), self.as_int(b));
        let bits = if is_full(self, a) {
            self.binary(Op::Or, mask, b)
        } else {
            let inverse = self.not(mask);
            let (a, b) = (self.binary(Op::And, a, mask), self.binary(Op::And, inverse, b));
            self.binary(Op::Or, a, b)
        };
        Some(self.bitcast(ty, bits))
    }

    /// The integer with a bit for each lane of `mask`, by `SignMask`.
    pub(super) fn mask_signs(&mut self, mask: Value) -> Option<Value> {
        let ty = self.ty(mask);
        let bits = [self.mask_width(mask, mask), mask_carrier(ty).bits(), 8].into_iter().find(|&bits| {
            (bits == 8 || bits * ty.lanes() <= REGISTER_BITS)
                && self.converts(Op::SignMask, Type::I32, chunk_type(Type::int(bits)))
        })?;
        let (form, int) = (self.mask_as(mask, bits), Type::int(ty.lanes()));
        let lanes = REGISTER_BITS / bits;
        let mut result = self.zero(int);
        for index in 0..ty.lanes().div_ceil(lanes) {
            let chunk = self.chunk(form, index);
            let signs = self.push(Inst::unary(Op::SignMask, Type::I32, chunk));
            let signs = self.resize(int, signs, false);
            result = self.merge_bits(result, signs, index * lanes);
        }
        Some(result)
    }

    /// A vector for the mask `ty` with bit N set in lane N.
    fn weights(&mut self, ty: Type) -> Option<Value> {
        let wide = Type::int(mask_carrier(ty).bits().min(32).max(ty.lanes().next_power_of_two()))
            .with_lanes(ty.lanes());
        (ty.lanes() <= MAX_WEIGHTED_LANES && self.has(Op::And, chunk_type(wide)))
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
        let weights = self.weights(ty)?;
        let bits = self.bitcast(Type::int(ty.lanes()), bits);
        let bits = self.resize_loosely(self.ty(weights).scalar(), bits);
        let everywhere = self.splat(self.ty(weights), bits);
        let own = self.binary(Op::And, everywhere, weights);
        Some(self.icmp(IntCond::Eq, own, weights))
    }
}
