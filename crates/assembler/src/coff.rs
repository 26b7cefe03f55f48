//! The directives that COFF spells in its own way. Their results keep ELF's numbers.

use object::elf;

use crate::error::{Result, bail};
use crate::scanner::Scanner;
use crate::sections::{empty_section, section_name};
use crate::symbols::SymbolId;
use crate::{Assembler, Group};

const FUNCTION: u32 = 0x20;

#[derive(Default)]
pub struct State {
    /// The symbol between `.def` and `.endef`.
    described: Option<SymbolId>,
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn coff_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        let Some(State { described }) = self.coff else { return Ok(false) };
        match (name, described) {
            (".def", None) => self.coff = Some(State { described: Some(self.symbols.named(&line.name()?)) }),
            // `.globl` says the same.
            (".scl", Some(_)) => _ = self.number::<u8>(line)?,
            (".type", Some(id)) => {
                let is_function = self.number::<u32>(line)? == FUNCTION;
                self.symbols[id].kind = is_function.then_some(elf::STT_FUNC);
            }
            (".endef", Some(_)) => self.coff = Some(State::default()),
            (".section", _) => self.switch_coff_section(line)?,
            (".pushsection", _) => {
                self.sections.push();
                self.switch_coff_section(line)?;
            }
            (".ident", _) => _ = line.string()?,
            _ if name == ".comm" || name.starts_with(".cfi_") => {
                bail!("a directive that means something else in COFF")
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn switch_coff_section(&mut self, line: &mut Scanner) -> Result<()> {
        let mut wanted = empty_section(&section_name(line)?, None);
        let implied: &[u8] = match wanted.name.split(|&byte| byte == b'$').next().unwrap_or_default() {
            b".text" => b"x",
            b".bss" => b"b",
            b".rdata" | b".xdata" | b".pdata" => b"r",
            _ => b"w",
        };
        let letters = if line.eat(b',') { line.string()? } else { implied.to_vec() };
        let has = |letter| letters.contains(&letter);
        if wanted.name == b".drectve" {
            (wanted.kind, wanted.flags) = (elf::SHT_NOTE, elf::SHF_EXCLUDE);
        } else if letters.iter().all(|letter| b"bdrwx".contains(letter)) {
            let is_writable = has(b'w') || !has(b'r') && !has(b'x');
            let flags =
                [(true, elf::SHF_ALLOC), (is_writable, elf::SHF_WRITE), (has(b'x'), elf::SHF_EXECINSTR)];
            wanted.flags.0 = flags.iter().filter(|flag| flag.0).map(|flag| flag.1.0).sum();
            wanted.kind = if has(b'b') { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
        } else {
            bail!("an unknown flag of a section");
        }
        if line.eat(b',') {
            let is_comdat = line.eat_word("discard");
            if !is_comdat && !line.eat_word("one_only") {
                bail!("an unknown kind of comdat");
            }
            line.expect(b',')?;
            wanted.group = Some(Group { name: line.name()?.into(), is_comdat });
        }
        self.sections.enter(wanted, 0);
        Ok(())
    }
}
