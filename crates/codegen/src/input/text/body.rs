//! A function's body: its blocks, the names of its values, and the metadata after each instruction.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::constants::ConstantParser;
use super::lexer::{Kind, Lexer, Token};
use super::names::{Table, defined_twice, undefined};
use super::{Header, Scope, explain, metadata};
use crate::input::{Bodies, BodyReader};
use crate::ir::build::{Builder, ConstantId, Constants, GlobalMetadata};
use crate::ir::debug::NodeId;
use crate::ir::{Block, Function, Module, Passing, Type, Value};
use crate::support::{Error, Result, Span, error};

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    /// An index into `Locals::stand_ins`.
    Ahead(u32),
    /// An index into `Locals::blocks`, for a block that is defined and for one that is not yet.
    Block(Block),
    BlockAhead(Block),
}

/// The names of a function.
struct Locals {
    table: Table<Local>,
    /// The number of the next value or block without a name.
    next_number: u64,
    /// Values that were used before their definitions, with where those that still lack one are first used.
    stand_ins: Vec<(Value, Option<u32>)>,
    /// Blocks in the order of their first mentions, which is how instructions name them until the end. Each
    /// has its true number once it is defined, and the position of that mention.
    blocks: Vec<(Block, u32)>,
}

impl Locals {
    #[inline]
    fn mention(&mut self, name: Token) -> Result<Block> {
        match self.table.get(&name) {
            Some(&(Local::Block(mention) | Local::BlockAhead(mention))) => Ok(mention),
            Some(_) => Err(name.error(format_args!("`%{}` is not a label", name.text.escape_ascii()))),
            None => {
                let mention = Block::new(self.blocks.len());
                self.blocks.push((Block::NONE, name.start as u32));
                self.table.insert(&name, Local::BlockAhead(mention));
                Ok(mention)
            }
        }
    }

    /// Defines a name, or else the next number. It gives what that meant before.
    #[inline]
    fn insert(&mut self, name: Option<&Token>, meaning: Local) -> Option<Local> {
        match name.filter(|name| !name.is_nameless()).map_or(Some(self.next_number), Token::number) {
            Some(number) => {
                self.next_number = number.saturating_add(1);
                self.table.insert_number(number, meaning)
            }
            None => self.table.insert(name?, meaning),
        }
    }
}

/// An operand that has been read but not made a value. Some are made in another order than they are spelled,
/// so that text and bitcode give the same IR.
#[derive(Clone, Copy)]
pub enum Operand<'t> {
    Local(Token<'t>, Type),
    Constant(ConstantId),
}

pub struct Body<'t> {
    pub(super) header: &'t Header<'t>,
    pub scope: Scope<'t>,
    pub builder: Builder<'t>,
    pub lexer: Lexer<'t>,
    locals: Locals,
    constants: Constants<'t>,
    /// The name of the function, then each instruction with the first value that it made.
    name: Range<usize>,
    spans: Vec<(Value, Span)>,
    /// By the positions of their nodes, which many branches may share.
    weights: FxHashMap<usize, Vec<u32>>,
    /// The last debug location.
    pub location: NodeId,
    pub list: Vec<Value>,
    pub pairs: Vec<(Block, Value)>,
    pub types: Vec<Type>,
    pub passings: Vec<Passing>,
}

impl BodyReader for Body<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        self.name = self.header.functions[index].name.span();
        self.function(index, function)
            .map_err(|error| explain(self.header.text, error.with_span(self.name.clone())))?;
        // What passes make from here on is in no instruction of the text.
        self.spans.push((Value::new(function.insts.len()), Span::new(self.name.start, self.name.end)));
        Ok(())
    }

    fn locate(&self, error: Error) -> Error {
        let made_before = error.value().map_or(0, |value| self.spans.partition_point(|span| span.0 <= value));
        error.with_span(self.spans[..made_before].last().map_or(self.name.clone(), |span| span.1.range()))
    }
}

impl<'t> Body<'t> {
    pub fn new(header: &'t Header<'t>, module: &'t Module) -> Self {
        let mut builder = Builder::new(module, &header.declarations);
        builder.read_debug_from(header.nodes(module));
        Self {
            header,
            scope: header.scope(module),
            builder,
            lexer: Lexer::new(&[], 0),
            locals: Locals {
                table: Table::new(0),
                next_number: 0,
                stand_ins: Vec::new(),
                blocks: Vec::new(),
            },
            constants: Constants::within(&header.constants),
            name: 0..0,
            spans: Vec::new(),
            weights: FxHashMap::default(),
            location: NodeId::NULL,
            list: Vec::new(),
            pairs: Vec::new(),
            types: Vec::new(),
            passings: Vec::new(),
        }
    }

    /// The number of a block of the function last read.
    pub fn block_named(&self, name: &Token) -> Result<Block> {
        match self.locals.table.get(name) {
            Some(&Local::Block(mention)) => Ok(self.locals.blocks[mention.index()].0),
            _ => Err(undefined(name, '%')),
        }
    }

    fn function(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Header { text, metadata, functions, .. } = self.header;
        let source = &functions[index];
        self.lexer = Lexer::new(&text[..source.body.end], source.body.start);
        self.locals.table.reset(source.body.len());
        self.locals.next_number = 0;
        self.locals.stand_ins.clear();
        self.locals.blocks.clear();
        self.constants.clear();
        self.spans.clear();
        self.builder.begin(index, function)?;
        for (index, name) in source.parameters.iter().enumerate() {
            self.define(name.as_ref(), self.builder.function().params[index].0)?;
        }
        self.location = NodeId::NULL;
        if let (Some(position), Some(debug)) = (source.subprogram, &mut self.builder.debug) {
            debug.set_subprogram(self.header.node_at(Lexer::new(text, position))?);
        }
        if let Some(position) = source.signature {
            self.builder.set_signature(&metadata.integers(position)?)?;
        }
        loop {
            self.block()?;
            while self.lexer.eat_word("uselistorder") {
                self.skip_use_order()?;
            }
            if self.lexer.eat(b'}') {
                break;
            }
        }
        self.lexer.expect_kind(Kind::End, "a definition or declaration")?;

        let Locals { stand_ins, blocks, .. } = &self.locals;
        let missing_block = blocks.iter().find(|block| block.0 == Block::NONE).map(|block| block.1);
        if let Some(position) = stand_ins.iter().find_map(|stand_in| stand_in.1).or(missing_block) {
            return Err(undefined(&self.lexer.at(position as usize).token, '%'));
        }
        if let Some(debug) = &mut self.builder.debug {
            debug.resolve_locals(|position| {
                let name = Lexer::new(text, position as usize).token;
                match self.locals.table.get(&name) {
                    Some(&Local::Value(value)) => Ok(value.into()),
                    _ => Err(undefined(&name, '%')),
                }
            })?;
        }
        self.builder.renumber_mentions(|mention| blocks[mention.index()].0);
        self.builder.finish(function)
    }

    /// Steps over a value and the list of numbers after it.
    fn skip_use_order(&mut self) -> Result<()> {
        while !(self.lexer.is(b',') && self.lexer.peek_byte() == Some(b'{'))
            && self.lexer.token.kind != Kind::End
        {
            match self.lexer.token.kind {
                Kind::Punctuation(b'(' | b'[' | b'{') => self.lexer.skip_group()?,
                _ => self.lexer.bump(),
            }
        }
        self.lexer.expect(b',')?;
        self.lexer.skip_group()
    }

    fn block(&mut self) -> Result<()> {
        let (block, first) = (self.builder.add_block(), self.lexer.token);
        let label = (first.kind == Kind::Label).then(|| self.lexer.take());
        let mention = Block::new(self.locals.blocks.len());
        self.locals.blocks.push((block, first.start as u32));
        match self.locals.insert(label.as_ref(), Local::Block(mention)) {
            None => {}
            Some(Local::BlockAhead(earlier)) => self.locals.blocks[earlier.index()].0 = block,
            Some(_) => return Err(self.clash(label.as_ref())),
        }
        self.builder.start_block(block);
        while self.builder.open_block() != Block::NONE {
            let start = self.lexer.token.start;
            let first_value = Value::new(self.builder.function().insts.len());
            let done = self.statement(block);
            let span = start..self.lexer.last_end.max(start + 1).min(self.header.text.len());
            done.map_err(|error| error.with_span(span.clone()))?;
            self.spans.push((first_value, Span::new(span.start, span.end)));
        }
        Ok(())
    }

    #[inline]
    fn statement(&mut self, block: Block) -> Result<()> {
        if self.lexer.token.kind == Kind::Hash && self.lexer.token.text.starts_with(b"dbg_") {
            return self.debug_record();
        }
        let name = (self.lexer.token.kind == Kind::Local).then(|| self.lexer.take());
        if name.is_some() {
            self.lexer.expect(b'=')?;
        }
        let start = self.builder.position();
        match (self.instruction()?, name) {
            (Some(value), _) => self.define(name.as_ref(), value)?,
            (None, Some(name)) => {
                return Err(name.error(format_args!("this instruction gives no value to name")));
            }
            (None, None) => {}
        }
        while self.lexer.eat(b',') {
            let kind = self.lexer.expect_kind(Kind::Metadata, "metadata")?;
            match kind.text {
                b"dbg" => self.locate_from(start)?,
                b"prof" if self.builder.open_block() == Block::NONE => self.weigh(block)?,
                b"tbaa" => {}
                name => drop(GlobalMetadata::named(name)?),
            }
            metadata::skip(&mut self.lexer)?;
        }
        Ok(())
    }

    /// Gives the branch weights that are next to the edges of `block`.
    fn weigh(&mut self, block: Block) -> Result<()> {
        let weights = match self.weights.entry(self.header.metadata.target(self.lexer)?) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.header.metadata.weights(self.lexer)?),
        };
        self.builder.set_weights(block, weights);
        Ok(())
    }

    #[inline]
    fn define(&mut self, name: Option<&Token<'t>>, value: Value) -> Result<()> {
        match self.locals.insert(name, Local::Value(value)) {
            None => Ok(()),
            Some(Local::Ahead(index)) => {
                let (stand_in, first_use) = &mut self.locals.stand_ins[index as usize];
                *first_use = None;
                self.builder.define(*stand_in, value)
            }
            Some(_) => Err(self.clash(name)),
        }
    }

    #[cold]
    fn clash(&self, name: Option<&Token>) -> Error {
        match name {
            Some(name) => defined_twice(name, '%'),
            None => error!(Invalid, "`%{}` is defined twice", self.locals.next_number - 1),
        }
    }

    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        self.lexer.ty(self.scope)
    }

    #[inline]
    pub fn operand(&mut self, ty: Type) -> Result<Operand<'t>> {
        if self.lexer.token.kind == Kind::Local {
            return Ok(Operand::Local(self.lexer.take(), ty));
        }
        let labels = &mut |_, name| self.locals.mention(name);
        let mut parser = ConstantParser { scope: self.scope, pool: &mut self.constants, labels };
        parser.constant(&mut self.lexer, ty, 0).map(Operand::Constant)
    }

    #[inline]
    pub fn make(&mut self, operand: Operand<'t>) -> Result<Value> {
        let (name, ty) = match operand {
            Operand::Local(name, ty) => (name, ty),
            Operand::Constant(id) => return self.builder.constant(&self.constants, id),
        };
        let value = match self.locals.table.get(&name) {
            Some(&Local::Value(value)) => value,
            Some(&Local::Ahead(index)) => self.locals.stand_ins[index as usize].0,
            Some(Local::Block(_) | Local::BlockAhead(_)) => {
                return Err(name.error(format_args!("`%{}` is a label", name.text.escape_ascii())));
            }
            None => {
                let stand_in = self.builder.forward(ty)?;
                self.locals.table.insert(&name, Local::Ahead(self.locals.stand_ins.len() as u32));
                self.locals.stand_ins.push((stand_in, Some(name.start as u32)));
                stand_in
            }
        };
        self.builder.expect(value, ty).map_err(|error| error.with_span(name.span()))?;
        Ok(value)
    }

    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let operand = self.operand(ty)?;
        self.make(operand)
    }

    /// A type and a value of it.
    pub fn typed(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// The name of a block.
    pub fn block_name(&mut self) -> Result<Block> {
        let name = self.lexer.expect_kind(Kind::Local, "a label")?;
        self.locals.mention(name)
    }

    /// `label`, and the name of a block.
    pub fn label(&mut self) -> Result<Block> {
        self.lexer.expect_word("label")?;
        self.block_name()
    }

    /// Labels in square brackets.
    pub fn labels(&mut self, targets: &mut Vec<Block>) -> Result<()> {
        self.lexer.expect(b'[')?;
        self.lexer.list(b']', |lexer| {
            lexer.expect_word("label")?;
            targets.push(self.locals.mention(lexer.expect_kind(Kind::Local, "a label")?)?);
            Ok(())
        })
    }
}
