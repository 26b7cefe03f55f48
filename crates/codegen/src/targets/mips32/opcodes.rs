//! One row for each hardware instruction, from which come its bits, its text and its dependences.

use crate::machine::{Reg, Units};

/// How an instruction uses a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Absent,
    Reads,
    Writes,
    Updates,
}

/// A register's place in an instruction.
#[derive(Clone, Copy)]
pub struct Field {
    shift: u8,
    /// The unit of register number 0.
    bank: u8,
    pub role: Role,
}

impl Field {
    #[inline]
    pub const fn register(self, word: u32) -> Reg {
        Reg(self.bank + ((word as u64 >> self.shift) as u8 & 31))
    }

    const fn with(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

const fn source(shift: u8, bank: u8) -> Field {
    Field { shift, bank, role: Role::Reads }
}

/// It is shifted out of the word.
const NO: Field = source(32, 0).with(Role::Absent);
const RS: Field = source(21, 0);
const RT: Field = source(16, 0);
const FS: Field = source(11, 32);
const FT: Field = source(16, 32);
const TO_RD: Field = source(11, 0).with(Role::Writes);
const TO_RT: Field = RT.with(Role::Writes);
const TO_FD: Field = source(6, 32).with(Role::Writes);
const TO_FS: Field = FS.with(Role::Writes);
const TO_FT: Field = FT.with(Role::Writes);
const IN_RD: Field = TO_RD.with(Role::Updates);
const IN_RT: Field = RT.with(Role::Updates);
const IN_FD: Field = TO_FD.with(Role::Updates);
const IN_FS: Field = FS.with(Role::Updates);

/// What the low half of an instruction holds besides registers, and how its operands are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Registers,
    /// The destination comes last.
    Reversed,
    /// The registers, then this text.
    Suffix(&'static str),
    Signed,
    Unsigned,
    Shift,
    /// The code of a trap that always happens.
    Code,
    Extract,
    Insert,
    /// An offset from the last register.
    Memory,
    /// A distance in words from the delay slot.
    Branch,
}

/// What an instruction touches besides its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Plain,
    Loads,
    Stores,
    ReadsProduct,
    WritesProduct,
    ReadsCondition,
    WritesCondition,
    Links,
    /// It stays where it is, and nothing moves across it.
    Fixed,
}

pub struct Row {
    pub mnemonic: &'static str,
    pub bits: u32,
    /// The destination is first.
    pub fields: [Field; 3],
    pub syntax: Syntax,
    pub effect: Effect,
}

macro_rules! opcodes {
    ($($opcode:ident $mnemonic:literal $bits:literal $fields:tt $syntax:expr, $effect:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($opcode,)* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$opcode),*];
        }

        static ROWS: [Row; Opcode::ALL.len()] = {
            use Syntax::*;
            [$(Row { mnemonic: $mnemonic, bits: $bits, fields: $fields, syntax: $syntax, effect: Effect::$effect },)*]
        };
    };
}

opcodes! {
    Nop      "nop"        0x0000_0000 [NO, NO, NO]    Registers, Fixed;
    Move     "move"       0x0000_0025 [TO_RD, RS, NO] Registers, Plain;
    Addu     "addu"       0x0000_0021 [TO_RD, RS, RT] Registers, Plain;
    Subu     "subu"       0x0000_0023 [TO_RD, RS, RT] Registers, Plain;
    And      "and"        0x0000_0024 [TO_RD, RS, RT] Registers, Plain;
    Or       "or"         0x0000_0025 [TO_RD, RS, RT] Registers, Plain;
    Xor      "xor"        0x0000_0026 [TO_RD, RS, RT] Registers, Plain;
    Nor      "nor"        0x0000_0027 [TO_RD, RS, RT] Registers, Plain;
    Slt      "slt"        0x0000_002a [TO_RD, RS, RT] Registers, Plain;
    Sltu     "sltu"       0x0000_002b [TO_RD, RS, RT] Registers, Plain;
    Addiu    "addiu"      0x2400_0000 [TO_RT, RS, NO] Signed, Plain;
    Slti     "slti"       0x2800_0000 [TO_RT, RS, NO] Signed, Plain;
    Sltiu    "sltiu"      0x2c00_0000 [TO_RT, RS, NO] Signed, Plain;
    Andi     "andi"       0x3000_0000 [TO_RT, RS, NO] Unsigned, Plain;
    Ori      "ori"        0x3400_0000 [TO_RT, RS, NO] Unsigned, Plain;
    Xori     "xori"       0x3800_0000 [TO_RT, RS, NO] Unsigned, Plain;
    Lui      "lui"        0x3c00_0000 [TO_RT, NO, NO] Unsigned, Plain;
    Sll      "sll"        0x0000_0000 [TO_RD, RT, NO] Shift, Plain;
    Srl      "srl"        0x0000_0002 [TO_RD, RT, NO] Shift, Plain;
    Sra      "sra"        0x0000_0003 [TO_RD, RT, NO] Shift, Plain;
    Rotr     "rotr"       0x0020_0002 [TO_RD, RT, NO] Shift, Plain;
    Sllv     "sllv"       0x0000_0004 [TO_RD, RT, RS] Registers, Plain;
    Srlv     "srlv"       0x0000_0006 [TO_RD, RT, RS] Registers, Plain;
    Srav     "srav"       0x0000_0007 [TO_RD, RT, RS] Registers, Plain;
    Rotrv    "rotrv"      0x0000_0046 [TO_RD, RT, RS] Registers, Plain;
    Ext      "ext"        0x7c00_0000 [TO_RT, RS, NO] Extract, Plain;
    Ins      "ins"        0x7c00_0004 [IN_RT, RS, NO] Insert, Plain;
    Seb      "seb"        0x7c00_0420 [TO_RD, RT, NO] Registers, Plain;
    Seh      "seh"        0x7c00_0620 [TO_RD, RT, NO] Registers, Plain;
    Wsbh     "wsbh"       0x7c00_00a0 [TO_RD, RT, NO] Registers, Plain;
    Clz      "clz"        0x7000_0020 [TO_RD, RS, NO] Registers, Plain;
    Movz     "movz"       0x0000_000a [IN_RD, RS, RT] Registers, Plain;
    Movn     "movn"       0x0000_000b [IN_RD, RS, RT] Registers, Plain;
    Movf     "movf"       0x0000_0001 [IN_RD, RS, NO] Suffix(", $fcc0"), ReadsCondition;
    Movt     "movt"       0x0001_0001 [IN_RD, RS, NO] Suffix(", $fcc0"), ReadsCondition;

    Mul      "mul"        0x7000_0002 [TO_RD, RS, RT] Registers, WritesProduct;
    Mult     "mult"       0x0000_0018 [RS, RT, NO]    Registers, WritesProduct;
    Multu    "multu"      0x0000_0019 [RS, RT, NO]    Registers, WritesProduct;
    Div      "div $zero," 0x0000_001a [RS, RT, NO]    Registers, WritesProduct;
    Divu     "divu $zero," 0x0000_001b [RS, RT, NO]   Registers, WritesProduct;
    Mfhi     "mfhi"       0x0000_0010 [TO_RD, NO, NO] Registers, ReadsProduct;
    Mflo     "mflo"       0x0000_0012 [TO_RD, NO, NO] Registers, ReadsProduct;
    Mtlo     "mtlo"       0x0000_0013 [RS, NO, NO]    Registers, WritesProduct;

    Lb       "lb"         0x8000_0000 [TO_RT, RS, NO] Memory, Loads;
    Lh       "lh"         0x8400_0000 [TO_RT, RS, NO] Memory, Loads;
    Lw       "lw"         0x8c00_0000 [TO_RT, RS, NO] Memory, Loads;
    Lbu      "lbu"        0x9000_0000 [TO_RT, RS, NO] Memory, Loads;
    Lhu      "lhu"        0x9400_0000 [TO_RT, RS, NO] Memory, Loads;
    Lwl      "lwl"        0x8800_0000 [IN_RT, RS, NO] Memory, Loads;
    Lwr      "lwr"        0x9800_0000 [IN_RT, RS, NO] Memory, Loads;
    Lwc1     "lwc1"       0xc400_0000 [TO_FT, RS, NO] Memory, Loads;
    Ldc1     "ldc1"       0xd400_0000 [TO_FT, RS, NO] Memory, Loads;
    Sb       "sb"         0xa000_0000 [RT, RS, NO]    Memory, Stores;
    Sh       "sh"         0xa400_0000 [RT, RS, NO]    Memory, Stores;
    Sw       "sw"         0xac00_0000 [RT, RS, NO]    Memory, Stores;
    Swl      "swl"        0xa800_0000 [RT, RS, NO]    Memory, Stores;
    Swr      "swr"        0xb800_0000 [RT, RS, NO]    Memory, Stores;
    Swc1     "swc1"       0xe400_0000 [FT, RS, NO]    Memory, Stores;
    Sdc1     "sdc1"       0xf400_0000 [FT, RS, NO]    Memory, Stores;
    Ll       "ll"         0xc000_0000 [TO_RT, RS, NO] Memory, Fixed;
    Sc       "sc"         0xe000_0000 [IN_RT, RS, NO] Memory, Fixed;
    PrefLoad "pref 0,"    0xcc00_0000 [NO, RS, NO]    Memory, Loads;
    PrefStore "pref 1,"   0xcc01_0000 [NO, RS, NO]    Memory, Loads;

    Sync     "sync"       0x0000_000f [NO, NO, NO]    Registers, Fixed;
    Break    "break"      0x0000_000d [NO, NO, NO]    Registers, Fixed;
    FailedCheck "teq"     0x0000_4034 [NO, NO, NO]    Code, Fixed;
    TrapZero "teq"        0x0000_01f4 [RS, NO, NO]    Suffix(", $zero, 7"), Fixed;
    ReadTp   "rdhwr"      0x7c00_e83b [TO_RT, NO, NO] Suffix(", $29"), Fixed;

    B        "b"          0x1000_0000 [NO, NO, NO]    Branch, Plain;
    Beq      "beq"        0x1000_0000 [RS, RT, NO]    Branch, Plain;
    Bne      "bne"        0x1400_0000 [RS, RT, NO]    Branch, Plain;
    Blez     "blez"       0x1800_0000 [RS, NO, NO]    Branch, Plain;
    Bgtz     "bgtz"       0x1c00_0000 [RS, NO, NO]    Branch, Plain;
    Bltz     "bltz"       0x0400_0000 [RS, NO, NO]    Branch, Plain;
    Bgez     "bgez"       0x0401_0000 [RS, NO, NO]    Branch, Plain;
    Bltzal   "bltzal"     0x0410_0000 [RS, NO, NO]    Branch, Links;
    Bc1f     "bc1f"       0x4500_0000 [NO, NO, NO]    Branch, ReadsCondition;
    Bc1t     "bc1t"       0x4501_0000 [NO, NO, NO]    Branch, ReadsCondition;
    J        "j"          0x0800_0000 [NO, NO, NO]    Registers, Plain;
    Jal      "jal"        0x0c00_0000 [NO, NO, NO]    Registers, Links;
    Jr       "jr"         0x0000_0008 [RS, NO, NO]    Registers, Plain;
    Jalr     "jalr"       0x0000_f809 [RS, NO, NO]    Registers, Links;

    Mfc1     "mfc1"       0x4400_0000 [TO_RT, FS, NO] Registers, Plain;
    Mfhc1    "mfhc1"      0x4460_0000 [TO_RT, FS, NO] Registers, Plain;
    Mtc1     "mtc1"       0x4480_0000 [TO_FS, RT, NO] Reversed, Plain;
    Mthc1    "mthc1"      0x44e0_0000 [IN_FS, RT, NO] Reversed, Plain;
    CvtDS    "cvt.d.s"    0x4600_0021 [TO_FD, FS, NO] Registers, Plain;
    CvtSD    "cvt.s.d"    0x4620_0020 [TO_FD, FS, NO] Registers, Plain;
    CvtSW    "cvt.s.w"    0x4680_0020 [TO_FD, FS, NO] Registers, Plain;
    CvtDW    "cvt.d.w"    0x4680_0021 [TO_FD, FS, NO] Registers, Plain;
    TruncWS  "trunc.w.s"  0x4600_000d [TO_FD, FS, NO] Registers, Plain;
    TruncWD  "trunc.w.d"  0x4620_000d [TO_FD, FS, NO] Registers, Plain;
    AddS     "add.s"      0x4600_0000 [TO_FD, FS, FT] Registers, Plain;
    AddD     "add.d"      0x4620_0000 [TO_FD, FS, FT] Registers, Plain;
    SubS     "sub.s"      0x4600_0001 [TO_FD, FS, FT] Registers, Plain;
    SubD     "sub.d"      0x4620_0001 [TO_FD, FS, FT] Registers, Plain;
    MulS     "mul.s"      0x4600_0002 [TO_FD, FS, FT] Registers, Plain;
    MulD     "mul.d"      0x4620_0002 [TO_FD, FS, FT] Registers, Plain;
    DivS     "div.s"      0x4600_0003 [TO_FD, FS, FT] Registers, Plain;
    DivD     "div.d"      0x4620_0003 [TO_FD, FS, FT] Registers, Plain;
    SqrtS    "sqrt.s"     0x4600_0004 [TO_FD, FS, NO] Registers, Plain;
    SqrtD    "sqrt.d"     0x4620_0004 [TO_FD, FS, NO] Registers, Plain;
    AbsS     "abs.s"      0x4600_0005 [TO_FD, FS, NO] Registers, Plain;
    AbsD     "abs.d"      0x4620_0005 [TO_FD, FS, NO] Registers, Plain;
    MovS     "mov.s"      0x4600_0006 [TO_FD, FS, NO] Registers, Plain;
    MovD     "mov.d"      0x4620_0006 [TO_FD, FS, NO] Registers, Plain;
    NegS     "neg.s"      0x4600_0007 [TO_FD, FS, NO] Registers, Plain;
    NegD     "neg.d"      0x4620_0007 [TO_FD, FS, NO] Registers, Plain;
    MovfS    "movf.s"     0x4600_0011 [IN_FD, FS, NO] Suffix(", $fcc0"), ReadsCondition;
    MovfD    "movf.d"     0x4620_0011 [IN_FD, FS, NO] Suffix(", $fcc0"), ReadsCondition;
    MovtS    "movt.s"     0x4601_0011 [IN_FD, FS, NO] Suffix(", $fcc0"), ReadsCondition;
    MovtD    "movt.d"     0x4621_0011 [IN_FD, FS, NO] Suffix(", $fcc0"), ReadsCondition;
    MovzS    "movz.s"     0x4600_0012 [IN_FD, FS, RT] Registers, Plain;
    MovzD    "movz.d"     0x4620_0012 [IN_FD, FS, RT] Registers, Plain;
    MovnS    "movn.s"     0x4600_0013 [IN_FD, FS, RT] Registers, Plain;
    MovnD    "movn.d"     0x4620_0013 [IN_FD, FS, RT] Registers, Plain;
    CSfS     "c.sf.s"     0x4600_0038 [FS, FT, NO]    Registers, WritesCondition;
    CSfD     "c.sf.d"     0x4620_0038 [FS, FT, NO]    Registers, WritesCondition;
    Cfc1     "cfc1"       0x4440_f800 [TO_RT, NO, NO] Suffix(", $31"), Fixed;
    Ctc1     "ctc1"       0x44c0_f800 [RT, NO, NO]    Suffix(", $31"), Fixed;
    CUnS     "c.un.s"     0x4600_0031 [FS, FT, NO]    Registers, WritesCondition;
    CUnD     "c.un.d"     0x4620_0031 [FS, FT, NO]    Registers, WritesCondition;
    CEqS     "c.eq.s"     0x4600_0032 [FS, FT, NO]    Registers, WritesCondition;
    CEqD     "c.eq.d"     0x4620_0032 [FS, FT, NO]    Registers, WritesCondition;
    CUeqS    "c.ueq.s"    0x4600_0033 [FS, FT, NO]    Registers, WritesCondition;
    CUeqD    "c.ueq.d"    0x4620_0033 [FS, FT, NO]    Registers, WritesCondition;
    COltS    "c.olt.s"    0x4600_0034 [FS, FT, NO]    Registers, WritesCondition;
    COltD    "c.olt.d"    0x4620_0034 [FS, FT, NO]    Registers, WritesCondition;
    CUltS    "c.ult.s"    0x4600_0035 [FS, FT, NO]    Registers, WritesCondition;
    CUltD    "c.ult.d"    0x4620_0035 [FS, FT, NO]    Registers, WritesCondition;
    COleS    "c.ole.s"    0x4600_0036 [FS, FT, NO]    Registers, WritesCondition;
    COleD    "c.ole.d"    0x4620_0036 [FS, FT, NO]    Registers, WritesCondition;
    CUleS    "c.ule.s"    0x4600_0037 [FS, FT, NO]    Registers, WritesCondition;
    CUleD    "c.ule.d"    0x4620_0037 [FS, FT, NO]    Registers, WritesCondition;
}

impl Opcode {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The instruction with the first of its registers, the others being `$zero`, and `low` in its low half.
    #[inline]
    pub fn word<const N: usize>(self, registers: [Reg; N], low: u16) -> u32 {
        let row = self.row();
        let placed = |(reg, field): (Reg, Field)| (u64::from(reg.0 & 31) << field.shift) as u32;
        let word =
            registers.into_iter().zip(row.fields).map(placed).fold(row.bits | u32::from(low), |a, b| a | b);
        // `clz` names its destination twice.
        if self == Self::Clz { word | placed((TO_RD.register(word), RT)) } else { word }
    }

    /// The conditional branch that is taken when this one is not.
    pub fn inverse(self) -> Self {
        match self {
            Self::Beq => Self::Bne,
            Self::Bne => Self::Beq,
            Self::Blez => Self::Bgtz,
            Self::Bgtz => Self::Blez,
            Self::Bltz => Self::Bgez,
            Self::Bgez => Self::Bltz,
            Self::Bc1f => Self::Bc1t,
            Self::Bc1t => Self::Bc1f,
            _ => unreachable!("{self:?} is not a conditional branch"),
        }
    }

    /// The registers that the instruction `word` reads, and those that it writes.
    #[inline]
    pub fn registers(self, word: u32) -> (Units, Units) {
        let (mut reads, mut writes) = (0, 0);
        for field in self.row().fields {
            let unit = field.register(word).unit();
            reads |= if matches!(field.role, Role::Reads | Role::Updates) { unit } else { 0 };
            writes |= if matches!(field.role, Role::Writes | Role::Updates) { unit } else { 0 };
        }
        (reads, writes)
    }
}

/// The low half of a shift by `count`.
pub const fn shift_by(count: u32) -> u16 {
    (count as u16 & 31) << 6
}

/// The low half of an `ext` of `size` bits from `position` up.
pub const fn extracted(position: u32, size: u32) -> u16 {
    (size as u16 - 1) << 11 | shift_by(position)
}

/// The low half of an `ins` of `size` bits from `position` up.
pub const fn inserted(position: u32, size: u32) -> u16 {
    extracted(position, position + size)
}
