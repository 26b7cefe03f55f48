//! Mach-O's relocations. Most name a symbol of the table, and have their addend in the field.

use object::macho::*;

use super::file::Placed;
use super::symbols::SymbolTable;
use crate::machine::{Isa, Reloc};
use crate::output::catalog::{Catalog, Name, Place, SymbolKind};
use crate::output::sections::{Relocation, Section, SectionFlags, SectionId};
use crate::support::{Result, error};

/// Both machines have this number for a plain address.
const UNSIGNED: RelocationType = X86_64_RELOC_UNSIGNED;
/// The opcode of x86's `mov` from memory.
const LOAD: u8 = 0x8b;
/// The bits of the addend in `ARM64_RELOC_ADDEND`.
const ADDEND_BITS: u32 = 24;

/// Turns the relocations of one section into Mach-O's.
pub struct Relocator<'r, 'a> {
    pub catalog: &'r Catalog<'a>,
    pub sections: &'r [Placed],
    pub symbols: &'r SymbolTable,
    pub id: SectionId,
    /// Taken out of the catalog.
    pub section: &'r mut Section<'a>,
    /// In the opposite of their final order.
    pub entries: Vec<RelocationInfo>,
}

/// A place to count from or to.
#[derive(Clone, Copy)]
struct Term {
    /// Nowhere if this object does not define it.
    place: Place,
    /// A symbol of the table, and what to add to it in order to get there.
    index: u32,
    addend: i64,
}

impl Relocator<'_, '_> {
    /// The entries, by falling offset, as linkers expect them.
    pub fn run(mut self) -> Result<Vec<RelocationInfo>> {
        let mut minus = None;
        for relocation in std::mem::take(&mut self.section.relocations) {
            if relocation.kind == Reloc::Minus {
                minus = Some(relocation.symbol);
                continue;
            }
            self.add(relocation, minus.take()).ok_or_else(|| {
                let (symbol, section) = (&self.catalog.symbol(relocation.symbol).name, &self.section.name);
                let (symbol, section) = (symbol.escape_ascii(), section.escape_ascii());
                error!(Unsupported, "a use of `{symbol}` in `{section}` for which Mach-O has no relocation")
            })?;
        }
        self.entries.reverse();
        Ok(self.entries)
    }

    fn is_x86(&self) -> bool {
        self.catalog.architecture.isa == Isa::X86_64
    }

    fn add(&mut self, relocation: Relocation, minus: Option<Name>) -> Option<()> {
        let Relocation { offset, symbol, kind, addend } = relocation;
        let (own, place) = (&self.sections[self.id.index()], self.catalog.symbol(symbol).place);
        if own.is_debug && minus.is_none() && place.section != SectionId::NONE {
            return self.add_for_debugger(relocation, place);
        }
        let (target, here) = (self.term(symbol, addend)?, Place::start_of(self.id).at(offset));
        let is_x86_code = self.is_x86() && self.section.flags.has(SectionFlags::EXECUTABLE);
        match (kind, minus) {
            (Reloc::Absolute(size), Some(minus)) => {
                self.add_difference(offset, size, target, self.term(minus, 0)?)
            }
            (Reloc::Absolute(8) | Reloc::TlsModuleOffset, _) => {
                self.push(offset, UNSIGNED, 8, false, target.index);
                self.fill(offset, 8, target.addend)
            }
            // On x86-64, linkers read these from the addresses that the object has.
            (Reloc::Relative(8), _) if self.is_x86() && own.holds_frames => self.fill(
                offset,
                8,
                self.address(place).wrapping_add(addend).wrapping_sub(self.address(here)),
            ),
            (Reloc::Relative(size), _) if size != 4 || !is_x86_code => {
                self.add_difference(offset, size, target, self.anchored(here)?)
            }
            _ if self.is_x86() => self.add_x86(offset, kind, target),
            _ => self.add_aarch64(offset, kind, target),
        }
    }

    fn address(&self, place: Place) -> i64 {
        self.sections[place.section.index()].address.wrapping_add(place.offset) as i64
    }

    fn anchored(&self, place: Place) -> Option<Term> {
        let anchor = self.symbols.anchor(place)?;
        Some(Term {
            place,
            index: self.symbols.index(anchor.name)?,
            addend: (place.offset - anchor.offset) as i64,
        })
    }

    fn term(&self, name: Name, addend: i64) -> Option<Term> {
        let symbol = self.catalog.symbol(name);
        match self.symbols.index(name) {
            Some(index) => Some(Term { place: symbol.place, index, addend }),
            None if symbol.kind == SymbolKind::Section => self.anchored(symbol.place.at(addend as u32)),
            None => self
                .anchored(symbol.place)
                .map(|term| Term { addend: term.addend.wrapping_add(addend), ..term }),
        }
    }

    fn push(&mut self, r_address: u32, r_type: RelocationType, size: u8, r_pcrel: bool, r_symbolnum: u32) {
        let r_length = size.ilog2() as u8;
        self.entries.push(RelocationInfo {
            r_address,
            r_symbolnum,
            r_pcrel,
            r_length,
            r_extern: true,
            r_type,
        });
    }

    /// As [`push`](Self::push), with a number that is not a symbol's.
    fn push_plain(&mut self, offset: u32, kind: RelocationType, size: u8, number: u32) {
        self.push(offset, kind, size, false, number);
        self.entries.last_mut().into_iter().for_each(|entry| entry.r_extern = false);
    }

    /// Writes a field, if the value fits it with or without a sign.
    fn fill(&mut self, offset: u32, size: u8, value: i64) -> Option<()> {
        (size == 8 || matches!(value >> (8 * size), 0 | -1))
            .then(|| self.section.patch(offset as usize, size, value))
    }

    /// Debuggers read the object as it is. So a field holds its whole value, and no linker joins debug sections.
    fn add_for_debugger(
        &mut self,
        Relocation { offset, kind, addend, .. }: Relocation,
        place: Place,
    ) -> Option<()> {
        let size = match kind {
            Reloc::Absolute(size @ (4 | 8)) => size,
            Reloc::TlsModuleOffset => 8,
            _ => return None,
        };
        let home = &self.sections[place.section.index()];
        if home.is_debug {
            return self.fill(offset, size, addend.wrapping_add(place.offset as i64));
        }
        self.push_plain(offset, UNSIGNED, size, home.ordinal.into());
        self.fill(offset, size, self.address(place).wrapping_add(addend))
    }

    fn add_difference(&mut self, offset: u32, size: u8, to: Term, from: Term) -> Option<()> {
        let value = to.addend.wrapping_sub(from.addend);
        if self.symbols.are_in_one_atom(to.place, from.place) {
            let [to, from] = [to, from].map(|term| self.symbols.entries[term.index as usize].n_value as i64);
            return self.fill(offset, size, value.wrapping_add(to - from));
        }
        let subtractor = if self.is_x86() { X86_64_RELOC_SUBTRACTOR } else { ARM64_RELOC_SUBTRACTOR };
        self.push(offset, UNSIGNED, size, false, to.index);
        self.push(offset, subtractor, size, false, from.index);
        self.fill(offset, size, value).filter(|()| size >= 4)
    }

    fn add_x86(&mut self, offset: u32, kind: Reloc, target: Term) -> Option<()> {
        // The linker counts from the end of the field.
        let stored = i32::try_from(target.addend.checked_add(4)?).ok()?;
        let opcode = self.section.bytes[..offset as usize].iter().nth_back(1);
        let number = match (kind, stored) {
            (Reloc::Call | Reloc::Jump, _) => X86_64_RELOC_BRANCH,
            // They tell that the addend makes up for an immediate, and does not lead out of the atom.
            (Reloc::Relative(4), -1) => X86_64_RELOC_SIGNED_1,
            (Reloc::Relative(4), -2) => X86_64_RELOC_SIGNED_2,
            (Reloc::Relative(4), -4) => X86_64_RELOC_SIGNED_4,
            (Reloc::Relative(4), _) => X86_64_RELOC_SIGNED,
            (Reloc::GotRelaxableRex, 0) if opcode == Some(&LOAD) => X86_64_RELOC_GOT_LOAD,
            (Reloc::Got | Reloc::GotRelaxable | Reloc::GotRelaxableRex | Reloc::GotDistance, _) => {
                X86_64_RELOC_GOT
            }
            (Reloc::TlsGot, 0) => X86_64_RELOC_TLV,
            _ => return None,
        };
        self.push(offset, number, 4, true, target.index);
        self.fill(offset, 4, stored.into())
    }

    fn add_aarch64(&mut self, offset: u32, kind: Reloc, Term { index, addend, .. }: Term) -> Option<()> {
        let (number, is_relative) = match (kind, addend) {
            (Reloc::Call | Reloc::Jump, _) => (ARM64_RELOC_BRANCH26, true),
            (Reloc::High, _) => (ARM64_RELOC_PAGE21, true),
            (Reloc::Low | Reloc::LowScaled(_), _) => (ARM64_RELOC_PAGEOFF12, false),
            (Reloc::GotPage, 0) => (ARM64_RELOC_GOT_LOAD_PAGE21, true),
            (Reloc::Got, 0) => (ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
            (Reloc::GotDistance, 0) => (ARM64_RELOC_POINTER_TO_GOT, true),
            (Reloc::TlsGotPage, 0) => (ARM64_RELOC_TLVP_LOAD_PAGE21, true),
            (Reloc::TlsGot, 0) => (ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false),
            _ => return None,
        };
        self.push(offset, number, 4, is_relative, index);
        if addend != 0 {
            self.push_plain(offset, ARM64_RELOC_ADDEND, 4, addend as u32 % (1 << ADDEND_BITS));
        }
        matches!(addend >> (ADDEND_BITS - 1), 0 | -1).then_some(())
    }
}
