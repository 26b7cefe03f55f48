//! What Linux knows of threads.

use std::ffi::c_int;

pub use libc::__errno_location as errno_place;

pub fn number() -> u32 {
    // SAFETY: it has no arguments, and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Whether this process no longer has a thread with this [`number`].
pub fn is_gone(number: u32) -> bool {
    // SAFETY: the signal 0 is only a question.
    unsafe {
        libc::syscall(libc::SYS_tgkill, libc::getpid(), number as c_int, 0) != 0
            && *errno_place() == libc::ESRCH
    }
}
