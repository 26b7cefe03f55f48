//! Which bits of an integer are known to be zero, from the few instructions behind it.
//!
//! The input's own `nsw` does not count. Too many programs test for an overflow after it has happened.

use crate::ir::{Flags, Function, Inst, Op, Type, Value};

const DEPTH: u32 = 4;
const MAX_PHI_ENTRIES: usize = 3;

/// Whether the optimizer can compute with values of this type.
#[inline]
pub fn is_small(ty: Type) -> bool {
    ty.is_int() && ty.bits() <= 64
}

/// The bits of a [small](is_small) integer that are not known to be zero.
pub fn possible_ones(function: &Function, value: Value) -> u64 {
    ones_within(function, value, DEPTH)
}

pub fn is_non_negative(function: &Function, value: Value) -> bool {
    function.ty(value).signed(possible_ones(function, value)) >= 0
}

/// All bits up to the highest that `bits` has.
fn spread(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

fn ones_within(function: &Function, value: Value, depth: u32) -> u64 {
    let value = function.resolve(value);
    let inst = &function[value];
    let (mask, ones) = (inst.ty.mask(), |operand| ones_within(function, operand, depth - 1));
    let count = || function.unsigned(inst.rhs()).filter(|&count| count < inst.ty.bits().into());
    let possible = match inst.op {
        Op::Const => inst.bits(),
        _ if depth == 0 => u64::MAX,
        Op::ZExt if inst.flags.has(Flags::NON_NEGATIVE) => {
            ones(inst.input()) & function.ty(inst.input()).mask() >> 1
        }
        Op::ZExt => ones(inst.input()),
        Op::Trunc if is_small(function.ty(inst.input())) => ones(inst.input()),
        Op::And => ones(inst.lhs()) & ones(inst.rhs()),
        Op::Or | Op::Xor => ones(inst.lhs()) | ones(inst.rhs()),
        Op::Select => ones(inst.if_true()) | ones(inst.if_false()),
        Op::Shl => count().map_or(u64::MAX, |count| ones(inst.lhs()) << count),
        Op::LShr => count().map_or_else(|| spread(ones(inst.lhs())), |count| ones(inst.lhs()) >> count),
        Op::UDiv => spread(ones(inst.lhs())),
        Op::URem => spread(ones(inst.rhs())),
        Op::Ctlz | Op::Cttz | Op::Ctpop => spread(inst.ty.bits().into()),
        Op::Add | Op::Mul => {
            let right = ones(inst.rhs());
            if right <= mask >> 1 { bound_of_sum(inst, ones(inst.lhs()), right) } else { u64::MAX }
        }
        Op::Phi if inst.span().len() <= MAX_PHI_ENTRIES => ones_of_phi(function, value, depth.min(2)),
        _ => u64::MAX,
    };
    possible & mask
}

/// Of an addition or multiplication whose right operand is not negative.
fn bound_of_sum(inst: &Inst, left: u64, right: u64) -> u64 {
    let most = if inst.op == Op::Add { left.checked_add(right) } else { left.checked_mul(right) };
    let (most, positive) = (most.map_or(u64::MAX, spread), inst.ty.mask() >> 1);
    if inst.flags.has(Flags::EXACT) && left <= positive { most & positive } else { most }
}

/// A counter that starts at zero or above, and rises without overflow, stays there.
fn ones_of_phi(function: &Function, phi: Value, depth: u32) -> u64 {
    let positive = function.ty(phi).mask() >> 1;
    let mut all = 0;
    for &entry in function.list(&function[phi]) {
        let inst = &function[function.resolve(entry)];
        let rises = inst.op == Op::Add
            && inst.flags.has(Flags::EXACT)
            && function.resolve(inst.lhs()) == phi
            && function.unsigned(inst.rhs()).is_some_and(|step| step <= positive);
        all |= if rises { positive } else { ones_within(function, entry, depth - 1) };
        if all > positive {
            return u64::MAX;
        }
    }
    all
}
