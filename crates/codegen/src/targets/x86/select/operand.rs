//! Operands: immediates, addresses, and values that may be in memory.

use super::super::inst::Prefix;
use super::super::registers::BYTE;
use super::*;
use crate::backend::select::{Address, Base};
use crate::ir::{Function, SymbolId, TlsModel};
use crate::machine::Operand;
use crate::machine::System;

/// An `r/m` field with its registers.
#[derive(Clone, Copy)]
pub struct Source {
    pub rm: Rm,
    registers: [Operand; 2],
    count: u8,
}

impl From<Operand> for Source {
    #[inline]
    fn from(operand: Operand) -> Self {
        Self { rm: Rm::DIRECT, registers: [operand; 2], count: 1 }
    }
}

impl Source {
    #[inline]
    pub fn at(origin: Origin, id: u32, offset: i32) -> Self {
        Self { rm: Rm::at(origin, id, offset), registers: [read(Value::NONE); 2], count: 0 }
    }

    #[inline]
    pub fn based(base: Value, offset: i32) -> Self {
        Self::at(Origin::Plain, 0, offset).with_base(base)
    }

    #[inline]
    pub fn with_base(mut self, base: Value) -> Self {
        (self.rm.has_base, self.registers[0], self.count) = (true, read(base), 1);
        self
    }

    /// Any base must be there already.
    #[inline]
    pub fn with_index(mut self, index: Value, shift: u8) -> Self {
        (self.rm.has_index, self.rm.shift) = (true, shift);
        self.registers[usize::from(self.rm.has_base)] = read(index);
        self.count += 1;
        self
    }

    pub fn registers(&self) -> &[Operand] {
        &self.registers[..usize::from(self.count)]
    }

    pub fn displaced(mut self, bytes: i32) -> Self {
        self.rm.offset += bytes;
        self
    }

    #[inline]
    pub fn is_memory(&self) -> bool {
        self.rm.origin != Origin::Direct
    }
}

/// Whether a relocation that reaches a symbol also reaches this far beyond it.
#[inline]
pub fn is_near(offset: i64) -> bool {
    offset.unsigned_abs() < 1 << 24
}

/// The bits of a constant, low word first.
#[inline]
pub fn constant_words<const N: usize>(function: &Function, constant: &Inst) -> [u64; N] {
    std::array::from_fn(|index| match constant.op {
        Op::Const if index == 0 => constant.bits(),
        Op::WideConst => function.words[constant.span().range()].get(index).copied().unwrap_or(0),
        _ => 0,
    })
}

impl Select<'_, X86> {
    /// Adds an instruction whose operands are `leading`, then the registers of `source`.
    #[inline(always)]
    pub(super) fn put<const N: usize>(
        &mut self,
        operation: impl Into<Operation>,
        leading: &[Operand; N],
        source: impl Into<Source>,
    ) {
        self.put_apart(operation.into(), leading, source.into());
    }

    #[inline(never)]
    fn put_apart<const N: usize>(&mut self, operation: Operation, leading: &[Operand; N], source: Source) {
        if operation.opcode.is_vector() && self.target.has(Features::AVX) {
            return self.put_as_vex(operation, leading, source);
        }
        self.put_inline(operation, leading, source);
    }

    /// As [`Self::put`], for the most frequent integer instructions, where a copy of this code is worth its size.
    #[inline(always)]
    pub(super) fn put_inline<const N: usize>(
        &mut self,
        operation: impl Into<Operation>,
        leading: &[Operand; N],
        source: impl Into<Source>,
    ) {
        let (operation, source) = (operation.into(), source.into());
        let traits = operation.opcode.row().traits.without(Traits::COMMUTES.when(source.is_memory()));
        self.put_as(Instruction::Plain(operation, source.rm), traits, leading, source);
    }

    #[inline(always)]
    pub(super) fn put_as<const N: usize>(
        &mut self,
        instruction: Instruction,
        traits: Traits,
        leading: &[Operand; N],
        source: Source,
    ) {
        let mut operands = [source.registers[0]; 8];
        operands[..N].copy_from_slice(leading);
        operands[N..N + 2].copy_from_slice(&source.registers);
        match source.count {
            0 => self.push_with(instruction, traits, &operands[..N]),
            1 => self.push_with(instruction, traits, &operands[..N + 1]),
            _ => self.push_with(instruction, traits, &operands[..N + 2]),
        }
    }

    pub(super) fn put_vex(&mut self, operation: Operation, value: Value, in_prefix: Value, source: Source) {
        let instruction = Instruction::Vex(operation, source.rm, Prefix::default());
        self.put_as(instruction, Traits::NONE, &[write(value), read(in_prefix)], source);
    }

    /// `value = a`, changed by an operation with no other register.
    #[inline]
    pub(super) fn modify(&mut self, operation: impl Into<Operation>, value: Value, a: Value) {
        let operation = operation.into();
        self.put(operation, &[write_tied(value, 1)], self.addressable(read(a), operation.size));
    }

    /// `value = a`, combined with `source`.
    #[inline]
    pub(super) fn combine(
        &mut self,
        operation: impl Into<Operation>,
        value: Value,
        a: Value,
        source: impl Into<Source>,
    ) {
        let operation = operation.into();
        self.put(operation, &[write_tied(value, 1), self.addressable(read(a), operation.size)], source);
    }

    /// As [`Self::modify`], into a new value.
    pub(super) fn modified(&mut self, operation: impl Into<Operation>, a: Value) -> Value {
        let value = self.temporary(self.ty(a));
        self.modify(operation, value, a);
        value
    }

    /// As [`Self::combine`], into a new value.
    pub(super) fn combined(
        &mut self,
        operation: impl Into<Operation>,
        a: Value,
        source: impl Into<Source>,
    ) -> Value {
        let value = self.temporary(self.ty(a));
        self.combine(operation, value, a, source);
        value
    }

    /// A new value from an operation that does not read its destination.
    pub(super) fn computed(
        &mut self,
        operation: impl Into<Operation>,
        ty: Type,
        source: impl Into<Source>,
    ) -> Value {
        let value = self.temporary(ty);
        self.put(operation, &[write(value)], source);
        value
    }

    pub(super) fn bare(&mut self, opcode: Bare) {
        self.push(Instruction::Bare(opcode), &[]);
    }

    /// `operand`, in a register that has a part of this size.
    #[inline]
    pub(super) fn addressable(&self, operand: Operand, size: Size) -> Operand {
        if size == Size::Byte && !self.target.is_64 { operand.within(BYTE) } else { operand }
    }

    /// The integer constant `value`, if an instruction can hold it.
    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let inst = &self.function[value];
        match inst.op {
            Op::Const if inst.ty == Type::I1 => Some(inst.bits() as i32),
            Op::Const => i32::try_from(inst.ty.signed(inst.bits())).ok(),
            _ => None,
        }
    }

    /// The load that gives `value`, if the current instruction should do it itself.
    #[inline]
    pub(super) fn folded_load(&self, value: Value) -> Option<Inst> {
        self.foldable_load(value).filter(|_| !self.is_used(value))
    }

    /// As [`Self::folded_load`], for an instruction that reads all of it through [`Self::loaded_memory`].
    #[inline]
    pub(super) fn whole_load(&self, value: Value) -> Option<Inst> {
        self.wholly_foldable_load(value).filter(|_| !self.is_used(value))
    }

    /// The memory of the load `value`, which the current instruction does itself.
    #[inline(always)]
    pub(super) fn loaded_memory(&mut self, value: Value) -> Source {
        self.take_load(value);
        self.memory(self.function[value].address())
    }

    /// An integer, for an operation that reads all of it, and at least 32 bits.
    #[inline]
    pub(super) fn source(&mut self, value: Value) -> Source {
        match self.whole_load(value) {
            Some(load) if load.ty.bits() >= 32 => self.loaded_memory(value),
            _ => read_any(value).into(),
        }
    }

    /// An integer, for an operation that reads no more than `size` of it.
    #[inline]
    pub(super) fn exact_source(&mut self, value: Value, size: Size) -> Source {
        match self.whole_load(value) {
            Some(load) if !load.has_effect() || Size::exact(load.ty) == size => self.loaded_memory(value),
            _ => self.addressable(read_any(value), size).into(),
        }
    }

    /// A float, for a scalar operation.
    pub(super) fn float_source(&mut self, value: Value) -> Source {
        match self.function.unsigned(value) {
            Some(bits) if bits != 0 => self.literal(value),
            _ => self.source(value),
        }
    }

    /// The operands of a commutative operation, with the one that an instruction can fold second.
    #[inline]
    pub(super) fn commuted(&self, a: Value, b: Value) -> (Value, Value) {
        let first = self.function[a].op;
        let is_better = first == Op::Const
            || (first == Op::Load
                && self.function[b].op != Op::Const
                && self.whole_load(a).is_some()
                && self.whole_load(b).is_none());
        if is_better { (b, a) } else { (a, b) }
    }

    pub(super) fn got_base(&mut self) -> Value {
        let base = self.state.got_base.unwrap_or_else(|| self.temporary(self.word()));
        *self.state.got_base.insert(base)
    }

    /// Something that is linked with this code.
    #[inline]
    pub(super) fn linked(&mut self, origin: Origin, id: u32, offset: i32) -> Source {
        let source = Source::at(origin, id, offset);
        if self.target.needs_got_base() { source.with_base(self.got_base()) } else { source }
    }

    /// The pooled copy of a constant.
    pub(super) fn literal(&mut self, constant: Value) -> Source {
        if self.target.code_model == CodeModel::Large {
            return self.far(Origin::Literal, constant.0);
        }
        self.linked(Origin::Literal, constant.0, 0)
    }

    pub(super) fn scratch(&mut self) -> Source {
        let slot = self.state.scratch.unwrap_or_else(|| self.new_slot(16, 16));
        Source::at(Origin::Slot, *self.state.scratch.insert(slot), 0)
    }

    /// Whether an instruction can name the address of `symbol` itself.
    #[inline]
    fn is_direct(&self, symbol: SymbolId) -> bool {
        (self.is_local(symbol) || !(self.target.is_64 || self.target.is_pic)) && !self.is_far(symbol)
    }

    #[inline]
    pub(super) fn accepts(&self, address: &Address) -> bool {
        address.shift <= 3
            && match address.base {
                Base::Value(_) => address.offset < i32::MAX - 16,
                Base::Slot(_) => is_near(address.offset.into()),
                Base::Global(symbol) => {
                    let is_relative = self.target.is_64 && self.target.is_pic;
                    self.is_direct(symbol)
                        && is_near(address.offset.into())
                        && !(is_relative && address.index.is_some())
                }
            }
    }

    /// The memory at address `value`.
    #[inline(always)]
    pub(super) fn memory(&mut self, value: Value) -> Source {
        // The two most frequent forms, which the general way would only find later.
        let (mut inst, mut base, mut offset) = (&self.function[value], value, 0);
        if inst.op == Op::Offset && !self.is_used(value) && is_near(inst.displacement().into()) {
            (base, offset) = (inst.base(), inst.displacement());
            inst = &self.function[base];
        }
        match inst.op {
            Op::Param | Op::Phi | Op::Load | Op::Call => Source::based(base, offset),
            Op::Slot if inst.bits() == 0 => Source::at(Origin::Slot, inst.slot(), offset),
            _ => self.any_memory(value),
        }
    }

    #[inline(never)]
    fn any_memory(&mut self, value: Value) -> Source {
        let address = self.address(value, |address| self.accepts(address));
        if self.target.is_sandboxed {
            return self.at(self.narrow_address(address, |address| self.accepts(address)));
        }
        if let Base::Value(base) = address.base
            && let Some(local) = self.matching(base, Op::ThreadLocal)
            && let Some(source) = self.in_thread(&self.inst(local.input()), address)
        {
            return source;
        }
        match address.base {
            Base::Value(base) if self.function[base].op == Op::InSegment => self.in_segment(base, address),
            _ => self.at(address),
        }
    }

    /// `address`, whose base is the `InSegment` `base`.
    #[cold]
    pub(super) fn in_segment(&self, base: Value, address: Address) -> Source {
        let inst = &self.function[base];
        let at = |offset| Source::at(Origin::Segment, inst.aux.into(), offset);
        let source = match self.immediate(inst.input()) {
            Some(start) if is_near(start.into()) && is_near(address.offset.into()) => {
                at(start + address.offset)
            }
            _ => at(address.offset).with_base(inst.input()),
        };
        address.index.map_or(source, |index| source.with_index(index, address.shift))
    }

    fn in_thread(&self, global: &Inst, address: Address) -> Option<Source> {
        let offset = (global.bits() as i64).saturating_add(address.offset.into());
        let source = Source::at(Origin::ThreadSymbol, global.symbol().0, offset as i32);
        (self.tls_model(global.symbol()) == TlsModel::LocalExec
            && is_near(offset)
            && self.target.system == System::Linux)
            .then(|| address.index.map_or(source, |index| source.with_index(index, address.shift)))
    }

    #[inline(always)]
    pub(super) fn at(&mut self, address: Address) -> Source {
        let source = match address.base {
            Base::Value(base) if address.index.is_some() && self.function.unsigned(base) == Some(0) => {
                Source::at(Origin::Plain, 0, address.offset)
            }
            Base::Value(base) => Source::based(base, address.offset),
            Base::Slot(slot) => Source::at(Origin::Slot, slot, address.offset),
            Base::Global(symbol) => self.linked(Origin::Symbol, symbol.0, address.offset),
        };
        address.index.map_or(source, |index| source.with_index(index, address.shift))
    }

    #[inline]
    pub(in super::super) fn rematerializes(&self, constant: &Inst) -> bool {
        match constant.op {
            Op::Global if self.is_far(constant.symbol()) => false,
            Op::Global => !self.target.needs_got_base() && i32::try_from(constant.bits() as i64).is_ok(),
            Op::Const | Op::WideConst
                if !constant.ty.is_int()
                    && (self.target.needs_got_base() || self.target.code_model == CodeModel::Large) =>
            {
                self.target.pattern_of(self.function, constant) != Pattern::Other
                    || !self.target.has(Features::SSE)
            }
            Op::BlockAddress => !self.target.needs_got_base(),
            _ => true,
        }
    }

    /// Makes a constant that needs another register. It keeps the flags.
    pub(super) fn constant_with_operands(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Global => self.global_address(value, inst),
            Op::BlockAddress => {
                let base = self.got_base();
                self.push(Instruction::BlockAddress(inst.label()), &[write(value), read(base)]);
            }
            _ => {
                let constant = self.add(*inst);
                let literal = self.literal(constant);
                self.put(self.target.float_load(inst.ty), &[write(value)], literal);
            }
        }
    }

    fn global_address(&mut self, value: Value, inst: &Inst) {
        let (symbol, offset, word) = (inst.symbol(), inst.bits() as i64, self.target.word());
        if offset == 0 && self.is_far(symbol) {
            return self.far_address(value, symbol);
        }
        if self.target.is_64 || !self.target.is_pic {
            let start = self.add(Inst::global(inst.ty, symbol));
            let offset = self.constant(inst.ty, offset as u64);
            // The allocator's constants keep the flags only for an instruction that says it reads them.
            let source = Source::based(start, 0).with_index(offset, 0);
            let lea = Instruction::Plain(Opcode::Lea.sized(word), source.rm);
            return self.put_as(lea, Traits::READS_FLAGS, &[write(value)], source);
        }
        if self.is_local(symbol) {
            let source = self.linked(Origin::Symbol, symbol.0, offset as i32);
            return self.put(Opcode::Lea, &[write(value)], source);
        }
        let entry = self.linked(Origin::GotEntry, symbol.0, 0);
        if offset == 0 {
            return self.put(Opcode::Mov, &[write(value)], entry);
        }
        let start = self.computed(Opcode::Mov, inst.ty, entry);
        self.put(Opcode::Lea, &[write(value)], Source::based(start, offset as i32));
    }
}
