//! The emitted code, line by line, beside the IR that it came from.

use rustc_hash::FxHashMap;

use super::trace::{Action, Event, Move, Node, Transfer};
use crate::ir::{Block, Op, Value};
use crate::machine::{Code, Hole, InstKind, MachineInst, Operand, Selected};

#[derive(Default)]
pub struct Row {
    /// The index of its event; or of the next one, for IR that has no code of its own.
    pub event: usize,
    /// Whether its event has happened once this row has.
    pub completes: bool,
    /// The node that it is the heading of.
    pub heading: Option<Node>,
    /// An instruction of the IR, or the name of the node.
    pub ir: String,
    /// An index into the listing's lines.
    pub line: Option<usize>,
    pub note: String,
}

pub fn rows(machine: &Selected, events: &[Event]) -> Vec<Row> {
    let mut table = Table { machine, rows: Vec::new(), event: 0, block: Block(0), unshown: &[] };
    for (index, event) in events.iter().enumerate() {
        table.event = index;
        let mut row = Row { event: index, ..Row::default() };
        match &event.action {
            &Action::Start { node, is_labelled } => {
                table.show_before(table.unshown.len());
                let has_moves = matches!(events.get(index + 1), Some(Event { action: Action::Move(_), .. }));
                if is_labelled || has_moves || matches!(node, Node::Block(_)) {
                    table.start(node, is_labelled);
                }
            }
            Action::Inst(inst, operands) if is_arrival(inst, operands) => {
                row.note = arrivals(machine, operands);
            }
            Action::Inst(inst, _) => row.ir = table.reach(inst),
            Action::Move(edit) => row.note = describe(machine, edit),
            Action::Other(purpose) if !event.lines.is_empty() => row.note = purpose.to_string(),
            Action::Other(_) => {}
        }
        let has_operands = matches!(&event.action, Action::Inst(_, operands) if !operands.is_empty());
        if event.lines.is_empty() && (has_operands || !row.ir.is_empty() || !row.note.is_empty()) {
            table.rows.push(Row { completes: true, ..row });
            continue;
        }
        for line in event.lines.clone() {
            let completes = line + 1 == event.lines.end;
            table.rows.push(Row { event: index, completes, line: Some(line), ..std::mem::take(&mut row) });
        }
    }
    table.rows
}

struct Table<'a> {
    machine: &'a Selected<'a>,
    rows: Vec<Row>,
    event: usize,
    block: Block,
    /// The rest of the block's IR.
    unshown: &'a [Value],
}

impl Table<'_> {
    fn start(&mut self, node: Node, is_labelled: bool) {
        let Selected { function, mir, .. } = *self.machine;
        let (ir, note) = match node {
            Node::Block(block) => {
                self.block = mir.blocks[block].source;
                self.unshown = function.insts_of(self.block);
                let facts = if is_labelled { self.machine.block_facts(block) } else { "a copy".into() };
                (self.machine.block_name(block), facts)
            }
            Node::Edge(edge) => (self.machine.edge_name(edge), "on the edge".into()),
        };
        self.rows.push(Row { event: self.event, heading: Some(node), ir, note, ..Row::default() });
        self.show_before(self.unshown.iter().take_while(|&&value| function[value].op == Op::Phi).count());
    }

    /// The IR of `inst`, unless that has been shown. What precedes it was folded into a user, or is dead.
    fn reach(&mut self, inst: &MachineInst) -> String {
        let Some(position) = self.unshown.iter().position(|&value| value == inst.source) else {
            return String::new();
        };
        self.show_before(position);
        self.unshown = &self.unshown[1..];
        self.machine.ir_text(inst.source, self.block)
    }

    fn show_before(&mut self, position: usize) {
        for &value in self.unshown.split_off(..position).unwrap_or_default() {
            let ir = self.machine.ir_text(value, self.block);
            self.rows.push(Row { event: self.event, ir, ..Row::default() });
        }
    }
}

/// Whether it defines parameters or an exception. A marker with an input is a copy, and has IR of its own.
fn is_arrival(inst: &MachineInst, operands: &[Operand]) -> bool {
    inst.kind == InstKind::Marker && !operands.is_empty() && !operands.iter().any(Operand::is_input)
}

fn arrivals(machine: &Selected, operands: &[Operand]) -> String {
    let arrival = |&Operand { value, reg, .. }: &Operand| {
        format!("{} in {}", machine.value_name(value), machine.place_name(value, reg))
    };
    operands.iter().map(arrival).collect::<Vec<_>>().join(", ")
}

pub fn describe(machine: &Selected, edit: &Move) -> String {
    let (verb, value) = (edit.transfer.name(), machine.value_name(edit.value));
    let [to, from] = [edit.to, edit.from].map(|reg| machine.place_name(edit.value, reg));
    match edit.transfer {
        Transfer::Spill => format!("{verb} {value} from {from}"),
        Transfer::Reload | Transfer::Constant => format!("{verb} {value} to {to}"),
        Transfer::Copy => format!("{verb} {value} from {from} to {to}"),
    }
}

/// The text of each line of the listing. A label has the name of its node, or else its offset.
pub fn line_texts(machine: &Selected, events: &[Event], code: &Code) -> Vec<String> {
    let labels: FxHashMap<u32, String> = (events.iter())
        .filter_map(|event| match event.action {
            Action::Start { node: Node::Block(block), is_labelled: true } => {
                Some((event.offset, machine.block_name(block)))
            }
            Action::Start { node: Node::Edge(edge), is_labelled: true } => {
                Some((event.offset, machine.edge_name(edge)))
            }
            _ => None,
        })
        .collect();
    let mut names = code.listing.holes.iter().map(|&hole| match hole {
        Hole::Name(referent) => machine.referent_name(referent),
        Hole::Label(offset) => labels.get(&offset).cloned().unwrap_or_else(|| format!("at_{offset:x}")),
    });
    let fill = |text: &[u8]| {
        let mut line = String::new();
        // Inline assembly has several lines, and any bytes.
        for &byte in text.trim_ascii() {
            match byte {
                0 => line.extend(names.next()),
                b'\n' => line.push_str("; "),
                b'\t' => line.push(' '),
                b' '..=b'~' => line.push(byte.into()),
                _ => line.extend(byte.escape_ascii().map(char::from)),
            }
        }
        line
    };
    code.listing.lines.iter().map(|line| &code.listing.text[line.1.range()]).map(fill).collect()
}
