//! The ends of blocks: what stays in registers, and the stores that give phis their values.

use super::{Edit, Place, Sweep};
use crate::ir::Value;
use crate::machine::{
    Class, InstKind, MachineEdge, MachineInst, Operand, Reg, Traits, Units, ValueFlags, ValueInfo,
};
use crate::support::Span;

impl<const ALIASED: bool> Sweep<'_, ALIASED> {
    /// Goes from the start of the block after `number` to the end of that one, through its edges. Returns
    /// whether assembly may leave it early.
    #[inline(always)]
    pub(super) fn cross_into(&mut self, number: usize, operands: &[Operand]) -> bool {
        let mir = self.mir;
        let block = &mir.blocks[number];
        let last = &mir.insts[block.insts.end as usize - 1];
        let (inputs, edges) = (&operands[last.operands.range()], &mir.edges[block.successors.range()]);
        // A jump with more than one edge stands for an earlier instruction that takes the others.
        let exits_early = (last.kind == InstKind::Jump) & (edges.len() > 1);
        let meets_phis = match edges {
            [] => false,
            [first, ..] => {
                !first.phis.is_empty() | !edges[edges.len() - 1].phis.is_empty() | (edges.len() > 2)
            }
        };
        if (self.occupied == 0) & !meets_phis {
            self.allocation.blocks[number].end = self.backwards.len() as u32;
            return exits_early;
        }
        let mut passes_registers = self.leaves_room(last, inputs);
        if self.occupied != 0 {
            let next = &mir.blocks[number + 1];
            let edge = mir.incoming[next.predecessors.start as usize];
            let continues = (next.predecessors.len() == 1)
                & (mir.edges[edge as usize].from as usize == number)
                & next.phis.is_empty()
                & !next.is_landing_pad
                & (!exits_early | (block.successors.start == edge));
            if !(continues & passes_registers) {
                self.reload_all(next.insts.start);
            }
        }
        self.allocation.blocks[number].end = self.backwards.len() as u32;
        passes_registers =
            passes_registers && meets_phis && inputs.iter().all(|input| self.hold(input.value));
        for (index, edge) in (block.successors.start..).zip(if meets_phis { edges } else { &[] }) {
            if !edge.phis.is_empty() {
                let start = self.allocation.edits.len();
                self.give_phis(edge, passes_registers && (!exits_early || index == block.successors.start));
                self.allocation.edges[index as usize] = Span::new(start, self.allocation.edits.len());
            }
        }
        exits_early
    }

    /// Whether registers may be in use after the last instruction of a block. No reload can follow that, so it
    /// must destroy nothing, and find free registers for its inputs.
    #[inline(always)]
    fn leaves_room(&self, last: &MachineInst, operands: &[Operand]) -> bool {
        let fits = |operand: &Operand| {
            let info = self.values[operand.value.index()];
            let class = &self.classes[info.class];
            let free = class.members & Self::avoiding(class, self.occupied);
            operand.is_input() && !info.flags.has(ValueFlags::CONSTANT) && free & free.wrapping_sub(1) != 0
        };
        !last.traits.has(Traits::DEMANDING | Traits::UNUSUAL)
            && operands.len() <= 2
            && operands.iter().all(fits)
    }

    /// Gives `value` a register, if it has none and one is free. Returns whether it has one.
    #[inline]
    fn hold(&mut self, value: Value) -> bool {
        let (class, reg) = (self.class(value), self.location(value));
        let free = class.volatile & Self::avoiding(class, self.occupied);
        if reg == Reg::NONE && free != 0 {
            self.occupy(value, Reg::first(free));
        }
        reg != Reg::NONE || free != 0
    }

    #[inline(always)]
    fn reload_all(&mut self, before: u32) {
        while self.occupied != 0 {
            let reload = self.vacate(Reg::first(self.occupied), before);
            self.backwards.push(reload);
        }
    }

    /// Lists the stores of an edge. No register is in use at its end, so any can serve in passing.
    fn give_phis(&mut self, edge: &MachineEdge, passes_registers: bool) {
        let mir = self.mir;
        let (phis, arguments) = (mir.phis_after(edge), mir.arguments(edge));
        let start = self.allocation.edits.len();
        let mut in_registers = passes_registers;
        let mut has_constants = false;
        for (&phi, &argument) in phis.iter().zip(arguments) {
            if !self.is_wanted(edge, phi, argument) {
                continue;
            }
            self.need_slot(phi);
            if self.values[argument.index()].flags.has(ValueFlags::CONSTANT) {
                has_constants = true;
            } else if in_registers && self.hold(argument) {
                self.edit_edge(phi, Reg::NONE, self.places[argument.index()].reg);
            } else {
                in_registers = false;
            }
        }
        let barred = if mir.blocks[edge.to as usize].is_landing_pad { self.classes.exception } else { 0 };
        if !in_registers {
            self.allocation.edits.truncate(start);
            self.copy_slots(edge, barred);
        }
        for (&phi, &argument) in phis.iter().zip(arguments).filter(|_| has_constants) {
            if self.is_wanted(edge, phi, argument)
                && self.values[argument.index()].flags.has(ValueFlags::CONSTANT)
            {
                self.pass(phi, argument, barred);
            }
        }
    }

    /// Only on a forward edge have all uses of the phi been seen.
    #[inline(always)]
    fn is_wanted(&self, edge: &MachineEdge, phi: Value, argument: Value) -> bool {
        argument != Value::NONE
            && argument != phi
            && (edge.to <= edge.from || self.values[phi.index()].has_slot())
    }

    /// Gives the phis their arguments from slots. Those that are phis of the same block go aside first.
    #[inline(never)]
    fn copy_slots(&mut self, edge: &MachineEdge, barred: Units) {
        let phis = self.mir.phis_after(edge);
        self.fast.overwritten.resize(self.fast.overwritten.len().max(self.values.len()), false);
        phis.iter().for_each(|phi| self.fast.overwritten[phi.index()] = true);
        for goes_aside in [true, false] {
            let mut spares_in_use = [0; Class::LIMIT];
            for (&phi, &argument) in phis.iter().zip(self.mir.arguments(edge)) {
                if !self.is_wanted(edge, phi, argument) {
                    continue;
                }
                let info = self.values[argument.index()];
                if self.fast.overwritten[argument.index()] {
                    let spare = self.spare(info.class, &mut spares_in_use[info.class.index()]);
                    let (to, from) = if goes_aside { (spare, argument) } else { (phi, spare) };
                    self.pass(to, from, barred);
                } else if !goes_aside && !info.flags.has(ValueFlags::CONSTANT) {
                    self.pass(phi, argument, barred);
                }
            }
        }
        phis.iter().for_each(|phi| self.fast.overwritten[phi.index()] = false);
    }

    #[inline(always)]
    fn edit_edge(&mut self, value: Value, to: Reg, from: Reg) {
        self.allocation.edits.push(Edit { before: 0, value, to, from });
    }

    fn spare(&mut self, class: Class, in_use: &mut usize) -> Value {
        let spares = &mut self.fast.spares[class.index()];
        if *in_use == spares.len() {
            spares.push(Value::new(self.values.len()));
            self.values.push(ValueInfo::of(class));
            self.places.push(Place { reg: Reg::NONE, hint: Reg(0) });
        }
        *in_use += 1;
        spares[*in_use - 1]
    }

    /// Fills the slot of `target` from that of `source`, or with that constant.
    #[inline]
    fn pass(&mut self, target: Value, source: Value, barred: Units) {
        let info = self.values[source.index()];
        let occupied = std::mem::take(&mut self.occupied);
        let reg = self.take(info.class, self.places[source.index()].hint, barred);
        self.occupied = occupied;
        self.allocation.written |= self.units(source, reg);
        if !info.flags.has(ValueFlags::CONSTANT) {
            self.need_slot(source);
        }
        self.need_slot(target);
        self.edit_edge(source, reg, Reg::NONE);
        self.edit_edge(target, Reg::NONE, reg);
    }

    /// Assembly that jumps away skips the stores of its outputs, so each of its other edges repeats them.
    #[cold]
    pub(super) fn store_on_side_edges(&mut self, number: usize, operands: &[Operand]) {
        let block = &self.mir.blocks[number];
        let jumps =
            |inst: &&MachineInst| inst.traits.has(Traits::SIDE_EXIT) && !inst.traits.has(Traits::CALL);
        let Some(inst) = self.mir.insts[block.insts.range()].iter().rfind(jumps) else { return };

        for edge in block.successors.range().skip(1) {
            let start = self.allocation.edits.len();
            for output in operands[inst.operands.range()].iter().filter(|operand| !operand.is_input()) {
                if output.reg != Reg::NONE && self.values[output.value.index()].has_slot() {
                    self.edit_edge(output.value, Reg::NONE, output.reg);
                }
            }
            self.allocation.edits.extend_from_within(self.allocation.edges[edge].range());
            self.allocation.edges[edge] = Span::new(start, self.allocation.edits.len());
        }
    }
}
