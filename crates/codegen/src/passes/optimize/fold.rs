//! Constant folding and algebra, one instruction at a time. No rule adds an instruction.

use crate::ir::{Flags, Function, Inst, IntCond, Op, Type, Value};

/// How many instructions deep [`possible_ones`] looks.
const DEPTH: u32 = 4;

pub enum Folded {
    /// The instruction gives this value.
    Value(Value),
    /// It can be this simpler one.
    Inst(Inst),
}

/// Simplifies `inst`, whose operands are not aliases.
#[inline]
pub fn fold(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let is_small = |ty: Type| ty.is_int() && ty.bits() <= 64;
    match inst.op {
        Op::Offset | Op::Index => address(function, inst),
        Op::Select => select(function, inst),
        Op::Bitcast => bitcast(function, inst),
        Op::SiToFp | Op::UiToFp if is_small(function.ty(inst.input())) => integer_to_float(function, inst),
        Op::Trunc if inst.ty.is_int() => truncation(function, inst),
        _ if !is_small(inst.ty) => None,
        Op::ZExt | Op::SExt => extension(function, inst),
        Op::ICmp if is_small(function.ty(inst.input())) => comparison(function, inst),
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => {
            arithmetic(function, inst)
        }
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => arithmetic(function, inst),
        Op::Freeze if function[inst.input()].op == Op::Const => Some(Folded::Value(inst.input())),
        _ => None,
    }
}

fn constant(function: &mut Function, ty: Type, bits: u64) -> Option<Folded> {
    Some(Folded::Value(function.constant(ty, bits)))
}

fn with_constant(function: &mut Function, op: Op, a: Value, bits: u64) -> Option<Folded> {
    let ty = function.ty(a);
    Some(Folded::Inst(Inst::binary(op, ty, a, function.constant(ty, bits))))
}

/// The bits of an integer of at most 64 that are not known to be zero.
pub fn possible_ones(function: &Function, value: Value) -> u64 {
    ones_within(function, value, DEPTH)
}

fn ones_within(function: &Function, value: Value, depth: u32) -> u64 {
    let inst = &function[value];
    let ones = |operand| ones_within(function, operand, depth - 1);
    let count = || function.unsigned(inst.rhs()).filter(|&count| count < inst.ty.bits().into());
    let possible = match inst.op {
        Op::Const => inst.bits(),
        _ if depth == 0 => u64::MAX,
        Op::ZExt => ones(inst.input()),
        Op::And => ones(inst.lhs()) & ones(inst.rhs()),
        Op::Or | Op::Xor => ones(inst.lhs()) | ones(inst.rhs()),
        Op::Shl => count().map_or(u64::MAX, |count| ones(inst.lhs()) << count),
        Op::LShr => count().map_or(u64::MAX, |count| ones(inst.lhs()) >> count),
        _ => u64::MAX,
    };
    possible & inst.ty.mask()
}

fn is_non_negative(function: &Function, value: Value) -> bool {
    function.ty(value).signed(possible_ones(function, value)) >= 0
}

fn arithmetic(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let (op, ty, a, b) = (inst.op, inst.ty, inst.lhs(), inst.rhs());
    let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor);
    match (function.unsigned(a), function.unsigned(b)) {
        (Some(x), Some(y)) => constant(function, ty, op.evaluate(ty, x, y)?),
        (Some(_), None) if commutes => Some(Folded::Inst(inst.with_inputs([b, a]))),
        (None, Some(bits)) => arithmetic_with_constant(function, inst, bits, commutes),
        _ if a == b && matches!(op, Op::And | Op::Or) => Some(Folded::Value(a)),
        _ if a == b && matches!(op, Op::Sub | Op::Xor) => constant(function, ty, 0),
        _ => None,
    }
}

fn arithmetic_with_constant(
    function: &mut Function,
    inst: &Inst,
    bits: u64,
    associates: bool,
) -> Option<Folded> {
    let (op, ty, a) = (inst.op, inst.ty, inst.input());
    let inner = function[a];
    let inner_bits = (inner.op == op).then(|| function.unsigned(inner.rhs())).flatten();
    match (op, bits) {
        (Op::Mul | Op::And, 0) => constant(function, ty, 0),
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0) => Some(Folded::Value(a)),
        (Op::Mul | Op::UDiv | Op::SDiv, 1) => Some(Folded::Value(a)),
        (Op::Sub, _) => with_constant(function, Op::Add, a, bits.wrapping_neg()),
        (Op::Mul, _) if bits.is_power_of_two() => with_constant(function, Op::Shl, a, bits.ilog2().into()),
        (Op::Or, _) if bits == ty.mask() => Some(Folded::Value(inst.rhs())),
        (Op::And, _) if possible_ones(function, a) & !bits == 0 => Some(Folded::Value(a)),
        (Op::And, _) if possible_ones(function, a) & bits == 0 => constant(function, ty, 0),
        (Op::AShr, _) if is_non_negative(function, a) => Some(Folded::Inst(Inst { op: Op::LShr, ..*inst })),
        (Op::SDiv | Op::SRem, _) if ty.signed(bits) > 0 && is_non_negative(function, a) => {
            Some(Folded::Inst(Inst { op: if op == Op::SDiv { Op::UDiv } else { Op::URem }, ..*inst }))
        }
        (Op::Xor, 1) if inner.op == Op::ICmp => {
            Some(Folded::Inst(inner.aux(inner.int_cond().inverse() as u8)))
        }
        _ if associates && inner.uses == 1 => {
            let combined = op.evaluate(ty, inner_bits?, bits)?;
            with_constant(function, op, inner.lhs(), combined)
        }
        _ => None,
    }
}

fn extension(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let inner = function[inst.input()];
    match (inst.op, inner.op) {
        (Op::ZExt, Op::Const) => constant(function, inst.ty, inner.bits()),
        (Op::SExt, Op::Const) => constant(function, inst.ty, inner.ty.signed(inner.bits()) as u64),
        (_, Op::ZExt) | (Op::SExt, Op::SExt) => {
            Some(Folded::Inst(Inst::unary(inner.op, inst.ty, inner.input())))
        }
        (Op::ZExt, Op::Trunc) if function.ty(inner.input()) == inst.ty => {
            with_constant(function, Op::And, inner.input(), inner.ty.mask())
        }
        (Op::SExt, _) if is_non_negative(function, inst.input()) => {
            Some(Folded::Inst(Inst::unary(Op::ZExt, inst.ty, inst.input()).flags(Flags::NON_NEGATIVE)))
        }
        _ => None,
    }
}

fn truncation(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let (ty, inner) = (inst.ty, function[inst.input()]);
    let from = |source| Some(Folded::Inst(Inst::unary(Op::Trunc, ty, source)));
    // The high part of a packed pair, which its low part cannot see.
    let is_above = |value: Value| {
        function[value].op == Op::Shl
            && function.unsigned(function[value].rhs()).is_some_and(|count| count >= ty.bits().into())
    };
    match inner.op {
        Op::Const => constant(function, ty, inner.bits()),
        Op::ZExt | Op::SExt | Op::Trunc => match function.ty(inner.input()).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => Some(Folded::Value(inner.input())),
            std::cmp::Ordering::Less => Some(Folded::Inst(Inst::unary(inner.op, ty, inner.input()))),
            std::cmp::Ordering::Greater => from(inner.input()),
        },
        Op::And
            if ty.bits() <= 64
                && function.unsigned(inner.rhs()).is_some_and(|mask| ty.mask() & !mask == 0) =>
        {
            from(inner.input())
        }
        Op::Or if is_above(inner.rhs()) => from(inner.lhs()),
        _ => None,
    }
}

fn comparison(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let (cond, left, right) = (inst.int_cond(), function[inst.lhs()], function[inst.rhs()]);
    let compare = |cond: IntCond, a, b| Some(Folded::Inst(Inst::icmp(cond, Type::I1, a, b)));
    match (left.op, right.op) {
        (Op::Const, Op::Const) => {
            constant(function, Type::I1, cond.holds(left.ty, left.bits(), right.bits()).into())
        }
        (Op::Const, _) => compare(cond.swapped(), inst.rhs(), inst.lhs()),
        _ if inst.lhs() == inst.rhs() => constant(function, Type::I1, cond.holds(left.ty, 0, 0).into()),
        (Op::ZExt, Op::Const) if function.ty(left.input()) == Type::I1 => {
            boolean(function, left.input(), [0, 1].map(|bit| cond.holds(left.ty, bit, right.bits())))
        }
        (_, Op::Const) if left.ty == Type::I1 => {
            boolean(function, inst.lhs(), [0, 1].map(|bit| cond.holds(left.ty, bit, right.bits())))
        }
        (Op::Select, Op::Const) => {
            let outcome = |arm| function.unsigned(arm).map(|bits| cond.holds(left.ty, bits, right.bits()));
            let outcomes = [outcome(left.if_false())?, outcome(left.if_true())?];
            boolean(function, left.condition(), outcomes)
        }
        (Op::ZExt | Op::SExt, Op::Const) if cond.is_equality() && left.uses == 1 => {
            let (narrow, bits) = (function.ty(left.input()), right.bits());
            let restored = if left.op == Op::ZExt {
                bits & narrow.mask()
            } else {
                narrow.signed(bits) as u64 & left.ty.mask()
            };
            match restored == bits {
                true => compare(cond, left.input(), function.constant(narrow, bits)),
                false => constant(function, Type::I1, (cond == IntCond::Ne).into()),
            }
        }
        _ => None,
    }
}

/// The i1 that has these values where `bit` is 0 and 1.
fn boolean(function: &mut Function, bit: Value, outcomes: [bool; 2]) -> Option<Folded> {
    match outcomes {
        [false, true] => Some(Folded::Value(bit)),
        [true, false] => with_constant(function, Op::Xor, bit, 1),
        [always, _] => constant(function, Type::I1, always.into()),
    }
}

fn select(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let [condition, chosen, other] = inst.inputs();
    if let Some(bit) = function.unsigned(condition) {
        return Some(Folded::Value(if bit != 0 { chosen } else { other }));
    }
    match (function.unsigned(other), function.unsigned(chosen)) {
        _ if chosen == other => Some(Folded::Value(chosen)),
        (Some(zero), Some(one)) if inst.ty == Type::I1 => boolean(function, condition, [zero != 0, one != 0]),
        (Some(0), Some(1)) if inst.ty.is_int() => {
            Some(Folded::Inst(Inst::unary(Op::ZExt, inst.ty, condition)))
        }
        _ => None,
    }
}

fn bitcast(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let inner = function[inst.input()];
    match inner.op {
        _ if inner.ty == inst.ty => Some(Folded::Value(inst.input())),
        Op::Bitcast => Some(Folded::Inst(Inst::unary(Op::Bitcast, inst.ty, inner.input()))),
        Op::Const if inner.bits() == 0 || !inst.ty.is_vector() => constant(function, inst.ty, inner.bits()),
        _ => None,
    }
}

fn integer_to_float(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let number: i128 = if inst.op == Op::SiToFp {
        function.signed(inst.input())?.into()
    } else {
        function.unsigned(inst.input())?.into()
    };
    match inst.ty {
        Type::F32 => constant(function, inst.ty, (number as f32).to_bits().into()),
        Type::F64 => constant(function, inst.ty, (number as f64).to_bits()),
        _ => None,
    }
}

fn address(function: &mut Function, inst: &Inst) -> Option<Folded> {
    let moved = |inst: Inst, base: Value, by: i64| {
        let displacement = i32::try_from(by.checked_add(inst.displacement().into())?).ok()?;
        Some(Folded::Inst(inst.with_inputs([base]).with_displacement(displacement)))
    };
    let base = function[inst.base()];
    match (inst.op, base.op) {
        (Op::Offset, _) if inst.displacement() == 0 => Some(Folded::Value(inst.base())),
        (_, Op::Offset) => moved(*inst, base.base(), base.displacement().into()),
        (Op::Offset, Op::Index) if base.uses == 1 && base.block == inst.block => {
            moved(base, base.base(), inst.displacement().into())
        }
        (Op::Index, _) => {
            let offset = Inst::offset(inst.ty, inst.base(), inst.displacement());
            let bytes = function.signed(inst.index())?.checked_mul(2i64.checked_pow(inst.scale().into())?)?;
            moved(offset, inst.base(), bytes)
        }
        _ => None,
    }
}
