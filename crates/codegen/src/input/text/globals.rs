//! The top-level entities: variables, aliases, and the heads of functions.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::constants::ConstantParser;
use super::lexer::{Kind, Lexer, Token};
use super::outline::{Entity, EntityKind};
use super::{FunctionText, Names, Scope, metadata};
use crate::ir::build::{
    ConstantId, Constants, Form, FunctionAttributes, FunctionDeclaration, Global, GlobalMetadata,
    InputLinkage, ModuleBuilder, align_log2, check_collector, check_placement,
};
use crate::ir::debug::NodeId;
use crate::ir::{Block, ComdatMatch, DllStorage, Passing, SymbolId, TlsModel, Type, Visibility};
use crate::support::{ErrorKind, Result, bail};

pub struct Globals<'t> {
    pub builder: ModuleBuilder,
    pub names: Names,
    /// It starts with the address of each global.
    pub constants: Constants<'static>,
    pub functions: Vec<FunctionText<'t>>,
    /// The blocks that initializers name. Until their functions are read, their numbers are indices into this.
    pub labels: Vec<Token<'t>>,
    label_numbers: FxHashMap<(ConstantId, &'t [u8]), Block>,
    /// The number of the next global without a name, and how many globals are defined so far.
    next_number: u64,
    defined: usize,
}

/// A function's result and parameters.
#[derive(Default)]
struct Signature<'t> {
    result: Type,
    result_passing: Passing,
    types: Vec<Type>,
    passings: Vec<Passing>,
    names: Vec<Option<Token<'t>>>,
    variadic: bool,
}

impl<'t> Globals<'t> {
    pub fn new(builder: ModuleBuilder, names: Names) -> Self {
        let (constants, functions, labels, label_numbers) = Default::default();
        Self { builder, names, constants, functions, labels, label_numbers, next_number: 0, defined: 0 }
    }

    fn scope(&self) -> Scope<'_> {
        Scope {
            types: &self.builder.module.types,
            interner: &self.builder.declarations.interner,
            names: &self.names,
        }
    }

    /// Reads what other entities may name before it is defined.
    pub fn announce(&mut self, entity: &Entity<'t>, mut lexer: Lexer<'t>) -> Result<()> {
        let first = lexer.take();
        match entity.kind {
            EntityKind::Global | EntityKind::Function if entity.name.kind == Kind::Global => {
                let id = self.constants.add(self.builder.module.types.pointer(), Form::Missing);
                if entity.name.is_nameless() {
                    self.names.globals.insert_number(self.next_number, id);
                    self.next_number = self.next_number.saturating_add(1);
                    return Ok(());
                }
                self.next_number =
                    entity.name.number().map_or(self.next_number, |number| number.saturating_add(1));
                return self.names.globals.define(&entity.name, '@', id);
            }
            EntityKind::Global | EntityKind::Function => bail!(Invalid, "this function has no name"),
            EntityKind::Comdat => {
                lexer.expect(b'=')?;
                lexer.expect_word("comdat")?;
                let matching = lexer.eat_as(|word| match word {
                    b"any" => Some(Some(ComdatMatch::Any)),
                    b"exactmatch" => Some(Some(ComdatMatch::Exact)),
                    b"largest" => Some(Some(ComdatMatch::Largest)),
                    b"samesize" => Some(Some(ComdatMatch::SameSize)),
                    b"nodeduplicate" => Some(None),
                    _ => None,
                });
                let Some(matching) = matching else {
                    bail!(Unsupported, "the selection kind of the comdat `{}`", first.text.escape_ascii());
                };
                self.names.comdats.define(&first, '$', self.builder.add_comdat(&first.bytes(), matching)?)?;
            }
            EntityKind::Attributes => {
                let (name, mut group) =
                    (lexer.expect_kind(Kind::Hash, "the number of a group")?, FunctionAttributes::default());
                lexer.expect(b'=')?;
                lexer.expect(b'{')?;
                while lexer.function_attribute(self.scope(), &mut group)? {}
                lexer.expect(b'}')?;
                self.names.groups.define(&name, '#', group)?;
            }
            EntityKind::Assembly => {
                lexer.expect_word("asm")?;
                if lexer.is(b'(') {
                    lexer.skip_group()?;
                }
                loop {
                    let mut line = lexer.string()?.into_owned();
                    line.push(b'\n');
                    self.builder.add_assembly(&line);
                    if lexer.token.kind != Kind::String {
                        break;
                    }
                }
            }
            EntityKind::Target => bail!(Invalid, "the target must be given before any definition"),
            EntityKind::Type | EntityKind::Metadata | EntityKind::Ignored => return Ok(()),
        }
        lexer.expect_kind(Kind::End, "a definition or declaration").map(drop)
    }

    /// Declares an intrinsic that may be called without a declaration.
    pub fn imply(&mut self, name: &Token<'t>) -> Result<()> {
        if self.names.globals.get(name).is_none() {
            let attributes = FunctionAttributes::default();
            let symbol = self.builder.add_function(
                &Global { name: name.text, ..Global::default() },
                &Signature::default().declaration(&attributes),
            )?;
            self.names
                .globals
                .insert(name, self.constants.add(self.builder.module.types.pointer(), Form::Symbol(symbol)));
        }
        Ok(())
    }

    /// Reads a variable, an alias, or a function up to its body.
    pub fn define(&mut self, entity: &Entity<'t>, mut lexer: Lexer<'t>) -> Result<()> {
        let name = if entity.name.number().is_some() { Cow::default() } else { entity.name.bytes() };
        let symbol = match entity.kind {
            EntityKind::Function => self
                .function(entity, &name, &mut lexer)
                .map_err(|error| error.in_function(entity.name.text))?,
            EntityKind::Global => self.variable(entity, &name, &mut lexer)?,
            _ => return Ok(()),
        };
        self.constants.entries[self.defined].form = Form::Symbol(symbol);
        self.defined += 1;
        Ok(())
    }

    fn constant(&mut self, lexer: &mut Lexer<'t>, ty: Type) -> Result<ConstantId> {
        let scope = Scope {
            types: &self.builder.module.types,
            interner: &self.builder.declarations.interner,
            names: &self.names,
        };
        let labels = &mut |function, name: Token<'t>| {
            Ok(*self.label_numbers.entry((function, name.text)).or_insert_with(|| {
                self.labels.push(name);
                Block::new(self.labels.len() - 1)
            }))
        };
        ConstantParser { scope, pool: &mut self.constants, labels }.constant(lexer, ty, 0)
    }

    /// A pointer, whose type an expression may leave out.
    fn address(&mut self, lexer: &mut Lexer<'t>) -> Result<ConstantId> {
        let is_typed =
            !matches!(lexer.word(), b"getelementptr" | b"bitcast" | b"inttoptr" | b"addrspacecast");
        let ty = if is_typed { lexer.ty(self.scope())? } else { self.builder.module.types.pointer() };
        self.constant(lexer, ty)
    }

    fn variable(&mut self, entity: &Entity<'t>, name: &[u8], lexer: &mut Lexer<'t>) -> Result<SymbolId> {
        lexer.bump();
        lexer.expect(b'=')?;
        let is_declaration = matches!(lexer.word(), b"external" | b"extern_weak");
        let mut global = Global { name, ..qualifiers(lexer)? };
        let kind = lexer.word();
        if !matches!(kind, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(lexer.expected("`global` or `constant`"));
        }
        lexer.bump();
        let ty = lexer.ty(self.scope())?;
        let value = match kind {
            b"alias" | b"ifunc" => Some(lexer.expect(b',').and_then(|()| self.address(lexer))?),
            _ if is_declaration => None,
            _ => Some(self.constant(lexer, ty)?),
        };
        let (mut section, mut attributes) = (Cow::default(), FunctionAttributes::default());
        let (mut attached, mut described) = (Vec::new(), Vec::new());
        while lexer.eat(b',') {
            check_placement(false, lexer.word() == b"sanitize_memtag")?;
            if lexer.token.kind == Kind::Metadata {
                // What is refused asks for code, and a variable has none.
                attached.extend(GlobalMetadata::named(lexer.token.text));
                described.extend((lexer.token.text == b"dbg").then(|| NodeId::of(lexer.token.end as u64)));
            }
            if !self.placement(lexer, &entity.name, &mut global, &mut section)? {
                let is_sanitizer = |word: &[u8]| {
                    (word.starts_with(b"no_sanitize") || word.starts_with(b"sanitize")).then_some(())
                };
                lexer.eat_as(is_sanitizer).ok_or_else(|| lexer.expected("a property of the global"))?;
            }
        }
        while lexer.token.kind != Kind::Word && lexer.function_attribute(self.scope(), &mut attributes)? {}
        lexer.expect_kind(Kind::End, "a definition or declaration")?;
        attributes.check()?;
        let global = Global { section: &section, ..global };
        let symbol = match (kind, value) {
            (b"alias", Some(aliasee)) => self.builder.add_alias(&global, ty == Type::OPAQUE, aliasee),
            (b"ifunc", Some(resolver)) => self.builder.add_ifunc(&global, resolver),
            _ => self.builder.add_variable(&global, ty, kind == b"constant", value),
        }?;
        attached.into_iter().for_each(|metadata| self.builder.attach(symbol, metadata));
        self.builder.module.debug.globals.extend(described.into_iter().map(|node| (symbol, node)));
        Ok(symbol)
    }

    /// One of the properties that variables and functions share. It gives false if none is next.
    fn placement(
        &self,
        lexer: &mut Lexer<'t>,
        name: &Token,
        global: &mut Global,
        section: &mut Cow<'t, [u8]>,
    ) -> Result<bool> {
        if lexer.eat_word("section") {
            *section = lexer.string()?;
        } else if lexer.eat_word("align") {
            global.align_log2 = global.align_log2.max(Some(align_log2(lexer.number()?)?));
        } else if lexer.eat_word("prefalign") {
            global.align_log2 = global.align_log2.max(Some(align_log2(lexer.bracketed_number()?)?));
        } else if lexer.eat_word("comdat") {
            let mut comdat = *name;
            if lexer.eat(b'(') {
                comdat = lexer.expect_kind(Kind::Comdat, "a comdat")?;
                lexer.expect(b')')?;
            }
            global.comdat = Some(*self.names.comdats.find(&comdat, '$')?);
        } else if lexer.eat_word("partition") {
            check_placement(!lexer.string()?.is_empty(), false)?;
        } else if lexer.eat_word("code_model") {
            let model = lexer.string()?;
            global.is_large = matches!(&*model, b"small" | b"large").then(|| *model == *b"large");
        } else if lexer.token.kind == Kind::Metadata {
            lexer.bump();
            metadata::skip(lexer)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn function(&mut self, entity: &Entity<'t>, name: &[u8], lexer: &mut Lexer<'t>) -> Result<SymbolId> {
        let has_body = lexer.take().text == b"define";
        while lexer.token.kind == Kind::Metadata {
            metadata::skip(lexer)?;
        }
        let mut global = Global { name, ..qualifiers(lexer)? };
        let is_wanted = has_body && global.linkage != InputLinkage::AvailableExternally;
        let (mut convention, mut signature) = (0, Signature::default());
        let (mut section, mut attributes) = (Cow::default(), FunctionAttributes::default());
        match lexer.convention().and_then(|found| Ok((found, self.signature(lexer)?))) {
            Ok(found) => (convention, signature) = found,
            // A signature that we lack is refused at each call.
            Err(error) if error.kind() == ErrorKind::Unsupported && !is_wanted => {
                *lexer = lexer.at(entity.name.end);
                lexer.skip_group()?;
                attributes.refuse(error);
            }
            Err(error) => return Err(error),
        }
        let (mut personality, mut subprogram, mut sanitized) = (None, None, None);
        let (mut prefix, mut prologue) = (None, None);
        loop {
            lexer.plain_space(&self.builder.module.types)?;
            if lexer.token.kind == Kind::Metadata && has_body {
                if lexer.token.text == b"dbg" {
                    subprogram = Some(lexer.token.end);
                } else if is_wanted && GlobalMetadata::named(lexer.token.text)? == GlobalMetadata::Signature {
                    sanitized = Some(lexer.token.end);
                }
            }
            match lexer.word() {
                _ if is_wanted && lexer.eat_word("gc") => check_collector(&lexer.string()?)?,
                _ if lexer.eat_word("prefix") => prefix = Some(self.address(lexer)?),
                _ if lexer.eat_word("prologue") => prologue = Some(self.address(lexer)?),
                _ if lexer.eat_word("personality") => personality = Some(self.address(lexer)?),
                _ if lexer.eat_word("unnamed_addr") => global.unnamed_addr = true,
                _ if lexer.eat_word("local_unnamed_addr") => global.local_unnamed_addr = true,
                _ if lexer.eat_word("gc") => drop(lexer.string()?),
                _ if self.placement(lexer, &entity.name, &mut global, &mut section)? => {}
                _ if lexer.function_attribute(self.scope(), &mut attributes)? => {}
                _ => break,
            }
        }
        if has_body {
            lexer.expect(b'{')?;
        } else {
            lexer.expect_kind(Kind::End, "a definition or declaration")?;
        }
        let declaration =
            FunctionDeclaration { convention, personality, has_body, ..signature.declaration(&attributes) };
        let count = self.builder.module.functions.len();
        let symbol = self.builder.add_function(&Global { section: &section, ..global }, &declaration)?;
        self.builder.add_entry_data(symbol, prefix, prologue);
        if self.builder.module.functions.len() > count {
            let body = lexer.last_end..entity.range.end;
            self.functions.push(FunctionText {
                name: entity.name,
                parameters: signature.names,
                subprogram,
                signature: sanitized,
                body,
            });
        }
        Ok(symbol)
    }

    /// All from the attributes of the result to the end of the parameters.
    fn signature(&self, lexer: &mut Lexer<'t>) -> Result<Signature<'t>> {
        let scope = self.scope();
        let result_passing = lexer.result_attributes(scope)?;
        let mut signature = Signature { result_passing, result: lexer.ty(scope)?, ..Signature::default() };
        lexer.expect_kind(Kind::Global, "the name of the function")?;
        lexer.expect(b'(')?;
        lexer.list(b')', |lexer| {
            if signature.variadic {
                return Err(lexer.expected("no parameter after `...`"));
            }
            signature.variadic = lexer.eat_word("...");
            if !signature.variadic {
                signature.types.push(lexer.ty(scope)?);
                signature.passings.push(lexer.parameter_attributes(scope)?);
                signature.names.push((lexer.token.kind == Kind::Local).then(|| lexer.take()));
            }
            Ok(())
        })?;
        Ok(signature)
    }
}

impl Signature<'_> {
    fn declaration<'a>(&'a self, attributes: &'a FunctionAttributes) -> FunctionDeclaration<'a> {
        FunctionDeclaration {
            result: self.result,
            parameters: &self.types,
            variadic: self.variadic,
            convention: 0,
            attributes,
            result_passing: self.result_passing,
            passings: &self.passings,
            personality: None,
            has_body: false,
        }
    }
}

/// The words between the name of a variable and `global`, or between `define` and the calling convention.
fn qualifiers(lexer: &mut Lexer) -> Result<Global<'static>> {
    let mut global = Global::default();
    loop {
        lexer.address_space()?;
        match lexer.word() {
            b"private" => global.linkage = InputLinkage::Private,
            b"internal" => global.linkage = InputLinkage::Internal,
            word @ (b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr") => {
                let (is_odr, is_linkonce) = (word.ends_with(b"_odr"), word.starts_with(b"linkonce"));
                global.linkage = InputLinkage::Weak { is_odr, is_linkonce };
            }
            b"extern_weak" => global.linkage = InputLinkage::ExternWeak,
            b"common" => global.linkage = InputLinkage::Common,
            b"appending" => global.linkage = InputLinkage::Appending,
            b"available_externally" => global.linkage = InputLinkage::AvailableExternally,
            b"dso_local" => global.dso_local = true,
            b"hidden" => global.visibility = Visibility::Hidden,
            b"protected" => global.visibility = Visibility::Protected,
            b"unnamed_addr" => global.unnamed_addr = true,
            b"local_unnamed_addr" => global.local_unnamed_addr = true,
            b"externally_initialized" => global.externally_initialized = true,
            b"external" | b"dso_preemptable" | b"default" => {}
            b"dllimport" => global.dll = DllStorage::Import,
            b"dllexport" => global.dll = DllStorage::Export,
            b"thread_local" => {
                lexer.bump();
                global.tls = Some(tls_model(lexer)?);
                continue;
            }
            _ => return Ok(global),
        }
        lexer.bump();
    }
}

fn tls_model(lexer: &mut Lexer) -> Result<TlsModel> {
    if !lexer.eat(b'(') {
        return Ok(TlsModel::GeneralDynamic);
    }
    let model = lexer.eat_as(|word| match word {
        b"localdynamic" => Some(TlsModel::LocalDynamic),
        b"initialexec" => Some(TlsModel::InitialExec),
        b"localexec" => Some(TlsModel::LocalExec),
        _ => None,
    });
    let model = model.ok_or_else(|| lexer.expected("a model of thread-local storage"))?;
    lexer.expect(b')').map(|()| model)
}
