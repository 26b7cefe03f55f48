//! Removes the instructions that no effect depends on, cycles of phis included.

use crate::ir::{Cfg, Function, Inst, Op, Operands, Value, shorten_aliases};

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
        let insts = &mut function.insts[..];
        while let Some(value) = self.pending.pop() {
            let inst = insts[value.index()];
            match inst.op.operands() {
                Operands::List => {
                    for operand in &mut function.lists[inst.span().range()] {
                        *operand = self.mark(insts, *operand);
                    }
                }
                count => {
                    for (index, &operand) in inst.args[..count as usize].iter().enumerate() {
                        insts[value.index()].args[index] = self.mark(insts, operand);
                    }
                }
            }
        }
        for &block in cfg.order() {
            function.retain_insts(block, |inst| inst.uses > 0 || inst.has_effect());
        }
    }

    #[inline(always)]
    fn mark(&mut self, insts: &mut [Inst], mut value: Value) -> Value {
        if insts[value.index()].op == Op::Alias {
            value = shorten_aliases(insts, value);
        }
        let inst = &mut insts[value.index()];
        inst.uses += 1;
        if inst.uses == 1 && !inst.has_effect() {
            self.pending.push(value);
        }
        value
    }
}
