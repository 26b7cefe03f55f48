//! Bitcasts between any two types of one size. Lane 0 has the lowest bits.

use super::build::{SCRATCH_ALIGN_LOG2, Scratch};
use super::vector::of_size;
use super::{Repr, Rewriter};
use crate::ir::{Inst, Op, Type, Value};

impl Rewriter<'_> {
    pub(super) fn legalize_bitcast(&mut self, a: Value, to: Type) -> Value {
        let from = self.ty(a);
        if let Some(result) = self.bitcast_in_vector_registers(a, to) {
            return result;
        }
        if to.is_vector() && from.lanes() == to.lanes() {
            return self.map_lanes(to, |this, index| {
                let lane = this.lane(a, index);
                this.bitcast(to.scalar(), lane)
            });
        }
        let a = if from.is_vector() || from.is_int() { a } else { self.bits_of_float(a) };
        if !to.is_vector() {
            let bits = self.read_bits(a, 0, to.as_int());
            return if to.is_int() { bits } else { self.float_with_bits(to, bits) };
        }
        let unit = self.unit_of(to);
        if unit == to.bits() {
            return self.map_lanes(to, |this, index| {
                let bits = this.read_bits(a, index * unit, Type::int(unit));
                this.bitcast(to.scalar(), bits)
            });
        }
        // Fill registers with as few insertions as can be.
        let units = self
            .collect(to.total_bits() / unit, |this, index| this.read_bits(a, index * unit, Type::int(unit)));
        let chunks = self.fill_chunks(of_size(Type::int(unit), self.chunk_bits(to)), units);
        self.bitcast_chunks(to, chunks)
    }

    /// The width of the pieces in which the bits of a value are best read or written.
    fn unit_of(&self, ty: Type) -> u32 {
        if self.is_native(ty) {
            self.word.bits().min(1 << ty.total_bits().trailing_zeros())
        } else if ty.is_vector() {
            ty.bits()
        } else {
            self.word.bits()
        }
    }

    /// Piece `index` of an integer or vector, as an integer.
    fn unit(&mut self, a: Value, index: u32) -> Value {
        let ty = self.ty(a);
        if self.is_native(ty) {
            let units = of_size(Type::int(self.unit_of(ty)), self.chunk_bits(ty));
            let chunk = self.chunk(a, index / units.lanes());
            let chunk = self.bitcast(units, chunk);
            self.lane(chunk, index % units.lanes())
        } else if ty.is_vector() {
            let lane = self.lane(a, index);
            self.as_int(lane)
        } else if let Repr::Widened(_) = self.repr(ty) {
            let limbs = self.part(a, 0);
            self.part(limbs, index)
        } else {
            self.part(a, index)
        }
    }

    /// The bits of an integer or vector from `start` on, as the integer `ty`.
    fn read_bits(&mut self, a: Value, start: u32, ty: Type) -> Value {
        let (from, word) = (self.ty(a), self.word.bits());
        if from == ty {
            return a;
        }
        if from.is_int() && from.bits() <= word {
            let shifted = self.with_constant(Op::LShr, a, start);
            return self.cast(Op::Trunc, ty, shifted);
        }
        if ty.bits() > word {
            let limbs = self.map_parts(Type::int(ty.bits().next_multiple_of(word)), |this, index| {
                let limb =
                    this.read_bits(a, start + index * word, Type::int(word.min(ty.bits() - index * word)));
                this.resize_loosely(this.word, limb)
            });
            return self.cast(Op::Trunc, ty, limbs);
        }
        let (unit, end) = (self.unit_of(from), start + ty.bits());
        let mut result = self.zero(ty);
        for index in start / unit..end.div_ceil(unit) {
            let (low, high) = (start.max(index * unit), end.min((index + 1) * unit));
            let piece = self.unit(a, index);
            let field = self.read_bits(piece, low - index * unit, Type::int(high - low));
            let field = self.cast(Op::ZExt, ty, field);
            result = self.merge_bits(result, field, low - start);
        }
        result
    }

    fn bits_of_float(&mut self, a: Value) -> Value {
        let source = self.f[a];
        let int = source.ty.as_int();
        if self.is_soft(source.ty) {
            self.part(a, 0)
        } else if let Some(bits) = self.try_emit(Inst::unary(Op::Bitcast, int, a)) {
            bits
        } else if source.op == Op::FromWords {
            self.composite_of(int, &[source.lhs(), source.rhs()])
        } else if int == self.double_word() && self.converts(Op::ToWords, self.word, source.ty) {
            let low = self.push_with_extras(Inst::unary(Op::ToWords, self.word, a), &[self.word]);
            self.double_word_result(low)
        } else {
            self.through_memory(int, a)
        }
    }

    fn float_with_bits(&mut self, ty: Type, bits: Value) -> Value {
        if self.is_soft(ty) {
            self.composite_of(ty, &[bits])
        } else if let Some(float) = self.try_emit(Inst::unary(Op::Bitcast, ty, bits)) {
            float
        } else if ty.as_int() == self.double_word() && self.converts(Op::FromWords, ty, self.word) {
            let [low, high] = self.words(bits);
            self.push(Inst::binary(Op::FromWords, ty, low, high))
        } else {
            self.through_memory(ty, bits)
        }
    }

    fn through_memory(&mut self, ty: Type, a: Value) -> Value {
        let address = self.scratch(Scratch::Bitcast, ty.bytes().next_power_of_two());
        self.emit(Inst::store(address, a, SCRATCH_ALIGN_LOG2));
        self.emit(Inst::load(ty, address, SCRATCH_ALIGN_LOG2))
    }
}
