//! Where arguments and results travel.
//!
//! In o32 the arguments are laid out like a struct on the stack. Its first 16 bytes, the *home area*, are
//! reserved but travel in `$a0` to `$a3`; up to two leading floats of a call that is not variadic travel in
//! `$f12` and `$f14` instead. `fastcc` is LLVM's: more registers, and no home area.

use super::Mips32;
use super::registers::{A0, A1, FP, V0, V1, float};
use crate::backend::Abi;
use crate::ir::{CallConv, Passing, PassingFlags, Type};
use crate::machine::{Convention, Conventions, Part, Place, Preserved, Reg, Sequences, Usage, Variadic};

pub const STACK_ALIGN: u32 = 8;
pub const WORD_BYTES: u32 = 4;
pub const HOME_BYTES: u32 = 16;

const O32_VARIADIC: Convention = Convention {
    arguments: Sequences::new(&A0.run::<4>(1), &[]),
    results: Sequences::new(&[V0, V1, A0, A1], &[float(0), float(2)]),
    returned_address: Some(V0),
    // `$s0` to `$s7`, `$fp`, and `$f20` to `$f30`.
    preserved: Preserved::whole(0x00ff_0000 | FP.unit() | 0x5550_0000 << 32),
    home_bytes: HOME_BYTES,
    stack_align: STACK_ALIGN,
    ..Convention::BASE
};

const O32: Convention = Convention {
    arguments: Sequences::new(O32_VARIADIC.arguments.integers, &[float(12), float(14)]),
    variadic: Variadic::Other(&O32_VARIADIC),
    ..O32_VARIADIC
};

/// `$a0` to `$a3` and `$t0` to `$t7` are consecutive; `$t8` and `$v1` follow.
const FAST_INTEGERS: [Reg; 14] = {
    let mut registers = A0.run(1);
    (registers[12], registers[13]) = (Reg(24), V1);
    registers
};

const FAST: Convention =
    Convention { arguments: Sequences::new(&FAST_INTEGERS, &float(0).run::<10>(2)), home_bytes: 0, ..O32 };

pub static CONVENTIONS: Conventions = Conventions { c: &O32, others: &[(CallConv::Fast, &FAST)] };

/// The register that holds the word at `offset` in the home area.
pub fn home_register(offset: u32) -> Reg {
    Reg(A0.0 + (offset / WORD_BYTES) as u8)
}

fn stack_size(ty: Type, passing: Passing) -> u32 {
    let bytes = if passing.flags.has(PassingFlags::BY_VALUE) { passing.size } else { ty.bytes() };
    bytes.next_multiple_of(WORD_BYTES)
}

/// Where an argument starts, after others that take `end` bytes.
fn next_offset(end: u32, ty: Type, passing: Passing) -> u32 {
    let own = 1 << passing.align_log2.min(4);
    let align = match ty {
        Type::F64 => STACK_ALIGN,
        _ if passing.flags.has(PassingFlags::BY_VALUE) => own.min(STACK_ALIGN),
        _ if !passing.flags.has(PassingFlags::LOWEST) => WORD_BYTES,
        _ => {
            // As in LLVM, only integer parts of what is aligned to exactly 8 bytes skip a register.
            let align = if passing.flags.has(PassingFlags::UNEVEN) { own.min(STACK_ALIGN) } else { own };
            if end >= HOME_BYTES || (align == STACK_ALIGN && ty.is_int()) { align } else { WORD_BYTES }
        }
    };
    end.next_multiple_of(align)
}

fn place_as_struct(convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
    let Convention { home_bytes, arguments: Sequences { integers, floats: leading, .. }, .. } = *convention;
    let (mut end, mut floats) = (0u32, 0);
    for (index, &(ty, passing)) in arguments.iter().enumerate() {
        let start = next_offset(end, ty, passing);
        end = start.saturating_add(stack_size(ty, passing)).min(i32::MAX as u32);
        let leads = index == floats && floats < leading.len();
        places.push(if ty.is_float() && leads {
            floats += 1;
            Place::Reg(leading[index])
        } else if start >= home_bytes {
            Place::Stack(start)
        } else if ty.is_float() || passing.flags.has(PassingFlags::BY_VALUE) {
            let count = ((end.min(home_bytes) - start) / WORD_BYTES) as u8;
            Place::Words { first: integers[(start / WORD_BYTES) as usize], count, rest: home_bytes }
        } else {
            Place::Reg(integers[(start / WORD_BYTES) as usize])
        });
    }
    Usage {
        stack_bytes: end.max(home_bytes),
        integer_registers: (end.min(home_bytes) / WORD_BYTES) as u8,
        float_registers: floats as u8,
        popped: 0,
    }
}

/// The offset among the stack arguments that follows the named ones.
pub fn end_of_named(usage: Usage) -> u32 {
    let in_registers = u32::from(usage.integer_registers) * WORD_BYTES;
    if in_registers < HOME_BYTES { in_registers } else { usage.stack_bytes }
}

impl Abi for Mips32 {
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
        if convention.home_bytes != 0 {
            return place_as_struct(convention, arguments, places);
        }
        let (mut usage, align) = (Usage::default(), |natural: u32| natural.min(STACK_ALIGN));
        places.extend(
            arguments.iter().map(|&part| convention.place(&mut usage, &convention.arguments, part, align)),
        );
        usage
    }
}
