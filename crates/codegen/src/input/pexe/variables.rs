//! Variables. They have no types: each is a run of bytes, zeros and 32-bit addresses.

use super::codes::variable as code;
use super::module::Names;
use super::{Callee, alignment, check_addressable};
use crate::input::bitstream::{Block, Operands, Record, damaged};
use crate::ir::build::limits::MAX_IMPLIED_DATA_BYTES;
use crate::ir::build::{Global, ModuleBuilder};
use crate::ir::{DataRelocation, Module, SymbolId, Variable};
use crate::support::{Error, Result, Span, bail};

const ADDRESS_BYTES: u8 = 4;

fn malformed() -> Error {
    damaged("the records of the variables are malformed")
}

pub fn read(
    mut block: Block,
    record: &mut Record,
    builder: &mut ModuleBuilder,
    names: &mut Names,
    functions: &[Callee],
) -> Result<()> {
    let mut next = |record: &mut Record| if block.next_record(record)? { Ok(()) } else { Err(malformed()) };
    next(record)?;
    let (code::COUNT, &[count]) = (record.code(), record.operands()) else { return Err(malformed()) };
    let count = u32::try_from(count).map_err(|_| malformed())? as usize;
    builder.reserve(count);
    let mut data = Data { functions, symbols: functions.len().saturating_add(count), total: 0, padding: 0 };
    for number in 0..count {
        next(record)?;
        let (code::START, &[align, constant]) = (record.code(), record.operands()) else {
            return Err(malformed());
        };
        let empty_at = |len| Span::new(len, len);
        let mut variable = Variable {
            constant: constant != 0,
            bytes: empty_at(builder.module.data.len()),
            relocations: empty_at(builder.module.relocations.len()),
            ..Variable::default()
        };
        next(record)?;
        if let (code::COMPOUND, &[parts]) = (record.code(), record.operands()) {
            for _ in 0..parts {
                next(record)?;
                data.append(&mut builder.module, &mut variable, record)?;
            }
        } else {
            data.append(&mut builder.module, &mut variable, record)?;
        }
        let global = names.local(functions.len() + number, "Global", number)?;
        builder.add_flat_variable(&Global { align_log2: alignment(align)?, ..global }, variable)?;
    }
    if block.next_record(record)? { Err(malformed()) } else { Ok(()) }
}

struct Data<'a> {
    functions: &'a [Callee],
    /// The number of functions and variables.
    symbols: usize,
    /// The size of all variables so far, and how many of their zeros had to be written out.
    total: u64,
    padding: u64,
}

impl Data<'_> {
    /// Adds one part to `variable`, whose bytes and relocations are the last of `module`.
    fn append(&mut self, module: &mut Module, variable: &mut Variable, record: &Record) -> Result<()> {
        let size = match (record.code(), record.operands()) {
            (code::ZEROS, &[size]) => size,
            (code::DATA, bytes) => {
                if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
                    self.write(module, variable, &bytes[..=last])?;
                }
                bytes.len() as u64
            }
            (code::ADDRESS, operands) => {
                let mut operands = Operands(operands);
                let (target, addend) = (operands.take()?, operands.optional());
                check_addressable(self.functions, target, self.symbols)?;
                self.write(module, variable, &[0; ADDRESS_BYTES as usize])?;
                module.relocations.push(DataRelocation {
                    offset: variable.size,
                    bytes: ADDRESS_BYTES,
                    target: SymbolId::new(target as usize),
                    addend: i64::from(addend as i32),
                    minus: None,
                });
                variable.relocations.end += 1;
                ADDRESS_BYTES.into()
            }
            _ => return Err(malformed()),
        };
        self.total = self.total.saturating_add(size);
        if self.total > u32::MAX.into() {
            bail!(Invalid, "the variables are larger than the address space");
        }
        variable.size += size;
        Ok(())
    }

    /// Writes `bytes` at the end of `variable`, after any zeros that it has so far only counted.
    fn write(&mut self, module: &mut Module, variable: &mut Variable, bytes: &[u64]) -> Result<()> {
        let zeros = variable.size - variable.bytes.len() as u64;
        self.padding += zeros;
        if self.padding > MAX_IMPLIED_DATA_BYTES {
            bail!(Unsupported, "initializers that expand to more than {MAX_IMPLIED_DATA_BYTES} bytes");
        }
        module.data.resize(module.data.len() + zeros as usize, 0);
        module.data.extend(bytes.iter().map(|&byte| byte as u8));
        variable.bytes.end = module.data.len() as u32;
        Ok(())
    }
}
