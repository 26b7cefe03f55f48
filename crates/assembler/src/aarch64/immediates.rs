//! Matches numbers, labels and names.

use object::elf::{self, RelocationType};

use super::forms::{NAMES, Width};
use super::matching::{Matcher, require};
use super::operands::{LSL, MSL, Operand};
use super::relocations::{MODIFIERS, Use, distance_bits, signed};
use crate::expression::Value;

const LABELS: [(&str, RelocationType); 6] = [
    ("call26", elf::R_AARCH64_CALL26),
    ("jump26", elf::R_AARCH64_JUMP26),
    ("branch19", elf::R_AARCH64_CONDBR19),
    ("branch14", elf::R_AARCH64_TSTBR14),
    ("literal", elf::R_AARCH64_LD_PREL_LO19),
    ("near", elf::R_AARCH64_ADR_PREL_LO21),
];

impl Matcher<'_> {
    /// A pattern may give, after `@`, the lowest bit of its field.
    pub fn immediate(&mut self, pattern: &str) -> Option<()> {
        let (kind, lowest) =
            pattern.split_once('@').map_or((pattern, Some(0)), |(kind, bit)| (kind, bit.parse().ok()));
        let (bits, lowest) = (self.bits(), lowest?);
        let field = match kind {
            "0" => self.below(1)?,
            "0.0" => return require(self.float()?.to_bits() == 0),
            "width" => return require(self.number()? == bits.into()),
            "u3" | "u4" | "u7" | "u5" | "u16" => self.below(1 << kind[1..].parse::<u32>().ok()?)?,
            "s6" => signed(self.number()?, 6)?,
            "quarters" => self.below(360).filter(|degrees| degrees.is_multiple_of(90))? / 90,
            "odd" => self.below(360).filter(|degrees| degrees % 180 == 90)? / 180,
            "amount" => self.below(bits)?,
            "top" => bits - 1,
            "bit" => self.below(bits).map(|bit| bit >> 5 << 31 | (bit & 31) << 19)?,
            "lsl" => {
                self.below(bits).map(|amount| ((bits - amount) % bits) << 16 | (bits - 1 - amount) << 10)?
            }
            "extract" | "insert" => {
                let first = self.below(bits)?;
                let last = self.below(bits - first + 1)?.checked_sub(1)?;
                if kind == "extract" {
                    first << 16 | (first + last) << 10
                } else {
                    ((bits - first) % bits) << 16 | last << 10
                }
            }
            "left" => (bits + self.below(bits)?) << 16,
            "right" => (2 * bits - 1 - self.below(bits + 1)?.checked_sub(1)?) << 16,
            "fraction32" | "fraction64" => {
                (63 - self.below(kind[8..].parse::<u32>().ok()? + 1)?.checked_sub(1)?) << 10
            }
            "byte" => self.below(if self.width == Width::Full { 16 } else { 8 })? << 11,
            "addend" => return self.addend(),
            "mask" => bit_mask(self.pattern()?, bits)? << 10,
            "inverse" => bit_mask(!self.pattern()?, bits)? << 10,
            "quarter" => return self.quarter(),
            "move" => self.moved()?,
            "float" => small_float(self.float()?)? << 13,
            "vfloat" => split_byte(small_float(self.float()?)?),
            "shifted" | "ones" => self.shifted_byte(kind == "ones")?,
            "bytes" => {
                let bytes = self.number()?.to_le_bytes();
                require(bytes.iter().all(|byte| matches!(byte, 0 | 0xff)))?;
                split_byte(bytes.iter().rev().fold(0, |all, &byte| all << 1 | u32::from(byte & 1)))
            }
            "page" => {
                let &Operand::Immediate { value, modifier, .. } = self.next()? else { return None };
                return self.relocate(value, modifier, Use::Page);
            }
            "cr" => self.word()?.strip_prefix('c')?.parse().ok().filter(|&number| number < 16)?,
            "opposite" => self.name("condition").filter(|&condition| condition < 14)? ^ 1,
            "barrier" | "prefetch" if self.rest.first()?.number().is_some() => {
                self.below(if kind == "barrier" { 16 } else { 32 })?
            }
            "system" | "dc" | "ic" | "at" | "tlbi" | "state" => system_bits(self.system_name(kind)?),
            _ => match LABELS.iter().find(|label| label.0 == kind) {
                Some(&(_, relocation)) => return self.label(relocation),
                None => self.name(kind)?,
            },
        };
        self.set(lowest, field)
    }

    fn number(&mut self) -> Option<i64> {
        self.next()?.number()
    }

    fn below(&mut self, limit: u32) -> Option<u32> {
        u32::try_from(self.number()?).ok().filter(|&number| number < limit)
    }

    fn float(&mut self) -> Option<f64> {
        match self.next()? {
            Operand::Float(number) => Some(*number),
            // A hexadecimal number would be the bits of one.
            Operand::Immediate { word, .. } if word.starts_with("0x") => None,
            other => other.number().map(|number| number as f64),
        }
    }

    fn word(&mut self) -> Option<&str> {
        if let Operand::Immediate { word, modifier: "", .. } = self.next()? { Some(word) } else { None }
    }

    fn name(&mut self, kind: &str) -> Option<u32> {
        NAMES.get(kind)?.get(self.word()?).copied()
    }

    /// A system register may also be named by its numbers, as `s3_3_c4_c2_0`.
    fn system_name(&mut self, kind: &str) -> Option<u32> {
        let word = self.word()?;
        NAMES.get(kind)?.get(word).copied().or_else(|| {
            let mut parts = word.split('_');
            let number = [("s", 4), ("", 8), ("c", 16), ("c", 16), ("", 8)].iter().try_fold(
                0,
                |all, &(prefix, limit)| {
                    Some(
                        all << 4
                            | parts
                                .next()?
                                .strip_prefix(prefix)?
                                .parse()
                                .ok()
                                .filter(|&part: &u32| part < limit)?,
                    )
                },
            );
            number.filter(|_| kind == "system" && parts.next().is_none())
        })
    }

    /// A number as wide as the register, signed or not.
    fn pattern(&mut self) -> Option<u64> {
        let number = self.number()?;
        (self.size == 3 || matches!(number >> 32, 0 | -1)).then_some(number as u64)
    }

    pub fn relocate(&mut self, value: Value, modifier: &str, usage: Use) -> Option<()> {
        self.fixup = Some((MODIFIERS.iter().find(|row| (row.0, row.1) == (modifier, usage))?.2, value));
        Some(())
    }

    /// A number in place of a label is the distance.
    fn label(&mut self, kind: RelocationType) -> Option<()> {
        let &Operand::Immediate { value, modifier: "", .. } = self.next()? else { return None };
        match value.constant() {
            Some(distance) => self.word |= distance_bits(kind, distance)?,
            None => self.fixup = Some((kind, value)),
        }
        Some(())
    }

    /// The immediate of an addition. A negative one makes it a subtraction, and the reverse.
    fn addend(&mut self) -> Option<()> {
        let &Operand::Immediate { value, modifier, .. } = self.next()? else { return None };
        let has_shift = !self.rest.is_empty();
        let (LSL, amount @ (0 | 12)) = self.shift()? else { return None };
        if !modifier.is_empty() {
            let is_high = self.relocate(value, modifier, Use::AddHigh).is_some();
            require(is_high || amount == 0 && self.relocate(value, modifier, Use::Add).is_some())?;
            return self.set(22, is_high.into());
        }
        let number = value.constant()?;
        self.word ^= u32::from(number < 0) << 30;
        let (magnitude, is_high) = match number.unsigned_abs() {
            magnitude @ 4096.. if !has_shift && magnitude.is_multiple_of(4096) => (magnitude >> 12, true),
            magnitude => (magnitude, amount == 12),
        };
        require(magnitude < 4096)?;
        self.set(10, magnitude as u32 | u32::from(is_high) << 12)
    }

    /// The 16 bits of `movz` and its kin, and their place.
    fn quarter(&mut self) -> Option<()> {
        if let &[Operand::Immediate { value, modifier, .. }] = self.rest
            && !modifier.is_empty()
        {
            self.next();
            let quarter = (0..self.bits() / 16)
                .find(|&quarter| self.relocate(value, modifier, Use::Move(quarter)).is_some());
            return self.set(21, quarter?);
        }
        let (number, (kind, amount)) = (self.below(1 << 16)?, self.shift()?);
        require(kind == LSL && amount.is_multiple_of(16) && amount < self.bits())?;
        self.set(5, number | (amount / 16) << 16)
    }

    /// Makes a `movn` move the number, as a `movz` if that can.
    fn moved(&mut self) -> Option<u32> {
        let (number, mask) = (self.pattern()?, u64::MAX >> (64 - self.bits()));
        [(number & mask, 1 << 30), (!number & mask, 0)].into_iter().find_map(|(number, opcode)| {
            let quarter = number.trailing_zeros() % 64 / 16;
            Some(opcode | quarter << 21 | u32::from(u16::try_from(number >> (16 * quarter)).ok()?) << 5)
        })
    }

    /// A byte for each lane, shifted in with zeros or with ones.
    fn shifted_byte(&mut self, has_ones: bool) -> Option<u32> {
        let byte = self.number().filter(|number| (-128..256).contains(number))? as u8;
        let mode = match (self.shift()?, self.size, has_ones) {
            ((LSL, 0), 0, false) => 14,
            ((LSL, amount @ (0 | 8)), 1, false) => 8 | (amount / 4),
            ((LSL, amount @ (0 | 8 | 16 | 24)), 2, false) => amount / 4,
            ((MSL, amount @ (8 | 16)), 2, true) => 12 | (amount / 16),
            _ => return None,
        };
        Some(mode << 12 | split_byte(byte.into()))
    }
}

/// From the five hexadecimal digits of `names.txt`.
fn system_bits(digits: u32) -> u32 {
    (digits >> 16) << 19 | (digits >> 12 & 7) << 16 | (digits >> 4 & 0xff) << 8 | (digits & 7) << 5
}

fn split_byte(byte: u32) -> u32 {
    byte >> 5 << 16 | (byte & 31) << 5
}

/// The 8 bits of a number with 3 bits of exponent and 4 of fraction.
fn small_float(number: f64) -> Option<u32> {
    let bits = number.to_bits();
    let is_small = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff);
    is_small.then_some((bits >> 63 << 7 | bits >> 48 & 0x7f) as u32)
}

/// The 13 bits that describe a rotated run of ones, repeated over `bits` bits.
fn bit_mask(number: u64, bits: u32) -> Option<u32> {
    let number = if bits == 32 { number << 32 | number & 0xffff_ffff } else { number };
    require(number != 0 && number != u64::MAX)?;
    let period = (1..=6).map(|log2| 1 << log2).find(|&period| number.rotate_left(period) == number)?;
    let rotation = (number & !number.rotate_left(1)).trailing_zeros();
    let ones = number.rotate_right(rotation).trailing_ones();
    require(ones * (64 / period) == number.count_ones())?;
    Some(
        u32::from(period == 64) << 12
            | ((period - rotation) % period) << 6
            | (!(2 * period - 1) & 63)
            | (ones - 1),
    )
}
