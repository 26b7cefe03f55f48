//! Debug information: what a module and a function say about their source.
//!
//! None of it is in the schedule or counts as a use, so it cannot change an instruction. It is tied to the input
//! instead. Each instruction remembers its *position* there, and variables get their values at positions, on a copy
//! of the input's control flow. So passes may move code and rewrite blocks without a thought for it, as long as no
//! [`Value`] changes its meaning.

pub mod expression;
mod nodes;

pub use nodes::*;

use super::{Function, Inst, Op, SymbolId, Value};
use crate::support::{Span, flag_set};

/// What the header of a module says.
#[derive(Clone, Debug, Default)]
pub struct ModuleDebug {
    /// The compilation units. There are none without debug information.
    pub units: Vec<NodeId>,
    /// Variables, each with a [`NodeKind::GlobalExpression`].
    pub globals: Vec<(SymbolId, NodeId)>,
    /// The version of DWARF that it asks for, or 0.
    pub version: u8,
    /// The size of the input, which bounds the work that its nodes may cause.
    pub input_bytes: usize,
}

flag_set! {
    LocationFlags: u8 {
        /// The input gives the instruction a location, though its line may be 0.
        KNOWN = 0,
        /// Only the key instructions of its function start statements.
        KEYED = 1,
        /// The instruction was a call in the input. Any other that has this was inlined in its place.
        CALL = 2,
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Indices into [`FunctionDebug::files`] and [`FunctionDebug::scopes`].
    pub file: u32,
    pub scope: u32,
    pub line: u32,
    /// The part of a statement that it belongs to, or 0. Those of the lowest `rank` in it are its key instructions.
    pub atom: u32,
    pub column: u16,
    pub rank: u8,
    pub flags: LocationFlags,
}

/// The function, a block of it, or an inlined call. A scope comes after its parent, and the function is the first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    pub node: NodeId,
    pub parent: u32,
    /// The innermost scope around it that is no block, which may be itself.
    pub frame: u32,
    /// For an inlined call, where that is.
    pub call: Location,
}

/// A variable of the source, in one inlined call or outside all.
#[derive(Clone, Copy, Debug)]
pub struct SourceVariable {
    pub node: NodeId,
    pub scope: u32,
    /// One more than its index among the parameters, or 0.
    pub parameter: u32,
}

/// Some bits of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub offset: u32,
    pub end: u32,
}

impl Fragment {
    pub const WHOLE: Self = Self { offset: 0, end: u32::MAX };

    pub fn new(offset: u64, bits: u64) -> Option<Self> {
        let end = u32::try_from(offset.checked_add(bits)?).ok()?;
        (bits != 0).then_some(Self { offset: offset as u32, end })
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.offset < other.end && other.offset < self.end
    }

    /// The part of it that starts `offset` bits in and has up to `bits`, unless that is empty.
    pub fn part(self, offset: u32, bits: u32) -> Option<Self> {
        let offset = self.offset.checked_add(offset).filter(|&offset| offset < self.end)?;
        Some(Self { offset, end: offset.saturating_add(bits).min(self.end) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugOperand {
    Undefined,
    Value(Value),
    Number { bits: u8, words: [u64; 2] },
    Address(SymbolId, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// The expression gives the variable from here on.
    Value,
    /// It gives the variable's address from here on.
    Address,
    /// It gives the variable's address throughout the function.
    Declaration,
}

/// Says what a variable holds, or where it is.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// It precedes the instruction at this position.
    pub position: u32,
    pub variable: u32,
    pub fragment: Fragment,
    pub kind: BindingKind,
    /// A span of [`FunctionDebug::operands`], empty if the value is unknown.
    pub operands: Span,
    /// A span of [`FunctionDebug::expressions`], without the fragment.
    pub expression: Span,
}

/// A block of the input.
#[derive(Clone, Copy, Debug)]
pub struct InputBlock {
    pub positions: Span,
    /// A span of [`FunctionDebug::successors`].
    pub successors: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// The function has no debug information, and the rest is left from another.
    #[default]
    Absent,
    /// It only serves messages.
    Silent,
    Described,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionDebug {
    pub detail: Detail,
    /// The nodes that no other function refers to.
    pub nodes: NodeList,
    /// Each has its name as a span of `names`.
    pub files: Vec<(NodeId, Span)>,
    pub names: Vec<u8>,
    /// Where its body starts.
    pub start: Location,
    pub declared_line: u32,
    /// Every call may be described, so that a debugger can find what parameters held at the start.
    pub describes_calls: bool,
    /// Set before emission: not all of its variables simply live in slots.
    pub has_moving_variables: bool,
    pub scopes: Vec<Scope>,
    pub variables: Vec<SourceVariable>,
    /// Those of one position apply in this order.
    pub bindings: Vec<Binding>,
    pub operands: Vec<DebugOperand>,
    pub expressions: Vec<u64>,
    /// The control flow of the input, if there are bindings.
    pub blocks: Vec<InputBlock>,
    pub successors: Vec<u32>,
}

impl FunctionDebug {
    pub fn clear(&mut self) {
        self.detail = Detail::Absent;
        self.nodes.reset(NodeId::NULL);
        self.files.clear();
        self.names.clear();
        self.scopes.clear();
        self.scopes.push(Scope::default());
        self.variables.clear();
        self.bindings.clear();
        self.operands.clear();
        self.expressions.clear();
        self.blocks.clear();
        self.successors.clear();
    }

    pub fn file_name(&self, file: u32) -> &[u8] {
        &self.names[self.files[file as usize].1.range()]
    }

    #[inline]
    pub fn operands(&self, binding: &Binding) -> &[DebugOperand] {
        &self.operands[binding.operands.range()]
    }

    #[inline]
    pub fn expression(&self, binding: &Binding) -> &[u64] {
        &self.expressions[binding.expression.range()]
    }

    /// The only operand of a binding, if that is a value.
    #[inline]
    pub fn value(&self, binding: &Binding) -> Option<Value> {
        if let &[DebugOperand::Value(value)] = self.operands(binding) { Some(value) } else { None }
    }
}

/// Leaves variables without the values of these instructions, which are about to change their meaning.
pub fn forget(function: &mut Function, is_changed: impl Fn(&Inst) -> bool) {
    let Some(mut debug) = function.debug.take_if(|debug| debug.detail == Detail::Described) else { return };
    for operand in &mut debug.operands {
        if matches!(*operand, DebugOperand::Value(value) if is_changed(&function[function.resolve(value)])) {
            *operand = DebugOperand::Undefined;
        }
    }
    function.debug = Some(debug);
}

/// The slot that `address` points into, and at which byte.
pub fn locate(function: &Function, mut address: Value) -> Option<(Value, i64)> {
    const MAX_OFFSETS: usize = 4;
    let mut offset = 0;
    for _ in 0..MAX_OFFSETS {
        address = function.resolve(address);
        match &function[address] {
            inst if inst.op == Op::Slot => return Some((address, offset)),
            inst if inst.op == Op::Offset => {
                (address, offset) = (inst.base(), offset + i64::from(inst.displacement()))
            }
            _ => break,
        }
    }
    None
}
