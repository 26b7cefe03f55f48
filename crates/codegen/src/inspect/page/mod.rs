//! The HTML page that explains one function.
//!
//! All text goes through [`Escaped`]. The script is a constant, and the page may load nothing.

mod graph;
mod lanes;

use std::fmt::{self, Display, Formatter, Write};

use super::rows::{self, Row};
use super::trace::{self, Action, Event, Node};
use super::{Collected, Stage, Statistics, put};
use crate::ir::{Function, Module};
use crate::machine::{Code, Observer, Selected};

/// The height of a row in pixels, which the listing and the lanes beside it share.
const ROW: usize = 18;

#[derive(Debug, Default)]
pub struct Explainer(Collected<Parts>);

#[derive(Debug, Default)]
struct Parts {
    ir_as_read: String,
    counts: Statistics,
    graph: String,
    table: String,
}

impl Observer for Explainer {
    fn rewritten(&self, stage: &'static str, module: &Module, function: &Function) {
        if stage == Stage::Read.name() {
            self.0.get().ir_as_read = function.display(module).to_string();
        }
    }

    fn emitted(&self, machine: &Selected, code: &mut Code) {
        let events = trace::events(machine, code);
        let rows = rows::rows(machine, &events);
        let mut parts = self.0.get();
        parts.counts = Statistics::of(machine, &events, code);
        parts.graph = graph::draw(machine, &events);
        parts.table = listing(machine, &events, &rows, code) + &lanes::draw(machine, &events, &rows);
    }
}

impl Explainer {
    pub fn finish(&self, name: &str, target: &str) -> String {
        let Parts { ir_as_read, counts, graph, table } = self.0.take();
        let Statistics { code_bytes, instructions, spills, reloads, moves, on_edges, frame_bytes, .. } =
            counts;
        format!(
            include_str!("page.html"),
            name = Escaped(name),
            target = target,
            row = ROW,
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            code_bytes = code_bytes,
            instructions = instructions,
            frame_bytes = frame_bytes,
            spills = spills,
            reloads = reloads,
            moves = moves,
            on_edges = on_edges,
            graph = graph,
            table = table,
            ir_as_read = Linked(&ir_as_read),
        )
    }
}

fn listing(machine: &Selected, events: &[Event], rows: &[Row], code: &Code) -> String {
    let lines = rows::line_texts(machine, events, code);
    let mut out = String::from(
        "<div id=listing><div class=titles><span>IR, after legalization</span><span>Offset</span>\
         <span>Machine code</span><span>Allocator</span></div>\n",
    );
    let mut has_anchor = vec![false; machine.mir.blocks.len()];
    for row in rows {
        let (ir, note) = (Linked(&row.ir), Linked(&row.note));
        if let Some(node) = row.heading {
            let kind = if matches!(node, Node::Edge(_)) { "edge" } else { "block" };
            put!(out, "<div class=\"row {kind}\"");
            if !matches!(node, Node::Block(block) if std::mem::replace(&mut has_anchor[block], true)) {
                put!(out, " id=\"{}\"", Escaped(&row.ir));
            }
            put!(out, "><span><b>{ir}</b> {note}</span></div>\n");
            continue;
        }
        let kind = match &events[row.event].action {
            Action::Move(edit) => edit.transfer.name(),
            _ if row.line.is_none() => "silent",
            _ => "code",
        };
        let (offset, text) = (row.line)
            .map_or((String::new(), ""), |line| (format!("{:x}", code.listing.lines[line].0), &lines[line]));
        put!(
            out,
            "<div class=\"row {kind}\"><span>{ir}</span><span>{offset}</span><span>{}</span>\
             <span>{note}</span></div>\n",
            Escaped(text)
        );
    }
    out + "</div>\n"
}

/// Text that stays text, also in a quoted attribute.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(letter)),
            _ => f.write_char(letter),
        })
    }
}

/// As [`Escaped`], with an element for each mention of a value, which the script can highlight.
struct Linked<'a>(&'a str);

impl Display for Linked<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut pieces = self.0.split('%');
        Escaped(pieces.next().unwrap_or_default()).fmt(f)?;
        pieces.try_for_each(|piece| {
            match piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count()) {
                ("", rest) => write!(f, "%{}", Escaped(rest)),
                (number, rest) => write!(f, "<var data-value={number}>%{number}</var>{}", Escaped(rest)),
            }
        })
    }
}
