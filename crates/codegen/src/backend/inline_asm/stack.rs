//! Operands of inline assembly on a stack of registers, which the allocator does not know.
//!
//! A template pops the inputs that it clobbers or ties to outputs, and leaves its outputs above the others.

use super::constraints::{Entry, Role};
use crate::backend::Target;
use crate::backend::select::Select;
use crate::ir::{Type, Value};
use crate::machine::AsmConstraint;
use crate::support::{Result, bail};

/// Each with its depth.
#[derive(Default)]
pub struct RegisterStack {
    inputs: Vec<(u8, Value)>,
    outputs: Vec<(u8, Value)>,
    popped: Vec<u8>,
}

fn depth<T: Target>(target: &T, entry: &Entry, ty: Type) -> Option<u8> {
    match target.asm_constraint(entry.codes.first()?, ty, 0)? {
        AsmConstraint::Stacked(depth) if !entry.is_indirect => Some(depth),
        _ => None,
    }
}

impl RegisterStack {
    /// Notes `entry`, and returns its depth if it is an operand on the stack.
    pub fn add<T: Target>(
        &mut self,
        select: &Select<T>,
        entries: &[Entry],
        entry: &Entry,
        parts: &[Value],
    ) -> Option<u8> {
        if entry.role == Role::Clobber {
            self.popped.extend(depth(select.target, entry, Type::F64));
        }
        let &[value] = parts else { return None };
        let placed = entry
            .tied_to
            .filter(|_| entry.role == Role::Input)
            .map_or(Some(entry), |output| entries.get(output))?;
        let depth = depth(select.target, placed, select.ty(value))?;
        if entry.role == Role::Output { &mut self.outputs } else { &mut self.inputs }.push((depth, value));
        self.popped.extend(entry.tied_to.filter(|_| entry.role == Role::Input).map(|_| depth));
        Some(depth)
    }

    pub fn push_inputs<T: Target>(&mut self, select: &mut Select<T>, has_labels: bool) -> Result<()> {
        for operands in [&mut self.inputs, &mut self.outputs] {
            operands.sort_unstable();
            if (0..).zip(&*operands).any(|(expected, &(depth, _))| depth != expected || has_labels) {
                bail!(Unsupported, "stack registers in inline assembly that have gaps, or in `asm goto`");
            }
        }
        self.inputs.iter().rev().for_each(|&(_, value)| T::asm_push(select, value));
        Ok(())
    }

    pub fn pop_all<T: Target>(&self, select: &mut Select<T>) {
        self.outputs.iter().for_each(|&(_, value)| T::asm_pop(select, Some(value)));
        self.inputs
            .iter()
            .filter(|(depth, _)| !self.popped.contains(depth))
            .for_each(|_| T::asm_pop(select, None));
    }
}
