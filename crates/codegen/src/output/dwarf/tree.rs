//! The tree of a unit's entries.
//!
//! An entry is known by its number before it has attributes or a parent, and may get children at any time. Its
//! attributes are encoded once, into one arena. At the end a walk gives the entries their offsets, and a second
//! copies them out.

use std::hash::BuildHasher;

use gimli::constants::{self as dw, DwAt, DwForm, DwTag};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::buffer::{Buffer, Form, Hole, OFFSET, Part};
use super::strings::Strings;
use crate::ir::debug::malformed;
use crate::output::stream::Stream;
use crate::support::{Leb128, Result, Span, index_type};

index_type! {
    /// A debugging information entry. The first is the unit.
    Die
}

impl Die {
    pub const UNIT: Self = Self(0);
}

#[derive(Clone, Copy)]
struct Entry {
    /// An index into `Tree::shapes`.
    shape: u32,
    /// Spans of the arena.
    bytes: Span,
    holes: Span,
    parent: Die,
    first_child: Die,
    last_child: Die,
    next: Die,
}

impl Entry {
    const BLANK: Self = Self {
        shape: 0,
        bytes: Span::new(0, 0),
        holes: Span::new(0, 0),
        parent: Die::NONE,
        first_child: Die::NONE,
        last_child: Die::NONE,
        next: Die::NONE,
    };

    /// Its shape, and whether it has children.
    #[inline]
    fn abbreviation(&self) -> usize {
        2 * self.shape as usize + usize::from(self.first_child != Die::NONE)
    }
}

pub struct Tree {
    form: Form,
    entries: Vec<Entry>,
    pub arena: Buffer,
    pub strings: Strings,
    /// Where the arena has the number of an entry, which is to become its offset.
    references: Vec<u32>,
    /// Each is a span of `words`: a tag, and then each attribute with its form.
    shapes: Vec<Span>,
    words: Vec<u32>,
    by_hash: FxHashMap<u64, u32>,
    /// The entry that is being written, and where its shape starts.
    open: (Die, usize),
}

impl Tree {
    pub fn new(form: Form) -> Self {
        let (arena, strings, references, shapes, words, by_hash, open) = Default::default();
        Self { form, entries: vec![Entry::BLANK], arena, strings, references, shapes, words, by_hash, open }
    }

    #[inline]
    pub fn add(&mut self) -> Die {
        self.entries.push(Entry::BLANK);
        Die::new(self.entries.len() - 1)
    }

    /// Makes `child` the last child of `parent`, unless it has a parent.
    #[inline]
    pub fn adopt(&mut self, parent: Die, child: Die) {
        if self.entries[child.index()].parent != Die::NONE || child == Die::UNIT {
            return;
        }
        self.entries[child.index()].parent = parent;
        match std::mem::replace(&mut self.entries[parent.index()].last_child, child) {
            Die::NONE => self.entries[parent.index()].first_child = child,
            last => self.entries[last.index()].next = child,
        }
    }

    /// Gives `parent` a child with the attributes of `original`.
    pub fn add_copy(&mut self, parent: Die, original: Die) {
        let (Entry { shape, bytes, holes, .. }, copy) = (self.entries[original.index()], self.add());
        self.entries[copy.index()] = Entry { shape, bytes, holes, ..Entry::BLANK };
        self.adopt(parent, copy);
    }

    /// Starts on the attributes of `die`. Only one entry is open at a time.
    #[inline]
    pub fn begin(&mut self, die: Die, tag: DwTag) {
        let entry = &mut self.entries[die.index()];
        (entry.bytes.start, entry.holes.start) = (self.arena.len() as u32, self.arena.hole_count() as u32);
        self.open = (die, self.words.len());
        self.words.push(tag.0.into());
    }

    #[inline]
    pub fn begin_child(&mut self, parent: Die, tag: DwTag) -> Die {
        let child = self.add();
        self.adopt(parent, child);
        self.begin(child, tag);
        child
    }

    pub fn end(&mut self) {
        let (die, start) = self.open;
        let (old, new) = self.words.split_at(start);
        let mut hash = FxBuildHasher.hash_one(new);
        let shape = loop {
            match self.by_hash.get(&hash) {
                Some(&known) if old[self.shapes[known as usize].range()] == *new => {
                    self.words.truncate(start);
                    break known;
                }
                Some(_) => hash = hash.wrapping_add(1),
                None => {
                    self.by_hash.insert(hash, self.shapes.len() as u32);
                    self.shapes.push(Span::new(start, self.words.len()));
                    break self.shapes.len() as u32 - 1;
                }
            }
        };
        let entry = &mut self.entries[die.index()];
        (entry.shape, entry.bytes.end, entry.holes.end) =
            (shape, self.arena.len() as u32, self.arena.hole_count() as u32);
    }

    /// Adds an attribute, whose value is to be appended to the arena.
    #[inline]
    pub fn attribute(&mut self, attribute: DwAt, form: DwForm) {
        self.words.push(u32::from(attribute.0) << 16 | u32::from(form.0));
    }

    #[inline]
    pub fn flag(&mut self, attribute: DwAt, is_set: bool) {
        if is_set {
            self.attribute(attribute, dw::DW_FORM_flag_present);
        }
    }

    #[inline]
    pub fn unsigned(&mut self, attribute: DwAt, value: u64) {
        self.attribute(attribute, dw::DW_FORM_udata);
        self.arena.bytes.unsigned(value);
    }

    /// Adds the number of a line. Up to 255 it takes one byte.
    #[inline]
    pub fn line(&mut self, attribute: DwAt, line: u64) {
        let Ok(byte) = u8::try_from(line) else { return self.unsigned(attribute, line) };
        self.attribute(attribute, dw::DW_FORM_data1);
        self.arena.bytes.push(byte);
    }

    /// Adds a number unless it is 0.
    #[inline]
    pub fn nonzero(&mut self, attribute: DwAt, value: u64) {
        if value != 0 {
            self.unsigned(attribute, value);
        }
    }

    pub fn signed(&mut self, attribute: DwAt, value: i64) {
        self.attribute(attribute, dw::DW_FORM_sdata);
        self.arena.bytes.signed(value);
    }

    /// Adds a string unless it is empty.
    #[inline]
    pub fn string(&mut self, attribute: DwAt, string: &[u8]) {
        // An index and its offset, or an offset, take as much room as the shortest strings do.
        if string.len() < usize::from(OFFSET) {
            if !string.is_empty() {
                self.attribute(attribute, dw::DW_FORM_string);
                self.arena.bytes.extend_from_slice(string);
                self.arena.bytes.push(0);
            }
            return;
        }
        let index = self.strings.add(string);
        if self.form == Form::Version4 {
            self.attribute(attribute, dw::DW_FORM_strp);
            self.arena.hole(OFFSET, Hole::Offset(Part::Strings, self.strings.offset(index)));
        } else {
            let (form, size) = match index {
                ..0x1_0000 => (dw::DW_FORM_strx2, 2),
                _ => (dw::DW_FORM_strx4, 4),
            };
            self.attribute(attribute, form);
            self.arena.fixed(size, index.into());
        }
    }

    #[inline]
    pub fn reference(&mut self, attribute: DwAt, to: Die) {
        self.attribute(attribute, dw::DW_FORM_ref4);
        self.references.push(self.arena.len() as u32);
        self.arena.bytes.extend_from_slice(&to.0.to_le_bytes());
    }

    pub fn offset(&mut self, attribute: DwAt, part: Part, offset: u32) {
        self.attribute(attribute, dw::DW_FORM_sec_offset);
        self.arena.hole(OFFSET, Hole::Offset(part, offset));
    }

    #[inline]
    pub fn expression(&mut self, attribute: DwAt, expression: &Buffer) {
        self.attribute(attribute, dw::DW_FORM_exprloc);
        self.arena.bytes.unsigned(expression.len() as u64);
        self.arena.append_all(expression);
    }

    /// Calls `visit` with each entry in order, and with the number of lists of children that end after it.
    #[inline]
    fn walk(&self, mut visit: impl FnMut(Die, &Entry, usize)) {
        let mut die = Die::UNIT;
        while let Some(entry) = self.entries.get(die.index()) {
            let (mut next, mut ended, mut outer) = (entry.first_child, 0, entry);
            if next == Die::NONE {
                while outer.next == Die::NONE && outer.parent != Die::NONE {
                    (outer, ended) = (&self.entries[outer.parent.index()], ended + 1);
                }
                next = outer.next;
            }
            visit(die, entry, ended);
            die = next;
        }
    }

    /// The code of each abbreviation, and their table. The most frequent get the codes of one byte.
    fn abbreviate(&self) -> (Vec<u32>, Vec<u8>) {
        let mut codes = vec![0; 2 * self.shapes.len()];
        self.entries.iter().for_each(|entry| codes[entry.abbreviation()] += 1);
        let mut used: Vec<_> = (0..codes.len()).filter(|&index| codes[index] != 0).collect();
        used.sort_unstable_by_key(|&index| (!codes[index], index));
        let mut table = Vec::new();
        for (code, index) in (1u32..).zip(used) {
            codes[index] = code;
            let words = &self.words[self.shapes[index / 2].range()];
            table.unsigned(code.into());
            table.unsigned(words[0].into());
            table.push(index as u8 % 2);
            words[1..]
                .iter()
                .flat_map(|word| [word >> 16, word & 0xffff])
                .for_each(|it| table.unsigned(it.into()));
            table.extend([0, 0]);
        }
        table.push(0);
        (codes, table)
    }

    /// A number that tells it from other units.
    pub fn signature(&self) -> u64 {
        FxBuildHasher.hash_one((&self.arena.bytes, self.strings.bytes(), &self.words))
    }

    /// Writes the unit with its abbreviations and strings. `kind` is what the header of version 5 says of it.
    pub fn write<'a>(
        mut self,
        (kind, signature): (dw::DwUt, Option<u64>),
        out: &mut dyn Stream<'a>,
    ) -> Result<()> {
        let (form, address_bytes) = (self.form, out.catalog().architecture.address_bytes);
        let (codes, table) = self.abbreviate();
        out.enter_plain(form.class(Part::Abbreviations), 0);
        out.bytes(&table);
        self.strings.write(form, out);

        let mut unit = Buffer::default();
        unit.begin_table(form);
        unit.bytes.extend([kind.0, address_bytes].iter().filter(|_| form != Form::Version4));
        match form {
            Form::Split => unit.fixed(OFFSET, 0),
            _ => unit.hole(OFFSET, Hole::Offset(Part::Abbreviations, 0)),
        }
        unit.bytes.extend((form == Form::Version4).then_some(address_bytes));
        unit.bytes.extend(signature.iter().flat_map(|signature| signature.to_le_bytes()));

        let (mut offsets, mut end) = (vec![0; self.entries.len()], unit.len());
        self.walk(|die, entry, ended| {
            offsets[die.index()] = end as u32;
            end += 1 + codes[entry.abbreviation()].ilog2() as usize / 7 + entry.bytes.len() + ended;
        });
        for &at in &self.references {
            let Some(field) = self.arena.bytes[at as usize..].first_chunk_mut() else { continue };
            match offsets[u32::from_le_bytes(*field) as usize] {
                0 => return Err(malformed("a scope lies within itself")),
                offset => *field = offset.to_le_bytes(),
            }
        }
        unit.bytes.reserve(end);
        self.walk(|_, entry, ended| {
            unit.bytes.unsigned(codes[entry.abbreviation()].into());
            unit.append(&self.arena, entry.bytes.range(), entry.holes.range());
            (0..ended).for_each(|_| unit.bytes.push(0));
        });
        unit.end_table(0);
        unit.write(form, Part::Entries, out);
        Ok(())
    }
}
