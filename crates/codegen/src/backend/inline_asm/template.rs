//! Reads templates: their operands, and how much of an assembler they need.

use crate::machine::RegisterFile;
use crate::support::{Result, error};

pub enum Piece<'a> {
    Text(&'a [u8]),
    Operand {
        number: usize,
        modifier: Option<char>,
    },
    /// A number that no other use of inline assembly in the module has.
    Unique,
    PrivatePrefix,
}

/// The pieces of `template`. Of the variants in `$(a$|b$)`, the Intel dialect takes the second, and it drops `$$`.
pub fn pieces(mut template: &[u8], is_intel: bool) -> Result<Vec<Piece<'_>>> {
    let (mut pieces, mut variant) = (Vec::new(), None);
    let invalid = || error!(Invalid, "a malformed `$` in the template of inline assembly");
    while !template.is_empty() {
        let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number =
            |text: &[u8]| str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(invalid);
        let (piece, length) = match template {
            [b'$', b'$', ..] => (Piece::Text(if is_intel { b"" } else { b"$" }), 2),
            [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                variant = (*mark != b')').then(|| variant.map_or(0, |index| index + 1));
                (Piece::Text(b""), 2)
            }
            [b'$', b'{', rest @ ..] => {
                let inside = &rest[..rest.iter().position(|&byte| byte == b'}').ok_or_else(invalid)?];
                let piece = match inside.split_at(digits(inside)) {
                    (b"", b":uid") => Piece::Unique,
                    (b"", b":private") => Piece::PrivatePrefix,
                    (text, []) => Piece::Operand { number: number(text)?, modifier: None },
                    (text, &[b':', letter]) => {
                        Piece::Operand { number: number(text)?, modifier: Some(letter.into()) }
                    }
                    _ => return Err(invalid()),
                };
                (piece, inside.len() + 3)
            }
            [b'$', rest @ ..] => {
                (Piece::Operand { number: number(&rest[..digits(rest)])?, modifier: None }, 1 + digits(rest))
            }
            _ => {
                let length = template.iter().position(|&byte| byte == b'$').unwrap_or(template.len());
                (Piece::Text(&template[..length]), length)
            }
        };
        if variant.is_none_or(|index| index == usize::from(is_intel)) {
            pieces.push(piece);
        }
        template = &template[length..];
    }
    Ok(pieces)
}

/// The statements of `text` without comments. Strings are not understood, but stand only in directives,
/// which no caller takes lightly.
pub fn statements(text: &[u8], comment: &str) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    let code: String = [first]
        .into_iter()
        .chain(parts.map(|part| part.split_once("*/").map_or(part, |split| split.1)))
        .collect();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    let lines = lines.map(|line| line.split(comment).next().unwrap_or_default());
    lines
        .flat_map(|line| line.split(';'))
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The log2 of the alignment, if that is all that the statements ask for.
pub fn alignment(statements: &[String]) -> Option<u8> {
    const LARGEST: u8 = 12;
    let [only] = statements else { return None };
    only.strip_prefix(".p2align")?.trim().parse().ok().filter(|&log2| log2 <= LARGEST)
}

/// Whether the statements are instructions on registers and numbers, whose bytes are the same anywhere.
pub fn is_self_contained(statements: &[String], registers: &RegisterFile) -> bool {
    statements.iter().all(|statement| {
        let mut words = statement
            .split([' ', '\t', ',', '(', ')', '[', ']', '%', '$', '-', '+', '*'])
            .filter(|word| !word.is_empty());
        let is_mnemonic = |word: &str| word.chars().all(|letter| letter.is_ascii_alphanumeric());
        let is_number = |word: &str| {
            word.strip_prefix("0x")
                .map_or(word.parse::<u64>().is_ok(), |hex| u64::from_str_radix(hex, 16).is_ok())
        };
        let is_register = |word: &str| registers.names.iter().any(|(name, _)| *name == word);
        // A jump or call to a number needs a relocation.
        words
            .next()
            .is_some_and(|word| is_mnemonic(word) && !word.starts_with('j') && !word.starts_with("call"))
            && words.all(|word| is_number(word) || is_register(word))
    })
}
