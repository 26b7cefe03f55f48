//! Folds address arithmetic into the richest form that a target accepts.

use super::Select;
use crate::backend::Target;
use crate::ir::{Flags, Inst, Op, SymbolId, Type, Value};

/// How many instructions one address may absorb.
const DEPTH: usize = 5;
/// How many instructions back, and how many bytes apart, two addresses may share a base.
const NEIGHBOURLY_REACH: usize = 64;
const NEIGHBOURLY_BYTES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Value(Value),
    /// A slot or area of the frame, which [`Emit::slot`](crate::backend::emit::Emit::slot) places.
    Slot(u32),
    Global(SymbolId),
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// As wide as the address.
    pub index: Option<Value>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub const fn of(value: Value) -> Self {
        Self { base: Base::Value(value), index: None, shift: 0, offset: 0 }
    }

    #[inline]
    fn moved(self, base: Base, by: i64) -> Option<Self> {
        Some(Self { base, offset: i32::try_from(by.checked_add(self.offset.into())?).ok()?, ..self })
    }
}

impl<T: Target> Select<'_, T> {
    /// The address `value`. Every form that it passes through is one that `accepts` took; the plain one needs
    /// no asking.
    #[inline]
    pub fn address(&self, value: Value, accepts: impl Fn(&Address) -> bool) -> Address {
        self.extend_address(Address::of(value), accepts)
    }

    /// Folds more into `address`, such as into the operands of an `Index` that is computed by itself.
    #[inline]
    pub fn extend_address(&self, mut address: Address, accepts: impl Fn(&Address) -> bool) -> Address {
        for _ in 0..DEPTH {
            let Base::Value(base) = address.base else { break };
            match self.absorb_base(address, base).filter(&accepts) {
                Some(richer) => address = richer,
                None => break,
            }
        }
        if address.index.is_some() && self.optimizes() {
            while let Some(richer) = self.absorb_index(address).filter(&accepts) {
                address = richer;
            }
        }
        address
    }

    /// `value` without a change of width that leaves its low 32 bits, which are all that a guard keeps of an address.
    pub fn low_half(&self, value: Value) -> Value {
        let inst = &self.function[value];
        let is_idle = match inst.op {
            Op::ZExt | Op::SExt => self.ty(inst.input()) == Type::I32 && self.pays_to_absorb(value, inst),
            Op::Trunc => {
                inst.ty == Type::I32 && matches!(self.function[inst.input()].op, Op::Global | Op::Slot)
            }
            _ => false,
        };
        if is_idle { inst.input() } else { value }
    }

    /// As [`Self::extend_address`], for an instruction that adds the parts in 32 bits. Each may then be that narrow.
    pub fn narrow_address(&self, mut address: Address, accepts: impl Fn(&Address) -> bool) -> Address {
        for _ in 0..DEPTH {
            let base = if let Base::Value(base) = address.base {
                Base::Value(self.low_half(base))
            } else {
                address.base
            };
            let narrow = Address { base, index: address.index.map(|index| self.low_half(index)), ..address };
            if narrow == address {
                break;
            }
            address = self.extend_address(narrow, &accepts);
        }
        address
    }

    #[inline(always)]
    fn absorb_base(&self, address: Address, base: Value) -> Option<Address> {
        let inst = &self.function[base];
        let inner = Base::Value(inst.inputs()[0]);
        match inst.op {
            Op::Slot => address.moved(Base::Slot(inst.slot()), inst.bits() as i64),
            Op::Global => address.moved(Base::Global(inst.symbol()), inst.bits() as i64),
            // Where the sum is computed anyway, reading its operand as well would only keep that alive.
            Op::Offset if !self.is_used(base) || self.function[inst.base()].op == Op::Slot => {
                address.moved(inner, inst.displacement().into())
            }
            Op::Index if address.index.is_none() && self.pays_to_absorb(base, inst) => {
                Address { index: Some(inst.index()), shift: inst.scale(), ..address }
                    .moved(inner, inst.displacement().into())
            }
            Op::Add if self.pays_to_absorb(base, inst) => match self.function.signed(inst.rhs()) {
                Some(constant) => address.moved(inner, constant),
                None => address.index.is_none().then_some(Address {
                    base: inner,
                    index: Some(inst.rhs()),
                    ..address
                }),
            },
            _ => None,
        }
    }

    fn absorb_index(&self, address: Address) -> Option<Address> {
        let index = address.index?;
        let inst = &self.function[index];
        let adds = inst.op == Op::Add || (inst.op == Op::Or && inst.flags.has(Flags::DISJOINT));
        if !(adds || inst.op == Op::Shl) || !self.pays_to_absorb(index, inst) {
            return None;
        }
        let constant = self.function.signed(inst.rhs())?;
        let inner = Address { index: Some(inst.lhs()), ..address };
        if adds {
            inner.moved(address.base, constant.checked_mul(1i64.checked_shl(address.shift.into())?)?)
        } else {
            (1..8).contains(&constant).then_some(Address { shift: address.shift + constant as u8, ..inner })
        }
    }

    /// For a target on which an index and a displacement do not go together: the `Index` `value` as a register
    /// and an offset. Neighbours that differ only in their displacements share the register.
    pub fn split_index(&mut self, value: Value) -> (Value, i32) {
        let index = self.inst(value);
        let is_neighbour = |other: &Value| {
            let other = &self.function[*other];
            other.has_sum_of(index) && other.displacement().abs_diff(index.displacement()) < NEIGHBOURLY_BYTES
        };
        let reach = if self.optimizes() { NEIGHBOURLY_REACH } else { 0 };
        match self.earlier().take(reach).filter(is_neighbour).last().filter(|&first| first != value) {
            Some(first) => (first, index.displacement() - self.inst(first).displacement()),
            None => {
                let sum = Inst::indexed(index.ty, index.base(), index.index(), index.scale());
                (self.build(sum), index.displacement())
            }
        }
    }

    /// Absorbing trades one live value for its operands, which is wise only close by.
    #[inline]
    pub fn pays_to_absorb(&self, value: Value, inst: &Inst) -> bool {
        !self.is_used(value) && (self.is_here(inst) || (inst.uses == 1 && self.is_no_hotter_than(inst)))
    }
}
