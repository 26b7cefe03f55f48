//! ELF: its sections, its numbers and its file.

pub(super) mod assembled;
pub(super) mod debug;
mod file;
pub(super) mod notes;
pub(super) mod numbers;

use std::borrow::Cow;

pub(super) use file::ObjectFile;

use super::catalog::Catalog;
use super::format::{DEFAULT_PRIORITY, Format};
use super::sections::{Class, Merged, SectionFlags, SectionKind};
use super::{File, Output};
use crate::support::Result;

pub static FORMAT: Format = Format {
    prepare: |_| Ok(()),
    class: |class| class,
    separator: Some(b"."),
    has_atoms: false,
    isolates_weak: false,
    implied,
    merged,
    pointers: ("DW.ref.", Class::DATA),
    structors,
    reverses_structors: |catalog| catalog.settings.uses_ctors,
    has_relocation: |isa, kind| numbers::relocation(isa, kind).is_some(),
    write_notes: |out| {
        notes::write(out);
        Ok(())
    },
    file,
};

fn implied(name: &[u8]) -> Class {
    const CLASSES: [Class; 9] = [
        Class::TEXT,
        Class::DATA,
        Class::ZEROS,
        Class::THREAD_DATA,
        Class::THREAD_ZEROS,
        Class::CONSTRUCTORS,
        Class::DESTRUCTORS,
        Class::EARLY_CONSTRUCTORS,
        Class::new(".note", SectionKind::Note, SectionFlags::NONE),
    ];
    CLASSES.into_iter().find(|class| class.suffix_in(name).is_some()).unwrap_or(Class::READ_ONLY)
}

fn merged(merged: Merged) -> (Cow<'static, [u8]>, Class) {
    let (name, entry_size, strings) = match merged {
        Merged::Strings { unit, align_log2 } => {
            (format!(".rodata.str{unit}.{}", 1u64 << align_log2), unit, SectionFlags::STRINGS)
        }
        Merged::Constants { size } => (format!(".rodata.cst{size}"), size, SectionFlags::NONE),
    };
    let flags = Class::READ_ONLY.flags | SectionFlags::MERGEABLE | strings;
    (name.into_bytes().into(), Class { flags, entry_size, ..Class::READ_ONLY })
}

fn structors(catalog: &Catalog, constructs: bool, priority: u32) -> (String, Class) {
    if catalog.settings.uses_ctors {
        return old_structors(constructs, priority);
    }
    ranked(if constructs { Class::CONSTRUCTORS } else { Class::DESTRUCTORS }, priority, priority)
}

/// `.ctors` and `.dtors` run in the opposite direction, so their priorities are reversed.
pub fn old_structors(constructs: bool, priority: u32) -> (String, Class) {
    let class = if constructs { Class::OLD_CONSTRUCTORS } else { Class::OLD_DESTRUCTORS };
    ranked(class, priority, DEFAULT_PRIORITY.saturating_sub(priority))
}

fn ranked(class: Class, priority: u32, rank: u32) -> (String, Class) {
    (
        if priority == DEFAULT_PRIORITY { class.name.into() } else { format!("{}.{rank:05}", class.name) },
        class,
    )
}

fn file(mut catalog: Catalog, has_dwarf: bool) -> Result<Output> {
    let settings = catalog.settings;
    if has_dwarf && settings.compresses_debug {
        debug::compress(&mut catalog);
    }
    let split =
        if has_dwarf && settings.separates_split_dwarf { debug::separate(&mut catalog)? } else { None };
    Ok(Output { split, ..Output::new(File::Object(ObjectFile::new(catalog)?)) })
}
