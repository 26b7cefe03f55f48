//! Reads operands. The brackets of an address are operands too, so that any statement is a flat list.

use super::relocations::MODIFIERS;
use crate::Assembler;
use crate::data::float;
use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::scanner::{Scanner, is_in_word};

const MAX_OPERANDS: usize = 10;

/// The number of the stack pointer. That of the zero register is 31.
pub const SP: u32 = 63;

pub const LSL: u32 = 0;
pub const ROR: u32 = 3;
pub const MSL: u32 = 4;
/// The first of the eight extensions.
pub const UXTB: u32 = 8;

const SHIFTS: [(&str, u32); 13] = [
    ("lsl", LSL),
    ("lsr", 1),
    ("asr", 2),
    ("ror", ROR),
    ("msl", MSL),
    ("uxtb", UXTB),
    ("uxth", 9),
    ("uxtw", 10),
    ("uxtx", 11),
    ("sxtb", 12),
    ("sxth", 13),
    ("sxtw", 14),
    ("sxtx", 15),
];

/// The letter of each size, by the log2 of its bytes. Below, a `size` is such a log2.
pub const SIZES: &str = "bhsdq";

/// The size of the lanes of a vector, and their count, which is 0 if the text gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub size: u32,
    pub count: u32,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Integer {
        number: u32,
        is_64: bool,
    },
    Scalar {
        number: u32,
        size: u32,
    },
    Vector {
        number: u32,
        lanes: Lanes,
        index: Option<u32>,
    },
    List {
        first: u32,
        length: u32,
        lanes: Lanes,
        index: Option<u32>,
    },
    /// `word` is its text if that is one word, which may name a condition, a system register or the like.
    Immediate {
        value: Value,
        modifier: &'static str,
        word: String,
    },
    Float(f64),
    Shift {
        kind: u32,
        amount: Option<u32>,
    },
    Open,
    Close {
        writes_back: bool,
    },
}

impl Lanes {
    pub fn named(text: &str) -> Option<Self> {
        let (count, letter) = text.split_at_checked(text.len().checked_sub(1)?)?;
        let count =
            if count.is_empty() { 0 } else { count.parse().ok().filter(|count| (1..=16).contains(count))? };
        Some(Self { size: SIZES.find(letter)? as u32, count })
    }
}

impl Operand {
    pub fn value(&mut self) -> Option<&mut Value> {
        if let Self::Immediate { value, .. } = self { Some(value) } else { None }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Immediate { value, modifier: "", .. } = self { value.constant() } else { None }
    }

    fn register(name: &str, lanes: Option<Lanes>) -> Option<Self> {
        let integer = |number, is_64| lanes.is_none().then_some(Self::Integer { number, is_64 });
        match name {
            "sp" | "wsp" => return integer(SP, name == "sp"),
            "xzr" | "wzr" => return integer(31, name == "xzr"),
            "ip0" | "ip1" => return integer(16 + u32::from(name == "ip1"), true),
            "fp" | "lr" => return integer(29 + u32::from(name == "lr"), true),
            _ => {}
        }
        let (letter, digits) = name.split_at_checked(1)?;
        let number = digits
            .parse()
            .ok()
            .filter(|&number| number < 32 && digits.len() == 1 + usize::from(number > 9))?;
        match (letter, lanes) {
            ("x" | "w", _) if number < 31 => integer(number, letter == "x"),
            ("v", Some(lanes)) => Some(Self::Vector { number, lanes, index: None }),
            (_, None) => Some(Self::Scalar { number, size: SIZES.find(letter)? as u32 }),
            _ => None,
        }
    }
}

pub fn dwarf_number(name: &str) -> Option<u16> {
    match Operand::register(name, None)? {
        Operand::Integer { number, .. } => Some(number as u16 & 31),
        Operand::Scalar { number, .. } => Some(64 + number as u16),
        _ => None,
    }
}

impl Assembler<'_> {
    pub(super) fn aarch64_operands(&mut self, line: &mut Scanner) -> Result<Vec<Operand>> {
        let (mut operands, mut has_more) = (Vec::new(), !line.is_done());
        while has_more && operands.len() < MAX_OPERANDS {
            operands.extend(line.eat(b'[').then_some(Operand::Open));
            let operand = self.aarch64_operand(line, operands.first())?;
            operands.push(operand);
            operands.extend(line.eat(b']').then(|| Operand::Close { writes_back: line.eat(b'!') }));
            has_more = line.eat(b',');
        }
        Ok(operands)
    }

    fn aarch64_register(&self, line: &mut Scanner) -> Option<Operand> {
        line.keyword(|word| {
            let (name, lanes) = match word.split_once('.') {
                Some((name, lanes)) => (name, Some(Lanes::named(lanes)?)),
                None => (word, None),
            };
            Operand::register(self.aarch64.aliases.get(name).map_or(name, String::as_str), lanes)
        })
    }

    fn lane_index(&mut self, line: &mut Scanner) -> Result<Option<u32>> {
        line.eat(b'[')
            .then(|| self.number(line).and_then(|index| line.expect(b']').map(|()| index)))
            .transpose()
    }

    fn aarch64_operand(&mut self, line: &mut Scanner, first: Option<&Operand>) -> Result<Operand> {
        if line.eat(b'{') {
            return self.list(line);
        }
        match self.aarch64_register(line) {
            Some(Operand::Vector { number, lanes, .. }) => {
                return Ok(Operand::Vector { number, lanes, index: self.lane_index(line)? });
            }
            Some(register) => return Ok(register),
            None => {}
        }
        if let Some(kind) = first.and_then(|_| line.one_of(&SHIFTS)) {
            let has_amount = line.eat(b'#') || line.peek().is_some_and(|next| !b",]".contains(&next));
            return Ok(Operand::Shift { kind, amount: has_amount.then(|| self.number(line)).transpose()? });
        }
        if line.eat(b'=') {
            let size = match first {
                Some(Operand::Integer { is_64: false, .. } | Operand::Scalar { size: 2, .. }) => 4,
                Some(Operand::Integer { .. } | Operand::Scalar { size: 3, .. }) => 8,
                _ => bail!("no literal can be loaded there"),
            };
            let value = self.expression(line)?;
            return Ok(Operand::Immediate {
                value: Value::symbol(self.literal(value, size)),
                modifier: "",
                word: String::new(),
            });
        }
        self.immediate(line)
    }

    fn immediate(&mut self, line: &mut Scanner) -> Result<Operand> {
        line.eat(b'#');
        let mut modifier = "";
        if line.eat(b':') {
            let known = line.keyword(|word| MODIFIERS.iter().find(|row| row.0 == word));
            modifier = known.ok_or_else(|| error!("an unknown relocation"))?.0;
            line.expect(b':')?;
        }
        let (text, mut digits) = (line.rest(), *line);
        digits.eat(b'-');
        if !digits.take_while(|byte| byte.is_ascii_digit()).is_empty()
            && matches!(digits.peek(), Some(b'.' | b'e' | b'E'))
        {
            return float(line).map(Operand::Float);
        }
        let value = self.expression(line)?;
        let text = text[..text.len() - line.rest().len()].trim_ascii();
        let word = if text.iter().all(|&byte| is_in_word(byte)) { text } else { b"" };
        let value = self.known(value)?.map_or(value, Value::number);
        Ok(Operand::Immediate { value, modifier, word: String::from_utf8_lossy(word).to_ascii_lowercase() })
    }

    /// Registers in a row, after their opening brace.
    fn list(&mut self, line: &mut Scanner) -> Result<Operand> {
        let vector = |line: &mut Scanner| match self.aarch64_register(line) {
            Some(Operand::Vector { number, lanes, .. }) => Ok((number, lanes)),
            _ => Err(error!("expected a vector register")),
        };
        let ((first, lanes), mut length) = (vector(line)?, 1);
        while !line.eat(b'}') {
            let is_range = line.eat(b'-');
            if !is_range {
                line.expect(b',')?;
            }
            let (next, next_lanes) = vector(line)?;
            let reached = next.wrapping_sub(first) % 32;
            if next_lanes != lanes || reached < length || reached > if is_range { 3 } else { length.min(3) } {
                bail!("a bad list of registers");
            }
            length = reached + 1;
        }
        Ok(Operand::List { first, length, lanes, index: self.lane_index(line)? })
    }
}
