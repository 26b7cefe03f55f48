//! Readers: from the bytes of an input to a module header, and on demand to each function's body.

use crate::error::{Error, Result, bail};
use crate::ir::{Function, Module};

/// The unread bodies of a module's functions. Workers share it.
pub trait Bodies: Sync {
    /// A reader for one worker, with buffers of its own.
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a>;

    /// The encoded size in bytes of body `index`, as a measure of work.
    fn size(&self, index: usize) -> usize;
}

pub trait BodyReader {
    /// Resets `function` and fills it with body `index`. Its types are checked; its control flow is not.
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()>;

    /// Adds the place in the input to an error that blames a value of the body last read.
    fn locate(&self, error: Error) -> Error {
        error
    }
}

/// The target triple that `input` names, if any. It reads no further than that.
pub fn triple(_input: &[u8]) -> Result<Option<String>> {
    Ok(None)
}

/// Reads the header of `input`, whose kind is told by its content. `default_layout` is the data layout of a
/// module that gives none.
pub fn read<'a>(_input: &'a [u8], _default_layout: &str) -> Result<(Module, Box<dyn Bodies + 'a>)> {
    bail!(Unsupported, "this kind of input")
}
