//! The frames of Windows, whose unwinder knows only one form of prologue.
//!
//! That pushes the saved integers, lowers the stack pointer once, points the frame pointer a little above it, and
//! stores the saved vectors. The unwinder recognizes an epilogue by its instructions.

use super::super::X86;
use super::super::conventions::VECTORS;
use super::super::inst::{Cond, Size};
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{AX, BP, DX, SP, number};
use super::bytes::{Memory, REX_W, name};
use super::fields::{extension, modrm};
use super::frame::PAGE;
use crate::backend::emit::Emit;
use crate::ir::{CallConv, FunctionFlags, Pad, PadKind, PassingFlags};
use crate::machine::{Frame, PrologueStep, Referent, Reg, Reloc, System, Unwind, text};

const WORD: u32 = 8;

/// From this far above the stack pointer, short offsets reach the most of a frame.
const POINTER_OFFSET: u32 = 128;

pub fn place_pointer(frame: &mut Frame) {
    let pushed = WORD * (1 + (frame.saved & !VECTORS).count_ones());
    frame.pointer_depth = frame.total() - ((frame.total() - pushed).min(POINTER_OFFSET) & !15);
    frame.red_zone = 0;
}

impl Emit<'_, X86> {
    pub(super) fn note_step(&mut self, step: PrologueStep) {
        self.code.unwind(Unwind::Windows(step));
    }

    #[inline(never)]
    pub(super) fn windows_prologue(&mut self) {
        let frame = self.frame;
        // Microsoft's C library sets up its floats for the objects that name this.
        if self.target.system == System::Msvc && !self.target.has_got && self.uses_floats() {
            self.code.relocate(Reloc::Dependency, Referent::Named("_fltused"), 0);
        }
        let total = frame.saved_bytes + frame.adjustment;
        if total == WORD && frame.realignment == 0 {
            return;
        }
        self.grow_frame(total, frame.realignment);
        if frame.has_frame_pointer {
            let offset = -frame.bottom();
            self.load_address(BP, SP, offset);
            self.note_step(PrologueStep::SetPointer { register: number(BP), offset: offset as u8 });
            self.code.unwind(Unwind::Frame { register: self.dwarf(BP), offset: frame.pointer_depth as i32 });
        }
        self.transfer_vectors(Opcode::MovupsStore, (SP, total as i32));
        self.note_step(PrologueStep::End);
        self.align_frame();
        if frame.has_funclets {
            const NOT_UNWINDING: i32 = -2;
            self.access(
                Opcode::MovImmediate.sized(Size::Quad).with(NOT_UNWINDING),
                Reg::NONE,
                &self.fixed_word(0),
            );
        }
    }

    fn fixed_word(&self, offset: u32) -> Memory {
        Memory::at(BP, self.frame.bottom() + (self.frame.fixed_words() + offset) as i32)
    }

    /// The runtime passes the bottom of the function's frame. To a debugger, that frame is the funclet's own.
    pub(in super::super) fn begin_funclet(&mut self, index: u32, pad: &Pad) {
        let (total, store) = (self.frame.funclet_bytes(), Opcode::MovStore.sized(Size::Quad));
        self.note_step(PrologueStep::Funclet(index));
        self.code.unwind(Unwind::Remember);
        self.access(store, DX, &Memory::at(SP, (WORD + Frame::FUNCLET_ARGUMENT) as i32));
        self.grow_frame(total, 0);
        self.transfer_vectors(Opcode::MovupsStore, (SP, total as i32));
        self.note_step(PrologueStep::End);
        self.load_address(BP, DX, -self.frame.bottom());
        self.code.unwind(Unwind::Recall);
        self.recover_base_pointer();
        if let (PadKind::Catch { object: Some(slot), .. }, true) = (pad.kind, self.frame.has_base_pointer) {
            let (base, offset) = self.slot(slot);
            self.access(Opcode::Mov.sized(Size::Quad), AX, &self.fixed_word(Frame::CAUGHT_REFERENCE));
            self.access(store, AX, &Memory::at(base, offset));
        }
    }

    pub(super) fn leave_funclet(&mut self, is_catch: bool) {
        let (total, integers) = (self.frame.funclet_bytes(), Vec::from_iter(Reg::each(self.pushed())));
        if is_catch {
            self.label_address(AX, self.successor(0), None);
        }
        self.suspend_rows();
        self.transfer_vectors(Opcode::Movups, (SP, total as i32));
        self.move_stack(Opcode::AddImmediate, total - WORD * (2 + integers.len() as u32));
        integers.into_iter().rev().chain([BP]).for_each(|reg| self.pop(reg));
        self.bare(Bare::Ret);
    }

    fn uses_floats(&self) -> bool {
        self.function.insts.iter().any(|inst| !inst.ty.is_aggregate() && inst.ty.scalar().is_float())
    }

    /// Pushes the saved integers, and leaves the stack pointer `total` bytes below the caller's. It may then fall by
    /// `slack` more.
    fn grow_frame(&mut self, total: u32, slack: u32) {
        let mut depth = WORD;
        for reg in self.frame.has_frame_pointer.then_some(BP).into_iter().chain(Reg::each(self.pushed())) {
            depth += WORD;
            self.push(reg);
            self.note_step(PrologueStep::Push(number(reg)));
            self.code.unwind(Unwind::FrameOffset(depth as i32));
            self.code.unwind(Unwind::Saved { register: self.dwarf(reg), offset: -(depth as i32) });
        }
        let reach = total - depth + slack;
        if reach >= PAGE && self.may_call_prober() {
            self.move_immediate(AX, reach.into());
            let prober = if self.target.system == System::Msvc { "__chkstk" } else { "___chkstk_ms" };
            self.transfer(true, Referent::Named(prober), true);
        } else if reach >= PAGE {
            // Without an allocation, the word for the accumulator is the padding or a saved register's.
            self.probe_in_loop(&mut depth, total, reach);
        }
        self.lower_by(&mut depth, total);
    }

    /// The runtime's routine takes the size in the accumulator, and may destroy r10 and r11.
    fn may_call_prober(&self) -> bool {
        let is_special = |flags: PassingFlags| flags.has(PassingFlags::NEST);
        !self.probes()
            && !self.header.flags.has(FunctionFlags::NO_PROBE_CALLS)
            && matches!(self.header.convention, CallConv::C | CallConv::Fast | CallConv::Win64)
            && !self.function.params.iter().any(|param| is_special(param.1.flags))
    }

    /// Touches each page within `reach`, in order. The accumulator meanwhile waits in the first word of the frame.
    fn probe_in_loop(&mut self, depth: &mut u32, total: u32, reach: u32) {
        let (again, is_kept) = (self.new_label(), *depth < total);
        if is_kept {
            self.lower_by(depth, *depth + WORD);
        } else {
            self.push(AX);
        }
        self.move_immediate(AX, 0);
        self.bind(again);
        self.on(Opcode::SubImmediate.sized(Size::Quad).with(PAGE as i32), AX);
        self.access(Opcode::Test, AX, &Memory::at(SP, WORD as i32).indexed(AX, 0));
        self.on(Opcode::CmpImmediate.sized(Size::Quad).with(PAGE as i32 - reach as i32), AX);
        self.jump_if(Cond::GreaterOrEqual, again);
        if is_kept {
            self.access(Opcode::Mov.sized(Size::Quad), AX, &Memory::at(SP, 0))
        } else {
            self.pop(AX)
        }
    }

    fn lower_by(&mut self, depth: &mut u32, total: u32) {
        match total - std::mem::replace(depth, total) {
            0 => return,
            bytes => {
                if bytes == WORD {
                    self.push(AX)
                } else {
                    self.move_stack(Opcode::SubImmediate, bytes)
                }
                self.note_step(PrologueStep::Allocate(bytes));
            }
        }
        self.code.unwind(Unwind::FrameOffset(total as i32));
    }

    /// The prefix tells the unwinder that this jump ends an epilogue.
    pub(super) fn leave_by_register(&mut self, reg: Reg) {
        const JUMP: u8 = 4;
        text!(self.code, "rex64 jmp *%{}", name(Size::Quad, reg));
        self.code.bytes.extend([REX_W | extension(0, 0, number(reg)), 0xff, modrm(3, JUMP, number(reg))]);
    }
}
