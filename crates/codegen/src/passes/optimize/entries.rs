//! Gives phis their entries for new edges, all at once, so that each phi is copied only once.

use crate::ir::{Block, Function, Op, Value};
use crate::support::Span;

/// An edge on which phis take what they do from `like`. `tag` is for the pass that made it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewEdge {
    pub to: Block,
    pub from: Block,
    pub like: Block,
    pub tag: u32,
}

#[derive(Default)]
pub struct Entries {
    pub edges: Vec<NewEdge>,
    /// For each block, the last phi that named it, and its value there.
    named: Vec<(Value, Value)>,
}

impl Entries {
    /// Takes all `edges`. `adapt` makes the new entry from that for `like`, if the phi has one.
    pub fn add(&mut self, function: &mut Function, adapt: impl Fn(&Function, u32, Option<Value>) -> Value) {
        self.edges.retain(|edge| function[function.insts_of(edge.to)[0]].op == Op::Phi);
        self.edges.sort_unstable();
        self.edges.dedup();
        self.named.clear();
        self.named.resize(
            if self.edges.is_empty() { 0 } else { function.blocks.len() },
            (Value::NONE, Value::NONE),
        );
        for edges in self.edges.chunk_by(|a, b| a.to == b.to) {
            for at in function.phis(edges[0].to).range() {
                let phi = function.schedule[at];
                let (inst, blocks, values) = (function[phi], function.phi_blocks.len(), function.lists.len());
                function.incoming(&inst).for_each(|(from, value)| self.named[from.index()] = (phi, value));
                function
                    .phi_blocks
                    .extend_from_within(inst.first_block()..inst.first_block() + inst.span().len());
                function.lists.extend_from_within(inst.span().range());
                for edge in edges {
                    let (user, value) = self.named[edge.like.index()];
                    let value = adapt(function, edge.tag, (user == phi).then_some(value));
                    function.phi_blocks.push(edge.from);
                    function.lists.push(value);
                }
                function[phi] =
                    inst.with_inputs([Value::new(blocks)]).with_list(Span::new(values, function.lists.len()));
            }
        }
        self.edges.clear();
    }
}

/// Makes the phis of `block` name `new` for `old`.
pub fn rename(function: &mut Function, block: Block, old: Block, new: Block) {
    for at in function.phis(block).range() {
        let phi = function[function.schedule[at]];
        let blocks = &mut function.phi_blocks[phi.first_block()..][..phi.span().len()];
        blocks.iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
    }
}

/// What `phi` takes from `block`.
pub fn entry_from(function: &Function, phi: Value, block: Block) -> Option<Value> {
    function.incoming(&function[phi]).find(|entry| entry.0 == block).map(|entry| entry.1)
}

/// Makes `phi` take `value` from `block`.
pub fn set_entry(function: &mut Function, phi: Value, block: Block, value: Value) {
    let inst = function[phi];
    let position = function.incoming(&inst).position(|entry| entry.0 == block);
    if let Some(position) = position {
        function.lists[inst.span().start as usize + position] = value;
    }
}
