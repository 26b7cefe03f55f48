//! The few operations from which all data and tables are written, whether as bytes or as directives.

use super::catalog::{Catalog, Name};
use super::sections::{Class, SectionId};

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
    /// The distance from the field to the symbol.
    Relative(Name),
    /// A reference to type information, in the way that the EHABI leaves to the platform.
    TypeReference(Name),
    SectionStart(SectionId),
    /// An address in a function already written: its start or its end.
    Code {
        function: usize,
        offset: u32,
    },
    /// The distance between two places in a function already written: its start, its end, or those that its
    /// try ranges and stack maps name. Offsets will not do, as an assembler may choose other sizes for instructions.
    Distance {
        function: usize,
        from: u32,
        to: u32,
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

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8);

    fn bytes(&mut self, bytes: &[u8]);

    fn zeros(&mut self, count: u64);

    /// Writes a field of `size` bytes, for which the format must have a relocation if it needs one.
    fn field(&mut self, size: u8, value: Expression);
}

/// Appends DWARF's numbers of variable length.
pub trait Leb128 {
    fn unsigned(&mut self, value: u64);
    fn signed(&mut self, value: i64);
}

impl Leb128 for Vec<u8> {
    #[inline]
    fn unsigned(&mut self, value: u64) {
        match value {
            ..0x80 => self.push(value as u8),
            _ => self.extend_from_slice(gimli::leb128::write::Leb128::unsigned(value).bytes()),
        }
    }

    #[inline]
    fn signed(&mut self, value: i64) {
        self.extend_from_slice(gimli::leb128::write::Leb128::signed(value).bytes());
    }
}
