//! Linking in memory. All code of an image is ARM code, and a stub reaches Thumb code too.

use object::elf;

use crate::output::linking::{Linking, Misfit, Need, STUB_BYTES, Site, clear_cache, stub_of_words};

pub static LINKING: Linking = Linking {
    need: |kind, _| match kind {
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 | elf::R_ARM_PREL31 => Need::Callee,
        elf::R_ARM_GOT_PREL | elf::R_ARM_TARGET2 => Need::Slot,
        _ => Need::Address,
    },
    apply,
    stub,
    table_symbol: None,
    flush_caches: Some(clear_cache),
    host_features: Vec::new,
};

fn apply(site: &mut Site) -> Result<(), Misfit> {
    let distance = site.distance();
    let half = match site.kind {
        elf::R_ARM_NONE => return Ok(()),
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 => return site.set_signed(0, 24, distance >> 2),
        elf::R_ARM_PREL31 => return site.set_signed(0, 31, distance),
        elf::R_ARM_GOT_PREL | elf::R_ARM_TARGET2 => return site.set(0, 32, distance),
        elf::R_ARM_MOVW_PREL_NC => distance,
        elf::R_ARM_MOVT_PREL => distance >> 16,
        _ => return Err(Misfit::Unknown),
    };
    site.set(0, 12, half)?;
    site.set(16, 4, half >> 12)
}

fn stub(_: u64, slot: u64) -> [u8; STUB_BYTES] {
    const LDR_IP_FROM_THIRD_WORD: u32 = 0xe59f_c000;
    const LDR_PC_FROM_IP: u32 = 0xe59c_f000;
    stub_of_words([LDR_IP_FROM_THIRD_WORD, LDR_PC_FROM_IP, slot as u32, 0])
}
