//! Loops of exclusive loads and stores. Each is one machine instruction, so that no spill comes between.

use super::super::Arm32;
use super::super::inst::{Alu, Cond, Data, Flexible, Source};
use super::super::opcodes::Opcode;
use super::super::registers::{CORE, IP, R0, R1};
use super::Regs;
use crate::backend::emit::{Emit, Label};
use crate::ir::Combine;
use crate::machine::Reg;

/// The exclusive load and store.
fn exclusive(bytes: u8) -> (Opcode, Opcode) {
    match bytes {
        1 => (Opcode::Ldrexb, Opcode::Strexb),
        2 => (Opcode::Ldrexh, Opcode::Strexh),
        _ => (Opcode::Ldrex, Opcode::Strex),
    }
}

impl Emit<'_, Arm32> {
    /// Goes back if the store, whose status is in `ip`, failed. Otherwise the Z flag is set.
    fn retry(&mut self, again: Label) {
        self.asm().data(Data::new(Alu::Cmp, Flexible::byte(0)), [IP; 4]);
        self.branch(Cond::Ne, again);
    }

    pub(super) fn update(&mut self, combine: Combine, bytes: u8, [old, new, address, operand]: Regs) {
        let (load, store) = exclusive(bytes);
        let again = self.label_here();
        let mut asm = self.asm();
        asm.plain(load, &[old, address]);
        match combine {
            Combine::Add => asm.with_registers(Alu::Add, new, old, operand),
            Combine::Sub => asm.with_registers(Alu::Sub, new, old, operand),
            Combine::And => asm.with_registers(Alu::And, new, old, operand),
            Combine::Or => asm.with_registers(Alu::Orr, new, old, operand),
            Combine::Xor => asm.with_registers(Alu::Eor, new, old, operand),
            Combine::Nand => {
                asm.with_registers(Alu::And, new, old, operand);
                asm.with_registers(Alu::Mvn, new, new, Reg::NONE);
            }
            Combine::Exchange => asm.copy(CORE, new, operand),
            _ => {
                let replaces = match combine {
                    Combine::SMax => Cond::Lt,
                    Combine::SMin => Cond::Gt,
                    Combine::UMax => Cond::Lo,
                    _ => Cond::Hi,
                };
                match (bytes, replaces) {
                    (1, Cond::Lt | Cond::Gt) => asm.plain(Opcode::Sxtb, &[new, old]),
                    (2, Cond::Lt | Cond::Gt) => asm.plain(Opcode::Sxth, &[new, old]),
                    _ => asm.copy(CORE, new, old),
                }
                asm.compare(Cond::Always, new, operand);
                asm.move_source(replaces, new, Source::Register, operand);
            }
        }
        asm.plain(store, &[IP, new, address]);
        self.retry(again);
    }

    pub(super) fn compare_exchange(&mut self, bytes: u8, [old, address, expected, new]: Regs) {
        let (load, store) = exclusive(bytes);
        let (again, done) = (self.label_here(), self.new_label());
        self.asm().plain(load, &[old, address]);
        self.asm().compare(Cond::Always, old, expected);
        self.branch(Cond::Ne, done);
        self.asm().plain(store, &[IP, new, address]);
        self.retry(again);
        self.bind(done);
    }

    pub(super) fn compare_exchange_pair(&mut self, [address, expected_low, expected_high, _]: Regs) {
        let (again, done) = (self.label_here(), self.new_label());
        self.asm().plain(Opcode::LdrexPair, &[address]);
        self.asm().compare(Cond::Always, R0, expected_low);
        self.asm().compare(Cond::Eq, R1, expected_high);
        self.branch(Cond::Ne, done);
        self.asm().plain(Opcode::StrexPair, &[address]);
        self.retry(again);
        self.bind(done);
    }

    pub(super) fn store_pair(&mut self, address: Reg) {
        let again = self.label_here();
        self.asm().plain(Opcode::LdrexPair, &[address]);
        self.asm().plain(Opcode::StrexPair, &[address]);
        self.retry(again);
    }
}
