//! The fixed entry points of replaceable functions. Each is a stub that jumps through a writable slot, so
//! replacing a function is one atomic store and changes no code.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::memory::{self, Sealed, page_size};
use crate::output::linking::{Linking, STUB_BYTES};
use crate::support::Result;

#[derive(Clone, Copy)]
pub struct Entry {
    pub stub: usize,
    slot: usize,
}

#[derive(Default)]
pub struct Entries {
    /// Each is a page of stubs, then a page with their slots.
    tables: Vec<Sealed>,
    unused: Vec<Entry>,
}

impl Entries {
    /// A new entry, which aborts the process until it is given a target.
    pub fn add(&mut self, linking: &Linking) -> Result<Entry> {
        if let Some(entry) = self.unused.pop() {
            self.aim(entry, libc::abort as *const () as usize);
            return Ok(entry);
        }
        let page = page_size();
        let pages = memory::allocate(2 * page, page)?;
        let start = pages.start();
        let entries = (0..page / STUB_BYTES).map(|index| Entry {
            stub: start + index * STUB_BYTES,
            slot: start + page + index * size_of::<usize>(),
        });
        self.tables.push(pages.seal(page, linking, |bytes| {
            for (entry, code) in entries.clone().zip(bytes.as_chunks_mut().0) {
                *code = (linking.stub)(entry.stub as u64, entry.slot as u64);
            }
            Ok(())
        })?);
        memory::synchronize_cores(linking);
        self.unused.extend(entries);
        self.add(linking)
    }

    /// Sends all later calls of one of these entries to `target`.
    pub fn aim(&self, entry: Entry, target: usize) {
        // SAFETY: the slot is an aligned word in one of `tables`, and stubs only read it.
        unsafe { AtomicUsize::from_ptr(entry.slot as *mut usize) }.store(target, Ordering::Release);
    }
}
