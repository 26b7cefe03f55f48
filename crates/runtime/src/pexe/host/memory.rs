//! A pexe's memory: its mappings, and the only ways in which the runtime reaches it.
//!
//! The region stays reserved whatever the program unmaps, so no address in it is ever the host's. The runtime copies in
//! and out under a lock that mappings wait for, and looks only at its copies, which no thread of the program can change.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::files::{Errno, MAX_PATH_BYTES, Result, errno};
use crate::pexe::{GATE, Pexe, fill_with_traps, rules};
use crate::region::{Access, PAGE_BYTES, Region};
use crate::{loader, system};

const PAGE: u64 = PAGE_BYTES as u64;
const STACK_BYTES: u64 = 16 << 20;
/// Below the main stack. Frames are not probed, so it is wide.
const STACK_GUARD_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Free,
    /// The program may map over it, unmap it and change its access.
    Used(Access),
    /// Code, a guard, or no part of the region.
    Sealed(Access),
}

struct Pages {
    /// By their addresses.
    all: Vec<Page>,
    /// Where the search for free ones goes on.
    next: usize,
    /// How many more may be used.
    left: u64,
}

pub struct Memory {
    region: Region,
    /// What is added to the program's addresses.
    pub base: usize,
    /// The program's addresses of its image, and of its main stack.
    pub image: u32,
    pub stack: Range<u32>,
    pages: RwLock<Pages>,
}

/// The bytes of a file from an offset on, and whether stores reach the file.
pub struct Backing<'a>(pub BorrowedFd<'a>, pub u64, pub bool);

impl Memory {
    /// Loads `pexe`, which may hold `limit` bytes besides its code and its main stack.
    pub fn new(pexe: &Pexe, limit: Option<u64>, import: impl Fn(&str) -> Option<usize>) -> io::Result<Self> {
        let image = &pexe.image;
        let (region, base, usable) =
            if pexe.is_confined { sandbox(rules(image.machine)?)? } else { low_region()? };
        let start = usable.start + PAGE;
        let guard = start + image.size() as u64;
        let stack = guard + STACK_GUARD_BYTES..guard + STACK_GUARD_BYTES + STACK_BYTES;
        let data = start + image.code.pages().end as u64..guard;
        let left =
            limit.unwrap_or(u64::MAX).checked_sub(data.end - data.start).filter(|_| stack.end <= usable.end);
        let left = left
            .ok_or_else(|| io::Error::other("the program's variables need more memory than it may have"))?;

        let mut all = vec![Page::Sealed(Access::None); (usable.end / PAGE) as usize];
        all[numbers(&(stack.end..usable.end))].fill(Page::Free);
        all[numbers(&stack)].fill(Page::Used(Access::Write));
        all[numbers(&(start..data.start))].fill(Page::Sealed(Access::Read));
        all[numbers(&data)].fill(Page::Used(Access::Read));
        all[numbers(&(start + u64::from(image.variables.offset)..guard))].fill(Page::Used(Access::Write));
        let pages = RwLock::new(Pages { all, next: 0, left: left / PAGE });
        let memory =
            Self { region, base, image: start as u32, stack: stack.start as u32..stack.end as u32, pages };

        memory.region.protect(memory.offsets(&stack), Access::Write)?;
        let offset = memory.offsets(&(start..start)).start;
        if pexe.is_confined {
            // Confined code learns no address of the host's.
            loader::load(image, &memory.region, offset, |_| None, |code| pexe.seal(code))?;
            memory.write_gate(rules(image.machine)?)?;
        } else {
            loader::load(image, &memory.region, offset, import, |_| Ok(()))?;
        }
        Ok(memory)
    }

    fn write_gate(&self, rules: subzero_validator::Machine) -> io::Result<()> {
        let offsets = self.offsets(&(GATE.into()..u64::from(GATE) + PAGE));
        self.region.protect(offsets.clone(), Access::Write)?;
        // SAFETY: the page is writable, and nothing else uses it yet.
        let page = unsafe { std::slice::from_raw_parts_mut(self.host_address(GATE), PAGE_BYTES) };
        fill_with_traps(page, rules);
        let gate = system::gate();
        page[..gate.len()].copy_from_slice(&gate);
        system::flush_code(page);
        self.region.protect(offsets, Access::Execute)
    }

    /// Whether a host's address lies in the region or its guards.
    pub fn surrounds(&self, address: usize) -> bool {
        address.wrapping_sub(self.region.start()) < self.region.size()
    }

    fn offsets(&self, addresses: &Range<u64>) -> Range<usize> {
        let offset = |address| self.base + address as usize - self.region.start();
        offset(addresses.start)..offset(addresses.end)
    }

    fn host_address(&self, address: u32) -> *mut u8 {
        (self.base + address as usize) as *mut u8
    }

    /// Checks a run of bytes, whose pages then keep their access for as long as the guard lives.
    fn hold(&self, address: u32, size: usize, wanted: Access) -> Result<RwLockReadGuard<'_, Pages>> {
        let pages = self.pages.read().unwrap_or_else(PoisonError::into_inner);
        let allows = |page: &Page| matches!(*page, Page::Used(has) | Page::Sealed(has) if has == wanted || has == Access::Write);
        let run = pages.all.get(numbers(&(address.into()..u64::from(address) + size as u64)));
        if size == 0 || run.is_some_and(|run| run.iter().all(allows)) { Ok(pages) } else { Err(Errno::FAULT) }
    }

    /// Checks that a run of bytes has this access now.
    pub fn check(&self, address: u32, size: u32, wanted: Access) -> Result<()> {
        self.hold(address, size as usize, wanted).map(drop)
    }

    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<()> {
        let _held = self.hold(address, bytes.len(), Access::Read)?;
        // SAFETY: the run is readable, and lies in the region, where nothing of the host's does.
        unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(self.host_address(address), bytes.len()) };
        // The compiler must not read the program's memory again in place of the copy.
        std::hint::black_box(bytes);
        Ok(())
    }

    pub fn write(&self, address: u32, bytes: &[u8]) -> Result<()> {
        let _held = self.hold(address, bytes.len(), Access::Write)?;
        // SAFETY: the run is writable, and lies in the region, where nothing of the host's does.
        unsafe { self.host_address(address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    pub fn array<const N: usize>(&self, address: u32) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    pub fn put(&self, address: u32, word: u32) -> Result<()> {
        self.write(address, &word.to_le_bytes())
    }

    /// A name or a path, without the zero that ends it.
    pub fn text(&self, mut address: u32) -> Result<Vec<u8>> {
        const STEP: u32 = 256;
        let mut text = Vec::new();
        while text.len() < MAX_PATH_BYTES {
            // No step crosses into a page that the text may not reach.
            let step = &mut [0; STEP as usize][(address % STEP) as usize..];
            self.read(address, step)?;
            if let Some(end) = step.iter().position(|&byte| byte == 0) {
                text.extend(&step[..end]);
                return Ok(text);
            }
            text.extend(&*step);
            address += step.len() as u32;
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The host's address of an aligned word, for the kernel, which minds no unmapping.
    pub fn futex(&self, address: u32) -> Result<usize> {
        self.check(address, 4, Access::Read)?;
        if address.is_multiple_of(4) { Ok(self.host_address(address) as usize) } else { Err(Errno::INVAL) }
    }

    /// Sets an aligned word to zero at once, after all earlier accesses.
    pub fn clear_flag(&self, address: u32) -> Result<()> {
        let word = self.futex(address)?;
        let _held = self.hold(address, 4, Access::Write)?;
        // SAFETY: the word is aligned and writable.
        unsafe { AtomicU32::from_ptr(word as *mut u32) }.store(0, Ordering::SeqCst);
        Ok(())
    }

    fn lock(&self) -> RwLockWriteGuard<'_, Pages> {
        self.pages.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Maps zeros or a file at `fixed`, or else anywhere.
    pub fn map(
        &self,
        fixed: Option<u32>,
        size: u32,
        access: Access,
        backing: Option<Backing>,
    ) -> Result<u32> {
        let mut pages = self.lock();
        let start = fixed.map_or_else(|| pages.find_free(size), Ok)?;
        let addresses = pages.changeable(start, size)?;
        let added = pages.all[numbers(&addresses)].iter().filter(|&&page| page == Page::Free).count();
        if added as u64 > pages.left {
            return Err(Errno::NOMEM);
        }
        let offsets = self.offsets(&addresses);
        if let Some(Backing(file, offset, is_shared)) = backing {
            // SAFETY: the pages are the region's.
            unsafe { system::map_file(self.region.addresses(offsets), access, file, offset, is_shared) }
                .map_err(errno)?;
        } else {
            self.region.clear(offsets.clone());
            pages.set(&addresses, Page::Free);
            self.region.protect(offsets, access).map_err(errno)?;
        }
        pages.set(&addresses, Page::Used(access));
        Ok(start)
    }

    pub fn unmap(&self, start: u32, size: u32) -> Result<()> {
        let mut pages = self.lock();
        let addresses = pages.changeable(start, size)?;
        self.region.clear(self.offsets(&addresses));
        pages.set(&addresses, Page::Free);
        Ok(())
    }

    pub fn protect(&self, start: u32, size: u32, access: Access) -> Result<()> {
        let mut pages = self.lock();
        let addresses = pages.changeable(start, size)?;
        if pages.all[numbers(&addresses)].contains(&Page::Free) {
            return Err(Errno::NOMEM);
        }
        // If it fails halfway, a copy may fault, and that stops the program.
        self.region.protect(self.offsets(&addresses), access).map_err(errno)?;
        pages.set(&addresses, Page::Used(access));
        Ok(())
    }
}

impl Pages {
    /// The addresses of the whole pages for a request, if none is sealed.
    fn changeable(&self, start: u32, size: u32) -> Result<Range<u64>> {
        let addresses = start.into()..u64::from(start) + u64::from(size).next_multiple_of(PAGE);
        let run =
            self.all.get(numbers(&addresses)).filter(|_| size != 0 && addresses.start.is_multiple_of(PAGE));
        let is_open = run.is_some_and(|run| !run.iter().any(|page| matches!(page, Page::Sealed(_))));
        if is_open { Ok(addresses) } else { Err(Errno::INVAL) }
    }

    fn find_free(&mut self, size: u32) -> Result<u32> {
        let (count, mut run) = (u64::from(size).div_ceil(PAGE).max(1) as usize, 0);
        // The first page is sealed, so no run wraps around.
        let last = (self.next..self.all.len()).chain(0..self.all.len()).find(|&number| {
            run = if self.all[number] == Page::Free { run + 1 } else { 0 };
            run == count
        });
        self.next = last.ok_or(Errno::NOMEM)? + 1;
        Ok(((self.next - count) * PAGE_BYTES) as u32)
    }

    fn set(&mut self, addresses: &Range<u64>, new: Page) {
        for page in &mut self.all[numbers(addresses)] {
            self.left = self.left + u64::from(*page != Page::Free) - u64::from(new != Page::Free);
            *page = new;
        }
    }
}

/// The numbers of the pages that hold these addresses.
fn numbers(addresses: &Range<u64>) -> Range<usize> {
    (addresses.start / PAGE) as usize..addresses.end.div_ceil(PAGE) as usize
}

/// A region with its guards, its base, and the addresses that a program can have. Generated code relies on their
/// leaving out the first and last page.
fn sandbox(rules: subzero_validator::Machine) -> io::Result<(Region, usize, Range<u64>)> {
    let (size, guard) =
        (rules.region_bytes() as usize, (rules.guard_bytes() as usize).next_multiple_of(PAGE_BYTES));
    let usable = PAGE..rules.region_bytes() - PAGE;
    if cfg!(target_pointer_width = "64") {
        let region = Region::reserve_skewed(guard + size + guard, size, guard)?;
        let base = region.start() + guard;
        return Ok((region, base, usable));
    }
    system::release_placeholder();
    // Linux lets nobody have the lowest pages, and a setting says how many.
    let region = (12..=16).find_map(|lowest| Region::reserve_at(1 << lowest..size + guard));
    let region = region.filter(|region| !(0..region.start()).step_by(1 << 12).any(system::is_mapped));
    Ok((
        region.ok_or_else(|| {
            io::Error::other("the sandbox needs the lowest 1 GiB of addresses, which are in use")
        })?,
        0,
        usable,
    ))
}

/// As [`sandbox`], for unconfined code, whose addresses are the host's and have 32 bits.
fn low_region() -> io::Result<(Region, usize, Range<u64>)> {
    let region = if cfg!(target_pointer_width = "64") {
        // An executable that is not position-independent lies low itself, with its heap.
        let end = u32::MAX as usize - PAGE_BYTES + 1;
        [PAGE_BYTES, 1 << 28, 3 << 29].into_iter().find_map(|start| Region::reserve_at(start..end))
    } else {
        (1..=8).rev().find_map(|eighths| Region::reserve(eighths << 28, PAGE_BYTES).ok())
    };
    let region = region.ok_or_else(|| io::Error::other("there is no free memory below 4 GiB"))?;
    let usable = region.start() as u64..(region.start() + region.size()) as u64;
    Ok((region, 0, usable))
}
