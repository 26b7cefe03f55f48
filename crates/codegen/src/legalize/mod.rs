//! Legalization: rewrites a function until its target can select every instruction.

mod legality;

pub(crate) use legality::*;
