//! COFF for x86-64: its sections, its comdats and its file.

mod directives;
mod file;
mod symbols;

use super::catalog::{Catalog, Name, SymbolKind};
use super::elf::old_structors;
use super::format::{DEFAULT_PRIORITY, Format};
use super::sections::{Class, SectionFlags, SectionId, SectionKind};
use crate::ir::{Definition, SymbolId};
use crate::machine::System;
use crate::support::{Result, bail};

pub(super) use directives::DIRECTIVES;

pub static FORMAT: Format = Format {
    prepare,
    class,
    separator: Some(b"$"),
    has_atoms: false,
    isolates_weak: true,
    implied,
    merged: |_| (READ_ONLY.name.as_bytes().into(), READ_ONLY),
    pointers: (".refptr.", Class::READ_ONLY),
    structors,
    reverses_structors: |catalog| catalog.platform.system == System::MinGw,
    has_relocation: |_, kind| file::relocation(kind).is_some(),
    write_notes: directives::write,
    file: |catalog, _| file::write(catalog),
};

const READ_ONLY: Class = Class { name: ".rdata", ..Class::READ_ONLY };
const MAX_ALIGN_LOG2: u8 = 13;

/// The loader writes addresses even into what is read-only, and copies a thread's variables from one section.
fn class(class: Class) -> Class {
    match class {
        Class::READ_ONLY | Class::RELOCATED => READ_ONLY,
        Class::THREAD_DATA | Class::THREAD_ZEROS => Class { name: ".tls$", ..Class::THREAD_DATA },
        _ => class,
    }
}

fn implied(name: &[u8]) -> Class {
    let stem = name.split(|&byte| byte == b'$').next().unwrap_or_default();
    let mut classes = [Class::TEXT, Class::DATA, Class::ZEROS].into_iter();
    classes.find(|class| class.name.as_bytes() == stem).unwrap_or(READ_ONLY)
}

/// The linker sorts the sections of `.CRT` by name. Microsoft's own lists are under the letters A, C, L, U and Z.
fn structors(catalog: &Catalog, constructs: bool, priority: u32) -> (String, Class) {
    const OF_COMPILER: u32 = 200;
    const OF_LIBRARY: u32 = 400;
    if catalog.platform.system == System::MinGw {
        return old_structors(constructs, priority);
    }
    let rank = match priority {
        DEFAULT_PRIORITY => if constructs { "U" } else { "X" }.into(),
        OF_COMPILER => "C".into(),
        OF_LIBRARY => "L".into(),
        _ if priority < OF_COMPILER => format!("A{priority:05}"),
        _ if priority < OF_LIBRARY => format!("C{priority:05}"),
        _ => format!("T{priority:05}"),
    };
    (format!(".CRT$X{}{rank}", if constructs { 'C' } else { 'T' }), READ_ONLY)
}

fn prepare(catalog: &mut Catalog) -> Result<()> {
    let module = catalog.module;
    for (symbol, entry) in module.symbols.iter().zip(&catalog.symbols) {
        let name = entry.name.escape_ascii();
        if entry.kind == SymbolKind::IFunc {
            bail!(Unsupported, "the ifunc `{name}` on Windows");
        }
        if symbol.align_log2 > MAX_ALIGN_LOG2 && symbol.definition != Definition::External {
            bail!(
                Unsupported,
                "an alignment of more than {} bytes on Windows, for `{name}`",
                1 << MAX_ALIGN_LOG2
            );
        }
    }
    catalog.may_be_shared = false;
    choose_keys(catalog);
    Ok(())
}

/// The section of a definition, even before it is written.
fn home(catalog: &Catalog, name: Name) -> SectionId {
    match catalog.symbol(name).place.section {
        SectionId::NONE if name.index() < catalog.module.symbols.len() => {
            catalog.sections.home(SymbolId(name.0))
        }
        section => section,
    }
}

/// A linker tells comdats apart by one of their symbols. If no function or variable has the comdat's name, that is an
/// alias which has it, or else the first member that other objects see.
fn choose_keys(catalog: &mut Catalog) {
    if catalog.sections.groups.iter().all(|group| group.signature.is_some()) {
        return;
    }
    let mut best = vec![(0, None); catalog.sections.groups.len()];
    for (symbol, name) in catalog.symbols.iter().zip((0..).map(Name)) {
        let section = catalog.sections.list.get(home(catalog, name).index());
        let Some(group) = section.and_then(|section| section.group) else { continue };
        let has_its_name = symbol.name == catalog.sections.groups[group as usize].name;
        let merit = 1 + u8::from(!symbol.is_local()) + 2 * u8::from(has_its_name);
        if merit > best[group as usize].0 && symbol.kind != SymbolKind::Section {
            best[group as usize] = (merit, Some(name));
        }
    }
    for (group, (_, key)) in catalog.sections.groups.iter_mut().zip(best) {
        group.signature = group.signature.or(key);
    }
}

/// What a section is to its comdat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Alone,
    /// The linker keeps one of the sections that have this key.
    Leader(Name),
    /// It stays as long as the section of this key does.
    Follower(Name),
    /// Unwind data, which MinGW's linker can only pair with its code by the end of their names.
    Namesake,
}

pub fn role(catalog: &Catalog, id: SectionId) -> Role {
    let section = catalog.sections.get(id);
    let Some(key) = section.group.and_then(|group| catalog.sections.groups[group as usize].signature) else {
        return Role::Alone;
    };
    match home(catalog, key) {
        SectionId::NONE => Role::Leader(key),
        home if home == id => Role::Leader(key),
        _ if matches!(section.name.get(..7), Some(b".pdata$" | b".xdata$")) => Role::Namesake,
        _ => Role::Follower(key),
    }
}

/// The section of `class` for the unwind data of the code in `text`.
pub fn unwind_section(catalog: &mut Catalog, class: Class, text: SectionId) -> SectionId {
    let section = catalog.sections.get(text);
    let Some(group) = section.group else { return catalog.sections.plain(class) };
    let is_shared = matches!(role(catalog, text), Role::Leader(key) if !catalog.symbol(key).is_local());
    match section.name.strip_prefix(b".text$") {
        Some(suffix) if is_shared && catalog.platform.system == System::MinGw => {
            let suffix = suffix.to_vec();
            catalog.sections.suffixed(class, &suffix, Some(group))
        }
        _ => catalog.sections.grouped(class, Some(group)),
    }
}

/// Whether a linker takes one of several definitions of `name` because of its comdat, so that it need not be weak.
pub fn is_in_comdat(catalog: &Catalog, name: Name) -> bool {
    let (sections, home) = (&catalog.sections, home(catalog, name));
    let is_own_key = || sections.groups.iter().rev().any(|group| group.signature == Some(name));
    match sections.list.get(home.index()) {
        Some(section) => section.group.is_some_and(|group| sections.groups[group as usize].deduplicate),
        None => name.index() >= catalog.module.symbols.len() && catalog.symbol(name).defined && is_own_key(),
    }
}

/// The letters by which assemblers know a section's kind.
pub fn letters(kind: SectionKind, flags: SectionFlags) -> &'static str {
    let is_writable = flags.has(SectionFlags::WRITABLE);
    match kind {
        _ if flags.has(SectionFlags::EXCLUDED) => "n",
        _ if flags.has(SectionFlags::EXECUTABLE) => {
            if is_writable {
                "xw"
            } else {
                "xr"
            }
        }
        SectionKind::Zeros => "bw",
        _ => {
            if is_writable {
                "dw"
            } else {
                "dr"
            }
        }
    }
}
