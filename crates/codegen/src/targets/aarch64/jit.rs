//! Linking in memory.

use object::elf;

use crate::output::linking::{Linking, Misfit, Need, STUB_BYTES, Site, clear_cache, stub_of_words};

pub static LINKING: Linking = Linking {
    need: |kind, _| match kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => Need::Callee,
        elf::R_AARCH64_ADR_GOT_PAGE | elf::R_AARCH64_LD64_GOT_LO12_NC => Need::Slot,
        _ => Need::Address,
    },
    apply,
    stub,
    table_symbol: None,
    flush_caches: Some(clear_cache),
    host_features: Vec::new,
};

/// The log2 of the size of the pages that `adrp` counts.
const PAGE_BITS: u32 = 12;
const WITHIN_PAGE: i64 = (1 << PAGE_BITS) - 1;

fn apply(site: &mut Site) -> Result<(), Misfit> {
    let scale = match site.kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => return site.set_signed(0, 26, site.distance() >> 2),
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_GOT_PAGE => {
            let pages = (site.value >> PAGE_BITS) - (site.place >> PAGE_BITS);
            site.set(29, 2, pages)?;
            return site.set_signed(5, 19, pages >> 2);
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => 0,
        elf::R_AARCH64_LDST16_ABS_LO12_NC => 1,
        elf::R_AARCH64_LDST32_ABS_LO12_NC => 2,
        elf::R_AARCH64_LDST64_ABS_LO12_NC | elf::R_AARCH64_LD64_GOT_LO12_NC => 3,
        elf::R_AARCH64_LDST128_ABS_LO12_NC => 4,
        _ => return Err(Misfit::Unknown),
    };
    site.set(10, PAGE_BITS, (site.value & WITHIN_PAGE) >> scale)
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
