//! The calls on paths. A pexe has a tree of its own, in which the granted folders lie under their names.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_primitives::fs::AccessModes;
use rustix::fs::OFlags;

use super::process::Process;
use crate::Grants;
use crate::files::{self, Errno, Folder, Result, Time, errno, lock};
use crate::pexe::calls::{Call, MAX_ARGUMENTS};

/// Native Client's flags of `open`.
const FLAGS: [(u32, OFlags); 9] = [
    (1, OFlags::WRONLY),
    (2, OFlags::RDWR),
    (0o100, OFlags::CREATE),
    (0o200, OFlags::EXCL),
    (0o1000, OFlags::TRUNC),
    (0o2000, OFlags::APPEND),
    (0o4000, OFlags::NONBLOCK),
    (0o1_0000, OFlags::SYNC),
    (0o20_0000, OFlags::DIRECTORY),
];

pub struct Paths {
    /// Their names are absolute.
    granted: Vec<Arc<Folder>>,
    /// Whether any other path is the host's.
    has_everything: bool,
    current: Mutex<PathBuf>,
}

/// Appends `path` to `folder`. Only a `..` at its start is resolved, since any later one may follow a link.
fn join(folder: &Path, path: &Path) -> PathBuf {
    let (mut joined, mut is_at_start) = (folder.to_owned(), true);
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if is_at_start && joined.file_name().is_some() => _ = joined.pop(),
            _ => {
                joined.push(component);
                is_at_start = false;
            }
        }
    }
    joined
}

impl Paths {
    /// The program starts at its root. Only if the host's current folder lies in a grant does it start there.
    pub fn new(grants: &Grants) -> io::Result<Self> {
        let is_granted = |own: &PathBuf| {
            let holds = |folder: &crate::Folder| {
                folder.path == folder.name && own.starts_with(files::path(&folder.name))
            };
            grants.everything || grants.folders.iter().any(holds)
        };
        let current = std::env::current_dir().ok().filter(is_granted).unwrap_or_else(|| "/".into());
        let needed = grants.folders.iter().filter(|folder| !grants.everything || folder.path != folder.name);
        let granted = needed.map(|folder| {
            Folder::granted(files::path(&folder.path), &join(&current, files::path(&folder.name)))
                .map(Arc::new)
        });
        let granted = granted.collect::<io::Result<_>>()?;
        Ok(Self { granted, has_everything: grants.everything, current: Mutex::new(current) })
    }

    /// The innermost granted folder that `path` names, and the rest of the path, which only that folder may resolve.
    fn locate(&self, path: &Path, follows: bool) -> Result<(Arc<Folder>, PathBuf)> {
        let bytes = path.as_os_str().as_bytes();
        if bytes.is_empty() {
            return Err(Errno::NOENT);
        }
        let mut whole = join(&lock(&self.current), path);
        let holders = self.granted.iter().filter(|folder| whole.starts_with(&folder.name));
        let mut folder = holders.max_by_key(|folder| folder.name.components().count()).cloned();
        // Here the host resolves the path, links and all, but for a name at its end.
        if self.has_everything && folder.is_none() {
            if follows || whole.file_name().is_none() {
                whole = whole.canonicalize().unwrap_or(whole);
            }
            let parent = whole.parent().unwrap_or(&whole);
            folder = Some(Arc::new(Folder::of_host(parent, parent).map_err(errno)?));
        }
        let folder = folder.ok_or(Errno::ACCESS)?;
        let mut rest = Path::new(".").join(whole.strip_prefix(&folder.name).map_err(|_| Errno::ACCESS)?);
        if bytes.ends_with(b"/.") || bytes == b"." {
            rest.push(".");
        } else if bytes.ends_with(b"/") {
            rest.push("");
        }
        Ok((folder, rest))
    }

    pub fn enter(&self, path: &Path) -> Result<()> {
        let (folder, rest) = self.locate(path, true)?;
        folder.dir.open_dir(&rest).map_err(errno)?;
        *lock(&self.current) = join(&folder.name, &folder.dir.canonicalize(rest).map_err(errno)?);
        Ok(())
    }
}

impl Process {
    pub fn serve_path(&self, call: Call, wide: [u64; MAX_ARGUMENTS]) -> Result<()> {
        let [first, a, b, c, ..] = wide.map(|argument| argument as u32);
        let locate = |address, follows| self.paths.locate(files::path(&self.memory.text(address)?), follows);
        let (followed, itself) = (|| locate(first, true), |address| locate(address, false));
        match call {
            Call::Open => {
                let given = FLAGS.iter().filter(|&&(own, _)| a & own != 0);
                let flags = given.fold(OFlags::empty(), |all, &(_, flag)| all | flag);
                let (folder, path) = locate(first, !flags.contains(OFlags::EXCL))?;
                self.memory.check(c, 4, crate::region::Access::Write)?;
                self.memory.put(c, self.files.add(folder.open(&path, flags, b)?)?)
            }
            Call::Status | Call::LinkStatus => {
                let (folder, path) = locate(first, call == Call::Status)?;
                self.put_status(a, &folder.metadata(&path, call == Call::Status)?)
            }
            Call::MakeFolder => itself(first).and_then(|(folder, path)| folder.make_folder(&path, a)),
            Call::RemoveFolder => {
                itself(first).and_then(|(folder, path)| folder.dir.remove_dir(path).map_err(errno))
            }
            Call::Unlink => {
                itself(first).and_then(|(folder, path)| folder.dir.remove_file(path).map_err(errno))
            }
            Call::EnterFolder => self.paths.enter(files::path(&self.memory.text(first)?)),
            Call::CurrentFolder => {
                let name = [lock(&self.paths.current).as_os_str().as_bytes(), &[0]].concat();
                if name.len() <= a as usize { self.memory.write(first, &name) } else { Err(Errno::RANGE) }
            }
            Call::Truncate => {
                let (folder, path) = followed()?;
                rustix::fs::ftruncate(folder.open(&path, OFlags::WRONLY | OFlags::NONBLOCK, 0)?.fd(), wide[1])
            }
            Call::Link | Call::Rename => {
                let ((from, old), (to, new)) = (itself(first)?, itself(a)?);
                if call == Call::Link {
                    from.dir.hard_link(old, &to.dir, new)
                } else {
                    from.dir.rename(old, &to.dir, new)
                }
                .map_err(errno)
            }
            Call::SymbolicLink => {
                let (text, (folder, path)) = (self.memory.text(first)?, itself(a)?);
                folder.dir.symlink(files::path(&text), path).map_err(errno)
            }
            Call::SetMode => followed().and_then(|(folder, path)| folder.set_mode(&path, a)),
            Call::MayAccess => {
                let modes =
                    AccessModes { readable: a & 4 != 0, writable: a & 2 != 0, executable: a & 1 != 0 };
                let (folder, path) = followed()?;
                folder.may_access(&path, modes)
            }
            Call::ReadLink => {
                let mut text = itself(first).and_then(|(folder, path)| folder.read_link(&path))?;
                text.truncate(b as usize);
                self.memory.write(a, &text)?;
                self.memory.put(c, text.len() as u32)
            }
            Call::SetTimes => {
                let time = |offset| {
                    if a == 0 {
                        Ok(Time::Now)
                    } else {
                        self.time(a.wrapping_add(offset), 1000).map(Time::SinceEpoch)
                    }
                };
                let (folder, path) = followed()?;
                folder.set_times(&path, [time(0)?, time(16)?], true)
            }
            _ => Err(Errno::NOSYS),
        }
    }
}
