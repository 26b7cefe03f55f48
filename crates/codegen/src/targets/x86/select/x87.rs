//! The x87 unit: x86_fp80, all floats without SSE2, and what x86-32 cannot do elsewhere.
//!
//! The allocator knows nothing of the x87 stack, which is empty between IR instructions. Values get there and
//! back through their stack slots.

use super::super::registers::AX;
use super::*;
use crate::machine::{read_slot, write_slot};

/// How deep an expression may be that is computed on the stack. With two results, it still fits in eight.
const EXPRESSION_DEPTH: u8 = 4;
/// The bits of the control word that make conversions round towards zero.
const TOWARDS_ZERO: i32 = 0xc00;

fn x87_load(ty: Type) -> Opcode {
    match ty {
        Type::I32 => Opcode::Fildl,
        Type::I64 => Opcode::Fildll,
        Type::F32 => Opcode::Flds,
        Type::F64 => Opcode::Fldl,
        _ => Opcode::Fldt,
    }
}

pub fn x87_store(ty: Type) -> Opcode {
    match ty {
        Type::F32 => Opcode::Fstps,
        Type::F64 => Opcode::Fstpl,
        _ => Opcode::Fstpt,
    }
}

impl Select<'_, X86> {
    /// Pushes a float, or a signed integer of 32 or 64 bits.
    pub(in super::super) fn x87_push(&mut self, value: Value) {
        self.x87_push_within(value, EXPRESSION_DEPTH);
    }

    fn x87_push_within(&mut self, value: Value, depth: u8) {
        use Op::*;
        let inst = self.inst(value);
        let source = match inst.op {
            Undef => return self.bare(Bare::Fldz),
            Const | WideConst if constant_words(self.function, &inst) == [0, 0] => {
                return self.bare(Bare::Fldz);
            }
            Const | WideConst => self.literal(value),
            Load if self.folded_load(value).is_some() => self.memory(inst.address()),
            FAdd | FSub | FMul | FDiv | Sqrt | FNeg | FAbs | FpExt | SiToFp
                // A narrower result must be rounded by a store, unless it is exact.
                if (inst.ty == Type::F80 || inst.op == FpExt && self.target.uses_x87_for(inst.ty))
                    && depth > 0
                    && self.sole(value, inst.op).is_some()
                    && !self.is_used(value) =>
            {
                return self.x87_compute(&inst, depth - 1);
            }
            _ => read_slot(value).into(),
        };
        self.put(x87_load(inst.ty), &[], source);
    }

    /// Pushes the result of `inst`, not yet rounded to a narrower type.
    fn x87_compute(&mut self, inst: &Inst, depth: u8) {
        self.x87_push_within(inst.input(), depth);
        if matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv) {
            self.x87_push_within(inst.rhs(), depth);
        }
        self.bare(match inst.op {
            Op::FAdd => Bare::Faddp,
            Op::FSub => Bare::Fsubrp,
            Op::FMul => Bare::Fmulp,
            Op::FDiv => Bare::Fdivrp,
            Op::Sqrt => Bare::Fsqrt,
            Op::FNeg => Bare::Fchs,
            Op::FAbs => Bare::Fabs,
            _ => return,
        });
    }

    pub(in super::super) fn x87_pop(&mut self, value: Value, ty: Type) {
        self.put(x87_store(ty), &[], write_slot(value));
    }

    /// Arithmetic, and conversions to floats.
    pub(super) fn x87_arithmetic(&mut self, value: Value, inst: &Inst) {
        self.x87_compute(inst, EXPRESSION_DEPTH);
        self.x87_pop(value, inst.ty);
    }

    pub(super) fn x87_compare(&mut self, a: Value, b: Value) {
        self.x87_push(b);
        self.x87_push(a);
        let signals = self.current().signals();
        if self.target.has(Features::CMOV) {
            self.bare(if signals { Bare::Fcomip } else { Bare::Fucomip });
            return self.bare(Bare::Fpop);
        }
        let status = self.temporary(Type::I32);
        self.bare(if signals { Bare::Fcompp } else { Bare::Fucompp });
        self.push(Instruction::Bare(Bare::Fnstsw), &[write_fixed(status, AX)]);
        self.push(Instruction::Bare(Bare::Sahf), &[read_fixed(status, AX)]);
    }

    pub(super) fn x87_from_pair(&mut self, value: Value, inst: &Inst) {
        let whole = self.pair_in_memory(inst.lhs(), inst.rhs());
        self.put(Opcode::Fildll, &[], whole);
        self.x87_pop(value, inst.ty);
    }

    pub(super) fn pair_in_memory(&mut self, low: Value, high: Value) -> Source {
        if self.target.has(Features::SSE2) {
            // One store of eight bytes can be forwarded to the load, where two of four would stall it.
            let whole = self.temporary(Type::F64);
            self.join_words(whole, low, high);
            return read_slot(whole).into();
        }
        let whole = self.scratch();
        self.store_at(whole, low);
        self.store_at(whole.displaced(4), high);
        whole
    }

    /// `ReadControl` and `WriteControl`, of the x87's control word (0) or of MXCSR.
    pub(super) fn float_control(&mut self, value: Value, inst: &Inst) {
        let (word, is_x87) = (self.scratch(), inst.aux == 0);
        if inst.op == Op::ReadControl {
            self.put(if is_x87 { Opcode::Fnstcw } else { Opcode::Stmxcsr }, &[], word);
            self.put(if is_x87 { Opcode::Movzw } else { Opcode::Mov }, &[write(value)], word);
        } else {
            self.put(Opcode::MovStore, &[read(inst.input())], word);
            self.put(if is_x87 { Opcode::Fldcw } else { Opcode::Ldmxcsr }, &[], word);
        }
    }

    /// `FpToSi` and `FpToSiPair`.
    pub(super) fn x87_to_integer(&mut self, value: Value, inst: &Inst) {
        let (is_pair, result) = (inst.op == Op::FpToSiPair, self.scratch());
        let is_quad = is_pair || inst.ty == Type::I64;
        self.x87_push(inst.input());
        if self.target.has(Features::SSE3) {
            self.put(if is_quad { Opcode::Fisttpll } else { Opcode::Fisttpl }, &[], result);
        } else {
            let (saved, changed) = (result.displaced(8), result.displaced(12));
            self.put(Opcode::Fnstcw, &[], saved);
            let control = self.computed(Opcode::Movzw, Type::I32, saved);
            let control = self.modified(Opcode::OrImmediate.with(TOWARDS_ZERO), control);
            self.put(Opcode::MovStore, &[read(control)], changed);
            self.put(Opcode::Fldcw, &[], changed);
            self.put(if is_quad { Opcode::Fistpll } else { Opcode::Fistpl }, &[], result);
            self.put(Opcode::Fldcw, &[], saved);
        }
        self.put(Opcode::Mov.sized(Size::full(inst.ty)), &[write(value)], result);
        if is_pair {
            self.put(Opcode::Mov, &[write(extra(value, 1))], result.displaced(4));
        }
    }
}
