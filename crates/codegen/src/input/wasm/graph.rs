//! Builds blocks and SSA form in one pass over structured control flow.
//!
//! A *row* says what each local holds: a value, or a *mark*, which stands for its phi at some label. Each *arrival* at a
//! label keeps the row that it came with. Where those differ, and at the head of a loop, a local gets the label's mark.
//! Only reading a mark makes a phi, so the many locals that are dead cost no more than a sweep over the rows.
//!
//! At the end of a loop it is known which locals it leaves alone. Rows that leave the loop get their old entries back,
//! and the phis that were made for them become aliases.
//!
//! Blocks are numbered as they end. So an edge names a label until the function is finished, and a block that would only
//! jump is never made.

use std::mem::replace;

use crate::ir::build::limits::MAX_FUNCTION_VALUES;
use crate::ir::{Block, BlockData, Edge, Function, Inst, Op, Type, Value, visit_operands};
use crate::support::{Result, Span, bail, index_type};

index_type! {
    /// A place that edges lead to.
    Label
}

/// Tells a label from a value in a row, and from a block in an edge.
const MARK: u32 = 1 << 31;
const NONE: u32 = u32::MAX;
/// An edge that leaves more loops at once may cause some needless phis.
const MAX_LOOPS_LEFT: usize = 16;
/// How many arrivals are searched for one from a certain block.
const MAX_SEARCHED: u32 = 8;

impl Label {
    const fn mark(self) -> u32 {
        self.0 | MARK
    }
}

#[derive(Clone, Copy)]
struct LabelData {
    /// Its block, or the mark of the label that it passes its edges on to.
    block: Block,
    /// The newest of a list of `arrivals`, their count, and one more than the highest block that they come from.
    arrival: u32,
    count: u32,
    sources_end: u32,
    /// The row of the phis that were made for its marks, and the newest of a list of all its `phis`.
    phi_row: u32,
    phi: u32,
    /// Of a loop: the one around it and, once it has ended, the row of what its marks stand for after it.
    outer: Label,
    exit_row: u32,
}

#[derive(Clone, Copy)]
struct Arrival {
    from: Block,
    row: u32,
    /// Where the operands that it brings start in `carried`.
    carried: u32,
    innermost_loop: Label,
    previous: u32,
}

#[derive(Clone, Copy)]
struct Phi {
    value: Value,
    label: Label,
    /// The number of a local, or that of a carried operand with [`MARK`].
    source: u32,
    previous: u32,
}

/// How control reaches the open block.
#[derive(Clone, Copy, Default)]
enum Entrance {
    /// It is the first block.
    #[default]
    Start,
    /// Only by this edge of the block before it.
    Edge(usize),
    /// Only from this block, by edges to a label.
    Sole(Label, Block),
    Join(Label),
}

#[derive(Default)]
pub struct Graph {
    pub function: Function,
    /// Instructions that go before all others.
    prologue: Vec<Value>,
    /// The present row, the types of its locals, and where `rows` has a copy of it.
    locals: Vec<u32>,
    types: Vec<Type>,
    copy: Option<u32>,
    rows: Vec<u32>,
    labels: Vec<LabelData>,
    arrivals: Vec<Arrival>,
    carried: Vec<Value>,
    phis: Vec<Phi>,
    /// The labels that pass their edges on, and for each block the label whose phis it has.
    passing: Vec<Label>,
    joins: Vec<Label>,
    innermost_loop: Label,
    entrance: Entrance,
    /// Where the open block starts in the schedule, and in the edges.
    block_start: usize,
    edges_start: usize,
}

impl Graph {
    /// Starts on body `index`, with the buffers of `function`.
    pub fn begin(&mut self, index: usize, function: &mut Function) {
        std::mem::swap(&mut self.function, function);
        self.function.reset(index);
        self.prologue.clear();
        self.locals.clear();
        self.types.clear();
        self.rows.clear();
        self.labels.clear();
        self.arrivals.clear();
        self.carried.clear();
        self.phis.clear();
        self.passing.clear();
        self.joins.clear();
        (self.copy, self.innermost_loop, self.entrance) = (None, Label::NONE, Entrance::Start);
        (self.block_start, self.edges_start) = (0, 0);
    }

    pub fn check_size(&self) -> Result<()> {
        if self.function.insts.len() + self.function.lists.len() + self.carried.len() > MAX_FUNCTION_VALUES {
            bail!(Unsupported, "a function of more than {MAX_FUNCTION_VALUES} values");
        }
        Ok(())
    }

    /// Appends an instruction to the open block.
    #[inline]
    pub fn emit(&mut self, inst: Inst) -> Value {
        let value = self.function.add(inst);
        self.function.schedule.push(value);
        value
    }

    pub fn emit_at_entry(&mut self, inst: Inst) -> Value {
        let value = self.function.add(inst);
        self.prologue.push(value);
        value
    }

    /// Makes all that has been appended so far go before what [`emit_at_entry`](Self::emit_at_entry) is given.
    pub fn end_parameters(&mut self) {
        self.prologue.append(&mut self.function.schedule);
    }

    /// The number that the open block will have.
    #[inline]
    pub fn block(&self) -> Block {
        Block::new(self.function.blocks.len())
    }

    /// Adds `count` locals that hold `value`, before any label is reached.
    pub fn add_locals(&mut self, count: usize, value: Value) {
        self.locals.resize(self.locals.len() + count, value.0);
        self.types.resize(self.locals.len(), self.function.ty(value));
    }

    /// What a local holds, if it was added.
    #[inline]
    pub fn get(&mut self, local: u32) -> Option<Value> {
        let &entry = self.locals.get(local as usize)?;
        Some(self.value_of(entry, local))
    }

    /// Returns whether the local was added.
    #[inline]
    pub fn set(&mut self, local: u32, value: Value) -> bool {
        self.copy = None;
        self.locals.get_mut(local as usize).map(|entry| *entry = value.0).is_some()
    }

    #[inline]
    fn value_of(&mut self, entry: u32, local: u32) -> Value {
        if entry & MARK == 0 { Value(entry) } else { self.phi_of(Label(entry & !MARK), local) }
    }

    #[inline(never)]
    fn phi_of(&mut self, label: Label, local: u32) -> Value {
        let row = &mut self.labels[label.index()].phi_row;
        if *row == NONE {
            *row = self.rows.len() as u32;
            self.rows.resize(self.rows.len() + self.locals.len(), NONE);
        }
        let at = (*row + local) as usize;
        if self.rows[at] == NONE {
            self.rows[at] = self.add_phi(label, local, self.types[local as usize]).0;
        }
        Value(self.rows[at])
    }

    fn add_phi(&mut self, label: Label, source: u32, ty: Type) -> Value {
        let value = self.function.add(Inst::nullary(Op::Phi, ty));
        let previous = replace(&mut self.labels[label.index()].phi, self.phis.len() as u32);
        self.phis.push(Phi { value, label, source, previous });
        value
    }

    #[inline]
    pub fn add_label(&mut self) -> Label {
        self.labels.push(LabelData {
            block: Block::NONE,
            arrival: NONE,
            count: 0,
            sources_end: 0,
            phi_row: NONE,
            phi: NONE,
            outer: Label::NONE,
            exit_row: NONE,
        });
        Label::new(self.labels.len() - 1)
    }

    #[inline]
    pub fn is_reached(&self, label: Label) -> bool {
        self.labels[label.index()].count != 0
    }

    /// Notes that the open block leads to `label` with these operands, unless that is noted.
    pub fn arrive(&mut self, label: Label, operands: &[Value]) {
        if self.labels[label.index()].sources_end <= self.block().0 {
            self.arrive_from(self.block(), label, operands);
        }
    }

    fn arrive_from(&mut self, from: Block, label: Label, operands: &[Value]) {
        let row = *self.copy.get_or_insert_with(|| {
            self.rows.extend_from_slice(&self.locals);
            (self.rows.len() - self.locals.len()) as u32
        });
        let carried = Span::append(&mut self.carried, operands.iter().copied()).start;
        let data = &mut self.labels[label.index()];
        let previous = replace(&mut data.arrival, self.arrivals.len() as u32);
        (data.count, data.sources_end) = (data.count + 1, data.sources_end.max(from.0 + 1));
        self.arrivals.push(Arrival { from, row, carried, innermost_loop: self.innermost_loop, previous });
    }

    /// The arrivals at `label`, newest first.
    #[inline]
    fn arrivals_at(&self, label: Label) -> impl Iterator<Item = &Arrival> {
        let newest = self.arrivals.get(self.labels[label.index()].arrival as usize);
        std::iter::successors(newest, |arrival| self.arrivals.get(arrival.previous as usize))
    }

    /// Adds an edge to the open block. Without an arrival, no local or operand can be read at `label`.
    #[inline]
    pub fn add_edge(&mut self, label: Label) {
        self.function.edges.push(Edge::to(Block(label.mark())));
    }

    /// Ends the open block.
    pub fn terminate(&mut self, terminator: Inst) {
        self.emit(terminator);
        let Function { schedule, edges, blocks, .. } = &mut self.function;
        blocks.push(BlockData {
            insts: Span::new(replace(&mut self.block_start, schedule.len()), schedule.len()),
            successors: Span::new(replace(&mut self.edges_start, edges.len()), edges.len()),
            origin: Block::new(blocks.len()),
        });
        self.joins.push(if let Entrance::Join(label) = self.entrance { label } else { Label::NONE });
    }

    /// Ends the open block with an edge to `label` if `condition` is `wanted`, and goes on in a new one.
    pub fn branch(&mut self, condition: Value, wanted: bool, label: Label, is_rare: bool) {
        let (away, next) = (Block(label.mark()), Block(self.block().0 + 1));
        let (away, next) = if is_rare {
            (Edge::unlikely(away), Edge::likely(next))
        } else {
            (Edge::to(away), Edge::to(next))
        };
        let edge = self.function.edges.len() + usize::from(wanted);
        self.function.edges.extend(if wanted { [away, next] } else { [next, away] });
        self.terminate(Inst::unary(Op::Branch, Type::VOID, condition));
        self.entrance = Entrance::Edge(edge);
    }

    /// Ends the open block with a jump.
    pub fn jump(&mut self, label: Label, operands: &[Value]) {
        let is_empty = self.function.schedule.len() == self.block_start;
        match self.entrance {
            Entrance::Edge(edge) if is_empty && self.may_arrive(Block(self.block().0 - 1), label) => {
                self.function.edges[edge].to = Block(label.mark());
                self.arrive_from(Block(self.block().0 - 1), label, operands);
            }
            Entrance::Sole(own, from) if is_empty && self.may_arrive(from, label) => {
                self.labels[own.index()].block = Block(label.mark());
                self.passing.push(own);
                self.arrive_from(from, label, operands);
            }
            _ => {
                self.arrive_from(self.block(), label, operands);
                self.add_edge(label);
                self.terminate(Inst::nullary(Op::Jump, Type::VOID));
            }
        }
    }

    /// A phi has one value for each block.
    fn may_arrive(&self, from: Block, label: Label) -> bool {
        let LabelData { sources_end, count, .. } = self.labels[label.index()];
        sources_end <= from.0
            || count <= MAX_SEARCHED && self.arrivals_at(label).all(|known| known.from != from)
    }

    /// Opens the block of a `label` that has only edges without arrivals.
    pub fn open(&mut self, label: Label) {
        self.labels[label.index()].block = self.block();
        self.entrance = Entrance::Join(label);
    }

    /// Opens the block of `label`, which has all of its arrivals and at least one, and pushes their `count` operands.
    pub fn enter(&mut self, label: Label, count: usize, stack: &mut Vec<Value>) {
        self.open(label);
        let newest = self.arrivals[self.labels[label.index()].arrival as usize];
        self.leave_loops(&newest);
        if self.copy != Some(newest.row) {
            let len = self.locals.len();
            self.locals.copy_from_slice(&self.rows[newest.row as usize..][..len]);
        }
        self.copy = Some(newest.row);
        let (mut next, mut merged) = (newest.previous, newest.row);
        while let Some(&arrival) = self.arrivals.get(next as usize) {
            if replace(&mut merged, arrival.row) != arrival.row {
                self.leave_loops(&arrival);
                for (own, &other) in self.locals.iter_mut().zip(&self.rows[arrival.row as usize..]) {
                    *own = if *own == other { other } else { label.mark() };
                }
                self.copy = None;
            }
            next = arrival.previous;
        }
        if newest.previous == NONE {
            self.entrance = Entrance::Sole(label, newest.from);
        }
        for index in 0..count as u32 {
            let brought = |arrival: &Arrival| self.carried[(arrival.carried + index) as usize];
            let value = brought(&newest);
            let is_same = self.arrivals_at(label).all(|arrival| brought(arrival) == value);
            stack.push(if is_same {
                value
            } else {
                self.add_phi(label, index | MARK, self.function.ty(value))
            });
        }
    }

    /// Takes the needless marks of the loops that have ended out of the row of `arrival`.
    #[inline]
    fn leave_loops(&mut self, arrival: &Arrival) {
        let mut label = arrival.innermost_loop;
        for _ in 0..MAX_LOOPS_LEFT {
            let Some(data) = self.labels.get(label.index()).filter(|data| data.exit_row != NONE) else {
                return;
            };
            // The row was made within the loop, so before the loop's own.
            let (earlier, exit) = self.rows.split_at_mut(data.exit_row as usize);
            unmark(&mut earlier[arrival.row as usize..], label, &exit[..self.locals.len()]);
            label = data.outer;
        }
    }

    /// Jumps to the head of a new loop, and replaces the `operands` by what they are there.
    pub fn begin_loop(&mut self, operands: &mut [Value]) -> Label {
        let label = self.add_label();
        self.jump(label, operands);
        self.open(label);
        self.labels[label.index()].outer = replace(&mut self.innermost_loop, label);
        self.locals.fill(label.mark());
        self.copy = None;
        for (index, operand) in (0..).zip(operands) {
            *operand = self.add_phi(label, index | MARK, self.function.ty(*operand));
        }
        label
    }

    /// Follows the last arrival at the innermost loop.
    pub fn end_loop(&mut self) {
        let (label, len, exit_row) = (self.innermost_loop, self.locals.len(), self.rows.len());
        let first = self.arrivals_at(label).last().map_or(0, |first| first.row as usize);
        self.rows.extend_from_within(first..first + len);
        let mut arrival = self.arrivals[self.labels[label.index()].arrival as usize];
        while let Some(&previous) = self.arrivals.get(arrival.previous as usize) {
            self.leave_loops(&arrival);
            let (earlier, exit) = self.rows.split_at_mut(exit_row);
            for (before, &again) in exit.iter_mut().zip(&earlier[arrival.row as usize..]) {
                *before = if again == label.mark() { *before } else { label.mark() };
            }
            arrival = previous;
        }
        unmark(&mut self.locals, label, &self.rows[exit_row..]);
        let data = &mut self.labels[label.index()];
        (data.exit_row, self.innermost_loop, self.copy) = (exit_row as u32, data.outer, None);
    }

    /// Hands the body, all of whose blocks have ended, to `function`.
    pub fn finish(&mut self, function: &mut Function) -> Result<()> {
        for &label in self.passing.iter().rev() {
            let next = self.labels[label.index()].block.0 & !MARK;
            self.labels[label.index()].block = self.labels[next as usize].block;
        }
        for edge in &mut self.function.edges {
            edge.to = self.labels.get((edge.to.0 ^ MARK) as usize).map_or(edge.to, |data| data.block);
        }
        // An operand may be a new phi.
        let mut done = 0;
        while let Some(&phi) = self.phis.get(done) {
            self.fill_phi(phi);
            self.check_size()?;
            done += 1;
        }
        self.schedule();
        std::mem::swap(&mut self.function, function);
        Ok(())
    }

    /// Gives `phi` its operands, or makes it an alias if they are all one.
    fn fill_phi(&mut self, Phi { value, label, source, .. }: Phi) {
        let (start, blocks) = (self.function.lists.len(), self.function.phi_blocks.len());
        let (mut next, mut sole, mut are_several) = (self.labels[label.index()].arrival, Value::NONE, false);
        while let Some(&arrival) = self.arrivals.get(next as usize) {
            let operand = match source & MARK {
                0 => self.value_of(self.rows[(arrival.row + source) as usize], source),
                _ => self.carried[(arrival.carried + (source & !MARK)) as usize],
            };
            let operand = crate::ir::shorten_aliases(&mut self.function.insts, operand);
            if operand != value {
                are_several |= ![Value::NONE, operand].contains(&replace(&mut sole, operand));
            }
            self.function.lists.push(operand);
            self.function.phi_blocks.push(arrival.from);
            next = arrival.previous;
        }
        if are_several {
            let operands = Span::new(start, self.function.lists.len());
            self.function[value] = Inst::with_span(Op::Phi, self.function.ty(value), blocks as u32, operands);
        } else {
            self.function.lists.truncate(start);
            self.function.phi_blocks.truncate(blocks);
            self.function.replace(value, sole);
        }
    }

    /// Goes backwards once to count uses, point operands past aliases, drop what is unused and put the phis in.
    fn schedule(&mut self) {
        let Function { insts, lists, schedule, blocks, ops, .. } = &mut self.function;
        let (insts, lists) = (&mut insts[..], &mut lists[..]);
        for phi in &self.phis {
            visit_operands(insts, lists, phi.value, |_, operand| operand.uses += 1);
        }
        let moved = self.prologue.len();
        if moved != 0 {
            schedule.splice(..0, self.prologue.iter().copied());
        }
        schedule.resize(schedule.len() + self.phis.len(), Value::NONE);
        let mut start = schedule.len();
        for (number, data) in blocks.iter_mut().enumerate().rev() {
            let (block, end) = (Block::new(number), start);
            let first = if number == 0 { 0 } else { data.insts.start as usize + moved };
            for at in (first..data.insts.end as usize + moved).rev() {
                let value = schedule[at];
                let inst = &mut insts[value.index()];
                if inst.uses == 0 && !inst.has_effect() {
                    *inst = Inst::nullary(Op::Undef, Type::VOID);
                    continue;
                }
                inst.block = block;
                ops.insert(inst.op);
                visit_operands(insts, lists, value, |_, operand| operand.uses += 1);
                start -= 1;
                schedule[start] = value;
            }
            let mut next = self.labels.get(self.joins[number].index()).map_or(NONE, |data| data.phi);
            while let Some(phi) = self.phis.get(next as usize) {
                if insts[phi.value.index()].op == Op::Phi {
                    insts[phi.value.index()].block = block;
                    ops.insert(Op::Phi);
                    start -= 1;
                    schedule[start] = phi.value;
                }
                next = phi.previous;
            }
            data.insts = Span::new(start, end);
        }
        schedule.drain(..start);
        for data in blocks {
            data.insts = Span { start: data.insts.start - start as u32, end: data.insts.end - start as u32 };
        }
    }
}

/// Replaces each mark of `label` in `row` by the entry of `replacements`.
fn unmark(row: &mut [u32], label: Label, replacements: &[u32]) {
    for (entry, &replacement) in row.iter_mut().zip(replacements) {
        *entry = if *entry == label.mark() { replacement } else { *entry };
    }
}
