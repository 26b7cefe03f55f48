//! Tokens, one of which is always read ahead.

use std::borrow::Cow;
use std::ops::Range;

use crate::support::{Error, Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    End,
    /// A keyword or a number.
    Word,
    String,
    /// A word or string before a colon.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`, `!"string"`, or a lone `!`.
    Metadata,
    /// `#name`
    Hash,
    /// `^name`
    Summary,
    /// Any other byte, which is its text.
    Punctuation(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    /// Without sigil, quotes or colon.
    pub text: &'t [u8],
    pub quoted: bool,
    pub start: usize,
    pub end: usize,
}

impl<'t> Token<'t> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// Its text, with escapes replaced.
    #[inline]
    pub fn bytes(&self) -> Cow<'t, [u8]> {
        if self.quoted && self.text.contains(&b'\\') { unescape(self.text).into() } else { self.text.into() }
    }

    /// Whether it is `""`, which leaves something to be numbered.
    #[inline]
    pub fn is_nameless(&self) -> bool {
        self.quoted && self.text.is_empty()
    }

    /// The value of its text, if that is all decimal digits.
    #[inline]
    pub fn number(&self) -> Option<u64> {
        if self.quoted { None } else { decimal(self.text) }
    }

    #[cold]
    pub fn error(&self, message: std::fmt::Arguments) -> Error {
        error!(Invalid, "{message}").with_span(self.span())
    }
}

#[inline]
pub fn decimal(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |sum, &digit| {
        let digit = digit.is_ascii_digit().then(|| u64::from(digit - b'0'))?;
        sum.checked_mul(10)?.checked_add(digit)
    })
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        let (byte, skipped) = match (byte, text) {
            (b'\\', [b'\\', ..]) => (byte, 1),
            (b'\\', &[high, low, ..]) => {
                hex(high).zip(hex(low)).map_or((byte, 0), |(high, low)| (high << 4 | low, 2))
            }
            _ => (byte, 0),
        };
        bytes.push(byte);
        text = &text[skipped..];
    }
    bytes
}

/// Marks the bytes for which `$test` holds.
macro_rules! byte_set {
    ($byte:ident => $test:expr) => {{
        let (mut set, mut index) = ([false; 256], 0);
        while index < set.len() {
            let $byte = index as u8;
            set[index] = $test;
            index += 1;
        }
        set
    }};
}

static IN_WORD: [bool; 256] = byte_set!(byte => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'$' | b'.' | b'_' | b'\\'));
static STOPS_SKIPPING: [bool; 256] =
    byte_set!(byte => matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"' | b';' | b'/' | b'@'));

#[derive(Clone, Copy)]
pub struct Lexer<'t> {
    text: &'t [u8],
    pub token: Token<'t>,
    /// Where the token before ended.
    pub last_end: usize,
}

impl<'t> Lexer<'t> {
    /// Reads `text` from `position` on.
    #[inline]
    pub fn new(text: &'t [u8], position: usize) -> Self {
        let token = Token { kind: Kind::End, text: &[], quoted: false, start: position, end: position };
        let mut lexer = Self { text, token, last_end: position };
        lexer.bump();
        lexer
    }

    /// A lexer of the same text, from `position` on.
    pub fn at(&self, position: usize) -> Self {
        Self::new(self.text, position)
    }

    /// Gives the current token, and moves past it.
    #[inline]
    pub fn take(&mut self) -> Token<'t> {
        let token = self.token;
        self.bump();
        token
    }

    pub fn bump(&mut self) {
        self.last_end = self.token.end;
        let start = self.skip_blanks(self.token.end);
        let (kind, name) = match self.text.get(start) {
            None => {
                self.token = Token { kind: Kind::End, text: &[], quoted: false, start, end: start };
                return;
            }
            Some(b'%') => (Kind::Local, start + 1),
            Some(b'@') => (Kind::Global, start + 1),
            Some(b'!') => (Kind::Metadata, start + 1),
            Some(b'#') => (Kind::Hash, start + 1),
            Some(b'^') => (Kind::Summary, start + 1),
            Some(b'"') => (Kind::String, start),
            Some(b'$') if self.text.get(self.word_end(start)) != Some(&b':') => (Kind::Comdat, start + 1),
            Some(&byte) if IN_WORD[usize::from(byte)] => (Kind::Word, start),
            Some(_) => return self.punctuation(start),
        };
        let quoted = self.text.get(name) == Some(&b'"');
        let (text, end) = if quoted {
            let Some(close) = self.find(name + 1, b'"') else { return self.punctuation(name) };
            (&self.text[name + 1..close], close + 1)
        } else {
            let end = self.word_end(name);
            (&self.text[name..end], end)
        };
        self.token = if name == start && self.text.get(end) == Some(&b':') {
            Token { kind: Kind::Label, text, quoted, start, end: end + 1 }
        } else {
            Token { kind, text, quoted, start, end }
        };
    }

    #[inline]
    fn punctuation(&mut self, start: usize) {
        let text = &self.text[start..=start];
        self.token = Token { kind: Kind::Punctuation(text[0]), text, quoted: false, start, end: start + 1 };
    }

    #[inline]
    fn word_end(&self, mut position: usize) -> usize {
        while self.text.get(position).is_some_and(|&byte| IN_WORD[usize::from(byte)]) {
            position += 1;
        }
        position
    }

    #[inline]
    fn find(&self, from: usize, wanted: u8) -> Option<usize> {
        self.text[from..].iter().position(|&byte| byte == wanted).map(|offset| from + offset)
    }

    /// The first position from `position` on that is neither space nor comment.
    #[inline]
    fn skip_blanks(&self, mut position: usize) -> usize {
        loop {
            match self.text.get(position) {
                Some(b' ' | b'\n' | b'\t' | b'\r') => position += 1,
                Some(b';' | b'/') if let Some(end) = self.comment_end(position) => position = end,
                _ => return position,
            }
        }
    }

    fn comment_end(&self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let len = match rest {
            [b';', ..] => rest.iter().position(|&byte| byte == b'\n' || byte == b'\r'),
            [b'/', b'*', inside @ ..] => {
                inside.windows(2).position(|pair| pair == b"*/").map(|at| at + "/**/".len())
            }
            _ => return None,
        };
        Some(start + len.unwrap_or(rest.len()))
    }

    /// The first byte of the token after the current one.
    #[inline]
    pub fn peek_byte(&self) -> Option<u8> {
        self.text.get(self.skip_blanks(self.token.end)).copied()
    }

    pub fn starts_line(&self) -> bool {
        self.text[self.last_end..self.token.start].contains(&b'\n')
    }

    /// Steps over the bracket that is the current token, and all up to its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        self.visit_group(|_| {})
    }

    /// As `skip_group`, and tells `visit` where each `[`, `{` and `@` lies.
    pub fn visit_group(&mut self, mut visit: impl FnMut(usize)) -> Result<()> {
        let (opening, mut position, mut depth) = (self.token, self.token.start, 0usize);
        if !matches!(opening.kind, Kind::Punctuation(b'(' | b'[' | b'{')) {
            return Err(self.expected("an opening bracket"));
        }
        loop {
            let stop = self.text[position..].iter().position(|&byte| STOPS_SKIPPING[usize::from(byte)]);
            let Some(at) = stop.map(|offset| position + offset) else {
                return Err(opening.error(format_args!("this bracket is never closed")));
            };
            position = at + 1;
            match self.text[at] {
                b'(' => depth += 1,
                b'[' | b'{' => {
                    depth += 1;
                    visit(at);
                }
                b'@' => visit(at),
                b'"' => position = self.find(position, b'"').map_or(self.text.len(), |close| close + 1),
                b';' | b'/' => position = self.comment_end(at).unwrap_or(position),
                _ if depth > 1 => depth -= 1,
                _ => {
                    self.token.end = position;
                    self.bump();
                    return Ok(());
                }
            }
        }
    }

    #[inline]
    pub fn is(&self, punctuation: u8) -> bool {
        self.token.kind == Kind::Punctuation(punctuation)
    }

    #[inline]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.is(punctuation);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.expected(format_args!("`{}`", char::from(punctuation))))
        }
    }

    /// The current token if it is a word, and else nothing.
    #[inline]
    pub fn word(&self) -> &'t [u8] {
        if self.token.kind == Kind::Word { self.token.text } else { &[] }
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word() == word.as_bytes();
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// Takes the current word, if `meaning` knows it.
    #[inline]
    pub fn eat_as<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        meaning(self.word()).inspect(|_| self.bump())
    }

    #[inline]
    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'t>> {
        if self.token.kind == kind { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    pub fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        Ok(self.expect_kind(Kind::String, "a string")?.bytes())
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let number = self.eat_as(decimal).or_else(|| self.shorten_word().then(|| self.eat_as(decimal))?);
        number.ok_or_else(|| self.expected("a number"))
    }

    /// Cuts the current word where LLVM sees two that lack a space, as in `2x`, `i16-1` or `float-1.0`, and tells
    /// whether it did. This is tried only once the whole word has made no sense.
    #[cold]
    pub fn shorten_word(&mut self) -> bool {
        let word = self.word();
        let run = |from: usize, test: fn(&u8) -> bool| {
            from + word[from..].iter().take_while(|&byte| test(byte)).count()
        };
        let len = match word {
            [b'i' | b'b' | b'-', b'0'..=b'9', ..] | [b'0'..=b'9', ..] => run(1, u8::is_ascii_digit),
            _ => run(0, |&byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        };
        let is_float = matches!(word, [b'0', b'x', _, ..]) || word.get(len) == Some(&b'.');
        let is_cut = 0 < len && len < word.len() && !is_float;
        if is_cut {
            (self.token.text, self.token.end) = (&word[..len], self.token.start + len);
        }
        is_cut
    }

    /// A number in parentheses.
    pub fn bracketed_number(&mut self) -> Result<u64> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')').map(|()| number)
    }

    /// Reads `item`s between commas, up to and with the bracket `close`.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        const SHOWN_BYTES: usize = 40;
        let found = &self.text[self.token.start..self.token.end.min(self.token.start + SHOWN_BYTES)];
        match self.token.kind {
            Kind::End => {
                error!(Invalid, "expected {what}").with_span(self.last_end.saturating_sub(1)..self.last_end)
            }
            _ => self.token.error(format_args!(
                "expected {what}, found `{}`",
                String::from_utf8_lossy(found).escape_debug()
            )),
        }
    }
}
