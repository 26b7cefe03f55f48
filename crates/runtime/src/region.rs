//! Address space that a program has to itself.

use std::io;
use std::ops::Range;

pub use subzero_image::PAGE_BYTES;

use crate::system;

/// What may be done with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing.
    None,
    /// Loads.
    Read,
    /// Loads and stores.
    Write,
    /// Loads and jumps.
    Execute,
}

/// Reserved addresses. Until it is dropped, nothing else of the process gets any of them.
///
/// It gives out no references, so whoever reads or writes it answers for the access that the pages have.
#[derive(Debug)]
pub struct Region {
    start: usize,
    size: usize,
}

impl Region {
    /// Reserves `size` bytes, which are zeros without access. `align` is a power of two.
    pub fn reserve(size: usize, align: usize) -> io::Result<Self> {
        Self::reserve_skewed(size, align, 0)
    }

    /// As [`reserve`](Self::reserve), but what is aligned is the byte at the offset `skew`, a multiple of pages.
    pub(crate) fn reserve_skewed(size: usize, align: usize, skew: usize) -> io::Result<Self> {
        let align = align.max(PAGE_BYTES);
        let size = size.checked_next_multiple_of(PAGE_BYTES).ok_or(io::ErrorKind::OutOfMemory)?;
        let padded = size.checked_add(align).ok_or(io::ErrorKind::OutOfMemory)?;
        let first = system::reserve(0, padded)?;
        let start = (first + skew).next_multiple_of(align) - skew;
        drop([
            Self { start: first, size: start - first },
            Self { start: start + size, size: first + align - start },
        ]);
        Ok(Self { start, size })
    }

    /// Reserves exactly these addresses, if they are free.
    pub(crate) fn reserve_at(addresses: Range<usize>) -> Option<Self> {
        let region =
            Self { start: system::reserve(addresses.start, addresses.len()).ok()?, size: addresses.len() };
        (region.start == addresses.start).then_some(region)
    }

    /// The address of its first byte.
    pub fn start(&self) -> usize {
        self.start
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Sets the access of whole pages, given by their offsets.
    pub fn protect(&self, offsets: Range<usize>, access: Access) -> io::Result<()> {
        // SAFETY: the pages are this region's.
        unsafe { system::protect(self.addresses(offsets), access) }
    }

    /// Gives the memory of whole pages back. They are zeros without access again.
    pub fn clear(&self, offsets: Range<usize>) {
        // SAFETY: the pages are this region's.
        unsafe { system::clear(self.addresses(offsets)) }
    }

    pub(crate) fn addresses(&self, offsets: Range<usize>) -> Range<usize> {
        assert!(offsets.start <= offsets.end && offsets.end <= self.size, "pages outside their region");
        self.start + offsets.start..self.start + offsets.end
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the pages are this region's.
        unsafe { system::release(self.addresses(0..self.size)) }
    }
}

/// A stack, with one page without access below it.
#[derive(Debug)]
pub struct Stack(Region);

impl Stack {
    /// One of at least `size` bytes. They take memory only once they are used.
    pub fn new(size: usize) -> io::Result<Self> {
        let region = Region::reserve(size.saturating_add(PAGE_BYTES), PAGE_BYTES)?;
        region.protect(PAGE_BYTES..region.size, Access::Write)?;
        Ok(Self(region))
    }

    /// The lowest address that can be written.
    pub fn bottom(&self) -> usize {
        self.0.start + PAGE_BYTES
    }

    /// The address after the highest.
    pub fn top(&self) -> usize {
        self.0.start + self.0.size
    }
}
