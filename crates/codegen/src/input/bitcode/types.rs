//! The type table. A type that we lack is refused only where it is used, so that the error names the user.

use super::codes::ty;
use crate::input::bitstream::{Block, Record, damaged};
use crate::ir::Type;
use crate::ir::build::limits::MAX_NESTING;
use crate::ir::build::{ModuleBuilder, int_type, pointer_type, vector_type};
use crate::support::{Error, ErrorKind, Result, Span, bail, error};

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
    /// A parameter is metadata or a label.
    pub has_opaque: bool,
}

#[derive(Clone, Debug)]
enum Entry {
    Unresolved,
    Plain(Type),
    Function(Signature),
    Refused(Error),
}

#[derive(Debug, Default)]
pub struct TypeTable {
    /// The type of each plain entry, and `Type::OPAQUE` for the others.
    plain: Vec<Type>,
    entries: Vec<Entry>,
}

impl TypeTable {
    pub fn read(mut block: Block, record: &mut Record, builder: &mut ModuleBuilder) -> Result<Self> {
        let (mut records, mut operands) = (Vec::new(), Vec::new());
        while block.next_record(record)? {
            if !matches!(record.code(), ty::COUNT | ty::NAME) {
                records.push((record.code(), Span::append(&mut operands, record.operands().iter().copied())));
            }
        }
        let entries = vec![Entry::Unresolved; records.len()];
        let mut resolver = Resolver { records: &records, operands: &operands, entries, builder };
        for id in 0..records.len() {
            resolver.resolve(id as u64, 0)?;
        }
        let plain = |entry: &Entry| if let Entry::Plain(ty) = *entry { ty } else { Type::OPAQUE };
        Ok(Self { plain: resolver.entries.iter().map(plain).collect(), entries: resolver.entries })
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<Type> {
        match self.plain.get(id as usize) {
            Some(&ty) if ty != Type::OPAQUE => Ok(ty),
            _ => plain(self.entries.get(id as usize)),
        }
    }

    #[inline(always)]
    pub fn signature(&self, id: u64) -> Result<&Signature> {
        match self.entries.get(id as usize) {
            Some(Entry::Function(signature)) => Ok(signature),
            Some(Entry::Refused(error)) => Err(error.clone()),
            _ => Err(damaged("expected the type of a function")),
        }
    }
}

#[cold]
fn plain(entry: Option<&Entry>) -> Result<Type> {
    match entry {
        Some(Entry::Plain(ty)) => Ok(*ty),
        Some(Entry::Refused(error)) => Err(error.clone()),
        _ => Err(damaged("expected the type of a value")),
    }
}

/// With typed pointers, a type may come before a struct that it contains.
struct Resolver<'a> {
    records: &'a [(u32, Span)],
    operands: &'a [u64],
    entries: Vec<Entry>,
    builder: &'a mut ModuleBuilder,
}

impl Resolver<'_> {
    fn resolve(&mut self, id: u64, depth: u32) -> Result<()> {
        if let Some(Entry::Unresolved) = self.entries.get(id as usize) {
            if depth > MAX_NESTING {
                return Err(damaged("a type contains itself"));
            }
            let (code, span) = self.records[id as usize];
            self.entries[id as usize] = match self.entry(code, &self.operands[span.range()], depth) {
                Err(error) if error.kind() == ErrorKind::Unsupported => Entry::Refused(error),
                entry => entry?,
            };
        }
        Ok(())
    }

    fn member(&mut self, id: u64, depth: u32) -> Result<Type> {
        self.resolve(id, depth + 1)?;
        plain(self.entries.get(id as usize))
    }

    fn members(&mut self, ids: &[u64], depth: u32) -> Result<Vec<Type>> {
        ids.iter().map(|&id| self.member(id, depth)).collect()
    }

    fn entry(&mut self, code: u32, operands: &[u64], depth: u32) -> Result<Entry> {
        Ok(Entry::Plain(match (code, operands) {
            (ty::VOID, _) => Type::VOID,
            (ty::HALF, _) => Type::F16,
            (ty::BFLOAT, _) => Type::BF16,
            (ty::FLOAT, _) => Type::F32,
            (ty::DOUBLE, _) => Type::F64,
            (ty::X86_FP80, _) => Type::F80,
            (ty::FP128, _) => Type::F128,
            (ty::X86_MMX, _) => Type::I64.with_lanes(1),
            (ty::LABEL | ty::METADATA, _) => Type::OPAQUE,
            (ty::TOKEN, _) => Type::TOKEN,
            (ty::INTEGER | ty::BYTE, &[bits]) => int_type(bits)?,
            (ty::TYPED_POINTER, [_]) => self.builder.module.types.pointer(),
            (ty::POINTER, &[space]) | (ty::TYPED_POINTER, &[_, space]) => {
                pointer_type(&self.builder.module.types, space)?
            }
            (ty::VECTOR, &[lanes, lane] | &[lanes, lane, 0]) => {
                vector_type(self.member(lane, depth)?, lanes)?
            }
            (ty::VECTOR, [_, _, _]) => bail!(Unsupported, "a scalable vector"),
            (ty::ARRAY, &[len, element]) => {
                let element = self.member(element, depth)?;
                self.builder.array(element, len)?
            }
            (ty::STRUCT | ty::NAMED_STRUCT, [packed, members @ ..]) => {
                let members = self.members(members, depth)?;
                self.builder.structure(&members, *packed != 0)?
            }
            (ty::OPAQUE_STRUCT, _) => self.builder.opaque_struct(),
            (ty::FUNCTION, [variadic, result, parameters @ ..]) => {
                let (result, parameters) = (self.member(*result, depth)?, self.members(parameters, depth)?);
                let has_opaque = parameters.contains(&Type::OPAQUE);
                return Ok(Entry::Function(Signature {
                    result,
                    parameters,
                    variadic: *variadic != 0,
                    has_opaque,
                }));
            }
            (ty::PPC_FP128, _) => bail!(Unsupported, "the type `ppc_fp128`"),
            (ty::X86_AMX, _) => bail!(Unsupported, "the type `x86_amx`"),
            (ty::TARGET, _) => bail!(Unsupported, "a target extension type"),
            _ => return Err(error!(Unsupported, "the type record {code} of {} operands", operands.len())),
        }))
    }
}
