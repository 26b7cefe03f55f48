//! Inlining. The driver keeps each function as a [`Body`], and has callees improved before their callers, in the order
//! of a [`CallGraph`]. [`policy`] chooses the calls, and [`splice`] replaces them.

mod body;
mod frames;
mod graph;
mod policy;
mod splice;
mod unwinding;

pub use body::Body;
pub use graph::CallGraph;
pub use policy::Callees;

use super::{Optimizer, idioms, is_optimized_fully};
use crate::ir::{Cfg, Copier, Function, Module, SymbolId};

/// Inlining can make a call direct, which a further round may inline too.
const MAX_ROUNDS: usize = 3;

/// One worker's passes and buffers, for the work on a whole module.
#[derive(Default)]
pub struct Inliner {
    optimizer: Optimizer,
    splicer: splice::Splicer,
    copier: Copier,
}

impl Inliner {
    /// Keeps a function just verified. One that may be inlined is simplified first, if `optimizes`. Any other waits
    /// for that until its own calls are inlined, so that it is done once.
    pub fn keep(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg, optimizes: bool) -> Body {
        let header = &module.functions[function.index];
        if !policy::may_be_callee(module, function, optimizes) {
            return Body::as_read(module, function.snapshot(), header.personality);
        }
        if optimizes && is_optimized_fully(module, function) {
            self.optimizer.simplify(module, function, cfg);
        }
        self.compact(module, function, cfg, header.personality)
    }

    fn compact(
        &mut self,
        module: &Module,
        function: &Function,
        cfg: &Cfg,
        personality: Option<SymbolId>,
    ) -> Body {
        let header = &module.functions[function.index];
        Body::new(module, self.copier.compact(function, cfg, !header.labels.is_empty()), personality)
    }

    /// What `caller` becomes, unless none of its calls is inlined. It takes what it spends from `allowance`.
    pub fn inline_into(
        &mut self,
        caller: &Body,
        callees: Callees,
        allowance: &mut usize,
        function: &mut Function,
        cfg: &mut Cfg,
    ) -> Option<Body> {
        let module = callees.module;
        cfg.compute(&caller.function);
        let (mut personality, mut changed) = (caller.personality, false);
        for round in 0..MAX_ROUNDS {
            let current = if changed { &*function } else { &caller.function };
            let sites = callees.choose(current, cfg, round > 0, allowance, &mut personality);
            if sites.is_empty() {
                break;
            }
            if !std::mem::replace(&mut changed, true) {
                function.restore(&caller.function);
            }
            let optimizes = callees.optimizes && is_optimized_fully(module, function);
            if optimizes && !std::mem::replace(&mut function.is_simplified, true) {
                idioms::resolve(function, cfg);
            }
            self.splicer.run(module, function, &sites, &mut self.copier);
            self.optimizer.refresh(function, cfg);
            function.count_uses(cfg);
            if !optimizes {
                break;
            }
            self.optimizer.simplify(module, function, cfg);
            frames::share(function, &self.splicer.frames);
            if !caller.has_indirect_calls && !sites.iter().any(|site| site.callee.has_indirect_calls) {
                break;
            }
        }
        changed.then(|| self.compact(module, function, cfg, personality))
    }
}
