//! What the JIT needs to know about a target. None of it depends on the host, so any host can test it.

use crate::machine::Reloc;

/// The room for one stub, and its alignment.
pub const STUB_BYTES: usize = 16;

pub struct Linking {
    /// Fills in a field of an instruction. `Reloc::Absolute` and `Reloc::Relative` never come here.
    pub apply: fn(&mut Fixup) -> Result<(), RelocError>,
    /// Code for the address `stub` that jumps to the address held at `slot`, and keeps all arguments.
    pub stub: fn(stub: u64, slot: u64) -> [u8; STUB_BYTES],
    /// Where a stub holds the slot's address as a word, unless it counts from its own place.
    #[cfg_attr(not(feature = "image"), allow(dead_code))]
    pub address_in_stub: Option<usize>,
    /// The instruction for the address `from` that jumps to `to`, if one reaches.
    pub jump: fn(from: u64, to: u64) -> Option<Vec<u8>>,
    /// Whether a function expects its address in a register, where a stub leaves it and a jump does not.
    pub callees_need_stubs: bool,
    /// The number in the trap that these bytes start with, if it has one.
    pub trap_reason: fn(&[u8]) -> Option<u8>,
    /// The symbol by which code finds the GOT, if it needs one.
    pub got_symbol: Option<&'static str>,
    /// Pushes new code through the caches of the running processor, if it cannot be fetched otherwise.
    pub flush_caches: Option<fn(&[u8])>,
    /// The features of the running processor, if it is of this target.
    pub host_features: fn() -> Vec<&'static str>,
}

/// Why a relocation cannot be applied.
pub enum RelocError {
    Unsupported,
    Overflow,
}

/// A relocation, with all addresses known.
pub struct Fixup<'a> {
    pub kind: Reloc,
    /// The image from the field on.
    pub bytes: &'a mut [u8],
    /// The address of the field.
    pub place: i64,
    /// The address of the symbol, or of the stub or GOT entry that leads to it, plus the addend.
    pub value: i64,
    /// The address of the GOT.
    pub got: i64,
    /// Whether the symbol is [`Linking::got_symbol`].
    pub names_got: bool,
}

impl Fixup<'_> {
    /// How far the value lies after the field.
    pub fn distance(&self) -> i64 {
        self.value.wrapping_sub(self.place)
    }

    /// Puts the low `width` bits of `bits` in the field's word, from bit `lowest` up.
    pub fn set(&mut self, lowest: u32, width: u32, bits: i64) -> Result<(), RelocError> {
        let word = self.bytes.first_chunk_mut().ok_or(RelocError::Overflow)?;
        let mask = u32::MAX >> (u32::BITS - width) << lowest;
        *word = (u32::from_le_bytes(*word) & !mask | (bits as u32) << lowest & mask).to_le_bytes();
        Ok(())
    }

    /// As [`Fixup::set`], for a signed number that must fit.
    pub fn set_signed(&mut self, lowest: u32, width: u32, number: i64) -> Result<(), RelocError> {
        if !matches!(number >> (width - 1), 0 | -1) {
            return Err(RelocError::Overflow);
        }
        self.set(lowest, width, number)
    }
}

/// An instruction word whose lowest `width` bits count the words of a signed distance.
#[cfg(any(feature = "arm32", feature = "aarch64"))]
pub fn jump_by_words(opcode: u32, width: u32, distance: i64) -> Option<Vec<u8>> {
    let field = (distance >> 2) as u32 & ((1 << width) - 1);
    matches!(distance >> (width + 1), 0 | -1).then(|| (opcode | field).to_le_bytes().into())
}

/// The number that `encode` makes the first word of `code` from.
#[cfg(any(feature = "arm32", feature = "aarch64", feature = "mips32"))]
pub fn number_in_word(code: &[u8], encode: fn(u8) -> u32) -> Option<u8> {
    let word = u32::from_le_bytes(*code.first_chunk()?);
    (0..=u8::MAX).find(|&number| encode(number) == word)
}

/// A stub of four instruction words.
pub fn stub_of_words(words: [u32; 4]) -> [u8; STUB_BYTES] {
    std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
}

/// The system's way to make new code fit to fetch.
#[expect(unsafe_code, reason = "it is the part of the JIT that calls libgcc, or Apple's library")]
pub fn clear_cache(code: &[u8]) {
    unsafe extern "C" {
        #[cfg(not(target_os = "macos"))]
        fn __clear_cache(start: *const u8, end: *const u8);
        #[cfg(target_os = "macos")]
        fn sys_icache_invalidate(start: *const u8, len: usize);
    }
    // SAFETY: the range is mapped, and the call changes none of it.
    unsafe {
        cfg_select! {
            target_os = "macos" => sys_icache_invalidate(code.as_ptr(), code.len()),
            _ => __clear_cache(code.as_ptr_range().start, code.as_ptr_range().end),
        }
    }
}
