//! Proves an allocation: runs the code on symbols, and finds each input where its operand says it is.
//!
//! A state maps each register unit and each word of a slot to the values that it is known to hold a part of.
//! An edit copies those sets, an output replaces them, a phi joins its own register and slot if they hold its
//! argument, and states meet by intersection until nothing changes. Copies of a value from the last trip of a
//! loop need no search: the path that first reaches its definition lacks them. It uses none of the allocator's
//! liveness.

mod state;

use state::{Cell, State};

use super::allocation::{Allocation, Edit};
use super::classes::{Available, Classes};
use crate::ir::Value;
use crate::machine::{
    Class, Constraint, MachineInst, Mir, Operand, Preserved, Reg, Traits, Units, ValueFlags,
};
use crate::support::{Result, bail};

/// Where a phi is at the start of its block, unless nothing reads it.
type PhiPlaces<'a> = &'a dyn Fn(Value) -> Option<Reg>;

struct Checker<'a> {
    mir: &'a Mir,
    classes: &'a Classes,
    allocation: &'a Allocation,
    place_of_phi: PhiPlaces<'a>,
    state: State,
}

pub fn check(mir: &Mir, classes: &Classes, allocation: &Allocation, place_of_phi: PhiPlaces) -> Result<()> {
    let mut entries: Vec<Option<State>> = vec![None; mir.blocks.len()];
    let mut pending = std::collections::BTreeSet::from([0]);
    entries[0] = Some(State::default());
    while let Some(number) = pending.pop_first() {
        let state = entries[number].clone().unwrap_or_default();
        let mut checker = Checker { mir, classes, allocation, place_of_phi, state };
        let side_exit = checker.run_block(number)?;
        let exit = std::mem::take(&mut checker.state);
        for (rank, edge) in mir.blocks[number].successors.range().enumerate() {
            checker.state = side_exit.as_ref().filter(|_| rank > 0).unwrap_or(&exit).clone();
            checker.run_edge(edge)?;
            let to = mir.edges[edge].to as usize;
            let changed = match &entries[to] {
                Some(known) => known.narrowed_by(&checker.state),
                None => Some(checker.state.clone()),
            };
            if changed.is_some() {
                entries[to] = changed;
                pending.insert(to);
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn class(&self, value: Value) -> &Available {
        &self.classes[self.mir.values[value.index()].class]
    }

    /// The cells of `value` in `reg`, or in its slot: as many as its register has units.
    fn cells(&self, value: Value, reg: Reg) -> Vec<Cell> {
        let info = self.mir.values[value.index()];
        let cell = |index: u8| match reg {
            Reg::NONE if info.flags.has(ValueFlags::PINNED) => {
                Cell::Incoming(info.slot() / 4 + u32::from(index))
            }
            Reg::NONE => Cell::Spill(info.slot() / 4 + u32::from(index)),
            _ => Cell::Unit(reg.0 + index),
        };
        (0..self.class(value).width).map(cell).collect()
    }

    /// Forgets all that a store of `value` to its slot overwrites.
    fn overwrite_slot(&mut self, value: Value) {
        if let Cell::Spill(first) = self.cells(value, Reg::NONE)[0] {
            let words = first..first + u32::from(self.class(value).bytes / 4);
            words.for_each(|word| self.state.set(Cell::Spill(word), Vec::new()));
        }
    }

    fn define(&mut self, value: Value, reg: Reg) {
        if reg == Reg::NONE {
            self.overwrite_slot(value);
        }
        for (index, cell) in (0..).zip(self.cells(value, reg)) {
            self.state.set(cell, vec![(value, index)]);
        }
    }

    fn destroy(&mut self, units: Units) {
        Reg::each(units).for_each(|unit| self.state.set(Cell::Unit(unit.0), Vec::new()));
    }

    fn forget_unpreserved(&mut self, call: Preserved) {
        for unit in Reg::each(Units::MAX) {
            let parts = self.state.get(Cell::Unit(unit.0)).iter().copied();
            let preserved =
                parts.filter(|&(value, _)| call.keeping(self.class(value).bytes) & unit.unit() != 0);
            self.state.set(Cell::Unit(unit.0), preserved.collect());
        }
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        if edit.to != Reg::NONE {
            self.expect_recorded(self.class(edit.value).units(edit.to))?;
        }
        if edit.from == Reg::NONE && self.mir.is_constant(edit.value) {
            self.define(edit.value, edit.to);
            return Ok(());
        }
        let contents: Vec<_> =
            self.cells(edit.value, edit.from).iter().map(|&cell| self.state.get(cell).to_vec()).collect();
        if edit.to == Reg::NONE {
            self.overwrite_slot(edit.value);
        }
        for (cell, parts) in self.cells(edit.value, edit.to).into_iter().zip(contents) {
            self.state.set(cell, parts);
        }
        Ok(())
    }

    fn expect_recorded(&self, units: Units) -> Result<()> {
        if units & !self.allocation.written != 0 {
            bail!(Internal, "the allocation writes the units {units:#x} without recording it");
        }
        Ok(())
    }

    /// Returns the state at the block's side exit, if it has one.
    fn run_block(&mut self, number: usize) -> Result<Option<State>> {
        let mut edits = self.allocation.block_edits(number).iter().peekable();
        let mut side_exit = None;
        for position in self.mir.blocks[number].insts.range() {
            while let Some(edit) = edits.next_if(|edit| edit.before as usize == position) {
                self.apply(edit)?;
            }
            let inst = &self.mir.insts[position];
            if let Some(fault) = self.fault_in(inst) {
                let operands = self.mir.operands(inst);
                bail!(
                    Internal,
                    "wrong allocation at instruction {position} of block {number}: {fault}: {operands:?}"
                );
            }
            self.destroy(self.mir.clobbers[inst.clobbers as usize]);
            if inst.traits.has(Traits::CALL) {
                self.forget_unpreserved(self.mir.preserved_by(inst));
            }
            let before_outputs = (inst.traits.has(Traits::SIDE_EXIT) && inst.traits.has(Traits::CALL))
                .then(|| self.state.clone());
            for operand in self.mir.operands(inst).iter().filter(|operand| !operand.is_input()) {
                self.define(operand.value, operand.reg);
            }
            if inst.traits.has(Traits::SIDE_EXIT) {
                side_exit = before_outputs.or_else(|| Some(self.state.clone()));
            }
        }
        if edits.next().is_some() {
            bail!(Internal, "an edit is out of order in block {number}");
        }
        Ok(side_exit)
    }

    fn units(&self, operand: &Operand) -> Units {
        if operand.reg == Reg::NONE { 0 } else { self.class(operand.value).units(operand.reg) }
    }

    fn fault_in(&self, inst: &MachineInst) -> Option<&'static str> {
        use Constraint::*;
        let operands = self.mir.operands(inst);
        for (index, operand) in operands.iter().enumerate() {
            let holds = |(part, cell)| self.state.get(cell).contains(&(operand.value, part));
            let is_fixed = matches!(operand.constraint, ReadFixed | WriteFixed | WriteFixedEarly);
            let own = self.class(operand.value);
            let class = if operand.is_narrow() { &self.classes[Class(operand.detail)] } else { own };
            let overlapping = || {
                let others = operands[..index].iter().chain(&operands[index + 1..]);
                others.filter(|other| self.units(other) & self.units(operand) != 0)
            };
            let fault = match operand.constraint {
                _ if operand.is_input() && !(0..).zip(self.cells(operand.value, operand.reg)).all(holds) => {
                    "an input is not there"
                }
                ReadSlot | WriteSlot if operand.reg != Reg::NONE => "an operand is not in its slot",
                ReadSlot | WriteSlot => continue,
                ReadAny if operand.reg == Reg::NONE => continue,
                _ if operand.reg == Reg::NONE => "an operand has no register",
                _ if !is_fixed && class.reserve & operand.reg.unit() == 0 => "a register is not of its class",
                _ if !is_fixed && self.units(operand) & self.mir.clobbers[inst.clobbers as usize] != 0 => {
                    "an operand is clobbered"
                }
                _ if !operand.is_input() && overlapping().any(|other| !other.is_input()) => {
                    "two outputs overlap"
                }
                WriteEarly if overlapping().next().is_some() => "an early output overlaps an input",
                WriteFixedEarly if overlapping().any(|other| other.constraint != ReadFixed) => {
                    "an early output overlaps an input"
                }
                WriteTied if operands[operand.detail as usize].reg != operand.reg => {
                    "a tied output is not in its input"
                }
                _ => continue,
            };
            return Some(fault);
        }
        None
    }

    fn run_edge(&mut self, index: usize) -> Result<()> {
        let edge = &self.mir.edges[index];
        let is_landing_pad = self.mir.blocks[edge.to as usize].is_landing_pad;
        let exception = if is_landing_pad { self.classes.exception } else { 0 };
        // The unwinder's registers get a value that nothing else names.
        let marker = [(Value::NONE, index as u32)];
        Reg::each(exception).for_each(|unit| self.state.set(Cell::Unit(unit.0), marker.to_vec()));
        for edit in self.allocation.edge_edits(index) {
            self.apply(edit)?;
        }
        if Reg::each(exception).any(|unit| self.state.get(Cell::Unit(unit.0)) != marker) {
            bail!(Internal, "the moves into the landing pad {} lose the exception", edge.to);
        }
        self.destroy(exception);
        let before = self.state.clone();
        for (&phi, &argument) in self.mir.phis(edge.to as usize).iter().zip(self.mir.arguments(edge)) {
            let place = (self.place_of_phi)(phi);
            let slot = self.mir.values[phi.index()].has_slot().then_some(Reg::NONE);
            for reg in place.into_iter().chain(slot.filter(|_| slot != place)) {
                for (part, cell) in (0..).zip(self.cells(phi, reg)) {
                    // An undefined phi is whatever its place holds.
                    let is_there = match argument {
                        Value::NONE => Some(reg) == place,
                        _ => before.get(cell).contains(&(argument, part)),
                    };
                    let others = self.state.get(cell).iter().copied().filter(|&(value, _)| value != phi);
                    self.state.set(cell, others.chain(is_there.then_some((phi, part))).collect());
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Allocator;
    use super::*;
    use crate::ir::Type;
    use crate::machine::{self, *};
    use crate::support::Span;

    static TWO_REGISTERS: RegisterFile = RegisterFile {
        classes: &[ClassInfo { types: &[Type::I32], bank: Bank::Integer, members: 0b11, width: 1, bytes: 4 }],
        names: &[],
        link: 0,
        stack_pointer: Reg(2),
        frame_pointer: Reg(3),
        base_pointer: Reg(4),
        exception: [Reg(0), Reg(1)],
    };

    /// Three values that live at once, allocated in two registers.
    fn crowded() -> (Allocator, Mir) {
        let mut mir = Mir { clobbers: vec![0], ..Mir::default() };
        mir.values = vec![ValueInfo::of(Class(0)); 3];
        let values = [0, 1, 2].map(Value);
        for operand in values.map(machine::write).into_iter().chain(values.map(machine::read)) {
            let operands = Span::append(&mut mir.operands, [operand]);
            let (kind, traits) = (InstKind::Target, Traits::NONE);
            mir.insts.push(MachineInst { operands, payload: 0, source: Value(0), kind, traits, clobbers: 0 });
        }
        mir.blocks.push(MachineBlock {
            insts: Span::new(0, mir.insts.len()),
            frequency: 1.0,
            ..MachineBlock::default()
        });
        mir.loops.push(Loop { first: 0, end: 1, parent: 0, depth: 0, entries: 1.0 });
        let settings = Settings { recipe: Recipe::Om1, checks_allocation: true, ..Settings::default() };
        let mut allocator = Allocator::default();
        allocator.choose_registers(&TWO_REGISTERS, &settings).unwrap();
        allocator.run(&mut mir, 0, &settings).unwrap();
        (allocator, mir)
    }

    #[test]
    fn finds_an_input_in_the_wrong_register() {
        let (allocator, mut mir) = crowded();
        mir.operands[3].reg.0 ^= 1;
        let error = allocator.check(&mir, Recipe::Om1).unwrap_err();
        assert!(error.to_string().contains("an input is not there"));
    }

    #[test]
    fn finds_a_spill_that_is_missing() {
        let (mut allocator, mir) = crowded();
        let store = allocator.allocation.edits.iter_mut().find(|edit| edit.to == Reg::NONE).unwrap();
        store.to = store.from;
        let error = allocator.check(&mir, Recipe::Om1).unwrap_err();
        assert!(error.to_string().contains("an input is not there"));
    }
}
