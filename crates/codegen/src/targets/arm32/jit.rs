//! Linking in memory. All code of an image is ARM code, and a stub reaches Thumb code too.

use crate::machine::Reloc;
use crate::output::linking::{
    Fixup, Linking, RelocError, STUB_BYTES, clear_cache, jump_by_words, number_in_word, stub_of_words,
};

pub static LINKING: Linking = Linking {
    apply,
    stub,
    address_in_stub: Some(8),
    // A branch counts from two instructions further on.
    jump: |from, to| jump_by_words(B, 24, to.wrapping_sub(from + 8) as i64),
    callees_need_stubs: false,
    trap_reason: |code| number_in_word(code, super::encode::failed_check),
    got_symbol: None,
    flush_caches: Some(clear_cache),
    host_features: Vec::new,
};

const B: u32 = 0xea00_0000;

fn apply(fixup: &mut Fixup) -> Result<(), RelocError> {
    let distance = fixup.distance();
    let half = match fixup.kind {
        Reloc::Dependency => return Ok(()),
        Reloc::Call | Reloc::Jump => return fixup.set_signed(0, 24, distance >> 2),
        Reloc::Relative31 => return fixup.set_signed(0, 31, distance),
        Reloc::Got | Reloc::TypeInfo => return fixup.set(0, 32, distance),
        Reloc::Low => fixup.value,
        Reloc::High => fixup.value >> 16,
        Reloc::RelativeLow => distance,
        Reloc::RelativeHigh => distance >> 16,
        _ => return Err(RelocError::Unsupported),
    };
    fixup.set(0, 12, half)?;
    fixup.set(16, 4, half >> 12)
}

fn stub(_: u64, slot: u64) -> [u8; STUB_BYTES] {
    const LDR_IP_FROM_THIRD_WORD: u32 = 0xe59f_c000;
    const LDR_PC_FROM_IP: u32 = 0xe59c_f000;
    stub_of_words([LDR_IP_FROM_THIRD_WORD, LDR_PC_FROM_IP, slot as u32, 0])
}
