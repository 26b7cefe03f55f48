//! Orders blocks so that each loop is one run, and finds those runs.

use crate::ir::{Block, Cfg};
use crate::machine::{Loop, Mir};
use crate::support::refill;

const NO_LOOP: u32 = u32::MAX;

/// A block, by its position in reverse postorder.
#[derive(Clone, Copy)]
struct Node {
    /// The header of the innermost loop around it, or around the loop that it heads.
    header: u32,
    /// Towards the header of the outermost loop found around it so far.
    outermost: u32,
    /// The blocks of the loop that it heads, or 1.
    size: u32,
    /// Where the next block of the loop that it heads goes.
    cursor: u32,
}

#[derive(Default)]
pub struct BlockOrder {
    nodes: Vec<Node>,
    work: Vec<u32>,
    ends: Vec<u32>,
}

impl BlockOrder {
    /// Fills `order` with the reverse postorder, changed only to keep loops together.
    pub fn group_loops(&mut self, cfg: &Cfg, order: &mut Vec<Block>) {
        let postorder = cfg.order();
        self.nodes.clear();
        self.nodes.extend((0..postorder.len() as u32).map(|outermost| Node {
            header: NO_LOOP,
            outermost,
            size: 1,
            cursor: 0,
        }));
        for header in (0..postorder.len() as u32).rev() {
            self.collect_loop(cfg, header);
        }
        refill(order, postorder.len(), Block::NONE);
        let mut top_cursor = 0;
        for (position, &block) in postorder.iter().enumerate() {
            let node = self.nodes[position];
            let cursor =
                self.nodes.get_mut(node.header as usize).map_or(&mut top_cursor, |header| &mut header.cursor);
            let place = std::mem::replace(cursor, *cursor + node.size);
            order[place as usize] = block;
            self.nodes[position].cursor = place + 1;
        }
    }

    /// A loop is what reaches a back edge without leaving the depth-first subtree of that edge's target.
    /// Inner loops have been found already, and count as their headers.
    fn collect_loop(&mut self, cfg: &Cfg, header: u32) {
        let header_block = cfg.order()[header as usize];
        let latches = cfg.predecessors(header_block).iter().rev().map(|&block| cfg.position(block));
        self.work.extend(latches.take_while(|&latch| latch > header));
        while let Some(member) = self.work.pop() {
            let member = self.outermost(member);
            let block = cfg.order()[member as usize];
            if member != header && cfg.subtree_contains(header_block, block) {
                let node = &mut self.nodes[member as usize];
                (node.header, node.outermost) = (header, header);
                self.nodes[header as usize].size += self.nodes[member as usize].size;
                self.work.extend(cfg.predecessors(block).iter().map(|&block| cfg.position(block)));
            }
        }
    }

    fn outermost(&mut self, mut node: u32) -> u32 {
        loop {
            let up = self.nodes[node as usize].outermost;
            if up == node {
                return node;
            }
            let above = self.nodes[up as usize].outermost;
            self.nodes[node as usize].outermost = above;
            node = above;
        }
    }

    /// Sets `mir.loops` from the backward edges of any order. A loop that overlaps a later one grows to
    /// hold it, so that they nest even where control flow is irreducible.
    pub fn find_runs(&mut self, mir: &mut Mir) {
        let count = mir.blocks.len();
        refill(&mut self.ends, count, 0);
        for first in (1..count).rev() {
            let last_source = mir.predecessors(first).last().map_or(0, |&edge| mir.edges[edge as usize].from);
            if last_source >= first as u32 {
                let mut end = last_source + 1;
                while let Some(inner) = self.work.pop_if(|inner| *inner < end) {
                    end = end.max(self.ends[inner as usize]);
                }
                self.ends[first] = end;
                self.work.push(first as u32);
            }
        }
        self.work.clear();
        mir.loops.clear();
        mir.loops.push(Loop { first: 0, end: count as u32, parent: 0, depth: 0, entries: 1.0 });
        let mut current = 0;
        for (first, &end) in (0..).zip(&self.ends) {
            while mir.loops[current].end <= first {
                current = mir.loops[current].parent as usize;
            }
            if end != 0 {
                let depth = mir.loops[current].depth + 1;
                mir.loops.push(Loop { first, end, parent: current as u32, depth, entries: 1.0 });
                current = mir.loops.len() - 1;
            }
            mir.blocks[first as usize].innermost = current as u32;
        }
    }
}
