//! The scalar path: taking vectors apart into lanes, and putting them together.

use super::ANY_LANE;
use crate::ir::{Inst, Op, Type, Value};
use crate::passes::legalize::build::{SCRATCH_ALIGN_LOG2, Scratch};
use crate::passes::legalize::memory::Place;
use crate::passes::legalize::{Repr, Rewriter};
use crate::support::Span;

/// The vector `ty` with lanes of whole bytes.
fn stored_type(ty: Type) -> Type {
    if ty.bits().is_multiple_of(8) { ty } else { Type::int(8 * ty.scalar().bytes()).with_lanes(ty.lanes()) }
}

impl Rewriter<'_> {
    pub(in crate::passes::legalize) fn lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        match self.repr(ty) {
            Repr::Register => self.register_lane(vector, index),
            Repr::Mask => self.mask_lane(vector, index),
            Repr::Chunks(_) => {
                let lanes = self.chunk_type(ty).lanes();
                let chunk = self.part(vector, index / lanes);
                self.register_lane(chunk, index % lanes)
            }
            _ => self.part(vector, index),
        }
    }

    pub(in crate::passes::legalize) fn vector_of(&mut self, ty: Type, lanes: Span) -> Value {
        match self.repr(ty) {
            Repr::Register => self.fill_register(ty, lanes),
            Repr::Mask => self.mask_of(ty, lanes),
            Repr::Chunks(_) => {
                let chunks = self.fill_chunks(self.chunk_type(ty), lanes);
                self.composite(ty, chunks)
            }
            _ => self.composite(ty, lanes),
        }
    }

    /// The vector of type `ty` whose lanes `make` gives, in order.
    pub(in crate::passes::legalize) fn map_lanes(
        &mut self,
        ty: Type,
        make: impl FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        let lanes = self.collect(ty.lanes(), make);
        self.vector_of(ty, lanes)
    }

    /// `scalar` in every lane, or itself if `ty` is no vector.
    #[inline]
    pub(in crate::passes::legalize) fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        if ty.lanes() == 0 {
            scalar
        } else if self.is_zero(scalar) {
            self.zero(ty)
        } else {
            self.map_lanes(ty, |_, _| scalar)
        }
    }

    /// `count` lanes of `vector` from `start` on. Those past its end are unspecified.
    pub(in crate::passes::legalize) fn subvector(&mut self, vector: Value, start: u32, count: u32) -> Value {
        let ty = self.ty(vector);
        let pick = |_: &Self, index| if start + index < ty.lanes() { start + index } else { ANY_LANE };
        self.shuffle(ty.with_lanes(count), vector, vector, &pick)
    }

    pub(super) fn concatenate(&mut self, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        self.shuffle(ty.with_lanes(2 * ty.lanes()), a, b, &|_, index| index)
    }

    pub(in super::super) fn scalarize(&mut self, inst: Inst) -> Value {
        if !inst.ty.is_vector() {
            return self.refuse(inst);
        }
        self.map_lanes(inst.ty, |this, index| {
            let scalar = this.map_operands(inst, inst.ty.scalar(), |this, operand| {
                if this.ty(operand).is_vector() { this.lane(operand, index) } else { operand }
            });
            this.emit(scalar)
        })
    }

    pub(super) fn extract_any_lane(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match self.f.unsigned(index) {
            _ if ty.lanes() == 1 => self.lane(vector, 0),
            Some(index) if index < ty.lanes().into() => self.lane(vector, index as u32),
            Some(_) => self.undef(ty.scalar()),
            None => {
                let whole = self.stored_for_reading(vector);
                let place = self.lane_place(ty, whole, index);
                let lane = self.load(stored_type(ty).scalar(), place);
                self.cast(Op::Trunc, ty.scalar(), lane)
            }
        }
    }

    pub(super) fn insert_any_lane(&mut self, vector: Value, scalar: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match self.f.unsigned(index) {
            _ if ty.lanes() == 1 => self.splat(ty, scalar),
            Some(index) if index < ty.lanes().into() => self.insert_lane(vector, scalar, index as u32),
            Some(_) => vector,
            None => {
                let stored = stored_type(ty);
                let whole = self.store_in_scratch(vector);
                let place = self.lane_place(ty, whole, index);
                let scalar = self.cast(Op::ZExt, stored.scalar(), scalar);
                self.store(place, scalar);
                let changed = self.load(stored, Place::at(whole, SCRATCH_ALIGN_LOG2));
                self.cast(Op::Trunc, ty, changed)
            }
        }
    }

    pub(super) fn insert_lane(&mut self, vector: Value, scalar: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        match self.repr(ty) {
            Repr::Register => self.insert_or_fill(vector, scalar, index, ty.lanes()),
            Repr::Chunks(_) => {
                let lanes = self.chunk_type(ty).lanes();
                let chunk = self.part(vector, index / lanes);
                let used = lanes.min(ty.lanes() - index / lanes * lanes);
                let chunk = self.insert_or_fill(chunk, scalar, index % lanes, used);
                self.replace_part(vector, index / lanes, chunk)
            }
            Repr::Mask => {
                let carrier = self.part(vector, 0);
                let lane = self.cast(Op::SExt, self.ty(carrier).scalar(), scalar);
                let carrier = self.insert_lane(carrier, lane, index);
                self.mask_from(carrier)
            }
            _ => self.replace_part(vector, index, scalar),
        }
    }

    /// Stores `vector` in stack memory that the next rule may reuse, and gives the address.
    fn store_in_scratch(&mut self, vector: Value) -> Value {
        let stored = stored_type(self.ty(vector));
        let vector = self.cast(Op::ZExt, stored, vector);
        let address = self.scratch(Scratch::Lanes, stored.bytes());
        self.store(Place::at(address, SCRATCH_ALIGN_LOG2), vector);
        address
    }

    /// The address of a copy of `vector`. One of many parts is stored only once in a block.
    fn stored_for_reading(&mut self, vector: Value) -> Value {
        let stored = stored_type(self.ty(vector));
        if !self.has_many_parts(stored) {
            return self.store_in_scratch(vector);
        }
        if let Some(&address) = self.buffers.stored_vectors.get(&(vector, self.block)) {
            return address;
        }
        let address = self.new_slot(stored.bytes().into(), SCRATCH_ALIGN_LOG2);
        let extended = self.cast(Op::ZExt, stored, vector);
        self.store(Place::at(address, SCRATCH_ALIGN_LOG2), extended);
        self.buffers.stored_vectors.insert((vector, self.block), address);
        address
    }

    /// The place of lane `index` of the `ty` stored at `whole`, which is inside it whatever the index.
    fn lane_place(&mut self, ty: Type, whole: Value, index: Value) -> Place {
        let bytes = ty.scalar().bytes();
        let index = self.resize(self.pointer, index, false);
        let clamp = if ty.lanes().is_power_of_two() { Op::And } else { Op::UMin };
        let index = self.with_constant(clamp, index, ty.lanes() - 1);
        let scale = (bytes.trailing_zeros() as u8).min(SCRATCH_ALIGN_LOG2);
        let index = self.with_constant(Op::Mul, index, bytes >> scale);
        let address = self.push(Inst::indexed(self.pointer, whole, index, scale));
        Place::at(address, scale)
    }
}
