//! The operands of vector instructions, in the shape that their prefix asks for.
//!
//! Other files select an operation once for all lengths. Without AVX it overwrites its first input, and with AVX
//! it gets a destination of its own. Its length is that of its longest vector.

use super::super::inst::{Masking, Prefix, Rounding};
use super::super::opcodes::{Field, Style};
use super::super::registers::PREDICATE;
use super::*;
use crate::ir::{Flags, Function};
use crate::machine::{Constraint, Operand};

/// How far back a load of a vector may be, for an instruction to do it itself. Unrolled loops load first.
const FOLDING_REACH: usize = 48;
/// Through how many bitcasts, halves and shuffles that load is seen.
const FOLDING_DEPTH: usize = 6;

/// What it takes to make a float or vector constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Zeros,
    Ones,
    /// A load.
    Other,
}

/// A mask register, and what the lanes that it leaves out get.
#[derive(Clone, Copy)]
pub struct Masked {
    pub predicate: Value,
    pub others: Others,
}

#[derive(Clone, Copy)]
pub enum Others {
    /// What the opcode has for them: its accumulator, a blend's first input, zero bits, or unchanged memory.
    Own,
    Zero,
    From(Value),
}

impl X86 {
    pub(in super::super) fn pattern_of(&self, function: &Function, constant: &Inst) -> Pattern {
        let ty = constant.ty;
        match constant.op {
            Op::WideConst => {
                let words = &function.words[constant.span().range()];
                let has_ones = self.has(if ty.bytes() == 32 { Features::AVX2 } else { Features::SSE2 });
                match () {
                    _ if words.iter().all(|&word| word == 0) => Pattern::Zeros,
                    _ if has_ones && words.iter().all(|&word| word == u64::MAX) => Pattern::Ones,
                    _ => Pattern::Other,
                }
            }
            Op::Const if constant.bits() != 0 => Pattern::Other,
            _ => Pattern::Zeros,
        }
    }
}

/// What EVEX has in place of an opcode that it lacks, for the lanes of `ty`.
fn under_evex(opcode: Opcode, ty: Type) -> Opcode {
    use Opcode::*;
    let by_width = |long, quad| if ty.bits() == 64 { quad } else { long };
    match opcode {
        Pand | Andps => by_width(Vpandd, Vpandq),
        Pandn | Andnps => by_width(Vpandnd, Vpandnq),
        Por | Orps => by_width(Vpord, Vporq),
        Pxor | Xorps => by_width(Vpxord, Vpxorq),
        Roundps | Roundpd => by_width(Vrndscaleps, Vrndscalepd),
        _ => opcode,
    }
}

impl Select<'_, X86> {
    /// The prefix for an operation on these values.
    pub(super) fn prefix_for(&self, values: impl IntoIterator<Item = Value>) -> Prefix {
        Prefix::of_bytes(values.into_iter().map(|value| self.ty(value).bytes()).max().unwrap_or(0))
    }

    /// As [`Self::put`] with AVX, where no result is tied to an input.
    #[inline(never)]
    pub(super) fn put_as_vex(&mut self, operation: Operation, leading: &[Operand], source: Source) {
        let mut operands = [write(Value::NONE); 4];
        operands[..leading.len()].copy_from_slice(leading);
        if operands[0].constraint == Constraint::WriteTied {
            operands[0] = write(operands[0].value);
        }
        let prefix = self.prefix_for(leading.iter().chain(source.registers()).map(|operand| operand.value));
        self.push_vex(operation, prefix, &operands[..leading.len()], source);
    }

    pub(super) fn push_vex(
        &mut self,
        mut operation: Operation,
        prefix: Prefix,
        leading: &[Operand],
        source: Source,
    ) {
        if prefix.length == 2 || prefix.masking != Masking::None {
            operation.opcode = under_evex(operation.opcode, self.ty(leading[0].value));
        }
        let (mut operands, count) = ([leading[0]; 6], leading.len() + source.registers().len());
        operands[..leading.len()].copy_from_slice(leading);
        operands[leading.len()..count].copy_from_slice(source.registers());
        self.push(Instruction::Vex(operation, source.rm, prefix), &operands[..count]);
    }

    /// `value` from an operation on its accumulator if it has one, then the prefix's register, then `r/m`.
    pub(super) fn apply(&mut self, operation: impl Into<Operation>, value: Value, inputs: &[Value]) {
        self.apply_with(operation.into(), value, inputs, None, Rounding::Current);
    }

    /// As [`Self::apply`], into a new value.
    pub(super) fn applied(&mut self, operation: impl Into<Operation>, ty: Type, inputs: &[Value]) -> Value {
        let value = self.temporary(ty);
        self.apply(operation, value, inputs);
        value
    }

    pub(super) fn apply_with(
        &mut self,
        operation: Operation,
        value: Value,
        inputs: &[Value],
        masked: Option<Masked>,
        rounding: Rounding,
    ) {
        let (opcode, row) = (operation.opcode, operation.opcode.row());
        let prefix = Prefix { rounding, ..self.prefix_for(inputs.iter().copied().chain([value])) };
        let (accumulator, inputs) = inputs.split_at(usize::from(row.style.has(Style::ACCUMULATES)));
        let is_better_last = |input| self.is_in_memory(input, prefix.bytes());
        let (second, last) = match *inputs {
            // The other lanes of a scalar operation come from its first input.
            [a, b]
                if row.style.has(Style::COMMUTES)
                    && row.rm == Field::Vector(0)
                    && is_better_last(a)
                    && !is_better_last(b) =>
            {
                (Some(b), a)
            }
            [a, b] => (Some(a), b),
            _ => (None, inputs[0]),
        };
        if row.style.has(Style::STORES) {
            return self.push_masked(operation, prefix, &[read(last)], masked, None, write(value).into());
        }
        let source = if rounding == Rounding::Current {
            self.vector_source(opcode, prefix, last)
        } else {
            read(last).into()
        };
        if !(opcode.is_vector() && self.target.has(Features::AVX)) {
            return match (second, row.reg) {
                (Some(second), _) => self.combine(operation, value, second, source),
                (None, Field::Digit(_)) => self.modify(operation, value, last),
                (None, _) => self.put(operation, &[write(value)], source),
            };
        }
        let leading = [write(value), read(second.unwrap_or(last))];
        let leading = &leading[..1 + usize::from(second.is_some())];
        self.push_masked(operation, prefix, leading, masked, accumulator.first().copied(), source);
    }

    /// Adds an instruction whose result, if it has one, is the first of `leading` or else `source`.
    pub(super) fn push_masked(
        &mut self,
        operation: Operation,
        mut prefix: Prefix,
        leading: &[Operand],
        masked: Option<Masked>,
        mut accumulator: Option<Value>,
        mut source: Source,
    ) {
        let (mut operands, mut count) = ([leading[0]; 4], leading.len());
        operands[..count].copy_from_slice(leading);
        if let Some(Masked { predicate, others }) = masked {
            prefix.masking = match others {
                Others::Own => Masking::Keep,
                Others::From(kept) if !self.is_zero_or_undefined(kept) => {
                    accumulator = Some(kept);
                    Masking::Keep
                }
                _ => Masking::Zero,
            };
            operands[count] = read(predicate);
            count += 1;
        }
        if let Some(accumulator) = accumulator {
            operands[count] = read(accumulator);
            if operands[0].is_input() {
                source = write_tied(source.registers()[0].value, count as u8).into();
            } else {
                operands[0] = write_tied(operands[0].value, count as u8);
            }
            count += 1;
        }
        self.push_vex(operation, prefix, &operands[..count], source);
    }

    pub(super) fn is_zero_or_undefined(&self, vector: Value) -> bool {
        self.function[vector].op == Op::Undef || self.function.unsigned(vector) == Some(0)
    }

    pub(super) fn is_all_ones(&self, vector: Value) -> bool {
        let inst = &self.function[vector];
        inst.op == Op::WideConst
            && self.function.words[inst.span().range()].iter().all(|&word| word == u64::MAX)
    }

    /// `value` as the `r/m` field of `opcode`.
    pub(super) fn vector_source(&mut self, opcode: Opcode, prefix: Prefix, value: Value) -> Source {
        let (row, inst) = (opcode.row(), self.inst(value));
        let bytes = match row.rm {
            Field::Vector(shift) => prefix.bytes() >> shift,
            Field::Xmm(bytes) => bytes.into(),
            _ => u32::MAX,
        };
        // A stack slot may be as small as its value.
        if row.style.has(Style::IN_REGISTERS) || inst.ty.bytes() < bytes || inst.ty == PREDICATE {
            return read(value).into();
        }
        if inst.op.is_constant() {
            return self.constant_source(value);
        }
        let needs_alignment = bytes == 16 && !(opcode.is_vector() && self.target.has(Features::AVX));
        match self.loaded(value, bytes) {
            Some((load, offset)) if !needs_alignment || load.align() >= 16 && offset % 16 == 0 => {
                self.memory(load.address()).displaced(offset as i32)
            }
            _ => read_any(value).into(),
        }
    }

    /// Whether a constant is better read from the pool than from a register, for which it would compete.
    fn is_pooled(&self, constant: &Inst) -> bool {
        let hoists =
            self.optimizes() && self.is_in_loop() && (self.target.is_64 || self.target.has(Features::AVX));
        let is_hoisted = hoists && constant.op == Op::WideConst && self.rematerializes(constant);
        matches!(constant.op, Op::Const | Op::WideConst)
            && self.target.pattern_of(self.function, constant) != Pattern::Zeros
            && !is_hoisted
    }

    pub(super) fn constant_source(&mut self, constant: Value) -> Source {
        if self.is_pooled(&self.function[constant]) { self.literal(constant) } else { read(constant).into() }
    }

    /// Whether an instruction that reads the first `bytes` of `value` would take them from memory.
    pub(super) fn is_in_memory(&self, value: Value, bytes: u32) -> bool {
        self.is_pooled(&self.function[value]) || self.loaded(value, bytes).is_some()
    }

    /// The load that has the first `bytes` of `value`, and at which offset, if the current instruction should
    /// read them itself. For a part of what was loaded, that is so even if others use the load too.
    pub(super) fn loaded(&self, value: Value, bytes: u32) -> Option<(Inst, u32)> {
        if self.is_used(value) { None } else { self.loaded_part(value, bytes) }
    }

    /// As [`Self::loaded`], even if `value` is wanted in a register.
    pub(super) fn loaded_part(&self, mut value: Value, bytes: u32) -> Option<(Inst, u32)> {
        let (mut offset, mut is_part, mut is_shared) = (0, false, false);
        for _ in 0..FOLDING_DEPTH {
            let inst = &self.function[value];
            is_shared |= inst.uses != 1;
            let start = match inst.op {
                Op::Load | Op::LoadLow => {
                    let size = if inst.op == Op::Load { inst.ty.bytes() } else { inst.low_bytes() };
                    let is_worth_it = is_part || !is_shared;
                    let is_possible = offset + bytes <= size && !inst.flags.has(Flags::VOLATILE);
                    return (is_worth_it && is_possible && self.is_still_in_memory(value))
                        .then_some((*inst, offset));
                }
                Op::Bitcast if inst.ty.is_vector() => None,
                Op::LowHalf => Some(0),
                Op::HighHalf => Some(inst.ty.bytes()),
                Op::Shuffle if offset == 0 => Some(self.start_of_run(inst, bytes)?),
                _ => return None,
            };
            (offset, is_part, value) =
                (offset + start.unwrap_or(0), is_part || start.is_some(), inst.input());
        }
        None
    }

    /// Where the first `bytes` of a shuffle start in its first operand, if they lie together there.
    fn start_of_run(&self, shuffle: &Inst, bytes: u32) -> Option<u32> {
        let size = shuffle.ty.bits() / 8;
        let picks = self.function.mask(shuffle).get(..bytes.div_ceil(size) as usize)?;
        let start = Some(picks[0]).filter(|&start| start <= shuffle.ty.lanes() - picks.len() as u32)?;
        picks
            .iter()
            .zip(start..)
            .all(|(&pick, next)| pick == next || pick == Function::ANY_LANE)
            .then_some(start * size)
    }

    pub(super) fn is_still_in_memory(&self, load: Value) -> bool {
        // No intrinsic that gives a vector writes to memory.
        let writes = |inst: &Inst| inst.has_effect() && !(inst.op == Op::Intrinsic && inst.ty.is_vector());
        self.earlier().take(FOLDING_REACH).find(|&other| other == load || writes(&self.function[other]))
            == Some(load)
    }

    /// The constant vector with these words of 64 bits. Equal ones are one value, and so share a register.
    pub(super) fn vector_constant(&mut self, ty: Type, word: impl Fn(usize) -> u64) -> Value {
        let count = ty.bytes() as usize / 8;
        let words = std::array::from_fn(|index| if index < count { word(index) } else { 0 });
        if let Some(&known) = self.state.vectors.get_or_insert_default().constants.get(&(ty, words)) {
            return known;
        }
        let constant = self.wide_constant(ty, words.into_iter().take(count));
        self.state.vectors.get_or_insert_default().constants.insert((ty, words), constant);
        constant
    }

    /// The constant vector with the low bits that `lane` gives.
    pub(super) fn constant_by_lanes(&mut self, ty: Type, lane: impl Fn(usize) -> u64) -> Value {
        let (each, bits) = (64 / ty.bits() as usize, ty.bits() as usize);
        self.vector_constant(ty, |word| {
            (0..each).map(|at| (lane(word * each + at) & ty.mask()) << (at * bits)).sum()
        })
    }
}
