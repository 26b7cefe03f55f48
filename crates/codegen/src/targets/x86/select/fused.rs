//! Fused multiplication and addition, of scalars and vectors.

use super::super::inst::Prefix;
use super::*;
use crate::ir::{Flags, Math};

impl Select<'_, X86> {
    /// Selects `inst` as one fused operation, if it is one or may become one.
    pub(super) fn fuse(&mut self, value: Value, inst: &Inst) -> bool {
        let may_fuse = |inst: &Inst| inst.flags.has(Flags::FAST) && !inst.flags.has(Flags::VOLATILE);
        let product = |value| self.sole(value, Op::FMul).filter(may_fuse).filter(|_| may_fuse(inst));
        let subtracts = inst.op == Op::FSub;
        let (inputs, negations) = match inst.op {
            Op::FMulAdd => (inst.inputs(), [false; 2]),
            Op::Math if let (Math::Fma, &[a, b, c]) = (inst.math(), self.function.list(inst)) => {
                ([a, b, c], [false; 2])
            }
            Op::Math => return false,
            _ if let Some(left) = product(inst.lhs()) => {
                ([left.lhs(), left.rhs(), inst.rhs()], [false, subtracts])
            }
            _ if let Some(right) = product(inst.rhs()) => {
                ([right.lhs(), right.rhs(), inst.lhs()], [subtracts, false])
            }
            _ => return false,
        };
        self.multiply_and_add(value, inst.ty, inputs, negations);
        true
    }

    /// `negations` are those of the product and of the addend.
    fn multiply_and_add(&mut self, value: Value, ty: Type, mut inputs: [Value; 3], mut negations: [bool; 2]) {
        for (index, input) in inputs.iter_mut().enumerate() {
            if let Some(negation) = self.matching(*input, Op::FNeg) {
                *input = negation.input();
                negations[index / 2] ^= true;
            }
        }
        let opcode = Opcode::fused(negations[0], negations[1], !ty.is_vector(), ty.bits() == 64);
        let (prefix, [a, b, c]) = (Prefix::of_bytes(ty.bytes()), inputs);
        let in_memory = [b, a, c].into_iter().position(|input| self.is_in_memory(input, ty.bytes()));
        let (first, second, last) = [(a, c, b), (b, c, a), (a, b, c)][in_memory.unwrap_or(0)];
        let source = self.vector_source(opcode, prefix, last);
        // The result takes the place of an input, which should be one that dies here.
        let dies = |input: Value| self.function[input].uses == 1 && self.is_here(&self.function[input]);
        let near = match () {
            _ if dies(second) => 2,
            _ if dies(first) => 1,
            _ if dies(last) && !source.is_memory() => 3,
            _ => 2,
        };
        let instruction = Instruction::Fused(opcode.with((in_memory == Some(2)).into()), source.rm, prefix);
        self.put_as(instruction, Traits::NONE, &[write_near(value, near), read(first), read(second)], source);
    }
}
