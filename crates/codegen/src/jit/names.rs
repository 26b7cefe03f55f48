//! The names that a JIT's modules share, and how a new module's symbols are bound to them.

use std::alloc::Layout;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::entries::{Entries, Entry};
use super::host;
use super::image::Image;
use super::layout::{Binding, loaded};
use super::linking::Linking;
use super::memory::Memory;
use super::thread_locals::{self, Block, Descriptor};
use crate::error::{Error, Result, bail, error};
use crate::ir::{Linkage, Module};
use crate::lower::thread_locals::HELPER;
use crate::output::unlinked::{Object, Symbol};

/// By this symbol's address, the C++ runtime tells which module a destructor belongs to.
const MODULE_HANDLE: &[u8] = b"__dso_handle";

enum Meaning {
    Host(usize),
    Export {
        image: Arc<Image>,
        address: usize,
        is_thread_local: bool,
    },
    /// `target` is held only to keep it in memory.
    Replaceable {
        entry: Entry,
        target: Option<Arc<Image>>,
    },
}

#[derive(Default)]
pub struct Names {
    meanings: FxHashMap<Arc<[u8]>, Meaning>,
    /// After `meanings`, since the destructors of their images may call through it.
    entries: Entries,
}

/// A definition that a module offers to others.
pub struct Export {
    pub name: Arc<[u8]>,
    /// Where all code finds it, which may be another module or an entry.
    pub address: usize,
    /// Where this module has it.
    pub own_address: usize,
    pub is_weak: bool,
    pub is_thread_local: bool,
}

/// Where the symbols of an object are, and what must stay in memory for them.
#[derive(Default)]
pub struct Bound {
    pub bindings: Vec<Binding>,
    pub imports: Vec<Arc<Image>>,
    pub descriptors: Vec<Arc<Descriptor>>,
    /// The thread-local sections, by their numbers.
    pub blocks: Vec<(usize, Arc<Block>)>,
}

impl Names {
    pub fn define(&mut self, name: &str, address: usize) -> Result<()> {
        self.check_unused(name.as_bytes())?;
        self.meanings.insert(name.as_bytes().into(), Meaning::Host(address));
        Ok(())
    }

    pub fn make_replaceable(&mut self, name: &str, memory: &Memory, linking: &Linking) -> Result<()> {
        self.check_unused(name.as_bytes())?;
        let entry = self.entries.add(memory, linking)?;
        self.meanings.insert(name.as_bytes().into(), Meaning::Replaceable { entry, target: None });
        Ok(())
    }

    fn check_unused(&self, name: &[u8]) -> Result<()> {
        if self.meanings.contains_key(name) { Err(taken(name)) } else { Ok(()) }
    }

    pub fn bind(&self, module: &Module, object: &Object, linking: &Linking) -> Result<Bound> {
        let mut bound = Bound { bindings: Vec::with_capacity(object.symbols.len()), ..Bound::default() };
        for (index, symbol) in object.symbols.iter().enumerate() {
            let own = module.symbols.get(index);
            let is_defined = symbol.place.is_some();
            let is_shared =
                if is_defined { own.is_some() && !symbol.is_local() } else { symbol.is_referenced };
            let binding = match is_shared.then(|| self.meanings.get(&*symbol.name)).flatten() {
                Some(Meaning::Replaceable { entry, .. }) if own.is_none_or(|own| own.is_function) => {
                    Binding::Outside(entry.stub as u64)
                }
                // As with a linker, a program's own definition goes before the host's.
                Some(Meaning::Host(_)) | None if is_defined => bound.own(object, symbol)?,
                Some(_) if is_defined && symbol.linkage != Linkage::Weak => return Err(taken(&symbol.name)),
                Some(&Meaning::Host(address)) if !symbol.is_thread_local => Binding::Outside(address as u64),
                Some(Meaning::Export { image, address, is_thread_local })
                    if *is_thread_local == symbol.is_thread_local =>
                {
                    bound.imports.push(image.clone());
                    Binding::Outside(*address as u64)
                }
                Some(_) => {
                    bail!(Invalid, "`{}` is another kind of symbol in this JIT", symbol.name.escape_ascii())
                }
                None if is_shared => bound.outside(object, symbol, linking)?,
                None => Binding::Own,
            };
            bound.bindings.push(binding);
        }
        Ok(bound)
    }

    /// Offers the exports of `image` to later modules. Returns the images that it has replaced.
    pub fn publish(&mut self, image: &Arc<Image>) -> Result<Vec<Arc<Image>>> {
        // Another thread may have taken a name since it was bound.
        let is_exported = |name| matches!(self.meanings.get(name), Some(Meaning::Export { .. }));
        if let Some(export) = image.exports.iter().find(|export| !export.is_weak && is_exported(&export.name))
        {
            return Err(taken(&export.name));
        }
        let mut replaced = Vec::new();
        for &Export { ref name, address, own_address, is_thread_local, .. } in &image.exports {
            let new = || Meaning::Export { image: image.clone(), address, is_thread_local };
            if let Meaning::Replaceable { entry, target } =
                self.meanings.entry(name.clone()).or_insert_with(new)
            {
                self.entries.aim(*entry, own_address);
                replaced.extend(target.replace(image.clone()));
            }
        }
        Ok(replaced)
    }

    /// Takes back what `image` offers, but for its replaceable functions.
    pub fn withdraw(&mut self, withdrawn: &Arc<Image>) {
        for Export { name, .. } in &withdrawn.exports {
            if matches!(self.meanings.get(name), Some(Meaning::Export { image, .. }) if Arc::ptr_eq(image, withdrawn))
            {
                self.meanings.remove(name);
            }
        }
    }
}

impl Bound {
    fn own(&mut self, object: &Object, symbol: &Symbol) -> Result<Binding> {
        let Some((index, offset)) = symbol.place.filter(|_| symbol.is_thread_local) else {
            return Ok(Binding::Own);
        };
        let block = match self.blocks.iter().rfind(|known| known.0 == index) {
            Some(known) => known.1.clone(),
            None => {
                let section = &object.sections[index];
                let size = usize::try_from(section.size.max(1)).unwrap_or(usize::MAX);
                let layout = Layout::from_size_align(size, section.align)
                    .map_err(|_| error!(Unsupported, "{size} bytes of thread-local data"))?;
                let block = Arc::new(Block::Own { template: OnceLock::new(), layout });
                self.blocks.push((index, block.clone()));
                block
            }
        };
        Ok(self.describe(block, offset as usize))
    }

    /// Binds a symbol that neither the module nor the JIT defines.
    fn outside(&mut self, object: &Object, symbol: &Symbol, linking: &Linking) -> Result<Binding> {
        match &*symbol.name {
            MODULE_HANDLE => return Ok(Binding::Image),
            name if name == HELPER.as_bytes() => {
                return Ok(Binding::Outside(thread_locals::helper()? as u64));
            }
            name if Some(name) == linking.table_symbol.map(str::as_bytes) => return Ok(Binding::Table),
            _ => {}
        }
        if let Some(binding) = end_of_section(object, &symbol.name) {
            return Ok(binding);
        }
        let name = CString::new(&*symbol.name).map_err(|cause| error!(Invalid, "{cause}"))?;
        match host::find(&name) {
            None if symbol.linkage != Linkage::Weak => {
                bail!(Invalid, "`{}` is used but defined nowhere", symbol.name.escape_ascii())
            }
            _ if symbol.is_thread_local => Ok(self.describe(Arc::new(Block::Host(name)), 0)),
            address => Ok(Binding::Outside(address.unwrap_or(0) as u64)),
        }
    }

    fn describe(&mut self, block: Arc<Block>, offset: usize) -> Binding {
        let descriptor = Arc::new(Descriptor { block, offset });
        let address = Arc::as_ptr(&descriptor) as usize;
        self.descriptors.push(descriptor);
        Binding::Outside(address as u64)
    }
}

/// What a linker would make of `__start_NAME` or `__stop_NAME`, if the object has one section of that name.
fn end_of_section(object: &Object, symbol: &[u8]) -> Option<Binding> {
    let stopped = symbol.strip_prefix(b"__stop_");
    let name = stopped.or_else(|| symbol.strip_prefix(b"__start_"))?;
    let mut sections = loaded(object).filter(|(_, section)| section.name == name);
    let (index, section) = sections.next().filter(|_| sections.next().is_none())?;
    Some(Binding::Section(index, if stopped.is_some() { section.size } else { 0 }))
}

fn taken(name: &[u8]) -> Error {
    error!(Invalid, "`{}` is already defined in this JIT", name.escape_ascii())
}
