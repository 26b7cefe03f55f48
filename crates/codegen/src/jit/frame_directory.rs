//! One unwind table for all the images of a chunk, because libgcc walks a list of the tables that it is given.
//!
//! No table can be withdrawn while another thread may be unwinding through its code. So this one is registered once,
//! with all its entries blank, and they are filled in afterwards. libgcc sorts pointers to them once, and reads the
//! entries themselves at each search. Blank ones claim no code and sort after all of it, and are filled by rising
//! address, so the order always holds. The entries have one size, since the JIT's objects keep each function's rows in
//! a common entry of its own.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use gimli::constants as dw;

use super::system::unwinder;
use crate::output::exception_table::RELATIVE;

const ENTRY_BYTES: usize = 24;
/// The offsets of an entry's fields, after its length.
const TO_COMMON: usize = 4;
const CODE_START: usize = 8;
const CODE_SIZE: usize = 12;
const DATA_SIZE: usize = 16;
const EXCEPTION_TABLE: usize = 17;

pub const FUNCTIONS: usize = 2048;
/// It also holds the common entry of the blanks, an entry for either end of the chunk, and an empty one to end it.
pub const BYTES: usize = (FUNCTIONS + 4) * ENTRY_BYTES;

/// Version 1, relative addresses and no rows.
const BLANK_COMMON: [u8; 9] = [1, b'z', b'R', 0, 1, 1, 0, 1, RELATIVE];

pub struct Directory {
    start: usize,
    code: Range<usize>,
    pub filled: usize,
}

/// A function's entry, with absolute addresses.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    code: usize,
    size: u32,
    common: usize,
    exception_table: Option<usize>,
}

/// The entries of the functions in an image's table, which is at `address`.
pub fn entries(table: &[u8], address: usize) -> impl Iterator<Item = Entry> {
    let word = |offset: usize| Some(u32::from_le_bytes(*table.get(offset..)?.first_chunk()?));
    let relative =
        move |offset: usize| Some((address + offset).wrapping_add_signed(word(offset)? as i32 as isize));
    let starts = std::iter::successors(Some(0), move |&start: &usize| {
        (start + TO_COMMON).checked_add(word(start)? as usize)
    });
    // A function's rows are in the entry before its own.
    starts.clone().zip(starts.skip(1)).filter_map(move |(common, start)| {
        word(start.checked_add(TO_COMMON)?).filter(|&distance| distance != 0)?;
        let has_data = *table.get(start + DATA_SIZE)? != 0;
        Some(Entry {
            code: relative(start + CODE_START)?,
            size: word(start + CODE_SIZE)?,
            common: address + common,
            exception_table: relative(start + EXCEPTION_TABLE).filter(|_| has_data),
        })
    })
}

impl Directory {
    /// # Safety
    ///
    /// [`BYTES`] of zeros at `start` must be the directory's for as long as it lives. They must lie in one mapping
    /// with `code`, and at least [`FUNCTIONS`] bytes that are not code must follow that.
    pub unsafe fn new(start: usize, code: Range<usize>) -> Self {
        let directory = Self { start, code, filled: 0 };
        let mut common = [0; ENTRY_BYTES];
        common[CODE_START..][..BLANK_COMMON.len()].copy_from_slice(&BLANK_COMMON);
        directory.write(0, common);
        directory.clear(0..FUNCTIONS + 1);
        directory.set(1, Entry { code: directory.code.start, common: start, ..Entry::default() });
        // SAFETY: the table is complete, and `drop` takes it back.
        unsafe { unwinder::register(start..start + BYTES, directory.code.clone()) };
        // A later sort could meet the entry of an image that is gone.
        unwinder::prepare(directory.code.start);
        directory
    }

    /// Adds functions that lie after all earlier ones.
    pub fn add(&mut self, entries: &mut [Entry]) {
        assert!(self.filled + entries.len() <= FUNCTIONS);
        entries.sort_unstable();
        for &mut entry in entries {
            self.set(2 + self.filled, entry);
            self.filled += 1;
        }
    }

    fn clear(&self, functions: Range<usize>) {
        for number in functions {
            self.set(
                2 + number,
                Entry { code: self.code.end + number, common: self.start, ..Entry::default() },
            );
        }
    }

    fn set(&self, index: usize, entry: Entry) {
        let (address, mut bytes) = (self.start + index * ENTRY_BYTES, [dw::DW_CFA_nop.0; ENTRY_BYTES]);
        let mut put =
            |offset: usize, word: usize| bytes[offset..][..4].copy_from_slice(&(word as u32).to_le_bytes());
        put(TO_COMMON, (address + TO_COMMON).wrapping_sub(entry.common));
        put(CODE_START, entry.code.wrapping_sub(address + CODE_START));
        put(CODE_SIZE, entry.size as usize);
        if let Some(table) = entry.exception_table {
            put(EXCEPTION_TABLE, table.wrapping_sub(address + EXCEPTION_TABLE));
            bytes[DATA_SIZE] = 4;
        }
        self.write(index, bytes);
    }

    /// Gives an entry its length, and stores it by whole words, as other threads may be searching.
    fn write(&self, index: usize, mut bytes: [u8; ENTRY_BYTES]) {
        bytes[0] = (ENTRY_BYTES - TO_COMMON) as u8;
        for (address, &word) in (self.start + index * ENTRY_BYTES..).step_by(4).zip(bytes.as_chunks().0) {
            // SAFETY: it is an aligned word of the directory.
            unsafe { AtomicU32::from_ptr(address as *mut u32) }
                .store(u32::from_le_bytes(word), Ordering::Release);
        }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Newer versions of libgcc read the common entries again, and those of the images are gone.
        self.clear(0..self.filled);
        // SAFETY: `new` registered it.
        unsafe { unwinder::deregister(self.start..self.start + BYTES, self.code.clone()) };
    }
}
