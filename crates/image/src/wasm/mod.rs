//! What a translated WebAssembly module and the runtime agree on.
//!
//! The module exports three variables: its stored [`Description`], the bytes of its data segments, and the addresses of
//! its functions that can be referred to. Its code imports nothing from the runtime. It finds all that it needs below its
//! *context*, which is the first argument of every function; [`Layout`] says where.

mod context;
mod description;

pub use context::*;
pub use description::*;

/// The name of the variable with the stored [`Description`].
pub const DESCRIPTION: &str = "subzero_wasm_description";
/// The name of the variable that [`Data::bytes`] counts in.
pub const DATA: &str = "subzero_wasm_data";
/// The name of the variable with the address of each of [`Description::functions`] that is not imported.
pub const ENTRIES: &str = "subzero_wasm_entries";
/// The symbol of a function is this, its index and, if it has a name, a dot and that.
pub const FUNCTION_PREFIX: &str = "wasm.";

/// The unit of a memory's size.
pub const PAGE_BYTES: u64 = 1 << 16;

/// Why WebAssembly has stopped. Generated code has the number in its trapping instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The instruction `unreachable`.
    Unreachable,
    /// An access beyond a memory or a data segment.
    MemoryOutOfBounds,
    /// An access beyond a table or an element segment.
    TableOutOfBounds,
    /// An indirect call beyond its table.
    UndefinedElement,
    /// An indirect call of null.
    UninitializedElement,
    /// An indirect call of a function of another type.
    TypeMismatch,
    /// An integer division or remainder by zero.
    DivisionByZero,
    /// A quotient or a converted float that its type cannot hold.
    IntegerOverflow,
    /// The conversion of a NaN to an integer.
    InvalidConversion,
    /// `throw_ref` of null.
    NullException,
    /// Calls have used up the stack.
    StackExhausted,
}

impl Reason {
    /// By their numbers, with the words of the specification's tests.
    pub const ALL: [(Self, &str); 11] = [
        (Self::Unreachable, "unreachable"),
        (Self::MemoryOutOfBounds, "out of bounds memory access"),
        (Self::TableOutOfBounds, "out of bounds table access"),
        (Self::UndefinedElement, "undefined element"),
        (Self::UninitializedElement, "uninitialized element"),
        (Self::TypeMismatch, "indirect call type mismatch"),
        (Self::DivisionByZero, "integer divide by zero"),
        (Self::IntegerOverflow, "integer overflow"),
        (Self::InvalidConversion, "invalid conversion to integer"),
        (Self::NullException, "null exception reference"),
        (Self::StackExhausted, "call stack exhausted"),
    ];
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(Self::ALL[*self as usize].1)
    }
}
