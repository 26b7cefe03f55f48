//! The guards of Native Client. Memory is the low 1 GiB, and guard pages catch an immediate offset from it.
//!
//! A guard changes its register in place, which makes no difference to an address that is valid.

use super::super::inst::{Alu, Cond, Immediate, Width};
use super::super::opcodes::{Field, Opcode};
use super::super::registers::{CORE, IP, PC, R9, SP};
use super::bytes::Asm;
use crate::backend::emit::Bundles;
use crate::machine::{Code, Contents, Referent, Reg, Reloc, Seam, text};

pub const BUNDLES: Bundles =
    Bundles { log2: 4, entry_log2: 4, lands_on_cases: false, idle_prefix: |_| (0, 0), pad: listed_nops };

const OUTSIDE_MEMORY: u32 = 0xc000_0000;
const WITHIN_BUNDLE: u32 = (1 << BUNDLES.log2) - 1;
/// A breakpoint that starts a bundle of data, in case a branch lands there.
const DATA_MARK: u32 = 0xe125_be70;

pub fn listed_nops(code: &mut Code, bytes: u32) {
    (0..bytes / 4).for_each(|_| Asm { code }.plain(Opcode::Nop, &[]));
}

impl Asm<'_> {
    fn clear_bits(&mut self, reg: Reg, mask: u32) {
        self.with_immediate(Alu::Bic, reg, reg, Immediate::new(mask).expect("the masks are rotated bytes"));
    }

    /// Precedes an access to the memory at `base`.
    #[inline]
    pub fn guard_base(&mut self, base: Reg) {
        if !self.code.is_confined || [SP, PC, R9].contains(&base) {
            return;
        }
        // An access that takes the place of the last one has its guard too.
        if self.code.seams.last() != Some(&(self.code.offset(), Seam::Tied)) {
            self.clear_bits(base, OUTSIDE_MEMORY);
            self.code.seam(Seam::Tied);
        }
    }

    /// Follows a write of the stack pointer.
    pub fn guard_stack_pointer(&mut self) {
        self.code.seam(Seam::Tied);
        self.clear_bits(SP, OUTSIDE_MEMORY);
    }

    /// As [`Asm::plain`], in confined code.
    pub fn confined(&mut self, opcode: Opcode, regs: &[Reg]) {
        match opcode {
            Opcode::ThreadPointer => return self.access(Width::Word, true, regs[0], R9, 0),
            // Its address need not be valid.
            Opcode::Pld if regs[0] != IP => {
                self.copy(CORE, IP, regs[0]);
                return self.confined(opcode, &[IP]);
            }
            Opcode::Bx | Opcode::Blx => {
                self.clear_bits(regs[0], OUTSIDE_MEMORY | WITHIN_BUNDLE);
                self.code.seam(Seam::Tied);
            }
            _ => {
                if let Some(index) =
                    opcode.row().fields.iter().position(|field| matches!(field, Field::At(_)))
                {
                    self.guard_base(regs[index]);
                }
            }
        }
        self.plain_if(Cond::Always, opcode, regs);
        if opcode == Opcode::Blx {
            self.code.seam(Seam::BundleEnd);
        }
    }

    /// As [`Asm::access_indexed`], in confined code, where an address has one register.
    pub fn access_sum(&mut self, width: Width, loads: bool, [reg, base, index]: [Reg; 3], shift: u8) {
        let is_scratch_free = loads || reg != IP;
        let sum = if is_scratch_free { IP } else { base };
        self.with_shifted(Alu::Add, [sum, base, index], shift);
        self.access(width, loads, reg, sum, 0);
        if !is_scratch_free {
            self.with_shifted(Alu::Sub, [base, base, index], shift);
        }
    }

    /// Loads a thread-local symbol's offset from a bundle of data, which a branch skips.
    pub fn thread_offset(&mut self, to: Reg, referent: Referent) {
        self.access(Width::Word, true, to, PC, 4);
        self.code.seam(Seam::Tied);
        text!(self.code, "b .+20");
        self.near_branch(Cond::Always, 20);
        self.code.seam(Seam::BundleEnd);
        self.code.switch_to(Contents::Data);
        text!(self.code, ".word {DATA_MARK:#x}, {}(TPOFF), 0, 0", self.code.name(referent));
        self.code.word(DATA_MARK);
        self.code.relocate(Reloc::TlsOffset, referent, 0);
        self.code.bytes.extend([0; 12]);
        self.code.switch_to(Contents::Instructions);
    }
}
