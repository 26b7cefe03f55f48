//! Leaves out comparisons whose result the flags hold already, or that an earlier instruction can make.

use super::super::Arm32;
use super::super::inst::{Alu, Cond, Data, Flexible};
use super::super::opcodes::Opcode;
use super::super::registers::IP;
use super::{Regs, bytes};
use crate::backend::emit::Emit;
use crate::ir::Value;
use crate::machine::Operand;
use crate::support::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Integers(Alu, Flexible),
    Floats { unordered_is_equal: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Comparison {
    test: Test,
    inputs: [Value; 3],
    trace: u32,
}

#[derive(Default)]
pub struct KnownFlags {
    /// What set them last.
    comparison: Option<Comparison>,
    /// The latest results, and the offsets of their instructions, since which nothing has used the flags.
    results: [Option<(Value, u32)>; 3],
}

impl KnownFlags {
    /// Notes a comparison, and says whether the flags hold its result already.
    #[inline]
    fn repeats(&mut self, test: Test, operands: &[Operand], trace: u32) -> bool {
        let inputs =
            std::array::from_fn(|index| operands.get(index).map_or(Value::NONE, |input| input.value));
        let comparison = Comparison { test, inputs, trace };
        self.note_read();
        self.comparison.replace(comparison) == Some(comparison)
    }

    #[inline]
    pub(super) fn note_read(&mut self) {
        self.results = [None; 3];
    }
}

impl Emit<'_, Arm32> {
    #[inline]
    pub(super) fn data_processing(&mut self, data: Data, operands: &[Operand], regs: Regs) {
        let flags = &mut self.state.flags;
        if data.op.compares() {
            if flags.repeats(Test::Integers(data.op, data.last), operands, self.trace) {
                return;
            }
        } else if data.sets_flags {
            *flags = KnownFlags::default();
        } else if data.cond != Cond::Always || data.op.reads_carry() {
            flags.note_read();
        } else {
            flags.results =
                [Some((operands[0].value, self.code.offset())), flags.results[0], flags.results[1]];
        }
        self.asm().data(data, regs);
    }

    pub(super) fn compare_floats(
        &mut self,
        opcode: Opcode,
        unordered_is_equal: bool,
        operands: &[Operand],
        regs: Regs,
    ) {
        if self.state.flags.repeats(Test::Floats { unordered_is_equal }, operands, self.trace) {
            return;
        }
        self.asm().plain(opcode, &regs);
        self.asm().plain(Opcode::FloatFlags, &[]);
        if unordered_is_equal {
            self.asm().compare(Cond::Vs, IP, IP);
        }
    }

    /// Has the instruction that computed the operand set the flags, if they would last until here.
    pub(super) fn test_zero(&mut self, operands: &[Operand], regs: Regs) {
        /// The length of every data-processing mnemonic.
        const MNEMONIC: usize = 3;
        let result =
            self.state.flags.results.into_iter().flatten().find(|result| result.0 == operands[0].value);
        let Some((_, offset)) = result.filter(|result| result.1 >= self.straight_since()) else {
            return self.data_processing(Data::new(Alu::Cmp, Flexible::byte(0)), operands, regs);
        };
        self.state.flags = KnownFlags::default();
        self.code.bytes[offset as usize + 2] |= (bytes::SETS_FLAGS >> 16) as u8;
        let listing = &mut self.code.listing;
        if let Some(line) =
            listing.lines.iter_mut().rfind(|line| line.0 == offset).filter(|_| !listing.is_mute)
        {
            let mut text = listing.text[line.1.range()].to_vec();
            text.insert(MNEMONIC, b's');
            line.1 = Span::append(&mut listing.text, text);
        }
    }
}
