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
        glibc::prepare_heap(input_bytes as usize);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[expect(unsafe_code, reason = "the C library has no other way to ask")]
mod glibc {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::hint::black_box;
    use std::ptr::null_mut;

    const PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    /// A block with its own mapping grows without being copied, and leaves no hole.
    const MAPPED: usize = 2 * HUGE_PAGE;
    /// How much of the heap gets huge pages. A module that is one function needs many times its size.
    const HEAP_PER_INPUT_BYTE: usize = 8;
    const LEAST_HEAP: usize = 30 << 20;
    const MOST_HEAP: usize = 128 << 20;

    #[global_allocator]
    static ALLOCATOR: Advising = Advising;

    /// The system's allocator, and mappings of huge pages for large blocks.
    struct Advising;

    /// The size of the mapping of a large block. Linux aligns only one of whole huge pages to them.
    #[inline]
    fn mapping(size: usize, align: usize) -> Option<usize> {
        (size >= MAPPED && align <= PAGE).then(|| size.next_multiple_of(HUGE_PAGE))
    }

    fn advise(block: *mut u8, size: usize) {
        let lead = block.addr() % PAGE;
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(block.wrapping_sub(lead).cast(), lead + size, libc::MADV_HUGEPAGE) };
    }

    fn map(size: usize) -> *mut u8 {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel picks pages that are not in use.
        let block = unsafe { libc::mmap(null_mut(), size, access, kind, -1, 0) };
        if block == libc::MAP_FAILED {
            return null_mut();
        }
        advise(block.cast(), size);
        block.cast()
    }

    // SAFETY: the layout of a block tells whether it is a mapping, which starts as zeros, or comes from `System`
    // under the caller's own promises.
    unsafe impl GlobalAlloc for Advising {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            mapping(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc(layout) }, map)
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            mapping(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            match (mapping(layout.size(), layout.align()), mapping(size, layout.align())) {
                (None, None) => unsafe { System.realloc(block, layout, size) },
                (Some(old), Some(new)) => {
                    let moved = unsafe { libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE) };
                    if moved == libc::MAP_FAILED { null_mut() } else { moved.cast() }
                }
                _ => unsafe {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                },
            }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            match mapping(layout.size(), layout.align()) {
                Some(size) => drop(unsafe { libc::munmap(block.cast(), size) }),
                None => unsafe { System.dealloc(block, layout) },
            }
        }
    }

    fn set(parameter: libc::c_int, value: usize) {
        // SAFETY: the settings only choose where later blocks come from.
        unsafe { libc::mallopt(parameter, value as libc::c_int) };
    }

    pub fn prepare_heap(input_bytes: usize) {
        static PREPARED: std::sync::Once = std::sync::Once::new();
        PREPARED.call_once(|| {
            set(libc::M_MMAP_MAX, 0);
            set(libc::M_TRIM_THRESHOLD, i32::MAX as usize);
            let size = input_bytes.saturating_mul(HEAP_PER_INPUT_BYTE).clamp(LEAST_HEAP, MOST_HEAP);
            // SAFETY: nothing uses the block. It grows the heap without touching it.
            let region = black_box(unsafe { libc::malloc(size) });
            advise(region.cast(), size);
            // SAFETY: as above. This keeps the part before the first huge page, and gives the rest back.
            black_box(unsafe { libc::realloc(region, region.addr().wrapping_neg() % HUGE_PAGE) });
        });
    }
}
