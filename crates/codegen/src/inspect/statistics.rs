//! Counts what was emitted.

use std::ops::AddAssign;

use super::Collected;
use super::trace::{self, Action, Event, Transfer};
use crate::machine::{Code, InstKind, Observer, Reg, Selected};

/// What the code of a function holds. Each count is of places in the code, however often they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The size of the code, with its jump tables. A statement of inline assembly is taken as 16 bytes.
    pub code_bytes: u64,
    /// Machine instructions. A piece of inline assembly counts as one.
    pub instructions: u64,
    /// Stores of a register to a value's stack slot.
    pub spills: u64,
    /// Loads of a register from a value's stack slot.
    pub reloads: u64,
    /// Copies between registers that the allocator added.
    pub moves: u64,
    /// The spills, reloads, moves and loads of constants that are on an edge between two blocks.
    pub on_edges: u64,
    /// Operands that an instruction reads or writes in their stack slot.
    pub stack_operands: u64,
    /// The fixed size of the frame: the return address, saved registers, allocas, spills and arguments of calls.
    pub frame_bytes: u64,
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.code_bytes += other.code_bytes;
        self.instructions += other.instructions;
        self.spills += other.spills;
        self.reloads += other.reloads;
        self.moves += other.moves;
        self.on_edges += other.on_edges;
        self.stack_operands += other.stack_operands;
        self.frame_bytes += other.frame_bytes;
    }
}

impl Statistics {
    pub(super) fn of(machine: &Selected, events: &[Event], code: &Code) -> Self {
        let (frame, listing) = (machine.frame, &code.listing);
        let is_instruction = |text: &[u8]| !text.starts_with(b".") || text.contains(&b'\n');
        let lines = listing.lines.iter().filter(|line| is_instruction(&listing.text[line.1.range()]));
        let mut counts = Self {
            code_bytes: code.bytes.len() as u64,
            instructions: lines.count() as u64,
            // A leaf may keep its locals below the stack pointer.
            frame_bytes: (frame.saved_bytes + frame.adjustment.max(frame.locals)).into(),
            ..Self::default()
        };
        for event in events {
            match &event.action {
                Action::Move(edit) => {
                    counts.spills += u64::from(edit.transfer == Transfer::Spill);
                    counts.reloads += u64::from(edit.transfer == Transfer::Reload);
                    counts.moves += u64::from(edit.transfer == Transfer::Copy);
                    counts.on_edges += u64::from(edit.is_on_edge);
                }
                Action::Inst(inst, operands) if inst.kind != InstKind::Marker => {
                    counts.stack_operands +=
                        operands.iter().filter(|operand| operand.reg == Reg::NONE).count() as u64;
                }
                _ => {}
            }
        }
        counts
    }
}

#[derive(Debug, Default)]
pub struct Counter(pub(super) Collected<Statistics>);

impl Observer for Counter {
    fn emitted(&self, machine: &Selected, code: &mut Code) {
        *self.0.get() = Statistics::of(machine, &trace::events(machine, code), code);
    }
}
