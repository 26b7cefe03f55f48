//! Pages from the system. They start writable, and some then become executable instead: never both.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::ptr;
use std::sync::{LazyLock, Mutex};

use super::lock;
use crate::output::linking::Linking;
use crate::support::{Error, Result, error};

/// Small images are cut from batches of this size, because one call maps and fills many pages for little
/// more than the price of one.
const BATCH_BYTES: usize = 256 << 10;
const MAX_BATCHED_BYTES: usize = BATCH_BYTES / 8;

pub fn page_size() -> usize {
    // SAFETY: it only reads a constant of the system.
    static SIZE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize });
    *SIZE
}

/// # Safety
///
/// The range must be readable, and not change while the slice is in use.
pub unsafe fn bytes<'a>(range: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// Gives the memory of these pages back to the system, but keeps their addresses.
///
/// # Safety
///
/// The pages must be the caller's, and hold nothing that is in use.
pub unsafe fn discard(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
}

/// A run of pages, which go back to the system when it is dropped.
pub struct Pages {
    start: usize,
    len: usize,
}

impl Pages {
    pub fn map(len: usize, flags: c_int) -> Result<Self> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: without `MAP_FIXED`, the call replaces no mapping.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(refused(io::Error::last_os_error()));
        }
        Ok(Self { start: start as usize, len })
    }

    /// Takes away the first `len` bytes, which are whole pages.
    fn take(&mut self, len: usize) -> Self {
        let taken = Self { start: self.start, len };
        (self.start, self.len) = (self.start + len, self.len - len);
        taken
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Makes the first `len` bytes executable instead of writable.
    pub fn make_executable(&self, len: usize) -> Result<()> {
        assert!(len <= self.len);
        // SAFETY: the range lies within the pages.
        if unsafe { libc::mprotect(self.start as *mut _, len, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(refused(io::Error::last_os_error()));
        }
        Ok(())
    }

    /// Lets `fill` write the pages, and then makes the first `executable` bytes executable. Other threads may run
    /// them after [`synchronize_cores`].
    pub fn seal(
        self,
        executable: usize,
        linking: &Linking,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Sealed> {
        let start = self.start as *mut u8;
        // SAFETY: the pages are writable, and nothing else refers to them yet.
        fill(unsafe { std::slice::from_raw_parts_mut(start, self.len) })?;
        self.make_executable(executable)?;
        if let Some(flush) = linking.flush_caches {
            // SAFETY: the range lies within the pages.
            flush(unsafe { bytes(self.start..self.start + executable) });
        }
        Ok(Sealed(self))
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.len != 0 {
            // SAFETY: the pages are this value's alone.
            unsafe { libc::munmap(ptr::without_provenance_mut(self.start), self.len) };
        }
    }
}

/// Pages whose code can no longer be written.
pub struct Sealed(Pages);

impl Sealed {
    pub fn start(&self) -> usize {
        self.0.start
    }

    /// Moves these pages, which are all executable, over those at `address`. No thread sees a state in between.
    ///
    /// # Safety
    ///
    /// The pages there must be the caller's, which then owns these. What is in use there must be here too.
    pub unsafe fn replace(self, address: usize, linking: &Linking) -> Result<()> {
        let (&Pages { start, len }, flags) = (&self.0, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the caller vouches for the new place, and the old one is this value's alone.
        unsafe {
            if libc::mremap(start as *mut _, len, len, flags, address) == libc::MAP_FAILED {
                return Err(refused(io::Error::last_os_error()));
            }
            std::mem::forget(self);
            if let Some(flush) = linking.flush_caches {
                flush(bytes(address..address + len));
            }
        }
        synchronize_cores(linking);
        Ok(())
    }
}

/// Makes the other threads discard the instructions that they have fetched ahead. Where the system cannot,
/// they do so when they next enter it.
pub fn synchronize_cores(linking: &Linking) {
    const SYNC_CORE: c_int = 1 << 5;
    const REGISTER_SYNC_CORE: c_int = 1 << 6;
    if linking.flush_caches.is_none() {
        return;
    }
    for command in [REGISTER_SYNC_CORE, SYNC_CORE] {
        // SAFETY: the call touches no memory.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
}

fn refused(cause: io::Error) -> Error {
    error!(System, "cannot get memory for code: {cause}")
}

/// Zeroed pages. `len` and `align` are whole pages.
pub fn allocate(len: usize, align: usize) -> Result<Pages> {
    /// What is left of the last batch.
    static BATCH: Mutex<Pages> = Mutex::new(Pages { start: 0, len: 0 });

    let padded = len.saturating_add(align - page_size());
    let mut pages = if padded > MAX_BATCHED_BYTES {
        Pages::map(padded, 0)?
    } else {
        let mut batch = lock(&BATCH);
        if batch.len < padded {
            *batch = Pages::map(BATCH_BYTES, libc::MAP_POPULATE)?;
        }
        batch.take(padded)
    };
    drop(pages.take(pages.start.next_multiple_of(align) - pages.start));
    Ok(pages.take(len))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_as_aligned_as_asked() {
        let (len, align) = (page_size(), 1 << 20);
        let held: Vec<_> = (0..8).map(|_| allocate(len, align).unwrap()).collect();
        assert!(held.iter().all(|pages| pages.start % align == 0 && pages.len == len));
    }
}
