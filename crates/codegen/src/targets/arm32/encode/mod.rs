//! Encoding: each machine instruction becomes one or more words, and as many lines of text.

mod atomic;
mod constant;
mod control;
mod frame;
mod memory;
mod vector;
mod words;

pub use control::{reference_size, write_reference};
pub use frame::size_frame;
use words::Asm;
pub use words::core;

use super::Arm32;
use super::inst::{Alu, Cond, Data, Flexible, Machine, Opcode, Source};
use super::registers::{CORE, FP, IP, SP};
use crate::emit::Emit;
use crate::ir::{Span, Value};
use crate::mir::{Operand, Reg};

/// The registers of an instruction's first operands.
type Regs = [Reg; 4];

/// The latest results whose instructions could as well set the flags, since nothing has used those since.
pub struct FlagSources([(Value, u32); 3]);

impl Default for FlagSources {
    fn default() -> Self {
        Self([(Value::NONE, 0); 3])
    }
}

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
            Machine::Data(data)
                if !data.sets_flags && data.cond == Cond::Always && !data.op.reads_carry() =>
            {
                let [latest, older, _] = self.state.flag_sources.0;
                self.state.flag_sources.0 = [(operands[0].value, self.code.offset()), latest, older];
                self.asm().data(data, regs);
            }
            Machine::Transfer { width, loads, pairs, location } => {
                self.transfer(width, loads, pairs, location, regs)
            }
            Machine::Plain(opcode) => self.asm().plain(opcode, &regs),
            Machine::Vector(vector, upper) => self.vector(vector, upper, regs),
            Machine::Bitfield { op, lowest, width } => {
                self.asm().bitfield(op, regs[0], regs[1], lowest, width)
            }
            _ => {
                self.instruction_with_flags(inst, operands, regs);
                self.state.flag_sources = FlagSources::default();
            }
        }
    }

    /// Encodes what may read or write the flags.
    fn instruction_with_flags(&mut self, inst: &Machine, operands: &[Operand], regs: Regs) {
        let [a, b, c, _] = regs;
        match *inst {
            Machine::Data(data) => self.asm().data(data, regs),
            Machine::TestZero => self.test_zero(operands[0]),
            Machine::Choose { cond, yes, no } => self.choose(cond, yes, no, regs),
            Machine::ChooseFloat(cond, opcode) => {
                let (cond, yes, no) = if a == b { (cond.inverse(), c, b) } else { (cond, b, c) };
                if a != no {
                    self.asm().plain(opcode, &[a, no]);
                }
                self.asm().plain_if(cond, opcode, &[a, yes]);
            }
            Machine::CompareFloats { opcode, unordered_is_equal } => {
                self.asm().plain(opcode, &regs);
                self.asm().plain(Opcode::FloatFlags, &[]);
                if unordered_is_equal {
                    self.asm().data(Data::new(Alu::Cmp, Flexible::REGISTER).when(Cond::Vs), [IP; 4]);
                }
            }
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
            Machine::Branch(cond) => self.branch_either_way(cond),
            Machine::BranchTwice { first, decided, compare, second } => {
                self.branch(first, self.successor(decided.into()));
                self.asm().data(compare, regs);
                self.branch_either_way(second);
            }
            Machine::JumpTable { entries } => self.jump_through_table(a, entries),
            Machine::Call(symbol) => self.call(symbol, operands),
            Machine::TailCall(symbol) => self.tail_call(symbol, operands),
            Machine::Return => self.leave(true),
            Machine::Transfer { .. } | Machine::Plain(_) | Machine::Vector(..) | Machine::Bitfield { .. } => {
                unreachable!("it keeps the flags")
            }
        }
    }

    /// Has the instruction that computed `tested` set the flags, if they would last until here.
    fn test_zero(&mut self, tested: Operand) {
        /// The length of every data-processing mnemonic.
        const MNEMONIC: usize = 3;
        let source = self.state.flag_sources.0.into_iter().find(|source| source.0 == tested.value);
        let Some((_, offset)) = source.filter(|source| source.1 >= self.straight_since()) else {
            return self.asm().data(Data::new(Alu::Cmp, Flexible::byte(0)), [tested.reg; 4]);
        };
        self.code.bytes[offset as usize + 2] |= (words::SETS_FLAGS >> 16) as u8;
        let listing = &mut self.code.listing;
        if let Some(line) = listing.lines.iter_mut().rfind(|line| line.0 == offset) {
            let mut text = listing.text[line.1.range()].to_vec();
            text.insert(MNEMONIC, b's');
            line.1 = Span::append(&mut listing.text, text);
        }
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
