//! Lets an induction variable and its increment share a register.
//!
//! They can only if the increment is the variable's last use. So the increment moves down its block as far as it
//! can, and the offsets and equality tests that still come later start from it rather than from the variable.

use crate::ir::{Block, Function, Inst, Op, Value};

/// Each phi costs a search of the block of its increment, so both are limited.
const MAX_PHIS: usize = 16;
const MAX_ENTRIES: usize = 8;
const REACH: usize = 256;

pub fn place_increments(function: &mut Function, header: Block) {
    for index in 0..MAX_PHIS {
        let phi = function.insts_of(header)[index];
        if function[phi].op != Op::Phi {
            break;
        }
        if function[phi].uses > 1
            && let Some(increment) = find_increment(function, phi)
        {
            increment.place(function);
        }
    }
}

/// An increment that only some rounds make comes back through another phi.
fn find_increment(function: &Function, phi: Value) -> Option<Increment> {
    let entries = |phi: Value| function.list(&function[phi]).iter().take(MAX_ENTRIES);
    entries(phi).find_map(|&next| match function[next].op {
        Op::Phi => entries(next).find_map(|&next| Increment::of(function, phi, next)),
        _ => Increment::of(function, phi, next),
    })
}

/// `next` is `phi + step`, and is also what the phi takes in the next round.
#[derive(Clone, Copy)]
pub struct Increment {
    pub phi: Value,
    pub next: Value,
    pub step: i64,
}

impl Increment {
    pub fn of(function: &Function, phi: Value, next: Value) -> Option<Self> {
        let inst = &function[next];
        let step = match inst.op {
            Op::Offset => inst.displacement().into(),
            Op::Add if inst.ty.is_int() && inst.ty.bits() <= 64 => function.signed(inst.rhs())?,
            _ => return None,
        };
        (inst.input() == phi).then_some(Self { phi, next, step })
    }

    fn place(self, function: &mut Function) -> Option<()> {
        let block = function[self.next].block;
        let terminator = *function.terminator(block);
        // No instruction may pass the call that ends a block.
        if matches!(terminator.op, Op::Invoke | Op::AsmGoto) {
            return None;
        }
        let last = function[block].insts.end as usize - 1;
        let from =
            last - function.insts_of(block).iter().rev().take(REACH).position(|&value| value == self.next)?;
        // The branch does its comparison itself, so that is as good as last.
        let (test, mut end) = (terminator.inputs()[0], last);
        if terminator.op == Op::Branch
            && function[test].op == Op::ICmp
            && function[test].uses == 1
            && function[test].block == block
            && let Some(back) =
                function.insts_of(block).iter().rev().take(REACH).position(|&value| value == test)
        {
            function.schedule[last - back..last].rotate_left(1);
            self.rebase_test(function, test);
            // What is compared stays right before that, since it may leave the flags that the branch needs.
            let compared = function[test].lhs();
            end -= 1 + usize::from(
                compared != self.next
                    && function[compared].op == Op::Add
                    && function.schedule[last - 2] == compared,
            );
        }
        let from = from - usize::from(function.schedule[from] != self.next);
        let is_user = |&at: &usize| function.operands(&function[function.schedule[at]]).contains(&self.next);
        let to = (from + 1..end).find(is_user).unwrap_or(end);
        function.schedule[from..to].rotate_left(1);
        for at in to..last {
            self.rebase_offset(function, function.schedule[at]);
        }
        Some(())
    }

    fn rebase_test(self, function: &mut Function, test: Value) {
        let inst = function[test];
        if inst.lhs() == self.phi
            && inst.int_cond().is_equality()
            && let Some(bound) = function.signed(inst.rhs())
        {
            let bound = function.constant(function.ty(self.phi), bound.wrapping_add(self.step) as u64);
            self.rebase(function, test, inst.with_inputs([self.next, bound]));
        }
    }

    fn rebase_offset(self, function: &mut Function, value: Value) {
        let inst = function[value];
        if matches!(inst.op, Op::Offset | Op::Index)
            && inst.base() == self.phi
            && let Some(Ok(displacement)) =
                i64::from(inst.displacement()).checked_sub(self.step).map(i32::try_from)
        {
            self.rebase(function, value, inst.with_inputs([self.next]).with_displacement(displacement));
        }
    }

    fn rebase(self, function: &mut Function, value: Value, inst: Inst) {
        function[value] = inst;
        function[self.phi].uses -= 1;
        function[self.next].uses += 1;
    }
}
