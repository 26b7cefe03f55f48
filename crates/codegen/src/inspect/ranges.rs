//! Which value each register holds for a later use, found from the emitted code alone.
//!
//! This is backward liveness over registers: a read makes a register live under the name of its value, a write
//! ends that, and an edge renames each phi to its argument.

use rustc_hash::FxHashMap;

use super::trace::{Action, Event, Move, Node, Transfer};
use crate::ir::Value;
use crate::machine::{Operand, Reg, Selected, Traits};

/// The live values, each in its register, by rising register.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings(pub Vec<(Reg, Value)>);

/// The holdings on both sides of an event.
#[derive(Clone, Default)]
pub struct Around {
    pub before: Holdings,
    pub after: Holdings,
}

impl Holdings {
    /// A register that is live already keeps its name.
    pub fn add(&mut self, reg: Reg, value: Value) {
        if let Err(position) = self.0.binary_search_by_key(&reg, |held| held.0)
            && reg != Reg::NONE
            && value != Value::NONE
        {
            self.0.insert(position, (reg, value));
        }
    }

    fn remove(&mut self, reg: Reg) -> Option<Value> {
        self.0.extract_if(.., |held| held.0 == reg).next().map(|held| held.1)
    }

    fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|&(reg, value)| self.add(reg, value));
    }
}

/// What is live around each of `events`.
pub fn find(machine: &Selected, events: &[Event]) -> Vec<Around> {
    let mir = machine.mir;
    let runs = || {
        let mut first = 0;
        events.chunk_by(|_, next| !matches!(next.action, Action::Start { .. })).filter_map(move |run| {
            first += run.len();
            let Action::Start { node, .. } = run[0].action else { return None };
            Some((node, first - run.len(), run))
        })
    };
    // A node that was not emitted has no events, and the copies of one have the same.
    let mut flow = Flow {
        machine,
        entries: vec![Holdings::default(); mir.blocks.len()],
        edges: vec![&[][..]; mir.edges.len()],
    };
    let mut blocks = vec![&[][..]; mir.blocks.len()];
    for (node, _, run) in runs() {
        match node {
            Node::Block(block) => blocks[block] = run,
            Node::Edge(edge) => flow.edges[edge] = run,
        }
    }
    let mut pending: std::collections::BTreeSet<_> = (0..blocks.len()).collect();
    while let Some(block) = pending.pop_last() {
        let live = flow.block(block, blocks[block], &mut |_, _| {});
        let known = flow.entries[block].0.len();
        flow.entries[block].join(&live);
        if flow.entries[block].0.len() > known {
            pending
                .extend(mir.predecessors(block).iter().map(|&edge| mir.edges[edge as usize].from as usize));
        }
    }

    let mut all = vec![Around::default(); events.len()];
    for (node, first, run) in runs() {
        let mut note = |index: usize, live: &Holdings| {
            if index < run.len() {
                all[first + index].before = live.clone();
            }
            if index > 0 {
                all[first + index - 1].after = live.clone();
            }
        };
        match node {
            Node::Block(block) => flow.block(block, run, &mut note),
            Node::Edge(edge) => flow.edge(edge, run, &mut note),
        };
    }
    all
}

struct Flow<'a> {
    machine: &'a Selected<'a>,
    /// For each block, what is known to be live at its start.
    entries: Vec<Holdings>,
    /// The events of each edge.
    edges: Vec<&'a [Event]>,
}

/// Takes what is live before the event with this index, or after the last.
type Note<'a> = &'a mut dyn FnMut(usize, &Holdings);

impl Flow<'_> {
    fn block(&self, block: usize, events: &[Event], note: Note) -> Holdings {
        let is_side_exit = |event: &Event| matches!(event.action, Action::Inst(inst, _) if inst.traits.has(Traits::SIDE_EXIT));
        let has_side_exit = events.iter().any(is_side_exit);
        let (mut live, mut aside) = (Holdings::default(), Holdings::default());
        for (rank, edge) in self.machine.mir.blocks[block].successors.range().enumerate() {
            let way = if has_side_exit && rank > 0 { &mut aside } else { &mut live };
            way.join(&self.edge(edge, self.edges[edge], &mut |_, _| {}));
        }
        let mut slots = Slots::default();
        note(events.len(), &live);
        for (index, event) in events.iter().enumerate().rev() {
            if is_side_exit(event) {
                live.join(&aside);
            }
            match &event.action {
                Action::Inst(_, operands) => undo_inst(operands, &mut live),
                Action::Move(edit) => undo_move(edit, &mut live, &mut slots),
                _ => {}
            }
            note(index, &live);
        }
        live
    }

    fn edge(&self, edge: usize, events: &[Event], note: Note) -> Holdings {
        let mir = self.machine.mir;
        let edge = &mir.edges[edge];
        let phis = mir.phis(edge.to as usize).iter().copied();
        let mut slots: Slots = phis.zip(mir.arguments(edge).iter().copied()).collect();
        let mut live = Holdings::default();
        for &(reg, value) in &self.entries[edge.to as usize].0 {
            live.add(reg, slots.get(&value).copied().unwrap_or(value));
        }
        note(events.len(), &live);
        for (index, event) in events.iter().enumerate().rev() {
            if let Action::Move(edit) = &event.action {
                undo_move(edit, &mut live, &mut slots);
            }
            note(index, &live);
        }
        live
    }
}

/// What a stack slot is needed for, if not for its own value: a phi's holds the argument, and a spare one anything.
type Slots = FxHashMap<Value, Value>;

fn undo_inst(operands: &[Operand], live: &mut Holdings) {
    for output in operands.iter().filter(|operand| !operand.is_input()) {
        live.remove(output.reg);
    }
    for input in operands.iter().filter(|operand| operand.is_input()) {
        live.add(input.reg, input.value);
    }
}

fn undo_move(edit: &Move, live: &mut Holdings, slots: &mut Slots) {
    let written = live.remove(edit.to);
    match edit.transfer {
        Transfer::Constant => {}
        Transfer::Copy => live.add(edit.from, written.unwrap_or(edit.value)),
        Transfer::Reload if written != Some(edit.value) => {
            _ = slots.insert(edit.value, written.unwrap_or(Value::NONE))
        }
        Transfer::Reload => {}
        Transfer::Spill => live.add(edit.from, slots.get(&edit.value).copied().unwrap_or(edit.value)),
    }
}
