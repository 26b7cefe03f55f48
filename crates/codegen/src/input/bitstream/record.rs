//! Decoded records, and their operands.

use super::damaged;
use crate::ir::build::limits::MAX_ABBREVIATION_FIELDS;
use crate::support::{Error, Result};

/// The record last read. Its memory serves the next.
#[derive(Debug)]
pub struct Record {
    /// The code and the operands, then leftovers. There is always room for an abbreviation's fields.
    pub(super) values: Vec<u64>,
    pub(super) len: usize,
    /// The bytes of the input that hold its blob, if it has one.
    pub blob: std::ops::Range<usize>,
}

impl Default for Record {
    fn default() -> Self {
        Self { values: vec![0; MAX_ABBREVIATION_FIELDS], len: 1, blob: 0..0 }
    }
}

impl Record {
    #[inline(always)]
    pub fn code(&self) -> u32 {
        self.values[0] as u32
    }

    #[inline(always)]
    pub fn operands(&self) -> &[u64] {
        &self.values[1..self.len]
    }

    #[inline(always)]
    pub fn operands_mut(&mut self) -> &mut [u64] {
        &mut self.values[1..self.len]
    }

    /// Makes room for `count` more values, each of which takes a bit or more of the `bits_left`.
    #[inline(always)]
    pub(super) fn extend(&mut self, count: u64, bits_left: usize) -> Result<&mut [u64]> {
        if count > bits_left as u64 {
            return Err(damaged("a record is longer than its block"));
        }
        let start = self.len;
        self.len += count as usize;
        if self.values.len() < self.len {
            self.values.resize(self.len, 0);
        }
        Ok(&mut self.values[start..self.len])
    }
}

/// The operands of a record as text, one byte each.
pub fn text(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&operand| operand as u8).collect()
}

/// Decodes a number whose lowest bit is its sign.
#[inline]
pub fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 0 => encoded >> 1,
        _ => (encoded >> 1).wrapping_neg(),
    }
}

/// The operands of a record that are yet to be taken.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [u64]);

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(too_short)
    }

    #[inline(always)]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&taken, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(taken)
    }

    pub fn take_slice(&mut self, len: u64) -> Result<&'a [u64]> {
        usize::try_from(len).ok().and_then(|len| self.0.split_off(..len)).ok_or_else(too_short)
    }

    /// The next operand, or 0 if the record ends.
    #[inline(always)]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// The next operands, with zeros for those that the record lacks.
    pub fn optional_array<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.optional())
    }
}

#[cold]
pub fn too_short() -> Error {
    damaged("a record is too short")
}
