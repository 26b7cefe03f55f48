//! The bits that registers and displacements put in an instruction, from tables: a branch on them is hard to predict.

pub const REX: u8 = 0x40;
/// In `r/m`, a SIB byte follows; as its index, there is none.
pub const SIB: u8 = 4;
/// As a base with no displacement byte, there is no base but a displacement of four.
pub const DISPLACEMENT_ONLY: u8 = 5;
/// The number of an absent base or index. It asks for no REX bit.
pub const ABSENT: u8 = 0x10;

#[inline]
pub const fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

/// The REX bits for the fourth bits of three register numbers.
#[inline]
pub const fn extension(reg: u8, index: u8, base: u8) -> u8 {
    (reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3
}

/// The REX prefix or 0, the ModRM byte, the SIB byte, and two flags; first lowest. Parts are joined by `|`.
pub type Fields = u32;

const HAS_SIB: Fields = 1 << 24;
const NEEDS_DISPLACEMENT: Fields = 1 << 25;
/// A register's low byte has a name only under a REX prefix. Forms that do not name the byte clear this.
pub const NEW_BYTE: Fields = REX as Fields;

pub const fn fields(rex: u8, modrm: u8, sib: u8) -> Fields {
    u32::from_le_bytes([rex, modrm, sib, 0])
}

const fn new_byte(number: u8) -> Fields {
    if number >= 4 { NEW_BYTE } else { 0 }
}

const fn base_flags(number: u8, has_sib: bool) -> Fields {
    (has_sib as Fields * HAS_SIB) | ((number & 7 == DISPLACEMENT_ONLY) as Fields * NEEDS_DISPLACEMENT)
}

macro_rules! by_number {
    ($(#[$doc:meta])* $name:ident($number:ident) = $fields:expr) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(number: u8) -> Fields {
            static TABLE: [Fields; 32] = {
                let (mut table, mut $number) = ([0; 32], 0u8);
                while $number < 16 {
                    table[$number as usize] = $fields;
                    $number += 1;
                }
                table
            };
            TABLE[usize::from(number) % TABLE.len()]
        }
    };
}

by_number!(as_reg(n) = fields(extension(n, 0, 0), modrm(0, n, 0), 0) | new_byte(n));
by_number!(as_rm(n) = fields(extension(0, 0, n), modrm(3, 0, n), 0) | new_byte(n));
by_number! {
    /// A base without an index.
    as_base(n) = fields(extension(0, 0, n), modrm(0, 0, n), modrm(0, SIB, SIB)) | base_flags(n, n & 7 == SIB)
}
by_number!(as_indexed_base(n) = fields(extension(0, 0, n), SIB, modrm(0, 0, n)) | base_flags(n, true));
by_number!(as_index(n) = fields(extension(0, n, 0), 0, modrm(0, n, 0)));

#[inline(always)]
pub fn indexed(base: u8, index: u8, shift: u8) -> Fields {
    as_indexed_base(base) | as_index(index) | Fields::from(shift) << 22
}

/// An address whose displacement of four bytes is yet to come. The base may be absent.
pub fn far(base: u8, index: u8, shift: u8) -> Fields {
    let (base, mode) = if base == ABSENT { (DISPLACEMENT_ONLY, 0) } else { (base, 2) };
    (if index == ABSENT { as_base(base) } else { indexed(base, index, shift) }) | fields(0, mode << 6, 0)
}

/// Adds the mode for a known displacement to an address with a base, and returns its size too.
#[inline(always)]
pub fn displaced(address: Fields, offset: i32) -> (Fields, usize) {
    let is_needed = offset as u32 | address & NEEDS_DISPLACEMENT != 0;
    let mode = usize::from(is_needed) + usize::from(i8::try_from(offset).is_err());
    (address | (mode as Fields) << 14, mode * mode)
}

/// How many of the ModRM and SIB bytes there are.
#[inline(always)]
pub fn count(fields: Fields) -> usize {
    1 + usize::from(fields & HAS_SIB != 0)
}
