//! Loads and stores of vectors that do not fill their registers.

use super::base_type;
use super::chunks::{half_type, is_wide};
use crate::ir::{Op, Type, Value};
use crate::passes::legalize::Rewriter;
use crate::passes::legalize::memory::Place;

/// The pieces in which the first `bytes` of the smallest chunk `ty` are accessed, from the largest: where each
/// starts, and the vector of such pieces.
fn pieces(ty: Type, bytes: u32) -> impl Iterator<Item = (u32, Type)> {
    [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0).map(move |size| {
        let piece = if 8 * size == ty.bits() { ty.scalar() } else { Type::int(8 * size) };
        (bytes & !(2 * size - 1), base_type(piece))
    })
}

impl Rewriter<'_> {
    pub(in crate::passes::legalize) fn load_chunks(&mut self, ty: Type, place: Place) -> Value {
        let full = self.chunk_type(ty);
        self.map_chunks(ty, |this, index| this.load_register(full, place, index * full.bytes(), ty.bytes()))
    }

    /// A register with the bytes from offset `start` on, as far as they are before `end`.
    fn load_register(&mut self, ty: Type, place: Place, start: u32, end: u32) -> Value {
        if start + ty.bytes() <= end {
            return self.load_at(ty, place, start);
        }
        if is_wide(ty) {
            let half = half_type(ty);
            let [low, high] = [0, half.bytes()].map(|at| self.load_register(half, place, start + at, end));
            return self.join(low, high);
        }
        let mut register = self.undef(ty);
        for (at, form) in pieces(ty, end.saturating_sub(start)) {
            let (place, size) = (self.advance(place, start + at), form.scalar().bytes());
            let loaded = (at == 0).then(|| self.load_start(ty, place, size)).flatten();
            register = loaded.unwrap_or_else(|| {
                let (piece, pieces) = (self.load(form.scalar(), place), self.bitcast(form, register));
                let pieces = self.insert_into_register(pieces, piece, at / size);
                self.bitcast(ty, pieces)
            });
        }
        register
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
            self.store_register(chunk, place, index * self.ty(chunk).bytes(), ty.bytes());
        }
    }

    /// Stores a register at offset `start`, but no byte from `end` on.
    fn store_register(&mut self, register: Value, place: Place, start: u32, end: u32) {
        let ty = self.ty(register);
        if start + ty.bytes() <= end {
            return self.store_at(place, start, register);
        }
        if is_wide(ty) {
            for at in [0, ty.bytes() / 2].into_iter().filter(|at| start + at < end) {
                let half = self.half(register, at != 0);
                self.store_register(half, place, start + at, end);
            }
            return;
        }
        for (at, form) in pieces(ty, end - start) {
            let (place, size) = (self.advance(place, start + at), form.scalar().bytes());
            let exact = ty.with_lanes(8 * size / ty.bits());
            let is_low = at == 0 && size > 1 && self.f[register].op != Op::Const;
            let piece = if at == 0 && self.rules.holds(exact) {
                self.subvector(register, 0, exact.lanes())
            } else if is_low
                && self.try_emit(place.access(Op::StoreLow, Type::VOID, register, Value(size))).is_some()
            {
                continue;
            } else {
                let pieces = self.bitcast(form, register);
                self.register_lane(pieces, at / size)
            };
            self.store(place, piece);
        }
    }
}
