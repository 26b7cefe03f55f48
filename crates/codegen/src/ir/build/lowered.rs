//! Intrinsics that LLVM's code generator puts in a module for its own use. A JIT that prints its modules once they
//! are compiled, as Numba does, shows them. Each stands for an `atomicrmw` and a test of its result.

use super::{Access, Builder, Cast, Predicate};
use crate::ir::{Combine, Flags, IntCond, Op, Ordering, Type, Value};

impl Builder<'_> {
    fn update(&mut self, combine: Combine, address: Value, operand: Value) -> Option<Value> {
        let access = Access { ordering: Some(Ordering::Sequential), ..Access::default() };
        self.atomic_rmw(combine, address, operand, access).ok().filter(|&old| self.ty(old).is_int())
    }

    /// Whether `value` compares so with zero, as an i8.
    fn test(&mut self, cond: IntCond, value: Value) -> Option<Value> {
        let zero = self.scalar(self.ty(value), 0);
        let holds = self.compare(Predicate::Int(cond), value, zero, Flags::NONE).ok()?;
        Some(self.resize(holds, Type::I8, Cast::ZExt))
    }

    /// Updates memory, and tells whether the new contents meet the condition code in the last argument.
    pub(super) fn update_and_test(&mut self, combine: Combine, op: Op, arguments: &[Value]) -> Option<Value> {
        let &[address, operand, code] = arguments else { return None };
        let cond = match self.function.unsigned(code)? {
            4 => IntCond::Eq,
            5 => IntCond::Ne,
            8 => IntCond::Slt,
            9 => IntCond::Sge,
            _ => return None,
        };
        let old = self.update(combine, address, operand)?;
        let new = self.operation(op, old, operand);
        self.test(cond, new)
    }

    /// Sets, clears or flips one bit. It gives the old bit: in its place if its number is an i8, and else as an i8.
    pub(super) fn update_bit(
        &mut self,
        combine: Combine,
        result: Type,
        arguments: &[Value],
    ) -> Option<Value> {
        let &[address, number] = arguments else { return None };
        let is_in_place = self.ty(number) == Type::I8;
        let ty = if is_in_place { result } else { self.ty(number) };
        if !matches!(ty, Type::I16 | Type::I32 | Type::I64) {
            return None;
        }
        let (one, number) = (self.scalar(ty, 1), self.resize(number, ty, Cast::ZExt));
        let bit = self.operation(Op::Shl, one, number);
        let mut operand = bit;
        if combine == Combine::And {
            let ones = self.scalar(ty, u64::MAX);
            operand = self.operation(Op::Xor, bit, ones);
        }
        let old = self.update(combine, address, operand)?;
        let old_bit = self.operation(Op::And, old, bit);
        if is_in_place { Some(old_bit) } else { self.test(IntCond::Ne, old_bit) }
    }
}
