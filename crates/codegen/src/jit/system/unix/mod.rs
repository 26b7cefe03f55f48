//! Linux, and macOS, which has files of its own where it differs.

pub mod faults;
#[cfg_attr(target_os = "macos", path = "macos/pages.rs")]
pub mod pages;
pub mod process;
#[cfg_attr(target_os = "macos", path = "macos/symbols.rs")]
pub mod symbols;
#[cfg_attr(target_os = "macos", path = "macos/threads.rs")]
mod threads;
#[cfg_attr(target_arch = "arm", path = "arm_unwinder.rs")]
#[cfg_attr(target_os = "macos", path = "macos/unwinder.rs")]
pub mod unwinder;
