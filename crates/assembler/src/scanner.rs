//! The words, names and strings of one statement.

use std::borrow::Cow;

use crate::error::{Result, bail, error};

/// The unread rest of a statement. It never starts with a blank.
#[derive(Clone, Copy)]
pub struct Scanner<'t>(&'t [u8]);

pub fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self(text.trim_ascii())
    }

    pub fn rest(&self) -> &'t [u8] {
        self.0
    }

    pub fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.0.starts_with(text.as_bytes())
    }

    pub fn take(&mut self, count: usize) -> &'t [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest.trim_ascii_start();
        taken
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.0.iter().take_while(|&&byte| is_wanted(byte)).count())
    }

    pub fn take_rest(&mut self) -> &'t [u8] {
        self.take(self.0.len())
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.take(is_next.into());
        is_next
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(error!("expected `{}`", byte as char)) }
    }

    pub fn end(&self) -> Result<()> {
        self.peek().map_or(Ok(()), |byte| Err(error!("unexpected `{}`", byte.escape_ascii())))
    }

    pub fn word(&mut self) -> &'t [u8] {
        self.take_while(is_in_word)
    }

    pub fn lowercase_word(&mut self) -> String {
        String::from_utf8_lossy(self.word()).to_ascii_lowercase()
    }

    /// Takes the next word if `meaning` makes something of it in lower case.
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let (mut after, mut buffer) = (*self, [0; 32]);
        let word = after.word();
        let lowercase = buffer.get_mut(..word.len())?;
        lowercase.copy_from_slice(word);
        lowercase.make_ascii_lowercase();
        meaning(str::from_utf8(lowercase).ok()?).inspect(|_| *self = after)
    }

    /// Takes the next word if `table` has it.
    pub fn one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.keyword(|word| table.iter().find(|row| row.0 == word).map(|row| row.1))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.one_of(&[(word, ())]).is_some()
    }

    /// A word, or any text in quotes.
    pub fn name(&mut self) -> Result<Cow<'t, [u8]>> {
        let name = if self.peek() == Some(b'"') { self.string()?.into() } else { Cow::from(self.word()) };
        if name.is_empty() || name.contains(&0) {
            bail!("expected a name");
        }
        Ok(name)
    }

    /// Takes a name and a colon.
    pub fn label(&mut self) -> Option<Cow<'t, [u8]>> {
        let mut after = *self;
        if after.peek() != Some(b'"') {
            let word = after.word();
            return (!word.is_empty() && after.eat(b':')).then(|| word.into()).inspect(|_| *self = after);
        }
        after.name().ok().filter(|_| after.eat(b':')).inspect(|_| *self = after)
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let Some(mut rest) = self.0.strip_prefix(b"\"") else { bail!("expected a string") };
        let mut bytes = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b'"' => {
                    *self = Self::new(rest);
                    return Ok(bytes);
                }
                b'\\' => bytes.push(escaped(&mut rest)?),
                _ => bytes.push(byte),
            }
        }
        bail!("a string has no end")
    }

    /// A character after a quote. The closing quote may be missing.
    pub fn character(&mut self) -> Result<u8> {
        let mut rest = &self.0[1..];
        let byte = match rest.split_off_first() {
            Some(b'\\') => escaped(&mut rest)?,
            Some(&byte) => byte,
            None => bail!("expected a character"),
        };
        *self = Self::new(rest.strip_prefix(b"'").unwrap_or(rest));
        Ok(byte)
    }
}

/// Takes what follows a backslash.
fn escaped(rest: &mut &[u8]) -> Result<u8> {
    let digits = |rest: &mut &[u8], radix: u8, most: usize| {
        let values = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix.into()));
        let (count, value) = values.fold((0, 0u8), |(count, sum), digit| {
            (count + 1, sum.wrapping_mul(radix).wrapping_add(digit as u8))
        });
        *rest = &rest[count..];
        value
    };
    if matches!(rest.first(), Some(b'0'..=b'7')) {
        return Ok(digits(rest, 8, 3));
    }
    Ok(match rest.split_off_first() {
        Some(b'x' | b'X') => digits(rest, 16, usize::MAX),
        Some(b'b') => 8,
        Some(b't') => b'\t',
        Some(b'n') => b'\n',
        Some(b'v') => 11,
        Some(b'f') => 12,
        Some(b'r') => b'\r',
        Some(&byte @ (b'\\' | b'"' | b'\'')) => byte,
        _ => bail!("an unknown escape"),
    })
}
