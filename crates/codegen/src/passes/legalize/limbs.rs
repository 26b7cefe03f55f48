//! Integers of several words. The same rules serve i64 on 32-bit targets, i128 on 64-bit ones and any wider
//! type; folding turns them into the short sequences that constant and extended limbs allow.

use super::Rewriter;
use super::build::sublist;
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};
use crate::machine::{Form, Query};
use crate::support::Span;

/// Longer products are loops, because their straight code grows with the square of this.
const MAX_UNROLLED_LIMBS: u32 = 16;

impl Rewriter<'_> {
    /// Gives `None` for what the rules for all integers do as well.
    pub(super) fn legalize_limbs(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, [a, b, c]) = (inst.op, inst.ty, inst.inputs());
        Some(match op {
            Op::And | Op::Or | Op::Xor => self.map_parts(ty, |this, index| {
                let (a, b) = (this.part(a, index), this.part(b, index));
                this.binary(op, a, b)
            }),
            Op::Add | Op::Sub => self.add_limbs(op, a, b),
            Op::Mul => self.multiply_limbs(a, b),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.legalize_division(inst),
            Op::Shl | Op::LShr | Op::AShr => self.shift_limbs(op, a, b),
            Op::Fshl | Op::Fshr if self.f[c].op != Op::Const && ty == self.double_word() => {
                self.funnel_double_words(op, a, b, c)
            }
            Op::Fshl | Op::Fshr => {
                let count = (self.f.unsigned(c)? % u64::from(ty.bits())) as u32;
                let down = if op == Op::Fshl { ty.bits() - count } else { count };
                let len = self.part_count(ty);
                let both = self
                    .collect(2 * len, |this, index| this.part(if index < len { b } else { a }, index % len));
                let zero = self.zero(self.word);
                self.window(ty, both, down.into(), zero)
            }
            Op::ICmp => self.compare_limbs(inst.int_cond(), a, b),
            Op::Bswap | Op::BitReverse => self.map_parts(ty, |this, index| {
                let limb = this.part(a, this.part_count(ty) - 1 - index);
                this.unary(op, limb)
            }),
            Op::Ctpop => {
                let limbs = self.parts(a);
                let counts =
                    self.collect(limbs.len() as u32, |this, index| this.unary(op, this.item(limbs, index)));
                let sum = self.join_items(Op::Add, counts);
                self.cast(Op::ZExt, ty, sum)
            }
            Op::Ctlz | Op::Cttz => self.count_zeros_in_limbs(inst),
            _ => return None,
        })
    }

    /// `op` over a list that is not empty.
    fn join_items(&mut self, op: Op, list: Span) -> Value {
        (1..list.len() as u32)
            .fold(self.item(list, 0), |joined, index| self.binary(op, joined, self.item(list, index)))
    }

    fn pair_operands(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Inst {
        let ([a_low, a_high], [b_low, b_high]) = (self.words(a), self.words(b));
        Inst::listing(op, ty, self.list(&[a_low, a_high, b_low, b_high]))
    }

    fn add_limbs(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (ty, word) = (self.ty(a), self.word);
        let count = self.part_count(ty);
        let (pair, carrying) =
            if op == Op::Add { (Op::AddPair, Op::UAddOverflow) } else { (Op::SubPair, Op::USubOverflow) };
        let (a_low, b_low) = (self.part(a, 0), self.part(b, 0));
        let may_carry = !(self.is_zero(b_low) || op == Op::Add && self.is_zero(a_low));
        if count == 2 && may_carry && self.has(pair, word) {
            let inst = self.pair_operands(pair, word, a, b);
            let low = self.push_with_extras(inst, &[word]);
            return self.double_word_result(low);
        }
        let mut carry = self.zero(word);
        self.map_parts(ty, |this, index| {
            let (a, b) = (this.part(a, index), this.part(b, index));
            if index + 1 == count {
                let partial = this.binary(op, a, b);
                return this.binary(op, partial, carry);
            }
            let (partial, first) = this.overflowing(carrying, a, b);
            let (limb, second) = this.overflowing(carrying, partial, carry);
            let either = this.binary(Op::Or, first, second);
            carry = this.cast(Op::ZExt, word, either);
            limb
        })
    }

    /// The low limb of `a`, if the others only extend it.
    fn as_word(&mut self, a: Value, signed: bool) -> Option<Value> {
        let mut whole = a;
        if self.f[a].op == Op::WideConst {
            let limbs = self.parts(a);
            whole = self.composite(self.ty(a), limbs);
        }
        (self.significant_bits(whole, signed) <= self.word.bits()).then(|| self.part(whole, 0))
    }

    fn multiply_limbs(&mut self, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let count = self.part_count(ty);
        for signed in [false, true] {
            if let Some(a) = self.as_word(a, signed)
                && let Some(b) = self.as_word(b, signed)
            {
                let (low, high) = self.multiply_wide(a, b, signed);
                let product = self.composite_of(self.double_word(), &[low, high]);
                return self.resize(ty, product, signed);
            }
        }
        let zero = self.zero(ty);
        if count <= MAX_UNROLLED_LIMBS {
            let (factor, sum) = (self.parts(a), self.parts(zero));
            for row in 0..count {
                let limb = self.part(b, row);
                self.add_row(sublist(sum, row, count), factor, limb);
            }
            return self.composite(ty, sum);
        }
        let open = self.start_loop([zero, a, b]);
        let [sum, a, b] = open.variables;
        let (factor, limb) = (self.parts(a), self.part(b, 0));
        let limbs = self.collect(count, |this, index| this.part(sum, index));
        self.add_row(limbs, factor, limb);
        let sum = self.composite(ty, limbs);
        let a = self.with_constant(Op::Shl, a, self.word.bits());
        let b = self.with_constant(Op::LShr, b, self.word.bits());
        let repeat = self.icmp_with(IntCond::Ne, b, 0);
        self.end_loop(open, repeat, [sum, a, b]);
        sum
    }

    /// Adds `factor * limb` to the limbs `sum`, in place.
    fn add_row(&mut self, sum: Span, factor: Span, limb: Value) {
        let (last, double) = (sum.len() as u32 - 1, self.double_word());
        let mut carry = self.zero(self.word);
        for index in 0..last {
            let (low, high) = self.multiply_wide(self.item(factor, index), limb, false);
            let mut total = self.composite_of(double, &[low, high]);
            for addend in [self.item(sum, index), carry] {
                let addend = self.cast(Op::ZExt, double, addend);
                total = self.binary(Op::Add, total, addend);
            }
            let [low, high] = self.words(total);
            self.set_item(sum, index, low);
            carry = high;
        }
        let product = self.binary(Op::Mul, self.item(factor, last), limb);
        let partial = self.binary(Op::Add, carry, product);
        let top = self.binary(Op::Add, self.item(sum, last), partial);
        self.set_item(sum, last, top);
    }

    /// The bits of `limbs` from `start` on, with zeros below them and words of `fill` above.
    fn window(&mut self, ty: Type, limbs: Span, start: i64, fill: Value) -> Value {
        let bits = i64::from(self.word.bits());
        let (first, offset) = (start.div_euclid(bits), start.rem_euclid(bits) as u32);
        let zero = self.zero(self.word);
        self.map_parts(ty, |this, index| {
            let at = first + i64::from(index);
            let [low, high] = [at, at + 1].map(|at| match u32::try_from(at) {
                Ok(at) if (at as usize) < limbs.len() => this.item(limbs, at),
                Ok(_) => fill,
                Err(_) => zero,
            });
            if offset == 0 {
                low
            } else if this.is_zero(high) {
                this.with_constant(Op::LShr, low, offset)
            } else if this.is_zero(low) {
                this.with_constant(Op::Shl, high, bits as u32 - offset)
            } else if at + 1 >= limbs.len() as i64 {
                this.with_constant(Op::AShr, low, offset)
            } else {
                let offset = this.constant(this.word, offset.into());
                this.funnel(Op::Fshr, high, low, offset)
            }
        })
    }

    fn shift_limbs(&mut self, op: Op, a: Value, count: Value) -> Value {
        let (ty, word_bits) = (self.ty(a), self.word.bits());
        let (limbs, count) = (self.parts(a), self.part(count, 0));
        let last = limbs.len() as u32 - 1;
        let fill = if op == Op::AShr { self.sign_of(self.item(limbs, last)) } else { self.zero(self.word) };
        let direction = if op == Op::Shl { -1 } else { 1 };
        if let Some(count) = self.f.unsigned(count) {
            return self.window(ty, limbs, direction * count.min(ty.bits().into()) as i64, fill);
        }
        if last == 1 && self.target.shifts_saturate() {
            return self.shift_without_masks(op, a, count);
        }
        // Shift within the limbs, then by each power of two of whole limbs that the count has.
        let within = self.with_constant(Op::And, count, word_bits - 1);
        let mut shifted = self.map_parts(ty, |this, index| {
            let limb = this.item(limbs, index);
            let (neighbour, funnel) =
                if op == Op::Shl { (index.wrapping_sub(1), Op::Fshl) } else { (index + 1, Op::Fshr) };
            if neighbour > last {
                return this.binary(op, limb, within);
            }
            let neighbour = this.item(limbs, neighbour);
            if this.is_zero(neighbour) {
                return this.binary(if op == Op::Shl { Op::Shl } else { Op::LShr }, limb, within);
            }
            let (high, low) = if op == Op::Shl { (limb, neighbour) } else { (neighbour, limb) };
            this.funnel(funnel, high, low, count)
        });
        for step in (0..=last.ilog2()).map(|power| word_bits << power) {
            let bit = self.with_constant(Op::And, count, step);
            let moves = self.icmp_with(IntCond::Ne, bit, 0);
            let limbs = self.parts(shifted);
            let moved = self.window(ty, limbs, direction * i64::from(step), fill);
            shifted = self.select(moves, moved, shifted);
        }
        shifted
    }

    /// Shifts a double word on a target where a shift by too much, or by a negative count, leaves nothing.
    fn shift_without_masks(&mut self, op: Op, a: Value, count: Value) -> Value {
        let (ty, [low, high]) = (self.ty(a), self.words(a));
        let (left, entered, toward, away) =
            if op == Op::Shl { (low, high, Op::Shl, Op::LShr) } else { (high, low, Op::LShr, Op::Shl) };
        let width = self.constant(self.word, self.word.bits().into());
        let (rest, excess) = (self.binary(Op::Sub, width, count), self.binary(Op::Sub, count, width));
        let (own, crossing) = (self.binary(toward, entered, count), self.binary(away, left, rest));
        let (near, far) = (self.binary(Op::Or, own, crossing), self.binary(op, left, excess));
        let entered = if op == Op::AShr {
            let is_near = self.icmp_with(IntCond::Slt, excess, 0);
            self.select(is_near, near, far)
        } else {
            self.binary(Op::Or, near, far)
        };
        let left = self.binary(op, left, count);
        self.composite_of(ty, &if op == Op::Shl { [left, entered] } else { [entered, left] })
    }

    /// Picks the three words that reach the result, then funnels each two of them.
    fn funnel_double_words(&mut self, op: Op, high: Value, low: Value, count: Value) -> Value {
        let (ty, count) = (self.ty(high), self.part(count, 0));
        let bit = self.with_constant(Op::And, count, self.word.bits());
        let takes_lower = self.icmp_with(if op == Op::Fshl { IntCond::Ne } else { IntCond::Eq }, bit, 0);
        let ([first, second], [third, fourth]) = (self.words(low), self.words(high));
        let picked = [(first, second), (second, third), (third, fourth)]
            .map(|(lower, upper)| self.select(takes_lower, lower, upper));
        self.map_parts(ty, |this, index| {
            this.funnel(op, picked[index as usize + 1], picked[index as usize], count)
        })
    }

    fn compare_limbs(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        use IntCond::*;
        let unsigned = match cond {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            _ => cond,
        };
        for (signed, cond) in [(false, unsigned), (true, cond)] {
            if let Some(a) = self.as_word(a, signed)
                && let Some(b) = self.as_word(b, signed)
            {
                return self.icmp(cond, a, b);
            }
        }
        let (x, y) = (self.parts(a), self.parts(b));
        let count = x.len() as u32;
        let is_all = |this: &Self, index, bits| this.f.signed(this.item(y, index)) == Some(bits);
        if cond.is_equality() {
            if (0..count).all(|index| is_all(self, index, -1)) {
                let common = self.join_items(Op::And, x);
                return self.icmp_with(cond, common, u64::MAX);
            }
            let differences = self
                .collect(count, |this, index| this.binary(Op::Xor, this.item(x, index), this.item(y, index)));
            let any = self.join_items(Op::Or, differences);
            return self.icmp_with(cond, any, 0);
        }
        // Low limbs at the extreme of their range decide nothing, as in a test of the sign.
        let extreme = if matches!(unsigned, Ult | Uge) { 0 } else { -1 };
        let first = (0..count - 1).find(|&index| !is_all(self, index, extreme)).unwrap_or(count - 1);
        let pair =
            Query { op: Op::ICmpPair, ty: self.word, from: self.word, aux: cond as u8, form: Form::NONE };
        if count == 2 && first == 0 && self.supports(pair) {
            let inst = self.pair_operands(Op::ICmpPair, Type::I1, a, b);
            return self.push(inst.aux(cond as u8));
        }
        let mut outcome = None;
        for index in first..count {
            let (x, y) = (self.item(x, index), self.item(y, index));
            let here = self.icmp(if index + 1 == count { cond } else { unsigned }, x, y);
            outcome = Some(outcome.map_or(here, |below| {
                let equal = self.icmp(Eq, x, y);
                self.select(equal, below, here)
            }));
        }
        outcome.expect("the top limb is always compared")
    }

    fn count_zeros_in_limbs(&mut self, inst: Inst) -> Value {
        let limbs = self.parts(inst.input());
        let last = limbs.len() as u32 - 1;
        // From the far end, so that the nearest limb that is not zero has the last word.
        let mut total = None;
        for passed in (0..=last).rev() {
            let limb = self.item(limbs, if inst.op == Op::Ctlz { last - passed } else { passed });
            let flags = if total.is_some() { Flags::NON_ZERO } else { inst.flags };
            let within = self.emit(Inst::unary(inst.op, self.word, limb).flags(flags));
            let here = self.with_constant(Op::Add, within, passed * self.word.bits());
            total = Some(total.map_or(here, |farther| {
                let is_zero = self.icmp_with(IntCond::Eq, limb, 0);
                self.select(is_zero, farther, here)
            }));
        }
        self.cast(Op::ZExt, inst.ty, total.expect("there are limbs"))
    }
}
