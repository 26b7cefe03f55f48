//! One forward sweep that folds instructions and branches, and shares repeated computations, loads and tests.
//!
//! A block comes after its dominator and, but for back edges, after its predecessors. So a block that no edge has been
//! seen to reach is dead, and a phi takes only the values of the live edges. Earlier instructions are looked up in
//! direct-mapped tables, which may forget; an entry counts only if its block dominates the current one.

use super::bits::is_small;
use super::facts::Facts;
use super::fold::{Folder, negated};
use super::loads::{Memory, State};
use super::loops::has_back_edge;
use super::places::Place;
use crate::ir::{
    Block, CallFlags, Cfg, Dominators, Editor, Flags, Function, Inst, IntCond, Module, Op, Operands, Type,
    Value, shorten_aliases,
};
use crate::support::{Span, refill};

/// The ways into a block, other than one edge.
const NO_EDGE: u32 = u32::MAX;
const MANY_EDGES: u32 = u32::MAX - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Pending,
    Dead,
    Done,
}

#[derive(Clone, Copy)]
struct BlockInfo {
    visit: Visit,
    /// The live edge that leads here, and its block.
    edge: u32,
    from: Block,
    memory: State,
    /// While the order is made: how many blocks it dominates, and then the place of its next child.
    count: u32,
}

#[derive(Default)]
pub struct Simplifier {
    order: Vec<Block>,
    blocks: Vec<BlockInfo>,
    computed: Vec<Value>,
    facts: Facts,
    memory: Memory,
}

#[inline]
pub fn hash(words: [u32; 4]) -> usize {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = words.into_iter().fold(0u64, |hash, word| (hash ^ u64::from(word)).wrapping_mul(MULTIPLIER));
    (mixed >> 32) as usize
}

impl Simplifier {
    /// Returns whether it removed edges. It leaves aliases, and use counts that are only estimates.
    pub fn run(
        &mut self,
        module: &Module,
        function: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
    ) -> bool {
        let live = self.order_blocks(function, cfg, dominators);
        refill(&mut self.computed, (2 * live).next_power_of_two(), Value::NONE);
        self.memory.reset(function);
        let mut removed_edges = false;
        for index in 0..self.order.len() {
            let block = self.order[index];
            if !self.enter(function, cfg, dominators, block) {
                self.blocks[block.index()].visit = Visit::Dead;
                continue;
            }
            let folder =
                Folder::new(module, Editor::new(function), dominators, &self.facts, &mut self.computed);
            removed_edges |= Sweep { folder, memory: &mut self.memory, blocks: &self.blocks }.block(block);
            let info = &mut self.blocks[block.index()];
            (info.visit, info.memory) = (Visit::Done, self.memory.state);
            for edge in function[block].successors.range() {
                let to = &mut self.blocks[function.edges[edge].to.index()];
                (to.edge, to.from) = (if to.edge == NO_EDGE { edge as u32 } else { MANY_EDGES }, block);
            }
        }
        removed_edges
    }

    /// Lists the dominator tree in preorder, with each block's children in reverse postorder. Counts the instructions.
    fn order_blocks(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators) -> usize {
        let info = BlockInfo {
            visit: Visit::Pending,
            edge: NO_EDGE,
            from: Block::NONE,
            memory: State::default(),
            count: 1,
        };
        refill(&mut self.blocks, function.blocks.len(), info);
        refill(&mut self.order, cfg.order().len(), Block(0));
        let mut live = function[Block(0)].insts.len();
        for &block in cfg.order()[1..].iter().rev() {
            self.blocks[dominators.parent(block).index()].count += self.blocks[block.index()].count;
            live += function[block].insts.len();
        }
        self.blocks[0].count = 1;
        for &block in &cfg.order()[1..] {
            let size = self.blocks[block.index()].count;
            let next = &mut self.blocks[dominators.parent(block).index()].count;
            let place = std::mem::replace(next, *next + size);
            (self.order[place as usize], self.blocks[block.index()].count) = (block, place + 1);
        }
        live
    }

    /// Sets up what is known at the start of `block`, unless it is dead.
    fn enter(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators, block: Block) -> bool {
        self.facts.enter(dominators, block);
        let BlockInfo { edge, from, .. } = self.blocks[block.index()];
        let Some(above) = self.blocks.get(dominators.parent(block).index()) else {
            self.memory.forget();
            return true;
        };
        let predecessors = cfg.predecessors(block);
        if has_back_edge(cfg, block) {
            self.memory.forget();
            let is_side_entry = |&from: &Block| {
                self.blocks[from.index()].visit == Visit::Pending && !dominators.dominates(block, from)
            };
            return above.visit == Visit::Done && (edge != NO_EDGE || predecessors.iter().any(is_side_entry));
        }
        match edge {
            NO_EDGE => return false,
            MANY_EDGES => {
                let live = predecessors.iter().filter(|&&from| is_live(function, &self.blocks, from, block));
                self.memory.join(above.memory, live.map(|from| self.blocks[from.index()].memory));
            }
            _ => {
                self.memory.state = self.blocks[from.index()].memory;
                let (side, exit) =
                    ((edge - function[from].successors.start) as usize, *function.terminator(from));
                if exit.op == Op::Branch {
                    self.facts.assume(function, block, exit.condition(), side == 0);
                } else if exit.op == Op::Switch && side > 0 && is_small(function.ty(exit.input())) {
                    self.facts.add(block, exit.input(), IntCond::Eq, function.list(&exit)[side - 1]);
                }
            }
        }
        true
    }
}

/// Whether `from`, which did lead to `block`, may still do so.
#[inline]
fn is_live(function: &Function, blocks: &[BlockInfo], from: Block, block: Block) -> bool {
    blocks[from.index()].visit != Visit::Dead
        && !matches!(function.successors(from), [only] if only.to != block)
}

/// The sweep through one block.
struct Sweep<'a> {
    folder: Folder<'a>,
    memory: &'a mut Memory,
    blocks: &'a [BlockInfo],
}

impl Sweep<'_> {
    /// Returns whether it removed edges.
    fn block(&mut self, block: Block) -> bool {
        for at in self.folder.editor.begin(block).range() {
            let value = self.folder.editor.function.schedule[at];
            let Some(same) = self.visit(value) else {
                self.folder.editor.function.schedule.push(value);
                continue;
            };
            let function = &mut *self.folder.editor.function;
            let inst = function[value];
            function.adjust_uses(&inst, -1);
            if same != Value::NONE {
                function[same].uses += inst.uses;
                function.replace(value, same);
            }
        }
        self.folder.editor.end();
        self.fold_terminator(block)
    }

    /// Simplifies `value` in place, or returns an equal one, or `Value::NONE` for an effect that changes nothing.
    #[inline]
    fn visit(&mut self, value: Value) -> Option<Value> {
        let function = &mut *self.folder.editor.function;
        let mut inst = function[value];
        match inst.op.operands() {
            Operands::List if inst.op == Op::Phi => return self.only_value(value),
            Operands::List => {}
            count => {
                for index in 0..count as usize {
                    if function[inst.args[index]].op == Op::Alias {
                        inst.args[index] = shorten_aliases(&mut function.insts, inst.args[index]);
                    }
                }
                function[value].args = inst.args;
            }
        }
        self.folder.editor.location = inst.location;
        match inst.op {
            _ if inst.flags.has(Flags::VOLATILE) => {}
            Op::Load => return self.load(value),
            Op::Store => return self.store(value),
            Op::MemCopy | Op::MemMove | Op::MemSet => return self.transfer(value),
            Op::Call if let Some(result) = self.folder.library_call(&inst) => return Some(result),
            op if op.is_terminator() => return None,
            _ if inst.has_effect() => {}
            _ => return self.folder.improve(value),
        }
        self.memory.forget();
        None
    }

    /// The one value that a phi can have, apart from its own and undefined ones.
    fn only_value(&mut self, phi: Value) -> Option<Value> {
        let function = &mut *self.folder.editor.function;
        let (inst, mut only, mut undefined) = (function[phi], None, None);
        for (at, from) in inst.span().range().zip(inst.first_block()..) {
            if !is_live(function, self.blocks, function.phi_blocks[from], inst.block) {
                continue;
            }
            let value = shorten_aliases(&mut function.insts, function.lists[at]);
            if function[value].op == Op::Undef {
                undefined = Some(value);
            } else if value != phi && only.replace(value).is_some_and(|other| other != value) {
                return None;
            }
        }
        let Some(only) = only else { return undefined };
        let home = function[only].block;
        // The result of an invoke is not available in all that its block dominates.
        let reaches_all = || {
            let is_invoked = function[only].op == Op::Call && function.terminator(home).op != Op::Jump;
            self.folder.dominators.dominates(home, inst.block) && !is_invoked
        };
        let is_available = home == Block::NONE
            || self.blocks[home.index()].visit == Visit::Done && (undefined.is_none() || reaches_all());
        is_available.then_some(only)
    }

    /// What `place` is known to hold at `access`: its first bytes, at least.
    #[inline]
    fn contents(&self, place: &Place, access: Value) -> Option<Value> {
        let Folder { module, editor, dominators, .. } = &self.folder;
        let earlier = self.memory.find(module, editor.function, dominators, place, access)?;
        let inst = &editor.function[earlier];
        Some(if inst.op == Op::Store { inst.stored() } else { earlier })
    }

    fn load(&mut self, value: Value) -> Option<Value> {
        let function = &*self.folder.editor.function;
        let (ty, place) = (function.ty(value), Place::of(function, &function[value])?);
        let known = match self.contents(&place, value) {
            Some(contents) => self.folder.first_bytes(contents, ty),
            None => self.folder.constant_at(&place, ty).or_else(|| self.load_from_either(value)),
        };
        if known.is_none() {
            self.memory.remember(&place, value);
        }
        known
    }

    /// A load from one of two places whose contents are known, as after C++'s `std::min`, chooses between those.
    #[inline]
    fn load_from_either(&mut self, value: Value) -> Option<Value> {
        let function = &*self.folder.editor.function;
        let (ty, choice) = (function.ty(value), function[function[value].address()]);
        if choice.op != Op::Select || !is_small(ty) {
            return None;
        }
        let [a, b] = [choice.if_true(), choice.if_false()].map(|address| {
            self.contents(&Place::new(function, address, ty.bytes()), value)
                .filter(|&known| function.ty(known) == ty)
        });
        Some(self.folder.emit(Inst::new(Op::Select, ty, [choice.condition(), a?, b?])))
    }

    fn store(&mut self, value: Value) -> Option<Value> {
        let function = &*self.folder.editor.function;
        let (stored, place) = (function[value].stored(), Place::of(function, &function[value])?);
        if self.contents(&place, value) == Some(stored) {
            return Some(Value::NONE);
        }
        self.memory.write(place);
        self.memory.remember(&place, value);
        None
    }

    /// A copy or fill of one word or less is a store.
    fn transfer(&mut self, value: Value) -> Option<Value> {
        let editor = &mut self.folder.editor;
        let inst = editor.function[value];
        let place = Place::of(editor.function, &inst)?;
        if place.size == 0 {
            return Some(Value::NONE);
        }
        let is_word =
            place.size.is_power_of_two() && place.size <= editor.function.ty(inst.address()).bytes();
        let stored = match (inst.op, editor.function.unsigned(inst.source())) {
            (Op::MemSet, Some(byte)) if is_word => {
                editor.function.constant(Type::int(8 * place.size), byte * (u64::MAX / 0xff))
            }
            (Op::MemCopy | Op::MemMove, _) if is_word => {
                let load =
                    editor.push(Inst::load(Type::int(8 * place.size), inst.source(), inst.align_log2()));
                self.load(load).unwrap_or(load)
            }
            _ => {
                self.memory.write(place);
                return None;
            }
        };
        let function = &mut *self.folder.editor.function;
        function.redefine(value, Inst::store(inst.address(), stored, inst.align_log2()));
        function.ops.insert(Op::Store);
        self.store(value)
    }

    fn fold_terminator(&mut self, block: Block) -> bool {
        let Folder { editor: Editor { function, .. }, facts, .. } = &mut self.folder;
        let (end, edges) = (function[block].insts.end as usize, function[block].successors);
        let value = function.schedule[end - 1];
        let terminator = function[value];
        let chosen = match (terminator.op, function.successors(block)) {
            (Op::Branch, [taken, other]) if taken.to == other.to => Some(0),
            (Op::Branch, _) => facts.truth(function, terminator.condition()).map(|holds| usize::from(!holds)),
            (Op::Switch, [_]) => Some(0),
            (Op::Switch, _) => function
                .unsigned(terminator.input())
                .and_then(|bits| chosen_edge(function, &terminator, bits)),
            (Op::Invoke, _) => {
                let site = function[function.schedule[end - 2]].site();
                let flags = &mut function.calls[site].flags;
                flags.has(CallFlags::NO_UNWIND).then(|| *flags = flags.without(CallFlags::INVOKE)).map(|()| 0)
            }
            _ => None,
        };
        if let Some(chosen) = chosen {
            let edge = edges.start as usize + chosen;
            function[block].successors = Span::new(edge, edge + 1);
            function.redefine(value, Inst::nullary(Op::Jump, Type::VOID));
        } else if terminator.op == Op::Branch
            && let Some(opposite) = negated(function, terminator.condition())
        {
            function[value] = terminator.with_inputs([opposite]);
            function.edges[edges.range()].reverse();
        }
        chosen.is_some()
    }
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
