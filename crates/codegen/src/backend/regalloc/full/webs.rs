//! Coalescing: joins phis with the arguments whose live ranges they do not overlap, into *webs*. A web shares a slot
//! and is planned as one, so its phis need no moves.
//!
//! One web grows at a time, from the hottest phi that has none, while a bit for each gap says where it lives.

use super::super::classes::Classes;
use super::liveness::{IntervalFlags, Liveness, NONE, Range};
use crate::ir::Value;
use crate::machine::Mir;
use crate::support::refill;

/// The most words of the bit set that are looked at, for each instruction.
const WORK_PER_INSTRUCTION: usize = 64;

#[derive(Clone, Copy)]
pub struct Web {
    /// The tracked value that stands for it.
    pub leader: u32,
    /// Whether it has more than one value.
    pub is_coalesced: bool,
}

#[derive(Default)]
pub struct Webs {
    /// The web of each tracked value.
    pub of: Vec<Web>,
    /// For each tracked value: its first link, and whether it is in a web.
    nodes: Vec<(u32, bool)>,
    /// A tracked value that meets the link's owner at a phi, and the owner's next link.
    links: Vec<(u32, u32)>,
    seeds: Vec<u64>,
    members: Vec<u32>,
    covered: Vec<u64>,
}

/// The words of a bit set that `range` touches, each with its bits.
#[inline]
fn words(range: Range) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (range.from as usize / 64, range.to as usize / 64);
    (first..last + 1).map(move |word| {
        let low = if word == first { u64::MAX << (range.from % 64) } else { u64::MAX };
        (word, if word == last { low & (u64::MAX >> (63 - range.to % 64)) } else { low })
    })
}

impl Webs {
    pub fn coalesce(&mut self, mir: &Mir, classes: &Classes, liveness: &Liveness) {
        self.of.clear();
        self.of.extend((0..liveness.tracked.len() as u32).map(|leader| Web { leader, is_coalesced: false }));
        if mir.phis.is_empty() || mir.returns_twice {
            return;
        }
        self.link_phis(mir, classes, liveness);
        refill(&mut self.covered, mir.insts.len() / 64 + 1, 0);
        let mut budget = WORK_PER_INSTRUCTION * mir.insts.len();
        for index in 0..self.seeds.len() {
            let seed = self.seeds[index] as u32;
            if !self.nodes[seed as usize].1 && budget > 0 {
                self.grow_web(liveness, seed, &mut budget);
            }
        }
    }

    fn link_phis(&mut self, mir: &Mir, classes: &Classes, liveness: &Liveness) {
        let intervals = &liveness.intervals;
        refill(&mut self.nodes, liveness.tracked.len(), (NONE, false));
        self.links.clear();
        self.seeds.clear();
        let mut arguments = mir.arguments.iter();
        for (number, block) in mir.blocks.iter().enumerate().filter(|(_, block)| !block.phis.is_empty()) {
            let hotness = u64::from(!block.frequency.to_bits()) << 32;
            self.seeds
                .extend(mir.phis(number).iter().map(|phi| hotness | u64::from(intervals[phi.index()].track)));
            // Links are followed newest first, and so back edges before the others.
            for _ in mir.predecessors(number) {
                for (phi, &argument) in mir.phis(number).iter().zip(&mut arguments) {
                    if argument == Value::NONE {
                        continue;
                    }
                    let (phi, argument) = (&intervals[phi.index()], &intervals[argument.index()]);
                    if !argument.flags.has(IntervalFlags::CONSTANT | IntervalFlags::PINNED)
                        && classes[phi.class].members == classes[argument.class].members
                    {
                        for (owner, other) in [(phi.track, argument.track), (argument.track, phi.track)] {
                            let next =
                                std::mem::replace(&mut self.nodes[owner as usize].0, self.links.len() as u32);
                            self.links.push((other, next));
                        }
                    }
                }
            }
        }
        self.seeds.sort_unstable();
    }

    fn grow_web(&mut self, liveness: &Liveness, seed: u32, budget: &mut usize) {
        self.members.clear();
        self.join(liveness, seed, seed, budget);
        let mut visited = 0;
        while let Some(&member) = self.members.get(visited) {
            let mut link = self.nodes[member as usize].0;
            while let Some(&(other, next)) = self.links.get(link as usize) {
                if !self.nodes[other as usize].1 && *budget > 0 {
                    self.join(liveness, other, seed, budget);
                }
                link = next;
            }
            visited += 1;
        }
        for &member in &self.members {
            self.of[member as usize].is_coalesced = self.members.len() > 1;
            for (word, _) in liveness.ranges(liveness.tracked[member as usize].ranges).flat_map(words) {
                self.covered[word] = 0;
            }
        }
    }

    /// Adds `track` to the current web, unless they overlap.
    fn join(&mut self, liveness: &Liveness, track: u32, web: u32, budget: &mut usize) {
        let (tracked, covered) = (&liveness.tracked[track as usize], &mut self.covered);
        for range in liveness.ranges(tracked.ranges) {
            *budget = budget.saturating_sub(1 + (range.to - range.from) as usize / 64);
            if words(range).any(|(word, bits)| covered[word] & bits != 0) {
                return;
            }
        }
        for range in liveness.ranges(tracked.ranges) {
            words(range).for_each(|(word, bits)| covered[word] |= bits);
        }
        self.of[track as usize].leader = web;
        self.nodes[track as usize].1 = true;
        self.members.push(track);
    }
}
