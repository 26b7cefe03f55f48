//! Constants and addresses, and accesses at any distance.

use super::super::Mips32;
use super::super::opcodes::Opcode;
use super::super::registers::{AT, GP, ZERO};
use super::{LabelUse, Link, upper_half};
use crate::backend::emit::{Emit, Label};
use crate::ir::{Inst, Op, SymbolId, TlsModel, Type};
use crate::machine::{Referent, Reg, Reloc};

/// The instruction that puts in `to` all of an address but its signed low half: the upper half of an
/// absolute one, or a page from the GOT. The next `Reloc::Low` of the same symbol completes its addend.
pub(super) fn upper_part(is_pic: bool, to: Reg, referent: Referent, addend: i32) -> (Opcode, u32, Link) {
    let (opcode, kind) = if is_pic { (Opcode::Lw, Reloc::GotOrHigh) } else { (Opcode::Lui, Reloc::High) };
    (opcode, opcode.word([to, GP], upper_half(addend)), Link { kind, referent, addend })
}

impl Emit<'_, Mips32> {
    /// An instruction whose low half is relocated.
    pub(super) fn linked(&mut self, opcode: Opcode, registers: [Reg; 2], kind: Reloc, referent: Referent) {
        self.put(opcode, opcode.word(registers, 0), Some(Link { kind, referent, addend: 0 }));
    }

    #[inline]
    pub(in super::super) fn access(&mut self, opcode: Opcode, data: Reg, base: Reg, offset: i32) {
        if i16::try_from(offset).is_ok() {
            self.op(opcode, [data, base], offset as u16);
        } else {
            self.access_far(opcode, data, base, offset);
        }
    }

    #[cold]
    fn access_far(&mut self, opcode: Opcode, data: Reg, base: Reg, offset: i32) {
        self.op(Opcode::Lui, [AT], upper_half(offset));
        self.op(Opcode::Addu, [AT, AT, base], 0);
        self.op(opcode, [data, AT], offset as u16);
    }

    /// Adds in one step, as the stack pointer needs. `from` is not `$at`.
    pub(super) fn add_constant(&mut self, to: Reg, from: Reg, constant: i32) {
        if i16::try_from(constant).is_ok() {
            self.op(Opcode::Addiu, [to, from], constant as u16);
        } else {
            self.integer(AT, constant as u32);
            self.op(Opcode::Addu, [to, from, AT], 0);
        }
    }

    #[inline]
    fn integer(&mut self, to: Reg, bits: u32) {
        let (high, low) = ((bits >> 16) as u16, bits as u16);
        if i16::try_from(bits as i32).is_ok() {
            self.op(Opcode::Addiu, [to], low);
        } else if high == 0 {
            self.op(Opcode::Ori, [to], low);
        } else {
            self.op(Opcode::Lui, [to], high);
            if low != 0 {
                self.op(Opcode::Ori, [to, to], low);
            }
        }
    }

    /// Moves a constant word to a half of a float register.
    fn float_word(&mut self, opcode: Opcode, to: Reg, bits: u32) {
        if bits != 0 {
            self.integer(AT, bits);
        }
        self.op(opcode, [to, if bits == 0 { ZERO } else { AT }], 0);
    }

    #[inline]
    pub(in super::super) fn materialize(&mut self, to: Reg, constant: &Inst, _keep_flags: bool) {
        let bits = constant.bits();
        match (constant.op, constant.ty) {
            (Op::Slot, _) => {
                let (base, start) = self.slot(constant.slot());
                self.add_constant(to, base, start.wrapping_add(bits as i32));
            }
            (Op::Global, _) => self.global(to, constant.symbol(), bits as i32),
            (Op::BlockAddress, _) => self.label_address(to, self.block_address(constant.label())),
            (Op::Undef, Type::I1) => self.integer(to, 0),
            (Op::Undef, _) => {}
            (_, Type::F32) => self.float_word(Opcode::Mtc1, to, bits as u32),
            (_, Type::F64) => {
                self.float_word(Opcode::Mtc1, to, bits as u32);
                self.float_word(Opcode::Mthc1, to, (bits >> 32) as u32);
            }
            _ => self.integer(to, bits as u32),
        }
    }

    pub(super) fn label_address(&mut self, to: Reg, label: Label) {
        self.refer(LabelUse::Address { to, is_pic: self.target.is_pic }, label);
    }

    /// Puts the upper part of an address in `base`, and has `opcode` add the rest.
    fn split_address(&mut self, opcode: Opcode, [data, base]: [Reg; 2], referent: Referent, addend: i32) {
        let (first, word, link) = upper_part(self.target.is_pic, base, referent, addend);
        self.put(first, word, Some(link));
        self.put(opcode, opcode.word([data, base], addend as u16), Some(Link { kind: Reloc::Low, ..link }));
    }

    pub(super) fn global(&mut self, to: Reg, symbol: SymbolId, offset: i32) {
        let referent = self.referent(symbol);
        if self.target.has_split_address(self.module, symbol) {
            return self.split_address(Opcode::Addiu, [to, to], referent, offset);
        }
        self.linked(Opcode::Lw, [to, GP], Reloc::GotOrHigh, referent);
        if offset != 0 {
            self.add_constant(to, to, offset);
        }
    }

    pub(super) fn access_global(&mut self, opcode: Opcode, data: Reg, symbol: SymbolId, offset: i32) {
        let referent = self.referent(symbol);
        if self.target.has_split_address(self.module, symbol) {
            return self.split_address(opcode, [data, AT], referent, offset);
        }
        self.linked(Opcode::Lw, [AT, GP], Reloc::GotOrHigh, referent);
        self.op(opcode, [data, AT], offset as u16);
    }

    pub(super) fn thread_local(&mut self, to: Reg, symbol: SymbolId, model: TlsModel) {
        let referent = self.referent(symbol);
        match model {
            TlsModel::LocalExec => {
                self.linked(Opcode::Lui, [to, ZERO], Reloc::TlsOffsetHigh, referent);
                self.linked(Opcode::Addiu, [to, to], Reloc::TlsOffset, referent);
            }
            TlsModel::InitialExec if self.target.is_pic => {
                self.linked(Opcode::Lw, [to, GP], Reloc::TlsGot, referent);
            }
            TlsModel::InitialExec => {
                self.split_address(Opcode::Addiu, [to, to], Referent::Named("__gnu_local_gp"), 0);
                self.linked(Opcode::Lw, [to, to], Reloc::TlsGot, referent);
            }
            // The general model serves local variables too, in fewer instructions than their own.
            TlsModel::LocalDynamic | TlsModel::GeneralDynamic => {
                self.linked(Opcode::Addiu, [to, GP], Reloc::TlsIndex, referent);
            }
        }
    }
}
