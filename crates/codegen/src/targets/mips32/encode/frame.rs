//! The prologue and epilogue.
//!
//! Saved registers lie below the canonical frame address (CFA), highest first: the floats, `$ra`, `$fp`,
//! and `$s7` to `$s0`. The frame pointer, if there is one, equals the CFA. One `addiu` opens a frame
//! that it can reach; a larger one is opened in two steps, with the saves in between.

use object::elf;

use super::super::Mips;
use super::super::abi::{STACK_ALIGN, WORD_BYTES};
use super::super::opcodes::{Opcode, inserted};
use super::super::registers::{FLOATS, FP, GP, RA, S7, SP, T9, ZERO};
use crate::code::{Referent, Unwind};
use crate::emit::{Emit, Frame};
use crate::ir::FunctionFlags;
use crate::mir::{Reg, Units};

fn is_float(reg: Reg) -> bool {
    reg.unit() & FLOATS != 0
}

/// The bytes that these saved registers take.
fn size_of(saved: Units) -> u32 {
    WORD_BYTES * (saved.count_ones() + (saved & FLOATS).count_ones())
}

/// The offset of a saved register from the CFA.
fn place(frame: &Frame, reg: Reg) -> i32 {
    -(size_of(frame.saved >> reg.index() << reg.index()) as i32)
}

pub fn size_frame(frame: &mut Frame) {
    if frame.has_calls {
        frame.saved |= RA.unit();
    }
    frame.saved_bytes = size_of(frame.saved).next_multiple_of(STACK_ALIGN);
}

impl Emit<'_, Mips> {
    /// `_gp_disp` is the distance to the GOT from the first of these, whose address is in `$t9`.
    pub(in super::super) fn compute_global_pointer(&mut self) {
        if self.state.uses_got.get() && !self.header.flags.has(FunctionFlags::NAKED) {
            let distance = Referent::Named("_gp_disp");
            self.linked(Opcode::Lui, [GP, ZERO], elf::R_MIPS_HI16, distance);
            self.linked(Opcode::Addiu, [GP, GP], elf::R_MIPS_LO16, distance);
            self.op(Opcode::Addu, [GP, GP, T9], 0);
            self.seal();
        }
    }

    pub(in super::super) fn reload_global_pointer(&mut self) {
        self.move_global_pointer(Opcode::Lw);
    }

    fn move_global_pointer(&mut self, opcode: Opcode) {
        if let Some((slot, offset)) = self.state.global_pointer_home {
            let (base, start) = self.slot(slot);
            self.access(opcode, GP, base, start + offset);
        }
    }

    pub(super) fn return_address(&mut self, to: Reg) {
        if self.frame.saved & RA.unit() != 0 && self.is_framed() {
            let (base, cfa) = self.slot(Frame::INCOMING);
            self.access(Opcode::Lw, to, base, cfa + place(self.frame, RA));
        } else {
            self.op(Opcode::Move, [to, RA], 0);
        }
    }

    /// How far below the CFA the stack pointer is while registers are saved and restored, and how much
    /// further it goes for the body.
    fn steps(&self) -> (i32, i32) {
        let (saved, adjustment) = (self.frame.saved_bytes as i32, self.frame.adjustment as i32);
        if saved + adjustment <= i16::MAX.into() { (saved + adjustment, 0) } else { (saved, adjustment) }
    }

    pub(in super::super) fn enter_frame(&mut self) {
        let (frame, (first, second)) = (self.frame, self.steps());
        if first != 0 {
            self.add_constant(SP, SP, -first);
            self.code.unwind(Unwind::FrameOffset(first));
        }
        for reg in Reg::each(frame.saved) {
            self.access(
                if is_float(reg) { Opcode::Sdc1 } else { Opcode::Sw },
                reg,
                SP,
                first + place(frame, reg),
            );
        }
        for reg in Reg::each(frame.saved) {
            // Units are numbered as DWARF numbers registers, and to it a double is two of them.
            for half in 0..=u8::from(is_float(reg)) {
                let offset = place(frame, reg) + 4 * i32::from(half);
                self.code.unwind(Unwind::Saved { register: (reg.0 + half).into(), offset });
            }
        }
        if frame.has_frame_pointer {
            self.add_constant(FP, SP, first);
            self.code.unwind(Unwind::Frame { register: FP.0.into(), offset: 0 });
        }
        if second != 0 {
            self.add_constant(SP, SP, -second);
            if !frame.has_frame_pointer {
                self.code.unwind(Unwind::FrameOffset(first + second));
            }
        }
        if frame.realignment != 0 {
            self.op(Opcode::Ins, [SP], inserted(0, frame.realignment.ilog2()));
        }
        if frame.has_base_pointer {
            self.op(Opcode::Move, [S7, SP], 0);
        }
        self.move_global_pointer(Opcode::Sw);
    }

    /// Undoes the prologue but for one `addiu`, which it returns if it is needed.
    pub(super) fn restore_registers(&mut self) -> Option<u32> {
        let (frame, (first, second)) = (self.frame, self.steps());
        let changes_rows = frame.has_frame_pointer || second != 0;
        if !(if changes_rows { self.leave_frame() } else { self.is_framed() }) {
            return None;
        }
        if frame.is_dynamic || frame.realignment != 0 {
            self.add_constant(SP, FP, -first);
        } else if second != 0 {
            self.add_constant(SP, SP, second);
        }
        if changes_rows {
            self.code.unwind(Unwind::Frame { register: SP.0.into(), offset: first });
        }
        // The jump needs `$ra` soonest.
        for reg in Reg::each(frame.saved & RA.unit()).chain(Reg::each(frame.saved & !RA.unit())) {
            self.access(
                if is_float(reg) { Opcode::Ldc1 } else { Opcode::Lw },
                reg,
                SP,
                first + place(frame, reg),
            );
        }
        (first != 0).then(|| Opcode::Addiu.word([SP, SP], first as u16))
    }
}
