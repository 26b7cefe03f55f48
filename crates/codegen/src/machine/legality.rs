//! What a target tells the legalizer, and what it gets in return: the contract of *legal IR*.
//!
//! # Types
//!
//! Every value has a *register type*: i1, i8, i16, i32, i64 if the *word* is 64 bits, as a rule f32 and f64, and the
//! other floats and the vectors that the target [holds](Legality::holds).
//! - An i1 is exactly 0 or 1 in its register, and as a byte in memory. An `Undef` i1 is no exception.
//! - An i8 or i16 has unspecified upper bits. Selectors extend it where that matters, as a shift count too.
//! - Constants are `Const`, `Undef` or, for vectors and floats of more than 64 bits, `WideConst`. A vector
//!   `Const` is zero, and a `WideConst` has one word for each 64 bits begun. `Composite` is gone.
//! - Addresses have the module's pointer width.
//!
//! # What every target selects
//!
//! | On | Operations |
//! |---|---|
//! | all register types | constants, `Phi`, `Load`, `Store`, arguments and results, `Bitcast` to the same type |
//! | all scalars | `Select`, `Freeze` |
//! | i1 | `And`, `Or`, `Xor`, `ZExt` and `SExt` from it, `Trunc` to it, `Branch` |
//! | i8 to the word | `Add`, `Sub`, `Mul`, `And`, `Or`, `Xor`, `Shl`, `LShr`, `AShr`, `ICmp`, `Trunc`, `ZExt`, `SExt`, aligned `AtomicLoad` and `AtomicStore` |
//! | i32 and the word | aligned `CmpXchg`; `SiToFp` and `FpToSi`, with f32 and f64 |
//! | f32 and f64 | `FAdd`, `FSub`, `FMul`, `FDiv`, `FpExt` and `FpTrunc` between them, `FCmp` by `Oeq`, `Olt`, `Ole` and `Uno` |
//! | a float and an integer of one width | `Bitcast` |
//! | vectors | `Bitcast` to a vector of the same size; up to 128 bits, `ExtractLane` and `InsertLane` at an i32 `Const` in range, if the lane is a register type |
//! | vectors, if both sizes are held | `LowHalf`, `HighHalf`, `Concat` |
//! | addresses, or nothing | `Offset`, `Index`, `Call`, `LandingPad`, `TypeId`, `Fence`, `Prefetch`, `Alloca`, `StackSave`, `StackRestore`, `ThreadLocal`, `ThreadPointer`, `ReturnAddress`, `FrameAddress`, `VaStart`, `Trap`, `DebugTrap`, and the terminators but `Switch` and `Resume` |
//!
//! A shift by too much may give any result, but must not trap. A `Load` or `Store` of a vector, x86_fp80 or
//! fp128 has any alignment; any other has its own size's, unless the target supports less. An `Intrinsic` that a target does not
//! know is for its selector to refuse.
//!
//! # What a target may select
//!
//! Anything else on register types appears only if [`Legality::supports`] says so; see [`Query`]. Otherwise the
//! legalizer uses a wider type, other operations, one lane at a time, or libgcc, libm and libatomic. So a new
//! target may begin by supporting nothing. In legal IR:
//! - The overflow operations and `CmpXchg` give their value, and an `Extra` i1.
//! - A vector `ICmp` or `FCmp` gives a *mask*: integer lanes as wide as those compared, each 0 or all ones.
//!   The condition of a vector `Select` is such a mask, or an i1.
//! - A conversion between vectors with different lane counts (`FpExt`, `FpTrunc`, `SiToFp`, `UiToFp`,
//!   `FpToSi`, `FpToUi`) converts the low lanes that both have. `ZExt`, `SExt` and `Trunc` keep the count.
//! - A `Shuffle` has one type for its result and operands, and [`Legality::shuffles`] has accepted its mask.
//!   If it picks from one vector only, that is `a`, and `b` is `Undef`.
//! - A `MaskedLoad` or `MaskedStore` has one address, and such a mask.
//! - `ExtractValue`, `InsertValue`, `ReduceOrdered`, `VaCopy`, `Resume`,
//!   a vector `Freeze`, a variable lane, and `FCmp` by `False` or `True` are gone.
//! - A float operation with `Flags::VOLATILE` was `Constrained`. It must round in the current mode and raise just its own
//!   exceptions, and an `FCmp` may be [signaling](crate::ir::Inst::signals). Only a `Freeze` uses its result.
//! - `ReadControl` and `WriteControl` name the registers of [`Legality::rounding_fields`].
//!
//! # Calls
//!
//! Each parameter, argument and result is flattened into *parts* of register types, in memory order, as LLVM
//! does it. Each part has the [`Passing`](crate::ir::Passing) of the whole, with these additions:
//! - `SPLIT` if its scalar or vector became several parts, perhaps with `UNEVEN`, and `LOWEST` on the first;
//! - `MEMBER`, and perhaps `ARRAY`, if the whole is an aggregate;
//! - with either of those, `FIRST` and perhaps `HOMOGENEOUS` or `INTEGER_ARRAY` on the first part of the whole
//!   and, on every part, the number of parts in
//!   `size`. `align_log2` is the ABI alignment of the scalar or vector that the part came from.
//!
//! A call's results after the first are `Extra`s, and then the `Passing` of every result follows those of its
//! arguments. A `Return` lists its parts. A result that does not [fit](Legality::returns_in_registers) becomes
//! a first parameter with `STRUCT_RETURN`, like one in the input; so trust `Function::params` and the
//! `Return`s, not `FunctionHeader::result`. An odd integer with `ZERO_EXTEND` or `SIGN_EXTEND` is extended to
//! its register type, and the target goes on from there. An i1 parameter or call result always has
//! `ZERO_EXTEND`, and no i1 has `SIGN_EXTEND`: the others travel as i8.
//!
//! Inline assembly is flattened in the same way, but its results never go to memory. An `Intrinsic` lists the
//! parts of its operands, and its further results are `Extra`s; a vector of i1 is an integer there. A `LandingPad` gives the exception, and the
//! selector as an `Extra`. Instructions may stand between an invoked call and its terminator.

use super::Reg;
use super::{Convention, Conventions};
use crate::ir::{Combine, FloatCond, Math, Op, Type};
use crate::support::flag_set;

/// A target with one set of CPU features. Answers are remembered for as long as [`Self::machine`] is the same.
pub trait Legality {
    fn machine(&self) -> Machine;

    fn conventions(&self) -> &'static Conventions;

    /// Whether registers hold `ty`, which is half, bfloat, x86_fp80, fp128, or a vector of 64 to 512 bits.
    /// A float that is not held travels as an integer. A target that holds one vector of some size must hold
    /// those of i8, i16, i32, i64, f32 and f64 of that size, and those of each size between it and 128 bits.
    /// An operation that it lacks for a vector of more than 128 bits is done on the halves.
    fn holds(&self, ty: Type) -> bool;

    /// Whether registers hold f32 and f64. If not, they travel as integers too, and the runtime library computes.
    fn holds_basic_floats(&self) -> bool {
        true
    }

    /// Whether the held vector `ty` crosses calls in a register. If not, it goes as if it were not held.
    fn passes_vector(&self, _ty: Type) -> bool {
        true
    }

    /// Whether the target selects an optional operation on register types.
    fn supports(&self, query: Query) -> bool;

    /// Whether the selector makes one instruction of a division and a nearby remainder of the same operands.
    fn shares_divisions(&self) -> bool {
        false
    }

    /// Whether the target selects a `Shuffle` of the held vector `ty`. Entries of `mask` count through both
    /// operands, or are `Function::ANY_LANE`. Accept what takes a few instructions at most: after a refusal
    /// the legalizer tries other lane widths, exchanged operands and two steps, before it moves single lanes.
    fn shuffles(&self, _ty: Type, _mask: &[u32]) -> bool {
        false
    }

    /// Whether an `InsertLane` into the held vector `ty` is about one instruction. If not, the legalizer would
    /// rather put scalars into first lanes and interleave those.
    fn inserts_cheaply(&self, _ty: Type) -> bool {
        true
    }

    /// Whether a shift of a word by a register uses at least the low seven bits of that, and gives 0 or the sign
    /// when they are too large. The legalizer then relies on it for double words.
    fn shifts_saturate(&self) -> bool {
        false
    }

    /// Whether a result of type `whole`, with these parts, comes back in registers. This is not asked of a
    /// single scalar of a register type, other than x86_fp80 in C's convention.
    fn returns_in_registers(&self, _whole: Type, parts: &[Type], convention: &Convention) -> bool {
        convention.has_registers_for(parts)
    }

    /// What to call for the function that libgcc, libm or libatomic calls `name`, such as `__moddi3`,
    /// `__floatdidf` or `__addtf3`.
    fn helper(&self, name: &'static str) -> Helper {
        Helper { name, convention: HelperConvention::C }
    }

    /// Whether the C library is Windows's: `long` has 32 bits, and `powi`, `ldexpf` and `frexpf` are missing.
    fn has_windows_library(&self) -> bool {
        false
    }

    /// Whether a load or store can add an index shifted left by this much to its base, at no cost.
    fn scales_index(&self, shift: u32) -> bool {
        shift <= 3
    }

    /// Whether that holds for a load or store of a vector too, and with a displacement.
    fn scales_vector_index(&self) -> bool {
        true
    }

    /// What `Resume` calls, with the exception, in a function whose personality has this name.
    fn resume(&self, _personality: &[u8]) -> &'static str {
        "_Unwind_Resume"
    }

    /// The code that puts a value in the register `chain` and jumps to a function, if the target has trampolines.
    fn trampoline(&self, _chain: Reg) -> Option<Trampoline> {
        None
    }

    /// Where the rounding mode is kept, in each unit that has one. The first is the one that is read.
    fn rounding_fields(&self) -> &'static [RoundingField];

    /// Whether the top bit of the fraction is clear in a quiet NaN, as it was on some machines before IEEE 754-2008.
    fn has_legacy_nans(&self) -> bool {
        false
    }

    /// Whether a `JumpTable` is any use.
    fn has_jump_tables(&self) -> bool {
        true
    }

    /// Whether the processor runs newly written code as it is, with no cache to clear.
    fn sees_written_code(&self) -> bool {
        false
    }

    /// With `VectorPassing::Promote`: whether a vector of one short lane gains lanes to cross a call, rather than
    /// travelling as a scalar.
    fn pads_single_lanes(&self) -> bool {
        false
    }

    /// Whether vector comparisons give, and selections take, a bit for each lane in a register of its own. The
    /// selector then sees through `SignMask` and `SpreadBits`, so the legalizer reshapes masks by way of those.
    fn has_predicates(&self) -> bool {
        false
    }
}

/// The plain facts about a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// With `features`, this tells apart any two legalities that answer differently.
    pub name: &'static str,
    pub features: u64,
    /// 32 or 64.
    pub word_bits: u32,
    /// C's `long double`, for which libm's names end in `l`. Those for another fp128 end in `f128`.
    pub long_double: Type,
    /// The size of a `va_list`. If that is a pointer's, the legalizer can expand `VaArg`.
    pub va_list_bytes: u32,
    /// The most that such a `VaArg` aligns its pointer to.
    pub va_arg_align: u32,
    pub vector_passing: VectorPassing,
    /// A half or bfloat that is not held is passed in the low bits of an f32, rather than as an i16.
    pub passes_half_in_f32: bool,
}

/// How a vector that is not held crosses a call. With `Widen` and `Promote`, a long one is cut into held
/// vectors, i1 and odd lanes grow until the vector is held, and whatever is left goes lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPassing {
    /// A short vector gains lanes.
    Widen,
    /// The lanes of a short integer vector grow.
    Promote,
    /// Its bits are packed into integer words.
    Words,
}

/// Code with two fields of a word each. It is no longer than LLVM's, for which front ends make room.
#[derive(Clone, Copy, Debug)]
pub struct Trampoline {
    pub code: &'static [u8],
    pub chain_at: u32,
    pub function_at: u32,
    /// The function's address counts from the end of the code.
    pub is_relative: bool,
}

/// Two bits of a float control register.
#[derive(Clone, Copy, Debug)]
pub struct RoundingField {
    pub register: u8,
    pub shift: u8,
    /// Their values for rounding towards zero, to the nearest, up and down.
    pub codes: [u8; 4],
}

#[derive(Clone, Copy, Debug)]
pub struct Helper {
    pub name: &'static str,
    pub convention: HelperConvention,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelperConvention {
    C,
    /// Floats travel as integers of their width.
    IntegerRegisters,
    /// It returns two values of one type in registers, and the second is wanted: a remainder after its quotient.
    SecondResult,
    /// Integers are `inreg`, as far as they fit in this many words.
    InRegisters(u8),
    /// An i128 travels as a vector does.
    WideAsVectors,
}

flag_set! {
    /// What is special about the operands of a [`Query`].
    Form: u8 {
        /// Of `Fshl` and `Fshr`: `a` and `b` are the same value.
        ROTATE = 0,
        /// Of a scalar `Fshl` or `Fshr`, and of `ShlAll`, `LShrAll` and `AShrAll`: the count is a `Const`.
        CONSTANT = 1,
        /// Of `AtomicRmw`: nothing uses the old value.
        UNUSED = 2,
        /// Of `Ctlz` and `Cttz`: it has `Flags::NON_ZERO`.
        NON_ZERO = 3,
        /// Of a vector operation: it has `Flags::FAST`.
        FAST = 4,
    }
}

/// An optional operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub op: Op,
    /// The type of the first result. For a store it is the type stored, and for `ICmp`, `FCmp`, `ICmpPair` and
    /// `IsFpClass` the type tested. So it is the word for the pair operations, and void for `MemCopy`, `MemMove`
    /// and `MemSet`, whose length is as wide as a pointer.
    pub ty: Type,
    /// The type of the first operand that is not an address, or else `ty`: the source of a conversion, the
    /// condition of a `Select`, or the indices of a `Gather` or `Scatter`.
    pub from: Type,
    /// The condition, `Math` or `Combine`, for `AtomicRmw` too. For `Load` and `Store`, the log2 of an alignment
    /// below the size. For `LoadLow` and `StoreLow`, the bytes moved. Otherwise 0.
    pub aux: u8,
    pub form: Form,
}

impl Query {
    pub const fn float_cond(self) -> FloatCond {
        FloatCond::ALL[self.aux as usize]
    }

    pub const fn math(self) -> Math {
        Math::ALL[self.aux as usize]
    }

    pub const fn combine(self) -> Combine {
        Combine::ALL[self.aux as usize]
    }
}
