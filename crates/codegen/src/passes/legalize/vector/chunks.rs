//! Vectors in registers: their constants, single lanes, halves, bitcasts, loads and stores.

use super::ANY_LANE;
use super::shuffle_mask::ShuffleMask;
use crate::ir::{Function, Inst, Op, Type, Value};
use crate::passes::legalize::build::sublist;
use crate::passes::legalize::memory::Place;
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// The size of a chunk.
pub const REGISTER_BITS: u32 = 128;
const REGISTER_BYTES: u32 = REGISTER_BITS / 8;
/// The most lanes that a register has.
pub const MAX_LANES: usize = REGISTER_BYTES as usize;

/// The full register with the lanes of `ty`.
pub const fn chunk_type(ty: Type) -> Type {
    ty.with_lanes(REGISTER_BITS / ty.bits())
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
    /// The constant of a held vector type.
    pub(in crate::passes::legalize) fn vector_constant(&mut self, ty: Type, bits: u128) -> Value {
        if bits == 0 {
            return self.zero(ty);
        }
        *self.buffers.vector_constants.entry((ty, bits)).or_insert_with(|| {
            let words = (0..ty.total_bits() / 64).map(|word| (bits >> (64 * word)) as u64);
            let words = Span::append(&mut self.f.words, words);
            self.f.add(Inst::listing(Op::WideConst, ty, words))
        })
    }

    /// Whether the target holds vectors of half a chunk.
    pub(super) fn has_short_vectors(&self) -> bool {
        self.rules.holds(Type::I8.with_lanes(REGISTER_BYTES / 2))
    }

    fn is_short(&self, ty: Type) -> bool {
        ty.total_bits() < REGISTER_BITS && self.rules.holds(ty)
    }

    /// Full register number `index` of a native vector.
    pub(in crate::passes::legalize) fn chunk(&mut self, vector: Value, index: u32) -> Value {
        let source = self.f[vector];
        if !self.is_short(source.ty) {
            return self.part(vector, index);
        }
        let ty = chunk_type(source.ty);
        match source.op {
            Op::LowHalf => self.operand(&source, 0),
            Op::Undef => self.undef(ty),
            Op::Const | Op::WideConst => {
                let half = u128::from(self.constant_word(vector, 0));
                self.vector_constant(ty, half << 64 | half)
            }
            _ => {
                let rest = self.undef(source.ty);
                self.push(Inst::binary(Op::Concat, ty, vector, rest))
            }
        }
    }

    /// The low or high half of a chunk, on a target that holds it.
    pub(super) fn half(&mut self, chunk: Value, high: bool) -> Value {
        let source = self.f[chunk];
        let ty = source.ty.with_lanes(source.ty.lanes() / 2);
        match source.op {
            Op::Concat => self.operand(&source, high.into()),
            Op::Undef => self.undef(ty),
            Op::Const | Op::WideConst => {
                self.vector_constant(ty, self.constant_word(chunk, high.into()).into())
            }
            _ => self.push(Inst::unary(if high { Op::HighHalf } else { Op::LowHalf }, ty, chunk)),
        }
    }

    /// The native vector of type `ty` whose chunks `make` gives, unless it refuses one.
    pub(super) fn try_map_chunks(
        &mut self,
        ty: Type,
        make: impl FnMut(&mut Self, u32) -> Option<Value>,
    ) -> Option<Value> {
        let chunks = self.try_collect(ty.total_bits().div_ceil(REGISTER_BITS), make)?;
        Some(self.join_chunks(ty, chunks))
    }

    pub(super) fn map_chunks(&mut self, ty: Type, make: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let chunks = self.collect(ty.total_bits().div_ceil(REGISTER_BITS), make);
        self.join_chunks(ty, chunks)
    }

    fn join_chunks(&mut self, ty: Type, chunks: Span) -> Value {
        if self.is_short(ty) { self.half(self.item(chunks, 0), false) } else { self.composite(ty, chunks) }
    }

    /// The native vector of type `ty` with the bits of these chunks.
    pub(in crate::passes::legalize) fn bitcast_chunks(&mut self, ty: Type, chunks: Span) -> Value {
        self.map_chunks(ty, |this, index| this.bitcast(chunk_type(ty), this.item(chunks, index)))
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
            let chunks =
                self.collect(from.total_bits().div_ceil(REGISTER_BITS), |this, index| this.chunk(a, index));
            Some(self.bitcast_chunks(to, chunks))
        } else if self.is_native(from) && to.is_float() && self.rules.holds(chunk_type(to)) && to.bits() <= 64
        {
            let chunk = self.chunk(a, 0);
            let floats = self.bitcast(chunk_type(to), chunk);
            Some(self.lane(floats, 0))
        } else if self.is_native(to)
            && from.is_float()
            && self.rules.holds(chunk_type(from))
            && from.bits() <= 64
        {
            let lanes = self.list(&[a]);
            let chunks = self.fill_chunks(chunk_type(from), lanes);
            Some(self.bitcast_chunks(to, chunks))
        } else {
            None
        }
    }

    /// The scalar in a lane of a register, if that needs no instruction.
    pub(super) fn known_lane(&mut self, mut vector: Value, mut index: u32) -> Option<Value> {
        for _ in 0..=MAX_LANES {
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
        let mut vector = if let Some(filler) = first_constant {
            // Other lanes repeat a constant, so that a uniform vector stays so.
            let lane_bits = |index| {
                (index < count).then(|| self.f.unsigned(self.item(lanes, index))).flatten().unwrap_or(filler)
            };
            let bits = (0..ty.lanes()).map(|index| u128::from(lane_bits(index)) << (index * ty.bits())).sum();
            self.vector_constant(ty, bits)
        } else if let Some(splat) = repeated.and_then(|scalar| self.try_splat(ty, scalar)) {
            return splat;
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
            let rest = self.undef(ty);
            let first = self.insert_into_register(rest, scalar, 0);
            self.try_shuffle(first, rest, &[0; MAX_LANES][..ty.lanes() as usize])
        })
    }

    /// The pieces in which the part of a `ty` in chunk `index` is accessed, from the largest: where each starts in
    /// the chunk, and the vector of such pieces.
    fn pieces(ty: Type, index: u32) -> impl Iterator<Item = (u32, Type)> {
        let bytes = REGISTER_BYTES.min(ty.bytes() - index * REGISTER_BYTES);
        [16, 8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0).map(move |size| {
            let piece = if 8 * size == ty.bits() { ty.scalar() } else { Type::int(8 * size) };
            (bytes & !(2 * size - 1), chunk_type(piece))
        })
    }

    pub(in crate::passes::legalize) fn load_chunks(&mut self, ty: Type, place: Place) -> Value {
        let full = chunk_type(ty);
        self.map_chunks(ty, |this, index| {
            let mut chunk = this.undef(full);
            for (start, form) in Self::pieces(ty, index) {
                let (place, size) =
                    (this.advance(place, index * REGISTER_BYTES + start), form.scalar().bytes());
                let loaded = (start == 0).then(|| this.load_start(full, place, size)).flatten();
                chunk = loaded.unwrap_or_else(|| {
                    let (piece, pieces) = (this.load(form.scalar(), place), this.bitcast(form, chunk));
                    let pieces = this.insert_into_register(pieces, piece, start / size);
                    this.bitcast(full, pieces)
                });
            }
            chunk
        })
    }

    /// Loads the first `size` bytes of a register directly.
    fn load_start(&mut self, ty: Type, place: Place, size: u32) -> Option<Value> {
        let exact = ty.with_lanes(8 * size / ty.bits());
        if self.rules.holds(exact) {
            let loaded = self.load(exact, place);
            return Some(self.chunk(loaded, 0));
        }
        (size > 1).then(|| self.try_emit(place.access(Op::LoadLow, ty, Value(0), Value(size))))?
    }

    pub(in crate::passes::legalize) fn store_chunks(&mut self, place: Place, vector: Value) {
        let ty = self.ty(vector);
        for index in 0..self.part_count(ty) {
            let chunk = self.part(vector, index);
            for (start, form) in Self::pieces(ty, index) {
                let (place, size) =
                    (self.advance(place, index * REGISTER_BYTES + start), form.scalar().bytes());
                let exact = ty.with_lanes(8 * size / ty.bits());
                let is_low = start == 0 && size > 1 && self.f[chunk].op != Op::Const;
                let piece = if start == 0 && self.rules.holds(exact) {
                    self.subvector(chunk, 0, exact.lanes())
                } else if is_low
                    && self.try_emit(place.access(Op::StoreLow, Type::VOID, chunk, Value(size))).is_some()
                {
                    continue;
                } else {
                    let pieces = self.bitcast(form, chunk);
                    self.register_lane(pieces, start / size)
                };
                self.store(place, piece);
            }
        }
    }
}
