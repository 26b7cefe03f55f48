//! Which relocation a field gets.

use object::elf::*;

use crate::Machine;
use crate::fixups::Field;

type Choice = Option<RelocationType>;

/// Each name after `@`; whether it counts from the field on x86-64; its relocations there for 4 and for 8 bytes; and
/// its relocation on x86-32.
const MODIFIERS: [(&str, bool, Choice, Choice, Choice); 14] = [
    ("plt", true, Some(R_X86_64_PLT32), None, Some(R_386_PLT32)),
    ("gotpcrel", true, Some(R_X86_64_GOTPCREL), Some(R_X86_64_GOTPCREL64), None),
    ("got", false, Some(R_X86_64_GOT32), Some(R_X86_64_GOT64), Some(R_386_GOT32)),
    ("gotoff", false, None, Some(R_X86_64_GOTOFF64), Some(R_386_GOTOFF)),
    ("pltoff", false, None, Some(R_X86_64_PLTOFF64), None),
    ("tlsgd", true, Some(R_X86_64_TLSGD), None, Some(R_386_TLS_GD)),
    ("tlsld", true, Some(R_X86_64_TLSLD), None, None),
    ("tlsldm", false, None, None, Some(R_386_TLS_LDM)),
    ("gottpoff", true, Some(R_X86_64_GOTTPOFF), None, Some(R_386_TLS_IE_32)),
    ("tpoff", false, Some(R_X86_64_TPOFF32), Some(R_X86_64_TPOFF64), Some(R_386_TLS_LE_32)),
    ("dtpoff", false, Some(R_X86_64_DTPOFF32), Some(R_X86_64_DTPOFF64), Some(R_386_TLS_LDO_32)),
    ("ntpoff", false, None, None, Some(R_386_TLS_LE)),
    ("gotntpoff", false, None, None, Some(R_386_TLS_GOTIE)),
    ("indntpoff", false, None, None, Some(R_386_TLS_IE)),
];

/// A row of `MODIFIERS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Modifier(u8);

impl Modifier {
    pub const PLT: Self = Self(0);
    pub const GOTPCREL: Self = Self(1);
    pub const GOT: Self = Self(2);

    /// This and all later rows are for thread-locals.
    const TLSGD: Self = Self(5);

    pub fn is_thread_local(self) -> bool {
        self.0 >= Self::TLSGD.0
    }

    pub fn named(name: &str) -> Option<Self> {
        MODIFIERS.iter().position(|row| row.0 == name).map(|index| Self(index as u8))
    }
}

/// `is_local` tells that the symbol is a label which no other object sees.
pub fn relocation(machine: Machine, field: Field, modifier: Option<Modifier>, is_local: bool) -> Choice {
    let (is_64, is_relative) =
        (machine == Machine::X86_64, matches!(field, Field::Relative(_) | Field::Branch));
    if let Some(modifier) =
        modifier.filter(|&modifier| !(modifier == Modifier::PLT && is_local && is_relative))
    {
        let (_, counts_from_field, short, long, of_32) = MODIFIERS[usize::from(modifier.0)];
        let may_be_relative = if is_64 { counts_from_field } else { modifier == Modifier::PLT };
        let choice = match (is_64, field.size()) {
            (true, 4) => short,
            (true, 8) => long,
            (false, 4) => of_32,
            _ => None,
        };
        return choice.filter(|_| may_be_relative || !is_relative);
    }
    let by_size: &[RelocationType] = match (is_64, is_relative) {
        _ if field == Field::Signed => return Some(R_X86_64_32S),
        (true, _) if field == Field::Branch && !is_local => return Some(R_X86_64_PLT32),
        (true, false) => &[R_X86_64_8, R_X86_64_16, R_X86_64_32, R_X86_64_64],
        (true, true) => &[R_X86_64_PC8, R_X86_64_PC16, R_X86_64_PC32, R_X86_64_PC64],
        (false, false) => &[R_386_8, R_386_16, R_386_32],
        (false, true) => &[R_386_PC8, R_386_PC16, R_386_PC32],
    };
    by_size.get(field.size().ilog2() as usize).copied()
}
