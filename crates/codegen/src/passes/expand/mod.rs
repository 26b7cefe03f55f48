//! Rewrites what no target selects, or selects badly, into plainer operations. It runs in both recipes, before
//! legalization, so it may use integers of any width.

mod branches;
mod division;
mod hooks;
mod indirect;
mod interleaved;
mod library;
mod memory;
mod nans;
pub mod phis;
mod protector;
mod sums;
mod switch;
pub mod thread_locals;
mod zero_divisor;

use crate::ir::{
    Block, CallConv, Cfg, Editor, Function, FunctionFlags, Inst, Module, ModuleFlags, Op, Type, Value,
};
use crate::machine::{Form, Legality, Platform, Query, Recipe, Settings, ThreadLocals};

const DIVISIONS: [Op; 4] = [Op::UDiv, Op::SDiv, Op::URem, Op::SRem];
const BLOCK_OPERATIONS: [Op; 3] = [Op::MemCopy, Op::MemMove, Op::MemSet];

/// The buffers of the pass.
#[derive(Default)]
pub struct Expander {
    switches: switch::Switches,
    short_circuits: branches::ShortCircuits,
    /// The blocks with an instruction that may be expanded.
    candidates: Vec<Block>,
    quotients: division::Quotients,
    sums: sums::Sums,
}

/// What the expansions depend on, beyond the function.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: &'a Module,
    legality: &'a dyn Legality,
    platform: &'a Platform,
    optimizes: bool,
    flags: FunctionFlags,
}

impl Context<'_> {
    fn word(&self) -> Type {
        Type::int(self.legality.machine().word_bits)
    }

    fn address(&self) -> Type {
        self.module.types.pointer().without_pointers()
    }

    fn supports(&self, op: Op, ty: Type) -> bool {
        self.converts(op, ty, ty)
    }

    fn converts(&self, op: Op, ty: Type, from: Type) -> bool {
        self.legality.supports(Query { op, ty, from, aux: 0, form: Form::NONE })
    }
}

impl Expander {
    /// Lowers a function whose `cfg` and use counts are current, and keeps them so.
    pub fn run(
        &mut self,
        module: &Module,
        function: &mut Function,
        cfg: &mut Cfg,
        legality: &dyn Legality,
        platform: &Platform,
        settings: &Settings,
    ) {
        let header = &module.functions[function.index];
        let lacks_tables = function.ops.has(Op::Switch) && !legality.has_jump_tables();
        let flags = header.flags | FunctionFlags::NO_JUMP_TABLES.when(lacks_tables);
        let context = Context { module, legality, platform, optimizes: settings.recipe == Recipe::O2, flags };
        if function.ops.has(Op::IndirectJump) {
            indirect::merge_jumps(function, cfg);
        }
        if context.optimizes
            && function.ops.has(Op::Shuffle)
            && context.supports(Op::LoadInterleaved, Type::I8.with_lanes(16))
        {
            interleaved::combine(context, function, cfg);
        }
        if module.is_wasm && legality.has_legacy_nans() {
            nans::make_canonical(function, cfg);
        }
        if let Some(hooks) = header.hooks.as_ref().filter(|_| !flags.has(FunctionFlags::NAKED)) {
            hooks::insert(context, function, cfg, hooks);
        }
        // These two walk the graph, so they come before any new block.
        if platform.thread_locals == ThreadLocals::Emulated && function.ops.has(Op::ThreadLocal) {
            thread_locals::emulate(function, cfg);
        }
        if header.convention != CallConv::C
            && legality.conventions().of_function(header).guarantees_tail_calls
            && !flags.has(FunctionFlags::NO_TAIL_CALLS)
        {
            if branches::guarantee_tail_calls(function, cfg, header) {
                cfg.compute(function);
            }
            function.count_uses(cfg);
        }
        let needs_protector = protector::is_needed(function, cfg, flags);
        let edges = function.edges.len();
        let mut removed_edges = function.ops.has(Op::IndirectJump);
        let splits_branches = context.optimizes && settings.short_circuit.unwrap_or(true);
        let has_tail_calls =
            context.optimizes && function.ops.has(Op::Call) && !flags.has(FunctionFlags::NO_TAIL_CALLS);
        if context.optimizes || function.ops.has(Op::Switch) {
            for &block in cfg.order() {
                match function.terminator(block).op {
                    Op::Switch => self.switches.lower(context, function, block),
                    Op::Branch if splits_branches => self.short_circuits.split(function, block),
                    Op::Return if has_tail_calls => {
                        removed_edges |= branches::expose_tail_calls(function, cfg, block)
                    }
                    _ => {}
                }
            }
        }
        if function.ops.has(Op::IndirectJump) {
            indirect::separate_jumps(function, cfg);
        }
        if needs_protector {
            protector::insert(context, function, cfg);
        }
        self.find_candidates(context, function);
        self.sums.find(context, function, &mut self.candidates);
        self.candidates.sort_unstable();
        self.candidates.dedup();
        let mut made_aliases = false;
        for index in 0..self.candidates.len() {
            made_aliases |= self.expand_block(context, function, self.candidates[index]);
        }
        if function.edges.len() > edges || removed_edges {
            cfg.compute(function);
        }
        if made_aliases {
            function.count_uses(cfg);
        }
    }

    fn find_candidates(&mut self, context: Context, function: &Function) {
        self.candidates.clear();
        let has_calls = context.optimizes && function.ops.has(Op::Call);
        if !(has_calls || function.ops.has_any(&DIVISIONS) || function.ops.has_any(&BLOCK_OPERATIONS)) {
            return;
        }
        for inst in &function.insts {
            let is_candidate = match inst.op {
                Op::UDiv | Op::SDiv | Op::URem | Op::SRem => true,
                Op::MemCopy | Op::MemMove | Op::MemSet => memory::may_expand(function, inst),
                Op::Call => has_calls && library::recognize(context.module, function, inst).is_some(),
                _ => continue,
            };
            if is_candidate && inst.block.index() < function.blocks.len() {
                self.candidates.push(inst.block);
            }
        }
    }

    /// Returns whether it made an alias.
    fn expand_block(&mut self, context: Context, function: &mut Function, block: Block) -> bool {
        let mut editor = Editor::new(function);
        let mut rest = editor.begin(block);
        let mut made_aliases = false;
        self.quotients.clear();
        while !rest.is_empty() {
            let value = editor.function.schedule[rest.start as usize];
            rest.start += 1;
            let inst = editor.function[value];
            let first_new = editor.function.insts.len();
            editor.location = inst.location;
            let result = match inst.op {
                Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                    if context.module.flags.has(ModuleFlags::PEXE) {
                        zero_divisor::trap(&mut editor, inst.rhs());
                    }
                    division::expand(context, &mut editor, &mut self.quotients, value, rest)
                }
                Op::MemCopy | Op::MemMove | Op::MemSet => {
                    memory::expand(context, &mut editor, &inst).then_some(Value::NONE)
                }
                Op::Call if context.optimizes => library::expand(context, &mut editor, value, rest),
                Op::Abs | Op::Mul if self.sums.has_term(value) => sums::expand(&mut editor, &inst),
                _ => None,
            };
            let Some(result) = result else {
                editor.keep(value);
                continue;
            };
            editor.function.adjust_uses(&inst, -1);
            if result == Value::NONE {
                editor.function[value] = Inst::nullary(Op::Undef, Type::VOID);
            } else if result.index() >= first_new && editor.function.schedule.last() == Some(&result) {
                // Taking the number of the old value saves a sweep over its users.
                let definition = editor.function[result];
                editor.function.redefine(value, definition);
                editor.function.replace(result, value);
                editor.function.schedule.pop();
                editor.keep(value);
            } else {
                editor.function.replace(value, result);
                made_aliases = true;
            }
        }
        editor.end();
        made_aliases
    }
}
