//! The state of selection, and the few ways in which a selector adds to it.

use crate::backend::Target;
use crate::ir::{
    Definition, Flags, Function, FunctionHeader, Inst, Linkage, Module, ModuleFlags, Op, SymbolId, TlsModel,
    Type, Value,
};
use crate::machine::{
    Class, Convention, Frame, InstKind, MachineInst, Mir, Operand, Part, Place, Recipe, Reg, RelocationModel,
    Settings, Traits, Units, Usage, ValueFlags, ValueInfo,
};
use crate::support::{Error, Span, error};

/// How far back [`Select::foldable_load`] looks for a load.
const FOLDING_REACH: usize = 12;

/// Buffers that last from one function to the next.
#[derive(Default)]
pub struct Scratch {
    pub(super) graph: super::graph::GraphBuilder,
    pub(super) signature: Vec<Part>,
    pub(super) places: Vec<Place>,
    pub(super) parameter_places: Vec<Place>,
    /// The operands of the call or return that is being put together.
    pub(super) pending: Vec<Operand>,
    /// What the function's first instruction defines.
    pub(super) live_ins: Vec<Operand>,
    /// The address and register of a [`Place::InOut`]: of the call that is being put together, and of the function.
    pub(super) in_out: Option<(Value, Reg)>,
    pub(super) own_in_out: Option<(Value, Reg)>,
    /// Whether the call that is being put together takes the function's place.
    pub(super) is_tail_call: bool,

    /// Results that come back in another form than their own, and where.
    pub(super) conversions: Vec<(Value, Place, Value)>,
}

/// What is known of an instruction before its operands are in place.
#[derive(Clone, Copy)]
struct Head {
    payload: u32,
    kind: InstKind,
    traits: Traits,
}

pub struct Select<'a, T: Target> {
    pub target: &'a T,
    pub module: &'a Module,
    pub settings: &'a Settings,
    pub header: &'a FunctionHeader,
    pub function: &'a mut Function,
    pub state: &'a mut T::State,
    pub frame: &'a mut Frame,
    /// The function's own.
    pub convention: &'static Convention,
    /// The registers and stack that the function's named parameters take.
    pub parameters: Usage,
    pub(super) mir: &'a mut Mir,
    pub(super) payloads: &'a mut Vec<T::Instruction>,
    pub(super) scratch: &'a mut Scratch,
    /// The current machine block.
    pub(super) block: usize,
    /// Where the current IR instruction is in the schedule.
    pub(super) cursor: usize,
    pub(super) source: Value,
    pub(super) word: Type,
    /// Whether some phi takes a constant that needs instructions.
    pub(super) computes_arguments: bool,
    pub(super) renamed_any: bool,
    pub(super) error: Option<Error>,
}

impl<T: Target> Select<'_, T> {
    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        self.function[value]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// The integer type of a register.
    #[inline]
    pub fn word(&self) -> Type {
        self.word
    }

    #[inline]
    pub fn optimizes(&self) -> bool {
        self.settings.recipe == Recipe::O2
    }

    /// Fails the function. Selection goes on to the end of the block, and its result is dropped.
    #[cold]
    pub fn refuse(&mut self, error: Error) {
        self.error.get_or_insert(error.at(self.source));
    }

    /// Fails the function for an instruction that the selector lacks.
    #[cold]
    pub fn refuse_operation(&mut self, inst: &Inst) {
        let target = self.target.machine().name;
        self.refuse(error!(Unsupported, "`{}` of type {} on {target}", inst.op.name(), inst.ty));
    }

    /// The first value with such a type that an operand names so far.
    pub fn first_used(&self, is_wanted: fn(Type) -> bool) -> Option<Value> {
        (0..self.function.insts.len())
            .map(Value::new)
            .find(|&value| self.is_used(value) && is_wanted(self.ty(value)))
    }

    /// Fails the function if any of its values, which are all selected, has a type that needs the absent `feature`.
    #[cold]
    pub fn refuse_types(&mut self, feature: &str, needs_it: fn(Type) -> bool) {
        if let Some(value) = self.first_used(needs_it) {
            let error =
                error!(Unsupported, "a value of type {} without the feature `{feature}`", self.ty(value));
            self.refuse(error.at(value));
        }
    }

    /// Adds a machine instruction.
    #[inline(always)]
    pub fn push(&mut self, inst: T::Instruction, operands: &[Operand]) {
        self.push_with(inst, Traits::NONE, operands);
    }

    #[inline(always)]
    pub fn push_with(&mut self, inst: T::Instruction, traits: Traits, operands: &[Operand]) {
        self.payloads.push(inst);
        self.append(InstKind::Target, self.payloads.len() as u32 - 1, traits, operands);
    }

    /// Says that the instruction last pushed also destroys `units`, perhaps before it has read its inputs.
    pub fn clobber(&mut self, units: Units) {
        let known = &mut self.mir.clobbers;
        let index = known.iter().position(|&set| set == units).unwrap_or_else(|| {
            known.push(units);
            known.len() - 1
        });
        if let Some(inst) = self.mir.insts.last_mut() {
            inst.clobbers = index as u16;
            inst.traits |= Traits::DEMANDING;
        }
    }

    pub(crate) fn mir(&mut self) -> &mut Mir {
        self.mir
    }

    /// How many successors the current block lists.
    pub fn successor_count(&self) -> usize {
        self.function[self.mir.blocks[self.block].source].successors.len()
    }

    #[inline(always)]
    pub(crate) fn append(&mut self, kind: InstKind, payload: u32, traits: Traits, operands: &[Operand]) {
        // Where the constraints are known, this folds to a constant.
        let traits = operands
            .iter()
            .enumerate()
            .fold(traits, |traits, (index, operand)| traits | operand.traits(index));
        let head = Head { payload, kind, traits };
        match *operands {
            [] => self.finish_inst(head, Span::default()),
            [a] => self.append_one(head, a),
            [a, b] => self.append_two(head, a, b),
            [a, b, c] => self.append_three(head, a, b, c),
            _ => self.append_many(head, operands),
        }
    }

    // These take their operands in registers. An array would be stored in pieces and loaded whole, which stalls.
    #[inline(never)]
    fn append_one(&mut self, head: Head, a: Operand) {
        let operands = [self.mentioned(a)];
        self.append_few(head, operands);
    }

    #[inline(never)]
    fn append_two(&mut self, head: Head, a: Operand, b: Operand) {
        let operands = [self.mentioned(a), self.mentioned(b)];
        self.append_few(head, operands);
    }

    #[inline(never)]
    fn append_three(&mut self, head: Head, a: Operand, b: Operand, c: Operand) {
        let operands = [self.mentioned(a), self.mentioned(b), self.mentioned(c)];
        self.append_few(head, operands);
    }

    #[inline(always)]
    fn mentioned(&mut self, operand: Operand) -> Operand {
        Operand { value: self.mention(operand.value), ..operand }
    }

    #[inline(always)]
    fn append_few<const N: usize>(&mut self, head: Head, operands: [Operand; N]) {
        let start = self.mir.operands.len();
        operands.into_iter().for_each(|operand| self.mir.operands.push(operand));
        self.finish_inst(head, Span::new(start, start + N));
    }

    #[inline(never)]
    fn append_many(&mut self, head: Head, operands: &[Operand]) {
        let span = Span::append(&mut self.mir.operands, operands.iter().copied());
        for (index, operand) in (span.start as usize..).zip(operands) {
            self.mir.operands[index].value = self.mention(operand.value);
        }
        self.finish_inst(head, span);
    }

    #[inline(always)]
    fn finish_inst(&mut self, Head { payload, kind, traits }: Head, operands: Span) {
        self.mir.insts.push(MachineInst {
            operands,
            payload,
            source: self.source,
            kind,
            traits,
            clobbers: 0,
        });
    }

    /// Notes that an operand names `value`, and returns what it must name instead.
    #[inline(always)]
    pub(super) fn mention(&mut self, value: Value) -> Value {
        if self.mir.values[value.index()].class == Class::NONE { self.first_mention(value) } else { value }
    }

    #[inline(always)]
    fn first_mention(&mut self, value: Value) -> Value {
        let inst = &self.function[value];
        if inst.op.floats() {
            return self.mention_floating(value);
        }
        let info = &mut self.mir.values[value.index()];
        (info.class, info.flags) = (self.target.class(inst.ty), info.flags | ValueFlags::REQUIRED);
        value
    }

    #[inline(never)]
    fn mention_floating(&mut self, value: Value) -> Value {
        let inst = &self.function[value];
        let (class, mut flags) = (self.target.class(inst.ty), ValueFlags::REQUIRED);
        match inst.op {
            Op::Param => {}
            Op::Extra => self.require(inst.owner()),
            _ if T::rematerializes(self, inst) => {
                flags |= ValueFlags::CONSTANT;
                self.mir.constants.push(value);
            }
            _ => return self.compute_constant(value),
        }
        let info = &mut self.mir.values[value.index()];
        (info.class, info.flags) = (class, info.flags | flags);
        value
    }

    #[inline(never)]
    fn compute_constant(&mut self, constant: Value) -> Value {
        let inst = self.inst(constant);
        let copy = self.temporary(inst.ty);
        T::select(self, copy, &inst);
        self.mention(copy)
    }

    /// Makes sure that the instruction of `value` is selected, though no operand may name it.
    #[inline]
    pub fn require(&mut self, value: Value) {
        self.mir.values[value.index()].flags |= ValueFlags::REQUIRED;
    }

    /// Whether an operand names `value` so far: that is, one later in the function, or a phi.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.mir.values[value.index()].class != Class::NONE
    }

    /// Defines `value` as the contents of the register of `source`, with no instruction. The two must be in
    /// one bank and of one width in units. If `value` is the wider, all of its bits are kept from now on.
    pub fn rename(&mut self, value: Value, source: Value) {
        let source = self.mention(source);
        let (class, classes) = (self.target.class(self.ty(value)), self.target.registers().classes);
        let own = self.mir.values[value.index()].class;
        let class = if own == Class::NONE { class } else { own };
        // A temporary can be renamed before its source is, so follow the chain that exists already.
        let mut root = source;
        while self.mir.values[root.index()].flags.has(ValueFlags::RENAMED) {
            root = self.mir.values[root.index()].same();
        }
        let root_info = &mut self.mir.values[root.index()];
        if classes[class.index()].bytes > classes[root_info.class.index()].bytes {
            root_info.class = class;
        }
        self.mir.values[value.index()] = ValueInfo::renamed(class, root);
        self.renamed_any = true;
    }

    #[inline]
    pub fn add(&mut self, inst: Inst) -> Value {
        self.mir.values.push(ValueInfo::UNUSED);
        self.function.add(inst)
    }

    /// A new value, for one instruction to define.
    #[inline]
    pub fn temporary(&mut self, ty: Type) -> Value {
        self.add(Inst::nullary(Op::Param, ty))
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.function.constant(ty, bits);
        self.mir.values.resize(self.function.insts.len(), ValueInfo::UNUSED);
        value
    }

    /// A constant of 128 bits or more.
    pub fn wide_constant(&mut self, ty: Type, words: impl IntoIterator<Item = u64>) -> Value {
        let span = Span::append(&mut self.function.words, words);
        self.add(Inst::listing(Op::WideConst, ty, span))
    }

    /// The address of a symbol of the module.
    pub fn symbol_address(&mut self, symbol: SymbolId) -> Value {
        self.add(Inst::global(self.word(), symbol))
    }

    /// The address `offset` bytes into a slot, or into [`Frame::INCOMING`] or [`Frame::OUTGOING`].
    pub fn slot_address(&mut self, slot: u32, offset: i32) -> Value {
        self.mir.blocks[self.block].makes_slots = true;
        self.add(Inst::with_bits(Op::Slot, self.word(), slot, i64::from(offset) as u64))
    }

    /// Reserves stack memory for the whole function, and returns its slot.
    pub fn new_slot(&mut self, size: u32, align: u32) -> u32 {
        self.mir.blocks[self.block].makes_slots = true;
        self.function.slots.push(crate::ir::Slot::new(size.into(), align.ilog2() as u8));
        self.function.slots.len() as u32 - 1
    }

    /// Selects a legal instruction of the selector's own making, here and now, and returns its value.
    pub fn build(&mut self, inst: Inst) -> Value {
        let value = self.temporary(inst.ty);
        self.define(value, inst);
        value
    }

    /// Selects `inst` as the definition of `value`.
    #[inline]
    pub fn define(&mut self, value: Value, inst: Inst) {
        T::select(self, value, &inst);
    }

    /// Selects an aligned load.
    pub fn build_load(&mut self, ty: Type, address: Value) -> Value {
        self.build(self.access(Inst::unary(Op::Load, ty, address), ty))
    }

    /// Selects an aligned store.
    pub fn build_store(&mut self, address: Value, value: Value) {
        self.define(
            self.source,
            self.access(Inst::binary(Op::Store, Type::VOID, address, value), self.ty(value)),
        );
    }

    /// `inst`, with the alignment that stack arguments of type `ty` can count on.
    pub(super) fn access(&self, inst: Inst, ty: Type) -> Inst {
        inst.aux(ty.bytes().next_power_of_two().min(self.word().bytes()).ilog2() as u8)
    }

    /// The instruction of `value`, if it is `op`, in the current block, and has no other user: so folding it
    /// into that user saves an instruction.
    #[inline]
    pub fn sole(&self, value: Value, op: Op) -> Option<Inst> {
        let inst = &self.function[value];
        (inst.op == op && inst.uses == 1 && self.is_here(inst)).then_some(*inst)
    }

    /// The instruction of `value`, if it is `op`. A pure one may be folded from anywhere.
    #[inline]
    pub fn matching(&self, value: Value, op: Op) -> Option<Inst> {
        let inst = &self.function[value];
        (inst.op == op).then_some(*inst)
    }

    /// Whether `inst` is in the current block.
    #[inline]
    pub fn is_here(&self, inst: &Inst) -> bool {
        inst.block == self.mir.blocks[self.block].source
    }

    /// Whether the current block is known to be in a loop.
    #[inline]
    pub fn is_in_loop(&self) -> bool {
        self.mir.blocks[self.block].innermost != 0
    }

    /// Whether the current block runs no more often than that of `inst`.
    #[inline]
    pub fn is_no_hotter_than(&self, inst: &Inst) -> bool {
        let home =
            self.mir.numbers.get(inst.block.index()).and_then(|&home| self.mir.blocks.get(home as usize));
        home.is_some_and(|home| self.mir.blocks[self.block].frequency <= home.frequency)
    }

    /// The load that gives `value`, if it has no other user and may as well happen at the current instruction.
    #[inline]
    pub fn foldable_load(&self, value: Value) -> Option<Inst> {
        let load = self.sole(value, Op::Load).filter(|load| !load.flags.has(Flags::VOLATILE))?;
        self.memory_unchanged_since(value).then_some(load)
    }

    /// As [`Self::foldable_load`], for an instruction that reads all of it. That must then [take it](Self::take_load).
    #[inline]
    pub fn wholly_foldable_load(&self, value: Value) -> Option<Inst> {
        let may_fold = |load: &Inst| !load.flags.has(Flags::VOLATILE) || load.flags.has(Flags::FOLDS_WHOLE);
        self.sole(value, Op::Load).filter(may_fold).filter(|_| self.memory_unchanged_since(value))
    }

    /// Says that the current instruction does the load `value`, which thus need not happen by itself.
    #[inline]
    pub fn take_load(&mut self, value: Value) {
        self.function[value].flags = Flags::NONE;
    }

    /// Whether `value` is shortly before the current instruction in its block, with no effect in between.
    pub fn memory_unchanged_since(&self, value: Value) -> bool {
        let is_barrier =
            |inst: &Inst| inst.has_effect() && !(inst.op == Op::Load && inst.flags.has(Flags::FOLDS_WHOLE));
        let stop = self
            .earlier()
            .take(FOLDING_REACH)
            .find(|&other| other == value || is_barrier(&self.function[other]));
        stop == Some(value)
    }

    /// Whether `value` is the IR instruction just before the current one. If so, the current one may read the
    /// flags that it leaves, after [`Select::require`].
    pub fn follows(&self, value: Value) -> bool {
        self.earlier().next() == Some(value)
    }

    /// The IR instruction that is being selected.
    #[inline]
    pub fn current(&self) -> &Inst {
        &self.function[self.source]
    }

    /// The instructions of this block before the current one, nearest first.
    #[inline]
    pub fn earlier(&self) -> impl Iterator<Item = Value> {
        let start = self.function[self.mir.blocks[self.block].source].insts.start as usize;
        self.function.schedule[start..self.cursor].iter().rev().copied()
    }

    /// Whether the address of `symbol` is fixed relative to this code, so that it needs no GOT or PLT.
    #[inline]
    pub fn is_local(&self, symbol: SymbolId) -> bool {
        is_local(self.module, self.settings, symbol)
    }

    /// The cheapest model by which this code may reach a thread-local symbol.
    pub fn tls_model(&self, id: SymbolId) -> TlsModel {
        let symbol = self.module.symbol(id);
        let executable = self.module.flags.has(ModuleFlags::EXECUTABLE)
            || self.settings.relocation_model == RelocationModel::Static;
        let implied = match (executable, symbol.dso_local) {
            (true, true) => TlsModel::LocalExec,
            (true, false) if symbol.definition != Definition::External => TlsModel::LocalExec,
            (true, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::GeneralDynamic,
        };
        symbol.tls.map_or(implied, |asked| asked.max(implied))
    }
}

/// See [`Select::is_local`].
#[inline]
pub fn is_local(module: &Module, settings: &Settings, id: SymbolId) -> bool {
    let is_static = settings.relocation_model == RelocationModel::Static;
    if id.as_helper().is_some() {
        return is_static || settings.sandbox;
    }
    let symbol = module.symbol(id);
    match symbol.definition {
        // It may be null, which is at no fixed distance from the code.
        Definition::External if symbol.linkage == Linkage::Weak => false,
        Definition::IFunc { .. } | Definition::Absolute(_) | Definition::Distance { .. } => false,
        Definition::External => symbol.dso_local,
        _ => symbol.dso_local || is_static,
    }
}
