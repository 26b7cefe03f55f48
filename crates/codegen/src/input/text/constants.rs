//! Constants.

use super::Scope;
use super::keywords::{Opcode, opcode};
use super::lexer::{Kind, Lexer, Token};
use super::numbers;
use crate::ir::build::limits::MAX_NESTING;
use crate::ir::build::{Cast, ConstantId, Constants, Form, Operator, element_type};
use crate::ir::{Block, InlineAsm, Type};
use crate::support::{Error, Result, Span, bail};

/// Numbers the block that a `blockaddress` names, in the function that the constant names.
pub type Labels<'p, 't> = &'p mut dyn FnMut(ConstantId, Token<'t>) -> Result<Block>;

pub struct ConstantParser<'p, 'c, 't> {
    pub scope: Scope<'p>,
    pub pool: &'p mut Constants<'c>,
    pub labels: Labels<'p, 't>,
}

impl<'t> ConstantParser<'_, '_, 't> {
    /// A type and a constant of it.
    pub fn typed(&mut self, lexer: &mut Lexer<'t>, depth: u32) -> Result<ConstantId> {
        let ty = lexer.ty(self.scope)?;
        self.constant(lexer, ty, depth)
    }

    pub fn constant(&mut self, lexer: &mut Lexer<'t>, ty: Type, depth: u32) -> Result<ConstantId> {
        if depth > MAX_NESTING {
            bail!(Unsupported, "a constant that is nested more than {MAX_NESTING} deep");
        }
        let form = match lexer.token.kind {
            Kind::Global if ty == self.scope.types.pointer() => return self.global(lexer),
            Kind::Global if ty.is_pointer() => self.cast_global(lexer)?,
            Kind::Word => match self.simple(lexer.token.text, ty) {
                Some(form) => form.inspect(|_| lexer.bump())?,
                None if ty.is_int() && lexer.shorten_word() => return self.constant(lexer, ty, depth),
                None => self.compound(lexer, ty, depth + 1)?,
            },
            Kind::Punctuation(b'[' | b'{' | b'<') if ty.is_aggregate() || ty.is_vector() => {
                self.members(lexer, depth + 1)?
            }
            _ => return Err(not_of_type(lexer, ty)),
        };
        Ok(self.pool.add(ty, form))
    }

    fn global(&mut self, lexer: &mut Lexer) -> Result<ConstantId> {
        self.scope.names.globals.find(&lexer.expect_kind(Kind::Global, "a global")?, '@').copied()
    }

    /// A constant of one word.
    #[inline]
    fn simple(&mut self, word: &[u8], ty: Type) -> Option<Result<Form>> {
        Some(Ok(match word {
            b"null" if ty.is_pointer() => Form::Bits(0),
            b"true" | b"false" if ty == Type::I1 => Form::Bits(u64::from(word == b"true")),
            b"none" if ty == Type::TOKEN => Form::Bits(0),
            b"zeroinitializer" => Form::Bits(0),
            b"undef" | b"poison" => Form::Undef,
            _ if ty.is_int() => return numbers::integer(word, ty, self.pool),
            _ if ty.is_float() || ty == Type::BF16 => return Some(self.float(numbers::float(word, ty)?, ty)),
            _ => return None,
        }))
    }

    fn float(&mut self, bits: u128, ty: Type) -> Result<Form> {
        if ty.bits() <= 64 {
            Ok(Form::Bits(bits as u64))
        } else {
            self.pool.wide(ty.bits(), &[bits as u64, (bits >> 64) as u64])
        }
    }

    /// The address of a global, as a pointer of any type.
    fn cast_global(&mut self, lexer: &mut Lexer) -> Result<Form> {
        let global = self.global(lexer)?;
        Ok(Form::Expression(Operator::Cast(Cast::Bitcast), Span::append(&mut self.pool.operands, [global])))
    }

    fn members(&mut self, lexer: &mut Lexer<'t>, depth: u32) -> Result<Form> {
        let is_angled = lexer.eat(b'<');
        let close = if lexer.eat(b'{') {
            b'}'
        } else if !is_angled && lexer.eat(b'[') {
            b']'
        } else {
            b'>'
        };
        let mut members = Vec::new();
        lexer.list(close, |lexer| self.typed(lexer, depth).map(|member| members.push(member)))?;
        if is_angled && close == b'}' {
            lexer.expect(b'>')?;
        }
        Ok(Form::Members(Span::append(&mut self.pool.operands, members)))
    }

    fn compound(&mut self, lexer: &mut Lexer<'t>, ty: Type, depth: u32) -> Result<Form> {
        let (before, word) = (*lexer, lexer.take().text);
        let is_pointer = ty == self.scope.types.pointer();
        match word {
            b"c" if ty.is_aggregate() && element_type(self.scope.types, ty) == Some(Type::I8) => {
                let start = self.pool.bytes.len();
                self.pool.bytes.extend_from_slice(&lexer.string()?);
                self.pool.bytes_from(start)
            }
            b"splat" if ty.is_vector() => {
                lexer.expect(b'(')?;
                let lane = self.typed(lexer, depth)?;
                lexer.expect(b')')?;
                self.pool.splat(ty, lane)
            }
            b"blockaddress" if is_pointer => {
                lexer.expect(b'(')?;
                let function = self.global(lexer)?;
                lexer.expect(b',')?;
                let block = (self.labels)(function, lexer.expect_kind(Kind::Local, "a label")?)?;
                lexer.expect(b')').map(|()| Form::Label(function, block))
            }
            b"+nan" | b"-nan" | b"+snan" | b"-snan" if ty.is_float() || ty == Type::BF16 => {
                lexer.expect(b'(')?;
                let bits = lexer.eat_as(|payload| numbers::nan(word, payload, ty));
                let bits = bits.ok_or_else(|| lexer.expected("the payload of a NaN"))?;
                lexer.expect(b')').and_then(|()| self.float(bits, ty))
            }
            b"dso_local_equivalent" | b"no_cfi" => self.cast_global(lexer),
            b"ptrauth" => bail!(Unsupported, "`ptrauth`"),
            _ => match opcode(word) {
                Some(opcode) => {
                    self.expression(lexer, opcode, ty, depth)?.ok_or_else(|| not_of_type(&before, ty))
                }
                None => Err(not_of_type(&before, ty)),
            },
        }
    }

    /// An expression, or `None` if there is no constant form of `opcode` that gives a `ty`.
    fn expression(
        &mut self,
        lexer: &mut Lexer<'t>,
        opcode: Opcode,
        ty: Type,
        depth: u32,
    ) -> Result<Option<Form>> {
        lexer.flags();
        if lexer.eat_word("inrange") {
            lexer.skip_group()?;
        }
        let mut operator = match opcode {
            Opcode::Binary(op) => Operator::Binary(op),
            Opcode::Cast(cast) => Operator::Cast(cast),
            Opcode::Compare(op) => Operator::Compare(lexer.predicate(op)?),
            Opcode::Address => Operator::Address(Type::VOID),
            Opcode::Negate => Operator::Negate,
            Opcode::Select => Operator::Select,
            Opcode::ExtractLane => Operator::ExtractLane,
            Opcode::InsertLane => Operator::InsertLane,
            Opcode::Shuffle => Operator::Shuffle,
            _ => return Ok(None),
        };
        lexer.expect(b'(')?;
        if let Operator::Address(source) = &mut operator {
            *source = lexer.ty(self.scope)?;
            lexer.expect(b',')?;
        }
        let (mut operands, mut result) = (Vec::new(), ty);
        lexer.list(b')', |lexer| {
            lexer.eat_word("inrange");
            operands.push(self.typed(lexer, depth)?);
            if lexer.eat_word("to") {
                result = lexer.ty(self.scope)?;
            }
            Ok(())
        })?;
        Ok((result == ty)
            .then(|| Form::Expression(operator, Span::append(&mut self.pool.operands, operands))))
    }
}

/// What follows the word `asm`.
pub fn inline_asm(lexer: &mut Lexer) -> Result<InlineAsm> {
    lexer.eat_word("sideeffect");
    lexer.eat_word("alignstack");
    let intel_dialect = lexer.eat_word("inteldialect");
    lexer.eat_word("unwind");
    let template = lexer.string()?.into_owned();
    lexer.expect(b',')?;
    Ok(InlineAsm {
        template,
        constraints: String::from_utf8_lossy(&lexer.string()?).into_owned(),
        intel_dialect,
    })
}

#[cold]
fn not_of_type(lexer: &Lexer, ty: Type) -> Error {
    lexer.expected(format_args!("a value of type {ty}"))
}
