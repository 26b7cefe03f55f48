//! The sections and symbols of an object, handed to the JIT as they are instead of being put in a file.

use std::borrow::Cow;

use object::elf::{self, SectionFlags};

pub use super::Relocation;
use super::{Buffer, ObjectWriter, Place};
use crate::ir::{Linkage, Module};
use crate::machine::Settings;
use crate::output::catalog::Catalog;
use crate::output::sections::{Class, SectionId};
use crate::output::{Attributes, Format, Writer, data};
use crate::support::Result;

pub struct Object<'a> {
    pub format: &'static Format,
    pub sections: Vec<Section<'a>>,
    /// The module's symbols come first, and keep their numbers.
    pub symbols: Vec<Symbol<'a>>,
}

pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    flags: SectionFlags,
    pub align: usize,
    pub size: u64,
    /// All bytes after these are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The section of code whose index of unwinding instructions this is.
    pub indexed_code: Option<usize>,
}

pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub linkage: Linkage,
    pub is_thread_local: bool,
    pub is_referenced: bool,
    /// Its section and its offset there, if it is defined.
    pub place: Option<(usize, u64)>,
    pub size: u64,
}

impl Section<'_> {
    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }

    pub fn holds_frames(&self) -> bool {
        self.name == Class::FRAMES.name.as_bytes()
    }
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }
}

impl<'a> Object<'a> {
    /// The object of a module without common symbols. `feed` gives the writer every function.
    pub fn new(
        module: &'a Module,
        format: &'static Format,
        settings: &Settings,
        feed: impl FnOnce(&mut dyn Writer) -> Result<()>,
    ) -> Result<Self> {
        let mut catalog = Catalog::new(module, format, settings)?;
        catalog.may_be_shared = false;
        let mut writer = ObjectWriter::new(catalog, Attributes::default())?;
        writer.rows_are_common = true;
        feed(&mut writer)?;
        data::write_contents(&mut writer)?;
        writer.resolve_differences()?;

        let ObjectWriter { catalog, mut buffers, mut places, .. } = writer;
        buffers.resize_with(catalog.sections.list.len(), Buffer::default);
        places.resize(catalog.entries.len(), Place::NOWHERE);
        let sections = catalog.sections.list.into_iter().zip(buffers).map(|(section, buffer)| Section {
            name: section.name,
            flags: section.flags,
            align: 1 << buffer.align_log2,
            size: buffer.size(),
            bytes: buffer.bytes,
            relocations: buffer.relocations,
            indexed_code: buffer.link.map(|code| code.index()),
        });
        let symbols = catalog.entries.into_iter().zip(places).map(|(entry, place)| Symbol {
            name: entry.text,
            linkage: entry.linkage,
            is_thread_local: entry.kind == elf::STT_TLS,
            is_referenced: entry.referenced,
            place: (place.section != SectionId::NONE).then(|| (place.section.index(), place.value)),
            size: place.size,
        });
        Ok(Self { format, sections: sections.collect(), symbols: symbols.collect() })
    }
}
