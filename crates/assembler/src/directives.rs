//! Finds the handler of a directive, and has those for symbols and for the assembler's own state.

use object::elf::{self, SymbolType};

use crate::data::align_log2;
use crate::error::{Result, bail};
use crate::expression::Value;
use crate::scanner::Scanner;
use crate::sections::type_name;
use crate::symbols::{Entry, Meaning, SymbolId};
use crate::{Assembler, Machine};

const SYMBOL_TYPES: [(&str, SymbolType); 10] = [
    ("function", elf::STT_FUNC),
    ("stt_func", elf::STT_FUNC),
    ("object", elf::STT_OBJECT),
    ("stt_object", elf::STT_OBJECT),
    ("tls_object", elf::STT_TLS),
    ("stt_tls", elf::STT_TLS),
    ("notype", elf::STT_NOTYPE),
    ("stt_notype", elf::STT_NOTYPE),
    ("gnu_indirect_function", elf::STT_GNU_IFUNC),
    ("stt_gnu_ifunc", elf::STT_GNU_IFUNC),
];

impl Assembler<'_> {
    pub(crate) fn directive(&mut self, name: &str, line: &mut Scanner) -> Result<()> {
        if self.coff_directive(name, line)? {
            return Ok(());
        }
        if let Some(name) = name.strip_prefix(".cfi_") {
            return self.frame_directive(name, line);
        }
        if self.is_apple && self.apple_directive(name, line)? {
            return Ok(());
        }
        let of_machine =
            if self.machine == Machine::AArch64 { Self::aarch64_directive } else { Self::x86_directive };
        let handlers = [
            of_machine,
            Self::data_directive,
            Self::section_directive,
            Self::symbol_directive,
            Self::macro_directive,
            Self::other_directive,
        ];
        for handler in handlers {
            if handler(self, name, line)? {
                return Ok(());
            }
        }
        bail!("an unknown directive")
    }

    fn other_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".error" | ".err" | ".abort" => bail!("the text reports an error"),
            ".warning" => self.warnings.push(String::from_utf8_lossy(&line.string()?).into()),
            ".include" => {
                let text = self.file(line)?;
                self.source.spend(text.len() as u64)?;
                self.source.push(text, 1, None)?;
            }
            ".ident" => {
                self.sections.push();
                self.sections.enter_named(b".comment", 0);
                let section = self.sections.section();
                (section.flags.0, section.entry_size) = (elf::SHF_MERGE.0 | elf::SHF_STRINGS.0, 1);
                let start: &[u8] = if self.sections.draft().size == 0 { b"\0" } else { b"" };
                self.data(&[start, &line.string()?, b"\0"].concat())?;
                self.sections.pop()?;
            }
            // With a number, it would start a table of lines.
            ".file" => _ = line.string()?,
            // Link-time optimization puts it before each module's assembly, mostly with nothing to discard.
            ".lto_discard" => {}
            // Every instruction is always allowed, and every symbol that is not defined is external.
            ".arch" | ".arch_extension" | ".cpu" | ".extern" | ".addrsig" | ".addrsig_sym" => {
                _ = line.take_rest()
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn symbol_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".globl" | ".global" => self.mark(line, |entry| {
                entry.binding =
                    entry.binding.filter(|&binding| binding == elf::STB_WEAK).or(Some(elf::STB_GLOBAL));
            })?,
            ".weak" => self.mark(line, |entry| entry.binding = Some(elf::STB_WEAK))?,
            ".local" => self.mark(line, |entry| entry.binding = Some(elf::STB_LOCAL))?,
            ".hidden" => self.mark(line, |entry| entry.visibility = Some(elf::STV_HIDDEN))?,
            ".protected" => self.mark(line, |entry| entry.visibility = Some(elf::STV_PROTECTED))?,
            ".type" => {
                let id = self.symbols.named(&line.name()?);
                line.eat(b',');
                self.symbols[id].kind = Some(type_name(line, &SYMBOL_TYPES)?);
            }
            ".size" => {
                let id = self.symbol_and_comma(line)?;
                self.symbols[id].size = Some(self.expression(line)?);
            }
            ".set" | ".equ" | ".equiv" => {
                let symbol = line.name()?;
                line.expect(b',')?;
                self.assign(&symbol, line, name != ".equiv")?;
            }
            ".weakref" => {
                let alias = line.name()?;
                line.expect(b',')?;
                self.symbols.define_weakref(&alias, &line.name()?)?;
            }
            ".symver" => {
                let id = self.symbol_and_comma(line)?;
                let versioned = line.take_while(|byte| byte > b' ' && !b",\"".contains(&byte));
                if !versioned.contains(&b'@') {
                    bail!("expected a name with a version");
                }
                self.symbols.versions.push((id.0 as usize, versioned.to_vec()));
            }
            ".comm" | ".lcomm" => self.common(name == ".lcomm", line)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(crate) fn symbol_and_comma(&mut self, line: &mut Scanner) -> Result<SymbolId> {
        let id = self.symbols.named(&line.name()?);
        line.expect(b',').map(|()| id)
    }

    pub(crate) fn mark(&mut self, line: &mut Scanner, change: fn(&mut Entry)) -> Result<()> {
        self.each(line, |this, line| {
            let id = this.symbols.named(&line.name()?);
            change(&mut this.symbols[id]);
            Ok(())
        })
    }

    fn common(&mut self, is_local: bool, line: &mut Scanner) -> Result<()> {
        let id = self.symbol_and_comma(line)?;
        let size: u64 = self.number(line)?;
        let alignment = self.optional(line)?.map(|bytes| align_log2(bytes as u64)).transpose()?;
        let entry = &mut self.symbols[id];
        (entry.size, entry.kind) = (Some(Value::number(size as i64)), Some(elf::STT_OBJECT));
        if !is_local && entry.binding != Some(elf::STB_LOCAL) {
            entry.binding = Some(elf::STB_GLOBAL);
            let natural = size.clamp(1, 16).next_power_of_two().ilog2() as u8;
            return self.symbols.define(id, Meaning::Common { align_log2: alignment.unwrap_or(natural) });
        }
        self.sections.push();
        self.sections.enter_named(b".bss", 1);
        let natural = if is_local { size.clamp(1, 8).ilog2() as u8 } else { 0 };
        self.align(alignment.unwrap_or(natural), None, u64::MAX);
        self.symbols.define(id, Meaning::Label(self.sections.here()))?;
        self.sections.repeat(&[0], size)?;
        self.sections.pop()
    }
}
