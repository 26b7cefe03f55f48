//! Where generated code finds things, and how it calls.
//!
//! Every function has C's convention, with so few arguments that one C signature fits them all and any may be the tail
//! call of any other. So neither side needs a trampoline. The other arguments and results pass through the *area*, which
//! has a slot for each by its position.

use super::{Description, Kind, ValueType};

/// The room for one value in a global, an exception or the area. The value is in its lowest bytes.
pub const SLOT_BYTES: u32 = 16;
/// The slots of the area: as many as a valid function has parameters or results.
pub const AREA_SLOTS: usize = 1000;
/// On a 64-bit machine, so many addresses from the start of a memory are its own or fault. No access is checked there.
pub const GUARDED_BYTES: u64 = (8 << 30) + super::PAGE_BYTES;

/// The words just below each context, from the highest down. The context of a host's function has no more.
#[derive(Clone, Copy, Debug)]
pub enum Header {
    /// The address of the [`Shared`] words.
    Shared = 1,
    /// The runtime's own.
    Owner,
    /// A function that calls `Target` with its own arguments, and also returns if an exception is thrown.
    TryCall,
    /// Set in the callee's context before a `TryCall`.
    Target,
}

impl Header {
    /// How many there are.
    pub const WORDS: usize = 4;

    /// From the context.
    pub const fn offset(self, word_bytes: u32) -> i32 {
        -((self as u32 * word_bytes) as i32)
    }
}

/// The words that all instances of a store share.
#[derive(Clone, Copy, Debug)]
pub enum Shared {
    /// The stack pointer of the innermost [`Header::TryCall`].
    Handler,
    /// The exception in flight, or 0. It is slots: the identity of its tag, then its values.
    Exception,
    /// A function of a context, a [`Service`] and two numbers.
    Serve,
    /// A function of a context that returns from the innermost [`Header::TryCall`].
    Unwind,
}

impl Shared {
    /// Where the area starts.
    pub const AREA_OFFSET: u32 = 32;
}

/// The words of a function's record. A `funcref` is the address of one.
#[derive(Clone, Copy, Debug)]
pub enum FunctionRecord {
    /// The function.
    Code,
    /// Its first argument.
    Context,
    /// The identity of its type.
    Type,
}

/// The words of the record of a memory or a table.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// The address of its first byte or element. That of a memory on a 64-bit machine never changes.
    Start,
    /// In bytes or elements.
    Length,
}

/// The instructions that the runtime does. The two numbers are their indices, and their operands are in the area. Those
/// that can trap give 1 for that, and else 0.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
#[expect(missing_docs, reason = "they are named after the instructions")]
pub enum Service {
    MemoryGrow,
    MemoryInit,
    DataDrop,
    TableGrow,
    TableFill,
    TableCopy,
    TableInit,
    ElemDrop,
    /// It only sets [`Shared::Exception`].
    Throw,
}

/// How an argument travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// As the next integer argument.
    Word,
    /// As the next float argument.
    Float,
    /// In its slot of the area.
    Area,
}

impl Place {
    /// How many words and floats may follow the context. On a 32-bit machine, all words are always passed.
    pub const fn counts(word_bytes: u32) -> (usize, usize) {
        if word_bytes == 8 { (5, 8) } else { (3, 0) }
    }

    /// That of each of a function's parameters.
    pub fn of(parameters: &[ValueType], word_bytes: u32) -> impl Iterator<Item = Self> {
        let (mut words, mut floats) = Self::counts(word_bytes);
        parameters.iter().map(move |ty| {
            let (place, left) = match ty {
                ValueType::V128 => return Self::Area,
                ValueType::I64 | ValueType::F64 if word_bytes < 8 => return Self::Area,
                ValueType::F32 | ValueType::F64 if word_bytes == 8 => (Self::Float, &mut floats),
                _ => (Self::Word, &mut words),
            };
            left.checked_sub(1).map(|rest| *left = rest).map_or(Self::Area, |()| place)
        })
    }

    /// Whether the first of `results` is returned, as an integer of its size. All others are in the area.
    pub fn returns_first(results: &[ValueType]) -> bool {
        results.first().is_some_and(|&first| first != ValueType::V128)
    }
}

/// What lies below the [`Header`] of an instance's context.
///
/// A global, a memory or a table that the module defines has its slot or [`Extent`] there, and one that it imports has
/// the address of that. A tag and a type have their identity, and a function has its [`FunctionRecord`].
///
/// On a 64-bit machine, a module's own first memory starts at the context. So one register serves for both.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    word_bytes: u32,
    /// For each kind: how far below the context its entries begin, and the size of one.
    runs: [(u32, u32); Kind::ALL.len()],
    types: u32,
    /// How far all of it reaches.
    pub bytes: u32,
}

impl Layout {
    /// That of a valid module.
    pub fn new(module: &Description, word_bytes: u32) -> Self {
        let (mut runs, mut depth) = ([(0, 0); Kind::ALL.len()], Header::WORDS as u32 * word_bytes);
        // The most used come first, where short displacements reach them.
        for (kind, count, bytes) in [
            (Kind::Global, module.globals.len(), SLOT_BYTES),
            (Kind::Memory, module.memories.len(), 2 * word_bytes),
            (Kind::Table, module.tables.len(), 2 * word_bytes),
            (Kind::Tag, module.tags.len(), word_bytes),
            (Kind::Function, module.functions.len(), 3 * word_bytes),
        ] {
            runs[kind as usize] = (depth, bytes);
            depth += count as u32 * bytes;
        }
        Self { word_bytes, runs, types: depth, bytes: depth + module.types.len() as u32 * word_bytes }
    }

    /// The offset of an entry from the context.
    pub fn offset(&self, kind: Kind, index: u32) -> i32 {
        let (depth, bytes) = self.runs[kind as usize];
        -((depth + (index + 1) * bytes) as i32)
    }

    /// The offset of a type's identity from the context.
    pub fn type_offset(&self, index: u32) -> i32 {
        -((self.types + (index + 1) * self.word_bytes) as i32)
    }
}
