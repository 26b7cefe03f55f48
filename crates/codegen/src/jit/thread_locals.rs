//! Thread-local variables. The system's loader has no room for ours, so code calls [`address`] for them.
//!
//! A thread gets its copy of a [`Block`] when it first asks. The copy is freed some time after the thread
//! or the block's module is gone.

use std::alloc::{self, Layout};
use std::cell::{Cell, UnsafeCell};
use std::ffi::CString;
use std::ptr;
use std::sync::atomic::{AtomicIsize, AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashMap;

use super::system::process::{Watched, keeping_errno};
use super::system::symbols;
use crate::support::{Result, error};

/// Variables that a thread gets together.
pub enum Block {
    /// A section, whose first contents are at `template` in its image, once that has an address.
    Own { template: OnceLock<usize>, layout: Layout },
    /// A variable of a library of the process.
    Host(CString),
}

/// What the code knows as the address of a thread-local symbol.
pub struct Descriptor {
    pub block: Arc<Block>,
    pub offset: usize,
}

/// One thread's copy of a block.
struct Instance {
    /// It also keeps the block's address, which is the key, from being used again.
    block: Weak<Block>,
    start: *mut u8,
    /// `None` if the memory is not ours.
    layout: Option<Layout>,
}

type Instances = FxHashMap<*const Block, Instance>;

/// What one thread has. Destructors of keys may use it to the very end, so another thread frees it afterwards.
struct Thread {
    instances: UnsafeCell<Instances>,
    watched: Watched,
    next: Cell<*mut Thread>,
}

thread_local! {
    /// It has no destructor, and so can be read for as long as the thread runs.
    static OWN: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

/// A list of all of them. It has no lock, which a `fork` could leave taken.
static THREADS: AtomicPtr<Thread> = AtomicPtr::new(ptr::null_mut());

/// How many more threads may start or end before the list is swept.
static UNTIL_SWEEP: AtomicIsize = AtomicIsize::new(0);
/// A sweep is due after one start or end for this many threads in the list.
const THREADS_PER_EVENT: isize = 8;

/// The address of the helper that code calls.
pub fn helper() -> Result<usize> {
    let helper = Watched::prepare().then_some(address as *const () as usize);
    helper.ok_or_else(|| error!(System, "no key is left for thread-local data"))
}

/// To the program, the use of a variable is no call.
extern "C" fn address(descriptor: &Descriptor, offset: isize) -> *mut u8 {
    if OWN.get().is_null() {
        keeping_errno(enroll);
    }
    // SAFETY: while this thread runs, its record stays and no other uses the table.
    let instances = unsafe { &mut *(*OWN.get()).instances.get() };
    let known = instances.get(&Arc::as_ptr(&descriptor.block)).map(|instance| instance.start);
    let start = known.unwrap_or_else(|| keeping_errno(|| instantiate(instances, &descriptor.block)));
    start.wrapping_add(descriptor.offset).wrapping_offset(offset)
}

fn enroll() {
    sweep_if_due();
    let (watched, next) = (Watched::current(sweep_if_due), Cell::new(ptr::null_mut()));
    OWN.set(Box::into_raw(Box::new(Thread { instances: UnsafeCell::default(), watched, next })));
    // SAFETY: the record is new.
    unsafe { list(OWN.get()) };
}

/// # Safety
///
/// `thread` must be a live record that is not in the list.
unsafe fn list(thread: *mut Thread) {
    THREADS.update(Ordering::Release, Ordering::Relaxed, |first| {
        // SAFETY: only whoever has a record out of the list touches its link.
        unsafe { (*thread).next.set(first) };
        thread
    });
}

/// Frees what the threads that are gone have left.
fn sweep_if_due() {
    if UNTIL_SWEEP.fetch_sub(1, Ordering::Relaxed) > 0 {
        return;
    }
    let (mut next, mut running) = (THREADS.swap(ptr::null_mut(), Ordering::Acquire), 0);
    while !next.is_null() {
        let thread = next;
        // SAFETY: the swap gave these records to this call alone.
        unsafe {
            next = (*thread).next.get();
            if (*thread).watched.is_gone() {
                drop(Box::from_raw(thread));
            } else {
                list(thread);
                running += 1;
            }
        }
    }
    UNTIL_SWEEP.store(running / THREADS_PER_EVENT, Ordering::Relaxed);
}

fn instantiate(instances: &mut Instances, block: &Arc<Block>) -> *mut u8 {
    if instances.len().is_power_of_two() {
        instances.retain(|_, instance| instance.block.strong_count() > 0);
    }
    let (start, layout) = match &**block {
        Block::Host(name) => (symbols::find(name).unwrap_or(0) as *mut u8, None),
        // SAFETY: the layout is not empty, and the calling code keeps the template's image in memory.
        Block::Own { template, layout } => unsafe {
            let start = alloc::alloc(*layout);
            if start.is_null() {
                alloc::handle_alloc_error(*layout);
            }
            start.copy_from_nonoverlapping(*template.wait() as *const u8, layout.size());
            (start, Some(*layout))
        },
    };
    instances.insert(Arc::as_ptr(block), Instance { block: Arc::downgrade(block), start, layout });
    start
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: `instantiate` allocated it so.
            unsafe { alloc::dealloc(self.start, layout) };
        }
    }
}
