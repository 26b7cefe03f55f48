//! The registers: x0 to x30 and sp are units 0 to 31, and v0 to v31 are units 32 to 63.

use crate::ir::Type;
use crate::machine::{Bank, Class, ClassInfo, Reg, RegisterFile, Units, vector_types};

pub const fn x(number: u8) -> Reg {
    Reg(number)
}

pub const fn v(number: u8) -> Reg {
    Reg(32 + number)
}

/// What an instruction's register field holds for `reg`.
#[inline]
pub const fn number(reg: Reg) -> u32 {
    reg.0 as u32 % 32
}

/// Holds a value within the sequence that one machine instruction becomes.
pub const SCRATCH: Reg = x(16);
/// A second one, which any offset that is too large for its instruction destroys.
pub const OFFSET_SCRATCH: Reg = x(17);
pub const BASE_POINTER: Reg = x(19);
/// In the sandbox: the runtime's data for this thread, an address before its guard, the base of the region, and an
/// address after its guard.
pub const CONTEXT: Reg = x(25);
pub const UNGUARDED: Reg = x(26);
pub const REGION: Reg = x(27);
pub const GUARDED: Reg = x(28);
pub const FP: Reg = x(29);
pub const LR: Reg = x(30);
pub const SP: Reg = x(31);
/// Whether number 31 means this or the stack pointer depends on the field.
pub const ZR: Reg = x(31);

pub const FLOATS: Units = v(0).through(v(31));

pub const W: Class = Class(0);
pub const X: Class = Class(1);
pub const S: Class = Class(2);
pub const D: Class = Class(3);
pub const Q: Class = Class(4);
/// Those that a multiplication by one 16-bit lane can name. Only inline assembly asks for them.
pub const LOW_VECTORS: Class = Class(5);

/// x18 is left to the platform.
const fn integers(types: &'static [Type], bytes: u8) -> ClassInfo {
    let members = x(0).through(x(15)) | x(19).through(FP);
    ClassInfo { types, bank: Bank::Integer, members, width: 1, bytes }
}

const fn floats(types: &'static [Type], bytes: u8) -> ClassInfo {
    ClassInfo { types, bank: Bank::Float, members: FLOATS, width: 1, bytes }
}

const QUADWORDS: &[Type] = vector_types!(128, Type::F128);

macro_rules! names {
    ($($n:literal)*) => {
        &[
            $((concat!("x", $n), x($n).unit()), (concat!("w", $n), x($n).unit()),)*
            ("fp", FP.unit()), ("lr", LR.unit()), ("sp", SP.unit()),
            $(
                (concat!("v", $n), v($n).unit()), (concat!("q", $n), v($n).unit()),
                (concat!("d", $n), v($n).unit()), (concat!("s", $n), v($n).unit()),
            )*
            ("v31", v(31).unit()), ("q31", v(31).unit()), ("d31", v(31).unit()), ("s31", v(31).unit()),
        ]
    };
}

pub static FILE: RegisterFile = RegisterFile {
    classes: &[
        integers(&[Type::I32, Type::I16, Type::I8, Type::I1], 4),
        integers(&[Type::I64], 8),
        floats(&[Type::F32, Type::F16], 4),
        floats(vector_types!(64), 8),
        floats(QUADWORDS, 16),
        ClassInfo { members: v(0).through(v(15)), ..floats(QUADWORDS, 16) },
    ],
    names: names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30),
    link: LR.unit(),
    stack_pointer: SP,
    frame_pointer: FP,
    base_pointer: BASE_POINTER,
    exception: [x(0), x(1)],
};

#[inline]
pub fn class(ty: Type) -> Class {
    if ty.is_int() {
        return if ty == Type::I64 { X } else { W };
    }
    match ty.total_bits() {
        128 => Q,
        64 => D,
        _ => S,
    }
}

/// A type that fills a register of `class`.
#[inline]
pub fn filling(class: Class) -> Type {
    let ClassInfo { bank, bytes, .. } = FILE.classes[class.index()];
    let bits = 8 * u32::from(bytes);
    if bank == Bank::Integer { Type::int(bits) } else { Type::float(bits) }
}

pub fn dwarf(reg: Reg) -> u16 {
    const FIRST_VECTOR: u16 = 64;
    number(reg) as u16 + if reg >= v(0) { FIRST_VECTOR } else { 0 }
}
