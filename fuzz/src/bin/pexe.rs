//! Fuzzes the pexe reader.

#![no_main]

use subzero_fuzz::{PEXE_MAGIC, check, hide_assemblers};

libfuzzer_sys::fuzz_target!(init: hide_assemblers(), |data: &[u8]| {
    if data.starts_with(PEXE_MAGIC) {
        check(data);
    }
});
