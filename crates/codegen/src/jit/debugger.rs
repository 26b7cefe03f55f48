//! The interface through which GDB and LLDB learn of generated code.
//!
//! The process keeps a list of objects in memory. A debugger reads it when it attaches, and has a breakpoint in a
//! function that is called after each change.

use std::ptr::null_mut;
use std::sync::Mutex;

use super::lock;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[used]
#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

/// Guards the descriptor and all entries.
static CHANGING: Mutex<()> = Mutex::new(());

#[inline(never)]
#[unsafe(export_name = "__jit_debug_register_code")]
extern "C" fn notify() {
    // The call must stay, and the list must be in memory by then.
    std::hint::black_box(&raw mut DESCRIPTOR);
}

/// An object on the list, until this is dropped.
pub struct Registration {
    entry: *mut Entry,
    _object: Box<[u8]>,
}

// SAFETY: the entry is only touched under the lock.
unsafe impl Send for Registration {}
// SAFETY: it has no methods.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(object: Box<[u8]>) -> Self {
        let _guard = lock(&CHANGING);
        // SAFETY: the lock is held, and every entry of the list is live.
        unsafe {
            let (next, size) = (DESCRIPTOR.first, object.len() as u64);
            let entry =
                Box::into_raw(Box::new(Entry { next, previous: null_mut(), object: object.as_ptr(), size }));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.changed, DESCRIPTOR.action) = (entry, entry, REGISTER);
            std::hint::black_box(notify as extern "C" fn())();
            Self { entry, _object: object }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _guard = lock(&CHANGING);
        // SAFETY: as in `new`, which made this entry.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.changed, DESCRIPTOR.action) = (self.entry, UNREGISTER);
            std::hint::black_box(notify as extern "C" fn())();
            (DESCRIPTOR.changed, DESCRIPTOR.action) = (null_mut(), 0);
            drop(Box::from_raw(self.entry));
        }
    }
}
