//! Mappings. All ranges are whole pages.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::ptr;

/// Whether [`replace`] moves a mapping, of which the system allows only so many.
pub const MOVES_PAGES: bool = true;

pub fn size() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn mapped(start: *mut libc::c_void) -> io::Result<usize> {
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

/// Writable zeros.
pub fn map(len: usize, is_needed_soon: bool) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | if is_needed_soon { libc::MAP_POPULATE } else { 0 };
    // SAFETY: without `MAP_FIXED`, the call replaces no mapping.
    mapped(unsafe { libc::mmap(ptr::null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) })
}

/// # Safety
///
/// Here and below, the pages must be the caller's.
pub unsafe fn make_executable(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller vouches for it.
    let status =
        unsafe { libc::mprotect(pages.start as *mut _, pages.len(), libc::PROT_READ | libc::PROT_EXEC) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Gives their memory back to the system, but keeps their addresses.
pub unsafe fn discard(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
}

/// They may be any part of what [`map`] has given.
pub unsafe fn unmap(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { libc::munmap(ptr::without_provenance_mut(pages.start), pages.len()) };
}

/// Puts executable pages in the place of those at `address`, which stay executable throughout. If it succeeds, the
/// first are unmapped.
pub unsafe fn replace(pages: Range<usize>, address: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: the caller vouches for both places.
    mapped(unsafe { libc::mremap(pages.start as *mut _, pages.len(), pages.len(), flags, address) }).map(drop)
}

/// Makes the other threads discard the instructions that they have fetched ahead. Where the system cannot,
/// they do so when they next enter it.
pub fn synchronize_cores() {
    const SYNC_CORE: c_int = 1 << 5;
    const REGISTER_SYNC_CORE: c_int = 1 << 6;
    for command in [REGISTER_SYNC_CORE, SYNC_CORE] {
        // SAFETY: the call touches no memory.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
}
