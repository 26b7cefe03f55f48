//! The sections and groups of an output, and which section each definition goes to.
//!
//! Definitions are placed before anything is written, because a named section takes its flags from all of
//! its members, and an assembler must be told them at the first mention.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::catalog::Name;
use super::format::Format;
use crate::ir::{ComdatMatch, Definition, Linkage, Module, Symbol, SymbolId, Variable};
use crate::machine::{Contents, Isa, Reloc, Settings};
use crate::support::{Result, bail, flag_set, index_type};

index_type! {
    /// An entry of [`Sections::list`].
    SectionId
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SectionKind {
    #[default]
    Bytes,
    /// It takes no room in a file.
    Zeros,
    Note,
    Constructors,
    EarlyConstructors,
    Destructors,
    UnwindIndex,
    /// One that only the object format knows, by its number there.
    Native(u32),
}

flag_set! {
    SectionFlags: u16 {
        LOADED = 0,
        WRITABLE = 1,
        EXECUTABLE = 2,
        PER_THREAD = 3,
        /// The linker may merge equal entries, or with `STRINGS` equal strings of them.
        MERGEABLE = 4,
        STRINGS = 5,
        /// The linker keeps it even if nothing refers to it.
        RETAINED = 6,
        EXCLUDED = 7,
        /// The linker puts it in the order of [`Section::indexed_code`].
        ORDERED = 8,
        /// The linker puts it after all that x86-64's code must reach with 32 bits.
        LARGE = 9,
        /// It starts with a header that says how.
        COMPRESSED = 10,
    }
}

/// What a section is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub name: &'static str,
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub entry_size: u8,
}

const READ: SectionFlags = SectionFlags::LOADED;
const WRITE: SectionFlags = READ.with(SectionFlags::WRITABLE);
const PER_THREAD: SectionFlags = WRITE.with(SectionFlags::PER_THREAD);

impl Class {
    pub const TEXT: Self = Self::new(".text", SectionKind::Bytes, READ.with(SectionFlags::EXECUTABLE));
    pub const READ_ONLY: Self = Self::new(".rodata", SectionKind::Bytes, READ);
    pub const RELOCATED: Self = Self::new(".data.rel.ro", SectionKind::Bytes, WRITE);
    pub const DATA: Self = Self::new(".data", SectionKind::Bytes, WRITE);
    pub const ZEROS: Self = Self::new(".bss", SectionKind::Zeros, WRITE);
    pub const THREAD_DATA: Self = Self::new(".tdata", SectionKind::Bytes, PER_THREAD);
    pub const THREAD_ZEROS: Self = Self::new(".tbss", SectionKind::Zeros, PER_THREAD);
    pub const CONSTRUCTORS: Self = Self::new(".init_array", SectionKind::Constructors, WRITE);
    pub const EARLY_CONSTRUCTORS: Self = Self::new(".preinit_array", SectionKind::EarlyConstructors, WRITE);
    pub const DESTRUCTORS: Self = Self::new(".fini_array", SectionKind::Destructors, WRITE);
    pub const OLD_CONSTRUCTORS: Self = Self::new(".ctors", SectionKind::Bytes, WRITE);
    pub const OLD_DESTRUCTORS: Self = Self::new(".dtors", SectionKind::Bytes, WRITE);
    pub const EXCEPTIONS: Self = Self::new(".gcc_except_table", SectionKind::Bytes, READ);
    /// It holds addresses, which the dynamic loader writes, and nothing refers to it.
    pub const STACK_MAPS: Self =
        Self::new(".llvm_stackmaps", SectionKind::Bytes, WRITE.with(SectionFlags::RETAINED));
    pub const FRAMES: Self = Self::new(".eh_frame", SectionKind::Bytes, READ);
    pub const FUNCTION_TABLE: Self = Self::new(".pdata", SectionKind::Bytes, READ);
    pub const UNWIND_RECORDS: Self = Self::new(".xdata", SectionKind::Bytes, READ);

    pub const fn new(name: &'static str, kind: SectionKind, flags: SectionFlags) -> Self {
        Self { name, kind, flags, entry_size: 0 }
    }

    /// The class for large variables of this one.
    fn large(self) -> Self {
        let name = match self {
            Self::READ_ONLY => ".lrodata",
            Self::RELOCATED => ".ldata.rel.ro",
            Self::ZEROS => ".lbss",
            _ => ".ldata",
        };
        Self { name, flags: self.flags | SectionFlags::LARGE, ..self }
    }

    /// A section that is not loaded.
    pub const fn unloaded(name: &'static str) -> Self {
        Self::new(name, SectionKind::Bytes, SectionFlags::NONE)
    }

    /// What follows the name of this class and a dot in the name of a section, if that is of this class.
    pub fn suffix_in<'n>(&self, section: &'n [u8]) -> Option<&'n [u8]> {
        let rest = section.strip_prefix(self.name.as_bytes())?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix(b".") }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Name,
    pub kind: Reloc,
    pub addend: i64,
}

/// The writer of text leaves the fields from `align_log2` to `mapped` empty.
#[derive(Clone, Debug, Default)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub entry_size: u8,
    /// An index into [`Sections::groups`].
    pub group: Option<u32>,
    pub align_log2: u8,
    pub bytes: Vec<u8>,
    /// The size of a section of zeros, which has no `bytes`.
    pub zeros: u64,
    pub relocations: Vec<Relocation>,
    /// The symbol of its start, once one is needed.
    pub symbol: Option<Name>,
    /// What the last mapping symbol announced.
    pub mapped: Option<Contents>,
    /// Some of its contents come from assembly.
    pub has_assembly: bool,
    /// Where the JIT has put it, in an object for a debugger.
    pub address: u64,
    /// The section of code that this one is a table about.
    pub indexed_code: Option<SectionId>,
    /// A symbol in that section, by which text names it.
    pub indexed_symbol: Option<Name>,
}

impl Section<'_> {
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    /// Overwrites a little-endian field.
    pub fn patch(&mut self, offset: usize, size: u8, value: i64) {
        let size = usize::from(size);
        self.bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    }

    pub fn holds_frames(&self) -> bool {
        self.name == Class::FRAMES.name.as_bytes()
    }
}

#[derive(Debug, Clone)]
pub struct Group<'a> {
    pub name: Cow<'a, [u8]>,
    pub deduplicate: bool,
    pub matching: ComdatMatch,
    /// The member that has the group's name, if one has.
    pub signature: Option<Name>,
}

/// A section's name and group.
type Key<'a> = (Cow<'a, [u8]>, Option<u32>);

#[derive(Clone)]
pub struct Sections<'a> {
    module: &'a Module,
    pub format: &'static Format,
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
    Merged(Merged),
}

/// Constants of which a linker may keep one copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merged {
    Strings { unit: u8, align_log2: u8 },
    Constants { size: u8 },
}

impl<'a> Sections<'a> {
    pub fn new(module: &'a Module, isa: Isa, format: &'static Format, settings: &Settings) -> Result<Self> {
        let groups = module.comdats.iter().map(|comdat| Group {
            name: module.string(comdat.name).into(),
            deduplicate: comdat.deduplicate,
            matching: comdat.matching,
            signature: None,
        });
        let mut sections = Self {
            module,
            format,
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
            if sections.get(home).kind == SectionKind::Zeros {
                bail!(
                    Invalid,
                    "function `{}` is in a section of zeros",
                    module.name(header.symbol).escape_ascii()
                );
            }
        }
        for variable in &module.variables {
            let is_large = isa == Isa::X86_64 && module.is_large_data(variable.symbol);
            sections.homes[variable.symbol.index()] =
                sections.place_variable(variable, is_large, settings)?;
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
        self.share(Shared::Merged(Merged::Constants { size }))
    }

    /// The same name as a member of `group`.
    pub fn grouped(&mut self, class: Class, group: Option<u32>) -> SectionId {
        let class = (self.format.class)(class);
        self.named(class.name.as_bytes().into(), class, group)
    }

    /// The section named by `class` and `suffix`, or else the plain one if the format has no such sections.
    pub fn suffixed(&mut self, class: Class, suffix: &[u8], group: Option<u32>) -> SectionId {
        let Some(separator) = self.format.separator else { return self.plain(class) };
        let class = (self.format.class)(class);
        self.named([class.name.as_bytes(), separator, suffix].concat().into(), class, group)
    }

    /// The section of `class` for tables about the code in `text`, which the linker can drop along with it.
    pub fn companion(&mut self, class: Class, text: SectionId) -> SectionId {
        let Section { name, group, .. } = self.get(text);
        if (**name == *Class::TEXT.name.as_bytes() && group.is_none()) || self.format.has_atoms {
            return self.plain(class);
        }
        let separator: &[u8] = if name.starts_with(b".") { b"" } else { b".." };
        self.named([class.name.as_bytes(), separator, name].concat().into(), class, *group)
    }

    /// A new section for a table about the code in `text`, where `symbol` is. The linker keeps it as long as that.
    pub fn table_about(&mut self, name: &'a [u8], text: SectionId, symbol: Name) -> SectionId {
        self.list.push(Section {
            name: name.into(),
            flags: WRITE | SectionFlags::ORDERED,
            group: self.get(text).group,
            indexed_code: Some(text),
            indexed_symbol: Some(symbol),
            ..Section::default()
        });
        SectionId::new(self.list.len() - 1)
    }

    /// Finds or makes a section, and adds the flags of `class` to it.
    pub fn named(&mut self, name: Cow<'a, [u8]>, class: Class, group: Option<u32>) -> SectionId {
        let id = *self.by_name.entry((name, group)).or_insert_with_key(|(name, _)| {
            let Class { kind, flags, entry_size, .. } = class;
            self.list.push(Section {
                name: name.clone(),
                kind,
                flags,
                entry_size,
                group,
                ..Section::default()
            });
            SectionId::new(self.list.len() - 1)
        });
        self.list[id.index()].flags |= class.flags;
        id
    }

    /// Adds a group that has the name of its one symbol.
    pub fn add_group(&mut self, name: Cow<'a, [u8]>, signature: Name) -> u32 {
        self.groups.push(Group {
            name,
            deduplicate: true,
            matching: ComdatMatch::Any,
            signature: Some(signature),
        });
        self.groups.len() as u32 - 1
    }

    fn share(&mut self, wanted: Shared) -> SectionId {
        if let Some(&(_, id)) = self.shared.iter().find(|(shared, _)| *shared == wanted) {
            return id;
        }
        let id = match wanted {
            Shared::Plain(class) => self.grouped(class, None),
            Shared::Merged(merged) => self.mergeable(merged),
        };
        self.shared.push((wanted, id));
        id
    }

    fn mergeable(&mut self, merged: Merged) -> SectionId {
        let (count, (name, class)) = (self.list.len(), (self.format.merged)(merged));
        let flags = class.flags.without(SectionFlags::MERGEABLE | SectionFlags::STRINGS);
        let id = self.named(name, Class { flags, entry_size: 0, ..class }, None);
        // If the module has taken the name for something else, the linker must not merge that.
        if let Some(new) = self.list.get_mut(count) {
            (new.flags, new.entry_size) = (class.flags, class.entry_size);
        }
        id
    }

    fn place(&mut self, id: SymbolId, class: Class, own_section: bool) -> SectionId {
        let module = self.module;
        let symbol = module.symbol(id);
        if let Some(group) = symbol.comdat.map(|group| &mut self.groups[group as usize])
            && *group.name == *module.name(id)
        {
            group.signature = Some(id.into());
        }
        // Formats know the classes only without this flag.
        let retained = SectionFlags::RETAINED.when(symbol.retained && !symbol.excluded);
        let own_section = own_section || self.format.isolates_weak && symbol.linkage == Linkage::Weak;
        let section = if !symbol.section.is_empty() {
            let name = module.string(symbol.section);
            let Class { kind, flags, .. } = (self.format.implied)(name);
            let flags = if symbol.excluded {
                SectionFlags::EXCLUDED
            } else {
                (self.format.class)(class).flags | flags
            };
            self.named(name.into(), Class { kind, flags, ..class }, symbol.comdat)
        } else if own_section || symbol.retained || symbol.comdat.is_some() {
            self.suffixed(class, module.name(id), symbol.comdat)
        } else {
            self.plain(class)
        };
        // Through a clash of names, it may be a mergeable section, and this member is not.
        let placed = &mut self.list[section.index()];
        placed.flags = placed.flags.without(SectionFlags::MERGEABLE | SectionFlags::STRINGS) | retained;
        placed.entry_size = 0;
        section
    }

    fn place_variable(
        &mut self,
        variable: &Variable,
        is_large: bool,
        settings: &Settings,
    ) -> Result<SectionId> {
        let symbol = self.module.symbol(variable.symbol);
        let is_zero = variable.bytes.is_empty();
        if symbol.linkage == Linkage::Common && symbol.tls.is_none() {
            return Ok(SectionId::NONE);
        }
        if let Some(merged) = merging(symbol, variable) {
            return Ok(self.share(Shared::Merged(merged)));
        }
        // Apple's linkers choose among weak definitions only where those have bytes.
        let needs_bytes = self.format.has_atoms && symbol.linkage == Linkage::Weak && symbol.tls.is_none();
        let is_implicit = is_zero && !settings.stores_zeros && !needs_bytes;
        let class = match (symbol.tls.is_some(), variable.constant) {
            (true, _) if is_implicit => Class::THREAD_ZEROS,
            (true, _) => Class::THREAD_DATA,
            (false, true) if self.needs_loader(variable) => Class::RELOCATED,
            (false, true) => Class::READ_ONLY,
            (false, false) if is_implicit => Class::ZEROS,
            (false, false) => Class::DATA,
        };
        let home =
            self.place(variable.symbol, if is_large { class.large() } else { class }, settings.data_sections);
        if !is_zero && self.get(home).kind == SectionKind::Zeros {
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
fn merging(symbol: &Symbol, variable: &Variable) -> Option<Merged> {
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
        (unit @ (1 | 2 | 4), _) if 1 << align_log2 >= unit => Some(Merged::Strings { unit, align_log2 }),
        (_, size @ (4 | 8 | 16 | 32)) if 1 << align_log2 <= size => {
            Some(Merged::Constants { size: size as u8 })
        }
        _ => None,
    }
}
