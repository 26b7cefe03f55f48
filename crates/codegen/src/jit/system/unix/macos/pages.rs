//! Mappings with `MAP_JIT`, the only ones in which a hardened program may make code. All ranges are whole pages.
//!
//! They are writable and executable for life. On AArch64 each thread has only one of those rights at a time, and
//! switches between them.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;

use libc::{MAP_ANON, MAP_FIXED, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

pub const MOVES_PAGES: bool = false;

pub fn size() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

unsafe fn map_zeros(start: usize, len: usize, access: c_int, flags: c_int) -> io::Result<usize> {
    let (access, flags) = (access | PROT_READ | PROT_WRITE, flags | MAP_PRIVATE | MAP_ANON);
    // SAFETY: the caller vouches for any fixed place.
    match unsafe { libc::mmap(start as *mut c_void, len, access, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start as usize),
    }
}

/// Zeros, which a thread can write while it is [`Writing`].
pub fn map(len: usize, _is_needed_soon: bool) -> io::Result<usize> {
    // SAFETY: without `MAP_FIXED`, the call replaces no mapping.
    unsafe { map_zeros(0, len, PROT_EXEC, MAP_JIT) }
}

/// While this lives, its thread can write generated code, and must not run any.
pub struct Writing(());

impl Writing {
    /// First puts ordinary zeros in the pages `for_data`, so that code can write those.
    ///
    /// # Safety
    ///
    /// Here and below, the pages must be the caller's.
    pub unsafe fn begin(for_data: Range<usize>) -> io::Result<Self> {
        if !for_data.is_empty() {
            // SAFETY: the caller vouches for it.
            unsafe { map_zeros(for_data.start, for_data.len(), 0, MAP_FIXED) }?;
        }
        protect_from_this_thread(false);
        Ok(Self(()))
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        protect_from_this_thread(true);
    }
}

fn protect_from_this_thread(is_protected: bool) {
    if cfg!(target_arch = "aarch64") {
        // SAFETY: it changes only what this thread may do with `MAP_JIT` pages.
        unsafe { libc::pthread_jit_write_protect_np(is_protected.into()) }
    }
}

/// They are that already.
pub unsafe fn make_executable(_: Range<usize>) -> io::Result<()> {
    Ok(())
}

/// Gives their memory back to the system, but keeps their addresses.
pub unsafe fn discard(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_FREE) };
}

pub unsafe fn unmap(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { libc::munmap(pages.start as *mut c_void, pages.len()) };
}

/// Gives the executable pages at `address` the contents of these, which are then unmapped.
pub unsafe fn replace(pages: Range<usize>, address: usize) -> io::Result<()> {
    // SAFETY: the caller vouches for both places.
    unsafe {
        let _writing = Writing::begin(0..0)?;
        crate::jit::system::write_differences(address, crate::jit::memory::bytes(pages.clone()));
        unmap(pages);
    }
    Ok(())
}

/// macOS has no call for it, so other threads see new code when they next enter the system, if not before.
pub fn synchronize_cores() {}
