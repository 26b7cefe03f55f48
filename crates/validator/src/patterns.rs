//! Reads the allow-lists of the machines whose instructions are words of 32 bits.
//!
//! A *pattern* gives bits from the highest down, and `_` only separates fields. A digit is a bit that must be so. A
//! letter is a bit that may be either, and a capital says that it belongs to one of the `Registers`.
//!
//! `[TEMPLATE]` is a pattern of 32 bits with two sets of holes, `s` and `o`. Each line under it is
//! `WORDS | SHAPES | OPCODE NAME, ...`, and allows the template with any of the shapes in its holes `s` and any of the
//! opcodes in its holes `o`. The machine says what the words mean, and names are only for the reader. The first line that
//! matches counts.

use crate::{Rule, Violation};

/// The integer registers that an instruction names, with a bit for each. The capitals of a pattern say which fields
/// count where. If a field's last bit is the digit 0, it names a pair.
pub struct Registers {
    /// `W`
    pub written: u32,
    /// `R`, which only ARM32 needs to know.
    pub read: u32,
    /// `B`, the base of an address.
    pub base: u32,
    /// `S`: on AArch64 it is written and 31 means sp, and on ARM32 it is read and may be pc.
    pub special: u32,
}

/// Where a machine's instructions name registers.
#[derive(Clone, Copy)]
pub struct Fields {
    pub starts: [u32; 4],
    pub width: u32,
}

/// What the list says of the instructions that match a pattern.
pub struct Row {
    /// For each field, the `Registers` that it gives if it is 0, in 32 bits each.
    fields: [u128; 4],
    pub flags: u32,
}

impl Row {
    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    pub fn registers(&self, word: u32, Fields { starts, width }: Fields) -> Registers {
        let all = (0..4).fold(0, |all, field| all | self.fields[field] << bits(word, starts[field], width));
        let [written, read, base, special] = [0, 32, 64, 96].map(|start| (all >> start) as u32);
        Registers { written, read, base, special }
    }
}

#[derive(Clone, Copy, Default)]
struct Pattern {
    mask: u32,
    value: u32,
    /// The bits under each capital, in the order of `Registers`.
    capitals: [u32; 4],
    flags: u32,
}

impl Pattern {
    fn row(&self, Fields { starts, width }: Fields) -> Row {
        let mut fields = [0; 4];
        for (index, mut left) in self.capitals.into_iter().enumerate() {
            for (field, start) in fields.iter_mut().zip(starts) {
                let (whole, marked) = (bits(u32::MAX, 0, width), bits(left, start, width));
                let is_pair = marked == whole - 1 && bits(self.mask & !self.value, start, 1) == 1;
                if marked == whole || is_pair {
                    *field |= if is_pair { 0b11 } else { 0b01 } << (32 * index);
                    left ^= marked << start;
                }
            }
            assert!(left == 0, "capitals lie outside the fields of registers");
        }
        Row { fields, flags: self.flags }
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
                b'W' => self.capitals[0] |= bit,
                b'R' => self.capitals[1] |= bit,
                b'B' => self.capitals[2] |= bit,
                b'S' => self.capitals[3] |= bit,
                b's' => shape |= bit,
                b'o' => opcode |= bit,
                _ => assert!(!letter.is_ascii_uppercase(), "`{pattern}` has an unknown capital"),
            }
        }
        assert!(holes == 0, "`{pattern}` is too short");
        (self, shape, opcode)
    }
}

pub struct Table {
    /// For each key, the masks and values that a word with that key can match, and their rows.
    buckets: Vec<Vec<(u32, u32, u32)>>,
    rows: Vec<Row>,
}

impl Table {
    /// `words` gives the flag of each word. `key` gathers some bits of an instruction into the low bits of its result.
    pub fn new(lists: &[&str], words: &[(&str, u32)], fields: Fields, key: fn(u32) -> usize) -> Self {
        let (patterns, mut buckets) = (read(lists, words), vec![Vec::new(); key(u32::MAX) + 1]);
        for (row, &Pattern { mask, value, .. }) in (0..).zip(&patterns) {
            let (fixed, free) = (key(value), key(!mask));
            let subsets = std::iter::successors(Some(free), |subset| Some(subset.checked_sub(1)? & free));
            subsets.for_each(|subset| buckets[fixed | subset].push((mask, value, row)));
        }
        Self { buckets, rows: patterns.iter().map(|pattern| pattern.row(fields)).collect() }
    }

    #[inline(always)]
    pub fn find(&self, word: u32, key: usize) -> Result<&Row, Rule> {
        let found = self.buckets[key].iter().find(|(mask, value, _)| word & mask == *value);
        found.map(|&(.., row)| &self.rows[row as usize]).ok_or(Rule::AllowList)
    }

    /// The fixed bits of each row, and their values.
    #[cfg(test)]
    pub fn patterns(&self) -> impl Iterator<Item = (u32, u32)> {
        self.buckets.iter().flatten().map(|&(mask, value, _)| (mask, value))
    }
}

fn read(lists: &[&str], words: &[(&str, u32)]) -> Vec<Pattern> {
    let flag = |word| words.iter().find(|(name, _)| *name == word).expect("the word is known").1;
    let mut patterns = Vec::new();
    let (mut template, mut shape_holes, mut opcode_holes) = (Pattern::default(), 0, 0);
    for line in
        lists.iter().flat_map(|list| list.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(pattern) = line.strip_prefix('[') {
            (template, shape_holes, opcode_holes) =
                Pattern::default().fill(u32::MAX, pattern.trim_end_matches(']'));
            continue;
        }
        let mut columns = line.split('|');
        let mut column = || columns.next().expect("a line has three columns");
        let (words, shapes, items) = (column(), column(), column());
        let flags = words.split_ascii_whitespace().map(flag).fold(0, |all, one| all | one);
        for item in items.split(',') {
            let opcode = item.split_ascii_whitespace().next().filter(|_| opcode_holes != 0).unwrap_or("");
            let (pattern, ..) = Pattern { flags, ..template }.fill(opcode_holes, opcode);
            let shapes = shapes.split_ascii_whitespace().chain((shape_holes == 0).then_some(""));
            patterns.extend(shapes.map(|shape| pattern.fill(shape_holes, shape).0));
        }
    }
    patterns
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
