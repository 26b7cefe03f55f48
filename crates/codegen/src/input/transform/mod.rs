//! The options that change a module's header: which definitions it has, in what order, and under what names.
//!
//! Readers go on with the header as it was read. Symbols keep their numbers, so their bodies fit the new one too.

mod list;
mod names;
mod part;
mod profile;

use crate::input::{Bodies, BodyReader, Header};
use crate::ir::build::Declarations;
use crate::ir::debug::NodeReader;
use crate::ir::{Definition, Function, FunctionFlags, Module};
use crate::machine::Settings;
use crate::support::{Error, Purpose, Random, Result, sort_by_number};

/// The bodies of a transformed module.
struct Transformed<'a> {
    original: Module,
    bodies: Box<dyn Bodies + 'a>,
    /// The index that each function had. The one that prints the profile comes after these.
    sources: Vec<usize>,
    profile: Option<profile::Profile>,
}

pub type Transformer = for<'a> fn(Header<'a>, &Settings) -> Result<Header<'a>>;

/// Changes a module as `settings` ask.
pub fn apply<'a>((mut module, bodies): Header<'a>, settings: &Settings) -> Result<Header<'a>> {
    let has_lists = !settings.translate_only.is_empty() || !settings.force_o2.is_empty();
    let renames = settings.externalize || !settings.prefix.is_empty();
    if !(has_lists
        || renames
        || settings.reorder_functions
        || settings.reorder_variables
        || settings.block_profile)
    {
        return Ok((module, bodies));
    }
    let bodies = Box::new(Transformed::new(&mut module, bodies, settings)?);
    Ok((module, bodies))
}

impl<'a> Transformed<'a> {
    #[cold]
    fn new(module: &mut Module, bodies: Box<dyn Bodies + 'a>, settings: &Settings) -> Result<Self> {
        let original = module.clone();
        if !settings.force_o2.is_empty() {
            let forced = list::evaluate(&original, &settings.force_o2)?;
            for header in &mut module.functions {
                header.flags |= FunctionFlags::FORCE_O2.when(forced.has(header.symbol));
            }
        }
        if settings.externalize || !settings.translate_only.is_empty() {
            names::externalize(module);
        }
        if !settings.translate_only.is_empty() {
            part::keep(module, list::evaluate(&original, &settings.translate_only)?)?;
        }
        if settings.reorder_functions {
            Random::new(settings.seed, Purpose::Functions).shuffle(&mut module.functions);
        }
        if settings.reorder_variables {
            // A program may walk through a section that it has named, so those keep their order.
            let is_placed = |symbol| !original.symbol(symbol).section.is_empty();
            sort_by_number(&mut module.variables, |variable| is_placed(variable.symbol).into());
            let free = module.variables.partition_point(|variable| !is_placed(variable.symbol));
            Random::new(settings.seed, Purpose::Variables).shuffle(&mut module.variables[..free]);
        }
        renumber(module);
        let source = |symbol| match original.symbol(symbol).definition {
            Definition::Function(index) => index as usize,
            _ => unreachable!("a function's symbol is defined by it"),
        };
        let sources: Vec<_> = module.functions.iter().map(|header| source(header.symbol)).collect();
        let mut profile = None;
        if settings.block_profile {
            profile = profile::Profile::add(module, &sources, &mut *bodies.reader(&original))?;
        }
        if !settings.prefix.is_empty() {
            names::add_prefix(module, &original, settings.prefix.as_bytes());
        }
        Ok(Self { original, bodies, sources, profile })
    }
}

/// Tells each symbol where its definition now is.
pub fn renumber(module: &mut Module) {
    for (function, header) in (0..).zip(&module.functions) {
        module.symbols[header.symbol.index()].definition = Definition::Function(function);
        for &(block, label) in &header.labels {
            module.symbols[label.index()].definition = Definition::Label { function, block };
        }
    }
    for (index, variable) in (0..).zip(&module.variables) {
        module.symbols[variable.symbol.index()].definition = Definition::Variable(index);
    }
}

impl Bodies for Transformed<'_> {
    fn reader<'a>(&'a self, _module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(Reader { transformed: self, original: self.bodies.reader(&self.original) })
    }

    fn nodes<'a>(&'a self, _module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        self.bodies.nodes(&self.original)
    }

    fn declarations(&self) -> &Declarations {
        self.bodies.declarations()
    }

    fn size(&self, index: usize) -> usize {
        self.sources.get(index).map_or(0, |&source| self.bodies.size(source))
    }
}

struct Reader<'a> {
    transformed: &'a Transformed<'a>,
    original: Box<dyn BodyReader + 'a>,
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Transformed { sources, profile, .. } = self.transformed;
        if let Some(profile) = profile.as_ref().filter(|_| index == sources.len()) {
            profile.build_report(index, function);
            return Ok(());
        }
        self.original.read(sources[index], function)?;
        function.index = index;
        if let Some(profile) = profile {
            profile.count_runs(function);
        }
        Ok(())
    }

    fn read_input(&mut self, index: usize, function: &mut Function) -> Result<()> {
        match self.transformed.sources.get(index) {
            Some(&source) => self.original.read_input(source, function).map(|()| function.index = index),
            None => self.read(index, function),
        }
    }

    fn locate(&self, error: Error) -> Error {
        self.original.locate(error)
    }
}
