//! Moves invariant computations out of loops.
//!
//! Each value that is hoisted takes a register throughout its loop. So only small loops give any up, and only from
//! the blocks that run in every round.

use super::loops::Loops;
use crate::ir::{Block, Cfg, Dominators, Editor, Function, Inst, Op, Value};
use crate::support::{refill, sort_by_number};

const MAX_LOOP_INSTS: usize = 200;
const MAX_LEVELS: usize = 3;

#[derive(Clone, Copy, Default)]
struct LoopSummary {
    insts: usize,
    writes: bool,
}

#[derive(Default)]
pub struct Hoister {
    /// For each header, all that its loop has, with the inner ones.
    bodies: Vec<LoopSummary>,
    moved: Vec<(Block, Value)>,
}

impl Hoister {
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators, loops: &Loops) {
        self.measure(function, cfg, loops);
        self.moved.clear();
        for &block in cfg.order().iter().filter(|&&block| loops.depth(block) > 0) {
            let before = self.moved.len();
            for at in function[block].insts.range() {
                let value = function.schedule[at];
                for _ in 0..MAX_LEVELS {
                    let Some(outside) = self.preheader(function, cfg, dominators, loops, &function[value])
                    else {
                        break;
                    };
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

    fn measure(&mut self, function: &Function, cfg: &Cfg, loops: &Loops) {
        refill(&mut self.bodies, function.blocks.len(), LoopSummary::default());
        for &block in cfg.order().iter().rev().filter(|&&block| loops.depth(block) > 0) {
            let (header, insts) = (loops.header(block), function.insts_of(block));
            let body = &mut self.bodies[header.index()];
            body.insts += insts.len();
            body.writes =
                body.writes || insts[..insts.len() - 1].iter().any(|&value| function[value].has_effect());
            let body = *body;
            if header == block
                && let Some(outer) = self.bodies.get_mut(loops.parent(header).index())
            {
                outer.insts += body.insts;
                outer.writes |= body.writes;
            }
        }
    }

    /// The block before the loop of `inst`, if it may and should move there.
    #[inline]
    fn preheader(
        &self,
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        loops: &Loops,
        inst: &Inst,
    ) -> Option<Block> {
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
        let outside = dominators.parent(header);
        let exit = function.terminator(outside).op;
        let is_safe = match inst.op {
            // A load in the header is sure to run once the loop is entered.
            Op::Load => {
                !body.writes
                    && inst.block == header
                    && exit == Op::Jump
                    && function.successors(outside)[0].to == header
            }
            op => op.is_pure() && !matches!(exit, Op::Invoke | Op::AsmGoto),
        };
        let latch = *cfg.predecessors(header).last()?;
        let pays = loops.header(outside) == loops.parent(header) && dominators.dominates(inst.block, latch);
        (is_safe && pays).then_some(outside)
    }
}
