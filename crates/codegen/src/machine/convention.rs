//! Calling conventions: where arguments and results go.

use super::Reg;

/// Where an argument or result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A register of the value's own class.
    Reg(Reg),
    /// At this offset among the stack arguments. For a `BY_VALUE` argument, its bytes are there.
    Stack(u32),
    /// The first bytes of a float, a vector or a `BY_VALUE` argument are in `count` integer registers from
    /// `first` on, a word each. Any others are among the stack arguments, from offset `rest`.
    Words { first: Reg, count: u8, rest: u32 },
    /// A result that the call or return instruction itself moves to or from the value's stack slot. It is
    /// an operand whose register is `Reg::NONE`.
    Slot,
}

/// What a list of arguments takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub stack_bytes: u32,
    pub integer_registers: u8,
    pub float_registers: u8,
}
