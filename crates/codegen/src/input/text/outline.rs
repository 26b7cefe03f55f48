//! The first pass: where each top-level entity lies, found by matching brackets.
//!
//! It also notes what bodies would otherwise add to the module: the places where a struct or array type may
//! be spelled, and the intrinsics that are named.

use std::ops::Range;

use super::lexer::{Kind, Lexer, Token};
use super::names::Table;
use crate::ir::build::GlobalMetadata;
use crate::support::{Result, bail};

/// The lines that must come before all others.
#[derive(Debug, Default)]
pub struct Preamble {
    pub source_name: Vec<u8>,
    pub triple: String,
    pub layout: String,
    end: usize,
}

impl Preamble {
    pub fn read(text: &[u8]) -> Result<Self> {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        let mut lexer =
            Lexer::new(text, if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
        let is_other = !matches!(lexer.word(), b"source_filename") && lexer.token.kind != Kind::End;
        if is_other && entity_kind(&lexer).is_none() {
            bail!(
                Invalid,
                "this is neither LLVM bitcode nor LLVM text: if it is C or C++ source, \
                 compile it with `clang -emit-llvm -c` first, or use `subzero-cc`"
            );
        }
        let mut preamble = Self::default();
        loop {
            if lexer.eat_word("source_filename") {
                lexer.expect(b'=')?;
                preamble.source_name = lexer.string()?.into_owned();
            } else if lexer.eat_word("target") {
                let is_triple = lexer.eat_word("triple");
                if !is_triple {
                    lexer.expect_word("datalayout")?;
                }
                lexer.expect(b'=')?;
                let value = String::from_utf8_lossy(&lexer.string()?).into_owned();
                *(if is_triple { &mut preamble.triple } else { &mut preamble.layout }) = value;
            } else {
                return Ok(Self { end: lexer.token.start, ..preamble });
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityKind {
    Type,
    Comdat,
    Attributes,
    Global,
    Function,
    Assembly,
    Target,
    Metadata,
    /// Orders of uses, and summaries for link-time optimization.
    Ignored,
}

pub struct Entity<'t> {
    pub kind: EntityKind,
    pub name: Token<'t>,
    pub range: Range<usize>,
}

pub struct Outline<'t> {
    /// All but the metadata.
    pub entities: Vec<Entity<'t>>,
    /// Where the definition of each node starts.
    pub metadata: Table<usize>,
    /// The named lists that ask for something, and where each starts.
    pub lists: Vec<(GlobalMetadata, usize)>,
    /// By rising position.
    pub literal_types: Vec<usize>,
    /// Where a name starts with `@llvm.`.
    pub intrinsics: Vec<usize>,
}

/// The kind of entity that starts at the current token, if one does.
fn entity_kind(lexer: &Lexer) -> Option<EntityKind> {
    let assigned = |kind| (lexer.peek_byte() == Some(b'=')).then_some(kind);
    match lexer.token.kind {
        Kind::Local => assigned(EntityKind::Type),
        Kind::Comdat => assigned(EntityKind::Comdat),
        Kind::Global => assigned(EntityKind::Global),
        Kind::Metadata => assigned(EntityKind::Metadata),
        Kind::Summary => assigned(EntityKind::Ignored),
        _ => match lexer.word() {
            b"define" | b"declare" => Some(EntityKind::Function),
            b"attributes" => Some(EntityKind::Attributes),
            b"module" => Some(EntityKind::Assembly),
            b"target" if lexer.peek_byte() != Some(b'(') => Some(EntityKind::Target),
            b"uselistorder" | b"uselistorder_bb" => Some(EntityKind::Ignored),
            _ => None,
        },
    }
}

impl<'t> Outline<'t> {
    pub fn read(text: &'t [u8], preamble: &Preamble) -> Result<Self> {
        let mut outline = Self {
            entities: Vec::new(),
            metadata: Table::new(text.len()),
            lists: Vec::new(),
            literal_types: Vec::new(),
            intrinsics: Vec::new(),
        };
        let mut lexer = Lexer::new(text, preamble.end);
        while lexer.token.kind != Kind::End {
            let kind = entity_kind(&lexer).ok_or_else(|| lexer.expected("a definition or declaration"))?;
            let mut name = lexer.take();
            let start = name.start;
            if kind == EntityKind::Metadata {
                lexer.bump();
                lexer.eat_word("distinct");
                outline.metadata.define(&name, '!', lexer.token.start)?;
                if name.number().is_none() {
                    match GlobalMetadata::named(name.text).map_err(|error| error.with_span(name.span()))? {
                        GlobalMetadata::Nothing => {}
                        list => outline.lists.push((list, lexer.token.start)),
                    }
                }
                super::metadata::skip(&mut lexer)?;
                continue;
            }
            // The number of a group of attributes, and the name of a function, come later.
            while lexer.token.kind != Kind::End && entity_kind(&lexer).is_none() {
                match lexer.token.kind {
                    Kind::Punctuation(b'(' | b'[' | b'{') => {
                        lexer.visit_group(|at| outline.note(text, at))?
                    }
                    Kind::Global if name.kind == Kind::Word => name = lexer.take(),
                    _ => lexer.bump(),
                }
            }
            outline.entities.push(Entity { kind, name, range: start..lexer.last_end });
        }
        Ok(outline)
    }

    #[inline]
    fn note(&mut self, text: &[u8], at: usize) {
        let rest = &text[at + 1..];
        match text[at] {
            b'@' => self.intrinsics.extend(rest.starts_with(b"llvm.").then_some(at)),
            b'[' => {
                let after_len =
                    rest.iter().find(|byte| !byte.is_ascii_digit() && !byte.is_ascii_whitespace());
                self.literal_types.extend(matches!(after_len, Some(b'x' | b';' | b'/')).then_some(at));
            }
            _ => {
                let before = text[..at].trim_ascii_end();
                self.literal_types.extend(before.ends_with(b"<").then(|| before.len() - 1));
                self.literal_types.push(at);
            }
        }
    }
}
