//! The calls on descriptors. What one allows follows from how it was opened, so rights are reported but not kept.

use std::io::{IoSlice, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::{self, FallocateFlags, FileType, OFlags, SeekFrom, Timespec, Timestamps};

use super::{Call, Function, number_in};
use crate::files::{self, Errno, Open, Result, Time};

pub const FUNCTIONS: &[Function] = &[
    // Advice may be ignored, and the last is number 5.
    ("fd_advise", "iqqi", |call| {
        call.open().and(if call.words[3] <= 5 { Ok(()) } else { Err(Errno::INVAL) })
    }),
    ("fd_allocate", "iqq", |call| {
        fs::fallocate(call.open()?.own_fd()?, FallocateFlags::empty(), call.wide[1], call.wide[2])
    }),
    ("fd_close", "i", |call| call.wasi.files.close(call.words[0]).map(drop)),
    ("fd_datasync", "i", |call| fs::fdatasync(call.open()?.fd())),
    ("fd_sync", "i", |call| fs::fsync(call.open()?.fd())),
    ("fd_fdstat_get", "ii", describe),
    ("fd_fdstat_set_flags", "ii", |call| {
        fs::fcntl_setfl(call.open()?.own_fd()?, chosen(&FLAGS, call.words[1]))
    }),
    ("fd_fdstat_set_rights", "iqq", |call| call.open().and(Err(Errno::NOTSUP))),
    ("fd_filestat_get", "ii", |call| put_status(call, call.words[1], &call.open()?.metadata()?)),
    ("fd_filestat_set_size", "iq", |call| fs::ftruncate(call.open()?.own_fd()?, call.wide[1])),
    ("fd_filestat_set_times", "iqqi", set_times),
    ("fd_read", "iiii", |call| read(call, None, call.words[3])),
    ("fd_pread", "iiiqi", |call| read(call, Some(call.wide[3]), call.words[4])),
    ("fd_write", "iiii", |call| write(call, None, call.words[3])),
    ("fd_pwrite", "iiiqi", |call| write(call, Some(call.wide[3]), call.words[4])),
    ("fd_seek", "iqii", |call| {
        seek(call, files::seek_from(call.wide[1] as i64, call.words[2])?, call.words[3])
    }),
    ("fd_tell", "ii", |call| seek(call, SeekFrom::Current(0), call.words[1])),
    ("fd_prestat_get", "ii", |call| call.put_wide(call.words[1], (granted_name(call)?.len() as u64) << 32)),
    ("fd_prestat_dir_name", "iii", |call| {
        let name = granted_name(call)?;
        if name.len() <= call.words[2] as usize {
            call.put_bytes(call.words[1], &name)
        } else {
            Err(Errno::NAMETOOLONG)
        }
    }),
    ("fd_readdir", "iiiqi", entries),
    ("fd_renumber", "ii", |call| {
        // WASI has no `dup`, so programs redirect a standard stream by moving it away and another file in.
        if call.words[1] > STANDARD_ERROR {
            call.wasi.files.get(call.words[1])?;
        }
        call.wasi.files.set(call.words[1], call.wasi.files.close(call.words[0])?)
    }),
];

/// By their bits. Linux does not tell the three kinds of synchronous writes apart.
pub const FLAGS: [OFlags; 5] = [OFlags::APPEND, OFlags::SYNC, OFlags::NONBLOCK, OFlags::SYNC, OFlags::SYNC];
pub const MAY_READ: u64 = 1 << 1;
pub const MAY_WRITE: u64 = 1 << 6;
const MAY_SEEK_AND_TELL: u64 = 1 << 2 | 1 << 5;
const ALL_RIGHTS: u64 = (1 << 28) - 1;
/// Those for paths, and for reading a folder.
const FOLDER_RIGHTS: u64 = 0x71f_fe00;
const STANDARD_ERROR: u32 = 2;
/// As many as Linux takes at once.
const MAX_BUFFERS: usize = 1024;

/// The flags whose bits are set.
pub fn chosen(flags: &[OFlags], bits: u32) -> OFlags {
    (0..).zip(flags).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}

fn kind_number(kind: FileType) -> u8 {
    match kind {
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Symlink => 7,
        _ => 0,
    }
}

fn describe(call: &mut Call) -> Result<()> {
    let open = call.open()?;
    let (kind, own) = (FileType::from_raw_mode(open.metadata()?.mode()), fs::fcntl_getfl(open.fd())?);
    let flags = (0..).zip(FLAGS).fold(0, |all, (bit, flag)| all | u64::from(own.contains(flag)) << bit);
    let lacking = match own & OFlags::RWMODE {
        OFlags::RDONLY => MAY_WRITE,
        OFlags::WRONLY => MAY_READ,
        _ => 0,
    };
    // The C library knows a terminal by these.
    let lacking = lacking | if open.fd().is_terminal() { MAY_SEEK_AND_TELL } else { 0 };
    let (rights, inherited) = match *open {
        Open::Folder(_) => (ALL_RIGHTS & !(MAY_READ | MAY_WRITE | MAY_SEEK_AND_TELL), ALL_RIGHTS),
        _ => (ALL_RIGHTS & !(FOLDER_RIGHTS | lacking), 0),
    };
    call.put_bytes(
        call.words[1],
        [u64::from(kind_number(kind)) | flags << 16, rights, inherited].map(u64::to_le_bytes).as_flattened(),
    )
}

pub fn put_status(call: &mut Call, address: u32, file: &Metadata) -> Result<()> {
    let time = |seconds: i64, fraction: i64| {
        (seconds.max(0) as u64).saturating_mul(1_000_000_000).saturating_add(fraction as u64)
    };
    let fields = [
        file.dev(),
        file.ino(),
        kind_number(FileType::from_raw_mode(file.mode())).into(),
        file.nlink(),
        file.size(),
        time(file.atime(), file.atime_nsec()),
        time(file.mtime(), file.mtime_nsec()),
        time(file.ctime(), file.ctime_nsec()),
    ];
    call.put_bytes(address, fields.map(u64::to_le_bytes).as_flattened())
}

/// The times of access and change that three arguments ask for.
pub fn times(arguments: &[u64]) -> Result<[Time; 2]> {
    let time = |index: usize| match arguments[2] >> (2 * index) & 3 {
        0 => Ok(Time::Unchanged),
        1 => Ok(Time::SinceEpoch(Duration::from_nanos(arguments[index]))),
        2 => Ok(Time::Now),
        _ => Err(Errno::INVAL),
    };
    Ok([time(0)?, time(1)?])
}

fn set_times(call: &mut Call) -> Result<()> {
    let [last_access, last_modification] = times(&call.wide[1..])?.map(|time| match time {
        Time::Unchanged => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
        Time::Now => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW },
        Time::SinceEpoch(time) => {
            Timespec { tv_sec: time.as_secs() as i64, tv_nsec: time.subsec_nanos() as _ }
        }
    });
    fs::futimens(call.open()?.own_fd()?, &Timestamps { last_access, last_modification })
}

/// The addresses and sizes of the buffers that the second and third argument list. All lie in memory.
fn buffers(call: &Call) -> Result<Vec<(u32, u32)>> {
    let records = call.records::<8>(call.words[1], call.words[2])?.iter();
    let buffers = records.map(|record| (number_in(&record[..4]) as u32, number_in(&record[4..]) as u32));
    let filled = buffers.filter(|&(_, size)| size != 0).take(MAX_BUFFERS);
    filled.map(|(address, size)| call.bytes(address, size).map(|_| (address, size))).collect()
}

/// The buffers may overlap, so each gets a read of its own. Only a regular file is sure not to block a later one.
fn read(call: &mut Call, offset: Option<u64>, count: u32) -> Result<()> {
    let (open, mut done) = (call.open()?, 0_u32);
    call.bytes(count, 4)?;
    for (address, size) in buffers(call)? {
        if done != 0 && !open.metadata().is_ok_and(|file| file.is_file()) {
            break;
        }
        let buffer = call.bytes_mut(address, size.min(u32::MAX - done))?;
        let filled = match offset {
            Some(offset) => rustix::io::pread(open.fd(), buffer, offset.saturating_add(done.into())),
            None => rustix::io::read(open.fd(), buffer),
        };
        let filled = if done == 0 { filled? } else { filled.unwrap_or(0) } as u32;
        done += filled;
        if filled < size {
            break;
        }
    }
    call.put(count, done)
}

fn write(call: &mut Call, offset: Option<u64>, count: u32) -> Result<()> {
    let open = call.open()?;
    call.bytes(count, 4)?;
    let slices =
        buffers(call)?.into_iter().map(|(address, size)| call.bytes(address, size).map(IoSlice::new));
    let slices = slices.collect::<Result<Vec<_>>>()?;
    let done = match offset {
        Some(offset) => rustix::io::pwritev(open.fd(), &slices, offset),
        None => rustix::io::writev(open.fd(), &slices),
    };
    call.put(count, done? as u32)
}

fn seek(call: &mut Call, to: SeekFrom, position: u32) -> Result<()> {
    match &*call.open()? {
        Open::Folder(_) => Err(Errno::BADF),
        open => call.put_wide(position, fs::seek(open.fd(), to)?),
    }
}

fn granted_name(call: &Call) -> Result<Vec<u8>> {
    match &*call.open()? {
        Open::Folder(folder) if folder.is_granted => Ok(folder.name.as_os_str().as_bytes().into()),
        _ => Err(Errno::BADF),
    }
}

/// The last entry is cut off, by which the program sees that there are more.
fn entries(call: &mut Call) -> Result<()> {
    let ([_, buffer, size, _, count, ..], mut bytes) = (call.words, Vec::new());
    call.open()?.folder()?.entries(call.wide[3], |entry, next| {
        let size_and_kind = entry.name.len() as u64 | u64::from(kind_number(entry.kind)) << 32;
        bytes.extend(
            [next, entry.inode, size_and_kind].map(u64::to_le_bytes).as_flattened().iter().chain(&entry.name),
        );
        bytes.len() < size as usize
    })?;
    bytes.truncate(size as usize);
    call.put_bytes(buffer, &bytes)?;
    call.put(count, bytes.len() as u32)
}
