//! Terminators, phis and landing pads. The blocks that they name are checked when the function is finished.

use super::types::{member_count, member_type};
use super::{Builder, not_for};
use crate::ir::{Block, Edge, Inst, Op, Type, Value};
use crate::support::{Result, Span, bail};

impl Builder<'_> {
    #[inline(always)]
    pub fn phi(&mut self, ty: Type, incoming: &[(Block, Value)]) -> Result<Value> {
        self.check_value_type(ty)?;
        self.check_head("a phi is not at the head of its block")?;
        let (blocks, start) = (self.function.phi_blocks.len() as u32, self.function.lists.len());
        for &(block, value) in incoming {
            self.expect(value, ty)?;
            self.function.phi_blocks.push(block);
            self.function.lists.push(value);
        }
        let values = Span::new(start, self.function.lists.len());
        let phi = self.emit_with_list(Inst::with_span(Op::Phi, ty, blocks, values));
        self.function.phi_values.push(phi);
        Ok(phi)
    }

    /// Checks that the open block has only phis so far.
    #[inline(always)]
    pub(super) fn check_head(&self, fault: &str) -> Result<()> {
        match self.function.schedule[self.block_start..].last() {
            Some(&last) if self.function[last].op != Op::Phi => bail!(Invalid, "{fault}"),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn edge(&mut self, to: Block) {
        self.function.edges.push(Edge { to, weight: 0 });
    }

    /// Ends the open block, with the edges made since the last one ended.
    #[inline(always)]
    pub(super) fn terminate(&mut self, inst: Inst) -> Result<()> {
        let value = match inst.op {
            Op::Jump => self.emit_with::<0>(inst),
            Op::Branch => self.emit_with::<1>(inst),
            _ => self.emit(inst),
        };
        if matches!(inst.op, Op::Switch | Op::Invoke) {
            self.function.notable.push(value);
        }
        let (block_end, edges_end) = (self.function.schedule.len(), self.function.edges.len());
        let Some(block) = self.function.blocks.get_mut(self.block.index()) else {
            bail!(Invalid, "an instruction is in no block");
        };
        block.insts = Span::new(self.block_start, block_end);
        block.successors = Span::new(self.edges_start, edges_end);
        (self.block, self.block_start, self.edges_start) = (Block::NONE, block_end, edges_end);
        Ok(())
    }

    #[inline(always)]
    pub fn jump(&mut self, to: Block) -> Result<()> {
        self.edge(to);
        self.terminate(Inst::nullary(Op::Jump, Type::VOID))
    }

    #[inline(always)]
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) -> Result<()> {
        self.expect(condition, Type::I1)?;
        self.edge(then);
        self.edge(otherwise);
        self.terminate(Inst::unary(Op::Branch, Type::VOID, condition))
    }

    pub fn switch(&mut self, value: Value, default: Block, cases: &[(Block, Value)]) -> Result<()> {
        let ty = self.ty(value);
        if !ty.is_int() {
            return Err(not_for("switch", ty));
        }
        self.edge(default);
        for &(to, case) in cases {
            self.expect(case, ty)?;
            if !matches!(self.function[case].op, Op::Const | Op::WideConst) {
                bail!(Invalid, "a case of `switch` is not a constant integer");
            }
            self.edge(to);
        }
        let list = Span::append(&mut self.function.lists, cases.iter().map(|case| case.1));
        self.terminate(Inst::with_span(Op::Switch, Type::VOID, value.0, list))
    }

    pub fn indirect_jump(&mut self, address: Value, targets: &[Block]) -> Result<()> {
        self.expect(address, self.pointer)?;
        targets.iter().for_each(|&to| self.edge(to));
        self.terminate(Inst::unary(Op::IndirectJump, Type::VOID, address))
    }

    /// Ends the block after a call with `CallFlags::INVOKE`.
    pub fn end_invoke(&mut self, normal: Block, unwind: Block) -> Result<()> {
        self.check_personality("invoke")?;
        self.edge(normal);
        self.edge(unwind);
        self.terminate(Inst::nullary(Op::Invoke, Type::VOID))
    }

    /// Ends the block after the call of a `callbr`. The first target is where it falls through.
    pub fn end_asm_goto(&mut self, targets: &[Block]) -> Result<()> {
        let call = self.function.schedule[self.block_start..].last().map(|&call| &self.function[call]);
        let callee = call.filter(|call| call.op == Op::Call).map(|call| self.function.list(call)[0]);
        if callee.is_none_or(|callee| self.function[callee].op != Op::InlineAsm) {
            bail!(Unsupported, "`callbr` of anything but inline assembly");
        }
        targets.iter().for_each(|&to| self.edge(to));
        self.terminate(Inst::nullary(Op::AsmGoto, Type::VOID))
    }

    pub fn ret(&mut self, value: Option<Value>) -> Result<()> {
        let (found, expected) = (value.map_or(Type::VOID, |value| self.ty(value)), self.header().result);
        if found != expected {
            bail!(Invalid, "`ret` gives {found}, but the function returns {expected}");
        }
        let list = Span::append(&mut self.function.lists, value);
        self.terminate(Inst::with_span(Op::Return, Type::VOID, 0, list))
    }

    pub fn unreachable(&mut self) -> Result<()> {
        self.terminate(Inst::nullary(Op::Unreachable, Type::VOID))
    }

    pub fn resume(&mut self, exception: Value) -> Result<()> {
        self.check_exception("resume", self.ty(exception))?;
        self.terminate(Inst::unary(Op::Resume, Type::VOID, exception))
    }

    /// A landing pad. A clause is a filter if it is an array, and else a catch.
    pub fn landing_pad(&mut self, ty: Type, cleanup: bool, clauses: &[Value]) -> Result<Value> {
        if ty == Type::TOKEN {
            self.check_personality("landingpad")?;
        } else {
            self.check_exception("landingpad", ty)?;
        }
        if self.personality_has_funclets() {
            bail!(Invalid, "a `landingpad` in a function whose personality needs funclets");
        }
        self.check_head("a landingpad is not the first after its block's phis")?;
        let start = self.function.lists.len();
        for &clause in clauses {
            let inst = self.function[clause];
            let filter_len = inst.ty.is_aggregate().then(|| member_count(self.types, inst.ty));
            let tag = self.scalar(Type::I32, filter_len.map_or(0, |len| len + 1));
            self.function.lists.push(tag);
            self.check_size()?;
            for index in 0..filter_len.unwrap_or(1) as usize {
                let entry = match inst.op {
                    Op::Composite if filter_len.is_some() => self.function.list(&inst)[index],
                    Op::Const if filter_len.is_some() => self.scalar(self.pointer, 0),
                    _ => clause,
                };
                self.check_type_information(entry)?;
                self.function.lists.push(entry);
            }
        }
        let list = Span::new(start, self.function.lists.len());
        let own = if ty == Type::TOKEN { self.pointer } else { ty };
        let pad = self.emit(Inst::with_span(Op::LandingPad, own, 0, list).aux(u8::from(cleanup)));
        self.function.notable.push(pad);
        Ok(if ty == Type::TOKEN { self.token_of_pad() } else { pad })
    }

    pub(super) fn check_type_information(&self, value: Value) -> Result<()> {
        self.expect(value, self.pointer)?;
        let inst = &self.function[value];
        if !matches!(inst.op, Op::Global | Op::Const) || inst.bits() != 0 {
            bail!(Invalid, "the type of an exception must be a global or null");
        }
        Ok(())
    }

    fn check_exception(&self, operation: &str, ty: Type) -> Result<()> {
        self.check_personality(operation)?;
        let is_member = |index, member| member_type(self.types, ty, index).is_ok_and(|found| found == member);
        if member_count(self.types, ty) != 2 || !is_member(0, self.pointer) || !is_member(1, Type::I32) {
            bail!(Unsupported, "`{operation}` of another type than {{ ptr, i32 }}");
        }
        Ok(())
    }

    pub(super) fn check_personality(&self, operation: &str) -> Result<()> {
        if !self.header().has_personality {
            bail!(Invalid, "`{operation}` needs a function with a personality");
        }
        Ok(())
    }

    /// Gives branch weights to the edges of an ended block, if there is one for each.
    pub fn set_weights(&mut self, block: Block, weights: &[u32]) {
        let successors = self.function[block].successors;
        if successors.len() == weights.len() && weights.len() > 1 {
            for (edge, weight) in self.function.edges[successors.range()].iter_mut().zip(weights) {
                edge.weight = weight.saturating_add(1);
            }
        }
    }
}
