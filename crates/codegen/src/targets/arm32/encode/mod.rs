//! Encoding: each machine instruction becomes one or more words, and as many lines of text.

mod atomic;
mod constant;
mod control;
mod flags;
mod frame;
mod memory;
mod nonlocal;
mod vector;
mod words;

pub use control::{reference_size, write_reference};
pub use flags::KnownFlags;
pub use frame::size_frame;
use words::Asm;
pub use words::core;

use super::Arm32;
use super::inst::{Cond, Machine, Opcode, Source};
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
    pub(super) fn instruction(&mut self, inst: &Machine, operands: &[Operand]) {
        let regs: Regs =
            std::array::from_fn(|index| operands.get(index).map_or(Reg::NONE, |operand| operand.reg));
        match *inst {
            Machine::Data(data) => self.data_processing(data, operands, regs),
            Machine::Transfer { width, loads, pairs, location } => {
                self.transfer(width, loads, pairs, location, regs)
            }
            Machine::Plain(opcode) => self.asm().plain(opcode, &regs),
            Machine::Vector(vector, upper) => self.vector(vector, upper, regs),
            Machine::Bitfield { op, lowest, width } => {
                self.asm().bitfield(op, regs[0], regs[1], lowest, width)
            }
            Machine::TestZero => self.test_zero(operands, regs),
            Machine::Choose { cond, yes, no } => {
                self.state.flags.note_read();
                self.choose(cond, yes, no, regs);
            }
            Machine::ChooseFloat(cond, opcode) => {
                self.state.flags.note_read();
                self.choose_float(cond, opcode, regs);
            }
            Machine::CompareFloats { opcode, unordered_is_equal } => {
                self.compare_floats(opcode, unordered_is_equal, operands, regs)
            }
            Machine::Branch(cond) => self.branch_either_way(cond),
            Machine::BranchTwice { first, decided, compare, second } => {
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
    fn other_instruction(&mut self, inst: &Machine, operands: &[Operand], regs: Regs) {
        let [a, b, ..] = regs;
        match *inst {
            Machine::BlockCopy { bytes, unit } => self.block_copy(bytes, unit, regs),
            Machine::SymbolWord(word, symbol) => {
                let referent = self.referent(symbol);
                self.asm().symbol_word(word, a, referent);
            }
            Machine::Update { combine, bytes } => self.update(combine, bytes, regs),
            Machine::CompareExchange { bytes } => self.compare_exchange(bytes, regs),
            Machine::CompareExchangePair => self.compare_exchange_pair(regs),
            Machine::LoadPair => {
                self.asm().plain(Opcode::LdrexPair, &[a]);
                self.asm().plain(Opcode::Clrex, &[]);
            }
            Machine::StorePair => self.store_pair(a),
            Machine::Alloca { align_log2 } => self.alloca(a, b, align_log2),
            Machine::SaveStack => self.asm().copy(CORE, a, SP),
            Machine::RestoreStack => self.asm().copy(CORE, SP, a),
            Machine::FramePointer => self.asm().copy(CORE, a, FP),
            Machine::SetJump => self.set_jump(),
            Machine::LongJump => self.long_jump(),
            Machine::JumpTable { entries } => self.jump_through_table(a, entries),
            Machine::Call(symbol) => self.call(symbol, operands),
            Machine::TailCall(symbol) => self.tail_call(symbol, operands),
            Machine::Return => self.leave(true),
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
