//! Units 0 to 15 are r0 to r15. Units 16 to 63 are s0 to s47, so d and q registers are aligned runs of 2 and 4.
//!
//! Only s0 to s31 have names of their own. `ip` and d24 to d31 are never allocated: they are scratch registers
//! for the encoder, and `ip` holds nothing from one machine instruction to the next.

use crate::ir::{Kind, Type};
use crate::machine::{Bank, Class, ClassInfo, Reg, RegisterFile, Units, vector_types};

pub const R0: Reg = Reg(0);
pub const R1: Reg = Reg(1);
pub const R2: Reg = Reg(2);
pub const R3: Reg = Reg(3);
pub const BASE_POINTER: Reg = Reg(6);
pub const R9: Reg = Reg(9);
pub const FP: Reg = Reg(11);
pub const IP: Reg = Reg(12);
pub const SP: Reg = Reg(13);
pub const LR: Reg = Reg(14);
pub const PC: Reg = Reg(15);
pub const S0: Reg = Reg(16);
/// d24, which has no units.
pub const SCRATCH_VECTOR: Reg = Reg(64);

pub const CORE: Class = Class(0);
pub const SINGLE: Class = Class(1);
pub const DOUBLE: Class = Class(2);
pub const QUAD: Class = Class(3);
pub const LOW_DOUBLE: Class = Class(4);
const LOW_QUAD: Class = Class(5);

pub const PRESERVED_CORE: Units = Reg(4).through(FP);
const LOW_FLOATS: Units = 0xffff_ffff << S0.0;
const ALL_FLOATS: Units = Units::MAX << S0.0;
const EVERY_SECOND: Units = 0x5555_5555_5555_5555;
const EVERY_FOURTH: Units = 0x1111_1111_1111_1111;

/// The class of those registers for a vector whose lanes are also s registers.
pub fn low_class(ty: Type) -> Class {
    if ty.bytes() == 16 { LOW_QUAD } else { LOW_DOUBLE }
}

#[inline]
pub fn class(ty: Type) -> Class {
    match (ty.kind(), ty.lanes(), ty.total_bits()) {
        (Kind::Int, 0, _) => CORE,
        (_, _, 32) => SINGLE,
        (_, _, 64) => DOUBLE,
        _ => QUAD,
    }
}

const DOUBLE_TYPES: &[Type] = vector_types!(64, Type::I64.with_lanes(1));
const QUAD_TYPES: &[Type] = vector_types!(128);

const fn float_class(types: &'static [Type], members: Units, width: u8) -> ClassInfo {
    ClassInfo { types, bank: Bank::Float, members, width, bytes: 4 * width }
}

const fn classes(floats: Units) -> [ClassInfo; 6] {
    [
        ClassInfo {
            types: &[Type::I32, Type::I1, Type::I8, Type::I16, Type::I64],
            bank: Bank::Integer,
            members: R0.through(FP) | LR.unit(),
            width: 1,
            bytes: 4,
        },
        float_class(&[Type::F32], LOW_FLOATS, 1),
        float_class(DOUBLE_TYPES, floats & EVERY_SECOND, 2),
        float_class(QUAD_TYPES, floats & EVERY_FOURTH, 4),
        float_class(DOUBLE_TYPES, LOW_FLOATS & EVERY_SECOND, 2),
        float_class(QUAD_TYPES, LOW_FLOATS & EVERY_FOURTH, 4),
    ]
}

const fn file(classes: &'static [ClassInfo]) -> RegisterFile {
    RegisterFile {
        classes,
        names: NAMES,
        link: LR.unit(),
        stack_pointer: SP,
        frame_pointer: FP,
        base_pointer: BASE_POINTER,
        exception: [R0, R1],
    }
}

pub static FILE_D16: RegisterFile = file(&classes(LOW_FLOATS));
pub static FILE_D32: RegisterFile = file(&classes(ALL_FLOATS));

/// Register `number` of those that start at unit `first` and cover `width` units each.
const fn units(first: u8, width: u32, number: u32) -> Units {
    match (!(Units::MAX << width)).checked_shl(first as u32 + width * number) {
        Some(units) => units,
        None => 0,
    }
}

macro_rules! names {
    ($($name:ident = $units:expr,)* $($prefix:literal from $first:ident by $width:literal: $($number:literal)*;)*) => {
        &[$($((concat!($prefix, $number), units($first.0, $width, $number)),)*)* $((stringify!($name), $units),)*]
    };
}

const NAMES: &[(&str, Units)] = names! {
    sb = units(0, 1, 9),
    sl = units(0, 1, 10),
    fp = FP.unit(),
    ip = IP.unit(),
    sp = SP.unit(),
    lr = LR.unit(),
    pc = PC.unit(),
    r0r1 = units(0, 2, 0),
    r2r3 = units(0, 2, 1),
    r4r5 = units(0, 2, 2),
    r6r7 = units(0, 2, 3),
    r8r9 = units(0, 2, 4),
    r10r11 = units(0, 2, 5),
    r10fp = units(0, 2, 5),
    "r" from R0 by 1: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15;
    "s" from S0 by 1: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31;
    "d" from S0 by 2: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31;
    "q" from S0 by 4: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15;
};
