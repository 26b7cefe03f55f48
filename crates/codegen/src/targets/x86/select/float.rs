//! Scalar floats in xmm registers.

use super::*;
use crate::ir::{FloatCond, Math};

/// The predicate of a `cmpss` or one of its kin, and whether the operands must change places.
pub fn float_predicate(features: Features, cond: FloatCond) -> Option<(i32, bool)> {
    use FloatCond::*;
    const PREDICATES: [FloatCond; 16] =
        [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True];
    let known = &PREDICATES[..if features.has(Features::AVX) { 16 } else { 8 }];
    let position = |cond| known.iter().position(|&known| known == cond).map(|at| at as i32);
    position(cond).map(|at| (at, false)).or_else(|| Some((position(cond.swapped())?, true)))
}

/// In the immediate of an instruction that rounds: as the control register says.
pub const CURRENT_MODE: i32 = 4;

/// The immediate of a `roundss` or one of its kin.
pub fn rounding(math: Math) -> i32 {
    const QUIET: i32 = 8;
    match math {
        Math::RoundEven => QUIET,
        Math::Floor => QUIET | 1,
        Math::Ceil => QUIET | 2,
        Math::Trunc => QUIET | 3,
        Math::Rint => CURRENT_MODE,
        _ => QUIET | CURRENT_MODE,
    }
}

pub fn by_width(ty: Type, single: Opcode, double: Opcode) -> Opcode {
    if ty.bits() == 32 { single } else { double }
}

impl Select<'_, X86> {
    pub(super) fn float_arithmetic(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        let (opcode, (a, b)) = match inst.op {
            Op::FAdd => (by_width(ty, Opcode::Addss, Opcode::Addsd), self.commuted(a, b)),
            Op::FMul => (by_width(ty, Opcode::Mulss, Opcode::Mulsd), self.commuted(a, b)),
            Op::FSub => (by_width(ty, Opcode::Subss, Opcode::Subsd), (a, b)),
            _ => (by_width(ty, Opcode::Divss, Opcode::Divsd), (a, b)),
        };
        let source = self.float_source(b);
        self.combine(opcode, value, a, source);
    }

    /// A register with the sign bit of each lane of `ty`, or with all other bits.
    fn sign_mask(&mut self, ty: Type, inverted: bool) -> Source {
        let mut words = [0u64; 8];
        (1..=ty.lanes().max(1))
            .map(|lane| lane * ty.bits() - 1)
            .for_each(|bit| words[bit as usize / 64] |= 1 << (bit % 64));
        let whole = Type::I64.with_lanes(ty.bytes().max(16) / 8);
        let constant = self.vector_constant(whole, |word| if inverted { !words[word] } else { words[word] });
        self.constant_source(constant)
    }

    /// `FNeg`, `FAbs` and `CopySign`, of any float or vector.
    pub(super) fn change_sign(&mut self, value: Value, inst: &Inst) {
        let mask = self.sign_mask(inst.ty, inst.op != Op::FNeg);
        match inst.op {
            Op::FNeg => self.combine(Opcode::Xorps, value, inst.input(), mask),
            Op::FAbs => self.combine(Opcode::Andps, value, inst.input(), mask),
            _ => {
                let magnitude = self.combined(Opcode::Andps, inst.input(), mask);
                let mask = self.sign_mask(inst.ty, false);
                let sign = self.combined(Opcode::Andps, inst.rhs(), mask);
                self.combine_registers(Opcode::Orps, value, magnitude, sign);
            }
        }
    }

    /// As [`Self::combine`], for an operation that reads all 16 bytes: more than the stack slot of a scalar.
    pub(super) fn combine_registers(&mut self, opcode: Opcode, value: Value, a: Value, b: Value) {
        self.combine(opcode, value, a, read(b));
    }

    pub(super) fn float_function(&mut self, value: Value, inst: &Inst) {
        let a = self.function.operands(inst)[0];
        let from = self.ty(a);
        let operation = match inst.op {
            Op::Sqrt => by_width(from, Opcode::Sqrtss, Opcode::Sqrtsd).into(),
            _ if inst.ty.is_int() => {
                let opcode = by_width(from, Opcode::Cvtss2si, Opcode::Cvtsd2si);
                return self.put(opcode.sized(Size::full(inst.ty)), &[write(value)], read_any(a));
            }
            _ => by_width(from, Opcode::Roundss, Opcode::Roundsd).with(rounding(inst.math())),
        };
        self.push(Instruction::Merging(operation), &[write_near(value, 1), read_any(a)]);
    }

    /// Selects a choice by a comparison of the same type as a minimum, a maximum or a mask, if it can be one.
    pub(super) fn choose_without_flags(
        &mut self,
        value: Value,
        (cond, a, b): (FloatCond, Value, Value),
        chosen: Value,
        otherwise: Value,
    ) -> bool {
        let ty = self.ty(a);
        if self.target.uses_x87_for(ty) || ty != self.ty(chosen) {
            return false;
        }
        if let Some((is_minimum, first, second)) = extreme_of((cond, a, b), chosen, otherwise) {
            let opcode = if is_minimum {
                by_width(ty, Opcode::Minss, Opcode::Minsd)
            } else {
                by_width(ty, Opcode::Maxss, Opcode::Maxsd)
            };
            let source = self.float_source(second);
            self.combine(opcode, value, first, source);
            return true;
        }
        let Some((predicate, swapped)) = float_predicate(self.target.features, cond) else { return false };
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let source = self.float_source(b);
        let mask = self.combined(by_width(ty, Opcode::Cmpss, Opcode::Cmpsd).with(predicate), a, source);
        self.blend(value, mask, chosen, otherwise);
        true
    }

    /// The bits of `chosen` where `mask` has ones, and those of `otherwise` elsewhere.
    pub(super) fn blend(&mut self, value: Value, mask: Value, chosen: Value, otherwise: Value) {
        if self.function.unsigned(otherwise) == Some(0) {
            return self.combine_registers(Opcode::Andps, value, mask, chosen);
        }
        if self.function.unsigned(chosen) == Some(0) {
            return self.combine_registers(Opcode::Andnps, value, mask, otherwise);
        }
        if self.target.has(Features::AVX) {
            return self.blend_by_signs(Opcode::Blendvps, value, [otherwise, chosen, mask]);
        }
        let kept = self.combined(Opcode::Andps, chosen, read(mask));
        let rest = self.combined(Opcode::Andnps, mask, read(otherwise));
        self.combine_registers(Opcode::Orps, value, kept, rest);
    }
}

/// If a choice is `first < second ? first : second` or the same with `>`: whether it is the former, and the two.
pub fn extreme_of(
    (cond, a, b): (FloatCond, Value, Value),
    chosen: Value,
    otherwise: Value,
) -> Option<(bool, Value, Value)> {
    let (cond, first, second) = match cond {
        FloatCond::Uge | FloatCond::Ule => (cond.inverse(), otherwise, chosen),
        _ => (cond, chosen, otherwise),
    };
    let cond = match (first, second) {
        pair if pair == (a, b) => cond,
        pair if pair == (b, a) => cond.swapped(),
        _ => return None,
    };
    matches!(cond, FloatCond::Olt | FloatCond::Ogt).then_some((cond == FloatCond::Olt, first, second))
}
