//! Linux's mappings. Each unsafe function here takes whole pages that the caller has reserved.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

use crate::region::Access;

const RESERVED: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

fn protection(access: Access) -> c_int {
    match access {
        Access::None => libc::PROT_NONE,
        Access::Read => libc::PROT_READ,
        Access::Write => libc::PROT_READ | libc::PROT_WRITE,
        Access::Execute => libc::PROT_READ | libc::PROT_EXEC,
    }
}

fn mapped(address: *mut c_void) -> io::Result<usize> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address as usize) }
}

/// Reserves pages without access, at `wanted` if that is free and not 0.
pub fn reserve(wanted: usize, size: usize) -> io::Result<usize> {
    // SAFETY: the kernel picks pages that are not in use.
    mapped(unsafe { libc::mmap(wanted as _, size, libc::PROT_NONE, RESERVED, -1, 0) })
}

pub unsafe fn protect(pages: Range<usize>, access: Access) -> io::Result<()> {
    // SAFETY: the pages are the caller's.
    let has_failed = !pages.is_empty() && unsafe { libc::mprotect(pages.start as _, pages.len(), protection(access)) } != 0;
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub unsafe fn clear(pages: Range<usize>) {
    if !pages.is_empty() {
        // SAFETY: the pages are the caller's.
        replaced(unsafe { libc::mmap(pages.start as _, pages.len(), libc::PROT_NONE, RESERVED | libc::MAP_FIXED, -1, 0) });
    }
}

/// Puts a file's bytes from `offset` on in place of `pages`, which stay as they are if the file is not fit for that.
pub unsafe fn map_file(pages: Range<usize>, access: Access, file: BorrowedFd, offset: u64, is_shared: bool) -> io::Result<()> {
    let (size, sharing) = (pages.len(), if is_shared { libc::MAP_SHARED } else { libc::MAP_PRIVATE });
    // SAFETY: the kernel picks pages that are not in use, and those that they replace are the caller's.
    unsafe {
        let first = libc::mmap64(std::ptr::null_mut(), size, protection(access), sharing, file.as_raw_fd(), offset as i64);
        replaced(libc::mremap(mapped(first)? as _, size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, pages.start));
    }
    Ok(())
}

/// The address of this executable's headers, which are its lowest.
pub fn start_of_executable() -> usize {
    unsafe extern "C" {
        static __ehdr_start: u8;
    }
    &raw const __ehdr_start as usize
}

/// A replacement that fails may leave a hole, where the host's own memory could come to lie within a program's reach.
fn replaced(address: *mut c_void) {
    if let Err(error) = mapped(address) {
        eprintln!("error: cannot replace the pages of a program: {error}");
        std::process::abort();
    }
}

pub unsafe fn release(pages: Range<usize>) {
    if !pages.is_empty() {
        // SAFETY: the pages are the caller's.
        unsafe { libc::munmap(pages.start as _, pages.len()) };
    }
}

/// Makes new code fit to be fetched.
pub fn flush_code(_code: &[u8]) {
    #[cfg(any(target_arch = "arm", target_arch = "aarch64"))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        let Range { start, end } = _code.as_ptr_range();
        // SAFETY: the range is mapped, and the call changes none of it.
        unsafe { __clear_cache(start, end) };
    }
    #[cfg(target_arch = "mips")]
    {
        const INSTRUCTIONS_AND_DATA: c_int = 3;
        // SAFETY: as above.
        unsafe { libc::syscall(libc::SYS_cacheflush, _code.as_ptr(), _code.len(), INSTRUCTIONS_AND_DATA) };
    }
}
