//! Instructions: their operations, operands and flags.

use super::{Block, Type};
use crate::support::{Span, flag_set, index_type};

index_type! {
    /// An instruction, constant or parameter of a function, and its result.
    Value
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl From<Value> for u32 {
    fn from(value: Value) -> Self {
        value.0
    }
}

/// One record serves every operation. [`Op`] says what `args` and `aux` hold; `a`, `b` and `c` there are the
/// three `args`. A *list* is the span `b..c` of [`Function::lists`](super::Function::lists). Passes read
/// operands by their roles, through the [views](super::views).
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub aux: u8,
    pub flags: Flags,
    /// The type of the result, or of the first one (see [`Op::Extra`]).
    pub ty: Type,
    pub args: [Value; 3],
    /// Where it is scheduled; [`Block::NONE`] for a floating value.
    pub block: Block,
    /// One more than its position in the input, by which [debug information](super::debug) knows it; or 0.
    pub location: u32,
    /// How many operands name it. Valid after `Function::count_uses`.
    pub uses: u32,
}

/// Which `args` are values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Zero,
    One,
    Two,
    Three,
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// In no block, and available everywhere.
    Floats,
    Pure,
    /// Reads memory or may trap: it can be dropped when unused, but not moved.
    Pinned,
    Writes,
    Ends,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $operands:ident $effect:ident,)*) => {
        /// An operation. Those that LLVM has mean what they mean there, on vectors too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            #[inline(always)]
            pub const fn operands(self) -> Operands {
                const TABLE: &[Operands] = &[$(Operands::$operands),*];
                TABLE[self as usize]
            }

            #[inline(always)]
            const fn effect(self) -> Effect {
                const TABLE: &[Effect] = &[$(Effect::$effect),*];
                TABLE[self as usize]
            }
        }
    };
}

operations! {
    /// This first group floats, and is constant up to `Param`.
    ///
    /// The 64 bits `b..c`, zero-extended to any type; no bit above the type's width is set. Only scalars
    /// have other bits than 0.
    Const "const" Zero Floats,
    /// The span `b..c` of `Function::words`, low word first: a scalar of more than 64 bits, or the bytes
    /// of a legal vector.
    WideConst "wideconst" Zero Floats,
    /// A constant vector or aggregate, whose list holds a floating value for each member.
    Composite "composite" List Floats,
    /// `undef` or `poison`.
    Undef "undef" Zero Floats,
    /// The address of symbol `a` plus the signed offset `b..c`. For a thread-local symbol it is only an
    /// operand of `ThreadLocal`.
    Global "global" Zero Floats,
    /// The address of this function's block `a`.
    BlockAddress "blockaddress" Zero Floats,
    /// The address of entry `a` of `Function::slots`: an `alloca` of fixed size in the entry block.
    Slot "slot" Zero Floats,
    /// Entry `a` of `Function::asms`; only the callee of a call.
    InlineAsm "asm" Zero Floats,
    /// Listed in `Function::params`.
    Param "param" Zero Floats,
    /// Stands for `a`. Forward references and replaced instructions are aliases, until
    /// `Function::count_uses` points their users past them.
    Alias "alias" Zero Floats,
    /// Result number `b` of instruction `a`, whose index it follows: it is always `Value(a + b)`.
    Extra "extra" One Floats,

    /// Its list holds the incoming values; `a` is where their blocks start in `Function::phi_blocks`.
    Phi "phi" List Pure,
    /// With 1 in `aux` it is a [copy](Inst::copy), and with 2 or 3 an [expectation](Inst::expectation).
    Freeze "freeze" One Pure,
    Select "select" Three Pure,

    Add "add" Two Pure,
    Sub "sub" Two Pure,
    Mul "mul" Two Pure,
    UDiv "udiv" Two Pinned,
    SDiv "sdiv" Two Pinned,
    URem "urem" Two Pinned,
    SRem "srem" Two Pinned,
    And "and" Two Pure,
    Or "or" Two Pure,
    Xor "xor" Two Pure,
    Shl "shl" Two Pure,
    LShr "lshr" Two Pure,
    AShr "ashr" Two Pure,
    ICmp "icmp" Two Pure,
    /// The scalar address `a + c`, where `c` is a signed 32-bit displacement.
    Offset "offset" One Pure,
    /// The scalar address `a + (b << aux) + c`. `b` is as wide as `a`.
    Index "index" Two Pure,

    SMin "smin" Two Pure,
    SMax "smax" Two Pure,
    UMin "umin" Two Pure,
    UMax "umax" Two Pure,
    Abs "abs" One Pure,
    SCmp "scmp" Two Pure,
    UCmp "ucmp" Two Pure,
    /// Defined at zero, unless it has `Flags::NON_ZERO`.
    Ctlz "ctlz" One Pure,
    /// Defined at zero, unless it has `Flags::NON_ZERO`.
    Cttz "cttz" One Pure,
    Ctpop "ctpop" One Pure,
    Bswap "bswap" One Pure,
    BitReverse "bitreverse" One Pure,
    DepositBits "pdep" Two Pure,
    ExtractBits "pext" Two Pure,
    CarrylessMul "clmul" Two Pure,
    Fshl "fshl" Three Pure,
    Fshr "fshr" Three Pure,
    SAddSat "sadd.sat" Two Pure,
    UAddSat "uadd.sat" Two Pure,
    SSubSat "ssub.sat" Two Pure,
    USubSat "usub.sat" Two Pure,
    SShlSat "sshl.sat" Two Pure,
    UShlSat "ushl.sat" Two Pure,
    /// Like the five below, it gives a struct as read; once legal, the value and an `Extra` i1.
    SAddOverflow "sadd.with.overflow" Two Pure,
    UAddOverflow "uadd.with.overflow" Two Pure,
    SSubOverflow "ssub.with.overflow" Two Pure,
    USubOverflow "usub.with.overflow" Two Pure,
    SMulOverflow "smul.with.overflow" Two Pure,
    UMulOverflow "umul.with.overflow" Two Pure,
    /// The low half of the double-width product, and the high half as an `Extra`.
    SMulWide "smul.wide" Two Pure,
    /// The low half of the double-width product, and the high half as an `Extra`.
    UMulWide "umul.wide" Two Pure,
    /// Double-word addition of the list `[x.low, x.high, y.low, y.high]`; the high word is an `Extra`.
    AddPair "add.pair" List Pure,
    /// Double-word subtraction, with the operands and results of `AddPair`.
    SubPair "sub.pair" List Pure,
    /// Double-word comparison by the ordering [`IntCond`] in `aux`, with the operands of `AddPair`.
    ICmpPair "icmp.pair" List Pure,
    /// The float of two words whose bits are `a` (low) and `b`.
    FromWords "from.words" Two Pure,
    /// The low word of the float `a` of two words, and the high one as an `Extra`.
    ToWords "to.words" One Pure,
    /// `SiToFp` of the double word `a` (low) and `b`.
    SiToFpPair "sitofp.pair" Two Pure,
    /// `FpToSi` of `a` to a double word; the high word is an `Extra`.
    FpToSiPair "fptosi.pair" One Pure,

    FAdd "fadd" Two Pure,
    FSub "fsub" Two Pure,
    FMul "fmul" Two Pure,
    FDiv "fdiv" Two Pure,
    FNeg "fneg" One Pure,
    FAbs "fabs" One Pure,
    CopySign "copysign" Two Pure,
    Sqrt "sqrt" One Pure,
    /// `a * b + c`, fused or not.
    FMulAdd "fmuladd" Three Pure,
    FCmp "fcmp" Two Pure,
    /// The [`Math`] function in `aux`, of its list.
    Math "math" List Pure,
    /// Whether `a` is in the classes of the mask `b`.
    IsFpClass "is.fpclass" One Pure,

    Trunc "trunc" One Pure,
    ZExt "zext" One Pure,
    SExt "sext" One Pure,
    /// Also the casts between pointers and integers of one width.
    Bitcast "bitcast" One Pure,
    FpTrunc "fptrunc" One Pure,
    FpExt "fpext" One Pure,
    FpToSi "fptosi" One Pure,
    FpToUi "fptoui" One Pure,
    FpToSiSat "fptosi.sat" One Pure,
    FpToUiSat "fptoui.sat" One Pure,
    SiToFp "sitofp" One Pure,
    UiToFp "uitofp" One Pure,

    /// The float operation number `a` of its list, in the current rounding mode and with its exceptions. `aux` and the
    /// flags are that operation's. Once legal, it is the operation itself with `Flags::VOLATILE`.
    Constrained "constrained" List Writes,
    /// The access to the float [`Environment`] in `aux`, of its list.
    Environment "environment" List Writes,
    /// The target's float control register number `aux`, as a word.
    ReadControl "read.control" Zero Writes,
    WriteControl "write.control" One Writes,

    /// Member `b` of aggregate `a`: one level only.
    ExtractValue "extractvalue" One Pure,
    /// Aggregate `a` with `b` as its member `c`: one level only.
    InsertValue "insertvalue" Two Pure,
    ExtractLane "extractelement" Two Pure,
    InsertLane "insertelement" Three Pure,
    /// Lanes of `a` and `b`. `c` is where the mask starts in `Function::masks`.
    Shuffle "shufflevector" Two Pure,
    /// The [`Combine`] in `aux` over the lanes of `a`.
    Reduce "vector.reduce" One Pure,
    /// `Combine::FAdd` or `FMul` in `aux` over the start value `a` and the lanes of `b`, in order.
    ReduceOrdered "vector.reduce.ordered" Two Pure,

    /// The scalar `a` in every lane. This and the rest of its group are what vector units offer beyond LLVM's
    /// operations. Unless one says otherwise, its vectors are all of one size.
    Splat "splat" One Pure,
    /// The first half of the lanes of `a`, as a vector of half the size.
    LowHalf "low.half" One Pure,
    HighHalf "high.half" One Pure,
    /// The lanes of `a`, then those of `b`, as a vector of twice the size.
    Concat "concat" Two Pure,
    /// As many of the first lanes of `a` as the result has, each extended to 2, 4 or 8 times its width. The
    /// result may be the larger vector.
    SExtLow "sext.low" One Pure,
    ZExtLow "zext.low" One Pure,
    /// The second half of the lanes of `a`, each extended to twice its width.
    SExtHigh "sext.high" One Pure,
    ZExtHigh "zext.high" One Pure,
    /// A vector of any size whose first lanes are those of `a`, truncated. Its others are unspecified.
    TruncLow "trunc.low" One Pure,
    /// The lanes of `a`, then those of `b`, each truncated to half its width.
    Narrow "narrow" Two Pure,
    /// As `Narrow`, from signed lanes to the nearest signed value.
    SNarrowSat "snarrow.sat" Two Pure,
    /// As `Narrow`, from signed lanes to the nearest unsigned value.
    UNarrowSat "unarrow.sat" Two Pure,
    /// An i32, or an i64 for 64 lanes, whose bit N is the top bit of lane N of the integer vector `a`, and whose
    /// other bits are 0.
    SignMask "sign.mask" One Pure,
    /// The integer vector with all ones in lane N if `a`, which is as for `SignMask`, has bit N, and else 0.
    SpreadBits "spread.bits" One Pure,
    /// Every lane of `a` shifted by the i32 `b`. A `Const` count is above 0 and below the lane's width.
    ShlAll "shl.all" Two Pure,
    LShrAll "lshr.all" Two Pure,
    AShrAll "ashr.all" Two Pure,
    /// The high half of each lane's double-width product.
    SMulHigh "smul.high" Two Pure,
    UMulHigh "umul.high" Two Pure,
    /// The double-width products of the even lanes of `a` and `b`.
    SMulEven "smul.even" Two Pure,
    UMulEven "umul.even" Two Pure,
    /// The double-width products of the lanes of `a` and `b`, which are of half the result's size.
    SMulLong "smul.long" Two Pure,
    UMulLong "umul.long" Two Pure,
    /// The signed double-width products of the lanes of `a` and `b`, with each two neighbours added.
    MulAddPairs "muladd.pairs" Two Pure,
    /// In each lane of 64 bits, the sum of the distances between the unsigned bytes of `a` and `b` there.
    SumOfDistances "sum.of.distances" Two Pure,
    /// `(a + b + 1) / 2` in each unsigned lane, without overflow.
    UAverage "uaverage" Two Pure,
    /// In each of 16 bytes, the byte of `a` whose number `b` has there, or 0 if that is 16 or more.
    LookUp "lookup" Two Pure,
    /// Of the list `[indices, mask, others, base]`: each lane from the address `base + (index << aux)` where the
    /// legal mask is set, and from `others` elsewhere. The indices are signed.
    Gather "gather" List Pinned,
    /// Stores the third of such a list, lowest lane first.
    Scatter "scatter" List Writes,
    /// So many vectors as `aux` says, from 2 to 4, whose lanes take turns in memory. Its list holds the address, and the
    /// vectors after the first are `Extra`s.
    LoadInterleaved "load.interleaved" List Pinned,
    /// The same, of the vectors in its list to the address that follows them.
    StoreInterleaved "store.interleaved" List Writes,
    /// A vector whose first `c` bytes (2, 4 or 8) come from address `a`, and whose others are 0. `aux` is as
    /// for `Load`.
    LoadLow "load.low" One Pinned,
    /// The first `c` bytes (2, 4 or 8) of vector `b` to address `a`.
    StoreLow "store.low" Two Writes,

    /// From address `a`. `aux` is the log2 of the alignment, as in all the memory operations below.
    Load "load" One Pinned,
    Store "store" Two Writes,
    /// A volatile `Load` of a double word by one instruction; the high word is an `Extra`.
    LoadPair "load.pair" One Writes,
    /// A volatile `Store` of the double word `b` (low) and `c` by one instruction.
    StorePair "store.pair" Three Writes,
    /// From address `a`, or a vector of addresses, under mask `b`; other lanes come from `c`.
    MaskedLoad "masked.load" Three Pinned,
    /// Value `b` to address `a`, or a vector of addresses, under mask `c`.
    MaskedStore "masked.store" Three Writes,
    /// `c` bytes from `b` to `a`. `aux` is the smaller of the two alignments.
    MemCopy "memcpy" Three Writes,
    MemMove "memmove" Three Writes,
    /// `c` copies of the byte `b` to `a`.
    MemSet "memset" Three Writes,
    /// As `Load`. Each atomic operation has its [`Ordering`] in its flags.
    AtomicLoad "load atomic" One Writes,
    AtomicStore "store atomic" Two Writes,
    /// The [`Combine`] in `c` of the memory at `a` and the value `b`; gives the old contents.
    AtomicRmw "atomicrmw" Two Writes,
    /// At `a`, from `b` to `c`. It gives a struct as read; once legal, the old value and an `Extra` i1.
    CmpXchg "cmpxchg" Three Writes,
    /// `AtomicLoad` of a double word; the high word is an `Extra`.
    AtomicLoadPair "load.atomic.pair" One Writes,
    /// `AtomicStore` of the double word `b` (low) and `c`.
    AtomicStorePair "store.atomic.pair" Three Writes,
    /// `CmpXchg` of a double word, with the list `[address, expected.low, expected.high, new.low, new.high]`.
    /// It gives the old low word and, as `Extra`s, the old high word and an i1.
    CmpXchgPair "cmpxchg.pair" List Writes,
    Fence "fence" Zero Writes,
    /// Of address `a`; `b` is 1 for a write, and `c` the locality from 0 to 3.
    Prefetch "prefetch" One Writes,
    /// `a` bytes of stack, where `a` is as wide as a pointer.
    Alloca "alloca" One Writes,
    StackSave "stacksave" Zero Writes,
    StackRestore "stackrestore" One Writes,
    /// `__builtin_setjmp` with the buffer `a`: the i32 0, and 1 when a `LongJump` comes back to it. In a pexe
    /// the second result is the one at [`JUMP_RESULT_OFFSET`] in the buffer.
    SetJump "eh.sjlj.setjmp" One Writes,
    LongJump "eh.sjlj.longjmp" One Writes,
    /// The address, in this thread, of the `Global` `a`.
    ThreadLocal "threadlocal.address" One Pure,
    ThreadPointer "thread.pointer" Zero Pure,
    /// The same in a confined pexe, where a call may change it.
    ReadThreadPointer "nacl.read.tp" Zero Writes,
    /// The address at offset `a` in the [`Segment`](super::Segment) in `aux`. Only one access uses it.
    InSegment "in.segment" One Pinned,
    /// The stack protector's guard value, read anew each time, at the offset `aux` from the thread pointer.
    StackGuard "stackguard" Zero Writes,
    /// Of the frame `a` levels up.
    ReturnAddress "returnaddress" Zero Pinned,
    /// Of the frame `a` levels up.
    FrameAddress "frameaddress" Zero Pinned,
    /// Writes code at `a` that calls function `b` with `c` as its `nest` argument.
    InitTrampoline "init.trampoline" Three Writes,
    /// Readies the code from `a` up to `b` to be run.
    ClearCache "clear_cache" Two Writes,
    VaStart "va_start" One Writes,
    VaCopy "va_copy" Two Writes,
    VaArg "va_arg" One Writes,
    /// With 1 in `aux`, the instruction tells that UBSan's check number `a` failed.
    Trap "trap" Zero Writes,
    DebugTrap "debugtrap" Zero Writes,

    /// Entry `a` of `Function::calls`. The list holds the callee, then the arguments. Once legal, results
    /// after the first are `Extra`s.
    Call "call" List Writes,
    /// A target's own intrinsic, declared as symbol `a`, of its list.
    Intrinsic "intrinsic" List Writes,
    /// Its list holds the clauses, in the form that `Function::clauses` reads. `aux` is 1 for a cleanup.
    /// It gives a struct as read; once legal, the exception and an `Extra` selector.
    LandingPad "landingpad" List Writes,
    /// `llvm.eh.typeid.for` the constant `a`.
    TypeId "eh.typeid.for" One Pure,

    /// To the only successor.
    Jump "br" Zero Ends,
    /// To the first successor if `a`, else to the second.
    Branch "br" One Ends,
    /// On `a`. The first successor is the default; `b..c` is a span of `Function::lists` with the constant
    /// of each further one.
    Switch "switch" One Ends,
    /// To successor number `a`, a word that is known to be in range.
    JumpTable "jumptable" One Ends,
    IndirectJump "indirectbr" One Ends,
    /// Ends a block whose call has `CallFlags::INVOKE`: to the first successor, or by an exception from that
    /// call to the second.
    Invoke "invoke" Zero Ends,
    /// Ends a block whose last call is of `asm goto`: to the first successor, or from that call to another.
    AsmGoto "callbr" Zero Ends,
    /// Ends the switch that is [pad](super::Pad) `a`: to its catches, and then to where it unwinds, if that is here.
    Dispatch "catchswitch" Zero Ends,
    /// Ends the catch that is pad `a`.
    CatchReturn "catchret" Zero Ends,
    /// Ends the cleanup that is pad `a`, and unwinds to its successor if it has one.
    CleanupReturn "cleanupret" Zero Ends,
    /// Its list holds nothing, the result or, once legal, the result's parts.
    Return "ret" List Ends,
    Resume "resume" One Ends,
    Unreachable "unreachable" Zero Ends,
}

impl Op {
    /// The result of an integer operation on constants, unless that is undefined.
    pub fn evaluate(self, ty: Type, a: u64, b: u64) -> Option<u64> {
        let count = (b < ty.bits().into()).then_some(b);
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a << count?,
            Self::LShr => a >> count?,
            Self::AShr => (ty.signed(a) >> count?) as u64,
            Self::UDiv => a.checked_div(b)?,
            Self::URem => a.checked_rem(b)?,
            Self::SDiv => ty.signed(a).checked_div(ty.signed(b))? as u64,
            Self::SRem => ty.signed(a).checked_rem(ty.signed(b))? as u64,
            _ => return None,
        })
    }

    /// Whether values of this operation belong to no block.
    #[inline]
    pub const fn floats(self) -> bool {
        self as u8 <= Op::Extra as u8
    }

    /// Whether its value is the same throughout a call of the function, and needs no instruction before it.
    #[inline]
    pub const fn is_constant(self) -> bool {
        (self as u8) < Op::Param as u8
    }

    /// Whether it may be computed anywhere that its operands are.
    #[inline]
    pub const fn is_pure(self) -> bool {
        matches!(self.effect(), Effect::Pure)
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(self.effect(), Effect::Ends)
    }
}

/// A set of operations: a byte for each, so that adding one is a single store.
#[derive(Clone, Copy, Debug)]
pub struct OpSet([bool; Op::ALL.len()]);

impl Default for OpSet {
    fn default() -> Self {
        Self([false; Op::ALL.len()])
    }
}

impl OpSet {
    #[inline]
    pub fn insert(&mut self, op: Op) {
        self.0[op as usize] = true;
    }

    #[inline]
    pub fn has(&self, op: Op) -> bool {
        self.0[op as usize]
    }

    #[inline]
    pub fn has_any(&self, ops: &[Op]) -> bool {
        ops.iter().any(|&op| self.has(op))
    }
}

flag_set! {
    /// Promises and options of an instruction. The top three bits hold an [`Ordering`].
    Flags: u16 {
        NO_SIGNED_WRAP = 0,
        NO_UNSIGNED_WRAP = 1,
        /// Of a division or right shift. Of an addition: the optimizer has shown that it has no signed wrap.
        EXACT = 2,
        /// Of an `or`: it is also an `add`.
        DISJOINT = 3,
        /// Of the operand of a `zext` or `uitofp`.
        NON_NEGATIVE = 4,
        /// Of the operand of a `ctlz` or `cttz`.
        NON_ZERO = 5,
        VOLATILE = 6,
        /// Of a `memcpy` or `memset`: it must not become a call.
        INLINE = 7,
        /// Of a volatile load or store: only its fault matters, so it may be a part of an instruction that accesses the
        /// same bytes, and two such loads may change places.
        FOLDS_WHOLE = 7,
        NO_NANS = 8,
        NO_SIGNED_ZEROS = 9,
        REASSOCIATE = 10,
        /// All of the fast-math flags.
        FAST = 11,
        /// Of an atomic operation: `syncscope("singlethread")`.
        SINGLE_THREAD = 12,
        /// Of a constrained `fcmp`, which has no ordering: a quiet NaN raises the invalid exception too.
        SIGNALING = 13,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Ordering {
    pub const fn flags(self) -> Flags {
        Flags((self as u16) << 13)
    }

    pub const fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub const fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

/// Declares an enum that is kept in a byte of an instruction.
macro_rules! byte_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in LLVM's text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

byte_enum! {
    /// In the order of LLVM's predicates 32 to 41.
    IntCond { Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Sgt "sgt", Sge "sge", Slt "slt", Sle "sle", }
}

impl IntCond {
    /// The condition that holds when this one does not.
    pub const fn inverse(self) -> Self {
        use IntCond::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Self {
        use IntCond::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    pub const fn is_signed(self) -> bool {
        self as u8 >= Self::Sgt as u8
    }

    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether the constants `a` and `b`, of at most 64 bits, meet it.
    pub fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        let order = if self.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }
}

byte_enum! {
    /// LLVM's predicates 0 to 15: bits 0 to 3 accept equal, greater, less and unordered operands.
    FloatCond {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

impl FloatCond {
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    pub const fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

byte_enum! {
    /// How `atomicrmw` (in the order of its bitcode numbers) or a reduction joins two values.
    Combine {
        Exchange "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        SMax "max", SMin "min", UMax "umax", UMin "umin", FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin",
        UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
        FMaximum "fmaximum", FMinimum "fminimum", FMaximumNum "fmaximumnum", FMinimumNum "fminimumnum",
        Mul "mul", FMul "fmul",
    }
}

byte_enum! {
    /// Float functions that are usually calls to the C library, by the names of LLVM's intrinsics.
    Math {
        Rem "frem", Fma "fma", Floor "floor", Ceil "ceil", Trunc "trunc", Rint "rint", NearbyInt "nearbyint",
        Round "round", RoundEven "roundeven", LRound "lround", LLRound "llround", LRint "lrint", LLRint "llrint",
        MinNum "minnum", MaxNum "maxnum", Minimum "minimum", Maximum "maximum",
        MinimumNum "minimumnum", MaximumNum "maximumnum", Canonicalize "canonicalize",
        Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan", Atan2 "atan2",
        Sinh "sinh", Cosh "cosh", Tanh "tanh", Exp "exp", Exp2 "exp2", Exp10 "exp10",
        Log "log", Log2 "log2", Log10 "log10", Pow "pow", PowI "powi", Ldexp "ldexp",
        Frexp "frexp", Modf "modf", SinCos "sincos",
    }
}

byte_enum! {
    /// An access to the float environment, by the name of LLVM's intrinsic. Rounding modes are those of `FLT_ROUNDS`.
    Environment {
        GetRounding "get.rounding", SetRounding "set.rounding", Get "get.fpenv", Set "set.fpenv", Reset "reset.fpenv",
        GetModes "get.fpmode", SetModes "set.fpmode", ResetModes "reset.fpmode",
    }
}

impl Inst {
    #[inline]
    pub const fn new(op: Op, ty: Type, args: [Value; 3]) -> Self {
        Self { op, aux: 0, flags: Flags::NONE, ty, args, block: Block::NONE, location: 0, uses: 0 }
    }

    #[inline]
    pub const fn nullary(op: Op, ty: Type) -> Self {
        Self::new(op, ty, [Value(0); 3])
    }

    #[inline]
    pub const fn unary(op: Op, ty: Type, a: Value) -> Self {
        Self::new(op, ty, [a, Value(0), Value(0)])
    }

    #[inline]
    pub const fn binary(op: Op, ty: Type, a: Value, b: Value) -> Self {
        Self::new(op, ty, [a, b, Value(0)])
    }

    /// A value equal to `a` that the allocator sees as another.
    pub const fn copy(ty: Type, a: Value) -> Self {
        Self::unary(Op::Freeze, ty, a).aux(1)
    }

    #[inline]
    pub const fn is_copy(&self) -> bool {
        matches!(self.op, Op::Freeze) && self.aux == 1
    }

    /// A value equal to `a`, which is nearly always 0, or 1.
    pub const fn expectation(ty: Type, a: Value, is_one: bool) -> Self {
        Self::unary(Op::Freeze, ty, a).aux(2 + is_one as u8)
    }

    /// The likely value of an expectation.
    #[inline]
    pub fn likely_bits(&self) -> Option<u64> {
        u64::from(self.aux).checked_sub(2).filter(|_| self.op == Op::Freeze)
    }

    /// An instruction with the number `a`, and the 64 bits `b..c`.
    #[inline]
    pub const fn with_bits(op: Op, ty: Type, a: u32, bits: u64) -> Self {
        Self::new(op, ty, [Value(a), Value(bits as u32), Value((bits >> 32) as u32)])
    }

    /// An instruction with the number `a`, and the span `b..c`.
    #[inline]
    pub const fn with_span(op: Op, ty: Type, a: u32, span: Span) -> Self {
        Self::new(op, ty, [Value(a), Value(span.start), Value(span.end)])
    }

    #[inline]
    pub const fn aux(self, aux: u8) -> Self {
        Self { aux, ..self }
    }

    #[inline]
    pub const fn flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub(super) const fn a(&self) -> Value {
        self.args[0]
    }

    #[inline]
    pub(super) const fn b(&self) -> Value {
        self.args[1]
    }

    #[inline]
    pub(super) const fn c(&self) -> Value {
        self.args[2]
    }

    /// The 64 bits `b..c`.
    #[inline]
    pub const fn bits(&self) -> u64 {
        self.args[1].0 as u64 | (self.args[2].0 as u64) << 32
    }

    /// The span `b..c`.
    #[inline]
    pub const fn span(&self) -> Span {
        Span { start: self.args[1].0, end: self.args[2].0 }
    }

    pub const fn ordering(&self) -> Ordering {
        use Ordering::*;
        [Relaxed, Acquire, Release, AcquireRelease, Sequential][(self.flags.0 >> 13) as usize]
    }

    /// The alignment in bytes of a memory operation.
    #[inline]
    pub const fn align(&self) -> u64 {
        1 << self.aux
    }

    /// Whether it must run even when nothing uses its result.
    #[inline]
    pub const fn has_effect(&self) -> bool {
        matches!(self.op.effect(), Effect::Writes | Effect::Ends) | self.flags.has(Flags::VOLATILE)
    }
}

/// Past the words that any target keeps in the buffer of [`Op::SetJump`].
pub const JUMP_RESULT_OFFSET: i32 = 64;
