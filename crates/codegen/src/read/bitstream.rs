//! LLVM's bitstream container: nested blocks of records, which are lists of numbers.
//!
//! A cursor is only a position. Each read loads the word at that position, which holds at least
//! [`WORD_BITS`] useful bits, so most abbreviated records are cut from a single load. Past the end of the input
//! there are zeros, and a zero ends a block; that is where lengths are checked.

use crate::error::{Error, Result, error};
use crate::ir::build::limits::MAX_ABBREVIATION_FIELDS;

const WORD_BITS: u32 = 57;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// The block that defines abbreviations for other blocks.
pub const BLOCK_INFO: u32 = 0;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[cold]
pub fn damaged(what: &str) -> Error {
    error!(Invalid, "damaged bitcode: {what}")
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    data: &'a [u8],
    /// In bits.
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, position: 0 }
    }

    #[inline(always)]
    fn peek(&self) -> u64 {
        let byte = self.position / 8;
        let word = match self.data.get(byte..byte + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.data, byte),
        };
        word >> (self.position % 8)
    }

    /// A number of at most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in chunks of 2 to 32 bits, whose top bits say whether another follows. One that runs past 64
    /// bits is cut there.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.peek();
        let mut value = chunk & (more - 1);
        self.position += width as usize;
        let mut shift = width - 1;
        while chunk & more != 0 && shift < u64::BITS {
            chunk = self.peek();
            value |= (chunk & (more - 1)) << shift;
            self.position += width as usize;
            shift += width - 1;
        }
        value
    }

    /// Fills `values` with numbers in chunks of 6 bits, the form of all that is not abbreviated.
    #[inline(always)]
    fn variables(&mut self, values: &mut [u64]) {
        const MORE: u64 = 1 << 5;
        const LOW: u64 = MORE - 1;
        for value in values {
            let word = self.peek();
            if word & MORE == 0 {
                *value = word & LOW;
                self.position += 6;
            } else if word & MORE << 6 == 0 {
                *value = word & LOW | (word >> 1) & LOW << 5;
                self.position += 12;
            } else if word & MORE << 12 == 0 {
                *value = word & LOW | (word >> 1) & LOW << 5 | (word >> 2) & LOW << 10;
                self.position += 18;
            } else {
                *value = self.variable(6);
            }
        }
    }

    #[inline(always)]
    fn field(&mut self, field: &Field) -> u64 {
        match field.more {
            0 if field.is_char6 => u64::from(CHAR6[self.fixed(6) as usize]),
            0 => self.fixed(field.width) | field.literal,
            _ => self.variable(field.width),
        }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_word(data: &[u8], byte: usize) -> u64 {
    data.get(byte..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How an abbreviation encodes one number.
#[derive(Clone, Copy, Debug, Default)]
struct Field {
    /// The number itself, when the width is 0.
    literal: u64,
    mask: u64,
    /// The bit that asks for another chunk, or 0 for a fixed width.
    more: u64,
    width: u32,
    is_char6: bool,
}

#[derive(Clone, Copy, Debug)]
enum Tail {
    None,
    Array(Field),
    Blob,
}

#[derive(Clone, Debug)]
pub struct Abbreviation {
    /// The record's code comes first.
    fields: Vec<Field>,
    tail: Tail,
    /// The first chunks of all fields fit one load, and none is a character.
    fits_word: bool,
}

impl Abbreviation {
    fn read(cursor: &mut Cursor) -> Result<Self> {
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
        let (mut fields, mut tail, mut is_array) = (Vec::new(), Tail::None, false);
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
                _ => return Err(malformed()),
            }
        }
        if is_array {
            tail = Tail::Array(fields.pop().ok_or_else(malformed)?);
        }
        let bits: u32 = fields.iter().map(|field| field.width).sum();
        let fits_word = bits <= WORD_BITS && !fields.iter().any(|field| field.is_char6);
        Ok(Self { fields, tail, fits_word })
    }
}

/// The abbreviations that blocks start with, by their ids.
#[derive(Debug, Default)]
pub struct BlockInfo(Vec<Vec<Abbreviation>>);

impl BlockInfo {
    /// More than the id of any block that a reader enters.
    const BLOCK_IDS: u64 = 64;

    pub fn read(data: &[u8], extent: Extent) -> Result<Self> {
        const SET_BLOCK: u32 = 1;
        let (empty, mut info) = (Self::default(), vec![Vec::new(); Self::BLOCK_IDS as usize]);
        let (mut block, mut record, mut target) =
            (Block::enter(data, extent, &empty), Record::default(), None);
        loop {
            let entry = block.next(&mut record)?;
            let defined = std::mem::take(&mut block.local);
            if let Some(target) = target.filter(|&target| target < Self::BLOCK_IDS) {
                info[target as usize].extend(defined);
            }
            match entry {
                Entry::End => return Ok(Self(info)),
                Entry::Record if record.code() == SET_BLOCK => target = record.operands().first().copied(),
                _ => {}
            }
        }
    }
}

/// The record last read. Its memory serves the next.
#[derive(Debug)]
pub struct Record {
    /// The code and the operands, then leftovers. There is always room for an abbreviation's fields.
    values: Vec<u64>,
    len: usize,
    /// The bytes of the input that hold its blob, if it has one.
    pub blob: std::ops::Range<usize>,
}

impl Default for Record {
    fn default() -> Self {
        Self { values: vec![0; MAX_ABBREVIATION_FIELDS], len: 1, blob: 0..0 }
    }
}

impl Record {
    #[inline(always)]
    pub fn code(&self) -> u32 {
        self.values[0] as u32
    }

    #[inline(always)]
    pub fn operands(&self) -> &[u64] {
        &self.values[1..self.len]
    }

    /// Makes room for `count` more values, each of which takes a bit or more of the `bits_left`.
    #[inline(always)]
    fn extend(&mut self, count: u64, bits_left: usize) -> Result<&mut [u64]> {
        if count > bits_left as u64 {
            return Err(damaged("a record is longer than its block"));
        }
        let start = self.len;
        self.len += count as usize;
        if self.values.len() < self.len {
            self.values.resize(self.len, 0);
        }
        Ok(&mut self.values[start..self.len])
    }
}

/// Where the contents of a block lie.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub id: u32,
    width: u32,
    start: usize,
    end: usize,
}

impl Extent {
    pub fn bits(&self) -> usize {
        self.end - self.start
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Entry {
    End,
    /// A nested block, which has been stepped over.
    Block(Extent),
    Record,
}

/// A reader of the entries of one block.
pub struct Block<'a> {
    cursor: Cursor<'a>,
    /// The width of abbreviation ids.
    width: u32,
    end: usize,
    shared: &'a [Abbreviation],
    local: Vec<Abbreviation>,
}

impl<'a> Block<'a> {
    pub fn enter(data: &'a [u8], extent: Extent, info: &'a BlockInfo) -> Self {
        let shared = info.0.get(extent.id as usize).map_or(&[][..], Vec::as_slice);
        let cursor = Cursor { data, position: extent.start };
        Self { cursor, width: extent.width, end: extent.end, shared, local: Vec::new() }
    }

    /// The blocks at the top of a stream whose magic number ends at byte `start`. Padding may follow them.
    pub fn top_level(data: &'a [u8], start: usize) -> impl Iterator<Item = Result<Extent>> {
        let cursor = Cursor { data, position: start * 8 };
        let mut top = Self { cursor, width: 2, end: data.len() * 8, shared: &[], local: Vec::new() };
        std::iter::from_fn(move || (top.cursor.fixed(top.width) == ENTER_BLOCK).then(|| top.step_over()))
    }

    /// This reader, without its tie to the [`BlockInfo`]. `data` is the same input.
    pub fn detach<'b>(mut self, data: &'b [u8]) -> Block<'b> {
        self.local.splice(..0, self.shared.iter().cloned());
        let cursor = Cursor { data, position: self.cursor.position };
        Block { cursor, width: self.width, end: self.end, shared: &[], local: self.local }
    }

    /// The bit at which the next entry starts.
    #[inline]
    pub fn position(&self) -> usize {
        self.cursor.position
    }

    /// Moves ahead by `bits`.
    pub fn skip(&mut self, bits: u64) -> Result<()> {
        if bits > self.bits_left(&self.cursor) as u64 {
            return Err(damaged("an offset leaves its block"));
        }
        self.cursor.position += bits as usize;
        Ok(())
    }

    #[inline(always)]
    fn bits_left(&self, cursor: &Cursor) -> usize {
        self.end.saturating_sub(cursor.position)
    }

    /// Reads the next record, and steps over nested blocks. It gives false at the end.
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next_inlined(record)? {
                Entry::End => return Ok(false),
                Entry::Record => return Ok(true),
                Entry::Block(_) => {}
            }
        }
    }

    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        self.next_inlined(record)
    }

    /// As [`next`](Self::next), for the loops that most time goes to.
    #[inline(always)]
    pub fn next_inlined(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            let mut cursor = self.cursor;
            let id = cursor.fixed(self.width);
            if id >= PLAIN_RECORD && cursor.position < self.end {
                self.record(&mut cursor, id, record)?;
                self.cursor.position = cursor.position;
                return Ok(Entry::Record);
            }
            self.cursor.position = cursor.position;
            if let Some(entry) = self.structure(id)? {
                return Ok(entry);
            }
        }
    }

    /// Handles an entry that is not a record.
    #[inline(never)]
    fn structure(&mut self, id: u64) -> Result<Option<Entry>> {
        match id {
            END_BLOCK if self.cursor.position.next_multiple_of(32) == self.end => Ok(Some(Entry::End)),
            ENTER_BLOCK => Ok(Some(Entry::Block(self.step_over()?))),
            DEFINE_ABBREVIATION if self.cursor.position < self.end => {
                self.local.push(Abbreviation::read(&mut self.cursor)?);
                Ok(None)
            }
            _ => Err(damaged("a block does not end where it should")),
        }
    }

    fn step_over(&mut self) -> Result<Extent> {
        let (id, width) = (self.cursor.variable(8), self.cursor.variable(4));
        self.cursor.align();
        let bits = self.cursor.fixed(32) * 32;
        if bits > self.bits_left(&self.cursor) as u64 || bits == 0 {
            return Err(damaged("a block is cut short"));
        }
        if !(2..=32).contains(&width) {
            return Err(damaged("the header of a block is malformed"));
        }
        let start = self.cursor.position;
        self.cursor.position += bits as usize;
        Ok(Extent { id: id as u32, width: width as u32, start, end: self.cursor.position })
    }

    /// Reads the record at bit `position`, past any definitions of abbreviations there, which must have been read.
    pub fn record_at(&self, position: usize, record: &mut Record) -> Result<()> {
        let (mut cursor, id) = self.seek_record(position)?;
        self.record(&mut cursor, id, record)
    }

    /// The code of the record at bit `position`.
    pub fn code_at(&self, position: usize) -> Result<u32> {
        let (mut cursor, id) = self.seek_record(position)?;
        if id == PLAIN_RECORD {
            return Ok(cursor.variable(6) as u32);
        }
        Ok(self.abbreviation(id)?.fields.first().map_or(0, |field| cursor.field(field) as u32))
    }

    #[inline]
    fn seek_record(&self, position: usize) -> Result<(Cursor<'a>, u64)> {
        let mut cursor = Cursor { position: position.min(self.end), ..self.cursor };
        for _ in 0..MAX_ABBREVIATION_FIELDS {
            match cursor.fixed(self.width) {
                DEFINE_ABBREVIATION => drop(Abbreviation::read(&mut cursor)?),
                id @ PLAIN_RECORD.. => return Ok((cursor, id)),
                _ => break,
            }
        }
        Err(damaged("an offset leads to no record"))
    }

    #[inline(always)]
    fn abbreviation(&self, id: u64) -> Result<&Abbreviation> {
        let index = (id - FIRST_ABBREVIATION) as usize;
        let found = self.shared.get(index).or_else(|| self.local.get(index - self.shared.len()));
        found.ok_or_else(|| damaged("an abbreviation is not defined"))
    }

    #[inline(always)]
    fn record(&self, cursor: &mut Cursor, id: u64, record: &mut Record) -> Result<()> {
        if id == PLAIN_RECORD {
            let mut head = [0; 2];
            cursor.variables(&mut head);
            (record.values[0], record.len) = (head[0], 1);
            cursor.variables(record.extend(head[1], self.bits_left(cursor) / 6)?);
            return Ok(());
        }
        let abbreviation = self.abbreviation(id)?;
        record.len = abbreviation.fields.len();
        let slots = abbreviation.fields.iter().zip(&mut record.values);
        if abbreviation.fits_word {
            let mut word = cursor.peek();
            for (field, slot) in slots {
                if word & field.more == 0 {
                    *slot = word & field.mask | field.literal;
                    word >>= field.width;
                    cursor.position += field.width as usize;
                } else {
                    *slot = cursor.variable(field.width);
                    word = cursor.peek();
                }
            }
        } else {
            slots.for_each(|(field, slot)| *slot = cursor.field(field));
        }
        match &abbreviation.tail {
            Tail::None => {}
            Tail::Array(element) => {
                let count = cursor.variable(6);
                let values = record.extend(count, self.bits_left(cursor))?;
                match element.width {
                    6 if element.more != 0 => cursor.variables(values),
                    // Without this, a few bits could stand for a long record again and again.
                    0 if count > MAX_ABBREVIATION_FIELDS as u64 => {
                        return Err(damaged("an array has no bits"));
                    }
                    _ => values.iter_mut().for_each(|value| *value = cursor.field(element)),
                }
            }
            Tail::Blob => *cursor = self.blob(*cursor, record)?,
        }
        if record.len == 0 { Err(damaged("a record has no code")) } else { Ok(()) }
    }

    #[cold]
    fn blob<'b>(&self, mut cursor: Cursor<'b>, record: &mut Record) -> Result<Cursor<'b>> {
        let len = cursor.variable(6);
        cursor.align();
        if len > (self.bits_left(&cursor) / 8) as u64 || cursor.position > self.end {
            return Err(damaged("a blob is longer than its block"));
        }
        record.blob = cursor.position / 8..cursor.position / 8 + len as usize;
        cursor.position += len as usize * 8;
        cursor.align();
        Ok(cursor)
    }
}

/// The operands of a record as text, one byte each.
pub fn text(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&operand| operand as u8).collect()
}

/// Decodes a number whose lowest bit is its sign.
#[inline]
pub fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 0 => encoded >> 1,
        _ => (encoded >> 1).wrapping_neg(),
    }
}

/// The operands of a record that are yet to be taken.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [u64]);

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(too_short)
    }

    #[inline(always)]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&taken, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(taken)
    }

    pub fn take_slice(&mut self, len: u64) -> Result<&'a [u64]> {
        usize::try_from(len).ok().and_then(|len| self.0.split_off(..len)).ok_or_else(too_short)
    }

    /// The next operand, or 0 if the record ends.
    #[inline(always)]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// The next operands, with zeros for those that the record lacks.
    pub fn optional_array<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.optional())
    }
}

#[cold]
pub fn too_short() -> Error {
    damaged("a record is too short")
}
