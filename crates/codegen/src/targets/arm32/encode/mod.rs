//! Encoding: each machine instruction becomes one or more words, and as many lines of text.

mod atomic;
mod bytes;
mod constant;
mod control;
mod flags;
mod frame;
mod memory;
mod nonlocal;
mod sandbox;
mod vector;

use bytes::Asm;
pub use bytes::core;
#[cfg(feature = "jit")]
pub use bytes::failed_check;
pub use control::LabelUse;
pub use flags::KnownFlags;
pub use frame::size_frame;
pub use sandbox::BUNDLES;

use super::Arm32;
use super::inst::{Cond, Instruction, Source};
use super::opcodes::Opcode;
use super::registers::{CORE, FP, SP};
use crate::backend::emit::Emit;
use crate::machine::{Operand, Reg};

/// The registers of an instruction's first operands.
type Regs = [Reg; 4];

impl Emit<'_, Arm32> {
    #[inline]
    pub(super) fn asm(&mut self) -> Asm<'_> {
        Asm { code: self.code }
    }

    #[inline]
    pub(super) fn encode(&mut self, inst: &Instruction, operands: &[Operand]) {
        let regs: Regs =
            std::array::from_fn(|index| operands.get(index).map_or(Reg::NONE, |operand| operand.reg));
        match *inst {
            Instruction::Data(data) => self.data_processing(data, operands, regs),
            Instruction::Transfer { width, loads, pairs, location } => {
                self.transfer(width, loads, pairs, location, regs)
            }
            Instruction::FailedCheck(check) => self.asm().failed_check(check),
            Instruction::Plain(opcode) => self.asm().plain(opcode, &regs),
            Instruction::Vector(vector, upper) => self.vector(vector, upper, regs),
            Instruction::Bitfield { op, lowest, width } => {
                self.asm().bitfield(op, regs[0], regs[1], lowest, width)
            }
            Instruction::TestZero => self.test_zero(operands, regs),
            Instruction::Choose { cond, yes, no } => {
                self.state.flags.note_read();
                self.choose(cond, yes, no, regs);
            }
            Instruction::ChooseFloat(cond, opcode) => {
                self.state.flags.note_read();
                self.choose_float(cond, opcode, regs);
            }
            Instruction::CompareFloats { opcode, unordered_is_equal } => {
                self.compare_floats(opcode, unordered_is_equal, operands, regs)
            }
            Instruction::Branch(cond) => self.branch_either_way(cond),
            Instruction::BranchTwice { first, decided, compare, second } => {
                self.branch(first, self.successor(decided.into()));
                self.data_processing(compare, operands, regs);
                self.branch_either_way(second);
            }
            _ => {
                self.other_instruction(inst, operands, regs);
                self.state.flags = KnownFlags::default();
            }
        }
    }

    /// Encodes an instruction after which nothing is known of the flags.
    fn other_instruction(&mut self, inst: &Instruction, operands: &[Operand], regs: Regs) {
        let [a, b, ..] = regs;
        match *inst {
            Instruction::BlockCopy { bytes, unit } => self.block_copy(bytes, unit, regs),
            Instruction::SymbolWord(word, symbol) => {
                let referent = self.referent(symbol);
                self.asm().symbol_word(word, a, referent);
            }
            Instruction::Update { combine, bytes } => self.update(combine, bytes, regs),
            Instruction::CompareExchange { bytes } => self.compare_exchange(bytes, regs),
            Instruction::CompareExchangePair => self.compare_exchange_pair(regs),
            Instruction::LoadPair => {
                self.asm().plain(Opcode::LdrexPair, &[a]);
                self.asm().plain(Opcode::Clrex, &[]);
            }
            Instruction::StorePair => self.store_pair(a),
            Instruction::Alloca { align_log2 } => self.alloca(a, b, align_log2),
            Instruction::SaveStack => self.asm().copy(CORE, a, SP),
            Instruction::RestoreStack => self.asm().copy(CORE, SP, a),
            Instruction::FramePointer => self.asm().copy(CORE, a, FP),
            Instruction::SetJump => self.set_jump(),
            Instruction::LongJump => self.long_jump(),
            Instruction::JumpTable { entries } => self.jump_through_table(a, entries),
            Instruction::Profile(symbol) => {
                self.asm().plain(Opcode::PushFirstArgument, &[]);
                self.call(Some(symbol), 0, operands);
            }
            Instruction::Call { symbol, popped } => self.call(symbol, popped, operands),
            Instruction::TailCall { symbol, growth } => self.tail_call(symbol, growth, operands),
            Instruction::Return => self.epilogue(true, -(self.frame.popped as i32)),
            _ => unreachable!("the common instructions are encoded by the caller"),
        }
    }

    fn choose_float(&mut self, cond: Cond, opcode: Opcode, [to, yes, no, _]: Regs) {
        let (cond, yes, no) = if to == yes { (cond.inverse(), no, yes) } else { (cond, yes, no) };
        if to != no {
            self.asm().plain(opcode, &[to, no]);
        }
        self.asm().plain_if(cond, opcode, &[to, yes]);
    }

    fn choose(&mut self, cond: Cond, yes: Source, no: Source, [to, first, second, _]: Regs) {
        let (yes, no) = match yes {
            Source::Register => ((yes, first), (no, second)),
            _ => ((yes, Reg::NONE), (no, first)),
        };
        let is_in_place = |(source, reg)| source == Source::Register && reg == to;
        let (cond, yes, no) = if is_in_place(yes) { (cond.inverse(), no, yes) } else { (cond, yes, no) };
        if !is_in_place(no) {
            self.asm().move_source(Cond::Always, to, no.0, no.1);
        }
        self.asm().move_source(cond, to, yes.0, yes.1);
    }
}
