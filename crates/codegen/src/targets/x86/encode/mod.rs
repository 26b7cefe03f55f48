//! Encoding: from instructions whose operands have registers, to bytes and text.

mod bytes;
mod constant;
mod control;
mod fields;
mod float_cells;
mod forms;
mod frame;
mod nonlocal;
mod sandbox;
mod text;
mod thunks;
mod vex;
mod windows;

use std::hint::select_unpredictable;

pub(super) use control::{LabelUse, pad};
pub(super) use frame::size_frame;
pub(super) use sandbox::BUNDLES;

use self::bytes::{Location, Memory};
use super::X86;
use super::features::Features;
use super::inst::{Cond, Instruction, Operation, Origin, Rm, Size};
use super::opcodes::{Bare, Opcode};
use super::registers::{BP, DOUBLE, INT, MASK, SINGLE, SP, VECTOR, YMM, ZMM, number, xmm};
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::ir::{Segment, SymbolId, Value};
use crate::machine::{Class, Operand, Recipe, Referent, Reg, Reloc};

impl Emit<'_, X86> {
    #[inline(always)]
    pub(super) fn encode(&mut self, instruction: &Instruction, operands: &[Operand]) {
        match *instruction {
            Instruction::Plain(operation, ref rm) => self.plain(operation, rm, operands),
            _ => self.encode_other(instruction, operands),
        }
    }

    #[inline(never)]
    fn encode_other(&mut self, instruction: &Instruction, operands: &[Operand]) {
        let first = operands.first().map_or(Reg::NONE, |operand| operand.reg);
        match *instruction {
            Instruction::Plain(..) => return self.encode(instruction, operands),
            Instruction::Sum(size) => return self.sum(size, operands),
            Instruction::SumImmediate(size, addend) => return self.sum_immediate(size, addend, operands),
            Instruction::TestZero(size) => return self.test_zero(size, operands[0]),
            Instruction::Choose(size, cond) => return self.choose(size, cond, operands),
            Instruction::Branch(cond) => self.branch(cond),
            Instruction::Vex(operation, ref rm, prefix) => return self.vex(operation, rm, prefix, operands),
            Instruction::Fused(operation, ref rm, prefix) => {
                return self.fused(operation, rm, prefix, operands);
            }
            Instruction::Gather(operation, ref rm, prefix) => self.gather(operation, rm, prefix, operands),
            Instruction::Resize => return self.resize(operands),
            Instruction::TestLowBits(mask) => {
                let has_byte = self.target.is_64 || first == Reg::NONE || number(first) < 4;
                let (size, mask) =
                    if has_byte { (Size::Byte, (mask as i8).into()) } else { (Size::Long, mask.into()) };
                self.with_operand(Opcode::TestImmediate.sized(size).with(mask), Reg::NONE, operands[0]);
            }
            Instruction::Bare(opcode) => {
                if matches!(opcode, Bare::Vzeroupper | Bare::Vzeroall) {
                    self.note_upper_halves(false);
                }
                self.bare(opcode)
            }
            Instruction::Zero => self.on(Opcode::Xor, first),
            Instruction::Set(cond) => {
                self.on(Opcode::Set.with(cond as i32), first);
                self.on(Opcode::Movzb, first);
            }
            Instruction::ChooseFloat(cond) => self.choose_float(cond, operands),
            Instruction::ByteSwap(size) => self.byte_swap(size, first),
            Instruction::Merging(operation) => self.merge(operation, first, operands[1]),
            Instruction::BlockCopy { bytes } => self.block_copy(bytes, operands),
            Instruction::SaveVectors { slot, offset } => self.save_vectors(slot, offset, operands),
            Instruction::Allocate { align } => self.allocate(first, align),
            Instruction::SetStackPointer => self.load_address(SP, first, 0),
            Instruction::SetJump => self.set_jump(),
            Instruction::LeaveFunclet { is_catch } => self.leave_funclet(is_catch),
            Instruction::LongJump => self.long_jump(),
            Instruction::FarAddress(origin, id) => self.far_address(first, origin, id),
            Instruction::JumpByThunk(reg) => self.transfer_by_thunk(false, reg),
            Instruction::GuardedJump => self.guarded_transfer(false, first),
            Instruction::GotBase if self.target.is_64 => self.far_got_base(first, operands[1].reg),
            Instruction::GotBase => self.got_base(first),
            Instruction::BlockAddress(block) => {
                self.label_address(first, self.block_address(block), Some(operands[1].reg))
            }
            Instruction::ThreadLocalCall(symbol) => self.thread_local_call(symbol),
            Instruction::JumpTable => self.dispatch(operands),
            Instruction::Call { callee, popped, flags } => self.call(callee, popped, flags, operands),
            Instruction::FailedCheck(check) => self.failed_check(check),
            Instruction::TailCall { callee, growth } => self.tail_call(callee, growth, operands),
            Instruction::Return => self.return_to_caller(operands),
        }
        self.state.tested = Value::NONE;
    }

    #[inline(never)]
    fn plain(&mut self, operation: Operation, rm: &Rm, operands: &[Operand]) {
        let ([first, ..], [.., last]) = (operands, operands) else {
            return self.any_access(operation, rm, operands);
        };
        if (rm.origin == Origin::Direct) & (last.reg != Reg::NONE) {
            self.write_registers_inline(operation, number(first.reg), number(last.reg));
        } else if (rm.origin == Origin::Plain) & rm.has_base & !self.code.listing.enabled {
            let base = number(operands[operands.len() - 1 - usize::from(rm.has_index)].reg);
            let indexed = fields::indexed(base, number(last.reg), rm.shift);
            let address = select_unpredictable(rm.has_index, indexed, fields::as_base(base));
            self.write_based(operation, number(first.reg), address, rm.offset);
        } else if (rm.origin == Origin::Slot) & !rm.has_index & !self.code.listing.enabled {
            let (base, offset) = self.slot(rm.id);
            let address = fields::as_base(number(base));
            self.write_based(operation, number(first.reg), address, offset.wrapping_add(rm.offset));
        } else {
            self.any_access(operation, rm, operands);
        }
        if self.settings.recipe == Recipe::O2 && operation.form().tests_result && !first.is_input() {
            self.note_tested(first.value, operation.size);
        }
    }

    #[inline(never)]
    fn any_access(&mut self, operation: Operation, rm: &Rm, operands: &[Operand]) {
        let first = operands.first().map_or(Reg::NONE, |operand| operand.reg);
        let memory = self.memory(rm, operands);
        self.access(operation, first, &memory);
    }

    #[inline]
    fn memory(&mut self, rm: &Rm, mut operands: &[Operand]) -> Memory {
        let mut memory = Memory { offset: rm.offset, shift: rm.shift, ..Memory::ZERO };
        if rm.has_index
            && let Some(index) = operands.split_off_last()
        {
            memory.index = number(index.reg);
        }
        if rm.has_base
            && let Some(base) = operands.last()
        {
            memory.base = number(base.reg);
        }
        let symbol = || self.referent(SymbolId(rm.id));
        match rm.origin {
            Origin::Plain => memory,
            Origin::Direct => self.home(operands[operands.len() - 1].value),
            Origin::Slot => {
                let (base, offset) = self.slot(rm.id);
                Memory { base: number(base), offset: offset.wrapping_add(rm.offset), ..memory }
            }
            Origin::Reserved => Memory { base: number(Reg(rm.id as u8)), ..memory },
            Origin::Segment => Memory { segment: Some(Segment::ALL[rm.id as usize]), ..memory },
            Origin::Symbol => self.near(memory, symbol()),
            Origin::Literal => {
                let literal = self.literal(&self.function[Value(rm.id)]);
                self.near(memory, literal)
            }
            Origin::GotEntry => self.entry_of(memory, symbol()),
            Origin::Establisher => {
                Memory { base: number(BP), offset: self.frame.bottom() + rm.offset, ..memory }
            }
            Origin::GotThreadOffset => memory.linked(Reloc::TlsGot, symbol()),
            Origin::ThreadOffset => memory.linked(Reloc::TlsOffset, symbol()),
            Origin::ThreadSymbol => Memory { segment: Some(self.target.thread_segment()), ..memory }
                .linked(Reloc::TlsOffset, symbol()),
        }
    }

    /// `memory` from the address of something that is linked with this code.
    fn near(&self, memory: Memory, referent: Referent) -> Memory {
        let kind = match (self.target.is_64, self.target.is_pic) {
            (true, _) if memory.index == fields::ABSENT => Reloc::Relative(4),
            (true, _) => Reloc::AbsoluteSigned,
            (false, true) => Reloc::GotOffset,
            (false, false) => Reloc::Absolute(4),
        };
        memory.linked(kind, referent)
    }

    /// `memory` from the word that holds the address of a symbol.
    fn entry_of(&self, memory: Memory, symbol: Referent) -> Memory {
        match symbol {
            Referent::Symbol(symbol) if !self.target.has_got => self.near(memory, Referent::Pointer(symbol)),
            Referent::Named(name) if !self.target.has_got => self.near(memory, Referent::NamedPointer(name)),
            _ => memory.linked(Reloc::Got, symbol),
        }
    }

    /// The stack slot of a value.
    #[inline]
    fn home(&self, value: Value) -> Memory {
        let (base, offset) = self.spill_slot(value);
        Memory::at(base, offset)
    }

    /// Writes an operation whose `r/m` field is `operand`, wherever that is.
    #[inline]
    fn with_operand(&mut self, operation: impl Into<Operation>, reg: Reg, operand: Operand) {
        match operand.reg {
            Reg::NONE => self.access(operation, reg, &self.home(operand.value)),
            rm => self.between(operation, reg, rm),
        }
    }

    #[inline]
    fn note_tested(&mut self, value: Value, size: Size) {
        (self.state.tested, self.state.tested_size, self.state.tested_at) = (value, size, self.code.offset());
    }

    fn test_zero(&mut self, size: Size, operand: Operand) {
        let state = &*self.state;
        if state.tested == operand.value
            && state.tested_size == size
            && self.straight_since() < state.tested_at
        {
            return;
        }
        match operand.reg {
            Reg::NONE => self.with_operand(Opcode::CmpImmediate.sized(size), Reg::NONE, operand),
            reg => self.on(Opcode::Test.sized(size), reg),
        }
        self.note_tested(operand.value, size);
    }

    fn sum(&mut self, size: Size, operands: &[Operand]) {
        let (result, a, b) = (operands[0], operands[1], operands[2]);
        let add = Opcode::Add.sized(size);
        if result.reg == a.reg {
            self.with_operand(add, result.reg, b);
        } else if result.reg == b.reg {
            self.between(add, result.reg, a.reg);
        } else if b.reg == Reg::NONE {
            self.with_operand(Opcode::Mov.sized(size), result.reg, b);
            self.between(add, result.reg, a.reg);
        } else {
            // As a base, rbp and r13 need a displacement.
            let (base, index) = if number(a.reg) & 7 == fields::DISPLACEMENT_ONLY { (b, a) } else { (a, b) };
            return self.access(
                Opcode::Lea.sized(size),
                result.reg,
                &Memory::at(base.reg, 0).indexed(index.reg, 0),
            );
        }
        self.note_tested(result.value, size);
    }

    fn sum_immediate(&mut self, size: Size, addend: i32, operands: &[Operand]) {
        let (result, input) = (operands[0], operands[1]);
        if result.reg != input.reg {
            return self.access(Opcode::Lea.sized(size), result.reg, &Memory::at(input.reg, addend));
        }
        self.on(Operation::adding(size, addend), result.reg);
        self.note_tested(result.value, size);
    }

    fn choose(&mut self, size: Size, cond: Cond, operands: &[Operand]) {
        let (result, otherwise, chosen) = (operands[0].reg, operands[1], operands[2]);
        let (other, cond) = if result == chosen.reg { (otherwise, cond.inverse()) } else { (chosen, cond) };
        if result != chosen.reg && result != otherwise.reg {
            self.with_operand(Opcode::Mov.sized(size), result, otherwise);
        }
        if self.target.has(Features::CMOV) {
            return self.with_operand(Opcode::Cmov.sized(size).with(cond as i32), operands[0].reg, other);
        }
        let end = self.new_label();
        self.jump_if(cond.inverse(), end);
        self.with_operand(Opcode::Mov.sized(size), operands[0].reg, other);
        self.bind(end);
    }

    /// Breaks the dependence on the old contents of `result`.
    fn merge(&mut self, operation: Operation, result: Reg, input: Operand) {
        if self.target.has(Features::AVX) && input.reg != Reg::NONE && input.reg >= xmm(0) {
            let vex = vex::Vex { second: Some(number(input.reg)), ..Default::default() };
            return self.write_vex(operation, vex, number(result), Location::Reg(number(input.reg)));
        }
        if input.reg != result {
            self.on(Opcode::Xorps, result);
        }
        self.with_operand(operation, result, input);
    }

    fn choose_float(&mut self, cond: Cond, operands: &[Operand]) {
        let [result, otherwise, chosen] = [0, 1, 2].map(|index| operands[index].reg);
        let class = self.target.class(self.function.ty(operands[0].value));
        let (other, cond) = if result == chosen { (otherwise, cond.inverse()) } else { (chosen, cond) };
        if result != chosen && result != otherwise {
            self.copy(class, result, otherwise);
        }
        let end = self.new_label();
        self.jump_if(cond.inverse(), end);
        self.copy(class, result, other);
        self.bind(end);
    }

    fn save_vectors(&mut self, slot: u32, offset: i32, operands: &[Operand]) {
        let ((base, start), end) = (self.slot(slot), self.new_label());
        self.on(Opcode::Test.sized(Size::Byte), operands[0].reg);
        self.jump_if(Cond::Equal, end);
        for (operand, offset) in operands[1..].iter().zip((start + offset..).step_by(16)) {
            self.access(Opcode::MovupsStore, operand.reg, &Memory::at(base, offset));
        }
        self.bind(end);
    }

    /// Copies from the end down, a register at a time. The first step may overlap the next.
    fn block_copy(&mut self, bytes: u32, operands: &[Operand]) {
        let [counter, part, to, from] = [0, 1, 2, 3].map(|index| operands[index].reg);
        let (ty, again) = (self.target.copying_type(), self.new_label());
        let [load, store] = if ty.is_vector() {
            [Opcode::Movups, Opcode::MovupsStore].map(Operation::from)
        } else {
            [Opcode::Mov, Opcode::MovStore].map(|opcode| opcode.sized(self.target.word()))
        };
        self.move_immediate(counter, (bytes - ty.bytes()).into());
        self.bind(again);
        self.access(load, part, &Memory::at(from, 0).indexed(counter, 0));
        self.access(store, part, &Memory::at(to, 0).indexed(counter, 0));
        self.on(Opcode::SubImmediate.with(ty.bytes() as i32), counter);
        self.jump_if(Cond::Above, again);
        self.access(load, part, &Memory::at(from, 0));
        self.access(store, part, &Memory::at(to, 0));
    }

    /// The size of the moves of an integer class.
    #[inline(always)]
    fn integer_size(&self, class: Class) -> Option<Size> {
        let is_quad = (class != INT) & self.target.is_64;
        (!matches!(class, SINGLE | DOUBLE | VECTOR | YMM | ZMM | MASK)).then_some(if is_quad {
            Size::Quad
        } else {
            Size::Long
        })
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, class: Class, to: Reg, from: Reg) {
        match self.integer_size(class) {
            Some(size) => self.write_copy(size, number(to), number(from)),
            None if class.0 > VECTOR.0 => self.copy_wide(class, to, from),
            None if self.target.has(Features::SSE) => self.between(Opcode::Movaps, to, from),
            None => self.move_bits(class, self.cell(to), self.cell(from)),
        }
    }

    /// Loads or stores a stack slot, by the one of `opcodes` for integers, singles, doubles or vectors.
    #[inline(always)]
    fn move_slot(&mut self, opcodes: [Opcode; 4], class: Class, reg: Reg, base: Reg, offset: i32) {
        match self.integer_size(class) {
            Some(size) => self.write_slot_move(opcodes[0], size, number(reg), base, offset),
            None if class.0 > VECTOR.0 => {
                self.move_wide(class, opcodes[0] != Opcode::Mov, reg, &Memory::at(base, offset))
            }
            None if self.target.has(Features::SSE2) => {
                self.access(opcodes[class.index()], reg, &Memory::at(base, offset))
            }
            None => self.move_slot_without_sse2(opcodes, class, reg, (base, offset)),
        }
    }

    #[cold]
    fn move_slot_without_sse2(&mut self, opcodes: [Opcode; 4], class: Class, reg: Reg, slot: (Reg, i32)) {
        let opcode = match opcodes[class.index()] {
            _ if !self.target.has(Features::SSE) => {
                let (to, from) =
                    if opcodes[0] == Opcode::Mov { (self.cell(reg), slot) } else { (slot, self.cell(reg)) };
                return self.move_bits(class, to, from);
            }
            Opcode::Movsd => Opcode::Movlps,
            Opcode::MovsdStore => Opcode::MovlpsStore,
            opcode => opcode,
        };
        self.access(opcode, reg, &Memory::at(slot.0, slot.1));
    }

    #[inline(always)]
    pub(super) fn reload(&mut self, class: Class, to: Reg, base: Reg, offset: i32) {
        self.move_slot([Opcode::Mov, Opcode::Movss, Opcode::Movsd, Opcode::Movups], class, to, base, offset);
    }

    #[inline(always)]
    pub(super) fn spill(&mut self, class: Class, from: Reg, base: Reg, offset: i32) {
        let stores = [Opcode::MovStore, Opcode::MovssStore, Opcode::MovsdStore, Opcode::MovupsStore];
        self.move_slot(stores, class, from, base, offset);
    }
}

/// The register that an `r/m` field names, unless it names memory.
#[inline]
fn in_register(rm: &Rm, operands: &[Operand]) -> Option<Reg> {
    operands.last().map(|last| last.reg).filter(|&reg| rm.origin == Origin::Direct && reg != Reg::NONE)
}
