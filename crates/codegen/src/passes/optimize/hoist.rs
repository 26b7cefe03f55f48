//! Moves invariant computations and loads out of loops.
//!
//! Each value that is hoisted takes a register throughout its loop. So only small loops give any up, and only from
//! the blocks that run in every round.

use super::entries::rename;
use super::flow::{has_plain_edges, redirect};
use super::loops::{Loops, has_back_edge, only_entry};
use super::places::Place;
use crate::ir::{Block, Cfg, Dominators, Editor, Function, Inst, Module, Op, Value};
use crate::support::{refill, sort_by_number};

const MAX_LOOP_INSTS: usize = 200;
const MAX_LEVELS: usize = 3;
/// A loop with more writes than this counts as writing anything.
const MAX_WRITES: u32 = 24;
/// A block with more edges is not searched for the one into a loop.
const MAX_EDGES: usize = 16;
const END: u32 = u32::MAX;

/// All that a loop has, with the inner ones.
#[derive(Clone, Copy)]
struct LoopSummary {
    insts: usize,
    /// How many writes it has, and the list of them.
    write_count: u32,
    writes: u32,
    /// Once it is entered, it is sure to get as far as this position of the graph's order.
    sure_until: u32,
}

#[derive(Default)]
pub struct Hoister {
    /// By header.
    bodies: Vec<LoopSummary>,
    writes: Vec<(Place, u32)>,
    is_reducible: bool,
    moved: Vec<(Block, Value)>,
}

/// Gives a block of its own to each edge from a branch into a loop, and returns whether there were any.
pub fn add_preheaders(function: &mut Function, cfg: &Cfg) -> bool {
    let count = function.blocks.len();
    for &header in cfg.order().iter().filter(|&&block| has_back_edge(cfg, block)) {
        if let Some(from) = only_entry(cfg, header)
            && (2..=MAX_EDGES).contains(&function[from].successors.len())
            && has_plain_edges(function, from)
        {
            let preheader = function.add_block();
            redirect(function, from, header, preheader, false);
            rename(function, header, from, preheader);
            let mut editor = Editor::new(function);
            editor.location = editor.function.terminator(from).location;
            editor.begin(preheader);
            editor.jump(header);
        }
    }
    function.blocks.len() > count
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
    pub loops: &'a Loops,
}

impl Hoister {
    pub fn run(&mut self, context: Context, function: &mut Function) {
        self.measure(context, function);
        self.moved.clear();
        for &block in context.cfg.order().iter().filter(|&&block| context.loops.depth(block) > 0) {
            let before = self.moved.len();
            for at in function[block].insts.range() {
                let value = function.schedule[at];
                for _ in 0..MAX_LEVELS {
                    let Some(outside) = self.preheader(context, function, &function[value]) else { break };
                    function[value].block = outside;
                }
                if function[value].block != block {
                    self.moved.push((function[value].block, value));
                }
            }
            if self.moved.len() > before {
                function.retain_insts(block, |inst| inst.block == block);
            }
        }
        sort_by_number(&mut self.moved, |moved| moved.0.0.into());
        let mut editor = Editor::new(function);
        for arrivals in self.moved.chunk_by(|a, b| a.0 == b.0) {
            let old = editor.begin(arrivals[0].0).range();
            let schedule = &mut editor.function.schedule;
            schedule.extend_from_within(old.start..old.end - 1);
            schedule.extend(arrivals.iter().map(|arrival| arrival.1));
            schedule.push(schedule[old.end - 1]);
            editor.end();
        }
    }

    fn measure(&mut self, Context { cfg, loops, dominators, .. }: Context, function: &Function) {
        self.is_reducible = cfg.order().iter().filter(|&&block| has_back_edge(cfg, block)).all(|&header| {
            let mut latches =
                cfg.predecessors(header).iter().filter(|&&from| cfg.position(from) >= cfg.position(header));
            latches.all(|&latch| dominators.dominates(header, latch))
        });
        let empty = LoopSummary { insts: 0, write_count: 0, writes: END, sure_until: u32::MAX };
        refill(&mut self.bodies, function.blocks.len(), empty);
        self.writes.clear();
        for &block in cfg.order().iter().rev().filter(|&&block| loops.depth(block) > 0) {
            let (header, insts) = (loops.header(block), function.insts_of(block));
            for inst in insts[..insts.len() - 1]
                .iter()
                .map(|&value| &function[value])
                .filter(|inst| inst.has_effect())
            {
                self.add_write(loops, header, Place::of(function, inst));
            }
            let body = &mut self.bodies[header.index()];
            body.insts += insts.len();
            // An inner loop may never end.
            let goes_on = |to: Block| loops.header(to) == header && cfg.position(to) > cfg.position(block);
            if !function.successors(block).iter().all(|edge| goes_on(edge.to)) {
                body.sure_until = cfg.position(block);
            }
            let insts = body.insts;
            if header == block
                && let Some(outer) = self.bodies.get_mut(loops.parent(header).index())
            {
                outer.insts += insts;
            }
        }
    }

    /// Notes a write to `place`, or to anywhere, in the loop of `header` and those around it.
    fn add_write(&mut self, loops: &Loops, mut header: Block, place: Option<Place>) {
        while let Some(body) =
            self.bodies.get_mut(header.index()).filter(|body| body.write_count <= MAX_WRITES)
        {
            body.write_count += if place.is_some() { 1 } else { MAX_WRITES + 1 };
            if let Some(place) = place {
                self.writes.push((place, std::mem::replace(&mut body.writes, self.writes.len() as u32)));
            }
            header = loops.parent(header);
        }
    }

    /// The block before the loop of `inst`, if it may and should move there.
    #[inline]
    fn preheader(&self, context: Context, function: &Function, inst: &Inst) -> Option<Block> {
        let Context { module, cfg, dominators, loops } = context;
        let header = loops.header(inst.block);
        let body = self.bodies.get(header.index()).filter(|body| body.insts <= MAX_LOOP_INSTS)?;
        // A definition dominates its use, so it is outside of the loop if it comes before the header.
        let is_invariant = |&operand: &Value| {
            let home = function[operand].block;
            home == Block::NONE || cfg.position(home) < cfg.position(header)
        };
        if inst.op == Op::Phi || inst.has_effect() || !function.operands(inst).iter().all(is_invariant) {
            return None;
        }
        let (outside, latch) = (dominators.parent(header), *cfg.predecessors(header).last()?);
        if loops.header(outside) != loops.parent(header) || !dominators.dominates(inst.block, latch) {
            return None;
        }
        let exit = function.terminator(outside).op;
        // What may fault moves only if it is sure to run, and nothing of unknown effect comes first.
        let is_direct = exit == Op::Jump
            && function.successors(outside)[0].to == header
            && body.write_count <= MAX_WRITES;
        let is_sure = inst.block == header
            || self.is_reducible
                && cfg.predecessors(header).len() == 2
                && cfg.position(inst.block) <= body.sure_until;
        let is_safe = match inst.op {
            Op::Load if is_direct => {
                let place = Place::of(function, inst)?;
                let first = self.writes.get(body.writes as usize);
                let mut writes = std::iter::successors(first, |write| self.writes.get(write.1 as usize));
                (is_sure || place.is_readable(module, function))
                    && !writes.any(|write| write.0.may_overlap(&place, module, function))
            }
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => is_direct && is_sure && body.write_count == 0,
            op => op.is_pure() && !matches!(exit, Op::Invoke | Op::AsmGoto),
        };
        is_safe.then_some(outside)
    }
}
