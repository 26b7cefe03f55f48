//! AArch64. The first form in `instructions.txt` that takes a statement's operands gives its word.

mod addresses;
mod forms;
mod immediates;
mod matching;
mod operands;
mod relocations;
#[cfg(test)]
pub mod samples;

use std::collections::BTreeMap;

use object::elf;
use rustc_hash::FxHashMap;

use operands::Operand;
pub use operands::dwarf_number;
pub use relocations::{distance_bits, is_relative, is_thread_local, relocation};

use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::fixups::Field;
use crate::layout::Pattern;
use crate::scanner::Scanner;
use crate::sections::{Position, extend_with};
use crate::symbols::{Meaning, SymbolId};
use crate::{Assembler, Machine};

const NOP: u32 = 0xd503_201f;
const BRANCH: u32 = 0x1400_0000;

#[derive(Default)]
pub struct State {
    /// The names that `.req` has given to registers.
    aliases: FxHashMap<String, String>,
    deferred: Vec<Deferred>,
    /// By draft and by the size of the entries.
    pools: BTreeMap<(usize, u8), Pool>,
}

/// An instruction with an immediate that only the layout can tell.
struct Deferred {
    position: Position,
    template: Option<usize>,
    mnemonic: String,
    operands: Vec<Operand>,
    text: Vec<u8>,
}

/// The constants of `ldr x0, =value`.
#[derive(Default)]
struct Pool {
    entries: Vec<(Value, SymbolId)>,
    by_value: FxHashMap<Value, SymbolId>,
}

pub fn is_mnemonic(name: &str) -> bool {
    forms::ROWS.contains_key(name)
}

/// Appends no-ops, after any zeros that they need for their alignment.
pub fn pad(bytes: &mut Vec<u8>, count: usize) {
    extend_with(bytes, &[0], count % 4);
    extend_with(bytes, &NOP.to_le_bytes(), count - count % 4);
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn aarch64_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".inst" => self.each(line, |this, line| {
                let word = this.constant(line)?;
                this.begin_instruction();
                this.sections.append(&(word as u32).to_le_bytes())
            })?,
            ".ltorg" | ".pool" => self.write_pools()?,
            ".unreq" => _ = line.keyword(|name| self.aarch64.aliases.remove(name)),
            ".tlsdesccall" => {
                let value = self.expression(line)?;
                self.begin_instruction();
                self.add_fixup(0, Field::Chosen(elf::R_AARCH64_TLSDESC_CALL), value)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Marks where instructions or data start among code, as disassemblers and linkers need.
    pub(crate) fn map_contents(&mut self, is_code: bool) {
        if self.machine == Machine::AArch64
            && self.sections.is_code()
            && self.sections.draft().holds_code.replace(is_code) != Some(is_code)
        {
            let mark = self.label_here();
            self.symbols[mark].name = if is_code { b"$x" } else { b"$d" }.into();
        }
    }

    fn begin_instruction(&mut self) {
        let draft = self.sections.draft();
        if draft.holds_code == Some(false) && (!draft.size.is_multiple_of(4) || !draft.parts.is_empty()) {
            self.align(2, None, u64::MAX);
        }
        let section = self.sections.section();
        section.align_log2 = section.align_log2.max(2);
        self.map_contents(true);
    }

    pub(crate) fn aarch64_instruction(&mut self, mnemonic: &str, line: &mut Scanner) -> Result<()> {
        if line.eat_word(".req") {
            let aliases = &mut self.aarch64.aliases;
            let register =
                line.keyword(|name| Some(aliases.get(name).map_or(name, String::as_str).to_owned()));
            aliases.insert(mnemonic.into(), register.ok_or_else(|| error!("expected a register"))?);
            return Ok(());
        }
        if !is_mnemonic(mnemonic) {
            bail!("an unknown instruction");
        }
        let text = line.rest();
        let mut operands = self.aarch64_operands(line)?;
        self.begin_instruction();
        let word = match matching::encode(mnemonic, &operands) {
            Some((word, fixup)) => {
                fixup.map_or(Ok(()), |(kind, value)| self.add_fixup(0, Field::Chosen(kind), value))?;
                word
            }
            None if operands
                .iter_mut()
                .filter_map(Operand::value)
                .any(|value| value.constant().is_none()) =>
            {
                self.sections.check_zeros(false)?;
                let (position, text) = (self.sections.here(), [mnemonic.as_bytes(), b" ", text].concat());
                let deferred =
                    Deferred { position, template: self.template, mnemonic: mnemonic.into(), operands, text };
                self.aarch64.deferred.push(deferred);
                0
            }
            None => bail!("no known form of the instruction takes these operands"),
        };
        self.sections.append(&word.to_le_bytes())
    }

    /// Whether some form of an instruction takes all that is on the line.
    pub(crate) fn takes_operands(&mut self, mnemonic: &str, mut line: Scanner) -> bool {
        let operands = self.aarch64_operands(&mut line);
        line.is_done() && operands.is_ok_and(|operands| matching::encode(mnemonic, &operands).is_some())
    }

    pub(crate) fn encode_deferred(&mut self) -> Result<()> {
        for Deferred { position, template, mnemonic, mut operands, text } in
            std::mem::take(&mut self.aarch64.deferred)
        {
            for value in operands.iter_mut().filter_map(Operand::value) {
                *value = self.resolve(*value).and_then(Value::constant).map_or(*value, Value::number);
            }
            let Some((word, fixup)) = matching::encode(&mnemonic, &operands) else {
                let error = error!("no known form of the instruction takes these operands");
                return Err(error.in_statement(&text).in_template(template));
            };
            let fixup = fixup.map(|(kind, value)| crate::fixups::Fixup {
                position,
                value,
                field: Field::Chosen(kind),
                template,
            });
            self.fixups.extend(fixup);
            let bytes = &mut self.sections.drafts[position.draft as usize].bytes;
            bytes[position.at as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        Ok(())
    }

    /// The label of a constant in the next pool.
    fn literal(&mut self, value: Value, size: u8) -> SymbolId {
        let Pool { entries, by_value } = self.aarch64.pools.entry((self.sections.current, size)).or_default();
        *by_value.entry(value).or_insert_with(|| {
            let label = self.symbols.add(Meaning::Undefined);
            entries.push((value, label));
            label
        })
    }

    fn write_pools(&mut self) -> Result<()> {
        for size in [4, 8] {
            let Some(pool) = self.aarch64.pools.remove(&(self.sections.current, size)) else { continue };
            self.align(size.ilog2() as u8, Some(Pattern::new(0, 1)), u64::MAX);
            for (value, label) in pool.entries {
                self.symbols.define(label, Meaning::Label(self.sections.here()))?;
                self.integer(size, value)?;
            }
        }
        Ok(())
    }

    pub(crate) fn write_literal_pools(&mut self) -> Result<()> {
        while let Some(&(draft, _)) = self.aarch64.pools.keys().next() {
            self.sections.current = draft;
            self.write_pools()?;
        }
        Ok(())
    }

    /// A template keeps its pool, as the end of the section may be out of reach, and leaves the code aligned.
    pub(crate) fn end_aarch64_template(&mut self) -> Result<()> {
        if [4, 8].iter().any(|&size| self.aarch64.pools.contains_key(&(self.sections.current, size))) {
            let after = self.symbols.add(Meaning::Undefined);
            self.begin_instruction();
            self.add_fixup(0, Field::Chosen(elf::R_AARCH64_JUMP26), Value::symbol(after))?;
            self.sections.append(&BRANCH.to_le_bytes())?;
            self.write_pools()?;
            self.symbols.define(after, Meaning::Label(self.sections.here()))?;
        }
        self.begin_instruction();
        Ok(())
    }
}
