//! Metadata: module flags, branch weights, rare requests, and where the nodes of debug information are.
//!
//! A block is only indexed, and a node is decoded when it is asked for.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::codes::metadata as code;
use crate::input::bitstream::{Block, BlockInfo, Cursor, Extent, Record, damaged, text};
use crate::ir::build::{ConstantId, Constants, GlobalMetadata};
use crate::support::{Error, Result};

/// The nodes that a module lists under the names that we read.
#[derive(Debug, Default)]
pub struct NamedNodes {
    pub flags: Vec<u64>,
    pub units: Vec<u64>,
    /// The nodes of the other lists that ask for something.
    pub listed: Vec<(GlobalMetadata, u64)>,
    /// The numbers of globals, each with a kind of metadata that it has.
    pub attached: Vec<[u64; 2]>,
    /// The numbers of globals, each with a node of debug information.
    pub described: Vec<[u64; 2]>,
}

/// The index of one block. Its strings are numbered first, and its nodes after them.
#[derive(Default)]
pub struct Metadata<'a> {
    first: usize,
    strings: Vec<&'a [u8]>,
    /// The bit at which each node starts.
    nodes: Vec<usize>,
    block: Option<Block<'a>>,
}

impl<'a> Metadata<'a> {
    /// Empties it, to be numbered after `outer`.
    pub fn reset(&mut self, outer: &Metadata) {
        self.first = outer.next_id();
        self.strings.clear();
        self.nodes.clear();
    }

    pub fn next_id(&self) -> usize {
        self.first + self.strings.len() + self.nodes.len()
    }

    /// Its string at `index`.
    #[inline]
    pub fn string(&self, index: usize) -> Option<&'a [u8]> {
        self.strings.get(index).copied()
    }

    /// The block and position of its node at `index`.
    #[inline]
    pub fn find(&self, index: usize) -> Option<(&Block<'a>, usize)> {
        Some((self.block.as_ref()?, *self.nodes.get(index.checked_sub(self.strings.len())?)?))
    }

    pub fn read(&mut self, data: &'a [u8], mut block: Block, record: &mut Record) -> Result<NamedNodes> {
        if !self.strings.is_empty() || !self.nodes.is_empty() {
            return Err(damaged("there are two blocks of metadata"));
        }
        let (mut named, mut name, mut indexed_from) = (NamedNodes::default(), Vec::new(), None);
        loop {
            let position = block.position();
            if block.skip_plain(is_node).is_some() {
                self.nodes.push(position);
                continue;
            }
            if !block.next_record(record)? {
                break;
            }
            match (record.code(), record.operands()) {
                (code::STRINGS, &[count, offset]) if self.strings.is_empty() => {
                    self.strings.reserve((count as usize).min(record.blob.len()));
                    each_string(&data[record.blob.clone()], count, offset, |string| {
                        self.strings.push(string)
                    })?
                }
                (code::INDEX_OFFSET, &[low, high]) => {
                    indexed_from = Some(block.position());
                    block.skip(high << 32 | low)?;
                }
                (code::INDEX, steps) => {
                    let mut position =
                        indexed_from.take().ok_or_else(|| damaged("an index has no offset"))?;
                    self.nodes.extend(steps.iter().map(|&step| {
                        position = position.saturating_add(step as usize);
                        position
                    }));
                }
                (code::NAME, letters) => name = text(letters),
                (code::NAMED_NODE, nodes) if name == b"llvm.module.flags" => named.flags = nodes.to_vec(),
                (code::NAMED_NODE, nodes) if name == b"llvm.dbg.cu" => named.units = nodes.to_vec(),
                (code::NAMED_NODE, nodes) => match GlobalMetadata::named(&name)? {
                    GlobalMetadata::Nothing => {}
                    list => named.listed.extend(nodes.iter().map(|&node| (list, node))),
                },
                (code::GLOBAL_ATTACHMENT, &[global, ref pairs @ ..]) => {
                    let kinds = pairs.iter().step_by(2).filter(|&&kind| kind > code::PROFILE_KIND);
                    named.attached.extend(kinds.map(|&kind| [global, kind]));
                    let nodes = pairs.as_chunks::<2>().0.iter().filter(|pair| pair[0] == code::DEBUG_KIND);
                    named.described.extend(nodes.map(|pair| [global, pair[1]]));
                }
                (code, _) => self.nodes.extend(is_node(code).then_some(position)),
            }
        }
        self.block = Some(block.detach(data));
        Ok(named)
    }
}

/// The blob holds the lengths of `count` strings, and from `offset` on their text.
#[inline]
pub fn each_string<'a>(
    blob: &'a [u8],
    count: u64,
    offset: u64,
    mut visit: impl FnMut(&'a [u8]),
) -> Result<()> {
    let malformed = || damaged("the strings of the metadata are malformed");
    let (lengths, mut rest) = blob.split_at_checked(offset as usize).ok_or_else(malformed)?;
    if count > lengths.len() as u64 * 8 / 6 {
        return Err(malformed());
    }
    let mut lengths = Cursor::new(lengths);
    for _ in 0..count {
        visit(rest.split_off(..lengths.variable(6) as usize).ok_or_else(malformed)?);
    }
    Ok(())
}

/// What each kind of metadata asks for. Its block is read when a kind is first asked about, as most modules never do.
#[derive(Default)]
pub struct Kinds {
    pub block: Option<Extent>,
    meanings: OnceLock<Result<FxHashMap<u64, Result<GlobalMetadata>>>>,
}

impl Kinds {
    pub fn meaning(&self, kind: u64, data: &[u8], info: &BlockInfo) -> Result<GlobalMetadata> {
        let meanings = self.meanings.get_or_init(|| {
            let (mut meanings, mut record) = (FxHashMap::default(), Record::default());
            let Some(mut block) = self.block.map(|extent| Block::enter(data, extent, info)) else {
                return Ok(meanings);
            };
            while block.next_record(&mut record)? {
                if let &[kind, ref name @ ..] = record.operands() {
                    meanings.insert(kind, GlobalMetadata::named(&text(name)));
                }
            }
            Ok(meanings)
        });
        meanings.as_ref().map_err(Error::clone)?.get(&kind).cloned().unwrap_or(Ok(GlobalMetadata::Nothing))
    }
}

/// Whether records of this code are numbered.
pub fn is_node(record: u32) -> bool {
    use code::*;
    !matches!(record, NAME | KIND | NAMED_NODE | STRINGS | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX)
}

/// The metadata that a function sees. Within a node, references are one more than these numbers.
#[derive(Clone, Copy)]
pub struct View<'v, 'a> {
    pub module: &'v Metadata<'a>,
    pub function: &'v Metadata<'a>,
}

impl<'v, 'a> View<'v, 'a> {
    fn owner(self, id: u64) -> (&'v Metadata<'a>, usize) {
        let owner = if id < self.function.first as u64 { self.module } else { self.function };
        (owner, id as usize - owner.first)
    }

    /// The string that a node refers to, or an empty one.
    pub fn string(self, reference: u64) -> &'a [u8] {
        let (owner, index) = self.owner(reference.wrapping_sub(1));
        owner.string(index).unwrap_or_default()
    }

    /// Reads node `id`, and gives its position. There is none for a string, or for no node at all.
    pub fn node(self, id: u64, record: &mut Record) -> Result<Option<usize>> {
        let Some((block, position)) = self.find(id) else { return Ok(None) };
        block.record_at(position, record)?;
        Ok(Some(position))
    }

    /// The position of node `id`, which tells it from the nodes of all functions.
    pub fn position(self, id: u64) -> Option<usize> {
        self.find(id).map(|(_, position)| position)
    }

    fn find(self, id: u64) -> Option<(&'v Block<'a>, usize)> {
        let (owner, index) = self.owner(id);
        owner.find(index)
    }

    /// The references in the plain node `id`, or none if it is something else.
    pub fn tuple(self, id: u64, record: &mut Record) -> Result<&[u64]> {
        let is_tuple =
            self.node(id, record)?.is_some() && matches!(record.code(), code::NODE | code::DISTINCT_NODE);
        Ok(if is_tuple { record.operands() } else { &[] })
    }

    /// The integer constant that a node refers to, if it is one.
    pub fn integer(self, reference: u64, record: &mut Record, constants: &Constants) -> Result<Option<u64>> {
        Ok(match (self.node(reference.wrapping_sub(1), record)?, record.code(), record.operands()) {
            (Some(_), code::VALUE, &[_, value]) => constants.integer(ConstantId(value as u32)),
            _ => None,
        })
    }
}
