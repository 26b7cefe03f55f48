//! The upper bits of narrow integers, which are unspecified until something observes them.
//!
//! Every target keeps these promises, up to bit 31: an i1 is 0 or 1; a narrow `Load` and a `Const` are
//! zero-extended; `ZExt` and `SExt` extend all the way, whatever their result type; `And` with a constant
//! clears all that the zero-extended constant lacks.

use super::Select;
use crate::backend::Target;
use crate::ir::{Inst, Op, PassingFlags, Type, Value};

impl<T: Target> Select<'_, T> {
    /// Whether the bits of `value` above its width are zero, up to bit 31.
    pub fn is_zero_extended(&self, value: Value) -> bool {
        /// A phi with more is not worth the search.
        const INCOMING: usize = 8;
        let inst = &self.function[value];
        match inst.op {
            _ if inst.ty.bits() >= 32 => true,
            Op::Freeze | Op::Phi if inst.ty != Type::I1 => {
                let sources = self.function.operands(inst);
                sources.len() <= INCOMING && sources.iter().all(|&source| self.is_made_zero_extended(source))
            }
            _ => self.is_made_zero_extended(value),
        }
    }

    fn is_made_zero_extended(&self, value: Value) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::Const | Op::Load | Op::ZExt => true,
            Op::And if self.function[inst.rhs()].op == Op::Const => true,
            _ => inst.ty == Type::I1 || self.arrives_with(value, PassingFlags::ZERO_EXTEND),
        }
    }

    /// Whether the bits of `value` above its width repeat its sign, up to bit 31.
    pub fn is_sign_extended(&self, value: Value) -> bool {
        let inst = &self.function[value];
        matches!(inst.op, Op::SExt | Op::ZExt)
            || inst.ty.bits() >= 32
            || self.arrives_with(value, PassingFlags::SIGN_EXTEND)
    }

    fn arrives_with(&self, value: Value, flag: PassingFlags) -> bool {
        /// Later parameters are on the stack, and a search among all would be quadratic.
        const SEARCHED: usize = 8;
        let in_register =
            |index: usize| matches!(self.scratch.parameter_places[index], crate::machine::Place::Reg(_));
        self.function[value].op == Op::Param
            && self.convention.callers_extend
            && (self.function.params.iter().enumerate().take(SEARCHED)).any(|(index, &(param, passing))| {
                param == value && passing.flags.has(flag) && in_register(index)
            })
    }

    /// An integer of at least 32 bits that equals `value`, read as signed or as unsigned. It may be `value`
    /// itself, with its narrow type.
    #[inline]
    pub fn extended(&mut self, value: Value, signed: bool) -> Value {
        if self.ty(value).bits() >= 32 { value } else { self.extend_narrow(value, signed) }
    }

    fn extend_narrow(&mut self, value: Value, signed: bool) -> Value {
        if let Some(bits) = self.function.unsigned(value) {
            return self.constant(Type::I32, if signed { self.ty(value).signed(bits) as u64 } else { bits });
        }
        match signed {
            true if self.is_sign_extended(value) => value,
            false if self.is_zero_extended(value) => value,
            _ => self.build(Inst::unary(if signed { Op::SExt } else { Op::ZExt }, Type::I32, value)),
        }
    }
}
