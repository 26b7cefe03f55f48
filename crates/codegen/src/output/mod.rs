//! Outputs: from a module and its translated functions to an ELF object or assembly text.

mod format;

pub(crate) use format::*;
