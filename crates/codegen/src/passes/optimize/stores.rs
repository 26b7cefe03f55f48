//! Removes the stores that nothing reads: those that their block overwrites, and those to the frame before a return.

use super::places::Place;
use crate::ir::{Block, Cfg, Function, Inst, Module, Op, Type};

/// How many later writes a store is compared with.
const MAX_LATER: usize = 8;

#[derive(Default)]
pub struct DeadStores {
    /// What is written further on in the block, with no read before.
    later: Vec<Place>,
}

impl DeadStores {
    /// Returns whether there were any. Use counts are then too high.
    pub fn remove(&mut self, module: &Module, function: &mut Function, cfg: &Cfg) -> bool {
        cfg.order().iter().fold(false, |changed, &block| self.sweep(module, function, block) | changed)
    }

    fn sweep(&mut self, module: &Module, function: &mut Function, block: Block) -> bool {
        self.later.clear();
        let mut frame_ends = function.terminator(block).op == Op::Return && !function.slots.is_empty();
        let mut changed = false;
        for at in function[block].insts.range().rev().skip(1) {
            let value = function.schedule[at];
            let inst = function[value];
            let is_idle = !frame_ends && self.later.is_empty() && !inst.has_effect();
            if is_idle || inst.op.is_pure() && !inst.has_effect() {
                continue;
            }
            let Some(mut place) = Place::of(function, &inst) else {
                self.later.clear();
                frame_ends = false;
                continue;
            };
            if inst.op != Op::Load {
                let slot = place.slot(function);
                if frame_ends && slot.is_some() || self.later.iter().any(|later| later.covers(&place)) {
                    slot.into_iter().for_each(|slot| function.slots[slot as usize].is_stale = true);
                    function[value] = Inst::nullary(Op::Undef, Type::VOID);
                    changed = true;
                    continue;
                }
                if self.later.len() == MAX_LATER {
                    self.later.remove(0);
                }
                self.later.push(place);
                if !matches!(inst.op, Op::MemCopy | Op::MemMove) {
                    continue;
                }
                place = Place::new(function, inst.source(), place.size);
            }
            self.later.retain(|later| !later.may_overlap(&place, module, function));
            frame_ends = false;
        }
        if changed {
            function.retain_insts(block, |inst| inst.op != Op::Undef);
        }
        changed
    }
}
