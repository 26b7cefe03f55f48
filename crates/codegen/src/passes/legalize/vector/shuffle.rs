//! Shuffles of any shape, as shuffles of registers that the target accepts.
//!
//! Each register of the result gathers its lanes from some source registers. A mask that the target refuses is
//! offered again with other lane widths and with its operands exchanged. Then come a pack, an interleaving of
//! two simpler shuffles, and a permutation of each operand with a merge. What is left moves lane by lane.
//! Wide registers have [rules of their own](super::wide_shuffle).

use super::arithmetic::regrouped;
use super::chunks::{MAX_LANES, is_wide};
use super::shuffle_mask::ShuffleMask;
use super::{ANY_LANE, BASE_BITS, of_size};
use crate::ir::{Function, Inst, Kind, Op, Type, Value};
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// Whether a shuffle has the form in which targets see it.
pub fn is_canonical_shuffle(f: &Function, inst: &Inst) -> bool {
    let mask = ShuffleMask::of(f.mask(inst));
    f.ty(inst.lhs()) == inst.ty && mask.uses(0) && mask.uses(1) != (f[f.resolve(inst.rhs())].op == Op::Undef)
}

/// An interleaving, and the two shuffles that come before it.
type Interleaving = (ShuffleMask, [ShuffleMask; 2]);

/// A shuffle that the target accepts, in place of another.
#[derive(Clone, Copy)]
struct Accepted {
    ty: Type,
    mask: ShuffleMask,
    exchanges: bool,
}

impl Rewriter<'_> {
    /// The vector of type `ty` whose lanes `pick` chooses among those of `a` and `b`.
    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        a: Value,
        b: Value,
        pick: &dyn Fn(&Self, u32) -> u32,
    ) -> Value {
        let from = self.ty(a);
        let follows = |this: &Self, start: u32| {
            (0..ty.lanes()).all(|index| [start + index, ANY_LANE].contains(&pick(this, index)))
        };
        if ty == from && follows(self, 0) {
            return a;
        }
        if self.repr(ty) == Repr::Mask && self.repr(from) == Repr::Mask {
            return self.shuffle_masks(ty, a, b, pick);
        }
        if !self.is_native(ty) || !self.is_native(from) {
            return self.map_lanes(ty, |this, index| match pick(this, index) {
                ANY_LANE => this.undef(ty.scalar()),
                lane => this.lane(if lane < from.lanes() { a } else { b }, lane % from.lanes()),
            });
        }
        if self.rules.holds(ty) && self.rules.holds(from) {
            if ty == from {
                return self.shuffle_registers(a, b, ShuffleMask::new(ty.lanes(), |index| pick(self, index)));
            } else if 2 * ty.lanes() == from.lanes() && follows(self, ty.lanes()) {
                return self.half(a, true);
            } else if ty.lanes() == 2 * from.lanes()
                && follows(self, 0)
                && pick(self, from.lanes()) != ANY_LANE
            {
                return self.join(a, b);
            }
        }
        let lanes = self.chunk_type(ty).lanes();
        let mut previous: Option<([u32; MAX_LANES], Value)> = None;
        self.map_chunks(ty, |this, chunk| {
            let wanted = ShuffleMask::new(lanes, |index| {
                Some(chunk * lanes + index)
                    .filter(|&index| index < ty.lanes())
                    .map_or(ANY_LANE, |index| pick(this, index))
            });
            let repeated = previous.filter(|(those, _)| *those == wanted.indices);
            let gathered = repeated.map_or_else(|| this.gather_chunk(a, b, wanted), |(_, gathered)| gathered);
            previous = Some((wanted.indices, gathered));
            gathered
        })
    }

    /// One chunk, whose `wanted` count through all of `a` and `b`.
    fn gather_chunk(&mut self, a: Value, b: Value, wanted: ShuffleMask) -> Value {
        let from = self.ty(a);
        if self.chunk_bits(from) > wanted.lanes * from.bits()
            && let Some(gathered) = self.gather_from_wider(a, b, wanted)
        {
            return gathered;
        }
        self.gather_pieces(from, wanted, |pick| {
            (if pick < from.lanes() { a } else { b }, pick % from.lanes())
        })
    }

    /// A register with lanes like those of `ty`. `place` gives the vector and the lane for each of `wanted`.
    pub(super) fn gather_pieces(
        &mut self,
        ty: Type,
        wanted: ShuffleMask,
        place: impl Fn(u32) -> (Value, u32),
    ) -> Value {
        let (lanes, bits) = (wanted.lanes, wanted.lanes * ty.bits());
        let (mut places, mut sources, mut count) =
            ([(Value::NONE, 0); MAX_LANES], [Value::NONE; MAX_LANES], 0);
        let mut renumbered = wanted;
        for (index, pick) in wanted.defined() {
            let (vector, lane) = place(pick);
            let place = (vector, lane / lanes);
            let source = places[..count].iter().position(|&known| known == place).unwrap_or(count);
            if source == count {
                (places[source], sources[source]) = (place, self.piece(vector, bits, place.1));
                count += 1;
            }
            renumbered.indices[index as usize] = source as u32 * lanes + lane % lanes;
        }
        if count == 0 { self.undef(of_size(ty, bits)) } else { self.gather(&sources[..count], renumbered) }
    }

    /// The shuffle of two registers that `wanted` is, if it takes from no more.
    pub(super) fn between_two(sources: &[Value], wanted: ShuffleMask) -> Option<(Value, Value, ShuffleMask)> {
        let (used, lanes) = (wanted.sources(), wanted.lanes);
        let (first, last) = (used.trailing_zeros() % u64::BITS, used.max(1).ilog2());
        let mask = wanted.map(|_, pick| pick % lanes + if pick / lanes == first { 0 } else { lanes });
        (used.count_ones() <= 2).then(|| (sources[first as usize], sources[last as usize], mask))
    }

    /// Whether `wanted` takes one legal shuffle at most.
    pub(super) fn is_direct(&self, sources: &[Value], wanted: ShuffleMask) -> bool {
        Self::between_two(sources, wanted).is_some_and(|(a, _, mask)| self.permutes(self.ty(a), mask))
    }

    /// A register with the lanes that `wanted` takes from `sources`.
    pub(super) fn gather(&mut self, sources: &[Value], wanted: ShuffleMask) -> Value {
        if let Some((a, b, mask)) = Self::between_two(sources, wanted) {
            return self.shuffle_registers(a, b, mask);
        }
        if is_wide(self.ty(sources[0])) {
            return self.gather_wide(sources, wanted);
        }
        if let Some(gathered) = self.gather_every_fourth(sources, wanted) {
            return gathered;
        }
        let (rest, last, merge) = wanted.without_last_source();
        let is_short = self.is_direct(sources, rest) && self.permutes(self.ty(sources[0]), merge);
        if !is_short
            && let Some(gathered) =
                self.interleave_directly(sources, wanted).or_else(|| self.interleave_halves(sources, wanted))
        {
            return gathered;
        }
        let rest = self.gather(sources, rest);
        self.shuffle_registers(rest, sources[last as usize], merge)
    }

    /// One of four interleaved channels of short lanes. Each source first sorts its lanes by channel, which the
    /// other channels share.
    fn gather_every_fourth(&mut self, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        let sources: [Value; 4] = sources.try_into().ok()?;
        let (lanes, each) = (wanted.lanes, Some(wanted.lanes / 4).filter(|&each| each > 1)?);
        let channel = (0..4).find(|channel| wanted.follows(|index| 4 * index + channel))?;
        let by_channel = ShuffleMask::new(lanes, |index| index % each * 4 + index / each);
        self.permutes(self.ty(sources[0]), by_channel).then(|| {
            let [a, b, c, d] = sources.map(|source| self.shuffle_registers(source, source, by_channel));
            let pairs = ShuffleMask::interleaving(lanes, each, channel >= 2);
            let (low, high) = (self.shuffle_registers(a, b, pairs), self.shuffle_registers(c, d, pairs));
            self.shuffle_registers(low, high, ShuffleMask::interleaving(lanes, 2 * each, channel % 2 == 1))
        })
    }

    /// The legal interleavings, by falling width, and the two shuffles that each needs before it to give `wanted`.
    fn interleavings(&self, ty: Type, wanted: ShuffleMask, high: bool) -> impl Iterator<Item = Interleaving> {
        (0..wanted.lanes.ilog2()).rev().filter_map(move |log| {
            let merge = ShuffleMask::interleaving(wanted.lanes, 1 << log, high);
            let parts = wanted.before(&merge).filter(|parts| parts.iter().all(|part| part.sources() != 0))?;
            self.permutes(ty, merge).then_some((merge, parts))
        })
    }

    fn interleave(&mut self, sources: &[Value], (merge, parts): Interleaving) -> Option<Value> {
        let [a, b] = parts.map(|part| self.gather(sources, part));
        self.try_shuffle(a, b, merge.indices())
    }

    /// Three legal shuffles at most. This finds the usual transpositions.
    fn interleave_directly(&mut self, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        let mut all =
            [false, true].into_iter().flat_map(|high| self.interleavings(self.ty(sources[0]), wanted, high));
        let found = all.find(|(_, parts)| parts.iter().all(|&part| self.is_direct(sources, part)));
        drop(all);
        self.interleave(sources, found?)
    }

    /// Interleaves two shuffles with fewer lanes, and with as few sources as can be.
    fn interleave_halves(&mut self, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        let most_sources =
            |(_, parts): &Interleaving| parts.iter().map(|part| part.sources().count_ones()).max();
        let found = self.interleavings(self.ty(sources[0]), wanted, false).min_by_key(most_sources)?;
        self.interleave(sources, found)
    }

    pub(super) fn shuffle_registers(&mut self, a: Value, b: Value, mask: ShuffleMask) -> Value {
        let (ty, lanes) = (self.ty(a), mask.lanes);
        let operands = [a, b];
        let mask = mask.map(|_, pick| match operands[(pick / lanes) as usize] {
            source if self.f[source].op == Op::Undef => ANY_LANE,
            source if source == a => pick % lanes,
            _ => pick,
        });
        let Some((_, first)) = mask.defined().next() else { return self.undef(ty) };
        if !mask.uses(0) {
            return self.shuffle_registers(b, b, mask.only(1));
        }
        if mask.follows(|index| index) || self.is_zero(b) && self.has_zeros_for(a, mask) {
            return a;
        }
        if mask.follows(|_| first)
            && let Some(scalar) = self.known_lane(a, first)
            && (self.f[scalar].op == Op::Const || self.converts(Op::Splat, ty, ty.scalar()))
        {
            return self.splat(ty, scalar);
        }
        if is_wide(ty) {
            return self.gather_wide(&operands, mask);
        }
        self.try_shuffle(a, b, mask.indices())
            .or_else(|| self.shuffle_by_packing(a, b, mask))
            .or_else(|| self.interleave_directly(&operands, mask))
            .or_else(|| self.shuffle_in_two_steps(a, b, mask))
            .or_else(|| {
                let moves = mask.defined().filter(|&(index, pick)| pick % lanes != index).count();
                (moves > 1 && !self.target.inserts_cheaply(ty))
                    .then(|| self.interleave_halves(&operands, mask))?
            })
            .unwrap_or_else(|| self.shuffle_by_lanes(a, b, mask))
    }

    /// The form in which the target accepts a shuffle of `ty` that uses its first operand.
    fn accepted(&self, ty: Type, mask: ShuffleMask) -> Option<Accepted> {
        let (widest, bits) = mask.widest(ty, 64);
        let widths = std::iter::successors(Some((widest, bits)), |&(mask, bits)| {
            (bits > 8).then(|| (mask.narrowed(), bits / 2))
        });
        // A target plans the whole of a wide shuffle at once.
        let widths = widths.take(if is_wide(ty) { 1 } else { usize::MAX });
        let kinds = if ty.kind() == Kind::Int { [Type::int, Type::float] } else { [Type::float, Type::int] };
        let orders = if mask.uses(1) { &[false, true][..] } else { &[false] };
        kinds.into_iter().find_map(|kind| {
            widths.clone().find_map(|(mask, bits)| {
                let ty = Some(kind(bits).with_lanes(mask.lanes)).filter(|&ty| self.rules.holds(ty))?;
                let mut forms = orders.iter().map(|&exchanges| Accepted {
                    ty,
                    mask: if exchanges { mask.exchanged() } else { mask },
                    exchanges,
                });
                forms.find(|form| self.target.shuffles(ty, form.mask.indices()))
            })
        })
    }

    /// A shuffle of two registers by one legal `Shuffle`. It must use `a`.
    pub(super) fn try_shuffle(&mut self, a: Value, b: Value, wanted: &[u32]) -> Option<Value> {
        let (ty, mask) = (self.ty(a), ShuffleMask::of(wanted));
        let form = self.accepted(ty, mask)?;
        let (a, b) = if form.exchanges { (b, a) } else { (a, b) };
        let a = self.bitcast(form.ty, a);
        let b = if mask.uses(1) { self.bitcast(form.ty, b) } else { self.undef(form.ty) };
        // With its gaps filled, an interleaving can serve several results.
        let whole = [false, true].map(|high| ShuffleMask::interleaving(form.mask.lanes, 1, high));
        let is_same = |whole: &ShuffleMask| {
            mask.uses(1)
                && form.mask.follows(|index| whole.indices[index as usize])
                && self.target.shuffles(form.ty, whole.indices())
        };
        let wanted = whole.into_iter().find(is_same).unwrap_or(form.mask);
        let start = Span::append(&mut self.f.masks, wanted.indices().iter().copied()).start;
        let shuffled = self.push_once(Inst::new(Op::Shuffle, form.ty, [a, b, Value(start)]));
        Some(self.bitcast(ty, shuffled))
    }

    /// Whether `mask` leaves the lanes of `a` where they are, but for some that a short load has made 0.
    fn has_zeros_for(&self, a: Value, mask: ShuffleMask) -> bool {
        let load = &self.f[a];
        let is_zero = |index| index * load.ty.bits() / 8 >= load.low_bytes();
        load.op == Op::LoadLow
            && mask.defined().all(|(index, pick)| pick == index || pick >= mask.lanes && is_zero(index))
    }

    /// Every second, or fourth, lane of both operands is a truncation of wider lanes.
    fn shuffle_by_packing(&mut self, a: Value, b: Value, mask: ShuffleMask) -> Option<Value> {
        let ty = self.ty(a);
        let (mask, bits) = mask.widest(ty, 32);
        let (step, first) = [2, 4]
            .into_iter()
            .flat_map(|step| (0..step).map(move |first| (step, first)))
            .find(|&(step, first)| step * bits <= 32 && mask.follows(|index| step * index + first))?;
        let wide = regrouped(ty, step * bits);
        let narrow = Type::int(bits).with_lanes(wide.lanes() * if mask.uses(1) { 2 } else { 1 });
        if ty.total_bits() != BASE_BITS || self.has_short_vectors() || !self.packs(narrow, wide, true) {
            return None;
        }
        let (a, b) = (self.bitcast(wide, a), self.bitcast(wide, b));
        let both = if mask.uses(1) { self.concatenate(a, b) } else { a };
        // An arithmetic shift that leaves only the wanted lane makes it fit.
        let shifted =
            self.with_constant(if first + 1 == step { Op::AShr } else { Op::LShr }, both, first * bits);
        let packed = self.cast(Op::Trunc, narrow, shifted);
        let packed = self.chunk(packed, 0);
        Some(self.bitcast(ty, packed))
    }

    pub(super) fn permutes(&self, ty: Type, mask: ShuffleMask) -> bool {
        mask.follows(|index| index) || self.accepted(ty, mask).is_some()
    }

    /// Permutes each operand, then interleaves or blends them.
    pub(super) fn shuffle_in_two_steps(&mut self, a: Value, b: Value, mask: ShuffleMask) -> Option<Value> {
        let ty = self.ty(a);
        if !mask.uses(1) {
            return None;
        }
        let (mask, bits) = mask.widest(ty, 64);
        let (form, lanes) = (regrouped(ty, bits), mask.lanes);
        let side = |pick: u32| pick / lanes * lanes;
        // Ways to merge: where each lane of the result comes from, once the operands are permuted.
        let merges = [
            mask.map(|index, pick| side(pick) + index),
            mask.map(|index, pick| side(pick) + index / 2),
            mask.map(|index, pick| side(pick) + index % (lanes / 2).max(1)),
        ];
        let permutations = |merge: &ShuffleMask| {
            let [first, second] = mask.before(merge)?;
            Some([first.only(0), second.only(1)])
                .filter(|both| both.iter().all(|&each| self.permutes(form, each)))
        };
        let by_shuffle = merges
            .iter()
            .find_map(|merge| self.accepted(form, *merge).and_then(|_| Some((*merge, permutations(merge)?))));
        let (merge, [first, second]) = by_shuffle.or_else(|| Some((merges[0], permutations(&merges[0])?)))?;
        let (a, b) = (self.bitcast(form, a), self.bitcast(form, b));
        let (a, b) = (self.shuffle_registers(a, a, first), self.shuffle_registers(b, b, second));
        let merged = self.try_shuffle(a, b, merge.indices()).or_else(|| {
            let from_a = self.constant_by_lanes(form, |_, index| {
                u64::from(merge.indices[index as usize] < lanes).wrapping_neg()
            });
            self.blend(from_a, a, b)
        })?;
        Some(self.bitcast(ty, merged))
    }

    fn shuffle_by_lanes(&mut self, a: Value, b: Value, mask: ShuffleMask) -> Value {
        let ty = self.ty(a);
        let (mask, bits) = mask.widest(ty, self.word.bits());
        let form = if bits == ty.bits() { ty } else { regrouped(ty, bits) };
        let operands = [self.bitcast(form, a), self.bitcast(form, b)];
        let in_place = |operand: u32| {
            mask.defined().filter(|&(index, pick)| pick == operand * mask.lanes + index).count()
        };
        let base = u32::from(in_place(1) > in_place(0));
        let mut result = if in_place(base) == 0 { self.undef(form) } else { operands[base as usize] };
        for (index, pick) in mask.defined().filter(|&(index, pick)| pick != base * mask.lanes + index) {
            let lane = self.register_lane(operands[(pick / mask.lanes) as usize], pick % mask.lanes);
            result = self.insert_into_register(result, lane, index);
        }
        self.bitcast(ty, result)
    }
}
