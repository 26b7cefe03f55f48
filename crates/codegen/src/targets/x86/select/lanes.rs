//! Single lanes of vectors.

use super::*;

impl Select<'_, X86> {
    pub(super) fn extract_lane(&mut self, value: Value, inst: &Inst) {
        let (vector, lane, bits) = (inst.vector(), self.function[inst.lane()].bits() as i32, inst.ty.bits());
        let has_sse41 = self.target.has(Features::SSE41);
        let to_front = Opcode::Pshufd.with(if bits == 64 { 0xee } else { lane * 0x55 });
        match (inst.ty.is_int(), bits) {
            (false, _) if lane == 0 => self.rename(value, vector),
            (true, _) if lane == 0 => self.move_from_xmm(value, vector, bits == 64),
            (false, 16) => {
                let half = self.computed(Opcode::Pextrw.with(lane), Type::I16, read(vector));
                self.move_to_xmm(value, half, false);
            }
            (false, _) => self.put(to_front, &[write(value)], read(vector)),
            (true, 16) => self.put(Opcode::Pextrw.with(lane), &[write(value)], read(vector)),
            (true, 8) if has_sse41 => self.put(Opcode::Pextrb.with(lane), &[read(vector)], write(value)),
            (true, 32) if has_sse41 => self.put(Opcode::Pextrd.with(lane), &[read(vector)], write(value)),
            (true, 64) if has_sse41 => {
                self.put(Opcode::Pextrq.sized(Size::Quad).with(lane), &[read(vector)], write(value))
            }
            (true, 8) if lane % 2 == 0 => {
                self.put(Opcode::Pextrw.with(lane / 2), &[write(value)], read(vector))
            }
            (true, 8) => {
                let pair = self.computed(Opcode::Pextrw.with(lane / 2), Type::I16, read(vector));
                self.modify(Opcode::Shr.with(8), value, pair);
            }
            (true, _) => {
                let moved = self.computed(to_front, Type::F64, read(vector));
                self.move_from_xmm(value, moved, bits == 64);
            }
        }
    }

    pub(super) fn insert_lane(&mut self, value: Value, inst: &Inst) {
        let (vector, scalar, lane) =
            (inst.vector(), inst.inserted(), self.function[inst.lane()].bits() as i32);
        let (ty, has_sse41) = (self.ty(scalar), self.target.has(Features::SSE41));
        let is_first = lane == 0 && self.function[vector].op == Op::Undef;
        if ty.bits() >= 32
            && !(has_sse41 && ty.is_int())
            && let Some(scalars) = self.all_lanes(inst)
        {
            return self.gather(value, inst.ty, &scalars[..inst.ty.lanes() as usize]);
        }
        match ty {
            _ if is_first && ty.is_int() => self.scalar_to_xmm(value, scalar),
            _ if is_first => self.rename(value, scalar),
            Type::I32 | Type::I64 if lane == 0 && self.function.unsigned(vector) == Some(0) => {
                self.scalar_to_xmm(value, scalar)
            }
            Type::I8 if !has_sse41 => self.insert_byte(value, vector, scalar, lane),
            Type::I8 => self.insert_integer(Opcode::Pinsrb.with(lane), value, vector, scalar),
            Type::I16 => self.insert_integer(Opcode::Pinsrw.with(lane), value, vector, scalar),
            Type::I32 if has_sse41 => self.insert_integer(Opcode::Pinsrd.with(lane), value, vector, scalar),
            Type::I64 if has_sse41 => {
                self.insert_integer(Opcode::Pinsrq.sized(Size::Quad).with(lane), value, vector, scalar)
            }
            Type::I32 | Type::I64 => {
                let moved = self.temporary(Type::float(ty.bits()));
                self.scalar_to_xmm(moved, scalar);
                self.insert_float(value, vector, moved, lane);
            }
            Type::F32 | Type::F64 => self.insert_float(value, vector, scalar, lane),
            _ => {
                let half = self.temporary(Type::I16);
                self.move_from_xmm(half, scalar, false);
                self.insert_integer(Opcode::Pinsrw.with(lane), value, vector, half);
            }
        }
    }

    /// Puts an integer in the first lane. If it has 32 or 64 bits, the other lanes are zero.
    pub(super) fn scalar_to_xmm(&mut self, value: Value, scalar: Value) {
        let ty = self.ty(scalar);
        match self.folded_load(scalar).filter(|_| ty.bits() >= 32) {
            Some(load) => self.load(value, &Inst { ty: Type::float(ty.bits()), ..load }),
            None => self.move_to_xmm(value, scalar, ty == Type::I64),
        }
    }

    fn insert_integer(&mut self, operation: Operation, value: Value, vector: Value, scalar: Value) {
        let source = self.exact_source(scalar, Size::Long);
        self.combine(operation, value, vector, source);
    }

    /// The scalars of two or four lanes, if `last` and the insertions that only it uses replace them all.
    fn all_lanes(&self, last: &Inst) -> Option<[Value; 4]> {
        let (mut scalars, mut insertion) = ([Value::NONE; 4], *last);
        for remaining in (0..last.ty.lanes()).rev() {
            let scalar = scalars
                .get_mut(self.function[insertion.lane()].bits() as usize)
                .filter(|known| **known == Value::NONE)?;
            *scalar = insertion.inserted();
            if remaining > 0 {
                insertion = self.sole(insertion.vector(), Op::InsertLane)?;
            }
        }
        Some(scalars)
    }

    /// Interleaves the two halves of `scalars`, each gathered in the same way.
    fn gather(&mut self, value: Value, ty: Type, scalars: &[Value]) {
        let (low, high) = scalars.split_at(scalars.len() / 2);
        let [low, high] = [low, high].map(|half| match *half {
            [scalar] if !self.ty(scalar).is_int() => scalar,
            _ => {
                let gathered = self.temporary(ty);
                if let [scalar] = *half {
                    self.scalar_to_xmm(gathered, scalar)
                } else {
                    self.gather(gathered, ty, half)
                }
                gathered
            }
        });
        let opcode =
            if scalars.len() == ty.lanes() as usize { Opcode::Punpcklqdq } else { Opcode::Punpckldq };
        self.combine_registers(opcode, value, low, high);
    }

    /// Without SSE4.1, a byte goes in with its neighbour: the one inserted just before, or else the old one.
    fn insert_byte(&mut self, value: Value, mut vector: Value, scalar: Value, lane: i32) {
        let is_high = lane % 2 == 1;
        let is_neighbour = |earlier: &Inst| self.function[earlier.lane()].bits() as i32 == lane ^ 1;
        let kept = if let Some(earlier) = self.sole(vector, Op::InsertLane).filter(is_neighbour) {
            vector = earlier.vector();
            self.placed_byte(earlier.inserted(), !is_high)
        } else {
            let pair = self.computed(Opcode::Pextrw.with(lane / 2), Type::I32, read(vector));
            self.modified(Opcode::AndImmediate.with(if is_high { 0xff } else { 0xff00 }), pair)
        };
        let placed = self.placed_byte(scalar, is_high);
        let joined = self.combined(Opcode::Or, kept, read_any(placed));
        if lane < 2 && self.function[vector].op == Op::Undef {
            self.move_to_xmm(value, joined, false);
        } else {
            self.combine(Opcode::Pinsrw.with(lane / 2), value, vector, read(joined));
        }
    }

    fn placed_byte(&mut self, byte: Value, is_high: bool) -> Value {
        if is_high { self.modified(Opcode::Shl.with(8), byte) } else { self.extended(byte, false) }
    }

    fn insert_float(&mut self, value: Value, vector: Value, scalar: Value, lane: i32) {
        let whole = self.ty(vector);
        match (self.ty(scalar), lane) {
            (ty, 0) if self.target.has(Features::AVX) => self.combine(
                Opcode::Blendps.with(if ty == Type::F64 { 3 } else { 1 }),
                value,
                vector,
                read(scalar),
            ),
            (Type::F64, 0) => self.combine(Opcode::MergeDouble, value, vector, read(scalar)),
            (Type::F64, _) => self.combine(Opcode::Punpcklqdq, value, vector, read(scalar)),
            (_, 0) => self.combine(Opcode::MergeSingle, value, vector, read(scalar)),
            _ if self.target.has(Features::SSE41) => {
                self.combine(Opcode::Insertps.with(lane << 4), value, vector, read(scalar))
            }
            _ => {
                // Lane 0 of `joined` is the scalar, and lane 2 is the one that stays beside it.
                let joined = self.temporary(whole);
                self.combine(Opcode::Shufps.with((lane ^ 1) << 4), joined, scalar, read(vector));
                match lane {
                    1 => self.combine(Opcode::Shufps.with(0b11_10_00_10), value, joined, read(vector)),
                    2 => self.combine(Opcode::Shufps.with(0b10_00_01_00), value, vector, read(joined)),
                    _ => self.combine(Opcode::Shufps.with(0b00_10_01_00), value, vector, read(joined)),
                }
            }
        }
    }
}
