//! Macros, repetitions and conditions: the directives that decide which statements are read.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::error::{Result, bail, error};
use crate::scanner::{Scanner, is_in_word};
use crate::source::string_length;
use crate::{Assembler, Machine, aarch64, x86};

/// The value of each parameter.
type Arguments<'m> = FxHashMap<&'m [u8], &'m [u8]>;

struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<u8>,
}

struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_rest: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// A later branch may still be taken.
    Waiting,
    Done,
}

#[derive(Default)]
pub struct Macros {
    by_name: FxHashMap<String, Rc<Macro>>,
    conditions: Vec<Branch>,
    /// The value of `\@`.
    expansions: u64,
    /// Whether `.altmacro` is in effect.
    is_alternate: bool,
}

impl Macros {
    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|&branch| branch != Branch::Taken)
    }

    pub fn check_closed(&self) -> Result<()> {
        if self.conditions.is_empty() { Ok(()) } else { Err(error!("`.if` has no `.endif`")) }
    }
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn macro_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".macro" => self.define_macro(line)?,
            ".purgem" => _ = self.macros.by_name.remove(&lowercase(&line.name()?)),
            ".exitm" => {
                let open = self.source.leave_macro().ok_or_else(|| error!("there is no macro to leave"))?;
                self.macros.conditions.truncate(open);
            }
            ".altmacro" | ".noaltmacro" => self.macros.is_alternate = name == ".altmacro",
            ".rept" | ".rep" => {
                let count = self.number(line)?;
                let body = self.repeated_body()?;
                self.source.push(body, count, None)?;
            }
            ".irp" | ".irpc" => self.repeat_for_each(name == ".irpc", line)?,
            ".else" | ".elseif" => {
                let branch = self.macros.conditions.pop().ok_or_else(|| error!("there is no `.if`"))?;
                let branch = match branch {
                    Branch::Waiting if name == ".else" || self.constant(line)? != 0 => Branch::Taken,
                    Branch::Waiting => Branch::Waiting,
                    _ => Branch::Done,
                };
                line.take_rest();
                self.macros.conditions.push(branch);
            }
            ".endif" => _ = self.macros.conditions.pop().ok_or_else(|| error!("there is no `.if`"))?,
            _ => {
                let Some(test) = name.strip_prefix(".if") else { return Ok(false) };
                let branch = if self.holds(test, line)? { Branch::Taken } else { Branch::Waiting };
                self.macros.conditions.push(branch);
            }
        }
        Ok(true)
    }

    /// Passes over a statement in a branch that is not taken.
    pub(crate) fn skip(&mut self, mut line: Scanner) -> Result<()> {
        let name = line.lowercase_word();
        if name.starts_with(".if") {
            self.macros.conditions.push(Branch::Done);
        } else if matches!(&*name, ".else" | ".elseif" | ".endif") {
            self.macro_directive(&name, &mut line)?;
        }
        Ok(())
    }

    fn holds(&mut self, test: &str, line: &mut Scanner) -> Result<bool> {
        Ok(match test {
            "" | "ne" => self.constant(line)? != 0,
            "eq" => self.constant(line)? == 0,
            "lt" => self.constant(line)? < 0,
            "le" => self.constant(line)? <= 0,
            "gt" => self.constant(line)? > 0,
            "ge" => self.constant(line)? >= 0,
            "def" | "ndef" | "notdef" => self.symbols.is_defined(&line.name()?) == (test == "def"),
            "b" | "nb" => line.take_rest().is_empty() == (test == "b"),
            "c" | "nc" => {
                let first = line.take_while(|byte| byte != b',').trim_ascii();
                line.expect(b',')?;
                (first == line.take_rest()) == (test == "c")
            }
            "eqs" | "nes" => {
                let first = line.string()?;
                line.expect(b',')?;
                (first == line.string()?) == (test == "eqs")
            }
            _ => bail!("an unknown directive"),
        })
    }

    /// Takes the statements up to the `end` that matches.
    fn body(&mut self, starts: &[(&str, ())], end: &str) -> Result<Vec<u8>> {
        let (mut body, mut statement, mut depth) = (Vec::new(), Vec::new(), 0);
        while self.next_statement(&mut statement)? {
            self.source.spend(statement.len() as u64 + 1)?;
            let mut line = Scanner::new(&statement);
            while line.label().is_some() {}
            let labels = statement.trim_ascii().len() - line.rest().len();
            if line.one_of(starts).is_some() {
                depth += 1;
            } else if line.eat_word(end) || end == ".endm" && line.eat_word(".endmacro") {
                if depth == 0 {
                    body.extend(&statement.trim_ascii()[..labels]);
                    return Ok(body);
                }
                depth -= 1;
            }
            body.extend(statement.trim_ascii());
            body.push(b'\n');
        }
        bail!("there is no `{end}`")
    }

    fn repeated_body(&mut self) -> Result<Vec<u8>> {
        self.body(&[(".rept", ()), (".rep", ()), (".irp", ()), (".irpc", ())], ".endr")
    }

    fn repeat_for_each(&mut self, takes_characters: bool, line: &mut Scanner) -> Result<()> {
        let (name, mut values) = (line.name()?, Vec::new());
        line.eat(b',');
        while !line.is_done() {
            let value = self.argument(line)?;
            if takes_characters {
                values.extend(value.iter().map(|&byte| vec![byte]));
            } else {
                values.push(value);
            }
            line.eat(b',');
        }
        values.resize(values.len().max(1), Vec::new());
        let (body, mut text) = (self.repeated_body()?, Vec::new());
        for value in &values {
            self.substitute(&body, &Arguments::from_iter([(&*name, &value[..])]), &mut text)?;
        }
        self.source.push(text, 1, None)
    }

    fn define_macro(&mut self, line: &mut Scanner) -> Result<()> {
        let (name, mut parameters) = (lowercase(&line.name()?), Vec::new());
        line.eat(b',');
        while !line.is_done() {
            let name = line.name()?.into_owned();
            let has_qualifier = line.eat(b':');
            let is_required = has_qualifier && line.eat_word("req");
            let takes_rest = has_qualifier && line.eat_word("vararg");
            let default = if line.eat(b'=') { self.argument(line)? } else { Vec::new() };
            parameters.push(Parameter { name, default, is_required, takes_rest });
            line.eat(b',');
        }
        let body = self.body(&[(".macro", ())], ".endm")?;
        let is_instruction = if self.machine == Machine::AArch64 {
            aarch64::is_mnemonic(&name)
        } else {
            x86::is_mnemonic(&name)
        };
        // It would have to change the instructions of the compiled code too.
        if is_instruction && self.template.is_some() {
            bail!("a template's macro has the name of an instruction");
        }
        if self.macros.by_name.insert(name, Rc::new(Macro { parameters, body })).is_some() {
            bail!("the macro is already defined");
        }
        Ok(())
    }

    pub(crate) fn expand(&mut self, name: &str, line: &mut Scanner) -> Result<()> {
        let definition = self.macros.by_name[name].clone();
        let (parameters, mut next) = (&definition.parameters, 0);
        let mut values = vec![Vec::new(); parameters.len()];
        while !line.is_done() {
            self.source.spend(parameters.len() as u64)?;
            let mut after = *line;
            let word = after.word();
            let is_named = !after.starts_with("==") && after.eat(b'=');
            let index = match parameters.iter().position(|parameter| is_named && parameter.name == word) {
                Some(index) => {
                    *line = after;
                    index
                }
                None => next,
            };
            let parameter = parameters.get(index).ok_or_else(|| error!("too many arguments"))?;
            values[index] =
                if parameter.takes_rest { line.take_rest().to_vec() } else { self.argument(line)? };
            next = index + 1;
            line.eat(b',');
        }
        let mut arguments = Arguments::default();
        for (Parameter { name, default, is_required, .. }, value) in parameters.iter().zip(&values) {
            self.source.spend(name.len() as u64)?;
            if *is_required && value.is_empty() {
                bail!("the argument `{}` is missing", name.escape_ascii());
            }
            arguments.insert(name, if value.is_empty() { default } else { value });
        }
        let mut text = Vec::new();
        self.substitute(&definition.body, &arguments, &mut text)?;
        self.macros.expansions += 1;
        self.source.push(text, 1, Some(self.macros.conditions.len()))
    }

    /// Takes an argument, which ends at a comma, or at a blank between two operands.
    fn argument(&mut self, line: &mut Scanner) -> Result<Vec<u8>> {
        let text = line.rest();
        if self.macros.is_alternate && line.eat(b'%') {
            return Ok(self.constant(line)?.to_string().into());
        }
        if self.macros.is_alternate && line.eat(b'<') {
            let inside = line.take_while(|byte| byte != b'>');
            return line.expect(b'>').map(|()| inside.to_vec());
        }
        if line.peek() == Some(b'"') {
            let quoted = &line.take(string_length(text))[1..];
            return Ok(quoted.strip_suffix(b"\"").unwrap_or(quoted).to_vec());
        }
        let (mut value, mut depth, mut length) = (Vec::new(), 0usize, 0);
        while let Some(&byte) = text.get(length) {
            let mut count = 1;
            match byte {
                b',' if depth == 0 => break,
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                b'"' => count = string_length(&text[length..]),
                _ if byte.is_ascii_whitespace() && depth == 0 => {
                    let after = text[length..].trim_ascii_start();
                    let is_operator =
                        |byte: Option<&u8>| byte.is_some_and(|byte| b"+-*/<>&|^=".contains(byte));
                    if !is_operator(value.last()) && !is_operator(after.first()) {
                        break;
                    }
                    length = text.len() - after.len();
                    continue;
                }
                _ => {}
            }
            value.extend(&text[length..length + count]);
            length += count;
        }
        line.take(length);
        Ok(value)
    }

    fn substitute(&mut self, mut body: &[u8], arguments: &Arguments, text: &mut Vec<u8>) -> Result<()> {
        let (number, mut is_quoted) = (self.macros.expansions.to_string(), false);
        let word = |text: &[u8]| text.iter().take_while(|&&byte| is_in_word(byte)).count();
        while !body.is_empty() {
            let (length, replacement) = match body {
                [b'\\', b'(', b')', ..] => (3, Some(&b""[..])),
                [b'\\', b'@', ..] => (2, Some(number.as_bytes())),
                [b'\\', b'"', ..] => (2, None),
                [b'\\', rest @ ..] => (1 + word(rest), arguments.get(&rest[..word(rest)]).copied()),
                _ => {
                    is_quoted ^= body[0] == b'"';
                    let (length, takes_bare_names) =
                        (word(body).max(1), self.macros.is_alternate && !is_quoted);
                    (length, takes_bare_names.then(|| arguments.get(&body[..length]).copied()).flatten())
                }
            };
            let piece = replacement.unwrap_or(&body[..length]);
            self.source.spend(piece.len().max(length) as u64)?;
            text.extend(piece);
            body = &body[length..];
        }
        Ok(())
    }
}

fn lowercase(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_ascii_lowercase()
}
