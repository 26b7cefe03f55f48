//! Calls of functions and of inline assembly.

use super::attributes::OF_CALLEE;
use super::intrinsic_names::Intrinsic;
use super::limits::{MAX_BY_VALUE_ALIGN_LOG2, MAX_PARAMETERS};
use super::symbols::Callee;
use super::{Builder, FunctionAttributes};
use crate::ir::{
    CallConv, CallFlags, CallSite, Flags, Inst, Op, Passing, PassingFlags, SymbolId, Type, Value,
};
use crate::support::{Result, Span, bail};

/// A call, apart from its arguments, whose types the reader has compared with its signature.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub callee: Value,
    pub result: Type,
    /// How many of the arguments are named in the signature.
    pub named: usize,
    pub convention: CallConv,
    pub flags: CallFlags,
    pub fast_math: Flags,
    pub result_passing: Passing,
    /// The attributes of the first arguments.
    pub passings: &'a [Passing],
}

impl<'a> Builder<'a> {
    /// The declaration that `callee` is the address of.
    #[inline(always)]
    pub(super) fn declared(&self, callee: Value) -> Option<(SymbolId, &'a Callee)> {
        let inst = &self.function[callee];
        (inst.op == Op::Global && inst.bits() == 0)
            .then(|| (inst.symbol(), self.declarations.callee(inst.symbol())))
    }

    /// Whether a call of `callee` is a mere hint, whose arguments and operand bundles need not be read.
    #[inline]
    pub fn is_hint(&self, callee: Value) -> bool {
        self.declared(callee)
            .is_some_and(|(_, callee)| matches!(callee.intrinsic, Some(Intrinsic::Hint | Intrinsic::Allow)))
    }

    /// As [`call`](Self::call), for one with `attributes` of its own, whose flags `call` has.
    #[inline(always)]
    pub fn call_with(
        &mut self,
        call: &Call,
        attributes: &FunctionAttributes,
        arguments: &[Value],
    ) -> Result<Value> {
        if call.flags.has(CallFlags::REFUSED | CallFlags::SAFEPOINT) || attributes.trap_function.is_some() {
            return self.unusual_call(call, attributes, arguments);
        }
        self.call(call, arguments)
    }

    #[cold]
    fn unusual_call(
        &mut self,
        call: &Call,
        attributes: &FunctionAttributes,
        arguments: &[Value],
    ) -> Result<Value> {
        let mut call = *call;
        if let Some(error) = attributes.call_refusal.clone().filter(|_| !self.is_hint(call.callee)) {
            return Err(error);
        }
        if call.flags.has(CallFlags::SAFEPOINT) {
            return self.call_with_bundles(&call, attributes, arguments);
        }
        let code = [Passing { flags: PassingFlags::ZERO_EXTEND, ..Passing::default() }];
        if let (Some(name), Some((_, callee))) = (&attributes.trap_function, self.declared(call.callee))
            && matches!(
                callee.intrinsic,
                Some(Intrinsic::CheckTrap | Intrinsic::Effect(Op::Trap | Op::DebugTrap, _))
            )
        {
            let Some(&symbol) = self.declarations.trap_functions.get(name) else {
                bail!(Unsupported, "the attribute `trap-func-name` outside a group of attributes");
            };
            call.callee = self.function.add(Inst::with_bits(Op::Global, self.pointer, symbol.0, 0));
            call.passings = &code;
            call.flags = call.flags.without(CallFlags::TAIL) | CallFlags::COLD | CallFlags::NO_UNWIND;
        }
        self.call(&call, arguments)
    }

    /// Appends a call. The result has no meaning if its type is void.
    #[inline(always)]
    pub fn call(&mut self, call: &Call, arguments: &[Value]) -> Result<Value> {
        self.expect(call.callee, self.pointer)?;
        if call.result != Type::VOID {
            self.check_value_type(call.result)?;
        }
        if arguments.len() > MAX_PARAMETERS {
            bail!(Unsupported, "a call with more than {MAX_PARAMETERS} arguments");
        }
        let (mut flags, mut result, mut parameters) = (call.flags, call.result_passing, &[][..]);
        if let Some((symbol, callee)) = self.declared(call.callee) {
            if let Some(intrinsic) = callee.intrinsic {
                return self.intrinsic(symbol, intrinsic, call, arguments);
            }
            // A direct call also has the attributes of its callee, unless it has another signature.
            flags |= callee.flags;
            if callee.flags.has(CallFlags::REFUSED) {
                return Err(self.declarations.refusals[&symbol].clone());
            }
            if callee.result == call.result && callee.parameters.len() == call.named {
                result.flags |= callee.result_passing.flags;
                parameters = if callee.has_passings { self.declarations.parameters(symbol) } else { &[] };
            }
        }
        if self.function[call.callee].op == Op::InlineAsm {
            self.check_asm_operands(call, arguments)?;
        }
        let passings = self.function.passings.len();
        let named = call.named.min(arguments.len());
        let plain =
            |index| Passing { flags: PassingFlags::VARIADIC.when(index >= named), ..Passing::default() };
        self.function.passings.extend((0..arguments.len()).map(plain));
        let mut roles = PassingFlags::NONE;
        // Most have only an `align`, which matters to none but intrinsics and copies.
        let is_special = |passing: &Passing| Passing { align_log2: 0, ..*passing } != Passing::default();
        let specials = call.passings.iter().rposition(is_special).map_or(0, |last| last + 1);
        for (index, &argument) in arguments.iter().enumerate().take(specials.max(parameters.len())) {
            let ty = self.ty(argument);
            let given = call.passings.get(index).filter(|passing| passing.stack_align != OF_CALLEE);
            let mut passing = given.copied().unwrap_or_default();
            if let Some(&(_, declared)) = parameters.get(index).filter(|parameter| parameter.0 == ty) {
                let has_details = passing.flags.has(PassingFlags::BY_VALUE | PassingFlags::SWIFT);
                let details = if has_details { passing } else { declared };
                let stack_align = passing.stack_align.max(declared.stack_align);
                passing = Passing { flags: passing.flags | declared.flags, stack_align, ..details };
            }
            passing.flags |= PassingFlags::VARIADIC.when(index >= named);
            self.function.passings[passings + index] = self.checked_passing(ty, passing)?;
            roles |= passing.flags;
        }
        if roles.has(PassingFlags::NEST | PassingFlags::SWIFT) {
            check_roles(self.function.passings[passings..].iter().copied())?;
        }
        let site = self.function.calls.len() as u32;
        let result = self.checked_passing(call.result, result)?;
        self.function.calls.push(CallSite {
            convention: call.convention,
            flags,
            passings: passings as u32,
            result,
        });
        let start = self.function.lists.len();
        self.function.lists.push(call.callee);
        self.function.lists.extend(arguments.iter().copied());
        let list = Span::new(start, self.function.lists.len());
        Ok(self.emit_with_list(Inst::with_span(Op::Call, call.result, site, list)))
    }

    #[cold]
    fn check_asm_operands(&self, call: &Call, arguments: &[Value]) -> Result<()> {
        let mut in_memory = arguments.iter().zip(call.passings).filter(|(_, passing)| passing.size != 0);
        match in_memory.find_map(|(&argument, _)| self.ty(argument).segment()) {
            Some(segment) => bail!(
                Unsupported,
                "a memory operand of inline assembly in the address space {}",
                segment.space()
            ),
            None => Ok(()),
        }
    }

    /// The attributes of a value of type `ty`, as the IR keeps them.
    #[inline(always)]
    pub(super) fn checked_passing(&self, ty: Type, passing: Passing) -> Result<Passing> {
        const OF_POINTERS: PassingFlags =
            PassingFlags::BY_VALUE.with(PassingFlags::STRUCT_RETURN).with(PassingFlags::NEST);
        if !passing.flags.has(OF_POINTERS.with(PassingFlags::SWIFT)) {
            return Ok(Passing { align_log2: 0, ..passing });
        }
        if passing.flags.has(PassingFlags::SWIFT) {
            if passing.flags.has(OF_POINTERS) || ty.without_pointers() != self.word() {
                bail!(
                    Unsupported,
                    "`swiftself`, `swifterror` or `swiftasync` on anything but a plain pointer"
                );
            }
            return Ok(Passing { align_log2: 0, ..passing });
        }
        if ty != self.pointer {
            bail!(Invalid, "`byval`, `sret` and `nest` do not apply to {ty}");
        }
        if !passing.flags.has(PassingFlags::BY_VALUE) {
            return Ok(Passing { align_log2: 0, ..passing });
        }
        if passing.align_log2 > MAX_BY_VALUE_ALIGN_LOG2 {
            bail!(
                Unsupported,
                "a `byval` argument aligned to more than {} bytes",
                1 << MAX_BY_VALUE_ALIGN_LOG2
            );
        }
        Ok(passing)
    }
}

/// There is one register for each special role.
#[inline]
pub(super) fn check_roles(passings: impl Iterator<Item = Passing>) -> Result<()> {
    let mut seen = [false; 4];
    for passing in passings.filter(|passing| passing.flags.has(PassingFlags::NEST | PassingFlags::SWIFT)) {
        let role = if passing.flags.has(PassingFlags::NEST) { 3 } else { passing.size as usize };
        match ["swiftself", "swifterror", "swiftasync", "nest"].get(role) {
            Some(_) if !std::mem::replace(&mut seen[role], true) => {}
            Some(name) => bail!(Invalid, "more than one argument is `{name}`"),
            None => bail!(Invalid, "`elementtype` does not apply to Swift's special arguments"),
        }
    }
    Ok(())
}
