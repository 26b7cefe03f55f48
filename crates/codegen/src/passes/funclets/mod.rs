//! Readies a function with [funclets](crate::ir::Pad) for a back end that knows only landing pads.
//!
//! The runtime enters a pad with nothing but the frame, and runs no code on the way. So the phis of pads become stores
//! and loads before legalization, and after it so does every value that may live into a pad.

mod demote;
mod states;

pub use demote::demote_values;

use crate::ir::{Block, CallFlags, Cfg, Edge, Editor, Function, Module, Op, Pad, PadId, PadKind};
use crate::machine::Platform;
use crate::support::{Result, bail, error};

/// Checks the pads of a verified function, numbers their states, and leaves them no phi.
#[cold]
pub fn prepare(module: &Module, platform: &Platform, function: &mut Function, cfg: &mut Cfg) -> Result<()> {
    if !platform.system.is_windows() {
        bail!(Unsupported, "exception handling by funclets on another system than Windows");
    }
    add_continuations(function, cfg);
    let pads = function.pads_by_block();
    link_pads(function, cfg, &pads)?;
    check_funclets(function, cfg, &pads)?;
    states::number(function, cfg)?;
    demote::demote_phis(&module.types, function, cfg, &pads)
}

/// Gives each `catchret` a block of its own to go on in.
fn add_continuations(function: &mut Function, cfg: &mut Cfg) {
    let mut stand_ins: Vec<_> = (0..function.blocks.len()).map(Block::new).collect();
    for &block in cfg.order() {
        let Some(catch) =
            function.ended_pad(block).filter(|_| function.terminator(block).op == Op::CatchReturn)
        else {
            continue;
        };
        let (continuation, edge) = (function.add_block(), function[block].successors.start as usize);
        let target = std::mem::replace(&mut function.edges[edge], Edge::to(continuation)).to;
        let mut editor = Editor::new(function);
        editor.begin(continuation);
        editor.jump(target);
        let outside = function.pad(function.pad(catch).parent).parent;
        function.pads.push(Pad::new(PadKind::Continuation, continuation, outside));
        stand_ins[block.index()] = continuation;
    }
    function.phi_blocks.iter_mut().for_each(|block| *block = stand_ins[block.index()]);
    cfg.compute(function);
}

/// Notes where each pad leads, and checks that pads are reached by just the edges that are for them.
fn link_pads(function: &mut Function, cfg: &Cfg, pads: &[PadId]) -> Result<()> {
    for &block in cfg.order() {
        let (op, own) = (function.terminator(block).op, function.ended_pad(block).unwrap_or(PadId::NONE));
        let edges = function[block].successors.range();
        for edge in edges.clone() {
            let (to, is_last) = (pads[function.edges[edge].to.index()], edge + 1 == edges.end);
            let is_right = match (op, function.pads.get(to.index()).map(|pad| (pad.kind, pad.parent))) {
                (Op::Dispatch, Some((PadKind::Catch { .. }, switch))) => {
                    function.pads[own.index()].catches.push(to);
                    switch == own
                }
                (Op::Dispatch | Op::CleanupReturn, Some((PadKind::Switch | PadKind::Cleanup, _))) => {
                    let earlier = std::mem::replace(&mut function.pads[own.index()].unwinds_to, to);
                    is_last && [PadId::NONE, to].contains(&earlier)
                }
                (Op::Invoke, Some((PadKind::Switch | PadKind::Cleanup, _))) => is_last,
                (Op::CatchReturn, _) => true,
                (Op::Invoke, None) => !is_last,
                (Op::Dispatch | Op::CleanupReturn, _) | (_, Some(_)) => false,
                (_, None) => true,
            };
            if !is_right {
                bail!(Invalid, "a `{}` leads to a block that it cannot", op.name());
            }
        }
        if op == Op::Dispatch && function.pad(own).catches.is_empty() {
            bail!(Invalid, "a `catchswitch` has no `catchpad`");
        }
    }
    Ok(())
}

/// Checks that no block does what its funclet cannot.
fn check_funclets(function: &Function, cfg: &Cfg, pads: &[PadId]) -> Result<()> {
    let owners = function.owners(pads);
    for &block in cfg.order() {
        let (owner, is_shared) = owners[block.index()];
        for &value in function.insts_of(block) {
            let inst = &function[value];
            let error = match inst.op {
                Op::CatchReturn | Op::CleanupReturn
                    if is_shared || function.ended_pad(block) != Some(owner) =>
                {
                    error!(Invalid, "a `{}` is outside its funclet", inst.op.name())
                }
                Op::Call if is_shared && !function.calls[inst.site()].flags.has(CallFlags::NO_UNWIND) => {
                    error!(Unsupported, "a call that may throw, in a block that two funclets share")
                }
                Op::Return | Op::Invoke if is_shared => {
                    error!(Unsupported, "`{}` in a block that two funclets share", inst.op.name())
                }
                Op::Return | Op::Alloca | Op::StackRestore | Op::SetJump
                    if is_shared || owner != PadId::NONE =>
                {
                    error!(Unsupported, "`{}` in a funclet", inst.op.name())
                }
                Op::Resume => error!(Invalid, "`resume` in a function with funclets"),
                _ => continue,
            };
            return Err(error.at(value));
        }
    }
    Ok(())
}
