//! Machine instructions.
//!
//! Nearly all are [`Plain`]: an opcode with a ModRM byte. Its `reg` field is the first operand, unless the
//! opcode has a digit there. Its `r/m` field takes the last operands: one value, in a register or in its stack
//! slot, or the base and then the index of an address.

use super::opcodes::{Bare, Opcode};
use crate::ir::{Block, CallFlags, IntCond, SymbolId, Type};
use crate::machine::Reg;

/// The size of an integer operation, as the log2 of its bytes. Other operations count as `Long`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    #[default]
    Long,
    Quad,
}

impl Size {
    /// The size of an integer in memory.
    #[inline]
    pub const fn exact(ty: Type) -> Self {
        match ty.bits() {
            64 => Self::Quad,
            32 => Self::Long,
            16 => Self::Word,
            _ => Self::Byte,
        }
    }

    /// The size at which to compute with an integer.
    #[inline]
    pub const fn full(ty: Type) -> Self {
        if ty.bits() == 64 { Self::Quad } else { Self::Long }
    }

    pub const fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// A test of the flags, by its number in the encoding. The last two take two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    EqualAndOrdered,
    NotEqualOrUnordered,
}

impl Cond {
    pub const NAMES: [&str; 16] =
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

    #[inline]
    pub const fn inverse(self) -> Self {
        use Cond::*;
        const INVERSES: [Cond; 18] = [
            NoOverflow,
            Overflow,
            AboveOrEqual,
            Below,
            NotEqual,
            Equal,
            Above,
            BelowOrEqual,
            NoSign,
            Sign,
            NoParity,
            Parity,
            GreaterOrEqual,
            Less,
            Greater,
            LessOrEqual,
            NotEqualOrUnordered,
            EqualAndOrdered,
        ];
        INVERSES[self as usize]
    }

    /// This test if `wanted`, else its inverse.
    #[inline]
    pub const fn when(self, wanted: bool) -> Self {
        if wanted { self } else { self.inverse() }
    }

    #[inline]
    pub const fn of(cond: IntCond) -> Self {
        use Cond::*;
        [
            Equal,
            NotEqual,
            Above,
            AboveOrEqual,
            Below,
            BelowOrEqual,
            Greater,
            GreaterOrEqual,
            Less,
            LessOrEqual,
        ][cond as usize]
    }

    pub const fn is_double(self) -> bool {
        matches!(self, Self::EqualAndOrdered | Self::NotEqualOrUnordered)
    }
}

/// What the `r/m` field starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is no address, but the last operand itself.
    Direct,
    /// Zero, or the base operand alone.
    Plain,
    /// Slot `id` of the frame.
    Slot,
    /// The reserved register `id`.
    Reserved,
    /// Where the prologue leaves the stack pointer, by which Windows knows a frame. It needs a frame pointer.
    Establisher,
    /// The base of the [`Segment`](crate::ir::Segment) numbered `id`.
    Segment,
    /// Symbol `id`. In position-independent 32-bit code the base of this and the rest is the GOT.
    Symbol,
    /// The pooled copy of the constant value `id`.
    Literal,
    /// The GOT's entry for symbol `id`.
    GotEntry,
    /// The GOT's entry for the distance of symbol `id` from the thread pointer.
    GotThreadOffset,
    /// The distance of symbol `id` from the thread pointer, which is the base.
    ThreadOffset,
    /// This thread's copy of symbol `id`, with no base.
    ThreadSymbol,
}

/// The `r/m` field, without its registers.
#[derive(Clone, Copy, Debug)]
pub struct Rm {
    pub origin: Origin,
    pub has_base: bool,
    pub has_index: bool,
    pub shift: u8,
    pub id: u32,
    pub offset: i32,
}

impl Rm {
    pub const DIRECT: Self = Self::at(Origin::Direct, 0, 0);

    pub const fn at(origin: Origin, id: u32, offset: i32) -> Self {
        Self { origin, has_base: false, has_index: false, shift: 0, id, offset }
    }
}

/// An opcode with all that goes with it but registers and addresses.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub opcode: Opcode,
    pub size: Size,
    pub locked: bool,
    /// Or the [`Cond`] of a conditional opcode.
    pub immediate: i32,
}

impl Opcode {
    #[inline]
    pub const fn sized(self, size: Size) -> Operation {
        Operation { opcode: self, size, locked: false, immediate: 0 }
    }

    #[inline]
    pub const fn with(self, immediate: i32) -> Operation {
        self.sized(Size::Long).with(immediate)
    }
}

impl From<Opcode> for Operation {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        opcode.sized(Size::Long)
    }
}

impl Operation {
    #[inline]
    pub const fn with(self, immediate: i32) -> Self {
        Self { immediate, ..self }
    }

    /// The shortest addition of a constant. It does not define the carry.
    #[inline]
    pub const fn adding(size: Size, addend: i32) -> Self {
        match addend {
            1 => Opcode::Inc.sized(size),
            -1 => Opcode::Dec.sized(size),
            128 => Opcode::SubImmediate.sized(size).with(-128),
            _ => Opcode::AddImmediate.sized(size).with(addend),
        }
    }

    pub const fn locked(self) -> Self {
        Self { locked: true, ..self }
    }
}

/// What a VEX or EVEX prefix says, beside registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prefix {
    /// The log2 of the operation's length in units of 128 bits.
    pub length: u8,
    pub masking: Masking,
    pub rounding: Rounding,
}

/// What becomes of the lanes that a mask register leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Masking {
    #[default]
    None,
    Keep,
    Zero,
}

/// The first four are numbered as in the prefix. They raise no exception, like `Quiet`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
    Quiet,
    #[default]
    Current,
}

impl Prefix {
    /// For an operation on a vector of this many bytes, or on a scalar.
    pub const fn of_bytes(bytes: u32) -> Self {
        let length = if bytes > 16 { bytes.ilog2() as u8 - 4 } else { 0 };
        Self { length, masking: Masking::None, rounding: Rounding::Current }
    }

    pub const fn bytes(self) -> u32 {
        16 << self.length
    }
}

/// Where a call or a tail call goes.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Symbol(SymbolId),
    /// The symbol, through its entry in the GOT.
    GotEntry(SymbolId),
    /// The last input.
    Operand,
    /// The address in memory, whose registers are the last inputs.
    Memory(Rm),
}

/// The comments give the operands.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Plain(Operation, Rm),
    /// `reg`; the prefix's register, unless the opcode is unary; any mask or fourth register; any others; `r/m`.
    /// If the opcode has a digit, the first is the prefix's.
    Vex(Operation, Rm, Prefix),
    /// Result, two inputs, `r/m`: a fused multiplication and addition, in the form that suits the registers. The
    /// addend is `r/m` if the immediate is 1, and else the second input.
    Fused(Operation, Rm, Prefix),
    /// A gather's result, or what a scatter stores; a temporary for the mask; the lanes to start from; the mask;
    /// the address.
    Gather(Operation, Rm, Prefix),
    /// Result, input: vectors of different sizes, with the same first bytes.
    Resize,
    /// Any, all fixed.
    Bare(Bare),
    /// Result, two inputs. It is an `add` or a `lea`, so the flags are not defined.
    Sum(Size),
    /// Result, input. As `Sum`.
    SumImmediate(Size, i32),
    /// Input. It is left out if the zero and sign flags already describe the input.
    TestZero(Size),
    /// Input. Only the zero flag is defined.
    TestLowBits(u8),
    /// Result.
    Zero,
    /// Result, which becomes 0 or 1.
    Set(Cond),
    /// Result, the value if the test fails, the value if it holds.
    Choose(Size, Cond),
    /// As `Choose`, in xmm registers.
    ChooseFloat(Cond),
    /// Result, tied input.
    ByteSwap(Size),
    /// Result, input: an operation that keeps the rest of its destination, which it therefore clears first.
    Merging(Operation),
    /// Counter, temporary of [`X86::copying_type`](super::X86::copying_type), destination, source.
    BlockCopy {
        bytes: u32,
    },
    /// The count from a variadic caller, then xmm registers. Unless that is 0, they go to a slot, 16 bytes apart.
    SaveVectors {
        slot: u32,
        offset: i32,
    },
    /// Result, tied size.
    Allocate {
        align: u32,
    },
    /// Input.
    SetStackPointer,
    /// The buffer is in `dx`, any GOT base in `bx`, and the result in `ax`.
    SetJump,
    /// The buffer is in `dx`.
    LongJump,
    /// Returns from a funclet: with the address of its block's successor, if it is a catch.
    LeaveFunclet {
        is_catch: bool,
    },
    /// Result, and on x86-64 a temporary.
    GotBase,
    /// Result: the 64-bit address of a `Symbol`, `Literal` or `GotEntry`, from the GOT in position-independent code.
    FarAddress(Origin, u32),
    /// The address, in this register.
    JumpByThunk(Reg),
    /// The address, in the sandbox.
    GuardedJump,
    /// Result, GOT base.
    BlockAddress(Block),
    /// The call that finds a thread-local symbol: result, and the GOT base on x86-32.
    ThreadLocalCall(SymbolId),
    /// The trap for one of UBSan's checks, by its number.
    FailedCheck(u8),
    Branch(Cond),
    /// Temporary, index, then a second temporary on x86-64 or any GOT base on x86-32.
    JumpTable,
    /// Inputs, then results. Those in stack slots come from the x87 stack.
    Call {
        callee: Callee,
        popped: u32,
        flags: CallFlags,
    },
    TailCall {
        callee: Callee,
        growth: i32,
    },
    Return,
}
