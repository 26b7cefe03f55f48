//! The calling conventions: AAPCS64 as LLVM applies it to flattened arguments, and Apple's and LLVM's variations on it.

use super::AArch64;
use super::registers::{FLOATS, FP, v, x};
use crate::backend::Abi;
use crate::ir::{CallConv, PassingFlags, Type};
use crate::machine::{
    Convention, Conventions, Order, Part, Place, Preserved, Reg, Sequences, Units, Usage, Variadic,
};

const REGISTERS: Sequences = Sequences::new(&x(0).run::<8>(1), &v(0).run::<8>(1));

const AAPCS64: Convention = Convention {
    arguments: REGISTERS,
    results: REGISTERS,
    struct_return: Some(x(8)),
    nest: Some(x(15)),
    swift: [Some(x(20)), Some(x(21)), Some(x(22))],
    preserved: Preserved { units: x(19).through(FP) | v(8).through(v(15)), bytes: 8 },
    slot_bytes: 8,
    ..Convention::BASE
};

const fn also_preserving(units: Units, bytes: u8) -> Convention {
    Convention {
        preserved: Preserved { units: AAPCS64.preserved.units | units, bytes },
        avoids_plt: true,
        ..AAPCS64
    }
}

/// Windows keeps a pointer of its own in x18.
const WINDOWS_FIXED: Convention = Convention { avoids_plt: false, ..also_preserving(x(18).unit(), 8) };
const WINDOWS: Convention = Convention {
    variadic: Variadic::Other(&Convention { order: Order::AsIntegers, ..WINDOWS_FIXED }),
    ..WINDOWS_FIXED
};

const PRESERVE_NONE_VARIADIC: Convention = Convention { preserved: Preserved::whole(FP.unit()), ..AAPCS64 };
const PRESERVE_NONE: Convention = Convention {
    choices: Some(preserve_none),
    arguments: Sequences { integers: &[], ..REGISTERS },
    swift: [None; 3],
    avoids_plt: true,
    variadic: Variadic::Other(&PRESERVE_NONE_VARIADIC),
    ..PRESERVE_NONE_VARIADIC
};

fn preserve_none((ty, passing): Part) -> &'static [Reg] {
    #[rustfmt::skip]
    const INTEGERS: &[Reg] = &[
        x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28), x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7),
        x(10), x(11), x(12), x(13), x(14), x(9), x(15),
    ];
    match ty {
        _ if !ty.is_int() => &[],
        // LLVM leaves narrow integers to the rules of C.
        _ if ty.bits() < 32 && !passing.flags.has(PassingFlags::MEMBER | PassingFlags::SPLIT) => {
            REGISTERS.integers
        }
        _ => INTEGERS,
    }
}

fn haskell((ty, _): Part) -> &'static [Reg] {
    match ty.total_bits() {
        _ if ty.is_int() => const { &x(19).run::<10>(1) },
        32 => const { &v(8).run::<4>(1) },
        64 => const { &v(12).run::<4>(1) },
        128 => const { &v(4).run::<2>(1) },
        _ => &[],
    }
}

pub static CONVENTIONS: Conventions = Conventions {
    c: &AAPCS64,
    others: &[
        (CallConv::Fast, &AAPCS64),
        (CallConv::Swift, &AAPCS64),
        (CallConv::SwiftTail, &AAPCS64.with_tail_calls(0).destroying(x(20).unit() | x(22).unit())),
        (CallConv::Tail, &AAPCS64.with_tail_calls(0)),
        (CallConv::Ghc, &AAPCS64.for_haskell(haskell)),
        (CallConv::PreserveMost, &also_preserving(x(9).through(x(15)), 8)),
        (CallConv::PreserveAll, &also_preserving(x(9).through(x(15)) | v(8).through(v(31)), 16)),
        (CallConv::PreserveNone, &PRESERVE_NONE),
        (CallConv::AArch64Vector, &also_preserving(v(8).through(v(23)), 16)),
        (CallConv::Win64, &WINDOWS),
    ],
};

const APPLE: Convention = for_apple(AAPCS64);

const fn for_apple(convention: Convention) -> Convention {
    Convention { order: Order::Packed, ..convention }
}

/// For the conventions that LLVM leaves as they are, so that no `va_list` of Apple's could find their arguments.
const fn never_variadic(convention: Convention) -> Convention {
    Convention { variadic: Variadic::Refused, ..convention }
}

/// What survives a call of a thread-local's descriptor on macOS.
pub const THREAD_LOCAL: Preserved = Preserved::whole(x(1).through(x(15)) | x(19).through(FP) | FLOATS);

pub static APPLE_CONVENTIONS: Conventions = Conventions {
    c: &APPLE,
    others: &[
        (CallConv::Fast, &APPLE),
        (CallConv::Swift, &APPLE),
        (CallConv::SwiftTail, &APPLE.with_tail_calls(0).destroying(x(20).unit() | x(22).unit())),
        (CallConv::Tail, &APPLE.with_tail_calls(0)),
        (
            CallConv::Ghc,
            &Convention { preserved: Preserved::whole(FP.unit()), ..AAPCS64.for_haskell(haskell) },
        ),
        (CallConv::PreserveMost, &for_apple(also_preserving(x(9).through(x(15)), 8))),
        (CallConv::PreserveAll, &for_apple(also_preserving(x(9).through(x(15)) | v(8).through(v(31)), 16))),
        (
            CallConv::CxxFastTls,
            &for_apple(also_preserving(x(1).through(x(8)) | x(10).through(x(14)) | FLOATS, 8)),
        ),
        (CallConv::PreserveNone, &never_variadic(PRESERVE_NONE)),
        (CallConv::AArch64Vector, &never_variadic(also_preserving(v(8).through(v(23)), 16))),
        (CallConv::Win64, &WINDOWS),
    ],
};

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

/// Places floats where integers of their size would go.
#[cold]
fn place_as_integers(convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
    let as_integer = |ty: Type| if ty.is_float() && ty.bits() <= 64 { ty.as_int() } else { ty };
    let integers: Vec<_> = arguments.iter().map(|&(ty, passing)| (as_integer(ty), passing)).collect();
    let usage = place_by_bank(convention, &integers, places);
    for (place, &(ty, _)) in places.iter_mut().zip(arguments) {
        if let (Place::Reg(first), true) = (*place, as_integer(ty) != ty) {
            *place = Place::Words { first, count: 1, rest: 0 };
        }
    }
    usage
}

/// Apple's way, which also needs no even register for an i128.
#[inline(never)]
fn place_packed(convention: &Convention, mut arguments: &[Part], places: &mut Vec<Place>) -> Usage {
    let mut usage = Usage::default();
    while let Some(&(ty, passing)) = arguments.first() {
        let is_variadic = passing.flags.has(PassingFlags::VARIADIC);
        let registers = if is_variadic { &Sequences::NONE } else { &convention.arguments };
        let starts_array = passing.flags.has(PassingFlags::ARRAY) && passing.flags.has(PassingFlags::FIRST);
        let uniform =
            || arguments.get(..passing.size as usize).filter(|all| all.iter().all(|part| part.0 == ty));
        let block =
            if is_variadic && starts_array { uniform().map(<[_]>::len) } else { block_length(arguments) };
        let (count, first) = (block.unwrap_or(1), places.len());
        arguments = &arguments[count..];
        let starts_pair = block.is_none() && passing.flags.has(PassingFlags::LOWEST) && ty == Type::I64;
        if starts_pair && !is_variadic && usize::from(usage.integer_registers) + 1 == registers.integers.len()
        {
            usage.integer_registers += 1;
        }
        if passing.flags.has(PassingFlags::BY_VALUE) || convention.special_place(passing).is_some() {
            places.push(convention.place(&mut usage, registers, (ty, passing), |natural| natural));
            continue;
        }
        places.extend((0..count).map_while(|_| usage.take_register(registers, ty)));
        if places.len() - first == count {
            continue;
        }
        let bytes = if ty.is_int() && !convention.packs(passing) { ty.bytes().max(4) } else { ty.bytes() };
        let align = match block {
            Some(_) if is_variadic => convention.slot_bytes,
            Some(_) => 1 << passing.stack_align.checked_sub(1).unwrap_or(passing.align_log2).min(4),
            None if starts_pair => 16,
            None if is_variadic => bytes.max(convention.slot_bytes),
            None => bytes,
        };
        let start = usage.take_stack(count as u32 * bytes, align);
        places.truncate(first);
        places.extend((0..count as u32).map(|index| Place::Stack(start + index * bytes)));
    }
    usage.take_stack(0, convention.slot_bytes);
    usage
}

impl Abi for AArch64 {
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
        match convention.order {
            Order::AsIntegers => place_as_integers(convention, arguments, places),
            Order::Packed => place_packed(convention, arguments, places),
            _ => place_by_bank(convention, arguments, places),
        }
    }

    fn has_float_registers(&self) -> bool {
        self.has_floats()
    }
}

fn place_by_bank(convention: &Convention, mut arguments: &[Part], places: &mut Vec<Place>) -> Usage {
    let (mut usage, mut taken) = (Usage::default(), 0);
    while let Some(&(ty, passing)) = arguments.first() {
        if let Some(place) = convention.choose(&mut taken, (ty, passing), 1) {
            places.push(place);
            arguments = &arguments[1..];
            continue;
        }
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
