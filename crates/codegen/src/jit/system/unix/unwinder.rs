//! Tells libgcc's unwinder of DWARF tables. An ARM host has another scheme, and a file of its own.

use std::ops::Range;

unsafe extern "C" {
    fn __register_frame(frames: *const u8);
    fn __deregister_frame(frames: *const u8);
    fn _Unwind_Find_FDE(address: *const u8, bases: *mut [usize; 3]) -> *const u8;
}

/// Offers the unwind tables at `table`. Each entry says which code it is for.
///
/// # Safety
///
/// The tables must be complete, and stay until they are deregistered.
pub unsafe fn register(table: Range<usize>, _code: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { __register_frame(table.start as *const u8) }
}

/// Has the unwinder sort the tables for the code at `address`, which it otherwise does when it first needs them.
pub fn prepare(address: usize) {
    // SAFETY: it takes any address, and writes at most three others.
    unsafe { _Unwind_Find_FDE(address as *const u8, &mut [0; 3]) };
}

/// # Safety
///
/// The tables must have been registered.
pub unsafe fn deregister(table: Range<usize>, _code: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { __deregister_frame(table.start as *const u8) }
}
