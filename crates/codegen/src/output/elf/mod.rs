//! The ELF object writer. Each function's bytes and relocations are appended as they arrive, against the
//! catalog's numbers; [`file`] renumbers and lays out the file at the end.

mod file;
mod frames;
mod lines;
#[cfg(feature = "jit")]
pub mod unlinked;
mod unwind_index;

pub(super) use file::ObjectFile;
use object::elf;

use super::catalog::{Catalog, Entry, Name};
use super::exception_table::{self, ExceptionTable};
use super::sections::{Class, SectionId};
use super::stream::{Expression, Stream};
use super::{
    Attributes, File, Output, UnwindInstructions, Unwinding, Writer, data, debug_info, needs_unwinding,
};
use crate::ir::{Linkage, SymbolId};
use crate::machine::{Code, Contents};
use crate::support::{Result, bail};

/// The most bytes of variables and alignment that an object may hold, not counting sections of zeros.
const MAX_DATA: u64 = 1 << 29;

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Name,
    pub kind: u32,
    pub addend: i64,
}

/// What has been written to a section.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    /// The size of a section of zeros, which has no `bytes`.
    zeros: u64,
    align_log2: u8,
    relocations: Vec<Relocation>,
    symbol: Option<Name>,
    /// What the last mapping symbol announced.
    mapped: Option<Contents>,
    /// The section of code that this one is ordered by.
    link: Option<SectionId>,
}

impl Buffer {
    fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    /// Overwrites a little-endian field.
    fn patch(&mut self, offset: usize, size: u8, value: i64) {
        let size = usize::from(size);
        self.bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

/// Where a symbol is defined. A common symbol has no section, and its alignment as its value.
#[derive(Clone, Copy, Debug)]
struct Place {
    section: SectionId,
    value: u64,
    size: u64,
}

impl Place {
    const NOWHERE: Self = Self { section: SectionId::NONE, value: 0, size: 0 };
}

/// A field that waits until all symbols have their places.
struct Difference {
    section: SectionId,
    offset: usize,
    size: u8,
    symbol: Name,
    addend: i64,
    minus: Name,
}

pub struct ObjectWriter<'a> {
    catalog: Catalog<'a>,
    attributes: Attributes,
    /// By section; it grows when a section is entered.
    buffers: Vec<Buffer>,
    current: SectionId,
    /// By name; it grows when a symbol is defined.
    places: Vec<Place>,
    differences: Vec<Difference>,
    common_frames: frames::CommonFrames,
    /// Each function has a common entry of its own with its rows, so that the JIT can keep entries of one size.
    rows_are_common: bool,
    unwind_instructions: UnwindInstructions,
    exception_table: ExceptionTable,
    unit: debug_info::Unit,
}

impl<'a> ObjectWriter<'a> {
    pub fn new(catalog: Catalog<'a>, attributes: Attributes) -> Result<Self> {
        check_size(&catalog)?;
        let mut places = Vec::with_capacity(catalog.entries.capacity());
        places.resize(catalog.entries.len(), Place::NOWHERE);
        Ok(Self {
            places,
            catalog,
            attributes,
            buffers: Vec::new(),
            current: SectionId::NONE,
            differences: Vec::new(),
            common_frames: frames::CommonFrames::default(),
            rows_are_common: false,
            unwind_instructions: UnwindInstructions::default(),
            exception_table: ExceptionTable::default(),
            unit: debug_info::Unit::default(),
        })
    }

    fn buffer(&mut self) -> &mut Buffer {
        &mut self.buffers[self.current.index()]
    }

    fn buffer_of(&mut self, section: SectionId) -> &mut Buffer {
        if self.buffers.len() <= section.index() {
            self.buffers.resize_with(section.index() + 1, Buffer::default);
        }
        &mut self.buffers[section.index()]
    }

    fn here(&mut self) -> Place {
        Place { section: self.current, value: self.buffer().size(), size: 0 }
    }

    fn set_place(&mut self, symbol: Name, place: Place) {
        if self.places.len() <= symbol.index() {
            self.places.resize(symbol.index() + 1, Place::NOWHERE);
        }
        self.places[symbol.index()] = place;
    }

    fn function_place(&self, index: usize) -> Place {
        self.places[self.catalog.module.functions[index].symbol.index()]
    }

    fn section_symbol(&mut self, section: SectionId) -> Name {
        if let Some(symbol) = self.buffer_of(section).symbol {
            return symbol;
        }
        let symbol = self.catalog.add(Entry::local(&b""[..], elf::STT_SECTION, Linkage::Internal));
        self.set_place(symbol, Place { section, value: 0, size: 0 });
        self.buffer_of(section).symbol = Some(symbol);
        symbol
    }

    /// Relocates a field of the current section that is already written.
    fn relocate(
        &mut self,
        offset: usize,
        size: u8,
        kind: Option<elf::RelocationType>,
        symbol: Name,
        addend: i64,
    ) {
        let kind = kind.expect("the format has a relocation for every field that is written").0;
        self.catalog.entries[symbol.index()].referenced = true;
        if !self.catalog.format.explicit_addends {
            self.buffer().patch(offset, size, addend);
        }
        self.buffer().relocations.push(Relocation { offset: offset as u32, symbol, kind, addend });
    }

    /// Appends a relocated field.
    fn relocated(&mut self, size: u8, kind: Option<elf::RelocationType>, symbol: Name, addend: i64) {
        let offset = self.buffer().bytes.len();
        self.zeros(size.into());
        self.relocate(offset, size, kind, symbol, addend);
    }

    /// Appends a field that is relocated against a place in this object.
    fn relocated_to(&mut self, size: u8, kind: Option<elf::RelocationType>, place: Place) {
        let symbol = self.section_symbol(place.section);
        self.relocated(size, kind, symbol, place.value as i64);
    }

    fn append_code(&mut self, index: usize, code: &Code) -> Result<()> {
        let module = self.catalog.module;
        let header = &module.functions[index];
        let align_log2 = code.align_log2.max(module.symbol(header.symbol).align_log2);
        self.enter(self.catalog.sections.of_function(index), align_log2);
        if !code.prefix.is_empty() {
            let place = self.here();
            self.add_mapping_symbol(place, Contents::Data);
            self.prefix(&code.prefix, align_log2);
        }
        let place = Place { size: code.bytes.len() as u64, ..self.here() };
        if place.value + place.size > i32::MAX as u64 {
            bail!(Unsupported, "more than 2 GiB of code in one section");
        }
        self.set_place(header.symbol.into(), place);
        for (&(_, label), &offset) in header.labels.iter().zip(&code.labels) {
            self.set_place(label.into(), Place { value: place.value + u64::from(offset), size: 0, ..place });
        }

        let buffer = &mut self.buffers[place.section.index()];
        buffer.bytes.extend_from_slice(&code.bytes);
        let mut start = None;
        for relocation in &code.relocations {
            let symbol = self.catalog.resolve(relocation.referent).unwrap_or_else(|| {
                *start.get_or_insert_with(|| self.catalog.add_private("start", elf::STT_NOTYPE))
            });
            self.catalog.entries[symbol.index()].referenced = true;
            let offset = place.value as u32 + relocation.offset;
            buffer.relocations.push(Relocation {
                offset,
                symbol,
                kind: relocation.kind,
                addend: relocation.addend,
            });
        }
        if let Some(start) = start {
            self.set_place(start, Place { size: 0, ..place });
        }
        self.add_mapping_symbols(place, code);
        Ok(())
    }

    fn add_mapping_symbols(&mut self, function: Place, code: &Code) {
        for &(offset, contents) in [(0, Contents::Instructions)].iter().chain(&code.contents) {
            if u64::from(offset) < function.size {
                self.add_mapping_symbol(
                    Place { value: function.value + u64::from(offset), size: 0, ..function },
                    contents,
                );
            }
        }
    }

    fn add_mapping_symbol(&mut self, place: Place, contents: Contents) {
        let Some(names) = &self.catalog.format.mapping_symbols else { return };
        if self.buffer().mapped.replace(contents) != Some(contents) {
            let text = if contents == Contents::Data { names.data } else { names.instructions };
            let symbol = self.catalog.add(Entry::local(text.as_bytes(), elf::STT_NOTYPE, Linkage::Internal));
            self.set_place(symbol, place);
        }
    }

    fn write_exception_table(&mut self, index: usize, code: &Code) {
        let mut table = std::mem::take(&mut self.exception_table);
        table.write(self, index, code);
        self.exception_table = table;
    }

    fn resolve_differences(&mut self) -> Result<()> {
        for Difference { section, offset, size, symbol, addend, minus } in
            std::mem::take(&mut self.differences)
        {
            self.current = section;
            let (to, from) = (self.places[symbol.index()], self.places[minus.index()]);
            let addend = addend.wrapping_sub(from.value as i64);
            if to.section != from.section {
                let kind = self.catalog.format.relative.of_size(size);
                self.relocate(offset, size, kind, symbol, addend.wrapping_add(offset as i64));
                continue;
            }
            let value = addend.wrapping_add(to.value as i64);
            if size < 8 && !matches!(value >> (8 * size), 0 | -1) {
                let name = self.catalog.entry(symbol).text.escape_ascii();
                bail!(Unsupported, "a difference to `{name}` that does not fit in {size} bytes");
            }
            self.buffer().patch(offset, size, value);
        }
        Ok(())
    }

    fn write_attributes(&mut self) {
        for section in std::mem::take(&mut self.attributes.sections) {
            let id = self.catalog.sections.plain(Class::new(section.name, section.kind, section.flags.0));
            self.catalog.sections.list[id.index()].entry_size = section.entry_size;
            self.enter(id, section.align_log2);
            self.bytes(&section.bytes);
        }
    }
}

impl Writer for ObjectWriter<'_> {
    fn function(&mut self, index: usize, code: &Code) -> Result<()> {
        let (module, format) = (self.catalog.module, self.catalog.format);
        let header = &module.functions[index];
        self.append_code(index, code)?;
        let personality = exception_table::personality(header, code)?;
        match &format.unwinding {
            Unwinding::Dwarf(common) if needs_unwinding(header, code) => {
                self.write_frame(common, index, personality, code);
            }
            Unwinding::Dwarf(_) => {}
            Unwinding::Indexed(scheme) => self.write_index_entry(scheme, index, personality, code),
        }
        if let Some(start) = debug_info::start_of(code) {
            self.unit.add(index, start, code);
            self.write_lines(index, start, code);
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Output> {
        data::write(&mut *self)?;
        self.resolve_differences()?;
        std::mem::take(&mut self.unit).write(&mut *self);
        self.write_attributes();
        Ok(Output::new(File::Object(ObjectFile::new(*self)?)))
    }
}

impl<'a> Stream<'a> for ObjectWriter<'a> {
    fn catalog(&mut self) -> &mut Catalog<'a> {
        &mut self.catalog
    }

    fn enter(&mut self, section: SectionId, align_log2: u8) {
        self.current = section;
        let buffer = self.buffer_of(section);
        buffer.align_log2 = buffer.align_log2.max(align_log2);
        let padding = buffer.size().wrapping_neg() & ((1 << align_log2) - 1);
        if self.catalog.sections.get(section).has(elf::SHF_EXECINSTR) {
            let filler = self.catalog.format.code_padding;
            let bytes = &mut self.buffer().bytes;
            let phase = bytes.len() % filler.len();
            bytes.extend(filler.iter().cycle().skip(phase).take(padding as usize));
        } else {
            self.zeros(padding);
        }
    }

    fn define(&mut self, symbol: Name, size: u64) {
        let place = Place { size, ..self.here() };
        self.set_place(symbol, place);
    }

    fn define_alias(&mut self, symbol: Name, base: Name, offset: i64) {
        let Place { section, value, size } = self.places[base.index()];
        let size = size.saturating_sub(offset as u64);
        self.set_place(symbol, Place { section, value: value.wrapping_add_signed(offset), size });
    }

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8) {
        self.set_place(symbol, Place { section: SectionId::NONE, value: 1 << align_log2, size });
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.buffer().bytes.extend_from_slice(bytes);
    }

    fn zeros(&mut self, count: u64) {
        if self.catalog.sections.get(self.current).kind == elf::SHT_NOBITS {
            self.buffer().zeros += count;
        } else {
            let bytes = &mut self.buffer().bytes;
            bytes.resize(bytes.len() + count as usize, 0);
        }
    }

    fn field(&mut self, size: u8, value: Expression) {
        let format = self.catalog.format;
        let absolute = format.absolute.of_size(size);
        match value {
            Expression::Address { symbol, addend } => self.relocated(size, absolute, symbol, addend),
            Expression::Difference { symbol, addend, minus } => {
                let (section, offset) = (self.current, self.buffer().bytes.len());
                self.differences.push(Difference { section, offset, size, symbol, addend, minus });
                self.zeros(size.into());
            }
            Expression::Relative(symbol) => self.relocated(size, format.relative.of_size(size), symbol, 0),
            Expression::TypeReference(symbol) => {
                let kind = format.unwinding.index_scheme().map(|scheme| scheme.type_reference);
                self.relocated(size, kind, symbol, 0);
            }
            Expression::SectionStart(section) => {
                self.relocated_to(size, absolute, Place { section, value: 0, size: 0 });
            }
            Expression::Code { function, offset } => {
                let place = self.function_place(function);
                self.relocated_to(size, absolute, Place { value: place.value + u64::from(offset), ..place });
            }
            Expression::Distance { from, to, .. } => {
                self.bytes(&u64::from(to - from).to_le_bytes()[..size.into()]);
            }
        }
    }
}

/// Refuses a module whose definitions claim more room than an object, or the target's addresses, can give.
fn check_size(catalog: &Catalog) -> Result<()> {
    let module = catalog.module;
    let address_space = if catalog.format.is_64 { i64::MAX as u64 } else { u32::MAX.into() };
    let functions = module.functions.iter().map(|header| (header.symbol, 0));
    let variables = module.variables.iter().map(|variable| (variable.symbol, variable.size));
    let (mut stored, mut total) = (0u64, 0u64);
    for (symbol, size) in functions.chain(variables) {
        let room = size.saturating_add(1 << module.symbol(symbol).align_log2);
        total = total.saturating_add(room);
        if is_stored(catalog, symbol) {
            stored = stored.saturating_add(room);
        }
        let name = module.name(symbol).escape_ascii();
        if stored > MAX_DATA {
            bail!(Unsupported, "more than {} MiB of initialized data, reached at `{name}`", MAX_DATA >> 20);
        }
        if total > address_space {
            bail!(Unsupported, "more data than the target can address, reached at `{name}`");
        }
    }
    Ok(())
}

fn is_stored(catalog: &Catalog, symbol: SymbolId) -> bool {
    let home = catalog.sections.home(symbol);
    home != SectionId::NONE && catalog.sections.get(home).kind != elf::SHT_NOBITS
}
