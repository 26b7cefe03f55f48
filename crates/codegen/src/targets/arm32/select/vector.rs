//! Vector arithmetic, comparisons and conversions.
//!
//! NEON flushes denormal floats to zero, so without the fast-math flags each lane goes through the VFP unit,
//! which sees the lanes of q0 to q7 as its own registers.

use super::super::Arm32;
use super::super::inst::Instruction;
use super::super::opcodes::vector::{Neon, Shape, Simd, Vector};
use super::super::opcodes::{Field, Opcode};
use super::super::registers::low_class;
use super::float::arithmetic_opcode;
use crate::backend::select::Select;
use crate::ir::{Combine, Flags, FloatCond, Inst, IntCond, Op, Type, Value};
use crate::machine::{Operand, read, write, write_early, write_near, write_tied};

pub(super) fn shape_of(ty: Type) -> Shape {
    Shape { lane: (ty.bits() / 8).max(1).ilog2() as u8, quad: ty.bytes() == 16 }
}

/// The integer vector of a shape.
pub(super) fn type_of(shape: Shape) -> Type {
    Type::int(shape.lane_bits().into()).with_lanes(shape.lanes().into())
}

/// An input: a whole vector, or the half of one that an instruction reads as a d register.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub value: Value,
    pub upper: bool,
}

impl From<Value> for Part {
    fn from(value: Value) -> Self {
        Self { value, upper: false }
    }
}

pub(super) fn halves(value: Value) -> [Part; 2] {
    [false, true].map(|upper| Part { value, upper })
}

impl Select<'_, Arm32> {
    pub(super) fn vector_instruction(&mut self, value: Value, inst: &Inst) {
        use Op::*;
        let (shape, [a, ..]) = (shape_of(inst.ty), inst.inputs());
        let (op, unsigned) = match inst.op {
            Add | Sub => return self.vector_sum(value, inst),
            Mul | SMulLong | UMulLong => {
                let (simd, factors) = self.vector_product(inst);
                return self.simd(simd, value, &factors);
            }
            SMulHigh | UMulHigh => return self.high_product(value, inst),
            And | Or | Xor => return self.vector_logic(value, inst),
            Shl | LShr | AShr | ShlAll | LShrAll | AShrAll => return self.vector_shift(value, inst),
            ICmp => return self.vector_comparison(value, inst),
            FCmp => return self.vector_float_comparison(value, inst),
            Select => return self.blend(value, inst.inputs()),
            Ctpop => return self.population(value, a, shape),
            Bswap => {
                let op = [Neon::Rev16, Neon::Rev32, Neon::Rev64][usize::from(shape.lane) - 1];
                return self.simd(op.on(shape.with_lane(0)), value, &[a.into()]);
            }
            ZExt | SExt | ZExtLow | SExtLow | ZExtHigh | SExtHigh => return self.lengthen(value, inst),
            Trunc | Narrow | SNarrowSat | UNarrowSat => return self.narrow(value, inst),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt => return self.vector_float(value, inst),
            SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat | FpExt | FpTrunc => {
                return self.vector_conversion(value, inst);
            }
            Abs => (Neon::Abs, false),
            Ctlz => (Neon::Clz, false),
            SMin | UMin => (Neon::Min, inst.op == UMin),
            SMax | UMax => (Neon::Max, inst.op == UMax),
            SAddSat | UAddSat => (Neon::Qadd, inst.op == UAddSat),
            SSubSat | USubSat => (Neon::Qsub, inst.op == USubSat),
            UAverage => (Neon::Rhadd, true),
            _ => return self.vector_movement(value, inst),
        };
        self.simd_of(op.on(shape).unsigned(unsigned), value, inst);
    }

    pub(super) fn push_vector(&mut self, vector: Vector, operands: &[Operand]) {
        self.push(Instruction::Vector(vector, 0), operands);
    }

    /// Pushes `vector` with a result, its inputs, and the input that the result overwrites.
    pub(super) fn push_parts(&mut self, vector: Vector, result: Part, inputs: &[Part], tied: Option<Value>) {
        let mut operands = [write(result.value); 4];
        let mut upper = u8::from(result.upper);
        for (index, part) in (1..).zip(inputs) {
            operands[index] = read(part.value);
            upper |= u8::from(part.upper) << index;
        }
        let mut end = 1 + inputs.len();
        if let Some(tied) = tied {
            (operands[0], operands[end]) = (write_tied(result.value, end as u8), read(tied));
            end += 1;
        }
        self.push(Instruction::Vector(vector, upper), &operands[..end]);
    }

    pub(super) fn simd(&mut self, simd: Simd, value: Value, inputs: &[Part]) {
        self.push_parts(Vector::Simd(simd), value.into(), inputs, None);
    }

    pub(super) fn simd_temporary(&mut self, simd: Simd, inputs: &[Part]) -> Value {
        let quad = simd.op.row().layout.quads(simd.shape.quad)[0];
        let value = self.temporary(type_of(Shape { lane: 0, quad }));
        self.simd(simd, value, inputs);
        value
    }

    /// `simd` of the first operands of `inst`.
    fn simd_of(&mut self, simd: Simd, value: Value, inst: &Inst) {
        match simd.op.row().layout.quads(simd.shape.quad).len() {
            2 => self.simd(simd, value, &[self.part(inst.input())]),
            _ => self.simd(simd, value, &[self.part(inst.input()), self.part(inst.inputs()[1])]),
        }
    }

    /// `value`, past any casts between vectors.
    pub(super) fn uncast(&self, mut value: Value) -> Value {
        while let Some(cast) =
            self.matching(value, Op::Bitcast).filter(|cast| self.ty(cast.input()).is_vector())
        {
            value = cast.input();
        }
        value
    }

    /// `value` as an input, without the move that takes it out of a q register.
    pub(super) fn part(&self, value: Value) -> Part {
        let inst = &self.function[self.uncast(value)];
        match inst.op {
            Op::LowHalf | Op::HighHalf if self.is_here(inst) => {
                Part { value: inst.input(), upper: inst.op == Op::HighHalf }
            }
            _ => value.into(),
        }
    }

    /// The constant that `value` has in each lane of `bits` bits.
    pub(super) fn uniform(&self, value: Value, bits: u8) -> Option<i64> {
        let inst = &self.function[self.uncast(value)];
        let word = match inst.op {
            Op::Const => inst.bits(),
            Op::Splat if inst.ty.bits() == u32::from(bits) => return self.function.signed(inst.input()),
            Op::WideConst => {
                let (&first, rest) = self.function.words[inst.span().range()].split_first()?;
                rest.iter().all(|&other| other == first).then_some(first)?
            }
            _ => return None,
        };
        (word == word.rotate_left(bits.into())).then(|| Type::int(bits.into()).signed(word))
    }

    /// The lanes that `value` extends to twice their width, and whether they are unsigned.
    fn short_lanes(&self, value: Value) -> Option<(Part, bool)> {
        let inst = &self.function[value];
        let (upper, unsigned) = match inst.op {
            Op::ZExt | Op::SExt | Op::ZExtLow | Op::SExtLow => {
                (false, matches!(inst.op, Op::ZExt | Op::ZExtLow))
            }
            Op::ZExtHigh | Op::SExtHigh => (true, inst.op == Op::ZExtHigh),
            _ => return None,
        };
        let doubles = inst.ty.bytes() == 16 && inst.ty.bits() == 2 * self.ty(inst.input()).bits();
        let part = if upper { Part { value: inst.input(), upper } } else { self.part(inst.input()) };
        (doubles && self.is_here(inst)).then_some((part, unsigned))
    }

    fn vector_product(&self, inst: &Inst) -> (Simd, [Part; 2]) {
        let shape = shape_of(inst.ty);
        let long = |unsigned| Neon::Mull.on(shape.with_lane(shape.lane - 1)).unsigned(unsigned);
        let factors = [self.part(inst.lhs()), self.part(inst.rhs())];
        match (inst.op, self.short_lanes(inst.lhs()), self.short_lanes(inst.rhs())) {
            (Op::Mul, Some((a, unsigned)), Some((b, other))) if unsigned == other => (long(unsigned), [a, b]),
            (Op::Mul, ..) => (Neon::Mul.on(shape), factors),
            _ => (long(inst.op == Op::UMulLong), factors),
        }
    }

    /// Adds or subtracts `term` with the instruction that computes it, if there is one.
    fn vector_accumulation(&mut self, value: Value, sum: Value, term: Value, adds: bool) -> bool {
        let inst = self.inst(term);
        match inst.op {
            _ if inst.uses != 1 || !self.is_here(&inst) => return false,
            Op::Mul | Op::SMulLong | Op::UMulLong => {
                let (simd, factors) = self.vector_product(&inst);
                let [add, subtract] =
                    if simd.op == Neon::Mul { [Neon::Mla, Neon::Mls] } else { [Neon::Mlal, Neon::Mlsl] };
                let simd = Simd { op: if adds { add } else { subtract }, ..simd };
                self.push_parts(Vector::Simd(simd), value.into(), &factors, Some(sum));
            }
            Op::LShrAll | Op::AShrAll if adds => {
                let Some(count) = self.bits_of(inst.rhs()) else { return false };
                let simd = Neon::Sra.on(shape_of(inst.ty)).unsigned(inst.op == Op::LShrAll).by(count as u8);
                self.push_parts(Vector::Simd(simd), value.into(), &[self.part(inst.input())], Some(sum));
            }
            _ => return false,
        }
        true
    }

    fn vector_sum(&mut self, value: Value, inst: &Inst) {
        let (shape, adds, a, b) = (shape_of(inst.ty), inst.op == Op::Add, inst.lhs(), inst.rhs());
        if self.vector_accumulation(value, a, b, adds)
            || (adds && self.vector_accumulation(value, b, a, adds))
        {
            return;
        }
        let [plain, long, wide] =
            if adds { [Neon::Add, Neon::Addl, Neon::Addw] } else { [Neon::Sub, Neon::Subl, Neon::Subw] };
        let short = |op: Neon, unsigned| op.on(shape.with_lane(shape.lane - 1)).unsigned(unsigned);
        match (self.short_lanes(a), self.short_lanes(b)) {
            (Some((a, unsigned)), Some((b, other))) if unsigned == other => {
                self.simd(short(long, unsigned), value, &[a, b])
            }
            (_, Some((b, unsigned))) => self.simd(short(wide, unsigned), value, &[a.into(), b]),
            (Some((a, unsigned)), _) if adds => self.simd(short(wide, unsigned), value, &[b.into(), a]),
            _ if !adds && shape.lane < 3 && self.uniform(a, 8) == Some(0) => {
                self.simd(Neon::Neg.on(shape), value, &[b.into()])
            }
            _ => self.simd_of(plain.on(shape), value, inst),
        }
    }

    fn high_product(&mut self, value: Value, inst: &Inst) {
        let shape = shape_of(inst.ty);
        let (multiply, narrow) = (
            Neon::Mull.on(shape).unsigned(inst.op == Op::UMulHigh),
            Neon::Shrn.on(shape).by(shape.lane_bits()),
        );
        let ([a_low, a_high], [b_low, b_high]) = (halves(inst.lhs()), halves(inst.rhs()));
        let low = self.simd_temporary(multiply, &[a_low, b_low]);
        if !shape.quad {
            return self.simd(narrow, value, &[low.into()]);
        }
        let high = self.simd_temporary(multiply, &[a_high, b_high]);
        self.by_halves(
            value,
            [(Vector::Simd(narrow), &[low.into()]), (Vector::Simd(narrow), &[high.into()])],
        );
    }

    /// Defines a q register by one instruction for each half.
    pub(super) fn by_halves(&mut self, value: Value, [low, high]: [(Vector, &[Part]); 2]) {
        let partial = self.temporary(self.ty(value));
        self.push_parts(low.0, partial.into(), low.1, None);
        self.push_parts(high.0, Part { value, upper: true }, high.1, Some(partial));
    }

    /// The `x` of a sole `!x`.
    fn complemented(&self, value: Value) -> Option<Value> {
        self.sole(value, Op::Xor).filter(|xor| self.uniform(xor.rhs(), 8) == Some(-1)).map(|xor| xor.lhs())
    }

    fn vector_logic(&mut self, value: Value, inst: &Inst) {
        let (shape, a, b) = (shape_of(inst.ty), inst.lhs(), inst.rhs());
        let (plain, inverting) = match inst.op {
            Op::And => (Neon::And, Neon::Bic),
            Op::Or => (Neon::Orr, Neon::Orn),
            _ if self.uniform(b, 8) == Some(-1) => return self.simd_of(Neon::Mvn.on(shape), value, inst),
            _ => return self.simd_of(Neon::Eor.on(shape), value, inst),
        };
        match (self.complemented(b).map(|b| [a, b])).or_else(|| self.complemented(a).map(|a| [b, a])) {
            Some(inputs) => self.simd(inverting.on(shape), value, &inputs.map(Part::from)),
            None => self.simd_of(plain.on(shape), value, inst),
        }
    }

    /// A shift by a register goes left, unless its count is negative. Only the low byte of each count matters.
    fn vector_shift(&mut self, value: Value, inst: &Inst) {
        let (shape, [a, ..]) = (shape_of(inst.ty), inst.inputs());
        let (left, unsigned) =
            (matches!(inst.op, Op::Shl | Op::ShlAll), !matches!(inst.op, Op::AShr | Op::AShrAll));
        let (mut counts, bytes) = (inst.rhs(), shape.with_lane(0));
        if !self.ty(counts).is_vector() {
            if let Some(count) = self.bits_of(counts).map(|count| count as u8) {
                return match self.short_lanes(a).filter(|_| left && count < shape.lane_bits() / 2) {
                    Some((short, unsigned)) => {
                        let widening =
                            Neon::Shll.on(shape.with_lane(shape.lane - 1)).unsigned(unsigned).by(count);
                        self.simd(widening, value, &[short]);
                    }
                    None => self.simd_of(
                        if left { Neon::Shl } else { Neon::Shr }.on(shape).unsigned(unsigned).by(count),
                        value,
                        inst,
                    ),
                };
            }
            counts = self.build(Inst::unary(Op::Splat, type_of(bytes), counts));
        }
        if !left {
            counts = self.simd_temporary(Neon::Neg.on(bytes), &[counts.into()]);
        }
        self.simd(Neon::ShlBy.on(shape).unsigned(unsigned), value, &[self.part(a), counts.into()]);
    }

    /// Defines `value` by `simd`, or as its complement.
    fn mask(&mut self, value: Value, simd: Simd, inputs: &[Value], inverts: bool) {
        let parts = [inputs[0], inputs[inputs.len() - 1]].map(|input| self.part(input));
        if !inverts {
            return self.simd(simd, value, &parts[..inputs.len()]);
        }
        let opposite = self.simd_temporary(simd, &parts[..inputs.len()]);
        self.simd(Neon::Mvn.on(simd.shape), value, &[opposite.into()]);
    }

    fn vector_comparison(&mut self, value: Value, inst: &Inst) {
        use IntCond::*;
        let (shape, cond, a, b) = (shape_of(inst.ty), inst.int_cond(), inst.lhs(), inst.rhs());
        let (op, inputs): (_, &[Value]) = match (cond, self.uniform(b, 8) == Some(0)) {
            (Ne, true) => {
                let tested = self.sole(a, Op::And).map_or([a, a], |and| [and.lhs(), and.rhs()]);
                return self.mask(value, Neon::Tst.on(shape), &tested, false);
            }
            (Eq, true) => (Neon::CeqZero, &[a]),
            (Sgt, true) => (Neon::CgtZero, &[a]),
            (Sge, true) => (Neon::CgeZero, &[a]),
            (Slt, true) => (Neon::CltZero, &[a]),
            (Sle, true) => (Neon::CleZero, &[a]),
            (Eq | Ne, _) => (Neon::Ceq, &[a, b]),
            (Sgt | Ugt, _) => (Neon::Cgt, &[a, b]),
            (Sge | Uge, _) => (Neon::Cge, &[a, b]),
            (Slt | Ult, _) => (Neon::Cgt, &[b, a]),
            (Sle | Ule, _) => (Neon::Cge, &[b, a]),
        };
        self.mask(value, op.on(shape).unsigned(!cond.is_signed()), inputs, cond == Ne);
    }

    /// Only with the fast-math flags, so no lane is a NaN.
    fn vector_float_comparison(&mut self, value: Value, inst: &Inst) {
        use FloatCond::*;
        let (cond, a, b) = (inst.float_cond(), inst.lhs(), inst.rhs());
        let (op, inputs) = match cond {
            Ogt | Ugt => (Neon::CgtF, [a, b]),
            Oge | Uge => (Neon::CgeF, [a, b]),
            Olt | Ult => (Neon::CgtF, [b, a]),
            Ole | Ule => (Neon::CgeF, [b, a]),
            _ => (Neon::CeqF, [a, b]),
        };
        self.mask(value, op.on(shape_of(inst.ty)), &inputs, matches!(cond, One | Une));
    }

    pub(super) fn blend(&mut self, value: Value, [mask, yes, no]: [Value; 3]) {
        self.push_vector(
            Vector::Blend(shape_of(self.ty(value))),
            &[write_near(value, 1), read(mask), read(yes), read(no)],
        );
    }

    fn population(&mut self, value: Value, a: Value, shape: Shape) {
        let mut counts = self.simd_temporary(Neon::Cnt.on(shape), &[a.into()]);
        for lane in 0..shape.lane {
            counts = self.simd_temporary(Neon::PaddlU.on(shape.with_lane(lane)), &[counts.into()]);
        }
        self.rename(value, counts);
    }

    fn lengthen(&mut self, value: Value, inst: &Inst) {
        let (from, to) = (shape_of(self.ty(inst.input())), shape_of(inst.ty));
        let unsigned = matches!(inst.op, Op::ZExt | Op::ZExtLow | Op::ZExtHigh);
        let upper = matches!(inst.op, Op::ZExtHigh | Op::SExtHigh);
        let mut part = if from.quad { Part { value: inst.input(), upper } } else { self.part(inst.input()) };
        for lane in from.lane..to.lane {
            part =
                self.simd_temporary(Neon::Shll.on(from.with_lane(lane)).unsigned(unsigned), &[part]).into();
        }
        if to.quad { self.rename(value, part.value) } else { self.take_double(value, Part { upper, ..part }) }
    }

    /// The instruction that narrows the lanes of `a` as `op` does, and its input.
    fn narrowing(&self, op: Op, shape: Shape, a: Value) -> (Vector, [Part; 1]) {
        let shift = self.sole(a, Op::LShrAll).or_else(|| self.sole(a, Op::AShrAll));
        let count = shift
            .and_then(|shift| self.bits_of(shift.rhs()))
            .filter(|&count| count <= shape.lane_bits().into());
        let (plain, shifting, shift_keeps_meaning) = match op {
            Op::SNarrowSat => (Neon::QmovnS, Neon::Qshrn, self.function[a].op == Op::AShrAll),
            Op::UNarrowSat => (Neon::Qmovun, Neon::Qshrun, self.function[a].op == Op::AShrAll),
            _ => (Neon::Movn, Neon::Shrn, true),
        };
        match shift.zip(count).filter(|_| shift_keeps_meaning) {
            Some((shift, count)) => (Vector::Simd(shifting.on(shape).by(count as u8)), [shift.lhs().into()]),
            None => (Vector::Simd(plain.on(shape)), [a.into()]),
        }
    }

    fn narrow(&mut self, value: Value, inst: &Inst) {
        let (shape, mut a) = (shape_of(inst.ty), inst.input());
        if shape.quad {
            let [low, high] = [a, inst.rhs()].map(|half| self.narrowing(inst.op, shape, half));
            return self.by_halves(value, [(low.0, &low.1), (high.0, &high.1)]);
        }
        if inst.op != Op::Trunc {
            a = self.build(Inst::binary(Op::Concat, type_of(Shape { lane: 0, quad: true }), a, inst.rhs()));
        }
        let (vector, input) = self.narrowing(inst.op, shape, a);
        self.push_parts(vector, value.into(), &input, None);
    }

    pub(super) fn reduction(&mut self, value: Value, inst: &Inst) {
        let (whole, combine) = (shape_of(self.ty(inst.input())), inst.combine());
        let (shape, unsigned) =
            (Shape { quad: false, ..whole }, matches!(combine, Combine::UMin | Combine::UMax));
        let (across, pairwise) = match combine {
            Combine::Add => (Neon::Add, Neon::Padd),
            Combine::SMin | Combine::UMin => (Neon::Min, Neon::Pmin),
            _ => (Neon::Max, Neon::Pmax),
        };
        let mut rest = inst.input();
        if whole.quad {
            rest = self.simd_temporary(across.on(shape).unsigned(unsigned), &halves(rest));
        }
        for _ in 0..shape.lanes().ilog2() {
            rest = self.simd_temporary(pairwise.on(shape).unsigned(unsigned), &[rest.into(); 2]);
        }
        self.push_vector(Vector::GetLane { shape, index: 0, signed: false }, &[write(value), read(rest)]);
    }

    /// Runs a VFP instruction on each lane that both the result and the operands have.
    fn lanewise(&mut self, opcode: Opcode, value: Value, inst: &Inst) {
        let (fields, from) = (opcode.row().fields, self.ty(inst.input()));
        let result = if from.bits() == inst.ty.bits() { write(value) } else { write_early(value) };
        let mut operands = [result, read(inst.input()), read(inst.inputs()[1])];
        for (operand, field) in operands.iter_mut().zip(fields) {
            if matches!(field, Field::S(_)) {
                *operand = operand.within(low_class(self.ty(operand.value)));
            }
        }
        self.push_vector(
            Vector::Lanewise(opcode, from.lanes().min(inst.ty.lanes()) as u8),
            &operands[..fields.len()],
        );
    }

    fn vector_float(&mut self, value: Value, inst: &Inst) {
        let op = match (inst.op, inst.flags.has(Flags::FAST)) {
            _ if inst.ty.scalar() == Type::F64 => None,
            (Op::FNeg, _) => Some(Neon::NegF),
            (Op::FAbs, _) => Some(Neon::AbsF),
            (Op::FAdd, true) => Some(Neon::AddF),
            (Op::FSub, true) => Some(Neon::SubF),
            (Op::FMul, true) => Some(Neon::MulF),
            _ => None,
        };
        match op {
            Some(op) => self.simd_of(op.on(shape_of(inst.ty)), value, inst),
            None => self.lanewise(arithmetic_opcode(inst.op, inst.ty.scalar()), value, inst),
        }
    }

    /// No integer is a denormal, and every denormal truncates to 0, so NEON converts exactly.
    fn vector_conversion(&mut self, value: Value, inst: &Inst) {
        let (singles, doubles) = match inst.op {
            Op::FpExt => return self.lanewise(Opcode::SToD, value, inst),
            Op::FpTrunc => return self.lanewise(Opcode::DToS, value, inst),
            Op::SiToFp => (Neon::FromSigned, Opcode::SignedToD),
            Op::UiToFp => (Neon::FromUnsigned, Opcode::UnsignedToD),
            Op::FpToSi | Op::FpToSiSat => (Neon::ToSigned, Opcode::DToSigned),
            _ => (Neon::ToUnsigned, Opcode::DToUnsigned),
        };
        if inst.ty.bits() == self.ty(inst.input()).bits() {
            self.simd_of(singles.on(shape_of(inst.ty)), value, inst);
        } else {
            self.lanewise(doubles, value, inst);
        }
    }
}
