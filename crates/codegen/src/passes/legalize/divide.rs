//! Division that a target lacks: in a narrower type, by libgcc up to two words, and by a loop beyond.

use super::Rewriter;
use super::runtime::division_helper;
use crate::ir::{Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    /// `inst` is of i32, or of whole words.
    pub(super) fn legalize_division(&mut self, inst: Inst) -> Value {
        let (op, ty, [a, b, _]) = (inst.op, inst.ty, inst.inputs());
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let remainder = matches!(op, Op::URem | Op::SRem);
        // One more bit keeps the smallest value divided by -1 from trapping.
        let needed =
            (self.significant_bits(a, signed) + u32::from(signed)).max(self.significant_bits(b, signed));
        let bits = needed.next_multiple_of(self.word.bits()).max(self.word.bits());
        if bits < ty.bits() {
            let narrow = Type::int(bits);
            let (a, b) = (self.cast(Op::Trunc, narrow, a), self.cast(Op::Trunc, narrow, b));
            let result = self.binary(op, a, b);
            return self.resize(ty, result, signed);
        }
        let division = if signed { Op::SDiv } else { Op::UDiv };
        if remainder && self.has(division, ty) {
            let quotient = self.binary(division, a, b);
            let multiple = self.binary(Op::Mul, quotient, b);
            return self.binary(Op::Sub, a, multiple);
        }
        if ty.bits() <= self.double_word().bits() {
            return self.call_helper(division_helper(op, ty), ty, &[a, b]);
        }
        let (a_sign, b_sign) =
            if signed { (self.sign_of(a), self.sign_of(b)) } else { (self.zero(ty), self.zero(ty)) };
        let (a, b) = (self.apply_sign(a, a_sign), self.apply_sign(b, b_sign));
        let (quotient, rest) = self.divide_by_bits(a, b);
        if remainder {
            return self.apply_sign(rest, a_sign);
        }
        let sign = self.binary(Op::Xor, a_sign, b_sign);
        self.apply_sign(quotient, sign)
    }

    /// Unsigned long division. Bits leave the top of the dividend as those of the quotient enter at its bottom.
    fn divide_by_bits(&mut self, a: Value, b: Value) -> (Value, Value) {
        let ty = self.ty(a);
        // Leading zeros of the dividend need no round. There is always one round.
        let nonzero = self.with_constant(Op::Or, a, 1u32);
        let skipped = self.unary(Op::Ctlz, nonzero);
        let aligned = self.binary(Op::Shl, a, skipped);
        let (round, zero, one) = (self.part(skipped, 0), self.zero(ty), self.constant(ty, 1));
        let open = self.start_loop([aligned, zero, round]);
        let [bits, rest, round] = open.variables;
        // The rest is below a prefix of the dividend, so this loses no bit.
        let extended = self.funnel(Op::Fshl, rest, bits, one);
        let fits = self.icmp(IntCond::Uge, extended, b);
        let taken = self.select(fits, b, zero);
        let rest = self.binary(Op::Sub, extended, taken);
        let digit = self.cast(Op::ZExt, ty, fits);
        let bits = self.merge_bits(digit, bits, 1);
        let round = self.with_constant(Op::Add, round, 1u32);
        let repeat = self.icmp_with(IntCond::Ult, round, ty.bits().into());
        self.end_loop(open, repeat, [bits, rest, round]);
        (bits, rest)
    }
}
