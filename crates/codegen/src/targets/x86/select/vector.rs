//! Vectors of 128 bits.

use super::super::registers::xmm;
use super::float::{extreme_of, rounding};
use super::*;
use crate::ir::Flags;

/// The form of a vector shift that takes an immediate.
pub fn shift_by_immediate(shift: Opcode) -> Opcode {
    match shift {
        Opcode::Psllw => Opcode::PsllwImmediate,
        Opcode::Pslld => Opcode::PslldImmediate,
        Opcode::Psllq => Opcode::PsllqImmediate,
        Opcode::Psrlw => Opcode::PsrlwImmediate,
        Opcode::Psrld => Opcode::PsrldImmediate,
        Opcode::Psrlq => Opcode::PsrlqImmediate,
        Opcode::Psraw => Opcode::PsrawImmediate,
        _ => Opcode::PsradImmediate,
    }
}

impl Select<'_, X86> {
    /// A vector, for an operation that needs memory to be aligned.
    pub(super) fn vector_source(&mut self, value: Value) -> Source {
        let inst = self.inst(value);
        match inst.op {
            Op::WideConst => self.literal(value),
            Op::Load if inst.align() >= 16 && self.folded_load(value).is_some() => {
                self.memory(inst.address())
            }
            _ => read_any(value).into(),
        }
    }

    /// `value = a`, combined with the vector `b`.
    pub(super) fn combine_vectors(
        &mut self,
        operation: impl Into<Operation>,
        value: Value,
        a: Value,
        b: Value,
    ) {
        let operation = operation.into();
        let commutes = operation.opcode.row().traits.has(Traits::COMMUTES);
        let (a, b) = if commutes && self.function[a].op == Op::WideConst { (b, a) } else { (a, b) };
        let source = self.vector_source(b);
        self.combine(operation, value, a, source);
    }

    /// `value` from an operation on the vector `a` that does not read its destination.
    pub(super) fn map_vector(&mut self, operation: impl Into<Operation>, value: Value, a: Value) {
        let source = self.vector_source(a);
        self.put(operation, &[write(value)], source);
    }

    pub(super) fn vector(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        match inst.op {
            Op::Shuffle => return self.shuffle(value, inst),
            Op::Splat => return self.splat(value, ty, a),
            Op::LoadLow => return self.load_low(value, inst),
            Op::FCmp => return self.compare_float_vectors(value, inst),
            Op::FNeg | Op::FAbs | Op::CopySign => return self.change_sign(value, inst),
            Op::Select if self.ty(a) == Type::I1 => {
                return self.choose(value, ty, self.condition(a), b, inst.if_false());
            }
            Op::Select => return self.choose_lanes(value, inst),
            Op::And
                if self.target.has(Features::SSE2)
                    && let Some((inverted, other)) = self.and_not(a, b) =>
            {
                return self.combine_vectors(Opcode::Pandn, value, inverted, other);
            }
            _ => {}
        }
        let Some(&first) = self.function.operands(inst).first() else { return self.refuse_operation(inst) };
        match (inst.op, self.target.vector_opcode(inst.op, ty, self.ty(first), inst.aux)) {
            (Op::SExtLow | Op::SExtHigh, None) => self.extend_signs(value, inst),
            (_, None) => self.refuse_operation(inst),
            (Op::ShlAll | Op::LShrAll | Op::AShrAll, Some(shift)) => self.shift_lanes(shift, value, a, b),
            (Op::SExtLow | Op::ZExtLow, Some(opcode)) => {
                let source = self.low_source(a, ty.lanes() * self.ty(a).bits() / 8);
                self.put(opcode, &[write(value)], source);
            }
            (Op::Math, Some(opcode)) => self.map_vector(opcode.with(rounding(inst.math())), value, first),
            (Op::Abs | Op::Sqrt | Op::SiToFp | Op::FpToSi | Op::FpExt | Op::FpTrunc, Some(opcode)) => {
                self.map_vector(opcode, value, a)
            }
            (_, Some(opcode)) => self.combine_vectors(opcode, value, a, b),
        }
    }

    /// If one operand of an `And` is a complement: what it is the complement of, and the other operand.
    fn and_not(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        [(a, b), (b, a)].into_iter().find_map(|(operand, other)| {
            let xor = self.sole(operand, Op::Xor)?;
            (constant_words(self.function, &self.inst(xor.rhs())) == [u64::MAX; 2])
                .then_some((xor.lhs(), other))
        })
    }

    /// A vector, for an operation that reads its first `bytes` at any alignment.
    fn low_source(&mut self, value: Value, bytes: u32) -> Source {
        let covers = |load: &Inst| load.low_bytes() >= bytes && !load.flags.has(Flags::VOLATILE);
        match self.sole(value, Op::LoadLow).filter(covers).filter(|_| self.memory_unchanged_since(value)) {
            Some(load) => self.memory(load.address()),
            None => self.exact_source(value, Size::Long),
        }
    }

    /// Shifts by the i32 `count`. One that is too large shifts every bit out.
    pub(super) fn shift_lanes(&mut self, shift: Opcode, value: Value, a: Value, count: Value) {
        if let Some(count) = self.function.unsigned(count) {
            return self.modify(shift_by_immediate(shift).with(count.min(u8::MAX.into()) as i32), value, a);
        }
        let moved = self.temporary(Type::F64);
        self.scalar_to_xmm(moved, count);
        self.combine_registers(shift, value, a, moved);
    }

    /// Puts each lane in the upper half of a wider one, and shifts it down.
    fn extend_signs(&mut self, value: Value, inst: &Inst) {
        let (interleave, shift) = match (inst.op, inst.ty.bits()) {
            (Op::SExtLow, 16) => (Opcode::Punpcklbw, Opcode::PsrawImmediate),
            (_, 16) => (Opcode::Punpckhbw, Opcode::PsrawImmediate),
            (Op::SExtLow, _) => (Opcode::Punpcklwd, Opcode::PsradImmediate),
            _ => (Opcode::Punpckhwd, Opcode::PsradImmediate),
        };
        let doubled = self.combined(interleave, inst.input(), read(inst.input()));
        self.modify(shift.with(inst.ty.bits() as i32 / 2), value, doubled);
    }

    fn splat(&mut self, value: Value, ty: Type, scalar: Value) {
        let mut first = scalar;
        if self.ty(scalar).is_int() {
            first = self.temporary(ty);
            self.scalar_to_xmm(first, scalar);
        }
        if ty.bits() == 8 && self.target.has(Features::SSSE3) {
            let zero = self.constant(ty, 0);
            return self.combine_vectors(Opcode::Pshufb, value, first, zero);
        }
        if ty.bits() == 8 {
            first = self.combined(Opcode::Punpcklbw, first, read(first));
        }
        if ty.bits() <= 16 {
            first = self.computed(Opcode::Pshuflw.with(0), ty, read(first));
        }
        let repeat = Opcode::Pshufd.with(if ty.bits() == 64 { 0b01_00_01_00 } else { 0 });
        self.put(repeat, &[write(value)], read(first));
    }

    fn load_low(&mut self, value: Value, inst: &Inst) {
        let memory = self.memory(inst.address());
        match inst.low_bytes() {
            2 => {
                let bits = self.computed(Opcode::Movzw, Type::I32, memory);
                self.move_to_xmm(value, bits, false);
            }
            4 => self.put(Opcode::MovdToXmm, &[write(value)], memory),
            _ => self.put(Opcode::Movq, &[write(value)], memory),
        }
    }

    pub(super) fn store_low(&mut self, inst: &Inst) {
        let (memory, vector) = (self.memory(inst.address()), inst.stored());
        match inst.low_bytes() {
            2 => {
                let bits = self.temporary(Type::I16);
                self.move_from_xmm(bits, vector, false);
                self.store_at(memory, bits);
            }
            4 => self.put(Opcode::MovssStore, &[read(vector)], memory),
            _ => self.put(Opcode::MovsdStore, &[read(vector)], memory),
        }
    }

    /// Gathers the top bits of lanes of 8, 32 or 64 bits.
    pub(super) fn sign_bits(&mut self, value: Value, vector: Value) {
        let opcode = match self.ty(vector).bits() {
            8 => Opcode::Pmovmskb,
            32 => Opcode::Movmskps,
            _ => Opcode::Movmskpd,
        };
        self.put(opcode, &[write(value)], read(vector));
    }

    fn compare_float_vectors(&mut self, value: Value, inst: &Inst) {
        let Some((predicate, swapped)) = float_predicate(inst.float_cond()) else {
            return self.refuse_operation(inst);
        };
        let (a, b) = if swapped { (inst.rhs(), inst.lhs()) } else { inst.pair() };
        let opcode = if inst.ty.bits() == 32 { Opcode::Cmpps } else { Opcode::Cmppd };
        self.combine_vectors(opcode.with(predicate), value, a, b);
    }

    fn choose_lanes(&mut self, value: Value, inst: &Inst) {
        let [mask, chosen, otherwise] = inst.inputs();
        let compare =
            self.matching(mask, Op::FCmp).map(|compare| (compare.float_cond(), compare.lhs(), compare.rhs()));
        if let Some((is_minimum, first, second)) =
            compare.and_then(|compare| extreme_of(compare, chosen, otherwise))
        {
            let opcodes =
                if is_minimum { [Opcode::Minps, Opcode::Minpd] } else { [Opcode::Maxps, Opcode::Maxpd] };
            self.combine_vectors(opcodes[usize::from(inst.ty.bits() == 64)], value, first, second);
        } else if self.target.has(Features::SSE41) {
            let opcode = if inst.ty.bits() >= 32 { Opcode::Blendvps } else { Opcode::Pblendvb };
            self.blend_by_signs(opcode, value, [otherwise, chosen, mask]);
        } else {
            self.blend(value, mask, chosen, otherwise);
        }
    }

    pub(super) fn blend_by_signs(
        &mut self,
        opcode: Opcode,
        value: Value,
        [otherwise, chosen, mask]: [Value; 3],
    ) {
        let source = self.vector_source(chosen);
        self.put(opcode, &[write_tied(value, 1), read(otherwise), read_fixed(mask, xmm(0))], source);
    }
}
