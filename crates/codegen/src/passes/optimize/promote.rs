//! Puts the variables that [`Slots`] found into SSA form (Cytron and others).
//!
//! A variable gets a phi in the iterated dominance frontier of its stores, unless each block writes it before
//! reading it. Where its first store dominates all other accesses, it is dead outside of the blocks that this
//! dominates, and gets no phi there. A walk of the dominator tree then gives each load the current value.

use super::describe::Describer;
use super::slots::{Access, Slots, Variable};
use crate::ir::{Block, Cfg, Dominators, Editor, Function, Inst, Op, Type, Value};
use crate::support::{Span, refill};

/// Frontiers and phis can be quadratic in number. A function is left alone if they exceed this many for each
/// instruction, beyond a fixed allowance.
const WORK_PER_INST: usize = 32;
const FREE_WORK: usize = 1 << 16;
const END: u32 = u32::MAX;

/// A cell of a singly linked list.
#[derive(Clone, Copy)]
struct Link {
    item: u32,
    next: u32,
}

#[derive(Default)]
struct Links(Vec<Link>);

impl Links {
    fn prepend(&mut self, head: &mut u32, item: u32) {
        self.0.push(Link { item, next: *head });
        *head = self.0.len() as u32 - 1;
    }

    fn first(&self, head: u32) -> Option<u32> {
        self.0.get(head as usize).map(|link| link.item)
    }

    fn pop(&self, head: &mut u32) -> Option<u32> {
        let link = self.0.get(*head as usize)?;
        *head = link.next;
        Some(link.item)
    }
}

#[derive(Clone, Copy)]
struct VariableInfo {
    /// The list of the blocks that store it.
    stores: u32,
    /// The block of a first store that dominates all other accesses, or else [`Block::NONE`].
    def_block: Block,
    is_accessed: bool,
    crosses_blocks: bool,
    current: Value,
}

#[derive(Clone, Copy)]
struct BlockInfo {
    /// The lists of its frontier's blocks, and of the variables that need a phi here.
    frontier: u32,
    merged: u32,
    /// The last variable that got a phi here.
    last_merged: u32,
    accesses: Span,
    /// Its new phis, as a range of values in the order of `merged`.
    phis: Span,
}

#[derive(Default)]
pub struct Promoter {
    variables: Vec<VariableInfo>,
    blocks: Vec<BlockInfo>,
    links: Links,
    pending: Vec<Block>,
    /// The values that stores have overwritten, each with the block of the store and the variable.
    shadowed: Vec<(Block, u32, Value)>,
    describer: Describer,
}

impl Promoter {
    /// Returns whether it did the work. Loads are then aliases, and use counts are only estimates.
    pub fn run(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
        slots: &Slots,
    ) -> bool {
        let place = BlockInfo {
            frontier: END,
            merged: END,
            last_merged: END,
            accesses: Span::default(),
            phis: Span::default(),
        };
        refill(&mut self.blocks, function.blocks.len(), place);
        self.links.0.clear();
        self.find_definitions(function, dominators, slots);
        let mut budget = FREE_WORK + WORK_PER_INST * function.insts.len();
        let placed = self
            .find_frontiers(cfg, dominators, &mut budget)
            .and_then(|()| self.place_phis(cfg, dominators, &mut budget));
        if placed.is_some() {
            self.make_phis(function, cfg, slots);
            self.describer.begin(function, slots);
            self.rename(function, cfg, dominators, slots);
            self.describer.finish(function, slots);
        }
        placed.is_some()
    }

    fn find_definitions(&mut self, function: &Function, dominators: &Dominators, slots: &Slots) {
        let info = VariableInfo {
            stores: END,
            def_block: Block::NONE,
            is_accessed: false,
            crosses_blocks: false,
            current: Value::NONE,
        };
        refill(&mut self.variables, slots.variables.len(), info);
        for (index, access) in (0..).zip(&slots.accesses) {
            let Inst { op, block, .. } = function[access.inst];
            let span = &mut self.blocks[block.index()].accesses;
            *span = Span { start: if span.is_empty() { index } else { span.start }, end: index + 1 };
            let info = &mut self.variables[access.variable as usize];
            let reads = op == Op::Load || slots.variables[access.variable as usize].is_packed;
            if !std::mem::replace(&mut info.is_accessed, true) && !reads {
                info.def_block = block;
            } else if info.def_block != Block::NONE && !dominators.dominates(info.def_block, block) {
                info.def_block = Block::NONE;
            }
            if self.links.first(info.stores) != Some(block.0) {
                info.crosses_blocks |= reads;
                if op == Op::Store {
                    self.links.prepend(&mut info.stores, block.0);
                }
            }
        }
    }

    fn find_frontiers(&mut self, cfg: &Cfg, dominators: &Dominators, budget: &mut usize) -> Option<()> {
        for &join in cfg.order() {
            for &predecessor in cfg.predecessors(join) {
                let mut block = predecessor;
                while block != dominators.parent(join) {
                    let frontier = &mut self.blocks[block.index()].frontier;
                    if self.links.first(*frontier) == Some(join.0) {
                        break;
                    }
                    *budget = budget.checked_sub(1)?;
                    self.links.prepend(frontier, join.0);
                    block = dominators.parent(block);
                }
            }
        }
        Some(())
    }

    fn place_phis(&mut self, cfg: &Cfg, dominators: &Dominators, budget: &mut usize) -> Option<()> {
        for (variable, info) in (0..).zip(&self.variables).filter(|(_, info)| info.crosses_blocks) {
            let mut stores = info.stores;
            self.pending.clear();
            self.pending.extend(std::iter::from_fn(|| self.links.pop(&mut stores).map(Block)));
            while let Some(block) = self.pending.pop() {
                let mut frontier = self.blocks[block.index()].frontier;
                while let Some(join) = self.links.pop(&mut frontier).map(Block) {
                    *budget = budget.checked_sub(1)?;
                    let place = &mut self.blocks[join.index()];
                    let may_live = info.def_block == Block::NONE
                        || (join != info.def_block && dominators.dominates(info.def_block, join));
                    if may_live && std::mem::replace(&mut place.last_merged, variable) != variable {
                        *budget = budget.checked_sub(cfg.predecessors(join).len())?;
                        self.links.prepend(&mut place.merged, variable);
                        self.pending.push(join);
                    }
                }
            }
        }
        Some(())
    }

    /// Makes the phis without scheduling them. Their entries are in the order of the predecessors.
    fn make_phis(&mut self, function: &mut Function, cfg: &Cfg, slots: &Slots) {
        for &block in cfg.order() {
            let place = &mut self.blocks[block.index()];
            let (first, mut merged, predecessors) =
                (function.insts.len(), place.merged, cfg.predecessors(block));
            while let Some(variable) = self.links.pop(&mut merged) {
                let blocks = Span::append(&mut function.phi_blocks, predecessors.iter().copied());
                let values =
                    Span::append(&mut function.lists, std::iter::repeat_n(Value::NONE, predecessors.len()));
                let ty = slots.variables[variable as usize].ty;
                function.add(Inst::with_span(Op::Phi, ty, blocks.start, values));
                function.ops.insert(Op::Phi);
            }
            place.phis = Span::new(first, function.insts.len());
        }
    }

    fn rename(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators, slots: &Slots) {
        refill(&mut self.pending, cfg.order().len(), Block::NONE);
        for &block in cfg.order() {
            self.pending[dominators.preorder_number(block) as usize] = block;
        }
        self.shadowed.clear();
        let mut editor = Editor::new(function);
        for index in 0..self.pending.len() {
            let block = self.pending[index];
            while let Some((_, variable, value)) =
                self.shadowed.pop_if(|entry| !dominators.dominates(entry.0, block))
            {
                self.variables[variable as usize].current = value;
            }
            self.rename_block(&mut editor, block, slots);
            for edge in editor.function[block].successors.range() {
                let successor = editor.function.edges[edge].to;
                let BlockInfo { mut merged, phis, .. } = self.blocks[successor.index()];
                if phis.is_empty() {
                    continue;
                }
                let entry = cfg
                    .predecessors(successor)
                    .partition_point(|&other| cfg.position(other) < cfg.position(block));
                for phi in phis.range().map(Value::new) {
                    let Some(variable) = self.links.pop(&mut merged) else { break };
                    let value = self.current(editor.function, variable, slots);
                    let values = editor.function[phi].span();
                    editor.function.lists[values.start as usize + entry] = value;
                    editor.function[value].uses += 1;
                }
            }
        }
    }

    fn rename_block(&mut self, editor: &mut Editor, block: Block, slots: &Slots) {
        let BlockInfo { mut merged, phis, accesses, .. } = self.blocks[block.index()];
        if phis.is_empty() && accesses.is_empty() {
            return;
        }
        let old = editor.begin(block);
        for phi in phis.range().map(Value::new) {
            let Some(variable) = self.links.pop(&mut merged) else { break };
            editor.keep(phi);
            self.assign(block, variable, phi);
            if self.describer.is_on {
                self.describer.phi(editor.function, old, variable, phi);
            }
        }
        let mut accesses = slots.accesses[accesses.range()].iter().peekable();
        for at in old.range() {
            let value = editor.function.schedule[at];
            let Some(access) = accesses.next_if(|access| access.inst == value) else {
                editor.function.schedule.push(value);
                continue;
            };
            let (inst, variable) = (editor.function[value], &slots.variables[access.variable as usize]);
            editor.location = inst.location;
            if inst.op == Op::Load {
                let whole = self.current(editor.function, access.variable, slots);
                let loaded = extract(editor, variable, whole, access);
                editor.function[loaded].uses += inst.uses;
                editor.function.replace(value, loaded);
            } else {
                let stored = editor.function.resolve(inst.stored());
                editor.function[stored].uses = editor.function[stored].uses.saturating_sub(1);
                let whole = if variable.is_packed {
                    let before = self.current(editor.function, access.variable, slots);
                    insert(editor, before, stored, access)
                } else {
                    reinterpret(editor, stored, variable.ty)
                };
                self.assign(block, access.variable, whole);
                if self.describer.is_on {
                    self.describer.store(editor.function, value, access.variable, whole);
                }
            }
        }
        editor.end();
    }

    #[inline]
    fn assign(&mut self, block: Block, variable: u32, value: Value) {
        let before = std::mem::replace(&mut self.variables[variable as usize].current, value);
        self.shadowed.push((block, variable, before));
    }

    #[inline]
    fn current(&mut self, function: &mut Function, variable: u32, slots: &Slots) -> Value {
        let (current, variable) =
            (&mut self.variables[variable as usize].current, &slots.variables[variable as usize]);
        if *current == Value::NONE {
            // The parts of a packed variable that are defined must not be mixed with an undefined rest.
            *current = match variable.is_packed {
                true => function.constant(variable.ty, 0),
                false => function.add(Inst::nullary(Op::Undef, variable.ty)),
            };
        }
        *current
    }
}

#[inline]
fn reinterpret(editor: &mut Editor, value: Value, ty: Type) -> Value {
    if editor.function.ty(value) == ty { value } else { editor.push(Inst::unary(Op::Bitcast, ty, value)) }
}

#[inline]
fn extract(editor: &mut Editor, variable: &Variable, mut value: Value, access: &Access) -> Value {
    if variable.is_packed {
        value = editor.with_constant(Op::LShr, value, 8 * u64::from(access.offset));
        value = editor.resize(value, Type::int(access.ty.total_bits()), false);
    }
    reinterpret(editor, value, access.ty)
}

fn insert(editor: &mut Editor, whole: Value, part: Value, access: &Access) -> Value {
    let (ty, shift) = (editor.function.ty(whole), 8 * u32::from(access.offset));
    let part = reinterpret(editor, part, Type::int(access.ty.total_bits()));
    let part = editor.resize(part, ty, false);
    let width = 8 * access.ty.bytes();
    if width == ty.bits() {
        return part;
    }
    let others = !(u128::MAX >> (u128::BITS - width) << shift);
    let others = match ty.bits() {
        ..=64 => editor.constant(ty, others as u64),
        _ => {
            let words = Span::append(&mut editor.function.words, [others as u64, (others >> 64) as u64]);
            editor.function.add(Inst::listing(Op::WideConst, ty, words))
        }
    };
    let rest = editor.binary(Op::And, whole, others);
    let part = editor.with_constant(Op::Shl, part, shift.into());
    editor.binary(Op::Or, rest, part)
}
