//! Moving lanes: between vectors, and to and from scalars.

use super::super::AArch64;
use super::super::inst::{QUAD, Word, quad_bit, size_log2};
use super::super::opcodes::Opcode;
use super::vector::recut;
use crate::backend::select::{ByteMask, Permute, Select};
use crate::ir::{Inst, Kind, Op, Type, Value};

/// How many lanes are moved one by one, rather than load the indices for one table or two.
const UNARY_INSERTIONS: usize = 2;
const BINARY_INSERTIONS: usize = 4;

impl ByteMask {
    fn sizes(&self) -> impl Iterator<Item = u32> {
        [8, 4, 2, 1].into_iter().filter(|&size| size < self.len)
    }

    fn vector(&self, size: u32) -> Type {
        Type::int(8 * size).with_lanes(self.len / size)
    }

    /// The one instruction that does it with the first operand alone.
    fn unary_word(&self) -> Option<Word> {
        self.sizes().find_map(|size| {
            let ty = self.vector(size);
            if let Some(lane) = self.repeated(size) {
                return Some(Opcode::DupLane.lane(ty, lane).with(quad_bit(ty)));
            }
            let reversals = [Opcode::VRev16, Opcode::VRev32, Opcode::VRev64];
            Some(reversals.get(self.reversed_group(size)?.ilog2() as usize - 1)?.lanes(ty))
        })
    }

    /// The one instruction that does it with both operands.
    fn binary_word(&self) -> Option<Word> {
        if let Some(start) = self.window() {
            return Some(Opcode::Ext.lanes(self.vector(1)).with(start << 11));
        }
        self.sizes().find_map(|size| {
            let (permute, second) = self.permute(size)?;
            let opcodes = match permute {
                Permute::Transpose => [Opcode::Trn1, Opcode::Trn2],
                Permute::Zip => [Opcode::Zip1, Opcode::Zip2],
                Permute::Unzip => [Opcode::Uzp1, Opcode::Uzp2],
            };
            Some(opcodes[usize::from(second)].lanes(self.vector(size)))
        })
    }

    /// The widest lanes that it moves whole, and for each lane of the result its source, if that is another.
    fn moves(self) -> (u32, impl Iterator<Item = (u32, u32)>) {
        let source = move |size: u32, lane: u32| {
            self.each().find(|&(to, _)| to / size == lane).map_or(lane, |(_, from)| from / size)
        };
        let size = self.sizes().find(|&size| self.is(size, |lane| source(size, lane))).unwrap_or(1);
        (
            size,
            (0..self.len / size).map(move |lane| (lane, source(size, lane))).filter(|(to, from)| to != from),
        )
    }
}

fn copy_lane(ty: Type, to: u32, from: u32) -> Word {
    Opcode::InsLane.lane(ty, to).with(from << size_log2(ty) << 11)
}

impl Select<'_, AArch64> {
    pub(super) fn move_lanes(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        match inst.op {
            Op::Splat => self.splat(value, ty, a),
            Op::ExtractLane => self.extract_lane(value, a, self.lane_index(b)),
            Op::InsertLane => self.insert_lane(value, inst),
            Op::LowHalf => self.rename(value, a),
            Op::HighHalf => self.compute(value, Opcode::DupLane.lane(Type::I64, 1).with(QUAD), [a]),
            Op::Concat if self.function[b].op == Op::Undef => self.rename(value, a),
            Op::Concat => match self.sole(b, Op::Trunc) {
                Some(cut) => {
                    let low = self.temporary(ty);
                    self.rename(low, a);
                    self.truncate_lanes(value, Some(low), cut.ty, cut.input());
                }
                None => self.compute(value, Opcode::Zip1.lanes(Type::I64), [a, b]),
            },
            _ => self.shuffle(value, inst),
        }
    }

    fn lane_index(&self, index: Value) -> u32 {
        self.function[index].bits() as u32
    }

    /// The vector and lane that hold the scalar `value`, unless it is only in an integer register.
    fn lane_holding(&self, value: Value, ty: Type) -> Option<(Value, u32)> {
        match self.sole(value, Op::ExtractLane).filter(|lane| lane.ty == ty.scalar()) {
            Some(lane) => Some((lane.vector(), self.lane_index(lane.lane()))),
            None => (ty.kind() != Kind::Int).then_some((value, 0)),
        }
    }

    /// The scalar that is in every lane of `vector` that is defined.
    fn only_scalar(&self, vector: Value) -> Option<Value> {
        let inst = &self.function[vector];
        match inst.op {
            Op::Splat => Some(inst.input()),
            Op::InsertLane if self.function[inst.vector()].op == Op::Undef => Some(inst.inserted()),
            _ => None,
        }
    }

    /// The vector and lane that `value` repeats, if a multiplication had better read that itself.
    fn repeated_lane(&self, value: Value) -> Option<(Value, u32)> {
        let inst = Some(&self.function[value]).filter(|inst| inst.ty.bits() >= 32 && self.is_here(inst))?;
        let (source, lane) = match inst.op {
            Op::Shuffle => {
                let (mask, [source, _]) = self.byte_mask(inst);
                (source, Some(mask.repeated(inst.ty.bits() / 8)?))
            }
            _ => (value, None),
        };
        let scalar = self.only_scalar(source).filter(|_| self.is_here(&self.function[source]));
        scalar.and_then(|scalar| self.lane_holding(scalar, inst.ty)).or(lane.map(|lane| (source, lane)))
    }

    /// The word and the inputs for a product of type `ty`, by the first opcode or else by its twin for one lane.
    pub(super) fn product(
        &self,
        [plain, by_lane]: [Opcode; 2],
        ty: Type,
        [a, b]: [Value; 2],
    ) -> (Word, [Value; 2]) {
        let found =
            [(a, b), (b, a)].into_iter().find_map(|(whole, other)| Some((whole, self.repeated_lane(other)?)));
        found.map_or((plain.lanes(ty), [a, b]), |(whole, (source, lane))| {
            (by_lane.by_lane(ty, lane), [whole, source])
        })
    }

    fn splat(&mut self, value: Value, ty: Type, a: Value) {
        if let Some(load) = self.foldable_load(a).filter(|load| load.ty == ty.scalar() && !self.is_used(a)) {
            let word = Opcode::Ld1r.with(quad_bit(ty) | size_log2(ty) << 10);
            return self.compute(value, word, [load.address()]);
        }
        match self.lane_holding(a, ty) {
            Some((vector, lane)) => {
                self.compute(value, Opcode::DupLane.lane(ty, lane).with(quad_bit(ty)), [vector])
            }
            None => self.compute(value, Opcode::Dup.lane(ty, 0).with(quad_bit(ty)), [a]),
        }
    }

    pub(super) fn extract_lane(&mut self, value: Value, vector: Value, lane: u32) {
        let ty = self.ty(vector).scalar();
        match (ty.is_int(), lane) {
            (true, _) => self.compute(value, Opcode::Umov.lane(ty, lane).with(quad_bit(ty)), [vector]),
            (false, 0) => self.rename(value, vector),
            (false, _) => self.compute(value, Opcode::DupLane.lane(ty, lane).with(quad_bit(ty)), [vector]),
        }
    }

    fn insert_lane(&mut self, value: Value, inst: &Inst) {
        let (ty, vector, scalar, lane) =
            (inst.ty, inst.vector(), inst.inserted(), self.lane_index(inst.lane()));
        if self.function[vector].op == Op::Undef {
            return self.splat(value, ty, scalar);
        }
        match self.lane_holding(scalar, ty) {
            Some((source, from)) => self.update(value, vector, copy_lane(ty, lane, from), [source]),
            None => self.update(value, vector, Opcode::Ins.lane(ty, lane), [scalar]),
        }
    }

    fn shuffle(&mut self, value: Value, inst: &Inst) {
        let (ty, (mask, [a, b])) = (inst.ty, self.byte_mask(inst));
        if let Some(scalar) = self.only_scalar(a).filter(|_| a == b && self.is_here(&self.function[a])) {
            return self.splat(value, ty, scalar);
        }
        let orders = [(mask, [a, b]), (mask.swapped(), [b, a])];
        for (mask, sources) in orders.into_iter().take(if a == b { 1 } else { 2 }) {
            if mask.is(1, |i| i) {
                return self.rename(value, sources[0]);
            } else if let Some(word) = mask.unary_word() {
                return self.compute(value, word, [sources[0]]);
            } else if let Some(word) = mask.binary_word() {
                return self.compute(value, word, sources);
            }
        }
        let count = |mask: ByteMask| mask.moves().1.count();
        let (nearest, sources) = orders[usize::from(a != b && count(mask.swapped()) < count(mask))];
        if count(nearest) > if a == b { UNARY_INSERTIONS } else { BINARY_INSERTIONS } {
            return self.look_up_bytes(value, recut(ty, Type::I8), mask, [a, b]);
        }
        let (size, moves) = nearest.moves();
        let (lanes, mut result) = (nearest.vector(size), sources[0]);
        for (to, from) in moves {
            let (changed, source) = (self.temporary(ty), sources[(from / lanes.lanes()) as usize]);
            self.update(changed, result, copy_lane(lanes, to, from % lanes.lanes()), [source]);
            result = changed;
        }
        self.rename(value, result);
    }

    fn look_up_bytes(&mut self, value: Value, ty: Type, mask: ByteMask, [a, b]: [Value; 2]) {
        let [first, second] = [mask, mask.swapped()].map(|mask| self.wide_constant(ty, mask.indices()));
        let word = Opcode::Tbl.lanes(ty);
        if mask.is_unary {
            self.compute(value, word, [a, first]);
        } else if mask.len == 8 {
            let both = self.build(Inst::binary(Op::Concat, Type::I64.with_lanes(2), a, b));
            self.compute(value, word, [both, first]);
        } else {
            let partial = self.computed(ty, word, [a, first]);
            self.update(value, partial, Opcode::Tbx.lanes(ty), [b, second]);
        }
    }
}
