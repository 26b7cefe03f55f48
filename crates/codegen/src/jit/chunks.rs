//! Packs small images into pages that they share.
//!
//! A chunk is one mapping: executable pages, writable pages, and a directory of unwind tables. Both kinds of pages are
//! filled from the start, and no address is used twice. A page goes back to the system when its images are gone, and the
//! chunk when all are.
//!
//! Other threads may be running an executable page, so a copy with the new image in it takes its place.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::frame_directory::{self, Directory, Entry};
use super::memory::{self, Pages, page_size};
use super::{lock, system};
use crate::output::layout::{Extent, Layout};
use crate::output::linking::Linking;
use crate::support::Result;

/// The largest parts of an image that is packed.
const MAX_EXECUTABLE_BYTES: usize = 256 << 10;
const MAX_WRITABLE_BYTES: usize = 1 << 20;
const MAX_FUNCTIONS: usize = frame_directory::FUNCTIONS / 4;

/// Each kind of pages in a chunk has at least this size, and room for this many images like the first.
const MIN_REGION_BYTES: usize = 512 << 10;
const MIN_IMAGES: usize = 16;

/// The chunk that takes new images, from all JITs of the process.
static OPEN: Mutex<Option<Arc<Mutex<Chunk>>>> = Mutex::new(None);

struct Chunk {
    executable: Region,
    writable: Region,
    /// Made for the first image with DWARF tables. It is withdrawn before the pages go.
    directory: Option<Directory>,
    _pages: Pages,
}

/// Pages of one kind.
struct Region {
    bounds: Range<usize>,
    /// Where the unused rest starts.
    next: usize,
    /// How many images have bytes in each page. `next` counts as one.
    occupants: Vec<u32>,
}

/// An image's room in a chunk.
pub struct Lease {
    chunk: Arc<Mutex<Chunk>>,
    executable: Range<usize>,
    writable: Range<usize>,
}

/// The right to change executable pages, also those that no chunk has. No image is packed meanwhile.
pub struct Patcher {
    _open: MutexGuard<'static, Option<Arc<Mutex<Chunk>>>>,
}

impl Patcher {
    pub fn lock() -> Self {
        Self { _open: lock(&OPEN) }
    }

    /// # Safety
    ///
    /// The bytes must lie in the executable part of a live image, and any thread must be able to go on in the new ones.
    pub unsafe fn write(&self, address: usize, bytes: &[u8], linking: &Linking) -> Result<()> {
        let pages = address - address % page_size()..(address + bytes.len()).next_multiple_of(page_size());
        let copy = memory::allocate(pages.len(), page_size())?.seal(pages.len(), linking, |copy| {
            // SAFETY: the image keeps these pages, and no other thread replaces them.
            copy.copy_from_slice(unsafe { memory::bytes(pages.clone()) });
            copy[address - pages.start..][..bytes.len()].copy_from_slice(bytes);
            Ok(())
        })?;
        // SAFETY: the copy holds all that is in use there.
        unsafe { copy.replace(pages.start, linking) }
    }
}

pub fn is_small(layout: &Layout) -> bool {
    layout.executable.size <= MAX_EXECUTABLE_BYTES
        && layout.writable.size <= MAX_WRITABLE_BYTES
        && layout.executable.align.max(layout.writable.align) <= page_size()
        && count_functions(layout) <= MAX_FUNCTIONS
}

fn count_functions(layout: &Layout) -> usize {
    layout.frame_tables().map(|(_, table)| frame_directory::entries(table, 0).count()).sum()
}

/// Writes an image that [`is_small`], and offers its DWARF tables to the unwinder.
pub fn pack(layout: &mut Layout, linking: &Linking) -> Result<Lease> {
    // The lock also keeps the images in the order of their addresses.
    let mut open = lock(&OPEN);
    let functions = count_functions(layout);
    let chunk = match &*open {
        Some(chunk) if lock(chunk).has_room(layout, functions) => chunk.clone(),
        _ => {
            let chunk = Arc::new(Mutex::new(Chunk::new(layout)?));
            if let Some(full) = open.replace(chunk.clone()).filter(|full| Arc::strong_count(full) > 1)
                && system::pages::MOVES_PAGES
            {
                lock(&full).close(linking)?;
            }
            chunk
        }
    };
    let (executable, writable) = {
        let mut chunk = lock(&chunk);
        (chunk.executable.claim(layout.executable), chunk.writable.claim(layout.writable))
    };
    let lease = Lease { chunk, executable, writable };
    layout.put_writable_part_at(lease.writable.start - lease.start());
    let entries = &mut lease.write(layout, linking)?;
    if !entries.is_empty() {
        lock(&lease.chunk).directory().add(entries);
    }
    Ok(lease)
}

impl Lease {
    pub fn start(&self) -> usize {
        self.executable.start
    }

    /// Returns the entries for the directory.
    fn write(&self, layout: &Layout, linking: &Linking) -> Result<Vec<Entry>> {
        let (start, mut entries) = (self.start(), Vec::new());
        let pages = start - start % page_size()..self.executable.end.next_multiple_of(page_size());
        let copy = memory::allocate(pages.len(), page_size())?.seal(pages.len(), linking, |bytes| {
            let (earlier, image) = bytes.split_at_mut(start - pages.start);
            // SAFETY: the lease keeps these pages, and nothing else refers to its writable bytes yet.
            unsafe {
                earlier.copy_from_slice(memory::bytes(pages.start..start));
                let writable =
                    std::slice::from_raw_parts_mut(self.writable.start as *mut u8, self.writable.len());
                layout.write(start as u64, image, writable)?;
            }
            for (offset, table) in layout.frame_tables() {
                entries.extend(frame_directory::entries(&image[offset..][..table.len()], start + offset));
            }
            Ok(())
        })?;
        // SAFETY: the pages are the chunk's, and the copy holds all that is in use there.
        unsafe { copy.replace(pages.start, linking) }?;
        Ok(entries)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut chunk = lock(&self.chunk);
        chunk.executable.release(self.executable.clone());
        chunk.writable.release(self.writable.clone());
    }
}

impl Chunk {
    fn new(first: &Layout) -> Result<Self> {
        let [executable, writable] = [first.executable, first.writable]
            .map(|part| (MIN_IMAGES * part.size).max(MIN_REGION_BYTES).next_multiple_of(page_size()));
        let size = executable + writable + frame_directory::BYTES.next_multiple_of(page_size());
        let pages = Pages::map(size, false)?;
        // Profilers learn of code from this call, and not from the pages that move in later.
        pages.make_executable(executable)?;
        Ok(Self {
            executable: Region::new(pages.start(), executable),
            writable: Region::new(pages.start() + executable, writable),
            directory: None,
            _pages: pages,
        })
    }

    fn has_room(&self, layout: &Layout, functions: usize) -> bool {
        let filled = self.directory.as_ref().map_or(0, |directory| directory.filled);
        self.executable.has_room(layout.executable)
            && self.writable.has_room(layout.writable)
            && filled + functions <= frame_directory::FUNCTIONS
    }

    fn directory(&mut self) -> &mut Directory {
        // SAFETY: the pages after the writable ones are kept for it.
        let new = || unsafe { Directory::new(self.writable.bounds.end, self.executable.bounds.clone()) };
        self.directory.get_or_insert_with(new)
    }

    /// The system counts each page that was moved in as a mapping, and limits those. One copy makes them one.
    fn close(&mut self, linking: &Linking) -> Result<()> {
        let region = &self.executable;
        let copy = Pages::map(region.bounds.len(), false)?.seal(region.bounds.len(), linking, |bytes| {
            let pages = bytes.chunks_mut(page_size()).zip(region.bounds.clone().step_by(page_size()));
            for ((copy, page), _) in pages.zip(&region.occupants).filter(|&(_, &count)| count > 0) {
                // SAFETY: the page is the chunk's, and stays as it is while that is locked.
                copy.copy_from_slice(unsafe { memory::bytes(page..page + copy.len()) });
            }
            Ok(())
        })?;
        // SAFETY: the pages are the chunk's, and the copy holds all that is in use there.
        unsafe { copy.replace(region.bounds.start, linking) }
    }
}

impl Region {
    fn new(start: usize, len: usize) -> Self {
        let mut region =
            Self { bounds: start..start + len, next: start, occupants: vec![0; len / page_size()] };
        region.hold(start..start + 1);
        region
    }

    fn has_room(&self, part: Extent) -> bool {
        self.next.next_multiple_of(part.align) + part.size < self.bounds.end
    }

    fn claim(&mut self, part: Extent) -> Range<usize> {
        let (old, start) = (self.next, self.next.next_multiple_of(part.align));
        self.next = start + part.size;
        self.hold(start..self.next);
        self.hold(self.next..self.next + 1);
        self.release(old..old + 1);
        start..self.next
    }

    fn pages_of(&self, bytes: Range<usize>) -> Range<usize> {
        if bytes.is_empty() {
            return 0..0;
        }
        (bytes.start - self.bounds.start) / page_size()..(bytes.end - self.bounds.start).div_ceil(page_size())
    }

    fn hold(&mut self, bytes: Range<usize>) {
        self.pages_of(bytes).for_each(|page| self.occupants[page] += 1);
    }

    fn release(&mut self, bytes: Range<usize>) {
        let pages = self.pages_of(bytes);
        pages.clone().for_each(|page| self.occupants[page] -= 1);
        // Only the first and the last can have other occupants.
        let mut free = pages.filter(|&page| self.occupants[page] == 0);
        if let Some(first) = free.next() {
            let [start, end] = [first, free.next_back().unwrap_or(first) + 1]
                .map(|page| self.bounds.start + page * page_size());
            // SAFETY: no image has bytes in these pages, or ever will.
            unsafe { system::pages::discard(start..end) };
        }
    }
}
