//! The destructors of C++'s thread-local objects. Each keeps its module in memory until it has run, as it would a
//! shared library.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, Weak};

use super::image::Image;
use super::system::process;
use super::{Shared, lock};

/// The functions that [`register`] stands in for.
pub const NAMES: [&[u8]; 3] = [b"_tlv_atexit", b"__cxa_thread_atexit", b"__cxa_thread_atexit_impl"];

type Destructor = unsafe extern "C" fn(*mut c_void);

type Owner = (Weak<Image>, Weak<Shared>);

/// The images that use their handle, by that.
static OWNERS: Mutex<BTreeMap<usize, Owner>> = Mutex::new(BTreeMap::new());

struct Pending {
    destructor: Destructor,
    object: *mut c_void,
    /// The JIT holds the replaceable functions that the image may call.
    _owner: Option<(Arc<Image>, Option<Arc<Shared>>)>,
}

pub fn add_owner(image: &Arc<Image>, jit: &Arc<Shared>) {
    lock(&OWNERS).insert(image.handle(), (Arc::downgrade(image), Arc::downgrade(jit)));
}

pub fn remove_owner(image: &Image) {
    lock(&OWNERS).remove(&image.handle());
}

pub unsafe extern "C" fn register(destructor: Destructor, object: *mut c_void, handle: usize) -> c_int {
    let known = lock(&OWNERS).get(&handle).cloned();
    let owner = match known.map(|(image, jit)| (image.upgrade(), jit)) {
        // The image is being freed, so the destructor could never run.
        Some((None, _)) => return 0,
        Some((Some(image), jit)) => Some((image, jit.upgrade())),
        None => None,
    };
    let pending = Box::new(Pending { destructor, object, _owner: owner });
    // SAFETY: `run` takes what it is given here.
    unsafe { process::at_thread_exit(run, Box::into_raw(pending).cast()) }
}

unsafe extern "C" fn run(pending: *mut c_void) {
    // SAFETY: `register` made it, and the program vouches for its destructor.
    unsafe {
        let pending = Box::from_raw(pending.cast::<Pending>());
        (pending.destructor)(pending.object);
    }
}
