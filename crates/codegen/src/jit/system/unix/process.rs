//! The C library's side of a program: its start and end, `errno`, threads, and the files for profilers.

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use super::threads;
pub use super::threads::number as thread_number;

unsafe extern "C" {
    static environ: *mut *mut c_char;
    pub fn __cxa_atexit(handler: *const c_void, argument: *const c_void, module: *const c_void) -> c_int;
    pub fn __cxa_finalize(module: *const c_void);
    #[cfg_attr(target_os = "macos", link_name = "_tlv_atexit")]
    fn __cxa_thread_atexit_impl(handler: Handler, argument: *mut c_void, module: *const c_void) -> c_int;
}

type Handler = unsafe extern "C" fn(*mut c_void);

pub fn environment() -> *mut *mut c_char {
    // SAFETY: it only reads the address.
    unsafe { environ }
}

/// What the resolver of an ifunc is told of the processor.
pub fn capabilities() -> [c_ulong; 2] {
    cfg_select! {
        target_os = "macos" => [0; 2],
        // SAFETY: it takes any number.
        _ => [libc::AT_HWCAP, libc::AT_HWCAP2].map(|entry| unsafe { libc::getauxval(entry) }),
    }
}

/// For work that a program does not know of.
#[cold]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: it is this thread's own variable.
    unsafe {
        let errno = *threads::errno_place();
        let result = work();
        *threads::errno_place() = errno;
        result
    }
}

/// # Safety
///
/// `handler` must be safe to call with `argument` when this thread ends.
pub unsafe fn at_thread_exit(handler: Handler, argument: *mut c_void) -> c_int {
    // SAFETY: any address of this library serves as its handle.
    unsafe { __cxa_thread_atexit_impl(handler, argument, handler as *const c_void) }
}

/// Its destructor tells that a thread is ending.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

/// A thread of which one can ask whether it is gone.
pub struct Watched {
    process: u32,
    number: u32,
}

impl Watched {
    /// Whether [`current`](Self::current) will work.
    pub fn prepare() -> bool {
        extern "C" fn ending(notice: *mut c_void) {
            // SAFETY: `current` has put it there.
            unsafe { std::mem::transmute::<*mut c_void, fn()>(notice)() }
        }
        let key = KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the destructor takes what the key is given.
            (unsafe { libc::pthread_key_create(&mut key, Some(ending)) } == 0).then_some(key)
        });
        key.is_some()
    }

    /// This thread, which calls `notice` as it ends.
    pub fn current(notice: fn()) -> Self {
        let key = KEY.get().copied().flatten().expect("`prepare` has succeeded");
        // SAFETY: the call touches no memory of ours.
        unsafe { libc::pthread_setspecific(key, notice as *const c_void) };
        Self { process: std::process::id(), number: threads::number() }
    }

    pub fn is_gone(&self) -> bool {
        // After a `fork`, one of the parent's threads lives on under another number.
        self.process == std::process::id() && threads::is_gone(self.number)
    }
}

/// Opens a file in a folder that others can write to.
pub fn open_for_perf(options: &mut OpenOptions, path: &Path, is_private: bool) -> io::Result<File> {
    options.mode(if is_private { 0o600 } else { 0o666 }).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// perf learns of a file from a mapping, which stays.
pub fn show_to_perf(file: &File) -> io::Result<()> {
    let access = libc::PROT_READ | libc::PROT_EXEC;
    // SAFETY: it is a new mapping, which nothing reads.
    let start =
        unsafe { libc::mmap(std::ptr::null_mut(), 1, access, libc::MAP_PRIVATE, file.as_raw_fd(), 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The time by the clock of `perf record -k mono`.
pub fn now() -> u64 {
    // SAFETY: all zeros are a time, and the call only writes to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
