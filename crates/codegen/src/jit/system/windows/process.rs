//! The C library's side of a program: its start and end, `errno` and threads.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::path::Path;

pub use super::super::exit_handlers::{__cxa_atexit, __cxa_finalize};

unsafe extern "C" {
    safe fn _errno() -> *mut c_int;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetLastError() -> u32;
    safe fn SetLastError(error: u32);
    #[link_name = "GetCurrentThreadId"]
    pub safe fn thread_number() -> u32;
    safe fn OpenThread(access: u32, is_inherited: i32, number: u32) -> HandleOrNull;
    fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
}

type Handler = unsafe extern "C" fn(*mut c_void);

pub fn environment() -> *mut *mut c_char {
    cfg_select! {
        any(target_env = "msvc", target_abi = "llvm") => {
            unsafe extern "C" {
                safe fn __p__environ() -> *const *mut *mut c_char;
            }
            let address = __p__environ();
        }
        // MinGW's C library exports the variable itself.
        _ => {
            unsafe extern "C" {
                safe static __imp__environ: *const *mut *mut c_char;
            }
            let address = __imp__environ;
        }
    }
    // SAFETY: it is the address of the C library's variable.
    unsafe { *address }
}

/// What the resolver of an ifunc is told of the processor.
pub fn capabilities() -> [c_ulong; 2] {
    [0; 2]
}

/// For work that a program does not know of.
#[cold]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: it is this thread's own variable.
    unsafe {
        let (last, errno) = (GetLastError(), *_errno());
        let result = work();
        *_errno() = errno;
        SetLastError(last);
        result
    }
}

struct AtExit(RefCell<Vec<(Handler, *mut c_void)>>);

impl Drop for AtExit {
    fn drop(&mut self) {
        while let Some((handler, argument)) = self.0.get_mut().pop() {
            // SAFETY: the caller of `at_thread_exit` vouches for it.
            unsafe { handler(argument) }
        }
    }
}

/// # Safety
///
/// `handler` must be safe to call with `argument` when this thread ends.
pub unsafe fn at_thread_exit(handler: Handler, argument: *mut c_void) -> c_int {
    thread_local!(static AT_EXIT: AtExit = const { AtExit(RefCell::new(Vec::new())) });
    AT_EXIT.try_with(|list| list.0.borrow_mut().push((handler, argument))).map_or(-1, |()| 0)
}

/// A thread of which one can ask whether it is gone.
pub struct Watched(Option<OwnedHandle>);

impl Watched {
    /// Whether [`current`](Self::current) will work.
    pub fn prepare() -> bool {
        true
    }

    /// This thread, which calls `notice` as it ends.
    pub fn current(notice: fn()) -> Self {
        const SYNCHRONIZE: u32 = 0x10_0000;
        unsafe extern "C" fn ending(notice: *mut c_void) {
            // SAFETY: it is the argument below.
            unsafe { std::mem::transmute::<*mut c_void, fn()>(notice)() }
        }
        // SAFETY: `ending` takes just that.
        unsafe { at_thread_exit(ending, notice as *mut c_void) };
        Self(OpenThread(SYNCHRONIZE, 0, thread_number()).try_into().ok())
    }

    pub fn is_gone(&self) -> bool {
        // SAFETY: the handle is open.
        self.0.as_ref().is_some_and(|thread| unsafe { WaitForSingleObject(thread.as_raw_handle(), 0) } == 0)
    }
}

fn no_perf() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "Windows has no perf")
}

pub fn open_for_perf(_: &mut OpenOptions, _: &Path, _is_private: bool) -> io::Result<File> {
    Err(no_perf())
}

pub fn show_to_perf(_: &File) -> io::Result<()> {
    Err(no_perf())
}

/// The time for perf, of which there is none.
pub fn now() -> u64 {
    0
}
