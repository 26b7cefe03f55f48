//! x86, at 32 and 64 bits, in AT&T and Intel syntax.
//!
//! The operands of a statement are matched against every form of its mnemonic in `instructions.txt`, and the shortest
//! encoding wins.

mod encode;
mod evex;
mod forms;
mod matching;
mod operands;
mod registers;
mod relocations;
#[cfg(test)]
pub mod samples;

pub use encode::{Jump, pad};
pub use registers::{dwarf_number, starts_with_register};
pub use relocations::{Modifier, relocation};

use encode::Prefixes;
use evex::Decorations;

use crate::error::{Result, bail};
use crate::scanner::Scanner;
use crate::{Assembler, Machine};

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub is_intel: bool,
}

pub fn is_mnemonic(name: &str) -> bool {
    matching::readings(name, true).chain(matching::readings(name, false)).next().is_some()
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn x86_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match (name, self.machine) {
            (".intel_syntax", _) => {
                line.eat_word("noprefix");
                self.syntax.is_intel = true;
            }
            (".att_syntax", _) => {
                line.eat_word("prefix");
                self.syntax.is_intel = false;
            }
            (".code64", Machine::X86_64) | (".code32", Machine::X86_32) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `mnemonic` is empty if the statement starts with a brace.
    pub(crate) fn x86_instruction(&mut self, mut mnemonic: String, line: &mut Scanner) -> Result<()> {
        let (mut prefixes, mut decorations) = (Prefixes::default(), Decorations::default());
        if mnemonic.is_empty() && line.eat(b'{') {
            decorations.read_prefix(line)?;
            mnemonic = line.lowercase_word();
        }
        while prefixes.add(&mnemonic, self.machine)? {
            if line.is_done() {
                return self.sections.append(&prefixes.bytes().collect::<Vec<_>>());
            }
            mnemonic = line.lowercase_word();
        }
        let operands = self.x86_operands(line, &mut decorations)?;
        let Some(encoding) =
            matching::choose(&mnemonic, &operands, prefixes, decorations, self.machine, self.syntax)?
        else {
            if is_mnemonic(&mnemonic) {
                bail!("no known form of the instruction takes these operands");
            }
            bail!("an unknown instruction");
        };
        self.append_encoding(encoding)
    }
}
