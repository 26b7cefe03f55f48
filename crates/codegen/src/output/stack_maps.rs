//! The section `.llvm_stackmaps`, in version 3 of LLVM's format: the functions, the large constants, then the records.

use rustc_hash::FxHashMap;

use super::sections::Class;
use super::stream::{Expression, Stream};
use crate::ir::Linkage;
use crate::machine::{Code, StackMap, Whereabouts};
use crate::support::{Result, bail};

const VERSION: u32 = 3;
const SYMBOL: &str = "__LLVM_StackMaps";

const REGISTER: u8 = 1;
const DIRECT: u8 = 2;
const INDIRECT: u8 = 3;
const CONSTANT: u8 = 4;
const CONSTANT_INDEX: u8 = 5;

#[derive(Default)]
pub struct StackMaps {
    /// Each function that has any, by its index.
    functions: Vec<(usize, Vec<StackMap>)>,
}

/// The constants that do not fit in a record.
#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    indices: FxHashMap<i64, i32>,
}

impl StackMaps {
    #[inline]
    pub fn add(&mut self, function: usize, code: &Code) {
        if !code.stack_maps.is_empty() {
            self.functions.push((function, code.stack_maps.clone()));
        }
    }

    /// `is_final` says that no linker will choose among the copies of a function.
    pub fn write<'a>(self, out: &mut impl Stream<'a>, is_final: bool) -> Result<()> {
        if self.functions.is_empty() {
            return Ok(());
        }
        let (module, mut pool) = (out.catalog().module, Pool::default());
        let maps =
            self.functions.iter().flat_map(|(function, maps)| maps.iter().map(move |map| (*function, map)));
        let records: Vec<_> =
            maps.map(|(function, map)| (function, map, rest_of_record(map, &mut pool))).collect();

        let name = out.catalog().named(SYMBOL);
        let symbol = &mut out.catalog().symbols[name.index()];
        if symbol.defined {
            bail!(Invalid, "a module with stack maps defines `{SYMBOL}`");
        }
        (symbol.defined, symbol.linkage) = (true, Linkage::Internal);
        out.enter_plain(Class::STACK_MAPS, 3);
        out.define(name, 0);
        let counts = [self.functions.len(), pool.indices.len(), records.len()].map(|count| count as u32);
        [VERSION].iter().chain(&counts).for_each(|word| out.bytes(&word.to_le_bytes()));
        for &(function, ref maps) in &self.functions {
            let symbol = module.functions[function].symbol;
            let may_be_discarded = module.symbol(symbol).comdat.is_some() && !is_final;
            let named = Expression::Address { symbol: symbol.into(), addend: 0 };
            out.field(8, if may_be_discarded { named } else { Expression::Code { function, offset: 0 } });
            out.bytes(&maps[0].frame_bytes.map_or(u64::MAX, u64::from).to_le_bytes());
            out.bytes(&(maps.len() as u64).to_le_bytes());
        }
        out.bytes(&pool.bytes);
        for (function, map, rest) in records {
            out.bytes(&map.id.to_le_bytes());
            out.field(4, Expression::Distance { function, from: 0, to: map.offset });
            out.bytes(&rest);
        }
        Ok(())
    }
}

/// What follows a record's ID and offset.
fn rest_of_record(map: &StackMap, pool: &mut Pool) -> Vec<u8> {
    const BEFORE: usize = 12;
    let mut bytes = Vec::new();
    let align = |bytes: &mut Vec<u8>| bytes.resize((BEFORE + bytes.len()).next_multiple_of(8) - BEFORE, 0);
    bytes.extend([0, map.values.len() as u16].map(u16::to_le_bytes).as_flattened());
    for &value in &map.values {
        let (kind, size, register, number) = match value {
            Whereabouts::Register { register, bytes } => (REGISTER, bytes, register, 0),
            Whereabouts::Sum { register, offset } => (DIRECT, 8, register, offset),
            Whereabouts::Memory { register, offset, bytes } => (INDIRECT, bytes, register, offset),
            Whereabouts::Constant(number) if let Ok(small) = i32::try_from(number) => (CONSTANT, 8, 0, small),
            Whereabouts::Constant(number) => (CONSTANT_INDEX, 8, 0, pool.index_of(number)),
        };
        bytes.extend([kind.into(), size, register, 0].map(u16::to_le_bytes).as_flattened());
        bytes.extend(number.to_le_bytes());
    }
    align(&mut bytes);
    bytes.extend([0, map.live_out.len() as u16].map(u16::to_le_bytes).as_flattened());
    for &(register, size) in &map.live_out {
        bytes.extend([register.to_le_bytes(), [0, size]].as_flattened());
    }
    align(&mut bytes);
    bytes
}

impl Pool {
    fn index_of(&mut self, number: i64) -> i32 {
        let next = self.indices.len() as i32;
        *self.indices.entry(number).or_insert_with(|| {
            self.bytes.extend(number.to_le_bytes());
            next
        })
    }
}
