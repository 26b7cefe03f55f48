//! The directives of Mach-O, for LLVM's assembler, which is also Apple's.

use gimli::constants as dw;

use super::{Dialect, TextWriter, frames, names, put};
use crate::ir::{Definition, Linkage, SymbolId, Visibility};
use crate::machine::{Code, Isa};
use crate::output::catalog::Name;
use crate::output::exception_table::INDIRECT;
use crate::output::macho::compact::Compact;
use crate::output::macho::{self, FIRST_WITH_BUILD_VERSION};
use crate::output::sections::SectionFlags;
use crate::support::{Result, bail};

pub static DIALECT: Dialect = Dialect {
    declare: |text, symbol| text.declare_for_macho(symbol),
    switch_to: |text, section| {
        text.out.extend([b"\n\t.section ", &*text.catalog.sections.get(section).name, b"\n"].concat())
    },
    define_common: |text, symbol, size, align_log2| {
        text.mark(".private_extern", symbol, text.catalog.symbol(symbol).visibility == Visibility::Hidden);
        put!(text.out, "\t.comm {}, {size}, {align_log2}\n", text.catalog.definition(symbol));
    },
    has_sizes: false,
    end: |text| text.end_for_macho(),
};

impl TextWriter<'_> {
    fn mark(&mut self, directive: &str, symbol: Name, applies: bool) {
        if applies {
            put!(self.out, "\t{directive} {}\n", self.catalog.definition(symbol));
        }
    }

    fn declare_for_macho(&mut self, symbol: Name) {
        let (module, entry) = (self.catalog.module, self.catalog.symbol(symbol));
        let (is_global, linkage, visibility) = (!entry.is_local(), entry.linkage, entry.visibility);
        let own = module.symbols.get(symbol.index());
        let is_retained = own.is_some_and(|own| own.retained);
        let (base, offset) = own.map_or((SymbolId::NONE, 0), |_| module.base_of(SymbolId(symbol.0)));
        let is_inside = offset != 0 || self.prefixed.contains(&base);
        if linkage == Linkage::Private && own.is_none() {
            return self.start_atom();
        } else if own.is_some_and(|own| matches!(own.definition, Definition::Label { .. })) {
            return;
        }
        let weak = if macho::may_be_hidden(&self.catalog, symbol) {
            ".weak_def_can_be_hidden"
        } else {
            ".weak_definition"
        };
        self.mark(".globl", symbol, is_global);
        self.mark(".private_extern", symbol, is_global && visibility == Visibility::Hidden);
        self.mark(weak, symbol, matches!(linkage, Linkage::Weak | Linkage::Common));
        self.mark(".alt_entry", symbol, is_inside);
        self.mark(".no_dead_strip", symbol, is_retained);
    }

    /// The linker never sees a label of our own making, so it gets another for the same place.
    fn start_atom(&mut self) {
        if self.catalog.sections.get(self.current).flags.has(SectionFlags::LOADED) {
            let name = format!("l{}atom{}", self.catalog.prefix, self.out.len());
            put!(self.out, "{name}:\n");
        }
    }

    /// The assembler makes a compact entry of whatever rows look like one, without regard to where they hold. So it
    /// gets either only those of the body, or one that it cannot take for that. Returns whether all must follow.
    pub(super) fn begin_frame_for_macho(&mut self, code: &Code, handling: Option<(SymbolId, Name)>) -> bool {
        if let Some((routine, table)) = handling {
            put!(self.out, "\t.cfi_personality {INDIRECT:#x}, ");
            self.put_reference(routine.into());
            put!(self.out, "\n\t.cfi_lsda {:#x}, {}\n", dw::DW_EH_PE_pcrel.0, self.catalog.definition(table));
        }
        let (module, architecture) = (self.catalog.module, self.catalog.architecture);
        let compact = Compact::of(module, architecture, code, handling.map(|(routine, _)| routine));
        let Some(Compact { pointer, depth, mut saved, .. }) =
            compact.filter(|_| !frames::has_own_directives(code))
        else {
            put!(self.out, "\t.cfi_escape {}\n", dw::DW_CFA_nop.0);
            return true;
        };
        match pointer {
            Some(register) if architecture.isa == Isa::AArch64 => {
                put!(self.out, "\t.cfi_def_cfa {register}, {depth}\n")
            }
            Some(register) => {
                put!(
                    self.out,
                    "\t.cfi_def_cfa_offset {depth}\n\t.cfi_offset {register}, {}\n",
                    saved.remove(0).0
                );
                put!(self.out, "\t.cfi_def_cfa_register {register}\n");
                saved.reverse();
            }
            None => put!(self.out, "\t.cfi_def_cfa_offset {depth}\n"),
        }
        saved.iter().for_each(|(offset, register)| put!(self.out, "\t.cfi_offset {register}, {offset}\n"));
        false
    }

    fn end_for_macho(&mut self) -> Result<()> {
        for symbol in (0..self.catalog.symbols.len()).map(Name::new) {
            let entry = self.catalog.symbol(symbol);
            let needs_escapes =
                str::from_utf8(&entry.name).ok().is_none_or(|name| name.contains(['"', '\\', '\n', '\r']));
            if (entry.defined || entry.referenced) && entry.linkage != Linkage::Private && needs_escapes {
                bail!(Unsupported, "the name `{}` in assembly text for macOS", entry.name.escape_ascii());
            }
            let is_weak = !entry.defined && entry.referenced && entry.linkage == Linkage::Weak;
            self.mark(".weak_reference", symbol, is_weak);
        }
        for section in &self.catalog.sections.list {
            if !section.name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$,+".contains(byte)) {
                bail!(
                    Unsupported,
                    "the section `{}` in assembly text for macOS",
                    section.name.escape_ascii()
                );
            }
        }
        for words in macho::linker_options(&self.catalog) {
            for (word, before) in
                words.iter().zip(["\t.linker_option "].into_iter().chain(std::iter::repeat(", ")))
            {
                self.out.extend(before.bytes());
                names::push_string(&mut self.out, word);
            }
            self.out.push(b'\n');
        }
        let version @ [major, minor, update] = self.catalog.module.abi.system_version;
        let directive =
            if version < FIRST_WITH_BUILD_VERSION { ".macosx_version_min" } else { ".build_version macos," };
        put!(self.out, "\t{directive} {major}, {minor}, {update}\n\t.subsections_via_symbols\n");
        Ok(())
    }
}
