//! Shrink-wrapping: puts the prologue after a function's early exits.
//!
//! A block is *bare* if neither it nor any path to it touches the stack or a callee-saved register. The
//! prologue goes to the last block or edge through which all paths from bare blocks to the others pass. A
//! short return that is reached both with and without the frame is copied for each edge without.

use crate::backend::regalloc::{Allocation, Edit};
use crate::ir::{Function, Op, Value};
use crate::machine::{InstKind, MachineBlock, Mir, Reg, Traits};
use crate::support::refill;

use super::layout::Node;

/// The most instructions of a return that is copied, and the most blocks before the prologue.
const COPIED_RETURN: usize = 5;
const BARE_BLOCKS: usize = 64;
/// As far as selection folds addresses.
const ADDRESS_DEPTH: usize = 6;

#[derive(Clone, Copy, Default)]
struct Mark {
    is_bare: bool,
    /// It is bare, and a path from it needs the frame.
    leads_to_frame: bool,
    is_unframed: bool,
}

#[derive(Default)]
pub struct ShrinkWrap {
    /// Where the prologue is, unless it is first.
    pub start: Option<Node>,
    /// For the first blocks; the others are framed.
    marks: Vec<Mark>,
    candidates: Vec<Node>,
}

/// What decides whether code needs the frame.
pub struct FrameUse<'a> {
    pub function: &'a Function,
    pub mir: &'a Mir,
    pub allocation: &'a Allocation,
}

impl FrameUse<'_> {
    fn place(&self, value: Value, reg: Reg) -> bool {
        let is_slot_address = || self.mir.is_constant(value) && self.function[value].op == Op::Slot;
        match reg {
            Reg::NONE => !self.mir.is_constant(value) || is_slot_address(),
            _ => self.mir.callee_saved & reg.unit() != 0,
        }
    }

    fn edits(&self, edits: &[Edit]) -> bool {
        edits.iter().any(|edit| {
            edit.to == Reg::NONE || self.place(edit.value, edit.to) || self.place(edit.value, edit.from)
        })
    }

    fn edge(&self, edge: usize) -> bool {
        self.edits(self.allocation.edge_edits(edge))
    }

    fn points_into_frame(&self, value: Value) -> bool {
        let bases = std::iter::successors(Some(&self.function[value]), |inst| {
            matches!(inst.op, Op::Offset | Op::Index | Op::Add).then(|| &self.function[inst.input()])
        });
        bases.take(ADDRESS_DEPTH).any(|inst| inst.op == Op::Slot)
    }

    fn block(&self, number: usize) -> bool {
        let (function, block) = (self.function, &self.mir.blocks[number]);
        let machine_needs = |inst: &crate::machine::MachineInst| {
            inst.traits.has(Traits::CALL)
                || inst.kind == InstKind::Assembly
                || self.mir.clobbers[usize::from(inst.clobbers)] & self.mir.callee_saved != 0
                || self
                    .mir
                    .operands(inst)
                    .iter()
                    .any(|operand| operand.reg == Reg::NONE || self.place(operand.value, operand.reg))
        };
        let source_needs = |&value: &Value| match function[value].op {
            Op::Phi => false,
            Op::Alloca | Op::StackSave | Op::StackRestore | Op::VaStart | Op::Intrinsic => true,
            Op::ReturnAddress | Op::FrameAddress => true,
            _ => function.operands(&function[value]).iter().any(|&operand| self.points_into_frame(operand)),
        };
        block.makes_slots
            || self.edits(self.allocation.block_edits(number))
            || self.mir.insts[block.insts.range()].iter().any(machine_needs)
            || function.insts_of(block.source).iter().any(source_needs)
    }

    fn is_short_return(&self, number: usize) -> bool {
        let block: &MachineBlock = &self.mir.blocks[number];
        block.insts.len() <= COPIED_RETURN
            && self.function.terminator(block.source).op == Op::Return
            && !self.block(number)
    }
}

impl ShrinkWrap {
    #[inline]
    pub fn is_unframed(&self, block: usize) -> bool {
        self.start.is_some() && self.mark(block).is_unframed
    }

    /// Whether `edge` has the prologue, or a copy of the return that it leads to.
    #[inline]
    pub fn leaves_unframed(&self, mir: &Mir, edge: usize) -> bool {
        let (from, to) = (mir.edges[edge].from as usize, mir.edges[edge].to as usize);
        self.is_unframed(from) && !self.is_unframed(to) && self.start != Some(Node::Block(to))
    }

    #[inline]
    fn mark(&self, block: usize) -> Mark {
        self.marks.get(block).copied().unwrap_or_default()
    }

    pub fn run(&mut self, needs: &FrameUse) {
        self.start = None;
        if needs.mir.blocks.len() < 3 || needs.block(0) {
            return;
        }
        self.find_bare_blocks(needs);
        self.find_candidates(needs);
        while let Some(candidate) = self.candidates.pop() {
            self.start = Some(candidate);
            if self.try_start(needs) {
                return;
            }
        }
        self.start = None;
    }

    fn is_reached_bare(&self, needs: &FrameUse, block: usize) -> bool {
        let is_bare = |&edge: &u32| {
            self.mark(needs.mir.edges[edge as usize].from as usize).is_bare && !needs.edge(edge as usize)
        };
        needs.mir.predecessors(block).iter().all(is_bare)
    }

    fn find_bare_blocks(&mut self, needs: &FrameUse) {
        let mir = needs.mir;
        refill(&mut self.marks, mir.blocks.len().min(BARE_BLOCKS), Mark::default());
        for block in 0..self.marks.len() {
            let branches_plainly = || {
                matches!(
                    needs.function.terminator(mir.blocks[block].source).op,
                    Op::Jump | Op::Branch | Op::Return
                )
            };
            self.marks[block].is_bare =
                self.is_reached_bare(needs, block) && branches_plainly() && !needs.block(block);
        }
        for block in (0..self.marks.len()).rev() {
            self.marks[block].leads_to_frame = self.marks[block].is_bare
                && mir.blocks[block].successors.range().any(|edge| self.is_open(needs, edge));
        }
    }

    /// Whether a path by this edge, from a bare block, needs the frame.
    fn is_open(&self, needs: &FrameUse, edge: usize) -> bool {
        let to = needs.mir.edges[edge].to as usize;
        needs.edge(edge)
            || if self.mark(to).is_bare { self.mark(to).leads_to_frame } else { !needs.is_short_return(to) }
    }

    fn find_candidates(&mut self, needs: &FrameUse) {
        let mir = needs.mir;
        self.candidates.clear();
        let mut open: Vec<usize> = Vec::new();
        for block in (0..self.marks.len()).filter(|&block| self.marks[block].leads_to_frame) {
            open.retain(|&edge| mir.edges[edge].to as usize != block || needs.edge(edge));
            open.extend(mir.blocks[block].successors.range().filter(|&edge| self.is_open(needs, edge)));
            let to = mir.edges[open[0]].to as usize;
            if open.iter().all(|&edge| mir.edges[edge].to as usize == to) && self.is_reached_bare(needs, to) {
                self.candidates.push(Node::Block(to));
            } else if let [only] = open[..] {
                self.candidates.push(Node::Edge(only));
            }
        }
    }

    /// Marks what runs without the frame, and returns whether all of it can.
    fn try_start(&mut self, needs: &FrameUse) -> bool {
        let mir = needs.mir;
        for block in 0..self.marks.len() {
            let is_unframed = |&edge: &u32| {
                self.mark(mir.edges[edge as usize].from as usize).is_unframed
                    && self.start != Some(Node::Edge(edge as usize))
            };
            self.marks[block].is_unframed = self.marks[block].is_bare
                && self.start != Some(Node::Block(block))
                && mir.predecessors(block).iter().all(is_unframed);
        }
        let mut exits = (0..self.marks.len()).flat_map(|block| mir.blocks[block].successors.range());
        let starts_once = match self.start {
            Some(Node::Block(block)) => mir
                .predecessors(block)
                .iter()
                .all(|&edge| self.is_unframed(mir.edges[edge as usize].from as usize)),
            _ => true,
        };
        starts_once
            && exits.all(|edge| {
                !self.leaves_unframed(mir, edge)
                    || self.start == Some(Node::Edge(edge))
                    || (!needs.edge(edge) && needs.is_short_return(mir.edges[edge].to as usize))
            })
    }
}
