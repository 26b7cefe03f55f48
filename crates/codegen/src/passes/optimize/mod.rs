//! Improves a function before selection, at `-O2` only, apart from [`Optimizer::fold_branches`].
//!
//! Code that has not been through an optimizer is first *simplified*, by passes that only make it smaller. That is also
//! what [inlining](inline) does to each callee before it is weighed, and to each caller afterwards. The code is then
//! *finished*, by passes that copy blocks and reshape loops. Other code is simplified only if it has variables in stack
//! slots. Every function at last gets the few rewrites that an optimizer leaves to the code generator.

mod aggregates;
mod bits;
mod dead;
mod describe;
mod duplicate;
mod entries;
mod extensions;
mod facts;
mod flow;
mod fold;
mod hoist;
mod idioms;
mod induction;
pub mod inline;
mod loads;
mod loops;
mod places;
mod promote;
mod selects;
mod simplify;
mod slots;
mod stores;
mod strength;
mod threading;
mod widen;

use crate::ir::{
    CallConv, CallFlags, Cfg, Dominators, Function, FunctionFlags, Module, Op, PassingFlags, Type,
};
use crate::machine::Legality;

/// How often slots are promoted, if that keeps freeing others.
const MAX_PROMOTIONS: usize = 4;
/// A function of up to so many instructions is swept again after each change to its control flow. In a longer one that
/// costs much and finds little.
const SHORT_INSTS: usize = 60;
/// In a longer function no block is copied, since each copy takes several passes over all of it.
const MAX_DUPLICATING_INSTS: usize = 200;
/// A function of more blocks only has its variables promoted. It outgrows the caches, so each further pass costs several
/// times as much for each instruction.
const MAX_BLOCKS: usize = 16_384;
/// The most predecessors that the join of a branch may have for that to become selects. Before jumps are threaded, a
/// select would hide the constants that decide them.
const EARLY_JOIN: usize = 2;
const LATE_JOIN: usize = 8;

/// The buffers of the passes.
#[derive(Default)]
pub struct Optimizer {
    dominators: Dominators,
    /// Whether `dominators` are those of the graph as it is.
    has_dominators: bool,
    slots: slots::Slots,
    promoter: promote::Promoter,
    dead_code: dead::DeadCode,
    simplifier: simplify::Simplifier,
    flow: flow::Flow,
    duplicator: duplicate::Duplicator,
    loops: loops::Loops,
    hoister: hoist::Hoister,
    widener: widen::Widener,
    dead_stores: stores::DeadStores,
    reducer: strength::Reducer,
    extensions: extensions::Extensions,
}

/// Whether all passes run on `function`.
pub fn is_optimized_fully(module: &Module, function: &Function) -> bool {
    !module.is_optimized
        && !module.functions[function.index].flags.has(FunctionFlags::UNOPTIMIZED)
        && function.blocks.len() <= MAX_BLOCKS
        && may_change(function)
}

/// After a second return from a call, only memory still holds the variables.
fn may_change(function: &Function) -> bool {
    !function.returns_twice() && !function.has_funclets()
}

fn has_loops(cfg: &Cfg) -> bool {
    cfg.order().iter().any(|&block| loops::has_back_edge(cfg, block))
}

fn has_at_most(function: &Function, cfg: &Cfg, insts: usize) -> bool {
    cfg.order().len() <= insts
        && cfg.order().iter().map(|&block| function[block].insts.len()).sum::<usize>() <= insts
}

fn is_short(function: &Function, cfg: &Cfg) -> bool {
    has_at_most(function, cfg, SHORT_INSTS)
}

fn word(module: &Module) -> Type {
    module.types.pointer().without_pointers()
}

impl Optimizer {
    /// Improves a function just verified, each of whose blocks is its own origin. It keeps `cfg` and the use
    /// counts current.
    pub fn run(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg, legality: &dyn Legality) {
        self.has_dominators = false;
        if is_optimized_fully(module, function) {
            if !function.is_simplified {
                self.simplify(module, function, cfg);
            }
            self.finish(module, function, cfg);
        } else if !function.slots.is_empty() && self.slots.has_candidate(function) && may_change(function) {
            self.remove_variables(module, function, cfg);
        }
        if function.ops.has(Op::Phi) {
            for &header in cfg.order().iter().filter(|&&block| loops::has_back_edge(cfg, block)) {
                self.reducer.run(function, cfg, legality, header);
                induction::place_increments(function, header);
            }
        }
        if module.is_wasm && word(module) == Type::I64 {
            self.extensions.run(function);
        }
    }

    /// Removes the blocks that constants rule out, in either recipe. It leaves all as pruning does.
    pub fn fold_branches(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) {
        self.has_dominators = false;
        self.sweep(module, function, cfg);
    }

    /// Promotes, folds and tidies, for a function that [is optimized fully](is_optimized_fully).
    pub fn simplify(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) {
        self.has_dominators = false;
        if !function.is_simplified && idioms::resolve(function, cfg) {
            self.refresh(function, cfg);
            function.count_uses(cfg);
        }
        for round in 0..MAX_PROMOTIONS {
            let found = self.slots.find(&module.types, function, cfg);
            let held_addresses = found && self.slots.hold_addresses(function);
            if !(found && self.promote(function, cfg)) && round > 0 {
                break;
            }
            self.sweep(module, function, cfg);
            if !held_addresses && !function.ops.has(Op::Select) && !is_short(function, cfg) {
                break;
            }
        }
        self.tidy(module, function, cfg, if is_short(function, cfg) { EARLY_JOIN } else { 0 });
        function.is_simplified = true;
    }

    /// The least that makes good use of registers, for code that is optimized already or asks not to be.
    fn remove_variables(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) {
        if !self.slots.find(&module.types, function, cfg) {
            return;
        }
        let held_addresses = self.slots.hold_addresses(function);
        self.promote(function, cfg);
        self.sweep(module, function, cfg);
        // A slot whose address was only kept in a variable is private now.
        if held_addresses && self.slots.find(&module.types, function, cfg) && self.promote(function, cfg) {
            self.sweep(module, function, cfg);
        }
        self.tidy(module, function, cfg, 0);
        if has_loops(cfg) {
            self.hoist(module, function, cfg);
        }
    }

    fn finish(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) {
        let is_short = is_short(function, cfg);
        let duplicated = (is_short || has_loops(cfg) && has_at_most(function, cfg, MAX_DUPLICATING_INSTS))
            && self.duplicate(module, function, cfg);
        if is_short && (duplicated || function.ops.has(Op::Select)) {
            self.sweep(module, function, cfg);
        } else if duplicated {
            flow::drop_lone_phis(function, cfg);
            self.dead_code.remove(function, cfg);
        }
        if self.tidy(module, function, cfg, LATE_JOIN) && is_short {
            self.sweep(module, function, cfg);
        }
        let mut is_stale = function.ops.has(Op::Store) && self.dead_stores.remove(module, function, cfg);
        if has_loops(cfg) {
            if hoist::add_preheaders(function, cfg) {
                self.refresh(function, cfg);
            }
            self.hoist(module, function, cfg);
            is_stale |= word(module).bits() > u32::BITS && self.widener.run(function, cfg, word(module));
        }
        if is_stale {
            self.dead_code.remove(function, cfg);
        }
        allow_tail_calls(module, function);
    }

    /// Threads jumps and rotates loops, and returns whether it did. It then leaves aliases.
    fn duplicate(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) -> bool {
        let loops = has_loops(cfg).then(|| self.find_loops(cfg)).map(|()| &self.loops);
        threading::plan(function, cfg, loops, &mut self.duplicator.plan);
        if self.duplicator.plan.is_empty() {
            return false;
        }
        let slots = function.slots.len();
        self.duplicator.run(function, cfg, word(module));
        self.refresh(function, cfg);
        if function.slots.len() > slots {
            self.slots.take_from(slots, &module.types, function, cfg);
            self.promote(function, cfg);
        }
        true
    }

    fn refresh(&mut self, function: &mut Function, cfg: &mut Cfg) {
        self.flow.refresh(function, cfg);
        self.has_dominators = false;
    }

    fn find_dominators(&mut self, cfg: &Cfg) {
        if !std::mem::replace(&mut self.has_dominators, true) {
            self.dominators.compute(cfg);
        }
    }

    fn find_loops(&mut self, cfg: &Cfg) {
        self.find_dominators(cfg);
        self.loops.compute(cfg, &self.dominators);
    }

    /// Returns whether it did the work. It then leaves aliases, and use counts that are only estimates.
    fn promote(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        self.find_dominators(cfg);
        let promoted = self.promoter.run(function, cfg, &self.dominators, &self.slots);
        if promoted {
            self.slots.release(function);
        }
        promoted
    }

    fn sweep(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg) {
        self.find_dominators(cfg);
        if self.simplifier.run(module, function, cfg, &self.dominators) {
            self.refresh(function, cfg);
        }
        self.dead_code.remove(function, cfg);
    }

    /// Returns whether it made selects, of the branches whose join has up to `most_ways` predecessors.
    fn tidy(&mut self, module: &Module, function: &mut Function, cfg: &mut Cfg, most_ways: usize) -> bool {
        if cfg.order().len() == 1 {
            return false;
        }
        let mut is_stale = flow::thread_jumps(function, cfg);
        if is_stale {
            self.refresh(function, cfg);
        }
        if self.flow.merge_blocks(function, cfg, &mut is_stale) | self.flow.skip_empty_blocks(function, cfg) {
            self.refresh(function, cfg);
        }
        let converted = most_ways > 0 && selects::convert(function, cfg, word(module), most_ways);
        if converted {
            self.refresh(function, cfg);
            if self.flow.merge_blocks(function, cfg, &mut is_stale) {
                self.refresh(function, cfg);
            }
        }
        if is_stale || converted {
            self.dead_code.remove(function, cfg);
        }
        converted
    }

    fn hoist(&mut self, module: &Module, function: &mut Function, cfg: &Cfg) {
        self.find_loops(cfg);
        self.hoister
            .run(hoist::Context { module, cfg, dominators: &self.dominators, loops: &self.loops }, function);
    }
}

/// A function with nothing in its frame lets any call take its place.
fn allow_tail_calls(module: &Module, function: &mut Function) {
    let is_plain = |convention| matches!(convention, CallConv::C | CallConv::Fast);
    let has_frame = function.slots.iter().any(|slot| slot.size > 0)
        || function.ops.has_any(&[Op::Alloca, Op::VaStart, Op::FrameAddress, Op::StackSave])
        || function.params.iter().any(|param| param.1.flags.has(PassingFlags::BY_VALUE));
    if !has_frame && is_plain(module.functions[function.index].convention) {
        for site in &mut function.calls {
            let may_jump = is_plain(site.convention)
                && !site
                    .flags
                    .has(CallFlags::INVOKE | CallFlags::NO_TAIL | CallFlags::PROFILES | CallFlags::SAFEPOINT);
            site.flags |= CallFlags::TAIL.when(may_jump);
        }
    }
}
