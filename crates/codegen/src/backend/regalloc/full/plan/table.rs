//! At which gaps each register unit is taken: a bit set for each unit.
//!
//! A row has one word of each of 16 units, so that a few vector instructions test them all.

use wide::u32x4;

use super::super::lanes::{GROUP, Lanes, agreement, load};
use crate::machine::Units;
use crate::support::{Span, refill};

const WORD: u32 = u32::BITS;

/// Some gaps of one word.
#[derive(Clone, Copy)]
pub struct Chunk {
    word: u32,
    bits: u32,
}

/// Calls `visit` with the chunks of `gaps`, which is not empty.
#[inline(always)]
pub fn split(gaps: Span, mut visit: impl FnMut(Chunk)) {
    let (mut word, mut bits, last) = (gaps.start / WORD, u32::MAX << (gaps.start % WORD), gaps.end - 1);
    while word < last / WORD {
        visit(Chunk { word, bits });
        (word, bits) = (word + 1, u32::MAX);
    }
    visit(Chunk { word, bits: bits & u32::MAX >> (WORD - 1 - last % WORD) });
}

#[derive(Default)]
pub struct Table {
    words: Vec<[Lanes; Units::BITS as usize / GROUP]>,
}

impl Table {
    pub fn reset(&mut self, gaps: usize) {
        refill(&mut self.words, gaps / WORD as usize + 2, Default::default());
    }

    /// Frees every unit at `gaps`.
    pub fn clear(&mut self, gaps: Span) {
        split(gaps, |Chunk { word, bits }| {
            self.words[word as usize].as_flattened_mut().iter_mut().for_each(|taken| *taken &= !bits);
        });
    }

    #[inline(always)]
    pub fn take(&mut self, chunks: &[Chunk], unit: usize) {
        chunks
            .iter()
            .for_each(|chunk| self.words[chunk.word as usize].as_flattened_mut()[unit] |= chunk.bits);
    }

    /// The units that are taken somewhere in `chunks`. It may leave out those that are not among `wanted`.
    #[inline(always)]
    pub fn taken(&self, chunks: &[Chunk], mut wanted: Units) -> Units {
        let mut taken = 0;
        while wanted != 0 {
            let (group, mut all) = (wanted.trailing_zeros() as usize / GROUP, [u32x4::ZERO; 4]);
            for chunk in chunks {
                let (row, bits) = (load(&self.words[chunk.word as usize][group]), u32x4::splat(chunk.bits));
                all = std::array::from_fn(|index| all[index] | row[index] & bits);
            }
            taken |= (agreement(all, [u32x4::ZERO; 4]) ^ Units::from(u16::MAX)) << (group * GROUP);
            wanted &= !(Units::from(u16::MAX) << (group * GROUP));
        }
        taken
    }

    /// As [`Self::taken`], for at most a word's length of gaps.
    #[inline(always)]
    pub fn taken_briefly(&self, gaps: Span, wanted: Units) -> Units {
        let (word, bits) = (gaps.start / WORD, ((1u64 << gaps.len()) - 1) << (gaps.start % WORD));
        let (low, high) = (bits as u32, (bits >> WORD) as u32);
        self.taken(&[Chunk { word, bits: low }, Chunk { word: word + 1, bits: high }], wanted)
    }
}
