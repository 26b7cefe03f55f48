//! Files and programs on Windows.

#![expect(unsafe_code, reason = "it calls the C library and the system")]

use std::ffi::{CStr, OsStr, c_char};
use std::fs::{self, File};
use std::io;
pub use std::os::windows::io::AsHandle as Stream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// The variable that names the folder for temporary files.
pub const TEMPORARY_FOLDER: &str = "TMP";

/// A word of a command line, from its bytes. One that is no Unicode becomes the character that stands for such.
pub fn word(bytes: &[u8]) -> &OsStr {
    str::from_utf8(bytes).unwrap_or("\u{fffd}").as_ref()
}

/// A standard stream without a buffer.
pub fn as_file(stream: impl Stream) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

pub type Identity = PathBuf;

/// What tells a regular file from all others. That of a stream is not known.
pub fn identity(path: Option<&Path>, _: impl Stream) -> Option<Identity> {
    path.filter(|path| path.is_file())?.canonicalize().ok()
}

pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

pub fn is_program(path: &Path) -> bool {
    path.is_file()
}

/// Makes `link` another name of the program `name` in its folder. Symbolic links would take a privilege.
pub fn link_program(name: &str, link: &Path) -> io::Result<()> {
    fs::hard_link(link.with_file_name(name).with_extension("exe"), link)
}

/// Makes a library's symbols those of the process.
///
/// # Safety
///
/// Its constructors must be safe to run.
pub unsafe fn load_library(file: &CStr) -> Result<(), String> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LoadLibraryW(name: *const u16) -> usize;
    }
    let name: Vec<_> = file.to_string_lossy().encode_utf16().chain([0]).collect();
    // SAFETY: the caller vouches for it.
    match unsafe { LoadLibraryW(name.as_ptr()) } {
        0 => Err(format!("{}: {}", file.to_string_lossy(), io::Error::last_os_error())),
        _ => Ok(()),
    }
}

/// The environment for the `main` of a C program.
pub fn prepare_for_c() -> *mut *mut c_char {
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

/// An interruption ends all processes of a console at once, and leaves their temporary files.
pub struct Entry;

impl Entry {
    pub fn of<T>(make: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Self)> {
        Ok((make()?, Self))
    }
}

pub fn run_tool(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}
