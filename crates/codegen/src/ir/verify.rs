//! Checks the control flow of a function whose types the reader has checked, and puts it in the form that
//! the passes expect.
//!
//! Blocks are visited in reverse postorder, so every valid definition is met before its uses, apart from
//! those in phis, which are checked last. An instruction gets its `block` only when it is met: so the `block`
//! of an operand tells at once whether it floats, came earlier in this block, or needs a closer look.

use std::collections::BinaryHeap;

use super::{
    Block, CallFlags, CallSite, Cfg, Dominators, Function, Inst, Module, Op, OpSet, Operands, Value,
    shorten_aliases,
};
use crate::support::{Error, Result, Span, bail, error, refill};

/// The `block` of an instruction that has not been met, and of each `Alias` and `Extra`.
const UNSEEN: Block = Block(u32::MAX - 1);

/// For each operation, whether there is a rule on where it stands, or it may leave the schedule.
const NEEDS_ATTENTION: [bool; Op::ALL.len()] = {
    let (mut table, mut index) = ([false; Op::ALL.len()], 0);
    while index < table.len() {
        let op = Op::ALL[index];
        table[index] = op.is_terminator() || matches!(op, Op::Phi | Op::LandingPad | Op::Bitcast | Op::Alias);
        index += 1;
    }
    table
};

/// What the phi check knows of a block as an origin of edges.
#[derive(Clone, Copy)]
struct Source {
    /// The last block checked that it leads to.
    leads_to: Block,
    /// The last phi checked that names it, and the value there.
    phi: Value,
    value: Value,
}

#[derive(Default)]
pub struct Verifier {
    dominators: Dominators,
    blocks_with_phis: Vec<Block>,
    sources: Vec<Source>,
    /// For each block that ends in an invoke, its normal successor if the edge to it dominates that block.
    /// Empty in functions without invokes.
    continuations: Vec<Block>,
    cases: Vec<u64>,
    pairs: Vec<(Value, Value)>,
}

impl Verifier {
    /// Afterwards `cfg` is current, no type is a pointer, no operand is an alias, uses are counted,
    /// unreachable blocks are empty, each phi names each of its origins once, and `function.ops` is set.
    pub fn run(&mut self, _module: &Module, function: &mut Function, cfg: &mut Cfg) -> Result<()> {
        check_edges(function)?;
        cfg.compute(function);
        if cfg.order().len() > 1 {
            self.dominators.compute(cfg);
        }
        reset_values(function);
        if function.ops.has(Op::Composite) {
            resolve_members(function)?;
        }
        self.continuations.clear();
        if function.ops.has(Op::Invoke) {
            self.continuations.resize(function.blocks.len(), Block::NONE);
        }
        self.blocks_with_phis.clear();
        self.check_blocks(function, cfg)?;
        if !self.blocks_with_phis.is_empty() {
            let unused = Source { leads_to: Block::NONE, phi: Value::NONE, value: Value::NONE };
            refill(&mut self.sources, function.blocks.len(), unused);
            for index in 0..self.blocks_with_phis.len() {
                self.check_phis(function, cfg, self.blocks_with_phis[index])?;
            }
        }
        if cfg.order().len() < function.blocks.len() {
            empty_unreachable_blocks(function, cfg)?;
        }
        Ok(())
    }

    /// The dominators of the function last verified, if it has more than one reachable block.
    pub fn dominators(&mut self) -> &mut Dominators {
        &mut self.dominators
    }

    #[inline(never)]
    fn check_blocks(&mut self, function: &mut Function, cfg: &Cfg) -> Result<()> {
        cfg.order().iter().try_for_each(|&block| self.check_block(function, cfg, block))
    }

    #[inline(always)]
    fn check_block(&mut self, function: &mut Function, cfg: &Cfg, block: Block) -> Result<()> {
        let last = last_terminator(function, block)?;
        let values = &function.schedule[function[block].insts.range()];
        let (insts, lists) = (&mut function.insts[..], &mut function.lists[..]);
        let scope = self.scope(&function.calls, block);
        let mut body = values;
        while let [phi, rest @ ..] = body
            && insts[phi.index()].op == Op::Phi
        {
            insts[phi.index()].block = block;
            body = rest;
        }
        let mut has_aliases = false;
        for &value in body {
            let Inst { op, ty, args, .. } = insts[value.index()];
            scope.check_operands(insts, lists, value, op, args)?;
            insts[value.index()].block = block;
            if NEEDS_ATTENTION[op as usize] && value != last {
                let source = insts[value.index()].a();
                match op {
                    Op::Bitcast if insts[source.index()].ty != ty => {}
                    Op::Bitcast | Op::Alias => {
                        if op == Op::Bitcast {
                            insts[source.index()].uses -= 1;
                        }
                        insts[value.index()] = Inst { block: UNSEEN, ..Inst::unary(Op::Alias, ty, source) };
                        has_aliases = true;
                    }
                    Op::LandingPad if value == body[0] => {}
                    Op::LandingPad => {
                        return Err(invalid("a landingpad is not the first after its block's phis", value));
                    }
                    Op::Phi => return Err(invalid("a phi is not at the head of its block", value)),
                    _ => return Err(invalid("a terminator is not the last instruction of its block", value)),
                }
            }
        }
        let first = body[0];
        if body.len() < values.len() {
            self.blocks_with_phis.push(block);
        }
        if function[first].op == Op::LandingPad {
            check_landing_pad(function, cfg, first, block)?;
        }
        if has_aliases {
            function.retain_insts(block, |inst| inst.op != Op::Alias);
        }
        match function[last].op {
            Op::Switch => self.check_cases(function, last),
            Op::Invoke => self.check_invoke(function, cfg, block, last),
            _ => Ok(()),
        }
    }

    #[inline]
    fn scope<'a>(&'a self, calls: &'a [CallSite], block: Block) -> Scope<'a> {
        Scope { block, dominators: &self.dominators, continuations: &self.continuations, calls }
    }

    #[inline(never)]
    fn check_invoke(&mut self, function: &Function, cfg: &Cfg, block: Block, invoke: Value) -> Result<()> {
        let [normal, unwind] = function.successors(block) else {
            return Err(invalid("an invoke does not have two successors", invoke));
        };
        let mut ops = function.insts_of(unwind.to).iter().map(|&value| function[value].op);
        if ops.find(|&op| op != Op::Phi) != Some(Op::LandingPad) {
            return Err(invalid("an invoke unwinds to a block without a landingpad", invoke));
        }
        let enters_by_edge = |&from: &Block| from == block || self.dominators.dominates(normal.to, from);
        if cfg.predecessors(normal.to).iter().all(enters_by_edge) {
            self.continuations[block.index()] = normal.to;
        }
        Ok(())
    }

    #[inline(never)]
    fn check_cases(&mut self, function: &Function, switch: Value) -> Result<()> {
        let cases = function.list(&function[switch]);
        let repeats = if function.ty(function[switch].a()).bits() <= 64 {
            self.cases.clear();
            self.cases.extend(cases.iter().map(|&case| function[case].bits()));
            self.cases.sort_unstable();
            self.cases.windows(2).any(|pair| pair[0] == pair[1])
        } else {
            let words: BinaryHeap<_> = cases.iter().map(|&case| significant_words(function, case)).collect();
            words.into_sorted_vec().windows(2).any(|pair| pair[0] == pair[1])
        };
        if repeats {
            return Err(invalid("`switch` has the same case twice", switch));
        }
        Ok(())
    }

    #[inline(never)]
    fn check_phis(&mut self, function: &mut Function, cfg: &Cfg, block: Block) -> Result<()> {
        let mut origins = 0;
        for &predecessor in cfg.predecessors(block) {
            let source = &mut self.sources[function[predecessor].origin.index()];
            origins += usize::from(std::mem::replace(&mut source.leads_to, block) != block);
        }
        for at in function[block].insts.range() {
            let phi = function.schedule[at];
            if function[phi].op != Op::Phi {
                break;
            }
            if origins == 0 {
                return Err(invalid("the entry block has a phi", phi));
            }
            if self.check_phi(function, cfg, phi)? != origins {
                return Err(invalid("a phi has no value for one of its block's predecessors", phi));
            }
        }
        Ok(())
    }

    /// Checks the entries of `phi`, drops the repeated and the unreachable ones, and counts the rest.
    fn check_phi(&mut self, function: &mut Function, cfg: &Cfg, phi: Value) -> Result<usize> {
        let inst = function[phi];
        let (blocks, values) = (inst.a().index(), inst.span().start as usize);
        let mut kept = 0;
        for index in 0..inst.span().len() {
            let (from, operand) = (function.phi_blocks[blocks + index], function.lists[values + index]);
            let source = self.sources.get(from.index()).copied();
            let Some(source) = source.filter(|source| source.leads_to == inst.block) else {
                if source.is_some() && !cfg.is_reachable(from) {
                    continue;
                }
                return Err(invalid("a phi names a block that is not a predecessor", phi));
            };
            if source.phi == phi {
                let operand = resolve(&mut function.insts, operand)?;
                if !self.are_equal(function, operand, source.value) {
                    return Err(invalid("a phi has different values for one predecessor", phi));
                }
                continue;
            }
            let value = self.scope(&function.calls, from).check_use(&mut function.insts, operand, phi)?;
            if !self.continuations.is_empty()
                && function[value].block == from
                && is_invoked(&function.calls, &function[value])
                && function.successors(from)[0].to != inst.block
            {
                return Err(undominated(&function.insts, phi));
            }
            self.sources[from.index()] = Source { phi, value, ..source };
            (function.phi_blocks[blocks + kept], function.lists[values + kept]) = (from, value);
            kept += 1;
        }
        function[phi].args[2] = Value::new(values + kept);
        Ok(kept)
    }

    /// Whether two values are one, or are equal constants.
    fn are_equal(&mut self, function: &Function, left: Value, right: Value) -> bool {
        self.pairs.clear();
        self.pairs.push((left, right));
        while let Some((left, right)) = self.pairs.pop() {
            let (x, y) = (&function[left], &function[right]);
            match x.op {
                _ if left == right => {}
                op if op != y.op || !op.floats() || op == Op::Param => return false,
                Op::Composite => {
                    self.pairs.extend(function.list(x).iter().copied().zip(function.list(y).iter().copied()));
                }
                Op::WideConst if function.words[x.span().range()] == function.words[y.span().range()] => {}
                _ if x.args == y.args => {}
                _ => return false,
            }
        }
        true
    }
}

/// What is available at the instruction that the sweep has reached in `block`, or at its end once it is past.
struct Scope<'a> {
    block: Block,
    dominators: &'a Dominators,
    continuations: &'a [Block],
    calls: &'a [CallSite],
}

impl Scope<'_> {
    #[inline(always)]
    fn check_operands(
        &self,
        insts: &mut [Inst],
        lists: &mut [Value],
        user: Value,
        op: Op,
        args: [Value; 3],
    ) -> Result<()> {
        let count = op.operands();
        if count == Operands::List {
            for operand in &mut lists[args[1].index()..args[2].index()] {
                if !self.count_plain_use(insts, *operand) {
                    *operand = self.check_rare_use(insts, *operand, user)?;
                }
            }
            return Ok(());
        }
        for (index, operand) in args.into_iter().enumerate() {
            if index == count as usize {
                break;
            }
            if !self.count_plain_use(insts, operand) {
                insts[user.index()].args[index] = self.check_rare_use(insts, operand, user)?;
            }
        }
        Ok(())
    }

    /// Counts a use by `user`, and returns what `operand` stands for.
    #[inline(always)]
    fn check_use(&self, insts: &mut [Inst], operand: Value, user: Value) -> Result<Value> {
        if self.count_plain_use(insts, operand) {
            Ok(operand)
        } else {
            self.check_rare_use(insts, operand, user)
        }
    }

    #[inline(always)]
    fn count_plain_use(&self, insts: &mut [Inst], operand: Value) -> bool {
        let inst = &mut insts[operand.index()];
        let is_available = (inst.block == self.block) | (inst.block == Block::NONE)
            || (inst.block != UNSEEN
                && (inst.op != Op::Call || self.continuations.is_empty())
                && self.dominators.dominates(inst.block, self.block));
        if is_available {
            inst.uses += 1;
        }
        is_available
    }

    #[cold]
    fn check_rare_use(&self, insts: &mut [Inst], operand: Value, user: Value) -> Result<Value> {
        let operand = resolve(insts, operand).map_err(|error| error.at(user))?;
        let inst = &insts[operand.index()];
        let definition = if inst.op == Op::Extra { &insts[inst.a().index()] } else { inst };
        let is_available = match definition.block {
            Block::NONE => true,
            UNSEEN => false,
            home if home == self.block => true,
            home if is_invoked(self.calls, definition) => {
                let continuation = self.continuations.get(home.index()).copied().unwrap_or(Block::NONE);
                continuation != Block::NONE && self.dominators.dominates(continuation, self.block)
            }
            home => self.dominators.dominates(home, self.block),
        };
        if !is_available {
            return Err(undominated(insts, user));
        }
        insts[operand.index()].uses += 1;
        Ok(operand)
    }
}

#[cold]
fn invalid(message: &str, value: Value) -> Error {
    error!(Invalid, "{message}").at(value)
}

#[cold]
fn undominated(insts: &[Inst], user: Value) -> Error {
    let name = insts[user.index()].op.name();
    error!(Invalid, "the definition of an operand does not dominate its use in `{name}`").at(user)
}

fn check_edges(function: &Function) -> Result<()> {
    let count = function.blocks.len();
    if count == 0 {
        bail!(Invalid, "the body has no blocks");
    }
    let is_wrong = |to: Block| !(1..count).contains(&to.index());
    if !function.edges.iter().any(|edge| is_wrong(edge.to)) {
        return Ok(());
    }
    for block in (0..count).map(Block::new) {
        if let Some(edge) = function.successors(block).iter().find(|edge| is_wrong(edge.to)) {
            let message = match edge.to {
                Block(0) => "a branch leads to the entry block",
                _ => "a branch leads to a block that does not exist",
            };
            return Err(invalid(message, last_terminator(function, block)?));
        }
    }
    Ok(())
}

fn reset_values(function: &mut Function) {
    function.ops = OpSet::default();
    for inst in &mut function.insts {
        inst.block = if inst.op as u8 <= Op::Param as u8 { Block::NONE } else { UNSEEN };
        inst.ty = inst.ty.without_pointers();
        inst.uses = 0;
        function.ops.insert(inst.op);
    }
}

fn resolve_members(function: &mut Function) -> Result<()> {
    for value in (0..function.insts.len()).map(Value::new) {
        if function[value].op == Op::Composite {
            for index in function[value].span().range() {
                function.lists[index] = resolve(&mut function.insts, function.lists[index])?;
            }
        }
    }
    Ok(())
}

/// As [`Function::resolve`], for aliases that may form a cycle or lead nowhere.
fn resolve(insts: &mut [Inst], value: Value) -> Result<Value> {
    let mut target = value;
    for _ in 0..=insts.len() {
        match insts.get(target.index()) {
            Some(inst) if inst.op == Op::Alias => target = inst.a(),
            Some(_) => return Ok(shorten_aliases(insts, value)),
            None => break,
        }
    }
    bail!(Invalid, "a value is undefined, or defined only by itself")
}

#[inline(always)]
fn last_terminator(function: &Function, block: Block) -> Result<Value> {
    match function.insts_of(block).last() {
        Some(&last) if function[last].op.is_terminator() => Ok(last),
        Some(&last) => Err(invalid("a block does not end in a terminator", last)),
        None => bail!(Invalid, "a block is empty, and so has no terminator"),
    }
}

#[inline(never)]
fn check_landing_pad(function: &Function, cfg: &Cfg, pad: Value, block: Block) -> Result<()> {
    let unwinds_here = |&from: &Block| {
        let last = function.insts_of(from).last();
        last.is_some_and(|&last| function[last].op == Op::Invoke)
            && function.successors(from).first().is_some_and(|normal| normal.to != block)
    };
    if block == Block(0) || !cfg.predecessors(block).iter().all(unwinds_here) {
        return Err(invalid("a landingpad is reached other than by unwinding from an invoke", pad));
    }
    Ok(())
}

fn is_invoked(calls: &[CallSite], inst: &Inst) -> bool {
    inst.op == Op::Call && calls[inst.a().index()].flags.has(CallFlags::INVOKE)
}

/// The words of an integer constant, without leading zeros.
fn significant_words(function: &Function, constant: Value) -> Vec<u64> {
    let inst = &function[constant];
    let mut words = match inst.op {
        Op::WideConst => function.words[inst.span().range()].to_vec(),
        _ => vec![inst.bits()],
    };
    while words.pop_if(|word| *word == 0).is_some() {}
    words
}

fn empty_unreachable_blocks(function: &mut Function, cfg: &Cfg) -> Result<()> {
    for block in (0..function.blocks.len()).map(Block::new).filter(|&block| !cfg.is_reachable(block)) {
        last_terminator(function, block)?;
        function[block].insts = Span::default();
        function[block].successors = Span::default();
    }
    Ok(())
}
