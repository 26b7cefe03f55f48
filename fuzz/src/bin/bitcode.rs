//! Fuzzes the bitcode reader.

#![no_main]

use subzero_fuzz::{BITCODE_MAGIC, check, hide_assemblers};

libfuzzer_sys::fuzz_target!(init: hide_assemblers(), |data: &[u8]| {
    if data.starts_with(BITCODE_MAGIC) {
        check(data);
    }
});
