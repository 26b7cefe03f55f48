//! The natural loops of a function, found from the innermost out.

use crate::ir::{Block, Cfg, Dominators};
use crate::support::refill;

#[derive(Clone, Copy)]
struct Node {
    /// The header of the innermost loop that has the block; a header is its own.
    header: Block,
    /// A header further out, on the way to the outermost one found so far.
    outer: Block,
    /// For a header, that of the loop around its own.
    parent: Block,
    depth: u32,
}

#[derive(Default)]
pub struct Loops {
    nodes: Vec<Node>,
    pending: Vec<Block>,
}

/// Whether an edge leads back to `block` from itself or a later one.
#[inline]
pub fn has_back_edge(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).last().is_some_and(|&last| cfg.position(last) >= cfg.position(block))
}

/// The one predecessor of `header` that comes before it.
#[inline]
pub fn only_entry(cfg: &Cfg, header: Block) -> Option<Block> {
    let is_before = |from: Block| cfg.position(from) < cfg.position(header);
    match *cfg.predecessors(header) {
        [first, second, ..] if is_before(first) && !is_before(second) => Some(first),
        _ => None,
    }
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let outside = Node { header: Block::NONE, outer: Block::NONE, parent: Block::NONE, depth: 0 };
        refill(&mut self.nodes, cfg.block_count(), outside);
        for &header in cfg.order().iter().rev().filter(|&&block| has_back_edge(cfg, block)) {
            self.pending
                .extend(cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from)));
            if !self.pending.is_empty() {
                self.nodes[header.index()].header = header;
            }
            while let Some(block) = self.pending.pop() {
                let block = self.outermost(block);
                if block != header {
                    let node = &mut self.nodes[block.index()];
                    node.outer = header;
                    *(if node.header == block { &mut node.parent } else { &mut node.header }) = header;
                    self.pending.extend(cfg.predecessors(block));
                }
            }
        }
        for &block in cfg.order() {
            let Node { header, parent, .. } = self.nodes[block.index()];
            self.nodes[block.index()].depth =
                if header == block { self.depth(parent) + 1 } else { self.depth(header) };
        }
    }

    /// The header of the largest loop found so far that has `block`, or else `block`.
    fn outermost(&mut self, mut block: Block) -> Block {
        loop {
            let outer = self.nodes[block.index()].outer;
            let Some(further) = self.nodes.get(outer.index()).map(|node| node.outer) else { return block };
            if further == Block::NONE {
                return outer;
            }
            self.nodes[block.index()].outer = further;
            block = further;
        }
    }

    /// The header of the innermost loop that has `block`, or [`Block::NONE`].
    #[inline]
    pub fn header(&self, block: Block) -> Block {
        self.nodes[block.index()].header
    }

    /// The header of the loop around that of `header`, or [`Block::NONE`].
    #[inline]
    pub fn parent(&self, header: Block) -> Block {
        self.nodes[header.index()].parent
    }

    /// Whether `block` is in the loop of `header` itself, or in one directly inside it.
    #[inline]
    pub fn is_within(&self, block: Block, header: Block) -> bool {
        let own = self.header(block);
        own == header || own != Block::NONE && self.parent(own) == header
    }

    /// How many loops have `block`; 0 for [`Block::NONE`].
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes.get(block.index()).map_or(0, |node| node.depth)
    }
}
