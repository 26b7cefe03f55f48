//! The guards of LFI. `r14` and `gs` hold the base of a region of 4 GiB, and the stack pointer stays inside it.

use super::super::X86;
use super::super::inst::{Callee, Operation, Size};
use super::super::opcodes::Opcode;
use super::super::registers::{CONTEXT, R10, R11, REGION, SP, number};
use super::bytes::{ADDRESS_SIZE, GS, Memory, OPERAND_SIZE};
use super::control::{LONGEST_NOP, LabelUse, pad};
use super::fields::{ABSENT, REX};
use crate::backend::emit::{Bundles, Emit};
use crate::ir::Segment;
use crate::machine::{Code, Operand, Reg, Seam, Unwind, text};

pub const BUNDLES: Bundles =
    Bundles { log2: 5, entry_log2: 3, lands_on_cases: true, idle_prefix, pad: listed_nops };

/// The start of a `nop` of 8 bytes. An entry of a jump table is its displacement, so code holds only instructions.
pub const ENTRY_NOP: [u8; 4] = [0x0f, 0x1f, 0x84, 0];

/// 64-bit code ignores `cs`, and a second `gs`.
fn idle_prefix(instruction: &[u8]) -> (u8, u8) {
    const CS: u8 = 0x2e;
    const LONGEST_INSTRUCTION: u8 = 15;
    const MOST: u8 = 4;
    let most = MOST.min(LONGEST_INSTRUCTION - instruction.len() as u8);
    match instruction[usize::from(instruction[0] & 0xf0 == REX)..] {
        [GS, ..] => (GS, most),
        // On a branch, a prefix is a hint. No-ops and traps keep their usual forms.
        [0xe8 | 0xe9 | 0x90 | 0xcc | ADDRESS_SIZE, ..] | [OPERAND_SIZE, 0x90] | [0x0f, 0x0b] => (CS, 0),
        [0xff, modrm, ..] if matches!(modrm >> 3 & 7, 2 | 4) => (CS, 0),
        _ => (CS, most),
    }
}

fn listed_nops(code: &mut Code, mut bytes: u32) {
    while bytes > 0 {
        let size = bytes.min(LONGEST_NOP);
        text!(code, ".nops {size}");
        pad(code, size);
        bytes -= size;
    }
}

impl Emit<'_, X86> {
    /// `memory` as an offset in the region, unless the guard pages already catch it. In confined code `gs` stands
    /// for an address of 32 bits too.
    pub(super) fn confine(&self, operation: Operation, memory: &Memory) -> Memory {
        let is_near_stack = memory.base == number(SP) && memory.index == ABSENT;
        let is_free = !self.code.is_confined
            || operation.opcode == Opcode::Lea
            || is_near_stack
            || memory.base == number(CONTEXT)
            || self.is_from_next_instruction(memory);
        if is_free { *memory } else { Memory { segment: Some(Segment::Gs), ..*memory } }
    }

    /// Follows a write of `esp`.
    pub(super) fn guard_stack_pointer(&mut self, keeps_flags: bool) {
        self.code.seam(Seam::Tied);
        if keeps_flags {
            self.access(Opcode::Lea.sized(Size::Quad), SP, &Memory::at(SP, 0).indexed(REGION, 0));
        } else {
            self.between(Opcode::Add.sized(Size::Quad), SP, REGION);
        }
    }

    /// Calls or jumps to the start of the bundle that `address` points into. The register changes to that.
    pub(super) fn guarded_transfer(&mut self, is_call: bool, address: Reg) {
        self.on(Opcode::AndImmediate.with(-1 << BUNDLES.log2), address);
        self.code.seam(Seam::Tied);
        self.between(Opcode::Add.sized(Size::Quad), address, REGION);
        self.code.seam(Seam::Tied);
        self.on(if is_call { Opcode::Call } else { Opcode::Jmp }, address);
        self.code.seam(if is_call { Seam::BundleEnd } else { Seam::Unreached });
    }

    /// Pushes the address of the next bundle and jumps. A `call` would have to follow padding, and some processors
    /// take several times as long over one that no `ret` answers.
    pub(super) fn confined_call(&mut self, callee: Callee, operands: &[Operand]) {
        let scratch = if matches!(callee, Callee::Operand) { R10 } else { R11 };
        let is_argument = operands.iter().any(|operand| operand.is_input() && operand.reg == scratch);
        if is_argument || self.unusual_preservations().any(|preserved| preserved.units & scratch.unit() != 0)
        {
            return self.go_to(true, callee, operands);
        }
        let back = self.new_label();
        self.label_address(scratch, back, None);
        self.push(scratch);
        self.go_to(false, callee, operands);
        self.bind_landing(back);
    }

    /// `ret` would read its address after any guard, and another thread could change it in between.
    pub(super) fn guarded_return(&mut self) {
        self.suspend_rows();
        self.pop(R11);
        self.code.unwind(Unwind::FrameOffset(0));
        self.guarded_transfer(false, R11);
    }

    pub(super) fn guarded_dispatch(&mut self, address: Reg, index: Reg) {
        let table = self.jump_table(LabelUse::EntryInNop, None);
        self.label_address(address, table, None);
        let entry = Memory::at(address, ENTRY_NOP.len() as i32).indexed(index, BUNDLES.entry_log2);
        self.access(Opcode::Add, address, &entry);
        self.guarded_transfer(false, address);
    }
}
