//! Templates that take the frame or base pointer, as an operand or a clobber.
//!
//! The pointer is *borrowed*: it waits among the stack arguments of calls, which the stack pointer reaches in
//! any frame. The allocator's moves need the pointer, so an operand in it is *staged* there too, and moves only
//! right before and after the template. While only the base pointer is borrowed, the frame pointer stands in for it
//! in memory operands, since x86-32 may have no other register left.

use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::backend::select::Select;
use crate::ir::{FunctionFlags, Inst, Op, Type, Value};
use crate::machine::{AsmArgument, Class, Constraint, Frame, Operand, Reg, RegisterFile, Staged, Units};

/// Below this, a function that the template calls may write.
const AREA_START: u32 = 16;
const CELL_BYTES: u32 = 8;
const AREA_END: u32 = AREA_START + 4 * CELL_BYTES;

/// The offset from the stack pointer at which `pointer` waits.
fn home(registers: &RegisterFile, pointer: Reg) -> i32 {
    (AREA_START + 2 * CELL_BYTES * u32::from(pointer == registers.base_pointer)) as i32
}

/// The offset from the stack pointer of the operand in `pointer`.
fn stage(registers: &RegisterFile, pointer: Reg) -> i32 {
    home(registers, pointer) + CELL_BYTES as i32
}

impl<T: Target> Select<'_, T> {
    fn may_realign(&mut self) -> bool {
        self.frame.may_realign(self.header, self.function)
    }

    fn may_be_dynamic(&self) -> bool {
        self.function.ops.has_any(&[Op::Alloca, Op::StackRestore])
    }

    /// Those of the units that a template `takes` which the frame may need, with room made for them.
    pub(super) fn borrow_pointers(&mut self, takes: Units) -> Units {
        let registers = self.target.registers();
        let mut borrowed = takes & registers.frame_pointer.unit();
        if takes & registers.base_pointer.unit() != 0 && self.may_be_dynamic() && self.may_realign() {
            borrowed |= registers.base_pointer.unit();
        }
        if borrowed == 0 || self.header.flags.has(FunctionFlags::NAKED) {
            return 0;
        }
        self.frame.outgoing = self.frame.outgoing.max(AREA_END);
        self.frame.has_calls = true;
        borrowed
    }

    /// Whether a template can address `slot` without the `borrowed` pointers.
    pub(super) fn stays_in_reach(&mut self, borrowed: Units, slot: u32) -> bool {
        match borrowed {
            0 => true,
            _ if slot == Frame::INCOMING => !self.may_be_dynamic() && !self.may_realign(),
            _ => !self.may_be_dynamic() || borrowed & self.target.registers().frame_pointer.unit() == 0,
        }
    }

    /// Takes the operands in `borrowed` registers out of `operands`, and stores the inputs among them.
    pub(super) fn stage_operands(&mut self, borrowed: Units, operands: &mut Vec<Operand>) -> Vec<Staged> {
        let is_staged = |operand: &Operand| operand.reg != Reg::NONE && borrowed & operand.reg.unit() != 0;
        let staged: Vec<Staged> = (operands.iter().zip(0..=u8::MAX))
            .filter(|(operand, _)| is_staged(operand))
            .map(|(&operand, position)| Staged { position, operand })
            .collect();
        operands.retain(|operand| !is_staged(operand));
        for tied in operands.iter_mut().filter(|operand| operand.reuses_input()) {
            tied.detail -= staged.iter().filter(|staged| staged.position < tied.detail).count() as u8;
        }
        for Staged { operand, .. } in &staged {
            if operand.is_input() && self.function[operand.value].op != Op::Undef {
                let address = self.stage_address(operand.reg);
                self.build_store(address, operand.value);
            }
        }
        staged
    }

    pub(super) fn load_staged_outputs(&mut self, staged: &[Staged]) {
        for Staged { operand, .. } in staged.iter().filter(|staged| !staged.operand.is_input()) {
            let (ty, address) = (self.ty(operand.value), self.stage_address(operand.reg));
            self.define(operand.value, Inst::load(ty, address, ty.bytes().ilog2() as u8));
        }
    }

    fn stage_address(&mut self, pointer: Reg) -> Value {
        self.slot_address(Frame::OUTGOING, stage(self.target.registers(), pointer))
    }
}

impl<T: Target> Emit<'_, T> {
    /// Those of the `borrowed` registers that the frame has turned out to need.
    pub(super) fn needed_pointers(&self, borrowed: Units) -> Units {
        borrowed & self.frame.reserved(self.target.registers())
    }

    /// Whether the frame pointer must stand in for the base pointer.
    pub(super) fn needs_stand_in(&self, borrowed: Units, arguments: &[AsmArgument]) -> bool {
        self.needed_pointers(borrowed) == self.target.registers().base_pointer.unit()
            && arguments.iter().any(|argument| matches!(argument, AsmArgument::Frame(_)))
    }

    fn pointer_class(&self) -> Class {
        self.target.class(Type::int(self.target.machine().word_bits))
    }

    fn transfer_pointer(&mut self, loads: bool, pointer: Reg, offset: i32) {
        let transfer = if loads { T::reload } else { T::spill };
        transfer(self, self.pointer_class(), pointer, self.target.registers().stack_pointer, offset);
    }

    pub(super) fn lend_pointers(&mut self, borrowed: Units, staged: &[Staged], has_stand_in: bool) {
        let registers = self.target.registers();
        for pointer in Reg::each(self.needed_pointers(borrowed)) {
            self.transfer_pointer(false, pointer, home(registers, pointer));
        }
        if has_stand_in {
            T::copy(self, self.pointer_class(), registers.frame_pointer, registers.base_pointer);
        }
        for Staged { operand, .. } in staged {
            // An undefined input is how C reads a register variable, so the register stays as it is.
            if operand.constraint == Constraint::ReadFixed && self.function[operand.value].op != Op::Undef {
                self.transfer_pointer(true, operand.reg, stage(registers, operand.reg));
            }
        }
    }

    pub(super) fn reclaim_pointers(&mut self, borrowed: Units, staged: &[Staged]) {
        let registers = self.target.registers();
        for Staged { operand, .. } in staged.iter().filter(|staged| !staged.operand.is_input()) {
            self.transfer_pointer(false, operand.reg, stage(registers, operand.reg));
        }
        for pointer in Reg::each(self.needed_pointers(borrowed)) {
            self.transfer_pointer(true, pointer, home(registers, pointer));
        }
    }
}
