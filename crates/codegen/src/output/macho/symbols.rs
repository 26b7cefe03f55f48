//! The symbol table, and the atoms that it cuts the sections into.

use std::cmp::Reverse;

use object::macho::*;
use object::write::macho::Nlist;

use super::file::Placed;
use crate::ir::{Definition, Linkage, Visibility};
use crate::output::catalog::{Catalog, Name, Place, Symbol, SymbolKind};
use crate::output::sections::SectionId;
use crate::support::{Result, bail};

const UNLISTED: u32 = u32::MAX;
/// A relocation has 24 bits for the index of a symbol.
const MAX_SYMBOLS: usize = 1 << 24;
/// The alignment of a common symbol is a number of four bits.
const MAX_COMMON_ALIGN_LOG2: u32 = 15;

/// A symbol of the table from which to count the places after it.
#[derive(Clone, Copy)]
pub struct Anchor {
    section: SectionId,
    pub offset: u64,
    pub name: Name,
    /// The offset at which its atom starts.
    atom: u64,
}

pub struct SymbolTable {
    pub entries: Vec<Nlist>,
    pub strings: Vec<u8>,
    /// The entries are the local ones, the other definitions, and then the undefined and common ones.
    pub counts: [u32; 3],
    /// By symbol of the catalog.
    indices: Vec<u32>,
    /// By section and offset. Each section with contents for the program has one at its start.
    anchors: Vec<Anchor>,
}

/// What the module says of a symbol, if it is one of the module's.
fn definition(catalog: &Catalog, name: Name) -> Option<Definition> {
    catalog.module.symbols.get(name.index()).map(|symbol| symbol.definition)
}

/// A private symbol is needed only to start an atom.
fn is_listed(catalog: &Catalog, sections: &[Placed], name: Name) -> bool {
    let symbol = catalog.symbol(name);
    if !symbol.is_placed() {
        return symbol.referenced || (symbol.defined && symbol.linkage != Linkage::Private);
    }
    match (symbol.linkage, definition(catalog, name)) {
        _ if symbol.kind == SymbolKind::Section => false,
        (Linkage::Private, _) if sections[symbol.place.section.index()].is_debug => false,
        (Linkage::Private, None) => symbol.place.size > 0,
        (Linkage::Private, Some(own)) => matches!(own, Definition::Function(_) | Definition::Variable(_)),
        _ => !matches!(&*symbol.name, b"$x" | b"$d"),
    }
}

/// Whether the linker may hide a weak definition, because no program can tell whose copy it has.
pub fn may_be_hidden(catalog: &Catalog, name: Name) -> bool {
    let own = catalog.module.symbols.get(name.index());
    own.is_some_and(|own| own.discardable && own.unnamed_addr && !own.interposable)
}

impl SymbolTable {
    pub fn new(catalog: &mut Catalog, sections: &[Placed]) -> Result<Self> {
        let names = (0..catalog.symbols.len()).map(Name::new);
        let mut listed: Vec<_> = names.filter(|&name| is_listed(catalog, sections, name)).collect();
        add_starts(catalog, sections, &mut listed);
        if listed.len() > MAX_SYMBOLS {
            bail!(Unsupported, "more than {MAX_SYMBOLS} symbols in a Mach-O object");
        }
        let anchors = anchors(catalog, &listed);
        let run = |name: Name| match catalog.symbol(name) {
            symbol if symbol.is_local() => 0,
            symbol if symbol.is_placed() || symbol.kind == SymbolKind::Absolute => 1,
            _ => 2,
        };
        listed.sort_by_key(|&name| (run(name), (run(name) > 0).then(|| &catalog.symbol(name).name)));
        let mut table = Self {
            entries: Vec::with_capacity(listed.len()),
            strings: vec![0],
            counts: [0; 3],
            indices: vec![UNLISTED; catalog.symbols.len()],
            anchors,
        };
        for name in listed {
            table.counts[run(name)] += 1;
            table.add(catalog, sections, name)?;
        }
        table.strings.resize(table.strings.len().next_multiple_of(8), 0);
        Ok(table)
    }

    fn add(&mut self, catalog: &Catalog, sections: &[Placed], name: Name) -> Result<()> {
        let symbol = catalog.symbol(name);
        let (place, is_weak) = (symbol.place, matches!(symbol.linkage, Linkage::Weak | Linkage::Common));
        let when = |flag: u16, holds: bool| if holds { flag } else { 0 };
        let (kind, n_sect, n_value, mut description) = if symbol.is_placed() {
            let section = &sections[place.section.index()];
            let is_inside = self.anchor(place).is_some_and(|anchor| anchor.atom != place.offset);
            let description = when(N_ALT_ENTRY.0, is_inside)
                | when(N_WEAK_DEF.0, is_weak)
                | when(N_WEAK_REF.0, is_weak && may_be_hidden(catalog, name));
            (N_SECT, section.ordinal, section.address.wrapping_add(place.offset), description)
        } else if symbol.kind == SymbolKind::Absolute {
            (N_ABS, 0, place.offset, 0)
        } else if symbol.defined {
            let align_log2 = place.offset.max(1).ilog2();
            if align_log2 > MAX_COMMON_ALIGN_LOG2 {
                bail!(Unsupported, "the alignment of the common symbol `{}`", symbol.name.escape_ascii());
            }
            (N_UNDF, 0, place.size, (align_log2 as u16) << 8)
        } else {
            (N_UNDF, 0, 0, when(N_WEAK_REF.0, is_weak))
        };
        let is_retained = catalog.module.symbols.get(name.index()).is_some_and(|own| own.retained);
        description |= when(N_NO_DEAD_STRIP.0, is_retained && symbol.defined);
        let scope = match symbol.visibility {
            _ if symbol.is_local() => 0,
            Visibility::Hidden if symbol.defined => N_EXT.0 | N_PEXT.0,
            _ => N_EXT.0,
        };
        let n_strx = self.strings.len() as u32;
        self.strings.extend(symbol.name.iter().chain(&[0]));
        // With this letter, the name ends at the linker and not at the assembler.
        if symbol.linkage == Linkage::Private {
            self.strings[n_strx as usize] = b'l';
        }
        self.indices[name.index()] = self.entries.len() as u32;
        let (n_type, n_desc) = (SymbolFlags(kind.0 | scope), SymbolDesc(description));
        self.entries.push(Nlist { n_strx, n_type, n_sect, n_desc, n_value });
        Ok(())
    }

    pub fn index(&self, name: Name) -> Option<u32> {
        Some(self.indices[name.index()]).filter(|&index| index != UNLISTED)
    }

    /// The last one at or before `place`.
    pub fn anchor(&self, place: Place) -> Option<Anchor> {
        let key = (place.section.0, place.offset);
        let after = self.anchors.partition_point(|anchor| (anchor.section.0, anchor.offset) <= key);
        self.anchors[..after].last().copied().filter(|anchor| anchor.section == place.section)
    }

    /// Whether no linker can move the two apart.
    pub fn are_in_one_atom(&self, first: Place, second: Place) -> bool {
        let atom = |place| self.anchor(place).map(|anchor| anchor.atom);
        first.section == second.section && first.section != SectionId::NONE && atom(first) == atom(second)
    }
}

/// Gives a symbol to each section that does not start with one.
fn add_starts(catalog: &mut Catalog, sections: &[Placed], listed: &mut Vec<Name>) {
    let mut lacks: Vec<_> = sections.iter().map(|section| section.size > 0 && !section.is_debug).collect();
    for symbol in listed.iter().map(|&name| catalog.symbol(name)) {
        if symbol.is_placed() && symbol.place.offset == 0 {
            lacks[symbol.place.section.index()] = false;
        }
    }
    for index in (0..sections.len()).filter(|&index| lacks[index]) {
        let symbol =
            Symbol::local(format!("ltmp{index}").into_bytes(), SymbolKind::Untyped, Linkage::Private);
        listed.push(catalog.add(Symbol { place: Place::start_of(SectionId::new(index)), ..symbol }));
    }
}

/// A symbol starts an atom, unless it lies within the bytes of the one that has started the last.
fn anchors(catalog: &Catalog, listed: &[Name]) -> Vec<Anchor> {
    let is_alias = |name| matches!(definition(catalog, name), Some(Definition::Alias { .. }));
    let mut placed: Vec<_> = (listed.iter().map(|&name| (catalog.symbol(name).place, name)))
        .filter(|&(place, name)| place.section != SectionId::NONE && !is_alias(name))
        .collect();
    placed.sort_by_key(|(place, _)| (place.section.0, place.offset, Reverse(place.size)));
    placed.dedup_by_key(|(place, _)| (place.section, place.offset));
    let mut atom = Place::NOWHERE;
    let anchor = |(place, name): (Place, Name)| {
        if place.section != atom.section || place.offset - atom.offset >= atom.size {
            atom = place;
        }
        Anchor { section: place.section, offset: place.offset, name, atom: atom.offset }
    };
    placed.into_iter().map(anchor).collect()
}
