//! The registers. Unit N is `$N`, and unit 32 + N is `$fN`, of which only the even ones hold values.

use super::opcodes::Opcode;
use crate::ir::Type;
use crate::machine::{Bank, Class, ClassInfo, Reg, RegisterFile, Units};

pub const ZERO: Reg = Reg(0);
pub const AT: Reg = Reg(1);
pub const V0: Reg = Reg(2);
pub const V1: Reg = Reg(3);
pub const A0: Reg = Reg(4);
pub const A1: Reg = Reg(5);
pub const S7: Reg = Reg(23);
pub const T9: Reg = Reg(25);
pub const GP: Reg = Reg(28);
pub const SP: Reg = Reg(29);
pub const FP: Reg = Reg(30);
pub const RA: Reg = Reg(31);

pub const fn float(number: u8) -> Reg {
    Reg(32 + number)
}

pub const INTEGER: Class = Class(0);
pub const SINGLE: Class = Class(1);
pub const DOUBLE: Class = Class(2);

/// `$v0` to `$t9`, and `$fp`.
pub const INTEGERS: Units = 0x03ff_fffc | FP.unit();
pub const FLOATS: Units = 0x5555_5555 << 32;

const fn class(types: &'static [Type], bank: Bank, members: Units, bytes: u8) -> ClassInfo {
    ClassInfo { types, bank, members, width: 1, bytes }
}

#[rustfmt::skip]
pub const NAMES: [&str; 64] = [
    "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "t7",
    "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp", "ra",
    "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14", "f15",
    "f16", "f17", "f18", "f19", "f20", "f21", "f22", "f23", "f24", "f25", "f26", "f27", "f28", "f29", "f30", "f31",
];

/// An odd float register is the upper half of the even one before it.
const NAMED_UNITS: [(&str, Units); 65] = {
    let mut named = [("s8", FP.unit()); 65];
    let mut index = 0;
    while index < NAMES.len() {
        named[index] = (NAMES[index], 1 << if index < 32 { index } else { index & !1 });
        index += 1;
    }
    named
};

pub static FILE: RegisterFile = RegisterFile {
    classes: &[
        class(&[Type::I32, Type::I1, Type::I8, Type::I16, Type::I64], Bank::Integer, INTEGERS, 4),
        class(&[Type::F32], Bank::Float, FLOATS, 4),
        class(&[Type::F64], Bank::Float, FLOATS, 8),
    ],
    names: &NAMED_UNITS,
    link: RA.unit(),
    stack_pointer: SP,
    frame_pointer: FP,
    base_pointer: S7,
    exception: [A0, A1],
};

/// The instructions that move a whole register of one class.
pub struct Transfers {
    pub copy: Opcode,
    pub load: Opcode,
    pub store: Opcode,
}

#[inline]
pub const fn transfers(class: Class) -> Transfers {
    match class {
        SINGLE => Transfers { copy: Opcode::MovS, load: Opcode::Lwc1, store: Opcode::Swc1 },
        DOUBLE => Transfers { copy: Opcode::MovD, load: Opcode::Ldc1, store: Opcode::Sdc1 },
        _ => Transfers { copy: Opcode::Move, load: Opcode::Lw, store: Opcode::Sw },
    }
}
