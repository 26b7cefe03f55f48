//! The symbols of the running process, and of the runtime libraries that compiled code takes for granted.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

/// Each is loaded when a name is first missing from all before it, and stays.
static RUNTIMES: [(&CStr, OnceLock<usize>); 4] = [
    (c"libm.so.6", OnceLock::new()),
    (c"libgcc_s.so.1", OnceLock::new()),
    (c"libstdc++.so.6", OnceLock::new()),
    (c"libatomic.so.1", OnceLock::new()),
];

/// The address of a symbol; in this thread, if it is thread-local.
pub fn find(name: &CStr) -> Option<usize> {
    let runtimes = RUNTIMES.iter().filter_map(|(file, handle)| {
        // SAFETY: these libraries belong to the system, and are fit to load at any time.
        let open = || unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) as usize };
        Some(*handle.get_or_init(open) as *mut c_void).filter(|handle| !handle.is_null())
    });
    let libraries = [libc::RTLD_DEFAULT].into_iter().chain(runtimes);
    // SAFETY: each handle is valid, as none is ever closed.
    let mut addresses = libraries.map(|library| unsafe { libc::dlsym(library, name.as_ptr()) as usize });
    addresses.find(|&address| address != 0)
}
