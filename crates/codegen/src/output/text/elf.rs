//! The directives of ELF.

use super::{Dialect, TextWriter, names, put};
use crate::ir::{Linkage, Visibility};
use crate::output::catalog::{Name, SymbolKind};
use crate::output::elf::numbers;
use crate::output::sections::{SectionFlags, SectionId};
use crate::support::{Result, bail};

pub static DIALECT: Dialect = Dialect {
    declare: |text, symbol| text.declare_for_elf(symbol),
    switch_to: |text, section| text.switch_for_elf(section),
    define_common: |text, symbol, size, align_log2| {
        text.declare_visibility(symbol);
        text.begin_directive(".comm", symbol);
        put!(text.out, ", {size}, {}\n", 1u64 << align_log2);
    },
    has_sizes: true,
    end: |text| text.end_for_elf(),
};

impl TextWriter<'_> {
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

    fn declare_for_elf(&mut self, symbol: Name) {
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

    fn switch_for_elf(&mut self, id: SectionId) {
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
    }

    /// Declares the undefined symbols that are in use, and connects unusual names to their plain ones.
    fn end_for_elf(&mut self) -> Result<()> {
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
