//! The backward sweep over a function, and the instructions that are selected alike on every target.

use super::{Scratch, Select};
use crate::backend::{Target, inline_asm, type_information};
use crate::ir::{CallFlags, Cfg, Clause, Function, Inst, Module, Op, Value};
use crate::machine::{
    Class, Frame, InstKind, MachineInst, Mir, Place, Recipe, Reg, Settings, Traits, Units, Usage, ValueFlags,
    ValueInfo, read, write_fixed, write_tied,
};
use crate::support::{Result, Span, bail, error, refill};

/// For each operation, whether shared code has a say before the target.
const IS_SHARED: [bool; Op::ALL.len()] = {
    use Op::*;
    let mut ops: &[Op] =
        &[Phi, LandingPad, Freeze, Bitcast, TypeId, Call, Alloca, StackRestore, FrameAddress, ReturnAddress];
    let mut table = [false; Op::ALL.len()];
    while let [op, rest @ ..] = ops {
        (table[*op as usize], ops) = (true, rest);
    }
    table
};

/// What selection makes of a function.
pub struct Selection<T: Target> {
    pub mir: Mir,
    pub payloads: Vec<T::Instruction>,
    pub state: T::State,
    pub frame: Frame,
    scratch: Scratch,
}

impl<T: Target> Default for Selection<T> {
    fn default() -> Self {
        let (mir, state, frame, scratch) = Default::default();
        Self { mir, payloads: Vec::new(), state, frame, scratch }
    }
}

impl<T: Target> Selection<T> {
    /// Where each parameter of the last function arrives.
    pub fn parameter_places(&self) -> &[Place] {
        &self.scratch.parameter_places
    }

    /// Selects a legal function whose uses are counted.
    pub fn run(
        &mut self,
        target: &T,
        module: &Module,
        settings: &Settings,
        function: &mut Function,
        cfg: &Cfg,
    ) -> Result<()> {
        let Self { mir, payloads, state, frame, scratch } = self;
        let header = &module.functions[function.index];
        scratch.graph.build(function, cfg, settings.recipe == Recipe::O2, mir);
        refill(&mut mir.values, function.insts.len(), ValueInfo::UNUSED);
        refill(&mut mir.clobbers, 1, 0);
        mir.insts.clear();
        mir.operands.clear();
        mir.constants.clear();
        mir.caught_types.drain(..).for_each(|ty| _ = mir.selectors.remove(&ty));
        mir.asms.clear();
        mir.asm_arguments.clear();
        mir.asm_staged.clear();
        if !mir.mapped_calls.is_empty() {
            mir.mapped_calls = Default::default();
        }
        mir.returns_twice = function.returns_twice();
        payloads.clear();
        *state = T::State::default();
        let convention = target.conventions().of_function(header);
        mir.callee_saved = convention.preserved.units | target.registers().link;
        mir.preserved = target.conventions().c.preserved;
        mir.unusual_calls.clear();
        frame.reset(convention);
        mir.has_funclets = function.has_funclets();
        if mir.has_funclets {
            // An object of a catch must not be at the offset 0, which stands for none.
            (frame.has_funclets, frame.is_dynamic, frame.outgoing) = (true, true, frame.stack_align);
        }
        for &index in &function.byte_slots {
            let slot = &mut function.slots[index as usize];
            slot.align_log2 = T::alloca_align_log2(slot.align_log2);
        }
        let mut select = Select {
            target,
            module,
            settings,
            header,
            function,
            state,
            frame,
            convention,
            parameters: Usage::default(),
            mir,
            payloads,
            scratch,
            block: 0,
            cursor: 0,
            source: Value(0),
            word: crate::ir::Type::int(target.machine().word_bits),
            computes_arguments: false,
            renamed_any: false,
            error: None,
        };
        select.select_function()?;
        select.check_fixed_registers()?;
        if settings.sandbox && !select.mir.mapped_calls.is_empty() {
            bail!(Unsupported, "a stack map in the sandbox");
        }
        target.finish_selection(select.state, select.mir, select.frame);
        select.choose_frame_registers()
    }
}

impl<T: Target> Select<'_, T> {
    #[inline(never)]
    fn select_function(&mut self) -> Result<()> {
        self.scratch.pending.clear();
        self.place_parameters();
        self.mention_phi_arguments();
        for block in (0..self.mir.blocks.len()).rev() {
            let start = self.mir.insts.len();
            self.select_block(block);
            if block == 0 {
                self.in_order(T::select_entry);
                self.in_order(Self::convert_parameters);
                self.push_live_ins();
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            self.mir.blocks[block].insts = Span::new(start, self.mir.insts.len());
        }
        self.mir.insts.reverse();
        let count = self.mir.insts.len() as u32;
        for block in &mut self.mir.blocks {
            block.insts = Span { start: count - block.insts.end, end: count - block.insts.start };
        }
        if self.renamed_any {
            self.apply_renaming();
        }
        Ok(())
    }

    /// Fails if the calling convention needs a register that the features reserve. Inline assembly may name one.
    fn check_fixed_registers(&self) -> Result<()> {
        let fixed = self.target.fixed_registers();
        if fixed == 0 {
            return Ok(());
        }
        for inst in self.mir.insts.iter().filter(|inst| inst.kind != InstKind::Assembly) {
            let named =
                self.mir.operands[inst.operands.range()].iter().filter(|operand| operand.reg != Reg::NONE);
            let needed = named.fold(self.mir.clobbers[usize::from(inst.clobbers)], |units, operand| {
                units | operand.reg.unit()
            });
            if needed & fixed != 0 {
                let unit = Reg::first(needed & fixed).unit();
                let name = self.target.registers().name_of(unit);
                return Err(error!(
                    Unsupported,
                    "a call, parameter or result that needs the reserved register `{name}`"
                )
                .at(inst.source));
            }
        }
        Ok(())
    }

    /// The units that calls destroy or conventions name, if any of those is unusual.
    fn units_of_conventions(&self) -> Units {
        let mir = &*self.mir;
        if mir.unusual_calls.is_empty() && self.convention.preserved == mir.preserved {
            return 0;
        }
        let insts = mir.insts.iter().filter(|inst| inst.kind != InstKind::Assembly);
        let named = insts.flat_map(|inst| mir.operands(inst)).filter(|operand| operand.reg != Reg::NONE);
        let destroyed = mir.unusual_calls.iter().fold(0, |units, call| units | !call.1.units);
        named.fold(destroyed, |units, operand| units | operand.reg.unit())
    }

    /// Fails if a calling convention takes or destroys a register that the frame needs.
    fn choose_frame_registers(&mut self) -> Result<()> {
        let (taken, frame, registers) =
            (self.units_of_conventions(), &mut *self.frame, self.target.registers());
        // Spills can do without their alignment.
        let pointers = registers.frame_pointer.unit() | registers.base_pointer.unit();
        if taken & pointers != 0 || frame.resets_at_landing_pads || frame.has_funclets {
            frame.spill_align = 0;
        }
        frame.choose_pointers(self.header, self.function);
        if frame.resets_at_landing_pads && (frame.is_dynamic || frame.realignment != 0) {
            bail!(Unsupported, "an `invoke` in `tailcc` or `swifttailcc` from a realigned or dynamic frame");
        }
        let lost = taken & frame.reserved(registers);
        if lost != 0 {
            let name = registers.name_of(Reg::first(lost).unit());
            bail!(
                Unsupported,
                "a calling convention that takes `{name}` from a frame that needs it as a pointer"
            );
        }
        Ok(())
    }

    /// Runs `select`, and turns what it pushes around to suit the backward sweep.
    #[inline(always)]
    fn in_order(&mut self, select: impl FnOnce(&mut Self)) {
        let start = self.mir.insts.len();
        select(self);
        if self.mir.insts.len() > start + 1 {
            reverse(&mut self.mir.insts[start..]);
        }
    }

    /// A back edge's values are defined in blocks that are swept before the phis that take them.
    fn mention_phi_arguments(&mut self) {
        for index in 0..self.mir.phis.len() {
            self.mention(self.mir.phis[index]);
        }
        for index in 0..self.mir.arguments.len() {
            let argument = self.mir.arguments[index];
            if self.mir.values.get(argument.index()).is_some_and(|info| info.class == Class::NONE) {
                let inst = &self.function[argument];
                if !inst.op.is_constant() || T::rematerializes(self, inst) {
                    self.mention(argument);
                } else {
                    self.computes_arguments = true;
                }
            }
        }
    }

    /// Computes the constants for phis that take instructions.
    #[cold]
    fn mention_constant_arguments(&mut self) {
        for edge in self.mir.blocks[self.block].successors.range() {
            let edge = self.mir.edges[edge];
            for index in (edge.arguments as usize..).take(edge.phis.len()) {
                if self.mir.arguments[index] != Value::NONE {
                    self.mir.arguments[index] = self.mention(self.mir.arguments[index]);
                }
            }
        }
    }

    fn select_block(&mut self, block: usize) {
        self.block = block;
        let span = self.function[self.mir.blocks[block].source].insts;
        self.cursor = span.end as usize - 1;
        self.source = self.function.schedule[self.cursor];
        let terminator = self.inst(self.source);
        self.in_order(|select| select.select_terminator(&terminator));
        // A constant that takes instructions must be ready before control can leave the block.
        let exits_early = matches!(terminator.op, Op::Invoke | Op::AsmGoto);
        if self.computes_arguments && !exits_early {
            self.in_order(Self::mention_constant_arguments);
        }
        let mut pad = None;
        while let Some(value) = self.next_needed(span.start as usize) {
            let inst = self.function[value];
            self.source = value;
            if !IS_SHARED[inst.op as usize] {
                self.in_order(|select| T::select(select, value, &inst));
                continue;
            }
            match inst.op {
                Op::Phi => break,
                Op::LandingPad => pad = Some(value),
                _ => self.in_order(|select| select.select_inst(value, &inst)),
            }
        }
        if self.computes_arguments && exits_early {
            self.in_order(Self::mention_constant_arguments);
        }
        if let Some(pad) = pad {
            self.select_landing_pad(pad);
        }
    }

    /// Moves the cursor back, as far as `start`, to an instruction that is named or has an effect.
    #[inline(always)]
    fn next_needed(&mut self, start: usize) -> Option<Value> {
        let (insts, values) = (&self.function.insts[..], &self.mir.values[..]);
        let mut earlier = &self.function.schedule[start..self.cursor];
        while let Some(&value) = earlier.split_off_last() {
            if values[value.index()].flags.has(ValueFlags::REQUIRED) || insts[value.index()].has_effect() {
                self.cursor = start + earlier.len();
                return Some(value);
            }
        }
        self.cursor = start;
        None
    }

    #[inline]
    fn select_terminator(&mut self, inst: &Inst) {
        match inst.op {
            Op::Jump | Op::Invoke | Op::AsmGoto => self.append(InstKind::Jump, 0, Traits::NONE, &[]),
            Op::Branch if self.mir.blocks[self.block].successors.len() == 1 => {
                self.append(InstKind::Jump, 0, Traits::NONE, &[]);
            }
            Op::Unreachable => {
                if self.settings.trap_unreachable {
                    T::select(self, self.source, &Inst { op: Op::Trap, ..*inst });
                }
                self.append(InstKind::Marker, 0, Traits::NONE, &[]);
            }
            Op::Dispatch => self.append(InstKind::Marker, 0, Traits::NONE, &[]),
            Op::Return if self.select_tail_call(inst) => self.cursor -= 1,
            _ => T::select(self, self.source, inst),
        }
    }

    /// For the operations of [`IS_SHARED`].
    #[inline(never)]
    fn select_inst(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Freeze if self.function[inst.input()].op == Op::Undef => {
                let zero = self.constant(inst.ty, 0);
                self.rename(value, zero);
            }
            Op::Freeze if inst.is_copy() => {
                self.append(InstKind::Marker, 0, Traits::NONE, &[write_tied(value, 1), read(inst.input())]);
            }
            Op::Freeze => self.rename(value, inst.input()),
            Op::Bitcast if self.target.class(inst.ty) == self.target.class(self.ty(inst.input())) => {
                self.rename(value, inst.input());
            }
            Op::TypeId => {
                let selector = self.catch_type(inst.input());
                let selector = self.constant(inst.ty, selector.into());
                self.rename(value, selector);
            }
            Op::Call if inline_asm::CAN_OCCUR && self.function[self.callee(inst)].op == Op::InlineAsm => {
                self.select_assembly(value, inst).unwrap_or_else(|error| self.refuse(error));
            }
            Op::Call if self.call_site(inst).flags.has(CallFlags::MUST_TAIL) => {
                self.refuse(error!(Unsupported, "a `musttail` call that cannot be a jump on this target"));
            }
            Op::Call if self.call_site(inst).flags.has(CallFlags::SAFEPOINT) => {
                self.select_mapped_call(value, inst).unwrap_or_else(|error| self.refuse(error));
            }
            Op::Alloca => {
                self.frame.is_dynamic = true;
                T::select(self, value, &inst.aux(T::alloca_align_log2(inst.align_log2())));
            }
            Op::StackRestore => {
                self.frame.is_dynamic = true;
                T::select(self, value, inst);
            }
            Op::FrameAddress | Op::ReturnAddress if inst.op == Op::FrameAddress || inst.levels() > 0 => {
                self.frame.has_frame_pointer = true;
                T::select(self, value, inst);
            }
            _ => T::select(self, value, inst),
        }
    }

    fn catch_type(&mut self, value: Value) -> u32 {
        let ty = type_information(self.function, value);
        *self.mir.selectors.entry(ty).or_insert_with(|| {
            self.mir.caught_types.push(ty);
            self.mir.caught_types.len() as u32
        })
    }

    fn select_landing_pad(&mut self, value: Value) {
        let pad = self.inst(value);
        let types: Vec<Value> = (self.function.clauses(&pad))
            .flat_map(|clause| match clause {
                Clause::Catch(ty) => vec![ty],
                Clause::Filter(types) => types.to_vec(),
            })
            .collect();
        for ty in types {
            self.catch_type(ty);
        }
        let [exception, selector] = self.target.registers().exception;
        let results = [write_fixed(value, exception), write_fixed(Value(value.0 + 1), selector)];
        let count = 1 + self.function.extras(value).take(1).count();
        self.append(InstKind::Marker, 0, Traits::NONE, &results[..count]);
    }

    fn apply_renaming(&mut self) {
        let Mir { values, operands, arguments, .. } = &mut *self.mir;
        let resolve = |value: &mut Value| {
            while let Some(info) =
                values.get(value.index()).filter(|info| info.flags.has(ValueFlags::RENAMED))
            {
                *value = info.same();
            }
        };
        operands.iter_mut().for_each(|operand| resolve(&mut operand.value));
        arguments.iter_mut().for_each(resolve);
    }
}

#[inline(never)]
fn reverse(insts: &mut [MachineInst]) {
    match insts {
        [first, second] => std::mem::swap(first, second),
        _ => insts.reverse(),
    }
}
