//! The one IR: a frozen [`Module`] header, and [`Function`] bodies that are independent of each other.

mod function;
mod index;
mod inst;
mod module;
mod types;

pub(crate) use function::*;
pub(crate) use index::*;
pub(crate) use inst::*;
pub(crate) use module::*;
pub(crate) use types::*;
