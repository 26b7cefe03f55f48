//! Extension, truncation and float conversion in vector registers. Integer lanes change by halves.

use super::arithmetic::regrouped;
use super::chunks::{MAX_LANES, is_wide};
use super::{ANY_LANE, BASE_BITS, base_type, uniform_constant};
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::Query;
use crate::passes::legalize::rules::query;
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::sort_by_number;

fn with_lane_bits(ty: Type, bits: u32) -> Type {
    Type::int(bits).with_lanes(ty.lanes())
}

impl Rewriter<'_> {
    pub(super) fn extend_vector(&mut self, to: Type, a: Value, signed: bool) -> Option<Value> {
        let from = self.ty(a);
        if !self.is_native(to) {
            return None;
        }
        if self.repr(from) == Repr::Mask {
            if signed {
                return Some(self.mask_as(a, to.bits()));
            }
            let full = self.mask_as(a, self.mask_width(a, a).min(to.bits()));
            let ones = self.with_constant(Op::And, full, 1u32);
            return Some(self.cast(Op::ZExt, to, ones));
        }
        if !self.is_native(from) {
            return None;
        }
        if let Some(bits) = uniform_constant(self.f, a) {
            return Some(self.constant(to, if signed { from.signed(bits) as u64 } else { bits }));
        }
        let signed = signed && self.unsigned_bits(a) == from.bits();
        if let Some(filled) = self.fill_extended(a, signed) {
            return Some(self.resize(to, filled, signed));
        }
        let low = if signed { Op::SExtLow } else { Op::ZExtLow };
        let is_direct = is_wide(self.chunk_type(to)) || !is_wide(to) && to.bits() > 2 * from.bits();
        let converts = |this: &mut Self, full: Type| {
            this.converts(low, full, this.chunk_type(from.with_lanes(full.lanes())))
        };
        if is_direct && let Some(full) = self.chunk_types(to).find(|&full| converts(self, full)) {
            return Some(self.join_runs(to, full.lanes(), &mut |this, start| {
                let lanes = this.subvector(a, start, full.lanes());
                let lanes = this.chunk(lanes, 0);
                this.push(Inst::unary(low, full, lanes))
            }));
        }
        let doubled = self.try_map_chunks(with_lane_bits(from, 2 * from.bits()), |this, index| {
            let chunk = this.chunk(a, index / 2);
            this.extend_half(chunk, index % 2 == 1, signed)
        })?;
        Some(self.resize(to, doubled, signed))
    }

    /// Lanes of twice the width from the scalars that `a` was filled with, if those are cheaper to insert.
    fn fill_extended(&mut self, a: Value, signed: bool) -> Option<Value> {
        let from = self.ty(a);
        let doubled = with_lane_bits(from, 2 * from.bits());
        if is_wide(from)
            || doubled.bits() > self.word.bits()
            || self.target.inserts_cheaply(base_type(from))
            || !self.target.inserts_cheaply(base_type(doubled))
        {
            return None;
        }
        let chunk = self.chunk(a, 0);
        let filled = Some(self.source(chunk)).filter(|filled| filled.op == Op::Composite)?.span();
        (filled.len() >= from.lanes() as usize).then_some(())?;
        // Each move into a vector register is slow, so it takes a word of lanes if it can.
        let packs = !signed && doubled.total_bits().is_multiple_of(BASE_BITS);
        let unit = if packs { self.word } else { doubled.scalar() };
        let each = unit.bits() / doubled.bits();
        let units = self.map_lanes(unit.with_lanes(doubled.lanes() / each), |this, index| {
            (0..each).fold(this.zero(unit), |packed, place| {
                let lane = this.resize(unit, this.item(filled, index * each + place), signed);
                let lane = this.with_constant(Op::Shl, lane, place * doubled.bits());
                this.binary(Op::Or, packed, lane)
            })
        });
        Some(self.bitcast(doubled, units))
    }

    fn extend_half(&mut self, chunk: Value, high: bool, signed: bool) -> Option<Value> {
        let from = self.ty(chunk);
        let (to, lanes) = (regrouped(from, 2 * from.bits()), from.lanes());
        let (whole, of_half) = match (signed, high) {
            (true, true) => (Op::SExt, Op::SExtHigh),
            (true, false) => (Op::SExt, Op::SExtLow),
            (false, true) => (Op::ZExt, Op::ZExtHigh),
            (false, false) => (Op::ZExt, Op::ZExtLow),
        };
        let is_direct = self.converts(of_half, to, from);
        if (!is_direct || self.f[chunk].op == Op::Concat)
            && self.converts(whole, to, from.with_lanes(lanes / 2))
        {
            let half = self.half(chunk, high);
            return Some(self.push(Inst::unary(whole, to, half)));
        }
        if is_direct {
            return Some(self.push(Inst::unary(of_half, to, chunk)));
        }
        let zero = self.zero(from);
        let upper = if signed { self.compare_integers(IntCond::Slt, chunk, zero)? } else { zero };
        let start = if high { lanes / 2 } else { 0 };
        let indices: [u32; MAX_LANES] =
            std::array::from_fn(|index| start + index as u32 / 2 + index as u32 % 2 * lanes);
        let interleaved = self.try_shuffle(chunk, upper, &indices[..lanes as usize])?;
        let extended = self.bitcast(to, interleaved);
        self.buffers.vector_sources.insert(extended, Inst::unary(of_half, to, chunk));
        Some(extended)
    }

    /// `flags` may promise that the lanes fit.
    pub(super) fn truncate_vector(&mut self, to: Type, a: Value, flags: Flags) -> Option<Value> {
        let from = self.ty(a);
        if !self.is_native(from) {
            return None;
        }
        if self.repr(to) == Repr::Mask {
            let low = self.with_constant(Op::And, a, 1u32);
            return Some(self.icmp_with(IntCond::Eq, low, 1));
        }
        if !self.is_native(to) {
            return None;
        }
        if let Some(result) = self.truncate_pattern(to, a) {
            return Some(result);
        }
        if let Some(truncated) = self.truncate_wide_chunks(to, a) {
            return Some(truncated);
        }
        // A unit without short vectors has no plain truncation, but packs lanes that fit at no extra cost.
        if !self.has_short_vectors()
            && let Some(packed) = self.truncate_by_packing(to, a, flags)
        {
            return Some(packed);
        }
        let halved = self.narrow_step(a, |this, low, high| Some(this.narrow(low, high)))?;
        if self.ty(halved) == to { Some(halved) } else { self.truncate_vector(to, halved, flags) }
    }

    fn truncate_wide_chunks(&mut self, to: Type, a: Value) -> Option<Value> {
        let full = Some(self.chunk_type(self.ty(a))).filter(|&full| is_wide(full))?;
        let narrow = self.chunk_type(to.with_lanes(full.lanes()));
        self.converts(Op::TruncLow, narrow, full).then(|| {
            self.join_runs(to, full.lanes(), &mut |this, start| {
                let chunk = this.chunk(a, start / full.lanes());
                this.push(Inst::unary(Op::TruncLow, narrow, chunk))
            })
        })
    }

    /// A truncation of a constant, an extension, a clamp, an average or the high half of a product.
    fn truncate_pattern(&mut self, to: Type, a: Value) -> Option<Value> {
        if let Some(bits) = uniform_constant(self.f, a) {
            return Some(self.constant(to, bits));
        }
        let outer = self.source(a);
        let constant =
            |this: &Self, inst: &Inst| uniform_constant(this.f, inst.rhs()).map(|bits| inst.ty.signed(bits));
        match outer.op {
            Op::ZExt | Op::SExt if self.ty(outer.input()).bits() <= to.bits() => {
                Some(self.resize(to, self.operand(&outer, 0), outer.op == Op::SExt))
            }
            Op::SMin | Op::SMax | Op::UMin => {
                let inner = self.source(self.operand(&outer, 0));
                let (lower, upper) = match (outer.op, inner.op) {
                    (Op::SMax, Op::SMin) => (constant(self, &outer)?, constant(self, &inner)?),
                    (Op::SMin | Op::UMin, Op::SMax) => (constant(self, &inner)?, constant(self, &outer)?),
                    _ => return None,
                };
                let signed = lower < 0;
                let largest = (to.mask() >> u32::from(signed)) as i64;
                let is_range = upper == largest
                    && if signed { lower == !largest && outer.op != Op::UMin } else { lower == 0 };
                is_range.then(|| self.pack(to, self.operand(&inner, 0), signed))?
            }
            Op::LShr if constant(self, &outer) == Some(1) => {
                self.truncate_average(to, self.operand(&outer, 0))
            }
            Op::LShr | Op::AShr if outer.ty.bits() == 2 * to.bits() => {
                let rest = uniform_constant(self.f, outer.rhs())?.checked_sub(to.bits().into())?;
                let product =
                    Some(self.source(self.operand(&outer, 0))).filter(|product| product.op == Op::Mul)?;
                let factors = [0, 1].map(|index| self.operand(&product, index));
                let (op, _) =
                    [(Op::UMulHigh, false), (Op::SMulHigh, true)].into_iter().find(|&(op, signed)| {
                        factors.iter().all(|&factor| self.significant_bits(factor, signed) <= to.bits())
                            && self.has(op, self.chunk_type(to))
                    })?;
                let high = self.on_truncated(op, to, factors);
                Some(self.with_constant(outer.op, high, rest))
            }
            _ => None,
        }
    }

    /// Half of `sum`, if that adds two short numbers and one, in any order.
    fn truncate_average(&mut self, to: Type, sum: Value) -> Option<Value> {
        let addends = |this: &Self, sum| {
            let add = Some(this.source(sum)).filter(|inst| inst.op == Op::Add)?;
            Some([0, 1].map(|index| this.operand(&add, index)))
        };
        let [x, y] = addends(self, sum)?;
        let mut terms = [(x, y), (y, x)]
            .into_iter()
            .find_map(|(inner, last)| addends(self, inner).map(|[first, second]| [first, second, last]))?;
        sort_by_number(&mut terms, |&term| (uniform_constant(self.f, term) == Some(1)).into());
        let [a, b, one] = terms;
        let fit = self.unsigned_bits(a).max(self.unsigned_bits(b)) <= to.bits();
        (fit && uniform_constant(self.f, one) == Some(1) && self.has(Op::UAverage, self.chunk_type(to)))
            .then(|| self.on_truncated(Op::UAverage, to, [a, b]))
    }

    /// `op`, which the target has, of two vectors that are first truncated to `to`.
    fn on_truncated(&mut self, op: Op, to: Type, operands: [Value; 2]) -> Value {
        let [a, b] = operands.map(|operand| self.cast(Op::Trunc, to, operand));
        self.map_chunks(to, |this, index| {
            let (a, b) = (this.chunk(a, index), this.chunk(b, index));
            this.push(Inst::binary(op, this.chunk_type(to), a, b))
        })
    }

    fn truncate_by_packing(&mut self, to: Type, a: Value, flags: Flags) -> Option<Value> {
        let from = self.ty(a);
        for signed in [true, false] {
            let fits = flags.has(if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP })
                || self.significant_bits(a, signed) <= to.bits();
            if fits && let Some(packed) = self.pack(to, a, signed) {
                return Some(packed);
            }
        }
        if !is_wide(from) {
            let (chunk, narrow) = (self.chunk(a, 0), base_type(to));
            let step = from.bits() / to.bits();
            let indices: [u32; MAX_LANES] =
                std::array::from_fn(
                    |index| if (index as u32) < to.lanes() { index as u32 * step } else { ANY_LANE },
                );
            let (chunk, rest) = (self.bitcast(narrow, chunk), self.undef(narrow));
            if let Some(gathered) = self.try_shuffle(chunk, rest, &indices[..narrow.lanes() as usize]) {
                return Some(self.map_chunks(to, |_, _| gathered));
            }
        }
        let signed = [false, true].into_iter().find(|&signed| self.packs(to, from, signed))?;
        let fitting = self.extend_in_place(a, to.bits(), signed);
        self.pack(to, fitting, signed)
    }

    /// The saturating operation that makes lanes of `bits`, on the way to `to`.
    fn packing_step(to: Type, bits: u32, signed: bool) -> Op {
        if signed || bits > to.bits() { Op::SNarrowSat } else { Op::UNarrowSat }
    }

    pub(super) fn packs(&mut self, to: Type, from: Type, signed: bool) -> bool {
        (to.bits().ilog2()..from.bits().ilog2()).map(|log| 1 << log).all(|bits| {
            let step = Self::packing_step(to, bits, signed);
            self.converts(step, base_type(Type::int(bits)), base_type(Type::int(2 * bits)))
        })
    }

    /// Narrows the signed lanes of `a` to the nearest signed or unsigned ones of `to`.
    fn pack(&mut self, to: Type, mut a: Value, signed: bool) -> Option<Value> {
        self.packs(to, self.ty(a), signed).then_some(())?;
        while self.ty(a) != to {
            let op = Self::packing_step(to, self.ty(a).bits() / 2, signed);
            a = self
                .narrow_step(a, |this, low, high| Some(this.pack_registers(op, low, high.unwrap_or(low))))?;
        }
        Some(a)
    }

    fn pack_registers(&mut self, op: Op, low: Value, high: Value) -> Value {
        let from = self.ty(low);
        self.try_emit(Inst::binary(op, regrouped(from, from.bits() / 2), low, high)).unwrap_or_else(|| {
            let [low, high] = [low, high].map(|whole| {
                let (low, high) = (self.half(whole, false), self.half(whole, true));
                self.pack_registers(op, low, high)
            });
            self.join(low, high)
        })
    }

    /// Halves the lanes of `a` by what `join` makes of each two registers, or of the last one.
    fn narrow_step(
        &mut self,
        a: Value,
        mut join: impl FnMut(&mut Self, Value, Option<Value>) -> Option<Value>,
    ) -> Option<Value> {
        let from = self.ty(a);
        let to = with_lane_bits(from, from.bits() / 2);
        let bits = self.chunk_bits(to);
        self.try_map_chunks(to, |this, index| {
            let low = this.piece(a, bits, 2 * index);
            let high =
                ((2 * index + 1) * bits < from.total_bits()).then(|| this.piece(a, bits, 2 * index + 1));
            join(this, low, high)
        })
    }

    fn narrow(&mut self, low: Value, high: Option<Value>) -> Value {
        let from = self.ty(low);
        let (to, short) = (regrouped(from, from.bits() / 2), with_lane_bits(from, from.bits() / 2));
        if high.is_none() && self.converts(Op::Trunc, short, from) {
            let half = self.push(Inst::unary(Op::Trunc, short, low));
            return self.chunk(half, 0);
        }
        self.try_emit(Inst::binary(Op::Narrow, to, low, high.unwrap_or(low))).unwrap_or_else(|| {
            let count = if high.is_some() { to.lanes() } else { from.lanes() };
            let (a, b) = (self.bitcast(to, low), self.bitcast(to, high.unwrap_or(low)));
            self.shuffle(to, a, b, &|_, index| if index < count { 2 * index } else { ANY_LANE })
        })
    }

    /// Conversions among floats, and between floats and integers.
    pub(super) fn convert_vector(&mut self, inst: Inst) -> Option<Value> {
        let (op, to, a) = (inst.op, inst.ty, inst.input());
        let from = self.ty(a);
        if !self.is_native(to) || !self.is_native(from) {
            return None;
        }
        if let Some(converted) = self.convert_directly(inst) {
            return Some(converted);
        }
        let (is_from_int, signed) =
            (matches!(op, Op::SiToFp | Op::UiToFp), matches!(op, Op::SiToFp | Op::FpToSi));
        let (int, float) = if is_from_int { (from, to) } else { (to, from) };
        if matches!(op, Op::FpExt | Op::FpTrunc) || float.bits() < 32 {
            return None;
        }
        // The narrowest signed integer that holds the value, and that the target converts.
        let is_small =
            is_from_int && (inst.flags.has(Flags::NON_NEGATIVE) || self.unsigned_bits(a) < int.bits());
        let needed = int.bits() + u32::from(!signed && !is_small);
        let signed_op = if is_from_int { Op::SiToFp } else { Op::FpToSi };
        let converts = |this: &mut Self, int: Type| {
            let (to, from) = if is_from_int { (float, int) } else { (int, float) };
            this.conversion_types(Query { op: signed_op, ty: to, from, ..query(this.f, &inst) }).is_some()
        };
        let wide = [32, float.bits()]
            .into_iter()
            .map(|bits| with_lane_bits(int, bits))
            .find(|&wide| wide.bits() >= needed && converts(self, wide));
        match wide {
            Some(wide) if is_from_int => {
                let extended = self.resize(wide, a, signed);
                self.convert_directly(Inst::unary(signed_op, to, extended).flags(inst.flags))
            }
            Some(wide) => {
                let converted = self.convert_directly(Inst::unary(signed_op, wide, a).flags(inst.flags))?;
                Some(self.cast(Op::Trunc, to, converted))
            }
            None if signed
                || int.bits() != 32
                || !converts(self, int)
                || !self.has(Op::FMul, base_type(float)) =>
            {
                None
            }
            None if is_from_int => {
                // Both halves convert exactly, so only their sum is rounded.
                let (high, low) =
                    (self.with_constant(Op::LShr, a, 16u32), self.with_constant(Op::And, a, u16::MAX));
                let (high, low, scale) = (
                    self.cast(signed_op, to, high),
                    self.cast(signed_op, to, low),
                    self.power_of_two(to, 16, false),
                );
                let high = self.binary(Op::FMul, high, scale);
                Some(self.binary(Op::FAdd, high, low))
            }
            None => Some(self.float_to_unsigned(to, a)),
        }
    }

    /// The held result and operand types in which the target does a conversion of any lane count.
    fn conversion_types(&mut self, asked: Query) -> Option<(Type, Type)> {
        let (narrower, wider) =
            if asked.ty.bits() < asked.from.bits() { (asked.ty, asked.from) } else { (asked.from, asked.ty) };
        (wider.bits() <= 2 * narrower.bits()).then_some(())?;
        self.chunk_types(wider).find_map(|full| {
            let (ty, from) = (asked.ty.with_lanes(full.lanes()), asked.from.with_lanes(full.lanes()));
            let forms = [(ty, from), (self.chunk_type(ty), self.chunk_type(from))];
            forms.into_iter().find(|&(ty, from)| self.supports(Query { ty, from, ..asked }))
        })
    }

    fn convert_directly(&mut self, inst: Inst) -> Option<Value> {
        let (to, a) = (inst.ty, inst.input());
        let (result, operand) = self.conversion_types(query(self.f, &inst))?;
        let lanes = result.lanes().min(operand.lanes());
        Some(self.join_runs(to, lanes, &mut |this, start| {
            let end = to.lanes().min(start + lanes);
            let piece = this.shuffle(operand, a, a, &|_, index| {
                if start + index < end { start + index } else { ANY_LANE }
            });
            this.push(Inst { ty: result, ..inst.with_inputs([piece]) })
        }))
    }
}
