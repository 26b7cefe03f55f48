//! Webs: phis joined with the arguments whose ranges they do not overlap, so that no move is needed.
//!
//! One web grows at a time, from the hottest phi that has none, while a bit for each gap says where it lives.

use super::Allocator;
use super::liveness::{LifeFlags, NONE};
use super::ranges::Range;
use crate::ir::Value;
use crate::machine::Mir;
use crate::support::refill;

/// The most words of the bit set that are looked at, for each instruction.
const WORK_PER_INSTRUCTION: usize = 64;

#[derive(Default)]
pub struct Webs {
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

impl Allocator {
    pub(super) fn form_webs(&mut self, mir: &Mir) {
        if mir.phis.is_empty() || mir.returns_twice {
            return;
        }
        self.link_phis(mir);
        refill(&mut self.webs.covered, mir.insts.len() / 64 + 1, 0);
        let mut budget = WORK_PER_INSTRUCTION * mir.insts.len();
        for index in 0..self.webs.seeds.len() {
            let seed = self.webs.seeds[index] as u32;
            if !self.webs.nodes[seed as usize].1 && budget > 0 {
                self.grow_web(seed, &mut budget);
            }
        }
    }

    fn link_phis(&mut self, mir: &Mir) {
        let Self { webs, lives, classes, .. } = self;
        refill(&mut webs.nodes, self.liveness.tracked.len(), (NONE, false));
        webs.links.clear();
        webs.seeds.clear();
        for (number, block) in mir.blocks.iter().enumerate().filter(|(_, block)| !block.phis.is_empty()) {
            let hotness = u64::from(!block.frequency.to_bits()) << 32;
            webs.seeds
                .extend(mir.phis(number).iter().map(|phi| hotness | u64::from(lives[phi.index()].track)));
            // Links are followed newest first, and so back edges before the others.
            for &edge in mir.predecessors(number) {
                for (phi, &argument) in mir.phis(number).iter().zip(mir.arguments(&mir.edges[edge as usize]))
                {
                    if argument == Value::NONE {
                        continue;
                    }
                    let (phi, argument) = (&lives[phi.index()], &lives[argument.index()]);
                    if !argument.flags.has(LifeFlags::CONSTANT | LifeFlags::PINNED)
                        && classes[phi.class].members == classes[argument.class].members
                    {
                        for (owner, other) in [(phi.track, argument.track), (argument.track, phi.track)] {
                            let next =
                                std::mem::replace(&mut webs.nodes[owner as usize].0, webs.links.len() as u32);
                            webs.links.push((other, next));
                        }
                    }
                }
            }
        }
        webs.seeds.sort_unstable();
    }

    fn grow_web(&mut self, seed: u32, budget: &mut usize) {
        self.webs.members.clear();
        self.join(seed, seed, budget);
        let mut visited = 0;
        while let Some(&member) = self.webs.members.get(visited) {
            let mut link = self.webs.nodes[member as usize].0;
            while let Some(&(other, next)) = self.webs.links.get(link as usize) {
                if !self.webs.nodes[other as usize].1 && *budget > 0 {
                    self.join(other, seed, budget);
                }
                link = next;
            }
            visited += 1;
        }
        for &member in &self.webs.members {
            self.liveness.tracked[member as usize].is_joined = self.webs.members.len() > 1;
            for (word, _) in self.ranges.from(self.liveness.tracked[member as usize].ranges).flat_map(words) {
                self.webs.covered[word] = 0;
            }
        }
    }

    /// Adds `track` to the current web, unless they overlap.
    fn join(&mut self, track: u32, web: u32, budget: &mut usize) {
        let (tracked, covered) = (&mut self.liveness.tracked[track as usize], &mut self.webs.covered);
        for range in self.ranges.from(tracked.ranges) {
            *budget = budget.saturating_sub(1 + (range.to - range.from) as usize / 64);
            if words(range).any(|(word, bits)| covered[word] & bits != 0) {
                return;
            }
        }
        for range in self.ranges.from(tracked.ranges) {
            words(range).for_each(|(word, bits)| covered[word] |= bits);
        }
        tracked.web = web;
        self.webs.nodes[track as usize].1 = true;
        self.webs.members.push(track);
    }
}
