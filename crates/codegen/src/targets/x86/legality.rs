//! What the selector takes, beyond what every target must.

use super::X86;
use super::features::Features;
use super::registers::{AX, CX, R10};
use super::select::plan_shuffle;
use crate::ir::{Combine, Math, Op, Passing, Type};
use crate::machine::{
    Convention, Conventions, Form, Helper, HelperConvention, Legality, Machine, Query, Reg, RoundingField,
    Trampoline, VectorPassing,
};

impl Legality for X86 {
    #[inline]
    fn machine(&self) -> Machine {
        Machine {
            name: if self.is_64 { "x86-64" } else { "x86-32" },
            features: self.features.0,
            word_bits: self.word().bits(),
            long_double: Type::F80,
            va_list_bytes: if self.is_64 { 24 } else { 4 },
            va_arg_align: 4,
            vector_passing: VectorPassing::Widen,
            passes_half_in_f32: false,
        }
    }

    #[inline]
    fn conventions(&self) -> &'static Conventions {
        self.conventions
    }

    fn holds(&self, ty: Type) -> bool {
        match ty {
            Type::F80 => self.has(Features::X87),
            Type::F128 => self.is_64 && self.has(Features::SSE),
            _ if matches!(ty.scalar(), Type::F16 | Type::BF16) && !self.has(Features::SSE2) => false,
            _ if ty.is_vector() => {
                let unit = match ty.total_bits() {
                    128 => Features::SSE,
                    256 => Features::AVX,
                    512 => Features::ZMM,
                    _ => Features::NONE,
                };
                self.has(unit) && (8..=64).contains(&ty.bits())
            }
            _ => true,
        }
    }

    fn holds_basic_floats(&self) -> bool {
        self.has(Features::SSE | Features::X87)
    }

    fn passes_vector(&self, ty: Type) -> bool {
        self.has(Features::SSE2) || ty.scalar() == Type::F32
    }

    fn supports(&self, query: Query) -> bool {
        match query.op {
            Op::Load | Op::Store | Op::StackGuard | Op::InSegment => true,
            Op::SetJump | Op::LongJump => true,
            _ if query.ty.is_vector() || query.from.is_vector() => {
                [query.ty, query.from].iter().all(|&ty| !ty.is_vector() || self.holds(ty))
                    && self.supports_vector(query)
            }
            Op::VaArg => self.is_64 && matches!(query.ty, Type::I32 | Type::I64 | Type::F64),
            _ if query.ty.is_int() && query.from.is_int() => self.supports_integer(query),
            _ => self.supports_float(query),
        }
    }

    /// LLVM calls libatomic in the usual way, whatever `-mregparm` says.
    fn helper(&self, name: &'static str) -> Helper {
        let is_usual = self.register_parameters == 0 || name.starts_with("__atomic");
        Helper {
            name: self.system.library_name(name),
            convention: if self.system.is_windows() {
                HelperConvention::WideAsVectors
            } else if is_usual {
                HelperConvention::C
            } else {
                HelperConvention::InRegisters(self.register_parameters)
            },
        }
    }

    fn has_windows_library(&self) -> bool {
        self.system.is_windows()
    }

    fn trampoline(&self, chain: Reg) -> Option<Trampoline> {
        let (code, chain_at, function_at): (&[u8], _, _) = match chain {
            // movabs $function, %r11; movabs $chain, %r10; jmp *%r11
            R10 => (b"\x49\xbb--------\x49\xba--------\x41\xff\xe3", 12, 2),
            // mov $chain, %eax or %ecx; jmp function
            AX if !self.is_64 => (b"\xb8----\xe9----", 1, 6),
            CX if !self.is_64 => (b"\xb9----\xe9----", 1, 6),
            _ => return None,
        };
        Some(Trampoline { code, chain_at, function_at, is_relative: !self.is_64 })
    }

    fn rounding_fields(&self) -> &'static [RoundingField] {
        const X87: RoundingField = RoundingField { register: 0, shift: 10, codes: [3, 0, 2, 1] };
        const FIELDS: &[RoundingField] = &[X87, RoundingField { register: 1, shift: 13, ..X87 }];
        &FIELDS[usize::from(!self.has(Features::X87))..1 + usize::from(self.has(Features::SSE))]
    }

    fn has_jump_tables(&self) -> bool {
        !self.has(Features::RETPOLINE_BRANCHES)
    }

    fn sees_written_code(&self) -> bool {
        true
    }

    fn shares_divisions(&self) -> bool {
        true
    }

    fn shuffles(&self, ty: Type, mask: &[u32]) -> bool {
        self.has(Features::SSE2) && plan_shuffle(self.features, ty, mask).is_some()
    }

    fn has_predicates(&self) -> bool {
        self.has(Features::AVX512)
    }

    fn inserts_cheaply(&self, ty: Type) -> bool {
        matches!(ty.bits(), 16 | 64) || self.has(Features::SSE41) || !self.has(Features::SSE2)
    }

    fn returns_in_registers(&self, whole: Type, parts: &[Type], convention: &Convention) -> bool {
        let mut places = self.result_places(convention, parts.iter().map(|&ty| (ty, Passing::default())));
        (self.is_64 || whole != Type::F128) && places.all(|place| place.is_some())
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
            Op::DepositBits | Op::ExtractBits => bits >= 32 && self.has(Features::BMI2),
            Op::Bswap => bits >= 16,
            Op::Fshl | Op::Fshr => bits >= 32 || query.form.has(Form::ROTATE),
            Op::AtomicRmw => match query.combine() {
                Combine::Exchange | Combine::Add | Combine::Sub => true,
                Combine::And | Combine::Or | Combine::Xor => query.form.has(Form::UNUSED),
                _ => false,
            },
            Op::CmpXchgPair => self.has(if self.is_64 { Features::CX16 } else { Features::CX8 }),
            Op::AtomicLoadPair | Op::AtomicStorePair if self.has(Features::NO_IMPLICIT_FLOAT) => false,
            // A processor with AVX accesses 16 aligned bytes at once.
            Op::AtomicLoadPair | Op::AtomicStorePair if self.is_64 => self.has(Features::AVX),
            Op::AtomicLoadPair | Op::AtomicStorePair => self.has(Features::SSE2 | Features::X87),
            _ => false,
        }
    }

    fn supports_float(&self, query: Query) -> bool {
        let computes = |ty| matches!(ty, Type::F32 | Type::F64 | Type::F80);
        let converts = |float, integer: Type| computes(float) && integer.bits() >= 32;
        let Query { ty, from, .. } = query;
        match query.op {
            Op::FNeg | Op::FAbs => true,
            Op::CopySign => self.has(Features::SSE2),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FCmp => computes(ty),
            Op::FpExt | Op::FpTrunc
                if matches!((ty, from), (Type::F32, Type::F16) | (Type::F16, Type::F32)) =>
            {
                self.has(Features::F16C)
            }
            Op::FpExt | Op::FpTrunc => computes(ty) && computes(from),
            Op::FMulAdd => matches!(ty, Type::F32 | Type::F64) && self.has(Features::FMA),
            Op::UiToFp => self.has(Features::AVX512) && ty != Type::F80 && converts(ty, from),
            Op::FpToUi => self.has(Features::AVX512) && from != Type::F80 && converts(from, ty),
            Op::SiToFp => converts(ty, from),
            Op::FpToSi => converts(from, ty),
            Op::SiToFpPair => !self.is_64 && self.has(Features::X87) && computes(ty),
            Op::FpToSiPair => !self.is_64 && self.has(Features::X87) && computes(from),
            _ if !self.has(Features::SSE2) => false,
            Op::FromWords | Op::ToWords => ty.bits().max(from.bits()) == 2 * self.word().bits(),
            Op::Math if matches!(from, Type::F32 | Type::F64) => match query.math() {
                math if rounds(math) => self.has(Features::SSE41),
                Math::LRint | Math::LLRint => ty.bits() >= 32,
                Math::Fma => self.has(Features::FMA),
                _ => false,
            },
            _ => false,
        }
    }
}

pub(super) fn rounds(math: Math) -> bool {
    matches!(math, Math::Floor | Math::Ceil | Math::Trunc | Math::Rint | Math::NearbyInt | Math::RoundEven)
}
