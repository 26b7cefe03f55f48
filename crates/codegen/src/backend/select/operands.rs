//! Questions about operands and results that every selector asks.

use super::Select;
use crate::backend::Target;
use crate::ir::{CallFlags, Definition, Inst, ModuleFlags, Op, SymbolId, Type, Value};

/// The lowest bit and the width of `mask`, if its set bits are neighbours.
pub fn run_of_ones(mask: u32) -> Option<(u32, u32)> {
    let (lowest, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && lowest + width + mask.leading_zeros() == u32::BITS).then_some((lowest, width))
}

/// The `Extra` result number `index` of `value`, counted from 1.
#[inline]
pub fn extra(value: Value, index: u32) -> Value {
    Value(value.0 + index)
}

impl<T: Target> Select<'_, T> {
    /// The operands of a commutative operation, with any constant second.
    #[inline]
    pub fn constant_second(&self, a: Value, b: Value) -> (Value, Value) {
        if self.function[a].op == Op::Const { (b, a) } else { (a, b) }
    }

    /// Whether `inst` has the bits `read` of its first operand, so that a shift's count can skip it.
    #[inline]
    pub fn keeps_low_bits(&self, inst: &Inst, read: u64) -> bool {
        match inst.op {
            Op::ZExt => self.ty(inst.input()) != Type::I1,
            Op::And => self.function.unsigned(inst.rhs()).is_some_and(|mask| mask & read == read),
            _ => false,
        }
    }

    /// [`extra`], if the instruction has it and anything reads it.
    pub fn used_extra(&self, value: Value, index: usize) -> Option<Value> {
        self.function.extras(value).nth(index - 1).filter(|&extra| self.is_used(extra))
    }

    /// The symbol that a call names, unless it goes through a computed address.
    #[inline]
    pub fn called_symbol(&self, call: &Inst) -> Option<SymbolId> {
        let global = self.matching(self.callee(call), Op::Global)?;
        (global.bits() == 0 && !self.call_site(call).flags.has(CallFlags::FAR))
            .then(|| global.symbol())
            .filter(|&symbol| !self.settings.sandbox || self.starts_function(symbol))
    }

    /// Whether `symbol` is sure to be the entry of a function. Confined code may branch to no other without a guard.
    fn starts_function(&self, symbol: SymbolId) -> bool {
        symbol.as_helper().is_some()
            || (self.is_local(symbol)
                && match self.module.symbol(symbol).definition {
                    Definition::Alias { target, offset } => {
                        offset == 0 && self.module.symbol(target).is_function
                    }
                    _ => self.module.symbol(symbol).is_function,
                })
    }

    /// Whether `call`, which names `symbol`, asks to take its address from the GOT.
    #[inline]
    pub fn avoids_plt(&self, call: &Inst, symbol: SymbolId) -> bool {
        let is_asked = match symbol.as_helper() {
            Some(_) => self.module.flags.has(ModuleFlags::NO_PLT),
            None => self.call_site(call).flags.has(CallFlags::NO_PLT) || self.convention_of(call).avoids_plt,
        };
        is_asked && !self.is_local(symbol)
    }
}
