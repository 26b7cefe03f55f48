//! Tells the system of function tables.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use crate::jit::{lock, memory};

/// The offsets of a function's start, of its end, and of its unwind record.
type Entry = [u32; 3];

#[link(name = "kernel32")]
unsafe extern "system" {
    fn RtlAddFunctionTable(table: *const Entry, count: u32, base: usize) -> u8;
    fn RtlDeleteFunctionTable(table: *const Entry) -> u8;
}

/// A sorted copy of each table, by its address.
static SORTED: Mutex<BTreeMap<usize, Box<[Entry]>>> = Mutex::new(BTreeMap::new());

/// Offers the table at `table`, whose offsets count from the start of `code`.
///
/// # Safety
///
/// The table must be complete, and what it names must stay until it is deregistered.
pub unsafe fn register(table: Range<usize>, code: Range<usize>) {
    // SAFETY: the caller vouches for it.
    let words = unsafe { memory::bytes(table.clone()) }.as_chunks().0;
    let mut entries: Box<[Entry]> =
        words.as_chunks().0.iter().map(|entry| entry.map(u32::from_le_bytes)).collect();
    entries.sort_unstable();
    // SAFETY: the copy stays until `deregister`.
    unsafe { RtlAddFunctionTable(entries.as_ptr(), entries.len() as u32, code.start) };
    lock(&SORTED).insert(table.start, entries);
}

/// The system needs no time to get ready for a table.
pub fn prepare(_address: usize) {}

/// # Safety
///
/// The table must have been registered.
pub unsafe fn deregister(table: Range<usize>, _code: Range<usize>) {
    if let Some(entries) = lock(&SORTED).remove(&table.start) {
        // SAFETY: `register` has added it.
        unsafe { RtlDeleteFunctionTable(entries.as_ptr()) };
    }
}
