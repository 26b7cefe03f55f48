//! Inlining at an `invoke`: whatever the callee throws, or resumes, goes to the landing pad around it.

use super::super::entries::NewEdge;
use super::body::may_throw;
use super::splice::rename_splits;
use crate::ir::{Block, CallFlags, Edge, Editor, Function, Inst, Op, Type, Value};
use crate::support::Span;

fn pad_in(function: &Function, block: Block) -> Value {
    function.schedule[function.phis(block).end as usize]
}

/// The landing pad that `call` unwinds to.
pub fn pad_of(function: &Function, call: &Inst) -> Option<Value> {
    let is_invoked = function.calls[call.site()].flags.has(CallFlags::INVOKE);
    is_invoked.then(|| pad_in(function, function.successors(call.block)[1].to))
}

/// Makes the terminator of `block` a jump.
pub fn jump_instead(function: &mut Function, block: Block, to: Block) {
    function.redefine(
        function.schedule[function[block].insts.end as usize - 1],
        Inst::nullary(Op::Jump, Type::VOID),
    );
    function[block].successors = Span::append(&mut function.edges, [Edge::to(to)]);
    function.ops.insert(Op::Jump);
}

/// Splits the blocks that these calls unwind to behind their landing pads, so that a `resume` can jump to the rest.
/// Returns each of them with that *body*, in order. The old phis and the exception become phis of the body.
pub fn open_pads(function: &mut Function, calls: impl Iterator<Item = Value>) -> Vec<(Block, Block)> {
    let pads = calls.filter_map(|call| pad_of(function, &function[call]));
    let mut bodies: Vec<_> = pads.map(|pad| (function[pad].block, Block::NONE)).collect();
    bodies.sort_unstable();
    bodies.dedup();
    bodies.iter_mut().for_each(|entry| entry.1 = function.add_block());
    rename_splits(function, &mut bodies.clone());
    for &(block, body) in &bodies {
        let (insts, head) = (function[block].insts.range(), function.phis(block).len() + 1);
        function[body].successors = function[block].successors;
        let mut editor = Editor::new(function);
        editor.begin(block);
        for at in insts.start..insts.start + head {
            let value = editor.function.schedule[at];
            let inst = editor.function[value];
            editor.location = inst.location;
            // The stale entries tell what a `resume` is to bring from each call.
            let mut entries =
                if inst.op == Op::Phi { editor.function.incoming(&inst).collect() } else { Vec::new() };
            entries.push((block, editor.push(inst)));
            let phi = editor.function.phi(inst.ty, &entries);
            editor.function.redefine(value, phi);
        }
        editor.jump(body);
        editor.begin(body);
        insts.for_each(|at| editor.keep(editor.function.schedule[at]));
        editor.end();
        function.ops.insert(Op::Phi);
    }
    bodies
}

pub fn body_of(bodies: &[(Block, Block)], pad: Block) -> Block {
    bodies.binary_search_by_key(&pad, |entry| entry.0).map_or(Block::NONE, |found| bodies[found].1)
}

/// Where an inlined invoke unwound to.
pub struct Handler {
    pub pad: Block,
    /// Only if the callee resumes.
    pub body: Block,
    /// The block that the phis there will name for the invoke.
    pub like: Block,
}

impl Handler {
    /// Leads all exceptions from the `copied` blocks here.
    pub fn take_over(
        &self,
        function: &mut Function,
        copied: Span,
        splits: &mut Vec<(Block, Block)>,
        edges: &mut Vec<NewEdge>,
    ) {
        let outer = function[pad_in(function, self.pad)];
        for block in copied.range().map(Block::new) {
            let first = pad_in(function, block);
            if function[first].op == Op::LandingPad {
                let (inner, start) = (function[first], function.lists.len());
                function.lists.extend_from_within(inner.span().range());
                function.lists.extend_from_within(outer.span().range());
                function[first] =
                    inner.with_list(Span::new(start, function.lists.len())).aux(inner.aux | outer.aux);
            }
            let last = self.invoke_calls(function, block, edges);
            splits.extend((last != block).then_some((block, last)));
            let terminator = *function.terminator(last);
            if terminator.op == Op::Resume {
                jump_instead(function, last, self.body);
                edges.push(NewEdge { to: self.body, from: last, like: self.like, tag: terminator.input().0 });
            }
        }
    }

    /// Splits `block` after each call that may throw, and returns its last part.
    fn invoke_calls(&self, function: &mut Function, block: Block, edges: &mut Vec<NewEdge>) -> Block {
        if !function.insts_of(block).iter().any(|&value| may_throw(function, &function[value])) {
            return block;
        }
        let (successors, mut editor) = (function[block].successors, Editor::new(function));
        for at in editor.begin(block).range() {
            let value = editor.function.schedule[at];
            let inst = editor.function[value];
            editor.keep(value);
            if may_throw(editor.function, &inst) {
                editor.function.calls[inst.site()].flags |= CallFlags::INVOKE;
                edges.push(NewEdge { to: self.pad, from: editor.block(), like: self.like, tag: 0 });
                let next = editor.function.add_block();
                editor.location = inst.location;
                editor.terminate(Inst::nullary(Op::Invoke, Type::VOID), [Edge::to(next), Edge::to(self.pad)]);
                editor.begin(next);
            }
        }
        editor.end();
        let last = editor.block();
        function[last].successors = successors;
        last
    }
}
