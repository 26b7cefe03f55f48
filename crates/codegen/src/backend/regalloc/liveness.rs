//! One sweep that finds each value's coarse interval, and lists what the plan will need.
//!
//! *Gap* `g` lies just before instruction `g`. A value lives from the gap after its definition, or the first
//! of its block for a phi. Its `end` counts half steps: `2 * g` if instruction `g` is its last reader, and
//! `2 * g + 1` if it outlives that one, which ends a block.

use super::Allocator;
use super::classes::Classes;
use crate::ir::Value;
use crate::machine::{Class, Constraint, MachineInst, Mir, Operand, Reg, Traits, Units, ValueFlags};
use crate::support::{Span, flag_set};

pub const NONE: u32 = u32::MAX;
/// A use within more loops than this, all begun after the definition, lasts to the end of the function.
const CLIMBED_LOOPS: usize = 24;

flag_set! {
    LifeFlags: u8 {
        CONSTANT = 0,
        PINNED = 1,
        /// It is used in another block than its own.
        CROSSES_BLOCKS = 2,
        PHI = 3,
        /// It needs a slot.
        SPILLED = 4,
        STORED_AT_DEFINITION = 5,
        /// Control may leave its definition by a side exit, past a store that follows it.
        DEFINED_AT_EXIT = 6,
    }
}

#[derive(Clone, Copy)]
pub struct Life {
    pub start: u32,
    /// 0 if nothing reads it.
    pub end: u32,
    pub block: u32,
    /// An index into [`Liveness::tracked`], or [`NONE`].
    pub track: u32,
    /// A value that is best put in the same register, because its instruction overwrites this one.
    pub feeds: Value,
    /// Scratch for sums of frequencies; 0 between uses.
    pub tally: f32,
    pub class: Class,
    pub flags: LifeFlags,
    /// The units of its register, shifted down to unit 0.
    pub ones: u8,
    /// Where the walk has it now.
    pub reg: Reg,
    /// Where it was defined.
    pub first_reg: Reg,
    /// Only valid in the region that its [`Tracked`] names.
    pub home: Reg,
    /// A register in which an instruction wants it.
    pub hint: Reg,
}

impl Life {
    #[inline]
    pub fn units(&self, reg: Reg) -> Units {
        Units::from(self.ones) << reg.index()
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        self.flags.has(LifeFlags::CONSTANT)
    }

    #[inline]
    pub fn new(class: Class, width: u8, flags: LifeFlags) -> Self {
        let (reg, first_reg, home, hint) = (Reg::NONE, Reg::NONE, Reg::NONE, Reg::NONE);
        let ones = (1 << width) - 1;
        Self {
            start: 0,
            end: 0,
            block: 0,
            track: NONE,
            feeds: Value::NONE,
            tally: 0.0,
            class,
            flags,
            ones,
            reg,
            first_reg,
            home,
            hint,
        }
    }
}

/// A value that the plan looks after: it meets a phi, crosses a block or a call, or is a constant in a loop.
#[derive(Clone, Copy)]
pub struct Tracked {
    pub value: Value,
    /// Its bit in the sets of live values, or [`NONE`].
    pub bit: u32,
    /// The first of its ranges that the plan has not left behind.
    pub ranges: u32,
    /// The tracked value that stands for its web.
    pub web: u32,
    /// The loop for which its home was chosen.
    pub region: u32,
    /// Its entry among the members of the region that is being planned; valid if that points back.
    pub member: u32,
    /// For the leader of a web: its candidate, as `member`; and the home that the web last had.
    pub candidate: u32,
    pub web_home: Reg,
    /// Whether its web has another member.
    pub is_joined: bool,
}

/// A use of a tracked value.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub track: u32,
    pub gap: u32,
    /// An index into the operands, or [`NONE`] for the argument of a phi.
    pub operand: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub tracked: Vec<Tracked>,
    pub occurrences: Vec<Occurrence>,
    /// For each block, a span of `occurrences`.
    pub block_occurrences: Vec<Span>,
    /// For each gap and one more, the total frequency of the calls before it.
    pub calls_before: Vec<f64>,
    /// The instructions other than calls that fix or destroy registers: gap, block and units.
    pub demands: Vec<(u32, u32, Units)>,
}

impl Allocator {
    pub(super) fn find_lives(&mut self, mir: &Mir) {
        // The entries of other values stay as an earlier function left them.
        self.lives.resize(mir.values.len(), Life::new(Class(0), 1, LifeFlags::NONE));
        for &constant in &mir.constants {
            let class = mir.values[constant.index()].class;
            self.lives[constant.index()] = Life::new(class, self.classes[class].width, LifeFlags::CONSTANT);
        }
        let liveness = &mut self.liveness;
        liveness.tracked.clear();
        liveness.occurrences.clear();
        liveness.block_occurrences.clear();
        liveness.calls_before.clear();
        liveness.demands.clear();
        let mut sweep = Sweep {
            mir,
            classes: &self.classes,
            lives: &mut self.lives,
            liveness,
            block: 0,
            barrier: 0,
            calls: 0.0,
        };
        for block in 0..mir.blocks.len() {
            sweep.visit(block);
        }
        sweep.liveness.calls_before.push(sweep.calls);
    }
}

struct Sweep<'a> {
    mir: &'a Mir,
    classes: &'a Classes,
    lives: &'a mut [Life],
    liveness: &'a mut Liveness,
    block: u32,
    /// A value that starts before this gap has crossed a block's start or a call.
    barrier: u32,
    calls: f64,
}

impl Sweep<'_> {
    #[inline]
    fn visit(&mut self, number: usize) {
        let mir = self.mir;
        let block = &mir.blocks[number];
        (self.block, self.barrier) = (number as u32, block.insts.start);
        let first_occurrence = self.liveness.occurrences.len();
        for &phi in mir.phis(number) {
            self.define(phi, block.insts.start, LifeFlags::PHI);
            self.track(phi);
        }
        for (gap, inst) in (block.insts.start..).zip(&mir.insts[block.insts.range()]) {
            let operands = mir.operands(inst);
            for (index, operand) in (inst.operands.start..).zip(operands) {
                if operand.is_input() {
                    self.read(operand, gap, index);
                    continue;
                }
                self.define(operand.value, gap + 1, LifeFlags::NONE);
                if operand.reuses_input() {
                    self.lives[operands[operand.detail as usize].value.index()].feeds = operand.value;
                }
            }
            self.liveness.calls_before.push(self.calls);
            if inst.traits.has(Traits::DEMANDING) {
                self.note_demands(inst, gap);
            }
        }
        for edge in mir.successors(number).iter().filter(|_| !mir.phis.is_empty()) {
            for &argument in mir.arguments(edge).iter().filter(|&&argument| argument != Value::NONE) {
                self.pass(argument, block.insts.end - 1);
            }
        }
        self.liveness.block_occurrences.push(Span::new(first_occurrence, self.liveness.occurrences.len()));
    }

    #[inline]
    fn define(&mut self, value: Value, start: u32, flags: LifeFlags) {
        let info = self.mir.values[value.index()];
        let flags = flags | LifeFlags::PINNED.when(info.flags.has(ValueFlags::PINNED));
        self.lives[value.index()] =
            Life { start, block: self.block, ..Life::new(info.class, self.classes[info.class].width, flags) };
    }

    #[inline]
    fn read(&mut self, operand: &Operand, gap: u32, index: u32) {
        let life = &mut self.lives[operand.value.index()];
        life.end = life.end.max(2 * gap);
        // Only a fixed operand has a register yet.
        life.hint = std::hint::select_unpredictable(life.hint == Reg::NONE, operand.reg, life.hint);
        if (life.start >= self.barrier) & (life.track == NONE) {
            return;
        }
        if life.is_constant() {
            if self.mir.blocks[self.block as usize].innermost == 0
                || operand.constraint == Constraint::ReadFixed
            {
                return;
            }
        } else if life.block != self.block {
            self.cross_blocks(operand.value);
        }
        let track = self.track(operand.value);
        self.liveness.occurrences.push(Occurrence { track, gap, operand: index });
    }

    /// Notes that `value` goes to a phi, after the instruction at `gap` has ended the block.
    fn pass(&mut self, value: Value, gap: u32) {
        let life = &mut self.lives[value.index()];
        if life.is_constant() {
            return;
        }
        life.end = life.end.max(2 * gap + 1);
        if life.block != self.block {
            self.cross_blocks(value);
        }
        let track = self.track(value);
        self.liveness.occurrences.push(Occurrence { track, gap, operand: NONE });
    }

    /// Makes `value` last through every loop around the current block that began after its definition.
    #[inline]
    fn cross_blocks(&mut self, value: Value) {
        let (mir, life) = (self.mir, &mut self.lives[value.index()]);
        life.flags |= LifeFlags::CROSSES_BLOCKS;
        let mut around = &mir.loops[mir.blocks[self.block as usize].innermost as usize];
        let (mut end, mut climbed) = (0, 0);
        while around.first > life.block {
            (end, climbed) = (around.end, climbed + 1);
            if climbed > CLIMBED_LOOPS {
                end = mir.loops[0].end;
                break;
            }
            around = &mir.loops[around.parent as usize];
        }
        if end != 0 {
            life.end = life.end.max(2 * mir.blocks[end as usize - 1].insts.end - 1);
        }
    }

    #[inline]
    fn track(&mut self, value: Value) -> u32 {
        let track = &mut self.lives[value.index()].track;
        if *track == NONE {
            *track = self.liveness.tracked.len() as u32;
            let (bit, ranges, region, member, candidate) = (NONE, NONE, NONE, NONE, NONE);
            self.liveness.tracked.push(Tracked {
                value,
                bit,
                ranges,
                web: *track,
                region,
                member,
                candidate,
                web_home: Reg::NONE,
                is_joined: false,
            });
        }
        *track
    }

    fn note_demands(&mut self, inst: &MachineInst, gap: u32) {
        if inst.traits.has(Traits::CALL) {
            self.calls += f64::from(self.mir.blocks[self.block as usize].frequency);
            self.barrier = gap + 1;
        } else if gap != 0 && !inst.traits.has(Traits::RETURNS) {
            let fixed = self.mir.operands(inst).iter().filter(|operand| operand.reg != Reg::NONE);
            let units = fixed
                .fold(self.mir.clobbers[inst.clobbers as usize], |units, operand| units | operand.reg.unit());
            if units != 0 {
                self.liveness.demands.push((gap, self.block, units));
            }
        }
    }
}
