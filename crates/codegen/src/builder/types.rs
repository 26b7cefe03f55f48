//! Types, handles and the options of instructions.

use std::fmt;

use super::record::Handle;
use crate::ir::{self, Combine, FloatCond, IntCond, Kind};

/// The type of a value. Integers have no sign: the operations on them do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) ir::Type);

impl Type {
    /// The result of a function that returns nothing.
    pub const VOID: Self = Self(ir::Type::VOID);
    /// A truth value.
    pub const I1: Self = Self(ir::Type::I1);
    /// An integer of 8 bits.
    pub const I8: Self = Self(ir::Type::I8);
    /// An integer of 16 bits.
    pub const I16: Self = Self(ir::Type::I16);
    /// An integer of 32 bits.
    pub const I32: Self = Self(ir::Type::I32);
    /// An integer of 64 bits.
    pub const I64: Self = Self(ir::Type::I64);
    /// An integer of 128 bits.
    pub const I128: Self = Self(ir::Type::I128);
    /// An IEEE float of 32 bits.
    pub const F32: Self = Self(ir::Type::F32);
    /// An IEEE float of 64 bits.
    pub const F64: Self = Self(ir::Type::F64);
    /// An address, as wide as the target's.
    pub const PTR: Self = Self(ir::Type::ptr(64));

    /// What misuse gives. No instruction accepts it.
    pub(super) const INVALID: Self = Self(ir::Type::OPAQUE);

    /// A vector of one or more lanes of this integer or float. Every target has every vector.
    pub const fn vector(self, lanes: u8) -> Self {
        self.with_lanes(lanes as usize)
    }

    pub(super) const fn with_lanes(self, lanes: usize) -> Self {
        let is_number = matches!(self.0.kind(), Kind::Int | Kind::Float) && !self.0.is_vector();
        if is_number && lanes > 0 && lanes <= ir::Type::MAX_LANES as usize {
            Self(self.0.with_lanes(lanes as u32))
        } else {
            Self::INVALID
        }
    }

    #[inline]
    pub(super) fn has_values(self) -> bool {
        self.0.kind() != Kind::Void
    }
}

/// As LLVM writes it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.shape() {
            Some(shape) => shape.fmt(f),
            None if *self == Self::INVALID => f.write_str("<invalid type>"),
            None => self.0.fmt(f),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The result of an instruction, a constant or a parameter. It belongs to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) Handle);

/// A run of instructions that ends in a jump, a branch, a switch or a return. It belongs to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) Handle);

/// A local variable that may be set any number of times. It belongs to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Variable {
    pub(super) slot: Value,
    pub(super) ty: Type,
}

/// A function of a module, defined or imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Function(pub(super) Handle);

/// Anything in a module that has an address: data, or a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Symbol(pub(super) Handle);

impl From<Function> for Symbol {
    fn from(function: Function) -> Self {
        Self(function.0)
    }
}

/// Declares a public enum whose variants are those of an enum of the IR.
macro_rules! mirror {
    ($(#[$doc:meta])* $name:ident: $inner:ident { $($variant:ident $own:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $text] $variant,)* }

        impl $name {
            pub(super) fn inner(self) -> $inner {
                match self { $(Self::$variant => $inner::$own,)* }
            }
        }
    };
}

mirror! {
    /// How integers or addresses are compared.
    Condition: IntCond {
        Eq Eq "Equal.",
        Ne Ne "Not equal.",
        Slt Slt "Less, as signed numbers.",
        Sle Sle "Less or equal, as signed numbers.",
        Sgt Sgt "Greater, as signed numbers.",
        Sge Sge "Greater or equal, as signed numbers.",
        Ult Ult "Less, as unsigned numbers.",
        Ule Ule "Less or equal, as unsigned numbers.",
        Ugt Ugt "Greater, as unsigned numbers.",
        Uge Uge "Greater or equal, as unsigned numbers.",
    }
}

mirror! {
    /// How floats are compared. The first six are Rust's operators.
    FloatCondition: FloatCond {
        Eq Oeq "Equal; false for a NaN.",
        Ne Une "Not equal; true for a NaN.",
        Lt Olt "Less; false for a NaN.",
        Le Ole "Less or equal; false for a NaN.",
        Gt Ogt "Greater; false for a NaN.",
        Ge Oge "Greater or equal; false for a NaN.",
        Ordered Ord "Neither is a NaN.",
        Unordered Uno "At least one is a NaN.",
    }
}

mirror! {
    /// What [`FunctionBuilder::atomic_update`](super::FunctionBuilder::atomic_update) leaves in memory.
    AtomicOp: Combine {
        Exchange Exchange "The operand.",
        Add Add "The sum.",
        Sub Sub "The old value less the operand.",
        And And "The bits of both.",
        Or Or "The bits of either.",
        Xor Xor "The bits of just one.",
        SMin SMin "The lesser, as signed numbers.",
        SMax SMax "The greater, as signed numbers.",
        UMin UMin "The lesser, as unsigned numbers.",
        UMax UMax "The greater, as unsigned numbers.",
    }
}
