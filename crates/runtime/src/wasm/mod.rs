//! WebAssembly: modules, their instances, and what those share with the host.
//!
//! A [`Module`] is translated code, which any thread may share. A [`Store`] owns instances and all that they make, until
//! it is dropped. [`Func`], [`Memory`] and the like are handles into one store. All of it is safe, whatever a module or
//! a host function does. A handle that is used with another store gives an error, or a panic where there is no `Result`.

mod calls;
mod exceptions;
mod externs;
mod instance;
mod machine;
mod memory;
mod module;
mod services;
mod store;
mod table;
mod trap;
mod value;

use std::{fmt, io};

pub use calls::{Caller, Func};
pub use exceptions::{Exception, Tag};
pub use externs::{Extern, Global, Imports};
pub use instance::Instance;
pub use memory::Memory;
pub use module::Module;
pub use store::Store;
#[cfg(feature = "translate")]
pub use subzero_codegen::Recipe;
pub use subzero_image::wasm::{Description, FuncType, Limits, Reason, ValueType};
pub use table::Table;
pub use trap::{Frame, Trap};
pub use value::{ExternRef, Value};

/// Why a module could not be translated, instantiated or run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The module is invalid, or uses a proposal that Subzero lacks.
    #[cfg(feature = "translate")]
    Translation(subzero_codegen::Error),
    /// An import is missing or does not fit.
    Link(String),
    /// The host has given a value of the wrong type, or something of another store.
    Type(String),
    /// The code has trapped.
    Trap(Trap),
    /// Nothing has caught this exception. A host function throws one by returning this.
    Exception(Exception),
    /// Memory has run out, or the system has refused something.
    System(io::Error),
    /// For a host function's own errors. They end the call, and come out of it as they are.
    Host(Box<dyn std::error::Error + Send + Sync>),
}

type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            #[cfg(feature = "translate")]
            Self::Translation(error) => error.fmt(f),
            Self::Link(message) | Self::Type(message) => f.write_str(message),
            Self::Trap(trap) => trap.fmt(f),
            Self::Exception(_) => f.write_str("uncaught exception"),
            Self::System(error) => error.fmt(f),
            Self::Host(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self::Trap(Trap { reason, frames: Vec::new(), is_cut: false })
    }
}
