//! What memory is known to hold, during the sweep of [`simplify`](super::simplify).
//!
//! A *state* is the chain of writes since the last *barrier*: a call, any other effect on unknown memory, or the header
//! of a loop. A join continues the chain of its dominator with the writes of all ways to it. An earlier load or store
//! tells what a place holds if it dominates, and no write on the chain since may overlap the place.

use super::places::Place;
use super::simplify::hash;
use crate::ir::{Dominators, Function, Module, Value};
use crate::support::refill;

/// How many writes a load looks past, and how many a join takes over.
const MAX_PASSED: usize = 32;
const MAX_JOINED: usize = 16;
const MAX_ENTRIES: usize = 512;
const END: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct State {
    barrier: u32,
    last_write: u32,
}

#[derive(Default)]
pub struct Memory {
    pub state: State,
    barriers: u32,
    /// Each with the one before it.
    writes: Vec<(Place, u32)>,
    /// A direct-mapped table of loads and stores, each with the state right after it.
    accesses: Vec<(Value, State)>,
}

impl Memory {
    pub fn reset(&mut self, function: &Function) {
        self.barriers = 0;
        self.writes.clear();
        let entries = function.insts.len().next_power_of_two().min(MAX_ENTRIES);
        refill(&mut self.accesses, entries, (Value::NONE, State::default()));
    }

    #[inline]
    pub fn forget(&mut self) {
        self.barriers += 1;
        self.state = State { barrier: self.barriers, last_write: END };
    }

    #[inline]
    pub fn write(&mut self, place: Place) {
        self.writes.push((place, self.state.last_write));
        self.state.last_write = self.writes.len() as u32 - 1;
    }

    /// Starts a block whose dominator ends in the state `above`, and whose predecessors end in `ends`.
    pub fn join(&mut self, above: State, ends: impl Iterator<Item = State>) {
        self.state = above;
        let limit = self.writes.len() + MAX_JOINED;
        for mut end in ends {
            while end != above {
                match self.writes.get(end.last_write as usize) {
                    Some(&(place, before)) if end.barrier == above.barrier && self.writes.len() < limit => {
                        self.write(place);
                        end.last_write = before;
                    }
                    _ => return self.forget(),
                }
            }
        }
    }

    #[inline]
    fn entry(&self, place: &Place) -> usize {
        hash(place.hash()) & (self.accesses.len() - 1)
    }

    #[inline]
    pub fn remember(&mut self, place: &Place, access: Value) {
        let entry = self.entry(place);
        self.accesses[entry] = (access, self.state);
    }

    /// The load or store that starts where `place` does, covers it, and still tells what it holds at `access`.
    #[inline]
    pub fn find(
        &self,
        module: &Module,
        function: &Function,
        dominators: &Dominators,
        place: &Place,
        access: Value,
    ) -> Option<Value> {
        let (earlier, then) = self.accesses[self.entry(place)];
        if then.barrier != self.state.barrier
            || !dominators.dominates(function[earlier].block, function[access].block)
            || !Place::of(function, &function[earlier])
                .is_some_and(|known| known.offset == place.offset && known.covers(place))
        {
            return None;
        }
        let mut at = self.state.last_write;
        for _ in 0..MAX_PASSED {
            if at == then.last_write {
                return Some(earlier);
            }
            let write = self.writes.get(at as usize);
            at = write.filter(|write| !write.0.may_overlap(place, module, function))?.1;
        }
        None
    }
}
