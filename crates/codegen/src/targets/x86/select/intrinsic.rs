//! Selects an intrinsic by its [row](super::super::intrinsics), and the forms that have vectors.

use super::super::inst::{Prefix, Rounding};
use super::super::intrinsics::{Form, TABLE};
use super::super::opcodes::{Field, Style};
use super::super::registers::{AX, CX, DI, DX, PREDICATE, xmm};
use super::masked::Indexed;
use super::vector_operand::{Masked, Others};
use super::*;
use crate::machine::intrinsics::Row;

/// The operands of a call, by their roles.
#[derive(Clone, Copy, Default)]
struct Arguments {
    /// Those without a mark, and their types in the row. A vector of i1 is its predicate.
    plain: [Value; 4],
    types: [Type; 4],
    count: usize,
    /// The constants, a byte for each.
    immediate: i32,
    /// A mask, unless it has all lanes; and whether it zeroes the others.
    predicate: Option<(Value, bool)>,
    passthrough: Option<Value>,
    rounding: Rounding,
}

impl Arguments {
    fn masked(&self) -> Option<Masked> {
        let others = self.passthrough.map_or(Others::Own, Others::From);
        self.predicate.map(|(predicate, zeroes)| Masked {
            predicate,
            others: if zeroes { Others::Zero } else { others },
        })
    }
}

/// The integer that the legalizer makes of a vector of i1.
fn as_bits(ty: Type) -> Type {
    if ty.bits() == 1 { Type::int(ty.lanes().max(8)) } else { ty }
}

/// What an operand marked `~`, `^` or `*` asks for.
fn rounding_of(mark: char, bits: u64) -> Option<Rounding> {
    use Rounding::*;
    match (mark, bits) {
        (_, 4) => Some(Current),
        ('~', 8..12) => Some([Nearest, Down, Up, TowardZero][bits as usize % 4]),
        ('^', 8 | 12) => Some(Quiet),
        _ => None,
    }
}

impl Select<'_, X86> {
    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) {
        let name = self.module.name(inst.symbol());
        let fault = match TABLE.find(name) {
            None => String::new(),
            Some(Row { form: (needs, _), features, .. })
                if needs.without(self.target.features) != Features::NONE =>
            {
                format!(" without the feature `{}`", features.replace(',', "` or `"))
            }
            Some(row) if self.target.is_sandboxed && !row.form.1.can_be_confined() => {
                " in the sandbox".to_owned()
            }
            Some(row) if self.select_row(&row, value, inst).is_some() => return,
            Some(_) => " with these types or constants".to_owned(),
        };
        self.refuse(error!(Unsupported, "the intrinsic `{}`{fault}", String::from_utf8_lossy(name)));
    }

    /// Whether `value` is the one result of an intrinsic whose instruction leaves that in a mask register.
    pub(super) fn gives_predicate(&self, value: Value) -> bool {
        let row = TABLE.find(self.module.name(self.function[value].symbol()));
        matches!(row, Some(Row { form: (_, Form::Plain(opcode)), .. }) if opcode.row().reg == Field::Mask)
            && self.function.extras(value).next().is_none()
    }

    /// Gives `None` if the call does not fit the row: the input may declare an intrinsic in any way.
    fn select_row(&mut self, row: &Row<(Features, Form)>, value: Value, inst: &Inst) -> Option<()> {
        let (form, word) = (row.form.1, self.word());
        let mut actual =
            [value].into_iter().filter(|_| inst.ty != Type::VOID).chain(self.function.extras(value));
        for ty in row.results(word) {
            let is_pair =
                as_bits(ty).bits() > word.bits() && !as_bits(ty).is_vector() && as_bits(ty).is_int();
            (!is_pair || ty.is_vector() || matches!(form, Form::ReadsRegister(_))).then_some(())?;
            for _ in 0..1 + usize::from(is_pair) {
                self.has_type(actual.next()?, if is_pair { word } else { as_bits(ty) }).then_some(())?;
            }
        }
        actual.next().is_none().then_some(())?;
        drop(actual);
        let arguments = self.arguments(row, inst)?;
        self.select_form(form, value, row.results(word).next().unwrap_or(Type::VOID), &arguments)
    }

    /// The lanes of vectors differ from one version of LLVM to the next, and do not matter.
    fn has_type(&self, value: Value, ty: Type) -> bool {
        let actual = self.ty(value);
        actual == ty || actual.is_vector() && ty.is_vector() && actual.bytes() == ty.bytes()
    }

    fn arguments(&mut self, row: &Row<(Features, Form)>, inst: &Inst) -> Option<Arguments> {
        let (mut arguments, mut constants, mut places) = (Arguments::default(), 0, inst.span().range());
        for (mark, ty) in row.operands(self.word()) {
            let mut value = self.function.lists[places.next()?];
            let (bits, is_mask) =
                (self.function.unsigned(value), ty.bits() == 1 || matches!(mark, Some('?' | '!')));
            let lanes = if ty.is_vector() { ty.lanes() } else { ty.bits() };
            let is_full = bits.is_some_and(|bits| bits.trailing_ones() >= lanes);
            if is_mask && lanes > self.word().bits() {
                let halves = [self.function.lists[places.next()?], value];
                halves.iter().all(|&half| self.ty(half) == Type::I32).then_some(())?;
                let halves = halves.map(|half| self.predicate_of_bits(half, 32));
                value = self.applied(Opcode::Kunpckdq, PREDICATE, &halves);
            } else if !matches!(mark, Some('#' | '~' | '^' | '*')) {
                self.has_type(value, as_bits(ty)).then_some(())?;
                if is_mask && !(is_full && mark.is_some()) {
                    value = self.predicate_of_bits(value, lanes);
                }
            }
            match mark {
                None => {
                    (arguments.plain[arguments.count], arguments.types[arguments.count]) = (value, ty);
                    arguments.count += 1;
                }
                Some('#') => {
                    arguments.immediate |= i32::from(bits? as u8) << (8 * constants);
                    constants += 1;
                }
                Some('=') => arguments.passthrough = Some(value),
                Some(mark @ ('?' | '!')) => arguments.predicate = (!is_full).then_some((value, mark == '!')),
                Some(mark) => arguments.rounding = rounding_of(mark, bits?)?,
            }
        }
        places.next().is_none().then_some(arguments)
    }

    fn select_form(&mut self, form: Form, value: Value, ty: Type, arguments: &Arguments) -> Option<()> {
        let Arguments { types, immediate, .. } = *arguments;
        match (form, &arguments.plain[..arguments.count]) {
            (Form::Plain(opcode), inputs) => self.plain_intrinsic(opcode, value, ty, inputs, arguments)?,
            (Form::Reversed(opcode), &[a, b]) => self.apply(opcode, value, &[b, a]),
            (Form::Either(evex, vex), inputs) => {
                let is_product = matches!(evex, Opcode::Vpmadd52luq | Opcode::Vpmadd52huq);
                let has_evex = self
                    .target
                    .features
                    .has_evex(if is_product { Features::IFMA } else { Features::VNNI }, ty);
                self.apply(if has_evex { evex } else { vex }, value, inputs);
            }
            (Form::Blend(opcode), &[a, b, c]) => self.blend_by_signs(opcode, value, [a, b, c]),
            (Form::Shift(opcode), &[a, count]) => self.shift_lanes(opcode, value, a, count),
            (Form::Field(opcode), inputs) => {
                // The form for registers finds the length and the start in two bytes of its last input.
                let mut last = self.vector_constant(ty, |_| immediate as u64);
                if let [_, field] = *inputs {
                    last = self.applied(Opcode::Punpcklqdq, ty, &[field, last]);
                }
                self.apply(opcode, value, &[inputs[0], last]);
            }
            (Form::Compare(opcode, cond), &[a, b]) => {
                let (test, swapped) = compare::float_test(cond);
                self.test_vectors(opcode, value, if swapped { [b, a] } else { [a, b] }, test);
            }
            (Form::Flags(opcode, cond), &[a, b]) => self.test_vectors(opcode, value, [a, b], cond),
            (Form::Strings(opcode, cond), inputs) => {
                self.compare_strings(opcode.with(immediate), value, inputs, cond)
            }
            (Form::Load, &[address]) => self.load(value, &Inst::unary(Op::Load, ty, address)),
            (Form::LoadMasked(opcode), &[address]) => {
                self.access_masked(opcode, write(value), address, arguments.masked())
            }
            (Form::Store(opcode), &[a, b]) => {
                let (address, stored) = if types[0].is_vector() { (b, a) } else { (a, b) };
                self.access_masked(opcode, read(stored), address, arguments.masked());
            }
            (Form::LoadBySigns, &[address, signs]) => self.load_by_signs(value, ty, address, signs),
            (Form::StoreBySigns, &[address, signs, stored]) => {
                self.store_by_signs(types[2], address, signs, stored)
            }
            (Form::StoreBytes, &[stored, signs, address]) => {
                self.put(Opcode::Maskmovdqu, &[read(stored), read_fixed(address, DI)], read(signs))
            }
            (Form::Gather | Form::Scatter, inputs) => {
                let is_gather = matches!(form, Form::Gather);
                let [lanes, base, indices] = if is_gather { [0, 1, 2] } else { [2, 0, 1] };
                let shift = [1, 2, 4, 8].iter().position(|&scale| scale == immediate)? as u8;
                let mask = inputs.get(3).copied().or(arguments.predicate.map(|mask| mask.0));
                let mask = mask.unwrap_or_else(|| self.constant_predicate(u64::MAX));
                let widths = [types[lanes].bits(), types[indices].bits()];
                let [lanes, base, indices] = [lanes, base, indices].map(|at| inputs[at]);
                self.access_indexed(
                    is_gather.then_some(value),
                    Indexed { lanes, mask, base, indices, shift, widths },
                );
            }
            (_, inputs) => self.scalar_intrinsic(form, value, ty, inputs)?,
        }
        Some(())
    }

    fn plain_intrinsic(
        &mut self,
        opcode: Opcode,
        value: Value,
        ty: Type,
        inputs: &[Value],
        arguments: &Arguments,
    ) -> Option<()> {
        use Opcode::*;
        let (row, Arguments { mut immediate, rounding, .. }) = (opcode.row(), *arguments);
        if matches!(opcode, Cmpps | Cmppd | Cmpss | Cmpsd) && immediate >= 8 {
            self.target.has(Features::AVX).then_some(())?;
            immediate %= 32;
        }
        let mut all = [inputs[0]; 3];
        let count = if inputs.len() == 1 && !row.style.has(Style::UNARY) { 2 } else { inputs.len() };
        all[..inputs.len()].copy_from_slice(inputs);
        if row.rm == Field::Mask && self.ty(all[0]) != PREDICATE {
            all[0] = self.predicate_of_bits(all[0], self.ty(all[0]).bits());
        }
        let integer = if row.reg == Field::Int {
            ty
        } else if row.rm == Field::Int {
            self.ty(all[count - 1])
        } else {
            Type::I32
        };
        let operation = opcode.sized(Size::full(integer)).with(immediate);
        if row.reg != Field::Mask {
            self.apply_with(operation, value, &all[..count], arguments.masked(), rounding);
            return Some(());
        }
        let predicate = self.take_promise(value).unwrap_or_else(|| self.temporary(PREDICATE));
        self.apply_with(operation, predicate, &all[..count], arguments.masked(), rounding);
        let lanes = if ty.is_vector() { ty.lanes() } else { 1 };
        if lanes > self.word().bits() {
            let high = self.applied(Kshiftrq.with(32), PREDICATE, &[predicate]);
            self.move_from_predicate(extra(value, 1), high, 32);
        }
        if self.is_used(value) {
            self.move_from_predicate(value, predicate, lanes.min(self.word().bits()));
        }
        Some(())
    }

    fn test_vectors(&mut self, opcode: Opcode, value: Value, [a, b]: [Value; 2], cond: Cond) {
        let source = self.vector_source(opcode, self.prefix_for([a]), b);
        self.put(opcode, &[read(a)], source);
        self.set_from_flags(value, cond);
    }

    fn compare_strings(&mut self, operation: Operation, value: Value, inputs: &[Value], cond: Option<Cond>) {
        let result = if cond.is_some() { self.temporary(Type::I32) } else { value };
        let result = write_fixed(result, if self.ty(result).is_vector() { xmm(0) } else { CX });
        let source = self.vector_source(operation.opcode, Prefix::default(), inputs[inputs.len() / 2]);
        match *inputs {
            [a, a_count, _, b_count] => self.put(
                operation,
                &[read(a), result, read_fixed(a_count, AX), read_fixed(b_count, DX)],
                source,
            ),
            _ => self.put(operation, &[read(inputs[0]), result], source),
        }
        if let Some(cond) = cond {
            self.set_from_flags(value, cond);
        }
    }
}
