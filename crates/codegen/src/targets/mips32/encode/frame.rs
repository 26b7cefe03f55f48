//! The prologue and epilogue.
//!
//! Saved registers lie below the canonical frame address (CFA), highest first: the floats, `$ra`, `$fp`,
//! and `$s7` to `$s0`. The frame pointer, if there is one, equals the CFA. One `addiu` opens a frame
//! that it can reach; a larger one is opened in two steps, with the saves in between.

use super::super::Mips32;
use super::super::abi::{STACK_ALIGN, WORD_BYTES};
use super::super::opcodes::{Opcode, inserted, shift_by};
use super::super::registers::{AT, FLOATS, FP, GP, RA, S7, SP, T9, ZERO};
use super::LabelUse;
use crate::backend::emit::Emit;
use crate::ir::FunctionFlags;
use crate::machine::{Frame, Referent, Reg, Reloc, Units, Unwind};

const PROBE_INTERVAL: i32 = 4096;
/// A frame up to this size needs no probe, since its callee touches the stack soon enough.
const MAX_UNPROBED: u32 = 1024;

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

impl Emit<'_, Mips32> {
    /// For the jump, and its delay slot.
    pub(in super::super) fn leave_room_for_jump(&mut self) {
        self.code.bytes.extend([0; 8]);
        self.seal();
    }

    /// `_gp_disp` is the distance to the GOT from the first of these, whose address is in `$t9`.
    pub(in super::super) fn compute_global_pointer(&mut self) {
        if self.state.uses_got.get() && !self.header.flags.has(FunctionFlags::NAKED) {
            let mut skipped = self.code.offset();
            while skipped > 0 {
                let step = skipped.min(1 << 14);
                self.op(Opcode::Addiu, [T9, T9], (step + 4) as u16);
                skipped -= step;
            }
            let distance = Referent::Named("_gp_disp");
            self.linked(Opcode::Lui, [GP, ZERO], Reloc::High, distance);
            self.linked(Opcode::Addiu, [GP, GP], Reloc::Low, distance);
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
        let is_one_step = saved + adjustment <= i16::MAX.into() && !self.probes_frame();
        if is_one_step { (saved + adjustment, 0) } else { (saved, adjustment) }
    }

    fn probes_frame(&self) -> bool {
        self.probes() && self.frame.adjustment + self.frame.realignment > MAX_UNPROBED
    }

    fn touch_stack(&mut self) {
        self.op(Opcode::Lw, [ZERO, SP], 0);
        self.seal();
    }

    /// Lowers a stack pointer that is `depth` below the CFA, and touches each page on the way.
    fn lower_by_pages(&mut self, depth: i32, bytes: i32) {
        let rest = bytes % PROBE_INTERVAL;
        let looped = bytes - rest;
        self.touch_stack();
        if looped != 0 {
            self.add_constant(AT, SP, -looped);
            self.base_frame_on(AT.0.into(), depth + looped);
            let top = self.label_here();
            self.add_constant(SP, SP, -PROBE_INTERVAL);
            self.refer(LabelUse::Branch(Opcode::Bne, [SP, AT]), top);
            self.touch_stack();
            self.base_frame_on(SP.0.into(), depth + looped);
        }
        if rest != 0 {
            self.add_constant(SP, SP, -rest);
            self.base_frame_on(SP.0.into(), depth + bytes);
            self.touch_stack();
        }
    }

    /// Touches each page on the way, if the function asks for that.
    pub(super) fn lower_stack_by(&mut self, size: Reg) {
        if !self.probes() {
            return self.op(Opcode::Subu, [SP, SP, size], 0);
        }
        self.op(Opcode::Srl, [AT, size], shift_by(PROBE_INTERVAL.ilog2()));
        let top = self.label_here();
        self.touch_stack();
        self.add_constant(SP, SP, -PROBE_INTERVAL);
        self.refer(LabelUse::Branch(Opcode::Bne, [AT, ZERO]), top);
        self.add_constant(AT, AT, -1);
        // The loop has gone one page further than it touched.
        self.add_constant(SP, SP, PROBE_INTERVAL);
        self.op(Opcode::Andi, [AT, size], PROBE_INTERVAL as u16 - 1);
        self.op(Opcode::Subu, [SP, SP, AT], 0);
        self.touch_stack();
    }

    pub(in super::super) fn prologue(&mut self) {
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
        if self.probes_frame() {
            self.lower_by_pages(first, second + frame.realignment as i32);
            if frame.realignment != 0 {
                self.add_constant(SP, SP, frame.realignment as i32);
            }
        } else if second != 0 {
            self.add_constant(SP, SP, -second);
            self.note_depth(first + second);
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
