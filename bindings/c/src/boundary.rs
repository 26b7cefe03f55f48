//! What crosses between C and Rust, and the macros that define a thing together with its line of the header.

use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use subzero_codegen::{Error, ErrorKind};

pub type Result<T> = std::result::Result<T, Box<Failure>>;
/// What a function gives that may fail.
pub type Status = Option<Box<Failure>>;
/// Where a function puts a result.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

#[derive(Clone)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: CString,
    pub function: Option<CString>,
}

pub fn failure(kind: ErrorKind, message: &str) -> Box<Failure> {
    Box::new(Failure { kind, message: to_c(message), function: None })
}

impl From<Error> for Box<Failure> {
    fn from(error: Error) -> Self {
        Box::new(Failure {
            kind: error.kind(),
            message: to_c(&error.to_string()),
            function: error.function().map(to_c),
        })
    }
}

pub fn to_c(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs `work`, and makes a failure of a panic.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(failure(ErrorKind::Internal, &format!("internal error: {}", message.unwrap_or("a panic"))))
    })
}

pub fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| failure(ErrorKind::Invalid, "a pointer is NULL that must not be"))
}

/// Gives the caller a new object, or else NULL and the failure.
pub fn give<T>(out: Out<Option<Box<T>>>, make: impl FnOnce() -> Result<T>) -> Status {
    let give = || {
        let out = required(out)?.write(None);
        *out = Some(Box::new(make()?));
        Ok(())
    };
    give().err()
}

/// A string that C owns. Only C makes one, and vouches that it is NULL or ends in a zero byte.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub fn get(self) -> Result<&'a str> {
        // SAFETY: see the type.
        let text = required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }))?;
        text.to_str().map_err(|_| failure(ErrorKind::Invalid, &format!("{text:?} is not UTF-8")))
    }
}

/// The start of an array that C owns. Only C makes one, and vouches for the count that comes with it.
#[repr(transparent)]
pub struct Array<'a, T>(*const T, PhantomData<&'a [T]>);

impl<'a, T> Array<'a, T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn get(&self, count: usize) -> Result<&'a [T]> {
        if count == 0 {
            return Ok(&[]);
        }
        // SAFETY: see the type.
        required((!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) }))
    }
}

/// A byte behind a `void *`.
#[repr(transparent)]
pub struct Byte(u8);

impl<'a> Array<'a, Byte> {
    pub fn bytes(&self, count: usize) -> Result<&'a [u8]> {
        Array(self.0.cast::<u8>(), PhantomData).get(count)
    }
}

/// The values of an enum of C, in order.
pub trait Choices: Copy + 'static {
    const ALL: &[Self];
}

/// A value of such an enum, which C may have made up.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Choice<T>(pub u32, pub PhantomData<T>);

impl<T: Choices> Choice<T> {
    pub fn get(self) -> Result<T> {
        let known = T::ALL.get(self.0 as usize).copied();
        known.ok_or_else(|| failure(ErrorKind::Invalid, &format!("{} is no value of its enum", self.0)))
    }
}

/// What a function gives if it fails.
pub trait Fallback {
    fn of(failure: Box<Failure>) -> Self;
}

impl Fallback for Status {
    fn of(failure: Box<Failure>) -> Self {
        Some(failure)
    }
}

/// A type whose bits may all be 0, which is its fallback.
pub trait Zero {
    fn zero() -> Self;
}

impl<T: Zero> Fallback for T {
    fn of(_: Box<Failure>) -> Self {
        Self::zero()
    }
}

macro_rules! fall_back_to_zero {
    ($($ty:ty),*) => {$(
        impl $crate::boundary::Zero for $ty {
            fn zero() -> Self {
                // SAFETY: it is made of numbers, and of pointers that may be NULL.
                unsafe { std::mem::zeroed() }
            }
        }
    )*};
}

fall_back_to_zero!(bool, usize, *const c_char, *const Byte);

impl Fallback for () {
    fn of(_: Box<Failure>) {}
}

/// Defines functions of C, whose names get the prefix `sz_`. A body may use `?`. `$part` gives their declarations.
macro_rules! functions {
    ($part:ident; $($(#[doc = $doc:literal])* fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!("sz_", stringify!($name)))]
            extern "C" fn exported($($parameter: $ty),*) $(-> $result)? {
                $crate::boundary::contained(|| {
                    let result = $body;
                    Ok(result)
                })
                .unwrap_or_else($crate::boundary::Fallback::of)
            }
        };)*

        #[cfg(test)]
        pub fn $part() -> String {
            use $crate::header::{CType, function};
            [$(function(
                &[$($doc),*],
                stringify!($name),
                &[$((<$ty>::name(), stringify!($parameter))),*],
                [$(<$result>::name(),)? String::from("void")][0].clone(),
            )),*].concat()
        }
    };
}

/// Defines structs of C. `$part` gives their declarations.
macro_rules! structs {
    ($part:ident; $($(#[doc = $doc:literal])* struct $name:ident$(<$life:lifetime>)? = $c:literal {
        $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty,)*
    })*) => {
        $(
            #[repr(C)]
            pub struct $name$(<$life>)? { $(pub $field: $ty,)* }

            #[cfg(test)]
            impl$(<$life>)? $crate::header::CType for $name$(<$life>)? {
                fn name() -> String {
                    $c.into()
                }

                fn definition() -> String {
                    $crate::header::structure(&[$($doc),*], $c, &[$((&[$($field_doc),*] as &[&str], <$ty>::name(), stringify!($field))),*])
                }
            }
        )*

        #[cfg(test)]
        pub fn $part() -> String {
            [$(<$name as $crate::header::CType>::definition()),*].concat()
        }
    };
}

/// Gives enums of Rust their values in C. `$part` gives their declarations.
macro_rules! choices {
    ($part:ident; $($(#[doc = $doc:literal])* $name:ident = $c:literal { $($constant:ident $variant:ident),* $(,)? })*) => {
        $(
            impl $crate::boundary::Choices for $name {
                const ALL: &[Self] = &[$(Self::$variant),*];
            }
            names!($crate::boundary::Choice<$name> => $c);
        )*

        #[cfg(test)]
        pub fn $part() -> String {
            [$($crate::header::enumeration(&[$($doc),*], $c, &[$(stringify!($constant)),*])),*].concat()
        }
    };
}

/// Says what types are called in C.
macro_rules! names {
    ($($ty:ty => $c:literal),* $(,)?) => {$(
        #[cfg(test)]
        impl $crate::header::CType for $ty {
            fn name() -> String {
                $c.into()
            }
        }
    )*};
}
