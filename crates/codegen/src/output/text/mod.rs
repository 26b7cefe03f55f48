//! The writer of assembly text. A [`Dialect`] has the directives that depend on the object format.

mod coff;
mod elf;
mod frames;
mod function;
mod macho;
mod names;

use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::{Catalog, Name};
use super::dwarf::Dwarf;
use super::elf::numbers;
use super::exception_table::ExceptionTable;
use super::sections::{SectionFlags, SectionId};
use super::stack_maps::StackMaps;
use super::stream::{Expression, Stream};
use super::{File, Output, Writer, data};
use crate::ir::SymbolId;
use crate::machine::{Code, Isa, ObjectFormat, UnwindInstructions};
use crate::support::Result;

/// Appends formatted text to a vector of bytes.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {
        std::io::Write::write_fmt(&mut $out, format_args!($($format)+)).expect("a vector takes all bytes")
    };
}
use put;

const BYTES_PER_LINE: usize = 64;

struct Dialect {
    /// Writes what precedes a definition.
    declare: fn(&mut TextWriter, Name),
    switch_to: fn(&mut TextWriter, SectionId),
    /// With the symbol's size, and the log2 of its alignment.
    define_common: fn(&mut TextWriter, Name, u64, u8),
    /// Whether there is `.size`.
    has_sizes: bool,
    /// Writes what follows all definitions.
    end: fn(&mut TextWriter) -> Result<()>,
}

pub struct TextWriter<'a> {
    catalog: Catalog<'a>,
    dialect: &'static Dialect,
    out: Vec<u8>,
    /// `NONE` when it is not known.
    current: SectionId,
    /// The offsets in the current function that need a label.
    labels: Vec<u32>,
    /// The labels of the common entries that are spelled out, by personality routine.
    common_frames: FxHashMap<Option<SymbolId>, Name>,
    unwind_instructions: UnwindInstructions,
    exception_table: ExceptionTable,
    stack_maps: StackMaps,
    dwarf: Option<Box<Dwarf<'a>>>,
    /// How many source files the assembler has been told of.
    files: usize,
    /// The sections that have had their `.linkonce`.
    linked_once: FxHashSet<SectionId>,
    /// The functions so far that have data before them.
    prefixed: FxHashSet<SymbolId>,
    procedure: Option<coff::Procedure>,
}

impl<'a> TextWriter<'a> {
    pub fn new(catalog: Catalog<'a>, dwarf: Option<Box<Dwarf<'a>>>) -> Self {
        let (module, assembler, attributes) =
            (catalog.module, catalog.platform.assembler, catalog.attributes());
        let mut out = Vec::new();
        put!(out, "{} Translated by Subzero.\n", assembler.comment);
        for line in attributes.directives.iter().map(String::as_str).chain(assembler.preamble.iter().copied())
        {
            put!(out, "\t{line}\n");
        }
        if !module.source_name.is_empty() && !module.source_name.contains(&0) {
            put!(out, "\t.file ");
            names::push_string(&mut out, &module.source_name);
            out.push(b'\n');
        }
        if !module.assembly.is_empty() {
            put!(out, "\t.text\n");
            if catalog.platform.assembler.comment == "#" {
                out.extend(subzero_assembler::respell(&module.assembly));
            } else {
                out.extend(&module.assembly);
            }
            out.push(b'\n');
        }
        let dialect = match catalog.platform.format {
            ObjectFormat::Elf => &elf::DIALECT,
            ObjectFormat::Coff => &coff::DIALECT,
            ObjectFormat::MachO => &macho::DIALECT,
        };
        Self {
            catalog,
            dialect,
            out,
            current: SectionId::NONE,
            labels: Vec::new(),
            common_frames: FxHashMap::default(),
            unwind_instructions: UnwindInstructions::default(),
            exception_table: ExceptionTable::default(),
            stack_maps: StackMaps::default(),
            dwarf,
            files: 0,
            linked_once: FxHashSet::default(),
            prefixed: FxHashSet::default(),
            procedure: None,
        }
    }

    fn declare_files(&mut self, dwarf: &Dwarf) {
        while let Some(path) = dwarf.path(self.files + 1) {
            self.files += 1;
            put!(self.out, "\t.file {} ", self.files);
            names::push_string(&mut self.out, path);
            self.out.push(b'\n');
        }
    }

    /// Appends a directive and a symbol's real name, without ending the line.
    fn begin_directive(&mut self, directive: &str, symbol: Name) {
        put!(self.out, "\t{directive} ");
        names::push_name(&mut self.out, &self.catalog.symbol(symbol).name);
    }

    fn directive(&mut self, directive: &str, symbol: Name) {
        self.begin_directive(directive, symbol);
        self.out.push(b'\n');
    }

    fn put_reference(&mut self, symbol: Name) {
        self.catalog.symbols[symbol.index()].referenced = true;
        put!(self.out, "{}", self.catalog.reference(symbol));
    }

    fn put_addend(&mut self, addend: i64) {
        if addend != 0 {
            put!(self.out, "{addend:+}");
        }
    }

    /// Writes what precedes a definition.
    fn declare(&mut self, symbol: Name) {
        (self.dialect.declare)(self, symbol);
    }
}

impl Writer for TextWriter<'_> {
    fn function(&mut self, index: usize, code: &Code) -> Result<()> {
        self.stack_maps.add(index, code);
        self.write_function(index, code)
    }

    fn finish(mut self: Box<Self>) -> Result<Output> {
        data::write(&mut *self)?;
        std::mem::take(&mut self.stack_maps).write(&mut *self, false)?;
        (self.catalog.sections.format.write_notes)(&mut *self)?;
        if let Some(mut dwarf) = self.dwarf.take() {
            dwarf.write(&mut *self)?;
            self.declare_files(&dwarf);
        }
        (self.dialect.end)(&mut self)?;
        Ok(Output::new(File::Bytes(self.out)))
    }
}

impl<'a> Stream<'a> for TextWriter<'a> {
    fn catalog(&mut self) -> &mut Catalog<'a> {
        &mut self.catalog
    }

    fn enter(&mut self, section: SectionId, align_log2: u8) {
        if section != self.current {
            (self.dialect.switch_to)(self, section);
            self.current = section;
        }
        if align_log2 > 0 {
            // Traps fill the gap, since the assembler's long no-ops could cross a bundle.
            let has_bundles = self.catalog.settings.sandbox
                && self.catalog.architecture.isa == Isa::X86_64
                && self.catalog.sections.get(section).flags.has(SectionFlags::EXECUTABLE);
            put!(self.out, "\t.p2align {align_log2}{}\n", if has_bundles { ", 0xcc" } else { "" });
        }
    }

    fn define(&mut self, symbol: Name, size: u64) {
        self.declare(symbol);
        let label = self.catalog.definition(symbol);
        if self.dialect.has_sizes {
            put!(self.out, "\t.size {label}, {size}\n");
        }
        put!(self.out, "{label}:\n");
    }

    fn define_alias(&mut self, symbol: Name, base: Name, offset: i64) {
        self.declare(symbol);
        let (alias, base) = (self.catalog.definition(symbol), self.catalog.definition(base));
        match self.catalog.platform.format {
            // There, `.set` would also keep the linker from dropping it.
            ObjectFormat::MachO => put!(self.out, "{alias} = {base}"),
            _ => put!(self.out, "\t.set {alias}, {base}"),
        }
        self.put_addend(offset);
        self.out.push(b'\n');
    }

    fn define_absolute(&mut self, symbol: Name, address: u64) {
        self.declare(symbol);
        put!(self.out, "\t.set {}, {address}\n", self.catalog.definition(symbol));
    }

    fn define_distance(&mut self, symbol: Name, [to, from]: [Name; 2], offset: i64) {
        self.declare(symbol);
        let name = |symbol| self.catalog.definition(symbol);
        put!(self.out, "\t.set {}, {}-{}", name(symbol), name(to), name(from));
        self.put_addend(offset);
        self.out.push(b'\n');
    }

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8) {
        (self.dialect.define_common)(self, symbol, size, align_log2);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        for line in bytes.chunks(BYTES_PER_LINE) {
            put!(self.out, "\t.ascii ");
            names::push_string(&mut self.out, line);
            self.out.push(b'\n');
        }
    }

    fn zeros(&mut self, count: u64) {
        if count > 0 {
            put!(self.out, "\t.zero {count}\n");
        }
    }

    fn field(&mut self, size: u8, value: Expression) {
        if self.catalog.platform.format == ObjectFormat::Coff && self.coff_field(size, value) {
            return;
        }
        let (isa, is_macho) =
            (self.catalog.architecture.isa, self.catalog.platform.format == ObjectFormat::MachO);
        // Unlike `.word` and its kin, these have one size on all targets, and never align.
        match size {
            0 => put!(self.out, "\t.uleb128 "),
            1 => put!(self.out, "\t.byte "),
            _ if matches!((value, isa), (Expression::ThreadOffset(_), Isa::Mips32)) => {
                put!(self.out, "\t.dtprelword ")
            }
            _ if matches!(
                (value, isa),
                (Expression::TypeReference(_) | Expression::ThreadOffset(_), Isa::Arm32)
            ) =>
            {
                put!(self.out, "\t.word ")
            }
            _ => put!(self.out, "\t.{size}byte "),
        }
        match value {
            Expression::Address { symbol, addend } => {
                self.put_reference(symbol);
                self.put_addend(addend);
            }
            Expression::Difference { symbol, addend, minus } => {
                self.put_reference(symbol);
                put!(self.out, "-{}", self.catalog.definition(minus));
                self.put_addend(addend);
            }
            Expression::ImageOffset { .. } | Expression::CodeInImage { .. } => {
                unreachable!("only COFF has it")
            }
            Expression::Relative(symbol) => {
                self.put_reference(symbol);
                put!(self.out, "-.");
            }
            Expression::GotDistance(symbol) => {
                self.put_reference(symbol);
                self.out.extend(if isa == Isa::X86_64 { &b"@GOTPCREL+4"[..] } else { b"@GOT-." });
            }
            // Each object keeps its debug sections, and a thread-local's symbol is its descriptor.
            Expression::SectionOffset { offset, .. } if is_macho => put!(self.out, "{offset}"),
            Expression::ThreadOffset(symbol) if is_macho => self.put_reference(symbol),
            Expression::TypeReference(symbol) => {
                self.put_reference(symbol);
                put!(self.out, "(TARGET2)");
            }
            Expression::SectionOffset { section, offset } => {
                self.out.extend_from_slice(&self.catalog.sections.get(section).name);
                self.put_addend(offset.into());
            }
            Expression::ThreadOffset(symbol) => {
                self.put_reference(symbol);
                match isa {
                    Isa::Arm32 => put!(self.out, "(tlsldo)"),
                    Isa::Mips32 => self.put_addend(numbers::thread_offset_bias(isa)),
                    _ => put!(self.out, "@dtpoff"),
                }
            }
            Expression::Within { function, instruction } => {
                put!(
                    self.out,
                    "{}-{}+1",
                    self.catalog.label(function, instruction),
                    self.catalog.label(function, 0)
                );
            }
            Expression::Code { function, offset } => {
                put!(self.out, "{}", self.catalog.label(function, offset))
            }
            Expression::Distance { from, to, .. } if from == to => put!(self.out, "0"),
            Expression::Distance { function, from, to } => {
                put!(self.out, "{}-{}", self.catalog.label(function, to), self.catalog.label(function, from));
            }
        }
        self.out.push(b'\n');
    }
}
