//! `.debug_frame`, for a platform whose own unwind tables are right only at calls, so that debuggers distrust them.

use gimli::constants as dw;

use super::buffer::{Buffer, Hole, OFFSET, Part};
use super::lists::{Addresses, Spot};
use crate::machine::{Architecture, Code};
use crate::output::call_frames::{VERSION, data_alignment, encode, encode_entry_rules};
use crate::output::stream::Expression;
use crate::support::Leb128;

pub struct Frames {
    architecture: &'static Architecture,
    pub buffer: Buffer,
}

impl Frames {
    /// Starts with the common entry.
    pub fn new(architecture: &'static Architecture) -> Self {
        /// Distances are in bytes, as an assembler cannot always divide them.
        const CODE_ALIGNMENT: u8 = 1;
        let mut frames = Self { architecture, buffer: Buffer::default() };
        frames.entry(|buffer| {
            buffer.fixed(OFFSET, u32::MAX.into());
            buffer.bytes.extend([VERSION, 0, CODE_ALIGNMENT]);
            buffer.bytes.signed(data_alignment(architecture).into());
            buffer.bytes.push(architecture.return_address);
            encode_entry_rules(&mut buffer.bytes, architecture);
        });
        frames
    }

    pub fn add_function(&mut self, function: usize, code: &Code, addresses: &mut Addresses) {
        let architecture = self.architecture;
        self.entry(|buffer| {
            buffer.hole(OFFSET, Hole::Offset(Part::Frames, 0));
            buffer.hole(addresses.size, Hole::Value(Expression::Code { function, offset: 0 }));
            addresses.distance(buffer, addresses.size, 0, Spot::at(code.bytes.len() as u32));
            let mut reached = 0;
            for &(offset, row) in &code.unwind {
                if offset != reached {
                    // An assembler may choose larger instructions.
                    let (advance, size) = if offset - reached < 64 && addresses.labels.is_none() {
                        (dw::DW_CFA_advance_loc1, 1)
                    } else {
                        (dw::DW_CFA_advance_loc4, 4)
                    };
                    buffer.bytes.push(advance.0);
                    addresses.distance(
                        buffer,
                        size,
                        std::mem::replace(&mut reached, offset),
                        Spot::at(offset),
                    );
                }
                encode(&mut buffer.bytes, architecture, row);
            }
        });
    }

    /// Puts an entry's length before its `contents`, and its padding after them.
    fn entry(&mut self, contents: impl FnOnce(&mut Buffer)) {
        let start = self.buffer.len() + usize::from(OFFSET);
        self.buffer.fixed(OFFSET, 0);
        contents(&mut self.buffer);
        let end = self.buffer.len().next_multiple_of(self.architecture.address_bytes.into());
        self.buffer.bytes.resize(end, dw::DW_CFA_nop.0);
        self.buffer.bytes[start - usize::from(OFFSET)..start]
            .copy_from_slice(&((end - start) as u32).to_le_bytes());
    }
}
