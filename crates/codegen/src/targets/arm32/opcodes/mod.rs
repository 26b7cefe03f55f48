//! One row for each opcode, from which both its bytes and its text come.

pub mod vector;

/// Where an operand's register goes in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A core register, from this bit up.
    R(u8),
    /// As `R`, and written in brackets.
    At(u8),
    S(Position),
    D(Position),
    Q(Position),
}

/// The three places of a float or vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Vd,
    Vn,
    Vm,
}

pub struct Row {
    pub name: &'static str,
    /// Without the condition.
    pub bits: u32,
    pub fields: &'static [Field],
    /// What the text has after the operands.
    pub tail: &'static str,
}

macro_rules! opcodes {
    ($($opcode:ident $name:literal $bits:literal [$($field:expr),*] $($tail:literal)?,)*) => {
        /// An instruction that has nothing but registers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($opcode,)* }

        impl Opcode {
            #[inline]
            pub fn row(self) -> &'static Row {
                use {Field::*, Position::*};
                static ROWS: &[Row] =
                    &[$(Row { name: $name, bits: $bits, fields: &[$($field),*], tail: concat!($($tail)?) },)*];
                &ROWS[self as usize]
            }
        }
    };
}

opcodes! {
    Mul "mul" 0x0000_0090 [R(16), R(0), R(8)],
    Mla "mla" 0x0020_0090 [R(16), R(0), R(8), R(12)],
    Mls "mls" 0x0060_0090 [R(16), R(0), R(8), R(12)],
    Umull "umull" 0x0080_0090 [R(12), R(16), R(0), R(8)],
    Umlal "umlal" 0x00a0_0090 [R(12), R(16), R(0), R(8)],
    Smull "smull" 0x00c0_0090 [R(12), R(16), R(0), R(8)],
    Smlal "smlal" 0x00e0_0090 [R(12), R(16), R(0), R(8)],
    Smmul "smmul" 0x0750_f010 [R(16), R(0), R(8)],
    Sdiv "sdiv" 0x0710_f010 [R(16), R(0), R(8)],
    Udiv "udiv" 0x0730_f010 [R(16), R(0), R(8)],
    Qadd "qadd" 0x0100_0050 [R(12), R(0), R(16)],
    Qsub "qsub" 0x0120_0050 [R(12), R(0), R(16)],
    Clz "clz" 0x016f_0f10 [R(12), R(0)],
    Rbit "rbit" 0x06ff_0f30 [R(12), R(0)],
    Rev "rev" 0x06bf_0f30 [R(12), R(0)],
    Rev16 "rev16" 0x06bf_0fb0 [R(12), R(0)],
    Sxtb "sxtb" 0x06af_0070 [R(12), R(0)],
    Sxth "sxth" 0x06bf_0070 [R(12), R(0)],
    Uxtb "uxtb" 0x06ef_0070 [R(12), R(0)],
    Uxth "uxth" 0x06ff_0070 [R(12), R(0)],
    Sxtab "sxtab" 0x06a0_0070 [R(12), R(16), R(0)],
    Sxtah "sxtah" 0x06b0_0070 [R(12), R(16), R(0)],
    Uxtab "uxtab" 0x06e0_0070 [R(12), R(16), R(0)],
    Uxtah "uxtah" 0x06f0_0070 [R(12), R(16), R(0)],

    Ldrexb "ldrexb" 0x01d0_0f9f [R(12), At(16)],
    Ldrexh "ldrexh" 0x01f0_0f9f [R(12), At(16)],
    Ldrex "ldrex" 0x0190_0f9f [R(12), At(16)],
    LdrexPair "ldrexd r0, r1," 0x01b0_0f9f [At(16)],
    Strexb "strexb" 0x01c0_0f90 [R(12), R(0), At(16)],
    Strexh "strexh" 0x01e0_0f90 [R(12), R(0), At(16)],
    Strex "strex" 0x0180_0f90 [R(12), R(0), At(16)],
    StrexPair "strexd ip, r2, r3," 0x01a0_cf92 [At(16)],
    Clrex "clrex" 0xf57f_f01f [],
    Barrier "dmb ish" 0xf57f_f05b [],
    SystemBarrier "dmb sy" 0xf57f_f05f [],
    Synchronize "dsb sy" 0xf57f_f04f [],
    Refetch "isb sy" 0xf57f_f06f [],
    Nop "nop" 0x0320_f000 [],
    Yield "yield" 0x0320_f001 [],
    Wfe "wfe" 0x0320_f002 [],
    Wfi "wfi" 0x0320_f003 [],
    Sev "sev" 0x0320_f004 [],
    Pld "pld" 0xf5d0_f000 [At(16)],
    ThreadPointer "mrc p15, 0," 0x0e1d_0f70 [R(12)] ", c13, c0, 3",
    WritableThreadPointer "mrc p15, 0," 0x0e1d_0f50 [R(12)] ", c13, c0, 2",
    PrivilegedThreadPointer "mrc p15, 0," 0x0e1d_0f90 [R(12)] ", c13, c0, 4",
    Bx "bx" 0x012f_ff10 [R(0)],
    Blx "blx" 0x012f_ff30 [R(0)],
    Trap "udf #65006" 0x07ff_defe [],
    Breakpoint "bkpt #0" 0x0120_0070 [],

    MoveS "vmov.f32" 0x0eb0_0a40 [S(Vd), S(Vm)],
    MoveD "vmov.f64" 0x0eb0_0b40 [D(Vd), D(Vm)],
    MoveQ "vorr" 0xf220_0150 [Q(Vd), Q(Vn), Q(Vm)],
    WordToS "vmov" 0x0e00_0a10 [S(Vn), R(12)],
    SToWord "vmov" 0x0e10_0a10 [R(12), S(Vn)],
    WordsToD "vmov" 0x0c40_0b10 [D(Vm), R(12), R(16)],
    DToWords "vmov" 0x0c50_0b10 [R(12), R(16), D(Vm)],
    AddS "vadd.f32" 0x0e30_0a00 [S(Vd), S(Vn), S(Vm)],
    AddD "vadd.f64" 0x0e30_0b00 [D(Vd), D(Vn), D(Vm)],
    SubS "vsub.f32" 0x0e30_0a40 [S(Vd), S(Vn), S(Vm)],
    SubD "vsub.f64" 0x0e30_0b40 [D(Vd), D(Vn), D(Vm)],
    MulS "vmul.f32" 0x0e20_0a00 [S(Vd), S(Vn), S(Vm)],
    MulD "vmul.f64" 0x0e20_0b00 [D(Vd), D(Vn), D(Vm)],
    DivS "vdiv.f32" 0x0e80_0a00 [S(Vd), S(Vn), S(Vm)],
    DivD "vdiv.f64" 0x0e80_0b00 [D(Vd), D(Vn), D(Vm)],
    MlaS "vmla.f32" 0x0e00_0a00 [S(Vd), S(Vn), S(Vm)],
    MlaD "vmla.f64" 0x0e00_0b00 [D(Vd), D(Vn), D(Vm)],
    MlsS "vmls.f32" 0x0e00_0a40 [S(Vd), S(Vn), S(Vm)],
    MlsD "vmls.f64" 0x0e00_0b40 [D(Vd), D(Vn), D(Vm)],
    FmaS "vfma.f32" 0x0ea0_0a00 [S(Vd), S(Vn), S(Vm)],
    FmaD "vfma.f64" 0x0ea0_0b00 [D(Vd), D(Vn), D(Vm)],
    AbsS "vabs.f32" 0x0eb0_0ac0 [S(Vd), S(Vm)],
    AbsD "vabs.f64" 0x0eb0_0bc0 [D(Vd), D(Vm)],
    NegS "vneg.f32" 0x0eb1_0a40 [S(Vd), S(Vm)],
    NegD "vneg.f64" 0x0eb1_0b40 [D(Vd), D(Vm)],
    SqrtS "vsqrt.f32" 0x0eb1_0ac0 [S(Vd), S(Vm)],
    SqrtD "vsqrt.f64" 0x0eb1_0bc0 [D(Vd), D(Vm)],
    CmpS "vcmp.f32" 0x0eb4_0a40 [S(Vd), S(Vm)],
    CmpD "vcmp.f64" 0x0eb4_0b40 [D(Vd), D(Vm)],
    CmpZeroS "vcmp.f32" 0x0eb5_0a40 [S(Vd)] ", #0",
    CmpZeroD "vcmp.f64" 0x0eb5_0b40 [D(Vd)] ", #0",
    SignalingCmpS "vcmpe.f32" 0x0eb4_0ac0 [S(Vd), S(Vm)],
    SignalingCmpD "vcmpe.f64" 0x0eb4_0bc0 [D(Vd), D(Vm)],
    ReadControl "vmrs" 0x0ef1_0a10 [R(12)] ", fpscr",
    WriteControl "vmsr fpscr," 0x0ee1_0a10 [R(12)],
    PushFirstArgument "push {r0}" 0x052d_0004 [],
    FloatFlags "vmrs APSR_nzcv, fpscr" 0x0ef1_fa10 [],
    SToD "vcvt.f64.f32" 0x0eb7_0ac0 [D(Vd), S(Vm)],
    DToS "vcvt.f32.f64" 0x0eb7_0bc0 [S(Vd), D(Vm)],
    SignedToS "vcvt.f32.s32" 0x0eb8_0ac0 [S(Vd), S(Vm)],
    SignedToD "vcvt.f64.s32" 0x0eb8_0bc0 [D(Vd), S(Vm)],
    UnsignedToS "vcvt.f32.u32" 0x0eb8_0a40 [S(Vd), S(Vm)],
    UnsignedToD "vcvt.f64.u32" 0x0eb8_0b40 [D(Vd), S(Vm)],
    SToSigned "vcvt.s32.f32" 0x0ebd_0ac0 [S(Vd), S(Vm)],
    DToSigned "vcvt.s32.f64" 0x0ebd_0bc0 [S(Vd), D(Vm)],
    SToUnsigned "vcvt.u32.f32" 0x0ebc_0ac0 [S(Vd), S(Vm)],
    DToUnsigned "vcvt.u32.f64" 0x0ebc_0bc0 [S(Vd), D(Vm)],
}
