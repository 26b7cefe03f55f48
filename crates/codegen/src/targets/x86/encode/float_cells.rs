//! Without SSE, the allocator's float registers are *cells* in the frame.
//!
//! The x87 works on stack slots, so cells serve only phis, choices and constants. Bits move between them as
//! integers of the x87, which is exact, keeps the flags and takes no other register.

use super::super::X86;
use super::super::opcodes::Opcode;
use super::super::registers::{CELL_BYTES, DOUBLE, SINGLE, xmm};
use super::super::select::constant_words;
use super::bytes::Memory;
use crate::backend::emit::Emit;
use crate::ir::Inst;
use crate::machine::{Class, Reg};

/// A base register and an offset.
type Address = (Reg, i32);

impl Emit<'_, X86> {
    pub(super) fn cell(&self, reg: Reg) -> Address {
        let (base, start) = self.slot(self.state.float_cells.expect("a function with floats has cells"));
        (base, start + i32::from(reg.0 - xmm(0).0) * CELL_BYTES as i32)
    }

    #[cold]
    pub(super) fn move_bits(&mut self, class: Class, to: Address, from: Address) {
        let (load, store, steps) = match class {
            SINGLE => (Opcode::Fildl, Opcode::Fistpl, 1),
            DOUBLE => (Opcode::Fildll, Opcode::Fistpll, 1),
            _ => (Opcode::Fildll, Opcode::Fistpll, 2),
        };
        for step in 0..steps {
            self.access(load, Reg::NONE, &Memory::at(from.0, from.1 + 8 * step));
            self.access(store, Reg::NONE, &Memory::at(to.0, to.1 + 8 * step));
        }
    }

    #[cold]
    pub(super) fn fill_cell(&mut self, to: Reg, constant: &Inst) {
        let ([low, high], (base, start)) = (constant_words(self.function, constant), self.cell(to));
        let words = [low, low >> 32, high];
        for (offset, &word) in (start..).step_by(4).zip(&words[..constant.ty.bits().div_ceil(32) as usize]) {
            self.access(Opcode::MovImmediate.with(word as i32), Reg::NONE, &Memory::at(base, offset));
        }
    }
}
