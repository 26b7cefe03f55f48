//! Tags and exceptions.
//!
//! An exception is freed once no word of the stack, no global, no table and no other live exception has its address. One
//! that the host has seen stays for as long as the store.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use subzero_image::wasm::{FuncType, ValueType};

use super::store::{Handle, Slot, State, WORD_BYTES};
use super::{Result, Store, Value};
use crate::faults;

/// So many may be thrown between two collections, or more if a collection has more to look at.
const LEAST_INTERVAL: usize = 1024;
/// What the map and the allocator need for each, roughly.
const OVERHEAD_BYTES: usize = 64;

/// A kind of exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag(pub(super) Handle);

/// A tag with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exception(pub(super) Handle);

struct Thrown {
    /// The key of the tag, then the values.
    slots: Vec<Slot>,
    is_lent: Cell<bool>,
}

impl Thrown {
    fn cost(&self) -> u64 {
        (size_of_val(&*self.slots) + OVERHEAD_BYTES) as u64
    }
}

#[derive(Default)]
pub(super) struct Exceptions {
    by_address: HashMap<usize, Thrown>,
    /// How many there may be before the next collection, beyond [`LEAST_INTERVAL`].
    allowance: usize,
}

impl State {
    pub fn add_tag(&mut self, ty: usize) -> usize {
        self.tags.push(ty);
        self.tags.len() - 1
    }

    pub fn tag_parameters(&self, tag: usize) -> &[ValueType] {
        &self.types[self.tags[tag]].parameters
    }

    /// Gives its address.
    pub fn add_exception(&mut self, tag: usize, values: &[Slot]) -> Result<usize> {
        let thrown = Thrown { slots: [&[tag as Slot], values].concat(), is_lent: Cell::new(false) };
        let address = thrown.slots.as_ptr() as usize;
        self.charge(thrown.cost(), |state| Ok(state.exceptions.by_address.insert(address, thrown)))?;
        Ok(address)
    }

    pub fn lend_exception(&self, address: usize) -> Exception {
        self.exceptions.by_address[&address].is_lent.set(true);
        Exception(self.handle(address))
    }

    /// Frees the exceptions that are out of reach, if it is time. It must run on the store's stack.
    pub fn collect_exceptions(&mut self, in_flight: usize) -> Result<()> {
        let all = &self.exceptions.by_address;
        if all.len() < self.exceptions.allowance + LEAST_INTERVAL {
            return Ok(());
        }
        let (mut pending, mut seen_words) = (vec![in_flight], 0);
        let mut note = |word: usize| {
            seen_words += 1;
            pending.extend(all.contains_key(&word).then_some(word));
        };
        let mut scan_stack = || {
            let here = 0usize;
            for address in (&raw const here as usize..self.stack.top()).step_by(WORD_BYTES) {
                // SAFETY: it is on the stack that this runs on.
                note(unsafe { (address as *const usize).read_volatile() });
            }
        };
        // SAFETY: nothing leaves it early. It serves to put the registers that calls preserve on the stack.
        unsafe { faults::catch(None, &|_| false, &mut scan_stack) }?;
        self.globals.iter().filter(|it| it.ty.0 == ValueType::ExnRef).for_each(|it| note(it.bits() as usize));
        self.tables
            .iter()
            .filter(|it| it.ty == ValueType::ExnRef)
            .flat_map(|it| &it.elements)
            .for_each(|&it| note(it));
        pending.extend(all.iter().filter(|(_, thrown)| thrown.is_lent.get()).map(|(&address, _)| address));

        let mut live = HashSet::new();
        while let Some(address) = pending.pop() {
            if let Some(thrown) = all.get(&address).filter(|_| live.insert(address)) {
                pending.extend(thrown.slots[1..].iter().map(|&bits| bits as usize));
            }
        }
        let dead = self.exceptions.by_address.extract_if(|address, _| !live.contains(address));
        let freed = dead.map(|(_, thrown)| thrown.cost()).sum();
        self.refund(freed);
        self.exceptions.allowance = 2 * live.len() + (seen_words + self.globals.len()) / 8;
        Ok(())
    }
}

impl Tag {
    /// A new one, whose exceptions have values of these types.
    pub fn new(Store { state, .. }: &mut Store, parameters: impl IntoIterator<Item = ValueType>) -> Self {
        let ty = state.identity(&FuncType::new(parameters, []));
        let key = state.add_tag(ty);
        Self(state.handle(key))
    }
}

impl Exception {
    /// One that a host function can throw, as an [`Error::Exception`](super::Error::Exception).
    pub fn new(Store { state, .. }: &mut Store, tag: Tag, values: &[Value]) -> Result<Self> {
        let tag = state.checked(tag.0)?;
        let values = state.all_bits(state.tag_parameters(tag), values)?;
        state.add_exception(tag, &values).map(|address| state.lend_exception(address))
    }

    fn slots(self, state: &State) -> &[Slot] {
        &state.exceptions.by_address[&state.key(self.0)].slots
    }

    /// Its tag.
    pub fn tag(self, Store { state, .. }: &Store) -> Tag {
        Tag(state.handle(self.slots(state)[0] as usize))
    }

    /// Its values.
    pub fn values(self, Store { state, .. }: &Store) -> Vec<Value> {
        let slots = self.slots(state);
        let types = state.tag_parameters(slots[0] as usize);
        types.iter().zip(&slots[1..]).map(|(&ty, &bits)| state.value(ty, bits)).collect()
    }
}
