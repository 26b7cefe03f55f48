//! Paths. Each is resolved by `cap-std` beneath one open folder, which neither `..` nor a link can leave.

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{AccessType, DirExt, FollowSymlinks, OpenOptionsFollowExt, SystemTimeSpec};
use cap_primitives::fs::AccessModes;
use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, Metadata, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt,
};
use rustix::fs::{FileType, OFlags};

use super::{Open, PERMISSIONS, Result, errno, lock};

pub struct Folder {
    pub dir: Dir,
    /// The path by which the program has reached it, if that starts at a granted folder. Any other could grow without limit.
    pub name: PathBuf,
    pub is_granted: bool,
    /// As it was last read from its start.
    listing: Mutex<Option<Arc<[Entry]>>>,
    /// The number of the next entry, for a program that does not keep it itself.
    pub position: Mutex<u64>,
}

pub struct Entry {
    pub name: Vec<u8>,
    pub inode: u64,
    pub kind: FileType,
}

/// A new time for a file.
#[derive(Clone, Copy)]
pub enum Time {
    Unchanged,
    Now,
    SinceEpoch(Duration),
}

impl Folder {
    /// Opens the host's folder `path`, which the program knows as `name`.
    pub fn of_host(path: &Path, name: &Path) -> io::Result<Self> {
        Ok(Self::new(Dir::open_ambient_dir(path, cap_std::ambient_authority())?, name.into(), true))
    }

    /// The same, with an error for the user.
    pub fn granted(path: &Path, name: &Path) -> io::Result<Self> {
        Self::of_host(path, name).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot grant the folder {}: {error}", path.display()))
        })
    }

    fn new(dir: Dir, name: PathBuf, is_granted: bool) -> Self {
        Self { dir, name, is_granted, listing: Mutex::default(), position: Mutex::default() }
    }

    /// As `openat`. The flags must be ones that the runtime has chosen.
    pub fn open(&self, path: &Path, flags: OFlags, mode: u32) -> Result<Open> {
        let (access, mut options) = (flags & OFlags::RWMODE, OpenOptions::new());
        options.read(access != OFlags::WRONLY).write(access != OFlags::RDONLY).mode(mode & PERMISSIONS);
        options.follow(FollowSymlinks::follow(!flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL)));
        options.custom_flags(((flags - OFlags::NOFOLLOW) | OFlags::NOCTTY).bits() as i32);
        let file = self.dir.open_with(path, &options).map_err(errno)?;
        Ok(if file.metadata().map_err(errno)?.is_dir() {
            let name = if self.is_granted { self.name.join(path) } else { PathBuf::new() };
            Open::Folder(Self::new(Dir::from_std_file(file.into_std()), name, false))
        } else {
            Open::File(file)
        })
    }

    pub fn metadata(&self, path: &Path, follows: bool) -> Result<Metadata> {
        if follows { self.dir.metadata(path) } else { self.dir.symlink_metadata(path) }.map_err(errno)
    }

    /// `Dir::access` would let the kernel follow a link at the end of the path, to anywhere.
    pub fn may_access(&self, path: &Path, modes: AccessModes) -> Result<()> {
        let resolved = self.dir.canonicalize(path).map_err(errno)?;
        self.dir.access_symlink(resolved, AccessType::Access(modes)).map_err(errno)
    }

    pub fn make_folder(&self, path: &Path, mode: u32) -> Result<()> {
        self.dir.create_dir_with(path, DirBuilder::new().mode(mode & PERMISSIONS)).map_err(errno)
    }

    pub fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        self.dir.set_permissions(path, Permissions::from_mode(mode & PERMISSIONS)).map_err(errno)
    }

    /// The times are those of the last access and the last change.
    pub fn set_times(&self, path: &Path, times: [Time; 2], follows: bool) -> Result<()> {
        let [accessed, modified] = times.map(|time| match time {
            Time::Unchanged => Ok(None),
            Time::Now => Ok(Some(SystemTimeSpec::SymbolicNow)),
            Time::SinceEpoch(time) => {
                let time = UNIX_EPOCH.checked_add(time).ok_or(super::Errno::INVAL)?;
                Ok(Some(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time))))
            }
        });
        let set = if follows {
            <Dir as DirExt>::set_times::<&Path>
        } else {
            <Dir as DirExt>::set_symlink_times::<&Path>
        };
        set(&self.dir, path, accessed?, modified?).map_err(errno)
    }

    /// What a link says. Reading that grants nothing.
    pub fn read_link(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(self.dir.read_link_contents(path).map_err(errno)?.into_os_string().into_vec())
    }

    /// The entries from number `first` on, each with the number of the next. Asking for the first reads the folder anew.
    pub fn entries(&self, first: u64, mut take: impl FnMut(&Entry, u64) -> bool) -> Result<()> {
        let known = lock(&self.listing).clone().filter(|_| first != 0);
        let listing = known.map_or_else(|| self.list(), Ok)?;
        *lock(&self.listing) = Some(listing.clone());
        listing
            .iter()
            .zip(1..)
            .skip(first.try_into().unwrap_or(usize::MAX))
            .all(|(entry, next)| take(entry, next));
        Ok(())
    }

    fn list(&self) -> Result<Arc<[Entry]>> {
        let entries = rustix::fs::Dir::new(self.dir.open(".").map_err(errno)?.into_std())?.map(|entry| {
            entry.map(|entry| Entry {
                name: entry.file_name().to_bytes().into(),
                inode: entry.ino(),
                kind: entry.file_type(),
            })
        });
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| (entry.name != b".", entry.name != b".."));
        Ok(entries.into())
    }
}
