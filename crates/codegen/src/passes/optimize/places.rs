//! Which bytes an access touches, and whether two accesses may share any.
//!
//! Pointers are integers here. Only `Offset` and `Index` are taken to stay within the object that they start from.

use super::bits::possible_ones;
use crate::ir::{Definition, Flags, Function, Inst, Module, Op, Symbol, SymbolId, Type, Value};

/// How many steps of an address are followed.
const DEPTH: usize = 6;
/// Sums of offsets below this do not wrap in any address space.
const NEAR: i64 = 1 << 28;
const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Slot(u32),
    Global(SymbolId),
    Value(Value),
}

impl Base {
    #[inline]
    fn of(function: &Function, value: Value) -> Self {
        match &function[value] {
            inst if inst.op == Op::Slot => Self::Slot(inst.slot()),
            inst if inst.op == Op::Global => Self::Global(inst.symbol()),
            _ => Self::Value(value),
        }
    }

    /// Where the address comes from, past all further steps.
    fn object(mut self, function: &Function) -> Self {
        for _ in 0..DEPTH {
            match self {
                Self::Value(value) if matches!(function[value].op, Op::Offset | Op::Index) => {
                    self = Self::of(function, function[value].base());
                }
                _ => break,
            }
        }
        self
    }
}

/// `size` bytes from `base + (index << scale) + offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Base,
    /// `Value::NONE` if there is none.
    index: Value,
    scale: u8,
    pub offset: i64,
    pub size: u32,
}

impl Place {
    #[inline]
    pub fn new(function: &Function, mut address: Value, size: u32) -> Self {
        let (mut index, mut scale, mut offset) = (Value::NONE, 0, 0);
        for _ in 0..DEPTH {
            let inst = &function[address];
            let is_step = inst.op == Op::Offset || (inst.op == Op::Index && index == Value::NONE);
            if !is_step || (offset + i64::from(inst.displacement())).abs() >= NEAR {
                break;
            }
            if inst.op == Op::Index {
                (index, scale) = (inst.index(), inst.scale());
            }
            (address, offset) = (inst.base(), offset + i64::from(inst.displacement()));
        }
        let mut base = Base::of(function, address);
        if !matches!(base, Base::Value(_)) {
            match function[address].bits() as i64 {
                own if (-NEAR..NEAR).contains(&own) => offset += own,
                _ => base = Base::Value(address),
            }
        }
        Self { base, index, scale, offset, size }
    }

    /// What a load reads, or a store, copy or fill writes, unless it is volatile.
    #[inline]
    pub fn of(function: &Function, inst: &Inst) -> Option<Self> {
        let bytes = |ty: Type| if ty.is_aggregate() { UNBOUNDED } else { ty.bytes() };
        let size = match inst.op {
            _ if inst.flags.has(Flags::VOLATILE) => return None,
            Op::Load => bytes(inst.ty),
            Op::Store => bytes(function.ty(inst.stored())),
            Op::MemCopy | Op::MemMove | Op::MemSet => function
                .unsigned(inst.length())
                .filter(|&size| size < NEAR as u64)
                .map_or(UNBOUNDED, |size| size as u32),
            _ => return None,
        };
        Some(Self::new(function, inst.address(), size))
    }

    pub fn hash(&self) -> [u32; 4] {
        let (Base::Slot(base) | Base::Global(SymbolId(base)) | Base::Value(Value(base))) = self.base;
        [base, self.index.0, self.offset as u32, 0]
    }

    pub fn is_fixed(&self) -> bool {
        self.index == Value::NONE
    }

    fn shares_start(&self, other: &Self) -> bool {
        (self.base, self.index, self.scale) == (other.base, other.index, other.scale)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.shares_start(other)
            && self.size.max(other.size) != UNBOUNDED
            && self.offset <= other.offset
            && other.offset + i64::from(other.size) <= self.offset + i64::from(self.size)
    }

    /// The slot that it is known to lie in.
    pub fn slot(&self, function: &Function) -> Option<u32> {
        if let Base::Slot(slot) = self.base.object(function) { Some(slot) } else { None }
    }

    /// Whether a load from it cannot fault.
    pub fn is_readable(&self, module: &Module, function: &Function) -> bool {
        let size = match self.base {
            Base::Slot(slot) => function.slots[slot as usize].size,
            Base::Global(symbol) => match module.symbol(symbol).definition {
                Definition::Variable(index) if !module.symbol(symbol).interposable => {
                    module.variables[index as usize].size
                }
                _ => 0,
            },
            Base::Value(_) => 0,
        };
        self.is_fixed()
            && u64::try_from(self.offset).is_ok_and(|offset| offset + u64::from(self.size) <= size)
    }

    /// The most that its index can add, if that is neither negative nor far.
    fn reach(&self, function: &Function) -> Option<i64> {
        let most = if self.is_fixed() { 0 } else { possible_ones(function, self.index) };
        let limit = if self.is_fixed() || function.ty(self.index) == Type::I64 { 1 << 48 } else { NEAR };
        i64::try_from(most)
            .ok()?
            .checked_mul(2i64.checked_pow(self.scale.into())?)
            .filter(|&bytes| bytes < limit)
    }

    #[inline]
    pub fn may_overlap(&self, other: &Self, module: &Module, function: &Function) -> bool {
        if self.base != other.base {
            return !are_apart(self.base.object(function), other.base.object(function), module, function);
        }
        let reaches = match self.shares_start(other) {
            true => Some((0, 0)),
            false => self.reach(function).zip(other.reach(function)),
        };
        let ends_before = |first: &Self, reach: i64, second: &Self| {
            first.size != UNBOUNDED && first.offset + reach + i64::from(first.size) <= second.offset
        };
        reaches
            .is_none_or(|(own, others)| !ends_before(self, own, other) && !ends_before(other, others, self))
    }
}

fn are_apart(a: Base, b: Base, module: &Module, function: &Function) -> bool {
    match (a, b) {
        (Base::Slot(a), Base::Slot(b)) => a != b,
        (Base::Slot(_), Base::Global(_)) | (Base::Global(_), Base::Slot(_)) => true,
        // The frame is younger than the arguments.
        (Base::Slot(_), Base::Value(value)) | (Base::Value(value), Base::Slot(_)) => {
            function[value].op == Op::Param
        }
        // Another object may give one variable two names, but not one of ours.
        (Base::Global(a), Base::Global(b)) if a != b => {
            let [a, b] = [a, b].map(|id| module.symbol(id));
            let is_own = |symbol: &Symbol| {
                matches!(symbol.definition, Definition::Variable(_)) && !symbol.interposable
            };
            let is_foreign = |symbol: &Symbol| symbol.definition == Definition::External;
            is_own(a) && (is_own(b) || is_foreign(b) && a.section.is_empty())
                || is_own(b) && is_foreign(a) && b.section.is_empty()
        }
        _ => false,
    }
}
