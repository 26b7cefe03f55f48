//! Instruction selection, as far as it is the same on every target.
//!
//! Blocks and their instructions are visited backwards, so every use of a value is seen before its
//! definition. An instruction is selected only if it has an effect or an operand has named its value. A
//! selector therefore folds an instruction into its user by simply not naming it, and dead code drops out.
//! The machine instructions for one IR instruction are pushed in their own order.

mod address;
mod calls;
mod condition;
mod context;
mod driver;
mod entry;
mod extension;
mod flags;
mod frequency;
mod graph;
mod operands;
mod order;
mod shuffle;
mod stack_maps;
mod tail_calls;

pub(crate) use address::{Address, Base};
pub(crate) use condition::{Condition, sign_test};
pub(crate) use context::{Scratch, Select, is_local};
pub(crate) use driver::Selection;
pub(crate) use flags::Cond;
pub(crate) use operands::{extra, run_of_ones};
pub(crate) use shuffle::{ByteMask, Permute};
