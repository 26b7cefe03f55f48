//! Loads, stores and the addresses of thread-local variables.

use super::super::inst::{Addressing, Alu, Instruction, Location, Width};
use super::super::registers::{R0, R1, R2, R3};
use super::super::{Arm32, Features};
use super::vector::shape_of;
use super::{Last, Operation};
use crate::backend::select::{Address, Base, Select, extra};
use crate::ir::{Flags, Inst, Op, TlsModel, Type, Value};
use crate::machine::{Operand, Reloc, read, read_fixed, write, write_early, write_fixed};

fn width_of(ty: Type) -> Width {
    match ty {
        Type::I32 => Width::Word,
        Type::I1 | Type::I8 => Width::Byte,
        Type::I16 => Width::Half,
        Type::F32 => Width::Single,
        _ => Width::Double,
    }
}

#[inline]
fn accepts(addressing: Addressing, address: &Address) -> bool {
    match (address.base, address.index) {
        (Base::Slot(_), None) => true,
        (Base::Value(_), None) => addressing.reaches(address.offset),
        (Base::Value(_), Some(_)) if address.offset == 0 => match addressing {
            Addressing::Full => address.shift < 32,
            Addressing::Short => address.shift == 0,
            Addressing::Float => false,
        },
        _ => false,
    }
}

impl Select<'_, Arm32> {
    /// Where `pointer` points, and the one or two values that the location names.
    #[inline]
    pub(super) fn locate(&mut self, pointer: Value, addressing: Addressing) -> (Location, [Value; 2]) {
        let Address { base, index, shift, offset } =
            self.address(pointer, |address| accepts(addressing, address));
        match (base, index) {
            (Base::Slot(slot), _) => (Location::Slot(slot, offset), [Value::NONE; 2]),
            (Base::Value(base), Some(index)) => (Location::Indexed(shift), [base, index]),
            (Base::Value(base), None) => {
                let (base, offset) = self.take_displacement(base, offset, addressing);
                (Location::Offset(offset), [base, Value::NONE])
            }
            (Base::Global(_), _) => unreachable!("no addressing mode names a symbol"),
        }
    }

    /// Takes over the displacement of a sum that only this access uses: it holds the low bits for free.
    #[inline]
    fn take_displacement(&mut self, base: Value, offset: i32, addressing: Addressing) -> (Value, i32) {
        let inst = self.inst(base);
        if inst.op == Op::Global && self.optimizes() {
            return self.share_symbol(base, &inst, offset, addressing);
        }
        let is_sum = matches!(inst.op, Op::Offset | Op::Index);
        if !is_sum || inst.displacement() == 0 || self.sole(base, inst.op).is_none() || self.is_used(base) {
            return (base, offset);
        }
        let rest = match inst.op {
            Op::Offset => inst.base(),
            _ => self.build(Inst::indexed(inst.ty, inst.base(), inst.index(), inst.scale())),
        };
        (rest, offset.wrapping_add(inst.displacement()))
    }

    /// An address takes three instructions, so the fields of a global share that of its start.
    fn share_symbol(
        &mut self,
        base: Value,
        global: &Inst,
        offset: i32,
        addressing: Addressing,
    ) -> (Value, i32) {
        let (symbol, whole_offset) = (global.symbol(), offset.wrapping_add(global.bits() as i32));
        if !addressing.reaches(whole_offset) {
            return (base, offset);
        }
        let entry = symbol.index() % self.state.symbol_addresses.len();
        let known =
            self.state.symbol_addresses[entry].filter(|&known| self.function[known].symbol() == symbol);
        let start = if global.bits() == 0 {
            known.unwrap_or(base)
        } else {
            known.unwrap_or_else(|| self.symbol_address(symbol))
        };
        self.state.symbol_addresses[entry] = Some(start);
        (start, whole_offset)
    }

    #[inline]
    pub(super) fn transfer(&mut self, width: Width, data: Operand, access: &Inst) {
        let (location, [base, index]) = self.locate(access.address(), width.addressing());
        let is_plain = matches!(access.op, Op::Load | Op::Store) && !access.flags.has(Flags::VOLATILE);
        let pairs = width == Width::Word && access.align() >= 4 && is_plain;
        let inst = Instruction::Transfer { width, loads: !data.is_input(), pairs, location };
        match location {
            Location::Slot(..) => self.push(inst, &[data]),
            Location::Offset(_) => self.push(inst, &[data, read(base)]),
            Location::Indexed(_) => self.push(inst, &[data, read(base), read(index)]),
        }
    }

    #[inline]
    pub(super) fn load(&mut self, value: Value, inst: &Inst) {
        self.transfer(width_of(inst.ty), write(value), inst);
    }

    /// `ldrd` or `strd`, which need an even register and the next.
    pub(super) fn transfer_pair(&mut self, value: Value, inst: &Inst) {
        let loads = inst.op == Op::LoadPair;
        let [low, high] = if loads {
            [write_fixed(value, R0), write_fixed(extra(value, 1), R1)]
        } else {
            [read_fixed(inst.stored_words()[0], R2), read_fixed(inst.stored_words()[1], R3)]
        };
        let transfer =
            Instruction::Transfer { width: Width::Pair, loads, pairs: false, location: Location::Offset(0) };
        self.push(transfer, &[low, read(inst.address()), high]);
    }

    /// Loads only the first 8 or 16 `bits` of what `load` does, extended.
    pub(super) fn partial_load(&mut self, value: Value, load: &Inst, bits: u8, signed: bool) {
        let width = match (bits, signed) {
            (8, false) => Width::Byte,
            (8, true) => Width::SignedByte,
            (_, false) => Width::Half,
            (_, true) => Width::SignedHalf,
        };
        self.transfer(width, write(value), load);
    }

    #[inline]
    pub(super) fn store(&mut self, inst: &Inst) {
        let mut stored = inst.stored();
        if self.ty(stored).is_vector() {
            return self.transfer_vector(shape_of(self.ty(stored)), read(stored), inst);
        }
        if let (Type::F32, Some(bits)) = (self.ty(stored), self.function.unsigned(stored)) {
            stored = self.constant(Type::I32, bits);
        }
        self.transfer(width_of(self.ty(stored)), read(stored), inst);
    }

    pub(in super::super) fn block_copy(&mut self, to: Value, from: Value, bytes: u32, align: u32) {
        let unit = if align < 4 && self.target.features.has(Features::STRICT_ALIGN) { 1 } else { 4 };
        let counter = self.temporary(Type::I32);
        self.push(Instruction::BlockCopy { bytes, unit }, &[write_early(counter), read(to), read(from)]);
    }

    pub(super) fn thread_local(&mut self, value: Value, inst: &Inst) {
        let global = self.inst(inst.input());
        let word = match self.tls_model(global.symbol()) {
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => Reloc::TlsIndex,
            TlsModel::InitialExec => Reloc::TlsGot,
            TlsModel::LocalExec => Reloc::TlsOffset,
        };
        let (loaded, address) = (self.temporary(Type::I32), self.temporary(Type::I32));
        self.push(Instruction::SymbolWord(word, global.symbol()), &[write(loaded)]);
        if word == Reloc::TlsIndex {
            let callee = self.function.helper("__tls_get_addr");
            self.pass(read_fixed(loaded, R0));
            self.pass(write_fixed(address, R0));
            self.push_helper_call(Instruction::Call { symbol: Some(callee), popped: 0 });
        } else {
            let thread = self.temporary(Type::I32);
            self.push(Instruction::Plain(self.target.thread_pointer()), &[write(thread)]);
            self.compute(address, Operation::new(Alu::Add, thread, Last::register(loaded)));
        }
        self.add_constant(value, address, global.bits() as i32);
    }
}
