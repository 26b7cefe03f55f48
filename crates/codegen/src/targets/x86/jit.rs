//! Linking in memory.

use object::elf::{self, RelocationType};

use crate::output::linking::{Linking, Misfit, Need, STUB_BYTES, Site};

pub static LINKING_64: Linking = Linking {
    need: need_64,
    apply: apply_64,
    stub: |stub, slot| jump_through(slot.wrapping_sub(stub + JUMP_BYTES as u64) as u32),
    table_symbol: None,
    flush_caches: None,
    host_features: super::features::used_on_host,
};

pub static LINKING_32: Linking = Linking {
    need: |kind, _| match kind {
        elf::R_386_PLT32 => Need::Callee,
        elf::R_386_GOT32X => Need::Slot,
        _ => Need::Address,
    },
    apply: apply_32,
    stub: |_, slot| jump_through(slot as u32),
    table_symbol: Some("_GLOBAL_OFFSET_TABLE_"),
    flush_caches: None,
    host_features: super::features::used_on_host,
};

const JUMP_BYTES: usize = 6;

/// `jmp *displacement`, which counts from the next instruction at 64 bits, and from 0 at 32.
fn jump_through(displacement: u32) -> [u8; STUB_BYTES] {
    const JUMP: [u8; 2] = [0xff, 0x25];
    const BREAKPOINT: u8 = 0xcc;
    let mut code = [BREAKPOINT; STUB_BYTES];
    code[..JUMP.len()].copy_from_slice(&JUMP);
    code[JUMP.len()..JUMP_BYTES].copy_from_slice(&displacement.to_le_bytes());
    code
}

fn need_64(kind: RelocationType, _: bool) -> Need {
    match kind {
        elf::R_X86_64_PLT32 => Need::Callee,
        elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => Need::Slot,
        _ => Need::Address,
    }
}

fn apply_64(site: &mut Site) -> Result<(), Misfit> {
    match need_64(site.kind, false) {
        Need::Address => Err(Misfit::Unknown),
        _ => site.set_signed(0, 32, site.distance()),
    }
}

fn apply_32(site: &mut Site) -> Result<(), Misfit> {
    match site.kind {
        elf::R_386_PLT32 | elf::R_386_GOTPC => site.set(0, 32, site.distance()),
        elf::R_386_GOT32X | elf::R_386_GOTOFF => site.set(0, 32, site.value - site.table),
        _ => Err(Misfit::Unknown),
    }
}
