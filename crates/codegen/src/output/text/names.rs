//! How symbols, labels and strings are spelled for the GNU assembler.
//!
//! Its parsers of operands do not cope with every quoted name, so an unusual name appears only in
//! directives. The symbol is defined under a plain stand-in and exported with `.equ`; code reaches it through
//! a `.weakref`, which leaves the relocation to the real symbol. Only ELF has that, so other formats quote.

use std::fmt;

use crate::ir::Linkage;
use crate::machine::ObjectFormat;
use crate::output::catalog::{Catalog, Name};

/// A symbol or label as an operand.
#[derive(Clone, Copy)]
pub enum Spelling<'c> {
    Plain(&'c str),
    Quoted(&'c [u8]),
    StandIn { prefix: &'c str, name: Name },
    Reference { prefix: &'c str, name: Name },
    Label { prefix: &'c str, function: usize, offset: u32 },
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Plain(text) => f.write_str(text),
            Self::Quoted(text) => {
                let mut quoted = Vec::new();
                push_name(&mut quoted, text);
                f.write_str(&String::from_utf8_lossy(&quoted))
            }
            Self::StandIn { prefix, name } => write!(f, "{prefix}symbol{}", name.0),
            Self::Reference { prefix, name } => write!(f, "{prefix}reference{}", name.0),
            Self::Label { prefix, function, offset } => write!(f, "{prefix}{function}_{offset:x}"),
        }
    }
}

impl Catalog<'_> {
    /// The name itself, if it needs no quotes.
    pub(super) fn plain(&self, name: Name) -> Option<&str> {
        plain(&self.symbol(name).name)
    }

    /// The label under which a symbol is defined.
    pub(in crate::output) fn definition(&self, name: Name) -> Spelling<'_> {
        let (entry, has_weak_references) = (self.symbol(name), self.platform.format == ObjectFormat::Elf);
        match self.plain(name) {
            Some(text) => Spelling::Plain(text),
            None if has_weak_references || entry.linkage == Linkage::Private => {
                Spelling::StandIn { prefix: &self.prefix, name }
            }
            None => Spelling::Quoted(&entry.name),
        }
    }

    /// How code and data refer to a symbol.
    pub(super) fn reference(&self, name: Name) -> Spelling<'_> {
        match self.definition(name) {
            Spelling::StandIn { prefix, name } if self.needs_reference(name) => {
                Spelling::Reference { prefix, name }
            }
            spelling => spelling,
        }
    }

    /// Whether a symbol with an unusual name is reached through a `.weakref`.
    pub(super) fn needs_reference(&self, name: Name) -> bool {
        let entry = self.symbol(name);
        !entry.is_local() && !entry.name.contains(&b'\n')
    }

    pub(super) fn label(&self, function: usize, offset: u32) -> Spelling<'_> {
        Spelling::Label { prefix: &self.prefix, function, offset }
    }
}

fn plain(text: &[u8]) -> Option<&str> {
    let starts_well = matches!(text, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] | [b'.', _, ..]);
    let is_plain =
        starts_well && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
    if is_plain { std::str::from_utf8(text).ok() } else { None }
}

/// Appends the name of a symbol or section as a directive's argument. Some directives know no escapes but
/// those of the quote and the backslash, so only a newline gets another.
pub fn push_name(out: &mut Vec<u8>, text: &[u8]) {
    if plain(text).is_some() {
        return out.extend(text);
    }
    push_quoted(out, text, |byte| byte != b'\n');
}

/// Appends a string of printable characters.
pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    push_quoted(out, text, |byte| byte == b' ' || byte.is_ascii_graphic());
}

fn push_quoted(out: &mut Vec<u8>, text: &[u8], stays: impl Fn(u8) -> bool) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            _ if stays(byte) => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}
