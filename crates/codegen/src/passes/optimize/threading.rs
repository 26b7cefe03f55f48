//! Chooses the blocks to [duplicate](super::duplicate): those whose branch is decided on some edge into them, and the
//! headers of loops that test before they run.

use super::bits::is_small;
use super::duplicate::{self, Duplicate};
use super::entries::entry_from;
use super::facts::Order;
use super::flow::{MAX_THREADED_CASES, has_plain_edges};
use super::loops::{Loops, has_back_edge, only_entry};
use super::simplify::chosen_edge;
use crate::ir::{Block, Cfg, Function, Inst, Op, Value};

/// The most instructions that are copied for one edge, and for one loop.
const MAX_THREADED: usize = 6;
const MAX_ROTATED: usize = 16;
const MAX_PREDECESSORS: usize = 32;
/// How far a condition is evaluated, and how many blocks before an edge may decide it.
const DEPTH: u32 = 3;

/// Adds to `plan`. Loops are rotated if they are given.
pub fn plan(function: &Function, cfg: &Cfg, loops: Option<&Loops>, plan: &mut Vec<Duplicate>) {
    for &block in cfg.order() {
        let predecessors = cfg.predecessors(block);
        if !(2..=MAX_PREDECESSORS).contains(&predecessors.len())
            || !(2..=MAX_THREADED_CASES).contains(&function[block].successors.len())
        {
            continue;
        }
        if has_back_edge(cfg, block) {
            plan.extend(loops.and_then(|loops| rotation(function, cfg, loops, block)));
        } else if let Some(cost) = duplicate::cost(function, block, MAX_THREADED) {
            let edges = predecessors.iter().filter(|&&from| has_plain_edges(function, from));
            let decided = edges.filter_map(|&from| Arrival { function, cfg, block, from }.thread());
            // Apart from its test, a block is copied only a few times.
            plan.extend(decided.take(if cost <= 1 {
                MAX_PREDECESSORS
            } else {
                2 * MAX_THREADED / (cost - 1)
            }));
        }
    }
}

/// A loop that is left at its header gets a copy of that in front, and so ends each round with its test.
fn rotation(function: &Function, cfg: &Cfg, loops: &Loops, header: Block) -> Option<Duplicate> {
    let from = only_entry(cfg, header).filter(|&from| has_plain_edges(function, from))?;
    let is_inside = |block: Block| loops.header(block) == header;
    let leaves =
        |block: Block| function.successors(block).iter().any(|edge| !loops.is_within(edge.to, header));
    let &[taken, other] = function.successors(header) else { return None };
    let body = if is_inside(taken.to) { taken.to } else { other.to };
    let tests_last = matches!(*cfg.predecessors(header), [_, latch] if leaves(latch));
    let pays = is_inside(header)
        && is_inside(body)
        && cfg.predecessors(body) == [header]
        && leaves(header)
        && !tests_last;
    duplicate::cost(function, header, MAX_ROTATED).filter(|_| pays)?;
    let terminator = function.terminator(header);
    let first = Arrival { function, cfg, block: header, from }.evaluate(terminator.input(), DEPTH);
    Some(Duplicate {
        block: header,
        from,
        side: first.and_then(|bits| chosen_edge(function, terminator, bits)),
    })
}

/// A block as it runs after one of its predecessors.
#[derive(Clone, Copy)]
struct Arrival<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    block: Block,
    from: Block,
}

impl Arrival<'_> {
    fn thread(self) -> Option<Duplicate> {
        let (Self { function, block, from, .. }, terminator) = (self, self.function.terminator(self.block));
        let side = match self.evaluate(terminator.input(), DEPTH) {
            Some(bits) => Some(chosen_edge(function, terminator, bits)?),
            // A comparison that only comes here to be branched on is better branched on where it is.
            None => {
                let test = &function[self.incoming(terminator.input())?];
                let is_test = matches!(test.op, Op::ICmp | Op::FCmp) && test.block == from;
                is_test.then_some(None).filter(|_| function.terminator(from).op == Op::Jump)?
            }
        };
        Some(Duplicate { block, from, side })
    }

    /// What `value` is on the edge, unless the block computes it.
    fn incoming(self, value: Value) -> Option<Value> {
        match &self.function[value] {
            inst if inst.block != self.block => Some(value),
            inst if inst.op == Op::Phi => entry_from(self.function, value, self.from),
            _ => None,
        }
    }

    fn evaluate(self, value: Value, depth: u32) -> Option<u64> {
        let known = self.incoming(value);
        let (inst, operand) =
            (&self.function[known.unwrap_or(value)], |value| self.evaluate(value, depth.checked_sub(1)?));
        match inst.op {
            _ if !is_small(inst.ty) => None,
            Op::Const => Some(inst.bits()),
            Op::ICmp if known.is_some() => self.implied(inst, inst.lhs(), inst.rhs()),
            _ if let Some(known) = known => {
                self.tests().find(|test| test.0 == known).map(|test| test.1.into())
            }
            Op::ICmp => match operand(inst.lhs()).and_then(|a| Some((a, operand(inst.rhs())?))) {
                Some((a, b)) => Some(inst.int_cond().holds(self.function.ty(inst.lhs()), a, b).into()),
                None => self.implied(inst, self.incoming(inst.lhs())?, self.incoming(inst.rhs())?),
            },
            Op::Trunc | Op::ZExt => Some(operand(inst.input())? & inst.ty.mask()),
            Op::And | Op::Or | Op::Xor | Op::Add => match (inst.op, operand(inst.lhs()), operand(inst.rhs()))
            {
                (Op::And, Some(0), _) | (Op::And, _, Some(0)) => Some(0),
                (op, a, b) => Some(op.evaluate(inst.ty, a?, b?)? & inst.ty.mask()),
            },
            _ => None,
        }
    }

    /// The conditions of the last branches before the edge, and their values.
    fn tests(self) -> impl Iterator<Item = (Value, bool)> {
        let Self { function, cfg, .. } = self;
        let earlier = move |&(from, _): &(Block, Block)| match *cfg.predecessors(from) {
            [only] => Some((only, from)),
            _ => None,
        };
        std::iter::successors(Some((self.from, self.block)), earlier).take(DEPTH as usize).filter_map(
            move |(from, to)| {
                let (terminator, edges) = (function.terminator(from), function.successors(from));
                (terminator.op == Op::Branch && edges[0].to != edges[1].to)
                    .then(|| (terminator.condition(), edges[0].to == to))
            },
        )
    }

    /// The result of `comparison` for `a` and `b`, if one of the last branches has shown it.
    fn implied(self, comparison: &Inst, a: Value, b: Value) -> Option<u64> {
        self.tests().find_map(|(condition, holds)| {
            let test = Some(&self.function[condition])
                .filter(|test| test.op == Op::ICmp && test.pair() == (a, b))?;
            let cond = if holds { test.int_cond() } else { test.int_cond().inverse() };
            Order::of(cond).decides(comparison.int_cond()).map(u64::from)
        })
    }
}
