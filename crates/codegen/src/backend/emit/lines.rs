//! What emission notes for a debugger: the rows of the line table, and the marks that variables are followed by.

use rustc_hash::FxHashMap;

use super::Emit;
use crate::backend::Target;
use crate::ir::debug::{FunctionDebug, Location, LocationFlags};
use crate::machine::{InstKind, MachineInst, Mark, Row, RowFlags, Traits};

impl<T: Target> Emit<'_, T> {
    /// Starts the rows and marks of a function that has debug information.
    #[inline(never)]
    pub(super) fn begin_lines(&mut self, debug: &FunctionDebug) {
        self.code.locations.push((0, Row { location: debug.start, flags: RowFlags::STATEMENT }));
        if debug.has_moving_variables {
            self.code.marks.push((0, Mark::Entry));
        }
    }

    #[inline]
    pub(super) fn mark(&mut self, mark: Mark) {
        if !self.code.marks.is_empty() {
            self.code.marks.push((self.code.offset(), mark));
        }
    }

    #[inline]
    fn location_of(&self, inst: &MachineInst) -> Option<Location> {
        let source =
            self.function.insts.get(inst.source.index()).filter(|_| inst.kind != InstKind::Marker)?;
        self.function.location_of(source)
    }

    #[inline]
    fn add_row(&mut self, location: Location, mut flags: RowFlags) {
        let (offset, rows) = (self.code.offset(), &mut self.code.locations);
        if let [_, .., (last_offset, last)] = rows[..]
            && last_offset >= offset
        {
            flags |= RowFlags::BLOCK_START.when(last.flags.has(RowFlags::BLOCK_START));
            rows.pop();
        }
        rows.push((offset, Row { location, flags }));
    }

    /// Until an instruction has a line, a block has none: that of the code before it would be a false one.
    pub(super) fn note_block(&mut self, block: usize) {
        if let Some(&(_, Row { location, .. })) = self.code.locations.last() {
            self.mark(Mark::Block(block as u32));
            if block != 0 {
                self.add_row(Location { line: 0, column: 0, atom: 0, ..location }, RowFlags::BLOCK_START);
            }
        }
    }

    /// For an edge whose moves stand apart from its branch.
    pub(super) fn note_edge(&mut self, edge: usize) {
        let Some(&(_, last)) = self.code.locations.last() else { return };
        self.mark(Mark::Edge(edge as u32));
        let block = &self.mir.blocks[self.mir.edges[edge].from as usize];
        let location = self.location_of(&self.mir.insts[block.insts.end as usize - 1]);
        self.add_row(location.unwrap_or(Location { line: 0, column: 0, ..last.location }), RowFlags::EDGE);
    }

    #[inline]
    pub(super) fn note_location(&mut self, inst: &MachineInst) {
        let (Some(location), [.., (_, last)]) = (self.location_of(inst), &self.code.locations[..]) else {
            return;
        };
        let is_call = inst.traits.has(Traits::CALL);
        if location != last.location || is_call || self.code.locations.len() == 1 {
            self.add_row(location, RowFlags::CALL.when(is_call));
        }
    }
}

/// Decides where a debugger stops.
#[derive(Default)]
pub struct Statements {
    /// By inlined call and atom, the lowest rank.
    ranks: FxHashMap<(u32, u32), u8>,
    /// By the same, the last row that was chosen and the start of its block.
    chosen: FxHashMap<(u32, u32), (usize, usize)>,
    /// For each row, how many instructions have chosen it.
    votes: Vec<u32>,
}

impl Statements {
    /// A statement starts where the line changes, unless the front end has named key instructions.
    pub fn choose(&mut self, debug: &FunctionDebug, rows: &mut [(u32, Row)]) {
        let frame = |location: Location| debug.scopes[location.scope as usize].frame;
        let (mut last, mut has_keys, mut is_prologue) = (rows[0].1.location, false, true);
        for (_, Row { location, flags }) in &mut rows[1..] {
            if location.line == 0 || flags.has(RowFlags::EDGE) {
                continue;
            }
            let is_keyed = location.flags.has(LocationFlags::KEYED);
            let is_new =
                (location.line, location.file, frame(*location)) != (last.line, last.file, frame(last));
            *flags |= RowFlags::STATEMENT.when(!is_keyed && (is_new || flags.has(RowFlags::BLOCK_START)));
            *flags |= (RowFlags::PROLOGUE_END | RowFlags::STATEMENT).when(std::mem::take(&mut is_prologue));
            (last, has_keys) = (*location, has_keys || is_keyed);
        }
        if has_keys {
            self.choose_keys(rows, |location| (frame(location), location.atom));
        }
    }

    /// The key instructions are calls, and in each block the last of an atom that has its lowest rank. A statement
    /// starts with the instructions of the same line that lead up to one.
    fn choose_keys(&mut self, rows: &mut [(u32, Row)], atom: impl Fn(Location) -> (u32, u32)) {
        const KEPT_ENTRIES: usize = 256;
        let is_keyed = |row: &Row| {
            row.location.flags.has(LocationFlags::KEYED)
                && row.location.line != 0
                && !row.flags.has(RowFlags::EDGE)
        };
        let has_atom = |row: &Row| row.location.atom != 0 && row.location.rank != 0;
        self.ranks.clear();
        self.ranks.shrink_to(KEPT_ENTRIES);
        self.chosen.clear();
        self.chosen.shrink_to(KEPT_ENTRIES);
        crate::support::refill(&mut self.votes, rows.len(), 0);
        for (_, row) in rows.iter().filter(|(_, row)| has_atom(row) && is_keyed(row)) {
            let rank = self.ranks.entry(atom(row.location)).or_insert(u8::MAX);
            *rank = row.location.rank.min(*rank);
        }
        let (mut block, mut start, mut start_atom) = (0, None::<usize>, 0);
        for (index, (_, row)) in rows.iter().enumerate().skip(1) {
            if row.flags.has(RowFlags::BLOCK_START) {
                (block, start) = (index, None);
            }
            if !is_keyed(row) {
                continue;
            }
            if start.is_none_or(|start| rows[start].1.location.line != row.location.line) {
                (start, start_atom) = (Some(index), 0);
            }
            if row.flags.has(RowFlags::CALL) {
                self.votes[start.take().unwrap_or(index)] += 1;
            } else if has_atom(row) {
                if ![0, row.location.atom].contains(&std::mem::replace(&mut start_atom, row.location.atom)) {
                    start = Some(index);
                }
                let (key, start) = (atom(row.location), start.unwrap_or(index));
                if self.ranks[&key] == row.location.rank {
                    self.votes[start] += 1;
                    if let Some((earlier, _)) =
                        self.chosen.insert(key, (start, block)).filter(|it| it.1 == block)
                    {
                        self.votes[earlier] -= 1;
                    }
                }
            }
        }
        for ((_, row), &votes) in rows.iter_mut().zip(&self.votes) {
            row.flags |= RowFlags::STATEMENT.when(votes != 0);
        }
    }
}
