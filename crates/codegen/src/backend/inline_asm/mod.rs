//! Inline assembly: from constraints and a template to operands and text.
//!
//! Selection turns the constraints into the operands of one machine instruction, and emission fills in the
//! template. A template that is empty, or only aligns, needs no assembler. The bytes of any other are spliced in
//! once the built-in assembler has made them. Where there is none, the whole module goes through the GNU assembler.

mod constraints;
mod emit;
mod pointers;
mod select;
mod stack;
mod template;

/// Only the readers make inline assembly, so a program without them needs none of this.
pub const CAN_OCCUR: bool = cfg!(any(feature = "bitcode", feature = "text"));
