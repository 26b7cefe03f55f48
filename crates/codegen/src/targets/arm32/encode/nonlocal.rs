//! `__builtin_setjmp` and `__builtin_longjmp`, with LLVM's buffer.

use super::super::Arm32;
use super::super::inst::{Cond, Width};
use super::super::opcodes::Opcode;
use super::super::registers::{BASE_POINTER, CORE, FP, IP, R0, R1, SP};
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::ir::{JUMP_RESULT_OFFSET, ModuleFlags};
use crate::machine::Reg;

/// The words of the buffer, with the address to resume at in `ip`. The buffer may lie in a frame that a jump
/// leaves, so the stack pointer must be last.
const SAVED: [Reg; 3] = [FP, IP, SP];
const THUMB_FRAME_POINTER: Reg = Reg(7);

impl Emit<'_, Arm32> {
    fn transfer_buffer(&mut self, loads: bool) {
        for (reg, offset) in SAVED.into_iter().zip((0..).step_by(4)) {
            // The guard of the stack pointer follows a move, not a load.
            let by = if loads && reg == SP && self.code.is_confined { R1 } else { reg };
            self.asm().access(Width::Word, loads, by, R0, offset);
            self.asm().add_constant(reg, by, 0);
        }
    }

    pub(super) fn set_jump(&mut self) {
        let (frame, again, done) = (self.frame, self.new_label(), self.new_label());
        self.label_address(IP, again);
        self.transfer_buffer(false);
        self.asm().integer(R0, 0);
        self.branch(Cond::Always, done);
        self.bind_landing(again);
        if frame.has_base_pointer {
            self.asm().add_constant(BASE_POINTER, FP, frame.bottom());
            self.asm().align_down(BASE_POINTER, frame.realignment);
        }
        if self.module.flags.has(ModuleFlags::PEXE) {
            self.asm().access(Width::Word, true, R0, R0, JUMP_RESULT_OFFSET);
        } else {
            self.asm().integer(R0, 1);
        }
        self.bind(done);
    }

    pub(super) fn long_jump(&mut self) {
        self.transfer_buffer(true);
        if self.target.fixed_registers() & THUMB_FRAME_POINTER.unit() == 0 {
            self.asm().copy(CORE, THUMB_FRAME_POINTER, FP);
        }
        self.asm().plain(Opcode::Bx, &[IP]);
    }
}
