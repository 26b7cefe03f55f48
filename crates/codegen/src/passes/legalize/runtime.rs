//! The names of functions in libgcc and libm.

use crate::ir::{FloatCond, Math, Op, Type};

/// The name with libgcc's code for a float type between two strings.
macro_rules! by_float {
    ($ty:expr, $before:expr, $after:expr) => {
        match $ty.bits() {
            32 => concat!($before, "sf", $after),
            64 => concat!($before, "df", $after),
            80 => concat!($before, "xf", $after),
            _ => concat!($before, "tf", $after),
        }
    };
}

/// Evaluates `name`, in which the macro `code` stands for libgcc's code for an integer type.
macro_rules! by_int {
    ($ty:expr, $code:ident => $name:expr) => {
        match $ty.bits() {
            32 => {
                macro_rules! $code {
                    () => {
                        "si"
                    };
                }
                $name
            }
            64 => {
                macro_rules! $code {
                    () => {
                        "di"
                    };
                }
                $name
            }
            _ => {
                macro_rules! $code {
                    () => {
                        "ti"
                    };
                }
                $name
            }
        }
    };
}

pub fn division_helper(op: Op, ty: Type) -> &'static str {
    by_int!(ty, int => match op {
        Op::SDiv => concat!("__div", int!(), "3"),
        Op::UDiv => concat!("__udiv", int!(), "3"),
        Op::SRem => concat!("__mod", int!(), "3"),
        _ => concat!("__umod", int!(), "3"),
    })
}

pub fn arithmetic_helper(op: Op, ty: Type) -> &'static str {
    match op {
        Op::FAdd => by_float!(ty, "__add", "3"),
        Op::FSub => by_float!(ty, "__sub", "3"),
        Op::FMul => by_float!(ty, "__mul", "3"),
        _ => by_float!(ty, "__div", "3"),
    }
}

/// The function whose result relates to zero as the operands do under an ordered `cond`. For unordered
/// operands it does not. That of `Uno` gives other than zero for them.
pub fn comparison_helper(cond: FloatCond, ty: Type) -> &'static str {
    match cond {
        FloatCond::Oeq => by_float!(ty, "__eq", "2"),
        FloatCond::Olt => by_float!(ty, "__lt", "2"),
        FloatCond::Ole => by_float!(ty, "__le", "2"),
        FloatCond::Ogt => by_float!(ty, "__gt", "2"),
        FloatCond::Oge => by_float!(ty, "__ge", "2"),
        _ => by_float!(ty, "__unord", "2"),
    }
}

pub fn conversion_helper(op: Op, to: Type, from: Type) -> &'static str {
    match op {
        Op::FpToSi => by_int!(to, int => by_float!(from, "__fix", int!())),
        Op::FpToUi => by_int!(to, int => by_float!(from, "__fixuns", int!())),
        Op::SiToFp => by_int!(from, int => by_float!(to, concat!("__float", int!()), "")),
        Op::UiToFp => by_int!(from, int => by_float!(to, concat!("__floatun", int!()), "")),
        Op::FpExt => match from.bits() {
            32 => by_float!(to, "__extendsf", "2"),
            64 => by_float!(to, "__extenddf", "2"),
            _ => by_float!(to, "__extendxf", "2"),
        },
        _ => match from.bits() {
            32 => by_float!(to, "__truncsf", "2"),
            64 => by_float!(to, "__truncdf", "2"),
            80 => by_float!(to, "__truncxf", "2"),
            _ => by_float!(to, "__trunctf", "2"),
        },
    }
}

/// The name that libm has for a function of `ty`.
macro_rules! in_libm {
    ($ty:expr, $long_double:expr, $name:literal) => {
        match $ty {
            Type::F32 => concat!($name, "f"),
            Type::F64 => $name,
            ty if ty == Type::F80 || ty == $long_double => concat!($name, "l"),
            _ => concat!($name, "f128"),
        }
    };
}

pub fn square_root_helper(ty: Type, long_double: Type) -> &'static str {
    in_libm!(ty, long_double, "sqrt")
}

/// Gives `None` for the functions that are always expanded.
pub fn math_helper(math: Math, ty: Type, long_double: Type) -> Option<&'static str> {
    macro_rules! names {
        ($($math:ident $name:literal)*) => {
            match math {
                $(Math::$math => in_libm!(ty, long_double, $name),)*
                Math::PowI => by_float!(ty, "__powi", "2"),
                _ => return None,
            }
        };
    }
    Some(names! {
        Rem "fmod" Fma "fma" Floor "floor" Ceil "ceil" Trunc "trunc" Rint "rint" NearbyInt "nearbyint"
        Round "round" RoundEven "roundeven" LRound "lround" LLRound "llround" LRint "lrint" LLRint "llrint"
        Sin "sin" Cos "cos" Tan "tan" Asin "asin" Acos "acos" Atan "atan" Atan2 "atan2"
        Sinh "sinh" Cosh "cosh" Tanh "tanh" Exp "exp" Exp2 "exp2" Exp10 "exp10"
        Log "log" Log2 "log2" Log10 "log10" Pow "pow" Ldexp "ldexp" Frexp "frexp" Modf "modf"
    })
}
