//! Prologues, epilogues, and whatever else moves the stack pointer or walks the frames.
//!
//! Registers are saved in pairs, from the lowest address up: the frame record (x29 and x30), the other
//! integers, then floats. Any headroom is above them. The first store moves the stack pointer past all of
//! that, if it reaches. Apple's compact unwinding wants the opposite order, with the record on top.

use super::super::inst::{Cond, Extend, Transfer};
use super::super::opcodes::Opcode;
use super::super::registers::{BASE_POINTER, FLOATS, FP, LR, OFFSET_SCRATCH, SCRATCH, SP, ZR, dwarf, v, x};
use super::super::{AArch64, immediates};
use crate::backend::emit::Emit;
use crate::ir::{Clearing, FunctionFlags, Inst, Op, Type};
use crate::machine::{Frame, Operand, Reg, System, Units, Unwind};

/// The least that a guard region measures.
const PROBE_INTERVAL: u32 = 4096;
/// How far below its last access a function may leave the stack pointer for its callees.
const MAX_UNPROBED: u32 = 1024;

/// One or two registers of one bank, at an offset from the bottom of the saved ones.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    ty: Type,
    offset: i32,
}

impl Save {
    fn registers(self) -> impl Iterator<Item = Reg> {
        [self.first].into_iter().chain(self.second)
    }
}

const RECORD: Units = FP.unit() | LR.unit();
/// The most that a store of one register moves the stack pointer by.
const MAX_INDEXED: u32 = 240;

/// Each save takes the room of two registers.
fn saves(frame: &Frame) -> impl Iterator<Item = Save> + use<> {
    let (mut integers, mut floats) = (frame.saved & !FLOATS, frame.saved & FLOATS);
    let (float, mut end) = (if frame.preserved.bytes > 8 { Type::F128 } else { Type::F64 }, 0);
    let is_reversed = frame.pointer_depth < frame.saved_bytes;
    std::iter::from_fn(move || {
        if is_reversed {
            return next_from_bottom(&mut integers, &mut floats, &mut end);
        }
        let (left, ty) = if integers != 0 { (&mut integers, Type::I64) } else { (&mut floats, float) };
        let mut registers = Reg::each(if *left & RECORD == RECORD { RECORD } else { *left });
        let save = Save { first: registers.next()?, second: registers.next(), ty, offset: end };
        save.registers().for_each(|reg| *left &= !reg.unit());
        end += 2 * ty.bytes() as i32;
        Some(save)
    })
}

/// The next of [`saves`] in a frame whose record is on top. All registers come in pairs there.
#[inline(never)]
fn next_from_bottom(integers: &mut Units, floats: &mut Units, end: &mut i32) -> Option<Save> {
    let (left, ty) = if *floats != 0 { (floats, Type::F64) } else { (integers, Type::I64) };
    let (first, second) = match (*left & !RECORD).checked_ilog2() {
        Some(highest) => (Reg(highest as u8), Reg(highest as u8 - 1)),
        None if *left != 0 => (FP, LR),
        None => return None,
    };
    *left &= !(first.unit() | second.unit());
    Some(Save { first, second: Some(second), ty, offset: std::mem::replace(end, *end + 16) })
}

/// What a frame must save to have compact unwinding, if it can: the record, and whole pairs from x19 and d8 on.
fn compact_saves(target: &AArch64, frame: &Frame) -> Option<Units> {
    let firsts = [x(19), x(21), x(23), x(25), x(27), v(8), v(10), v(12), v(14)];
    let pairs = firsts.iter().map(|first| 3 * first.unit()).filter(|pair| pair & frame.saved != 0);
    let pairs = pairs.fold(0, |all, pair| all | pair);
    let may_restore = pairs & !(frame.preserved.units & !target.features.reserved()) == 0;
    let is_usual = frame.has_frame_pointer && frame.headroom == 0 && frame.preserved.bytes <= 8;
    (is_usual && may_restore && frame.saved & !pairs == RECORD).then_some(pairs | RECORD)
}

pub fn size_frame(target: &AArch64, frame: &mut Frame) {
    if frame.has_calls || frame.has_frame_pointer {
        frame.saved |= LR.unit();
    }
    if target.system == System::MacOs
        && let Some(saved) = compact_saves(target, frame)
    {
        (frame.saved, frame.saved_bytes, frame.pointer_depth) = (saved, 8 * saved.count_ones(), 16);
        return;
    }
    frame.saved_bytes = frame.headroom + saves(frame).map(|save| 2 * save.ty.bytes()).sum::<u32>();
    frame.pointer_depth = frame.saved_bytes;
}

impl Emit<'_, AArch64> {
    fn signs_return(&self) -> bool {
        let flags = self.header.flags;
        flags.has(FunctionFlags::SIGN_LEAF_RETURN)
            || (flags.has(FunctionFlags::SIGN_RETURN) && self.frame.saved & LR.unit() != 0)
    }

    fn signs_with_b_key(&self) -> bool {
        self.header.flags.has(FunctionFlags::SIGN_WITH_B_KEY)
    }

    /// Whether the transfer of the lowest save also moves the stack pointer past them all.
    fn indexes_saves(&self) -> bool {
        self.frame.headroom == 0 && self.frame.saved_bytes <= MAX_INDEXED
    }

    fn transfer_saved(&mut self, save: Save, is_load: bool) {
        let transfer = if is_load { Transfer::load(save.ty) } else { Transfer::store(save.ty) };
        let bytes = self.frame.saved_bytes as i32;
        let (pair, single, offset) = match (save.offset, is_load) {
            _ if !self.indexes_saves() => (Opcode::Pair, None, save.offset),
            (0, false) => (Opcode::PairPreIndexed, Some(Opcode::PreIndexed), -bytes),
            (0, true) => (Opcode::PairPostIndexed, Some(Opcode::PostIndexed), bytes),
            _ => (Opcode::Pair, None, save.offset),
        };
        match (save.second.zip(transfer.pair(pair, offset)), single) {
            (Some((second, word)), _) => self.put(word, [save.first, second, SP]),
            (None, Some(opcode)) => self.put(transfer.unscaled(opcode, offset), [save.first, SP]),
            (None, None) => self.access(transfer, save.first, SP, offset),
        }
        if self.code.is_confined && is_load && save.registers().any(|reg| reg == LR) {
            self.guard(LR, LR);
        }
    }

    pub fn prologue(&mut self) {
        let (frame, bytes) = (self.frame, self.frame.saved_bytes as i32);
        if self.signs_return() {
            self.put(if self.signs_with_b_key() { Opcode::Pacibsp } else { Opcode::Paciasp }, []);
            self.code.unwind(Unwind::ToggleReturnSigning);
        }
        if !self.indexes_saves() {
            self.lower_past_saves();
        }
        for save in saves(frame) {
            self.transfer_saved(save, false);
            if save.offset == 0 && self.indexes_saves() {
                self.code.unwind(Unwind::FrameOffset(bytes));
            }
        }
        if frame.has_frame_pointer {
            self.add_offset(FP, SP, (frame.saved_bytes - frame.pointer_depth).into());
            self.code.unwind(Unwind::Frame { register: dwarf(FP), offset: frame.pointer_depth as i32 });
        }
        for save in saves(frame) {
            for (reg, offset) in save.registers().zip([0, save.ty.bytes() as i32]) {
                self.code
                    .unwind(Unwind::Saved { register: dwarf(reg), offset: save.offset + offset - bytes });
            }
        }
        if frame.realignment != 0 || (self.probes() && frame.adjustment > MAX_UNPROBED) {
            self.lower_stack_in_steps();
        } else {
            self.adjust_stack(bytes, -(frame.adjustment as i32));
        }
        if frame.has_base_pointer {
            self.add_offset(BASE_POINTER, SP, 0);
        }
    }

    #[cold]
    fn lower_past_saves(&mut self) {
        let (mut depth, bytes) = (0, self.frame.saved_bytes);
        while depth < bytes {
            let step = (bytes - depth).min(if self.probes() { MAX_UNPROBED } else { u32::MAX });
            depth += step;
            self.add_offset(SP, SP, -i64::from(step));
            self.code.unwind(Unwind::FrameOffset(depth as i32));
            if self.probes() {
                self.access(Transfer::load(Type::I64), ZR, SP, 0);
            }
        }
    }

    /// Lowers the stack pointer again, after a callee has taken off `popped` bytes.
    pub(super) fn undo_popping(&mut self, popped: i32) {
        let depth = (self.frame.saved_bytes + self.frame.adjustment) as i32 - popped;
        self.note_depth(depth);
        self.adjust_stack(depth, -popped);
    }

    /// Adds `change` to a stack pointer that is `depth` below the canonical frame address.
    fn adjust_stack(&mut self, mut depth: i32, change: i32) {
        // Each instruction that moves it needs a row of its own.
        for step in [change - change % 4096, change % 4096].into_iter().filter(|&step| step != 0) {
            self.add_offset(SP, SP, step.into());
            depth -= step;
            self.note_depth(depth);
        }
    }

    fn lower_stack_in_steps(&mut self) {
        let frame = self.frame;
        let offset = (frame.saved_bytes + frame.adjustment) as i32;
        self.add_offset(SCRATCH, SP, -i64::from(frame.adjustment));
        self.align_down(SCRATCH, SCRATCH, frame.realignment.max(self.frame.stack_align).into());
        self.base_frame_on(dwarf(SCRATCH), offset);
        self.lower_stack_to_scratch();
        self.base_frame_on(dwarf(SP), offset);
    }

    pub(super) fn align_down(&mut self, to: Reg, from: Reg, align: u64) {
        let mask = immediates::logical(align.wrapping_neg(), Type::I64).expect("a run of high bits");
        self.put(Opcode::AndImm.x().with(mask), [to, from]);
    }

    /// Touches every page on the way, if the function asks for that.
    fn lower_stack_to_scratch(&mut self) {
        if !self.probes() {
            return self.add_offset(SP, SCRATCH, 0);
        }
        // The code before may have left the top of the stack untouched.
        self.access(Transfer::load(Type::I64), ZR, SP, 0);
        let start = self.code.offset();
        self.add_offset(SP, SP, -i64::from(PROBE_INTERVAL));
        self.put(Opcode::CmpExt.x().with(Extend::NONE.bits(0)), [SP, SCRATCH]);
        self.put(Opcode::BCond.with(Cond::Ls as u32).over(3), []);
        self.access(Transfer::load(Type::I64), ZR, SP, 0);
        self.repeat_from(start, Opcode::B, []);
        self.add_offset(SP, SCRATCH, 0);
        self.access(Transfer::load(Type::I64), ZR, SP, 0);
    }

    /// Leaves the stack pointer `growth` bytes below where it was on entry. It keeps `SCRATCH`, which may hold the
    /// address of a tail call.
    pub(super) fn epilogue(&mut self, growth: i32) {
        let mut depth = 0;
        if self.leave_frame() {
            depth = self.restore_registers();
            if self.signs_return() {
                depth = self.authenticate(depth, growth > 0);
            }
        }
        if depth != growth {
            self.add_offset(SP, SP, (depth - growth).into());
        }
        if depth != 0 {
            self.code.unwind(Unwind::FrameOffset(0));
        }
    }

    /// Returns how far the stack pointer still is below the canonical frame address.
    fn restore_registers(&mut self) -> i32 {
        let (frame, bytes) = (self.frame, self.frame.saved_bytes as i32);
        if frame.is_dynamic || frame.realignment != 0 {
            self.add_offset(SP, FP, i64::from(frame.pointer_depth) - i64::from(bytes));
        } else {
            self.adjust_stack(bytes + frame.adjustment as i32, frame.adjustment as i32);
        }
        if frame.pointer_depth < frame.saved_bytes {
            // x29 is not the last to be restored.
            self.code.unwind(Unwind::Frame { register: dwarf(SP), offset: bytes });
        }
        let (mut all, depth) = (saves(frame), if self.indexes_saves() { 0 } else { bytes });
        if let Some(lowest) = all.next() {
            all.for_each(|save| self.transfer_saved(save, true));
            self.transfer_saved(lowest, true);
            self.code.unwind(Unwind::Frame { register: dwarf(SP), offset: depth });
            Reg::each(frame.saved).for_each(|reg| self.code.unwind(Unwind::Restored(dwarf(reg))));
        }
        depth
    }

    /// The return address was signed with the stack pointer on entry, which is `depth` above the present one. Returns
    /// what is left of that.
    fn authenticate(&mut self, mut depth: i32, has_arguments_between: bool) -> i32 {
        let has_b_key = self.signs_with_b_key();
        if has_arguments_between {
            // This form takes x17 and x16, so `SCRATCH` waits in x30.
            self.put(Opcode::Mov.x(), [OFFSET_SCRATCH, LR]);
            self.put(Opcode::Mov.x(), [LR, SCRATCH]);
            self.add_offset(SCRATCH, SP, depth.into());
            self.put(if has_b_key { Opcode::Autib1716 } else { Opcode::Autia1716 }, []);
            self.put(Opcode::Mov.x(), [SCRATCH, LR]);
            self.put(Opcode::Mov.x(), [LR, OFFSET_SCRATCH]);
        } else {
            if depth != 0 {
                self.add_offset(SP, SP, std::mem::take(&mut depth).into());
                self.code.unwind(Unwind::FrameOffset(0));
            }
            self.put(if has_b_key { Opcode::Autibsp } else { Opcode::Autiasp }, []);
        }
        self.code.unwind(Unwind::ToggleReturnSigning);
        depth
    }

    /// Does what `zero-call-used-regs` asks for, before an exit with these operands that keeps `kept` too.
    #[inline]
    pub(super) fn clear_registers(&mut self, operands: &[Operand], kept: Units) {
        if self.header.clearing == Clearing::NONE {
            return;
        }
        let arguments = x(0).through(x(8)) | v(0).through(v(7));
        for reg in self.cleared(operands, arguments, SCRATCH.through(OFFSET_SCRATCH) & !kept) {
            self.materialize(
                reg,
                &Inst::nullary(Op::Const, if reg < v(0) { Type::I64 } else { Type::F64 }),
                true,
            );
        }
    }

    /// The new memory takes the place of the stack arguments of calls, which move below it.
    pub(super) fn alloca(&mut self, to: Reg, bytes: Reg, align_log2: u8) {
        let outgoing = i64::from(self.frame.outgoing);
        self.add_offset(SCRATCH, SP, outgoing);
        self.put(Opcode::Sub.x(), [SCRATCH, SCRATCH, bytes]);
        self.align_down(to, SCRATCH, u64::from(self.frame.stack_align).max(1 << align_log2));
        self.add_offset(SCRATCH, to, -outgoing);
        self.lower_stack_to_scratch();
    }

    pub(super) fn frame_address(&mut self, to: Reg, levels: u32) {
        self.add_offset(to, FP, 0);
        if levels > 0 {
            self.integer(SCRATCH, levels.into());
            let start = self.code.offset();
            self.access(Transfer::load(Type::I64), to, to, 0);
            self.add_offset(SCRATCH, SCRATCH, -1);
            self.repeat_from(start, Opcode::Cbnz.x(), [SCRATCH]);
        }
    }

    /// `xpaclri` strips any signature, from x30 only; the epilogue reloads that.
    pub(super) fn return_address(&mut self, to: Reg, levels: u32) {
        self.frame_address(to, levels);
        if self.code.is_confined {
            return self.access(Transfer::load(Type::I64), to, to, 8);
        }
        self.access(Transfer::load(Type::I64), LR, to, 8);
        self.put(Opcode::Xpaclri, []);
        self.add_offset(to, LR, 0);
    }
}
