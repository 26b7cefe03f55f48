//! The text of one instruction, in the AT&T syntax.

use super::super::X86;
use super::super::inst::{Cond, Operation, Size};
use super::super::opcodes::{Field, Immediate, Style};
use super::super::registers::INTEGER_NAMES;
use super::bytes::{Location, Memory};
use super::fields::ABSENT;
use crate::backend::emit::Emit;
use crate::ir::Segment;
use crate::machine::Reloc;

impl Emit<'_, X86> {
    /// Lists the instruction whose bytes come next. `second` is the register of a VEX prefix.
    #[cold]
    pub(super) fn list(&mut self, operation: Operation, reg: u8, second: Option<u8>, rm: Location) {
        let Operation { size, immediate, .. } = operation;
        let row = operation.opcode.row();
        let mut operands = Vec::new();
        operands.extend(self.register_text(row.reg, size, reg));
        let rm = match rm {
            Location::Reg(rm) => self.register_text(row.rm, size, rm).unwrap_or_default(),
            Location::Memory(memory) => self.memory_text(memory),
        };
        let rm = if row.style.has(Style::JUMPS) { format!("*{rm}") } else { rm };
        operands.insert(if row.style.has(Style::STORES) { operands.len() } else { 0 }, rm);
        if let Some(second) = second.and_then(|second| self.register_text(row.reg, size, second)) {
            operands.insert(usize::from(!row.style.has(Style::VEX_FIRST)), second);
        }
        let mut suffix = if row.style.has(Style::SUFFIX) { ["b", "w", "l", "q"][size as usize] } else { "" };
        match row.immediate {
            Immediate::None if row.style.has(Style::BY_CL) => operands.insert(0, "%cl".into()),
            Immediate::None => {}
            Immediate::Cond => suffix = Cond::NAMES[immediate as usize],
            _ => operands.insert(0, format!("${immediate}")),
        }
        let lock = if operation.locked { "lock " } else { "" };
        self.code.line(&format!("{lock}{}{suffix} {}", row.name, operands.join(", ")));
    }

    fn register_text(&self, field: Field, size: Size, number: u8) -> Option<String> {
        let size = match field {
            Field::Digit(_) => return None,
            Field::Xmm => return Some(format!("%xmm{number}")),
            Field::Int => size,
            Field::Full => size.max(Size::Long),
            Field::Byte => Size::Byte,
            Field::Word => Size::Word,
            Field::Long => Size::Long,
            Field::Pointer => self.target.word(),
        };
        Some(format!("%{}", INTEGER_NAMES[size as usize][usize::from(number)]))
    }

    fn memory_text(&mut self, memory: &Memory) -> String {
        let Memory { base, index, shift, offset, .. } = *memory;
        let by_width = |wide, narrow| if self.target.is_64 { wide } else { narrow };
        let segment =
            memory.segment.map_or("", |segment| if segment == Segment::Fs { "%fs:" } else { "%gs:" });
        let names = INTEGER_NAMES[self.target.word() as usize];
        let registers = match (names.get(usize::from(base)), names.get(usize::from(index))) {
            (Some(base), Some(index)) => format!("(%{base},%{index},{})", 1 << shift),
            (None, Some(index)) => format!("(,%{index},{})", 1 << shift),
            (Some(base), None) => format!("(%{base})"),
            (None, None) if self.is_from_next_instruction(memory) => "(%rip)".into(),
            (None, None) => String::new(),
        };
        let Some((kind, referent)) = memory.symbol else {
            let is_implied = offset == 0 && base != ABSENT;
            return if is_implied {
                format!("{segment}{registers}")
            } else {
                format!("{segment}{offset}{registers}")
            };
        };
        let modifier = match kind {
            Reloc::GotOffset => "@GOTOFF",
            Reloc::Got => by_width("@GOTPCREL", "@GOT"),
            Reloc::TlsGot => by_width("@gottpoff", if base == ABSENT { "@indntpoff" } else { "@gotntpoff" }),
            Reloc::TlsOffset => by_width("@tpoff", "@ntpoff"),
            Reloc::TlsIndex => "@tlsgd",
            _ => "",
        };
        let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
        format!("{segment}{}{modifier}{offset}{registers}", self.code.name(referent))
    }
}
