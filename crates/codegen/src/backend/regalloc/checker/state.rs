//! What each cell is known to hold. Every block keeps a state, so copies share all that they have not changed.

use std::rc::Rc;

use crate::ir::Value;
use crate::machine::Units;

const BRANCHES: usize = 8;

#[derive(Clone, Copy)]
pub enum Cell {
    Unit(u8),
    /// Four bytes among the spills, or among the caller's arguments.
    Spill(u32),
    Incoming(u32),
}

impl Cell {
    /// The branches that lead to the cell's node: the digits of a number that no other cell has.
    fn path(self) -> impl Iterator<Item = usize> {
        let number = match self {
            Cell::Unit(unit) => usize::from(unit),
            Cell::Spill(word) => Units::BITS as usize + 2 * word as usize,
            Cell::Incoming(word) => Units::BITS as usize + 2 * word as usize + 1,
        };
        std::iter::successors(Some(number), |rest| Some(rest / BRANCHES))
            .take_while(|&rest| rest != 0)
            .map(|rest| rest % BRANCHES)
    }
}

/// A value, and which of its cells this is.
pub type Part = (Value, u32);

#[derive(Clone, Default)]
pub struct State(Option<Rc<Node>>);

#[derive(Clone, Default)]
struct Node {
    parts: Vec<Part>,
    branches: [State; BRANCHES],
}

impl State {
    pub fn get(&self, cell: Cell) -> &[Part] {
        let state = cell.path().try_fold(self, |state, branch| Some(&state.0.as_ref()?.branches[branch]));
        state.and_then(|state| state.0.as_ref()).map_or(&[], |node| &node.parts)
    }

    pub fn set(&mut self, cell: Cell, parts: Vec<Part>) {
        if self.get(cell) != parts {
            cell.path().fold(self.own(), |node, branch| node.branches[branch].own()).parts = parts;
        }
    }

    fn own(&mut self) -> &mut Node {
        Rc::make_mut(self.0.get_or_insert_default())
    }

    /// What `other` knows too, unless that is everything.
    pub fn narrowed_by(&self, other: &State) -> Option<State> {
        let ours = self.0.as_ref()?;
        let Some(theirs) = &other.0 else { return Some(State::default()) };
        if Rc::ptr_eq(ours, theirs) {
            return None;
        }
        let mut narrowed = self.clone();
        if !ours.parts.iter().all(|part| theirs.parts.contains(part)) {
            narrowed.own().parts.retain(|part| theirs.parts.contains(part));
        }
        for (index, (ours, theirs)) in ours.branches.iter().zip(&theirs.branches).enumerate() {
            if let Some(branch) = ours.narrowed_by(theirs) {
                narrowed.own().branches[index] = branch;
            }
        }
        let is_same = narrowed.0.as_ref().is_some_and(|node| Rc::ptr_eq(node, ours));
        (!is_same).then_some(narrowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meets_cell_by_cell() {
        let cells = || {
            (0..64).map(Cell::Unit).chain((0..600).flat_map(|word| [Cell::Spill(word), Cell::Incoming(word)]))
        };
        let mut first = State::default();
        (0..).zip(cells()).for_each(|(index, cell)| first.set(cell, vec![(Value(index), 0), (Value(0), 1)]));
        let mut second = first.clone();
        cells().step_by(7).for_each(|cell| second.set(cell, vec![(Value(0), 1), (Value(0), 2)]));

        let met = first.narrowed_by(&second).unwrap();
        for (index, cell) in (0..).zip(cells()) {
            let all = [(Value(index), 0), (Value(0), 1)];
            assert_eq!(first.get(cell), all);
            assert_eq!(met.get(cell), &all[usize::from(index % 7 == 0)..]);
        }
        assert!(met.narrowed_by(&second).is_none());
    }
}
