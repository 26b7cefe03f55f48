//! Linux.

pub mod faults;
pub mod pages;
pub mod process;
pub mod symbols;
#[cfg_attr(target_arch = "arm", path = "arm_unwinder.rs")]
pub mod unwinder;
