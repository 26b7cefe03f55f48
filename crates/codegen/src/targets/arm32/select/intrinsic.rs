//! The intrinsics `llvm.arm.*`: those behind `arm_neon.h` on ARMv7, and barriers and hints.

use super::super::Arm32;
use super::super::inst::Instruction;
use super::super::opcodes::Opcode;
use super::super::opcodes::vector::{Lanes, Layout, Neon, Shape, Simd, Vector};
use super::extra;
use super::vector::{Part, shape_of};
use crate::backend::select::Select;
use crate::ir::{Inst, Kind, Op, Type, Value};
use crate::machine::{read, write};
use crate::support::error;

/// The most operands of any of them.
const OPERANDS: usize = 7;

/// Sets of lane types: bit N for integers of `8 << N` bits, and one for f32.
const BYTES: u8 = 1;
const WORDS: u8 = 4;
const TO_WORDS: u8 = 7;
const HALVES_AND_WORDS: u8 = 6;
const INTEGERS: u8 = 15;
const FLOATS: u8 = 16;

/// Each name that is one instruction of its operands, the (short) lanes that it takes, and whether it has
/// both an `s` and a `u` form.
const SIMPLE: &[(&str, u8, Neon, bool)] = &[
    ("vabd", TO_WORDS, Neon::Abd, true),
    ("vabds", FLOATS, Neon::AbdF, false),
    ("vacge", FLOATS, Neon::Acge, false),
    ("vacgt", FLOATS, Neon::Acgt, false),
    ("vcls", TO_WORDS, Neon::Cls, false),
    ("vhadd", TO_WORDS, Neon::Hadd, true),
    ("vhsub", TO_WORDS, Neon::Hsub, true),
    ("vmax", TO_WORDS, Neon::Max, true),
    ("vmaxs", FLOATS, Neon::MaxF, false),
    ("vmin", TO_WORDS, Neon::Min, true),
    ("vmins", FLOATS, Neon::MinF, false),
    ("vmull", TO_WORDS, Neon::Mull, true),
    ("vmullp", BYTES, Neon::MullP, false),
    ("vmulp", BYTES, Neon::MulP, false),
    ("vabs", TO_WORDS, Neon::Abs, false),
    ("vpadd", TO_WORDS, Neon::Padd, false),
    ("vpadd", FLOATS, Neon::PaddF, false),
    ("vpaddls", TO_WORDS, Neon::PaddlS, false),
    ("vpaddlu", TO_WORDS, Neon::PaddlU, false),
    ("vpmax", TO_WORDS, Neon::Pmax, true),
    ("vpmaxs", FLOATS, Neon::PmaxF, false),
    ("vpmin", TO_WORDS, Neon::Pmin, true),
    ("vpmins", FLOATS, Neon::PminF, false),
    ("vqabs", TO_WORDS, Neon::Qabs, false),
    ("vqdmulh", HALVES_AND_WORDS, Neon::Qdmulh, false),
    ("vqdmull", HALVES_AND_WORDS, Neon::Qdmull, false),
    ("vqmovns", TO_WORDS, Neon::QmovnS, false),
    ("vqmovnsu", TO_WORDS, Neon::Qmovun, false),
    ("vqmovnu", TO_WORDS, Neon::QmovnU, false),
    ("vqneg", TO_WORDS, Neon::Qneg, false),
    ("vqrdmulh", HALVES_AND_WORDS, Neon::Qrdmulh, false),
    ("vqrshift", INTEGERS, Neon::QrshlBy, true),
    ("vqshift", INTEGERS, Neon::QshlBy, true),
    ("vraddhn", TO_WORDS, Neon::Raddhn, false),
    ("vrecpe", FLOATS, Neon::RecpeF, false),
    ("vrecpe", WORDS, Neon::RecpeU, false),
    ("vrecps", FLOATS, Neon::Recps, false),
    ("vrhadd", TO_WORDS, Neon::Rhadd, true),
    ("vrshift", INTEGERS, Neon::RshlBy, true),
    ("vrsqrte", FLOATS, Neon::RsqrteF, false),
    ("vrsqrte", WORDS, Neon::RsqrteU, false),
    ("vrsqrts", FLOATS, Neon::Rsqrts, false),
    ("vrsubhn", TO_WORDS, Neon::Rsubhn, false),
    ("vshift", INTEGERS, Neon::ShlBy, true),
];

/// As [`SIMPLE`], where the last operand is a constant count. A vector of counts is negative to the right.
const BY_CONSTANT: &[(&str, u8, Neon, bool)] = &[
    ("vcvtfp2fxs", FLOATS, Neon::ToSignedFixed, false),
    ("vcvtfp2fxu", FLOATS, Neon::ToUnsignedFixed, false),
    ("vcvtfxs2fp", WORDS, Neon::FromSignedFixed, false),
    ("vcvtfxu2fp", WORDS, Neon::FromUnsignedFixed, false),
    ("vqrshiftn", TO_WORDS, Neon::Qrshrn, true),
    ("vqrshiftnsu", TO_WORDS, Neon::Qrshrun, false),
    ("vqshift", INTEGERS, Neon::Qshl, true),
    ("vqshiftn", TO_WORDS, Neon::Qshrn, true),
    ("vqshiftnsu", TO_WORDS, Neon::Qshrun, false),
    ("vqshiftsu", INTEGERS, Neon::Qshlu, false),
    ("vrshift", INTEGERS, Neon::Rshr, true),
    ("vrshiftn", TO_WORDS, Neon::Rshrn, false),
    ("vshift", INTEGERS, Neon::Shl, true),
    ("vshift", INTEGERS, Neon::Shr, true),
];

/// As [`SIMPLE`], where the result overwrites a further first operand.
const ACCUMULATING: &[(&str, u8, Neon, bool)] =
    &[("vpadals", TO_WORDS, Neon::PadalS, false), ("vpadalu", TO_WORDS, Neon::PadalU, false)];
const INSERTING: &[(&str, u8, Neon, bool)] =
    &[("vshiftins", INTEGERS, Neon::Sli, false), ("vshiftins", INTEGERS, Neon::Sri, false)];

/// The instructions that `table` has for `name`, with a first input of type `from`.
fn candidates<'a>(
    table: &'a [(&str, u8, Neon, bool)],
    name: &'a str,
    from: Type,
) -> impl Iterator<Item = Simd> + 'a {
    table.iter().filter_map(move |&(stem, lanes, op, has_signs)| {
        let unsigned = match (name.strip_prefix(stem)?, has_signs) {
            ("", false) | ("s", true) => false,
            ("u", true) => true,
            _ => return None,
        };
        let shape = shape_of(from);
        let shape = shape.with_lane(shape.lane.checked_sub(op.row().layout.narrows().into())?);
        let lane = if from.scalar() == Type::F32 {
            FLOATS
        } else {
            u8::from(from.kind() == Kind::Int) << shape.lane
        };
        let is_pairwise =
            matches!(op, Neon::Padd | Neon::PaddF | Neon::Pmax | Neon::PmaxF | Neon::Pmin | Neon::PminF);
        (lanes & lane != 0 && !(is_pairwise && shape.quad)).then_some(op.on(shape).unsigned(unsigned))
    })
}

impl Select<'_, Arm32> {
    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) {
        let name = String::from_utf8_lossy(self.module.name(inst.symbol()));
        let (list, mut operands) = (self.function.list(inst), [Value::NONE; OPERANDS]);
        let selected = operands.get_mut(..list.len()).map(|operands| {
            operands.copy_from_slice(list);
            &*operands
        });
        let selected = selected.and_then(|operands| match name.strip_prefix("llvm.arm.neon.") {
            Some(rest) => self.neon_intrinsic(rest.split('.').next()?, value, operands),
            None => self
                .system_intrinsic(name.strip_prefix("llvm.arm.")?, operands)
                .filter(|()| inst.ty == Type::VOID),
        });
        if selected.is_none() {
            self.refuse(error!(Unsupported, "the intrinsic `{name}`, with these operands and features"));
        }
    }

    /// Each barrier is the strongest of its kind.
    fn system_intrinsic(&mut self, name: &str, operands: &[Value]) -> Option<()> {
        let opcode = match (name, operands.first().and_then(|&option| self.bits_of(option))) {
            ("dmb", _) => Opcode::SystemBarrier,
            ("dsb", _) => Opcode::Synchronize,
            ("isb", _) => Opcode::Refetch,
            ("clrex", _) => Opcode::Clrex,
            ("hint", Some(hint)) => {
                *[Opcode::Nop, Opcode::Yield, Opcode::Wfe, Opcode::Wfi, Opcode::Sev].get(hint as usize)?
            }
            _ => return None,
        };
        self.push(Instruction::Plain(opcode), &[]);
        Some(())
    }

    fn is_register(&self, value: Value, quad: bool) -> bool {
        self.ty(value).is_vector() && self.ty(value).bytes() == if quad { 16 } else { 8 }
    }

    /// Selects `simd`, if the values are of the sizes that it takes.
    fn checked_simd(
        &mut self,
        simd: Simd,
        value: Value,
        inputs: &[Value],
        tied: Option<Value>,
    ) -> Option<()> {
        let quads = simd.op.row().layout.quads(simd.shape.quad);
        let fits = quads.len() == 1 + inputs.len()
            && [value].iter().chain(&tied).all(|&result| self.is_register(result, quads[0]))
            && inputs.iter().zip(&quads[1..]).all(|(&input, &quad)| self.is_register(input, quad));
        let parts: [Part; 2] = [*inputs.first()?, *inputs.last()?].map(|input| self.part(input));
        fits.then(|| self.push_parts(Vector::Simd(simd), value.into(), &parts[..inputs.len()], tied))
    }

    /// `simd` with the constant `count`, if that is in its range.
    fn with_count(&self, simd: Simd, count: Value) -> Option<Simd> {
        let (ty, bits) = (self.ty(count), i64::from(simd.shape.lane_bits()));
        let count = if ty.is_vector() {
            self.uniform(count, ty.bits() as u8)?
        } else {
            self.function.signed(count)?.checked_neg()?
        };
        let range = if simd.op.row().layout == Layout::Left { 0..bits } else { -bits..0 };
        range.contains(&count).then(|| simd.by(count.unsigned_abs() as u8))
    }

    fn neon_intrinsic(&mut self, name: &str, value: Value, operands: &[Value]) -> Option<()> {
        let from = self.ty(*operands.first()?);
        match (name.get(..3)?, operands) {
            ("vld" | "vst", [address, rest @ ..]) if from == Type::I32 => {
                self.memory_intrinsic(name, value, *address, rest)
            }
            ("vtb", [rest @ .., indices]) => self.table_intrinsic(name, value, rest, *indices),
            _ if !from.is_vector() => None,
            ("vbs", &[mask, yes, no]) if name == "vbsl" => [value, yes, no]
                .iter()
                .all(|&other| self.ty(other) == from)
                .then(|| self.blend(value, [mask, yes, no])),
            (_, &[kept, a, count]) => {
                let simd = candidates(INSERTING, name, from).find_map(|simd| self.with_count(simd, count))?;
                self.checked_simd(simd, value, &[a], Some(kept))
            }
            (_, &[a, b]) if name.starts_with("vpadal") => {
                self.checked_simd(candidates(ACCUMULATING, name, self.ty(b)).next()?, value, &[b], Some(a))
            }
            (_, &[a, count])
                if let Some(simd) =
                    candidates(BY_CONSTANT, name, from).find_map(|simd| self.with_count(simd, count)) =>
            {
                self.checked_simd(simd, value, &[a], None)
            }
            _ => self.checked_simd(candidates(SIMPLE, name, from).next()?, value, operands, None),
        }
    }

    fn table_intrinsic(
        &mut self,
        name: &str,
        value: Value,
        operands: &[Value],
        indices: Value,
    ) -> Option<()> {
        let (kept, table) = match name.get(..4)? {
            "vtbl" => (None, operands),
            "vtbx" => (Some(*operands.first()?), &operands[1..]),
            _ => return None,
        };
        if !(1..=4).contains(&table.len())
            || !operands.iter().chain([&value, &indices]).all(|&vector| self.is_register(vector, false))
        {
            return None;
        }
        let parts = [self.part(indices), self.part(table[0])];
        let last = self.part(table[table.len() - 1]);
        let is_one_register = table.len() == 1
            || (table.len() == 2 && last.value == parts[1].value && last.upper && !parts[1].upper);
        if !is_one_register {
            self.fill_scratch(table);
        }
        let lookup = Vector::Lookup {
            doubles: table.len() as u8,
            in_scratch: !is_one_register,
            keeps: kept.is_some(),
        };
        self.push_parts(lookup, value.into(), &parts[..1 + usize::from(is_one_register)], kept);
        Some(())
    }

    /// `vld` or `vst`, the members of a structure, and then nothing, `lane`, `dup`, or `x` and a count of vectors.
    /// After the address come the vectors, the lane and the alignment, as far as each is needed.
    fn memory_intrinsic(
        &mut self,
        name: &str,
        value: Value,
        address: Value,
        operands: &[Value],
    ) -> Option<()> {
        let number = |text: &str| text.parse::<u8>().ok().filter(|count| (1..=4).contains(count));
        let (loads, members, form) = (name.starts_with("vld"), number(name.get(3..4)?)?, &name[4..]);
        let count = form.strip_prefix('x').map_or(Some(members), number)?;
        let inputs = if loads && form != "lane" { &[] } else { operands.get(..count.into())? };
        let ty = self.ty(if loads { value } else { inputs[0] });
        let results = (0..u32::from(if loads { count } else { 0 })).map(|index| extra(value, index));
        let has_results = if loads {
            self.function.extras(value).count() + 1 == count.into()
        } else {
            self.ty(value) == Type::VOID
        };
        if !(ty.is_vector()
            && has_results
            && results.clone().chain(inputs.iter().copied()).all(|vector| self.ty(vector) == ty))
        {
            return None;
        }
        let shape = shape_of(ty);
        let lanes = match form {
            "lane" if shape.lane < 3 && shape.lanes() < 16 => Lanes::One(
                u8::try_from(self.bits_of(*operands.get(inputs.len())?)?)
                    .ok()
                    .filter(|&lane| lane < shape.lanes())?,
            ),
            "dup" if loads && (shape.lane < 3 || !shape.quad) => Lanes::Repeated,
            "" if members == 1 || shape.lane < 3 || !shape.quad => Lanes::All,
            _ if members == 1 && form.starts_with('x') => Lanes::All,
            _ => return None,
        };
        if (members == 1 && lanes == Lanes::All) || shape.lanes() == 1 {
            self.consecutive_vectors(shape, address, results, inputs);
            return Some(());
        }
        self.fill_scratch(inputs);
        self.push_vector(Vector::Structures { shape, lanes, loads, members }, &[read(address)]);
        for (index, result) in (0..).zip(results) {
            if self.is_used(result) {
                self.push_vector(Vector::FromScratch { shape, index }, &[write(result)]);
            }
        }
        Some(())
    }

    fn consecutive_vectors(
        &mut self,
        shape: Shape,
        address: Value,
        results: impl Iterator<Item = Value>,
        inputs: &[Value],
    ) {
        for (index, data) in (0..).zip(results.map(write).chain(inputs.iter().copied().map(read))) {
            let mut pointer = address;
            if index > 0 {
                pointer = self.temporary(Type::I32);
                self.add_constant(pointer, address, index * i32::from(shape.bytes()));
            }
            self.transfer_vector(shape, data, &Inst::unary(Op::Load, Type::VOID, pointer));
        }
    }
}
