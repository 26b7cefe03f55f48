//! The parts that insertions have replaced in a value of many parts.
//!
//! Each set of patches is a trie, which shares all but one path with the set that it was made from. So an
//! insertion costs the same however large the value is, and the value before it stays valid.

use crate::ir::Value;
use crate::ir::build::limits::MAX_VALUE_MEMBERS;

const DIGIT_BITS: u32 = 4;
const LEVELS: u32 = MAX_VALUE_MEMBERS.ilog2().div_ceil(DIGIT_BITS);
const ABSENT: u32 = Value::NONE.0;

/// The numbers of other nodes or, at level 0, of values.
type Node = [u32; 1 << DIGIT_BITS];

#[derive(Default)]
pub struct Patches {
    nodes: Vec<Node>,
}

fn digit(index: u32, level: u32) -> usize {
    (index >> (level * DIGIT_BITS)) as usize % (1 << DIGIT_BITS)
}

impl Patches {
    /// The root of the set without a patch.
    pub const EMPTY: u32 = ABSENT;

    pub fn clear(&mut self) {
        self.nodes.clear();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }

    /// What replaces part `index` in the set at `root`.
    pub fn get(&self, root: u32, index: u32) -> Option<Value> {
        let descend = |node: u32, level| Some(self.nodes.get(node as usize)?[digit(index, level)]);
        (0..LEVELS).rev().try_fold(root, descend).filter(|&found| found != ABSENT).map(Value)
    }

    /// The root of a set like that at `root`, in which `part` replaces part `index`.
    pub fn with(&mut self, root: u32, index: u32, part: Value) -> u32 {
        let (new_root, mut old) = (self.nodes.len() as u32, root);
        for level in (0..LEVELS).rev() {
            let mut node = self.nodes.get(old as usize).copied().unwrap_or([ABSENT; _]);
            let entry = if level == 0 { part.0 } else { self.nodes.len() as u32 + 1 };
            old = std::mem::replace(&mut node[digit(index, level)], entry);
            self.nodes.push(node);
        }
        new_root
    }
}
