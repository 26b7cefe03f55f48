//! Branches of any length, jump tables and calls.

use super::super::inst::{Callee, Extend, Transfer, Word};
use super::super::opcodes::Opcode;
use super::super::registers::{OFFSET_SCRATCH, SCRATCH};
use super::super::{AArch64, Features};
use super::text::Line;
use super::{append, append_relocated, relocated};
use crate::backend::emit::{self, Emit, Label, Reference};
use crate::ir::Type;
use crate::machine::{Code, Operand, PatchTarget, Referent, Reg, Reloc, text};

const JUMP_REACH_LOG2: u32 = 27;

#[derive(Clone, Copy, Default)]
pub enum LabelUse {
    Branch {
        word: Word,
        reach_log2: u8,
    },
    #[default]
    TableEntry,
}

impl emit::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i64) -> u32 {
        let Self::Branch { reach_log2, .. } = self else { return 4 };
        match distance.unsigned_abs() {
            distance if distance < 1 << reach_log2 => 4,
            distance if distance + 4 < 1 << JUMP_REACH_LOG2 => 8,
            _ => 16,
        }
    }

    fn write(self, code: &mut Code, reference: &Reference) {
        let target = reference.target;
        let Self::Branch { word, .. } = self else {
            text!(code, ".word {}-{}", code.label(target), code.label(reference.base));
            return code.word(target.wrapping_sub(reference.base));
        };
        if reference.size == 4 {
            return append_branch(code, word, target);
        }
        let end = reference.offset + reference.size;
        if !matches!(word.opcode, Opcode::Adr | Opcode::B) {
            append(code, word.inverse().over(reference.size as i32 / 4));
        }
        if word.opcode == Opcode::Adr {
            append_far_address(code, Reg(word.bits as u8 % 32), target);
        } else if reference.size == 8 {
            append_branch(code, Opcode::B.into(), target);
        } else {
            append_far_address(code, SCRATCH, target);
            // Unlike `br`, this needs no `bti` where it lands.
            append(code, Word::from(Opcode::RetTo).on([SCRATCH]));
        }
        while code.offset() < end {
            append(code, Opcode::Nop.into());
        }
    }
}

#[inline]
fn append_branch(code: &mut Code, word: Word, target: u32) {
    let word = word.over(target.wrapping_sub(code.offset()) as i32 / 4);
    text!(code, "{}", Line::naming(word, code.label(target), 0));
    code.word(word.bits);
}

/// The text names a label, since inline assembly may make the offset another.
fn append_far_address(code: &mut Code, to: Reg, target: u32) {
    let words =
        [(Word::from(Opcode::Adrp).on([to]), Reloc::High), (Opcode::AddImm.x().on([to, to]), Reloc::Low)];
    for (word, kind) in words {
        code.relocate(kind, Referent::Start, target.into());
        text!(code, "{}", Line::naming(word, relocated(kind, code.label(target), code), 0));
        code.word(word.bits);
    }
}

impl Emit<'_, AArch64> {
    #[inline]
    pub fn branch(&mut self, word: Word, label: Label) {
        let reach_log2 = match word.opcode {
            Opcode::B => JUMP_REACH_LOG2 as u8,
            Opcode::Tbz | Opcode::Tbnz => 15,
            _ => 20,
        };
        self.refer(LabelUse::Branch { word, reach_log2 }, label);
    }

    pub(super) fn label_address(&mut self, to: Reg, label: Label) {
        self.branch(Word::from(Opcode::Adr).on([to]), label);
    }

    #[inline]
    pub(super) fn conditional_branch(&mut self, word: Word) {
        let (label, inverted) = self.conditional();
        self.branch(if inverted { word.inverse() } else { word }, label);
    }

    pub(super) fn jump_through_table(&mut self, index: Reg, extend: Extend) {
        // Confined code holds no data, so its entries are branches.
        if self.code.is_confined {
            let branch = LabelUse::Branch { word: Opcode::B.into(), reach_log2: JUMP_REACH_LOG2 as u8 };
            let table = self.jump_table(branch, None);
            self.label_address(SCRATCH, table);
            self.put(Opcode::AddExt.x().with(extend.bits(2)), [SCRATCH, SCRATCH, index]);
            return self.put(Opcode::Br, [SCRATCH]);
        }
        let table = self.jump_table(LabelUse::TableEntry, None);
        self.label_address(SCRATCH, table);
        let entry = Transfer::signed_load(Type::I32, Type::I64).indexed(extend, true);
        self.put(entry, [OFFSET_SCRATCH, SCRATCH, index]);
        self.put(Opcode::Add.x(), [SCRATCH, SCRATCH, OFFSET_SCRATCH]);
        self.put(Opcode::Br, [SCRATCH]);
    }

    pub(in super::super) fn call_from_patch(&mut self, target: PatchTarget) {
        let reg = match target {
            PatchTarget::Register(reg) => reg,
            PatchTarget::Address(address) => {
                let highest = if address >> 48 == 0 { 2 } else { 3 };
                for half in (0..=highest).rev() {
                    let opcode = if half == highest { Opcode::Movz } else { Opcode::Movk };
                    self.put(
                        opcode.x().with(half << 21 | u32::from((address >> (16 * half)) as u16) << 5),
                        [SCRATCH],
                    );
                }
                SCRATCH
            }
        };
        self.put(Opcode::Blr, [reg]);
    }

    pub(super) fn call(&mut self, callee: Callee, popped: u32, operands: &[Operand]) {
        let branch = |emit: &mut Self| match callee.symbol.map(|symbol| emit.referent(symbol)) {
            Some(referent) => append_relocated(emit.code, Opcode::Bl.into(), Reloc::Call, referent, 0),
            None => emit.put(Opcode::Blr, [operands[0].reg]),
        };
        if callee.has_map {
            self.mapped_call(branch)
        } else {
            branch(self)
        }
        self.state.guarded = None;
        // `longjmp` comes back by an indirect jump.
        if callee.returns_twice
            && self.marks_targets()
            && !self.target.features.has(Features::NO_BTI_AFTER_SETJMP)
        {
            self.put(Opcode::BtiJ, []);
        }
        if popped != 0 {
            self.undo_popping(popped as i32);
        }
    }

    pub(super) fn tail_call(&mut self, callee: Callee, growth: i32, operands: &[Operand]) {
        if let Some(referent) = callee.symbol.map(|symbol| self.referent(symbol)) {
            self.epilogue(growth);
            self.clear_registers(operands, 0);
            return append_relocated(self.code, Opcode::B.into(), Reloc::Jump, referent, 0);
        }
        let mut address = operands[0].reg;
        // The epilogue restores saved registers, and `bti c` accepts jumps only through x16 and x17.
        if !self.is_volatile(address) || self.marks_targets() {
            self.put(Opcode::Mov.x(), [SCRATCH, address]);
            address = SCRATCH;
        }
        self.epilogue(growth);
        self.clear_registers(operands, address.unit());
        self.put(Opcode::Br, [address]);
    }
}
