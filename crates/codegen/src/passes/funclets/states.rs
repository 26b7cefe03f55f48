//! Numbers the states by which the runtime tells which pads an exception meets.
//!
//! Pads form a tree, in which a pad has those that unwind to it, and a switch also those within its catches. The
//! states within a `try`, and then those within its catches, must each be one run.

use crate::ir::{Cfg, Function, Pad, PadId, PadKind};
use crate::support::{Result, bail};

enum Step {
    /// With the state that surrounds it.
    Enter(PadId, i32),
    EnterCatches(PadId),
    Leave(PadId),
}

pub fn number(function: &mut Function, cfg: &Cfg) -> Result<()> {
    // By pad: those that it is the next to handle an exception of, or for a catch those that leave it.
    let (mut children, mut steps, mut unvisited) = (vec![Vec::new(); function.pads.len()], Vec::new(), 0);
    for (pad, id) in function.pads.iter().zip((0..).map(PadId)).filter(|(pad, _)| cfg.is_reachable(pad.block))
    {
        if !matches!(pad.kind, PadKind::Switch | PadKind::Cleanup) {
            continue;
        }
        unvisited += 1;
        match (function.pads.get(pad.unwinds_to.index()), function.pads.get(pad.parent.index())) {
            (_, Some(Pad { kind: PadKind::Cleanup, .. })) => {
                bail!(Unsupported, "a pad within a `cleanuppad`")
            }
            (Some(next), _) if next.parent == pad.parent => children[pad.unwinds_to.index()].push(id),
            (None, None) => steps.push(Step::Enter(id, Pad::NO_STATE)),
            (_, Some(catch))
                if [PadId::NONE, function.pad(catch.parent).unwinds_to].contains(&pad.unwinds_to) =>
            {
                children[pad.parent.index()].push(id)
            }
            _ => bail!(Invalid, "a pad unwinds to another place than its funclet does"),
        }
    }
    let (pads, mut next) = (&mut function.pads, 0);
    while let Some(step) = steps.pop() {
        let mut enter_children = |steps: &mut Vec<Step>, id: PadId| {
            steps.extend(children[id.index()].drain(..).map(|child| Step::Enter(child, next)))
        };
        match step {
            Step::Enter(id, outer) => {
                (pads[id.index()].state, pads[id.index()].outer_state) = (next, outer);
                steps.extend((pads[id.index()].kind == PadKind::Switch).then_some(Step::EnterCatches(id)));
                enter_children(&mut steps, id);
                unvisited -= 1;
            }
            Step::EnterCatches(id) => {
                steps.push(Step::Leave(id));
                for catch in pads[id.index()].catches.clone() {
                    pads[catch.index()].state = next;
                    enter_children(&mut steps, catch);
                }
            }
            Step::Leave(id) => {
                pads[id.index()].last_state = next - 1;
                continue;
            }
        }
        next += 1;
    }
    if unvisited != 0 {
        bail!(Invalid, "pads unwind to each other in a cycle");
    }
    Ok(())
}
