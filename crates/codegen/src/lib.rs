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

#[cfg(all(feature = "image", feature = "wasm"))]
pub use driver::link_wasm;
pub use driver::{Options, function_names, translate};
#[cfg(feature = "image")]
pub use driver::{link, machine_of};
#[cfg(feature = "wasm")]
pub use input::is_wasm;
pub use ir::CodeModel;
pub use machine::{FileType, Recipe, RelocationModel};
pub use output::Output;
pub use support::{Error, ErrorKind, StackUsage, Warning, WarningKind};

// The public faces do not know each other, so here is where they meet.

#[cfg(all(feature = "builder", feature = "jit"))]
impl jit::Jit {
    /// Translates a built module on this thread, and links it with those that are already here.
    ///
    /// It fails if the builder was misused, if the name of an export is taken, or if an import is defined nowhere. It also
    /// fails if a function that it imports or replaces has another signature here, or is data.
    pub fn add(&self, module: &builder::Module) -> Result<jit::Code, Error> {
        self.add_built(&*module.lowered(self.options())?, None)
    }

    /// As [`add`](Self::add), with another recipe than that of the JIT's options.
    pub fn add_with(&self, module: &builder::Module, recipe: Recipe) -> Result<jit::Code, Error> {
        self.add_built(&*module.lowered(self.options())?, Some(recipe))
    }

    /// As [`add`](Self::add), but each function is translated when it is first called, on the calling thread.
    ///
    /// If that fails, as it does if the builder was misused in that function, `on_error` gets the reason, and the call
    /// traps. No function is inlined. A module that needs stack maps is translated at once.
    #[expect(unsafe_code, reason = "it is a part of the JIT")]
    pub fn add_lazily(
        &self,
        module: builder::Module,
        on_error: impl Fn(Error) + Send + Sync + 'static,
    ) -> Result<jit::Code, Error> {
        if module.has_statepoints() {
            return self.add(&module);
        }
        let lowered = if let std::borrow::Cow::Owned(lowered) = module.lowered(self.options())? {
            Some(lowered)
        } else {
            None
        };
        // SAFETY: a built module has no constructors or destructors.
        unsafe { self.defer(std::sync::Arc::new(lowered.unwrap_or(module)), true, Box::new(on_error)) }
    }

    /// Translates a built module as [`add`](Self::add) would, to bytes for [`load`](Self::load). Its imports need not
    /// exist yet.
    pub fn save(&self, module: &builder::Module) -> Result<Vec<u8>, Error> {
        self.save_source(&*module.lowered(self.options())?, true)
    }
}

#[cfg(all(feature = "builder", feature = "inspect"))]
impl builder::Module {
    /// As [`inspect::stages`].
    pub fn stages(
        &self,
        options: &Options,
        functions: &[&str],
        stages: &[inspect::Stage],
        print: impl FnMut(&str),
    ) -> Result<(), Error> {
        inspect::Subject(&*self.lowered(options)?).stages(options, functions, stages, print)
    }

    /// As [`inspect::statistics`].
    pub fn statistics(&self, options: &Options) -> Result<Vec<(String, inspect::Statistics)>, Error> {
        inspect::Subject(&*self.lowered(options)?).statistics(options)
    }

    /// As [`inspect::timings`].
    pub fn timings(
        &self,
        options: &Options,
        functions: &[&str],
    ) -> Result<Vec<(String, inspect::Timings)>, Error> {
        inspect::Subject(&*self.lowered(options)?).timings(options, functions)
    }

    /// As [`inspect::explain`].
    pub fn explain(&self, options: &Options, function: &str) -> Result<Output, Error> {
        inspect::Subject(&*self.lowered(options)?).explain(options, function)
    }
}
