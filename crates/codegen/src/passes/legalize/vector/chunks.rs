//! Vectors in registers: their constants, single lanes, halves and bitcasts.

use std::cmp::Ordering;
use std::ops::Range;

use super::ANY_LANE;
use super::shuffle_mask::ShuffleMask;
use crate::ir::{Function, Inst, Op, Type, Value};
use crate::passes::legalize::build::sublist;
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// The size of the smallest chunk. Larger ones are *wide*.
pub const BASE_BITS: u32 = 128;
/// The most lanes that a register has.
pub const MAX_LANES: usize = 64;

/// The bits of a constant register, low word first. Those past its end are 0.
pub type Words = [u64; MAX_LANES / 8];

/// The vector of this size with the lanes of `ty`.
pub const fn of_size(ty: Type, bits: u32) -> Type {
    ty.with_lanes(bits / ty.bits())
}

/// The smallest chunk with the lanes of `ty`.
pub const fn base_type(ty: Type) -> Type {
    of_size(ty, BASE_BITS)
}

pub const fn is_wide(ty: Type) -> bool {
    ty.total_bits() > BASE_BITS
}

pub const fn half_type(ty: Type) -> Type {
    ty.with_lanes(ty.lanes() / 2)
}

/// The bits of each lane of a `WideConst` vector.
pub fn constant_lanes(f: &Function, constant: &Inst) -> impl Iterator<Item = u64> {
    let (ty, words) = (constant.ty, &f.words[constant.span().range()]);
    (0..ty.lanes())
        .map(move |lane| lane * ty.bits())
        .map(move |bit| words[bit as usize / 64] >> (bit % 64) & ty.mask())
}

/// The bits of a `Const`, or those that every lane of a constant vector has.
pub fn uniform_constant(f: &Function, value: Value) -> Option<u64> {
    fn common(mut all: impl Iterator<Item = Option<u64>>) -> Option<u64> {
        let first = all.next()??;
        all.all(|other| other == Some(first)).then_some(first)
    }
    let inst = &f[f.resolve(value)];
    match inst.op {
        Op::Const => Some(inst.bits()),
        _ if !inst.ty.is_vector() || inst.ty.bits() > 64 => None,
        Op::WideConst => common(constant_lanes(f, inst).map(Some)),
        Op::Composite => {
            common(f.list(inst).iter().map(|&part| Some(uniform_constant(f, part)? & inst.ty.mask())))
        }
        _ => None,
    }
}

impl Rewriter<'_> {
    pub(in crate::passes::legalize) fn chunk_bits(&self, ty: Type) -> u32 {
        ty.total_bits().next_power_of_two().clamp(BASE_BITS, self.rules.widest)
    }

    /// The full register for the lanes of `ty`.
    pub(in crate::passes::legalize) fn chunk_type(&self, ty: Type) -> Type {
        of_size(ty, self.chunk_bits(ty))
    }

    pub(in crate::passes::legalize) fn chunk_count(&self, ty: Type) -> u32 {
        ty.total_bits().div_ceil(self.chunk_bits(ty))
    }

    /// The types with the lanes of `ty` from its chunk's down to the smallest chunk's.
    pub(super) fn chunk_types(&self, ty: Type) -> impl Iterator<Item = Type> + use<> {
        std::iter::successors(Some(self.chunk_type(ty)), |&ty| is_wide(ty).then(|| half_type(ty)))
    }

    /// The constant of a held vector type.
    pub(in crate::passes::legalize) fn vector_constant(&mut self, ty: Type, words: Words) -> Value {
        if words == Words::default() {
            return self.zero(ty);
        }
        *self.buffers.vector_constants.entry((ty, words)).or_insert_with(|| {
            let words = Span::append(&mut self.f.words, words.into_iter().take(ty.bytes() as usize / 8));
            self.f.add(Inst::listing(Op::WideConst, ty, words))
        })
    }

    /// The constant of a held vector type with the low bits that `lane` gives.
    pub(super) fn constant_by_lanes(&mut self, ty: Type, lane: impl Fn(&Self, u32) -> u64) -> Value {
        let mut words = Words::default();
        for (index, bit) in (0..ty.lanes()).map(|index| (index, index * ty.bits())) {
            words[bit as usize / 64] |= (lane(self, index) & ty.mask()) << (bit % 64);
        }
        self.vector_constant(ty, words)
    }

    pub(in crate::passes::legalize) fn words_of(&self, constant: Value) -> Words {
        std::array::from_fn(|index| self.constant_word(constant, index as u32))
    }

    /// Whether the target holds vectors of half the smallest chunk.
    pub(super) fn has_short_vectors(&self) -> bool {
        self.rules.holds(half_type(base_type(Type::I8)))
    }

    fn is_short(&self, ty: Type) -> bool {
        ty.total_bits() < BASE_BITS && self.rules.holds(ty)
    }

    /// Full register number `index` of a native vector.
    pub(in crate::passes::legalize) fn chunk(&mut self, vector: Value, index: u32) -> Value {
        let source = self.f[vector];
        if !self.is_short(source.ty) {
            return self.part(vector, index);
        }
        let rest = match source.op {
            Op::Const | Op::WideConst => vector,
            _ => self.undef(source.ty),
        };
        self.join(vector, rest)
    }

    /// Register number `index` of a native vector, if it were cut into registers of this size.
    pub(super) fn piece(&mut self, vector: Value, bits: u32, index: u32) -> Value {
        let ty = self.ty(vector);
        match bits.cmp(&self.chunk_bits(ty)) {
            _ if index * bits >= ty.total_bits() => self.undef(of_size(ty, bits)),
            Ordering::Equal => self.chunk(vector, index),
            Ordering::Less => {
                let whole = self.piece(vector, 2 * bits, index / 2);
                self.half(whole, index % 2 == 1)
            }
            Ordering::Greater => {
                let [low, high] = [0, 1].map(|half| self.piece(vector, bits / 2, 2 * index + half));
                self.join(low, high)
            }
        }
    }

    /// The low or high half of a register, on a target that holds it.
    pub(super) fn half(&mut self, register: Value, high: bool) -> Value {
        let source = self.f[register];
        let ty = half_type(source.ty);
        let of = |high| Inst::unary(if high { Op::HighHalf } else { Op::LowHalf }, ty, register);
        match source.op {
            Op::Concat => self.operand(&source, high.into()),
            Op::Undef => self.undef(ty),
            Op::Const | Op::WideConst => {
                let (count, mut words) = (ty.bytes() as usize / 8, Words::default());
                words[..count]
                    .copy_from_slice(&self.words_of(register)[usize::from(high) * count..][..count]);
                self.vector_constant(ty, words)
            }
            _ if !is_wide(source.ty) => self.push(of(high)),
            Op::Bitcast if self.f[self.operand(&source, 0)].op == Op::Concat => {
                let half = self.half(self.operand(&source, 0), high);
                self.bitcast(ty, half)
            }
            _ => self.push_once(of(high && source.op != Op::Splat)),
        }
    }

    /// The register with these halves.
    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        let (first, second) = (self.f[low], self.f[high]);
        let ty = first.ty.with_lanes(2 * first.ty.lanes());
        match (first.op, second.op) {
            (Op::Undef, Op::Undef) => self.undef(ty),
            (Op::LowHalf, Op::Undef) => self.operand(&first, 0),
            (Op::LowHalf, Op::HighHalf) if first.input() == second.input() => self.operand(&first, 0),
            (Op::Const | Op::WideConst, Op::Const | Op::WideConst | Op::Undef) => {
                let (count, mut words) = (first.ty.bytes() as usize / 8, self.words_of(low));
                let upper = self.words_of(if second.op == Op::Undef { low } else { high });
                words[count..][..count].copy_from_slice(&upper[..count]);
                self.vector_constant(ty, words)
            }
            _ if is_wide(ty) => self.push_once(Inst::binary(Op::Concat, ty, low, high)),
            _ => self.push(Inst::binary(Op::Concat, ty, low, high)),
        }
    }

    /// The wide register whose halves `make` gives; it is told whether the high one is wanted.
    pub(super) fn by_halves(
        &mut self,
        mut make: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        let (low, high) = (make(self, false)?, make(self, true)?);
        Some(self.join(low, high))
    }

    /// The native vector `ty` whose lanes come `each` at a time from the start of the registers that `make`
    /// gives, which is told the number of the first.
    pub(super) fn join_runs(
        &mut self,
        ty: Type,
        each: u32,
        make: &mut dyn FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        let lanes = self.chunk_type(ty).lanes();
        self.map_chunks(ty, |this, index| {
            let run = this.joined_runs(ty, index * lanes..(index + 1) * lanes, each, make);
            this.piece(run, this.chunk_bits(ty), 0)
        })
    }

    fn joined_runs(
        &mut self,
        ty: Type,
        lanes: Range<u32>,
        each: u32,
        make: &mut dyn FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        let half = lanes.len() as u32 / 2;
        if 2 * half <= each {
            return make(self, lanes.start);
        }
        let low = self.joined_runs(ty, lanes.start..lanes.start + half, each, make);
        if lanes.start + half >= ty.lanes() {
            return low;
        }
        let high = self.joined_runs(ty, lanes.start + half..lanes.end, each, make);
        let high =
            if self.ty(high) == self.ty(low) { high } else { self.piece(high, self.ty(low).total_bits(), 0) };
        let second = self.ty(low).lanes();
        self.shuffle(self.chunk_type(ty.with_lanes(2 * half)), low, high, &|_, index| {
            if index < 2 * half { index % half + index / half * second } else { ANY_LANE }
        })
    }

    /// The native vector of type `ty` whose chunks `make` gives, unless it refuses one.
    pub(super) fn try_map_chunks(
        &mut self,
        ty: Type,
        make: impl FnMut(&mut Self, u32) -> Option<Value>,
    ) -> Option<Value> {
        let chunks = self.try_collect(self.chunk_count(ty), make)?;
        Some(self.join_chunks(ty, chunks))
    }

    pub(super) fn map_chunks(&mut self, ty: Type, make: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let chunks = self.collect(self.chunk_count(ty), make);
        self.join_chunks(ty, chunks)
    }

    fn join_chunks(&mut self, ty: Type, chunks: Span) -> Value {
        if self.is_short(ty) { self.half(self.item(chunks, 0), false) } else { self.composite(ty, chunks) }
    }

    /// The native vector of type `ty` with the bits of these chunks.
    pub(in crate::passes::legalize) fn bitcast_chunks(&mut self, ty: Type, chunks: Span) -> Value {
        self.map_chunks(ty, |this, index| this.bitcast(this.chunk_type(ty), this.item(chunks, index)))
    }

    /// A bitcast that moves no lane by itself.
    pub(in crate::passes::legalize) fn bitcast_in_vector_registers(
        &mut self,
        a: Value,
        to: Type,
    ) -> Option<Value> {
        let from = self.ty(a);
        if self.repr(from) == Repr::Mask {
            let bits = self.mask_bits(a)?;
            Some(self.bitcast(to, bits))
        } else if self.repr(to) == Repr::Mask {
            self.mask_with_bits(to, a)
        } else if self.is_native(from) && self.is_native(to) {
            let chunks = self.collect(self.chunk_count(from), |this, index| this.chunk(a, index));
            Some(self.bitcast_chunks(to, chunks))
        } else if self.is_native(from) && to.is_float() && self.rules.holds(base_type(to)) && to.bits() <= 64
        {
            let chunk = self.chunk(a, 0);
            let floats = self.bitcast(base_type(to), chunk);
            Some(self.lane(floats, 0))
        } else if self.is_native(to)
            && from.is_float()
            && self.rules.holds(base_type(from))
            && from.bits() <= 64
        {
            let lanes = self.list(&[a]);
            let chunks = self.fill_chunks(base_type(from), lanes);
            Some(self.bitcast_chunks(to, chunks))
        } else {
            None
        }
    }

    /// The scalar in a lane of a register, if that needs no instruction.
    pub(super) fn known_lane(&mut self, mut vector: Value, mut index: u32) -> Option<Value> {
        /// Past an insertion for each byte of the smallest chunk, and the joins of the largest.
        const MAX_STEPS: u32 = BASE_BITS / 8 + 2;
        for _ in 0..=MAX_STEPS {
            let source = self.f[vector];
            let (lane, lanes) = (source.ty.scalar(), source.ty.lanes());
            let operand = match source.op {
                Op::Undef => return Some(self.undef(lane)),
                Op::Const => return Some(self.zero(lane)),
                Op::WideConst => {
                    let bits = constant_lanes(self.f, &source).nth(index as usize)?;
                    return Some(self.f.constant(lane, bits));
                }
                Op::Splat => return Some(self.operand(&source, 0)),
                Op::InsertLane if self.f.unsigned(self.operand(&source, 2)) == Some(index.into()) => {
                    return Some(self.operand(&source, 1));
                }
                Op::InsertLane | Op::LowHalf => 0,
                Op::HighHalf => {
                    index += lanes;
                    0
                }
                Op::Concat => {
                    let operand = index / (lanes / 2);
                    index %= lanes / 2;
                    operand
                }
                Op::Shuffle if self.f.mask(&source)[index as usize] != ANY_LANE => {
                    let pick = self.f.mask(&source)[index as usize];
                    index = pick % lanes;
                    pick / lanes
                }
                _ => return None,
            };
            vector = self.operand(&source, operand as usize);
        }
        None
    }

    /// The integer vector in which a lane that is no register moves, and how many of its lanes that takes.
    fn movable_form(&self, ty: Type) -> (Type, u32) {
        let bits = ty.bits().min(self.word.bits());
        (Type::int(bits).with_lanes(ty.total_bits() / bits), ty.bits() / bits)
    }

    pub(super) fn register_lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        if let Some(known) = self.known_lane(vector, index) {
            return known;
        }
        if is_wide(ty) {
            let half = self.half(vector, index >= ty.lanes() / 2);
            return self.register_lane(half, index % (ty.lanes() / 2));
        }
        if self.rules.holds(ty.scalar()) {
            let index = self.constant(Type::I32, index.into());
            return self.push(Inst::binary(Op::ExtractLane, ty.scalar(), vector, index));
        }
        let (form, count) = self.movable_form(ty);
        let vector = self.bitcast(form, vector);
        let bits = self
            .map_parts(ty.scalar().as_int(), |this, part| this.register_lane(vector, index * count + part));
        self.bitcast(ty.scalar(), bits)
    }

    pub(super) fn insert_into_register(&mut self, vector: Value, scalar: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        if self.f[scalar].op == Op::Undef {
            return vector;
        }
        if is_wide(ty) {
            let (lanes, mut halves) = (ty.lanes() / 2, [false, true].map(|high| self.half(vector, high)));
            let changed = &mut halves[(index / lanes) as usize];
            *changed = self.insert_into_register(*changed, scalar, index % lanes);
            return self.join(halves[0], halves[1]);
        }
        if self.rules.holds(ty.scalar()) {
            let index = self.constant(Type::I32, index.into());
            return self.push(Inst::new(Op::InsertLane, ty, [vector, scalar, index]));
        }
        let (form, count) = self.movable_form(ty);
        let (mut vector, bits) = (self.bitcast(form, vector), self.as_int(scalar));
        for part in 0..count {
            let piece = self.part(bits, part);
            vector = self.insert_into_register(vector, piece, index * count + part);
        }
        self.bitcast(ty, vector)
    }

    /// An insertion into a register with `used` lanes. One that ends a chain of dear ones replaces them all.
    pub(super) fn insert_or_fill(&mut self, vector: Value, scalar: Value, index: u32, used: u32) -> Value {
        let ty = self.ty(vector);
        let mut lane = |this: &mut Self, at: u32| {
            let known = this.known_lane(vector, at)?;
            ((this.f[known].op == Op::Undef) == (at == index)).then_some(if at == index {
                scalar
            } else {
                known
            })
        };
        let may_end = used > 2 && !self.target.inserts_cheaply(ty) && lane(self, used - 1).is_some();
        match may_end.then(|| self.try_collect(used, &mut lane)).flatten() {
            Some(lanes) => self.fill_register(ty, lanes),
            None => self.insert_into_register(vector, scalar, index),
        }
    }

    /// Fills a register by interleaving its two halves, and those likewise.
    fn fill_by_interleaving(&mut self, ty: Type, lanes: Span) -> Option<Value> {
        if lanes.len() == 1 {
            return Some(self.fill_register(ty, lanes));
        }
        let half = lanes.len().next_power_of_two() as u32 / 2;
        let low = self.fill_by_interleaving(ty, sublist(lanes, 0, half))?;
        let high = self.fill_by_interleaving(ty, sublist(lanes, half, half))?;
        self.try_shuffle(low, high, ShuffleMask::interleaving(ty.lanes(), half, false).indices())
    }

    /// Registers of type `ty` that hold `lanes`.
    pub(in crate::passes::legalize) fn fill_chunks(&mut self, ty: Type, lanes: Span) -> Span {
        let mut previous: Option<(Span, Value)> = None;
        self.collect((lanes.len() as u32).div_ceil(ty.lanes()), |this, index| {
            let these = sublist(lanes, index * ty.lanes(), ty.lanes());
            let repeated =
                previous.filter(|(those, _)| this.f.lists[those.range()] == this.f.lists[these.range()]);
            let chunk = repeated.map_or_else(|| this.fill_register(ty, these), |(_, chunk)| chunk);
            previous = Some((these, chunk));
            chunk
        })
    }

    /// A register whose first lanes are `lanes`.
    pub(super) fn fill_register(&mut self, ty: Type, lanes: Span) -> Value {
        let count = lanes.len() as u32;
        let all = || (0..count).map(|index| self.item(lanes, index));
        let first_constant = all().find_map(|lane| self.f.unsigned(lane));
        let mut defined = all().filter(|&lane| self.f[lane].op != Op::Undef);
        let repeated = defined
            .next()
            .filter(|&first| defined.next() == Some(first) && defined.all(|lane| lane == first));
        let is_constant = all().all(|lane| matches!(self.f[lane].op, Op::Const | Op::Undef));
        let mut vector = if let Some(filler) = first_constant.filter(|_| is_constant || !is_wide(ty)) {
            // Other lanes repeat a constant, so that a uniform vector stays so.
            self.constant_by_lanes(ty, |this, index| {
                (index < count).then(|| this.f.unsigned(this.item(lanes, index))).flatten().unwrap_or(filler)
            })
        } else if let Some(splat) =
            repeated.filter(|_| first_constant.is_none()).and_then(|scalar| self.try_splat(ty, scalar))
        {
            return splat;
        } else if is_wide(ty) {
            let half = half_type(ty);
            let low = self.fill_register(half, sublist(lanes, 0, half.lanes()));
            let high = match count.checked_sub(half.lanes()) {
                Some(rest @ 1..) => self.fill_register(half, sublist(lanes, half.lanes(), rest)),
                _ => self.undef(half),
            };
            return self.join(low, high);
        } else if count > 1
            && !self.target.inserts_cheaply(ty)
            && let Some(filled) = self.fill_by_interleaving(ty, lanes)
        {
            self.buffers.vector_sources.insert(filled, Inst::listing(Op::Composite, ty, lanes));
            return filled;
        } else {
            self.undef(ty)
        };
        for index in 0..count {
            let lane = self.item(lanes, index);
            if self.f[lane].op != Op::Const {
                vector = self.insert_into_register(vector, lane, index);
            }
        }
        vector
    }

    fn try_splat(&mut self, ty: Type, scalar: Value) -> Option<Value> {
        self.try_emit(Inst::unary(Op::Splat, ty, scalar)).or_else(|| {
            if is_wide(ty) {
                let half = self.try_splat(half_type(ty), scalar)?;
                return Some(self.join(half, half));
            }
            let rest = self.undef(ty);
            let first = self.insert_into_register(rest, scalar, 0);
            self.try_shuffle(first, rest, &[0; MAX_LANES][..ty.lanes() as usize])
        })
    }
}
