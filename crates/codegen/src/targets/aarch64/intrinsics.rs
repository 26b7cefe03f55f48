//! The intrinsics of AArch64, one row each. `T`, or else the type of the first operand, is the one whose size the
//! instruction encodes.
//!
//! The marks of constants, beside `#`: `<` is a count below the width of a lane of `T`, `>` one from 1 to that width,
//! and `@` a lane of the operand before.
//!
//! A group needs only the registers that it uses. An intrinsic asks for its instruction by name, so it gets that
//! whatever else the processor lacks. Of the groups named `fullfp16`, only the overloads for halves belong to that feature.

use self::Form::*;
use super::features::Features;
use super::opcodes::Opcode;
use super::opcodes::Opcode::*;
use crate::ir::Combine;
use crate::machine::intrinsics::intrinsics;

/// How an intrinsic becomes instructions.
#[derive(Clone, Copy)]
pub enum Form {
    /// The opcode's inputs, in its order. If there is one more, the result overwrites the first.
    Plain(Opcode),
    /// As `Plain`, on integer registers.
    Sized(Opcode),
    /// As `Plain`, with a constant from this bit up, of so many bits.
    Immediate(Opcode, u8, u8),
    /// As `Plain`, and the instruction can read the upper halves of its inputs itself.
    Long(Opcode),
    /// As `Plain`, with one lane of the last input in all lanes.
    ByLane(Opcode),
    Across(Combine),
    SignedSum,
    /// A sum that does not wrap.
    LongSum(Opcode),
    /// What `tbx` keeps, the tables, and the indices.
    LookUp(Opcode),
    /// Vectors that lie one after another in memory.
    Separate,
    /// Vectors whose lanes are interleaved in memory.
    Run(Opcode),
    Replicated(Opcode),
    OneLane(Opcode),
    /// It gives an integer, and whether that is not valid.
    Random(Opcode),
    /// An address; whether for a write; the cache level; whether to stream; whether for data.
    Prefetch,
}

impl Form {
    /// Whether its instruction leaves the state of the system alone. Some hints change the link register.
    pub fn can_be_confined(self) -> bool {
        !matches!(self, Self::Immediate(Opcode::Hint | Opcode::Hlt, ..) | Self::Random(_))
    }
}

intrinsics! { TABLE, "aarch64.", Features, Form;
    "" needs Features::NONE => {
        "clrex ()" => Plain(Clrex),
        "dmb (#i32)" => Immediate(Dmb, 8, 4),
        "dsb (#i32)" => Immediate(Dsb, 8, 4),
        "isb (#i32)" => Immediate(Isb, 8, 4),
        "hint (#i32)" => Immediate(Hint, 5, 7),
        "break (#i32)" => Immediate(Brk, 5, 16),
        "hlt (#i32)" => Immediate(Hlt, 5, 16),
        "prefetch (ptr,#i32,#i32,#i32,#i32)" => Prefetch,
        "cls i32(i32)" => Sized(Cls),
        "cls64 i32(i64)" => Sized(Cls),
    }
    "fp-armv8" needs Features::FLOATS => {
        "get.fpcr i64()" => Plain(ReadFpcr),
        "get.fpsr i64()" => Plain(ReadFpsr),
        "set.fpcr (i64)" => Plain(WriteFpcr),
        "set.fpsr (i64)" => Plain(WriteFpsr),
    }
    "rand" needs Features::NONE => {
        "rndr i64,i1()" => Random(ReadRandom),
        "rndrrs i64,i1()" => Random(ReadReseededRandom),
    }
    "crc" needs Features::NONE => {
        "crc32b i32(i32,i32)" => Plain(Crc32b),
        "crc32h i32(i32,i32)" => Plain(Crc32h),
        "crc32w i32(i32,i32)" => Plain(Crc32w),
        "crc32cb i32(i32,i32)" => Plain(Crc32cb),
        "crc32ch i32(i32,i32)" => Plain(Crc32ch),
        "crc32cw i32(i32,i32)" => Plain(Crc32cw),
        "crc32x i32(i32,i64)" => Plain(Crc32x),
        "crc32cx i32(i32,i64)" => Plain(Crc32cx),
    }
    "jsconv" needs Features::FLOATS => {
        "fjcvtzs i32(f64)" => Plain(Fjcvtzs),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32" needs Features::NEON => {
        "neon.shadd T(T,T)" => Plain(Shadd),
        "neon.uhadd T(T,T)" => Plain(Uhadd),
        "neon.srhadd T(T,T)" => Plain(Srhadd),
        "neon.urhadd T(T,T)" => Plain(Urhadd),
        "neon.shsub T(T,T)" => Plain(Shsub),
        "neon.uhsub T(T,T)" => Plain(Uhsub),
        "neon.sabd T(T,T)" => Plain(Sabd),
        "neon.uabd T(T,T)" => Plain(Uabd),
        "neon.smax T(T,T)" => Plain(Smax),
        "neon.umax T(T,T)" => Plain(Umax),
        "neon.smin T(T,T)" => Plain(Smin),
        "neon.umin T(T,T)" => Plain(Umin),
        "neon.smaxp T(T,T)" => Plain(Smaxp),
        "neon.umaxp T(T,T)" => Plain(Umaxp),
        "neon.sminp T(T,T)" => Plain(Sminp),
        "neon.uminp T(T,T)" => Plain(Uminp),
        "neon.cls T(T)" => Plain(VCls),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32 v2i64" needs Features::NEON => {
        "neon.addp T(T,T)" => Plain(Addp),
    }
    "neon for v8i8 v16i8" needs Features::NEON => {
        "neon.pmul T(T,T)" => Plain(Pmul),
        "neon.tbl1 T(v16i8,T)" => LookUp(Tbl),
        "neon.tbl2 T(v16i8,v16i8,T)" => LookUp(Tbl),
        "neon.tbl3 T(v16i8,v16i8,v16i8,T)" => LookUp(Tbl),
        "neon.tbl4 T(v16i8,v16i8,v16i8,v16i8,T)" => LookUp(Tbl),
        "neon.tbx1 T(T,v16i8,T)" => LookUp(Tbx),
        "neon.tbx2 T(T,v16i8,v16i8,T)" => LookUp(Tbx),
        "neon.tbx3 T(T,v16i8,v16i8,v16i8,T)" => LookUp(Tbx),
        "neon.tbx4 T(T,v16i8,v16i8,v16i8,v16i8,T)" => LookUp(Tbx),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32 v1i64 v2i64" needs Features::NEON => {
        "neon.vsli T(T,T,<i32)" => Plain(Sli),
        "neon.vsri T(T,T,>i32)" => Plain(Sri),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32 v1i64 v2i64 i64" needs Features::NEON => {
        "neon.sshl T(T,T)" => Plain(Sshl),
        "neon.ushl T(T,T)" => Plain(Ushl),
        "neon.srshl T(T,T)" => Plain(Srshl),
        "neon.urshl T(T,T)" => Plain(Urshl),
        "neon.abs T(T)" => Plain(VAbs),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32 v1i64 v2i64 i32 i64" needs Features::NEON => {
        "neon.sqadd T(T,T)" => Plain(Sqadd),
        "neon.uqadd T(T,T)" => Plain(Uqadd),
        "neon.sqsub T(T,T)" => Plain(Sqsub),
        "neon.uqsub T(T,T)" => Plain(Uqsub),
        "neon.suqadd T(T,T)" => Plain(Suqadd),
        "neon.usqadd T(T,T)" => Plain(Usqadd),
        "neon.sqshl T(T,T)" => Plain(Sqshl),
        "neon.uqshl T(T,T)" => Plain(Uqshl),
        "neon.sqrshl T(T,T)" => Plain(Sqrshl),
        "neon.uqrshl T(T,T)" => Plain(Uqrshl),
        "neon.sqabs T(T)" => Plain(Sqabs),
        "neon.sqneg T(T)" => Plain(Sqneg),
        "neon.sqshlu T(T,<T)" => Plain(Sqshlu),
    }
    "neon for v4i16 v8i16 v2i32 v4i32 i32" needs Features::NEON => {
        "neon.sqdmulh T(T,T)" => Plain(Sqdmulh),
        "neon.sqrdmulh T(T,T)" => Plain(Sqrdmulh),
    }
    "rdm for v4i16 v8i16 v2i32 v4i32 i32" needs Features::NEON => {
        "neon.sqrdmlah T(T,T,T)" => Plain(Sqrdmlah),
        "neon.sqrdmlsh T(T,T,T)" => Plain(Sqrdmlsh),
    }
    "neon for v4i16/v4i16/v8i16 v8i16/v4i16/v8i16 v2i32/v2i32/v4i32 v4i32/v2i32/v4i32" needs Features::NEON => {
        "neon.sqdmulh.lane T(T,U,@i32)" => ByLane(Sqdmulh),
        "neon.sqrdmulh.lane T(T,U,@i32)" => ByLane(Sqrdmulh),
        "neon.sqdmulh.laneq T(T,V,@i32)" => ByLane(Sqdmulh),
        "neon.sqrdmulh.laneq T(T,V,@i32)" => ByLane(Sqrdmulh),
    }
    "neon for v2i32 v4i32" needs Features::NEON => {
        "neon.urecpe T(T)" => Plain(Urecpe),
        "neon.ursqrte T(T)" => Plain(Ursqrte),
    }
    "neon for v8i8/v8i16" needs Features::NEON => {
        "neon.pmull U(T,T)" => Long(Pmull),
    }
    "neon for v4i16/v4i32 v2i32/v2i64" needs Features::NEON => {
        "neon.sqdmull U(T,T)" => Long(Sqdmull),
    }
    "neon for v8i8/v8i16 v4i16/v4i32 v2i32/v2i64" needs Features::NEON => {
        "neon.addhn T(U,U)" => Plain(Addhn),
        "neon.raddhn T(U,U)" => Plain(Raddhn),
        "neon.subhn T(U,U)" => Plain(Subhn),
        "neon.rsubhn T(U,U)" => Plain(Rsubhn),
        "neon.sqxtn T(U)" => Plain(Sqxtn),
        "neon.uqxtn T(U)" => Plain(Uqxtn),
        "neon.sqxtun T(U)" => Plain(Sqxtun),
        "neon.rshrn T(U,>i32)" => Plain(Rshrn),
    }
    "neon for v8i8/v8i16 v4i16/v4i32 v2i32/v2i64 i32/i64" needs Features::NEON => {
        "neon.sqshrn T(U,>i32)" => Plain(Sqshrn),
        "neon.uqshrn T(U,>i32)" => Plain(Uqshrn),
        "neon.sqrshrn T(U,>i32)" => Plain(Sqrshrn),
        "neon.uqrshrn T(U,>i32)" => Plain(Uqrshrn),
        "neon.sqshrun T(U,>i32)" => Plain(Sqshrun),
        "neon.sqrshrun T(U,>i32)" => Plain(Sqrshrun),
    }
    "neon for i32/i64" needs Features::NEON => {
        "neon.scalar.sqxtn T(U)" => Plain(Sqxtn),
        "neon.scalar.uqxtn T(U)" => Plain(Uqxtn),
        "neon.scalar.sqxtun T(U)" => Plain(Sqxtun),
    }
    "neon for v8i8/v4i16 v16i8/v8i16 v4i16/v2i32 v8i16/v4i32 v2i32/v1i64 v4i32/v2i64" needs Features::NEON => {
        "neon.saddlp U(T)" => Plain(Saddlp),
        "neon.uaddlp U(T)" => Plain(Uaddlp),
    }
    "neon for v8i8/i32 v16i8/i32 v4i16/i32 v8i16/i32 v2i32/i32 v4i32/i32 v8i8/i8 v16i8/i8 v4i16/i16 \
     v8i16/i16" needs Features::NEON => {
        "neon.smaxv U(T)" => Across(Combine::SMax),
        "neon.sminv U(T)" => Across(Combine::SMin),
        "neon.umaxv U(T)" => Across(Combine::UMax),
        "neon.uminv U(T)" => Across(Combine::UMin),
    }
    "neon for v8i8/i32 v16i8/i32 v4i16/i32 v8i16/i32 v2i32/i32 v4i32/i32 v8i8/i8 v16i8/i8 v4i16/i16 \
     v8i16/i16 v2i64/i64" needs Features::NEON => {
        "neon.saddv U(T)" => SignedSum,
        "neon.uaddv U(T)" => Across(Combine::Add),
    }
    "neon for v8i8/i32 v16i8/i32 v4i16/i32 v8i16/i32 v2i32/i64 v4i32/i64" needs Features::NEON => {
        "neon.saddlv U(T)" => LongSum(Saddlv),
        "neon.uaddlv U(T)" => LongSum(Uaddlv),
    }
    "neon for v2f32/f32 v4f32/f32 v2f64/f64" needs Features::NEON => {
        "neon.faddv U(T)" => Across(Combine::FAdd),
    }
    "fullfp16 for v4f16/f16 v8f16/f16 v2f32/f32 v4f32/f32 v2f64/f64" needs Features::NEON => {
        "neon.fmaxv U(T)" => Across(Combine::FMaximum),
        "neon.fminv U(T)" => Across(Combine::FMinimum),
        "neon.fmaxnmv U(T)" => Across(Combine::FMax),
        "neon.fminnmv U(T)" => Across(Combine::FMin),
    }
    "fullfp16 for v4f16 v8f16 v2f32 v4f32 v2f64" needs Features::NEON => {
        "neon.fmax T(T,T)" => Plain(VFmax),
        "neon.fmin T(T,T)" => Plain(VFmin),
        "neon.fmaxnm T(T,T)" => Plain(VFmaxnm),
        "neon.fminnm T(T,T)" => Plain(VFminnm),
        "neon.faddp T(T,T)" => Plain(Faddp),
        "neon.fmaxp T(T,T)" => Plain(Fmaxp),
        "neon.fminp T(T,T)" => Plain(Fminp),
        "neon.fmaxnmp T(T,T)" => Plain(Fmaxnmp),
        "neon.fminnmp T(T,T)" => Plain(Fminnmp),
    }
    "fullfp16 for f16 f32 f64 v1f64" needs Features::NEON => {
        "neon.fmax T(T,T)" => Plain(Fmax),
        "neon.fmin T(T,T)" => Plain(Fmin),
        "neon.fmaxnm T(T,T)" => Plain(Fmaxnm),
        "neon.fminnm T(T,T)" => Plain(Fminnm),
    }
    "fullfp16 for v4f16 v8f16 v2f32 v4f32 v2f64 v1f64" needs Features::NEON => {
        "neon.fabd T(T,T)" => Plain(Fabd),
    }
    "fullfp16 for v4f16 v8f16 v2f32 v4f32 v2f64 v1f64 f16 f32 f64" needs Features::NEON => {
        "neon.fmulx T(T,T)" => Plain(Fmulx),
        "neon.frecps T(T,T)" => Plain(Frecps),
        "neon.frsqrts T(T,T)" => Plain(Frsqrts),
        "neon.frecpe T(T)" => Plain(Frecpe),
        "neon.frsqrte T(T)" => Plain(Frsqrte),
    }
    "fullfp16 for f16 f32 f64" needs Features::NEON => {
        "sisd.fabd T(T,T)" => Plain(Fabd),
        "neon.frecpx T(T)" => Plain(Frecpx),
    }
    "fullfp16 for v4f16/v4i16 v8f16/v8i16 v2f32/v2i32 v4f32/v4i32 v1f64/v1i64 v2f64/v2i64 f16/i16" needs Features::NEON => {
        "neon.fcvtas U(T)" => Plain(VFcvtas),
        "neon.fcvtau U(T)" => Plain(VFcvtau),
        "neon.fcvtms U(T)" => Plain(VFcvtms),
        "neon.fcvtmu U(T)" => Plain(VFcvtmu),
        "neon.fcvtns U(T)" => Plain(VFcvtns),
        "neon.fcvtnu U(T)" => Plain(VFcvtnu),
        "neon.fcvtps U(T)" => Plain(VFcvtps),
        "neon.fcvtpu U(T)" => Plain(VFcvtpu),
        "neon.fcvtzs U(T)" => Plain(VFcvtzs),
        "neon.fcvtzu U(T)" => Plain(VFcvtzu),
    }
    "fullfp16 for f16/i32 f16/i64 f32/i32 f32/i64 f64/i32 f64/i64" needs Features::NEON => {
        "neon.fcvtas U(T)" => Plain(Fcvtas),
        "neon.fcvtau U(T)" => Plain(Fcvtau),
        "neon.fcvtms U(T)" => Plain(Fcvtms),
        "neon.fcvtmu U(T)" => Plain(Fcvtmu),
        "neon.fcvtns U(T)" => Plain(Fcvtns),
        "neon.fcvtnu U(T)" => Plain(Fcvtnu),
        "neon.fcvtps U(T)" => Plain(Fcvtps),
        "neon.fcvtpu U(T)" => Plain(Fcvtpu),
        "neon.fcvtzs U(T)" => Plain(Fcvtzs),
        "neon.fcvtzu U(T)" => Plain(Fcvtzu),
    }
    "fullfp16 for v4f16/v4i16 v8f16/v8i16 v2f32/v2i32 v4f32/v4i32 v1f64/v1i64 v2f64/v2i64 f16/i32 f32/i32 \
     f64/i64" needs Features::NEON => {
        "neon.facge U(T,T)" => Plain(Facge),
        "neon.facgt U(T,T)" => Plain(Facgt),
    }
    "fullfp16 for v4f16/v4i16 v8f16/v8i16 v2f32/v2i32 v4f32/v4i32 v1f64/v1i64 v2f64/v2i64 f16/i32 f16/i64 \
     f32/i32 f64/i64" needs Features::NEON => {
        "neon.vcvtfp2fxs U(T,>i32)" => Plain(FcvtzsFixed),
        "neon.vcvtfp2fxu U(T,>i32)" => Plain(FcvtzuFixed),
        "neon.vcvtfxs2fp T(U,>i32)" => Plain(ScvtfFixed),
        "neon.vcvtfxu2fp T(U,>i32)" => Plain(UcvtfFixed),
    }
    "neon" needs Features::NEON => {
        "neon.sqdmulls.scalar i64(i32,i32)" => Plain(Sqdmull),
        "neon.vcvthf2fp v4f32(v4i16)" => Plain(FcvtlHalves),
        "neon.vcvtfp2hf v4i16(v4f32)" => Plain(FcvtnSingles),
        "neon.fcvtxn v2f32(v2f64)" => Plain(Fcvtxn),
        "sisd.fcvtxn f32(f64)" => Plain(FcvtxnScalar),
    }
    "fptoint for v2f32 v4f32 v2f64" needs Features::NEON => {
        "neon.frint32x T(T)" => Plain(VFrint32x),
        "neon.frint32z T(T)" => Plain(VFrint32z),
        "neon.frint64x T(T)" => Plain(VFrint64x),
        "neon.frint64z T(T)" => Plain(VFrint64z),
    }
    "fptoint for v1f64" needs Features::NEON => {
        "neon.frint32x T(T)" => Plain(Frint32x),
        "neon.frint32z T(T)" => Plain(Frint32z),
        "neon.frint64x T(T)" => Plain(Frint64x),
        "neon.frint64z T(T)" => Plain(Frint64z),
    }
    "fptoint for f32 f64" needs Features::NEON => {
        "frint32x T(T)" => Plain(Frint32x),
        "frint32z T(T)" => Plain(Frint32z),
        "frint64x T(T)" => Plain(Frint64x),
        "frint64z T(T)" => Plain(Frint64z),
    }
    "complxnum,fullfp16 for v4f16 v8f16 v2f32 v4f32 v2f64" needs Features::NEON => {
        "neon.vcadd.rot90 T(T,T)" => Plain(Fcadd90),
        "neon.vcadd.rot270 T(T,T)" => Plain(Fcadd270),
        "neon.vcmla.rot0 T(T,T,T)" => Plain(Fcmla0),
        "neon.vcmla.rot90 T(T,T,T)" => Plain(Fcmla90),
        "neon.vcmla.rot180 T(T,T,T)" => Plain(Fcmla180),
        "neon.vcmla.rot270 T(T,T,T)" => Plain(Fcmla270),
    }
    "fp16fml for v2f32/v4f16 v4f32/v8f16" needs Features::NEON => {
        "neon.fmlal T(T,U,U)" => Plain(Fmlal),
        "neon.fmlsl T(T,U,U)" => Plain(Fmlsl),
        "neon.fmlal2 T(T,U,U)" => Plain(Fmlal2),
        "neon.fmlsl2 T(T,U,U)" => Plain(Fmlsl2),
    }
    "dotprod for v2i32/v8i8 v4i32/v16i8" needs Features::NEON => {
        "neon.sdot T(T,U,U)" => Plain(Sdot),
        "neon.udot T(T,U,U)" => Plain(Udot),
    }
    "i8mm for v2i32/v8i8 v4i32/v16i8" needs Features::NEON => {
        "neon.usdot T(T,U,U)" => Plain(Usdot),
    }
    "i8mm" needs Features::NEON => {
        "neon.smmla v4i32(v4i32,v16i8,v16i8)" => Plain(Smmla),
        "neon.ummla v4i32(v4i32,v16i8,v16i8)" => Plain(Ummla),
        "neon.usmmla v4i32(v4i32,v16i8,v16i8)" => Plain(Usmmla),
    }
    "bf16 for v2f32/v4bf16 v4f32/v8bf16" needs Features::NEON => {
        "neon.bfdot T(T,U,U)" => Plain(Bfdot),
    }
    "bf16" needs Features::NEON => {
        "neon.bfmmla v4f32(v4f32,v8bf16,v8bf16)" => Plain(Bfmmla),
        "neon.bfmlalb v4f32(v4f32,v8bf16,v8bf16)" => Plain(Bfmlalb),
        "neon.bfmlalt v4f32(v4f32,v8bf16,v8bf16)" => Plain(Bfmlalt),
    }
    "neon for v8i8 v16i8 v4i16 v8i16 v2i32 v4i32 v1i64 v2i64 v4f16 v8f16 v4bf16 v8bf16 v2f32 v4f32 v1f64 \
     v2f64" needs Features::NEON => {
        "neon.ld1x2 T,T(ptr)" => Separate,
        "neon.st1x2 (T,T,ptr)" => Separate,
        "neon.ld2 T,T(ptr)" => Run(Ld2),
        "neon.st2 (T,T,ptr)" => Run(St2),
        "neon.ld2r T,T(ptr)" => Replicated(Ld2r),
        "neon.ld2lane T,T(T,T,@i64,ptr)" => OneLane(Ld2Lane),
        "neon.st2lane (T,T,@i64,ptr)" => OneLane(St2Lane),
        "neon.ld1x3 T,T,T(ptr)" => Separate,
        "neon.st1x3 (T,T,T,ptr)" => Separate,
        "neon.ld3 T,T,T(ptr)" => Run(Ld3),
        "neon.st3 (T,T,T,ptr)" => Run(St3),
        "neon.ld3r T,T,T(ptr)" => Replicated(Ld3r),
        "neon.ld3lane T,T,T(T,T,T,@i64,ptr)" => OneLane(Ld3Lane),
        "neon.st3lane (T,T,T,@i64,ptr)" => OneLane(St3Lane),
        "neon.ld1x4 T,T,T,T(ptr)" => Separate,
        "neon.st1x4 (T,T,T,T,ptr)" => Separate,
        "neon.ld4 T,T,T,T(ptr)" => Run(Ld4),
        "neon.st4 (T,T,T,T,ptr)" => Run(St4),
        "neon.ld4r T,T,T,T(ptr)" => Replicated(Ld4r),
        "neon.ld4lane T,T,T,T(T,T,T,T,@i64,ptr)" => OneLane(Ld4Lane),
        "neon.st4lane (T,T,T,T,@i64,ptr)" => OneLane(St4Lane),
    }
    "aes" needs Features::NEON => {
        "crypto.aese v16i8(v16i8,v16i8)" => Plain(Aese),
        "crypto.aesd v16i8(v16i8,v16i8)" => Plain(Aesd),
        "crypto.aesmc v16i8(v16i8)" => Plain(Aesmc),
        "crypto.aesimc v16i8(v16i8)" => Plain(Aesimc),
        "neon.pmull64 v16i8(i64,i64)" => Long(Pmull64),
    }
    "sha2" needs Features::NEON => {
        "crypto.sha1c v4i32(v4i32,i32,v4i32)" => Plain(Sha1c),
        "crypto.sha1m v4i32(v4i32,i32,v4i32)" => Plain(Sha1m),
        "crypto.sha1p v4i32(v4i32,i32,v4i32)" => Plain(Sha1p),
        "crypto.sha1h i32(i32)" => Plain(Sha1h),
        "crypto.sha1su1 v4i32(v4i32,v4i32)" => Plain(Sha1su1),
        "crypto.sha256su0 v4i32(v4i32,v4i32)" => Plain(Sha256su0),
        "crypto.sha1su0 v4i32(v4i32,v4i32,v4i32)" => Plain(Sha1su0),
        "crypto.sha256h v4i32(v4i32,v4i32,v4i32)" => Plain(Sha256h),
        "crypto.sha256h2 v4i32(v4i32,v4i32,v4i32)" => Plain(Sha256h2),
        "crypto.sha256su1 v4i32(v4i32,v4i32,v4i32)" => Plain(Sha256su1),
    }
    "sha3" needs Features::NEON => {
        "crypto.rax1 v2i64(v2i64,v2i64)" => Plain(Rax1),
        "crypto.sha512su0 v2i64(v2i64,v2i64)" => Plain(Sha512su0),
        "crypto.sha512h v2i64(v2i64,v2i64,v2i64)" => Plain(Sha512h),
        "crypto.sha512h2 v2i64(v2i64,v2i64,v2i64)" => Plain(Sha512h2),
        "crypto.sha512su1 v2i64(v2i64,v2i64,v2i64)" => Plain(Sha512su1),
        "crypto.xar v2i64(v2i64,v2i64,#i64)" => Immediate(Xar, 10, 6),
    }
    "sha3 for v16i8 v8i16 v4i32 v2i64" needs Features::NEON => {
        "crypto.eor3s T(T,T,T)" => Plain(Eor3),
        "crypto.eor3u T(T,T,T)" => Plain(Eor3),
        "crypto.bcaxs T(T,T,T)" => Plain(Bcax),
        "crypto.bcaxu T(T,T,T)" => Plain(Bcax),
    }
    "sm4" needs Features::NEON => {
        "crypto.sm4e v4i32(v4i32,v4i32)" => Plain(Sm4e),
        "crypto.sm4ekey v4i32(v4i32,v4i32)" => Plain(Sm4ekey),
        "crypto.sm3partw1 v4i32(v4i32,v4i32,v4i32)" => Plain(Sm3partw1),
        "crypto.sm3partw2 v4i32(v4i32,v4i32,v4i32)" => Plain(Sm3partw2),
        "crypto.sm3ss1 v4i32(v4i32,v4i32,v4i32)" => Plain(Sm3ss1),
        "crypto.sm3tt1a v4i32(v4i32,v4i32,v4i32,#i64)" => Immediate(Sm3tt1a, 12, 2),
        "crypto.sm3tt1b v4i32(v4i32,v4i32,v4i32,#i64)" => Immediate(Sm3tt1b, 12, 2),
        "crypto.sm3tt2a v4i32(v4i32,v4i32,v4i32,#i64)" => Immediate(Sm3tt2a, 12, 2),
        "crypto.sm3tt2b v4i32(v4i32,v4i32,v4i32,#i64)" => Immediate(Sm3tt2b, 12, 2),
    }
}
