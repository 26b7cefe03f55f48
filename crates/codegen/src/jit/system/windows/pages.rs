//! Virtual memory. All ranges are whole pages.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Mutex;

use crate::jit::{lock, memory};

const COMMIT: u32 = 0x1000;
const RESERVE: u32 = 0x2000;
const DECOMMIT: u32 = 0x4000;
const RELEASE: u32 = 0x8000;
const RESET: u32 = 0x8_0000;

const READ_WRITE: u32 = 0x04;
const READ_EXECUTE: u32 = 0x20;
const READ_WRITE_EXECUTE: u32 = 0x40;
/// All the kinds of access that allow execution.
const ANY_EXECUTE: u32 = 0xf0;

#[repr(C)]
#[derive(Default)]
struct Region {
    bases: [usize; 2],
    first_access: u64,
    size: usize,
    state: u32,
    access: u32,
    kind: u64,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn VirtualAlloc(start: usize, len: usize, action: u32, access: u32) -> usize;
    fn VirtualFree(start: usize, len: usize, action: u32) -> i32;
    fn VirtualProtect(start: usize, len: usize, access: u32, before: &mut u32) -> i32;
    safe fn VirtualQuery(address: usize, region: &mut Region, len: usize) -> usize;
    safe fn FlushInstructionCache(process: isize, start: usize, len: usize) -> i32;
    safe fn FlushProcessWriteBuffers();
}

const THIS_PROCESS: isize = -1;

/// Whether [`replace`] moves a mapping, of which the system allows only so many.
pub const MOVES_PAGES: bool = false;

/// The system takes back addresses only as it has given them. So this has the bytes in use of each reservation.
static IN_USE: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn size() -> usize {
    4 << 10
}

/// Writable zeros.
pub fn map(len: usize, _is_needed_soon: bool) -> io::Result<usize> {
    // SAFETY: without an address, the call replaces nothing.
    let start = unsafe { VirtualAlloc(0, len, RESERVE | COMMIT, READ_WRITE) };
    if start == 0 {
        return Err(io::Error::last_os_error());
    }
    lock(&IN_USE).insert(start, len);
    Ok(start)
}

unsafe fn protect(pages: Range<usize>, access: u32) -> io::Result<()> {
    // SAFETY: the caller vouches for it.
    let status = unsafe { VirtualProtect(pages.start, pages.len(), access, &mut 0) };
    if status != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
///
/// Here and below, the pages must be the caller's.
pub unsafe fn make_executable(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller vouches for it.
    unsafe { protect(pages.clone(), READ_EXECUTE) }?;
    FlushInstructionCache(THIS_PROCESS, pages.start, pages.len());
    Ok(())
}

/// Gives their memory back to the system, but keeps their addresses.
pub unsafe fn discard(pages: Range<usize>) {
    // SAFETY: the caller vouches for it.
    unsafe { VirtualAlloc(pages.start, pages.len(), RESET, READ_WRITE) };
}

/// They may be any part of what [`map`] has given.
pub unsafe fn unmap(pages: Range<usize>) {
    let mut in_use = lock(&IN_USE);
    let (&start, left) = in_use.range_mut(..=pages.start).next_back().expect("`map` has given the pages");
    *left -= pages.len();
    // SAFETY: the caller vouches for these pages, and in the end no other has any there.
    unsafe {
        if *left != 0 {
            VirtualFree(pages.start, pages.len(), DECOMMIT);
        } else {
            in_use.remove(&start);
            VirtualFree(start, 0, RELEASE);
        }
    }
}

/// Gives the pages at `address`, which stay executable throughout, the contents of `pages`. If it succeeds, those are
/// unmapped. Windows cannot exchange pages under a running thread, so they are writable for this moment.
pub unsafe fn replace(pages: Range<usize>, address: usize) -> io::Result<()> {
    let place = address..address + pages.len();
    // SAFETY: the caller vouches for both places.
    unsafe {
        protect(place.clone(), READ_WRITE_EXECUTE)?;
        super::super::write_differences(address, memory::bytes(pages.clone()));
        make_executable(place)?;
        unmap(pages);
    }
    Ok(())
}

/// Makes the other threads discard the instructions that they have fetched ahead.
pub fn synchronize_cores() {
    FlushProcessWriteBuffers();
}

pub(super) fn is_executable(address: usize) -> Option<bool> {
    let mut region = Region::default();
    let is_known = VirtualQuery(address, &mut region, size_of::<Region>()) != 0 && region.state == COMMIT;
    is_known.then_some(region.access & ANY_EXECUTE != 0)
}
