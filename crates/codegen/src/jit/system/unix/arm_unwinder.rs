//! Tells the unwinder of an ARM host about compiled code.
//!
//! That unwinder has no call to register tables: it asks the C library for the index that covers an address.
//! So the executable defines that function too, which the dynamic linker prefers, and passes on what is not ours.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

type FindIndex = unsafe extern "C" fn(usize, *mut c_int) -> usize;

const ENTRY_BYTES: usize = 8;

/// By the start of a run of code: its end, and its index.
static INDICES: RwLock<BTreeMap<usize, (usize, Range<usize>)>> = RwLock::new(BTreeMap::new());

static LIBRARY: LazyLock<Option<FindIndex>> = LazyLock::new(|| {
    // SAFETY: the C library's function of this name has this type, and a null pointer is `None`.
    unsafe {
        let address = libc::dlsym(libc::RTLD_NEXT, c"__gnu_Unwind_Find_exidx".as_ptr());
        std::mem::transmute::<*mut c_void, Option<FindIndex>>(address)
    }
});

/// # Safety
///
/// `table` must be the index of `code`, and stay until it is deregistered.
pub unsafe fn register(table: Range<usize>, code: Range<usize>) {
    INDICES.write().unwrap_or_else(PoisonError::into_inner).insert(code.start, (code.end, table));
}

/// An index is sorted from the start.
pub fn prepare(_address: usize) {}

/// # Safety
///
/// No thread may be unwinding through the code.
pub unsafe fn deregister(_table: Range<usize>, code: Range<usize>) {
    INDICES.write().unwrap_or_else(PoisonError::into_inner).remove(&code.start);
}

/// Returns the index for `address`, and puts the number of its entries in `count`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gnu_Unwind_Find_exidx(address: usize, count: *mut c_int) -> usize {
    let indices = INDICES.read().unwrap_or_else(PoisonError::into_inner);
    let nearest = indices.range(..=address).next_back();
    let ours = nearest.and_then(|(_, (end, table))| (address < *end).then(|| table.clone()));
    drop(indices);
    // SAFETY: the unwinder passes the address of a number.
    unsafe {
        match ours {
            Some(table) => {
                *count = (table.len() / ENTRY_BYTES) as c_int;
                table.start
            }
            None => LIBRARY.map_or(0, |find| find(address, count)),
        }
    }
}
