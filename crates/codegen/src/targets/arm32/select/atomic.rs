//! Atomic operations: a plain access or an exclusive loop, between the barriers that its ordering needs.

use super::super::Arm32;
use super::super::inst::{Cond, Instruction};
use super::super::opcodes::Opcode;
use super::super::registers::{R0, R1, R2, R3};
use super::extra;
use crate::backend::select::Select;
use crate::ir::{Combine, Flags, Inst, Op, Ordering, Type, Value};
use crate::machine::{read, read_fixed, write_early, write_fixed, write_fixed_early};

impl Select<'_, Arm32> {
    pub(super) fn atomic(&mut self, value: Value, inst: &Inst) {
        let ordering = if inst.flags.has(Flags::SINGLE_THREAD) { Ordering::Relaxed } else { inst.ordering() };
        let (before, after) = match inst.op {
            Op::Fence => (false, ordering != Ordering::Relaxed),
            Op::AtomicLoad | Op::AtomicLoadPair => (false, ordering.acquires()),
            Op::AtomicStore | Op::AtomicStorePair => (ordering.releases(), ordering == Ordering::Sequential),
            _ => (ordering.releases(), ordering.acquires()),
        };
        self.barrier_if(before);
        self.atomic_access(value, inst);
        self.barrier_if(after);
    }

    fn barrier_if(&mut self, needed: bool) {
        if needed {
            self.push(Instruction::Plain(Opcode::Barrier), &[]);
        }
    }

    fn atomic_access(&mut self, value: Value, inst: &Inst) {
        let (address, bytes) = (read(inst.inputs()[0]), inst.ty.bytes() as u8);
        match inst.op {
            Op::AtomicLoad => self.load(value, inst),
            Op::AtomicStore => self.store(inst),
            Op::AtomicRmw => {
                let operand = match inst.combine() {
                    Combine::SMax | Combine::SMin => self.extended(inst.stored(), true),
                    Combine::UMax | Combine::UMin => self.extended(inst.stored(), false),
                    _ => inst.stored(),
                };
                let operands =
                    [write_early(value), write_early(self.temporary(Type::I32)), address, read(operand)];
                self.push(Instruction::Update { combine: inst.combine(), bytes }, &operands);
            }
            Op::CmpXchg => {
                let expected = self.extended(inst.expected(), false);
                let operands = [write_early(value), address, read(expected), read(inst.desired())];
                self.push(Instruction::CompareExchange { bytes }, &operands);
                self.report_success(extra(value, 1));
            }
            Op::CmpXchgPair => {
                let [address, expected_low, expected_high, low, high] =
                    std::array::from_fn(|index| self.function.list(inst)[index]);
                let operands = [
                    read(address),
                    read(expected_low),
                    read(expected_high),
                    read_fixed(low, R2),
                    read_fixed(high, R3),
                    write_fixed_early(value, R0),
                    write_fixed_early(extra(value, 1), R1),
                ];
                self.push(Instruction::CompareExchangePair, &operands);
                self.report_success(extra(value, 2));
            }
            Op::AtomicLoadPair => {
                self.push(
                    Instruction::LoadPair,
                    &[address, write_fixed(value, R0), write_fixed(extra(value, 1), R1)],
                );
            }
            Op::AtomicStorePair => {
                let [low, high] = inst.stored_words();
                self.push(Instruction::StorePair, &[address, read_fixed(low, R2), read_fixed(high, R3)]);
                self.clobber(R0.unit() | R1.unit());
            }
            _ => {}
        }
    }

    fn report_success(&mut self, success: Value) {
        if self.is_used(success) {
            self.set_if(success, Cond::Eq, 1);
        }
    }
}
