//! Linking in memory. Every call goes through the GOT and `$t9`.

use super::opcodes::Opcode;
use super::registers::T9;
use crate::machine::Reloc;
use crate::output::linking::{Fixup, Linking, RelocError, STUB_BYTES, number_in_word, stub_of_words};

pub static LINKING: Linking = Linking {
    apply,
    stub,
    // No relocation leads to a stub.
    address_in_stub: None,
    jump,
    callees_need_stubs: true,
    trap_reason: |code| number_in_word(code, |number| Opcode::FailedCheck.word([], u16::from(number) << 6)),
    got_symbol: Some("_gp_disp"),
    flush_caches: Some(flush_caches),
    host_features: Vec::new,
};

/// `$gp` points this far into the table, so that signed offsets reach 64 KiB of it.
const GP_OFFSET: i64 = 0x7ff0;

/// The upper half that, with the signed lower one, makes `number`.
fn upper_half(number: i64) -> i64 {
    (number + 0x8000) >> 16
}

fn apply(fixup: &mut Fixup) -> Result<(), RelocError> {
    let gp = fixup.got + GP_OFFSET;
    match fixup.kind {
        Reloc::CallHint => Ok(()),
        Reloc::GotOrHigh | Reloc::GotCall => fixup.set_signed(0, 16, fixup.value - gp),
        // Both halves count from the first of their two instructions.
        Reloc::High if fixup.names_got => fixup.set(0, 16, upper_half(gp - fixup.place)),
        Reloc::Low if fixup.names_got => fixup.set(0, 16, gp - (fixup.place - 4)),
        Reloc::Low => fixup.set(0, 16, fixup.value),
        _ => Err(RelocError::Unsupported),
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

/// It stays within the 256 MiB of its delay slot.
fn jump(from: u64, to: u64) -> Option<Vec<u8>> {
    ((from + 4) >> 28 == to >> 28)
        .then(|| (Opcode::J.word([], 0) | (to as u32) << 4 >> 6).to_le_bytes().into())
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
