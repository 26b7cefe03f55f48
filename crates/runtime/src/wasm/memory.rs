//! Linear memories.
//!
//! On a 64-bit machine a memory reserves every address that an access can name, and grows in place. On the others, code
//! checks each access, and a memory moves when it outgrows its region.

use std::io;
use std::rc::Rc;

use subzero_image::wasm::{Extent, GUARDED_BYTES, Limits, PAGE_BYTES};

use super::store::{Handle, State, WORD_BYTES, word};
use super::{Error, Result, Store};
use crate::region::{Access, Region};

pub const IS_GUARDED: bool = WORD_BYTES == 8;
/// What a memory reserves at first.
pub const RESERVED_BYTES: usize = if IS_GUARDED { GUARDED_BYTES as usize } else { 1 << 20 };
const MAX_PAGES: u32 = 1 << 16;

/// A linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory(pub(super) Handle);

pub(super) struct MemoryData {
    /// The address of its record, which lasts as long as the store.
    pub extent: usize,
    /// It has all of this from `offset` on.
    region: Rc<Region>,
    offset: usize,
    length: usize,
    maximum: Option<u32>,
}

impl MemoryData {
    pub fn limits(&self) -> Limits {
        Limits { minimum: (self.length as u64 / PAGE_BYTES) as u32, maximum: self.maximum }
    }

    fn start(&self) -> usize {
        self.region.start() + self.offset
    }

    pub fn reserves(&self, address: usize) -> bool {
        address.wrapping_sub(self.start()) < self.region.size() - self.offset
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: these pages are writable, and code that changes them needs the whole store.
        unsafe { std::slice::from_raw_parts(self.start() as *const u8, self.length) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.start() as *mut u8, self.length) }
    }

    fn resize(&mut self, length: u64) -> io::Result<()> {
        let length = isize::try_from(length).map_err(|_| io::ErrorKind::OutOfMemory)? as usize;
        if length <= self.region.size() - self.offset {
            self.region.protect(self.offset + self.length..self.offset + length, Access::Write)?;
        } else {
            let region =
                Region::reserve(length.max(2 * self.length), 1).or_else(|_| Region::reserve(length, 1))?;
            region.protect(0..length, Access::Write)?;
            // SAFETY: the new pages are writable, and are more than the old ones.
            unsafe {
                (region.start() as *mut u8).copy_from_nonoverlapping(self.bytes().as_ptr(), self.length)
            };
            (self.region, self.offset) = (Rc::new(region), 0);
        }
        self.length = length;
        // SAFETY: the record is this memory's.
        unsafe {
            *word(self.extent, Extent::Start as usize) = self.start();
            *word(self.extent, Extent::Length as usize) = length;
        }
        Ok(())
    }
}

impl State {
    /// Makes a memory with its record at `extent`. A `home` has [`RESERVED_BYTES`] for it from that offset on.
    pub fn add_memory(
        &mut self,
        limits: Limits,
        extent: usize,
        home: Option<(Rc<Region>, usize)>,
    ) -> Result<usize> {
        let (region, offset) = match home {
            Some(home) => home,
            None => (Rc::new(Region::reserve(RESERVED_BYTES, 1)?), 0),
        };
        let mut memory = MemoryData { extent, region, offset, length: 0, maximum: limits.maximum };
        let length = u64::from(limits.minimum) * PAGE_BYTES;
        self.charge(length, |_| memory.resize(length))?;
        self.memories.push(memory);
        Ok(self.memories.len() - 1)
    }

    /// Gives the old number of pages.
    pub fn grow_memory(&mut self, key: usize, pages: u32) -> Option<u32> {
        let Limits { minimum: old, maximum } = self.memories[key].limits();
        let new = old.checked_add(pages).filter(|&new| new <= maximum.unwrap_or(MAX_PAGES))?;
        let resize = |state: &mut Self| state.memories[key].resize(u64::from(new) * PAGE_BYTES);
        self.charge(u64::from(pages) * PAGE_BYTES, resize).ok().map(|()| old)
    }
}

impl Memory {
    /// One of zeros. The limits are in pages of 64 KiB.
    pub fn new(Store { state, .. }: &mut Store, limits: Limits) -> Result<Self> {
        if !(limits.minimum..=MAX_PAGES).contains(&limits.maximum.unwrap_or(MAX_PAGES)) {
            return Err(Error::Type(format!("a memory cannot have the {limits:?}")));
        }
        let extent = state.allocate(2);
        state.add_memory(limits, extent, None).map(|key| Self(state.handle(key)))
    }

    /// Its bytes.
    pub fn data(self, Store { state, .. }: &Store) -> &[u8] {
        state.memories[state.key(self.0)].bytes()
    }

    /// Its bytes, to change.
    pub fn data_mut(self, Store { state, .. }: &mut Store) -> &mut [u8] {
        let key = state.key(self.0);
        state.memories[key].bytes_mut()
    }

    /// Adds pages, and gives their old number unless it cannot.
    pub fn grow(self, Store { state, .. }: &mut Store, pages: u32) -> Option<u32> {
        state.grow_memory(state.key(self.0), pages)
    }
}
