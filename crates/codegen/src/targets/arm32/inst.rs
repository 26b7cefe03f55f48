//! Machine instructions.
//!
//! Operands are in the order of the assembly syntax. The input that a result is tied to comes last.

use super::opcodes::Opcode;
use super::opcodes::vector::Vector;
pub(super) use crate::backend::select::Cond;
use crate::ir::{Combine, SymbolId};
use crate::machine::Reloc;

impl Cond {
    /// Its field in every instruction.
    pub const fn bits(self) -> u32 {
        (self as u32) << 28
    }
}

/// A data-processing operation, in the order of its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    And,
    Eor,
    Sub,
    Rsb,
    Add,
    Adc,
    Sbc,
    Rsc,
    Tst,
    Teq,
    Cmp,
    Cmn,
    Orr,
    Mov,
    Bic,
    Mvn,
}

impl Alu {
    pub const fn name(self) -> &'static str {
        [
            "and", "eor", "sub", "rsb", "add", "adc", "sbc", "rsc", "tst", "teq", "cmp", "cmn", "orr", "mov",
            "bic", "mvn",
        ][self as usize]
    }

    /// Whether it has no result but the flags.
    pub const fn compares(self) -> bool {
        matches!(self, Self::Tst | Self::Teq | Self::Cmp | Self::Cmn)
    }

    /// Whether its only input is the [`Flexible`] one.
    pub const fn is_move(self) -> bool {
        matches!(self, Self::Mov | Self::Mvn)
    }

    pub const fn reads_carry(self) -> bool {
        matches!(self, Self::Adc | Self::Sbc | Self::Rsc)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl Shift {
    pub const fn name(self) -> &'static str {
        ["lsl", "lsr", "asr", "ror"][self as usize]
    }
}

/// A byte that is rotated right by an even count, in its encoded form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate(pub u16);

impl Immediate {
    pub const fn byte(value: u8) -> Self {
        Self(value as u16)
    }

    /// The form with the least rotation, which is the one that assemblers choose.
    #[inline]
    pub fn new(value: u32) -> Option<Self> {
        if value <= 0xff {
            return Some(Self(value as u16));
        }
        let rotated = |count: u32| {
            let byte = value.rotate_left(count);
            (byte <= 0xff).then_some(Self((count << 7 | byte) as u16))
        };
        let wraps = value >> 26 != 0;
        rotated(32 - (value.trailing_zeros() & !1))
            .or_else(|| wraps.then(|| [2, 4, 6].into_iter().find_map(rotated))?)
    }

    /// The lowest bits of `value` that an immediate can hold.
    pub fn lowest_part(value: u32) -> Self {
        let skipped = value.trailing_zeros() & 30;
        Self::new(value & 0xff << skipped).expect("a byte at an even position is an immediate")
    }

    pub const fn value(self) -> u32 {
        (self.0 as u32 & 0xff).rotate_right(self.0 as u32 >> 8 << 1)
    }
}

/// The last input of a data-processing instruction, which takes no, one or two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flexible {
    Immediate(Immediate),
    /// By 1 to 31 bits.
    Shifted(Shift, u8),
    /// By the low byte of another register.
    ShiftedBy(Shift),
}

impl Flexible {
    pub const REGISTER: Self = Self::Shifted(Shift::Lsl, 0);

    pub const fn byte(value: u8) -> Self {
        Self::Immediate(Immediate::byte(value))
    }

    pub const fn operand_count(self) -> usize {
        match self {
            Self::Immediate(_) => 0,
            Self::Shifted(..) => 1,
            Self::ShiftedBy(_) => 2,
        }
    }
}

/// A data-processing instruction, without its registers.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub op: Alu,
    pub last: Flexible,
    pub cond: Cond,
    pub sets_flags: bool,
}

impl Data {
    #[inline]
    pub const fn new(op: Alu, last: Flexible) -> Self {
        Self { op, last, cond: Cond::Always, sets_flags: op.compares() }
    }

    pub const fn when(self, cond: Cond) -> Self {
        Self { cond, ..self }
    }

    pub const fn setting_flags(self) -> Self {
        Self { sets_flags: true, ..self }
    }
}

/// What one instruction can move to a core register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register,
    Immediate(Immediate),
    Inverted(Immediate),
    Halfword(u16),
}

impl Source {
    #[inline]
    pub fn constant(value: u32) -> Option<Self> {
        (Immediate::new(value).map(Self::Immediate))
            .or_else(|| u16::try_from(value).ok().map(Self::Halfword))
            .or_else(|| Immediate::new(!value).map(Self::Inverted))
    }
}

/// What a load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Word,
    Byte,
    Half,
    SignedByte,
    SignedHalf,
    /// An even core register and the next.
    Pair,
    Single,
    Double,
}

/// The addressing modes of a [`Width`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// An offset of 12 bits, or a shifted register.
    Full,
    /// An offset of 8 bits, or a register.
    Short,
    /// An offset of 8 bits that counts words.
    Float,
}

impl Addressing {
    /// The bits that the magnitude of an offset may have.
    pub const fn offset_mask(self) -> u32 {
        match self {
            Self::Full => 0xfff,
            Self::Short => 0xff,
            Self::Float => 0x3fc,
        }
    }

    #[inline]
    pub const fn reaches(self, offset: i32) -> bool {
        offset.unsigned_abs() & !self.offset_mask() == 0
    }
}

impl Width {
    #[inline]
    pub const fn addressing(self) -> Addressing {
        match self {
            Self::Word | Self::Byte => Addressing::Full,
            Self::Single | Self::Double => Addressing::Float,
            _ => Addressing::Short,
        }
    }

    /// The mnemonic and bits of the load or the store.
    #[inline]
    pub const fn row(self, loads: bool) -> (&'static str, u32) {
        const ROWS: [[(&str, u32); 2]; 8] = [
            [("str", 0x0500_0000), ("ldr", 0x0510_0000)],
            [("strb", 0x0540_0000), ("ldrb", 0x0550_0000)],
            [("strh", 0x0100_00b0), ("ldrh", 0x0110_00b0)],
            [("strb", 0x0540_0000), ("ldrsb", 0x0110_00d0)],
            [("strh", 0x0100_00b0), ("ldrsh", 0x0110_00f0)],
            [("strd", 0x0100_00f0), ("ldrd", 0x0100_00d0)],
            [("vstr", 0x0d00_0a00), ("vldr", 0x0d10_0a00)],
            [("vstr", 0x0d00_0b00), ("vldr", 0x0d10_0b00)],
        ];
        ROWS[self as usize][loads as usize]
    }
}

/// Where a load or store goes.
#[derive(Clone, Copy, Debug)]
pub enum Location {
    /// An operand plus an offset of any size.
    Offset(i32),
    /// An operand plus another, shifted left.
    Indexed(u8),
    Slot(u32, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitfield {
    Extract,
    ExtractSigned,
    Clear,
    /// Clamps the signed bits from the lowest up to an unsigned range of the width.
    Saturate,
    SaturateSigned,
}

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Data(Data),
    /// Sets the N and Z flags from an operand, and the others to anything.
    TestZero,
    Plain(Opcode),
    /// A trap that holds a number.
    FailedCheck(u8),
    Bitfield {
        op: Bitfield,
        lowest: u8,
        width: u8,
    },
    /// Writes `yes` if `cond` holds, else `no`. Each that is a register has an operand.
    Choose {
        cond: Cond,
        yes: Source,
        no: Source,
    },
    /// As `Choose`, between two float registers, by the move `Opcode`.
    ChooseFloat(Cond, Opcode),
    /// Compares and copies the result to the core's flags.
    CompareFloats {
        opcode: Opcode,
        unordered_is_equal: bool,
    },
    /// `pairs` says that it may merge with an access to the word beside it.
    Transfer {
        width: Width,
        loads: bool,
        pairs: bool,
        location: Location,
    },
    /// Of a temporary, the destination and the source, `unit` bytes at a time.
    BlockCopy {
        bytes: u32,
        unit: u8,
    },
    /// Loads what a relocated word among the instructions says about a symbol.
    SymbolWord(Reloc, SymbolId),
    /// Bit N of the number says that operand N stands for the second half of its q register.
    Vector(Vector, u8),

    /// Of the old value, a temporary, the address and the operand.
    Update {
        combine: Combine,
        bytes: u8,
    },
    /// Of the old value, the address, the expected and the new value. Success sets the Z flag.
    CompareExchange {
        bytes: u8,
    },
    /// As `CompareExchange`, with the old value in r0 and r1, and the new one in r2 and r3.
    CompareExchangePair,
    /// Of the address. It loads to r0 and r1.
    LoadPair,
    /// Of the address. It stores r2 and r3, and destroys r0 and r1.
    StorePair,

    Alloca {
        align_log2: u8,
    },
    SaveStack,
    RestoreStack,
    FramePointer,
    /// The buffer and the result are in r0.
    SetJump,
    /// The buffer is in r0.
    LongJump,
    Branch(Cond),
    /// Goes to successor `decided` if `first` holds; else compares, and is a `Branch` on `second`.
    BranchTwice {
        first: Cond,
        decided: u8,
        compare: Data,
        second: Cond,
    },
    JumpTable {
        entries: u32,
    },
    /// Of a symbol, or else of the last input.
    Call {
        symbol: Option<SymbolId>,
        popped: u32,
    },
    TailCall {
        symbol: Option<SymbolId>,
        growth: i32,
    },
    /// A call of `__gnu_mcount_nc`, which pops the first argument.
    Profile(SymbolId),
    Return,
}
