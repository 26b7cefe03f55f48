//! Keeps the source's variables known to a debugger when their slots are promoted: each gets a binding wherever the
//! slot would have changed.

use gimli::constants as dw;

use super::slots::Slots;
use crate::ir::debug::expression::DEREFERENCE;
use crate::ir::debug::{Binding, BindingKind, DebugOperand, FunctionDebug, LocationFlags, locate};
use crate::ir::{Function, Op, Value};
use crate::support::{Span, refill};

/// How many of the source's variables may share a slot.
const MAX_SHARERS: usize = 8;

#[derive(Default)]
pub struct Describer {
    /// The promoted variables that have been given a value: each with the position that follows, and the value.
    assignments: Vec<(u32, u32, Value)>,
    /// For each promoted variable, its slot and where it starts in that.
    homes: Vec<Option<(u32, i64)>>,
    is_promoted: Vec<bool>,
    /// The declarations in promoted slots, each with its slot and where it starts in that.
    declarations: Vec<(u32, i64, Binding)>,
    pub is_on: bool,
}

/// The position of an instruction in the input.
fn position(function: &Function, value: Value) -> Option<u32> {
    function[value].location.checked_sub(1).filter(|&position| (position as usize) < function.locations.len())
}

impl Describer {
    /// Takes the bindings to the memory of the slots away, before that loses its accesses.
    pub fn begin(&mut self, function: &mut Function, slots: &Slots) {
        self.is_on = function.debug().is_some_and(|debug| !debug.bindings.is_empty());
        let Some(mut debug) = function.debug.take_if(|_| self.is_on) else { return };
        self.assignments.clear();
        self.declarations.clear();
        refill(&mut self.homes, slots.variables.len(), None);
        refill(&mut self.is_promoted, function.slots.len(), false);
        for access in &slots.accesses {
            if let Some((slot, offset)) = locate(function, function[access.inst].address()) {
                self.homes[access.variable as usize] =
                    Some((function[slot].slot(), offset - i64::from(access.offset)));
                self.is_promoted[function[slot].slot() as usize] = true;
            }
        }
        let FunctionDebug { bindings, operands, expressions, .. } = &mut *debug;
        bindings.retain_mut(|binding| {
            let in_slot = |operand: &DebugOperand| match *operand {
                DebugOperand::Value(address) => {
                    locate(function, address).map(|(slot, offset)| (function[slot].slot(), offset))
                }
                _ => None,
            };
            let mut places = operands[binding.operands.range()].iter().filter_map(in_slot);
            let Some((slot, offset)) = places.find(|place| self.is_promoted[place.0 as usize]) else {
                return true;
            };
            if binding.kind == BindingKind::Declaration {
                let (offset, rest) = match expressions[binding.expression.range()] {
                    [operator, bytes, ..] if operator == dw::DW_OP_plus_uconst.0.into() => {
                        (offset + i64::from(bytes as u32), 2)
                    }
                    _ => (offset, 0),
                };
                let expression = Span { start: binding.expression.start + rest, ..binding.expression };
                self.declarations.push((slot, offset, Binding { expression, ..*binding }));
                return false;
            }
            binding.operands = Span::default();
            true
        });
        crate::support::sort_by_number(&mut self.declarations, |declaration| declaration.0.into());
        self.is_on = !self.declarations.is_empty();
        function.debug = Some(debug);
    }

    pub fn store(&mut self, function: &Function, store: Value, variable: u32, value: Value) {
        if let Some(position) = position(function, store) {
            // Inlined code has the position of its call, though it may not run each time.
            let is_inlined = function.locations[position as usize].flags.has(LocationFlags::CALL);
            self.assignments.push((variable, position + 1, if is_inlined { Value::NONE } else { value }));
        }
    }

    /// `old` has the instructions of the phi's block. The phi counts only if those are a whole block of the input.
    pub fn phi(&mut self, function: &Function, old: Span, variable: u32, phi: Value) {
        let values = &function.schedule[old.range()];
        let [Some(first), Some(last)] =
            [values.first(), values.last()].map(|value| position(function, *value?))
        else {
            return;
        };
        let blocks = function.debug().map_or(&[][..], |debug| &debug.blocks);
        let input = blocks
            .get(blocks.partition_point(|block| block.positions.start < first))
            .map(|block| block.positions);
        if input == Some(Span { start: first, end: last + 1 }) {
            self.assignments.push((variable, first, phi));
        }
    }

    pub fn finish(&mut self, function: &mut Function, slots: &Slots) {
        let Some(mut debug) = function.debug.take_if(|_| self.is_on) else { return };
        for &(variable, position, value) in
            self.assignments.iter().filter(|it| (it.1 as usize) < function.locations.len())
        {
            let (Some((slot, offset)), bytes) =
                (self.homes[variable as usize], slots.variables[variable as usize].ty.bytes())
            else {
                continue;
            };
            let is_known = value != Value::NONE && function[function.resolve(value)].op != Op::Undef;
            let operands = Span::append(&mut debug.operands, is_known.then_some(value.into()));
            let first = self.declarations.partition_point(|declaration| declaration.0 < slot);
            for &(_, start, declared) in
                self.declarations[first..].iter().take_while(|it| it.0 == slot).take(MAX_SHARERS)
            {
                let binding = Binding { position, operands, kind: BindingKind::Value, ..declared };
                let is_all =
                    offset == start && u64::from(bytes) + offset as u64 >= function.slots[slot as usize].size;
                debug.bindings.extend(match debug.expression(&declared) {
                    [] if is_all => Some(binding),
                    [] => u32::try_from(8 * (offset - start))
                        .ok()
                        .and_then(|bit| declared.fragment.part(bit, 8 * bytes))
                        .map(|fragment| Binding { fragment, ..binding }),
                    // The slot has the variable's address.
                    [DEREFERENCE, ..] if is_all => {
                        let expression = Span { start: declared.expression.start + 1, ..declared.expression };
                        Some(Binding { kind: BindingKind::Address, expression, ..binding })
                    }
                    _ => None,
                });
            }
        }
        function.debug = Some(debug);
    }
}
