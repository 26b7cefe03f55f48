//! The operations that do something for each set bit of their second operand, as a loop over those bits.

use super::Rewriter;
use crate::ir::{Inst, IntCond, Op, Value};

impl Rewriter<'_> {
    pub(super) fn for_each_set_bit(&mut self, inst: Inst) -> Value {
        let (zero, one) = (self.zero(inst.ty), self.constant(inst.ty, 1));
        let open = self.start_loop([inst.rhs(), one, zero]);
        // `packed` is the place of the lowest bit of `left`, were there no gaps in the operand.
        let [left, packed, sum] = open.variables;
        let negated = self.negate(left);
        let lowest = self.binary(Op::And, left, negated);
        let term = if inst.op == Op::CarrylessMul {
            self.binary(Op::Mul, inst.lhs(), lowest)
        } else {
            let (from, to) = if inst.op == Op::DepositBits { (packed, lowest) } else { (lowest, packed) };
            let bit = self.binary(Op::And, inst.lhs(), from);
            let is_set = self.icmp(IntCond::Ne, bit, zero);
            self.select(is_set, to, zero)
        };
        let next = [
            self.binary(Op::Xor, left, lowest),
            self.binary(Op::Add, packed, packed),
            self.binary(Op::Xor, sum, term),
        ];
        let repeat = self.icmp(IntCond::Ne, next[0], zero);
        self.end_loop(open, repeat, next);
        next[2]
    }
}
