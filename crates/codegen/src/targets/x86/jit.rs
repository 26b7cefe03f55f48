//! Linking in memory.

use crate::machine::Reloc;
use crate::output::linking::{Fixup, Linking, RelocError, STUB_BYTES};

pub static LINKING_64: Linking = Linking {
    apply: apply_64,
    stub: |stub, slot| jump_through(slot.wrapping_sub(stub + JUMP_BYTES as u64) as u32),
    address_in_stub: None,
    jump,
    callees_need_stubs: false,
    trap_reason,
    got_symbol: None,
    flush_caches: None,
    host_features: super::features::of_host,
};

pub static LINKING_32: Linking = Linking {
    apply: apply_32,
    stub: |_, slot| jump_through(slot as u32),
    address_in_stub: Some(2),
    jump,
    callees_need_stubs: false,
    trap_reason,
    got_symbol: Some("_GLOBAL_OFFSET_TABLE_"),
    flush_caches: None,
    host_features: super::features::of_host,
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

fn jump(from: u64, to: u64) -> Option<Vec<u8>> {
    let distance = i32::try_from(to.wrapping_sub(from + 5) as i64).ok()?;
    Some([&[0xe9][..], &distance.to_le_bytes()].concat())
}

/// The displacement of a `ud1` from `%eax`.
fn trap_reason(code: &[u8]) -> Option<u8> {
    match *code.strip_prefix(&[0x67]).unwrap_or(code) {
        [0x0f, 0xb9, 0x40 | 0x80, number, ..] => Some(number),
        _ => None,
    }
}

fn apply_64(fixup: &mut Fixup) -> Result<(), RelocError> {
    match fixup.kind {
        Reloc::Call | Reloc::Got | Reloc::GotRelaxable | Reloc::GotRelaxableRex => {
            fixup.set_signed(0, 32, fixup.distance())
        }
        _ => Err(RelocError::Unsupported),
    }
}

fn apply_32(fixup: &mut Fixup) -> Result<(), RelocError> {
    match fixup.kind {
        Reloc::Call | Reloc::GotBase => fixup.set(0, 32, fixup.distance()),
        Reloc::Got | Reloc::GotRelaxable | Reloc::GotOffset => fixup.set(0, 32, fixup.value - fixup.got),
        _ => Err(RelocError::Unsupported),
    }
}
