//! A function as text: its listing, merged by offset with labels, unwinding rows and source lines.

use gimli::constants as dw;

use super::{TextWriter, frames, put};
use crate::ir::{FunctionFlags, SymbolId};
use crate::machine::{Code, Hole, Platform, Referent, Row, RowFlags, Unwind, Unwinding};
use crate::output::catalog::{Name, SymbolKind};
use crate::output::exception_table::{self, INDIRECT, RELATIVE};
use crate::output::sections::Class;
use crate::output::stream::Stream;
use crate::output::{data, dwarf, needs_unwinding};
use crate::support::Result;

impl TextWriter<'_> {
    pub(super) fn write_function(&mut self, index: usize, code: &Code) -> Result<()> {
        let (module, Platform { unwinding, assembler, .. }) = (self.catalog.module, self.catalog.platform);
        let header = &module.functions[index];
        let symbol = Name::from(header.symbol);
        let personality = exception_table::personality(header, code);
        self.catalog.executes_stack |= code.executes_stack;
        let unwinds = needs_unwinding(header, code);
        let is_ehabi = matches!(unwinding, Unwinding::Ehabi(_));
        let is_windows = matches!(unwinding, Unwinding::Windows);
        let has_frames = unwinds && !is_ehabi && !is_windows;
        let is_spelled_out = has_frames && !assembler.relative_frames && !frames::has_own_directives(code);
        let has_directives = has_frames && !is_spelled_out;
        let mut dwarf = self.dwarf.take_if(|_| code.description().is_some());
        if let Some(dwarf) = &mut dwarf {
            dwarf.add_function(index, code)?;
            self.declare_files(dwarf);
        }
        let (files, labels) = dwarf.as_ref().map_or_else(Default::default, |dwarf| dwarf.needs_of_function());

        self.out.push(b'\n');
        let section = self.catalog.sections.of_function(index);
        let align_log2 = code.align_log2.max(module.symbol(header.symbol).align_log2);
        self.enter(section, align_log2);
        data::write_prefix(self, index, code, align_log2)?;
        if header.prefix.as_ref().is_some_and(|data| data.size != 0) || !code.prefix.is_empty() {
            self.prefixed.insert(header.symbol);
        }
        self.declare(symbol);
        put!(self.out, "{}:\n", self.catalog.definition(symbol));
        if is_ehabi {
            put!(self.out, "\t.fnstart\n");
        } else if is_windows {
            self.begin_windows_function(index, code);
        } else if has_directives {
            put!(self.out, "\t.cfi_startproc\n");
            if header.flags.has(FunctionFlags::SIGN_WITH_B_KEY) && code.signs_return() {
                put!(self.out, "\t.cfi_b_key_frame\n");
            }
        }
        let handling = (personality.filter(|_| has_frames))
            .map(|routine| (routine, self.catalog.add_private("exceptions", SymbolKind::Untyped)));
        let (is_compact, mut has_rows) = (matches!(unwinding, Unwinding::Compact), has_frames);
        if is_compact && has_frames {
            has_rows = self.begin_frame_for_macho(code, handling);
        } else if let Some((routine, table)) = handling.filter(|_| has_directives) {
            self.announce_personality(routine, table);
        }

        self.collect_labels(code, labels, is_spelled_out);
        // Rows that are spelled out elsewhere stay as comments.
        let row_prefix = if has_directives || is_windows { "" } else { assembler.comment };
        self.write_body(
            index,
            code,
            (if has_rows || is_windows { &code.unwind } else { &[] }, row_prefix),
            files,
        );
        if is_compact && code.bytes.is_empty() {
            put!(self.out, "\tnop\n");
        }
        self.dwarf = self.dwarf.take().or(dwarf);

        if let Unwinding::Ehabi(derive) = unwinding {
            derive(&code.unwind, &mut self.unwind_instructions);
            self.end_index_entry(index, code, unwinds, personality);
        } else if is_windows {
            self.end_procedure(index, code);
        } else if has_directives {
            put!(self.out, "\t.cfi_endproc\n");
        }
        if self.dialect.has_sizes {
            put!(self.out, "\t.size {0}, .-{0}\n", self.catalog.definition(symbol));
        }
        for (&(_, label), &offset) in header.labels.iter().zip(&code.labels) {
            put!(
                self.out,
                "\t.set {}, {}\n",
                self.catalog.definition(label.into()),
                self.catalog.label(index, offset)
            );
        }
        if is_spelled_out {
            self.write_frame(index, code, handling);
        }
        if let Some((_, table)) = handling {
            let section = self.catalog.sections.companion(Class::EXCEPTIONS, section);
            self.enter(section, exception_table::ALIGN_LOG2);
            self.declare(table);
            put!(self.out, "{}:\n", self.catalog.definition(table));
            self.write_exception_table(index, code);
        }
        Ok(())
    }

    fn announce_personality(&mut self, routine: SymbolId, table: Name) {
        let pointer = self.catalog.pointer_to(routine);
        let is_relative = self.catalog.platform.assembler.relative_frames;
        put!(
            self.out,
            "\t.cfi_personality {:#x}, ",
            if is_relative { INDIRECT } else { dw::DW_EH_PE_indirect.0 }
        );
        self.put_reference(pointer);
        put!(self.out, "\n\t.cfi_lsda {RELATIVE:#x}, {}\n", self.catalog.definition(table));
    }

    fn end_index_entry(&mut self, index: usize, code: &Code, unwinds: bool, personality: Option<SymbolId>) {
        if !unwinds {
            put!(self.out, "\t.cantunwind\n");
        } else if let instructions @ [_, ..] = &self.unwind_instructions.bytes[..] {
            put!(self.out, "\t.unwind_raw 0");
            instructions.iter().for_each(|byte| put!(self.out, ", {byte:#04x}"));
            self.out.push(b'\n');
        }
        if let Some(routine) = personality {
            put!(self.out, "\t.personality ");
            self.put_reference(routine.into());
            put!(self.out, "\n\t.handlerdata\n");
            self.write_exception_table(index, code);
        }
        // This also returns to the function's section.
        put!(self.out, "\t.fnend\n");
    }

    pub(super) fn write_exception_table(&mut self, index: usize, code: &Code) {
        let mut table = std::mem::take(&mut self.exception_table);
        table.write(self, index, code);
        self.exception_table = table;
    }

    fn collect_labels(&mut self, code: &Code, described: &[u32], marks_rows: bool) {
        let ranges = &code.exceptions.ranges;
        self.labels.clear();
        self.labels.extend(code.listing.holes.iter().filter_map(|hole| match *hole {
            Hole::Label(offset) => Some(offset),
            Hole::Name(Referent::Start) => Some(0),
            Hole::Name(_) => None,
        }));
        self.labels.extend(&code.labels);
        self.labels.extend(code.stack_maps.iter().flat_map(|map| [0, map.offset]));
        self.labels.extend(ranges.iter().flat_map(|range| [range.start, range.end, range.landing]));
        if let Some(funclets) = &code.exceptions.funclets {
            self.labels.extend(funclets.list.iter().map(|funclet| funclet.start));
            self.labels.extend(funclets.changes.iter().map(|change| change.0));
        }
        if marks_rows {
            self.labels.extend(code.unwind.iter().map(|row| row.0));
        }
        self.labels.extend(described);
        if !described.is_empty() || marks_rows || !ranges.is_empty() {
            self.labels.extend([0, code.bytes.len() as u32]);
        }
        self.labels.sort_unstable();
        self.labels.dedup();
    }

    fn write_body(
        &mut self,
        index: usize,
        code: &Code,
        (unwind, row_prefix): (&[(u32, Unwind)], &str),
        files: &[u32],
    ) {
        let all_labels = std::mem::take(&mut self.labels);
        let mut labels = all_labels.iter().peekable();
        let mut unwind = unwind.iter().peekable();
        let mut rows = dwarf::rows(code).filter(|_| !files.is_empty()).peekable();
        let mut holes = code.listing.holes.iter();

        let lines = code.listing.lines.iter().map(|&(offset, span)| (offset, Some(span)));
        for (offset, line) in lines.chain([(u32::MAX, None)]) {
            // Inline assembly can move a table that needs no padding here. Its label must follow the padding then.
            let aligns_table = line
                .is_some_and(|line| code.listing.text[line.range()].starts_with(b".p2align"))
                && code.contents.binary_search_by_key(&offset, |row| row.0).is_ok();
            while let Some(&label) = labels.next_if(|&&label| label <= offset && !aligns_table) {
                put!(self.out, "{}:\n", self.catalog.label(index, label));
            }
            while let Some(&(_, row)) = unwind.next_if(|row| row.0 <= offset) {
                self.out.extend(row_prefix.bytes());
                match row {
                    Unwind::Windows(step) => self.write_prologue_step(index, code, step),
                    _ if matches!(self.catalog.platform.unwinding, Unwinding::Windows) => {}
                    _ => self.write_unwind_row(row),
                }
            }
            while let Some((_, Row { location, flags })) = rows.next_if(|row| row.0 <= offset) {
                put!(
                    self.out,
                    "\t.loc {} {} {}",
                    files[location.file as usize],
                    location.line,
                    location.column
                );
                self.out.extend(if flags.has(RowFlags::PROLOGUE_END) { &b" prologue_end"[..] } else { b"" });
                put!(self.out, " is_stmt {}\n", u8::from(flags.has(RowFlags::STATEMENT)));
            }
            if let Some(line) = line {
                self.write_line(index, code, &code.listing.text[line.range()], &mut holes);
            }
        }
        self.labels = all_labels;
    }

    fn write_line(&mut self, function: usize, code: &Code, text: &[u8], holes: &mut std::slice::Iter<Hole>) {
        self.out.push(b'\t');
        for (position, piece) in text.split(|&byte| byte == 0).enumerate() {
            match if position > 0 { holes.next() } else { None } {
                Some(&Hole::Label(offset)) => put!(self.out, "{}", self.catalog.label(function, offset)),
                Some(&Hole::Name(referent)) => match self.catalog.resolve(referent, &code.long_literals) {
                    Some(symbol) => self.put_reference(symbol),
                    None => put!(self.out, "{}", self.catalog.label(function, 0)),
                },
                None => {}
            }
            self.out.extend(piece);
        }
        self.out.push(b'\n');
    }

    fn write_unwind_row(&mut self, row: Unwind) {
        match row {
            Unwind::Windows(_) => {}
            Unwind::Frame { register, offset } => put!(self.out, "\t.cfi_def_cfa {register}, {offset}\n"),
            Unwind::FrameOffset(offset) => put!(self.out, "\t.cfi_def_cfa_offset {offset}\n"),
            Unwind::Saved { register, offset } => put!(self.out, "\t.cfi_offset {register}, {offset}\n"),
            Unwind::Restored(register) => put!(self.out, "\t.cfi_restore {register}\n"),
            Unwind::Remember => put!(self.out, "\t.cfi_remember_state\n"),
            Unwind::Recall => put!(self.out, "\t.cfi_restore_state\n"),
            Unwind::Byte(byte) => put!(self.out, "\t.cfi_escape {byte}\n"),
            Unwind::ToggleReturnSigning => put!(self.out, "\t.cfi_negate_ra_state\n"),
        }
    }
}
