//! Statements that use each form of the table, for the tests.

use super::encode::Instance;
use super::evex::{Decorations, ROUNDINGS};
use super::forms::{EVEX_ROWS, Pattern, ROWS, Row, Variant, bytes};
use super::matching::readings;
use super::operands::SIZES;
use super::registers::{BYTES, Class, Register, SEGMENTS, WORDS};
use crate::Machine;
use fastrand::Rng;

/// For each form at each size, its name and some statements.
pub fn statements(machine: Machine, is_intel: bool) -> Vec<(String, Vec<String>)> {
    let (mut all, mut random) = (Vec::new(), Rng::with_seed(1));
    let mut mnemonics = Vec::from_iter(ROWS.iter().chain(EVEX_ROWS.iter()));
    mnemonics.sort_by_key(|entry| entry.0);
    for (mnemonic, rows) in mnemonics {
        for row in rows.iter().filter(|row| row.exists(machine, is_intel)) {
            // VEX.W is also found at 32 bits, but not with such a register.
            if machine == Machine::X86_32
                && row.patterns().any(|pattern| matches!(pattern, Pattern::Coded(b'R', b'q')))
            {
                continue;
            }
            for &scale in row.scales(machine) {
                let mut sampler =
                    Sampler { row, scale, machine, is_intel, random: &mut random, used: Vec::new() };
                let count = if row.form.operands.is_empty() {
                    2
                } else if row.variant == Variant::Evex {
                    4
                } else {
                    8
                };
                let statements = (0..count).map(|turn| sampler.statement(mnemonic, turn % 2 == 0)).collect();
                all.push((format!("{mnemonic} {:?} {:?} at {scale}", row.form, row.variant), statements));
            }
        }
    }
    all
}

struct Sampler<'s> {
    row: &'static Row,
    scale: u8,
    machine: Machine,
    is_intel: bool,
    random: &'s mut Rng,
    /// The vector registers of the statement. Some instructions with EVEX need distinct ones.
    used: Vec<u8>,
}

impl Sampler<'_> {
    fn statement(&mut self, mnemonic: &str, has_suffix: bool) -> String {
        let Self { row, scale, machine, is_intel, .. } = *self;
        self.used.clear();
        let mut operands: Vec<String> = row.patterns().map(|pattern| self.operand(pattern)).collect();
        let instance =
            Instance { row, scale, operands: &[], decorations: Decorations::default(), machine, is_intel };
        if row.variant == Variant::Evex {
            self.decorate(&instance, &mut operands);
        }
        if !is_intel && !row.form.has("same-order") {
            operands.reverse();
        }
        let size = instance.suffix_size();
        let suffixes = if is_intel {
            ["b", "w", "d", "q"].as_slice()
        } else {
            &["b", "w", "l", "q", "s", "t", "x", "y", "z"]
        };
        let gives_size = |name: &String| {
            readings(name, is_intel).any(|reading| {
                reading.0.iter().any(|other| std::ptr::eq(other, row)) && reading.1 == Some(size)
            })
        };
        let suffixed = suffixes.iter().map(|suffix| format!("{mnemonic}{suffix}")).find(gives_size);
        let suffixed =
            suffixed.filter(|_| has_suffix && (!is_intel || operands.is_empty() || row.form.scale == b'p'));
        let star = if row.form.has("indirect") && !is_intel { "*" } else { "" };
        let prefix = match row.variant {
            Variant::Evex if has_suffix => "{evex} ",
            Variant::Vex if row.form.has("asked") => "{vex} ",
            _ => "",
        };
        format!("{prefix}{} {star}{}", suffixed.as_deref().unwrap_or(mnemonic), operands.join(", "))
    }

    /// Adds a mask and a rounding to operands in Intel's order.
    fn decorate(&mut self, instance: &Instance, operands: &mut Vec<String>) {
        let (form, patterns) = (&self.row.form, Vec::from_iter(self.row.patterns()));
        let is_register = |text: &String| !text.contains(['(', '[']) && text.contains(char::is_alphabetic);
        let is_gather = patterns.iter().any(|pattern| matches!(pattern, Pattern::Coded(b'K', _)));
        let count = patterns.iter().take_while(|pattern| !matches!(pattern, Pattern::Coded(b'I', _))).count();
        let may_round = instance.has_room_for_rounding() && operands[..count].iter().all(is_register);
        if is_gather || !form.has("plain") && self.random.bool() {
            let zeroes =
                !is_gather && operands[0].contains("mm") && is_register(&operands[0]) && self.random.bool();
            let number = self.random.u8(1..8);
            let mask = self.name(Register { class: Class::Mask, number });
            operands[0] += &format!("{{{mask}}}{}", if zeroes { "{z}" } else { "" });
        }
        if may_round && (form.has("er") || form.has("sae")) && self.random.bool() {
            let rounding =
                if form.has("er") { format!("{}-", self.pick(&ROUNDINGS).0) } else { String::new() };
            let is_of_integer = matches!(patterns[count - 1], Pattern::Coded(b'E', _));
            operands.insert(count - usize::from(is_of_integer), format!("{{{rounding}sae}}"));
        }
    }

    fn name(&self, Register { class, number }: Register) -> String {
        let word = WORDS[usize::from(number & 7)];
        let name = match (class, number) {
            (Class::Integer(size), 8..) => format!("r{number}{}", ["b", "w", "d", ""][size.ilog2() as usize]),
            (Class::Integer(1), _) => BYTES[usize::from(number)].into(),
            (Class::Integer(size), _) => format!("{}{word}", ["", "", "e", "r"][size.ilog2() as usize]),
            (Class::HighByte, _) => format!("{}h", &WORDS[usize::from(number & 3)][..1]),
            (Class::Vector(size), _) => format!("{}mm{number}", ['x', 'y', 'z'][usize::from(size / 32)]),
            (Class::Mask, _) => format!("k{}", number & 7),
            (Class::Tile, _) => format!("tmm{}", number & 7),
            (Class::Mmx, _) => format!("mm{}", number & 7),
            (Class::Float, _) => format!("st({})", number & 7),
            (Class::Segment, _) => SEGMENTS[usize::from(number % 6)].into(),
            (Class::Control, _) => format!("cr{}", number & 4),
            (Class::Debug, _) => format!("dr{}", number & 7),
            (Class::InstructionPointer, _) => "rip".into(),
        };
        if self.is_intel { name } else { format!("%{name}") }
    }

    fn register(&mut self, class: Class) -> String {
        let has_more = self.row.variant == Variant::Evex && matches!(class, Class::Vector(_));
        let number =
            self.random.u8(..if self.machine == Machine::X86_64 { 16 << u8::from(has_more) } else { 8 });
        if has_more {
            if self.used.contains(&number) {
                return self.register(class);
            }
            self.used.push(number);
        }
        let is_high = class == Class::Integer(1) && self.machine == Machine::X86_32 && number >= 4;
        self.name(Register { class: if is_high { Class::HighByte } else { class }, number })
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn operand(&mut self, pattern: Pattern) -> String {
        let dollar = if self.is_intel { "" } else { "$" };
        let (place, size) = match pattern {
            Pattern::Register(register) => return self.name(register),
            Pattern::Number(number) => return format!("{dollar}{number}"),
            Pattern::Coded(place, size) => (place, size),
        };
        let width = if size == b'r' {
            self.pick(&[4, self.machine.address_bytes()])
        } else {
            bytes(size, self.scale)
        };
        let class = match place {
            b'I' => {
                let bits = if size == b's' { 7 } else { 8 * u32::from(width) - 1 };
                return format!("{dollar}{}", self.random.i64(..) >> (63 - bits));
            }
            _ if size == b'k' => Class::Mask,
            _ if size == b'm' => Class::Tile,
            b'W' if self.row.form.has("b") && self.random.u8(..4) == 0 => {
                return format!("{}{{1to{}}}", self.memory(place, self.row.lane()), width / self.row.lane());
            }
            b'J' => return ".".into(),
            b'M' | b'K' | b'O' | b'X' | b'Y' => return self.memory(place, width),
            b'E' | b'W' | b'Q' if self.random.bool() => return self.memory(place, width),
            b'A' => return self.name(Register { class: Class::Integer(width), number: 0 }),
            b'V' | b'W' | b'U' if self.row.variant == Variant::Mmx => Class::Mmx,
            b'V' | b'W' | b'U' | b'H' | b'L' => Class::Vector(width.max(16)),
            b'P' | b'Q' | b'N' => Class::Mmx,
            b'S' => Class::Segment,
            b'C' => Class::Control,
            b'D' => Class::Debug,
            b'T' => Class::Float,
            _ => Class::Integer(width),
        };
        self.register(class)
    }

    fn memory(&mut self, place: u8, width: u8) -> String {
        let class = Class::Integer(self.machine.address_bytes());
        let (mut base, mut index) = (self.register(class), self.register(class));
        let (mut offset, scale) = (self.pick(&[0, 1, 64, -128, 128, 1024, -70000]), self.pick(&[1, 2, 4, 8]));
        match (place, self.random.u8(..8)) {
            (b'K', _) => index = self.register(Class::Vector(width.max(16))),
            (b'X' | b'Y', _) => {
                (base, index, offset) =
                    (self.name(Register { class, number: 6 + place - b'X' }), String::new(), 0);
            }
            (b'O', _) | (_, 0) => (base, index, offset) = (String::new(), String::new(), 4660),
            (_, 1) => base.clear(),
            (_, 2) if self.machine == Machine::X86_64 => {
                (base, index) =
                    (self.name(Register { class: Class::InstructionPointer, number: 0 }), String::new());
            }
            (_, ..5) => index.clear(),
            _ => {}
        }
        if index.ends_with("sp") {
            index.clear();
        }
        if self.is_intel {
            let size = SIZES.iter().find(|size| size.1 == width && place != b'K');
            let index = if index.is_empty() { index } else { format!("+{index}*{scale}") };
            let size = size.map(|size| format!("{} ptr ", size.0)).unwrap_or_default();
            return format!("{size}[{base}{index}{offset:+}]");
        }
        match (&*base, &*index) {
            ("", "") => offset.to_string(),
            (_, "") => format!("{offset}({base})"),
            _ => format!("{offset}({base},{index},{scale})"),
        }
    }
}
