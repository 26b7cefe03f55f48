//! The pipeline: from an input to its output.

mod function;

pub(crate) use function::{Backend, Generator};
