//! A module in memory, from its loading to its end.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::home::Home;
use super::kinds::Unit;
use super::lazy::Lazy;
use super::names::{Bound, Export};
use super::places::{Functions, Registration};
use super::redirect::Redirect;
use super::structors::Structors;
use super::system::process::__cxa_finalize;
use super::thread_exit;
use super::thread_locals::{Block, Descriptor};
use crate::ir::Linkage;
use crate::output::layout::{Binding, Layout};
use crate::output::linking::Linking;
use crate::output::sections::{Class, SectionFlags};
use crate::support::Result;

static LOADED: AtomicUsize = AtomicUsize::new(0);

pub struct Image {
    /// Sorted by name.
    pub exports: Box<[Export]>,
    /// Whether the C library may hold functions to call at its end.
    pub has_finalizers: bool,
    /// How many images were loaded before it.
    pub number: usize,
    /// These come before `home`, as they must go first.
    pub debugger: Option<Box<super::debugger::Registration>>,
    _functions: Registration,
    /// The address and size of the section, or zeros.
    pub stack_maps: (usize, usize),
    home: Home,
    _lazy: Option<Arc<Lazy>>,
    _descriptors: Box<[Arc<Descriptor>]>,
    pub imports: Vec<Arc<Image>>,
}

impl Image {
    /// Puts a module in memory. It fills `perf_map` with a line for each function, and shows `look` the layout and the start.
    pub fn load(
        unit: Unit,
        bound: Bound,
        linking: &'static Linking,
        perf_map: Option<&mut String>,
        look: impl FnOnce(&Layout, usize),
    ) -> Result<(Self, Structors)> {
        let object = unit.object;
        let redirectable = (0..object.symbols.len()).filter(|&index| unit.is_redirectable(index)).collect();
        let mut layout = Layout::new(object, linking, &bound.bindings, redirectable)?;
        let home = Home::new(object, &mut layout, linking)?;
        let start = home.start();
        // SAFETY: the image is there.
        let structors = unsafe { Structors::of(object, &layout, start) };
        for (section, block) in &bound.blocks {
            if let Block::Own { template, .. } = &**block {
                template.get_or_init(|| start + layout.section_offset(*section));
            }
        }
        let functions = Functions::of(object, unit.lines, &layout, start, linking);
        if let Some(lines) = perf_map {
            *lines = functions.perf_map();
        }
        look(&layout, start);
        let names_itself = bound.bindings.iter().any(|binding| matches!(binding, Binding::Image));
        let mut sections = object.sections.list.iter().enumerate();
        let maps = sections.find(|(_, section)| {
            section.name == Class::STACK_MAPS.name.as_bytes() && section.flags.has(SectionFlags::LOADED)
        });
        let image = Self {
            stack_maps: maps.map_or((0, 0), |(index, section)| {
                (start + layout.section_offset(index), section.bytes.len())
            }),
            exports: exports(unit, &layout, start),
            has_finalizers: names_itself || !structors.destructors.is_empty(),
            number: LOADED.fetch_add(1, Ordering::Relaxed),
            debugger: None,
            _functions: functions.register(),
            home,
            _lazy: unit.lazy.cloned(),
            _descriptors: bound.descriptors.into(),
            imports: bound.imports,
        };
        Ok((image, structors))
    }

    /// The address by which the C library knows the module.
    pub fn handle(&self) -> usize {
        self.home.start()
    }

    /// Runs the destructors and exit handlers that have not run yet, and withdraws the other handlers.
    pub fn finalize(&self) {
        if self.has_finalizers {
            // SAFETY: whoever ran the code that registered them answers for them.
            unsafe { __cxa_finalize(self.handle() as *const c_void) };
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.finalize();
        if self.has_finalizers {
            thread_exit::remove_owner(self);
        }
        // A chain of modules, each importing from the last, must not be freed by recursion.
        while let Some(import) = self.imports.pop() {
            if let Some(last_use) = Arc::into_inner(import) {
                self.imports.extend(last_use.imports.iter().cloned());
            }
        }
    }
}

fn exports(unit: Unit, layout: &Layout, start: usize) -> Box<[Export]> {
    let symbols = unit.object.symbols.iter().enumerate().filter(|(index, _)| unit.is_own(*index));
    let exported = symbols.filter(|(_, symbol)| !symbol.is_local() && symbol.has_address());
    let mut exports = Vec::with_capacity(exported.clone().count());
    exports.extend(exported.map(|(index, symbol)| Export {
        own_address: start.wrapping_add(layout.symbol_offset(index).unwrap_or(0)),
        address: layout.address(start as u64, index) as usize,
        name: Arc::from(&*symbol.name),
        is_weak: symbol.linkage == Linkage::Weak,
        kind: unit.kind(index),
        // SAFETY: the image is there, and holds its exports.
        redirect: unsafe { Redirect::of(layout, start, index) },
    }));
    exports.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    exports.into()
}
