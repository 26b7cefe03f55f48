//! Runs a pexe, and serves its calls.

mod descriptors;
mod memory;
mod paths;
mod process;
mod serve;

pub use process::start;
