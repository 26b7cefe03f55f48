//! Fields whose value is known only after the layout, or only to a linker.

use object::elf::{self, RelocationType};

use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::sections::Position;
use crate::{Assembler, Machine, Relocation, Section, aarch64, x86};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// This many bytes, signed or not.
    Absolute(u8),
    /// Four bytes that x86-64 extends with their sign.
    Signed,
    /// The value less the field's address.
    Relative(u8),
    /// The four bytes of an x86 call or jump.
    Branch,
    /// Bits of an AArch64 instruction, or a field of four bytes whose relocation is already chosen.
    Chosen(RelocationType),
}

impl Field {
    pub fn size(self) -> u8 {
        if let Self::Absolute(size) | Self::Relative(size) = self { size } else { 4 }
    }
}

pub struct Fixup {
    pub position: Position,
    pub value: Value,
    pub field: Field,
    pub template: Option<usize>,
}

/// Whether `number` fits in `size` bytes, as a signed number or maybe as an unsigned one.
pub fn fits(number: i64, size: u8, may_be_unsigned: bool) -> bool {
    size == 8 || matches!(number >> (8 * size - 1), 0 | -1) || may_be_unsigned && number >> (8 * size) == 0
}

impl Assembler<'_> {
    /// Notes a field that lies `offset` bytes after the present place.
    pub(crate) fn add_fixup(&mut self, offset: usize, field: Field, value: Value) -> Result<()> {
        let here = self.sections.here();
        let position = Position { at: here.at + offset as u64, ..here };
        self.fixups.push(Fixup { position, value, field, template: self.template });
        self.sections.check_zeros(false)
    }

    pub(crate) fn apply_fixups(&mut self, sections: &mut [Section]) -> Result<()> {
        for fixup in std::mem::take(&mut self.fixups) {
            self.apply(&fixup, sections).map_err(|error| error.in_template(fixup.template))?;
        }
        sections
            .iter_mut()
            .for_each(|section| section.relocations.sort_by_key(|relocation| relocation.offset));
        Ok(())
    }

    fn apply(&mut self, fixup: &Fixup, sections: &mut [Section]) -> Result<()> {
        let &Fixup { position, value: written, mut field, .. } = fixup;
        let fault = |this: &Self, what| error!("{} {what}", this.symbols.describe(written.plus));
        let mut value = self.resolve(written).ok_or_else(|| fault(self, "cannot be computed"))?;
        // The linker may replace a global alias, and leave what it stands for.
        if value.plus.is_some()
            && written.minus.is_none()
            && written.plus.is_some_and(|id| !self.symbols[id].is_local())
        {
            value = written;
        }
        if let Field::Absolute(_) | Field::Signed = field
            && let Some(from) = value.minus.and_then(|minus| self.position_of(minus))
            && let Some(distance) = self.sections.distance(position, from)
        {
            (field, value) = (Field::Relative(field.size()), Value { minus: None, ..value.offset(distance) });
        }
        let (section, offset) = self.sections.locate(position);
        let (section, size) = (&mut sections[section], field.size());
        let is_local = value.plus.is_some_and(|id| {
            self.symbols[id].is_local() && self.symbols[id].kind != Some(elf::STT_GNU_IFUNC)
        });
        let is_direct = value.modifier.is_none_or(|modifier| modifier == x86::Modifier::PLT);
        let is_distance = match field {
            Field::Absolute(_) | Field::Signed => false,
            Field::Relative(_) | Field::Branch => is_direct,
            Field::Chosen(kind) => self.machine == Machine::AArch64 && aarch64::is_relative(kind),
        };
        let known = match field {
            Field::Absolute(_) | Field::Signed => value.constant(),
            _ => self.distance_to(value, position).filter(|_| is_local && is_distance),
        };
        let bytes = &mut section.bytes[offset as usize..][..size.into()];
        if let Some(number) = known {
            return fill(bytes, field, number).ok_or_else(|| fault(self, "is out of range"));
        }
        let is_absolute = matches!(field, Field::Absolute(_) | Field::Signed) && value.modifier.is_none();
        let Some(symbol) = value.plus.filter(|_| value.minus.is_none() || is_absolute) else {
            bail!(
                "no relocation can express the use of {}",
                self.symbols.describe(written.plus.or(written.minus))
            );
        };
        let kind = match field {
            Field::Chosen(kind) => Some(kind),
            _ if self.machine == Machine::AArch64 => aarch64::relocation(field),
            _ => x86::relocation(
                self.machine,
                field,
                value.modifier,
                is_local && self.position_of(symbol).is_some(),
            ),
        };
        let is_thread_local = match self.machine {
            Machine::AArch64 => kind.is_some_and(aarch64::is_thread_local),
            _ => value.modifier.is_some_and(x86::Modifier::is_thread_local),
        };
        if is_thread_local {
            self.symbols[symbol].kind = Some(elf::STT_TLS);
        }
        section.relocations.push(Relocation {
            offset: offset as u32,
            size,
            kind: kind.ok_or_else(|| fault(self, "has no relocation for this field"))?,
            symbol: symbol.0 as usize,
            addend: value.number,
            minus: value.minus.map(|minus| minus.0 as usize),
            distance_field: is_distance.then_some(field),
        });
        Ok(())
    }
}

impl Relocation {
    /// Fills in the field, given how far after it the symbol has come to lie. Returns false, and leaves `bytes`, if the
    /// field does not hold a distance or cannot hold this one.
    pub fn fill_distance(&self, bytes: &mut [u8], distance: i64) -> bool {
        self.distance_field.and_then(|field| fill(bytes, field, distance.wrapping_add(self.addend))).is_some()
    }
}

fn fill(bytes: &mut [u8], field: Field, number: i64) -> Option<()> {
    if let Field::Chosen(kind) = field {
        let word = bytes.first_chunk_mut()?;
        *word = (u32::from_le_bytes(*word) | aarch64::distance_bits(kind, number)?).to_le_bytes();
        return Some(());
    }
    fits(number, field.size(), matches!(field, Field::Absolute(_)))
        .then(|| bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]))
}
