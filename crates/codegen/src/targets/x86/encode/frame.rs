//! The prologue, the epilogue and all else that moves the stack pointer.
//!
//! The return address is on top. Any headroom follows, and ends in a copy of the return address, since a tail call's
//! arguments overwrite the first. Then come any frame pointer, the other saved integers by rising unit, and the saved
//! vectors.

use super::super::X86;
use super::super::conventions::VECTORS;
use super::super::features::Features;
use super::super::inst::Cond;
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{AX, BP, CX, DX, R9, SP, YMM, dwarf, number, xmm};
use super::bytes::Memory;
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::ir::{Clearing, Type};
use crate::machine::{Frame, Operand, PrologueStep, Reg, Units, Unwind};

/// The least size of the guard below a stack.
pub const PAGE: u32 = 4096;
/// A frame of more pages is probed in a loop.
const UNROLLED_PAGES: u32 = 8;

/// How much of each vector register a function saves.
fn saved_vector_bytes(target: &X86, frame: &Frame) -> u32 {
    if target.has(Features::AVX) { frame.preserved.bytes.min(32).into() } else { 16 }
}

pub fn size_frame(target: &X86, frame: &mut Frame) {
    // What stands in for the xmm registers lies in the frame.
    if !target.has(Features::SSE) {
        frame.saved &= !VECTORS;
    }
    let (word, vectors) = (target.word_bytes(), (frame.saved & VECTORS).count_ones());
    frame.saved_bytes = frame.headroom + word * (1 + (frame.saved & !VECTORS).count_ones());
    if vectors != 0 {
        frame.saved_bytes =
            frame.saved_bytes.next_multiple_of(16) + saved_vector_bytes(target, frame) * vectors;
    }
    frame.pointer_depth = frame.headroom + 2 * word;
    if target.system.is_windows() {
        super::windows::place_pointer(frame);
    }
}

impl Emit<'_, X86> {
    pub(super) fn dwarf(&self, reg: Reg) -> u16 {
        dwarf(reg, self.target.is_64)
    }

    /// The saved integers other than a frame pointer.
    pub(super) fn pushed(&self) -> Units {
        self.frame.saved & !VECTORS & !if self.frame.has_frame_pointer { BP.unit() } else { 0 }
    }

    /// Notes that the stack pointer is `bytes` below its place in the body.
    pub(super) fn note_stack_below_frame(&mut self, bytes: i32) {
        if self.is_framed() {
            self.note_depth((self.frame.saved_bytes + self.frame.adjustment) as i32 + bytes);
        } else {
            self.code.unwind(Unwind::FrameOffset(self.target.word_bytes() as i32 + bytes));
        }
    }

    pub(super) fn move_stack(&mut self, opcode: Opcode, bytes: u32) {
        if self.target.is_sandboxed {
            self.on(opcode.with(bytes as i32), SP);
            return self.guard_stack_pointer(false);
        }
        self.on(opcode.sized(self.target.word()).with(bytes as i32), SP);
    }

    fn touch_stack(&mut self) {
        self.access(Opcode::Test, AX, &Memory::at(SP, 0));
    }

    pub(in super::super) fn prologue(&mut self) {
        if self.target.system.is_windows() {
            return self.windows_prologue();
        }
        let (frame, word) = (self.frame, self.target.word_bytes());
        let mut depth = word + frame.headroom;
        if frame.headroom != 0 {
            self.reserve_headroom();
        }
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
        let rest = frame.saved_bytes - depth + frame.adjustment;
        if self.probes() && rest + frame.realignment >= PAGE {
            self.lower_by_pages(depth, rest + frame.realignment);
            if frame.realignment != 0 {
                self.move_stack(Opcode::AddImmediate, frame.realignment);
            }
        } else {
            self.lower_stack(depth, rest);
        }
        self.align_frame();
        if frame.saved & VECTORS != 0 {
            self.transfer_vectors(Opcode::MovupsStore, self.slot(Frame::INCOMING));
        }
    }

    #[inline]
    pub(super) fn align_frame(&mut self) {
        if self.frame.realignment != 0 {
            self.move_stack(Opcode::AndImmediate, self.frame.realignment.wrapping_neg());
        }
        if self.frame.has_base_pointer {
            self.load_address(self.target.registers().base_pointer, SP, 0);
        }
    }

    /// Stores or loads the saved vectors, in a frame whose CFA is `top` bytes from `base`.
    #[inline(never)]
    pub(super) fn transfer_vectors(&mut self, opcode: Opcode, (base, top): (Reg, i32)) {
        let bytes = saved_vector_bytes(self.target, self.frame);
        let offsets = (-(self.frame.saved_bytes as i32)..).step_by(bytes as usize);
        for (reg, offset) in Reg::each(self.frame.saved & VECTORS).zip(offsets) {
            let (memory, is_load) = (Memory::at(base, top + offset), opcode == Opcode::Movups);
            if bytes > 16 {
                self.move_wide(YMM, !is_load, reg, &memory);
            } else {
                self.access(opcode, reg, &memory);
            }
            if !is_load && self.target.system.is_windows() {
                self.note_step(PrologueStep::SaveVector {
                    register: number(reg),
                    offset: memory.offset as u32,
                });
            }
            let register = self.dwarf(reg);
            self.code.unwind(if is_load {
                Unwind::Restored(register)
            } else {
                Unwind::Saved { register, offset }
            });
        }
    }

    /// Notes that the return address is at the stack pointer plus `offset`, and ends the frame.
    fn note_return_address(&mut self, offset: u32) {
        self.code.unwind(Unwind::FrameOffset((offset + self.target.word_bytes()) as i32));
        self.note_return_address_below(0);
    }

    fn note_return_address_below(&mut self, headroom: u32) {
        let register = if self.target.is_64 { 16 } else { 8 };
        self.code.unwind(Unwind::Saved { register, offset: -((headroom + self.target.word_bytes()) as i32) });
    }

    #[cold]
    fn reserve_headroom(&mut self) {
        let (headroom, word) = (self.frame.headroom, self.target.word_bytes());
        let mut gap = 0;
        while gap < headroom - word {
            let step = (headroom - word - gap).min(if self.probes() { PAGE - word } else { u32::MAX });
            gap += step;
            self.move_stack(Opcode::SubImmediate, step);
            self.code.unwind(Unwind::FrameOffset((word + gap) as i32));
            if self.probes() {
                self.touch_stack();
            }
        }
        self.access(Opcode::Push, Reg::NONE, &Memory::at(SP, gap as i32));
        self.code.unwind(Unwind::FrameOffset((word + headroom) as i32));
        self.note_return_address_below(headroom);
    }

    /// After the epilogue: goes back to the original return address.
    pub(super) fn release_headroom(&mut self) {
        if self.frame.headroom != 0 {
            self.move_stack(Opcode::AddImmediate, self.frame.headroom);
            self.note_return_address(0);
        }
    }

    /// After the epilogue: leaves the return address below stack arguments that have grown by `growth` bytes.
    #[inline]
    pub(super) fn move_return_address(&mut self, growth: i32) {
        let distance = self.frame.headroom.wrapping_sub(growth as u32);
        if distance != 0 {
            // `pop` computes its address after it has moved the stack pointer.
            let rest = distance - self.target.word_bytes();
            self.suspend_rows();
            self.access(Opcode::Pop, Reg::NONE, &Memory::at(SP, rest as i32));
            self.note_return_address(rest);
            self.move_stack(Opcode::AddImmediate, rest);
            self.note_return_address(0);
        }
    }

    pub(in super::super) fn begin_landing_pad(&mut self) {
        if self.frame.resets_at_landing_pads {
            self.load_address(SP, BP, self.frame.bottom());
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
        let mut pushed = self.pushed();
        let mut depth = frame.saved_bytes;
        if frame.saved & VECTORS != 0 {
            self.transfer_vectors(Opcode::Movups, self.slot(Frame::INCOMING));
            depth = frame.headroom + word * (1 + (frame.saved & !VECTORS).count_ones());
        }
        let rest = frame.saved_bytes - depth + frame.adjustment;
        if frame.is_dynamic || frame.realignment != 0 {
            self.load_address(SP, BP, frame.pointer_depth as i32 - depth as i32);
        } else if rest != 0 {
            let is_free = || self.is_volatile(CX) && operands.iter().all(|operand| operand.reg != CX);
            if rest == word && is_free() {
                self.pop(CX);
            } else {
                self.move_stack(Opcode::AddImmediate, rest);
            }
            self.note_depth(depth as i32);
        }
        while pushed != 0 {
            let last = Reg(pushed.ilog2() as u8);
            pushed &= !last.unit();
            depth -= word;
            self.pop(last);
            self.note_depth(depth as i32);
        }
        if frame.has_frame_pointer {
            self.pop(BP);
            self.code
                .unwind(Unwind::Frame { register: self.dwarf(SP), offset: (word + frame.headroom) as i32 });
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
        let may_pop = self.frame.adjustment == self.target.word_bytes() && self.is_volatile(CX);
        let popped = if may_pop { CX.unit() } else { 0 };
        for reg in self.cleared(operands, arguments, popped) {
            if reg < xmm(0) {
                self.on(Opcode::Xor, reg);
            } else if self.target.has(Features::SSE) {
                self.clear_vector(reg);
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
        if !self.probes() && !self.target.system.is_windows() {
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
