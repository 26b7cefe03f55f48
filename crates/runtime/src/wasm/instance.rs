//! Instantiation: linking, the context, and the segments.

use std::ops::Range;
use std::rc::Rc;

use subzero_image::wasm::{Description, FunctionRecord, Import, Kind, Limits, Reason, Step};

use super::externs::GlobalData;
use super::memory::{IS_GUARDED, RESERVED_BYTES};
use super::store::{Handle, Slot, State, word};
use super::{Error, Extern, Func, Imports, Module, Result, Store};
use crate::region::{Access, PAGE_BYTES, Region};

/// A module with its imports and its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance(pub(super) Handle);

pub(super) struct InstanceData {
    pub module: Module,
    /// The context has the pages below this address.
    context: usize,
    region: Rc<Region>,
    /// For each kind, the store's key for each index.
    keys: [Vec<usize>; Kind::ALL.len()],
    /// The segments. One that is dropped is empty.
    pub elements: Vec<Vec<usize>>,
    pub data: Vec<Range<u32>>,
}

impl InstanceData {
    pub fn key(&self, kind: Kind, index: u32) -> usize {
        self.keys[kind as usize][index as usize]
    }

    /// The address of what the context has for the next of a kind.
    fn next_entry(&self, kind: Kind) -> usize {
        let offset = self.module.0.layout.offset(kind, self.keys[kind as usize].len() as u32);
        self.context.wrapping_add_signed(offset as isize)
    }

    /// Adds the next of a kind, and starts its entry with these words.
    fn push(&mut self, kind: Kind, key: usize, words: &[usize]) {
        // SAFETY: the layout has room for them, as the module has such an index.
        unsafe { word(self.next_entry(kind), 0).copy_from(words.as_ptr(), words.len()) };
        self.keys[kind as usize].push(key);
    }

    fn push_function(&mut self, record: [usize; 3]) {
        self.push(Kind::Function, self.next_entry(Kind::Function), &record);
    }
}

/// Whether what has the limits `found` may stand for an import that asks for `wanted`.
fn fits(found: Limits, wanted: Limits) -> bool {
    found.minimum >= wanted.minimum
        && wanted.maximum.is_none_or(|wanted| found.maximum.is_some_and(|found| found <= wanted))
}

impl State {
    /// The kind and key of each import.
    fn resolve(&mut self, module: &Description, imports: &Imports) -> Result<Vec<(Kind, usize)>> {
        let mut counts = [0; Kind::ALL.len()];
        let resolve = |Import { module: first, name, kind }: &Import| {
            let fail = |fault: &str| {
                Error::Link(format!("{fault}: `{}`.`{}`", first.escape_debug(), name.escape_debug()))
            };
            let (found, handle) = imports.get(first, name).ok_or_else(|| fail("unknown import"))?.parts();
            let (key, index) = (self.checked(handle)?, counts[*kind as usize]);
            counts[*kind as usize] += 1;
            let is_type =
                |identity: usize, wanted: u32| *self.types[identity] == module.types[wanted as usize];
            let is_fit = match kind {
                _ if found != *kind => false,
                Kind::Function => {
                    is_type(self.record(key)[FunctionRecord::Type as usize], module.functions[index])
                }
                Kind::Table => {
                    let (table, (ty, limits)) = (&self.tables[key], module.tables[index]);
                    table.ty == ty && fits(table.limits(), limits)
                }
                Kind::Memory => fits(self.memories[key].limits(), module.memories[index]),
                Kind::Global => self.globals[key].ty == module.globals[index],
                Kind::Tag => is_type(self.tags[key], module.tags[index]),
            };
            if is_fit { Ok((found, key)) } else { Err(fail("incompatible import type")) }
        };
        module.imports.iter().map(resolve).collect()
    }

    /// Adds an instance that has only its context. It stays whatever fails later, as its parts point into that.
    fn add_instance(&mut self, module: &Module, has_first_memory: bool) -> Result<usize> {
        let below = (module.0.layout.bytes as usize).next_multiple_of(PAGE_BYTES);
        let region = Region::reserve(below + if has_first_memory { RESERVED_BYTES } else { 0 }, 1)?;
        region.protect(0..below, Access::Write)?;
        let context = region.start() + below;
        // SAFETY: the pages below are new.
        unsafe { self.open_context(context, self.instances.len()) };
        self.instances.push(InstanceData {
            module: module.clone(),
            context,
            region: Rc::new(region),
            keys: Default::default(),
            elements: Vec::new(),
            data: module.0.description.data.iter().map(|segment| segment.bytes.clone()).collect(),
        });
        Ok(self.instances.len() - 1)
    }

    fn import(&mut self, number: usize, kind: Kind, key: usize) {
        let entry = match kind {
            Kind::Function => {
                let record = self.record_for_caller(key, number);
                return self.instances[number].push_function(record);
            }
            Kind::Table => self.tables[key].extent,
            Kind::Memory => self.memories[key].extent,
            Kind::Global => self.globals[key].slot,
            Kind::Tag => key,
        };
        self.instances[number].push(kind, key, &[entry]);
    }

    /// Makes all that the module defines.
    fn define(&mut self, number: usize, Module(module): &Module, has_first_memory: bool) -> Result<()> {
        let types: Vec<_> = module.description.types.iter().map(|ty| self.identity(ty)).collect();
        let instance = &mut self.instances[number];
        let (context, imported) = (instance.context, instance.keys.each_ref().map(Vec::len));
        let Description { functions, tables, memories, globals, initializers, tags, .. } =
            &module.description;
        for (index, &identity) in (0..).zip(&types) {
            // SAFETY: the layout has room for it.
            unsafe {
                *word(context.wrapping_add_signed(module.layout.type_offset(index) as isize), 0) = identity
            };
        }
        for (index, &ty) in functions[imported[Kind::Function as usize]..].iter().enumerate() {
            // SAFETY: the module has an entry for each.
            instance.push_function([unsafe { *word(module.entries, index) }, context, types[ty as usize]]);
        }
        let mut home = has_first_memory.then(|| (instance.region.clone(), context - instance.region.start()));
        for &limits in &memories[imported[Kind::Memory as usize]..] {
            let key =
                self.add_memory(limits, self.instances[number].next_entry(Kind::Memory), home.take())?;
            self.instances[number].push(Kind::Memory, key, &[]);
        }
        for &table in &tables[imported[Kind::Table as usize]..] {
            let key = self.add_table(table, self.instances[number].next_entry(Kind::Table), 0)?;
            self.instances[number].push(Kind::Table, key, &[]);
        }
        for &ty in &tags[imported[Kind::Tag as usize]..] {
            let key = self.add_tag(types[ty as usize]);
            self.instances[number].push(Kind::Tag, key, &[key]);
        }
        for (&ty, steps) in globals[imported[Kind::Global as usize]..].iter().zip(initializers) {
            let slot = self.instances[number].next_entry(Kind::Global);
            let key = self.add_global(GlobalData { ty, slot }, self.evaluate(number, steps));
            self.instances[number].push(Kind::Global, key, &[]);
        }
        let references =
            |items: &[Step]| items.chunks(1).map(|item| self.evaluate(number, item) as usize).collect();
        self.instances[number].elements =
            module.description.elements.iter().map(|it| references(&it.items)).collect();
        Ok(())
    }

    fn evaluate(&self, number: usize, steps: &[Step]) -> Slot {
        let (instance, mut top, mut below) = (&self.instances[number], 0, Vec::new());
        for (position, &step) in steps.iter().enumerate() {
            let mut lower = || -> Slot { below.pop().unwrap_or(0) };
            let (value, is_new) = match step {
                Step::Number(bits) => (bits.into(), true),
                Step::Global(index) => (self.globals[instance.key(Kind::Global, index)].bits(), true),
                Step::Function(index) => (instance.key(Kind::Function, index) as Slot, true),
                Step::Join => (lower() | top << 64, false),
                Step::Add => (lower().wrapping_add(top), false),
                Step::Subtract => (lower().wrapping_sub(top), false),
                Step::Multiply => (lower().wrapping_mul(top), false),
            };
            below.extend((is_new && position != 0).then_some(top));
            top = value;
        }
        top
    }

    /// Copies the active segments to their places, and drops them.
    fn initialize(&mut self, number: usize, module: &Description) -> Result<()> {
        for (index, segment) in (0..).zip(&module.elements) {
            if let Some((table, offset)) = &segment.destination {
                let operands = [self.evaluate(number, offset) as u32, 0, segment.items.len() as u32];
                self.initialize_table(number, [*table, index], operands).ok_or(Reason::TableOutOfBounds)?;
                self.instances[number].elements[index as usize] = Vec::new();
            }
        }
        for (index, segment) in (0..).zip(&module.data) {
            if let Some((memory, offset)) = &segment.destination {
                let operands = [self.evaluate(number, offset) as u32, 0, segment.bytes.len() as u32];
                self.initialize_memory(number, [*memory, index], operands)
                    .ok_or(Reason::MemoryOutOfBounds)?;
                self.instances[number].data[index as usize] = 0..0;
            }
        }
        Ok(())
    }
}

impl Instance {
    /// Links `module` with its imports, initializes its tables and memories, and runs its start function.
    pub fn new(store: &mut Store, module: &Module, imports: &Imports) -> Result<Self> {
        let (state, description) = (&mut store.state, &module.0.description);
        let resolved = state.resolve(description, imports)?;
        let imports_memory = resolved.iter().any(|import| import.0 == Kind::Memory);
        let has_first_memory = IS_GUARDED && !imports_memory && !description.memories.is_empty();
        let number = state.add_instance(module, has_first_memory)?;
        resolved.into_iter().for_each(|(kind, key)| state.import(number, kind, key));
        state.define(number, module, has_first_memory)?;
        state.initialize(number, description)?;
        if let Some(start) = description.start {
            Func(state.handle(state.instances[number].key(Kind::Function, start))).call(store, &[])?;
        }
        Ok(Self(store.state.handle(number)))
    }

    /// The export of this name.
    pub fn export(self, Store { state, .. }: &Store, name: &str) -> Option<Extern> {
        let instance = &state.instances[state.key(self.0)];
        let &(kind, index) = instance.module.0.exports.get(name)?;
        Some(Extern::new(kind, state.handle(instance.key(kind, index))))
    }

    /// All of its exports, in the order of the module.
    pub fn exports(self, store: &Store) -> impl Iterator<Item = (&str, Extern)> {
        let names = store.state.instances[store.state.key(self.0)].module.exports();
        names.filter_map(move |name| Some((name, self.export(store, name)?)))
    }
}
