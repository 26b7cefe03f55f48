//! Calls, returns, jump tables and the function's entry.

use super::super::inst::{Callee, Instruction};
use super::super::opcodes::{Opcode, shift_by};
use super::super::registers::{FP, T9};
use super::super::{Mips32, abi};
use crate::backend::select::Select;
use crate::ir::{CallFlags, FunctionFlags, Inst, Op, Type, Value};
use crate::machine::{Frame, read, read_fixed, write};
use crate::support::error;

const REFUSED_HARDENING: [(FunctionFlags, &str); 2] = [
    (FunctionFlags::MARK_BRANCH_TARGETS, "branch protection"),
    (FunctionFlags::SIGN_RETURN, "signed return addresses"),
];

impl Select<'_, Mips32> {
    pub(in super::super) fn entry(&mut self) {
        if let Some((_, name)) = REFUSED_HARDENING.iter().find(|(flag, _)| self.header.flags.has(*flag)) {
            self.refuse(error!(Unsupported, "{name} on mips32"));
        }
        // The assembler's macros, such as `la`, read the GOT.
        if self.function.asms.iter().any(|asm| !asm.template.is_empty()) {
            self.use_got();
        }
        if self.frame.has_calls && self.state.uses_got.get() {
            self.state.global_pointer_home = Some(self.reserve_low_word());
        }
        if self.state.reads_variadic_arguments {
            // The home area joins the variadic arguments in registers to those on the stack.
            for offset in
                (abi::end_of_named(self.parameters)..abi::HOME_BYTES).step_by(abi::WORD_BYTES as usize)
            {
                let argument = self.incoming_register(abi::home_register(offset), Type::I32);
                let home = self.slot_address(Frame::INCOMING, offset as i32);
                self.build_store(home, argument);
            }
        }
    }

    /// A word below the function's buffers, where the frame's shape allows: the stack protector finds its guard
    /// through `$gp`, so an overrun must not reach that.
    fn reserve_low_word(&mut self) -> (u32, i32) {
        if self.frame.is_dynamic {
            return (self.new_slot(abi::WORD_BYTES, abi::WORD_BYTES), 0);
        }
        let offset = self.frame.outgoing;
        self.frame.outgoing += abi::WORD_BYTES;
        (Frame::OUTGOING, offset as i32)
    }

    pub(super) fn va_start(&mut self, inst: &Inst) {
        self.state.reads_variadic_arguments = self.header.flags.has(FunctionFlags::VARIADIC);
        let first = self.slot_address(Frame::INCOMING, abi::end_of_named(self.parameters) as i32);
        self.build_store(inst.address(), first);
    }

    fn pass_callee(&mut self, call: &Inst) -> Callee {
        match self.called_symbol(call) {
            Some(symbol) => {
                self.use_got();
                let is_fast = self.convention_of(call).home_bytes == 0;
                if is_fast { Callee::Eager(symbol) } else { Callee::Direct(symbol) }
            }
            None => {
                self.pass(read_fixed(self.callee(call), T9));
                Callee::Indirect
            }
        }
    }

    pub(super) fn call(&mut self, value: Value, call: &Inst) {
        self.pass_arguments(call);
        let callee = self.pass_callee(call);
        let instruction = match callee {
            Callee::Direct(symbol) if self.call_site(call).flags.has(CallFlags::PROFILES) => {
                Instruction::Profile(Callee::Eager(symbol))
            }
            _ => Instruction::Call(callee),
        };
        self.push_call(instruction, value, call);
    }

    pub(in super::super) fn tail_call(&mut self, call: &Inst) -> bool {
        self.pass_tail_arguments(call);
        let callee = self.pass_callee(call);
        self.push_exit(Instruction::TailCall(callee));
        true
    }

    pub(super) fn return_results(&mut self, ret: &Inst) {
        self.pass_results(ret);
        self.push_exit(Instruction::Return);
    }

    pub(super) fn jump_through_table(&mut self, inst: &Inst) {
        self.use_got();
        let (offset, entry) =
            (self.make(Opcode::Sll, [inst.input()], shift_by(2)), self.temporary(Type::I32));
        self.push(Instruction::JumpTable, &[write(entry), read(offset)]);
    }

    pub(super) fn frame_information(&mut self, value: Value, inst: &Inst) {
        match (inst.op, inst.levels()) {
            (Op::ReturnAddress, 0) => self.push(Instruction::ReturnAddress, &[write(value)]),
            (Op::FrameAddress, 0) => self.push(Instruction::ReadReserved(FP), &[write(value)]),
            // Frames are not chained, and null stands for one that cannot be found.
            _ => {
                let null = self.zero();
                self.rename(value, null);
            }
        }
    }
}
