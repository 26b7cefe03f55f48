//! Linking in memory. The table of slots is the code's GOT, and every call goes through it and `$t9`.

use object::elf;

use super::opcodes::Opcode;
use super::registers::T9;
use crate::output::linking::{Linking, Misfit, Need, STUB_BYTES, Site, stub_of_words};

pub static LINKING: Linking = Linking {
    need: |kind, is_local| match kind {
        elf::R_MIPS_GOT16 if is_local => Need::RoundedSlot { bits: 16 },
        elf::R_MIPS_GOT16 | elf::R_MIPS_CALL16 => Need::Slot,
        _ => Need::Address,
    },
    apply,
    stub,
    table_symbol: Some("_gp_disp"),
    flush_caches: Some(flush_caches),
    host_features: Vec::new,
};

/// `$gp` points this far into the table, so that signed offsets reach 64 KiB of it.
const GP_OFFSET: i64 = 0x7ff0;

/// The upper half that, with the signed lower one, makes `number`.
fn upper_half(number: i64) -> i64 {
    (number + 0x8000) >> 16
}

fn apply(site: &mut Site) -> Result<(), Misfit> {
    let gp = site.table + GP_OFFSET;
    match site.kind {
        elf::R_MIPS_JALR => Ok(()),
        elf::R_MIPS_GOT16 | elf::R_MIPS_CALL16 => site.set_signed(0, 16, site.value - gp),
        // Both halves count from the first of their two instructions.
        elf::R_MIPS_HI16 if site.names_table => site.set(0, 16, upper_half(gp - site.place)),
        elf::R_MIPS_LO16 if site.names_table => site.set(0, 16, gp - (site.place - 4)),
        elf::R_MIPS_LO16 => site.set(0, 16, site.value),
        _ => Err(Misfit::Unknown),
    }
}

/// libgcc's `__clear_cache` does nothing on MIPS, so this asks the system.
#[cfg_attr(target_arch = "mips", expect(unsafe_code, reason = "the C library's call has no safe wrapper"))]
fn flush_caches(_code: &[u8]) {
    #[cfg(target_arch = "mips")]
    {
        const BOTH_CACHES: libc::c_int = 3;
        // SAFETY: the range is mapped, and the call changes none of it.
        unsafe { libc::syscall(libc::SYS_cacheflush, _code.as_ptr(), _code.len(), BOTH_CACHES) };
    }
}

fn stub(_: u64, slot: u64) -> [u8; STUB_BYTES] {
    const NOP: u32 = 0;
    stub_of_words([
        Opcode::Lui.word([T9], upper_half(slot as i64) as u16),
        Opcode::Lw.word([T9, T9], slot as u16),
        Opcode::Jr.word([T9], 0),
        NOP,
    ])
}
