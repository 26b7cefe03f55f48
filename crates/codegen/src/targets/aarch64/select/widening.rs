//! NEON operations whose results have other lanes than their operands.

use super::super::AArch64;
use super::super::inst::QUAD;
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
        let (signed, upper) = match inst.op {
            Op::SExt | Op::SExtLow => (true, false),
            Op::ZExt | Op::ZExtLow => (false, false),
            Op::SExtHigh => (true, true),
            Op::ZExtHigh => (false, true),
            _ => return None,
        };
        let doubles = inst.ty.total_bits() == 128 && inst.ty.bits() == 2 * self.ty(inst.input()).bits();
        let widened = Widened { source: inst.input(), signed, upper };
        (doubles && self.pays_to_absorb(value, inst)).then_some(widened)
    }

    /// `b`, and the source of `a`, if the two are widened alike.
    fn widened_alike(&self, a: Value, b: Value) -> Option<(Value, Widened)> {
        let (b, a) = (self.widened(b)?, self.widened(a)?);
        ((a.signed, a.upper) == (b.signed, b.upper)).then_some((a.source, b))
    }

    /// `value` as a product of narrow lanes.
    fn long_product(&self, product: &Inst) -> Option<(Value, Widened)> {
        match product.op {
            Op::Mul => self.widened_alike(product.lhs(), product.rhs()),
            Op::SMulLong | Op::UMulLong => Some((
                product.lhs(),
                Widened { source: product.rhs(), signed: product.op == Op::SMulLong, upper: false },
            )),
            _ => None,
        }
    }

    /// Adds or subtracts `b` in the instruction that widens it, if there is one.
    pub(super) fn add_widening(&mut self, value: Value, a: Value, b: Value, adds: bool) -> bool {
        use Opcode::*;
        let term = self.inst(b);
        let narrow = halved(term.ty);
        if let Some((x, y)) =
            self.long_product(&term).filter(|_| adds && term.uses == 1 && self.is_here(&term))
        {
            self.update(value, a, if y.signed { Smlal } else { Umlal }.half(narrow, y.upper), [x, y.source]);
            return true;
        }
        let (opcodes, a, b) = match (self.widened_alike(a, b), self.widened(b)) {
            (Some((a, b)), _) => ([[Usubl, Ssubl], [Uaddl, Saddl]], a, b),
            (None, Some(b)) => ([[Usubw, Ssubw], [Uaddw, Saddw]], a, b),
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
            Op::Trunc => self.truncate_lanes(value, ty, a),
            Op::Narrow if self.function[b].op == Op::Undef && ty.total_bits() == 128 => {
                self.truncate_lanes(value, ty, a);
            }
            Op::Narrow => self.compute(value, Opcode::Uzp1.lanes(ty), [a, b]),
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
                None => self.compute(value, Opcode::VMul.lanes(ty), [a, b]),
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

    /// Sets the low half of `value`.
    fn truncate_lanes(&mut self, value: Value, ty: Type, a: Value) {
        if let Some(shift) = self.sole(a, Op::LShrAll).or_else(|| self.sole(a, Op::AShrAll))
            && let Some(count) =
                self.function.unsigned(shift.rhs()).filter(|&count| count <= ty.bits().into())
        {
            return self.compute(value, Opcode::Shrn.shift_right(ty.scalar(), count as u32), [shift.lhs()]);
        }
        self.compute(value, Opcode::Xtn.half(ty, false), [a]);
    }
}
