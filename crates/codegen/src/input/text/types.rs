//! Types. The header interns every one that the text spells, and later passes only look them up.

use super::lexer::{Kind, Lexer, Token, decimal};
use super::names::Table;
use super::outline::{Entity, EntityKind, Outline};
use super::{Names, Scope};
use crate::ir::build::limits::MAX_NESTING;
use crate::ir::build::{ModuleBuilder, check_plain_space, int_type, pointer_type, vector_type};
use crate::ir::{Type, Types};
use crate::support::{ErrorKind, Result, bail};

pub trait TypeSource {
    fn types(&self) -> &Types;
    fn named(&mut self, name: &Token, depth: u32) -> Result<Type>;
    fn structure(&mut self, members: &[Type], packed: bool) -> Result<Type>;
    fn array(&mut self, element: Type, len: u64) -> Result<Type>;

    /// Whether a named type is being defined, to which a typed pointer could lead back.
    fn may_point_back(&self) -> bool {
        false
    }
}

impl TypeSource for Scope<'_> {
    #[inline]
    fn types(&self) -> &Types {
        self.types
    }

    fn named(&mut self, name: &Token, _depth: u32) -> Result<Type> {
        self.names.types.find(name, '%')?.clone()
    }

    fn structure(&mut self, members: &[Type], packed: bool) -> Result<Type> {
        self.interner.find_structure(self.types, members, packed)
    }

    fn array(&mut self, element: Type, len: u64) -> Result<Type> {
        self.interner.find_array(self.types, element, len)
    }
}

impl Lexer<'_> {
    /// A type. That of a function is `Type::OPAQUE`.
    #[inline]
    pub fn ty(&mut self, mut scope: Scope) -> Result<Type> {
        self.nested_type(&mut scope, 0)
    }

    /// The result type of a call, and the parameters if they follow. Then it also gives whether they are variadic.
    pub fn call_type(
        &mut self,
        mut scope: Scope,
        parameters: &mut Vec<Type>,
    ) -> Result<(Type, Option<bool>)> {
        let mut result = self.base_type(&mut scope, 0)?;
        loop {
            if let Some(pointer) = self.pointer_suffix(scope.types)? {
                result = pointer;
            } else if self.eat(b'(') {
                let mut variadic = false;
                parameters.clear();
                self.list(b')', |lexer| {
                    variadic = lexer.eat_word("...");
                    if !variadic {
                        parameters.push(lexer.ty(scope)?);
                    }
                    Ok(())
                })?;
                if !self.is(b'*') && self.word() != b"addrspace" {
                    return Ok((result, Some(variadic)));
                }
            } else {
                return Ok((result, None));
            }
        }
    }

    #[inline]
    fn nested_type(&mut self, source: &mut impl TypeSource, depth: u32) -> Result<Type> {
        let mut ty = if source.may_point_back() && self.skip_pointee()? {
            Type::OPAQUE
        } else {
            self.base_type(source, depth)?
        };
        loop {
            if let Some(pointer) = self.pointer_suffix(source.types())? {
                ty = pointer;
            } else if self.is(b'(') {
                self.skip_group()?;
                ty = Type::OPAQUE;
            } else {
                return Ok(ty);
            }
        }
    }

    /// Steps over a named or bracketed type, if it is only pointed to or returned.
    fn skip_pointee(&mut self) -> Result<bool> {
        let mut ahead = *self;
        match ahead.token.kind {
            Kind::Local => ahead.bump(),
            Kind::Punctuation(b'[' | b'{') => ahead.skip_group()?,
            _ => return Ok(false),
        }
        let is_pointee = ahead.is(b'*') || ahead.is(b'(') || ahead.word() == b"addrspace";
        if is_pointee {
            *self = ahead;
        }
        Ok(is_pointee)
    }

    /// The pointer that an address space, a star or both make of the type before them.
    #[inline]
    fn pointer_suffix(&mut self, types: &Types) -> Result<Option<Type>> {
        if self.word() != b"addrspace" {
            return Ok(self.eat(b'*').then(|| types.pointer()));
        }
        let space = self.address_space()?;
        self.eat(b'*');
        pointer_type(types, space).map(Some)
    }

    /// The number in an optional `addrspace(...)`. One that is named after a part of the data layout is plain.
    #[inline]
    pub fn address_space(&mut self) -> Result<u64> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        if self.peek_byte() == Some(b'"') { self.skip_group().map(|()| 0) } else { self.bracketed_number() }
    }

    /// The optional address space of code or of an `alloca`.
    #[inline]
    pub fn plain_space(&mut self, types: &Types) -> Result<()> {
        check_plain_space(types, self.address_space()?)
    }

    #[inline]
    fn base_type(&mut self, source: &mut impl TypeSource, depth: u32) -> Result<Type> {
        let ty = match self.word() {
            b"ptr" => source.types().pointer(),
            [b'i' | b'b', digits @ ..] if let Some(bits) = decimal(digits) => int_type(bits)?,
            b"void" => Type::VOID,
            b"double" => Type::F64,
            b"float" => Type::F32,
            b"half" => Type::F16,
            b"bfloat" => Type::BF16,
            b"x86_fp80" => Type::F80,
            b"fp128" => Type::F128,
            b"x86_mmx" => Type::I64.with_lanes(1),
            b"label" | b"metadata" => Type::OPAQUE,
            b"token" => Type::TOKEN,
            word @ (b"ppc_fp128" | b"x86_amx") => bail!(Unsupported, "the type `{}`", word.escape_ascii()),
            b"target" => bail!(Unsupported, "a target extension type"),
            _ if self.token.kind == Kind::Local => return source.named(&self.take(), depth),
            [_, ..] if self.shorten_word() => return self.base_type(source, depth),
            _ => return self.compound_type(source, depth + 1),
        };
        self.bump();
        Ok(ty)
    }

    fn compound_type(&mut self, source: &mut impl TypeSource, depth: u32) -> Result<Type> {
        check_nesting(depth)?;
        let is_angled = self.eat(b'<');
        let ty = if self.eat(b'{') {
            let mut members = Vec::new();
            self.list(b'}', |lexer| lexer.nested_type(source, depth).map(|member| members.push(member)))?;
            source.structure(&members, is_angled)?
        } else if is_angled || self.eat(b'[') {
            if self.word() == b"vscale" {
                bail!(Unsupported, "a scalable vector");
            }
            let len = self.number()?;
            self.expect_word("x")?;
            let element = self.nested_type(source, depth)?;
            if is_angled {
                vector_type(element, len)?
            } else {
                self.expect(b']').and_then(|()| source.array(element, len))?
            }
        } else {
            return Err(self.expected("a type"));
        };
        if is_angled {
            self.expect(b'>')?;
        }
        Ok(ty)
    }
}

fn check_nesting(depth: u32) -> Result<()> {
    if depth > MAX_NESTING {
        bail!(Unsupported, "a type that is nested more than {MAX_NESTING} deep");
    }
    Ok(())
}

/// Adds all of a module's types to `builder`, and their names to `names`.
pub fn define_types<'t>(
    text: &'t [u8],
    outline: &Outline<'t>,
    builder: &mut ModuleBuilder,
    names: &mut Names,
) -> Result<()> {
    let named = || outline.entities.iter().filter(|entity| entity.kind == EntityKind::Type);
    let mut definitions = Table::new(text.len());
    for entity in named() {
        definitions.define(&entity.name, '%', entity)?;
    }
    let mut definer =
        Definer { builder, text, definitions: &definitions, types: &mut names.types, may_point_back: false };
    for entity in named() {
        // A type that we lack is refused where it is used.
        if let Err(error) = definer.named(&entity.name, 0)
            && error.kind() != ErrorKind::Unsupported
        {
            return Err(error.with_span(entity.name.span()));
        }
    }
    let mut reached = 0;
    for &start in &outline.literal_types {
        if start >= reached {
            // What is no type here is a constant or a body, or an error for the pass that needs it. The types
            // that start before a fault have been added, or contain it.
            let mut lexer = Lexer::new(text, start);
            lexer.compound_type(&mut definer, 1).ok();
            reached = lexer.last_end;
        }
    }
    Ok(())
}

struct Definer<'a, 't> {
    builder: &'a mut ModuleBuilder,
    text: &'t [u8],
    definitions: &'a Table<&'a Entity<'t>>,
    types: &'a mut Table<Result<Type>>,
    may_point_back: bool,
}

impl Definer<'_, '_> {
    fn definition(&mut self, mut lexer: Lexer, depth: u32) -> Result<Type> {
        lexer.expect(b'=')?;
        lexer.expect_word("type")?;
        let ty = if lexer.eat_word("opaque") {
            self.builder.opaque_struct()
        } else {
            // A name that only stands for another counts as a level, which bounds the recursion.
            let depth = depth + u32::from(lexer.token.kind == Kind::Local);
            check_nesting(depth)?;
            lexer.nested_type(self, depth)?
        };
        lexer.expect_kind(Kind::End, "the end of the type")?;
        Ok(ty)
    }
}

impl TypeSource for Definer<'_, '_> {
    fn types(&self) -> &Types {
        &self.builder.module.types
    }

    fn named(&mut self, name: &Token, depth: u32) -> Result<Type> {
        if let Some(known) = self.types.get(name) {
            return known.clone();
        }
        let range = &self.definitions.find(name, '%')?.range;
        let mut lexer = Lexer::new(&self.text[..range.end], range.start);
        let name = lexer.take();
        self.types.insert(&name, Err(name.error(format_args!("this type contains itself"))));
        let outer = std::mem::replace(&mut self.may_point_back, self.text[range.clone()].contains(&b'*'));
        let ty = self.definition(lexer, depth);
        self.may_point_back = outer;
        self.types.insert(&name, ty.clone());
        ty
    }

    fn structure(&mut self, members: &[Type], packed: bool) -> Result<Type> {
        self.builder.structure(members, packed)
    }

    fn array(&mut self, element: Type, len: u64) -> Result<Type> {
        self.builder.array(element, len)
    }

    fn may_point_back(&self) -> bool {
        self.may_point_back
    }
}
