//! The tables of the Exception Handling ABI. Every function has two words in an index: its address, and
//! either its unwinding instructions or the address of a longer entry in a second table.

use object::elf;

use super::{ObjectWriter, Place, Relocation};
use crate::code::Code;
use crate::ir::SymbolId;
use crate::output::sections::Class;
use crate::output::stream::Stream;
use crate::output::{ehabi, needs_unwinding};

const INDEX: Class = Class::new(".ARM.exidx", elf::SHT_ARM_EXIDX, elf::SHF_ALLOC.0 | elf::SHF_LINK_ORDER.0);
const TABLE: Class = Class::new(".ARM.extab", elf::SHT_PROGBITS, elf::SHF_ALLOC.0);
const WORD: u8 = 4;
const ALIGN_LOG2: u8 = 2;
const OFFSET_31: Option<elf::RelocationType> = Some(elf::R_ARM_PREL31);
const CANNOT_UNWIND: u32 = 1;

/// A personality routine that the ABI defines, and the byte that selects it.
struct Standard {
    routine: &'static str,
    tag: u8,
}

/// Takes up to three bytes of instructions, which fit in the index.
const SHORT: Standard = Standard { routine: "__aeabi_unwind_cpp_pr0", tag: 0x80 };
const LONG: Standard = Standard { routine: "__aeabi_unwind_cpp_pr1", tag: 0x81 };

impl ObjectWriter<'_> {
    pub(super) fn write_index_entry(&mut self, index: usize, personality: Option<SymbolId>, code: &Code) {
        let function = self.function_place(index);
        if !needs_unwinding(&self.catalog.module.functions[index], code) {
            self.begin_index_entry(function, None);
            return self.bytes(&CANNOT_UNWIND.to_le_bytes());
        }
        let mut deriver = std::mem::take(&mut self.unwind_instructions);
        let instructions = deriver.derive(&code.unwind);
        // The count of the words after the first, which also holds `header` other bytes.
        let more_words = |header: usize| ((header + instructions.len()).div_ceil(WORD.into()) - 1) as u8;

        if personality.is_none() && more_words(1) == 0 {
            self.begin_index_entry(function, Some(SHORT));
            self.write_instructions(&[SHORT.tag], instructions);
        } else {
            let section = self.catalog.sections.companion(TABLE, function.section);
            self.enter(section, ALIGN_LOG2);
            let entry = self.here();
            if let Some(routine) = personality {
                self.relocated(WORD, OFFSET_31, routine.into(), 0);
                self.write_instructions(&[more_words(1)], instructions);
                self.write_exception_table(index, code);
            } else {
                self.write_instructions(&[LONG.tag, more_words(2)], instructions);
                // An empty list of handlers.
                self.zeros(WORD.into());
            }
            self.begin_index_entry(function, personality.is_none().then_some(LONG));
            self.relocated_to(WORD, OFFSET_31, entry);
        }
        self.unwind_instructions = deriver;
    }

    fn begin_index_entry(&mut self, function: Place, standard: Option<Standard>) {
        let section = self.catalog.sections.companion(INDEX, function.section);
        self.enter(section, ALIGN_LOG2);
        self.buffer().link = Some(function.section);
        if let Some(Standard { routine, .. }) = standard {
            // Nothing else would make the linker include the routine.
            let symbol = self.catalog.named(routine);
            self.catalog.entries[symbol.index()].referenced = true;
            let offset = self.here().value as u32;
            self.buffer().relocations.push(Relocation { offset, symbol, kind: elf::R_ARM_NONE.0, addend: 0 });
        }
        self.relocated_to(WORD, OFFSET_31, function);
    }

    /// Writes whole words, each filled from its most significant byte.
    fn write_instructions(&mut self, header: &[u8], instructions: &[u8]) {
        let bytes = &mut self.buffer().bytes;
        let start = bytes.len();
        bytes.extend(header.iter().chain(instructions));
        bytes.resize(bytes.len().next_multiple_of(WORD.into()), ehabi::FINISH);
        bytes[start..].chunks_mut(WORD.into()).for_each(<[u8]>::reverse);
    }
}
