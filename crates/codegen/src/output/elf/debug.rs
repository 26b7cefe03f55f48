//! What ELF does with debug information: compresses it, moves it to a file of its own, or shows it to a debugger.

use object::{Object, ObjectSection, elf};

use super::ObjectFile;
use crate::ir::Module;
use crate::machine::{Architecture, Platform, Settings};
use crate::output::catalog::Catalog;
use crate::output::sections::{Section, SectionFlags};
use crate::output::{File, Output};
use crate::support::{Result, error};

/// Compresses each section of debug information that gets smaller by it.
pub(super) fn compress(catalog: &mut Catalog) {
    /// Higher levels save a few percent more, in several times as long.
    const LEVEL: u8 = 2;
    let word = usize::from(catalog.architecture.address_bytes);
    let is_debug = |section: &&mut Section| {
        section.name.starts_with(b".debug_") && !section.flags.has(SectionFlags::LOADED)
    };
    for section in catalog.sections.list.iter_mut().filter(is_debug) {
        let header = [elf::ELFCOMPRESS_ZLIB.0.into(), section.size(), 1 << section.align_log2];
        let mut bytes: Vec<u8> =
            header.iter().flat_map(|field| field.to_le_bytes().into_iter().take(word)).collect();
        bytes.extend(miniz_oxide::deflate::compress_to_vec_zlib(&section.bytes, LEVEL));
        if bytes.len() < section.bytes.len() {
            (section.bytes, section.align_log2) = (bytes, word.ilog2() as u8);
            section.flags |= SectionFlags::COMPRESSED;
        }
    }
}

fn is_split(name: &[u8]) -> bool {
    name.starts_with(b".debug_") && name.ends_with(b".dwo")
}

/// An object with nothing but these sections.
fn object_of(
    sections: Vec<Section>,
    architecture: &'static Architecture,
    platform: Platform,
    settings: &Settings,
) -> Result<Option<Box<Output>>> {
    let nothing = Module::default();
    let mut catalog = Catalog::new(&nothing, architecture, platform, settings)?;
    catalog.sections.list = sections;
    Ok(Some(Box::new(Output::new(File::Object(ObjectFile::new(catalog)?)))))
}

/// Moves the split sections, which are the last, to an object of their own.
pub(super) fn separate(catalog: &mut Catalog) -> Result<Option<Box<Output>>> {
    let list = &mut catalog.sections.list;
    match list.iter().rev().take_while(|section| is_split(&section.name)).count() {
        0 => Ok(None),
        count => object_of(
            list.split_off(list.len() - count),
            catalog.architecture,
            catalog.platform,
            catalog.settings,
        ),
    }
}

/// Copies the split sections of an object that the GNU assembler has made. The linker leaves them out.
pub fn copy_split_sections(
    output: &mut Output,
    architecture: &'static Architecture,
    platform: Platform,
    settings: &Settings,
) -> Result<()> {
    let File::Bytes(bytes) = &output.file else { return Ok(()) };
    let copy = |section: object::Section| {
        let is_compressed = section.compressed_file_range()?.format != object::CompressionFormat::None;
        Ok(Section {
            name: section.name_bytes()?.to_vec().into(),
            flags: SectionFlags::EXCLUDED | SectionFlags::COMPRESSED.when(is_compressed),
            align_log2: section.align().max(1).ilog2() as u8,
            bytes: section.data()?.to_vec(),
            ..Section::default()
        })
    };
    let sections = object::File::parse(&bytes[..]).and_then(|file| {
        file.sections()
            .filter(|section| section.name_bytes().is_ok_and(is_split))
            .map(copy)
            .collect::<object::Result<Vec<_>>>()
    });
    match sections.map_err(|cause| error!(System, "cannot read the assembler's object: {cause}"))? {
        sections if sections.is_empty() => Ok(()),
        sections => object_of(sections, architecture, platform, settings).map(|split| output.split = split),
    }
}

/// Where the JIT has put a module.
#[cfg(feature = "jit")]
pub struct Placement {
    /// The address of each section and symbol, where it is in memory.
    pub sections: Vec<u64>,
    pub symbols: Vec<u64>,
}

#[cfg(feature = "jit")]
impl Placement {
    pub fn new(catalog: &Catalog, layout: &crate::output::layout::Layout, start: u64) -> Self {
        let section = |index| start.wrapping_add(layout.section_offset(index) as u64);
        Self {
            sections: (0..catalog.sections.list.len()).map(section).collect(),
            symbols: (0..catalog.symbols.len()).map(|index| layout.address(start, index)).collect(),
        }
    }
}

/// An object that tells a debugger about a module in memory. `read` gives so many bytes from an address there.
#[cfg(feature = "jit")]
pub fn for_debugger(
    mut catalog: Catalog,
    placement: &Placement,
    read: impl Fn(u64, usize) -> Vec<u8>,
) -> Result<Vec<u8>> {
    use crate::machine::Reloc;
    use crate::output::sections::SectionKind;

    let is_loaded: Vec<_> =
        catalog.sections.list.iter().map(|section| section.flags.has(SectionFlags::LOADED)).collect();
    for (section, &address) in catalog.sections.list.iter_mut().zip(&placement.sections) {
        let relocations = std::mem::take(&mut section.relocations);
        if section.flags.has(SectionFlags::LOADED) {
            section.address = address;
            if section.holds_frames() || section.indexed_code.is_some() {
                section.bytes = read(address, section.bytes.len());
            } else {
                (section.kind, section.zeros, section.bytes) =
                    (SectionKind::Zeros, section.size(), Vec::new());
            }
            continue;
        }
        for relocation in relocations {
            let (Reloc::Absolute(size), place) =
                (relocation.kind, catalog.symbols[relocation.symbol.index()].place)
            else {
                continue;
            };
            let is_offset = is_loaded.get(place.section.index()) == Some(&false);
            let value = if is_offset { place.offset } else { placement.symbols[relocation.symbol.index()] };
            section.patch(relocation.offset as usize, size, (value as i64).wrapping_add(relocation.addend));
        }
    }
    Ok(ObjectFile::new(catalog)?.to_vec())
}
