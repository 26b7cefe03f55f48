//! One forward sweep that folds instructions and branches, and shares repeated computations and loads.
//!
//! Earlier instructions are looked up in direct-mapped tables, which may forget; an entry counts only if its block
//! dominates the current one. Memory has a *version* that every effect changes, and that a block inherits if all
//! of its predecessors end with the same. A load is known if its address was loaded or stored in this version.

use super::fold::{Folded, fold};
use crate::ir::{Block, Cfg, Dominators, Flags, Function, Inst, Op, Operands, Type, Value};
use crate::support::{Span, refill};

/// How often one instruction is folded in a row.
const MAX_FOLDS: usize = 4;
const MEMORY_ENTRIES: usize = 64;
const UNVISITED: u32 = 0;

#[derive(Clone, Copy, Default)]
struct AvailableLoad {
    version: u32,
    address: Value,
    value: Value,
    block: Block,
}

#[derive(Default)]
pub struct Simplifier {
    computed: Vec<Value>,
    loads: Vec<AvailableLoad>,
    /// The version of memory at the end of each block.
    versions: Vec<u32>,
    version: u32,
    last_version: u32,
}

fn hash(words: [u32; 4]) -> usize {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = words.into_iter().fold(0u64, |hash, word| (hash ^ u64::from(word)).wrapping_mul(MULTIPLIER));
    (mixed >> 32) as usize
}

impl Simplifier {
    /// Returns whether it removed edges. It leaves aliases, and use counts that are only estimates.
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) -> bool {
        refill(&mut self.computed, function.insts.len().next_power_of_two(), Value::NONE);
        refill(&mut self.loads, MEMORY_ENTRIES, AvailableLoad::default());
        refill(&mut self.versions, function.blocks.len(), UNVISITED);
        self.last_version = UNVISITED;
        let mut removed_edges = false;
        for &block in cfg.order() {
            let mut inherited = cfg.predecessors(block).iter().map(|from| self.versions[from.index()]);
            self.version = inherited.next().unwrap_or(UNVISITED);
            if self.version == UNVISITED || inherited.any(|version| version != self.version) {
                self.change_memory();
            }
            for at in function[block].insts.range() {
                let value = function.schedule[at];
                if let Some(same) = self.visit(function, dominators, value) {
                    function[same].uses += function[value].uses;
                    function.replace(value, same);
                }
            }
            self.versions[block.index()] = self.version;
            removed_edges |= fold_terminator(function, block);
        }
        removed_edges
    }

    fn change_memory(&mut self) {
        self.last_version += 1;
        self.version = self.last_version;
    }

    /// Simplifies `value` in place, or returns an equal one.
    #[inline]
    fn visit(&mut self, function: &mut Function, dominators: &Dominators, value: Value) -> Option<Value> {
        let mut inst = function[value];
        match inst.op.operands() {
            Operands::List if inst.op == Op::Phi => return only_value(function, dominators, value),
            Operands::List => {}
            count => {
                for operand in &mut inst.args[..count as usize] {
                    *operand = function.resolve(*operand);
                }
                function[value].args = inst.args;
            }
        }
        if inst.has_effect() {
            if !inst.op.is_terminator() {
                self.change_memory();
            }
            if inst.op == Op::Store && !inst.flags.has(Flags::VOLATILE) {
                self.remember(inst.address(), inst.stored(), inst.block);
            }
            return None;
        }
        if inst.op == Op::Load {
            return self.load(function, dominators, value);
        }
        for _ in 0..MAX_FOLDS {
            match fold(function, &inst) {
                Some(Folded::Value(same)) => return Some(same),
                Some(Folded::Inst(simpler)) => {
                    function.redefine(value, simpler);
                    function.ops.insert(simpler.op);
                    inst = function[value];
                }
                None => break,
            }
        }
        self.share(function, dominators, value)
    }

    fn remember(&mut self, address: Value, value: Value, block: Block) {
        self.loads[address.index() % MEMORY_ENTRIES] =
            AvailableLoad { version: self.version, address, value, block };
    }

    fn load(&mut self, function: &Function, dominators: &Dominators, value: Value) -> Option<Value> {
        let load = &function[value];
        let known = self.loads[load.address().index() % MEMORY_ENTRIES];
        if known.version == self.version
            && known.address == load.address()
            && function.ty(known.value) == load.ty
            && dominators.dominates(known.block, load.block)
        {
            return Some(known.value);
        }
        self.remember(load.address(), value, load.block);
        None
    }

    #[inline]
    fn share(&mut self, function: &mut Function, dominators: &Dominators, value: Value) -> Option<Value> {
        let inst = function[value];
        if !(inst.op.is_pure() || matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) {
            return None;
        }
        let [a, b, c] = inst.inputs();
        let index =
            hash([inst.op as u32 | u32::from(inst.aux) << 8, a.0, b.0, c.0]) & (self.computed.len() - 1);
        let earlier = self.computed[index];
        if let Some(other) = function.insts.get_mut(earlier.index())
            && (other.op, other.aux, other.ty, other.args) == (inst.op, inst.aux, inst.ty, inst.args)
            && dominators.dominates(other.block, inst.block)
        {
            other.flags.0 &= inst.flags.0;
            return Some(earlier);
        }
        self.computed[index] = value;
        None
    }
}

/// The one value that a phi can have, apart from its own and undefined ones.
fn only_value(function: &Function, dominators: &Dominators, phi: Value) -> Option<Value> {
    let (mut only, mut undefined) = (None, None);
    for value in function.list(&function[phi]).iter().map(|&value| function.resolve(value)) {
        if function[value].op == Op::Undef {
            undefined = Some(value);
        } else if value != phi && only.replace(value).is_some_and(|other| other != value) {
            return None;
        }
    }
    let Some(only) = only else { return undefined };
    let (inst, block) = (&function[only], function[phi].block);
    // The result of an invoke is not available in all that its block dominates.
    let is_available = inst.block == Block::NONE
        || (inst.block != block
            && dominators.dominates(inst.block, block)
            && (undefined.is_none() || inst.op != Op::Call));
    is_available.then_some(only)
}

/// The edge that a `Branch` or `Switch` takes when its operand is `bits`, as an index into its successors.
pub fn chosen_edge(function: &Function, terminator: &Inst, bits: u64) -> Option<usize> {
    match terminator.op {
        Op::Branch => Some(usize::from(bits == 0)),
        Op::Switch if function.ty(terminator.input()).bits() <= 64 => {
            let case = function.list(terminator).iter().position(|&case| function[case].bits() == bits);
            Some(case.map_or(0, |case| case + 1))
        }
        _ => None,
    }
}

fn fold_terminator(function: &mut Function, block: Block) -> bool {
    let value = function.schedule[function[block].insts.end as usize - 1];
    let terminator = function[value];
    let chosen = match (terminator.op, function.successors(block)) {
        (Op::Branch, [taken, other]) if taken.to == other.to => Some(0),
        (Op::Branch | Op::Switch, _) => {
            function.unsigned(terminator.input()).and_then(|bits| chosen_edge(function, &terminator, bits))
        }
        _ => None,
    };
    let Some(chosen) = chosen else { return false };
    let edge = function[block].successors.start as usize + chosen;
    function[block].successors = Span::new(edge, edge + 1);
    function.redefine(value, Inst::nullary(Op::Jump, Type::VOID));
    true
}
