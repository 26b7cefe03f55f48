//! What aggregates and constant variables hold.

use super::super::places::{Base, Place};
use super::{Fold, Folder, same};
use crate::ir::{CallFlags, Definition, FunctionFlags, Inst, Op, Type, Value, Variable};

/// How many insertions a member is looked for among, and how long a string is measured.
const MAX_INSERTIONS: usize = 16;
const MAX_STRING_BYTES: usize = 1024;

impl<'a> Folder<'a> {
    pub(super) fn member(&mut self, inst: &Inst) -> Fold {
        let mut whole = self.inst(inst.aggregate());
        for _ in 0..MAX_INSERTIONS {
            match whole.op {
                Op::InsertValue if whole.member() == inst.member() => return same(whole.inserted()),
                Op::InsertValue => whole = self.inst(whole.aggregate()),
                Op::Composite => return same(self.function().list(&whole)[inst.member() as usize]),
                Op::Const => return self.constant(inst.ty, 0),
                _ => break,
            }
        }
        None
    }

    /// The variable that has all of `place`, and its offset there, if the variable never changes.
    #[inline]
    fn constant_variable(&self, place: &Place) -> Option<(&'a Variable, usize)> {
        let Base::Global(symbol) = place.base else { return None };
        let Definition::Variable(index) = self.module.symbol(symbol).definition else { return None };
        let variable = &self.module.variables[index as usize];
        (variable.constant && place.is_readable(self.module, self.function()))
            .then_some((variable, place.offset as usize))
    }

    /// What a load of `ty` from `place` always gives.
    #[inline]
    pub fn constant_at(&mut self, place: &Place, ty: Type) -> Option<Value> {
        let (variable, offset) = self.constant_variable(place)?;
        if !matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64) {
            return None;
        }
        let (module, end) = (self.module, offset + ty.bytes() as usize);
        let fields = &module.relocations[variable.relocations.range()];
        let passed = fields.partition_point(|field| field.offset + u64::from(field.bytes) <= offset as u64);
        if let Some(field) = fields.get(passed).filter(|field| field.offset < end as u64) {
            let target = module.symbol(field.target);
            let is_address = (field.offset, u32::from(field.bytes), field.minus)
                == (offset as u64, ty.bytes(), None)
                && ty == module.types.pointer().without_pointers()
                && target.tls.is_none()
                && !matches!(target.definition, Definition::Label { .. });
            let addend = i32::try_from(field.addend).ok().filter(|_| is_address)?;
            return Some(self.editor.function.address_of(ty, field.target, addend));
        }
        let bytes = &module.data[variable.bytes.range()];
        let bits = (offset..end)
            .rev()
            .fold(0, |bits, at| bits << 8 | u64::from(bytes.get(at).copied().unwrap_or(0)));
        Some(self.editor.function.constant(ty, bits))
    }

    /// The result of `strlen` for a constant.
    #[inline]
    pub fn library_call(&mut self, call: &Inst) -> Option<Value> {
        const KEPT: CallFlags = CallFlags::INVOKE
            .with(CallFlags::MUST_TAIL)
            .with(CallFlags::NO_BUILTIN)
            .with(CallFlags::FORBIDDEN)
            .with(CallFlags::SAFEPOINT);
        let (module, function) = (self.module, self.function());
        let &[callee, string] = function.list(call) else { return None };
        let callee = &function[callee];
        if callee.op != Op::Global
            || module.name(callee.symbol()) != b"strlen"
            || module.symbol(callee.symbol()).definition != Definition::External
            || call.ty != callee.ty
            || function.calls[call.site()].flags.has(KEPT)
            || module.functions[function.index].flags.has(FunctionFlags::NO_BUILTINS)
        {
            return None;
        }
        let (variable, offset) =
            self.constant_variable(&Place::new(function, function.resolve(string), 1))?;
        let bytes = &module.data[variable.bytes.range()];
        let mut rest = (offset..usize::try_from(variable.size).ok()?).take(MAX_STRING_BYTES);
        let len = rest.position(|at| bytes.get(at).is_none_or(|&byte| byte == 0))?;
        variable.relocations.is_empty().then(|| self.editor.function.constant(call.ty, len as u64))
    }
}
