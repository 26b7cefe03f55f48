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

// The layers, lowest first. `docs/architecture.md` describes them, and `tests/library/layers.rs` keeps them apart.
mod support;

mod ir;

mod machine;

mod backend;
mod input;
mod output;
mod passes;

mod targets;

mod driver;

#[cfg(feature = "builder")]
pub mod builder;
#[cfg(feature = "inspect")]
pub mod inspect;
#[cfg(feature = "jit")]
pub mod jit;

pub use driver::{Options, function_names, translate};
pub use ir::CodeModel;
pub use machine::{FileType, Recipe, RelocationModel};
pub use output::Output;
pub use support::{Error, ErrorKind, StackUsage, Warning, WarningKind};

#[cfg(all(feature = "builder", feature = "jit"))]
impl jit::Jit {
    /// Translates a built module on this thread, and links it with those that are already here.
    ///
    /// It fails if the builder was misused, if the name of an export is taken, or if an import is defined nowhere. It also
    /// fails if a function that it imports or replaces has another signature here, or is data.
    pub fn add(&self, module: &builder::Module) -> Result<jit::Code, Error> {
        self.add_built(module, None)
    }

    /// As [`add`](Self::add), with another recipe than that of the JIT's options.
    pub fn add_with(&self, module: &builder::Module, recipe: Recipe) -> Result<jit::Code, Error> {
        self.add_built(module, Some(recipe))
    }
}
