//! Counting uses, which also tidies up after a pass.

use super::{Block, Cfg, Function, Inst, Op, Operands, Value};

impl Function {
    /// Points operands past aliases, drops aliases from the schedule, and sets `uses` and `block` from the
    /// instructions of the reachable blocks. Phis lose their entries for unreachable blocks.
    pub fn count_uses(&mut self, cfg: &Cfg) {
        for inst in &mut self.insts {
            inst.uses = 0;
        }
        let has_unreachable = cfg.order().len() < self.blocks.len();
        for &block in cfg.order() {
            let span = self[block].insts;
            let mut kept = span.start as usize;
            for at in span.range() {
                let value = self.schedule[at];
                let inst = &mut self[value];
                match inst.op {
                    Op::Alias => continue,
                    Op::Phi if has_unreachable => {
                        inst.block = block;
                        self.retain_incoming(value, |from| cfg.is_reachable(from));
                    }
                    _ => inst.block = block,
                }
                self.count_operands(value);
                self.schedule[kept] = value;
                kept += 1;
            }
            self[block].insts.end = kept as u32;
        }
    }

    #[inline]
    fn count_operands(&mut self, value: Value) {
        let insts = &mut self.insts[..];
        let inst = insts[value.index()];
        match inst.op.operands() {
            Operands::List => {
                for operand in &mut self.lists[inst.span().range()] {
                    *operand = count_use(insts, *operand);
                }
            }
            count => {
                for (index, &operand) in inst.args[..count as usize].iter().enumerate() {
                    insts[value.index()].args[index] = count_use(insts, operand);
                }
            }
        }
    }

    /// Keeps the entries of `phi` whose blocks pass the test.
    pub fn retain_incoming(&mut self, phi: Value, mut keep: impl FnMut(Block) -> bool) {
        let inst = self[phi];
        let values = &mut self.lists[inst.span().range()];
        let blocks = &mut self.phi_blocks[inst.a().index()..][..values.len()];
        let mut kept = 0;
        for at in 0..values.len() {
            if keep(blocks[at]) {
                (blocks[kept], values[kept]) = (blocks[at], values[at]);
                kept += 1;
            }
        }
        self[phi].args[2] = Value(inst.span().start + kept as u32);
    }
}

#[inline]
fn count_use(insts: &mut [Inst], mut value: Value) -> Value {
    if insts[value.index()].op == Op::Alias {
        value = shorten_aliases(insts, value);
    }
    insts[value.index()].uses += 1;
    value
}

/// Resolves `alias`, and points every alias on the way at the result, so that long chains are walked once.
pub fn shorten_aliases(insts: &mut [Inst], alias: Value) -> Value {
    let mut target = alias;
    while insts[target.index()].op == Op::Alias {
        target = insts[target.index()].a();
    }
    let mut link = alias;
    while link != target {
        link = std::mem::replace(&mut insts[link.index()].args[0], target);
    }
    target
}
