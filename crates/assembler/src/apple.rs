//! Apple's syntax: its directives, its names of relocations, and its short forms of NEON instructions.

use object::elf;

use crate::error::{Result, bail};
use crate::scanner::{Scanner, is_in_word};
use crate::source::string_length;
use crate::symbols::Meaning;
use crate::{Assembler, Machine};

/// The directives that stand for a `.section`.
const SECTIONS: [(&str, &str); 9] = [
    (".const", "__TEXT,__const"),
    (".const_data", "__DATA,__const"),
    (".cstring", "__TEXT,__cstring"),
    (".literal4", "__TEXT,__literal4"),
    (".literal8", "__TEXT,__literal8"),
    (".literal16", "__TEXT,__literal16"),
    (".mod_init_func", "__DATA,__mod_init_func"),
    (".mod_term_func", "__DATA,__mod_term_func"),
    (".static_data", "__DATA,__static_data"),
];

/// What follows an `@`, with what GNU's syntax has before and after the symbol for the same field.
const AARCH64_MODIFIERS: [(&str, &str, &str); 6] = [
    ("page", "", ""),
    ("pageoff", ":lo12:", ""),
    ("gotpage", ":got:", ""),
    ("gotpageoff", ":got_lo12:", ""),
    ("tlvppage", ":gottprel:", ""),
    ("tlvppageoff", ":gottprel_lo12:", ""),
];
const X86_MODIFIERS: [(&str, &str, &str); 1] = [("tlvp", "", "@gottpoff")];

const ARRANGEMENTS: [&str; 14] =
    ["16b", "8b", "8h", "4h", "4s", "2s", "2d", "1d", "1q", "2h", "b", "h", "s", "d"];
/// No instruction has more operands whose lanes can differ.
const MAX_VECTORS: u32 = 3;

/// The name here of the section with this specifier. The usual ones have the names that their directives have.
pub fn section_name(specifier: &[u8]) -> &[u8] {
    let mut parts = specifier.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    match (parts.next(), parts.next()) {
        (Some(b"__TEXT"), Some(b"__text")) => b".text",
        (Some(b"__DATA"), Some(b"__data")) => b".data",
        (Some(b"__DATA"), Some(b"__bss")) => b".bss",
        _ => specifier,
    }
}

/// Rewrites the relocations in the operands of an instruction as GNU's syntax has them.
fn respell_modifiers(mut text: &[u8], modifiers: &[(&str, &str, &str)]) -> Vec<u8> {
    let (mut out, mut operand_start) = (Vec::new(), 0);
    while let Some(&byte) = text.first() {
        let mut after = Scanner::new(&text[1..]);
        if let Some(row) = after.keyword(|word| modifiers.iter().find(|row| byte == b'@' && row.0 == word)) {
            out.splice(operand_start..operand_start, row.1.bytes());
            out.extend(row.2.bytes());
            text = after.rest();
            continue;
        }
        let length = if byte == b'"' { string_length(text) } else { 1 };
        out.extend(&text[..length]);
        text = &text[length..];
        if b",#".contains(&byte) {
            operand_start = out.len();
        }
    }
    out
}

/// Each place after a vector register that has no arrangement, with the number of the operand that it is in.
fn bare_vectors(text: &[u8]) -> Vec<(usize, u32)> {
    let (mut found, mut start, mut is_listed, mut operands) = (Vec::new(), 0, false, 0);
    for piece in text.split_inclusive(|&byte| !is_in_word(byte)) {
        let word = &piece[..piece.iter().take_while(|&&byte| is_in_word(byte)).count()];
        if matches!(word, [b'v' | b'V', b'0'..=b'9'] | [b'v' | b'V', b'1'..=b'3', b'0'..=b'9']) {
            found.push((start + word.len(), operands));
        }
        is_listed = (is_listed || piece.ends_with(b"{")) && !piece.ends_with(b"}");
        if !is_listed && found.last().is_some_and(|last| last.1 == operands) {
            operands += 1;
        }
        start += piece.len();
    }
    found
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn apple_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        match name {
            ".private_extern" => self.mark(line, |entry| {
                entry.binding = entry.binding.or(Some(elf::STB_GLOBAL));
                entry.visibility = Some(elf::STV_HIDDEN);
            })?,
            ".weak_definition" | ".weak_def_can_be_hidden" | ".weak_reference" => {
                self.mark(line, |entry| entry.binding = Some(elf::STB_WEAK))?
            }
            ".align" => return self.data_directive(".p2align", line),
            ".section" | ".pushsection" => {
                if name == ".pushsection" {
                    self.sections.push();
                }
                self.enter_specified(line.take_rest());
            }
            ".zerofill" => {
                let (segment, _, section) = (line.word(), line.expect(b',')?, line.word());
                let specifier = [segment, section, b"zerofill"].join(&b',');
                if line.eat(b',') {
                    self.reserve(&specifier, line)?;
                }
            }
            ".lcomm" => self.reserve(b"__DATA,__bss", line)?,
            ".comm" => {
                let (id, size, align_log2) = self.sized_symbol(line)?;
                (self.symbols[id].size, self.symbols[id].binding) =
                    (Some(crate::expression::Value::number(size as i64)), Some(elf::STB_GLOBAL));
                self.symbols.define(id, Meaning::Common { align_log2 })?;
            }
            // The caller keeps each section in one piece and states the version. The others are hints.
            ".subsections_via_symbols"
            | ".alt_entry"
            | ".build_version"
            | ".macosx_version_min"
            | ".data_region"
            | ".end_data_region"
            | ".loh" => _ = line.take_rest(),
            _ => match SECTIONS.iter().find(|row| row.0 == name) {
                Some(row) => self.enter_specified(row.1.as_bytes()),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn enter_specified(&mut self, specifier: &[u8]) {
        let name = section_name(specifier);
        self.sections.enter_named(name, 0);
        if name != specifier {
            return;
        }
        let has =
            |word: &[u8]| specifier.split(|byte| b",+".contains(byte)).any(|part| part.trim_ascii() == word);
        let section = self.sections.section();
        section.flags.0 |= elf::SHF_ALLOC.0;
        section.flags.0 |= if has(b"pure_instructions") { elf::SHF_EXECINSTR.0 } else { 0 };
        section.flags.0 |= if has(b"__TEXT") { 0 } else { elf::SHF_WRITE.0 };
        if has(b"zerofill") {
            section.kind = elf::SHT_NOBITS;
        }
    }

    /// A name, a size, and perhaps the log2 of an alignment.
    fn sized_symbol(&mut self, line: &mut Scanner) -> Result<(crate::symbols::SymbolId, u64, u8)> {
        let (id, size) = (self.symbol_and_comma(line)?, self.number(line)?);
        match self.optional(line)?.unwrap_or(0) {
            align_log2 @ 0..=15 => Ok((id, size, align_log2 as u8)),
            _ => bail!("the log2 of an alignment must be at most 15"),
        }
    }

    fn reserve(&mut self, specifier: &[u8], line: &mut Scanner) -> Result<()> {
        let (id, size, align_log2) = self.sized_symbol(line)?;
        self.sections.push();
        self.enter_specified(specifier);
        self.align(align_log2, None, u64::MAX);
        self.symbols.define(id, Meaning::Label(self.sections.here()))?;
        self.sections.repeat(&[0], size)?;
        self.sections.pop()
    }

    pub(crate) fn apple_instruction(&mut self, mnemonic: String, line: &mut Scanner) -> Result<()> {
        let is_aarch64 = self.machine == Machine::AArch64;
        let mut text =
            respell_modifiers(line.take_rest(), if is_aarch64 { &AARCH64_MODIFIERS } else { &X86_MODIFIERS });
        let mut name = &*mnemonic;
        if let Some((short, lanes)) =
            mnemonic.split_once('.').filter(|parts| is_aarch64 && ARRANGEMENTS.contains(&parts.1))
        {
            (name, text) = (short, self.arrange(short, lanes, &text)?);
        }
        let line = &mut Scanner::new(&text);
        if is_aarch64 { self.aarch64_instruction(name, line) } else { self.x86_instruction(mnemonic, line) }?;
        line.end()
    }

    /// In a short form the mnemonic has the `lanes` of the first vector. The others have the same, or else the only
    /// ones that the instruction takes there.
    fn arrange(&mut self, mnemonic: &str, lanes: &str, text: &[u8]) -> Result<Vec<u8>> {
        let vectors = bare_vectors(text);
        let choices: Vec<_> = [lanes].into_iter().chain(ARRANGEMENTS).collect();
        let others = vectors.last().map_or(0, |last| last.1.min(MAX_VECTORS - 1));
        for attempt in 0..choices.len().pow(others) {
            self.source.spend(text.len() as u64)?;
            let mut arranged = text.to_vec();
            for &(end, operand) in vectors.iter().rev() {
                let digit =
                    |place: u32| attempt / choices.len().pow(place.min(MAX_VECTORS - 2)) % choices.len();
                let choice = choices[operand.checked_sub(1).map_or(0, digit)];
                arranged.splice(end..end, format!(".{choice}").bytes());
            }
            if self.takes_operands(mnemonic, Scanner::new(&arranged)) {
                return Ok(arranged);
            }
        }
        bail!("no known form of the instruction takes these operands")
    }
}
