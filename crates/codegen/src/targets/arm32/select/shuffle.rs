//! Moving lanes: between vectors, to and from scalars, and to and from memory.
//!
//! A shuffle that fits no pattern is a table lookup.

use super::super::Arm32;
use super::super::inst::{Addressing, Location, Width};
use super::super::opcodes::Opcode;
use super::super::opcodes::vector::{Lanes, Neon, Shape, Simd, Vector};
use super::super::registers::low_class;
use super::vector::{Part, halves, shape_of, type_of};
use crate::backend::select::{ByteMask, Permute, Select};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, read, write, write_tied};
use crate::support::error;

/// How far back a shuffle looks for the one that takes the other result of its permutation.
const PARTNER_REACH: usize = 6;

/// A shuffle of a few instructions.
#[derive(Clone, Copy)]
enum Pattern {
    First,
    Unary(Simd),
    Window(u8),
    Repeat(Shape, u8),
    /// A reversal of each half, and an exchange of the two.
    Reverse(Shape),
    /// Each half of the result is one of the four of the inputs.
    Halves([u32; 2]),
    /// The first or second result of an instruction that has two.
    Permute(Simd, bool),
}

impl Pattern {
    fn of(mask: &ByteMask) -> Option<Self> {
        if let Some(start) = mask.window() {
            return Some(if start == 0 { Self::First } else { Self::Window(start as u8) });
        }
        let quad = mask.len == 16;
        let sources =
            [0, 8].map(|first| mask.each().find(|byte| byte.0 >= first).map_or(0, |byte| byte.1 / 8));
        if quad && mask.is(8, |half| sources[half as usize]) {
            return Some(Self::Halves(sources));
        }
        (0..3).rev().find_map(|lane| Self::of_lanes(mask, Shape { lane, quad }))
    }

    fn of_lanes(mask: &ByteMask, shape: Shape) -> Option<Self> {
        let size = 1 << shape.lane;
        if let Some(index) = mask.repeated(size) {
            return Some(Self::Repeat(shape, index as u8));
        }
        if let Some(group) = mask.reversed_group(size) {
            let op = [Neon::Rev16, Neon::Rev32, Neon::Rev64].get(group.ilog2() as usize - 1);
            return Some(op.map_or(Self::Reverse(shape), |op| Self::Unary(op.on(shape))));
        }
        let (permute, second) = mask.permute(size)?;
        let op = match permute {
            Permute::Transpose => Neon::Trn,
            Permute::Zip => Neon::Zip,
            Permute::Unzip => Neon::Uzp,
        };
        Some(Self::Permute(op.on(shape), second))
    }
}

impl Select<'_, Arm32> {
    pub(super) fn vector_movement(&mut self, value: Value, inst: &Inst) {
        let (shape, [a, ..]) = (shape_of(inst.ty), inst.inputs());
        match inst.op {
            Op::Load => self.transfer_vector(shape, write(value), inst),
            Op::LoadLow => self.load_low(value, inst),
            Op::LowHalf | Op::HighHalf => {
                self.take_double(value, Part { value: a, upper: inst.op == Op::HighHalf })
            }
            Op::Concat => self.concat(value, [a, inst.rhs()].map(|half| self.part(half))),
            Op::Splat => self.splat(value, shape, a),
            Op::InsertLane => self.insert_lane(value, inst),
            Op::Shuffle => self.shuffle(value, inst),
            Op::Call => self.call(value, inst),
            Op::Intrinsic => self.intrinsic(value, inst),
            op => self.refuse(error!(Internal, "`{}` of {} is not legal on arm32", op.name(), inst.ty)),
        }
    }

    pub(super) fn transfer_vector(&mut self, shape: Shape, data: Operand, access: &Inst) {
        if !shape.quad && access.align() >= 4 {
            return self.transfer(Width::Double, data, access);
        }
        self.transfer_lanes(shape.with_lane(0), Lanes::All, data, access.address(), None);
    }

    /// A load of one lane takes the other lanes from `rest`.
    fn transfer_lanes(
        &mut self,
        shape: Shape,
        lanes: Lanes,
        data: Operand,
        pointer: Value,
        rest: Option<Value>,
    ) {
        let (location, [base, _]) = self.locate(pointer, Addressing::Float);
        let mut operands = [data, read(base), data];
        let mut end = if matches!(location, Location::Slot(..)) { 1 } else { 2 };
        if let Some(rest) = rest {
            (operands[0], operands[end]) = (write_tied(data.value, end as u8), read(rest));
            end += 1;
        }
        self.push_vector(
            Vector::Transfer { shape, lanes, loads: !data.is_input(), location },
            &operands[..end],
        );
    }

    fn load_low(&mut self, value: Value, inst: &Inst) {
        let shape = Shape { lane: inst.low_bytes().ilog2() as u8, ..shape_of(inst.ty) };
        let double = type_of(Shape { lane: 0, quad: false });
        if shape.lane < 3 {
            let zero = self.constant(inst.ty, 0);
            return self.transfer_lanes(shape, Lanes::One(0), write(value), inst.address(), Some(zero));
        }
        let low = self.build(Inst { op: Op::Load, ty: double, ..*inst });
        let zero = self.constant(double, 0);
        if shape.quad { self.concat(value, [low.into(), zero.into()]) } else { self.rename(value, low) }
    }

    pub(super) fn store_low(&mut self, inst: &Inst) {
        let shape = Shape { lane: inst.low_bytes().ilog2() as u8, quad: false };
        if shape.lane < 3 {
            self.transfer_lanes(shape, Lanes::One(0), read(inst.stored()), inst.address(), None);
        } else {
            self.transfer_vector(shape, read(inst.stored()), inst);
        }
    }

    pub(super) fn take_double(&mut self, value: Value, part: Part) {
        let move_part = Vector::MovePart { opcode: Opcode::MoveD, to: 0, from: 0 };
        self.push_parts(move_part, value.into(), &[part], None);
    }

    fn concat(&mut self, value: Value, [low, high]: [Part; 2]) {
        if self.function[high.value].op == Op::Undef {
            return self.take_double(value, low);
        }
        self.push_parts(Vector::Concat, value.into(), &[low, high], None);
    }

    fn splat(&mut self, value: Value, shape: Shape, scalar: Value) {
        let ty = self.ty(scalar);
        if let Some(load) = self
            .foldable_load(scalar)
            .filter(|load| load.ty.bits() == shape.lane_bits().into() && shape.lane < 3)
        {
            self.transfer_lanes(shape, Lanes::Repeated, write(value), load.address(), None);
        } else if ty == Type::F64 {
            if shape.quad { self.concat(value, [scalar.into(); 2]) } else { self.rename(value, scalar) }
        } else {
            let word = if ty == Type::F32 {
                self.build(Inst::unary(Op::Bitcast, Type::I32, scalar))
            } else {
                scalar
            };
            self.push_vector(Vector::FromCore(shape), &[write(value), read(word)]);
        }
    }

    /// The scalar that was just put in lane `index` of `vector`.
    fn inserted(&self, vector: Value, shape: Shape, index: u8) -> Option<Value> {
        let insertion = self.sole(vector, Op::InsertLane)?;
        (shape_of(insertion.ty) == shape && self.lane_number(insertion.lane()) == index)
            .then_some(insertion.inserted())
    }

    fn lane_number(&self, constant: Value) -> u8 {
        self.function[constant].bits() as u8
    }

    pub(super) fn extract_lane(&mut self, value: Value, inst: &Inst, signed: bool) {
        let (mut vector, mut index) = (inst.vector(), self.lane_number(inst.lane()));
        let (shape, lanes) = (shape_of(self.ty(vector)), self.ty(vector).lanes() as u8);
        if let Some(halves) =
            self.matching(self.uncast(vector), Op::Concat).filter(|concat| self.is_here(concat))
        {
            (vector, index) = (halves.inputs()[usize::from(index / (lanes / 2))], index % (lanes / 2));
        }
        let ty = self.ty(vector);
        let (part, source) = match inst.ty {
            Type::F32 => (
                Vector::MovePart { opcode: Opcode::MoveS, to: 0, from: index },
                read(vector).within(low_class(ty)),
            ),
            Type::F64 => (Vector::MovePart { opcode: Opcode::MoveD, to: 0, from: 2 * index }, read(vector)),
            _ => (Vector::GetLane { shape, index, signed }, read(vector)),
        };
        self.push_vector(part, &[write(value), source]);
    }

    fn insert_lane(&mut self, value: Value, inst: &Inst) {
        let (shape, vector, scalar, index) =
            (shape_of(inst.ty), inst.vector(), inst.inserted(), self.lane_number(inst.lane()));
        if let Some(load) = self.foldable_load(scalar).filter(|load| load.ty.is_int()) {
            return self.transfer_lanes(shape, Lanes::One(index), write(value), load.address(), Some(vector));
        }
        let (part, rest) = match inst.ty.scalar() {
            Type::F32 => (
                Vector::MovePart { opcode: Opcode::MoveS, to: index, from: 0 },
                read(vector).within(low_class(inst.ty)),
            ),
            Type::F64 => (Vector::MovePart { opcode: Opcode::MoveD, to: 2 * index, from: 0 }, read(vector)),
            _ => (Vector::SetLane { shape, index }, read(vector)),
        };
        self.push_vector(part, &[write_tied(value, 2), read(scalar), rest]);
    }

    fn pattern(&self, inst: &Inst) -> Option<(Pattern, [Value; 2])> {
        let (mask, [a, b]) = self.byte_mask(inst);
        let swapped = || Some((Pattern::of(&mask.swapped())?, [b, a]));
        Pattern::of(&mask).map(|pattern| (pattern, [a, b])).or_else(|| (a != b).then(swapped)?)
    }

    fn shuffle(&mut self, value: Value, inst: &Inst) {
        let Some((pattern, [a, b])) = self.pattern(inst) else { return self.look_up(value, inst) };
        let window = |start| Neon::Ext.on(shape_of(inst.ty)).by(start);
        match pattern {
            Pattern::First => self.rename(value, a),
            Pattern::Unary(simd) => self.simd(simd, value, &[self.part(a)]),
            Pattern::Window(start) => self.simd(window(start), value, &[self.part(a), self.part(b)]),
            Pattern::Repeat(shape, index) if let Some(scalar) = self.inserted(a, shape, index) => {
                self.splat(value, shape, scalar)
            }
            Pattern::Repeat(shape, index) => {
                let per_half = 8 >> shape.lane;
                let source =
                    if shape.quad { Part { value: a, upper: index >= per_half } } else { self.part(a) };
                self.simd(Neon::Dup.on(shape).by(index % per_half), value, &[source]);
            }
            Pattern::Reverse(shape) => {
                let reversed = self.simd_temporary(Neon::Rev64.on(shape), &[a.into()]);
                self.simd(window(8), value, &[reversed.into(); 2]);
            }
            Pattern::Halves(sources) => {
                self.concat(
                    value,
                    sources.map(|half| Part { value: if half < 2 { a } else { b }, upper: half & 1 == 1 }),
                );
            }
            Pattern::Permute(simd, second) => self.permute(value, simd, second, [a, b]),
        }
    }

    /// The earlier of two shuffles that take the two results of one permutation defines both.
    fn permute(&mut self, value: Value, simd: Simd, second: bool, [a, b]: [Value; 2]) {
        if let Some((_, partner)) = self.state.permutation_partner.take_if(|pair| pair.0 == value) {
            let [first, second] = if second { [partner, value] } else { [value, partner] };
            return self.push_vector(
                Vector::Simd(simd),
                &[write_tied(first, 2), write_tied(second, 3), read(a), read(b)],
            );
        }
        let complements =
            |other: &Value| match self.matching(*other, Op::Shuffle).and_then(|inst| self.pattern(&inst)) {
                Some((Pattern::Permute(its, result), inputs)) => {
                    (its.op, its.shape, result, inputs) == (simd.op, simd.shape, !second, [a, b])
                }
                _ => false,
            };
        let may_pair = self.uncast(a) != self.uncast(b) && self.state.permutation_partner.is_none();
        let partner = self.earlier().take(if may_pair { PARTNER_REACH } else { 0 }).find(complements);
        if let Some(partner) = partner {
            self.state.permutation_partner = Some((partner, value));
            return self.require(partner);
        }
        let (kept, other) = if second { (b, a) } else { (a, b) };
        self.push_parts(Vector::Permute { simd, second }, value.into(), &[other.into()], Some(kept));
    }

    pub(super) fn fill_scratch(&mut self, vectors: &[Value]) {
        for (index, &vector) in (0..).zip(vectors) {
            self.push_vector(Vector::ToScratch { shape: shape_of(self.ty(vector)), index }, &[read(vector)]);
        }
    }

    fn look_up(&mut self, value: Value, inst: &Inst) {
        let (mask, [a, b]) = self.byte_mask(inst);
        let (shape, in_scratch) = (shape_of(inst.ty).with_lane(0), !mask.is_unary);
        let table_bytes = shape.bytes() << u8::from(in_scratch);
        let [low, high] = halves(self.wide_constant(type_of(shape), mask.indices()));
        if in_scratch {
            self.fill_scratch(&[a, b]);
        }
        let lookup = Vector::Lookup { doubles: table_bytes / 8, in_scratch, keeps: false };
        let (low, high, count) = ([low, a.into()], [high, a.into()], if in_scratch { 1 } else { 2 });
        if shape.quad {
            self.by_halves(value, [(lookup, &low[..count]), (lookup, &high[..count])]);
        } else {
            self.push_parts(lookup, value.into(), &low[..count], None);
        }
    }
}
