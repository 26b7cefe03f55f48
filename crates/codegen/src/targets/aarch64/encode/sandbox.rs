//! The guards of LFI. `REGION` holds the base of a region of 4 GiB. `GUARDED`, the stack pointer and the link register
//! stay inside it, and guard pages catch an immediate offset from them.

use super::super::AArch64;
use super::super::inst::{Extend, Transfer, Word};
use super::super::opcodes::{Fields, Opcode};
use super::super::registers::{
    BASE_POINTER, CONTEXT, FP, GUARDED, REGION, SCRATCH, SP, UNGUARDED, number, x,
};
use super::append;
use crate::backend::emit::Emit;
use crate::ir::{JUMP_RESULT_OFFSET, ModuleFlags, Type};
use crate::machine::{Operand, Reg, THREAD_POINTER_IN_CONTEXT};

/// Which instructions are loads and stores: a mask, and what they have under it.
const ACCESSES: (u32, u32) = (0x0a00_0000, 0x0800_0000);

fn low_half() -> Extend {
    Extend::from(Type::I32, false)
}

impl Word {
    fn field(self, letter: u8) -> Reg {
        x((self.bits >> Fields::position(letter)) as u8 % 32)
    }

    fn replacing(self, letter: u8, reg: Reg) -> Self {
        let position = Fields::position(letter);
        Self { bits: self.bits & !(31 << position) | number(reg) << position, ..self }
    }

    /// What a load or store of one register moves.
    fn transfer(self) -> Transfer {
        Transfer(self.bits & 0xc4c0_0000)
    }
}

impl Emit<'_, AArch64> {
    /// Sets `to` to the place in the region that the low half of `from` names.
    pub(super) fn guard(&mut self, to: Reg, from: Reg) {
        if to == GUARDED {
            self.state.guarded = None;
        }
        append(self.code, Opcode::AddExt.x().with(low_half().bits(0)).on([to, REGION, from]));
    }

    fn is_guarded(&self, address: Operand) -> bool {
        self.state.guarded == Some((address.value, self.trace))
    }

    /// The register from which to reach the memory at `address`, in accesses that take no index.
    pub(super) fn guarded(&mut self, address: Operand) -> Reg {
        if !self.code.is_confined {
            return address.reg;
        }
        if !self.is_guarded(address) {
            self.guard(GUARDED, address.reg);
            self.state.guarded = Some((address.value, self.trace));
        }
        GUARDED
    }

    /// The base for one load or store. Without an offset the instruction can guard its address itself, and one that
    /// is too large for it must be added before the guard.
    pub(super) fn confined_base(&mut self, transfer: Transfer, address: Operand, offset: i32) -> Reg {
        let takes_guard = self.is_guarded(address) || offset != 0;
        if takes_guard && transfer.at(offset).is_some() { self.guarded(address) } else { address.reg }
    }

    fn access_in_region(&mut self, transfer: Transfer, data: Reg, offset: Reg) {
        append(self.code, transfer.indexed(low_half(), false).on([data, REGION, offset]));
    }

    /// Appends `word`, or what does the same and stays in the region.
    pub(super) fn append_confined(&mut self, word: Word) {
        use Opcode::*;
        let (data, base) = (word.field(b'd'), word.field(b'n'));
        match word.opcode {
            Br | Blr => {
                self.guard(GUARDED, base);
                append(self.code, word.replacing(b'n', GUARDED));
            }
            ReadThreadPointer => {
                self.access(Transfer::load(Type::I64), data, CONTEXT, THREAD_POINTER_IN_CONTEXT)
            }
            MovSp if data == SP => self.guard(SP, base),
            AddImm | SubImm | AddExt | SubExt | AndImm if data == SP => {
                append(self.code, word.replacing(b'd', UNGUARDED));
                self.guard(SP, UNGUARDED);
            }
            Indexed => {
                let (transfer, extension) = (word.transfer(), word.bits & 7 << 13);
                let shift = (word.bits >> 12 & 1) * transfer.size_log2();
                append(
                    self.code,
                    AddExt.x().with(extension | shift << 10).on([UNGUARDED, base, word.field(b'm')]),
                );
                self.access_in_region(transfer, data, UNGUARDED);
            }
            _ if word.bits & ACCESSES.0 != ACCESSES.1 || [SP, GUARDED, CONTEXT].contains(&base) => {
                append(self.code, word)
            }
            Scaled if word.bits >> 10 & 0xfff == 0 => self.access_in_region(word.transfer(), data, base),
            _ => {
                self.guard(GUARDED, base);
                append(self.code, word.replacing(b'n', GUARDED));
            }
        }
    }

    /// Confined code has no C library to do this. The buffer is in x0, and has the frame pointer, the address to resume
    /// at and the stack pointer.
    pub(super) fn set_jump(&mut self) {
        let (again, done, store) = (self.new_label(), self.new_label(), Transfer::store(Type::I64));
        self.access(store, FP, x(0), 0);
        self.label_address(SCRATCH, again);
        self.access(store, SCRATCH, x(0), 8);
        self.add_offset(SCRATCH, SP, 0);
        self.access(store, SCRATCH, x(0), 16);
        self.integer(x(0), 0);
        self.branch(Opcode::B.into(), done);
        self.bind(again);
        if self.frame.has_base_pointer {
            self.add_offset(BASE_POINTER, FP, self.frame.bottom().into());
            self.align_down(BASE_POINTER, BASE_POINTER, self.frame.realignment.into());
        }
        if self.module.flags.has(ModuleFlags::PEXE) {
            self.access(Transfer::load(Type::I32), x(0), x(0), JUMP_RESULT_OFFSET);
        } else {
            self.integer(x(0), 1);
        }
        self.bind(done);
        self.state.guarded = None;
    }

    pub(super) fn long_jump(&mut self) {
        for (reg, offset) in [(FP, 0), (SCRATCH, 8), (UNGUARDED, 16)] {
            self.access(Transfer::load(Type::I64), reg, x(0), offset);
        }
        self.guard(SP, UNGUARDED);
        self.put(Opcode::Br, [SCRATCH]);
    }
}
