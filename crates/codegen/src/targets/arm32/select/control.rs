//! Calls, and what looks at the function's own frame.

use super::super::inst::Instruction;
use super::super::registers::{LR, R0};
use super::super::{Arm32, Features};
use crate::backend::select::Select;
use crate::ir::{FunctionFlags, Inst, Op, PassingFlags, SymbolId, Type, Value};
use crate::machine::{Frame, Reg, read, read_fixed, write, write_fixed};
use crate::support::error;

/// Each frame that is walked takes an instruction.
const DEEPEST_FRAME: u32 = 1024;

impl Select<'_, Arm32> {
    /// The symbol to branch to; or else the callee becomes the last input.
    fn pass_callee(&mut self, call: &Inst) -> Option<SymbolId> {
        if self.passings(call).iter().any(|passing| passing.flags.has(PassingFlags::NEST)) {
            self.refuse(error!(Unsupported, "a `nest` argument"));
        }
        let symbol = self.called_symbol(call);
        if symbol.is_none() {
            self.pass(read(self.callee(call)));
        }
        symbol
    }

    pub(super) fn call(&mut self, value: Value, call: &Inst) {
        let popped = self.pass_arguments(call).popped;
        let symbol = self.pass_callee(call);
        let profiler = symbol.filter(|&symbol| {
            symbol.as_helper().is_some_and(|index| self.function.helpers[index] == "__gnu_mcount_nc")
        });
        self.push_call(
            profiler.map_or(Instruction::Call { symbol, popped }, Instruction::Profile),
            value,
            call,
        );
    }

    pub(in super::super) fn tail_call(&mut self, call: &Inst) -> bool {
        let usage = self.pass_tail_arguments(call);
        let symbol = self.pass_callee(call);
        self.push_exit(Instruction::TailCall { symbol, growth: self.growth(usage) });
        true
    }

    pub(super) fn set_jump(&mut self, value: Value, buffer: Value) {
        self.pass(read_fixed(buffer, R0));
        self.pass(write_fixed(value, R0));
        self.push_set_jump(Instruction::SetJump);
    }

    /// The offset from the stack arguments at which argument register `number` is saved.
    fn saved_argument(&self, number: u8) -> i32 {
        4 * (i32::from(number) - self.convention.arguments.integers.len() as i32)
    }

    pub(super) fn va_start(&mut self, list: Value) {
        let offset = self.saved_argument(self.parameters.integer_registers);
        self.frame.headroom = offset.unsigned_abs().next_multiple_of(self.frame.stack_align);
        let next = self.slot_address(Frame::INCOMING, offset + self.parameters.stack_bytes as i32);
        self.build_store(list, next);
    }

    pub(in super::super) fn entry(&mut self) {
        if self.header.flags.has(FunctionFlags::MARK_BRANCH_TARGETS | FunctionFlags::SIGN_RETURN) {
            self.refuse(error!(Unsupported, "branch protection on arm32"));
        }
        if self.function.params.iter().any(|(_, passing)| passing.flags.has(PassingFlags::NEST)) {
            self.refuse(error!(Unsupported, "a `nest` parameter"));
        }
        if !self.target.features.has(Features::VFP2_SINGLE) {
            self.refuse_types("vfp2sp", |ty| !ty.is_int());
        } else if !self.target.features.has(Features::VFP2) {
            self.refuse_types("vfp2", |ty| ty == Type::F64);
        }
        if self.frame.headroom != 0 && self.header.flags.has(FunctionFlags::VARIADIC) {
            for number in self.parameters.integer_registers..self.convention.arguments.integers.len() as u8 {
                let argument = self.incoming_register(Reg(number), Type::I32);
                let address = self.slot_address(Frame::INCOMING, self.saved_argument(number));
                self.build_store(address, argument);
            }
        }
    }

    /// A frame pointer points to the caller's, which has the return address above it.
    pub(super) fn frame_record(&mut self, value: Value, inst: &Inst) {
        let levels = inst.levels();
        if levels > DEEPEST_FRAME {
            return self.refuse(error!(Unsupported, "`{}` of a frame {levels} levels up", inst.op.name()));
        }
        if inst.op == Op::ReturnAddress && levels == 0 {
            let address = self.incoming_register(LR, Type::I32);
            return self.rename(value, address);
        }
        let mut pointer = self.temporary(Type::I32);
        self.push(Instruction::FramePointer, &[write(pointer)]);
        for _ in 0..levels {
            pointer = self.build_load(Type::I32, pointer);
        }
        if inst.op == Op::ReturnAddress {
            let above = self.temporary(Type::I32);
            self.add_constant(above, pointer, 4);
            pointer = self.build_load(Type::I32, above);
        }
        self.rename(value, pointer);
    }
}
