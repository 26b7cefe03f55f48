//! Exact liveness: the values live into each block, and each tracked value's ranges of gaps.
//!
//! Values that cross blocks get bits in the order of their definitions, so a block's own are one run, and
//! only earlier bits can be live into it. A function for which the sets would be too large, or too slow to
//! settle, keeps its coarse intervals.

use super::Allocator;
use super::liveness::{LifeFlags, NONE};
use crate::ir::Value;
use crate::machine::{MachineEdge, Mir};
use crate::support::refill;

/// The most words of sets for each instruction, and the most sweeps over irreducible control flow.
const WORDS_PER_INSTRUCTION: usize = 24;
const SWEEPS: usize = 16;

/// The gaps `from..=to`.
#[derive(Clone, Copy)]
pub struct Range {
    pub from: u32,
    pub to: u32,
    /// The value's next range, or [`NONE`].
    pub next: u32,
}

#[derive(Default)]
pub struct Ranges {
    pub list: Vec<Range>,
    /// The tracked values that cross blocks, in the order of their bits.
    pub by_bit: Vec<u32>,
    /// For each block and one more, the first bit that it defines.
    pub first_bit: Vec<u32>,
    is_exact: bool,
    stride: usize,
    live_in: Vec<u64>,
    live: Vec<u64>,
    /// For each bit, where its open range ends.
    open_to: Vec<u32>,
}

impl Ranges {
    /// The ranges from `first` on.
    #[inline]
    pub fn from(&self, first: u32) -> impl Iterator<Item = Range> {
        std::iter::successors(self.list.get(first as usize), |range| self.list.get(range.next as usize))
            .copied()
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

impl Allocator {
    /// Whether `value`, which is not a constant, may be needed in `block` or later. Its phis are not.
    #[inline]
    pub(super) fn is_live_into(&self, mir: &Mir, value: Value, block: usize) -> bool {
        let life = self.life(value);
        if life.block >= block as u32 || life.end < 2 * mir.blocks[block].insts.start {
            return false;
        }
        if !self.ranges.is_exact {
            return true;
        }
        let bit = self.liveness.tracked[life.track as usize].bit as usize;
        self.ranges.live_in[block * self.ranges.stride + bit / 64] >> (bit % 64) & 1 != 0
    }

    pub(super) fn find_ranges(&mut self, mir: &mut Mir) {
        self.ranges.list.clear();
        self.number_bits(mir);
        self.ranges.is_exact = !self.ranges.by_bit.is_empty() && self.find_live_sets(mir);
        if self.ranges.is_exact {
            self.trace_ranges(mir);
        }
        for tracked in &mut self.liveness.tracked {
            let life = &self.lives[tracked.value.index()];
            if tracked.ranges == NONE && !life.is_constant() {
                tracked.ranges = self.ranges.list.len() as u32;
                self.ranges.list.push(Range {
                    from: life.start,
                    to: life.start.max(life.end / 2),
                    next: NONE,
                });
            }
        }
    }

    fn number_bits(&mut self, mir: &Mir) {
        let Self { ranges, lives, liveness, .. } = self;
        let crossing_block = |value: Value| {
            let life = &lives[value.index()];
            life.flags.has(LifeFlags::CROSSES_BLOCKS).then_some(life.block as usize)
        };
        refill(&mut ranges.first_bit, mir.blocks.len() + 1, 0);
        for block in liveness.tracked.iter().filter_map(|tracked| crossing_block(tracked.value)) {
            ranges.first_bit[block] += 1;
        }
        let mut total = 0;
        for end in &mut ranges.first_bit {
            total += *end;
            *end = total;
        }
        refill(&mut ranges.by_bit, total as usize, 0);
        for (track, tracked) in (0..).zip(&mut liveness.tracked) {
            if let Some(block) = crossing_block(tracked.value) {
                ranges.first_bit[block] -= 1;
                tracked.bit = ranges.first_bit[block];
                ranges.by_bit[tracked.bit as usize] = track;
            }
        }
    }

    fn find_live_sets(&mut self, mir: &Mir) -> bool {
        let Self { ranges, liveness, .. } = self;
        ranges.stride = ranges.by_bit.len() / 64 + 1;
        if ranges.stride * mir.blocks.len() > WORDS_PER_INSTRUCTION * mir.insts.len() {
            return false;
        }
        refill(&mut ranges.live_in, ranges.stride * (mir.blocks.len() + 1), 0);
        refill(&mut ranges.live, ranges.stride, 0);
        for (block, span) in liveness.block_occurrences.iter().enumerate() {
            for occurrence in &liveness.occurrences[span.range()] {
                let bit = liveness.tracked[occurrence.track as usize].bit;
                if bit < ranges.first_bit[block] {
                    ranges.live_in[block * ranges.stride + bit as usize / 64] |= 1 << (bit % 64);
                }
            }
        }
        ranges.sweep(mir);
        mir.loops.len() == 1 || !ranges.fill_loops(mir) || (0..SWEEPS).any(|_| !ranges.sweep(mir))
    }

    /// Goes backwards, opening a range where a value becomes live and closing it where it stops being.
    fn trace_ranges(&mut self, mir: &mut Mir) {
        let Self { ranges, liveness, lives, .. } = self;
        ranges.open_to.resize(ranges.by_bit.len(), 0);
        for block in (0..mir.blocks.len()).rev() {
            let gaps = mir.blocks[block].insts;
            ranges.gather(mir, block);
            let defined = ranges.first_bit[block] as usize..ranges.first_bit[block + 1] as usize;
            ranges.live[defined.end / 64] &= (1 << (defined.end % 64)) - 1;
            let next_row = ranges.row(block + 1);
            let Ranges { list, by_bit, live_in, live, open_to, .. } = ranges;
            let mut close = |bit: usize, from: u32, to: u32, tracked: &mut [super::liveness::Tracked]| {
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
                        close(bit, gaps.end, open_to[bit], &mut liveness.tracked);
                    }
                    changed &= changed - 1;
                }
            }
            for occurrence in liveness.occurrences[liveness.block_occurrences[block].range()].iter().rev() {
                let bit = liveness.tracked[occurrence.track as usize].bit as usize;
                if let Some(word) = live.get_mut(bit / 64).filter(|word| **word >> (bit % 64) & 1 == 0) {
                    *word |= 1 << (bit % 64);
                    open_to[bit] = occurrence.gap;
                    if let Some(operand) = mir.operands.get_mut(occurrence.operand as usize) {
                        operand.dies = true;
                    }
                }
            }
            for bit in defined {
                let start = lives[liveness.tracked[by_bit[bit] as usize].value.index()].start;
                let is_live = live[bit / 64] >> (bit % 64) & 1 != 0;
                close(bit, start, if is_live { open_to[bit] } else { start }, &mut liveness.tracked);
            }
        }
    }
}
