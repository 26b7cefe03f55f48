//! Chooses home registers for one *region*: the function, or a loop.
//!
//! The tracked values that the region defines or uses are its *members*, and those of one web form a
//! *candidate*. Candidates choose by falling weight, discounted for length. `busy` holds the units promised at each gap, so one pass
//! of `or` over a candidate's ranges finds every register that is free for all of them.
//!
//! A home may be one that calls destroy, or lie in the way of a block's own short-lived values: the walk
//! then spills the value there and brings it back. The plan only weighs that cost against having no home.
//! An inner loop will be planned again, so here its uses weigh no more than entering it does.

use super::liveness::{LifeFlags, NONE, Occurrence};
use super::{Allocator, runs};
use crate::ir::Value;
use crate::machine::{Loop, Mir, Reg, Units};
use crate::support::{Span, refill};

/// The most gaps, uses and blocks that planning may visit, for each instruction.
const WORK_PER_INSTRUCTION: usize = 200;
/// A loop in which others nest more deeply than this keeps the homes of the region around it.
const PLANNED_HEIGHT: u32 = 6;
/// What saving and restoring one more register costs, in loads for each run of the function.
const SAVING_COST: f32 = 0.3;
/// What making a constant costs, in loads.
const CONSTANT_COST: f32 = 0.5;
/// A value leaves the registers that calls preserve to others if its calls weigh this much less than it.
const RARE_CALLS: f32 = 1.0 / 32.0;
/// Homes avoid the registers that an instruction fixes, if it runs in this share of the region's rounds.
const FREQUENT: f32 = 1.0 / 8.0;

/// Outside loops, room is left for short-lived values if there are this many long-lived ones for each register.
const CROWD: i32 = 3;
/// A value is worth moving to another register for a loop if it weighs this many entries of the loop.
const WORTH_MOVING: f32 = 1.5;

/// Below about this many gaps, a shorter life is no advantage.
const SHORT: f32 = 8.0;

/// How much more than its definition a member of a spilled web must weigh to seek a home of its own.
const WORTH_LEAVING_WEB: f32 = 2.5;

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

/// A part of a candidate's ranges.
#[derive(Clone, Copy)]
struct Piece {
    gaps: Span,
    /// The blocks that lie wholly within it, if room is kept.
    blocks: Span,
}

/// What a home would meet along a candidate's ranges.
#[derive(Default)]
struct Obstacles {
    taken: Units,
    calls: f32,
    crowding: f32,
    wishes: [Units; 3],
}

#[derive(Default)]
pub struct Plan {
    /// The loop whose homes are in effect.
    pub region: u32,
    pub busy: Vec<Units>,
    gaps: Span,
    /// Whether `room` is kept for the region.
    minds_room: bool,
    /// The units in which values enter the loop that it hardly uses.
    idle: Units,
    /// The members of the region last planned that have a home.
    pub housed: Vec<Value>,
    /// The regions around the current one, with the length of `undo` when each was left.
    outer: Vec<(u32, usize)>,
    /// Values, with the home and region that they had.
    undo: Vec<(Value, Reg, u32)>,
    members: Vec<Member>,
    candidates: Vec<Candidate>,
    order: Vec<u64>,
    pieces: Vec<Piece>,
    /// For each bank and block, the units left by the values that begin or end there and the homes through it.
    room: [Vec<i32>; 2],
    frequencies: Vec<f32>,
    block_of_gap: Vec<u32>,
    /// For each loop, how deeply others nest in it.
    heights: Vec<u32>,
    /// The callee-saved units that some home has taken.
    saved: Units,
    budget: usize,
}

impl Allocator {
    /// The home of `value` in the current region.
    #[inline]
    pub(super) fn home(&self, value: Value) -> Reg {
        let life = self.life(value);
        let is_current =
            life.home != Reg::NONE && self.liveness.tracked[life.track as usize].region == self.plan.region;
        if is_current { life.home } else { Reg::NONE }
    }

    pub(super) fn plan_function(&mut self, mir: &Mir) {
        let plan = &mut self.plan;
        refill(&mut plan.busy, mir.insts.len() + 1 + runs::PADDING, 0);
        plan.outer.clear();
        plan.undo.clear();
        (plan.region, plan.saved, plan.budget) = (0, 0, WORK_PER_INSTRUCTION * (mir.insts.len() + 100));
        let may_crowd = self.ranges.by_bit.len() as i32 > CROWD * self.classes.capacity[0];
        plan.minds_room = may_crowd;
        if mir.loops.len() > 1 || may_crowd {
            plan.room.iter_mut().for_each(|room| room.resize(mir.blocks.len() + runs::PADDING, 0));
            plan.frequencies.clear();
            plan.frequencies
                .extend(mir.blocks.iter().map(|block| block.frequency).chain([0.0; runs::PADDING]));
            refill(&mut plan.heights, mir.loops.len(), 0);
            for (index, inner) in mir.loops.iter().enumerate().skip(1).rev() {
                plan.heights[inner.parent as usize] =
                    plan.heights[inner.parent as usize].max(plan.heights[index] + 1);
            }
            plan.block_of_gap.clear();
            for (number, block) in (0..).zip(&mir.blocks) {
                plan.block_of_gap.resize(block.insts.end as usize, number);
            }
        }
        if !self.liveness.tracked.is_empty() {
            self.plan_region(mir);
        }
    }

    /// Plans a loop that the walk is about to enter with its present registers, unless that costs too much.
    pub(super) fn plan_loop(&mut self, mir: &Mir, index: u32) -> bool {
        let gaps = gaps_of(mir, &mir.loops[index as usize]);
        if self.plan.budget < 8 * gaps.len() || self.plan.heights[index as usize] > PLANNED_HEIGHT {
            return false;
        }
        self.plan.budget -= 8 * gaps.len();
        self.plan.outer.push((self.plan.region, self.plan.undo.len()));
        (self.plan.region, self.plan.minds_room) = (index, true);
        self.plan.busy[gaps.range()].fill(0);
        self.plan_region(mir);
        true
    }

    /// Brings back the homes of the region around `block`.
    #[inline]
    pub(super) fn leave_regions(&mut self, mir: &Mir, block: u32) {
        while let Some((outer, kept)) =
            self.plan.outer.pop_if(|_| mir.loops[self.plan.region as usize].end <= block)
        {
            for (value, home, region) in self.plan.undo.drain(kept..).rev() {
                let life = &mut self.lives[value.index()];
                life.home = home;
                self.liveness.tracked[life.track as usize].region = region;
            }
            self.plan.region = outer;
        }
    }

    fn plan_region(&mut self, mir: &Mir) {
        let region = mir.loops[self.plan.region as usize];
        let gaps = gaps_of(mir, &region);
        self.plan.gaps = gaps;
        self.plan.members.clear();
        self.plan.candidates.clear();
        self.plan.housed.clear();
        self.gather_members(mir, &region);
        self.plan.idle = 0;
        if self.plan.region != 0 {
            self.add_passers(mir, &region);
            for candidate in
                self.plan.candidates.iter_mut().filter(|candidate| candidate.arrival != Reg::NONE)
            {
                if candidate.weight < WORTH_MOVING * region.entries {
                    self.plan.idle |= candidate.arrival.unit();
                }
                candidate.weight += region.entries;
            }
        }
        let demands = &self.liveness.demands;
        let frequent = mir.blocks[region.first as usize].frequency * FREQUENT;
        for &(gap, block, units) in demands[demands.partition_point(|demand| demand.0 < gaps.start)..].iter()
        {
            if gap >= gaps.end {
                break;
            }
            let block = &mir.blocks[block as usize];
            if block.frequency >= frequent && block.innermost == self.plan.region {
                self.plan.busy[gap as usize] |= units;
            }
        }
        // The members of a web that found no home get a second chance, each by itself.
        let mut round = 0..self.plan.candidates.len();
        while !round.is_empty() {
            let plan = &mut self.plan;
            plan.order.clear();
            plan.order.extend(round.clone().map(|index| {
                let Candidate { weight, length, .. } = plan.candidates[index];
                u64::from(!(weight / (length.min(gaps.len() as u32) as f32 + SHORT).sqrt()).to_bits()) << 32
                    | index as u64
            }));
            plan.order.sort_unstable();
            for rank in 0..self.plan.order.len() {
                let candidate = self.plan.candidates[self.plan.order[rank] as u32 as usize];
                if self.plan.budget > 0 && !self.house(mir, &region, candidate) {
                    self.split(mir, candidate);
                }
            }
            round = round.end..self.plan.candidates.len();
        }
    }

    /// Makes candidates of the members that are used enough to pay for coming from the web's slot.
    fn split(&mut self, mir: &Mir, candidate: Candidate) {
        let mut first = candidate.first;
        if self.plan.members[first as usize].next == NONE {
            return;
        }
        while let Some(member) = self.plan.members.get_mut(first as usize) {
            let next = std::mem::replace(&mut member.next, NONE);
            let Member { track, weight, length, .. } = *member;
            let life = self.life(self.liveness.tracked[track as usize].value);
            if weight > WORTH_LEAVING_WEB * mir.blocks[life.block as usize].frequency {
                self.plan.candidates.push(Candidate {
                    first,
                    weight,
                    length,
                    arrival: life.reg,
                    ..candidate
                });
            }
            first = next;
        }
    }

    fn gather_members(&mut self, mir: &Mir, region: &Loop) {
        let mut number = region.first as usize;
        while number < region.end as usize {
            let block = &mir.blocks[number];
            if block.innermost == self.plan.region {
                self.gather_block(mir, number);
                number += 1;
                continue;
            }
            let inner = mir.loops[block.innermost as usize];
            let (gaps, blocks) = (gaps_of(mir, &inner), inner.first as usize..inner.end as usize);
            let spans = &self.liveness.block_occurrences;
            for index in spans[blocks.start].start..spans[blocks.end - 1].end {
                let occurrence = self.liveness.occurrences[index as usize];
                let life = self.life(self.liveness.tracked[occurrence.track as usize].value);
                if !life.is_constant() && (life.start < gaps.start || life.end / 2 >= gaps.end) {
                    let frequency =
                        self.plan.frequencies[self.plan.block_of_gap[occurrence.gap as usize] as usize];
                    let frequency = frequency * self.use_share(occurrence);
                    self.weigh(mir, occurrence.track, frequency.min(inner.entries));
                }
            }
            if self.plan.minds_room {
                self.plan.room.iter_mut().for_each(|room| room[blocks.clone()].fill(i32::MAX));
            }
            number = blocks.end;
        }
    }

    #[inline]
    fn gather_block(&mut self, mir: &Mir, number: usize) {
        let frequency = mir.blocks[number].frequency;
        for index in self.liveness.block_occurrences[number].range() {
            let occurrence = self.liveness.occurrences[index];
            self.weigh(mir, occurrence.track, frequency * self.use_share(occurrence));
        }
        if self.plan.region != 0 {
            for bit in self.ranges.first_bit[number]..self.ranges.first_bit[number + 1] {
                self.weigh(mir, self.ranges.by_bit[bit as usize], 0.0);
            }
        }
        if self.plan.minds_room {
            self.measure_room(mir, number);
        }
    }

    /// What a use costs from a slot, in loads. Within a web, going to a phi costs nothing.
    #[inline]
    fn use_share(&self, occurrence: Occurrence) -> f32 {
        if occurrence.operand != NONE {
            1.0
        } else if self.liveness.tracked[occurrence.track as usize].is_joined {
            0.0
        } else {
            0.5
        }
    }

    /// Adds to the weight of a tracked value, and makes it a member if it is none yet.
    #[inline(always)]
    fn weigh(&mut self, mir: &Mir, track: u32, weight: f32) {
        let mut member = self.liveness.tracked[track as usize].member as usize;
        if self.plan.members.get(member).is_none_or(|member| member.track != track) {
            member = self.add_member(mir, track);
        }
        let member = &mut self.plan.members[member];
        member.weight += weight;
        self.plan.candidates[member.candidate as usize].weight += weight * member.cost;
    }

    #[inline(never)]
    fn add_member(&mut self, mir: &Mir, track: u32) -> usize {
        let (plan, tracked) = (&mut self.plan, &mut self.liveness.tracked);
        let (web, life) = (tracked[track as usize].web, &self.lives[tracked[track as usize].value.index()]);
        let is_stored_here = mir.blocks[life.block as usize].innermost == plan.region
            && !life.flags.has(LifeFlags::CONSTANT | LifeFlags::PINNED | LifeFlags::PHI);
        let weight = if is_stored_here { mir.blocks[life.block as usize].frequency } else { 0.0 };
        let index = &mut tracked[web as usize].candidate;
        if plan.candidates.get(*index as usize).is_none_or(|candidate| candidate.web != web) {
            *index = plan.candidates.len() as u32;
            plan.candidates.push(Candidate { web, first: NONE, weight: 0.0, length: 0, arrival: Reg::NONE });
        }
        let (candidate, member) = (&mut plan.candidates[*index as usize], plan.members.len());
        candidate.weight += weight;
        let length = if life.is_constant() {
            plan.gaps.len() as u32
        } else {
            (life.end / 2).min(plan.gaps.end).saturating_sub(life.start.max(plan.gaps.start))
        };
        candidate.length = candidate.length.saturating_add(length);
        if life.reg != Reg::NONE {
            candidate.arrival = life.reg;
        }
        plan.members.push(Member {
            track,
            weight,
            length,
            cost: if life.is_constant() { CONSTANT_COST } else { 1.0 },
            candidate: *index,
            next: std::mem::replace(&mut candidate.first, member as u32),
        });
        tracked[track as usize].member = member as u32;
        member
    }

    /// A value that is in a register and unused in the loop saves a reload by staying there.
    fn add_passers(&mut self, mir: &Mir, region: &Loop) {
        for reg in Reg::each(self.registers.firsts & self.registers.occupied) {
            let value = self.registers.holders[reg.index()];
            let track = self.life(value).track;
            if self.life(value).is_constant() || !self.is_live_into(mir, value, region.first as usize) {
                continue;
            }
            let member = self.liveness.tracked[track as usize].member as usize;
            if self.plan.members.get(member).is_none_or(|member| member.track != track) {
                let (first, length) = (self.plan.members.len() as u32, self.plan.gaps.len() as u32);
                let candidate = self.plan.candidates.len() as u32;
                self.plan.members.push(Member {
                    track,
                    weight: 0.0,
                    length,
                    cost: 1.0,
                    candidate,
                    next: NONE,
                });
                self.plan.candidates.push(Candidate { web: NONE, first, weight: 0.0, length, arrival: reg });
            }
        }
    }

    fn measure_room(&mut self, mir: &Mir, number: usize) {
        let block = &mir.blocks[number];
        let (mut live, mut peak, mut inherited) = ([0; 2], [0; 2], [0; 2]);
        let size = |value: Value| {
            let class = &self.classes[self.life(value).class];
            (class.bank as usize % 2, i32::from(class.width))
        };
        for (bank, width) in mir.phis(number).iter().map(|&phi| size(phi)) {
            live[bank] += width;
            peak[bank] = live[bank];
        }
        for (gap, inst) in (block.insts.start..).zip(&mir.insts[block.insts.range()]) {
            let mut dead = [0; 2];
            for operand in mir.operands(inst) {
                let (life, (bank, width)) = (self.life(operand.value), size(operand.value));
                let when = |condition: bool| width & -i32::from(condition);
                let is_output = !operand.is_input();
                let ends = !is_output & !life.is_constant() & (operand.dies | (life.end == 2 * gap));
                live[bank] += when(is_output) - when(ends);
                dead[bank] += when(is_output & (life.end == 0));
                inherited[bank] += when(ends & (life.block as usize != number));
            }
            for bank in 0..2 {
                peak[bank] = peak[bank].max(live[bank]);
                live[bank] -= dead[bank];
            }
        }
        for bank in 0..2 {
            self.plan.room[bank][number] =
                self.classes.capacity[bank] - (peak[bank] + inherited[bank]).max(1);
        }
    }

    /// Lists the parts of the candidate's ranges that lie in `gaps`, and what its members wish for.
    fn collect_pieces(&mut self, mir: &Mir, gaps: Span, candidate: Candidate, found: &mut Obstacles) {
        self.plan.pieces.clear();
        let unit = |reg: Reg| Units::unbounded_shl(1, reg.0.into());
        let mut member = candidate.first;
        while let Some(&Member { track, next, .. }) = self.plan.members.get(member as usize) {
            let tracked = &mut self.liveness.tracked[track as usize];
            let life = &self.lives[tracked.value.index()];
            if life.is_constant() {
                self.plan.pieces.push(Piece { gaps, blocks: Span::default() });
            }
            // Regions are planned in the order of their first gaps.
            while let Some(range) =
                self.ranges.list.get(tracked.ranges as usize).filter(|range| range.to < gaps.start)
            {
                tracked.ranges = range.next;
            }
            let ranges = self.ranges.from(tracked.ranges).take_while(|range| range.from < gaps.end);
            for range in ranges {
                let gaps = Span { start: range.from.max(gaps.start), end: gaps.end.min(range.to + 1) };
                self.plan.pieces.push(Piece { gaps, blocks: Span::default() });
            }
            found.wishes[0] |= unit(life.reg);
            found.wishes[1] |=
                unit(life.home) | self.lives.get(life.feeds.index()).map_or(0, |fed| unit(fed.home));
            found.wishes[2] |= unit(life.hint);
            if life.start != 0 && !life.flags.has(LifeFlags::PHI) {
                let operands = mir.operands(&mir.insts[life.start as usize - 1]);
                for operand in operands.iter().take(8).filter(|operand| operand.value == tracked.value) {
                    found.wishes[2] |= unit(operand.reg);
                    if let Some(input) =
                        operands.get(operand.detail as usize).filter(|_| operand.reuses_input())
                    {
                        found.wishes[1] |= unit(self.lives[input.value.index()].home);
                    }
                }
            }
            member = next;
        }
        if let Some(leader) = self.liveness.tracked.get(candidate.web as usize) {
            found.wishes[1] |= unit(leader.web_home);
        }
    }

    fn house(&mut self, mir: &Mir, region: &Loop, candidate: Candidate) -> bool {
        let value = self.liveness.tracked[self.plan.members[candidate.first as usize].track as usize].value;
        let class = self.classes[self.life(value).class];
        let is_loop = self.plan.region != 0;
        let mut found = Obstacles::default();
        self.collect_pieces(mir, gaps_of(mir, region), candidate, &mut found);
        let (plan, calls_before, life) =
            (&mut self.plan, &self.liveness.calls_before, &self.lives[value.index()]);
        let own_block = if life.flags.has(LifeFlags::PHI) { life.block } else { NONE };
        let (bank, width) = (class.bank as usize, i32::from(class.width));
        for Piece { gaps, blocks } in &mut plan.pieces {
            let (from, to) = (gaps.start as usize, gaps.end as usize - 1);
            plan.budget = plan.budget.saturating_sub(4 + (to - from) / 4);
            found.taken |= runs::union(&plan.busy, gaps.range());
            found.calls += (calls_before[to] - calls_before[from]) as f32;
            if plan.minds_room {
                let (first, last) = (plan.block_of_gap[from], plan.block_of_gap[to]);
                let starts_within =
                    (first == own_block) | (mir.blocks[first as usize].insts.start != gaps.start);
                let start = first + u32::from(starts_within);
                let end = last + u32::from(mir.blocks[last as usize].insts.end == gaps.end);
                *blocks = Span { start, end: start.max(end) };
                found.crowding +=
                    runs::weigh_below(&plan.room[bank], &plan.frequencies, blocks.range(), width);
            }
        }
        let home = self.choose_home(region, candidate, value, &found);
        if home == Reg::NONE {
            return false;
        }
        let units = class.units(home);
        self.plan.saved |= units;
        for piece in &self.plan.pieces {
            runs::include(&mut self.plan.busy, piece.gaps.range(), units);
            if self.plan.minds_room {
                runs::subtract(&mut self.plan.room[bank], piece.blocks.range(), width);
            }
        }
        let mut member = candidate.first;
        while let Some(&Member { track, next, .. }) = self.plan.members.get(member as usize) {
            let tracked = &mut self.liveness.tracked[track as usize];
            let life = &mut self.lives[tracked.value.index()];
            if is_loop {
                self.plan.undo.push((tracked.value, life.home, tracked.region));
                self.plan.housed.push(tracked.value);
            }
            (life.home, tracked.region, member) = (home, self.plan.region, next);
        }
        if let Some(leader) = self.liveness.tracked.get_mut(candidate.web as usize) {
            leader.web_home = home;
        }
        true
    }

    fn choose_home(&self, region: &Loop, candidate: Candidate, value: Value, found: &Obstacles) -> Reg {
        let life = self.life(value);
        let class = &self.classes[life.class];
        let mut free = class.members & class.avoiding(found.taken);
        let is_idle = candidate.arrival != Reg::NONE && self.plan.idle & candidate.arrival.unit() != 0;
        if is_idle {
            free &= candidate.arrival.unit();
        }
        let gain = candidate.weight - found.crowding - if life.is_constant() { region.entries } else { 0.0 };
        if gain <= 0.0 && (found.crowding > 0.0 || life.is_constant() || self.plan.region != 0) {
            return Reg::NONE;
        }
        let unsaved =
            !class.avoiding(self.classes.callee_saved & !(self.plan.saved | self.allocation.written));
        let preserved = class.avoiding(!class.preserved);
        let (volatile, kept) = (free & !preserved & !unsaved, free & preserved & !unsaved);
        let fresh = if gain >= SAVING_COST { free & unsaved } else { 0 };
        let tiers = if found.calls == 0.0 {
            [volatile | (kept & (found.wishes[0] | found.wishes[1])), kept, fresh]
        } else if found.calls < gain * RARE_CALLS && !is_idle {
            [kept & found.wishes[0], volatile, kept | fresh]
        } else {
            [kept, fresh & preserved, if gain > found.calls { volatile } else { 0 }]
        };
        let Some(tier) = tiers.into_iter().find(|&tier| tier != 0) else { return Reg::NONE };
        // Whatever is displaced must move or be spilled, so vacant registers come first, and then idle ones.
        let vacant = class.avoiding(self.registers.occupied);
        let choices = [tier & found.wishes[0], tier & vacant, tier & self.plan.idle];
        let tier = choices.into_iter().find(|&choice| choice != 0).unwrap_or(tier);
        if let Some(wished) = found.wishes.iter().map(|wish| wish & tier).find(|&wished| wished != 0) {
            return Reg::first(wished);
        }
        // The walk fills volatile registers from the lowest.
        let from_the_top = tier & preserved == 0 && self.classes.shuffle.is_none();
        if from_the_top { Reg(tier.ilog2() as u8) } else { self.classes.pick(tier) }
    }
}

fn gaps_of(mir: &Mir, region: &Loop) -> Span {
    Span {
        start: mir.blocks[region.first as usize].insts.start,
        end: mir.blocks[region.end as usize - 1].insts.end,
    }
}
