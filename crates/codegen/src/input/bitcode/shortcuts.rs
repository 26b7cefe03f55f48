//! Decoders for the abbreviations that LLVM gives its most frequent records.
//!
//! Each takes its operands from one window of bits, and hands them to the same code as any other record of its
//! kind. Other abbreviations, and records too long for a window, take the general way.

use super::body::Body;
use super::codes::{block, constant, inst};
use crate::input::bitstream::Encoding::{self, Array, Fixed, Variable};
use crate::input::bitstream::{self, Block, BlockInfo, Operands, Pattern, Record, Window};
use crate::support::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Other,
    /// Not abbreviated.
    Plain,
    Load,
    Store,
    Address,
    Binary,
    Compare,
    Cast,
    Jump,
    Branch,
    Return,
    ReturnNothing,
    Location,
    DebugValue,
    SetType,
    Integer,
}

pub type Shortcuts = bitstream::Shortcuts<Shape>;

/// A value's distance, or a block.
const NUMBER: Encoding = Variable(6);

const INSTRUCTIONS: &[Pattern<Shape>] = &[
    (Shape::Load, inst::LOAD, &[NUMBER, Fixed, Variable(4), Fixed]),
    (Shape::Store, inst::STORE, &[NUMBER, NUMBER, Variable(4), Fixed]),
    (Shape::Address, inst::GEP, &[Fixed, Fixed, Array]),
    (Shape::Binary, inst::BINARY, &[NUMBER, NUMBER, Fixed, Fixed]),
    (Shape::Compare, inst::COMPARE, &[NUMBER, NUMBER, Fixed, Fixed]),
    (Shape::Cast, inst::CAST, &[NUMBER, Fixed, Fixed, Fixed]),
    (Shape::Location, inst::LOCATION, &[NUMBER, Variable(8), NUMBER, NUMBER, Fixed, NUMBER, Variable(3)]),
    (Shape::DebugValue, inst::DEBUG_VALUE, &[Variable(7), Variable(7), Variable(7), NUMBER]),
    (Shape::ReturnNothing, inst::RETURN, &[]),
    (Shape::Return, inst::RETURN, &[NUMBER]),
    (Shape::Jump, inst::BRANCH, &[NUMBER]),
    (Shape::Branch, inst::BRANCH, &[NUMBER, NUMBER, NUMBER]),
];

const CONSTANTS: &[Pattern<Shape>] =
    &[(Shape::SetType, constant::SET_TYPE, &[Fixed]), (Shape::Integer, constant::INTEGER, &[Variable(8)])];

pub fn of_functions(info: &BlockInfo) -> Shortcuts {
    Shortcuts::new(info, block::FUNCTION, Shape::Plain, INSTRUCTIONS)
}

pub fn of_constants(info: &BlockInfo) -> Shortcuts {
    Shortcuts::new(info, block::CONSTANTS, Shape::Plain, CONSTANTS)
}

impl Body<'_> {
    /// Reads the instructions that come next, as long as they have shortcuts or no abbreviation.
    #[inline(never)]
    pub fn short_instructions(&mut self, block: &mut Block, record: &mut Record) -> Result<()> {
        let shortcuts = &self.bitcode.instruction_shortcuts;
        loop {
            let (id, mut bits) = block.window();
            let (shape, widths) = shortcuts.get(id);
            macro_rules! decode {
                ($method:ident: $($operand:expr),*) => {{
                    let operands = [$($operand),*];
                    if !block.advance(bits) {
                        return Ok(());
                    }
                    self.begin_instruction();
                    self.$method(Operands(&operands))?;
                }};
            }
            match shape {
                Shape::Plain => {
                    block.next_plain(bits, record)?;
                    match record.code() {
                        inst::CALL => {
                            self.begin_instruction();
                            self.call(Operands(record.operands()))?;
                        }
                        inst::PHI => {
                            self.begin_instruction();
                            self.phi(Operands(record.operands()))?;
                        }
                        inst::ALLOCA => {
                            self.begin_instruction();
                            let address = self.alloca(Operands(record.operands()))?;
                            self.define(address)?;
                        }
                        _ => self.record(record)?,
                    }
                }
                Shape::Load => {
                    decode!(load: bits.variable::<6>(), bits.fixed(widths[0]), bits.variable::<4>(), bits.fixed(widths[1]))
                }
                Shape::Store => {
                    decode!(store: bits.variable::<6>(), bits.variable::<6>(), bits.variable::<4>(), bits.fixed(widths[0]))
                }
                Shape::Address => {
                    match (bits.fixed(widths[0]), bits.fixed(widths[1]), bits.variable::<6>()) {
                        (flags, ty, 2) => {
                            decode!(address: flags, ty, bits.variable::<6>(), bits.variable::<6>())
                        }
                        (flags, ty, 3) => {
                            decode!(address: flags, ty, bits.variable::<6>(), bits.variable::<6>(), bits.variable::<6>())
                        }
                        _ => return Ok(()),
                    }
                }
                Shape::Return => decode!(ret: bits.variable::<6>()),
                Shape::ReturnNothing => decode!(ret:),
                Shape::Binary => {
                    decode!(binary: bits.variable::<6>(), bits.variable::<6>(), bits.fixed(widths[0]), bits.fixed(widths[1]))
                }
                Shape::Compare => {
                    decode!(compare: bits.variable::<6>(), bits.variable::<6>(), bits.fixed(widths[0]), bits.fixed(widths[1]))
                }
                Shape::Cast => {
                    decode!(cast: bits.variable::<6>(), bits.fixed(widths[0]), bits.fixed(widths[1]), bits.fixed(widths[2]))
                }
                Shape::Jump => decode!(branch: bits.variable::<6>()),
                Shape::Branch => {
                    decode!(branch: bits.variable::<6>(), bits.variable::<6>(), bits.variable::<6>())
                }
                Shape::Location => {
                    let mut operands =
                        [bits.variable::<6>(), bits.variable::<8>(), bits.variable::<6>(), 0, 0, 0, 0];
                    let rest = |bits: &mut Window| {
                        let rest = [
                            bits.variable::<6>(),
                            bits.fixed(widths[0]),
                            bits.variable::<6>(),
                            bits.variable::<3>(),
                        ];
                        operands[3..].copy_from_slice(&rest);
                    };
                    if !block.advance_twice(bits, rest) {
                        return Ok(());
                    }
                    self.read_location(&operands)?;
                }
                Shape::DebugValue => {
                    let mut operands = [bits.variable::<7>(), bits.variable::<7>(), 0, 0];
                    let rest = |bits: &mut Window| {
                        (operands[2], operands[3]) = (bits.variable::<7>(), bits.variable::<6>())
                    };
                    if !block.advance_twice(bits, rest) {
                        return Ok(());
                    }
                    self.debug_record(inst::DEBUG_VALUE, Operands(&operands))?;
                }
                _ => return Ok(()),
            }
        }
    }
}
