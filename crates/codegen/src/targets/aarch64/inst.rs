//! Machine instructions. Most are one [`Word`], which lacks only its registers.

use super::opcodes::{Opcode, Shape};
use super::registers::number;
pub(super) use crate::backend::select::Cond;
use crate::ir::{Combine, Ordering, SymbolId, TlsModel, Type};
use crate::machine::Reg;

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Plain(Word),
    /// `[data, base]`, less what `Access` says is not in a register.
    Access(Access),
    /// A conditional branch, which is taken if the IR's condition is true.
    Branch(Word),
    /// `[index]`.
    JumpTable(Extend),
    /// With the bytes that the callee pops.
    Call(Callee, u32),
    /// With the growth of the stack arguments.
    TailCall(Callee, i32),
    Return,
    /// Only in the sandbox. The buffer and the result are in x0.
    SetJump,
    LongJump,
    /// `[result, bytes]`.
    Alloca {
        align_log2: u8,
    },
    /// `[result]`, of the frame this many levels up.
    FrameAddress(u32),
    /// `[result]`, of the frame this many levels up.
    ReturnAddress(u32),
    /// `[result]`: the symbol's address in this thread. The dynamic models call, and give it in x0.
    ThreadLocal(SymbolId, TlsModel),
    /// `[to, from]`, in steps of `1 << step_log2` bytes.
    BlockCopy {
        bytes: u32,
        step_log2: u8,
    },
    /// `[old, address, operand]`.
    Atomic(Combine, Exclusive),
    /// `[old, address, expected, new]`. The flags say `Eq` after an exchange.
    CompareExchange(Exclusive),
    /// As `CompareExchange`, with two words, low first, for each value.
    CompareExchangePair(Ordering),
}

#[derive(Clone, Copy, Debug)]
pub struct Callee {
    /// Without one, the address is the first operand.
    pub symbol: Option<SymbolId>,
    pub returns_twice: bool,
    pub has_map: bool,
}

/// The accesses of a load-exclusive and store-exclusive loop.
#[derive(Clone, Copy, Debug)]
pub struct Exclusive {
    pub ty: Type,
    pub ordering: Ordering,
}

/// A load or store at a constant offset.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub transfer: Transfer,
    pub origin: Origin,
    pub offset: i32,
    pub stores_zero: bool,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Register,
    Slot(u32),
    /// Local, and aligned to the size of the access.
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub opcode: Opcode,
    pub bits: u32,
}

impl From<Opcode> for Word {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        Self { opcode, bits: opcode.bits() }
    }
}

const SIXTY_FOUR: u32 = 1 << 31;
/// A vector instruction covers 128 bits; or, of one that widens or narrows, the upper half is the narrow one.
pub const QUAD: u32 = 1 << 30;
/// Makes a vector instruction its twin for one scalar.
pub const SCALAR: u32 = 1 << 28 | QUAD;

/// The log2 of the bytes of a scalar or a lane.
#[inline]
pub fn size_log2(ty: Type) -> u32 {
    ty.bits().div_ceil(8).trailing_zeros()
}

/// A vector of one lane is computed as one of two, which the instruction set has.
pub fn quad_bit(ty: Type) -> u32 {
    if ty.total_bits() == 128 || ty.bits() == 64 { QUAD } else { 0 }
}

pub fn float_type_bits(ty: Type) -> u32 {
    match ty.bits() {
        16 => 0b11,
        32 => 0b00,
        _ => 0b01,
    }
}

impl Opcode {
    #[inline]
    pub fn with(self, bits: u32) -> Word {
        Word::from(self).with(bits)
    }

    /// On x registers.
    #[inline]
    pub fn x(self) -> Word {
        self.with(SIXTY_FOUR)
    }

    /// On the registers that hold the integer `ty`.
    #[inline]
    pub fn sized(self, ty: Type) -> Word {
        self.with(if ty == Type::I64 { SIXTY_FOUR } else { 0 })
    }

    pub fn float(self, ty: Type) -> Word {
        self.with(float_type_bits(ty) << 22)
    }

    /// Between an integer register and a float one.
    pub fn converting(self, integer: Type, float: Type) -> Word {
        self.sized(integer).with(float_type_bits(float) << 22)
    }

    /// An atomic access to the integer `ty`.
    pub fn accessing(self, ty: Type) -> Word {
        self.with(size_log2(ty) << 30)
    }

    /// On the lanes of the vector `ty`.
    pub fn lanes(self, ty: Type) -> Word {
        let size = match self.row().shape {
            Shape::Bytes | Shape::Shift => 0,
            Shape::FloatLanes if ty.bits() == 16 => return self.on_halves().with(quad_bit(ty)),
            Shape::FloatLanes => u32::from(ty.bits() == 64),
            _ => size_log2(ty),
        };
        self.with(quad_bit(ty) | size << 22)
    }

    fn on_halves(self) -> Word {
        let has_two_inputs = self.bits() >> 10 & 1 == 1;
        let bits = if has_two_inputs { self.bits() & !(1 << 21 | 3 << 14) } else { self.bits() | 3 << 19 };
        Word { opcode: self, bits: bits | 1 << 22 }
    }

    /// On `ty` and no spare lane, whatever the opcode's shape.
    pub fn exactly(self, ty: Type) -> Word {
        match self.row().shape {
            Shape::Other | Shape::ToInteger => self.into(),
            Shape::Float => self.float(ty),
            _ if ty.lanes() <= 1 => self.lanes(ty).with(SCALAR),
            _ => self.lanes(ty),
        }
    }

    /// Of a multiplication of the lanes of `ty`, of 32 or 64 bits, by lane `index` of its last input.
    pub fn by_lane(self, ty: Type, index: u32) -> Word {
        let word = index << (size_log2(ty) - 2);
        self.lanes(ty).with((word >> 1) << 11 | (word & 1) << 21)
    }

    /// Of a load or store of a run of whole vectors.
    pub fn run_of(self, ty: Type) -> Word {
        self.with(if ty.total_bits() == 128 { QUAD } else { 0 } | size_log2(ty) << 10)
    }

    /// Of a load or store of lane `index` of each vector of a run.
    pub fn lane_of_run(self, ty: Type, index: u32) -> Word {
        let byte = index << size_log2(ty);
        self.with(((byte / 8) * QUAD) | size_log2(ty).min(2) << 14 | (byte % 8 + ty.bits() / 64) << 10)
    }

    /// Between the lower or upper half of a vector of `narrow` lanes, and a whole one of wider lanes.
    pub fn half(self, narrow: Type, upper: bool) -> Word {
        self.with(size_log2(narrow) << 22 | if upper { QUAD } else { 0 })
    }

    /// On lane `index` of a vector with the lanes of `ty`.
    pub fn lane(self, ty: Type, index: u32) -> Word {
        self.with((index << 1 | 1) << size_log2(ty) << 16)
    }

    pub fn shift_left(self, ty: Type, count: u32) -> Word {
        self.with(quad_bit(ty) | (ty.bits() + count) << 16)
    }

    pub fn shift_right(self, ty: Type, count: u32) -> Word {
        self.with(quad_bit(ty) | (2 * ty.bits() - count) << 16)
    }

    /// One that takes `width` bits from bit `lowest` on to the bottom of a register for `ty`.
    pub fn extracting(self, ty: Type, lowest: u32, width: u32) -> Word {
        self.bit_field(ty, lowest, lowest + width - 1)
    }

    /// One that takes the bottom `width` bits of a register for `ty` to bit `lowest`.
    pub fn inserting(self, ty: Type, lowest: u32, width: u32) -> Word {
        self.bit_field(ty, lowest.wrapping_neg() % register_bits(ty), width - 1)
    }

    pub fn bit_field(self, ty: Type, rotation: u32, top: u32) -> Word {
        self.sized(ty).with(u32::from(ty == Type::I64) << 22 | rotation << 16 | top << 10)
    }
}

/// The width of the register that holds the integer `ty`.
#[inline]
pub fn register_bits(ty: Type) -> u32 {
    if ty == Type::I64 { 64 } else { 32 }
}

impl Word {
    #[inline]
    pub fn with(self, bits: u32) -> Self {
        Self { bits: self.bits | bits, ..self }
    }

    /// With the condition of a select or a conditional compare.
    #[inline]
    pub fn when(self, cond: Cond) -> Self {
        self.with((cond as u32) << 12)
    }

    /// With `registers` in its fields, passing those that hold the zero register already. Any that are left
    /// over are implied, such as the input that a result overwrites.
    #[inline]
    pub fn on(self, registers: impl IntoIterator<Item = Reg>) -> Self {
        let open = self.opcode.fields().filter(|&field| self.bits >> field & 1 == 0);
        self.with(open.zip(registers).fold(0, |bits, (field, reg)| bits | number(reg) << field))
    }

    /// A branch over `instructions`, counted from itself.
    pub fn over(self, instructions: i32) -> Self {
        let distance = instructions as u32;
        self.with(match self.opcode {
            Opcode::B => distance & 0x3ff_ffff,
            Opcode::Tbz | Opcode::Tbnz => (distance & 0x3fff) << 5,
            _ => (distance & 0x7_ffff) << 5,
        })
    }

    /// The conditional branch that is taken when this one is not.
    pub fn inverse(self) -> Self {
        let opcode = match self.opcode {
            Opcode::Cbz => Opcode::Cbnz,
            Opcode::Cbnz => Opcode::Cbz,
            Opcode::Tbz => Opcode::Tbnz,
            Opcode::Tbnz => Opcode::Tbz,
            _ => return Self { bits: self.bits ^ 1, ..self },
        };
        Self { opcode, bits: self.bits ^ self.opcode.bits() ^ opcode.bits() }
    }
}

/// What a load or store moves: the `size`, `V` and `opc` fields of its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer(pub u32);

impl Transfer {
    const VECTOR: u32 = 1 << 26;
    const LOAD: u32 = 1 << 22;
    /// An integer is sign-extended, or a vector has 16 bytes.
    const SPECIAL: u32 = 1 << 23;

    #[inline]
    pub fn store(ty: Type) -> Self {
        match ty.bytes().trailing_zeros() {
            log2 if ty.is_int() => Self(log2 << 30),
            4 => Self(Self::VECTOR | Self::SPECIAL),
            log2 => Self(log2 << 30 | Self::VECTOR),
        }
    }

    #[inline]
    pub fn load(ty: Type) -> Self {
        Self(Self::store(ty).0 | Self::LOAD)
    }

    pub fn signed_load(from: Type, to: Type) -> Self {
        Self(Self::store(from).0 | Self::SPECIAL | if to == Type::I64 { 0 } else { Self::LOAD })
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.0 & Self::VECTOR != 0
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self.0 & (Self::VECTOR | Self::SPECIAL) == Self::SPECIAL
    }

    #[inline]
    pub fn is_load(self) -> bool {
        self.0 & Self::LOAD != 0 || self.is_signed()
    }

    /// Whether an integer is in an x register.
    pub fn is_wide(self) -> bool {
        if self.is_signed() { self.0 & Self::LOAD == 0 } else { self.size_log2() == 3 }
    }

    #[inline]
    pub fn size_log2(self) -> u32 {
        if self.is_vector() && self.0 & Self::SPECIAL != 0 { 4 } else { self.0 >> 30 }
    }

    /// The instruction for this offset from a register, if there is one.
    #[inline]
    pub fn at(self, offset: i32) -> Option<Word> {
        let units = offset as u32 >> self.size_log2();
        if units < 1 << 12 && units << self.size_log2() == offset as u32 {
            Some(Opcode::Scaled.with(self.0 | units << 10))
        } else {
            (-256..256).contains(&offset).then(|| self.unscaled(Opcode::Unscaled, offset))
        }
    }

    pub fn unscaled(self, opcode: Opcode, offset: i32) -> Word {
        opcode.with(self.0 | (offset as u32 & 0x1ff) << 12)
    }

    /// At the sum of two registers, of which the second may count in units of the size.
    pub fn indexed(self, extend: Extend, scaled: bool) -> Word {
        Opcode::Indexed.with(self.0 | extend.bits(0) | u32::from(scaled) << 12)
    }

    /// Two of these as one of the pair opcodes, if there is such an instruction.
    pub fn pair(self, opcode: Opcode, offset: i32) -> Option<Word> {
        let (log2, units) = (self.size_log2(), offset >> self.size_log2());
        if log2 < 2 || !(-64..64).contains(&units) || units << log2 != offset {
            return None;
        }
        let kind = match (self.is_vector(), self.is_signed()) {
            (true, _) => (log2 - 2) << 30 | Self::VECTOR,
            (false, true) => 1 << 30,
            (false, false) => (log2 - 2) << 31,
        };
        Some(opcode.with(kind | u32::from(self.is_load()) << 22 | (units as u32 & 0x7f) << 15))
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
    pub fn bits(self, count: u32) -> u32 {
        (self as u32) << 22 | count << 10
    }
}

/// How a register operand is extended: the `option` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extend(u32);

impl Extend {
    /// All 64 bits as they are.
    pub const NONE: Self = Self(3);

    pub fn from(ty: Type, signed: bool) -> Self {
        Self(size_log2(ty) | u32::from(signed) << 2)
    }

    /// With a left shift of up to 4.
    pub fn bits(self, shift: u32) -> u32 {
        self.0 << 13 | shift << 10
    }
}
