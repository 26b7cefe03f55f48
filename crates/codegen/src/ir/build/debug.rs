//! Turns the nodes that a body refers to into its tables of files, scopes, variables and bindings.

use rustc_hash::FxHashMap;

use super::{Builder, ConstantId, Constants, Form, Place, assignments};
use crate::ir::debug::{
    Binding, BindingKind, DebugOperand, Detail, Fragment, FunctionDebug, InputBlock, Location, LocationFlags,
    NodeField as Field, NodeId, NodeKind, NodeReader, Nodes, Scope, SourceVariable, emission, expression,
    malformed, node_flags,
};
use crate::ir::{Function, Op, SymbolId, Types, Value};
use crate::support::{Result, Span};

/// The entries that a table keeps room for between functions, since clearing takes as long as it is large.
const KEPT_ENTRIES: usize = 256;
const MAX_OPERANDS: usize = 16;

/// A location as the input has it.
#[derive(Clone, Copy, Default)]
pub struct InputLocation {
    pub line: u32,
    pub column: u16,
    pub scope: NodeId,
    pub inlined_at: NodeId,
    pub atom: u32,
    pub rank: u8,
}

/// A debug record, or a call of the intrinsic that older versions have for it.
#[derive(Clone, Copy)]
pub struct DebugRecord {
    pub kind: BindingKind,
    pub variable: NodeId,
    pub expression: NodeId,
    pub value: RecordValue,
    /// For `dbg_assign`: the address that goes with the value, and its expression.
    pub store: Option<[NodeId; 2]>,
}

#[derive(Clone, Copy)]
pub enum RecordValue {
    Node(NodeId),
    /// As in a [`NodeKind::Local`].
    Local(u32),
}

/// What a scope's node means in some inlined call.
#[derive(Clone, Copy, Default)]
struct Context {
    scope: u32,
    file: u32,
    flags: LocationFlags,
}

/// A scope's node, and the location of the call that it is inlined at.
type ContextKey = (NodeId, NodeId);

pub struct DebugBuilder<'a> {
    reader: Box<dyn NodeReader + 'a>,
    pub debug: Box<FunctionDebug>,
    subprogram: NodeId,
    contexts: FxHashMap<ContextKey, Context>,
    last_context: (ContextKey, Context),
    last_location: Location,
    /// The contexts that wait for those around them.
    chain: Vec<ContextKey>,
    files: FxHashMap<NodeId, u32>,
    variables: FxHashMap<ContextKey, u32>,
    /// An expression that is too long has no span.
    expressions: FxHashMap<NodeId, (Option<Span>, Fragment)>,
    /// The operands that are known only by their numbers so far.
    locals: Vec<(u32, u32)>,
    /// A call of an intrinsic, which waits for its location.
    unplaced: Option<DebugRecord>,
    assignments: assignments::Assignments,
    list: Vec<NodeId>,
    last_unit: (NodeId, Detail),
}

impl<'a> DebugBuilder<'a> {
    pub fn new(reader: Box<dyn NodeReader + 'a>) -> Self {
        Self {
            reader,
            debug: Box::default(),
            subprogram: NodeId::NULL,
            contexts: FxHashMap::default(),
            last_context: Default::default(),
            last_location: Location::default(),
            chain: Vec::new(),
            files: FxHashMap::default(),
            variables: FxHashMap::default(),
            expressions: FxHashMap::default(),
            locals: Vec::new(),
            unplaced: None,
            assignments: Default::default(),
            list: Vec::new(),
            last_unit: (NodeId::NULL, Detail::Described),
        }
    }

    pub(super) fn begin(&mut self) {
        fn empty<K: Eq + std::hash::Hash, V>(table: &mut FxHashMap<K, V>) {
            table.clear();
            table.shrink_to(KEPT_ENTRIES);
        }
        self.debug.clear();
        empty(&mut self.contexts);
        empty(&mut self.files);
        empty(&mut self.variables);
        empty(&mut self.expressions);
        (self.subprogram, self.last_context, self.last_location, self.unplaced) = Default::default();
        self.locals.clear();
        self.assignments.markers.clear();
    }

    #[inline]
    fn nodes(&mut self) -> Nodes<'_> {
        Nodes { shared: &mut *self.reader, own: &self.debug.nodes }
    }

    pub fn set_subprogram(&mut self, subprogram: NodeId) {
        self.subprogram = subprogram;
    }

    pub fn input_location(&mut self, id: NodeId) -> Result<InputLocation> {
        let mut nodes = self.nodes();
        let record = nodes.expect(id, NodeKind::Location, "a location is another kind of node")?;
        let mut location = InputLocation::default();
        for (field, &value) in record.layout.iter().zip(record.values) {
            match field {
                Field::Line => location.line = value as u32,
                Field::Column => location.column = value as u16,
                Field::Scope => location.scope = NodeId::of(value),
                Field::InlinedAt => location.inlined_at = NodeId::of(value),
                Field::Atom => location.atom = value as u32,
                Field::Rank => location.rank = value as u8,
                _ => {}
            }
        }
        Ok(location)
    }

    #[inline]
    fn location(&mut self, input: InputLocation) -> Result<Location> {
        let InputLocation { line, column, atom, rank, .. } = input;
        let key = (input.scope, input.inlined_at);
        if key != self.last_context.0 || input.scope.is_null() {
            self.last_context = (key, self.context(key)?);
        }
        let Context { scope, file, flags } = self.last_context.1;
        Ok(Location { file, scope, line, atom, column, rank, flags })
    }

    #[inline]
    fn context(&mut self, key: ContextKey) -> Result<Context> {
        match self.contexts.get(&key) {
            Some(&context) => Ok(context),
            None => self.add_context(key),
        }
    }

    /// Adds the scopes from `key` out to one that is known.
    #[inline(never)]
    fn add_context(&mut self, key: ContextKey) -> Result<Context> {
        self.chain.clear();
        let (mut outer, mut next) = (Context::default(), Some(key));
        while let Some(key @ (id, inlined_at)) = next {
            if let Some(&known) = self.contexts.get(&key) {
                outer = known;
                break;
            }
            // A cycle comes back to the entry halfway along, sooner or later.
            if self.chain.get(self.chain.len() / 2) == Some(&key) {
                return Err(malformed("a scope lies within itself"));
            }
            self.chain.push(key);
            let mut nodes = self.nodes();
            let record = nodes.record(id)?;
            next = match record.kind {
                NodeKind::Block | NodeKind::BlockFile => Some((record.id(Field::Scope), inlined_at)),
                NodeKind::Subprogram if inlined_at.is_null() => None,
                NodeKind::Subprogram => {
                    self.input_location(inlined_at).map(|call| Some((call.scope, call.inlined_at)))?
                }
                _ => return Err(malformed("a location or a local variable is in no function")),
            };
        }
        while let Some(key @ (id, inlined_at)) = self.chain.pop() {
            let mut nodes = self.nodes();
            let record = nodes.record(id)?;
            let (kind, file) = (record.kind, record.id(Field::File));
            let mut context = Context { scope: 0, ..outer };
            if kind == NodeKind::Subprogram {
                context.flags = LocationFlags::KNOWN
                    | LocationFlags::KEYED.when(record.get(Field::HasKeyInstructions) != 0);
            }
            context.file = self.file(file)?;
            let own = self.debug.scopes.len() as u32;
            let mut scope = Scope { node: id, parent: outer.scope, frame: own, call: Location::default() };
            match kind {
                NodeKind::BlockFile => context.scope = outer.scope,
                NodeKind::Block => {
                    (context.scope, scope.frame) = (own, self.debug.scopes[outer.scope as usize].frame)
                }
                _ if inlined_at.is_null() => {}
                _ => {
                    let InputLocation { line, column, .. } = self.input_location(inlined_at)?;
                    (context.scope, scope.call) =
                        (own, Location { file: outer.file, line, column, ..scope.call });
                }
            }
            self.debug.scopes.extend((context.scope == own).then_some(scope));
            self.contexts.insert(key, context);
            outer = context;
        }
        Ok(outer)
    }

    fn file(&mut self, id: NodeId) -> Result<u32> {
        /// The name only serves messages.
        const MAX_NAME_BYTES: usize = 4096;
        if let Some(&file) = self.files.get(&id) {
            return Ok(file);
        }
        let FunctionDebug { nodes, names, files, .. } = &mut *self.debug;
        let mut nodes = Nodes { shared: &mut *self.reader, own: nodes };
        let name = match id.is_null() {
            true => id,
            false => nodes.expect(id, NodeKind::File, "a file is another kind of node")?.id(Field::Name),
        };
        let (name, start) = (nodes.string(name)?, names.len());
        names.extend_from_slice(&name[..name.len().min(MAX_NAME_BYTES)]);
        files.push((id, Span::new(start, names.len())));
        self.files.insert(id, files.len() as u32 - 1);
        Ok(files.len() as u32 - 1)
    }

    fn variable(&mut self, id: NodeId, inlined_at: NodeId) -> Result<u32> {
        if let Some(&variable) = self.variables.get(&(id, inlined_at)) {
            return Ok(variable);
        }
        let mut nodes = self.nodes();
        let record = nodes.expect(id, NodeKind::LocalVariable, "a variable is another kind of node")?;
        let (scope, parameter) = (record.id(Field::Scope), record.get(Field::Index) as u32);
        let (scope, variable) = (self.context((scope, inlined_at))?.scope, self.debug.variables.len() as u32);
        self.debug.variables.push(SourceVariable { node: id, scope, parameter });
        self.variables.insert((id, inlined_at), variable);
        Ok(variable)
    }

    fn expression(&mut self, id: NodeId) -> Result<(Option<Span>, Fragment)> {
        if let Some(&known) = self.expressions.get(&id) {
            return Ok(known);
        }
        let FunctionDebug { nodes, expressions, .. } = &mut *self.debug;
        let mut nodes = Nodes { shared: &mut *self.reader, own: nodes };
        let record = nodes.expect(id, NodeKind::Expression, "an expression is another kind of node")?;
        let (words, fragment) = expression::split_fragment(record.values)?;
        let span =
            (words.len() <= expression::MAX_WORDS).then(|| Span::append(expressions, words.iter().copied()));
        self.expressions.insert(id, (span, fragment));
        Ok((span, fragment))
    }

    fn add_local(&mut self, number: u32) {
        self.locals.push((self.debug.operands.len() as u32, number));
        self.debug.operands.push(DebugOperand::Undefined);
    }

    /// Gives false for a list of operands, and adds nothing then.
    fn add_operand(&mut self, id: NodeId) -> Result<bool> {
        let mut nodes = self.nodes();
        let record = nodes.record(id)?;
        let operand = match (record.kind, record.values) {
            (NodeKind::Arguments, _) => return Ok(false),
            (NodeKind::Local, &[number]) => {
                self.add_local(number as u32);
                return Ok(true);
            }
            (NodeKind::Undefined | NodeKind::Tuple | NodeKind::Null, _) => DebugOperand::Undefined,
            (kind @ (NodeKind::Number | NodeKind::Address), values) => constant_operand(kind, values),
            _ => return Err(malformed("the value of a variable is no value")),
        };
        self.debug.operands.push(operand);
        Ok(true)
    }

    fn operands(&mut self, value: RecordValue) -> Result<Span> {
        let start = self.debug.operands.len();
        match value {
            RecordValue::Local(number) => self.add_local(number),
            RecordValue::Node(id) if self.add_operand(id)? => {}
            RecordValue::Node(id) => {
                let mut nodes = self.nodes();
                let arguments = Some(nodes.record(id)?.values).filter(|values| values.len() <= MAX_OPERANDS);
                for argument in arguments.unwrap_or_default().to_vec() {
                    if !self.add_operand(NodeId::of(argument))? {
                        return Err(malformed("a list of operands holds another"));
                    }
                }
            }
        }
        Ok(Span::new(start, self.debug.operands.len()))
    }

    /// Adds a record that precedes the instruction at `position`, and has the location `location`.
    pub fn add_record(&mut self, position: usize, record: DebugRecord, location: NodeId) -> Result<()> {
        let mut nodes = self.nodes();
        let location = nodes.expect(location, NodeKind::Location, "a location is another kind of node")?;
        let inlined_at = location.id(Field::InlinedAt);
        self.bind(position, record, inlined_at)
    }

    /// Adds a call of an intrinsic, whose location is the next.
    pub fn add_intrinsic(&mut self, record: DebugRecord) {
        self.unplaced = Some(record);
    }

    pub fn bind(&mut self, position: usize, record: DebugRecord, inlined_at: NodeId) -> Result<()> {
        let variable = self.variable(record.variable, inlined_at)?;
        let (words, fragment) = self.expression(record.expression)?;
        let operands = if words.is_some() { self.operands(record.value)? } else { Span::default() };
        let (position, expression) = (position as u32, words.unwrap_or_default());
        let binding = Binding { position, variable, fragment, kind: record.kind, operands, expression };
        match record.store {
            None => self.debug.bindings.push(binding),
            Some([address, expression]) => {
                let (address, expression) =
                    (self.operands(RecordValue::Node(address))?, self.expression(expression)?.0);
                let address = if expression.is_some() { address } else { Span::default() };
                let (expression, order) = (expression.unwrap_or_default(), self.debug.bindings.len() as u32);
                self.assignments.markers.push(assignments::Marker { binding: order, address, expression });
                self.debug.bindings.push(binding);
            }
        }
        Ok(())
    }

    /// Says what the numbers of local values stand for, now that all are defined.
    pub fn resolve_locals(&mut self, mut operand: impl FnMut(u32) -> Result<DebugOperand>) -> Result<()> {
        for &(index, number) in &self.locals {
            self.debug.operands[index as usize] = operand(number)?;
        }
        Ok(())
    }

    /// Completes the tables and hands them to `function`, whose schedule is still that of the input.
    pub(super) fn finish(&mut self, function: &mut Function) -> Result<()> {
        if self.subprogram.is_null() {
            function.locations.clear();
            return Ok(());
        }
        let id = self.subprogram;
        let subprogram = self.nodes().node(id)?;
        if subprogram.kind != NodeKind::Subprogram {
            return Err(malformed("a function's node is no subprogram"));
        }
        let unit = subprogram.id(Field::Unit);
        if unit != self.last_unit.0 && !unit.is_null() {
            let wanted = self
                .nodes()
                .expect(unit, NodeKind::Unit, "a unit is another kind of node")?
                .get(Field::Index);
            self.last_unit =
                (unit, if wanted == emission::NOTHING { Detail::Silent } else { Detail::Described });
        }
        let declared_line = subprogram[Field::Line] as u32;
        let line =
            Some(subprogram[Field::ScopeLine] as u32).filter(|&line| line != 0).unwrap_or(declared_line);
        self.debug.start = self.location(InputLocation { line, scope: id, ..InputLocation::default() })?;
        (self.debug.detail, self.debug.declared_line) = (self.last_unit.1, declared_line);
        self.debug.describes_calls = subprogram.has(node_flags::ALL_CALLS_DESCRIBED);
        self.debug.scopes[0].node = id;
        self.add_retained(subprogram.id(Field::Elements))?;

        let Function { locations, schedule, insts, .. } = function;
        locations.resize(schedule.len(), Location::default());
        for ((number, value), location) in (1..).zip(&*schedule).zip(locations) {
            let inst = &mut insts[value.index()];
            inst.location = number;
            location.flags |= LocationFlags::CALL.when(inst.op == Op::Call);
        }
        if !self.debug.bindings.is_empty() {
            let debug = &mut *self.debug;
            debug
                .bindings
                .iter_mut()
                .for_each(|binding| binding.position = binding.position.min(schedule.len() as u32 - 1));
            let blocks = function.blocks.iter();
            debug.blocks.extend(
                blocks.map(|block| InputBlock { positions: block.insts, successors: block.successors }),
            );
            debug.successors.extend(function.edges.iter().map(|edge| edge.to.0));
            self.assignments.lower(function, debug);
        }
        std::mem::swap(function.debug.get_or_insert_default(), &mut self.debug);
        Ok(())
    }

    /// Adds the variables that nothing binds. A debugger would else show those that they hide.
    fn add_retained(&mut self, retained: NodeId) -> Result<()> {
        self.list.clear();
        Nodes { shared: &mut *self.reader, own: &self.debug.nodes }.list(retained, &mut self.list)?;
        for index in 0..self.list.len() {
            let id = self.list[index];
            if !self.variables.contains_key(&(id, NodeId::NULL))
                && self.nodes().record(id)?.kind == NodeKind::LocalVariable
            {
                self.variable(id, NodeId::NULL)?;
            }
        }
        Ok(())
    }
}

impl<'a> Builder<'a> {
    /// Makes it read the debug information of the bodies, whose nodes are those of `reader`.
    pub fn read_debug_from(&mut self, reader: Option<Box<dyn NodeReader + 'a>>) {
        self.debug = reader.map(|reader| Box::new(DebugBuilder::new(reader)));
    }

    /// Gives the instructions from `position` on a place in the source.
    #[inline]
    pub fn set_location(&mut self, position: usize, input: InputLocation) -> Result<()> {
        let Some(debug) = &mut self.debug else { return Ok(()) };
        debug.last_location = debug.location(input)?;
        self.repeat_location(position)
    }

    /// Gives them the place that was given last.
    #[inline]
    pub fn repeat_location(&mut self, position: usize) -> Result<()> {
        let Some(debug) = &mut self.debug else { return Ok(()) };
        let Function { locations, schedule, .. } = &mut self.function;
        if locations.len() != position {
            locations.resize(position, Location::default());
        }
        while locations.len() < schedule.len() {
            locations.push(debug.last_location);
        }
        match debug.unplaced.take() {
            Some(record) => debug.bind(position, record, debug.last_context.0.1),
            None => Ok(()),
        }
    }
}

/// The kind of binding that an intrinsic makes, and whether it has the operands of `dbg_assign`.
pub fn debug_intrinsic(name: &[u8]) -> Option<(BindingKind, bool)> {
    Some(match name.strip_prefix(b"llvm.dbg.")? {
        b"value" => (BindingKind::Value, false),
        b"declare" => (BindingKind::Declaration, false),
        b"addr" => (BindingKind::Address, false),
        b"assign" => (BindingKind::Value, true),
        _ => return None,
    })
}

impl Constants<'_> {
    /// The kind and the values of the node that stands for a constant.
    pub fn as_node(&self, types: &Types, id: ConstantId) -> Result<(NodeKind, [u64; 3])> {
        let (constant, pool) = self.get(id)?;
        let bits = if constant.ty.is_aggregate() { 0 } else { constant.ty.total_bits().into() };
        let number = |low, high| (NodeKind::Number, [bits, low, high]);
        Ok(match constant.form {
            Form::Bits(low) if (1..=128).contains(&bits) && (low == 0 || !constant.ty.is_vector()) => {
                number(low, 0)
            }
            Form::Bytes(span) if (1..=128).contains(&bits) && span.len() as u64 == bits.div_ceil(8) => {
                let whole =
                    pool.bytes[span.range()].iter().rfold(0, |whole, &byte| whole << 8 | u128::from(byte));
                number(whole as u64, (whole >> 64) as u64)
            }
            Form::Symbol(_) | Form::Expression(..) => {
                match self.fold(types, id).filter(|sum| sum.minus.is_none()) {
                    Some(sum) if let Some(Place::Symbol(symbol)) = sum.plus => {
                        (NodeKind::Address, [symbol.0.into(), constant.ty.signed(sum.offset) as u64, 0])
                    }
                    Some(sum) if sum.plus.is_none() && (1..=64).contains(&bits) => {
                        number(sum.offset & constant.ty.mask(), 0)
                    }
                    _ => (NodeKind::Undefined, [0; 3]),
                }
            }
            _ => (NodeKind::Undefined, [0; 3]),
        })
    }
}

/// The operand for what [`Constants::as_node`] gives.
pub fn constant_operand(kind: NodeKind, values: &[u64]) -> DebugOperand {
    match (kind, values) {
        (NodeKind::Number, &[bits, low, high]) => {
            DebugOperand::Number { bits: bits as u8, words: [low, high] }
        }
        (NodeKind::Address, &[symbol, offset, ..]) => {
            DebugOperand::Address(SymbolId(symbol as u32), offset as i64)
        }
        _ => DebugOperand::Undefined,
    }
}

impl From<Value> for DebugOperand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}
