//! What front ends write for an optimizer to resolve, and is easiest to see before any variable is promoted.

use super::loops::has_back_edge;
use super::simplify::chosen_edge;
use crate::ir::{Block, Cfg, Edge, Function, Inst, Op, Value};

/// How many instructions lie between a branch and its expectation, and how many blocks a jump may skip.
const MAX_STEPS: usize = 16;
const MAX_CASES: usize = 32;

/// Returns whether it changed edges. Use counts must be right.
pub fn resolve(function: &mut Function, cfg: &Cfg) -> bool {
    let (has_expectations, has_switches) = (function.ops.has(Op::Freeze), function.ops.has(Op::Switch));
    let mut changed = false;
    for &block in cfg.order().iter().filter(|_| has_expectations || has_switches) {
        match function.terminator(block).op {
            Op::Branch if has_expectations => weigh(function, block),
            Op::Jump if let Some(to) = destination(function, cfg, block) => {
                let edge = function[block].successors.start as usize;
                (function.edges[edge].to, changed) = (to, true);
            }
            _ => {}
        }
    }
    changed
}

/// Gives weights to a branch on the result of `llvm.expect`.
fn weigh(function: &mut Function, block: Block) {
    let edges = function[block].successors;
    if let Some(bit) = likely_bits(function, function.terminator(block).condition(), MAX_STEPS / 4)
        && function.successors(block)[0].weight == 0
    {
        for (edge, taken_on) in function.edges[edges.range()].iter_mut().zip([1, 0]) {
            *edge = if bit == taken_on { Edge::likely(edge.to) } else { Edge::unlikely(edge.to) };
        }
    }
}

fn likely_bits(function: &Function, value: Value, depth: usize) -> Option<u64> {
    let inst = &function[value];
    let input = || likely_bits(function, inst.input(), depth.checked_sub(1)?);
    match inst.op {
        Op::Trunc | Op::ZExt => Some(input()? & inst.ty.mask()),
        Op::Xor => Some(function.unsigned(inst.rhs())? ^ input()?),
        Op::ICmp => {
            let bits = function.unsigned(inst.rhs())?;
            Some(inst.int_cond().holds(function.ty(inst.lhs()), input()?, bits).into())
        }
        _ => inst.likely_bits(),
    }
}

/// Where `block` is sure to arrive, if it stores a constant and jumps to blocks that only switch on that. Clang leaves
/// a scope in this way.
fn destination(function: &Function, cfg: &Cfg, block: Block) -> Option<Block> {
    let &[.., store, _] = function.insts_of(block) else { return None };
    let store = Some(&function[store]).filter(|inst| inst.op == Op::Store)?;
    let bits = function.unsigned(store.stored()).filter(|_| function[store.address()].op == Op::Slot)?;
    let reloads = |inst: &Inst| {
        inst.op == Op::Load
            && !inst.has_effect()
            && (inst.address(), inst.ty, inst.uses) == (store.address(), function.ty(store.stored()), 1)
    };
    let (mut at, mut reached) = (function.successors(block)[0].to, None);
    for _ in 0..MAX_STEPS {
        let (terminator, edges) = (function.terminator(at), function.successors(at));
        let is_switch = terminator.op == Op::Switch && edges.len() <= MAX_CASES;
        let side = match *function.insts_of(at) {
            _ if has_back_edge(cfg, at) => break,
            [_] if terminator.op == Op::Jump => 0,
            [load, _] if is_switch && terminator.input() == load && reloads(&function[load]) => {
                chosen_edge(function, terminator, bits)?
            }
            _ => break,
        };
        at = edges[side].to;
        if is_switch && function[function.insts_of(at)[0]].op != Op::Phi {
            reached = Some(at);
        }
    }
    reached
}
