//! What the selector takes, beyond what every target must.

use super::features::Features;
use super::opcodes::Opcode;
use super::registers::{AX, CX, R10};
use super::select::{float_predicate, plan_shuffle, runs_in_halves};
use super::{X86, conventions};
use crate::ir::{Combine, IntCond, Math, Op, Passing, Type};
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
        if self.is_64 { &conventions::CONVENTIONS_64 } else { &conventions::CONVENTIONS_32 }
    }

    fn holds(&self, ty: Type) -> bool {
        match ty {
            Type::F80 => self.has(Features::X87),
            Type::F128 => self.is_64 && self.has(Features::SSE),
            _ if matches!(ty.scalar(), Type::F16 | Type::BF16) && !self.has(Features::SSE2) => false,
            _ if ty.is_vector() => {
                self.has(Features::SSE) && ty.total_bits() == 128 && (8..=64).contains(&ty.bits())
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
            name,
            convention: if is_usual {
                HelperConvention::C
            } else {
                HelperConvention::InRegisters(self.register_parameters)
            },
        }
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

    fn splits_intrinsic(&self, name: &[u8]) -> bool {
        runs_in_halves(name)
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
            Op::FpExt | Op::FpTrunc => computes(ty) && computes(from),
            Op::SiToFp => converts(ty, from),
            Op::FpToSi => converts(from, ty),
            Op::SiToFpPair => !self.is_64 && self.has(Features::X87) && computes(ty),
            Op::FpToSiPair => !self.is_64 && self.has(Features::X87) && computes(from),
            _ if !self.has(Features::SSE2) => false,
            Op::FromWords | Op::ToWords => ty.bits().max(from.bits()) == 2 * self.word().bits(),
            Op::Math if matches!(from, Type::F32 | Type::F64) => match query.math() {
                math if rounds(math) => self.has(Features::SSE41),
                Math::LRint | Math::LLRint => ty.bits() >= 32,
                _ => false,
            },
            _ => false,
        }
    }

    fn supports_vector(&self, query: Query) -> bool {
        let Query { op, ty, from, aux, .. } = query;
        let is_float = matches!(ty.scalar(), Type::F32 | Type::F64);
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FCmp
                if !self.has(Features::SSE2) && ty.scalar() != Type::F32 =>
            {
                false
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt => is_float,
            Op::And | Op::Or | Op::Xor | Op::FNeg | Op::FAbs | Op::CopySign => true,
            Op::FCmp => is_float && float_predicate(query.float_cond()).is_some(),
            _ if !self.has(Features::SSE2) => op == Op::Select && from == Type::I1,
            Op::Select => from == Type::I1 || is_float || self.has(Features::SSE41),
            Op::Splat => is_float || from.is_int(),
            Op::SignMask => from.bits() != 16,
            Op::LoadLow | Op::StoreLow => true,
            Op::SExtLow | Op::SExtHigh if ty.bits() == 2 * from.bits() && ty.bits() <= 32 => true,
            _ => self.vector_opcode(op, ty, from, aux).is_some(),
        }
    }

    /// The one instruction for a vector operation, if this processor has it. The arguments are a [`Query`]'s.
    pub(super) fn vector_opcode(&self, op: Op, ty: Type, from: Type, aux: u8) -> Option<Opcode> {
        use Opcode::*;
        let since = |feature, opcode| self.has(feature).then_some(opcode);
        let (ssse3, sse41) =
            (|opcode| since(Features::SSSE3, opcode), |opcode| since(Features::SSE41, opcode));
        let lane = ty.scalar();
        let by_width = |opcodes: &[Option<Opcode>]| *opcodes.get((ty.bits() / 8).checked_ilog2()? as usize)?;
        let integer = |opcodes: &[Opcode]| opcodes.get((ty.bits() / 8).checked_ilog2()? as usize).copied();
        let float = |single, double| {
            [(Type::F32, single), (Type::F64, double)].into_iter().find(|row| row.0 == lane).map(|row| row.1)
        };
        match op {
            Op::Add => integer(&[Paddb, Paddw, Paddd, Paddq]),
            Op::Sub => integer(&[Psubb, Psubw, Psubd, Psubq]),
            Op::Mul => by_width(&[None, Some(Pmullw), sse41(Pmulld)]),
            Op::And => since(Features::SSE2, Pand).or(Some(Andps)),
            Op::Or => since(Features::SSE2, Por).or(Some(Orps)),
            Op::Xor => since(Features::SSE2, Pxor).or(Some(Xorps)),
            Op::SAddSat => integer(&[Paddsb, Paddsw]),
            Op::UAddSat => integer(&[Paddusb, Paddusw]),
            Op::SSubSat => integer(&[Psubsb, Psubsw]),
            Op::USubSat => integer(&[Psubusb, Psubusw]),
            Op::UAverage => integer(&[Pavgb, Pavgw]),
            Op::SMin => by_width(&[sse41(Pminsb), Some(Pminsw), sse41(Pminsd)]),
            Op::SMax => by_width(&[sse41(Pmaxsb), Some(Pmaxsw), sse41(Pmaxsd)]),
            Op::UMin => by_width(&[Some(Pminub), sse41(Pminuw), sse41(Pminud)]),
            Op::UMax => by_width(&[Some(Pmaxub), sse41(Pmaxuw), sse41(Pmaxud)]),
            Op::Abs => integer(&[Pabsb, Pabsw, Pabsd]).and_then(ssse3),
            Op::SMulHigh => by_width(&[None, Some(Pmulhw)]),
            Op::UMulHigh => by_width(&[None, Some(Pmulhuw)]),
            Op::MulAddPairs => by_width(&[None, None, Some(Pmaddwd)]),
            Op::UMulEven => by_width(&[None, None, None, Some(Pmuludq)]),
            Op::SMulEven => by_width(&[None, None, None, sse41(Pmuldq)]),
            Op::SNarrowSat => integer(&[Packsswb, Packssdw]),
            Op::UNarrowSat => by_width(&[Some(Packuswb), sse41(Packusdw)]),
            Op::ShlAll => by_width(&[None, Some(Psllw), Some(Pslld), Some(Psllq)]),
            Op::LShrAll => by_width(&[None, Some(Psrlw), Some(Psrld), Some(Psrlq)]),
            Op::AShrAll => by_width(&[None, Some(Psraw), Some(Psrad)]),
            Op::ICmp if aux == IntCond::Eq as u8 => {
                by_width(&[Some(Pcmpeqb), Some(Pcmpeqw), Some(Pcmpeqd), sse41(Pcmpeqq)])
            }
            Op::ICmp if aux == IntCond::Sgt as u8 => {
                by_width(&[Some(Pcmpgtb), Some(Pcmpgtw), Some(Pcmpgtd), since(Features::SSE42, Pcmpgtq)])
            }
            Op::SExtLow | Op::ZExtLow => {
                let (signed, unsigned) = match (from.bits(), ty.bits()) {
                    (8, 16) => (Pmovsxbw, Pmovzxbw),
                    (8, 32) => (Pmovsxbd, Pmovzxbd),
                    (8, _) => (Pmovsxbq, Pmovzxbq),
                    (16, 32) => (Pmovsxwd, Pmovzxwd),
                    (16, _) => (Pmovsxwq, Pmovzxwq),
                    _ => (Pmovsxdq, Pmovzxdq),
                };
                sse41(if op == Op::SExtLow { signed } else { unsigned })
            }
            Op::FAdd => float(Addps, Addpd),
            Op::FSub => float(Subps, Subpd),
            Op::FMul => float(Mulps, Mulpd),
            Op::FDiv => float(Divps, Divpd),
            Op::Sqrt => float(Sqrtps, Sqrtpd),
            Op::Math if rounds(Math::ALL[usize::from(aux)]) => float(Roundps, Roundpd).and_then(sse41),
            Op::SiToFp if from.scalar() == Type::I32 => float(Cvtdq2ps, Cvtdq2pd),
            Op::FpToSi | Op::FpExt | Op::FpTrunc => match (from.scalar(), lane) {
                (Type::F32, Type::I32) => Some(Cvttps2dq),
                (Type::F64, Type::I32) => Some(Cvttpd2dq),
                (Type::F32, Type::F64) => Some(Cvtps2pd),
                (Type::F64, Type::F32) => Some(Cvtpd2ps),
                _ => None,
            },
            _ => None,
        }
    }
}

fn rounds(math: Math) -> bool {
    matches!(math, Math::Floor | Math::Ceil | Math::Trunc | Math::Rint | Math::NearbyInt | Math::RoundEven)
}
