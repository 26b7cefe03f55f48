//! Returns, indirect jumps, traps, the stack pointer and thread-local addresses.

use super::super::AArch64;
use super::super::abi::THREAD_LOCAL;
use super::super::inst::{Callee, Instruction, Word};
use super::super::opcodes::{Fields, Opcode};
use super::super::registers::{SP, number, x};
use crate::backend::select::Select;
use crate::ir::{CallFlags, Inst, Op, TlsModel, Value};
use crate::machine::{System, read, read_fixed, write, write_fixed};
use crate::support::error;

/// The codes of `brk` that debuggers and the kernel know.
const TRAP: u32 = 1;
const FAILED_CHECK: u32 = 0x5500;
const BREAKPOINT: u32 = 0xf000;

impl Select<'_, AArch64> {
    pub(super) fn control(&mut self, value: Value, inst: &Inst) {
        let [a, ..] = inst.inputs();
        match inst.op {
            Op::Return => {
                self.pass_results(inst);
                self.push_exit(Instruction::Return);
            }
            Op::JumpTable => {
                let (index, extend) = self.index_register(a);
                self.push(Instruction::JumpTable(extend), &[read(index)]);
            }
            Op::IndirectJump => self.op(Opcode::Br, &[read(a)]),
            Op::Trap if let Some(check) = inst.failed_check() => {
                self.op(Opcode::Brk.with((FAILED_CHECK | check) << 5), &[])
            }
            Op::Trap => self.op(Opcode::Brk.with(TRAP << 5), &[]),
            Op::DebugTrap => self.op(Opcode::Brk.with(BREAKPOINT << 5), &[]),
            Op::Alloca => {
                self.push(Instruction::Alloca { align_log2: inst.align_log2() }, &[write(value), read(a)])
            }
            Op::StackSave => {
                self.compute(value, Opcode::MovSp.with(number(SP) << Fields::position(b'n')), [])
            }
            Op::StackRestore => self.op(Word::from(Opcode::MovSp).on([SP]), &[read(a)]),
            Op::FrameAddress => self.push(Instruction::FrameAddress(a.0), &[write(value)]),
            Op::ReturnAddress => {
                self.frame.has_frame_pointer = true;
                self.push(Instruction::ReturnAddress(a.0), &[write(value)]);
            }
            Op::ThreadLocal => self.thread_local(value, &self.inst(a)),
            Op::ThreadPointer if self.target.system == System::MacOs => {
                self.refuse(error!(Unsupported, "`llvm.thread.pointer` on macOS"))
            }
            Op::SetJump => {
                self.pass(read_fixed(a, x(0)));
                self.pass(write_fixed(value, x(0)));
                self.push_set_jump(Instruction::SetJump);
            }
            Op::LongJump => self.push(Instruction::LongJump, &[read_fixed(a, x(0))]),
            Op::ThreadPointer | Op::ReadThreadPointer => {
                self.compute(value, self.target.thread_pointer(), [])
            }
            Op::VaStart => self.va_start(a),
            _ => {
                let (for_write, locality) = (u32::from(inst.is_for_write()), inst.locality().min(3));
                let cache = if locality == 0 { 1 } else { (3 - locality) << 1 };
                self.op(Opcode::Prfm.with(for_write << 4 | cache), &[read(a)]);
            }
        }
    }

    fn pass_callee(&mut self, call: &Inst) -> Callee {
        let symbol = self.called_symbol(call).filter(|&symbol| !self.avoids_plt(call, symbol));
        if symbol.is_none() {
            self.pass(read(self.callee(call)));
        }
        let flags = self.call_site(call).flags;
        Callee {
            symbol,
            returns_twice: flags.has(CallFlags::RETURNS_TWICE),
            has_map: flags.has(CallFlags::SAFEPOINT),
        }
    }

    pub(super) fn call(&mut self, value: Value, call: &Inst) {
        if self.call_site(call).flags.has(CallFlags::VARIADIC) {
            self.promote_variadic_floats(call);
        }
        let callee = self.pass_callee(call);
        let usage = self.pass_arguments(call);
        self.push_call(Instruction::Call(callee, usage.popped), value, call);
    }

    pub(in super::super) fn tail_call(&mut self, call: &Inst) -> bool {
        let callee = self.pass_callee(call);
        let usage = self.pass_tail_arguments(call);
        self.push_exit(Instruction::TailCall(callee, self.growth(usage)));
        true
    }

    pub(in super::super) fn entry(&mut self) {
        self.save_variadic_registers();
        if !self.target.has_floats() {
            self.refuse_types("fp-armv8", |ty| !ty.is_int());
        }
    }

    fn thread_local(&mut self, value: Value, global: &Inst) {
        let (symbol, offset) = (global.symbol(), global.bits() as i64);
        let model = self.tls_model(symbol);
        let start = if offset == 0 { value } else { self.temporary(global.ty) };
        if self.target.system == System::MacOs {
            self.pass(write_fixed(start, x(0)));
            self.push_helper_call_preserving(Instruction::ThreadLocal(symbol, model), THREAD_LOCAL);
        } else if model < TlsModel::InitialExec {
            self.pass(write_fixed(start, x(0)));
            self.push_helper_call(Instruction::ThreadLocal(symbol, model));
            // The linker expects the descriptor's function there.
            self.clobber(x(1).unit() & self.target.features.reserved());
        } else {
            self.push(Instruction::ThreadLocal(symbol, model), &[write(start)]);
        }
        if offset != 0 {
            self.add_constant(value, global.ty, start, offset);
        }
    }
}
