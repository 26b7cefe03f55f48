//! Variadic functions. On x86-32 and in Windows's convention a `va_list` is a pointer. Otherwise it has the fields
//! below.

use super::super::conventions::SYSTEM_V_64;
use super::super::registers::{AX, xmm};
use super::*;
use crate::machine::{Frame, Order, Reg};

const INTEGER_ARGUMENTS: &[Reg] = SYSTEM_V_64.arguments.integers;
const FLOAT_ARGUMENTS: u8 = SYSTEM_V_64.arguments.floats.len() as u8;

/// How far into the save area the next integer is.
const NEXT_INTEGER: i32 = 0;
const NEXT_FLOAT: i32 = 4;
/// The address of the next argument on the stack.
const NEXT_ON_STACK: i32 = 8;
const SAVE_AREA: i32 = 16;

const fn integer_offset(index: usize) -> i32 {
    8 * index as i32
}

const fn float_offset(index: u8) -> i32 {
    integer_offset(INTEGER_ARGUMENTS.len()) + 16 * index as i32
}

impl Select<'_, X86> {
    fn float_arguments(&self) -> u8 {
        if self.target.has(Features::SSE) { FLOAT_ARGUMENTS } else { 0 }
    }

    pub(super) fn va_start(&mut self, list: Value) {
        let (list, named) = (self.memory(list), self.parameters);
        let (mut next, is_positional) =
            (named.stack_bytes as i32, self.convention.order == Order::ByPosition);
        // The home area joins the arguments in registers to those on the stack.
        if is_positional && usize::from(named.integer_registers) < self.convention.arguments.integers.len() {
            next = integer_offset(named.integer_registers.into());
            self.state.save_area = Some(Frame::INCOMING);
        }
        let on_stack = self.slot_address(Frame::INCOMING, next);
        if !self.target.is_64 || is_positional {
            return self.store_at(list, on_stack);
        }
        let xmm_count = self.float_arguments();
        // Without SSE all floats are on the stack, as if they had used up their registers.
        let next_float = if xmm_count == 0 { FLOAT_ARGUMENTS } else { named.float_registers };
        let area = self.state.save_area.unwrap_or_else(|| self.new_slot(float_offset(xmm_count) as u32, 16));
        self.state.save_area = Some(area);
        let area = self.slot_address(area, 0);
        let store_offset = Opcode::MovImmediate.with(integer_offset(named.integer_registers.into()));
        self.put(store_offset, &[], list.displaced(NEXT_INTEGER));
        self.put(Opcode::MovImmediate.with(float_offset(next_float)), &[], list.displaced(NEXT_FLOAT));
        self.store_at(list.displaced(NEXT_ON_STACK), on_stack);
        self.store_at(list.displaced(SAVE_AREA), area);
    }

    /// Unless the function must not touch them, it saves the xmm registers whatever `al` says. That costs about as
    /// much as asking.
    pub(super) fn save_variadic_registers(&mut self, area: u32) {
        for (index, reg) in self
            .convention
            .arguments
            .integers
            .iter()
            .copied()
            .enumerate()
            .skip(self.parameters.integer_registers.into())
        {
            let value = self.incoming_register(reg, Type::I64);
            self.store_at(Source::at(Origin::Slot, area, integer_offset(index)), value);
        }
        if area == Frame::INCOMING {
            return;
        }
        let unnamed = self.parameters.float_registers..self.float_arguments();
        if self.target.has(Features::NO_IMPLICIT_FLOAT) && !unnamed.is_empty() {
            let offset = float_offset(unnamed.start);
            for (reg, ty) in
                [(AX, Type::I32)].into_iter().chain(unnamed.map(|index| (xmm(index), Type::F128)))
            {
                let value = self.incoming_register(reg, ty);
                self.pass(read_fixed(value, reg));
            }
            return self.push_pending(Instruction::SaveVectors { slot: area, offset }, Traits::NONE);
        }
        for index in unnamed {
            let value = self.incoming_register(xmm(index), Type::F128);
            self.store_at(Source::at(Origin::Slot, area, float_offset(index)), value);
        }
    }

    /// An integer or a double, on x86-64.
    pub(super) fn va_arg(&mut self, value: Value, inst: &Inst) {
        let (field, step, end) = match inst.ty {
            Type::F64 => (NEXT_FLOAT, 16, float_offset(FLOAT_ARGUMENTS)),
            _ => (NEXT_INTEGER, 8, float_offset(0)),
        };
        let (list, quad) = (self.memory(inst.address()), Size::Quad);
        let offset = self.computed(Opcode::Mov, Type::I64, list.displaced(field));
        let on_stack = self.computed(Opcode::Mov.sized(quad), Type::I64, list.displaced(NEXT_ON_STACK));
        let saved = self.combined(Opcode::Add.sized(quad), offset, list.displaced(SAVE_AREA));
        let next_offset = self.computed(Opcode::Lea, Type::I32, Source::based(offset, step));
        let next_on_stack = self.computed(Opcode::Lea.sized(quad), Type::I64, Source::based(on_stack, 8));
        self.put(Opcode::CmpImmediate.with(end), &[], read(offset));
        let [address, new_offset, new_on_stack] =
            [Type::I64, Type::I32, Type::I64].map(|ty| self.temporary(ty));
        self.move_if(Cond::Below, quad, address, saved, on_stack);
        self.move_if(Cond::Below, Size::Long, new_offset, next_offset, offset);
        self.move_if(Cond::Below, quad, new_on_stack, on_stack, next_on_stack);
        self.store_at(list.displaced(field), new_offset);
        self.store_at(list.displaced(NEXT_ON_STACK), new_on_stack);
        self.load(value, &Inst::unary(Op::Load, inst.ty, address));
    }
}
