//! The writer of objects in any format. Each function's bytes and relocations are appended as they arrive, against
//! the catalog's numbers; the format renumbers them and lays out the file at the end.

mod assembly;
mod compact;
mod frames;
mod function_table;
mod merge;
mod unwind_index;

use super::catalog::{Catalog, Name, Place, Symbol, SymbolKind};
use super::dwarf::Dwarf;
use super::elf::{notes, numbers};
use super::exception_table::{self, ExceptionTable};
use super::sections::{Relocation, Section, SectionFlags, SectionId, SectionKind};
use super::stack_maps::StackMaps;
use super::stream::{Expression, Stream};
use super::{Interruption, Output, Writer, data, needs_unwinding};
use crate::ir::Linkage;
use crate::machine::{
    self, Code, Contents, Isa, ObjectFormat, Reloc, Unfinished, UnwindInstructions, Unwinding,
};
use crate::support::{Result, Warning, bail};

/// The most bytes of variables and alignment that an object may hold, not counting sections of zeros.
const MAX_DATA: u64 = 1 << 29;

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
    current: SectionId,
    differences: Vec<Difference>,
    common_frames: frames::CommonFrames,
    pending: merge::Pending,
    /// No linker follows. Each function then follows a common entry of its own with its rows, so that the JIT can keep
    /// entries of one size.
    is_for_jit: bool,
    /// A debugger will read the JIT's tables.
    is_debugged: bool,
    unwind_instructions: UnwindInstructions,
    exception_table: ExceptionTable,
    stack_maps: StackMaps,
    dwarf: Option<Box<Dwarf<'a>>>,
}

/// Gives the JIT an object's sections and symbols as they are, not in a file. The module has no common symbols,
/// and `feed` gives the writer every function.
#[cfg(feature = "jit")]
pub fn unlinked<'a>(
    catalog: Catalog<'a>,
    nodes: Option<Box<dyn crate::ir::debug::NodeReader + 'a>>,
    writes_dwarf: bool,
    feed: impl FnOnce(&mut dyn Writer) -> Result<()>,
) -> Result<(Catalog<'a>, super::LineLog)> {
    let mut dwarf = Dwarf::new(&catalog, nodes)?;
    dwarf.iter_mut().for_each(|dwarf| dwarf.log_lines());
    let mut writer = ObjectWriter::new(catalog, dwarf)?;
    (writer.catalog.may_be_shared, writer.is_for_jit, writer.is_debugged) = (false, true, writes_dwarf);
    feed(&mut writer)?;
    if writer.catalog.executes_stack {
        bail!(Unsupported, "a trampoline in the JIT, which cannot make the stack executable");
    }
    data::write(&mut writer)?;
    std::mem::take(&mut writer.stack_maps).write(&mut writer, true)?;
    writer.finish_assembly()?;
    writer.resolve_differences()?;
    let Some(mut dwarf) = writer.dwarf.take() else { return Ok((writer.catalog, Default::default())) };
    if writes_dwarf {
        dwarf.write(&mut writer)?;
    }
    Ok((writer.catalog, dwarf.into_log()))
}

/// Whether addends stay out of their fields. A format that wants them there puts them in as it makes the file.
pub(super) fn has_explicit_addends(catalog: &Catalog) -> bool {
    catalog.architecture.address_bytes == 8
}

impl<'a> ObjectWriter<'a> {
    pub fn new(catalog: Catalog<'a>, dwarf: Option<Box<Dwarf<'a>>>) -> Result<Self> {
        check_size(&catalog)?;
        Ok(Self {
            catalog,
            current: SectionId::NONE,
            differences: Vec::new(),
            common_frames: frames::CommonFrames::default(),
            pending: merge::Pending::default(),
            is_for_jit: false,
            is_debugged: false,
            unwind_instructions: UnwindInstructions::default(),
            exception_table: ExceptionTable::default(),
            stack_maps: StackMaps::default(),
            dwarf,
        })
    }

    fn section(&mut self) -> &mut Section<'a> {
        &mut self.catalog.sections.list[self.current.index()]
    }

    fn here(&mut self) -> Place {
        Place { section: self.current, offset: self.section().size(), size: 0 }
    }

    fn set_place(&mut self, symbol: Name, place: Place) {
        self.catalog.symbols[symbol.index()].place = place;
    }

    fn function_place(&self, index: usize) -> Place {
        self.catalog.symbol(self.catalog.module.functions[index].symbol.into()).place
    }

    fn add_local(&mut self, name: &'static str, kind: SymbolKind, place: Place) -> Name {
        self.catalog.add(Symbol { place, ..Symbol::local(name.as_bytes(), kind, Linkage::Internal) })
    }

    /// Relocates a field of the current section that is already written.
    fn relocate(&mut self, offset: usize, size: u8, kind: Reloc, symbol: Name, addend: i64) {
        self.catalog.symbols[symbol.index()].referenced = true;
        if !has_explicit_addends(&self.catalog) {
            self.section().patch(offset, size, addend);
        }
        self.section().relocations.push(Relocation { offset: offset as u32, symbol, kind, addend });
    }

    /// Appends a relocated field.
    fn relocated(&mut self, size: u8, kind: Reloc, symbol: Name, addend: i64) {
        let offset = self.section().bytes.len();
        self.zeros(size.into());
        self.relocate(offset, size, kind, symbol, addend);
    }

    /// Appends a field that is relocated against a place in this object.
    fn relocated_to(&mut self, size: u8, kind: Reloc, Place { section, offset, .. }: Place) {
        let known = self.catalog.sections.get(section).symbol;
        let symbol =
            known.unwrap_or_else(|| self.add_local("", SymbolKind::Section, Place::start_of(section)));
        self.catalog.sections.list[section.index()].symbol = Some(symbol);
        self.relocated(size, kind, symbol, offset as i64);
    }

    fn append_code(&mut self, index: usize, code: &Code) -> Result<()> {
        let module = self.catalog.module;
        let header = &module.functions[index];
        let align_log2 = code.align_log2.max(module.symbol(header.symbol).align_log2);
        self.enter(self.catalog.sections.of_function(index), align_log2);
        if !code.prefix.is_empty() || header.prefix.is_some() || header.hooks.is_some() {
            let place = self.here();
            data::write_prefix(self, index, code, align_log2)?;
            if self.here().offset > place.offset {
                self.add_mapping_symbol(place, Contents::Data);
            }
        }
        let place = Place { size: code.bytes.len() as u64, ..self.here() };
        if place.offset + place.size > i32::MAX as u64 {
            bail!(Unsupported, "more than 2 GiB of code in one section");
        }
        self.set_place(header.symbol.into(), place);
        for (&(_, label), &offset) in header.labels.iter().zip(&code.labels) {
            self.set_place(label.into(), place.at(offset));
        }

        self.bytes(&code.bytes);
        let mut relocations = std::mem::take(&mut self.section().relocations);
        let mut start = None;
        relocations.extend(code.relocations.iter().map(
            |&machine::Relocation { offset, kind, referent, addend }| {
                let symbol = self.catalog.resolve(referent, &code.long_literals).unwrap_or_else(|| {
                    *start.get_or_insert_with(|| self.catalog.add_private("start", SymbolKind::Untyped))
                });
                self.catalog.symbols[symbol.index()].referenced = true;
                Relocation { offset: place.offset as u32 + offset, symbol, kind, addend }
            },
        ));
        self.section().relocations = relocations;
        if let Some(start) = start {
            self.set_place(start, place.at(0));
        }
        for &(offset, contents) in [(0, Contents::Instructions)].iter().chain(&code.contents) {
            if u64::from(offset) < place.size {
                self.add_mapping_symbol(place.at(offset), contents);
            }
        }
        Ok(())
    }

    /// Marks where instructions or data start, on the machines whose tools want to know.
    fn add_mapping_symbol(&mut self, place: Place, contents: Contents) {
        let instructions = match self.catalog.architecture.isa {
            Isa::Arm32 => "$a",
            Isa::AArch64 => "$x",
            Isa::X86_64 | Isa::X86_32 | Isa::Mips32 => return,
        };
        if self.section().mapped.replace(contents) != Some(contents) {
            let name = if contents == Contents::Data { "$d" } else { instructions };
            self.add_local(name, SymbolKind::Untyped, place);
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
            let (to, from) = (self.catalog.symbol(symbol).place, self.catalog.symbol(minus).place);
            if self.catalog.sections.format.has_atoms && from.section != SectionId::NONE {
                self.relocate(offset, size, Reloc::Minus, minus, 0);
                self.relocate(offset, size, Reloc::Absolute(size), symbol, addend);
                continue;
            }
            if from.section == SectionId::NONE || ![to.section, section].contains(&from.section) {
                let [to, from] = [symbol, minus].map(|name| self.catalog.symbol(name).name.escape_ascii());
                bail!(Invalid, "no relocation can express the difference of `{to}` and `{from}`");
            }
            let addend = addend.wrapping_sub(from.offset as i64);
            if to.section != from.section {
                self.relocate(
                    offset,
                    size,
                    Reloc::Relative(size),
                    symbol,
                    addend.wrapping_add(offset as i64),
                );
                continue;
            }
            let value = addend.wrapping_add(to.offset as i64);
            if size < 8 && !matches!(value >> (8 * size), 0 | -1) {
                let name = self.catalog.symbol(symbol).name.escape_ascii();
                bail!(Unsupported, "a difference to `{name}` that does not fit in {size} bytes");
            }
            self.section().patch(offset, size, value);
        }
        Ok(())
    }
}

impl Writer for ObjectWriter<'_> {
    fn function(&mut self, index: usize, code: &Code) -> Result<()> {
        let header = &self.catalog.module.functions[index];
        self.append_code(index, code)?;
        self.stack_maps.add(index, code);
        let personality = exception_table::personality(header, code);
        self.catalog.executes_stack |= code.executes_stack;
        match self.catalog.platform.unwinding {
            Unwinding::Dwarf if needs_unwinding(header, code) => self.write_frame(index, personality, code),
            Unwinding::Dwarf => {}
            Unwinding::Compact => self.write_compact_entry(index, personality, code),
            Unwinding::Ehabi(derive) => {
                derive(&code.unwind, &mut self.unwind_instructions);
                self.write_index_entry(index, personality, code);
            }
            Unwinding::Windows => self.write_table_entry(index, personality, code)?,
        }
        self.dwarf.as_mut().map_or(Ok(()), |dwarf| dwarf.add_function(index, code))
    }

    fn assembly(
        &mut self,
        functions: Vec<(usize, Box<Unfinished>)>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Interruption> {
        // Only the readers make assembly, so a program without them links no assembler.
        if cfg!(any(feature = "bitcode", feature = "text")) {
            self.write_assembly(functions, warnings)
        } else {
            Ok(())
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Output> {
        data::write(&mut *self)?;
        std::mem::take(&mut self.stack_maps).write(&mut *self, false)?;
        let format = self.catalog.sections.format;
        (format.write_notes)(&mut *self)?;
        self.finish_assembly()?;
        self.resolve_differences()?;
        notes::write_attributes(&mut *self);
        let dwarf = self.dwarf.take().map(|mut dwarf| dwarf.write(&mut *self)).transpose()?;
        (format.file)(self.catalog, dwarf.is_some())
    }
}

impl<'a> Stream<'a> for ObjectWriter<'a> {
    fn catalog(&mut self) -> &mut Catalog<'a> {
        &mut self.catalog
    }

    fn enter(&mut self, section: SectionId, align_log2: u8) {
        self.current = section;
        let (nop, section) = (self.catalog.architecture.nop, self.section());
        section.align_log2 = section.align_log2.max(align_log2);
        let padding = section.size().wrapping_neg() & ((1 << align_log2) - 1);
        if section.flags.has(SectionFlags::EXECUTABLE) {
            let phase = section.bytes.len() % nop.len();
            section.bytes.extend(nop.iter().cycle().skip(phase).take(padding as usize));
        } else {
            self.zeros(padding);
        }
    }

    fn define(&mut self, symbol: Name, size: u64) {
        let place = Place { size, ..self.here() };
        self.set_place(symbol, place);
    }

    fn define_alias(&mut self, symbol: Name, base: Name, offset: i64) {
        let Place { section, offset: start, size } = self.catalog.symbol(base).place;
        let size = size.saturating_sub(offset as u64);
        self.set_place(symbol, Place { section, offset: start.wrapping_add_signed(offset), size });
    }

    fn define_absolute(&mut self, symbol: Name, address: u64) {
        self.set_place(symbol, Place { offset: address, ..Place::NOWHERE });
    }

    fn define_distance(&mut self, symbol: Name, ends: [Name; 2], offset: i64) {
        let [to, from] = ends.map(|end| self.catalog.symbol(end).place.offset);
        let mask = self.catalog.module.types.pointer().mask();
        self.define_absolute(symbol, to.wrapping_sub(from).wrapping_add_signed(offset) & mask);
    }

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8) {
        self.set_place(symbol, Place { section: SectionId::NONE, offset: 1 << align_log2, size });
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.section().bytes.extend_from_slice(bytes);
    }

    fn zeros(&mut self, count: u64) {
        let section = self.section();
        if section.kind == SectionKind::Zeros {
            section.zeros += count;
        } else {
            section.bytes.resize(section.bytes.len() + count as usize, 0);
        }
    }

    fn field(&mut self, size: u8, value: Expression) {
        let absolute = Reloc::Absolute(size);
        match value {
            Expression::Address { symbol, addend } => self.relocated(size, absolute, symbol, addend),
            Expression::Difference { symbol, addend, minus } => {
                let (section, offset) = (self.current, self.section().bytes.len());
                self.differences.push(Difference { section, offset, size, symbol, addend, minus });
                self.zeros(size.into());
            }
            Expression::ImageOffset { symbol, addend } => {
                self.relocated(size, Reloc::ImageOffset, symbol, addend)
            }
            Expression::Relative(symbol) => self.relocated(size, Reloc::Relative(size), symbol, 0),
            Expression::GotDistance(symbol) => self.relocated(size, Reloc::GotDistance, symbol, 0),
            Expression::TypeReference(symbol) => self.relocated(size, Reloc::TypeInfo, symbol, 0),
            Expression::SectionOffset { section, offset } => {
                let is_coff = self.catalog.platform.format == ObjectFormat::Coff;
                let kind = if is_coff { Reloc::SectionOffset } else { absolute };
                self.relocated_to(size, kind, Place::start_of(section).at(offset))
            }
            Expression::ThreadOffset(symbol) => self.relocated(
                size,
                Reloc::TlsModuleOffset,
                symbol,
                numbers::thread_offset_bias(self.catalog.architecture.isa),
            ),
            Expression::Within { instruction, .. } => {
                self.bytes(&u64::from(instruction + 1).to_le_bytes()[..size.into()])
            }
            Expression::Code { function, offset } => {
                self.relocated_to(size, absolute, self.function_place(function).at(offset));
            }
            Expression::CodeInImage { function, offset } => {
                self.relocated_to(size, Reloc::ImageOffset, self.function_place(function).at(offset));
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
    let address_space =
        if catalog.architecture.address_bytes == 8 { i64::MAX as u64 } else { u32::MAX.into() };
    let functions = module.functions.iter().map(|header| (header.symbol, 0));
    let variables = module.variables.iter().map(|variable| (variable.symbol, variable.size));
    let (mut stored, mut total) = (0u64, 0u64);
    for (symbol, size) in functions.chain(variables) {
        let room = size.saturating_add(1 << module.symbol(symbol).align_log2);
        total = total.saturating_add(room);
        let home = catalog.sections.home(symbol);
        if home != SectionId::NONE && catalog.sections.get(home).kind != SectionKind::Zeros {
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
