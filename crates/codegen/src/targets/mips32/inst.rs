//! Machine instructions. Most are one hardware instruction; the others need `$at` or the frame's layout.

use super::opcodes::Opcode;
use super::registers::ZERO;
use crate::backend::select::Base;
use crate::ir::{SymbolId, TlsModel};
use crate::machine::{Operand, Reg};

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// `low` is an immediate, in its place.
    Plain {
        opcode: Opcode,
        fields: Fields,
        low: u16,
    },
    /// A load or store. Its fields are the data, and then the base if that is a value.
    Access {
        opcode: Opcode,
        fields: Fields,
        base: Base,
        offset: i32,
    },
    /// Copies units from the address in operand 1 to that in operand 0, until the first reaches operand 2.
    CopyLoop {
        load: Opcode,
        store: Opcode,
        step: u8,
    },
    /// Gives the old word at operand 1, and stores `opcode` of it and operand 2, or the complement of that.
    /// A `Move` stores operand 2.
    AtomicUpdate {
        opcode: Opcode,
        complements: bool,
    },
    /// Gives the old word at operand 1, and stores operand 3 if it equals operand 2.
    CompareExchange,

    Branch {
        opcode: Opcode,
        fields: Fields,
    },
    /// Operand 0 is a temporary, and operand 1 the offset of the entry.
    JumpTable,
    IndirectJump,
    Call(Callee),
    /// A call of `_mcount`, which takes the return address in `$at`, and pops two words.
    Profile(Callee),
    TailCall(Callee),
    Return,

    /// Operand 0 takes a register that is never allocated.
    ReadReserved(Reg),
    SetStackPointer,
    /// Lowers the stack pointer by operand 1, and gives the address of the memory gained.
    Allocate,
    ReturnAddress,
    /// The distance of a variable from the thread pointer or, with a dynamic model, the argument that makes
    /// `__tls_get_addr` find it.
    ThreadLocal(SymbolId, TlsModel),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// Its address is in `$t9`.
    Indirect,
    Direct(SymbolId),
    /// It takes arguments in registers that the dynamic linker's lazy binding would destroy.
    Eager(SymbolId),
}

/// Which of an instruction's register fields take the next operand, a bit for each. The others are `$zero`.
#[derive(Clone, Copy, Debug)]
pub struct Fields(pub u8);

impl Fields {
    #[inline]
    pub fn registers<const N: usize>(self, operands: &[Operand]) -> [Reg; N] {
        let mut next = 0;
        std::array::from_fn(|field| {
            if self.0 >> field & 1 == 0 {
                return ZERO;
            }
            next += 1;
            operands[next - 1].reg
        })
    }
}
