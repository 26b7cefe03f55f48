//! Spill placement: decides where spilled values are stored, and gives them slots.
//!
//! The walk and resolution store a value wherever it loses its register. If those stores together run more often than
//! its definition, one store there replaces them. Then a linear scan over the coarse intervals shares the slots, with
//! one for all the values of a web.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::super::allocation::{Allocation, Edit};
use super::Context;
use super::edits::Edits;
use super::liveness::IntervalFlags;
use super::walk::Assignment;
use crate::ir::Value;
use crate::machine::{Reg, ValueInfo};
use crate::support::{Span, refill};

/// What each further store adds to the code, as a frequency relative to that of the definition.
const SIZE_COST: f32 = 0.2;
/// Slots have from 4 to 64 bytes.
const SIZES: usize = 5;

/// The gaps in which the slot of a value, or of the web that it leads, is in use.
#[derive(Clone, Copy)]
struct SlotRange {
    owner: Value,
    from: u32,
    to: u32,
    size_index: usize,
    /// Which of the slots of that size it gets.
    number: u32,
}

#[derive(Default)]
pub struct Spills {
    /// For each value, what its stores cost.
    costs: Vec<f32>,
    /// A gap above a value, sorted.
    at_definition: Vec<u64>,
    /// For each edit and one more, how many earlier ones stay; and for each block, its stores at definitions.
    kept_before: Vec<u32>,
    stores_in: Vec<u32>,
    ranges: Vec<SlotRange>,
    /// For each owner, an index into `ranges`; valid if that points back.
    range_of: Vec<u32>,
    /// For each size, its slots by when they are free again.
    in_use: [BinaryHeap<Reverse<(u32, u32)>>; SIZES],
}

impl Spills {
    /// Completes the allocation, and writes the slots into `values`.
    pub(super) fn place(
        &mut self,
        cx: &Context,
        assignment: &Assignment,
        edits: &mut Edits,
        values: &mut Vec<ValueInfo>,
        allocation: &mut Allocation,
    ) {
        values.extend(edits.spares.iter().map(|spare| ValueInfo::of(spare.class)));
        (allocation.written, allocation.spill_bytes) = (edits.written, 0);
        std::mem::swap(&mut edits.blocks, &mut allocation.blocks);
        std::mem::swap(&mut edits.edges, &mut allocation.edges);
        if edits.spilled.is_empty() {
            return std::mem::swap(&mut edits.list, &mut allocation.edits);
        }
        self.choose_stores(cx, assignment, edits);
        self.merge_stores(cx, assignment, &mut edits.list, allocation);
        self.list_ranges(cx, edits);
        allocation.spill_bytes = self.share_slots(cx, edits, values);
    }

    /// Lists the stores at definitions, and takes the value from those that they replace.
    fn choose_stores(&mut self, cx: &Context, assignment: &Assignment, edits: &mut Edits) {
        let definition = |value: Value| cx.mir.blocks[cx.interval(value).block as usize].frequency;
        self.costs.resize(self.costs.len().max(cx.intervals.len() + edits.spares.len()), 0.0);
        edits.spilled.iter().for_each(|value| self.costs[value.index()] = 0.0);
        for &(index, frequency) in &edits.spill_stores {
            let value = edits.list[index as usize].value;
            self.costs[value.index()] += frequency + SIZE_COST * definition(value).min(1.0);
        }
        assignment.defined_at_exits.iter().for_each(|value| self.costs[value.index()] = 0.0);
        let is_cheaper =
            |value: Value| self.costs[value.index()] > 0.0 && self.costs[value.index()] >= definition(value);
        for &(index, _) in &edits.spill_stores {
            let value = &mut edits.list[index as usize].value;
            *value = if is_cheaper(*value) { Value::NONE } else { *value };
        }
        self.at_definition.clear();
        for &value in &edits.spilled {
            if is_cheaper(value) && assignment.defined_in[value.index()] != Reg::NONE {
                self.at_definition.push(u64::from(cx.interval(value).start) << 32 | u64::from(value.0));
            }
        }
        self.at_definition.sort_unstable();
    }

    /// Makes the final list of edits: with the stores at definitions, and without those that they replace.
    fn merge_stores(&mut self, cx: &Context, walk: &Assignment, edits: &mut [Edit], result: &mut Allocation) {
        let (count, mut kept) = (edits.len(), 0);
        self.kept_before.resize(count + 1, 0);
        for (index, kept_before) in self.kept_before[..count].iter_mut().enumerate() {
            (*kept_before, edits[kept]) = (kept as u32, edits[index]);
            kept += usize::from(edits[index].value != Value::NONE);
        }
        self.kept_before[count] = kept as u32;
        let in_blocks = result.blocks.last().map_or(0, |span| self.kept_before[span.end as usize]);
        let (mut rest, on_edges) = edits[..kept].split_at(in_blocks as usize);
        refill(&mut self.stores_in, result.blocks.len(), 0);
        result.edits.clear();
        for &store in &self.at_definition {
            let (before, value) = ((store >> 32) as u32, Value(store as u32));
            while let [edit, later @ ..] = rest
                && edit.before < before
            {
                result.edits.push(*edit);
                rest = later;
            }
            result.edits.push(Edit { before, value, to: Reg::NONE, from: walk.defined_in[value.index()] });
            self.stores_in[cx.interval(value).block as usize] += 1;
        }
        result.edits.extend_from_slice(rest);
        result.edits.extend_from_slice(on_edges);
        let (kept_before, mut stores) = (|index: u32| self.kept_before[index as usize], 0);
        for (span, own) in result.blocks.iter_mut().zip(&self.stores_in) {
            *span =
                Span { start: kept_before(span.start) + stores, end: kept_before(span.end) + stores + own };
            stores += own;
        }
        for span in &mut result.edges {
            *span = Span { start: kept_before(span.start) + stores, end: kept_before(span.end) + stores };
        }
    }

    fn list_ranges(&mut self, cx: &Context, edits: &Edits) {
        self.ranges.clear();
        self.range_of.resize(self.range_of.len().max(cx.intervals.len() + edits.spares.len()), 0);
        for &value in &edits.spilled {
            let (mir, interval, owner) = (cx.mir, edits.interval(cx, value), cx.slot_owner(value));
            // The slots of spares serve throughout.
            let end = if value.index() >= cx.intervals.len() { u32::MAX } else { interval.end };
            let (mut from, mut to) = (interval.start, interval.start.max(end / 2));
            if interval.flags.has(IntervalFlags::PHI) {
                // Its slot is written on the edges into its block.
                let edges = mir.predecessors(interval.block as usize);
                let last_gap = |edge: u32| mir.blocks[mir.edges[edge as usize].from as usize].insts.end - 1;
                (from, to) = (from.min(last_gap(edges[0])), to.max(last_gap(edges[edges.len() - 1])));
            }
            let size_index = cx.classes[interval.class].bytes.max(4).ilog2() as usize - 2;
            let index = &mut self.range_of[owner.index()];
            if let Some(range) = self.ranges.get_mut(*index as usize).filter(|range| range.owner == owner) {
                (range.from, range.to) = (range.from.min(from), range.to.max(to));
                range.size_index = range.size_index.max(size_index);
            } else {
                *index = self.ranges.len() as u32;
                self.ranges.push(SlotRange { owner, from, to, size_index, number: 0 });
            }
        }
    }

    /// Returns the size of all slots. The largest come first, which aligns all of them.
    fn share_slots(&mut self, cx: &Context, edits: &Edits, values: &mut [ValueInfo]) -> u32 {
        self.ranges.sort_unstable_by_key(|range| u64::from(range.from) << 32 | u64::from(range.owner.0));
        self.in_use.iter_mut().for_each(BinaryHeap::clear);
        for range in &mut self.ranges {
            let slots = &mut self.in_use[range.size_index];
            range.number = slots.len() as u32;
            if slots.peek().is_none_or(|first| first.0.0 >= range.from) || cx.mir.returns_twice {
                slots.push(Reverse((range.to, range.number)));
            } else if let Some(mut first) = slots.peek_mut() {
                (range.number, first.0.0) = (first.0.1, range.to);
            }
        }
        let (mut starts, mut end) = ([0; SIZES], 0);
        for size_index in (0..SIZES).rev() {
            starts[size_index] = end;
            end += (self.in_use[size_index].len() as u32) << (size_index + 2);
        }
        for range in &self.ranges {
            values[range.owner.index()]
                .set_slot(starts[range.size_index] + (range.number << (range.size_index + 2)));
        }
        for &value in &edits.spilled {
            let slot = values[cx.slot_owner(value).index()].slot();
            values[value.index()].set_slot(slot);
        }
        end
    }
}
