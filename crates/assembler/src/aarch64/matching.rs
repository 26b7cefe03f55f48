//! Matches operands against a form, and sets their bits. This file has the registers.

use object::elf::RelocationType;

use super::forms::{ROWS, Variant, Width};
use super::operands::{LSL, Lanes, Operand, ROR, SIZES, SP, UXTB};
use crate::expression::Value;

pub type Fixup = Option<(RelocationType, Value)>;

/// An attempt at one variant of a form. Each method gives `None` if the operands do not fit.
pub struct Matcher<'o> {
    pub rest: &'o [Operand],
    pub word: u32,
    pub size: u32,
    pub width: Width,
    pub fixup: Fixup,
    /// The bytes that a list of registers loads or stores.
    pub transferred: u32,
}

pub fn encode(mnemonic: &str, operands: &[Operand]) -> Option<(u32, Fixup)> {
    ROWS.get(mnemonic)?.iter().find_map(|row| {
        row.variants().find_map(|Variant { size, width, bits }| {
            let mut matcher =
                Matcher { rest: operands, word: row.bits ^ bits, size, width, fixup: None, transferred: 0 };
            row.form.operands.iter().try_for_each(|pattern| matcher.take(pattern))?;
            matcher.rest.is_empty().then_some((matcher.word, matcher.fixup))
        })
    })
}

pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// The lanes of a vector of `class` in a variant.
pub fn lanes(class: char, size: u32, width: Width) -> Lanes {
    let bytes = if width == Width::Full || class == 'L' { 16 } else { 8 };
    let size = match class {
        'L' | 'P' => size + 1,
        'Y' => 0,
        _ => size,
    };
    Lanes { size, count: bytes >> size }
}

impl<'o> Matcher<'o> {
    pub fn next(&mut self) -> Option<&'o Operand> {
        self.rest.split_off_first()
    }

    pub fn set(&mut self, lowest: u32, bits: u32) -> Option<()> {
        self.word |= bits << lowest;
        Some(())
    }

    /// The bits of a register or lane.
    pub fn bits(&self) -> u32 {
        8 << self.size
    }

    fn take(&mut self, pattern: &str) -> Option<()> {
        match pattern.as_bytes() {
            [class @ b'A'..=b'Z', ..] => self.register(char::from(*class), &pattern[1..]),
            [b'{', ..] => self.list(lanes('V', self.size, self.width), &pattern[1..]),
            [b'[', ..] => self.address(pattern),
            b"lane1" | b"lane2" | b"lane3" | b"lane4" => self.lane(pattern.as_bytes()[4] - b'0'),
            b"table" => match *self.next()? {
                Operand::List { first, length, lanes: Lanes { size: 0, count: 16 }, index: None } => {
                    self.set(5, first | (length - 1) << 8)
                }
                _ => None,
            },
            b"shift" | b"rotate" => {
                let (kind, amount) = self.shift()?;
                require(kind < ROR + u32::from(pattern == "rotate") && amount < self.bits())?;
                self.set(10, amount | kind << 12)
            }
            b"extended" => self.extended(),
            b"next" => self.second_of_pair(),
            _ => self.immediate(pattern),
        }
    }

    /// A shift that may be left out.
    pub fn shift(&mut self) -> Option<(u32, u32)> {
        let Some(&Operand::Shift { kind, amount }) = self.rest.first() else { return Some((LSL, 0)) };
        self.next();
        Some((kind, amount.or((kind >= UXTB).then_some(0))?))
    }

    pub fn integer(&mut self, wants_64: bool, takes_sp: bool) -> Option<u32> {
        let &Operand::Integer { number, is_64 } = self.next()? else { return None };
        (is_64 == wants_64 && number != if takes_sp { 31 } else { SP }).then_some(number & 31)
    }

    fn register(&mut self, class: char, rest: &str) -> Option<()> {
        let (fields, fixed) = rest.split_once('.').unwrap_or((rest, ""));
        let class = match (class, self.width) {
            ('V', Width::Scalar) => 'F',
            ('L', Width::Scalar) => 'G',
            _ => class,
        };
        let number = match class {
            'R' | 'W' | 'X' => {
                self.integer(class == 'X' || class == 'R' && self.size == 3, fields.ends_with('*'))?
            }
            'V' | 'L' | 'P' | 'Y' => {
                let &Operand::Vector { number, lanes: found, index: None } = self.next()? else {
                    return None;
                };
                require(found == Lanes::named(fixed).unwrap_or(lanes(class, self.size, self.width)))
                    .map(|()| number)?
            }
            'E' | 'I' | 'J' | 'K' => self.element(class, fixed)?,
            _ => {
                let wanted = match class {
                    'F' => self.size,
                    'G' => self.size + 1,
                    _ => SIZES.find(class.to_ascii_lowercase())? as u32,
                };
                let &Operand::Scalar { number, size } = self.next()? else { return None };
                require(size == wanted).map(|()| number)?
            }
        };
        for (field, lowest) in [('d', 0), ('n', 5), ('a', 10), ('m', 16)] {
            self.word |= if fields.contains(field) { number << lowest } else { 0 };
        }
        Some(())
    }

    /// Sets the index of one lane, and gives its register.
    fn element(&mut self, class: char, fixed: &str) -> Option<u32> {
        let &Operand::Vector { number, lanes, index: Some(index) } = self.next()? else { return None };
        let size = self.size;
        let is_right = Lanes::named(fixed).map_or(lanes.size == size, |group| lanes == group);
        require(is_right && index < 16 >> size)?;
        match class {
            'I' => self.set(16, (index * 2 + 1) << size),
            'J' => self.set(11, index << size),
            'K' => require(index == 1),
            _ => {
                require(size > 1 || number < 16)?;
                let offset = index << size >> 1;
                self.set(11, offset >> 2 | (offset & 3) << 9)
            }
        }?;
        Some(number)
    }

    /// `count` ends in `}` for whole registers, or in `r}` if one lane is loaded for each.
    fn list(&mut self, wanted: Lanes, count: &str) -> Option<()> {
        let &Operand::List { first, length, lanes, index: None } = self.next()? else { return None };
        require(lanes == wanted && length == u32::from(count.as_bytes()[0] - b'0'))?;
        self.transferred = (length * if count.contains('r') { 1 } else { lanes.count }) << lanes.size;
        self.set(0, first)
    }

    fn lane(&mut self, count: u8) -> Option<()> {
        let &Operand::List { first, length, lanes, index: Some(index) } = self.next()? else { return None };
        require(length == count.into() && lanes.size == self.size && index < 16 >> self.size)?;
        let offset = index << self.size | u32::from(self.size == 3);
        self.transferred = length << self.size;
        self.set(0, first | (offset & 7) << 10 | self.size.min(2) << 14 | offset >> 3 << 30)
    }

    /// The last register of an addition, with its extension. Beside the stack pointer that may be written as a shift.
    fn extended(&mut self) -> Option<()> {
        let &Operand::Integer { number, is_64 } = self.next()? else { return None };
        let (kind, amount) = self.shift()?;
        let option = if kind == LSL { self.size } else { kind.checked_sub(UXTB)? };
        require(number != SP && amount <= 4 && is_64 == (self.size == 3 && option & 3 == 3))?;
        self.set(10, amount | option << 3 | number << 6)
    }

    /// The odd register after the even one that was just taken: first the one at bit 16, then that at bit 0.
    fn second_of_pair(&mut self) -> Option<()> {
        let first = if self.transferred == 0 { self.word >> 16 & 31 } else { self.word & 31 };
        self.transferred += 2 << self.size;
        require(first.is_multiple_of(2) && self.integer(self.size == 3, false)? == first + 1)
    }
}
