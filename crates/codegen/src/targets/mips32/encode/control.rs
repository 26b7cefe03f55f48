//! Branches, calls and returns.

use super::super::Mips32;
use super::super::inst::Callee;
use super::super::opcodes::Opcode;
use super::super::registers::{AT, GP, RA, SP, T9};
use super::delay::{Delayed, FAR_JUMP_SCRATCH};
use super::{LabelUse, Link};
use crate::backend::emit::{Emit, Label};
use crate::machine::{Reg, Reloc};

impl Emit<'_, Mips32> {
    pub(in super::super) fn branch(&mut self, opcode: Opcode, registers: [Reg; 2], label: Label) {
        let delayed = self.take_for_slot(opcode, opcode.word(registers, 0), FAR_JUMP_SCRATCH);
        self.refer(LabelUse::Branch(opcode, registers), label);
        self.fill_slot(delayed);
    }

    /// A jump or call that names no label, with its delay slot.
    pub(super) fn transfer(&mut self, opcode: Opcode, register: Reg, link: Option<Link>) {
        let word = opcode.word([register], 0);
        let delayed = self.take_for_slot(opcode, word, 0);
        self.put(opcode, word, link);
        self.fill_slot(delayed);
    }

    pub(super) fn dispatch(&mut self, entry: Reg, offset: Reg) {
        let table = self.jump_table(LabelUse::TableEntry, None);
        self.label_address(AT, table);
        self.op(Opcode::Addu, [entry, AT, offset], 0);
        self.op(Opcode::Lw, [entry, entry], 0);
        self.op(Opcode::Addu, [AT, AT, entry], 0);
        self.transfer(Opcode::Jr, AT, None);
    }

    /// Gets a call ready. Returns its relocation, and whether it goes through `$t9`.
    ///
    /// Position-independent code finds `$gp` from its own address in `$t9`. The hint on the jump lets the
    /// linker make it a direct one, where the callee is near and cannot be preempted.
    fn aim(&mut self, callee: Callee) -> (Option<Link>, bool) {
        let (Callee::Direct(symbol) | Callee::Eager(symbol)) = callee else { return (None, true) };
        let referent = self.referent(symbol);
        if !self.target.is_pic {
            return (Some(Link { kind: Reloc::Call, referent, addend: 0 }), false);
        }
        if matches!(callee, Callee::Eager(_)) || self.target.has_split_address(self.module, symbol) {
            self.global(T9, symbol, 0);
        } else {
            self.linked(Opcode::Lw, [T9, GP], Reloc::GotCall, referent);
        }
        let is_near = self.is_local(symbol) && self.module.symbol(symbol).is_function;
        let relaxes = is_near && !self.settings.forbids_relaxation;
        (relaxes.then_some(Link { kind: Reloc::CallHint, referent, addend: 0 }), true)
    }

    pub(super) fn call(&mut self, callee: Callee) {
        let (link, is_indirect) = self.aim(callee);
        self.transfer(if is_indirect { Opcode::Jalr } else { Opcode::Jal }, T9, link);
        self.reload_global_pointer();
    }

    pub(super) fn call_profiler(&mut self, callee: Callee) {
        let (link, is_indirect) = self.aim(callee);
        self.return_address(AT);
        self.op(Opcode::Addiu, [SP, SP], (-8i16).cast_unsigned());
        self.transfer(if is_indirect { Opcode::Jalr } else { Opcode::Jal }, T9, link);
        self.reload_global_pointer();
    }

    pub(super) fn tail_call(&mut self, callee: Callee) {
        let (link, is_indirect) = self.aim(callee);
        self.exit(if is_indirect { Opcode::Jr } else { Opcode::J }, T9, link);
    }

    pub(super) fn return_to_caller(&mut self) {
        if self.state.global_pointer_home.is_some() {
            self.drop_unused_global_pointer();
        }
        self.exit(Opcode::Jr, RA, None);
    }

    /// Undoes the prologue, with the last step in the delay slot.
    fn exit(&mut self, opcode: Opcode, register: Reg, link: Option<Link>) {
        match self.restore_registers() {
            Some(release) => {
                self.put(opcode, opcode.word([register], 0), link);
                self.fill_slot(Delayed(Opcode::Addiu, release, None));
            }
            None => self.transfer(opcode, register, link),
        }
    }
}
