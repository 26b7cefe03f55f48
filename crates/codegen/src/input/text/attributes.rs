//! Attributes and calling conventions.

use super::Scope;
use super::keywords::opcode;
use super::lexer::{Kind, Lexer, decimal};
use crate::ir::build::{FunctionAttributes, ValueAttributes};
use crate::ir::{CallConv, Passing};
use crate::support::{Result, bail};

/// Whether `word`, after the type of an argument, starts its value.
fn starts_value(word: &[u8]) -> bool {
    match word {
        [] | [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        b"noundef" | b"nonnull" | b"align" => false,
        b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"c"
        | b"splat" => true,
        b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" => true,
        _ => opcode(word).is_some(),
    }
}

impl Lexer<'_> {
    /// LLVM's number of an optional calling convention.
    pub fn convention(&mut self) -> Result<u64> {
        let word = self.word();
        if self.eat_word("cc") {
            return self.number();
        }
        if let Some(number) = self.eat_as(|word| decimal(word.strip_prefix(b"cc")?)) {
            return Ok(number);
        }
        if !word.ends_with(b"cc") && !word.ends_with(b"_pcs") && !word.ends_with(b"_kernel") {
            return Ok(0);
        }
        match self.eat_as(|word| CallConv::ALL.iter().find(|known| known.name().as_bytes() == word)) {
            Some(&known) => Ok(known as u64),
            None => bail!(Unsupported, "the calling convention `{}`", word.escape_ascii()),
        }
    }

    /// The attributes before a result type. Unknown words are not skipped here, since they could be a
    /// misspelled linkage or type.
    pub fn result_attributes(&mut self, scope: Scope) -> Result<Passing> {
        let is_attribute = |word: &[u8]| {
            matches!(
                word,
                b"noundef" | b"nonnull" | b"noalias" | b"zeroext" | b"signext" | b"noext" | b"inreg"
            ) || matches!(
                word,
                b"align" | b"dereferenceable" | b"dereferenceable_or_null" | b"range" | b"nofpclass"
            )
        };
        self.value_attributes(scope, is_attribute)
    }

    /// The attributes after the type of a parameter or an argument.
    pub fn parameter_attributes(&mut self, scope: Scope) -> Result<Passing> {
        self.value_attributes(scope, |word| !starts_value(word))
    }

    #[inline]
    fn value_attributes(&mut self, scope: Scope, is_attribute: impl Fn(&[u8]) -> bool) -> Result<Passing> {
        let mut attributes = ValueAttributes::default();
        loop {
            if self.token.kind == Kind::String {
                self.string_attribute(&mut FunctionAttributes::default())?;
            } else if !is_attribute(self.word()) {
                return Ok(attributes.passing);
            } else if self.eat_word("elementtype") {
                self.expect(b'(')?;
                match self.call_type(scope, &mut Vec::new())? {
                    (result, Some(_)) => attributes.add_callee_type(result),
                    (ty, None) => attributes.add_element_type(scope.types, ty),
                }
                self.expect(b')')?;
            } else if self.eat_word("byval") {
                self.expect(b'(')?;
                attributes.add_by_value(scope.types, self.ty(scope)?)?;
                self.expect(b')')?;
            } else {
                let name = self.take().text;
                attributes.add(name, self.attribute_argument(name)?)?;
            }
        }
    }

    /// The number that follows an alignment. Any other argument is skipped.
    #[inline]
    fn attribute_argument(&mut self, name: &[u8]) -> Result<u64> {
        let is_alignment = matches!(name, b"align" | b"alignstack");
        match (is_alignment, self.is(b'(')) {
            (true, true) => self.bracketed_number(),
            (true, false) => {
                self.eat(b'=');
                self.number()
            }
            (false, true) => self.skip_group().map(|()| 0),
            (false, false) => Ok(0),
        }
    }

    fn string_attribute(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        let key = self.string()?;
        let value = if self.eat(b'=') { self.string()? } else { Default::default() };
        attributes.add_string(&key, &value);
        Ok(())
    }

    /// One attribute of a function, or a group of them. It gives false if none is next.
    pub fn function_attribute(&mut self, scope: Scope, attributes: &mut FunctionAttributes) -> Result<bool> {
        match self.token.kind {
            Kind::String => self.string_attribute(attributes)?,
            Kind::Hash if self.token.number().is_some() => {
                // As in LLVM, a group that is not defined is empty.
                if let Some(group) = scope.names.groups.get(&self.take()) {
                    attributes.merge(group);
                }
            }
            Kind::Word => {
                let name = self.take().text;
                attributes.add(name, self.attribute_argument(name)?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
