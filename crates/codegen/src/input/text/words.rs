//! A hash table of names that stays small and local, since front ends number their names.
//!
//! Names that differ only in a last digit share an entry, and those that differ in the one before it get
//! neighbouring buckets. Entries lie in the order of insertion, where the recent ones are the most wanted.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::support::refill;

const NONE: u32 = u32::MAX;
const LEAST_BUCKETS: usize = 64;
const NO_DIGIT: usize = 10;

/// The length of a stem and the bytes at its ends. For most stems that is all, and saves a look elsewhere.
#[derive(PartialEq, Eq)]
struct Ends {
    len: usize,
    bytes: [u64; 2],
}

impl Ends {
    #[inline]
    fn of(stem: &[u8]) -> Self {
        let bytes = match stem.first_chunk().zip(stem.last_chunk()) {
            Some((first, last)) => [*first, *last].map(u64::from_le_bytes),
            None => [stem.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0],
        };
        Self { len: stem.len(), bytes }
    }

    #[inline]
    fn is_complete(&self) -> bool {
        self.len <= size_of_val(&self.bytes)
    }
}

struct Entry<T> {
    hash: u32,
    /// The next in its bucket.
    next: u32,
    ends: Ends,
    /// Where the stem starts in `Words::letters`, if its ends leave some of it out.
    start: u32,
    /// By the digit that follows the stem.
    meanings: [Option<T>; NO_DIGIT + 1],
}

pub struct Words<T> {
    /// The first entry of each. Their number is 0 or a power of two.
    buckets: Vec<u32>,
    entries: Vec<Entry<T>>,
    letters: Vec<u8>,
}

/// The stem of `word` and its last digit.
#[inline]
fn split(word: &[u8]) -> (&[u8], usize) {
    match word {
        [stem @ .., digit @ b'0'..=b'9'] => (stem, usize::from(digit - b'0')),
        _ => (word, NO_DIGIT),
    }
}

#[inline]
fn hash(stem: &[u8]) -> u32 {
    let (&last, rest) = stem.split_last().unwrap_or((&0, stem));
    (FxBuildHasher.hash_one(rest) as u32).wrapping_add(last.into())
}

impl<T> Words<T> {
    pub fn new() -> Self {
        Self { buckets: Vec::new(), entries: Vec::new(), letters: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.buckets.clear();
        self.entries.clear();
        self.letters.clear();
    }

    #[inline]
    fn position(&self, stem: &[u8], hash: u32) -> Option<usize> {
        let mut at = *self.buckets.get(hash as usize & self.buckets.len().wrapping_sub(1))?;
        let ends = Ends::of(stem);
        loop {
            let entry = self.entries.get(at as usize)?;
            if entry.ends == ends
                && (ends.is_complete() || self.letters[entry.start as usize..].starts_with(stem))
            {
                return Some(at as usize);
            }
            at = entry.next;
        }
    }

    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<&T> {
        let (stem, digit) = split(word);
        self.entries[self.position(stem, hash(stem))?].meanings[digit].as_ref()
    }

    /// Gives what the word meant before.
    #[inline]
    pub fn insert(&mut self, word: &[u8], meaning: T) -> Option<T> {
        let (stem, digit) = split(word);
        let hash = hash(stem);
        let at = self.position(stem, hash).unwrap_or_else(|| self.add(stem, hash));
        self.entries[at].meanings[digit].replace(meaning)
    }

    fn add(&mut self, stem: &[u8], hash: u32) -> usize {
        if 2 * self.entries.len() >= self.buckets.len() {
            self.grow();
        }
        let (at, ends, start) = (self.entries.len(), Ends::of(stem), self.letters.len() as u32);
        if !ends.is_complete() {
            self.letters.extend_from_slice(stem);
        }
        self.entries.push(Entry { hash, next: NONE, ends, start, meanings: [const { None }; _] });
        self.link(at);
        at
    }

    #[inline]
    fn link(&mut self, at: usize) {
        let (entry, mask) = (&mut self.entries[at], self.buckets.len() - 1);
        entry.next = std::mem::replace(&mut self.buckets[entry.hash as usize & mask], at as u32);
    }

    #[cold]
    fn grow(&mut self) {
        let count = (4 * self.buckets.len()).max(LEAST_BUCKETS);
        refill(&mut self.buckets, count, NONE);
        (0..self.entries.len()).for_each(|at| self.link(at));
    }
}
