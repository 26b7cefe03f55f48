//! The sections and groups of an output, and which section each definition goes to.
//!
//! Definitions are placed before anything is written, because a named section takes its flags from all of
//! its members, and an assembler must be told them at the first mention.

use std::borrow::Cow;

use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::FxHashMap;

use super::catalog::Name;
use crate::ir::{Definition, Linkage, Module, Symbol, SymbolId, Variable};
use crate::machine::Settings;
use crate::support::{Result, bail, index_type};

index_type! {
    /// An entry of [`Sections::list`].
    SectionId
}

/// What a section is for, which gives its type and flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub name: &'static str,
    pub kind: SectionType,
    pub flags: SectionFlags,
}

const READ: u64 = elf::SHF_ALLOC.0;
const WRITE: u64 = READ | elf::SHF_WRITE.0;
const PER_THREAD: u64 = WRITE | elf::SHF_TLS.0;

impl Class {
    pub const TEXT: Self = Self::new(".text", elf::SHT_PROGBITS, READ | elf::SHF_EXECINSTR.0);
    pub const READ_ONLY: Self = Self::new(".rodata", elf::SHT_PROGBITS, READ);
    pub const RELOCATED: Self = Self::new(".data.rel.ro", elf::SHT_PROGBITS, WRITE);
    pub const DATA: Self = Self::new(".data", elf::SHT_PROGBITS, WRITE);
    pub const ZEROS: Self = Self::new(".bss", elf::SHT_NOBITS, WRITE);
    pub const THREAD_DATA: Self = Self::new(".tdata", elf::SHT_PROGBITS, PER_THREAD);
    pub const THREAD_ZEROS: Self = Self::new(".tbss", elf::SHT_NOBITS, PER_THREAD);
    pub const CONSTRUCTORS: Self = Self::new(".init_array", elf::SHT_INIT_ARRAY, WRITE);
    pub const DESTRUCTORS: Self = Self::new(".fini_array", elf::SHT_FINI_ARRAY, WRITE);
    pub const OLD_CONSTRUCTORS: Self = Self::new(".ctors", elf::SHT_PROGBITS, WRITE);
    pub const OLD_DESTRUCTORS: Self = Self::new(".dtors", elf::SHT_PROGBITS, WRITE);
    pub const EXCEPTIONS: Self = Self::new(".gcc_except_table", elf::SHT_PROGBITS, READ);
    pub const FRAMES: Self = Self::new(".eh_frame", elf::SHT_PROGBITS, READ);
    pub const LIBRARIES: Self = Self::new(".deplibs", SectionType(0x6fff_4c04), 0);
    pub const PROPERTIES: Self = Self::new(".note.gnu.property", elf::SHT_NOTE, READ);

    /// The classes that a section's name implies to assemblers and linkers.
    const BY_NAME: [Self; 9] = [
        Self::TEXT,
        Self::DATA,
        Self::ZEROS,
        Self::THREAD_DATA,
        Self::THREAD_ZEROS,
        Self::CONSTRUCTORS,
        Self::DESTRUCTORS,
        Self::new(".preinit_array", elf::SHT_PREINIT_ARRAY, WRITE),
        Self::new(".note", elf::SHT_NOTE, 0),
    ];

    pub const fn new(name: &'static str, kind: SectionType, flags: u64) -> Self {
        Self { name, kind, flags: SectionFlags(flags) }
    }

    /// A section that is not loaded.
    pub const fn unloaded(name: &'static str) -> Self {
        Self::new(name, elf::SHT_PROGBITS, 0)
    }

    fn implied_by(name: &[u8]) -> Option<Self> {
        Self::BY_NAME.into_iter().find(|class| {
            name.strip_prefix(class.name.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
        })
    }
}

#[derive(Debug)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u8,
    /// An index into [`Sections::groups`].
    pub group: Option<u32>,
}

impl Section<'_> {
    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

#[derive(Debug)]
pub struct Group<'a> {
    pub name: Cow<'a, [u8]>,
    pub deduplicate: bool,
    /// The member that has the group's name, if one has.
    pub signature: Option<Name>,
}

/// A section's name and group.
type Key<'a> = (Cow<'a, [u8]>, Option<u32>);

pub struct Sections<'a> {
    module: &'a Module,
    pub list: Vec<Section<'a>>,
    /// The module's comdats come first, and keep their numbers.
    pub groups: Vec<Group<'a>>,
    /// By symbol of the module; `NONE` unless it is a function or variable with a place in this object.
    homes: Vec<SectionId>,
    by_name: FxHashMap<Key<'a>, SectionId>,
    /// The few sections that many definitions share, found without building a name.
    shared: Vec<(Shared, SectionId)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shared {
    Plain(Class),
    Strings { unit: u8, align_log2: u8 },
    Constants { size: u8 },
}

impl<'a> Sections<'a> {
    pub fn new(module: &'a Module, settings: &Settings) -> Result<Self> {
        let groups = module.comdats.iter().map(|comdat| Group {
            name: module.string(comdat.name).into(),
            deduplicate: comdat.deduplicate,
            signature: None,
        });
        let mut sections = Self {
            module,
            list: Vec::new(),
            groups: groups.collect(),
            homes: vec![SectionId::NONE; module.symbols.len()],
            by_name: FxHashMap::default(),
            shared: Vec::new(),
        };
        sections.plain(Class::TEXT);
        for header in &module.functions {
            let home = sections.place(header.symbol, Class::TEXT, settings.function_sections);
            sections.homes[header.symbol.index()] = home;
            if sections.get(home).kind == elf::SHT_NOBITS {
                bail!(
                    Invalid,
                    "function `{}` is in a section of zeros",
                    module.name(header.symbol).escape_ascii()
                );
            }
        }
        for variable in &module.variables {
            sections.homes[variable.symbol.index()] = sections.place_variable(variable, settings)?;
        }
        Ok(sections)
    }

    pub fn get(&self, id: SectionId) -> &Section<'a> {
        &self.list[id.index()]
    }

    /// The section that holds the address of `symbol`, or `NONE`.
    pub fn home(&self, symbol: SymbolId) -> SectionId {
        let base = self.module.base_of(symbol).0;
        match self.module.symbol(base).definition {
            Definition::Label { function, .. } => self.of_function(function as usize),
            _ => self.homes[base.index()],
        }
    }

    pub fn of_function(&self, index: usize) -> SectionId {
        self.homes[self.module.functions[index].symbol.index()]
    }

    /// The section that has just the name of `class`.
    pub fn plain(&mut self, class: Class) -> SectionId {
        self.share(Shared::Plain(class))
    }

    /// The section in which the linker merges constants of `size` bytes.
    pub fn constants(&mut self, size: u8) -> SectionId {
        self.share(Shared::Constants { size })
    }

    /// The section named by `class`, a dot and `suffix`.
    pub fn suffixed(&mut self, class: Class, suffix: &[u8], group: Option<u32>) -> SectionId {
        self.named([class.name.as_bytes(), b".", suffix].concat().into(), class, group)
    }

    /// The section of `class` for tables about the code in `text`, which the linker can drop along with it.
    pub fn companion(&mut self, class: Class, text: SectionId) -> SectionId {
        let Section { name, group, .. } = self.get(text);
        if **name == *Class::TEXT.name.as_bytes() && group.is_none() {
            return self.plain(class);
        }
        let separator: &[u8] = if name.starts_with(b".") { b"" } else { b".." };
        self.named([class.name.as_bytes(), separator, name].concat().into(), class, *group)
    }

    /// Finds or makes a section, and adds the flags of `class` to it.
    pub fn named(&mut self, name: Cow<'a, [u8]>, class: Class, group: Option<u32>) -> SectionId {
        let id = *self.by_name.entry((name, group)).or_insert_with_key(|(name, _)| {
            let Class { kind, flags, .. } = class;
            self.list.push(Section { name: name.clone(), kind, flags, entry_size: 0, group });
            SectionId::new(self.list.len() - 1)
        });
        self.list[id.index()].flags.0 |= class.flags.0;
        id
    }

    /// Adds a group that has the name of its one symbol.
    pub fn add_group(&mut self, name: Cow<'a, [u8]>, signature: Name) -> u32 {
        self.groups.push(Group { name, deduplicate: true, signature: Some(signature) });
        self.groups.len() as u32 - 1
    }

    fn share(&mut self, wanted: Shared) -> SectionId {
        if let Some(&(_, id)) = self.shared.iter().find(|(shared, _)| *shared == wanted) {
            return id;
        }
        let id = match wanted {
            Shared::Plain(class) => self.named(class.name.as_bytes().into(), class, None),
            Shared::Strings { unit, align_log2 } => {
                self.mergeable(&format!("str{unit}.{}", 1u64 << align_log2), unit, elf::SHF_STRINGS.0)
            }
            Shared::Constants { size } => self.mergeable(&format!("cst{size}"), size, 0),
        };
        self.shared.push((wanted, id));
        id
    }

    fn mergeable(&mut self, suffix: &str, entry_size: u8, flags: u64) -> SectionId {
        let count = self.list.len();
        let id = self.suffixed(Class::READ_ONLY, suffix.as_bytes(), None);
        // If the module has taken the name for something else, the linker must not merge that.
        if let Some(new) = self.list.get_mut(count) {
            new.flags.0 |= elf::SHF_MERGE.0 | flags;
            new.entry_size = entry_size;
        }
        id
    }

    fn place(&mut self, id: SymbolId, mut class: Class, own_section: bool) -> SectionId {
        let module = self.module;
        let symbol = module.symbol(id);
        if let Some(group) = symbol.comdat.map(|group| &mut self.groups[group as usize])
            && *group.name == *module.name(id)
        {
            group.signature = Some(id.into());
        }
        if symbol.retained {
            class.flags.0 |= elf::SHF_GNU_RETAIN.0;
        }
        let section = if !symbol.section.is_empty() {
            let name = module.string(symbol.section);
            let implied = Class::implied_by(name).unwrap_or(Class::READ_ONLY);
            class = Class::new(class.name, implied.kind, class.flags.0 | implied.flags.0);
            if symbol.excluded {
                class.flags = elf::SHF_EXCLUDE;
            }
            self.named(name.into(), class, symbol.comdat)
        } else if own_section || symbol.retained || symbol.comdat.is_some() {
            self.suffixed(class, module.name(id), symbol.comdat)
        } else {
            self.plain(class)
        };
        self.stop_merging(section);
        section
    }

    /// Called when a section gets a member that is not mergeable, as it can through a clash of names.
    fn stop_merging(&mut self, id: SectionId) {
        let section = &mut self.list[id.index()];
        section.flags.0 &= !(elf::SHF_MERGE.0 | elf::SHF_STRINGS.0);
        section.entry_size = 0;
    }

    fn place_variable(&mut self, variable: &Variable, settings: &Settings) -> Result<SectionId> {
        let symbol = self.module.symbol(variable.symbol);
        let is_zero = variable.bytes.is_empty();
        if symbol.linkage == Linkage::Common && symbol.tls.is_none() {
            return Ok(SectionId::NONE);
        }
        if let Some(shared) = merging(symbol, variable) {
            return Ok(self.share(shared));
        }
        let is_implicit = is_zero && !settings.stores_zeros;
        let class = match (symbol.tls.is_some(), variable.constant) {
            (true, _) if is_implicit => Class::THREAD_ZEROS,
            (true, _) => Class::THREAD_DATA,
            (false, true) if self.needs_loader(variable) => Class::RELOCATED,
            (false, true) => Class::READ_ONLY,
            (false, false) if is_implicit => Class::ZEROS,
            (false, false) => Class::DATA,
        };
        let home = self.place(variable.symbol, class, settings.data_sections);
        if !is_zero && self.get(home).kind == elf::SHT_NOBITS {
            let (name, section) = (self.module.name(variable.symbol), &self.get(home).name);
            bail!(
                Invalid,
                "`{}` is not zero, as section `{}` requires",
                name.escape_ascii(),
                section.escape_ascii()
            );
        }
        Ok(home)
    }

    /// Whether the dynamic loader may have to write to the variable.
    fn needs_loader(&self, variable: &Variable) -> bool {
        let relocations = &self.module.relocations[variable.relocations.range()];
        relocations.iter().any(|field| field.minus.is_none() || !self.module.symbol(field.target).dso_local)
    }
}

/// The section in which the linker may merge this variable with equal ones, if it may.
fn merging(symbol: &Symbol, variable: &Variable) -> Option<Shared> {
    const MAX_ALIGN_LOG2: u8 = 6;
    let is_free = symbol.unnamed_addr
        && matches!(symbol.linkage, Linkage::Internal | Linkage::Private)
        && symbol.section.is_empty()
        && symbol.comdat.is_none()
        && symbol.tls.is_none()
        && !symbol.retained;
    let align_log2 = symbol.align_log2;
    if !is_free || !variable.constant || !variable.relocations.is_empty() || align_log2 > MAX_ALIGN_LOG2 {
        return None;
    }
    match (variable.string_unit, variable.size) {
        (unit @ (1 | 2 | 4), _) if 1 << align_log2 >= unit => Some(Shared::Strings { unit, align_log2 }),
        (_, size @ (4 | 8 | 16 | 32)) if 1 << align_log2 <= size => {
            Some(Shared::Constants { size: size as u8 })
        }
        _ => None,
    }
}
