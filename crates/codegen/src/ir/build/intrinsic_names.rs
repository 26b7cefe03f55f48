//! What the name of an intrinsic means.

use super::constrained::Constrained;
use super::fixed_point::FixedPoint;
use crate::ir::{Combine, Environment, MapKind, Math, Op};

/// A family of intrinsics with one kind of signature.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    /// It has no effect on the code, and no result that matters.
    Hint,
    /// It gives its first argument.
    Identity,
    /// As `Identity`, and its second argument is what the first is likely to be.
    Expect,
    /// It gives true, whatever its arguments are.
    Allow,
    /// So many integer operands of the result's type.
    Int(Op, usize),
    /// So many float operands of the result's type.
    Float(Op, usize),
    /// An integer operand, and a flag that makes one input poison.
    IntWithPoison(Op),
    ThreeWay(Op),
    Overflow(Op),
    FixedPoint(FixedPoint),
    Math(Math),
    Constrained(Constrained),
    Environment(Environment),
    Saturate(Op),
    IsFpClass,
    ToHalfBits,
    FromHalfBits,
    Reduce(Combine),
    /// The number of the first lane that is not zero.
    FirstLane,
    /// The last lane that a mask picks, or a given value.
    LastActive,
    /// A division in the lanes of a mask.
    MaskedDivision(Op),
    /// The sum of a vector and the pieces of a longer one.
    PartialSum,
    /// The products of two vectors of 64 bits, in one of 128. As an operation, it can join a sum.
    LongProduct(Op),
    /// The lanes 0, 1, 2 and so on.
    Steps,
    /// Which lanes, counted from a base, are below a limit.
    ActiveLanes,
    Reverse,
    ExtractVector,
    InsertVector,
    /// `memcpy`, `memmove` or `memset`, and whether it must stay inline.
    Memory(Op, bool),
    /// So many copies of a value, by a call of Apple's `memset_pattern16`.
    FillPattern,
    MaskedLoad,
    MaskedStore,
    Prefetch,
    /// So many pointer operands, and no result.
    Effect(Op, usize),
    /// No operand, and a pointer as its result.
    Pointer(Op),
    /// The address of something in a frame so many levels up.
    Frame(Op),
    /// `ubsantrap`.
    CheckTrap,
    ThreadLocal,
    TypeId,
    IsConstant,
    ObjectSize,
    PointerMask,
    LoadRelative,
    SetJump,
    LongJump,
    /// An atomic update, then a test of the new contents, which the operation gives.
    UpdateAndTest(Combine, Op),
    /// An atomic update of one bit.
    UpdateBit(Combine),
    /// The address of a word in the frame that starts with the `swiftasync` parameter.
    AsyncContext,
    /// It makes a call with a stack map.
    Mapped(MapKind),
    /// What a statepoint's callee has returned.
    StatepointResult,
    /// Where a pointer is after a statepoint.
    Relocate,
    /// It is for the target to accept or refuse.
    Other,
}

/// Operations that are named as their intrinsics are, and the kind of those.
type Family = (&'static [Op], fn(Op) -> Intrinsic);

impl Intrinsic {
    /// The intrinsic that a function's name denotes, if any.
    pub fn named(name: &[u8]) -> Option<Self> {
        use Intrinsic::*;
        let name = without_types(name.strip_prefix(b"llvm.")?);
        let by_name = |ops: &[Op]| ops.iter().copied().find(|op| op.name().as_bytes() == name);
        let families: [Family; 14] = [
            (&[Op::Ctpop, Op::Bswap, Op::BitReverse], |op| Int(op, 1)),
            (&[Op::SMin, Op::SMax, Op::UMin, Op::UMax, Op::SShlSat, Op::UShlSat], |op| Int(op, 2)),
            (&[Op::SAddSat, Op::UAddSat, Op::SSubSat, Op::USubSat], |op| Int(op, 2)),
            (&[Op::DepositBits, Op::ExtractBits, Op::CarrylessMul], |op| Int(op, 2)),
            (&[Op::Fshl, Op::Fshr], |op| Int(op, 3)),
            (&[Op::Abs, Op::Ctlz, Op::Cttz], IntWithPoison),
            (&[Op::SCmp, Op::UCmp], ThreeWay),
            (&[Op::SAddOverflow, Op::SSubOverflow, Op::SMulOverflow], Overflow),
            (&[Op::UAddOverflow, Op::USubOverflow, Op::UMulOverflow], Overflow),
            (&[Op::FAbs, Op::Sqrt], |op| Float(op, 1)),
            (&[Op::FpToSiSat, Op::FpToUiSat], Saturate),
            (&[Op::MemCopy, Op::MemMove, Op::MemSet], |op| Memory(op, false)),
            (&[Op::StackSave, Op::ThreadPointer], Pointer),
            (&[Op::ReturnAddress, Op::FrameAddress], Frame),
        ];
        let in_family = families.iter().find_map(|(ops, family)| by_name(ops).map(family));
        Some(Self::singular(name).or(in_family).or_else(|| math(name).map(Math)).unwrap_or(Other))
    }

    fn singular(name: &[u8]) -> Option<Self> {
        use Intrinsic::*;
        Some(match name {
            b"assume" | b"lifetime.start" | b"lifetime.end" | b"invariant.start" | b"invariant.end" => Hint,
            b"dbg.value" | b"dbg.declare" | b"dbg.label" | b"dbg.assign" | b"dbg.addr" => Hint,
            b"experimental.noalias.scope.decl" | b"donothing" | b"sideeffect" | b"fake.use" => Hint,
            b"var.annotation" | b"codeview.annotation" | b"pseudoprobe" | b"va_end" => Hint,
            b"expect" => Expect,
            b"expect.with.probability" | b"annotation" | b"ptr.annotation" => Identity,
            b"launder.invariant.group" | b"strip.invariant.group" | b"ssa.copy" | b"arithmetic.fence" => {
                Identity
            }
            b"allow.runtime.check" | b"allow.ubsan.check" => Allow,
            b"copysign" => Float(Op::CopySign, 2),
            b"fmuladd" => Float(Op::FMulAdd, 3),
            b"is.fpclass" => IsFpClass,
            b"convert.to.fp16" => ToHalfBits,
            b"convert.from.fp16" => FromHalfBits,
            b"vector.reverse" | b"experimental.vector.reverse" => Reverse,
            b"vector.extract" | b"experimental.vector.extract" => ExtractVector,
            b"vector.insert" | b"experimental.vector.insert" => InsertVector,
            b"experimental.cttz.elts" => FirstLane,
            b"experimental.vector.extract.last.active" => LastActive,
            b"masked.udiv" => MaskedDivision(Op::UDiv),
            b"masked.sdiv" => MaskedDivision(Op::SDiv),
            b"masked.urem" => MaskedDivision(Op::URem),
            b"masked.srem" => MaskedDivision(Op::SRem),
            b"vector.partial.reduce.add" | b"experimental.vector.partial.reduce.add" => PartialSum,
            b"stepvector" | b"experimental.stepvector" => Steps,
            b"get.active.lane.mask" => ActiveLanes,
            b"memcpy.inline" => Memory(Op::MemCopy, true),
            b"memset.inline" => Memory(Op::MemSet, true),
            b"experimental.memset.pattern" => FillPattern,
            b"masked.load" | b"masked.gather" => MaskedLoad,
            b"masked.store" | b"masked.scatter" => MaskedStore,
            b"prefetch" => Prefetch,
            b"trap" => Effect(Op::Trap, 0),
            b"debugtrap" => Effect(Op::DebugTrap, 0),
            b"ubsantrap" => CheckTrap,
            b"stackrestore" => Effect(Op::StackRestore, 1),
            b"init.trampoline" => Effect(Op::InitTrampoline, 3),
            b"adjust.trampoline" => Identity,
            b"clear_cache" => Effect(Op::ClearCache, 2),
            b"va_start" => Effect(Op::VaStart, 1),
            b"va_copy" => Effect(Op::VaCopy, 2),
            b"threadlocal.address" => ThreadLocal,
            b"eh.typeid.for" => TypeId,
            b"is.constant" => IsConstant,
            b"objectsize" => ObjectSize,
            b"ptrmask" => PointerMask,
            b"experimental.gc.statepoint" => Mapped(MapKind::Statepoint),
            // The names of these may end in that of any type.
            _ if name.starts_with(b"experimental.deoptimize") => Mapped(MapKind::Deoptimize),
            _ if name.starts_with(b"experimental.patchpoint") => Mapped(MapKind::Patchpoint),
            _ if name.starts_with(b"experimental.gc.result") => StatepointResult,
            b"experimental.stackmap" => Mapped(MapKind::StackMap),
            b"swift.async.context.addr" => AsyncContext,
            b"experimental.gc.relocate" => Relocate,
            b"load.relative" => LoadRelative,
            b"eh.sjlj.setjmp" => SetJump,
            b"eh.sjlj.longjmp" => LongJump,
            b"aarch64.neon.smull" => LongProduct(Op::SMulLong),
            b"aarch64.neon.umull" => LongProduct(Op::UMulLong),
            b"x86.atomic.add.cc" => UpdateAndTest(Combine::Add, Op::Add),
            b"x86.atomic.sub.cc" => UpdateAndTest(Combine::Sub, Op::Sub),
            b"x86.atomic.and.cc" => UpdateAndTest(Combine::And, Op::And),
            b"x86.atomic.or.cc" => UpdateAndTest(Combine::Or, Op::Or),
            b"x86.atomic.xor.cc" => UpdateAndTest(Combine::Xor, Op::Xor),
            b"x86.atomic.bts" | b"x86.atomic.bts.rm" => UpdateBit(Combine::Or),
            b"x86.atomic.btr" | b"x86.atomic.btr.rm" => UpdateBit(Combine::And),
            b"x86.atomic.btc" | b"x86.atomic.btc.rm" => UpdateBit(Combine::Xor),
            b"flt.rounds" => Environment(self::Environment::GetRounding),
            _ if let Some(&access) =
                self::Environment::ALL.iter().find(|access| access.name().as_bytes() == name) =>
            {
                Environment(access)
            }
            _ if let Some(kind) = self::Constrained::named(name) => Constrained(kind),
            _ if let Some(kind) = self::FixedPoint::named(name) => FixedPoint(kind),
            _ => Reduce(reduction(name.strip_prefix(b"vector.reduce.")?)?),
        })
    }
}

pub(super) fn math(name: &[u8]) -> Option<Math> {
    Math::ALL.iter().copied().find(|&math| math != Math::Rem && math.name().as_bytes() == name)
}

fn reduction(name: &[u8]) -> Option<Combine> {
    use Combine::*;
    match name {
        b"smax" => Some(SMax),
        b"smin" => Some(SMin),
        _ => [Add, Mul, And, Or, Xor, UMax, UMin, FAdd, FMul, FMax, FMin, FMaximum, FMinimum]
            .into_iter()
            .find(|combine| combine.name().as_bytes() == name),
    }
}

/// `name` without the types that end it, such as `.p0.i64`.
pub fn without_types(name: &[u8]) -> &[u8] {
    let starts_type = |rest: &[u8]| match rest {
        [b'.', b'i' | b'b' | b'f' | b'p' | b'v' | b'a', b'0'..=b'9', ..] => true,
        _ => [&b".bf16"[..], b".s_", b".sl_"].iter().any(|start| rest.starts_with(start)),
    };
    &name[..(0..name.len()).find(|&at| starts_type(&name[at..])).unwrap_or(name.len())]
}
