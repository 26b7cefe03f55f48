//! Exact liveness: the values live into each block, and from those each tracked value's live ranges.
//!
//! Values that cross blocks get bits in the order of their definitions, so a block's own are one run, and
//! only earlier bits can be live into it. A function for which the sets would be too large, or too slow to
//! settle, keeps its coarse intervals.

use super::{Interval, IntervalFlags, Liveness, NONE, Range, Tracked};
use crate::ir::Value;
use crate::machine::{MachineEdge, Mir};
use crate::support::refill;

/// The most words of sets for each instruction, and the most sweeps over irreducible control flow.
const WORDS_PER_INSTRUCTION: usize = 24;
const SWEEPS: usize = 16;

#[derive(Default)]
pub struct LiveSets {
    /// The tracked values that cross blocks, in the order of their bits.
    pub by_bit: Vec<u32>,
    /// For each block and one more, the first bit that it defines.
    first_bit: Vec<u32>,
    is_exact: bool,
    stride: usize,
    live_in: Vec<u64>,
    live: Vec<u64>,
    /// For each bit, where its open range ends.
    open_to: Vec<u32>,
}

impl LiveSets {
    /// The tracked values that cross blocks and are defined in `block`.
    #[inline]
    pub fn defined_in(&self, block: usize) -> &[u32] {
        &self.by_bit[self.first_bit[block] as usize..self.first_bit[block + 1] as usize]
    }

    fn row(&self, block: usize) -> std::ops::Range<usize> {
        block * self.stride..(block + 1) * self.stride
    }

    /// Sets `live` to what is live into the successors of `block`.
    #[inline(always)]
    fn gather(&mut self, mir: &Mir, block: usize) {
        let successors = mir.successors(block);
        let row = |edge: Option<&MachineEdge>| {
            let block = edge.map_or(mir.blocks.len(), |edge| edge.to as usize);
            &self.live_in[block * self.stride..][..self.stride]
        };
        // Nearly all have one or two, and the row after the last block's is empty.
        let both = row(successors.first()).iter().zip(row(successors.last()));
        self.live.iter_mut().zip(both).for_each(|(live, (first, last))| *live = first | last);
        for edge in successors.get(1..successors.len().saturating_sub(1)).unwrap_or_default() {
            self.live.iter_mut().zip(row(Some(edge))).for_each(|(live, word)| *live |= word);
        }
    }

    /// Passes liveness backwards over every edge once, and returns whether any set grew.
    fn sweep(&mut self, mir: &Mir) -> bool {
        let mut grown = 0;
        for block in (0..mir.blocks.len()).rev() {
            self.gather(mir, block);
            let (words, bits) = (self.first_bit[block] as usize / 64, self.first_bit[block] % 64);
            self.live[words] &= (1 << bits) - 1;
            let row = self.row(block);
            for (word, live) in self.live_in[row].iter_mut().zip(&self.live[..=words]) {
                grown |= live & !*word;
                *word |= live;
            }
        }
        grown != 0
    }

    /// Makes what is live into a loop live throughout it, and returns whether any loop has a second entry.
    fn fill_loops(&mut self, mir: &Mir) -> bool {
        let mut is_irreducible = false;
        for (number, block) in mir.blocks.iter().enumerate() {
            let mut around = mir.loops[block.innermost as usize];
            if around.first as usize == number {
                around = mir.loops[around.parent as usize];
            }
            if around.first != 0 {
                is_irreducible |= mir.edges[mir.predecessors(number)[0] as usize].from < around.first;
                let (earlier, own) = self.live_in.split_at_mut(number * self.stride);
                let header = &earlier[around.first as usize * self.stride..][..self.stride];
                own.iter_mut().zip(header).for_each(|(word, live)| *word |= live);
            }
        }
        is_irreducible
    }
}

impl Liveness {
    /// Whether `value`, which is not a constant, may be needed in `block` or later. Its phis are not.
    #[inline]
    pub fn is_live_into(&self, mir: &Mir, value: Value, block: usize) -> bool {
        let interval = &self.intervals[value.index()];
        if !self.sets.is_exact {
            return interval.block < block as u32 && interval.end >= 2 * mir.blocks[block].insts.start;
        }
        let (bit, sets) = (interval.bit as usize, &self.sets);
        interval.bit != NONE && sets.live_in[block * sets.stride + bit / 64] >> (bit % 64) & 1 != 0
    }

    pub(super) fn find_ranges(&mut self, mir: &Mir) {
        self.ranges.clear();
        refill(&mut self.kills, mir.insts.len(), 0);
        self.number_bits(mir);
        self.sets.is_exact = !self.sets.by_bit.is_empty() && self.find_live_sets(mir);
        if self.sets.is_exact {
            self.trace_ranges(mir);
        }
        for tracked in &mut self.tracked {
            let interval = &self.intervals[tracked.value.index()];
            if tracked.ranges == NONE && !interval.is_constant() {
                tracked.ranges = self.ranges.len() as u32;
                let (from, to) = (interval.start, interval.start.max(interval.end / 2));
                self.ranges.push(Range { from, to, next: NONE });
            }
        }
    }

    fn number_bits(&mut self, mir: &Mir) {
        let Self { sets, intervals, tracked: all, .. } = self;
        let crossing_block = |interval: &Interval| {
            interval.flags.has(IntervalFlags::CROSSES_BLOCKS).then_some(interval.block as usize)
        };
        refill(&mut sets.first_bit, mir.blocks.len() + 1, 0);
        for block in all.iter().filter_map(|tracked| crossing_block(&intervals[tracked.value.index()])) {
            sets.first_bit[block] += 1;
        }
        let mut total = 0;
        for end in &mut sets.first_bit {
            total += *end;
            *end = total;
        }
        refill(&mut sets.by_bit, total as usize, 0);
        for (track, tracked) in (0..).zip(all) {
            let interval = &mut intervals[tracked.value.index()];
            if let Some(block) = crossing_block(interval) {
                sets.first_bit[block] -= 1;
                interval.bit = sets.first_bit[block];
                sets.by_bit[interval.bit as usize] = track;
            }
        }
    }

    fn find_live_sets(&mut self, mir: &Mir) -> bool {
        let Self { sets, intervals, uses, first_use, .. } = self;
        sets.stride = sets.by_bit.len() / 64 + 1;
        if sets.stride * mir.blocks.len() > WORDS_PER_INSTRUCTION * mir.insts.len() {
            return false;
        }
        refill(&mut sets.live_in, sets.stride * (mir.blocks.len() + 1), 0);
        refill(&mut sets.live, sets.stride, 0);
        for (block, span) in first_use.windows(2).enumerate() {
            for used in &uses[span[0] as usize..span[1] as usize] {
                let bit = intervals[used.value.index()].bit;
                if bit < sets.first_bit[block] {
                    sets.live_in[block * sets.stride + bit as usize / 64] |= 1 << (bit % 64);
                }
            }
        }
        sets.sweep(mir);
        mir.loops.len() == 1 || !sets.fill_loops(mir) || (0..SWEEPS).any(|_| !sets.sweep(mir))
    }

    /// Goes backwards, opening a range where a value becomes live and closing it where it stops being.
    fn trace_ranges(&mut self, mir: &Mir) {
        let Self { sets, ranges: list, tracked, uses, first_use, intervals, kills, .. } = self;
        sets.open_to.resize(sets.by_bit.len(), 0);
        for block in (0..mir.blocks.len()).rev() {
            let gaps = mir.blocks[block].insts;
            sets.gather(mir, block);
            let defined = sets.first_bit[block] as usize..sets.first_bit[block + 1] as usize;
            sets.live[defined.end / 64] &= (1 << (defined.end % 64)) - 1;
            let next_row = sets.row(block + 1);
            let LiveSets { by_bit, live_in, live, open_to, .. } = sets;
            let mut close = |bit: usize, from: u32, to: u32, tracked: &mut [Tracked]| {
                let first = &mut tracked[by_bit[bit] as usize].ranges;
                list.push(Range { from, to, next: std::mem::replace(first, list.len() as u32) });
            };
            for (index, (&was, &is)) in live_in[next_row].iter().zip(&live[..=defined.end / 64]).enumerate() {
                let mut changed = was ^ is;
                while changed != 0 {
                    let bit = index * 64 + changed.trailing_zeros() as usize;
                    if is >> (bit % 64) & 1 != 0 {
                        open_to[bit] = gaps.end - 1;
                    } else {
                        close(bit, gaps.end, open_to[bit], tracked);
                    }
                    changed &= changed - 1;
                }
            }
            for used in uses[first_use[block] as usize..first_use[block + 1] as usize].iter().rev() {
                let bit = intervals[used.value.index()].bit as usize;
                if let Some(word) = live.get_mut(bit / 64).filter(|word| **word >> (bit % 64) & 1 == 0) {
                    *word |= 1 << (bit % 64);
                    open_to[bit] = used.gap;
                    kills[used.gap as usize] |= 1u32.unbounded_shl(used.operand);
                }
            }
            for bit in defined {
                let start = intervals[tracked[by_bit[bit] as usize].value.index()].start;
                let is_live = live[bit / 64] >> (bit % 64) & 1 != 0;
                close(bit, start, if is_live { open_to[bit] } else { start }, tracked);
            }
        }
    }
}
