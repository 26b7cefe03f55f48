//! Pages from the system. They start writable, and some then become executable instead.

use std::io;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use super::lock;
use super::system::pages;
use crate::output::linking::Linking;
use crate::support::{Error, Result, error};

/// Small images are cut from batches of this size, because one call maps and fills many pages for little
/// more than the price of one.
const BATCH_BYTES: usize = 256 << 10;
const MAX_BATCHED_BYTES: usize = BATCH_BYTES / 8;

pub fn page_size() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(pages::size);
    *SIZE
}

/// # Safety
///
/// The range must be readable, and not change while the slice is in use.
pub unsafe fn bytes<'a>(range: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// A run of pages, which go back to the system when it is dropped.
pub struct Pages {
    start: usize,
    len: usize,
}

impl Pages {
    pub fn map(len: usize, is_needed_soon: bool) -> Result<Self> {
        Ok(Self { start: pages::map(len, is_needed_soon).map_err(refused)?, len })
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
        unsafe { pages::make_executable(self.start..self.start + len) }.map_err(refused)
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
        // SAFETY: the pages are this value's, and hold nothing yet.
        #[cfg(target_os = "macos")]
        let _writing = unsafe { pages::Writing::begin(self.start + executable..self.start + self.len) }
            .map_err(refused)?;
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
            unsafe { pages::unmap(self.start..self.start + self.len) };
        }
    }
}

/// Pages whose code can no longer be written.
pub struct Sealed(Pages);

impl Sealed {
    pub fn start(&self) -> usize {
        self.0.start
    }

    /// Moves these pages, which are all executable, over those at `address`. No thread sees half of a word change.
    ///
    /// # Safety
    ///
    /// The pages there must be the caller's, which then owns these. What is in use there must be here too.
    pub unsafe fn replace(self, address: usize, linking: &Linking) -> Result<()> {
        let Pages { start, len } = self.0;
        // SAFETY: the caller vouches for the new place, and the old one is this value's alone.
        unsafe {
            pages::replace(start..start + len, address).map_err(refused)?;
            std::mem::forget(self);
            if let Some(flush) = linking.flush_caches {
                flush(bytes(address..address + len));
            }
        }
        synchronize_cores(linking);
        Ok(())
    }
}

/// Makes the other threads discard the instructions that they have fetched ahead, if they must.
pub fn synchronize_cores(linking: &Linking) {
    if linking.flush_caches.is_some() {
        pages::synchronize_cores();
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
        Pages::map(padded, false)?
    } else {
        let mut batch = lock(&BATCH);
        if batch.len < padded {
            *batch = Pages::map(BATCH_BYTES, true)?;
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
