//! Constants as values of a function.
//!
//! Equal constants are one value. What is neither a number nor an address is computed once, at the start of
//! the entry block.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::constants::{Constant, ConstantId, Constants, Form, Operator, Place, Sum, check_nesting};
use super::limits::MAX_FUNCTION_VALUES;
use super::types::{element_type, member_count, member_type};
use super::{Builder, Cast};
use crate::ir::{Block, Flags, InlineAsm, Inst, Kind, Op, Slot, SwiftRole, SymbolId, Type, Value};
use crate::support::{Result, Span, bail};

impl Builder<'_> {
    /// The scalar `bits`, cut to the width of `ty`.
    #[inline]
    pub fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// The scalar `bits`, or a vector that has it in every lane.
    pub fn splat(&mut self, ty: Type, bits: u64) -> Value {
        let lane = self.scalar(ty.scalar(), bits);
        self.repeated(ty, lane)
    }

    #[cfg(feature = "builder")]
    pub fn zero(&mut self, ty: Type) -> Result<Value> {
        self.check_value_type(ty)?;
        Ok(self.scalar(ty, 0))
    }

    pub fn undef(&mut self, ty: Type) -> Result<Value> {
        self.check_value_type(ty)?;
        Ok(self.floating(Inst::nullary(Op::Undef, ty)))
    }

    /// The address of a symbol, in this thread if it is thread-local.
    #[inline(always)]
    pub fn global(&mut self, symbol: SymbolId) -> Value {
        if self.globals.len() <= symbol.index() {
            self.globals.resize(self.module.symbols.len(), Value::NONE);
        }
        // An entry may be left from an earlier function, so it counts only if it still names this address.
        let mut value = self.globals[symbol.index()];
        let is_current = |inst: &Inst| inst.op == Op::Global && inst.symbol() == symbol && inst.bits() == 0;
        if !self.function.insts.get(value.index()).is_some_and(is_current) {
            value = self.function.add(Inst::with_bits(Op::Global, self.pointer, symbol.0, 0));
            self.globals[symbol.index()] = value;
        }
        match self.module.symbol(symbol).tls {
            None => value,
            Some(_) => self.at_entry(Inst::unary(Op::ThreadLocal, self.pointer, value)),
        }
    }

    /// The one slot for Swift's asynchronous context.
    pub(super) fn async_context(&mut self) -> Value {
        let (key, align_log2) =
            (identity(&Inst::nullary(Op::Slot, self.pointer)), self.pointer.bytes().ilog2() as u8);
        if let Some(&known) = self.shared.get(&key) {
            return known;
        }
        let slot =
            self.function.add(Inst::with_bits(Op::Slot, self.pointer, self.function.slots.len() as u32, 0));
        self.function.slots.push(Slot::new(self.pointer.bytes().into(), align_log2));
        self.shared.insert(key, slot);
        let context =
            self.function.params.iter().find(|param| param.1.is_swift(SwiftRole::Async)).map(|param| param.0);
        let context = context.unwrap_or_else(|| self.scalar(self.pointer, 0));
        self.at_entry(Inst::binary(Op::Store, Type::VOID, slot, context).aux(align_log2));
        slot
    }

    pub fn block_address(&mut self, block: Block) -> Value {
        self.floating(Inst::with_bits(Op::BlockAddress, self.pointer, block.0, 0))
    }

    /// A callee that stands for inline assembly.
    pub fn inline_asm(&mut self, asm: InlineAsm) -> Value {
        let key = identity(&Inst::with_bits(Op::InlineAsm, self.pointer, 0, FxBuildHasher.hash_one(&asm)));
        match self.shared.get(&key) {
            Some(&known) if self.function.asms[self.function[known].a().index()] == asm => known,
            _ => {
                let index = self.function.asms.len() as u32;
                self.function.asms.push(asm);
                let value = self.function.add(Inst::with_bits(Op::InlineAsm, self.pointer, index, 0));
                self.shared.insert(key, value);
                value
            }
        }
    }

    /// The value of an entry of `constants`. Within a function, an entry must keep its number.
    #[inline(always)]
    pub fn constant(&mut self, constants: &Constants, id: ConstantId) -> Result<Value> {
        self.nested_constant(constants, id, 0)
    }

    #[inline(always)]
    fn nested_constant(&mut self, constants: &Constants, id: ConstantId, depth: u32) -> Result<Value> {
        match *constants.entry(id)?.0 {
            Constant { ty, form: Form::Bits(bits) } if ty.lanes() == 0 && is_primitive(ty) => {
                Ok(self.scalar(ty, bits))
            }
            Constant { ty, form: Form::Symbol(symbol) } if ty == self.pointer => Ok(self.global(symbol)),
            _ => self.compound_constant(constants, id, depth),
        }
    }

    #[inline(never)]
    fn compound_constant(&mut self, constants: &Constants, id: ConstantId, depth: u32) -> Result<Value> {
        if let Some(&value) = self.lowered.get(&id) {
            return Ok(value);
        }
        let (Constant { ty, form }, pool) = constants.get(id)?;
        check_nesting(depth)?;
        self.check_value_type(ty)?;
        self.check_size()?;
        let lower_all = |builder: &mut Self, span: Span| -> Result<Vec<Value>> {
            let ids = pool.operands[span.range()].iter();
            ids.map(|&id| builder.nested_constant(constants, id, depth + 1)).collect()
        };
        let value = match form {
            Form::Missing => bail!(Invalid, "a constant refers to a value that is not constant"),
            Form::Symbol(symbol) => {
                let address = self.global(symbol);
                self.floating(Inst::unary(Op::Alias, ty, address))
            }
            Form::Bits(0) => self.scalar(ty, 0),
            Form::Bits(bits) => self.splat(ty, bits),
            Form::Undef => self.undef(ty)?,
            Form::Bytes(span) => self.bytes_constant(ty, &pool.bytes[span.range()])?,
            Form::Asm(index) => self.inline_asm(pool.asms[index as usize].clone()),
            Form::Label(function, block) => {
                if constants.symbol(self.types, function) != Some(self.header().symbol) {
                    bail!(Unsupported, "the `blockaddress` of another function");
                }
                self.block_address(block)
            }
            Form::Members(span) => {
                let members = lower_all(self, span)?;
                self.composite(ty, &members)?
            }
            Form::Expression(operator, span) => {
                match constants.fold(self.types, id).and_then(|sum| self.sum(ty, sum)) {
                    Some(value) => value,
                    None => {
                        let operands = lower_all(self, span)?;
                        self.hoisted(|builder| builder.expression(ty, operator, &operands))?
                    }
                }
            }
        };
        self.expect(value, ty)?;
        self.lowered.insert(id, value);
        Ok(value)
    }

    /// Stops constants that expand far beyond their spelling.
    pub(super) fn check_size(&self) -> Result<()> {
        let body = &self.function;
        if body.insts.len() + body.lists.len() + body.masks.len() + body.words.len() > MAX_FUNCTION_VALUES {
            bail!(Unsupported, "a function of more than {MAX_FUNCTION_VALUES} values");
        }
        Ok(())
    }

    /// The floating value of `sum`, if there is one.
    fn sum(&mut self, ty: Type, sum: Sum) -> Option<Value> {
        if let Some(number) = sum.number() {
            return Some(self.scalar(ty, number));
        }
        let Sum { plus: Some(Place::Symbol(symbol)), minus: None, offset } = sum else { return None };
        let offset = i32::try_from(ty.signed(offset)).ok()?;
        if ty.without_pointers() != self.word() || self.module.symbol(symbol).tls.is_some() {
            return None;
        }
        let address = match offset {
            0 => self.global(symbol),
            _ => self.floating(Inst::with_bits(Op::Global, self.pointer, symbol.0, i64::from(offset) as u64)),
        };
        Some(if ty == self.pointer { address } else { self.floating(Inst::unary(Op::Alias, ty, address)) })
    }

    fn expression(&mut self, ty: Type, operator: Operator, operands: &[Value]) -> Result<Value> {
        match (operator, operands) {
            (Operator::Cast(cast), &[a]) => self.cast(cast, a, ty, Flags::NONE),
            (Operator::Binary(op), &[a, b]) => self.binary(op, a, b, Flags::NONE),
            (Operator::Address(source), [base, indices @ ..]) => self.address(source, *base, indices),
            (Operator::Compare(predicate), &[a, b]) => self.compare(predicate, a, b, Flags::NONE),
            (Operator::Negate, &[a]) => self.negate(a, Flags::NONE),
            (Operator::Select, &[a, b, c]) => self.select(a, b, c, Flags::NONE),
            (Operator::ExtractLane, &[a, b]) => self.extract_lane(a, b),
            (Operator::InsertLane, &[a, b, c]) => self.insert_lane(a, b, c),
            (Operator::Shuffle, &[a, b, c]) => self.shuffle(a, b, c),
            _ => bail!(Invalid, "a constant expression has the wrong number of operands"),
        }
    }

    /// A vector or aggregate of constant `members`.
    pub fn composite(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        let count = member_count(self.types, ty);
        if count != members.len() as u64 || !(ty.is_aggregate() || ty.is_vector()) {
            bail!(Invalid, "a constant of type {ty} has {} members instead of {count}", members.len());
        }
        for (index, &member) in members.iter().enumerate() {
            self.expect(member, member_type(self.types, ty, index as u64)?)?;
        }
        let floats = |member: Value| self.function[self.function.resolve(member)].op.floats();
        if members.iter().all(|&member| floats(member)) {
            return Ok(self.floating_composite(ty, members));
        }
        let computed: Vec<_> = (0..).zip(members).filter(|(_, member)| !floats(**member)).collect();
        let mut known = members.to_vec();
        for &(index, &member) in &computed {
            known[index as usize] = self.undef(self.ty(member))?;
        }
        let known = self.floating_composite(ty, &known);
        self.hoisted(|builder| {
            computed.iter().try_fold(known, |whole, &(index, &member)| {
                if ty.is_aggregate() {
                    return builder.insert_value(whole, member, &[index]);
                }
                let lane = builder.scalar(Type::I32, index);
                builder.insert_lane(whole, member, lane)
            })
        })
    }

    /// The floating scalar `lane` in the shape of `ty`.
    fn repeated(&mut self, ty: Type, lane: Value) -> Value {
        if ty.is_vector() { self.floating_composite(ty, &vec![lane; ty.lanes() as usize]) } else { lane }
    }

    fn floating_composite(&mut self, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self.function.unsigned(member) == Some(0)) {
            return self.scalar(ty, 0);
        }
        let key = Inst::with_bits(Op::Composite, ty, 0, FxBuildHasher.hash_one(members));
        let resolved = members.iter().map(|&member| self.function.resolve(member));
        match self.shared.get(&identity(&key)) {
            Some(&known) if self.function.list(&self.function[known]).iter().copied().eq(resolved) => known,
            _ => {
                let span = Span::append(&mut self.function.lists, members.iter().copied());
                span.range().for_each(|at| self.function.lists[at] = self.resolve(self.function.lists[at]));
                let value = self.function.add(Inst::with_span(Op::Composite, ty, 0, span));
                self.shared.insert(identity(&key), value);
                value
            }
        }
    }

    fn bytes_constant(&mut self, ty: Type, bytes: &[u8]) -> Result<Value> {
        let element = element_type(self.types, ty);
        let scalar = element.unwrap_or(ty);
        let count = element.map_or(1, |_| member_count(self.types, ty));
        if !is_primitive(scalar)
            || scalar.is_vector()
            || u64::from(scalar.bytes()) * count != bytes.len() as u64
        {
            bail!(Invalid, "a constant of type {ty} has {} bytes", bytes.len());
        }
        if element.is_none() {
            return Ok(self.scalar_from_bytes(ty, bytes));
        }
        let chunks = bytes.chunks(scalar.bytes() as usize);
        let members: Vec<_> = chunks.map(|chunk| self.scalar_from_bytes(scalar, chunk)).collect();
        Ok(self.floating_composite(ty, &members))
    }

    fn scalar_from_bytes(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let (low, high) = bytes.split_at(bytes.len().min(8));
        if high.iter().all(|&byte| byte == 0) {
            return self.scalar(ty, word(low));
        }
        let span = Span::append(&mut self.function.words, bytes.chunks(8).map(word));
        let words = &self.function.words;
        let key = Inst::with_bits(Op::WideConst, ty, 0, FxBuildHasher.hash_one(bytes));
        match self.shared.get(&identity(&key)) {
            Some(&known) if words[self.function[known].span().range()] == words[span.range()] => {
                self.function.words.truncate(span.start as usize);
                known
            }
            _ => {
                let value = self.function.add(Inst::with_span(Op::WideConst, ty, 0, span));
                self.shared.insert(identity(&key), value);
                value
            }
        }
    }

    fn floating(&mut self, inst: Inst) -> Value {
        *self.shared.entry(identity(&inst)).or_insert_with(|| self.function.add(inst))
    }

    /// The value of `inst` at the start of the entry block.
    #[inline(never)]
    pub(super) fn at_entry(&mut self, inst: Inst) -> Value {
        *self.shared.entry(identity(&inst)).or_insert_with(|| {
            self.function.adjust_uses(&inst, 1);
            let value = self.function.add(Inst { block: Block(0), ..inst });
            self.prologue.push(value);
            value
        })
    }

    /// Moves the instructions that `build` appends to the start of the entry block, unless they are there.
    fn hoisted(&mut self, build: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let start = self.function.schedule.len();
        let block = std::mem::replace(&mut self.block, Block(0));
        let result = build(self);
        self.block = block;
        let result = result?;
        if self.function.schedule[start..] == [result] {
            let known = *self.shared.entry(identity(&self.function[result])).or_insert(result);
            if known != result {
                self.function.schedule.pop();
                self.function.insts.pop().into_iter().for_each(|twin| self.function.adjust_uses(&twin, -1));
                return Ok(known);
            }
        }
        self.prologue.extend(self.function.schedule.drain(start..));
        Ok(result)
    }

    /// A scalar in every lane of a vector, constant or not.
    pub(super) fn broadcast(&mut self, value: Value, lanes: u32) -> Result<Value> {
        let ty = self.ty(value);
        if ty.lanes() == lanes {
            return Ok(value);
        }
        if ty.is_vector() {
            bail!(Invalid, "expected a scalar or {lanes} lanes, found {ty}");
        }
        self.check_size()?;
        let ty = ty.with_lanes(lanes);
        if self.function[value].op == Op::Const {
            return Ok(self.repeated(ty, value));
        }
        let (nothing, first) = (self.undef(ty)?, self.scalar(Type::I32, 0));
        let vector = self.insert_lane(nothing, value, first)?;
        let mask = self.scalar(Type::I32.with_lanes(lanes), 0);
        self.shuffle(vector, nothing, mask)
    }

    /// The integer `value` at the width of `ty`, which has its shape.
    #[inline]
    pub(super) fn resize(&mut self, value: Value, ty: Type, widen: Cast) -> Value {
        let from = self.ty(value);
        if from == ty {
            return value;
        }
        let signed = widen == Cast::SExt;
        match self.function.unsigned(value) {
            Some(bits) if ty.is_int() && ty.bits() <= 64 => {
                self.scalar(ty, if signed { from.signed(bits) as u64 } else { bits })
            }
            _ if ty.bits() < from.bits() => self.emit(Inst::unary(Op::Trunc, ty, value)),
            _ => self.emit(Inst::unary(if signed { Op::SExt } else { Op::ZExt }, ty, value)),
        }
    }
}

/// Whether `ty` is a scalar or a vector.
#[inline]
pub(super) fn is_primitive(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Int | Kind::Ptr | Kind::Float | Kind::BFloat)
}

/// What makes two constants the same.
pub(super) type Identity = (Op, u8, Type, [Value; 3]);

fn identity(inst: &Inst) -> Identity {
    (inst.op, inst.aux, inst.ty, inst.args)
}
