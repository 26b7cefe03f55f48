//! Plain numbers in place of constants.

use super::record::Operation;
use super::{FunctionBuilder, Type, Value};
use crate::ir::Kind;
use crate::ir::build::Cast;

/// A [`Value`], or a plain number that becomes a constant of the type that the instruction needs there.
///
/// An integer must fit that type as a signed or an unsigned number, or be exact as a float. A float is rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand(Form);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Value(Value),
    Integer(i128),
    Float(f64),
}

macro_rules! operands {
    ($($form:ident: $($number:ty),*;)*) => {$($(
        impl From<$number> for Operand {
            #[inline]
            fn from(number: $number) -> Self {
                Self(Form::$form(number.into()))
            }
        }
    )*)*};
}

operands! {
    Value: Value;
    Integer: bool, i8, u8, i16, u16, i32, u32, i64, u64;
    Float: f32, f64;
}

impl From<usize> for Operand {
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

impl FunctionBuilder<'_> {
    /// `operand` itself, or its number as a constant of type `ty`.
    #[inline]
    pub(super) fn operand(&mut self, ty: Type, operand: impl Into<Operand>) -> Value {
        match operand.into().0 {
            Form::Value(value) => value,
            Form::Integer(number) => self.exact(ty, number),
            Form::Float(number) if ty.0.kind() == Kind::Float => self.float(ty, number),
            Form::Float(_) => self.misuse(&"a plain float stands where no float belongs"),
        }
    }

    /// Two operands of one type, of which at least one is a value.
    #[inline]
    pub(super) fn alike(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> (Value, Value) {
        match (a.into(), b.into()) {
            (Operand(Form::Value(a)), Operand(Form::Value(b))) => (a, b),
            (Operand(Form::Value(a)), b) => (a, self.operand(self.type_of(a), b)),
            (a, Operand(Form::Value(b))) => (self.operand(self.type_of(b), a), b),
            _ => [self.misuse(&"two plain numbers do not tell their type"); 2].into(),
        }
    }

    fn exact(&mut self, ty: Type, number: i128) -> Value {
        let bits = ty.0.bits().min(i128::BITS - 2);
        match Type(ty.0.scalar()) {
            Type::F32 if number as f32 as i128 == number => self.float(ty, number as f64),
            Type::F64 if number as f64 as i128 == number => self.float(ty, number as f64),
            Type::I128 if number > i64::MAX.into() => {
                let low = self.int(Type(Type::I64.0.with_lanes(ty.0.lanes())), number as i64);
                self.at_entry(ty, Operation::Cast(Cast::ZExt, self.index(low)))
            }
            _ if matches!(ty.0.kind(), Kind::Int | Kind::Ptr)
                && (-1 << (bits - 1)..1 << bits).contains(&number) =>
            {
                self.int(ty, number as i64)
            }
            _ => self.misuse(&"a plain number does not fit the type that belongs there"),
        }
    }
}
