//! The one way into the IR. Every reader declares a module's symbols to a [`ModuleBuilder`], and appends each
//! function's instructions to a [`Builder`], which checks their types and rewrites what the IR lacks.
//!
//! Control flow, dominance and the agreement of phis with edges are left to the verifier.

mod arithmetic;
mod assignments;
mod attributes;
mod calls;
mod constants;
mod constrained;
mod control;
mod debug;
mod fixed_point;
mod funclets;
mod initializer;
mod intrinsic_names;
mod intrinsics;
mod layout;
pub mod limits;
mod lowered;
mod memory;
mod narrow_addresses;
mod pattern;
mod requests;
mod stack_maps;
mod statepoints;
mod symbols;
mod types;
mod uses;
mod values;

pub use arithmetic::{Cast, Predicate};
pub use attributes::{
    Bundle, FunctionAttributes, GlobalMetadata, ValueAttributes, check_collector, check_placement,
};
pub use calls::Call;
use constants::Place;
pub use constants::{ConstantId, Constants, Form, Operator};
pub use debug::{DebugBuilder, DebugRecord, InputLocation, RecordValue, constant_operand, debug_intrinsic};
pub use intrinsic_names::{Intrinsic, without_types};
pub use layout::{module_layout, parse_layout};
pub use memory::Access;
use rustc_hash::FxHashMap;
pub use symbols::{Declarations, FunctionDeclaration, Global, InputLinkage, ModuleBuilder};
pub use types::{
    Interner, align_log2, check_plain_space, check_value_size, element_type, int_type, pointer_type,
    vector_type,
};

use super::{Block, Function, FunctionHeader, Inst, Module, Op, Type, Types, Value};
use crate::support::{Error, Result, bail, error};

/// Builds one function after another, in buffers that it keeps.
///
/// Between [`begin`](Self::begin) and [`finish`](Self::finish), each block is started, filled and ended by a
/// terminator before the next; the entry comes first. Operands must be values of the current function.
pub struct Builder<'a> {
    module: &'a Module,
    types: &'a Types,
    declarations: &'a Declarations,
    pointer: Type,
    function: Function,
    /// The open block, or `Block::NONE`.
    block: Block,
    /// Where the open block's instructions and edges start.
    block_start: usize,
    edges_start: usize,
    /// The instructions that compute constants, which go before all others.
    prologue: Vec<Value>,
    /// How many stand-ins are not yet defined, and the instructions that were made while their operand was one.
    undefined: usize,
    early_users: Vec<Value>,
    /// The address of each symbol, where it has been asked for.
    globals: Vec<Value>,
    shared: FxHashMap<values::Identity, Value>,
    lowered: FxHashMap<ConstantId, Value>,
    extensions: narrow_addresses::Extensions,
    maps: Option<Box<stack_maps::Maps>>,
    tokens: Option<Box<funclets::Tokens>>,
    /// Present if the debug information is read.
    pub debug: Option<Box<DebugBuilder<'a>>>,
}

impl<'a> Builder<'a> {
    /// The entries that a table keeps room for between functions, since clearing takes as long as it is large.
    const KEPT_ENTRIES: usize = 256;

    pub fn new(module: &'a Module, declarations: &'a Declarations) -> Self {
        Self {
            module,
            types: &module.types,
            declarations,
            pointer: module.types.pointer(),
            function: Function::default(),
            block: Block::NONE,
            block_start: 0,
            edges_start: 0,
            prologue: Vec::new(),
            undefined: 0,
            early_users: Vec::new(),
            globals: Vec::new(),
            shared: FxHashMap::default(),
            lowered: FxHashMap::default(),
            extensions: Default::default(),
            maps: None,
            tokens: None,
            debug: None,
        }
    }

    /// Starts on body `index`, with its parameters and no block. It takes the buffers of `function`.
    pub fn begin(&mut self, index: usize, function: &mut Function) -> Result<()> {
        std::mem::swap(&mut self.function, function);
        self.function.reset(index);
        (self.block, self.block_start, self.edges_start, self.undefined) = (Block::NONE, 0, 0, 0);
        if let Some(debug) = &mut self.debug {
            debug.begin();
        }
        self.prologue.clear();
        self.early_users.clear();
        (self.maps, self.tokens) = (None, None);
        self.shared.clear();
        self.shared.shrink_to(Self::KEPT_ENTRIES);
        self.lowered.clear();
        self.lowered.shrink_to(Self::KEPT_ENTRIES);
        if self.header().result != Type::VOID {
            self.check_value_type(self.header().result)?;
        }
        for &(ty, passing) in self.declarations.parameters(self.header().symbol) {
            self.check_value_type(ty)?;
            let value = self.function.add(Inst::nullary(Op::Param, ty));
            let passing = self.checked_passing(ty, passing)?;
            self.function.params.push((value, passing));
        }
        calls::check_roles(self.function.params.iter().map(|param| param.1))
    }

    /// Hands the complete body to `function`. No type in it is a pointer, no operand is an alias, and uses are counted.
    pub fn finish(&mut self, function: &mut Function) -> Result<()> {
        let body = &mut self.function;
        if body.blocks.is_empty() {
            bail!(Invalid, "the body has no block");
        }
        if self.block_start != body.schedule.len() || body.blocks.iter().any(|block| block.insts.is_empty()) {
            bail!(Invalid, "a block does not end in a terminator");
        }
        if let Some(maps) = self.maps.take() {
            self.complete_maps(*maps)?;
        }
        if let Some(tokens) = self.tokens.take() {
            self.complete_pads(*tokens)?;
        }
        let body = &mut self.function;
        if self.undefined != 0 {
            bail!(Invalid, "a value is used but never defined");
        }
        let labels = self.module.functions[body.index].labels.iter().map(|label| label.0);
        let addresses = self.shared.keys().filter(|key| key.0 == Op::BlockAddress);
        let taken = labels.chain(addresses.map(|key| Block(body[self.shared[key]].a().0)));
        if taken.clone().any(|block| block == Block(0)) {
            bail!(Invalid, "the entry block has no address");
        }
        let last = body.edges.iter().fold(0, |last, edge| edge.to.0.max(last));
        let last = body.phi_blocks.iter().fold(last, |last, block| block.0.max(last));
        let last = taken.fold(last, |last, block| block.0.max(last));
        if last as usize >= body.blocks.len() {
            bail!(Invalid, "block {last} is used but never defined");
        }
        if let Some(debug) = &mut self.debug {
            debug.finish(body)?;
        }
        if !self.prologue.is_empty() {
            body.schedule.splice(..0, self.prologue.iter().copied());
            for block in &mut body.blocks {
                block.insts.start += self.prologue.len() as u32;
                block.insts.end += self.prologue.len() as u32;
            }
            body.blocks[0].insts.start = 0;
        }
        self.settle_values();
        std::mem::swap(&mut self.function, function);
        Ok(())
    }

    /// The body so far.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    pub fn header(&self) -> &'a FunctionHeader {
        &self.module.functions[self.function.index]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Appends to `block` from now on. The block before must have ended.
    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.block = block;
    }

    /// The block that has been started and not ended, or `Block::NONE`.
    #[inline]
    pub fn open_block(&self) -> Block {
        self.block
    }

    /// Replaces every mention of a block, for a reader that names blocks before it knows their numbers.
    pub fn renumber_mentions(&mut self, number: impl Fn(Block) -> Block) {
        let body = &mut self.function;
        let edges = body.edges.iter_mut().map(|edge| &mut edge.to);
        edges.chain(&mut body.phi_blocks).for_each(|block| *block = number(*block));
        for (_, &address) in self.shared.iter().filter(|(key, _)| key.0 == Op::BlockAddress) {
            body[address].args[0].0 = number(Block(body[address].a().0)).0;
        }
    }

    /// The place in the schedule of the next instruction.
    #[inline]
    pub fn position(&self) -> usize {
        self.function.schedule.len()
    }

    /// Puts the operands of `!func_sanitize` before the function's first instruction.
    pub fn set_signature(&mut self, operands: &[Option<u64>]) -> Result<()> {
        let &[Some(mark), Some(hash)] = operands else {
            bail!(Unsupported, "the metadata `func_sanitize` of LLVM 15 and 16");
        };
        self.function.prefix.extend([mark, hash].map(|word| (word as u32).to_le_bytes()).as_flattened());
        Ok(())
    }

    #[inline(always)]
    pub fn expect(&self, value: Value, ty: Type) -> Result<()> {
        if self.ty(value) == ty { Ok(()) } else { Err(mismatch(ty, self.ty(value))) }
    }

    #[inline(always)]
    fn check_value_type(&self, ty: Type) -> Result<()> {
        if values::is_primitive(ty) { Ok(()) } else { types::check_value(self.types, ty) }
    }

    #[cfg(feature = "jit")]
    pub fn pointer(&self) -> Type {
        self.pointer
    }

    /// The integer as wide as a pointer.
    #[inline]
    fn word(&self) -> Type {
        self.pointer.as_int()
    }
}

#[cold]
fn mismatch(expected: Type, found: Type) -> Error {
    if expected.is_aggregate() && found.is_aggregate() {
        return error!(Invalid, "expected a value of another struct or array type");
    }
    error!(Invalid, "expected a value of type {expected}, found {found}")
}

#[cold]
fn not_for(operation: &str, ty: Type) -> Error {
    error!(Invalid, "`{operation}` does not apply to {ty}")
}
