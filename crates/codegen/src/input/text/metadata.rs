//! Metadata. A node is known by its position, and read only when something is asked of it.

use rustc_hash::FxHashSet;

use super::lexer::{Kind, Lexer};
use super::names::Table;
use super::numbers;
use crate::ir::Type;
use crate::ir::build::{Constants, Form, GlobalMetadata, ModuleBuilder};
use crate::ir::debug::NodeId;
use crate::support::Result;

pub struct Metadata<'t> {
    text: &'t [u8],
    nodes: Table<usize>,
}

/// Steps over a node, a string or a reference.
pub fn skip(lexer: &mut Lexer) -> Result<()> {
    let token = lexer.expect_kind(Kind::Metadata, "metadata")?;
    let opening = if token.text.is_empty() && !token.quoted { b'{' } else { b'(' };
    if lexer.is(opening) { lexer.skip_group() } else { Ok(()) }
}

/// Steps to the end of an operand of a node, and past its comma. It gives false at the end of the node.
pub fn next_operand(lexer: &mut Lexer) -> Result<bool> {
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
    /// Reads the module's flags, lists and compilation units into `builder`.
    pub fn new(
        text: &'t [u8],
        nodes: Table<usize>,
        lists: &[(GlobalMetadata, usize)],
        builder: &mut ModuleBuilder,
    ) -> Result<Self> {
        let metadata = Self { text, nodes };
        for flag in metadata.named("!llvm.module.flags")? {
            if let [_, key, value] = metadata.tuple(flag)?[..] {
                let added = builder.add_flag(&key.token.bytes(), integer(value), &value.token.bytes());
                added.map_err(|error| error.with_span(key.token.span()))?;
            }
        }
        for &(list, position) in lists {
            for node in metadata.tuple(Lexer::new(text, position))? {
                builder.add_listed(list, metadata.tuple(node)?.iter().map(|string| string.token.bytes()))?;
            }
        }
        let debug = &mut builder.module.debug;
        debug.input_bytes = text.len();
        for unit in metadata.named("!llvm.dbg.cu")? {
            debug.units.push(NodeId::of(metadata.target(unit)? as u64));
        }
        // So far the variables only know where their attachments are.
        for (_, node) in &mut debug.globals {
            *node = NodeId::of(metadata.target(Lexer::new(text, node.0 as usize))? as u64);
        }
        Ok(metadata)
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
}
