//! Variadic functions.

use super::super::AArch64;
use super::super::registers::{v, x};
use crate::backend::select::Select;
use crate::ir::{Inst, Op, PassingFlags, Type, Value};
use crate::machine::{Frame, Order, Usage};
use crate::support::error;

/// Where a variadic function keeps the argument registers of one bank that its parameters leave.
#[derive(Clone, Copy)]
pub struct SaveArea {
    slot: u32,
    /// Where it starts in that.
    start: i32,
    ty: Type,
    first: u8,
    end: u8,
}

impl SaveArea {
    fn offset(self, register: u8) -> i32 {
        self.start + i32::from(register - self.first) * self.ty.bytes() as i32
    }
}

impl Select<'_, AArch64> {
    fn save_area(&mut self, ty: Type, first: u8, end: u8) -> SaveArea {
        let slot = self.new_slot(u32::from(end - first) * ty.bytes(), ty.bytes());
        SaveArea { slot, start: 0, ty, first, end }
    }

    /// Fills a `va_list`: the next stack argument, the end of each save area, and the negative offset of
    /// the next register in each.
    pub(super) fn va_start(&mut self, list: Value) {
        let Usage { stack_bytes, integer_registers, float_registers, .. } = self.parameters;
        let registers = self.convention.arguments;
        if self.convention.order == Order::AsIntegers {
            return self.start_pointer_list(list);
        } else if self.convention.order == Order::Packed {
            let next = self.slot_address(Frame::INCOMING, stack_bytes as i32);
            return self.store_at(list, 0, next);
        }
        let floats_end =
            if self.target.has_floats() { registers.floats.len() as u8 } else { float_registers };
        let areas = self.state.save_areas.unwrap_or_else(|| {
            let integers = self.save_area(Type::I64, integer_registers, registers.integers.len() as u8);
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

    /// Windows's `va_list` is a pointer, so the integers are saved right below the stack arguments.
    fn start_pointer_list(&mut self, list: Value) {
        let (first, end) =
            (self.parameters.integer_registers, self.convention.arguments.integers.len() as u8);
        let bytes = 8 * u32::from(end - first);
        let area = SaveArea { slot: Frame::INCOMING, start: -(bytes as i32), ty: Type::I64, first, end };
        self.state.save_areas = Some([area, SaveArea { first: end, ..area }]);
        self.frame.headroom = bytes.next_multiple_of(self.frame.stack_align);
        let offset = if bytes == 0 { self.parameters.stack_bytes as i32 } else { area.start };
        let next = self.slot_address(Frame::INCOMING, offset);
        self.store_at(list, 0, next);
    }

    /// Turns the short floats among the variadic arguments of `call` into doubles, if its convention asks for that.
    #[cold]
    pub(super) fn promote_variadic_floats(&mut self, call: &Inst) {
        let count = if self.convention_of(call).order == Order::Packed { call.span().len() - 1 } else { 0 };
        for index in 0..count {
            let (flags, at) = (self.passings(call)[index].flags, call.span().start as usize + 1 + index);
            let value = self.function.lists[at];
            if !flags.has(PassingFlags::VARIADIC) || flags.has(PassingFlags::ARRAY) {
                continue;
            }
            match self.ty(value) {
                Type::F16 | Type::F32 => {
                    self.function.lists[at] = self.build(Inst::unary(Op::FpExt, Type::F64, value))
                }
                Type::BF16 => self.refuse(error!(Unsupported, "a variadic `bfloat` on macOS")),
                _ => {}
            }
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
