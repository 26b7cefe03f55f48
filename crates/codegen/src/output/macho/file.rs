//! The file: load commands, the contents of one segment with all sections, their relocations, and the symbols.

use object::LittleEndian;
use object::macho::*;
use object::write::macho as encoded;

use super::relocations::Relocator;
use super::specifier::{NAME_BYTES, Specifier};
use super::symbols::SymbolTable;
use crate::machine::Isa;
use crate::output::catalog::Catalog;
use crate::output::sections::{self, SectionId};
use crate::output::{File, Output};
use crate::support::{Result, bail};

type Encoder = encoded::Encoder<LittleEndian>;

/// No linker gives more.
const MAX_ALIGN_LOG2: u8 = 15;
/// The first version of macOS whose tools know `LC_BUILD_VERSION`.
pub const FIRST_WITH_BUILD_VERSION: [u8; 3] = [10, 14, 0];

/// A section of the catalog, as the file has it.
pub struct Placed {
    /// From 1 on.
    pub ordinal: u8,
    pub address: u64,
    pub size: u64,
    pub is_debug: bool,
    pub holds_frames: bool,
    has_only_zeros: bool,
    header: encoded::SectionHeader,
}

fn padded(name: &[u8]) -> [u8; NAME_BYTES] {
    std::array::from_fn(|index| name.get(index).copied().unwrap_or(0))
}

impl Placed {
    fn new(section: &sections::Section) -> Result<Self> {
        let specifier = Specifier::parse(&section.name)?;
        if section.align_log2 > MAX_ALIGN_LOG2 {
            let (name, limit) = (section.name.escape_ascii(), 1 << MAX_ALIGN_LOG2);
            bail!(Unsupported, "an alignment of more than {limit} bytes on macOS, in the section `{name}`");
        }
        let has_code = section.flags.has(sections::SectionFlags::EXECUTABLE) && section.size() > 0;
        let header = encoded::SectionHeader {
            sectname: padded(specifier.section),
            segname: padded(specifier.segment),
            addr: 0,
            size: section.size(),
            offset: 0,
            align: section.align_log2.into(),
            reloff: 0,
            nreloc: 0,
            flags: SectionFlags(specifier.flags().0 | if has_code { S_ATTR_SOME_INSTRUCTIONS.0 } else { 0 }),
            reserved1: 0,
            reserved2: 0,
            reserved3: 0,
        };
        Ok(Self {
            ordinal: 0,
            address: 0,
            size: section.size(),
            is_debug: specifier.is_debug(),
            holds_frames: specifier.section == b"__eh_frame",
            has_only_zeros: specifier.has_only_zeros(),
            header,
        })
    }
}

/// Gives the sections their addresses, those of zeros last. Returns them, and their indices in that order.
fn place_sections(catalog: &Catalog) -> Result<(Vec<Placed>, Vec<usize>)> {
    let mut sections: Vec<_> = catalog.sections.list.iter().map(Placed::new).collect::<Result<_>>()?;
    let mut order: Vec<_> = (0..sections.len()).collect();
    order.sort_by_key(|&index| sections[index].has_only_zeros);
    let mut end = 0u64;
    for (position, &index) in order.iter().enumerate() {
        let section = &mut sections[index];
        let Ok(ordinal) = u8::try_from(position + 1) else {
            bail!(Unsupported, "more than {} sections in a Mach-O object", u8::MAX);
        };
        (section.ordinal, section.address) = (ordinal, end.next_multiple_of(1 << section.header.align));
        end = section.address + section.size;
    }
    Ok((sections, order))
}

/// The commands that name the system's version and the linker's options, and their number.
fn write_requests(encoder: Encoder, catalog: &Catalog) -> (Vec<u8>, u32) {
    let (mut out, version @ [major, minor, update]) = (Vec::new(), catalog.module.abi.system_version);
    let (minos, sdk) = (Version::new(major.into(), minor, update), Version(0));
    if version < FIRST_WITH_BUILD_VERSION {
        encoder.load_command(
            &mut out,
            LC_VERSION_MIN_MACOSX,
            [minos.0, sdk.0].map(u32::to_le_bytes).as_flattened(),
        );
    } else {
        let command = encoded::BuildVersionCommand { platform: PLATFORM_MACOS, minos, sdk, ntools: 0 };
        encoder.build_version_command(&mut out, &command);
    }
    let options = super::linker_options(catalog);
    for words in &options {
        let mut data = (words.len() as u32).to_le_bytes().to_vec();
        data.extend(words.iter().flat_map(|word| word.iter().chain(&[0])));
        data.resize(data.len().next_multiple_of(8), 0);
        encoder.load_command(&mut out, LC_LINKER_OPTION, &data);
    }
    (out, 1 + options.len() as u32)
}

pub fn write(mut catalog: Catalog) -> Result<Output> {
    let (mut sections, order) = place_sections(&catalog)?;
    let symbols = SymbolTable::new(&mut catalog, &sections)?;
    let (mut contents, mut relocations) = (std::mem::take(&mut catalog.sections.list), Vec::new());
    for &index in &order {
        let (id, section) = (SectionId::new(index), &mut contents[index]);
        let entries = Vec::with_capacity(section.relocations.len());
        relocations.push(
            Relocator { catalog: &catalog, sections: &sections, symbols: &symbols, id, section, entries }
                .run()?,
        );
    }

    let encoder = Encoder::new(LittleEndian, true);
    let (requests, request_count) = write_requests(encoder, &catalog);
    let nsects = order.len() as u32;
    let command_bytes = encoder.segment_command_size(nsects)
        + requests.len() as u64
        + encoder.symtab_command_size()
        + encoder.dysymtab_command_size();
    let start = encoder.mach_header_size() + command_bytes;
    let end_of = |section: &Placed| section.address + section.size;
    let filesize = sections.iter().filter(|section| !section.has_only_zeros).map(end_of).max().unwrap_or(0);
    let vmsize = sections.iter().map(end_of).max().unwrap_or(0);
    let relocations_start = (start + filesize).next_multiple_of(8);
    let mut offset = relocations_start;
    for (&index, entries) in order.iter().zip(&relocations) {
        let Placed { header, address, has_only_zeros, .. } = &mut sections[index];
        (header.addr, header.offset) =
            (*address, if *has_only_zeros { 0 } else { (start + *address) as u32 });
        (header.reloff, header.nreloc) =
            (if entries.is_empty() { 0 } else { offset as u32 }, entries.len() as u32);
        offset += entries.len() as u64 * encoder.relocation_size();
    }
    let strings_start = offset + symbols.entries.len() as u64 * encoder.nlist_size();
    let size = strings_start + symbols.strings.len() as u64;
    if size > i32::MAX as u64 {
        bail!(Unsupported, "an object of more than 2 GiB");
    }

    let mut out = Vec::with_capacity(size as usize);
    let (cputype, subtype) = match catalog.architecture.isa {
        Isa::AArch64 => (CPU_TYPE_ARM64, CPU_SUBTYPE_ARM64_ALL),
        _ => (CPU_TYPE_X86_64, CPU_SUBTYPE_X86_64_ALL),
    };
    let header = encoded::MachHeader {
        cputype,
        cpusubtype: subtype.into(),
        filetype: MH_OBJECT,
        ncmds: 3 + request_count,
        sizeofcmds: command_bytes as u32,
        flags: MH_SUBSECTIONS_VIA_SYMBOLS,
    };
    encoder.mach_header(&mut out, &header);
    let access = VM_PROT_READ | VM_PROT_WRITE | VM_PROT_EXECUTE;
    let segment = encoded::SegmentCommand {
        segname: padded(b""),
        vmaddr: 0,
        vmsize,
        fileoff: start,
        filesize,
        maxprot: access,
        initprot: access,
        nsects,
        flags: SegmentFlags(0),
    };
    encoder.segment_command(&mut out, &segment);
    order.iter().for_each(|&index| encoder.section_header(&mut out, &sections[index].header));
    out.extend(requests);
    write_table_commands(encoder, &mut out, &symbols, [offset, strings_start]);
    for &index in order.iter().filter(|&&index| !sections[index].has_only_zeros) {
        out.resize((start + sections[index].address) as usize, 0);
        out.extend(std::mem::take(&mut contents[index].bytes));
    }
    out.resize(relocations_start as usize, 0);
    relocations.iter().flatten().for_each(|entry| encoder.relocation(&mut out, entry));
    symbols.entries.iter().for_each(|entry| encoder.nlist(&mut out, entry));
    out.extend(symbols.strings);
    Ok(Output::new(File::Bytes(out)))
}

fn write_table_commands(encoder: Encoder, out: &mut Vec<u8>, symbols: &SymbolTable, offsets: [u64; 2]) {
    let ([symoff, stroff], [nlocalsym, nextdefsym, nundefsym]) =
        (offsets.map(|offset| offset as u32), symbols.counts);
    let (nsyms, strsize) = (symbols.entries.len() as u32, symbols.strings.len() as u32);
    encoder.symtab_command(out, &encoded::SymtabCommand { symoff, nsyms, stroff, strsize });
    let runs = encoded::DysymtabCommand {
        nlocalsym,
        iextdefsym: nlocalsym,
        nextdefsym,
        iundefsym: nlocalsym + nextdefsym,
        nundefsym,
        ..Default::default()
    };
    encoder.dysymtab_command(out, &runs);
}
