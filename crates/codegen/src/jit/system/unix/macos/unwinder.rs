//! Tells Apple's unwinder of DWARF tables. Unlike libgcc's, it takes one function's entry at a time.

use std::ops::Range;

unsafe extern "C" {
    fn __register_frame(entry: *const u8);
    fn __deregister_frame(entry: *const u8);
}

/// # Safety
///
/// The table must be complete.
unsafe fn for_each_function(table: Range<usize>, action: unsafe extern "C" fn(*const u8)) {
    // SAFETY: the caller vouches for it.
    let mut rest = unsafe { crate::jit::memory::bytes(table) };
    // Each entry starts with its length, and then the distance to its common entry, unless it is one.
    while let [length, to_common, ..] = rest.as_chunks().0
        && let length @ 1.. = u32::from_le_bytes(*length)
    {
        if *to_common != [0; 4] {
            // SAFETY: as above.
            unsafe { action(rest.as_ptr()) };
        }
        rest = rest.get(size_of::<u32>() + length as usize..).unwrap_or_default();
    }
}

/// Offers the unwind tables at `table`. Each entry says which code it is for.
///
/// # Safety
///
/// The tables must be complete, and stay until they are deregistered.
pub unsafe fn register(table: Range<usize>, _code: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { for_each_function(table, __register_frame) }
}

/// It reads an entry when that is registered, and has nothing to sort.
pub fn prepare(_address: usize) {}

/// # Safety
///
/// The tables must have been registered.
pub unsafe fn deregister(table: Range<usize>, _code: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { for_each_function(table, __deregister_frame) }
}
