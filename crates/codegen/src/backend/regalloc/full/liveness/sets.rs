//! Exact liveness: the values live into each block, and from those each tracked value's live ranges.
//!
//! Values that cross blocks get bits in the order of their definitions, so a block's own are one run, and only earlier
//! bits can be live into it. One backward pass makes both sets and ranges. Only where it meets a loop are that loop's
//! sets solved first. A function for which they would be too large, or too slow to settle, keeps its coarse intervals.

use super::{Interval, IntervalFlags, Liveness, NONE, Range};
use crate::machine::{Loop, MachineEdge, Mir};
use crate::support::refill;

/// The most words of sets for each instruction, and the most sweeps over irreducible control flow.
const WORDS_PER_INSTRUCTION: usize = 24;
const SWEEPS: usize = 16;

#[derive(Default)]
pub struct LiveSets {
    /// The tracked value of each bit.
    by_bit: Vec<u32>,
    /// For each block and one more, the first bit that it defines.
    first_bit: Vec<u32>,
    is_exact: bool,
    /// The words of a set.
    stride: usize,
    /// For each block, and one more that is empty.
    live_in: Vec<u64>,
    live: Vec<u64>,
    /// For each bit, where its open range ends.
    open_to: Vec<u32>,
}

impl LiveSets {
    /// The tracked values that cross blocks and are defined in `blocks`.
    #[inline]
    pub fn defined_in(&self, blocks: std::ops::Range<usize>) -> &[u32] {
        &self.by_bit[self.first_bit[blocks.start] as usize..self.first_bit[blocks.end] as usize]
    }

    /// Tells whether a value that is not a constant may be needed in `block` or later. Its phis are not.
    #[inline(always)]
    pub fn live_into(&self, mir: &Mir, block: usize) -> impl Fn(&Interval) -> bool {
        let set = self.is_exact.then(|| &self.live_in[block * self.stride..]);
        move |interval| match set {
            Some(set) => set[interval.bit as usize / 64] >> (interval.bit % 64) & 1 != 0,
            None => interval.block < block as u32 && interval.end >= 2 * mir.blocks[block].insts.start,
        }
    }
}

/// Sets `live` to what is live into the successors of `block`, of the bits below `end`. Returns the words of those.
#[inline(always)]
fn gather<'a>(mir: &Mir, block: usize, live_in: &[u64], live: &'a mut [u64], end: u32) -> &'a mut [u64] {
    let (successors, stride) = (mir.successors(block), live.len());
    let last = if stride == 1 { 0 } else { end as usize / 64 };
    let (live, empty) = (&mut live[..=last], mir.blocks.len());
    let row = |edge: Option<&MachineEdge>| {
        &live_in[edge.map_or(empty, |edge| edge.to as usize) * stride..][..=last]
    };
    // Nearly all have one or two.
    let both = row(successors.first()).iter().zip(row(successors.last()));
    live.iter_mut().zip(both).for_each(|(live, (first, last))| *live = first | last);
    if successors.len() > 2 {
        for edge in successors {
            live.iter_mut().zip(row(Some(edge))).for_each(|(live, word)| *live |= word);
        }
    }
    live[last] &= (1 << (end % 64)) - 1;
    live
}

impl Liveness {
    pub(super) fn find_ranges(&mut self, mir: &Mir) {
        self.ranges.clear();
        refill(&mut self.kills, mir.insts.len(), 0);
        self.number_bits(mir);
        let stride = self.sets.by_bit.len() / 64 + 1;
        self.sets.is_exact = self.sets.by_bit.len() > 1
            && stride * mir.blocks.len() <= WORDS_PER_INSTRUCTION * mir.insts.len()
            // Most functions need one word, which is worth code of its own.
            && if stride == 1 { self.trace(mir, 1) } else { self.trace(mir, stride) };
        if !self.sets.is_exact {
            self.kills.fill(0);
            self.tracked.iter_mut().for_each(|tracked| tracked.ranges = NONE);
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
        let Self { sets: LiveSets { first_bit, by_bit, .. }, intervals, tracked, .. } = self;
        let crosses = |interval: &Interval| u32::from(interval.flags.has(IntervalFlags::CROSSES_BLOCKS));
        refill(first_bit, mir.blocks.len() + 1, 0);
        for interval in tracked.iter().map(|tracked| &intervals[tracked.value.index()]) {
            first_bit[interval.block as usize] += crosses(interval);
        }
        let mut total = 1;
        for end in first_bit.iter_mut() {
            total += *end;
            *end = total;
        }
        by_bit.resize(total as usize, 0);
        for (track, tracked) in (0..).zip(tracked) {
            let interval = &mut intervals[tracked.value.index()];
            let first = &mut first_bit[interval.block as usize];
            *first -= crosses(interval);
            interval.bit = *first * crosses(interval);
            by_bit[interval.bit as usize] = track;
        }
    }

    /// Finds the sets of an outermost loop from those after it, and returns whether they settled.
    #[inline(always)]
    fn solve(&mut self, mir: &Mir, outermost: &Loop, stride: usize) -> bool {
        let blocks = outermost.first as usize..outermost.end as usize;
        let uses = &self.uses[self.first_use[blocks.start] as usize..self.first_use[blocks.end] as usize];
        let (live_in, live) = (&mut self.sets.live_in[..], &mut self.sets.live[..stride]);
        for used in uses {
            let Interval { bit, block, .. } = self.intervals[used.value.index()];
            let is_exposed = u64::from((block != used.block) & (bit != 0));
            live_in[used.block as usize * stride + bit as usize / 64] |= is_exposed << (bit % 64);
        }
        for sweep in 0..=SWEEPS {
            let mut grown = 0;
            for block in blocks.clone().rev() {
                let live = gather(mir, block, live_in, live, self.sets.first_bit[block]);
                for (word, live) in live_in[block * stride..][..live.len()].iter_mut().zip(live) {
                    grown |= *live & !*word;
                    *word |= *live;
                }
            }
            if sweep == 0 && !fill_loops(mir, blocks.clone(), live_in, stride) || sweep != 0 && grown == 0 {
                return true;
            }
        }
        false
    }

    /// Goes backwards, opening a range where a value becomes live and closing it where it stops being.
    #[inline(always)]
    fn trace(&mut self, mir: &Mir, stride: usize) -> bool {
        self.sets.stride = stride;
        refill(&mut self.sets.live_in, stride * (mir.blocks.len() + 1), 0);
        self.sets.live.resize(stride, 0);
        self.sets.open_to.resize(self.sets.by_bit.len(), 0);
        let mut loops = mir.loops[1..].iter().rev().filter(|inner| inner.parent == 0);
        let mut next_loop = loops.next();
        for block in (0..mir.blocks.len()).rev() {
            if let Some(outermost) = next_loop.filter(|outermost| outermost.end as usize == block + 1) {
                if !self.solve(mir, outermost, stride) {
                    return false;
                }
                next_loop = loops.next();
            }
            let Self { sets, ranges, tracked, uses, first_use, intervals, kills, .. } = self;
            let (gaps, defined) = (mir.blocks[block].insts, sets.first_bit[block]..sets.first_bit[block + 1]);
            let live = gather(mir, block, &sets.live_in, &mut sets.live[..stride], defined.end);
            let (own, next) = sets.live_in[block * stride..][..2 * stride].split_at_mut(stride);
            let (open_to, by_bit) = (&mut sets.open_to[..], &sets.by_bit[..]);
            let mut close = |bit: usize, from: Option<u32>, to: u32| {
                let tracked = &mut tracked[by_bit[bit] as usize];
                let from = from.unwrap_or_else(|| intervals[tracked.value.index()].start);
                let next = std::mem::replace(&mut tracked.ranges, ranges.len() as u32);
                ranges.push(Range { from, to: to.max(from), next });
            };
            for (index, (&was, &is)) in next.iter().zip(&*live).enumerate() {
                let mut changed = was ^ is;
                while changed != 0 {
                    let bit = index * 64 + changed.trailing_zeros() as usize;
                    if is >> (bit % 64) & 1 != 0 {
                        open_to[bit] = gaps.end - 1;
                    } else {
                        close(bit, Some(gaps.end), open_to[bit]);
                    }
                    changed &= changed - 1;
                }
            }
            for used in uses[first_use[block] as usize..first_use[block + 1] as usize].iter().rev() {
                let bit = intervals[used.value.index()].bit as usize;
                let word = &mut live[if stride == 1 { 0 } else { bit / 64 }];
                let is_last = (bit != 0) & (*word >> (bit % 64) & 1 == 0);
                *word |= u64::from(is_last) << (bit % 64);
                open_to[bit] = std::hint::select_unpredictable(is_last, used.gap, open_to[bit]);
                kills[used.gap as usize] |= u32::from(is_last).unbounded_shl(used.operand);
            }
            for bit in defined.map(|bit| bit as usize) {
                let word = &mut live[bit / 64];
                close(bit, None, open_to[bit] * (*word >> (bit % 64) & 1) as u32);
                *word &= !(1 << (bit % 64));
            }
            own[..live.len()].copy_from_slice(live);
        }
        true
    }
}

/// Makes what is live into a loop live throughout it, and returns whether any loop has a second entry.
#[inline(always)]
fn fill_loops(mir: &Mir, blocks: std::ops::Range<usize>, live_in: &mut [u64], stride: usize) -> bool {
    let mut is_irreducible = false;
    for (number, block) in blocks.clone().zip(&mir.blocks[blocks]).skip(1) {
        let mut around = &mir.loops[block.innermost as usize];
        if around.first as usize == number {
            around = &mir.loops[around.parent as usize];
        }
        is_irreducible |=
            mir.edges[mir.incoming[block.predecessors.start as usize] as usize].from < around.first;
        let (earlier, own) = live_in.split_at_mut(number * stride);
        let header = &earlier[around.first as usize * stride..][..stride];
        own[..stride].iter_mut().zip(header).for_each(|(word, live)| *word |= live);
    }
    is_irreducible
}
