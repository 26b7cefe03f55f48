//! Copies blocks onto edges, for jump threading and loop rotation.
//!
//! A value and its copies must be joined wherever they are used further on. So such a value is first put in a slot of
//! its own, which the copies store to as well, and promotion makes the phis.

use super::entries::{Entries, NewEdge, entry_from};
use super::flow::{is_unlikely, redirect};
use crate::ir::{Block, Cfg, Edge, Editor, Function, Inst, Op, Operands, Slot, Type, Value, debug};
use crate::support::refill;

const MAX_PHIS: usize = 24;
const MAX_VALUE_BYTES: u32 = 16;

/// A copy of `block` for the edge from `from`, which is no back edge.
#[derive(Clone, Copy)]
pub struct Duplicate {
    pub block: Block,
    pub from: Block,
    /// The one edge that the copy is sure to take.
    pub side: Option<usize>,
}

#[derive(Clone, Copy)]
struct ValueInfo {
    /// The address of its slot, if it is used in other blocks.
    slot: Value,
    /// Its last load from there.
    load: Value,
    /// Its place in its block.
    position: u32,
}

#[derive(Default)]
pub struct Duplicator {
    /// In the order of the graph's blocks.
    pub plan: Vec<Duplicate>,
    is_copied: Vec<bool>,
    values: Vec<ValueInfo>,
    /// Loads and stores that wait for their blocks.
    additions: Vec<(Block, Value)>,
    /// For each copy, what stands there for each value of its block.
    copies: Vec<Value>,
    entries: Entries,
}

/// How many instructions a copy of `block` takes, if it can be copied and is no longer than `limit`.
pub fn cost(function: &Function, block: Block, limit: usize) -> Option<usize> {
    let (&terminator, insts) =
        function.insts_of(block).split_last().filter(|split| split.1.len() <= MAX_PHIS + 2 * limit)?;
    let mut cost = 0;
    for inst in insts.iter().map(|&value| &function[value]) {
        let is_plain = inst.op.operands() != Operands::List && (!inst.has_effect() || inst.op == Op::Store);
        cost += match inst.op {
            _ if inst.ty.is_aggregate() || inst.ty.bytes() > MAX_VALUE_BYTES => return None,
            Op::Phi | Op::Offset | Op::Trunc => 0,
            _ => is_plain.then_some(1)?,
        };
    }
    (cost <= limit && matches!(function[terminator].op, Op::Branch | Op::Switch)).then_some(cost)
}

impl Duplicator {
    /// Carries out the plan. It leaves new slots, and `cfg`, phis and use counts stale.
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, pointer: Type) {
        refill(&mut self.is_copied, function.blocks.len(), false);
        self.plan.iter().for_each(|duplicate| self.is_copied[duplicate.block.index()] = true);
        debug::forget(function, |inst| self.is_copied.get(inst.block.index()) == Some(&true));
        let unused = ValueInfo { slot: Value::NONE, load: Value::NONE, position: 0 };
        refill(&mut self.values, function.insts.len(), unused);
        self.demote(function, cfg, pointer);
        self.schedule_additions(function);
        self.values.resize(function.insts.len(), unused);
        self.copies.clear();
        for index in 0..self.plan.len() {
            self.copy(function, self.plan[index]);
        }
        let (values, copies, is_copied) = (&self.values, &self.copies, &self.is_copied);
        self.entries.add(function, |function, first_copy, value| {
            let value = value.expect("a phi has an entry for each predecessor");
            match is_copied.get(function[value].block.index()) {
                Some(true) => copies[(first_copy + values[value.index()].position) as usize],
                _ => value,
            }
        });
        self.plan.clear();
    }

    /// Has other blocks load the values of the copied ones. A phi uses a value at the end of a predecessor.
    fn demote(&mut self, function: &mut Function, cfg: &Cfg, pointer: Type) {
        for &block in cfg.order() {
            for at in function[block].insts.range() {
                let user = function.schedule[at];
                let inst = function[user];
                match inst.op.operands() {
                    Operands::List => {
                        for (index, at) in inst.span().range().enumerate() {
                            let block = if inst.op == Op::Phi {
                                function.phi_blocks[inst.first_block() + index]
                            } else {
                                block
                            };
                            function.lists[at] = self.within(function, function.lists[at], block, pointer);
                        }
                    }
                    count => {
                        for index in 0..count as usize {
                            function[user].args[index] =
                                self.within(function, inst.args[index], block, pointer);
                        }
                    }
                }
            }
        }
    }

    /// What stands for `value` in `block`.
    #[inline(always)]
    fn within(&mut self, function: &mut Function, value: Value, block: Block, pointer: Type) -> Value {
        let home = function[value].block;
        if home != block && self.is_copied.get(home.index()) == Some(&true) {
            self.reload(function, value, block, pointer)
        } else {
            value
        }
    }

    #[inline(never)]
    fn reload(&mut self, function: &mut Function, value: Value, block: Block, pointer: Type) -> Value {
        let (inst, info) = (function[value], &mut self.values[value.index()]);
        let size = inst.ty.bytes().next_power_of_two();
        let align_log2 = size.ilog2() as u8;
        if info.slot == Value::NONE {
            info.slot = function.add(Inst::with_bits(Op::Slot, pointer, function.slots.len() as u32, 0));
            function.slots.push(Slot::new(size.into(), align_log2));
            let store = Inst {
                block: inst.block,
                location: inst.location,
                ..Inst::store(info.slot, value, align_log2)
            };
            self.additions.push((inst.block, function.add(store)));
            [Op::Slot, Op::Load, Op::Store].into_iter().for_each(|op| function.ops.insert(op));
        }
        if info.load == Value::NONE || function[info.load].block != block {
            info.load = function.add(Inst { block, ..Inst::load(inst.ty, info.slot, align_log2) });
            self.additions.push((block, info.load));
        }
        info.load
    }

    /// Loads go to the start of their block, and stores to its end.
    fn schedule_additions(&mut self, function: &mut Function) {
        self.additions.sort_unstable();
        let mut editor = Editor::new(function);
        for additions in self.additions.chunk_by(|a, b| a.0 == b.0) {
            let block = additions[0].0;
            let is_head = |&&value: &&Value| matches!(editor.function[value].op, Op::Phi | Op::LandingPad);
            let head = editor.function.insts_of(block).iter().take_while(is_head).count();
            let old = editor.begin(block).range();
            let Function { schedule, insts, .. } = &mut *editor.function;
            let insts = &insts[..];
            let added = |op: Op| {
                additions.iter().map(|addition| addition.1).filter(move |value| insts[value.index()].op == op)
            };
            schedule.extend_from_within(old.start..old.start + head);
            schedule.extend(added(Op::Load));
            schedule.extend_from_within(old.start + head..old.end - 1);
            schedule.extend(added(Op::Store));
            schedule.push(schedule[old.end - 1]);
            editor.end();
        }
        self.additions.clear();
    }

    fn copy(&mut self, function: &mut Function, Duplicate { block, from, side }: Duplicate) {
        let (copy, first) = (function.add_block(), self.copies.len());
        let mut editor = Editor::new(function);
        editor.begin(copy);
        for (position, at) in (0..).zip(editor.function[block].insts.range()) {
            let value = editor.function.schedule[at];
            let mut inst = editor.function[value];
            self.values[value.index()].position = position;
            if inst.op == Op::Phi {
                self.copies.push(
                    entry_from(editor.function, value, from)
                        .expect("a phi has an entry for each predecessor"),
                );
                continue;
            }
            for operand in &mut inst.args[..inst.op.operands() as usize] {
                if editor.function[*operand].block == block {
                    *operand = self.copies[first + self.values[operand.index()].position as usize];
                }
            }
            editor.location = inst.location;
            match side.filter(|_| inst.op.is_terminator()) {
                Some(side) => editor.jump(editor.function.successors(block)[side].to),
                None if inst.op.is_terminator() => {
                    let edges: Vec<Edge> = editor.function.successors(block).to_vec();
                    editor.terminate(inst, edges);
                }
                None => self.copies.push(editor.push(inst)),
            }
        }
        let is_rare = side.is_some_and(|side| is_unlikely(function, block, side));
        redirect(function, from, block, copy, is_rare);
        let edges = function.successors(copy).iter();
        self.entries.edges.extend(edges.map(|edge| NewEdge {
            to: edge.to,
            from: copy,
            like: block,
            tag: first as u32,
        }));
    }
}
