//! `__builtin_setjmp` and `__builtin_longjmp`, by way of the C library.
//!
//! Their buffer of five words is opaque and too small for the library's, so its first word points to one in
//! the frame.

use super::{Access, Builder};
use crate::ir::{CallFlags, CallSite, Inst, Op, Passing, Slot, Span, Type, Value};

/// Room for any target's `jmp_buf`.
const JUMP_BUFFER: Slot = Slot::new(512, 3);

impl Builder<'_> {
    pub(super) fn set_jump(&mut self, buffer: Value) -> Option<Value> {
        self.function.slots.push(JUMP_BUFFER);
        let slot = self.function.slots.len() as u32 - 1;
        let saved = self.function.add(Inst::with_bits(Op::Slot, self.pointer, slot, 0));
        self.store(buffer, saved, Access::default()).ok()?;
        Some(self.call_library("_setjmp", Type::I32, CallFlags::RETURNS_TWICE, &[saved]))
    }

    pub(super) fn long_jump(&mut self, buffer: Value) -> Option<()> {
        let arguments = [self.load(self.pointer, buffer, Access::default()).ok()?, self.scalar(Type::I32, 1)];
        self.call_library("_longjmp", Type::VOID, CallFlags::NONE, &arguments);
        Some(())
    }

    fn call_library(
        &mut self,
        name: &'static str,
        result: Type,
        flags: CallFlags,
        arguments: &[Value],
    ) -> Value {
        let function = &mut self.function;
        let symbol = function.helper(name);
        let callee = function.add(Inst::with_bits(Op::Global, self.pointer, symbol.0, 0));
        let passings =
            Span::append(&mut function.passings, arguments.iter().map(|_| Passing::default())).start;
        function.calls.push(CallSite { flags, passings, result: Passing::default() });
        let list = Span::append(&mut function.lists, [callee].into_iter().chain(arguments.iter().copied()));
        let site = function.calls.len() as u32 - 1;
        self.emit(Inst::with_span(Op::Call, result, site, list))
    }
}
