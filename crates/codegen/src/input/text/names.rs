//! Tables of what the text names, by word or by number.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lexer::Token;
use crate::support::{Error, Result};

pub struct Table<'t, T> {
    /// The numbers below `dense_limit`.
    dense: Vec<Option<T>>,
    dense_limit: u64,
    sparse: FxHashMap<u64, T>,
    words: HashMap<Cow<'t, [u8]>, T, BuildHasherDefault<WordHasher>>,
}

/// Gives words that differ only in their last byte neighbouring places. Front ends number their names, so this keeps
/// the work on a huge table within a few cache lines at a time.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    #[inline]
    fn write(&mut self, word: &[u8]) {
        // The table takes the place from the low bits, and tells neighbours apart by the top seven.
        const STEP: u64 = 1 << 57 | 1;
        let (&last, stem) = word.split_last().unwrap_or((&0, word));
        self.0 = FxBuildHasher.hash_one(stem).wrapping_add(STEP.wrapping_mul(last.into()));
    }

    /// The stem's hash covers the length.
    #[inline]
    fn write_usize(&mut self, _len: usize) {}

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl<'t, T> Table<'t, T> {
    /// No definition takes fewer bytes, unless it leaves out its number.
    const LEAST_ENTRY_BYTES: usize = 16;
    const KEPT_ENTRIES: usize = 256;

    /// A table for the names in so many bytes of text.
    pub fn new(text_len: usize) -> Self {
        let dense_limit = (text_len / Self::LEAST_ENTRY_BYTES) as u64;
        Self { dense: Vec::new(), dense_limit, sparse: FxHashMap::default(), words: HashMap::default() }
    }

    pub fn reset(&mut self, text_len: usize) {
        self.dense.clear();
        self.dense_limit = (text_len / Self::LEAST_ENTRY_BYTES) as u64;
        self.sparse.clear();
        self.sparse.shrink_to(Self::KEPT_ENTRIES);
        self.words.clear();
        self.words.shrink_to(Self::KEPT_ENTRIES);
    }

    #[inline]
    pub fn get(&self, name: &Token) -> Option<&T> {
        match name.number() {
            Some(number) if number < self.dense_limit => self.dense.get(number as usize)?.as_ref(),
            Some(number) => self.sparse.get(&number),
            None => self.words.get(&*name.bytes()),
        }
    }

    #[inline]
    pub fn find(&self, name: &Token, sigil: char) -> Result<&T> {
        self.get(name).ok_or_else(|| undefined(name, sigil))
    }

    /// Gives what the name meant before.
    #[inline]
    pub fn insert(&mut self, name: &Token<'t>, meaning: T) -> Option<T> {
        match name.number() {
            Some(number) => self.insert_number(number, meaning),
            None => self.words.insert(name.bytes(), meaning),
        }
    }

    #[inline]
    pub fn insert_number(&mut self, number: u64, meaning: T) -> Option<T> {
        if number >= self.dense_limit {
            return self.sparse.insert(number, meaning);
        }
        if self.dense.len() <= number as usize {
            self.dense.resize_with(number as usize + 1, || None);
        }
        self.dense[number as usize].replace(meaning)
    }

    pub fn define(&mut self, name: &Token<'t>, sigil: char, meaning: T) -> Result<()> {
        self.insert(name, meaning).map_or(Ok(()), |_| Err(defined_twice(name, sigil)))
    }
}

#[cold]
pub fn undefined(name: &Token, sigil: char) -> Error {
    name.error(format_args!("`{sigil}{}` is not defined", name.text.escape_ascii()))
}

#[cold]
pub fn defined_twice(name: &Token, sigil: char) -> Error {
    name.error(format_args!("`{sigil}{}` is defined twice", name.text.escape_ascii()))
}
