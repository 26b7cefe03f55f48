//! Calls, exceptions and variadic arguments.

use super::record::{Builtin, Ending, NONE, Operation};
use super::{Block, Convention, Function, FunctionBuilder, Signature, Symbol, Type, Value};
use crate::ir::build::Intrinsic;
use crate::ir::{CallFlags, Op};
use crate::support::Span;

/// No target's `va_list` is larger.
const VA_LIST_BYTES: u32 = 32;

/// The personalities of libgcc, which only runs cleanups, and of the C++ runtime.
const CLEANING: &str = "__gcc_personality_v0";
const CATCHING: &str = "__gxx_personality_v0";

impl FunctionBuilder<'_> {
    /// Calls a function of the module. If that returns nothing, the result cannot be used.
    pub fn call(&mut self, function: Function, arguments: &[Value]) -> Value {
        self.call_directly(function, arguments, Exit::Returns)
    }

    /// Calls the function at the address `callee`.
    pub fn call_indirect(&mut self, signature: &Signature, callee: Value, arguments: &[Value]) -> Value {
        let signature = self.module.add_signature(signature);
        self.call_as(signature, callee, arguments, Exit::Returns)
    }

    /// As [`call`](Self::call), but a collector may move the objects that the `PTR`s in `roots` point to meanwhile. It
    /// replaces each root with where its object is afterwards.
    ///
    /// The call gets a record with this `id` in the module's stack maps, on x86-64 and AArch64. The callee must not be
    /// variadic, nor take or give a struct.
    pub fn call_with_roots(
        &mut self,
        id: u64,
        function: Function,
        arguments: &[Value],
        roots: &mut [Value],
    ) -> Value {
        if roots.iter().any(|&root| self.type_of(root) != Type::PTR) {
            return self.misuse(&"a root is no `PTR`");
        }
        let result = self.call_directly(function, arguments, Exit::Collects(id, roots));
        for (root, value) in (0..).zip(roots) {
            *value = self.push(Type::PTR, Operation::Relocate { call: self.index(result), root });
        }
        result
    }

    /// Ends the block by jumping to a function, which returns to this one's caller. The stack does not grow.
    ///
    /// The callee must have this function's signature; with [`Convention::Tail`], only its convention and result. No
    /// argument may point into this function's stack slots.
    pub fn tail_call(&mut self, function: Function, arguments: &[Value]) {
        self.call_directly(function, arguments, Exit::Tail);
    }

    /// As [`tail_call`](Self::tail_call), to the function at the address `callee`.
    pub fn tail_call_indirect(&mut self, signature: &Signature, callee: Value, arguments: &[Value]) {
        let signature = self.module.add_signature(signature);
        self.call_as(signature, callee, arguments, Exit::Tail);
    }

    /// As [`call`](Self::call), but an exception goes to `handler`, which starts with a
    /// [`landing_pad`](Self::landing_pad). It ends the block, and switches to a new one for the normal return.
    pub fn invoke(&mut self, function: Function, arguments: &[Value], handler: Block) -> Value {
        self.call_directly(function, arguments, Exit::Throws(handler))
    }

    /// As [`invoke`](Self::invoke), of the function at the address `callee`.
    pub fn invoke_indirect(
        &mut self,
        signature: &Signature,
        callee: Value,
        arguments: &[Value],
        handler: Block,
    ) -> Value {
        let signature = self.module.add_signature(signature);
        self.call_as(signature, callee, arguments, Exit::Throws(handler))
    }

    /// Starts the handler of [`invoke`](Self::invoke)s, and gives the exception and an [`I32`](Type::I32) selector.
    ///
    /// `catches` has the type information of the exceptions that stop here, where `None` stands for all. The selector is
    /// the [`type_id`](Self::type_id) of the first that matches. Any other exception comes by with the selector 0,
    /// for a cleanup that must end in [`resume`](Self::resume).
    pub fn landing_pad(&mut self, catches: &[Option<Symbol>]) -> (Value, Value) {
        let catches: Vec<_> = catches.iter().map(|&catch| self.type_information(catch)).collect();
        self.need_personality(if catches.is_empty() { CLEANING } else { CATCHING });
        let (catches, ty) = (self.list(&catches), Type::structure(&[Type::PTR, Type::I32]));
        self.note_type(ty);
        let pad = self.push(ty, Operation::LandingPad(catches));
        self.both_members(pad)
    }

    /// The selector that a [`landing_pad`](Self::landing_pad) gives for one of its `catches`.
    pub fn type_id(&mut self, catch: Option<Symbol>) -> Value {
        let information = self.type_information(catch);
        self.builtin(
            &Builtin { name: "eh.typeid.for", intrinsic: Intrinsic::TypeId },
            Type::I32,
            &[information],
        )
    }

    /// Ends the block by letting the exception of a [`landing_pad`](Self::landing_pad) go on.
    pub fn resume(&mut self, exception: Value, selector: Value) {
        self.need_personality(CLEANING);
        let both = self.structure(&[exception, selector]);
        self.push(Type::VOID, Operation::Resume(self.index(both)));
    }

    /// Chooses the function that decides which exceptions this one catches. By default that is C++'s, or libgcc's if
    /// it catches none.
    pub fn set_personality(&mut self, personality: Function) {
        match self.module.index_of(personality.0) {
            NONE => _ = self.misuse(&"`set_personality` needs a function of this module"),
            index => self.body_mut().personality = index,
        }
    }

    /// Makes `-O2` inline this function wherever it can, or nowhere. By default it inlines small ones. The JIT inlines
    /// only [internal](super::Module::make_internal) functions, as the others may be replaced.
    pub fn set_inline(&mut self, always: bool) {
        self.body_mut().inlining = if always { CallFlags::ALWAYS_INLINE } else { CallFlags::NEVER_INLINE };
    }

    /// In a variadic function, the address of a new `va_list` of its further arguments.
    pub fn va_start(&mut self) -> Value {
        if !self.signature().is_variadic {
            return self.misuse(&"`va_start` needs a variadic function");
        }
        let list = self.stack_slot(VA_LIST_BYTES, 8);
        self.builtin(
            &Builtin { name: "va_start", intrinsic: Intrinsic::Effect(Op::VaStart, 1) },
            Type::VOID,
            &[list],
        );
        list
    }

    /// Takes the next argument from the `va_list` at `list`: an `I32`, `I64`, `F64` or `PTR`.
    pub fn va_arg(&mut self, ty: Type, list: Value) -> Value {
        if ![Type::I32, Type::I64, Type::F64, Type::PTR].contains(&ty) {
            return self.misuse(&"`va_arg` needs the type I32, I64, F64 or PTR");
        }
        self.module.needs_lowering = true;
        self.push(ty, Operation::VaArg(self.index(list)))
    }

    /// The `PTR` to pass to a function such as `vprintf`, for the `va_list` at `list`. That is used up then.
    pub fn va_forward(&mut self, list: Value) -> Value {
        self.module.needs_lowering = true;
        self.push(Type::PTR, Operation::VaForward(self.index(list)))
    }

    /// Where this function will return to.
    pub fn return_address(&mut self) -> Value {
        self.of_own_frame(&Builtin { name: "returnaddress", intrinsic: Intrinsic::Frame(Op::ReturnAddress) })
    }

    /// This function's frame pointer, which it then keeps.
    pub fn frame_address(&mut self) -> Value {
        self.of_own_frame(&Builtin { name: "frameaddress", intrinsic: Intrinsic::Frame(Op::FrameAddress) })
    }

    fn of_own_frame(&mut self, builtin: &'static Builtin) -> Value {
        let levels = self.int(Type::I32, 0);
        self.builtin(builtin, Type::PTR, &[levels])
    }

    fn type_information(&mut self, catch: Option<Symbol>) -> Value {
        match catch {
            Some(symbol) => self.address(symbol),
            None => self.zero(Type::PTR),
        }
    }

    fn need_personality(&mut self, name: &str) {
        let current = self.module.items.get(self.body().personality as usize);
        if current.is_none_or(|item| &*item.name == CLEANING) {
            let known = self.module.by_name.get(name).copied();
            let declare =
                || self.module.declare_function(name, &Signature::new(&[], Type::I32).variadic()).0.index;
            let index = known.unwrap_or_else(declare);
            self.body_mut().personality = index;
        }
    }

    fn call_directly(&mut self, function: Function, arguments: &[Value], exit: Exit) -> Value {
        let Some(signature) = self.module.signature_of(self.module.index_of(function.0)) else {
            return self.misuse(&"a call needs a function of this module");
        };
        let callee = self.address(function);
        self.call_as(signature, callee, arguments, exit)
    }

    pub(super) fn call_as(
        &mut self,
        signature: u32,
        callee: Value,
        arguments: &[Value],
        exit: Exit,
    ) -> Value {
        let operands = Span { start: self.list(&[callee]).start, end: self.list(arguments).end };
        let called = &self.module.signatures[signature as usize];
        let result = called.result;
        if called.is_variadic
            && arguments
                .iter()
                .skip(called.parameters.len())
                .any(|&value| self.type_of(value).0.is_aggregate())
        {
            return self.misuse(&"a struct or array is among the variadic arguments");
        }
        let call = |ending| Operation::Call { signature, operands, ending };
        match exit {
            Exit::Returns => self.push(result, call(Ending::None)),
            Exit::Tail if can_take_place_of(called, self.signature()) => {
                self.push(result, call(Ending::Return))
            }
            Exit::Tail => self.misuse(
                &"`tail_call` needs the caller's own signature, or `Convention::Tail` and its result",
            ),
            Exit::Collects(..) if called.is_variadic || called.types().any(|ty| ty.0.is_aggregate()) => {
                self.misuse(&"`call_with_roots` needs a callee that is not variadic, and has no struct")
            }
            Exit::Collects(id, roots) => {
                self.body_mut().lists.extend([id as u32, (id >> 32) as u32, roots.len() as u32]);
                self.list(roots);
                self.push(result, call(Ending::Statepoint))
            }
            Exit::Throws(handler) => {
                self.need_personality(CLEANING);
                let normal = self.new_block();
                let blocks = [self.target(normal), self.target(handler)];
                self.body_mut().lists.extend(blocks);
                let value = self.push(result, call(Ending::Invoke));
                self.switch_to(normal);
                value
            }
        }
    }
}

#[cfg(feature = "jit")]
impl super::Module {
    pub(crate) fn has_statepoints(&self) -> bool {
        self.bodies.iter().any(|body| body.has_statepoints())
    }
}

/// Where control goes after a call.
#[derive(Clone, Copy)]
pub enum Exit<'a> {
    Returns,
    /// It returns from a statepoint with this ID and these roots.
    Collects(u64, &'a [Value]),
    Tail,
    Throws(Block),
}

fn can_take_place_of(callee: &Signature, caller: &Signature) -> bool {
    let ending = |signature: &Signature| {
        (signature.convention, signature.result, signature.result_mark, signature.is_variadic)
    };
    !caller.is_variadic
        && ending(callee) == ending(caller)
        && (caller.convention == Convention::Tail || callee == caller)
}
