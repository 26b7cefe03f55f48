//! Encoding: the dispatch, and the ways to append one hardware instruction.

mod constant;
mod control;
mod delay;
mod frame;
mod labels;
mod text;

pub(super) use delay::Recent;
pub(super) use frame::size_frame;
pub(super) use labels::LabelUse;

use super::Mips32;
use super::inst::Instruction;
use super::opcodes::Opcode;
use super::registers::{AT, SP, ZERO};
use crate::backend::emit::{Emit, Label};
use crate::backend::select::Base;
use crate::machine::{Code, Operand, Referent, Reg, Reloc};

/// The relocation of an instruction.
#[derive(Clone, Copy)]
struct Link {
    kind: Reloc,
    referent: Referent,
    addend: i32,
}

/// Appends an instruction, with its text and relocation.
#[inline]
fn append(code: &mut Code, opcode: Opcode, word: u32, link: Option<Link>) {
    if code.listing.enabled {
        text::list(code, opcode, word, link);
    }
    if let Some(link) = link {
        code.relocate(link.kind, link.referent, link.addend.into());
    }
    code.word(word);
}

/// The upper half of `value`, for a lower half that is added with its sign.
const fn upper_half(value: i32) -> u16 {
    (value.wrapping_add(0x8000) >> 16) as u16
}

impl Emit<'_, Mips32> {
    #[inline]
    fn put(&mut self, opcode: Opcode, word: u32, link: Option<Link>) {
        self.state.recent.note(self.code.offset(), opcode);
        append(self.code, opcode, word, link);
    }

    #[inline]
    pub(super) fn op<const N: usize>(&mut self, opcode: Opcode, registers: [Reg; N], low: u16) {
        self.put(opcode, opcode.word(registers, low), None);
    }

    #[inline]
    pub(super) fn encode(&mut self, inst: &Instruction, operands: &[Operand]) {
        let reg = |index: usize| operands[index].reg;
        match *inst {
            Instruction::Plain { opcode, fields, low } => {
                self.op(opcode, fields.registers::<3>(operands), low)
            }
            Instruction::Access { opcode, fields, base, offset } => {
                let [data, register] = fields.registers(operands);
                match base {
                    Base::Value(_) => self.op(opcode, [data, register], offset as u16),
                    Base::Slot(slot) => {
                        let (register, start) = self.slot(slot);
                        self.access(opcode, data, register, start.wrapping_add(offset));
                    }
                    Base::Global(symbol) => self.access_global(opcode, data, symbol, offset),
                }
            }
            Instruction::CopyLoop { load, store, step } => {
                self.copy_loop((load, store), step, [0, 1, 2].map(reg))
            }
            Instruction::AtomicUpdate { opcode, complements } => {
                self.atomic_update(opcode, complements, [0, 1, 2].map(reg))
            }
            Instruction::CompareExchange => self.compare_exchange([0, 1, 2, 3].map(reg)),
            Instruction::Branch { opcode, fields } => {
                let (label, inverted) = self.conditional();
                self.branch(
                    if inverted { opcode.inverse() } else { opcode },
                    fields.registers(operands),
                    label,
                );
            }
            Instruction::JumpTable => self.dispatch(reg(0), reg(1)),
            Instruction::IndirectJump => self.transfer(Opcode::Jr, reg(0), None),
            Instruction::Call(callee) => self.call(callee),
            Instruction::Profile(callee) => self.call_profiler(callee),
            Instruction::TailCall(callee) => self.tail_call(callee),
            Instruction::Return => self.return_to_caller(),
            Instruction::ReadReserved(reserved) => self.op(Opcode::Move, [reg(0), reserved], 0),
            Instruction::SetStackPointer => self.op(Opcode::Move, [SP, reg(0)], 0),
            Instruction::Allocate => {
                self.lower_stack_by(reg(1));
                self.add_constant(reg(0), SP, self.frame.outgoing as i32);
            }
            Instruction::ReturnAddress => self.return_address(reg(0)),
            Instruction::ThreadLocal(symbol, model) => self.thread_local(reg(0), symbol, model),
        }
    }

    fn copy_loop(&mut self, (load, store): (Opcode, Opcode), step: u8, [to, from, end]: [Reg; 3]) {
        let top = self.label_here();
        self.op(load, [AT, from], 0);
        self.op(store, [AT, to], 0);
        self.op(Opcode::Addiu, [to, to], step.into());
        self.refer(LabelUse::Branch(Opcode::Bne, [to, end]), top);
        self.op(Opcode::Addiu, [from, from], step.into());
        self.seal();
    }

    fn atomic_update(&mut self, opcode: Opcode, complements: bool, [old, address, operand]: [Reg; 3]) {
        let top = self.label_here();
        self.op(Opcode::Ll, [old, address], 0);
        self.op(opcode, if opcode == Opcode::Move { [AT, operand, ZERO] } else { [AT, old, operand] }, 0);
        if complements {
            self.op(Opcode::Nor, [AT, AT], 0);
        }
        self.store_conditionally(address, top);
    }

    fn compare_exchange(&mut self, [old, address, expected, new]: [Reg; 4]) {
        let (top, done) = (self.label_here(), self.new_label());
        self.op(Opcode::Ll, [old, address], 0);
        self.branch(Opcode::Bne, [old, expected], done);
        self.op(Opcode::Move, [AT, new], 0);
        self.store_conditionally(address, top);
        self.bind(done);
    }

    /// Stores `$at`, and starts again from `top` if that fails.
    fn store_conditionally(&mut self, address: Reg, top: Label) {
        self.op(Opcode::Sc, [AT, address], 0);
        self.branch(Opcode::Beq, [AT, ZERO], top);
    }
}
