//! Layer 3: the passes from IR to IR. They run in the order [`prune`], [`optimize`], [`expand`], [`legalize`].

pub mod expand;
pub mod legalize;
pub mod optimize;
pub mod prune;
