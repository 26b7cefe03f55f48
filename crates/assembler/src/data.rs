//! The directives that add bytes.

use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::fixups::{Field, fits};
use crate::layout::{Pattern, Shape};
use crate::scanner::{Scanner, is_in_word};
use crate::{Assembler, Machine, x86};

const MAX_ALIGN_LOG2: u8 = 30;

pub fn leb128(bytes: &mut Vec<u8>, mut number: i64, is_signed: bool) {
    loop {
        let low = number as u8 & 0x7f;
        let is_last = if is_signed { matches!(number >> 6, 0 | -1) } else { number as u64 >> 7 == 0 };
        bytes.push(if is_last { low } else { low | 0x80 });
        if is_last {
            return;
        }
        number = if is_signed { number >> 7 } else { (number as u64 >> 7) as i64 };
    }
}

/// The log2 of an alignment in bytes.
pub fn align_log2(bytes: u64) -> Result<u8> {
    if bytes.count_ones() > 1 || bytes > 1 << MAX_ALIGN_LOG2 {
        bail!("an alignment must be a power of two, up to 2^{MAX_ALIGN_LOG2}");
    }
    Ok(bytes.max(1).ilog2() as u8)
}

/// Takes a decimal number, which may have a fraction and an exponent.
pub fn float<T: std::str::FromStr>(line: &mut Scanner) -> Result<T> {
    let text = line.take_while(|byte| is_in_word(byte) || b"+-".contains(&byte));
    str::from_utf8(text)
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or_else(|| error!("a bad floating-point number"))
}

impl Assembler<'_> {
    /// Returns false if `name` is no such directive.
    pub(crate) fn data_directive(&mut self, name: &str, line: &mut Scanner) -> Result<bool> {
        let is_aarch64 = self.machine == Machine::AArch64;
        match name {
            ".byte" | ".dc.b" => self.integers(1, line),
            ".word" if is_aarch64 => self.integers(4, line),
            ".2byte" | ".short" | ".hword" | ".value" | ".word" | ".dc.w" => self.integers(2, line),
            ".4byte" | ".long" | ".int" | ".dc.l" => self.integers(4, line),
            ".8byte" | ".quad" => self.integers(8, line),
            ".xword" | ".dword" if is_aarch64 => self.integers(8, line),
            ".dc.a" => self.integers(self.machine.address_bytes(), line),
            ".octa" => self.each(line, Self::octa),
            ".float" | ".single" => {
                self.each(line, |this, line| this.data(&float::<f32>(line)?.to_le_bytes()))
            }
            ".double" => self.each(line, |this, line| this.data(&float::<f64>(line)?.to_le_bytes())),
            ".ascii" => self.each(line, |this, line| this.string(line, b"")),
            ".asciz" | ".string" => self.each(line, |this, line| this.string(line, b"\0")),
            ".uleb128" | ".sleb128" => self.each(line, |this, line| this.leb128(line, name == ".sleb128")),
            ".zero" | ".skip" | ".space" => {
                let count = self.expression(line)?;
                let fill = self.optional(line)?.unwrap_or(0);
                self.fill(count, Pattern::new(fill, 1))
            }
            ".fill" => {
                let count = self.expression(line)?;
                let size = self.optional(line)?.unwrap_or(1).clamp(0, 8);
                let value = self.optional(line)?.unwrap_or(0) as u32;
                self.fill(count, Pattern::new(value.into(), size as u8))
            }
            ".org" => {
                let to = self.expression(line)?;
                let fill = self.optional(line)?.unwrap_or(0);
                self.advance_to(to, fill as u8)
            }
            ".align" => self.align_directive(is_aarch64, 1, line),
            ".balign" | ".p2align" => self.align_directive(name == ".p2align", 1, line),
            ".balignw" | ".p2alignw" => self.align_directive(name == ".p2alignw", 2, line),
            ".balignl" | ".p2alignl" => self.align_directive(name == ".p2alignl", 4, line),
            ".nops" if !is_aarch64 => {
                let (count, mut bytes) = (self.number::<u16>(line)?, Vec::new());
                x86::pad(&mut bytes, count.into(), self.machine);
                self.sections.append(&bytes)
            }
            ".incbin" => self.include_bytes(line),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    /// Reads a list, which may be empty.
    pub(crate) fn each(
        &mut self,
        line: &mut Scanner,
        item: impl Fn(&mut Self, &mut Scanner) -> Result<()>,
    ) -> Result<()> {
        let mut has_more = !line.is_done();
        while has_more {
            item(self, line)?;
            has_more = line.eat(b',');
        }
        Ok(())
    }

    /// A comma and a constant. Either may be left out.
    pub(crate) fn optional(&mut self, line: &mut Scanner) -> Result<Option<i64>> {
        (line.eat(b',') && line.peek().is_some_and(|next| next != b','))
            .then(|| self.constant(line))
            .transpose()
    }

    pub(crate) fn data(&mut self, bytes: &[u8]) -> Result<()> {
        self.map_contents(false);
        self.sections.append(bytes)
    }

    fn integers(&mut self, size: u8, line: &mut Scanner) -> Result<()> {
        self.each(line, |this, line| this.expression(line).and_then(|value| this.integer(size, value)))
    }

    pub(crate) fn integer(&mut self, size: u8, value: Value) -> Result<()> {
        match value.constant() {
            // The GNU assembler also takes the negative of any unsigned number.
            Some(number) if !fits(number, size, true) && !fits(number.wrapping_neg(), size, true) => {
                bail!("{number} does not fit in {size} bytes")
            }
            Some(number) => self.data(&number.to_le_bytes()[..size.into()]),
            None => {
                self.add_fixup(0, Field::Absolute(size), value)?;
                self.data(&[0; 8][..size.into()])
            }
        }
    }

    fn octa(&mut self, line: &mut Scanner) -> Result<()> {
        let number = line.word();
        let number = str::from_utf8(number).ok().and_then(|text| match text.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok().filter(|&number| number == 0 || !text.starts_with('0')),
        });
        self.data(&number.ok_or_else(|| error!("a bad number"))?.to_le_bytes())
    }

    fn string(&mut self, line: &mut Scanner, end: &[u8]) -> Result<()> {
        self.data(&line.string()?)?;
        while line.peek() == Some(b'"') {
            self.data(&line.string()?)?;
        }
        self.data(end)
    }

    fn leb128(&mut self, line: &mut Scanner, is_signed: bool) -> Result<()> {
        let (value, mut bytes) = (self.expression(line)?, Vec::new());
        match value.constant() {
            Some(number) => leb128(&mut bytes, number, is_signed),
            None => self.sections.add_part(Shape::Leb128 { value, is_signed }, self.template),
        }
        self.data(&bytes)
    }

    pub(crate) fn fill(&mut self, count: Value, pattern: Pattern) -> Result<()> {
        self.map_contents(false);
        match self.known(count)? {
            Some(count) => self.sections.repeat(pattern.as_slice(), count.max(0) as u64),
            None if pattern.length == 0 => Ok(()),
            None => {
                self.sections.add_part(Shape::Fill { count, pattern }, self.template);
                self.sections.check_zeros(pattern.bytes == [0; 8])
            }
        }
    }

    pub(crate) fn advance_to(&mut self, to: Value, fill: u8) -> Result<()> {
        self.sections.add_part(Shape::Advance { to, fill }, self.template);
        self.sections.check_zeros(fill == 0)
    }

    fn align_directive(&mut self, is_log2: bool, fill_size: u8, line: &mut Scanner) -> Result<()> {
        let amount: u32 = self.number(line)?;
        let log2 =
            align_log2(if is_log2 { 1u64.checked_shl(amount).unwrap_or(u64::MAX) } else { amount.into() })?;
        let is_x86_code = self.machine != Machine::AArch64 && self.sections.is_code();
        // Filling with the one-byte no-op asks for any no-ops.
        let fill = self.optional(line)?.filter(|&fill| !(is_x86_code && (fill, fill_size) == (0x90, 1)));
        let most = self.optional(line)?.filter(|&most| most > 0).map_or(u64::MAX, |most| most as u64);
        self.align(log2, fill.map(|fill| Pattern::new(fill, fill_size)), most);
        Ok(())
    }

    pub(crate) fn align(&mut self, log2: u8, fill: Option<Pattern>, most: u64) {
        let fill = fill.or((!self.sections.is_code()).then_some(Pattern::new(0, 1)));
        let section = self.sections.section();
        section.align_log2 = section.align_log2.max(log2);
        if log2 > 0 {
            self.sections.add_part(Shape::Align { log2, fill, most }, self.template);
        }
    }

    pub(crate) fn file(&mut self, line: &mut Scanner) -> Result<Vec<u8>> {
        let path = line.string()?;
        let read = self.read_file.ok_or_else(|| error!(File, "it may not read files"))?;
        read(&path).map_err(|cause| error!("cannot read the file: {cause}"))
    }

    fn include_bytes(&mut self, line: &mut Scanner) -> Result<()> {
        let file = self.file(line)?;
        let (skipped, count) = (self.optional(line)?.unwrap_or(0), self.optional(line)?);
        let rest = usize::try_from(skipped).ok().and_then(|skipped| file.get(skipped..));
        let bytes =
            rest.and_then(|rest| count.map_or(Some(rest), |count| rest.get(..count.try_into().ok()?)));
        self.data(bytes.ok_or_else(|| error!("the file is too short"))?)
    }
}
