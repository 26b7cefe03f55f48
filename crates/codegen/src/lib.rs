//! A fast code generator: LLVM IR to native code, without LLVM.

mod code;
mod error;
mod ir;
mod legalize;
mod options;
mod output;
mod read;

pub use error::{Error, ErrorKind};
pub use options::{FileType, Options, Recipe, RelocationModel};
