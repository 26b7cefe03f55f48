//! What a relocation may change in valid code: a whole operand that is safe with any value, or a direct branch's distance.

use object::elf::*;

use crate::flow::Flow;
use crate::x86_64::decode::decode;
use crate::x86_64::table::{DIRECT, TABLE};
use crate::{Machine, arm32, x86_64};

pub enum Field {
    Free,
    /// The distance of the branch at this offset.
    Branch(usize),
}

/// What a relocation at `offset` changes, unless that is more than it may.
pub fn field(
    machine: Machine,
    code: &[u8],
    flow: &Flow,
    offset: usize,
    kind: RelocationType,
) -> Option<Field> {
    // On each machine this one does nothing.
    if kind == RelocationType(0) {
        return Some(Field::Free);
    }
    let word_at = |offset: usize| Some(u32::from_le_bytes(*code.get(offset..)?.first_chunk()?));
    let word = word_at(offset)?;
    match machine {
        Machine::X86_64 => in_x86_64(code, flow, offset, kind),
        _ if !offset.is_multiple_of(4) => None,
        Machine::Aarch64 => in_aarch64(word, offset, kind),
        Machine::Arm32 if word_at(offset & !(arm32::BUNDLE - 1))? == arm32::DATA => {
            let is_word = matches!(kind, R_ARM_ABS32 | R_ARM_REL32 | R_ARM_TLS_LE32);
            (is_word && !offset.is_multiple_of(arm32::BUNDLE)).then_some(Field::Free)
        }
        Machine::Arm32 => in_arm32(word, offset, kind),
    }
}

/// No guard has a displacement or an immediate of four bytes or more, so all such are free.
fn in_x86_64(code: &[u8], flow: &Flow, offset: usize, kind: RelocationType) -> Option<Field> {
    let landings = flow.landings[offset / 32] & u32::MAX >> (31 - offset % 32);
    let mut start = offset - offset % 32 + landings.checked_ilog2()? as usize;
    let instruction = loop {
        match decode(&TABLE, x86_64::window(code, start, &mut [0; _])).ok()? {
            earlier if start + earlier.length <= offset => start += earlier.length,
            instruction => break instruction,
        }
    };
    let (at, immediate_start) =
        (offset - start, instruction.length - usize::from(instruction.form.immediate_bytes));
    let is_immediate = |size| at == immediate_start && at + size == instruction.length;
    let is_displacement = instruction.operand_bytes > 4 && at + 4 == immediate_start;
    let is_free = match kind {
        R_X86_64_PC32 | R_X86_64_PLT32 if instruction.form.has(DIRECT) => {
            return is_immediate(4).then_some(Field::Branch(start));
        }
        _ if instruction.form.has(DIRECT) => false,
        R_X86_64_PC32 | R_X86_64_PLT32 | R_X86_64_32 | R_X86_64_32S | R_X86_64_GOTPCREL
        | R_X86_64_TPOFF32 => is_displacement || is_immediate(4),
        R_X86_64_64 | R_X86_64_PC64 => is_immediate(8),
        // These let the linker change the opcode too. A `mov` becomes a `lea` or another `mov`, to the same register.
        R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => {
            let before = x86_64::unpadded(&code[start..offset]);
            matches!(before, [0x8b, modrm] | [0x40..=0x4f, 0x8b, modrm] if modrm & 0xc7 == 5)
        }
        _ => false,
    };
    is_free.then_some(Field::Free)
}

fn in_aarch64(word: u32, offset: usize, kind: RelocationType) -> Option<Field> {
    let is = |mask, value| word & mask == value;
    let branch = |fits: bool| fits.then_some(Field::Branch(offset));
    let is_free = match kind {
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => return branch(is(0x7c00_0000, 0x1400_0000)),
        R_AARCH64_CONDBR19 => return branch(is(0xff00_0000, 0x5400_0000) || is(0x7e00_0000, 0x3400_0000)),
        R_AARCH64_TSTBR14 => return branch(is(0x7e00_0000, 0x3600_0000)),
        // `adr` and `adrp`
        R_AARCH64_ADR_PREL_LO21
        | R_AARCH64_ADR_PREL_PG_HI21
        | R_AARCH64_ADR_PREL_PG_HI21_NC
        | R_AARCH64_ADR_GOT_PAGE => is(0x1f00_0000, 0x1000_0000),
        // `add` of an immediate
        R_AARCH64_ADD_ABS_LO12_NC
        | R_AARCH64_TLSLE_ADD_TPREL_HI12
        | R_AARCH64_TLSLE_ADD_TPREL_LO12
        | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => is(0x7f80_0000, 0x1100_0000),
        // `movz` and `movk`
        R_AARCH64_MOVW_UABS_G0
        | R_AARCH64_MOVW_UABS_G0_NC
        | R_AARCH64_MOVW_UABS_G1
        | R_AARCH64_MOVW_UABS_G1_NC
        | R_AARCH64_MOVW_UABS_G2
        | R_AARCH64_MOVW_UABS_G2_NC
        | R_AARCH64_MOVW_UABS_G3 => is(0x5f80_0000, 0x5280_0000),
        // A load or store at an offset from x28
        R_AARCH64_LDST8_ABS_LO12_NC
        | R_AARCH64_LDST16_ABS_LO12_NC
        | R_AARCH64_LDST32_ABS_LO12_NC
        | R_AARCH64_LDST64_ABS_LO12_NC
        | R_AARCH64_LDST128_ABS_LO12_NC
        | R_AARCH64_LD64_GOT_LO12_NC => is(0x3b00_03e0, 0x3900_0380),
        _ => false,
    };
    is_free.then_some(Field::Free)
}

fn in_arm32(word: u32, offset: usize, kind: RelocationType) -> Option<Field> {
    let is = |mask, value| word >> 28 != 15 && word & mask == value;
    match kind {
        // A linker may write this one as a `bl` with no condition.
        R_ARM_CALL => is(0xff00_0000, 0xeb00_0000).then_some(Field::Branch(offset)),
        R_ARM_JUMP24 => is(0x0e00_0000, 0x0a00_0000).then_some(Field::Branch(offset)),
        R_ARM_MOVW_ABS_NC | R_ARM_MOVT_ABS | R_ARM_MOVW_PREL_NC | R_ARM_MOVT_PREL => {
            is(0x0fb0_0000, 0x0300_0000).then_some(Field::Free)
        }
        // Only a linker that is asked for ARMv4 acts on it.
        R_ARM_V4BX => is(0x0fff_fff0, 0x012f_ff10).then_some(Field::Free),
        _ => None,
    }
}
