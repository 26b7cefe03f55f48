//! A fast code generator: LLVM IR to native code, without LLVM.

mod code;
mod emit;
mod error;
mod ir;
mod legalize;
mod mir;
mod options;
mod output;
mod pipeline;
mod read;
mod regalloc;
mod select;
mod target;
mod targets;

pub use error::{Error, ErrorKind};
pub use options::{FileType, Options, Recipe, RelocationModel};
