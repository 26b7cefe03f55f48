//! Where arguments and results travel: the System V conventions, and `fastcc` as LLVM has it.

use super::X86;
use super::features::Features;
use super::registers::{AX, CX, DI, DX, R8, R9, R10, SI, xmm};
use crate::ir::{CallFlags, Passing, PassingFlags, Type};
use crate::machine::{Place, Reg, Usage};

pub const INTEGER_ARGUMENTS_64: [Reg; 6] = [DI, SI, DX, CX, R8, R9];
pub const INTEGER_RESULTS: [Reg; 3] = [AX, DX, CX];
pub const FLOAT_ARGUMENTS_64: u8 = 8;
const FLOAT_ARGUMENTS_32: u8 = 3;

/// Whether this part starts an i128 or fp128, which stays in one piece and is aligned on the stack.
fn starts_128_bits(ty: Type, passing: Passing) -> bool {
    let flags = passing.flags;
    flags.has(PassingFlags::LOWEST)
        && !flags.has(PassingFlags::MEMBER | PassingFlags::UNEVEN)
        && ty.is_int()
        && passing.size * ty.bits() == 128
        && passing.align_log2 == 4
}

impl Usage {
    fn take_stack(&mut self, bytes: u32, align: u32, word: u32) -> Place {
        let offset = self.stack_bytes.next_multiple_of(align.max(word));
        self.stack_bytes = offset + bytes.max(1).next_multiple_of(word);
        Place::Stack(offset)
    }

    fn take_integer(&mut self, registers: &[Reg]) -> Option<Place> {
        let reg = *registers.get(usize::from(self.integer_registers))?;
        self.integer_registers += 1;
        Some(Place::Reg(reg))
    }

    fn take_xmm(&mut self, limit: u8) -> Option<Place> {
        let place = (self.float_registers < limit).then_some(Place::Reg(xmm(self.float_registers)))?;
        self.float_registers += 1;
        Some(place)
    }
}

#[inline]
pub fn place_arguments_64(arguments: &[(Type, Passing)], xmm_count: u8, places: &mut Vec<Place>) -> Usage {
    let mut usage = Usage::default();
    let mut rest_on_stack = false;
    let is_ordinary = |&&(ty, passing): &&(Type, Passing)| {
        ty.is_int() && !passing.flags.has(PassingFlags::BY_VALUE | PassingFlags::NEST | PassingFlags::LOWEST)
    };
    for (_, reg) in arguments.iter().take_while(is_ordinary).zip(INTEGER_ARGUMENTS_64) {
        places.push(Place::Reg(reg));
        usage.integer_registers += 1;
    }
    for &(ty, passing) in &arguments[usize::from(usage.integer_registers)..] {
        let is_wide = starts_128_bits(ty, passing);
        let follows_on_stack = rest_on_stack;
        rest_on_stack = is_wide && usize::from(usage.integer_registers) + 2 > INTEGER_ARGUMENTS_64.len();
        let in_register = match ty {
            _ if passing.flags.has(PassingFlags::BY_VALUE) => {
                Some(usage.take_stack(passing.size, 1 << passing.align_log2, 8))
            }
            _ if passing.flags.has(PassingFlags::NEST) => Some(Place::Reg(R10)),
            _ if rest_on_stack || follows_on_stack || ty == Type::F80 => None,
            _ if ty.is_int() => usage.take_integer(&INTEGER_ARGUMENTS_64),
            _ => usage.take_xmm(xmm_count),
        };
        let align = if is_wide { 16 } else { ty.bytes().next_power_of_two() };
        places.push(in_register.unwrap_or_else(|| usage.take_stack(ty.bytes(), align, 8)));
    }
    usage
}

pub fn place_arguments_32(
    arguments: &[(Type, Passing)],
    flags: CallFlags,
    has_sse2: bool,
    places: &mut Vec<Place>,
) -> Usage {
    let mut usage = Usage::default();
    let (is_fast, is_variadic) = (flags.has(CallFlags::FAST), flags.has(CallFlags::VARIADIC));
    for &(ty, passing) in arguments {
        let is_wide = starts_128_bits(ty, passing);
        let asks_register = !is_variadic && passing.flags.has(PassingFlags::IN_REGISTER);
        let in_register = match ty {
            _ if passing.flags.has(PassingFlags::BY_VALUE) => {
                Some(usage.take_stack(passing.size, 1 << passing.align_log2, 4))
            }
            _ if passing.flags.has(PassingFlags::NEST) => Some(Place::Reg(if is_fast { AX } else { CX })),
            _ if ty.is_int() && is_fast => usage.take_integer(&[CX, DX]),
            _ if ty.is_int() && asks_register => usage.take_integer(&[AX, DX, CX]),
            Type::F32 | Type::F64 if !has_sse2 => None,
            Type::F32 | Type::F64 if is_fast && !is_variadic => usage.take_xmm(FLOAT_ARGUMENTS_32),
            Type::F16 | Type::F32 | Type::F64 if asks_register => usage.take_xmm(FLOAT_ARGUMENTS_32),
            _ if ty.is_vector() && !is_variadic => usage.take_xmm(FLOAT_ARGUMENTS_32),
            _ => None,
        };
        let align = match ty {
            _ if is_wide || ty.is_vector() => 16,
            Type::F64 if is_fast => 8,
            _ => 4,
        };
        places.push(in_register.unwrap_or_else(|| usage.take_stack(ty.bytes(), align, 4)));
    }
    usage
}

impl X86 {
    pub(super) fn float_arguments_64(&self) -> u8 {
        if self.has(Features::SSE) { FLOAT_ARGUMENTS_64 } else { 0 }
    }

    /// The place of each part of a result, if there is one left for it. A slot stands for the x87 stack.
    pub(super) fn result_places(
        &self,
        parts: impl Iterator<Item = (Type, Passing)>,
        flags: CallFlags,
    ) -> impl Iterator<Item = Option<Place>> {
        const X87_RESULTS: usize = 2;
        let (mut usage, mut on_x87) = (Usage::default(), 0);
        parts.map(move |(ty, passing)| {
            let in_xmm = match ty {
                _ if ty.is_int() => return usage.take_integer(&INTEGER_RESULTS),
                Type::F80 => 0,
                Type::F32 | Type::F64 if self.is_64 => 2,
                Type::F32 | Type::F64
                    if self.has(Features::SSE2)
                        && (flags.has(CallFlags::FAST) || passing.flags.has(PassingFlags::IN_REGISTER)) =>
                {
                    3
                }
                Type::F32 | Type::F64 if !self.has(Features::X87) => {
                    let (start, count) = (usage.integer_registers, ty.bytes() as u8 / 4);
                    usage.integer_registers = start.saturating_add(count);
                    let registers = INTEGER_RESULTS.get(start.into()..usage.integer_registers.into())?;
                    return Some(Place::Words { first: registers[0], count, rest: 0 });
                }
                Type::F32 | Type::F64 => 0,
                Type::F128 => return usage.take_xmm(2),
                _ => return usage.take_xmm(4),
            };
            usage.take_xmm(in_xmm).or_else(|| {
                on_x87 += 1;
                (on_x87 <= X87_RESULTS && self.has(Features::X87)).then_some(Place::Slot)
            })
        })
    }

    /// The bytes that a callee takes off the stack: on x86-32, the address of a result in memory.
    pub(super) fn popped_bytes(&self, first: Option<Passing>, flags: CallFlags) -> u8 {
        let is_result = |first: Passing| {
            first.flags.has(PassingFlags::STRUCT_RETURN) && !first.flags.has(PassingFlags::IN_REGISTER)
        };
        if !self.is_64 && !flags.has(CallFlags::FAST) && first.is_some_and(is_result) { 4 } else { 0 }
    }
}
