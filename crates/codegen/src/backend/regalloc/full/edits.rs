//! The moves, stores and reloads so far, and what they need: slots, and registers to write.

use super::super::allocation::Edit;
use super::Context;
use super::liveness::{Interval, IntervalFlags};
use crate::ir::Value;
use crate::machine::{Class, Mir, Reg, Units};
use crate::support::{Span, refill};

#[derive(Default)]
pub struct Edits {
    pub list: Vec<Edit>,
    /// Spans of `list`.
    pub blocks: Vec<Span>,
    pub edges: Vec<Span>,
    /// The index and frequency of each store that one at the value's definition could replace.
    pub spill_stores: Vec<(u32, f32)>,
    /// The values that need slots.
    pub spilled: Vec<Value>,
    is_spilled: Vec<bool>,
    /// Values that are only a slot to break a cycle of moves with. Their numbers follow the function's own.
    pub spares: Vec<Interval>,
    spares_by_class: [Vec<Value>; Class::LIMIT],
    pub written: Units,
    /// A class that had too few registers.
    pub exhausted: Option<Class>,
    /// The place and frequency of the edits that are added next.
    pub position: u32,
    pub frequency: f32,
}

impl Edits {
    pub fn reset(&mut self, mir: &Mir) {
        self.list.clear();
        self.blocks.clear();
        refill(&mut self.edges, mir.edges.len(), Span::default());
        self.spill_stores.clear();
        self.spilled.clear();
        refill(&mut self.is_spilled, mir.values.len(), false);
        self.spares.drain(..).for_each(|spare| self.spares_by_class[spare.class.index()].clear());
        (self.written, self.exhausted) = (0, None);
    }

    /// The interval of a value that may be a spare.
    #[inline]
    pub fn interval<'a>(&'a self, cx: &Context<'a>, value: Value) -> &'a Interval {
        cx.intervals.get(value.index()).unwrap_or_else(|| &self.spares[value.index() - cx.intervals.len()])
    }

    #[inline]
    pub fn push(&mut self, cx: &Context, value: Value, to: Reg, from: Reg) {
        if to != Reg::NONE {
            self.written |= self.interval(cx, value).units(to);
        }
        if to == Reg::NONE || from == Reg::NONE {
            self.need_slot(cx, value);
        }
        self.list.push(Edit { before: self.position, value, to, from });
    }

    /// Makes the slot of `value`, which is in `reg`, right from here on.
    #[inline]
    pub fn store(&mut self, cx: &Context, value: Value, reg: Reg) {
        self.spill_stores.push((self.list.len() as u32, self.frequency));
        self.push(cx, value, Reg::NONE, reg);
    }

    #[inline]
    pub fn need_slot(&mut self, cx: &Context, value: Value) {
        if !self.interval(cx, value).flags.has(IntervalFlags::CONSTANT | IntervalFlags::PINNED)
            && !std::mem::replace(&mut self.is_spilled[value.index()], true)
        {
            self.spilled.push(value);
        }
    }

    /// Spare number `rank` of `class`, which is at most one past the last.
    pub fn spare(&mut self, cx: &Context, class: Class, rank: usize) -> Value {
        if rank == self.spares_by_class[class.index()].len() {
            self.spares_by_class[class.index()].push(Value::new(self.is_spilled.len()));
            self.spares.push(Interval::new(class, cx.classes, IntervalFlags::NONE));
            self.is_spilled.push(false);
        }
        self.spares_by_class[class.index()][rank]
    }
}
