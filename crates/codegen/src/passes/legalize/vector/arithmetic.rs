//! Lane-wise arithmetic in vector registers, and what stands in for the instructions that a unit lacks.

use super::chunks::{MAX_LANES, half_type, is_wide};
use super::{base_type, constant_lanes, uniform_constant};
use crate::ir::{Inst, IntCond, Kind, Op, Type, Value};
use crate::machine::{Form, Query};
use crate::passes::legalize::rules::query;
use crate::passes::legalize::{Repr, Rewriter};

/// The form of a shift with one count for all lanes.
pub const fn shift_of_all(op: Op) -> Op {
    match op {
        Op::Shl => Op::ShlAll,
        Op::LShr => Op::LShrAll,
        _ => Op::AShrAll,
    }
}

/// The vector of the size of `ty` with integer lanes of this width.
pub const fn regrouped(ty: Type, bits: u32) -> Type {
    Type::int(bits).with_lanes(ty.total_bits() / bits)
}

impl Rewriter<'_> {
    /// The native vector `ty` that `rule` makes from `inst` on each register of its operands. Vector operands
    /// must have the lane count and width of `ty`.
    pub(super) fn register_by_register(
        &mut self,
        inst: Inst,
        ty: Type,
        mut rule: impl FnMut(&mut Self, Inst) -> Option<Value>,
    ) -> Option<Value> {
        let is_held = |&operand: &Value| self.rules.holds(self.ty(operand));
        if self.rules.holds(ty) && self.f.operands(&inst).iter().all(is_held) {
            return rule(self, Inst { ty, ..inst });
        }
        self.try_map_chunks(ty, |this, index| {
            let piece = this.map_operands(inst, this.chunk_type(ty), |this, operand| {
                if this.ty(operand).is_vector() { this.chunk(operand, index) } else { operand }
            });
            rule(this, piece)
        })
    }

    pub(super) fn chunk_by_chunk(&mut self, inst: Inst) -> Option<Value> {
        let is_uniform = self.f.operands(&inst).iter().all(|&operand| self.ty(operand) == inst.ty);
        if !self.is_native(inst.ty) || !is_uniform {
            return None;
        }
        if matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) {
            // A spare lane must not trap.
            return None;
        }
        if inst.ty.scalar() == Type::F16
            && matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt)
            && self.converts(Op::FpExt, base_type(Type::F32), base_type(Type::F16))
            && !self.has(inst.op, base_type(Type::F16))
        {
            // Wide enough that rounding twice does no harm.
            let wide = Type::F32.with_lanes(inst.ty.lanes());
            let promoted = self.map_operands(inst, wide, |this, operand| this.cast(Op::FpExt, wide, operand));
            let result = self.emit(promoted);
            return Some(self.cast(Op::FpTrunc, inst.ty, result));
        }
        let is_split = self.repr(inst.ty) != Repr::Register;
        self.register_by_register(inst, inst.ty, |this, piece| {
            is_split.then(|| this.try_emit(piece)).flatten().or_else(|| this.in_one_register(piece))
        })
    }

    /// Whether `ty` is a wide vector of integers that the target moves, but computes only half at a time.
    pub(super) fn takes_halves(&mut self, ty: Type) -> bool {
        is_wide(ty) && ty.kind() == Kind::Int && !self.has(Op::Add, ty)
    }

    /// An operation on a held type that is not legal as it is.
    fn in_one_register(&mut self, inst: Inst) -> Option<Value> {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        if self.takes_halves(ty) {
            return self.by_halves(|this, high| {
                let half = this.map_operands(inst, half_type(ty), |this, operand| this.half(operand, high));
                Some(this.emit(half))
            });
        }
        let integers = if is_wide(ty) { base_type(ty) } else { ty }.as_int();
        if !self.has(Op::Add, integers) || !self.has(Op::And, integers) {
            return self.supports(query(self.f, &inst)).then(|| self.push(inst));
        }
        match inst.op {
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(inst.op, a, b),
            Op::Mul => self.multiply_lanes(a, b),
            Op::UMin | Op::UMax if self.has(Op::USubSat, ty) => {
                let excess = self.binary(Op::USubSat, a, b);
                Some(if inst.op == Op::UMin {
                    self.binary(Op::Sub, a, excess)
                } else {
                    self.binary(Op::Add, excess, b)
                })
            }
            Op::Abs if self.has(Op::SMax, ty) || self.has(Op::UMin, ty) => {
                let (negated, op) =
                    (self.negate(a), if self.has(Op::SMax, ty) { Op::SMax } else { Op::UMin });
                Some(self.binary(op, a, negated))
            }
            Op::Bswap => {
                self.permute_bytes(a, |byte| byte ^ (ty.bits() / 8 - 1)).or_else(|| self.expand_integer(inst))
            }
            Op::Fshl | Op::Fshr => self.rotate_by_bytes(inst).or_else(|| self.expand_integer(inst)),
            Op::Ctpop if self.has(Op::Ctpop, regrouped(ty, 8)) => {
                let bytes = self.bitcast(regrouped(ty, 8), a);
                let counts = self.unary(Op::Ctpop, bytes);
                let counts = self.bitcast(ty, counts);
                Some(self.sum_bytes(counts, ty))
            }
            Op::FMulAdd if !self.supports(Query { op: Op::FMul, ..query(self.f, &inst) }) => None,
            Op::Math if !self.has(Op::FMul, ty) => None,
            Op::Math => self.expand_math(inst),
            _ if ty.kind() == Kind::Int => self.expand_integer(inst),
            _ => self.expand_float(inst),
        }
    }

    /// Moves the bytes of a register by one shuffle, if the target has it.
    fn permute_bytes(&mut self, a: Value, pick: impl Fn(u32) -> u32) -> Option<Value> {
        let ty = self.ty(a);
        let indices: [u32; MAX_LANES] = std::array::from_fn(|byte| pick(byte as u32));
        let bytes = self.bitcast(regrouped(ty, 8), a);
        let rest = self.undef(regrouped(ty, 8));
        let moved = self.try_shuffle(bytes, rest, &indices[..ty.bytes() as usize])?;
        Some(self.bitcast(ty, moved))
    }

    fn rotate_by_bytes(&mut self, inst: Inst) -> Option<Value> {
        let size = inst.ty.bits() / 8;
        let count = uniform_constant(self.f, inst.count())
            .filter(|count| count % 8 == 0 && inst.high() == inst.low())?;
        let bytes = (count / 8 % u64::from(size)) as u32;
        let down = if inst.op == Op::Fshr { bytes } else { size - bytes };
        self.permute_bytes(inst.high(), |byte| byte - byte % size + (byte + down) % size)
    }

    /// The scalar that every lane of a native vector is known to hold.
    pub(super) fn uniform_lane(&mut self, vector: Value) -> Option<Value> {
        let ty = Some(self.ty(vector)).filter(|&ty| self.is_native(ty))?;
        let register = if self.rules.holds(ty) { vector } else { self.part(vector, 0) };
        (1..self.part_count(ty)).all(|index| self.part(vector, index) == register).then_some(())?;
        let first = self.known_lane(register, 0)?;
        (1..ty.lanes().min(self.ty(register).lanes()))
            .all(|index| self.known_lane(register, index) == Some(first))
            .then_some(first)
    }

    fn shift_lanes(&mut self, op: Op, a: Value, counts: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(count) = uniform_constant(self.f, counts) {
            return self.shift_by_constant(op, a, count as u32);
        }
        if self.has(shift_of_all(op), ty)
            && let Some(count) = self.uniform_lane(counts)
        {
            let count = self.resize(Type::I32, count, false);
            return self.try_emit(Inst::binary(shift_of_all(op), ty, a, count));
        }
        if op == Op::Shl && self.f[counts].op == Op::WideConst && ty.bits() < 64 {
            let powers = self.constant_by_lanes(ty, |this, lane| {
                let count = constant_lanes(this.f, &this.f[counts]).nth(lane as usize).unwrap_or(0);
                1u64.unbounded_shl(count as u32)
            });
            return self.multiply_lanes(a, powers);
        }
        if op == Op::AShr && self.has(Op::LShr, ty) {
            let sign = self.sign_bit(ty);
            let (shifted, sign) = (self.binary(Op::LShr, a, counts), self.binary(Op::LShr, sign, counts));
            return Some(self.apply_sign(shifted, sign));
        }
        let doubled = Type::int(2 * ty.bits()).with_lanes(ty.lanes());
        if ty.bits() <= 16 && self.has(op, self.chunk_type(doubled)) {
            let (a, counts) = (self.resize(doubled, a, op == Op::AShr), self.resize(doubled, counts, false));
            let shifted = self.binary(op, a, counts);
            return Some(self.cast(Op::Trunc, ty, shifted));
        }
        // Many short lanes are quicker by one bit of their counts at a time than one by one.
        let mut result = (ty.bits() <= 16).then_some(a)?;
        for bit in 0..ty.bits().ilog2() {
            let (at_top, zero) = (self.with_constant(Op::Shl, counts, ty.bits() - 1 - bit), self.zero(ty));
            let applies = self.compare_integers(IntCond::Slt, at_top, zero)?;
            let shifted = self.shift_by_constant(op, result, 1 << bit)?;
            result = self.blend(applies, shifted, result)?;
        }
        Some(result)
    }

    fn shifts_all(&mut self, op: Op, ty: Type) -> bool {
        self.supports(Query { op: shift_of_all(op), ty, from: ty, aux: 0, form: Form::CONSTANT })
    }

    /// `count` is above 0 and below the width of a lane.
    fn shift_by_constant(&mut self, op: Op, a: Value, count: u32) -> Option<Value> {
        let ty = self.ty(a);
        let is_sign = op == Op::AShr && count == ty.bits() - 1;
        if self.shifts_all(op, ty) {
            let count = self.constant(Type::I32, count.into());
            Some(self.push(Inst::binary(shift_of_all(op), ty, a, count)))
        } else if op == Op::Shl && count == 1 {
            Some(self.binary(Op::Add, a, a))
        } else if is_sign && ty.bits() == 64 {
            let halves = self.bitcast(regrouped(ty, 32), a);
            let signs = self.sign_of(halves);
            let signs = self.shuffle(self.ty(signs), signs, signs, &|_, index| index | 1);
            Some(self.bitcast(ty, signs))
        } else if is_sign {
            let zero = self.zero(ty);
            self.compare_integers(IntCond::Slt, a, zero)
        } else if op == Op::AShr {
            let shifted = self.shift_by_constant(Op::LShr, a, count)?;
            let sign = self.constant(ty, 1 << (ty.bits() - 1 - count));
            Some(self.apply_sign(shifted, sign))
        } else if ty.bits() == 8 && self.shifts_all(op, regrouped(ty, 16)) {
            let pairs = self.bitcast(regrouped(ty, 16), a);
            let shifted = self.with_constant(op, pairs, count);
            let shifted = self.bitcast(ty, shifted);
            let kept_bits = if op == Op::Shl { u8::MAX << count } else { u8::MAX >> count };
            Some(self.with_constant(Op::And, shifted, kept_bits))
        } else {
            None
        }
    }

    fn multiply_lanes(&mut self, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(product) = self.multiply_short_factors(a, b) {
            return Some(product);
        }
        if self.has(Op::Mul, ty) {
            return Some(self.push(Inst::binary(Op::Mul, ty, a, b)));
        }
        let (words, doubles) = (regrouped(ty, 32), regrouped(ty, 64));
        let even = |this: &mut Self, a, b| {
            if this.is_zero(a) || this.is_zero(b) {
                return this.zero(doubles);
            }
            let (a, b) = (this.bitcast(words, a), this.bitcast(words, b));
            this.push(Inst::binary(Op::UMulEven, doubles, a, b))
        };
        match ty.bits() {
            8 if self.has(Op::Mul, regrouped(ty, 16)) => {
                let (a, b) = (self.bitcast(regrouped(ty, 16), a), self.bitcast(regrouped(ty, 16), b));
                let (a_odd, b_odd) =
                    (self.with_constant(Op::LShr, a, 8u32), self.with_constant(Op::And, b, 0xff00u32));
                let (even, odd) = (self.binary(Op::Mul, a, b), self.binary(Op::Mul, a_odd, b_odd));
                let even = self.with_constant(Op::And, even, 0xffu32);
                let both = self.binary(Op::Or, even, odd);
                Some(self.bitcast(ty, both))
            }
            32 if self.converts(Op::UMulEven, doubles, words) => {
                let [a_odd, b_odd] = [a, b].map(|factor| self.odd_lanes_down(factor));
                let [even, odd] = [(a, b), (a_odd, b_odd)].map(|(a, b)| {
                    let products = even(self, a, b);
                    self.bitcast(ty, products)
                });
                Some(self.shuffle(ty, even, odd, &|_, index| (index & !1) + index % 2 * ty.lanes()))
            }
            64 if self.converts(Op::UMulEven, doubles, words) => {
                let [a_high, b_high] = [a, b].map(|factor| self.with_constant(Op::LShr, factor, 32u32));
                let (low, first, second) = (even(self, a, b), even(self, a_high, b), even(self, a, b_high));
                let middle = self.binary(Op::Add, first, second);
                let middle = self.with_constant(Op::Shl, middle, 32u32);
                Some(self.binary(Op::Add, low, middle))
            }
            _ => None,
        }
    }

    pub(super) fn odd_lanes_down(&mut self, a: Value) -> Value {
        if uniform_constant(self.f, a).is_some() || self.uniform_lane(a).is_some() {
            a
        } else {
            self.shuffle(self.ty(a), a, a, &|_, index| index | 1)
        }
    }

    /// A product whose factors fit in half a lane, by an instruction that multiplies such halves.
    fn multiply_short_factors(&mut self, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let half = Some(ty.bits() / 2).filter(|&half| half >= 8)?;
        let (halves, short) = (regrouped(ty, half), Type::int(half).with_lanes(ty.lanes()));
        for (signed, long, even) in [(false, Op::UMulLong, Op::UMulEven), (true, Op::SMulLong, Op::SMulEven)]
        {
            if self.significant_bits(a, signed).max(self.significant_bits(b, signed)) > half {
                continue;
            }
            if self.converts(long, ty, short)
                && let Some(a) = self.unextended(a, short)
                && let Some(b) = self.unextended(b, short)
            {
                return Some(self.push(Inst::binary(long, ty, a, b)));
            }
            if self.converts(even, ty, halves) {
                let (a, b) = (self.bitcast(halves, a), self.bitcast(halves, b));
                return Some(self.push(Inst::binary(even, ty, a, b)));
            }
            if signed && self.converts(Op::MulAddPairs, ty, halves) {
                // With zeros in the upper halves of one factor, the odd products vanish.
                let b = if self.unsigned_bits(a) <= half { b } else { self.extend_in_place(b, half, false) };
                let (a, b) = (self.bitcast(halves, a), self.bitcast(halves, b));
                return Some(self.push(Inst::binary(Op::MulAddPairs, ty, a, b)));
            }
        }
        None
    }

    /// The held vector of type `short` that `a` is an extension of.
    fn unextended(&mut self, a: Value, short: Type) -> Option<Value> {
        let source = self.f[a];
        if let Some(bits) = uniform_constant(self.f, a) {
            return Some(self.constant(short, bits));
        }
        let from = matches!(
            source.op,
            Op::ZExt | Op::SExt | Op::ZExtLow | Op::SExtLow | Op::ZExtHigh | Op::SExtHigh
        )
        .then(|| self.operand(&source, 0))
        .filter(|&from| self.ty(from).bits() == short.bits())?;
        Some(if self.ty(from) == short {
            from
        } else {
            self.half(from, matches!(source.op, Op::ZExtHigh | Op::SExtHigh))
        })
    }
}
