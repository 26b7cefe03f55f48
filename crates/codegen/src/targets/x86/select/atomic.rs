//! Atomic operations. Plain loads acquire and plain stores release, so only sequential stores need more.

use super::super::registers::{AX, BX, CX, DX, SP};
use super::*;
use crate::backend::select::Address;
use crate::ir::{Combine, Flags, Ordering};

fn is_sequential(inst: &Inst) -> bool {
    inst.ordering() == Ordering::Sequential && !inst.flags.has(Flags::SINGLE_THREAD)
}

impl Select<'_, X86> {
    pub(super) fn atomic_store(&mut self, inst: &Inst) {
        let (ty, memory) = (self.ty(inst.stored()), self.memory(inst.address()));
        if is_sequential(inst) {
            let old = self.temporary(ty);
            self.combine(Opcode::Xchg.sized(Size::exact(ty)), old, inst.stored(), memory);
        } else {
            self.store_at(memory, inst.stored());
        }
    }

    pub(super) fn atomic_update(&mut self, value: Value, inst: &Inst) {
        let (size, operand, memory) = (Size::exact(inst.ty), inst.stored(), self.memory(inst.address()));
        let [by_register, by_immediate] = match inst.combine() {
            Combine::Exchange => return self.combine(Opcode::Xchg.sized(size), value, operand, memory),
            Combine::Add if self.is_used(value) => {
                return self.combine(Opcode::Xadd.sized(size).locked(), value, operand, memory);
            }
            Combine::Sub if self.is_used(value) => {
                let negated = match self.function.unsigned(operand) {
                    Some(bits) => self.constant(inst.ty, bits.wrapping_neg()),
                    None => self.modified(Opcode::Neg.sized(Size::full(inst.ty)), operand),
                };
                return self.combine(Opcode::Xadd.sized(size).locked(), value, negated, memory);
            }
            _ if self.is_used(value) => return self.refuse_operation(inst),
            Combine::Add => [Opcode::AddStore, Opcode::AddImmediate],
            Combine::Sub => [Opcode::SubStore, Opcode::SubImmediate],
            Combine::And => [Opcode::AndStore, Opcode::AndImmediate],
            Combine::Or => [Opcode::OrStore, Opcode::OrImmediate],
            Combine::Xor => [Opcode::XorStore, Opcode::XorImmediate],
            _ => return self.refuse_operation(inst),
        };
        match self.immediate(operand) {
            Some(constant) => self.put(by_immediate.sized(size).with(constant).locked(), &[], memory),
            None => {
                self.put(by_register.sized(size).locked(), &[self.addressable(read(operand), size)], memory)
            }
        }
    }

    pub(super) fn compare_exchange(&mut self, value: Value, inst: &Inst) {
        let (size, memory) = (Size::exact(inst.ty), self.memory(inst.address()));
        let desired = self.addressable(read(inst.desired()), size);
        let operands = [desired, write_fixed(value, AX), read_fixed(inst.expected(), AX)];
        self.put(Opcode::Cmpxchg.sized(size).locked(), &operands, memory);
        self.keep_outcome(extra(value, 1), inst.op);
    }

    pub(super) fn compare_exchange_pair(&mut self, value: Value, inst: &Inst) {
        let [address, expected_low, expected_high, new_low, new_high] =
            std::array::from_fn(|index| self.function.list(inst)[index]);
        let opcode = if self.target.is_64 { Opcode::Cmpxchg16b } else { Opcode::Cmpxchg8b };
        let operands = [
            write_fixed(value, AX),
            write_fixed(extra(value, 1), DX),
            read_fixed(expected_low, AX),
            read_fixed(expected_high, DX),
            read_fixed(new_low, BX),
            read_fixed(new_high, CX),
        ];
        // x86-32 may have only one register left for the address.
        let memory = match self.function[address].op {
            Op::InSegment => self.in_segment(address, Address::of(address)),
            _ => Source::based(address, 0),
        };
        self.put(opcode.sized(self.target.word()).locked(), &operands, memory);
        self.keep_outcome(extra(value, 2), inst.op);
    }

    /// The type of a double word in an xmm register, and the load and the store that are atomic for it.
    fn pair_transfers(&self) -> (Type, Opcode, Opcode) {
        if self.target.is_64 {
            (Type::I64.with_lanes(2), Opcode::Movaps, Opcode::MovapsStore)
        } else {
            (Type::F64, Opcode::Movq, Opcode::MovsdStore)
        }
    }

    pub(super) fn atomic_load_pair(&mut self, value: Value, inst: &Inst) {
        let ((ty, load, _), memory) = (self.pair_transfers(), self.memory(inst.address()));
        if !self.target.has(Features::SSE2) {
            let whole = self.scratch();
            self.move_float(Type::F64, whole, memory);
            self.load_from(value, Type::I32, whole);
            return self.load_from(extra(value, 1), Type::I32, whole.displaced(4));
        }
        let whole = self.computed(load, ty, memory);
        self.split_words(value, whole);
    }

    pub(super) fn atomic_store_pair(&mut self, inst: &Inst) {
        let (ty, _, store) = self.pair_transfers();
        let (whole, memory) = (self.temporary(ty), self.memory(inst.address()));
        if self.target.has(Features::SSE2) {
            self.join_words(whole, inst.stored_words()[0], inst.stored_words()[1]);
            self.put(store, &[read(whole)], memory);
        } else {
            let words = self.pair_in_memory(inst.stored_words()[0], inst.stored_words()[1]);
            self.move_float(Type::F64, memory, words);
        }
        self.fence(inst);
    }

    /// Any locked instruction orders memory, and sooner than `mfence`.
    pub(super) fn fence(&mut self, inst: &Inst) {
        if is_sequential(inst) {
            self.put(Opcode::OrImmediate.with(0).locked(), &[], Source::at(Origin::Reserved, SP.0.into(), 0));
        }
    }
}
