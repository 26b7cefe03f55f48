//! LLVM's text, of versions 14 to 23.
//!
//! The header takes three passes: the [outline], then the types, then the globals. Workers parse the bodies,
//! and only look things up in the header.

mod attributes;
mod body;
mod calls;
mod constants;
mod debug;
mod globals;
mod instructions;
mod keywords;
mod lexer;
mod metadata;
mod names;
mod numbers;
mod outline;
mod series;
mod types;
mod words;

use std::ops::Range;

use self::globals::Globals;
use self::lexer::{Lexer, Token};
use self::metadata::Metadata;
use self::names::Table;
use self::outline::{Entity, EntityKind, Outline, Preamble};
use super::{Bodies, BodyReader, Version};
use crate::ir::build::{
    ConstantId, Constants, Declarations, FunctionAttributes, Interner, ModuleBuilder, module_layout,
};
use crate::ir::debug::NodeReader;
use crate::ir::{Definition, Function, Module, Type, Types};
use crate::support::{Error, Result};

pub fn triple(text: &[u8]) -> Result<String> {
    Ok(Preamble::read(text)?.triple)
}

pub fn read<'t>(text: &'t [u8], default_layout: &str) -> Result<(Module, Box<dyn Bodies + 't>)> {
    let (mut module, header) = read_header(text, default_layout).map_err(|error| explain(text, error))?;
    header.number_labels(&mut module)?;
    Ok((module, Box::new(header)))
}

fn explain(text: &[u8], error: Error) -> Error {
    Version::after(b"clang version ", text).explain(error)
}

/// What the header names.
struct Names {
    types: Table<Result<Type>>,
    globals: Table<ConstantId>,
    comdats: Table<u32>,
    groups: Table<FunctionAttributes>,
}

/// What it takes to read a type or a constant.
#[derive(Clone, Copy)]
struct Scope<'a> {
    types: &'a Types,
    interner: &'a Interner,
    names: &'a Names,
}

struct FunctionText<'t> {
    name: Token<'t>,
    parameters: Vec<Option<Token<'t>>>,
    /// Where its `!dbg` attachment is.
    subprogram: Option<usize>,
    /// Where its `!func_sanitize` attachment is.
    signature: Option<usize>,
    /// From after the opening brace.
    body: Range<usize>,
}

struct Header<'t> {
    text: &'t [u8],
    names: Names,
    constants: Constants<'static>,
    declarations: Declarations,
    metadata: Metadata<'t>,
    functions: Vec<FunctionText<'t>>,
    labels: Vec<Token<'t>>,
}

fn read_header<'t>(text: &'t [u8], default_layout: &str) -> Result<(Module, Header<'t>)> {
    let preamble = Preamble::read(text)?;
    let outline = Outline::read(text, &preamble)?;
    let layout = module_layout(&preamble.layout, default_layout)?;
    let mut builder = ModuleBuilder::new(layout, text.len())?;
    builder.module.source_name = preamble.source_name;
    // Few groups of attributes exist, and each is large.
    let mut names = Names {
        types: Table::new(text.len()),
        globals: Table::new(text.len()),
        comdats: Table::new(0),
        groups: Table::new(0),
    };
    types::define_types(text, &outline, &mut builder, &mut names)?;

    let mut globals = Globals::new(builder, names);
    let lexer = |entity: &Entity| Lexer::new(&text[..entity.range.end], entity.range.start);
    for entity in &outline.entities {
        globals.announce(entity, lexer(entity)).map_err(|error| error.with_span(entity.name.span()))?;
    }
    for &position in &outline.intrinsics {
        globals.imply(&Lexer::new(text, position).token)?;
    }
    for entity in &outline.entities {
        globals.define(entity, lexer(entity)).map_err(|error| error.with_span(entity.name.span()))?;
    }

    let Globals { mut builder, names, mut constants, functions, labels, .. } = globals;
    let groups = outline.entities.iter().filter(|entity| entity.kind == EntityKind::Attributes);
    for group in groups.filter_map(|entity| names.groups.get(&lexer(entity).at(entity.name.end).token)) {
        builder.prepare_for_calls(group)?;
    }
    let metadata = Metadata::new(text, outline.metadata, &outline.lists, &mut builder)?;
    let (module, declarations) = builder.finish(&mut constants).map_err(|(symbol, error)| {
        let defines = |entity: &&Entity| {
            entity.name.kind == lexer::Kind::Global
                && names.globals.get(&entity.name).is_some_and(|&id| constants.is_symbol(id, symbol))
        };
        outline
            .entities
            .iter()
            .find(defines)
            .map_or(error.clone(), |entity| error.with_span(entity.name.span()))
    })?;
    Ok((module, Header { text, names, constants, declarations, metadata, functions, labels }))
}

impl Header<'_> {
    fn scope<'a>(&'a self, module: &'a Module) -> Scope<'a> {
        Scope { types: &module.types, interner: &self.declarations.interner, names: &self.names }
    }

    /// Finds the numbers of the blocks that initializers name, by reading their functions.
    fn number_labels(&self, module: &mut Module) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let mut lists: Vec<_> =
            module.functions.iter_mut().map(|function| std::mem::take(&mut function.labels)).collect();
        let (mut body, mut function) = (body::Body::new(self, module), Function::default());
        for (index, labels) in lists.iter_mut().enumerate().filter(|(_, labels)| !labels.is_empty()) {
            body.read(index, &mut function)
                .map_err(|error| error.in_function(self.functions[index].name.text))?;
            for (block, _) in labels {
                *block = body.block_named(&self.labels[block.index()])?;
            }
        }
        drop(body);
        for (function, labels) in (0..).zip(lists) {
            for &(block, symbol) in &labels {
                module.symbols[symbol.index()].definition = Definition::Label { function, block };
            }
            module.functions[function as usize].labels = labels;
        }
        Ok(())
    }
}

impl Bodies for Header<'_> {
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(body::Body::new(self, module))
    }

    fn nodes<'a>(&'a self, module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        (!module.debug.units.is_empty())
            .then(|| Box::new(debug::ModuleNodes::new(self, self.scope(module))) as _)
    }

    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn size(&self, index: usize) -> usize {
        self.functions[index].body.len()
    }
}
