//! Decides where spilled values are stored, and gives them slots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::liveness::LifeFlags;
use super::{Allocator, Edit};
use crate::ir::Value;
use crate::machine::{Class, Mir, Reg, ValueInfo};
use crate::support::Span;

/// What each further store adds to the code, as a frequency relative to that of the definition.
const SIZE_COST: f32 = 0.2;
/// Slots have 4, 8 or 16 bytes.
const SIZES: usize = 3;

/// The gaps in which a slot is in use.
#[derive(Clone, Copy)]
struct Tenancy {
    owner: Value,
    from: u32,
    to: u32,
    size_index: usize,
}

#[derive(Default)]
pub struct Spills {
    /// The value and frequency of each tentative store.
    pub tentative: Vec<(Value, f32)>,
    pub spares: [Vec<Value>; Class::LIMIT],
    spilled: Vec<Value>,
    /// A gap above a value, sorted.
    at_definition: Vec<u64>,
    tenancies: Vec<Tenancy>,
    /// For each size, its slots by when they are free again.
    in_use: [BinaryHeap<Reverse<(u32, u32)>>; SIZES],
}

impl Spills {
    pub fn reset(&mut self) {
        self.tentative.clear();
        self.spilled.clear();
        self.spares.iter_mut().for_each(Vec::clear);
    }
}

impl Allocator {
    #[inline]
    pub(super) fn need_slot(&mut self, value: Value) {
        let life = &mut self.lives[value.index()];
        if !life.flags.has(LifeFlags::SPILLED | LifeFlags::CONSTANT | LifeFlags::PINNED) {
            life.flags |= LifeFlags::SPILLED;
            self.spills.spilled.push(value);
        }
    }

    /// Gives a constant a slot for the whole function, for an instruction that reads only memory.
    pub(super) fn lend_slot(&mut self, constant: Value) {
        self.life_mut(constant).end = u32::MAX;
        self.spills.spilled.push(constant);
    }

    /// The value that stands for the slot of `value`.
    #[inline]
    pub(super) fn slot_owner(&self, value: Value) -> Value {
        let tracked = &self.liveness.tracked;
        tracked.get(self.life(value).track as usize).map_or(value, |own| tracked[own.web as usize].value)
    }

    pub(super) fn place_spills(&mut self, mir: &mut Mir) {
        let spares = self.lives[mir.values.len()..].iter();
        mir.values.extend(spares.map(|life| ValueInfo::of(life.class)));
        if self.spills.spilled.is_empty() {
            std::mem::swap(&mut self.edits, &mut self.allocation.edits);
            self.allocation.spill_bytes = 0;
            return;
        }
        self.choose_stores(mir);
        self.merge_stores(mir);
        self.share_slots(mir);
    }

    fn choose_stores(&mut self, mir: &Mir) {
        for &(value, frequency) in &self.spills.tentative {
            let life = &mut self.lives[value.index()];
            let definition = mir.blocks[life.block as usize].frequency;
            life.tally += frequency + SIZE_COST * definition.min(1.0);
            let is_cheaper = life.tally >= definition && !life.flags.has(LifeFlags::DEFINED_AT_EXIT);
            life.flags |= LifeFlags::STORED_AT_DEFINITION.when(is_cheaper);
        }
        let Self { spills, lives, .. } = self;
        spills.at_definition.clear();
        for &value in &spills.spilled {
            let life = &lives[value.index()];
            if life.flags.has(LifeFlags::STORED_AT_DEFINITION) && life.first_reg != Reg::NONE {
                spills.at_definition.push(u64::from(life.start) << 32 | u64::from(value.0));
            }
        }
        spills.at_definition.sort_unstable();
    }

    /// Makes the final list of edits: with the stores at definitions, and without those that they replace.
    fn merge_stores(&mut self, mir: &Mir) {
        let Self { allocation, lives, edits, spills, .. } = self;
        let is_needed = |edit: &&Edit| {
            !(edit.is_tentative && lives[edit.value.index()].flags.has(LifeFlags::STORED_AT_DEFINITION))
        };
        let merged = &mut allocation.edits;
        merged.clear();
        let mut stores = &spills.at_definition[..];
        let mut store_up_to = |gap: u32, merged: &mut Vec<Edit>| {
            while let [store, rest @ ..] = stores
                && let (before, value) = ((store >> 32) as u32, Value(*store as u32))
                && before <= gap
            {
                let from = lives[value.index()].first_reg;
                merged.push(Edit::new(before, value, Reg::NONE, from));
                stores = rest;
            }
        };
        for (span, block) in allocation.blocks.iter_mut().zip(&mir.blocks) {
            let start = merged.len();
            for edit in edits[span.range()].iter().filter(is_needed) {
                store_up_to(edit.before, merged);
                merged.push(*edit);
            }
            store_up_to(block.insts.end - 1, merged);
            *span = Span::new(start, merged.len());
        }
        for span in allocation.edges.iter_mut().filter(|span| span.end != 0) {
            *span = Span::append(merged, edits[span.range()].iter().filter(is_needed).copied());
        }
    }

    /// For now, the slot of an owner is the index of its tenancy.
    fn list_tenancies(&mut self, mir: &mut Mir) {
        self.spills.tenancies.clear();
        for index in 0..self.spills.spilled.len() {
            let value = self.spills.spilled[index];
            let (life, owner) = (self.life(value), self.slot_owner(value));
            let (mut from, mut to) = (life.start, life.start.max(life.end / 2));
            if life.flags.has(LifeFlags::PHI) {
                // Its slot is written on the edges into its block.
                let edges = mir.predecessors(life.block as usize);
                let last_gap = |edge: u32| mir.blocks[mir.edges[edge as usize].from as usize].insts.end - 1;
                (from, to) = (from.min(last_gap(edges[0])), to.max(last_gap(edges[edges.len() - 1])));
            }
            let size_index = self.classes[life.class].bytes.max(4).ilog2() as usize - 2;
            let known = &mut mir.values[owner.index()];
            match self
                .spills
                .tenancies
                .get_mut(known.slot() as usize)
                .filter(|tenancy| tenancy.owner == owner)
            {
                Some(tenancy) => {
                    (tenancy.from, tenancy.to) = (tenancy.from.min(from), tenancy.to.max(to));
                    tenancy.size_index = tenancy.size_index.max(size_index);
                }
                None => {
                    known.set_slot(self.spills.tenancies.len() as u32);
                    self.spills.tenancies.push(Tenancy { owner, from, to, size_index });
                }
            }
        }
    }

    /// A linear scan for each size. The largest slots come first, which aligns all of them.
    fn share_slots(&mut self, mir: &mut Mir) {
        self.list_tenancies(mir);
        let Spills { tenancies, in_use, .. } = &mut self.spills;
        tenancies.sort_unstable_by_key(|tenancy| u64::from(tenancy.from) << 32 | u64::from(tenancy.owner.0));
        in_use.iter_mut().for_each(BinaryHeap::clear);
        for tenancy in tenancies.iter() {
            let slots = &mut in_use[tenancy.size_index];
            let mut number = slots.len() as u32;
            let is_free = slots.peek().is_some_and(|first| first.0.0 < tenancy.from) && !mir.returns_twice;
            if !is_free {
                slots.push(Reverse((tenancy.to, number)));
            } else if let Some(mut first) = slots.peek_mut() {
                number = first.0.1;
                first.0.0 = tenancy.to;
            }
            mir.values[tenancy.owner.index()].set_slot(number);
        }
        let (mut starts, mut end) = ([0; SIZES], 0);
        for size_index in (0..SIZES).rev() {
            starts[size_index] = end;
            end += (in_use[size_index].len() as u32) << (size_index + 2);
        }
        self.allocation.spill_bytes = end;
        for tenancy in tenancies.iter() {
            let owner = &mut mir.values[tenancy.owner.index()];
            owner.set_slot(starts[tenancy.size_index] + (owner.slot() << (tenancy.size_index + 2)));
        }
        for &value in &self.spills.spilled {
            let slot = mir.values[self.slot_owner(value).index()].slot();
            mir.values[value.index()].set_slot(slot);
        }
    }
}
