//! Reads recorded bodies into the IR, which checks them.

use super::aggregates::Layouts;
use super::header::passing;
use super::print::Line;
use super::record::{Body, Builtin, Ending, Mode, NONE, Operation, Record};
use super::{Module, Type};
use crate::input::{Bodies, BodyReader};
use crate::ir::build::{Access, Builder, Call, Declarations, Intrinsic, align_log2};
use crate::ir::debug::{DebugOperand, NodeReader};
use crate::ir::{self, Block, CallFlags, Flags, Function, Ordering, Passing, SymbolId, Value};
use crate::support::{Error, Result, Span, bail, error};

/// About the bytes of bitcode that one instruction takes, which is how work is measured.
const BYTES_PER_RECORD: usize = 6;

pub(crate) struct Recorded<'a> {
    pub(super) module: &'a Module,
    pub(super) declarations: Declarations,
    pub(super) layouts: Layouts,
    /// In the order of the IR's functions.
    pub(super) bodies: Vec<&'a Body>,
}

impl Bodies for Recorded<'_> {
    fn reader<'a>(&'a self, module: &'a ir::Module) -> Box<dyn BodyReader + 'a> {
        let mut builder = Builder::new(module, &self.declarations);
        builder.read_debug_from(self.nodes(module));
        Box::new(Replay {
            recorded: self,
            index: 0,
            builder,
            types: &module.types,
            layouts: &self.layouts,
            values: Vec::new(),
            operands: Vec::new(),
            passings: Vec::new(),
            edges: Vec::new(),
            token: Value::NONE,
        })
    }

    fn nodes<'a>(&'a self, module: &'a ir::Module) -> Option<Box<dyn NodeReader + 'a>> {
        self.module
            .source
            .as_ref()
            .filter(|_| !module.debug.units.is_empty())
            .map(|source| Box::new(&source.nodes) as _)
    }

    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn size(&self, index: usize) -> usize {
        self.bodies[index].records.len() * BYTES_PER_RECORD
    }
}

struct Replay<'a> {
    recorded: &'a Recorded<'a>,
    /// Which body was read last.
    index: usize,
    builder: Builder<'a>,
    types: &'a ir::Types,
    layouts: &'a Layouts,
    /// By record: its value, a stand-in for that, or `NONE`; then, for one without a result, its instruction.
    values: Vec<[Value; 2]>,
    operands: Vec<Value>,
    passings: Vec<Passing>,
    edges: Vec<(Block, Value)>,
    /// That of the last statepoint.
    token: Value,
}

impl BodyReader for Replay<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let body = self.recorded.bodies[index];
        self.index = index;
        self.builder.begin(index, function)?;
        self.values.clear();
        self.values.resize(body.records.len(), [Value::NONE; 2]);
        let parameters =
            self.values[body.first_parameter as usize..].iter_mut().zip(&self.builder.function().params);
        parameters.for_each(|(value, parameter)| *value = [parameter.0; 2]);
        for records in &body.blocks {
            let block = self.builder.add_block();
            self.builder.start_block(block);
            if records.first == NONE && !records.is_target && block != Block(0) {
                self.builder.unreachable()?;
            }
            for record in body.records_of(records) {
                let position = self.builder.position();
                self.replay(body, record).map_err(|error| self.blame(error, record))?;
                if let Some(source) = &body.source {
                    source.locate(&mut self.builder, record, position)?;
                }
            }
            if self.builder.open_block() != Block::NONE {
                let error =
                    error!(Invalid, "block b{} does not end in a jump, a branch or a return", block.0);
                return Err(if records.last == NONE { error } else { self.blame(error, records.last) });
            }
            if body.has_weights
                && let Some(weights) = body.weights(records)
            {
                self.builder.set_weights(block, &weights);
            }
        }
        if let Some((own, module)) = body.source.as_ref().zip(self.recorded.module.source.as_ref()) {
            let value =
                |record: u32| Some(self.values[record as usize][0]).filter(|&value| value != Value::NONE);
            own.declare(module, &mut self.builder, |record| {
                value(record).map_or(DebugOperand::Undefined, DebugOperand::Value)
            })?;
        }
        self.builder.finish(function)
    }

    fn locate(&self, error: Error) -> Error {
        match error.value().and_then(|blamed| self.values.iter().position(|known| known.contains(&blamed))) {
            Some(record) => self.blame(error, record as u32),
            None => error,
        }
    }
}

impl Replay<'_> {
    #[cold]
    fn blame(&self, error: Error, record: u32) -> Error {
        let (module, body) = (self.recorded.module, self.recorded.bodies[self.index]);
        error.with_note(format_args!("at `{}`", Line { module, body, record, pointer: self.layouts.pointer }))
    }

    #[inline(always)]
    fn value(&mut self, record: u32) -> Result<Value> {
        match self.values.get(record as usize) {
            Some(&[value, _]) if value != Value::NONE => Ok(value),
            _ => self.first_use(record),
        }
    }

    /// Makes a constant, or a stand-in for a value of a later block.
    fn first_use(&mut self, index: u32) -> Result<Value> {
        let body = self.recorded.bodies[self.index];
        let Some(record) = body.records.get(index as usize) else {
            bail!(Invalid, "an operand belongs to another function");
        };
        let ty = self.layouts.of(record.ty);
        let value = match record.operation {
            Operation::Misuse(complaint) => bail!(Invalid, "{complaint}"),
            _ if record.ty == Type::VOID => {
                bail!(Invalid, "an operand is the result of a call that has none")
            }
            _ if record.ty == Type::INVALID => bail!(Invalid, "an operand has an invalid type"),
            Operation::Same(other) => self.value(other)?,
            Operation::SizeOf(sized) => self.builder.scalar(ty, self.types.size(self.layouts.of(sized))),
            Operation::Constant(_) if ty.is_aggregate() => self.builder.zero(ty)?,
            Operation::Constant(bits) if !ty.is_vector() => self.builder.scalar(ty, bits),
            Operation::Constant(bits) => self.builder.splat(ty, bits),
            Operation::Lanes(lanes) => {
                let lanes = body.lists[lanes.range()].iter().map(|&lane| self.value(lane));
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                self.builder.composite(ty, &lanes)?
            }
            Operation::Address { symbol: NONE } => bail!(Invalid, "a symbol belongs to another module"),
            Operation::Address { symbol } => self.builder.global(SymbolId(symbol)),
            _ => self.builder.forward(ty)?,
        };
        self.values[index as usize][0] = value;
        Ok(value)
    }

    #[inline]
    fn replay(&mut self, body: &Body, index: u32) -> Result<()> {
        let record = &body.records[index as usize];
        if self.builder.open_block() == Block::NONE && !matches!(record.operation, Operation::Misuse(_)) {
            bail!(Invalid, "the block has already ended");
        }
        let value = self.instruction(body, record)?;
        if record.ty == Type::VOID {
            self.values[index as usize][1] = Value::new(self.builder.function().insts.len() - 1);
            return Ok(());
        }
        match std::mem::replace(&mut self.values[index as usize][0], value) {
            Value::NONE => Ok(()),
            stand_in => self.builder.define(stand_in, value),
        }
    }

    /// The result has no meaning if the record has none.
    #[inline(always)]
    fn instruction(&mut self, body: &Body, record: &Record) -> Result<Value> {
        /// Calls the builder, once the operands have been looked up.
        macro_rules! build {
            ($($operand:ident),* => $method:ident $arguments:tt) => {{
                $(let $operand = self.value($operand)?;)*
                self.builder.$method $arguments
            }};
        }
        let (ty, flags, nothing) = (self.layouts.of(record.ty), Flags::NONE, |()| Value::NONE);
        match record.operation {
            Operation::Binary(op, a, b) => build!(a, b => binary(op, a, b, flags)),
            Operation::Unit { op, a, b, .. } => Ok(build!(a, b => unit_operation(op, ty, a, b))),
            Operation::Negate(a) => build!(a => negate(a, flags)),
            Operation::Compare(predicate, a, b) => build!(a, b => compare(predicate, a, b, flags)),
            Operation::Cast(cast, a) => build!(a => cast(cast, a, ty, flags)),
            Operation::Select(condition, a, b) => build!(condition, a, b => select(condition, a, b, flags)),
            Operation::Member { whole, number } => build!(whole => extract_value(whole, &[number.into()])),
            Operation::WithMember { whole, member, number } => {
                build!(whole, member => insert_value(whole, member, &[number.into()]))
            }
            Operation::Field { ty, base, number } => {
                let path = [0, number].map(|index| self.builder.scalar(ir::Type::I32, index.into()));
                build!(base => address(self.layouts.of(ty), base, &path))
            }
            Operation::ExtractLane { vector, lane } => build!(vector, lane => extract_lane(vector, lane)),
            Operation::InsertLane { vector, value, lane } => {
                build!(vector, value, lane => insert_lane(vector, value, lane))
            }
            Operation::Shuffle(a, b, lanes) => {
                if record.ty == Type::INVALID || body.lists[lanes.range()].contains(&Function::ANY_LANE) {
                    bail!(Invalid, "`shuffle` needs vectors, and one or more of their lanes");
                }
                build!(a, b => shuffle_lanes(a, b, &body.lists[lanes.range()]))
            }
            Operation::Element { ty, base, index } => {
                if body.type_of(index).0.is_vector() {
                    bail!(Invalid, "an index is a vector");
                }
                build!(base, index => address_of_element(self.layouts.of(ty), base, index))
            }
            Operation::Slot { holds, count, align } => {
                let count = self.builder.scalar(ir::Type::I32, count.into());
                self.builder.alloca(
                    self.layouts.of(holds),
                    count,
                    align.map(|align| align_log2(align.into())).transpose()?,
                )
            }
            Operation::DynamicSlot { bytes, align } => {
                build!(bytes => alloca(ir::Type::I8, bytes, Some(align_log2(align.into())?)))
            }
            Operation::Load { .. } | Operation::Phi { .. } if record.ty == Type::INVALID => {
                bail!(Invalid, "the type is invalid")
            }
            Operation::Load { address, mode } => build!(address => load(ty, address, access(ty, mode))),
            Operation::Store { address, value, mode } => {
                let access = access(self.layouts.of(body.type_of(value)), mode);
                build!(address, value => store(address, value, access)).map(nothing)
            }
            Operation::Update { combine, address, value, ordering } => {
                build!(address, value => atomic_rmw(combine, address, value, access(ty, Mode::Atomic(ordering))))
            }
            Operation::CompareExchange([address, expected, new], ordering) => {
                let access = access(self.layouts.of(body.type_of(new)), Mode::Atomic(ordering));
                build!(address, expected, new => compare_exchange([address, expected, new], access, Ordering::Relaxed))
            }
            Operation::Fence(ordering) => self.builder.fence(access(ty, Mode::Atomic(ordering))).map(nothing),
            Operation::Intrinsic(&Builtin { name, intrinsic }, arguments) => {
                self.gather(body, arguments)?;
                let ty = if let Intrinsic::Overflow(_) = intrinsic {
                    self.builder.ty(self.operands[0])
                } else {
                    ty
                };
                let value = self.builder.apply(intrinsic, ty, &self.operands);
                value.ok_or_else(|| error!(Invalid, "`{name}` does not apply to operands of these types"))
            }
            Operation::Call { signature, operands, ending } => self.call(body, signature, operands, ending),
            Operation::Relocate { root, .. } => self.builder.relocate_root(self.token, root),
            Operation::VaArg(list) => build!(list => va_arg(list, ty)),
            Operation::LandingPad(catches) => {
                self.gather(body, catches)?;
                self.builder.landing_pad(ty, true, &self.operands)
            }
            Operation::Resume(exception) => build!(exception => resume(exception)).map(nothing),
            Operation::Phi { input } => {
                self.gather_edges(body.inputs_from(input).map(|input| [input.block, input.value]))?;
                self.builder.phi(ty, &self.edges)
            }
            Operation::Jump { block: to } => self.builder.jump(block(to)?).map(nothing),
            Operation::Branch { condition, blocks: [then, otherwise] } => {
                build!(condition => branch(condition, block(then)?, block(otherwise)?)).map(nothing)
            }
            Operation::Switch { value, default_block, cases } => {
                self.gather_edges(body.lists[cases.range()].as_chunks().0.iter().copied())?;
                build!(value => switch(value, block(default_block)?, &self.edges)).map(nothing)
            }
            Operation::Return(Some(value)) => build!(value => ret(Some(value))).map(nothing),
            Operation::Return(None) => self.builder.ret(None).map(nothing),
            Operation::Unreachable => self.builder.unreachable().map(nothing),
            Operation::Misuse(complaint) => bail!(Invalid, "{complaint}"),
            Operation::Parameter
            | Operation::Same(_)
            | Operation::SizeOf(_)
            | Operation::VaForward(_)
            | Operation::Constant(_)
            | Operation::Lanes(_)
            | Operation::Address { .. } => {
                bail!(Internal, "a constant is in a block")
            }
        }
    }

    fn gather(&mut self, body: &Body, operands: Span) -> Result<()> {
        self.operands.clear();
        for &operand in &body.lists[operands.range()] {
            let value = self.value(operand)?;
            self.operands.push(value);
        }
        Ok(())
    }

    fn gather_edges(&mut self, edges: impl Iterator<Item = [u32; 2]>) -> Result<()> {
        self.edges.clear();
        for [to, value] in edges {
            let edge = (block(to)?, self.value(value)?);
            self.edges.push(edge);
        }
        Ok(())
    }

    fn call(&mut self, body: &Body, signature: u32, operands: Span, ending: Ending) -> Result<Value> {
        let signature = &self.recorded.module.signatures[signature as usize];
        if let Some(complaint) = signature.complaint() {
            bail!(Invalid, "{complaint}");
        }
        let mut statepoint = None;
        if ending == Ending::Statepoint {
            let (id, roots) = body.statepoint(operands);
            self.gather(body, roots)?;
            statepoint = Some((id, self.operands.clone()));
        }
        self.gather(body, operands)?;
        let (callee, arguments, named) = (self.operands[0], &self.operands[1..], signature.parameters.len());
        if arguments.len() < named || arguments.len() > named && !signature.is_variadic {
            bail!(Invalid, "the call has {} arguments for {named} parameters", arguments.len());
        }
        self.passings.clear();
        for (&argument, marked) in arguments.iter().zip(signature.marked_parameters()) {
            self.builder.expect(argument, self.layouts.of(marked.0))?;
            self.passings.push(passing(self.types, self.layouts, marked));
        }
        let call = Call {
            convention: signature.convention.inner(),
            callee,
            result: self.layouts.of(signature.result),
            named,
            flags: CallFlags::VARIADIC.when(signature.is_variadic)
                | if ending == Ending::Return {
                    CallFlags::TAIL | CallFlags::MUST_TAIL
                } else {
                    CallFlags::NO_TAIL
                }
                | CallFlags::INVOKE.when(ending == Ending::Invoke),
            fast_math: Flags::NONE,
            result_passing: passing(self.types, self.layouts, (signature.result, signature.result_mark)),
            passings: &self.passings,
        };
        if let Some((id, roots)) = statepoint {
            let (value, token) = self.builder.call_with_roots(&call, arguments, id, roots)?;
            self.token = token;
            return Ok(value);
        }
        let value = self.builder.call(&call, arguments)?;
        let successor = |index| block(body.lists[operands.end as usize + index]);
        match ending {
            Ending::None | Ending::Statepoint => {}
            Ending::Return => self.builder.ret((signature.result != Type::VOID).then_some(value))?,
            Ending::Invoke => self.builder.end_invoke(successor(0)?, successor(1)?)?,
        }
        Ok(value)
    }
}

#[inline]
fn block(index: u32) -> Result<Block> {
    if index == NONE {
        bail!(Invalid, "a block belongs to another function");
    }
    Ok(Block(index))
}

#[inline]
fn access(ty: ir::Type, mode: Mode) -> Access {
    let ordering = if let Mode::Atomic(ordering) = mode { Some(ordering) } else { None };
    Access {
        align_log2: mode.align_log2(ty),
        flags: Flags::VOLATILE.when(matches!(mode, Mode::Volatile)),
        ordering,
    }
}
