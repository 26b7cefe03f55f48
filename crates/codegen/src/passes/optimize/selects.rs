//! If-conversion: a branch whose sides only compute a few cheap values becomes selects.

use super::entries::{entry_from, rename, set_entry};
use super::flow::is_unlikely;
use crate::ir::{Block, Cfg, Edge, Editor, Flags, Function, Inst, Op, Type};
use crate::support::Span;

/// The most instructions, selects included, that may run in place of the branch.
const MAX_COST: usize = 5;
/// Each phi of the join is searched.
const MAX_PHIS: usize = 16;

/// Converts the branches whose join has at most `most_ways` predecessors, and returns whether there were any. It leaves
/// `cfg`, phis and use counts stale.
pub fn convert(function: &mut Function, cfg: &Cfg, word: Type, most_ways: usize) -> bool {
    let mut changed = false;
    for &head in cfg.order().iter().rev() {
        if function.terminator(head).op == Op::Branch
            && let Some(diamond) = Diamond::find(function, cfg, head)
            && cfg.predecessors(diamond.join).len() <= most_ways
            && diamond.cost(function, word).is_some_and(|cost| cost <= MAX_COST)
        {
            diamond.flatten(function);
            changed = true;
        }
    }
    changed
}

struct Diamond {
    head: Block,
    /// The blocks from which each side enters the join. One may be the head itself.
    sides: [Block; 2],
    join: Block,
}

impl Diamond {
    fn find(function: &Function, cfg: &Cfg, head: Block) -> Option<Self> {
        let &[taken, other] = function.successors(head) else { return None };
        let beyond = |arm: Block| {
            let is_arm = cfg.predecessors(arm) == [head]
                && function[arm].insts.len() <= MAX_COST + 1
                && function.terminator(arm).op == Op::Jump;
            is_arm.then(|| function.successors(arm)[0].to)
        };
        let (sides, join) = match (beyond(taken.to), beyond(other.to)) {
            _ if taken.to == other.to => return None,
            (Some(first), Some(second)) if first == second => ([taken.to, other.to], first),
            (Some(join), _) if join == other.to => ([taken.to, head], join),
            (_, Some(join)) if join == taken.to => ([head, other.to], join),
            _ => return None,
        };
        let is_predictable = is_unlikely(function, head, 0) || is_unlikely(function, head, 1);
        (!is_predictable && join != head).then_some(Self { head, sides, join })
    }

    fn arms(&self) -> impl Iterator<Item = Block> {
        self.sides.into_iter().filter(|&side| side != self.head)
    }

    fn cost(&self, function: &Function, word: Type) -> Option<usize> {
        use Op::*;
        let fits = |ty: Type| ty.is_int() && ty.bits() <= word.bits();
        let mut cost = 0;
        for inst in self.arms().flat_map(|arm| function.insts_of(arm)).map(|&value| &function[value]) {
            cost += match inst.op {
                Jump | Trunc => 0,
                _ if !fits(inst.ty) => return None,
                Add | Sub | And | Or | Xor | Shl | LShr | AShr | Offset | Index | ZExt | SExt | Select => 1,
                ICmp if fits(function.ty(inst.lhs())) => 1,
                _ => return None,
            };
        }
        let insts = function.insts_of(self.join);
        if insts.get(MAX_PHIS).is_some_and(|&value| function[value].op == Phi) {
            return None;
        }
        for &phi in &function.schedule[function.phis(self.join).range()] {
            if entry_from(function, phi, self.sides[0])? != entry_from(function, phi, self.sides[1])? {
                cost += fits(function.ty(phi)).then_some(1)?;
            }
        }
        Some(cost)
    }

    fn flatten(&self, function: &mut Function) {
        let jump = function.schedule[function[self.head].insts.end as usize - 1];
        let mut editor = Editor::new(function);
        let branch = editor.reopen(self.head);
        for arm in self.arms() {
            let insts = editor.function[arm].insts.range();
            for at in insts.start..insts.end - 1 {
                let value = editor.function.schedule[at];
                // Without this promise an i1 is 0 or 1, whatever it is cut from.
                if editor.function[value].op == Op::Trunc {
                    editor.function[value].flags = Flags::NONE;
                }
                editor.keep(value);
            }
        }
        let kept = if self.sides[1] == self.head { self.head } else { self.sides[0] };
        for at in editor.function.phis(self.join).range() {
            let phi = editor.function.schedule[at];
            if let [Some(chosen), Some(other)] = self.sides.map(|side| entry_from(editor.function, phi, side))
                && chosen != other
            {
                let ty = editor.function.ty(phi);
                let select = match [chosen, other].map(|value| editor.function.unsigned(value)) {
                    [Some(1), Some(0)] if ty != Type::I1 => Inst::unary(Op::ZExt, ty, branch.condition()),
                    _ => Inst::new(Op::Select, ty, [branch.condition(), chosen, other]),
                };
                let select = editor.push(select);
                set_entry(editor.function, phi, kept, select);
            }
        }
        editor.keep(jump);
        editor.end();
        rename(function, self.join, kept, self.head);
        function.redefine(jump, Inst::nullary(Op::Jump, Type::VOID));
        function[self.head].successors = Span::append(&mut function.edges, [Edge::to(self.join)]);
    }
}
