//! The prologue, the epilogue and all else that moves the stack pointer.
//!
//! The return address is on top, then any frame pointer, then the other saved registers by rising unit.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::Cond;
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{AX, BP, CX, DX, R9, SP, dwarf, xmm};
use super::bytes::Memory;
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::ir::{Clearing, Type};
use crate::machine::{Operand, Reg, Units, Unwind};

/// The least size of the guard below a stack.
const PAGE: u32 = 4096;
/// A frame of more pages is probed in a loop.
const UNROLLED_PAGES: u32 = 8;

impl Emit<'_, X86> {
    fn dwarf(&self, reg: Reg) -> u16 {
        dwarf(reg, self.target.is_64)
    }

    /// The saved registers other than a frame pointer.
    fn pushed(&self) -> Units {
        self.frame.saved & !if self.frame.has_frame_pointer { BP.unit() } else { 0 }
    }

    /// Notes that the stack pointer is `bytes` below its place in the body.
    pub(super) fn note_stack_below_frame(&mut self, bytes: i32) {
        if self.is_framed() {
            self.note_depth((self.frame.saved_bytes + self.frame.adjustment) as i32 + bytes);
        } else {
            self.code.unwind(Unwind::FrameOffset(self.target.word_bytes() as i32 + bytes));
        }
    }

    fn move_stack(&mut self, opcode: Opcode, bytes: u32) {
        self.on(opcode.sized(self.target.word()).with(bytes as i32), SP);
    }

    fn touch_stack(&mut self) {
        self.access(Opcode::Test, AX, &Memory::at(SP, 0));
    }

    pub(in super::super) fn prologue(&mut self) {
        let (frame, word) = (self.frame, self.target.word_bytes());
        let mut depth = word;
        if frame.has_frame_pointer {
            depth += word;
            self.push(BP);
            self.code.unwind(Unwind::FrameOffset(depth as i32));
            self.code.unwind(Unwind::Saved { register: self.dwarf(BP), offset: -(depth as i32) });
            self.load_address(BP, SP, 0);
            self.code.unwind(Unwind::Frame { register: self.dwarf(BP), offset: depth as i32 });
        }
        for reg in Reg::each(self.pushed()) {
            depth += word;
            self.push(reg);
            self.note_depth(depth as i32);
            self.code.unwind(Unwind::Saved { register: self.dwarf(reg), offset: -(depth as i32) });
        }
        if self.probes() && frame.adjustment + frame.realignment >= PAGE {
            self.lower_by_pages(depth, frame.adjustment + frame.realignment);
            if frame.realignment != 0 {
                self.move_stack(Opcode::AddImmediate, frame.realignment);
            }
        } else {
            self.lower_stack(depth, frame.adjustment);
        }
        if frame.realignment != 0 {
            self.move_stack(Opcode::AndImmediate, frame.realignment.wrapping_neg());
        }
        if frame.has_base_pointer {
            self.load_address(self.target.registers().base_pointer, SP, 0);
        }
    }

    fn lower_stack(&mut self, depth: u32, bytes: u32) {
        match bytes {
            0 => return,
            _ if bytes == self.target.word_bytes() => self.push(AX),
            _ => self.move_stack(Opcode::SubImmediate, bytes),
        }
        self.note_depth((depth + bytes) as i32);
    }

    fn lower_by_pages(&mut self, depth: u32, bytes: u32) {
        if bytes > UNROLLED_PAGES * PAGE {
            return self.lower_in_loop(depth, bytes);
        }
        for page in 0..bytes / PAGE {
            self.lower_stack(depth + page * PAGE, PAGE);
            self.touch_stack();
        }
        self.lower_stack(depth + bytes - bytes % PAGE, bytes % PAGE);
    }

    /// The loop's end is in the accumulator, which meanwhile waits in the first word of the new frame.
    fn lower_in_loop(&mut self, depth: u32, bytes: u32) {
        let (word, size) = (self.target.word_bytes(), self.target.word());
        let rest = (bytes - word) % PAGE;
        let looped = bytes - word - rest;
        let (again, end_depth) = (self.new_label(), depth + word + looped);
        let base_frame_on = |emit: &mut Self, reg| {
            if !emit.frame.has_frame_pointer {
                emit.code.unwind(Unwind::Frame { register: emit.dwarf(reg), offset: end_depth as i32 });
            }
        };
        self.lower_stack(depth, word);
        self.load_address(AX, SP, -(looped as i32));
        base_frame_on(self, AX);
        self.bind(again);
        self.move_stack(Opcode::SubImmediate, PAGE);
        self.touch_stack();
        self.between(Opcode::Cmp.sized(size), SP, AX);
        self.jump_if(Cond::NotEqual, again);
        base_frame_on(self, SP);
        self.lower_stack(end_depth, rest);
        self.access(Opcode::Mov.sized(size), AX, &Memory::at(SP, (bytes - word) as i32));
    }

    /// Undoes the prologue, if it has run. `operands` are those of the instruction that leaves.
    pub(super) fn epilogue(&mut self, operands: &[Operand]) {
        if !self.leave_frame() {
            return;
        }
        let (frame, word) = (self.frame, self.target.word_bytes());
        let mut depth = frame.saved_bytes;
        if frame.is_dynamic || frame.realignment != 0 {
            self.load_address(SP, BP, frame.pointer_depth as i32 - depth as i32);
        } else if frame.adjustment != 0 {
            let is_free = || self.is_volatile(CX) && operands.iter().all(|operand| operand.reg != CX);
            if frame.adjustment == word && is_free() {
                self.pop(CX);
            } else {
                self.move_stack(Opcode::AddImmediate, frame.adjustment);
            }
            self.note_depth(depth as i32);
        }
        let mut pushed = self.pushed();
        while pushed != 0 {
            let last = Reg(pushed.ilog2() as u8);
            pushed &= !last.unit();
            depth -= word;
            self.pop(last);
            self.note_depth(depth as i32);
        }
        if frame.has_frame_pointer {
            self.pop(BP);
            self.code.unwind(Unwind::Frame { register: self.dwarf(SP), offset: word as i32 });
        }
    }

    /// Does what `zero-call-used-regs` asks for, before an exit with these operands.
    #[inline]
    pub(super) fn clear_registers(&mut self, operands: &[Operand]) {
        if self.header.clearing != Clearing::NONE {
            self.clear_each_register(operands);
        }
    }

    #[cold]
    fn clear_each_register(&mut self, operands: &[Operand]) {
        let (clearing, is_64) = (self.header.clearing, self.target.is_64);
        let arguments = if is_64 { CX.through(R9) } else { AX.through(DX) } | xmm(0).through(xmm(7));
        // The epilogue may have popped a word of the frame into it.
        let popped = if self.frame.adjustment == self.target.word_bytes() { CX.unit() } else { 0 };
        for reg in self.cleared(operands, arguments, popped) {
            if reg < xmm(0) {
                self.on(Opcode::Xor, reg);
            } else if self.target.has(Features::SSE) {
                self.on(Opcode::Xorps, reg);
            }
        }
        let is_on_x87 = |ty: Type| ty == Type::F80 || (!is_64 && ty.is_float());
        let wants_x87 =
            clearing.has(Clearing::ALL) || self.function.insts.iter().any(|inst| is_on_x87(inst.ty));
        if wants_x87
            && self.target.has(Features::X87)
            && !clearing.has(Clearing::ONLY_INTEGERS | Clearing::ONLY_ARGUMENTS)
        {
            let result = self.header.result;
            let free = 8 - if result.is_aggregate() { 2 } else { usize::from(is_on_x87(result)) };
            for opcode in [Bare::Fldz, Bare::Fpop] {
                (0..free).for_each(|_| self.bare(opcode));
            }
        }
    }

    /// Turns the size in `reg` into the address of that much new stack memory.
    pub(super) fn allocate(&mut self, reg: Reg, align: u32) {
        let (size, outgoing) = (self.target.word(), self.frame.outgoing as i32);
        self.on(Opcode::Neg.sized(size), reg);
        self.access(Opcode::Lea.sized(size), reg, &Memory::at(SP, outgoing).indexed(reg, 0));
        self.on(Opcode::AndImmediate.sized(size).with(align.wrapping_neg() as i32), reg);
        if !self.probes() {
            return self.load_address(SP, reg, -outgoing);
        }
        let again = self.new_label();
        self.load_address(reg, reg, -outgoing);
        self.bind(again);
        self.touch_stack();
        self.move_stack(Opcode::SubImmediate, PAGE);
        self.between(Opcode::Cmp.sized(size), SP, reg);
        self.jump_if(Cond::Above, again);
        self.load_address(SP, reg, 0);
        self.touch_stack();
        self.load_address(reg, SP, outgoing);
    }
}
