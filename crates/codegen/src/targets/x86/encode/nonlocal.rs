//! `__builtin_setjmp` and `__builtin_longjmp`, with LLVM's buffer.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::Cond;
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{AX, BP, BX, CX, DX, R11, SP};
use super::bytes::Memory;
use crate::backend::Target;
use crate::backend::emit::{Emit, Landing};
use crate::ir::{JUMP_RESULT_OFFSET, ModuleFlags};
use crate::machine::Reg;

/// The words of the buffer, in order.
#[derive(Clone, Copy)]
enum Saved {
    FramePointer,
    Address,
    StackPointer,
    ShadowStackPointer,
}

impl Emit<'_, X86> {
    fn with_buffer(&mut self, opcode: Opcode, reg: Reg, word: Saved) {
        let memory = Memory::at(DX, word as i32 * self.target.word_bytes() as i32);
        self.access(opcode.sized(self.target.word()), reg, &memory);
    }

    /// Puts the shadow stack pointer in `cx`, or 0 if the process has no shadow stack.
    fn read_shadow_stack_pointer(&mut self) {
        self.on(Opcode::Xor, CX);
        self.bare(if self.target.is_64 { Bare::Rdsspq } else { Bare::Rdsspd });
    }

    pub(super) fn set_jump(&mut self) {
        let (again, done) = (self.new_label(), self.new_label());
        self.label_address(AX, again, self.target.needs_got_base().then_some(BX));
        self.with_buffer(Opcode::MovStore, BP, Saved::FramePointer);
        self.with_buffer(Opcode::MovStore, AX, Saved::Address);
        self.with_buffer(Opcode::MovStore, SP, Saved::StackPointer);
        if self.module.flags.has(ModuleFlags::RETURN_PROTECTION) {
            self.read_shadow_stack_pointer();
            self.with_buffer(Opcode::MovStore, CX, Saved::ShadowStackPointer);
        }
        self.on(Opcode::Xor, AX);
        self.jump(done);
        self.bind_landing(again);
        if self.marks_targets() {
            self.mark_landing(Landing::Jump);
        }
        self.recover_base_pointer();
        if self.module.flags.has(ModuleFlags::PEXE) {
            self.access(Opcode::Mov, AX, &Memory::at(DX, JUMP_RESULT_OFFSET));
        } else {
            self.move_immediate(AX, 1);
        }
        self.bind(done);
    }

    /// Computes it anew from the frame pointer.
    pub(super) fn recover_base_pointer(&mut self) {
        if self.frame.has_base_pointer {
            let (base, mask) = (self.target.registers().base_pointer, self.frame.realignment.wrapping_neg());
            self.load_address(base, BP, self.frame.bottom());
            self.on(Opcode::AndImmediate.sized(self.target.word()).with(mask as i32), base);
        }
    }

    pub(super) fn long_jump(&mut self) {
        if self.module.flags.has(ModuleFlags::RETURN_PROTECTION) {
            self.unwind_shadow_stack();
        }
        // The buffer may lie in a frame that is being left, so the stack pointer comes last.
        let has_thunk = self.target.has(Features::RETPOLINE_BRANCHES);
        let address = if has_thunk && self.target.is_64 { R11 } else { AX };
        self.with_buffer(Opcode::Mov, address, Saved::Address);
        self.with_buffer(Opcode::Mov, BP, Saved::FramePointer);
        if self.target.is_sandboxed {
            self.with_buffer(Opcode::Mov, CX, Saved::StackPointer);
            self.load_address(SP, CX, 0);
            return self.guarded_transfer(false, address);
        }
        self.with_buffer(Opcode::Mov, SP, Saved::StackPointer);
        if has_thunk { self.transfer_by_thunk(false, address) } else { self.on(Opcode::Jmp, address) }
    }

    /// Pops the return address of each frame that the jump leaves.
    fn unwind_shadow_stack(&mut self) {
        let (again, done) = (self.new_label(), self.new_label());
        self.move_immediate(AX, 1);
        self.bind(again);
        self.read_shadow_stack_pointer();
        self.between(Opcode::Test.sized(self.target.word()), CX, CX);
        self.jump_if(Cond::Equal, done);
        self.with_buffer(Opcode::Cmp, CX, Saved::ShadowStackPointer);
        self.jump_if(Cond::AboveOrEqual, done);
        self.bare(if self.target.is_64 { Bare::Incsspq } else { Bare::Incsspd });
        self.jump(again);
        self.bind(done);
    }
}
