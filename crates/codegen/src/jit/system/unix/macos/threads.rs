//! What macOS knows of threads. Their numbers are Mach ports.

pub use libc::__error as errno_place;

pub fn number() -> u32 {
    // SAFETY: this thread is alive.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

/// Whether this process no longer has a thread with this [`number`].
pub fn is_gone(number: u32) -> bool {
    // SAFETY: it only searches the list of threads.
    unsafe { libc::pthread_from_mach_thread_np(number) == 0 }
}
