//! Where arguments and results travel.
//!
//! In o32 the arguments are laid out like a struct on the stack. Its first 16 bytes, the *home area*, are
//! reserved but travel in `$a0` to `$a3`; up to two leading floats of a call that is not variadic travel in
//! `$f12` and `$f14` instead. `fastcc` is LLVM's: more registers, and no home area.

use super::registers::{A0, A1, V0, V1, float};
use crate::ir::{CallFlags, Passing, PassingFlags, Type};
use crate::machine::{Place, Reg, Usage};

pub const STACK_ALIGN: u32 = 8;
pub const WORD_BYTES: u32 = 4;
pub const HOME_BYTES: u32 = 16;

const FLOAT_ARGUMENTS: [Reg; 2] = [float(12), float(14)];
const INTEGER_RESULTS: [Reg; 4] = [V0, V1, A0, A1];
const FLOAT_RESULTS: [Reg; 2] = [float(0), float(2)];
/// `$a0` to `$a3` and `$t0` to `$t7` are consecutive; `$t8` and `$v1` follow.
const FAST_INTEGERS: [u8; 14] = [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, 3];
const FAST_FLOATS: [u8; 10] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18];

pub fn is_fast(flags: CallFlags) -> bool {
    flags.has(CallFlags::FAST) && !flags.has(CallFlags::VARIADIC)
}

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

pub fn place_o32(arguments: &[(Type, Passing)], flags: CallFlags, places: &mut Vec<Place>) -> Usage {
    let (mut end, mut floats) = (0u32, 0);
    for (index, &(ty, passing)) in arguments.iter().enumerate() {
        let start = next_offset(end, ty, passing);
        end = start.saturating_add(stack_size(ty, passing)).min(i32::MAX as u32);
        let leads = index == floats && floats < FLOAT_ARGUMENTS.len() && !flags.has(CallFlags::VARIADIC);
        places.push(if ty.is_float() && leads {
            floats += 1;
            Place::Reg(FLOAT_ARGUMENTS[index])
        } else if start >= HOME_BYTES {
            Place::Stack(start)
        } else if ty.is_float() || passing.flags.has(PassingFlags::BY_VALUE) {
            let count = ((end.min(HOME_BYTES) - start) / WORD_BYTES) as u8;
            Place::Words { first: home_register(start), count, rest: HOME_BYTES }
        } else {
            Place::Reg(home_register(start))
        });
    }
    Usage {
        stack_bytes: end.max(HOME_BYTES),
        integer_registers: (end.min(HOME_BYTES) / WORD_BYTES) as u8,
        float_registers: floats as u8,
    }
}

/// The offset among the stack arguments that follows the named ones.
pub fn end_of_named(usage: Usage) -> u32 {
    let in_registers = u32::from(usage.integer_registers) * WORD_BYTES;
    if in_registers < HOME_BYTES { in_registers } else { usage.stack_bytes }
}

pub fn place_fast(arguments: &[(Type, Passing)], places: &mut Vec<Place>) -> Usage {
    let mut integers = FAST_INTEGERS.into_iter().map(Reg);
    let mut floats = FAST_FLOATS.into_iter().map(float);
    let mut end = 0u32;
    for &(ty, passing) in arguments {
        let register = match ty.is_float() {
            _ if passing.flags.has(PassingFlags::BY_VALUE) => None,
            true => floats.next(),
            false => integers.next(),
        };
        places.push(register.map(Place::Reg).unwrap_or_else(|| {
            let start = next_offset(
                end,
                ty,
                Passing { flags: passing.flags.without(PassingFlags::LOWEST), ..passing },
            );
            end = start.saturating_add(stack_size(ty, passing)).min(i32::MAX as u32);
            Place::Stack(start)
        }));
    }
    Usage { stack_bytes: end, ..Usage::default() }
}

pub fn returns_in_registers(whole: Type, parts: &[Type]) -> bool {
    let floats = parts.iter().filter(|part| part.is_float()).count();
    let is_float_vector = whole.is_vector() && whole.scalar().is_float();
    !is_float_vector && floats <= FLOAT_RESULTS.len() && parts.len() - floats <= INTEGER_RESULTS.len()
}

pub fn place_results(parts: &[(Type, Passing)], places: &mut Vec<Place>) {
    let (mut integers, mut floats) = (INTEGER_RESULTS.into_iter(), FLOAT_RESULTS.into_iter());
    let registers =
        parts.iter().filter_map(|(ty, _)| if ty.is_float() { floats.next() } else { integers.next() });
    places.extend(registers.map(Place::Reg));
}
