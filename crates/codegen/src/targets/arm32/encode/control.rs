//! Branches, calls, and every other use of a label.

use super::super::inst::{Alu, Cond, Data, Flexible, Width};
use super::super::opcodes::Opcode;
use super::super::registers::{CORE, IP, PC, SP};
use super::super::{Arm32, Features};
use super::bytes::{ALWAYS, Asm, core};
use super::constant::PC_AHEAD;
use super::sandbox::{BUNDLES, listed_nops};
use crate::backend::emit::{self, Emit, Label, Reference};
use crate::ir::{Inst, SymbolId, Type};
use crate::machine::{Code, Contents, Operand, Reg, Reloc, Seam, text};

const BRANCH: u32 = 0x0a00_0000;
const LINK: u32 = 1 << 24;
const BRANCH_REACH: u64 = (1 << 25) - 16;
/// Every multiple of 4 up to here is an immediate.
const ADDRESS_REACH: u64 = 1020;

/// The kind of a [`Reference`].
#[derive(Clone, Copy, Default)]
pub enum LabelUse {
    Branch(Cond),
    Address(Reg),
    #[default]
    TableEntry,
    /// In the sandbox, an entry is a bundle that branches.
    BranchingEntry,
}

impl emit::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i64) -> u32 {
        let reach = match self {
            Self::Branch(_) => BRANCH_REACH,
            Self::Address(_) => ADDRESS_REACH,
            Self::TableEntry => u64::MAX,
            Self::BranchingEntry => return 1 << BUNDLES.entry_log2,
        };
        if (distance - i64::from(PC_AHEAD)).unsigned_abs() <= reach { 4 } else { 12 }
    }

    fn write(self, code: &mut Code, reference: &Reference) {
        let mut asm = Asm { code };
        let distance = reference.distance() as i32;
        match (self, reference.size) {
            (Self::Branch(cond), 4) => {
                text!(asm.code, "b{} {}", cond.suffix(), asm.code.label(reference.target));
                asm.near_branch(cond, distance);
            }
            (Self::Branch(cond), _) => asm.far_label(cond, PC, IP, reference),
            (Self::Address(to), 4) => {
                text!(asm.code, "adr {}, {}", core(to), asm.code.label(reference.target));
                let listed = std::mem::take(&mut asm.code.listing.enabled);
                match distance - PC_AHEAD {
                    0 => asm.data(Data::new(Alu::Add, Flexible::byte(0)), [to, PC, PC, PC]),
                    offset => asm.add_constant(to, PC, offset),
                }
                asm.code.listing.enabled = listed;
            }
            (Self::Address(to), _) => asm.far_label(Cond::Always, to, to, reference),
            (Self::BranchingEntry, size) => {
                Self::Branch(Cond::Always).write(code, &Reference { size: 4, ..*reference });
                listed_nops(code, size - 4);
            }
            (Self::TableEntry, _) => {
                text!(
                    asm.code,
                    ".word {}-{}",
                    asm.code.label(reference.target),
                    asm.code.label(reference.base)
                );
                asm.code.word(reference.target.wrapping_sub(reference.base));
            }
        }
    }
}

fn branch_field(distance: i32) -> u32 {
    ((distance - PC_AHEAD) >> 2) as u32 & 0x00ff_ffff
}

impl Asm<'_> {
    /// The bytes of `b`.
    pub fn near_branch(&mut self, cond: Cond, distance: i32) {
        self.code.word(cond.bits() | BRANCH | branch_field(distance));
    }

    /// Sets `to` to the label if `cond` holds, in three instructions.
    fn far_label(&mut self, cond: Cond, to: Reg, scratch: Reg, reference: &Reference) {
        let from_pc = (reference.distance() as i32 - 8 - PC_AHEAD) as u32;
        for (name, half, top, ahead) in
            [("movw", "lower16", false, 8 + PC_AHEAD), ("movt", "upper16", true, 4 + PC_AHEAD)]
        {
            text!(
                self.code,
                "{name} {}, #:{half}:({}-.-{ahead})",
                core(scratch),
                self.code.label(reference.target)
            );
            self.move_half(Cond::Always, top, scratch, if top { from_pc >> 16 } else { from_pc } as u16);
        }
        self.data(Data::new(Alu::Add, Flexible::REGISTER).when(cond), [to, PC, scratch, Reg::NONE]);
    }
}

fn last_input(operands: &[Operand]) -> Reg {
    operands.iter().rfind(|operand| operand.is_input()).expect("an indirect call has its callee").reg
}

impl Emit<'_, Arm32> {
    #[inline]
    pub(in super::super) fn branch(&mut self, cond: Cond, label: Label) {
        self.refer(LabelUse::Branch(cond), label);
    }

    pub(super) fn label_address(&mut self, to: Reg, label: Label) {
        self.refer(LabelUse::Address(to), label);
    }

    #[inline]
    pub(super) fn branch_either_way(&mut self, cond: Cond) {
        let (label, inverted) = self.conditional();
        self.branch(if inverted { cond.inverse() } else { cond }, label);
    }

    /// The table comes right after the jump, where the `pc` of the load points.
    pub(super) fn jump_through_table(&mut self, index: Reg, entries: u32) {
        if self.code.is_confined {
            let table = self.jump_table(LabelUse::BranchingEntry, None);
            self.label_address(IP, table);
            self.asm().with_shifted(Alu::Add, [IP, IP, index], BUNDLES.entry_log2);
            return self.asm().plain(Opcode::Bx, &[IP]);
        }
        self.asm().access_indexed(Width::Word, true, [IP, PC, index], 2);
        self.asm().with_registers(Alu::Add, PC, PC, IP);
        // The `pc` of the addition is one word further on.
        let origin = self.new_label();
        self.code.switch_to(Contents::Data);
        for entry in 0..entries as usize {
            self.refer_from(LabelUse::TableEntry, self.successor(entry), origin);
            if entry == 0 {
                self.bind(origin);
            }
        }
        self.code.switch_to(Contents::Instructions);
    }

    /// The linker turns `bl` into `blx`, and gives `b` a veneer, if the callee is Thumb code.
    fn branch_to_symbol(&mut self, symbol: SymbolId, links: bool) {
        if self.target.features.has(Features::LONG_CALLS) {
            self.materialize(IP, &Inst::global(Type::I32, symbol), true);
            return self.asm().plain(if links { Opcode::Blx } else { Opcode::Bx }, &[IP]);
        }
        let referent = self.referent(symbol);
        let (name, kind, link) = if links { ("bl", Reloc::Call, LINK) } else { ("b", Reloc::Jump, 0) };
        text!(self.code, "{name} {}", self.code.name(referent));
        self.code.relocate(kind, referent, (-PC_AHEAD).into());
        self.code.word(ALWAYS | BRANCH | link | branch_field(0));
        if links {
            self.code.seam(Seam::BundleEnd);
        }
    }

    pub(super) fn call(&mut self, symbol: Option<SymbolId>, popped: u32, operands: &[Operand]) {
        match symbol {
            Some(symbol) => self.branch_to_symbol(symbol, true),
            None => self.asm().plain(Opcode::Blx, &[last_input(operands)]),
        }
        self.asm().add_constant(SP, SP, -(popped as i32));
    }

    pub(super) fn tail_call(&mut self, symbol: Option<SymbolId>, growth: i32, operands: &[Operand]) {
        if let Some(symbol) = symbol {
            self.epilogue(false, growth);
            return self.branch_to_symbol(symbol, false);
        }
        let mut callee = last_input(operands);
        if self.frame.saved & callee.unit() != 0 {
            self.asm().copy(CORE, IP, callee);
            callee = IP;
        }
        self.epilogue(false, growth);
        self.asm().plain(Opcode::Bx, &[callee]);
    }
}
