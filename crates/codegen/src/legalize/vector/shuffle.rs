//! Shuffles of any shape, as shuffles of registers that the target accepts.
//!
//! Each register of the result gathers its lanes from two source registers at a time. A mask that the target
//! refuses is offered again with other lane widths and with its operands exchanged, then as a pack, then as a
//! permutation of each operand and a merge of the two. What is left moves lane by lane.

use super::arithmetic::regrouped;
use super::chunks::MAX_LANES;
use super::{ANY_LANE, REGISTER_BITS, chunk_type};
use crate::ir::{Function, Inst, Kind, Op, Span, Type, Value};
use crate::legalize::{Repr, Rewriter};

/// Whether a shuffle has the form in which targets see it.
pub fn is_canonical_shuffle(f: &Function, inst: &Inst) -> bool {
    let mask = Mask::of(f.mask(inst));
    f.ty(inst.a()) == inst.ty && mask.uses(0) && mask.uses(1) != (f[f.resolve(inst.b())].op == Op::Undef)
}

/// The mask of a shuffle of two registers.
#[derive(Clone, Copy)]
struct Mask {
    picks: [u32; MAX_LANES],
    lanes: u32,
}

impl Mask {
    fn new(lanes: u32, pick: impl Fn(u32) -> u32) -> Self {
        Self {
            picks: std::array::from_fn(
                |index| if index < lanes as usize { pick(index as u32) } else { ANY_LANE },
            ),
            lanes,
        }
    }

    fn of(picks: &[u32]) -> Self {
        Self::new(picks.len() as u32, |index| picks[index as usize])
    }

    fn picks(&self) -> &[u32] {
        &self.picks[..self.lanes as usize]
    }

    /// Each lane that matters, and what it picks.
    fn defined(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.picks().iter().copied()).filter(|&(_, pick)| pick != ANY_LANE)
    }

    /// Changes the picks that matter, given their lanes.
    fn map(&self, change: impl Fn(u32, u32) -> u32) -> Self {
        Self::new(self.lanes, |index| match self.picks[index as usize] {
            ANY_LANE => ANY_LANE,
            pick => change(index, pick),
        })
    }

    /// Whether every lane that matters picks what `expected` gives for it.
    fn follows(&self, expected: impl Fn(u32) -> u32) -> bool {
        self.defined().all(|(index, pick)| pick == expected(index))
    }

    fn uses(&self, operand: u32) -> bool {
        self.defined().any(|(_, pick)| pick / self.lanes == operand)
    }

    /// The picks from one operand, as if it were the only one.
    fn only(&self, operand: u32) -> Self {
        self.map(|_, pick| if pick / self.lanes == operand { pick % self.lanes } else { ANY_LANE })
    }

    fn exchanged(&self) -> Self {
        self.map(|_, pick| pick ^ self.lanes)
    }

    /// The same shuffle with lanes of twice the width, if neighbours move together.
    fn widened(&self) -> Option<Self> {
        let mut wide = Self::new(self.lanes / 2, |_| ANY_LANE);
        for (index, pick) in self.defined() {
            let entry = &mut wide.picks[index as usize / 2];
            if pick % 2 != index % 2 || *entry != ANY_LANE && *entry != pick / 2 {
                return None;
            }
            *entry = pick / 2;
        }
        Some(wide)
    }

    fn narrowed(&self) -> Self {
        Self::new(2 * self.lanes, |index| match self.picks[index as usize / 2] {
            ANY_LANE => ANY_LANE,
            pick => 2 * pick + index % 2,
        })
    }

    /// This shuffle of `ty` in lanes as wide as can be, up to `bits`, and their width.
    fn widest(mut self, ty: Type, bits: u32) -> (Self, u32) {
        while ty.total_bits() / self.lanes < bits
            && let Some(wide) = self.widened()
        {
            self = wide;
        }
        (self, ty.total_bits() / self.lanes)
    }
}

/// A shuffle that the target accepts, in place of another.
#[derive(Clone, Copy)]
struct Accepted {
    ty: Type,
    mask: Mask,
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
                return self.shuffle_registers(a, b, Mask::new(ty.lanes(), |index| pick(self, index)));
            } else if ty.lanes() < from.lanes() && follows(self, ty.lanes()) {
                return self.half(a, true);
            } else if ty.lanes() > from.lanes() && follows(self, 0) && pick(self, from.lanes()) != ANY_LANE {
                return self.push(Inst::binary(Op::Concat, ty, a, b));
            }
        }
        let lanes = chunk_type(ty).lanes();
        let mut previous: Option<([u32; MAX_LANES], Value)> = None;
        self.map_chunks(ty, |this, chunk| {
            let picks = Mask::new(lanes, |index| {
                Some(chunk * lanes + index)
                    .filter(|&index| index < ty.lanes())
                    .map_or(ANY_LANE, |index| pick(this, index))
            });
            let repeated = previous.filter(|(those, _)| *those == picks.picks);
            let gathered = repeated.map_or_else(|| this.gather(a, b, picks), |(_, gathered)| gathered);
            previous = Some((picks.picks, gathered));
            gathered
        })
    }

    /// One chunk, whose `picks` count through all of `a` and `b`.
    fn gather(&mut self, a: Value, b: Value, picks: Mask) -> Value {
        let (from, lanes) = (self.ty(a), picks.lanes);
        // The operand and chunk of a pick, and its lane there.
        let locate = |pick: u32| {
            let lane = pick % from.lanes();
            ((if pick < from.lanes() { a } else { b }, lane / lanes), lane % lanes)
        };
        // The register so far, and where it has each lane.
        let mut gathered = None;
        let mut placed = Mask::new(lanes, |_| ANY_LANE);
        let mut sources = 0;
        while let Some((_, pick)) =
            picks.defined().find(|&(index, _)| placed.picks[index as usize] == ANY_LANE)
        {
            let (source, _) = locate(pick);
            let chunk = self.chunk(source.0, source.1);
            if sources >= 2 {
                placed = placed.map(|index, _| index);
            }
            for (index, (_, lane)) in picks
                .defined()
                .map(|(index, pick)| (index, locate(pick)))
                .filter(|(_, (place, _))| *place == source)
            {
                placed.picks[index as usize] = if sources == 0 { lane } else { lanes + lane };
            }
            gathered =
                Some(gathered.map_or(chunk, |gathered| self.shuffle_registers(gathered, chunk, placed)));
            sources += 1;
        }
        match gathered {
            None => self.undef(chunk_type(from)),
            Some(only) if sources == 1 => self.shuffle_registers(only, only, placed),
            Some(gathered) => gathered,
        }
    }

    fn shuffle_registers(&mut self, a: Value, b: Value, mask: Mask) -> Value {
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
        if mask.follows(|index| index) {
            return a;
        }
        if mask.follows(|_| first)
            && let Some(scalar) = self.known_lane(a, first)
            && (self.f[scalar].op == Op::Const || self.converts(Op::Splat, ty, ty.scalar()))
        {
            return self.splat(ty, scalar);
        }
        self.try_shuffle(a, b, mask.picks())
            .or_else(|| self.shuffle_by_packing(a, b, mask))
            .or_else(|| self.shuffle_in_two_steps(a, b, mask))
            .unwrap_or_else(|| self.shuffle_by_lanes(a, b, mask))
    }

    /// The form in which the target accepts a shuffle of `ty` that uses its first operand.
    fn accepted(&self, ty: Type, mask: Mask) -> Option<Accepted> {
        let (widest, bits) = mask.widest(ty, 64);
        let widths = std::iter::successors(Some((widest, bits)), |&(mask, bits)| {
            (bits > 8).then(|| (mask.narrowed(), bits / 2))
        });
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
                forms.find(|form| self.target.shuffles(ty, form.mask.picks()))
            })
        })
    }

    /// A shuffle of two registers by one legal `Shuffle`. It must use `a`.
    pub(super) fn try_shuffle(&mut self, a: Value, b: Value, picks: &[u32]) -> Option<Value> {
        let (ty, mask) = (self.ty(a), Mask::of(picks));
        let form = self.accepted(ty, mask)?;
        let (a, b) = if form.exchanges { (b, a) } else { (a, b) };
        let a = self.bitcast(form.ty, a);
        let b = if mask.uses(1) { self.bitcast(form.ty, b) } else { self.undef(form.ty) };
        let start = Span::append(&mut self.f.masks, form.mask.picks().iter().copied()).start;
        let shuffled = self.push(Inst::new(Op::Shuffle, form.ty, [a, b, Value(start)]));
        Some(self.bitcast(ty, shuffled))
    }

    /// Every second, or fourth, lane of both operands is a truncation of wider lanes.
    fn shuffle_by_packing(&mut self, a: Value, b: Value, mask: Mask) -> Option<Value> {
        let ty = self.ty(a);
        let (mask, bits) = mask.widest(ty, 32);
        let (step, first) = [2, 4]
            .into_iter()
            .flat_map(|step| (0..step).map(move |first| (step, first)))
            .find(|&(step, first)| step * bits <= 32 && mask.follows(|index| step * index + first))?;
        let wide = regrouped(ty, step * bits);
        let narrow = Type::int(bits).with_lanes(wide.lanes() * if mask.uses(1) { 2 } else { 1 });
        if ty.total_bits() != REGISTER_BITS || self.has_short_vectors() || !self.packs(narrow, wide, true) {
            return None;
        }
        let both = self.map_chunks(wide.with_lanes(narrow.lanes()), |this, index| {
            this.bitcast(wide, if index == 0 { a } else { b })
        });
        // An arithmetic shift that leaves only the wanted lane makes it fit.
        let shifted =
            self.with_constant(if first + 1 == step { Op::AShr } else { Op::LShr }, both, first * bits);
        let packed = self.cast(Op::Trunc, narrow, shifted);
        let packed = self.chunk(packed, 0);
        Some(self.bitcast(ty, packed))
    }

    fn permutes(&self, ty: Type, mask: Mask) -> bool {
        mask.follows(|index| index) || self.accepted(ty, mask).is_some()
    }

    /// Permutes each operand, then interleaves or blends them.
    fn shuffle_in_two_steps(&mut self, a: Value, b: Value, mask: Mask) -> Option<Value> {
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
        let permutations = |merge: &Mask| {
            let mut both = [Mask::new(lanes, |_| ANY_LANE); 2];
            for ((_, pick), (_, from)) in mask.defined().zip(merge.defined()) {
                let entry = &mut both[(pick / lanes) as usize].picks[(from % lanes) as usize];
                if *entry != ANY_LANE && *entry != pick % lanes {
                    return None;
                }
                *entry = pick % lanes;
            }
            both.iter().all(|&permutation| self.permutes(form, permutation)).then_some(both)
        };
        let by_shuffle = merges
            .iter()
            .find_map(|merge| self.accepted(form, *merge).and_then(|_| Some((*merge, permutations(merge)?))));
        let (merge, [first, second]) = by_shuffle.or_else(|| Some((merges[0], permutations(&merges[0])?)))?;
        let (a, b) = (self.bitcast(form, a), self.bitcast(form, b));
        let (a, b) = (self.shuffle_registers(a, a, first), self.shuffle_registers(b, b, second));
        let merged = self.try_shuffle(a, b, merge.picks()).or_else(|| {
            let from_a = merge
                .defined()
                .filter(|&(_, pick)| pick < lanes)
                .map(|(index, _)| u128::from(form.mask()) << (index * bits));
            let from_a = self.vector_constant(form, from_a.sum());
            self.blend(from_a, a, b)
        })?;
        Some(self.bitcast(ty, merged))
    }

    fn shuffle_by_lanes(&mut self, a: Value, b: Value, mask: Mask) -> Value {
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
