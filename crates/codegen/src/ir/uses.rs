//! Counting uses, which also tidies up after a pass.

use super::{Block, Cfg, Function, Inst, Op, Operands, Value};

impl Function {
    /// Points operands past aliases, drops aliases from the schedule, and sets `uses` and `block` from the
    /// instructions of the reachable blocks. Phis may lose their entries for unreachable blocks.
    pub fn count_uses(&mut self, cfg: &Cfg) {
        for inst in &mut self.insts {
            inst.uses = 0;
        }
        let has_unreachable = cfg.order().len() < self.blocks.len();
        for &block in cfg.order() {
            if has_unreachable {
                for at in self.phis(block).range() {
                    self.retain_incoming(self.schedule[at], |from| cfg.is_reachable(from));
                }
            }
            let values = &self.schedule[self[block].insts.range()];
            let (insts, lists) = (&mut self.insts[..], &mut self.lists[..]);
            let mut has_aliases = false;
            for &value in values {
                match &mut insts[value.index()] {
                    inst if inst.op == Op::Alias => has_aliases = true,
                    inst => inst.block = block,
                }
                visit_operands(insts, lists, value, |_, operand| operand.uses += 1);
            }
            if has_aliases {
                self.retain_insts(block, |inst| inst.op != Op::Alias);
            }
        }
    }

    /// Drops the vectors that nothing uses, so that they do not count as users. The counts must be current.
    pub fn drop_unused_vectors(&mut self, cfg: &Cfg) {
        let is_dead =
            |inst: &Inst| inst.uses == 0 && inst.ty.is_vector() && inst.op.is_pure() && inst.op != Op::Phi;
        for &block in cfg.order().iter().rev() {
            for at in self[block].insts.range().rev() {
                let inst = self[self.schedule[at]];
                if is_dead(&inst) {
                    self.adjust_uses(&inst, -1);
                }
            }
            self.retain_insts(block, |inst| !is_dead(inst));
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

/// Points the operands of `user` past aliases, and visits each.
#[inline(always)]
pub fn visit_operands(
    insts: &mut [Inst],
    lists: &mut [Value],
    user: Value,
    mut visit: impl FnMut(Value, &mut Inst),
) {
    let Inst { op, args, .. } = insts[user.index()];
    let count = op.operands();
    if count == Operands::List {
        for operand in &mut lists[args[1].index()..args[2].index()] {
            if insts[operand.index()].op == Op::Alias {
                *operand = shorten_aliases(insts, *operand);
            }
            visit(*operand, &mut insts[operand.index()]);
        }
        return;
    }
    for (index, mut operand) in args.into_iter().enumerate() {
        if index == count as usize {
            break;
        }
        if insts[operand.index()].op == Op::Alias {
            operand = shorten_aliases(insts, operand);
            insts[user.index()].args[index] = operand;
        }
        visit(operand, &mut insts[operand.index()]);
    }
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
