//! Cuts texts into statements, without their comments. Expansions wait on a stack.

use crate::Machine;
use crate::error::{Result, bail};

/// Expansions may add this many bytes, and `GROWTH` more for each byte of the input.
const ALLOWANCE: u64 = 16 << 20;
const GROWTH: u64 = 64;
const MAX_DEPTH: usize = 256;

struct Text {
    bytes: Vec<u8>,
    position: usize,
    /// How many more times it is read.
    repeats: u64,
    /// For a macro, how many conditions were open at its start.
    conditions: Option<usize>,
}

#[derive(Default)]
pub struct Source {
    stack: Vec<Text>,
    input_bytes: u64,
    spent: u64,
}

impl Source {
    pub fn begin(&mut self, text: &[u8]) {
        self.input_bytes += text.len() as u64;
        self.stack = vec![Text { bytes: text.to_vec(), position: 0, repeats: 0, conditions: None }];
    }

    /// Accounts for work that the size of the input does not bound.
    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > ALLOWANCE + GROWTH * self.input_bytes {
            bail!(Limit, "it expands to more than {} MiB and {GROWTH} times its size", ALLOWANCE >> 20);
        }
        Ok(())
    }

    /// Has `bytes` read next, `count` times. The first time is paid for.
    pub fn push(&mut self, bytes: Vec<u8>, count: u64, conditions: Option<usize>) -> Result<()> {
        let Some(repeats) = count.checked_sub(1).filter(|_| !bytes.is_empty()) else { return Ok(()) };
        self.spend(repeats.saturating_mul(bytes.len() as u64))?;
        if self.stack.len() > MAX_DEPTH {
            bail!(Limit, "macros, repetitions and files nest more than {MAX_DEPTH} deep");
        }
        self.stack.push(Text { bytes, position: 0, repeats, conditions });
        Ok(())
    }

    /// Drops the rest of the innermost macro, and returns how many conditions were open at its start.
    pub fn leave_macro(&mut self) -> Option<usize> {
        std::iter::from_fn(|| self.stack.pop()).find_map(|text| text.conditions)
    }

    /// Puts the next statement in `statement`, or returns false at the end. Where `;` starts a comment, `%%` separates.
    pub fn next(
        &mut self,
        machine: Machine,
        has_semicolon_comments: bool,
        statement: &mut Vec<u8>,
    ) -> Result<bool> {
        statement.clear();
        while let Some(text) = self.stack.last_mut() {
            if text.position < text.bytes.len() {
                text.position +=
                    cut(&text.bytes[text.position..], machine, has_semicolon_comments, statement)?;
                return Ok(true);
            } else if text.repeats > 0 {
                (text.position, text.repeats) = (0, text.repeats - 1);
            } else {
                self.stack.pop();
            }
        }
        Ok(false)
    }
}

/// Copies the first statement of `text`, and returns how many bytes it takes there.
fn cut(
    text: &[u8],
    machine: Machine,
    has_semicolon_comments: bool,
    statement: &mut Vec<u8>,
) -> Result<usize> {
    let (mut rest, mut is_blank) = (text, true);
    loop {
        let length = match rest {
            [] => return Ok(text.len()),
            [b';', ..] if has_semicolon_comments => 0,
            [b'%', b'%', after @ ..] if has_semicolon_comments => return Ok(text.len() - after.len()),
            [b'\n' | b';', after @ ..] => return Ok(text.len() - after.len()),
            [b'/', b'*', after @ ..] => {
                let Some(end) = comment_end(after) else { bail!("a comment has no end") };
                statement.push(b' ');
                rest = &after[end + 2..];
                continue;
            }
            [b'/', b'/', ..] => 0,
            // On AArch64 it also marks an immediate.
            [b'#', ..] if is_blank || machine != Machine::AArch64 => 0,
            _ => token_length(rest),
        };
        if length == 0 {
            rest = &rest[line_length(rest)..];
            continue;
        }
        is_blank &= rest[0].is_ascii_whitespace();
        statement.extend_from_slice(&rest[..length]);
        rest = &rest[length..];
    }
}

/// Respells what LLVM reads otherwise than the GNU assembler does, on the targets whose comments start with `#`: a
/// comment after `//`, and Intel syntax, in which LLVM never needs `%` before a register.
pub fn respell(mut text: &[u8]) -> Vec<u8> {
    const INTEL: &[u8] = b".intel_syntax";
    let mut respelled = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let (before, length, after): (&[u8], _, &[u8]) = match text {
            [b'/', b'*', inside @ ..] => (b"", comment_end(inside).map_or(text.len(), |end| end + 4), b""),
            [b'/', b'/', ..] => (b"#", line_length(text), b""),
            [b'#', ..] => (b"", line_length(text), b""),
            _ => match text.strip_prefix(INTEL) {
                Some([] | [b'\n' | b';', ..]) => (b"", INTEL.len(), b" noprefix"),
                _ => (b"", token_length(text), b""),
            },
        };
        [before, &text[..length], after].iter().for_each(|piece| respelled.extend_from_slice(piece));
        text = &text[length..];
    }
    respelled
}

fn comment_end(text: &[u8]) -> Option<usize> {
    text.windows(2).position(|pair| pair == b"*/")
}

fn line_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte != b'\n').count()
}

/// The bytes of the string or character that `text` starts with, or else 1.
fn token_length(text: &[u8]) -> usize {
    match text {
        [b'"', ..] => string_length(text),
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', b'\\', _, ..] | [b'\'', _, b'\'', ..] => 3,
        [b'\'', next, ..] if *next != b'\n' => 2,
        _ => 1,
    }
}

/// The bytes of the string that `text` starts with, quotes included, or all of them if it has no end.
pub fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length) {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    length.min(text.len())
}
