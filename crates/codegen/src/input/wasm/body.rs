//! The state of one function's translation: its operand stack, its locals and its context.

use rustc_hash::FxHashMap;
use subzero_image::wasm::{Header, Kind, Reason, SLOT_BYTES, Shared, Step};

use super::control::Frame;
use super::graph::{Graph, Label};
use super::memory::Memories;
use super::{Signature, Wasm, type_in_ir};
use crate::ir::{Flags, Function, Inst, IntCond, Op, Slot, Type, Value};
use crate::support::Result;

/// The graph sweeps over its locals at each branch. So it gets only the first ones, within both of these bounds, and the
/// others are in the frame.
const MAX_FOLLOWED_LOCALS: usize = 2048;
const MAX_LOCALS_TIMES_BYTES: usize = 1 << 28;

/// An address, and a displacement from it.
pub type Field = (Value, i32);

pub struct Body<'a> {
    pub wasm: &'a Wasm<'a>,
    pub word: Type,
    pub graph: Graph,
    pub stack: Vec<Value>,
    pub frames: Vec<Frame>,
    pub is_reachable: bool,
    /// How many of the open constructs began in unreachable code, and so have no frame.
    pub skipped: u32,
    /// Where an exception goes.
    pub handler: Option<Label>,
    pub signature: Option<&'a Signature>,
    pub context: Value,
    pub memories: Memories,
    traps: [Option<Label>; Reason::ALL.len()],
    /// How many more locals the graph may get, and the end and first value of each run of locals.
    room: usize,
    runs: Vec<(u32, Value)>,
    slots: FxHashMap<u32, (Value, Type)>,
}

impl<'a> Body<'a> {
    pub fn new(wasm: &'a Wasm<'a>) -> Self {
        Self {
            wasm,
            word: wasm.word,
            graph: Graph::default(),
            stack: Vec::new(),
            frames: Vec::new(),
            is_reachable: true,
            skipped: 0,
            handler: None,
            signature: None,
            context: Value::NONE,
            memories: Memories::default(),
            traps: Default::default(),
            room: 0,
            runs: Vec::new(),
            slots: FxHashMap::default(),
        }
    }

    /// Starts on body `index`, with its parameters as the first locals.
    pub fn begin(&mut self, index: usize, signature: &'a Signature, function: &mut Function) {
        let bytes = self.wasm.bodies[index].len();
        self.graph.begin(index, function);
        self.stack.clear();
        self.frames.clear();
        self.runs.clear();
        if !self.slots.is_empty() {
            self.slots = FxHashMap::default();
        }
        (self.is_reachable, self.skipped, self.handler, self.traps) = (true, 0, None, Default::default());
        self.signature = Some(signature);
        self.room = MAX_FOLLOWED_LOCALS.min(MAX_LOCALS_TIMES_BYTES / bytes.max(1)).min(bytes + 16);
        self.receive_parameters(signature);
        self.graph.end_parameters();
        self.begin_memories();
        self.begin_function(signature.results.len());
    }

    pub fn finish(&mut self, function: &mut Function) -> Result<()> {
        for (reason, label) in Reason::ALL.into_iter().zip(self.traps) {
            if let Some(label) = label {
                self.graph.open(label);
                self.trap(reason.0);
            }
        }
        self.graph.finish(function)
    }

    #[inline]
    pub fn pop(&mut self) -> Value {
        self.stack.pop().expect("validation has seen the operand")
    }

    /// The top two operands, the lower one first.
    #[inline]
    pub fn pop_pair(&mut self) -> (Value, Value) {
        let second = self.pop();
        (self.pop(), second)
    }

    /// Appends `inst`, and pushes its result.
    #[inline]
    pub fn give(&mut self, inst: Inst) {
        let value = self.graph.emit(inst);
        self.stack.push(value);
    }

    #[inline]
    pub fn inst(&self, value: Value) -> &Inst {
        &self.graph.function[value]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u64> {
        self.graph.function.unsigned(value)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.graph.function.constant(ty, bits)
    }

    #[inline]
    pub fn push_constant(&mut self, ty: Type, bits: u64) {
        let value = self.constant(ty, bits);
        self.stack.push(value);
    }

    /// An operation whose result has the type of `a`.
    pub fn operation(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.graph.emit(Inst::binary(op, self.ty(a), a, b))
    }

    pub fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let constant = self.constant(self.ty(a), bits);
        self.operation(op, a, constant)
    }

    pub fn compare(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.graph.emit(Inst::icmp(cond, Type::I1.with_lanes(self.ty(a).lanes()), a, b))
    }

    pub fn compare_with(&mut self, cond: IntCond, a: Value, bits: u64) -> Value {
        let constant = self.constant(self.ty(a), bits);
        self.compare(cond, a, constant)
    }

    /// `value` converted by `op`, unless it has the type.
    pub fn cast(&mut self, op: Op, ty: Type, value: Value) -> Value {
        match self.known(value) {
            _ if self.ty(value) == ty => value,
            Some(bits) if matches!(op, Op::ZExt | Op::Trunc | Op::Bitcast) => self.constant(ty, bits),
            _ => self.graph.emit(Inst::unary(op, ty, value)),
        }
    }

    /// Ends the block with a trap.
    pub fn trap(&mut self, reason: Reason) {
        self.graph.emit(Inst::with_bits(Op::Trap, Type::VOID, reason as u32, 0).aux(1));
        self.graph.terminate(Inst::nullary(Op::Unreachable, Type::VOID));
        self.is_reachable = false;
    }

    pub fn trap_if(&mut self, condition: Value, reason: Reason) {
        let label = *self.traps[reason as usize].get_or_insert_with(|| self.graph.add_label());
        self.graph.branch(condition, true, label, true);
    }

    pub fn trap_if_zero(&mut self, value: Value, reason: Reason) {
        let is_zero = self.compare_with(IntCond::Eq, value, 0);
        self.trap_if(is_zero, reason);
    }

    pub fn address_of(&mut self, (base, offset): Field) -> Value {
        if offset == 0 { base } else { self.graph.emit(Inst::offset(self.word, base, offset)) }
    }

    pub fn load_field(&mut self, ty: Type, field: Field) -> Value {
        let address = self.address_of(field);
        self.graph.emit(Inst::load(ty, address, field_alignment(ty)))
    }

    pub fn store_field(&mut self, field: Field, value: Value) {
        let address = self.address_of(field);
        self.graph.emit(Inst::store(address, value, field_alignment(self.ty(value))));
    }

    /// Word number `index` of a record.
    pub fn word_of(&self, (base, offset): Field, index: u32) -> Field {
        (base, offset + (index * self.word.bytes()) as i32)
    }

    pub fn load_word(&mut self, record: Field, index: u32) -> Value {
        self.load_field(self.word, self.word_of(record, index))
    }

    pub fn header(&self, context: Value, word: Header) -> Field {
        (context, word.offset(self.word.bytes()))
    }

    /// The words that all instances share.
    pub fn shared(&mut self) -> Field {
        (self.load_field(self.word, self.header(self.context, Header::Shared)), 0)
    }

    /// Slot `index` of the area. `shared` remembers what that is a part of.
    pub fn area_slot(&mut self, shared: &mut Option<Field>, index: usize) -> Field {
        let (start, _) = *shared.get_or_insert_with(|| self.shared());
        (start, (Shared::AREA_OFFSET + index as u32 * SLOT_BYTES) as i32)
    }

    /// What the context has for something.
    pub fn entry(&self, kind: Kind, index: u32) -> Field {
        (self.context, self.wasm.layout.offset(kind, index))
    }

    /// The slot of a global, or the extent of a memory or a table.
    pub fn record(&mut self, kind: Kind, index: u32) -> Field {
        let entry = self.entry(kind, index);
        if self.wasm.defined(kind, index).is_some() { entry } else { (self.load_field(self.word, entry), 0) }
    }

    pub fn get_global(&mut self, index: u32) {
        let description = &self.wasm.description;
        let (ty, is_mutable) = description.globals[index as usize];
        let initializer =
            self.wasm.defined(Kind::Global, index).map(|own| &description.initializers[own as usize][..]);
        if let (Some(&[Step::Number(bits)]), false) = (initializer, is_mutable) {
            return self.push_constant(type_in_ir(ty, self.word), bits);
        }
        let slot = self.record(Kind::Global, index);
        let value = self.load_field(type_in_ir(ty, self.word), slot);
        self.stack.push(value);
    }

    pub fn set_global(&mut self, index: u32) {
        let (value, slot) = (self.pop(), self.record(Kind::Global, index));
        self.store_field(slot, value);
    }

    /// Adds `count` locals that start as `value`.
    pub fn add_locals(&mut self, count: u32, value: Value) {
        let (first, followed) = (self.runs.last().map_or(0, |run| run.0), self.room.min(count as usize));
        self.graph.add_locals(followed, value);
        self.room -= followed;
        self.runs.push((first + count, value));
    }

    #[inline]
    pub fn get_local(&mut self, index: u32) {
        let value = self.graph.get(index).unwrap_or_else(|| self.load_local(index));
        self.stack.push(value);
    }

    #[inline]
    pub fn set_local(&mut self, index: u32) -> Value {
        let value = self.pop();
        if !self.graph.set(index, value) {
            self.store_local(index, value);
        }
        value
    }

    #[inline]
    pub fn tee_local(&mut self, index: u32) {
        let value = self.set_local(index);
        self.stack.push(value);
    }

    /// The accesses are volatile, since promoting so many variables would take long.
    #[cold]
    fn load_local(&mut self, index: u32) -> Value {
        let (slot, ty) = self.slot(index);
        self.graph.emit(Inst::load(ty, slot, field_alignment(ty)).flags(Flags::VOLATILE))
    }

    #[cold]
    fn store_local(&mut self, index: u32, value: Value) {
        let (slot, ty) = self.slot(index);
        self.graph.emit(Inst::store(slot, value, field_alignment(ty)).flags(Flags::VOLATILE));
    }

    fn slot(&mut self, index: u32) -> (Value, Type) {
        *self.slots.entry(index).or_insert_with(|| {
            let first = self.runs[self.runs.partition_point(|run| run.0 <= index)].1;
            let (ty, function) = (self.graph.function.ty(first), &mut self.graph.function);
            let slot = function.add(Inst::with_bits(Op::Slot, self.word, function.slots.len() as u32, 0));
            function.slots.push(Slot::new(ty.bytes().into(), field_alignment(ty)));
            function.ops.insert(Op::Slot);
            self.graph.emit_at_entry(Inst::store(slot, first, field_alignment(ty)).flags(Flags::VOLATILE));
            (slot, ty)
        })
    }
}

/// The log2 of the alignment that the runtime gives a value.
pub fn field_alignment(ty: Type) -> u8 {
    ty.bytes().min(8).ilog2() as u8
}
