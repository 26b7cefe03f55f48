//! The text of one instruction, in the AT&T syntax.

use super::super::X86;
use super::super::inst::{Cond, Masking, Operation, Prefix, Size};
use super::super::opcodes::{Field, Immediate, Style};
use super::super::registers::INTEGER_NAMES;
use super::bytes::{Location, Memory};
use super::fields::ABSENT;
use super::vex::Vex;
use crate::backend::emit::Emit;
use crate::ir::Segment;
use crate::machine::Reloc;

impl Emit<'_, X86> {
    /// Lists the instruction whose bytes come next.
    #[cold]
    pub(super) fn list(&mut self, operation: Operation, vex: Option<Vex>, reg: u8, rm: Location) {
        if self.code.listing.is_mute {
            return self.code.line("");
        }
        let Operation { opcode, size, immediate, .. } = operation;
        let (row, Vex { prefix, second, third, high_index }) = (opcode.row(), vex.unwrap_or_default());
        let name = |field, number| self.register_text(field, size, prefix, number);
        let second_field = match (row.reg, row.rm) {
            (Field::Digit(_), rm) | (Field::Mask, rm @ Field::Mask) => rm,
            (Field::Mask, _) => Field::Vector(0),
            (reg, _) => reg,
        };
        let (reg, second) = (name(row.reg, reg), second.and_then(|second| name(second_field, second)));
        let fourth = name(row.reg, third).filter(|_| vex.is_some() && row.style.has(Style::BLENDS));
        let is_memory = matches!(rm, Location::Memory(_));
        // No register shows the size of such an address.
        let is_bare = |memory: &Memory| {
            memory.base == ABSENT && (memory.index == ABSENT || row.style.has(Style::GATHERS))
        };
        let addr32 = match rm {
            Location::Memory(memory) if self.is_narrow(memory) && is_bare(memory) => "addr32 ",
            _ => "",
        };
        let rm = match rm {
            Location::Reg(rm) => name(row.rm, rm).unwrap_or_default(),
            Location::Memory(memory) => {
                let index =
                    name(row.rm, memory.index & 15 | high_index).filter(|_| row.style.has(Style::GATHERS));
                self.memory_text(memory, index)
            }
        };
        let rm = Some(if row.style.has(Style::JUMPS) { format!("*{rm}") } else { rm });
        let modes = ["rn-sae", "rd-sae", "ru-sae", "rz-sae", "sae"];
        let rounding = modes.get(prefix.rounding as usize).map(|mode| format!("{{{mode}}}"));
        let in_order = match row.style {
            style if style.has(Style::STORES) => [rounding, reg, second, rm, None],
            style if style.has(Style::VEX_FIRST) => [second, rm, reg, None, None],
            _ if row.rm == Field::Int => [rm, rounding, second, reg, None],
            _ => [rounding, fourth, rm, second, reg],
        };
        let mut operands = Vec::from_iter(in_order.into_iter().flatten());
        if let Some(last) = operands.last_mut().filter(|_| prefix.masking != Masking::None) {
            *last += &format!("{{%k{third}}}{}", if prefix.masking == Masking::Zero { "{z}" } else { "" });
        }
        let mut suffix = if row.style.has(Style::SUFFIX) { ["b", "w", "l", "q"][size as usize] } else { "" };
        // Nothing else tells how much memory such a conversion reads.
        if vex.is_some() && is_memory && row.reg == Field::Vector(1) && !row.style.has(Style::GATHERS) {
            suffix = ["x", "y", ""][usize::from(prefix.length)];
        }
        match row.immediate {
            Immediate::None if row.style.has(Style::BY_CL) => operands.insert(0, "%cl".into()),
            Immediate::None => {}
            Immediate::Cond => suffix = Cond::NAMES[immediate as usize],
            _ => operands.insert(0, format!("${immediate}")),
        }
        let lock = if operation.locked { "lock " } else { "" };
        let v = if vex.is_some() && opcode.is_vector() && !opcode.needs_avx() { "v" } else { "" };
        self.code.line(&format!("{addr32}{lock}{v}{}{suffix} {}", row.name, operands.join(", ")));
    }

    fn register_text(&self, field: Field, size: Size, prefix: Prefix, number: u8) -> Option<String> {
        let size = match field {
            Field::Digit(_) => return None,
            Field::Vector(shift) => {
                return Some(format!(
                    "%{}mm{number}",
                    ["x", "y", "z"][usize::from(prefix.length.saturating_sub(shift))]
                ));
            }
            Field::Xmm(_) => return Some(format!("%xmm{number}")),
            Field::Mask => return Some(format!("%k{number}")),
            Field::Int => size,
            Field::Full => size.max(Size::Long),
            Field::Byte => Size::Byte,
            Field::Word => Size::Word,
            Field::Long => Size::Long,
            Field::Pointer => self.target.word(),
        };
        Some(format!("%{}", INTEGER_NAMES[size as usize][usize::from(number)]))
    }

    fn is_narrow(&self, memory: &Memory) -> bool {
        self.code.is_confined && memory.segment.is_some()
    }

    fn memory_text(&mut self, memory: &Memory, vector_index: Option<String>) -> String {
        let Memory { base, index, shift, offset, .. } = *memory;
        let by_width = |wide, narrow| if self.target.is_64 { wide } else { narrow };
        let segment =
            memory.segment.map_or("", |segment| if segment == Segment::Fs { "%fs:" } else { "%gs:" });
        let names =
            INTEGER_NAMES[if self.is_narrow(memory) { Size::Long } else { self.target.word() } as usize];
        let index = vector_index.or_else(|| names.get(usize::from(index)).map(|name| format!("%{name}")));
        let registers = match (names.get(usize::from(base)), index) {
            (Some(base), Some(index)) => format!("(%{base},{index},{})", 1 << shift),
            (None, Some(index)) => format!("(,{index},{})", 1 << shift),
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
            Reloc::TlsGot if self.code.listing.is_apple => "@TLVP",
            Reloc::TlsGot => by_width("@gottpoff", if base == ABSENT { "@indntpoff" } else { "@gotntpoff" }),
            Reloc::TlsOffset if self.target.system.is_windows() => "@secrel32",
            Reloc::TlsOffset => by_width("@tpoff", "@ntpoff"),
            Reloc::TlsIndex => "@tlsgd",
            _ => "",
        };
        let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
        format!("{segment}{}{modifier}{offset}{registers}", self.code.name(referent))
    }
}
