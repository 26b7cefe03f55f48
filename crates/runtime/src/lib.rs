//! Runs what Subzero has translated, confined.
//!
//! The code generator hands over an [`Image`]. The [`loader`] puts that in a [`region`] of memory, and [`faults`] turns
//! what goes wrong in it into a value. Only the feature `translate` needs the code generator.

#![allow(unsafe_code, reason = "a runtime maps memory and calls generated code")]
#![cfg_attr(target_arch = "mips", feature(asm_experimental_arch))]

pub mod faults;
mod helpers;
pub mod loader;
pub mod region;
mod system;

pub use subzero_image::{Image, Machine, stored};
