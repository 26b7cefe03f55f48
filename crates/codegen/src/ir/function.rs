//! A function's body: flat arrays that a worker reuses from one function to the next.
//!
//! `insts` holds every value and only grows. `schedule` says which of them run, and each block is a span of
//! it. A pass therefore rewrites instructions in place, appends new ones and rebuilds the schedule; values
//! keep their numbers throughout.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::debug::{Detail, FunctionDebug, Location, LocationFlags};
use super::{CallConv, Inst, Op, OpSet, Operands, SymbolId, Type, Value};
use crate::support::{Span, flag_set, index_type};

index_type! {
    /// A basic block. Block 0 is the entry, and the input's blocks keep their order as numbers.
    Block
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// A span of [`Function::schedule`]: phis first, one terminator last.
    pub insts: Span,
    /// A span of [`Function::edges`]. A block may be listed more than once.
    pub successors: Span,
    /// The block that the phis of its successors name for it. This is the block itself, unless it took over
    /// the edges of one that a pass split; so splitting never touches a phi.
    pub origin: Block,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: Block,
    /// One more than its branch weight, or 0 if the input gives none.
    pub weight: u32,
}

/// Stack memory of a fixed size.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub size: u64,
    pub align_log2: u8,
    pub exposure: Exposure,
    /// The optimizer has dropped a store to it, so it does not always hold what the source says.
    pub is_stale: bool,
}

impl Slot {
    pub const fn new(size: u64, align_log2: u8) -> Self {
        Self { size, align_log2, exposure: Exposure::None, is_stale: false }
    }
}

/// How likely a slot is to overflow, in a function with a stack protector. A later one lies nearer the guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    None,
    AddressTaken,
    SmallArray,
    Buffer,
    /// The guard itself.
    Guard,
}

flag_set! {
    PassingFlags: u16 {
        ZERO_EXTEND = 0,
        SIGN_EXTEND = 1,
        IN_REGISTER = 2,
        /// The value points to `Passing::size` bytes, of which the callee gets a copy.
        BY_VALUE = 3,
        STRUCT_RETURN = 4,
        NEST = 5,
        /// An argument after the named ones.
        VARIADIC = 6,
        /// Set by legalization on each part of a scalar or vector that was split.
        SPLIT = 7,
        /// Set by legalization on each part of a struct or array.
        MEMBER = 8,
        /// With `MEMBER`: the whole is an array.
        ARRAY = 9,
        /// With `SPLIT` or `MEMBER`: the first part of the whole argument, which has `Passing::size` parts.
        FIRST = 10,
        /// With `SPLIT`: the first part of the scalar or vector.
        LOWEST = 11,
        /// With `SPLIT`: it is a vector, or an integer that does not fill its parts.
        UNEVEN = 12,
        /// With `FIRST`: the whole is up to four floats of one type, or vectors of either 64 or 128 bits.
        HOMOGENEOUS = 13,
        /// With `FIRST`: the whole is an array of integers.
        INTEGER_ARRAY = 14,
        /// One of Swift's special arguments, whose [`SwiftRole`] is in `Passing::size`.
        SWIFT = 15,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwiftRole {
    Context,
    /// It points to a word that the callee may replace.
    Error,
    Async,
}

/// How an argument or result travels, beyond its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Passing {
    pub flags: PassingFlags,
    /// The alignment of a `BY_VALUE` copy, or the ABI alignment of what a `SPLIT` or `MEMBER` part came from.
    pub align_log2: u8,
    /// One more than the log2 of an `alignstack` attribute, or 0.
    pub stack_align: u8,
    /// The bytes that a `BY_VALUE` argument or an operand of inline assembly points to, or the count of
    /// the parts of what does not travel as it is.
    pub size: u32,
}

impl Passing {
    pub fn is_swift(self, role: SwiftRole) -> bool {
        self.flags.has(PassingFlags::SWIFT) && self.size == role as u32
    }
}

flag_set! {
    CallFlags: u32 {
        VARIADIC = 0,
        /// It may become a jump: the callee uses nothing in this frame.
        TAIL = 1,
        MUST_TAIL = 2,
        /// It may throw, to the second successor of the `Invoke` that ends its block.
        INVOKE = 3,
        RETURNS_TWICE = 4,
        COLD = 5,
        NO_UNWIND = 6,
        /// The callee is `_mcount`, which has a convention of its own on MIPS32.
        PROFILES = 7,
        NO_RETURN = 8,
        /// It stays a call, whatever the callee's name.
        NO_BUILTIN = 9,
        /// `nocf_check`: the callee need not be marked as a branch target.
        UNTRACKED = 10,
        /// `nonlazybind`: it goes through the GOT.
        NO_PLT = 11,
        /// `long-call`: it goes through a register.
        FAR = 12,
        /// The callee is in [`Module::forbidden`](super::Module::forbidden).
        FORBIDDEN = 13,
        /// Only while it is read: an attribute of the call or the callee is refused.
        REFUSED = 14,
        /// It has a [stack map](super::MapHeader), and may do anything that an unknown function may.
        SAFEPOINT = 15,
        ALWAYS_INLINE = 24,
        NEVER_INLINE = 25,
        INLINE_HINT = 26,
        /// `notail`: the optimizer does not mark it as `TAIL`.
        NO_TAIL = 27,
        /// The inliner has not seen its callee.
        WAS_INDIRECT = 28,
    }
}

impl CallFlags {
    pub fn of_callee_named(name: &[u8]) -> Self {
        Self::PROFILES.when(name == b"_mcount")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallSite {
    pub convention: CallConv,
    pub flags: CallFlags,
    /// Where the `Passing` of each argument starts in [`Function::passings`].
    pub passings: u32,
    pub result: Passing,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub template: Vec<u8>,
    pub constraints: String,
    pub intel_dialect: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub operand: Value,
    pub user: Value,
}

/// A clause of a landing pad. Its values are `Global`s of type information, or a null `Const`.
#[derive(Clone, Copy, Debug)]
pub enum Clause<'a> {
    Catch(Value),
    Filter(&'a [Value]),
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Which of [`Module::functions`](super::Module::functions) this is.
    pub index: usize,
    pub params: Vec<(Value, Passing)>,
    pub insts: Vec<Inst>,
    pub schedule: Vec<Value>,
    pub blocks: Vec<BlockData>,
    pub edges: Vec<Edge>,
    pub lists: Vec<Value>,
    pub phi_blocks: Vec<Block>,
    pub words: Vec<u64>,
    /// The lanes that shuffles pick, with [`Function::ANY_LANE`] where they do not care.
    pub masks: Vec<u32>,
    pub slots: Vec<Slot>,
    /// Those of `slots` that are untyped bytes, as C's `alloca` of a constant size becomes.
    pub byte_slots: Vec<u32>,
    pub calls: Vec<CallSite>,
    pub passings: Vec<Passing>,
    pub asms: Vec<InlineAsm>,
    /// The optimizer leaves a function alone that has any.
    pub pads: Vec<super::Pad>,
    /// See [`Function::debug`]. It stays for its memory when a function has none.
    pub debug: Option<Box<FunctionDebug>>,
    /// For each position of the input. Empty without debug information.
    pub locations: Vec<Location>,
    /// Runtime library functions that passes call, which [`SymbolId::helper`] numbers.
    pub helpers: Vec<&'static str>,
    /// At least the operations that it has, so that a pass with nothing to do can be skipped.
    pub ops: OpSet,
    /// What a reader leaves for the verifier: the uses of values from other blocks, the phis, and the switches,
    /// invokes and landing pads. Passes do not keep these lists current.
    pub far_uses: Vec<Use>,
    pub phi_values: Vec<Value>,
    pub notable: Vec<Value>,
    /// Whether one of `slots` holds the stack protector's guard.
    pub has_guard: bool,
    /// Data that precedes its first instruction.
    pub prefix: Vec<u8>,
    /// It is not as it was read, but has been through the optimizer's work on the whole module.
    pub is_prepared: bool,
    /// That work has left no variable to promote and little to fold.
    pub is_simplified: bool,
    /// By type and the halves of the bits, which need no padding; addresses by void, symbol and offset.
    pub(super) constants: FxHashMap<(Type, u32, u32), Value>,
}

impl Function {
    /// Whether control may come back a second time from a call or a `SetJump`.
    pub fn returns_twice(&self) -> bool {
        self.ops.has(Op::SetJump) || self.calls.iter().any(|site| site.flags.has(CallFlags::RETURNS_TWICE))
    }

    /// Its debug information, if that is to be written.
    #[inline]
    pub fn debug(&self) -> Option<&FunctionDebug> {
        self.debug.as_deref().filter(|debug| debug.detail == Detail::Described)
    }

    /// Where `inst` is in the source, if the input says so.
    #[inline]
    pub fn location_of(&self, inst: &Inst) -> Option<Location> {
        let location = self.locations.get((inst.location as usize).wrapping_sub(1))?;
        location.flags.has(LocationFlags::KNOWN).then_some(*location)
    }

    pub const ANY_LANE: u32 = u32::MAX;

    /// Empties the body for function `index`, and keeps its memory.
    pub fn reset(&mut self, index: usize) {
        self.index = index;
        self.params.clear();
        self.insts.clear();
        self.schedule.clear();
        self.blocks.clear();
        self.edges.clear();
        self.lists.clear();
        self.phi_blocks.clear();
        self.words.clear();
        self.masks.clear();
        self.slots.clear();
        self.byte_slots.clear();
        self.calls.clear();
        self.passings.clear();
        self.asms.clear();
        self.pads.clear();
        if let Some(debug) = &mut self.debug {
            debug.detail = Detail::Absent;
        }
        self.locations.clear();
        self.helpers.clear();
        self.ops = OpSet::default();
        self.far_uses.clear();
        self.phi_values.clear();
        self.notable.clear();
        self.has_guard = false;
        self.prefix.clear();
        (self.is_prepared, self.is_simplified) = (false, false);
        // Clearing a table takes as long as it is large, so one huge function must not tax all later ones.
        self.constants.clear();
        self.constants.shrink_to(1024);
    }

    /// Makes a value without scheduling it.
    #[inline]
    pub fn add(&mut self, inst: Inst) -> Value {
        self.insts.push(inst);
        Value::new(self.insts.len() - 1)
    }

    /// The scalar constant `bits`, cut to the width of `ty`; or zero of any type.
    #[inline(never)]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        *self.constants.entry((ty, bits as u32, (bits >> 32) as u32)).or_insert_with(|| {
            self.insts.push(Inst::with_bits(Op::Const, ty, 0, bits));
            Value::new(self.insts.len() - 1)
        })
    }

    /// The address `offset` bytes beyond `symbol`.
    pub fn address_of(&mut self, ty: Type, symbol: SymbolId, offset: i32) -> Value {
        *self.constants.entry((Type::VOID, symbol.0, offset as u32)).or_insert_with(|| {
            self.insts.push(Inst::with_bits(Op::Global, ty, symbol.0, i64::from(offset) as u64));
            self.ops.insert(Op::Global);
            Value::new(self.insts.len() - 1)
        })
    }

    /// A copy of a verified function, with the same numbers.
    pub fn snapshot(&mut self) -> Self {
        self.far_uses.clear();
        self.phi_values.clear();
        self.notable.clear();
        let constants = std::mem::take(&mut self.constants);
        let copy = Self { is_prepared: true, ..self.clone() };
        self.constants = constants;
        copy
    }

    /// Becomes a snapshot, or what a [`Copier`](super::Copier) has compacted, ready for more changes.
    pub fn restore(&mut self, copy: &Self) {
        self.reset(copy.index);
        /// Copies into the memory that is there. The pattern demands each field.
        macro_rules! copy_fields {
            ($($field:ident),*) => {
                let Self { $($field,)* constants: _ } = copy;
                $(self.$field.clone_from($field);)*
            };
        }
        copy_fields! {
            index, params, insts, schedule, blocks, edges, lists, phi_blocks, words, masks, slots, byte_slots, calls,
            passings, asms, pads, debug, locations, helpers, ops, far_uses, phi_values, notable, has_guard, prefix,
            is_prepared, is_simplified
        }
        for (value, inst) in (0..).map(Value).zip(&copy.insts) {
            match inst.op {
                Op::Const => self.constants.insert((inst.ty, inst.b().0, inst.c().0), value),
                Op::Global => self.constants.insert((Type::VOID, inst.a().0, inst.b().0), value),
                _ => None,
            };
        }
    }

    /// The symbol of a runtime library function.
    pub fn helper(&mut self, name: &'static str) -> SymbolId {
        SymbolId::helper(self.helpers.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.helpers.push(name);
            self.helpers.len() - 1
        }))
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        let block = Block::new(self.blocks.len());
        self.blocks.push(BlockData { origin: block, ..BlockData::default() });
        block
    }

    /// Makes `value` an alias of `by`. `count_uses` drops it from the schedule.
    #[inline]
    pub fn replace(&mut self, value: Value, by: Value) {
        self[value] = Inst::unary(Op::Alias, self[value].ty, by);
    }

    /// What `value` stands for, past any aliases.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].a();
        }
        value
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The zero-extended bits of a `Const`.
    #[inline]
    pub fn unsigned(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::Const).then(|| inst.bits())
    }

    /// The sign-extended bits of a `Const` of at most 64 bits.
    #[inline]
    pub fn signed(&self, value: Value) -> Option<i64> {
        let inst = &self[value];
        (inst.op == Op::Const).then(|| inst.ty.signed(inst.bits()))
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Value] {
        &self.schedule[self[block].insts.range()]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> &Inst {
        &self[self.schedule[self[block].insts.end as usize - 1]]
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Edge] {
        &self.edges[self[block].successors.range()]
    }

    #[inline]
    pub fn list(&self, inst: &Inst) -> &[Value] {
        &self.lists[inst.span().range()]
    }

    /// The values that `inst` uses, apart from the constants of a switch.
    #[inline]
    pub fn operands<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        match inst.op.operands() {
            Operands::List => self.list(inst),
            count => &inst.args[..count as usize],
        }
    }

    /// The pairs of a phi. Their blocks are [origins](BlockData::origin), and may include some that no
    /// longer lead here.
    #[inline]
    pub fn incoming(&self, phi: &Inst) -> impl Iterator<Item = (Block, Value)> {
        self.phi_blocks[phi.a().index()..].iter().copied().zip(self.list(phi).iter().copied())
    }

    /// The mask of a shuffle: one entry for each lane of the result.
    pub fn mask(&self, shuffle: &Inst) -> &[u32] {
        &self.masks[shuffle.c().index()..][..shuffle.ty.lanes() as usize]
    }

    /// The `Extra` results of `value`.
    pub fn extras(&self, value: Value) -> impl Iterator<Item = Value> {
        let later = (value.index() + 1..self.insts.len()).map(Value::new);
        later.take_while(move |&extra| self[extra].op == Op::Extra && self[extra].a() == value)
    }

    /// The clauses of a landing pad. In its list each is an i32 `Const`, then values: 0 and one value for a
    /// catch, or N + 1 and N values for a filter.
    pub fn clauses(&self, pad: &Inst) -> impl Iterator<Item = Clause<'_>> {
        let mut rest = self.list(pad);
        std::iter::from_fn(move || {
            let filter_len = (self[*rest.split_off_first()?].bits() as usize).checked_sub(1);
            Some(match filter_len {
                Some(len) => Clause::Filter(rest.split_off(..len)?),
                None => Clause::Catch(*rest.split_off_first()?),
            })
        })
    }
}

impl Index<Value> for Function {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
