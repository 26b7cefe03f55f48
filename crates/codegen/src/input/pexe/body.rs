//! A function's block: its constants, and the numbering of its values.

use super::codes::{block, constant, inst};
use super::shortcuts::Shape;
use super::{Pexe, check_addressable};
use crate::input::BodyReader;
use crate::input::bitstream::{Block, Entry, Record, damaged, signed};
use crate::ir::build::Builder;
use crate::ir::{self, Function, Module, Op, SymbolId, Type, Value};
use crate::support::Result;

/// No record is shorter than its abbreviation id.
const LEAST_RECORD_BITS: usize = 2;

pub struct Body<'a> {
    pub pexe: &'a Pexe<'a>,
    pub builder: Builder<'a>,
    /// The type of the target's pointers. Only symbols and slots have it, until they are used as numbers.
    pub pointer: Type,
    /// The number of the first local value.
    first_local: usize,
    locals: Vec<Value>,
    /// Stand-ins for the locals that are used before they are defined.
    ahead: Vec<Value>,
    /// More than the number of values or blocks that the body has room to define.
    room: usize,
    started_blocks: usize,
    pub list: Vec<Value>,
    pub pairs: Vec<(ir::Block, Value)>,
}

pub struct Reader<'a> {
    body: Body<'a>,
    record: Record,
}

impl<'a> Reader<'a> {
    pub fn new(pexe: &'a Pexe<'a>, module: &'a Module) -> Self {
        let body = Body {
            pexe,
            builder: Builder::new(module, &pexe.declarations),
            pointer: module.types.pointer(),
            first_local: module.symbols.len(),
            locals: Vec::new(),
            ahead: Vec::new(),
            room: 0,
            started_blocks: 0,
            list: Vec::new(),
            pairs: Vec::new(),
        };
        Self { body, record: Record::default() }
    }
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        self.body.read(index, function, &mut self.record)
    }
}

impl Body<'_> {
    fn read(&mut self, index: usize, function: &mut Function, record: &mut Record) -> Result<()> {
        let Pexe { data, info, bodies, .. } = self.pexe;
        self.builder.begin(index, function)?;
        self.locals.clear();
        self.locals.extend(self.builder.function().params.iter().map(|param| param.0));
        self.ahead.clear();
        self.room = self.locals.len() + bodies[index].bits() / LEAST_RECORD_BITS;
        self.started_blocks = 0;
        let mut entries = Block::enter(data, bodies[index], info);
        loop {
            self.short_records(&mut entries, record)?;
            match entries.next(record)? {
                Entry::End => return self.builder.finish(function),
                Entry::Block(nested) => match nested.id {
                    block::CONSTANTS => self.read_constants(Block::enter(data, nested, info), record)?,
                    block::NAMES => {}
                    _ => return Err(damaged("a block does not belong in a function")),
                },
                Entry::Record => self.record(record)?,
            }
        }
    }

    #[inline(never)]
    pub fn record(&mut self, record: &Record) -> Result<()> {
        match (record.code(), record.operands()) {
            (inst::BLOCK_COUNT, &[count]) => self.declare_blocks(count),
            (inst::FORWARD_TYPE, &[id, ty]) => {
                self.stand_in(id as u32 as usize, self.pexe.types.value(ty)?).map(drop)
            }
            (code, operands) => {
                self.begin_instruction()?;
                self.instruction(code, operands)
            }
        }
    }

    fn declare_blocks(&mut self, count: u64) -> Result<()> {
        if count > self.room as u64 || !self.builder.function().blocks.is_empty() {
            return Err(damaged("the number of blocks is wrong"));
        }
        for _ in 0..count {
            self.builder.add_block();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn begin_instruction(&mut self) -> Result<()> {
        if self.builder.open_block() == ir::Block::NONE {
            if self.started_blocks == self.builder.function().blocks.len() {
                return Err(damaged("an instruction follows the last block"));
            }
            self.builder.start_block(ir::Block::new(self.started_blocks));
            self.started_blocks += 1;
        }
        Ok(())
    }

    fn read_constants(&mut self, mut block: Block, record: &mut Record) -> Result<()> {
        let mut ty = Type::VOID;
        loop {
            let (id, mut bits) = block.window();
            let encoded = bits.variable::<8>();
            if matches!(self.pexe.constant_shortcuts.get(id).0, Shape::Integer)
                && ty.is_int()
                && block.advance(bits)
            {
                let value = self.builder.scalar(ty, signed(encoded));
                self.define(value)?;
                continue;
            }
            if !block.next_record(record)? {
                return Ok(());
            }
            let value = match (record.code(), record.operands()) {
                (constant::SET_TYPE, &[id]) => {
                    ty = self.pexe.types.value(id)?;
                    continue;
                }
                (constant::UNDEF, []) => self.builder.undef(ty)?,
                (constant::INTEGER, &[encoded]) if ty.is_int() => self.builder.scalar(ty, signed(encoded)),
                (constant::FLOAT, &[bits]) if ty.is_float() => self.builder.scalar(ty, bits),
                _ => return Err(damaged("the record of a constant is malformed")),
            };
            self.define(value)?;
        }
    }

    /// Gives `value` the next number.
    #[inline(always)]
    pub fn define(&mut self, value: Value) -> Result<()> {
        if let Some(&stand_in) = self.ahead.get(self.locals.len()).filter(|&&ahead| ahead != Value::NONE) {
            let number = self.as_number_anywhere(value);
            self.builder.define(stand_in, number)?;
        }
        self.locals.push(value);
        Ok(())
    }

    /// The number of the value that lies `distance` back. A later one wraps around.
    #[inline(always)]
    pub fn id(&self, distance: u64) -> usize {
        ((self.first_local + self.locals.len()) as u32).wrapping_sub(distance as u32) as usize
    }

    /// The stand-in for the later value `id`, which is made if it is the first mention.
    fn stand_in(&mut self, id: usize, ty: Type) -> Result<Value> {
        let index = id.wrapping_sub(self.first_local);
        if !(self.locals.len()..self.room).contains(&index) {
            return Err(damaged("a forward reference is out of range"));
        }
        if self.ahead.len() <= index {
            self.ahead.resize(index + 1, Value::NONE);
        }
        if self.ahead[index] == Value::NONE {
            self.ahead[index] = self.builder.forward(ty)?;
        }
        Ok(self.ahead[index])
    }

    /// The value `distance` back, which is a pointer if it is a symbol or a slot.
    #[inline(always)]
    pub fn operand(&mut self, distance: u64) -> Result<Value> {
        match self.locals.get(self.locals.len().wrapping_sub(distance as u32 as usize)) {
            Some(&value) => Ok(value),
            None => self.distant_operand(self.id(distance)),
        }
    }

    fn distant_operand(&mut self, id: usize) -> Result<Value> {
        let Some(index) = id.checked_sub(self.first_local) else {
            check_addressable(&self.pexe.functions, id as u64, self.first_local)?;
            return Ok(self.builder.global(SymbolId::new(id)));
        };
        let stand_in = self.ahead.get(index).copied().filter(|&ahead| ahead != Value::NONE);
        stand_in.ok_or_else(|| damaged("a value is used before its type is known"))
    }

    /// The value `distance` back, with the type that the input gives it.
    #[inline(always)]
    pub fn value(&mut self, distance: u64) -> Result<Value> {
        let value = self.operand(distance)?;
        Ok(if self.builder.ty(value) == self.pointer { self.builder.narrow_address(value) } else { value })
    }

    /// The value `distance` back, as a pointer.
    #[inline(always)]
    pub fn address(&mut self, distance: u64) -> Result<Value> {
        let value = self.operand(distance)?;
        self.builder.widen_address(value)
    }

    /// An incoming value of a phi, whose distance has a sign.
    #[inline]
    pub fn incoming(&mut self, encoded: u64, ty: Type) -> Result<Value> {
        let distance = signed(encoded);
        if distance.cast_signed() <= 0 {
            return self.stand_in(self.id(distance), ty);
        }
        let value = self.operand(distance)?;
        Ok(self.as_number_anywhere(value))
    }

    /// As [`value`](Self::value) does, for a use that is not at the current place.
    #[inline]
    fn as_number_anywhere(&mut self, value: Value) -> Value {
        match self.builder.function()[value].op {
            Op::Global | Op::Slot => self.builder.narrow_fixed_address(value),
            _ => value,
        }
    }
}
