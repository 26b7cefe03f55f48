//! What programs get from Linux besides files and memory.

use std::ffi::c_long;
use std::time::Duration;

use rustix::io::{Errno, Result};
use rustix::time::{ClockId, Timespec};

/// Native Client and WASI both have the first four clocks of Linux.
fn ask_clock(number: u32, ask: fn(ClockId) -> Timespec) -> Result<Duration> {
    let clocks = [ClockId::Realtime, ClockId::Monotonic, ClockId::ProcessCPUTime, ClockId::ThreadCPUTime];
    ask(*clocks.get(number as usize).ok_or(Errno::INVAL)?).try_into().map_err(|_| Errno::OVERFLOW)
}

pub fn clock(number: u32) -> Result<Duration> {
    ask_clock(number, rustix::time::clock_gettime)
}

pub fn clock_resolution(number: u32) -> Result<Duration> {
    ask_clock(number, rustix::time::clock_getres)
}

/// Fills all of `bytes`.
pub fn random(bytes: &mut [u8]) -> Result<usize> {
    let mut done = 0;
    while done < bytes.len() {
        done += rustix::rand::getrandom(&mut bytes[done..], rustix::rand::GetRandomFlags::empty())?;
    }
    Ok(done)
}

/// Sleeps while the word at `address` is `expected`, at most until `deadline` after the epoch.
pub fn wait(address: usize, expected: u32, deadline: Option<Duration>) -> Result<()> {
    // The system call takes two words, whatever the C library's `time_t` is.
    let time = deadline.map(|time| [time.as_secs().try_into().unwrap_or(c_long::MAX), time.subsec_nanos() as c_long]);
    futex(address, libc::FUTEX_WAIT_BITSET | libc::FUTEX_CLOCK_REALTIME, expected, time.as_ref()).map(drop)
}

/// Gives how many have been woken.
pub fn wake(address: usize, limit: u32) -> Result<u32> {
    futex(address, libc::FUTEX_WAKE, limit, None)
}

fn futex(address: usize, operation: libc::c_int, value: u32, time: Option<&[c_long; 2]>) -> Result<u32> {
    let (operation, time) = (operation | libc::FUTEX_PRIVATE_FLAG, time.map_or(std::ptr::null(), std::ptr::from_ref));
    // SAFETY: neither operation writes, and the kernel checks the address.
    let result = unsafe { libc::syscall(libc::SYS_futex, address, operation, value, time, 0_usize, u32::MAX) };
    result.try_into().map_err(|_| crate::files::errno(std::io::Error::last_os_error()))
}

/// Rust ignores `SIGPIPE`, but a command expects to die of it.
pub fn die_of_broken_pipes() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// Fails on a host where no program can run.
pub fn check_host() -> std::io::Result<()> {
    Ok(())
}
