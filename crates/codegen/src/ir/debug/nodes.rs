//! The nodes of debug metadata, in one form for every input.
//!
//! Those of a module stay in the input, and a [`NodeReader`] decodes one when it is asked for. Those that belong to
//! one function are decoded with its body, into a [`NodeList`].

use std::ops::Index;

use crate::support::{Error, Result, Span, error};

/// A node or a string. Only its input knows what the number means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const NULL: Self = Self(0);

    /// The node that a field or a list names. A number that is too large names one that no input has.
    #[inline]
    pub fn of(reference: u64) -> Self {
        Self(reference.try_into().unwrap_or(u32::MAX))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeKind {
    #[default]
    Null,
    String,
    /// This group has a list of values and no fields.
    Tuple,
    Expression,
    /// The operands of an expression.
    Arguments,
    /// An integer or a float: its width in bits, then its low and its high word.
    Number,
    /// A symbol and an offset.
    Address,
    /// A value of a function, by a number that its reader knows.
    Local,
    /// `undef`, `poison`, or a constant that is neither a number nor an address.
    Undefined,

    Location,
    File,
    Unit,
    Subprogram,
    Block,
    /// Changes the file within a scope.
    BlockFile,
    Namespace,
    Module,
    CommonBlock,
    BasicType,
    StringType,
    DerivedType,
    CompositeType,
    SubroutineType,
    SubrangeType,
    Subrange,
    GenericSubrange,
    Enumerator,
    TemplateType,
    TemplateValue,
    GlobalVariable,
    /// A global variable with the expression of its place.
    GlobalExpression,
    LocalVariable,
    Label,
    Import,
    Macro,
    MacroFile,
    Other,
}

/// What an operand of a node means. Kinds of nodes share a field where theirs are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeField {
    Ignored,
    /// Bit 1 says that an enumerator is unsigned, or that a namespace is inline.
    Bits,
    Tag,
    Name,
    LinkageName,
    Scope,
    File,
    Line,
    Column,
    Type,
    /// In bits, as a number or as a node.
    Size,
    SizeNode,
    Offset,
    OffsetNode,
    Align,
    /// See [`node_flags`].
    Flags,
    /// See [`subprogram_flags`].
    SubprogramFlags,
    /// The members of a type, the nodes that a subprogram retains, or the enumerations of a unit.
    Elements,
    /// The extra data of a derived type, what is imported, an expression, or another single operand.
    Value,
    /// The words of an enumerator.
    Low,
    High,
    Declaration,
    Templates,
    ContainingType,
    /// An encoding, a calling convention or a language.
    Encoding,
    /// The number of a parameter or a virtual function, or what a unit asks for, or the kind of a checksum.
    Index,
    ScopeLine,
    Unit,
    InlinedAt,
    Atom,
    Rank,
    HasKeyInstructions,
    IsLocal,
    IsDefinition,
    IsDefault,
    Discriminator,
    DataLocation,
    Associated,
    Allocated,
    /// Of elements, characters or dimensions.
    Count,
    Lower,
    Upper,
    Stride,
    Directory,
    Globals,
    Imports,
    Macros,
    RetainedTypes,
}

pub mod node_flags {
    pub const ACCESS: u64 = 3;
    pub const FORWARD: u64 = 1 << 2;
    pub const VIRTUAL: u64 = 1 << 5;
    pub const ARTIFICIAL: u64 = 1 << 6;
    pub const EXPLICIT: u64 = 1 << 7;
    pub const PROTOTYPED: u64 = 1 << 8;
    pub const OBJECT_POINTER: u64 = 1 << 10;
    pub const VECTOR: u64 = 1 << 11;
    pub const STATIC_MEMBER: u64 = 1 << 12;
    pub const LVALUE_REFERENCE: u64 = 1 << 13;
    pub const RVALUE_REFERENCE: u64 = 1 << 14;
    pub const EXPORTS_SYMBOLS: u64 = 1 << 15;
    pub const BIT_FIELD: u64 = 1 << 19;
    pub const NO_RETURN: u64 = 1 << 20;
    pub const PASS_BY_VALUE: u64 = 1 << 22;
    pub const PASS_BY_REFERENCE: u64 = 1 << 23;
    pub const ENUM_CLASS: u64 = 1 << 24;
    pub const BIG_ENDIAN: u64 = 1 << 27;
    pub const LITTLE_ENDIAN: u64 = 1 << 28;
    pub const ALL_CALLS_DESCRIBED: u64 = 1 << 29;
}

pub mod subprogram_flags {
    pub const VIRTUALITY: u64 = 3;
    pub const LOCAL: u64 = 1 << 2;
    pub const DEFINITION: u64 = 1 << 3;
    pub const PURE: u64 = 1 << 5;
    pub const ELEMENTAL: u64 = 1 << 6;
    pub const RECURSIVE: u64 = 1 << 7;
    pub const MAIN: u64 = 1 << 8;
    pub const DELETED: u64 = 1 << 9;
}

/// What the [`NodeField::Index`] of a unit asks for.
pub mod emission {
    pub const NOTHING: u64 = 0;
    pub const EVERYTHING: u64 = 1;
}

#[cold]
pub fn malformed(what: &str) -> Error {
    error!(Invalid, "damaged debug information: {what}")
}

/// A node as its input has it: values, and what each means.
#[derive(Clone, Copy)]
pub struct NodeRecord<'a> {
    pub kind: NodeKind,
    pub layout: &'a [NodeField],
    pub values: &'a [u64],
}

impl NodeRecord<'_> {
    pub const fn bare(kind: NodeKind) -> Self {
        Self { kind, layout: &[], values: &[] }
    }

    #[inline]
    pub fn get(&self, field: NodeField) -> u64 {
        self.layout.iter().zip(self.values).find(|entry| *entry.0 == field).map_or(0, |entry| *entry.1)
    }

    #[inline]
    pub fn id(&self, field: NodeField) -> NodeId {
        NodeId::of(self.get(field))
    }
}

/// A node with each field at hand. Those that it lacks are 0.
#[derive(Clone)]
pub struct Node {
    pub kind: NodeKind,
    fields: [u64; NodeField::RetainedTypes as usize + 1],
}

impl Node {
    #[inline]
    pub fn id(&self, field: NodeField) -> NodeId {
        NodeId::of(self[field])
    }

    #[inline]
    pub fn has(&self, flags: u64) -> bool {
        self[NodeField::Flags] & flags != 0
    }

    /// Of a subprogram or a global variable.
    pub fn is_definition(&self) -> bool {
        self[NodeField::SubprogramFlags] & subprogram_flags::DEFINITION != 0
            || self[NodeField::IsDefinition] != 0
    }

    pub fn is_local(&self) -> bool {
        self[NodeField::SubprogramFlags] & subprogram_flags::LOCAL != 0 || self[NodeField::IsLocal] != 0
    }
}

impl Index<NodeField> for Node {
    type Output = u64;
    #[inline]
    fn index(&self, field: NodeField) -> &u64 {
        &self.fields[field as usize]
    }
}

/// Decodes the nodes of a module. Each thread has its own.
pub trait NodeReader: Send {
    fn read(&mut self, id: NodeId) -> Result<NodeRecord<'_>>;

    fn string(&mut self, id: NodeId) -> Result<&[u8]>;
}

/// Decoded nodes with consecutive numbers.
#[derive(Clone, Debug, Default)]
pub struct NodeList {
    first: u32,
    /// Each has a span of `values`, or a string one of `text`.
    nodes: Vec<(NodeKind, &'static [NodeField], Span)>,
    values: Vec<u64>,
    text: Vec<u8>,
}

impl NodeList {
    /// Empties it. The next node gets the number `first`.
    pub fn reset(&mut self, first: NodeId) {
        self.first = first.0;
        self.nodes.clear();
        self.values.clear();
        self.text.clear();
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Where a node is in the list, if it is one of its own.
    #[inline]
    pub fn index_of(&self, id: NodeId) -> Option<usize> {
        Some(id.0.wrapping_sub(self.first) as usize).filter(|&index| index < self.nodes.len())
    }

    #[inline]
    pub fn add(&mut self, kind: NodeKind, layout: &'static [NodeField], values: &[u64]) -> NodeId {
        let start = self.values.len();
        self.values.extend_from_slice(values);
        self.nodes.push((kind, layout, Span::new(start, self.values.len())));
        NodeId(self.first.wrapping_add(self.nodes.len() as u32 - 1))
    }

    #[inline]
    pub fn add_string(&mut self, string: &[u8]) -> NodeId {
        let start = self.text.len();
        self.text.extend_from_slice(string);
        self.nodes.push((NodeKind::String, &[], Span::new(start, self.text.len())));
        NodeId(self.first.wrapping_add(self.nodes.len() as u32 - 1))
    }

    #[inline]
    fn record(&self, index: usize) -> NodeRecord<'_> {
        match self.nodes[index] {
            (NodeKind::String, ..) => NodeRecord::bare(NodeKind::String),
            (kind, layout, span) => NodeRecord { kind, layout, values: &self.values[span.range()] },
        }
    }

    #[inline]
    fn text(&self, index: usize) -> Result<&[u8]> {
        match self.nodes[index] {
            (NodeKind::String, _, span) => Ok(&self.text[span.range()]),
            _ => Err(not_a_string()),
        }
    }
}

impl NodeReader for &NodeList {
    fn read(&mut self, id: NodeId) -> Result<NodeRecord<'_>> {
        self.index_of(id).map(|index| self.record(index)).ok_or_else(undefined_node)
    }

    fn string(&mut self, id: NodeId) -> Result<&[u8]> {
        self.text(self.index_of(id).ok_or_else(undefined_node)?)
    }
}

#[cold]
pub fn not_a_string() -> Error {
    malformed("a name is no string")
}

#[cold]
pub fn undefined_node() -> Error {
    malformed("a node is not defined")
}

/// The nodes that a function sees.
pub struct Nodes<'a> {
    pub shared: &'a mut dyn NodeReader,
    pub own: &'a NodeList,
}

impl Nodes<'_> {
    #[inline]
    pub fn record(&mut self, id: NodeId) -> Result<NodeRecord<'_>> {
        match self.own.index_of(id) {
            Some(index) => Ok(self.own.record(index)),
            None if id.is_null() => Ok(NodeRecord::bare(NodeKind::Null)),
            None => self.shared.read(id),
        }
    }

    #[inline]
    pub fn node(&mut self, id: NodeId) -> Result<Node> {
        let NodeRecord { kind, layout, values } = self.record(id)?;
        let mut node = Node { kind, fields: [0; _] };
        for (&field, &value) in layout.iter().zip(values) {
            node.fields[field as usize] = value;
        }
        Ok(node)
    }

    /// The record of a node that must be of `kind`. The error is that `what`.
    #[inline]
    pub fn expect(&mut self, id: NodeId, kind: NodeKind, what: &str) -> Result<NodeRecord<'_>> {
        Some(self.record(id)?).filter(|record| record.kind == kind).ok_or_else(|| malformed(what))
    }

    /// A string, up to any zero byte. No node is the empty one.
    #[inline]
    pub fn string(&mut self, id: NodeId) -> Result<&[u8]> {
        let string = match self.own.index_of(id) {
            Some(index) => self.own.text(index)?,
            None if id.is_null() => &[],
            None => self.shared.string(id)?,
        };
        Ok(match crate::support::has_zero_byte(string) {
            true => string.split(|&byte| byte == 0).next().unwrap_or_default(),
            false => string,
        })
    }

    /// Appends the members of a tuple to `pool`. No node is the empty one.
    pub fn list(&mut self, id: NodeId, pool: &mut Vec<NodeId>) -> Result<Span> {
        let members = match id.is_null() {
            true => &[],
            false => self.expect(id, NodeKind::Tuple, "a list of nodes is no tuple")?.values,
        };
        Ok(Span::append(pool, members.iter().map(|&member| NodeId::of(member))))
    }
}
