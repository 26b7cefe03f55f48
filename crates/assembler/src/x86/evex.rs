//! What stands in braces, and the EVEX prefix that holds it.

use super::encode::Instance;
use super::forms::{Pattern, Variant, bytes};
use super::operands::{Memory, Operand};
use super::registers::{Class, Register};
use crate::Machine;
use crate::error::{Result, bail, error};
use crate::scanner::Scanner;

pub const ROUNDINGS: [(&str, u8); 4] = [("rn", 0), ("rd", 1), ("ru", 2), ("rz", 3)];

#[derive(Clone, Copy, Default)]
pub struct Decorations {
    /// The encoding that a word before the mnemonic asks for.
    pub variant: Option<Variant>,
    pub wants_long_vex: bool,
    mask: u8,
    zeroes: bool,
    suppresses_exceptions: bool,
    rounding: Option<u8>,
}

/// Each method reads from after an opening brace, to after the closing one.
impl Decorations {
    pub fn read_prefix(&mut self, line: &mut Scanner) -> Result<()> {
        let (vex, evex) = (Some(Variant::Vex), Some(Variant::Evex));
        let known =
            [("vex", (vex, false)), ("vex2", (vex, false)), ("vex3", (vex, true)), ("evex", (evex, false))];
        (self.variant, self.wants_long_vex) =
            line.one_of(&known).ok_or_else(|| error!("an unknown prefix"))?;
        line.expect(b'}')
    }

    pub fn read_rounding(&mut self, line: &mut Scanner) -> Result<()> {
        self.rounding = line.one_of(&ROUNDINGS);
        let has_word = (self.rounding.is_none() || line.eat(b'-')) && line.eat_word("sae");
        if !has_word || std::mem::replace(&mut self.suppresses_exceptions, true) {
            bail!("unexpected text in braces");
        }
        line.expect(b'}')
    }

    pub fn read(
        &mut self,
        line: &mut Scanner,
        operand: &mut Operand,
        is_destination: bool,
        machine: Machine,
    ) -> Result<()> {
        line.eat(b'%');
        let mask = |name: &str| {
            Register::named(name, machine).filter(|it| it.class == Class::Mask && it.number != 0)
        };
        let count = |word: &str| word.strip_prefix("1to")?.parse().ok().filter(|&count: &u8| count > 1);
        if is_destination && line.eat_word("z") {
            self.zeroes = true;
        } else if is_destination
            && self.mask == 0
            && let Some(mask) = line.keyword(mask)
        {
            self.mask = mask.number;
        } else if let Operand::Memory(memory) = operand
            && let Some(count) = line.keyword(count)
        {
            memory.broadcast = Some(count);
        } else {
            return self.read_rounding(line);
        }
        line.expect(b'}')
    }
}

impl Instance<'_> {
    fn memory(&self) -> Option<(Memory, u8)> {
        self.row.patterns().zip(self.operands).find_map(|pair| match pair {
            (Pattern::Coded(_, size), &Operand::Memory(memory)) => Some((memory, bytes(size, self.scale))),
            _ => None,
        })
    }

    /// Whether the form may round or suppress exceptions, at this size. That takes the bits of the vector's length.
    pub fn has_room_for_rounding(&self) -> bool {
        self.row.form.scale != b'x' || self.scale == 64
    }

    pub fn takes_decorations(&self) -> bool {
        let Decorations { variant, mask, zeroes, suppresses_exceptions, rounding, .. } = self.decorations;
        let (form, is_evex) = (&self.row.form, self.row.variant == Variant::Evex);
        let keeps_lanes = matches!(
            self.operands.first(),
            Some(Operand::Memory(_) | Operand::Register(Register { class: Class::Mask, .. }))
        );
        let is_gather = is_evex && self.at(b"K").is_some();
        let may_round = || {
            form.has(if rounding.is_some() { "er" } else { "sae" })
                && self.has_room_for_rounding()
                && self.memory().is_none()
        };
        variant.map_or(!form.has("asked"), |variant| variant == self.row.variant)
            && if mask == 0 { !zeroes && !is_gather } else { is_evex && !form.has("plain") }
            && !(zeroes && (keeps_lanes || is_gather))
            && (!suppresses_exceptions || may_round())
    }

    /// What a displacement of one byte is multiplied by.
    pub fn displacement_unit(&self) -> u8 {
        match self.memory().filter(|_| self.row.variant == Variant::Evex) {
            Some((memory, _)) if memory.broadcast.is_some() || self.row.form.has("each") => self.row.lane(),
            Some((_, width)) => width,
            None => 1,
        }
    }

    /// `extensions` has the bits of a REX prefix.
    pub fn write_evex(&self, out: &mut Vec<u8>, register: u8, extensions: u8) {
        let Decorations { mask, zeroes, suppresses_exceptions, rounding, .. } = self.decorations;
        let [_, wide, prefix_and_map, opcode] = self.row.opcode().to_be_bytes();
        let memory = self.memory().map(|(memory, _)| memory);
        // The fifth bit of each register's number has a place of its own.
        let extensions = extensions | self.number_at(b"WU").map_or(0, |number| number >> 4 << 1);
        let second = self.number_at(b"H").or(memory.and_then(|it| it.index).map(|index| index.number & 16));
        let inverted = !second.unwrap_or(0);
        let length = if suppresses_exceptions { rounding.unwrap_or(0) } else { self.vector_bytes() / 32 };
        let is_special = suppresses_exceptions || memory.is_some_and(|memory| memory.broadcast.is_some());
        out.extend([
            0x62,
            (!extensions & 7) << 5 | !register & 16 | prefix_and_map & 7,
            (wide | extensions >> 3) << 7 | (inverted & 15) << 3 | 4 | prefix_and_map >> 4,
            u8::from(zeroes) << 7 | length << 5 | u8::from(is_special) << 4 | (inverted & 16) >> 1 | mask,
            opcode,
        ]);
    }
}
