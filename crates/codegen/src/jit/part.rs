//! One function of a [lazy](super::lazy) module, in an image of its own.
//!
//! It is linked as a small module that declares only the symbols that its code names, so that the work does not depend
//! on the size of the whole.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Shared;
use super::image::Image;
use super::kinds::{Facts, Kind, Origin, Unit};
use super::names::MODULE_HANDLE;
use crate::driver::{Job, Translated};
use crate::ir::{Definition, FunctionHeader, Linkage, Module, Symbol, SymbolId};
use crate::machine::{Code, Hole, Referent, Reloc};
use crate::output::catalog::Catalog;
use crate::output::{Interruption, unlinked};
use crate::support::{Result, Span, bail};

/// What the parts know of their module's image.
pub struct Parent {
    /// For each symbol, unless it is defined nowhere.
    pub addresses: Vec<Option<usize>>,
    pub by_name: FxHashMap<Box<[u8]>, usize>,
    pub handle: usize,
    /// For each function: whether no other module can replace it, and its code once that is in memory.
    pub is_private: Vec<bool>,
    pub code: Vec<Option<usize>>,
}

pub struct Part<'a> {
    job: &'a Job<'a>,
    parent: &'a Parent,
    module: Module,
    /// For each of its symbols: the parent's, and whether it stands for the code and not the thunk. The first is its own.
    origins: Vec<(SymbolId, bool)>,
    numbers: FxHashMap<(SymbolId, bool), SymbolId>,
}

impl<'a> Part<'a> {
    /// It gives the symbols in `translated` their new numbers.
    pub fn new(job: &'a Job<'a>, parent: &'a Parent, index: usize, translated: &mut Translated) -> Self {
        let (whole, header) = (job.module, &job.module.functions[index]);
        let module = Module {
            flags: whole.flags,
            abi: whole.abi,
            cpus: vec![whole.cpus[header.cpu as usize].clone()],
            ..Module::default()
        };
        let mut part = Self { job, parent, module, origins: Vec::new(), numbers: FxHashMap::default() };
        part.module.types.layout = whole.types.layout.clone();
        let symbol = part.declare(header.symbol, true);
        let own = &mut part.module.symbols[0];
        (own.definition, own.linkage, own.dso_local) = (Definition::Function(0), Linkage::Internal, true);
        let personality = header.personality.map(|personality| part.declare(personality, false));
        part.module.functions.push(FunctionHeader { symbol, personality, cpu: 0, ..header.clone() });

        let Some(unfinished) = &mut translated.unfinished else {
            renumber(&mut translated.code, |symbol, is_call| {
                part.declare(symbol, is_call && part.may_skip_thunk(symbol))
            });
            return part;
        };
        // What the code names is not known before its templates are assembled, and they may name anything.
        let numbers: Vec<_> =
            (0..whole.symbols.len()).map(|index| part.declare(SymbolId::new(index), false)).collect();
        for hole in unfinished.templates.iter_mut().flat_map(|template| &mut template.holes) {
            if let Hole::Name(Referent::Symbol(symbol)) = hole {
                *symbol = numbers[symbol.index()];
            }
        }
        let finish = std::mem::replace(&mut unfinished.finish, Box::new(|_, _| Vec::new()));
        unfinished.finish = Box::new(move |splices, code| {
            let landed = finish(splices, code);
            renumber(code, |symbol, _| numbers[symbol.index()]);
            landed
        });
        part
    }

    fn function(&self, symbol: SymbolId) -> Option<usize> {
        if let Definition::Function(index) = self.job.module.symbol(symbol).definition {
            Some(index as usize)
        } else {
            None
        }
    }

    fn may_skip_thunk(&self, symbol: SymbolId) -> bool {
        let is_there = |index: usize| symbol == self.origins[0].0 || self.parent.code[index].is_some();
        self.function(symbol).is_some_and(|index| self.parent.is_private[index] && is_there(index))
    }

    fn declare(&mut self, symbol: SymbolId, is_code: bool) -> SymbolId {
        *self.numbers.entry((symbol, is_code)).or_insert_with(|| {
            let Symbol { is_function, tls, linkage, align_log2, .. } = *self.job.module.symbol(symbol);
            let name = Span::append(&mut self.module.strings, self.job.module.name(symbol).iter().copied());
            self.module.symbols.push(Symbol {
                name,
                is_function,
                tls,
                linkage,
                align_log2,
                ..Symbol::default()
            });
            self.origins.push((symbol, is_code));
            SymbolId::new(self.origins.len() - 1)
        })
    }

    /// Returns the image, and the address of the function.
    pub fn load(&self, jit: &Arc<Shared>, translated: Translated) -> Result<(Arc<Image>, usize)> {
        let Job { target, platform, options, .. } = self.job;
        let catalog = Catalog::new(&self.module, target.architecture, **platform, &options.settings)?;
        let (object, lines) = &unlinked(catalog, None, false, |writer| match translated.unfinished {
            Some(function) => {
                writer.assembly(vec![(0, function)], &mut Vec::new()).map_err(Interruption::into_error)
            }
            None => writer.function(0, &translated.code),
        })?;
        let mut facts = Vec::with_capacity(object.symbols.len());
        for (index, symbol) in object.symbols.iter().enumerate() {
            let named = || self.parent.by_name.get(&*symbol.name).map(|&index| (SymbolId::new(index), false));
            let address = match self.origins.get(index).copied().or_else(named) {
                _ if symbol.has_address() || !symbol.referenced => None,
                Some((origin, true)) => self.function(origin).and_then(|index| self.parent.code[index]),
                Some((origin, false)) if self.parent.addresses[origin.index()].is_none() => {
                    bail!(
                        Invalid,
                        "`{}` is used but defined nowhere, or as something else",
                        symbol.name.escape_ascii()
                    )
                }
                Some((origin, false)) => self.parent.addresses[origin.index()],
                None => (*symbol.name == *MODULE_HANDLE.as_bytes()).then_some(self.parent.handle),
            };
            facts.push(Facts { is_own: false, kind: Kind::Data, is_redirectable: false, address });
        }
        let mut address = 0;
        let unit = Unit { object, lines, origin: Origin::Listed(&facts), lazy: None };
        let loaded = jit.load(unit, |layout, start| address = layout.address(start as u64, 0) as usize)?;
        Ok((loaded.image, address))
    }
}

/// `number` is also told whether the code only calls the symbol there.
fn renumber(code: &mut Code, mut number: impl FnMut(SymbolId, bool) -> SymbolId) {
    for relocation in &mut code.relocations {
        if let Referent::Symbol(symbol) = &mut relocation.referent {
            *symbol = number(*symbol, matches!(relocation.kind, Reloc::Call | Reloc::Jump));
        }
    }
    code.exceptions.types.iter_mut().flatten().for_each(|symbol| *symbol = number(*symbol, false));
    code.locations.clear();
}
