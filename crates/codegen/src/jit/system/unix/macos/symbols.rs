//! The symbols of the running process, which has all of the system library, and of the C++ library.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

/// It is loaded when a name is first missing from the process, and stays.
static CXX_LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: it belongs to the system, and is fit to load at any time.
    unsafe { libc::dlopen(c"/usr/lib/libc++.1.dylib".as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) as usize }
});

unsafe extern "C" {
    static mach_task_self_: u32;
    fn mach_vm_region(
        task: u32,
        start: *mut u64,
        size: *mut u64,
        flavor: c_int,
        information: *mut c_int,
        count: *mut u32,
        object: *mut u32,
    ) -> c_int;
}

/// The address of a symbol, by its name in C; in this thread, if it is thread-local.
pub fn find(name: &CStr) -> Option<usize> {
    // SAFETY: each handle is valid, as none is ever closed.
    let within =
        |library| Some(unsafe { libc::dlsym(library, name.as_ptr()) } as usize).filter(|&at| at != 0);
    within(libc::RTLD_DEFAULT)
        .or_else(|| within(Some(*CXX_LIBRARY).filter(|&handle| handle != 0)? as *mut c_void))
}

/// Whether `address` is in writable memory that cannot be executed.
pub fn is_data(address: usize) -> bool {
    /// `VM_REGION_BASIC_INFO_64`, whose first word is the protection.
    const BASIC: c_int = 9;
    let (mut start, mut size, mut information, mut object) = (address as u64, 0, [0; 9], 0);
    let mut count = information.len() as u32;
    // SAFETY: each pointer is to as much room as the call is told of. It describes the first region from `start` on.
    let status = unsafe {
        mach_vm_region(
            mach_task_self_,
            &mut start,
            &mut size,
            BASIC,
            information.as_mut_ptr(),
            &mut count,
            &mut object,
        )
    };
    // The system's libraries may be described as one region that is only readable, so that tells nothing.
    status == 0
        && start <= address as u64
        && information[0] & (libc::PROT_WRITE | libc::PROT_EXEC) == libc::PROT_WRITE
}
