//! Atomic operations: plain accesses or `ll`/`sc` loops, between the `sync`s that their ordering needs.

use super::super::opcodes::Opcode;
use super::super::{Mips32, inst};
use crate::backend::select::{Condition, Select};
use crate::ir::{Combine, Flags, Inst, IntCond, Op, Value};
use crate::machine::{read, write_early};

impl Select<'_, Mips32> {
    pub(super) fn synchronize(&mut self, inst: &Inst, needed: bool) {
        if needed && !inst.flags.has(Flags::SINGLE_THREAD) {
            self.perform(Opcode::Sync, []);
        }
    }

    pub(super) fn atomic(&mut self, value: Value, inst: &Inst) {
        self.synchronize(inst, inst.ordering().releases() && inst.op != Op::AtomicLoad);
        match inst.op {
            Op::AtomicLoad => self.load(value, inst),
            Op::AtomicStore => self.store(inst),
            Op::AtomicRmw => self.atomic_update(value, inst),
            _ => self.compare_exchange(value, inst),
        }
        self.synchronize(inst, inst.ordering().acquires());
    }

    fn atomic_update(&mut self, value: Value, inst: &Inst) {
        let opcode = match inst.combine() {
            Combine::Exchange => Opcode::Move,
            Combine::Add => Opcode::Addu,
            Combine::Sub => Opcode::Subu,
            Combine::And | Combine::Nand => Opcode::And,
            Combine::Or => Opcode::Or,
            Combine::Xor => Opcode::Xor,
            other => unreachable!("the legalizer expands `atomicrmw {}`", other.name()),
        };
        let update = inst::Instruction::AtomicUpdate { opcode, complements: inst.combine() == Combine::Nand };
        self.push(update, &[write_early(value), read(inst.address()), read(inst.stored())]);
    }

    fn compare_exchange(&mut self, value: Value, inst: &Inst) {
        self.push(
            inst::Instruction::CompareExchange,
            &[write_early(value), read(inst.address()), read(inst.expected()), read(inst.desired())],
        );
        if let Some(succeeded) = self.used_extra(value, 1) {
            self.compute_condition(succeeded, Condition::Int(IntCond::Eq, value, inst.expected()));
        }
    }
}
