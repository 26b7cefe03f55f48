//! The directives of COFF and of Windows's unwind data: for the GNU assembler under MinGW, and else for LLVM's.

use super::{Dialect, TextWriter, names, put};
use crate::ir::{ComdatMatch, Linkage, SymbolId};
use crate::machine::{Code, PrologueStep, Referent, Reloc, System};
use crate::output::catalog::{Name, SymbolKind};
use crate::output::coff::{self, Role};
use crate::output::sections::SectionId;
use crate::output::stream::{Expression, Stream};
use crate::output::{exception_table, funclet_table};
use crate::support::{Result, bail};

pub static DIALECT: Dialect = Dialect {
    declare: |text, symbol| text.declare_for_coff(symbol),
    switch_to: |text, section| text.switch_for_coff(section),
    define_common: |text, symbol, size, align_log2| {
        put!(text.out, "\t.comm {}, {size}, {align_log2}\n", text.catalog.definition(symbol));
    },
    has_sizes: false,
    end: |text| text.end_for_coff(),
};

/// A function or funclet between its `.seh_proc` and its `.seh_endproc`.
#[derive(Clone, Copy)]
pub struct Procedure {
    handler: Option<SymbolId>,
    /// Those of a function with funclets.
    tables: Option<Name>,
    is_funclet: bool,
}

const REGISTERS: [&str; 16] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15",
];

impl TextWriter<'_> {
    fn declare_for_coff(&mut self, symbol: Name) {
        let (entry, name) = (self.catalog.symbol(symbol), self.catalog.definition(symbol));
        if entry.kind == SymbolKind::Function && entry.linkage != Linkage::Private {
            put!(
                self.out,
                "\t.def {name}; .scl {}; .type 32; .endef\n",
                if entry.is_local() { 3 } else { 2 }
            );
        }
        match entry.linkage {
            _ if entry.is_local() => {}
            Linkage::Weak | Linkage::Common if !coff::is_in_comdat(&self.catalog, symbol) => {
                put!(self.out, "\t.weak {name}\n")
            }
            _ => put!(self.out, "\t.globl {name}\n"),
        }
    }

    fn switch_for_coff(&mut self, id: SectionId) {
        let (sections, is_gnu) = (&self.catalog.sections, self.catalog.platform.system == System::MinGw);
        let section = sections.get(id);
        put!(self.out, "\n\t.section ");
        names::push_name(&mut self.out, &section.name);
        // Assemblers have their own flags for these.
        let is_standard =
            matches!(&*section.name, b".text" | b".data" | b".bss") && (is_gnu || section.group.is_none());
        if !is_standard && section.name != coff::DIRECTIVES.name.as_bytes() {
            put!(self.out, ",\"{}\"", coff::letters(section.kind, section.flags));
        }
        let group =
            section.group.map(|group| &sections.groups[group as usize]).filter(|group| group.deduplicate);
        let selection = group.map_or("one_only", |group| match group.matching {
            ComdatMatch::Largest if !is_gnu => "largest",
            ComdatMatch::Any | ComdatMatch::Largest => "discard",
            ComdatMatch::Exact => "same_contents",
            ComdatMatch::SameSize => "same_size",
        });
        match coff::role(&self.catalog, id) {
            Role::Leader(key) if !is_gnu => put!(self.out, ",{selection},{}", self.catalog.definition(key)),
            Role::Follower(key) if !is_gnu => put!(self.out, ",associative,{}", self.catalog.definition(key)),
            // The GNU assembler has no followers, and its linker would take a local key for another object's.
            Role::Leader(key) if !self.catalog.symbol(key).is_local() && self.linked_once.insert(id) => {
                put!(self.out, "\n\t.linkonce {selection}")
            }
            _ => {}
        }
        self.out.push(b'\n');
    }

    fn end_for_coff(&mut self) -> Result<()> {
        for (entry, symbol) in self.catalog.symbols.iter().zip((0..).map(Name)) {
            let is_named = entry.linkage != Linkage::Private && (entry.defined || entry.referenced);
            if is_named && (entry.name.contains(&b'\n') || str::from_utf8(&entry.name).is_err()) {
                bail!(Unsupported, "the name `{}` in assembly text for Windows", entry.name.escape_ascii());
            }
            if entry.referenced && !entry.defined && entry.linkage == Linkage::Weak {
                put!(self.out, "\t.weak {}\n", self.catalog.definition(symbol));
            }
        }
        Ok(())
    }

    /// Writes a field that only COFF spells so, and says whether it is one.
    pub(super) fn coff_field(&mut self, size: u8, value: Expression) -> bool {
        match value {
            Expression::ImageOffset { symbol, addend } => {
                put!(self.out, "\t.rva ");
                self.put_reference(symbol);
                self.put_addend(addend);
            }
            Expression::CodeInImage { function, offset } => {
                put!(self.out, "\t.rva {}", self.catalog.label(function, offset))
            }
            Expression::SectionOffset { section, offset } => {
                put!(self.out, "\t.secrel32 {}", self.catalog.sections.get(section).name.escape_ascii());
                self.put_addend(offset.into());
            }
            Expression::ThreadOffset(symbol) => {
                put!(self.out, "\t.secrel32 ");
                self.put_reference(symbol);
            }
            _ => return false,
        }
        self.out.push(b'\n');
        self.zeros(u64::from(size) - 4);
        true
    }

    /// Starts the unwind data of function `index`, and names what it needs without using it.
    pub(super) fn begin_windows_function(&mut self, index: usize, code: &Code) {
        for relocation in code.relocations.iter().filter(|relocation| relocation.kind == Reloc::Dependency) {
            if let Referent::Named(name) = relocation.referent {
                put!(self.out, "\t.globl {name}\n");
            }
        }
        self.procedure = code.has_prologue_steps().then(|| Procedure {
            handler: exception_table::personality(&self.catalog.module.functions[index], code),
            tables: code
                .exceptions
                .funclets
                .is_some()
                .then(|| self.catalog.add_private("funclets", SymbolKind::Untyped)),
            is_funclet: false,
        });
        self.begin_procedure(self.catalog.module.functions[index].symbol.into());
    }

    fn begin_procedure(&mut self, symbol: Name) {
        let Some(Procedure { handler, .. }) = self.procedure else { return };
        put!(self.out, "\t.seh_proc {}\n", self.catalog.definition(symbol));
        if let Some(routine) = handler {
            put!(self.out, "\t.seh_handler ");
            self.put_reference(routine.into());
            put!(self.out, ", @unwind, @except\n");
        }
    }

    pub(super) fn end_procedure(&mut self, index: usize, code: &Code) {
        let Some(Procedure { handler, tables, is_funclet }) = self.procedure else { return };
        if handler.is_some() {
            put!(self.out, "\t.seh_handlerdata\n");
            self.current = SectionId::NONE;
            tables
                .into_iter()
                .for_each(|symbol| self.field(4, Expression::ImageOffset { symbol, addend: 0 }));
            match code.exceptions.funclets.as_deref().zip(tables) {
                Some(_) if is_funclet => {}
                Some((funclets, tables)) => funclet_table::write(self, index, funclets, tables),
                None => self.write_exception_table(index, code),
            }
            self.enter(self.catalog.sections.of_function(index), 0);
        }
        put!(self.out, "\t.seh_endproc\n");
    }

    fn begin_funclet(&mut self, index: usize, code: &Code, number: u32) {
        self.end_procedure(index, code);
        let is_catch =
            code.exceptions.funclets.as_ref().is_some_and(|all| all.list[number as usize].is_catch);
        let handler = self.catalog.module.functions[index].personality.filter(|_| is_catch);
        self.procedure = self.procedure.map(|before| Procedure { handler, is_funclet: true, ..before });
        let symbol = self.catalog.add_private("funclet", SymbolKind::Untyped);
        self.define(symbol, 0);
        self.begin_procedure(symbol);
    }

    pub(super) fn write_prologue_step(&mut self, index: usize, code: &Code, step: PrologueStep) {
        let name = |register: u8| REGISTERS[usize::from(register)];
        match step {
            PrologueStep::Funclet(number) => self.begin_funclet(index, code, number),
            PrologueStep::Push(register) => put!(self.out, "\t.seh_pushreg %{}\n", name(register)),
            PrologueStep::Allocate(bytes) => put!(self.out, "\t.seh_stackalloc {bytes}\n"),
            PrologueStep::SetPointer { register, offset } => {
                put!(self.out, "\t.seh_setframe %{}, {offset}\n", name(register))
            }
            PrologueStep::SaveVector { register, offset } => {
                put!(self.out, "\t.seh_savexmm %xmm{register}, {offset}\n")
            }
            PrologueStep::End => put!(self.out, "\t.seh_endprologue\n"),
        }
    }
}
