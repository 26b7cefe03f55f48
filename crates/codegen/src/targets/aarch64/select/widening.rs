//! NEON operations whose results have other lanes than their operands.

use super::super::AArch64;
use super::super::inst::{QUAD, Word};
use super::super::opcodes::Opcode;
use super::vector::recut;
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};

/// One half of a vector, with its lanes extended to twice their width.
#[derive(Clone, Copy)]
struct Widened {
    source: Value,
    signed: bool,
    upper: bool,
}

fn halved(ty: Type) -> Type {
    Type::int(ty.bits() / 2)
}

impl Select<'_, AArch64> {
    /// `value` as an operand that an instruction can widen itself.
    fn widened(&self, value: Value) -> Option<Widened> {
        let inst = &self.function[value];
        self.doubling(inst).filter(|_| self.pays_to_absorb(value, inst))
    }

    fn doubling(&self, inst: &Inst) -> Option<Widened> {
        let (signed, upper) = match inst.op {
            Op::SExt | Op::SExtLow => (true, false),
            Op::ZExt | Op::ZExtLow => (false, false),
            Op::SExtHigh => (true, true),
            Op::ZExtHigh => (false, true),
            _ => return None,
        };
        let doubles = inst.ty.total_bits() == 128 && inst.ty.bits() == 2 * self.ty(inst.input()).bits();
        doubles.then_some(Widened { source: inst.input(), signed, upper })
    }

    /// `b`, and the source of `a`, if the two are widened alike.
    fn widened_alike(&self, a: Value, b: Value) -> Option<(Value, Widened)> {
        let (b, a) = (self.widened(b)?, self.widened(a)?);
        let orders = [(self.in_whole(a), self.in_whole(b)), (a, b)];
        orders
            .into_iter()
            .find_map(|(a, b)| ((a.signed, a.upper) == (b.signed, b.upper)).then_some((a.source, b)))
    }

    /// The same, read from the whole vector if its source is the upper half of one.
    fn in_whole(&self, widened: Widened) -> Widened {
        let half = self.matching(widened.source, Op::HighHalf).filter(|half| self.is_here(half));
        half.map_or(widened, |half| Widened { source: half.input(), upper: true, ..widened })
    }

    /// The vectors whose upper halves two factors are, if that saves an instruction.
    pub(super) fn upper_halves(&mut self, factors: [Value; 2]) -> Option<[Value; 2]> {
        let whole = |factor: Value| {
            let inst = &self.function[factor];
            let inst = if inst.op == Op::Bitcast { &self.function[inst.input()] } else { inst };
            match inst.op {
                Op::HighHalf => Some(inst.input()),
                Op::ExtractLane if inst.ty.bits() == 64 && self.function.unsigned(inst.lane()) == Some(1) => {
                    Some(inst.vector())
                }
                _ => None,
            }
        };
        let (known, other) = match factors.map(whole) {
            [Some(a), Some(b)] => return Some([a, b]),
            [Some(a), None] => (a, factors[1]),
            [None, b] => (b?, factors[0]),
        };
        let (lane, bits) = (self.ty(other).scalar(), self.splatted(other)?);
        Some([known, self.splat_constant(recut(self.ty(known), lane), bits)])
    }

    /// `value` as a product of narrow lanes.
    fn long_product(&mut self, product: &Inst) -> Option<(Value, Widened)> {
        match product.op {
            Op::Mul => self.widened_alike(product.lhs(), product.rhs()),
            Op::SMulLong | Op::UMulLong => {
                let wholes = self.upper_halves(product.pair().into());
                let [a, source] = wholes.unwrap_or(product.pair().into());
                Some((a, Widened { source, signed: product.op == Op::SMulLong, upper: wholes.is_some() }))
            }
            _ => None,
        }
    }

    /// An `Abs` as the distance between narrow lanes.
    fn long_distance(&self, absolute: &Inst) -> Option<(Value, Widened)> {
        let difference = (absolute.op == Op::Abs).then(|| self.sole(absolute.input(), Op::Sub))??;
        self.widened_alike(difference.lhs(), difference.rhs())
    }

    /// Adds or subtracts `b` in the instruction that widens it, if there is one.
    pub(super) fn add_widening(&mut self, value: Value, a: Value, b: Value, adds: bool) -> bool {
        use Opcode::*;
        let term = self.inst(b);
        let narrow = halved(term.ty);
        if term.uses == 1 && self.is_here(&term) {
            let product = self
                .long_product(&term)
                .map(|factors| (if adds { [Umlal, Smlal] } else { [Umlsl, Smlsl] }, factors));
            let distance = self.long_distance(&term).filter(|_| adds).map(|ends| ([Uabal, Sabal], ends));
            if let Some((opcodes, (x, y))) = product.or(distance) {
                self.update(value, a, opcodes[usize::from(y.signed)].half(narrow, y.upper), [x, y.source]);
                return true;
            }
        }
        let (opcodes, a, b) = match (self.widened_alike(a, b), self.widened(b)) {
            (Some((a, b)), _) => ([[Usubl, Ssubl], [Uaddl, Saddl]], a, b),
            (None, Some(b)) => ([[Usubw, Ssubw], [Uaddw, Saddw]], a, self.in_whole(b)),
            (None, None) => return false,
        };
        let word = opcodes[usize::from(adds)][usize::from(b.signed)].half(narrow, b.upper);
        self.compute(value, word, [a, b.source]);
        true
    }

    pub(super) fn change_width(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        match inst.op {
            Op::SExt | Op::SExtLow | Op::SExtHigh => self.extend_lanes(value, inst, Opcode::Sshll),
            Op::ZExt | Op::ZExtLow | Op::ZExtHigh => self.extend_lanes(value, inst, Opcode::Ushll),
            Op::Trunc => self.truncate_lanes(value, None, ty, a),
            Op::Narrow if self.function[b].op == Op::Undef && ty.total_bits() == 128 => {
                self.truncate_lanes(value, None, ty, a);
            }
            Op::Narrow => match [a, b].map(|half| self.narrowing(half, ty)) {
                [Some((low, x)), Some((high, y))] if ty.total_bits() == 128 => {
                    let partial = self.temporary(ty);
                    self.narrow(partial, None, low, x);
                    self.narrow(value, Some(partial), high, y);
                }
                _ => self.compute(value, Opcode::Uzp1.lanes(ty), [a, b]),
            },
            Op::Abs => match self.long_distance(inst) {
                Some((x, y)) => {
                    let opcode = if y.signed { Opcode::Sabdl } else { Opcode::Uabdl };
                    self.compute(value, opcode.half(halved(ty), y.upper), [x, y.source]);
                }
                None => self.compute(value, Opcode::VAbs.lanes(ty), [a]),
            },
            Op::SNarrowSat | Op::UNarrowSat => {
                let opcode = if inst.op == Op::SNarrowSat { Opcode::Sqxtn } else { Opcode::Sqxtun };
                if ty.total_bits() == 128 {
                    let low = self.computed(ty, opcode.half(ty, false), [a]);
                    self.update(value, low, opcode.half(ty, true), [b]);
                } else {
                    let both = self.build(Inst::binary(Op::Concat, Type::I64.with_lanes(2), a, b));
                    self.compute(value, opcode.half(ty, false), [both]);
                }
            }
            Op::Mul | Op::SMulLong | Op::UMulLong => match self.long_product(inst) {
                Some((x, y)) => {
                    let opcode = if y.signed { Opcode::VSmull } else { Opcode::VUmull };
                    self.compute(value, opcode.half(halved(ty), y.upper), [x, y.source]);
                }
                None => {
                    let (word, factors) = self.product([Opcode::VMul, Opcode::MulByLane], ty, [a, b]);
                    self.compute(value, word, factors);
                }
            },
            Op::SMulEven | Op::UMulEven => {
                let opcode = if inst.op == Op::SMulEven { Opcode::VSmull } else { Opcode::VUmull };
                let evens =
                    [a, b].map(|factor| self.computed(ty, Opcode::Xtn.half(halved(ty), false), [factor]));
                self.compute(value, opcode.half(halved(ty), false), evens);
            }
            Op::SMulHigh | Op::UMulHigh | Op::MulAddPairs => {
                let multiply = if inst.op == Op::UMulHigh { Opcode::VUmull } else { Opcode::VSmull };
                let halves =
                    [false, true].map(|upper| self.computed(ty, multiply.half(self.ty(a), upper), [a, b]));
                let gather = if inst.op == Op::MulAddPairs { Opcode::Addp } else { Opcode::Uzp2 };
                self.compute(value, gather.lanes(ty), halves);
            }
            Op::FpExt if ty.bits() == 64 => self.compute(value, Opcode::FcvtlSingles, [a]),
            Op::FpExt => self.compute(value, Opcode::FcvtlHalves, [a]),
            Op::FpTrunc if ty.bits() == 32 => self.compute(value, Opcode::FcvtnDoubles, [a]),
            Op::FpTrunc => self.compute(value, Opcode::FcvtnSingles, [a]),
            _ => self.refuse_operation(inst),
        }
    }

    fn extend_lanes(&mut self, value: Value, inst: &Inst, opcode: Opcode) {
        if let Some(Widened { source, upper, .. }) = self.doubling(inst).map(|own| self.in_whole(own)) {
            let word = opcode.shift_left(halved(inst.ty), 0);
            return self.compute(value, word.with(if upper { QUAD } else { 0 }), [source]);
        }
        let (mut source, from) = (inst.input(), self.ty(inst.input()));
        let mut half = 0;
        if matches!(inst.op, Op::SExtHigh | Op::ZExtHigh) {
            if from.total_bits() == 128 {
                half = QUAD;
            } else {
                source = self.computed(from, Opcode::DupLane.lane(Type::I32, 1), [source]);
            }
        }
        let mut bits = from.bits();
        while 2 * bits < inst.ty.bits() {
            let doubled = recut(inst.ty, Type::int(2 * bits));
            source = self.computed(doubled, opcode.shift_left(Type::int(bits), 0), [source]);
            bits *= 2;
        }
        self.compute(value, opcode.shift_left(Type::int(bits), 0).with(half), [source]);
    }

    /// The one instruction that shifts to make `a` and truncates that to the lanes of `ty`, and its one or two inputs.
    fn narrowing(&self, a: Value, ty: Type) -> Option<(Word, (Value, Option<Value>))> {
        let shift = self.sole(a, Op::LShrAll).or_else(|| self.sole(a, Op::AShrAll))?;
        let count = self.function.unsigned(shift.rhs()).filter(|&count| count <= ty.bits().into())? as u32;
        // A sum with a product or an extension in it has an instruction of its own.
        let is_plain = |term: Value| {
            !matches!(self.function[term].op, Op::Mul | Op::SMulLong | Op::UMulLong)
                && self.widened(term).is_none()
        };
        let sum = self.sole(shift.lhs(), Op::Add).or_else(|| self.sole(shift.lhs(), Op::Sub));
        Some(match sum.filter(|sum| count == ty.bits() && is_plain(sum.lhs()) && is_plain(sum.rhs())) {
            Some(sum) => {
                let opcode = if sum.op == Op::Add { Opcode::Addhn } else { Opcode::Subhn };
                (opcode.half(ty, false), (sum.lhs(), Some(sum.rhs())))
            }
            None => (Opcode::Shrn.shift_right(ty.scalar(), count), (shift.lhs(), None)),
        })
    }

    /// Sets the low half of `value`, or else the half above `low`.
    fn narrow(&mut self, value: Value, low: Option<Value>, word: Word, inputs: (Value, Option<Value>)) {
        match (low, inputs) {
            (None, (a, None)) => self.compute(value, word, [a]),
            (None, (a, Some(b))) => self.compute(value, word, [a, b]),
            (Some(low), (a, None)) => self.update(value, low, word.with(QUAD), [a]),
            (Some(low), (a, Some(b))) => self.update(value, low, word.with(QUAD), [a, b]),
        }
    }

    /// Sets a half of `value`, as `narrow` does.
    pub(super) fn truncate_lanes(&mut self, value: Value, low: Option<Value>, ty: Type, a: Value) {
        let (word, inputs) = self.narrowing(a, ty).unwrap_or((Opcode::Xtn.half(ty, false), (a, None)));
        self.narrow(value, low, word, inputs);
    }
}
