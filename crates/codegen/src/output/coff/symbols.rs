//! The table of symbols, and that of the names which are too long for their records.

use object::pe::{self, SymbolClass, SymbolSection};
use object::pod::bytes_of;

use super::{Role, is_in_comdat};
use crate::ir::{ComdatMatch, Linkage};
use crate::machine::System;
use crate::output::catalog::{Catalog, Name, Symbol, SymbolKind};
use crate::output::sections::{Section, SectionId};
use crate::support::{Result, bail};

const FUNCTION: u16 = 0x20;
const SHORT_NAME: usize = pe::IMAGE_SIZEOF_SHORT_NAME;
const UNLISTED: u32 = u32::MAX;

pub struct SymbolTable {
    /// A big object's records have four bytes for the number of a section.
    is_big: bool,
    pub records: Vec<u8>,
    pub count: u32,
    /// It starts with room for its length.
    pub names: Vec<u8>,
    /// By name: the index of a record, and how far the symbol lies beyond what that stands for.
    pub targets: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
struct Record {
    value: u32,
    section: SymbolSection,
    kind: u16,
    class: SymbolClass,
}

const UNDEFINED: Record =
    Record { value: 0, section: pe::IMAGE_SYM_UNDEFINED, kind: 0, class: pe::IMAGE_SYM_CLASS_EXTERNAL };

impl SymbolTable {
    pub fn new(is_big: bool, symbols: usize) -> Self {
        let records = Vec::with_capacity(symbols * pe::IMAGE_SIZEOF_SYMBOL_EX);
        Self { is_big, records, count: 0, names: vec![0; 4], targets: vec![(UNLISTED, 0); symbols] }
    }

    /// Returns the offset of a long name.
    pub fn add_name(&mut self, name: &[u8]) -> Option<u32> {
        (name.len() > SHORT_NAME).then(|| self.add_long_name(name))
    }

    pub fn add_long_name(&mut self, name: &[u8]) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend_from_slice(name);
        self.names.push(0);
        offset
    }

    /// Lists the sections in `order`, which have `numbers` and whose long names are at `offsets`, and then all else.
    pub fn fill(
        &mut self,
        catalog: &Catalog,
        order: &[(SectionId, Role)],
        numbers: &[u32],
        offsets: &[Option<u32>],
    ) -> Result<()> {
        let mut starts = vec![0; numbers.len()];
        let mut owner = None;
        for (&(id, role), &offset) in order.iter().zip(offsets) {
            let section = catalog.sections.get(id);
            starts[id.index()] = self.count;
            let number = SymbolSection(numbers[id.index()] as i32);
            let record = Record { section: number, class: pe::IMAGE_SYM_CLASS_STATIC, ..UNDEFINED };
            self.add_at(&section.name, offset, record, bytes_of(&describe(catalog, section, role, numbers)));
            // The next symbol of a section is its key.
            if let Role::Leader(key) = role {
                self.add_symbol(catalog, key, numbers, &mut owner)?;
            }
        }
        for (symbol, name) in catalog.symbols.iter().zip((0..).map(Name)) {
            let is_nameless = symbol.linkage == Linkage::Private || symbol.kind == SymbolKind::Section;
            if self.targets[name.index()].0 != UNLISTED {
            } else if is_nameless && symbol.is_placed() {
                self.targets[name.index()] =
                    (starts[symbol.place.section.index()], symbol.place.offset as u32);
            } else if symbol.referenced || symbol.defined && !is_nameless {
                self.add_symbol(catalog, name, numbers, &mut owner)?;
            }
        }
        let source = &catalog.module.source_name;
        let record = Record { section: pe::IMAGE_SYM_DEBUG, class: pe::IMAGE_SYM_CLASS_FILE, ..UNDEFINED };
        self.add(b".file", record, &source[..source.len().min(255 * self.record_bytes())]);
        Ok(())
    }

    fn add_symbol<'c>(
        &mut self,
        catalog: &'c Catalog,
        name: Name,
        numbers: &[u32],
        owner: &mut Option<&'c [u8]>,
    ) -> Result<()> {
        let symbol = catalog.symbol(name);
        let record = record_of(catalog, symbol, numbers)?;
        self.targets[name.index()] = (self.count, 0);
        let is_weak =
            symbol.linkage == Linkage::Weak || symbol.linkage == Linkage::Common && symbol.is_placed();
        if !is_weak || is_in_comdat(catalog, name) {
            self.add(&symbol.name, record, &[]);
            return Ok(());
        }
        // A weak symbol is undefined, and names another to fall back on. No other object may have that one.
        let fallback = pe::ImageAuxSymbolWeak {
            weak_default_sym_index: (self.count + 2).into(),
            weak_search_type: pe::IMAGE_WEAK_EXTERN_SEARCH_ALIAS.into(),
        };
        self.add(
            &symbol.name,
            Record { class: pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL, ..UNDEFINED },
            bytes_of(&fallback),
        );
        let owner = *owner.get_or_insert_with(|| unique_name(catalog));
        let record =
            if symbol.defined { record } else { Record { section: pe::IMAGE_SYM_ABSOLUTE, ..UNDEFINED } };
        self.add(&[b".weak.", &*symbol.name, b".default.", owner].concat(), record, &[]);
        Ok(())
    }

    fn record_bytes(&self) -> usize {
        if self.is_big { pe::IMAGE_SIZEOF_SYMBOL_EX } else { pe::IMAGE_SIZEOF_SYMBOL }
    }

    fn add(&mut self, name: &[u8], record: Record, more: &[u8]) {
        let offset = self.add_name(name);
        self.add_at(name, offset, record, more);
    }

    /// `more` fills the auxiliary records that follow.
    fn add_at(&mut self, name: &[u8], offset: Option<u32>, record: Record, more: &[u8]) {
        let (mut field, size) = ([0; SHORT_NAME], self.record_bytes());
        match offset {
            Some(offset) => field[4..].copy_from_slice(&offset.to_le_bytes()),
            None => field[..name.len()].copy_from_slice(name),
        }
        let (records, auxiliaries) = (&mut self.records, more.len().div_ceil(size));
        records.extend(field);
        records.extend(record.value.to_le_bytes());
        records.extend(&record.section.0.to_le_bytes()[..if self.is_big { 4 } else { 2 }]);
        records.extend(record.kind.to_le_bytes());
        records.extend([record.class.0, auxiliaries as u8]);
        records.extend(more);
        self.count += 1 + auxiliaries as u32;
        records.resize(self.count as usize * size, 0);
    }
}

fn record_of(catalog: &Catalog, symbol: &Symbol, numbers: &[u32]) -> Result<Record> {
    /// Microsoft's linker aligns a common symbol by its size, up to this.
    const MAX_COMMON_ALIGN: u64 = 32;
    let (place, name) = (symbol.place, symbol.name.escape_ascii());
    let (section, value) = match symbol.kind {
        _ if symbol.is_placed() => {
            (SymbolSection(numbers[place.section.index()] as i32), place.offset & 0xffff_ffff)
        }
        SymbolKind::Absolute => (pe::IMAGE_SYM_ABSOLUTE, place.offset),
        _ if !symbol.defined => (pe::IMAGE_SYM_UNDEFINED, 0),
        _ if place.offset > MAX_COMMON_ALIGN && catalog.platform.system == System::Msvc => {
            bail!(Unsupported, "the common symbol `{name}`, aligned to more than {MAX_COMMON_ALIGN} bytes")
        }
        _ => (pe::IMAGE_SYM_UNDEFINED, place.size.max(place.offset)),
    };
    let Ok(value) = u32::try_from(value) else {
        bail!(Unsupported, "the address or size of `{name}`, which has more than 32 bits");
    };
    let class = if symbol.is_local() { pe::IMAGE_SYM_CLASS_STATIC } else { pe::IMAGE_SYM_CLASS_EXTERNAL };
    Ok(Record { value, section, kind: if symbol.kind == SymbolKind::Function { FUNCTION } else { 0 }, class })
}

/// What no other object of a program has: a definition that is not weak, or else the name of the source.
fn unique_name<'c>(catalog: &'c Catalog) -> &'c [u8] {
    let is_strong = |&(symbol, name): &(&Symbol, Name)| {
        symbol.defined && symbol.linkage == Linkage::External && !is_in_comdat(catalog, name)
    };
    let source = catalog.module.source_name.split(|&byte| byte == 0).next().unwrap_or_default();
    catalog.symbols.iter().zip((0..).map(Name)).find(is_strong).map_or(source, |(symbol, _)| &symbol.name)
}

fn describe(catalog: &Catalog, section: &Section, role: Role, numbers: &[u32]) -> pe::ImageAuxSymbolSection {
    let group = section.group.map(|group| &catalog.sections.groups[group as usize]);
    let (selection, leader) = match role {
        Role::Alone => (pe::ComdatSelection(0), 0),
        Role::Follower(key) => {
            (pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE, numbers[catalog.symbol(key).place.section.index()])
        }
        Role::Namesake => (pe::IMAGE_COMDAT_SELECT_ANY, 0),
        Role::Leader(_) => match group.filter(|group| group.deduplicate).map(|group| group.matching) {
            None => (pe::IMAGE_COMDAT_SELECT_NODUPLICATES, 0),
            Some(ComdatMatch::Any) => (pe::IMAGE_COMDAT_SELECT_ANY, 0),
            Some(ComdatMatch::Exact) => (pe::IMAGE_COMDAT_SELECT_EXACT_MATCH, 0),
            Some(ComdatMatch::Largest) => (pe::IMAGE_COMDAT_SELECT_LARGEST, 0),
            Some(ComdatMatch::SameSize) => (pe::IMAGE_COMDAT_SELECT_SAME_SIZE, 0),
        },
    };
    let is_compared = selection == pe::IMAGE_COMDAT_SELECT_EXACT_MATCH;
    pe::ImageAuxSymbolSection {
        length: (section.size() as u32).into(),
        number_of_relocations: (section.relocations.len().min(u16::MAX.into()) as u16).into(),
        number_of_linenumbers: 0.into(),
        check_sum: if is_compared { checksum(&section.bytes) } else { 0 }.into(),
        number: (leader as u16).into(),
        selection,
        reserved: 0,
        high_number: ((leader >> 16) as u16).into(),
    }
}

/// CRC-32, without its inversions.
fn checksum(bytes: &[u8]) -> u32 {
    const POLYNOMIAL: u32 = 0xedb8_8320;
    let step = |sum: u32, _| (sum >> 1) ^ (POLYNOMIAL * (sum & 1));
    bytes.iter().fold(0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), step))
}
