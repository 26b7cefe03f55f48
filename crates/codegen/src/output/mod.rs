//! Outputs: from a module and its translated functions to an object or assembly text.
//!
//! Whatever decides is shared. [`catalog`] names the symbols and [`sections`] places them; [`data`],
//! [`exception_table`] and [`dwarf`] write to a [`stream::Stream`], which both [`binary`] and [`text`] are.
//! The two differ in what an assembler does itself: call frame information, line programs, the file.
//! An object format is a folder with a [`format::Format`], and a dialect in [`text`].
//! For the JIT, `layout` links the sections in memory instead.

pub(crate) mod assembler;
mod binary;
mod call_frames;
pub(crate) mod catalog;
mod coff;
mod data;
mod dwarf;
mod elf;
pub(crate) mod exception_table;
mod format;
mod funclet_table;
#[cfg(feature = "image")]
pub(crate) mod image;
#[cfg(feature = "jit")]
pub(crate) mod layout;
#[cfg(feature = "jit")]
pub(crate) mod linking;
mod macho;
pub(crate) mod sections;
mod splice;
mod stack_maps;
mod stream;
mod text;

use std::time::Duration;
use std::{fmt, io};

use catalog::Catalog;
pub(crate) use elf::debug::copy_split_sections;
pub(crate) use macho::Specifier;
pub(crate) use stream::Leb128;
#[cfg(feature = "jit")]
pub(crate) use {
    binary::unlinked,
    dwarf::{LineLog, LoggedRow},
    elf::debug::{Placement, for_debugger},
    elf::numbers::machine as elf_machine,
};

use crate::ir::debug::NodeReader;
use crate::ir::{FunctionFlags, FunctionHeader, Module};
use crate::machine::{Architecture, Code, FileType, Platform, Reloc, Settings, Unfinished};
use crate::support::{Error, Remarks, Result, StackUsage, Warning};

/// Why an output was not completed.
#[derive(Debug)]
pub(crate) enum Interruption {
    Failed(Error),
    /// The GNU assembler may still make the object, from the whole module as text.
    NeedsAssembler(Error),
}

impl Interruption {
    pub fn into_error(self) -> Error {
        let (Self::Failed(error) | Self::NeedsAssembler(error)) = self;
        error
    }
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Collects a module's translated functions.
pub(crate) trait Writer: Send {
    /// Appends function `index`. Every function comes once, in an order that depends only on the input.
    fn function(&mut self, index: usize, code: &Code) -> Result<()>;

    /// Adds the module's assembly, and after all other functions those that have waited for their templates. Text holds
    /// both as they are, and so has nothing left to add.
    fn assembly(
        &mut self,
        _: Vec<(usize, Box<Unfinished>)>,
        _: &mut Vec<Warning>,
    ) -> Result<(), Interruption> {
        Ok(())
    }

    /// Adds the module's data and tables.
    fn finish(self: Box<Self>) -> Result<Output>;
}

pub(crate) fn writer<'a>(
    module: &'a Module,
    architecture: &'static Architecture,
    platform: Platform,
    settings: &'a Settings,
    nodes: Option<Box<dyn NodeReader + 'a>>,
) -> Result<Box<dyn Writer + 'a>> {
    let catalog = Catalog::new(module, architecture, platform, settings)?;
    let dwarf = dwarf::Dwarf::new(&catalog, nodes)?;
    Ok(match settings.file_type {
        FileType::Object => Box::new(binary::ObjectWriter::new(catalog, dwarf)?),
        FileType::Assembly => Box::new(text::TextWriter::new(catalog, dwarf)),
    })
}

fn has_relocation(catalog: &Catalog, kind: Reloc) -> bool {
    (catalog.sections.format.has_relocation)(catalog.architecture.isa, kind)
}

/// Whether exceptions or debuggers may have to get past this function's frame.
fn needs_unwinding(header: &FunctionHeader, code: &Code) -> bool {
    header.flags.has(FunctionFlags::UNWIND_TABLE)
        || !header.flags.has(FunctionFlags::NO_UNWIND)
        || !code.locations.is_empty()
        || !code.exceptions.ranges.is_empty()
}

/// A translated module: an object file or assembly text.
pub struct Output {
    file: File,
    split: Option<Box<Output>>,
    pub(crate) timings: Vec<(&'static str, Duration)>,
    pub(crate) remarks: Remarks,
}

enum File {
    Bytes(Vec<u8>),
    /// Kept in pieces, because joining them would touch as much memory again.
    Object(elf::ObjectFile),
}

impl Output {
    fn new(file: File) -> Self {
        Self { file, split: None, timings: Vec::new(), remarks: Remarks::default() }
    }

    pub(crate) fn of_text(text: String) -> Self {
        Self::new(File::Bytes(text.into_bytes()))
    }

    /// Writes the file. `writer` needs no buffer of its own.
    pub fn write_to(&self, mut writer: impl io::Write) -> io::Result<()> {
        match &self.file {
            File::Bytes(bytes) => writer.write_all(bytes),
            File::Object(object) => object.write_to(&mut writer),
        }
    }

    /// The bytes of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        match self.file {
            File::Bytes(bytes) => bytes,
            File::Object(object) => object.to_vec(),
        }
    }

    /// The `.dwo` file, if [`Options::split_dwarf`](crate::Options::split_dwarf) asked for one and the module has debug information.
    pub fn split_dwarf(&self) -> Option<&Self> {
        self.split.as_deref()
    }

    /// The warnings about functions, in the order of the input, and then those of the assembler.
    pub fn warnings(&self) -> &[Warning] {
        &self.remarks.warnings
    }

    /// The frame of each function, in the order of the input, if [`Settings::stack_usage`] asked for it.
    pub fn stack_usage(&self) -> &[StackUsage] {
        &self.remarks.stack_usage
    }

    /// The time of each stage, summed over all threads, if [`Settings::timing`] asked for it.
    ///
    /// The names are for people, and may change between versions.
    pub fn timings(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.timings.iter().copied()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}
