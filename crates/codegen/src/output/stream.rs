//! The few operations from which all data and tables are written, whether as bytes or as directives.

use super::catalog::{Catalog, Name};
use super::sections::{Class, SectionId};
pub use crate::support::Leb128;

/// A value that only the assembler or the linker knows.
#[derive(Clone, Copy, Debug)]
pub enum Expression {
    Address {
        symbol: Name,
        addend: i64,
    },
    /// `minus` lies in the section of `symbol` or in the current one.
    Difference {
        symbol: Name,
        addend: i64,
        minus: Name,
    },
    /// The distance from the start of a Windows image, in 4 bytes.
    ImageOffset {
        symbol: Name,
        addend: i64,
    },
    /// The distance from the field to the symbol.
    Relative(Name),
    /// The distance from the field to the symbol's entry in the GOT.
    GotDistance(Name),
    /// A reference to type information, in the way that the EHABI leaves to the platform.
    TypeReference(Name),
    /// An offset in a section that is not loaded, once the linker has joined that with its like.
    SectionOffset {
        section: SectionId,
        offset: u32,
    },
    /// The offset of a thread-local variable among those of its module.
    ThreadOffset(Name),
    /// An address in a function already written, for which text has a label.
    Code {
        function: usize,
        offset: u32,
    },
    /// The same, less the start of a Windows image.
    CodeInImage {
        function: usize,
        offset: u32,
    },
    /// The distance between two places in a function already written, for which text has labels.
    /// Offsets will not do, as an assembler may choose other sizes for instructions.
    Distance {
        function: usize,
        from: u32,
        to: u32,
    },
    /// The distance from the start of such a function to the second byte of an instruction.
    Within {
        function: usize,
        instruction: u32,
    },
}

pub trait Stream<'a> {
    fn catalog(&mut self) -> &mut Catalog<'a>;

    /// Continues at the end of `section`, after padding it to the alignment.
    fn enter(&mut self, section: SectionId, align_log2: u8);

    /// The same, for the section that has just the name of `class`.
    fn enter_plain(&mut self, class: Class, align_log2: u8) {
        let section = self.catalog().sections.plain(class);
        self.enter(section, align_log2);
    }

    /// Defines a symbol at the current place.
    fn define(&mut self, symbol: Name, size: u64);

    /// Defines a symbol relative to one that is already defined.
    fn define_alias(&mut self, symbol: Name, base: Name, offset: i64);

    fn define_absolute(&mut self, symbol: Name, address: u64);
    /// As the first of two symbols in one section less the second, plus `offset`.
    fn define_distance(&mut self, symbol: Name, ends: [Name; 2], offset: i64);

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8);

    fn bytes(&mut self, bytes: &[u8]);

    fn zeros(&mut self, count: u64);

    /// Writes a field of `size` bytes, for which the format must have a relocation if it needs one.
    /// In text, a distance may have the size 0, which makes it a number of variable length.
    fn field(&mut self, size: u8, value: Expression);
}
