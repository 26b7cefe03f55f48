//! Values as the host sees them.

use std::any::Any;

use subzero_image::wasm::ValueType;

use super::store::{Handle, Slot, State};
use super::{Error, Exception, Func, Result, Store};

/// An argument, a result, or what a global or a table holds. A reference is null where it is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are named as in the specification")]
pub enum Value {
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    V128(u128),
    FuncRef(Option<Func>),
    ExternRef(Option<ExternRef>),
    ExnRef(Option<Exception>),
}

macro_rules! numbers {
    ($($variant:ident $ty:ident)*) => {$(
        impl Value {
            #[doc = concat!("The number, if it is an `", stringify!($ty), "`.")]
            pub fn $ty(&self) -> Option<$ty> {
                if let Self::$variant(number) = *self { Some(number) } else { None }
            }
        }

        impl From<$ty> for Value {
            fn from(number: $ty) -> Self {
                Self::$variant(number)
            }
        }
    )*};
}

numbers!(I32 i32 I64 i64 F32 f32 F64 f64);

impl Value {
    /// Its type.
    pub fn ty(&self) -> ValueType {
        match self {
            Self::I32(_) => ValueType::I32,
            Self::I64(_) => ValueType::I64,
            Self::F32(_) => ValueType::F32,
            Self::F64(_) => ValueType::F64,
            Self::V128(_) => ValueType::V128,
            Self::FuncRef(_) => ValueType::FuncRef,
            Self::ExternRef(_) => ValueType::ExternRef,
            Self::ExnRef(_) => ValueType::ExnRef,
        }
    }
}

/// An object of the host, which WebAssembly can only pass around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExternRef(Handle);

impl ExternRef {
    /// Gives `object` to the store.
    pub fn new(store: &mut Store, object: impl Any) -> Self {
        store.state.objects.push(Box::new(object));
        // The key is never 0, which is null.
        Self(store.state.handle(store.state.objects.len()))
    }

    /// The object, if it is a `T`.
    pub fn get<T: Any>(self, store: &Store) -> Option<&T> {
        store.state.objects[store.state.key(self.0) - 1].downcast_ref()
    }
}

impl State {
    /// The bits of `value`, which must be a `ty` of this store.
    pub fn bits(&self, ty: ValueType, value: &Value) -> Result<Slot> {
        if value.ty() != ty {
            return Err(Error::Type(format!("expected a value of type {ty}, found {}", value.ty())));
        }
        let reference = match *value {
            Value::I32(number) => return Ok(number.cast_unsigned().into()),
            Value::I64(number) => return Ok(number.cast_unsigned().into()),
            Value::F32(number) => return Ok(number.to_bits().into()),
            Value::F64(number) => return Ok(number.to_bits().into()),
            Value::V128(bits) => return Ok(bits),
            Value::FuncRef(reference) => reference.map(|it| it.0),
            Value::ExternRef(reference) => reference.map(|it| it.0),
            Value::ExnRef(reference) => reference.map(|it| it.0),
        };
        Ok(reference.map_or(Ok(0), |handle| self.checked(handle))? as Slot)
    }

    pub fn all_bits(&self, types: &[ValueType], values: &[Value]) -> Result<Vec<Slot>> {
        if types.len() != values.len() {
            return Err(Error::Type(format!("expected {} values, found {}", types.len(), values.len())));
        }
        types.iter().zip(values).map(|(&ty, value)| self.bits(ty, value)).collect()
    }

    /// The `ty` in the lowest of `bits`. A reference must be null or one of this store.
    pub fn value(&self, ty: ValueType, bits: Slot) -> Value {
        let reference = (bits as usize != 0).then(|| self.handle(bits as usize));
        match ty {
            ValueType::I32 => Value::I32(bits as i32),
            ValueType::I64 => Value::I64(bits as i64),
            ValueType::F32 => Value::F32(f32::from_bits(bits as u32)),
            ValueType::F64 => Value::F64(f64::from_bits(bits as u64)),
            ValueType::FuncRef => Value::FuncRef(reference.map(Func)),
            ValueType::ExternRef => Value::ExternRef(reference.map(ExternRef)),
            ValueType::ExnRef => Value::ExnRef(reference.map(|handle| self.lend_exception(handle.key))),
            _ => Value::V128(bits),
        }
    }
}
