//! The names that a JIT's modules share, and how a new module's symbols are bound to them.

use std::alloc::Layout;
use std::cmp::Reverse;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::{Entries, Entry};
use super::image::Image;
use super::kinds::{Kind, Signature, Unit};
use super::redirect::Redirect;
use super::system::symbols;
use super::thread_exit;
use super::thread_locals::{self, Block, Descriptor};
use crate::ir::Linkage;
use crate::output::catalog::{Catalog, Symbol, SymbolKind};
use crate::output::layout::{Binding, loaded};
use crate::output::linking::Linking;
use crate::passes::expand::thread_locals::HELPER;
use crate::support::{Error, Result, bail, error};

/// By this symbol's address, the C++ runtime tells which module a destructor belongs to.
pub const MODULE_HANDLE: &str = "__dso_handle";

enum Meaning {
    Host(usize),
    /// One of the image's exports, by its number.
    Export(Arc<Image>, u32),
    Replaceable(Box<Replaceable>),
}

struct Replaceable {
    entry: Entry,
    /// The first module to tell it settles it for the life of the JIT.
    signature: Option<Signature>,
    /// It is held only to keep it in memory.
    target: Option<Arc<Image>>,
    /// If `target` is older than the entry, its callers come by its own address.
    first_version: Option<Redirect>,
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
    pub kind: Kind,
    pub redirect: Option<Redirect>,
}

impl Export {
    pub fn shared_address(&self) -> Result<usize> {
        if self.kind == Kind::ThreadLocal {
            bail!(Invalid, "`{}` has an address in each thread", self.name.escape_ascii());
        }
        Ok(self.address)
    }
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

/// The signatures with which a module imports replaceable functions that have none yet.
pub type Claims = Vec<(Arc<[u8]>, Signature)>;

impl Names {
    pub fn define(&mut self, name: &str, address: usize) -> Result<()> {
        self.check_unused(name.as_bytes())?;
        self.meanings.insert(name.as_bytes().into(), Meaning::Host(address));
        Ok(())
    }

    pub fn make_replaceable(&mut self, name: &str, linking: &Linking) -> Result<()> {
        let first = match self.meanings.get(name.as_bytes()) {
            None => None,
            Some(Meaning::Export(image, number))
                if let export = &image.exports[*number as usize]
                    && export.kind.is_code() =>
            {
                if export.redirect.is_none() || export.is_weak {
                    bail!(
                        Unsupported,
                        "`{name}` made replaceable after its definition, which is weak or has a special entry"
                    );
                }
                Some((image.clone(), export))
            }
            Some(_) => return Err(taken(name.as_bytes())),
        };
        let mut function = Replaceable {
            entry: self.entries.add(linking)?,
            signature: None,
            target: None,
            first_version: None,
        };
        if let Some((image, export)) = first {
            self.entries.aim(function.entry, export.own_address);
            (function.signature, function.target, function.first_version) =
                (export.kind.signature(), Some(image), export.redirect);
        }
        self.meanings.insert(name.as_bytes().into(), Meaning::Replaceable(Box::new(function)));
        Ok(())
    }

    /// The address of a name, and the image that must stay for it.
    pub fn find(&self, name: &str) -> Result<(usize, Option<Arc<Image>>)> {
        match self.meanings.get(name.as_bytes()) {
            Some(&Meaning::Host(address)) => Ok((address, None)),
            Some(Meaning::Export(image, number)) => {
                Ok((image.exports[*number as usize].shared_address()?, Some(image.clone())))
            }
            Some(Meaning::Replaceable(function)) => Ok((function.entry.stub, None)),
            None => bail!(Invalid, "this JIT has no name `{name}`"),
        }
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.meanings.contains_key(name)
    }

    fn check_unused(&self, name: &[u8]) -> Result<()> {
        if self.has(name) { Err(taken(name)) } else { Ok(()) }
    }

    /// `given` has the answers of the host's callback.
    pub fn bind(
        &self,
        unit: Unit,
        given: &FxHashMap<usize, usize>,
        linking: &Linking,
    ) -> Result<(Bound, Claims)> {
        let symbols = &unit.object.symbols;
        let (mut bound, mut claims) =
            (Bound { bindings: Vec::with_capacity(symbols.len()), ..Bound::default() }, Claims::new());
        for (index, symbol) in symbols.iter().enumerate() {
            let binding = match self.bind_symbol(
                unit,
                index,
                given.get(&index).copied(),
                linking,
                &mut bound,
                &mut claims,
            ) {
                // It is an error only for a lazy function that turns out to use it.
                Err(_) if !symbol.referenced && !symbol.has_address() => Binding::Own,
                outcome => outcome?,
            };
            bound.bindings.push(binding);
        }
        Ok((bound, claims))
    }

    fn bind_symbol(
        &self,
        unit: Unit,
        index: usize,
        given: Option<usize>,
        linking: &Linking,
        bound: &mut Bound,
        claims: &mut Claims,
    ) -> Result<Binding> {
        if let Some(address) = unit.settled_address(index) {
            return Ok(Binding::Outside(address as u64));
        }
        let (object, symbol) = (unit.object, &unit.object.symbols[index]);
        let (is_own, is_defined, name) = (unit.is_own(index), symbol.has_address(), &*symbol.name);
        let is_shared = if is_defined { is_own && !symbol.is_local() } else { unit.imports(index) };
        Ok(match is_shared.then(|| self.meanings.get(name)).flatten() {
            Some(Meaning::Replaceable(function)) => {
                let kind = if is_own { unit.kind(index) } else { Kind::Code };
                check_version(name, kind, function.signature)?;
                let claimed = kind.signature().filter(|_| !is_defined && function.signature.is_none());
                claims.extend(claimed.map(|signature| (name.into(), signature)));
                Binding::Outside(function.entry.stub as u64)
            }
            // As with a linker, a program's own definition goes before the host's.
            Some(Meaning::Host(_)) | None if is_defined => bound.own(object, symbol)?,
            Some(_) if is_defined && symbol.linkage != Linkage::Weak => return Err(taken(name)),
            Some(Meaning::Host(_)) if symbol.kind == SymbolKind::ThreadLocal => {
                return Err(other_kind(name.escape_ascii()));
            }
            Some(&Meaning::Host(address)) => of_host(name, unit.kind(index), address)?,
            Some(Meaning::Export(image, number)) => {
                let (export, kind) = (&image.exports[*number as usize], unit.kind(index));
                // A linker lets weak definitions differ, and only IR has them.
                check_kind(name, if is_defined && kind.is_code() { Kind::Code } else { kind }, export.kind)?;
                bound.imports.push(image.clone());
                Binding::Outside(export.address as u64)
            }
            None if is_shared => bound.outside(object, symbol, unit.kind(index), given, linking)?,
            None => Binding::Own,
        })
    }

    /// Offers the exports of `image` to later modules. Returns the images that it has replaced.
    pub fn publish(
        &mut self,
        image: &Arc<Image>,
        claims: &Claims,
        linking: &Linking,
    ) -> Result<Vec<Arc<Image>>> {
        // Another thread may have taken a name or settled a signature since they were bound.
        for Export { name, is_weak, kind, .. } in &image.exports {
            match self.meanings.get(name) {
                Some(Meaning::Export(..)) if !is_weak => return Err(taken(name)),
                Some(Meaning::Replaceable(function)) => check_version(name, *kind, function.signature)?,
                _ => {}
            }
        }
        for (name, signature) in claims {
            if let Some(Meaning::Replaceable(function)) = self.meanings.get(name) {
                check_version(name, Kind::Function(*signature), function.signature)?;
            }
        }
        for (name, signature) in claims {
            if let Some(Meaning::Replaceable(function)) = self.meanings.get_mut(name) {
                function.signature = Some(*signature);
            }
        }
        let mut replaced = Vec::new();
        for (number, export) in (0..).zip(&image.exports) {
            let new = || Meaning::Export(image.clone(), number);
            if let Meaning::Replaceable(function) =
                self.meanings.entry(export.name.clone()).or_insert_with(new)
            {
                function.signature = function.signature.or(export.kind.signature());
                self.entries.aim(function.entry, export.own_address);
                replaced.extend(function.target.replace(image.clone()));
                if let Some(first) = function.first_version.take() {
                    first.aim(function.entry.stub, linking)?;
                }
            }
        }
        Ok(replaced)
    }

    /// Takes back what `image` offers, but for its replaceable functions.
    pub fn withdraw(&mut self, withdrawn: &Arc<Image>) {
        for Export { name, .. } in &withdrawn.exports {
            if matches!(self.meanings.get(name), Some(Meaning::Export(image, _)) if Arc::ptr_eq(image, withdrawn))
            {
                self.meanings.remove(name);
            }
        }
    }
}

impl Drop for Names {
    /// Destructors may call any replaceable function, so all run before the first image goes.
    fn drop(&mut self) {
        let targets = self.meanings.values().filter_map(|meaning| match meaning {
            Meaning::Replaceable(function) => function.target.as_ref(),
            _ => None,
        });
        let (mut waiting, mut seen, mut images) = (Vec::from_iter(targets), FxHashSet::default(), Vec::new());
        while let Some(image) = waiting.pop() {
            if seen.insert(Arc::as_ptr(image)) {
                images.push(image);
                waiting.extend(&image.imports);
            }
        }
        images.sort_unstable_by_key(|image| Reverse(image.number));
        images.into_iter().for_each(|image| image.finalize());
    }
}

impl Bound {
    fn own(&mut self, object: &Catalog, symbol: &Symbol) -> Result<Binding> {
        match symbol.kind {
            SymbolKind::ThreadLocal => {}
            SymbolKind::Absolute => return Ok(Binding::Outside(symbol.place.offset)),
            _ => return Ok(Binding::Own),
        }
        let (index, offset) = (symbol.place.section.index(), symbol.place.offset);
        let block = match self.blocks.iter().rfind(|known| known.0 == index) {
            Some(known) => known.1.clone(),
            None => {
                let section = &object.sections.list[index];
                let size = usize::try_from(section.size().max(1)).unwrap_or(usize::MAX);
                let layout = Layout::from_size_align(size, 1 << section.align_log2)
                    .map_err(|_| error!(Unsupported, "{size} bytes of thread-local data"))?;
                let block = Arc::new(Block::Own { template: OnceLock::new(), layout });
                self.blocks.push((index, block.clone()));
                block
            }
        };
        Ok(self.describe(block, offset as usize))
    }

    /// Binds a symbol that neither the module nor the JIT defines.
    fn outside(
        &mut self,
        object: &Catalog,
        symbol: &Symbol,
        kind: Kind,
        given: Option<usize>,
        linking: &Linking,
    ) -> Result<Binding> {
        match &*symbol.name {
            name if name == MODULE_HANDLE.as_bytes() => return Ok(Binding::Image),
            name if thread_exit::NAMES.contains(&name) => {
                return Ok(Binding::Outside(thread_exit::register as *const () as u64));
            }
            name if name == HELPER.as_bytes() => {
                return Ok(Binding::Outside(thread_locals::helper()? as u64));
            }
            name if Some(name) == linking.got_symbol.map(str::as_bytes) => return Ok(Binding::Got),
            _ => {}
        }
        if let Some(binding) = end_of_section(object, &symbol.name) {
            return Ok(binding);
        }
        let name = CString::new(&*symbol.name).map_err(|cause| error!(Invalid, "{cause}"))?;
        match given.or_else(|| symbols::find(&name)) {
            None if symbol.linkage != Linkage::Weak => {
                bail!(Invalid, "`{}` is used but defined nowhere", symbol.name.escape_ascii())
            }
            _ if symbol.kind == SymbolKind::ThreadLocal => Ok(self.describe(Arc::new(Block::Host(name)), 0)),
            Some(address) => of_host(&symbol.name, kind, address),
            None => Ok(Binding::Outside(0)),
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
fn end_of_section(object: &Catalog, symbol: &[u8]) -> Option<Binding> {
    let stopped = symbol.strip_prefix(b"__stop_");
    let name = stopped.or_else(|| symbol.strip_prefix(b"__start_"))?;
    let mut sections = loaded(object).filter(|(_, section)| section.name == name);
    let (index, section) = sections.next().filter(|_| sections.next().is_none())?;
    Some(Binding::Section(index, if stopped.is_some() { section.size() } else { 0 }))
}

fn of_host(name: &[u8], kind: Kind, address: usize) -> Result<Binding> {
    if kind.is_code() && symbols::is_data(address) {
        bail!(Invalid, "`{}` is imported as a function, but is data of the host", name.escape_ascii());
    }
    Ok(Binding::Outside(address as u64))
}

/// Checks that a module which takes a name for `wanted` can be given what it is here.
fn check_kind(name: &[u8], wanted: Kind, found: Kind) -> Result<()> {
    let name = name.escape_ascii();
    match (wanted, found) {
        (Kind::Function(_), Kind::Function(_)) if wanted != found => {
            bail!(Invalid, "`{name}` has another signature in this JIT")
        }
        (_, Kind::Data) if wanted.is_code() => {
            bail!(Invalid, "`{name}` is a function here, but data in this JIT")
        }
        _ if (wanted == Kind::ThreadLocal) != (found == Kind::ThreadLocal) => Err(other_kind(name)),
        _ => Ok(()),
    }
}

/// Checks that a module may define or import a replaceable function as `kind`.
fn check_version(name: &[u8], kind: Kind, signature: Option<Signature>) -> Result<()> {
    if !kind.is_code() {
        return Err(other_kind(name.escape_ascii()));
    }
    check_kind(name, kind, signature.map_or(Kind::Code, Kind::Function))
}

fn other_kind(name: impl std::fmt::Display) -> Error {
    error!(Invalid, "`{name}` is another kind of symbol in this JIT")
}

fn taken(name: &[u8]) -> Error {
    error!(Invalid, "`{}` is already defined in this JIT", name.escape_ascii())
}
