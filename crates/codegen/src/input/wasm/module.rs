//! The sections around the code: validated, and turned into symbols and a description for the runtime.

use std::borrow::Cow;
use std::io::Write;

use rustc_hash::FxHashMap;
use subzero_image::wasm::{
    self, Data, Description, Elements, Export, FuncType, Import, Kind, Layout, Limits, Step,
};
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, KnownCustom, Name, Operator, Parser,
    Payload, TypeRef, ValidPayload, Validator, ValidatorResources,
};

use super::{Callee, FEATURES, Signature, Wasm, invalid, refusal, value_type};
use crate::ir::build::{
    Constants, FunctionAttributes, FunctionDeclaration, Global, InputLinkage, ModuleBuilder, parse_layout,
};
use crate::ir::{CallConv, DataRelocation, FunctionFlags, Module, Passing, SymbolId, Variable};
use crate::support::{Result, Span, error};

#[derive(Default)]
struct Outline<'a> {
    description: Description,
    imported: [u32; Kind::ALL.len()],
    functions: Vec<Callee>,
    /// The bodies that have a record.
    entries: Vec<u32>,
    bodies: Vec<Span>,
    resources: Option<ValidatorResources>,
    names: FxHashMap<u32, &'a str>,
    data: Vec<u8>,
}

fn kind_of(kind: ExternalKind) -> Kind {
    match kind {
        ExternalKind::Func | ExternalKind::FuncExact => Kind::Function,
        ExternalKind::Table => Kind::Table,
        ExternalKind::Memory => Kind::Memory,
        ExternalKind::Global => Kind::Global,
        ExternalKind::Tag => Kind::Tag,
    }
}

/// Validation keeps both within 32 bits.
fn limits(minimum: u64, maximum: Option<u64>) -> Limits {
    Limits { minimum: minimum as u32, maximum: maximum.map(|maximum| maximum as u32) }
}

impl<'a> Outline<'a> {
    fn read(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let (mut outline, mut parser) = (Self::default(), Parser::new(0));
        let mut validator = Validator::new_with_features(FEATURES);
        parser.set_features(FEATURES);
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                outline.resources.get_or_insert(function.resources);
                outline.bodies.push(Span { start: body.range().start as u32, end: body.range().end as u32 });
            } else {
                outline.section(payload)?;
            }
        }
        Ok(outline)
    }

    fn section(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    let ty = ty?;
                    let [parameters, results] =
                        [ty.params(), ty.results()].map(|list| list.iter().copied().map(value_type));
                    self.description.types.push(FuncType::new(parameters, results));
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.import(import?);
                }
            }
            Payload::FunctionSection(types) => self.declare_all(types, TypeRef::Func)?,
            Payload::TableSection(tables) => self.declare_all(tables, |table| TypeRef::Table(table.ty))?,
            Payload::MemorySection(memories) => self.declare_all(memories, TypeRef::Memory)?,
            Payload::TagSection(tags) => self.declare_all(tags, TypeRef::Tag)?,
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    self.declare(TypeRef::Global(global.ty));
                    let steps = self.expression(&global.init_expr)?;
                    self.description.initializers.push(steps);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let wasmparser::Export { name, kind, index } = export?;
                    let kind = kind_of(kind);
                    let index = if kind == Kind::Function { self.record(index) } else { index };
                    self.description.exports.push(Export { name: name.into(), kind, index });
                }
            }
            Payload::StartSection { func, .. } => self.description.start = Some(self.record(func)),
            Payload::ElementSection(segments) => {
                segments.into_iter().try_for_each(|segment| self.elements(segment?))?
            }
            Payload::DataSection(segments) => {
                segments.into_iter().try_for_each(|segment| self.data(segment?))?
            }
            // A fault in a custom section leaves a module valid.
            Payload::CustomSection(section) if let KnownCustom::Name(parts) = section.as_known() => {
                for part in parts.map_while(Result::ok) {
                    if let Name::Function(names) = part {
                        self.names
                            .extend(names.into_iter().map_while(Result::ok).map(|it| (it.index, it.name)));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, wasmparser::Import { module, name, ty }: wasmparser::Import) {
        let kind = self.declare(ty);
        self.imported[kind as usize] += 1;
        if kind == Kind::Function {
            self.record(self.functions.len() as u32 - 1);
        }
        self.description.imports.push(Import { module: module.into(), name: name.into(), kind });
    }

    fn declare_all<T>(
        &mut self,
        items: impl IntoIterator<Item = wasmparser::Result<T>>,
        ty: fn(T) -> TypeRef,
    ) -> wasmparser::Result<()> {
        items.into_iter().try_for_each(|item| item.map(|item| _ = self.declare(ty(item))))
    }

    fn declare(&mut self, ty: TypeRef) -> Kind {
        let Description { tables, memories, globals, tags, .. } = &mut self.description;
        match ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.functions.push(Callee { ty, record: None });
                Kind::Function
            }
            TypeRef::Table(table) => {
                tables.push((value_type(table.element_type.into()), limits(table.initial, table.maximum)));
                Kind::Table
            }
            TypeRef::Memory(memory) => {
                memories.push(limits(memory.initial, memory.maximum));
                Kind::Memory
            }
            TypeRef::Global(global) => {
                globals.push((value_type(global.content_type), global.mutable));
                Kind::Global
            }
            TypeRef::Tag(tag) => {
                tags.push(tag.func_type_idx);
                Kind::Tag
            }
        }
    }

    /// The place of function `index` in the description, where it is added at its first mention.
    fn record(&mut self, index: u32) -> u32 {
        let Callee { ty, record } = &mut self.functions[index as usize];
        *record.get_or_insert_with(|| {
            self.entries.extend(index.checked_sub(self.imported[Kind::Function as usize]));
            self.description.functions.push(*ty);
            self.description.functions.len() as u32 - 1
        })
    }

    fn expression(&mut self, expression: &ConstExpr) -> wasmparser::Result<Vec<Step>> {
        let mut steps = Vec::new();
        for operator in expression.get_operators_reader() {
            let step = match operator? {
                Operator::I32Const { value } => Step::Number(value.cast_unsigned().into()),
                Operator::I64Const { value } => Step::Number(value.cast_unsigned()),
                Operator::F32Const { value } => Step::Number(value.bits().into()),
                Operator::F64Const { value } => Step::Number(value.bits()),
                Operator::V128Const { value } => {
                    steps.extend([value.i128(), value.i128() >> 64].map(|half| Step::Number(half as u64)));
                    Step::Join
                }
                Operator::RefNull { .. } => Step::Number(0),
                Operator::RefFunc { function_index } => Step::Function(self.record(function_index)),
                Operator::GlobalGet { global_index } => Step::Global(global_index),
                Operator::I32Add | Operator::I64Add => Step::Add,
                Operator::I32Sub | Operator::I64Sub => Step::Subtract,
                Operator::I32Mul | Operator::I64Mul => Step::Multiply,
                Operator::End => break,
                _ => unreachable!("validation allows no other instruction here"),
            };
            steps.push(step);
        }
        Ok(steps)
    }

    fn elements(&mut self, segment: wasmparser::Element) -> wasmparser::Result<()> {
        let mut items = Vec::new();
        match segment.items {
            ElementItems::Functions(functions) => {
                for function in functions {
                    items.push(Step::Function(self.record(function?)));
                }
            }
            ElementItems::Expressions(_, expressions) => {
                for expression in expressions {
                    items.extend(self.expression(&expression?)?);
                }
            }
        }
        let destination = match segment.kind {
            ElementKind::Active { table_index, offset_expr } => {
                Some((table_index.unwrap_or(0), self.expression(&offset_expr)?))
            }
            ElementKind::Passive => None,
            ElementKind::Declared => {
                items.clear();
                None
            }
        };
        self.description.elements.push(Elements { destination, items });
        Ok(())
    }

    fn data(&mut self, segment: wasmparser::Data) -> wasmparser::Result<()> {
        let destination = match segment.kind {
            DataKind::Active { memory_index, offset_expr } => {
                Some((memory_index, self.expression(&offset_expr)?))
            }
            DataKind::Passive => None,
        };
        let start = self.data.len() as u32;
        self.data.extend_from_slice(segment.data);
        self.description.data.push(Data { destination, bytes: start..self.data.len() as u32 });
        Ok(())
    }

    fn declare_functions(&self, builder: &mut ModuleBuilder, signatures: &[Signature]) -> Result<()> {
        // A backtrace follows the frame pointers, and an overflow of the stack must meet its guard.
        let mut attributes = FunctionAttributes::default();
        attributes.flags =
            FunctionFlags::NO_UNWIND | FunctionFlags::FRAME_POINTER | FunctionFlags::PROBE_STACK;
        let mut name = Vec::new();
        builder.reserve(self.bodies.len());
        for (index, callee) in
            (0..).zip(&self.functions).skip(self.imported[Kind::Function as usize] as usize)
        {
            name.clear();
            write!(name, "{}{index}", wasm::FUNCTION_PREFIX).map_err(|cause| error!(System, "{cause}"))?;
            if let Some(given) = self.names.get(&index) {
                name.push(b'.');
                name.extend(given.bytes().map(|byte| if byte.is_ascii_control() { b'?' } else { byte }));
            }
            let declaration = FunctionDeclaration {
                result: signatures[callee.ty as usize].returned,
                // Each body makes its own.
                parameters: &[],
                variadic: false,
                convention: CallConv::C as u64,
                attributes: &attributes,
                result_passing: Passing::default(),
                passings: &[],
                personality: None,
                has_body: true,
            };
            let global = Global { name: &name, linkage: InputLinkage::Internal, ..Global::default() };
            builder.add_function(&global, &declaration)?;
        }
        Ok(())
    }

    fn define_variables(&mut self, builder: &mut ModuleBuilder) -> Result<()> {
        let module = &mut builder.module;
        let word_bytes = module.types.pointer().bytes() as u8;
        module.data = std::mem::take(&mut self.data);
        let data = Span::new(0, module.data.len());
        let description = Span::append(&mut module.data, self.description.to_bytes());
        let entries = Span::append(&mut module.data, vec![0; self.entries.len() * usize::from(word_bytes)]);
        let addresses = (0..).step_by(word_bytes.into()).zip(&self.entries).map(|(offset, &body)| {
            DataRelocation { offset, bytes: word_bytes, target: SymbolId(body), addend: 0, minus: None }
        });
        let addresses = Span::append(&mut module.relocations, addresses);
        for (name, bytes, relocations) in [
            (wasm::DATA, data, Span::default()),
            (wasm::DESCRIPTION, description, Span::default()),
            (wasm::ENTRIES, entries, addresses),
        ] {
            let global =
                Global { name: name.as_bytes(), dso_local: true, align_log2: Some(3), ..Global::default() };
            let size = bytes.len().max(1) as u64;
            let variable = Variable { constant: true, size, bytes, relocations, ..Variable::default() };
            builder.add_flat_variable(&global, variable)?;
        }
        Ok(())
    }
}

pub fn read<'a>(bytes: Cow<'a, [u8]>, layout: &str) -> Result<(Module, Wasm<'a>)> {
    // The version has a second half, which is 1 in a component.
    if let [_, _, _, _, _, _, 1, 0, ..] = *bytes {
        return Err(refusal("component-model"));
    }
    let mut outline = Outline::read(&bytes).map_err(invalid)?;
    let mut builder = ModuleBuilder::without_types(parse_layout(layout)?, bytes.len());
    builder.module.is_wasm = true;
    let word = builder.module.types.pointer().as_int();
    let signatures: Vec<_> = outline.description.types.iter().map(|ty| Signature::new(ty, word)).collect();
    outline.declare_functions(&mut builder, &signatures)?;
    outline.define_variables(&mut builder)?;
    let (module, declarations) = builder.finish(&mut Constants::default()).map_err(|(_, error)| error)?;
    let Outline { description, imported, functions, bodies, resources, .. } = outline;
    let layout = Layout::new(&description, word.bytes());
    let wasm = Wasm {
        bytes,
        resources,
        description,
        layout,
        word,
        imported,
        signatures,
        functions,
        bodies,
        declarations,
    };
    Ok((module, wasm))
}
