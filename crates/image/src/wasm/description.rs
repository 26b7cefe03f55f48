//! All of a module but its code and the bytes of its data.

use std::fmt;
use std::ops::Range;

use crate::Image;
use crate::stored::{Damaged, Reader, Writer};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are named as in the specification")]
pub enum ValueType {
    I32,
    I64,
    F32,
    F64,
    V128,
    FuncRef,
    ExternRef,
    ExnRef,
}

impl ValueType {
    const ALL: [Self; 8] = [
        Self::I32,
        Self::I64,
        Self::F32,
        Self::F64,
        Self::V128,
        Self::FuncRef,
        Self::ExternRef,
        Self::ExnRef,
    ];

    /// Whether a table can hold it.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::FuncRef | Self::ExternRef | Self::ExnRef)
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The type of a function, or of a tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FuncType {
    /// What it takes.
    pub parameters: Vec<ValueType>,
    /// What it gives.
    pub results: Vec<ValueType>,
}

impl FuncType {
    /// The type with these parameters and results.
    pub fn new(
        parameters: impl IntoIterator<Item = ValueType>,
        results: impl IntoIterator<Item = ValueType>,
    ) -> Self {
        Self { parameters: parameters.into_iter().collect(), results: results.into_iter().collect() }
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list =
            |types: &[ValueType]| types.iter().map(ValueType::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "({}) -> ({})", list(&self.parameters), list(&self.results))
    }
}

/// The size of a memory in pages, or of a table in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// What it starts with.
    pub minimum: u32,
    /// What it can grow to.
    pub maximum: Option<u32>,
}

/// What a module can import and export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Kind {
    Function,
    Table,
    Memory,
    Global,
    Tag,
}

impl Kind {
    /// By their numbers.
    pub const ALL: [Self; 5] = [Self::Function, Self::Table, Self::Memory, Self::Global, Self::Tag];
}

/// The imports of each kind are the first of its list in the [`Description`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The first of its two names.
    pub module: String,
    /// The second.
    pub name: String,
    /// What it must be.
    pub kind: Kind,
}

/// Something that a module gives a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    /// The name.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// In the list of that kind.
    pub index: u32,
}

/// One step of a constant expression, on a stack of 128-bit numbers. Only the bits of a value's type have a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Pushes this.
    Number(u64),
    /// Pushes the value of a global.
    Global(u32),
    /// Pushes the reference to one of [`Description::functions`].
    Function(u32),
    /// Joins a lower and an upper half.
    Join,
    /// Adds two numbers.
    Add,
    /// Subtracts the top one.
    Subtract,
    /// Multiplies two numbers.
    Multiply,
}

/// For an active segment: the table or memory that it goes to, and the offset there.
pub type Destination = Option<(u32, Vec<Step>)>;

/// An element segment. One that only declares is passive and empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elements {
    /// Where it goes.
    pub destination: Destination,
    /// A reference takes one step.
    pub items: Vec<Step>,
}

/// A data segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// Where it goes.
    pub destination: Destination,
    /// Within the variable [`DATA`](super::DATA).
    pub bytes: Range<u32>,
}

/// What instantiating a module needs. Indices are the module's own, except those of functions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// The type section.
    pub types: Vec<FuncType>,
    /// In the order of the module.
    pub imports: Vec<Import>,
    /// The type of each function that is imported or can be referred to.
    pub functions: Vec<u32>,
    /// The type of its elements and the size of each table.
    pub tables: Vec<(ValueType, Limits)>,
    /// The size of each memory.
    pub memories: Vec<Limits>,
    /// The type of each global, and whether it is mutable.
    pub globals: Vec<(ValueType, bool)>,
    /// The value of each global that is not imported.
    pub initializers: Vec<Vec<Step>>,
    /// The type of each tag.
    pub tags: Vec<u32>,
    /// In the order of the module.
    pub exports: Vec<Export>,
    /// One of `functions`.
    pub start: Option<u32>,
    /// The element section.
    pub elements: Vec<Elements>,
    /// The data section.
    pub data: Vec<Data>,
}

impl Description {
    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        self.write(&mut out);
        out.0
    }

    /// That of the module in `image`.
    pub fn of(image: &Image) -> Result<Self, Damaged> {
        let (symbol, constants) = (image.find(super::DESCRIPTION).ok_or(Damaged)?, &image.constants);
        let start = symbol.offset.checked_sub(constants.offset).ok_or(Damaged)?;
        Self::read(&mut Reader(constants.bytes.get(start as usize..).ok_or(Damaged)?))
    }
}

trait Stored: Sized {
    fn write(&self, out: &mut Writer);
    fn read(input: &mut Reader) -> Result<Self, Damaged>;
}

/// Each row is a type, how `value` is written to `out`, and how one is read from `input`.
macro_rules! stored {
    ($value:ident, $out:ident, $input:ident; $([$($generic:ident)*] $ty:ty: $write:expr, $read:expr;)*) => {$(
        impl<$($generic: Stored),*> Stored for $ty {
            fn write(&self, $out: &mut Writer) {
                let $value = self;
                _ = $write;
            }

            fn read($input: &mut Reader) -> Result<Self, Damaged> {
                $read
            }
        }
    )*};
}

stored! {
    value, out, input;
    [] u32: out.number(*value), input.number();
    [] bool: out.number(*value), input.flag();
    [] String: out.bytes(value), input.text().map(Into::into);
    [] Kind: out.number(*value as u8), Self::ALL.get(input.number::<usize>()?).copied().ok_or(Damaged);
    [] ValueType: out.number(*value as u8), Self::ALL.get(input.number::<usize>()?).copied().ok_or(Damaged);
    [T] Vec<T>: out.list(value, |out, item| item.write(out)), input.list(T::read);
    [T] Option<T>: out.list(value.as_slice(), |out, item| item.write(out)), Ok(input.list(T::read)?.pop());
    [A B] (A, B): (value.0.write(out), value.1.write(out)), Ok((A::read(input)?, B::read(input)?));
}

macro_rules! stored_by_fields {
    ($($ty:ty { $($field:ident)* })*) => {$(
        stored! {
            value, out, input;
            [] $ty: [$(value.$field.write(out)),*], Ok(Self { $($field: Stored::read(input)?),* });
        }
    )*};
}

stored_by_fields! {
    Range<u32> { start end }
    FuncType { parameters results }
    Limits { minimum maximum }
    Import { module name kind }
    Export { name kind index }
    Elements { destination items }
    Data { destination bytes }
    Description { types imports functions tables memories globals initializers tags exports start elements data }
}

impl Stored for Step {
    fn write(&self, out: &mut Writer) {
        match *self {
            Self::Number(bits) => out.number(0u8).number(bits),
            Self::Global(index) => out.number(1u8).number(index),
            Self::Function(index) => out.number(2u8).number(index),
            Self::Join => out.number(3u8),
            Self::Add => out.number(4u8),
            Self::Subtract => out.number(5u8),
            Self::Multiply => out.number(6u8),
        };
    }

    fn read(input: &mut Reader) -> Result<Self, Damaged> {
        Ok(match input.number::<u8>()? {
            0 => Self::Number(input.number()?),
            1 => Self::Global(input.number()?),
            2 => Self::Function(input.number()?),
            3 => Self::Join,
            4 => Self::Add,
            5 => Self::Subtract,
            6 => Self::Multiply,
            _ => return Err(Damaged),
        })
    }
}
