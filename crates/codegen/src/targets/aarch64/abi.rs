//! The calling convention, AAPCS64, as LLVM applies it to flattened arguments.

use super::AArch64;
use super::registers::{FP, v, x};
use crate::backend::Abi;
use crate::ir::{CallConv, PassingFlags, Type};
use crate::machine::{Convention, Conventions, Part, Place, Preserved, Sequences, Usage};

const REGISTERS: Sequences = Sequences::new(&x(0).run::<8>(1), &v(0).run::<8>(1));

const AAPCS64: Convention = Convention {
    arguments: REGISTERS,
    results: REGISTERS,
    struct_return: Some(x(8)),
    nest: Some(x(15)),
    preserved: Preserved { units: x(19).through(FP) | v(8).through(v(15)), bytes: 8 },
    slot_bytes: 8,
    ..Convention::BASE
};

pub static CONVENTIONS: Conventions = Conventions { c: &AAPCS64, others: &[(CallConv::Fast, &AAPCS64)] };

/// The number of parts of the array that starts `arguments`, if they need consecutive registers.
fn block_length(arguments: &[Part]) -> Option<usize> {
    let (ty, passing) = arguments[0];
    let starts_array = passing.flags.has(PassingFlags::ARRAY) && passing.flags.has(PassingFlags::FIRST);
    let parts = arguments.get(..passing.size as usize).filter(|_| starts_array)?;
    ((ty == Type::I64 || !ty.is_int()) && parts.iter().all(|part| part.0 == ty)).then_some(parts.len())
}

/// The members of an array are all in registers, or all packed on the stack.
fn place_block(convention: &Convention, usage: &mut Usage, members: &[Part], places: &mut Vec<Place>) {
    let ((ty, passing), registers) = (members[0], &convention.arguments);
    let first = places.len();
    places.extend(members.iter().map_while(|_| usage.take_register(registers, ty)));
    if places.len() - first < members.len() {
        let align = 1 << passing.stack_align.checked_sub(1).unwrap_or(passing.align_log2).clamp(3, 4);
        let start =
            usage.take_stack((passing.size * ty.bytes()).next_multiple_of(convention.slot_bytes), align);
        places.truncate(first);
        places.extend((0..passing.size).map(|index| Place::Stack(start + index * ty.bytes())));
    }
}

impl Abi for AArch64 {
    fn place_arguments(
        &self,
        convention: &Convention,
        mut arguments: &[Part],
        places: &mut Vec<Place>,
    ) -> Usage {
        let mut usage = Usage::default();
        while let Some(&(ty, passing)) = arguments.first() {
            if let Some(count) = block_length(arguments) {
                place_block(convention, &mut usage, &arguments[..count], places);
                arguments = &arguments[count..];
                continue;
            }
            let starts_pair = passing.flags.has(PassingFlags::LOWEST) && ty == Type::I64;
            if starts_pair {
                usage.integer_registers = usage.integer_registers.next_multiple_of(2);
            }
            let align = |natural| if starts_pair { 16 } else { natural };
            places.push(convention.place(&mut usage, &convention.arguments, (ty, passing), align));
            arguments = &arguments[1..];
        }
        usage
    }
}
