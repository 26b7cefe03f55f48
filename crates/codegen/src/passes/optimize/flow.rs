//! Tidies the control flow of unoptimized code. Throughout, each block is its own origin, and each phi has
//! exactly one entry for each predecessor.

use super::loops::has_back_edge;
use super::simplify::chosen_edge;
use crate::ir::{Block, Cfg, Edge, Editor, Function, Inst, Op, Type, Value};
use crate::support::{Span, refill};

/// A new edge copies the phis of its target, so they must be few and short; a switch is searched for each edge.
const MAX_COPIED_ENTRIES: usize = 64;
pub const MAX_THREADED_CASES: usize = 16;
/// An edge is unlikely if the other has so many times its weight.
const LOPSIDED: u32 = 16;

#[derive(Default)]
pub struct Flow {
    /// One entry for each block, with a meaning for each step.
    table: Vec<Block>,
}

impl Flow {
    /// Computes `cfg` after edges have changed, and drops what is no longer reached from phis and blocks.
    pub fn refresh(&mut self, function: &mut Function, cfg: &mut Cfg) {
        cfg.compute(function);
        let leads_to = &mut self.table;
        refill(leads_to, function.blocks.len(), Block::NONE);
        for block in (0..function.blocks.len()).map(Block::new) {
            if !cfg.is_reachable(block) {
                (function[block].insts, function[block].successors) = Default::default();
                continue;
            }
            let phis = function.phis(block);
            if !phis.is_empty() {
                for from in cfg.predecessors(block) {
                    leads_to[from.index()] = block;
                }
                for at in phis.range() {
                    function.retain_incoming(function.schedule[at], |from| leads_to[from.index()] == block);
                }
            }
        }
    }

    /// Points edges past blocks that only jump on, and returns whether there were any. It may follow
    /// [`merge_blocks`](Self::merge_blocks) with the same `cfg`.
    pub fn skip_empty_blocks(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        let beyond = &mut self.table;
        beyond.clear();
        beyond.extend((0..function.blocks.len()).map(Block::new));
        for &block in cfg.order().iter().rev() {
            if function[block].insts.len() == 1 && function.terminator(block).op == Op::Jump {
                let to = function.successors(block)[0].to;
                if function[function.insts_of(to)[0]].op != Op::Phi {
                    beyond[block.index()] = beyond[to.index()];
                }
            }
        }
        let mut changed = false;
        for &block in cfg.order() {
            if !function[block].insts.is_empty()
                && matches!(function.terminator(block).op, Op::Jump | Op::Branch | Op::Switch | Op::Invoke)
            {
                let edges = function[block].successors;
                for edge in &mut function.edges[edges.range()] {
                    changed |= edge.to != beyond[edge.to.index()];
                    edge.to = beyond[edge.to.index()];
                }
            }
        }
        changed
    }

    /// Appends each block that only one jump leads to to the block of that jump, and returns whether there were any.
    /// It leaves those blocks empty and `cfg` stale, and sets `made_aliases` if it does.
    pub fn merge_blocks(&mut self, function: &mut Function, cfg: &Cfg, made_aliases: &mut bool) -> bool {
        let follower = |function: &Function, block: Block| match function.successors(block) {
            [edge] if cfg.predecessors(edge.to).len() == 1 && function.terminator(block).op == Op::Jump => {
                Some(edge.to)
            }
            _ => None,
        };
        let heads = &mut self.table;
        heads.clear();
        heads.extend((0..function.blocks.len()).map(Block::new));
        let mut changed = false;
        let mut editor = Editor::new(function);
        for &head in cfg.order() {
            if heads[head.index()] != head || follower(editor.function, head).is_none() {
                continue;
            }
            editor.reopen(head);
            let mut last = head;
            while let Some(next) = follower(editor.function, last) {
                if last != head {
                    editor.function.schedule.pop();
                    editor.function[last].insts = Span::default();
                }
                for at in editor.function[next].insts.range() {
                    let value = editor.function.schedule[at];
                    let inst = editor.function[value];
                    *made_aliases |= inst.op == Op::Phi;
                    match inst.op {
                        Op::Phi => editor.function.replace(value, editor.function.list(&inst)[0]),
                        _ => editor.keep(value),
                    }
                }
                heads[next.index()] = head;
                last = next;
            }
            editor.function[head].successors = editor.function[last].successors;
            editor.function[last].insts = Span::default();
            editor.end();
            changed = true;
        }
        if changed {
            for block in &mut function.phi_blocks {
                *block = heads.get(block.index()).copied().unwrap_or(*block);
            }
        }
        changed
    }
}

/// Where a block does nothing but branch on a phi, lets its predecessors branch for themselves. Use counts must be
/// right. Returns whether any did.
pub fn thread_jumps(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in cfg.order() {
        let Some((phi, test)) = branching_phi(function, block) else { continue };
        // To bypass the header of a loop would give that loop a second entry.
        if has_back_edge(cfg, block) {
            continue;
        }
        let inst = function[phi];
        for index in 0..inst.span().len() {
            let from = function.phi_blocks[inst.first_block() + index];
            let value = function.lists[inst.span().start as usize + index];
            changed |= thread_edge(function, from, block, value, test).is_some();
        }
    }
    changed
}

/// The phi that `block` branches on, and the instruction between the two, if those are all that it has.
fn branching_phi(function: &Function, block: Block) -> Option<(Value, Option<Inst>)> {
    let (phi, operand, terminator) = match *function.insts_of(block) {
        [phi, terminator] => (phi, phi, &function[terminator]),
        [phi, test, terminator] => (phi, test, &function[terminator]),
        _ => return None,
    };
    let test = (operand != phi).then(|| function[operand]);
    let is_simple = |test: Inst| {
        let is_decidable = matches!(test.op, Op::Trunc | Op::ZExt)
            || (test.op == Op::ICmp && function[test.rhs()].op == Op::Const);
        is_decidable && test.input() == phi && test.uses == 1
    };
    let is_candidate = function[phi].op == Op::Phi
        && function[phi].uses == 1
        && function.ty(phi).is_int()
        && function.ty(phi).bits() <= 64
        && matches!(terminator.op, Op::Branch | Op::Switch)
        && terminator.input() == operand
        && function.successors(block).len() <= MAX_THREADED_CASES
        && test.is_none_or(is_simple);
    is_candidate.then_some((phi, test))
}

/// Takes the edge from `from` past `block`, whose phi has `value` on it.
fn thread_edge(
    function: &mut Function,
    from: Block,
    block: Block,
    value: Value,
    test: Option<Inst>,
) -> Option<()> {
    let (terminator, exit) = (*function.terminator(block), function.terminator(from).op);
    let Some(bits) = function.unsigned(value) else {
        let &[taken, other] = function.successors(block) else { return None };
        let can_branch =
            exit == Op::Jump && terminator.op == Op::Branch && test.is_none() && taken.to != other.to;
        if !(can_branch && has_small_phis(function, taken.to) && has_small_phis(function, other.to)) {
            return None;
        }
        function.redefine(
            function.schedule[function[from].insts.end as usize - 1],
            Inst::unary(Op::Branch, Type::VOID, value),
        );
        function[from].successors = Span::append(&mut function.edges, [taken, other]);
        function[value].uses += 1;
        copy_entries(function, taken.to, block, from);
        copy_entries(function, other.to, block, from);
        return Some(());
    };
    let operand = match test {
        Some(test) if test.op == Op::ICmp => {
            test.int_cond().holds(function.ty(value), bits, function[test.rhs()].bits()).into()
        }
        Some(test) => bits & test.ty.mask(),
        None => bits,
    };
    let side = chosen_edge(function, &terminator, operand)?;
    let to = function.successors(block)[side].to;
    if !matches!(exit, Op::Jump | Op::Branch)
        || !has_small_phis(function, to)
        || function.successors(from).iter().any(|edge| edge.to == to)
    {
        return None;
    }
    redirect(function, from, block, to, is_unlikely(function, block, side));
    copy_entries(function, to, block, from);
    Some(())
}

/// Whether the weights say that `block` hardly ever takes this one of its two edges.
pub fn is_unlikely(function: &Function, block: Block, side: usize) -> bool {
    match function.successors(block) {
        edges @ [_, _] => edges[side].weight != 0 && edges[side].weight < edges[1 - side].weight / LOPSIDED,
        _ => false,
    }
}

/// Points the edges from `from` to `old` at `new`.
pub fn redirect(function: &mut Function, from: Block, old: Block, new: Block, is_unlikely: bool) {
    let edges = function[from].successors;
    let edges = &mut function.edges[edges.range()];
    let weighs = is_unlikely && edges.len() == 2 && edges[0].weight == 0;
    for edge in edges {
        *edge = match (edge.to == old, weighs) {
            (true, true) => Edge::unlikely(new),
            (true, false) => Edge { to: new, ..*edge },
            (false, true) => Edge::likely(edge.to),
            (false, false) => *edge,
        };
    }
}

/// Whether the edges of `block` may be pointed elsewhere.
pub fn has_plain_edges(function: &Function, block: Block) -> bool {
    matches!(function.terminator(block).op, Op::Jump | Op::Branch | Op::Switch)
}

fn has_small_phis(function: &Function, block: Block) -> bool {
    let insts = function.insts_of(block).iter().map(|&value| &function[value]);
    let phis = insts.take_while(|inst| inst.op == Op::Phi).take(MAX_COPIED_ENTRIES + 1);
    phis.map(|phi| phi.span().len()).sum::<usize>() <= MAX_COPIED_ENTRIES
}

/// Gives each phi of `block` an entry for `new` with the value that it has for `old`.
fn copy_entries(function: &mut Function, block: Block, old: Block, new: Block) {
    for at in function.phis(block).range() {
        let phi = function.schedule[at];
        let inst = function[phi];
        let Some((_, value)) = function.incoming(&inst).find(|entry| entry.0 == old) else { continue };
        let (blocks, values) = (function.phi_blocks.len(), function.lists.len());
        function.phi_blocks.extend_from_within(inst.first_block()..inst.first_block() + inst.span().len());
        function.lists.extend_from_within(inst.span().range());
        function.phi_blocks.push(new);
        function.lists.push(value);
        function[value].uses += 1;
        function[phi] = inst.with_inputs([blocks, values, function.lists.len()].map(Value::new));
    }
}

/// Makes aliases of the phis in blocks with one predecessor.
pub fn drop_lone_phis(function: &mut Function, cfg: &Cfg) {
    for &block in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() == 1) {
        for at in function.phis(block).range() {
            let phi = function.schedule[at];
            function.replace(phi, function.list(&function[phi])[0]);
        }
    }
}
