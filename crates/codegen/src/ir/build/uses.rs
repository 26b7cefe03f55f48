//! Uses are counted as instructions are appended, while their operation is still known without a test. That also
//! finds the few uses whose dominance is in question, so that the verifier needs no sweep of its own.

use super::Builder;
use crate::ir::{Block, Inst, Op, Operands, Type, Use, Value};
use crate::support::{Result, bail};

impl Builder<'_> {
    /// Appends an instruction to the open block.
    #[inline(never)]
    pub(super) fn emit(&mut self, inst: Inst) -> Value {
        match inst.op.operands() {
            Operands::Zero => self.emit_with::<0>(inst),
            Operands::One => self.emit_with::<1>(inst),
            Operands::Two => self.emit_with::<2>(inst),
            Operands::Three => self.emit_with::<3>(inst),
            Operands::List => self.emit_with_list(inst),
        }
    }

    /// As [`emit`](Self::emit), for a frequent instruction with `N` operands.
    #[inline(always)]
    pub(super) fn emit_with<const N: usize>(&mut self, mut inst: Inst) -> Value {
        for operand in &mut inst.args[..N] {
            *operand = self.count_use(*operand, true);
        }
        self.append(inst)
    }

    #[inline(always)]
    pub(super) fn emit_with_list(&mut self, inst: Inst) -> Value {
        for at in inst.span().range() {
            // A phi uses its operands at the ends of other blocks, which the verifier sees to.
            self.function.lists[at] = self.count_use(self.function.lists[at], inst.op != Op::Phi);
        }
        self.append(inst)
    }

    #[inline(always)]
    fn append(&mut self, inst: Inst) -> Value {
        let value = self.function.add(Inst { block: self.block, ..inst });
        self.function.schedule.push(value);
        value
    }

    /// Counts a use by the next value to be made, and returns what `operand` stands for.
    #[inline(always)]
    fn count_use(&mut self, mut operand: Value, is_here: bool) -> Value {
        if self.function[operand].op == Op::Alias {
            operand = self.resolve_or_defer(operand);
        }
        let user = Value::new(self.function.insts.len());
        let inst = &mut self.function.insts[operand.index()];
        inst.uses += 1;
        if is_here {
            // A branch on this could not be predicted.
            let is_near = (inst.block == self.block) | (inst.block == Block::NONE);
            let far = &mut self.function.far_uses;
            far.push(Use { operand, user });
            far.truncate(far.len() - usize::from(is_near));
        }
        operand
    }

    #[inline(never)]
    fn resolve_or_defer(&mut self, alias: Value) -> Value {
        let (target, user) = (self.resolve(alias), Value::new(self.function.insts.len()));
        if self.function[target].op == Op::Alias && self.early_users.last() != Some(&user) {
            self.early_users.push(user);
        }
        target
    }

    /// What `value` stands for so far: no alias, unless a stand-in that is not yet defined.
    pub(super) fn resolve(&mut self, value: Value) -> Value {
        let insts = &mut self.function.insts;
        let mut target = value;
        while insts[target.index()].op == Op::Alias && insts[target.index()].args[0] != Value::NONE {
            target = insts[target.index()].args[0];
        }
        let mut link = value;
        while link != target {
            link = std::mem::replace(&mut insts[link.index()].args[0], target);
        }
        target
    }

    /// A stand-in for a value that is defined later.
    #[inline]
    pub fn forward(&mut self, ty: Type) -> Result<Value> {
        self.check_value_type(ty)?;
        self.undefined += 1;
        Ok(self.function.add(Inst::unary(Op::Alias, ty, Value::NONE)))
    }

    /// Says what a stand-in is.
    #[inline]
    pub fn define(&mut self, stand_in: Value, value: Value) -> Result<()> {
        if self.ty(stand_in) != self.ty(value) {
            bail!(Invalid, "a value of type {} was used as {} before", self.ty(value), self.ty(stand_in));
        }
        if self.resolve(value) == stand_in {
            bail!(Invalid, "a value is defined only by itself");
        }
        self.function[stand_in].args[0] = value;
        self.undefined -= 1;
        Ok(())
    }

    /// The result of an instruction that gives its operand unchanged. Where no block is reached, that may be
    /// its own result, so a stand-in gets a real instruction.
    #[inline]
    pub(super) fn copy(&mut self, value: Value) -> Value {
        let source = self.resolve(value);
        if self.function[source].op == Op::Alias {
            self.emit(Inst::unary(Op::Freeze, self.ty(value), value))
        } else {
            value
        }
    }

    /// A cast between pointers and integers of one width, which are one type once the function is read.
    pub(super) fn retype(&mut self, value: Value, ty: Type) -> Value {
        let source = self.resolve(value);
        if self.function[source].op == Op::Alias {
            return self.emit(Inst::unary(Op::Bitcast, ty, value));
        }
        let alias = self.function.add(Inst { block: self.block, ..Inst::unary(Op::Alias, ty, source) });
        if ![self.block, Block::NONE].contains(&self.function[source].block) {
            self.function.far_uses.push(Use { operand: source, user: alias });
        }
        alias
    }

    /// Points operands past the stand-ins, which must all be defined, and makes pointers integers.
    pub(super) fn settle_values(&mut self) {
        while let Some(user) = self.early_users.pop() {
            let inst = self.function[user];
            for index in 0..self.function.operands(&inst).len() {
                let stand_in = self.function.operands(&inst)[index];
                if self.function[stand_in].op != Op::Alias {
                    continue;
                }
                let operand = self.resolve(stand_in);
                match inst.op.operands() {
                    Operands::List => self.function.lists[inst.span().start as usize + index] = operand,
                    _ => self.function[user].args[index] = operand,
                }
                self.function[operand].uses += 1;
                if inst.op != Op::Phi && self.function[operand].block != Block::NONE {
                    self.function.far_uses.push(Use { operand, user });
                }
            }
        }
        let body = &mut self.function;
        for inst in &mut body.insts {
            inst.ty = inst.ty.without_pointers();
            body.ops.insert(inst.op);
        }
    }
}
