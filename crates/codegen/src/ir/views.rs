//! An instruction's operands and numbers by their roles, and constructors that take them by their roles.
//!
//! A view is a plain read of the record. Debug builds check that the operation has the role.

use super::Op::*;
use super::{Block, Combine, FloatCond, Function, Inst, IntCond, Op, Operands, SymbolId, Type, Value};
use crate::support::Span;

/// A row is a role, its type, the operations that have it, and where the record keeps it.
macro_rules! views {
    ($inst:ident; $($(#[$doc:meta])* $role:ident: $ty:ty, $ops:pat $(if $guard:expr)? => $read:expr;)*) => {
        impl Inst {$(
            $(#[$doc])*
            #[inline]
            #[track_caller]
            pub fn $role(&self) -> $ty {
                let $inst = self;
                debug_assert!(matches!(self.op, $ops $(if $guard)?), "{:?} has no {}", self.op, stringify!($role));
                $read
            }
        )*}
    };
}

views! { inst;
    /// The only operand, or the first of a computation.
    input: Value, op if op.has_input() => inst.a();
    lhs: Value, op if op.is_binary() => inst.a();
    rhs: Value, op if op.is_binary() => inst.b();
    pair: (Value, Value), op if op.is_binary() => (inst.a(), inst.b());
    int_cond: IntCond, ICmp | ICmpPair => IntCond::ALL[inst.aux as usize];
    float_cond: FloatCond, FCmp => FloatCond::ALL[inst.aux as usize];
    math: super::Math, Math => super::Math::ALL[inst.aux as usize];
    constrained: Op, Constrained => Op::ALL[inst.a().index()];
    environment: super::Environment, Environment => super::Environment::ALL[inst.aux as usize];
    /// Whether it is a comparison that raises the invalid exception for a quiet NaN.
    signals: bool, _ => inst.op == FCmp && inst.flags.has(super::Flags::SIGNALING);
    combine: Combine, AtomicRmw | Reduce | ReduceOrdered =>
        Combine::ALL[if inst.op == AtomicRmw { inst.c().index() } else { inst.aux as usize }];
    condition: Value, Select | Branch => inst.a();
    if_true: Value, Select => inst.b();
    if_false: Value, Select => inst.c();
    high: Value, Fshl | Fshr => inst.a();
    low: Value, Fshl | Fshr => inst.b();
    count: Value, Fshl | Fshr => inst.c();

    base: Value, Offset | Index => inst.a();
    index: Value, Index => inst.b();
    /// How far the index is shifted left.
    scale: u8, Index => inst.aux;
    displacement: i32, Offset | Index => inst.c().0 as i32;
    /// What a memory operation accesses; the destination of a copy or fill.
    address: Value, op if op.has_address() => inst.a();
    align_log2: u8, op if op.has_address() || op == Alloca => inst.aux;
    stored: Value, Store | StoreLow | MaskedStore | AtomicStore | AtomicRmw => inst.b();
    /// The low word first.
    stored_words: [Value; 2], StorePair | AtomicStorePair => [inst.b(), inst.c()];
    low_bytes: u32, LoadLow | StoreLow => inst.c().0;
    lane_mask: Value, MaskedLoad | MaskedStore => if inst.op == MaskedLoad { inst.b() } else { inst.c() };
    passthrough: Value, MaskedLoad => inst.c();
    expected: Value, CmpXchg => inst.b();
    desired: Value, CmpXchg => inst.c();
    /// The address that is copied from, or the byte of a fill.
    source: Value, MemCopy | MemMove | MemSet | VaCopy => inst.b();
    length: Value, MemCopy | MemMove | MemSet => inst.c();
    is_for_write: bool, Prefetch => inst.b().0 != 0;
    locality: u32, Prefetch => inst.c().0;

    vector: Value, ExtractLane | InsertLane => inst.a();
    lane: Value, ExtractLane | InsertLane => if inst.op == ExtractLane { inst.b() } else { inst.c() };
    aggregate: Value, ExtractValue | InsertValue => inst.a();
    member: u32, ExtractValue | InsertValue => if inst.op == ExtractValue { inst.b().0 } else { inst.c().0 };
    /// Only within the legalizer, which keeps the root of the replaced parts in place of the member.
    patches: u32, InsertValue => inst.c().0;
    inserted: Value, InsertLane | InsertValue => inst.b();

    symbol: SymbolId, Global | Intrinsic => SymbolId(inst.a().0);
    slot: u32, Slot => inst.a().0;
    label: Block, BlockAddress => Block(inst.a().0);
    asm: u32, InlineAsm => inst.a().0;
    /// Its entry of `Function::calls`.
    site: usize, Call => inst.a().index();
    /// Where its blocks start in `Function::phi_blocks`.
    first_block: usize, Phi => inst.a().index();
    /// The instruction that it is a further result of.
    owner: Value, Extra => inst.a();
    levels: u32, FrameAddress | ReturnAddress => inst.a().0;
    is_cleanup: bool, LandingPad => inst.aux == 1;
    /// The number of UBSan's check, if that is what failed.
    failed_check: Option<u32>, Trap => (inst.aux == 1).then_some(inst.a().0);
}

impl Op {
    fn has_address(self) -> bool {
        (LoadLow as u8..=CmpXchgPair as u8).contains(&(self as u8))
            || matches!(self, Prefetch | SetJump | LongJump | VaStart | VaCopy | VaArg)
    }

    fn has_input(self) -> bool {
        !matches!(self.operands(), Operands::Zero | Operands::List) && !self.has_address()
    }

    fn is_binary(self) -> bool {
        self.operands() == Operands::Two && !self.has_address()
    }
}

impl Inst {
    /// The operands in order, for code that serves several operations. Those that it lacks mean nothing.
    pub fn inputs(&self) -> [Value; 3] {
        self.args
    }

    /// The same instruction with other first operands.
    pub fn with_inputs<const N: usize>(mut self, inputs: [Value; N]) -> Self {
        self.args[..N].copy_from_slice(&inputs);
        self
    }

    /// The same instruction with another list.
    pub fn with_list(self, list: Span) -> Self {
        self.with_inputs([self.a(), Value(list.start), Value(list.end)])
    }

    /// Whether it is an `Index` that differs from `other` at most in its displacement.
    pub fn has_sum_of(&self, other: Self) -> bool {
        (self.op, self.a(), self.b(), self.aux) == (Index, other.base(), other.index(), other.scale())
    }

    pub fn load(ty: Type, address: Value, align_log2: u8) -> Self {
        Self::unary(Load, ty, address).aux(align_log2)
    }

    pub fn store(address: Value, stored: Value, align_log2: u8) -> Self {
        Self::binary(Store, Type::VOID, address, stored).aux(align_log2)
    }

    pub fn offset(ty: Type, base: Value, displacement: i32) -> Self {
        Self::unary(Offset, ty, base).with_displacement(displacement)
    }

    pub fn indexed(ty: Type, base: Value, index: Value, scale: u8) -> Self {
        Self::binary(Index, ty, base, index).aux(scale)
    }

    pub fn with_displacement(self, displacement: i32) -> Self {
        self.with_inputs([self.base(), self.b(), Value(displacement as u32)])
    }

    pub fn icmp(cond: IntCond, ty: Type, lhs: Value, rhs: Value) -> Self {
        Self::binary(ICmp, ty, lhs, rhs).aux(cond as u8)
    }

    pub fn fcmp(cond: FloatCond, ty: Type, lhs: Value, rhs: Value) -> Self {
        Self::binary(FCmp, ty, lhs, rhs).aux(cond as u8)
    }

    pub fn global(ty: Type, symbol: SymbolId) -> Self {
        Self::with_bits(Global, ty, symbol.0, 0)
    }

    /// An operation whose operands are a list.
    pub fn listing(op: Op, ty: Type, list: Span) -> Self {
        Self::with_span(op, ty, 0, list)
    }
}

/// An "and" or "or" of two conditions.
pub struct Junction {
    pub first: Value,
    pub second: Value,
    pub is_and: bool,
}

impl Function {
    /// The i1 `inst` as a junction, which LLVM also spells as a `select` with a constant arm.
    #[inline]
    pub fn junction(&self, inst: &Inst) -> Option<Junction> {
        let (second, is_and) = match inst.op {
            And | Or => (inst.rhs(), inst.op == And),
            Select if self.unsigned(inst.if_false()) == Some(0) => (inst.if_true(), true),
            Select if self.unsigned(inst.if_true()) == Some(1) => (inst.if_false(), false),
            _ => return None,
        };
        Some(Junction { first: inst.a(), second, is_and })
    }
}
