//! Legalization: rewrites a function until its target can select every instruction.
//!
//! [`Legality`] defines the result. A first scan with table look-ups finds most functions legal as they are.
//! The others are walked once in reverse postorder: a legal instruction keeps its place, and any other becomes
//! an alias of what [`Rewriter::emit`] makes of it.
//!
//! `emit` takes an instruction of *any* type. If that is legal it is scheduled; if not, it is rewritten one step
//! into simpler instructions, which go through `emit` again. So each rule is written once and the rules
//! compose: a saturating add of `<3 x i100>` becomes lanes, then i128 arithmetic, then limbs. A value that no
//! register holds is an unscheduled `Composite` of its parts (see [`parts`]), and costs no code by itself.

mod atomic;
mod bitcast;
mod build;
mod calls;
mod constrained;
mod convert;
mod divide;
mod environment;
mod float;
mod fold;
mod growth;
mod half;
mod integer;
mod limbs;
mod memory;
mod overflow;
mod parts;
mod patches;
mod rules;
mod runtime;
mod set_bits;
mod trampoline;
mod vector;

use rustc_hash::FxHashMap;

pub(crate) use growth::{check_growth, excess_of_constants};
use parts::Repr;
use rules::Rules;

use crate::ir::{Block, Function, Inst, Kind, Module, Op, Operands, Passing, Type, Value};
use crate::machine::Legality;
use crate::support::{Error, Result, Span, refill};

const RECENT_VALUES: usize = 32;

/// The legalizer, with the memory that it reuses from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    rules: Rules,
    buffers: Buffers,
    /// How much more the last function grew than its size entitles it to.
    pub excess_growth: usize,
}

#[derive(Default)]
struct Buffers {
    candidates: Vec<Value>,
    /// For each block, whether any of those is in it.
    has_candidates: Vec<bool>,
    /// The blocks that are rewritten. It is appended to the function's own schedule at the end.
    schedule: Vec<Value>,
    /// Phis that were split, and their operands, which may not have been visited yet.
    open_phis: Vec<(Value, Span)>,
    /// The parts of the signature at hand.
    part_types: Vec<Type>,
    part_values: Vec<Value>,
    params: Vec<(Value, Passing)>,
    patches: patches::Patches,
    /// Where vectors of many parts lie in memory, for the rest of a block.
    stored_vectors: FxHashMap<(Value, Block), Value>,
    vector_constants: FxHashMap<(Type, vector::Words), Value>,
    /// What some vectors were made by, so that patterns show after their instructions are rewritten.
    vector_sources: FxHashMap<Value, Inst>,
    /// The pure vector instructions that rules made, by their hash.
    made_vectors: FxHashMap<u64, Value>,
}

/// The rewriting of one function.
struct Rewriter<'a> {
    module: &'a Module,
    f: &'a mut Function,
    target: &'a dyn Legality,
    rules: &'a mut Rules,
    buffers: &'a mut Buffers,
    word: Type,
    pointer: Type,
    /// Where new instructions go.
    block: Block,
    location: u32,
    /// The hidden parameter that points to where the result goes.
    result_address: Option<Value>,
    /// The results of a `musttail` call, which the next `Return` hands on as they are.
    tail_results: Option<Span>,
    scratch: [Option<Value>; 2],
    /// Some of the pure scalar instructions that rules made, by a hash of their operands.
    recent: [Value; RECENT_VALUES],
    /// The size up to which the function may grow for free.
    free_size: usize,
    /// Work that may leave no instruction to show for it.
    visited_members: usize,
    /// Whether the instruction at hand is [`constrained`].
    is_constrained: bool,
    /// The first failure. Rules go on with undefined values, so that they need not return a `Result`.
    error: Option<Error>,
}

impl Legalizer {
    /// Makes `function` legal, and says whether that changed it. `order` is a reverse postorder of its blocks,
    /// and its uses are counted.
    /// Afterwards operands may be aliases, blocks may have been split, and dead instructions remain.
    pub fn run(
        &mut self,
        module: &Module,
        function: &mut Function,
        order: &[Block],
        target: &dyn Legality,
    ) -> Result<bool> {
        self.rules.prepare(target);
        let mut rewriter = Rewriter {
            module,
            f: function,
            target,
            word: Type::int(self.rules.machine().word_bits),
            pointer: module.types.pointer().without_pointers(),
            rules: &mut self.rules,
            buffers: &mut self.buffers,
            block: Block(0),
            location: 0,
            result_address: None,
            tail_results: None,
            scratch: [None; 2],
            recent: [Value::NONE; RECENT_VALUES],
            free_size: 0,
            visited_members: 0,
            is_constrained: false,
            error: None,
        };
        let changes = rewriter.find_candidates() | !rewriter.is_signature_legal();
        self.excess_growth = if changes { rewriter.rewrite(order)? } else { 0 };
        debug_assert!(changes || order.iter().all(|&block| rewriter.is_legal(block)));
        Ok(changes)
    }
}

impl Buffers {
    fn clear(&mut self) {
        /// Clearing a table takes as long as it is large.
        const KEPT_ENTRIES: usize = 256;
        self.schedule.clear();
        self.open_phis.clear();
        self.patches.clear();
        self.made_vectors.clear();
        self.made_vectors.shrink_to(KEPT_ENTRIES);
        self.stored_vectors.clear();
        self.stored_vectors.shrink_to(KEPT_ENTRIES);
        self.vector_constants.clear();
        self.vector_constants.shrink_to(KEPT_ENTRIES);
        self.vector_sources.clear();
        self.vector_sources.shrink_to(KEPT_ENTRIES);
    }
}

impl Rewriter<'_> {
    /// Leaves in `candidates` all that may need rewriting, and returns whether any of it does.
    #[inline(never)]
    fn find_candidates(&mut self) -> bool {
        let (f, rules, candidates) = (&*self.f, &mut *self.rules, &mut self.buffers.candidates);
        rules.list_candidates(f, candidates);
        // The schedule also holds what earlier passes have replaced.
        candidates
            .retain(|&value| f[value].block.index() < f.blocks.len() && !rules.is_plain_call(f, &f[value]));
        candidates.iter().any(|&value| !rules.examine(f, &f[value], self.module, self.target))
    }

    fn is_legal(&mut self, block: Block) -> bool {
        self.count_legal(self.f[block].insts) == self.f[block].insts.len()
    }

    /// Returns the excess growth.
    #[inline(never)]
    fn rewrite(&mut self, order: &[Block]) -> Result<usize> {
        self.buffers.clear();
        refill(&mut self.buffers.has_candidates, self.f.blocks.len(), false);
        for &value in &self.buffers.candidates {
            self.buffers.has_candidates[self.f[value].block.index()] = true;
        }
        self.start_budget();
        for (rank, &block) in order.iter().enumerate() {
            if rank != 0 && !self.buffers.has_candidates[block.index()] {
                debug_assert!(self.is_legal(block));
                continue;
            }
            let mut rest = self.f[block].insts;
            if rank == 0 {
                self.start_block(block);
                self.rewrite_vector_constants();
                self.rewrite_signature()?;
            }
            let mut legal = self.count_legal(rest);
            if rank != 0 {
                if legal == rest.len() {
                    continue;
                }
                self.start_block(block);
            }
            loop {
                let kept = &self.f.schedule[rest.range()][..legal];
                self.buffers.schedule.extend_from_slice(kept);
                if self.block != block {
                    kept.iter().for_each(|value| self.f.insts[value.index()].block = self.block);
                }
                let Some(&value) = self.f.schedule[rest.range()].get(legal) else { break };
                self.rewrite_inst(value).map_err(|error| error.at(value))?;
                rest.start += legal as u32 + 1;
                legal = self.count_legal(rest);
            }
            self.end_block();
        }
        for index in 0..self.buffers.open_phis.len() {
            let (phi, operands) = self.buffers.open_phis[index];
            self.check_budget_for(self.f.lists[operands.range()].iter().copied())?;
            self.close_phi(phi, operands);
        }
        self.f.schedule.extend_from_slice(&self.buffers.schedule);
        self.error.take().map_or_else(|| self.excess_growth(), Err)
    }

    #[inline(never)]
    fn count_legal(&mut self, insts: Span) -> usize {
        self.rules.count_legal(self.f, &self.f.schedule[insts.range()], self.module, self.target)
    }

    fn rewrite_inst(&mut self, value: Value) -> Result<()> {
        let mut inst = self.f[value];
        self.location = inst.location;
        self.check_size(inst.ty)?;
        for index in 0..self.f.operands(&inst).len() {
            let operand = self.f.resolve(self.f.operands(&inst)[index]);
            self.check_size(self.ty(operand))?;
            match inst.op.operands() {
                Operands::List => self.f.lists[inst.span().start as usize + index] = operand,
                _ => inst.args[index] = operand,
            }
        }
        if inst.op.operands() == Operands::List {
            self.check_budget_for(self.f.list(&inst).iter().copied())?;
        }
        let result = if overflow::has_two_results(&inst) {
            let (first, second) = self.two_results(inst);
            if inst.ty.is_aggregate() {
                self.composite_of(inst.ty, &[first, second])
            } else {
                let extra = self.f.extras(value).next();
                extra.into_iter().for_each(|extra| self.f.replace(extra, second));
                first
            }
        } else {
            self.fold(&inst).unwrap_or_else(|| self.legalize(inst))
        };
        // What gives no value may give `Value::NONE`, and nothing refers to it.
        if inst.ty == Type::VOID {
            self.f[value] = Inst::nullary(Op::Undef, Type::VOID);
        } else {
            self.f.replace(value, result);
        }
        self.error.take().map_or_else(|| self.excess_growth().map(drop), Err)
    }

    /// Schedules `inst`, or legal instructions that do the same, and gives the result. Operands are no aliases.
    #[inline(never)]
    fn emit(&mut self, inst: Inst) -> Value {
        self.try_emit(inst).unwrap_or_else(|| self.legalize(inst))
    }

    /// As [`Self::emit`], but only if that takes one instruction at most.
    #[inline(never)]
    fn try_emit(&mut self, inst: Inst) -> Option<Value> {
        if let Some(folded) = self.fold(&inst) {
            return Some(folded);
        }
        self.rules.allows(self.f, &inst, self.module, self.target).then(|| self.push_once(inst))
    }

    /// Picks the rule for an instruction that is not legal.
    fn legalize(&mut self, inst: Inst) -> Value {
        match inst.op {
            Op::Phi => {
                let phi = self.open_phi(inst.ty, inst.first_block() as u32);
                self.buffers.open_phis.push((phi, inst.span()));
                phi
            }
            Op::Freeze => self.freeze(inst.input()),
            Op::InSegment => inst.input(),
            Op::Select => self.select_parts(inst),
            Op::ExtractValue => self.part(inst.aggregate(), inst.member()),
            Op::InsertValue => self.replace_part(inst.aggregate(), inst.member(), inst.inserted()),
            Op::Bitcast => self.legalize_bitcast(inst.input(), inst.ty),
            Op::Load => self.legalize_load(inst),
            Op::Store => self.legalize_store(inst),
            Op::MemCopy | Op::MemMove | Op::MemSet => self.legalize_bulk_memory(inst),
            Op::VaCopy => self.legalize_va_copy(inst),
            Op::VaArg => self.legalize_va_arg(inst),
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw => self.legalize_atomic(inst),
            Op::Call => self.legalize_call(inst),
            Op::SetJump | Op::LongJump => self.jump_by_library(inst),
            Op::InitTrampoline => self.write_trampoline(inst),
            Op::ClearCache => self.clear_cache(inst.lhs(), inst.rhs()),
            Op::DepositBits | Op::ExtractBits | Op::CarrylessMul if inst.ty.is_int() => {
                self.for_each_set_bit(inst)
            }
            Op::Intrinsic => self.legalize_intrinsic(inst),
            Op::Constrained => self.legalize_constrained(inst),
            Op::Environment => self.legalize_environment(inst),
            Op::Return => self.legalize_return(inst),
            Op::LandingPad => self.legalize_landing_pad(inst),
            Op::Resume => self.legalize_resume(inst),
            _ => self.legalize_arithmetic(inst),
        }
    }

    fn legalize_arithmetic(&mut self, inst: Inst) -> Value {
        let operands = self.f.operands(&inst);
        let Some(&first) = operands.first() else { return self.refuse(inst) };
        if inst.ty.is_vector() || operands.iter().any(|&operand| self.ty(operand).is_vector()) {
            return self.legalize_vector(inst);
        }
        if self.is_constrained
            && let Some(result) = self.constrained_rule(inst)
        {
            return result;
        }
        match (inst.op, self.ty(first).kind()) {
            (Op::FpExt | Op::FpTrunc, _) => self.legalize_float_resize(inst),
            (Op::FpToSi | Op::FpToUi, _) => self.legalize_float_to_int(inst),
            (Op::FpToSiSat | Op::FpToUiSat, _) => self.expand_saturating_conversion(inst),
            (Op::SiToFp | Op::UiToFp, _) => self.legalize_int_to_float(inst),
            (_, Kind::Float | Kind::BFloat) => self.legalize_float(inst),
            (_, Kind::Int) => self.legalize_integer(inst),
            _ => self.refuse(inst),
        }
    }

    /// Fails, because no rule covers `inst`.
    #[cold]
    fn refuse(&mut self, inst: Inst) -> Value {
        let operand = self.f.operands(&inst).first().map(|&operand| self.ty(operand));
        let ty = if inst.ty == Type::VOID { operand.unwrap_or(inst.ty) } else { inst.ty };
        self.error.get_or_insert(crate::support::error!(Unsupported, "`{}` of {ty}", inst.op.name()));
        self.undef(inst.ty)
    }

    fn select_parts(&mut self, inst: Inst) -> Value {
        let [condition, a, b] = inst.inputs();
        let by_parts = match self.repr(inst.ty) {
            Repr::Register | Repr::Chunks(_) | Repr::Mask => false,
            _ => !self.ty(condition).is_vector(),
        };
        if !by_parts {
            return self.legalize_arithmetic(inst);
        }
        self.map_parts(inst.ty, |this, index| {
            let (a, b) = (this.part(a, index), this.part(b, index));
            this.select(condition, a, b)
        })
    }

    /// Nothing after legalization takes advantage of poison, so only `Undef` needs a fixed value.
    fn freeze(&mut self, value: Value) -> Value {
        let inst = self.f[value];
        match inst.op {
            Op::Undef => self.zero(inst.ty),
            Op::Composite => {
                let parts = self.collect(inst.span().len() as u32, |this, index| {
                    let part = this.item(inst.span(), index);
                    this.freeze(part)
                });
                self.f.add(Inst::listing(Op::Composite, inst.ty, parts).aux(inst.aux))
            }
            Op::InsertValue => self.map_parts(inst.ty, |this, index| {
                let part = this.part(value, index);
                this.freeze(part)
            }),
            _ => value,
        }
    }
}
