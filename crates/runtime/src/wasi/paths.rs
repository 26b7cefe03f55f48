//! The calls on paths. Each path is relative to an open folder, and cannot leave that.

use std::path::Path;

use rustix::fs::OFlags;

use super::descriptors::{FLAGS, MAY_READ, MAY_WRITE, chosen, put_status, times};
use super::{Call, Function};
use crate::files::{self, Errno, Folder, Result, errno};

pub const FUNCTIONS: &[Function] = &[
    ("path_create_directory", "iii", |call| call.at(0, 1, |folder, path| folder.make_folder(path, 0o777))),
    ("path_remove_directory", "iii", |call| {
        call.at(0, 1, |folder, path| folder.dir.remove_dir(path).map_err(errno))
    }),
    ("path_unlink_file", "iii", |call| {
        call.at(0, 1, |folder, path| folder.dir.remove_file(path).map_err(errno))
    }),
    ("path_filestat_get", "iiiii", |call| {
        let file = call.at(0, 2, |folder, path| folder.metadata(path, call.follows()))?;
        put_status(call, call.words[4], &file)
    }),
    ("path_filestat_set_times", "iiiiqqi", |call| {
        call.at(0, 2, |folder, path| folder.set_times(path, times(&call.wide[4..])?, call.follows()))
    }),
    ("path_link", "iiiiiii", |call| {
        call.at(0, 2, |from, old| {
            let old = if call.follows() { from.dir.canonicalize(old).map_err(errno)? } else { old.into() };
            call.at(4, 5, |to, new| from.dir.hard_link(old, &to.dir, new).map_err(errno))
        })
    }),
    ("path_rename", "iiiiii", |call| {
        call.at(0, 1, |from, old| call.at(3, 4, |to, new| from.dir.rename(old, &to.dir, new).map_err(errno)))
    }),
    ("path_symlink", "iiiii", |call| {
        call.at(2, 3, |folder, path| folder.dir.symlink(call.path(0)?, path).map_err(errno))
    }),
    ("path_readlink", "iiiiii", |call| {
        let mut text = call.at(0, 1, Folder::read_link)?;
        text.truncate(call.words[4] as usize);
        call.put_bytes(call.words[3], &text)?;
        call.put(call.words[5], text.len() as u32)
    }),
    ("path_open", "iiiiiqqii", open),
];

fn open(call: &mut Call) -> Result<()> {
    let how = chosen(&[OFlags::CREATE, OFlags::DIRECTORY, OFlags::EXCL, OFlags::TRUNC], call.words[4]);
    let access = match (
        call.wide[5] & MAY_READ != 0,
        call.wide[5] & MAY_WRITE != 0 && !how.contains(OFlags::DIRECTORY),
    ) {
        (_, false) => OFlags::RDONLY,
        (false, true) => OFlags::WRONLY,
        (true, true) => OFlags::RDWR,
    };
    let links = if call.follows() { OFlags::empty() } else { OFlags::NOFOLLOW };
    call.bytes(call.words[8], 4)?;
    let open = call.at(0, 2, |folder, path| {
        folder.open(path, how | access | links | chosen(&FLAGS, call.words[7]), 0o666)
    })?;
    call.put(call.words[8], call.wasi.files.add(open)?)
}

impl Call<'_> {
    /// The path whose address is argument number `first`, and whose size is the next.
    fn path(&self, first: usize) -> Result<&Path> {
        let bytes = self.bytes(self.words[first], self.words[first + 1])?;
        if bytes.len() < files::MAX_PATH_BYTES { Ok(files::path(bytes)) } else { Err(Errno::NAMETOOLONG) }
    }

    /// Gives `work` a folder and a path, by the numbers of their arguments.
    fn at<T>(&self, folder: usize, path: usize, work: impl FnOnce(&Folder, &Path) -> Result<T>) -> Result<T> {
        work(self.wasi.files.get(self.words[folder])?.folder()?, self.path(path)?)
    }

    /// Whether the second argument asks to follow a link at the end of the path.
    fn follows(&self) -> bool {
        self.words[1] & 1 != 0
    }
}
