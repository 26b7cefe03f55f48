//! Removes temporary files and folders if a signal ends the process.

#![expect(unsafe_code, reason = "only the C library installs a signal handler")]

use std::ffi::{CStr, CString, c_int};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, Once, PoisonError};
use std::{io, mem, ptr};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

const SIGNALS: [c_int; 5] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXFSZ];
/// How often a folder is emptied, while a tool that has not yet ended adds to it.
const ATTEMPTS: usize = 100;

/// What the handler removes. It changes only while the signals are blocked and no other thread runs.
static PATHS: Mutex<Vec<CString>> = Mutex::new(Vec::new());
/// The process of the tool that is running, or 0.
static TOOL: AtomicI32 = AtomicI32::new(0);

/// Something that is removed then, until this is dropped.
pub struct Entry(CString);

/// Runs a tool that works on temporary files. A signal that ends this process ends the tool too.
pub fn run_tool(command: &mut Command) -> io::Result<ExitStatus> {
    let mut tool = command.spawn()?;
    TOOL.store(tool.id() as i32, Ordering::Relaxed);
    let status = tool.wait();
    TOOL.store(0, Ordering::Relaxed);
    status
}

impl Entry {
    pub fn of<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Self)> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(install_handler);
        change_paths(|paths| {
            let owner = make()?;
            let path = CString::new(owner.as_ref().as_os_str().as_bytes())?;
            paths.push(path.clone());
            Ok((owner, Self(path)))
        })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        change_paths(|paths| paths.retain(|path| *path != self.0));
    }
}

fn change_paths<R>(change: impl FnOnce(&mut Vec<CString>) -> R) -> R {
    let mut before = MaybeUninit::uninit();
    // SAFETY: both sets are valid, and the first call fills the one that the second reads.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(), before.as_mut_ptr());
        let result = change(&mut PATHS.lock().unwrap_or_else(PoisonError::into_inner));
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        result
    }
}

fn signal_set() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initializes the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in SIGNALS {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn install_handler() {
    for signal in SIGNALS {
        // SAFETY: zeros are a valid action, and the handler makes only system calls.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            // A signal that the parent ignores, as `nohup` does, stays ignored.
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = clean_up as extern "C" fn(c_int) as usize;
                action.sa_mask = signal_set();
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

/// Removes everything, and lets the signal end the process. It must not allocate.
extern "C" fn clean_up(signal: c_int) {
    // Only the handler of another thread can hold the lock, and that one ends the process.
    let Ok(paths) = PATHS.try_lock() else { return };
    let tool = TOOL.load(Ordering::Relaxed);
    if tool != 0 {
        // SAFETY: the process is a child of this one.
        unsafe { libc::kill(tool, signal) };
    }
    paths.iter().for_each(|path| remove(path));
    // SAFETY: both calls are allowed in a handler. The signal arrives when this one returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn remove(path: &CStr) {
    let _ = rustix::fs::unlink(path);
    for _ in 0..ATTEMPTS {
        let Ok(folder) = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) else {
            return;
        };
        for_each_name(&folder, |name| _ = rustix::fs::unlinkat(&folder, name, AtFlags::empty()));
        if rustix::fs::rmdir(path) != Err(Errno::NOTEMPTY) {
            return;
        }
    }
}

#[cfg(not(target_os = "macos"))]
fn for_each_name(folder: &OwnedFd, mut visit: impl FnMut(&CStr)) {
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let mut entries = rustix::fs::RawDir::new(folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        visit(entry.file_name());
    }
}

/// `readdir` would allocate.
#[cfg(target_os = "macos")]
fn for_each_name(folder: &OwnedFd, mut visit: impl FnMut(&CStr)) {
    /// After an entry's length, and the set of its attributes, comes the distance from there to its name.
    const TO_NAME: usize = size_of::<u32>() + size_of::<libc::attribute_set_t>();
    let (descriptor, mut buffer) = (std::os::fd::AsRawFd::as_raw_fd(folder), [0u64; 256]);
    // SAFETY: zeros ask for nothing, and the call fills in so many whole entries, each with a name.
    unsafe {
        let commonattr = libc::ATTR_CMN_RETURNED_ATTRS | libc::ATTR_CMN_NAME;
        let mut wanted =
            libc::attrlist { bitmapcount: libc::ATTR_BIT_MAP_COUNT, commonattr, ..mem::zeroed() };
        let (start, size) = (buffer.as_mut_ptr().cast::<u8>(), size_of_val(&buffer));
        while let count @ 1.. =
            libc::getattrlistbulk(descriptor, (&raw mut wanted).cast(), start.cast(), size, 0)
        {
            (0..count).fold(start, |entry, _| {
                let reference = entry.add(TO_NAME);
                visit(CStr::from_ptr(reference.offset(reference.cast::<i32>().read() as isize).cast()));
                entry.add(entry.cast::<u32>().read() as usize)
            });
        }
    }
}
