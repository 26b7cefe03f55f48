//! The table of types: a few scalars, vectors of 128 bits and their masks, and signatures.

use super::codes::ty as code;
use crate::input::bitstream::{Block, Record, damaged};
use crate::ir::Type;
use crate::support::{Result, Span, bail};

const VECTOR_BITS: u64 = 128;

#[derive(Clone, Copy)]
pub struct Signature {
    pub result: Type,
    /// A span of [`TypeTable::parameters`].
    parameters: Span,
}

#[derive(Clone, Copy)]
enum Entry {
    Plain(Type),
    Function(Signature),
}

#[derive(Default)]
pub struct TypeTable {
    entries: Vec<Entry>,
    parameters: Vec<Type>,
}

impl TypeTable {
    pub fn read(&mut self, mut block: Block, record: &mut Record) -> Result<()> {
        while block.next_record(record)? {
            let entry = match (record.code(), record.operands()) {
                (code::COUNT, [_]) => continue,
                (code::VOID, []) => Entry::Plain(Type::VOID),
                (code::FLOAT, []) => Entry::Plain(Type::F32),
                (code::DOUBLE, []) => Entry::Plain(Type::F64),
                (code::INTEGER, &[bits @ (1 | 8 | 16 | 32 | 64)]) => Entry::Plain(Type::int(bits as u32)),
                (code::INTEGER, &[bits]) => bail!(Invalid, "a pexe cannot have the type i{bits}"),
                (code::VECTOR, &[lanes, lane]) => Entry::Plain(vector(self.value(lane)?, lanes)?),
                (code::FUNCTION, &[0, result, ref parameters @ ..]) => {
                    let start = self.parameters.len();
                    for &parameter in parameters {
                        self.parameters.push(self.value(parameter)?);
                    }
                    let parameters = Span::new(start, self.parameters.len());
                    Entry::Function(Signature { result: self.result(result)?, parameters })
                }
                (code::FUNCTION, [_, _, ..]) => bail!(Invalid, "a pexe cannot have a variadic function"),
                _ => return Err(damaged("the record of a type is malformed")),
            };
            self.entries.push(entry);
        }
        Ok(())
    }

    #[inline]
    fn get(&self, id: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(id).ok()?)
    }

    /// The type of a value.
    #[inline]
    pub fn value(&self, id: u64) -> Result<Type> {
        match self.get(id) {
            Some(&Entry::Plain(ty)) if ty != Type::VOID => Ok(ty),
            _ => Err(damaged("expected the type of a value")),
        }
    }

    /// The type of a value, or void.
    pub fn result(&self, id: u64) -> Result<Type> {
        match self.get(id) {
            Some(&Entry::Plain(ty)) => Ok(ty),
            _ => Err(damaged("expected the type of a result")),
        }
    }

    pub fn signature(&self, id: u64) -> Result<Signature> {
        match self.get(id) {
            Some(&Entry::Function(signature)) => Ok(signature),
            _ => Err(damaged("expected the type of a function")),
        }
    }

    #[inline]
    pub fn parameters(&self, signature: Signature) -> &[Type] {
        &self.parameters[signature.parameters.range()]
    }
}

fn vector(lane: Type, lanes: u64) -> Result<Type> {
    let fits =
        matches!(lanes, 4 | 8 | 16) && (lane == Type::I1 || u64::from(lane.bits()) * lanes == VECTOR_BITS);
    if !fits || lane.is_vector() {
        bail!(Invalid, "a pexe cannot have the type <{lanes} x {lane}>");
    }
    Ok(lane.with_lanes(lanes as u32))
}
