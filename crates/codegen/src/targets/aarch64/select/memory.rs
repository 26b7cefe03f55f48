//! Loads and stores, and their addresses.

use super::super::AArch64;
use super::super::encode::MAX_ADDEND;
use super::super::inst::{Access, Extend, Instruction, Origin, Transfer};
use super::super::opcodes::Opcode;
use super::super::registers::ZR;
use crate::backend::select::{Address, Base, Select, extra};
use crate::ir::{Flags, Inst, Op, Type, Value};
use crate::machine::{Operand, read, write};

impl Select<'_, AArch64> {
    #[inline]
    pub(super) fn load(&mut self, value: Value, inst: &Inst) {
        self.transfer(Transfer::load(inst.ty), write(value), inst);
    }

    #[inline]
    pub(super) fn store(&mut self, inst: &Inst) {
        let (data, ty) = (inst.stored(), self.ty(inst.stored()));
        match self.function.unsigned(data).filter(|_| ty.is_float() && ty.bits() <= 64) {
            // The bits of a float constant are more easily made in an integer register.
            Some(bits) => {
                let bits = self.constant(ty.as_int(), bits);
                self.transfer(Transfer::store(ty.as_int()), read(bits), inst);
            }
            None => self.transfer(Transfer::store(ty), read(data), inst),
        }
    }

    /// `ldp` or `stp` of a double word.
    pub(super) fn transfer_pair(&mut self, value: Value, inst: &Inst) {
        let (transfer, [low, high]) = match inst.ty {
            Type::VOID => (Transfer::store(Type::I64), inst.stored_words().map(read)),
            _ => (Transfer::load(Type::I64), [value, extra(value, 1)].map(write)),
        };
        let word = transfer.pair(Opcode::Pair, 0).expect("a pair of words takes the offset 0");
        self.op(word, &[low, high, read(inst.address())]);
    }

    pub(in super::super) fn store_at(&mut self, address: Value, offset: i32, data: Value) {
        let transfer = Transfer::store(self.ty(data));
        self.transfer_at(transfer, read(data), Address { offset, ..Address::of(address) }, false);
    }

    pub(super) fn load_at(&mut self, value: Value, address: Value, offset: i32) {
        let transfer = Transfer::load(self.ty(value));
        self.transfer_at(transfer, write(value), Address { offset, ..Address::of(address) }, false);
    }

    #[inline]
    fn is_addressable(&self, address: &Address, transfer: Transfer) -> bool {
        let size_log2 = transfer.size_log2();
        let in_range = u64::from(address.offset.unsigned_abs()) < MAX_ADDEND;
        match (address.base, address.index) {
            (Base::Value(_), None) => in_range,
            (Base::Value(_), Some(_)) => {
                address.offset == 0 && [0, size_log2].contains(&address.shift.into())
            }
            (Base::Slot(_), None) => in_range,
            (Base::Global(symbol), None) if symbol.as_helper().is_none() && self.is_local(symbol) => {
                let align_log2 =
                    address.offset.trailing_zeros().min(self.module.symbol(symbol).align_log2.into());
                self.target.takes_addend(address.offset.into()) && align_log2 >= size_log2
            }
            _ => false,
        }
    }

    /// The register for the index of an address, and how the access extends it.
    #[inline]
    pub(super) fn index_register(&self, index: Value) -> (Value, Extend) {
        match self.folded_extension(index) {
            Some((source, Type::I32, signed)) => (source, Extend::from(Type::I32, signed)),
            _ => (index, Extend::NONE),
        }
    }

    /// Loads or stores `data` at the address of the memory operation `inst`.
    #[inline]
    pub(super) fn transfer(&mut self, transfer: Transfer, data: Operand, inst: &Inst) {
        let mut address = self.address(inst.address(), |address| self.is_addressable(address, transfer));
        if let (Base::Value(base), None) = (address.base, address.index)
            && let Some(index) = self.matching(base, Op::Index).filter(|index| index.displacement() != 0)
            && self.pays_to_absorb(base, &index)
            && address
                .offset
                .checked_add(index.displacement())
                .is_some_and(|offset| transfer.at(offset).is_some())
        {
            let (sum, displacement) = self.split_index(base);
            address = Address { offset: address.offset + displacement, ..Address::of(sum) };
        }
        if let (true, Base::Value(base)) = (self.target.is_sandboxed, address.base) {
            address.base = Base::Value(self.low_half(base));
        }
        self.transfer_at(transfer, data, address, inst.flags.has(Flags::VOLATILE));
    }

    #[inline]
    fn transfer_at(&mut self, transfer: Transfer, data: Operand, address: Address, volatile: bool) {
        let stores_zero = !transfer.is_vector() && self.is_zero(data.value);
        let access = |origin| {
            Instruction::Access(Access { transfer, origin, offset: address.offset, stores_zero, volatile })
        };
        let skipped = usize::from(stores_zero);
        match (address.base, address.index) {
            (Base::Value(base), None) => self.push(access(Origin::Register), &[data, read(base)][skipped..]),
            (Base::Value(base), Some(index)) => {
                let (index, extend) = self.index_register(index);
                let word = transfer.indexed(extend, address.shift != 0);
                let word = if stores_zero { word.on([ZR]) } else { word };
                self.op(word, &[data, read(base), read(index)][skipped..]);
            }
            (Base::Slot(slot), _) => self.push(access(Origin::Slot(slot)), &[data][skipped..]),
            (Base::Global(symbol), _) => self.push(access(Origin::Symbol(symbol)), &[data][skipped..]),
        }
    }

    pub(in super::super) fn block_copy(&mut self, to: Value, from: Value, bytes: u32, align: u32) {
        let step_log2 = (bytes | align).trailing_zeros() as u8;
        self.push(Instruction::BlockCopy { bytes, step_log2 }, &[read(to), read(from)]);
    }
}
