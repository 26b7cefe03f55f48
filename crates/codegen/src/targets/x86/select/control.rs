//! Branches, calls, returns, and the start of a function.

use super::super::inst::Callee;
use super::super::registers::{AX, BX, CX, DI, DX, R10, R11, set};
use super::*;
use crate::ir::{CallFlags, PassingFlags, SymbolId};
use crate::machine::{Order, Place, Reg, Sequences, Usage, write_early};

impl Select<'_, X86> {
    #[inline]
    pub(super) fn branch(&mut self, inst: &Inst) {
        let cond = self.flags(self.condition(inst.condition()));
        self.push_with(Instruction::Branch(cond), Traits::READS_FLAGS, &[]);
    }

    pub(super) fn jump_table(&mut self, index: Value) {
        let address = write_early(self.temporary(self.word()));
        if self.target.is_64 && !self.target.is_sandboxed {
            let distance = write(self.temporary(self.word()));
            self.push(Instruction::JumpTable, &[address, read(index), distance]);
        } else if self.target.needs_got_base() {
            let base = self.got_base();
            self.push(Instruction::JumpTable, &[address, read(index), read(base)]);
        } else {
            self.push(Instruction::JumpTable, &[address, read(index)]);
        }
    }

    pub(super) fn jump_by_thunk(&mut self, address: Value) {
        let reg = if self.target.is_64 { R11 } else { DX };
        // The thunk's own call writes below the stack pointer.
        self.frame.red_zone = 0;
        self.push(Instruction::JumpByThunk(reg), &[read_fixed(address, reg)]);
    }

    pub(super) fn set_jump(&mut self, value: Value, buffer: Value) {
        if self.target.needs_got_base() {
            let base = self.got_base();
            self.pass(read_fixed(base, BX));
        }
        self.pass(read_fixed(buffer, DX));
        self.pass(write_fixed(value, AX));
        self.push_set_jump(Instruction::SetJump);
    }

    pub(super) fn long_jump(&mut self, buffer: Value) {
        self.push(Instruction::LongJump, &[read_fixed(buffer, DX)]);
    }

    /// A System V callee learns from `al` how many xmm registers to save.
    fn counts_xmm_registers(&self, call: &Inst) -> bool {
        self.target.is_64
            && self.call_site(call).flags.has(CallFlags::VARIADIC)
            && self.convention_of(call).order == Order::ByBank
    }

    /// Adds what a variadic callee needs to find the floats among the arguments that were just passed.
    fn describe_floats(&mut self, call: &Inst, usage: Usage) {
        if self.counts_xmm_registers(call) {
            let count = match self.forwards_variadics(call) {
                true => self.incoming_register(AX, Type::I32),
                false => self.constant(Type::I32, usage.float_registers.into()),
            };
            return self.pass(read_fixed(count, AX));
        }
        let Sequences { integers, floats, .. } = self.convention_of(call).arguments;
        for (&float, &integer) in floats.iter().zip(integers) {
            if let Some(index) = self.argument_places().iter().position(|&place| place == Place::Reg(float)) {
                let bits = self.temporary(Type::F64);
                self.rename(bits, self.function.list(call)[1 + index]);
                self.pass_float_bits(bits, integer, 1);
            }
        }
    }

    pub(super) fn call(&mut self, value: Value, call: &Inst) {
        self.check_float_results(|select| {
            select.function.extras(value).chain([value]).filter(|&part| select.is_used(part)).collect()
        });
        let usage = self.pass_arguments(call);
        if usage.stack_bytes != 0 {
            self.align_copied_arguments(call);
        }
        let flags = self.call_site(call).flags;
        if self.target.is_64 && flags.has(CallFlags::VARIADIC) {
            self.describe_floats(call, usage);
        }
        let callee = self.pass_callee(call);
        self.push_call(Instruction::Call { callee, popped: usage.popped, flags }, value, call);
    }

    /// Without a GOT there is no PLT either. The linker has stubs for helpers.
    #[inline]
    fn calls_through_entry(&self, call: &Inst, symbol: SymbolId) -> bool {
        if self.target.has_got {
            self.avoids_plt(call, symbol)
        } else {
            symbol.as_helper().is_none() && !self.is_local(symbol)
        }
    }

    fn named_callee(&self, call: &Inst, symbol: SymbolId) -> Callee {
        if self.target.is_64 && self.calls_through_entry(call, symbol) {
            Callee::GotEntry(symbol)
        } else {
            Callee::Symbol(symbol)
        }
    }

    /// The symbol that the instruction of `call` can name.
    #[inline]
    fn reachable_symbol(&self, call: &Inst) -> Option<SymbolId> {
        let needs_thunk =
            |symbol| self.target.has(Features::RETPOLINE_CALLS) && self.calls_through_entry(call, symbol);
        self.called_symbol(call)
            .filter(|&symbol| self.target.code_model != CodeModel::Large && !needs_thunk(symbol))
    }

    fn pass_callee(&mut self, call: &Inst) -> Callee {
        if let Some(symbol) = self.reachable_symbol(call) {
            if !self.target.needs_got_base() || self.is_local(symbol) {
                return self.named_callee(call, symbol);
            } else if !self.convention_of(call).avoids_plt {
                let base = self.got_base();
                self.pass(read_fixed(base, BX));
                return Callee::Symbol(symbol);
            }
        }
        // A guard changes its register, so that must be one which the call destroys.
        if self.target.has(Features::RETPOLINE_CALLS) || self.target.is_sandboxed {
            let choices: &[Reg] = if self.target.is_64 { &[R11] } else { &[AX, CX, DX, DI] };
            match choices.iter().find(|reg| reg.unit() & self.argument_units() == 0) {
                Some(&reg) => self.pass(read_fixed(self.callee(call), reg)),
                None => self.refuse(error!(
                    Unsupported,
                    "a retpoline or guard for a call whose arguments take its register"
                )),
            }
            return Callee::Operand;
        }
        let source = self.source(self.callee(call));
        source.registers().iter().for_each(|&operand| self.pass(operand));
        if source.is_memory() { Callee::Memory(source.rm) } else { Callee::Operand }
    }

    /// A by-value argument or a wide vector may ask for more alignment than the stack has.
    fn align_copied_arguments(&mut self, call: &Inst) {
        let arguments = self.function.list(call)[1..].iter().zip(self.passings(call));
        if let Some(align) = arguments
            .map(|(&argument, passing)| match passing.flags.has(PassingFlags::BY_VALUE) {
                true => 1 << passing.align_log2,
                false => self.ty(argument).bytes(),
            })
            .max()
            .filter(|&align| align > self.frame.stack_align)
        {
            self.new_slot(0, align);
        }
    }

    pub(in super::super) fn tail_call(&mut self, call: &Inst) -> bool {
        let flags = self.call_site(call).flags;
        // The PLT of x86-32 needs ebx, which must be the caller's again by then.
        let needs_plt = |symbol| self.target.needs_got_base() && !self.is_local(symbol);
        let symbol = self.reachable_symbol(call).filter(|&symbol| !needs_plt(symbol));
        let spare = self.spare_register(call).filter(|_| !flags.has(CallFlags::UNTRACKED));
        if (symbol.is_none() && spare.is_none())
            || (self.counts_xmm_registers(call) && self.convention.preserved.units & AX.unit() != 0)
        {
            return false;
        }
        let usage = self.pass_tail_arguments(call);
        if self.frame.headroom != 0 && self.target.system.is_windows() {
            self.refuse(error!(
                Unsupported,
                "a tail call with more stack arguments than its caller has, on Windows"
            ));
        }
        if self.target.is_64 && flags.has(CallFlags::VARIADIC) {
            self.describe_floats(call, usage);
        }
        if let (None, Some(spare)) = (symbol, spare) {
            self.pass(read_fixed(self.callee(call), spare));
        }
        let callee = symbol.map_or(Callee::Operand, |symbol| self.named_callee(call, symbol));
        self.push_exit(Instruction::TailCall { callee, growth: self.growth(usage) });
        true
    }

    /// A register that holds no argument of `call`, and that the epilogue does not restore.
    fn spare_register(&self, call: &Inst) -> Option<Reg> {
        let usual = set(self.convention_of(call).arguments.integers);
        let count = if self.counts_xmm_registers(call) { AX.unit() } else { 0 };
        let taken = self.argument_units() | usual | count | self.convention.preserved.units;
        let choices: &[Reg] = match self.target.is_64 {
            true if self.target.has(Features::RETPOLINE_CALLS) => &[R11],
            true => &[AX, R11, R10],
            false => &[DX, CX, AX],
        };
        choices.iter().copied().find(|reg| reg.unit() & taken == 0)
    }

    pub(super) fn return_results(&mut self, ret: &Inst) {
        self.check_float_results(|select| select.function.list(ret).to_vec());
        if self.function.list(ret).iter().all(|&part| self.ty(part).is_int()) || !self.push_x87_results(ret) {
            self.pass_results(ret);
        }
        self.push_exit(Instruction::Return);
    }

    /// Pushes the results that travel on the x87 stack, and says whether there are no others.
    fn push_x87_results(&mut self, ret: &Inst) -> bool {
        let parts = self.function.list(ret);
        let signature = parts.iter().map(|&part| (self.ty(part), self.header.result_passing));
        let places = self.target.result_places(self.convention, signature);
        let mut on_x87 =
            parts.iter().zip(places).filter(|&(_, place)| place == Some(Place::Slot)).map(|(&part, _)| part);
        let pushed = [on_x87.next(), on_x87.next()];
        drop(on_x87);
        pushed.into_iter().rev().flatten().for_each(|part| self.x87_push(part));
        pushed.into_iter().flatten().count() == ret.span().len()
    }

    pub(in super::super) fn entry(&mut self) {
        if self.target.is_sandboxed {
            let mut preserved = self.unusual_preservations().chain([self.convention.preserved]);
            if preserved.any(|preserved| preserved.units & R11.unit() != 0) {
                drop(preserved);
                self.refuse(error!(Unsupported, "a calling convention that preserves `r11` in the sandbox"));
            }
        }
        if let Some(base) = self.state.got_base {
            let operands = [write(base), write(self.temporary(self.word()))];
            self.push(Instruction::GotBase, &operands[..1 + usize::from(self.target.is_64)]);
        }
        if let Some(area) = self.state.save_area {
            self.save_variadic_registers(area);
        }
        if !self.target.has(Features::SSE2) {
            self.place_floats();
        }
    }
}
