//! Windows's unwind data. `.pdata` has three offsets for each function with a frame: its start, its end, and a record
//! in `.xdata` that lists the steps of its prologue from the last to the first.

use super::ObjectWriter;
use crate::ir::SymbolId;
use crate::machine::{Code, ObjectFormat, PrologueStep, Reloc, Unwind};
use crate::output::catalog::SymbolKind;
use crate::output::sections::{Class, SectionId};
use crate::output::stream::Stream;
use crate::output::{coff, funclet_table};
use crate::support::{Result, bail};

const ALIGN_LOG2: u8 = 2;
const OFFSET: u8 = 4;
const VERSION: u8 = 1;
/// The handler takes part both in the search for a catch and in the unwinding.
const HAS_HANDLER: u8 = 3 << 3;

const PUSH: u8 = 0;
const ALLOCATE: u8 = 1;
const ALLOCATE_LITTLE: u8 = 2;
const SET_POINTER: u8 = 3;
const SAVE_VECTOR: u8 = 8;
const SAVE_VECTOR_FAR: u8 = 9;

impl ObjectWriter<'_> {
    pub(super) fn write_table_entry(
        &mut self,
        index: usize,
        personality: Option<SymbolId>,
        code: &Code,
    ) -> Result<()> {
        let (function, funclets) = (self.function_place(index), code.exceptions.funclets.as_deref());
        let list = funclets.map_or(&[][..], |funclets| &funclets.list);
        let tables = funclets.map(|_| self.catalog.add_private("funclets", SymbolKind::Untyped));
        let is_end = |row: &(u32, Unwind)| row.1 == Unwind::Windows(PrologueStep::End);
        let prologues = code.unwind.split_inclusive(is_end).filter(|rows| rows.last().is_some_and(is_end));
        for (number, rows) in prologues.take(1 + list.len()).enumerate() {
            let own = number.checked_sub(1).map(|number| list[number]);
            let (start, handler) =
                own.map_or((0, personality), |own| (own.start, personality.filter(|_| own.is_catch)));
            self.enter_beside(Class::UNWIND_RECORDS, function.section);
            let record = self.here();
            encode(&mut self.section().bytes, start, rows, handler.is_some())?;
            if let Some(routine) = handler {
                self.relocated(OFFSET, Reloc::ImageOffset, routine.into(), 0);
                tables.into_iter().for_each(|tables| self.relocated(OFFSET, Reloc::ImageOffset, tables, 0));
                match (funclets.zip(tables), own) {
                    (Some((funclets, tables)), None) => funclet_table::write(self, index, funclets, tables),
                    (Some(_), Some(_)) => {}
                    (None, _) => self.write_exception_table(index, code),
                }
            }
            self.enter_beside(Class::FUNCTION_TABLE, function.section);
            let end = list.get(number).map_or(code.bytes.len() as u32, |next| next.start);
            for place in [function.at(start), function.at(end), record] {
                self.relocated_to(OFFSET, Reloc::ImageOffset, place);
            }
        }
        Ok(())
    }

    fn enter_beside(&mut self, class: Class, text: SectionId) {
        let section = match self.catalog.platform.format {
            ObjectFormat::Coff => coff::unwind_section(&mut self.catalog, class, text),
            _ => self.catalog.sections.plain(class),
        };
        self.enter(section, ALIGN_LOG2);
    }
}

/// Appends the record of the code from `start` on, whose prologue has `rows`.
fn encode(bytes: &mut Vec<u8>, start: u32, rows: &[(u32, Unwind)], has_handler: bool) -> Result<()> {
    let (header, size) = (bytes.len(), rows.last().map_or(0, |row| row.0 - start));
    let Ok(size) = u8::try_from(size) else {
        bail!(Unsupported, "more than 255 bytes up to the end of the prologue, on Windows");
    };
    bytes.extend([VERSION | if has_handler { HAS_HANDLER } else { 0 }, size, 0, 0]);
    for &(offset, row) in rows.iter().rev() {
        let Unwind::Windows(step) = row else { continue };
        // An operand takes one more slot of two bytes if it fits there in its unit, and else two.
        let (operation, detail, operand, slots) = match step {
            PrologueStep::Push(register) => (PUSH, register, 0, 0),
            PrologueStep::Allocate(size @ ..=128) => (ALLOCATE_LITTLE, (size / 8 - 1) as u8, 0, 0),
            PrologueStep::Allocate(size @ ..0x8_0000) => (ALLOCATE, 0, size / 8, 1),
            PrologueStep::Allocate(size) => (ALLOCATE, 1, size, 2),
            PrologueStep::SetPointer { register, offset } => {
                bytes[header + 3] = register | offset;
                (SET_POINTER, 0, 0, 0)
            }
            PrologueStep::SaveVector { register, offset: offset @ ..0x10_0000 } => {
                (SAVE_VECTOR, register, offset / 16, 1)
            }
            PrologueStep::SaveVector { register, offset } => (SAVE_VECTOR_FAR, register, offset, 2),
            PrologueStep::Funclet(_) | PrologueStep::End => continue,
        };
        bytes.extend([(offset - start) as u8, operation | detail << 4]);
        bytes.extend(&operand.to_le_bytes()[..2 * slots]);
    }
    bytes[header + 2] = ((bytes.len() - header - 4) / 2) as u8;
    bytes.resize(bytes.len().next_multiple_of(OFFSET.into()), 0);
    Ok(())
}
