//! Replaces calls by copies of their callees.
//!
//! A block is split where a callee of several blocks goes in. Until all is done, phis go on naming its first part.

use super::super::entries::Entries;
use super::policy::Site;
use super::unwinding::{self, Handler};
use crate::ir::{
    Block, CallFlags, Copier, Editor, Function, FunctionFlags, Inst, Module, Op, PassingFlags, Slot, Type,
    Value,
};
use crate::support::{Span, refill};

#[derive(Default)]
pub struct Splicer {
    /// The slots that each inlined call has brought.
    pub frames: Vec<Span>,
    /// For each call site, its number among those chosen.
    chosen: Vec<usize>,
    blocks: Vec<Block>,
    /// The blocks that were split, each with its last part.
    splits: Vec<(Block, Block)>,
    arguments: Vec<Value>,
    returns: Vec<(Block, Value)>,
    entries: Entries,
}

/// Makes all phis name the last part of each block that was split.
pub(super) fn rename_splits(function: &mut Function, splits: &mut Vec<(Block, Block)>) {
    if !splits.is_empty() {
        let mut ends: Vec<_> = (0..function.blocks.len()).map(Block::new).collect();
        splits.drain(..).for_each(|(first, last)| ends[first.index()] = last);
        for block in &mut function.phi_blocks {
            *block = ends.get(block.index()).copied().unwrap_or(*block);
        }
    }
}

impl Splicer {
    /// It leaves aliases, and the graph, phis and use counts stale.
    pub(super) fn run(
        &mut self,
        module: &Module,
        function: &mut Function,
        sites: &[Site],
        copier: &mut Copier,
    ) {
        let resumed = sites.iter().filter(|site| site.callee.function.ops.has(Op::Resume));
        let bodies = unwinding::open_pads(function, resumed.map(|site| site.call));
        refill(&mut self.chosen, function.calls.len(), usize::MAX);
        self.frames.clear();
        self.blocks.clear();
        for (number, site) in sites.iter().enumerate() {
            self.chosen[function[site.call].site()] = number;
            self.blocks.push(function[site.call].block);
        }
        self.blocks.sort_unstable();
        self.blocks.dedup();
        for index in 0..self.blocks.len() {
            let (block, mut thrower) = (self.blocks[index], None);
            let (mut edges, mut editor) = (function[block].successors, Editor::new(function));
            let insts = editor.begin(block);
            for at in insts.range() {
                let value = editor.function.schedule[at];
                let inst = editor.function[value];
                let Some(site) = (inst.op == Op::Call).then(|| sites.get(self.chosen[inst.site()])).flatten()
                else {
                    editor.keep(value);
                    continue;
                };
                let is_invoked = editor.function.calls[inst.site()].flags.has(CallFlags::INVOKE);
                let unwinds = is_invoked && site.callee.may_throw;
                let copied = self.inline(module, &mut editor, site, copier, unwinds);
                if is_invoked {
                    let invoke = editor.function.schedule[insts.end as usize - 1];
                    editor.function.redefine(invoke, Inst::nullary(Op::Jump, Type::VOID));
                    edges.end -= 1;
                    thrower = unwinds.then_some((copied, editor.function.edges[edges.end as usize].to));
                }
            }
            editor.end();
            let last = editor.block();
            function[last].successors = edges;
            self.splits.extend((last != block).then_some((block, last)));
            if let Some((copied, pad)) = thrower {
                let handler = Handler { pad, body: unwinding::body_of(&bodies, pad), like: last };
                handler.take_over(function, copied, &mut self.splits, &mut self.entries.edges);
            }
        }
        rename_splits(function, &mut self.splits);
        self.entries.add(function, |_, exception, value| value.unwrap_or(Value(exception)));
    }

    /// Appends the callee to the open block, and leaves the block open that follows it. Returns the blocks between.
    fn inline(
        &mut self,
        module: &Module,
        editor: &mut Editor,
        site: &Site,
        copier: &mut Copier,
        unwinds: bool,
    ) -> Span {
        let (call, callee) = (editor.function[site.call], &site.callee.function);
        let (first_slot, first_site) = (editor.function.slots.len(), editor.function.calls.len());
        let pointer = module.types.pointer().without_pointers();
        editor.location = call.location;
        self.pass_arguments(editor, &call, callee, pointer);
        let stack = callee.ops.has(Op::Alloca).then(|| editor.push(Inst::nullary(Op::StackSave, pointer)));
        let first = Block::new(editor.function.blocks.len());
        let is_straight =
            !unwinds && callee.blocks.len() == 1 && callee.terminator(Block(0)).op == Op::Return;
        if !is_straight {
            editor.jump(first);
        }
        copier.append(callee, editor.function, &self.arguments, call.location);
        self.frames.push(Span::new(first_slot, editor.function.slots.len()));
        let has_no_builtins = module.functions[callee.index].flags.has(FunctionFlags::NO_BUILTINS);
        for site in &mut editor.function.calls[first_site..] {
            site.flags = site.flags.without(CallFlags::TAIL) | CallFlags::NO_BUILTIN.when(has_no_builtins);
        }
        self.returns.clear();
        let copied = Span::new(first.index(), editor.function.blocks.len());
        if is_straight {
            self.absorb(editor, first);
        } else {
            self.continue_after(editor, copied);
        }
        match *self.returns {
            _ if call.ty == Type::VOID => {}
            [] => editor.function[site.call] = Inst::nullary(Op::Undef, call.ty),
            [(_, result)] => editor.function.replace(site.call, result),
            _ => {
                let phi = editor.function.phi(call.ty, &self.returns);
                editor.function.redefine(site.call, phi);
                editor.function.ops.insert(Op::Phi);
                editor.keep(site.call);
            }
        }
        if let Some(stack) = stack {
            editor.push(Inst::unary(Op::StackRestore, Type::VOID, stack));
        }
        copied
    }

    fn pass_arguments(&mut self, editor: &mut Editor, call: &Inst, callee: &Function, pointer: Type) {
        self.arguments.clear();
        self.arguments.extend_from_slice(&editor.function.list(call)[1..]);
        let given = editor.function.calls[call.site()].passings as usize;
        for (index, (argument, &(_, passing))) in self.arguments.iter_mut().zip(&callee.params).enumerate() {
            if passing.flags.has(PassingFlags::BY_VALUE) {
                let function = &mut *editor.function;
                let copy = function.add(Inst::with_bits(Op::Slot, pointer, function.slots.len() as u32, 0));
                function.slots.push(Slot::new(passing.size.max(1).into(), passing.align_log2));
                function.ops.insert(Op::Slot);
                let align_log2 = passing.align_log2.min(function.passings[given + index].align_log2);
                let size = function.constant(pointer, passing.size.into());
                editor.push(Inst::new(Op::MemCopy, Type::VOID, [copy, *argument, size]).aux(align_log2));
                *argument = copy;
            }
        }
    }

    /// Makes the one copied block, which ends the schedule, a part of the open one.
    fn absorb(&mut self, editor: &mut Editor, copy: Block) {
        let (block, function) = (editor.block(), &mut *editor.function);
        self.returns.extend(function.list(function.terminator(copy)).iter().map(|&result| (block, result)));
        for at in function[copy].insts.range() {
            function.insts[function.schedule[at].index()].block = block;
        }
        function.schedule.pop();
        function.blocks.pop();
    }

    /// Opens a new block, to which the returns of the `copied` ones jump.
    fn continue_after(&mut self, editor: &mut Editor, copied: Span) {
        let (next, function) = (editor.function.add_block(), &mut *editor.function);
        for block in copied.range().map(Block::new) {
            let terminator = function.terminator(block);
            if terminator.op == Op::Return {
                self.returns.extend(function.list(terminator).iter().map(|&result| (block, result)));
                unwinding::jump_instead(function, block, next);
            }
        }
        editor.begin(next);
    }
}
