//! A module's block: its functions and their names.

use std::io::Write;

use rustc_hash::FxHashMap;

use super::codes::{block, module as code, name};
use super::intrinsics::Intrinsic;
use super::types::TypeTable;
use super::{Callee, Pexe, shortcuts, variables};
use crate::input::bitstream::{BLOCK_INFO, Block, BlockInfo, Entry, Extent, Record, damaged, text};
use crate::ir::build::{
    Constants, FunctionAttributes, FunctionDeclaration, Global, InputLinkage, ModuleBuilder, parse_layout,
};
use crate::ir::{CallFlags, FunctionFlags, Module, ModuleFlags, Passing, SymbolId};
use crate::support::{Result, bail, error};

/// The version of a module whose operands count back from their instruction.
const RELATIVE_OPERANDS: u64 = 1;
const ENTRY: &[u8] = b"_start";
/// What the runtime calls the entry, since it has a `_start` of its own.
const ENTRY_SYMBOL: &[u8] = b"__pexe_start";
/// Keeps the program's own `memcpy` or `fmod` apart from the one that generated code calls.
const PREFIX: &[u8] = b"pexe.";

/// The names of functions and variables. A finalized pexe has only those of its entry and its intrinsics.
#[derive(Default)]
pub struct Names {
    given: FxHashMap<u64, Vec<u8>>,
    buffer: Vec<u8>,
}

impl Names {
    fn read(&mut self, mut block: Block, record: &mut Record) -> Result<()> {
        while block.next_record(record)? {
            let (name::VALUE, [id, name @ ..]) = (record.code(), record.operands()) else {
                return Err(damaged("the record of a name is malformed"));
            };
            self.given.insert(*id, text(name));
        }
        Ok(())
    }

    fn given(&self, id: usize) -> Option<&[u8]> {
        self.given.get(&(id as u64)).map(Vec::as_slice)
    }

    /// The local symbol of value `id`. Without a name, it is called by its `kind` and its `number` among those.
    pub fn local(&mut self, id: usize, kind: &str, number: usize) -> Result<Global<'_>> {
        self.buffer.clear();
        match self.given.get(&(id as u64)) {
            Some(name) => self.buffer.extend(PREFIX.iter().chain(name)),
            None => write!(self.buffer, "{kind}{number}").map_err(|cause| error!(System, "{cause}"))?,
        }
        Ok(Global { name: &self.buffer, linkage: InputLinkage::Internal, ..Global::default() })
    }
}

/// The parts of a module's block. Names come last there, but are needed first.
#[derive(Default)]
struct Outline {
    info: BlockInfo,
    types: TypeTable,
    /// The type of each function, and whether it has a body.
    functions: Vec<(u64, bool)>,
    variables: Option<Extent>,
    names: Names,
    bodies: Vec<Extent>,
}

impl Outline {
    fn read(data: &[u8], extent: Extent, record: &mut Record) -> Result<Self> {
        let (mut outline, no_info) = (Self::default(), BlockInfo::default());
        let mut module = Block::enter(data, extent, &no_info);
        loop {
            match module.next(record)? {
                Entry::End => return Ok(outline),
                Entry::Block(nested) => match nested.id {
                    BLOCK_INFO => outline.info = BlockInfo::read(data, nested)?,
                    block::TYPES => outline.types.read(Block::enter(data, nested, &outline.info), record)?,
                    block::NAMES => outline.names.read(Block::enter(data, nested, &outline.info), record)?,
                    block::VARIABLES if outline.variables.is_none() => outline.variables = Some(nested),
                    block::FUNCTION => outline.bodies.push(nested),
                    _ => return Err(damaged("a block does not belong in the module")),
                },
                Entry::Record => match (record.code(), record.operands()) {
                    (code::VERSION, &[RELATIVE_OPERANDS]) => {}
                    (code::FUNCTION, &[ty, 0, is_declaration, _linkage]) => {
                        outline.functions.push((ty, is_declaration == 0));
                    }
                    _ => return Err(damaged("a record of the module is malformed")),
                },
            }
        }
    }

    fn declare_functions(&mut self, builder: &mut ModuleBuilder) -> Result<Vec<Callee>> {
        // Exceptions have been rewritten to `setjmp` and `longjmp`.
        let mut attributes = FunctionAttributes::default();
        (attributes.flags, attributes.call) = (FunctionFlags::NO_UNWIND, CallFlags::NO_UNWIND);
        let (mut callees, mut has_entry) = (Vec::with_capacity(self.functions.len()), false);
        for (id, &(ty, has_body)) in self.functions.iter().enumerate() {
            let signature = self.types.signature(ty)?;
            let name = self.names.given(id).unwrap_or_default();
            let intrinsic = if has_body { None } else { Some(Intrinsic::named(name)?) };
            let global = match intrinsic {
                Some(intrinsic) => Global { name: intrinsic.helper().unwrap_or(name), ..Global::default() },
                None if name == ENTRY => {
                    has_entry = true;
                    Global { name: ENTRY_SYMBOL, dso_local: true, ..Global::default() }
                }
                None => self.names.local(id, "Function", id)?,
            };
            let declaration = FunctionDeclaration {
                result: signature.result,
                parameters: self.types.parameters(signature),
                variadic: false,
                convention: 0,
                attributes: &attributes,
                result_passing: Passing::default(),
                passings: &[],
                personality: None,
                has_body,
            };
            if builder.add_function(&global, &declaration)? != SymbolId::new(id) {
                bail!(Invalid, "`{}` is declared twice", global.name.escape_ascii());
            }
            callees.push(Callee { signature, intrinsic });
        }
        if !has_entry {
            bail!(Invalid, "the pexe does not define `_start`");
        }
        Ok(callees)
    }
}

pub fn read<'a>(data: &'a [u8], extent: Extent, layout: &str) -> Result<(Module, Pexe<'a>)> {
    let record = &mut Record::default();
    let mut outline = Outline::read(data, extent, record)?;
    let mut builder = ModuleBuilder::new(parse_layout(layout)?, data.len())?;
    builder.module.flags = ModuleFlags::EXECUTABLE | ModuleFlags::PEXE;
    builder.module.is_optimized = true;
    builder.reserve(outline.functions.len());
    let functions = outline.declare_functions(&mut builder)?;
    let Outline { info, types, variables, mut names, bodies, .. } = outline;
    if bodies.len() != builder.module.functions.len() {
        return Err(damaged("the functions and their bodies differ in number"));
    }
    if let Some(extent) = variables {
        variables::read(Block::enter(data, extent, &info), record, &mut builder, &mut names, &functions)?;
    }
    let (module, declarations) = builder.finish(&mut Constants::default()).map_err(|(_, error)| error)?;
    let (instruction_shortcuts, constant_shortcuts) =
        (shortcuts::of_functions(&info), shortcuts::of_constants(&info));
    Ok((
        module,
        Pexe {
            data,
            info,
            instruction_shortcuts,
            constant_shortcuts,
            types,
            functions,
            declarations,
            bodies,
        },
    ))
}
