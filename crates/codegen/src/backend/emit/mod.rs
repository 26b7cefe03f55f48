//! Emission: from allocated machine instructions to a function's bytes, text and tables.

mod assembler;
mod bundles;
mod context;
mod driver;
mod entry;
mod funclets;
mod layout;
mod lines;
mod shrink_wrap;
mod stack_maps;

pub(crate) use assembler::{Label, LabelUse, Reference};
pub(crate) use bundles::Bundles;
pub(crate) use context::{Emit, Landing};
pub(crate) use driver::Emitter;
