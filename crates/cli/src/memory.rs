//! Asks for huge pages under the heap and under large blocks.
//!
//! A translation is so short that faulting in its memory 4 KiB at a time is a large part of it: about 9 ms for
//! the 2,800 pages of SQLite. Most systems give huge pages only on request, and glibc does not ask. Nothing
//! depends on whether a request succeeds.

/// A smaller input touches too little memory to repay clearing a huge page.
const MIN_INPUT_BYTES: u64 = 128 << 10;

/// Prepares the heap for translating an input of this size.
pub fn prepare_for(input_bytes: u64) {
    if input_bytes >= MIN_INPUT_BYTES {
        #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
        glibc::prepare_heap();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[expect(unsafe_code, reason = "the C library has no other way to ask")]
mod glibc {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::hint::black_box;

    const PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    /// The highest threshold that glibc accepts for giving a block a mapping of its own.
    const LARGEST_IN_HEAP: usize = 32 << 20;
    /// A block with its own mapping grows without being copied, and leaves no hole.
    const MAPPED: usize = 2 * HUGE_PAGE;

    #[global_allocator]
    static ALLOCATOR: Advising = Advising;

    /// The system's allocator, with huge pages for large blocks.
    struct Advising;

    #[inline]
    fn advised(block: *mut u8, size: usize) -> *mut u8 {
        if size >= MAPPED && !block.is_null() {
            // Advice for only a part would split the block's mapping, which could then not grow in place.
            let lead = block.addr() % PAGE;
            // SAFETY: these are the pages that the block lies in, and the advice changes no contents.
            unsafe { libc::madvise(block.wrapping_sub(lead).cast(), lead + size, libc::MADV_HUGEPAGE) };
        }
        block
    }

    // SAFETY: every block comes from `System`, under the caller's own promises.
    unsafe impl GlobalAlloc for Advising {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            advised(unsafe { System.alloc(layout) }, layout.size())
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            advised(unsafe { System.realloc(block, layout, size) }, size)
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            unsafe { System.dealloc(block, layout) }
        }
    }

    fn set(parameter: libc::c_int, value: usize) {
        // SAFETY: the settings only choose where later blocks come from.
        unsafe { libc::mallopt(parameter, value as libc::c_int) };
    }

    pub fn prepare_heap() {
        static PREPARED: std::sync::Once = std::sync::Once::new();
        PREPARED.call_once(|| {
            set(libc::M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
            set(libc::M_TRIM_THRESHOLD, i32::MAX as usize);
            // This grows the heap, and advises it, without touching it.
            let mut region = black_box(Vec::<u8>::with_capacity(LARGEST_IN_HEAP - HUGE_PAGE));
            // Keep the part before the first huge page, and give the rest back for the next blocks.
            region.shrink_to(region.as_ptr().addr().wrapping_neg() % HUGE_PAGE);
            std::mem::forget(black_box(region));
            set(libc::M_MMAP_THRESHOLD, MAPPED);
        });
    }
}
