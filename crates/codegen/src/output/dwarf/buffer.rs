//! The sections of debug information, and bytes for them with holes that only an assembler or a linker can fill.

use std::ops::Range;

use crate::output::sections::{Class, SectionFlags, SectionKind};
use crate::output::stream::{Expression, Stream};

/// The size of an offset or a length in DWARF's 32-bit format.
pub const OFFSET: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Entries,
    Abbreviations,
    Strings,
    StringOffsets,
    Addresses,
    Lines,
    Frames,
    Ranges,
    Locations,
    Macros,
}

/// Which sections a unit's parts go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Version4,
    Version5,
    /// Version 5, for a file that the linker does not see.
    Split,
}

impl Form {
    pub fn version(self) -> u16 {
        if self == Self::Version4 { 4 } else { 5 }
    }

    pub fn class(self, part: Part) -> Class {
        let names = match part {
            Part::Entries => [".debug_info", ".debug_info", ".debug_info.dwo"],
            Part::Abbreviations => [".debug_abbrev", ".debug_abbrev", ".debug_abbrev.dwo"],
            Part::Strings => [".debug_str", ".debug_str", ".debug_str.dwo"],
            Part::StringOffsets => [".debug_str_offsets", ".debug_str_offsets", ".debug_str_offsets.dwo"],
            Part::Addresses => [".debug_addr"; 3],
            Part::Frames => [".debug_frame"; 3],
            Part::Lines => [".debug_line"; 3],
            Part::Ranges => [".debug_ranges", ".debug_rnglists", ".debug_rnglists.dwo"],
            Part::Locations => [".debug_loc", ".debug_loclists", ".debug_loclists.dwo"],
            Part::Macros => [".debug_macinfo", ".debug_macro", ".debug_macro.dwo"],
        };
        let (name, has_strings) = (names[self as usize], part == Part::Strings);
        let flags = SectionFlags::EXCLUDED.when(name.ends_with(".dwo"))
            | (SectionFlags::MERGEABLE | SectionFlags::STRINGS).when(has_strings);
        Class { name, kind: SectionKind::Bytes, flags, entry_size: has_strings.into() }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Hole {
    Value(Expression),
    /// An offset in another section of the unit.
    Offset(Part, u32),
}

#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// By rising offset, each with its size. One of no size stands for a number of variable length.
    holes: Vec<(u32, u8, Hole)>,
}

impl Buffer {
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn hole_count(&self) -> usize {
        self.holes.len()
    }

    #[inline]
    pub fn fixed(&mut self, size: u8, value: u64) {
        let end = self.bytes.len() + usize::from(size);
        self.bytes.extend_from_slice(&value.to_le_bytes());
        self.bytes.truncate(end);
    }

    #[inline]
    pub fn hole(&mut self, size: u8, hole: Hole) {
        self.holes.push((self.bytes.len() as u32, size, hole));
        self.fixed(size, 0);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.holes.clear();
    }

    /// Appends some bytes of `other`, and those of its holes.
    #[inline]
    pub fn append(&mut self, other: &Self, bytes: Range<usize>, holes: Range<usize>) {
        let shift = self.bytes.len().wrapping_sub(bytes.start) as u32;
        for &(at, size, hole) in &other.holes[holes] {
            self.holes.push((at.wrapping_add(shift), size, hole));
        }
        self.bytes.extend_from_slice(&other.bytes[bytes]);
    }

    #[inline]
    pub fn append_all(&mut self, other: &Self) {
        self.append(other, 0..other.bytes.len(), 0..other.holes.len());
    }

    /// Starts a table with room for its length, and its version.
    pub fn begin_table(&mut self, form: Form) {
        self.fixed(OFFSET, 0);
        self.fixed(2, form.version().into());
    }

    /// Fills in the length of the table that the buffer starts with, which has `more` bytes elsewhere.
    pub fn end_table(&mut self, more: usize) {
        let length = (self.bytes.len() + more) as u32 - u32::from(OFFSET);
        self.bytes[..OFFSET.into()].copy_from_slice(&length.to_le_bytes());
    }

    /// Writes it all to the end of the section of `part`.
    pub fn write<'a>(&self, form: Form, part: Part, out: &mut dyn Stream<'a>) {
        out.enter_plain(form.class(part), 0);
        self.write_range(form, 0..self.len(), out);
    }

    /// Writes some of it to the current section. No hole may be at either end.
    pub fn write_range<'a>(&self, form: Form, range: Range<usize>, out: &mut dyn Stream<'a>) {
        let (mut done, first) =
            (range.start, self.holes.partition_point(|hole| (hole.0 as usize) < range.start));
        for &(at, size, hole) in self.holes[first..].iter().take_while(|hole| (hole.0 as usize) < range.end) {
            if done < at as usize {
                out.bytes(&self.bytes[done..at as usize]);
            }
            let value = match hole {
                Hole::Value(value) => value,
                Hole::Offset(part, offset) => Expression::SectionOffset {
                    section: out.catalog().sections.plain(form.class(part)),
                    offset,
                },
            };
            out.field(size, value);
            done = at as usize + usize::from(size);
        }
        out.bytes(&self.bytes[done..range.end]);
    }
}
