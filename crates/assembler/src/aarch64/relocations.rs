//! Which relocation a field gets, and the fields that hold a distance.

use object::elf::*;

use crate::fixups::Field;

/// The kind of instruction that takes a part of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Page,
    Add,
    AddHigh,
    /// A load or store with this log2 of its size.
    Access(u32),
    /// A move of this quarter.
    Move(u32),
}

/// By the name between the colons.
pub const MODIFIERS: [(&str, Use, RelocationType); 29] = [
    ("", Use::Page, R_AARCH64_ADR_PREL_PG_HI21),
    ("pg_hi21", Use::Page, R_AARCH64_ADR_PREL_PG_HI21),
    ("lo12", Use::Add, R_AARCH64_ADD_ABS_LO12_NC),
    ("lo12", Use::Access(0), R_AARCH64_LDST8_ABS_LO12_NC),
    ("lo12", Use::Access(1), R_AARCH64_LDST16_ABS_LO12_NC),
    ("lo12", Use::Access(2), R_AARCH64_LDST32_ABS_LO12_NC),
    ("lo12", Use::Access(3), R_AARCH64_LDST64_ABS_LO12_NC),
    ("lo12", Use::Access(4), R_AARCH64_LDST128_ABS_LO12_NC),
    ("got", Use::Page, R_AARCH64_ADR_GOT_PAGE),
    ("got_lo12", Use::Access(3), R_AARCH64_LD64_GOT_LO12_NC),
    ("gottprel", Use::Page, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
    ("gottprel_lo12", Use::Access(3), R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
    ("tprel_hi12", Use::AddHigh, R_AARCH64_TLSLE_ADD_TPREL_HI12),
    ("tprel_lo12", Use::Add, R_AARCH64_TLSLE_ADD_TPREL_LO12),
    ("tprel_lo12_nc", Use::Add, R_AARCH64_TLSLE_ADD_TPREL_LO12_NC),
    ("tprel_g0_nc", Use::Move(0), R_AARCH64_TLSLE_MOVW_TPREL_G0_NC),
    ("tprel_g1", Use::Move(1), R_AARCH64_TLSLE_MOVW_TPREL_G1),
    ("tprel_g1_nc", Use::Move(1), R_AARCH64_TLSLE_MOVW_TPREL_G1_NC),
    ("tprel_g2", Use::Move(2), R_AARCH64_TLSLE_MOVW_TPREL_G2),
    ("tlsdesc", Use::Page, R_AARCH64_TLSDESC_ADR_PAGE21),
    ("tlsdesc_lo12", Use::Access(3), R_AARCH64_TLSDESC_LD64_LO12),
    ("tlsdesc_lo12", Use::Add, R_AARCH64_TLSDESC_ADD_LO12),
    ("abs_g0", Use::Move(0), R_AARCH64_MOVW_UABS_G0),
    ("abs_g0_nc", Use::Move(0), R_AARCH64_MOVW_UABS_G0_NC),
    ("abs_g1", Use::Move(1), R_AARCH64_MOVW_UABS_G1),
    ("abs_g1_nc", Use::Move(1), R_AARCH64_MOVW_UABS_G1_NC),
    ("abs_g2", Use::Move(2), R_AARCH64_MOVW_UABS_G2),
    ("abs_g2_nc", Use::Move(2), R_AARCH64_MOVW_UABS_G2_NC),
    ("abs_g3", Use::Move(3), R_AARCH64_MOVW_UABS_G3),
];

/// The relocation of a field of data.
pub fn relocation(field: Field) -> Option<RelocationType> {
    let by_size = match field {
        Field::Absolute(2..) => [R_AARCH64_ABS16, R_AARCH64_ABS32, R_AARCH64_ABS64],
        Field::Relative(2..) => [R_AARCH64_PREL16, R_AARCH64_PREL32, R_AARCH64_PREL64],
        _ => return None,
    };
    Some(by_size[field.size().ilog2() as usize - 1])
}

pub fn is_thread_local(kind: RelocationType) -> bool {
    kind.0 >= R_AARCH64_TLSGD_ADR_PREL21.0
}

pub fn is_relative(kind: RelocationType) -> bool {
    distance_bits(kind, 0).is_some()
}

/// The bits of an instruction that refers to a place at this distance, if it can.
pub fn distance_bits(kind: RelocationType, distance: i64) -> Option<u32> {
    let words = |width, lowest| signed(distance >> 2, width).map(|bits| bits << lowest);
    match kind {
        R_AARCH64_ADR_PREL_LO21 => Some(words(19, 5)? | (distance as u32 & 3) << 29),
        _ if distance % 4 != 0 => None,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => words(26, 0),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => words(19, 5),
        R_AARCH64_TSTBR14 => words(14, 5),
        _ => None,
    }
}

/// The low `width` bits of a number that fits in them.
pub fn signed(number: i64, width: u32) -> Option<u32> {
    matches!(number >> (width - 1), 0 | -1).then_some(number as u32 & ((1 << width) - 1))
}
