//! Liveness: one forward sweep gives each value a coarse interval, and [`sets`] refines those that cross blocks.
//!
//! *Gap* `g` lies just before instruction `g`. A value lives from the gap after its definition, or the first
//! of its block for a phi. Its `end` counts half steps: `2 * g` if instruction `g` is its last reader, and
//! `2 * g + 1` if it outlives that one, which ends a block. A use in a loop keeps it alive to the end of the loop.
//!
//! Most values die in their block before any call, and need no more. The others are *tracked*: they get a list of
//! uses, and live ranges with holes.

mod sets;

use super::super::classes::Classes;
use crate::ir::Value;
use crate::machine::{Class, Constraint, MachineInst, Mir, Operand, Reg, Traits, Units, ValueFlags};
use crate::support::{flag_set, refill};

pub const NONE: u32 = u32::MAX;
/// A use within more loops than this, all begun after the definition, lasts to the end of the function.
const CLIMBED_LOOPS: usize = 24;

flag_set! {
    IntervalFlags: u8 {
        CONSTANT = 0,
        PINNED = 1,
        /// It is used in another block than its own.
        CROSSES_BLOCKS = 2,
        PHI = 3,
    }
}

#[derive(Clone, Copy)]
pub struct Interval {
    pub start: u32,
    /// 0 if nothing reads it. A constant has no end.
    pub end: u32,
    pub block: u32,
    /// An index into [`Liveness::tracked`], or [`NONE`].
    pub track: u32,
    /// Its bit in the sets of live values, or 0, which is in no set.
    bit: u32,
    /// A value that is best put in the same register, because its instruction overwrites this one.
    pub tied_output: Value,
    pub class: Class,
    pub flags: IntervalFlags,
    /// The units of its register, shifted down to unit 0.
    pub ones: u8,
    /// A register in which an instruction wants it.
    pub hint: Reg,
    /// The fixed register in which it is defined, if any.
    pub fixed: Reg,
}

impl Interval {
    #[inline]
    pub fn units(&self, reg: Reg) -> Units {
        Units::from(self.ones) << reg.index()
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        self.flags.has(IntervalFlags::CONSTANT)
    }

    #[inline]
    pub fn new(class: Class, classes: &Classes, flags: IntervalFlags) -> Self {
        let (ones, tied_output, hint, fixed) = (classes[class].ones, Value::NONE, Reg::NONE, Reg::NONE);
        let end = if flags.has(IntervalFlags::CONSTANT) { u32::MAX } else { 0 };
        Self { start: 0, end, block: 0, track: NONE, bit: 0, tied_output, class, flags, ones, hint, fixed }
    }
}

/// A value that meets a phi, crosses a block or a call, or is a constant in a loop.
#[derive(Clone, Copy)]
pub struct Tracked {
    pub value: Value,
    /// The first of its ranges.
    pub ranges: u32,
}

/// The gaps `from..=to`.
#[derive(Clone, Copy)]
pub struct Range {
    pub from: u32,
    pub to: u32,
    /// The value's next range, or [`NONE`].
    pub next: u32,
}

/// A use of a tracked value.
#[derive(Clone, Copy)]
pub struct Use {
    pub value: Value,
    pub block: u32,
    pub gap: u32,
    /// Which operand of its instruction it is, or [`NONE`] for the argument of a phi.
    pub operand: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub intervals: Vec<Interval>,
    pub tracked: Vec<Tracked>,
    uses: Vec<Use>,
    /// For each block and one more, its first use.
    first_use: Vec<u32>,
    ranges: Vec<Range>,
    /// Each phi, with each argument of it that is not a constant, by the order of their edges.
    pub copies: Vec<(Value, Value)>,
    pub sets: sets::LiveSets,
    /// For each instruction, a bit for each operand whose value crosses blocks and is dead after it.
    pub kills: Vec<u32>,
    /// For each gap and one more, the total frequency of the calls before it.
    calls_before: Vec<f64>,
    /// The instructions other than calls that fix or destroy registers: gap, block and units.
    pub fixed: Vec<(u32, u32, Units)>,
}

impl Liveness {
    pub fn compute(&mut self, mir: &Mir, classes: &Classes) {
        // The entries of values that no operand names stay as an earlier function left them.
        let mut intervals = std::mem::take(&mut self.intervals);
        intervals.resize(
            mir.values.len().max(intervals.len()),
            Interval::new(Class(0), classes, IntervalFlags::NONE),
        );
        for &constant in &mir.constants {
            intervals[constant.index()] =
                Interval::new(mir.values[constant.index()].class, classes, IntervalFlags::CONSTANT);
        }
        self.tracked.clear();
        self.uses.clear();
        refill(&mut self.first_use, 1, 0);
        self.copies.clear();
        self.fixed.clear();
        let mut calls_before = std::mem::take(&mut self.calls_before);
        calls_before.resize(calls_before.len().max(mir.insts.len() + 1), 0.0);
        let mut sweep = Sweep {
            mir,
            classes,
            intervals: &mut intervals,
            liveness: self,
            block: 0,
            barrier: 0,
            loop_start: 0,
        };
        calls_before[mir.insts.len()] = sweep.run(&mut calls_before);
        (self.intervals, self.calls_before) = (intervals, calls_before);
        self.find_ranges(mir);
    }

    /// The total frequency of the calls between two gaps.
    #[inline]
    pub fn calls(&self, from: u32, to: u32) -> f32 {
        (self.calls_before[to as usize] - self.calls_before[from as usize]) as f32
    }

    #[inline]
    pub fn uses_in(&self, blocks: std::ops::Range<usize>) -> &[Use] {
        &self.uses[self.first_use[blocks.start] as usize..self.first_use[blocks.end] as usize]
    }

    /// A value's ranges from `first` on.
    #[inline]
    pub fn ranges(&self, first: u32) -> impl Iterator<Item = Range> {
        let get = |index: u32| self.ranges.get(index as usize).copied();
        std::iter::successors(get(first), move |range| get(range.next))
    }
}

struct Sweep<'a> {
    mir: &'a Mir,
    classes: &'a Classes,
    intervals: &'a mut [Interval],
    liveness: &'a mut Liveness,
    block: u32,
    /// A value that starts before this gap has crossed a block's start or a call.
    barrier: u32,
    /// The first block of the innermost loop.
    loop_start: u32,
}

impl Sweep<'_> {
    /// Returns the total frequency of the calls.
    fn run(&mut self, calls_before: &mut [f64]) -> f64 {
        let (mir, mut calls) = (self.mir, 0.0);
        for (number, block) in (0..).zip(&mir.blocks) {
            (self.block, self.barrier) = (number, block.insts.start);
            self.loop_start = mir.loops[block.innermost as usize].first;
            for &phi in &mir.phis[block.phis.range()] {
                self.define(phi, block.insts.start, IntervalFlags::PHI, Reg::NONE);
                self.track(phi);
            }
            let insts = mir.insts[block.insts.range()].iter().zip(&mut calls_before[block.insts.range()]);
            for (gap, (inst, calls_before)) in (block.insts.start..).zip(insts) {
                let operands = mir.operands(inst);
                for (index, operand) in (0..).zip(operands) {
                    if operand.is_input() {
                        self.read(operand, gap, index);
                        continue;
                    }
                    self.define(operand.value, gap + 1, IntervalFlags::NONE, operand.reg);
                    if operand.reuses_input() {
                        self.intervals[operands[operand.detail as usize].value.index()].tied_output =
                            operand.value;
                    }
                }
                *calls_before = calls;
                if inst.traits.has(Traits::CALL) {
                    (calls, self.barrier) = (calls + f64::from(block.frequency), gap + 1);
                } else if inst.traits.has(Traits::DEMANDING) {
                    self.note_fixed(inst, gap);
                }
            }
            for edge in mir.edges[block.successors.range()].iter().filter(|edge| !edge.phis.is_empty()) {
                for (&phi, &argument) in mir.phis_after(edge).iter().zip(mir.arguments(edge)) {
                    self.pass(phi, argument, block.insts.end - 1);
                }
            }
            self.liveness.first_use.push(self.liveness.uses.len() as u32);
        }
        calls
    }

    #[inline(always)]
    fn define(&mut self, value: Value, start: u32, flags: IntervalFlags, fixed: Reg) {
        let info = self.mir.values[value.index()];
        let flags = flags | IntervalFlags::PINNED.when(info.flags.has(ValueFlags::PINNED));
        self.intervals[value.index()] =
            Interval { start, block: self.block, fixed, ..Interval::new(info.class, self.classes, flags) };
    }

    #[inline(always)]
    fn read(&mut self, operand: &Operand, gap: u32, index: u32) {
        let interval = &mut self.intervals[operand.value.index()];
        interval.end = interval.end.max(2 * gap);
        // Only a fixed operand has a register yet.
        interval.hint =
            std::hint::select_unpredictable(interval.hint == Reg::NONE, operand.reg, interval.hint);
        if (interval.start >= self.barrier) & (interval.track == NONE) {
            return;
        }
        if !interval.is_constant() || self.loop_start != 0 && operand.constraint != Constraint::ReadFixed {
            self.note_use(operand.value, gap, index);
        }
    }

    /// Notes that `value` goes to `phi`, after the instruction at `gap` has ended the block.
    #[inline(always)]
    fn pass(&mut self, phi: Value, value: Value, gap: u32) {
        if let Some(interval) = self.intervals.get_mut(value.index()).filter(|known| !known.is_constant()) {
            interval.end = interval.end.max(2 * gap + 1);
            self.note_use(value, gap, NONE);
            self.liveness.copies.push((phi, value));
        }
    }

    #[inline(always)]
    fn note_use(&mut self, value: Value, gap: u32, operand: u32) {
        let interval = &mut self.intervals[value.index()];
        let crosses = (interval.block != self.block) & !interval.is_constant();
        interval.flags |= IntervalFlags::CROSSES_BLOCKS.when(crosses);
        if crosses & (interval.block < self.loop_start) {
            self.outlast_loops(value);
        }
        self.track(value);
        self.liveness.uses.push(Use { value, block: self.block, gap, operand });
    }

    /// Makes `value` last through every loop around the current block that began after its definition.
    fn outlast_loops(&mut self, value: Value) {
        let (mir, interval) = (self.mir, &mut self.intervals[value.index()]);
        let mut around = &mir.loops[mir.blocks[self.block as usize].innermost as usize];
        let (mut end, mut climbed) = (0, 0);
        while around.first > interval.block {
            (end, climbed) = (around.end, climbed + 1);
            if climbed > CLIMBED_LOOPS {
                end = mir.loops[0].end;
                break;
            }
            around = &mir.loops[around.parent as usize];
        }
        if end != 0 {
            interval.end = interval.end.max(2 * mir.blocks[end as usize - 1].insts.end - 1);
        }
    }

    #[inline(always)]
    fn track(&mut self, value: Value) {
        let track = &mut self.intervals[value.index()].track;
        if *track == NONE {
            *track = self.liveness.tracked.len() as u32;
            self.liveness.tracked.push(Tracked { value, ranges: NONE });
        }
    }

    fn note_fixed(&mut self, inst: &MachineInst, gap: u32) {
        if gap != 0 && !inst.traits.has(Traits::RETURNS) {
            let fixed = self.mir.operands(inst).iter().filter(|operand| operand.reg != Reg::NONE);
            let units = fixed
                .fold(self.mir.clobbers[inst.clobbers as usize], |units, operand| units | operand.reg.unit());
            if units != 0 {
                self.liveness.fixed.push((gap, self.block, units));
            }
        }
    }
}
