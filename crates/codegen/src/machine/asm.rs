//! The operands of inline assembly, as selection, emission and the targets know them.

use super::{Class, Operand, Reg, Units};
use super::{Code, Hole};
use crate::ir::{Type, Value};
use crate::support::Span;

/// What one code of a constraint, such as `r` or `{ax}`, asks of one register-sized part of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmConstraint {
    /// Any register of the class. A value of the other bank is cast to it.
    Class(Class),
    Fixed(Reg),
    Immediate,
    Memory,
    /// An output that these lines, added to the template, compute from the flags into the register `$0`. They
    /// must give 0 or 1.
    Flag(Class, &'static str),
    /// This deep in a stack of registers, which is empty around the template.
    Stacked(u8),
}

/// An operand of a template, for a target to print.
#[derive(Clone, Copy, Debug)]
pub enum AsmOperand {
    /// With the register of the next part, if the value has one.
    Register {
        reg: Reg,
        ty: Type,
        next: Reg,
    },
    Memory {
        base: Reg,
        offset: i32,
    },
    Integer(i64),
    Stacked(u8),
    /// A symbol or label. Its name is the NUL character.
    Name {
        offset: i64,
    },
}

/// An operand of a template, before allocation.
#[derive(Clone, Copy, Debug)]
pub enum AsmArgument {
    /// Which of the instruction's operands is its first part.
    Register {
        operand: u8,
        parts: u8,
        /// That of the first part. The operand may be renamed to a value of another type.
        ty: Type,
        flag: Option<&'static str>,
    },
    /// An operand that holds its address.
    Pointer(u8),
    /// An operand that is in its stack slot.
    Spilled(u8),
    /// Memory at a `Slot`.
    Frame(Value),
    Constant(Value),
    Stacked(u8),
    /// A successor of the block.
    Label(u32),
    /// The template is empty, so nothing prints it.
    Unseen,
}

/// The payload of an [`InstKind::Assembly`](crate::machine::InstKind).
#[derive(Clone, Copy, Debug)]
pub struct AsmUse {
    /// An index into `Function::asms`.
    pub asm: u32,
    /// A span of `Mir::asm_arguments`.
    pub arguments: Span,
    /// Those of the frame and base pointers that the template takes for itself; see [`pointers`].
    pub borrowed: Units,
    /// A span of `Mir::asm_staged`.
    pub staged: Span,
}

/// An operand in a borrowed register, which the allocator does not see.
#[derive(Clone, Copy, Debug)]
pub struct Staged {
    /// Its number among all operands.
    pub position: u8,
    pub operand: Operand,
}

/// A use of inline assembly, with its operands filled in.
#[derive(Clone)]
pub struct Template {
    /// A NUL byte stands for the next hole. A label there has its number, not yet its offset.
    pub text: Vec<u8>,
    pub holes: Vec<Hole>,
    /// It is instructions on registers and numbers, whose bytes are the same anywhere.
    pub is_self_contained: bool,
}

/// What the assembler has made of a template.
#[derive(Clone, Default)]
pub struct Splice {
    pub bytes: Vec<u8>,
    pub align_log2: u8,
}

/// Where a template has ended up in its function.
pub struct Landed {
    pub offset: u32,
    /// How many of the function's unwind rows precede it.
    pub rows_before: usize,
    /// The offset of each hole that is a label.
    pub labels: Vec<u32>,
}

/// A function that lacks only the bytes of its templates.
pub struct Unfinished {
    pub templates: Vec<Template>,
    pub finish: Box<Finish>,
    pub description: Option<Box<super::Description>>,
}

/// Writes the function's code.
type Finish = dyn FnOnce(Vec<Splice>, &mut Code) -> Vec<Landed> + Send;
