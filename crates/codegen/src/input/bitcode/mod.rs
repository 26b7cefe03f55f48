//! LLVM's bitcode, of versions 14 to 23.
//!
//! The header is read first, stepping over each function's block by its length. Workers then decode the bodies
//! straight into the IR.

mod attributes;
mod body;
pub(super) mod codes;
mod constants;
mod debug;
mod instructions;
mod metadata;
mod module;
mod shortcuts;
mod types;

use self::codes::block;
use super::bitstream::{Block, BlockInfo, Extent, Record, damaged, text};
use super::{Bodies, BodyReader, Version};
use crate::ir::Module;
use crate::ir::build::{Constants, Declarations};
use crate::ir::debug::NodeReader;
use crate::support::{Result, bail};

const MAGIC: &[u8] = b"BC\xc0\xde";
/// It starts a header that says where the stream lies.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

pub fn triple(input: &[u8]) -> Result<String> {
    let container = Container::open(input)?;
    Ok(module::read_target(&container).map_err(|error| container.version.explain(error))?.triple)
}

pub fn read<'a>(input: &'a [u8], default_layout: &str) -> Result<(Module, Box<dyn Bodies + 'a>)> {
    let container = Container::open(input)?;
    let (module, bitcode) =
        module::read_module(&container, default_layout).map_err(|error| container.version.explain(error))?;
    Ok((module, Box::new(bitcode)))
}

/// The outermost blocks of a file.
struct Container<'a> {
    data: &'a [u8],
    version: Version,
    module: Extent,
    string_table: Option<Extent>,
}

impl<'a> Container<'a> {
    fn open(input: &'a [u8]) -> Result<Self> {
        let data = unwrapped(input).filter(|data| data.starts_with(MAGIC));
        let data = data.ok_or_else(|| damaged("its wrapper holds none"))?;
        let (mut version, mut module, mut string_table) = (Version::default(), None, None);
        for extent in Block::top_level(data, MAGIC.len()) {
            let extent = extent?;
            match extent.id {
                block::IDENTIFICATION => {
                    version = Version::after(b"LLVM", &text(first_record(data, extent)?.operands()))
                }
                block::MODULE if module.is_some() => bail!(Unsupported, "a file of several modules"),
                block::MODULE => module = Some(extent),
                block::STRING_TABLE => string_table = Some(extent),
                _ => {}
            }
        }
        Ok(Self { data, version, module: module.ok_or_else(|| damaged("it holds no module"))?, string_table })
    }

    /// The names of all symbols.
    fn names(&self) -> Result<&'a [u8]> {
        let extent = self.string_table.ok_or_else(|| damaged("the string table is missing"))?;
        Ok(&self.data[first_record(self.data, extent)?.blob])
    }
}

fn unwrapped(input: &[u8]) -> Option<&[u8]> {
    if !input.starts_with(WRAPPER_MAGIC) {
        return Some(input);
    }
    let &[_, _, start, len, ..] = input.as_chunks().0 else { return None };
    input.get(u32::from_le_bytes(start) as usize..)?.get(..u32::from_le_bytes(len) as usize)
}

fn first_record(data: &[u8], extent: Extent) -> Result<Record> {
    let mut record = Record::default();
    Block::enter(data, extent, &BlockInfo::default()).next_record(&mut record)?;
    Ok(record)
}

/// The tables of a module that its bodies refer to.
struct Bitcode<'a> {
    data: &'a [u8],
    version: Version,
    info: BlockInfo,
    instruction_shortcuts: shortcuts::Shortcuts,
    constant_shortcuts: shortcuts::Shortcuts,
    types: types::TypeTable,
    attributes: attributes::Attributes,
    /// The module's values: its globals, then its constants.
    constants: Constants<'static>,
    declarations: Declarations,
    metadata: metadata::Metadata<'a>,
    kinds: metadata::Kinds,
    bundle_tags: Vec<Vec<u8>>,
    bodies: Vec<Extent>,
}

impl Bodies for Bitcode<'_> {
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(body::Reader::new(self, module))
    }

    fn nodes<'a>(&'a self, module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        (!module.debug.units.is_empty()).then(|| Box::new(debug::ModuleNodes::new(self, &module.types)) as _)
    }

    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn size(&self, index: usize) -> usize {
        self.bodies[index].bits() / 8
    }
}
