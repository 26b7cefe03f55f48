//! Layer 3: the passes from IR to IR. They run in the order [`prune`], [`optimize`], [`expand`], [`legalize`].
//! [`funclets`] has a step before and one after those.

pub mod expand;
pub mod funclets;
pub mod legalize;
pub mod optimize;
pub mod prune;
