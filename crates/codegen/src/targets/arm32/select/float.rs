//! Scalar floats, in the VFP unit.

use super::super::inst::Instruction;
use super::super::opcodes::Opcode;
use super::super::{Arm32, Features};
use super::extra;
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{read, write, write_tied};

/// The instruction for an arithmetic operation on floats of type `ty`.
pub(super) fn arithmetic_opcode(op: Op, ty: Type) -> Opcode {
    let [single, double] = match op {
        Op::FAdd => [Opcode::AddS, Opcode::AddD],
        Op::FSub => [Opcode::SubS, Opcode::SubD],
        Op::FMul => [Opcode::MulS, Opcode::MulD],
        Op::FDiv => [Opcode::DivS, Opcode::DivD],
        Op::FNeg => [Opcode::NegS, Opcode::NegD],
        Op::FAbs => [Opcode::AbsS, Opcode::AbsD],
        Op::Sqrt => [Opcode::SqrtS, Opcode::SqrtD],
        Op::FMulAdd => [Opcode::MlaS, Opcode::MlaD],
        _ => [Opcode::FmaS, Opcode::FmaD],
    };
    if ty == Type::F32 { single } else { double }
}

impl Select<'_, Arm32> {
    /// `vmla` and `vmls` round the product too, so they give exactly what two instructions do.
    fn float_accumulation(&self, inst: &Inst) -> Option<(Opcode, Inst, Value)> {
        let with = |term, sum| Some((self.sole(term, Op::FMul)?, sum));
        let ((product, sum), [single, double]) = match inst.op {
            Op::FAdd => (
                with(inst.rhs(), inst.lhs()).or_else(|| with(inst.lhs(), inst.rhs()))?,
                [Opcode::MlaS, Opcode::MlaD],
            ),
            Op::FSub => (with(inst.rhs(), inst.lhs())?, [Opcode::MlsS, Opcode::MlsD]),
            _ => return None,
        };
        Some((if inst.ty == Type::F32 { single } else { double }, product, sum))
    }

    pub(super) fn float_arithmetic(&mut self, value: Value, inst: &Inst) {
        if let Some((opcode, product, sum)) = self.float_accumulation(inst) {
            return self.push(
                Instruction::Plain(opcode),
                &[write_tied(value, 3), read(product.lhs()), read(product.rhs()), read(sum)],
            );
        }
        let features = self.target.features;
        let fuses =
            inst.op == Op::FMulAdd && features.has(Features::FUSED) && !features.has(Features::SLOW_FUSED);
        let opcode = arithmetic_opcode(if fuses { Op::Math } else { inst.op }, inst.ty);
        match *self.function.operands(inst) {
            [a] => self.unary(opcode, value, a),
            [a, b, sum] => {
                self.push(Instruction::Plain(opcode), &[write_tied(value, 3), read(a), read(b), read(sum)])
            }
            _ => self.binary(opcode, value, inst.lhs(), inst.rhs()),
        }
    }

    pub(super) fn float_cast(&mut self, value: Value, inst: &Inst) {
        let a = inst.input();
        match inst.op {
            Op::FpExt => self.unary(Opcode::SToD, value, a),
            Op::FpTrunc => self.unary(Opcode::DToS, value, a),
            Op::FromWords => self.binary(Opcode::WordsToD, value, a, inst.rhs()),
            Op::ToWords => self
                .push(Instruction::Plain(Opcode::DToWords), &[write(value), write(extra(value, 1)), read(a)]),
            _ => self.unary(if inst.ty == Type::F32 { Opcode::WordToS } else { Opcode::SToWord }, value, a),
        }
    }

    /// The integer passes through a float register. Conversions to it saturate, and take NaN to 0.
    pub(super) fn float_conversion(&mut self, value: Value, inst: &Inst) {
        let (a, integer) = (inst.input(), self.temporary(Type::F32));
        let (float, [single, double]) = match inst.op {
            Op::SiToFp => (inst.ty, [Opcode::SignedToS, Opcode::SignedToD]),
            Op::UiToFp => (inst.ty, [Opcode::UnsignedToS, Opcode::UnsignedToD]),
            Op::FpToSi | Op::FpToSiSat => (self.ty(a), [Opcode::SToSigned, Opcode::DToSigned]),
            _ => (self.ty(a), [Opcode::SToUnsigned, Opcode::DToUnsigned]),
        };
        let conversion = if float == Type::F32 { single } else { double };
        let [first, second] =
            if inst.ty.is_int() { [conversion, Opcode::SToWord] } else { [Opcode::WordToS, conversion] };
        self.unary(first, integer, a);
        self.unary(second, value, integer);
    }
}
