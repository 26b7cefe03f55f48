//! Layer 3: from legal IR to a function's code. All of it is shared; a [`Target`] adds what is its own.

mod debug;
pub mod emit;
mod generator;
pub mod inline_asm;
pub mod regalloc;
pub mod select;
mod target;

pub(crate) use generator::{Backend, Generator};
pub(crate) use target::{Abi, AsmDialect, StackMapping, Target, forward_to_methods, type_information};
