//! What each opcode's row comes to at each size, in the shape from which bytes are put together fastest.

use super::super::inst::{Operation, Size};
use super::super::opcodes::{Field, Immediate, Opcode, Row, Style};
use super::bytes::REX_W;

/// A register number that no register has.
const NEVER: u8 = 16;

#[derive(Clone, Copy)]
pub struct Form {
    /// The bytes between any REX prefix and `code`, first byte lowest.
    pub escape: u16,
    pub escape_bytes: u8,
    pub code: u8,
    pub rex: u8,
    /// Whether it has a prefix other than REX.
    pub is_prefixed: bool,
    /// The `reg` field is the register's number under `reg_mask`, with `digit` added.
    pub reg_mask: u8,
    pub digit: u8,
    /// From these numbers on, only a REX prefix makes `reg` and `r/m` name the low byte of a register.
    pub first_new_reg: u8,
    pub first_new_rm: u8,
    pub immediate: Immediate,
    pub flips: bool,
    /// -1 if it changes the flags, and else 0.
    pub changes_flags: i8,
    pub tests_result: bool,
}

impl Form {
    const fn new(row: &Row, size: Size) -> Self {
        let (escape, escape_bytes) = match row.escape {
            0 => (0, 0),
            0x0f => (0x0f, 1),
            second => (u16::from_le_bytes([0x0f, second]), 2),
        };
        let (reg_mask, digit) = if let Field::Digit(digit) = row.reg { (0, digit) } else { (15, 0) };
        Self {
            escape,
            escape_bytes,
            code: row.code.wrapping_sub(matches!(size, Size::Byte) as u8),
            rex: if matches!(size, Size::Quad) { REX_W } else { 0 },
            is_prefixed: row.prefix != 0 || matches!(size, Size::Word),
            reg_mask,
            digit,
            first_new_reg: first_new_byte(row.reg, size),
            first_new_rm: first_new_byte(row.rm, size),
            immediate: row.immediate,
            flips: reg_mask != 0 && row.style.has(Style::FLIPS),
            changes_flags: if row.style.has(Style::KEEPS_FLAGS) { 0 } else { -1 },
            tests_result: row.style.has(Style::TESTS_RESULT),
        }
    }
}

const fn first_new_byte(field: Field, size: Size) -> u8 {
    if matches!((field, size), (Field::Byte, _) | (Field::Int, Size::Byte)) { 4 } else { NEVER }
}

static FORMS: [[Form; 4]; Opcode::ROWS.len()] = {
    let (mut forms, mut index) = ([[Form::new(&Opcode::ROWS[0], Size::Long); 4]; Opcode::ROWS.len()], 0);
    while index < forms.len() {
        let row = &Opcode::ROWS[index];
        forms[index] = [
            Form::new(row, Size::Byte),
            Form::new(row, Size::Word),
            Form::new(row, Size::Long),
            Form::new(row, Size::Quad),
        ];
        index += 1;
    }
    forms
};

impl Operation {
    #[inline(always)]
    pub(super) fn form(self) -> &'static Form {
        &FORMS[self.opcode as usize][self.size as usize]
    }

    /// The last byte of the opcode, and how many bytes of the immediate follow.
    #[inline(always)]
    pub(super) fn code(self) -> (u8, u8) {
        let (Self { size, immediate, .. }, code) = (self, self.form().code);
        if self.form().immediate == Immediate::None {
            return (code, 0);
        }
        match self.form().immediate {
            Immediate::Short if size != Size::Byte && i8::try_from(immediate).is_ok() => (code | 2, 1),
            Immediate::Short | Immediate::Full => (code, 1 << size.min(Size::Long) as u8),
            Immediate::Cond => (code + immediate as u8, 0),
            Immediate::Count if immediate == 1 => (code | 0x10, 0),
            _ => (code, 1),
        }
    }
}
