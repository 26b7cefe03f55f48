//! Debug information: the layouts of its nodes, and the records of a body that refer to them.

use super::Bitcode;
use super::body::Body;
use super::codes::{inst, metadata as code};
use super::metadata::{each_string, is_node};
use crate::input::bitstream::{Block, Operands, Record, signed};
use crate::ir::Types;
use crate::ir::build::{ConstantId, DebugRecord, InputLocation, RecordValue, debug_intrinsic};
use crate::ir::debug::{
    BindingKind, NodeField, NodeId, NodeKind, NodeList, NodeReader, NodeRecord, not_a_string, undefined_node,
};
use crate::support::Result;

/// The kind of the nodes with `code`, and the meaning of their operands. Later versions only add to the end.
/// The first operand has flags, of which one says that sizes are nodes, as they are from LLVM 21 on.
#[rustfmt::skip]
fn layout(code: u32, flags: u64) -> (NodeKind, &'static [NodeField]) {
    use NodeField::*;
    use NodeKind as Kind;
    const X: NodeField = Ignored;
    macro_rules! sized {
        ($flag:literal, $size:ident, $offset:ident: $layout:expr) => {
            if flags & $flag == 0 {
                #[allow(dead_code)] const $offset: NodeField = Offset;
                const $size: NodeField = Size;
                &$layout
            } else {
                #[allow(dead_code)] const $offset: NodeField = OffsetNode;
                const $size: NodeField = SizeNode;
                &$layout
            }
        };
    }
    match code {
        code::NODE | code::DISTINCT_NODE => (Kind::Tuple, &[]),
        code::LOCATION => (Kind::Location, &[X, Line, Column, Scope, InlinedAt, X, Atom, Rank]),
        13 => (Kind::Subrange, &[X, Count, Lower, Upper, Stride]),
        code::ENUMERATOR => (Kind::Enumerator, &[Bits, Size, Name, Low, High]),
        15 | 49 => (Kind::BasicType, sized!(2, SIZE, OFFSET: [X, Tag, Name, SIZE, Align, Encoding, Flags])),
        16 => (Kind::File, &[X, Name, Directory, Index, Value]),
        17 => (Kind::DerivedType, sized!(2, SIZE, OFFSET: [
            X, Tag, Name, File, Line, Scope, Type, SIZE, Align, OFFSET, Flags, Value,
        ])),
        18 => (Kind::CompositeType, sized!(4, SIZE, OFFSET: [
            X, Tag, Name, File, Line, Scope, Type, SIZE, Align, OFFSET, Flags, Elements, X, ContainingType, Templates,
            X, Discriminator, DataLocation, Associated, Allocated, Count,
        ])),
        19 => (Kind::SubroutineType, &[X, Flags, Elements, Encoding]),
        20 => (Kind::Unit, &[
            X, Encoding, File, Name, X, X, X, X, Index, Elements, RetainedTypes, X, Globals, Imports, X, Macros,
        ]),
        21 => (Kind::Subprogram, &[
            X, Scope, Name, LinkageName, File, Line, Type, ScopeLine, ContainingType, SubprogramFlags, Index, Flags,
            Unit, Templates, Declaration, Elements, X, X, X, X, HasKeyInstructions,
        ]),
        22 => (Kind::Block, &[X, Scope, File]),
        23 => (Kind::BlockFile, &[X, Scope, File]),
        24 => (Kind::Namespace, &[Bits, Scope, Name]),
        25 => (Kind::TemplateType, &[X, Name, Type, IsDefault]),
        26 => (Kind::TemplateValue, &[X, Tag, Name, Type, IsDefault, Value]),
        27 => (Kind::GlobalVariable, &[
            X, Scope, Name, LinkageName, File, Line, Type, IsLocal, IsDefinition, Declaration, Templates, Align,
        ]),
        28 => (Kind::LocalVariable, &[X, Scope, Name, File, Line, Type, Index, Flags, Align]),
        code::EXPRESSION => (Kind::Expression, &[]),
        31 => (Kind::Import, &[X, Tag, Scope, Value, Line, Name, File, Elements]),
        32 => (Kind::Module, &[X, File, Scope, Name, X, X, X, Line]),
        33 => (Kind::Macro, &[X, Tag, Line, Name, Value]),
        34 => (Kind::MacroFile, &[X, X, Line, File, Elements]),
        37 => (Kind::GlobalExpression, &[X, Declaration, Value]),
        40 => (Kind::Label, &[X, Scope, Name, File, Line]),
        41 => (Kind::StringType, sized!(2, SIZE, OFFSET: [X, Tag, Name, Count, Value, DataLocation, SIZE, Align, Encoding])),
        44 => (Kind::CommonBlock, &[X, Scope, Declaration, Name, File, Line]),
        45 => (Kind::GenericSubrange, &[X, Count, Lower, Upper, Stride]),
        code::ARGUMENTS => (Kind::Arguments, &[]),
        48 => (Kind::SubrangeType, sized!(2, SIZE, OFFSET: [
            X, Name, File, Line, Scope, SIZE, Align, Flags, Type, Lower, Upper, Stride,
        ])),
        _ => (Kind::Other, &[]),
    }
}

/// Gives a record the form that all inputs share. A value is left in `value`.
#[inline]
fn decode<'r>(
    (bitcode, types): (&Bitcode, &Types),
    record: &'r mut Record,
    value: &'r mut [u64; 3],
) -> Result<(NodeKind, &'static [NodeField], &'r [u64])> {
    let code = record.code();
    let (kind, layout) = layout(code, record.operands().first().copied().unwrap_or(0));
    let operands = record.operands_mut();
    // Most references are one more than the number of their node, which leaves 0 for none.
    match (code, &mut *operands) {
        (code::VALUE, &mut [_, number]) if number >= bitcode.constants.next_id() as u64 => {
            value[0] = number;
            return Ok((NodeKind::Local, &[], &value[..1]));
        }
        (code::VALUE, &mut [_, number]) => {
            let kind;
            (kind, *value) = bitcode.constants.as_node(types, ConstantId(number as u32))?;
            return Ok((kind, &[], value));
        }
        (code::LOCATION, [_, _, _, scope, ..]) => *scope = scope.saturating_add(1),
        (code::ARGUMENTS, arguments) => arguments.iter_mut().for_each(|id| *id = id.saturating_add(1)),
        (code::ENUMERATOR, [_, _, _, words @ ..]) => words.iter_mut().for_each(|word| *word = signed(*word)),
        (code::EXPRESSION, [_, ..]) => return Ok((kind, layout, &operands[1..])),
        _ => {}
    }
    Ok((
        kind,
        layout,
        if layout.is_empty() { operands } else { &operands[..layout.len().min(operands.len())] },
    ))
}

pub struct ModuleNodes<'a> {
    bitcode: &'a Bitcode<'a>,
    types: &'a Types,
    record: Record,
    value: [u64; 3],
}

impl<'a> ModuleNodes<'a> {
    pub fn new(bitcode: &'a Bitcode<'a>, types: &'a Types) -> Self {
        Self { bitcode, types, record: Record::default(), value: [0; 3] }
    }
}

impl NodeReader for ModuleNodes<'_> {
    fn read(&mut self, id: NodeId) -> Result<NodeRecord<'_>> {
        let (metadata, index) = (&self.bitcode.metadata, id.0.wrapping_sub(1) as usize);
        if metadata.string(index).is_some() {
            return Ok(NodeRecord::bare(NodeKind::String));
        }
        let (block, position) = metadata.find(index).ok_or_else(undefined_node)?;
        block.record_at(position, &mut self.record)?;
        let (kind, layout, values) = decode((self.bitcode, self.types), &mut self.record, &mut self.value)?;
        Ok(NodeRecord { kind, layout, values })
    }

    fn string(&mut self, id: NodeId) -> Result<&[u8]> {
        self.bitcode.metadata.string(id.0.wrapping_sub(1) as usize).ok_or_else(not_a_string)
    }
}

/// Decodes the block of a function's own nodes.
pub fn read_own_nodes(
    module: (&Bitcode, &Types),
    mut block: Block,
    record: &mut Record,
    nodes: &mut NodeList,
) -> Result<()> {
    nodes.reset(NodeId::of(module.0.metadata.next_id() as u64 + 1));
    let mut value = [0; 3];
    while block.next_record(record)? {
        if let (code::STRINGS, &[count, offset]) = (record.code(), record.operands()) {
            each_string(&module.0.data[record.blob.clone()], count, offset, |string| {
                _ = nodes.add_string(string)
            })?;
        } else if is_node(record.code()) {
            let (kind, layout, values) = decode(module, record, &mut value)?;
            nodes.add(kind, layout, values);
        }
    }
    Ok(())
}

/// The node with this number, which counts from 0.
pub fn numbered(number: u64) -> NodeId {
    NodeId::of(number.saturating_add(1))
}

impl Body<'_> {
    /// Reads the location of the last instruction.
    #[inline]
    pub fn read_location(&mut self, operands: &[u64]) -> Result<()> {
        let mut operands = Operands(operands);
        let [line, column, scope, inlined_at] = operands.take_array()?;
        let [_, atom, rank] = operands.optional_array();
        if scope == 0 {
            return Ok(());
        }
        let (scope, inlined_at) = (NodeId::of(scope), NodeId::of(inlined_at));
        let (line, column, atom, rank) = (line as u32, column as u16, atom as u32, rank as u8);
        self.builder.set_location(self.start, InputLocation { line, column, scope, inlined_at, atom, rank })
    }

    /// Reads a debug record. It is written after the instruction that it precedes.
    #[inline(never)]
    pub fn debug_record(&mut self, code: u32, mut operands: Operands) -> Result<()> {
        if self.builder.debug.is_none() || code == inst::DEBUG_LABEL {
            return Ok(());
        }
        let [location, variable, expression, value] = operands.take_array()?;
        let record = DebugRecord {
            kind: if code == inst::DEBUG_DECLARE { BindingKind::Declaration } else { BindingKind::Value },
            variable: numbered(variable),
            expression: numbered(expression),
            value: match code {
                inst::DEBUG_VALUE => RecordValue::Local(self.id_at(value) as u32),
                _ => RecordValue::Node(numbered(value)),
            },
            store: match code {
                inst::DEBUG_ASSIGN => operands
                    .take_array()
                    .map(|[_, expression, address]| Some([address, expression].map(numbered)))?,
                _ => None,
            },
        };
        self.builder
            .debug
            .as_mut()
            .map_or(Ok(()), |debug| debug.add_record(self.start, record, numbered(location)))
    }

    /// Reads a call, from its callee on, if that is an intrinsic which stands for a debug record.
    #[inline(never)]
    pub fn debug_call(&mut self, mut operands: Operands) -> Result<bool> {
        let callee = ConstantId::new(self.id_at(operands.take()?));
        let symbol = (callee.index() < self.bitcode.constants.next_id())
            .then(|| self.bitcode.constants.symbol(&self.module.types, callee));
        let Some((kind, has_store)) =
            symbol.flatten().and_then(|symbol| debug_intrinsic(self.module.name(symbol)))
        else {
            return Ok(false);
        };
        let mut nodes = || {
            operands
                .take_array()
                .map(|distances: [u64; 3]| distances.map(|it| numbered(self.id_at(it) as u64)))
        };
        let [value, variable, expression] = nodes()?;
        let store = if has_store {
            nodes().map(|[_, address, expression]| Some([address, expression]))?
        } else {
            None
        };
        if let Some(debug) = &mut self.builder.debug {
            debug.add_intrinsic(DebugRecord {
                kind,
                variable,
                expression,
                value: RecordValue::Node(value),
                store,
            });
        }
        Ok(true)
    }
}
