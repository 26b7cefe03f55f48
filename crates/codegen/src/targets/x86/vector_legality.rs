//! Which operations on vectors the selector takes, and the instruction for each that has just one.

use super::X86;
use super::features::Features;
use super::legality::rounds;
use super::opcodes::Opcode;
use super::select::float_predicate;
use crate::ir::{IntCond, Math, Op, Type};
use crate::machine::{Form, Query};

/// The one of `rows` for lanes of 8, 16, 32 or 64 bits.
pub fn by_lane<T: Copy>(ty: Type, rows: [T; 4]) -> T {
    rows[(ty.bits() / 8).max(1).ilog2() as usize % 4]
}

impl Features {
    /// Whether there are instructions for the lanes of `ty` at its length, if there are any at 128 bits.
    pub fn computes(self, ty: Type) -> bool {
        match ty.total_bits() {
            256 => self.has(Self::AVX2) || matches!(ty.scalar(), Type::F32 | Type::F64),
            512 => self.has(Self::BW) || ty.bits() >= 32,
            _ => true,
        }
    }

    /// Whether the instructions of `feature`, a part of AVX-512, have the length of `ty`.
    pub fn has_evex(self, feature: Self, ty: Type) -> bool {
        self.has(feature) && (ty.total_bits() == 512 || self.has(Self::VL))
    }

    /// Whether a mask register can pick the lanes of `ty`.
    pub fn has_predicates_for(self, ty: Type) -> bool {
        self.has_evex(if ty.bits() >= 32 { Self::AVX512 } else { Self::BW }, ty)
    }
}

fn longer(a: Type, b: Type) -> Type {
    if b.total_bits() > a.total_bits() { b } else { a }
}

impl X86 {
    pub(super) fn supports_vector(&self, query: Query) -> bool {
        let (Query { op, ty, from, aux, .. }, features) = (query, self.features);
        let (is_float, is_short) = (matches!(ty.scalar(), Type::F32 | Type::F64), ty.total_bits() <= 128);
        let has_long_lanes = ty.bits() >= 32;
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FCmp
                if !self.has(Features::SSE2) && ty.scalar() != Type::F32 =>
            {
                false
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt => is_float,
            Op::And | Op::Or | Op::Xor | Op::FNeg | Op::FAbs | Op::CopySign => true,
            Op::FCmp => is_float && float_predicate(features, query.float_cond()).is_some(),
            _ if !self.has(Features::SSE2) => op == Op::Select && from == Type::I1,
            Op::FMulAdd => is_float && self.has(Features::FMA),
            Op::Math if query.math() == Math::Fma => is_float && self.has(Features::FMA),
            Op::Select if from == Type::I1 || is_float => true,
            Op::Select => {
                self.has(Features::SSE41) && (is_short || has_long_lanes || self.has(Features::AVX2))
            }
            Op::Splat => (is_float || from.is_int()) && (has_long_lanes || features.computes(ty)),
            Op::SignMask if from.bits() == 16 => features.has_predicates_for(from),
            Op::SignMask => from.bits() >= 32 || features.computes(from),
            Op::SpreadBits => self.has(if has_long_lanes { Features::AVX512 } else { Features::BW }),
            Op::ICmp if features.has_predicates_for(ty) => true,
            Op::LoadLow | Op::StoreLow => is_short,
            Op::LookUp => self.has(Features::SSSE3),
            Op::MaskedLoad | Op::MaskedStore => {
                features.has_predicates_for(ty) || has_long_lanes && self.has(Features::AVX)
            }
            Op::Gather => has_long_lanes && self.has(Features::AVX2),
            Op::Scatter => has_long_lanes && features.has_evex(Features::AVX512, longer(ty, from)),
            Op::Fshl | Op::Fshr => {
                ty.bits() >= 16 && features.has_evex(Features::VBMI2, ty)
                    || has_long_lanes
                        && query.form.has(Form::ROTATE)
                        && features.has_evex(Features::AVX512, ty)
            }
            Op::SExtLow | Op::SExtHigh if is_short && ty.bits() == 2 * from.bits() && ty.bits() <= 32 => true,
            _ => self.vector_opcode(op, ty, from, aux).is_some(),
        }
    }

    /// The one instruction for a vector operation, if this processor has it. The arguments are a [`Query`]'s.
    pub(super) fn vector_opcode(&self, op: Op, ty: Type, from: Type, aux: u8) -> Option<Opcode> {
        use Opcode::*;
        let features = self.features;
        let since = |feature, opcode| self.has(feature).then_some(opcode);
        let evex = |feature, opcode| features.has_evex(feature, longer(ty, from)).then_some(opcode);
        let [ssse3, sse41, avx2] = [Features::SSSE3, Features::SSE41, Features::AVX2]
            .map(|feature| move |opcode| since(feature, opcode));
        let [avx512, bw, dq] =
            [Features::AVX512, Features::BW, Features::DQ].map(|feature| move |opcode| evex(feature, opcode));
        let by_width = |opcodes: &[Option<Opcode>]| *opcodes.get((ty.bits() / 8).checked_ilog2()? as usize)?;
        let integer = |opcodes: &[Opcode]| opcodes.get((ty.bits() / 8).checked_ilog2()? as usize).copied();
        let float = |single, double| match ty.scalar() {
            Type::F32 => Some(single),
            Type::F64 => Some(double),
            _ => None,
        };
        let logic = |integers, floats| {
            Some(if self.has(Features::SSE2) && features.computes(ty) { integers } else { floats })
        };
        match op {
            Op::And => logic(Pand, Andps),
            Op::Or => logic(Por, Orps),
            Op::Xor => logic(Pxor, Xorps),
            Op::SiToFp | Op::UiToFp | Op::FpToSi | Op::FpToUi | Op::FpExt | Op::FpTrunc => {
                let (f16, f32, f64, i32, i64) = (Type::F16, Type::F32, Type::F64, Type::I32, Type::I64);
                let by_sign =
                    |signed, unsigned| if matches!(op, Op::UiToFp | Op::FpToUi) { unsigned } else { signed };
                let rows = [
                    (i32, f32, by_sign(Some(Cvtdq2ps), avx512(Vcvtudq2ps))),
                    (i32, f64, by_sign(Some(Cvtdq2pd), avx512(Vcvtudq2pd))),
                    (i64, f32, by_sign(dq(Vcvtqq2ps), dq(Vcvtuqq2ps))),
                    (i64, f64, by_sign(dq(Vcvtqq2pd), dq(Vcvtuqq2pd))),
                    (f32, i32, by_sign(Some(Cvttps2dq), avx512(Vcvttps2udq))),
                    (f64, i32, by_sign(Some(Cvttpd2dq), avx512(Vcvttpd2udq))),
                    (f32, i64, by_sign(dq(Vcvttps2qq), dq(Vcvttps2uqq))),
                    (f64, i64, by_sign(dq(Vcvttpd2qq), dq(Vcvttpd2uqq))),
                    (f32, f64, Some(Cvtps2pd)),
                    (f64, f32, Some(Cvtpd2ps)),
                    (f16, f32, since(Features::F16C, Vcvtph2ps)),
                    (f32, f16, since(Features::F16C, Vcvtps2ph)),
                ];
                rows.into_iter().find(|row| (row.0, row.1) == (from.scalar(), ty.scalar()))?.2
            }
            Op::TruncLow => match (from.bits(), ty.bits()) {
                (16, _) => bw(Vpmovwb),
                (32, 8) => avx512(Vpmovdb),
                (32, _) => avx512(Vpmovdw),
                _ => avx512(by_lane(ty, [Vpmovqb, Vpmovqw, Vpmovqd, Vpmovqd])),
            },
            _ if !features.computes(ty) => None,
            Op::Add => integer(&[Paddb, Paddw, Paddd, Paddq]),
            Op::Sub => integer(&[Psubb, Psubw, Psubd, Psubq]),
            Op::Mul => by_width(&[None, Some(Pmullw), sse41(Pmulld), dq(Vpmullq)]),
            Op::SAddSat => integer(&[Paddsb, Paddsw]),
            Op::UAddSat => integer(&[Paddusb, Paddusw]),
            Op::SSubSat => integer(&[Psubsb, Psubsw]),
            Op::USubSat => integer(&[Psubusb, Psubusw]),
            Op::UAverage => integer(&[Pavgb, Pavgw]),
            Op::SMin => by_width(&[sse41(Pminsb), Some(Pminsw), sse41(Pminsd), avx512(Vpminsq)]),
            Op::SMax => by_width(&[sse41(Pmaxsb), Some(Pmaxsw), sse41(Pmaxsd), avx512(Vpmaxsq)]),
            Op::UMin => by_width(&[Some(Pminub), sse41(Pminuw), sse41(Pminud), avx512(Vpminuq)]),
            Op::UMax => by_width(&[Some(Pmaxub), sse41(Pmaxuw), sse41(Pmaxud), avx512(Vpmaxuq)]),
            Op::Abs => by_width(&[ssse3(Pabsb), ssse3(Pabsw), ssse3(Pabsd), avx512(Vpabsq)]),
            Op::Ctpop if ty.bits() < 32 => evex(Features::BITALG, integer(&[Vpopcntb, Vpopcntw])?),
            Op::Ctpop => evex(Features::VPOPCNTDQ, if ty.bits() == 32 { Vpopcntd } else { Vpopcntq }),
            Op::Ctlz if ty.bits() >= 32 => {
                evex(Features::CD, if ty.bits() == 32 { Vplzcntd } else { Vplzcntq })
            }
            Op::SMulHigh => by_width(&[None, Some(Pmulhw)]),
            Op::UMulHigh => by_width(&[None, Some(Pmulhuw)]),
            Op::MulAddPairs if features.computes(from) => by_width(&[None, None, Some(Pmaddwd)]),
            Op::SumOfDistances if features.computes(from) => Some(Psadbw),
            Op::UMulEven => by_width(&[None, None, None, Some(Pmuludq)]),
            Op::SMulEven => by_width(&[None, None, None, sse41(Pmuldq)]),
            Op::SNarrowSat => integer(&[Packsswb, Packssdw]),
            Op::UNarrowSat => by_width(&[Some(Packuswb), sse41(Packusdw)]),
            Op::ShlAll => by_width(&[None, Some(Psllw), Some(Pslld), Some(Psllq)]),
            Op::LShrAll => by_width(&[None, Some(Psrlw), Some(Psrld), Some(Psrlq)]),
            Op::AShrAll => by_width(&[None, Some(Psraw), Some(Psrad), avx512(Vpsraq)]),
            Op::Shl => by_width(&[None, bw(Vpsllvw), avx2(Vpsllvd), avx2(Vpsllvq)]),
            Op::LShr => by_width(&[None, bw(Vpsrlvw), avx2(Vpsrlvd), avx2(Vpsrlvq)]),
            Op::AShr => by_width(&[None, bw(Vpsravw), avx2(Vpsravd), avx512(Vpsravq)]),
            Op::ICmp if ty.total_bits() == 512 => None,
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
            _ => None,
        }
    }
}
