//! The options that change a module's header: which definitions it has, in what order, and under what names.
//!
//! Readers go on with the header as it was read. Symbols keep their numbers, so their bodies fit the new one too.

mod list;
mod names;
mod part;
mod profile;

use crate::error::Result;
use crate::ir::build::Declarations;
use crate::ir::{Definition, Function, FunctionFlags, Module, sort_by_number};
use crate::options::Options;
use crate::random::{Purpose, Random};
use crate::read::{Bodies, BodyReader};

/// The bodies of a revised module.
struct Revision<'a> {
    original: Module,
    bodies: &'a dyn Bodies,
    /// The index that each function had. The one that prints the profile comes after these.
    sources: Vec<usize>,
    profile: Option<profile::Profile>,
}

/// What must take the place of a module's bodies, if anything.
type Revised<'a> = Result<Option<Box<dyn Bodies + 'a>>>;
pub type Reviser = for<'a> fn(&mut Module, &'a dyn Bodies, &Options) -> Revised<'a>;

/// Changes `module` as `options` ask.
#[inline]
pub fn run<'a>(module: &mut Module, bodies: &'a dyn Bodies, options: &Options) -> Revised<'a> {
    options.reviser.map_or(Ok(None), |revise| revise(module, bodies, options))
}

pub fn apply<'a>(module: &mut Module, bodies: &'a dyn Bodies, options: &Options) -> Revised<'a> {
    let has_lists = !options.translate_only.is_empty() || !options.force_o2.is_empty();
    let renames = options.externalize || !options.prefix.is_empty();
    if !(has_lists
        || renames
        || options.reorder_functions
        || options.reorder_variables
        || options.block_profile)
    {
        return Ok(None);
    }
    Ok(Some(Box::new(Revision::new(module, bodies, options)?)))
}

impl<'a> Revision<'a> {
    #[cold]
    fn new(module: &mut Module, bodies: &'a dyn Bodies, options: &Options) -> Result<Self> {
        let original = module.clone();
        if !options.force_o2.is_empty() {
            let forced = list::evaluate(&original, &options.force_o2)?;
            for header in &mut module.functions {
                header.flags |= FunctionFlags::FORCE_O2.when(forced.has(header.symbol));
            }
        }
        if options.externalize || !options.translate_only.is_empty() {
            names::externalize(module);
        }
        if !options.translate_only.is_empty() {
            part::keep(module, list::evaluate(&original, &options.translate_only)?)?;
        }
        if options.reorder_functions {
            Random::new(options, Purpose::Functions).shuffle(&mut module.functions);
        }
        if options.reorder_variables {
            // A program may walk through a section that it has named, so those keep their order.
            let is_placed = |symbol| !original.symbol(symbol).section.is_empty();
            sort_by_number(&mut module.variables, |variable| is_placed(variable.symbol).into());
            let free = module.variables.partition_point(|variable| !is_placed(variable.symbol));
            Random::new(options, Purpose::Variables).shuffle(&mut module.variables[..free]);
        }
        renumber(module);
        let source = |symbol| match original.symbol(symbol).definition {
            Definition::Function(index) => index as usize,
            _ => unreachable!("a function's symbol is defined by it"),
        };
        let sources: Vec<_> = module.functions.iter().map(|header| source(header.symbol)).collect();
        let mut profile = None;
        if options.block_profile {
            profile = profile::Profile::add(module, &sources, &mut *bodies.reader(&original))?;
        }
        if !options.prefix.is_empty() {
            names::add_prefix(module, &original, options.prefix.as_bytes());
        }
        Ok(Self { original, bodies, sources, profile })
    }
}

/// Tells each symbol where its definition now is.
fn renumber(module: &mut Module) {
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

impl Bodies for Revision<'_> {
    fn reader<'a>(&'a self, _module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(Reader { revision: self, original: self.bodies.reader(&self.original) })
    }

    fn declarations(&self) -> &Declarations {
        self.bodies.declarations()
    }

    fn size(&self, index: usize) -> usize {
        self.sources.get(index).map_or(0, |&source| self.bodies.size(source))
    }
}

struct Reader<'a> {
    revision: &'a Revision<'a>,
    original: Box<dyn BodyReader + 'a>,
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Revision { sources, profile, .. } = self.revision;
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

    fn locate(&self, error: crate::Error) -> crate::Error {
        self.original.locate(error)
    }
}
