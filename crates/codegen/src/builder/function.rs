//! The builder of a function: its constants, variables and phis, and how it keeps records.

use std::fmt;

use super::record::{Body, Builtin, Input, Mode, NONE, Operation, Record, WIDEST_ALIGNED};
use super::{Block, Data, Function, Module, Operand, Signature, Symbol, Type, Value, Variable};
use crate::ir::Kind;
use crate::ir::build::Cast;
use crate::support::Span;

/// Appends instructions to the current block of a function.
///
/// Blocks may be filled in any order. A value can be used wherever its instruction has surely run; to carry one
/// around a loop or past a join, use a [variable](Self::variable) or a [phi](Self::phi). Constants, parameters and
/// addresses can be used anywhere. Operations on numbers also apply to each lane of vectors.
pub struct FunctionBuilder<'a> {
    pub(super) module: &'a mut Module,
    pub(super) body: usize,
}

impl<'a> FunctionBuilder<'a> {
    pub(super) fn new(module: &'a mut Module, body: usize) -> Self {
        Self { module, body }
    }

    /// As [`Module::declare_function`], for a callee that this function turns out to need.
    pub fn declare_function(&mut self, name: &str, signature: &Signature) -> Function {
        self.module.declare_function(name, signature)
    }

    /// As [`Module::declare_data`], for data that this function turns out to need.
    pub fn declare_data(&mut self, name: &str) -> Symbol {
        self.module.declare_data(name)
    }

    /// As [`Module::define_data`], for a constant that this function turns out to need.
    pub fn define_data(&mut self, name: &str, data: Data) -> Symbol {
        self.module.define_data(name, data)
    }

    /// The function that is being built.
    pub fn function(&self) -> Function {
        self.body().function
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body().type_of(self.index(value))
    }

    /// A parameter, counted from 0.
    pub fn parameter(&mut self, index: usize) -> Value {
        match self.body().records.get(index) {
            Some(Record { operation: Operation::Parameter, .. }) => {
                Value(self.body().owner.handle(index as u32))
            }
            _ => self.misuse(&"the function has no such `parameter`"),
        }
    }

    /// An integer or address: `value`, truncated or sign-extended. A vector has it in every lane.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        match ty.0.kind() {
            Kind::Int if ty.0.bits() > i64::BITS => {
                let short = self
                    .unplaced(Type(Type::I64.0.with_lanes(ty.0.lanes())), Operation::Constant(value as u64));
                self.at_entry(ty, Operation::Cast(Cast::SExt, self.index(short)))
            }
            Kind::Int | Kind::Ptr => self.unplaced(ty, Operation::Constant(value as u64 & ty.0.mask())),
            _ => self.misuse(&"`int` needs an integer or pointer type"),
        }
    }

    /// A float: `value`, rounded to the type. A vector has it in every lane.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        match Type(ty.0.scalar()) {
            Type::F32 => self.unplaced(ty, Operation::Constant((value as f32).to_bits().into())),
            Type::F64 => self.unplaced(ty, Operation::Constant(value.to_bits())),
            _ => self.misuse(&"`float` needs a float type"),
        }
    }

    /// The address of a function or of data; in this thread, if the data is thread-local.
    pub fn address(&mut self, symbol: impl Into<Symbol>) -> Value {
        let symbol = self.module.index_of(symbol.into().0);
        self.unplaced(Type::PTR, Operation::Address { symbol })
    }

    /// A new variable, which is set to `value` here.
    #[inline]
    pub fn variable(&mut self, value: Value) -> Variable {
        let ty = self.type_of(value);
        let align = (!ty.0.is_aggregate()).then(|| ty.0.bytes().next_power_of_two().min(WIDEST_ALIGNED));
        let variable =
            Variable { slot: self.at_entry(Type::PTR, Operation::Slot { holds: ty, count: 1, align }), ty };
        self.set(variable, value);
        variable
    }

    /// The value that a variable has here.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.push(variable.ty, Operation::Load { address: self.index(variable.slot), mode: Mode::Aligned })
    }

    /// Gives a variable a new value, of the same type.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: impl Into<Operand>) {
        let value = self.operand(variable.ty, value);
        if self.type_of(value) == variable.ty {
            self.store(variable.slot, value);
        } else {
            self.misuse(&"`set` needs a value of the variable's type");
        }
    }

    /// A value that depends on where the current block was entered from. It needs an
    /// [input](Self::add_phi_input) for each edge into the block.
    pub fn phi(&mut self, ty: Type) -> Value {
        self.note_type(ty);
        self.prepend(self.body().current, ty, Operation::Phi { input: NONE })
    }

    /// Says what a phi is when its block is entered from `from`.
    pub fn add_phi_input(&mut self, phi: Value, from: Block, value: impl Into<Operand>) {
        let value = self.operand(self.type_of(phi), value);
        let (phi, value, body) = (self.index(phi), self.index(value), self.body_mut());
        let Some(Record { operation: Operation::Phi { input }, .. }) = body.records.get_mut(phi as usize)
        else {
            self.misuse(&"`add_phi_input` needs a phi of this function");
            return;
        };
        let next = std::mem::replace(input, body.inputs.len() as u32);
        body.inputs.push(Input { block: body.owner.index_of(from.0), value, next });
    }

    pub(super) fn signature(&self) -> &Signature {
        &self.module.signatures[self.body().signature as usize]
    }

    #[inline]
    pub(super) fn note_type(&mut self, ty: Type) {
        self.module.note_type(ty);
    }

    #[inline]
    pub(super) fn body(&self) -> &Body {
        &self.module.bodies[self.body]
    }

    #[inline]
    pub(super) fn body_mut(&mut self) -> &mut Body {
        &mut self.module.bodies[self.body]
    }

    #[inline]
    pub(super) fn index(&self, value: Value) -> u32 {
        self.body().owner.index_of(value.0)
    }

    pub(super) fn list(&mut self, values: &[Value]) -> Span {
        let Body { owner, lists, .. } = self.body_mut();
        Span::append(lists, values.iter().map(|value| owner.index_of(value.0)))
    }

    /// Adds a record to no block.
    #[inline]
    pub(super) fn unplaced(&mut self, ty: Type, operation: Operation) -> Value {
        let body = self.body_mut();
        body.records.push(Record { operation, ty, next: NONE });
        Value(body.owner.handle(body.records.len() as u32 - 1))
    }

    /// Adds a record to the end of the current block.
    #[inline(always)]
    pub(super) fn push(&mut self, ty: Type, operation: Operation) -> Value {
        let value = self.unplaced(ty, operation);
        self.append(value.0.index);
        value
    }

    /// Makes a record the last of the current block.
    #[inline(always)]
    pub(super) fn append(&mut self, index: u32) {
        let body = self.body_mut();
        let block = &mut body.blocks[body.current as usize];
        body.records[index as usize].next = NONE;
        match body.records.get_mut(std::mem::replace(&mut block.last, index) as usize) {
            Some(last) => last.next = index,
            None => block.first = index,
        }
    }

    fn prepend(&mut self, block: u32, ty: Type, operation: Operation) -> Value {
        let (value, body) = (self.unplaced(ty, operation), self.body_mut());
        let block = &mut body.blocks[block as usize];
        body.records[value.0.index as usize].next = std::mem::replace(&mut block.first, value.0.index);
        if block.last == NONE {
            block.last = value.0.index;
        }
        value
    }

    /// Adds a record that needs no other instruction to the start of the function.
    pub(super) fn at_entry(&mut self, ty: Type, operation: Operation) -> Value {
        self.prepend(0, ty, operation)
    }

    pub(super) fn builtin(&mut self, builtin: &'static Builtin, ty: Type, arguments: &[Value]) -> Value {
        let arguments = self.list(arguments);
        self.push(ty, Operation::Intrinsic(builtin, arguments))
    }

    #[cold]
    pub(super) fn misuse(&mut self, complaint: &'static &'static str) -> Value {
        self.push(Type::INVALID, Operation::Misuse(complaint))
    }
}

impl fmt::Debug for FunctionBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FunctionBuilder").finish_non_exhaustive()
    }
}
