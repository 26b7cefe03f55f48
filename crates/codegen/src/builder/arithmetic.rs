//! Arithmetic, comparisons and casts.

use super::record::{Builtin, Operation};
use super::{Condition, FloatCondition, FunctionBuilder, Operand, Type, Value};
use crate::ir::build::{Cast, Intrinsic, Predicate};
use crate::ir::{self, Math, Op};

macro_rules! binary {
    ($($name:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        #[inline]
        pub fn $name(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
            let (a, b) = self.alike(a, b);
            self.push(self.type_of(a), Operation::Binary(Op::$op, self.index(a), self.index(b)))
        }
    )*};
}

macro_rules! casts {
    ($($name:ident $cast:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        #[inline]
        pub fn $name(&mut self, to: Type, value: Value) -> Value {
            self.push(to, Operation::Cast(Cast::$cast, self.index(value)))
        }
    )*};
}

/// Intrinsics whose operands and result have one type.
macro_rules! uniform {
    ($($name:ident($a:ident $(, $rest:ident)*) $text:literal $intrinsic:expr, $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, $a: Value $(, $rest: impl Into<Operand>)*) -> Value {
            $(let $rest = self.operand(self.type_of($a), $rest);)*
            self.builtin(&Builtin { name: $text, intrinsic: $intrinsic }, self.type_of($a), &[$a $(, $rest)*])
        }
    )*};
}

/// Intrinsics that could be told to leave one input undefined.
macro_rules! total {
    ($($name:ident $text:literal $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, a: Value) -> Value {
            let no = self.int(Type::I1, 0);
            self.builtin(&Builtin { name: $text, intrinsic: Intrinsic::IntWithPoison(Op::$op) }, self.type_of(a), &[a, no])
        }
    )*};
}

macro_rules! overflowing {
    ($($name:ident $text:literal $op:ident $doc:literal,)*) => {$(
        #[doc = concat!("The wrapped ", $doc, " scalars, and an [`I1`](Type::I1) that says whether it overflowed.")]
        pub fn $name(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> (Value, Value) {
            let (a, b) = self.alike(a, b);
            let ty = self.with_flag(self.type_of(a));
            let pair = self.builtin(&Builtin { name: $text, intrinsic: Intrinsic::Overflow(Op::$op) }, ty, &[a, b]);
            self.both_members(pair)
        }
    )*};
}

impl FunctionBuilder<'_> {
    binary! {
        add Add "The wrapped sum of two integers.",
        sub Sub "The wrapped difference of two integers.",
        mul Mul "The wrapped product of two integers.",
        sdiv SDiv "The signed quotient, rounded to zero. It must not divide by zero or overflow.",
        udiv UDiv "The unsigned quotient. It must not divide by zero.",
        srem SRem "The remainder of [`sdiv`](Self::sdiv).",
        urem URem "The remainder of [`udiv`](Self::udiv).",
        and And "The bits that both have.",
        or Or "The bits that either has.",
        xor Xor "The bits that just one has.",
        shl Shl "`a` shifted left by `b`, which must be less than its width.",
        lshr LShr "`a` shifted right by `b`, which must be less than its width. Zeros come in.",
        ashr AShr "`a` shifted right by `b`, which must be less than its width. Copies of the sign come in.",
        fadd FAdd "The sum of two floats.",
        fsub FSub "The difference of two floats.",
        fmul FMul "The product of two floats.",
        fdiv FDiv "The quotient of two floats.",
        frem Math "The remainder of two floats, as `fmod` gives it.",
    }

    uniform! {
        smin(a, b) "smin" Intrinsic::Int(Op::SMin, 2), "The lesser of two signed integers.",
        smax(a, b) "smax" Intrinsic::Int(Op::SMax, 2), "The greater of two signed integers.",
        umin(a, b) "umin" Intrinsic::Int(Op::UMin, 2), "The lesser of two unsigned integers.",
        umax(a, b) "umax" Intrinsic::Int(Op::UMax, 2), "The greater of two unsigned integers.",
        sadd_sat(a, b) "sadd.sat" Intrinsic::Int(Op::SAddSat, 2), "The signed integer nearest to the sum.",
        uadd_sat(a, b) "uadd.sat" Intrinsic::Int(Op::UAddSat, 2), "The unsigned integer nearest to the sum.",
        ssub_sat(a, b) "ssub.sat" Intrinsic::Int(Op::SSubSat, 2), "The signed integer nearest to the difference.",
        usub_sat(a, b) "usub.sat" Intrinsic::Int(Op::USubSat, 2), "The unsigned integer nearest to the difference.",
        count_ones(a) "ctpop" Intrinsic::Int(Op::Ctpop, 1), "The number of set bits.",
        swap_bytes(a) "bswap" Intrinsic::Int(Op::Bswap, 1), "The bytes of an integer of 16 or more bits, reversed.",
        reverse_bits(a) "bitreverse" Intrinsic::Int(Op::BitReverse, 1), "The bits of an integer, reversed.",
        fma(a, b, c) "fma" Intrinsic::Math(Math::Fma), "`a * b + c`, rounded once. Without such an instruction, it calls the C library.",
        fmuladd(a, b, c) "fmuladd" Intrinsic::Float(Op::FMulAdd, 3), "`a * b + c`, rounded once or twice, whichever is faster.",
        fminimum(a, b) "minimum" Intrinsic::Math(Math::Minimum), "The lesser of two floats, where -0 is less than 0; or a NaN if either is one.",
        fmaximum(a, b) "maximum" Intrinsic::Math(Math::Maximum), "The greater of two floats, where -0 is less than 0; or a NaN if either is one.",
        fabs(a) "fabs" Intrinsic::Float(Op::FAbs, 1), "A float without its sign.",
        copysign(a, b) "copysign" Intrinsic::Float(Op::CopySign, 2), "The float `a` with the sign of `b`.",
        sqrt(a) "sqrt" Intrinsic::Float(Op::Sqrt, 1), "The square root of a float.",
        fmin(a, b) "minnum" Intrinsic::Math(Math::MinNum), "The lesser of two floats, or the one that is no NaN.",
        fmax(a, b) "maxnum" Intrinsic::Math(Math::MaxNum), "The greater of two floats, or the one that is no NaN.",
        floor(a) "floor" Intrinsic::Math(Math::Floor), "A float rounded down to a whole number.",
        ceil(a) "ceil" Intrinsic::Math(Math::Ceil), "A float rounded up to a whole number.",
        round_to_zero(a) "trunc" Intrinsic::Math(Math::Trunc), "A float without its fraction.",
        round_ties_even(a) "roundeven" Intrinsic::Math(Math::RoundEven), "The nearest whole float; the even one of two.",
    }

    total! {
        abs "abs" Abs "The magnitude of a signed integer. The least one stays as it is.",
        leading_zeros "ctlz" Ctlz "The number of zeros above the highest set bit, or the width if there is none.",
        trailing_zeros "cttz" Cttz "The number of zeros below the lowest set bit, or the width if there is none.",
    }

    overflowing! {
        sadd_overflow "sadd.with.overflow" SAddOverflow "sum of two signed",
        uadd_overflow "uadd.with.overflow" UAddOverflow "sum of two unsigned",
        ssub_overflow "ssub.with.overflow" SSubOverflow "difference of two signed",
        usub_overflow "usub.with.overflow" USubOverflow "difference of two unsigned",
        smul_overflow "smul.with.overflow" SMulOverflow "product of two signed",
        umul_overflow "umul.with.overflow" UMulOverflow "product of two unsigned",
    }

    casts! {
        trunc Trunc "The low bits of an integer.",
        zext ZExt "An unsigned integer in a wider type.",
        sext SExt "A signed integer in a wider type.",
        fptrunc FpTrunc "A float rounded to a narrower type.",
        fpext FpExt "A float in a wider type.",
        fptosi FpToSi "A float rounded towards zero to a signed integer, in which it must fit.",
        fptoui FpToUi "A float rounded towards zero to an unsigned integer, in which it must fit.",
        sitofp SiToFp "The float nearest to a signed integer.",
        uitofp UiToFp "The float nearest to an unsigned integer.",
        ptrtoint PtrToInt "An address as an integer, truncated or extended with zeros.",
        inttoptr IntToPtr "An integer as an address, truncated or extended with zeros.",
        bitcast Bitcast "The same bits in another type of the same size. Neither is an address.",
    }

    /// A float rounded towards zero, to the nearest signed integer that `to` has. A NaN gives 0.
    pub fn fptosi_sat(&mut self, to: Type, value: Value) -> Value {
        self.builtin(
            &Builtin { name: "fptosi.sat", intrinsic: Intrinsic::Saturate(Op::FpToSiSat) },
            to,
            &[value],
        )
    }

    /// A float rounded towards zero, to the nearest unsigned integer that `to` has. A NaN gives 0.
    pub fn fptoui_sat(&mut self, to: Type, value: Value) -> Value {
        self.builtin(
            &Builtin { name: "fptoui.sat", intrinsic: Intrinsic::Saturate(Op::FpToUiSat) },
            to,
            &[value],
        )
    }

    /// `a` rotated left by any `count`, which has its type.
    pub fn rotate_left(&mut self, a: Value, count: impl Into<Operand>) -> Value {
        let (ty, count) = (self.type_of(a), self.operand(self.type_of(a), count));
        self.builtin(&Builtin { name: "fshl", intrinsic: Intrinsic::Int(Op::Fshl, 3) }, ty, &[a, a, count])
    }

    /// `a` rotated right by any `count`, which has its type.
    pub fn rotate_right(&mut self, a: Value, count: impl Into<Operand>) -> Value {
        let (ty, count) = (self.type_of(a), self.operand(self.type_of(a), count));
        self.builtin(&Builtin { name: "fshr", intrinsic: Intrinsic::Int(Op::Fshr, 3) }, ty, &[a, a, count])
    }

    /// An integer with each bit changed.
    pub fn not(&mut self, a: Value) -> Value {
        self.xor(a, -1)
    }

    /// A float with the opposite sign.
    pub fn fneg(&mut self, a: Value) -> Value {
        self.push(self.type_of(a), Operation::Negate(self.index(a)))
    }

    /// Compares integers or addresses, and gives an [`I1`](Type::I1) for each lane.
    #[inline]
    pub fn icmp(&mut self, condition: Condition, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
        let (a, b) = self.alike(a, b);
        self.compare(Predicate::Int(condition.inner()), a, b)
    }

    /// Compares floats, and gives an [`I1`](Type::I1) for each lane.
    pub fn fcmp(&mut self, condition: FloatCondition, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
        let (a, b) = self.alike(a, b);
        self.compare(Predicate::Float(condition.inner()), a, b)
    }

    /// `a` where `condition` holds, and else `b`. The condition is one [`I1`](Type::I1), or one for each lane.
    #[inline]
    pub fn select(&mut self, condition: Value, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
        let (a, b) = self.alike(a, b);
        self.push(self.type_of(a), Operation::Select(self.index(condition), self.index(a), self.index(b)))
    }

    #[inline]
    fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let ty = Type(ir::Type::I1.with_lanes(self.type_of(a).0.lanes()));
        self.push(ty, Operation::Compare(predicate, self.index(a), self.index(b)))
    }
}
