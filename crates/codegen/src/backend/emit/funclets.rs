//! Puts the code of each [funclet](crate::ir::Pad) together, and makes the tables by which the runtime finds them.

use super::Label;
use super::driver::Invoke;
use super::layout::{Layout, Node};
use crate::backend::regalloc::Allocation;
use crate::ir::{Function, Pad, PadId, PadKind};
use crate::machine::{Catch, Frame, Funclet, Funclets, Mir, Try};
use crate::support::{Result, bail};

/// The function's own code, or a funclet's.
pub struct Run {
    pub pad: PadId,
    /// Its part of [`Layout::order`].
    pub nodes: std::ops::Range<usize>,
    /// Once it is emitted: its first byte, and its first entry among the invokes.
    pub start: Label,
    pub first_invoke: usize,
}

/// Sorts the nodes by their funclets, without those that never run.
#[cold]
pub fn group(
    function: &Function,
    mir: &Mir,
    layout: &mut Layout,
    allocation: &Allocation,
) -> Result<Vec<Run>> {
    let has_moves = |edge: usize| !allocation.edge_edits(edge).is_empty();
    if mir
        .edges
        .iter()
        .enumerate()
        .any(|(index, edge)| mir.blocks[edge.to as usize].is_landing_pad && has_moves(index))
    {
        bail!(Internal, "a value lives into a funclet");
    }
    let pads = function.pads_by_block();
    let owners = function.owners(&pads);
    let source = |block: u32| mir.blocks[block as usize].source.index();
    let owner = |label: Label| match layout.node(label) {
        Node::Block(block) => match function.pads.get(pads[source(block as u32)].index()) {
            Some(Pad { kind: PadKind::Switch, .. }) => None,
            _ => Some(owners[source(block as u32)].0),
        },
        Node::Edge(edge) => Some(owners[source(mir.edges[edge].from)].0),
    };
    let mut nodes: Vec<_> = layout.order.iter().filter_map(|&label| Some((owner(label)?, label))).collect();
    nodes.sort_by_key(|node| node.0.0.wrapping_add(1));
    layout.order = nodes.iter().map(|node| node.1).collect();

    let funclets = function.pads.iter().zip((0..).map(PadId));
    let funclets = funclets.filter(|(pad, _)| pad.is_funclet() && mir.numbers[pad.block.index()] != u32::MAX);
    let mut end = 0;
    let run = |pad: PadId| {
        let start = end;
        end += nodes[start..].iter().take_while(|node| node.0 == pad).count();
        Run { pad, nodes: start..end, start: Label::NONE, first_invoke: 0 }
    };
    Ok([PadId::NONE].into_iter().chain(funclets.map(|(_, id)| id)).map(run).collect())
}

/// The tables, with labels for their offsets in the code.
#[cold]
pub fn describe(
    function: &Function,
    mir: &Mir,
    frame: &Frame,
    runs: &[Run],
    invokes: &[Invoke],
) -> Result<Funclets> {
    let (progress, parent_frame) = (frame.fixed_words(), frame.funclet_bytes() + Frame::FUNCLET_ARGUMENT);
    let mut tables = Funclets { progress, parent_frame, ..Funclets::default() };
    let (pads, mut numbers) = (function.pads_by_block(), vec![0; function.pads.len()]);
    for (index, run) in runs.iter().enumerate() {
        let own = function.pads.get(run.pad.index());
        let is_catch = own.is_some_and(|pad| pad.kind != PadKind::Cleanup);
        if own.is_some() {
            numbers[run.pad.index()] = tables.list.len() as u32;
            tables.list.push(Funclet { start: run.start.0, is_catch });
        }
        // The runtime ends the program if a cleanup throws, and asks nothing about it.
        if own.is_some() && !is_catch {
            continue;
        }
        let (base, onward) = own.map_or((Pad::NO_STATE, PadId::NONE), |catch| {
            (catch.state, function.pad(catch.parent).unwinds_to)
        });
        tables.changes.push((run.start.0, base));
        for invoke in
            &invokes[run.first_invoke..runs.get(index + 1).map_or(invokes.len(), |next| next.first_invoke)]
        {
            let pad = pads[mir.blocks[mir.edges[invoke.unwind_edge as usize].to as usize].source.index()];
            if pad != onward {
                tables.changes.extend([(invoke.start.0, function.pad(pad).state), (invoke.end.0, base)]);
            }
        }
    }
    let count = function.pads.iter().map(|pad| pad.state + 1).max().unwrap_or(0);
    tables.states = vec![(Pad::NO_STATE, None); count as usize];
    for (pad, &number) in function.pads.iter().zip(&numbers).filter(|(pad, _)| pad.state != Pad::NO_STATE) {
        if pad.kind == PadKind::Cleanup {
            tables.states[pad.state as usize] = (pad.outer_state, Some(number));
        } else if let Some(&first) = pad.catches.first() {
            let within = function.pad(first).state;
            [pad.state, within]
                .into_iter()
                .for_each(|state| tables.states[state as usize].0 = pad.outer_state);
            let catches =
                pad.catches.iter().map(|&id| describe_catch(function.pad(id), numbers[id.index()], frame));
            tables.tries.push(Try {
                states: [pad.state, within, pad.last_state],
                catches: catches.collect::<Result<_>>()?,
            });
        }
    }
    tables.tries.sort_by_key(|entry| entry.states[1]);
    Ok(tables)
}

fn describe_catch(pad: &Pad, funclet: u32, frame: &Frame) -> Result<Catch> {
    let PadKind::Catch { ty, adjectives, object } = pad.kind else {
        bail!(Internal, "a switch leads to no catch")
    };
    let object = match object {
        None => 0,
        Some(slot) if frame.realignment == 0 => (frame.slot(slot).1 - frame.bottom()) as u32,
        // The funclet copies it to its slot, which is at no fixed offset.
        Some(_) if adjectives & Catch::BY_REFERENCE != 0 => frame.fixed_words() + Frame::CAUGHT_REFERENCE,
        Some(_) => bail!(Unsupported, "a catch by value in a function whose frame is realigned"),
    };
    Ok(Catch { adjectives, ty, object, funclet })
}
