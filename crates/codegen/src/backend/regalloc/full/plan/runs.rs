//! Loops over short runs of a table, whose lengths are hard to predict.
//!
//! They take whole chunks, and mask what lies past the end of the run. So a table needs [`PADDING`] more entries.

use std::ops::Range;

use crate::machine::Units;

pub const PADDING: usize = CHUNK;
const CHUNK: usize = 8;

/// Where each chunk of `run` starts, and which of its entries belong to the run. An empty run has one chunk too.
#[inline(always)]
fn chunks<T>(run: Range<usize>, masks: &[T; 2 * CHUNK], mut visit: impl FnMut(usize, &[T])) {
    let mut start = run.start;
    loop {
        visit(start, &masks[CHUNK.saturating_sub(run.end - start)..][..CHUNK]);
        start += CHUNK;
        if start >= run.end {
            return;
        }
    }
}

static UNIT_MASKS: [Units; 2 * CHUNK] = [!0, !0, !0, !0, !0, !0, !0, !0, 0, 0, 0, 0, 0, 0, 0, 0];
static MASKS: [i32; 2 * CHUNK] = [!0, !0, !0, !0, !0, !0, !0, !0, 0, 0, 0, 0, 0, 0, 0, 0];

#[inline(always)]
pub fn unite(all: &mut [Units; 2], table: &[Units], run: Range<usize>) {
    chunks(run, &UNIT_MASKS, |start, masks| {
        let entries = &table[start..][..CHUNK];
        (0..CHUNK).for_each(|index| all[index % 2] |= entries[index] & masks[index]);
    });
}

#[inline(always)]
pub fn include(table: &mut [Units], run: Range<usize>, units: Units) {
    chunks(run, &UNIT_MASKS, |start, masks| {
        table[start..][..CHUNK].iter_mut().zip(masks).for_each(|(entry, mask)| *entry |= units & mask);
    });
}

#[inline(always)]
pub fn subtract(table: &mut [i32], run: Range<usize>, amount: i32) {
    chunks(run, &MASKS, |start, masks| {
        table[start..][..CHUNK].iter_mut().zip(masks).for_each(|(entry, mask)| *entry -= amount & mask);
    });
}

/// The sum of the weights of the entries that are below `limit`.
#[inline(always)]
pub fn weigh_below(table: &[i32], weights: &[f32], run: Range<usize>, limit: i32) -> f32 {
    let mut sums = [0.0; CHUNK];
    chunks(run, &MASKS, |start, masks| {
        let (entries, weights) = (&table[start..][..CHUNK], &weights[start..][..CHUNK]);
        sums = std::array::from_fn(|index| {
            let mask = masks[index] & -i32::from(entries[index] < limit);
            sums[index] + f32::from_bits(weights[index].to_bits() & mask as u32)
        });
    });
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
