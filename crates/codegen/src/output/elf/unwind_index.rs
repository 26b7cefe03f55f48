//! The tables of the Exception Handling ABI. Every function has two words in an index: its address, and
//! either its unwinding instructions or the address of a longer entry in a second table.

use object::elf;

use super::{ObjectWriter, Place, Relocation};
use crate::ir::SymbolId;
use crate::machine::Code;
use crate::output::sections::Class;
use crate::output::stream::Stream;
use crate::output::{IndexScheme, needs_unwinding};

const WORD: u8 = 4;
const ALIGN_LOG2: u8 = 2;
const CANNOT_UNWIND: u32 = 1;

/// The bytes that select the ABI's own personality routines. The first takes up to three bytes of instructions.
const SHORT: u8 = 0x80;
const LONG: u8 = 0x81;

impl ObjectWriter<'_> {
    pub(super) fn write_index_entry(
        &mut self,
        scheme: &IndexScheme,
        index: usize,
        personality: Option<SymbolId>,
        code: &Code,
    ) {
        let function = self.function_place(index);
        if !needs_unwinding(&self.catalog.module.functions[index], code) {
            self.begin_index_entry(scheme, function, None);
            return self.bytes(&CANNOT_UNWIND.to_le_bytes());
        }
        let mut derived = std::mem::take(&mut self.unwind_instructions);
        (scheme.derive)(&code.unwind, &mut derived);
        let (instructions, [short, long]) = (&derived.bytes, scheme.routines);
        // The count of the words after the first, which also holds `header` other bytes.
        let more_words = |header: usize| ((header + instructions.len()).div_ceil(WORD.into()) - 1) as u8;

        if personality.is_none() && more_words(1) == 0 {
            self.begin_index_entry(scheme, function, Some(short));
            self.write_instructions(scheme, &[SHORT], instructions);
        } else {
            let table = Class::new(scheme.table, elf::SHT_PROGBITS, elf::SHF_ALLOC.0);
            let section = self.catalog.sections.companion(table, function.section);
            self.enter(section, ALIGN_LOG2);
            let entry = self.here();
            if let Some(routine) = personality {
                self.relocated(WORD, Some(scheme.offset_31), routine.into(), 0);
                self.write_instructions(scheme, &[more_words(1)], instructions);
                self.write_exception_table(index, code);
            } else {
                self.write_instructions(scheme, &[LONG, more_words(2)], instructions);
                // An empty list of handlers.
                self.zeros(WORD.into());
            }
            self.begin_index_entry(scheme, function, personality.is_none().then_some(long));
            self.relocated_to(WORD, Some(scheme.offset_31), entry);
        }
        self.unwind_instructions = derived;
    }

    fn begin_index_entry(&mut self, scheme: &IndexScheme, function: Place, routine: Option<&'static str>) {
        let index = Class::new(scheme.index.0, scheme.index.1, elf::SHF_ALLOC.0 | elf::SHF_LINK_ORDER.0);
        let section = self.catalog.sections.companion(index, function.section);
        self.enter(section, ALIGN_LOG2);
        self.buffer().link = Some(function.section);
        if let Some(routine) = routine {
            // Nothing else would make the linker include the routine.
            let symbol = self.catalog.named(routine);
            self.catalog.entries[symbol.index()].referenced = true;
            let offset = self.here().value as u32;
            self.buffer().relocations.push(Relocation {
                offset,
                symbol,
                kind: scheme.dependency.0,
                addend: 0,
            });
        }
        self.relocated_to(WORD, Some(scheme.offset_31), function);
    }

    /// Writes whole words, each filled from its most significant byte.
    fn write_instructions(&mut self, scheme: &IndexScheme, header: &[u8], instructions: &[u8]) {
        let bytes = &mut self.buffer().bytes;
        let start = bytes.len();
        bytes.extend(header.iter().chain(instructions));
        bytes.resize(bytes.len().next_multiple_of(WORD.into()), scheme.finish);
        bytes[start..].chunks_mut(WORD.into()).for_each(<[u8]>::reverse);
    }
}
