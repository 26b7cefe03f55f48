//! Improves a function before selection, at `-O2` only.
//!
//! A function with variables in stack slots has not been through an optimizer. Those are promoted, and what that
//! exposes is folded, shared and hoisted. Every function then gets the few rewrites that an optimizer leaves to
//! the code generator.

mod branches;
mod dead;
mod flow;
mod fold;
mod hoist;
mod induction;
mod loops;
mod promote;
mod simplify;
mod slots;

use crate::ir::{Block, CallFlags, Cfg, Dominators, Function, FunctionFlags, Module, Op};
use crate::options::Options;

/// How often simplification runs, if it keeps removing edges.
const MAX_ROUNDS: usize = 3;

/// The buffers of the passes.
#[derive(Default)]
pub struct Prepare {
    slots: slots::Slots,
    promoter: promote::Promoter,
    dead_code: dead::DeadCode,
    simplifier: simplify::Simplifier,
    flow: flow::Flow,
    loops: loops::Loops,
    hoister: hoist::Hoister,
    short_circuits: branches::ShortCircuits,
}

impl Prepare {
    /// Improves a function just verified, and keeps `cfg` and the use counts current, but not `dominators`.
    pub fn run(
        &mut self,
        module: &Module,
        options: &Options,
        function: &mut Function,
        cfg: &mut Cfg,
        dominators: &mut Dominators,
    ) {
        let flags = module.functions[function.index].flags;
        // The passes take a block for its own origin, and a second return from a call for impossible.
        if function.calls.iter().any(|site| site.flags.has(CallFlags::RETURNS_TWICE))
            || function.blocks.iter().enumerate().any(|(index, data)| data.origin != Block::new(index))
        {
            return;
        }
        if self.slots.find(&module.types, function, cfg) {
            self.optimize(function, cfg, dominators);
        }
        if cfg.order().len() == 1 {
            return;
        }
        induction::place_increments(function, cfg);
        let mut changed = function.ops.has(Op::Call)
            && !flags.has(FunctionFlags::NO_TAIL_CALLS)
            && branches::expose_tail_calls(function, cfg);
        if options.short_circuit.unwrap_or(true) {
            changed |= self.short_circuits.split(function, cfg);
        }
        if changed {
            cfg.compute(function);
        }
    }

    fn optimize(&mut self, function: &mut Function, cfg: &mut Cfg, dominators: &mut Dominators) {
        if cfg.order().len() == 1 {
            dominators.compute(cfg);
        }
        if self.promoter.run(function, cfg, dominators, &self.slots) {
            self.slots.release(function);
        }
        self.dead_code.remove(function, cfg);
        for round in 1..=MAX_ROUNDS {
            let removed_edges = self.simplifier.run(function, cfg, dominators);
            if removed_edges {
                self.flow.refresh(function, cfg);
            }
            self.dead_code.remove(function, cfg);
            if !removed_edges || round == MAX_ROUNDS {
                break;
            }
            dominators.compute(cfg);
        }
        if cfg.order().len() > 1 {
            self.tidy_flow(function, cfg);
        }
        if cfg.order().iter().any(|&block| loops::has_back_edge(cfg, block)) {
            dominators.compute(cfg);
            self.loops.compute(cfg, dominators);
            self.hoister.run(function, cfg, dominators, &self.loops);
        }
    }

    fn tidy_flow(&mut self, function: &mut Function, cfg: &mut Cfg) {
        let threaded = flow::thread_jumps(function, cfg);
        if self.flow.skip_empty_blocks(function, cfg) || threaded {
            self.flow.refresh(function, cfg);
        }
        if self.flow.merge_blocks(function, cfg) {
            self.flow.refresh(function, cfg);
        }
        self.dead_code.remove(function, cfg);
    }
}
