//! Blocks and their ends.

use super::record::{BlockRecords, Builtin, NONE, Operation};
use super::{Block, FunctionBuilder, Operand, Type, Value};
use crate::ir::Op;
use crate::ir::build::Intrinsic;
use crate::support::Span;

impl FunctionBuilder<'_> {
    /// A new, empty block. One that stays empty and is never a target is ignored.
    #[inline]
    pub fn new_block(&mut self) -> Block {
        let body = self.body_mut();
        body.blocks.push(BlockRecords::EMPTY);
        Block(body.owner.handle(body.blocks.len() as u32 - 1))
    }

    /// As [`new_block`](Self::new_block), for one that branches rarely go to. `-O2` puts it out of the way.
    pub fn new_cold_block(&mut self) -> Block {
        let (block, body) = (self.new_block(), self.body_mut());
        (body.blocks[block.0.index as usize].is_cold, body.has_weights) = (true, true);
        block
    }

    /// The block that instructions are appended to. The first is the entry, which nothing may jump to.
    pub fn current_block(&self) -> Block {
        Block(self.body().owner.handle(self.body().current))
    }

    /// Appends to `block` from now on.
    #[inline]
    pub fn switch_to(&mut self, block: Block) {
        match self.body().owner.index_of(block.0) {
            NONE => _ = self.misuse(&"`switch_to` needs a block of this function"),
            index => self.body_mut().current = index,
        }
    }

    /// Ends the block by going to another.
    #[inline]
    pub fn jump(&mut self, to: Block) {
        let block = self.target(to);
        self.push(Type::VOID, Operation::Jump { block });
    }

    /// Ends the block by going to `then` if the [`I1`](Type::I1) `condition` holds, and else to `otherwise`.
    #[inline]
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        let blocks = [self.target(then), self.target(otherwise)];
        self.push(Type::VOID, Operation::Branch { condition: self.index(condition), blocks });
    }

    /// Ends the block by going to the case that equals the integer `value`, or else to `default`.
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        let (ty, start) = (self.type_of(value), self.body().lists.len());
        for &(case, to) in cases {
            let case = self.int(ty, case);
            let entry = [self.target(to), self.index(case)];
            self.body_mut().lists.extend(entry);
        }
        let (cases, default_block) = (Span::new(start, self.body().lists.len()), self.target(default));
        self.push(Type::VOID, Operation::Switch { value: self.index(value), default_block, cases });
    }

    /// Says how often each way is taken, in proportion, of the branch or switch that has just ended the block. The
    /// ways are in the order of its arguments, so a switch's default is last.
    pub fn set_weights(&mut self, weights: &[u32]) {
        let (block, body) = (self.body().current as usize, self.body_mut());
        let end = body.records.get(body.blocks[block].last as usize).map(|record| record.operation);
        let in_order = match (end, weights) {
            (Some(Operation::Branch { .. }), [_, _]) => weights.to_vec(),
            (Some(Operation::Switch { cases, .. }), [first @ .., default])
                if 2 * first.len() == cases.len() =>
            {
                [&[*default], first].concat()
            }
            _ => {
                self.misuse(&"`set_weights` needs one for each way of a branch or switch");
                return;
            }
        };
        (body.blocks[block].weights, body.has_weights) = (Span::append(&mut body.lists, in_order), true);
    }

    /// Ends the block by returning `value`.
    pub fn ret(&mut self, value: impl Into<Operand>) {
        let value = self.operand(self.signature().result, value);
        self.push(Type::VOID, Operation::Return(Some(self.index(value))));
    }

    /// Ends the block by returning a struct of `values`.
    pub fn ret_all(&mut self, values: &[Value]) {
        let all = self.structure(values);
        self.ret(all);
    }

    /// Ends the block by returning nothing.
    pub fn ret_void(&mut self) {
        self.push(Type::VOID, Operation::Return(None));
    }

    /// Ends a block whose end is never reached. If it is, anything may happen.
    pub fn unreachable(&mut self) {
        self.push(Type::VOID, Operation::Unreachable);
    }

    /// Ends the block with an instruction that raises a signal.
    pub fn trap(&mut self) {
        self.builtin(&Builtin { name: "trap", intrinsic: Intrinsic::Effect(Op::Trap, 0) }, Type::VOID, &[]);
        self.unreachable();
    }

    /// As [`trap`](Self::trap), with a number of your choice in the instruction, which the JIT tells the host.
    pub fn trap_with(&mut self, reason: u8) {
        let reason = self.int(Type::I8, reason.into());
        self.builtin(&Builtin { name: "ubsantrap", intrinsic: Intrinsic::CheckTrap }, Type::VOID, &[reason]);
        self.unreachable();
    }

    /// [Traps](Self::trap_with) if `condition` holds. It ends the block, and switches to a new one for the other case.
    pub fn trap_if(&mut self, condition: Value, reason: u8) {
        let (next, failed) = (self.new_block(), self.new_cold_block());
        self.branch(condition, failed, next);
        self.switch_to(failed);
        self.trap_with(reason);
        self.switch_to(next);
    }

    #[inline]
    pub(super) fn target(&mut self, block: Block) -> u32 {
        let body = self.body_mut();
        let index = body.owner.index_of(block.0);
        if let Some(block) = body.blocks.get_mut(index as usize) {
            block.is_target = true;
        }
        index
    }
}
