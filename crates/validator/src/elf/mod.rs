//! Finds the code of an ELF file, and validates it.

mod relocations;

use std::collections::BTreeMap;
use std::fmt;

use object::read::elf::{ElfFile, ElfSection, FileHeader, ProgramHeader, SectionHeader};
use object::{
    Architecture, FileKind, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationTarget, SectionIndex, SymbolKind, elf,
};

use self::relocations::Field;
use crate::flow::{Branch, Flow};
use crate::{Machine, Rule, Violation, validate};

/// What was proved about a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Whose rules were checked.
    pub machine: Machine,
    /// How much code the file has.
    pub code_bytes: usize,
    /// An object is only valid as it stands: a linker adds code of its own, and binds the branches that leave the object.
    pub is_linked: bool,
    /// The direct branches of an object to symbols that it does not define.
    pub open_branches: usize,
}

/// Why a file is not valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileError {
    /// It is damaged, or of a kind that has no sandbox.
    Unreadable(String),
    /// Its code breaks a rule.
    Broken {
        /// The section or segment that the offset counts from.
        part: String,
        /// The function at that offset, if the file names one.
        function: Option<String>,
        /// The offset and the rule.
        violation: Violation,
    },
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(reason) => out.write_str(reason),
            Self::Broken { part, function, violation } => {
                write!(out, "in {part}, ")?;
                if let Some(function) = function {
                    write!(out, "function `{}`, ", function.escape_debug())?;
                }
                violation.fmt(out)
            }
        }
    }
}

impl std::error::Error for FileError {}

fn damaged(error: object::Error) -> FileError {
    FileError::Unreadable(format!("the ELF file is damaged: {error}"))
}

/// Checks the executable sections of a relocatable object, or the executable segments of a linked file.
///
/// The addresses of a linked file are taken as offsets in its region. Whoever loads it must still call [`validate`] on
/// the pages that will run.
pub fn validate_elf(bytes: &[u8]) -> Result<Report, FileError> {
    match FileKind::parse(bytes) {
        Ok(FileKind::Elf32) => File::<elf::FileHeader32<_>>::parse(bytes)?.validate(),
        Ok(FileKind::Elf64) => File::<elf::FileHeader64<_>>::parse(bytes)?.validate(),
        _ => Err(FileError::Unreadable("it is not an ELF file".into())),
    }
}

/// The smallest page of any of the machines.
const PAGE: u64 = 4096;

struct File<'a, Elf: FileHeader> {
    elf: ElfFile<'a, Elf>,
    machine: Machine,
}

impl<'a, Elf: FileHeader<Endian = LittleEndian>> File<'a, Elf> {
    fn parse(bytes: &'a [u8]) -> Result<Self, FileError> {
        let elf = ElfFile::<Elf>::parse(bytes).map_err(damaged)?;
        let machine = match elf.architecture() {
            Architecture::X86_64 => Machine::X86_64,
            Architecture::Aarch64 => Machine::Aarch64,
            Architecture::Arm if !elf.is_64() => Machine::Arm32,
            _ => return Err(FileError::Unreadable("only x86-64, AArch64 and ARM32 have a sandbox".into())),
        };
        Ok(Self { elf, machine })
    }

    fn validate(&self) -> Result<Report, FileError> {
        let mut report = Report { machine: self.machine, code_bytes: 0, is_linked: false, open_branches: 0 };
        match self.elf.kind() {
            ObjectKind::Relocatable => self.validate_sections(&mut report)?,
            ObjectKind::Executable | ObjectKind::Dynamic => self.validate_segments(&mut report)?,
            _ => return Err(FileError::Unreadable("it is neither an object nor a linked file".into())),
        }
        Ok(report)
    }

    fn validate_segments(&self, report: &mut Report) -> Result<(), FileError> {
        report.is_linked = true;
        let span = |header: &Elf::ProgramHeader| {
            let start: u64 = header.p_vaddr(LittleEndian).into();
            start..start.saturating_add(header.p_memsz(LittleEndian).into())
        };
        let headers = self.elf.elf_program_headers().iter();
        let mut loads: Vec<_> = headers
            .filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD && !span(header).is_empty())
            .collect();
        loads.sort_by_key(|header| span(header).start);
        let mut patched: Vec<_> =
            self.elf.dynamic_relocations().into_iter().flatten().map(|(at, _)| at).collect();
        patched.sort_unstable();

        let entry = self.elf.entry();
        let (mut has_entry, mut free_page) = (entry == 0, 0);
        for (index, header) in loads.iter().enumerate() {
            let (flags, own) = (header.p_flags(LittleEndian), span(header));
            let starts_alone = own.start / PAGE >= free_page;
            free_page = free_page.max(own.end.div_ceil(PAGE));
            if !flags.contains(elf::PF_X) {
                continue;
            }
            let broken = |violation| {
                self.broken(format!("the segment at {:#x}", own.start), None, own.start, violation)
            };
            let ends_alone = loads.get(index + 1).is_none_or(|next| span(next).start / PAGE >= free_page);
            if flags.contains(elf::PF_W) || !starts_alone || !ends_alone {
                return Err(broken(Rule::WritableCode.at(0)));
            }
            let code = header.data(LittleEndian, self.elf.data()).unwrap_or_default();
            self.count(report, code, own.end - own.start).map_err(broken)?;
            // A word that starts just before the code would reach into it.
            let first_patch = patched.get(patched.partition_point(|at| at.saturating_add(8) <= own.start));
            if let Some(at) = first_patch.filter(|&&at| at < own.end) {
                return Err(broken(Rule::Relocation.at(at.saturating_sub(own.start) as usize)));
            }
            let address = own.start.try_into().map_err(|_| broken(Rule::Placement.at(0)))?;
            validate(self.machine, code, address).map_err(broken)?;
            has_entry |= own.contains(&entry) && entry.is_multiple_of(self.machine.bundle_bytes() as u64);
        }
        if !has_entry {
            return Err(self.broken(
                format!("the entry at {entry:#x}"),
                None,
                entry,
                Rule::BranchTarget.at(0),
            ));
        }
        Ok(())
    }

    fn validate_sections(&self, report: &mut Report) -> Result<(), FileError> {
        let mut parts = BTreeMap::new();
        for section in self.elf.sections() {
            let flags = section.elf_section_header().sh_flags(LittleEndian);
            // Linkers go by the name.
            let is_text =
                section.name_bytes().is_ok_and(|name| name == b".text" || name.starts_with(b".text."));
            if section.size() == 0 || !is_text && !flags.contains(elf::SHF_EXECINSTR) {
                continue;
            }
            let broken = |violation| self.broken_section(&section, violation);
            if flags.contains(elf::SHF_WRITE) {
                return Err(broken(Rule::WritableCode.at(0)));
            }
            let code =
                section.data().ok().filter(|_| !flags.contains(elf::SHF_COMPRESSED)).unwrap_or_default();
            self.count(report, code, section.size()).map_err(broken)?;
            // The linker may put it at any multiple of its alignment.
            let address = section.align().clamp(1, self.machine.bundle_bytes() as u64);
            let flow = self.machine.scan(code, address).map_err(broken)?;
            parts.insert(section.index().0, (section, code, flow));
        }
        let flow_of = |index: SectionIndex| parts.get(&index.0).map(|(.., flow)| flow);
        for (section, code, flow) in parts.values() {
            let broken = |violation| self.broken_section(section, violation);
            let mut is_relocated = vec![false; flow.branches.len()];
            for (offset, relocation) in self.relocations(section)? {
                let offset = usize::try_from(offset).unwrap_or(usize::MAX);
                let refused = || broken(Rule::Relocation.at(offset));
                let RelocationFlags::Elf { r_type } = relocation.flags() else { return Err(refused()) };
                let Field::Branch(from) =
                    relocations::field(self.machine, code, flow, offset, r_type).ok_or_else(refused)?
                else {
                    continue;
                };
                let index = flow
                    .branches
                    .binary_search_by_key(&from, |branch| branch.from())
                    .map_err(|_| refused())?;
                let has_usual_addend = relocation.has_implicit_addend() == (self.machine == Machine::Arm32);
                if std::mem::replace(&mut is_relocated[index], true) || !has_usual_addend {
                    return Err(refused());
                }
                match self.lands(flow.branches[index], &relocation, flow_of)? {
                    Some(true) => {}
                    Some(false) => return Err(broken(Rule::BranchTarget.at(from))),
                    None => report.open_branches += 1,
                }
            }
            let mut branches = flow.branches.iter().zip(is_relocated);
            if let Some((branch, _)) =
                branches.find(|(branch, is_relocated)| !is_relocated & !flow.may_land(branch.to()))
            {
                return Err(broken(Rule::BranchTarget.at(branch.from())));
            }
        }
        Ok(())
    }

    /// All `size` bytes of code must be in the file, and parts that overlap must not multiply the work.
    fn count(&self, report: &mut Report, code: &[u8], size: u64) -> Result<(), Violation> {
        report.code_bytes += code.len();
        let is_there = code.len() as u64 == size && report.code_bytes <= self.elf.data().len();
        Rule::Truncated.unless(is_there).map_err(|rule| rule.at(code.len()))
    }

    /// The iterator of `object` passes over a table that it cannot read, so read each one first.
    fn relocations<'file>(
        &self,
        section: &ElfSection<'a, 'file, Elf>,
    ) -> Result<impl Iterator<Item = (u64, Relocation)> + use<'a, 'file, Elf>, FileError> {
        let (tables, data) = (self.elf.elf_relocation_sections(), self.elf.data());
        for index in std::iter::successors(tables.get(section.index()), |&index| tables.get(index)) {
            let header = self.elf.elf_section_table().section(index).map_err(damaged)?;
            let is_read = header.rel(LittleEndian, data).map_err(damaged)?.is_some()
                || header.rela(LittleEndian, data).map_err(damaged)?.is_some();
            if !is_read {
                return Err(self.broken_section(section, Rule::Relocation.at(0)));
            }
        }
        Ok(section.relocations())
    }

    /// Whether a relocated branch may land where it will, if that is in this object.
    fn lands<'flow>(
        &self,
        branch: Branch,
        relocation: &Relocation,
        flow_of: impl Fn(SectionIndex) -> Option<&'flow Flow>,
    ) -> Result<Option<bool>, FileError> {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return Ok(None) };
        let symbol = self.elf.symbol_by_index(symbol).map_err(damaged)?;
        let Some(section) = symbol.section_index() else { return Ok(None) };
        let past_symbol = match self.machine {
            Machine::X86_64 => relocation.addend().saturating_add(4),
            Machine::Aarch64 => relocation.addend(),
            Machine::Arm32 => branch.to() - branch.from() as i64,
        };
        let to = past_symbol.saturating_add_unsigned(symbol.address());
        Ok(Some(flow_of(section).is_some_and(|flow| flow.may_land(to))))
    }

    fn broken_section(&self, section: &ElfSection<'a, '_, Elf>, violation: Violation) -> FileError {
        let name = section.name_bytes().unwrap_or_default().escape_ascii();
        self.broken(format!("section `{name}`"), Some(section.index()), 0, violation)
    }

    fn broken(
        &self,
        part: String,
        section: Option<SectionIndex>,
        start: u64,
        violation: Violation,
    ) -> FileError {
        let address = start.saturating_add(violation.offset as u64);
        let function = self.elf.symbols().find(|symbol| {
            symbol.kind() == SymbolKind::Text
                && (section.is_none() || symbol.section_index() == section)
                && address.wrapping_sub(symbol.address()) < symbol.size()
        });
        let function = function.and_then(|symbol| symbol.name_bytes().ok());
        FileError::Broken {
            part,
            function: function.map(|name| String::from_utf8_lossy(name).into()),
            violation,
        }
    }
}
