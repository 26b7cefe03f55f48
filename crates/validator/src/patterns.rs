//! Reads the allow-lists of the machines whose instructions are words of 32 bits.
//!
//! A *pattern* gives bits from the highest down, and `_` only separates fields. A digit is a bit that must be so. A
//! letter is a bit that may be either, and a capital says that it belongs to a register with a `Role`.
//!
//! `[TEMPLATE]` is a pattern of 32 bits with two sets of holes, `s` and `o`. Each line under it is
//! `WORDS | SHAPES | OPCODE NAME, ...`, and allows the template with any of the shapes in its holes `s` and any of the
//! opcodes in its holes `o`. The machine says what the words mean, and names are only for the reader. The first line that
//! matches counts.

use crate::{Rule, Violation};

/// What an instruction does with an integer register. If a field's last bit is the digit 0, it names a pair.
#[derive(Clone, Copy)]
pub enum Role {
    /// `W`
    Written,
    /// `R`, which only ARM32 needs to know.
    Read,
    /// `B`, the base of an address.
    Base,
    /// `S`: on AArch64 it is written and 31 means sp, and on ARM32 it is read and may be pc.
    Special,
}

#[derive(Clone, Copy, Default)]
pub struct Row {
    mask: u32,
    value: u32,
    /// The bits that have each role.
    roles: [u32; 4],
    flags: u32,
}

impl Row {
    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// A bit for each register that has `role` in `word`. Register fields have `width` bits, from one of `starts`.
    #[inline(always)]
    pub fn registers(&self, word: u32, role: Role, starts: &[u32], width: u32) -> u32 {
        starts.iter().fold(0, |set, &start| {
            let run = [0, 0, 0b11, 0b01][(self.roles[role as usize] >> start & 3) as usize];
            set | run << bits(word, start, width)
        })
    }

    /// Fills the bits `holes` with `pattern`, and gives the holes `s` and `o` that it has itself.
    fn fill(mut self, mut holes: u32, pattern: &str) -> (Self, u32, u32) {
        let (mut shape, mut opcode) = (0, 0);
        for letter in pattern.bytes().filter(|&letter| letter != b'_') {
            let bit = 1 << holes.checked_ilog2().expect("a pattern is too long");
            holes ^= bit;
            match letter {
                b'0' => self.mask |= bit,
                b'1' => (self.mask, self.value) = (self.mask | bit, self.value | bit),
                b'W' => self.roles[Role::Written as usize] |= bit,
                b'R' => self.roles[Role::Read as usize] |= bit,
                b'B' => self.roles[Role::Base as usize] |= bit,
                b'S' => self.roles[Role::Special as usize] |= bit,
                b's' => shape |= bit,
                b'o' => opcode |= bit,
                _ => assert!(!letter.is_ascii_uppercase(), "`{pattern}` has an unknown role"),
            }
        }
        assert!(holes == 0, "`{pattern}` is too short");
        (self, shape, opcode)
    }
}

pub struct Table {
    /// For each key, the rows that a word with that key can match.
    buckets: Vec<Vec<Row>>,
}

impl Table {
    /// `words` gives the flag of each word. `key` gathers some bits of an instruction into the low bits of its result.
    pub fn new(lists: &[&str], words: &[(&str, u32)], key: fn(u32) -> usize) -> Self {
        let mut buckets = vec![Vec::new(); key(u32::MAX) + 1];
        for row in rows(lists, words) {
            let (fixed, free) = (key(row.value), key(!row.mask));
            let subsets = std::iter::successors(Some(free), |subset| Some(subset.checked_sub(1)? & free));
            subsets.for_each(|subset| buckets[fixed | subset].push(row));
        }
        Self { buckets }
    }

    #[inline(always)]
    pub fn find(&self, word: u32, key: usize) -> Result<&Row, Rule> {
        self.buckets[key].iter().find(|row| word & row.mask == row.value).ok_or(Rule::AllowList)
    }

    /// The fixed bits of each row, and their values.
    #[cfg(test)]
    pub fn patterns(&self) -> impl Iterator<Item = (u32, u32)> {
        self.buckets.iter().flatten().map(|row| (row.mask, row.value))
    }
}

fn rows(lists: &[&str], words: &[(&str, u32)]) -> Vec<Row> {
    let flag = |word| words.iter().find(|(name, _)| *name == word).expect("the word is known").1;
    let mut rows = Vec::new();
    let (mut template, mut shape_holes, mut opcode_holes) = (Row::default(), 0, 0);
    for line in
        lists.iter().flat_map(|list| list.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(pattern) = line.strip_prefix('[') {
            (template, shape_holes, opcode_holes) =
                Row::default().fill(u32::MAX, pattern.trim_end_matches(']'));
            continue;
        }
        let mut columns = line.split('|');
        let mut column = || columns.next().expect("a line has three columns");
        let (words, shapes, items) = (column(), column(), column());
        let flags = words.split_ascii_whitespace().map(flag).fold(0, |all, one| all | one);
        for item in items.split(',') {
            let opcode = item.split_ascii_whitespace().next().filter(|_| opcode_holes != 0).unwrap_or("");
            let (row, ..) = Row { flags, ..template }.fill(opcode_holes, opcode);
            let shapes = shapes.split_ascii_whitespace().chain((shape_holes == 0).then_some(""));
            rows.extend(shapes.map(|shape| row.fill(shape_holes, shape).0));
        }
    }
    rows
}

/// Declares a flag for each word of a machine's lists, and `WORDS`.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident $bit:literal $word:literal)*) => {
        $($(#[$doc])* pub const $name: u32 = 1 << $bit;)*
        const WORDS: &[(&str, u32)] = &[$(($word, $name)),*];
    };
}
pub(crate) use words;

#[inline(always)]
pub fn bits(word: u32, start: u32, width: u32) -> u32 {
    word >> start & ((1 << width) - 1)
}

/// Where the branch at `offset` goes, by a signed field that counts words.
#[inline(always)]
pub fn target(offset: usize, word: u32, start: u32, width: u32) -> i64 {
    offset as i64 + 4 * i64::from((word << (32 - start - width)) as i32 >> (32 - width))
}

pub fn split(code: &[u8]) -> Result<&[[u8; 4]], Violation> {
    match code.as_chunks() {
        (words, []) => Ok(words),
        (words, _) => Err(Rule::Truncated.at(4 * words.len())),
    }
}
