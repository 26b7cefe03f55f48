//! What differs between object formats, as one record for each.

use std::borrow::Cow;

use super::catalog::Catalog;
use super::sections::{Class, Merged};
use super::stream::Stream;
use super::{Output, coff, elf, macho};
use crate::machine::{Isa, ObjectFormat, Reloc};
use crate::support::Result;

pub struct Format {
    /// Completes a new catalog, and refuses what the format cannot hold.
    pub prepare: fn(&mut Catalog) -> Result<()>,
    /// Its section for one of the classes by which shared code asks, which have ELF's names.
    pub class: fn(Class) -> Class,
    /// What joins the names of a class and a symbol, if a definition can have a section of its own.
    pub separator: Option<&'static [u8]>,
    /// Whether linkers cut sections at their symbols, and move the pieces apart.
    pub has_atoms: bool,
    /// Whether a weak definition must start a section. The GNU assembler for COFF adds its offset to each relative use.
    pub isolates_weak: bool,
    /// The kind and flags that a section's name implies to assemblers and linkers.
    pub implied: fn(&[u8]) -> Class,
    /// The name and class of the section for constants that a linker may merge.
    pub merged: fn(Merged) -> (Cow<'static, [u8]>, Class),
    /// What starts the name of a variable with a symbol's address that objects share, and its class.
    pub pointers: (&'static str, Class),
    /// The name and class of the section that lists the constructors, or else the destructors, of a priority.
    pub structors: fn(&Catalog, bool, u32) -> (String, Class),
    /// Whether those lists run in the opposite direction.
    pub reverses_structors: fn(&Catalog) -> bool,
    pub has_relocation: fn(Isa, Reloc) -> bool,
    /// Writes what only linkers read, after all code and data.
    pub write_notes: for<'a> fn(&mut dyn Stream<'a>) -> Result<()>,
    /// Makes the file of finished sections and symbols. It is told whether some of them are our DWARF.
    pub file: fn(Catalog, bool) -> Result<Output>,
}

/// The priority of a constructor or destructor that asks for none.
pub const DEFAULT_PRIORITY: u32 = 65535;

impl Format {
    pub fn of(format: ObjectFormat) -> &'static Self {
        match format {
            ObjectFormat::Elf => &elf::FORMAT,
            ObjectFormat::Coff => &coff::FORMAT,
            ObjectFormat::MachO => &macho::FORMAT,
        }
    }
}
