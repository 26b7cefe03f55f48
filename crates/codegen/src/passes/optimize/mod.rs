//! Improves a function before selection, at `-O2` only, apart from [`Optimizer::fold_branches`].
//!
//! A function with variables in stack slots has not been through an optimizer. Those are promoted, and what that
//! exposes is folded, shared and hoisted. Every function then gets the few rewrites that an optimizer leaves to
//! the code generator.

mod dead;
mod flow;
mod fold;
mod hoist;
mod induction;
mod loops;
mod promote;
mod simplify;
mod slots;
mod strength;

use crate::ir::{Cfg, Dominators, Function, Module, Op};
use crate::machine::Legality;

/// How often simplification runs, if it keeps removing edges.
const MAX_ROUNDS: usize = 3;

/// The buffers of the passes.
#[derive(Default)]
pub struct Optimizer {
    dominators: Dominators,
    slots: slots::Slots,
    promoter: promote::Promoter,
    dead_code: dead::DeadCode,
    simplifier: simplify::Simplifier,
    flow: flow::Flow,
    loops: loops::Loops,
    hoister: hoist::Hoister,
    reducer: strength::Reducer,
}

impl Optimizer {
    /// Improves a function just verified, each of whose blocks is its own origin. It keeps `cfg` and the use
    /// counts current.
    pub fn run(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg, legality: &dyn Legality) {
        // After a second return from a call, only memory still holds the variables.
        if !function.slots.is_empty()
            && !function.returns_twice()
            && self.slots.find(&module.types, function, cfg)
        {
            let held_addresses = self.slots.hold_addresses(function);
            self.optimize(function, cfg);
            // A slot whose address was only kept in a variable is private now.
            if held_addresses && self.slots.find(&module.types, function, cfg) {
                self.optimize(function, cfg);
            }
        }
        if function.ops.has(Op::Phi) {
            for &header in cfg.order().iter().filter(|&&block| loops::has_back_edge(cfg, block)) {
                self.reducer.run(function, cfg, legality, header);
                induction::place_increments(function, header);
            }
        }
    }

    /// Removes the blocks that constants rule out, in either recipe. It leaves all as pruning does.
    pub fn fold_branches(&mut self, function: &mut Function, cfg: &mut Cfg) {
        self.dominators.compute(cfg);
        self.simplify(function, cfg);
    }

    fn optimize(&mut self, function: &mut Function, cfg: &mut Cfg) {
        self.dominators.compute(cfg);
        if self.promoter.run(function, cfg, &self.dominators, &self.slots) {
            self.slots.release(function);
        }
        self.simplify(function, cfg);
        if cfg.order().len() > 1 {
            self.tidy_flow(function, cfg);
        }
        if cfg.order().iter().any(|&block| loops::has_back_edge(cfg, block)) {
            self.dominators.compute(cfg);
            self.loops.compute(cfg, &self.dominators);
            self.hoister.run(function, cfg, &self.dominators, &self.loops);
        }
    }

    fn simplify(&mut self, function: &mut Function, cfg: &mut Cfg) {
        self.dead_code.remove(function, cfg);
        for round in 1..=MAX_ROUNDS {
            let removed_edges = self.simplifier.run(function, cfg, &self.dominators);
            if removed_edges {
                self.flow.refresh(function, cfg);
            }
            self.dead_code.remove(function, cfg);
            if !removed_edges || round == MAX_ROUNDS {
                break;
            }
            self.dominators.compute(cfg);
        }
    }

    fn tidy_flow(&mut self, function: &mut Function, cfg: &mut Cfg) {
        let threaded = flow::thread_jumps(function, cfg);
        if self.flow.skip_empty_blocks(function, cfg) || threaded {
            self.flow.refresh(function, cfg);
        }
        if threaded {
            self.dead_code.remove(function, cfg);
        }
        self.flow.merge_blocks(function, cfg);
    }
}
