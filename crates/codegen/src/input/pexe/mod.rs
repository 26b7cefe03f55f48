//! Pexes: programs in the stable bitcode of Portable Native Client, version 2.
//!
//! The container is LLVM's, around a much smaller language: no aggregates, no attributes, and no pointer type.
//! An address is an i32 on every target. The module gets the target's own pointers, and bodies convert at each
//! use, which is right as long as the runtime keeps all of the program's memory below 4 GiB.
//!
//! Values are numbered in one sequence: functions, variables, then a body's parameters, constants and results.
//! The number of a function or variable is also that of its symbol.

mod body;
mod codes;
mod instructions;
mod intrinsics;
mod module;
mod shortcuts;
mod types;
mod variables;

use super::bitstream::{Block, BlockInfo, Extent, damaged};
use super::{Bodies, BodyReader, Header};
use crate::ir::Module;
use crate::ir::build::Declarations;
use crate::support::{Result, bail};

const MAGIC: &[u8] = b"PEXE";
/// After the magic number: one field, of 8 bytes, which is the version, a number of 4 bytes.
const HEADER_FIELDS: &[u8] = &[1, 0, 8, 0, 0x11, 0, 4, 0];
const VERSION: u32 = 2;

pub fn is_pexe(input: &[u8]) -> bool {
    input.starts_with(MAGIC)
}

/// Reads the header of a pexe, for a target with the data layout `layout`.
pub fn read<'a>(input: &'a [u8], layout: &str) -> Result<Header<'a>> {
    let fields = input[MAGIC.len()..].strip_prefix(HEADER_FIELDS).and_then(<[u8]>::split_first_chunk);
    let (&version, stream) = fields.ok_or_else(|| damaged("the header of the pexe is malformed"))?;
    let version = u32::from_le_bytes(version);
    if version != VERSION {
        bail!(Unsupported, "a pexe of version {version}; the stable format is version {VERSION}");
    }
    let extent = Block::top_level(input, input.len() - stream.len()).next().transpose()?;
    let extent = extent.filter(|extent| extent.id == codes::block::MODULE);
    let (module, pexe) = module::read(input, extent.ok_or_else(|| damaged("it holds no module"))?, layout)?;
    Ok((module, Box::new(pexe)))
}

/// The tables of a module that its bodies refer to.
struct Pexe<'a> {
    data: &'a [u8],
    info: BlockInfo,
    instruction_shortcuts: shortcuts::Shortcuts,
    constant_shortcuts: shortcuts::Shortcuts,
    types: types::TypeTable,
    functions: Vec<Callee>,
    declarations: Declarations,
    bodies: Vec<Extent>,
}

/// A function, defined or not.
#[derive(Clone, Copy)]
struct Callee {
    signature: types::Signature,
    intrinsic: Option<intrinsics::Intrinsic>,
}

impl Bodies for Pexe<'_> {
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(body::Reader::new(self, module))
    }

    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn size(&self, index: usize) -> usize {
        self.bodies[index].bits() / 8
    }
}

/// The log2 of an alignment, which a record holds plus one. 0 stands for none.
#[inline]
fn alignment(encoded: u64) -> Result<Option<u8>> {
    const MAX_ALIGN_LOG2: u64 = 29;
    match encoded.checked_sub(1) {
        Some(log2) if log2 > MAX_ALIGN_LOG2 => bail!(Invalid, "an alignment of more than 2^{MAX_ALIGN_LOG2}"),
        log2 => Ok(log2.map(|log2| log2 as u8)),
    }
}

/// Checks that the function or variable `id` of `count` exists, and has an address.
#[inline]
fn check_addressable(functions: &[Callee], id: u64, count: usize) -> Result<()> {
    if id >= count as u64 {
        return Err(damaged("an address names no function or variable"));
    }
    if functions.get(id as usize).is_some_and(|function| function.intrinsic.is_some()) {
        bail!(Invalid, "an intrinsic has no address");
    }
    Ok(())
}
