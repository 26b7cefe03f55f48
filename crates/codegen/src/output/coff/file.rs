//! The layout of the file: the headers, each section with its relocations, the symbols and their names.

use std::io::Write;

use object::pe::{self, RelocationType};
use object::pod::bytes_of;

use super::symbols::SymbolTable;
use super::{MAX_ALIGN_LOG2, Role, choose_keys, role};
use crate::machine::Reloc;
use crate::output::catalog::Catalog;
use crate::output::sections::{Section, SectionFlags, SectionId, SectionKind};
use crate::output::{File, Output};
use crate::support::{Result, bail};

/// With more sections, an object needs the big format.
const MAX_PLAIN_SECTIONS: usize = 0xfeff;
/// From this many relocations on, a first one holds their number.
const MANY_RELOCATIONS: usize = 0xffff;

/// The number of a relocation, the size of its field, and what the linker takes off the addend there.
pub fn relocation(kind: Reloc) -> Option<(RelocationType, u8, i64)> {
    Some(match kind {
        Reloc::Absolute(8) => (pe::IMAGE_REL_AMD64_ADDR64, 8, 0),
        Reloc::Absolute(4) | Reloc::AbsoluteSigned => (pe::IMAGE_REL_AMD64_ADDR32, 4, 0),
        Reloc::Call | Reloc::Relative(4) => (pe::IMAGE_REL_AMD64_REL32, 4, 4),
        Reloc::ImageOffset => (pe::IMAGE_REL_AMD64_ADDR32NB, 4, 0),
        Reloc::SectionOffset | Reloc::TlsOffset | Reloc::TlsModuleOffset => {
            (pe::IMAGE_REL_AMD64_SECREL, 4, 0)
        }
        _ => return None,
    })
}

pub fn write(mut catalog: Catalog) -> Result<Output> {
    choose_keys(&mut catalog);
    let count = catalog.sections.list.len();
    for section in &mut catalog.sections.list {
        section.relocations.retain(|relocation| relocation.kind != Reloc::Dependency);
    }
    // Microsoft's linker must meet a section before those that follow its fate.
    let mut order: Vec<_> = (0..count).map(SectionId::new).map(|id| (id, role(&catalog, id))).collect();
    order.sort_by_key(|(_, role)| matches!(role, Role::Follower(_)));
    let mut numbers = vec![0; count];
    order.iter().zip(1..).for_each(|(&(id, _), number)| numbers[id.index()] = number);

    let is_big = count > MAX_PLAIN_SECTIONS;
    let mut symbols = SymbolTable::new(is_big, catalog.symbols.len());
    // These come first, where short numbers reach them. In a header, a slash starts such a number.
    let names = order.iter().map(|&(id, _)| &catalog.sections.get(id).name);
    let offsets: Vec<_> =
        names
            .map(|name| {
                if name.starts_with(b"/") {
                    Some(symbols.add_long_name(name))
                } else {
                    symbols.add_name(name)
                }
            })
            .collect();
    symbols.fill(&catalog, &order, &numbers, &offsets)?;

    let header_bytes =
        if is_big { size_of::<pe::AnonObjectHeaderBigobj>() } else { size_of::<pe::ImageFileHeader>() };
    let first = header_bytes + count * size_of::<pe::ImageSectionHeader>();
    let end = first + catalog.sections.list.iter().map(stored_bytes).sum::<usize>();
    let size = end + symbols.records.len() + symbols.names.len();
    if size > i32::MAX as usize {
        bail!(Unsupported, "an object of more than 2 GiB");
    }
    let mut file = Vec::with_capacity(size);
    write_header(&mut file, count, end as u32, symbols.count);
    let mut start = first;
    for (&(id, role), &offset) in order.iter().zip(&offsets) {
        let section = catalog.sections.get(id);
        file.extend(bytes_of(&section_header(section, role, offset, start)?));
        start += stored_bytes(section);
    }
    for &(id, _) in &order {
        write_section(&mut file, &catalog, catalog.sections.get(id), &symbols)?;
    }
    file.extend(&symbols.records);
    file.extend((symbols.names.len() as u32).to_le_bytes());
    file.extend(&symbols.names[4..]);
    Ok(Output::new(File::Bytes(file)))
}

fn stored_bytes(section: &Section) -> usize {
    let count = section.relocations.len();
    section.bytes.len() + (count + usize::from(count >= MANY_RELOCATIONS)) * size_of::<pe::ImageRelocation>()
}

fn write_header(file: &mut Vec<u8>, sections: usize, symbols_start: u32, symbols: u32) {
    if sections <= MAX_PLAIN_SECTIONS {
        return file.extend(bytes_of(&pe::ImageFileHeader {
            machine: pe::IMAGE_FILE_MACHINE_AMD64.into(),
            number_of_sections: (sections as u16).into(),
            time_date_stamp: 0.into(),
            pointer_to_symbol_table: symbols_start.into(),
            number_of_symbols: symbols.into(),
            size_of_optional_header: 0.into(),
            characteristics: pe::FileFlags(0).into(),
        }));
    }
    file.extend(bytes_of(&pe::AnonObjectHeaderBigobj {
        sig1: pe::IMAGE_FILE_MACHINE_UNKNOWN.into(),
        sig2: u16::MAX.into(),
        version: 2.into(),
        machine: pe::IMAGE_FILE_MACHINE_AMD64.into(),
        time_date_stamp: 0.into(),
        class_id: pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID,
        size_of_data: 0.into(),
        flags: 0.into(),
        meta_data_size: 0.into(),
        meta_data_offset: 0.into(),
        number_of_sections: (sections as u32).into(),
        pointer_to_symbol_table: symbols_start.into(),
        number_of_symbols: symbols.into(),
    }));
}

fn section_header(
    section: &Section,
    role: Role,
    name: Option<u32>,
    start: usize,
) -> Result<pe::ImageSectionHeader> {
    let (count, Ok(size), ..=MAX_ALIGN_LOG2) =
        (section.relocations.len(), u32::try_from(section.size()), section.align_log2)
    else {
        bail!(
            Unsupported,
            "the size or alignment of the section `{}` on Windows",
            section.name.escape_ascii()
        );
    };
    let (has, when) =
        (|flag| section.flags.has(flag), |holds, flag: pe::SectionFlags| if holds { flag.0 } else { 0 });
    let contents = match section.kind {
        SectionKind::Note => pe::IMAGE_SCN_LNK_INFO.0,
        SectionKind::Zeros => pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA.0,
        _ if has(SectionFlags::EXECUTABLE) => pe::IMAGE_SCN_CNT_CODE.0 | pe::IMAGE_SCN_MEM_EXECUTE.0,
        _ => pe::IMAGE_SCN_CNT_INITIALIZED_DATA.0,
    };
    let is_in_image = !has(SectionFlags::EXCLUDED);
    let flags = contents
        | (pe::IMAGE_SCN_ALIGN_1BYTES.0 * (1 + u32::from(section.align_log2)))
        | when(is_in_image, pe::IMAGE_SCN_MEM_READ)
        | when(!is_in_image, pe::IMAGE_SCN_LNK_REMOVE)
        | when(is_in_image && !has(SectionFlags::LOADED), pe::IMAGE_SCN_MEM_DISCARDABLE)
        | when(has(SectionFlags::WRITABLE), pe::IMAGE_SCN_MEM_WRITE)
        | when(role != Role::Alone, pe::IMAGE_SCN_LNK_COMDAT)
        | when(count >= MANY_RELOCATIONS, pe::IMAGE_SCN_LNK_NRELOC_OVFL);
    let place = |offset: usize, is_used: bool| if is_used { offset as u32 } else { 0 }.into();
    Ok(pe::ImageSectionHeader {
        name: header_name(&section.name, name),
        virtual_size: 0.into(),
        virtual_address: 0.into(),
        size_of_raw_data: size.into(),
        pointer_to_raw_data: place(start, !section.bytes.is_empty()),
        pointer_to_relocations: place(start + section.bytes.len(), count != 0),
        pointer_to_linenumbers: 0.into(),
        number_of_relocations: (count.min(MANY_RELOCATIONS) as u16).into(),
        number_of_linenumbers: 0.into(),
        characteristics: pe::SectionFlags(flags).into(),
    })
}

/// A long name is its offset, in decimal after one slash or in base 64 after two.
fn header_name(name: &[u8], offset: Option<u32>) -> [u8; pe::IMAGE_SIZEOF_SHORT_NAME] {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut field = [0; pe::IMAGE_SIZEOF_SHORT_NAME];
    match offset {
        None => field[..name.len()].copy_from_slice(name),
        Some(offset @ ..10_000_000) => write!(&mut field[..], "/{offset}").expect("seven digits fit"),
        Some(offset) => {
            let digit = |place: usize| DIGITS[(u64::from(offset) >> (6 * (7 - place)) & 63) as usize];
            field = std::array::from_fn(|place| if place < 2 { b'/' } else { digit(place) });
        }
    }
    field
}

fn write_section(
    file: &mut Vec<u8>,
    catalog: &Catalog,
    section: &Section,
    symbols: &SymbolTable,
) -> Result<()> {
    let record = |offset: u32, symbol: u32, kind: RelocationType| pe::ImageRelocation {
        virtual_address: offset.into(),
        symbol_table_index: symbol.into(),
        typ: kind.into(),
    };
    let (start, count) = (file.len(), section.relocations.len());
    file.extend_from_slice(&section.bytes);
    if count >= MANY_RELOCATIONS {
        file.extend(bytes_of(&record(count as u32 + 1, 0, pe::IMAGE_REL_AMD64_ABSOLUTE)));
    }
    for entry in &section.relocations {
        let (symbol, beyond) = symbols.targets[entry.symbol.index()];
        let name = || catalog.symbol(entry.symbol).name.escape_ascii();
        let Some((kind, size, bias)) = relocation(entry.kind) else {
            bail!(Unsupported, "a reference to `{}` for which COFF has no relocation", name());
        };
        let addend = entry.addend.wrapping_add(bias + i64::from(beyond));
        if size == 4 && !matches!(addend >> 32, 0 | -1) {
            bail!(Unsupported, "an offset from `{}` that does not fit in 32 bits", name());
        }
        let field = &mut file[start + entry.offset as usize..][..size.into()];
        field.copy_from_slice(&addend.to_le_bytes()[..size.into()]);
        file.extend_from_slice(bytes_of(&record(entry.offset, symbol, kind)));
    }
    Ok(())
}
