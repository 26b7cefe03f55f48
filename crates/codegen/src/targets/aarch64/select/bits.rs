//! Logic, shifts, bit fields and changes of width.

use super::super::inst::{Shift, Transfer, register_bits};
use super::super::opcodes::Opcode;
use super::super::{AArch64, immediates};
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Traits, write};

/// `width` bits of `source`, from bit `lowest` on.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    lowest: u32,
    width: u32,
}

impl Select<'_, AArch64> {
    /// Whether bits 32 to 63 of the register of a narrower `value` are zero: that is, whether it is always
    /// selected as an instruction that writes a w register, and never as a `rename` of something else.
    fn clears_upper_word(&self, value: Value) -> bool {
        use Op::*;
        let inst = &self.function[value];
        match inst.op {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | Load
            | Select => true,
            ICmp | FCmp | SExt | SMin | SMax | UMin | UMax | Abs | Ctlz | Cttz | Bswap | Fshl | Fshr => true,
            ZExt => !self.is_zero_extended(inst.input()) || self.clears_upper_word(inst.input()),
            _ => false,
        }
    }

    /// Whether the register of the operand of a `ZExt` holds its result.
    #[inline]
    pub(super) fn is_widened_already(&self, extension: &Inst) -> bool {
        let source = extension.input();
        self.is_zero_extended(source) && (extension.ty != Type::I64 || self.clears_upper_word(source))
    }

    /// The bottom `width` bits of `value`, traced through a truncation and a right shift. Any that the
    /// field lacks are zero.
    fn low_bits(&self, value: Value, width: u32) -> Field {
        let whole =
            self.sole(value, Op::Trunc).filter(|cut| cut.ty != Type::I1).map_or(value, |cut| cut.input());
        if let Some(shift) = self.sole(whole, Op::LShr)
            && let Some(lowest) = self.shift_count(&shift)
        {
            return Field { source: shift.lhs(), lowest, width: width.min(shift.ty.bits() - lowest) };
        }
        Field { source: value, lowest: 0, width }
    }

    /// `value` as a field with zeros above it, if it takes an instruction to make it so.
    fn masked(&self, value: Value) -> Option<Field> {
        if let Some(and) = self.sole(value, Op::And) {
            return Some(self.low_bits(and.lhs(), immediates::low_ones(self.function.unsigned(and.rhs())?)?));
        }
        let source = self.sole(value, Op::ZExt)?.input();
        Some(self.low_bits(source, self.ty(source).bits()))
    }

    fn extract(&mut self, value: Value, Field { source, lowest, width }: Field) {
        let ty = if lowest + width > 32 { Type::I64 } else { Type::I32 };
        let word = match (lowest, register_bits(ty) - width) {
            (0, 0) => Opcode::Mov.sized(ty),
            (_, rest) if rest == lowest => Opcode::LsrImm.extracting(ty, lowest, width),
            _ => Opcode::Ubfx.extracting(ty, lowest, width),
        };
        self.compute(value, word, [source]);
    }

    pub(super) fn truncate(&mut self, value: Value, inst: &Inst) {
        if inst.ty == Type::I1 {
            self.extract(value, self.low_bits(inst.input(), 1));
        } else {
            self.rename(value, inst.input());
        }
    }

    pub(super) fn zero_extend(&mut self, value: Value, inst: &Inst) {
        if self.is_widened_already(inst) {
            self.rename(value, inst.input());
        } else {
            self.extract(value, self.low_bits(inst.input(), self.ty(inst.input()).bits()));
        }
    }

    pub(super) fn sign_extend(&mut self, value: Value, inst: &Inst) {
        let (ty, source, from) = (inst.ty, inst.input(), self.ty(inst.input()));
        if from == Type::I1 && self.sole(source, Op::ICmp).is_some() {
            let word = Opcode::Csetm.sized(ty).when(self.test(source).inverse());
            return self.op_with_zeros(word, Traits::READS_FLAGS, &[write(value)]);
        }
        if let Some(load) =
            self.wholly_foldable_load(source).filter(|_| from != Type::I1 && !self.is_used(source))
        {
            self.take_load(source);
            return self.transfer(Transfer::signed_load(from, ty), write(value), &load);
        }
        let opcode = match from.bits() {
            8 => Opcode::Sxtb,
            16 => Opcode::Sxth,
            32 => Opcode::Sxtw,
            _ => Opcode::Sbfx,
        };
        self.compute(value, opcode.extracting(ty, 0, from.bits()), [source]);
    }

    /// What `value` is the complement of, if nothing else needs it.
    pub(super) fn complemented(&self, value: Value) -> Option<Value> {
        let not = self.sole(value, Op::Xor)?;
        (not.ty != Type::I1 && self.function.signed(not.rhs()) == Some(-1)).then_some(not.lhs())
    }

    /// `value` as the last operand of a logical instruction, and its bits in the word.
    #[inline]
    pub(super) fn logical_operand(&self, value: Value) -> (Value, u32) {
        if let Some(rotate) = self.sole(value, Op::Fshl).filter(|rotate| rotate.high() == rotate.low())
            && let Some(count) = self.function.unsigned(rotate.count())
        {
            return (rotate.high(), Shift::Ror.bits((count as u32).wrapping_neg() % rotate.ty.bits()));
        }
        self.folded_shift(value).map_or((value, 0), |(source, shift, count)| (source, shift.bits(count)))
    }

    pub(super) fn logical(&mut self, value: Value, inst: &Inst) {
        let (ty, (a, b)) = (inst.ty, self.constant_second(inst.lhs(), inst.rhs()));
        if let Some(constant) = self.function.unsigned(b) {
            return self.logical_with_constant(value, inst, (a, b), constant);
        }
        let (plain, complementing) = match inst.op {
            Op::And => (Opcode::And, Opcode::Bic),
            Op::Or => (Opcode::Orr, Opcode::Orn),
            _ => (Opcode::Eor, Opcode::Eon),
        };
        if !self.optimizes() {
            return self.compute(value, plain.sized(ty), [a, b]);
        }
        if let Some(cond) = (ty == Type::I1).then(|| self.chain(inst, 0)).flatten() {
            return self.set_if(value, cond);
        }
        if inst.op == Op::Or && (self.insert(value, a, b) || self.insert(value, b, a)) {
            return;
        }
        let (opcode, a, b) = match (self.complemented(a), self.complemented(b)) {
            (_, Some(b)) => (complementing, a, b),
            (Some(a), None) => (complementing, b, a),
            (None, None) if self.logical_operand(a).1 != 0 => (plain, b, a),
            (None, None) => (plain, a, b),
        };
        let (b, shift) = self.logical_operand(b);
        self.compute(value, opcode.sized(ty).with(shift), [a, b]);
    }

    fn logical_with_constant(&mut self, value: Value, inst: &Inst, (a, b): (Value, Value), constant: u64) {
        let ty = inst.ty;
        let (immediate, plain) = match inst.op {
            Op::And => (Opcode::AndImm, Opcode::And),
            Op::Or => (Opcode::OrrImm, Opcode::Orr),
            _ => (Opcode::EorImm, Opcode::Eor),
        };
        if inst.op == Op::And
            && let Some(field) = immediates::low_ones(constant).map(|width| self.low_bits(a, width))
            && field.source != a
        {
            return self.extract(value, field);
        }
        if inst.op == Op::Xor && ty != Type::I1 && constant == ty.mask() {
            let (source, shift) = self.logical_operand(a);
            return self.compute(value, Opcode::Mvn.sized(ty).with(shift), [source]);
        }
        // Ones above a narrow constant do no harm, unless `and` has zeros to keep or to make there.
        let tolerates_ones = ty != Type::I1 && (inst.op != Op::And || self.is_zero_extended(a));
        let extended = || immediates::logical(ty.signed(constant) as u64, ty).filter(|_| tolerates_ones);
        match immediates::logical(constant, ty).or_else(extended) {
            Some(bits) => self.compute(value, immediate.sized(ty).with(bits), [a]),
            None => {
                let (source, shift) = self.logical_operand(a);
                self.compute(value, plain.sized(ty).with(shift), [b, source]);
            }
        }
    }

    /// Selects `kept | placed` as one instruction, if the first clears just the field that the second fills.
    fn insert(&mut self, value: Value, kept: Value, placed: Value) -> bool {
        let Some(and) = self.sole(kept, Op::And) else { return false };
        let Some(hole) = self.function.unsigned(and.rhs()).map(|mask| !mask & and.ty.mask()) else {
            return false;
        };
        let (unshifted, position) = match self.folded_shift(placed) {
            Some((source, Shift::Lsl, count)) => (source, count),
            _ => (placed, 0),
        };
        let Some(field) = self.masked(unshifted) else { return false };
        let fills_hole = u128::from(hole) == ((1 << field.width) - 1) << position;
        let word = match (position, field.lowest) {
            _ if !fills_hole || field.lowest + field.width > register_bits(and.ty) => return false,
            (0, lowest) => Opcode::Bfxil.extracting(and.ty, lowest, field.width),
            (_, 0) => Opcode::Bfi.inserting(and.ty, position, field.width),
            _ => return false,
        };
        self.update(value, and.lhs(), word, [field.source]);
        true
    }

    /// A count whose low five or six bits are those of `count`: the instructions read no others.
    fn shift_amount(&mut self, mut count: Value, ty: Type) -> Value {
        let read = u64::from(register_bits(ty) - 1);
        loop {
            if let Some(difference) = self.sole(count, Op::Sub)
                && self.function.unsigned(difference.lhs()).is_some_and(|minuend| minuend & read == 0)
            {
                return self.computed(Type::I32, Opcode::Neg, [difference.rhs()]);
            }
            let inst = &self.function[count];
            if !self.keeps_low_bits(inst, read) || !self.pays_to_absorb(count, inst) || inst.uses > 1 {
                return count;
            }
            count = inst.input();
        }
    }

    pub(super) fn shift(&mut self, value: Value, inst: &Inst) {
        let (ty, a) = (inst.ty, inst.input());
        let Some(count) = self.shift_count(inst) else {
            let (opcode, source) = match inst.op {
                Op::Shl => (Opcode::Lsl, a),
                Op::LShr => (Opcode::Lsr, self.extended(a, false)),
                _ => (Opcode::Asr, self.extended(a, true)),
            };
            let count = self.shift_amount(inst.rhs(), ty);
            return self.compute(value, opcode.sized(ty), [source, count]);
        };
        let rest = ty.bits() - count;
        match inst.op {
            Op::Shl => self.shift_field_left(value, ty, a, count),
            Op::LShr => self.extract(value, Field { source: a, lowest: count, width: rest }),
            _ => match self.folded_shift(a) {
                Some((source, Shift::Lsl, up)) if up <= count => {
                    self.compute(value, Opcode::Sbfx.extracting(ty, count - up, rest), [source]);
                }
                Some((source, Shift::Lsl, up)) => {
                    self.compute(value, Opcode::Sbfiz.inserting(ty, up - count, ty.bits() - up), [source]);
                }
                _ => {
                    let opcode = if ty.bits() < 32 { Opcode::Sbfx } else { Opcode::AsrImm };
                    self.compute(value, opcode.extracting(ty, count, rest), [a]);
                }
            },
        }
    }

    fn shift_field_left(&mut self, value: Value, ty: Type, source: Value, count: u32) {
        let (opcode, source, width) = match (self.folded_extension(source), self.masked(source)) {
            (Some((source, from, true)), _) => (Opcode::Sbfiz, source, from.bits()),
            (_, Some(Field { source, lowest: 0, width })) => (Opcode::Ubfiz, source, width),
            _ => return self.shift_left(value, ty, source, count),
        };
        self.compute(value, opcode.inserting(ty, count, width.min(ty.bits() - count)), [source]);
    }

    pub(super) fn funnel_shift(&mut self, value: Value, inst: &Inst) {
        let (ty, is_left) = (inst.ty, inst.op == Op::Fshl);
        if let Some(count) = self.function.unsigned(inst.count()).map(|count| count as u32 % ty.bits()) {
            let (low, lowest) = match (is_left, count) {
                (true, 0) => (inst.high(), 0),
                (true, _) => (inst.low(), ty.bits() - count),
                (false, _) => (inst.low(), count),
            };
            return self.compute(value, Opcode::Extr.bit_field(ty, 0, lowest), [inst.high(), low]);
        }
        let count = self.shift_amount(inst.count(), ty);
        let count = if is_left { self.computed(Type::I32, Opcode::Neg, [count]) } else { count };
        self.compute(value, Opcode::Ror.sized(ty), [inst.high(), count]);
    }

    pub(super) fn rearrange_bits(&mut self, value: Value, inst: &Inst) {
        let (ty, a) = (inst.ty, inst.input());
        let (opcode, source) = match inst.op {
            Op::Ctlz => (Opcode::Clz, a),
            Op::Cttz => (Opcode::Clz, self.computed(ty, Opcode::Rbit.sized(ty), [a])),
            Op::BitReverse => (Opcode::Rbit, a),
            Op::Bswap if ty == Type::I16 => (Opcode::Rev16, a),
            Op::Bswap if ty == Type::I32 => (Opcode::RevWord, a),
            Op::Bswap => (Opcode::Rev, a),
            _ => {
                let bytes = Type::I8.with_lanes(8);
                let moved =
                    self.computed(bytes, Opcode::FmovFromInteger.converting(ty, Type::float(ty.bits())), [a]);
                let counts = self.computed(bytes, Opcode::Cnt.lanes(bytes), [moved]);
                let sum = self.computed(bytes, Opcode::Addv.lanes(bytes), [counts]);
                return self.compute(value, Opcode::FmovToInteger, [sum]);
            }
        };
        self.compute(value, opcode.sized(ty), [source]);
    }
}
