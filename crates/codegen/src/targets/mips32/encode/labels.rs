//! The uses of labels, which are written once the distance is known.

use super::super::opcodes::Opcode;
use super::super::registers::{AT, RA, ZERO};
use super::constant::upper_part;
use super::{Link, append, text, upper_half};
use crate::backend::emit::{self, Reference};
use crate::machine::{Code, Referent, Reg, Reloc, text};

/// The distances from a branch that its 16 bits reach.
const NEAR: std::ops::RangeInclusive<i64> = 4 - (1 << 17)..=1 << 17;
const FAR_JUMP_WORDS: u16 = 7;

#[derive(Clone, Copy, Default)]
pub enum LabelUse {
    /// Its delay slot follows it in the draft. Since it may become a far jump, that slot keeps off `$at`,
    /// HI and LO.
    Branch(Opcode, [Reg; 2]),
    Address {
        to: Reg,
        is_pic: bool,
    },
    /// An entry of a jump table: the distance from the table.
    #[default]
    TableEntry,
}

impl emit::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i64) -> u32 {
        match self {
            Self::Branch(opcode, _) if !NEAR.contains(&distance) => {
                4 * (u32::from(FAR_JUMP_WORDS) + u32::from(opcode != Opcode::B))
            }
            Self::Branch(..) | Self::TableEntry => 4,
            Self::Address { .. } => 8,
        }
    }

    fn write(self, code: &mut Code, reference: &Reference) {
        match self {
            Self::Branch(opcode, registers) if reference.size == 4 => {
                let word = opcode.word(registers, (reference.distance() / 4 - 1) as u16);
                if code.listing.enabled {
                    let mut operands = text::registers(opcode, word);
                    operands.push(code.label(reference.target).to_string());
                    text::list_operands(code, opcode, &operands);
                }
                code.word(word);
            }
            Self::Branch(opcode, registers) => {
                // The way that is not taken goes straight to the delay slot, and on from there.
                if opcode != Opcode::B {
                    plain(code, opcode.inverse(), registers, FAR_JUMP_WORDS);
                }
                far_jump(code, reference.target);
            }
            Self::Address { to, is_pic } => {
                let addend = reference.target as i32;
                let (opcode, word, link) = upper_part(is_pic, to, Referent::Start, addend);
                append(code, opcode, word, Some(link));
                let low = Link { kind: Reloc::Low, ..link };
                append(code, Opcode::Addiu, Opcode::Addiu.word([to, to], addend as u16), Some(low));
            }
            Self::TableEntry => {
                text!(code, ".word {}-{}", code.label(reference.target), code.label(reference.base));
                code.word(reference.target.wrapping_sub(reference.base));
            }
        }
    }
}

fn plain<const N: usize>(code: &mut Code, opcode: Opcode, registers: [Reg; N], low: u16) {
    append(code, opcode, opcode.word(registers, low), None);
}

/// A branch that links but is never taken gives the code's own address, while LO keeps `$ra`.
fn far_jump(code: &mut Code, target: u32) {
    plain(code, Opcode::Mtlo, [RA], 0);
    let distance = target.wrapping_sub(code.offset() + 8) as i32;
    plain(code, Opcode::Bltzal, [ZERO], 1);
    text!(code, "lui $at, %hi({}-.-4)", code.label(target));
    code.word(Opcode::Lui.word([AT], upper_half(distance)));
    text!(code, "addiu $at, $at, %lo({}-.)", code.label(target));
    code.word(Opcode::Addiu.word([AT, AT], distance as u16));
    plain(code, Opcode::Addu, [AT, AT, RA], 0);
    plain(code, Opcode::Mflo, [RA], 0);
    plain(code, Opcode::Jr, [AT], 0);
}
