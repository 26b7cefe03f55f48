//! The calling convention, AAPCS64, as LLVM applies it to flattened arguments.

use super::AArch64;
use super::inst::{Callee, Instruction};
use super::registers::{STATIC_CHAIN, STRUCT_RETURN, v, x};
use crate::backend::select::Select;
use crate::ir::{CallFlags, Inst, Passing, PassingFlags, Type, Value};
use crate::machine::{Frame, Place, Usage, read};

/// How many registers of each bank carry arguments, or results.
pub const ARGUMENT_REGISTERS: u8 = 8;
pub const STACK_ALIGN: u32 = 16;
const SLOT_BYTES: u32 = 8;

/// Hands out registers and stack, in order.
#[derive(Default)]
struct Placer(Usage);

impl Placer {
    fn used(&mut self, ty: Type) -> &mut u8 {
        if ty.is_int() { &mut self.0.integer_registers } else { &mut self.0.float_registers }
    }

    fn stack(&mut self, bytes: u32, align: u32) -> Place {
        let offset = self.0.stack_bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        self.0.stack_bytes = offset.saturating_add(bytes);
        Place::Stack(offset)
    }

    fn next(&mut self, ty: Type, stack_align: u32) -> Place {
        let used = self.used(ty);
        if *used == ARGUMENT_REGISTERS {
            let bytes = ty.bytes().max(SLOT_BYTES);
            return self.stack(bytes, bytes.max(stack_align));
        }
        *used += 1;
        Place::Reg(if ty.is_int() { x(*used - 1) } else { v(*used - 1) })
    }

    /// The members of an array are all in registers, or all packed on the stack.
    fn block(&mut self, (ty, passing): (Type, Passing), count: usize, places: &mut Vec<Place>) {
        if usize::from(*self.used(ty)) + count <= ARGUMENT_REGISTERS.into() {
            return places.extend((0..count).map(|_| self.next(ty, SLOT_BYTES)));
        }
        *self.used(ty) = ARGUMENT_REGISTERS;
        let align = 1 << passing.stack_align.checked_sub(1).unwrap_or(passing.align_log2).clamp(3, 4);
        places.extend((0..count).map(|index| self.stack(ty.bytes(), if index == 0 { align } else { 1 })));
    }
}

/// The number of parts of the array that starts `arguments`, if they need consecutive registers.
fn block_length(arguments: &[(Type, Passing)]) -> Option<usize> {
    let (ty, passing) = arguments[0];
    let starts_array = passing.flags.has(PassingFlags::ARRAY) && passing.flags.has(PassingFlags::FIRST);
    let parts = arguments.get(..passing.size as usize).filter(|_| starts_array)?;
    ((ty == Type::I64 || !ty.is_int()) && parts.iter().all(|part| part.0 == ty)).then_some(parts.len())
}

pub fn place_arguments(mut arguments: &[(Type, Passing)], places: &mut Vec<Place>) -> Usage {
    let mut placer = Placer::default();
    while let Some(&(ty, passing)) = arguments.first() {
        if let Some(count) = block_length(arguments) {
            placer.block((ty, passing), count, places);
            arguments = &arguments[count..];
            continue;
        }
        places.push(if passing.flags.has(PassingFlags::STRUCT_RETURN) {
            Place::Reg(STRUCT_RETURN)
        } else if passing.flags.has(PassingFlags::NEST) {
            Place::Reg(STATIC_CHAIN)
        } else if passing.flags.has(PassingFlags::BY_VALUE) {
            placer.stack(passing.size.max(SLOT_BYTES), SLOT_BYTES.max(1 << passing.align_log2))
        } else if passing.flags.has(PassingFlags::LOWEST) && ty == Type::I64 {
            placer.0.integer_registers = placer.0.integer_registers.next_multiple_of(2);
            placer.next(ty, STACK_ALIGN)
        } else {
            placer.next(ty, SLOT_BYTES)
        });
        arguments = &arguments[1..];
    }
    placer.stack(0, SLOT_BYTES);
    placer.0
}

pub fn place_results(parts: &[(Type, Passing)], places: &mut Vec<Place>) {
    let mut placer = Placer::default();
    places.extend(parts.iter().map(|&(ty, _)| placer.next(ty, SLOT_BYTES)));
}

/// Where a variadic function keeps the argument registers of one bank that its parameters leave.
#[derive(Clone, Copy)]
pub struct SaveArea {
    slot: u32,
    ty: Type,
    first: u8,
    end: u8,
}

impl SaveArea {
    fn offset(self, register: u8) -> i32 {
        i32::from(register - self.first) * self.ty.bytes() as i32
    }
}

impl Select<'_, AArch64> {
    fn pass_callee(&mut self, call: &Inst) -> Callee {
        let symbol = self.called_symbol(call).filter(|&symbol| !self.avoids_plt(call, symbol));
        if symbol.is_none() {
            self.pass(read(self.callee(call)));
        }
        Callee { symbol, returns_twice: self.call_site(call).flags.has(CallFlags::RETURNS_TWICE) }
    }

    pub(super) fn call(&mut self, value: Value, call: &Inst) {
        let callee = self.pass_callee(call);
        self.pass_arguments(call);
        self.push_call(Instruction::Call(callee), value, call);
    }

    pub(super) fn tail_call(&mut self, call: &Inst) {
        let callee = self.pass_callee(call);
        self.pass_tail_arguments(call);
        self.push_exit(Instruction::TailCall(callee));
    }

    fn save_area(&mut self, ty: Type, first: u8, end: u8) -> SaveArea {
        let slot = self.new_slot(u32::from(end - first) * ty.bytes(), ty.bytes());
        SaveArea { slot, ty, first, end }
    }

    /// Fills a `va_list`: the next stack argument, the end of each save area, and the negative offset of
    /// the next register in each.
    pub(super) fn va_start(&mut self, list: Value) {
        let Usage { stack_bytes, integer_registers, float_registers } = self.parameters;
        let floats_end = if self.target.has_floats() { ARGUMENT_REGISTERS } else { float_registers };
        let areas = self.state.save_areas.unwrap_or_else(|| {
            let integers = self.save_area(Type::I64, integer_registers, ARGUMENT_REGISTERS);
            [integers, self.save_area(Type::F128, float_registers, floats_end)]
        });
        self.state.save_areas = Some(areas);
        let stack = self.slot_address(Frame::INCOMING, stack_bytes as i32);
        let [integers, floats] = areas.map(|area| self.slot_address(area.slot, area.offset(area.end)));
        let [low, high] = areas.map(|area| u64::from(-area.offset(area.end) as u32));
        let offsets = self.constant(Type::I64, high << 32 | low);
        for (field, offset) in [stack, integers, floats, offsets].into_iter().zip((0..).step_by(8)) {
            self.store_at(list, offset, field);
        }
    }

    pub(super) fn save_variadic_registers(&mut self) {
        for area in self.state.save_areas.into_iter().flatten() {
            for number in area.first..area.end {
                let value =
                    self.incoming_register(if area.ty.is_int() { x(number) } else { v(number) }, area.ty);
                let address = self.slot_address(area.slot, area.offset(number));
                self.build_store(address, value);
            }
        }
    }
}
