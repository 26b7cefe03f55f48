//! Arithmetic on vectors of any length.

use super::super::inst::{Prefix, Rounding};
use super::super::opcodes::Style;
use super::super::registers::xmm;
use super::super::vector_legality::by_lane;
use super::float::{CURRENT_MODE, by_width, extreme_of, rounding};
use super::vector_operand::{Masked, Others};
use super::*;

/// The truth table of `vpternlog` for a choice, by its first input, between the other two.
const CHOICE: i32 = 0xca;

/// The form of a vector shift that takes an immediate.
fn shift_by_immediate(shift: Opcode) -> Opcode {
    match shift {
        Opcode::Psllw => Opcode::PsllwImmediate,
        Opcode::Pslld => Opcode::PslldImmediate,
        Opcode::Psllq => Opcode::PsllqImmediate,
        Opcode::Psrlw => Opcode::PsrlwImmediate,
        Opcode::Psrld => Opcode::PsrldImmediate,
        Opcode::Psrlq => Opcode::PsrlqImmediate,
        Opcode::Psraw => Opcode::PsrawImmediate,
        Opcode::Vpsraq => Opcode::VpsraqImmediate,
        _ => Opcode::PsradImmediate,
    }
}

/// An instruction, and its one or two inputs.
struct Simple {
    operation: Operation,
    inputs: [Value; 2],
    count: usize,
}

impl Select<'_, X86> {
    pub(super) fn vector(&mut self, value: Value, inst: &Inst) {
        let (ty, [a, b, _]) = (inst.ty, inst.inputs());
        if self.target.has(Features::AVX512) && self.select_by_predicate(value, inst) {
            return;
        }
        match inst.op {
            Op::Shuffle => self.shuffle(value, inst),
            Op::Splat => self.splat(value, ty, a),
            Op::LookUp => {
                // This sets the top bit of each number that is too large, and keeps the low bits of the others.
                let bias = self.constant_by_lanes(ty, |_| 0x70);
                let control = self.applied(Opcode::Paddusb, ty, &[b, bias]);
                self.apply(Opcode::Pshufb, value, &[a, control]);
            }
            Op::LoadLow => self.load_low(value, inst),
            Op::LowHalf | Op::HighHalf => self.half(value, inst),
            Op::Concat => self.concatenate(value, ty, a, b),
            Op::MaskedLoad => self.masked_load(value, inst),
            Op::Gather => self.gather_or_scatter(value, inst),
            Op::FCmp => self.compare_float_vectors(value, inst),
            Op::FNeg | Op::FAbs | Op::CopySign => self.change_sign(value, inst),
            Op::FAdd | Op::FSub | Op::FMulAdd | Op::Math
                if self.target.has(Features::FMA) && self.fuse(value, inst) => {}
            Op::Fshl | Op::Fshr => self.funnel_shift_lanes(value, inst),
            Op::Select if self.ty(a) == Type::I1 => {
                self.choose(value, ty, self.condition(a), b, inst.if_false())
            }
            Op::Select => self.choose_lanes(value, inst),
            Op::And | Op::Or | Op::Xor
                if self.target.has(Features::AVX512) && self.ternary_logic(value, inst) => {}
            _ => match (inst.op, self.simple(inst)) {
                (Op::SExtLow | Op::SExtHigh, None) => self.extend_signs(value, inst),
                (_, None) => self.refuse_operation(inst),
                (Op::ShlAll | Op::LShrAll | Op::AShrAll, Some(Simple { operation, count: 2, .. })) => {
                    self.shift_lanes(operation.opcode, value, a, b)
                }
                (Op::SNarrowSat | Op::UNarrowSat, Some(simple)) if ty.bytes() > 16 => {
                    let packed = self.applied(simple.operation, ty, &[a, b]);
                    self.unpack_segments(value, packed);
                }
                (_, Some(Simple { operation, inputs, count })) => {
                    self.apply(operation, value, &inputs[..count])
                }
            },
        }
    }

    /// The instruction for `inst`, if it needs no more than its row in the target's legality.
    fn simple(&self, inst: &Inst) -> Option<Simple> {
        let (operands, ty) = (self.function.operands(inst), inst.ty);
        let (a, b) = (*operands.first()?, *operands.last()?);
        let opcode = self.target.vector_opcode(inst.op, ty, self.ty(a), inst.aux)?;
        let unary = |operation| Simple { operation, inputs: [a; 2], count: 1 };
        Some(match inst.op {
            Op::And if let Some(inputs) = self.and_not(a, b) => {
                let opcode = if opcode == Opcode::Pand { Opcode::Pandn } else { Opcode::Andnps };
                Simple { operation: opcode.into(), inputs, count: 2 }
            }
            Op::ShlAll | Op::LShrAll | Op::AShrAll if let Some(count) = self.function.unsigned(b) => {
                unary(shift_by_immediate(opcode).with(count as i32))
            }
            Op::Math => unary(opcode.with(rounding(inst.math()))),
            _ if opcode == Opcode::Vcvtps2ph => unary(opcode.with(CURRENT_MODE)),
            _ if opcode.row().style.has(Style::UNARY) => unary(opcode.into()),
            _ => Simple { operation: opcode.into(), inputs: [a, b], count: 2 },
        })
    }

    /// If one operand of an `And` is a complement: what it is the complement of, and the other operand.
    pub(super) fn and_not(&self, a: Value, b: Value) -> Option<[Value; 2]> {
        [(a, b), (b, a)].into_iter().find_map(|(operand, other)| {
            let xor = self.sole(operand, Op::Xor)?;
            self.is_all_ones(xor.rhs()).then_some([xor.lhs(), other])
        })
    }

    /// Selects two or more steps of logic on three values as one instruction, if `inst` ends such.
    fn ternary_logic(&mut self, value: Value, inst: &Inst) -> bool {
        let (mut inputs, mut count, mut steps) = ([Value::NONE; 3], 0, 0);
        let table = self.truth_table(inst, (&mut inputs, &mut count), &mut steps, 2);
        let is_worth_it =
            count == 3 && steps >= 2 && self.target.features.has_evex(Features::AVX512, inst.ty);
        let Some(table) = table.filter(|_| is_worth_it) else { return false };
        self.apply(Opcode::Vpternlogd.with(table.into()), value, &inputs);
        true
    }

    /// The result of `inst` for each state of `inputs`, to which it adds those that it needs.
    fn truth_table(
        &self,
        inst: &Inst,
        (inputs, count): (&mut [Value; 3], &mut usize),
        steps: &mut u32,
        depth: u32,
    ) -> Option<u8> {
        *steps += 1;
        let mut tables = [0; 2];
        for (side, (operand, table)) in [inst.lhs(), inst.rhs()].into_iter().zip(&mut tables).enumerate() {
            let (inner, before) = (&self.function[operand], (*count, *steps));
            if self.is_all_ones(operand) {
                *table = u8::MAX;
                continue;
            }
            let is_logic =
                matches!(inner.op, Op::And | Op::Or | Op::Xor) && self.sole(operand, inner.op).is_some();
            if let Some(found) = (is_logic && depth > 0)
                .then(|| self.truth_table(inner, (inputs, count), steps, depth - 1))
                .flatten()
                && (side == 1 || *count < 3 || inputs.contains(&inst.rhs()) || self.is_all_ones(inst.rhs()))
            {
                *table = found;
                continue;
            }
            (*count, *steps) = before;
            let place = inputs[..*count].iter().position(|&known| known == operand).unwrap_or(*count);
            *inputs.get_mut(place)? = operand;
            (*count, *table) = ((*count).max(place + 1), [0xf0, 0xcc, 0xaa][place]);
        }
        inst.op.evaluate(Type::I8, tables[0].into(), tables[1].into()).map(|table| table as u8)
    }

    /// Shifts by the i32 `count`. One that is too large shifts every bit out.
    pub(super) fn shift_lanes(&mut self, shift: Opcode, value: Value, a: Value, count: Value) {
        if let Some(count) = self.function.unsigned(count) {
            return self.apply(shift_by_immediate(shift).with(count.min(u8::MAX.into()) as i32), value, &[a]);
        }
        let moved = self.temporary(Type::F64);
        self.scalar_to_xmm(moved, count);
        self.apply(shift, value, &[a, moved]);
    }

    fn funnel_shift_lanes(&mut self, value: Value, inst: &Inst) {
        use Opcode::*;
        let (ty, [high, low, counts], is_left) = (inst.ty, inst.inputs(), inst.op == Op::Fshl);
        let words: [u64; 8] = constant_words(self.function, &self.function[counts]);
        let count = words[0] & ty.mask();
        let is_uniform = self.function[counts].op == Op::WideConst
            && words[..ty.bytes() as usize / 8].iter().all(|&word| word == count * (u64::MAX / ty.mask()));
        match (high == low && ty.bits() >= 32, is_left) {
            (true, _) if is_uniform => {
                let left = if is_left { count } else { count.wrapping_neg() } % u64::from(ty.bits());
                self.apply(by_width(ty, Vprold, Vprolq).with(left as i32), value, &[high]);
            }
            (true, true) => self.apply(by_width(ty, Vprolvd, Vprolvq), value, &[high, counts]),
            (true, false) => self.apply(by_width(ty, Vprorvd, Vprorvq), value, &[high, counts]),
            (false, true) => {
                self.apply(by_lane(ty, [Vpshldvw, Vpshldvw, Vpshldvd, Vpshldvq]), value, &[high, low, counts])
            }
            (false, false) => {
                self.apply(by_lane(ty, [Vpshrdvw, Vpshrdvw, Vpshrdvd, Vpshrdvq]), value, &[low, high, counts])
            }
        }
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

    /// Gathers the top bits of lanes.
    pub(super) fn sign_bits(&mut self, value: Value, vector: Value) {
        let ty = self.ty(vector);
        if ty.bytes() == 64 || ty.bits() == 16 || self.makes_predicate(vector) {
            return self.bits_of_mask(value, vector);
        }
        let opcode = by_lane(ty, [Opcode::Pmovmskb, Opcode::Pmovmskb, Opcode::Movmskps, Opcode::Movmskpd]);
        self.put(opcode, &[write(value)], read(vector));
    }

    fn compare_float_vectors(&mut self, value: Value, inst: &Inst) {
        let Some((predicate, swapped)) = float_predicate(self.target.features, inst.float_cond()) else {
            return self.refuse_operation(inst);
        };
        let (a, b) = if swapped { (inst.rhs(), inst.lhs()) } else { inst.pair() };
        self.apply(by_width(inst.ty, Opcode::Cmpps, Opcode::Cmppd).with(predicate), value, &[a, b]);
    }

    fn choose_lanes(&mut self, value: Value, inst: &Inst) {
        use Opcode::*;
        let (ty, [mask, chosen, otherwise]) = (inst.ty, inst.inputs());
        let compare =
            self.matching(mask, Op::FCmp).map(|compare| (compare.float_cond(), compare.lhs(), compare.rhs()));
        if let Some((is_minimum, first, second)) =
            compare.and_then(|compare| extreme_of(compare, chosen, otherwise))
        {
            let opcode = if is_minimum { by_width(ty, Minps, Minpd) } else { by_width(ty, Maxps, Maxpd) };
            self.apply(opcode, value, &[first, second]);
        } else if self.target.features.has_predicates_for(ty) && self.makes_predicate(mask) {
            let predicate = self.predicate(mask);
            self.choose_by_predicate(value, predicate, chosen, otherwise);
        } else if ty.bytes() == 64 {
            self.apply(Vpternlogd.with(CHOICE), value, &[mask, chosen, otherwise]);
        } else if self.target.has(Features::SSE41) {
            self.blend_by_signs(
                if ty.bits() >= 32 { Blendvps } else { Pblendvb },
                value,
                [otherwise, chosen, mask],
            );
        } else {
            self.blend(value, mask, chosen, otherwise);
        }
    }

    /// The instruction of `chosen` may do the choosing itself.
    pub(super) fn choose_by_predicate(
        &mut self,
        value: Value,
        predicate: Value,
        chosen: Value,
        otherwise: Value,
    ) {
        use Opcode::*;
        let (ty, inst) = (self.ty(value), self.inst(chosen));
        let works_by_lane = match inst.op {
            Op::And | Op::Or | Op::Xor => ty.bits() >= 32,
            Op::ShlAll | Op::LShrAll | Op::AShrAll => self.function.unsigned(inst.rhs()).is_some(),
            Op::ICmp | Op::SNarrowSat | Op::UNarrowSat | Op::SumOfDistances => false,
            _ => self.function.operands(&inst).iter().all(|&operand| self.ty(operand).lanes() == ty.lanes()),
        };
        let is_foldable =
            works_by_lane && inst.ty == ty && !inst.has_effect() && self.sole(chosen, inst.op).is_some();
        let (operation, inputs, count, others) = match is_foldable.then(|| self.simple(&inst)).flatten() {
            Some(Simple { operation, inputs, count }) => (operation, inputs, count, Others::From(otherwise)),
            None if self.is_zero_or_undefined(otherwise) => (
                by_lane(ty, [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64]).into(),
                [chosen; 2],
                1,
                Others::Zero,
            ),
            None => (
                by_lane(ty, [Vpblendmb, Vpblendmw, Vpblendmd, Vpblendmq]).into(),
                [otherwise, chosen],
                2,
                Others::Own,
            ),
        };
        self.apply_with(
            operation,
            value,
            &inputs[..count],
            Some(Masked { predicate, others }),
            Rounding::Current,
        );
    }

    /// `opcode` is one without VEX, which finds its third input in xmm0.
    pub(super) fn blend_by_signs(
        &mut self,
        opcode: Opcode,
        value: Value,
        [first, second, third]: [Value; 3],
    ) {
        let with_vex = match opcode {
            _ if !self.target.has(Features::AVX) => None,
            Opcode::Blendvps => Some(Opcode::Vblendvps),
            Opcode::Blendvpd => Some(Opcode::Vblendvpd),
            Opcode::Pblendvb => Some(Opcode::Vpblendvb),
            _ => None,
        };
        let prefix = Prefix::of_bytes(self.ty(value).bytes());
        let source = self.vector_source(with_vex.unwrap_or(opcode), prefix, second);
        match with_vex {
            Some(opcode) => {
                self.push_vex(opcode.into(), prefix, &[write(value), read(first), read(third)], source)
            }
            None => self.put(opcode, &[write_tied(value, 1), read(first), read_fixed(third, xmm(0))], source),
        }
    }
}
