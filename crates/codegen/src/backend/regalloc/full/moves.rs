//! Orders a parallel move into single ones, even with no register free.
//!
//! Moves into slots go first, each once nothing needs the slot's old contents; then moves between registers,
//! each once nothing needs its units; then loads and constants. A cycle is broken by copying one location
//! aside: to a free register, or else to a spare slot.

use super::Context;
use super::edits::Edits;
use super::liveness::{Interval, NONE};
use crate::ir::Value;
use crate::machine::{Class, Reg, Units};

/// From the register `from` or else the slot of `source`, to `to` or else the slot of `target`.
#[derive(Clone, Copy)]
struct Move {
    target: Value,
    source: Value,
    to: Reg,
    from: Reg,
}

/// What the current moves do with a slot.
#[derive(Clone, Copy)]
struct SlotUse {
    readers: u32,
    writer: u32,
    /// The spare slot that holds its old contents.
    copy: Value,
}

const UNUSED: SlotUse = SlotUse { readers: 0, writer: NONE, copy: Value::NONE };

#[derive(Default)]
pub struct ParallelMove {
    list: Vec<Move>,
    /// By the slot's owner; all `UNUSED` between parallel moves.
    slots: Vec<SlotUse>,
    ready: Vec<u32>,
    /// The register that was put aside to serve moves between slots, and where.
    borrowed: Option<(Reg, Value)>,
    spares_in_use: [usize; Class::LIMIT],
}

impl ParallelMove {
    #[inline]
    pub fn add(&mut self, target: Value, to: Reg, source: Value, from: Reg) {
        self.list.push(Move { target, source, to, from });
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The units that the moves read.
    #[inline]
    fn sources(&self, cx: &Context, edits: &Edits) -> Units {
        let from_registers = self.list.iter().filter(|pending| pending.from != Reg::NONE);
        from_registers
            .fold(0, |units, pending| units | edits.interval(cx, pending.source).units(pending.from))
    }

    /// Emits and forgets the moves, and writes no unit of `kept` but their destinations.
    #[inline]
    pub fn emit(&mut self, cx: &Context, edits: &mut Edits, kept: Units) {
        match self.list[..] {
            [] => {}
            [only] if only.to != Reg::NONE => edits.push(cx, only.source, only.to, only.from),
            _ => Sequencer { cx, edits, moves: self }.run(kept),
        }
        self.list.clear();
    }
}

struct Sequencer<'a> {
    cx: &'a Context<'a>,
    edits: &'a mut Edits,
    moves: &'a mut ParallelMove,
}

impl Sequencer<'_> {
    fn interval(&self, value: Value) -> &Interval {
        self.edits.interval(self.cx, value)
    }

    #[inline(never)]
    fn run(&mut self, kept: Units) {
        self.moves.spares_in_use = [0; Class::LIMIT];
        if self.moves.list.iter().any(|pending| pending.to == Reg::NONE) {
            self.fill_slots(kept);
        }
        self.shuffle_registers(kept);
        self.moves.list.iter().for_each(|load| self.edits.push(self.cx, load.source, load.to, Reg::NONE));
    }

    /// The owner of the slot that a move reads, if it reads one.
    fn slot_read_by(&self, pending: &Move) -> Option<usize> {
        (pending.from == Reg::NONE && !self.interval(pending.source).is_constant())
            .then(|| self.cx.slot_owner(pending.source).index())
    }

    fn fill_slots(&mut self, kept: Units) {
        self.moves.slots.resize(self.moves.slots.len().max(self.cx.intervals.len()), UNUSED);
        let (count, busy) = (self.moves.list.len(), kept | self.moves.sources(self.cx, self.edits));
        for index in 0..count {
            let pending = self.moves.list[index];
            if let Some(slot) = self.slot_read_by(&pending) {
                self.moves.slots[slot].readers += 1;
            }
            if pending.to == Reg::NONE {
                let slot = self.cx.slot_owner(pending.target).index();
                self.moves.slots[slot].writer = index as u32;
            }
        }
        for breaks_cycles in [false, true] {
            for index in 0..count {
                let pending = self.moves.list[index];
                let slot = self.cx.slot_owner(pending.target).index();
                if pending.to != Reg::NONE || self.moves.slots[slot].writer == NONE {
                    continue;
                }
                if self.moves.slots[slot].readers != 0 {
                    if !breaks_cycles {
                        continue;
                    }
                    let copy = self.spare_slot(self.widest_class(pending.target));
                    self.move_to_slot(copy, pending.target, Reg::NONE, busy);
                    self.moves.slots[slot].copy = copy;
                }
                self.moves.ready.push(index as u32);
                self.drain_ready(busy);
            }
        }
        self.give_back();
        for index in 0..count {
            let pending = self.moves.list[index];
            if let Some(slot) = self.slot_read_by(&pending).filter(|_| pending.to != Reg::NONE) {
                let copy = self.moves.slots[slot].copy;
                self.moves.list[index].source = if copy == Value::NONE { pending.source } else { copy };
                self.moves.ready.push(slot as u32);
            } else if pending.to == Reg::NONE {
                self.moves.ready.extend(self.slot_read_by(&pending).map(|slot| slot as u32));
                self.moves.ready.push(self.cx.slot_owner(pending.target).0);
            }
        }
        for slot in self.moves.ready.drain(..) {
            self.moves.slots[slot as usize] = UNUSED;
        }
        self.moves.list.retain(|pending| pending.to != Reg::NONE);
    }

    fn drain_ready(&mut self, busy: Units) {
        while let Some(index) = self.moves.ready.pop() {
            let mut pending = self.moves.list[index as usize];
            let written = self.cx.slot_owner(pending.target).index();
            self.moves.slots[written].writer = NONE;
            if let Some(slot) = self.slot_read_by(&pending) {
                let slot = &mut self.moves.slots[slot];
                slot.readers -= 1;
                if slot.copy != Value::NONE {
                    pending.source = slot.copy;
                } else if slot.readers == 0 && slot.writer != NONE {
                    self.moves.ready.push(slot.writer);
                }
            }
            self.move_to_slot(pending.target, pending.source, pending.from, busy);
        }
    }

    fn move_to_slot(&mut self, target: Value, source: Value, mut from: Reg, busy: Units) {
        if from == Reg::NONE {
            from = self.scratch(source, busy);
            self.edits.push(self.cx, source, from, Reg::NONE);
        } else if self.moves.borrowed.is_some_and(|(reg, spare)| {
            self.interval(spare).units(reg) & self.interval(source).units(from) != 0
        }) {
            self.give_back();
        }
        self.edits.push(self.cx, target, Reg::NONE, from);
    }

    /// A register outside `busy` for `value` to pass through, preferably one that needs no saving.
    fn free_register(&self, value: Value, busy: Units) -> Option<Reg> {
        let class = &self.cx.classes[self.interval(value).class];
        let free = class.members & class.avoiding(busy);
        let cheap = free & class.avoiding(self.cx.classes.callee_saved & !self.edits.written);
        [cheap, free].into_iter().find(|&tier| tier != 0).map(Reg::first)
    }

    fn scratch(&mut self, value: Value, busy: Units) -> Reg {
        if let Some(reg) = self.free_register(value, busy) {
            return reg;
        }
        let own = self.interval(value).class;
        let class = &self.cx.classes[own];
        let choice = if class.members != 0 { class.members } else { class.reserve };
        if choice == 0 {
            self.edits.exhausted.get_or_insert(own);
            return Reg(0);
        }
        let reg = Reg::first(choice);
        if self.moves.borrowed.is_none_or(|(borrowed, spare)| {
            borrowed != reg || self.interval(spare).ones != self.interval(value).ones
        }) {
            self.give_back();
            let spare = self.spare_slot(self.widest_class(value));
            self.edits.push(self.cx, spare, Reg::NONE, reg);
            self.moves.borrowed = Some((reg, spare));
        }
        reg
    }

    fn give_back(&mut self) {
        if let Some((reg, spare)) = self.moves.borrowed.take() {
            self.edits.push(self.cx, spare, reg, Reg::NONE);
        }
    }

    /// Emits the moves between registers, and leaves the loads in the list.
    fn shuffle_registers(&mut self, mut kept: Units) {
        loop {
            let sources = self.moves.sources(self.cx, self.edits);
            let (mut blocked, mut progressed, mut index) = (None, false, 0);
            while let Some(&pending) = self.moves.list.get(index) {
                let units = self.interval(pending.source).units(pending.to);
                if pending.from == Reg::NONE || units & sources != 0 {
                    blocked = blocked.or((pending.from != Reg::NONE).then_some(index));
                    index += 1;
                    continue;
                }
                self.edits.push(self.cx, pending.source, pending.to, pending.from);
                self.moves.list.remove(index);
                (kept, progressed) = (kept | units, true);
            }
            match blocked {
                None => return,
                Some(index) if !progressed => self.break_cycle(index, kept | sources),
                Some(_) => {}
            }
        }
    }

    /// Puts aside a source that is in the way of the blocked move `index`.
    fn break_cycle(&mut self, index: usize, mut busy: Units) {
        let list = &self.moves.list;
        let wanted = self.interval(list[index].source).units(list[index].to);
        let moves = list.iter().filter(|pending| pending.from != Reg::NONE);
        busy = moves.fold(busy, |all, pending| all | self.interval(pending.source).units(pending.to));
        let is_in_the_way = |pending: &&Move| {
            pending.from != Reg::NONE && self.interval(pending.source).units(pending.from) & wanted != 0
        };
        let Some(&Move { source, from, .. }) = list.iter().find(is_in_the_way) else { return };
        let (aside, reg) = match self.free_register(source, busy) {
            Some(reg) => (source, reg),
            None => (self.spare_slot(self.interval(source).class), Reg::NONE),
        };
        self.edits.push(self.cx, aside, reg, from);
        for pending in self.moves.list.iter_mut().filter(|pending| pending.from == from) {
            (pending.source, pending.from) = (aside, reg);
        }
    }

    /// The class that keeps all that a register of the class of `value` can hold.
    fn widest_class(&self, value: Value) -> Class {
        let (classes, own) = (self.cx.classes, self.interval(value).class);
        let shape = |class: Class| (classes[class].bank, classes[class].width);
        let is_alike = |&class: &Class| shape(class) == shape(own) && classes.overlap(class, own);
        let size = |&class: &Class| (classes[class].bytes, classes[class].members.count_ones());
        (0..Class::LIMIT as u8).map(Class).filter(is_alike).max_by_key(size).unwrap_or(own)
    }

    /// A value of the allocator's own, whose slot no other move of the current parallel one uses.
    fn spare_slot(&mut self, class: Class) -> Value {
        self.moves.spares_in_use[class.index()] += 1;
        self.edits.spare(self.cx, class, self.moves.spares_in_use[class.index()] - 1)
    }
}
