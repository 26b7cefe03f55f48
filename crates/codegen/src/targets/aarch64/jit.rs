//! Linking in memory.

use crate::machine::Reloc;
use crate::output::linking::{
    Fixup, Linking, RelocError, STUB_BYTES, clear_cache, jump_by_words, number_in_word, stub_of_words,
};

pub static LINKING: Linking = Linking {
    apply,
    stub,
    address_in_stub: None,
    jump: |from, to| jump_by_words(B, 26, to.wrapping_sub(from) as i64),
    callees_need_stubs: false,
    trap_reason: |code| number_in_word(code, |number| FAILED_CHECK | u32::from(number) << 5),
    got_symbol: None,
    flush_caches: Some(clear_cache),
    host_features: super::features::of_host,
};

const B: u32 = 0x1400_0000;
/// `brk #0x5500`.
const FAILED_CHECK: u32 = 0xd42a_a000;

/// The log2 of the size of the pages that `adrp` counts.
const PAGE_BITS: u32 = 12;
const WITHIN_PAGE: i64 = (1 << PAGE_BITS) - 1;

fn apply(fixup: &mut Fixup) -> Result<(), RelocError> {
    let scale = match fixup.kind {
        Reloc::Call | Reloc::Jump => return fixup.set_signed(0, 26, fixup.distance() >> 2),
        Reloc::ConditionalJump | Reloc::NearLoad => return fixup.set_signed(5, 19, fixup.distance() >> 2),
        Reloc::TestJump => return fixup.set_signed(5, 14, fixup.distance() >> 2),
        Reloc::NearAddress => {
            fixup.set(29, 2, fixup.distance())?;
            return fixup.set_signed(5, 19, fixup.distance() >> 2);
        }
        Reloc::High | Reloc::GotPage => {
            let pages = (fixup.value >> PAGE_BITS) - (fixup.place >> PAGE_BITS);
            fixup.set(29, 2, pages)?;
            return fixup.set_signed(5, 19, pages >> 2);
        }
        Reloc::Low => 0,
        Reloc::LowScaled(size_log2) => size_log2,
        Reloc::Got => 3,
        _ => return Err(RelocError::Unsupported),
    };
    fixup.set(10, PAGE_BITS, (fixup.value & WITHIN_PAGE) >> scale)
}

fn stub(stub: u64, slot: u64) -> [u8; STUB_BYTES] {
    const ADRP_X16: u32 = 0x9000_0010;
    const LDR_X17_FROM_X16: u32 = 0xf940_0211;
    const BR_X17: u32 = 0xd61f_0220;
    let pages = (slot >> PAGE_BITS).wrapping_sub(stub >> PAGE_BITS) as u32;
    let word_in_page = (slot as i64 & WITHIN_PAGE) as u32 / 8;
    let adrp = ADRP_X16 | (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5;
    stub_of_words([adrp, LDR_X17_FROM_X16 | word_in_page << 10, BR_X17, 0])
}
