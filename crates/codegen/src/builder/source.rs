//! What a debugger is told of a built function: its lines, and the names and types of its variables.

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use super::record::{Handle, NONE};
use super::{FunctionBuilder, Module, Variable};
use crate::ir::build::{Builder, DebugRecord, InputLocation, RecordValue};
use crate::ir::debug::NodeField::{self, *};
use crate::ir::debug::{BindingKind, DebugOperand, NodeId, NodeKind, NodeList, emission, subprogram_flags};
use crate::support::Result;

/// A type as a debugger shows it. [`Module::source_type`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SourceType(Handle);

/// What a [`SourceType`] is. A number has a name and a size in bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SourceKind<'a> {
    /// An integer with a sign.
    Signed(&'a str, u8),
    /// An integer without one.
    Unsigned(&'a str, u8),
    /// An IEEE float.
    Float(&'a str, u8),
    /// A truth value of one byte.
    Boolean(&'a str),
    /// The address of a value of this type, or of anything.
    Pointer(Option<SourceType>),
    /// So many values of this type.
    Array(SourceType, u64),
    /// A name, a size in bytes, and members that each have a name, an offset and a type.
    Structure(&'a str, u32, &'a [(&'a str, u32, SourceType)]),
}

/// The nodes of a module.
#[derive(Clone)]
pub struct ModuleSource {
    pub nodes: NodeList,
    /// There is none until some function has a location.
    pub unit: NodeId,
    files: FxHashMap<Box<str>, NodeId>,
    no_expression: NodeId,
}

/// What a body says of its source.
#[derive(Clone)]
pub struct BodySource {
    subprogram: NodeId,
    /// The scope of each of its files.
    scopes: FxHashMap<NodeId, NodeId>,
    /// The first record that each location applies to.
    locations: Vec<(u32, Option<InputLocation>)>,
    /// Records of slots, each with the node of its variable.
    variables: Vec<(u32, NodeId)>,
    parameters: u64,
}

impl Default for ModuleSource {
    fn default() -> Self {
        let mut nodes = NodeList::default();
        nodes.reset(NodeId(1));
        let no_expression = nodes.add(NodeKind::Expression, &[], &[]);
        Self { nodes, unit: NodeId::NULL, files: FxHashMap::default(), no_expression }
    }
}

impl ModuleSource {
    fn add<const N: usize>(
        &mut self,
        kind: NodeKind,
        layout: &'static [NodeField; N],
        values: [u64; N],
    ) -> NodeId {
        self.nodes.add(kind, layout, &values)
    }

    fn string(&mut self, text: &str) -> u64 {
        self.nodes.add_string(text.as_bytes()).0.into()
    }

    fn tuple(&mut self, members: &[u64]) -> u64 {
        self.nodes.add(NodeKind::Tuple, &[], members).0.into()
    }

    fn number(&mut self, name: &str, bytes: u8, encoding: dw::DwAte) -> NodeId {
        let values = [self.string(name), 8 * u64::from(bytes), encoding.0.into()];
        self.add(NodeKind::BasicType, &[Name, Size, Encoding], values)
    }

    /// The node of a file. The first is that of the unit.
    fn file(&mut self, path: &str) -> NodeId {
        if let Some(&known) = self.files.get(path) {
            return known;
        }
        let name = self.string(path);
        let file = self.add(NodeKind::File, &[Name], [name]);
        self.files.insert(path.into(), file);
        if self.unit.is_null() {
            let values = [file.0.into(), dw::DW_LANG_C11.0.into(), emission::EVERYTHING];
            self.unit = self.add(NodeKind::Unit, &[File, Encoding, Index], values);
        }
        file
    }
}

impl Module {
    /// Makes a type for [`FunctionBuilder::describe_variable`].
    pub fn source_type(&mut self, kind: SourceKind) -> SourceType {
        let (owner, source, mut is_own) = (self.owner, self.source.get_or_insert_default(), true);
        let mut node = |ty: SourceType| {
            is_own &= owner.index_of(ty.0) != NONE;
            u64::from(ty.0.index)
        };
        let id = match kind {
            SourceKind::Signed(name, bytes) => source.number(name, bytes, dw::DW_ATE_signed),
            SourceKind::Unsigned(name, bytes) => source.number(name, bytes, dw::DW_ATE_unsigned),
            SourceKind::Float(name, bytes) => source.number(name, bytes, dw::DW_ATE_float),
            SourceKind::Boolean(name) => source.number(name, 1, dw::DW_ATE_boolean),
            SourceKind::Pointer(target) => source.add(
                NodeKind::DerivedType,
                &[Tag, Type],
                [dw::DW_TAG_pointer_type.0.into(), target.map_or(0, node)],
            ),
            SourceKind::Array(element, count) => {
                let count = source.nodes.add(NodeKind::Number, &[], &[u64::BITS.into(), count, 0]);
                let range = source.add(NodeKind::Subrange, &[Count], [count.0.into()]);
                let values = [dw::DW_TAG_array_type.0.into(), node(element), source.tuple(&[range.0.into()])];
                source.add(NodeKind::CompositeType, &[Tag, Type, Elements], values)
            }
            SourceKind::Structure(name, bytes, members) => {
                let member = |&(name, offset, ty): &(&str, u32, SourceType)| {
                    let values =
                        [dw::DW_TAG_member.0.into(), source.string(name), 8 * u64::from(offset), node(ty)];
                    u64::from(source.add(NodeKind::DerivedType, &[Tag, Name, Offset, Type], values).0)
                };
                let members: Vec<_> = members.iter().map(member).collect();
                let values = [source.string(name), 8 * u64::from(bytes), source.tuple(&members)];
                source.add(NodeKind::CompositeType, &[Name, Size, Elements], values)
            }
        };
        if !is_own {
            self.refuse("source_type", "was given a type of another module");
        }
        SourceType(owner.handle(id.0))
    }
}

impl FunctionBuilder<'_> {
    /// As [`Module::source_type`], for a type that this function turns out to need.
    pub fn source_type(&mut self, kind: SourceKind) -> SourceType {
        self.module.source_type(kind)
    }

    /// Says where in the source the instructions are that are built from now on. Lines and columns count from 1, and
    /// column 0 is the whole line. The first call also says where the function starts.
    pub fn set_location(&mut self, file: &str, line: u32, column: u16) {
        let Module { source, bodies, items, .. } = &mut *self.module;
        let (source, body) = (source.get_or_insert_default(), &mut bodies[self.body]);
        let file = source.file(file);
        let own = body.source.get_or_insert_with(|| {
            let name = source.string(&items[body.function.0.index as usize].name);
            let values =
                [name, file.0.into(), line.into(), subprogram_flags::DEFINITION, source.unit.0.into()];
            let subprogram =
                source.add(NodeKind::Subprogram, &[Name, File, Line, SubprogramFlags, Unit], values);
            let scopes = [(file, subprogram)].into_iter().collect();
            Box::new(BodySource {
                subprogram,
                scopes,
                locations: Vec::new(),
                variables: Vec::new(),
                parameters: 0,
            })
        });
        let values = [own.subprogram, file].map(|node| node.0.into());
        let scope = *own
            .scopes
            .entry(file)
            .or_insert_with(|| source.add(NodeKind::BlockFile, &[Scope, File], values));
        own.locations.push((
            body.records.len() as u32,
            Some(InputLocation { line, column, scope, ..InputLocation::default() }),
        ));
    }

    /// Lets a debugger show a variable under this name. The function must [have a location](Self::set_location).
    pub fn describe_variable(&mut self, variable: Variable, name: &str, ty: SourceType) {
        self.describe(variable.slot, name, ty, false);
    }

    /// The same, for a variable that a debugger is to list as the function's next parameter. A breakpoint on the
    /// function stops after what was built before the first location, so make the variable there.
    pub fn describe_parameter(&mut self, variable: Variable, name: &str, ty: SourceType) {
        self.describe(variable.slot, name, ty, true);
    }

    /// The same, for what a [stack slot](Self::stack_slot) holds.
    pub fn describe_slot(&mut self, slot: super::Value, name: &str, ty: SourceType) {
        self.describe(slot, name, ty, false);
    }

    fn describe(&mut self, address: super::Value, name: &str, ty: SourceType, is_parameter: bool) {
        let (address, ty) = (self.index(address), self.module.owner.index_of(ty.0));
        let Module { source, bodies, .. } = &mut *self.module;
        let (Some(source), Some(own), false) =
            (source, &mut bodies[self.body].source, address == NONE || ty == NONE)
        else {
            self.misuse(&"describing a variable needs a location, a variable of this function and a type of this module");
            return;
        };
        own.parameters += u64::from(is_parameter);
        let values = [
            source.string(name),
            own.subprogram.0.into(),
            ty.into(),
            if is_parameter { own.parameters } else { 0 },
        ];
        own.variables
            .push((address, source.add(NodeKind::LocalVariable, &[Name, Scope, Type, Index], values)));
    }
}

impl BodySource {
    fn location(&self, record: u32) -> Option<InputLocation> {
        self.locations[..self.locations.partition_point(|location| location.0 <= record)].last()?.1
    }

    /// Gives the records from `next` on the location of `original`, if there is one.
    pub fn resume(&mut self, next: usize, original: Option<u32>) {
        let location = original.and_then(|record| self.location(record));
        self.locations.pop_if(|last| last.0 as usize == next);
        self.locations.push((next as u32, location));
    }

    /// Gives the instructions of `record`, which start at `position`, their location.
    pub fn locate(&self, builder: &mut Builder, record: u32, position: usize) -> Result<()> {
        self.location(record).map_or(Ok(()), |location| builder.set_location(position, location))
    }

    /// Declares the function and its variables. `value` gives that of a record.
    pub fn declare(
        &self,
        module: &ModuleSource,
        builder: &mut Builder,
        value: impl Fn(u32) -> DebugOperand,
    ) -> Result<()> {
        let Some(debug) = &mut builder.debug else { return Ok(()) };
        debug.set_subprogram(self.subprogram);
        for &(slot, variable) in &self.variables {
            let (kind, value) = (BindingKind::Declaration, RecordValue::Local(slot));
            debug.bind(
                0,
                DebugRecord { kind, variable, expression: module.no_expression, value, store: None },
                NodeId::NULL,
            )?;
        }
        debug.resolve_locals(|record| Ok(value(record)))
    }
}
