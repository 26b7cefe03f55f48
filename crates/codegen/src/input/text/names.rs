//! Tables of what the text names, by word or by number.

use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::series::Series;
use super::words::Words;
use crate::support::{Error, Result};

pub struct Table<T> {
    /// The numbers below `dense_limit`.
    dense: Vec<Option<T>>,
    dense_limit: u64,
    sparse: FxHashMap<u64, T>,
    series: Series<T>,
    /// The words that `series` does not cover.
    words: Words<T>,
}

impl<T> Table<T> {
    /// No definition takes fewer bytes, unless it leaves out its number.
    const LEAST_ENTRY_BYTES: usize = 16;
    const KEPT_ENTRIES: usize = 256;

    /// A table for the names in so many bytes of text.
    pub fn new(text_len: usize) -> Self {
        let dense_limit = (text_len / Self::LEAST_ENTRY_BYTES) as u64;
        Self {
            dense: Vec::new(),
            dense_limit,
            sparse: FxHashMap::default(),
            series: Self::series(text_len),
            words: Words::new(),
        }
    }

    fn series(text_len: usize) -> Series<T> {
        /// With less text, all names stay in the caches anyway.
        const LEAST_BYTES: usize = 1 << 20;
        Series::new(if text_len < LEAST_BYTES { 0 } else { text_len / Self::LEAST_ENTRY_BYTES })
    }

    pub fn reset(&mut self, text_len: usize) {
        self.dense.clear();
        self.dense_limit = (text_len / Self::LEAST_ENTRY_BYTES) as u64;
        self.sparse.clear();
        self.sparse.shrink_to(Self::KEPT_ENTRIES);
        self.series = Self::series(text_len);
        self.words.clear();
    }

    #[inline]
    pub fn get(&self, name: &Token) -> Option<&T> {
        match name.number() {
            Some(number) if number < self.dense_limit => self.dense.get(number as usize)?.as_ref(),
            Some(number) => self.sparse.get(&number),
            None => {
                let word = name.bytes();
                self.series.get(&word).map_or_else(|| self.words.get(&word), Option::as_ref)
            }
        }
    }

    #[inline]
    pub fn find(&self, name: &Token, sigil: char) -> Result<&T> {
        self.get(name).ok_or_else(|| undefined(name, sigil))
    }

    /// Gives what the name meant before.
    #[inline]
    pub fn insert(&mut self, name: &Token, meaning: T) -> Option<T> {
        match name.number() {
            Some(number) => self.insert_number(number, meaning),
            None => {
                let word = name.bytes();
                match self.series.entry(&word) {
                    Some(entry) => entry.replace(meaning),
                    None => self.words.insert(&word, meaning),
                }
            }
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

    pub fn define(&mut self, name: &Token, sigil: char, meaning: T) -> Result<()> {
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
