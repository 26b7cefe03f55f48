//! Thread-local variables. The system's loader has no room for ours, so code calls [`address`] for them.
//!
//! A thread gets its copy of a [`Block`] when it first asks. The copy is freed when the thread ends, or some
//! time after the block's module is gone.

use std::alloc::{self, Layout};
use std::ffi::{CString, c_void};
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashMap;

use super::host;
use crate::error::{Result, error};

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

/// Finds each thread's [`Instances`]. Unlike Rust's thread-locals, it outlives those of C++ and serves
/// `atexit` handlers.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

/// The address of the helper that code calls.
pub fn helper() -> Result<usize> {
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `release` takes what `address` stores.
        (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
    });
    key.map(|_| address as *const () as usize)
        .ok_or_else(|| error!(System, "no key is left for thread-local data"))
}

extern "C" fn address(descriptor: &Descriptor, offset: isize) -> *mut u8 {
    let key = KEY.get().copied().flatten().expect("code gets here through `helper`");
    // SAFETY: the key holds null or this thread's own table, to which no other reference is live.
    let instances = unsafe {
        let mut instances = libc::pthread_getspecific(key).cast::<Instances>();
        if instances.is_null() {
            instances = Box::into_raw(Box::default());
            libc::pthread_setspecific(key, instances.cast());
        }
        &mut *instances
    };
    let known = instances.get(&Arc::as_ptr(&descriptor.block)).map(|instance| instance.start);
    let start = known.unwrap_or_else(|| instantiate(instances, &descriptor.block));
    start.wrapping_add(descriptor.offset).wrapping_offset(offset)
}

#[cold]
fn instantiate(instances: &mut Instances, block: &Arc<Block>) -> *mut u8 {
    if instances.len().is_power_of_two() {
        instances.retain(|_, instance| instance.block.strong_count() > 0);
    }
    let (start, layout) = match &**block {
        Block::Host(name) => (host::find(name).unwrap_or(0) as *mut u8, None),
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

unsafe extern "C" fn release(instances: *mut c_void) {
    // SAFETY: the thread is ending, and the system has taken its table from the key.
    drop(unsafe { Box::from_raw(instances.cast::<Instances>()) });
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: `instantiate` allocated it so.
            unsafe { alloc::dealloc(self.start, layout) };
        }
    }
}
