//! Register allocation, in SSA, for every target.
//!
//! A value is in at most one register at a time, and has one stack slot, which is right once it has been
//! stored. A constant's "slot" is the instruction that makes it again.
//!
//! `-Om1` has the single sweep of [`quick`]. At `-O2`:
//!
//! 1. [`liveness`] finds where values live: as one coarse interval each, and [`ranges`] exactly.
//! 2. [`webs`] joins phis with those of their arguments that never live at the same time. A web shares a slot,
//!    and is planned as one.
//! 3. [`plan`] gives the values that cross blocks or calls a *home* register, the most used first. It plans the
//!    function, and then each loop afresh as the walk reaches it, which splits lifetimes at loops.
//! 4. [`walk`] goes forward through the blocks and decides what each finds in registers, and [`assign`] meets
//!    the constraints of each instruction. Homes are only advice: the walk is right whatever the plan says.
//! 5. [`resolve`] turns phis, and whatever else differs between the ends of an edge, into parallel [`moves`].
//! 6. [`spills`] stores each spilled value either once where it is defined, or where it loses its register,
//!    whichever runs less often; and shares slots.
//!
//! The [`checker`] proves either result against the code before it.

mod assign;
mod checker;
mod choice;
mod classes;
mod liveness;
mod moves;
mod plan;
mod quick;
mod ranges;
mod resolve;
mod runs;
mod spills;
mod state;
mod walk;
mod webs;

use crate::ir::Value;
use crate::machine::{Mir, Recipe, Reg, RegisterFile, Settings, Units};
use crate::support::{Result, Span};

/// A move that the allocator adds. `Reg::NONE` is the stack slot of `value` or, as a source, the constant.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    /// The instruction that it precedes, unless it is on an edge.
    pub before: u32,
    pub value: Value,
    pub to: Reg,
    pub from: Reg,
    /// A store that is dropped if the value is stored where it is defined.
    is_tentative: bool,
}

impl Edit {
    #[inline]
    fn new(before: u32, value: Value, to: Reg, from: Reg) -> Self {
        Self { before, value, to, from, is_tentative: false }
    }
}

/// The allocator's result, apart from the registers that it writes into the operands, and the slots that it
/// writes into the values.
#[derive(Debug, Default)]
pub struct Allocation {
    edits: Vec<Edit>,
    blocks: Vec<Span>,
    edges: Vec<Span>,
    pub spill_bytes: u32,
    /// Every unit that an instruction or edit writes, other than by a call.
    pub written: Units,
    /// Every unit that it could have chosen.
    pub allocatable: Units,
}

impl Allocation {
    #[inline]
    pub fn block_edits(&self, block: usize) -> &[Edit] {
        &self.edits[self.blocks[block].range()]
    }

    #[inline]
    pub fn edge_edits(&self, edge: usize) -> &[Edit] {
        &self.edits[self.edges[edge].range()]
    }
}

#[derive(Default)]
pub struct Allocator {
    pub allocation: Allocation,
    classes: classes::Classes,
    quick: quick::Buffers,
    lives: Vec<liveness::Life>,
    liveness: liveness::Liveness,
    ranges: ranges::Ranges,
    webs: webs::Webs,
    plan: plan::Plan,
    registers: state::Registers,
    walk: walk::Walk,
    moves: moves::Moves,
    spills: spills::Spills,
    /// The edits so far, and the place and frequency of those that are added next.
    edits: Vec<Edit>,
    position: u32,
    frequency: f32,
    /// A class that had too few registers.
    exhausted: Option<crate::machine::Class>,
}

impl Allocator {
    /// Applies the register filters of `settings` to a target's registers.
    pub fn choose_registers(&mut self, file: &'static RegisterFile, settings: &Settings) -> Result<()> {
        self.classes.filter(file, settings)
    }

    /// Changes the order in which registers of equal cost are taken.
    pub fn randomize_order(&mut self, random: crate::support::Random) {
        self.classes.shuffle = Some(random);
    }

    /// Allocates every register that was chosen, except `reserved`.
    pub fn run(&mut self, mir: &mut Mir, reserved: Units, settings: &Settings) -> Result<()> {
        self.classes.withhold(reserved);
        self.allocation.allocatable = self.classes.allocatable;
        let optimizes = settings.recipe == Recipe::O2;
        if optimizes {
            self.plan_and_walk(mir)
        } else {
            self.sweep(mir)
        }
        if let Some(class) = self.exhausted.take() {
            return Err(self.classes.exhaustion(class));
        }
        if optimizes {
            self.place_spills(mir);
        }
        if settings.checks_allocation { self.check(mir, settings.recipe) } else { Ok(()) }
    }

    fn plan_and_walk(&mut self, mir: &mut Mir) {
        self.edits.clear();
        self.spills.reset();
        self.allocation.written = 0;
        self.find_lives(mir);
        self.find_ranges(mir);
        self.form_webs(mir);
        self.walk(mir);
        self.resolve_edges(mir);
    }

    #[inline]
    fn life(&self, value: Value) -> &liveness::Life {
        &self.lives[value.index()]
    }

    #[inline]
    fn life_mut(&mut self, value: Value) -> &mut liveness::Life {
        &mut self.lives[value.index()]
    }
}
