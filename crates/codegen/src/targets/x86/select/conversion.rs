//! Conversions between integers, and between floats and integers.

use super::float::{CURRENT_MODE, by_width};
use super::*;
use crate::ir::Flags;

/// How many extensions [`Select::clears_upper_half`] looks through.
const EXTENSION_DEPTH: usize = 3;

impl Select<'_, X86> {
    pub(super) fn truncate(&mut self, value: Value, inst: &Inst) {
        let is_boolean = inst.flags.has(Flags::NO_UNSIGNED_WRAP) && self.is_zero_extended(inst.input());
        if inst.ty == Type::I1 && !is_boolean {
            self.modify(Opcode::AndImmediate.with(1), value, inst.input());
        } else {
            self.rename(value, inst.input());
        }
    }

    /// Whether the instruction that defines `value`, of at most 32 bits, clears bits 32 to 63 of its register.
    fn clears_upper_half(&self, mut value: Value) -> bool {
        use Op::*;
        for _ in 0..EXTENSION_DEPTH {
            let inst = &self.function[value];
            match inst.op {
                ZExt if self.is_zero_extended(inst.input()) => value = inst.input(),
                Load | ZExt | SExt | ICmp | FCmp | Select | Add | Sub | Mul | And | Or | Xor | Shl | LShr
                | AShr => return true,
                UDiv | SDiv | URem | SRem | SMin | SMax | UMin | UMax | Abs | Ctlz | Cttz | Ctpop
                | FpToSi | SignMask => return true,
                Fshl | Fshr | Bswap => return inst.ty == Type::I32,
                _ => return false,
            }
        }
        false
    }

    pub(super) fn zero_extend(&mut self, value: Value, inst: &Inst) {
        let (a, from) = (inst.input(), self.ty(inst.input()));
        let is_extended = self.is_zero_extended(a);
        if is_extended && (inst.ty != Type::I64 || self.clears_upper_half(a)) {
            return self.rename(value, a);
        }
        let (opcode, size) = match Size::exact(from) {
            _ if is_extended => (Opcode::Mov, Size::Long),
            Size::Byte => (Opcode::Movzb, Size::Byte),
            size => (Opcode::Movzw, size),
        };
        self.put(opcode, &[write(value)], self.addressable(read_any(a), size));
    }

    pub(super) fn sign_extend(&mut self, value: Value, inst: &Inst) {
        let (from, size) = (self.ty(inst.input()), Size::full(inst.ty));
        if from == Type::I1 {
            let bit = self.build(Inst::unary(Op::ZExt, inst.ty, inst.input()));
            return self.modify(Opcode::Neg.sized(size), value, bit);
        }
        let from = Size::exact(from);
        let source = self.exact_source(inst.input(), from);
        let extend = [Opcode::Movsb, Opcode::Movsw, Opcode::Movsl][from as usize].sized(size);
        self.put(extend, &[write(value)], source);
    }

    /// Between an integer and a float.
    pub(super) fn bitcast(&mut self, value: Value, inst: &Inst) {
        let (a, is_quad) = (inst.input(), inst.ty.total_bits() == 64);
        if inst.ty.is_int() == self.ty(a).is_int() {
            return self.rename(value, a);
        }
        if let Some(load) = self.folded_load(a) {
            return self.load(value, &Inst { ty: inst.ty, ..load });
        }
        if !self.target.has(Features::SSE2) {
            self.bitcast_through_slot(value, inst.ty, a)
        } else if inst.ty.is_int() {
            self.move_from_xmm(value, a, is_quad)
        } else {
            self.move_to_xmm(value, a, is_quad)
        }
    }

    /// The rest of `value` is zero.
    pub(super) fn move_to_xmm(&mut self, value: Value, integer: Value, is_quad: bool) {
        let operation = if is_quad { Opcode::MovqToXmm.sized(Size::Quad) } else { Opcode::MovdToXmm.into() };
        self.put(operation, &[write(value)], read(integer));
    }

    pub(super) fn move_from_xmm(&mut self, value: Value, xmm: Value, is_quad: bool) {
        let operation =
            if is_quad { Opcode::MovqFromXmm.sized(Size::Quad) } else { Opcode::MovdFromXmm.into() };
        self.put(operation, &[read(xmm)], write(value));
    }

    pub(super) fn join_words(&mut self, value: Value, low: Value, high: Value) {
        let is_64 = self.target.is_64;
        let [low, high] = [low, high].map(|word| {
            let moved = self.temporary(Type::F64);
            self.move_to_xmm(moved, word, is_64);
            moved
        });
        self.combine(if is_64 { Opcode::Punpcklqdq } else { Opcode::Punpckldq }, value, low, read(high));
    }

    pub(super) fn split_words(&mut self, value: Value, whole: Value) {
        let is_64 = self.target.is_64;
        if self.is_used(value) || self.function[value].op == Op::Param {
            self.move_from_xmm(value, whole, is_64);
        }
        if self.is_used(extra(value, 1)) || self.function[value].op == Op::Param {
            let high =
                self.computed(Opcode::Pshufd.with(if is_64 { 0xee } else { 0x55 }), Type::F64, read(whole));
            self.move_from_xmm(extra(value, 1), high, is_64);
        }
    }

    pub(super) fn convert(&mut self, value: Value, inst: &Inst) {
        let (a, from, to) = (inst.input(), self.ty(inst.input()), inst.ty);
        let operation = match inst.op {
            Op::FpToSi if self.target.uses_x87_for(from) => return self.x87_to_integer(value, inst),
            _ if self.target.uses_x87_for(from) || self.target.uses_x87_for(to) => {
                return self.x87_arithmetic(value, inst);
            }
            Op::FpToSi | Op::FpToUi => {
                let opcode = match inst.op {
                    Op::FpToSi => by_width(from, Opcode::Cvttss2si, Opcode::Cvttsd2si),
                    _ => by_width(from, Opcode::Vcvttss2usi, Opcode::Vcvttsd2usi),
                };
                let source = self.source(a);
                return self.put(opcode.sized(Size::full(to)), &[write(value)], source);
            }
            Op::UiToFp => by_width(to, Opcode::Vcvtusi2ss, Opcode::Vcvtusi2sd).sized(Size::full(from)),
            _ if from == Type::F16 => return self.apply(Opcode::Vcvtph2ps, value, &[a]),
            _ if to == Type::F16 => return self.apply(Opcode::Vcvtps2ph.with(CURRENT_MODE), value, &[a]),
            Op::SiToFp => {
                if to == Type::F32 { Opcode::Cvtsi2ss } else { Opcode::Cvtsi2sd }.sized(Size::full(from))
            }
            Op::FpExt => Opcode::Cvtss2sd.into(),
            _ => Opcode::Cvtsd2ss.into(),
        };
        let result = if from.is_int() { write(value) } else { write_near(value, 1) };
        self.push(Instruction::Merging(operation), &[result, read_any(a)]);
    }
}
