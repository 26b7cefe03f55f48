//! The plan: a priority-based colouring that gives long-lived values *preferred registers*.
//!
//! It is made for one *region* at a time: the function, and then each loop as the walk reaches it, which splits live
//! ranges at loops. The tracked values that a region defines or uses are its *members*, and those of one web form a
//! *candidate*. Candidates choose by falling spill weight, discounted for length. `planned` holds the units given
//! away at each gap, so one pass of `or` over a candidate's ranges finds every register that is free for all of them.
//!
//! A preference is only advice. It may be a register that calls destroy, or lie in the way of a block's short-lived
//! values: the walk then spills the value there and reloads it, and the plan only weighs that cost against having no
//! register. An inner loop will be planned again, so here its uses weigh no more than entering it does.

mod runs;

use super::Context;
use super::liveness::{IntervalFlags, NONE, Use};
use crate::ir::Value;
use crate::machine::{Loop, Mir, Operand, Reg, Units};
use crate::support::{Span, refill};

/// The most gaps, uses and blocks that planning may visit, for each instruction.
const WORK_PER_INSTRUCTION: usize = 200;
/// A loop in which others nest more deeply than this keeps the plan of the region around it.
const PLANNED_HEIGHT: u32 = 6;
/// What saving and restoring one more register costs, in loads for each run of the function.
const SAVING_COST: f32 = 0.3;
/// What rematerializing a constant costs, in loads.
const CONSTANT_COST: f32 = 0.5;
/// A value leaves the registers that calls preserve to others if its calls weigh this much less than it.
const RARE_CALLS: f32 = 1.0 / 32.0;
/// The plan avoids the registers that an instruction fixes, if it runs in this share of the region's rounds.
const FREQUENT: f32 = 1.0 / 8.0;
/// Outside loops, pressure counts only if there are this many long-lived values for each register.
const CROWD: i32 = 3;
/// A value is worth moving to another register for a loop if it weighs this many entries of the loop.
const WORTH_MOVING: f32 = 1.5;
/// Below about this many gaps, a shorter live range is no advantage.
const SHORT: f32 = 8.0;
/// How much more than its definition a member of a spilled web must weigh to seek a register of its own.
const WORTH_LEAVING_WEB: f32 = 2.5;

/// The state of the walk where a region begins.
pub struct Arrival<'a> {
    pub operands: &'a [Operand],
    /// The register of each value, and the value in each of the units `firsts`.
    pub locations: &'a [Reg],
    pub holders: &'a [Value; 64],
    pub firsts: Units,
    pub occupied: Units,
    pub written: Units,
}

#[derive(Clone, Copy)]
struct Preference {
    reg: Reg,
    region: u32,
}

/// The plan's notes on a tracked value.
#[derive(Clone, Copy)]
struct Notes {
    /// The first of its ranges that has not been left behind.
    range: u32,
    /// Its entry among the members, and that of the web that it leads among the candidates; valid if they point back.
    member: u32,
    candidate: u32,
    /// What the web that it leads preferred last.
    web_reg: Reg,
}

#[derive(Clone, Copy)]
struct Member {
    track: u32,
    weight: f32,
    length: u32,
    /// What having it in no register costs for each use, in loads.
    cost: f32,
    candidate: u32,
    /// The next member of its candidate.
    next: u32,
}

#[derive(Clone, Copy)]
struct Candidate {
    web: u32,
    first: u32,
    weight: f32,
    /// About how many gaps it covers.
    length: u32,
    /// The register in which it enters the loop.
    arrival: Reg,
}

/// What a candidate meets along its ranges.
#[derive(Default)]
struct Interference {
    taken: Units,
    /// The frequencies of the calls, and of the blocks that have no register to spare.
    calls: f32,
    pressure: f32,
    /// Where its members are; what they and the values tied to them preferred; and what instructions fix for them.
    hints: [Units; 3],
}

#[derive(Default)]
pub struct Plan {
    /// The loop whose preferences are in effect, and its gaps.
    region: u32,
    gaps: Span,
    preferences: Vec<Preference>,
    planned: Vec<Units>,
    /// The members of the loop last planned that prefer a register.
    pub assigned: Vec<Value>,
    /// The regions around the current one, with the length of `undo` when each was left.
    outer: Vec<(u32, usize)>,
    undo: Vec<(Value, Preference)>,
    notes: Vec<Notes>,
    members: Vec<Member>,
    candidates: Vec<Candidate>,
    order: Vec<u64>,
    /// The parts of a candidate's ranges: their gaps, and the blocks that lie wholly within those.
    pieces: Vec<(Span, Span)>,
    /// For each bank and block, the units left by the values that begin or end there and those planned through it.
    headroom: [Vec<i32>; 2],
    /// Whether `headroom` is kept for the region.
    minds_pressure: bool,
    frequencies: Vec<f32>,
    block_of_gap: Vec<u32>,
    /// For each loop, how deeply others nest in it.
    heights: Vec<u32>,
    /// The units in which values enter the loop that it hardly uses.
    idle: Units,
    /// The units that some value prefers, which will be saved in any case.
    saved: Units,
    budget: usize,
}

impl Plan {
    /// The register that `value` prefers in the current region, or none.
    #[inline]
    pub fn preferred(&self, value: Value) -> Reg {
        let preference = self.preferences[value.index()];
        if preference.region == self.region { preference.reg } else { Reg::NONE }
    }

    /// The units that some value prefers at one of `gaps`.
    #[inline]
    pub fn planned(&self, gaps: Span) -> Units {
        let mut all = Default::default();
        runs::unite(&mut all, &self.planned, gaps.range());
        all.into_iter().fold(0, |all, units| all | units)
    }

    pub(super) fn enter_function(&mut self, cx: &Context, arrival: &Arrival) {
        let mir = cx.mir;
        refill(&mut self.preferences, cx.intervals.len(), Preference { reg: Reg::NONE, region: NONE });
        refill(&mut self.planned, mir.insts.len() + 1 + runs::PADDING, 0);
        self.outer.clear();
        self.undo.clear();
        self.notes.clear();
        let notes = |range| Notes { range, member: NONE, candidate: NONE, web_reg: Reg::NONE };
        self.notes.extend(cx.liveness.tracked.iter().map(|tracked| notes(tracked.ranges)));
        (self.region, self.saved, self.budget) = (0, 0, WORK_PER_INSTRUCTION * (mir.insts.len() + 100));
        self.minds_pressure = cx.liveness.sets.by_bit.len() as i32 > CROWD * cx.classes.capacity[0];
        if mir.loops.len() > 1 || self.minds_pressure {
            self.headroom.iter_mut().for_each(|room| room.resize(mir.blocks.len() + runs::PADDING, 0));
            self.frequencies.clear();
            self.frequencies
                .extend(mir.blocks.iter().map(|block| block.frequency).chain([0.0; runs::PADDING]));
            refill(&mut self.heights, mir.loops.len(), 0);
            for (index, inner) in mir.loops.iter().enumerate().skip(1).rev() {
                let parent = inner.parent as usize;
                self.heights[parent] = self.heights[parent].max(self.heights[index] + 1);
            }
            self.block_of_gap.clear();
            for (number, block) in (0..).zip(&mir.blocks) {
                self.block_of_gap.resize(block.insts.end as usize, number);
            }
        }
        if !self.notes.is_empty() {
            self.plan_region(cx, arrival);
        }
    }

    /// Plans a loop, unless that costs too much.
    pub(super) fn enter_loop(&mut self, cx: &Context, arrival: &Arrival, index: u32) -> bool {
        let gaps = gaps_of(cx.mir, &cx.mir.loops[index as usize]);
        if self.budget < 8 * gaps.len() || self.heights[index as usize] > PLANNED_HEIGHT {
            return false;
        }
        self.budget -= 8 * gaps.len();
        self.outer.push((self.region, self.undo.len()));
        (self.region, self.minds_pressure) = (index, true);
        self.planned[gaps.range()].fill(0);
        self.plan_region(cx, arrival);
        true
    }

    /// Brings back the preferences of the region around `block`.
    #[inline]
    pub fn leave_loops(&mut self, mir: &Mir, block: u32) {
        while let Some((outer, kept)) = self.outer.pop_if(|_| mir.loops[self.region as usize].end <= block) {
            self.undo.drain(kept..).rev().for_each(|(value, old)| self.preferences[value.index()] = old);
            self.region = outer;
        }
    }

    fn plan_region(&mut self, cx: &Context, arrival: &Arrival) {
        let region = &cx.mir.loops[self.region as usize];
        let gaps = gaps_of(cx.mir, region);
        (self.gaps, self.idle) = (gaps, 0);
        self.members.clear();
        self.candidates.clear();
        self.assigned.clear();
        self.gather_members(cx, arrival, region);
        if self.region != 0 {
            self.add_live_through(cx, arrival, region);
            for candidate in self.candidates.iter_mut().filter(|candidate| candidate.arrival != Reg::NONE) {
                if candidate.weight < WORTH_MOVING * region.entries {
                    self.idle |= candidate.arrival.unit();
                }
                candidate.weight += region.entries;
            }
        }
        let (fixed, frequent) =
            (&cx.liveness.fixed, cx.mir.blocks[region.first as usize].frequency * FREQUENT);
        let later = &fixed[fixed.partition_point(|fixed| fixed.0 < gaps.start)..];
        for &(gap, block, units) in later.iter().take_while(|fixed| fixed.0 < gaps.end) {
            let block = &cx.mir.blocks[block as usize];
            if block.frequency >= frequent && block.innermost == self.region {
                self.planned[gap as usize] |= units;
            }
        }
        // The members of a web that found no register get a second chance, each by itself.
        let mut round = 0..self.candidates.len();
        while !round.is_empty() {
            self.order.clear();
            self.order.extend(round.clone().map(|index| {
                let Candidate { weight, length, .. } = self.candidates[index];
                let priority = weight / (length.min(gaps.len() as u32) as f32 + SHORT).sqrt();
                u64::from(!priority.to_bits()) << 32 | index as u64
            }));
            self.order.sort_unstable();
            for rank in 0..self.order.len() {
                let candidate = self.candidates[self.order[rank] as u32 as usize];
                if self.budget > 0 && !self.assign(cx, arrival, candidate) {
                    self.split(cx, arrival, candidate);
                }
            }
            round = round.end..self.candidates.len();
        }
    }

    /// Makes candidates of the members that are used enough to pay for coming from the web's slot.
    fn split(&mut self, cx: &Context, arrival: &Arrival, candidate: Candidate) {
        let mut first = candidate.first;
        if self.members[first as usize].next == NONE {
            return;
        }
        while let Some(member) = self.members.get_mut(first as usize) {
            let next = std::mem::replace(&mut member.next, NONE);
            let Member { track, weight, length, .. } = *member;
            let value = cx.liveness.tracked[track as usize].value;
            if weight > WORTH_LEAVING_WEB * cx.mir.blocks[cx.interval(value).block as usize].frequency {
                let arrival = arrival.locations[value.index()];
                self.candidates.push(Candidate { first, weight, length, arrival, ..candidate });
            }
            first = next;
        }
    }

    fn gather_members(&mut self, cx: &Context, arrival: &Arrival, region: &Loop) {
        let (mir, liveness) = (cx.mir, cx.liveness);
        let mut number = region.first as usize;
        while number < region.end as usize {
            let block = &mir.blocks[number];
            if block.innermost == self.region {
                for &used in liveness.uses_in(number..number + 1) {
                    self.weigh(cx, arrival, used.track, block.frequency * use_cost(cx, used));
                }
                for &track in if self.region == 0 { &[] } else { liveness.sets.defined_in(number) } {
                    self.weigh(cx, arrival, track, 0.0);
                }
                if self.minds_pressure {
                    self.measure_headroom(cx, arrival.operands, number);
                }
                number += 1;
                continue;
            }
            let inner = &mir.loops[block.innermost as usize];
            let (gaps, blocks) = (gaps_of(mir, inner), inner.first as usize..inner.end as usize);
            for &used in liveness.uses_in(blocks.clone()) {
                let interval = cx.interval(used.value);
                if !interval.is_constant() && (interval.start < gaps.start || interval.end / 2 >= gaps.end) {
                    let frequency = self.frequencies[self.block_of_gap[used.gap as usize] as usize];
                    self.weigh(cx, arrival, used.track, (frequency * use_cost(cx, used)).min(inner.entries));
                }
            }
            if self.minds_pressure {
                self.headroom.iter_mut().for_each(|room| room[blocks.clone()].fill(i32::MAX));
            }
            number = blocks.end;
        }
    }

    #[inline(always)]
    fn member(&self, track: u32) -> Option<usize> {
        let index = self.notes[track as usize].member as usize;
        self.members.get(index).is_some_and(|member| member.track == track).then_some(index)
    }

    /// Adds to the spill weight of a tracked value, and makes it a member if it is none yet.
    #[inline(always)]
    fn weigh(&mut self, cx: &Context, arrival: &Arrival, track: u32, weight: f32) {
        let member = self.member(track).unwrap_or_else(|| self.add_member(cx, arrival, track));
        let member = &mut self.members[member];
        member.weight += weight;
        self.candidates[member.candidate as usize].weight += weight * member.cost;
    }

    #[inline(never)]
    fn add_member(&mut self, cx: &Context, arrival: &Arrival, track: u32) -> usize {
        let (web, value) = (cx.webs.of[track as usize].leader, cx.liveness.tracked[track as usize].value);
        let interval = cx.interval(value);
        let block = &cx.mir.blocks[interval.block as usize];
        let is_stored_here = block.innermost == self.region
            && !interval.flags.has(IntervalFlags::CONSTANT | IntervalFlags::PINNED | IntervalFlags::PHI);
        let weight = if is_stored_here { block.frequency } else { 0.0 };
        let index = &mut self.notes[web as usize].candidate;
        if self.candidates.get(*index as usize).is_none_or(|candidate| candidate.web != web) {
            *index = self.candidates.len() as u32;
            self.candidates.push(Candidate { web, first: NONE, weight: 0.0, length: 0, arrival: Reg::NONE });
        }
        let (candidate, member) = (&mut self.candidates[*index as usize], self.members.len());
        let (length, cost) = if interval.is_constant() {
            (self.gaps.len() as u32, CONSTANT_COST)
        } else {
            ((interval.end / 2).min(self.gaps.end).saturating_sub(interval.start.max(self.gaps.start)), 1.0)
        };
        candidate.weight += weight;
        candidate.length = candidate.length.saturating_add(length);
        if arrival.locations[value.index()] != Reg::NONE {
            candidate.arrival = arrival.locations[value.index()];
        }
        let next = std::mem::replace(&mut candidate.first, member as u32);
        self.members.push(Member { track, weight, length, cost, candidate: *index, next });
        self.notes[track as usize].member = member as u32;
        member
    }

    /// A value that is in a register and unused in the loop saves a reload by staying there.
    fn add_live_through(&mut self, cx: &Context, arrival: &Arrival, region: &Loop) {
        for reg in Reg::each(arrival.firsts) {
            let value = arrival.holders[reg.index()];
            let track = cx.interval(value).track;
            if !cx.interval(value).is_constant()
                && cx.liveness.is_live_into(cx.mir, value, region.first as usize)
                && self.member(track).is_none()
            {
                let (first, length) = (self.members.len() as u32, self.gaps.len() as u32);
                let candidate = self.candidates.len() as u32;
                self.members.push(Member { track, weight: 0.0, length, cost: 1.0, candidate, next: NONE });
                self.candidates.push(Candidate { web: NONE, first, weight: 0.0, length, arrival: reg });
            }
        }
    }

    fn measure_headroom(&mut self, cx: &Context, operands: &[Operand], number: usize) {
        let block = &cx.mir.blocks[number];
        // Each sum has 32 bits for each bank.
        let size = |value: Value| cx.classes[cx.interval(value).class].pressure;
        let banks = |sum: i64| [sum as i32, ((sum - i64::from(sum as i32)) >> 32) as i32];
        let (mut live, mut inherited) = (cx.mir.phis(number).iter().map(|&phi| size(phi)).sum(), 0);
        let mut peak = banks(live);
        let insts = cx.mir.insts[block.insts.range()].iter().zip(&cx.liveness.kills[block.insts.range()]);
        for (gap, (inst, &(mut kills))) in (block.insts.start..).zip(insts) {
            let mut dead = 0;
            for operand in &operands[inst.operands.range()] {
                let (interval, size) = (cx.interval(operand.value), size(operand.value));
                if !operand.is_input() {
                    live += size;
                    dead += if interval.end == 0 { size } else { 0 };
                } else if kills & 1 != 0 || interval.end == 2 * gap && !interval.is_constant() {
                    live -= size;
                    inherited += if interval.block as usize == number { 0 } else { size };
                }
                kills >>= 1;
            }
            peak = [peak[0].max(banks(live)[0]), peak[1].max(banks(live)[1])];
            live -= dead;
        }
        for bank in 0..2 {
            self.headroom[bank][number] =
                cx.classes.capacity[bank] - (peak[bank] + banks(inherited)[bank]).max(1);
        }
    }

    /// Lists the parts of the candidate's ranges that lie in the region, and returns its hints.
    fn collect_pieces(&mut self, cx: &Context, arrival: &Arrival, candidate: Candidate) -> [Units; 3] {
        self.pieces.clear();
        let unit = |reg: Reg| Units::unbounded_shl(1, reg.0.into());
        let preferred = |value: Value| self.preferences.get(value.index()).map_or(0, |last| unit(last.reg));
        let mut hints =
            [0, self.notes.get(candidate.web as usize).map_or(0, |leader| unit(leader.web_reg)), 0];
        let (gaps, mut member) = (self.gaps, candidate.first);
        while let Some(&Member { track, next, .. }) = self.members.get(member as usize) {
            let (value, first) =
                (cx.liveness.tracked[track as usize].value, &mut self.notes[track as usize].range);
            let interval = cx.interval(value);
            if interval.is_constant() {
                self.pieces.push((gaps, Span::default()));
            }
            // Regions are planned in the order of their first gaps.
            for range in cx.liveness.ranges(*first).take_while(|range| range.from < gaps.end) {
                if range.to < gaps.start {
                    *first = range.next;
                    continue;
                }
                let gaps = Span { start: range.from.max(gaps.start), end: gaps.end.min(range.to + 1) };
                self.pieces.push((gaps, Span::default()));
            }
            hints[0] |= unit(arrival.locations[value.index()]);
            hints[1] |= preferred(value) | preferred(interval.tied_output);
            hints[2] |= unit(interval.hint);
            if interval.start != 0 && !interval.flags.has(IntervalFlags::PHI) {
                let operands = &arrival.operands[cx.mir.insts[interval.start as usize - 1].operands.range()];
                for operand in operands.iter().take(8).filter(|operand| operand.value == value) {
                    hints[2] |= unit(operand.reg);
                    if let Some(input) =
                        operands.get(operand.detail as usize).filter(|_| operand.reuses_input())
                    {
                        hints[1] |= preferred(input.value);
                    }
                }
            }
            member = next;
        }
        hints
    }

    /// Returns whether the candidate got a register.
    fn assign(&mut self, cx: &Context, arrival: &Arrival, candidate: Candidate) -> bool {
        let interval = cx.tracked(self.members[candidate.first as usize].track);
        let (mir, class, calls_before) = (cx.mir, &cx.classes[interval.class], &cx.liveness.calls_before);
        let mut found =
            Interference { hints: self.collect_pieces(cx, arrival, candidate), ..Default::default() };
        let mut taken = Default::default();
        let own_block = if interval.flags.has(IntervalFlags::PHI) { interval.block } else { NONE };
        let (bank, width) = (class.bank as usize, i32::from(class.width));
        for (gaps, blocks) in &mut self.pieces {
            let (from, to) = (gaps.start as usize, gaps.end as usize - 1);
            self.budget = self.budget.saturating_sub(4 + (to - from) / 4);
            runs::unite(&mut taken, &self.planned, gaps.range());
            found.calls += (calls_before[to] - calls_before[from]) as f32;
            if self.minds_pressure {
                let (first, last) = (self.block_of_gap[from], self.block_of_gap[to]);
                let starts_within =
                    (first == own_block) | (mir.blocks[first as usize].insts.start != gaps.start);
                let start = first + u32::from(starts_within);
                let end = last + u32::from(mir.blocks[last as usize].insts.end == gaps.end);
                *blocks = Span { start, end: start.max(end) };
                found.pressure +=
                    runs::weigh_below(&self.headroom[bank], &self.frequencies, blocks.range(), width);
            }
        }
        found.taken = taken.into_iter().fold(0, |all, units| all | units);
        let Some(reg) = self.choose(cx, arrival, candidate, &found) else { return false };
        self.saved |= class.units(reg);
        for (gaps, blocks) in &self.pieces {
            runs::include(&mut self.planned, gaps.range(), class.units(reg));
            if self.minds_pressure {
                runs::subtract(&mut self.headroom[bank], blocks.range(), width);
            }
        }
        let mut member = candidate.first;
        while let Some(&Member { track, next, .. }) = self.members.get(member as usize) {
            let value = cx.liveness.tracked[track as usize].value;
            let preference = &mut self.preferences[value.index()];
            if self.region != 0 {
                self.undo.push((value, *preference));
                self.assigned.push(value);
            }
            (*preference, member) = (Preference { reg, region: self.region }, next);
        }
        if let Some(leader) = self.notes.get_mut(candidate.web as usize) {
            leader.web_reg = reg;
        }
        true
    }

    fn choose(&self, cx: &Context, at: &Arrival, candidate: Candidate, found: &Interference) -> Option<Reg> {
        let interval = cx.tracked(self.members[candidate.first as usize].track);
        let (class, is_constant) = (&cx.classes[interval.class], interval.is_constant());
        let mut free = class.members & class.avoiding(found.taken);
        let is_idle = candidate.arrival != Reg::NONE && self.idle & candidate.arrival.unit() != 0;
        if is_idle {
            free &= candidate.arrival.unit();
        }
        let entries = cx.mir.loops[self.region as usize].entries;
        let gain = candidate.weight - found.pressure - if is_constant { entries } else { 0.0 };
        if gain <= 0.0 && (found.pressure > 0.0 || is_constant || self.region != 0) {
            return None;
        }
        let unsaved = !class.avoiding(cx.classes.callee_saved & !(self.saved | at.written));
        let preserved = class.avoiding(!class.preserved);
        let (volatile, kept) = (free & !preserved & !unsaved, free & preserved & !unsaved);
        let fresh = if gain >= SAVING_COST { free & unsaved } else { 0 };
        let tiers = if found.calls == 0.0 {
            [volatile | (kept & (found.hints[0] | found.hints[1])), kept, fresh]
        } else if found.calls < gain * RARE_CALLS && !is_idle {
            [kept & found.hints[0], volatile, kept | fresh]
        } else {
            [kept, fresh & preserved, if gain > found.calls { volatile } else { 0 }]
        };
        let tier = tiers.into_iter().find(|&tier| tier != 0)?;
        // Whatever is displaced must move or be spilled, so vacant registers come first, and then idle ones.
        let choices = [tier & found.hints[0], tier & class.avoiding(at.occupied), tier & self.idle];
        let tier = choices.into_iter().find(|&choice| choice != 0).unwrap_or(tier);
        if let Some(hinted) = found.hints.iter().map(|hint| hint & tier).find(|&hinted| hinted != 0) {
            return Some(Reg::first(hinted));
        }
        // The walk fills volatile registers from the lowest.
        let from_the_top = tier & preserved == 0 && cx.classes.shuffle.is_none();
        Some(if from_the_top { Reg(tier.ilog2() as u8) } else { cx.classes.pick(tier) })
    }
}

/// What a use costs from a slot, in loads. Within a web, going to a phi costs nothing.
#[inline]
fn use_cost(cx: &Context, used: Use) -> f32 {
    match used.operand {
        NONE if cx.webs.of[used.track as usize].is_coalesced => 0.0,
        NONE => 0.5,
        _ => 1.0,
    }
}

fn gaps_of(mir: &Mir, region: &Loop) -> Span {
    let (first, last) = (&mir.blocks[region.first as usize], &mir.blocks[region.end as usize - 1]);
    Span { start: first.insts.start, end: last.insts.end }
}
