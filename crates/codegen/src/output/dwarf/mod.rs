//! DWARF 4 and 5, for any object format and for text.
//!
//! A module becomes one unit. Each function adds its entries as it arrives, and with them those of the nodes that it
//! refers to for the first time. A reference only reserves an entry and queues its node, so nothing recurses.

mod buffer;
mod entities;
mod frames;
mod functions;
mod globals;
mod lines;
mod lists;
mod strings;
mod tree;
mod types;

use gimli::constants::{self as dw, DwAt};
use rustc_hash::{FxHashMap, FxHashSet};

use buffer::{Buffer, Form, Part};
use lines::Lines;
pub(super) use lines::rows;
#[cfg(feature = "jit")]
pub use lines::{LineLog, LoggedRow};
use lists::{Addresses, LISTS_HEADER, Lists};
use strings::TABLE_HEADER;
use tree::{Die, Tree};

use super::catalog::Catalog;
use super::stream::Stream;
use crate::ir::Module;
use crate::ir::debug::{
    Node, NodeField as Field, NodeId, NodeKind, NodeList, NodeReader, Nodes, emission, malformed,
};
use crate::machine::{Code, FileType, ThreadLocals, Unwinding};
use crate::support::{Result, bail, refill};

const PRODUCER: &str = concat!("Subzero ", env!("CARGO_PKG_VERSION"));
/// Nodes may share lists and strings, so a small input could ask for any amount of work. A node that is read costs
/// `NODE_COST`, and a byte of a string 1.
const WORK_PER_INPUT_BYTE: usize = 256;
const FREE_WORK: usize = 1 << 26;
const NODE_COST: usize = 64;

/// What a node has become.
#[derive(Clone, Copy)]
struct Known {
    /// Its entry, which is the abstract one for a function and what is in it.
    described: Die,
    /// The entry for a function, block or variable in code that is not inlined. For a file, its number.
    concrete: Die,
}

impl Known {
    const NOTHING: Self = Self { described: Die::NONE, concrete: Die::NONE };
}

/// An entry whose parent is a function or a block, which may yet turn out to have code of its own.
struct Guest {
    die: Die,
    scope: NodeId,
    /// A variable is wanted both in that code and where the function is inlined.
    is_variable: bool,
}

struct Unit<'a> {
    module: &'a Module,
    form: Form,
    language: dw::DwLang,
    /// It has only what names the frames of a backtrace.
    is_brief: bool,
    has_thread_offsets: bool,
    tree: Tree,
    addresses: Addresses,
    ranges: Lists,
    locations: Lists,
    /// The ranges of the whole unit.
    extent: Lists,
    lines: Lines,
    frames: Option<frames::Frames>,
    /// For the nodes of the module, and for those of the current function.
    shared: FxHashMap<NodeId, Known>,
    own: Vec<Known>,
    /// The entries that have been reserved and not yet written.
    queue: Vec<(Die, NodeId)>,
    guests: Vec<Guest>,
    globals: globals::Globals,
    /// The blocks that have a static variable.
    hosts: FxHashSet<NodeId>,
    function: functions::Buffers,
    /// The members of the lists that are being read.
    members: Vec<NodeId>,
    scratch: Buffer,
    budget: usize,
}

/// The unit, with the nodes that can be seen at the moment.
struct Author<'w, 'a> {
    unit: &'w mut Unit<'a>,
    nodes: Nodes<'w>,
}

pub struct Dwarf<'a> {
    reader: Box<dyn NodeReader + 'a>,
    unit: Unit<'a>,
    /// The units that ask for anything. The first gives its name.
    sources: Vec<Node>,
}

impl<'a> Dwarf<'a> {
    /// There is none for a module whose debug information only serves messages.
    pub fn new(catalog: &Catalog<'a>, reader: Option<Box<dyn NodeReader + 'a>>) -> Result<Option<Box<Self>>> {
        let (Some(mut reader), module, no_nodes) = (reader, catalog.module, NodeList::default()) else {
            return Ok(None);
        };
        let (mut nodes, mut sources) = (Nodes { shared: &mut *reader, own: &no_nodes }, Vec::new());
        for &id in &module.debug.units {
            match nodes.node(id)? {
                source if source.kind != NodeKind::Unit => {
                    return Err(malformed("a unit is another kind of node"));
                }
                source => sources.extend((source[Field::Index] != emission::NOTHING).then_some(source)),
            }
        }
        let Some(first) = sources.first() else { return Ok(None) };
        let form = match catalog.settings.split_dwarf_file {
            Some(_) => Form::Split,
            None if module.debug.version < 5 => Form::Version4,
            None => Form::Version5,
        };
        let mut languages = sources.iter().map(|source| language(source[Field::Encoding]));
        let is_text = catalog.settings.file_type == FileType::Assembly;
        let mut unit = Unit {
            module,
            form,
            // Other languages can mostly describe C, and C cannot describe them.
            language: languages.find(|&language| !is_c(language)).unwrap_or(language(first[Field::Encoding])),
            is_brief: sources.iter().all(|source| source[Field::Index] != emission::EVERYTHING),
            has_thread_offsets: catalog.platform.thread_locals != ThreadLocals::Emulated
                && super::has_relocation(catalog, crate::machine::Reloc::TlsModuleOffset),
            tree: Tree::new(form),
            addresses: Addresses::new(form, catalog.architecture.address_bytes, is_text),
            ranges: Lists::new(form, Part::Ranges),
            locations: Lists::new(form, Part::Locations),
            extent: Lists::new(form, Part::Ranges),
            lines: Lines::default(),
            frames: matches!(catalog.platform.unwinding, Unwinding::Ehabi(_) | Unwinding::Windows)
                .then(|| frames::Frames::new(catalog.architecture)),
            shared: FxHashMap::default(),
            own: Vec::new(),
            queue: Vec::new(),
            guests: Vec::new(),
            globals: Default::default(),
            hosts: FxHashSet::default(),
            function: Default::default(),
            members: Vec::new(),
            scratch: Buffer::default(),
            budget: FREE_WORK.saturating_add(WORK_PER_INPUT_BYTE.saturating_mul(module.debug.input_bytes)),
        };
        let directory = nodes.record(first.id(Field::File))?.id(Field::Directory);
        // From text, the assembler makes a table of an older version.
        unit.lines.first_file = u32::from(form == Form::Version4 || is_text);
        unit.lines.directory = nodes.string(directory)?.to_vec();
        let mut author = Author { unit: &mut unit, nodes };
        author.file(first.id(Field::File))?;
        author.find_globals(&sources)?;
        Ok(Some(Box::new(Self { reader, unit, sources })))
    }

    /// Describes function `index`, if it has debug information.
    pub fn add_function(&mut self, index: usize, code: &Code) -> Result<()> {
        let Some(description) = code.description() else { return Ok(()) };
        let own = &description.source.nodes;
        refill(&mut self.unit.own, own.len(), Known::NOTHING);
        let first_guest = self.unit.guests.len();
        let mut author = Author { unit: &mut self.unit, nodes: Nodes { shared: &mut *self.reader, own } };
        author.add_function(index, code, description)?;
        author.settle(first_guest, |scope| own.index_of(scope).is_some())
    }

    /// Makes it keep the rows of the line table for [`into_log`](Self::into_log).
    #[cfg(feature = "jit")]
    pub fn log_lines(&mut self) {
        self.unit.lines.log = Some(Vec::new());
    }

    #[cfg(feature = "jit")]
    pub fn into_log(self) -> LineLog {
        self.unit.lines.into_log()
    }

    /// For text: the numbers of the last function's files, and the offsets in it that need labels.
    pub fn needs_of_function(&self) -> (&[u32], &[u32]) {
        (&self.unit.function.files, self.unit.addresses.labels.as_deref().unwrap_or_default())
    }

    /// The path of the file with this number, if there is one so far.
    pub fn path(&self, number: usize) -> Option<&[u8]> {
        (number <= self.unit.lines.paths.len()).then(|| self.unit.lines.paths.get(number - 1))
    }

    /// Adds what no function has referred to, and writes all but the lines of a text.
    pub fn write(&mut self, out: &mut dyn Stream<'a>) -> Result<()> {
        let no_nodes = NodeList::default();
        let mut author =
            Author { unit: &mut self.unit, nodes: Nodes { shared: &mut *self.reader, own: &no_nodes } };
        author.add_listed(&self.sources)?;
        author.settle(0, |_| true)?;
        let macros = author.macros(&self.sources)?;
        let producer =
            [author.nodes.string(self.sources[0].id(Field::Name))?, b"; ", PRODUCER.as_bytes()].concat();

        let unit = &mut self.unit;
        let (form, mut tree) = (unit.form, std::mem::replace(&mut unit.tree, Tree::new(Form::Version5)));
        tree.begin(Die::UNIT, dw::DW_TAG_compile_unit);
        tree.string(dw::DW_AT_producer, producer.strip_prefix(b"; ").unwrap_or(&producer));
        tree.unsigned(dw::DW_AT_language, unit.language.0.into());
        tree.string(dw::DW_AT_name, unit.lines.paths.get(0));
        if let Some(macros) = macros {
            tree.offset(
                if form == Form::Version4 { dw::DW_AT_macro_info } else { dw::DW_AT_macros },
                Part::Macros,
                0,
            );
            macros.write(form, Part::Macros, out);
        }
        let mut split = None;
        if let Some(file) = &out.catalog().settings.split_dwarf_file {
            let name =
                file.as_os_str().as_encoded_bytes().split(|&byte| byte == 0).next().unwrap_or_default();
            tree.string(dw::DW_AT_dwo_name, name);
            tree.end();
            let (signature, mut skeleton) = (Some(tree.signature()), Tree::new(Form::Version5));
            let lists = [(&mut unit.ranges, Part::Ranges), (&mut unit.locations, Part::Locations)];
            split = Some((
                tree,
                signature,
                lists.map(|(lists, part)| std::mem::replace(lists, Lists::new(Form::Version5, part))),
            ));
            skeleton.begin(Die::UNIT, dw::DW_TAG_skeleton_unit);
            skeleton.string(dw::DW_AT_dwo_name, name);
            unit.end_root(&mut skeleton);
            skeleton.write((dw::DW_UT_skeleton, signature), out)?;
        } else {
            unit.end_root(&mut tree);
            tree.write((dw::DW_UT_compile, None), out)?;
        }
        unit.ranges.write(&unit.addresses, out);
        unit.locations.write(&unit.addresses, out);
        unit.addresses.write(out);
        if let Some(frames) = &unit.frames {
            out.enter_plain(form.class(Part::Frames), unit.addresses.size.ilog2() as u8);
            frames.buffer.write(form, Part::Frames, out);
        }
        match unit.addresses.labels {
            None => unit.lines.write(form, out),
            // The assembler writes the lines, but must know of their section.
            Some(_) => out.enter_plain(form.class(Part::Lines), 0),
        }
        // These come last, so that they can be taken off.
        let Some((tree, signature, lists)) = split else { return Ok(()) };
        lists.iter().for_each(|lists| lists.write(&unit.addresses, out));
        tree.write((dw::DW_UT_split_compile, signature), out)
    }
}

impl Unit<'_> {
    /// Adds the attributes of the unit that lead to the sections which the linker sees.
    fn end_root(&mut self, tree: &mut Tree) {
        tree.string(dw::DW_AT_comp_dir, &self.lines.directory);
        tree.offset(dw::DW_AT_stmt_list, Part::Lines, 0);
        if self.extent.buffer.len() != 0 {
            tree.attribute(dw::DW_AT_low_pc, dw::DW_FORM_addr);
            tree.arena.fixed(self.addresses.size, 0);
            self.ranges.begin();
            self.ranges.buffer.append_all(&self.extent.buffer);
            self.ranges.end(&self.addresses, tree, dw::DW_AT_ranges);
        }
        let bases = [
            (true, dw::DW_AT_str_offsets_base, Part::StringOffsets, TABLE_HEADER),
            (true, dw::DW_AT_addr_base, Part::Addresses, TABLE_HEADER),
            (!self.ranges.is_empty(), dw::DW_AT_rnglists_base, Part::Ranges, LISTS_HEADER),
            (!self.locations.is_empty(), dw::DW_AT_loclists_base, Part::Locations, LISTS_HEADER),
        ];
        for (_, attribute, part, offset) in
            bases.into_iter().filter(|base| base.0 && self.form != Form::Version4)
        {
            tree.offset(attribute, part, offset);
        }
        tree.end();
    }

    #[inline]
    fn spend(&mut self, work: usize) -> Result<()> {
        let Some(left) = self.budget.checked_sub(work) else {
            bail!(
                Unsupported,
                "debug information that is over {WORK_PER_INPUT_BYTE} times as large as the input"
            );
        };
        self.budget = left;
        Ok(())
    }
}

/// From LLVM 22 on, a unit may name its language as DWARF 6 does, with bit 63 set.
fn language(number: u64) -> dw::DwLang {
    match (number >> 63, number as u16) {
        (0, number) => dw::DwLang(number),
        (_, 3) => dw::DW_LANG_C11,
        _ => dw::DW_LANG_C_plus_plus_14,
    }
}

fn is_c(language: dw::DwLang) -> bool {
    matches!(
        language,
        dw::DW_LANG_C89
            | dw::DW_LANG_C
            | dw::DW_LANG_C99
            | dw::DW_LANG_C11
            | dw::DW_LANG_C17
            | dw::DW_LANG_ObjC
    )
}

impl Author<'_, '_> {
    #[inline]
    fn node(&mut self, id: NodeId) -> Result<Node> {
        self.unit.spend(NODE_COST)?;
        self.nodes.node(id)
    }

    #[inline]
    fn known(&mut self, id: NodeId) -> &mut Known {
        match self.nodes.own.index_of(id) {
            Some(index) => &mut self.unit.own[index],
            None => self.unit.shared.entry(id).or_insert(Known::NOTHING),
        }
    }

    /// The entry of a node, which is written in time.
    #[inline]
    fn die(&mut self, id: NodeId) -> Die {
        let Unit { own, shared, tree, queue, .. } = &mut *self.unit;
        let known = match self.nodes.own.index_of(id) {
            Some(index) => &mut own[index],
            None => shared.entry(id).or_insert(Known::NOTHING),
        };
        if known.described == Die::NONE {
            known.described = tree.add();
            queue.push((known.described, id));
        }
        known.described
    }

    /// Adds a reference to a node, unless there is none.
    #[inline]
    fn refer(&mut self, attribute: DwAt, id: NodeId) {
        if !id.is_null() {
            let die = self.die(id);
            self.unit.tree.reference(attribute, die);
        }
    }

    /// The same, but to the entry with code or a location if there is one.
    fn refer_to_concrete(&mut self, attribute: DwAt, id: NodeId) {
        match self.known(id).concrete {
            Die::NONE => self.refer(attribute, id),
            die => self.unit.tree.reference(attribute, die),
        }
    }

    #[inline]
    fn string(&mut self, attribute: DwAt, id: NodeId) -> Result<()> {
        let string = self.nodes.string(id)?;
        self.unit.tree.string(attribute, string);
        self.unit.spend(string.len())
    }

    /// The number of a file.
    #[inline]
    fn file(&mut self, id: NodeId) -> Result<u32> {
        match self.known(id).concrete {
            Die::NONE => self.add_file(id),
            number => Ok(number.0),
        }
    }

    #[inline(never)]
    fn add_file(&mut self, id: NodeId) -> Result<u32> {
        const MD5: u64 = 1;
        let file = self.node(id)?;
        if !matches!(file.kind, NodeKind::File | NodeKind::Null) {
            return Err(malformed("a file is another kind of node"));
        }
        let digits = str::from_utf8(self.nodes.string(file.id(Field::Value))?)
            .ok()
            .filter(|_| file[Field::Index] == MD5);
        let checksum = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).map(u128::to_be_bytes);
        let directory = self.nodes.string(file.id(Field::Directory))?.to_vec();
        let name = self.nodes.string(file.id(Field::Name))?;
        self.unit.spend(directory.len() + name.len())?;
        let number = self.unit.lines.add_file(&directory, name, checksum);
        self.known(id).concrete = Die(number);
        Ok(number)
    }

    /// Adds the file and the line of a declaration.
    #[inline]
    fn place(&mut self, node: &Node) -> Result<()> {
        if node[Field::Line] != 0 && node[Field::File] != 0 {
            let file = self.file(node.id(Field::File))?;
            self.unit.tree.unsigned(dw::DW_AT_decl_file, file.into());
            self.unit.tree.line(dw::DW_AT_decl_line, node[Field::Line]);
        }
        Ok(())
    }

    /// Calls `visit` with each member of a list.
    #[inline]
    fn each(&mut self, list: NodeId, mut visit: impl FnMut(&mut Self, NodeId) -> Result<()>) -> Result<()> {
        let members = self.nodes.list(list, &mut self.unit.members)?;
        self.unit.spend(members.len() * NODE_COST / 8)?;
        for index in members.range() {
            visit(self, self.unit.members[index])?;
        }
        self.unit.members.truncate(members.start as usize);
        Ok(())
    }

    /// Makes `die` a child of what `scope` has become, now or later.
    fn put_in(&mut self, scope: NodeId, die: Die, is_variable: bool) -> Result<()> {
        let parent = match self.nodes.record(scope)?.kind {
            NodeKind::Null | NodeKind::File | NodeKind::Unit => Die::UNIT,
            NodeKind::Subprogram | NodeKind::Block | NodeKind::BlockFile => {
                self.unit.guests.push(Guest { die, scope, is_variable });
                return Ok(());
            }
            _ => self.die(scope),
        };
        self.unit.tree.adopt(parent, die);
        Ok(())
    }

    /// Writes all that is queued, and finds parents for the guests from `first` on whose scopes `are_final`.
    fn settle(&mut self, mut first: usize, are_final: impl Fn(NodeId) -> bool) -> Result<()> {
        loop {
            while let Some((die, id)) = self.unit.queue.pop() {
                self.describe(die, id)?;
            }
            let Some(&Guest { die, scope, is_variable }) = self.unit.guests.get(first) else { return Ok(()) };
            if are_final(scope) {
                self.house(die, scope, is_variable)?;
                self.unit.guests[first].scope = NodeId::NULL;
            }
            first += 1;
        }
    }

    fn house(&mut self, die: Die, mut scope: NodeId, is_variable: bool) -> Result<()> {
        while !scope.is_null() {
            let Known { described, concrete } = *self.known(scope);
            let node = self.node(scope)?;
            let parent = match node.kind {
                NodeKind::Block | NodeKind::Subprogram if concrete != Die::NONE => concrete,
                NodeKind::Block if described != Die::NONE => described,
                NodeKind::Block | NodeKind::BlockFile => {
                    scope = node.id(Field::Scope);
                    continue;
                }
                _ => self.die(scope),
            };
            self.unit.tree.adopt(parent, die);
            if is_variable && ![Die::NONE, parent].contains(&described) {
                self.unit.tree.add_copy(described, die);
            }
            break;
        }
        Ok(())
    }
}
