//! The mask registers of AVX-512.
//!
//! Legal IR has no type for them: a mask is a vector, or the bits of an integer. An instruction that wants one in
//! a mask register asks for its *predicate*. Selection goes backwards, so the instruction of the mask comes later,
//! and defines the predicate instead of the vector, or both. Bits of a predicate past its lanes are unspecified.

use super::super::inst::Rounding;
use super::super::registers::PREDICATE;
use super::super::vector_legality::by_lane;
use super::float::by_width;
use super::vector_operand::{Masked, Others};
use super::*;
use Opcode::*;

/// Through how many steps of logic, or of extension and truncation, the source of a mask is sought.
const DEPTH: u32 = 4;

/// The one of `opcodes` for masks of up to 16, of 32 or of 64 lanes.
fn by_count(lanes: u32, opcodes: [Opcode; 3]) -> Opcode {
    opcodes[(lanes / 32) as usize]
}

impl Select<'_, X86> {
    /// Whether the vector `mask` is computed in a mask register anyway, or as cheaply.
    pub(super) fn makes_predicate(&self, mask: Value) -> bool {
        self.target.has(Features::AVX512) && self.makes_predicate_within(mask, DEPTH)
    }

    fn makes_predicate_within(&self, mask: Value, depth: u32) -> bool {
        let inst = &self.function[mask];
        let inner = |value| depth > 0 && self.makes_predicate_within(value, depth - 1);
        match inst.op {
            Op::ICmp | Op::FCmp => self.target.features.has_predicates_for(inst.ty),
            Op::SpreadBits => true,
            Op::And | Op::Or | Op::Xor => {
                let sides = [inst.lhs(), inst.rhs()].map(|side| (inner(side), self.is_constant_mask(side)));
                matches!(sides, [(true, _), (true, _) | (_, true)] | [(_, true), (true, _)])
            }
            _ => false,
        }
    }

    /// Whether each lane of `vector` is the constant 0 or all ones, so that its predicate tells all of it.
    fn is_constant_mask(&self, vector: Value) -> bool {
        let inst = &self.function[vector];
        let (ty, words): (_, [u64; 8]) = (inst.ty, constant_words(self.function, inst));
        let lane = |bit: u32| words[bit as usize / 64] >> (bit % 64) & ty.mask();
        inst.op.is_constant()
            && (0..ty.lanes()).all(|index| [0, ty.mask()].contains(&lane(index * ty.bits())))
    }

    /// The predicate with the top bits of the lanes of `mask`.
    pub(super) fn predicate(&mut self, mask: Value) -> Value {
        let (inst, ty) = (self.inst(mask), self.ty(mask));
        if inst.op.is_constant() {
            let words: [u64; 8] = constant_words(self.function, &inst);
            let sign = |lane: u32| ((lane + 1) * ty.bits() - 1) as usize;
            let bits =
                (0..ty.lanes()).map(|lane| (words[sign(lane) / 64] >> (sign(lane) % 64) & 1) << lane).sum();
            return self.constant_predicate(bits);
        }
        if inst.op == Op::SpreadBits
            && let Some(known) = self.predicate_behind(inst.input(), ty.lanes())
        {
            return known;
        }
        if self.makes_predicate(mask) {
            return self.promised_predicate(mask);
        }
        let predicate = self.temporary(PREDICATE);
        self.predicate_of_signs(predicate, mask);
        predicate
    }

    fn predicate_of_signs(&mut self, predicate: Value, vector: Value) {
        let ty = self.ty(vector);
        if !self.target.features.has_predicates_for(ty) {
            let bits = self.build(Inst::unary(Op::SignMask, Type::I32, vector));
            self.move_to_predicate(predicate, bits, ty.lanes());
        } else if ty.bits() < 32 || self.target.has(Features::DQ) {
            self.apply(by_lane(ty, [Vpmovb2m, Vpmovw2m, Vpmovd2m, Vpmovq2m]), predicate, &[vector]);
        } else {
            let zero = self.constant(ty, 0);
            self.apply(by_width(ty, Vpcmpgtd, Vpcmpgtq), predicate, &[zero, vector]);
        }
    }

    pub(super) fn constant_predicate(&mut self, bits: u64) -> Value {
        let key = (PREDICATE, [bits; 8]);
        let known = self.state.vectors.get_or_insert_default().constants.get(&key).copied();
        let constant = known.unwrap_or_else(|| self.add(Inst::with_bits(Op::Const, PREDICATE, 0, bits)));
        self.state.vectors.get_or_insert_default().constants.insert(key, constant);
        constant
    }

    /// The predicate that the instruction of `value` will define.
    fn promised_predicate(&mut self, value: Value) -> Value {
        self.require(value);
        let known = self.state.vectors.get_or_insert_default().predicates.get(&value).copied();
        let predicate = known.unwrap_or_else(|| self.temporary(PREDICATE));
        self.state.vectors.get_or_insert_default().predicates.insert(value, predicate);
        predicate
    }

    /// The predicate that was asked of `value`, whose instruction is being selected.
    pub(super) fn take_promise(&mut self, value: Value) -> Option<Value> {
        self.state.vectors.as_mut()?.predicates.remove(&value)
    }

    /// The predicate with the low `lanes` bits of an integer, if that needs no move from it.
    fn predicate_behind(&mut self, mut bits: Value, lanes: u32) -> Option<Value> {
        for _ in 0..DEPTH {
            let inst = self.inst(bits);
            let keeps_all = |mask: u64| mask.trailing_ones() >= lanes;
            bits = match inst.op {
                Op::Const => return Some(self.constant_predicate(inst.bits())),
                Op::SignMask if self.ty(inst.input()).lanes() >= lanes => {
                    let vector = inst.input();
                    let is_direct = self.target.features.has_predicates_for(self.ty(vector));
                    return (is_direct || self.makes_predicate(vector)).then(|| self.predicate(vector));
                }
                Op::Intrinsic if inst.ty.bits() >= lanes && self.gives_predicate(bits) => {
                    return Some(self.promised_predicate(bits));
                }
                Op::Trunc | Op::ZExt if self.ty(inst.input()).bits().min(inst.ty.bits()) >= lanes => {
                    inst.input()
                }
                Op::And if self.function.unsigned(inst.rhs()).is_some_and(keeps_all) => inst.lhs(),
                _ => return None,
            };
        }
        None
    }

    /// The predicate with the low `lanes` bits of an integer.
    pub(super) fn predicate_of_bits(&mut self, bits: Value, lanes: u32) -> Value {
        self.predicate_behind(bits, lanes).unwrap_or_else(|| {
            let predicate = self.temporary(PREDICATE);
            self.move_to_predicate(predicate, bits, lanes);
            predicate
        })
    }

    fn move_to_predicate(&mut self, predicate: Value, bits: Value, lanes: u32) {
        let opcode = by_count(lanes, [KmovwFromInt, KmovdFromInt, KmovqFromInt]);
        self.apply(opcode.sized(Size::full(Type::int(lanes))), predicate, &[bits]);
    }

    /// The integer `value` with the first 16, 32 or 64 bits of `predicate`: as many as `lanes` need.
    pub(super) fn move_from_predicate(&mut self, value: Value, predicate: Value, lanes: u32) {
        let opcode = by_count(lanes, [KmovwToInt, KmovdToInt, KmovqToInt]);
        self.apply(opcode.sized(Size::full(Type::int(lanes))), value, &[predicate]);
    }

    /// `SignMask`, by way of a mask register.
    pub(super) fn bits_of_mask(&mut self, value: Value, mask: Value) {
        let (lanes, predicate) = (self.ty(mask).lanes(), self.predicate(mask));
        let is_comparison = matches!(self.function[mask].op, Op::ICmp | Op::FCmp);
        if lanes >= 16 || is_comparison || !self.makes_predicate(mask) {
            return self.move_from_predicate(value, predicate, lanes);
        }
        let bits = self.temporary(Type::I32);
        self.move_from_predicate(bits, predicate, lanes);
        self.modify(AndImmediate.with((1 << lanes) - 1), value, bits);
    }

    /// Selects a vector by way of a mask register if its predicate was asked for, or if there is no other way.
    pub(super) fn select_by_predicate(&mut self, value: Value, inst: &Inst) -> bool {
        let promised = self.take_promise(value);
        let is_needed = match inst.op {
            Op::SpreadBits => true,
            Op::FCmp => inst.ty.bytes() == 64,
            Op::ICmp => self.target.vector_opcode(inst.op, inst.ty, inst.ty, inst.aux).is_none(),
            _ => false,
        };
        let predicate = match promised {
            None if !is_needed => return false,
            None if inst.op == Op::SpreadBits => self.predicate_of_bits(inst.input(), inst.ty.lanes()),
            _ => {
                let predicate = promised.unwrap_or_else(|| self.temporary(PREDICATE));
                self.define_predicate(predicate, inst);
                predicate
            }
        };
        if promised.is_none() || self.is_used(value) {
            self.spread_predicate(value, predicate);
        }
        true
    }

    fn define_predicate(&mut self, predicate: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        let (opcodes, inputs) = match inst.op {
            Op::SpreadBits => return self.move_to_predicate(predicate, a, ty.lanes()),
            Op::ICmp => return self.compare_lanes(predicate, inst.int_cond(), a, b),
            Op::FCmp => {
                let (test, _) = float_predicate(self.target.features, inst.float_cond()).unwrap_or_default();
                return self.apply(by_width(ty, Vcmpps, Vcmppd).with(test), predicate, &[a, b]);
            }
            Op::Xor if self.is_all_ones(b) => {
                let inverse = self.predicate(a);
                return self.apply(by_count(ty.lanes(), [Knotw, Knotd, Knotq]), predicate, &[inverse]);
            }
            Op::And if let Some(inputs) = self.and_not(a, b) => ([Kandnw, Kandnd, Kandnq], inputs),
            Op::And => ([Kandw, Kandd, Kandq], [a, b]),
            Op::Or => ([Korw, Kord, Korq], [a, b]),
            _ => ([Kxorw, Kxord, Kxorq], [a, b]),
        };
        let inputs = inputs.map(|input| self.predicate(input));
        self.apply(by_count(ty.lanes(), opcodes), predicate, &inputs);
    }

    fn compare_lanes(&mut self, predicate: Value, cond: IntCond, a: Value, b: Value) {
        use IntCond::*;
        let (ty, is_zero) = (self.ty(a), self.function.unsigned(b) == Some(0));
        let common = self.sole(a, Op::And).map_or([a, a], |and| [and.lhs(), and.rhs()]);
        let (opcodes, inputs) = match cond {
            Eq if is_zero => ([Vptestnmb, Vptestnmw, Vptestnmd, Vptestnmq], common),
            Ne if is_zero => ([Vptestmb, Vptestmw, Vptestmd, Vptestmq], common),
            Slt if is_zero => return self.predicate_of_signs(predicate, a),
            Eq => ([Vpcmpeqb, Vpcmpeqw, Vpcmpeqd, Vpcmpeqq], [a, b]),
            Sgt => ([Vpcmpgtb, Vpcmpgtw, Vpcmpgtd, Vpcmpgtq], [a, b]),
            Ugt | Uge | Ult | Ule => ([Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq], [a, b]),
            _ => ([Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq], [a, b]),
        };
        let test = match cond {
            Ult | Slt => 1,
            Ule | Sle => 2,
            Eq | Ne => 4,
            Uge | Sge => 5,
            Ugt | Sgt => 6,
        };
        self.apply(by_lane(ty, opcodes).with(test), predicate, &inputs);
    }

    /// The vector `value` with all ones in the lanes of `predicate`.
    fn spread_predicate(&mut self, value: Value, predicate: Value) {
        let ty = self.ty(value);
        if !self.target.features.has_predicates_for(ty) {
            let whole = self.temporary(ty.with_lanes(512 / ty.bits()));
            self.spread_predicate(whole, predicate);
            self.push(Instruction::Resize, &[write_near(value, 1), read(whole)]);
        } else if ty.bits() < 32 || self.target.has(Features::DQ) {
            self.apply(by_lane(ty, [Vpmovm2b, Vpmovm2w, Vpmovm2d, Vpmovm2q]), value, &[predicate]);
        } else {
            let (ones, masked) =
                (self.vector_constant(ty, |_| u64::MAX), Masked { predicate, others: Others::Zero });
            self.apply_with(
                by_width(ty, Vmovdqu32, Vmovdqu64).into(),
                value,
                &[ones],
                Some(masked),
                Rounding::Current,
            );
        }
    }
}
