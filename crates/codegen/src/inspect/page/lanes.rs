//! The live ranges: one lane for each register, level with the rows of the listing.

use std::collections::BTreeMap;

use super::{Escaped, ROW};
use crate::inspect::put;
use crate::inspect::ranges::{self, Holdings};
use crate::inspect::rows::{self, Row};
use crate::inspect::trace::{Action, Event, Move, Transfer};
use crate::ir::Value;
use crate::machine::{Reg, Selected, Units};

const LANE: usize = 16;
const BAR: usize = 8;
const HALF_ROW: usize = ROW / 2;
/// Steps by nearly the golden angle, so that neighbouring values differ in colour.
const HUE_STEP: u32 = 137;

/// A register holds `value` in the half rows `start..end`. An instruction acts in the middle of its row.
struct Bar {
    value: Value,
    start: usize,
    end: usize,
}

pub fn draw(machine: &Selected, events: &[Event], rows: &[Row]) -> String {
    let moves = || {
        let completed = rows.iter().enumerate().filter(|(_, row)| row.completes);
        completed.filter_map(|(index, row)| match &events[row.event].action {
            Action::Move(edit) => Some((index, edit)),
            _ => None,
        })
    };
    let mut lanes = bars(machine, events, rows);
    for (_, edit) in moves() {
        for reg in [edit.to, edit.from].into_iter().filter(|&reg| reg != Reg::NONE) {
            lanes.entry(machine.units(edit.value, reg)).or_default();
        }
    }

    let mut out = String::from("<div id=lanes><div class=titles>");
    for &units in lanes.keys() {
        put!(out, "<span style=\"width:{LANE}px\">{}</span>", machine.register_name(units));
    }
    let height = rows.len() * ROW;
    put!(out, "</div>\n<svg width={} height={height} aria-label=\"Live ranges\">\n", lanes.len() * LANE);
    for (index, _) in rows.iter().enumerate().filter(|(_, row)| row.heading.is_some()) {
        put!(out, "<rect class=heading y={} width=100% height={ROW} />\n", index * ROW);
    }
    for (lane, (&units, bars)) in lanes.iter().enumerate() {
        let (middle, register) = (lane * LANE + LANE / 2, machine.register_name(units));
        put!(out, "<path class=lane d=\"M{middle} 0V{height}\"/>\n");
        for &Bar { value, start, end } in bars {
            put!(
                out,
                "<rect class=range data-value={} style=--hue:{} x={} y={} width={BAR} height={} rx=3>\
                 <title>{} in {register}</title></rect>\n",
                value.0,
                value.0 % 360 * HUE_STEP % 360,
                middle - BAR / 2,
                start * HALF_ROW + 1,
                (end - start) * HALF_ROW - 2,
                Escaped(&machine.value_name(value)),
            );
        }
    }
    for (index, edit) in moves() {
        let x = |reg| lanes.range(..machine.units(edit.value, reg)).count() * LANE + LANE / 2;
        put!(
            out,
            "<path class=\"mark {}{}\" d=\"{}\"><title>{}</title></path>\n",
            edit.transfer.name(),
            if edit.is_on_edge { " on-edge" } else { "" },
            mark(edit, x, index * ROW + HALF_ROW),
            Escaped(&rows::describe(machine, edit)),
        );
    }
    out + "</svg></div>\n"
}

/// The bars of each register.
fn bars(machine: &Selected, events: &[Event], rows: &[Row]) -> BTreeMap<Units, Vec<Bar>> {
    let mut lanes = BTreeMap::<Units, Vec<Bar>>::new();
    let mut extend = |half: usize, held: &Holdings| {
        for &(reg, value) in &held.0 {
            let bars = lanes.entry(machine.units(value, reg)).or_default();
            match bars.last_mut() {
                Some(last) if last.value == value && last.end == half => last.end += 1,
                _ => bars.push(Bar { value, start: half, end: half + 1 }),
            }
        }
    };
    let live = ranges::find(machine, events);
    for (index, row) in rows.iter().enumerate() {
        let around = &live[row.event];
        extend(2 * index, &around.before);
        let mut after = if row.completes { &around.after } else { &around.before }.clone();
        // A result that nothing reads still takes its register.
        if let Action::Inst(_, operands) = &events[row.event].action
            && row.completes
        {
            let outputs = operands.iter().filter(|operand| !operand.is_input());
            outputs.for_each(|output| after.add(output.reg, output.value));
        }
        extend(2 * index + 1, &after);
    }
    lanes
}

/// The outline of the mark of a move, as the page's legend shows them.
fn mark(edit: &Move, x: impl Fn(Reg) -> usize, y: usize) -> String {
    match edit.transfer {
        Transfer::Spill => format!("M{} {y}m-6 -5h12l-6 10z", x(edit.from)),
        Transfer::Reload => format!("M{} {y}m-6 5h12l-6 -10z", x(edit.to)),
        Transfer::Constant => format!("M{} {y}m-4 0l4 -4l4 4l-4 4z", x(edit.to)),
        Transfer::Copy => {
            let (from, to) = (x(edit.from), x(edit.to));
            let back = if from < to { -7 } else { 7 };
            format!("M{from} {y}H{to}l{back} -4v8l{} -4", -back)
        }
    }
}
