//! Where an image lives: in pages of its own, or in a chunk.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::chunks::{self, Lease};
use super::memory::{self, Sealed, page_size};
use super::system::unwinder;
use crate::output::catalog::Catalog;
use crate::output::layout::{Layout, loaded};
use crate::output::linking::Linking;
use crate::output::sections::Class;
use crate::support::Result;

/// Pages of its own are quicker to get, so an image is packed only when this many live ones have them.
const UNPACKED_IMAGES: usize = 64;

static WITH_OWN_PAGES: AtomicUsize = AtomicUsize::new(0);

pub struct Home {
    room: Room,
    /// Each unwind table that is registered by itself, with the code that it is for.
    tables: Box<[(Range<usize>, Range<usize>)]>,
}

enum Room {
    Own(Sealed),
    Packed(Lease),
}

impl Home {
    /// Writes the image of `object` to memory, and offers its tables to the unwinder.
    pub fn new(object: &Catalog, layout: &mut Layout, linking: &Linking) -> Result<Self> {
        let is_packed = WITH_OWN_PAGES.load(Ordering::Relaxed) >= UNPACKED_IMAGES && chunks::is_small(layout)
            // Apple's unwinder would not see a chunk's directory change.
            && !cfg!(target_os = "macos")
            // The frames of assembly do not have the one size that a chunk's directory needs.
            && !loaded(object).any(|(_, section)| section.has_assembly && section.holds_frames());
        let room = if is_packed {
            Room::Packed(chunks::pack(layout, linking)?)
        } else {
            Room::own(layout, linking)?
        };
        let start = room.start();
        let range = |section: usize| {
            let first = start + layout.section_offset(section);
            first..first + object.sections.list[section].size() as usize
        };
        // An index is for one section of code, and the other tables are for all of it.
        let tables = loaded(object).filter_map(|(index, section)| match section.indexed_code {
            Some(code) => Some((range(index), range(code.index()))),
            None if section.name == Class::FUNCTION_TABLE.name.as_bytes() => {
                Some((range(index), start..start + layout.executable.size))
            }
            None if is_packed || !section.holds_frames() => None,
            None => Some((range(index), start..start + layout.executable.size)),
        });
        let tables: Box<[_]> = tables.collect();
        for (table, code) in tables.iter().cloned() {
            // SAFETY: the tables are complete, and stay until `drop` takes them back.
            unsafe { unwinder::register(table, code) };
        }
        Ok(Self { room, tables })
    }

    pub fn start(&self) -> usize {
        self.room.start()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        for (table, code) in self.tables.iter().cloned() {
            // SAFETY: `new` registered it.
            unsafe { unwinder::deregister(table, code) };
        }
        if let Room::Own(_) = self.room {
            WITH_OWN_PAGES.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

impl Room {
    fn own(layout: &mut Layout, linking: &Linking) -> Result<Self> {
        let page = page_size();
        let align = layout.executable.align.max(layout.writable.align).max(page);
        let executable_size = layout.executable.size.next_multiple_of(page);
        let distance = executable_size.next_multiple_of(layout.writable.align);
        layout.put_writable_part_at(distance);
        let pages = memory::allocate(distance + layout.writable.size.next_multiple_of(page), align)?;
        let start = pages.start() as u64;
        let pages = pages.seal(executable_size, linking, |image| {
            let (executable, writable) = image.split_at_mut(distance);
            layout.write(start, executable, writable)
        })?;
        memory::synchronize_cores(linking);
        WITH_OWN_PAGES.fetch_add(1, Ordering::Relaxed);
        Ok(Self::Own(pages))
    }

    fn start(&self) -> usize {
        match self {
            Self::Own(pages) => pages.start(),
            Self::Packed(lease) => lease.start(),
        }
    }
}
