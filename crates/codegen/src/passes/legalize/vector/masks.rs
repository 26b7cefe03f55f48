//! Vectors of i1 in vector registers, the comparisons that make them and the selections that use them.
//!
//! A mask is a `Composite` of two integer vectors with 0 or all ones in each lane: its *carrier*, whose lane
//! width follows from the type, so that phis agree, and the *natural* form, as it was computed. The carrier is
//! usually dead or the same. A constant mask lists its lanes instead, and is made in the width that is wanted.
//! On a target with predicates, the natural form may also be an integer; see [`super::mask_bits`].

use super::chunks::is_wide;
use super::{ANY_LANE, BASE_BITS};
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::{Form, Query};
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// The `aux` of a mask that is not constant.
const COMPUTED: u8 = 1;

/// The integer vector that fills a register with the lanes of the mask `ty`, as nearly as it can.
pub fn mask_carrier(ty: Type) -> Type {
    Type::int((BASE_BITS / ty.lanes().next_power_of_two()).clamp(8, 64)).with_lanes(ty.lanes())
}

impl Rewriter<'_> {
    pub(in crate::passes::legalize) fn mask_from(&mut self, natural: Value) -> Value {
        let ty = Type::I1.with_lanes(self.ty(natural).lanes());
        let carrier = self.resize_mask(natural, mask_carrier(ty).bits());
        self.mask_with_forms(ty, carrier, natural)
    }

    pub(super) fn mask_with_forms(&mut self, ty: Type, carrier: Value, natural: Value) -> Value {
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

    pub(super) fn natural(&self, mask: Value) -> Option<Value> {
        let inst = &self.f[mask];
        (inst.op == Op::Composite && inst.aux == COMPUTED).then(|| self.item(inst.span(), 1))
    }

    /// The lane width in which it is cheapest to work on these masks.
    pub(super) fn mask_width(&self, a: Value, b: Value) -> u32 {
        let forms = [a, b].into_iter().filter_map(|mask| self.natural(mask)).map(|natural| self.ty(natural));
        let widths = forms.filter(|form| form.is_vector()).map(Type::bits);
        widths.min().unwrap_or(mask_carrier(self.ty(a)).bits())
    }

    /// `mask` in integer lanes of this width. For the carrier's this schedules nothing.
    pub(in crate::passes::legalize) fn mask_as(&mut self, mask: Value, bits: u32) -> Value {
        let inst = self.f[mask];
        let ty = Type::int(bits).with_lanes(inst.ty.lanes());
        match self.natural(mask) {
            Some(_) if bits == mask_carrier(inst.ty).bits() => self.item(inst.span(), 0),
            Some(natural) if self.ty(natural).is_int() => self.spread_bits(ty, natural),
            Some(natural) if self.target.has_predicates() => self.resize_mask(natural, bits),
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
        if bits != from.bits()
            && self.keeps_bits(ty)
            && let Some(signs) = self.signs_of(form)
        {
            return self.spread_bits(ty, signs);
        }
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
        (!self.has_short_vectors() && !is_wide(self.chunk_type(ty)) && lanes <= Type::MAX_LANES).then(|| {
            let repeated = self.shuffle(from.with_lanes(lanes), form, form, &|_, index| index / 2);
            let doubled = self.bitcast(Type::int(2 * from.bits()).with_lanes(from.lanes()), repeated);
            self.resize_mask(doubled, ty.bits())
        })
    }

    pub(super) fn mask_lane(&mut self, mask: Value, index: u32) -> Value {
        let inst = self.f[mask];
        match self.natural(mask) {
            Some(natural) => {
                let lane = match self.ty(natural).is_int() {
                    true => self.with_constant(Op::LShr, natural, index),
                    false => self.lane(natural, index),
                };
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
        if let Some(moved) = self.move_runs_of_bits(ty, a, b, pick) {
            return moved;
        }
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
        if let Some(combined) = self.combine_bits(inst) {
            return Some(combined);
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
        if self.takes_halves(ty) {
            return self.by_halves(|this, high| {
                let (a, b) = (this.half(a, high), this.half(b, high));
                this.compare_integers(cond, a, b)
            });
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
        let register = if self.repr(ty) == Repr::Register { ty } else { self.chunk_type(ty) };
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
        let is_logic = (self.is_zero(a) || self.is_zero(b) || is_full(self, a))
            && !self.converts(Op::SpreadBits, ty.as_int(), Type::I32);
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
        } else if let change = self.f[a]
            && matches!(change.op, Op::Add | Op::Sub | Op::Or | Op::Xor)
            && self.operand(&change, 0) == b
        {
            let amount = self.binary(Op::And, self.operand(&change, 1), mask);
            self.binary(change.op, b, amount)
        } else {
            let inverse = self.not(mask);
            let (a, b) = (self.binary(Op::And, a, mask), self.binary(Op::And, inverse, b));
            self.binary(Op::Or, a, b)
        };
        Some(self.bitcast(ty, bits))
    }
}
