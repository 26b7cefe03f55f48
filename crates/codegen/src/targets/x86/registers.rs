//! The registers of both widths. Units are in the order of preference, not that of the hardware's numbers.

use crate::ir::Type;
use crate::machine::{Bank, Class, ClassInfo, Reg, RegisterFile, Units, vector_types};

pub const AX: Reg = Reg(0);
pub const CX: Reg = Reg(1);
pub const DX: Reg = Reg(2);
pub const SI: Reg = Reg(3);
pub const DI: Reg = Reg(4);
pub const R8: Reg = Reg(5);
pub const R9: Reg = Reg(6);
pub const R10: Reg = Reg(7);
pub const R11: Reg = Reg(8);
pub const BX: Reg = Reg(9);
pub const BP: Reg = Reg(10);
pub const R14: Reg = Reg(11);
pub const R15: Reg = Reg(12);
pub const R12: Reg = Reg(13);
pub const R13: Reg = Reg(14);
pub const SP: Reg = Reg(15);

/// In the sandbox: the base of the region, and the runtime's data for this thread.
pub const REGION: Reg = R14;
pub const CONTEXT: Reg = R15;

pub const fn xmm(index: u8) -> Reg {
    Reg(16 + index)
}

/// A mask register of AVX-512.
pub const fn k(index: u8) -> Reg {
    Reg(48 + index)
}

/// Without SSE: how many of the xmm registers are allocated, as cells in the frame.
pub const CELLS: u8 = 4;
pub const CELL_BYTES: u32 = 16;

/// The number that encodes a register.
#[inline]
pub const fn number(reg: Reg) -> u8 {
    const NUMBERS: [u8; 64] = {
        let (integers, mut numbers, mut unit) =
            ([0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 5, 14, 15, 12, 13, 4], [0; 64], 0);
        while unit < k(8).0 {
            numbers[unit as usize] = if unit < 16 { integers[unit as usize] } else { (unit - 16) % 32 };
            unit += 1;
        }
        numbers
    };
    NUMBERS[reg.index()]
}

/// The DWARF number of an integer register, or of any on x86-64.
pub const fn dwarf(reg: Reg, is_64: bool) -> u16 {
    // Those of the first 16 vectors, the other 16 and the masks.
    const FIRSTS: [u16; 3] = [17, 67, 118];
    if reg.0 >= xmm(0).0 {
        return FIRSTS[reg.index() / 16 - 1] + reg.0 as u16 % 16;
    }
    const LEGACY_IN_64: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    let number = number(reg);
    (if is_64 && number < 8 { LEGACY_IN_64[number as usize] } else { number }) as u16
}

/// Integers of up to 32 bits.
pub const INT: Class = Class(0);
pub const SINGLE: Class = Class(1);
pub const DOUBLE: Class = Class(2);
/// Vectors, fp128, and the bits of an x86_fp80.
pub const VECTOR: Class = Class(3);
/// Vectors of 256 bits.
pub const YMM: Class = Class(4);
/// Vectors of 512 bits. Only they get the registers from 16 on, which many shorter instructions cannot name.
pub const ZMM: Class = Class(5);
/// Values of the type [`PREDICATE`].
pub const MASK: Class = Class(6);
/// On x86-64 only.
pub const QUAD: Class = Class(7);
/// On x86-32 only: the registers whose low byte has a name. No value has this class.
pub const BYTE: Class = Class(7);
/// On x86-64 only: the same four, whose second byte has a name too. No value has this class.
pub const HIGH_BYTE: Class = Class(8);

/// The type of what the selector keeps in a mask register: a bit for each lane.
pub const PREDICATE: Type = Type::I1.with_lanes(64);

pub const fn set(regs: &[Reg]) -> Units {
    match regs {
        [] => 0,
        [first, rest @ ..] => first.unit() | set(rest),
    }
}

const INTEGERS_64: Units = SP.unit() - 1;
const INTEGERS_32: Units = set(&[AX, CX, DX, SI, DI, BX, BP]);
const XMM_64: Units = 0xffff << xmm(0).0;
const XMM_32: Units = 0xff << xmm(0).0;
/// `k0` cannot mask an instruction.
const MASKS: ClassInfo = floats(&[PREDICATE], k(1).through(k(7)), 8);

const fn integers(types: &'static [Type], members: Units, bytes: u8) -> ClassInfo {
    ClassInfo { types, bank: Bank::Integer, members, width: 1, bytes }
}

const fn floats(types: &'static [Type], members: Units, bytes: u8) -> ClassInfo {
    ClassInfo { types, bank: Bank::Float, members, width: 1, bytes }
}

const VECTOR_TYPES: &[Type] = vector_types!(128);
const YMM_TYPES: &[Type] = &[Type::I32.with_lanes(8)];
const ZMM_TYPES: &[Type] = &[Type::I32.with_lanes(16)];

macro_rules! names {
    ($($reg:expr => $($name:literal)+,)*) => { &[$($(($name, $reg.unit()),)+)*] };
}

pub static FILE_64: RegisterFile = RegisterFile {
    classes: &[
        integers(&[Type::I32, Type::I16, Type::I8, Type::I1], INTEGERS_64, 4),
        floats(&[Type::F32], XMM_64, 4),
        floats(&[Type::F64], XMM_64, 8),
        floats(VECTOR_TYPES, XMM_64, 16),
        floats(YMM_TYPES, XMM_64, 32),
        floats(ZMM_TYPES, xmm(0).through(xmm(31)), 64),
        MASKS,
        integers(&[Type::I64], INTEGERS_64, 8),
        integers(&[Type::I8], set(&[AX, CX, DX, BX]), 8),
    ],
    names: names! {
        AX => "rax" "eax" "ax" "al" "ah", CX => "rcx" "ecx" "cx" "cl" "ch",
        DX => "rdx" "edx" "dx" "dl" "dh", BX => "rbx" "ebx" "bx" "bl" "bh",
        SP => "rsp" "esp" "sp" "spl", BP => "rbp" "ebp" "bp" "bpl",
        SI => "rsi" "esi" "si" "sil", DI => "rdi" "edi" "di" "dil",
        R8 => "r8" "r8d" "r8w" "r8b", R9 => "r9" "r9d" "r9w" "r9b",
        R10 => "r10" "r10d" "r10w" "r10b", R11 => "r11" "r11d" "r11w" "r11b",
        R12 => "r12" "r12d" "r12w" "r12b", R13 => "r13" "r13d" "r13w" "r13b",
        R14 => "r14" "r14d" "r14w" "r14b", R15 => "r15" "r15d" "r15w" "r15b",
        xmm(0) => "xmm0" "ymm0", xmm(1) => "xmm1" "ymm1", xmm(2) => "xmm2" "ymm2", xmm(3) => "xmm3" "ymm3",
        xmm(4) => "xmm4" "ymm4", xmm(5) => "xmm5" "ymm5", xmm(6) => "xmm6" "ymm6", xmm(7) => "xmm7" "ymm7",
        xmm(8) => "xmm8" "ymm8", xmm(9) => "xmm9" "ymm9", xmm(10) => "xmm10" "ymm10", xmm(11) => "xmm11" "ymm11",
        xmm(12) => "xmm12" "ymm12", xmm(13) => "xmm13" "ymm13", xmm(14) => "xmm14" "ymm14", xmm(15) => "xmm15" "ymm15",
        xmm(16) => "zmm16", xmm(17) => "zmm17", xmm(18) => "zmm18", xmm(19) => "zmm19",
        xmm(20) => "zmm20", xmm(21) => "zmm21", xmm(22) => "zmm22", xmm(23) => "zmm23",
        xmm(24) => "zmm24", xmm(25) => "zmm25", xmm(26) => "zmm26", xmm(27) => "zmm27",
        xmm(28) => "zmm28", xmm(29) => "zmm29", xmm(30) => "zmm30", xmm(31) => "zmm31",
        k(1) => "k1", k(2) => "k2", k(3) => "k3", k(4) => "k4", k(5) => "k5", k(6) => "k6", k(7) => "k7",
    },
    link: 0,
    stack_pointer: SP,
    frame_pointer: BP,
    // Not rbx, which `cmpxchg16b` and `cpuid` need.
    base_pointer: R15,
    exception: [AX, DX],
};

pub static FILE_SANDBOXED: RegisterFile = RegisterFile { base_pointer: R13, ..FILE_64 };

pub static FILE_32: RegisterFile = RegisterFile {
    classes: &[
        integers(&[Type::I32, Type::I16, Type::I1], INTEGERS_32, 4),
        floats(&[Type::F32], XMM_32, 4),
        floats(&[Type::F64], XMM_32, 8),
        floats(VECTOR_TYPES, XMM_32, 16),
        floats(YMM_TYPES, XMM_32, 32),
        floats(ZMM_TYPES, XMM_32, 64),
        MASKS,
        integers(&[Type::I8], set(&[AX, CX, DX, BX]), 4),
    ],
    names: names! {
        AX => "eax" "ax" "al" "ah", CX => "ecx" "cx" "cl" "ch",
        DX => "edx" "dx" "dl" "dh", BX => "ebx" "bx" "bl" "bh",
        SP => "esp" "sp", BP => "ebp" "bp", SI => "esi" "si", DI => "edi" "di",
        xmm(0) => "xmm0" "ymm0", xmm(1) => "xmm1" "ymm1", xmm(2) => "xmm2" "ymm2", xmm(3) => "xmm3" "ymm3",
        xmm(4) => "xmm4" "ymm4", xmm(5) => "xmm5" "ymm5", xmm(6) => "xmm6" "ymm6", xmm(7) => "xmm7" "ymm7",
        k(1) => "k1", k(2) => "k2", k(3) => "k3", k(4) => "k4", k(5) => "k5", k(6) => "k6", k(7) => "k7",
    },
    link: 0,
    stack_pointer: SP,
    frame_pointer: BP,
    base_pointer: SI,
    exception: [AX, DX],
};

/// The names of the integer registers by size (1, 2, 4 and 8 bytes), then by number.
pub const INTEGER_NAMES: [[&str; 16]; 4] = [
    [
        "al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b",
        "r14b", "r15b",
    ],
    [
        "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w",
        "r15w",
    ],
    [
        "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d",
        "r14d", "r15d",
    ],
    [
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
        "r14", "r15",
    ],
];
