//! LLVM's bitstream container: nested blocks of records, which are lists of numbers.
//!
//! A cursor is only a position. Each read loads the word at that position, which holds at least
//! 57 useful bits, so most abbreviated records are cut from a single load. Past the end of the input
//! there are zeros, and a zero ends a block; that is where lengths are checked.
//!
//! A reader that knows the [pattern](Abbreviation::matches) of an abbreviation can go faster still: it takes the
//! fields from a [`Window`] itself, with widths that the compiler sees.

mod abbreviation;
mod bits;
mod record;
mod shortcuts;

pub use abbreviation::Encoding;
use abbreviation::{Abbreviation, Tail};
pub use bits::{Cursor, Width, Window};
pub use record::{Operands, Record, signed, text, too_short};
pub use shortcuts::{Pattern, Shortcuts};

use crate::ir::build::limits::MAX_ABBREVIATION_FIELDS;
use crate::support::{Error, Result, error};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
pub const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// The block that defines abbreviations for other blocks.
pub const BLOCK_INFO: u32 = 0;

#[cold]
pub fn damaged(what: &str) -> Error {
    error!(Invalid, "damaged bitcode: {what}")
}

/// The abbreviations that blocks start with, by their ids.
#[derive(Debug, Default)]
pub struct BlockInfo(Vec<Vec<Abbreviation>>);

impl BlockInfo {
    /// More than the id of any block that a reader enters.
    const BLOCK_IDS: u64 = 64;

    /// The abbreviations of blocks of `id`, with the numbers that records name them by.
    pub fn abbreviations(&self, id: u32) -> impl Iterator<Item = (usize, &Abbreviation)> {
        (FIRST_ABBREVIATION as usize..).zip(self.0.get(id as usize).into_iter().flatten())
    }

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
    width: Width,
    end: usize,
    shared: &'a [Abbreviation],
    local: Vec<Abbreviation>,
}

impl<'a> Block<'a> {
    pub fn enter(data: &'a [u8], extent: Extent, info: &'a BlockInfo) -> Self {
        let shared = info.0.get(extent.id as usize).map_or(&[][..], Vec::as_slice);
        let cursor = Cursor { data, position: extent.start };
        Self { cursor, width: Width::new(extent.width), end: extent.end, shared, local: Vec::new() }
    }

    /// The blocks at the top of a stream whose magic number ends at byte `start`. Padding may follow them.
    pub fn top_level(data: &'a [u8], start: usize) -> impl Iterator<Item = Result<Extent>> {
        let cursor = Cursor { data, position: start * 8 };
        let mut top =
            Self { cursor, width: Width::new(2), end: data.len() * 8, shared: &[], local: Vec::new() };
        std::iter::from_fn(move || (top.cursor.fixed(top.width.bits) == ENTER_BLOCK).then(|| top.step_over()))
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

    /// The abbreviation id of the next entry, and the bits after it.
    #[inline(always)]
    pub fn window(&self) -> (u64, Window) {
        let mut window = self.cursor.window();
        (window.fixed(self.width), window)
    }

    /// Moves past what has been taken from `window`. It gives false, and stays, if the window was too short.
    #[inline(always)]
    pub fn advance(&mut self, window: Window) -> bool {
        match window.taken().map(|taken| self.cursor.position + taken) {
            Some(position) if position <= self.end => self.cursor.position = position,
            _ => return false,
        }
        true
    }

    /// As [`advance`](Self::advance), for a record whose `rest` is taken from a second window.
    #[inline(always)]
    pub fn advance_twice(&mut self, first: Window, rest: impl FnOnce(&mut Window)) -> bool {
        let start = self.cursor.position;
        if self.advance(first) {
            let mut second = self.cursor.window();
            rest(&mut second);
            if self.advance(second) {
                return true;
            }
        }
        self.cursor.position = start;
        false
    }

    /// Steps over the next record and gives its code, if it is not abbreviated and `is_unwanted`.
    #[inline(always)]
    pub fn skip_plain(&mut self, is_unwanted: impl FnOnce(u32) -> bool) -> Option<u32> {
        let (id, mut bits) = self.window();
        if id != PLAIN_RECORD {
            return None;
        }
        let (code, count) = (bits.variable::<6>() as u32, bits.variable::<6>());
        if !is_unwanted(code) || count > self.bits_left(&self.cursor) as u64 || !self.advance(bits) {
            return None;
        }
        self.cursor.skip_variables(count);
        Some(code)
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
    #[inline]
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::End => return Ok(false),
                Entry::Record => return Ok(true),
                Entry::Block(_) => {}
            }
        }
    }

    #[inline(never)]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            let mut cursor = self.cursor;
            let id = cursor.fixed(self.width.bits);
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

    #[inline]
    fn seek_record(&self, position: usize) -> Result<(Cursor<'a>, u64)> {
        let mut cursor = Cursor { position: position.min(self.end), ..self.cursor };
        for _ in 0..MAX_ABBREVIATION_FIELDS {
            match cursor.fixed(self.width.bits) {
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

    /// Reads a record without an abbreviation, given the [`window`](Self::window) after its id.
    #[inline(always)]
    pub fn next_plain(&mut self, window: Window, record: &mut Record) -> Result<()> {
        let mut cursor = self.cursor;
        self.plain_record(&mut cursor, window, record)?;
        self.cursor.position = cursor.position;
        Ok(())
    }

    #[inline(always)]
    fn plain_record(&self, cursor: &mut Cursor, mut window: Window, record: &mut Record) -> Result<()> {
        let (code, count) = (window.variable::<6>(), window.variable::<6>());
        let position = window.taken().map(|taken| cursor.position + taken).filter(|&at| at <= self.end);
        cursor.position = position.ok_or_else(|| damaged("a record is longer than its block"))?;
        (record.values[0], record.len) = (code, 1);
        cursor.variables(record.extend(count, self.end - cursor.position)?);
        Ok(())
    }

    #[inline(always)]
    fn record(&self, cursor: &mut Cursor, id: u64, record: &mut Record) -> Result<()> {
        if id == PLAIN_RECORD {
            return self.plain_record(cursor, cursor.window(), record);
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
                    1.. if element.more == 0 && !element.is_char6 => {
                        cursor.fixed_array(element.width, values)
                    }
                    _ => {
                        for value in values {
                            *value = cursor.field(element);
                        }
                    }
                }
            }
            Tail::Blob => *cursor = self.blob(*cursor, record)?,
            Tail::Misplaced => return Err(damaged("an array or a blob does not end its record")),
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
