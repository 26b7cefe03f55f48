//! A table of strings, each of which is there once.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::buffer::{Buffer, Form, Hole, OFFSET, Part};
use crate::output::stream::Stream;

/// The size of the header of a table of offsets or addresses.
pub const TABLE_HEADER: u32 = 8;

#[derive(Default)]
pub struct Strings {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    /// Indices into `offsets`, by the hash of the string. One whose hash is taken tries the next number.
    by_hash: FxHashMap<u32, u32>,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn offset(&self, index: u32) -> u32 {
        self.offsets[index as usize]
    }

    pub fn get(&self, index: usize) -> &[u8] {
        let end = self.offsets.get(index + 1).map_or(self.bytes.len(), |&next| next as usize);
        &self.bytes[self.offsets[index] as usize..end - 1]
    }

    /// The index of a string that has no zero byte.
    #[inline]
    pub fn add(&mut self, string: &[u8]) -> u32 {
        let mut hash = FxBuildHasher.hash_one(string) as u32;
        loop {
            match self.by_hash.entry(hash) {
                Entry::Occupied(known) => {
                    let rest = &self.bytes[self.offsets[*known.get() as usize] as usize..];
                    if rest.get(string.len()) == Some(&0) && rest.starts_with(string) {
                        return *known.get();
                    }
                    hash = hash.wrapping_add(1);
                }
                Entry::Vacant(entry) => {
                    self.offsets.push(self.bytes.len() as u32);
                    self.bytes.extend_from_slice(string);
                    self.bytes.push(0);
                    return *entry.insert(self.offsets.len() as u32 - 1);
                }
            }
        }
    }

    pub fn write<'a>(&self, form: Form, out: &mut dyn Stream<'a>) {
        out.enter_plain(form.class(Part::Strings), 0);
        out.bytes(&self.bytes);
        if form == Form::Version4 {
            return;
        }
        let mut table = Buffer::default();
        table.begin_table(form);
        table.fixed(2, 0);
        for &offset in &self.offsets {
            match form {
                Form::Split => table.fixed(OFFSET, offset.into()),
                _ => table.hole(OFFSET, Hole::Offset(Part::Strings, offset)),
            }
        }
        table.end_table(0);
        table.write(form, Part::StringOffsets, out);
    }
}
