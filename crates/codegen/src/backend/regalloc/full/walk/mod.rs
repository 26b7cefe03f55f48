//! The walk: one forward scan that gives every operand its register, and spills and reloads where it must.
//!
//! Within a block, [`assign`] meets the constraints of each instruction. A value takes the register that the plan prefers
//! for it if that can be had, or else one that [`choice`] finds. The walk is right whatever the plan says.
//!
//! At the start of a block, [`entry`] decides what the registers hold. Where that differs from the end of a predecessor,
//! resolution makes up for it.

mod assign;
mod choice;
mod entry;
mod state;

use super::edits::Edits;
use super::moves::ParallelMove;
use super::plan::Plan;
use super::registers::{Registers, Snapshots, State};
use super::{Available, Context};
use crate::ir::Value;
use crate::machine::{Operand, Reg, Units};
use crate::support::{Span, refill};

/// A value that is to be in a register.
#[derive(Clone, Copy)]
struct Binding {
    value: Value,
    reg: Reg,
    /// Its slot is not right.
    is_dirty: bool,
}

/// What the walk has decided, apart from operands and edits.
#[derive(Default)]
pub struct Assignment {
    snapshots: Snapshots,
    /// The blocks that do not take over the registers of a predecessor, with a snapshot of each.
    entries: Vec<(u32, u32)>,
    /// For each edge, a snapshot of its start.
    exits: Vec<u32>,
    /// The register of each value at its definition.
    pub defined_in: Vec<Reg>,
    /// Control may leave the definitions of these by a side exit, past a store that follows them.
    pub defined_at_exits: Vec<Value>,
}

impl Assignment {
    /// The blocks whose edges need resolution, and what the registers must hold where each begins.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (usize, State<'_>)> {
        self.entries.iter().map(|&(block, snapshot)| (block as usize, self.snapshots.get(snapshot)))
    }

    /// What the registers hold where edge number `index` begins.
    #[inline]
    pub fn exit(&self, index: usize) -> State<'_> {
        self.snapshots.get(self.exits[index])
    }
}

/// The result, and buffers that last from one function to the next.
#[derive(Default)]
pub struct Walk {
    pub assignment: Assignment,
    registers: Registers,
    /// For each block, whether it leads to a call, and whether several of its successors do.
    calls_ahead: Vec<(bool, bool)>,
    waiting: Vec<Binding>,
    arrivals: Vec<(Value, Reg)>,
    moves: ParallelMove,
}

struct Walker<'a> {
    cx: Context<'a>,
    operands: &'a mut [Operand],
    plan: &'a mut Plan,
    edits: &'a mut Edits,
    assignment: &'a mut Assignment,
    moves: &'a mut ParallelMove,
    /// The values that have yet to get their registers at the start of the block.
    waiting: &'a mut Vec<Binding>,
    arrivals: &'a mut Vec<(Value, Reg)>,
    registers: Registers,
    /// The operands of the current instruction, and its entry of `Liveness::kills`.
    own: std::ops::Range<usize>,
    kills: u32,
    block_end: u32,
    /// A snapshot for the successors but the first.
    side_exit: Option<u32>,
    /// Whether several successors of the current block lead to calls.
    forks: bool,
}

impl Walk {
    pub fn run(&mut self, cx: Context, operands: &mut [Operand], plan: &mut Plan, edits: &mut Edits) {
        let Self { assignment, registers, calls_ahead, waiting, arrivals, moves } = self;
        let (mir, mut registers) = (cx.mir, std::mem::take(registers));
        let has_calls = cx.liveness.calls(0, mir.insts.len() as u32) != 0.0;
        refill(calls_ahead, mir.blocks.len(), (has_calls, false));
        for (number, block) in mir.blocks.iter().enumerate().rev().take_while(|_| has_calls) {
            let ways = mir.edges[block.successors.range()]
                .iter()
                .filter(|edge| calls_ahead[edge.to as usize].0)
                .count();
            calls_ahead[number] =
                ((ways > 0) | (cx.liveness.calls(block.insts.start, block.insts.end) != 0.0), ways > 1);
        }
        assignment.snapshots.clear();
        assignment.entries.clear();
        assignment.defined_at_exits.clear();
        assignment.exits.resize(mir.edges.len() + 2, 0);
        refill(&mut assignment.defined_in, cx.intervals.len(), Reg::NONE);
        registers.reset(cx.intervals.len());
        plan.enter_function(&cx);
        let (own, kills, block_end, side_exit, forks) = Default::default();
        #[rustfmt::skip]
        let mut walker = Walker {
            cx, operands, plan, edits, assignment, moves, waiting, arrivals, registers, own, kills, block_end,
            side_exit, forks,
        };
        for (number, &(_, forks)) in calls_ahead.iter().enumerate() {
            walker.forks = forks;
            walker.walk_block(number);
        }
        self.registers = walker.registers;
    }
}

impl Walker<'_> {
    #[inline(always)]
    fn walk_block(&mut self, number: usize) {
        let mir = self.cx.mir;
        let block = &mir.blocks[number];
        (self.edits.position, self.edits.frequency) = (block.insts.start, block.frequency);
        self.block_end = block.insts.end;
        let first_edit = self.edits.list.len();
        if number != 0 {
            self.plan.leave_loops(mir, number as u32);
            self.enter(number);
            let volatile = self.registers.masks.firsts & self.occupied() & !self.cx.classes.callee_saved;
            if self.forks & !block.is_landing_pad & (volatile != 0) {
                self.move_to_preferred(volatile);
            }
        }
        let insts = mir.insts[block.insts.range()].iter().zip(&self.cx.liveness.kills[block.insts.range()]);
        for (position, (inst, &kills)) in (block.insts.start..).zip(insts) {
            (self.edits.position, self.kills) = (position, kills);
            self.assign(inst);
        }
        self.edits.blocks.push(Span::new(first_edit, self.edits.list.len()));
        let exit = self.snapshot();
        let other_exit = self.side_exit.take().unwrap_or(exit);
        // Nearly all have at most two edges, and later blocks correct what is written past their last.
        let exits = &mut self.assignment.exits[block.successors.start as usize..];
        (exits[0], exits[1]) = (exit, other_exit);
        if block.successors.len() > 2 {
            exits[2..block.successors.len()].fill(other_exit);
        }
    }

    /// A value that arrived elsewhere goes to a preferred callee-saved register as late as it can, which leaves early
    /// exits without a frame; but before a fork, past which each way would have to move it.
    fn move_to_preferred(&mut self, firsts: Units) {
        for reg in Reg::each(firsts & !self.cx.classes.callee_saved) {
            let value = self.registers.holder(reg);
            let (preferred, interval) = (self.preferred(value), self.interval(value));
            let is_open = interval.units(preferred) & (self.occupied() | !self.cx.classes.callee_saved) == 0;
            if (preferred != Reg::NONE) & (interval.end >= 2 * self.block_end) & is_open {
                self.bring(value, preferred);
            }
        }
    }
}
