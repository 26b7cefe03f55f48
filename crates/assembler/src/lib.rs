//! An assembler for the GNU syntax of x86 and AArch64, made for the inline and module-level assembly of a compiler.
//!
//! It reads texts one after another, with one set of symbols, macros and sections. A *template* is a text that
//! stands inside a function which the caller encodes. It gets a section of its own, for the caller to splice in.
//!
//! ```
//! use subzero_assembler::{Assembler, Machine};
//!
//! let mut assembler = Assembler::new(Machine::X86_64);
//! assembler.module(b"1: pause; jmp 1b")?;
//! assert_eq!(assembler.finish()?.sections[0].bytes, [0xf3, 0x90, 0xeb, 0xfc]);
//! # Ok::<(), subzero_assembler::Error>(())
//! ```
//!
//! `source` cuts a text into statements, and `macros` expands them. Directives and instructions append to a draft of
//! each section. `layout` then sizes the parts that depend on where labels are, and `fixups` fills in the fields.

mod aarch64;
mod apple;
mod coff;
mod data;
mod directives;
mod error;
mod expression;
mod fixups;
mod frames;
mod layout;
mod macros;
mod output;
mod scanner;
mod sections;
mod source;
mod symbols;
mod table;
#[cfg(test)]
mod tests;
mod x86;

use std::io;

use object::elf;

pub use error::{Error, ErrorKind};
use error::{Result, bail};
pub use output::*;
use scanner::Scanner;
pub use source::respell;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Machine {
    X86_64,
    X86_32,
    AArch64,
}

impl Machine {
    fn address_bytes(self) -> u8 {
        if self == Self::X86_32 { 4 } else { 8 }
    }
}

/// Gives the contents of the file that `.incbin` or `.include` names. It may stop after [`MAX_BYTES`] and one more.
pub type ReadFile<'a> = &'a dyn Fn(&[u8]) -> io::Result<Vec<u8>>;

/// The most bytes that all sections may hold together, not counting sections of zeros.
pub const MAX_BYTES: u64 = 1 << 29;

/// The state between the texts of one module.
pub struct Assembler<'a> {
    machine: Machine,
    is_apple: bool,
    read_file: Option<ReadFile<'a>>,
    source: source::Source,
    macros: macros::Macros,
    symbols: symbols::Symbols,
    sections: sections::Sections,
    fixups: Vec<fixups::Fixup>,
    frames: frames::Frames,
    syntax: x86::Syntax,
    aarch64: aarch64::State,
    coff: Option<coff::State>,
    warnings: Vec<String>,
    /// The number of the template that is being read.
    template: Option<usize>,
    templates: Vec<usize>,
}

impl<'a> Assembler<'a> {
    /// An assembler that reads no files.
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            is_apple: false,
            read_file: None,
            source: source::Source::default(),
            macros: macros::Macros::default(),
            symbols: symbols::Symbols::default(),
            sections: sections::Sections::default(),
            fixups: Vec::new(),
            frames: frames::Frames::default(),
            syntax: x86::Syntax::default(),
            aarch64: aarch64::State::default(),
            coff: None,
            warnings: Vec::new(),
            template: None,
            templates: Vec::new(),
        }
    }

    /// Reads sections and the types of symbols as they are written for Windows.
    pub fn for_coff(self) -> Self {
        Self { coff: Some(coff::State::default()), ..self }
    }

    /// Allows `.incbin` and `.include`.
    pub fn with_files(self, read_file: ReadFile<'a>) -> Self {
        Self { read_file: Some(read_file), ..self }
    }

    /// Reads the syntax of Apple's assembler instead. The output is the same, but for the names of unusual sections,
    /// which are their specifiers.
    pub fn with_apple_syntax(self) -> Self {
        Self { is_apple: true, ..self }
    }

    /// Reads module-level assembly, which starts in `.text`. After an error the assembler is of no more use.
    pub fn module(&mut self, text: &[u8]) -> Result<(), Error> {
        self.template = None;
        self.sections.begin_module();
        self.read(text)
    }

    /// Reads a template of a function that lies in the named section and group.
    pub fn template(&mut self, text: &[u8], section: &[u8], group: Option<Group>) -> Result<(), Error> {
        self.template = Some(self.templates.len());
        let section = if self.is_apple { apple::section_name(section) } else { section };
        self.templates.push(self.sections.begin_template(section, group));
        self.read(text).and_then(|()| self.end_template()).map_err(|error| error.in_template(self.template))
    }

    fn end_template(&mut self) -> Result<()> {
        if !self.sections.is_in_template() {
            bail!("the template ends in another section than it began in");
        }
        if self.machine == Machine::AArch64 { self.end_aarch64_template() } else { Ok(()) }
    }

    /// Lays out the sections, and fills in every field that needs no linker.
    pub fn finish(mut self) -> Result<Object, Error> {
        self.template = None;
        self.write_literal_pools()?;
        self.lay_out()?;
        self.encode_deferred()?;
        self.write_frames()?;
        let mut sections = self.join_sections()?;
        self.apply_fixups(&mut sections)?;
        self.add_template_rules(&mut sections);
        let mut symbols = self.export_symbols()?;
        for symbol in &mut symbols {
            if matches!(symbol.definition, Definition::At { section, .. } if sections[section].flags.0 & elf::SHF_TLS.0 != 0)
            {
                symbol.kind = Some(elf::STT_TLS);
            }
        }
        let (templates, versions, warnings) = (self.templates, self.symbols.versions, self.warnings);
        Ok(Object { sections, templates, symbols, versions, warnings })
    }

    fn read(&mut self, text: &[u8]) -> Result<()> {
        self.source.begin(text);
        self.syntax = x86::Syntax::default();
        let mut statement = Vec::new();
        while self.next_statement(&mut statement)? {
            self.statement(Scanner::new(&statement)).map_err(|error| error.in_statement(&statement))?;
        }
        self.macros.check_closed()
    }

    /// Puts the next statement in `statement`, or returns false at the end.
    fn next_statement(&mut self, statement: &mut Vec<u8>) -> Result<bool> {
        self.source.next(self.machine, self.is_apple && self.machine == Machine::AArch64, statement)
    }

    fn statement(&mut self, mut line: Scanner) -> Result<()> {
        if self.macros.is_skipping() {
            return self.skip(line);
        }
        while let Some(label) = line.label() {
            self.define_label(&label)?;
        }
        if line.is_done() {
            return Ok(());
        }
        if line.starts_with("{") && self.machine != Machine::AArch64 {
            return self.x86_instruction(String::new(), &mut line).and_then(|()| line.end());
        }
        let name = line.name()?;
        if !line.starts_with("==") && line.eat(b'=') {
            self.assign(&name, &mut line, true)?;
            return line.end();
        }
        let lowercase = String::from_utf8_lossy(&name).to_ascii_lowercase();
        if self.macros.has(&lowercase) {
            self.expand(&lowercase, &mut line)?;
        } else if lowercase.starts_with('.') {
            self.directive(&lowercase, &mut line)?;
        } else if self.is_apple {
            self.apple_instruction(lowercase, &mut line)?;
        } else if self.machine == Machine::AArch64 {
            self.aarch64_instruction(&lowercase, &mut line)?;
        } else {
            self.x86_instruction(lowercase, &mut line)?;
        }
        line.end()
    }
}
