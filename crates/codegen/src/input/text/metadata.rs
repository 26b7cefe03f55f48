//! Metadata. A node is known by its position, and read only when something is asked of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Kind, Lexer};
use super::names::Table;
use super::numbers;
use crate::ir::build::{Constants, Form, GlobalMetadata, ModuleBuilder};
use crate::ir::{Location, Type};
use crate::support::Result;

pub struct Metadata<'t> {
    text: &'t [u8],
    nodes: Table<usize>,
    /// Indices into `Module::files`, by the positions of their nodes. Empty without debug information.
    files: FxHashMap<usize, u32>,
}

/// Steps over a node, a string or a reference.
pub fn skip(lexer: &mut Lexer) -> Result<()> {
    let token = lexer.expect_kind(Kind::Metadata, "metadata")?;
    let opening = if token.text.is_empty() && !token.quoted { b'{' } else { b'(' };
    if lexer.is(opening) { lexer.skip_group() } else { Ok(()) }
}

/// Steps to the end of an operand of a node, and past its comma. It gives false at the end of the node.
fn next_operand(lexer: &mut Lexer) -> Result<bool> {
    loop {
        match lexer.token.kind {
            Kind::Punctuation(b',') => return Ok(lexer.eat(b',')),
            Kind::Punctuation(b')' | b'}') | Kind::End => return Ok(false),
            Kind::Punctuation(b'(' | b'[' | b'{') => lexer.skip_group()?,
            _ => lexer.bump(),
        }
    }
}

/// The value of an operand such as `i32 7`.
fn integer(mut operand: Lexer) -> Option<u64> {
    operand.take().text.strip_prefix(b"i").and_then(super::lexer::decimal)?;
    match (operand.word(), numbers::integer(operand.word(), Type::I64, &mut Constants::default())) {
        (word @ (b"true" | b"false"), _) => Some(u64::from(word == b"true")),
        (_, Some(Ok(Form::Bits(bits)))) => Some(bits),
        _ => None,
    }
}

impl<'t> Metadata<'t> {
    /// Reads the module's flags, lists and source files into `builder`.
    pub fn new(
        text: &'t [u8],
        nodes: Table<usize>,
        files: &[usize],
        lists: &[(GlobalMetadata, usize)],
        builder: &mut ModuleBuilder,
    ) -> Result<Self> {
        let mut metadata = Self { text, nodes, files: FxHashMap::default() };
        for flag in metadata.named("!llvm.module.flags")? {
            if let [_, key, value] = metadata.tuple(flag)?[..] {
                let added = builder.add_flag(&key.token.bytes(), integer(value), &value.token.bytes());
                added.map_err(|error| error.with_span(key.token.span()))?;
            }
        }
        for &(list, position) in lists {
            for node in metadata.tuple(Lexer::new(text, position))? {
                if let [string, ..] = metadata.tuple(node)?[..] {
                    builder.add_listed(list, &string.token.bytes())?;
                }
            }
        }
        let (mut own_files, mut has_lines) = (Vec::new(), false);
        for unit in metadata.named("!llvm.dbg.cu")? {
            if let [Some(file), Some(kind)] =
                metadata.fields(metadata.target(unit)?, ["file", "emissionKind"])?
            {
                has_lines |= !matches!(kind.word(), b"NoDebug" | b"0");
                own_files.push(metadata.target(file)?);
            }
        }
        if !own_files.is_empty() {
            builder.module.omits_lines = !has_lines;
            for &file in own_files.iter().chain(files) {
                let [directory, name] = metadata.fields(file, ["directory", "filename"])?;
                let [directory, name] =
                    [directory, name].map(|field| field.map(|field| field.token.bytes()).unwrap_or_default());
                metadata.files.insert(file, builder.add_file(&directory, &name)?);
            }
        }
        Ok(metadata)
    }

    pub fn has_debug_information(&self) -> bool {
        !self.files.is_empty()
    }

    /// The nodes that `name` lists, each once.
    fn named(&self, name: &'static str) -> Result<Vec<Lexer<'t>>> {
        let Some(&position) = self.nodes.get(&Lexer::new(name.as_bytes(), 0).token) else {
            return Ok(Vec::new());
        };
        let (mut nodes, mut seen) = (self.tuple(Lexer::new(self.text, position))?, FxHashSet::default());
        nodes.retain(|node| node.token.number().is_none_or(|number| seen.insert(number)));
        Ok(nodes)
    }

    /// The position of the node that is spelled or named at `lexer`.
    #[inline]
    pub fn target(&self, lexer: Lexer) -> Result<usize> {
        match lexer.token.number() {
            Some(_) => self.nodes.find(&lexer.token, '!').copied(),
            None => Ok(lexer.token.start),
        }
    }

    /// The operands of the plain node at `reference`.
    fn tuple(&self, reference: Lexer) -> Result<Vec<Lexer<'t>>> {
        let (mut lexer, mut operands) = (Lexer::new(self.text, self.target(reference)?), Vec::new());
        lexer.bump();
        let mut goes_on = lexer.eat(b'{') && !lexer.is(b'}');
        while goes_on {
            operands.push(lexer);
            goes_on = next_operand(&mut lexer)?;
        }
        Ok(operands)
    }

    /// The values of some fields of the specialized node at `position`.
    fn fields<const N: usize>(&self, position: usize, names: [&str; N]) -> Result<[Option<Lexer<'t>>; N]> {
        let (mut lexer, mut found) = (Lexer::new(self.text, position), [None; N]);
        lexer.bump();
        let mut goes_on = lexer.eat(b'(');
        while goes_on && lexer.token.kind == Kind::Label {
            let label = lexer.take().text;
            if let Some(index) = names.iter().position(|name| name.as_bytes() == label) {
                found[index] = Some(lexer);
            }
            goes_on = found.iter().any(Option::is_none) && next_operand(&mut lexer)?;
        }
        Ok(found)
    }

    /// The operands of the plain node at `position`, where they are integers.
    pub fn integers(&self, position: usize) -> Result<Vec<Option<u64>>> {
        Ok(self.tuple(Lexer::new(self.text, position))?.into_iter().map(integer).collect())
    }

    /// The branch weights at `reference`, or none if it is another profile.
    pub fn weights(&self, reference: Lexer) -> Result<Vec<u32>> {
        let mut operands = self.tuple(reference)?;
        if operands.first().is_none_or(|name| name.token.text != b"branch_weights") {
            operands.clear();
        }
        Ok(operands.into_iter().filter_map(integer).map(|weight| weight as u32).collect())
    }

    /// The `DILocation` at `position`. `scope_files` remembers the file of each scope.
    pub fn location(
        &self,
        position: usize,
        scope_files: &mut FxHashMap<usize, Option<u32>>,
    ) -> Result<Option<Location>> {
        let [line, column, Some(scope)] = self.fields(position, ["line", "column", "scope"])? else {
            return Ok(None);
        };
        let scope = self.target(scope)?;
        let file = match scope_files.get(&scope) {
            Some(&file) => file,
            None => *scope_files.entry(scope).or_insert(self.scope_start(scope)?.map(|start| start.file)),
        };
        Ok(file.map(|file| Location { file, line: number(line), column: number(column) }))
    }

    /// The line on which the function at `position` is declared.
    pub fn declared_line(&self, position: usize) -> Result<u32> {
        Ok(number(self.fields(position, ["line"])?[0]))
    }

    /// The file of a scope and, for a function, the line where its body starts.
    pub fn scope_start(&self, position: usize) -> Result<Option<Location>> {
        let [Some(file), line, body_line] = self.fields(position, ["file", "line", "scopeLine"])? else {
            return Ok(None);
        };
        let line = if number(body_line) == 0 { number(line) } else { number(body_line) };
        Ok(self.files.get(&self.target(file)?).map(|&file| Location { file, line, column: 0 }))
    }
}

fn number(field: Option<Lexer>) -> u32 {
    field.and_then(|field| field.token.number()).unwrap_or(0) as u32
}
