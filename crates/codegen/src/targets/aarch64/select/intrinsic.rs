//! Selects an intrinsic by its [row](super::super::intrinsics).

use super::super::inst::{Cond, QUAD, Word, quad_bit};
use super::super::intrinsics::{Form, TABLE};
use super::super::opcodes::{Opcode, Shape};
use super::super::{AArch64, Features};
use super::MAX_OPERANDS;
use super::vector::recut;
use crate::backend::select::Select;
use crate::ir::build::without_types;
use crate::ir::{Combine, Inst, Op, Type, Value};
use crate::machine::intrinsics::Row;
use crate::machine::{read, write, write_tied};
use crate::support::error;

/// The most operands of an intrinsic that are not constants: what `tbx` keeps, four tables and the indices.
const MAX_INPUTS: usize = 6;

impl Select<'_, AArch64> {
    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) {
        let name = self.module.name(inst.symbol());
        let mut rows = TABLE.rows(without_types(name)).peekable();
        let is_known = rows.peek().is_some();
        let fault = match rows.find(|row| self.fits(row, value, inst)) {
            None if !is_known => "",
            Some(Row { form: (needs, _), .. }) if needs.without(self.target.features) != Features::NONE => {
                " without the feature `neon` or `fp-armv8`"
            }
            Some(row) if self.target.is_sandboxed && !row.form.1.can_be_confined() => " in the sandbox",
            Some(row) if self.select_row(&row, value, inst).is_some() => return,
            _ => " with these types or constants",
        };
        self.refuse(error!(Unsupported, "the intrinsic `{}`{fault}", name.escape_ascii()));
    }

    fn fits<F>(&self, row: &Row<F>, value: Value, inst: &Inst) -> bool {
        let operands = self.function.list(inst).iter().map(|&operand| self.ty(operand));
        let results = std::iter::once(value).chain(self.function.extras(value)).map(|result| self.ty(result));
        operands.eq(row.operands(Type::I64).map(|(_, ty)| ty))
            && results.filter(|&ty| ty != Type::VOID).eq(row.results(Type::I64))
    }

    /// Gives `None` if a constant is none, or out of its range.
    fn select_row(&mut self, row: &Row<(Features, Form)>, value: Value, inst: &Inst) -> Option<()> {
        let ty = row.chosen_type().or(row.operands(Type::I64).next().map(|(_, ty)| ty)).unwrap_or(inst.ty);
        let (mut inputs, mut count) = ([Value::NONE; MAX_INPUTS], 0);
        // The last constant, and any field for a shift by it.
        let (mut constant, mut shift) = (0, 0);
        for (&operand, (mark, _)) in self.function.list(inst).iter().zip(row.operands(Type::I64)) {
            let Some(mark) = mark else {
                (inputs[count], count) = (operand, count + 1);
                continue;
            };
            constant = u32::try_from(self.splatted(operand)?).ok()?;
            match mark {
                '<' if constant < ty.bits() => shift = ty.bits() + constant,
                '>' if (1..=ty.bits()).contains(&constant) => shift = 2 * ty.bits() - constant,
                '@' if constant < self.ty(inputs[count - 1]).lanes() => {}
                '#' => {}
                _ => return None,
            }
        }
        let ([first, second, ..], inputs) = (inputs, &inputs[..count]);
        match row.form.1 {
            Form::Plain(opcode) if opcode.row().shape == Shape::ToInteger => {
                self.apply(value, inst.ty, opcode.converting(inst.ty, ty), inputs)
            }
            Form::Plain(opcode) => self.apply(value, inst.ty, opcode.exactly(ty).with(shift << 16), inputs),
            Form::Sized(opcode) => self.apply(value, inst.ty, opcode.sized(ty), inputs),
            Form::Immediate(opcode, position, width) => {
                let word = (constant >> width == 0).then(|| opcode.with(constant << position))?;
                self.apply(value, inst.ty, word, inputs);
            }
            Form::Long(opcode) => match self.upper_halves([first, second]) {
                Some(wholes) => self.compute(value, opcode.exactly(ty).with(QUAD), wholes),
                None => self.apply(value, inst.ty, opcode.exactly(ty), inputs),
            },
            Form::ByLane(opcode) => {
                let copies =
                    self.computed(ty, Opcode::DupLane.lane(ty, constant).with(quad_bit(ty)), [second]);
                self.compute(value, opcode.lanes(ty), [first, copies]);
            }
            Form::Across(combine) => {
                self.across_lanes(value, combine, first, matches!(combine, Combine::SMax | Combine::SMin))
            }
            Form::SignedSum => self.across_lanes(value, Combine::Add, first, true),
            Form::LongSum(opcode) => self.long_sum(value, opcode, first),
            Form::LookUp(opcode) => self.look_up(value, opcode, inputs),
            Form::Separate => self.transfer_separately(value, inputs),
            Form::Run(_) if ty.lanes() == 1 => self.transfer_separately(value, inputs),
            Form::Run(opcode) | Form::Replicated(opcode) => {
                self.transfer_run(value, opcode.run_of(ty), inputs)
            }
            Form::OneLane(opcode) => self.transfer_run(value, opcode.lane_of_run(ty, constant), inputs),
            Form::Random(opcode) => {
                self.compute(value, opcode, []);
                self.used_extra(value, 1).into_iter().for_each(|failed| self.set_if(failed, Cond::Eq));
            }
            Form::Prefetch => {
                let [_, is_write, level, streams, is_data] =
                    self.listed(inst).map(|operand| self.function.unsigned(operand));
                let flag = |operand: Option<u64>| operand.filter(|&flag| flag < 2);
                let kind =
                    (2 * flag(is_write)? + 1 - flag(is_data)?) << 3 | level.filter(|&level| level < 4)? << 1;
                self.op(Opcode::Prfm.with((kind | flag(streams)?) as u32), &[read(first)]);
            }
        }
        Some(())
    }

    /// One instruction, with the moves between the banks that scalar integers need.
    fn apply(&mut self, value: Value, ty: Type, word: Word, inputs: &[Value]) {
        let mut in_vectors = word.opcode.vector_fields();
        let (mut operands, mut count) = ([write(value); MAX_OPERANDS + 1], usize::from(ty != Type::VOID));
        let crosses = ty != Type::VOID && in_vectors.next() == Some(true) && ty.is_int();
        let result = if crosses { self.temporary(Type::float(ty.bits().max(32))) } else { value };
        let (old, inputs) = inputs.split_at(count + inputs.len() - word.opcode.fields().count());
        operands[0] = if old.is_empty() { write(result) } else { write_tied(result, inputs.len() as u8 + 1) };
        for (&input, is_vector) in inputs.iter().zip(in_vectors).chain(old.iter().zip([true])) {
            operands[count] = read(if is_vector { self.in_vector(input) } else { input });
            count += 1;
        }
        self.op(word, &operands[..count]);
        if crosses {
            self.compute(value, Opcode::FmovToInteger.converting(ty, self.ty(result)), [result]);
        }
    }

    /// A vector register that has `value` at its bottom.
    fn in_vector(&mut self, value: Value) -> Value {
        let inst = self.inst(value);
        match inst.op {
            _ if !inst.ty.is_int() => value,
            Op::Const => self.constant(Type::float(inst.ty.bits()), inst.bits()),
            Op::Bitcast if !self.ty(inst.input()).is_int() => inst.input(),
            Op::ExtractLane => match self.function[inst.lane()].bits() as u32 {
                0 => inst.vector(),
                lane => self.computed(
                    Type::F64,
                    Opcode::DupLane.lane(inst.ty, lane).with(quad_bit(inst.ty)),
                    [inst.vector()],
                ),
            },
            _ => self.build(Inst::unary(Op::Bitcast, Type::float(inst.ty.bits()), value)),
        }
    }

    fn across_lanes(&mut self, value: Value, combine: Combine, a: Value, signed: bool) {
        let (ty, lane) = (self.ty(value), self.ty(a).scalar());
        if signed && lane.bits() < ty.bits() {
            let narrow = self.temporary(lane);
            self.reduce(narrow, lane, combine, a);
            self.define(value, Inst::unary(Op::SExt, ty, narrow));
        } else {
            self.reduce(value, ty, combine, a);
        }
    }

    fn long_sum(&mut self, value: Value, opcode: Opcode, a: Value) {
        let (from, signed) = (self.ty(a), opcode == Opcode::Saddlv);
        let opcode = match (from.lanes(), signed) {
            (2, true) => Opcode::Saddlp,
            (2, false) => Opcode::Uaddlp,
            _ => opcode,
        };
        let sum = self.computed(recut(from, Type::int(2 * from.bits())), opcode.lanes(from), [a]);
        if signed && from.bits() == 8 {
            self.compute(value, Opcode::Smov.lane(Type::I16, 0), [sum]);
        } else {
            self.extract_lane(value, sum, 0);
        }
    }
}
