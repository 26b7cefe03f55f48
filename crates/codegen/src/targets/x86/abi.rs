//! Where arguments and results travel, in any of the [conventions](super::conventions).

use super::X86;
use super::conventions::{INTEGER_RESULTS, XMM_2, XMM_3};
use super::features::Features;
use super::registers::CX;
use crate::backend::Abi;
use crate::ir::{Passing, PassingFlags, Type};
use crate::machine::{Convention, Order, Part, Place, Reg, Sequences, Usage};

/// Whether this part starts an i128 or fp128, which stays in one piece and is aligned on the stack.
fn starts_128_bits(ty: Type, passing: Passing) -> bool {
    let flags = passing.flags;
    flags.has(PassingFlags::LOWEST)
        && !flags.has(PassingFlags::MEMBER | PassingFlags::UNEVEN)
        && ty.is_int()
        && passing.size * ty.bits() == 128
        && passing.align_log2 == 4
}

impl X86 {
    /// Whether an argument of this type may take a register at all.
    #[inline]
    fn passes_in_register(&self, ty: Type, asks_register: bool) -> bool {
        match ty {
            _ if ty.is_int() => true,
            _ if self.is_64 => ty != Type::F80 && self.has(Features::SSE),
            Type::F32 | Type::F64 => self.has(Features::SSE2),
            _ => ty.is_vector() || (ty == Type::F16 && asks_register),
        }
    }

    #[inline(never)]
    fn place_by_position(
        &self,
        convention: &Convention,
        arguments: &[Part],
        places: &mut Vec<Place>,
    ) -> Usage {
        let Sequences { integers, floats, .. } = convention.arguments;
        let in_registers = integers.len() as u32 * convention.slot_bytes;
        let (mut usage, homeless) = (Usage::default(), in_registers - convention.home_bytes);
        places.extend(arguments.iter().map(|&(ty, passing)| {
            convention.special_place(passing).unwrap_or_else(|| {
                let offset = usage.take_stack(convention.slot_bytes, convention.slot_bytes);
                let (position, offset) =
                    ((offset / convention.slot_bytes) as usize, offset.saturating_sub(homeless));
                let reg = integers.get(position).copied().unwrap_or(Reg::NONE);
                match ty {
                    _ if ty.is_vector() || ty.bits() > 64 || passing.flags.has(PassingFlags::BY_VALUE) => {
                        Place::Reference { reg, offset }
                    }
                    _ if reg == Reg::NONE => Place::Stack(offset),
                    _ if ty.is_int() => Place::Reg(reg),
                    _ if self.has(Features::SSE) => Place::Reg(floats[position]),
                    _ => Place::Words { first: reg, count: 1, rest: 0 },
                }
            })
        }));
        let used = (usage.stack_bytes.min(in_registers) / convention.slot_bytes) as u8;
        let stack_bytes = usage.stack_bytes.max(in_registers) - homeless;
        Usage { stack_bytes, integer_registers: used, float_registers: used, ..usage }
    }

    /// The place of each part of a result, if there is one left for it. A slot stands for the x87 stack.
    pub(super) fn result_places(
        &self,
        convention: &Convention,
        parts: impl Iterator<Item = Part>,
    ) -> impl Iterator<Item = Option<Place>> {
        const X87_RESULTS: usize = 2;
        let (mut usage, mut on_x87, results) = (Usage::default(), 0, &convention.results);
        parts.map(move |(ty, passing)| {
            let floats = match ty {
                _ if ty.is_int() => return usage.take_register(results, ty),
                Type::F80 if self.system.is_windows() => return None,
                Type::F80 => &[],
                Type::F32 | Type::F64 if self.is_64 => results.floats,
                Type::F32 | Type::F64 if self.has(Features::SSE2) && !results.floats.is_empty() => {
                    results.floats
                }
                Type::F32 | Type::F64
                    if self.has(Features::SSE2) && passing.flags.has(PassingFlags::IN_REGISTER) =>
                {
                    XMM_3
                }
                Type::F32 | Type::F64 if !self.has(Features::X87) => {
                    let (start, count) = (usage.integer_registers, ty.bytes() as u8 / 4);
                    usage.integer_registers = start.saturating_add(count);
                    let registers = INTEGER_RESULTS.get(start.into()..usage.integer_registers.into())?;
                    return Some(Place::Words { first: registers[0], count, rest: 0 });
                }
                Type::F32 | Type::F64 => &[],
                // The third register of `fastcc` is only for singles and doubles.
                Type::F128 if results.floats == XMM_3 => {
                    return usage.take_register(&Sequences::new(&[], XMM_2), ty);
                }
                Type::F128 => return usage.take_register(results, ty),
                _ => return usage.take_register(&Sequences::new(&[], results.vectors), ty),
            };
            usage.take_register(&Sequences::new(&[], floats), ty).or_else(|| {
                on_x87 += 1;
                (on_x87 <= X87_RESULTS && self.has(Features::X87)).then_some(Place::Slot)
            })
        })
    }
}

impl Abi for X86 {
    #[inline]
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
        if convention.order == Order::ByPosition {
            return self.place_by_position(convention, arguments, places);
        }
        let mut usage = Usage::default();
        // Most calls have nothing but these.
        let unusual = PassingFlags::BY_VALUE
            | PassingFlags::NEST
            | PassingFlags::SWIFT
            | PassingFlags::STRUCT_RETURN
            | PassingFlags::IN_REGISTER
            | PassingFlags::LOWEST;
        let is_ordinary = |&&(ty, passing): &&Part| ty.is_int() && !passing.flags.has(unusual);
        for (_, &reg) in arguments.iter().take_while(is_ordinary).zip(convention.arguments.integers) {
            places.push(Place::Reg(reg));
            usage.integer_registers += 1;
        }
        let (mut rest_on_stack, mut taken) = (false, 0);
        for &(ty, passing) in &arguments[usize::from(usage.integer_registers)..] {
            if convention.choices.is_some()
                && self.passes_in_register(ty, false)
                && let Some(place) = convention.choose(&mut taken, (ty, passing), 1)
            {
                places.push(place);
                continue;
            }
            let (is_wide, follows_on_stack) = (starts_128_bits(ty, passing), rest_on_stack);
            let is_last_pair = usize::from(usage.integer_registers) + 2 > convention.arguments.integers.len();
            rest_on_stack = self.is_64 && is_wide && is_last_pair;
            let asks_register = passing.flags.has(PassingFlags::IN_REGISTER);
            let registers = match &convention.in_register {
                _ if rest_on_stack || follows_on_stack || !self.passes_in_register(ty, asks_register) => {
                    &Sequences::NONE
                }
                _ if ty.bytes() > 16 && !convention.passes_wide_vectors => &Sequences::NONE,
                Some(registers) if asks_register => registers,
                _ => &convention.arguments,
            };
            let place = convention.place(&mut usage, registers, (ty, passing), |natural| match ty {
                _ if is_wide => 16,
                Type::F80 | Type::F128 if !self.is_64 => 4,
                _ => natural,
            });
            // `nest` and the third `inreg` word both ask for ecx. As in LLVM, the later goes on the stack.
            let is_taken = place == Place::Reg(CX) && places.contains(&place);
            places.push(if is_taken { Place::Stack(usage.take_stack(4, 4)) } else { place });
        }
        usage
    }

    fn place_results(&self, convention: &Convention, parts: &[Part], places: &mut Vec<Place>) {
        places.extend(self.result_places(convention, parts.iter().copied()).flatten());
    }

    fn has_float_registers(&self) -> bool {
        self.has(Features::SSE)
    }

    fn word_register(first: Reg, index: u32) -> Reg {
        if index == 0 {
            return first;
        }
        INTEGER_RESULTS[INTEGER_RESULTS.iter().take_while(|&&reg| reg != first).count() + index as usize]
    }
}
