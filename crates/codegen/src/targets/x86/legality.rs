//! What the selector takes, beyond what every target must.

use super::X86;
use super::features::Features;
use crate::ir::{CallFlags, Combine, Math, Op, Passing, Type};
use crate::legalize::{Form, Legality, Machine, Query, VectorPassing};

impl Legality for X86 {
    #[inline]
    fn machine(&self) -> Machine {
        Machine {
            name: if self.is_64 { "x86-64" } else { "x86-32" },
            features: self.features.0.into(),
            word_bits: self.word().bits(),
            long_double: Type::F80,
            va_list_bytes: if self.is_64 { 24 } else { 4 },
            va_arg_align: 4,
            vector_passing: VectorPassing::Widen,
            passes_half_in_f32: false,
        }
    }

    fn holds(&self, ty: Type) -> bool {
        match ty {
            Type::F128 => self.is_64,
            _ if ty.is_vector() => ty.total_bits() == 128 && ty.bits() >= 8 && ty.bits() <= 64,
            _ => true,
        }
    }

    fn supports(&self, query: Query) -> bool {
        match query.op {
            Op::Load | Op::Store | Op::StackGuard => true,
            _ if query.ty.is_vector() || query.from.is_vector() => self.supports_vector(query),
            Op::VaArg => self.is_64 && matches!(query.ty, Type::I32 | Type::I64 | Type::F64),
            _ if query.ty.is_int() && query.from.is_int() => self.supports_integer(query),
            _ => self.supports_float(query),
        }
    }

    fn returns_in_registers(&self, whole: Type, parts: &[Type], flags: CallFlags) -> bool {
        let mut places = self.result_places(parts.iter().map(|&ty| (ty, Passing::default())), flags);
        whole != Type::F128 && places.all(|place| place.is_some())
    }
}

impl X86 {
    fn supports_integer(&self, query: Query) -> bool {
        let bits = query.ty.bits();
        match query.op {
            _ if bits < 8 => false,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::SMulWide | Op::UMulWide => bits >= 32,
            Op::SMulOverflow | Op::UMulOverflow | Op::Abs | Op::Ctlz | Op::Cttz => bits >= 32,
            Op::SAddOverflow | Op::UAddOverflow | Op::SSubOverflow | Op::USubOverflow => true,
            Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::CmpXchg => true,
            Op::AddPair | Op::SubPair | Op::ICmpPair => true,
            Op::Ctpop => bits >= 32 && self.has(Features::POPCNT),
            Op::Bswap => bits >= 16,
            Op::Fshl | Op::Fshr => bits >= 32 || query.form.has(Form::ROTATE),
            Op::AtomicRmw => match query.combine() {
                Combine::Exchange | Combine::Add | Combine::Sub => true,
                Combine::And | Combine::Or | Combine::Xor => query.form.has(Form::UNUSED),
                _ => false,
            },
            Op::CmpXchgPair => !self.is_64 || self.has(Features::CX16),
            Op::AtomicLoadPair | Op::AtomicStorePair => !self.is_64,
            _ => false,
        }
    }

    fn supports_float(&self, query: Query) -> bool {
        let computes = |ty| matches!(ty, Type::F32 | Type::F64 | Type::F80);
        let converts = |float, integer: Type| computes(float) && integer.bits() >= 32;
        let Query { ty, from, .. } = query;
        match query.op {
            Op::FNeg | Op::FAbs | Op::CopySign => true,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FCmp => computes(ty),
            Op::FpExt | Op::FpTrunc => computes(ty) && computes(from),
            Op::SiToFp => converts(ty, from),
            Op::FpToSi => converts(from, ty),
            Op::SiToFpPair => !self.is_64 && computes(ty),
            Op::FpToSiPair => !self.is_64 && computes(from),
            Op::FromWords | Op::ToWords => ty.bits().max(from.bits()) == 2 * self.word().bits(),
            Op::Math if matches!(from, Type::F32 | Type::F64) => match query.math() {
                Math::Floor | Math::Ceil | Math::Trunc | Math::Rint | Math::NearbyInt | Math::RoundEven => {
                    self.has(Features::SSE41)
                }
                Math::LRint | Math::LLRint => ty.bits() >= 32,
                _ => false,
            },
            _ => false,
        }
    }

    fn supports_vector(&self, _query: Query) -> bool {
        false
    }
}
