//! The drafts of the sections, and the directives that choose among them.

use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::FxHashMap;

use crate::error::{Result, bail, error};
use crate::layout::{Part, Shape};
use crate::scanner::Scanner;
use crate::{Assembler, Group, MAX_BYTES, Section};

const READ: u64 = elf::SHF_ALLOC.0;
const WRITE: u64 = READ | elf::SHF_WRITE.0;
const CODE: u64 = READ | elf::SHF_EXECINSTR.0;
/// Offsets stay far from overflowing, also in a section of zeros.
const MAX_SIZE: u64 = 1 << 46;

/// What a name implies, by itself or before a dot.
const BY_NAME: [(&str, SectionType, u64); 13] = [
    (".text", elf::SHT_PROGBITS, CODE),
    (".init", elf::SHT_PROGBITS, CODE),
    (".fini", elf::SHT_PROGBITS, CODE),
    (".rodata", elf::SHT_PROGBITS, READ),
    (".data", elf::SHT_PROGBITS, WRITE),
    (".bss", elf::SHT_NOBITS, WRITE),
    (".tdata", elf::SHT_PROGBITS, WRITE | elf::SHF_TLS.0),
    (".tbss", elf::SHT_NOBITS, WRITE | elf::SHF_TLS.0),
    (".init_array", elf::SHT_INIT_ARRAY, WRITE),
    (".fini_array", elf::SHT_FINI_ARRAY, WRITE),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, WRITE),
    (".note.GNU-stack", elf::SHT_PROGBITS, 0),
    (".note", elf::SHT_NOTE, 0),
];

const FLAGS: [(u8, SectionFlags); 8] = [
    (b'a', elf::SHF_ALLOC),
    (b'w', elf::SHF_WRITE),
    (b'x', elf::SHF_EXECINSTR),
    (b'M', elf::SHF_MERGE),
    (b'S', elf::SHF_STRINGS),
    (b'T', elf::SHF_TLS),
    (b'R', elf::SHF_GNU_RETAIN),
    (b'e', elf::SHF_EXCLUDE),
];

const TYPES: [(&str, SectionType); 7] = [
    ("progbits", elf::SHT_PROGBITS),
    ("nobits", elf::SHT_NOBITS),
    ("note", elf::SHT_NOTE),
    ("init_array", elf::SHT_INIT_ARRAY),
    ("fini_array", elf::SHT_FINI_ARRAY),
    ("preinit_array", elf::SHT_PREINIT_ARRAY),
    ("unwind", elf::SHT_X86_64_UNWIND),
];

/// A place in a draft, and the number of parts before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub draft: u32,
    pub parts: u32,
    pub at: u64,
}

/// A subsection: its fixed bytes, and the parts between them whose size is not yet known.
#[derive(Default)]
pub struct Draft {
    pub section: usize,
    pub subsection: u32,
    /// Empty in a section of zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub parts: Vec<Part>,
    /// Its offset in the section.
    pub start: u64,
    /// Whether the last mapping symbol announced instructions.
    pub holds_code: Option<bool>,
}

#[derive(Default)]
pub struct Sections {
    pub list: Vec<Section>,
    pub drafts: Vec<Draft>,
    by_name: FxHashMap<(Vec<u8>, Option<Group>), usize>,
    by_subsection: FxHashMap<(usize, u32), usize>,
    pub current: usize,
    previous: Option<usize>,
    stack: Vec<(usize, Option<usize>)>,
    /// The draft of the template that is being read.
    template: Option<usize>,
    stored: u64,
    pub is_laid_out: bool,
}

pub fn empty_section(name: &[u8], group: Option<Group>) -> Section {
    let implied =
        BY_NAME.iter().find(|row| matches!(name.strip_prefix(row.0.as_bytes()), Some([] | [b'.', ..])));
    let (kind, flags) = implied.map_or((elf::SHT_PROGBITS, 0), |row| (row.1, row.2));
    Section {
        name: name.to_vec(),
        group,
        kind,
        flags: SectionFlags(flags),
        entry_size: 0,
        align_log2: 0,
        size: 0,
        bytes: Vec::new(),
        relocations: Vec::new(),
        frame_rules: Vec::new(),
    }
}

impl Sections {
    pub fn begin_module(&mut self) {
        self.template = None;
        self.enter_named(b".text", 0);
    }

    /// Returns the template's section.
    pub fn begin_template(&mut self, name: &[u8], group: Option<Group>) -> usize {
        let section = self.list.len();
        self.list.push(Section {
            kind: elf::SHT_PROGBITS,
            flags: SectionFlags(CODE),
            ..empty_section(name, group)
        });
        self.drafts.push(Draft { section, holds_code: Some(true), ..Draft::default() });
        (self.current, self.previous) = (self.drafts.len() - 1, None);
        self.template = Some(self.current);
        self.stack.clear();
        section
    }

    pub fn is_in_template(&self) -> bool {
        self.template == Some(self.current)
    }

    pub fn draft(&mut self) -> &mut Draft {
        &mut self.drafts[self.current]
    }

    pub fn section(&mut self) -> &mut Section {
        &mut self.list[self.drafts[self.current].section]
    }

    pub fn is_code(&mut self) -> bool {
        self.section().flags.0 & elf::SHF_EXECINSTR.0 != 0
    }

    pub fn enter_named(&mut self, name: &[u8], subsection: u32) {
        self.enter(empty_section(name, None), subsection);
    }

    /// Goes to the section with the name and group of `wanted`. Its function's section is the template itself.
    pub fn enter(&mut self, mut wanted: Section, subsection: u32) {
        self.previous = (!self.drafts.is_empty()).then_some(self.current);
        if let Some(template) = self.template
            && let home = &self.list[self.drafts[template].section]
            && (&home.name, &home.group) == (&wanted.name, &wanted.group)
        {
            if subsection == 0 {
                self.current = template;
                return;
            }
            wanted.flags.0 |= CODE;
        }
        let flags = wanted.flags.0;
        let section = *self.by_name.entry((wanted.name.clone(), wanted.group.clone())).or_insert_with(|| {
            self.list.push(wanted);
            self.list.len() - 1
        });
        self.list[section].flags.0 |= flags;
        self.current = *self.by_subsection.entry((section, subsection)).or_insert_with(|| {
            self.drafts.push(Draft { section, subsection, ..Draft::default() });
            self.drafts.len() - 1
        });
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub fn pop(&mut self) -> Result<()> {
        (self.current, self.previous) = self.stack.pop().ok_or_else(|| error!("no section was pushed"))?;
        Ok(())
    }

    pub fn here(&self) -> Position {
        let draft = &self.drafts[self.current];
        Position { draft: self.current as u32, parts: draft.parts.len() as u32, at: draft.size }
    }

    /// The section and offset of a position, in the present layout.
    pub fn locate(&self, position: Position) -> (usize, u64) {
        let draft = &self.drafts[position.draft as usize];
        let growth = draft.parts[..position.parts as usize].last().map_or(0, |part| part.growth);
        (draft.section, draft.start + position.at + growth)
    }

    /// Before the layout, a distance is known only if no part lies between.
    pub fn distance(&self, to: Position, from: Position) -> Option<i64> {
        let (end, start) = (self.locate(to), self.locate(from));
        let is_known = if self.is_laid_out {
            end.0 == start.0
        } else {
            (to.draft, to.parts) == (from.draft, from.parts)
        };
        is_known.then_some(end.1.wrapping_sub(start.1) as i64)
    }

    /// Accounts for `count` more bytes in `section`, which then has `size`.
    pub fn claim(&mut self, section: usize, count: u64, size: u64) -> Result<()> {
        if self.list[section].kind != elf::SHT_NOBITS {
            self.stored = self.stored.saturating_add(count);
        }
        if self.stored > MAX_BYTES || size > MAX_SIZE {
            bail!(
                Limit,
                "more than {} MiB of code and data, or {} TiB of zeros",
                MAX_BYTES >> 20,
                MAX_SIZE >> 40
            );
        }
        Ok(())
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.repeat(bytes, 1)
    }

    pub fn repeat(&mut self, pattern: &[u8], count: u64) -> Result<()> {
        let (length, draft) = (count.saturating_mul(pattern.len() as u64), self.draft());
        let (section, size) = (draft.section, draft.size.saturating_add(length));
        self.claim(section, length, size)?;
        self.draft().size = size;
        if self.list[section].kind == elf::SHT_NOBITS {
            return self.check_zeros(pattern.iter().all(|&byte| byte == 0));
        }
        extend_with(&mut self.draft().bytes, pattern, length as usize);
        Ok(())
    }

    pub fn check_zeros(&mut self, are_zeros: bool) -> Result<()> {
        let section = self.section();
        if section.kind == elf::SHT_NOBITS && !are_zeros {
            bail!("the section `{}` holds only zeros", section.name.escape_ascii());
        }
        Ok(())
    }

    pub fn add_part(&mut self, shape: Shape, template: Option<usize>) {
        let draft = self.draft();
        draft.parts.push(Part { at: draft.size, size: 0, growth: 0, shape, template });
    }
}

/// Appends `length` bytes that repeat `pattern`.
pub fn extend_with(bytes: &mut Vec<u8>, pattern: &[u8], length: usize) {
    let start = bytes.len();
    bytes.extend_from_slice(&pattern[..pattern.len().min(length)]);
    while bytes.len() - start < length {
        let done = bytes.len() - start;
        bytes.extend_from_within(start..start + done.min(length - done));
    }
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn section_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".text" | ".data" | ".bss" => {
                let subsection = if line.is_done() { 0 } else { self.number(line)? };
                self.sections.enter_named(name.as_bytes(), subsection);
            }
            ".subsection" => {
                let (subsection, current) = (self.number(line)?, self.sections.section());
                let same = empty_section(&current.name, current.group.clone());
                self.source.spend(name_bytes(&same))?;
                self.sections.enter(same, subsection);
            }
            ".section" => self.switch_section(line)?,
            ".pushsection" => {
                self.sections.push();
                self.switch_section(line)?;
            }
            ".popsection" => self.sections.pop()?,
            ".previous" => {
                let previous =
                    self.sections.previous.ok_or_else(|| error!("there is no previous section"))?;
                self.sections.previous = Some(std::mem::replace(&mut self.sections.current, previous));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn switch_section(&mut self, line: &mut Scanner) -> Result<()> {
        let (mut wanted, mut subsection) = (empty_section(&section_name(line)?, None), 0);
        let mut has_more = line.eat(b',');
        if has_more && line.peek() != Some(b'"') {
            subsection = self.number(line)?;
            has_more = line.eat(b',');
        }
        let letters = if has_more { line.string()? } else { Vec::new() };
        for letter in letters.iter().filter(|letter| !b"G?".contains(letter)) {
            let flag = FLAGS.iter().find(|flag| flag.0 == *letter);
            wanted.flags.0 |= flag.ok_or_else(|| error!("an unknown flag of a section"))?.1.0;
        }
        if line.eat(b',') {
            wanted.kind = type_name(line, &TYPES)?;
        }
        if letters.contains(&b'M') {
            line.expect(b',')?;
            wanted.entry_size = self.number(line)?;
        }
        if letters.contains(&b'G') {
            line.expect(b',')?;
            wanted.group = Some(Group {
                name: section_name(line)?,
                is_comdat: line.eat(b',') && line.eat_word("comdat"),
            });
        } else if letters.contains(&b'?') {
            wanted.group = self.sections.section().group.clone();
            self.source.spend(name_bytes(&wanted))?;
        }
        if matches!(wanted.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY) {
            wanted.entry_size = self.machine.address_bytes();
        }
        self.sections.enter(wanted, subsection);
        Ok(())
    }
}

fn name_bytes(section: &Section) -> u64 {
    (section.name.len() + section.group.as_ref().map_or(0, |group| group.name.len())) as u64
}

pub fn section_name(line: &mut Scanner) -> Result<Vec<u8>> {
    if line.peek() == Some(b'"') {
        return Ok(line.name()?.into());
    }
    match line.take_while(|byte| byte > b' ' && byte != b',') {
        [] => bail!("expected a name"),
        name => Ok(name.to_vec()),
    }
}

/// The type of a section or symbol, as `@name`, `%name`, `"name"` or bare.
pub fn type_name<T: Copy>(line: &mut Scanner, types: &[(&str, T)]) -> Result<T> {
    _ = line.eat(b'@') || line.eat(b'%');
    Scanner::new(&line.name()?).one_of(types).ok_or_else(|| error!("an unknown type"))
}
