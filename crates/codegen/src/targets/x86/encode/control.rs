//! Branches, calls, returns, and all else that names a label.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::{Callee, Cond, Size};
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{QUAD, R11, number};
use super::super::select::x87_store;
use super::bytes::{ADDRESS_SIZE, Memory, REX_W, name};
use super::fields::{DISPLACEMENT_ONLY, extension, modrm};
use super::sandbox::ENTRY_NOP;
use crate::backend::emit::{self, Emit, Label, Landing, Reference};
use crate::ir::{CallFlags, FunctionFlags, Value};
use crate::machine::{
    Code, Constraint, Operand, PatchTarget, Referent, Reg, Reloc, Seam, System, read_fixed, text,
};

/// A use of a label.
#[derive(Clone, Copy, Default)]
pub enum LabelUse {
    Jump,
    /// A conditional jump, by the number of its condition.
    Branch(u8),
    /// The label's distance from the table.
    #[default]
    TableEntry,
    /// The same, in the sandbox.
    EntryInNop,
    /// Its address into a register, on x86-64.
    Relative(Reg),
    /// Its address into a register, in static 32-bit code.
    Absolute(Reg),
    /// Its address into the first register, from the GOT base in the second.
    FromGot(Reg, Reg),
}

const SHORT_JUMP: u32 = 2;
pub const LONGEST_NOP: u32 = 11;

impl emit::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i64) -> u32 {
        // In a table, because the next use is hard to predict.
        const SIZES: [[u8; 2]; 7] = [[5, 2], [6, 2], [4, 4], [8, 8], [7, 7], [5, 5], [6, 6]];
        let row = match self {
            Self::Jump => 0,
            Self::Branch(_) => 1,
            Self::TableEntry => 2,
            Self::EntryInNop => 3,
            Self::Relative(_) => 4,
            Self::Absolute(_) => 5,
            Self::FromGot(..) => 6,
        };
        SIZES[row][usize::from(i8::try_from(distance - i64::from(SHORT_JUMP)).is_ok())].into()
    }

    fn write(self, code: &mut Code, reference: &Reference) {
        let Reference { size, target, .. } = *reference;
        let from_end = (reference.distance() - i64::from(size)) as u32;
        // An assembler might find that a long jump just reaches as a short one.
        let forced = || if size != SHORT_JUMP && reference.distance().abs() < 256 { "{disp32} " } else { "" };
        let lea = Opcode::Lea.row().code;
        match self {
            Self::Jump => {
                text!(code, "{}jmp {}", forced(), code.label(target));
                write_jump(code, size, 0xeb, &[0xe9], from_end);
            }
            Self::Branch(cond) => {
                text!(code, "{}j{} {}", forced(), Cond::NAMES[usize::from(cond)], code.label(target));
                write_jump(code, size, 0x70 + cond, &[0x0f, 0x80 + cond], from_end);
            }
            Self::TableEntry => {
                text!(code, ".long {}-{}", code.label(target), code.label(reference.base));
                code.word(target.wrapping_sub(reference.base));
            }
            Self::EntryInNop => {
                let start = u32::from_le_bytes(ENTRY_NOP);
                text!(code, ".long {start:#x}, {}-{}", code.label(target), code.label(reference.base));
                code.word(start);
                code.word(target.wrapping_sub(reference.base));
            }
            Self::Relative(to) => {
                text!(code, "leaq {}(%rip), %{}", code.label(target), name(Size::Quad, to));
                code.bytes.extend([
                    REX_W | extension(number(to), 0, 0),
                    lea,
                    modrm(0, number(to), DISPLACEMENT_ONLY),
                ]);
                code.word(from_end);
            }
            Self::Absolute(to) => {
                text!(code, "movl ${}, %{}", code.label(target), name(Size::Long, to));
                code.byte(0xb8 + number(to));
                code.relocate(Reloc::Absolute(4), Referent::Start, target.into());
                code.word(target);
            }
            Self::FromGot(to, got) => {
                text!(
                    code,
                    "leal {}@GOTOFF(%{}), %{}",
                    code.label(target),
                    name(Size::Long, got),
                    name(Size::Long, to)
                );
                code.bytes.extend([lea, modrm(2, number(to), number(got))]);
                code.relocate(Reloc::GotOffset, Referent::Start, target.into());
                code.word(target);
            }
        }
    }
}

#[inline(always)]
fn write_jump(code: &mut Code, size: u32, short: u8, long: &[u8], from_end: u32) {
    let long_bytes = long.len();
    let long = long.iter().rfold(u64::from(from_end), |word, &byte| word << 8 | u64::from(byte));
    let short = u64::from(short) | u64::from(from_end) << 8;
    let is_short = size == SHORT_JUMP;
    code.low_bytes(if is_short { short } else { long }, if is_short { 2 } else { long_bytes + 4 });
}

pub fn pad(code: &mut Code, mut bytes: u32) {
    const NOPS: [&[u8]; LONGEST_NOP as usize] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while bytes > 0 {
        let nop = NOPS[NOPS.len().min(bytes as usize) - 1];
        code.bytes.extend_from_slice(nop);
        bytes -= nop.len() as u32;
    }
}

impl Emit<'_, X86> {
    #[inline]
    pub(in super::super) fn jump(&mut self, label: Label) {
        self.refer(LabelUse::Jump, label);
        self.code.seam(Seam::Unreached);
    }

    #[inline]
    pub(super) fn jump_if(&mut self, cond: Cond, label: Label) {
        if cond.is_double() {
            self.jump_if_double(cond, label)
        } else {
            self.refer(LabelUse::Branch(cond as u8), label)
        }
    }

    fn jump_if_double(&mut self, cond: Cond, label: Label) {
        if cond == Cond::NotEqualOrUnordered {
            self.jump_if(Cond::NotEqual, label);
            self.jump_if(Cond::Parity, label);
        } else {
            let unequal = self.new_label();
            self.jump_if(Cond::NotEqual, unequal);
            self.jump_if(Cond::NoParity, label);
            self.bind(unequal);
        }
    }

    #[inline]
    pub(super) fn branch(&mut self, cond: Cond) {
        let (label, inverted) = self.conditional();
        // Padding would keep the processor from fusing it with its comparison.
        self.code.seam(Seam::Tied);
        self.jump_if(cond.when(!inverted), label);
    }

    pub(super) fn label_address(&mut self, to: Reg, label: Label, got: Option<Reg>) {
        let form = if self.target.is_64 {
            LabelUse::Relative(to)
        } else {
            got.map_or(LabelUse::Absolute(to), |got| LabelUse::FromGot(to, got))
        };
        self.refer(form, label);
    }

    pub(super) fn dispatch(&mut self, operands: &[Operand]) {
        let (address, index, third) =
            (operands[0].reg, operands[1].reg, operands.get(2).map(|operand| operand.reg));
        if self.target.is_sandboxed {
            return self.guarded_dispatch(address, index);
        }
        let table = self.jump_table(LabelUse::TableEntry, None);
        self.label_address(address, table, third);
        let entry = Memory::at(address, 0).indexed(index, 2);
        if let Some(distance) = third.filter(|_| self.target.is_64) {
            self.access(Opcode::Movsl.sized(Size::Quad), distance, &entry);
            self.between(Opcode::Add.sized(Size::Quad), address, distance);
        } else {
            self.access(Opcode::Add, address, &entry);
        }
        // The table is read-only and its index is in range, so its targets need no marks.
        if self.marks_targets() {
            self.bare(Bare::Notrack);
        }
        self.on(Opcode::Jmp, address);
    }

    pub(in super::super) fn mark_landing(&mut self, landing: Landing) {
        let is_untracked = landing == Landing::Call && self.header.flags.has(FunctionFlags::UNTRACKED);
        if landing != Landing::JumpTable && !is_untracked {
            self.bare(if self.target.is_64 { Bare::Endbr64 } else { Bare::Endbr32 });
        }
    }

    /// Calls or jumps to a symbol: directly if it is `local`, else through the PLT.
    pub(super) fn transfer(&mut self, is_call: bool, referent: Referent, local: bool) {
        let (mnemonic, code) = if is_call { ("call", 0xe8) } else { ("{disp32} jmp", 0xe9) };
        text!(
            self.code,
            "{mnemonic} {}{}",
            self.code.name(referent),
            if local || self.target.system != System::Linux { "" } else { "@PLT" }
        );
        self.code.byte(code);
        let kind = if local && !self.target.is_64 { Reloc::Relative(4) } else { Reloc::Call };
        self.write_relocated(kind, referent, -4);
        self.code.seam(if is_call { Seam::BundleEnd } else { Seam::Unreached });
    }

    #[inline]
    pub(super) fn go_to(&mut self, is_call: bool, callee: Callee, operands: &[Operand]) {
        match callee {
            Callee::Symbol(symbol) => {
                self.transfer(is_call, self.referent(symbol), !self.target.is_pic || self.is_local(symbol))
            }
            Callee::GotEntry(symbol) => {
                let entry = self.entry_of(Memory::ZERO, self.referent(symbol));
                self.access(if is_call { Opcode::Call } else { Opcode::Jmp }, Reg::NONE, &entry);
            }
            Callee::Memory(rm) => {
                let inputs = operands.iter().take_while(|operand| operand.is_input()).count();
                let memory = self.memory(&rm, &operands[..inputs]);
                self.access(Opcode::Call, Reg::NONE, &memory);
            }
            Callee::Operand => {
                let address = operands
                    .iter()
                    .rfind(|operand| operand.is_input())
                    .expect("an indirect call reads its callee");
                if self.target.is_sandboxed {
                    return self.guarded_transfer(is_call, address.reg);
                } else if self.target.has(Features::RETPOLINE_CALLS) {
                    return self.transfer_by_thunk(is_call, address.reg);
                }
                if !is_call && self.target.system.is_windows() {
                    return self.leave_by_register(address.reg);
                }
                self.with_operand(if is_call { Opcode::Call } else { Opcode::Jmp }, Reg::NONE, *address);
            }
        }
    }

    pub(super) fn call(&mut self, callee: Callee, popped: u32, flags: CallFlags, operands: &[Operand]) {
        self.clear_upper_halves(operands);
        let marks = self.marks_targets();
        let is_direct = || matches!(callee, Callee::Symbol(_)) || self.target.has(Features::RETPOLINE_CALLS);
        if marks && flags.has(CallFlags::UNTRACKED) && !is_direct() {
            self.bare(Bare::Notrack);
        }
        if flags.has(CallFlags::SAFEPOINT) {
            self.mapped_call(|emit| emit.go_to(true, callee, operands));
        } else if self.target.is_sandboxed {
            self.confined_call(callee, operands);
        } else {
            self.go_to(true, callee, operands);
        }
        // Windows's unwinder passes over the handler if the return address is at an epilogue, or at a jump to one.
        // And Microsoft's handler takes the state at that address.
        if self.target.system.is_windows()
            && (flags.has(CallFlags::INVOKE) || self.frame.has_funclets && !flags.has(CallFlags::NO_UNWIND))
        {
            self.nop();
        }
        // `longjmp` comes back by an indirect jump.
        if marks && flags.has(CallFlags::RETURNS_TWICE) {
            self.mark_landing(Landing::Jump);
        }
        if popped != 0 {
            self.note_stack_below_frame(-(popped as i32));
            self.move_stack(Opcode::SubImmediate, popped);
            self.note_stack_below_frame(0);
        }
        for result in operands.iter().filter(|operand| operand.constraint == Constraint::WriteSlot) {
            self.access(x87_store(self.function.ty(result.value)), Reg::NONE, &self.home(result.value));
        }
    }

    pub(in super::super) fn call_from_patch(&mut self, target: PatchTarget) {
        let mut reg = R11;
        match target {
            PatchTarget::Address(address) => self.move_long_immediate(R11, address),
            PatchTarget::Register(own) if self.target.has(Features::RETPOLINE_CALLS) => {
                self.copy(QUAD, R11, own)
            }
            PatchTarget::Register(own) => reg = own,
        }
        self.go_to(true, Callee::Operand, &[read_fixed(Value::NONE, reg)]);
    }

    pub(super) fn tail_call(&mut self, callee: Callee, growth: i32, operands: &[Operand]) {
        self.clear_upper_halves(operands);
        self.epilogue(operands);
        self.move_return_address(growth);
        self.clear_registers(operands);
        self.go_to(false, callee, operands);
    }

    pub(super) fn return_to_caller(&mut self, operands: &[Operand]) {
        self.clear_upper_halves(operands);
        self.epilogue(operands);
        self.clear_registers(operands);
        if self.header.hooks.as_ref().is_some_and(|hooks| hooks.returns_by_thunk) {
            self.move_return_address(-(self.frame.popped as i32));
            return self.return_by_thunk();
        }
        match u16::try_from(self.frame.popped) {
            _ if self.target.is_sandboxed => {
                self.move_return_address(-(self.frame.popped as i32));
                self.guarded_return();
            }
            Ok(popped @ 1..) => {
                self.release_headroom();
                text!(self.code, "ret ${popped}");
                self.code.low_bytes(0xc2 | u64::from(popped) << 8, 3);
            }
            _ => {
                self.move_return_address(-(self.frame.popped as i32));
                self.bare(Bare::Ret);
            }
        }
    }

    /// The kernel and debuggers read the number from the displacement of a `ud1`.
    pub(super) fn failed_check(&mut self, check: u8) {
        let displacement = u32::from(check);
        text!(self.code, "{}ud1 {check}(%eax), %eax", if check == 0 { "{disp8} " } else { "" });
        self.code.bytes.extend(self.target.is_64.then_some(ADDRESS_SIZE));
        self.code.bytes.extend([0x0f, 0xb9, modrm(if check < 0x80 { 1 } else { 2 }, 0, 0)]);
        self.code.low_bytes(displacement.into(), if check < 0x80 { 1 } else { 4 });
    }
}
