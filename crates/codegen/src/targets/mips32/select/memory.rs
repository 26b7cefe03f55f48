//! Addresses, loads and stores, stack allocation and thread-local variables.

use super::super::Mips32;
use super::super::abi::{HOME_BYTES, STACK_ALIGN, WORD_BYTES};
use super::super::inst::{Callee, Fields, Instruction};
use super::super::opcodes::{Opcode, inserted, shift_by};
use super::super::registers::{A0, V0, V1};
use super::Operands;
use crate::backend::select::{Address, Base, Select};
use crate::ir::{Inst, Op, TlsModel, Type, Value};
use crate::machine::{Operand, read, read_fixed, write, write_fixed, write_tied};

/// The offsets that an instruction can hold, less room for the last byte of an unaligned word.
const REACH: std::ops::Range<i32> = i16::MIN as i32..i16::MAX as i32 - 2;

/// How many instructions back an `Index` looks for a sibling.
const SIBLING_REACH: usize = 16;

/// The zero-extending load of a type, and its store.
#[inline]
fn accesses(ty: Type) -> (Opcode, Opcode) {
    match ty {
        Type::I1 | Type::I8 => (Opcode::Lbu, Opcode::Sb),
        Type::I16 => (Opcode::Lhu, Opcode::Sh),
        Type::F32 => (Opcode::Lwc1, Opcode::Swc1),
        Type::F64 => (Opcode::Ldc1, Opcode::Sdc1),
        _ => (Opcode::Lw, Opcode::Sw),
    }
}

impl Select<'_, Mips32> {
    #[inline]
    fn accepts(&self, address: &Address) -> bool {
        address.index.is_none()
            && match address.base {
                Base::Value(_) => REACH.contains(&address.offset),
                Base::Slot(_) => address.offset.unsigned_abs() < 1 << 30,
                // The access then does the last step of making the address. A loop keeps the whole of it instead.
                Base::Global(_) if self.is_in_loop() => false,
                Base::Global(symbol) => {
                    self.target.has_split_address(self.module, symbol)
                        || (address.offset != 0 && REACH.contains(&address.offset))
                }
            }
    }

    /// A base and an offset for `pointer`. It may add instructions.
    #[inline]
    fn locate(&mut self, pointer: Value) -> (Base, i32) {
        let Address { base, offset, .. } = self.address(pointer, |address| self.accepts(address));
        match base {
            Base::Global(_) => self.use_got(),
            Base::Value(base) if self.function[base].op == Op::Index => {
                return self.locate_indexed(base, offset);
            }
            _ => {}
        }
        (base, offset)
    }

    /// Moves the displacement of an `Index` into the access, where that saves computing it.
    fn locate_indexed(&mut self, base: Value, offset: i32) -> (Base, i32) {
        let index = self.inst(base);
        let total = offset.wrapping_add(index.displacement());
        if let Some((sibling, displacement)) = self.first_sibling(&index)
            && sibling != base
            && REACH.contains(&total.wrapping_sub(displacement))
        {
            return (Base::Value(sibling), total.wrapping_sub(displacement));
        }
        if index.displacement() != 0
            && REACH.contains(&total)
            && !self.is_used(base)
            && self.sole(base, Op::Index).is_some()
        {
            let scaled = self.scaled(&index);
            return (Base::Value(self.make(Opcode::Addu, [index.base(), scaled], 0)), total);
        }
        (Base::Value(base), offset)
    }

    /// The earliest `Index` close by that differs from `index` at most in its displacement, and that
    /// displacement. The fields of one element of an array are such siblings, and can share its address.
    fn first_sibling(&self, index: &Inst) -> Option<(Value, i32)> {
        if !self.optimizes() || self.function[index.index()].uses < 2 || self.function[index.base()].uses < 2
        {
            return None;
        }
        let is_sibling = |&value: &Value| {
            let other = &self.function[value];
            other.has_sum_of(*index)
        };
        let sibling = self.earlier().take(SIBLING_REACH).filter(is_sibling).last()?;
        Some((sibling, self.function[sibling].displacement()))
    }

    fn scaled(&mut self, index: &Inst) -> Value {
        if index.scale() == 0 {
            index.index()
        } else {
            self.make(Opcode::Sll, [index.index()], shift_by(index.scale().into()))
        }
    }

    pub(super) fn index(&mut self, value: Value, inst: &Inst) {
        if let Some((sibling, displacement)) = self.first_sibling(inst) {
            return self.displace(value, sibling, inst.displacement().wrapping_sub(displacement));
        }
        let scaled = self.scaled(inst);
        if inst.displacement() == 0 {
            return self.sum(value, inst.base(), scaled);
        }
        let sum = self.make(Opcode::Addu, [inst.base(), scaled], 0);
        self.displace(value, sum, inst.displacement());
    }

    #[inline]
    fn push_access(
        &mut self,
        opcode: Opcode,
        data: Option<Operand>,
        (base, offset): (Base, i32),
        old: Option<Value>,
    ) {
        let mut operands = Operands::new();
        operands.field(data);
        if let Base::Value(base) = base {
            operands.field(Some(read(base)));
        }
        if let Some(old) = old {
            operands.tie(old);
        }
        self.push(Instruction::Access { opcode, fields: operands.fields, base, offset }, operands.as_slice());
    }

    pub(super) fn load_with(&mut self, value: Value, opcode: Opcode, pointer: Value) {
        let place = self.locate(pointer);
        self.push_access(opcode, Some(write(value)), place, None);
    }

    pub(super) fn load(&mut self, value: Value, inst: &Inst) {
        if inst.ty != Type::I32 || inst.align() >= WORD_BYTES.into() {
            return self.load_with(value, accesses(inst.ty).0, inst.address());
        }
        let ((base, offset), upper) = (self.locate(inst.address()), self.temporary(Type::I32));
        self.push_access(Opcode::Lwl, Some(write(upper)), (base, offset.wrapping_add(3)), None);
        self.push_access(Opcode::Lwr, Some(write(value)), (base, offset), Some(upper));
    }

    pub(super) fn store(&mut self, inst: &Inst) {
        let (ty, (base, offset)) = (self.ty(inst.stored()), self.locate(inst.address()));
        let data = self.source(inst.stored());
        if ty != Type::I32 || inst.align() >= WORD_BYTES.into() {
            return self.push_access(accesses(ty).1, data, (base, offset), None);
        }
        self.push_access(Opcode::Swl, data, (base, offset.wrapping_add(3)), None);
        self.push_access(Opcode::Swr, data, (base, offset), None);
    }

    pub(super) fn prefetch(&mut self, inst: &Inst) {
        let place = self.locate(inst.address());
        let opcode = if inst.is_for_write() { Opcode::PrefStore } else { Opcode::PrefLoad };
        self.push_access(opcode, None, place, None);
    }

    pub(in super::super) fn block_copy(&mut self, to: Value, from: Value, bytes: u32, align: u32) {
        let (load, store) = accesses(Type::int(8 * align));
        let [end, to_rest, from_rest] = [(); 3].map(|()| self.temporary(Type::I32));
        self.displace(end, to, (bytes - bytes % align) as i32);
        let operands = [write_tied(to_rest, 3), write_tied(from_rest, 4), read(end), read(to), read(from)];
        self.push(Instruction::CopyLoop { load, store, step: align as u8 }, &operands);
        for offset in 0..(bytes % align) as i32 {
            let byte = self.temporary(Type::I8);
            self.push_access(Opcode::Lbu, Some(write(byte)), (Base::Value(from_rest), offset), None);
            self.push_access(Opcode::Sb, Some(read(byte)), (Base::Value(to_rest), offset), None);
        }
    }

    /// Defines `value` as `source + addend`, rounded down to a multiple of `align`.
    fn round_down(&mut self, value: Value, source: Value, addend: u32, align: u32) {
        let sum = self.temporary(Type::I32);
        self.displace(sum, source, addend as i32);
        self.update(value, sum, Opcode::Ins, [], inserted(0, align.ilog2()));
    }

    pub(super) fn allocate(&mut self, value: Value, inst: &Inst) {
        let align = inst.align().clamp(STACK_ALIGN.into(), 1 << 31) as u32;
        let size = self.temporary(Type::I32);
        self.round_down(size, inst.input(), align - 1, STACK_ALIGN);
        if align == STACK_ALIGN {
            return self.push(Instruction::Allocate, &[write(value), read(size)]);
        }
        let start = self.temporary(Type::I32);
        self.push(Instruction::Allocate, &[write(start), read(size)]);
        self.round_down(value, start, align - 1, align);
    }

    /// Where the hardware lacks the register, the kernel emulates this quickly only for `$v1`.
    pub(super) fn thread_pointer(&mut self, value: Value) {
        self.push(
            Instruction::Plain { opcode: Opcode::ReadTp, fields: Fields(1), low: 0 },
            &[write_fixed(value, V1)],
        );
    }

    pub(super) fn thread_local(&mut self, value: Value, inst: &Inst) {
        let global = self.inst(inst.input());
        let model = self.tls_model(global.symbol());
        let [key, variable] = [(); 2].map(|()| self.temporary(Type::I32));
        if model != TlsModel::LocalExec {
            self.use_got();
        }
        self.push(Instruction::ThreadLocal(global.symbol(), model), &[write(key)]);
        if model >= TlsModel::InitialExec {
            let thread = self.temporary(Type::I32);
            self.thread_pointer(thread);
            self.set(variable, Opcode::Addu, [thread, key], 0);
        } else {
            let resolver = self.function.helper("__tls_get_addr");
            self.frame.outgoing = self.frame.outgoing.max(HOME_BYTES);
            self.pass(read_fixed(key, A0));
            self.pass(write_fixed(variable, V0));
            self.push_helper_call(Instruction::Call(Callee::Direct(resolver)));
        }
        self.displace(value, variable, global.bits() as i32);
    }
}
