//! Shuffles of wide registers that the target does not accept as they are.
//!
//! Such registers consist of *segments* of 128 bits. Most instructions move lanes only within each segment, or
//! else move whole segments, so the rules here split a shuffle into those two kinds. The last resort is to make
//! each half by itself.

use super::arithmetic::regrouped;
use super::chunks::{MAX_LANES, half_type};
use super::shuffle_mask::ShuffleMask;
use super::{ANY_LANE, BASE_BITS, base_type};
use crate::ir::{Op, Type, Value};
use crate::passes::legalize::Rewriter;

/// The most registers of whole segments that are put together for one shuffle.
const MAX_ALIGNED: usize = 4;

/// Whether a lane goes to another segment, of which each has `each` lanes.
fn crosses(mask: &ShuffleMask, each: u32) -> bool {
    mask.defined().any(|(index, pick)| pick % mask.lanes / each != index / each)
}

/// What `of` gives for the index of every lane that matters, if it agrees and there is one.
fn common(mask: &ShuffleMask, of: impl Fn(u32, u32) -> u32) -> Option<u32> {
    let mut all = mask.defined().map(|(index, pick)| of(index, pick));
    all.next().filter(|&first| all.all(|other| other == first))
}

impl Rewriter<'_> {
    /// A chunk from the wider chunks of `a` and `b` by one shuffle of those, where that saves taking them apart.
    pub(super) fn gather_from_wider(&mut self, a: Value, b: Value, wanted: ShuffleMask) -> Option<Value> {
        let from = self.ty(a);
        (self.rules.holds(from) && (wanted.sources_of(wanted.lanes) > 2)).then_some(())?;
        let mask = ShuffleMask::new(from.lanes(), |index| wanted.indices[index as usize]);
        self.is_direct(&[a, b], mask).then(|| {
            let wide = self.shuffle_registers(a, b, mask);
            self.piece(wide, wanted.lanes * from.bits(), 0)
        })
    }

    pub(super) fn gather_wide(&mut self, sources: &[Value], wanted: ShuffleMask) -> Value {
        let ty = self.ty(sources[0]);
        let halves = [0, 1].map(|half| wanted.part(half * wanted.lanes / 2, wanted.lanes / 2));
        let is_copy = |half: &ShuffleMask| {
            half.defined().next().is_none()
                || common(half, |index, pick| pick.wrapping_sub(index))
                    .is_some_and(|start| start % half.lanes == 0)
        };
        if halves.iter().all(is_copy) && self.has_halves_at_hand(sources, halves[0]) {
            return self.gather_halves(sources, halves);
        }
        let two = Self::between_two(sources, wanted);
        if let Some(shuffled) = two.and_then(|(a, b, mask)| self.try_shuffle(a, b, mask.indices())) {
            return shuffled;
        }
        let is_easy =
            |half: &ShuffleMask| self.has_halves_at_hand(sources, *half) && half.sources_of(half.lanes) <= 2;
        if halves.iter().all(is_easy) {
            return self.gather_halves(sources, halves);
        }
        (self.shuffle_then_move_words(ty, sources, wanted))
            .or_else(|| self.shuffle_then_move_segments(ty, sources, wanted))
            .or_else(|| self.blend_then_permute(ty, sources, wanted))
            .or_else(|| two.and_then(|(a, b, mask)| self.shuffle_in_two_steps(a, b, mask)))
            .or_else(|| self.merge_one_by_one(ty, sources, wanted))
            .or_else(|| self.move_segments_then_shuffle(ty, sources, wanted))
            .unwrap_or_else(|| self.gather_halves(sources, halves))
    }

    /// Whether no instruction is needed to get the halves of `sources` that `half` takes from.
    fn has_halves_at_hand(&self, sources: &[Value], half: ShuffleMask) -> bool {
        half.defined().map(|(_, pick)| pick / half.lanes).all(|number| {
            number % 2 == 0
                || matches!(self.f[sources[number as usize / 2]].op, Op::Concat | Op::Const | Op::WideConst)
        })
    }

    fn gather_halves(&mut self, sources: &[Value], halves: [ShuffleMask; 2]) -> Value {
        let (ty, lanes) = (half_type(self.ty(sources[0])), 2 * halves[0].lanes);
        let [low, high] = halves.map(|half| {
            self.gather_pieces(ty, half, |pick| (sources[(pick / lanes) as usize], pick % lanes))
        });
        self.join(low, high)
    }

    /// One shuffle within segments, and then one that moves 64 bits at a time. This finds even and odd lanes.
    fn shuffle_then_move_words(&mut self, ty: Type, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        let (each, words) = (base_type(ty).lanes(), regrouped(ty, 64));
        let (mut first, mut second) =
            (wanted.filter(|_| false), ShuffleMask::new(words.lanes(), |_| ANY_LANE));
        let mut taken = [0; MAX_LANES];
        for word in 0..words.lanes() {
            let part = wanted.part(word * each / 2, each / 2);
            if part.defined().next().is_none() {
                continue;
            }
            let segment = common(&part, |_, pick| pick % wanted.lanes / each)?;
            let place = 2 * segment + Some(taken[segment as usize]).filter(|&taken| taken < 2)?;
            taken[segment as usize] += 1;
            first.indices[(place * each / 2) as usize..][..part.lanes as usize]
                .copy_from_slice(part.indices());
            second.indices[word as usize] = place;
        }
        (crosses(&wanted, each) && self.is_direct(sources, first) && self.permutes(words, second)).then(
            || {
                let shuffled = self.gather(sources, first);
                let shuffled = self.bitcast(words, shuffled);
                let moved = self.shuffle_registers(shuffled, shuffled, second);
                self.bitcast(ty, moved)
            },
        )
    }

    /// For each of two segments, the same shuffle within all segments, of which it then takes one. This finds
    /// interleavings, whose two results share the first step.
    fn shuffle_then_move_segments(
        &mut self,
        ty: Type,
        sources: &[Value],
        wanted: ShuffleMask,
    ) -> Option<Value> {
        let (each, lanes) = (base_type(ty).lanes(), wanted.lanes);
        (ty.total_bits() == 2 * BASE_BITS && crosses(&wanted, each)).then_some(())?;
        let [low, high] = [0, each].map(|start| {
            let part = wanted.part(start, each);
            let segment = common(&part, |_, pick| pick % lanes / each)?;
            let first = ShuffleMask::new(lanes, |index| match part.indices[(index % each) as usize] {
                ANY_LANE => ANY_LANE,
                pick => pick - segment * each + index / each * each,
            });
            self.is_direct(sources, first).then_some((first, segment))
        });
        let (low, high) = (low?, high?);
        let a = self.gather(sources, low.0);
        let b = if high.0.indices() == low.0.indices() { a } else { self.gather(sources, high.0) };
        let second = |index| index % each + if index < each { low.1 * each } else { lanes + high.1 * each };
        Some(self.shuffle_registers(a, b, ShuffleMask::new(lanes, second)))
    }

    /// If no two sources give a lane from the same place: blends them, and permutes that.
    fn blend_then_permute(&mut self, ty: Type, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        let (lanes, mut blend) = (wanted.lanes, wanted.filter(|_| false));
        for (_, pick) in wanted.defined() {
            let place = &mut blend.indices[(pick % lanes) as usize];
            [ANY_LANE, pick].contains(place).then_some(())?;
            *place = pick;
        }
        let permutation = wanted.map(|_, pick| pick % lanes);
        (wanted.sources().count_ones() > 1 && self.permutes(ty, permutation)).then_some(())?;
        let blended = self.merge_one_by_one(ty, sources, blend)?;
        Some(self.shuffle_registers(blended, blended, permutation))
    }

    /// Takes in one source after another, if each step is a legal shuffle.
    fn merge_one_by_one(&mut self, ty: Type, sources: &[Value], wanted: ShuffleMask) -> Option<Value> {
        if let Some((a, b, mask)) = Self::between_two(sources, wanted) {
            return self.permutes(ty, mask).then(|| self.shuffle_registers(a, b, mask));
        }
        let (rest, last, merge) = wanted.without_last_source();
        self.permutes(ty, merge).then_some(())?;
        let rest = self.merge_one_by_one(ty, sources, rest)?;
        Some(self.shuffle_registers(rest, sources[last as usize], merge))
    }

    /// Puts the segments that each segment of the result takes from at its place in some registers.
    fn move_segments_then_shuffle(
        &mut self,
        ty: Type,
        sources: &[Value],
        wanted: ShuffleMask,
    ) -> Option<Value> {
        let (each, lanes) = (base_type(ty).lanes(), wanted.lanes);
        let moves_segments = wanted.widest(ty, BASE_BITS).1 == BASE_BITS;
        (crosses(&wanted, each) && !moves_segments && !self.takes_halves(ty.as_int())).then_some(())?;
        let (mut aligned, mut second) = ([wanted.filter(|_| false); MAX_ALIGNED], wanted);
        for start in (0..lanes).step_by(each as usize) {
            let part = wanted.part(start, each);
            let after = |last: Option<u32>| {
                part.defined().map(|(_, pick)| pick / each).filter(|&next| Some(next) > last).min()
            };
            for (number, segment) in (0..).zip(std::iter::successors(after(None), |&last| after(Some(last))))
            {
                let register = aligned.get_mut(number as usize)?;
                (0..each).for_each(|lane| register.indices[(start + lane) as usize] = segment * each + lane);
                for (index, pick) in part.defined().filter(|&(_, pick)| pick / each == segment) {
                    second.indices[(start + index) as usize] = number * lanes + start + pick % each;
                }
            }
        }
        let aligned =
            aligned.map(|mask| if mask.sources() == 0 { self.undef(ty) } else { self.gather(sources, mask) });
        Some(self.gather(&aligned, second))
    }
}
