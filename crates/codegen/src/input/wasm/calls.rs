//! Parameters, calls and returns, as [`Place`] has them.

use subzero_image::wasm::{FunctionRecord, Header, Kind, Place, Reason, Service, Shared};

use super::Signature;
use super::body::{Body, Field};
use crate::ir::{CallFlags, CallSite, Inst, IntCond, Op, Passing, SymbolId, Type, Value};
use crate::support::Span;

/// The context, and what may follow it in registers.
const MAX_ARGUMENTS: usize = 1 + Place::counts(8).0 + Place::counts(8).1;

impl Body<'_> {
    /// The arguments that every function has, so that a tail call finds room for those on the stack.
    fn least_arguments(&self) -> usize {
        if self.word == Type::I64 { 1 } else { 1 + Place::counts(4).0 }
    }

    fn add_parameter(&mut self, ty: Type) -> Value {
        let value = self.graph.function.add(Inst::nullary(Op::Param, ty));
        self.graph.function.params.push((value, Passing::default()));
        value
    }

    pub fn receive_parameters(&mut self, signature: &Signature) {
        // No argument needs more than its type, so all calls share these.
        self.graph.function.passings.resize(MAX_ARGUMENTS, Passing::default());
        self.context = self.add_parameter(self.word);
        let mut shared = None;
        for (index, &(ty, place)) in signature.parameters.iter().enumerate() {
            let value = match place {
                Place::Float => self.add_parameter(ty),
                Place::Word => {
                    let bits = self.add_parameter(ty.as_int());
                    self.cast(Op::Bitcast, ty, bits)
                }
                Place::Area => {
                    let slot = self.area_slot(&mut shared, index);
                    self.load_field(ty, slot)
                }
            };
            self.add_locals(1, value);
        }
        while self.graph.function.params.len() < self.least_arguments() {
            self.add_parameter(self.word);
        }
    }

    pub fn give_results(&mut self) {
        let Signature { results, returned, .. } = self.signature.expect("a body has begun");
        let (first, mut shared) = (self.stack.len() - results.len(), None);
        let result = (*returned != Type::VOID).then(|| self.cast(Op::Bitcast, *returned, self.stack[first]));
        for index in usize::from(result.is_some())..results.len() {
            let slot = self.area_slot(&mut shared, index);
            self.store_field(slot, self.stack[first + index]);
        }
        self.return_with(result);
    }

    fn return_with(&mut self, result: Option<Value>) {
        let list = Span::append(&mut self.graph.function.lists, result);
        self.graph.terminate(Inst::listing(Op::Return, Type::VOID, list));
        self.is_reachable = false;
    }

    pub fn call_words(
        &mut self,
        callee: Value,
        arguments: &[Value],
        result: Type,
        flags: CallFlags,
    ) -> Value {
        let function = &mut self.graph.function;
        let (start, site) = (function.lists.len(), function.calls.len() as u32);
        function.lists.push(callee);
        function.lists.extend(arguments.iter().copied());
        let flags = flags | CallFlags::NO_UNWIND | CallFlags::NO_BUILTIN;
        function.calls.push(CallSite { flags, ..CallSite::default() });
        let list = Span::new(start, function.lists.len());
        self.memories.forget_extent();
        self.graph.emit(Inst::with_span(Op::Call, result, site, list))
    }

    pub fn call_directly(&mut self, index: u32, is_tail: bool) {
        let signature = &self.wasm.signatures[self.wasm.functions[index as usize].ty as usize];
        let Some(body) = self.wasm.defined(Kind::Function, index) else {
            return self.call_record(self.entry(Kind::Function, index), signature, is_tail);
        };
        let code = self.graph.function.address_of(self.word, SymbolId(body), 0);
        self.call(code, self.context, signature, is_tail);
    }

    pub fn call_indirectly(&mut self, ty: u32, table: u32, is_tail: bool) {
        let element = self.pop_element(table, Reason::UndefinedElement);
        let record = (self.load_word(element, 0), 0);
        self.trap_if_zero(record.0, Reason::UninitializedElement);
        let wanted = self.load_word((self.context, self.wasm.layout.type_offset(ty)), 0);
        let found = self.load_word(record, FunctionRecord::Type as u32);
        let differs = self.compare(IntCond::Ne, wanted, found);
        self.trap_if(differs, Reason::TypeMismatch);
        self.call_record(record, &self.wasm.signatures[ty as usize], is_tail);
    }

    fn call_record(&mut self, record: Field, signature: &Signature, is_tail: bool) {
        let context = self.load_word(record, FunctionRecord::Context as u32);
        let code = self.load_word(record, FunctionRecord::Code as u32);
        self.call(code, context, signature, is_tail);
    }

    fn call(&mut self, mut code: Value, context: Value, signature: &Signature, is_tail: bool) {
        let (first, mut shared) = (self.stack.len() - signature.parameters.len(), None);
        let (mut arguments, mut count) = ([context; MAX_ARGUMENTS], 1);
        for (index, &(ty, place)) in signature.parameters.iter().enumerate() {
            let value = self.stack[first + index];
            arguments[count] = match place {
                Place::Word if ty == Type::F32 => self.cast(Op::Bitcast, Type::I32, value),
                Place::Word | Place::Float => value,
                Place::Area => {
                    let slot = self.area_slot(&mut shared, index);
                    self.store_field(slot, value);
                    continue;
                }
            };
            count += 1;
        }
        self.stack.truncate(first);
        if count < self.least_arguments() {
            arguments[count..].fill(self.graph.function.add(Inst::nullary(Op::Undef, self.word)));
            count = self.least_arguments();
        }
        let handler = self.handler.filter(|_| !is_tail);
        if handler.is_some() {
            self.store_field(self.header(context, Header::Target), code);
            code = self.load_field(self.word, self.header(context, Header::TryCall));
        }
        let flags = (CallFlags::TAIL | CallFlags::MUST_TAIL).when(is_tail);
        let result = self.call_words(code, &arguments[..count], signature.returned, flags);
        let result = Some(result).filter(|_| signature.returned != Type::VOID);
        if is_tail {
            return self.return_with(result);
        }
        if let Some(handler) = handler {
            self.check_for_exception(handler);
        }
        let mut shared = None;
        for (index, &ty) in signature.results.iter().enumerate() {
            let value = match result.filter(|_| index == 0) {
                Some(bits) => self.cast(Op::Bitcast, ty, bits),
                None => {
                    let slot = self.area_slot(&mut shared, index);
                    self.load_field(ty, slot)
                }
            };
            self.stack.push(value);
        }
    }

    /// Has the runtime do an instruction with `count` operands, and gives its i32.
    pub fn serve(&mut self, service: Service, indices: [u32; 2], count: usize) -> Value {
        let (first, shared) = (self.stack.len() - count, self.shared());
        for index in 0..count {
            let slot = self.area_slot(&mut Some(shared), index);
            self.store_field(slot, self.stack[first + index]);
        }
        self.stack.truncate(first);
        let [service, a, b] =
            [service as u32, indices[0], indices[1]].map(|it| self.constant(Type::I32, it.into()));
        let serve = self.load_word(shared, Shared::Serve as u32);
        self.call_words(serve, &[self.context, service, a, b], Type::I32, CallFlags::NONE)
    }

    pub fn grow(&mut self, service: Service, index: u32, operands: usize) {
        let old_size = self.serve(service, [index, 0], operands);
        self.stack.push(old_size);
    }

    /// For an instruction with three operands and no result.
    pub fn serve_or_trap(&mut self, service: Service, indices: [u32; 2], reason: Reason) {
        let status = self.serve(service, indices, 3);
        let has_failed = self.compare_with(IntCond::Ne, status, 0);
        self.trap_if(has_failed, reason);
    }
}
