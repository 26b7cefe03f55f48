//! Which types and optional operations this target selects.

use super::inst::Cond;
use super::registers::x;
use super::select::{math_opcodes, reduction_opcodes};
use super::{AArch64, Features};
use crate::ir::{Combine, Kind, Math, Op, Type};
use crate::machine::{
    Conventions, Form, Helper, HelperConvention, Legality, Machine, Query, Reg, RoundingField, System,
    Trampoline, VectorPassing,
};

fn is_word(ty: Type) -> bool {
    ty == Type::I32 || ty == Type::I64
}

/// Whether conversions to and from other floats take this scalar.
fn is_basic(ty: Type) -> bool {
    ty == Type::F32 || ty == Type::F64
}

impl Legality for AArch64 {
    fn machine(&self) -> Machine {
        let is_apple = self.system == System::MacOs;
        Machine {
            name: "aarch64",
            features: self.features.0,
            word_bits: 64,
            long_double: if is_apple { Type::F64 } else { Type::F128 },
            va_list_bytes: if is_apple { 8 } else { 32 },
            va_arg_align: 16,
            vector_passing: VectorPassing::Promote,
            passes_half_in_f32: false,
        }
    }

    #[inline]
    fn conventions(&self) -> &'static Conventions {
        self.conventions
    }

    fn helper(&self, name: &'static str) -> Helper {
        Helper { name: self.system.library_name(name), convention: HelperConvention::C }
    }

    fn holds(&self, ty: Type) -> bool {
        if ty.is_vector() {
            self.features.has(Features::NEON)
                && ty.total_bits() <= 128
                && matches!(ty.bits(), 8 | 16 | 32 | 64)
        } else {
            ty != Type::F80
        }
    }

    fn trampoline(&self, chain: Reg) -> Option<Trampoline> {
        // ldr x15, chain; ldr x17, function; br x17
        let code = b"\x8f\0\0\x58\xb1\0\0\x58\x20\x02\x1f\xd6\0\0\0\0----------------";
        (chain == x(15)).then_some(Trampoline { code, chain_at: 16, function_at: 24, is_relative: false })
    }

    fn supports(&self, query: Query) -> bool {
        let is_arithmetic = |ty| is_basic(ty) || (ty == Type::F16 && self.features.has(Features::FULL_FP16));
        match query.op {
            Op::LoadInterleaved | Op::StoreInterleaved => {
                self.holds(query.ty)
                    && query.ty.lanes() > 1
                    && query.ty.total_bits() >= 64
                    && !self.features.has(Features::STRICT_ALIGN)
            }
            Op::Load | Op::Store => !self.features.has(Features::STRICT_ALIGN),
            _ if query.ty.is_vector() || query.from.is_vector() => supports_vector(query, is_arithmetic),
            Op::Ctpop => {
                is_word(query.ty)
                    && self.features.has(Features::NEON)
                    && !self.features.has(Features::NO_IMPLICIT_FLOAT)
            }
            Op::SetJump | Op::LongJump => self.is_sandboxed,
            Op::AtomicLoadPair | Op::AtomicStorePair => self.features.has(Features::LSE2),
            _ => supports_scalar(query, is_arithmetic),
        }
    }

    /// `tbl` does whatever nothing cheaper does.
    fn shuffles(&self, _: Type, _: &[u32]) -> bool {
        true
    }

    fn rounding_fields(&self) -> &'static [RoundingField] {
        if self.has_floats() { &[RoundingField { register: 0, shift: 22, codes: [3, 0, 1, 2] }] } else { &[] }
    }

    fn scales_vector_index(&self) -> bool {
        false
    }

    fn pads_single_lanes(&self) -> bool {
        true
    }
}

/// `is_arithmetic` says whether instructions compute with a scalar, rather than only move or convert it.
fn supports_scalar(query: Query, is_arithmetic: impl Fn(Type) -> bool) -> bool {
    use Op::*;
    let Query { ty, from, .. } = query;
    let is_integer = ty.is_int() && ty != Type::I1;
    match query.op {
        UDiv | SDiv | URem | SRem | Abs | Ctlz | Cttz | BitReverse | SMulWide | UMulWide => is_word(ty),
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => is_word(ty),
        SMin | SMax | UMin | UMax | CmpXchg => is_integer,
        Bswap => is_word(ty) || ty == Type::I16,
        Fshl | Fshr => is_word(ty) && query.form.has(Form::ROTATE | Form::CONSTANT),
        AddPair | SubPair | ICmpPair | CmpXchgPair | LoadPair | StorePair => true,
        FromWords => ty == Type::F128,
        ToWords => from == Type::F128,
        AtomicRmw => is_integer && query.aux <= Combine::UMin as u8,
        FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | FMulAdd => is_arithmetic(ty),
        FCmp => is_arithmetic(ty) && Cond::of_floats(query.float_cond()).is_some(),
        FpExt => from == Type::F16 && is_basic(ty),
        FpTrunc => ty == Type::F16 && is_basic(from),
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => is_word(ty) && is_arithmetic(from),
        SiToFp | UiToFp => is_arithmetic(ty) && is_word(from),
        Op::Math => match query.math() {
            self::Math::LRound | self::Math::LLRound | self::Math::LRint | self::Math::LLRint => {
                is_word(ty) && is_arithmetic(from)
            }
            math => is_arithmetic(ty) && math_opcodes(math).is_some(),
        },
        _ => false,
    }
}

fn supports_vector(query: Query, is_arithmetic: impl Fn(Type) -> bool) -> bool {
    use Op::*;
    let Query { ty, from, .. } = query;
    let (integers, floats) = (ty.kind() == Kind::Int, is_arithmetic(ty.scalar()));
    let short_integers = integers && ty.bits() < 64;
    let is_whole = ty.total_bits() == 128;
    match query.op {
        Select | Splat | LoadLow | StoreLow | And | Or | Xor => true,
        Add | Sub | Shl | LShr | AShr | ShlAll | LShrAll | AShrAll | ICmp | Abs | Ctpop => integers,
        SAddSat | UAddSat | SSubSat | USubSat | Bswap | BitReverse => integers,
        SExtLow | ZExtLow | SExtHigh | ZExtHigh | Narrow | SNarrowSat | UNarrowSat | SignMask => true,
        SExt | ZExt | Trunc | SMulLong | UMulLong => true,
        Mul | SMin | SMax | UMin | UMax | Ctlz | UAverage => short_integers,
        SMulHigh | UMulHigh => short_integers && is_whole,
        SMulEven | UMulEven | MulAddPairs | LookUp => is_whole,
        FAdd | FSub | FMul | FDiv | FNeg | FAbs | CopySign | Sqrt | FMulAdd | FCmp => floats,
        Op::Math => floats && math_opcodes(query.math()).is_some(),
        FpExt => floats && from.kind() == Kind::Float && 2 * from.bits() == ty.bits(),
        FpTrunc => is_arithmetic(from.scalar()) && ty.kind() == Kind::Float && 2 * ty.bits() == from.bits(),
        SiToFp | UiToFp => floats && from.bits() == ty.bits(),
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => is_arithmetic(from.scalar()) && from.bits() == ty.bits(),
        Reduce => {
            let has_lanes = short_integers || floats || (integers && query.combine() == Combine::Add);
            has_lanes && from.lanes() > 1 && reduction_opcodes(query.combine()).is_some()
        }
        _ => false,
    }
}
