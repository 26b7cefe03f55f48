//! The writer of text for the GNU assembler, with the directives of ELF.

mod frames;
mod function;
mod names;

use rustc_hash::FxHashMap;

use super::catalog::{Catalog, Name, SymbolKind};
use super::dwarf::Dwarf;
use super::elf::{notes, numbers};
use super::exception_table::ExceptionTable;
use super::sections::{SectionFlags, SectionId};
use super::stack_maps::StackMaps;
use super::stream::{Expression, Stream};
use super::{File, Output, Writer, data};
use crate::ir::{Linkage, SymbolId, Visibility};
use crate::machine::{Code, Isa, UnwindInstructions};
use crate::support::{Result, bail};

/// Appends formatted text to a vector of bytes.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {
        std::io::Write::write_fmt(&mut $out, format_args!($($format)+)).expect("a vector takes all bytes")
    };
}
use put;

const BYTES_PER_LINE: usize = 64;

pub struct TextWriter<'a> {
    catalog: Catalog<'a>,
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
        Self {
            catalog,
            out,
            current: SectionId::NONE,
            labels: Vec::new(),
            common_frames: FxHashMap::default(),
            unwind_instructions: UnwindInstructions::default(),
            exception_table: ExceptionTable::default(),
            stack_maps: StackMaps::default(),
            dwarf,
            files: 0,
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

    fn declare_binding(&mut self, symbol: Name) {
        let entry = self.catalog.symbol(symbol);
        match entry.linkage {
            _ if entry.is_local() => {}
            Linkage::Weak | Linkage::Common => self.directive(".weak", symbol),
            // Some targets replace `.globl` with a version that knows no escapes, but none this synonym.
            _ if entry.name.contains(&b'\n') => self.directive(".xdef", symbol),
            _ => self.directive(".globl", symbol),
        }
        self.declare_visibility(symbol);
    }

    fn declare_visibility(&mut self, symbol: Name) {
        match self.catalog.symbol(symbol).visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.directive(".hidden", symbol),
            Visibility::Protected => self.directive(".protected", symbol),
        }
    }

    /// The `@` of `@function` and `@progbits`, unless that would start a comment.
    fn type_prefix(&self) -> char {
        if self.catalog.platform.assembler.comment == "@" { '%' } else { '@' }
    }

    /// Writes what precedes a definition.
    fn declare(&mut self, symbol: Name) {
        self.declare_binding(symbol);
        let kind = match self.catalog.symbol(symbol).kind {
            SymbolKind::Function => "function",
            SymbolKind::IFunc => "gnu_indirect_function",
            SymbolKind::Variable | SymbolKind::ThreadLocal => "object",
            _ => return,
        };
        let prefix = self.type_prefix();
        put!(self.out, "\t.type {}, {prefix}{kind}\n", self.catalog.definition(symbol));
    }

    fn switch_to(&mut self, id: SectionId) {
        let (section, prefix) = (self.catalog.sections.get(id), self.type_prefix());
        put!(self.out, "\n\t.section ");
        names::push_name(&mut self.out, &section.name);
        self.out.extend(b",\"");
        self.out.extend(
            numbers::SECTION_FLAGS.iter().filter(|flag| section.flags.has(flag.0)).map(|flag| flag.2),
        );
        self.out.extend(section.group.map(|_| b'G'));
        match numbers::section_type(section.kind) {
            (_, Some(word)) => put!(self.out, "\",{prefix}{word}"),
            (number, None) => put!(self.out, "\",{prefix}{:#x}", number.0),
        }
        if section.flags.has(SectionFlags::MERGEABLE) {
            put!(self.out, ",{}", section.entry_size);
        }
        if let Some(symbol) = section.indexed_symbol {
            put!(self.out, ",{}", self.catalog.definition(symbol));
        }
        if let Some(group) = section.group.map(|group| &self.catalog.sections.groups[group as usize]) {
            self.out.push(b',');
            names::push_name(&mut self.out, &group.name);
            self.out.extend(if group.deduplicate { &b",comdat"[..] } else { b"" });
        }
        self.out.push(b'\n');
        self.current = id;
    }

    /// Declares the undefined symbols that are in use, and connects unusual names to their plain ones.
    fn declare_the_rest(&mut self) -> Result<()> {
        for symbol in (0..self.catalog.symbols.len()).map(Name::new) {
            let entry = self.catalog.symbol(symbol);
            let (defined, referenced, linkage) = (entry.defined, entry.referenced, entry.linkage);
            let is_plain = self.catalog.plain(symbol).is_some();
            let is_ordinary = linkage == Linkage::External && entry.visibility == Visibility::Default;
            if entry.name.contains(&b'\n') && !entry.is_local() {
                let is_expressible = if defined { is_ordinary } else { !referenced };
                if !is_expressible {
                    let name = entry.name.escape_ascii();
                    bail!(
                        Unsupported,
                        "a newline in the weak, hidden or undefined name `{name}`, in assembly text"
                    );
                }
            }
            if !defined && referenced && !(is_plain && is_ordinary) {
                self.declare_binding(symbol);
            }
            if is_plain {
                continue;
            }
            let is_common =
                linkage == Linkage::Common && self.catalog.symbol(symbol).kind != SymbolKind::ThreadLocal;
            if defined && linkage != Linkage::Private && !is_common {
                self.begin_directive(".equ", symbol);
                put!(self.out, ", {}\n", self.catalog.definition(symbol));
            }
            if referenced && self.catalog.needs_reference(symbol) {
                put!(self.out, "\t.weakref {}, ", self.catalog.reference(symbol));
                names::push_name(&mut self.out, &self.catalog.symbol(symbol).name);
                self.out.push(b'\n');
            }
        }
        Ok(())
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
        notes::write(&mut *self);
        if let Some(mut dwarf) = self.dwarf.take() {
            dwarf.write(&mut *self)?;
            self.declare_files(&dwarf);
        }
        self.declare_the_rest()?;
        Ok(Output::new(File::Bytes(self.out)))
    }
}

impl<'a> Stream<'a> for TextWriter<'a> {
    fn catalog(&mut self) -> &mut Catalog<'a> {
        &mut self.catalog
    }

    fn enter(&mut self, section: SectionId, align_log2: u8) {
        if section != self.current {
            self.switch_to(section);
        }
        if align_log2 > 0 {
            put!(self.out, "\t.p2align {align_log2}\n");
        }
    }

    fn define(&mut self, symbol: Name, size: u64) {
        self.declare(symbol);
        let label = self.catalog.definition(symbol);
        put!(self.out, "\t.size {label}, {size}\n{label}:\n");
    }

    fn define_alias(&mut self, symbol: Name, base: Name, offset: i64) {
        self.declare(symbol);
        put!(self.out, "\t.set {}, {}", self.catalog.definition(symbol), self.catalog.definition(base));
        self.put_addend(offset);
        self.out.push(b'\n');
    }

    fn define_absolute(&mut self, symbol: Name, address: u64) {
        self.declare(symbol);
        put!(self.out, "\t.set {}, {address}\n", self.catalog.definition(symbol));
    }

    fn define_common(&mut self, symbol: Name, size: u64, align_log2: u8) {
        self.declare_visibility(symbol);
        self.begin_directive(".comm", symbol);
        put!(self.out, ", {size}, {}\n", 1u64 << align_log2);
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
        let isa = self.catalog.architecture.isa;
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
            Expression::Relative(symbol) => {
                self.put_reference(symbol);
                put!(self.out, "-.");
            }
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
