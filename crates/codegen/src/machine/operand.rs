//! The operands of machine instructions: values, with what the allocator must do for them.

use super::{Class, Reg, Traits};
use crate::ir::Value;

/// An instruction reads all of its inputs before it writes an output, unless that output is *early*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Read,
    /// In a register if it is in one already, else in its stack slot. A constant gets a register.
    ReadAny,
    ReadFixed,
    /// In its stack slot.
    ReadSlot,
    Write,
    /// In no register of an input or of another output.
    WriteEarly,
    WriteFixed,
    /// As `WriteEarly`; but a `ReadFixed` of the same register may share it.
    WriteFixedEarly,
    /// In the register of a `Read` operand, which gets a copy if its value lives on. No other input is in
    /// that register, unless it is the same value.
    WriteTied,
    /// As `Write`, but preferably in the register of an input.
    WriteNear,
    /// In its stack slot, which may be that of an input.
    WriteSlot,
}

impl Constraint {
    /// Its bit in a set of constraints.
    #[inline]
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub value: Value,
    pub constraint: Constraint,
    /// A class narrower than the value's own, or the operand that a `WriteTied` or `WriteNear` refers to.
    pub detail: u8,
    /// The fixed register. After allocation, where the value is: [`Reg::NONE`] for its slot.
    pub reg: Reg,
}

const fn operand(value: Value, constraint: Constraint, detail: u8, reg: Reg) -> Operand {
    Operand { value, constraint, detail, reg }
}

const fn plain(value: Value, constraint: Constraint) -> Operand {
    operand(value, constraint, Class::NONE.0, Reg::NONE)
}

pub const fn read(value: Value) -> Operand {
    plain(value, Constraint::Read)
}

pub const fn read_any(value: Value) -> Operand {
    plain(value, Constraint::ReadAny)
}

pub const fn read_fixed(value: Value, reg: Reg) -> Operand {
    operand(value, Constraint::ReadFixed, Class::NONE.0, reg)
}

pub const fn read_slot(value: Value) -> Operand {
    plain(value, Constraint::ReadSlot)
}

pub const fn write(value: Value) -> Operand {
    plain(value, Constraint::Write)
}

pub const fn write_early(value: Value) -> Operand {
    plain(value, Constraint::WriteEarly)
}

pub const fn write_fixed(value: Value, reg: Reg) -> Operand {
    operand(value, Constraint::WriteFixed, Class::NONE.0, reg)
}

pub const fn write_fixed_early(value: Value, reg: Reg) -> Operand {
    operand(value, Constraint::WriteFixedEarly, Class::NONE.0, reg)
}

/// Overwrites operand number `input`.
pub const fn write_tied(value: Value, input: u8) -> Operand {
    operand(value, Constraint::WriteTied, input, Reg::NONE)
}

/// Is shorter or faster in the register of operand number `input`.
pub const fn write_near(value: Value, input: u8) -> Operand {
    operand(value, Constraint::WriteNear, input, Reg::NONE)
}

pub const fn write_slot(value: Value) -> Operand {
    plain(value, Constraint::WriteSlot)
}

impl Operand {
    /// Narrows a `read`, `read_any`, `write` or `write_early` to the members of `class`.
    pub const fn within(self, class: Class) -> Self {
        Self { detail: class.0, ..self }
    }

    #[inline]
    pub const fn is_input(&self) -> bool {
        (self.constraint as u8) < Constraint::Write as u8
    }

    /// Whether it is an output whose `detail` is the number of an input.
    #[inline]
    pub const fn reuses_input(&self) -> bool {
        matches!(self.constraint, Constraint::WriteTied | Constraint::WriteNear)
    }

    /// Whether its `detail` is a class.
    #[inline]
    pub const fn is_narrow(&self) -> bool {
        self.detail != Class::NONE.0 && !self.reuses_input()
    }

    /// What it makes of its instruction, as operand number `index`.
    #[inline]
    pub const fn traits(&self, index: usize) -> Traits {
        use Constraint::*;
        let unusual = Traits::UNUSUAL.when(self.is_narrow() || (index != 0 && !self.is_input()));
        match self.constraint {
            Read | ReadAny | Write | WriteNear => unusual,
            WriteTied => unusual.with(Traits::EARLY),
            WriteEarly => Traits::UNUSUAL.with(Traits::EARLY),
            ReadFixed | ReadSlot | WriteFixed | WriteFixedEarly | WriteSlot => Traits::DEMANDING,
        }
    }
}
