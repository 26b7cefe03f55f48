//! Atomic operations: single instructions where the processor has them, and else loops.

use super::super::inst::{Cond, Exclusive, Extend, Instruction};
use super::super::opcodes::Opcode;
use super::super::{AArch64, Features};
use crate::backend::select::Select;
use crate::ir::{Combine, Flags, Inst, Op, Ordering, Type, Value};
use crate::machine::{read, write, write_early};

impl Select<'_, AArch64> {
    pub(super) fn atomic(&mut self, value: Value, inst: &Inst) {
        let ([address, ..], ordering) = (inst.inputs(), inst.ordering());
        let plain = Inst { flags: Flags::VOLATILE, ..*inst };
        match inst.op {
            Op::AtomicLoad if ordering == Ordering::Relaxed => self.load(value, &plain),
            Op::AtomicStore if ordering == Ordering::Relaxed => self.store(&plain),
            Op::AtomicLoad => self.compute(value, Opcode::Ldar.accessing(inst.ty), [address]),
            Op::AtomicStore => {
                self.op(Opcode::Stlr.accessing(self.ty(inst.stored())), &[read(inst.stored()), read(address)])
            }
            Op::AtomicRmw => self.read_modify_write(value, inst),
            Op::CmpXchg => self.compare_exchange(value, inst),
            Op::CmpXchgPair => self.compare_exchange_pair(value, inst),
            _ if inst.flags.has(Flags::SINGLE_THREAD) => {}
            _ => self.op(if ordering == Ordering::Acquire { Opcode::DmbIshld } else { Opcode::DmbIsh }, &[]),
        }
    }

    /// With LSE2 an aligned pair is accessed at once, but only barriers order it.
    pub(super) fn atomic_pair(&mut self, value: Value, inst: &Inst) {
        let ordering = if inst.flags.has(Flags::SINGLE_THREAD) { Ordering::Relaxed } else { inst.ordering() };
        let (loads, is_sequential) = (inst.op == Op::AtomicLoadPair, ordering == Ordering::Sequential);
        if loads && is_sequential {
            // This waits for earlier store-releases.
            self.computed(Type::I64, Opcode::Ldar.accessing(Type::I64), [inst.address()]);
        } else if !loads && ordering.releases() {
            self.op(Opcode::DmbIsh, &[]);
        }
        self.transfer_pair(value, inst);
        if loads && ordering.acquires() {
            self.op(Opcode::DmbIshld, &[]);
        } else if is_sequential {
            self.op(Opcode::DmbIsh, &[]);
        }
    }

    fn read_modify_write(&mut self, value: Value, inst: &Inst) {
        let (ty, combine, ordering, operand) = (inst.ty, inst.combine(), inst.ordering(), inst.stored());
        if combine == Combine::Nand || !self.target.features.has(Features::LSE) {
            let operand = match combine {
                Combine::SMax | Combine::SMin => self.extended(operand, true),
                Combine::UMax | Combine::UMin => self.extended(operand, false),
                _ => operand,
            };
            let operands = [write_early(value), read(inst.address()), read(operand)];
            return self.push(Instruction::Atomic(combine, Exclusive { ty, ordering }), &operands);
        }
        let (opcode, operand) = match combine {
            Combine::Add => (Opcode::Ldadd, operand),
            Combine::Sub => (Opcode::Ldadd, self.computed(ty, Opcode::Neg.sized(ty), [operand])),
            Combine::And => (Opcode::Ldclr, self.computed(ty, Opcode::Mvn.sized(ty), [operand])),
            Combine::Or => (Opcode::Ldset, operand),
            Combine::Xor => (Opcode::Ldeor, operand),
            Combine::SMax => (Opcode::Ldsmax, operand),
            Combine::SMin => (Opcode::Ldsmin, operand),
            Combine::UMax => (Opcode::Ldumax, operand),
            Combine::UMin => (Opcode::Ldumin, operand),
            _ => (Opcode::Swp, operand),
        };
        let order = u32::from(ordering.acquires()) << 23 | u32::from(ordering.releases()) << 22;
        self.op(opcode.accessing(ty).with(order), &[read(operand), write(value), read(inst.address())]);
    }

    fn compare_exchange(&mut self, value: Value, inst: &Inst) {
        let (ty, ordering, [address, expected, new]) = (inst.ty, inst.ordering(), inst.inputs());
        let exchanged = self.used_extra(value, 1);
        if self.target.features.has(Features::LSE) {
            let opcode = match (ordering.acquires(), ordering.releases()) {
                (false, false) => Opcode::Cas,
                (true, false) => Opcode::Casa,
                (false, true) => Opcode::Casl,
                (true, true) => Opcode::Casal,
            };
            self.update(value, expected, opcode.accessing(ty), [new, address]);
            if exchanged.is_some() {
                let narrow = Opcode::CmpExt.with(Extend::from(ty, false).bits(0));
                self.op(
                    if ty.bits() < 32 { narrow } else { Opcode::Cmp.sized(ty) },
                    &[read(value), read(expected)],
                );
            }
        } else {
            let operands = [write_early(value), read(address), read(expected), read(new)];
            self.push(Instruction::CompareExchange(Exclusive { ty, ordering }), &operands);
        }
        if let Some(exchanged) = exchanged {
            self.set_if(exchanged, Cond::Eq);
        }
    }

    fn compare_exchange_pair(&mut self, value: Value, inst: &Inst) {
        let high = self.used_extra(value, 1).unwrap_or_else(|| self.temporary(Type::I64));
        let [address, expected_low, expected_high, new_low, new_high] = self.listed(inst).map(read);
        let operands =
            [write_early(value), write_early(high), address, expected_low, expected_high, new_low, new_high];
        self.push(Instruction::CompareExchangePair(inst.ordering()), &operands);
        if let Some(exchanged) = self.used_extra(value, 2) {
            self.set_if(exchanged, Cond::Eq);
        }
    }
}
