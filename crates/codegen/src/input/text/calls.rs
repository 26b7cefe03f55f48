//! `call`, `invoke`, `callbr` and the instructions of funclets. Each gives its value, if it has one.

use super::body::Body;
use super::constants::inline_asm;
use super::keywords::opcode;
use super::lexer::Kind;
use crate::ir::build::{Bundle, Call, FunctionAttributes, debug_intrinsic};
use crate::ir::{Block, CallConv, CallFlags, Type, Value};
use crate::support::{Result, bail};

impl Body<'_> {
    pub fn invoke(&mut self) -> Result<Option<Value>> {
        let value = self.call(CallFlags::INVOKE)?;
        self.lexer.expect_word("to")?;
        let normal = self.label()?;
        self.lexer.expect_word("unwind")?;
        let unwind = self.label()?;
        self.builder.end_invoke(normal, unwind).map(|()| value)
    }

    pub fn call_branch(&mut self) -> Result<Option<Value>> {
        let value = self.call(CallFlags::NONE)?;
        self.lexer.expect_word("to")?;
        let mut targets = vec![self.label()?];
        self.labels(&mut targets)?;
        self.builder.end_asm_goto(&targets).map(|()| value)
    }

    #[cold]
    pub fn funclet(&mut self, word: &[u8]) -> Result<Option<Value>> {
        self.lexer.expect_word(if word.ends_with(b"ret") { "from" } else { "within" })?;
        let token = self.value(Type::TOKEN)?;
        match word {
            b"catchret" => {
                self.lexer.expect_word("to")?;
                let to = self.label()?;
                self.builder.catch_return(token, to).map(|()| None)
            }
            b"cleanupret" => {
                let unwind = self.unwinding()?;
                self.builder.cleanup_return(token, unwind).map(|()| None)
            }
            b"catchswitch" => {
                let mut catches = Vec::new();
                self.labels(&mut catches)?;
                let unwind = self.unwinding()?;
                self.builder.catch_switch(token, &catches, unwind).map(Some)
            }
            _ => {
                let mut arguments = Vec::new();
                self.lexer.expect(b'[')?;
                while !self.lexer.eat(b']') {
                    if !arguments.is_empty() {
                        self.lexer.expect(b',')?;
                    }
                    arguments.push(self.typed()?);
                }
                let is_catch = word == b"catchpad";
                if is_catch {
                    self.builder.catch_pad(token, &arguments)
                } else {
                    self.builder.cleanup_pad(token)
                }
                .map(Some)
            }
        }
    }

    /// `unwind to caller`, or `unwind` and a label.
    fn unwinding(&mut self) -> Result<Option<Block>> {
        self.lexer.expect_word("unwind")?;
        if self.lexer.eat_word("to") {
            self.lexer.expect_word("caller").map(|()| None)
        } else {
            self.label().map(Some)
        }
    }

    pub fn call(&mut self, mut flags: CallFlags) -> Result<Option<Value>> {
        let fast_math = self.lexer.flags();
        let convention = CallConv::from_number(self.lexer.convention()?)?;
        let result_passing = self.lexer.result_attributes(self.scope)?;
        self.lexer.plain_space(self.scope.types)?;
        let (result, variadic) = self.lexer.call_type(self.scope, &mut self.types)?;
        if self.lexer.token.kind == Kind::Global
            && let Some((kind, has_store)) = debug_intrinsic(self.lexer.token.text)
        {
            self.lexer.bump();
            let (record, _) = self.debug_operands(kind, has_store)?;
            self.builder.debug.iter_mut().for_each(|debug| debug.add_intrinsic(record));
            return self.call_attributes().map(|_| None);
        }
        let callee = match self.lexer.eat_word("asm") {
            true => self.builder.inline_asm(inline_asm(&mut self.lexer)?),
            false => self.value(self.scope.types.pointer())?,
        };
        self.list.clear();
        self.passings.clear();
        let is_hint = self.builder.is_hint(callee);
        if is_hint && self.lexer.is(b'(') {
            self.lexer.skip_group()?;
        } else {
            self.arguments(callee)?;
            variadic.map_or(Ok(()), |variadic| self.check_arguments(variadic))?;
        }
        let attributes = self.call_attributes()?;
        flags |= attributes.call | CallFlags::VARIADIC.when(variadic == Some(true));
        if self.lexer.is(b'[') {
            flags |=
                if is_hint { self.lexer.skip_group().map(|()| CallFlags::NONE) } else { self.bundles() }?;
        }
        let named = if variadic.is_some() { self.types.len() } else { self.list.len() };
        let passings = &self.passings;
        let call = Call { callee, result, named, convention, flags, fast_math, result_passing, passings };
        let value = self.builder.call_with(&call, &attributes, &self.list)?;
        Ok((result != Type::VOID).then_some(value))
    }

    fn arguments(&mut self, callee: Value) -> Result<()> {
        self.lexer.expect(b'(')?;
        while !self.lexer.eat(b')') {
            if !self.list.is_empty() {
                self.lexer.expect(b',')?;
            }
            if self.lexer.eat_word("...") {
                return self.lexer.expect(b')');
            }
            let ty = self.ty()?;
            if ty == Type::OPAQUE {
                let token = self.lexer.take();
                let text = if token.kind == Kind::Metadata && token.quoted { token.text } else { &[] };
                self.list.extend(self.builder.metadata_argument(callee, text)?);
                continue;
            }
            self.passings.push(self.lexer.parameter_attributes(self.scope)?);
            let argument = self.value(ty)?;
            self.list.push(argument);
        }
        Ok(())
    }

    /// Returns the flags that they give the call.
    #[cold]
    fn bundles(&mut self) -> Result<CallFlags> {
        let mut flags = CallFlags::NONE;
        self.lexer.expect(b'[')?;
        loop {
            let (bundle, mut values) = (Bundle::named(&self.lexer.string()?)?, Vec::new());
            self.lexer.expect(b'(')?;
            while !self.lexer.eat(b')') {
                if !values.is_empty() {
                    self.lexer.expect(b',')?;
                }
                let ty = self.ty()?;
                values.push(self.value(ty)?);
            }
            flags |= self.builder.add_bundle(bundle, values)?;
            if !self.lexer.eat(b',') {
                return self.lexer.expect(b']').map(|()| flags);
            }
        }
    }

    /// Compares the arguments with a signature that the call spells out.
    fn check_arguments(&self, variadic: bool) -> Result<()> {
        let (given, named) = (self.list.len(), self.types.len());
        if given < named || (given > named && !variadic) {
            bail!(Invalid, "the call has {given} arguments for {named} parameters");
        }
        self.list.iter().zip(&self.types).try_for_each(|(&argument, &ty)| self.builder.expect(argument, ty))
    }

    fn call_attributes(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        loop {
            let word = self.lexer.word();
            let is_other = word == b"to" || self.lexer.starts_line() || opcode(word).is_some();
            if (self.lexer.token.kind == Kind::Word && is_other)
                || !self.lexer.function_attribute(self.scope, &mut attributes)?
            {
                return Ok(attributes);
            }
        }
    }
}
