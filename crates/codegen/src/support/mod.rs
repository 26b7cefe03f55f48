//! Layer 0: errors, indices, sets of flags and other small tools.

mod error;
mod index;
mod leb128;
#[cfg(test)]
pub mod manual;
mod random;
mod remarks;
mod timing;

pub use error::{Error, ErrorKind};
pub(crate) use error::{Result, bail, error};
pub(crate) use index::*;
pub use leb128::Leb128;
pub(crate) use random::{Purpose, Random};
pub(crate) use remarks::Remarks;
pub use remarks::{StackUsage, Warning, WarningKind};
pub(crate) use timing::Timer;
