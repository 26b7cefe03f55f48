//! The instructions of the vector unit, NEON, and the table from which their bytes and text come.

use super::super::inst::Location;
use super::Opcode;

/// The registers and the immediate of an instruction. A *long* lane is twice as wide as the instruction's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Binary,
    /// The second input holds a signed shift count in each lane.
    ShiftByLanes,
    /// To long lanes.
    BinaryLong,
    /// To long lanes, from long and short ones.
    BinaryWide,
    /// From long lanes.
    BinaryNarrow,
    Unary,
    UnaryNarrow,
    AgainstZero,
    Left,
    Right,
    /// A count of 0 is written as `vmovl`.
    LeftLong,
    RightNarrow,
    /// The immediate is the first byte taken.
    Window,
    /// The immediate is a lane of a d register.
    FromLane,
}

impl Layout {
    /// Whether the result and each input is a q register, given whether the instruction is the q form.
    pub const fn quads(self, quad: bool) -> &'static [bool] {
        use Layout::*;
        match (self, quad) {
            (Binary | ShiftByLanes | Window, true) => &[true; 3],
            (Binary | ShiftByLanes | Window, false) => &[false; 3],
            (BinaryLong, _) => &[true, false, false],
            (BinaryWide, _) => &[true, true, false],
            (BinaryNarrow, _) => &[false, true, true],
            (UnaryNarrow | RightNarrow, _) => &[false, true],
            (LeftLong, _) | (FromLane, true) => &[true, false],
            (_, true) => &[true; 2],
            (_, false) => &[false; 2],
        }
    }

    pub const fn narrows(self) -> bool {
        matches!(self, Self::BinaryNarrow | Self::UnaryNarrow | Self::RightNarrow)
    }
}

/// What follows the mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Nothing: the mnemonic and the bits are complete.
    Whole,
    /// These letters and the width of a lane.
    Sized(&'static str),
    /// `s` or `u`, and the width of a lane.
    Signed,
}

pub struct Row {
    pub name: &'static str,
    pub typing: Typing,
    pub layout: Layout,
    pub bits: u32,
}

macro_rules! operations {
    ($($op:ident $name:literal $typing:ident$(($letters:literal))? $layout:ident $bits:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Neon { $($op,)* }

        impl Neon {
            pub fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$(
                    Row { name: $name, typing: Typing::$typing$(($letters))?, layout: Layout::$layout, bits: $bits },
                )*];
                &ROWS[self as usize]
            }
        }
    };
}

operations! {
    And "vand" Whole Binary 0xf200_0110,
    Bic "vbic" Whole Binary 0xf210_0110,
    Orr "vorr" Whole Binary 0xf220_0110,
    Orn "vorn" Whole Binary 0xf230_0110,
    Eor "veor" Whole Binary 0xf300_0110,
    Bsl "vbsl" Whole Binary 0xf310_0110,
    Bit "vbit" Whole Binary 0xf320_0110,
    Bif "vbif" Whole Binary 0xf330_0110,
    Add "vadd" Sized("i") Binary 0xf200_0800,
    Sub "vsub" Sized("i") Binary 0xf300_0800,
    Mul "vmul" Sized("i") Binary 0xf200_0910,
    MulP "vmul" Sized("p") Binary 0xf300_0910,
    Mla "vmla" Sized("i") Binary 0xf200_0900,
    Mls "vmls" Sized("i") Binary 0xf300_0900,
    Hadd "vhadd" Signed Binary 0xf200_0000,
    Rhadd "vrhadd" Signed Binary 0xf200_0100,
    Hsub "vhsub" Signed Binary 0xf200_0200,
    Qadd "vqadd" Signed Binary 0xf200_0010,
    Qsub "vqsub" Signed Binary 0xf200_0210,
    Ceq "vceq" Sized("i") Binary 0xf300_0810,
    Cgt "vcgt" Signed Binary 0xf200_0300,
    Cge "vcge" Signed Binary 0xf200_0310,
    Tst "vtst" Sized("") Binary 0xf200_0810,
    Max "vmax" Signed Binary 0xf200_0600,
    Min "vmin" Signed Binary 0xf200_0610,
    Abd "vabd" Signed Binary 0xf200_0700,
    Padd "vpadd" Sized("i") Binary 0xf200_0b10,
    Pmax "vpmax" Signed Binary 0xf200_0a00,
    Pmin "vpmin" Signed Binary 0xf200_0a10,
    Qdmulh "vqdmulh" Sized("s") Binary 0xf200_0b00,
    Qrdmulh "vqrdmulh" Sized("s") Binary 0xf300_0b00,
    ShlBy "vshl" Signed ShiftByLanes 0xf200_0400,
    QshlBy "vqshl" Signed ShiftByLanes 0xf200_0410,
    RshlBy "vrshl" Signed ShiftByLanes 0xf200_0500,
    QrshlBy "vqrshl" Signed ShiftByLanes 0xf200_0510,

    AddF "vadd.f32" Whole Binary 0xf200_0d00,
    SubF "vsub.f32" Whole Binary 0xf220_0d00,
    MulF "vmul.f32" Whole Binary 0xf300_0d10,
    AbdF "vabd.f32" Whole Binary 0xf320_0d00,
    PaddF "vpadd.f32" Whole Binary 0xf300_0d00,
    CeqF "vceq.f32" Whole Binary 0xf200_0e00,
    CgeF "vcge.f32" Whole Binary 0xf300_0e00,
    CgtF "vcgt.f32" Whole Binary 0xf320_0e00,
    Acge "vacge.f32" Whole Binary 0xf300_0e10,
    Acgt "vacgt.f32" Whole Binary 0xf320_0e10,
    MaxF "vmax.f32" Whole Binary 0xf200_0f00,
    MinF "vmin.f32" Whole Binary 0xf220_0f00,
    PmaxF "vpmax.f32" Whole Binary 0xf300_0f00,
    PminF "vpmin.f32" Whole Binary 0xf320_0f00,
    Recps "vrecps.f32" Whole Binary 0xf200_0f10,
    Rsqrts "vrsqrts.f32" Whole Binary 0xf220_0f10,

    Addl "vaddl" Signed BinaryLong 0xf280_0000,
    Addw "vaddw" Signed BinaryWide 0xf280_0100,
    Subl "vsubl" Signed BinaryLong 0xf280_0200,
    Subw "vsubw" Signed BinaryWide 0xf280_0300,
    Mull "vmull" Signed BinaryLong 0xf280_0c00,
    MullP "vmull" Sized("p") BinaryLong 0xf280_0e00,
    Mlal "vmlal" Signed BinaryLong 0xf280_0800,
    Mlsl "vmlsl" Signed BinaryLong 0xf280_0a00,
    Qdmull "vqdmull" Sized("s") BinaryLong 0xf280_0d00,
    Raddhn "vraddhn" Sized("i") BinaryNarrow 0xf380_0400,
    Rsubhn "vrsubhn" Sized("i") BinaryNarrow 0xf380_0600,

    Rev64 "vrev64" Sized("") Unary 0xf3b0_0000,
    Rev32 "vrev32" Sized("") Unary 0xf3b0_0080,
    Rev16 "vrev16" Sized("") Unary 0xf3b0_0100,
    PaddlS "vpaddl" Sized("s") Unary 0xf3b0_0200,
    PaddlU "vpaddl" Sized("u") Unary 0xf3b0_0280,
    PadalS "vpadal" Sized("s") Unary 0xf3b0_0600,
    PadalU "vpadal" Sized("u") Unary 0xf3b0_0680,
    Cls "vcls" Sized("s") Unary 0xf3b0_0400,
    Clz "vclz" Sized("i") Unary 0xf3b0_0480,
    Cnt "vcnt.8" Whole Unary 0xf3b0_0500,
    Mvn "vmvn" Whole Unary 0xf3b0_0580,
    Qabs "vqabs" Sized("s") Unary 0xf3b0_0700,
    Qneg "vqneg" Sized("s") Unary 0xf3b0_0780,
    Abs "vabs" Sized("s") Unary 0xf3b1_0300,
    Neg "vneg" Sized("s") Unary 0xf3b1_0380,
    AbsF "vabs.f32" Whole Unary 0xf3b9_0700,
    NegF "vneg.f32" Whole Unary 0xf3b9_0780,
    Swp "vswp" Whole Unary 0xf3b2_0000,
    Trn "vtrn" Sized("") Unary 0xf3b2_0080,
    Uzp "vuzp" Sized("") Unary 0xf3b2_0100,
    Zip "vzip" Sized("") Unary 0xf3b2_0180,
    RecpeU "vrecpe.u32" Whole Unary 0xf3bb_0400,
    RecpeF "vrecpe.f32" Whole Unary 0xf3bb_0500,
    RsqrteU "vrsqrte.u32" Whole Unary 0xf3bb_0480,
    RsqrteF "vrsqrte.f32" Whole Unary 0xf3bb_0580,
    FromSigned "vcvt.f32.s32" Whole Unary 0xf3bb_0600,
    FromUnsigned "vcvt.f32.u32" Whole Unary 0xf3bb_0680,
    ToSigned "vcvt.s32.f32" Whole Unary 0xf3bb_0700,
    ToUnsigned "vcvt.u32.f32" Whole Unary 0xf3bb_0780,
    CgtZero "vcgt" Sized("s") AgainstZero 0xf3b1_0000,
    CgeZero "vcge" Sized("s") AgainstZero 0xf3b1_0080,
    CeqZero "vceq" Sized("i") AgainstZero 0xf3b1_0100,
    CleZero "vcle" Sized("s") AgainstZero 0xf3b1_0180,
    CltZero "vclt" Sized("s") AgainstZero 0xf3b1_0200,
    Movn "vmovn" Sized("i") UnaryNarrow 0xf3b2_0200,
    Qmovun "vqmovun" Sized("s") UnaryNarrow 0xf3b2_0240,
    QmovnS "vqmovn" Sized("s") UnaryNarrow 0xf3b2_0280,
    QmovnU "vqmovn" Sized("u") UnaryNarrow 0xf3b2_02c0,

    Shl "vshl" Sized("i") Left 0xf280_0510,
    Sli "vsli" Sized("") Left 0xf380_0510,
    Qshl "vqshl" Signed Left 0xf280_0710,
    Qshlu "vqshlu" Sized("s") Left 0xf380_0610,
    Shr "vshr" Signed Right 0xf280_0010,
    Sra "vsra" Signed Right 0xf280_0110,
    Rshr "vrshr" Signed Right 0xf280_0210,
    Sri "vsri" Sized("") Right 0xf380_0410,
    FromSignedFixed "vcvt.f32.s32" Whole Right 0xf280_0e10,
    FromUnsignedFixed "vcvt.f32.u32" Whole Right 0xf380_0e10,
    ToSignedFixed "vcvt.s32.f32" Whole Right 0xf280_0f10,
    ToUnsignedFixed "vcvt.u32.f32" Whole Right 0xf380_0f10,
    Shll "vshll" Signed LeftLong 0xf280_0a10,
    Shrn "vshrn" Sized("i") RightNarrow 0xf280_0810,
    Rshrn "vrshrn" Sized("i") RightNarrow 0xf280_0850,
    Qshrun "vqshrun" Sized("s") RightNarrow 0xf380_0810,
    Qrshrun "vqrshrun" Sized("s") RightNarrow 0xf380_0850,
    Qshrn "vqshrn" Signed RightNarrow 0xf280_0910,
    Qrshrn "vqrshrn" Signed RightNarrow 0xf280_0950,
    Ext "vext.8" Whole Window 0xf2b0_0000,
    Dup "vdup" Sized("") FromLane 0xf3b0_0c00,
}

/// The lanes and the size of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The log2 of the bytes of a lane.
    pub lane: u8,
    pub quad: bool,
}

impl Shape {
    pub const fn lane_bits(self) -> u8 {
        8 << self.lane
    }

    pub const fn bytes(self) -> u8 {
        if self.quad { 16 } else { 8 }
    }

    pub const fn lanes(self) -> u8 {
        self.bytes() >> self.lane
    }

    pub const fn with_lane(self, lane: u8) -> Self {
        Self { lane, ..self }
    }
}

/// A row of the table, with all but its registers.
#[derive(Clone, Copy, Debug)]
pub struct Simd {
    pub op: Neon,
    /// For an instruction with long lanes, it has the short ones.
    pub shape: Shape,
    pub unsigned: bool,
    pub immediate: u8,
}

impl Neon {
    pub const fn on(self, shape: Shape) -> Simd {
        Simd { op: self, shape, unsigned: false, immediate: 0 }
    }
}

impl Simd {
    pub const fn unsigned(self, unsigned: bool) -> Self {
        Self { unsigned, ..self }
    }

    pub const fn by(self, immediate: u8) -> Self {
        Self { immediate, ..self }
    }
}

/// Which lanes a load or store of structures moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    All,
    One(u8),
    /// One structure is loaded to every lane.
    Repeated,
}

/// Several vectors in consecutive registers are in the *scratch* ones, from d24 on. The allocator's moves leave
/// those alone, so they may be filled and emptied by instructions of their own.
#[derive(Clone, Copy, Debug)]
pub enum Vector {
    Simd(Simd),
    /// A VFP instruction on each of the first lanes.
    Lanewise(Opcode, u8),
    /// Moves one s or d register, which starts so many units into each operand.
    MovePart {
        opcode: Opcode,
        to: u8,
        from: u8,
    },
    Concat,
    /// Of a mask and two vectors.
    Blend(Shape),
    /// A `Trn`, `Uzp` or `Zip` of which only one result is wanted. Of that, the other input, and the tied one.
    Permute {
        simd: Simd,
        second: bool,
    },
    FromCore(Shape),
    GetLane {
        shape: Shape,
        index: u8,
        signed: bool,
    },
    SetLane {
        shape: Shape,
        index: u8,
    },
    ToScratch {
        shape: Shape,
        index: u8,
    },
    FromScratch {
        shape: Shape,
        index: u8,
    },
    /// Of the result, the indices and, unless it is in the scratch registers, a table of `doubles` registers.
    Lookup {
        doubles: u8,
        in_scratch: bool,
        keeps: bool,
    },
    /// Of one vector, and the operands of the location.
    Transfer {
        shape: Shape,
        lanes: Lanes,
        loads: bool,
        location: Location,
    },
    /// Between structures of `members` lanes at an address, and the scratch registers.
    Structures {
        shape: Shape,
        lanes: Lanes,
        loads: bool,
        members: u8,
    },
}
