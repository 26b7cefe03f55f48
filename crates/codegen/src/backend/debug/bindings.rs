//! Which bindings are in effect at each point of the code.
//!
//! A binding holds until another overlaps it, and at a join if every way in has it or its like. That is worked out
//! on the blocks of the input. Then a sweep over the code looks up the position of each instruction.

use super::Emitted;
use crate::ir::debug::{BindingKind, FunctionDebug, LocationFlags};
use crate::machine::{InstKind, MachineInst, Mark, Point};
use crate::support::{Span, group_by_number, refill};

/// The declarations of a variable with more bindings than this count only from where they stand.
const MAX_COMPARED: usize = 32;
const UNREACHED: u32 = u32::MAX;

/// A stretch of code in which a binding is in effect.
#[derive(Clone, Copy, Default)]
pub struct Period {
    pub binding: u32,
    pub from: Point,
    pub to: Point,
}

/// A binding in effect. A list of them is sorted by `key`, which is the variable and the start of the fragment.
#[derive(Clone, Copy)]
struct Active {
    key: u64,
    binding: u32,
    since: Point,
}

#[derive(Clone, Copy)]
struct BlockInfo {
    /// Its place in reverse postorder, and the last such place of a block that branches back to it.
    rank: u32,
    last_latch: u32,
    /// A span of `Bindings::pool`, once a way in is known.
    entry: Option<Span>,
    is_stale: bool,
    /// A span of `Bindings::positional`.
    bindings: Span,
}

#[derive(Default)]
pub struct Bindings {
    pub periods: Vec<Period>,
    /// The bindings that hold throughout, and the others by position.
    declarations: Vec<u32>,
    positional: Vec<u32>,
    numbers: Vec<u32>,
    grouped: Vec<u32>,
    groups: Vec<Span>,
    blocks: Vec<BlockInfo>,
    block_of: Vec<u32>,
    order: Vec<u32>,
    /// Blocks, each with the next of its edges to follow.
    path: Vec<(u32, u32)>,
    /// For each scope, the last rank at which its variables matter, and the code from its first to its last row.
    last_rank: Vec<u32>,
    extents: Vec<(Point, Point)>,
    pool: Vec<Active>,
    active: Vec<Active>,
    next: Vec<Active>,
    /// The block that `active` is for, and the next of `positional` to apply.
    cursor: (u32, u32),
    budget: usize,
}

fn are_alike(debug: &FunctionDebug, a: u32, b: u32) -> bool {
    a == b || {
        let (a, b) = (&debug.bindings[a as usize], &debug.bindings[b as usize]);
        (a.fragment, a.kind == BindingKind::Value) == (b.fragment, b.kind == BindingKind::Value)
            && debug.operands(a) == debug.operands(b)
            && debug.expression(a) == debug.expression(b)
    }
}

/// Puts a binding into effect at `now`, and tells `end` of those that it replaces.
#[inline]
fn apply(debug: &FunctionDebug, list: &mut Vec<Active>, index: u32, now: Point, mut end: impl FnMut(Active)) {
    let binding = &debug.bindings[index as usize];
    let variable = u64::from(binding.variable) << 32;
    let new = Active { key: variable | u64::from(binding.fragment.offset), binding: index, since: now };
    let last = list.partition_point(|other| other.key < variable | u64::from(binding.fragment.end));
    let overlaps = |other: &&Active| {
        other.key >= variable && debug.bindings[other.binding as usize].fragment.end > binding.fragment.offset
    };
    let first = last - list[..last].iter().rev().take_while(overlaps).count();
    list[first..last].iter().for_each(|&old| end(old));
    match (binding.operands.is_empty(), last - first) {
        (true, _) => drop(list.drain(first..last)),
        (false, 0) => list.insert(first, new),
        (false, 1) => list[first] = new,
        (false, _) => drop(list.splice(first..last, [new])),
    }
}

impl Bindings {
    /// Sets the declarations apart that nothing contradicts, and says whether there are other bindings.
    pub fn classify(&mut self, debug: &FunctionDebug) -> bool {
        self.declarations.clear();
        self.positional.clear();
        self.numbers.clear();
        self.numbers.extend(0..debug.bindings.len() as u32);
        let binding = |index: u32| &debug.bindings[index as usize];
        let variable = |&index: &u32| binding(index).variable as usize;
        group_by_number(&self.numbers, debug.variables.len(), variable, &mut self.grouped, &mut self.groups);
        for (index, own) in (0..).zip(&debug.bindings) {
            let peers = &self.grouped[self.groups[own.variable as usize].range()];
            let is_alone = |&other: &u32| other == index || !binding(other).fragment.overlaps(own.fragment);
            if own.kind == BindingKind::Declaration
                && peers.len() <= MAX_COMPARED
                && peers.iter().all(is_alone)
            {
                self.declarations.push(index);
            } else {
                self.positional.push(index);
            }
        }
        if !self.positional.is_sorted_by_key(|&index| binding(index).position) {
            self.positional.sort_unstable_by_key(|&index| (binding(index).position, index));
        }
        !self.positional.is_empty()
    }

    /// Fills `periods`. Those of one fragment are in order.
    pub fn run(&mut self, emitted: &Emitted) {
        self.periods.clear();
        if !emitted.marks.is_empty() {
            self.find_extents(emitted);
        }
        self.budget = emitted.budget();
        if !self.positional.is_empty() {
            self.order_blocks(emitted.debug);
            self.find_last_ranks(emitted);
            if self.propagate(emitted.debug).and_then(|()| self.sweep(emitted)).is_none() {
                self.periods.clear();
            }
        }
        for &binding in &self.declarations {
            let variable = emitted.debug.bindings[binding as usize].variable;
            let (from, to) = self.extent(emitted, emitted.debug.variables[variable as usize].scope);
            self.periods.extend((from < to).then_some(Period { binding, from, to }));
        }
    }

    /// A stretch that holds all the code of a scope.
    #[inline]
    pub fn extent(&self, emitted: &Emitted, scope: u32) -> (Point, Point) {
        if emitted.marks.is_empty() { (Point::START, emitted.end()) } else { self.extents[scope as usize] }
    }

    fn find_extents(&mut self, emitted: &Emitted) {
        let Emitted { function, debug, mir, .. } = emitted;
        refill(&mut self.extents, debug.scopes.len(), (Point::NEVER, Point::START));
        let (mut scope, mut row_start) = (0, 0);
        for (mark, &(_, what)) in emitted.marks.iter().enumerate() {
            let inst = match what {
                Mark::Move { .. } => continue,
                Mark::Inst { index, .. } => Some(&mir.insts[index as usize]),
                Mark::Edge(edge) => Some(last_inst(emitted, edge)),
                _ => None,
            };
            let location =
                inst.and_then(|inst| position(emitted, inst)).map(|at| &function.locations[at as usize]);
            if let Some(location) =
                location.filter(|it| it.flags.has(LocationFlags::KNOWN) && it.scope != scope)
            {
                self.extents[scope as usize].1 =
                    Point::at(if matches!(what, Mark::Edge(_)) { mark } else { row_start });
                scope = location.scope;
                let start = &mut self.extents[scope as usize].0;
                *start = Point::at(row_start).min(*start);
            }
            row_start = mark + 1;
        }
        self.extents[scope as usize].1 = emitted.end();
        self.extents[0] = (Point::START, emitted.end());
        for (index, scope) in debug.scopes.iter().enumerate().rev() {
            let (own, parent) = (self.extents[index], &mut self.extents[scope.parent as usize]);
            *parent = (parent.0.min(own.0), parent.1.max(own.1));
        }
    }

    fn order_blocks(&mut self, debug: &FunctionDebug) {
        let info = BlockInfo {
            rank: UNREACHED,
            last_latch: 0,
            entry: None,
            is_stale: false,
            bindings: Span::default(),
        };
        refill(&mut self.blocks, debug.blocks.len(), info);
        self.order.clear();
        self.blocks[0].rank = 0;
        self.path.push((0, debug.blocks[0].successors.start));
        while let Some((block, edge)) = self.path.last_mut() {
            if *edge == debug.blocks[*block as usize].successors.end {
                self.order.extend(self.path.pop().map(|done| done.0));
                continue;
            }
            let to = debug.successors[*edge as usize];
            *edge += 1;
            if std::mem::replace(&mut self.blocks[to as usize].rank, 0) == UNREACHED {
                self.path.push((to, debug.blocks[to as usize].successors.start));
            }
        }
        self.order.reverse();
        (0..).zip(&self.order).for_each(|(rank, &block)| self.blocks[block as usize].rank = rank);
        for (rank, &block) in (0..).zip(&self.order) {
            for &to in &debug.successors[debug.blocks[block as usize].successors.range()] {
                self.blocks[to as usize].last_latch = rank;
            }
        }
    }

    /// Variables are forgotten after the last block of their scope, which keeps the lists short.
    fn find_last_ranks(&mut self, emitted: &Emitted) {
        let Emitted { function, debug, .. } = emitted;
        refill(&mut self.block_of, function.locations.len(), 0);
        refill(&mut self.last_rank, debug.scopes.len(), 0);
        for (number, (block, info)) in (0..).zip(debug.blocks.iter().zip(&self.blocks)) {
            self.block_of[block.positions.range()].fill(number);
            for location in
                function.locations[block.positions.range()].iter().filter(|_| info.rank != UNREACHED)
            {
                let last = &mut self.last_rank[location.scope as usize];
                *last = info.rank.max(info.last_latch).max(*last);
            }
        }
        for (index, scope) in debug.scopes.iter().enumerate().rev() {
            self.last_rank[scope.parent as usize] =
                self.last_rank[scope.parent as usize].max(self.last_rank[index]);
        }
        self.last_rank[0] = UNREACHED;
        for (index, &binding) in (0..).zip(&self.positional) {
            let block = self.block_of[debug.bindings[binding as usize].position as usize];
            let span = &mut self.blocks[block as usize].bindings;
            *span = Span { start: if span.is_empty() { index } else { span.start }, end: index + 1 };
        }
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.budget.checked_sub(work).map(|left| self.budget = left)
    }

    /// Finds what is in effect at the start of each block.
    fn propagate(&mut self, debug: &FunctionDebug) -> Option<()> {
        self.pool.clear();
        (self.blocks[0].entry, self.blocks[0].is_stale) = (Some(Span::default()), true);
        let mut first_stale = 0;
        while first_stale < self.order.len() {
            self.spend(self.order.len() - first_stale)?;
            for rank in std::mem::replace(&mut first_stale, usize::MAX)..self.order.len() {
                let block = self.order[rank] as usize;
                if !std::mem::take(&mut self.blocks[block].is_stale) {
                    continue;
                }
                self.load(debug, block, u32::MAX)?;
                for &to in &debug.successors[debug.blocks[block].successors.range()] {
                    self.spend(self.next.len())?;
                    if self.meet(debug, to as usize) {
                        let target = &mut self.blocks[to as usize];
                        target.is_stale = true;
                        if target.rank as usize <= rank {
                            first_stale = first_stale.min(target.rank as usize);
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Fills `next` with what is in effect at `position` of `block`, and gives the next binding to apply.
    fn load(&mut self, debug: &FunctionDebug, block: usize, position: u32) -> Option<u32> {
        let BlockInfo { entry, bindings, .. } = self.blocks[block];
        self.next.clear();
        self.next.extend_from_slice(&self.pool[entry.unwrap_or_default().range()]);
        let mut applied = bindings.start;
        for &index in self.positional[bindings.range()]
            .iter()
            .take_while(|&&it| debug.bindings[it as usize].position <= position)
        {
            apply(debug, &mut self.next, index, Point::START, |_| {});
            applied += 1;
        }
        self.spend((1 + self.next.len() / 64) * (64 + (applied - bindings.start) as usize) / 4)
            .map(|()| applied)
    }

    /// Brings `next` to the start of `block`, and says whether that changes anything.
    fn meet(&mut self, debug: &FunctionDebug, block: usize) -> bool {
        let info = &mut self.blocks[block];
        let Some(entry) = &mut info.entry else {
            let matters = |it: &&Active| {
                info.rank <= self.last_rank[debug.variables[(it.key >> 32) as usize].scope as usize]
            };
            info.entry = Some(Span::append(&mut self.pool, self.next.iter().filter(matters).copied()));
            return true;
        };
        let (known, mut others, mut kept) = (&mut self.pool[entry.range()], &self.next[..], 0);
        for at in 0..known.len() {
            let own = known[at];
            while let [other, rest @ ..] = others
                && other.key < own.key
            {
                others = rest;
            }
            if others
                .first()
                .is_some_and(|other| other.key == own.key && are_alike(debug, other.binding, own.binding))
            {
                known[kept] = own;
                kept += 1;
            }
        }
        entry.end = entry.start + kept as u32;
        kept < known.len()
    }

    fn sweep(&mut self, emitted: &Emitted) -> Option<()> {
        self.active.clear();
        self.seek(emitted, Some(0), Point::START, true)?;
        // An instruction includes the moves before it. Until one has a position, so does the start of its block.
        let (mut start, mut is_adrift) = (Point::START, false);
        for (mark, &(_, what)) in emitted.marks.iter().enumerate() {
            match what {
                Mark::Entry | Mark::Move { .. } => {}
                Mark::Inst { index, .. } => {
                    if let Some(position) = position(emitted, &emitted.mir.insts[index as usize]) {
                        self.seek(emitted, Some(position), start, std::mem::take(&mut is_adrift))?;
                    }
                    start = if is_adrift { start } else { Point::at(mark + 1) };
                }
                Mark::Block(_) | Mark::Edge(_) | Mark::End => {
                    if is_adrift && start != Point::at(mark - 1) {
                        self.seek(emitted, None, start, true)?;
                    }
                    start = if is_adrift && start == Point::at(mark - 1) { start } else { Point::at(mark) };
                    is_adrift = matches!(what, Mark::Block(_));
                    match what {
                        Mark::Edge(edge) => {
                            self.seek(emitted, position(emitted, last_inst(emitted, edge)), start, true)?
                        }
                        Mark::End => self.seek(emitted, None, start, true)?,
                        _ => {}
                    }
                }
            }
        }
        Some(())
    }

    /// From `now` on, the code is at `position`. Only after a jump can it go back within a block.
    #[inline]
    fn seek(&mut self, emitted: &Emitted, position: Option<u32>, now: Point, has_jumped: bool) -> Option<()> {
        let debug = emitted.debug;
        let block = position.map_or(UNREACHED, |position| self.block_of[position as usize]);
        let (Some(position), true) = (position, block == self.cursor.0 && !has_jumped) else {
            return self.jump(emitted, position, now);
        };
        while self.cursor.1 < self.blocks[block as usize].bindings.end {
            let index = self.positional[self.cursor.1 as usize];
            if debug.bindings[index as usize].position > position {
                break;
            }
            self.spend(self.active.len() / 64)?;
            apply(debug, &mut self.active, index, now, |old| {
                close(debug, &self.extents, old, now, &mut self.periods)
            });
            self.cursor.1 += 1;
        }
        Some(())
    }

    #[inline(never)]
    fn jump(&mut self, emitted: &Emitted, position: Option<u32>, now: Point) -> Option<()> {
        let debug = emitted.debug;
        self.next.clear();
        self.cursor.0 = UNREACHED;
        if let Some(position) = position {
            let block = self.block_of[position as usize];
            self.cursor = (block, self.load(debug, block as usize, position)?);
        }
        let mut old = &self.active[..];
        for new in &mut self.next {
            new.since = now;
            while let [first, rest @ ..] = old
                && first.key <= new.key
            {
                if first.key == new.key && are_alike(debug, first.binding, new.binding) {
                    *new = *first;
                } else {
                    close(debug, &self.extents, *first, now, &mut self.periods);
                }
                old = rest;
            }
        }
        old.iter().for_each(|&old| close(debug, &self.extents, old, now, &mut self.periods));
        std::mem::swap(&mut self.active, &mut self.next);
        self.spend(self.active.len())
    }
}

/// Notes the period of a binding that ends `now`, as far as that is within its scope.
#[inline]
fn close(
    debug: &FunctionDebug,
    extents: &[(Point, Point)],
    active: Active,
    now: Point,
    periods: &mut Vec<Period>,
) {
    let extent = extents[debug.variables[(active.key >> 32) as usize].scope as usize];
    let (from, to) = (active.since.max(extent.0), now.min(extent.1));
    if from < to {
        periods.push(Period { binding: active.binding, from, to });
    }
}

#[inline]
fn position(emitted: &Emitted, inst: &MachineInst) -> Option<u32> {
    let source = emitted.function.insts.get(inst.source.index()).filter(|_| inst.kind != InstKind::Marker)?;
    source.location.checked_sub(1).filter(|&position| (position as usize) < emitted.function.locations.len())
}

/// The instruction that an edge leaves from.
fn last_inst<'a>(emitted: &Emitted<'a>, edge: u32) -> &'a MachineInst {
    let mir = emitted.mir;
    &mir.insts[mir.blocks[mir.edges[edge as usize].from as usize].insts.end as usize - 1]
}
