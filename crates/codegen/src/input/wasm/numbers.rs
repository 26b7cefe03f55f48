//! Arithmetic on scalars, and on floats of any shape.
//!
//! The IR leaves undefined much that WebAssembly defines or traps on: long shifts, some divisions and some conversions.

use subzero_image::wasm::Reason;

use super::body::Body;
use crate::ir::{Flags, FloatCond, Inst, IntCond, Math, Op, Type, Value};
use crate::support::Span;

impl Body<'_> {
    pub fn binary(&mut self, op: Op) {
        let (a, b) = self.pop_pair();
        self.give(Inst::binary(op, self.ty(a), a, b));
    }

    pub fn unary(&mut self, op: Op) {
        let a = self.pop();
        self.give(Inst::unary(op, self.ty(a), a));
    }

    pub fn convert(&mut self, op: Op, ty: Type) {
        let a = self.pop();
        let value = self.cast(op, ty, a);
        self.stack.push(value);
    }

    /// Selectors look for a constant on the right.
    #[inline]
    pub fn commutative(&mut self, op: Op) {
        let (a, b) = self.pop_pair();
        let &Inst { op: first, ty, .. } = self.inst(a);
        let (a, b) = if first == Op::Const { (b, a) } else { (a, b) };
        self.give(Inst::binary(op, ty, a, b));
    }

    /// The i1 that `value` is the extension of.
    #[inline]
    fn as_boolean(&self, value: Value) -> Option<Value> {
        let inst = self.inst(value);
        (inst.op == Op::ZExt).then(|| inst.input()).filter(|&bit| self.ty(bit) == Type::I1)
    }

    /// Pushes an i1 as an i32. A branch or a selection looks through that.
    #[inline]
    pub fn push_boolean(&mut self, bit: Value) {
        self.give(Inst::unary(Op::ZExt, Type::I32, bit));
    }

    pub fn pop_condition(&mut self) -> Value {
        let value = self.pop();
        self.as_boolean(value).unwrap_or_else(|| self.compare_with(IntCond::Ne, value, 0))
    }

    /// `i32.and` or `i32.or`.
    pub fn logic(&mut self, op: Op) {
        if let [.., a, b] = self.stack[..]
            && let Some(b) = self.as_boolean(b)
            && let Some(a) = self.as_boolean(a)
        {
            self.pop_pair();
            let bit = self.operation(op, a, b);
            return self.push_boolean(bit);
        }
        self.commutative(op);
    }

    pub fn test_zero(&mut self) {
        let value = self.pop();
        let bit = match self.as_boolean(value).map(|bit| (bit, *self.inst(bit))) {
            Some((_, test)) if test.op == Op::ICmp => {
                self.graph.emit(test.aux(test.int_cond().inverse() as u8))
            }
            Some((bit, _)) => self.with_constant(Op::Xor, bit, 1),
            None => self.compare_with(IntCond::Eq, value, 0),
        };
        self.push_boolean(bit);
    }

    pub fn compare_integers(&mut self, cond: IntCond) {
        let (a, b) = self.pop_pair();
        let bit = self.graph.emit(Inst::icmp(cond, Type::I1, a, b));
        self.push_boolean(bit);
    }

    pub fn test_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.graph.emit(Inst::fcmp(cond, Type::I1.with_lanes(self.ty(a).lanes()), a, b))
    }

    pub fn compare_floats(&mut self, cond: FloatCond) {
        let (a, b) = self.pop_pair();
        let bit = self.test_floats(cond, a, b);
        self.push_boolean(bit);
    }

    pub fn choose(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.graph.emit(Inst::new(Op::Select, self.ty(a), [condition, a, b]))
    }

    pub fn select(&mut self) {
        let (condition, (a, b)) = (self.pop_condition(), self.pop_pair());
        let value = self.choose(condition, a, b);
        self.stack.push(value);
    }

    /// The count of a shift of so many `bits`, unless it is known to be 0.
    pub fn shift_count(&mut self, count: Value, bits: u32) -> Option<Value> {
        let mask = u64::from(bits - 1);
        match self.known(count) {
            Some(known) if known & mask == 0 => None,
            Some(known) if known <= mask => Some(count),
            Some(known) => Some(self.constant(self.ty(count), known & mask)),
            None => Some(self.with_constant(Op::And, count, mask)),
        }
    }

    pub fn shift(&mut self, op: Op) {
        let count = self.pop();
        let ty = self.ty(count);
        if let Some(count) = self.shift_count(count, ty.bits()) {
            let a = self.pop();
            self.give(Inst::binary(op, ty, a, count));
        }
    }

    pub fn rotate(&mut self, op: Op) {
        let (a, count) = self.pop_pair();
        self.give(Inst::new(op, self.ty(a), [a, a, count]));
    }

    pub fn divide(&mut self, op: Op) {
        let (a, mut b) = self.pop_pair();
        let (ty, known) = (self.ty(a), self.known(b));
        if known.is_none_or(|bits| bits == 0) {
            self.trap_if_zero(b, Reason::DivisionByZero);
        }
        if matches!(op, Op::SDiv | Op::SRem) && known.is_none_or(|bits| bits == ty.mask()) {
            let is_minus_one = self.compare_with(IntCond::Eq, b, u64::MAX);
            if op == Op::SDiv {
                let is_least = self.compare_with(IntCond::Eq, a, 1 << (ty.bits() - 1));
                let overflows = self.operation(Op::And, is_minus_one, is_least);
                self.trap_if(overflows, Reason::IntegerOverflow);
            } else {
                let one = self.constant(ty, 1);
                b = self.choose(is_minus_one, one, b);
            }
        }
        self.give(Inst::binary(op, ty, a, b));
    }

    pub fn truncated(&mut self, ty: Type, value: Value) -> Value {
        let inst = self.inst(value);
        let is_extension = matches!(inst.op, Op::ZExt | Op::SExt) && self.ty(inst.input()) == ty;
        if is_extension { inst.input() } else { self.cast(Op::Trunc, ty, value) }
    }

    pub fn wrap(&mut self) {
        let value = self.pop();
        let value = self.truncated(Type::I32, value);
        self.stack.push(value);
    }

    /// Repeats the sign of the lowest bits.
    pub fn extend_sign(&mut self, from: Type) {
        let value = self.pop();
        let low = self.truncated(from, value);
        self.give(Inst::unary(Op::SExt, self.ty(value), low));
    }

    /// `FpToSi` or `FpToUi`.
    pub fn convert_or_trap(&mut self, op: Op, ty: Type) {
        let a = self.pop();
        let (from, end) = (self.ty(a), (1u128 << (ty.bits() - u32::from(op == Op::FpToSi))) as f64);
        let too_low = match (op, from, ty) {
            (Op::FpToUi, ..) => (FloatCond::Ole, -1.0),
            // Only here are there fractions below the least integer.
            (_, Type::F64, Type::I32) => (FloatCond::Ole, -end - 1.0),
            _ => (FloatCond::Olt, -end),
        };
        let is_nan = self.test_floats(FloatCond::Uno, a, a);
        self.trap_if(is_nan, Reason::InvalidConversion);
        for (cond, bound) in [too_low, (FloatCond::Oge, end)] {
            let bits = if from == Type::F32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
            let bound = self.constant(from, bits);
            let is_beyond = self.test_floats(cond, a, bound);
            self.trap_if(is_beyond, Reason::IntegerOverflow);
        }
        self.give(Inst::unary(op, ty, a));
    }

    pub fn math(&mut self, math: Math, operands: &[Value], flags: Flags) -> Value {
        let list = Span::append(&mut self.graph.function.lists, operands.iter().copied());
        self.graph.emit(Inst::listing(Op::Math, self.ty(operands[0]), list).aux(math as u8).flags(flags))
    }

    pub fn round(&mut self, math: Math) {
        let a = self.pop();
        let value = self.math(math, &[a], Flags::NONE);
        self.stack.push(value);
    }

    /// The IR's minimum or maximum may give a NaN that signals. A sum does not.
    pub fn extreme_of(&mut self, math: Math, a: Value, b: Value) -> Value {
        let (ordered, nan) = (self.math(math, &[a, b], Flags::NO_NANS), self.operation(Op::FAdd, a, b));
        let has_nan = self.test_floats(FloatCond::Uno, a, b);
        self.choose(has_nan, nan, ordered)
    }

    pub fn extreme(&mut self, math: Math) {
        let (a, b) = self.pop_pair();
        let value = self.extreme_of(math, a, b);
        self.stack.push(value);
    }
}
