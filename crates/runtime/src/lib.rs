//! Runs what Subzero has translated, confined.
//!
//! The code generator hands over an [`Image`]. The [`loader`] puts that in a [`region`] of memory, and [`faults`] turns
//! what goes wrong in it into a value. A [`Program`] is a whole command, which runs with its [`Grants`] or is stored in an
//! [`executable`]. Only the feature `translate` needs the code generator.

#![allow(unsafe_code, reason = "a runtime maps memory and calls generated code")]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused, reason = "only Linux has a runtime"))]
#![cfg_attr(target_arch = "mips", feature(asm_experimental_arch))]

pub mod executable;
pub mod faults;
#[cfg(target_os = "linux")]
mod files;
mod grants;
mod helpers;
pub mod loader;
pub mod pexe;
mod program;
pub mod region;
mod system;
#[cfg(target_os = "linux")]
mod wasi;
pub mod wasm;

pub use grants::{Folder, Grants};
pub use program::{Outcome, Program};
pub use subzero_image::{Image, Machine, stored};
pub use system::check_host;
