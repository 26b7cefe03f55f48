//! The words that name instructions and their options.

use super::lexer::Lexer;
use crate::ir::build::{Cast, Predicate};
use crate::ir::{CallFlags, Flags, FloatCond, IntCond, Op, Ordering};
use crate::support::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Binary(Op),
    Cast(Cast),
    /// `Op::ICmp` or `Op::FCmp`.
    Compare(Op),
    Negate,
    Freeze,
    Select,
    ExtractLane,
    InsertLane,
    Shuffle,
    ExtractValue,
    InsertValue,
    Address,
    Alloca,
    Load,
    Store,
    Fence,
    CompareExchange,
    AtomicRmw,
    VaArg,
    Phi,
    LandingPad,
    Call,
    /// A word before `call`.
    TailKind(CallFlags),
    Invoke,
    CallBranch,
    Return,
    Branch,
    Switch,
    IndirectBranch,
    Resume,
    Unreachable,
    /// An instruction of exception handling by funclets.
    Funclet,
}

pub fn opcode(word: &[u8]) -> Option<Opcode> {
    use Opcode::*;
    Some(match word {
        b"add" => Binary(Op::Add),
        b"sub" => Binary(Op::Sub),
        b"mul" => Binary(Op::Mul),
        b"udiv" => Binary(Op::UDiv),
        b"sdiv" => Binary(Op::SDiv),
        b"urem" => Binary(Op::URem),
        b"srem" => Binary(Op::SRem),
        b"and" => Binary(Op::And),
        b"or" => Binary(Op::Or),
        b"xor" => Binary(Op::Xor),
        b"shl" => Binary(Op::Shl),
        b"lshr" => Binary(Op::LShr),
        b"ashr" => Binary(Op::AShr),
        b"fadd" => Binary(Op::FAdd),
        b"fsub" => Binary(Op::FSub),
        b"fmul" => Binary(Op::FMul),
        b"fdiv" => Binary(Op::FDiv),
        b"frem" => Binary(Op::Math),
        b"icmp" => Compare(Op::ICmp),
        b"fcmp" => Compare(Op::FCmp),
        b"fneg" => Negate,
        b"freeze" => Freeze,
        b"select" => Select,
        b"extractelement" => ExtractLane,
        b"insertelement" => InsertLane,
        b"shufflevector" => Shuffle,
        b"extractvalue" => ExtractValue,
        b"insertvalue" => InsertValue,
        b"getelementptr" => Address,
        b"alloca" => Alloca,
        b"load" => Load,
        b"store" => Store,
        b"fence" => Fence,
        b"cmpxchg" => CompareExchange,
        b"atomicrmw" => AtomicRmw,
        b"va_arg" => VaArg,
        b"phi" => Phi,
        b"landingpad" => LandingPad,
        b"call" => Call,
        b"tail" => TailKind(CallFlags::TAIL),
        b"musttail" => TailKind(CallFlags::TAIL | CallFlags::MUST_TAIL),
        b"notail" => TailKind(CallFlags::NO_TAIL),
        b"invoke" => Invoke,
        b"callbr" => CallBranch,
        b"ret" => Return,
        b"br" => Branch,
        b"switch" => Switch,
        b"indirectbr" => IndirectBranch,
        b"resume" => Resume,
        b"unreachable" => Unreachable,
        b"ptrtoaddr" => Cast(self::Cast::PtrToInt),
        b"addrspacecast" => Cast(self::Cast::Bitcast),
        b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => Funclet,
        _ => Cast(self::Cast::ALL.iter().find(|cast| cast.1.as_bytes() == word)?.0),
    })
}

impl Lexer<'_> {
    /// The promises that follow an opcode, and the fast-math flags.
    #[inline]
    pub fn flags(&mut self) -> Flags {
        const FAST_PARTS: [&[u8]; 7] = [b"nnan", b"nsz", b"reassoc", b"ninf", b"arcp", b"contract", b"afn"];
        const ALL_PARTS: u8 = (1 << FAST_PARTS.len()) - 1;
        let (mut flags, mut parts) = (Flags::NONE, 0u8);
        loop {
            match self.word() {
                b"nsw" => flags |= Flags::NO_SIGNED_WRAP,
                b"nuw" => flags |= Flags::NO_UNSIGNED_WRAP,
                b"exact" => flags |= Flags::EXACT,
                b"disjoint" => flags |= Flags::DISJOINT,
                b"nneg" => flags |= Flags::NON_NEGATIVE,
                b"inbounds" | b"nusw" | b"samesign" => {}
                b"fast" => parts = ALL_PARTS,
                word => match FAST_PARTS.iter().position(|&part| part == word) {
                    Some(part) => parts |= 1 << part,
                    None => break,
                },
            }
            self.bump();
        }
        flags
            | Flags::NO_NANS.when(parts & 1 != 0)
            | Flags::NO_SIGNED_ZEROS.when(parts & 2 != 0)
            | Flags::REASSOCIATE.when(parts & 4 != 0)
            | Flags::FAST.when(parts == ALL_PARTS)
    }

    /// The condition of the comparison `op`.
    pub fn predicate(&mut self, op: Op) -> Result<Predicate> {
        let found = self.eat_as(|word| match op {
            Op::ICmp => {
                IntCond::ALL.iter().copied().find(|cond| cond.name().as_bytes() == word).map(Predicate::Int)
            }
            _ => FloatCond::ALL
                .iter()
                .copied()
                .find(|cond| cond.name().as_bytes() == word)
                .map(Predicate::Float),
        });
        found.ok_or_else(|| self.expected("a condition"))
    }

    pub fn ordering(&mut self) -> Result<Ordering> {
        let found = self.eat_as(|word| match word {
            b"unordered" | b"monotonic" => Some(Ordering::Relaxed),
            b"acquire" => Some(Ordering::Acquire),
            b"release" => Some(Ordering::Release),
            b"acq_rel" => Some(Ordering::AcquireRelease),
            b"seq_cst" => Some(Ordering::Sequential),
            _ => None,
        });
        found.ok_or_else(|| self.expected("an atomic ordering"))
    }
}
