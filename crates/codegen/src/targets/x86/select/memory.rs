//! Loads and stores, the stack, and thread-local storage.

use super::super::conventions::THREAD_LOCAL;
use super::super::registers::{AX, BP, BX, CONTEXT, PREDICATE, SP};
use super::*;
use crate::ir::{Flags, Segment, TlsModel};
use crate::machine::{Frame, System, THREAD_POINTER_IN_CONTEXT, write_early, write_slot};

impl X86 {
    /// The segment whose base is the thread pointer.
    pub(in super::super) fn thread_segment(&self) -> Segment {
        if self.is_64 { Segment::Fs } else { Segment::Gs }
    }

    /// The load of a float or vector into an xmm register. For a short or an x87 float, it reads too much.
    #[inline]
    pub(in super::super) fn float_load(&self, ty: Type) -> Opcode {
        match ty.total_bits() {
            0..=32 => Opcode::Movss,
            64 if ty == PREDICATE => {
                if self.has(Features::BW) {
                    Opcode::Kmovq
                } else {
                    Opcode::Kmovw
                }
            }
            64 if self.has(Features::SSE2) => Opcode::Movsd,
            64 => Opcode::Movlps,
            _ => Opcode::Movups,
        }
    }
}

impl Select<'_, X86> {
    #[inline]
    pub(super) fn load(&mut self, value: Value, inst: &Inst) {
        let memory = self.memory(inst.address());
        self.load_from(value, inst.ty, memory);
    }

    #[inline(always)]
    pub(super) fn load_from(&mut self, value: Value, ty: Type, memory: Source) {
        let operation = match ty {
            Type::I64 => Opcode::Mov.sized(Size::Quad),
            Type::I32 => Opcode::Mov.into(),
            Type::I16 => Opcode::Movzw.into(),
            Type::I8 | Type::I1 => Opcode::Movzb.into(),
            Type::F80 => {
                self.put(Opcode::Fldt, &[], memory);
                return self.x87_pop(value, ty);
            }
            Type::F16 | Type::BF16 => {
                let bits = self.computed(Opcode::Movzw, Type::I32, memory);
                return self.move_to_xmm(value, bits, false);
            }
            _ if self.target.uses_x87_for(ty) => return self.move_float(ty, write_slot(value), memory),
            _ => return self.put(self.target.float_load(ty), &[write(value)], memory),
        };
        self.put_inline(operation, &[write(value)], memory);
    }

    #[inline]
    pub(super) fn store(&mut self, inst: &Inst) {
        let stored = self.inst(inst.stored());
        if stored.ty.is_int()
            && stored.uses == 1
            && (!inst.flags.has(Flags::VOLATILE) || inst.flags.has(Flags::FOLDS_WHOLE))
            && self.update(inst.address(), &stored)
        {
            return;
        }
        let memory = self.memory(inst.address());
        self.store_at(memory, inst.stored());
    }

    #[inline]
    pub(super) fn store_at(&mut self, memory: Source, value: Value) {
        let ty = self.ty(value);
        let size = Size::exact(ty);
        if ty.total_bits() <= self.target.word().bits()
            && let Some(constant) = self.immediate(value)
        {
            return self.put_inline(Opcode::MovImmediate.sized(size).with(constant), &[], memory);
        }
        let opcode = match ty {
            _ if ty.is_int() => {
                let operands = [self.addressable(read(value), size)];
                return self.put_inline(Opcode::MovStore.sized(size), &operands, memory);
            }
            Type::F32 | Type::F64 if self.target.uses_x87_for(ty) => return self.store_float(memory, value),
            Type::F32 => Opcode::MovssStore,
            Type::F64 => Opcode::MovsdStore,
            Type::F80 => {
                self.x87_push(value);
                return self.put(Opcode::Fstpt, &[], memory);
            }
            Type::F16 | Type::BF16 => {
                let bits = self.temporary(Type::I16);
                self.move_from_xmm(bits, value, false);
                return self.store_at(memory, bits);
            }
            _ => Opcode::MovupsStore,
        };
        self.put(opcode, &[read(value)], memory);
    }

    /// Selects the store of `change` as one instruction that changes the memory at `address`, if it can be one.
    fn update(&mut self, address: Value, change: &Inst) -> bool {
        let [by_register, by_immediate] = match change.op {
            Op::Add | Op::Offset => [Opcode::AddStore, Opcode::AddImmediate],
            Op::Index if change.scale() == 0 && change.displacement() == 0 => {
                [Opcode::AddStore, Opcode::AddImmediate]
            }
            Op::Sub => [Opcode::SubStore, Opcode::SubImmediate],
            Op::And => [Opcode::AndStore, Opcode::AndImmediate],
            Op::Or => [Opcode::OrStore, Opcode::OrImmediate],
            Op::Xor => [Opcode::XorStore, Opcode::XorImmediate],
            _ => return false,
        };
        let is_old =
            |value: Value| self.function[value].inputs()[0] == address && self.whole_load(value).is_some();
        let (old, operand, constant) = match change.op {
            Op::Offset if is_old(change.base()) => (change.base(), Value::NONE, Some(change.displacement())),
            Op::Offset => return false,
            _ if is_old(change.lhs()) => (change.lhs(), change.rhs(), self.immediate(change.rhs())),
            _ if change.op != Op::Sub && is_old(change.rhs()) => {
                (change.rhs(), change.lhs(), self.immediate(change.lhs()))
            }
            _ => return false,
        };
        let (size, memory) = (Size::exact(change.ty), self.loaded_memory(old));
        match constant {
            Some(addend) if by_register == Opcode::AddStore => {
                self.put(Operation::adding(size, addend), &[], memory)
            }
            Some(constant) => self.put(by_immediate.sized(size).with(constant), &[], memory),
            None => self.put(by_register.sized(size), &[self.addressable(read(operand), size)], memory),
        }
        true
    }

    pub(in super::super) fn block_copy(&mut self, to: Value, from: Value, bytes: u32, _align: u32) {
        const UNROLLED_STEPS: u32 = 16;
        let ty = self.target.copying_type();
        if bytes > UNROLLED_STEPS * ty.bytes() {
            let temporaries = [self.word(), ty].map(|ty| write_early(self.temporary(ty)));
            return self.push(
                Instruction::BlockCopy { bytes },
                &[temporaries[0], temporaries[1], read(to), read(from)],
            );
        }
        let (to, from) = (self.memory(to), self.memory(from));
        for start in (0..bytes).step_by(ty.bytes() as usize) {
            let (offset, part) = (start.min(bytes - ty.bytes()) as i32, self.temporary(ty));
            self.load_from(part, ty, from.displaced(offset));
            self.store_at(to.displaced(offset), part);
        }
    }

    pub(super) fn prefetch(&mut self, inst: &Inst) {
        if !self.target.has(Features::SSE) {
            return;
        }
        let by_locality = [Opcode::Prefetchnta, Opcode::Prefetcht2, Opcode::Prefetcht1, Opcode::Prefetcht0];
        let memory = self.memory(inst.address());
        self.put(by_locality[inst.locality().min(3) as usize], &[], memory);
    }

    pub(super) fn move_stack(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Alloca if inst.align() > 1 << 30 => {
                self.refuse(error!(Unsupported, "an `alloca` aligned to {} bytes", inst.align()))
            }
            Op::Alloca => {
                let align = self.frame.stack_align.max(inst.align() as u32);
                self.push(Instruction::Allocate { align }, &[write_tied(value, 1), read(inst.input())]);
            }
            Op::StackSave => self.put(
                Opcode::Lea.sized(self.target.word()),
                &[write(value)],
                Source::at(Origin::Reserved, SP.0.into(), 0),
            ),
            _ => self.push(Instruction::SetStackPointer, &[read(inst.input())]),
        }
    }

    /// `FrameAddress` and `ReturnAddress`. Each frame starts with the caller's, below its return address.
    pub(super) fn frame_address(&mut self, value: Value, inst: &Inst) {
        const MOST_LEVELS: u32 = 1024;
        let (levels, word, bytes) = (inst.levels(), self.target.word(), self.target.word_bytes() as i32);
        if levels > MOST_LEVELS {
            return self.refuse(error!(Unsupported, "`{}` of {levels} frames up", inst.op.name()));
        }
        let is_windows = self.target.system.is_windows();
        // Frames are not chained there, and both intrinsics may give 0 for one that they cannot find.
        if is_windows && levels > 0 {
            let zero = self.constant(inst.ty, 0);
            return self.rename(value, zero);
        }
        let mut frame =
            Source::at(if is_windows { Origin::Establisher } else { Origin::Reserved }, BP.0.into(), 0);
        for _ in 0..levels {
            frame = Source::based(self.computed(Opcode::Mov.sized(word), inst.ty, frame), 0);
        }
        match inst.op {
            Op::FrameAddress => self.put(Opcode::Lea.sized(word), &[write(value)], frame),
            _ if levels == 0 => self.put(
                Opcode::Mov.sized(word),
                &[write(value)],
                Source::at(Origin::Slot, Frame::INCOMING, -bytes),
            ),
            _ => self.put(Opcode::Mov.sized(word), &[write(value)], frame.displaced(bytes)),
        }
    }

    pub(super) fn load_thread_word(&mut self, value: Value, offset: i32) {
        if self.target.system.is_windows() {
            return self.refuse(error!(Unsupported, "`llvm.thread.pointer` on Windows"));
        }
        if self.target.is_sandboxed {
            let load = Opcode::Mov.sized(Size::Quad);
            let mut source = Source::at(Origin::Reserved, CONTEXT.0.into(), THREAD_POINTER_IN_CONTEXT);
            if offset != 0 {
                source = Source::based(self.computed(load, Type::I64, source), offset);
            }
            return self.put(load, &[write(value)], source);
        }
        self.put(
            Opcode::Mov.sized(self.target.word()),
            &[write(value)],
            Source::at(Origin::Segment, self.target.thread_segment() as u32, offset),
        );
    }

    /// On Windows: this thread's copy of the image's thread-locals, from an array that has one for each image.
    fn thread_block(&mut self) -> Value {
        const ARRAY: i32 = 0x58;
        let (index, load) = (self.function.helper("_tls_index"), Opcode::Mov.sized(Size::Quad));
        let index = self.computed(Opcode::Mov, Type::I64, Source::at(Origin::Symbol, index.0, 0));
        let array = self.computed(load, Type::I64, Source::at(Origin::Segment, Segment::Gs as u32, ARRAY));
        self.computed(load, Type::I64, Source::based(array, 0).with_index(index, 3))
    }

    pub(super) fn thread_local(&mut self, value: Value, inst: &Inst) {
        let (global, word) = (self.inst(inst.input()), self.target.word());
        let symbol = global.symbol();
        let start = if global.bits() == 0 { value } else { self.temporary(inst.ty) };
        match self.tls_model(symbol) {
            _ if self.target.system.is_windows() => {
                let address = Source::at(Origin::ThreadOffset, symbol.0, 0).with_base(self.thread_block());
                self.put(Opcode::Lea.sized(word), &[write(start)], address);
            }
            _ if self.target.system == System::MacOs => {
                self.pass(write_fixed(start, AX));
                self.push_helper_call_preserving(Instruction::ThreadLocalCall(symbol), THREAD_LOCAL);
            }
            TlsModel::LocalExec => {
                let thread = self.build(Inst::nullary(Op::ThreadPointer, inst.ty));
                let address = Source::at(Origin::ThreadOffset, symbol.0, 0).with_base(thread);
                self.put(Opcode::Lea.sized(word), &[write(start)], address);
            }
            TlsModel::InitialExec => {
                let thread = self.build(Inst::nullary(Op::ThreadPointer, inst.ty));
                let distance = self.linked(Origin::GotThreadOffset, symbol.0, 0);
                self.combine(Opcode::Add.sized(word), start, thread, distance);
            }
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                if !self.target.is_64 {
                    let base = self.got_base();
                    self.pass(read_fixed(base, BX));
                }
                self.pass(write_fixed(start, AX));
                self.push_helper_call(Instruction::ThreadLocalCall(symbol));
            }
        }
        if start != value {
            let offset = self.constant(inst.ty, global.bits());
            self.define(value, Inst::binary(Op::Add, inst.ty, start, offset));
        }
    }
}
