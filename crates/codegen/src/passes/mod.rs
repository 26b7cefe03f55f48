//! Layer 3: the passes from IR to IR, in the order in which they run.

pub mod expand;
pub mod legalize;
pub mod optimize;
