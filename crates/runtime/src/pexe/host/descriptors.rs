//! The calls on descriptors.

use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::SeekFrom;

use super::process::Process;
use crate::files::{Errno, Folder, Open, Result, lock};
use crate::pexe::calls::{Call, MAX_ARGUMENTS};
use crate::region::Access;

/// The most bytes that the runtime holds for one read or write. No pipe holds as many.
const CHUNK_BYTES: u32 = 2 << 20;

impl Process {
    pub fn serve_descriptor(&self, call: Call, wide: [u64; MAX_ARGUMENTS]) -> Result<()> {
        let [number, a, b, c, ..] = wide.map(|argument| argument as u32);
        let open = self.files.get(number)?;
        match call {
            Call::Close => self.files.close(number).map(drop),
            Call::Duplicate => self.memory.put(a, self.files.add(open)?),
            Call::DuplicateTo => self.files.set(a, open),
            Call::Read => self.fill(a, b, c, |chunk| rustix::io::read(open.fd(), chunk)),
            Call::Write => {
                self.memory.check(a, b, Access::Read)?;
                self.transfer(b, c, |done, chunk| {
                    self.memory.read(a + done, chunk)?;
                    rustix::io::write(open.fd(), chunk)
                })
            }
            Call::Seek => self.memory.write(c, &seek(&open, wide[1] as i64, b)?.to_le_bytes()),
            Call::FileStatus => self.put_status(a, &open.metadata()?),
            Call::Entries => self.entries(open.folder()?, a, b, c),
            Call::EnterOpenFolder => self.paths.enter(&open.folder()?.name),
            Call::SetFileMode => open.set_mode(a),
            Call::Sync => rustix::fs::fsync(open.fd()),
            Call::SyncData => rustix::fs::fdatasync(open.fd()),
            Call::TruncateFile => rustix::fs::ftruncate(open.own_fd()?, wide[1]),
            Call::IsTerminal if std::io::IsTerminal::is_terminal(&open.fd()) => self.memory.put(a, 1),
            Call::IsTerminal => Err(Errno::NOTTY),
            _ => Err(Errno::NOSYS),
        }
    }

    /// Has `source` fill a buffer of the program's, and stores at `count` how far it has come.
    pub fn fill(
        &self,
        buffer: u32,
        size: u32,
        count: u32,
        source: impl Fn(&mut [u8]) -> Result<usize>,
    ) -> Result<()> {
        self.memory.check(buffer, size, Access::Write)?;
        self.transfer(size, count, |done, chunk| {
            let filled = source(chunk)?;
            self.memory.write(buffer + done, &chunk[..filled]).map(|()| filled)
        })
    }

    /// Goes through `size` bytes, until `step` does less than a whole chunk. It may block, so it holds no lock of memory.
    fn transfer(&self, size: u32, count: u32, step: impl Fn(u32, &mut [u8]) -> Result<usize>) -> Result<()> {
        self.memory.check(count, 4, Access::Write)?;
        let (mut chunk, mut done) = (vec![0; size.min(CHUNK_BYTES) as usize], 0);
        loop {
            let moved = match step(done, &mut chunk[..(size - done).min(CHUNK_BYTES) as usize]) {
                Err(error) if done == 0 => return Err(error),
                moved => moved.unwrap_or(0) as u32,
            };
            done += moved;
            if moved < CHUNK_BYTES || done == size {
                return self.memory.put(count, done);
            }
        }
    }

    /// An entry is its inode and the next position in 8 bytes each, its size in 2, and its name with a zero.
    fn entries(&self, folder: &Folder, buffer: u32, size: u32, count: u32) -> Result<()> {
        let (mut position, mut bytes, mut is_full) = (lock(&folder.position), Vec::new(), false);
        folder.entries(*position, |entry, next| {
            let entry_size = (18 + entry.name.len() + 1).next_multiple_of(8);
            let end = bytes.len() + entry_size;
            is_full = end > size as usize;
            if !is_full {
                bytes.extend(
                    [
                        &entry.inode.to_le_bytes()[..],
                        &next.to_le_bytes(),
                        &(entry_size as u16).to_le_bytes(),
                        &entry.name,
                    ]
                    .concat(),
                );
                bytes.resize(end, 0);
                *position = next;
            }
            !is_full
        })?;
        if is_full && bytes.is_empty() {
            return Err(Errno::INVAL);
        }
        self.memory.write(buffer, &bytes)?;
        self.memory.put(count, bytes.len() as u32)
    }

    /// Writes Native Client's `struct stat`.
    pub fn put_status(&self, address: u32, file: &Metadata) -> Result<()> {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let words = [
            file.dev(),
            file.ino(),
            pair(file.mode(), file.nlink() as u32),
            pair(file.uid(), file.gid()),
            file.rdev(),
            file.size(),
            pair(file.blksize() as u32, file.blocks() as u32),
        ];
        let times = [
            file.atime(),
            file.atime_nsec(),
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ];
        self.memory.write(
            address,
            &[words.map(u64::to_le_bytes).as_flattened(), times.map(i64::to_le_bytes).as_flattened()]
                .concat(),
        )
    }
}

fn seek(open: &Open, offset: i64, origin: u32) -> Result<u64> {
    let to = crate::files::seek_from(offset, origin)?;
    let Open::Folder(folder) = open else { return rustix::fs::seek(open.fd(), to) };
    let mut position = lock(&folder.position);
    match to {
        SeekFrom::Start(start) => *position = start,
        SeekFrom::Current(0) => {}
        _ => return Err(Errno::INVAL),
    }
    Ok(*position)
}
