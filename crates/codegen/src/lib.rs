//! A fast code generator: LLVM IR to native code, without LLVM.
//!
//! [`translate`] reads LLVM IR. The module `builder` makes IR from Rust, and `jit` compiles either into memory.
//!
//! ```no_run
//! use subzero_codegen::{Options, translate};
//!
//! let bitcode = std::fs::read("program.bc")?;
//! let object = translate(&bitcode, &Options::new().target("x86-64"))?;
//! object.write_to(std::fs::File::create("program.o")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(
    not(all(feature = "default", feature = "inspect")),
    allow(
        dead_code,
        unused_imports,
        unused_macros,
        reason = "each feature uses only a part of the shared code"
    )
)]

#[cfg(feature = "builder")]
pub mod builder;
mod code;
mod emit;
mod error;
mod features;
mod inline_asm;
#[cfg(feature = "inspect")]
pub mod inspect;
mod ir;
#[cfg(feature = "jit")]
pub mod jit;
mod legalize;
mod lower;
#[cfg(test)]
mod manual;
mod mir;
mod observer;
mod options;
mod output;
mod pipeline;
mod prepare;
mod random;
mod read;
mod regalloc;
mod remarks;
mod revise;
mod select;
mod target;
mod targets;

pub use error::{Error, ErrorKind};
pub use options::{FileType, Options, Recipe, RelocationModel};
pub use output::Output;
pub use pipeline::{function_names, translate};
pub use remarks::{StackUsage, Warning, WarningKind};
