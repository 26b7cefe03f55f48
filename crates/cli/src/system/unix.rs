//! Files and programs on Unix.

#![expect(unsafe_code, reason = "it calls the C library")]

use std::ffi::{CStr, OsStr, c_char};
use std::fs::{self, File};
use std::io;
pub use std::os::fd::AsFd as Stream;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

/// The variable that names the folder for temporary files.
pub const TEMPORARY_FOLDER: &str = "TMPDIR";

/// A word of a command line, from its bytes.
pub fn word(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// A standard stream without a buffer. Unlike Rust's own, it does not take a bad descriptor for success.
pub fn as_file(stream: impl Stream) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The numbers of a device and of a file on it.
pub type Identity = (u64, u64);

/// What tells a regular file from all others: that at `path`, or else that of `stream`.
pub fn identity(path: Option<&Path>, stream: impl Stream) -> Option<Identity> {
    let file = path.map_or_else(|| as_file(stream)?.metadata(), Path::metadata);
    file.ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

/// Puts a file in the place of another, which may end up under the first name.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    // Renaming over a file makes ext4 start writing the new one to disk, which costs about a millisecond. An
    // exchange does not.
    renameat_with(CWD, from, CWD, to, RenameFlags::EXCHANGE).or_else(|_| fs::rename(from, to))
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Makes `link` another name of the program `name` in its folder.
pub fn link_program(name: &str, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(name, link)
}

/// Makes a library's symbols those of the process.
///
/// # Safety
///
/// Its constructors must be safe to run.
pub unsafe fn load_library(file: &CStr) -> Result<(), String> {
    // SAFETY: the caller vouches for it, and after a failure there is a message.
    unsafe {
        if libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
    }
    Ok(())
}

/// Undoes what Rust's start has changed for a C program, and gives the environment for its `main`.
pub fn prepare_for_c() -> *mut *mut c_char {
    unsafe extern "C" {
        static environ: *mut *mut c_char;
    }
    // SAFETY: it is the signal's first state, and the variable is only read.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        environ
    }
}
