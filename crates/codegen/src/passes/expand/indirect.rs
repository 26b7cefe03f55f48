//! Leaves at most one `IndirectJump` in a function.
//!
//! The address of a block has to name the code for the edge into it, so only one jump can have such edges. The
//! one with the most targets stays, and the others compare the address with each of theirs.

use crate::ir::{Block, Cfg, Edge, Editor, Function, Inst, IntCond, Op, Type};

pub fn keep_one_jump(function: &mut Function, cfg: &Cfg) {
    let jumps = |function: &Function, block: Block| function.terminator(block).op == Op::IndirectJump;
    let candidates = cfg.order().iter().copied().filter(|&block| jumps(function, block));
    let kept = candidates.max_by_key(|&block| function.successors(block).len());
    for &block in cfg.order() {
        if jumps(function, block) && (Some(block) != kept || function.successors(block).is_empty()) {
            compare_addresses(function, block);
        }
    }
}

fn compare_addresses(function: &mut Function, block: Block) {
    let edges = function[block].successors;
    let mut editor = Editor::new(function);
    let jump = editor.reopen(block);
    editor.function.adjust_uses(&jump, -1);
    let ty = editor.function.ty(jump.input());
    editor.function.ops.insert(Op::BlockAddress);
    for index in edges.range() {
        let (to, later) = (editor.function.edges[index].to, edges.end as usize - index - 1);
        if later == 0 {
            return editor.jump(to);
        }
        let address = editor.function.add(Inst::with_bits(Op::BlockAddress, ty, to.0, 0));
        let (hits, next) = (editor.compare(IntCond::Eq, jump.input(), address), editor.sibling());
        editor.branch(hits, Edge::weighted(to, 1), Edge::weighted(next, later as u64));
        editor.begin(next);
    }
    editor.terminate(Inst::nullary(Op::Unreachable, Type::VOID), []);
}
