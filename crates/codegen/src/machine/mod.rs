//! Layer 2: the contracts between the stages, as plain data. Nothing here runs a target's code or writes a file.

mod asm;
#[cfg(feature = "builder")]
pub mod c_types;
mod code;
mod convention;
mod debug;
pub mod features;
mod frame;
mod funclets;
pub mod intrinsics;
mod legality;
mod mir;
mod observer;
mod operand;
mod platform;
mod registers;
mod reloc;
mod settings;
mod stack_map;
mod writing;

pub(crate) use asm::*;
pub(crate) use code::*;
pub(crate) use convention::*;
pub(crate) use debug::*;
pub(crate) use frame::Frame;
pub(crate) use funclets::*;
pub(crate) use legality::*;
pub(crate) use mir::*;
pub(crate) use observer::*;
pub(crate) use operand::*;
pub(crate) use platform::*;
pub(crate) use registers::*;
pub(crate) use reloc::Reloc;
pub(crate) use settings::Settings;
pub use settings::{FileType, Recipe, RelocationModel};
pub(crate) use stack_map::*;
pub(crate) use writing::text;
