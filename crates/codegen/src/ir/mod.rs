//! The one IR: a frozen [`Module`] header, and [`Function`] bodies that are independent of each other.

pub(crate) mod build;
mod cfg;
mod convention;
mod copy;
pub(crate) mod debug;
mod dominators;
mod edit;
mod funclets;
mod function;
mod hooks;
mod inst;
mod module;
#[cfg(any(test, feature = "inspect"))]
mod print;
mod stack_map;
mod types;
mod uses;
mod verify;
mod views;

pub(crate) use cfg::*;
pub(crate) use convention::CallConv;
pub(crate) use copy::*;
pub(crate) use dominators::*;
pub(crate) use edit::*;
pub(crate) use funclets::*;
pub(crate) use function::*;
pub(crate) use hooks::*;
pub(crate) use inst::*;
pub use module::CodeModel;
pub(crate) use module::*;
pub(crate) use stack_map::*;
pub(crate) use types::*;
pub(crate) use uses::*;
pub(crate) use verify::*;
pub(crate) use views::*;
