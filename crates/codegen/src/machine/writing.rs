//! Appending to a function's [`Code`]: bytes, relocations, unwind rows and text.

use std::fmt;

use crate::machine::{Code, Contents, Hole, Referent, Reloc, Relocation, Seam, Unwind};
use crate::support::Span;

/// `text!(code, "format", ...)` lists the instruction whose bytes come next, if text is wanted. Its arguments
/// are only evaluated then, in order, and may use [`Code::name`] and [`Code::label`].
macro_rules! text {
    ($code:expr, $($format:tt)+) => {
        if $code.listing.enabled {
            let line = if $code.listing.is_mute { String::new() } else { format!($($format)+) };
            $code.line(&line);
        }
    };
}

pub(crate) use text;

/// Stands in a line for a name that the output fills in.
#[derive(Clone, Copy)]
pub struct HoleMark;

impl fmt::Display for HoleMark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("\0")
    }
}

impl Code {
    /// Empties it and keeps its memory.
    pub fn reset(&mut self, wants_text: bool) {
        self.bytes.clear();
        self.prefix.clear();
        self.relocations.clear();
        self.long_literals.clear();
        self.labels.clear();
        self.unwind.clear();
        self.exceptions.ranges.clear();
        self.exceptions.actions.clear();
        self.exceptions.types.clear();
        self.exceptions.filters.clear();
        self.exceptions.funclets = None;
        self.stack_maps.clear();
        self.locations.clear();
        self.marks.clear();
        self.contents.clear();
        self.steps.clear();
        self.needs_assembler = false;
        (self.listing.enabled, self.listing.is_mute, self.is_confined) = (wants_text, false, false);
        self.listing.lines.clear();
        self.listing.text.clear();
        self.listing.holes.clear();
    }

    /// Makes an empty draft one of confined code.
    pub fn confine(&mut self) {
        self.seams.clear();
        self.is_confined = true;
        self.listing.is_mute = !std::mem::replace(&mut self.listing.enabled, true);
    }

    /// Says how the instruction just written meets the next, if the code is confined.
    #[inline]
    pub fn seam(&mut self, seam: Seam) {
        if self.is_confined {
            self.seams.push((self.offset(), seam));
        }
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn word(&mut self, word: u32) {
        self.bytes.extend_from_slice(&word.to_le_bytes());
    }

    /// Appends the low `count` bytes of `word`, lowest first. Writing all and taking some back needs no loop.
    #[inline(always)]
    pub fn low_bytes(&mut self, word: u64, count: usize) {
        let end = self.bytes.len() + count;
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(end);
    }

    /// Relocates the field whose bytes come next.
    #[inline]
    pub fn relocate(&mut self, kind: Reloc, referent: Referent, addend: i64) {
        self.relocations.push(Relocation { offset: self.offset(), kind, referent, addend });
    }

    /// Describes the effect of the instruction just written.
    #[inline]
    pub fn unwind(&mut self, row: Unwind) {
        self.unwind.push((self.offset(), row));
    }

    /// Says what the bytes from here on are.
    pub fn switch_to(&mut self, contents: Contents) {
        if self.contents.last().map_or(Contents::Instructions, |last| last.1) != contents {
            self.contents.push((self.offset(), contents));
        }
    }

    #[cold]
    pub fn line(&mut self, line: &str) {
        let start = self.listing.text.len();
        self.listing.text.extend_from_slice(line.as_bytes());
        self.listing.lines.push((self.offset(), Span::new(start, self.listing.text.len())));
    }

    /// The name of `referent`, for a line. Holes are filled in the order in which they are made.
    pub fn name(&mut self, referent: Referent) -> HoleMark {
        self.listing.holes.push(Hole::Name(referent));
        HoleMark
    }

    /// The label at a final offset, for a line of [`Target::write_reference`](crate::backend::Target).
    pub fn label(&mut self, offset: u32) -> HoleMark {
        self.listing.holes.push(Hole::Label(offset));
        HoleMark
    }
}
