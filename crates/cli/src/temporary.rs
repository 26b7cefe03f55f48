//! Temporary files and folders, which on Unix are removed even if a signal ends the process.

use std::ops::Deref;
use std::path::Path;
use std::{env, fs, io};

use tempfile::{NamedTempFile, TempDir};

use crate::report::Failure;
pub use crate::system::run_tool as run;
use crate::system::{Entry, TEMPORARY_FOLDER};

/// A file, or a folder of files, that `T` removes when it is dropped.
pub struct Temporary<T> {
    owner: T,
    /// It is dropped after `owner`.
    _entry: Entry,
}

pub fn folder() -> Result<Temporary<TempDir>, Failure> {
    Temporary::new(|| tempfile::Builder::new().prefix("subzero").tempdir()).map_err(|error| {
        Failure::new(format!(
            "cannot make a temporary folder in {} ({TEMPORARY_FOLDER}): {error}",
            env::temp_dir().display()
        ))
    })
}

/// A hidden file in `folder`, with the mode of any new file.
pub fn file_in(folder: &Path) -> io::Result<Temporary<NamedTempFile>> {
    // Unlike `tempfile_in`, this keeps the system's error, without the name that means nothing to the user.
    Temporary::new(|| {
        tempfile::Builder::new().prefix(".subzero").make_in(folder, |path| fs::File::create_new(path))
    })
}

impl<T: AsRef<Path>> Temporary<T> {
    fn new(make: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        Entry::of(make).map(|(owner, _entry)| Self { owner, _entry })
    }
}

impl<T> Deref for Temporary<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.owner
    }
}
