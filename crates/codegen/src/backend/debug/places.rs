//! Which register or slot holds a value at each point of the code.
//!
//! This runs the allocated code on symbols, for the values that variables need. A value stays in a place until
//! something overwrites it, which is often long after its last use. At a join, only what every way in has is kept.

use super::Emitted;
use crate::ir::{Op, Type, Value};
use crate::machine::{Bank, Class, MachineInst, Mark, Place, Point, Reg, Traits, Units, ValueFlags};
use crate::support::{Span, group_by_number, refill};

/// So many values are followed at a time. Beyond that, those that are needed for the least code are forgotten.
const MAX_HOLDINGS: usize = 128;
const UNTRACKED: u32 = u32::MAX;
/// Marks the offset of a slot among the caller's arguments.
pub const INCOMING: u32 = 1 << 31;

pub struct Tracked {
    value: Value,
    pub class: Class,
    /// The offset of its slot among the spills, or with `INCOMING`.
    pub slot: Option<u32>,
    /// The register that it came in, if it is a parameter.
    pub entry: Reg,
    bytes: u8,
    width: u8,
    weight: u32,
    /// During the sweep: where it is said to be, and since when.
    shown: Option<(Reg, Point)>,
}

/// Where one value is. A state is a list of these, sorted by `tracked`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Holding {
    /// The first units of its registers.
    registers: Units,
    tracked: u32,
    width: u8,
    is_in_slot: bool,
}

impl Holding {
    fn is_empty(&self) -> bool {
        self.registers == 0 && !self.is_in_slot
    }

    /// The first units of the registers of its width that overlap `units`.
    #[inline]
    fn overlapping(&self, units: Units) -> Units {
        match self.width {
            1 => units,
            _ => (0..self.width).fold(0, |all, shift| all | units >> shift),
        }
    }
}

/// A stretch of code in which a value is in a register, or with `Reg::NONE` in its slot.
#[derive(Clone, Copy, Default)]
pub struct Residence {
    tracked: u32,
    pub reg: Reg,
    pub from: Point,
    pub to: Point,
}

#[derive(Default)]
pub struct Places {
    pub tracked: Vec<Tracked>,
    /// For each value, an index into `tracked`.
    index_of: Vec<u32>,
    state: Vec<Holding>,
    /// At least the units that `state` has values in.
    occupied: Units,
    /// The point of the sweep, if that is what runs.
    now: Option<Point>,
    pool: Vec<Holding>,
    /// For each block, a span of `pool` once a way in is known, and whether that has changed since it ran.
    entries: Vec<(Option<Span>, bool)>,
    /// For each edge, the state before its moves.
    exits: Vec<Span>,
    phis: Vec<Holding>,
    found: Vec<Residence>,
    residences: Vec<Residence>,
    of_tracked: Vec<Span>,
    budget: usize,
}

impl Places {
    pub fn reset(&mut self, emitted: &Emitted) {
        self.tracked.drain(..).for_each(|old| self.index_of[old.value.index()] = UNTRACKED);
        if !emitted.marks.is_empty() {
            self.index_of.resize(self.index_of.len().max(emitted.mir.values.len()), UNTRACKED);
        }
    }

    #[inline]
    pub fn find(&self, value: Value) -> Option<u32> {
        self.index_of.get(value.index()).copied().filter(|&index| index != UNTRACKED)
    }

    /// Follows `value`, which is needed for about `weight` instructions more.
    pub fn track(&mut self, emitted: &Emitted, value: Value, class: Class, weight: u32) -> Option<u32> {
        if *self.index_of.get(value.index()).filter(|_| !emitted.marks.is_empty())? == UNTRACKED {
            self.index_of[value.index()] = self.tracked.len() as u32;
            let info = emitted.registers.classes.get(class.0 as usize).filter(|_| class != Class::NONE);
            let (bytes, width) = info.map_or((0, 1), |info| (info.bytes, info.width));
            let (slot, entry) = (slot_of(emitted, value), Reg::NONE);
            self.tracked.push(Tracked { value, class, slot, entry, bytes, width, weight: 0, shown: None });
        }
        let index = self.index_of[value.index()];
        let tracked = &mut self.tracked[index as usize];
        tracked.weight = tracked.weight.saturating_add(weight);
        Some(index)
    }

    /// The first residence of a value that has not ended by `point`.
    #[inline]
    pub fn residence(&self, tracked: u32, point: Point) -> Option<&Residence> {
        let all = &self.residences[self.of_tracked[tracked as usize].range()];
        all.get(all.partition_point(|residence| residence.to <= point))
    }

    pub fn run(&mut self, emitted: &Emitted) {
        if self.tracked.is_empty() {
            return;
        }
        self.track_arguments(emitted);
        self.found.clear();
        self.budget = emitted.budget();
        if self.propagate(emitted).is_some() {
            self.sweep(emitted);
        }
        let tracked = |residence: &Residence| residence.tracked as usize;
        group_by_number(&self.found, self.tracked.len(), tracked, &mut self.residences, &mut self.of_tracked);
    }

    /// A phi is wherever its arguments are, so those are followed too.
    fn track_arguments(&mut self, emitted: &Emitted) {
        let Emitted { function, mir, .. } = emitted;
        let mut next = 0;
        while let Some(&Tracked { value, .. }) = self.tracked.get(next) {
            next += 1;
            let inst = &function[value];
            let Some(&block) = mir.numbers.get(inst.block.index()).filter(|_| inst.op == Op::Phi) else {
                continue;
            };
            let Some(block) = mir.blocks.get(block as usize) else { continue };
            let Some(index) =
                mir.phis[block.phis.range()].iter().take(MAX_HOLDINGS).position(|&phi| phi == value)
            else {
                continue;
            };
            for &edge in &mir.incoming[block.predecessors.range()] {
                let argument = mir.arguments(&mir.edges[edge as usize])[index];
                if argument != Value::NONE {
                    self.track(emitted, argument, mir.values[argument.index()].class, 0);
                }
            }
        }
    }

    /// Even a parameter that nothing reads is where the caller has put it.
    fn enter(&mut self, emitted: &Emitted) {
        (self.now, self.occupied) = (None, 0);
        self.state.clear();
        for (&(value, _), &place) in emitted.function.params.iter().zip(emitted.parameter_places) {
            let Some(index) = self.find(value) else { continue };
            let (tracked, ty) = (&mut self.tracked[index as usize], emitted.function.ty(value));
            match place {
                Place::Reg(reg) => {
                    let is_its = |class: &crate::machine::ClassInfo| {
                        class.members & reg.unit() != 0 && u32::from(class.bytes) >= ty.bytes()
                    };
                    let Some(class) = emitted.registers.classes.iter().position(is_its) else { continue };
                    let info = &emitted.registers.classes[class];
                    if tracked.class == Class::NONE {
                        (tracked.class, tracked.bytes, tracked.width) =
                            (Class(class as u8), info.bytes, info.width);
                    }
                    tracked.entry = if info.bank == Bank::Integer { reg } else { Reg::NONE };
                    self.add(emitted, index, reg);
                }
                Place::Stack(offset)
                    if tracked.slot.is_none() && !emitted.frame.overwrites_incoming && ty != Type::I1 =>
                {
                    tracked.slot = Some(offset | INCOMING);
                    self.add(emitted, index, Reg::NONE);
                }
                Place::Stack(offset) if tracked.slot == Some(offset | INCOMING) => {
                    self.add(emitted, index, Reg::NONE)
                }
                _ => {}
            }
        }
    }

    fn save(&mut self) -> Option<Span> {
        self.budget = self.budget.checked_sub(4 * self.state.len())?;
        let start = self.pool.len();
        self.pool.extend_from_slice(&self.state);
        Some(Span::new(start, self.pool.len()))
    }

    /// Makes a saved state the current one.
    fn restore(&mut self, span: Span) {
        if self.now.is_some() {
            let (mut old, mut new) = (0, span.start as usize);
            while old < self.state.len() || new < span.end as usize {
                let (before, after) =
                    (self.state.get(old).copied(), self.pool[..span.end as usize].get(new).copied());
                let [first, second] =
                    [before, after].map(|holding| holding.map_or(UNTRACKED, |it| it.tracked));
                (old, new) = (old + usize::from(first <= second), new + usize::from(second <= first));
                match after {
                    Some(after) if second <= first => self.show(after),
                    _ => self.show(Holding { registers: 0, tracked: first, width: 1, is_in_slot: false }),
                }
            }
        }
        self.state.clear();
        self.state.extend_from_slice(&self.pool[span.range()]);
        self.occupied =
            self.state.iter().fold(0, |all, holding| all | covered(holding.registers, holding.width));
    }

    /// Finds the state at the start of each block and edge.
    fn propagate(&mut self, emitted: &Emitted) -> Option<()> {
        let mir = emitted.mir;
        self.pool.clear();
        refill(&mut self.entries, mir.blocks.len(), (None, false));
        refill(&mut self.exits, mir.edges.len(), Span::default());
        self.enter(emitted);
        self.entries[0] = (Some(self.save()?), true);
        let mut first_stale = 0;
        while first_stale < mir.blocks.len() {
            self.budget = self.budget.checked_sub(mir.blocks.len() - first_stale)?;
            for block in std::mem::replace(&mut first_stale, usize::MAX)..mir.blocks.len() {
                if !std::mem::take(&mut self.entries[block].1) {
                    continue;
                }
                let side_exit = self.run_block(emitted, block)?;
                let (exit, edges) = (self.save()?, mir.blocks[block].successors);
                let mut is_at_exit = true;
                for edge in edges.range() {
                    self.exits[edge] = side_exit.filter(|_| edge != edges.start as usize).unwrap_or(exit);
                    if !is_at_exit || self.exits[edge] != exit {
                        self.restore(self.exits[edge]);
                    }
                    is_at_exit = !self.run_edge(emitted, edge) && self.exits[edge] == exit;
                    let to = mir.edges[edge].to as usize;
                    if self.meet(to)? {
                        self.entries[to].1 = true;
                        first_stale = if to <= block { first_stale.min(to) } else { first_stale };
                    }
                }
            }
        }
        Some(())
    }

    /// Gives the state at the block's side exit, if it has one.
    fn run_block(&mut self, emitted: &Emitted, block: usize) -> Option<Option<Span>> {
        let (span, mut edits, mut side_exit) =
            (emitted.mir.blocks[block].insts, emitted.allocation.block_edits(block), None);
        self.restore(self.entries[block].0.unwrap_or_default());
        self.budget = self.budget.checked_sub(8 * (span.len() + edits.len()))?;
        for (index, inst) in (span.start..).zip(&emitted.mir.insts[span.range()]) {
            while let [edit, rest @ ..] = edits
                && edit.before == index
            {
                self.run_move(emitted, (edit.value, edit.to, edit.from), true, None);
                edits = rest;
            }
            self.destroy(emitted, inst);
            if inst.traits.has(Traits::SIDE_EXIT) {
                side_exit = Some(self.save()?);
            }
            self.define(emitted, inst);
        }
        Some(side_exit)
    }

    /// Says whether it may have changed the state.
    fn run_edge(&mut self, emitted: &Emitted, index: usize) -> bool {
        let (mir, edge) = (emitted.mir, &emitted.mir.edges[index]);
        let (phis, arguments, edits) =
            (mir.phis_after(edge), mir.arguments(edge), emitted.allocation.edge_edits(index));
        let is_landing = mir.blocks[edge.to as usize].is_landing_pad;
        if is_landing {
            self.clear_registers(|_| emitted.registers.exception.iter().fold(0, |all, reg| all | reg.unit()));
        }
        let pairs = || phis.iter().zip(arguments).take(MAX_HOLDINGS);
        self.phis.clear();
        for (&phi, &argument) in pairs() {
            let Some(tracked) = self.find(phi) else { continue };
            let Tracked { slot, width, .. } = self.tracked[tracked as usize];
            // It may share the slot of its argument. An undefined one is whatever its places hold.
            let shares = self
                .holding(argument)
                .is_some_and(|it| it.is_in_slot && self.tracked[it.tracked as usize].slot == slot);
            let is_in_slot = slot.is_some() && (shares || argument == Value::NONE);
            self.phis.push(Holding { registers: 0, tracked, width, is_in_slot });
        }
        for edit in edits {
            if edit.to == Reg::NONE && !self.phis.is_empty() {
                let (slot, bytes) = (slot_of(emitted, edit.value), bytes_of(emitted, edit.value));
                let mut holdings = std::mem::take(&mut self.phis);
                for ((_, &argument), phi) in
                    pairs().filter(|pair| self.find(*pair.0).is_some()).zip(&mut holdings)
                {
                    let own = &self.tracked[phi.tracked as usize];
                    if own.overlaps(slot, bytes) {
                        let is_stored =
                            self.holding(argument).is_some_and(|it| it.registers & edit.from.unit() != 0);
                        phi.is_in_slot = is_stored && own.slot == slot;
                    }
                }
                self.phis = holdings;
            }
            self.run_move(emitted, (edit.value, edit.to, edit.from), false, None);
        }
        let mut holdings = std::mem::take(&mut self.phis);
        for ((_, &argument), phi) in pairs().filter(|pair| self.find(*pair.0).is_some()).zip(&mut holdings) {
            let class = emitted.registers.classes.get(self.tracked[phi.tracked as usize].class.index());
            phi.registers = match argument {
                Value::NONE => class.map_or(0, |class| class.members & emitted.allocation.allocatable),
                _ => self.holding(argument).map_or(0, |holding| holding.registers),
            };
        }
        for &phi in &holdings {
            *self.entry(phi.tracked) = phi;
            self.occupied |= covered(phi.registers, phi.width);
        }
        self.phis = holdings;
        is_landing || !edits.is_empty() || !self.phis.is_empty()
    }

    /// Brings the state to the start of `block`, and says whether that changes anything.
    fn meet(&mut self, block: usize) -> Option<bool> {
        let Some(entry) = &mut self.entries[block].0 else {
            self.entries[block].0 = Some(self.save()?);
            return Some(true);
        };
        self.budget = self.budget.checked_sub(1 + self.state.len())?;
        let (known, mut others, mut kept, mut has_changed) =
            (&mut self.pool[entry.range()], &self.state[..], 0, false);
        for at in 0..known.len() {
            let own = known[at];
            while let [other, rest @ ..] = others
                && other.tracked < own.tracked
            {
                others = rest;
            }
            let other = others.first().filter(|other| other.tracked == own.tracked);
            let (registers, is_in_slot) =
                other.map_or((0, false), |other| (other.registers, other.is_in_slot));
            known[kept] = Holding {
                registers: own.registers & registers,
                is_in_slot: own.is_in_slot & is_in_slot,
                ..own
            };
            has_changed |= known[kept] != own;
            kept += usize::from(!known[kept].is_empty());
        }
        entry.end = entry.start + kept as u32;
        Some(has_changed)
    }

    /// Goes through the code in its order, and notes one place for each value at a time.
    fn sweep(&mut self, emitted: &Emitted) {
        self.state.clear();
        let mut is_in_block = true;
        for (mark, &(_, what)) in emitted.marks.iter().enumerate() {
            self.now = Some(Point::at(mark));
            match what {
                Mark::Entry => self.restore(self.entries[0].0.unwrap_or_default()),
                Mark::Block(block) => self.restore(self.entries[block as usize].0.unwrap_or_default()),
                Mark::Edge(edge) => self.restore(self.exits[edge as usize]),
                Mark::End => self.restore(Span::default()),
                Mark::Move { value, to, from, is_delayed } => {
                    self.now = Some(Point::inside(mark));
                    let then = if is_delayed { Point::NEVER } else { Point::at(mark + 1) };
                    self.run_move(emitted, (value, to, from), is_in_block, Some(then));
                    continue;
                }
                Mark::Inst { index, is_delayed } => {
                    let inst = &emitted.mir.insts[index as usize];
                    self.now = Some(Point::inside(mark));
                    self.destroy(emitted, inst);
                    self.now = Some(Point::at(mark + 1));
                    if !is_delayed {
                        self.define(emitted, inst);
                    }
                    continue;
                }
            }
            is_in_block = !matches!(what, Mark::Edge(_));
        }
    }

    /// Keeps what is said of a value true, now that it has this holding.
    #[inline]
    fn show(&mut self, holding: Holding) {
        let Some(now) = self.now else { return };
        let shown = &mut self.tracked[holding.tracked as usize].shown;
        if let Some((reg, from)) = *shown {
            if if reg == Reg::NONE { holding.is_in_slot } else { holding.registers & reg.unit() != 0 } {
                return;
            }
            self.found.extend((from < now).then_some(Residence {
                tracked: holding.tracked,
                reg,
                from,
                to: now,
            }));
        }
        // A slot tends to last longer.
        *shown = (!holding.is_empty())
            .then(|| (if holding.is_in_slot { Reg::NONE } else { Reg::first(holding.registers) }, now));
    }

    #[inline]
    fn holding(&self, value: Value) -> Option<Holding> {
        let tracked = self.find(value)?;
        self.state.binary_search_by_key(&tracked, |holding| holding.tracked).ok().map(|at| self.state[at])
    }

    #[inline]
    fn entry(&mut self, tracked: u32) -> &mut Holding {
        let mut at = self.state.partition_point(|holding| holding.tracked < tracked);
        if self.state.get(at).is_none_or(|holding| holding.tracked != tracked) {
            if self.state.len() >= MAX_HOLDINGS {
                at -= usize::from(self.forget_one() < at);
            }
            let width = self.tracked[tracked as usize].width;
            self.state.insert(at, Holding { registers: 0, tracked, width, is_in_slot: false });
        }
        &mut self.state[at]
    }

    #[cold]
    fn forget_one(&mut self) -> usize {
        let worth =
            |holding: &Holding| (holding.registers != 0, self.tracked[holding.tracked as usize].weight);
        let at = (0..self.state.len()).min_by_key(|&at| worth(&self.state[at])).unwrap_or(0);
        let forgotten = self.state.remove(at);
        self.show(Holding { registers: 0, is_in_slot: false, ..forgotten });
        at
    }

    /// Says that a value is in `reg` too, or in its slot. An encoder may use any register that is not allocated.
    #[inline]
    fn add(&mut self, emitted: &Emitted, tracked: u32, reg: Reg) {
        if reg != Reg::NONE && emitted.allocation.allocatable & reg.unit() == 0 {
            return;
        }
        let holding = self.entry(tracked);
        if reg == Reg::NONE {
            holding.is_in_slot = true;
        } else {
            holding.registers |= reg.unit();
        }
        let holding = *holding;
        self.occupied |= covered(holding.registers, holding.width);
        self.show(holding);
    }

    /// Applies `change` to each holding.
    #[inline]
    fn update(&mut self, mut change: impl FnMut(&mut Holding, &[Tracked])) {
        let (mut kept, mut occupied) = (0, 0);
        for at in 0..self.state.len() {
            let (before, mut after) = (self.state[at], self.state[at]);
            change(&mut after, &self.tracked);
            if after != before {
                self.show(after);
            }
            self.state[kept] = after;
            occupied |= covered(after.registers, after.width);
            kept += usize::from(!after.is_empty());
        }
        self.state.truncate(kept);
        self.occupied = occupied;
    }

    /// Takes the units that `lost` gives for a value of so many bytes from it.
    #[inline]
    fn clear_registers(&mut self, lost: impl Fn(u8) -> Units) {
        if self.occupied & lost(u8::MAX) != 0 {
            self.update(|holding, tracked| {
                if holding.registers != 0 {
                    holding.registers &= !holding.overlapping(lost(tracked[holding.tracked as usize].bytes));
                }
            });
        }
    }

    /// Forgets all that a store of `value` to its slot overwrites.
    fn clear_slot(&mut self, emitted: &Emitted, value: Value) {
        let (slot, bytes) = (slot_of(emitted, value), bytes_of(emitted, value));
        self.update(|holding, tracked| {
            let own = &tracked[holding.tracked as usize];
            holding.is_in_slot = holding.is_in_slot && !own.overlaps(slot, bytes);
        });
    }

    /// Forgets all that an instruction overwrites.
    #[inline]
    fn destroy(&mut self, emitted: &Emitted, inst: &MachineInst) {
        let mut units = emitted.mir.clobbers[usize::from(inst.clobbers)];
        for operand in emitted.mir.operands(inst).iter().filter(|operand| !operand.is_input()) {
            match operand.reg {
                Reg::NONE if emitted.mir.values[operand.value.index()].flags.has(ValueFlags::PINNED) => {}
                Reg::NONE => self.clear_slot(emitted, operand.value),
                // The first instruction only names what the caller has left.
                _ if inst.kind == crate::machine::InstKind::Marker
                    && emitted.function[operand.value].op == Op::Param
                    && self.holds(operand.value, operand.reg) => {}
                reg => units |= units_of(emitted, operand.value, reg),
            }
        }
        if inst.traits.has(Traits::RETURNS) {
            self.update(|holding, _| (holding.registers, holding.is_in_slot) = (0, false));
        } else if inst.traits.has(Traits::CALL) {
            let preserved = emitted.mir.preserved_by(inst);
            self.clear_registers(|bytes| units | !preserved.keeping(bytes));
        } else {
            self.clear_registers(|_| units);
        }
    }

    fn holds(&self, value: Value, reg: Reg) -> bool {
        self.holding(value).is_some_and(|holding| holding.registers & reg.unit() != 0)
    }

    #[inline]
    fn define(&mut self, emitted: &Emitted, inst: &MachineInst) {
        for operand in emitted.mir.operands(inst).iter().filter(|operand| !operand.is_input()) {
            if let Some(tracked) = self.find(operand.value) {
                self.add(emitted, tracked, operand.reg);
            }
        }
    }

    /// A move within a block moves the value that it names. On an edge, the name may be that of a phi to be.
    /// In the sweep, the move is complete at `then`.
    fn run_move(
        &mut self,
        emitted: &Emitted,
        (value, to, from): (Value, Reg, Reg),
        is_named: bool,
        then: Option<Point>,
    ) {
        let is_constant = from == Reg::NONE && emitted.mir.is_constant(value);
        let (slot, bytes) = (slot_of(emitted, value), bytes_of(emitted, value));
        if to == Reg::NONE {
            self.clear_slot(emitted, value);
        } else {
            self.clear_registers(|_| units_of(emitted, value, to));
        }
        if then == Some(Point::NEVER) {
            return;
        }
        self.now = then;
        let is_allocated = to == Reg::NONE || emitted.allocation.allocatable & to.unit() != 0;
        if !is_constant && is_allocated && (from == Reg::NONE || self.occupied & from.unit() != 0) {
            self.update(|holding, tracked| {
                let own = &tracked[holding.tracked as usize];
                let is_source = match from {
                    Reg::NONE => holding.is_in_slot && own.slot == slot,
                    _ => holding.registers & from.unit() != 0,
                };
                match to {
                    _ if !is_source || own.bytes > bytes => {}
                    Reg::NONE => holding.is_in_slot |= own.slot == slot,
                    _ => holding.registers |= to.unit(),
                }
            });
        }
        if let Some(tracked) = self.find(value).filter(|_| is_named || is_constant) {
            self.add(emitted, tracked, to);
        }
    }
}

impl Tracked {
    #[inline]
    fn overlaps(&self, slot: Option<u32>, bytes: u8) -> bool {
        let overlap = |(own, other): (u32, u32)| {
            own < other + u32::from(bytes) && other < own + u32::from(self.bytes.max(1))
        };
        self.slot.zip(slot).is_some_and(overlap)
    }
}

/// All the units of the registers of `width` that start at `firsts`.
#[inline]
fn covered(firsts: Units, width: u8) -> Units {
    if width == 1 { firsts } else { (0..width).fold(0, |all, shift| all | firsts << shift) }
}

#[inline]
fn units_of(emitted: &Emitted, value: Value, reg: Reg) -> Units {
    covered(reg.unit(), emitted.registers.classes[emitted.mir.values[value.index()].class.index()].width)
}

#[inline]
fn bytes_of(emitted: &Emitted, value: Value) -> u8 {
    emitted.registers.classes[emitted.mir.values[value.index()].class.index()].bytes
}

#[inline]
fn slot_of(emitted: &Emitted, value: Value) -> Option<u32> {
    let info = emitted.mir.values[value.index()];
    info.has_slot().then(|| info.slot() | if info.flags.has(ValueFlags::PINNED) { INCOMING } else { 0 })
}
