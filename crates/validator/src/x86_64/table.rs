//! Reads the allow-list into a table that gives an instruction's form in two loads.
//!
//! A line of the list is `WORDS | OPCODE NAME, ...`, and the words of the last `[WORDS]` apply too. An opcode is its
//! byte, as in `8b`; with the `reg` field that extends it, as in `ff/6`; or with its whole ModRM byte, as in `d9.e0`.
//! Each number may be a range. Names are only for the reader. `Line::add` and the flags below explain the words.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::patterns::words;

words! {
    /// It writes the integer register in this field.
    WRITES_REG 0 ">reg"
    WRITES_RM 1 ">rm"
    WRITES_OPCODE 2 ">opcode"
    WRITES_VVVV 3 ">vvvv"
    /// What it writes is a byte, so that without REX the numbers 4 to 7 mean ah to bh.
    BYTE 8 "byte"
    /// It always clears the upper half of the register that it writes. Only the 32-bit form keeps this flag.
    CLEARS 9 "clears"
    /// ModRM may name a register, or memory. With neither word there is no ModRM.
    REGISTER 10 "r"
    MEMORY 11 "m"
    /// It does not access the memory that it names.
    UNTOUCHED 12 "untouched"
    /// Its index is a vector.
    VSIB 13 "vsib"
    /// On memory it may have the prefix `lock`.
    LOCK 14 "lock"
    DIRECT 15 "direct"
    INDIRECT 16 "indirect"
    CALL 17 "call"
    /// `vvvv` names a vector or an integer register, or a mask register. With neither word it must be unused.
    VVVV 18 "vvvv"
    MASK_IN_VVVV 19 "kvvvv"
    /// This field names a mask register, unless it names memory.
    MASK_IN_REG 20 "kreg"
    MASK_IN_RM 21 "krm"
    /// It may have a mask, or a mask that zeroes. A store to memory cannot zero.
    MERGES 22 "k"
    ZEROES 23 "kz"
    STORE 24 "store"
    /// What the bit `b` of EVEX may ask for on memory, and on registers.
    BROADCASTS 25 "bcst"
    ROUNDS 26 "er"
}

/// It has `MEMORY`, and not `UNTOUCHED`. This and the flags of what it writes fit a byte, for `Instruction::hazards`.
pub const ACCESSES: u32 = 1 << 7;

/// What the allow-list says of one opcode with one choice of prefixes, `mod` and `reg`.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub struct Form {
    pub flags: u32,
    pub immediate_bytes: u8,
    /// A bit for each value that the `r/m` field may have. None is set if the instruction is not on the list.
    pub rms: u8,
    /// A bit for each value that the vector length of VEX or EVEX may have.
    pub lengths: u8,
    /// The prefixes that it may have.
    pub prefixes: u8,
}

impl Form {
    /// With these flags, and the prefixes that they allow. A branch may have none.
    fn with(self, flags: u32, rms: u8) -> Self {
        let when = |flag, prefix: u8| prefix * u8::from(flags & flag != 0);
        let any = PREFIX_66 | PREFIX_F3 | PREFIX_F2 | CS;
        let prefixes = any | when(ACCESSES, GS) | when(MEMORY, ADDRESS_32) | when(LOCK, LOCKED);
        Self { flags, rms, prefixes: prefixes & !when(DIRECT | INDIRECT, u8::MAX), ..self }
    }

    #[inline(always)]
    pub fn has(self, flags: u32) -> bool {
        self.flags & flags != 0
    }
}

#[derive(Clone, Copy, Default)]
pub enum Encoding {
    #[default]
    Legacy,
    Vex,
    Evex,
}

/// The prefixes that select among opcodes.
pub const PREFIX_66: u8 = 1;
pub const PREFIX_F3: u8 = 2;
pub const PREFIX_F2: u8 = 4;
/// The other prefixes.
pub const GS: u8 = 8;
pub const ADDRESS_32: u8 = 16;
/// It has no effect in 64-bit mode, and pads.
pub const CS: u8 = 32;
pub const LOCKED: u8 = 64;
pub const OTHER_SEGMENT: u8 = 128;

/// Numbers a set of 256 opcodes. The maps are none, 0f, 0f38 and 0f3a.
#[inline(always)]
pub fn space(encoding: Encoding, map: u8, prefixes: u8, w: bool) -> u8 {
    (encoding as u8) << 6 | (map & 3) << 4 | (prefixes & 7) << 1 | u8::from(w)
}

/// Numbers the forms of an opcode: by `reg`, first those on memory and then those on registers.
#[inline(always)]
fn variant(modrm: u8) -> usize {
    usize::from(modrm >= 0xc0) * 8 + usize::from(modrm >> 3 & 7)
}

pub struct Table {
    /// By space and opcode, an index into `forms`, whose first entry allows nothing.
    opcodes: Box<[u16; 1 << 16]>,
    forms: Vec<[Form; 16]>,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let opcodes = vec![0; 1 << 16].try_into().expect("the sizes agree");
    let mut table = Table { opcodes, forms: vec![Default::default()] };
    let mut heading = Line::default();
    for text in include_str!("integer.txt").lines().chain(include_str!("vector.txt").lines()) {
        if let Some(words) = text.strip_prefix('[') {
            heading = words.trim_end_matches(']').split_ascii_whitespace().fold(Line::default(), Line::add);
        } else if !text.is_empty() && !text.starts_with('#') {
            let (words, items) = text.split_once('|').expect("a line has a bar");
            table.allow(words.split_ascii_whitespace().fold(heading, Line::add), items);
        }
    }
    table
});

impl Table {
    /// The byte after the opcode is `modrm`, whether the instruction has one or not.
    #[inline(always)]
    pub fn form(&self, space: u8, opcode: u8, modrm: u8) -> Form {
        self.forms[usize::from(self.opcodes[usize::from(space) << 8 | usize::from(opcode)])][variant(modrm)]
    }

    fn allow(&mut self, line: Line, items: &str) {
        for (w, is_short) in [(false, false), (true, false), (false, true)] {
            if line.w.is_some_and(|only| only != w) || is_short && !line.is_sized {
                continue;
            }
            let prefixes = if is_short { line.prefixes | PREFIX_66 } else { line.prefixes };
            let space = usize::from(space(line.encoding, line.map, prefixes, w));
            let form = line.form(w, is_short);
            // Most opcodes of a line end up with the same forms, and share them.
            let mut last = None;
            for item in items.split(',') {
                let item = item.split_ascii_whitespace().next().expect("an item has an opcode");
                let (opcodes, extension) = item.split_at(item.find(['/', '.']).unwrap_or(item.len()));
                for opcode in range(opcodes) {
                    let cell = space << 8 | usize::from(opcode);
                    let change = Some((self.opcodes[cell], extension));
                    if last != change {
                        last = change;
                        self.forms.push(extend(self.forms[usize::from(self.opcodes[cell])], form, extension));
                    }
                    self.opcodes[cell] = (self.forms.len() - 1) as u16;
                }
            }
        }
    }
}

/// Adds `form` to the forms of an opcode, for the ModRM bytes that it and `extension` allow.
fn extend(mut forms: [Form; 16], form: Form, extension: &str) -> [Form; 16] {
    if let Some(modrms) = extension.strip_prefix('.') {
        for modrm in range(modrms) {
            let old = &mut forms[variant(modrm)];
            assert!(old.rms == 0 || old.flags == form.flags, "two lines disagree");
            *old = form.with(form.flags, old.rms | 1 << (modrm & 7));
        }
        return forms;
    }
    let has_modrm = form.has(REGISTER | MEMORY);
    for (first, kind, not_for_it) in [
        (0, MEMORY, REGISTER | WRITES_RM | MASK_IN_RM | ROUNDS),
        (8, REGISTER, MEMORY | LOCK | STORE | BROADCASTS),
    ] {
        for reg in extension.strip_prefix('/').map_or(0..=7, range).filter(|_| form.has(kind) || !has_modrm) {
            let old = &mut forms[first + usize::from(reg)];
            assert!(old.rms == 0, "two lines name the same opcode");
            let accesses = if first == 0 && has_modrm && !form.has(UNTOUCHED) { ACCESSES } else { 0 };
            *old = form.with(form.flags & !not_for_it | accesses, 0xff);
        }
    }
    forms
}

fn range(text: &str) -> RangeInclusive<u8> {
    let number = |text| u8::from_str_radix(text, 16).expect("opcodes are hexadecimal");
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    number(first)..=number(last)
}

/// The words of a line.
#[derive(Clone, Copy, Default)]
struct Line {
    encoding: Encoding,
    map: u8,
    prefixes: u8,
    w: Option<bool>,
    is_sized: bool,
    /// The immediate's bytes, with operands of 16, 32 and 64 bits.
    immediate: [u8; 3],
    lengths: u8,
    flags: u32,
}

impl Line {
    fn add(mut self, word: &str) -> Self {
        match word {
            "legacy" => self.encoding = Encoding::Legacy,
            "vex" => self.encoding = Encoding::Vex,
            "evex" => self.encoding = Encoding::Evex,
            "0f" => self.map = 1,
            "0f38" => self.map = 2,
            "0f3a" => self.map = 3,
            "66" => self.prefixes = PREFIX_66,
            "f3" => self.prefixes = PREFIX_F3,
            "f2" => self.prefixes = PREFIX_F2,
            // The bit W must be so; else it may be either.
            "w0" => self.w = Some(false),
            "w1" => self.w = Some(true),
            // Without W, the prefix 66 may make its operands 16 bits wide.
            "sized" => self.is_sized = true,
            "ib" => self.immediate = [1; 3],
            "iw" => self.immediate = [2; 3],
            "iz" => self.immediate = [2, 4, 4],
            "iv" => self.immediate = [2, 4, 8],
            "128" => self.lengths = 0b001,
            "256" => self.lengths = 0b010,
            "512" => self.lengths = 0b100,
            "128-256" => self.lengths = 0b011,
            "256-512" => self.lengths = 0b110,
            "128-512" => self.lengths = 0b111,
            _ => self.flags |= WORDS.iter().find(|(name, _)| *name == word).expect("the word is known").1,
        }
        self
    }

    fn form(&self, w: bool, is_short: bool) -> Form {
        let flags = if w || is_short { self.flags & !CLEARS } else { self.flags };
        let immediate_bytes = self.immediate[if is_short { 0 } else { 1 + usize::from(w) }];
        Form { flags, immediate_bytes, lengths: self.lengths, ..Form::default() }
    }
}
