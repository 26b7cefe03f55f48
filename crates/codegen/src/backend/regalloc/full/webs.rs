//! Coalescing: joins phis with the arguments whose live ranges they do not overlap, into *webs*. A web shares a slot
//! and is planned as one, so its phis need no moves.
//!
//! One web grows at a time, from the hottest phi that has none, while a bit for each gap says where it lives.

use super::super::classes::Classes;
use super::liveness::{IntervalFlags, Liveness, NONE, Range};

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
    /// The ranges of the current web, as a list and as a bit for each gap.
    ranges: Vec<Range>,
    covered: Vec<u64>,
}

/// Calls `visit` with each word of a bit set that `range` touches, and its bits there.
#[inline(always)]
fn words(set: &mut [u64], range: Range, mut visit: impl FnMut(&mut u64, u64)) {
    let (mut bits, last) = (u64::MAX << (range.from % 64), range.to as usize / 64);
    for word in &mut set[range.from as usize / 64..last] {
        visit(word, std::mem::replace(&mut bits, u64::MAX));
    }
    visit(&mut set[last], bits & u64::MAX >> (63 - range.to % 64));
}

impl Webs {
    pub fn coalesce(&mut self, mir: &Mir, classes: &Classes, liveness: &Liveness) {
        self.of.clear();
        self.of.extend((0..liveness.tracked.len() as u32).map(|leader| Web { leader, is_coalesced: false }));
        if liveness.copies.is_empty() || mir.returns_twice {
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
        self.seeds.extend(mir.phis.iter().map(|phi| {
            let phi = &intervals[phi.index()];
            u64::from(!mir.blocks[phi.block as usize].frequency.to_bits()) << 32 | u64::from(phi.track)
        }));
        // Links are followed newest first, and so back edges before the others.
        for (phi, argument) in &liveness.copies {
            let (phi, argument) = (&intervals[phi.index()], &intervals[argument.index()]);
            if !argument.flags.has(IntervalFlags::PINNED)
                && classes[phi.class].members == classes[argument.class].members
            {
                for (owner, other) in [(phi.track, argument.track), (argument.track, phi.track)] {
                    let next = std::mem::replace(&mut self.nodes[owner as usize].0, self.links.len() as u32);
                    self.links.push((other, next));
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
        }
        for range in self.ranges.drain(..) {
            words(&mut self.covered, range, |word, _| *word = 0);
        }
    }

    /// Adds `track` to the current web, unless they overlap.
    fn join(&mut self, liveness: &Liveness, track: u32, web: u32, budget: &mut usize) {
        let (known, mut overlap) = (self.ranges.len(), 0);
        for range in liveness.ranges(liveness.tracked[track as usize].ranges) {
            *budget = budget.saturating_sub(1 + (range.to - range.from) as usize / 64);
            words(&mut self.covered, range, |word, bits| overlap |= *word & bits);
            if overlap != 0 {
                return self.ranges.truncate(known);
            }
            self.ranges.push(range);
        }
        for &range in &self.ranges[known..] {
            words(&mut self.covered, range, |word, bits| *word |= bits);
        }
        self.of[track as usize].leader = web;
        self.nodes[track as usize].1 = true;
        self.members.push(track);
    }
}
