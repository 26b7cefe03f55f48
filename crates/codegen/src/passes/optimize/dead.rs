//! Removes the instructions that no effect depends on, cycles of phis included.

use crate::ir::{Block, Cfg, Function, Value, visit_operands};

#[derive(Default)]
pub struct DeadCode {
    pending: Vec<Value>,
}

impl DeadCode {
    /// Like `Function::count_uses`, it also resolves aliases and leaves the counts right.
    pub fn remove(&mut self, function: &mut Function, cfg: &Cfg) {
        for inst in &mut function.insts {
            inst.uses = 0;
        }
        for &block in cfg.order() {
            self.pending
                .extend(function.insts_of(block).iter().filter(|&&value| function[value].has_effect()));
        }
        let (insts, lists) = (&mut function.insts[..], &mut function.lists[..]);
        while let Some(value) = self.pending.pop() {
            visit_operands(insts, lists, value, |operand, inst| {
                inst.uses += 1;
                if inst.uses == 1 && inst.block != Block::NONE && !inst.has_effect() {
                    self.pending.push(operand);
                }
            });
        }
        for &block in cfg.order() {
            function.retain_insts(block, |inst| inst.uses > 0 || inst.has_effect());
        }
    }
}
