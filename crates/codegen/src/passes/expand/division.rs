//! Division and remainder without a divide instruction.
//!
//! To divide by a constant `d`, multiply by `2^p / d` rounded up and drop the low `p` bits, for the least `p` at
//! which the rounding error is too small to change any quotient (Granlund and Montgomery, "Division by Invariant
//! Integers using Multiplication"). A remainder is what its quotient leaves over.

use super::Context;
use crate::ir::{Editor, Flags, Function, Inst, IntCond, Op, Type, Value};
use crate::support::Span;

/// How far a remainder looks ahead for its division, and how many quotients of a block are remembered.
const REACH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Division {
    dividend: Value,
    divisor: Value,
    signed: bool,
}

impl Division {
    fn of(function: &Function, inst: &Inst) -> Self {
        let signed = matches!(inst.op, Op::SDiv | Op::SRem);
        Self { dividend: function.resolve(inst.lhs()), divisor: function.resolve(inst.rhs()), signed }
    }
}

/// The quotients that the current block has computed so far.
#[derive(Default)]
pub struct Quotients(Vec<(Division, Value)>);

impl Quotients {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn find(&self, division: Division) -> Option<Value> {
        self.0.iter().rev().take(REACH).find(|known| known.0 == division).map(|known| known.1)
    }
}

/// The replacement for the division or remainder `value`, if it has one. `rest` is the remainder of its block.
pub(super) fn expand(
    context: Context,
    editor: &mut Editor,
    quotients: &mut Quotients,
    value: Value,
    rest: Span,
) -> Option<Value> {
    let inst = editor.function[value];
    let division = Division::of(editor.function, &inst);
    let Division { dividend, divisor, signed } = division;
    let wants_quotient = matches!(inst.op, Op::UDiv | Op::SDiv);
    let constant = editor.function.splat(divisor).filter(|&bits| bits != 0);
    if let Some(bits) = constant {
        if inst.op == Op::URem && bits.is_power_of_two() {
            return Some(editor.with_constant(Op::And, dividend, bits - 1));
        }
        if wants_quotient && inst.flags.has(Flags::EXACT) && inst.ty.bits() <= 64 {
            return Some(exact_quotient(editor, dividend, bits, signed));
        }
    }
    if constant.is_none() && context.legality.shares_divisions() && context.supports(Op::URem, inst.ty) {
        return None;
    }
    let mut quotient = quotients.find(division).map(|known| editor.function.resolve(known));
    if quotient.is_none() {
        quotient = constant.and_then(|bits| constant_quotient(context, editor, dividend, bits, signed));
        if quotient.is_none() && context.optimizes && !wants_quotient {
            quotient = later_division(editor.function, division, rest).map(|later| editor.push(later));
        }
        let shared = quotient.or((context.optimizes && is_plain_division(&inst)).then_some(value));
        quotients.0.extend(shared.map(|shared| (division, shared)));
    }
    let quotient = quotient?;
    if wants_quotient {
        return Some(quotient);
    }
    let product = match constant {
        Some(bits) if bits.is_power_of_two() => editor.with_constant(Op::Shl, quotient, bits.ilog2().into()),
        _ => editor.binary(Op::Mul, quotient, divisor),
    };
    Some(editor.binary(Op::Sub, dividend, product))
}

fn is_plain_division(inst: &Inst) -> bool {
    matches!(inst.op, Op::UDiv | Op::SDiv) && !inst.flags.has(Flags::EXACT)
}

fn later_division(function: &Function, division: Division, rest: Span) -> Option<Inst> {
    let mut later = function.schedule[rest.range()].iter().take(REACH).map(|&value| function[value]);
    later.find(|inst| is_plain_division(inst) && Division::of(function, inst) == division)
}

/// A division without remainder undoes a multiplication, and odd numbers have inverses modulo a power of two.
fn exact_quotient(editor: &mut Editor, dividend: Value, divisor: u64, signed: bool) -> Value {
    let ty = editor.function.ty(dividend);
    let zeros = divisor.trailing_zeros();
    let odd = if signed { (ty.signed(divisor) >> zeros) as u64 } else { divisor >> zeros };
    let shifted = editor.with_constant(if signed { Op::AShr } else { Op::LShr }, dividend, zeros.into());
    if odd == 1 { shifted } else { editor.with_constant(Op::Mul, shifted, inverse(odd)) }
}

/// Newton's method: an odd number is its own inverse to three bits, and each step doubles the right ones.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

fn constant_quotient(
    context: Context,
    editor: &mut Editor,
    dividend: Value,
    divisor: u64,
    signed: bool,
) -> Option<Value> {
    let (ty, word) = (editor.function.ty(dividend), context.word());
    let is_negative = signed && ty.bits() <= 64 && ty.signed(divisor) < 0;
    let magnitude = if is_negative { ty.signed(divisor).unsigned_abs() } else { divisor };
    let quotient = if magnitude.is_power_of_two() {
        shifted_quotient(editor, dividend, magnitude.ilog2(), signed)
    } else if !context.optimizes || ty.bits() > if ty.is_vector() { 32 } else { 64 } {
        return None;
    } else if !signed && divisor > ty.mask() >> 1 {
        let reaches = editor.compare_with(IntCond::Uge, dividend, divisor);
        editor.resize(reaches, ty, false)
    } else {
        let held = Type::int(ty.bits().next_power_of_two().max(8)).with_lanes(ty.lanes());
        let dividend = editor.resize(dividend, held, signed);
        let quotient = match signed {
            true => signed_quotient(editor, word, dividend, magnitude),
            false => unsigned_quotient(editor, word, dividend, magnitude),
        };
        editor.resize(quotient, ty, signed)
    };
    if !is_negative {
        return Some(quotient);
    }
    let zero = editor.constant(ty, 0);
    Some(editor.binary(Op::Sub, zero, quotient))
}

fn shifted_quotient(editor: &mut Editor, dividend: Value, log2: u32, signed: bool) -> Value {
    if !signed || log2 == 0 {
        return editor.with_constant(Op::LShr, dividend, log2.into());
    }
    // A negative dividend gains `divisor - 1`, so that the shift rounds toward zero.
    let bits = editor.function.ty(dividend).bits();
    let sign = if log2 == 1 { dividend } else { editor.with_constant(Op::AShr, dividend, (bits - 1).into()) };
    let bias = editor.with_constant(Op::LShr, sign, (bits - log2).into());
    let biased = editor.binary(Op::Add, dividend, bias);
    editor.with_constant(Op::AShr, biased, log2.into())
}

/// The multiplier for magnitudes of up to `precision` bits in a type of `bits`, and how far to shift the high half
/// of the product. The divisor is below `2^(bits - 1)` and no power of two.
fn reciprocal(divisor: u64, bits: u32, precision: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let mut power = bits;
    while divisor - (1 << power) % divisor > 1 << (power - precision) {
        power += 1;
    }
    ((1 << power) / divisor + 1, power - bits)
}

fn unsigned_quotient(editor: &mut Editor, word: Type, dividend: Value, divisor: u64) -> Value {
    let ty = editor.function.ty(dividend);
    let (multiplier, shift) = reciprocal(divisor, ty.bits(), ty.bits());
    if multiplier >> ty.bits() == 0 {
        return high_product(editor, word, dividend, multiplier as u64, shift, false);
    }
    let zeros = divisor.trailing_zeros();
    if zeros > 0 {
        let (multiplier, shift) = reciprocal(divisor >> zeros, ty.bits(), ty.bits() - zeros);
        let dividend = editor.with_constant(Op::LShr, dividend, zeros.into());
        return high_product(editor, word, dividend, multiplier as u64, shift, false);
    }
    if !ty.is_vector() && ty.bits() < word.bits() {
        let wide = editor.resize(dividend, Type::int(2 * ty.bits()), false);
        let multiplier = (multiplier as u64) << (ty.bits() - shift);
        let quotient = high_product(editor, word, wide, multiplier, 0, false);
        return editor.resize(quotient, ty, false);
    }
    // The multiplier's top bit does not fit. It adds the dividend, which is done by halves to avoid a carry.
    let partial = high_product(editor, word, dividend, multiplier as u64 & ty.mask(), 0, false);
    let difference = editor.binary(Op::Sub, dividend, partial);
    let half = editor.with_constant(Op::LShr, difference, 1);
    let sum = editor.binary(Op::Add, half, partial);
    editor.with_constant(Op::LShr, sum, (shift - 1).into())
}

fn signed_quotient(editor: &mut Editor, word: Type, dividend: Value, magnitude: u64) -> Value {
    let ty = editor.function.ty(dividend);
    let (multiplier, shift) = reciprocal(magnitude, ty.bits(), ty.bits() - 1);
    let multiplier = multiplier as u64;
    let floor = if ty.signed(multiplier) > 0 || (!ty.is_vector() && ty.bits() < 32) {
        high_product(editor, word, dividend, multiplier, shift, true)
    } else {
        // Read as signed, the multiplier is too small by `2^bits`, and so the high half by the dividend.
        let partial = high_product(editor, word, dividend, ty.signed(multiplier) as u64, 0, true);
        let sum = editor.binary(Op::Add, partial, dividend);
        editor.with_constant(Op::AShr, sum, shift.into())
    };
    let is_negative = editor.with_constant(Op::LShr, dividend, (ty.bits() - 1).into());
    editor.binary(Op::Add, floor, is_negative)
}

/// The high half of the double-width product of `value` and `multiplier`, shifted right.
fn high_product(
    editor: &mut Editor,
    word: Type,
    value: Value,
    multiplier: u64,
    shift: u32,
    signed: bool,
) -> Value {
    let ty = editor.function.ty(value);
    let shift_right = if signed { Op::AShr } else { Op::LShr };
    if ty == word {
        let product =
            editor.with_constant(if signed { Op::SMulWide } else { Op::UMulWide }, value, multiplier);
        editor.function.ops.insert(Op::Extra);
        let high = editor.function.add(Inst::binary(Op::Extra, ty, product, Value(1)));
        return editor.with_constant(shift_right, high, shift.into());
    }
    let (wide, now, later) = match ty.is_vector() {
        true => (Type::int(2 * ty.bits()).with_lanes(ty.lanes()), ty.bits(), shift),
        false => (Type::int(32.max(2 * ty.bits())), ty.bits() + shift, 0),
    };
    let extended = editor.resize(value, wide, signed);
    let product = if signed && wide.bits() > 64 && (multiplier as i64) < 0 {
        // A constant has only 64 bits, and the others would be zero.
        let short = editor.function.constant(ty, multiplier);
        let factor = editor.resize(short, wide, true);
        editor.binary(Op::Mul, extended, factor)
    } else {
        editor.with_constant(Op::Mul, extended, multiplier)
    };
    let high = editor.with_constant(shift_right, product, now.into());
    let high = editor.resize(high, ty, signed);
    editor.with_constant(shift_right, high, later.into())
}
