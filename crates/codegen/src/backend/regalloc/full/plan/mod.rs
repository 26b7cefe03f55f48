//! The plan: a priority-based colouring that gives long-lived values *preferred registers*.
//!
//! It is made for one *region* at a time: the function, and then each loop that is worth it as the walk reaches it,
//! which splits live ranges at loops. The tracked values that a region defines or uses are its *members*, and those of
//! one web form a *candidate*. Candidates choose by falling spill weight, discounted for length, among the registers
//! that the [`table`] has free along their ranges. What lives throughout a loop needs neither ranges nor the table.
//!
//! A preference is only advice. It may be a register that calls destroy, or lie in the way of a block's short-lived
//! values: the walk then spills the value there and reloads it, and the plan only weighs that cost against having no
//! register. An inner region will be planned again, so here its uses weigh no more than entering it does.

mod table;

use table::{Chunk, Table};

use super::liveness::{Interval, IntervalFlags, NONE, Use};
use super::{Context, first_of};
use crate::ir::Value;
use crate::machine::{Bank, Loop, Mir, Operand, Reg, Units};
use crate::support::{Span, refill};

/// The most ranges and words of the table that planning may visit, for each instruction.
const WORK_PER_INSTRUCTION: usize = 24;
/// A loop is no region if it has fewer rounds than this for each run of the function, or others nest too deeply in it.
const COLD: f32 = 0.1;
const PLANNED_HEIGHT: u8 = 6;
/// What saving and restoring one more register costs, in loads for each run of the function.
const SAVING_COST: f32 = 0.3;
/// What a call costs a value that it destroys, in loads.
const CALL_COST: f32 = 1.5;
/// What rematerializing a constant costs, in loads.
const CONSTANT_COST: f32 = 0.5;
/// A value leaves the registers that calls preserve to others if its calls weigh this much less than it.
const RARE_CALLS: f32 = 1.0 / 32.0;
/// The plan avoids the registers that an instruction fixes, if it runs in this share of the region's rounds.
const FREQUENT_FIXING: f32 = 1.0 / 8.0;
/// Calls are frequent in a loop if they run in this share of its rounds.
const FREQUENT_CALLS: f32 = 0.3;
/// A value is worth moving to another register for a loop if it weighs this many entries of the loop.
const WORTH_MOVING: f32 = 1.5;
/// What it costs to leave a block no register for its short-lived values: a store and a load.
const LAST_REGISTER_COST: f32 = 2.0;
/// Below about this many gaps, a shorter live range is no advantage.
const SHORT: f32 = 8.0;
/// How much more than its definition a member of a spilled web must weigh to seek a register of its own.
const WORTH_LEAVING_WEB: f32 = 2.5;

/// The state of the walk where a region begins.
#[derive(Default)]
pub struct Arrival<'a> {
    /// The values that enter in registers. A phi is where its argument is.
    pub values: &'a [(Value, Reg)],
    pub operands: &'a [Operand],
    pub occupied: Units,
    pub written: Units,
}

/// It holds in the region that has `depth` others around it.
#[derive(Clone, Copy)]
#[repr(align(2))]
struct Preference {
    reg: Reg,
    depth: u8,
}

#[derive(Clone, Copy, Default)]
struct LoopInfo {
    /// How deeply others nest in it.
    height: u8,
    has_frequent_calls: bool,
    /// The innermost region that holds it.
    region: u32,
}

/// The plan's notes on a tracked value.
#[derive(Clone, Copy)]
struct Member {
    value: Value,
    /// The first of its ranges that has not been left behind.
    range: u32,
    /// While members are being listed: whether it is among them, and what its uses weigh so far.
    is_listed: bool,
    sum: f32,
    /// Its spill weight, and the next member of its candidate.
    weight: f32,
    next: u32,
    /// What going to a phi from its slot costs, in loads.
    passing_cost: f32,
    /// The candidate of the web that it leads; valid if that points back.
    candidate: u32,
    /// What the web that it leads preferred last, and the input that its instruction overwrites.
    web_reg: Reg,
    input_reg: Reg,
    arrival: Reg,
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
    lives_throughout: bool,
}

/// What a candidate meets along its ranges.
#[derive(Default)]
struct Interference {
    taken: Units,
    /// The frequency of the calls.
    calls: f32,
    /// Where its members are; what they and the values tied to them preferred; and what instructions fix for them.
    hints: [Units; 3],
}

#[derive(Default)]
pub struct Plan {
    /// The loop whose preferences are in effect, and the block that ends it.
    region: u32,
    end: u32,
    depth: u8,
    preferences: Vec<Preference>,
    /// The units that are taken throughout the region, which `table` leaves out.
    throughout: Units,
    table: Table,
    /// The values that live throughout the loop last planned, and prefer a register.
    pub invariants: Vec<Value>,
    /// The regions around the current one, with their `throughout` and the length of `undo` when each was left.
    outer: Vec<(u32, Units, usize)>,
    undo: Vec<(Value, Preference)>,
    loops: Vec<LoopInfo>,
    /// For each tracked value.
    members: Vec<Member>,
    /// The rest is of the region that is being planned: its gaps, and the tracked values that are its members.
    gaps: Span,
    listed: Vec<u32>,
    member_count: usize,
    candidates: Vec<Candidate>,
    order: Vec<u64>,
    chunks: Vec<Chunk>,
    /// The units that are taken somewhere in it.
    somewhere: Units,
    /// For each bank, once it is asked for: how often its own blocks need one register, and two, for short-lived values.
    needs: [Option<[f32; 2]>; 2],
    /// The units in which values enter that it hardly uses.
    idle: Units,
    /// The units that some value of the function prefers, which will be saved in any case.
    saved: Units,
    budget: usize,
}

impl Plan {
    /// The register that `value` prefers in the current region, or none.
    #[inline]
    pub fn preferred(&self, value: Value) -> Reg {
        let preference = self.preferences[value.index()];
        std::hint::select_unpredictable(preference.depth == self.depth, preference.reg, Reg::NONE)
    }

    /// Which of `units` some value prefers at one of a few `gaps`.
    #[inline(always)]
    pub fn planned(&self, gaps: Span, units: Units) -> Units {
        self.throughout | self.table.taken_briefly(gaps, units)
    }

    pub fn enter_function(&mut self, cx: &Context) {
        let mir = cx.mir;
        refill(&mut self.preferences, cx.intervals.len(), Preference { reg: Reg::NONE, depth: u8::MAX });
        self.table.reset(mir.insts.len());
        self.outer.clear();
        self.undo.clear();
        (self.region, self.end, self.depth, self.throughout, self.saved) = (0, u32::MAX, 0, 0, 0);
        self.budget = WORK_PER_INSTRUCTION * (mir.insts.len() + 100);
        self.choose_regions(cx);
        self.members.clear();
        self.members.extend(cx.liveness.tracked.iter().zip(&cx.webs.of).map(|(tracked, web)| Member {
            value: tracked.value,
            range: tracked.ranges,
            is_listed: false,
            sum: 0.0,
            weight: 0.0,
            next: NONE,
            passing_cost: if web.is_coalesced { 0.0 } else { 0.5 },
            candidate: NONE,
            web_reg: Reg::NONE,
            input_reg: Reg::NONE,
            arrival: Reg::NONE,
        }));
        self.listed.resize(self.listed.len().max(self.members.len() + 1), 0);
        if !self.members.is_empty() {
            self.plan_region(cx, &Arrival::default());
        }
    }

    fn choose_regions(&mut self, cx: &Context) {
        let (mir, loops) = (cx.mir, &mut self.loops);
        refill(loops, mir.loops.len(), LoopInfo::default());
        for (index, inner) in mir.loops.iter().enumerate().skip(1).rev() {
            let height = loops[index].height.saturating_add(1);
            loops[inner.parent as usize].height = loops[inner.parent as usize].height.max(height);
        }
        for (index, inner) in mir.loops.iter().enumerate().skip(1) {
            let (gaps, rounds) = (gaps_of(mir, inner), mir.blocks[inner.first as usize].frequency);
            let has_frequent_calls = cx.liveness.calls(gaps.start, gaps.end) >= FREQUENT_CALLS * rounds;
            let is_region = rounds > COLD && loops[index].height <= PLANNED_HEIGHT;
            let region = if is_region { index as u32 } else { loops[inner.parent as usize].region };
            loops[index] = LoopInfo { region, has_frequent_calls, ..loops[index] };
        }
    }

    pub fn has_frequent_calls(&self, index: u32) -> bool {
        self.loops[index as usize].has_frequent_calls
    }

    /// Whether loop `index` is worth a plan of its own, and that can be afforded.
    pub fn is_region(&self, index: u32) -> bool {
        self.loops[index as usize].region == index && self.budget > 0
    }

    pub fn enter_loop(&mut self, cx: &Context, arrival: &Arrival, index: u32) {
        let region = &cx.mir.loops[index as usize];
        self.outer.push((self.region, self.throughout, self.undo.len()));
        (self.region, self.end, self.depth, self.throughout) = (index, region.end, self.depth + 1, 0);
        self.table.clear(gaps_of(cx.mir, region));
        self.plan_region(cx, arrival);
    }

    /// Brings back the preferences of the region around `block`.
    #[inline]
    pub fn leave_loops(&mut self, mir: &Mir, block: u32) {
        while self.end <= block
            && let Some((outer, throughout, kept)) = self.outer.pop()
        {
            self.undo.drain(kept..).rev().for_each(|(value, old)| self.preferences[value.index()] = old);
            (self.region, self.end, self.throughout) = (outer, mir.loops[outer as usize].end, throughout);
            self.depth -= 1;
        }
    }

    fn plan_region(&mut self, cx: &Context, arrival: &Arrival) {
        let region = &cx.mir.loops[self.region as usize];
        (self.gaps, self.idle, self.somewhere) = (gaps_of(cx.mir, region), 0, 0);
        self.needs = [None; 2];
        self.invariants.clear();
        self.weigh_members(cx, region);
        for &(value, reg) in arrival.values {
            let interval = cx.interval(value);
            if !interval.is_constant() {
                self.weigh(interval.track, |_| 0.0);
            }
            self.members[interval.track as usize].arrival = reg;
        }
        self.form_candidates(cx, region);
        self.avoid_fixed_registers(cx, region);
        // The members of a web that found no register get a second chance, each by itself.
        let mut round = 0..self.candidates.len();
        while !round.is_empty() {
            self.order.clear();
            self.order.extend(round.clone().zip(&self.candidates[round.clone()]).map(
                |(index, candidate)| {
                    let length = candidate.length.min(self.gaps.len() as u32) as f32;
                    u64::from(!(candidate.weight / (length + SHORT).sqrt()).to_bits()) << 32 | index as u64
                },
            ));
            self.order.sort_unstable();
            for rank in 0..self.order.len() {
                let candidate = self.candidates[self.order[rank] as u32 as usize];
                if self.budget > 0 && !self.assign(cx, arrival, candidate) {
                    self.split(cx, candidate);
                }
            }
            round = round.end..self.candidates.len();
        }
        for &(value, _) in arrival.values {
            self.members[cx.interval(value).track as usize].arrival = Reg::NONE;
        }
    }

    /// Adds to the spill weight of a tracked value, and makes it a member if it is none yet.
    #[inline(always)]
    fn weigh(&mut self, track: u32, weight: impl Fn(&Member) -> f32) {
        let member = &mut self.members[track as usize];
        self.listed[self.member_count] = track;
        self.member_count += usize::from(!std::mem::replace(&mut member.is_listed, true));
        member.sum += weight(member);
    }

    fn weigh_members(&mut self, cx: &Context, region: &Loop) {
        self.member_count = 0;
        let (mir, liveness, mut next) = (cx.mir, cx.liveness, region.first as usize);
        let cost = |used: &Use, member: &Member| {
            let share = std::hint::select_unpredictable(used.operand == NONE, member.passing_cost, 1.0);
            mir.blocks[used.block as usize].frequency * share
        };
        let weigh_own = |plan: &mut Self, blocks: std::ops::Range<usize>| {
            for used in liveness.uses_in(blocks.clone()) {
                plan.weigh(cx.interval(used.value).track, |member| cost(used, member));
            }
            for &track in if plan.region == 0 { &[] } else { liveness.sets.defined_in(blocks) } {
                plan.weigh(track, |_| 0.0);
            }
        };
        let within = mir.loops.iter().enumerate().skip(self.region as usize + 1);
        for (index, inner) in within.take_while(|(_, inner)| inner.first < region.end) {
            if self.loops[index].region != index as u32 || (inner.first as usize) < next {
                continue;
            }
            weigh_own(self, next..inner.first as usize);
            next = inner.end as usize;
            let gaps = gaps_of(mir, inner);
            for used in liveness.uses_in(inner.first as usize..next) {
                let interval = cx.interval(used.value);
                if !interval.is_constant() & ((interval.start < gaps.start) | (interval.end / 2 >= gaps.end))
                {
                    self.weigh(interval.track, |member| cost(used, member).min(inner.entries));
                }
            }
        }
        weigh_own(self, next..region.end as usize);
    }

    fn length(&self, interval: &Interval) -> u32 {
        (interval.end / 2).min(self.gaps.end).saturating_sub(interval.start.max(self.gaps.start))
    }

    fn form_candidates(&mut self, cx: &Context, region: &Loop) {
        self.candidates.clear();
        for &track in &self.listed[..self.member_count] {
            let member = &mut self.members[track as usize];
            let (value, arrival, mut weight) =
                (member.value, member.arrival, std::mem::take(&mut member.sum));
            member.is_listed = false;
            let (interval, web) = (cx.interval(value), cx.webs.of[track as usize].leader);
            let (block, length) = (&cx.mir.blocks[interval.block as usize], self.length(interval));
            let lives_throughout = interval.block < region.first;
            if interval.is_constant() {
                if self.region == 0 {
                    continue;
                }
                weight *= CONSTANT_COST;
            }
            let is_stored_here = (self.loops[block.innermost as usize].region == self.region)
                & !interval.flags.has(IntervalFlags::CONSTANT | IntervalFlags::PINNED | IntervalFlags::PHI);
            weight += std::hint::select_unpredictable(is_stored_here, block.frequency, 0.0);
            let index = &mut self.members[web as usize].candidate;
            let next = match self.candidates.get_mut(*index as usize).filter(|known| known.web == web) {
                Some(known) => {
                    (known.weight, known.length) =
                        (known.weight + weight, known.length.saturating_add(length));
                    known.arrival = known.arrival.min(arrival);
                    known.lives_throughout |= lives_throughout;
                    std::mem::replace(&mut known.first, track)
                }
                None => {
                    *index = self.candidates.len() as u32;
                    self.candidates.push(Candidate {
                        web,
                        first: track,
                        weight,
                        length,
                        arrival,
                        lives_throughout,
                    });
                    NONE
                }
            };
            (self.members[track as usize].weight, self.members[track as usize].next) = (weight, next);
        }
        for candidate in if self.region == 0 { &mut [] } else { &mut self.candidates[..] } {
            let is_idle = candidate.weight < WORTH_MOVING * region.entries;
            self.idle |= Units::from(is_idle).unbounded_shl(candidate.arrival.0.into());
            candidate.weight += if candidate.arrival == Reg::NONE { 0.0 } else { region.entries };
        }
    }

    fn avoid_fixed_registers(&mut self, cx: &Context, region: &Loop) {
        let (fixed, frequent) =
            (&cx.liveness.fixed, cx.mir.blocks[region.first as usize].frequency * FREQUENT_FIXING);
        let later = &fixed[fixed.partition_point(|fixed| fixed.0 < self.gaps.start)..];
        for &(gap, block, units) in later.iter().take_while(|fixed| fixed.0 < self.gaps.end) {
            let block = &cx.mir.blocks[block as usize];
            if block.frequency >= frequent && self.loops[block.innermost as usize].region == self.region {
                self.somewhere |= units;
                table::split(Span { start: gap, end: gap + 1 }, |chunk| {
                    Reg::each(units).for_each(|unit| self.table.take(&[chunk], unit.index()));
                });
            }
        }
    }

    /// Makes candidates of the members that are used enough to pay for coming from the web's slot.
    fn split(&mut self, cx: &Context, candidate: Candidate) {
        let mut first = candidate.first;
        if self.members[first as usize].next == NONE {
            return;
        }
        while let Some(member) = self.members.get_mut(first as usize) {
            let next = std::mem::replace(&mut member.next, NONE);
            let (Member { weight, arrival, .. }, interval) = (*member, cx.interval(member.value));
            if weight > WORTH_LEAVING_WEB * cx.mir.blocks[interval.block as usize].frequency {
                let length = self.length(interval);
                self.candidates.push(Candidate { first, weight, length, arrival, ..candidate });
            }
            first = next;
        }
    }

    /// Also lists the chunks of the candidate's ranges, unless it lives throughout.
    #[inline(always)]
    fn interference(&mut self, cx: &Context, candidate: Candidate, wanted: Units) -> Interference {
        let unit = |reg: Reg| Units::unbounded_shl(1, reg.0.into());
        let preferred = |value: Value| self.preferences.get(value.index()).map_or(0, |last| unit(last.reg));
        let (gaps, mut next, mut found) = (self.gaps, candidate.first, Interference::default());
        found.hints[1] = unit(self.members[candidate.web as usize].web_reg);
        self.chunks.clear();
        while let Some(member) = self.members.get_mut(next as usize) {
            let interval = cx.interval(member.value);
            found.hints[0] |= unit(member.arrival);
            found.hints[1] |=
                preferred(member.value) | preferred(interval.tied_output) | unit(member.input_reg);
            found.hints[2] |= unit(interval.hint) | unit(interval.fixed);
            next = member.next;
            if candidate.lives_throughout {
                continue;
            }
            for range in cx.liveness.ranges(member.range).take_while(|range| range.from < gaps.end) {
                if range.to < gaps.start {
                    // Regions are planned in the order of their first gaps.
                    member.range = range.next;
                    continue;
                }
                let part = Span { start: range.from.max(gaps.start), end: gaps.end.min(range.to + 1) };
                found.calls += cx.liveness.calls(part.start, part.end - 1);
                table::split(part, |chunk| self.chunks.push(chunk));
            }
        }
        self.budget = self.budget.saturating_sub(self.chunks.len());
        if candidate.lives_throughout {
            (found.taken, found.calls) = (self.somewhere, cx.liveness.calls(gaps.start, gaps.end - 1));
        } else {
            found.taken = self.throughout | self.table.taken(&self.chunks, wanted);
        }
        found
    }

    #[inline(never)]
    fn needs(&mut self, cx: &Context, operands: &[Operand], bank: Bank) -> [f32; 2] {
        let is_short = |interval: &Interval| {
            (interval.track == NONE) & !interval.is_constant() & (cx.classes[interval.class].bank == bank)
        };
        let has_overlap = |insts: Span| {
            // The last such value that was read, and where.
            let mut last = (Value::NONE, 0);
            (insts.start..).zip(&cx.mir.insts[insts.range()]).any(|(gap, inst)| {
                let inputs = operands[inst.operands.range()]
                    .iter()
                    .filter(|operand| operand.is_input() & is_short(cx.interval(operand.value)));
                inputs
                    .map(|input| (input.value, std::mem::replace(&mut last, (input.value, gap))))
                    .any(|(value, (other, read))| (value != other) & (cx.interval(value).start <= read))
            })
        };
        *self.needs[bank as usize].get_or_insert_with(|| {
            let region = &cx.mir.loops[self.region as usize];
            let blocks = cx.mir.blocks[region.first as usize..region.end as usize].iter();
            let own = blocks.filter(|block| self.loops[block.innermost as usize].region == self.region);
            own.fold([0.0; 2], |[one, two], block| {
                [one + block.frequency, two + if has_overlap(block.insts) { block.frequency } else { 0.0 }]
            })
        })
    }

    /// Returns whether the candidate got a register.
    fn assign(&mut self, cx: &Context, arrival: &Arrival, candidate: Candidate) -> bool {
        let interval = cx.interval(self.members[candidate.first as usize].value);
        let class = &cx.classes[interval.class];
        let found = self.interference(cx, candidate, class.members);

        let Some(reg) = self.choose(cx, arrival, candidate, &found) else { return false };
        let units = class.units(reg);
        (self.saved, self.somewhere) = (self.saved | units, self.somewhere | units);
        if candidate.lives_throughout {
            self.throughout |= units;
        } else {
            Reg::each(units).for_each(|unit| self.table.take(&self.chunks, unit.index()));
        }
        self.members[candidate.web as usize].web_reg = reg;
        let mut member = candidate.first;
        while let Some(&Member { value, next, .. }) = self.members.get(member as usize) {
            let old = std::mem::replace(
                &mut self.preferences[value.index()],
                Preference { reg, depth: self.depth },
            );
            if self.region != 0 {
                self.undo.push((value, old));
            }
            if candidate.lives_throughout {
                self.invariants.push(value);
            }
            if let Some(output) = cx.intervals.get(cx.interval(value).tied_output.index())
                && let Some(output) = self.members.get_mut(output.track as usize)
            {
                output.input_reg = reg;
            }
            member = next;
        }
        true
    }

    #[inline(always)]
    fn choose(
        &mut self,
        cx: &Context,
        at: &Arrival,
        candidate: Candidate,
        found: &Interference,
    ) -> Option<Reg> {
        let (interval, region) = (cx.interval(self.members[candidate.first as usize].value), self.region);
        let (class, region) = (&cx.classes[interval.class], &cx.mir.loops[region as usize]);
        let mut free = class.members & class.avoiding(found.taken);
        let mut gain = candidate.weight - if interval.is_constant() { region.entries } else { 0.0 };
        if self.region != 0 {
            if let others = free & free.wrapping_sub(1)
                && free != 0
                && others & others.wrapping_sub(1) == 0
            {
                let [one, two] = self.needs(cx, at.operands, class.bank);
                let share = (candidate.length as f32 / self.gaps.len() as f32).min(1.0);
                gain -= share * if free.is_power_of_two() { LAST_REGISTER_COST * one } else { two };
            }
            if gain <= 0.0 {
                return None;
            }
        }
        let is_idle = self.idle.unbounded_shr(candidate.arrival.0.into()) & 1 != 0;
        if is_idle {
            free &= candidate.arrival.unit();
        }
        let unsaved = !class.avoiding(cx.classes.callee_saved & !(self.saved | at.written));
        let preserved = class.avoiding(!class.preserved);
        let (volatile, kept) = (free & !preserved & !unsaved, free & preserved & !unsaved);
        let fresh = if gain >= SAVING_COST { free & unsaved } else { 0 };
        let tier = if found.calls == 0.0 {
            first_of([volatile | (kept & (found.hints[0] | found.hints[1])), kept, fresh])
        } else if found.calls < gain * RARE_CALLS && !is_idle {
            first_of([kept & found.hints[0], volatile, kept | fresh])
        } else {
            first_of([kept, fresh & preserved, if gain > found.calls * CALL_COST { volatile } else { 0 }])
        };
        if tier == 0 {
            return None;
        }
        // Whatever is displaced must move or be spilled, so vacant registers come first, and then idle ones.
        let tier =
            first_of([tier & found.hints[0], tier & class.avoiding(at.occupied), tier & self.idle, tier]);
        let hinted = first_of(found.hints.map(|hint| hint & tier));
        // The walk fills volatile registers from the lowest.
        let from_the_top = (hinted | tier & preserved == 0) & cx.classes.shuffle.is_none();
        let lowest = cx.classes.pick(first_of([hinted, tier]));
        Some(std::hint::select_unpredictable(from_the_top, Reg(tier.ilog2() as u8), lowest))
    }
}

fn gaps_of(mir: &Mir, region: &Loop) -> Span {
    let (first, last) = (&mir.blocks[region.first as usize], &mir.blocks[region.end as usize - 1]);
    Span { start: first.insts.start, end: last.insts.end }
}
