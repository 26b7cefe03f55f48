//! Inline assembly: from constraints and a template to operands and text.
//!
//! Selection turns the constraints into the operands of one machine instruction, and emission fills in the
//! template. A template that is empty, or only aligns, needs no assembler. Plain instructions can be
//! assembled apart and spliced in. Anything else sends the whole module through the assembler.

mod constraints;
mod emit;
mod pointers;
mod select;
mod stack;
mod template;

/// Only the readers make inline assembly, so a program without them needs none of this.
pub const CAN_OCCUR: bool = cfg!(any(feature = "bitcode", feature = "text"));
