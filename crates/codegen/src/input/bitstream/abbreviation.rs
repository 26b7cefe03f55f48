//! Abbreviations: the layouts of records that a stream defines for itself.

use super::bits::{Cursor, WORD_BITS, Width};
use super::damaged;
use crate::ir::build::limits::MAX_ABBREVIATION_FIELDS;
use crate::support::Result;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How an abbreviation encodes one number.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Field {
    /// The number itself, when the width is 0.
    pub(super) literal: u64,
    pub(super) mask: u64,
    /// The bit that asks for another chunk, or 0 for a fixed width.
    pub(super) more: u64,
    pub(super) width: u32,
    pub(super) is_char6: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Tail {
    None,
    Array(Field),
    Blob,
    /// An array or a blob that is not last. Zig defines such abbreviations, and uses none of them.
    Misplaced,
}

#[derive(Clone, Debug)]
pub struct Abbreviation {
    /// The record's code comes first.
    pub(super) fields: Vec<Field>,
    pub(super) tail: Tail,
    /// The first chunks of all fields fit one load, and none is a character.
    pub(super) fits_word: bool,
}

/// The encoding of an operand, in a pattern.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// Of any width, which may be 0.
    Fixed,
    Variable(u32),
    /// Of numbers in chunks of 6 bits.
    Array,
}

impl Abbreviation {
    /// If this abbreviates records of `code` by `pattern`, the widths of its first fixed fields. Those that
    /// end the pattern may be missing, and then have the width 0.
    pub fn matches(&self, code: u32, mut pattern: &[Encoding]) -> Option<[Width; 3]> {
        let (first, fields) = self.fields.split_first()?;
        match (self.tail, pattern) {
            (Tail::Array(Field { width: 6, more: 1.., .. }), [rest @ .., Encoding::Array])
                if rest.len() == fields.len() =>
            {
                pattern = rest
            }
            (Tail::None, _) if fields.len() <= pattern.len() => {}
            _ => return None,
        }
        let (mut widths, mut fixed) = ([Width::default(); 3], 0);
        for (index, encoding) in pattern.iter().enumerate() {
            match (encoding, fields.get(index)) {
                (Encoding::Fixed, None) => {}
                (Encoding::Fixed, Some(&Field { literal: 0, more: 0, is_char6: false, width, .. })) => {
                    *widths.get_mut(fixed)? = Width::new(width);
                    fixed += 1;
                }
                (&Encoding::Variable(width), Some(field)) if field.more != 0 && field.width == width => {}
                _ => return None,
            }
        }
        (first.width == 0 && first.literal == u64::from(code)).then_some(widths)
    }

    pub(super) fn read(cursor: &mut Cursor) -> Result<Self> {
        const FIXED: u64 = 1;
        const VARIABLE: u64 = 2;
        const ARRAY: u64 = 3;
        const CHARACTER: u64 = 4;
        const BLOB: u64 = 5;
        let malformed = || damaged("an abbreviation is malformed");
        let count = cursor.variable(5);
        if count > MAX_ABBREVIATION_FIELDS as u64 {
            return Err(malformed());
        }
        let (mut fields, mut tail, mut is_array, mut is_misplaced) = (Vec::new(), Tail::None, false, false);
        for left in (0..count).rev() {
            if cursor.fixed(1) == 1 {
                fields.push(Field { literal: cursor.variable(8), ..Field::default() });
                continue;
            }
            match cursor.fixed(3) {
                encoding @ (FIXED | VARIABLE) => {
                    let width = cursor.variable(5);
                    if width > 32 || (encoding, width) == (VARIABLE, 1) {
                        return Err(malformed());
                    }
                    let more = if encoding == VARIABLE { (1 << width) >> 1 } else { 0 };
                    fields.push(Field {
                        mask: (1 << width) - 1,
                        more,
                        width: width as u32,
                        ..Field::default()
                    });
                }
                CHARACTER => fields.push(Field { width: 6, is_char6: true, ..Field::default() }),
                ARRAY if left == 1 => is_array = true,
                BLOB if left == 0 && !is_array => tail = Tail::Blob,
                ARRAY | BLOB => is_misplaced = true,
                _ => return Err(malformed()),
            }
        }
        if is_misplaced {
            tail = Tail::Misplaced;
        } else if is_array {
            tail = Tail::Array(fields.pop().ok_or_else(malformed)?);
        }
        let bits: u32 = fields.iter().map(|field| field.width).sum();
        let fits_word = bits <= WORD_BITS && !fields.iter().any(|field| field.is_char6);
        Ok(Self { fields, tail, fits_word })
    }
}

impl Cursor<'_> {
    #[inline(always)]
    pub(super) fn field(&mut self, field: &Field) -> u64 {
        match field.more {
            0 if field.is_char6 => u64::from(CHAR6[self.fixed(6) as usize]),
            0 => self.fixed(field.width) | field.literal,
            _ => self.variable(field.width),
        }
    }
}
