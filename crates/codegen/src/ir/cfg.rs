//! The control-flow graph of a function: a depth-first tree, reverse postorder and predecessors.

use super::{Block, Function};
use crate::support::{Span, refill};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    position: u32,
    /// The preorder numbers of its depth-first subtree; its own is the first.
    subtree: Span,
    predecessors: Span,
}

/// What the edges of a function imply. It must be computed again once they change.
#[derive(Debug, Default)]
pub struct Cfg {
    nodes: Vec<Node>,
    order: Vec<Block>,
    /// The blocks in preorder, each with the preorder number of its parent.
    preorder: Vec<(Block, u32)>,
    predecessors: Vec<Block>,
    /// The path of the search, with the edges that each block has yet to follow.
    path: Vec<(Block, Span)>,
}

impl Cfg {
    pub fn compute(&mut self, function: &Function) {
        let unreached = Node { position: UNREACHED, subtree: Span::default(), predecessors: Span::default() };
        refill(&mut self.nodes, function.blocks.len(), unreached);
        self.search(function);
        self.list_predecessors(function);
    }

    /// Orders the blocks, and counts the edges into each in `predecessors.end`. Edges are followed last to
    /// first, which puts a first successor right behind its block once the postorder is reversed.
    fn search(&mut self, function: &Function) {
        let nodes = &mut self.nodes[..];
        self.order.clear();
        self.preorder.clear();
        let (mut block, mut edges) = (Block(0), function[Block(0)].successors);
        nodes[0].position = 0;
        self.preorder.push((block, 0));
        loop {
            if edges.is_empty() {
                nodes[block.index()].subtree.end = self.preorder.len() as u32;
                self.order.push(block);
                let Some(parent) = self.path.pop() else { break };
                (block, edges) = parent;
                continue;
            }
            edges.end -= 1;
            let next = function.edges[edges.end as usize].to;
            let node = &mut nodes[next.index()];
            node.predecessors.end += 1;
            if node.position == UNREACHED {
                node.position = 0;
                node.subtree.start = self.preorder.len() as u32;
                self.preorder.push((next, nodes[block.index()].subtree.start));
                self.path.push((block, edges));
                (block, edges) = (next, function[next].successors);
            }
        }
        self.order.reverse();
    }

    fn list_predecessors(&mut self, function: &Function) {
        let nodes = &mut self.nodes[..];
        let mut total = 0;
        for (position, block) in self.order.iter().enumerate() {
            let node = &mut nodes[block.index()];
            let count = node.predecessors.end;
            node.position = position as u32;
            node.predecessors = Span { start: total, end: total };
            total += count;
        }
        refill(&mut self.predecessors, total as usize, Block::NONE);
        let pool = &mut self.predecessors[..];
        for &block in &self.order {
            for edge in function.successors(block) {
                let list = &mut nodes[edge.to.index()].predecessors;
                if list.is_empty() || pool[list.end as usize - 1] != block {
                    pool[list.end as usize] = block;
                    list.end += 1;
                }
            }
        }
    }

    /// The reachable blocks in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of `block` in [`order`](Self::order), or `u32::MAX` if it is unreachable.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.nodes[block.index()].position
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != UNREACHED
    }

    /// The reachable blocks that lead to `block`, each once, by rising position.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.nodes[block.index()].predecessors.range()]
    }

    /// Whether the reachable `block` is `ancestor`, or below it in the depth-first tree.
    #[inline]
    pub fn subtree_contains(&self, ancestor: Block, block: Block) -> bool {
        let subtree = self.nodes[ancestor.index()].subtree;
        (subtree.start..subtree.end).contains(&self.preorder_number(block))
    }

    /// The reachable blocks in depth-first preorder, each with the preorder number of its parent.
    #[inline]
    pub fn preorder(&self) -> &[(Block, u32)] {
        &self.preorder
    }

    #[inline]
    pub fn preorder_number(&self, block: Block) -> u32 {
        self.nodes[block.index()].subtree.start
    }

    /// How many blocks the function had, reachable or not.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.nodes.len()
    }
}
