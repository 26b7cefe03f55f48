//! Decoders for the abbreviations that PNaCl's own writer gives its most frequent records.
//!
//! Other abbreviations, such as those of a compressed pexe, take the general way.

use super::body::Body;
use super::codes::{block, constant, inst};
use crate::input::bitstream::Encoding::{Fixed, Variable};
use crate::input::bitstream::{self, Block, BlockInfo, Pattern, Record};
use crate::support::Result;

#[derive(Clone, Copy, Debug, Default)]
pub enum Shape {
    #[default]
    Other,
    Plain,
    Load,
    Store,
    Binary,
    Cast,
    Integer,
}

pub type Shortcuts = bitstream::Shortcuts<Shape>;

pub fn of_functions(info: &BlockInfo) -> Shortcuts {
    const PATTERNS: &[Pattern<Shape>] = &[
        (Shape::Load, inst::LOAD, &[Variable(6), Variable(4), Variable(4)]),
        (Shape::Store, inst::STORE, &[Variable(6), Variable(6), Variable(4)]),
        (Shape::Binary, inst::BINARY, &[Variable(6), Variable(6), Fixed]),
        (Shape::Cast, inst::CAST, &[Variable(6), Fixed, Fixed]),
    ];
    Shortcuts::new(info, block::FUNCTION, Shape::Plain, PATTERNS)
}

pub fn of_constants(info: &BlockInfo) -> Shortcuts {
    Shortcuts::new(
        info,
        block::CONSTANTS,
        Shape::Plain,
        &[(Shape::Integer, constant::INTEGER, &[Variable(8)])],
    )
}

impl Body<'_> {
    /// Reads the records that come next, as long as they have shortcuts or no abbreviation.
    #[inline(never)]
    pub fn short_records(&mut self, block: &mut Block, record: &mut Record) -> Result<()> {
        let shortcuts = &self.pexe.instruction_shortcuts;
        loop {
            let (id, mut bits) = block.window();
            let (shape, widths) = shortcuts.get(id);
            macro_rules! decode {
                ($method:ident: $($operand:expr),*) => {{
                    let operands = [$($operand),*];
                    if !block.advance(bits) {
                        return Ok(());
                    }
                    self.begin_instruction()?;
                    self.$method(operands)?;
                }};
            }
            match shape {
                Shape::Plain => {
                    block.next_plain(bits, record)?;
                    self.record(record)?;
                }
                Shape::Load => {
                    decode!(load: bits.variable::<6>(), bits.variable::<4>(), bits.variable::<4>())
                }
                Shape::Store => {
                    decode!(store: bits.variable::<6>(), bits.variable::<6>(), bits.variable::<4>())
                }
                Shape::Binary => {
                    decode!(binary: bits.variable::<6>(), bits.variable::<6>(), bits.fixed(widths[0]))
                }
                Shape::Cast => {
                    decode!(cast: bits.variable::<6>(), bits.fixed(widths[0]), bits.fixed(widths[1]))
                }
                _ => return Ok(()),
            }
        }
    }
}
