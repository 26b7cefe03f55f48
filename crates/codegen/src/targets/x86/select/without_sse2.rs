//! What takes a detour through memory on a processor without SSE2: the bits of floats, and the lanes of vectors.

use super::super::registers::{CELL_BYTES, CELLS};
use super::*;
use crate::machine::{read_slot, write_slot};

/// The load and the store by which the x87 moves the bits of a `ty` as they are.
fn exact_moves(ty: Type) -> (Opcode, Opcode) {
    if ty == Type::F32 { (Opcode::Fildl, Opcode::Fistpl) } else { (Opcode::Fildll, Opcode::Fistpll) }
}

impl Select<'_, X86> {
    /// Copies the bits of an f32 or f64.
    pub(super) fn move_float(&mut self, ty: Type, to: impl Into<Source>, from: impl Into<Source>) {
        let (load, store) = exact_moves(ty);
        self.put(load, &[], from);
        self.put(store, &[], to);
    }

    pub(super) fn store_float(&mut self, memory: Source, value: Value) {
        let source = match self.function[value].op {
            Op::Const => self.literal(value),
            _ => read_slot(value).into(),
        };
        self.move_float(self.ty(value), memory, source);
    }

    /// Between an integer and a float of one word or less.
    pub(super) fn bitcast_through_slot(&mut self, value: Value, ty: Type, a: Value) {
        if ty.is_int() {
            self.put(Opcode::Mov.sized(Size::full(ty)), &[write(value)], read_slot(a));
        } else {
            self.put(Opcode::MovStore.sized(Size::full(self.ty(a))), &[read(a)], write_slot(value));
        }
    }

    /// `ExtractLane` and `InsertLane`.
    pub(super) fn lane_through_memory(&mut self, value: Value, inst: &Inst) {
        let whole = self.scratch();
        let lane = inst.lane();
        let offset = self.function[lane].bits() as u32 * self.ty(inst.vector()).scalar().bytes();
        self.store_at(whole, inst.vector());
        if inst.op == Op::ExtractLane {
            return self.load_from(value, inst.ty, whole.displaced(offset as i32));
        }
        self.store_at(whole.displaced(offset as i32), inst.inserted());
        self.load_from(value, inst.ty, whole);
    }

    /// Fails if one of the results `parts` travels in an xmm register that the processor lacks.
    #[inline]
    pub(super) fn check_float_results(&mut self, parts: impl Fn(&Self) -> Vec<Value>) {
        let is_float = |&part: &Value| matches!(self.ty(part), Type::F32 | Type::F64);
        if self.target.is_64 && !self.target.has(Features::SSE) && parts(self).iter().any(is_float) {
            self.refuse(error!(Unsupported, "a `float` or `double` result without the feature `sse`"));
        }
    }

    /// Provides for the floats of the function, once all of it is selected.
    #[cold]
    pub(super) fn place_floats(&mut self) {
        if !self.target.has(Features::X87) {
            self.refuse_types("x87", |ty| matches!(ty, Type::F32 | Type::F64));
        } else if !self.target.has(Features::SSE) && self.first_used(|ty| !ty.is_int()).is_some() {
            self.state.float_cells = Some(self.new_slot(u32::from(CELLS) * CELL_BYTES, 8));
        }
    }
}
