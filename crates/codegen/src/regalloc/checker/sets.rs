//! Sets of the parts of values, each stored once: thousands of phis with one argument put the same thousands of
//! parts in each of their slots.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::Value;

/// A value, and which of its cells this is.
pub type Part = (Value, u8);

/// Equal sets have equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set(usize);

#[derive(Default)]
pub struct Sets {
    sorted: Vec<Rc<[Part]>>,
    numbers: FxHashMap<Rc<[Part]>, Set>,
    intersections: FxHashMap<(Set, Set), Set>,
}

impl Sets {
    pub fn of(&mut self, mut parts: Vec<Part>) -> Set {
        parts.sort_unstable();
        parts.dedup();
        *self.numbers.entry(parts.into()).or_insert_with_key(|parts| {
            self.sorted.push(Rc::clone(parts));
            Set(self.sorted.len() - 1)
        })
    }

    pub fn parts(&self, set: Set) -> impl ExactSizeIterator<Item = Part> {
        self.sorted[set.0].iter().copied()
    }

    pub fn contains(&self, set: Set, part: Part) -> bool {
        self.sorted[set.0].binary_search(&part).is_ok()
    }

    pub fn intersection(&mut self, a: Set, b: Set) -> Set {
        if a == b {
            return a;
        }
        if let Some(&known) = self.intersections.get(&(a, b)) {
            return known;
        }
        let (small, large) = if self.parts(a).len() < self.parts(b).len() { (a, b) } else { (b, a) };
        let common = self.of(self.parts(small).filter(|&part| self.contains(large, part)).collect());
        self.intersections.insert((a, b), common);
        common
    }
}
