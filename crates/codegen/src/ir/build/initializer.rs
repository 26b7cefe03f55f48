//! Initializers, flattened to bytes and relocations.

use super::constants::{Constant, ConstantId, Constants, Form, Place, Sum};
use super::limits::{MAX_IMPLIED_DATA_BYTES, MAX_IMPLIED_MEMBERS, MAX_MEMBER_REUSE};
use super::types::{element_type, is_sized, member_count, member_type};
use super::{ModuleBuilder, mismatch};
use crate::ir::{DataRelocation, Field, Linkage, SymbolId, Type, Variable};
use crate::support::{Result, Span, bail};

/// Flattens the initializers of a module, one variable after another.
pub(super) struct Flattener<'a> {
    builder: &'a mut ModuleBuilder,
    constants: &'a Constants<'a>,
    /// Where the current variable starts in `Module::data`.
    start: usize,
    /// What is left to write, with the lowest offset on top.
    pending: Vec<(ConstantId, Field)>,
    member_budget: u64,
}

impl<'a> Flattener<'a> {
    pub fn new(builder: &'a mut ModuleBuilder, constants: &'a Constants<'a>) -> Self {
        let member_budget = MAX_IMPLIED_MEMBERS + MAX_MEMBER_REUSE * constants.operands.len() as u64;
        Self { builder, constants, start: 0, pending: Vec::new(), member_budget }
    }

    /// Appends an initializer to the module's data, and gives its relocations.
    fn append(&mut self, ty: Type, initializer: ConstantId) -> Result<Span> {
        self.start = self.builder.module.data.len();
        let first_relocation = self.builder.module.relocations.len();
        self.pending.push((initializer, Field { ty, offset: 0 }));
        while let Some((id, field)) = self.pending.pop() {
            self.write(id, field)?;
        }
        Ok(Span::new(first_relocation, self.builder.module.relocations.len()))
    }

    /// Fills in the prefix data of function `index`, or else its prologue data.
    pub fn flatten_at_entry(&mut self, index: usize, is_prefix: bool, data: ConstantId) -> Result<()> {
        let (ty, types) = (self.constants.get(data)?.0.ty, &self.builder.module.types);
        if !is_sized(types, ty) {
            bail!(Invalid, "the type of prefix or prologue data has no size");
        }
        let (size, align_log2) = (types.size(ty), types.align(ty).ilog2() as u8);
        let relocations = self.append(ty, data)?;
        self.reserve(size, 0)?;
        let module = &mut self.builder.module;
        let (header, bytes) =
            (&mut module.functions[index], Span::new(self.start, self.start + size as usize));
        let data =
            Variable { symbol: header.symbol, constant: true, size, bytes, relocations, string_unit: 0 };
        *if is_prefix { &mut header.prefix } else { &mut header.prologue } = Some(Box::new(data));
        let symbol = &mut module.symbols[header.symbol.index()];
        symbol.align_log2 = symbol.align_log2.max(align_log2);
        Ok(())
    }

    /// Fills in variable `index`, of type `ty`.
    pub fn flatten(&mut self, index: usize, ty: Type, initializer: ConstantId) -> Result<()> {
        let relocations = self.append(ty, initializer)?;
        let module = &mut self.builder.module;
        let variable = &mut module.variables[index];
        variable.bytes = Span::new(self.start, module.data.len());
        variable.relocations = relocations;
        if module.symbols[variable.symbol.index()].linkage == Linkage::Common && !variable.bytes.is_empty() {
            bail!(Invalid, "a common variable must be zero");
        }
        let unit =
            element_type(&module.types, ty).filter(|unit| matches!(*unit, Type::I8 | Type::I16 | Type::I32));
        if let Some(unit) = unit.filter(|_| ty.is_aggregate() && variable.relocations.is_empty()) {
            let units = module.data[self.start..].chunks(unit.bytes() as usize);
            let len = units.take_while(|unit| unit.iter().any(|&byte| byte != 0)).count() as u64;
            let last_is_zero = variable.bytes.len() as u64 <= len * u64::from(unit.bytes());
            if len + 1 == member_count(&module.types, ty) && last_is_zero {
                variable.string_unit = unit.bytes() as u8;
            }
        }
        Ok(())
    }

    fn write(&mut self, id: ConstantId, Field { ty: expected, offset }: Field) -> Result<()> {
        let (Constant { ty, form }, pool) = self.constants.get(id)?;
        if ty != expected {
            return Err(mismatch(expected, ty));
        }
        let types = &self.builder.module.types;
        match form {
            Form::Bits(0) | Form::Undef => Ok(()),
            Form::Bits(bits) if ty.is_vector() => {
                self.write_lanes(ty, offset, |_| Ok((Form::Bits(bits), pool)))
            }
            Form::Bits(bits) => self.put(offset, &bits.to_le_bytes()),
            Form::Bytes(span) => {
                let size = if ty.is_aggregate() { types.size(ty) } else { u64::from(ty.bytes()) };
                if span.len() as u64 != size {
                    bail!(Invalid, "a constant has {} bytes instead of {size}", span.len());
                }
                self.put(offset, &pool.bytes[span.range()])
            }
            Form::Members(span) => self.push_members(ty, offset, &pool.operands[span.range()]),
            _ => match self.constants.fold(types, id) {
                Some(Sum { plus: None, minus: None, offset: bits }) => self.put(offset, &bits.to_le_bytes()),
                Some(Sum { plus: Some(plus), minus, offset: addend })
                    if matches!(ty.bits(), 8 | 16 | 32 | 64) =>
                {
                    let relocation = DataRelocation {
                        offset,
                        bytes: ty.bytes() as u8,
                        target: self.symbol(plus)?,
                        addend: ty.signed(addend),
                        minus: minus.map(|minus| self.symbol(minus)).transpose()?,
                    };
                    self.builder.module.relocations.push(relocation);
                    self.reserve(offset, ty.bytes() as usize).map(drop)
                }
                _ => {
                    bail!(Unsupported, "a constant expression that is no address or difference of addresses")
                }
            },
        }
    }

    fn push_members(&mut self, ty: Type, offset: u64, members: &[ConstantId]) -> Result<()> {
        let types = &self.builder.module.types;
        let count = member_count(types, ty);
        if count != members.len() as u64 {
            bail!(Invalid, "a constant of type {ty} has {} members instead of {count}", members.len());
        }
        let Some(budget) = self.member_budget.checked_sub(count) else {
            bail!(Unsupported, "initializers that expand to more than {MAX_IMPLIED_MEMBERS} members");
        };
        self.member_budget = budget;
        if ty.is_vector() && !ty.bits().is_multiple_of(8) {
            let constants = self.constants;
            return self.write_lanes(ty, offset, |lane| {
                constants.get(members[lane]).map(|(constant, pool)| (constant.form, pool))
            });
        }
        let stride = match element_type(types, ty) {
            Some(element) if ty.is_aggregate() => Some(types.size(element)),
            lane => lane.map(|lane| u64::from(lane.bytes())),
        };
        for (index, &member) in members.iter().enumerate().rev() {
            let index = index as u64;
            let within =
                stride.map(|stride| stride * index).or_else(|| Some(types.member(ty, index)?.offset));
            let field = Field { ty: member_type(types, ty, index)?, offset: offset + within.unwrap_or(0) };
            self.pending.push((member, field));
        }
        Ok(())
    }

    /// Writes a vector, whose lanes need not be whole bytes.
    fn write_lanes<'p>(
        &mut self,
        ty: Type,
        offset: u64,
        lane: impl Fn(usize) -> Result<(Form, &'p Constants<'p>)>,
    ) -> Result<()> {
        let width = ty.bits() as usize;
        let bytes = self.reserve(offset, ty.bytes() as usize)?;
        for index in 0..ty.lanes() as usize {
            let (form, pool) = lane(index)?;
            let source = match &form {
                Form::Bits(bits) => &bits.to_le_bytes()[..],
                Form::Bytes(span) => &pool.bytes[span.range()],
                Form::Undef => &[],
                _ => bail!(Unsupported, "this initializer of {ty}"),
            };
            let len = width.min(8 * source.len());
            let whole = if width.is_multiple_of(8) { len / 8 } else { 0 };
            bytes[index * width / 8..][..whole].copy_from_slice(&source[..whole]);
            for bit in 8 * whole..len {
                let at = index * width + bit;
                bytes[at / 8] |= (source[bit / 8] >> (bit % 8) & 1) << (at % 8);
            }
        }
        Ok(())
    }

    /// Writes `bytes`, apart from the zeros that end them.
    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            self.reserve(offset, last + 1)?.copy_from_slice(&bytes[..=last]);
        }
        Ok(())
    }

    /// The `len` bytes at `offset` in the variable, which is filled with zeros up to there.
    fn reserve(&mut self, offset: u64, len: usize) -> Result<&mut [u8]> {
        let end = self.start as u64 + offset + len as u64;
        let spelled = self.constants.bytes.len() + self.constants.operands.len() * size_of::<u64>();
        if end > (MAX_IMPLIED_DATA_BYTES + spelled as u64).min(u64::from(u32::MAX)) {
            bail!(Unsupported, "initializers that expand to more than {MAX_IMPLIED_DATA_BYTES} bytes");
        }
        let (data, end) = (&mut self.builder.module.data, end as usize);
        data.resize(end.max(data.len()), 0);
        Ok(&mut data[end - len..end])
    }

    fn symbol(&mut self, place: Place) -> Result<SymbolId> {
        match place {
            Place::Symbol(symbol) if self.builder.module.symbol(symbol).tls.is_some() => {
                bail!(Unsupported, "the address of a thread-local variable in an initializer")
            }
            Place::Symbol(symbol) => Ok(symbol),
            Place::Label(function, block) => self.builder.label(function, block),
        }
    }
}
