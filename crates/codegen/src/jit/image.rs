//! A module in memory, from its loading to its end.

use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use object::elf::{self, SectionType};

use super::layout::{Binding, Layout, loaded};
use super::linking::Linking;
use super::memory::{Memory, Sealed, page_size};
use super::names::{Bound, Export};
use super::thread_locals::{Block, Descriptor};
use crate::error::Result;
use crate::ir::{Linkage, Module};
use crate::output::unlinked::Object;
use crate::targets::unwinder;

/// It gets the arguments of `main`, for which there are none here.
type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

unsafe extern "C" {
    fn __cxa_atexit(destructor: *const c_void, argument: *const c_void, module: *const c_void) -> c_int;
    fn __cxa_finalize(module: *const c_void);
}

pub struct Image {
    /// Sorted by name.
    pub exports: Vec<Export>,
    /// Each unwind table, with the code that it is for.
    tables: Vec<(Range<usize>, Range<usize>)>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    /// Whether the C library may hold functions to call at its end.
    has_finalizers: bool,
    pages: Sealed,
    _descriptors: Vec<Arc<Descriptor>>,
    imports: Vec<Arc<Image>>,
}

impl Image {
    /// Puts `object` in memory. It appends a line to `perf_map` for each function.
    pub fn load(
        (module, object): (&Module, &Object),
        bound: Bound,
        linking: &'static Linking,
        memory: &Memory,
        perf_map: Option<&mut Vec<u8>>,
    ) -> Result<Self> {
        let layout = Layout::new(object, linking, &bound.bindings, page_size())?;
        let pages = memory.allocate(layout.size, layout.align)?;
        let start = pages.start();
        let (mut constructors, mut destructors) = Default::default();
        let pages = pages.seal(layout.executable_size, linking, |image| {
            layout.write(start as u64, image)?;
            constructors = listed_functions(object, &layout, image, elf::SHT_INIT_ARRAY);
            destructors = listed_functions(object, &layout, image, elf::SHT_FINI_ARRAY);
            Ok(())
        })?;
        for (section, block) in &bound.blocks {
            if let Block::Own { template, .. } = &**block {
                template.get_or_init(|| start + layout.section_offset(*section));
            }
        }
        if let Some(lines) = perf_map {
            for symbol in module.functions.iter().map(|header| header.symbol.index()) {
                let (offset, symbol) = (layout.symbol_offset(symbol).unwrap_or(0), &object.symbols[symbol]);
                // Writing to a vector cannot fail.
                let _ =
                    writeln!(lines, "{:x} {:x} {}", start + offset, symbol.size, symbol.name.escape_ascii());
            }
        }
        let tables = unwind_tables(object, &layout, start);
        for (table, code) in tables.iter().cloned() {
            // SAFETY: the tables are complete, and stay until `drop` takes them back.
            unsafe { unwinder::register(table, code) };
        }
        let names_itself = bound.bindings.iter().any(|binding| matches!(binding, Binding::Image));
        Ok(Self {
            exports: exports(module, object, &layout, start),
            tables,
            has_finalizers: names_itself || !Vec::is_empty(&destructors),
            constructors,
            destructors,
            pages,
            _descriptors: bound.descriptors,
            imports: bound.imports,
        })
    }

    /// Runs the constructors, and has the destructors run when the image or the process ends.
    ///
    /// # Safety
    ///
    /// Both must be safe to run.
    pub unsafe fn initialize(&self) {
        let no_words = [ptr::null()];
        // SAFETY: the caller vouches for the functions.
        unsafe {
            for &destructor in &self.destructors {
                __cxa_atexit(destructor as *const c_void, ptr::null(), self.pages.start() as *const c_void);
            }
            for &constructor in &self.constructors {
                std::mem::transmute::<usize, Constructor>(constructor)(
                    0,
                    no_words.as_ptr(),
                    no_words.as_ptr(),
                );
            }
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: `initialize` answers for the destructors, and `load` registered the tables.
        unsafe {
            if self.has_finalizers {
                __cxa_finalize(self.pages.start() as *const c_void);
            }
            self.tables.drain(..).for_each(|(table, code)| unwinder::deregister(table, code));
        }
        // A chain of modules, each importing from the last, must not be freed by recursion.
        while let Some(import) = self.imports.pop() {
            if let Some(last_use) = Arc::into_inner(import) {
                self.imports.extend(last_use.imports.iter().cloned());
            }
        }
    }
}

/// An index is for one section of code, and a DWARF table is for all of it.
fn unwind_tables(object: &Object, layout: &Layout, start: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let range = |section: usize| {
        let first = start + layout.section_offset(section);
        first..first + object.sections[section].size as usize
    };
    let tables = loaded(object).filter_map(|(index, section)| match section.indexed_code {
        Some(code) => Some((range(index), range(code))),
        None => section.holds_frames().then(|| (range(index), start..start + layout.executable_size)),
    });
    tables.collect()
}

fn exports(module: &Module, object: &Object, layout: &Layout, start: usize) -> Vec<Export> {
    let symbols = object.symbols[..module.symbols.len()].iter().enumerate();
    let exports = symbols.filter(|(_, symbol)| !symbol.is_local()).filter_map(|(index, symbol)| {
        Some(Export {
            own_address: start.wrapping_add(layout.symbol_offset(index)?),
            address: layout.address(start as u64, index) as usize,
            name: Arc::from(&*symbol.name),
            is_weak: symbol.linkage == Linkage::Weak,
            is_thread_local: symbol.is_thread_local,
        })
    });
    let mut exports: Vec<_> = exports.collect();
    exports.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    exports
}

/// The addresses in the sections of one kind, by rising priority. A section without a number comes last.
fn listed_functions(object: &Object, layout: &Layout, image: &[u8], kind: SectionType) -> Vec<usize> {
    let sections = loaded(object).filter(|(_, section)| section.kind == kind).map(|(index, section)| {
        let digits = section.name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
        let priority = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        u64::from(priority.unwrap_or(u32::MAX)) << 32 | index as u64
    });
    let mut keys: Vec<_> = sections.collect();
    keys.sort_unstable();
    let lists = keys
        .iter()
        .map(|&key| key as u32 as usize)
        .map(|index| &image[layout.section_offset(index)..][..object.sections[index].bytes.len()]);
    lists.flat_map(|list| list.as_chunks().0).map(|&word| usize::from_le_bytes(word)).collect()
}
