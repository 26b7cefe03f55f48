//! The files of a program, for pexes and WASI alike: its descriptors, and the folders through which alone it reaches paths.

mod folder;

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cap_std::fs::{File, Metadata};
pub use folder::{Folder, Time};
use rustix::fs::SeekFrom;
pub use rustix::io::{Errno, Result};

/// No descriptor is this high.
const MAX_DESCRIPTORS: usize = 1 << 16;
/// A path and its zero have no more.
pub const MAX_PATH_BYTES: usize = 4096;
/// Of a mode, a program can set only these, and so no set-user-ID bit.
const PERMISSIONS: u32 = 0o777;

/// The number for an error. `cap-std` has none for a path that leads out of its folder.
pub fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(match error.kind() {
        io::ErrorKind::PermissionDenied => Errno::ACCESS,
        io::ErrorKind::InvalidInput => Errno::INVAL,
        io::ErrorKind::OutOfMemory => Errno::NOMEM,
        _ => Errno::IO,
    })
}

pub fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// Native Client and WASI both number the origins as POSIX does.
pub fn seek_from(offset: i64, origin: u32) -> Result<SeekFrom> {
    match origin {
        0 => offset.try_into().map(SeekFrom::Start).map_err(|_| Errno::INVAL),
        1 => Ok(SeekFrom::Current(offset)),
        2 => Ok(SeekFrom::End(offset)),
        _ => Err(Errno::INVAL),
    }
}

/// Nothing under these locks can be left half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a descriptor stands for.
pub enum Open {
    /// A standard stream. Whatever it leads to, no path starts there, and only its contents can be changed.
    Console(File),
    File(File),
    Folder(Folder),
}

impl Open {
    pub fn fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Console(file) | Self::File(file) => file.as_fd(),
            Self::Folder(folder) => folder.dir.as_fd(),
        }
    }

    /// The descriptor, for changing the file's size, times, mode or flags.
    pub fn own_fd(&self) -> Result<BorrowedFd<'_>> {
        if matches!(self, Self::Console(_)) { Err(Errno::PERM) } else { Ok(self.fd()) }
    }

    pub fn folder(&self) -> Result<&Folder> {
        if let Self::Folder(folder) = self { Ok(folder) } else { Err(Errno::NOTDIR) }
    }

    pub fn metadata(&self) -> Result<Metadata> {
        match self {
            Self::Console(file) | Self::File(file) => file.metadata(),
            Self::Folder(folder) => folder.dir.dir_metadata(),
        }
        .map_err(errno)
    }

    pub fn set_mode(&self, mode: u32) -> Result<()> {
        rustix::fs::fchmod(self.own_fd()?, rustix::fs::Mode::from_raw_mode(mode & PERMISSIONS))
    }
}

/// A program's descriptors. None is one of this process's, so closing or replacing it changes nothing for the host.
pub struct Files(Mutex<Vec<Option<Arc<Open>>>>);

impl Files {
    /// The three standard streams.
    pub fn new() -> Self {
        let streams = [
            io::stdin().as_fd().try_clone_to_owned(),
            io::stdout().as_fd().try_clone_to_owned(),
            io::stderr().as_fd().try_clone_to_owned(),
        ];
        Self(Mutex::new(streams.map(|fd| Some(Arc::new(Open::Console(fd.ok()?.into())))).into()))
    }

    pub fn get(&self, number: u32) -> Result<Arc<Open>> {
        lock(&self.0).get(number as usize).cloned().flatten().ok_or(Errno::BADF)
    }

    /// Gives `open` the lowest free number.
    pub fn add(&self, open: impl Into<Arc<Open>>) -> Result<u32> {
        let mut all = lock(&self.0);
        let number = all.iter().position(Option::is_none).unwrap_or(all.len());
        *slot(&mut all, number).ok_or(Errno::MFILE)? = Some(open.into());
        Ok(number as u32)
    }

    /// Gives `open` this number, in place of whatever had it.
    pub fn set(&self, number: u32, open: Arc<Open>) -> Result<()> {
        *slot(&mut lock(&self.0), number as usize).ok_or(Errno::BADF)? = Some(open);
        Ok(())
    }

    pub fn close(&self, number: u32) -> Result<Arc<Open>> {
        lock(&self.0).get_mut(number as usize).and_then(Option::take).ok_or(Errno::BADF)
    }
}

fn slot(all: &mut Vec<Option<Arc<Open>>>, number: usize) -> Option<&mut Option<Arc<Open>>> {
    if (all.len()..MAX_DESCRIPTORS).contains(&number) {
        all.resize(number + 1, None);
    }
    all.get_mut(number)
}
