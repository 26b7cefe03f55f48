//! Finds the form that takes a statement's operands.

use super::Syntax;
use super::encode::{Encoding, Instance, Prefixes};
use super::evex::Decorations;
use super::forms::{EVEX_ROWS, Pattern, ROWS, Row, Variant, bytes};
use super::operands::{Memory, Operand};
use super::registers::{Class, DI, Register, SI};
use crate::Machine;
use crate::error::{Result, bail};
use crate::fixups::fits;

/// The forms that a mnemonic may stand for: as it is, and then with a suffix that gives a size in bytes.
/// Those with EVEX come last.
pub fn readings(mnemonic: &str, takes_d: bool) -> impl Iterator<Item = (&'static [Row], Option<u8>)> {
    let suffixes: &[(&str, u8)] = match mnemonic.as_bytes() {
        [b'f', b'i', ..] => &[("s", 2), ("l", 4), ("ll", 8), ("q", 8)],
        [b'f', ..] => &[("s", 4), ("l", 8), ("t", 10), ("w", 2)],
        _ if takes_d => &[("b", 1), ("w", 2), ("l", 4), ("d", 4), ("q", 8)],
        _ => &[("b", 1), ("w", 2), ("l", 4), ("q", 8), ("x", 16), ("y", 32), ("z", 64)],
    };
    let stems =
        suffixes.iter().filter_map(move |&(suffix, size)| Some((mnemonic.strip_suffix(suffix)?, Some(size))));
    let stems = [(mnemonic, None)].into_iter().chain(stems);
    let tables = [&ROWS].into_iter().chain(mnemonic.starts_with('v').then_some(&EVEX_ROWS));
    tables.flat_map(move |table| stems.clone().filter_map(|(stem, size)| Some((&table.get(stem)?[..], size))))
}

/// The shortest encoding of a statement, whose operands are in the order of the text.
pub fn choose(
    mnemonic: &str,
    written: &[Operand],
    prefixes: Prefixes,
    decorations: Decorations,
    machine: Machine,
    Syntax { is_intel }: Syntax,
) -> Result<Option<Encoding>> {
    let reversed: Vec<Operand> = written.iter().rev().copied().collect();
    for (rows, suffix) in readings(mnemonic, written.is_empty()) {
        let mut best: Option<(Encoding, u8)> = None;
        for row in
            rows.iter().filter(|row| row.patterns().count() == written.len() && row.exists(machine, is_intel))
        {
            let operands = if is_intel || row.form.has("same-order") { written } else { &reversed };
            for &scale in row.scales(machine) {
                let instance = Instance { row, scale, operands, decorations, machine, is_intel };
                if suffix.map_or(row.form.has("suffixed"), |size| size != instance.suffix_size())
                    || !instance.matches()
                {
                    continue;
                }
                let (encoding, size) = (instance.encode(prefixes)?, instance.unstated_size());
                if best.as_ref().is_some_and(|best| best.1 != size) {
                    bail!("the size of the operands is ambiguous");
                }
                if best.as_ref().is_none_or(|best| encoding.bytes.len() < best.0.bytes.len()) {
                    best = Some((encoding, size));
                }
                // The stack's own width needs no saying, nor does a usual one.
                if row.form.scale == b'p' || row.form.has("usual") && !is_intel {
                    break;
                }
            }
        }
        if let Some((encoding, _)) = best {
            return Ok(Some(encoding));
        }
    }
    Ok(None)
}

impl Instance<'_> {
    /// The size that a suffix of the mnemonic would give.
    pub fn suffix_size(&self) -> u8 {
        let is_vector = self.row.patterns().any(|pattern| {
            matches!(pattern, Pattern::Coded(b'V' | b'U' | b'P', _) | Pattern::Coded(_, b'k' | b'x'))
        });
        if is_vector && self.row.form.scale != b'y' {
            let has_suffix = self.row.form.has("xyz") || self.row.form.has("xy") && self.scale < 64;
            return if has_suffix && self.row.is_vex_or_evex() { self.scale } else { 0 };
        }
        let first = |places: &[u8]| {
            let sizes = self.row.patterns().filter_map(|pattern| match pattern {
                Pattern::Coded(place, size) if places.contains(&place) => Some(bytes(size, self.scale)),
                _ => None,
            });
            sizes.into_iter().find(|&size| size != 0)
        };
        let of_register = self.operands.iter().find_map(|operand| match operand {
            Operand::Register(Register { class: Class::Integer(size), .. }) => Some(*size),
            _ => None,
        });
        first(b"ERMXY")
            .or((self.scale != 0).then_some(self.scale))
            .or(first(b"GZA"))
            .or(of_register)
            .unwrap_or(0)
    }

    /// The size of what the operands do not show: of memory, or of an instruction without operands.
    fn unstated_size(&self) -> u8 {
        let of_memory = self.row.patterns().zip(self.operands).find_map(|pair| match pair {
            (Pattern::Coded(_, size), Operand::Memory(_)) => Some(bytes(size, self.scale)),
            _ => None,
        });
        of_memory.unwrap_or(if self.operands.is_empty() { self.scale } else { 0 })
    }

    fn matches(&self) -> bool {
        let takes = |(pattern, operand): (Pattern, &Operand)| match (pattern, *operand) {
            (Pattern::Register(wanted), Operand::Register(register)) => register == wanted,
            // The port of `in` and `out` may be written `(%dx)`.
            (Pattern::Register(wanted), Operand::Memory(memory)) => {
                wanted.class == Class::Integer(2) && memory.base == Some(wanted) && memory.index.is_none()
            }
            (Pattern::Number(wanted), Operand::Immediate(value)) => value.constant() == Some(wanted),
            (Pattern::Coded(place, size), Operand::Register(register)) => {
                self.takes_register(place, size, register)
            }
            (Pattern::Coded(place, size), Operand::Memory(memory)) => self.takes_memory(place, size, memory),
            (Pattern::Coded(b'I', size), Operand::Immediate(value)) => match value.constant() {
                Some(number) => self.takes_number(size, number),
                None => size != b's',
            },
            _ => false,
        };
        // At 64 bits, `xchg %eax, %eax` clears the upper half, which its short form does not.
        let is_eax = |operand: &Operand| {
            matches!(operand, Operand::Register(Register { class: Class::Integer(4), number: 0 }))
        };
        let is_nop =
            self.row.form.has("nop") && self.machine == Machine::X86_64 && self.operands.iter().all(is_eax);
        self.row.patterns().zip(self.operands).all(takes) && !is_nop && self.takes_decorations()
    }

    fn takes_register(&self, place: u8, size: u8, Register { class, number }: Register) -> bool {
        let width = bytes(size, self.scale);
        let is_integer = match size {
            b'r' => matches!(class, Class::Integer(4 | 8)),
            b'k' => class == Class::Mask,
            b'm' => class == Class::Tile,
            _ => class == Class::Integer(width) || (class, width) == (Class::HighByte, 1),
        };
        match place {
            _ if number >= 16 && self.row.variant != Variant::Evex => false,
            b'E' | b'G' | b'R' | b'F' | b'B' | b'Z' => is_integer,
            b'A' => is_integer && number == 0,
            b'V' | b'W' | b'U' if self.row.variant == Variant::Mmx => class == Class::Mmx,
            b'V' | b'W' | b'U' | b'H' | b'L' => class == Class::Vector(width.max(16)),
            b'P' | b'Q' | b'N' => class == Class::Mmx,
            b'S' => class == Class::Segment,
            b'C' => class == Class::Control,
            b'D' => class == Class::Debug,
            b'T' => class == Class::Float,
            _ => false,
        }
    }

    fn takes_memory(&self, place: u8, size: u8, memory: Memory) -> bool {
        let (width, form) = (bytes(size, self.scale), &self.row.form);
        let vector_index = memory.index.filter(|index| matches!(index.class, Class::Vector(_)));
        if place == b'K' {
            return memory.broadcast.is_none()
                && vector_index.is_some_and(|index| self.takes_register(b'V', size, index));
        }
        let width = match memory.broadcast {
            None => width,
            Some(count) if form.has("b") && [0, width / self.row.lane()].contains(&count) => self.row.lane(),
            Some(_) => return false,
        };
        let is_at = |number| {
            let base = Register { class: Class::Integer(self.machine.address_bytes()), number };
            memory.base == Some(base) && memory.index.is_none() && memory.displacement.constant() == Some(0)
        };
        let is_right = match place {
            b'E' | b'M' | b'W' | b'Q' => !(memory.is_bare && form.has("indirect")),
            b'J' => memory.is_bare,
            b'O' => memory.base.or(memory.index).is_none(),
            b'X' => is_at(SI),
            b'Y' => is_at(DI) && memory.segment.is_none_or(|segment| segment == 0),
            _ => false,
        };
        is_right && vector_index.is_none() && (width == 0 || memory.size.is_none_or(|size| size == width))
    }

    fn takes_number(&self, size: u8, number: i64) -> bool {
        match size {
            b's' => {
                let unused = 64 - 8 * u32::from(self.scale);
                fits(number, self.scale, true) && fits(number << unused >> unused, 1, false)
            }
            b'z' => fits(number, self.scale.min(4), self.scale < 8),
            _ => fits(number, bytes(size, self.scale), true),
        }
    }
}
