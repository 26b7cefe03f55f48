//! Encoding: from machine instructions with their registers to words and text.

mod atomic;
mod constant;
mod control;
mod frame;
mod memory;
mod sandbox;
mod text;

pub use constant::MAX_ADDEND;
pub use control::LabelUse;
pub use frame::size_frame;
pub use memory::Accessed;

use super::inst::{Extend, Instruction, Word};
use super::opcodes::Opcode;
use super::registers::{OFFSET_SCRATCH, SP};
use super::{AArch64, Features, immediates};
use crate::backend::emit::Emit;
use crate::ir::Type;
use crate::machine::{Code, Operand, Referent, Reg, Reloc, text};

/// The operand for a relocation of `name`.
fn relocated(kind: Reloc, name: impl std::fmt::Display, code: &Code) -> String {
    if !code.listing.is_apple {
        return format!("{}{name}", operator(kind));
    }
    let modifier = match kind {
        Reloc::High => "@PAGE",
        Reloc::Low | Reloc::LowScaled(_) => "@PAGEOFF",
        Reloc::GotPage => "@GOTPAGE",
        Reloc::Got => "@GOTPAGEOFF",
        Reloc::TlsGotPage => "@TLVPPAGE",
        Reloc::TlsGot => "@TLVPPAGEOFF",
        _ => "",
    };
    format!("{name}{modifier}")
}

/// What marks a relocation for the GNU assembler.
fn operator(kind: Reloc) -> &'static str {
    match kind {
        Reloc::Low | Reloc::LowScaled(_) => ":lo12:",
        Reloc::Quarter(index) => {
            [":abs_g0_nc:", ":abs_g1_nc:", ":abs_g2_nc:", ":abs_g3:"][usize::from(index)]
        }
        Reloc::GotPage => ":got:",
        Reloc::Got => ":got_lo12:",
        Reloc::TlsOffsetHigh => ":tprel_hi12:",
        Reloc::TlsOffset => ":tprel_lo12_nc:",
        Reloc::TlsGotPage => ":gottprel:",
        Reloc::TlsGot => ":gottprel_lo12:",
        Reloc::TlsDescriptorPage => ":tlsdesc:",
        Reloc::TlsDescriptorLoad | Reloc::TlsDescriptorAdd => ":tlsdesc_lo12:",
        _ => "",
    }
}

#[inline]
fn append(code: &mut Code, word: Word) {
    text!(code, "{}", text::Line::new(word));
    code.word(word.bits);
}

/// Appends an instruction whose immediate the linker fills in.
fn append_relocated(code: &mut Code, word: Word, kind: Reloc, referent: Referent, addend: i64) {
    code.relocate(kind, referent, addend);
    text!(code, "{}", text::Line::naming(word, relocated(kind, code.name(referent), code), addend));
    code.word(word.bits);
}

impl Emit<'_, AArch64> {
    #[inline]
    pub(super) fn put<const N: usize>(&mut self, word: impl Into<Word>, registers: [Reg; N]) {
        self.put_word(word.into().on(registers));
    }

    #[inline]
    fn put_word(&mut self, word: Word) {
        if self.code.listing.enabled { self.put_listed(word) } else { self.code.word(word.bits) }
    }

    #[inline(never)]
    fn put_listed(&mut self, word: Word) {
        if self.code.is_confined { self.append_confined(word) } else { append(self.code, word) }
    }

    /// The registers of a loop of exclusive accesses, whose address is operand number `address`.
    fn exclusive_registers<const N: usize>(&mut self, operands: &[Operand], address: usize) -> [Reg; N] {
        let base = self.guarded(operands[address]);
        std::array::from_fn(|index| if index == address { base } else { operands[index].reg })
    }

    #[inline]
    pub(super) fn encode(&mut self, inst: &Instruction, operands: &[Operand]) {
        let registers = operands.iter().map(|operand| operand.reg);
        let reg = |index: usize| operands[index].reg;
        match *inst {
            Instruction::Plain(word) => self.put_word(word.on(registers)),
            Instruction::Access(access) => self.memory(access, operands),
            Instruction::Branch(word) => self.conditional_branch(word.on(registers)),
            Instruction::JumpTable(extend) => self.jump_through_table(reg(0), extend),
            Instruction::Call(callee, popped) => self.call(callee, popped, operands),
            Instruction::TailCall(callee, growth) => self.tail_call(callee, growth, operands),
            Instruction::Return => {
                self.epilogue(-(self.frame.popped as i32));
                self.clear_registers(operands, 0);
                self.put(Opcode::Ret, []);
            }
            Instruction::SetJump => self.set_jump(),
            Instruction::LongJump => self.long_jump(),
            Instruction::Alloca { align_log2 } => self.alloca(reg(0), reg(1), align_log2),
            Instruction::FrameAddress(levels) => self.frame_address(reg(0), levels),
            Instruction::ReturnAddress(levels) => self.return_address(reg(0), levels),
            Instruction::ThreadLocal(symbol, model) => self.thread_local(reg(0), symbol, model),
            Instruction::BlockCopy { bytes, step_log2 } => self.block_copy(reg(0), reg(1), bytes, step_log2),
            Instruction::Atomic(combine, access) => {
                let registers = self.exclusive_registers(operands, 1);
                self.atomic_loop(combine, access, registers)
            }
            Instruction::CompareExchange(access) => {
                let registers = self.exclusive_registers(operands, 1);
                self.compare_exchange(access, registers)
            }
            Instruction::CompareExchangePair(ordering) => {
                let registers = self.exclusive_registers(operands, 2);
                self.compare_exchange_pair(ordering, registers)
            }
        }
    }

    #[inline]
    pub(super) fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        if ty.is_int() {
            self.put(Opcode::Mov.sized(ty), [to, from]);
        } else if ty != Type::F128 {
            self.put(Opcode::Fmov.float(ty), [to, from]);
        } else {
            self.put(Opcode::VOrr.lanes(ty), [to, from, from]);
        }
    }

    /// Sets `to` to `from + offset`. Either may be the stack pointer, and the flags are kept.
    pub(super) fn add_offset(&mut self, to: Reg, mut from: Reg, offset: i64) {
        let magnitude = offset.unsigned_abs();
        if magnitude >= 1 << 24 {
            self.integer(OFFSET_SCRATCH, offset as u64);
            return self.put(Opcode::AddExt.x().with(Extend::NONE.bits(0)), [to, from, OFFSET_SCRATCH]);
        }
        if magnitude == 0 && to != from {
            return self
                .put(if to == SP || from == SP { Opcode::MovSp } else { Opcode::Mov }.x(), [to, from]);
        }
        let opcode = if offset < 0 { Opcode::SubImm } else { Opcode::AddImm };
        let parts = [magnitude & !0xfff, magnitude & 0xfff].into_iter().filter(|&part| part != 0);
        for bits in parts.filter_map(immediates::arithmetic) {
            self.put(opcode.x().with(bits), [to, from]);
            from = to;
        }
    }

    /// Branches back to the instruction at `start`, with no label in between.
    fn repeat_from<const N: usize>(&mut self, start: u32, branch: impl Into<Word>, registers: [Reg; N]) {
        let back = (self.code.offset() - start) as i32 / 4;
        self.put(branch.into().over(-back), registers);
    }

    fn has_neon(&self) -> bool {
        self.target.features.has(Features::NEON)
    }
}
