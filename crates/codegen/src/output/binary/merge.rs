//! Adds the sections, symbols and relocations that the built-in assembler has made to those of the module.

use rustc_hash::FxHashMap;
use subzero_assembler::{self as built_in, Definition, Object};

use super::{Difference, ObjectWriter};
use crate::ir::{ComdatMatch, Linkage};
use crate::machine::Reloc;
use crate::output::catalog::{Name, Place, Symbol, SymbolKind};
use crate::output::elf::{assembled, numbers};
use crate::output::sections::{Class, Group, SectionFlags, SectionKind};
use crate::output::stream::Stream;
use crate::output::{call_frames, macho};
use crate::support::{Result, bail};

/// How the names start of the sections that are written later, which so cannot hold only zeros.
const WRITTEN_LATER: [&str; 10] = [
    ".data",
    ".rodata",
    ".init_array",
    ".fini_array",
    ".ctors",
    ".dtors",
    ".debug",
    ".note",
    ".deplibs",
    ".GCC",
];

/// What waits until the variables have their places.
#[derive(Default)]
pub struct Pending {
    /// Each with what it stands for.
    aliases: Vec<(Name, Name, i64)>,
    versions: Vec<(Name, Vec<u8>)>,
}

impl ObjectWriter<'_> {
    /// `places` has the sections of the templates, `owners` their functions, and `names` their stand-ins.
    pub(super) fn merge(
        &mut self,
        object: Object,
        mut places: Vec<Place>,
        owners: &[Place],
        mut names: FxHashMap<Vec<u8>, Name>,
    ) -> Result<()> {
        let mut groups = FxHashMap::default();
        if object.sections.iter().any(|section| section.group.is_some()) {
            groups.extend(
                self.catalog
                    .sections
                    .groups
                    .iter()
                    .zip(0..)
                    .map(|(group, index)| (group.name.to_vec(), index)),
            );
        }
        for (section, place) in object.sections.iter().zip(&mut places) {
            if place.section == Place::NOWHERE.section {
                *place = self.append_section(section, &mut groups)?;
            }
        }
        let symbols = self.find_symbols(&object, &mut names);
        for (symbol, &name) in object.symbols.iter().zip(&symbols).filter(|pair| *pair.1 != Name::NONE) {
            self.merge_symbol(symbol, name, &places, &symbols)?;
        }
        self.pending
            .versions
            .extend(object.versions.into_iter().map(|(symbol, text)| (symbols[symbol], text)));
        for ((section, place), owner) in object.sections.iter().zip(places).zip(owners) {
            self.current = place.section;
            for relocation in &section.relocations {
                let &built_in::Relocation { offset, size, kind, symbol, addend, minus, .. } = relocation;
                let (offset, symbol) = (place.offset as usize + offset as usize, symbols[symbol]);
                if let Some(minus) = minus.map(|minus| symbols[minus]) {
                    self.differences.push(Difference {
                        section: place.section,
                        offset,
                        size,
                        symbol,
                        addend,
                        minus,
                    });
                    continue;
                }
                // Such as a template's jump to a label of its function.
                let target = self.catalog.symbol(symbol);
                let is_own = target.place.offset.wrapping_sub(owner.offset) < owner.size;
                if target.is_local()
                    && (is_own || !self.catalog.sections.format.has_atoms)
                    && target.kind != SymbolKind::IFunc
                    && target.place.section == place.section
                {
                    let distance = target.place.offset.wrapping_sub(offset as u64) as i64;
                    if relocation.fill_distance(&mut self.section().bytes[offset..][..size.into()], distance)
                    {
                        continue;
                    }
                }
                let kind = match numbers::kind_of(self.catalog.architecture.isa, kind) {
                    Reloc::GotRelaxable | Reloc::GotRelaxableRex
                        if self.catalog.settings.forbids_relaxation =>
                    {
                        Reloc::Got
                    }
                    kind => kind,
                };
                self.relocate(offset, size, kind, symbol, addend);
            }
        }
        Ok(())
    }

    fn append_section(
        &mut self,
        new: &built_in::Section,
        groups: &mut FxHashMap<Vec<u8>, u32>,
    ) -> Result<Place> {
        let sections = &mut self.catalog.sections;
        let group = new.group.as_ref().map(|group| {
            *groups.entry(group.name.clone()).or_insert_with(|| {
                sections.groups.push(Group {
                    name: group.name.clone().into(),
                    deduplicate: group.is_comdat,
                    matching: ComdatMatch::Any,
                    signature: None,
                });
                sections.groups.len() as u32 - 1
            })
        });
        let flags = numbers::SECTION_FLAGS.iter().filter(|flag| new.flags.0 & flag.1.0 != 0);
        let flags = flags.fold(SectionFlags::NONE, |all, flag| all | flag.0);
        let class =
            Class { entry_size: new.entry_size, ..Class::new("", numbers::section_kind(new.kind), flags) };
        let has_atoms = sections.format.has_atoms;
        let name = if has_atoms { macho::assembled_name(&new.name)? } else { new.name.clone() };
        let id = sections.named(name.into(), class, group);
        let (section, merging) =
            (&mut sections.list[id.index()], SectionFlags::MERGEABLE | SectionFlags::STRINGS);
        if section.flags.has(merging) && section.entry_size != new.entry_size {
            (section.flags, section.entry_size) = (section.flags.without(merging), 0);
        }
        let name = new.name.escape_ascii();
        let holds_bytes =
            !new.bytes.is_empty() || WRITTEN_LATER.iter().any(|start| new.name.starts_with(start.as_bytes()));
        if if section.kind == SectionKind::Zeros { holds_bytes } else { new.size != new.bytes.len() as u64 } {
            bail!(Invalid, "assembly gives the section `{name}` another type than it has");
        }
        if self.catalog.architecture.address_bytes == 4 && section.size() + new.size > u32::MAX.into() {
            bail!(Unsupported, "more data than the target can address, in the section `{name}`");
        }
        section.has_assembly = true;
        // Padding would end a table of frames.
        let align_log2 =
            if new.name == Class::FRAMES.name.as_bytes() { call_frames::ALIGN_LOG2 } else { new.align_log2 };
        self.enter(id, align_log2);
        let place = self.here();
        if has_atoms && new.name != Class::FRAMES.name.as_bytes() {
            // The assembler has filled in the distances within it, so it must stay in one piece.
            let whole = self.catalog.add_private("assembly", SymbolKind::Untyped);
            self.define(whole, new.size);
        }
        self.bytes(&new.bytes);
        self.zeros(new.size - new.bytes.len() as u64);
        Ok(place)
    }

    /// The entry of each symbol, which is new unless the module has that name; `NONE` if it is not needed.
    fn find_symbols(&mut self, object: &Object, names: &mut FxHashMap<Vec<u8>, Name>) -> Vec<Name> {
        let mut is_used = vec![false; object.symbols.len()];
        let relocations = object.sections.iter().flat_map(|section| &section.relocations);
        let bases = object.symbols.iter().filter_map(|symbol| match symbol.definition {
            Definition::Alias { symbol, .. } => Some(symbol),
            _ => None,
        });
        (relocations.flat_map(|relocation| relocation.minus.into_iter().chain([relocation.symbol])))
            .chain(bases)
            .chain(object.versions.iter().map(|version| version.0))
            .for_each(|symbol| is_used[symbol] = true);

        // Mapping symbols share their names.
        let is_named = |symbol: &&built_in::Symbol| !matches!(&symbol.name[..], b"" | b"$x" | b"$d");
        let mut known: FxHashMap<&[u8], Name> = (object.symbols.iter().filter(is_named))
            .map(|symbol| (&symbol.name[..], names.remove(&symbol.name).unwrap_or(Name::NONE)))
            .collect();
        for (index, entry) in
            self.catalog.symbols.iter().enumerate().take(if known.is_empty() { 0 } else { usize::MAX })
        {
            known.get_mut(&*entry.name).into_iter().for_each(|name| *name = Name::new(index));
        }
        let mut entry = |(symbol, is_used): (&built_in::Symbol, bool)| {
            let is_place = matches!(symbol.definition, Definition::At { .. } | Definition::Alias { .. });
            let is_listed = symbol.binding.is_some() || is_place && !symbol.name.is_empty();
            match known.get(&symbol.name[..]) {
                Some(&name) if name != Name::NONE => name,
                _ if !is_used && !is_listed => Name::NONE,
                _ => {
                    let name = self.catalog.add_private("assembled", SymbolKind::Untyped);
                    let entry = &mut self.catalog.symbols[name.index()];
                    entry.linkage = if symbol.is_weakly_used { Linkage::Weak } else { Linkage::External };
                    entry.defined = false;
                    if !symbol.name.is_empty() {
                        entry.name = symbol.name.clone().into();
                    }
                    name
                }
            }
        };
        object.symbols.iter().zip(is_used).map(&mut entry).collect()
    }

    fn merge_symbol(
        &mut self,
        symbol: &built_in::Symbol,
        name: Name,
        places: &[Place],
        all: &[Name],
    ) -> Result<()> {
        let (entry, size) = (&mut self.catalog.symbols[name.index()], symbol.size.unwrap_or(0));
        let is_defined_here = symbol.definition != Definition::Undefined;
        if is_defined_here && entry.defined {
            bail!(Invalid, "both the module and its assembly define `{}`", symbol.name.escape_ascii());
        }
        assembled::apply(symbol, entry, self.catalog.platform.private_prefix);
        // A bare `.globl` makes a linker look for the symbol, as libstdc++ does to check its version.
        entry.referenced |= assembled::is_global(symbol) && !self.is_for_jit;
        entry.defined |= is_defined_here;
        entry.is_assembled = is_defined_here;
        match symbol.definition {
            Definition::Undefined => {}
            Definition::At { section, offset } => {
                entry.place =
                    Place { offset: places[section].offset.wrapping_add(offset), size, ..places[section] };
            }
            Definition::Absolute(value) => {
                (entry.kind, entry.place.offset) = (SymbolKind::Absolute, value as u64)
            }
            Definition::Alias { symbol, offset } => self.pending.aliases.push((name, all[symbol], offset)),
            Definition::Common { align_log2 } if self.is_for_jit => {
                entry.linkage = Linkage::Weak;
                self.enter_plain(Class::ZEROS, align_log2);
                self.define(name, size);
                self.zeros(size.min(u32::MAX.into()));
            }
            Definition::Common { align_log2 } => {
                entry.linkage = Linkage::Common;
                self.define_common(name, size, align_log2);
            }
        }
        Ok(())
    }

    /// Defines the aliases and versions of the assembly. One of an undefined symbol is a renaming.
    pub(super) fn finish_assembly(&mut self) -> Result<()> {
        let Pending { aliases, versions } = std::mem::take(&mut self.pending);
        for (alias, base, offset) in aliases {
            let target = self.catalog.symbol(base).clone();
            let entry = &mut self.catalog.symbols[alias.index()];
            if target.is_placed() {
                entry.kind = if entry.kind == SymbolKind::Untyped { target.kind } else { entry.kind };
                self.define_alias(alias, base, offset);
            } else if !entry.referenced {
                entry.defined = false;
            } else if offset == 0 && !target.defined {
                *entry = Symbol { referenced: true, ..target };
            } else {
                bail!(
                    Unsupported,
                    "the alias `{}` of a symbol that has no place here",
                    entry.name.escape_ascii()
                );
            }
        }
        for (symbol, mut text) in versions {
            let entry = &mut self.catalog.symbols[symbol.index()];
            let first = text.iter().position(|&byte| byte == b'@').unwrap_or(0);
            let renames = text[first..].starts_with(b"@@@");
            if renames {
                text.drain(first..first + if entry.defined { 1 } else { 2 });
            }
            if renames || !entry.defined {
                entry.name = text.into();
            } else {
                let version = Symbol { name: text.into(), ..entry.clone() };
                self.catalog.add(version);
            }
        }
        Ok(())
    }
}
