//! Windows on x86-64.

pub mod faults;
pub mod pages;
pub mod process;
pub mod symbols;
pub mod unwinder;
