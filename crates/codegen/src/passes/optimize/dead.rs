//! Removes the instructions that no effect depends on, cycles of phis included.
//!
//! One backward sweep sees each use before its definition, but for those of phis on back edges. These revive what the
//! sweep has passed over.

use crate::ir::{Block, Cfg, Function, Inst, Value, visit_operands};

/// Stands in the use count of an instruction that was passed over.
const PASSED: u32 = u32::MAX;

#[derive(Default)]
pub struct DeadCode {
    passed: Vec<(Block, Value)>,
    revived: Vec<Value>,
}

impl DeadCode {
    /// Like `Function::count_uses`, it also resolves aliases and leaves the counts right.
    pub fn remove(&mut self, function: &mut Function, cfg: &Cfg) {
        let Function { insts, lists, schedule, blocks, .. } = function;
        let (insts, lists) = (&mut insts[..], &mut lists[..]);
        insts.iter_mut().for_each(|inst| inst.uses = 0);
        self.passed.clear();
        for &block in cfg.order().iter().rev() {
            for &value in schedule[blocks[block.index()].insts.range()].iter().rev() {
                let inst = &mut insts[value.index()];
                if (inst.uses != 0) | inst.has_effect() {
                    count_operands(insts, lists, value, &mut self.revived);
                } else {
                    inst.uses = PASSED;
                    self.passed.push((block, value));
                }
            }
        }
        while let Some(value) = self.revived.pop() {
            count_operands(insts, lists, value, &mut self.revived);
        }
        self.passed.retain(|&(_, value)| insts[value.index()].uses == PASSED);
        for dead in self.passed.chunk_by(|a, b| a.0 == b.0) {
            function.retain_insts(dead[0].0, |inst| inst.uses != PASSED);
            dead.iter().for_each(|&(_, value)| function[value].uses = 0);
        }
    }
}

#[inline(always)]
fn count_operands(insts: &mut [Inst], lists: &mut [Value], user: Value, revived: &mut Vec<Value>) {
    visit_operands(insts, lists, user, |operand, inst| {
        if inst.uses == PASSED {
            inst.uses = 0;
            revived.push(operand);
        }
        inst.uses += 1;
    });
}
