//! Constants as the input spells them, before they become values or data.
//!
//! An entry may name later ones, and nothing about it is trusted until it is used.

use super::limits::{MAX_CONSTANT_BYTES, MAX_FOLDED_NODES, MAX_NESTING};
use super::memory::step_into;
use super::types::is_sized;
use super::{Cast, Predicate};
use crate::ir::{Block, InlineAsm, Kind, Op, SymbolId, Type, Types};
use crate::support::{Result, Span, bail, index_type};

index_type! {
    /// An entry of [`Constants`].
    ConstantId
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// Only takes up a number.
    Missing,
    /// A scalar of these zero-extended bits, a vector with them in every lane, or zero of any type.
    Bits(u64),
    /// A span of [`Constants::bytes`]: a wide scalar, or an array or vector of scalars of 1, 2, 4 or 8 bytes.
    Bytes(Span),
    Undef,
    Symbol(SymbolId),
    /// `blockaddress`, of the function that the first constant names.
    Label(ConstantId, Block),
    /// A span of [`Constants::operands`].
    Members(Span),
    /// An operator, and a span of [`Constants::operands`].
    Expression(Operator, Span),
    /// An index into [`Constants::asms`].
    Asm(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Cast(Cast),
    Binary(Op),
    /// `getelementptr` with this source type.
    Address(Type),
    Compare(Predicate),
    Negate,
    Select,
    ExtractLane,
    InsertLane,
    Shuffle,
}

/// The constants of a module, or those of a function, which are numbered after its module's.
#[derive(Debug, Default)]
pub struct Constants<'a> {
    outer: Option<&'a Constants<'a>>,
    first: usize,
    pub entries: Vec<Constant>,
    pub operands: Vec<ConstantId>,
    pub bytes: Vec<u8>,
    pub asms: Vec<InlineAsm>,
}

/// What has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Symbol(SymbolId),
    Label(SymbolId, Block),
}

/// `plus - minus + offset`, in the width of a constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub plus: Option<Place>,
    pub minus: Option<Place>,
    pub offset: u64,
}

impl Sum {
    pub fn number(self) -> Option<u64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.offset)
    }

    fn add(self, other: Self) -> Option<Self> {
        let one = |a: Option<Place>, b: Option<Place>| (a.is_none() || b.is_none()).then_some(a.or(b));
        let (plus, minus) = (one(self.plus, other.plus)?, one(self.minus, other.minus)?);
        let offset = self.offset.wrapping_add(other.offset);
        Some(if plus == minus { offset.into() } else { Self { plus, minus, offset } })
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }
}

impl From<u64> for Sum {
    fn from(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }
}

impl<'a> Constants<'a> {
    /// An empty pool for the functions of the module that `outer` belongs to.
    pub fn within(outer: &'a Constants<'a>) -> Self {
        Self { outer: Some(outer), first: outer.entries.len(), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.operands.clear();
        self.bytes.clear();
        self.asms.clear();
    }

    /// The number that the next entry gets.
    #[inline]
    pub fn next_id(&self) -> usize {
        self.first + self.entries.len()
    }

    #[inline(always)]
    pub fn add(&mut self, ty: Type, form: Form) -> ConstantId {
        self.entries.push(Constant { ty, form });
        ConstantId::new(self.next_id() - 1)
    }

    /// The form of a scalar of `bits` bits from `words`, low word first. Missing words are zero.
    pub fn wide(&mut self, bits: u32, words: &[u64]) -> Result<Form> {
        let (start, all) = (self.bytes.len(), words.iter().copied().chain(std::iter::repeat(0)));
        self.bytes.extend(all.flat_map(u64::to_le_bytes).take(bits.div_ceil(8) as usize));
        if let Some(top) = self.bytes[start..].last_mut() {
            *top &= u8::MAX >> (bits.wrapping_neg() % 8);
        }
        self.bytes_from(start)
    }

    /// The form of the bytes that have been appended from `start` on.
    pub fn bytes_from(&self, start: usize) -> Result<Form> {
        if self.bytes.len() > MAX_CONSTANT_BYTES {
            bail!(Unsupported, "constants of more than {MAX_CONSTANT_BYTES} bytes");
        }
        Ok(Form::Bytes(Span::new(start, self.bytes.len())))
    }

    /// The form of a vector of type `ty` with `lane` in every lane.
    pub fn splat(&mut self, ty: Type, lane: ConstantId) -> Result<Form> {
        match self.get(lane)?.0 {
            Constant { ty: scalar, form: Form::Bits(bits) } if scalar == ty.scalar() => Ok(Form::Bits(bits)),
            _ if self.operands.len() > MAX_CONSTANT_BYTES / size_of::<u64>() => {
                bail!(Unsupported, "constants of more than {MAX_CONSTANT_BYTES} bytes")
            }
            _ => Ok(Form::Members(Span::append(
                &mut self.operands,
                std::iter::repeat_n(lane, ty.lanes() as usize),
            ))),
        }
    }

    /// Whether `id` is the entry of `symbol` itself.
    pub fn is_symbol(&self, id: ConstantId, symbol: SymbolId) -> bool {
        matches!(self.get(id), Ok((Constant { form: Form::Symbol(found), .. }, _)) if found == symbol)
    }

    /// A constant, and the pool that its spans refer to.
    #[inline(always)]
    pub fn get(&self, id: ConstantId) -> Result<(Constant, &Self)> {
        self.entry(id).map(|(&constant, pool)| (constant, pool))
    }

    #[inline(always)]
    pub fn entry(&self, id: ConstantId) -> Result<(&Constant, &Self)> {
        let pool = std::hint::select_unpredictable(id.index() < self.first, self.outer.unwrap_or(self), self);
        match pool.entries.get(id.index() - pool.first) {
            Some(constant) => Ok((constant, pool)),
            None => bail!(Invalid, "constant {} is not defined", id.0),
        }
    }

    /// The value of an integer constant of at most 64 bits.
    pub fn integer(&self, id: ConstantId) -> Option<u64> {
        match self.get(id).ok()?.0 {
            Constant { ty, form: Form::Bits(bits) } if ty.is_int() => Some(bits),
            _ => None,
        }
    }

    /// The members of an aggregate that lists them, and none for any other constant.
    pub fn members(&self, id: ConstantId) -> Result<&[ConstantId]> {
        Ok(match self.get(id)? {
            (Constant { form: Form::Members(span), .. }, pool) => &pool.operands[span.range()],
            _ => &[],
        })
    }

    /// The symbol whose address `id` is, past any casts.
    pub fn symbol(&self, types: &Types, id: ConstantId) -> Option<SymbolId> {
        match self.fold(types, id)? {
            Sum { plus: Some(Place::Symbol(symbol)), minus: None, offset: 0 } => Some(symbol),
            _ => None,
        }
    }

    /// A scalar of at most 64 bits as a sum, if it is one.
    pub fn fold(&self, types: &Types, id: ConstantId) -> Option<Sum> {
        let folder = &mut Folder { constants: self, types, budget: MAX_FOLDED_NODES, depth: 0 };
        folder.fold(id).map(|(_, sum)| sum)
    }
}

pub(super) fn check_nesting(depth: u32) -> Result<()> {
    if depth > MAX_NESTING {
        bail!(Unsupported, "a constant that is nested more than {MAX_NESTING} deep");
    }
    Ok(())
}

struct Folder<'a> {
    constants: &'a Constants<'a>,
    types: &'a Types,
    /// Bounds the work on constants that share operands or form a cycle.
    budget: u32,
    depth: u32,
}

impl Folder<'_> {
    fn fold(&mut self, id: ConstantId) -> Option<(Type, Sum)> {
        self.budget = self.budget.checked_sub(1)?;
        let (Constant { ty, form }, pool) = self.constants.get(id).ok()?;
        if ty.is_aggregate() || ty.is_vector() || !(1..=64).contains(&ty.bits()) {
            return None;
        }
        let at = |place| (ty.kind() == Kind::Ptr).then_some(Sum { plus: Some(place), ..Sum::default() });
        let sum = match form {
            Form::Bits(bits) => bits.into(),
            Form::Undef => Sum::default(),
            Form::Symbol(symbol) => at(Place::Symbol(symbol))?,
            Form::Label(function, block) => match self.operand(function)?.1.plus? {
                Place::Symbol(symbol) => at(Place::Label(symbol, block))?,
                Place::Label(..) => return None,
            },
            Form::Expression(operator, span) => {
                self.expression(ty, operator, &pool.operands[span.range()])?
            }
            _ => return None,
        };
        Some((ty, Sum { offset: sum.offset & ty.mask(), ..sum }))
    }

    fn operand(&mut self, id: ConstantId) -> Option<(Type, Sum)> {
        self.depth += 1;
        let folded = (self.depth <= MAX_NESTING).then(|| self.fold(id));
        self.depth -= 1;
        folded?
    }

    fn expression(&mut self, ty: Type, operator: Operator, operands: &[ConstantId]) -> Option<Sum> {
        let (&first, rest) = operands.split_first()?;
        let (first_type, first) = self.operand(first)?;
        match (operator, rest) {
            (Operator::Cast(cast), []) if cast.accepts(first_type, ty) => match cast {
                Cast::SExt => Some((first_type.signed(first.number()?) as u64).into()),
                Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::IntToPtr | Cast::Bitcast => {
                    (ty.bits() <= first_type.bits() || first.number().is_some()).then_some(first)
                }
                _ => None,
            },
            (Operator::Binary(op), &[second]) if ty.is_int() && first_type == ty => {
                let (_, second) = self.operand(second).filter(|second| second.0 == ty)?;
                let numbers = first.number().zip(second.number());
                match op {
                    Op::Add => first.add(second),
                    Op::Sub => first.add(second.negated()),
                    Op::Mul => numbers.map(|(a, b)| a.wrapping_mul(b).into()),
                    Op::And => numbers.map(|(a, b)| (a & b).into()),
                    Op::Or => numbers.map(|(a, b)| (a | b).into()),
                    Op::Xor => numbers.map(|(a, b)| (a ^ b).into()),
                    Op::Shl => numbers.map(|(a, b)| a.wrapping_shl(b as u32).into()),
                    Op::LShr => numbers.map(|(a, b)| a.wrapping_shr(b as u32).into()),
                    _ => None,
                }
            }
            (Operator::Address(source), _) if ty.kind() == Kind::Ptr && first_type == ty => {
                first.add(self.offset(source, rest)?.into())
            }
            _ => None,
        }
    }

    fn offset(&mut self, source: Type, indices: &[ConstantId]) -> Option<u64> {
        let (mut ty, mut offset) = (is_sized(self.types, source).then_some(source)?, 0u64);
        for (position, &index) in indices.iter().enumerate() {
            let (index_type, index) = self.operand(index).filter(|index| index.0.is_int())?;
            let index = index_type.signed(index.number()?) as u64;
            let step = step_into(self.types, ty, position == 0, Some(index)).ok()?;
            offset = offset.wrapping_add(step.offset).wrapping_add(step.stride.wrapping_mul(index));
            ty = step.ty;
        }
        Some(offset)
    }
}
