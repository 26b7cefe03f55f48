//! The work on a whole module that comes before its functions are translated: inlining, and dropping what that leaves
//! without a use.
//!
//! Workers first read and keep every function, and simplify those that may be inlined. They then inline, one level of the call graph after
//! another. What they have made stands in for the bodies of the input.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use super::options::Options;
use super::prepared::Prepared;
use super::threads;
use crate::input::{Bodies, BodyReader, Header};
use crate::ir::{Cfg, Function, Module, Verifier};
use crate::machine::Recipe;
use crate::passes::legalize;
use crate::passes::optimize::inline::{Body, CallGraph, Callees, Inliner};
use crate::passes::prune::Pruner;
use crate::support::{Result, Timer};

/// How many functions a worker takes at a time.
const BATCH_FUNCTIONS: usize = 16;
/// About how many bytes of input a kept instruction is as much work as.
const BYTES_PER_INST: usize = 8;

#[derive(Default)]
struct Workspace {
    inliner: Inliner,
    verifier: Verifier,
    pruner: Pruner,
    function: Function,
    cfg: Cfg,
}

struct Preparation<'a> {
    module: &'a Module,
    options: &'a Options,
    /// If not, it only inlines what exists nowhere else.
    optimizes: bool,
    idle: Mutex<Vec<Workspace>>,
}

/// Leaves no foreign function. If any other is at fault, it changes nothing else, and translation finds that fault.
pub fn run<'a>((mut module, bodies): Header<'a>, options: &Options, timer: &mut Timer) -> Result<Header<'a>> {
    let settings = &options.settings;
    // A profile counts the blocks of the input.
    let optimizes = settings.recipe == Recipe::O2 && !module.is_optimized && !settings.block_profile;
    let inlines = CallGraph::has_candidates(&module, optimizes);
    if !inlines && !module.functions.iter().any(|header| header.is_foreign) {
        return Ok((module, bodies));
    }
    timer.lap("read header");
    let preparation = Preparation { module: &module, options, optimizes, idle: Mutex::default() };
    let mut needed: Vec<_> = module.functions.iter().map(|header| !header.is_foreign).collect();
    let mut kept = if inlines { preparation.read(&*bodies, timer)? } else { Vec::new() };
    if !kept.is_empty() {
        let mut graph = CallGraph::new(&module, &kept);
        let changed = preparation.inline(&mut graph, &mut kept, timer)?;
        // Other parts of the module may be translated by themselves, and lists name functions by their numbers.
        if optimizes
            && !settings.externalize
            && settings.translate_only.is_empty()
            && settings.force_o2.is_empty()
        {
            needed = graph.needed(&module, &kept);
        }
        kept.iter_mut()
            .zip(changed)
            .filter(|(_, changed)| !optimizes && !changed)
            .for_each(|(body, _)| *body = None);
    }
    let bodies = Box::new(Prepared::new(&mut module, bodies, kept, &needed));
    timer.lap("inline");
    Ok((module, bodies))
}

impl Preparation<'_> {
    /// Has workers do `work` for each of `items`, and gives the results to `take` in order, until that breaks. Each
    /// worker has a state that `start` makes.
    fn for_each<I: Sync, S, R: Send>(
        &self,
        (items, bytes): (&[I], usize),
        timer: &mut Timer,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&I, &mut S, &mut Workspace, &mut Timer) -> R + Sync,
        mut take: impl FnMut(R) -> ControlFlow<()> + Send,
    ) {
        let batches: Vec<_> = items.chunks(BATCH_FUNCTIONS).collect();
        timer.lap("inline");
        let commit = |_, (results, times): &mut (Vec<R>, Timer)| {
            timer.absorb(times);
            results.drain(..).try_for_each(&mut take)
        };
        threads::run(batches.len(), self.options.workers(batches.len(), bytes), commit, |queue| {
            let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let (mut workspace, mut state) = (idle().pop().unwrap_or_default(), start());
            queue.serve(|number, (results, times)| {
                times.start(self.options.timing);
                results
                    .extend(batches[number].iter().map(|item| work(item, &mut state, &mut workspace, times)));
            });
            idle().push(workspace);
        });
        timer.start(self.options.timing);
    }

    /// Each function, but for foreign ones that cannot be read; or nothing, if translation will fail.
    fn read(&self, bodies: &dyn Bodies, timer: &mut Timer) -> Result<Vec<Option<Body>>> {
        let module = self.module;
        let indices: Vec<_> = (0..module.functions.len()).collect();
        let bytes = indices.iter().map(|&index| bodies.size(index)).sum();
        let work = |&index: &usize,
                    reader: &mut Box<dyn BodyReader + '_>,
                    workspace: &mut Workspace,
                    timer: &mut Timer| {
            let Workspace { inliner, verifier, pruner, function, cfg } = workspace;
            reader.read(index, function)?;
            timer.lap("read bodies");
            let excess = legalize::excess_of_constants(function, bodies.size(index));
            legalize::check_growth(excess)?;
            verifier.check_input(function, cfg)?;
            pruner.run(function, cfg, &verifier.repeating_phis);
            timer.lap("verify");
            let body = inliner.keep(module, function, cfg, self.optimizes);
            timer.lap("simplify");
            Ok((body, excess))
        };
        let (mut kept, mut total_excess) = (Vec::with_capacity(indices.len()), 0);
        self.for_each(
            (&indices, bytes),
            timer,
            || bodies.reader(module),
            work,
            |outcome: Result<(Body, usize)>| {
                total_excess += outcome.as_ref().map_or(0, |done| done.1);
                if outcome.is_err() && !module.functions[kept.len()].is_foreign
                    || legalize::check_growth(total_excess).is_err()
                {
                    kept.clear();
                    return ControlFlow::Break(());
                }
                kept.push(outcome.ok().map(|done| done.0));
                ControlFlow::Continue(())
            },
        );
        let mut cfg = Cfg::default();
        kept.iter().flatten().try_for_each(|body| self.check("simplify", body, &mut cfg))?;
        Ok(kept)
    }

    /// Returns which functions have changed.
    fn inline(
        &self,
        graph: &mut CallGraph,
        kept: &mut [Option<Body>],
        timer: &mut Timer,
    ) -> Result<Vec<bool>> {
        let (module, mut changed) = (self.module, vec![false; kept.len()]);
        for level in graph.callers().chunk_by(|a, b| a.0 == b.0) {
            let callers = level.iter().filter_map(|&(_, index)| kept[index].as_ref());
            let callers: Vec<_> = callers.map(|caller| (caller, graph.allow(module, kept, caller))).collect();
            let size: usize = callers.iter().map(|&(caller, allowance)| caller.size() + allowance / 4).sum();
            let callees = Callees { module, graph, bodies: kept, optimizes: self.optimizes };
            let work = |&(caller, mut allowance): &(&Body, usize),
                        (): &mut (),
                        workspace: &mut Workspace,
                        timer: &mut Timer| {
                let Workspace { inliner, function, cfg, .. } = workspace;
                let body = inliner.inline_into(caller, callees, &mut allowance, function, cfg);
                body.iter().try_for_each(|body| self.check("inline", body, cfg))?;
                timer.lap("inline");
                Ok((body, allowance))
            };
            let mut outcomes: Vec<Result<(Option<Body>, usize)>> = Vec::with_capacity(callers.len());
            self.for_each(
                (&callers, BYTES_PER_INST * size),
                timer,
                || (),
                work,
                |outcome| {
                    outcomes.push(outcome);
                    ControlFlow::Continue(())
                },
            );
            for outcome in outcomes {
                let (body, unspent) = outcome?;
                graph.budget += unspent;
                if let Some(body) = body {
                    let index = body.function.index;
                    (kept[index], changed[index]) = (Some(body), true);
                }
            }
        }
        Ok(changed)
    }

    fn check(&self, pass: &str, body: &Body, cfg: &mut Cfg) -> Result<()> {
        if !(cfg!(debug_assertions) || self.options.settings.checks_allocation) {
            return Ok(());
        }
        cfg.compute(&body.function);
        let name = self.module.name(self.module.functions[body.function.index].symbol);
        Verifier::check_pass(pass, &body.function, cfg).map_err(|error| error.in_function(name))
    }
}
