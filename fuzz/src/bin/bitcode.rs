//! Fuzzes the bitcode reader.

#![no_main]

use subzero_fuzz::{BITCODE_MAGIC, check, hide_assemblers, mutate_bits};

libfuzzer_sys::fuzz_target!(init: hide_assemblers(), |data: &[u8]| {
    if data.starts_with(BITCODE_MAGIC) {
        check(data);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_bits(data, size, max_size, seed)
});
