//! Walks a function's nodes in their final order, and has the target encode each instruction and edit.

use std::ops::Range;

use super::assembler::{Assembler, postpone};
use super::bundles::MAX_CONFINED_BYTES;
use super::context::JumpTable;
use super::funclets::{self, Run};
use super::layout::{Layout, Node};
use super::lines::Statements;
use super::shrink_wrap::FrameUse;
use super::{Emit, Label, LabelUse, Landing};
use crate::backend::regalloc::{Allocation, Edit};
use crate::backend::select::Selection;
use crate::backend::{Target, type_information};
use crate::ir::{Clause, Clearing, Function, FunctionFlags, Module, Op};
use crate::machine::{
    Action, Bank, ClassInfo, Code, Contents, FileType, InstKind, MachineInst, Mark, Mir, Operand, Platform,
    Recipe, Reg, RegisterFile, Settings, Step, Traits, TryRange, Unfinished, Units, Unwind,
};
use crate::support::{Error, Purpose, Random, Result, Span, bail, refill};

/// The most instructions and edits of a dispatch block that is copied in place of each jump to it, which
/// gives the branch predictor one history for each.
const COPIED_DISPATCH: usize = 10;
/// How much more often than the function's entry an innermost loop must run to be aligned.
const ALIGNED_LOOP: f32 = 4.0;

/// A call that may throw, between two labels.
pub(super) struct Invoke {
    pub start: Label,
    pub end: Label,
    pub unwind_edge: u32,
}

#[derive(Default)]
pub struct Emitter<L> {
    draft: Code,
    assembler: Assembler<L>,
    layout: Layout,
    tables: Vec<JumpTable<L>>,
    notes: Notes,
    statements: Statements,
}

#[derive(Default)]
struct Notes {
    invokes: Vec<Invoke>,
    /// Empty unless it has funclets.
    runs: Vec<Run>,
    /// For each node, if landings are marked.
    landings: Vec<Option<Landing>>,
    /// For each loop, whether its first node has been emitted.
    started: Vec<bool>,
    /// For each landing pad's block, its actions, once they are made.
    actions: Vec<Option<Span>>,
    /// Whether there is more to do for an instruction than to encode it.
    is_watched: bool,
    patch_offset: u32,
    /// Found at the first patchpoint.
    in_use: Option<super::stack_maps::InUse>,
    /// The node whose start has just been noted for a debugger.
    noted_block: Label,
    error: Option<Error>,
}

impl<L: LabelUse> Emitter<L> {
    /// Fills `code`, unless that must wait for the bytes of inline assembly.
    pub fn run<T: Target<LabelUse = L>>(
        &mut self,
        target: &T,
        (module, platform, settings, function): (&Module, &Platform, &Settings, &Function),
        selection: &mut Selection<T>,
        allocation: &Allocation,
        code: &mut Code,
    ) -> Result<Option<Box<Unfinished>>> {
        let Selection { mir, payloads, state, frame, .. } = selection;
        let header = &module.functions[function.index];
        let written =
            (allocation.written | frame.call_clobbers) & mir.callee_saved & !target.fixed_registers();
        frame.lay_out(target.registers(), (header, function), written, allocation.spill_bytes, |frame| {
            target.size_frame(state, frame)
        })?;
        let mut cleared = 0;
        if header.clearing != Clearing::NONE {
            if !T::CLEARS_REGISTERS {
                bail!(Unsupported, "the attribute `zero-call-used-regs` on this target");
            }
            cleared = cleared_units(header.clearing, target.registers(), mir, allocation);
        }
        let optimizes = settings.recipe == Recipe::O2;
        let has_labels = !header.labels.is_empty() || function.ops.has(Op::BlockAddress);
        self.layout.shrink_wrap.start = None;
        let has_frame = frame.saved != 0 || frame.adjustment != 0;
        if optimizes
            && has_frame
            && frame.headroom == 0
            && !platform.system.is_windows()
            && mir.mapped_calls.is_empty()
            && !settings.reorder_blocks
            && !module.is_wasm
            && !header
                .flags
                .has(FunctionFlags::NAKED | FunctionFlags::SIGN_LEAF_RETURN | FunctionFlags::VARIADIC)
        {
            self.layout.shrink_wrap.run(&FrameUse { function, mir, allocation });
        }
        self.layout.keeps_jumps = !optimizes && header.flags.has(FunctionFlags::UNOPTIMIZED);
        self.layout.run(function, mir, allocation, optimizes, has_labels);
        if settings.reorder_blocks {
            Random::new(settings.seed, Purpose::Blocks)
                .fork(header.symbol.0)
                .shuffle(&mut self.layout.order[1..]);
        }
        self.notes.runs.clear();
        if frame.has_funclets {
            self.notes.runs = funclets::group(function, mir, &mut self.layout, allocation)?;
        }
        self.assembler.reset(self.layout.node_count(), !optimizes);
        self.tables.clear();
        self.notes.invokes.clear();
        self.notes.in_use = None;
        let wants_text = settings.file_type == FileType::Assembly;
        self.draft.reset(wants_text);
        if settings.sandbox {
            self.draft.confine();
        }
        let is_apple = platform.system == crate::machine::System::MacOs;
        (self.draft.listing.is_apple, code.listing.is_apple) = (is_apple, is_apple);
        let aligns = optimizes && !header.flags.has(FunctionFlags::SMALL | FunctionFlags::COLD);
        let own_align = if aligns { T::PREFERRED_ALIGN.0 } else { T::INSTRUCTION_ALIGN };
        self.draft.align_log2 = own_align.max(module.symbol(header.symbol).align_log2);
        let mut emit = Emit {
            target,
            module,
            platform,
            settings,
            header,
            function,
            state,
            frame,
            code: &mut self.draft,
            mir,
            allocation,
            layout: &self.layout,
            assembler: &mut self.assembler,
            tables: &mut self.tables,
            cleared,
            block: 0,
            next: Label::NONE,
            otherwise: Label::NONE,
            trace: 0,
            framed: false,
            lacked_frame: false.into(),
            rows_suspended: false,
            open_map: None,
        };
        emit.emit_function(payloads, &mut self.notes, aligns);
        if emit.lacked_frame.get() {
            bail!(Internal, "a slot is used before the prologue");
        }

        if let Some(error) = self.notes.error.take() {
            return Err(error);
        }
        if let Some(debug) = function.debug() {
            self.statements.choose(debug, &mut self.draft.locations);
        }
        self.draft.labels.extend(header.labels.iter().map(|&(block, _)| self.layout.address_of(block).0));
        self.draft.prefix.extend_from_slice(&function.prefix);
        if frame.has_funclets {
            let tables = funclets::describe(function, mir, frame, &self.notes.runs, &self.notes.invokes)?;
            self.draft.exceptions.funclets = Some(Box::new(tables));
        } else if !self.notes.invokes.is_empty() {
            self.describe_exceptions(function, mir);
        }
        code.reset(wants_text);
        code.frame_bytes = frame.size();
        code.patch_offset = self.notes.patch_offset;
        code.has_dynamic_frame = frame.is_dynamic;
        if self.assembler.awaits_splices() {
            return Ok(Some(Box::new(postpone::<T>(&self.assembler, &self.draft))));
        }
        if settings.sandbox {
            return self.finish_confined::<T>(code).map(|()| None);
        }
        self.assembler.finish::<T>(&mut self.draft, code);
        Ok(None)
    }

    #[cold]
    fn finish_confined<T: Target<LabelUse = L>>(&mut self, code: &mut Code) -> Result<()> {
        self.draft.listing.enabled = code.listing.enabled;
        match &T::BUNDLES {
            Some(bundles) => self.assembler.finish_in_bundles(bundles, &mut self.draft, code),
            None => self.assembler.finish::<T>(&mut self.draft, code),
        }
        if code.offset() > MAX_CONFINED_BYTES {
            bail!(Unsupported, "a function of more than {MAX_CONFINED_BYTES} bytes in the sandbox");
        }
        Ok(())
    }

    /// The marks of the last function.
    pub fn marks(&self) -> &[(u32, Mark)] {
        &self.draft.marks
    }

    fn describe_exceptions(&mut self, function: &Function, mir: &Mir) {
        let exceptions = &mut self.draft.exceptions;
        exceptions.types.extend_from_slice(&mir.caught_types);
        refill(&mut self.notes.actions, mir.blocks.len(), None);
        let selector = |value| mir.selector(type_information(function, value)).unwrap_or_default();
        for invoke in &self.notes.invokes {
            let block = mir.edges[invoke.unwind_edge as usize].to as usize;
            let actions = *self.notes.actions[block].get_or_insert_with(|| {
                let start = exceptions.actions.len();
                let insts = function.insts_of(mir.blocks[block].source).iter().map(|&value| &function[value]);
                for pad in insts.filter(|inst| inst.op == Op::LandingPad).take(1) {
                    exceptions.actions.extend(function.clauses(pad).map(|clause| match clause {
                        Clause::Catch(ty) => Action::Catch(selector(ty)),
                        Clause::Filter(types) => Action::Filter(Span::append(
                            &mut exceptions.filters,
                            types.iter().copied().map(selector),
                        )),
                    }));
                    if pad.is_cleanup() && exceptions.actions.len() > start {
                        exceptions.actions.push(Action::Cleanup);
                    }
                }
                Span::new(start, exceptions.actions.len())
            });
            let [start, end, landing] =
                [invoke.start, invoke.end, self.layout.label_of_edge(invoke.unwind_edge)]
                    .map(|label| label.0);
            exceptions.ranges.push(TryRange { start, end, landing, actions });
        }
    }
}

#[cold]
fn cleared_units(clearing: Clearing, registers: &RegisterFile, mir: &Mir, allocation: &Allocation) -> Units {
    let mut units = allocation.allocatable;
    if clearing.has(Clearing::USED) {
        // A filter may have left out a register that an instruction demands.
        let named = mir.operands.iter().filter(|operand| operand.reg != Reg::NONE);
        units = named.fold(allocation.written, |used, operand| used | operand.reg.unit());
    }
    let is_wanted =
        |class: &&ClassInfo| class.bank == Bank::Integer || !clearing.has(Clearing::ONLY_INTEGERS);
    let members = registers.classes.iter().filter(is_wanted).fold(0, |all, class| all | class.members);
    units & members & !mir.callee_saved
}

impl<T: Target> Emit<'_, T> {
    #[inline(never)]
    fn emit_function(&mut self, payloads: &[T::Instruction], notes: &mut Notes, aligns: bool) {
        if let Some(own) = notes.runs.first_mut() {
            own.start = self.label_here();
        }
        if let Some(debug) = self.function.debug() {
            self.begin_lines(debug);
        }
        notes.landings.clear();
        notes.is_watched = self.function.debug().is_some()
            || self.settings.observer().is_some()
            || self.settings.max_nops != 0;
        self.observe(Step::Prologue, &[]);
        if let Some(data) = &self.header.prologue {
            notes.error = self.emit_prologue_data(data).err();
        }
        if self.header.is_redirectable {
            T::leave_room_for_jump(self);
        }
        if self.marks_targets() {
            self.find_landings(&mut notes.landings);
            T::mark_landing(self, Landing::Call);
        } else if self.bundles().is_some() {
            self.find_landings(&mut notes.landings);
        }
        notes.patch_offset = self.code.offset();
        if let Some(hooks) = &self.header.hooks {
            notes.error = notes.error.take().or(self.emit_hooks(hooks).err());
        }
        T::begin_function(self);
        refill(&mut notes.started, self.mir.loops.len(), false);
        let start = self.layout.shrink_wrap.start;
        if start.is_none() && !self.header.flags.has(FunctionFlags::NAKED) {
            T::prologue(self);
            self.framed = true;
        }
        let order = &self.layout.order;
        self.emit_nodes(
            &order[..notes.runs.first().map_or(order.len(), |own| own.nodes.end)],
            payloads,
            notes,
            aligns,
        );
        for index in 1..notes.runs.len() {
            self.emit_funclet(index, payloads, notes);
        }
        self.mark(Mark::End);
        self.emit_tables();
    }

    #[cold]
    fn emit_funclet(&mut self, index: usize, payloads: &[T::Instruction], notes: &mut Notes) {
        if std::mem::take(&mut self.rows_suspended) {
            self.code.unwind(Unwind::Recall);
        }
        let run = &mut notes.runs[index];
        (run.start, run.first_invoke) = (self.label_here(), notes.invokes.len());
        let (pad, nodes) = (self.function.pad(run.pad), &self.layout.order[run.nodes.clone()]);
        self.observe(Step::Prologue, &[]);
        T::begin_funclet(self, index as u32 - 1, pad);
        // No state of the encoder holds on from the code before.
        self.block = usize::MAX;
        if nodes.first() != Some(&self.label_of(pad.block)) {
            T::jump(self, self.label_of(pad.block));
        }
        if !nodes.is_empty() {
            self.emit_nodes(nodes, payloads, notes, false);
        }
    }

    #[inline(never)]
    fn emit_nodes(&mut self, order: &[Label], payloads: &[T::Instruction], notes: &mut Notes, aligns: bool) {
        let (start, mut prologue_rows) = (self.layout.shrink_wrap.start, None);
        for (index, &label) in order.iter().enumerate() {
            self.next = order.get(index + 1).copied().unwrap_or(Label::NONE);
            if std::mem::take(&mut self.rows_suspended) {
                self.code.unwind(Unwind::Recall);
            }
            if start.is_some() {
                self.switch_frame(label, &prologue_rows);
            }
            if aligns {
                self.align_loop(label, &mut notes.started);
            }
            self.bind(label);
            if notes.is_watched {
                self.observe(Step::Label, &[]);
                match self.layout.node(label) {
                    Node::Block(block) => self.note_block(block),
                    Node::Edge(edge) => self.note_edge(edge),
                }
                notes.noted_block = label;
            }
            if let Some(&Some(landing)) = notes.landings.get(label.index()) {
                match self.bundles() {
                    Some(bundles) if landing == Landing::JumpTable && !bundles.lands_on_cases => {}
                    Some(_) => self.bind_landing(label),
                    None => T::mark_landing(self, landing),
                }
            }
            if self.header.personality.is_some() && self.leads_to_landing_pad(label) {
                T::begin_landing_pad(self);
            }
            if start == Some(self.layout.node(label)) {
                prologue_rows = Some(self.late_prologue());
            }
            let onward = match self.layout.node(label) {
                Node::Edge(edge) if self.layout.ends_in_copy(self.mir, edge) => {
                    self.emit_edge(edge);
                    self.emit_block(self.mir.edges[edge].to as usize, payloads, notes)
                }
                Node::Block(block) => self.emit_block(block, payloads, notes),
                Node::Edge(edge) => self.emit_edge(edge),
            };
            if onward != Label::NONE && onward != self.next {
                match self.layout.node(onward) {
                    Node::Block(block)
                        if aligns && start != Some(Node::Block(block)) && self.is_worth_copying(block) =>
                    {
                        _ = self.emit_block(block, payloads, notes)
                    }
                    _ => {
                        self.observe(Step::Jump, &[]);
                        T::jump(self, onward)
                    }
                }
            } else if self.layout.keeps_jumps && onward != Label::NONE && self.only_jumps(label) {
                self.nop();
            }
        }
        self.pad_the_end(order[order.len() - 1]);
        if let Some(bundles) = self.bundles() {
            self.align(bundles.log2);
        }
    }

    #[inline]
    fn observe(&mut self, step: Step, operands: &[Operand]) {
        if self.settings.observer().is_some() {
            self.code.step(step, operands);
        }
    }

    /// Emits a prologue that is not first, and returns its unwind rows. The state before it is remembered.
    fn late_prologue(&mut self) -> Range<usize> {
        self.code.unwind(Unwind::Remember);
        let first = self.code.unwind.len();
        self.framed = true;
        self.observe(Step::Prologue, &[]);
        T::prologue(self);
        first..self.code.unwind.len()
    }

    /// Makes the unwind rows say whether the node at `label` has the frame.
    fn switch_frame(&mut self, label: Label, prologue_rows: &Option<Range<usize>>) {
        let Some(rows) = prologue_rows else { return };
        match (self.framed, self.layout.is_framed(self.mir, label)) {
            (true, false) => {
                [Unwind::Recall, Unwind::Remember].into_iter().for_each(|row| self.code.unwind(row))
            }
            (false, true) => rows.clone().for_each(|index| self.code.unwind(self.code.unwind[index].1)),
            _ => return,
        }
        self.framed = !self.framed;
    }

    fn only_jumps(&self, label: Label) -> bool {
        let Node::Block(block) = self.layout.node(label) else { return false };
        let source = self.mir.blocks[block].source;
        self.function[source].insts.len() == 1 && self.function.terminator(source).op == Op::Jump
    }

    fn leads_to_landing_pad(&self, label: Label) -> bool {
        let block = match self.layout.node(label) {
            Node::Block(block) => block,
            Node::Edge(edge) => self.mir.edges[edge].to as usize,
        };
        self.mir.blocks[block].is_landing_pad
    }

    /// A return address or a label must not lie past the end, in whatever comes next.
    fn pad_the_end(&mut self, last: Label) {
        if let Node::Block(block) = self.layout.node(last)
            && self.function.terminator(self.mir.blocks[block].source).op == Op::Unreachable
        {
            self.nop();
        }
    }

    pub fn nop(&mut self) {
        crate::machine::text!(self.code, "nop");
        T::pad(self.code, 1 << T::INSTRUCTION_ALIGN);
    }

    /// Inserts the random no-ops that precede instruction number `index`.
    #[cold]
    fn insert_nops(&mut self, index: u32) {
        let mut random =
            Random::new(self.settings.seed, Purpose::Nops).fork(self.header.symbol.0).fork(index);
        for _ in 0..self.settings.max_nops {
            if random.below(100) < self.settings.nop_percentage.into() {
                self.nop();
                // An encoder that revises its last instructions does not look back past a label.
                self.label_here();
            }
        }
    }

    fn find_landings(&self, landings: &mut Vec<Option<Landing>>) {
        landings.resize(self.layout.node_count(), None);
        for block in &self.mir.blocks {
            let (landing, direct) = match self.function.terminator(block.source).op {
                Op::IndirectJump => (Landing::Jump, 0),
                Op::Invoke | Op::AsmGoto => (Landing::Jump, 1),
                Op::JumpTable => (Landing::JumpTable, 0),
                _ => continue,
            };
            for edge in block.successors.range().skip(direct) {
                let known = &mut landings[self.layout.label_of_edge(edge as u32).index()];
                *known = Some(known.filter(|&known| known == Landing::Jump).unwrap_or(landing));
            }
        }
    }

    #[inline]
    fn align_loop(&mut self, label: Label, started: &mut [bool]) {
        let blocks = &self.mir.blocks;
        let index = match self.layout.node(label) {
            Node::Block(block) => blocks[block].innermost,
            Node::Edge(edge) => {
                let edge = &self.mir.edges[edge];
                blocks[edge.from as usize].innermost.min(blocks[edge.to as usize].innermost)
            }
        } as usize;
        if !std::mem::replace(&mut started[index], true)
            && index != 0
            && T::PREFERRED_ALIGN.1 > T::INSTRUCTION_ALIGN
            && self.target.aligns_loops()
        {
            let is_innermost = self.mir.loops.get(index + 1).is_none_or(|next| next.parent as usize != index);
            if is_innermost && blocks[self.mir.loops[index].first as usize].frequency >= ALIGNED_LOOP {
                self.align(T::PREFERRED_ALIGN.1);
            }
        }
    }

    fn is_worth_copying(&self, number: usize) -> bool {
        let block = &self.mir.blocks[number];
        let size = block.insts.len() + self.allocation.block_edits(number).len();
        let insts = &self.mir.insts[block.insts.range()];
        let limit = match self.function.terminator(block.source).op {
            Op::IndirectJump => COPIED_DISPATCH,
            Op::Return if self.frame.saved == 0 => 2,
            _ => 0,
        };
        size <= limit && insts.iter().all(|inst| inst.kind == InstKind::Target)
    }

    /// Returns where control goes on, if it does.
    #[inline(always)]
    fn emit_block(&mut self, block: usize, payloads: &[T::Instruction], notes: &mut Notes) -> Label {
        // In a random order, the moves of the edge from the last block may stand elsewhere.
        let continues = self.settings.recipe == Recipe::O2
            && !self.settings.reorder_blocks
            && matches!(*self.mir.predecessors(block), [edge] if self.mir.edges[edge as usize].from as usize == self.block);
        self.trace += u32::from(!continues);
        (self.block, self.otherwise) = (block, Label::NONE);
        if notes.is_watched {
            self.emit_insts::<true>(block, payloads, notes)
        } else {
            self.emit_insts::<false>(block, payloads, notes)
        }
    }

    #[inline(never)]
    fn emit_insts<const WATCHED: bool>(
        &mut self,
        block: usize,
        payloads: &[T::Instruction],
        notes: &mut Notes,
    ) -> Label {
        if WATCHED {
            self.observe(Step::Block(block), &[]);
            if std::mem::replace(&mut notes.noted_block, Label::NONE) != Label::new(block) {
                self.note_block(block);
            }
        }
        let span = self.mir.blocks[block].insts;
        let mut edits = self.allocation.block_edits(block);
        let (insts, all_operands) = (&self.mir.insts[span.range()], &self.mir.operands[..]);
        for (index, inst) in (span.start..).zip(insts) {
            if WATCHED {
                self.note_location(inst);
            }
            while let [edit, rest @ ..] = edits
                && edit.before == index
            {
                if WATCHED {
                    self.observe_edit(edit);
                }
                self.emit_edit(edit, inst.traits.has(Traits::READS_FLAGS));
                edits = rest;
            }
            let operands = &all_operands[inst.operands.range()];
            if WATCHED {
                self.observe(Step::Inst(*inst), operands);
                self.mark(Mark::Inst { index, is_delayed: false });
                if inst.kind == InstKind::Target {
                    self.insert_nops(index);
                }
            }
            match inst.kind {
                InstKind::Target if inst.traits.has(Traits::SIDE_EXIT) => {
                    self.emit_invoke(&payloads[inst.payload as usize], operands, notes)
                }
                InstKind::Target => T::encode(self, &payloads[inst.payload as usize], operands),
                InstKind::Jump => {
                    return match self.layout.inline_edge(self.mir, block) {
                        Some(edge) => {
                            if WATCHED && !self.allocation.edge_edits(edge).is_empty() {
                                self.mark(Mark::Edge(edge as u32));
                            }
                            self.emit_edge(edge)
                        }
                        None => self.successor(0),
                    };
                }
                InstKind::Assembly if !crate::backend::inline_asm::CAN_OCCUR => {}
                InstKind::Assembly => self.emit_template(inst, notes),
                InstKind::Mapped => self.emit_with_map(inst, payloads, notes),
                InstKind::Marker => {}
            }
        }
        self.otherwise
    }

    #[inline(never)]
    fn emit_invoke(&mut self, call: &T::Instruction, operands: &[Operand], notes: &mut Notes) {
        let (start, end) = (self.new_label(), self.new_label());
        self.bind(start);
        T::encode(self, call, operands);
        self.bind(end);
        let unwind_edge = self.mir.blocks[self.block].successors.end - 1;
        notes.invokes.push(Invoke { start, end, unwind_edge });
    }

    #[cold]
    fn emit_with_map(&mut self, inst: &MachineInst, payloads: &[T::Instruction], notes: &mut Notes) {
        self.trace += 1;
        let mut in_use = notes.in_use;
        let outcome = self.emit_mapped(inst, &mut in_use, |emit, operands| {
            let call = &payloads[inst.payload as usize];
            if inst.traits.has(Traits::SIDE_EXIT) {
                emit.emit_invoke(call, operands, notes)
            } else {
                T::encode(emit, call, operands)
            }
        });
        notes.in_use = in_use;
        if let Err(error) = outcome {
            notes.error.get_or_insert(error.at(inst.source));
        }
    }

    #[cold]
    fn emit_template(&mut self, inst: &MachineInst, notes: &mut Notes) {
        self.trace += 1;
        let asm = self.mir.asms[inst.payload as usize];
        let arguments = &self.mir.asm_arguments[asm.arguments.range()];
        let staged = &self.mir.asm_staged[asm.staged.range()];
        if let Err(error) = self.emit_assembly(asm, arguments, staged, self.mir.operands(inst)) {
            notes.error.get_or_insert(error.at(inst.source));
        }
    }

    #[inline(always)]
    fn emit_edge(&mut self, edge: usize) -> Label {
        self.observe(Step::Edge(edge), &[]);
        let edits = self.allocation.edge_edits(edge);
        if !edits.is_empty() {
            self.emit_edits(edits);
        }
        self.layout.label_of_block(self.mir.edges[edge].to)
    }

    #[inline(never)]
    fn emit_edits(&mut self, edits: &[Edit]) {
        for edit in edits {
            self.observe_edit(edit);
            self.emit_edit(edit, false);
        }
    }

    #[inline]
    fn observe_edit(&mut self, edit: &Edit) {
        self.observe(Step::Move { value: edit.value, to: edit.to, from: edit.from }, &[]);
        self.mark(Mark::Move { value: edit.value, to: edit.to, from: edit.from, is_delayed: false });
    }

    #[inline(always)]
    fn emit_edit(&mut self, edit: &Edit, keep_flags: bool) {
        let class = self.mir.values[edit.value.index()].class;
        if edit.to == Reg::NONE {
            let (base, offset) = self.spill_slot(edit.value);
            T::spill(self, class, edit.from, base, offset);
        } else if edit.from != Reg::NONE {
            T::copy(self, class, edit.to, edit.from);
        } else if self.mir.is_constant(edit.value) {
            T::materialize(self, edit.to, &self.function[edit.value], keep_flags);
        } else {
            let (base, offset) = self.spill_slot(edit.value);
            T::reload(self, class, edit.to, base, offset);
        }
    }

    fn emit_tables(&mut self) {
        for index in 0..self.tables.len() {
            let table = self.tables[index];
            if index == 0 {
                self.observe(Step::Tables, &[]);
                self.align(self.bundles().map_or(2, |bundles| bundles.entry_log2));
                // In the sandbox, entries are instructions.
                if !self.code.is_confined {
                    self.code.switch_to(Contents::Data);
                }
            }
            self.bind(table.label);
            for edge in self.function[table.block].successors.range() {
                self.refer_from(table.kind, self.layout.label_of_edge(self.mir.edge_of[edge]), table.base);
            }
        }
    }
}
