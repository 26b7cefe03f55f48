//! The steps of emission, each with its operands and its lines of the listing.

use std::ops::Range;

use crate::ir::Value;
use crate::machine::{Code, Listing, MachineInst, Operand, Reg, Selected, Step};

/// A machine block, or the moves of a machine edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Node {
    Block(usize),
    Edge(usize),
}

/// What the allocator adds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Spill,
    Reload,
    Copy,
    Constant,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub transfer: Transfer,
    pub value: Value,
    pub to: Reg,
    pub from: Reg,
    pub is_on_edge: bool,
}

pub enum Action {
    /// `is_labelled` is false for a copy of a block, and for moves that just continue their block.
    Start {
        node: Node,
        is_labelled: bool,
    },
    Inst(MachineInst, Vec<Operand>),
    Move(Move),
    /// Code that has no machine instruction, and what it is for.
    Other(&'static str),
}

pub struct Event {
    pub action: Action,
    pub offset: u32,
    /// A range of the listing's lines. It is empty if the encoder made nothing, or joined it to a neighbour.
    pub lines: Range<usize>,
}

impl Transfer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Spill => "spill",
            Self::Reload => "reload",
            Self::Copy => "move",
            Self::Constant => "constant",
        }
    }
}

/// The events in the order of the code. Every line belongs to one.
pub fn events(machine: &Selected, code: &Code) -> Vec<Event> {
    let mut events: Vec<Event> = Vec::new();
    // A late prologue stands between a label and the step that says whose it is.
    let mut label = None;
    let mut is_on_edge = false;
    for &(offset, step) in &code.steps {
        let mut start = |node| {
            is_on_edge = matches!(node, Node::Edge(_));
            Action::Start { node, is_labelled: label.is_some() }
        };
        let action = match step {
            Step::Label => {
                label = Some((events.len(), offset));
                continue;
            }
            Step::Operand(operand) => {
                if let Some(Event { action: Action::Inst(_, operands), .. }) = events.last_mut() {
                    operands.push(operand);
                }
                continue;
            }
            Step::Block(block) => start(Node::Block(block)),
            Step::Edge(edge) => start(Node::Edge(edge)),
            Step::Inst(inst) => Action::Inst(inst, Vec::new()),
            Step::Move { value, to, from } => {
                let transfer = match (to, from) {
                    (Reg::NONE, _) => Transfer::Spill,
                    (_, Reg::NONE) if machine.mir.is_constant(value) => Transfer::Constant,
                    (_, Reg::NONE) => Transfer::Reload,
                    _ => Transfer::Copy,
                };
                Action::Move(Move { transfer, value, to, from, is_on_edge })
            }
            Step::Prologue => Action::Other("prologue"),
            Step::Jump => Action::Other(""),
            Step::Tables => Action::Other("jump tables"),
        };
        let (position, offset) =
            label.take_if(|_| matches!(action, Action::Start { .. })).unwrap_or((events.len(), offset));
        events.insert(position, Event { action, offset, lines: 0..0 });
    }
    with_lines(events, &code.listing)
}

fn with_lines(events: Vec<Event>, listing: &Listing) -> Vec<Event> {
    let mut all = Vec::new();
    let (mut events, mut first) = (events.into_iter().peekable(), 0);
    while let Some(event) = events.next() {
        let limit = events.peek().map_or(u32::MAX, |next| next.offset);
        let own = listing.lines[first..].iter().take_while(|line| line.0 < limit);
        let end = first + own.clone().count();
        // The padding before a label is no part of the instruction that it follows.
        let padding = own.last().filter(|line| listing.text[line.1.range()].starts_with(b".p2align"));
        all.push(Event { lines: first..end - usize::from(padding.is_some()), ..event });
        all.extend(padding.map(|line| Event {
            action: Action::Other(""),
            offset: line.0,
            lines: end - 1..end,
        }));
        first = end;
    }
    all
}
