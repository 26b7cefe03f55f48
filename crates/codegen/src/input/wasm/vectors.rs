//! The vector instructions. Each casts its operands to the lanes that it works on, and its result back to [`VECTOR`].

use wasmparser::{MemArg, Operator};

use super::VECTOR;
use super::body::Body;
use crate::ir::{Flags, FloatCond, Inst, IntCond, Math, Op, Type, Value};
use crate::support::Span;

const I8X16: Type = Type::I8.with_lanes(16);
const I16X8: Type = Type::I16.with_lanes(8);
const I32X4: Type = Type::I32.with_lanes(4);
const I64X2: Type = Type::I64.with_lanes(2);
const F32X4: Type = Type::F32.with_lanes(4);
const F64X2: Type = Type::F64.with_lanes(2);

/// The integer vector of 128 bits whose lanes are half as wide as those of `ty`.
const fn halved(ty: Type) -> Type {
    Type::int(ty.bits() / 2).with_lanes(2 * ty.lanes())
}

/// Matches an instruction with rows of a method, its further arguments, and the shape that each instruction gives it.
macro_rules! by_shape {
    ($self:ident, $operator:expr; $($method:ident($($argument:expr),*): $($shape:ident $op:ident $({ $($field:ident),* })?),+;)*) => {
        by_shape!(@arms $self, $operator; $($method ($($argument),*) [$($shape $op [$($($field)*)?])+])*)
    };
    (@arms $self:ident, $operator:expr; $($method:ident $arguments:tt [$($shape:ident $op:ident [$($field:ident)*])+])*) => {
        match $operator {
            $($(Operator::$op { $($field),* } => by_shape!(@call $self $method $shape $arguments $($field)*),)+)*
            other => return $self.irregular_vector_instruction(other),
        }
    };
    (@call $self:ident $method:ident $shape:ident ($($argument:expr),*) $($field:ident)*) => {
        $self.$method($shape $(, $argument)* $(, $field)*)
    };
}

impl Body<'_> {
    #[inline(never)]
    pub fn vector_instruction(&mut self, operator: Operator) {
        use crate::ir::{FloatCond as F, IntCond as I, Math as M, Op::*};
        let result = by_shape! {
            self, operator;
            load_widened(SExt): I16X8 V128Load8x8S { memarg }, I32X4 V128Load16x4S { memarg }, I64X2 V128Load32x2S { memarg };
            load_widened(ZExt): I16X8 V128Load8x8U { memarg }, I32X4 V128Load16x4U { memarg }, I64X2 V128Load32x2U { memarg };
            load_splat(): I8X16 V128Load8Splat { memarg }, I16X8 V128Load16Splat { memarg },
                I32X4 V128Load32Splat { memarg }, I64X2 V128Load64Splat { memarg };
            load_first(): I32X4 V128Load32Zero { memarg }, I64X2 V128Load64Zero { memarg };
            load_lane(): I8X16 V128Load8Lane { memarg, lane }, I16X8 V128Load16Lane { memarg, lane },
                I32X4 V128Load32Lane { memarg, lane }, I64X2 V128Load64Lane { memarg, lane };
            splat_operand(): I8X16 I8x16Splat, I16X8 I16x8Splat, I32X4 I32x4Splat, I64X2 I64x2Splat,
                F32X4 F32x4Splat, F64X2 F64x2Splat;
            extract(SExt): I8X16 I8x16ExtractLaneS { lane }, I16X8 I16x8ExtractLaneS { lane };
            extract(ZExt): I8X16 I8x16ExtractLaneU { lane }, I16X8 I16x8ExtractLaneU { lane },
                I32X4 I32x4ExtractLane { lane }, I64X2 I64x2ExtractLane { lane },
                F32X4 F32x4ExtractLane { lane }, F64X2 F64x2ExtractLane { lane };
            replace(): I8X16 I8x16ReplaceLane { lane }, I16X8 I16x8ReplaceLane { lane },
                I32X4 I32x4ReplaceLane { lane }, I64X2 I64x2ReplaceLane { lane },
                F32X4 F32x4ReplaceLane { lane }, F64X2 F64x2ReplaceLane { lane };

            compare_lanes(I::Eq): I8X16 I8x16Eq, I16X8 I16x8Eq, I32X4 I32x4Eq, I64X2 I64x2Eq;
            compare_lanes(I::Ne): I8X16 I8x16Ne, I16X8 I16x8Ne, I32X4 I32x4Ne, I64X2 I64x2Ne;
            compare_lanes(I::Slt): I8X16 I8x16LtS, I16X8 I16x8LtS, I32X4 I32x4LtS, I64X2 I64x2LtS;
            compare_lanes(I::Sgt): I8X16 I8x16GtS, I16X8 I16x8GtS, I32X4 I32x4GtS, I64X2 I64x2GtS;
            compare_lanes(I::Sle): I8X16 I8x16LeS, I16X8 I16x8LeS, I32X4 I32x4LeS, I64X2 I64x2LeS;
            compare_lanes(I::Sge): I8X16 I8x16GeS, I16X8 I16x8GeS, I32X4 I32x4GeS, I64X2 I64x2GeS;
            compare_lanes(I::Ult): I8X16 I8x16LtU, I16X8 I16x8LtU, I32X4 I32x4LtU;
            compare_lanes(I::Ugt): I8X16 I8x16GtU, I16X8 I16x8GtU, I32X4 I32x4GtU;
            compare_lanes(I::Ule): I8X16 I8x16LeU, I16X8 I16x8LeU, I32X4 I32x4LeU;
            compare_lanes(I::Uge): I8X16 I8x16GeU, I16X8 I16x8GeU, I32X4 I32x4GeU;
            compare_float_lanes(F::Oeq): F32X4 F32x4Eq, F64X2 F64x2Eq;
            compare_float_lanes(F::Une): F32X4 F32x4Ne, F64X2 F64x2Ne;
            compare_float_lanes(F::Olt): F32X4 F32x4Lt, F64X2 F64x2Lt;
            compare_float_lanes(F::Ogt): F32X4 F32x4Gt, F64X2 F64x2Gt;
            compare_float_lanes(F::Ole): F32X4 F32x4Le, F64X2 F64x2Le;
            compare_float_lanes(F::Oge): F32X4 F32x4Ge, F64X2 F64x2Ge;
            test_lanes(I::Ne): I32X4 V128AnyTrue;
            test_lanes(I::Eq): I8X16 I8x16AllTrue, I16X8 I16x8AllTrue, I32X4 I32x4AllTrue, I64X2 I64x2AllTrue;
            signs(): I8X16 I8x16Bitmask, I16X8 I16x8Bitmask, I32X4 I32x4Bitmask, I64X2 I64x2Bitmask;

            on_each(Abs): I8X16 I8x16Abs, I16X8 I16x8Abs, I32X4 I32x4Abs, I64X2 I64x2Abs;
            on_each(Ctpop): I8X16 I8x16Popcnt;
            on_each(FAbs): F32X4 F32x4Abs, F64X2 F64x2Abs;
            on_each(FNeg): F32X4 F32x4Neg, F64X2 F64x2Neg;
            on_each(Sqrt): F32X4 F32x4Sqrt, F64X2 F64x2Sqrt;
            negate_lanes(): I8X16 I8x16Neg, I16X8 I16x8Neg, I32X4 I32x4Neg, I64X2 I64x2Neg;
            on_pairs(And): VECTOR V128And;
            on_pairs(Or): VECTOR V128Or;
            on_pairs(Xor): VECTOR V128Xor;
            on_pairs(Add): I8X16 I8x16Add, I16X8 I16x8Add, I32X4 I32x4Add, I64X2 I64x2Add;
            on_pairs(Sub): I8X16 I8x16Sub, I16X8 I16x8Sub, I32X4 I32x4Sub, I64X2 I64x2Sub;
            on_pairs(Mul): I16X8 I16x8Mul, I32X4 I32x4Mul, I64X2 I64x2Mul;
            on_pairs(SAddSat): I8X16 I8x16AddSatS, I16X8 I16x8AddSatS;
            on_pairs(UAddSat): I8X16 I8x16AddSatU, I16X8 I16x8AddSatU;
            on_pairs(SSubSat): I8X16 I8x16SubSatS, I16X8 I16x8SubSatS;
            on_pairs(USubSat): I8X16 I8x16SubSatU, I16X8 I16x8SubSatU;
            on_pairs(SMin): I8X16 I8x16MinS, I16X8 I16x8MinS, I32X4 I32x4MinS;
            on_pairs(UMin): I8X16 I8x16MinU, I16X8 I16x8MinU, I32X4 I32x4MinU;
            on_pairs(SMax): I8X16 I8x16MaxS, I16X8 I16x8MaxS, I32X4 I32x4MaxS;
            on_pairs(UMax): I8X16 I8x16MaxU, I16X8 I16x8MaxU, I32X4 I32x4MaxU;
            on_pairs(UAverage): I8X16 I8x16AvgrU, I16X8 I16x8AvgrU;
            on_pairs(FAdd): F32X4 F32x4Add, F64X2 F64x2Add;
            on_pairs(FSub): F32X4 F32x4Sub, F64X2 F64x2Sub;
            on_pairs(FMul): F32X4 F32x4Mul, F64X2 F64x2Mul;
            on_pairs(FDiv): F32X4 F32x4Div, F64X2 F64x2Div;
            shift_lanes(ShlAll): I8X16 I8x16Shl, I16X8 I16x8Shl, I32X4 I32x4Shl, I64X2 I64x2Shl;
            shift_lanes(AShrAll): I8X16 I8x16ShrS, I16X8 I16x8ShrS, I32X4 I32x4ShrS, I64X2 I64x2ShrS;
            shift_lanes(LShrAll): I8X16 I8x16ShrU, I16X8 I16x8ShrU, I32X4 I32x4ShrU, I64X2 I64x2ShrU;
            round_lanes(M::Ceil): F32X4 F32x4Ceil, F64X2 F64x2Ceil;
            round_lanes(M::Floor): F32X4 F32x4Floor, F64X2 F64x2Floor;
            round_lanes(M::Trunc): F32X4 F32x4Trunc, F64X2 F64x2Trunc;
            round_lanes(M::Rint): F32X4 F32x4Nearest, F64X2 F64x2Nearest;
            extreme_lanes(M::Minimum): F32X4 F32x4Min, F64X2 F64x2Min;
            extreme_lanes(M::Maximum): F32X4 F32x4Max, F64X2 F64x2Max;
            second_if(F::Olt): F32X4 F32x4PMin, F64X2 F64x2PMin;
            second_if(F::Ogt): F32X4 F32x4PMax, F64X2 F64x2PMax;

            resize_pairs(SNarrowSat, I8X16): I16X8 I8x16NarrowI16x8S;
            resize_pairs(UNarrowSat, I8X16): I16X8 I8x16NarrowI16x8U;
            resize_pairs(SNarrowSat, I16X8): I32X4 I16x8NarrowI32x4S;
            resize_pairs(UNarrowSat, I16X8): I32X4 I16x8NarrowI32x4U;
            resize_pairs(MulAddPairs, I32X4): I16X8 I32x4DotI16x8S;
            widen(SExtLow): I16X8 I16x8ExtendLowI8x16S, I32X4 I32x4ExtendLowI16x8S, I64X2 I64x2ExtendLowI32x4S;
            widen(ZExtLow): I16X8 I16x8ExtendLowI8x16U, I32X4 I32x4ExtendLowI16x8U, I64X2 I64x2ExtendLowI32x4U;
            widen(SExtHigh): I16X8 I16x8ExtendHighI8x16S, I32X4 I32x4ExtendHighI16x8S, I64X2 I64x2ExtendHighI32x4S;
            widen(ZExtHigh): I16X8 I16x8ExtendHighI8x16U, I32X4 I32x4ExtendHighI16x8U, I64X2 I64x2ExtendHighI32x4U;
            multiply_widened(SExtLow): I16X8 I16x8ExtMulLowI8x16S, I32X4 I32x4ExtMulLowI16x8S, I64X2 I64x2ExtMulLowI32x4S;
            multiply_widened(ZExtLow): I16X8 I16x8ExtMulLowI8x16U, I32X4 I32x4ExtMulLowI16x8U, I64X2 I64x2ExtMulLowI32x4U;
            multiply_widened(SExtHigh): I16X8 I16x8ExtMulHighI8x16S, I32X4 I32x4ExtMulHighI16x8S, I64X2 I64x2ExtMulHighI32x4S;
            multiply_widened(ZExtHigh): I16X8 I16x8ExtMulHighI8x16U, I32X4 I32x4ExtMulHighI16x8U, I64X2 I64x2ExtMulHighI32x4U;
            add_neighbours(AShrAll): I16X8 I16x8ExtAddPairwiseI8x16S, I32X4 I32x4ExtAddPairwiseI16x8S;
            add_neighbours(LShrAll): I16X8 I16x8ExtAddPairwiseI8x16U, I32X4 I32x4ExtAddPairwiseI16x8U;
            convert_lanes(FpToSiSat, I32X4): F32X4 I32x4TruncSatF32x4S, F64X2 I32x4TruncSatF64x2SZero;
            convert_lanes(FpToUiSat, I32X4): F32X4 I32x4TruncSatF32x4U, F64X2 I32x4TruncSatF64x2UZero;
            convert_lanes(SiToFp, F32X4): I32X4 F32x4ConvertI32x4S;
            convert_lanes(UiToFp, F32X4): I32X4 F32x4ConvertI32x4U;
            convert_lanes(SiToFp, F64X2): I32X4 F64x2ConvertLowI32x4S;
            convert_lanes(UiToFp, F64X2): I32X4 F64x2ConvertLowI32x4U;
            convert_lanes(FpTrunc, F32X4): F64X2 F32x4DemoteF64x2Zero;
            convert_lanes(FpExt, F64X2): F32X4 F64x2PromoteLowF32x4;
        };
        self.push_result(result);
    }

    fn irregular_vector_instruction(&mut self, operator: Operator) {
        let result = match operator {
            Operator::V128Load { memarg } => self.read(VECTOR, memarg),
            Operator::V128Store { memarg } => return self.store(memarg),
            Operator::V128Store8Lane { memarg, lane } => return self.store_lane(I8X16, memarg, lane),
            Operator::V128Store16Lane { memarg, lane } => return self.store_lane(I16X8, memarg, lane),
            Operator::V128Store32Lane { memarg, lane } => return self.store_lane(I32X4, memarg, lane),
            Operator::V128Store64Lane { memarg, lane } => return self.store_lane(I64X2, memarg, lane),
            Operator::V128Const { value } => self.vector_constant(VECTOR, value.i128().cast_unsigned()),
            Operator::I8x16Shuffle { lanes } => {
                let (a, b) = self.pop_vectors(I8X16);
                self.shuffle(a, b, lanes.into_iter().map(u32::from))
            }
            Operator::I8x16Swizzle => self.swizzle(),
            Operator::V128Not => self.pop_inverted(),
            Operator::V128AndNot => {
                let (inverted, a) = (self.pop_inverted(), self.pop());
                self.operation(Op::And, a, inverted)
            }
            Operator::V128Bitselect => {
                let (mask, (a, b)) = (self.pop(), self.pop_pair());
                let differences = self.operation(Op::Xor, a, b);
                let changes = self.operation(Op::And, differences, mask);
                self.operation(Op::Xor, b, changes)
            }
            Operator::I16x8Q15MulrSatS => self.multiply_fractions(),
            _ => unreachable!("every vector instruction has a rule"),
        };
        self.push_result(result);
    }

    fn push_result(&mut self, value: Value) {
        let value = if self.ty(value).is_vector() { self.shaped(VECTOR, value) } else { value };
        self.stack.push(value);
    }

    fn vector_constant(&mut self, ty: Type, bits: u128) -> Value {
        if bits == 0 {
            return self.constant(ty, 0);
        }
        let function = &mut self.graph.function;
        let start = function.lists.len();
        for lane in 0..ty.lanes() {
            let lane = function.constant(ty.scalar(), (bits >> (lane * ty.bits() % 128)) as u64);
            function.lists.push(lane);
        }
        function.ops.insert(Op::Composite);
        function.add(Inst::listing(Op::Composite, ty, Span::new(start, function.lists.len())))
    }

    /// The vector with `bits` in every lane.
    fn repeated(&mut self, ty: Type, bits: u64) -> Value {
        self.vector_constant(ty, u128::from(bits & ty.mask()) * (u128::MAX / u128::from(ty.mask())))
    }

    /// The bits of a constant vector.
    fn vector_bits(&self, value: Value) -> Option<u128> {
        let inst = self.inst(value);
        match inst.op {
            Op::Const => Some(0),
            Op::Composite => {
                let lanes =
                    self.graph.function.list(inst).iter().map(|&lane| u128::from(self.inst(lane).bits()));
                Some(lanes.rfold(0, |bits, lane| bits << inst.ty.bits() | lane))
            }
            _ => None,
        }
    }

    /// The bits of `value` as the lanes of `ty`.
    fn shaped(&mut self, ty: Type, value: Value) -> Value {
        let inst = self.inst(value);
        match self.vector_bits(value) {
            _ if inst.ty == ty => value,
            Some(bits) => self.vector_constant(ty, bits),
            None => self.cast(Op::Bitcast, ty, if inst.op == Op::Bitcast { inst.input() } else { value }),
        }
    }

    fn pop_vector(&mut self, ty: Type) -> Value {
        let value = self.pop();
        self.shaped(ty, value)
    }

    fn pop_vectors(&mut self, ty: Type) -> (Value, Value) {
        let second = self.pop_vector(ty);
        (self.pop_vector(ty), second)
    }

    fn pop_inverted(&mut self) -> Value {
        let (a, ones) = (self.pop(), self.repeated(VECTOR, u64::MAX));
        self.operation(Op::Xor, a, ones)
    }

    fn shuffle(&mut self, a: Value, b: Value, lanes: impl Iterator<Item = u32>) -> Value {
        let mask = Span::append(&mut self.graph.function.masks, lanes);
        self.graph.emit(Inst::new(
            Op::Shuffle,
            self.ty(a).with_lanes(mask.len() as u32),
            [a, b, Value(mask.start)],
        ))
    }

    fn lane_of(&mut self, vector: Value, lane: u8) -> Value {
        let lane = self.constant(Type::I32, lane.into());
        self.graph.emit(Inst::binary(Op::ExtractLane, self.ty(vector).scalar(), vector, lane))
    }

    fn with_lane(&mut self, vector: Value, scalar: Value, lane: u8) -> Value {
        let lane = self.constant(Type::I32, lane.into());
        self.graph.emit(Inst::new(Op::InsertLane, self.ty(vector), [vector, scalar, lane]))
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        match self.known(scalar) {
            Some(bits) => self.repeated(ty, bits),
            None => self.graph.emit(Inst::unary(Op::Splat, ty, scalar)),
        }
    }

    fn load_widened(&mut self, ty: Type, extension: Op, place: MemArg) -> Value {
        let low = self.load_first(I64X2, place);
        self.stack.push(low);
        self.widen(ty, if extension == Op::SExt { Op::SExtLow } else { Op::ZExtLow })
    }

    fn load_splat(&mut self, ty: Type, place: MemArg) -> Value {
        let scalar = self.read(ty.scalar(), place);
        self.splat(ty, scalar)
    }

    fn load_first(&mut self, ty: Type, place: MemArg) -> Value {
        let (scalar, zero) = (self.read(ty.scalar(), place), self.constant(ty, 0));
        self.with_lane(zero, scalar, 0)
    }

    fn load_lane(&mut self, ty: Type, place: MemArg, lane: u8) -> Value {
        let (vector, scalar) = (self.pop_vector(ty), self.read(ty.scalar(), place));
        self.with_lane(vector, scalar, lane)
    }

    fn store_lane(&mut self, ty: Type, place: MemArg, lane: u8) {
        let vector = self.pop_vector(ty);
        let scalar = self.lane_of(vector, lane);
        self.write(scalar, place);
    }

    fn pop_lane(&mut self, ty: Type) -> Value {
        let scalar = self.pop();
        self.cast(Op::Trunc, ty.scalar(), scalar)
    }

    fn splat_operand(&mut self, ty: Type) -> Value {
        let scalar = self.pop_lane(ty);
        self.splat(ty, scalar)
    }

    fn extract(&mut self, ty: Type, extension: Op, lane: u8) -> Value {
        let vector = self.pop_vector(ty);
        let scalar = self.lane_of(vector, lane);
        if ty.bits() < 32 { self.cast(extension, Type::I32, scalar) } else { scalar }
    }

    fn replace(&mut self, ty: Type, lane: u8) -> Value {
        let (scalar, vector) = (self.pop_lane(ty), self.pop_vector(ty));
        self.with_lane(vector, scalar, lane)
    }

    fn swizzle(&mut self) -> Value {
        let ((table, indices), zero) = (self.pop_vectors(I8X16), self.constant(I8X16, 0));
        if let Some(known) = self.vector_bits(indices) {
            return self.shuffle(
                table,
                zero,
                known.to_le_bytes().into_iter().map(|index| index.min(16).into()),
            );
        }
        self.operation(Op::LookUp, table, indices)
    }

    fn compare_lanes(&mut self, ty: Type, cond: IntCond) -> Value {
        let (a, b) = self.pop_vectors(ty);
        let bits = self.compare(cond, a, b);
        self.cast(Op::SExt, ty, bits)
    }

    fn compare_float_lanes(&mut self, ty: Type, cond: FloatCond) -> Value {
        let (a, b) = self.pop_vectors(ty);
        let bits = self.test_floats(cond, a, b);
        self.cast(Op::SExt, ty.as_int(), bits)
    }

    /// By `Ne`, whether any lane is not zero. By `Eq`, whether none is zero.
    fn test_lanes(&mut self, ty: Type, cond: IntCond) -> Value {
        let vector = self.pop_vector(ty);
        let bits = self.compare_with(cond, vector, 0);
        let mask = self.graph.emit(Inst::unary(Op::Bitcast, Type::int(ty.lanes()), bits));
        let outcome = self.compare_with(cond, mask, 0);
        self.cast(Op::ZExt, Type::I32, outcome)
    }

    fn signs(&mut self, ty: Type) -> Value {
        let vector = self.pop_vector(ty);
        self.graph.emit(Inst::unary(Op::SignMask, Type::I32, vector))
    }

    fn on_each(&mut self, ty: Type, op: Op) -> Value {
        let a = self.pop_vector(ty);
        self.graph.emit(Inst::unary(op, ty, a))
    }

    fn negate_lanes(&mut self, ty: Type) -> Value {
        let (zero, a) = (self.constant(ty, 0), self.pop_vector(ty));
        self.operation(Op::Sub, zero, a)
    }

    fn on_pairs(&mut self, ty: Type, op: Op) -> Value {
        self.resize_pairs(ty, op, ty)
    }

    fn resize_pairs(&mut self, from: Type, op: Op, ty: Type) -> Value {
        let (a, b) = self.pop_vectors(from);
        self.graph.emit(Inst::binary(op, ty, a, b))
    }

    fn shift_lanes(&mut self, ty: Type, op: Op) -> Value {
        let (count, a) = (self.pop(), self.pop_vector(ty));
        self.shift_count(count, ty.bits()).map_or(a, |count| self.operation(op, a, count))
    }

    fn round_lanes(&mut self, ty: Type, math: Math) -> Value {
        let a = self.pop_vector(ty);
        self.math(math, &[a], Flags::NONE)
    }

    fn extreme_lanes(&mut self, ty: Type, math: Math) -> Value {
        let (a, b) = self.pop_vectors(ty);
        self.extreme_of(math, a, b)
    }

    /// The second operand where it relates so to the first, and else the first.
    fn second_if(&mut self, ty: Type, cond: FloatCond) -> Value {
        let (a, b) = self.pop_vectors(ty);
        let holds = self.test_floats(cond, b, a);
        self.choose(holds, b, a)
    }

    fn widen(&mut self, ty: Type, op: Op) -> Value {
        let a = self.pop_vector(halved(ty));
        self.graph.emit(Inst::unary(op, ty, a))
    }

    fn multiply_widened(&mut self, ty: Type, op: Op) -> Value {
        let (b, a) = (self.widen(ty, op), self.widen(ty, op));
        self.operation(Op::Mul, a, b)
    }

    /// Adds the two halves of each lane, which `shift` brings down.
    fn add_neighbours(&mut self, ty: Type, shift: Op) -> Value {
        let (a, half) = (self.pop_vector(ty), self.constant(Type::I32, (ty.bits() / 2).into()));
        let raised = self.operation(Op::ShlAll, a, half);
        let [low, high] = [raised, a].map(|part| self.operation(shift, part, half));
        self.operation(Op::Add, low, high)
    }

    fn multiply_fractions(&mut self) -> Value {
        let ((a, b), wide) = (self.pop_vectors(I16X8), Type::I32.with_lanes(8));
        let [a, b] = [a, b].map(|factor| self.cast(Op::SExt, wide, factor));
        let mut product = self.operation(Op::Mul, a, b);
        for (op, bits) in [(Op::Add, 1 << 14), (Op::AShr, 15), (Op::SMin, i16::MAX as u64)] {
            let constant = self.repeated(wide, bits);
            product = self.operation(op, product, constant);
        }
        self.cast(Op::Trunc, I16X8, product)
    }

    /// Converts as many of the first lanes as both shapes have. Any others of the result are zero.
    fn convert_lanes(&mut self, from: Type, op: Op, ty: Type) -> Value {
        let (mut a, count) = (self.pop_vector(from), from.lanes().min(ty.lanes()));
        if count < from.lanes() {
            a = self.shuffle(a, a, 0..count);
        }
        let converted = self.graph.emit(Inst::unary(op, ty.with_lanes(count), a));
        if count == ty.lanes() {
            return converted;
        }
        let zero = self.constant(ty.with_lanes(count), 0);
        self.shuffle(converted, zero, 0..ty.lanes())
    }
}
