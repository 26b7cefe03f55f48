//! What the commands ask of the operating system, beyond what Rust has for all.

#[path = "../bin/exec.rs"]
mod exec;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use exec::exec;
#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {signals::*, unix::*};
