//! A function as text, after each stage.

use super::trace::{self, Action, Event, Node};
use super::{Collected, Statistics, put, ranges, rows};
use crate::ir::{Function, Module, Value};
use crate::machine::{Code, InstKind, MachineInst, Observer, Operand, Reg, Selected};

/// A stage of the translation, after which a function can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The IR as it was read and verified.
    Read,
    /// The IR after the optimizations of [`Recipe::O2`](crate::Recipe::O2). No other recipe has this stage.
    Optimizer,
    /// The IR with switches, short copies and divisions by constants expanded.
    Lower,
    /// The IR with only the target's types and operations.
    Legalize,
    /// Machine instructions on values.
    Select,
    /// Machine instructions in their final order, with registers, moves and what is live into each block.
    Allocate,
    /// The code beside its IR, and the frame.
    Emit,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Self] =
        &[Self::Read, Self::Optimizer, Self::Lower, Self::Legalize, Self::Select, Self::Allocate, Self::Emit];

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Optimizer => "prepare",
            Self::Lower => "lower",
            Self::Legalize => "legalize",
            Self::Select => "select",
            Self::Allocate => "allocate",
            Self::Emit => "emit",
        }
    }
}

#[derive(Debug)]
pub struct Dumper {
    stages: Vec<Stage>,
    pub(super) text: Collected<String>,
}

impl Dumper {
    pub fn new(stages: &[Stage]) -> Self {
        Self { stages: stages.to_vec(), text: Collected::default() }
    }

    fn dump(&self, stage: &str, module: &Module, function: &Function, text: impl FnOnce() -> String) {
        if self.stages.iter().any(|wanted| wanted.name() == stage) {
            let name = module.name(module.functions[function.index].symbol).escape_ascii();
            put!(*self.text.get(), "=== {name} after {stage}\n{}\n", text());
        }
    }
}

impl Observer for Dumper {
    fn rewritten(&self, stage: &'static str, module: &Module, function: &Function) {
        self.dump(stage, module, function, || function.display(module).to_string());
    }

    fn selected(&self, machine: &Selected) {
        self.dump(Stage::Select.name(), machine.module, machine.function, || selected(machine));
    }

    fn emitted(&self, machine: &Selected, code: &mut Code) {
        let (Selected { module, function, .. }, events) = (machine, trace::events(machine, code));
        self.dump(Stage::Allocate.name(), module, function, || allocated(machine, &events));
        self.dump(Stage::Emit.name(), module, function, || emitted(machine, &events, code));
    }
}

fn selected(machine: &Selected) -> String {
    let (mir, mut out) = (machine.mir, String::new());
    let values = |values: &[Value]| {
        let name =
            |&value: &Value| if value == Value::NONE { "undef".into() } else { machine.value_name(value) };
        let names: Vec<_> = values.iter().map(name).collect();
        if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
    };
    for (number, block) in mir.blocks.iter().enumerate() {
        put!(
            out,
            "{}{}: ; {}\n",
            machine.block_name(number),
            values(mir.phis(number)),
            machine.block_facts(number)
        );
        for inst in &mir.insts[block.insts.range()] {
            put!(out, "  {}\n", inst_text(machine, inst, mir.operands(inst), false));
        }
        for edge in mir.successors(number) {
            put!(out, "  -> {}{}\n", machine.block_name(edge.to as usize), values(mir.arguments(edge)));
        }
    }
    out
}

fn allocated(machine: &Selected, events: &[Event]) -> String {
    let mut out = String::new();
    // The name of an edge waits for its first move.
    let mut edge = None;
    for (event, around) in events.iter().zip(ranges::find(machine, events)) {
        match &event.action {
            &Action::Start { node: Node::Block(block), .. } => {
                put!(out, "{}: ; live:", machine.block_name(block));
                for (reg, value) in around.before.0 {
                    put!(out, " {}:{}", machine.value_name(value), machine.place_name(value, reg));
                }
                out.push('\n');
            }
            &Action::Start { node: Node::Edge(started), .. } => edge = Some(started),
            Action::Inst(inst, operands) => put!(out, "  {}\n", inst_text(machine, inst, operands, true)),
            Action::Move(edit) => {
                if let Some(edge) = edge.take().filter(|_| edit.is_on_edge) {
                    put!(out, "{}:\n", machine.edge_name(edge));
                }
                put!(out, "  {}\n", rows::describe(machine, edit));
            }
            Action::Other(_) => {}
        }
    }
    out
}

/// Before allocation, only a fixed operand has a place.
fn inst_text(machine: &Selected, inst: &MachineInst, operands: &[Operand], is_allocated: bool) -> String {
    let list = |inputs: bool| {
        let text = |&Operand { value, reg, .. }: &Operand| match machine.value_name(value) {
            name if reg == Reg::NONE && !is_allocated => name,
            name => format!("{name}:{}", machine.place_name(value, reg)),
        };
        operands
            .iter()
            .filter(|operand| operand.is_input() == inputs)
            .map(text)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (outputs, inputs) = (list(false), list(true));
    let operation = match inst.kind {
        InstKind::Target => condensed(&(machine.payload)(inst.payload)),
        kind => format!("{kind:?}"),
    };
    let equals = if outputs.is_empty() { "" } else { " = " };
    format!("{outputs}{equals}{operation} {inputs}").trim_end().into()
}

/// The `Debug` form of an instruction, without its nesting and the fields that say nothing.
fn condensed(debug: &str) -> String {
    let (name, fields) = debug.split_once(['(', '{']).unwrap_or((debug, ""));
    // What comes before a brace only names a type.
    let leaves = fields.split_inclusive(['(', '{', ')', '}', ',']).filter(|piece| !piece.ends_with('{'));
    let words =
        leaves.map(|piece| piece.trim_matches(|letter| "(){}, ".contains(letter))).filter_map(|field| {
            match field.split_once(": ") {
                Some((_, "false" | "0" | "None")) => None,
                Some((key, "true")) => Some(key.into()),
                Some((_, word)) if word.starts_with(char::is_alphabetic) => Some(word.into()),
                Some((key, number)) => Some(format!("{key}={number}")),
                None => Some(field.into()).filter(|_| !field.is_empty()),
            }
        });
    match words.collect::<Vec<String>>().join(" ") {
        words if words.is_empty() => name.trim().into(),
        words => format!("{}({words})", name.trim()),
    }
}

fn emitted(machine: &Selected, events: &[Event], code: &Code) -> String {
    let (frame, lines) = (machine.frame, rows::line_texts(machine, events, code));
    let mut out = format!(
        "; a frame of {} bytes, with {} for saved registers and {} for allocas, spills and arguments\n",
        Statistics::of(machine, events, code).frame_bytes,
        frame.saved_bytes,
        frame.locals
    );
    for row in rows::rows(machine, events) {
        let text = match (row.heading, row.line) {
            (Some(_), _) => format!("{}: ; {}", row.ir, row.note),
            (None, Some(line)) => {
                format!("{:6x}  {:40} ; {}{}", code.listing.lines[line].0, lines[line], row.ir, row.note)
            }
            (None, None) => format!("{:48} ; {}{}", "", row.ir, row.note),
        };
        put!(out, "{}\n", text.trim_end_matches([' ', ';']));
    }
    out
}
