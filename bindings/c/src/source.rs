//! What a debugger is told of built code.

use subzero_codegen::builder::{SourceKind, SourceType, Value, Variable};

use crate::boundary::{Array, Result, Text};
use crate::builder::{Builder, Module, unless_zero};

names!(SourceType => "sz_source_type", u16 => "uint16_t");
fall_back_to_zero!(SourceType);

structs! { structs;
    struct Member<'a> = "sz_source_member" {
        name: Text<'a>,
        offset: u32,
        type_: SourceType,
    }
}

fn add(module: Option<&mut Module>, kind: Result<SourceKind>) -> Result<SourceType> {
    Module::change(module, |module| Ok(module.source_type(kind?)))
}

functions! { functions;
    /// Types as a debugger shows them. A pointer to a type that is all 0 points to anything.
    fn source_signed(module: Option<&mut Module>, name: Text, bytes: u8) -> SourceType {
        add(module, name.get().map(|name| SourceKind::Signed(name, bytes)))?
    }
    fn source_unsigned(module: Option<&mut Module>, name: Text, bytes: u8) -> SourceType {
        add(module, name.get().map(|name| SourceKind::Unsigned(name, bytes)))?
    }
    fn source_float(module: Option<&mut Module>, name: Text, bytes: u8) -> SourceType {
        add(module, name.get().map(|name| SourceKind::Float(name, bytes)))?
    }
    fn source_boolean(module: Option<&mut Module>, name: Text) -> SourceType {
        add(module, name.get().map(SourceKind::Boolean))?
    }
    fn source_pointer(module: Option<&mut Module>, to: SourceType) -> SourceType {
        add(module, Ok(SourceKind::Pointer(unless_zero(to))))?
    }
    fn source_array(module: Option<&mut Module>, element: SourceType, length: u64) -> SourceType {
        add(module, Ok(SourceKind::Array(element, length)))?
    }
    fn source_structure(
        module: Option<&mut Module>, name: Text, bytes: u32, members: Array<Member>, count: usize,
    ) -> SourceType {
        Module::change(module, |module| {
            let members = members.get(count)?.iter().map(|member| Ok((member.name.get()?, member.offset, member.type_)));
            Ok(module.source_type(SourceKind::Structure(name.get()?, bytes, &members.collect::<Result<Vec<_>>>()?)))
        })?
    }
    /// Where the instructions are that follow. The first call also says where the function starts.
    fn set_location(f: Builder, file: Text, line: u32, column: u16) {
        f.with(|f| file.get().map(|file| f.set_location(file, line, column)))?
    }
    /// These let a debugger show a variable, the next parameter, or what a stack slot holds.
    fn describe_variable(f: Builder, variable: Variable, name: Text, type_: SourceType) {
        f.with(|f| name.get().map(|name| f.describe_variable(variable, name, type_)))?
    }
    fn describe_parameter(f: Builder, variable: Variable, name: Text, type_: SourceType) {
        f.with(|f| name.get().map(|name| f.describe_parameter(variable, name, type_)))?
    }
    fn describe_slot(f: Builder, slot: Value, name: Text, type_: SourceType) {
        f.with(|f| name.get().map(|name| f.describe_slot(slot, name, type_)))?
    }
}
