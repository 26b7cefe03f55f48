//! Asks for huge pages under the heap.
//!
//! A translation is so short that faulting in its memory 4 KiB at a time is a large part of it: about 9 ms for
//! the 2,800 pages of SQLite. Most systems give huge pages only on request, and glibc does not ask.

/// A smaller input touches too little memory to repay clearing a huge page.
const MIN_INPUT_BYTES: u64 = 128 << 10;

/// Prepares the heap for translating an input of this size. Nothing depends on whether it succeeds.
pub fn prepare_for(input_bytes: u64) {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    if input_bytes >= MIN_INPUT_BYTES {
        PREPARED.call_once(use_huge_pages);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[expect(unsafe_code, reason = "the C library has no other way to ask")]
fn use_huge_pages() {
    use std::hint::black_box;

    const HUGE_PAGE: usize = 2 << 20;
    /// The highest threshold that glibc accepts for giving a block a mapping of its own.
    const MAPPING_THRESHOLD: i32 = 32 << 20;
    const REGION: usize = MAPPING_THRESHOLD as usize - HUGE_PAGE;

    // SAFETY: these settings only choose where later blocks come from, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, MAPPING_THRESHOLD);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
    // This grows the heap without touching it.
    let mut region = black_box(Vec::<u8>::with_capacity(REGION));
    let skipped = region.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    // SAFETY: the range lies within `region`, and the advice changes no contents.
    unsafe {
        libc::madvise(region.as_mut_ptr().add(skipped).cast(), REGION - HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    // Keep the part before the first huge page, and give the rest back for the next blocks to come from.
    region.shrink_to(skipped);
    std::mem::forget(black_box(region));
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
fn use_huge_pages() {}
