//! The mask of a shuffle of registers, and other ways to say the same.

use super::ANY_LANE;
use super::chunks::MAX_LANES;
use crate::ir::Type;

/// For each lane of a register, the lane that it takes, counting through a row of registers of its type.
#[derive(Clone, Copy)]
pub struct ShuffleMask {
    pub indices: [u32; MAX_LANES],
    pub lanes: u32,
}

impl ShuffleMask {
    pub fn new(lanes: u32, pick: impl Fn(u32) -> u32) -> Self {
        let mut indices = [ANY_LANE; MAX_LANES];
        (0..lanes).zip(&mut indices).for_each(|(index, entry)| *entry = pick(index));
        Self { indices, lanes }
    }

    pub fn of(indices: &[u32]) -> Self {
        Self::new(indices.len() as u32, |index| indices[index as usize])
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices[..self.lanes as usize]
    }

    /// Each lane that matters, and what it picks.
    pub fn defined(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.indices().iter().copied()).filter(|&(_, pick)| pick != ANY_LANE)
    }

    /// Changes the indices that matter, given their lanes.
    pub fn map(&self, change: impl Fn(u32, u32) -> u32) -> Self {
        Self::new(self.lanes, |index| match self.indices[index as usize] {
            ANY_LANE => ANY_LANE,
            pick => change(index, pick),
        })
    }

    /// Whether every lane that matters picks what `expected` gives for it.
    pub fn follows(&self, expected: impl Fn(u32) -> u32) -> bool {
        self.defined().all(|(index, pick)| pick == expected(index))
    }

    pub fn uses(&self, operand: u32) -> bool {
        self.defined().any(|(_, pick)| pick / self.lanes == operand)
    }

    /// The set of registers that it takes from.
    pub fn sources(&self) -> u64 {
        self.defined().fold(0, |sources, (_, pick)| sources | 1 << (pick / self.lanes))
    }

    /// From how many runs of `lanes` lanes it takes.
    pub fn sources_of(&self, lanes: u32) -> usize {
        let run =
            |at: usize| Some(self.indices[at]).filter(|&pick| pick != ANY_LANE).map(|pick| pick / lanes);
        (0..self.lanes as usize)
            .filter(|&at| run(at).is_some() && (0..at).all(|earlier| run(earlier) != run(at)))
            .count()
    }

    /// The indices that pass a test.
    pub fn filter(&self, test: impl Fn(u32) -> bool) -> Self {
        self.map(|_, pick| if test(pick) { pick } else { ANY_LANE })
    }

    /// What the other registers give, the number of the last, and the shuffle that merges those two.
    pub fn without_last_source(&self) -> (Self, u32, Self) {
        let (lanes, last) = (self.lanes, self.sources().ilog2());
        let merge = self.map(|index, pick| if pick / lanes == last { lanes + pick % lanes } else { index });
        (self.filter(|pick| pick / lanes != last), last, merge)
    }

    /// `count` of its lanes from `start` on, with the same indices.
    pub fn part(&self, start: u32, count: u32) -> Self {
        Self::new(count, |index| self.indices[(start + index) as usize])
    }

    /// Groups of `group` lanes from two registers in turn, from their low or their high halves.
    pub fn interleaving(lanes: u32, group: u32, high: bool) -> Self {
        Self::new(lanes, |index| {
            let (turn, within) = (index / group, index % group);
            turn % 2 * lanes + u32::from(high) * lanes / 2 + turn / 2 * group + within
        })
    }

    /// What two registers must hold for `merge` to give this, unless it takes one lane for two purposes.
    pub fn before(&self, merge: &Self) -> Option<[Self; 2]> {
        let mut both = [Self::new(self.lanes, |_| ANY_LANE); 2];
        for (index, pick) in self.defined() {
            let from = merge.indices[index as usize];
            let entry = &mut both[(from / self.lanes) as usize].indices[(from % self.lanes) as usize];
            if *entry != ANY_LANE && *entry != pick {
                return None;
            }
            *entry = pick;
        }
        Some(both)
    }

    /// The indices from one operand, as if it were the only one.
    pub fn only(&self, operand: u32) -> Self {
        self.map(|_, pick| if pick / self.lanes == operand { pick % self.lanes } else { ANY_LANE })
    }

    pub fn exchanged(&self) -> Self {
        self.map(|_, pick| pick ^ self.lanes)
    }

    /// The same shuffle with lanes of twice the width, if neighbours move together.
    pub fn widened(&self) -> Option<Self> {
        let mut wide = Self::new(self.lanes / 2, |_| ANY_LANE);
        for (index, pick) in self.defined() {
            let entry = &mut wide.indices[index as usize / 2];
            if pick % 2 != index % 2 || *entry != ANY_LANE && *entry != pick / 2 {
                return None;
            }
            *entry = pick / 2;
        }
        Some(wide)
    }

    pub fn narrowed(&self) -> Self {
        Self::new(2 * self.lanes, |index| match self.indices[index as usize / 2] {
            ANY_LANE => ANY_LANE,
            pick => 2 * pick + index % 2,
        })
    }

    /// This shuffle of `ty` in lanes as wide as can be, up to `bits`, and their width.
    pub fn widest(mut self, ty: Type, bits: u32) -> (Self, u32) {
        while ty.total_bits() / self.lanes < bits
            && let Some(wide) = self.widened()
        {
            self = wide;
        }
        (self, ty.total_bits() / self.lanes)
    }
}
