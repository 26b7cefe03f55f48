//! The `.cfi` directives. Those between `.cfi_startproc` and `.cfi_endproc` make `.eh_frame`; a template's others are
//! left to the caller, which has the rest of the function's.

use object::elf;
use rustc_hash::FxHashMap;

use crate::data::leb128;
use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::fixups::Field;
use crate::scanner::Scanner;
use crate::sections::Position;
use crate::symbols::Meaning;
use crate::{Assembler, FrameRule, Machine, Section, aarch64, x86};

// DWARF's call frame instructions.
const ADVANCE: u8 = 0x40;
const OFFSET: u8 = 0x80;
const RESTORE: u8 = 0xc0;
const ADVANCE_1: u8 = 0x02;
const OFFSET_EXTENDED: u8 = 0x05;
const RESTORE_EXTENDED: u8 = 0x06;
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;
const REGISTER: u8 = 0x09;
const REMEMBER_STATE: u8 = 0x0a;
const RESTORE_STATE: u8 = 0x0b;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_REGISTER: u8 = 0x0d;
const DEF_CFA_OFFSET: u8 = 0x0e;
const OFFSET_EXTENDED_SIGNED: u8 = 0x11;
const DEF_CFA_SIGNED: u8 = 0x12;
const DEF_CFA_OFFSET_SIGNED: u8 = 0x13;
const NEGATE_RETURN_ADDRESS_STATE: u8 = 0x2d;
/// Operands below this fit in the opcode's own byte.
const INLINE_LIMIT: u16 = 64;

// Encodings of pointers.
const RELATIVE: u8 = 0x10;
const RELATIVE_4: u8 = 0x1b;
const OMITTED: u8 = 0xff;

/// What frames share.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Common {
    personality: Option<(u8, Value)>,
    table_encoding: Option<u8>,
    return_column: u8,
    is_signal_frame: bool,
    has_b_key: bool,
    instructions: Vec<u8>,
}

struct Frame {
    common: Common,
    start: Position,
    end: Position,
    table: Value,
    rules: Vec<(Position, FrameRule)>,
    /// How many of the first rules may go to the common entry.
    initial: usize,
}

#[derive(Default)]
pub struct Frames {
    open: Option<Frame>,
    closed: Vec<Frame>,
    of_templates: Vec<(Position, FrameRule)>,
}

/// Turns rules into instructions.
struct Encoder {
    data_alignment: i32,
    frame_offset: i32,
    remembered: Vec<i32>,
}

impl Encoder {
    fn encode(&mut self, rule: FrameRule, bytes: &mut Vec<u8>) {
        let factored = |offset: i32| i64::from(offset) / i64::from(self.data_alignment);
        let (opcode, register, offset, is_signed) = match rule {
            FrameRule::Frame(register, offset) => {
                self.frame_offset = offset;
                match offset {
                    0.. => (DEF_CFA, Some(register), offset.into(), false),
                    _ => (DEF_CFA_SIGNED, Some(register), factored(offset), true),
                }
            }
            FrameRule::FrameOffset(offset) | FrameRule::AdjustFrameOffset(offset) => {
                let base = if matches!(rule, FrameRule::FrameOffset(_)) { 0 } else { self.frame_offset };
                self.frame_offset = base.wrapping_add(offset);
                match self.frame_offset {
                    offset @ 0.. => (DEF_CFA_OFFSET, None, offset.into(), false),
                    offset => (DEF_CFA_OFFSET_SIGNED, None, factored(offset), true),
                }
            }
            FrameRule::Saved(register, offset) | FrameRule::SavedFromRegister(register, offset) => {
                let base = if matches!(rule, FrameRule::Saved(..)) { 0 } else { self.frame_offset };
                match factored(offset.wrapping_sub(base)) {
                    offset @ ..0 => (OFFSET_EXTENDED_SIGNED, Some(register), offset, true),
                    offset if register < INLINE_LIMIT => (OFFSET | register as u8, None, offset, false),
                    offset => (OFFSET_EXTENDED, Some(register), offset, false),
                }
            }
            FrameRule::Remember => {
                self.remembered.push(self.frame_offset);
                return bytes.push(REMEMBER_STATE);
            }
            FrameRule::Recall => {
                self.frame_offset = self.remembered.pop().unwrap_or(self.frame_offset);
                return bytes.push(RESTORE_STATE);
            }
            FrameRule::Byte(byte) => return bytes.push(byte),
        };
        bytes.push(opcode);
        register.into_iter().for_each(|register| leb128(bytes, register.into(), false));
        leb128(bytes, offset, is_signed);
    }
}

fn instruction(opcode: u8, registers: &[u16]) -> Vec<FrameRule> {
    let mut bytes = vec![opcode];
    registers.iter().for_each(|&register| leb128(&mut bytes, register.into(), false));
    bytes.into_iter().map(FrameRule::Byte).collect()
}

impl Assembler<'_> {
    /// `name` lacks its `.cfi_`.
    pub(crate) fn frame_directive(&mut self, name: &str, line: &mut Scanner) -> Result<()> {
        let rules = match name {
            "def_cfa" => vec![FrameRule::Frame(self.register_and_comma(line)?, self.number(line)?)],
            "def_cfa_offset" => vec![FrameRule::FrameOffset(self.number(line)?)],
            "adjust_cfa_offset" => vec![FrameRule::AdjustFrameOffset(self.number(line)?)],
            "offset" => vec![FrameRule::Saved(self.register_and_comma(line)?, self.number(line)?)],
            "rel_offset" => {
                vec![FrameRule::SavedFromRegister(self.register_and_comma(line)?, self.number(line)?)]
            }
            "remember_state" => vec![FrameRule::Remember],
            "restore_state" => vec![FrameRule::Recall],
            "def_cfa_register" => instruction(DEF_CFA_REGISTER, &[self.dwarf_register(line)?]),
            "same_value" => instruction(SAME_VALUE, &[self.dwarf_register(line)?]),
            "register" => {
                instruction(REGISTER, &[self.register_and_comma(line)?, self.dwarf_register(line)?])
            }
            "negate_ra_state" | "window_save" => instruction(NEGATE_RETURN_ADDRESS_STATE, &[]),
            "restore" | "undefined" => {
                return self.each(line, |this, line| {
                    let rules = match this.dwarf_register(line)? {
                        register if name == "undefined" => instruction(UNDEFINED, &[register]),
                        register @ ..INLINE_LIMIT => instruction(RESTORE | register as u8, &[]),
                        register => instruction(RESTORE_EXTENDED, &[register]),
                    };
                    this.add_rules(&rules, true)
                });
            }
            "escape" => {
                return self.each(line, |this, line| {
                    let byte = this.constant(line)? as u8;
                    this.add_rules(&[FrameRule::Byte(byte)], false)
                });
            }
            "sections" if line.eat_word(".eh_frame") => return Ok(()),
            "startproc" => return self.start_frame(line.eat_word("simple")),
            _ => return self.describe_frame(name, line),
        };
        self.add_rules(&rules, name != "remember_state")
    }

    fn dwarf_register(&mut self, line: &mut Scanner) -> Result<u16> {
        let machine = self.machine;
        line.eat(b'%');
        let named = line.keyword(|name| match machine {
            Machine::AArch64 => aarch64::dwarf_number(name),
            _ => x86::dwarf_number(name, machine),
        });
        named.map_or_else(|| self.number(line), Ok)
    }

    fn register_and_comma(&mut self, line: &mut Scanner) -> Result<u16> {
        let register = self.dwarf_register(line)?;
        line.expect(b',').map(|()| register)
    }

    fn add_rules(&mut self, rules: &[FrameRule], may_be_initial: bool) -> Result<()> {
        let here = self.sections.here();
        let rules = rules.iter().map(|&rule| (here, rule));
        match &mut self.frames.open {
            Some(frame) if frame.start.draft == here.draft => {
                if may_be_initial && here == frame.start && frame.initial == frame.rules.len() {
                    frame.initial += rules.len();
                }
                frame.rules.extend(rules);
            }
            _ if self.sections.is_in_template() => self.frames.of_templates.extend(rules),
            _ => bail!("there is no `.cfi_startproc` in this section"),
        }
        Ok(())
    }

    fn start_frame(&mut self, is_simple: bool) -> Result<()> {
        if self.frames.open.is_some() || self.sections.is_in_template() {
            bail!("a frame starts inside another");
        }
        let (return_column, rules): (u8, &[FrameRule]) = match self.machine {
            Machine::X86_64 => (16, &[FrameRule::Frame(7, 8), FrameRule::Saved(16, -8)]),
            Machine::X86_32 => (8, &[FrameRule::Frame(4, 4), FrameRule::Saved(8, -4)]),
            Machine::AArch64 => (30, &[FrameRule::Frame(31, 0)]),
        };
        let (common, start) = (Common { return_column, ..Common::default() }, self.sections.here());
        self.frames.open =
            Some(Frame { common, start, end: start, table: Value::default(), rules: Vec::new(), initial: 0 });
        self.add_rules(if is_simple { &[] } else { rules }, true)
    }

    /// The directives that concern a whole frame.
    fn describe_frame(&mut self, name: &str, line: &mut Scanner) -> Result<()> {
        let here = self.sections.here();
        let open = self.frames.open.take().filter(|frame| frame.start.draft == here.draft);
        let mut frame =
            open.ok_or_else(|| error!("an unknown directive, or one without its own `.cfi_startproc`"))?;
        match name {
            "endproc" => {
                self.frames.closed.push(Frame { end: here, ..frame });
                return Ok(());
            }
            "signal_frame" => frame.common.is_signal_frame = true,
            "b_key_frame" => frame.common.has_b_key = true,
            "return_column" => {
                let column = self.dwarf_register(line)?;
                frame.common.return_column =
                    column.try_into().map_err(|_| error!("{column} is out of range"))?;
            }
            "personality" => frame.common.personality = self.encoded_pointer(line)?,
            "lsda" => {
                let (encoding, table) = self.encoded_pointer(line)?.unzip();
                (frame.common.table_encoding, frame.table) = (encoding, table.unwrap_or_default());
            }
            _ => bail!("an unknown directive"),
        }
        self.frames.open = Some(frame);
        Ok(())
    }

    fn encoded_pointer(&mut self, line: &mut Scanner) -> Result<Option<(u8, Value)>> {
        let encoding: u8 = self.number(line)?;
        if encoding == OMITTED {
            return Ok(None);
        }
        if encoding & 0x60 != 0 || !matches!(encoding & 7, 0 | 2..=4) {
            bail!("an unknown encoding");
        }
        line.expect(b',')?;
        Ok(Some((encoding, self.expression(line)?)))
    }

    fn pointer_size(&self, encoding: u8) -> u8 {
        if encoding & 7 == 0 { self.machine.address_bytes() } else { 1 << ((encoding & 7) - 1) }
    }

    fn write_pointer(&mut self, encoding: u8, value: Value) -> Result<()> {
        let size = self.pointer_size(encoding);
        self.add_fixup(
            0,
            if encoding & RELATIVE == 0 { Field::Absolute(size) } else { Field::Relative(size) },
            value,
        )?;
        self.sections.repeat(&[0], size.into())
    }

    pub(crate) fn add_template_rules(&self, sections: &mut [Section]) {
        for &(position, rule) in &self.frames.of_templates {
            let (section, offset) = self.sections.locate(position);
            sections[section].frame_rules.push((offset as u32, rule));
        }
    }

    /// Writes `.eh_frame`, once the code is laid out.
    pub(crate) fn write_frames(&mut self) -> Result<()> {
        if self.frames.open.is_some() {
            bail!("`.cfi_startproc` has no `.cfi_endproc`");
        }
        let (frames, word) = (std::mem::take(&mut self.frames.closed), self.machine.address_bytes());
        if frames.is_empty() {
            return Ok(());
        }
        self.sections.begin_module();
        self.sections.enter_named(b".eh_frame", 0);
        let section = self.sections.section();
        if section.size != 0 || section.kind == elf::SHT_NOBITS {
            bail!("both data and `.cfi` directives make `.eh_frame`");
        }
        (section.flags, section.align_log2) = (elf::SHF_ALLOC, word.ilog2() as u8);
        let mut offsets = FxHashMap::default();
        for (index, frame) in frames.iter().enumerate() {
            let mut encoder =
                Encoder { data_alignment: -i32::from(word), frame_offset: 0, remembered: Vec::new() };
            let mut common = frame.common.clone();
            frame.rules[..frame.initial]
                .iter()
                .for_each(|rule| encoder.encode(rule.1, &mut common.instructions));
            let offset = match offsets.get(&common) {
                Some(&offset) => offset,
                None => {
                    let offset = self.sections.here().at;
                    self.write_entry(4, |this| this.write_common(&common))?;
                    *offsets.entry(common).or_insert(offset)
                }
            };
            let alignment = if index + 1 == frames.len() { word } else { 4 };
            self.write_entry(alignment.into(), |this| this.write_frame(frame, offset, &mut encoder))?;
        }
        self.sections.section().size = self.sections.here().at;
        Ok(())
    }

    /// Puts an entry's length before its contents, and padding after them.
    fn write_entry(&mut self, alignment: u64, contents: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.sections.here().at;
        self.sections.append(&[0; 4])?;
        contents(self)?;
        self.sections.repeat(&[0], self.sections.here().at.wrapping_neg() % alignment)?;
        let length = (self.sections.here().at - start - 4) as u32;
        self.sections.draft().bytes[start as usize..][..4].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    fn code_alignment(&self) -> u8 {
        if self.machine == Machine::AArch64 { 4 } else { 1 }
    }

    fn write_common(&mut self, common: &Common) -> Result<()> {
        const VERSION: u8 = 1;
        let (has_personality, has_table) = (common.personality.is_some(), common.table_encoding.is_some());
        let letters = [true, has_personality, has_table, true, common.is_signal_frame, common.has_b_key];
        let mut bytes = vec![0, 0, 0, 0, VERSION];
        bytes.extend(b"zPLRSB".iter().zip(letters).filter(|letter| letter.1).map(|letter| letter.0));
        bytes.extend([0, self.code_alignment()]);
        leb128(&mut bytes, -i64::from(self.machine.address_bytes()), true);
        let personality_size = common.personality.map_or(0, |(encoding, _)| 1 + self.pointer_size(encoding));
        bytes.extend([common.return_column, personality_size + u8::from(has_table) + 1]);
        self.sections.append(&bytes)?;
        if let Some((encoding, routine)) = common.personality {
            self.sections.append(&[encoding])?;
            self.write_pointer(encoding, routine)?;
        }
        self.sections
            .append(&[common.table_encoding.as_slice(), &[RELATIVE_4], &common.instructions].concat())
    }

    fn write_frame(&mut self, frame: &Frame, common_offset: u64, encoder: &mut Encoder) -> Result<()> {
        self.sections.append(&((self.sections.here().at - common_offset) as u32).to_le_bytes())?;
        let start = self.symbols.add(Meaning::Label(frame.start));
        self.write_pointer(RELATIVE_4, Value::symbol(start))?;
        let mut reached = self.sections.locate(frame.start).1;
        self.sections.append(&((self.sections.locate(frame.end).1 - reached) as u32).to_le_bytes())?;
        self.sections
            .append(&[frame.common.table_encoding.map_or(0, |encoding| self.pointer_size(encoding))])?;
        if let Some(encoding) = frame.common.table_encoding {
            self.write_pointer(encoding, frame.table)?;
        }
        let mut bytes = Vec::new();
        for &(position, rule) in &frame.rules[frame.initial..] {
            let offset = self.sections.locate(position).1;
            match (offset - std::mem::replace(&mut reached, offset)) / u64::from(self.code_alignment()) {
                0 => {}
                steps if steps < INLINE_LIMIT.into() => bytes.push(ADVANCE | steps as u8),
                steps => {
                    let size_log2 = u8::from(steps > 0xff) + u8::from(steps > 0xffff);
                    bytes.push(ADVANCE_1 + size_log2);
                    bytes.extend(&steps.to_le_bytes()[..1 << size_log2]);
                }
            }
            encoder.encode(rule, &mut bytes);
        }
        self.sections.append(&bytes)
    }
}
