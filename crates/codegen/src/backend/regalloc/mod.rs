//! Register allocation, in SSA, for every target: [`fast`] at `-Om1`, and [`full`] at `-O2`.
//!
//! A value is in at most one register at a time, and has one stack slot, which is right once it has been stored. A
//! constant is rematerialized where others are reloaded. The [`checker`] proves the result of either allocator.

mod allocation;
mod checker;
mod classes;
mod fast;
mod full;

pub use allocation::{Allocation, Edit};

use crate::machine::{Mir, Recipe, Reg, RegisterFile, Settings, Units};
use crate::support::Result;

#[derive(Default)]
pub struct Allocator {
    pub allocation: Allocation,
    classes: classes::Classes,
    fast: fast::Fast,
    full: full::Full,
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
        let Self { allocation, classes, fast, full } = self;
        classes.withhold(reserved, mir);
        classes.bar_at_landing_pads(mir);
        allocation.allocatable = classes.allocatable;
        let outcome = match settings.recipe {
            Recipe::O2 => full.run(mir, classes, allocation),
            Recipe::Om1 if classes.has_aliases => fast.run::<true>(mir, classes, allocation),
            Recipe::Om1 => fast.run::<false>(mir, classes, allocation),
        };
        outcome.map_err(|class| classes.exhaustion(class))?;
        if settings.checks_allocation { self.check(mir, settings.recipe) } else { Ok(()) }
    }

    fn check(&self, mir: &Mir, recipe: Recipe) -> Result<()> {
        checker::check(mir, &self.classes, &self.allocation, &|phi| match recipe {
            Recipe::O2 => self.full.place_of_phi(phi),
            Recipe::Om1 => mir.values[phi.index()].has_slot().then_some(Reg::NONE),
        })
    }
}
