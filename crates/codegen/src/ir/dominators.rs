//! The dominator tree, by the Semi-NCA algorithm.
//!
//! Blocks go by their depth-first preorder numbers. A backward sweep finds each block's semidominator with
//! path compression. The immediate dominator is then the nearest dominator of the block's parent that is
//! numbered no higher than that; skew-binary skip links keep this search logarithmic on any graph. Last, the
//! tree is numbered so that each subtree is a range, which answers `dominates` with one comparison.

use super::{Block, Cfg};
use crate::support::refill;

/// A block during the computation. All fields but `depth` and `size` are preorder numbers.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    /// An ancestor in the depth-first tree; after the backward sweep, the skip link.
    link: u32,
    /// The lowest semidominator on the path to `link`.
    lowest: u32,
    /// The semidominator, and then the immediate dominator.
    dominator: u32,
    depth: u32,
    size: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    first: u32,
    /// The number of blocks that it dominates: 0 if it is unreachable.
    size: u32,
    parent: Block,
}

#[derive(Debug, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.extend(cfg.preorder().iter().map(|&(_, parent)| Vertex {
            link: parent,
            lowest: parent,
            dominator: parent,
            depth: 0,
            size: 1,
        }));
        self.find_semidominators(cfg);
        self.find_dominators(cfg);
        self.number_tree(cfg);
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        for (number, &(block, parent)) in cfg.preorder().iter().enumerate().rev() {
            let predecessors = cfg.predecessors(block);
            if predecessors.len() < 2 {
                continue;
            }
            let mut semi = parent;
            for &predecessor in predecessors {
                let from = cfg.preorder_number(predecessor);
                semi = semi.min(if from <= number as u32 {
                    from
                } else {
                    self.lowest_above(from, number as u32)
                });
            }
            let vertex = &mut self.vertices[number];
            (vertex.lowest, vertex.dominator) = (semi, semi);
        }
    }

    /// The lowest semidominator among `start` and those of its ancestors that are numbered above `limit`.
    #[inline]
    fn lowest_above(&mut self, start: u32, limit: u32) -> u32 {
        let mut at = start;
        let mut top = self.vertices[at as usize];
        while top.link > limit {
            self.path.push(at);
            at = top.link;
            top = self.vertices[at as usize];
        }
        while let Some(below) = self.path.pop() {
            let vertex = &mut self.vertices[below as usize];
            top.lowest = top.lowest.min(vertex.lowest);
            (vertex.link, vertex.lowest) = (top.link, top.lowest);
        }
        top.lowest
    }

    fn find_dominators(&mut self, cfg: &Cfg) {
        let vertices = &mut self.vertices[..];
        for (number, &(_, parent)) in cfg.preorder().iter().enumerate().skip(1) {
            let semi = vertices[number].dominator;
            let mut dominator = parent;
            while dominator > semi {
                let at = &vertices[dominator as usize];
                dominator = if at.link > semi { at.link } else { at.dominator };
            }
            let above = vertices[dominator as usize];
            let skipped = vertices[above.link as usize];
            let doubles =
                above.depth - skipped.depth == skipped.depth - vertices[skipped.link as usize].depth;
            let vertex = &mut vertices[number];
            vertex.dominator = dominator;
            vertex.depth = above.depth + 1;
            vertex.link = if doubles { skipped.link } else { dominator };
        }
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        let vertices = &mut self.vertices[..];
        // `lowest` now takes the offset of each subtree within its parent's.
        for number in (1..vertices.len()).rev() {
            let Vertex { dominator, size, .. } = vertices[number];
            vertices[number].lowest = vertices[dominator as usize].size;
            vertices[dominator as usize].size += size;
        }
        refill(&mut self.nodes, cfg.block_count(), Node { first: u32::MAX, size: 0, parent: Block::NONE });
        self.nodes[0] = Node { first: 0, size: vertices[0].size, parent: Block::NONE };
        for (vertex, &(block, _)) in vertices.iter().zip(cfg.preorder()).skip(1) {
            let parent = cfg.preorder()[vertex.dominator as usize].0;
            let first = self.nodes[parent.index()].first + vertex.lowest;
            self.nodes[block.index()] = Node { first, size: vertex.size, parent };
        }
    }

    /// Whether every path to `block` passes `dominator`, which may be `block` itself. False if either is
    /// unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = &self.nodes[dominator.index()];
        self.nodes[block.index()].first.wrapping_sub(above.first) < above.size
    }

    /// The immediate dominator: [`Block::NONE`] for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block.index()].parent
    }

    /// The number of a reachable block in a preorder of the dominator tree.
    #[inline]
    pub fn preorder_number(&self, block: Block) -> u32 {
        self.nodes[block.index()].first
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Edge, Function};
    use crate::support::Span;

    fn reaches_without(function: &Function, removed: Block, goal: Block) -> bool {
        let mut seen = vec![false; function.blocks.len()];
        let mut pending = vec![Block(0)];
        while let Some(block) = pending.pop() {
            if block != removed && !std::mem::replace(&mut seen[block.index()], true) {
                pending.extend(function.successors(block).iter().map(|edge| edge.to));
            }
        }
        seen[goal.index()]
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        let (mut function, mut cfg, mut dominators) =
            (Function::default(), Cfg::default(), Dominators::default());
        for _ in 0..300 {
            function.reset(0);
            let count = 2 + below(20);
            for _ in 0..count {
                let block = function.add_block();
                let edges =
                    (0..1 + below(2)).map(|_| Edge { to: Block::new(1 + below(count - 1)), weight: 0 });
                function[block].successors = Span::append(&mut function.edges, edges);
            }
            cfg.compute(&function);
            dominators.compute(&cfg);
            for &block in cfg.order() {
                for above in (0..count).map(Block::new) {
                    assert_eq!(dominators.dominates(above, block), !reaches_without(&function, above, block));
                }
            }
        }
    }
}
