//! NEON: what works lane by lane, and reductions.

use super::super::AArch64;
use super::super::inst::Transfer;
use super::super::opcodes::Opcode;
use super::math_opcodes;
use crate::backend::select::Select;
use crate::ir::{Combine, FloatCond, Inst, IntCond, Op, Type, Value};
use crate::machine::{read, write};

/// The instruction that combines neighbouring lanes, and any that combines them all.
pub fn reduction_opcodes(combine: Combine) -> Option<(Opcode, Option<Opcode>)> {
    use Opcode::*;
    Some(match combine {
        Combine::Add => (Addp, Some(Addv)),
        Combine::SMax => (Smaxp, Some(Smaxv)),
        Combine::SMin => (Sminp, Some(Sminv)),
        Combine::UMax => (Umaxp, Some(Umaxv)),
        Combine::UMin => (Uminp, Some(Uminv)),
        Combine::FAdd => (Faddp, None),
        Combine::FMax => (Fmaxnmp, None),
        Combine::FMin => (Fminnmp, None),
        Combine::FMaximum => (Fmaxp, None),
        Combine::FMinimum => (Fminp, None),
        _ => return None,
    })
}

/// The instruction for an operation that needs nothing else.
fn direct_opcode(op: Op) -> Option<Opcode> {
    use Opcode::*;
    Some(match op {
        Op::Shl => Ushl,
        Op::SMin => Smin,
        Op::SMax => Smax,
        Op::UMin => Umin,
        Op::UMax => Umax,
        Op::SAddSat => Sqadd,
        Op::UAddSat => Uqadd,
        Op::SSubSat => Sqsub,
        Op::USubSat => Uqsub,
        Op::UAverage => Urhadd,
        Op::LookUp => Tbl,
        Op::Ctlz => VClz,
        Op::FAdd => VFadd,
        Op::FSub => VFsub,
        Op::FDiv => VFdiv,
        Op::FNeg => VFneg,
        Op::FAbs => VFabs,
        Op::Sqrt => VFsqrt,
        Op::SiToFp => VScvtf,
        Op::UiToFp => VUcvtf,
        Op::FpToSi | Op::FpToSiSat => VFcvtzs,
        Op::FpToUi | Op::FpToUiSat => VFcvtzu,
        _ => return None,
    })
}

/// The vector of `lane` that is as large as `ty`.
pub fn recut(ty: Type, lane: Type) -> Type {
    lane.with_lanes(ty.total_bits() / lane.bits())
}

impl Select<'_, AArch64> {
    pub(super) fn vector(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        if let Some(word) = direct_opcode(inst.op).map(|opcode| opcode.lanes(ty)) {
            let count = 1 + inst.op.operands() as usize;
            return self.op(word, &[write(value), read(a), read(b)][..count]);
        }
        match inst.op {
            Op::Add | Op::Sub => self.add_lanes(value, inst),
            Op::FMul => {
                let (word, factors) = self.product([Opcode::VFmul, Opcode::FmulByLane], ty, [a, b]);
                self.compute(value, word, factors);
            }
            Op::And | Op::Or | Op::Xor => self.logical_lanes(value, inst),
            Op::LShr | Op::AShr => self.shift_lanes_right(value, ty, a, b, inst.op == Op::AShr),
            Op::ShlAll | Op::LShrAll | Op::AShrAll => self.shift_all(value, inst),
            Op::ICmp => self.compare_lanes(value, inst.int_cond(), a, b),
            Op::FCmp => self.compare_float_lanes(value, inst.float_cond(), a, b),
            Op::FMulAdd => self.multiply_add_lanes(value, ty, inst.inputs()),
            Op::Math => match (math_opcodes(inst.math()), inst.span().len()) {
                (Some((_, opcode)), 1) => self.compute::<1>(value, opcode.lanes(ty), self.listed(inst)),
                (Some((_, opcode)), 2) => self.compute::<2>(value, opcode.lanes(ty), self.listed(inst)),
                _ => self.multiply_add_lanes(value, ty, self.listed(inst)),
            },
            Op::CopySign => {
                let signs = self.splat_constant(ty, 1 << (ty.bits() - 1));
                self.update(value, a, Opcode::Bit.lanes(ty), [b, signs]);
            }
            Op::Ctpop => self.count_lane_bits(value, ty, a),
            Op::Bswap => self.swap_lane_bytes(value, ty, a),
            Op::BitReverse => {
                let reversed = self.computed(ty, Opcode::VRbit.lanes(ty), [a]);
                self.swap_lane_bytes(value, ty, reversed);
            }
            Op::Reduce => self.reduce(value, ty, inst.combine(), a),
            Op::SignMask => self.sign_mask(value, a),
            Op::LoadLow => {
                self.transfer(Transfer::load(Type::float(8 * inst.low_bytes())), write(value), inst)
            }
            Op::StoreLow => self.transfer(Transfer::store(Type::float(8 * inst.low_bytes())), read(b), inst),
            Op::Shuffle
            | Op::Splat
            | Op::ExtractLane
            | Op::InsertLane
            | Op::LowHalf
            | Op::HighHalf
            | Op::Concat => {
                self.move_lanes(value, inst);
            }
            _ => self.change_width(value, inst),
        }
    }

    pub(super) fn lanes_constant(&mut self, ty: Type, lane: impl Fn(u32) -> u64) -> Value {
        let bits =
            (0..ty.lanes()).fold(0, |bits, index| bits | u128::from(lane(index)) << (index * ty.bits()));
        self.wide_constant(ty, [bits as u64, (bits >> 64) as u64])
    }

    pub(super) fn splat_constant(&mut self, ty: Type, lane: u64) -> Value {
        self.lanes_constant(ty, |_| lane)
    }

    /// What every lane of a constant holds, if they are all alike.
    pub(super) fn splatted(&self, value: Value) -> Option<u64> {
        let inst = &self.function[value];
        if inst.op != Op::WideConst {
            return self.function.unsigned(value);
        }
        let words = &self.function.words[inst.span().range()];
        let words = &words[..words.len().min(inst.ty.bytes() as usize / 8)];
        words
            .iter()
            .all(|word| word.rotate_left(inst.ty.bits()) == words[0])
            .then(|| words[0] & inst.ty.mask())
    }

    fn is_all_ones(&self, value: Value) -> bool {
        self.splatted(value) == Some(self.ty(value).mask())
    }

    fn complemented_lanes(&self, value: Value) -> Option<Value> {
        self.sole(value, Op::Xor).filter(|not| self.is_all_ones(not.rhs())).map(|not| not.lhs())
    }

    /// `[mask, yes, no]`, if `op` joins `mask & yes` and `!mask & no`, or `mask & (yes ^ no)` and `no`.
    fn bit_choice(&self, op: Op, a: Value, b: Value) -> Option<[Value; 3]> {
        let orders = |inst: Inst| [inst.pair(), (inst.rhs(), inst.lhs())].into_iter();
        orders(self.sole(a, Op::And)?).find_map(|(mask, other)| match op {
            Op::Or => orders(self.sole(b, Op::And)?).find_map(|(not, no)| {
                (self.complemented_lanes(not) == Some(mask)).then_some([mask, other, no])
            }),
            Op::Xor => {
                orders(self.sole(other, Op::Xor)?).find_map(|(yes, no)| (no == b).then_some([mask, yes, no]))
            }
            _ => None,
        })
    }

    fn logical_lanes(&mut self, value: Value, inst: &Inst) {
        let (a, b) = inst.pair();
        if let Some([mask, yes, no]) =
            self.bit_choice(inst.op, a, b).or_else(|| self.bit_choice(inst.op, b, a))
        {
            return self.update(value, mask, Opcode::Bsl.lanes(inst.ty), [yes, no]);
        }
        let (plain, complementing) = match inst.op {
            Op::And => (Opcode::VAnd, Opcode::VBic),
            Op::Or => (Opcode::VOrr, Opcode::VOrn),
            _ if self.is_all_ones(b) => return self.compute(value, Opcode::Not.lanes(inst.ty), [a]),
            _ => return self.compute(value, Opcode::VEor.lanes(inst.ty), [a, b]),
        };
        let (opcode, inputs) = match (self.complemented_lanes(a), self.complemented_lanes(b)) {
            (_, Some(b)) => (complementing, [a, b]),
            (Some(a), None) => (complementing, [b, a]),
            (None, None) => (plain, [a, b]),
        };
        self.compute(value, opcode.lanes(inst.ty), inputs);
    }

    fn add_lanes(&mut self, value: Value, inst: &Inst) {
        let (ty, a, b, adds) = (inst.ty, inst.lhs(), inst.rhs(), inst.op == Op::Add);
        if !adds && self.is_zero(a) {
            return self.compute(value, Opcode::VNeg.lanes(ty), [b]);
        }
        if !(self.accumulate_lanes(value, a, b, adds) || (adds && self.accumulate_lanes(value, b, a, true))) {
            self.compute(value, if adds { Opcode::VAdd } else { Opcode::VSub }.lanes(ty), [a, b]);
        }
    }

    /// Adds or subtracts `b` in the instruction that makes it, if there is one.
    fn accumulate_lanes(&mut self, value: Value, a: Value, b: Value, adds: bool) -> bool {
        let term = self.inst(b);
        if self.add_widening(value, a, b, adds) {
            return true;
        }
        match term.op {
            _ if term.uses != 1 || !self.is_here(&term) => return false,
            Op::Mul => {
                let opcodes =
                    if adds { [Opcode::Mla, Opcode::MlaByLane] } else { [Opcode::Mls, Opcode::MlsByLane] };
                let (word, factors) = self.product(opcodes, term.ty, term.pair().into());
                self.update(value, a, word, factors);
            }
            // A mask is minus one where it counts.
            Op::And
                if self.splatted(term.rhs()) == Some(1)
                    && matches!(self.function[term.lhs()].op, Op::ICmp | Op::FCmp) =>
            {
                self.compute(
                    value,
                    if adds { Opcode::VSub } else { Opcode::VAdd }.lanes(term.ty),
                    [a, term.lhs()],
                );
            }
            Op::LShrAll | Op::AShrAll if adds => {
                let Some(count) = self.function.unsigned(term.rhs()) else { return false };
                let opcode = if term.op == Op::AShrAll { Opcode::Ssra } else { Opcode::Usra };
                self.update(value, a, opcode.shift_right(term.ty, count as u32), [term.lhs()]);
            }
            _ => return false,
        }
        true
    }

    /// There are only shifts to the left, by counts that may be negative.
    fn shift_lanes_right(&mut self, value: Value, ty: Type, a: Value, counts: Value, signed: bool) {
        let negated = self.computed(ty, Opcode::VNeg.lanes(ty), [counts]);
        self.compute(value, if signed { Opcode::Sshl } else { Opcode::Ushl }.lanes(ty), [a, negated]);
    }

    fn shift_all(&mut self, value: Value, inst: &Inst) {
        let (ty, a) = (inst.ty, inst.input());
        if let Some(count) = self.function.unsigned(inst.rhs()).map(|count| count as u32) {
            let word = match inst.op {
                Op::ShlAll => Opcode::Shl.shift_left(ty, count),
                Op::LShrAll => Opcode::Ushr.shift_right(ty, count),
                _ => Opcode::Sshr.shift_right(ty, count),
            };
            return self.compute(value, word, [a]);
        }
        // Only the lowest byte of each count matters.
        let counts = self.build(Inst::unary(Op::Splat, recut(ty, Type::I8), inst.rhs()));
        match inst.op {
            Op::ShlAll => self.compute(value, Opcode::Ushl.lanes(ty), [a, counts]),
            op => self.shift_lanes_right(value, ty, a, counts, op == Op::AShrAll),
        }
    }

    fn compare_lanes(&mut self, value: Value, cond: IntCond, a: Value, b: Value) {
        let ty = self.ty(a);
        let (opcode, against_zero) = match cond {
            IntCond::Eq => (Opcode::Cmeq, Some(Opcode::CmeqZero)),
            IntCond::Sgt => (Opcode::Cmgt, Some(Opcode::CmgtZero)),
            IntCond::Sge => (Opcode::Cmge, Some(Opcode::CmgeZero)),
            IntCond::Slt => (Opcode::Cmgt, Some(Opcode::CmltZero)),
            IntCond::Sle => (Opcode::Cmge, Some(Opcode::CmleZero)),
            IntCond::Ugt | IntCond::Ult => (Opcode::Cmhi, None),
            IntCond::Uge | IntCond::Ule => (Opcode::Cmhs, None),
            IntCond::Ne if self.is_zero(b) => {
                let inputs = self.sole(a, Op::And).map_or([a, a], |and| [and.lhs(), and.rhs()]);
                return self.compute(value, Opcode::Cmtst.lanes(ty), inputs);
            }
            IntCond::Ne => {
                let equal = self.computed(ty, Opcode::Cmeq.lanes(ty), [a, b]);
                return self.compute(value, Opcode::Not.lanes(ty), [equal]);
            }
        };
        let is_less = matches!(cond, IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule);
        match against_zero.filter(|_| self.is_zero(b)) {
            Some(opcode) => self.compute(value, opcode.lanes(ty), [a]),
            None => self.compute(value, opcode.lanes(ty), if is_less { [b, a] } else { [a, b] }),
        }
    }

    fn compare_float_lanes(&mut self, value: Value, cond: FloatCond, a: Value, b: Value) {
        let ty = self.ty(a);
        let (opcode, inputs) = match cond {
            FloatCond::Oeq => (Opcode::Fcmeq, [a, b]),
            FloatCond::Ogt => (Opcode::Fcmgt, [a, b]),
            FloatCond::Oge => (Opcode::Fcmge, [a, b]),
            FloatCond::Olt => (Opcode::Fcmgt, [b, a]),
            FloatCond::Ole => (Opcode::Fcmge, [b, a]),
            FloatCond::One | FloatCond::Ord => {
                let not_less = if cond == FloatCond::One { Opcode::Fcmgt } else { Opcode::Fcmge };
                let above = self.computed(ty, not_less.lanes(ty), [a, b]);
                (Opcode::VOrr, [above, self.computed(ty, Opcode::Fcmgt.lanes(ty), [b, a])])
            }
            FloatCond::False => (Opcode::VEor, [a, a]),
            _ => {
                let inverse = self.temporary(ty);
                self.compare_float_lanes(inverse, cond.inverse(), a, b);
                return self.compute(value, Opcode::Not.lanes(ty), [inverse]);
            }
        };
        self.compute(value, opcode.lanes(ty), inputs);
    }

    fn multiply_add_lanes(&mut self, value: Value, ty: Type, [a, b, c]: [Value; 3]) {
        let ((a, minus_a), (b, minus_b)) = (self.unnegated(a), self.unnegated(b));
        let opcodes = if minus_a == minus_b {
            [Opcode::Fmla, Opcode::FmlaByLane]
        } else {
            [Opcode::Fmls, Opcode::FmlsByLane]
        };
        let (word, factors) = self.product(opcodes, ty, [a, b]);
        self.update(value, c, word, factors);
    }

    fn count_lane_bits(&mut self, value: Value, ty: Type, a: Value) {
        let mut counts = self.computed(ty, Opcode::Cnt.lanes(ty), [a]);
        for bits in [8, 16, 32].into_iter().take_while(|&bits| bits < ty.bits()) {
            counts = self.computed(ty, Opcode::Uaddlp.lanes(recut(ty, Type::int(bits))), [counts]);
        }
        self.rename(value, counts);
    }

    fn swap_lane_bytes(&mut self, value: Value, ty: Type, a: Value) {
        let opcode = match ty.bits() {
            8 => return self.rename(value, a),
            16 => Opcode::VRev16,
            32 => Opcode::VRev32,
            _ => Opcode::VRev64,
        };
        self.compute(value, opcode.lanes(recut(ty, Type::I8)), [a]);
    }

    /// An integer result is zero-extended from the width of a lane.
    pub(super) fn reduce(&mut self, value: Value, ty: Type, combine: Combine, mut a: Value) {
        let from = self.ty(a);
        match reduction_opcodes(combine) {
            Some((_, Some(across))) if from.lanes() > 2 => a = self.computed(from, across.lanes(from), [a]),
            Some((pairwise, _)) => {
                for _ in 0..from.lanes().ilog2() {
                    a = self.computed(from, pairwise.lanes(from), [a, a]);
                }
            }
            None => return self.refuse_operation(&Inst::nullary(Op::Reduce, ty)),
        }
        self.extract_lane(value, a, 0);
    }
}
