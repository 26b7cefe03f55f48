//! The tables of the Exception Handling ABI. Every function has two words in an index: its address, and
//! either its unwinding instructions or the address of a longer entry in a second table.

use super::ObjectWriter;
use crate::ir::SymbolId;
use crate::machine::{Code, Reloc};
use crate::output::catalog::Place;
use crate::output::needs_unwinding;
use crate::output::sections::{Class, SectionFlags, SectionKind};
use crate::output::stream::Stream;

const INDEX: Class =
    Class::new(".ARM.exidx", SectionKind::UnwindIndex, SectionFlags::LOADED.with(SectionFlags::ORDERED));
const TABLE: Class = Class::new(".ARM.extab", SectionKind::Bytes, SectionFlags::LOADED);

const WORD: u8 = 4;
const ALIGN_LOG2: u8 = 2;
const CANNOT_UNWIND: u32 = 1;
/// The instruction that pads a word.
const FINISH: u8 = 0xb0;

/// The bytes that select the ABI's own personality routines. The first takes up to three bytes of instructions.
const SHORT: u8 = 0x80;
const LONG: u8 = 0x81;

impl ObjectWriter<'_> {
    /// Writes the entry whose instructions are in `unwind_instructions`.
    pub(super) fn write_index_entry(&mut self, index: usize, personality: Option<SymbolId>, code: &Code) {
        let function = self.function_place(index);
        if !needs_unwinding(&self.catalog.module.functions[index], code) {
            self.begin_index_entry(function, None);
            return self.bytes(&CANNOT_UNWIND.to_le_bytes());
        }
        let derived = std::mem::take(&mut self.unwind_instructions);
        let instructions = &derived.bytes;
        // The count of the words after the first, which also holds `header` other bytes.
        let more_words = |header: usize| ((header + instructions.len()).div_ceil(WORD.into()) - 1) as u8;

        if personality.is_none() && more_words(1) == 0 {
            self.begin_index_entry(function, Some("__aeabi_unwind_cpp_pr0"));
            self.write_instructions(&[SHORT], instructions);
        } else {
            let section = self.catalog.sections.companion(TABLE, function.section);
            self.enter(section, ALIGN_LOG2);
            let entry = self.here();
            if let Some(routine) = personality {
                self.relocated(WORD, Reloc::Relative31, routine.into(), 0);
                self.write_instructions(&[more_words(1)], instructions);
                self.write_exception_table(index, code);
            } else {
                self.write_instructions(&[LONG, more_words(2)], instructions);
                // An empty list of handlers.
                self.zeros(WORD.into());
            }
            self.begin_index_entry(function, personality.is_none().then_some("__aeabi_unwind_cpp_pr1"));
            self.relocated_to(WORD, Reloc::Relative31, entry);
        }
        self.unwind_instructions = derived;
    }

    fn begin_index_entry(&mut self, function: Place, routine: Option<&'static str>) {
        let section = self.catalog.sections.companion(INDEX, function.section);
        self.enter(section, ALIGN_LOG2);
        self.section().indexed_code = Some(function.section);
        if let Some(routine) = routine {
            // Nothing else would make the linker include the routine.
            let symbol = self.catalog.named(routine);
            self.relocated(0, Reloc::Dependency, symbol, 0);
        }
        self.relocated_to(WORD, Reloc::Relative31, function);
    }

    /// Writes whole words, each filled from its most significant byte.
    fn write_instructions(&mut self, header: &[u8], instructions: &[u8]) {
        let bytes = &mut self.section().bytes;
        let start = bytes.len();
        bytes.extend(header.iter().chain(instructions));
        bytes.resize(bytes.len().next_multiple_of(WORD.into()), FINISH);
        bytes[start..].chunks_mut(WORD.into()).for_each(<[u8]>::reverse);
    }
}
