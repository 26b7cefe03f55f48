//! Checks the control flow of a function, and changes nothing.
//!
//! A reader has checked the types and the shape of each block, and has listed the phis and the uses of values from other
//! blocks. So an input is checked from those lists, without a sweep over its instructions. [`Verifier::check_pass`]
//! trusts no list: it checks the work of a pass from scratch.

use std::collections::BinaryHeap;

use super::{Block, CallFlags, Cfg, Dominators, Function, Inst, Op, Use, Value};
use crate::support::{Error, Result, bail, error, refill};

/// What the phi check knows of a block as an origin of edges.
#[derive(Clone, Copy)]
struct Source {
    /// The last block checked that it leads to.
    leads_to: Block,
    /// The last phi checked that names it, and the value there.
    phi: Value,
    value: Value,
}

impl Source {
    const UNUSED: Self = Self { leads_to: Block::NONE, phi: Value::NONE, value: Value::NONE };
}

#[derive(Default)]
pub struct Verifier {
    /// They are computed only once a question needs them, which in unoptimized IR is rare.
    dominators: Dominators,
    has_dominators: bool,
    /// The phis of the input last checked that name a predecessor more than once.
    pub repeating_phis: Vec<Value>,
    sources: Vec<Source>,
    /// For each block that ends in an invoke, its normal successor if the edge to it dominates that block.
    /// Empty in functions without invokes.
    continuations: Vec<Block>,
    cases: Vec<u64>,
}

impl Verifier {
    /// Checks a function just read, and computes its `cfg`.
    pub fn check_input(&mut self, function: &Function, cfg: &mut Cfg) -> Result<()> {
        check_edges(function)?;
        cfg.compute(function);
        self.has_dominators = false;
        let has_invokes = function.ops.has(Op::Invoke);
        refill(&mut self.continuations, if has_invokes { function.blocks.len() } else { 0 }, Block::NONE);
        for &value in function.notable.iter().filter(|&&value| cfg.is_reachable(function[value].block)) {
            match function[value].op {
                Op::Switch => self.check_cases(function, value)?,
                Op::Invoke => self.check_invoke(function, cfg, value)?,
                _ => check_landing_pad(function, cfg, value)?,
            }
        }
        for &Use { operand, user } in &function.far_uses {
            let (definition, block) = (&function[operand], function[user].block);
            // Within one block, only a use that precedes its definition is listed.
            if !(definition.block != block && self.reaches(function, cfg, definition, block))
                && cfg.is_reachable(block)
            {
                return Err(undominated(function, user));
            }
        }
        self.repeating_phis.clear();
        if function.phi_values.is_empty() {
            return Ok(());
        }
        refill(&mut self.sources, function.blocks.len(), Source::UNUSED);
        let (mut block, mut origins) = (Block::NONE, 0);
        for &phi in function.phi_values.iter().filter(|&&phi| cfg.is_reachable(function[phi].block)) {
            if function[phi].block != block {
                block = function[phi].block;
                cfg.predecessors(block).iter().for_each(|from| self.sources[from.index()].leads_to = block);
                origins = cfg.predecessors(block).len();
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

    /// Whether a `definition` in another block is available throughout `block`.
    #[inline(always)]
    fn reaches(&mut self, function: &Function, cfg: &Cfg, definition: &Inst, block: Block) -> bool {
        let mut start = definition.block;
        if !self.continuations.is_empty() && is_invoked(function, definition) {
            start = self.continuations[start.index()];
        }
        start != Block::NONE && self.dominates(cfg, start, block)
    }

    #[inline(always)]
    fn dominates(&mut self, cfg: &Cfg, above: Block, block: Block) -> bool {
        if !self.has_dominators {
            if above == Block(0) || above == block || cfg.predecessors(block) == [above] {
                return true;
            }
            self.dominators.compute(cfg);
            self.has_dominators = true;
        }
        self.dominators.dominates(above, block)
    }

    #[inline(never)]
    fn check_invoke(&mut self, function: &Function, cfg: &Cfg, invoke: Value) -> Result<()> {
        let block = function[invoke].block;
        let [normal, unwind] = function.successors(block) else {
            return Err(invalid("an invoke does not have two successors", invoke));
        };
        let mut ops = function.insts_of(unwind.to).iter().map(|&value| function[value].op);
        if ops.find(|&op| op != Op::Phi) != Some(Op::LandingPad) && !function.has_funclets() {
            return Err(invalid("an invoke unwinds to a block without a landingpad", invoke));
        }
        let enters_by_edge = |&from: &Block| from == block || self.dominates(cfg, normal.to, from);
        if cfg.predecessors(normal.to).iter().all(enters_by_edge) {
            self.continuations[block.index()] = normal.to;
        }
        Ok(())
    }

    #[inline(never)]
    fn check_cases(&mut self, function: &Function, switch: Value) -> Result<()> {
        let cases = function.list(&function[switch]);
        let repeats = if cases.iter().all(|&case| function[case].op == Op::Const) {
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

    /// Checks the entries of `phi`, and counts the reachable blocks that they name.
    fn check_phi(&mut self, function: &Function, cfg: &Cfg, phi: Value) -> Result<usize> {
        let (inst, mut named) = (&function[phi], 0);
        for (from, value) in function.incoming(inst) {
            let source = self.sources[from.index()];
            if source.leads_to != inst.block {
                if cfg.is_reachable(from) {
                    return Err(invalid("a phi names a block that is not a predecessor", phi));
                }
            } else if source.phi == phi {
                if !are_equal(function, value, source.value) {
                    return Err(invalid("a phi has different values for one predecessor", phi));
                }
                self.repeating_phis.extend((self.repeating_phis.last() != Some(&phi)).then_some(phi));
            } else {
                let definition = &function[value];
                let is_available = match definition.block {
                    Block::NONE => true,
                    home if home != from => self.reaches(function, cfg, definition, from),
                    _ => !is_invoked(function, definition) || function.successors(from)[0].to == inst.block,
                };
                if !is_available {
                    return Err(undominated(function, phi));
                }
                self.sources[from.index()] = Source { phi, value, ..source };
                named += 1;
            }
        }
        Ok(named)
    }

    /// Checks what every pass must leave: `cfg` is current, each block is well formed, no operand is an alias,
    /// definitions dominate their uses, and no use is left out of its value's count.
    #[cold]
    pub fn check_pass(pass: &str, function: &Function, cfg: &Cfg) -> Result<()> {
        let (mut fresh, mut dominators) = (Cfg::default(), Dominators::default());
        fresh.compute(function);
        dominators.compute(&fresh);
        let ensure = |holds: bool, fault: &str, value: Value| match holds {
            true => Ok(()),
            false => {
                Err(error!(Internal, "after `{pass}`, {fault}: `{}`", function[value].op.name()).at(value))
            }
        };
        let (mut positions, mut uses) =
            (vec![usize::MAX; function.insts.len()], vec![0; function.insts.len()]);
        let is_available = |operand: Value, block: Block, before: usize, positions: &[usize]| {
            let operand = if function[operand].op == Op::Extra { function[operand].args[0] } else { operand };
            let (Inst { op, block: home, .. }, position) = (function[operand], positions[operand.index()]);
            op != Op::Alias
                && (op.floats()
                    || if home == block {
                        position < before
                    } else {
                        position != usize::MAX && dominators.dominates(home, block)
                    })
        };
        for &block in fresh.order() {
            let values = function.insts_of(block);
            ensure(
                cfg.position(block) != u32::MAX
                    && cfg.predecessors(block).len() == fresh.predecessors(block).len(),
                "the graph is stale",
                values[0],
            )?;
            let phis = function.phis(block).len();
            for (position, &value) in values.iter().enumerate() {
                let inst = &function[value];
                let is_placed = inst.op.is_terminator() == (position + 1 == values.len())
                    && (inst.op == Op::Phi) == (position < phis);
                ensure(is_placed && inst.block == block, "an instruction is misplaced", value)?;
                for &operand in function.operands(inst).iter().filter(|_| position >= phis) {
                    ensure(
                        is_available(operand, block, position, &positions),
                        "an operand is not available",
                        value,
                    )?;
                    uses[operand.index()] += 1;
                }
                positions[value.index()] = position;
            }
        }
        let mut entries = vec![(Value::NONE, Value::NONE); function.blocks.len()];
        for &block in fresh.order() {
            for &phi in &function.schedule[function.phis(block).range()] {
                function
                    .incoming(&function[phi])
                    .for_each(|(from, value)| entries[from.index()] = (phi, value));
                for &from in fresh.predecessors(block) {
                    let (user, value) = &mut entries[function[from].origin.index()];
                    let is_right = [phi, Value::NONE].contains(user)
                        && *value != Value::NONE
                        && is_available(*value, from, usize::MAX, &positions);
                    ensure(is_right, "a phi lacks a value", phi)?;
                    // Several predecessors may share an origin, and its one use.
                    uses[value.index()] += u32::from(std::mem::replace(user, Value::NONE) == phi);
                }
                function.incoming(&function[phi]).for_each(|(from, _)| entries[from.index()].1 = Value::NONE);
            }
        }
        let computed = (0..).map(Value).zip(&function.insts).filter(|(_, inst)| !inst.op.is_constant());
        computed.into_iter().try_for_each(|(value, inst)| {
            ensure(inst.uses >= uses[value.index()], "a use is not counted", value)
        })
    }
}

/// Whether two values are one, or are equal constants.
fn are_equal(function: &Function, left: Value, right: Value) -> bool {
    let (mut next, mut pairs) = (Some((left, right)), Vec::new());
    while let Some((left, right)) = next.take().or_else(|| pairs.pop()) {
        let (x, y) = (&function[left], &function[right]);
        match x.op {
            _ if left == right => {}
            op if op != y.op || !op.floats() || op == Op::Param => return false,
            Op::Composite => {
                pairs.extend(function.list(x).iter().copied().zip(function.list(y).iter().copied()))
            }
            Op::WideConst if function.words[x.span().range()] == function.words[y.span().range()] => {}
            _ if x.args == y.args => {}
            _ => return false,
        }
    }
    true
}

#[cold]
fn invalid(message: &str, value: Value) -> Error {
    error!(Invalid, "{message}").at(value)
}

#[cold]
fn undominated(function: &Function, user: Value) -> Error {
    let name = Some(function[user].op).filter(|&op| op != Op::Alias).unwrap_or(Op::Bitcast).name();
    error!(Invalid, "the definition of an operand does not dominate its use in `{name}`").at(user)
}

fn check_edges(function: &Function) -> Result<()> {
    if !function.edges.iter().any(|edge| edge.to == Block(0)) {
        return Ok(());
    }
    let leads_back = |&block: &Block| function.successors(block).iter().any(|edge| edge.to == Block(0));
    match (0..function.blocks.len()).map(Block::new).find(leads_back) {
        Some(block) => Err(invalid(
            "a branch leads to the entry block",
            function.schedule[function[block].insts.end as usize - 1],
        )),
        None => bail!(Invalid, "a branch is in no block"),
    }
}

#[inline(never)]
fn check_landing_pad(function: &Function, cfg: &Cfg, pad: Value) -> Result<()> {
    let block = function[pad].block;
    let unwinds_here = |&from: &Block| {
        function.terminator(from).op == Op::Invoke && function.successors(from)[0].to != block
    };
    if block == Block(0) || !cfg.predecessors(block).iter().all(unwinds_here) {
        return Err(invalid("a landingpad is reached other than by unwinding from an invoke", pad));
    }
    Ok(())
}

fn is_invoked(function: &Function, inst: &Inst) -> bool {
    inst.op == Op::Call && function.calls[inst.args[0].index()].flags.has(CallFlags::INVOKE)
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
