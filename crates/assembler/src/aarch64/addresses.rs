//! Matches the addresses of loads and stores.

use super::matching::{Matcher, require};
use super::operands::Operand::{self, Close, Immediate, Integer, Open, Shift};
use super::operands::{LSL, SP, UXTB};
use super::relocations::{Use, signed};

/// What tells a scaled offset from the other modes of the same instruction.
const SCALED: u32 = 1 << 24;
const IS_VECTOR: u32 = 1 << 26;

/// An address with a constant offset.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Offset,
    PreIndex,
    PostIndex,
}

impl Matcher<'_> {
    /// An address is always the last operand.
    pub fn address(&mut self, pattern: &str) -> Option<()> {
        require(matches!(self.next()?, Open))?;
        let base = self.integer(true, true)?;
        self.set(5, base);
        let rest = std::mem::take(&mut self.rest);
        match (pattern, constant_offset(rest), rest) {
            ("[]" | "[post]", Some((Mode::Offset, 0)), _) => Some(()),
            ("[base]", _, [Close { writes_back: false }]) => Some(()),
            ("[post]", Some((Mode::PostIndex, offset)), _) if offset == self.transferred.into() => {
                self.set(16, 0x9f)
            }
            (
                "[post]",
                _,
                &[Close { writes_back: false }, Integer { number: number @ ..31, is_64: true }],
            ) => self.set(16, 0x80 | number),
            ("[unscaled]", Some((Mode::Offset, offset)), _) => self.set(12, signed(offset, 9)?),
            ("[tag]" | "[tags]", Some((mode, offset)), _) => {
                require(offset % 16 == 0 && (pattern == "[tags]" || mode == Mode::Offset))?;
                self.set(10, if pattern == "[tags]" { [2, 3, 1][mode as usize] } else { 0 });
                self.set(12, signed(offset / 16, 9)?)
            }
            ("[pair]" | "[streaming]", Some((mode, offset)), _) => {
                let size = 2 + if self.word & IS_VECTOR != 0 { self.word >> 30 } else { self.word >> 31 };
                require(offset % (1 << size) == 0 && (pattern == "[pair]" || mode == Mode::Offset))?;
                self.set(23, if pattern == "[pair]" { [2, 3, 1][mode as usize] } else { 0 });
                self.set(15, signed(offset >> size, 7)?)
            }
            ("[any]" | "[fixed]", Some((mode, offset)), _) => {
                let size = self.access_size();
                if mode == Mode::Offset && offset % (1 << size) == 0 && (0..4096).contains(&(offset >> size))
                {
                    return self.set(0, SCALED | (offset as u32) >> size << 10);
                }
                require(pattern == "[any]" || mode == Mode::Offset)?;
                self.set(10, [0, 3, 1][mode as usize] | signed(offset, 9)? << 2)
            }
            ("[any]" | "[fixed]", None, [inside @ .., Close { writes_back: false }]) => {
                self.variable_offset(inside)
            }
            _ => None,
        }
    }

    fn access_size(&self) -> u32 {
        if self.word & IS_VECTOR != 0 && self.word & 1 << 23 != 0 { 4 } else { self.word >> 30 }
    }

    fn variable_offset(&mut self, inside: &[Operand]) -> Option<()> {
        let size = self.access_size();
        let (number, is_64, kind, amount) = match *inside {
            [Immediate { value, modifier, .. }] => {
                self.word |= SCALED;
                return self.relocate(value, modifier, Use::Access(size));
            }
            [Integer { number, is_64 }] => (number, is_64, LSL, None),
            [Integer { number, is_64 }, Shift { kind, amount }] => (number, is_64, kind, amount),
            _ => return None,
        };
        let option = if kind == LSL {
            3
        } else {
            kind.checked_sub(UXTB).filter(|option| matches!(option, 2 | 6 | 7))?
        };
        require(
            number != SP
                && is_64 == (option & 1 == 1)
                && amount.is_none_or(|amount| amount == 0 || amount == size),
        )?;
        self.set(11, 1 | u32::from(amount == Some(size)) << 1 | option << 2 | number << 5 | 1 << 10)
    }
}

fn constant_offset(after_base: &[Operand]) -> Option<(Mode, i64)> {
    match after_base {
        [Close { writes_back: false }] => Some((Mode::Offset, 0)),
        [Close { writes_back: false }, offset] => Some((Mode::PostIndex, offset.number()?)),
        [offset, Close { writes_back }] => {
            Some((if *writes_back { Mode::PreIndex } else { Mode::Offset }, offset.number()?))
        }
        _ => None,
    }
}
