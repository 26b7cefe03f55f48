//! Moving lanes. A shuffle is matched as a pattern of bytes, so lanes of every width share the work.

use super::super::AArch64;
use super::super::inst::{QUAD, Word, quad_bit, size_log2};
use super::super::opcodes::Opcode;
use super::vector::recut;
use crate::ir::{self, Function, Kind, Op, Type, Value};
use crate::select::Select;

/// Beyond every table, so that `tbl` and `tbx` take nothing.
const ANY_BYTE: u8 = u8::MAX;
/// How many lanes are moved one by one, rather than load the indices for one table or two.
const UNARY_INSERTIONS: usize = 2;
const BINARY_INSERTIONS: usize = 4;

/// Which byte of the two operands each byte of a shuffle's result is.
#[derive(Clone, Copy)]
struct Picks {
    bytes: [u8; 16],
    len: u32,
    /// The two operands are one vector.
    is_unary: bool,
}

impl Picks {
    fn swapped(self) -> Self {
        Self {
            bytes: self.bytes.map(|byte| if byte == ANY_BYTE { byte } else { byte ^ self.len as u8 }),
            ..self
        }
    }

    /// The bytes that matter: where each goes, and where it comes from.
    fn each(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.len)
            .zip(self.bytes)
            .filter(|&(_, from)| from != ANY_BYTE)
            .map(|(to, from)| (to, from.into()))
    }

    /// Whether it puts lane `source(i)` in each lane `i` of `size` bytes.
    fn is(&self, size: u32, source: impl Fn(u32) -> u32) -> bool {
        let total = if self.is_unary { self.len } else { 2 * self.len };
        self.each().all(|(to, from)| (source(to / size) * size + to % size) % total == from)
    }

    fn sizes(&self) -> impl Iterator<Item = u32> {
        [8, 4, 2, 1].into_iter().filter(|&size| size < self.len)
    }

    fn vector(&self, size: u32) -> Type {
        Type::int(8 * size).with_lanes(self.len / size)
    }

    /// The one instruction that does it with the first operand alone.
    fn unary_word(&self) -> Option<Word> {
        let (_, first) = self.each().next()?;
        self.sizes().find_map(|size| {
            let ty = self.vector(size);
            if first < self.len && self.is(size, |_| first / size) {
                return Some(Opcode::DupLane.lane(ty, first / size).with(quad_bit(ty)));
            }
            let reversals = [(Opcode::VRev16, 2), (Opcode::VRev32, 4), (Opcode::VRev64, 8)];
            let reverses =
                |&(_, group): &(Opcode, u32)| group > size && self.is(size, |i| i ^ (group / size - 1));
            reversals.into_iter().find(reverses).map(|(opcode, _)| opcode.lanes(ty))
        })
    }

    /// The one instruction that does it with both operands.
    fn binary_word(&self) -> Option<Word> {
        if let Some(start) = (1..self.len).find(|start| self.is(1, |i| start + i)) {
            return Some(Opcode::Ext.lanes(self.vector(1)).with(start << 11));
        }
        self.sizes().find_map(|size| {
            let lanes = self.len / size;
            let parts = [
                (0, Opcode::Zip1, Opcode::Uzp1, Opcode::Trn1),
                (1, Opcode::Zip2, Opcode::Uzp2, Opcode::Trn2),
            ];
            let opcode = parts.into_iter().find_map(|(part, zip, unzip, transpose)| {
                (self.is(size, |i| part * lanes / 2 + i / 2 + i % 2 * lanes).then_some(zip))
                    .or_else(|| self.is(size, |i| 2 * i + part).then_some(unzip))
                    .or_else(|| self.is(size, |i| i - i % 2 + part + i % 2 * lanes).then_some(transpose))
            });
            Some(opcode?.lanes(self.vector(size)))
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
    pub(super) fn move_lanes(&mut self, value: Value, inst: &ir::Inst) {
        let (ty, a, b) = (inst.ty, inst.a(), inst.b());
        match inst.op {
            Op::Splat => self.splat(value, ty, a),
            Op::ExtractLane => self.extract_lane(value, a, self.lane_index(b)),
            Op::InsertLane => self.insert_lane(value, inst),
            Op::LowHalf => self.rename(value, a),
            Op::HighHalf => self.compute(value, Opcode::DupLane.lane(Type::I64, 1).with(QUAD), [a]),
            Op::Concat => self.compute(value, Opcode::Zip1.lanes(Type::I64), [a, b]),
            _ => self.shuffle(value, inst),
        }
    }

    fn lane_index(&self, index: Value) -> u32 {
        self.function[index].bits() as u32
    }

    /// The vector and lane that hold the scalar `value`, unless it is only in an integer register.
    fn lane_holding(&self, value: Value, ty: Type) -> Option<(Value, u32)> {
        match self.sole(value, Op::ExtractLane).filter(|lane| lane.ty == ty.scalar()) {
            Some(lane) => Some((lane.a(), self.lane_index(lane.b()))),
            None => (ty.kind() != Kind::Int).then_some((value, 0)),
        }
    }

    fn splat(&mut self, value: Value, ty: Type, a: Value) {
        if let Some(load) = self.foldable_load(a).filter(|load| load.ty == ty.scalar() && !self.is_used(a)) {
            return self.compute(value, Opcode::Ld1r.with(quad_bit(ty) | size_log2(ty) << 10), [load.a()]);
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

    fn insert_lane(&mut self, value: Value, inst: &ir::Inst) {
        let (ty, vector, scalar, lane) = (inst.ty, inst.a(), inst.b(), self.lane_index(inst.c()));
        if self.function[vector].op == Op::Undef {
            return self.splat(value, ty, scalar);
        }
        match self.lane_holding(scalar, ty) {
            Some((source, from)) => self.update(value, vector, copy_lane(ty, lane, from), [source]),
            None => self.update(value, vector, Opcode::Ins.lane(ty, lane), [scalar]),
        }
    }

    fn shuffle(&mut self, value: Value, inst: &ir::Inst) {
        let (ty, a) = (inst.ty, inst.a());
        let b = if self.function[inst.b()].op == Op::Undef { a } else { inst.b() };
        let (size, len, mask) = (ty.bits() / 8, ty.bytes(), self.function.mask(inst));
        let total = if a == b { len } else { 2 * len };
        let bytes = std::array::from_fn(|index| match mask.get(index / size as usize) {
            None | Some(&Function::ANY_LANE) => ANY_BYTE,
            Some(lane) => ((lane * size + index as u32 % size) % total) as u8,
        });
        let picks = Picks { bytes, len, is_unary: a == b };
        let orders = [(picks, [a, b]), (picks.swapped(), [b, a])];
        for (picks, sources) in orders.into_iter().take(if a == b { 1 } else { 2 }) {
            if picks.is(1, |i| i) {
                return self.rename(value, sources[0]);
            } else if let Some(word) = picks.unary_word() {
                return self.compute(value, word, [sources[0]]);
            } else if let Some(word) = picks.binary_word() {
                return self.compute(value, word, sources);
            }
        }
        let count = |picks: Picks| picks.moves().1.count();
        let (nearest, sources) = orders[usize::from(a != b && count(picks.swapped()) < count(picks))];
        if count(nearest) > if a == b { UNARY_INSERTIONS } else { BINARY_INSERTIONS } {
            return self.look_up_bytes(value, recut(ty, Type::I8), picks, [a, b]);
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

    fn look_up_bytes(&mut self, value: Value, ty: Type, picks: Picks, [a, b]: [Value; 2]) {
        let mut indices = |picks: Picks| {
            let bits = u128::from_le_bytes(picks.bytes);
            self.wide_constant(ty, [bits as u64, (bits >> 64) as u64])
        };
        let (first, second, word) = (indices(picks), indices(picks.swapped()), Opcode::Tbl.lanes(ty));
        if picks.is_unary {
            self.compute(value, word, [a, first]);
        } else if picks.len == 8 {
            let both = self.build(ir::Inst::binary(Op::Concat, Type::I64.with_lanes(2), a, b));
            self.compute(value, word, [both, first]);
        } else {
            let partial = self.computed(ty, word, [a, first]);
            self.update(value, partial, Opcode::Tbx.lanes(ty), [b, second]);
        }
    }
}
