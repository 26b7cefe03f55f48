//! What each opcode's row comes to at each size, in the shape from which bytes are put together fastest.

use super::super::inst::{Operation, Size};
use super::super::opcodes::{Field, Immediate, Opcode, Row, Style};
use super::bytes::REX_W;
use super::fields::{NEW_BYTE, fields, modrm};

/// Up to three bytes of an opcode, first lowest, and how many bytes of the immediate follow the address.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub bytes: u32,
    pub count: u8,
    pub immediate_bytes: u8,
}

impl Encoding {
    pub const fn new(escape: u8, code: u8, immediate_bytes: u8) -> Self {
        let (bytes, count) = match escape {
            0 => ([code, 0, 0, 0], 1),
            0x0f => ([0x0f, code, 0, 0], 2),
            second => ([0x0f, second, code, 0], 3),
        };
        Self { bytes: u32::from_le_bytes(bytes), count, immediate_bytes }
    }
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Form {
    /// For any immediate, and for one from `least` to `least + range`.
    encodings: [Encoding; 2],
    least: i8,
    range: u8,
    /// The bits of the immediate that are added to the second byte of the opcode.
    condition_mask: u8,
    /// The [`Fields`](super::fields::Fields) that it has whatever the operands are, and what it keeps of those in `reg` and `r/m`.
    pub fields: u16,
    pub reg_mask: u16,
    pub rm_mask: u16,
    /// All ones if it changes the flags.
    pub changes_flags: i8,
    /// Whether it has a prefix other than REX.
    pub is_prefixed: bool,
    pub flips: bool,
    /// Whether some registers in `r/m` have a form without fields.
    pub may_be_shorter: bool,
    pub tests_result: bool,
}

impl Form {
    const fn new(row: &Row, size: Size) -> Self {
        let code = row.code.wrapping_sub(matches!(size, Size::Byte) as u8);
        let full = if matches!(size, Size::Quad) { 4 } else { 1 << size as u8 };
        let (bytes, small) = match row.immediate {
            Immediate::None | Immediate::Cond => (0, None),
            Immediate::Byte => (1, None),
            Immediate::Count => (1, Some((1, 0, Encoding::new(row.escape, code | 0x10, 0)))),
            Immediate::Short if full > 1 => (full, Some((-128, 255, Encoding::new(row.escape, code | 2, 1)))),
            Immediate::Short | Immediate::Full => (full, None),
        };
        let usual = Encoding::new(row.escape, code, bytes);
        let (least, range, small) = if let Some(small) = small { small } else { (0, 0, usual) };
        let (reg_mask, digit) =
            if let Field::Digit(digit) = row.reg { (0, digit) } else { (kept(row.reg, size), 0) };
        Self {
            encodings: [usual, small],
            least,
            range,
            condition_mask: if matches!(row.immediate, Immediate::Cond) { 15 } else { 0 },
            fields: fields(if matches!(size, Size::Quad) { REX_W } else { 0 }, modrm(0, digit, 0), 0) as u16,
            reg_mask,
            rm_mask: kept(row.rm, size),
            changes_flags: if row.style.has(Style::KEEPS_FLAGS) { 0 } else { -1 },
            is_prefixed: row.prefix != 0 || matches!(size, Size::Word),
            flips: reg_mask != 0 && row.style.has(Style::FLIPS),
            may_be_shorter: reg_mask == 0 && (row.accumulator != 0 || bytes == 0),
            tests_result: row.style.has(Style::TESTS_RESULT),
        }
    }
}

const fn kept(field: Field, size: Size) -> u16 {
    if matches!((field, size), (Field::Byte, _) | (Field::Int, Size::Byte)) { !0 } else { !NEW_BYTE as u16 }
}

static FORMS: [[Form; 4]; Opcode::LEGACY] = {
    let (mut forms, mut index) = ([[Form::new(&Opcode::ROWS[0], Size::Long); 4]; Opcode::LEGACY], 0);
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

    #[inline(always)]
    pub(super) fn encoding(self) -> Encoding {
        let form = self.form();
        let encoding = form.encodings
            [usize::from(self.immediate.wrapping_sub(form.least.into()) as u32 <= form.range.into())];
        Encoding {
            bytes: encoding.bytes + (u32::from(self.immediate as u8 & form.condition_mask) << 8),
            ..encoding
        }
    }
}
