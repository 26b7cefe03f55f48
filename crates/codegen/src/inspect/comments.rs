//! Comments for assembly text.

use super::{rows, trace};
use crate::machine::{Code, Observer, Selected};
use crate::support::Span;

/// Where the comment after an instruction starts.
const NOTE_COLUMN: usize = 32;

#[derive(Debug)]
pub struct Commenter;

impl Observer for Commenter {
    fn emitted(&self, machine: &Selected, code: &mut Code) {
        if !code.listing.enabled {
            return;
        }
        let events = trace::events(machine, code);
        let listing = &mut code.listing;
        let (lines, mark) = (std::mem::take(&mut listing.lines), machine.comment);
        let mut offset = 0;
        for row in rows::rows(machine, &events) {
            // A comment without code keeps the offset of the last line, and so stays before the next label.
            offset = match (row.heading, row.line) {
                (Some(_), _) => events[row.event].offset,
                (None, line) => line.map_or(offset, |line| lines[line].0),
            };
            let above = match (row.heading, row.line) {
                (Some(_), _) => format!("{}: {}", row.ir, row.note),
                (None, None) if row.ir.is_empty() => row.note.clone(),
                _ => row.ir,
            };
            if !above.is_empty() {
                let span = Span::append(&mut listing.text, format!("{mark} {above}").bytes());
                listing.lines.push((offset, span));
            }
            let Some(mut span) = row.line.map(|line| lines[line].1) else { continue };
            if !row.note.is_empty() {
                let (start, padding) = (listing.text.len(), NOTE_COLUMN.saturating_sub(span.len()));
                listing.text.extend_from_within(span.range());
                listing.text.extend(format!("{:padding$} {mark} {}", "", row.note).bytes());
                span = Span::new(start, listing.text.len());
            }
            listing.lines.push((offset, span));
        }
    }
}
