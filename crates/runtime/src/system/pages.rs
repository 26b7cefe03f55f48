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
    let has_failed = !pages.is_empty()
        && unsafe { libc::mprotect(pages.start as _, pages.len(), protection(access)) } != 0;
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub unsafe fn clear(pages: Range<usize>) {
    if !pages.is_empty() {
        // SAFETY: the pages are the caller's.
        replaced(unsafe {
            libc::mmap(pages.start as _, pages.len(), libc::PROT_NONE, RESERVED | libc::MAP_FIXED, -1, 0)
        });
    }
}

/// Puts a file's bytes from `offset` on in place of `pages`, which stay as they are if the file is not fit for that.
pub unsafe fn map_file(
    pages: Range<usize>,
    access: Access,
    file: BorrowedFd,
    offset: u64,
    is_shared: bool,
) -> io::Result<()> {
    let (size, sharing) = (pages.len(), if is_shared { libc::MAP_SHARED } else { libc::MAP_PRIVATE });
    // SAFETY: the kernel picks pages that are not in use, and those that they replace are the caller's.
    unsafe {
        let first = libc::mmap64(
            std::ptr::null_mut(),
            size,
            protection(access),
            sharing,
            file.as_raw_fd(),
            offset as i64,
        );
        replaced(libc::mremap(
            mapped(first)? as _,
            size,
            size,
            libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED,
            pages.start,
        ));
    }
    Ok(())
}

/// Frees the addresses that ARM32's runner holds for the sandbox with its first segment. Without that, qemu would put the
/// stack there.
pub fn release_placeholder() {
    #[cfg(target_arch = "arm")]
    {
        const PLACEHOLDER: Range<usize> = 0x1_0000..0x4001_0000;
        static RELEASED: std::sync::Once = std::sync::Once::new();
        unsafe extern "C" {
            static __ehdr_start: libc::Elf32_Ehdr;
        }
        // SAFETY: the program headers are mapped with the first one, and nothing uses such a segment.
        RELEASED.call_once(|| unsafe {
            let first = &*((&raw const __ehdr_start as usize + __ehdr_start.e_phoff as usize)
                as *const libc::Elf32_Phdr);
            let start = first.p_vaddr as usize;
            if first.p_type == libc::PT_LOAD && (start..start + first.p_memsz as usize) == PLACEHOLDER {
                release(PLACEHOLDER);
            }
        });
    }
}

/// Whether the process has the page that starts at `address`.
pub fn is_mapped(address: usize) -> bool {
    // SAFETY: it writes one byte for the one page.
    unsafe { libc::mincore(address as _, 1, &mut 0) == 0 }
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
