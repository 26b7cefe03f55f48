//! The optional operations that ARM32 selects, and the run-time helpers of its EABI.

use super::{Arm32, Features, abi};
use crate::ir::{Combine, FloatCond, Math, Op, Type};
use crate::machine::{
    Convention, Conventions, Form, Helper, HelperConvention, Legality, Machine, Query, RoundingField,
    VectorPassing,
};

impl Legality for Arm32 {
    fn machine(&self) -> Machine {
        Machine {
            name: "arm32",
            features: self.features.0,
            word_bits: 32,
            long_double: Type::F64,
            va_list_bytes: 4,
            va_arg_align: abi::STACK_ALIGN,
            vector_passing: VectorPassing::Promote,
            passes_half_in_f32: true,
        }
    }

    #[inline]
    fn conventions(&self) -> &'static Conventions {
        &abi::CONVENTIONS
    }

    fn holds(&self, ty: Type) -> bool {
        let lane = ty.scalar();
        let is_lane = lane.is_int() && matches!(lane.bits(), 8 | 16 | 32 | 64)
            || lane == Type::F32
            || lane == Type::F64;
        self.features.has(Features::NEON) && ty.is_vector() && ty.total_bits() <= 128 && is_lane
    }

    /// A table lookup does any shuffle.
    fn shuffles(&self, _ty: Type, _mask: &[u32]) -> bool {
        true
    }

    fn supports(&self, query: Query) -> bool {
        if query.ty.is_vector() || query.from.is_vector() {
            self.supports_vector(query)
        } else {
            self.supports_scalar(query)
        }
    }

    fn returns_in_registers(&self, _whole: Type, parts: &[Type], convention: &Convention) -> bool {
        abi::returns_in_registers(convention, parts)
    }

    fn rounding_fields(&self) -> &'static [RoundingField] {
        let has_unit = self.features.has(Features::VFP2_SINGLE);
        if has_unit { &[RoundingField { register: 0, shift: 22, codes: [3, 0, 1, 2] }] } else { &[] }
    }

    fn shifts_saturate(&self) -> bool {
        true
    }

    fn helper(&self, name: &'static str) -> Helper {
        use HelperConvention::{C, IntegerRegisters, SecondResult};
        let (name, convention) = match name {
            "__divsi3" => ("__aeabi_idiv", C),
            "__udivsi3" => ("__aeabi_uidiv", C),
            "__modsi3" => ("__aeabi_idivmod", SecondResult),
            "__umodsi3" => ("__aeabi_uidivmod", SecondResult),
            "__divdi3" => ("__aeabi_ldivmod", C),
            "__udivdi3" => ("__aeabi_uldivmod", C),
            "__moddi3" => ("__aeabi_ldivmod", SecondResult),
            "__umoddi3" => ("__aeabi_uldivmod", SecondResult),
            "__floatdisf" => ("__aeabi_l2f", IntegerRegisters),
            "__floatdidf" => ("__aeabi_l2d", IntegerRegisters),
            "__floatundisf" => ("__aeabi_ul2f", IntegerRegisters),
            "__floatundidf" => ("__aeabi_ul2d", IntegerRegisters),
            "__fixsfdi" => ("__aeabi_f2lz", IntegerRegisters),
            "__fixdfdi" => ("__aeabi_d2lz", IntegerRegisters),
            "__fixunssfdi" => ("__aeabi_f2ulz", IntegerRegisters),
            "__fixunsdfdi" => ("__aeabi_d2ulz", IntegerRegisters),
            _ => (name, C),
        };
        Helper { name, convention }
    }

    fn resume(&self, personality: &[u8]) -> &'static str {
        if personality == b"__gxx_personality_v0" { "__cxa_end_cleanup" } else { "_Unwind_Resume" }
    }
}

impl Arm32 {
    fn supports_vector(&self, query: Query) -> bool {
        use Op::*;
        let Query { ty, from, form, .. } = query;
        let (bits, from_bits) = (ty.bits(), from.bits());
        match query.op {
            Add | Sub | And | Or | Xor | Shl | LShr | AShr | ShlAll | LShrAll | AShrAll => true,
            SAddSat | UAddSat | SSubSat | USubSat | Ctpop | SMulLong | UMulLong => true,
            ZExtLow | SExtLow | ZExtHigh | SExtHigh | Narrow | SNarrowSat | UNarrowSat => true,
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | FpExt | FpTrunc => true,
            Mul | SMulHigh | UMulHigh | ICmp | SMin | SMax | UMin | UMax | Abs | Ctlz | UAverage => bits < 64,
            Bswap => bits > 8,
            Select => from.is_vector(),
            Splat => ty.scalar() != Type::I64,
            ZExt | SExt => bits == 2 * from_bits,
            Trunc => from_bits == 2 * bits,
            SiToFp | UiToFp => from_bits == 32 && (bits == 64 || ty.lanes() == from.lanes()),
            FpToSi | FpToUi | FpToSiSat | FpToUiSat => {
                bits == 32 && (from_bits == 64 || ty.lanes() == from.lanes())
            }
            FCmp => {
                bits == 32
                    && form.has(Form::FAST)
                    && !matches!(query.float_cond(), FloatCond::Ord | FloatCond::Uno)
            }
            Reduce => {
                from_bits < 64
                    && matches!(
                        query.combine(),
                        Combine::Add | Combine::SMin | Combine::SMax | Combine::UMin | Combine::UMax
                    )
            }
            LoadLow | StoreLow => query.aux == 8 || !self.features.has(Features::STRICT_ALIGN),
            _ => false,
        }
    }

    fn supports_scalar(&self, query: Query) -> bool {
        let Query { ty, from, form, .. } = query;
        let is_word = ty == Type::I32;
        let is_float = |ty| ty == Type::F32 || ty == Type::F64;
        match query.op {
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => is_word && self.features.has(Features::DIVIDE),
            Op::Fshl | Op::Fshr => is_word && form.has(Form::ROTATE),
            Op::Bswap => is_word || ty == Type::I16,
            Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::Abs | Op::Ctlz | Op::Cttz | Op::BitReverse => {
                is_word
            }
            Op::SAddSat | Op::SSubSat | Op::SMulWide | Op::UMulWide => is_word,
            Op::SAddOverflow | Op::UAddOverflow | Op::SSubOverflow | Op::USubOverflow => is_word,
            Op::AddPair | Op::SubPair | Op::ICmpPair | Op::FromWords | Op::ToWords => true,
            Op::FNeg | Op::FAbs | Op::Sqrt | Op::FMulAdd | Op::FCmp => is_float(ty),
            Op::Math => is_float(ty) && query.math() == Math::Fma && self.features.has(Features::FUSED),
            Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat => is_word && is_float(from),
            Op::UiToFp => is_float(ty) && from == Type::I32,
            // The floating-point unit needs aligned words.
            Op::Load | Op::Store if is_float(ty) => query.aux >= 2,
            Op::Load | Op::Store => !self.features.has(Features::STRICT_ALIGN),
            Op::LoadPair | Op::StorePair | Op::SetJump | Op::LongJump => true,
            Op::CmpXchg | Op::CmpXchgPair | Op::AtomicLoadPair | Op::AtomicStorePair => true,
            Op::AtomicRmw => {
                use Combine::*;
                ty.is_int()
                    && matches!(
                        query.combine(),
                        Exchange | Add | Sub | And | Nand | Or | Xor | SMax | SMin | UMax | UMin
                    )
            }
            _ => false,
        }
    }
}
