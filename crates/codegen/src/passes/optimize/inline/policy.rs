//! Which calls may be inlined, and which of those are worth it.

use super::super::is_optimized_fully;
use super::body::{Body, Obstacle};
use super::graph::CallGraph;
use crate::ir::{
    Block, CallFlags, Cfg, Clearing, Cpu, Function, FunctionFlags, FunctionHeader, Inst, Module, Op,
    PassingFlags, SwiftRole, SymbolId, Value,
};

/// By how many instructions a callee may exceed the call that it replaces: as a rule, and with `inlinehint`.
const ORDINARY: u32 = 4;
const HINTED: u32 = 16;
/// What each constant or slot among the arguments adds to that, since more will fold.
const KNOWN_ARGUMENT: u32 = 2;
const IN_LOOP_FACTOR: u32 = 3;
/// The most that any callee may cost, and the most instructions that it may have as it is read, unless it is always
/// inlined.
pub(super) const MAX_COST: u32 = 60;
const MAX_READ_INSTS: usize = 150;
/// A larger frame stays apart, so that its caller's does not grow for a rare path.
const MAX_FRAME_BYTES: u64 = 512;
/// A callee of at most this size takes nothing from the allowance: an ordinary one, and one that must be inlined.
const FREE_SIZE: usize = 24;
const FREE_FORCED_SIZE: usize = 200;
/// Each landing pad of the callee gets a copy of the clauses around the call.
const MAX_CLAUSES: usize = 64;
/// Longer lists of features are not compared.
const MAX_FEATURE_BYTES: usize = 4096;

pub(super) struct Site<'a> {
    pub call: Value,
    pub callee: &'a Body,
    is_forced: bool,
}

/// The functions that are finished, as far as inlining goes.
#[derive(Clone, Copy)]
pub struct Callees<'a> {
    pub module: &'a Module,
    pub graph: &'a CallGraph,
    pub bodies: &'a [Option<Body>],
    /// If not, only what exists nowhere else is inlined.
    pub optimizes: bool,
}

/// Whether the header of a function allows inlining it.
pub(super) fn is_open(module: &Module, header: &FunctionHeader) -> bool {
    const SPECIAL: FunctionFlags =
        FunctionFlags::VARIADIC.with(FunctionFlags::NAKED).with(FunctionFlags::REALIGN_STACK);
    !module.symbol(header.symbol).interposable
        && !header.call_flags.has(CallFlags::NEVER_INLINE | CallFlags::RETURNS_TWICE)
        && !header.flags.has(SPECIAL | FunctionFlags::UNOPTIMIZED)
        && header.clearing == Clearing::NONE
        && header.labels.is_empty()
        && header.prologue.is_none()
}

/// Whether a function just read has a chance of being inlined.
pub(super) fn may_be_callee(module: &Module, function: &Function, optimizes: bool) -> bool {
    let header = &module.functions[function.index];
    let is_wanted =
        function.schedule.len() <= MAX_READ_INSTS || header.call_flags.has(CallFlags::ALWAYS_INLINE);
    (optimizes && is_wanted || is_needed(header)) && is_open(module, header) && !function.has_funclets()
}

/// Whether no other object may have a function, so that it must be inlined.
pub(super) fn is_needed(header: &FunctionHeader) -> bool {
    header.is_foreign && header.call_flags.has(CallFlags::ALWAYS_INLINE)
}

impl<'a> Callees<'a> {
    /// The calls of `function` to inline, which may give it a `personality`. After a first round, only those count that
    /// have become direct.
    pub(super) fn choose(
        self,
        function: &Function,
        cfg: &Cfg,
        is_later_round: bool,
        allowance: &mut usize,
        personality: &mut Option<SymbolId>,
    ) -> Vec<Site<'a>> {
        let mut sites = Vec::new();
        let is_optimized = is_optimized_fully(self.module, function);
        let is_new =
            |call: &Inst| !is_later_round || function.calls[call.site()].flags.has(CallFlags::WAS_INDIRECT);
        // A block counts as in a loop if a back edge spans it.
        let mut loop_end = 0;
        for (position, &block) in (0..).zip(cfg.order()) {
            let latch = cfg.predecessors(block).last().map_or(0, |&last| cfg.position(last) + 1);
            loop_end = latch.max(loop_end);
            let calls = function
                .insts_of(block)
                .iter()
                .filter(|&&value| function[value].op == Op::Call && is_new(&function[value]));
            sites.extend(calls.filter_map(|&call| self.consider(function, call, position < loop_end)));
        }
        sites.retain(|site| (site.is_forced || is_optimized) && !function.has_funclets());
        if sites.iter().map(|site| site.callee.size()).sum::<usize>() > *allowance {
            sites.sort_unstable_by_key(|site| (!site.is_forced, site.callee.cost, site.call));
        }
        let has_own = self.module.functions[function.index].has_personality;
        sites.retain(|site| {
            let size = site.callee.size();
            let price =
                if size <= if site.is_forced { FREE_FORCED_SIZE } else { FREE_SIZE } { 0 } else { size };
            let needed = site
                .callee
                .function
                .ops
                .has_any(&[Op::LandingPad, Op::TypeId])
                .then_some(site.callee.personality);
            let is_free = !has_own && personality.is_none();
            if price > *allowance
                || needed.is_some_and(|needed| needed.is_none() || !is_free && needed != *personality)
            {
                return false;
            }
            (*allowance, *personality) = (*allowance - price, needed.unwrap_or(*personality));
            true
        });
        sites
    }

    fn consider(self, function: &Function, value: Value, in_loop: bool) -> Option<Site<'a>> {
        let call = &function[value];
        let (&address, arguments) = function.list(call).split_first()?;
        let address = Some(&function[address]).filter(|inst| inst.op == Op::Global && inst.bits() == 0)?;
        let index = self.graph.finished_before(address.symbol(), function.index)?;
        let (callee, header) = (self.bodies[index].as_ref()?, &self.module.functions[index]);
        let own = &self.module.functions[function.index];
        let flags = function.calls[call.site()].flags | header.call_flags;
        let is_forced = flags.has(CallFlags::ALWAYS_INLINE);
        let is_wanted = match self.optimizes {
            true => is_forced || self.pays(function, call, arguments, callee, in_loop),
            false => is_needed(header),
        };
        let may = is_wanted
            && !flags.has(
                CallFlags::NEVER_INLINE
                    | CallFlags::SAFEPOINT
                    | CallFlags::MUST_TAIL
                    | CallFlags::FORBIDDEN
                    | CallFlags::VARIADIC,
            )
            && callee.obstacle <= if is_forced { Obstacle::Soft } else { Obstacle::None }
            && !own.flags.has(FunctionFlags::NAKED)
            && has_signature(function, call, header, &callee.function)
            && (is_forced
                || protects_as_well(own, header, callee) && !mixes_floats(function, &callee.function))
            && (own.cpu == header.cpu
                || !callee.passes_vectors
                    && has_all_of(
                        &self.module.cpus[own.cpu as usize],
                        &self.module.cpus[header.cpu as usize],
                    ))
            && clauses_around(function, call) <= MAX_CLAUSES;
        may.then_some(Site { call: value, callee, is_forced })
    }

    fn pays(
        self,
        function: &Function,
        call: &Inst,
        arguments: &[Value],
        callee: &Body,
        in_loop: bool,
    ) -> bool {
        let (own, index) = (&self.module.functions[function.index], callee.function.index);
        let flags = function.calls[call.site()].flags | self.module.functions[index].call_flags;
        if callee.frame_bytes > MAX_FRAME_BYTES {
            return false;
        }
        let Some(growth) = callee.cost.checked_sub(3 + arguments.len() as u32).filter(|&growth| growth > 0)
        else {
            return true;
        };
        if flags.has(CallFlags::COLD | CallFlags::NO_RETURN) || is_rare(function, call.block) {
            return false;
        }
        // A callee with one use is not copied, but moves. A small caller, though, may be a fast path, which can be inlined
        // in turn as long as its slow path is not.
        let stays_small = self.graph.is_shared_and_small(function.index);
        if self.graph.has_one_use(index) && !stays_small {
            return callee.cost <= MAX_COST;
        }
        let known = arguments.iter().filter(|&&argument| function[argument].op.is_constant()).count() as u32;
        let limit =
            if flags.has(CallFlags::INLINE_HINT) { HINTED } else { ORDINARY } + KNOWN_ARGUMENT * known;
        !own.flags.has(FunctionFlags::SMALL | FunctionFlags::COLD)
            && growth <= (limit * if in_loop { IN_LOOP_FACTOR } else { 1 }).min(MAX_COST)
    }
}

/// Whether `block` is part of a failure.
fn is_rare(function: &Function, block: Block) -> bool {
    let is_pad = |&value: &Value| function[value].op == Op::LandingPad;
    matches!(function.terminator(block).op, Op::Unreachable | Op::Resume)
        || function.insts_of(block).first().is_some_and(is_pad)
}

/// A call through another type than the callee's is left to the convention.
fn has_signature(function: &Function, call: &Inst, header: &FunctionHeader, callee: &Function) -> bool {
    let (site, arguments) = (&function.calls[call.site()], &function.list(call)[1..]);
    let passings = &function.passings[site.passings as usize..];
    site.convention == header.convention
        && call.ty == header.result.without_pointers()
        && arguments.len() == callee.params.len()
        && (arguments.iter().zip(passings).zip(&callee.params)).all(
            |((&argument, given), &(param, taken))| {
                let is_copied = taken.flags.has(PassingFlags::BY_VALUE);
                function.ty(argument) == callee.ty(param)
                    && !taken.is_swift(SwiftRole::Error)
                    && given.flags.has(PassingFlags::BY_VALUE) == is_copied
                    && (!is_copied || given.size == taken.size)
            },
        )
}

/// Whether the caller guards and probes the callee's slots as that asks, and knows no more of the C library.
fn protects_as_well(caller: &FunctionHeader, header: &FunctionHeader, callee: &Body) -> bool {
    use FunctionFlags as F;
    const OF_SLOTS: F = F::PROTECT_BUFFERS.with(F::PROTECT_STRONG).with(F::PROBE_STACK);
    let asked = F::NO_BUILTINS | F::PROTECT_ALWAYS | OF_SLOTS.when(callee.frame_bytes > 0);
    !header.flags.without(caller.flags).has(asked)
}

/// Whether the callee's float operations could be moved across the caller's changes of the environment.
fn mixes_floats(caller: &Function, callee: &Function) -> bool {
    use Op::*;
    caller.ops.has_any(&[Constrained, Environment])
        && callee
            .insts
            .iter()
            .any(|inst| inst.ty.scalar().is_float() && !matches!(inst.op, Constrained | Param))
}

/// Whether code for `callee` may run as part of code for `caller`.
fn has_all_of(caller: &Cpu, callee: &Cpu) -> bool {
    let within = |part: &Cpu, whole: &Cpu, sign: char| {
        let mut features = part.features.split(',').filter(|feature| feature.starts_with(sign));
        features.all(|feature| whole.features.split(',').any(|other| other == feature))
    };
    caller.features.len().max(callee.features.len()) <= MAX_FEATURE_BYTES
        && (&caller.name, caller.no_implicit_float) == (&callee.name, callee.no_implicit_float)
        && (callee.needs_no_512_bits || !caller.needs_no_512_bits)
        && within(callee, caller, '+')
        && within(callee, caller, '-')
        && within(caller, callee, '-')
}

fn clauses_around(function: &Function, call: &Inst) -> usize {
    super::unwinding::pad_of(function, call).map_or(0, |pad| function[pad].span().len())
}
