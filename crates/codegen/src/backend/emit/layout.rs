//! Puts blocks in their final order, so that the frequent edges fall through.
//!
//! A *node* is a block, or the moves of an edge that cannot go at the end of its source. Nodes are also
//! the first labels. Blocks that only jump are left out. At `-O2`, edges join nodes into chains from the most
//! frequent down, and the chains keep the order of their earliest blocks, with the cold ones last.

use super::Label;
use super::shrink_wrap::ShrinkWrap;
use crate::backend::regalloc::Allocation;
use crate::ir::{Block, Function, Op};
use crate::machine::{InstKind, Mir};
use crate::support::refill;

/// An edge that needs a whole jump to miss counts for more than one side of a branch.
const JUMP_BONUS: f32 = 2.0;
/// A chain is cold if it runs this much less often than the entry of its loop, or than the function.
const COLD: f32 = 1.0 / 200.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Node {
    Block(usize),
    Edge(usize),
}

#[derive(Clone, Copy)]
struct Link {
    next: Label,
    /// For the first and last node of a chain, the node at its other end.
    other_end: Label,
    has_previous: bool,
    /// The node that should follow once the loop that it leaves is placed.
    exit: Label,
    /// Some node is meant to come before or after it, though perhaps not in one chain.
    previous_taken: bool,
    next_taken: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    from: Label,
    to: Label,
    leaves_loop: bool,
}

#[derive(Default)]
pub struct Layout {
    pub order: Vec<Label>,
    pub shrink_wrap: ShrinkWrap,
    /// Whether a block that only jumps has an instruction, for a debugger to stop at.
    pub keeps_jumps: bool,
    /// For each node, the label that stands for it: its own, or that of where it only jumps to.
    labels: Vec<Label>,
    blocks: usize,
    /// For each IR block, if the function has an indirect jump or labels.
    addresses: Vec<Label>,
    links: Vec<Link>,
    candidates: Vec<Candidate>,
    keys: Vec<u64>,
}

impl Layout {
    pub fn node_count(&self) -> usize {
        self.labels.len()
    }

    #[inline]
    pub fn node(&self, label: Label) -> Node {
        label.index().checked_sub(self.blocks).map_or(Node::Block(label.index()), Node::Edge)
    }

    #[inline]
    pub fn label_of_block(&self, block: u32) -> Label {
        self.labels[block as usize]
    }

    #[inline]
    pub fn label_of_edge(&self, edge: u32) -> Label {
        self.labels[self.blocks + edge as usize]
    }

    pub fn address_of(&self, block: Block) -> Label {
        self.addresses[block.index()]
    }

    pub fn run(
        &mut self,
        function: &Function,
        mir: &Mir,
        allocation: &Allocation,
        optimizes: bool,
        has_labels: bool,
    ) {
        self.blocks = mir.blocks.len();
        self.skip_empty_nodes(mir, allocation);
        if has_labels {
            self.find_addresses(function, mir);
        }
        self.order.clear();
        if optimizes && self.blocks > 2 {
            self.form_chains(function, mir);
            self.order_chains(mir);
            // Unwind rows can only repeat a prologue that stands earlier.
            let first_framed =
                self.order.iter().find(|&&label| self.is_framed(mir, label)).map(|&label| self.node(label));
            if self.shrink_wrap.start.is_some() && first_framed != self.shrink_wrap.start {
                self.shrink_wrap.start = None;
                self.run(function, mir, allocation, optimizes, has_labels);
            }
        } else {
            let (blocks, edges) = self.labels.split_at(self.blocks);
            for (number, (block, &label)) in mir.blocks.iter().zip(blocks).enumerate() {
                if label.index() == number {
                    self.order.push(label);
                }
                for edge in block.successors.range().rev() {
                    if edges[edge].index() == self.blocks + edge {
                        self.order.push(edges[edge]);
                    }
                }
            }
        }
    }

    /// The edge whose moves go at the end of `block`, before its jump.
    #[inline]
    pub fn inline_edge(&self, mir: &Mir, block: usize) -> Option<usize> {
        let block = &mir.blocks[block];
        (mir.insts[block.insts.end as usize - 1].kind == InstKind::Jump)
            .then_some(block.successors.start as usize)
            .filter(|&edge| !self.shrink_wrap.leaves_unframed(mir, edge))
    }

    /// Whether the node of `edge` ends in a copy of the return that it leads to, without the epilogue.
    #[inline]
    pub fn ends_in_copy(&self, mir: &Mir, edge: usize) -> bool {
        self.shrink_wrap.leaves_unframed(mir, edge) && self.shrink_wrap.start != Some(Node::Edge(edge))
    }

    /// Whether the prologue has run when control reaches `label`, or runs there.
    #[inline]
    pub fn is_framed(&self, mir: &Mir, label: Label) -> bool {
        match self.node(label) {
            Node::Block(block) => !self.shrink_wrap.is_unframed(block),
            node @ Node::Edge(edge) => {
                self.shrink_wrap.start == Some(node)
                    || !self.shrink_wrap.is_unframed(mir.edges[edge].from as usize)
            }
        }
    }

    fn skip_empty_nodes(&mut self, mir: &Mir, allocation: &Allocation) {
        self.labels.clear();
        self.labels.extend((0..self.blocks + mir.edges.len()).map(Label::new));
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            let inline_edge = self.inline_edge(mir, number);
            for edge in block.successors.range() {
                if inline_edge == Some(edge)
                    || (allocation.edge_edits(edge).is_empty()
                        && !self.shrink_wrap.leaves_unframed(mir, edge))
                {
                    self.labels[self.blocks + edge] = self.labels[mir.edges[edge].to as usize];
                }
            }
            // The first block of a loop stays, so that no chain of jumps is a cycle.
            let goes_back = |&edge: &u32| mir.edges[edge as usize].from as usize >= number;
            if let Some(edge) = inline_edge.filter(|_| block.insts.len() == 1 && number != 0)
                && !self.keeps_jumps
                && !mir.predecessors(number).last().is_some_and(goes_back)
                && self.shrink_wrap.start != Some(Node::Block(number))
                && allocation.block_edits(number).is_empty()
                && allocation.edge_edits(edge).is_empty()
            {
                self.labels[number] = self.labels[self.blocks + edge];
            }
        }
    }

    /// A block's address is that of the edge to it from the one indirect jump that leads there.
    fn find_addresses(&mut self, function: &Function, mir: &Mir) {
        self.addresses.clear();
        let label =
            |&number: &u32| self.labels[..self.blocks].get(number as usize).copied().unwrap_or(Label(0));
        self.addresses.extend(mir.numbers.iter().map(label));
        for block in
            mir.blocks.iter().filter(|block| function.terminator(block.source).op == Op::IndirectJump)
        {
            for edge in block.successors.range() {
                self.addresses[mir.blocks[mir.edges[edge].to as usize].source.index()] =
                    self.labels[self.blocks + edge];
            }
        }
    }

    fn propose(&mut self, candidate: Candidate, weight: f32) {
        // The bits of a positive float rise with it; earlier candidates win ties.
        self.keys.push(u64::from(!weight.to_bits()) << 32 | self.candidates.len() as u64);
        self.candidates.push(candidate);
    }

    fn propose_edges(&mut self, function: &Function, mir: &Mir, number: usize) {
        let block = &mir.blocks[number];
        let this_loop = mir.loops[block.innermost as usize];
        let inline_edge = self.inline_edge(mir, number);
        let is_branch = function.terminator(block.source).op == Op::Branch;
        for index in block.successors.range() {
            let edge = mir.edges[index];
            let (node, label) = (Label::new(self.blocks + index), self.labels[self.blocks + index]);
            let leaves_loop = edge.to >= this_loop.end;
            let from = Label::new(number);
            if label == node && !self.ends_in_copy(mir, index) {
                let to = self.labels[edge.to as usize];
                self.propose(Candidate { from: node, to, leaves_loop: false }, edge.frequency * JUMP_BONUS);
            }
            // Falling through a conditional back edge would only move the loop's one taken branch elsewhere.
            let goes_back = self.labels[edge.to as usize].index() <= number;
            if inline_edge == Some(index) {
                self.propose(Candidate { from, to: label, leaves_loop }, edge.frequency * JUMP_BONUS);
            } else if (is_branch || block.successors.len() == 1 && label == node) && !goes_back {
                let is_only_way = mir.successors(number).iter().any(|other| other.to as usize <= number);
                let weight = edge.frequency * if is_only_way { JUMP_BONUS } else { 1.0 };
                self.propose(Candidate { from, to: label, leaves_loop }, weight);
            }
        }
    }

    fn form_chains(&mut self, function: &Function, mir: &Mir) {
        self.candidates.clear();
        self.keys.clear();
        for number in 0..self.blocks {
            if self.labels[number].index() == number {
                self.propose_edges(function, mir, number);
            }
        }
        self.keys.sort_unstable();
        let single = Link {
            next: Label::NONE,
            other_end: Label::NONE,
            has_previous: false,
            exit: Label::NONE,
            previous_taken: false,
            next_taken: false,
        };
        refill(&mut self.links, self.labels.len(), single);
        let links = &mut self.links[..];
        for &key in &self.keys {
            let Candidate { from, to, leaves_loop } = self.candidates[key as u32 as usize];
            let other_end = |node: Label| {
                Some(links[node.index()].other_end).filter(|&end| end != Label::NONE).unwrap_or(node)
            };
            let (first, last) = (other_end(from), other_end(to));
            if links[from.index()].next_taken || links[to.index()].previous_taken || first == to {
                continue;
            }
            links[from.index()].next_taken = true;
            links[to.index()].previous_taken = true;
            // What follows a loop starts a new chain, so that the loop's other chains stay close to it.
            if leaves_loop {
                links[from.index()].exit = to;
            } else {
                links[from.index()].next = to;
                links[to.index()].has_previous = true;
                links[first.index()].other_end = last;
                links[last.index()].other_end = first;
            }
        }
    }

    fn chain(&self, first: Label) -> impl Iterator<Item = Label> {
        std::iter::successors(Some(first), |node| {
            Some(self.links[node.index()].next).filter(|&next| next != Label::NONE)
        })
    }

    fn order_chains(&mut self, mir: &Mir) {
        self.keys.clear();
        for first in (0..self.labels.len()).map(Label::new) {
            if self.labels[first.index()] != first || self.links[first.index()].has_previous {
                continue;
            }
            let (mut earliest, mut is_cold) = (u32::MAX, true);
            for node in self.chain(first) {
                let (block, frequency, place) = match self.node(node) {
                    Node::Block(block) => (block, mir.blocks[block].frequency, 2 * block),
                    Node::Edge(edge) => {
                        let edge = mir.edges[edge];
                        let source_loop = mir.loops[mir.blocks[edge.from as usize].innermost as usize];
                        let after = if edge.to >= source_loop.end { source_loop.end - 1 } else { edge.from };
                        (edge.from as usize, edge.frequency, 2 * after as usize + 1)
                    }
                };
                earliest = earliest.min(place as u32);
                is_cold &= frequency < COLD * mir.loops[mir.blocks[block].innermost as usize].entries;
            }
            self.keys.push(u64::from(is_cold) << 63 | u64::from(earliest) << 32 | u64::from(first.0));
        }
        self.keys.sort_unstable();
        let mut order = std::mem::take(&mut self.order);
        // From here on, the first node of a chain has a previous one once it is placed.
        for rank in 0..self.keys.len() {
            let mut first = Label(self.keys[rank] as u32);
            while first != Label::NONE
                && !std::mem::replace(&mut self.links[first.index()].has_previous, true)
            {
                order.extend(self.chain(first));
                let last = order[order.len() - 1];
                first = self.links[last.index()].exit;
                if first != Label::NONE {
                    let loop_end = mir.loops[mir.blocks[last.index()].innermost as usize].end;
                    let next_place = self.keys.get(rank + 1).map_or(u64::MAX, |key| key >> 32);
                    if next_place < u64::from(2 * loop_end - 1) {
                        break;
                    }
                }
            }
        }
        self.order = order;
    }
}
