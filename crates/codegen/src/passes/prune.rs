//! Drops what a valid input may have and no later pass expects: the instructions of unreachable blocks, and the
//! entries of phis for those blocks and for a second edge from one predecessor.

use crate::ir::{Block, Cfg, Function, Value};
use crate::support::{Span, refill};

#[derive(Default)]
pub struct Pruner {
    /// For each block, the last phi that was seen to name it.
    named_by: Vec<Value>,
}

impl Pruner {
    /// `repeating` lists the phis that name a block twice. It keeps the use counts current.
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, repeating: &[Value]) {
        refill(&mut self.named_by, if repeating.is_empty() { 0 } else { function.blocks.len() }, Value::NONE);
        for &phi in repeating {
            let before = function[phi];
            function.adjust_uses(&before, -1);
            function
                .retain_incoming(phi, |from| std::mem::replace(&mut self.named_by[from.index()], phi) != phi);
            let after = function[phi];
            function.adjust_uses(&after, 1);
        }
        if cfg.order().len() == function.blocks.len() {
            return;
        }
        for block in (0..function.blocks.len()).map(Block::new).filter(|&block| !cfg.is_reachable(block)) {
            for at in std::mem::take(&mut function[block].insts).range() {
                function.insts[function.schedule[at].index()].block = Block::NONE;
            }
            function[block].successors = Span::default();
        }
        function.count_uses(cfg);
    }
}
