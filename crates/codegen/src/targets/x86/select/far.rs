//! Addresses of 64 bits, for the medium and the large code model.
//!
//! Static code has them as immediates. Position-independent code has their distances from the GOT, whose address it
//! computes once.

use super::*;
use crate::ir::{CodeModel, SymbolId};

impl Select<'_, X86> {
    /// Whether `symbol` may lie more than 2 GiB from the code.
    #[inline]
    pub(super) fn is_far(&self, symbol: SymbolId) -> bool {
        match self.target.code_model {
            CodeModel::Small | CodeModel::Kernel => false,
            CodeModel::Medium => symbol.as_helper().is_none() && self.module.is_large_data(symbol),
            CodeModel::Large => true,
        }
    }

    /// The memory at a `Symbol`, `Literal` or `GotEntry`. This keeps the flags.
    #[cold]
    pub(super) fn far(&mut self, origin: Origin, id: u32) -> Source {
        let distance = self.temporary(Type::I64);
        self.push(Instruction::FarAddress(origin, id), &[write(distance)]);
        if !self.target.is_pic {
            return Source::based(distance, 0);
        }
        Source::based(self.got_base(), 0).with_index(distance, 0)
    }

    #[cold]
    pub(super) fn far_address(&mut self, value: Value, symbol: SymbolId) {
        if !self.target.is_pic {
            return self.push(Instruction::FarAddress(Origin::Symbol, symbol.0), &[write(value)]);
        }
        let (opcode, origin) = if self.is_local(symbol) {
            (Opcode::Lea, Origin::Symbol)
        } else {
            (Opcode::Mov, Origin::GotEntry)
        };
        let source = self.far(origin, symbol.0);
        self.put(opcode.sized(Size::Quad), &[write(value)], source);
    }
}
