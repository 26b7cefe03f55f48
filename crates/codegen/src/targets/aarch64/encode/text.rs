//! The text of an instruction: its row's syntax, with each `<name>` read back from the word.

use std::fmt::{self, Display, Formatter};

use super::super::immediates;
use super::super::inst::{Cond, QUAD, SCALAR, Transfer, Word};
use super::super::opcodes::{Fields, Opcode};

const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];
/// By the log2 of their bytes.
const SIZES: [char; 5] = ['b', 'h', 's', 'd', 'q'];
/// By the `type` field.
const FLOATS: [char; 4] = ['s', 'd', 'q', 'h'];

pub struct Line {
    word: Word,
    /// What stands in place of the offset or the target.
    symbol: Option<String>,
}

impl Line {
    pub fn new(word: Word) -> Self {
        Self { word, symbol: None }
    }

    pub fn naming(word: Word, name: impl Display, addend: i64) -> Self {
        let symbol = if addend == 0 { name.to_string() } else { format!("{name}{addend:+}") };
        Self { word, symbol: Some(symbol) }
    }

    fn field(&self, lowest: u32, width: u32) -> u32 {
        self.word.bits >> lowest & ((1 << width) - 1)
    }

    fn signed_field(&self, lowest: u32, width: u32) -> i32 {
        (self.word.bits << (32 - lowest - width)) as i32 >> (32 - width)
    }

    fn is_set(&self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    fn is_wide(&self) -> bool {
        self.is_set(31)
    }

    fn is_quad(&self) -> bool {
        self.word.bits & QUAD != 0
    }

    fn is_scalar_twin(&self) -> bool {
        (self.word.bits & !self.word.opcode.bits()) & SCALAR == SCALAR
    }

    fn transfer(&self) -> Transfer {
        Transfer(self.word.bits)
    }

    fn pair_size_log2(&self) -> u32 {
        2 + if self.transfer().is_vector() { self.field(30, 2) } else { self.field(31, 1) }
    }

    /// Of the lane that a `dup`, `ins` or `umov` names.
    fn lane_size_log2(&self) -> u32 {
        self.field(16, 5).trailing_zeros()
    }

    fn expand(&self, f: &mut Formatter, mut syntax: &str) -> fmt::Result {
        while let Some((text, rest)) = syntax.split_once('<') {
            let (name, rest) = rest.split_once('>').ok_or(fmt::Error)?;
            f.write_str(text)?;
            syntax = rest;
            match *name.as_bytes() {
                [b'V', field] if self.is_scalar_twin() => {
                    let (lanes, rest) =
                        rest.trim_start_matches(['.', '<']).split_once('>').ok_or(fmt::Error)?;
                    let (size_log2, _) = self.arrangement(lanes).ok_or(fmt::Error)?;
                    write!(
                        f,
                        "{}{}",
                        SIZES[size_log2 as usize],
                        self.field(Fields::position(field).into(), 5)
                    )?;
                    syntax = rest;
                }
                [kind, field] if kind.is_ascii_uppercase() => self.register(f, kind, field)?,
                _ => self.scalar(f, name)?,
            }
        }
        f.write_str(syntax)
    }

    fn register(&self, f: &mut Formatter, kind: u8, field: u8) -> fmt::Result {
        let number = self.field(Fields::position(field).into(), 5);
        let integer = |wide: bool| if wide { 'x' } else { 'w' };
        let prefix = match kind {
            // `S` and `B` may be the stack pointer.
            b'R' | b'S' => integer(self.is_wide()),
            b'X' | b'B' => 'x',
            b'W' => 'w',
            // Extended, atomic, or the general register of a lane.
            b'E' => integer(self.field(13, 2) == 3),
            b'A' => integer(self.field(30, 2) == 3),
            b'G' => integer(self.lane_size_log2() == 3),
            // Transferred alone, or in a pair.
            b'T' if self.transfer().is_vector() => SIZES[self.transfer().size_log2() as usize],
            b'T' => integer(self.transfer().is_wide()),
            b'P' if self.transfer().is_vector() => SIZES[self.pair_size_log2() as usize],
            b'P' => integer(self.field(30, 2) != 0),
            // A float, a converted float, or one lane.
            b'F' => FLOATS[self.field(22, 2) as usize],
            b'C' => FLOATS[self.field(15, 2) as usize],
            b'L' => SIZES[self.field(22, 2) as usize],
            // A lane of twice the size, a single, or a whole vector.
            b'M' => SIZES[self.field(22, 2) as usize + 1],
            b'I' => 's',
            b'Q' => 'q',
            _ => 'v',
        };
        match (number, prefix) {
            (31, 'x') if matches!(kind, b'S' | b'B') => f.write_str("sp"),
            (31, 'x' | 'w') => write!(f, "{prefix}zr"),
            _ => write!(f, "{prefix}{number}"),
        }
    }

    fn scalar(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        let (rotation, top) = (self.field(16, 6), self.field(10, 6));
        match (name, &self.symbol) {
            ("imm12" | "quarter" | "jump" | "branch" | "near", Some(symbol)) => f.write_str(symbol),
            ("jump", _) => write!(f, ".{:+}", 4 * self.signed_field(0, 26)),
            ("branch", _) => write!(f, ".{:+}", 4 * self.signed_field(5, 19)),
            ("near", _) => write!(f, ".{:+}", 4 * self.signed_field(5, 14)),
            ("imm12", _) if self.is_set(22) => write!(f, "{}, lsl #12", self.field(10, 12)),
            ("imm12", _) => self.field(10, 12).fmt(f),
            ("shift", _) if top == 0 && self.field(22, 2) == 0 => Ok(()),
            ("shift", _) => write!(f, ", {} #{top}", SHIFTS[self.field(22, 2) as usize]),
            ("extend", _) if self.field(10, 3) == 0 => EXTENSIONS[self.field(13, 3) as usize].fmt(f),
            ("extend", _) => write!(f, "{} #{}", EXTENSIONS[self.field(13, 3) as usize], self.field(10, 3)),
            ("mask", _) if self.is_wide() => write!(f, "{:#x}", immediates::logical_value(self.word.bits)),
            ("mask", _) => write!(f, "{:#x}", immediates::logical_value(self.word.bits) as u32),
            ("moved", _) => {
                let value = i64::from(self.field(5, 16)) << (16 * self.field(21, 2));
                let value = if self.word.opcode == Opcode::Movn { !value } else { value };
                if self.is_wide() { value.fmt(f) } else { (value as i32).fmt(f) }
            }
            ("imm16", _) if self.word.opcode == Opcode::Hint => self.field(5, 7).fmt(f),
            ("imm16", _) => self.field(5, 16).fmt(f),
            ("half", _) => (16 * self.field(21, 2)).fmt(f),
            ("immr", _) => rotation.fmt(f),
            ("imms", _) => top.fmt(f),
            ("extracted", _) => (top + 1 - rotation).fmt(f),
            ("position", _) => (rotation.wrapping_neg() % if self.is_wide() { 64 } else { 32 }).fmt(f),
            ("inserted", _) => (top + 1).fmt(f),
            ("cond", _) => Cond::ALL[self.field(12, 4) as usize].suffix().fmt(f),
            ("inverse", _) => Cond::ALL[self.field(12, 4) as usize ^ 1].suffix().fmt(f),
            ("when", _) => Cond::ALL[self.field(0, 4) as usize].suffix().fmt(f),
            ("nzcv", _) => self.field(0, 4).fmt(f),
            ("imm5", _) => self.field(16, 5).fmt(f),
            ("bit", _) => (self.field(31, 1) << 5 | self.field(19, 5)).fmt(f),
            ("option", _) => self.field(8, 4).fmt(f),
            ("float", _) => write!(f, "{:?}", immediates::float_value(self.field(13, 8))),
            _ => self.memory(f, name),
        }
    }

    fn memory(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        let transfer = self.transfer();
        let suffix = |size_log2: u32| ["b", "h", "", ""][size_log2 as usize];
        match name {
            "transfer" => {
                f.write_str(if transfer.is_load() { "ldr" } else { "str" })?;
                match transfer.size_log2() {
                    _ if transfer.is_vector() => Ok(()),
                    size if transfer.is_signed() => write!(f, "s{}", ["b", "h", "w"][size as usize]),
                    size => suffix(size).fmt(f),
                }
            }
            "pair" if !self.is_set(22) => f.write_str("stp"),
            "pair" => f.write_str(if self.is_set(30) && !transfer.is_vector() { "ldpsw" } else { "ldp" }),
            "scaled" => match (&self.symbol, self.field(10, 12) << transfer.size_log2()) {
                (Some(symbol), _) => write!(f, ", {symbol}"),
                (None, 0) => Ok(()),
                (None, offset) => write!(f, ", #{offset}"),
            },
            "imm9" => self.signed_field(12, 9).fmt(f),
            "imm7" => (self.signed_field(15, 7) << self.pair_size_log2()).fmt(f),
            "index" => match (EXTENSIONS[self.field(13, 3) as usize], self.is_set(12)) {
                ("uxtx", false) => Ok(()),
                ("uxtx", true) => write!(f, ", lsl #{}", transfer.size_log2()),
                (extension, false) => write!(f, ", {extension}"),
                (extension, true) => write!(f, ", {extension} #{}", transfer.size_log2()),
            },
            "prefetch" => self.field(0, 5).fmt(f),
            "size" => suffix(self.field(30, 2)).fmt(f),
            "order" => ["", "l", "a", "al"][self.field(22, 2) as usize].fmt(f),
            _ => self.vector(f, name),
        }
    }

    /// The log2 of the bytes of a lane, and whether there are 16 bytes of them.
    fn arrangement(&self, name: &str) -> Option<(u32, bool)> {
        let (size, quad) = (self.field(22, 2), self.is_quad());
        let has_halves = if self.is_set(10) { !self.is_set(21) } else { self.is_set(19) };
        Some(match name {
            "t" => (size, quad),
            "wide" => (size + 1, true),
            "paired" => (size + 1, quad),
            "b" => (0, quad),
            "h" => (1, quad),
            "s" => (2, quad),
            "f" if has_halves => (1, quad),
            "f" => (2 + self.field(22, 1), quad),
            "shifted" => (self.shifted_size_log2(), quad),
            "widened" => (self.shifted_size_log2() + 1, true),
            "copies" => (self.lane_size_log2(), quad),
            "loaded" => (self.field(10, 2), quad),
            _ => return None,
        })
    }

    fn shifted_size_log2(&self) -> u32 {
        self.field(19, 4).max(1).ilog2()
    }

    fn vector(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        if let Some((size_log2, quad)) = self.arrangement(name) {
            return write!(f, "{}{}", (if quad { 16 } else { 8 }) >> size_log2, SIZES[size_log2 as usize]);
        }
        let (size, lane, shifted) = (self.field(22, 2), self.lane_size_log2(), self.shifted_size_log2());
        let imm8 = self.field(16, 3) << 5 | self.field(5, 5);
        match name {
            "2" => f.write_str(if self.is_quad() && !self.is_scalar_twin() { "2" } else { "" }),
            "few" => f.write_str(if self.is_quad() { "4h" } else { "2h" }),
            "by" => {
                let index = (self.field(11, 1) << 1 | self.field(21, 1)) >> (size - 2);
                write!(f, "{}[{index}]", SIZES[size as usize])
            }
            "turn" => (90 * self.field(11, 2)).fmt(f),
            "word" => self.field(12, 2).fmt(f),
            "floats" => write!(f, "{:?}", immediates::float_value(imm8)),
            "left" => (self.field(16, 7) - (8 << shifted)).fmt(f),
            "right" => ((16 << shifted) - self.field(16, 7)).fmt(f),
            "lane" => write!(f, "{}[{}]", SIZES[lane as usize], self.field(17, 4) >> lane),
            "source" => write!(f, "{}[{}]", SIZES[lane as usize], self.field(11, 4) >> lane),
            "imm4" => self.field(11, 4).fmt(f),
            "imm8" => imm8.fmt(f),
            "byte" => (8 * self.field(13, 2)).fmt(f),
            "bytes" => write!(
                f,
                "{:#x}",
                (0..8).fold(0u64, |all, i| all | u64::from((imm8 >> i & 1) * 0xff) << (8 * i))
            ),
            "table" => (1..=self.field(13, 2)).try_for_each(|i| write!(f, ", v{}.16b", self.field(5, 5) + i)),
            "run" => self.rest_of_run(f, ".<loaded>"),
            "element" => SIZES[self.element_size_log2() as usize].fmt(f),
            "elements" => self.rest_of_run(f, ".<element>"),
            "which" => ((self.field(30, 1) << 3 | self.field(10, 3)) >> self.element_size_log2()).fmt(f),
            _ => unreachable!("no syntax has <{name}>"),
        }
    }

    /// Of the lane that a load or store of one lane of several vectors names.
    fn element_size_log2(&self) -> u32 {
        self.field(14, 2) + u32::from(self.field(14, 2) == 2 && self.is_set(10))
    }

    /// The vectors after the first, as many as the digit in the mnemonic asks for.
    fn rest_of_run(&self, f: &mut Formatter, suffix: &str) -> fmt::Result {
        let count = self.word.opcode.row().mnemonic.chars().find_map(|c| c.to_digit(10)).ok_or(fmt::Error)?;
        (1..count).try_for_each(|index| {
            write!(f, ", v{}", self.field(0, 5) + index)?;
            self.expand(f, suffix)
        })
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let row = self.word.opcode.row();
        self.expand(f, row.mnemonic)?;
        f.write_str(if row.syntax.is_empty() { "" } else { " " })?;
        self.expand(f, row.syntax)
    }
}
