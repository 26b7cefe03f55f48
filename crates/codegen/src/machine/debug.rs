//! What the outputs are told about a function's source: its lines, and where its variables are.

use super::Reg;
use crate::ir::debug::{FunctionDebug, Location};
use crate::ir::{SymbolId, Value};
use crate::support::{Span, flag_set};

flag_set! {
    RowFlags: u8 {
        /// A debugger may stop here for the line.
        STATEMENT = 0,
        PROLOGUE_END = 1,
        BLOCK_START = 2,
        CALL = 3,
        /// The moves of an edge, which belong to a branch that has been taken.
        EDGE = 4,
    }
}

/// A row of the line table.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub location: Location,
    pub flags: RowFlags,
}

/// What the code from some offset on does to registers and slots.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    /// The start of the function.
    Entry,
    /// The start of this machine block, or of a copy of it.
    Block(u32),
    /// The start of the moves of this machine edge.
    Edge(u32),
    /// What `is_delayed` has been moved to a delay slot, and so takes effect later.
    Inst {
        index: u32,
        is_delayed: bool,
    },
    /// `Reg::NONE` is the stack slot of `value` or, as a source, the constant.
    Move {
        value: Value,
        to: Reg,
        from: Reg,
        is_delayed: bool,
    },
    End,
}

/// A place in the code, whatever its final offset: at a mark, or one byte after it.
///
/// What an instruction destroys is lost one byte into it. So a debugger that stops before a call still sees the
/// arguments, but one that looks at the call from the callee does not trust their registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(u32);

impl Point {
    pub const START: Self = Self(0);
    pub const NEVER: Self = Self(u32::MAX);

    pub const fn at(mark: usize) -> Self {
        Self(2 * mark as u32)
    }

    pub const fn inside(mark: usize) -> Self {
        Self(2 * mark as u32 + 1)
    }

    pub const fn mark(self) -> usize {
        self.0 as usize / 2
    }

    pub const fn is_inside(self) -> bool {
        self.0 % 2 == 1
    }
}

/// A DWARF expression.
#[derive(Clone, Copy, Debug, Default)]
pub struct Formula {
    /// Spans of [`Formulas::bytes`] and [`Formulas::symbols`].
    pub bytes: Span,
    pub symbols: Span,
    /// The bits that its pieces add up to, or 0 if it has none.
    pub pieces: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Formulas {
    pub bytes: Vec<u8>,
    /// Where in `bytes` an operation must be put that pushes the address of a symbol.
    pub symbols: Vec<(u32, SymbolId)>,
}

impl Formulas {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.symbols.clear();
    }

    /// An empty formula at the end.
    #[inline]
    pub fn begin(&self) -> Formula {
        let at = |len| Span::new(len, len);
        Formula { bytes: at(self.bytes.len()), symbols: at(self.symbols.len()), pieces: 0 }
    }

    /// `begun` with all that has been added since.
    #[inline]
    pub fn end(&self, mut begun: Formula) -> Formula {
        (begun.bytes.end, begun.symbols.end) = (self.bytes.len() as u32, self.symbols.len() as u32);
        begun
    }

    /// Takes back all from `begun` on.
    #[inline]
    pub fn discard(&mut self, begun: Formula) {
        self.bytes.truncate(begun.bytes.start as usize);
        self.symbols.truncate(begun.symbols.start as usize);
    }

    pub fn push_symbol(&mut self, symbol: SymbolId) {
        self.symbols.push((self.bytes.len() as u32, symbol));
    }

    /// Appends a formula of `other`.
    #[inline]
    pub fn copy(&mut self, other: &Self, formula: Formula) {
        let shift = (self.bytes.len() as u32).wrapping_sub(formula.bytes.start);
        for &(at, symbol) in &other.symbols[formula.symbols.range()] {
            self.symbols.push((at.wrapping_add(shift), symbol));
        }
        self.bytes.extend_from_slice(&other.bytes[formula.bytes.range()]);
    }

    /// Whether two formulas are the same, and have no symbol.
    #[inline]
    pub fn are_equal(&self, a: Formula, b: Formula) -> bool {
        a.symbols.is_empty()
            && b.symbols.is_empty()
            && self.bytes[a.bytes.range()] == self.bytes[b.bytes.range()]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub from: Point,
    pub to: Point,
    pub formula: Formula,
}

#[derive(Clone, Copy, Debug)]
pub enum Lodging {
    Unknown,
    /// It holds throughout the variable's scope.
    Fixed(Formula),
    /// A span of [`Description::stays`], in order.
    Changing(Span),
}

#[derive(Clone, Copy, Debug)]
pub struct DescribedCall {
    pub mark: u32,
    pub callee: Option<SymbolId>,
    pub is_tail: bool,
    /// A span of [`Description::arguments`].
    pub arguments: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub source: Box<FunctionDebug>,
    /// For each of the source's variables.
    pub variables: Vec<Lodging>,
    pub stays: Vec<Stay>,
    /// All tail calls, and the others of which an argument is known.
    pub calls: Vec<DescribedCall>,
    /// DWARF registers, each with the value that a call passes in it.
    pub arguments: Vec<(u16, Formula)>,
    pub formulas: Formulas,
}
