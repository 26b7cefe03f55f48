//! Tables of references.

use std::io;

use subzero_image::wasm::{Extent, Limits, Reason, ValueType};

use super::store::{Handle, Slot, State, WORD_BYTES, word};
use super::{Error, Result, Store, Value};

/// The limit of browsers. Unlike a memory's pages, a table's elements take room before they are used.
const MAX_ELEMENTS: u32 = 10_000_000;

/// A table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub(super) Handle);

pub(super) struct TableData {
    pub ty: ValueType,
    /// The address of its record, which lasts as long as the store.
    pub extent: usize,
    pub elements: Vec<usize>,
    maximum: Option<u32>,
}

impl TableData {
    pub fn limits(&self) -> Limits {
        Limits { minimum: self.elements.len() as u32, maximum: self.maximum }
    }

    fn extend(&mut self, count: u32, filler: usize) -> io::Result<()> {
        let Limits { minimum, maximum } = self.limits();
        if u64::from(minimum) + u64::from(count) > maximum.unwrap_or(u32::MAX).min(MAX_ELEMENTS).into() {
            let message = format!("a table of more than {MAX_ELEMENTS} elements");
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        self.elements.try_reserve(count as usize)?;
        self.elements.resize((minimum + count) as usize, filler);
        // SAFETY: the record is this table's.
        unsafe {
            *word(self.extent, Extent::Start as usize) = self.elements.as_mut_ptr() as usize;
            *word(self.extent, Extent::Length as usize) = self.elements.len();
        }
        Ok(())
    }
}

impl State {
    /// Makes a table with its record at `extent`.
    pub fn add_table(
        &mut self,
        (ty, limits): (ValueType, Limits),
        extent: usize,
        filler: usize,
    ) -> Result<usize> {
        self.tables.push(TableData { ty, extent, elements: Vec::new(), maximum: limits.maximum });
        self.grow_table(self.tables.len() - 1, limits.minimum, filler)?;
        Ok(self.tables.len() - 1)
    }

    /// Gives the old number of elements.
    pub fn grow_table(&mut self, key: usize, count: u32, filler: usize) -> io::Result<u32> {
        let old = self.tables[key].limits().minimum;
        self.charge(u64::from(count) * WORD_BYTES as u64, |state| state.tables[key].extend(count, filler))?;
        Ok(old)
    }
}

impl Table {
    /// One that is filled with `filler`, and has its type.
    pub fn new(Store { state, .. }: &mut Store, limits: Limits, filler: Value) -> Result<Self> {
        let ty = filler.ty();
        if !ty.is_reference() || limits.maximum.is_some_and(|maximum| maximum < limits.minimum) {
            return Err(Error::Type(format!("a table of {ty} cannot have the {limits:?}")));
        }
        let (filler, extent) = (state.bits(ty, &filler)?, state.allocate(2));
        state.add_table((ty, limits), extent, filler as usize).map(|key| Self(state.handle(key)))
    }

    /// How many elements it has.
    pub fn size(self, Store { state, .. }: &Store) -> u32 {
        state.tables[state.key(self.0)].limits().minimum
    }

    /// An element, if it has so many.
    pub fn get(self, Store { state, .. }: &Store, index: u32) -> Option<Value> {
        let table = &state.tables[state.key(self.0)];
        table.elements.get(index as usize).map(|&bits| state.value(table.ty, bits as Slot))
    }

    /// Changes an element.
    pub fn set(self, Store { state, .. }: &mut Store, index: u32, value: Value) -> Result<()> {
        let key = state.checked(self.0)?;
        let bits = state.bits(state.tables[key].ty, &value)?;
        *state.tables[key].elements.get_mut(index as usize).ok_or(Reason::TableOutOfBounds)? = bits as usize;
        Ok(())
    }

    /// Adds `count` elements that hold `filler`, and gives their old number unless it cannot.
    pub fn grow(self, Store { state, .. }: &mut Store, count: u32, filler: Value) -> Result<Option<u32>> {
        let key = state.checked(self.0)?;
        let bits = state.bits(state.tables[key].ty, &filler)?;
        Ok(state.grow_table(key, count, bits as usize).ok())
    }
}
