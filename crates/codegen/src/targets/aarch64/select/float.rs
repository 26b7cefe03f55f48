//! Scalar floats, and moves between the two banks.

use super::super::AArch64;
use super::super::inst::{QUAD, float_type_bits};
use super::super::opcodes::Opcode;
use crate::backend::select::Select;
use crate::ir::{Inst, Math, Op, Type, Value};
use crate::machine::read;

/// The scalar and the vector instruction for a function from floats to floats.
pub fn math_opcodes(math: Math) -> Option<(Opcode, Opcode)> {
    use Opcode::*;
    Some(match math {
        Math::Fma => (Fmadd, Fmla),
        Math::Floor => (Frintm, VFrintm),
        Math::Ceil => (Frintp, VFrintp),
        Math::Trunc => (Frintz, VFrintz),
        Math::Rint => (Frintx, VFrintx),
        Math::NearbyInt => (Frinti, VFrinti),
        Math::Round => (Frinta, VFrinta),
        Math::RoundEven => (Frintn, VFrintn),
        Math::MinNum => (Fminnm, VFminnm),
        Math::MaxNum => (Fmaxnm, VFmaxnm),
        Math::Minimum => (Fmin, VFmin),
        Math::Maximum => (Fmax, VFmax),
        _ => return None,
    })
}

impl Select<'_, AArch64> {
    pub(super) fn float(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        match inst.op {
            Op::FAdd => self.compute(value, Opcode::Fadd.float(ty), [a, b]),
            Op::FSub => self.compute(value, Opcode::Fsub.float(ty), [a, b]),
            Op::FMul => self.compute(value, Opcode::Fmul.float(ty), [a, b]),
            Op::FDiv => self.compute(value, Opcode::Fdiv.float(ty), [a, b]),
            Op::FNeg => self.compute(value, Opcode::Fneg.float(ty), [a]),
            Op::FAbs => self.compute(value, Opcode::Fabs.float(ty), [a]),
            Op::Sqrt => self.compute(value, Opcode::Fsqrt.float(ty), [a]),
            Op::FMulAdd => self.fused_multiply_add(value, ty, inst.inputs()),
            Op::Math => self.math(value, inst),
            Op::FpExt | Op::FpTrunc => {
                self.compute(value, Opcode::Fcvt.float(self.ty(a)).with(float_type_bits(ty) << 15), [a]);
            }
            Op::FpToSi | Op::FpToSiSat => self.round_to_integer(value, inst, true),
            Op::FpToUi | Op::FpToUiSat => self.round_to_integer(value, inst, false),
            Op::SiToFp => self.compute(value, Opcode::Scvtf.converting(self.ty(a), ty), [a]),
            Op::UiToFp => self.compute(value, Opcode::Ucvtf.converting(self.ty(a), ty), [a]),
            Op::ReadControl => self.compute(value, Opcode::ReadFpcr, []),
            Op::WriteControl => self.op(Opcode::WriteFpcr, &[read(a)]),
            Op::FromWords => {
                let low = self.computed(ty, Opcode::FmovFromInteger.converting(Type::I64, Type::F64), [a]);
                self.update(value, low, Opcode::Ins.lane(Type::I64, 1), [b]);
            }
            Op::ToWords => {
                let words = [self.is_used(value).then_some(value), self.used_extra(value, 1)];
                for (word, index) in
                    words.into_iter().zip(0..).filter_map(|(word, index)| Some((word?, index)))
                {
                    self.compute(word, Opcode::Umov.lane(Type::I64, index).with(QUAD), [a]);
                }
            }
            _ => self.refuse_operation(inst),
        }
    }

    fn round_to_integer(&mut self, value: Value, inst: &Inst, signed: bool) {
        use Opcode::*;
        let rounding =
            self.sole(inst.input(), Op::Math).map(|math| (math.math(), self.function.list(&math)[0]));
        let (opcodes, source) = match rounding {
            Some((Math::Floor, source)) => ([Fcvtmu, Fcvtms], source),
            Some((Math::Ceil, source)) => ([Fcvtpu, Fcvtps], source),
            Some((Math::Round, source)) => ([Fcvtau, Fcvtas], source),
            _ => ([Fcvtzu, Fcvtzs], inst.input()),
        };
        self.compute(value, opcodes[usize::from(signed)].converting(inst.ty, self.ty(source)), [source]);
    }

    /// `value`, or what it is the negation of, and which.
    pub(super) fn unnegated(&self, value: Value) -> (Value, bool) {
        self.sole(value, Op::FNeg).map_or((value, false), |negation| (negation.input(), true))
    }

    fn fused_multiply_add(&mut self, value: Value, ty: Type, operands: [Value; 3]) {
        let [(a, minus_a), (b, minus_b), (c, minus_c)] = operands.map(|operand| self.unnegated(operand));
        let opcode = match (minus_a != minus_b, minus_c) {
            (false, false) => Opcode::Fmadd,
            (true, false) => Opcode::Fmsub,
            (true, true) => Opcode::Fnmadd,
            (false, true) => Opcode::Fnmsub,
        };
        self.compute(value, opcode.float(ty), [a, b, c]);
    }

    fn math(&mut self, value: Value, inst: &Inst) {
        let (ty, [a]) = (inst.ty, self.listed(inst));
        let from = self.ty(a);
        match (math_opcodes(inst.math()), inst.span().len()) {
            (Some((opcode, _)), 1) => self.compute(value, opcode.float(ty), [a]),
            (Some((opcode, _)), 2) => self.compute::<2>(value, opcode.float(ty), self.listed(inst)),
            (Some(_), _) => self.fused_multiply_add(value, ty, self.listed(inst)),
            (None, _) if matches!(inst.math(), Math::LRound | Math::LLRound) => {
                self.compute(value, Opcode::Fcvtas.converting(ty, from), [a]);
            }
            (None, _) => {
                let rounded = self.computed(from, Opcode::Frintx.float(from), [a]);
                self.compute(value, Opcode::Fcvtzs.converting(ty, from), [rounded]);
            }
        }
    }

    pub(super) fn bitcast(&mut self, value: Value, inst: &Inst) {
        let (ty, a) = (inst.ty, inst.input());
        let carrier = Type::float(ty.total_bits().max(32));
        match (self.ty(a).is_int(), ty.is_int()) {
            (true, false) => {
                self.compute(value, Opcode::FmovFromInteger.converting(self.ty(a), carrier), [a])
            }
            (false, true) => self.compute(value, Opcode::FmovToInteger.converting(ty, carrier), [a]),
            _ => self.rename(value, a),
        }
    }
}
