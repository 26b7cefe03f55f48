//! The names of registers.

use crate::Machine;
use crate::scanner::Scanner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A general-purpose register of this many bytes.
    Integer(u8),
    /// `ah`, `ch`, `dh` and `bh`, with the numbers 4 to 7.
    HighByte,
    /// An `xmm`, `ymm` or `zmm` register, of this many bytes.
    Vector(u8),
    Mask,
    Tile,
    Mmx,
    Float,
    Segment,
    Control,
    Debug,
    InstructionPointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub class: Class,
    pub number: u8,
}

pub const SP: u8 = 4;
pub const BP: u8 = 5;
pub const SI: u8 = 6;
pub const DI: u8 = 7;

pub const WORDS: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
pub const BYTES: [&str; 8] = ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"];
pub const SEGMENTS: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

/// Each prefix and suffix around a number, and the range of that number.
const NUMBERED: [(&str, &str, Class, std::ops::Range<u8>); 14] = [
    ("r", "", Class::Integer(8), 8..16),
    ("r", "d", Class::Integer(4), 8..16),
    ("r", "w", Class::Integer(2), 8..16),
    ("r", "b", Class::Integer(1), 8..16),
    ("xmm", "", Class::Vector(16), 0..32),
    ("ymm", "", Class::Vector(32), 0..32),
    ("zmm", "", Class::Vector(64), 0..32),
    ("k", "", Class::Mask, 0..8),
    ("tmm", "", Class::Tile, 0..8),
    ("mm", "", Class::Mmx, 0..8),
    ("cr", "", Class::Control, 0..16),
    ("dr", "", Class::Debug, 0..8),
    ("db", "", Class::Debug, 0..8),
    ("st", "", Class::Float, 0..8),
];

impl Register {
    pub fn named(name: &str, machine: Machine) -> Option<Self> {
        let find = |class, names: &[&str], name: Option<&str>| {
            names
                .iter()
                .position(|&known| Some(known) == name)
                .map(|number| Self { class, number: number as u8 })
        };
        let numbered = |(prefix, suffix, class, range): &(&str, &str, Class, std::ops::Range<u8>)| {
            let number = name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()?;
            range.contains(&number).then_some(Self { class: *class, number })
        };
        let register = find(Class::Integer(8), &WORDS, name.strip_prefix('r'))
            .or_else(|| find(Class::Integer(4), &WORDS, name.strip_prefix('e')))
            .or_else(|| find(Class::Integer(2), &WORDS, Some(name)))
            .or_else(|| find(Class::Integer(1), &BYTES, Some(name)))
            .or_else(|| NUMBERED.iter().find_map(numbered))
            .or_else(|| find(Class::HighByte, &[" ", " ", " ", " ", "ah", "ch", "dh", "bh"], Some(name)))
            .or_else(|| find(Class::Segment, &SEGMENTS, Some(name)))
            .or_else(|| find(Class::Float, &["st"], Some(name)))
            .or_else(|| find(Class::InstructionPointer, &["rip"], Some(name)))?;
        let is_new =
            register.needs_rex() || matches!(register.class, Class::Integer(8) | Class::InstructionPointer);
        (machine == Machine::X86_64 || !is_new).then_some(register)
    }

    pub fn needs_rex(self) -> bool {
        self.number >= if self.class == Class::Integer(1) { 4 } else { 8 }
    }
}

pub fn starts_with_register(mut line: Scanner, machine: Machine) -> bool {
    line.eat(b'%');
    line.keyword(|name| Register::named(name, machine)).is_some()
}

pub fn dwarf_number(name: &str, machine: Machine) -> Option<u16> {
    if (name, machine) == ("eip", Machine::X86_32) {
        return Some(8);
    }
    let Register { class, number } = Register::named(name, machine)?;
    Some(u16::from(match (class, machine) {
        (Class::Integer(8), _) => *[0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(number)).unwrap_or(&number),
        (Class::Integer(4), Machine::X86_32) => number,
        (Class::InstructionPointer, _) => 16,
        (Class::Vector(16), Machine::X86_32) => 21 + number,
        (Class::Vector(16), _) if number < 16 => 17 + number,
        _ => return None,
    }))
}
