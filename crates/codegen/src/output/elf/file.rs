//! The layout of the file: groups, the catalog's sections, their relocations, the tables of symbols and
//! names, and last the section headers.

use std::io::{self, BufWriter, Write};

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::write::{StreamingBuffer, WritableBuffer};
use object::{LittleEndian, elf};

use super::numbers;
use crate::ir::{Linkage, Visibility};
use crate::machine::{Architecture, Isa};
use crate::output::binary::has_explicit_addends;
use crate::output::catalog::{Catalog, Symbol, SymbolKind};
use crate::output::sections::{Relocation, SectionFlags, SectionId};
use crate::support::{Result, bail};

/// Linkers copy sections to their places, so more alignment in the file would only make it larger.
const MAX_FILE_ALIGN: u64 = 16;
const WRITE_BUFFER_SIZE: usize = 32 << 10;

const BLANK_SYMBOL: Sym = Sym {
    section: None,
    st_name: 0,
    st_info: elf::SymbolInfo(0),
    st_other: elf::SymbolOther(0),
    st_shndx: elf::SHN_UNDEF,
    st_value: 0,
    st_size: 0,
};

enum Contents {
    Bytes(Vec<u8>),
    Relocations(Vec<Relocation>),
}

pub struct ObjectFile {
    encoder: Encoder<LittleEndian>,
    isa: Isa,
    explicit_addends: bool,
    header: Vec<u8>,
    layout: FileHeaderLayout,
    /// All but the null section.
    sections: Vec<(SectionHeader, Contents)>,
    /// By name, the index in the symbol table.
    symbol_indices: Vec<u32>,
}

/// Where each thing lands in the list of section headers.
struct Numbering {
    /// By group, its section's index, or 0 if it has no members.
    groups: Vec<u32>,
    first_section: u32,
    symbols: u32,
}

impl Numbering {
    fn new(catalog: &Catalog) -> Self {
        let sections = &catalog.sections;
        let mut groups = vec![0; sections.groups.len()];
        let mut next = 1;
        for group in sections.list.iter().filter_map(|section| section.group) {
            if groups[group as usize] == 0 {
                groups[group as usize] = next;
                next += 1;
            }
        }
        let relocated = sections.list.iter().filter(|section| !section.relocations.is_empty()).count();
        Self { groups, first_section: next, symbols: next + (sections.list.len() + relocated) as u32 }
    }

    fn section(&self, id: SectionId) -> u32 {
        self.first_section + id.0
    }
}

struct SymbolTable {
    encoder: Encoder<LittleEndian>,
    symbols: Vec<u8>,
    names: Vec<u8>,
    /// The section indices that do not fit in their symbols; empty if all do.
    large_indices: Vec<u8>,
    count: u32,
    local_count: u32,
    /// By name.
    indices: Vec<u32>,
    /// By group.
    signatures: Vec<u32>,
}

impl SymbolTable {
    fn new(encoder: Encoder<LittleEndian>, catalog: &Catalog, numbering: &Numbering) -> Self {
        let mut table = Self {
            encoder,
            symbols: Vec::with_capacity((catalog.symbols.len() + 2) * encoder.sym_size() as usize),
            names: Vec::with_capacity(catalog.symbols.iter().map(|entry| entry.name.len() + 1).sum()),
            large_indices: Vec::new(),
            count: 1,
            local_count: 0,
            indices: vec![0; catalog.symbols.len()],
            signatures: vec![0; numbering.groups.len()],
        };
        table.names.push(0);
        encoder.null_symbol(&mut table.symbols);
        let source = &catalog.module.source_name;
        if !source.is_empty() {
            let st_info = elf::STB_LOCAL | elf::STT_FILE;
            table.add(source, Sym { st_info, st_shndx: elf::SHN_ABS, ..BLANK_SYMBOL });
        }
        for (index, group) in catalog.sections.groups.iter().enumerate() {
            if group.signature.is_none() && numbering.groups[index] != 0 {
                let symbol = Sym { section: Some(numbering.groups[index]), ..BLANK_SYMBOL };
                table.signatures[index] = table.add(&group.name, symbol);
            }
        }
        table.add_entries(catalog, numbering, true);
        table.local_count = table.count;
        table.add_entries(catalog, numbering, false);
        for (index, group) in catalog.sections.groups.iter().enumerate() {
            if let Some(signature) = group.signature {
                table.signatures[index] = table.indices[signature.index()];
            }
        }
        table
    }

    fn add_entries(&mut self, catalog: &Catalog, numbering: &Numbering, local: bool) {
        for (index, entry) in catalog.symbols.iter().enumerate() {
            let is_needed = entry.referenced || entry.defined && entry.linkage != Linkage::Private;
            if is_needed && entry.is_local() == local {
                self.indices[index] = self.add(&entry.name, describe(entry, numbering));
            }
        }
    }

    fn add(&mut self, name: &[u8], mut symbol: Sym) -> u32 {
        symbol.st_name = add_name(&mut self.names, &[name]);
        if let Some(section) = self.encoder.symbol(&mut self.symbols, &symbol) {
            self.large_indices.resize(self.count as usize * size_of::<u32>(), 0);
            self.large_indices.extend(section.to_le_bytes());
        }
        self.count += 1;
        self.count - 1
    }
}

fn describe(entry: &Symbol, numbering: &Numbering) -> Sym {
    let (place, has_section) = (entry.place, entry.is_placed());
    let binding = match entry.linkage {
        _ if entry.is_local() => elf::STB_LOCAL,
        Linkage::Weak => elf::STB_WEAK,
        // Common thread-local variables get a place here, and must still merge with others.
        Linkage::Common if has_section => elf::STB_WEAK,
        _ => elf::STB_GLOBAL,
    };
    let visibility = match entry.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let kind = match entry.kind {
        SymbolKind::Untyped | SymbolKind::Absolute => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::IFunc => elf::STT_GNU_IFUNC,
        SymbolKind::Variable => elf::STT_OBJECT,
        SymbolKind::ThreadLocal => elf::STT_TLS,
        SymbolKind::Section => elf::STT_SECTION,
    };
    Sym {
        section: has_section.then(|| numbering.section(place.section)),
        st_name: 0,
        st_info: binding | kind,
        st_other: elf::SymbolOther(0).with_visibility(visibility),
        st_shndx: match entry.kind {
            SymbolKind::Absolute => elf::SHN_ABS,
            _ if entry.defined => elf::SHN_COMMON,
            _ => elf::SHN_UNDEF,
        },
        st_value: place.offset,
        st_size: place.size,
    }
}

/// Appends the concatenation of `parts` to a string table, and returns its offset.
fn add_name(table: &mut Vec<u8>, parts: &[&[u8]]) -> u32 {
    if parts.iter().all(|part| part.is_empty()) {
        return 0;
    }
    let offset = table.len() as u32;
    parts.iter().for_each(|part| table.extend_from_slice(part));
    table.push(0);
    offset
}

impl ObjectFile {
    pub fn new(mut catalog: Catalog) -> Result<Self> {
        let Architecture { isa, address_bytes, .. } = *catalog.architecture;
        let (machine, flags) = numbers::machine(isa, catalog.settings.relocation_model);
        let encoder = Encoder::new(LittleEndian, address_bytes == 8, machine);
        for signature in catalog.sections.groups.iter().filter_map(|group| group.signature) {
            catalog.symbols[signature.index()].referenced = true;
        }
        let numbering = Numbering::new(&catalog);
        let mut symbols = SymbolTable::new(encoder, &catalog, &numbering);

        let mut file = Self {
            encoder,
            isa,
            explicit_addends: has_explicit_addends(&catalog),
            header: Vec::new(),
            layout: FileHeaderLayout::default(),
            sections: Vec::new(),
            symbol_indices: std::mem::take(&mut symbols.indices),
        };
        let mut names = vec![0];
        file.add_groups(&catalog, &numbering, &symbols, &mut names);
        file.add_sections(&mut catalog, &numbering, &mut names);
        file.add_tables(symbols, &numbering, names);
        file.lay_out(&catalog, machine, flags)?;
        Ok(file)
    }

    /// Adds the sections of the groups, as yet without members.
    fn add_groups(
        &mut self,
        catalog: &Catalog,
        numbering: &Numbering,
        symbols: &SymbolTable,
        names: &mut Vec<u8>,
    ) {
        let mut used: Vec<usize> =
            (0..numbering.groups.len()).filter(|&group| numbering.groups[group] != 0).collect();
        used.sort_unstable_by_key(|&group| numbering.groups[group]);
        let sh_name = add_name(names, &[b".group"]);
        for group in used {
            let (sh_link, sh_info) = (numbering.symbols, symbols.signatures[group]);
            let header = SectionHeader { sh_name, sh_link, sh_info, ..self.encoder.comdat_section_header() };
            let flags = if catalog.sections.groups[group].deduplicate { elf::GRP_COMDAT.0 } else { 0 };
            self.sections.push((header, Contents::Bytes(flags.to_le_bytes().to_vec())));
        }
    }

    fn add_sections(&mut self, catalog: &mut Catalog, numbering: &Numbering, names: &mut Vec<u8>) {
        let prefix: &[u8] = if self.explicit_addends { b".rela" } else { b".rel" };
        let mut relocation_sections = Vec::new();
        for section in &mut catalog.sections.list {
            let group = section.group.map(|group| numbering.groups[group as usize]);
            let prefix = if section.relocations.is_empty() { &[] } else { prefix };
            // The section's name is the tail of that of its relocations.
            let name = add_name(names, &[prefix, &section.name]);
            let compression =
                if section.flags.has(SectionFlags::COMPRESSED) { elf::SHF_COMPRESSED.0 } else { 0 };
            let flags = numbers::SECTION_FLAGS.iter().filter(|flag| section.flags.has(flag.0));
            let header = SectionHeader {
                sh_name: name + prefix.len() as u32,
                sh_type: numbers::section_type(section.kind).0,
                sh_flags: elf::SectionFlags(flags.map(|flag| flag.1.0).sum::<u64>() | compression),
                sh_addr: section.address,
                sh_size: section.size(),
                sh_link: section.indexed_code.map_or(0, |link| numbering.section(link)),
                sh_addralign: 1 << section.align_log2,
                sh_entsize: section.entry_size.into(),
                ..SectionHeader::default()
            };
            let sh_info = self.add(header, Contents::Bytes(std::mem::take(&mut section.bytes)), group);
            if !section.relocations.is_empty() {
                let header = self.encoder.relocation_section_header(self.explicit_addends);
                let header = SectionHeader { sh_name: name, sh_link: numbering.symbols, sh_info, ..header };
                relocation_sections.push((header, std::mem::take(&mut section.relocations), group));
            }
        }
        for (header, relocations, group) in relocation_sections {
            self.add(header, Contents::Relocations(relocations), group);
        }
    }

    fn add_tables(&mut self, mut symbols: SymbolTable, numbering: &Numbering, mut names: Vec<u8>) {
        let encoder = self.encoder;
        let mut named = |name: &str, header| SectionHeader {
            sh_name: add_name(&mut names, &[name.as_bytes()]),
            ..header
        };
        let header =
            named(".symtab", encoder.symtab_section_header(numbering.symbols + 1, symbols.local_count));
        self.add(header, Contents::Bytes(symbols.symbols), None);
        self.add(named(".strtab", encoder.strtab_section_header()), Contents::Bytes(symbols.names), None);
        if !symbols.large_indices.is_empty() {
            symbols.large_indices.resize(symbols.count as usize * size_of::<u32>(), 0);
            let header = named(".symtab_shndx", encoder.symtab_shndx_section_header(numbering.symbols));
            self.add(header, Contents::Bytes(symbols.large_indices), None);
        }
        let header = named(".shstrtab", encoder.strtab_section_header());
        self.layout.shstrtab_index = self.add(header, Contents::Bytes(names), None);
    }

    /// Adds a section, also to the group with the section index `group`, and returns its index.
    fn add(&mut self, mut header: SectionHeader, contents: Contents, group: Option<u32>) -> u32 {
        let index = self.sections.len() as u32 + 1;
        if let Some((_, Contents::Bytes(members))) = group.map(|group| &mut self.sections[group as usize - 1])
        {
            members.extend(index.to_le_bytes());
            header.sh_flags.0 |= elf::SHF_GROUP.0;
        }
        self.sections.push((header, contents));
        index
    }

    fn lay_out(&mut self, catalog: &Catalog, e_machine: elf::Machine, e_flags: elf::FileFlags) -> Result<()> {
        let mut offset = self.encoder.file_header_size();
        for (header, contents) in &mut self.sections {
            header.sh_offset = offset.next_multiple_of(header.sh_addralign.clamp(1, MAX_FILE_ALIGN));
            let stored = match contents {
                Contents::Bytes(bytes) => bytes.len() as u64,
                Contents::Relocations(relocations) => relocations.len() as u64 * header.sh_entsize,
            };
            header.sh_size = header.sh_size.max(stored);
            offset = header.sh_offset + stored;
        }
        if offset > i32::MAX as u64 {
            bail!(Unsupported, "an object of more than 2 GiB");
        }
        self.layout.e_shoff = offset.next_multiple_of(self.encoder.address_size());
        self.layout.section_num = self.sections.len() as u32 + 1;

        let uses_extensions = catalog.symbols.iter().any(|entry| entry.kind == SymbolKind::IFunc)
            || catalog.sections.list.iter().any(|section| section.flags.has(SectionFlags::RETAINED));
        let header = FileHeader {
            os_abi: if uses_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine,
            e_entry: 0,
            e_flags,
        };
        if let Err(error) = self.encoder.file_header(&mut self.header, &header, &self.layout) {
            bail!(Internal, "{error}");
        }
        Ok(())
    }

    fn encode(&self, out: &mut impl WritableBuffer) {
        out.write_bytes(&self.header);
        let mut offset = self.header.len() as u64;
        for (header, contents) in &self.sections {
            out.write_zeros(header.sh_offset - offset);
            offset = header.sh_offset + if header.sh_type == elf::SHT_NOBITS { 0 } else { header.sh_size };
            match contents {
                Contents::Bytes(bytes) => out.write_bytes(bytes),
                Contents::Relocations(relocations) => {
                    for &Relocation { offset, symbol, kind, addend } in relocations {
                        let r_sym = self.symbol_indices[symbol.index()];
                        let r_type =
                            numbers::relocation(self.isa, kind).expect("the machine has the relocation");
                        let relocation = Rel { r_offset: offset.into(), r_sym, r_type, r_addend: addend };
                        self.encoder.relocation(out, self.explicit_addends, &relocation);
                    }
                }
            }
        }
        out.write_zeros(self.layout.e_shoff - offset);
        self.encoder.null_section_header(out, &self.layout);
        for (header, _) in &self.sections {
            self.encoder.section_header(out, header);
        }
    }

    pub fn write_to(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut out = StreamingBuffer::new(BufWriter::with_capacity(WRITE_BUFFER_SIZE, writer));
        self.encode(&mut out);
        out.result()?;
        out.into_inner().flush()
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let headers = u64::from(self.layout.section_num) * self.encoder.section_header_size();
        let mut bytes = Vec::with_capacity((self.layout.e_shoff + headers) as usize);
        self.encode(&mut bytes);
        bytes
    }
}
