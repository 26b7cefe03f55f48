//! Blocks of constants. A constant's entry in the pool has its value number.

use super::attributes::skip_range;
use super::codes::{self, bit, constant};
use super::shortcuts::{Shape, Shortcuts};
use super::types::TypeTable;
use crate::input::bitstream::{Block, Operands, Record, damaged, signed, text};
use crate::ir::build::{Cast, ConstantId, Constants, Form, Operator, element_type};
use crate::ir::{self, InlineAsm, Kind, Type, Types};
use crate::support::{Result, Span, bail};

pub fn read_constants(
    mut block: Block,
    record: &mut Record,
    (table, shortcuts): (&TypeTable, &Shortcuts),
    types: &Types,
    pool: &mut Constants,
) -> Result<()> {
    let mut ty = Type::I32;
    loop {
        let (id, mut bits) = block.window();
        let short = match *shortcuts.get(id) {
            (Shape::SetType, [width, ..]) => Some((constant::SET_TYPE, [bits.fixed(width)])),
            (Shape::Integer, _) => Some((constant::INTEGER, [bits.variable::<8>()])),
            _ => None,
        };
        let next = match &short {
            Some((code, operands)) if block.advance(bits) => (*code, &operands[..]),
            _ if block.next_record(record)? => (record.code(), record.operands()),
            _ => return Ok(()),
        };
        let form = match next {
            (constant::SET_TYPE, &[id]) => {
                ty = table.get(id)?;
                continue;
            }
            (constant::NULL, _) => Form::Bits(0),
            (constant::INTEGER | constant::BYTE, &[bits]) if ty.kind() == Kind::Int && ty.bits() <= 64 => {
                Form::Bits(signed(bits) & ty.mask())
            }
            (code, operands) => Reader { table, types, pool, ty }.form(code, operands)?,
        };
        pool.add(ty, form);
    }
}

struct Reader<'a, 'p> {
    table: &'a TypeTable,
    types: &'a Types,
    pool: &'a mut Constants<'p>,
    ty: Type,
}

impl Reader<'_, '_> {
    fn form(&mut self, code: u32, operands: &[u64]) -> Result<Form> {
        let ty = self.ty;
        let is_float = matches!(ty.kind(), Kind::Float | Kind::BFloat);
        Ok(match (code, operands) {
            (constant::UNDEF | constant::POISON, _) => Form::Undef,
            (constant::INTEGER | constant::BYTE, &[bits]) if ty.kind() == Kind::Int => {
                let mut words = vec![(signed(bits) as i64 >> 63) as u64; ty.bits().div_ceil(64) as usize];
                words[0] = signed(bits);
                self.wide(&words)?
            }
            (constant::WIDE_INTEGER | constant::WIDE_BYTE, [_, ..]) if ty.kind() == Kind::Int => {
                self.wide(&operands.iter().map(|&word| signed(word)).collect::<Vec<_>>())?
            }
            (constant::FLOAT, &[bits]) if is_float && ty.bits() <= 64 => Form::Bits(bits & ty.mask()),
            (constant::FLOAT, &[top, low]) if ty.scalar() == Type::F80 => {
                self.wide(&[top << 16 | low & 0xffff, top >> 48])?
            }
            (constant::FLOAT, [_, _]) if ty.scalar() == Type::F128 => self.wide(operands)?,
            (constant::AGGREGATE, _) => Form::Members(self.ids(operands.iter())),
            (constant::STRING | constant::C_STRING | constant::DATA, _) => self.data(code, operands)?,
            (constant::BLOCK_ADDRESS, &[_, function, block]) => {
                Form::Label(ConstantId(function as u32), ir::Block(block as u32))
            }
            (constant::INLINE_ASM, [_, flags, rest @ ..]) => self.inline_asm(*flags, Operands(rest))?,
            (constant::OLD_GEP | constant::OLD_INBOUNDS_GEP, [source, pairs @ ..])
            | (constant::GEP | constant::OLD_INRANGE_GEP, [source, _, pairs @ ..]) => {
                self.address(*source, pairs)?
            }
            (constant::INRANGE_GEP, [source, _, bits, rest @ ..]) => {
                let mut rest = Operands(rest);
                skip_range(&mut rest, *bits)?;
                self.address(*source, rest.0)?
            }
            (constant::BINARY, &[op, a, b, ..]) => {
                self.expression(Operator::Binary(codes::binary(op, ty, 0)?.0), &[a, b])
            }
            (constant::CAST, &[cast, _, a]) => self.expression(Operator::Cast(codes::cast(cast, 0)?.0), &[a]),
            (constant::DSO_LOCAL_EQUIVALENT | constant::NO_CFI, &[_, a]) => {
                self.expression(Operator::Cast(Cast::Bitcast), &[a])
            }
            (constant::COMPARE, &[_, a, b, cond]) => {
                self.expression(Operator::Compare(codes::predicate(cond)?), &[a, b])
            }
            (constant::UNARY, &[_, a]) => self.expression(Operator::Negate, &[a]),
            (constant::SELECT, _) => self.expression(Operator::Select, operands),
            (constant::EXTRACT_LANE, &[_, a, _, b]) => self.expression(Operator::ExtractLane, &[a, b]),
            (constant::INSERT_LANE, &[a, b, _, c]) => self.expression(Operator::InsertLane, &[a, b, c]),
            (constant::SHUFFLE, rest) | (constant::RESIZING_SHUFFLE, [_, rest @ ..]) => {
                self.expression(Operator::Shuffle, rest)
            }
            _ => bail!(Unsupported, "the constant record {code} of {} operands, for {ty}", operands.len()),
        })
    }

    /// A scalar of `words`, or a vector that has it in every lane.
    fn wide(&mut self, words: &[u64]) -> Result<Form> {
        let (ty, start) = (self.ty, self.pool.bytes.len());
        if words[1..].iter().all(|&word| word == 0) || ty.bits() <= 64 {
            return Ok(Form::Bits(words[0] & ty.mask()));
        }
        if ty.is_vector() && !ty.bits().is_multiple_of(8) {
            bail!(Unsupported, "a constant of type {ty} with the same large number in every lane");
        }
        for _ in 0..ty.lanes().max(1) {
            self.pool.wide(ty.bits(), words)?;
        }
        self.pool.bytes_from(start)
    }

    fn ids<'i>(&mut self, ids: impl Iterator<Item = &'i u64>) -> Span {
        Span::append(&mut self.pool.operands, ids.map(|&id| ConstantId(id as u32)))
    }

    fn expression(&mut self, operator: Operator, operands: &[u64]) -> Form {
        Form::Expression(operator, self.ids(operands.iter()))
    }

    /// A `getelementptr` of `pairs` of a type and a value.
    fn address(&mut self, source: u64, pairs: &[u64]) -> Result<Form> {
        Ok(Form::Expression(
            Operator::Address(self.table.get(source)?),
            self.ids(pairs.iter().skip(1).step_by(2)),
        ))
    }

    fn data(&mut self, code: u32, elements: &[u64]) -> Result<Form> {
        let element = element_type(self.types, self.ty).filter(|ty| !ty.is_aggregate() && !ty.is_vector());
        let (start, bytes) = (self.pool.bytes.len(), &mut self.pool.bytes);
        match element.map(Type::bits) {
            Some(8) => bytes.extend(elements.iter().map(|&byte| byte as u8)),
            Some(16) => bytes.extend(elements.iter().flat_map(|&element| (element as u16).to_le_bytes())),
            Some(32) => bytes.extend(elements.iter().flat_map(|&element| (element as u32).to_le_bytes())),
            Some(64) => bytes.extend(elements.iter().flat_map(|element| element.to_le_bytes())),
            _ => return Err(damaged("an array of data has the wrong type")),
        }
        if code == constant::C_STRING {
            bytes.push(0);
        }
        self.pool.bytes_from(start)
    }

    fn inline_asm(&mut self, flags: u64, mut operands: Operands) -> Result<Form> {
        const INTEL_DIALECT: u32 = 2;
        let mut string = || operands.take().and_then(|len| operands.take_slice(len)).map(text);
        let (template, constraints) = (string()?, String::from_utf8_lossy(&string()?).into_owned());
        self.pool.asms.push(InlineAsm { template, constraints, intel_dialect: bit(flags, INTEL_DIALECT) });
        Ok(Form::Asm(self.pool.asms.len() as u32 - 1))
    }
}
