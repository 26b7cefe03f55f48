//! All that the JIT asks of the operating system. Each system has a folder with the same modules.

#[cfg(windows)]
mod exit_handlers;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Makes the words at `address` equal to `words`, each in one step, for a system that cannot move pages.
///
/// # Safety
///
/// They must be aligned and writable.
#[cfg(any(windows, target_os = "macos"))]
unsafe fn write_differences(address: usize, words: &[u8]) {
    use std::sync::atomic::{AtomicU64, Ordering};
    for (&new, place) in words.as_chunks().0.iter().zip((address..).step_by(size_of::<u64>())) {
        // SAFETY: the caller vouches for it.
        let (word, new) = (unsafe { AtomicU64::from_ptr(place as *mut u64) }, u64::from_ne_bytes(new));
        if word.load(Ordering::Relaxed) != new {
            word.store(new, Ordering::Release);
        }
    }
}
