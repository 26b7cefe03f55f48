//! Compact unwinding: one word that describes a frame of the usual shape, as it is at each call.

use crate::ir::{Module, SymbolId};
use crate::machine::{Architecture, Code, Isa, Unwind};

pub const HAS_EXCEPTION_TABLE: u32 = 0x4000_0000;
/// The bytes of the return address and the saved frame pointer.
const RECORD: i32 = 16;
const MODE_SHIFT: u32 = 24;

/// A linked image has room for three routines, which are left to Apple's own languages.
const PERSONALITIES: [&[u8]; 2] = [b"__gxx_personality_v0", b"__objc_personality_v0"];

/// The frame of a function's body.
pub struct Compact {
    pub encoding: u32,
    /// The frame pointer, if it gives the canonical frame address.
    pub pointer: Option<u16>,
    /// How far that address is above the frame pointer, or else the stack pointer.
    pub depth: i32,
    /// The saved registers, each after its offset from that address, by falling offset.
    pub saved: Vec<(i32, u16)>,
}

/// The encoding that leaves a function to its entry in `__eh_frame`.
pub fn dwarf_encoding(isa: Isa) -> u32 {
    (if isa == Isa::AArch64 { 3 } else { 4 }) << MODE_SHIFT
}

impl Compact {
    /// `None` if the function needs DWARF.
    pub fn of(
        module: &Module,
        architecture: &Architecture,
        code: &Code,
        personality: Option<SymbolId>,
    ) -> Option<Self> {
        if personality.is_some_and(|routine| !PERSONALITIES.contains(&module.name(routine))) {
            return None;
        }
        let is_aarch64 = architecture.isa == Isa::AArch64;
        let frame_pointer = if is_aarch64 { 29 } else { 6 };
        let (mut pointer, mut saved) = (None, Vec::new());
        let mut deepest = i32::from(architecture.return_address_bytes);
        // Prologues and epilogues only lead to and from the fullest state, which is the body's.
        for &(_, row) in &code.unwind {
            match row {
                Unwind::Frame { register, offset: RECORD } if register == frame_pointer => {
                    pointer = Some(register)
                }
                Unwind::Frame { register, .. } if register != architecture.stack_pointer => return None,
                Unwind::Frame { offset, .. } | Unwind::FrameOffset(offset) => deepest = deepest.max(offset),
                Unwind::Saved { register, offset } => saved.push((offset, register)),
                Unwind::Restored(_) | Unwind::Remember | Unwind::Recall => {}
                _ => return None,
            }
        }
        saved.sort_unstable_by(|a, b| b.cmp(a));
        saved.dedup();
        if pointer.is_none() {
            let encoding = without_pointer(is_aarch64, deepest).filter(|_| saved.is_empty())?;
            return Some(Self { encoding, pointer, depth: deepest, saved });
        }
        let first = -8 - i32::from(architecture.return_address_bytes);
        let are_in_a_row = saved.iter().zip(0..).all(|(save, index)| save.0 == first - 8 * index);
        // Assembly that borrows the frame pointer leaves the whole frame to the stack pointer meanwhile.
        if !are_in_a_row || deepest > -saved.last()?.0 {
            return None;
        }
        let registers: Vec<_> = saved.iter().map(|save| save.1).collect();
        let encoding = match registers[..] {
            [30, 29, ref rest @ ..] if is_aarch64 => pairs(rest)?,
            [6, ref rest @ ..] if !is_aarch64 => pushes(rest)?,
            _ => return None,
        };
        Some(Self { encoding, pointer, depth: RECORD, saved })
    }
}

fn without_pointer(is_aarch64: bool, depth: i32) -> Option<u32> {
    let (unit, limit, shift) = if is_aarch64 { (16, 1 << 12, 12) } else { (8, 1 << 8, 16) };
    (depth % unit == 0 && depth / unit < limit).then(|| 2 << MODE_SHIFT | ((depth / unit) as u32) << shift)
}

/// AArch64: a bit for each pair from x19 and from d8 on, which must lie in that order.
fn pairs(registers: &[u16]) -> Option<u32> {
    let (pairs, []) = registers.as_chunks() else { return None };
    pairs
        .iter()
        .try_fold(0, |bits, &[first, second]| {
            let bit = match first {
                19 | 21 | 23 | 25 | 27 => 1 << ((first - 19) / 2),
                72 | 74 | 76 | 78 => 0x100 << ((first - 72) / 2),
                _ => return None,
            };
            (second == first + 1 && bit > bits).then_some(bits | bit)
        })
        .map(|bits| 4 << MODE_SHIFT | bits)
}

/// x86-64: how many words below the frame pointer they end, and three bits for each, the last one lowest.
fn pushes(registers: &[u16]) -> Option<u32> {
    const NUMBERED: [u16; 5] = [3, 12, 13, 14, 15];
    if registers.len() > NUMBERED.len() {
        return None;
    }
    let bits = registers.iter().try_fold(0, |bits, register| {
        Some(bits << 3 | (1 + NUMBERED.iter().position(|known| known == register)? as u32))
    })?;
    Some(1 << MODE_SHIFT | (registers.len() as u32) << 16 | bits)
}
